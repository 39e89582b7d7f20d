//! Finds what no launch of a user's kernel could satisfy.

use crate::ir::{Expr, Origin, Stmt, VarId, Vars, visit};
use crate::schedule::model::Problem;

const MOST_STATIC_SHARED_BYTES: i64 = 48 << 10;

pub fn problems(body: &[Stmt], vars: &Vars) -> Vec<Problem> {
    let is_kernels_own = |var: &VarId| matches!(vars[*var].origin, Origin::Local | Origin::Shared { .. });
    let unknown_bound = |array: VarId| {
        let bounds = vars[array].dims.iter().flat_map(|dim| dim.extent.iter().chain([&dim.lower]));
        let reads = bounds.flat_map(Expr::reads).find(is_kernels_own)?;
        (!matches!(vars[array].origin, Origin::Local)).then_some(Problem::BoundUnknownAtLaunch { array, reads })
    };
    let named = &visit::mentions(body) | &visit::declared(body);
    too_much_shared_memory(body, vars).into_iter().chain(named.into_iter().filter_map(unknown_bound)).collect()
}

/// No card has room for more, and nvcc's own message names nothing of the user's.
fn too_much_shared_memory(body: &[Stmt], vars: &Vars) -> Option<Problem> {
    let size = |array: &VarId| Some(vars[*array].element_count()?.constant()?.saturating_mul(vars[*array].ty.size()));
    let mut arrays = visit::mentions(body);
    arrays.retain(|&var| matches!(vars[var].origin, Origin::Shared { is_dynamic: false }));
    let bytes = arrays.iter().filter_map(size).fold(0, i64::saturating_add);
    let largest = arrays.into_iter().max_by_key(size).filter(|_| bytes > MOST_STATIC_SHARED_BYTES)?;
    Some(Problem::TooMuchSharedMemory { bytes, limit: MOST_STATIC_SHARED_BYTES, largest })
}
