//! `acc2cu explain`: each region's plan as data, which prints on the user's lines or as JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use super::obstacles::{Evidence, Explanation};
use super::{estimates, intensity, listing, wording};
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::diagnostic::{Diagnostic, note, warning};
use crate::ir::print::Printer;
use crate::ir::{self, Motion, Site, SiteKind, Unit};
use crate::schedule::{self, DataSource, LoopReport, Placement, Plan, Remark, RemarkKind, Version};
use crate::source::{Reader, Sources, Span};

#[derive(Serialize)]
pub struct Region {
    #[serde(flatten)]
    at: Location,
    procedure: String,
    data: Vec<Data>,
    repeated_copies: Option<RepeatedCopies>,
    loops: Vec<Loop>,
    kernels: Vec<Kernel>,
    choices: Vec<Choice>,
}

#[derive(Serialize)]
struct Location {
    file: String,
    line: u32,
    #[serde(skip)]
    span: Span,
}

#[derive(Serialize)]
struct Data {
    clause: &'static str,
    section: String,
    is_inferred: bool,
}

/// A host loop whose every trip moves the region's arrays.
#[derive(Serialize)]
struct RepeatedCopies {
    host_loop: Location,
    /// What to put around that loop.
    directive: String,
}

#[derive(Serialize)]
struct Loop {
    #[serde(flatten)]
    at: Location,
    is_parallel: bool,
    runs_on: &'static str,
    schedule: Option<String>,
    intensity: Option<f64>,
    /// What makes it parallel, or what else was done to it.
    notes: Vec<String>,
    obstacles: Vec<Reason>,
}

#[derive(Serialize)]
struct Kernel {
    #[serde(flatten)]
    at: Location,
    name: String,
    pattern: &'static str,
    /// Teams or slices share the loops inside its iterations.
    has_teams: bool,
    has_slices: bool,
    threads: i64,
    /// Unless it is the usual one.
    runs_if: Option<String>,
    /// Names its nest in a tuning file.
    fingerprint: Option<String>,
}

/// What the cost model has weighed for a nest.
#[derive(Serialize)]
struct Choice {
    #[serde(flatten)]
    at: Location,
    #[serde(flatten)]
    table: estimates::Table,
}

#[derive(Serialize)]
struct Reason {
    reason: String,
    accesses: Vec<Access>,
    advice: String,
}

#[derive(Serialize)]
struct Access {
    #[serde(flatten)]
    at: Location,
    name: Option<String>,
    what: String,
}

struct Explainer<'a> {
    plan: &'a Plan,
    kernel_names: &'a [String],
    printer: Printer<'a>,
    sources: &'a Sources,
}

pub fn regions(unit: &Unit, plans: &[Plan], kernel_names: &[Vec<String>], sources: &Sources) -> Vec<Region> {
    let explain = |((site, plan), kernel_names): ((&Site, &Plan), &Vec<String>)| {
        let SiteKind::Compute(region) = &site.kind else { return None };
        let printer = Printer { vars: &plan.vars, spelling: unit.spelling };
        Some(Explainer { plan, kernel_names, printer, sources }.region(site, region))
    };
    unit.sites.iter().zip(plans).zip(kernel_names).filter_map(explain).collect()
}

