//! The calls with which the threads of a kernel work together.

use crate::ir::{Effect, Expr, Stmt, StmtKind, VarId};
use crate::source::Span;

pub fn call(span: Span, function: &'static str, arguments: Vec<Expr>, result: Option<VarId>) -> Stmt {
    Stmt::new(span, StmtKind::Effect(Box::new(Effect { function, arguments, result, ..Effect::default() })))
}

/// The method of runtime/folds.h with which `$group` merges a reduction.
macro_rules! merger {
    ($group:literal, $found:expr) => {{
        use crate::ir::ReductionOp::*;
        match ($found.op, $found.replaces_nan) {
            (Sum, _) => concat!($group, ".sum"),
            (Product, _) => concat!($group, ".product"),
            (Min, true) => concat!($group, ".fmin"),
            (Max, true) => concat!($group, ".fmax"),
            (Min, false) => concat!($group, ".min"),
            (Max, false) => concat!($group, ".max"),
            (BitAnd | And, _) => concat!($group, ".bit_and"),
            (BitOr | Or, _) => concat!($group, ".bit_or"),
            (BitXor | Differ, _) => concat!($group, ".bit_xor"),
            (Agree, _) => concat!($group, ".agree"),
        }
    }};
}
pub(super) use merger;
