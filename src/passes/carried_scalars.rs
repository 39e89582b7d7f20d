//! Has each iteration compute for itself what the one before would have left in a scalar, as in `previous = x[i]` or
//! `sign = -sign`.
//!
//! Needs the loop's verdict. Afterwards such a scalar is private, if the loop's arrays do not overlap.

use std::collections::BTreeMap;

use crate::analysis::verdict::{Obstacle, Verdict};
use crate::analysis::{idioms, slicing};
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Stmt, StmtKind, Type, UnaryOp, VarId, VarSet, Vars, visit};
use crate::source::Span;

/// One scalar may follow from another, and each then doubles the code.
const MOST_SCALARS: usize = 4;

/// The statements that save the first values, and then the loop. `None` unless no scalar is an obstacle any longer.
pub fn recompute(stmt: &Stmt, verdict: &Verdict, vars: &mut Vars) -> Option<Vec<Stmt>> {
    let carried = |obstacle: &Obstacle| if let Obstacle::Scalar { var, .. } = obstacle { Some(*var) } else { None };
    let mut pending: Vec<VarId> = verdict.obstacles.iter().filter_map(carried).collect();
    let (span, counted) = (stmt.span, stmt.as_for()?);
    let is_steady = counted.has_harmless_control() && counted.control_reads().is_disjoint(&visit::writes(stmt.alone()));
    if !is_steady || !(1..=MOST_SCALARS).contains(&pending.len()) {
        return None;
    }
    let (mut counted, mut stmts) = (counted.clone(), Vec::new());
    while !pending.is_empty() {
        let (at, update) = pending.iter().enumerate().find_map(|(at, &var)| {
            let update =
                alternation(span, &counted, var, vars).or_else(|| previous_value(span, &counted, var, vars))?;
            Some((at, update))
        })?;
        let var = pending.remove(at);
        let first = vars.local(&format!("{}_first", vars[var].name), vars[var].ty);
        stmts.extend([Stmt::new(span, StmtKind::Declare(first)), Stmt::set(span, first, vars.read(var), vars)]);
        counted.body.splice(0..0, [Stmt::set(span, var, vars.read(first), vars), update]);
    }
    stmts.push(Stmt::counted(span, counted));
    Some(stmts)
}

/// For a scalar that every second iteration finds as the first did: what turns the first value into this iteration's.
fn alternation(span: Span, counted: &For, var: VarId, vars: &Vars) -> Option<Stmt> {
    let position = counted.body.iter().position(|stmt| stmt.target() == Some(var))?;
    let (flip, written) = (&counted.body[position], visit::writes(&counted.body));
    let StmtKind::Assign(_, value) = &flip.kind else { return None };
    let is_own = |operand: &Expr| operand.kind == ExprKind::Var(var);
    let is_fixed = |it: &Expr| it.is_harmless() && it.reads().is_disjoint(&written) && !it.mentions(counted.index);
    let is_minus_one = |it: &Expr| it.constant() == Some(-1) || *it == Expr::real(-1.0, it.ty);
    let undoes_itself = match &value.kind {
        ExprKind::Unary(UnaryOp::Negate | UnaryOp::Not, operand) => is_own(operand),
        ExprKind::Binary(BinaryOp::Sub, total, operand) => value.ty.is_int() && is_own(operand) && is_fixed(total),
        ExprKind::Binary(BinaryOp::BitXor, operand, bits) => is_own(operand) && is_fixed(bits),
        ExprKind::Binary(BinaryOp::Mul, a, b) => (is_own(a) && is_minus_one(b)) || (is_own(b) && is_minus_one(a)),
        _ => false,
    };
    let changes = visit::all(&counted.body).into_iter().filter(|stmt| idioms::changes(stmt, var)).count();
    let is_odd = Expr::binary(BinaryOp::BitAnd, iterations_done(counted, vars), Expr::long(1)).to(Type::Bool);
    (undoes_itself && changes == 1).then(|| Stmt::when(span, is_odd, vec![flip.clone()]))
}

fn iterations_done(counted: &For, vars: &Vars) -> Expr {
    (vars.read(counted.index).to(Type::LONG) - counted.first.clone().to(Type::LONG))
        / counted.step.clone().to(Type::LONG)
}

/// For a scalar that each iteration assigns from what the loop does not change: that part of the iteration before.
fn previous_value(span: Span, counted: &For, var: VarId, vars: &mut Vars) -> Option<Stmt> {
    let written = visit::writes(&counted.body);
    let mut slice =
        slicing::slice(&counted.body, &[var].into(), vars, |var| written.contains(&var) && !vars[var].is_array());
    let (flow, own) = (Flow::of(&slice), &visit::writes(&slice) | &visit::declared(&slice));
    let only_computes = own.iter().all(|&var| !vars[var].is_array()) && visit::output(&slice).is_none();
    if !only_computes || !flow.assigned.contains(&var) || !flow.exposed.is_disjoint(&written) {
        return None;
    }
    let declared = visit::declared(&slice);
    let mut copy = |var: VarId| (var, vars.local(&format!("{}_before", vars[var].name), vars[var].ty));
    let copies: BTreeMap<VarId, VarId> = own.iter().copied().chain([counted.index]).map(&mut copy).collect();
    visit::rename_all(&mut slice, &|var| copies.get(&var).copied().unwrap_or(var));
    visit::relabel(&mut slice, vars);

    let undeclared: VarSet = copies.iter().filter(|(var, _)| !declared.contains(var)).map(|(_, &copy)| copy).collect();
    let mut stmts: Vec<Stmt> = undeclared.into_iter().map(|copy| Stmt::new(span, StmtKind::Declare(copy))).collect();
    let index = vars.read(counted.index);
    stmts.push(Stmt::set(span, copies[&counted.index], index.clone().to(Type::LONG) - counted.step.clone(), vars));
    stmts.extend(slice);
    stmts.push(Stmt::set(span, var, vars.read(copies[&var]), vars));
    vars.temporaries.extend(copies.values());
    Some(Stmt::when(span, Expr::binary(BinaryOp::Ne, index, counted.first.clone()), stmts))
}
