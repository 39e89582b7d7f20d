//! A loop nest in no particular language.
//!
//! Every value stays small, so no arithmetic overflows and any order of summation is exact. Every
//! subscript stays within [`Nest::reach`] of zero.

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Number(i64),
    Scalar(&'static str),
    Element(&'static str, Vec<Expr>),
    /// An operator as C spells it, or `min` or `max`.
    Binary(&'static str, Box<Expr>, Box<Expr>),
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Assign(Expr, Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Loop {
        index: &'static str,
        first: Expr,
        last: Expr,
        step: i64,
        body: Vec<Stmt>,
    },
    Cycle,
    Exit,
    /// A `cycle` or an `exit` of the enclosing loop with this index.
    Jump {
        index: &'static str,
        is_exit: bool,
    },
    /// `target(start:start+n:step) = sources…`, each an array, a start and a step. Only Fortran has it.
    Sections {
        target: Section,
        sources: Vec<Section>,
        is_masked: bool,
    },
}

pub type Section = (&'static str, i64, i64);

pub const VECTORS: [&str; 5] = ["a", "b", "c", "w", "x"];
pub const MATRICES: [&str; 2] = ["p", "q"];
/// Read only, with values from 0 to 6.
pub const INDEX_ARRAY: &str = "ix";
pub const INDICES: [&str; 3] = ["i", "j", "k"];
pub const SCALARS: [&str; 7] = ["s", "t", "u", "v", "r", "at", "kept"];
/// These hold reals.
pub const REALS: [&str; 2] = ["x", "r"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    Arrays,
    /// `b` points at `a`, this far on, if at all.
    Pointers(Option<i64>),
    /// Matrices are vectors with this row length, which is known only at run time. Rows overlap if it is short.
    Linearised(i64),
}

#[derive(Clone, Debug)]
pub struct Nest {
    pub body: Vec<Stmt>,
    /// The run-time values of `n`, which bounds loops, and of `d`, which offsets subscripts.
    pub length: i64,
    pub offset: i64,
    pub storage: Storage,
    /// Clauses that shape the schedule and assert nothing: the construct's, and those of the loops over each index.
    pub construct_clause: &'static str,
    pub loop_clauses: [&'static str; 3],
    /// The scalars, and the scratch array, that the host reads afterwards.
    pub live: Vec<&'static str>,
}

pub const LONGEST_WITH_MATRICES: i64 = 14;
pub const MATRIX_REACH: i64 = 4 * LONGEST_WITH_MATRICES + 24;

pub const ROW: i64 = 2 * MATRIX_REACH + 1;

impl Nest {
    pub fn row_length(&self) -> Option<i64> {
        if let Storage::Linearised(length) = self.storage { Some(length) } else { None }
    }

    pub fn reach(&self) -> i64 {
        4 * self.length.max(LONGEST_WITH_MATRICES) + 24
    }
}

pub fn binary(op: &'static str, left: Expr, right: Expr) -> Expr {
    Expr::Binary(op, Box::new(left), Box::new(right))
}
