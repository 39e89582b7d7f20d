//! The nests that are one step simpler than a given one.

use crate::program::{Expr, Nest, Stmt, Storage};

/// Those that drop the most come first.
pub fn simpler(nest: &Nest) -> Vec<Nest> {
    let bodies = lists(&nest.body).into_iter().map(|body| Nest { body, ..nest.clone() });
    let storage = (nest.storage != Storage::Arrays).then(|| Nest { storage: Storage::Arrays, ..nest.clone() });
    let live =
        (0..nest.live.len()).map(|at| Nest { live: [&nest.live[..at], &nest.live[at + 1..]].concat(), ..nest.clone() });
    let has_clauses = nest.loop_clauses.iter().chain([&nest.construct_clause]).any(|clause| !clause.is_empty());
    let bare = has_clauses.then(|| Nest { construct_clause: "", loop_clauses: [""; 3], ..nest.clone() });
    storage.into_iter().chain(bare).chain(bodies).chain(live).collect()
}

fn lists(stmts: &[Stmt]) -> Vec<Vec<Stmt>> {
    let with = |at: usize, replacement: &[Stmt]| [&stmts[..at], replacement, &stmts[at + 1..]].concat();
    let changed = (0..stmts.len())
        .flat_map(|at| replacements(&stmts[at]).into_iter().map(move |replacement| with(at, &replacement)));
    (0..stmts.len()).map(|at| with(at, &[])).chain(changed).collect()
}

fn replacements(stmt: &Stmt) -> Vec<Vec<Stmt>> {
    match stmt.clone() {
        Stmt::Assign(place, value) => {
            values(&value).into_iter().map(|value| vec![Stmt::Assign(place.clone(), value)]).collect()
        }
        Stmt::If(condition, then, otherwise) => {
            let first = lists(&then).into_iter().map(|then| vec![Stmt::If(condition.clone(), then, otherwise.clone())]);
            let second = lists(&otherwise)
                .into_iter()
                .map(|otherwise| vec![Stmt::If(condition.clone(), then.clone(), otherwise)]);
            [then.clone()].into_iter().chain(first).chain(second).collect()
        }
        Stmt::Loop { index, first, last, step, body } => lists(&body)
            .into_iter()
            .map(|body| vec![Stmt::Loop { index, first: first.clone(), last: last.clone(), step, body }])
            .collect(),
        _ => Vec::new(),
    }
}

/// A remainder stays, since it keeps values small.
fn values(expr: &Expr) -> Vec<Expr> {
    let Expr::Binary(op, left, right) = expr else { return Vec::new() };
    let parts = [left, right].into_iter().filter(|_| *op != "%").map(|part| (**part).clone());
    let first = values(left).into_iter().map(|left| Expr::Binary(op, Box::new(left), right.clone()));
    parts
        .chain(first)
        .chain(values(right).into_iter().map(|right| Expr::Binary(op, left.clone(), Box::new(right))))
        .collect()
}
