//! The passes that come after scheduling. Expansions become calls again, and calls get their final arguments.

use super::model::{Kernel, Pattern, Plan};
use crate::ir::{Dim, Expr, Stmt, VarSet, Vars, visit};
use crate::passes::inline::restore::{Expansions, Surroundings};
use crate::passes::tidy;

pub fn finish(plan: &mut Plan, expansions: &Expansions) {
    plan.aliased.iter_mut().for_each(|version| finish(&mut version.plan, expansions));
    let checked: VarSet = plan.arrays.iter().filter(|array| array.is_checked).map(|array| array.var).collect();
    plan.kernels.iter_mut().for_each(|kernel| restore_calls(kernel, expansions, &checked, &plan.vars));

    tidy::run(&mut plan.launcher, plan.kernels.iter_mut().flat_map(bodies).collect(), &mut plan.vars);
}

fn restore_calls(kernel: &mut Kernel, expansions: &Expansions, checked: &VarSet, vars: &Vars) {
    // A tile's pieces are not in the body, and staging has changed their reads.
    if matches!(kernel.pattern, Pattern::Tiled(_)) {
        return;
    }
    let arrays = visit::mentions(&kernel.body).into_iter().filter(|&var| vars[var].host().is_some());
    let bounds: VarSet =
        arrays.flat_map(|array| &vars[array].dims).flat_map(Dim::exprs).flat_map(Expr::reads).collect();
    let special = [checked, &kernel.exact_arrays, &kernel.local_arrays.workspaces, &vars.volatile]
        .into_iter()
        .flatten()
        .chain(kernel.outputs.keys());
    let around = Surroundings {
        inputs: &kernel.inputs | &bounds,
        special: special.copied().collect(),

        mapped: kernel.loops.iter().map(|mapped| mapped.label).collect(),
    };
    expansions.restore(&mut kernel.body, &around);
    kernel.inputs.extend(visit::reads(&kernel.body).intersection(&bounds));
}

fn bodies(kernel: &mut Kernel) -> Vec<&mut Vec<Stmt>> {
    let mut bodies = vec![&mut kernel.body];
    match &mut kernel.pattern {
        Pattern::Reduce { finish, .. } => bodies.push(finish),
        Pattern::Scan { terms, .. } => bodies.push(terms),
        Pattern::Tiled(tiling) => bodies.extend(tiling.bodies_mut()),
        Pattern::InOrder | Pattern::Written | Pattern::Map => {}
    }
    bodies
}
