//! Passes a scalar by value where the procedure only reads it, and no call can change it by another name.
//! Also tells the callers of the arrays whose addresses a procedure takes.
//!
//! Needs [`captures`](super::captures). An argument may stay a reference, so that inlining reads it only where it is used.

use std::collections::BTreeSet;

use crate::ir::{Expr, ExprKind, ProcedureId, Stmt, Use, VarSet, Vars, calls, visit};

pub fn pass_scalars(body: &mut [Stmt], vars: &mut Vars) {
    let procedures = calls::reached(body, vars);
    let is_value = |part: &&Expr| matches!(part.kind, ExprKind::Var(_));
    let read = procedures.iter().flat_map(|&id| visit::surely_evaluated(&vars[id].body));
    let surely_read: VarSet = read.filter(is_value).filter_map(Expr::var).collect();
    let mut references: BTreeSet<(ProcedureId, usize)> = BTreeSet::new();
    loop {
        let (known, mut addressed, mut shared) = (references.len(), VarSet::new(), VarSet::new());
        let by_address: VarSet = references.iter().map(|&(id, at)| vars[id].parameters[at].var).collect();
        let mut inspect = |id: ProcedureId, arguments: &[Expr]| {
            let written: VarSet =
                arguments.iter().filter(|argument| argument.is_written()).filter_map(Expr::var).collect();
            for (at, (argument, parameter)) in arguments.iter().zip(&vars[id].parameters).enumerate() {
                let ExprKind::Reference(var, _, how) = argument.kind else { continue };
                addressed.extend(vars.addressed.contains(&parameter.var).then_some(var));
                let is_passed_twice = || arguments.iter().filter(|other| other.referent_var() == Some(var)).count() > 1;
                let may_change = match how {
                    Use::Read => vars.may_change(&VarSet::from([var]), &written),
                    _ => vars[var].may_have_other_name() || vars.aliased_parameters.contains(&var) || is_passed_twice(),
                };
                shared.extend(may_change.then_some(parameter.var));
                // An element that the procedure may not read may not exist, or may not be on the device.
                let may_be_missing = argument.is_load() || by_address.contains(&var);
                let needs_address = may_change || (may_be_missing && !surely_read.contains(&parameter.var));
                references.extend((needs_address && how == Use::Read).then_some((id, at)));
            }
        };
        calls::each(body, &mut inspect);
        procedures.iter().rev().for_each(|&id| calls::each(&vars[id].body, &mut inspect));
        let is_settled = addressed.is_subset(&vars.addressed) && shared.is_subset(&vars.aliased_parameters);
        vars.addressed.extend(addressed);
        vars.aliased_parameters.extend(shared);
        if is_settled && references.len() == known {
            break;
        }
    }
    for id in procedures {
        for at in (0..vars[id].parameters.len()).filter(|&at| !references.contains(&(id, at))) {
            let parameter = vars[id].parameters[at];
            if parameter.reference == Some(Use::Read) && !vars[parameter.var].is_array() {
                vars.procedure_mut(id).parameters[at].reference = None;
            }
        }
    }
}
