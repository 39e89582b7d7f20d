//! Whether each iteration of a loop can work on its own copy of a scalar or an array.

use std::collections::BTreeSet;

use super::accesses::Accesses;
use super::values::{self, Assumption};
use super::{coverage, idioms, ranges};
use crate::ir::flow::Flow;
use crate::ir::{Bounds, Expr, For, Label, Order, Stmt, VarId, VarSet, Vars, visit};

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

/// What an iteration's copy must hold at its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// The iteration writes all that it reads.
    Undefined,
    /// The values from before the loop, of which it reads only those that no iteration writes.
    Original,
}

/// `None` if iterations may pass values to each other. The `accesses` must have those of a scalar too.
pub fn start(accesses: &Accesses, var: VarId, scope: Label) -> Option<Start> {
    match coverage::exposed_read(accesses, var, Some(scope)) {
        None => Some(Start::Undefined),
        Some(_) => (!coverage::passes_values(accesses, var, scope)).then_some(Start::Original),
    }
}

/// The scalars that a loop assigns, and that some path through its body reads first, but for those that surely carry.
pub fn doubtful_scalars(counted: &For, vars: &Vars) -> VarSet {
    let mut carried = &visit::writes(&counted.body) & &Flow::of(&counted.body).exposed;
    carried.retain(|&var| !vars[var].is_array() && counted.hints.reductions.iter().all(|(stated, _)| *stated != var));
    let mut is_set = VarSet::new();
    for stmt in visit::all(&counted.body).into_iter().filter(|_| !carried.is_empty()) {
        let changed = stmt.target().into_iter().filter(|&var| !reads(stmt, var));
        is_set.extend(changed.chain(stmt.as_effect().into_iter().flat_map(|call| call.changed())));
    }
    &carried & &is_set
}

fn reads(stmt: &Stmt, var: VarId) -> bool {
    stmt.exprs().iter().any(|expr| expr.mentions(var))
}

/// Whether the first of `users` that names `var` reads it, where nothing in the loop can have assigned it yet.
pub fn is_surely_carried(users: &[&Stmt], var: VarId) -> bool {
    let Some(first) = users.iter().find(|stmt| reads(stmt, var) || idioms::changes(stmt, var) || has(stmt, var)) else {
        return false;
    };
    if reads(first, var) || idioms::changes(first, var) {
        // A procedure that gets it by reference may assign it first.
        return reads(first, var) && (first.target() == Some(var) || !idioms::changes(first, var));
    }
    // An inner loop may assign it in one trip, and read it under a condition in the next.
    let sets = |stmt: &&Stmt| stmt.target() == Some(var) && !reads(stmt, var);
    let is_guarded = |body: &[Stmt]| visit::surely_evaluated(body).iter().all(|part| part.var() != Some(var));
    let may_set_first = first.as_for().is_some_and(|it| is_guarded(&it.body) && visit::all(&it.body).iter().any(sets));
    let inside: Vec<&Stmt> = first.bodies().into_iter().flatten().collect();
    !may_set_first && is_surely_carried(&inside, var)
}

fn has(stmt: &Stmt, var: VarId) -> bool {
    stmt.bodies().into_iter().flatten().any(|inner| reads(inner, var) || idioms::changes(inner, var) || has(inner, var))
}

/// Whether a variable that iterations may pass on looks like one that each of them sets for itself. A scalar that one
/// condition assigns, outside any inner loop, rather holds the last value that was seen.
pub fn is_probably_scratch(counted: &For, accesses: &Accesses, var: VarId, vars: &Vars) -> bool {
    if vars[var].is_array() {
        let mut uses = accesses.to(var, Some(counted.label));
        return uses.next().is_some_and(|first| first.is_write)
            && uses.any(|later| !later.is_write)
            && accesses.depends_on_data(var, counted.label);
    }
    let (all, users) = (visit::all(&counted.body), counted.body.iter().collect::<Vec<_>>());
    let is_search = |stmt: &&Stmt| {
        stmt.label().is_some() && visit::has_loop(stmt.alone()) && visit::writes(stmt.alone()).contains(&var)
    };
    let assignments: Vec<&&Stmt> = all.iter().filter(|stmt| idioms::changes(stmt, var)).collect();
    let is_choice = assignments.len() > 1 && !assignments.iter().any(|stmt| reads(stmt, var));
    !is_surely_carried(&users, var) && (is_choice || all.iter().any(is_search))
}

