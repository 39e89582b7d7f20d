//! Each thread keeps a partial result, and the blocks merge theirs. This combines with maps and with teams.

use crate::analysis::idioms::Reduction;
use crate::ir::flow::Flow;
use crate::ir::{VarId, VarSet, Vars};
use crate::schedule::band::Band;

/// The scalars that a band's iterations compute together.
pub struct Reductions {
    pub totals: Vec<Reduction>,
    /// The sums, into scalars or arrays, that must not depend on the order of their terms.
    pub exact: VarSet,
    /// Only some iterations assign these, so the last to do so is found as a maximum is.
    pub assigned_sometimes: Vec<VarId>,
    /// The last iteration leaves these.
    pub assigned_always: Vec<VarId>,
}

/// A band that reduces nothing gets empty lists.
pub fn offer(band: &Band, vars: &Vars) -> Reductions {
    let root = band.root();
    let exact = if root.counted.hints.is_reproducible { root.verdict.rounded_sums(vars) } else { VarSet::new() };
    // The innermost loop knows whether an iteration assigns a scalar, since none stands between the loops.
    let assigned = Flow::of(band.body()).assigned;
    let (assigned_always, assigned_sometimes) = band.last_values().into_iter().partition(|var| assigned.contains(var));
    Reductions { totals: root.verdict.reductions.clone(), exact, assigned_sometimes, assigned_always }
}

impl Reductions {
    /// All the scalars that the kernel stores.
    pub fn results(&self) -> VarSet {
        let locations = self.totals.iter().flat_map(|total| &total.location).flat_map(|location| &location.vars);
        let last_values = self.assigned_sometimes.iter().chain(&self.assigned_always);
        self.totals.iter().map(|total| total.var).chain(locations.chain(last_values).copied()).collect()
    }
}
