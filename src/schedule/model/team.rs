//! Threads that share an iteration, and the memory that an iteration works in.

use std::collections::BTreeMap;

use crate::ir::{Expr, VarId, VarSet};

/// The threads that share one iteration.
#[derive(Debug)]
pub struct Team {
    pub lanes: Lanes,
    /// In a block.
    pub threads: i64,
    /// The local arrays of which a team has one copy.
    pub arrays: VarSet,
}

#[derive(Clone, Debug)]
pub enum Lanes {
    Fixed(i64),
    ByLength(Length),
}

/// How the launcher estimates the length of the loops that a team splits.
#[derive(Clone, Debug)]
pub enum Length {
    Trips(Expr),
    /// Together they walk along this array once.
    ShareOf(VarId),
}

/// Where a kernel's own arrays live, if not on a thread's stack.
#[derive(Debug, Default)]
pub struct LocalArrays {
    /// Local arrays too big for a thread's stack, which get a slice of a workspace. A thread allocates any other whose
    /// size is not constant.
    pub workspaces: VarSet,
    /// For each of those, the elements of a slice. The launcher and the kernel can both compute it, and the array
    /// may be smaller.
    pub capacities: BTreeMap<VarId, Expr>,
}
