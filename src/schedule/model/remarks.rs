//! What became of each loop, and why. src/report has the words.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Comparison, LengthBound};
use crate::analysis::idioms::Reduction;
use crate::analysis::verdict::Verdict;
use crate::ir::{Expr, Label, OverlapTest, ProcedureId, VarId};
use crate::source::Span;

/// What became of one loop. A loop that was distributed has several.
#[derive(Debug)]
pub struct LoopReport {
    pub span: Span,
    pub label: Option<Label>,
    pub verdict: Arc<Verdict>,
    pub placement: Placement,
    /// What must hold for its iterations to be spread over threads.
    pub disjoint: Vec<Disjoint>,
    /// It spells out an array statement.
    pub is_implied: bool,
    /// Its prefix sums.
    pub scans: Vec<Reduction>,
    /// The procedures that it calls, outside the loops in it.
    pub callees: BTreeSet<ProcedureId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Its iterations are spread over threads.
    Threads,
    /// Each thread of a parallel kernel runs it whole.
    InsideThreads,
    /// It runs on the host, and launches the kernels inside it.
    Launcher,
    OneThread,
}

#[derive(Clone, Debug)]
pub struct Remark {
    pub span: Span,
    pub kind: RemarkKind,
}

#[derive(Clone, Debug)]
pub enum RemarkKind {
    /// The new order of a nest's loops.
    Interchanged(Vec<Span>),
    Distributed {
        pieces: usize,
    },
    Fused {
        into: Span,
    },
    NonUnitStride(VarId),
    Weighed(Comparison),
    /// The launcher runs the loop instead, if its rows are very few and long.
    RowByRow(Vec<SizeCondition>),
    /// The loop is split between its inner loops instead, if its rows are few and long.
    InPhases(Vec<SizeCondition>),
    /// The directives' sizes and levels would leave much of the card idle, so the cost model has chosen others.
    SizesSetAside,
    /// With these inner loops.
    Wavefront(Vec<Span>),
    /// It runs diagonal by diagonal, and this inner loop runs along them.
    Skewed(Span),
    Compacted {
        array: VarId,
        counter: VarId,
    },
    /// A wavefront keeps windows of this array in shared memory.
    Cached(VarId),
    /// Each thread allocates this local array, since nothing bounds its size at the launch.
    AllocatedByThreads(VarId),
    /// The analysis of this array ran out of its budget, so more of it may move than must.
    DataOverBudget(VarId),
}

/// Why a kernel has its pattern, or when it runs instead of the usual one.
#[derive(Clone, Debug)]
pub enum Reason {
    Written,
    NoParallelLoop,
    BetweenLoops,
    Independent {
        is_asserted: bool,
        accumulates: bool,
        locality: Option<Locality>,
    },
    RunningTotals,
    Wavefronts,
    Compaction,
    /// A probe has found that iterations of a compaction store to one element.
    ListsMeet,
    /// One of these does not hold.
    FailedTests(LaunchTests),
    /// The same, for a loop that would stay parallel if a directive asserted it.
    Unasserted(LaunchTests),
    /// A NaN or a zero's sign makes an extreme depend on the order of iterations.
    OrderOfExtremes,
    /// One of these holds.
    Sizes(Vec<SizeCondition>),
}

/// How a parallel kernel makes good use of memory.
#[derive(Clone, Copy, Debug)]
pub enum Locality {
    /// The loop with this index walks along memory, and is on `threadIdx.x`.
    UnitStride(VarId),
    SharedReads,
    Transposed,
}

#[derive(Clone, Debug)]
pub enum SizeCondition {
    /// All of these hold.
    Lengths(Vec<LengthBound>),
    FewLongRows,
}

/// What a launcher makes sure of, before it runs a loop's iterations in another order.
#[derive(Clone, Debug, Default)]
pub struct LaunchTests {
    pub disjoint: Vec<Disjoint>,
    pub assumptions: Vec<Expr>,
}

/// Host arrays that must not share memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Disjoint {
    Pair(VarId, VarId),
    /// The rows of one array, which lie behind pointers.
    Rows(VarId),
    Lists(OverlapTest),
}
