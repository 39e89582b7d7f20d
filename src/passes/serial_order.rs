//! Gives each statement that prints or stops its place in serial order. Needs [`inline`](super::inline).
//!
//! A place lists, from the outside in, the position in each list of statements and the progress of each loop. It is
//! computed from the source's own indices, so it holds however the loops are later split, swapped or dealt out.

use crate::ir::requests::any;
use crate::ir::{BinaryOp, Expr, For, Stmt, StmtKind, Type, Vars};

pub fn add(body: &mut Vec<Stmt>, vars: &mut Vars) {
    order_list(body, &[], vars);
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
