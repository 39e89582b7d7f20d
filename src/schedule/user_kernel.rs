//! A kernel that the user wrote stays as it is. What remains to decide is what it takes, and how.

use super::kernel::{Outputs, assemble};
use super::{Pattern, Plan};
use crate::diagnostic::{Diagnostic, error, unsupported};
use crate::ir::{Callee, Effect, Expr, Origin, Site, Stmt, StmtKind, UserKernel, VarId, VarSet, Vars, visit};

const MOST_STATIC_SHARED_BYTES: i64 = 48 << 10;

/// No card has room for more, and nvcc's own message names nothing of the user's.
fn check_static_shared(site: &Site, body: &[Stmt], vars: &Vars) -> Option<Diagnostic> {
    let arrays = visit::mentions(body).into_iter().map(|var| &vars[var]);
    let sizes: Vec<(i64, &str)> = arrays
        .filter(|array| matches!(array.origin, Origin::Shared { is_dynamic: false }))
        .filter_map(|array| Some((array.element_count()?.constant()?.saturating_mul(array.ty.size()), &*array.name)))
        .collect();
    let total = sizes.iter().fold(0, |total, (bytes, _)| bytes.saturating_add(total));
    let (_, largest) = sizes.iter().max().filter(|_| total > MOST_STATIC_SHARED_BYTES)?;
    let message = format!(
        "the shared memory of fixed size in `{}` takes {total} bytes, and a GPU allows {MOST_STATIC_SHARED_BYTES}",
        site.procedure
    );
    Some(*error(site.span, message).help(format!("take the size of `{largest}` from an argument, which allows more")))
}

pub fn plan(site: &Site, written: &UserKernel, plan: &mut Plan, diagnostics: &mut Vec<Diagnostic>) {
    let (vars, body) = (&plan.vars, &written.body);
    diagnostics.extend(check_static_shared(site, body, vars));
    for stmt in visit::all(body) {
        let StmtKind::Declare(array) = stmt.kind else { continue };
        let is_dynamic = matches!(vars[array].origin, Origin::Shared { is_dynamic: true });
        if !is_dynamic && vars[array].element_count().and_then(|count| count.constant()).is_none() {
            let fault = unsupported(
                stmt.span,
                format!("`{}`, a thread's own array whose size is known only at run time,", vars[array].name),
            );
            diagnostics.push(*fault.help("give it a constant size, or make it `shared`"));
        }
    }

    let mut kernel =
        assemble(site.span, Pattern::Written, String::new(), body.clone(), Vec::new(), Outputs::default(), vars);
    let arrays: VarSet = visit::mentions(body).into_iter().filter(|&var| vars[var].is_array()).collect();
    let is_own = |var: &VarId| matches!(vars[*var].origin, Origin::Local | Origin::Shared { .. });
    for &array in
        (&arrays | &visit::declared(body)).iter().filter(|&&array| !matches!(vars[array].origin, Origin::Local))
    {
        let bounds = vars[array].dims.iter().flat_map(|dim| dim.extent.iter().chain([&dim.lower]));
        diagnostics.extend(bounds.flat_map(Expr::reads).find(is_own).map(|own| {
            let message = format!(
                "the bounds of `{}` use `{}`, which has no value at the launch",
                vars[array].name, vars[own].name
            );
            *error(site.span, message).help("use an argument, a constant or `blockdim`")
        }));
    }
    kernel
        .inputs
        .extend(arrays.iter().flat_map(|&array| &vars[array].dims).map(|dim| &dim.lower).flat_map(Expr::reads));
    kernel.inputs.retain(|var| !is_own(var));
    kernel.workspaces.clear();

    // `__restrict__` would let nvcc move an access across a barrier or a fence, or keep its value there.
    let effects: Vec<&Effect> = visit::all(body).into_iter().filter_map(Stmt::as_effect).collect();
    let orders_memory = |effect: &&Effect| match effect.callee {
        Callee::Builtin(builtin) => builtin.is_fence(),
        Callee::Atomic(_) | Callee::Procedure(_) => true,
        _ => false,
    };
    let (changed, hears_others) = (visit::writes(body), effects.iter().any(orders_memory));
    let is_exposed = |array: &_| {
        hears_others || (changed.contains(array) && !effects.is_empty()) || vars[*array].aliasing().is_pointer()
    };
    kernel.may_overlap = arrays.iter().copied().filter(is_exposed).collect();
    plan.kernels.push(kernel);
}
