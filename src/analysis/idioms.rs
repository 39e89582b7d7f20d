//! Recognises accumulation, however it is spelled.

use crate::ir::{BinaryOp, Expr, ExprKind, Place, ReductionOp, Stmt, StmtKind, Type, VarId, VarSet, visit};
use crate::source::Span;

/// One statement that folds `value` into `place`, and reads `place` in no other way.
#[derive(Debug)]
pub struct Update {
    pub place: Place,
    pub op: ReductionOp,
    pub value: Expr,
    /// The `if` form may have other conditions as well.
    pub guard: Expr,
    /// It uses `fmin` or `fmax`, which replace a NaN that they start with.
    pub replaces_nan: bool,
    pub location: Option<Location>,
}

/// Scalars that are assigned whenever a new extreme is.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub vars: VarSet,
    pub last_tie_wins: bool,
}

/// A variable that some statements only accumulate into.
#[derive(Clone, Debug)]
pub struct Reduction {
    pub var: VarId,
    pub op: ReductionOp,
    /// Of the first update.
    pub span: Span,
    pub replaces_nan: bool,
    pub location: Option<Location>,
}

impl Reduction {
    /// What a thread's own copy starts from.
    pub fn identity(&self, ty: Type) -> Expr {
        if self.replaces_nan { Expr::real(f64::NAN, ty) } else { self.op.identity(ty) }
    }
}

pub fn reduction(stmts: &[Stmt], var: VarId) -> Option<Reduction> {
    let mut updates = Vec::new();
    collect_updates(stmts, var, &mut updates)?;
    let (span, first) = updates.first()?;
    if updates.iter().any(|(_, update)| update.op != first.op || update.location != first.location) {
        return None;
    }
    // A location that is read, or assigned anywhere else, follows more than the extreme.
    let assignments = |at: VarId| visit::all(stmts).iter().filter(|stmt| stmt.target() == Some(at)).count();
    let mut located = first.location.iter().flat_map(|location| &location.vars);
    if located.any(|&at| visit::reads(stmts).contains(&at) || assignments(at) != updates.len()) {
        return None;
    }
    let replaces_nan = updates.iter().all(|(_, update)| update.replaces_nan);
    Some(Reduction { var, op: first.op, span: *span, replaces_nan, location: first.location.clone() })
}

fn collect_updates(stmts: &[Stmt], var: VarId, updates: &mut Vec<(Span, Update)>) -> Option<()> {
    for stmt in stmts {
        if let Some(update) = update(stmt, var) {
            updates.push((stmt.span, update));
        } else if stmt.target() == Some(var) || stmt.exprs().iter().any(|expr| expr.mentions(var)) {
            return None;
        } else {
            stmt.bodies().into_iter().try_for_each(|body| collect_updates(body, var, updates))?;
        }
    }
    Some(())
}

/// `stmt` as an update of `var` or of one of its elements.
pub fn update(stmt: &Stmt, var: VarId) -> Option<Update> {
    let update = match &stmt.kind {
        StmtKind::Assign(place, value) if place.var == var => assigned_update(place, value)?,
        StmtKind::If(condition, then, otherwise) if otherwise.is_empty() => guarded_extreme(condition, then, var)?,
        _ => return None,
    };
    let is_read_again =
        update.place.subscripts.iter().chain([&update.value, &update.guard]).any(|expr| expr.mentions(var));
    (!is_read_again).then_some(update)
}

fn assigned_update(place: &Place, value: &Expr) -> Option<Update> {
    use ReductionOp::*;
    let plain = |op, value| Update {
        place: place.clone(),
        op,
        value,
        guard: Expr::bool(true),
        replaces_nan: false,
        location: None,
    };
    if let ExprKind::Select(condition, then, otherwise) = &value.unwidened().kind {
        let (candidate, taken_if_true) =
            if place.is_read_by(otherwise.unwidened()) { (then, true) } else { (otherwise, false) };
        let kept = if taken_if_true { otherwise } else { then };
        let (op, _) = comparison(condition, place, candidate).filter(|_| place.is_read_by(kept.unwidened()))?;
        return Some(plain(if taken_if_true == (op == Max) { Max } else { Min }, (**candidate).clone()));
    }
    [Sum, Product, Min, Max, BitAnd, BitOr, BitXor, And, Or, Differ, Agree].into_iter().find_map(|op| {
        let rest = without(value, place, op)??;
        Some(Update { replaces_nan: matches!(op, Min | Max) && value.ty.is_real(), ..plain(op, rest) })
    })
}

