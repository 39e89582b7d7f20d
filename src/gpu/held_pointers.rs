//! Where the data of a region holds pointers that its kernels use. The runtime translates them for each side.

use std::collections::BTreeSet;

use crate::ir::{Composites, Stmt, Type, VarId, VarSet, visit};
use crate::schedule::{Plan, outermost};

pub struct HeldPointers {
    pub holders: BTreeSet<Holder>,
    /// The kernels store some.
    pub are_changed: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Holder {
    pub records: Records,
    /// Of the pointers in each record, in bytes.
    pub offsets: Vec<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Records {
    /// The elements of an array that the region maps.
    Of(VarId),
    /// Any of this size that a pointer may lead to.
    Sized(i64),
}

impl HeldPointers {
    /// `None` if `pieces` use no pointer in memory that the host can see.
    pub fn of(pieces: &[&[Stmt]], plan: &Plan) -> Option<HeldPointers> {
        let vars = &plan.vars;
        let holder = |&var: &VarId| {
            let (whole, records) = match vars[var].is_pointee() {
                _ if !vars[var].ty.is_pointer() => return None,
                true => (outermost(var, vars), Records::Sized(vars[outermost(var, vars)].ty.size())),
                false => {
                    let whole = plan.whole_structs.holder(var);
                    let is_mapped = plan.arrays.iter().any(|array| array.var == whole && array.is_moved());
                    (whole, (is_mapped && vars[whole].rows().is_none()).then_some(Records::Of(whole))?)
                }
            };
            Some(Holder { records, offsets: pointer_offsets(vars[whole].ty, &vars.types) })
        };
        let named: VarSet = pieces.iter().flat_map(|piece| visit::mentions(piece)).collect();
        let holders: BTreeSet<Holder> = named.iter().filter_map(holder).collect();
        let are_changed = pieces.iter().flat_map(|piece| visit::writes(piece)).any(|var| holder(&var).is_some());
        (!holders.is_empty()).then_some(HeldPointers { holders, are_changed })
    }
}

fn pointer_offsets(ty: Type, types: &Composites) -> Vec<i64> {
    let Type::Struct { id, .. } = ty else { return Vec::from_iter(ty.is_pointer().then_some(0)) };
    let mut offsets = Vec::new();
    for field in &types[id].fields {
        let own = pointer_offsets(field.ty.element, types);
        let count = if own.is_empty() { 0 } else { field.ty.extents.iter().product() };
        let starts = (0..count).map(|at| field.offset + at * field.ty.element.size());
        offsets.extend(starts.flat_map(|start| own.iter().map(move |offset| start + offset)));
    }
    offsets
}
