//! Recognises accumulation, however it is spelled.

use super::signs;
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
    /// A comparison that a NaN fails has the value replace the place, as in `m = m > x ? m : x`.
    pub takes_nan: bool,
    pub last_tie_wins: bool,
    pub location: Option<Location>,
}

impl Update {
    /// Whether a NaN in the place stays there.
    pub fn keeps_nan(&self) -> bool {
        matches!(self.op, ReductionOp::Min | ReductionOp::Max) && !self.takes_nan
    }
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
    pub location: Option<Location>,
}

pub struct Accumulation {
    pub reduction: Reduction,
    pub updates: Vec<Update>,
}

/// What a condition that compares a candidate with an extreme looks for.
struct Comparison {
    op: ReductionOp,
    holds_for_tie: bool,
}

/// `var` as a reduction whose updates give the same in any order, rounding aside.
pub fn reduction(stmts: &[Stmt], var: VarId) -> Option<Reduction> {
    reduction_by(stmts.iter(), stmts, var)
}

/// The same, given those of `stmts` that mention `var`.
pub(super) fn reduction_by<'a>(users: impl Iterator<Item = &'a Stmt>, stmts: &[Stmt], var: VarId) -> Option<Reduction> {
    let Accumulation { reduction: found, updates } = accumulation_by(users, stmts, var)?;
    let is_order_free = |update: &Update| {
        let ties_are_alike = || !update.last_tie_wins && signs::is_never_negative(&update.value, stmts);
        update.op == found.op
            && (!compares_reals(update) || update.location.is_some() || (!update.takes_nan && ties_are_alike()))
    };
    updates.iter().all(is_order_free).then_some(found)
}

/// As [`reduction`], for updates that are grouped anew but keep their order.
pub fn running_total(stmts: &[Stmt], var: VarId) -> Option<Reduction> {
    let Accumulation { reduction: found, updates } = accumulation(stmts, var)?;
    let is_associative = |update: &Update| {
        update.op == found.op && !(compares_reals(update) && (update.takes_nan || update.last_tie_wins))
    };
    updates.iter().all(is_associative).then_some(found)
}

/// Whether `stmts` change `var` only to find one extreme of reals, and do so by comparisons.
pub fn is_extreme_in_order(stmts: &[Stmt], var: VarId) -> bool {
    let all = visit::all(stmts);
    let updates: Vec<Update> = all.iter().filter_map(|stmt| update(stmt, var)).collect();
    updates.len() == all.iter().filter(|stmt| changes(stmt, var)).count()
        && updates.iter().any(compares_reals)
        && updates.iter().all(|update| update.op.binary() == updates[0].op.binary() && update.location.is_none())
}

/// Whether this very statement may store to `var`, itself or through a call.
pub fn changes(stmt: &Stmt, var: VarId) -> bool {
    stmt.target() == Some(var) || stmt.as_effect().is_some_and(|effect| effect.changed().any(|changed| changed == var))
}

fn compares_reals(update: &Update) -> bool {
    matches!(update.op, ReductionOp::Min | ReductionOp::Max) && update.value.ty.is_real()
}

/// `var` as something that `stmts` only accumulate into, with its updates.
pub fn accumulation(stmts: &[Stmt], var: VarId) -> Option<Accumulation> {
    accumulation_by(stmts.iter(), stmts, var)
}

