//! Gives each statement that prints or stops its place in serial order. Needs [`printing`](super::printing).
//!
//! A place lists, from the outside in, the position in each list of statements and the progress of each loop. It is
//! computed from the source's own indices, so it holds however the loops are later split, swapped or dealt out.
//! One thread runs all of a call, so the place inside one is the call's own, and then a count of what it has printed.

use crate::ir::requests::any;
use crate::ir::{BinaryOp, Expr, For, Origin, Parameter, Stmt, StmtKind, Type, Use, VarId, Vars, calls, visit};

pub fn add(body: &mut Vec<Stmt>, vars: &mut Vars) {
    order_list(body, &[], vars);
    let printing_calls = visit::all(body).into_iter().filter_map(Stmt::as_effect).filter(|effect| effect.callee_prints);
    let depths =
        printing_calls.filter_map(|call| Some(call.arguments.len() - vars[call.procedure()?].parameters.len()));
    depths.max().into_iter().for_each(|depth| order_calls(body, depth, vars));
}

/// Each call has its own place as its last arguments, of which the longest has `depth` parts.
fn order_calls(body: &mut Vec<Stmt>, depth: usize, vars: &mut Vars) {
    let count = vars.local("printed", Type::LONG);
    visit::lists_mut(body, &mut |list| {
        for mut stmt in std::mem::take(list) {
            if let StmtKind::Effect(call) = &mut stmt.kind
                && let Some(id) = call.procedure().filter(|_| call.callee_prints)
            {
                let own = vars[id].parameters.len();
                call.arguments.resize(own + depth, Expr::long(0));
                call.arguments[own..].iter_mut().for_each(|part| *part = part.clone().to(Type::LONG));
                call.arguments.push(vars.whole(count, Use::Update));
                list.push(Stmt::set(stmt.span, count, Expr::long(0), vars));
            }
            list.push(stmt);
        }
    });
    for id in calls::reached(body, vars).into_iter().filter(|&id| vars[id].prints).collect::<Vec<_>>() {
        let mut parameter = |name: &str| vars.scalar(name, Type::LONG, Origin::Parameter);
        let place: Vec<VarId> = (1..=depth).map(|part| parameter(&format!("order{part}"))).collect();
        let count = parameter("printed");
        vars.rewrite_procedure(id, |body, vars| order_inside_call(body, &place, count, vars));
        let parameters = &mut vars.procedure_mut(id).parameters;
        parameters.extend(place.into_iter().map(|var| Parameter { var, reference: None }));
        parameters.push(Parameter { var: count, reference: Some(Use::Update) });
    }
}

fn order_inside_call(body: &mut Vec<Stmt>, place: &[VarId], count: VarId, vars: &Vars) {
    visit::lists_mut(body, &mut |list| {
        for mut stmt in std::mem::take(list) {
            if let StmtKind::Effect(effect) = &mut stmt.kind
                && effect.prints()
            {
                effect.arguments.extend(place.iter().map(|&part| vars.read(part)));
                if effect.callee_prints {
                    effect.arguments.push(vars.whole(count, Use::Update));
                } else {
                    effect.arguments.push(vars.read(count));
                    list.push(Stmt::set(stmt.span, count, vars.read(count) + Expr::long(1), vars));
                }
            }
            list.push(stmt);
        }
    });
}

fn order_list(stmts: &mut Vec<Stmt>, around: &[Expr], vars: &mut Vars) {
    let holders: Vec<usize> = (0..stmts.len()).filter(|&at| any(stmts[at].alone())).collect();
    for (position, &at) in holders.iter().enumerate().rev() {
        let mut order = around.to_vec();
        order.extend((holders.len() > 1).then(|| Expr::int(position as i64)));
        let (span, mut before) = (stmts[at].span, Vec::new());
        match &mut stmts[at].kind {
            StmtKind::Effect(effect) => effect.arguments.extend(order.iter().cloned()),
            StmtKind::For(counted) => order.push(progress(counted, vars)),
            StmtKind::Repeat(_, body) => {
                let turn = vars.local("turn", Type::LONG);
                before = vec![Stmt::new(span, StmtKind::Declare(turn)), Stmt::set(span, turn, Expr::long(0), vars)];
                body.push(Stmt::set(span, turn, vars.read(turn) + Expr::long(1), vars));
                order.push(vars.read(turn));
            }
            _ => {}
        }
        stmts[at].bodies_mut().into_iter().for_each(|body| order_list(body, &order, vars));
        stmts.splice(at..at, before);
    }
}

/// A signed number that grows from each iteration to the next.
fn progress(counted: &For, vars: &Vars) -> Expr {
    let index = vars.read(counted.index);
    let index = if index.ty.is_unsigned() { index.to(Type::LONG) } else { index };
    let falling = Expr::binary(BinaryOp::Sub, Expr::long(0), index.clone().to(Type::LONG));
    match counted.rising {
        Some(true) => index,
        Some(false) => falling,
        None => Expr::select(Expr::binary(BinaryOp::Gt, counted.step.clone(), Expr::int(0)), index, falling),
    }
}
