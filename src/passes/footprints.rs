//! Bounds the axes of each array argument by what the procedure touches, so that a call that stays is analysed well.
//!
//! Needs [`inline`](super::inline), since it spends its time on the calls that remain.

use std::collections::BTreeMap;

use crate::analysis::summary::{self, Footprint};
use crate::ir::{Expr, ExprKind, ProcedureId, Stmt, Use, VarId, Vars, calls};

type Known = BTreeMap<ProcedureId, BTreeMap<VarId, Footprint>>;

pub fn bound_arguments(body: &mut [Stmt], vars: &Vars) {
    let mut known = Known::new();
    for id in calls::reached(body, vars) {
        // The procedure itself stays as the expansions of it were made.
        let mut procedure = vars[id].clone();
        apply(&mut procedure.body, &known, vars);
        known.insert(id, summary::footprints(&procedure, vars));
    }
    apply(body, &known, vars);
}

fn apply(body: &mut [Stmt], known: &Known, vars: &Vars) {
    calls::each_mut(body, &mut |id, arguments| {
        let (Some(footprints), parameters) = (known.get(&id), &vars[id].parameters) else { return };
        let scalars = parameters.iter().zip(&*arguments).filter(|(parameter, _)| !vars[parameter.var].is_array());
        let values: BTreeMap<VarId, Expr> = scalars.map(|(it, argument)| (it.var, argument.as_value(vars))).collect();
        for (argument, parameter) in arguments.iter_mut().zip(parameters) {
            footprints.get(&parameter.var).into_iter().for_each(|footprint| bound(argument, footprint, &values));
        }
    });
}

fn bound(argument: &mut Expr, footprint: &Footprint, values: &BTreeMap<VarId, Expr>) {
    let ExprKind::Reference(_, subscripts, how) = &mut argument.kind else { return };
    let mut axes = footprint.axes.clone();
    axes.iter_mut().for_each(|axis| axis.rewrite(&mut |part| values.get(&part.var()?).cloned()));
    for subscript in subscripts.iter_mut() {
        subscript.replace_axes(&|at| axes.get(at).filter(|axis| !axis.operands().is_empty()).cloned());
    }
    if footprint.is_overwritten && !subscripts.is_empty() {
        *how = Use::Overwrite;
    }
}
