//! The passes that come after scheduling. Expansions become calls again, and calls get their final arguments.

use super::model::{Kernel, Plan};
use crate::ir::{Dim, Expr, VarSet, Vars, visit};
use crate::passes::inline::restore::{Expansions, Surroundings};
use crate::passes::tidy;

pub fn finish(plan: &mut Plan, expansions: &Expansions) {
    plan.aliased.iter_mut().for_each(|version| finish(&mut version.plan, expansions));
    let arrays: VarSet = plan.arrays.iter().filter(|array| array.is_checked).map(|array| array.var).collect();
    let checked: VarSet = plan.vars.ids().filter(|&var| arrays.contains(&plan.whole_structs.holder(var))).collect();
    plan.kernels.iter_mut().for_each(|kernel| restore_calls(kernel, expansions, &checked, &plan.vars));

    tidy::run(&mut plan.launcher, plan.kernels.iter_mut().flat_map(Kernel::bodies_mut).collect(), &mut plan.vars);
}

fn restore_calls(kernel: &mut Kernel, expansions: &Expansions, checked: &VarSet, vars: &Vars) {
    kernel.unstage(&(checked | &kernel.may_overlap));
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
        mapped: kernel
            .loops
            .iter()
            .flat_map(|mapped| mapped.collapsed.iter().chain([&mapped.label]))
            .copied()
            .chain(kernel.staging.labels())
            .collect(),
    };
    let Some(body) = kernel.with_expansions_mut() else { return };
    expansions.restore(body, &around);
    let read = visit::reads(body);
    kernel.inputs.extend(read.intersection(&bounds));
}
