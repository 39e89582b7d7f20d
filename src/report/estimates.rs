//! The cost model's candidates for a nest, as `explain` shows them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::wording;
use crate::diagnostic::{Diagnostic, note};
use crate::ir::print::Printer;
use crate::schedule::{Bottleneck, Comparison, Estimate, Runs};
use crate::source::Span;

#[derive(Serialize)]
pub struct Table {
    card: &'static str,
    /// The iterations of loops whose lengths only the run knows, by their indices.
    assumed_lengths: BTreeMap<String, i64>,
    candidates: Vec<Candidate>,
}

#[derive(Serialize)]
struct Candidate {
    name: &'static str,
    microseconds: f64,
    limited_by: &'static str,
    is_usual: bool,
    runs_if: Option<String>,
    reorders_a_short_sum: bool,
}

impl Table {
    pub fn of(Comparison { card, lengths, estimates }: &Comparison, printer: Printer) -> Table {
        let candidate = |Estimate { name, seconds, bottleneck, runs }: &Estimate| Candidate {
            name,
            microseconds: (seconds * 1e6).round(),
            limited_by: match bottleneck {
                Bottleneck::Memory => "memory",
                Bottleneck::Caches => "caches",
                Bottleneck::Arithmetic => "arithmetic",
                Bottleneck::Latency => "latency",
                Bottleneck::Blocks => "starting blocks",
                Bottleneck::Launches => "launches",
            },
            reorders_a_short_sum: matches!(runs, Runs::NotWithOtherRounding),
            is_usual: matches!(runs, Runs::Usually),
            runs_if: if let Runs::If(conditions) = runs { Some(wording::sizes(conditions, printer)) } else { None },
        };
        Table {
            card,
            assumed_lengths: lengths.iter().map(|it| (printer.vars[it.index].name.clone(), it.trips)).collect(),
            candidates: estimates.iter().map(candidate).collect(),
        }
    }

    pub fn note(&self, nest: Span) -> Diagnostic {
        let lengths: Vec<String> =
            self.assumed_lengths.iter().map(|(index, trips)| format!("{trips} iterations of `{index}`")).collect();
        let assumed = if lengths.is_empty() { String::new() } else { format!(", with {}", lengths.join(", ")) };
        let width = self.candidates.iter().map(|it| it.name.len()).max().unwrap_or(0);
        let line =
            |Candidate { name, microseconds, limited_by, is_usual, runs_if, reorders_a_short_sum }: &Candidate| {
                let fate = match runs_if {
                    Some(lengths) => format!("; runs if {lengths}"),
                    None if *is_usual => "; chosen".to_owned(),
                    None if *reorders_a_short_sum => "; would reorder a short sum that no clause names".to_owned(),
                    None => String::new(),
                };
                format!("{name:width$} {microseconds:>8} us, limited by {limited_by}{fate}")
            };
        let lines: Vec<String> = self.candidates.iter().map(line).collect();
        let title = format!("the cost model has weighed {} ways to run this nest", lines.len());
        *note(nest, title).help(format!("on the {}{assumed}:\n{}", self.card, lines.join("\n")))
    }
}