/// For `expr = place op rest`, the rest. The inner `None` is for `expr = place`.
fn without(expr: &Expr, place: &Place, op: ReductionOp) -> Option<Option<Expr>> {
    if place.is_read_by(expr) {
        return Some(None);
    }
    match &expr.kind {
        ExprKind::Convert(inner) if commutes(op, inner.ty, expr.ty) => without(inner, place, op),
        ExprKind::Binary(BinaryOp::Sub, left, right) if op == ReductionOp::Sum => {
            let right = (**right).clone();
            Some(Some(
                without(left, place, op)?.map_or(-right.clone(), |rest| Expr::binary(BinaryOp::Sub, rest, right)),
            ))
        }
        ExprKind::Binary(found, left, right) if *found == op.binary() => {
            let is_logical = |side: &Expr| side.unwidened().ty == Type::Bool;
            if found.is_comparison() && !(is_logical(left) && is_logical(right)) {
                return None;
            }
            let (inner, other) = if left.mentions(place.var) { (left, right) } else { (right, left) };
            let other = (**other).clone();
            Some(Some(without(inner, place, op)?.map_or(other.clone(), |rest| Expr::binary(*found, rest, other))))
        }
        _ => None,
    }
}

/// Whether converting between steps gives what converting once would, rounding aside.
fn commutes(op: ReductionOp, from: Type, to: Type) -> bool {
    use ReductionOp::*;
    let keeps_value =
        from.limits().zip(to.limits()).is_some_and(|(narrow, wide)| wide.0 <= narrow.0 && narrow.1 <= wide.1);
    match op {
        And | Or | Differ | Agree => {
            from.limits().is_some() && to.limits().is_some() && (to == Type::Bool || keeps_value)
        }
        Min | Max => keeps_value || (from.is_real() && to.is_real()),
        BitAnd | BitOr if from == Type::Bool => true,
        _ => {
            (from.is_int() && to.is_int()) || (from.is_real() && to.is_real()) || (from.is_complex() && to.is_complex())
        }
    }
}

/// What a `condition` that compares `candidate` with `place` looks for, and whether a tie satisfies it.
fn comparison(condition: &Expr, place: &Place, candidate: &Expr) -> Option<(ReductionOp, bool)> {
    let ExprKind::Binary(op, left, right) = &condition.kind else { return None };
    let (left, right) = (left.unwidened(), right.unwidened());
    let (op, compared) = if place.is_read_by(right) {
        (*op, left)
    } else if place.is_read_by(left) {
        (op.mirrored(), right)
    } else {
        return None;
    };
    let is_converted = matches!(&candidate.kind, ExprKind::Convert(inner) if **inner == *compared);
    let is_rounded = is_converted && compared.ty.is_real() && candidate.ty.is_real();
    if compared != candidate.unwidened() && !is_rounded {
        return None;
    }
    match op {
        BinaryOp::Gt | BinaryOp::Ge => Some((ReductionOp::Max, op == BinaryOp::Ge)),
        BinaryOp::Lt | BinaryOp::Le => Some((ReductionOp::Min, op == BinaryOp::Le)),
        _ => None,
    }
}

fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match &condition.kind {
        ExprKind::Binary(BinaryOp::And, left, right) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![condition],
    }
}

/// `if (x > top) { top = x; at = i; }`
fn guarded_extreme(condition: &Expr, then: &[Stmt], var: VarId) -> Option<Update> {
    let assignments = then
        .iter()
        .map(|stmt| if let StmtKind::Assign(place, value) = &stmt.kind { Some((place, value)) } else { None });
    let (own, others): (Vec<_>, Vec<_>) =
        assignments.collect::<Option<Vec<_>>>()?.into_iter().partition(|(place, _)| place.var == var);
    let [(place, value)] = own[..] else { return None };
    let (tests, guards): (Vec<&Expr>, Vec<&Expr>) =
        conjuncts(condition).into_iter().partition(|test| test.mentions(var));
    let [test] = tests[..] else { return None };
    let (op, last_tie_wins) = comparison(test, place, value)?;

    // Rounding makes ties of values that the comparison tells apart.
    let is_rounded = matches!(value.unwidened().kind, ExprKind::Convert(_))
        && !test.operands().iter().any(|side| side.unwidened() == value.unwidened());
    let follows = |(at, value): &(&Place, &Expr)| {
        at.subscripts.is_empty() && place.subscripts.is_empty() && !value.mentions(var) && !is_rounded
    };
    if !others.iter().all(follows) {
        return None;
    }
    let location =
        (!others.is_empty()).then(|| Location { vars: others.iter().map(|(at, _)| at.var).collect(), last_tie_wins });
    let guard = guards.into_iter().cloned().fold(Expr::bool(true), Expr::and);
    Some(Update { place: place.clone(), op, value: value.clone(), guard, replaces_nan: false, location })
}
