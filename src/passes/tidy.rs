//! The passes for statements whose schedule has been chosen, in their order. They change only how the code reads.

use std::collections::BTreeSet;

use super::{simplify, strides, temporaries};
use crate::ir::flow::Flow;
use crate::ir::{ProcedureId, Stmt, VarSet, Vars, calls};

/// `bodies` are all the statements of a plan: its launcher, and each piece of each kernel. The launcher comes last.
pub fn run(bodies: &mut [&mut Vec<Stmt>], vars: &mut Vars) {
    bodies.iter_mut().for_each(|body| simplify::fold(body));
    strides::fit(bodies, vars);

    let reached: BTreeSet<ProcedureId> = bodies.iter().flat_map(|body| calls::reached(body, vars)).collect();
    let pure = temporaries::pure_among(&reached, vars);
    let passed_on: VarSet = bodies.iter().flat_map(|body| Flow::of(body).exposed).collect();
    // The launcher's own values are read by its launches too.
    bodies.iter_mut().rev().skip(1).for_each(|body| temporaries::remove(body, &passed_on, &pure, vars));
    for id in reached {
        let mut body = std::mem::take(&mut vars.procedure_mut(id).body);
        simplify::fold(&mut body);
        temporaries::remove(&mut body, &vars[id].result.into_iter().collect(), &pure, vars);
        vars.procedure_mut(id).body = body;
    }
}
