//! Turns `atomic` constructs into the card's indivisible operations.
//!
//! The schedule does that for a region's own constructs, where iterations may collide. A procedure that stays a call
//! cannot know its callers' schedules, so [`lower_in_procedures`] does it for all of its own. That needs [`inline`](super::inline).

use crate::analysis::idioms;
use crate::ir::{
    Atomic, BinaryOp, Callee, Expr, Function, Place, ProcedureId, ReductionOp, Runtime, Stmt, StmtKind, Type, VarId,
    VarSet, Vars, calls, visit,
};

pub fn can_swap(ty: Type) -> bool {
    matches!(ty.size(), 4 | 8) && !ty.is_complex()
}

pub fn lower_in_procedures(body: &[Stmt], vars: &mut Vars) {
    for id in calls::reached(body, vars) {
        for location in locations(id, vars) {
            vars.rewrite_procedure(id, |body, vars| lower_constructs(body, location, vars));
        }
    }
}

/// What the procedure's constructs update for other threads to see. A capture also stores a copy, which it does not read.
fn locations(id: ProcedureId, vars: &Vars) -> VarSet {
    let all = visit::all(&vars[id].body);
    let constructs = all.chunk_by(|a, b| vars.atomic_around(a.span) == vars.atomic_around(b.span));
    let location = |construct: &[&Stmt]| {
        let is_read = |var: &VarId| construct.iter().flat_map(|stmt| stmt.exprs()).any(|expr| expr.mentions(*var));
        let targets = || construct.iter().filter_map(|stmt| stmt.target()).filter(|var| !vars[id].locals.contains(var));
        targets().find(is_read).or(targets().next())
    };
    constructs.filter(|construct| vars.atomic_around(construct[0].span).is_some()).filter_map(location).collect()
}

/// The variables that the calls in `stmts` update indivisibly.
pub fn updated_by_calls(stmts: &[Stmt], vars: &Vars) -> VarSet {
    let bodies: Vec<&[Stmt]> = calls::reached(stmts, vars).into_iter().map(|id| vars[id].body.as_slice()).collect();
    let effects = bodies.iter().flat_map(|body| visit::all(body)).filter_map(Stmt::as_effect);
    let mut updated: VarSet = effects.filter_map(|effect| Some(effect.updated()?.var)).collect();
    let mut known = 0;
    while known < updated.len() {
        known = updated.len();
        for body in bodies.iter().chain([&stmts]) {
            calls::each(body, &mut |id, arguments| {
                for (argument, parameter) in arguments.iter().zip(&vars[id].parameters) {
                    updated.extend(argument.referent_var().filter(|_| updated.contains(&parameter.var)));
                }
            });
        }
    }
    updated
}

/// The statements of each `atomic` construct run on a copy of the element, which is exchanged in one step.
pub fn lower_constructs(body: &mut Vec<Stmt>, array: VarId, vars: &mut Vars) {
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
