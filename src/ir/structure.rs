//! Turns jumps into plain structure where it can: analyses and readers both do better without them.

use super::{BinaryOp, Expr, For, Label, Stmt, StmtKind, Vars, visit};
use crate::source::Span;

/// `body` as a block that jumps to `label` leave, or as plain statements if `if` can say the same.
pub fn block(span: Span, label: Label, body: Vec<Stmt>) -> Vec<Stmt> {
    let body = without_jumps(body, label);
    if visit::leaves(&body, label) { vec![Stmt::new(span, StmtKind::Block(label, body))] } else { body }
}

/// `body` is the last thing that runs before `label`'s end.
fn without_jumps(mut body: Vec<Stmt>, label: Label) -> Vec<Stmt> {
    let Some(first) = body.iter().position(|stmt| visit::leaves(stmt.alone(), label)) else { return body };
    let mut rest = body.split_off(first + 1);
    let Some(Stmt { span, kind }) = body.pop() else { return body };
    match kind {
        StmtKind::Leave(_) => return body,
        StmtKind::If(condition, mut then, mut otherwise)
            if rest.is_empty() || always_jumps(&then) || always_jumps(&otherwise) =>
        {
            if always_jumps(&then) {
                otherwise.append(&mut rest)
            } else {
                then.append(&mut rest)
            }
            let (then, otherwise) = (without_jumps(then, label), without_jumps(otherwise, label));
            let kind = if then.is_empty() {
                StmtKind::If(!condition, otherwise, then)
            } else {
                StmtKind::If(condition, then, otherwise)
            };
            body.push(Stmt::new(span, kind));
        }
        kind => body.push(Stmt::new(span, kind)),
    }
    body.extend(without_jumps(rest, label));
    body
}

/// Whether control never reaches the end of `stmts`.
pub fn always_jumps(stmts: &[Stmt]) -> bool {
    stmts.iter().any(|stmt| match &stmt.kind {
        StmtKind::Leave(_) => true,
        StmtKind::If(_, then, otherwise) => always_jumps(then) && always_jumps(otherwise),
        _ => false,
    })
}

/// The same loop as one that repeats until its test fails.
pub fn uncounted(span: Span, counted: &For, vars: &Vars) -> Vec<Stmt> {
    let index = vars.read(counted.index);
    let end = Stmt::when(span, !counted.test(index.clone()), vec![Stmt::new(span, StmtKind::Leave(counted.label))]);
    let advance = Stmt::set(span, counted.index, Expr::binary(BinaryOp::Add, index, counted.step.clone()), vars);
    let body = [vec![end], counted.body.clone(), vec![advance]].concat();
    vec![
        Stmt::set(span, counted.index, counted.first.clone(), vars),
        Stmt::new(span, StmtKind::Repeat(counted.label, body)),
    ]
}

/// Mends the loops whose bodies change their bounds or steps. `rereads` if they are evaluated for each iteration.
pub fn keep_controls_fixed(stmts: &mut Vec<Stmt>, rereads: bool, vars: &mut Vars) {
    visit::lists_mut(stmts, &mut |list| {
        for mut stmt in std::mem::take(list) {
            if let StmtKind::For(counted) = &mut stmt.kind
                && counted.changes_its_control()
            {
                if rereads || visit::writes(&counted.body).contains(&counted.index) {
                    list.extend(uncounted(stmt.span, counted, vars));
                    continue;
                }
                for (name, control) in [("last", &mut counted.bound), ("step", &mut counted.step)] {
                    if control.constant().is_none() {
                        let fixed = vars.local(name, control.ty);
                        list.push(Stmt::set(stmt.span, fixed, std::mem::replace(control, vars.read(fixed)), vars));
                    }
                }
            }
            list.push(stmt);
        }
    });
}
