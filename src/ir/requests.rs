//! Finds the statements that print or stop.

use super::{Stmt, visit};

/// Whether any of `stmts` prints or stops.
pub fn any(stmts: &[Stmt]) -> bool {
    visit::all(stmts)
        .iter()
        .any(|stmt| stmt.as_effect().is_some_and(|effect| effect.callee_prints || effect.as_request().is_some()))
}

/// Whether any of `stmts` ends the program.
pub fn stop(stmts: &[Stmt]) -> bool {
    let mut requests = visit::all(stmts).into_iter().filter_map(|stmt| stmt.as_effect()?.as_request());
    requests.any(|request| request.action.ends_program())
}
