//! Decides in which versions a kernel is compiled, for the launcher to choose from.

use std::collections::BTreeMap;

use crate::ir::{Origin, ReductionOp, Stmt, StmtKind, VarId, VarSet, Vars, visit};
use crate::schedule::model::{Kernel, Pattern, Variants, Version};

/// More copies than this would not fit a block's shared memory beside a reduction's.
const MOST_BINNED_ARRAYS: usize = 2;

/// The arrays that `body` only accumulates into, and that a block can keep its own copies of.
pub fn bins(body: &[Stmt], vars: &Vars) -> Vec<(VarId, ReductionOp)> {
    let (mut found, mut ops, mut excluded) = (Vec::new(), BTreeMap::new(), visit::reads(body));
    visit::walk(body, &mut |stmt| match &stmt.kind {
        StmtKind::Atomic(place, op, _) => match ops.insert(place.var, *op) {
            None => found.push((place.var, *op)),
            Some(earlier) => excluded.extend((earlier != *op).then_some(place.var)),
        },
        _ => excluded.extend(stmt.target()),
    });
    let suits = |&(array, _): &(VarId, ReductionOp)| {
        vars[array].host().is_some_and(|host| host.rows.is_none())
            && !vars[array].ty.is_complex()
            && !excluded.contains(&array)
    };
    found.into_iter().filter(suits).take(MOST_BINNED_ARRAYS).collect()
}

/// For a kernel that has no other variants: one with `int` offsets, if it multiplies by strides from the launcher
/// or if its teams' arrays may fit shared memory.
pub fn by_offsets(kernel: &Kernel, vars: &Vars) -> Variants {
    let has_open_stride = |var: &VarId| {
        vars[*var].host().is_some_and(|host| host.rows.is_none())
            && vars[*var].dims.iter().any(|dim| dim.stride.constant().is_none())
    };
    let arrays: VarSet = visit::mentions(&kernel.body).into_iter().filter(has_open_stride).collect();
    if (arrays.is_empty() && kernel.local_arrays.fit_if.is_none())
        || kernel.version == Version::Fallback
        || !matches!(kernel.pattern, Pattern::Map | Pattern::Reduce { .. })
    {
        return Variants::One;
    }
    let first_strides = arrays.iter().filter_map(|&array| vars[array].dims[0].stride.var());
    let unit_strides = first_strides.filter(|&stride| matches!(vars[stride].origin, Origin::Stride(_, 0))).collect();
    Variants::Offsets { arrays, unit_strides }
}
