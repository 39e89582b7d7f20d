//! Decides in which versions a kernel is compiled, for the launcher to choose from.

use super::{Kernel, Pattern, Variants, Version};
use crate::ir::{Origin, ReductionOp, StmtKind, VarId, VarSet, Vars, visit};

/// More copies than this would not fit a block's shared memory beside a reduction's.
const MOST_BINNED_ARRAYS: usize = 2;

/// The arrays that `body` only accumulates into, and that a block can keep its own copies of.
pub fn bins(body: &[crate::ir::Stmt], vars: &Vars) -> Vec<(VarId, ReductionOp)> {
    let (all, read) = (visit::all(body), visit::reads(body));
    let mut found: Vec<(VarId, ReductionOp)> = Vec::new();
    for stmt in &all {
        let StmtKind::Atomic(place, op, _) = &stmt.kind else { continue };
        let array = &vars[place.var];
        let is_alike = |other: &&&crate::ir::Stmt| {
            other.target() != Some(place.var) || matches!(other.kind, StmtKind::Atomic(_, its, _) if its == *op)
        };
        let suits = array.host().is_some_and(|host| host.rows.is_none())
            && !array.ty.is_complex()
            && !read.contains(&place.var);
        if suits && all.iter().filter(is_alike).count() == all.len() && !found.contains(&(place.var, *op)) {
            found.push((place.var, *op));
        }
    }
    found.truncate(MOST_BINNED_ARRAYS);
    found
}

/// For a kernel that has no other variants: one with `int` offsets, if it multiplies by strides from the launcher.
pub fn by_offsets(kernel: &Kernel, vars: &Vars) -> Variants {
    let has_open_stride = |var: &VarId| {
        vars[*var].host().is_some_and(|host| host.rows.is_none())
            && vars[*var].dims.iter().any(|dim| dim.stride.constant().is_none())
    };
    let arrays: VarSet = visit::mentions(&kernel.body).into_iter().filter(has_open_stride).collect();
    if arrays.is_empty()
        || kernel.version == Version::Fallback
        || !matches!(kernel.pattern, Pattern::Map | Pattern::Reduce { .. })
    {
        return Variants::One;
    }
    let first_strides = arrays.iter().filter_map(|&array| vars[array].dims[0].stride.var());
    let unit_strides = first_strides.filter(|&stride| matches!(vars[stride].origin, Origin::Stride(_, 0))).collect();
    Variants::Offsets { arrays, unit_strides }
}
