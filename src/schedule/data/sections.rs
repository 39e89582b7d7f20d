//! Arithmetic on sections.

use crate::analysis::ranges::{self, Block};
use crate::ir::{BinaryOp, Bounds, Expr, ExprKind, VarId, Vars};

pub fn widest(a: &Bounds, b: &Bounds) -> Bounds {
    let extreme = |op, a: &Expr, b: &Expr| if a == b { a.clone() } else { Expr::folded(op, a.clone(), b.clone()) };
    let last = a.last.as_ref().zip(b.last.as_ref()).map(|(a, b)| extreme(BinaryOp::Max, a, b));
    Bounds { first: extreme(BinaryOp::Min, &a.first, &b.first), last }
}

pub fn declared(var: VarId, vars: &Vars) -> Vec<Bounds> {
    vars[var].dims.iter().map(|dim| Bounds { first: dim.lower.clone(), last: dim.upper() }).collect()
}

/// The block's bounds, with `otherwise` where it has none.
pub fn bounds_or(block: &Block, otherwise: &[Bounds]) -> Vec<Bounds> {
    block
        .bounds()
        .into_iter()
        .zip(otherwise)
        .map(|(found, otherwise)| found.unwrap_or_else(|| otherwise.clone()))
        .collect()
}

/// For the listing: one section that holds all the blocks.
pub fn needed(blocks: &[Block], var: VarId, vars: &Vars) -> Vec<Bounds> {
    let whole = declared(var, vars);
    let join = |a: Vec<Bounds>, b: Vec<Bounds>| a.iter().zip(&b).map(|(a, b)| widest(a, b)).collect();
    let hull = ranges::hull(blocks).map(|hull| bounds_or(&hull, &whole));
    let joined =
        hull.or_else(|| blocks.iter().map(|block| bounds_or(block, &whole)).reduce(join)).unwrap_or(whole.clone());
    // People read this section and copy it, so the declared bound is better than a choice of several.
    let plain =
        |(found, whole): (Bounds, Bounds)| if whole.last.is_some() && has_choice(&found) { whole } else { found };
    joined.into_iter().zip(whole).map(plain).collect()
}

/// Whether an end is the least or the greatest of several values, and so is hard to read.
pub fn has_choice(bounds: &Bounds) -> bool {
    let is_choice =
        |part: &Expr| matches!(part.kind, ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, ..) | ExprKind::Select(..));
    bounds.last.iter().chain([&bounds.first]).any(|end| end.any(&is_choice))
}
