//! Makes the updates indivisible on which a loop's iterations may collide.

use crate::analysis::idioms;
use crate::analysis::verdict::Verdict;
use crate::ir::{
    Atomic, BinaryOp, Callee, Expr, Function, Place, ReductionOp, Runtime, Stmt, StmtKind, Type, VarId, Vars, visit,
};

pub fn apply(body: &mut Vec<Stmt>, verdict: &Verdict, vars: &mut Vars) {
    verdict.scatters.iter().for_each(|scatter| accumulate(body, scatter.var, vars));
    verdict.atomics.iter().for_each(|&array| lower_constructs(body, array, vars));
}

fn accumulate(body: &mut [Stmt], array: VarId, vars: &Vars) {
    visit::walk_mut(body, &mut |stmt| {
        let Some(update) = idioms::update(stmt, array) else { return };
        let atomic = Stmt::new(stmt.span, StmtKind::Atomic(update.place, update.op, update.value.to(vars[array].ty)));
        *stmt =
            if update.guard.constant() == Some(1) { atomic } else { Stmt::when(stmt.span, update.guard, vec![atomic]) };
    });
}

/// The statements of each `atomic` construct run on a copy of the element, which is exchanged in one step.
fn lower_constructs(body: &mut Vec<Stmt>, array: VarId, vars: &mut Vars) {
    let construct =
        |stmt: &Stmt, vars: &Vars| vars.atomic_around(stmt.span).filter(|_| matches!(stmt.kind, StmtKind::Assign(..)));
    let mut rewritten = Vec::new();
    let groups: Vec<&[Stmt]> =
        body.chunk_by(|a, b| construct(a, vars).is_some() && construct(a, vars) == construct(b, vars)).collect();
    for group in groups {
        let uses = |stmt: &Stmt| visit::mentions(stmt.alone()).contains(&array);
        let used = group.iter().position(uses).zip(group.iter().rposition(uses));
        match used.filter(|_| construct(&group[0], vars).is_some() && visit::writes(group).contains(&array)) {
            Some((first, last)) => rewritten
                .extend([&group[..first], &exchanged(&group[first..=last], array, vars), &group[last + 1..]].concat()),
            None => rewritten.extend(group.iter().cloned().map(|mut stmt| {
                stmt.bodies_mut().into_iter().for_each(|inner| lower_constructs(inner, array, vars));
                stmt
            })),
        }
    }
    *body = rewritten;
}

fn exchanged(stmts: &[Stmt], array: VarId, vars: &mut Vars) -> Vec<Stmt> {
    let stores: Vec<&Stmt> = stmts.iter().filter(|stmt| stmt.target() == Some(array)).collect();
    let (span, StmtKind::Assign(place, stored)) = (stores[0].span, &stores[0].kind) else { return stmts.to_vec() };
    let ty = vars[array].ty;
    let own = vars.local(&format!("{}_seen", vars[array].name), ty);
    let mut on_copy = stmts.to_vec();
    visit::replace_place(&mut on_copy, place, &Place::scalar(own), vars);
    let element = place.read(vars);
    let effect = |atomic, operands: Vec<Expr>, result| {
        Stmt::call(span, Callee::Atomic(atomic), [vec![element.clone()], operands].concat(), Some(result))
    };
    let is_known = |value: &Expr| stores.len() == 1 && value.reads().is_disjoint(&visit::writes(stmts));
    match idioms::update(stores[0], array).filter(|update| update.op == ReductionOp::Sum && is_known(&update.value)) {
        Some(update) => return [vec![effect(Atomic::Add, vec![update.value.to(ty)], own)], on_copy].concat(),
        None if is_known(stored) => {
            return [vec![effect(Atomic::Exchange, vec![stored.clone()], own)], on_copy].concat();
        }
        None => {}
    }
    let (expected, found, again) = (vars.local("expected", ty), vars.local("found", ty), vars.label());
    let bits = |var| Expr::call(Function::Runtime(Runtime::Bits), vec![vars.read(var)], Type::SIZE);
    let attempt = [
        vec![Stmt::set(span, expected, vars.read(found), vars), Stmt::set(span, own, vars.read(found), vars)],
        on_copy,
        vec![
            effect(Atomic::CompareAndSwap, vec![vars.read(expected), vars.read(own)], found),
            Stmt::when(
                span,
                Expr::binary(BinaryOp::Eq, bits(found), bits(expected)),
                vec![Stmt::new(span, StmtKind::Leave(again))],
            ),
        ],
    ];
    vec![Stmt::set(span, found, element.clone(), vars), Stmt::new(span, StmtKind::Repeat(again, attempt.concat()))]
}
