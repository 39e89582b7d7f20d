//! A plan as data.

use std::collections::BTreeMap;

use crate::analysis::idioms::Reduction;
use crate::analysis::verdict::Verdict;
use crate::ir::{Bounds, Expr, Label, Motion, Stmt, VarId, VarSet, Vars};
use crate::source::Span;

/// What one directive does.
#[derive(Debug, Default)]
pub struct Plan {
    /// The site's variables, and those that planning added.
    pub vars: Vars,
    pub arrays: Vec<ArrayPlan>,
    /// Runs on the host, and launches the kernels.
    pub launcher: Vec<Stmt>,
    pub kernels: Vec<Kernel>,
    /// Scalars whose values the region takes from the host.
    pub inputs: VarSet,
    /// Scalars that go back to the host.
    pub results: VarSet,
    /// Scalars whose device copy, if they have one, counts instead of the host's.
    pub shared: VarSet,
    /// Scalars, each with the pointers that must not refer to it.
    pub unaliased: Vec<(VarId, Vec<VarId>)>,
    pub loops: Vec<LoopReport>,
    pub remarks: Vec<(Span, Remark)>,
}

impl Plan {
    /// The scalars that kernels write, and that therefore live on the device.
    pub fn resident(&self) -> VarSet {
        self.kernels.iter().flat_map(|kernel| kernel.outputs.values().copied()).collect()
    }
}

#[derive(Debug)]
pub struct ArrayPlan {
    pub var: VarId,
    pub motion: Motion,
    pub touches: Vec<Touch>,
    /// Nothing tells its extent, so a device copy must exist.
    pub is_unbounded: bool,
    /// For the listing: one section that stands for all of `touches`.
    pub section: Vec<Bounds>,
    pub source: DataSource,
    /// How a `copyout` of it would go wrong, where that is evident.
    pub copyout_fault: Option<CopyoutFault>,
}

impl ArrayPlan {
    /// For a region's array: `Present` where it is known to be on the device already.
    pub fn effective_motion(&self) -> Motion {
        if self.motion != Motion::InPlace && (self.source == DataSource::Enclosing || self.is_unbounded) {
            Motion::Present
        } else {
            self.motion
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataSource {
    Clause,
    /// A data construct around the region names it.
    Enclosing,
    Inferred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyoutFault {
    ReadFirst(Span),
    PartlyWritten(Span),
}

/// A block of elements, which is empty if any `first` exceeds its `last`.
#[derive(Debug, PartialEq)]
pub struct Touch {
    pub condition: Expr,
    pub ranges: Vec<(Expr, Expr)>,
    pub kind: TouchKind,
}

/// Named as the methods of the runtime's `Array`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TouchKind {
    Reads,
    Writes,
    MayRead,
    MayWrite,
    Section,
}

#[derive(Debug)]
pub struct Kernel {
    pub span: Span,
    pub pattern: Pattern,
    /// Why it has this pattern, as a phrase.
    pub reason: String,
    /// The mapped loops stand in it as loops over their trips.
    pub body: Vec<Stmt>,
    /// Outermost first.
    pub loops: Vec<MappedLoop>,
    /// Scalars that it takes from the launcher.
    pub inputs: VarSet,
    /// An assignment to one of the keys stores the region's scalar that is its value.
    pub outputs: BTreeMap<VarId, VarId>,
    /// Local arrays too big for a thread's stack, which get a slice of a workspace.
    pub workspaces: VarSet,
    /// Arrays that may share memory with another of the kernel's, where one of the two is written.
    pub may_overlap: VarSet,
}

#[derive(Debug)]
pub enum Pattern {
    /// One thread. A fallback stands behind a test at launch, and tells the user when it runs.
    InOrder {
        is_fallback: bool,
    },
    /// As the user wrote it.
    Written,
    Map,
    Reduce {
        partial: Partial,
        finish: Vec<Stmt>,
        waves: i64,
    },
    /// The body is one mapped loop. `terms` is the part of its body that feeds the running values.
    Scan {
        partial: Partial,
        terms: Vec<Stmt>,
    },
}

/// The running results that each thread keeps and that blocks combine.
#[derive(Debug, Default)]
pub struct Partial {
    pub fields: Vec<Field>,
    /// Folds the fields' `other` into their `var`.
    pub merge: Vec<Stmt>,
}

#[derive(Debug)]
pub struct Field {
    pub var: VarId,
    /// The same field of another partial result.
    pub other: VarId,
    pub identity: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Axis {
    X,
    Y,
    Z,
}

#[derive(Clone, Debug)]
pub struct MappedLoop {
    pub label: Label,
    /// The user's loop, and any that were fused into it.
    pub spans: Vec<Span>,
    pub index: VarId,
    /// Counts iterations from zero.
    pub trip: VarId,
    pub trips: Expr,
    pub shape: Shape,
}

/// How a loop's iterations are dealt out.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// `None` where each block runs the whole loop.
    pub block_axis: Option<Axis>,
    /// `None` where the width is 1.
    pub thread_axis: Option<Axis>,
    pub width: i64,
    pub most_blocks: Option<Expr>,
    /// `Some(n)`: the grid covers the loop, and a thread takes `n` iterations a block's width apart.
    /// `None`: threads loop over the grid.
    pub per_thread: Option<i64>,
    /// How many of a thread's iterations to issue at once, when it loops over the grid.
    pub unroll: i64,
    /// Consecutive iterations touch consecutive elements.
    pub is_unit_stride: bool,
}

impl Kernel {
    pub fn threads(&self) -> i64 {
        self.loops.iter().map(|mapped| mapped.shape.width).product()
    }

    pub fn is_parallel(&self) -> bool {
        !self.loops.is_empty()
    }
}

/// What became of one loop. A loop that was split has several.
#[derive(Debug)]
pub struct LoopReport {
    pub span: Span,
    pub label: Option<Label>,
    pub verdict: Verdict,
    pub placement: Placement,
    /// It spells out an array statement.
    pub is_implied: bool,
    /// Its prefix sums.
    pub scans: Vec<Reduction>,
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

#[derive(Debug)]
pub enum Remark {
    /// The new order of a nest's loops.
    Interchanged(Vec<Span>),
    Distributed(usize),
    Fused(Span),
    NonUnitStride(VarId),
}
