//! Threads that share an iteration, and the memory that an iteration works in.

use std::collections::BTreeMap;

use crate::ir::{Expr, Label, VarId, VarSet};

/// What a block's arrays may take. Every card since 2020 gives it 99 KB, and its reductions and its team need a little.
pub const MOST_SHARED_BYTES: i64 = 96 << 10;
/// With more, a multiprocessor would hold too few lanes to hide any latency.
pub const MOST_SHARED_BYTES_OF_A_LANE: i64 = 512;

/// The threads that share one iteration.
#[derive(Debug)]
pub struct Team {
    pub lanes: Lanes,
    /// In a block.
    pub threads: i64,
    /// The local arrays of which a team has one copy.
    pub arrays: VarSet,
    /// The arrays through which values pass from lane to lane. Were one `__restrict__`, nvcc would move its loads and
    /// stores across the barriers.
    pub exchanged: VarSet,
    /// The host's arrays of which some of those are copies.
    pub staged: VarSet,
    /// Short loops that each lane runs whole, and whose steps share what they read once they are unrolled.
    pub walked: Vec<Label>,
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
    /// The points of a nest, each of which should have a lane.
    Points(Expr),
}

impl Length {
    pub fn count(&self) -> Option<&Expr> {
        match self {
            Length::Trips(count) | Length::Points(count) => Some(count),
            Length::ShareOf(_) => None,
        }
    }
}

impl Team {
    /// `None` where the launcher chooses.
    pub fn in_block(&self) -> Option<i64> {
        if let Lanes::Fixed(lanes) = self.lanes { Some(self.threads / lanes) } else { None }
    }
}

/// Where a kernel's own arrays live, if not on a thread's stack.
#[derive(Debug, Default)]
pub struct LocalArrays {
    /// Those for which the launcher finds room. A thread allocates any other whose size is not constant.
    pub workspaces: VarSet,
    /// For each of those, the elements of a copy. The launcher and the kernel can both compute it, and the array
    /// may be smaller.
    pub capacities: BTreeMap<VarId, Expr>,
    /// Those of a thread whose strides step over the elements of its block's other threads.
    pub spread: VarSet,
    /// A team's arrays that lie in static shared memory, with the elements from one team's copy to the next.
    pub shared: BTreeMap<VarId, i64>,
    /// The team's arrays are known to fit [`MOST_SHARED_BYTES`]. A pointer that might lead elsewhere is much slower.
    pub fit_dynamic_shared: bool,
    /// Where only the run knows that, the launcher's test for it. It is one of those for the kernel's compact variant.
    pub fit_if: Option<Expr>,
    /// How many blocks a multiprocessor must hold to hide the workspace's latency, where nvcc would leave room for fewer.
    pub resident_blocks: Option<i64>,
}
