//! The other names by which statements may reach a variable: those that a launcher can test for, and those that it cannot.

use std::collections::BTreeMap;

use crate::ir::{Aliasing, Overlap, Stmt, Var, VarId, VarSet, Vars, visit};

/// Whether the statements will run only after a launcher has shown that the host's arrays do not overlap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overlaps {
    Tested,
    Untested,
}

/// The pairs of arrays that may overlap because at least one is a pointee, which no launcher can test, or because
/// none will.
#[derive(Debug, Default)]
pub(super) struct PointerAliases {
    of: BTreeMap<VarId, VarSet>,
}

impl PointerAliases {
    pub fn among(named: &VarSet, overlaps: Overlaps, vars: &Vars) -> PointerAliases {
        let mut of: BTreeMap<VarId, VarSet> = BTreeMap::new();
        let is_untested = |array: &Var| array.is_pointee() || (overlaps == Overlaps::Untested && array.is_array());
        for &pointee in named.iter().filter(|&&var| is_untested(&vars[var])) {
            let is_alias = |other: VarId| match other == pointee {
                true => vars[other].is_pointee(),
                false => vars[other].is_array() && vars.may_overlap(pointee, other),
            };
            for &other in named.iter().filter(|&&other| is_alias(other)) {
                of.entry(pointee).or_default().insert(other);
                of.entry(other).or_default().insert(pointee);
            }
        }
        PointerAliases { of }
    }

    /// A pointee is among its own aliases.
    pub fn of(&self, array: VarId) -> impl Iterator<Item = VarId> {
        self.of.get(&array).into_iter().flatten().copied()
    }

    pub fn is_pointee(&self, array: VarId) -> bool {
        self.of.get(&array).is_some_and(|aliases| aliases.contains(&array))
    }

    /// All that may change when `written` is stored to.
    pub fn changed_with(&self, mut written: VarSet) -> VarSet {
        let aliases: VarSet = written.iter().flat_map(|&var| self.of(var)).collect();
        written.extend(aliases);
        written
    }
}

/// A scalar, and the variables that must not share its memory while a region works on a copy of it.
#[derive(Clone, Debug)]
pub struct Hazard {
    pub scalar: VarId,
    pub is_written: bool,
    pub others: Vec<VarId>,
    pub is_likely: bool,
}

/// `own` are the scalars of which the user has asked for a copy.
pub fn hazards(body: &[Stmt], own: &[VarId], vars: &Vars) -> Vec<Hazard> {
    let (mut first_write, mut last_read) = (BTreeMap::new(), BTreeMap::new());
    for (at, stmt) in body.iter().enumerate() {
        visit::writes(stmt.alone()).into_iter().for_each(|var| _ = first_write.entry(var).or_insert(at));
        let read = &visit::reads(stmt.alone()) | &vars.bound_reads(stmt.alone());
        last_read.extend(read.into_iter().map(|var| (var, at)));
    }
    let named: VarSet = first_write.keys().chain(last_read.keys()).copied().collect();
    // Pointers on the device reach only arrays.
    let is_testable = |var: VarId| vars[var].may_have_other_name() && !vars[var].is_pointee();
    let shared: Vec<VarId> = named.into_iter().filter(|var| is_testable(*var) && !own.contains(var)).collect();
    let hazard = |&scalar: &VarId| {
        let is_written = first_write.contains_key(&scalar);
        let conflicts = |other: &VarId| match first_write.get(other) {
            // Two scalars that are both written are one pair.
            Some(_) if is_written => vars[*other].is_array() || *other > scalar,
            Some(written) => last_read[&scalar] >= *written,
            None => is_written && vars[*other].is_array(),
        };
        let others: Vec<VarId> =
            shared.iter().copied().filter(|other| vars.may_overlap(scalar, *other) && conflicts(other)).collect();
        let is_likely = others.iter().any(|&other| vars.overlap(scalar, other) == Overlap::Likely);
        (!others.is_empty()).then_some(Hazard { scalar, is_written, others, is_likely })
    };
    shared.iter().filter(|&&var| !vars[var].is_array()).filter_map(hazard).collect()
}

/// Where the host places all that pointers lead to, as it does for Fortran, they may also lead to a scalar.
pub fn hazards_of_links(body: &[Stmt], own: &[VarId], vars: &Vars) -> Vec<Hazard> {
    let (named, written) = (visit::mentions(body), visit::writes(body));
    let pointees: Vec<VarId> = named.iter().copied().filter(|&var| vars[var].is_pointee()).collect();
    let hazard = |&scalar: &VarId| {
        let (declared, is_written) = (&vars[scalar], written.contains(&scalar));
        let is_exposed = declared.aliasing() != Aliasing::Unique && !declared.ty.is_pointer();
        let meets = |&other: &VarId| vars[other].ty == declared.ty && (is_written || written.contains(&other));
        (is_exposed && !declared.is_array() && !own.contains(&scalar)).then_some(())?;
        let others = vec![pointees.iter().copied().find(meets)?];
        Some(Hazard { scalar, is_written, others, is_likely: true })
    };
    named.iter().filter_map(hazard).collect()
}

/// The host reads `choosers` before the region starts, so no store to an array may change them.
pub fn hazards_of_choosers(body: &[Stmt], choosers: &VarSet, vars: &Vars) -> Vec<Hazard> {
    let written = visit::writes(body);
    let hazard = |&scalar: &VarId| {
        let may_change = |other: &VarId| {
            vars[*other].is_array() && vars[*other].host().is_some() && vars.may_overlap(scalar, *other)
        };
        let others: Vec<VarId> = written.iter().copied().filter(may_change).collect();
        (!others.is_empty()).then_some(Hazard { scalar, is_written: false, others, is_likely: false })
    };
    choosers.iter().filter_map(hazard).collect()
}
