//! Directives that become calls in the host code. Legacy directives arrive as their OpenACC meaning.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Expr, ReductionOp, Stmt, VarId, VarSet, Vars};
use crate::options::Sections;
use crate::source::{HostText, Span};

/// One translated file.
#[derive(Debug, Default)]
pub struct Unit {
    /// What the host file is made from, and what anchors and ranges count bytes in.
    pub host: HostText,
    pub sites: Vec<Site>,
    pub spelling: Spelling,
    /// The bytes of directives that the host compiler should not see.
    pub consumed: Vec<Range<usize>>,
    pub rewrites: Vec<Rewrite>,
    /// Sentinels that become blanks, so that their lines are compiled.
    pub blanked: Vec<Range<usize>>,
    /// Whether anything outside a region's own clauses can have put data on the device.
    pub data_may_be_present: bool,
    /// The language defines conversions of integers that do not fit, and `&&` that stops early. Fortran leaves both open.
    pub has_c_semantics: bool,
    /// Words of a C file that give way to others.
    pub replacements: Vec<(Range<usize>, String)>,
    /// Host procedures to run when the program starts.
    pub initialisers: Vec<String>,
    /// Symbols that tie a region to the version of another file whose routines it has expanded.
    pub own_mark: Option<String>,
    pub needed_marks: BTreeSet<String>,
    /// The names that the file defines and that no other object of a program can, each with its first line.
    pub exported: Vec<(Span, String)>,
}

/// A directive or whole lines that become comments, and the statements that follow in their place.
#[derive(Debug)]
pub struct Rewrite {
    pub range: Range<usize>,
    /// The line that compiler messages about them should name.
    pub span: Span,
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub enum Piece {
    /// One character for each byte.
    Statement(String),
    /// The call for one of the unit's sites.
    Site(usize),
}

/// How the user writes directives, so that messages can answer in kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spelling {
    /// `None` for Fortran.
    pub c_sections: Option<Sections>,
    pub legacy: bool,
}

#[derive(Debug)]
pub struct Site {
    pub span: Span,
    pub procedure: String,
    pub vars: Vars,
    pub kind: SiteKind,
    pub condition: Option<Expr>,
    /// The number that `async` gives.
    pub queue: Option<Expr>,
    /// The queues that it waits for first. Empty means all.
    pub waits: Option<Vec<Expr>>,
    pub clauses: Vec<DataClause>,
    pub anchor: Anchor,
}

/// Where a site stands in the bytes of the source file.
#[derive(Clone, Debug, Default)]
pub struct Anchor {
    pub directive: Range<usize>,
    /// Where the code that a construct governs ends.
    pub end: usize,
    /// Where the call goes, if OpenMP's directives for the same loop stand before this one.
    pub start: Option<usize>,
    /// Macros that must not act on the call, whose arguments have been expanded already.
    pub macros: Vec<String>,
    /// A rewrite places its call, and the host has no code of its own for it.
    pub is_rewritten: bool,
}

#[derive(Debug)]
pub enum SiteKind {
    Compute(Region),
    Kernel(UserKernel),
    Data,
    EnterData,
    ExitData {
        finalize: bool,
    },
    Update {
        if_present: bool,
    },
    Declare(Lifetime),
    Wait,
    /// `init`, `set` and `shutdown`, as calls of the runtime.
    Settings(Vec<(&'static str, Vec<Expr>)>),
}

/// How long the device copies of a `declare` last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    Scope,
    Program,
    /// The site follows an `allocate`. A local array ends with its procedure at the latest.
    Allocated {
        is_local: bool,
    },
    /// The site comes before a `deallocate`.
    Deallocated,
}

/// A kernel that the user wrote. Its launch is configured by the call.
#[derive(Debug)]
pub struct UserKernel {
    /// With its module's name.
    pub full_name: String,
    pub body: Vec<Stmt>,
    pub launch_bounds: Vec<i64>,
}

#[derive(Clone, Debug)]
pub struct Region {
    pub construct: Construct,
    pub body: Vec<Stmt>,
    /// The clauses of the data constructs around it, innermost first.
    pub enclosing: Vec<DataClause>,
    /// PGI's `update` clauses.
    pub updates: Vec<DataClause>,
    pub reductions: Vec<(VarId, ReductionOp)>,
    /// Variables whose changes the host must not see.
    pub firstprivate: Vec<VarId>,
    /// The scalars by which the host has chosen a row or a pointer for it. The body need not read them.
    pub choosers: VarSet,
    /// Arrays without a clause must be on the device already.
    pub default_present: bool,
    /// If the host does not wait for the region: the stream that it runs on.
    pub stream: Option<Expr>,
    /// The lines of the host loop that repeats the region, if there is one.
    pub host_loop: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    Kernels,
    Parallel,
    Serial,
}

#[derive(Clone, Debug)]
pub struct DataClause {
    pub span: Span,
    pub motion: Motion,
    pub is_zeroed: bool,
    /// For a data construct's `copyout`: the host's code inside the construct cannot change the variable.
    pub is_left_alone: bool,
    pub var: VarId,
    /// One for each dimension.
    pub section: Vec<Bounds>,
}

/// Subscripts from `first` to `last`, both included.
#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    pub first: Expr,
    /// `None` where neither the clause nor the declaration gives an end.
    pub last: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Copy,
    CopyIn,
    CopyOut,
    Create,
    Present,
    /// It uses a device copy if there is one.
    NoCreate,
    /// It is device data already.
    InPlace,
    Delete,
    /// These two concern only the variable's [base pointer](super::Host::base_pointer).
    Attach,
    Detach,
    UpdateHost,
    UpdateDevice,
}

impl Motion {
    /// The clause as the user would write it.
    pub fn clause(self, spelling: Spelling) -> &'static str {
        match self {
            Motion::Copy => "copy",
            Motion::CopyIn => "copyin",
            Motion::CopyOut => "copyout",
            Motion::Create if spelling.legacy => "local",
            Motion::Create => "create",
            Motion::Present => "present",
            Motion::NoCreate => "no_create",
            Motion::InPlace => "deviceptr",
            Motion::Delete => "delete",
            Motion::Attach => "attach",
            Motion::Detach => "detach",
            Motion::UpdateHost => "update host",
            Motion::UpdateDevice => "update device",
        }
    }
}