impl Explainer<'_> {
    fn at(&self, span: Span) -> Location {
        Location { file: self.sources.path(span.file).display().to_string(), line: span.line, span }
    }

    fn region(&self, site: &Site, region: &ir::Region) -> Region {
        let (printer, spelling) = (self.printer, self.printer.spelling);
        let data = self.plan.arrays.iter().map(|array| Data {
            clause: array.effective_motion().clause(spelling),
            section: printer.section(array.var, &array.section),
            is_inferred: array.source == DataSource::Inferred,
        });
        let moved = self
            .plan
            .arrays
            .iter()
            .filter(|array| matches!(array.effective_motion(), Motion::Copy | Motion::CopyIn | Motion::CopyOut));
        let clauses: Vec<String> = moved
            .map(|array| {
                format!(
                    "{}({})",
                    if array.motion == Motion::CopyIn { "copyin" } else { "copy" },
                    printer.section(array.var, &array.section)
                )
            })
            .collect();
        let repeated_copies = region.host_loop.filter(|_| !clauses.is_empty()).map(|host_loop| {
            let sentinel = if spelling.c_sections.is_some() { "#pragma acc" } else { "!$acc" };
            RepeatedCopies {
                host_loop: self.at(host_loop),
                directive: format!(
                    "{sentinel} data{} {}",
                    if spelling.legacy { " region" } else { "" },
                    clauses.join(" ")
                ),
            }
        });
        // Of two loops on one line, the outer counts.
        let intensities = intensity::of_loops(&region.body, &site.vars).into_iter().rev().collect();
        let mut loops: Vec<Loop> = self.plan.loops.iter().flat_map(|report| self.loops(report, &intensities)).collect();
        loops.sort_by_key(|found| found.at.span);
        Region {
            at: self.at(site.span),
            procedure: site.procedure.clone(),
            data: data.collect(),
            repeated_copies,
            loops,
            kernels: self.plan.kernels.iter().zip(self.kernel_names).map(|(it, name)| self.kernel(it, name)).collect(),
            choices: self.plan.remarks.iter().filter_map(|remark| self.choice(remark)).collect(),
        }
    }

    /// The loop, and those that were fused or collapsed into it.
    fn loops(&self, report: &LoopReport, intensities: &BTreeMap<Span, f64>) -> Vec<Loop> {
        let usual = self.plan.kernels.iter().filter(|kernel| !kernel.version.is_for_speed());
        let mut all_mapped = usual.flat_map(|kernel| &kernel.loops);
        if all_mapped.clone().any(|mapped| report.label.is_some_and(|label| mapped.collapsed.contains(&label))) {
            return Vec::new();
        }
        let mapped = all_mapped.find(|mapped| Some(mapped.label) == report.label);
        let collapsed = mapped.filter(|mapped| !mapped.collapsed.is_empty());
        let collapsed = collapsed.map(|mapped| format!("{} loops run as one", mapped.collapsed.len() + 1));
        let one = |&span: &Span| Loop {
            at: self.at(span),
            is_parallel: report.verdict.is_parallel(),
            runs_on: match report.placement {
                Placement::Threads => "threads",
                Placement::InsideThreads => "each thread",
                Placement::Launcher => "host",
                Placement::OneThread => "one thread",
            },
            schedule: mapped
                .filter(|_| report.placement == Placement::Threads)
                .map(|mapped| listing::schedule(mapped, self.printer)),
            intensity: intensities.get(&span).copied(),
            notes: self.notes(report, span).into_iter().chain(collapsed.clone()).collect(),
            obstacles: report.verdict.obstacles.iter().map(|obstacle| self.reason(obstacle, &report.verdict)).collect(),
        };
        mapped.map_or(std::slice::from_ref(&report.span), |mapped| &mapped.spans).iter().map(one).collect()
    }

    fn notes(&self, report: &LoopReport, span: Span) -> Vec<String> {
        let Verdict { reductions, scatters, private_arrays, last_values, .. } = &*report.verdict;
        let name = |var| self.printer.name(var);
        let op = |op| wording::reduction_name(op).to_lowercase();
        let mut notes: Vec<String> = Vec::new();
        if report.placement == Placement::Threads {
            notes.extend(
                reductions
                    .iter()
                    .filter(|found| !self.plan.vars.unreported.contains(&found.var))
                    .map(|found| format!("`{}` is a {} reduction", name(found.var), op(found.op))),
            );
            notes.extend(
                report.scans.iter().map(|found| format!("`{}` is a running {}", name(found.var), op(found.op))),
            );
            // acc2cu's own updates find the last iteration to write each element of a scratch array.
            notes.extend(scatters.iter().map(|found| match self.printer.vars.unreported.contains(&found.var) {
                true => format!("each iteration has its own `{}`, whose last values are kept", name(found.var)),
                false => format!("updates of `{}` are atomic", name(found.var)),
            }));
            notes.dedup();
            notes
                .extend(private_arrays.iter().map(|found| format!("each iteration has its own `{}`", name(found.var))));
            notes.extend(last_values.iter().map(|found| format!("the last value of `{}` is kept", name(found.var))));
            let tests = wording::launch_tests(report, '`', self.printer);
            notes.extend(tests.iter().map(|test| format!("the launch tests that {test}")));
        }
        let callees = report.callees.iter().map(|&callee| &self.plan.vars[callee].name);
        notes.extend(
            callees.map(|name| format!("`{name}` is not inlined, so only what it reads and writes is analysed")),
        );
        let remarks = self.plan.remarks.iter().filter(|remark| remark.span == span);
        notes.extend(remarks.filter_map(|remark| wording::remark(&remark.kind, self.printer)));
        notes
    }

    fn kernel(&self, kernel: &schedule::Kernel, name: &str) -> Kernel {
        Kernel {
            at: self.at(kernel.span),
            name: name.to_owned(),
            pattern: (&kernel.pattern).into(),
            has_teams: kernel.team.is_some(),
            has_slices: kernel.slicing.is_some(),
            threads: kernel.threads(),
            fingerprint: kernel.fingerprint.clone(),
            runs_if: (kernel.version != Version::Usual).then(|| wording::kernel_reason(kernel, self.printer)),
        }
    }

    fn choice(&self, Remark { span, kind }: &Remark) -> Option<Choice> {
        let RemarkKind::Weighed(comparison) = kind else { return None };
        Some(Choice { at: self.at(*span), table: estimates::Table::of(comparison, self.printer) })
    }

    fn reason(&self, obstacle: &Obstacle, verdict: &Verdict) -> Reason {
        let Explanation { reason, evidence, advice } = Explanation::of(obstacle, verdict, self.printer);
        let access = |Evidence { span, word, label }| Access { at: self.at(span), name: word, what: label };
        Reason { reason, accesses: evidence.into_iter().map(access).collect(), advice }
    }
}

