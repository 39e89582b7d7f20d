//! A function's statements, with each variable declared where it is needed and each jump named as C would.

use super::indexing::Indexing;
use super::launch::Launch;
use super::staging::StagedLoop;
use crate::ir::{Effect, Expr, Label, Place, ReductionOp, VarId};
use crate::schedule::{Shape, SlowWork};
use crate::source::Span;

#[derive(Debug)]
pub enum Stmt {
    /// Declares a scalar or a struct.
    Let {
        var: VarId,
        initial: Initial,
        is_const: bool,
    },
    /// From here to the end of its scope, `var` goes by the name of a variable that it can share.
    Alias {
        var: VarId,
        of: VarId,
    },
    /// Declares an array.
    Allocate(Array, Memory),
    /// From here to the end of its scope, the array is subscripted through a view.
    View(VarId),
    /// The place may be a whole struct.
    Assign(Place, Expr),
    Atomic(Place, ReductionOp, Expr),
    Effect(Effect),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(Box<CountedLoop>),
    ThreadLoop(Box<ThreadLoop>),
    While(Expr, Vec<Stmt>),
    Scope(Vec<Stmt>),
    Break,
    Continue,
    Return(Option<Expr>),
    ReturnResultOf(Effect),
    ReturnFields(Vec<Expr>),
    Goto(Target),
    Label(Target),
    Launch(Box<Launch>),
    /// Heads the body of a launcher's loop that may start many small kernels.
    CountTrip(Box<SlowWork>),
}

#[derive(Clone, Debug)]
pub enum Initial {
    Undefined,
    /// Some path may read it before it is assigned.
    Zero,
    Value(Expr),
    ResultOf(Effect),
    /// One for each of a struct's fields.
    Fields(Vec<Expr>),
}

/// An array as one function sees it.
#[derive(Clone, Debug)]
pub struct Array {
    pub var: VarId,
    pub indexing: Indexing,
    pub is_const: bool,
    /// A [`Stmt::View`] may follow, and take the array's name.
    pub has_view: bool,
}

/// Where a local array lies. Each size counts elements.
#[derive(Debug)]
pub enum Memory {
    /// A variable that the IR has made an array of one, since its address is taken.
    Single,
    Stack(i64),
    Shared(i64),
    /// In shared memory, with a copy for each of the block's teams.
    OfTeams {
        teams: i64,
        elements: i64,
    },
    DynamicShared(Expr),
    /// The thread allocates it, unless it fits so many bytes of its stack.
    Automatic(Expr, i64),
    /// The launcher allocates it for its kernels.
    Scratch(Expr),
    Workspace(Expr, Slice),
}

impl Memory {
    /// Where only the run knows it.
    pub fn size(&self) -> Option<&Expr> {
        match self {
            Memory::Single | Memory::Stack(_) | Memory::Shared(_) | Memory::OfTeams { .. } => None,
            Memory::DynamicShared(size) | Memory::Automatic(size, _) | Memory::Scratch(size) => Some(size),
            Memory::Workspace(size, _) => Some(size),
        }
    }
}

/// Which part of a workspace is a thread's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slice {
    /// Every so many elements, between those of its block's other threads.
    Interleaved {
        threads: i64,
    },
    /// The same, for an array whose strides say so.
    Spread {
        threads: i64,
    },
    Contiguous,
    OfTeam(Fit),
}

/// When a team's array is sure to lie in shared memory, on every card that has enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Always,
    InCompactVariant,
    Unknown,
}

#[derive(Debug)]
pub struct CountedLoop {
    pub index: VarId,
    pub declares_index: bool,
    pub first: Expr,
    pub test: Expr,
    pub next: Expr,
    /// Its body is then a lambda's.
    pub staged: Option<StagedLoop>,
    pub is_unrolled: bool,
    pub body: Vec<Stmt>,
}

/// A thread's share of a loop's trips.
#[derive(Debug)]
pub struct ThreadLoop {
    pub index: VarId,
    pub trip: VarId,
    pub trips: Expr,
    pub shape: Shape,
    pub body: Vec<Stmt>,
}

/// The place after a loop or a block.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub label: Label,
    pub kind: TargetKind,
}

#[derive(Clone, Copy, Debug)]
pub enum TargetKind {
    AfterLoop(Span),
    AfterBlock(Span),
    EndOfIteration(Span),
}

impl Stmt {
    /// Whether it adds a name to the scope that it stands in.
    pub fn declares(&self) -> bool {
        match self {
            Stmt::Let { .. } | Stmt::Allocate(..) | Stmt::View(_) | Stmt::Launch(_) => true,
            Stmt::ThreadLoop(dealt) => dealt.shape.covers && dealt.shape.per_thread == 1,
            _ => false,
        }
    }

    pub fn has_goto(&self) -> bool {
        match self {
            Stmt::If(_, then, otherwise) => then.iter().chain(otherwise).any(Stmt::has_goto),
            Stmt::For(counted) => counted.body.iter().any(Stmt::has_goto),
            Stmt::ThreadLoop(dealt) => dealt.body.iter().any(Stmt::has_goto),
            Stmt::While(_, body) | Stmt::Scope(body) => body.iter().any(Stmt::has_goto),
            _ => matches!(self, Stmt::Goto(_)),
        }
    }
}

/// Whether control never reaches the end of `stmts`.
pub fn always_jumps(stmts: &[Stmt]) -> bool {
    match stmts.last() {
        Some(
            Stmt::Break
            | Stmt::Continue
            | Stmt::Return(_)
            | Stmt::ReturnResultOf(_)
            | Stmt::ReturnFields(_)
            | Stmt::Goto(_),
        ) => true,
        Some(Stmt::If(_, then, otherwise)) => always_jumps(then) && always_jumps(otherwise),
        Some(Stmt::Scope(inner)) => always_jumps(inner),
        Some(Stmt::While(condition, body)) => condition.constant() == Some(1) && !breaks(body),
        _ => false,
    }
}

fn breaks(stmts: &[Stmt]) -> bool {
    stmts.iter().any(|stmt| match stmt {
        Stmt::Break => true,
        Stmt::If(_, then, otherwise) => breaks(then) || breaks(otherwise),
        Stmt::Scope(inner) => breaks(inner),
        _ => false,
    })
}
