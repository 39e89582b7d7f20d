//! What a run of many programs comes to.

use std::collections::BTreeMap;

use crate::batch::{Failure, Fault, Loops, Outcome};

pub struct Summary {
    pub programs: usize,
    /// Of the programs that were right.
    pub loops: Loops,
    /// By the programs' numbers.
    pub failures: BTreeMap<u64, Failure>,
}

/// The first line, without the names that differ between programs.
fn gist(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let text = line.split_once("error").and_then(|(_, rest)| rest.split_once(": ")).map_or(line, |(_, text)| text);
    let (fact, _advice) = text.split_once(';').unwrap_or((text, ""));
    fact.split(['`', '\'']).step_by(2).collect::<Vec<_>>().join("…")
}

/// Tells of a failure at once, since a long run may be cut short.
pub fn announce(number: u64, outcome: &Outcome) {
    if let Err(Failure { fault, message }) = outcome
        && *fault != Fault::Refused
    {
        println!("program {number}: {fault:?}: {}", message.lines().take(2).collect::<Vec<_>>().join("; "));
    }
}

impl Summary {
    pub fn of(outcomes: Vec<(u64, Outcome)>) -> Summary {
        let mut summary = Summary { programs: outcomes.len(), loops: Loops::default(), failures: BTreeMap::new() };
        for (number, outcome) in outcomes {
            match outcome {
                Ok(Loops { all, parallel, kernels }) => {
                    summary.loops.kernels.extend(kernels);
                    summary.loops.all += all;
                    summary.loops.parallel += parallel;
                }
                Err(failure) => drop(summary.failures.insert(number, failure)),
            }
        }
        summary
    }

    pub fn count(&self, fault: Fault) -> usize {
        self.failures.values().filter(|failure| failure.fault == fault).count()
    }

    pub fn print(&self) {
        let mut refusals: BTreeMap<String, Vec<u64>> = BTreeMap::new();
        for (number, failure) in self.failures.iter().filter(|(_, failure)| failure.fault == Fault::Refused) {
            refusals.entry(gist(&failure.message)).or_default().push(*number);
        }
        let mut refusals: Vec<(String, Vec<u64>)> = refusals.into_iter().collect();
        refusals.sort_by_key(|(_, numbers)| std::cmp::Reverse(numbers.len()));
        for (message, numbers) in refusals.iter().take(12) {
            println!("{} refused, first program {}: {message}", numbers.len(), numbers[0]);
        }
        let counts = [
            ("wrong", self.count(Fault::Wrong) + self.count(Fault::Disturbed)),
            ("stopped", self.count(Fault::Stopped)),
            ("panicked", self.count(Fault::Panicked)),
            ("did not compile", self.count(Fault::Unbuilt)),
            ("refused", self.count(Fault::Refused)),
            ("invalid", self.count(Fault::Invalid)),
        ];
        println!("{} programs: {}", self.programs, counts.map(|(name, count)| format!("{count} {name}")).join(", "));
        let Loops { all, parallel, ref kernels } = self.loops;
        if let Some(percent) = (100 * parallel).checked_div(all) {
            println!("{parallel} of {all} loops ran in parallel ({percent}%)");
        }
        let mut by_pattern: BTreeMap<&str, usize> = BTreeMap::new();
        kernels.iter().for_each(|pattern| *by_pattern.entry(pattern).or_default() += 1);
        let counts: Vec<String> = by_pattern.iter().map(|(pattern, count)| format!("{count} {pattern}")).collect();
        if !counts.is_empty() {
            println!("kernels: {}", counts.join(", "));
        }
    }
}