/// Tests that the inner loops which store to the `arrays` have an iteration, where a launcher can make them.
pub fn tests_that_fillers_run(counted: &For, accesses: &Accesses, arrays: &VarSet, vars: &Vars) -> Vec<Expr> {
    let stores = arrays.iter().flat_map(|&array| accesses.to(array, Some(counted.label))).filter(|it| it.is_write);
    let fillers: BTreeSet<Label> = stores.flat_map(|store| &store.loops).copied().collect();
    let mut changing = visit::writes(&counted.body);
    changing.insert(counted.index);
    let is_known = |inner: &&For| inner.has_harmless_control() && inner.control_reads().is_disjoint(&changing);
    let inner = visit::all(&counted.body).into_iter().filter_map(Stmt::as_for);
    let tests =
        inner.filter(|inner| fillers.contains(&inner.label)).filter(is_known).map(|it| it.test(it.first.clone()));
    let tests = tests.filter(|test| test.constant().is_none());
    values::strongest(tests.map(|test| Assumption { test, matters_if: Vec::new() }), vars)
}

/// `is_live` if the array's values matter after the loop.
pub fn private_array(
    counted: &For,
    accesses: &Accesses,
    array: VarId,
    is_live: bool,
    vars: &Vars,
) -> Option<PrivateArray> {
    let scope = Some(counted.label);
    if !can_be_copied(counted, accesses, array, vars) || coverage::exposed_read(accesses, array, scope).is_some() {
        return None;
    }
    let blocks = ranges::blocks(accesses, accesses.to(array, scope).filter(|access| access.is_write));
    let touched = bounds_of_a_copy(&blocks, array, vars)?;
    if !is_live {
        return Some(PrivateArray { var: array, touched, kept: None });
    }
    // The last iteration's copy is the result only if no earlier one writes anything more.
    let hull = ranges::hull(&blocks)?;
    let kept = hull.bounds().into_iter().collect::<Option<_>>()?;
    coverage::fills(accesses, array, scope, &hull).then_some(PrivateArray { var: array, touched, kept: Some(kept) })
}

/// A pointer would still lead to the array, and not to the copy.
pub fn can_be_copied(counted: &For, accesses: &Accesses, array: VarId, vars: &Vars) -> bool {
    let is_aliased = accesses.aliases.of(array).any(|alias| accesses.to(alias, Some(counted.label)).next().is_some());
    !vars[array].is_pointee()
        && !vars.addressed.contains(&array)
        && (!is_aliased || counted.hints.order == Order::Independent)
}

/// For a copy that holds the `blocks`. A nominal extent bounds nothing.
pub fn bounds_of_a_copy(blocks: &[ranges::Block], array: VarId, vars: &Vars) -> Option<Vec<Bounds>> {
    let declared = &vars[array];
    let count = declared.element_count().and_then(|count| count.constant());
    let nominal_dim = declared.host().and_then(|host| host.nominal_dim);
    let is_small = count.is_some_and(|count| count <= MOST_ELEMENTS_OF_A_SMALL_ARRAY) && nominal_dim.is_none();
    let touched = declared.dims.iter().enumerate().map(|(at, dim)| {
        let whole = dim.upper().map(|last| Bounds { first: dim.lower.clone(), last: Some(last) });
        if is_small { whole } else { ranges::extent(blocks, at).or(whole.filter(|_| nominal_dim != Some(at))) }
    });
    touched.collect()
}
