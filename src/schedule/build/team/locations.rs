//! An extreme with the place where it was found, in a loop that a team splits.
//!
//! Every lane starts from the values before the loop, and notes the trip in which it last changed them. Among the lanes
//! that end with the extreme, the one that the serial loop would pick hands its values to all.

use super::merge;
use crate::analysis::idioms::{Location, Reduction};
use crate::ir::{BinaryOp, Expr, ReductionOp, Stmt, Type, VarId, Vars};
use crate::schedule::build::partial;

pub struct Located {
    pub before: Stmt,
    pub after: Vec<Stmt>,
}

/// `body` is one iteration, which has the number `trip`.
pub fn locate(found: &Reduction, location: &Location, trip: VarId, body: &mut Vec<Stmt>, vars: &mut Vars) -> Located {
    let (span, extreme) = (found.span, vars[found.var].clone());
    let [noted, winner] = ["trip", "winner"].map(|role| vars.local(&format!("{}_{role}", extreme.name), Type::LONG));
    let best = vars.local(&format!("{}_of_team", extreme.name), extreme.ty);
    partial::note_changes(found.var, &Stmt::set(span, noted, vars.read(trip), vars), body);

    let tie_break = if location.last_tie_wins { ReductionOp::Max } else { ReductionOp::Min };
    let (never, equals) =
        (tie_break.identity(Type::LONG), |a, b| Expr::binary(BinaryOp::Eq, vars.read(a), vars.read(b)));
    let hand_over = |var: VarId| {
        let op = if vars[var].ty == Type::Bool { ReductionOp::Or } else { ReductionOp::Sum };
        merge(
            span,
            op,
            Expr::select(equals(noted, winner), vars.read(var), op.neutral(vars[var].ty)).to(vars[var].ty),
            var,
        )
    };
    let handed = [found.var].into_iter().chain(location.vars.iter().copied()).map(hand_over).collect();
    let after = vec![
        merge(span, found.op, vars.read(found.var), best),
        merge(span, tie_break, Expr::select(equals(found.var, best), vars.read(noted), never.clone()), winner),
        Stmt::when(span, Expr::binary(BinaryOp::Ne, vars.read(winner), never.clone()), handed),
    ];
    Located { before: Stmt::set(span, noted, never, vars), after }
}
