//! What the user must hear about a directive, under any flags. src/report/problems.rs has the words.

use std::sync::Arc;

use super::CopyoutFault;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::diagnostic::Diagnostic;
use crate::ir::{Bounds, DataClause, Expr, Label, ReductionOp, VarId};
use crate::source::Span;

#[derive(Debug)]
pub enum Problem {
    /// A pass has failed, and says why.
    InPass(Box<Diagnostic>),
    UnknownSize {
        span: Span,
        array: VarId,
    },
    /// The same for a region, which can do without it.
    SizeLeftToRun {
        span: Span,
        array: VarId,
    },
    /// A user's kernel declares more shared memory of fixed size than any card has.
    TooMuchSharedMemory {
        bytes: i64,
        limit: i64,
        largest: VarId,
    },
    /// The bounds of an array of a user's kernel read a variable of the kernel.
    BoundUnknownAtLaunch {
        array: VarId,
        reads: VarId,
    },

    SectionTooSmall {
        clause: DataClause,
        needed: Vec<Bounds>,
        /// The clause names one element, where the user probably meant all up to it.
        is_one_element: bool,
        /// What the clause should name.
        advised: Vec<Bounds>,
    },
    CopyoutTakenAsCopy {
        clause: DataClause,
        fault: CopyoutFault,
    },
    /// The host reads a scalar that the construct assigns, but that OpenACC makes `firstprivate`.
    DroppedResult {
        span: Span,
        scalar: VarId,
    },
    MissingReduction {
        directive: Span,
        scalar: VarId,
        op: ReductionOp,
    },
    MissingPrivate {
        directive: Span,
        array: VarId,
    },
    /// A loop runs in order, though its directive asserts that it is parallel or gives it a parallel schedule.
    NotParallel {
        span: Span,
        is_asserted: bool,
        obstacle: Obstacle,
        verdict: Arc<Verdict>,
    },
    /// A loop of a wavefront that is asserted to be independent.
    AssertedWavefront {
        span: Span,
        obstacle: Obstacle,
        verdict: Arc<Verdict>,
    },
    /// Its test always holds.
    Slow(SlowWork),
    BlockTooLarge(OversizedBlock),
    /// This and the next concern `--reproducible`.
    InexactFunction {
        span: Span,
        name: &'static str,
    },
    UnorderedAtomics(Span),
    Unverified(Unverifiable),
}

/// A loop that may take long on a small part of the card.
#[derive(Clone, Debug)]
pub struct SlowWork {
    /// Whether its length shows that it does. Otherwise the runtime finds out.
    pub test: Expr,
    pub span: Span,
    pub confinement: Confinement,
    pub hindrance: Hindrance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    OneThread,
    /// The same, and the region has no parallel loop at all.
    WholeRegion,
    FewThreads,
    /// The launcher's loop with this label starts small kernels.
    Launcher(Label),
}

#[derive(Clone, Debug)]
pub enum Hindrance {
    Obstacle {
        obstacle: Obstacle,
        verdict: Arc<Verdict>,
    },
    /// The loop is parallel, but no more than one block can share it within the kernel of the loops around it.
    NotShared,
    /// It would be parallel with atomic updates, or if a test at the launch held.
    MayCollide,
    /// It is in a procedure that is not inlined.
    Call,
    ShortDiagonals,
    /// The user asks for few blocks.
    LimitedGrid,
}

impl SlowWork {
    /// The user then hears of it at translation, and otherwise from the launcher.
    pub fn is_certain(&self) -> bool {
        self.test.constant() == Some(1)
    }
}

/// The widths that `vector` clauses ask for, and those that the block gets.
#[derive(Clone, Debug)]
pub struct OversizedBlock {
    pub directive: Span,
    pub asked: Vec<i64>,
    pub used: Vec<i64>,
    pub most_threads: i64,
}

/// Why `--verify` passes over a region.
#[derive(Clone, Copy, Debug)]
pub enum Unverifiable {
    NoHostCode,
    FollowsPointers,
}

impl Problem {
    pub fn is_error(&self) -> bool {
        use Problem::*;
        matches!(self, InPass(_) | UnknownSize { .. } | TooMuchSharedMemory { .. } | BoundUnknownAtLaunch { .. })
    }
}
