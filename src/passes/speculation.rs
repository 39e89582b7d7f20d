//! Makes safe what an accumulation evaluates only for some values of its own variable.
//!
//! A thread starts `ok = ok && 100 / d[i] > 0` from the identity, so it evaluates terms that the serial loop has
//! stopped at. Their values change no result, but they must not trap. Needs nothing.

use crate::analysis::idioms;
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Stmt, StmtKind, VarId, Vars, visit};

/// `short_circuits` if the program may rely on `&&` and `||` to skip their second operands.
pub fn guard(stmts: &mut [Stmt], short_circuits: bool, vars: &Vars) {
    for stmt in stmts {
        match &mut stmt.kind {
            StmtKind::For(counted) => {
                visit::walk_mut(&mut counted.body, &mut |inner| guard_update(inner, short_circuits, vars))
            }
            _ => stmt.bodies_mut().into_iter().for_each(|body| guard(body, short_circuits, vars)),
        }
    }
}

/// Lets `expr` be evaluated where the program would not, without a trap. `None` if it calls a procedure.
pub fn harmless(expr: &Expr, vars: &Vars) -> Option<Expr> {
    let calls = expr.any(&|part| matches!(part.kind, ExprKind::Call(Function::Procedure(_), _)));
    let mut safe = (!calls).then(|| expr.clone())?;
    Speculated { vars, known: Vec::new() }.make_safe(&mut safe);
    Some(safe)
}

fn guard_update(stmt: &mut Stmt, short_circuits: bool, vars: &Vars) {
    let targets = match &stmt.kind {
        StmtKind::If(_, then, _) => then.iter().filter_map(Stmt::target).collect(),
        _ => Vec::from_iter(stmt.target()),
    };
    let Some(update) = targets.into_iter().find_map(|var| idioms::update(stmt, var)) else { return };
    // Each thread may load what the comparison has just loaded.
    let mut known = Vec::new();
    if !update.op.is_logical() {
        update.value.walk(&mut |part| known.push(part.clone()));
    }
    let (var, guarded) = (update.place.var, Speculated { vars, known });
    if short_circuits {
        stmt.exprs_mut().into_iter().for_each(|expr| guarded.after_test_of(var, expr));
    }
    let followers = stmt.bodies_mut().into_iter().flatten().filter(|assignment| assignment.target() != Some(var));
    followers.flat_map(Stmt::exprs_mut).for_each(|value| guarded.make_safe(value));
}

struct Speculated<'a> {
    vars: &'a Vars,
    known: Vec<Expr>,
}

impl Speculated<'_> {
    fn after_test_of(&self, var: VarId, expr: &mut Expr) {
        if let ExprKind::Binary(BinaryOp::And | BinaryOp::Or, test, skipped) = &mut expr.kind
            && test.mentions(var)
        {
            self.make_safe(skipped);
            return self.after_test_of(var, test);
        }
        expr.operands_mut().into_iter().for_each(|operand| self.after_test_of(var, operand));
    }

    fn make_safe(&self, expr: &mut Expr) {
        if self.known.contains(expr) {
            return;
        }
        expr.operands_mut().into_iter().for_each(|operand| self.make_safe(operand));
        let is_safe = match &expr.kind {
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) if expr.ty.is_int() => match divisor.constant()
            {
                Some(_) => return,
                None => (**divisor).clone(),
            },
            ExprKind::Load(array, _) if self.vars[*array].host().is_some() => {
                return *expr = Expr::call(Function::Speculated, vec![expr.clone()], expr.ty);
            }
            ExprKind::Load(array, subscripts) if self.vars[*array].is_pointee() => subscripts[0].clone(),
            ExprKind::Load(array, subscripts) => {
                let within = subscripts.iter().zip(&self.vars[*array].dims).map(|(at, dim)| {
                    let is_below_end =
                        dim.upper().map_or(Expr::bool(true), |last| Expr::binary(BinaryOp::Le, at.clone(), last));
                    Expr::binary(BinaryOp::Ge, at.clone(), dim.lower.clone()).and(is_below_end)
                });
                within.fold(Expr::bool(true), Expr::and)
            }
            _ => return,
        };
        *expr = Expr::select(is_safe, expr.clone(), Expr::literal(0, expr.ty));
    }
}
