//! Matches nests with the schedules that tuning has chosen.

use sha2::{Digest, Sha256};

use super::model::Plan;
use crate::ir::print::Printer;
use crate::ir::{Stmt, Unit, visit};
use crate::tuning::{Choice, Entry};

#[derive(Clone, Copy, Default)]
pub struct Tuned<'a> {
    pub entries: &'a [Entry],
    /// Stands in for every entry while `tune` times it.
    pub trial: Option<Choice>,
}

impl<'a> Tuned<'a> {
    pub fn choice(&self, procedure: &str, fingerprint: &str) -> Option<Choice> {
        let entry = self.entries.iter().find(|entry| entry.procedure == procedure && entry.fingerprint == fingerprint);
        self.trial.or(entry.map(|entry| entry.choice))
    }

    /// The entries that no kernel matches.
    pub fn stale(&self, unit: &Unit, plans: &[Plan]) -> Vec<&'a Entry> {
        let is_used = |entry: &Entry| {
            let own = unit.sites.iter().zip(plans).filter(|(site, _)| site.procedure == entry.procedure);
            own.flat_map(|(_, plan)| &plan.kernels)
                .any(|kernel| kernel.fingerprint.as_ref() == Some(&entry.fingerprint))
        };
        self.entries.iter().filter(|entry| !is_used(entry)).collect()
    }
}

pub fn fingerprint(nest: &Stmt, printer: Printer) -> String {
    let mut digest = Sha256::new();
    for stmt in visit::all(nest.alone()) {
        digest.update(stmt.target().map(|var| printer.name(var)).unwrap_or_default());
        stmt.exprs().iter().for_each(|expr| digest.update(format!(";{}:{}", printer.expr(expr), expr.ty.size())));
    }
    digest.finalize()[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}
