//! A plan as data.

mod data;
mod estimates;
mod kernel;
mod problems;
mod remarks;
mod staging;
mod team;
mod tile;
mod wavefront;

pub use data::*;
pub use estimates::*;
pub use kernel::*;
pub use problems::*;
pub use remarks::*;
pub use staging::*;
pub use team::*;
pub use tile::*;
pub use wavefront::*;

use crate::analysis::aliases::Hazard;
use crate::analysis::wrapping::Premise;
use crate::ir::{Site, Stmt, VarId, VarSet, Vars};

/// What one directive does.
#[derive(Debug, Default)]
pub struct Plan {
    /// The site's variables, and those that planning added.
    pub vars: Vars,
    pub arrays: Vec<ArrayPlan>,
    pub whole_structs: WholeStructs,
    /// What a region sends to the device before it runs, and fetches afterwards.
    pub updates: Vec<ArrayPlan>,
    /// Runs on the host, and launches the kernels.
    pub launcher: Vec<Stmt>,
    pub kernels: Vec<Kernel>,
    /// Scalars whose values the region takes from the host.
    pub inputs: VarSet,
    /// Scalars that go back to the host.
    pub results: VarSet,
    /// Scalars whose device copy, if they have one, counts instead of the host's.
    pub shared: VarSet,
    /// The launcher tests these first. The region's own code runs on the host if one fails.
    pub hazards: Vec<Hazard>,
    pub premises: Vec<Premise>,
    /// Those of [`Region::choosers`](crate::ir::Region::choosers) of which the device may have a newer value.
    pub choosers: VarSet,
    /// Runs instead if a likely hazard is real.
    pub aliased: Option<Box<AliasedVersion>>,
    pub verification: Option<Verification>,
    pub loops: Vec<LoopReport>,
    pub remarks: Vec<Remark>,
    pub problems: Vec<Problem>,
}

impl Plan {
    pub fn has_error(&self) -> bool {
        self.problems.iter().any(Problem::is_error)
    }

    /// Whether its launcher, or the one that it may call, can hand the region to the host at the last moment.
    pub fn may_leave_to_host(&self) -> bool {
        !self.premises.is_empty()
            || self.arrays.iter().any(|array| array.may_be_absent)
            || self.hazards.iter().any(|hazard| !hazard.is_likely || self.aliased.is_none())
            || self.aliased.as_ref().is_some_and(|version| version.plan.may_leave_to_host())
    }

    /// The scalars whose addresses the launcher compares.
    pub fn tested_scalars(&self) -> VarSet {
        let named = self.hazards.iter().flat_map(|hazard| hazard.others.iter().chain([&hazard.scalar]));
        named.copied().filter(|&var| !self.vars[var].is_array()).collect()
    }

    /// The scalars that kernels write, and that therefore live on the device.
    pub fn resident(&self) -> VarSet {
        self.kernels.iter().flat_map(|kernel| kernel.outputs.values().copied()).collect()
    }
}

#[derive(Debug)]
pub struct AliasedVersion {
    pub site: Site,
    pub plan: Plan,
    pub in_memory: Vec<InMemory>,
}

#[derive(Clone, Copy, Debug)]
pub struct InMemory {
    pub scalar: VarId,
    /// Of one element, at the scalar's address.
    pub array: VarId,
}

#[derive(Debug, Default)]
pub struct Verification {
    pub lacks_host_code: bool,
    /// Of the first loop that is parallel on the user's word.
    pub asserted_line: Option<u32>,
    /// The arrays whose old values the region may read.
    pub inputs: VarSet,
    pub outputs: Vec<Compared>,
}

#[derive(Debug)]
pub struct Compared {
    pub var: VarId,
    pub agreement: Agreement,
    /// The inputs that it is computed from.
    pub sources: VarSet,
}

/// As in runtime/verify/verifier.h.
#[derive(Clone, Copy, Debug)]
pub enum Agreement {
    ToRounding,
    ToReorderedSums,
    /// It rests on the order of `atomic` constructs, or nothing reads it, so any value is right.
    InAnyOrder,
}