pub fn json(regions: &[Region]) -> String {
    format!("{:#}\n", serde_json::json!({ "version": 1, "regions": regions }))
}

pub fn text(regions: &[Region], sources: &Sources, files: &dyn Reader, colour: bool) -> String {
    regions
        .iter()
        .flat_map(Region::diagnostics)
        .map(|diagnostic| diagnostic.render(sources, files, colour) + "\n\n")
        .collect()
}

impl Region {
    fn diagnostics(&self) -> Vec<Diagnostic> {
        let data: Vec<String> = self.data.iter().map(|data| format!("{}({})", data.clause, data.section)).collect();
        let mut overview = note(self.at.span, format!("the region in `{}`", self.procedure));
        overview.marks[0].label = Some(if data.is_empty() { "moves no arrays".to_owned() } else { data.join(" ") });
        let mut all =
            vec![*self.loops.iter().fold(overview, |overview, found| overview.also(found.at.span, found.summary()))];
        for (found, Reason { reason, accesses, advice }) in
            self.loops.iter().flat_map(|found| found.obstacles.iter().map(move |reason| (found, reason)))
        {
            let shown = accesses
                .iter()
                .fold(note(found.at.span, format!("this loop runs in order: {reason}")), |shown, access| {
                    access.name.iter().fold(shown.also(access.at.span, &access.what), Diagnostic::at)
                });
            let shown = *shown.help(advice);
            all.extend((!all.contains(&shown)).then_some(shown));
        }
        all.extend(self.choices.iter().map(|choice| choice.table.note(choice.at.span)));
        all.extend(self.repeated_copies.iter().map(|RepeatedCopies { host_loop, directive }| {
            let help = format!("unless the host uses them inside the loop, put `{directive}` around it");
            *warning(self.at.span, "this region copies its arrays on every trip of a host loop")
                .also(host_loop.span, "the loop")
                .help(help)
        }));
        all
    }
}

impl Loop {
    fn summary(&self) -> String {
        let verdict = match (&self.schedule, self.is_parallel, self.runs_on) {
            (Some(schedule), ..) => format!("parallel: {schedule}"),
            (None, true, "each thread") => "could be parallel; each thread runs it whole".to_owned(),
            (None, true, _) => "could be parallel; runs in order".to_owned(),
            (None, false, "host") => "in order, launching the kernels inside it".to_owned(),
            (None, false, place) => format!("in order, in {place}"),
        };
        let intensity = self.intensity.map(|intensity| format!("intensity {intensity:.2}"));
        [verdict].into_iter().chain(self.notes.iter().cloned()).chain(intensity).collect::<Vec<_>>().join("; ")
    }
}
