//! The part of each array parameter that a procedure touches, for the references that calls pass.

use std::collections::BTreeMap;

use super::accesses::Accesses;
use super::{coverage, ranges};
use crate::ir::{Bounds, Expr, Function, Procedure, Type, VarId, VarSet, Vars};

#[derive(Clone, Debug, PartialEq)]
pub struct Footprint {
    /// A [`Function::Axis`] for each dimension. Its bounds, if it has any, read only scalar parameters, and mean the
    /// values that those have on entry.
    pub axes: Vec<Expr>,
    /// Every axis has bounds, and all within them is sure to be written before it is read.
    pub is_overwritten: bool,
}

/// For each parameter that is an array. It is the more exact if the body's own calls have bounds on their axes.
pub fn footprints(procedure: &Procedure, vars: &Vars) -> BTreeMap<VarId, Footprint> {
    let (arrays, scalars): (VarSet, VarSet) =
        procedure.parameters.iter().map(|parameter| parameter.var).partition(|&var| vars[var].is_array());
    if arrays.is_empty() {
        return BTreeMap::new();
    }
    let accesses = Accesses::of(&procedure.body, vars, &[]);
    arrays.into_iter().map(|array| (array, footprint(&accesses, array, &scalars, vars))).collect()
}

fn footprint(accesses: &Accesses, array: VarId, scalars: &VarSet, vars: &Vars) -> Footprint {
    let is_known = !vars[array].is_pointee() && !vars.addressed.contains(&array);
    let blocks = ranges::blocks(accesses, accesses.to(array, None).filter(|_| is_known));
    let hull = ranges::hull(&blocks);
    let axis = |dim: usize| {
        let touched = hull.as_ref().map_or_else(|| ranges::extent(&blocks, dim), |hull| hull.bounds().swap_remove(dim));
        let ends = match touched {
            Some(Bounds { first, last: Some(last) }) => {
                [first, last].map(|end| end - vars[array].dims[dim].lower.clone().to(Type::LONG)).into()
            }
            None if is_known && blocks.is_empty() => vec![Expr::long(0), Expr::long(-1)],
            _ => Vec::new(),
        };
        let is_computable = ends.iter().all(|end| end.reads().is_subset(scalars));
        Expr::call(Function::Axis(dim), if is_computable { ends } else { Vec::new() }, Type::LONG)
    };
    let axes: Vec<Expr> = (0..vars[array].dims.len()).map(axis).collect();
    let is_overwritten = axes.iter().all(|axis| !axis.operands().is_empty())
        && hull.is_some_and(|hull| coverage::fills(accesses, array, None, &hull))
        && coverage::exposed_read(accesses, array, None).is_none();
    Footprint { axes, is_overwritten }
}
