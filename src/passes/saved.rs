//! Refuses a local array that the host's procedure keeps from call to call, if a call may read what an earlier one left.
//!
//! Needs [`inline`](super::inline), so that it sees what the procedure's own callees assign.

use crate::analysis::accesses::Accesses;
use crate::analysis::coverage;
use crate::diagnostic::{Result, unsupported};
use crate::ir::{BinaryOp, Dim, Expr, Place, Stmt, StmtKind, VarId, Vars, calls, visit};

pub fn check(body: &[Stmt], vars: &Vars) -> Result<()> {
    let procedures = if vars.saved.is_empty() { return Ok(()) } else { calls::reached(body, vars) };
    procedures.iter().map(|&id| &*vars[id].body).chain([body]).try_for_each(|stmts| check_list(stmts, vars))
}

fn check_list(stmts: &[Stmt], vars: &Vars) -> Result<()> {
    for (at, stmt) in stmts.iter().enumerate() {
        if let StmtKind::Declare(array) = stmt.kind
            && vars.saved.contains(&array)
            && may_read_unassigned(&stmts[at + 1..], array, vars)
        {
            let name = &vars[array].name;
            let what = format!("`{name}`, which may keep its value from call to call,");
            return Err(unsupported(stmt.span, what).at(name).help(
                "a flag saves it; assign it before any use, make the procedure `recursive`, or pass it as an argument",
            ));
        }
        stmt.bodies().into_iter().try_for_each(|body| check_list(body, vars))?;
    }
    Ok(())
}

/// Whether `stmts` may read an element of `array` before they assign it.
fn may_read_unassigned(stmts: &[Stmt], array: VarId, vars: &Vars) -> bool {
    // A subscript that the analysis cannot follow is within the bounds all the same.
    let within_bounds = |(subscript, dim): (&Expr, &Dim)| {
        let raised = Expr::binary(BinaryOp::Max, subscript.clone(), dim.lower.clone().to(subscript.ty));
        dim.upper().map_or(raised.clone(), |upper| Expr::binary(BinaryOp::Min, raised, upper.to(subscript.ty)))
    };
    let mut clamped = stmts.to_vec();
    visit::rewrite_exprs(&mut clamped, &mut |expr| {
        let place = Place::of(expr).filter(|place| place.var == array)?;
        let subscripts = place.subscripts.iter().zip(&vars[array].dims).map(within_bounds).collect();
        Some(Place { subscripts, ..place }.read(vars))
    });
    [stmts, &clamped].iter().all(|stmts| coverage::exposed_read(&Accesses::of(stmts, vars, &[]), array, None).is_some())
}
