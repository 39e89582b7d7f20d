//! Turns jumps into plain structure where it can: analyses and readers both do better without them.

use super::{Label, Stmt, StmtKind, visit};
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
