//! What the user must hear about a directive, under any flags. src/report/problems.rs has the words.

use std::sync::Arc;

use super::CopyoutFault;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::diagnostic::Diagnostic;
use crate::ir::{Bounds, DataClause, Expr, ReductionOp, VarId};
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
    /// Whether it does.
    pub test: Expr,
    pub span: Span,
    /// Or else in one block.
    pub is_in_one_thread: bool,
    pub hindrance: Hindrance,
}

#[derive(Clone, Debug)]
pub enum Hindrance {
    Obstacle {
        obstacle: Obstacle,
        verdict: Arc<Verdict>,
    },
    /// The loop is parallel, but the threads of the loops around it cannot share it.
    NotShared,
    /// The user asks for one block.
    OneGang,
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
