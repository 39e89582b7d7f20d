//! What the scheduler must know of the calls that have not been inlined, and of pointers.

use crate::ir::{self, Effect, Stmt, VarId, VarSet, Vars, visit};

pub fn is_call(stmt: &Stmt) -> bool {
    stmt.as_effect().is_some_and(|effect| effect.procedure().is_some())
}

/// Whether `stmts` have a call that does more than compute a formula.
pub fn any(stmts: &[Stmt]) -> bool {
    visit::all(stmts).into_iter().any(is_call)
}

/// Whether `stmts` may take long. A procedure that was not worth inlining counts as a loop.
pub fn has_loop_or_call(stmts: &[Stmt]) -> bool {
    visit::has_loop(stmts) || any(stmts)
}

/// The variables that this very statement may store to, itself or through a call.
pub fn changed_by(stmt: &Stmt) -> impl Iterator<Item = VarId> {
    stmt.target().into_iter().chain(stmt.as_effect().into_iter().flat_map(Effect::changed))
}

/// The variables that `stmts` pass by reference, or take the address of.
pub fn referenced(stmts: &[Stmt]) -> VarSet {
    let mut found = VarSet::new();
    for expr in visit::all(stmts).into_iter().flat_map(Stmt::exprs) {
        expr.walk(&mut |part| found.extend(part.referent_var()));
    }
    found
}

/// Every statement of `stmts`, and of the procedures that they may come to run.
pub fn reachable<'a>(stmts: &'a [Stmt], vars: &'a Vars) -> Vec<&'a Stmt> {
    let bodies = ir::calls::reached(stmts, vars).into_iter().map(|callee| vars[callee].body.as_slice());
    [stmts].into_iter().chain(bodies).flat_map(visit::all).collect()
}

/// Whether the procedures that `stmts` may come to run reach the arrays that they get only by their strides: they make
/// no pointers to them, and take them for no other type.
pub fn follow_strides(stmts: &[Stmt], vars: &Vars) -> bool {
    let bodies = ir::calls::reached(stmts, vars).into_iter().map(|callee| vars[callee].body.as_slice());
    let mut all_do = true;
    for body in [stmts].into_iter().chain(bodies) {
        ir::calls::each(body, &mut |callee, arguments| {
            let mut passed = vars[callee].parameters.iter().map(|parameter| parameter.var).zip(arguments);
            all_do &= passed.all(|(parameter, argument)| {
                let is_retyped = argument.referent_var().is_some_and(|actual| vars[actual].ty != vars[parameter].ty);
                !is_retyped && !vars.addressed.contains(&parameter)
            });
        });
    }
    all_do
}

pub fn pointees(named: &VarSet, vars: &Vars) -> VarSet {
    named.iter().copied().filter(|&var| vars[var].is_pointee()).collect()
}

/// Those of `arrays` that a pointer may join to one of `others`. No launcher can test for that.
pub fn aliased_by_pointers(arrays: &VarSet, others: &VarSet, vars: &Vars) -> VarSet {
    let other_pointees = pointees(others, vars);
    let is_aliased = |&array: &VarId| {
        let suspects = if vars[array].is_pointee() { others } else { &other_pointees };
        suspects.iter().any(|&other| vars.may_overlap(array, other))
    };
    arrays.iter().copied().filter(is_aliased).collect()
}

/// Whether a store of `stmts` may change an element that they also reach in another way, by a pointer.
pub fn has_pointer_aliases(stmts: &[Stmt], vars: &Vars) -> bool {
    !aliased_by_pointers(&visit::writes(stmts), &visit::mentions(stmts), vars).is_empty()
}