fn accumulation_by<'a>(mut users: impl Iterator<Item = &'a Stmt>, stmts: &[Stmt], var: VarId) -> Option<Accumulation> {
    let mut updates = Vec::new();
    users.try_for_each(|user| collect_updates(user.alone(), var, &mut updates))?;
    let (span, first) = updates.first()?;
    if updates.iter().any(|(_, update)| update.op.binary() != first.op.binary() || update.location != first.location) {
        return None;
    }
    // A location that is read, or assigned anywhere else, follows more than the extreme.
    let assignments = |at: VarId| visit::all(stmts).iter().filter(|stmt| stmt.target() == Some(at)).count();
    let mut located = first.location.iter().flat_map(|location| &location.vars);
    if located.any(|&at| visit::reads(stmts).contains(&at) || assignments(at) != updates.len()) {
        return None;
    }
    let found = Reduction { var, op: first.op, span: *span, location: first.location.clone() };
    Some(Accumulation { reduction: found, updates: updates.into_iter().map(|(_, update)| update).collect() })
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
        takes_nan: false,
        last_tie_wins: false,
        location: None,
    };
    let choice = match &value.kind {
        ExprKind::Convert(wider) if wider.ty.is_real() && value.ty.is_real() => wider,
        _ => value.unwidened(),
    };
    if let ExprKind::Select(condition, then, otherwise) = &choice.kind {
        let (candidate, taken_if_true) =
            if place.is_read_by(otherwise.unwidened()) { (then, true) } else { (otherwise, false) };
        let kept = if taken_if_true { otherwise } else { then };
        let Comparison { op, holds_for_tie } =
            comparison(condition, place, candidate).filter(|_| place.is_read_by(kept.unwidened()))?;
        let found = plain(if taken_if_true == (op == Max) { Max } else { Min }, (**candidate).clone().to(value.ty));
        return Some(Update { takes_nan: !taken_if_true, last_tie_wins: holds_for_tie == taken_if_true, ..found });
    }
    let [least, greatest] = if value.ty.is_real() { [MinNumber, MaxNumber] } else { [Min, Max] };
    let mut ops = [Sum, Product, least, greatest, BitAnd, BitOr, BitXor, And, Or, Differ, Agree].into_iter();
    ops.find_map(|op| Some(plain(op, without(value, place, op, value.ty)??)))
}

/// For `expr = place op rest`, the rest. The inner `None` is for `expr = place`, whose type is `ty`.
fn without(expr: &Expr, place: &Place, op: ReductionOp, ty: Type) -> Option<Option<Expr>> {
    let expr = expr.unmarked();
    if place.is_read_by(expr) {
        return Some(None);
    }
    match &expr.kind {
        ExprKind::Convert(inner) if commutes(op, inner.ty, expr.ty) && !cuts_short(op, expr.ty, ty) => {
            without(inner, place, op, ty)
        }
        ExprKind::Binary(BinaryOp::Sub, left, right) if op == ReductionOp::Sum => {
            let right = (**right).clone();
            Some(Some(
                without(left, place, op, ty)?.map_or(-right.clone(), |rest| Expr::binary(BinaryOp::Sub, rest, right)),
            ))
        }
        ExprKind::Binary(found, left, right) if *found == op.binary() => {
            let is_logical = |side: &Expr| side.unwidened().ty == Type::Bool;
            if found.is_comparison() && !(is_logical(left) && is_logical(right)) {
                return None;
            }
            let (inner, other) = if left.mentions(place.var) { (left, right) } else { (right, left) };
            let other = (**other).clone();
            Some(Some(without(inner, place, op, ty)?.map_or(other.clone(), |rest| Expr::binary(*found, rest, other))))
        }
        _ => None,
    }
}

/// Whether a step through the type `through` drops bits that the variable has room for.
fn cuts_short(op: ReductionOp, through: Type, variable: Type) -> bool {
    !op.is_logical() && through.size() < variable.size() && (through.limits().is_some() || op.is_extreme())
}

/// Whether converting between steps gives what converting once would, rounding aside.
fn commutes(op: ReductionOp, from: Type, to: Type) -> bool {
    use ReductionOp::*;
    let keeps_value = from.fits_in(to);
    match op {
        And | Or | Differ | Agree => {
            from.limits().is_some() && to.limits().is_some() && (to == Type::Bool || keeps_value)
        }
        Min | Max | MinNumber | MaxNumber => keeps_value || (from.is_real() && to.is_real()),
        BitAnd | BitOr if from == Type::Bool => true,
        _ => {
            (from.is_int() && to.is_int()) || (from.is_real() && to.is_real()) || (from.is_complex() && to.is_complex())
        }
    }
}

fn comparison(condition: &Expr, place: &Place, candidate: &Expr) -> Option<Comparison> {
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
        BinaryOp::Gt | BinaryOp::Ge => Some(Comparison { op: ReductionOp::Max, holds_for_tie: op == BinaryOp::Ge }),
        BinaryOp::Lt | BinaryOp::Le => Some(Comparison { op: ReductionOp::Min, holds_for_tie: op == BinaryOp::Le }),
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
    let Comparison { op, holds_for_tie: last_tie_wins } = comparison(test, place, value)?;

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
    Some(Update { place: place.clone(), op, value: value.clone(), guard, takes_nan: false, last_tie_wins, location })
}
