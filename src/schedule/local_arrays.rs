//! Where a kernel's local arrays live: on a thread's stack, in a workspace that the launcher allocates, or on the
//! device's heap.

use std::collections::BTreeMap;

use super::calls;
use super::model::outermost;
use crate::analysis::accesses::Accesses;
use crate::analysis::ranges::{self, Block};
use crate::ir::{BinaryOp, Dim, Expr, Origin, Place, Stmt, StmtKind, Type, Var, VarId, VarSet, Vars, visit};

/// A larger local array goes to a workspace: a card reserves its stack for every thread it can hold.
const MOST_STACK_BYTES: i64 = 2048;

/// The local arrays of some statements whose size is not known before these start.
#[derive(Clone, Default)]
pub struct VaryingArrays {
    /// For those that have one, a number of elements that they never exceed and that is known beforehand.
    bounded: BTreeMap<VarId, Expr>,
    pub unbounded: VarSet,
}

impl VaryingArrays {
    pub fn of(stmts: &[Stmt], vars: &mut Vars) -> VaryingArrays {
        let arrays = varying(stmts, vars);
        if arrays.is_empty() {
            return VaryingArrays::default();
        }
        // The range analysis bounds subscripts, so each declaration stores to a probe at its array's extents.
        let (mut probed, mut probes) = (stmts.to_vec(), BTreeMap::new());
        visit::walk_mut(&mut probed, &mut |stmt| {
            if let StmtKind::Declare(array) = stmt.kind
                && arrays.contains(&array)
                && let Some(subscripts) = vars[array].dims.iter().map(|dim| dim.extent.clone()).collect()
            {
                let open = Dim { lower: Expr::int(0), extent: None, stride: Expr::long(1) };
                let probe = Var::new("probe", Type::Bool, vec![open; vars[array].dims.len()], Origin::Local);
                let var = *probes.entry(array).or_insert_with(|| vars.add(probe));
                stmt.kind = StmtKind::Assign(Place { var, subscripts }, Expr::bool(false));
            }
        });
        let (accesses, written) = (Accesses::of(&probed, vars, &[]), visit::writes(stmts));
        let bound = |(array, probe)| {
            let blocks = ranges::blocks(&accesses, accesses.to(probe, None));
            let counts: Vec<Expr> =
                blocks.iter().map(|block| most_elements(block, &accesses)).collect::<Option<_>>()?;
            let most = counts.into_iter().reduce(|a, b| Expr::folded(BinaryOp::Max, a, b))?;
            (most.is_harmless() && most.reads().is_disjoint(&written)).then_some((array, most))
        };
        let bounded: BTreeMap<VarId, Expr> = probes.into_iter().filter_map(bound).collect();
        let unbounded = arrays.into_iter().filter(|array| !bounded.contains_key(array)).collect();
        VaryingArrays { bounded, unbounded }
    }

    pub fn is_empty(&self) -> bool {
        self.bounded.is_empty() && self.unbounded.is_empty()
    }

    /// The elements that a workspace must have for one copy of a local array. `None` if it cannot have one.
    pub fn capacity(&self, array: VarId, vars: &Vars) -> Option<Expr> {
        let exact = || vars[array].element_count().filter(|_| !self.unbounded.contains(&array));
        self.bounded.get(&array).cloned().or_else(exact)
    }
}

/// The product of the block's greatest subscripts, or zero in a run that does not touch it.
fn most_elements(block: &Block, accesses: &Accesses) -> Option<Expr> {
    let at_least_zero = |extent: Expr| Expr::folded(BinaryOp::Max, extent.to(Type::LONG), Expr::long(0));
    let mut extents = block.bounds().into_iter().map(|bounds| bounds?.last.map(at_least_zero));
    let count = extents.try_fold(Expr::long(1), |count, extent| Some(count * extent?))?;
    let condition = block.condition(accesses);
    Some(if condition.constant() == Some(1) { count } else { Expr::select(condition, count, Expr::long(0)) })
}

/// The arrays that `stmts` declare, and whose size is not known before they start.
pub fn varying(stmts: &[Stmt], vars: &Vars) -> VarSet {
    let written = visit::writes(stmts);
    let varies = |&var: &VarId| {
        vars[var].element_count().is_none_or(|count| count.has_load() || !count.reads().is_disjoint(&written))
    };
    visit::declared(stmts).into_iter().filter(varies).collect()
}

/// The arrays that `stmts` declare, and that are not to be on a thread's stack.
pub fn too_large_for_stack(stmts: &[Stmt], vars: &Vars) -> VarSet {
    let in_structs = in_referenced_structs(stmts, vars);
    let is_large = |array: &VarId| match vars[*array].element_count().and_then(|count| count.constant()) {
        Some(count) => count.saturating_mul(vars[*array].ty.size()) > MOST_STACK_BYTES && !in_structs.contains(array),
        None => true,
    };
    visit::declared(stmts).into_iter().filter(|&var| vars[var].is_array()).filter(is_large).collect()
}

/// The members that must stay in their local struct, because a procedure or a pointer gets at it.
pub fn in_referenced_structs(stmts: &[Stmt], vars: &Vars) -> VarSet {
    let structs: VarSet = calls::referenced(stmts).into_iter().map(|var| outermost(var, vars)).collect();
    let is_inside = |&var: &VarId| vars[var].member.is_some() && structs.contains(&outermost(var, vars));
    visit::declared(stmts).into_iter().filter(is_inside).collect()
}
