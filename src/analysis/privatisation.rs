//! Whether each iteration of a loop can work on its own copy of an array.

use super::accesses::Accesses;
use super::{coverage, ranges};
use crate::ir::{Bounds, For, Order, VarId, Vars};

/// An array of constant size with no more elements can live in registers, which beats a tighter run-time size.
const MOST_ELEMENTS_OF_A_SMALL_ARRAY: i64 = 64;

/// An array that each iteration fills before it reads it.
#[derive(Clone, Debug, PartialEq)]
pub struct PrivateArray {
    pub var: VarId,
    /// What each iteration's copy must hold.
    pub touched: Vec<Bounds>,
    /// What the last iteration must leave in the real array.
    pub kept: Option<Vec<Bounds>>,
}

/// `is_live` if the array's values matter after the loop.
pub fn private_array(
    counted: &For,
    accesses: &Accesses,
    array: VarId,
    is_live: bool,
    vars: &Vars,
) -> Option<PrivateArray> {
    let (declared, scope) = (&vars[array], Some(counted.label));
    // A pointer would still lead to the array, and not to the copy.
    let is_aliased = accesses.aliases.of(array).any(|alias| accesses.to(alias, scope).next().is_some());
    if declared.is_pointee()
        || vars.addressed.contains(&array)
        || (is_aliased && counted.hints.order != Order::Independent)
    {
        return None;
    }
    if coverage::exposed_read(accesses, array, scope).is_some() {
        return None;
    }
    let blocks = ranges::blocks(accesses, accesses.to(array, scope).filter(|access| access.is_write));
    let count = declared.element_count().and_then(|count| count.constant());
    let is_small = count.is_some_and(|count| count <= MOST_ELEMENTS_OF_A_SMALL_ARRAY)
        && declared.host().is_none_or(|host| host.nominal_dim.is_none());
    let touched = declared.dims.iter().enumerate().map(|(at, dim)| {
        let whole = dim.upper().map(|last| Bounds { first: dim.lower.clone(), last: Some(last) });
        if is_small { whole } else { ranges::extent(&blocks, at).or(whole) }
    });
    let touched: Vec<Bounds> = touched.collect::<Option<_>>()?;
    if !is_live {
        return Some(PrivateArray { var: array, touched, kept: None });
    }
    // The last iteration's copy is the result only if no earlier one writes anything more.
    let hull = ranges::hull(&blocks)?;
    let kept = hull.bounds().into_iter().collect::<Option<_>>()?;
    coverage::fills(accesses, array, scope, &hull).then_some(PrivateArray { var: array, touched, kept: Some(kept) })
}
