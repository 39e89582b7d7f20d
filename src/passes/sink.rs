//! Makes a nest perfect and rectangular, by moving what lies around its inner loop into that loop.
//!
//! Assignments that only give scalars a value for the whole row are repeated in each iteration. The other statements
//! run in the first iteration or in the last. The inner loop of a triangle gets the bounds of all its rows together, and
//! tests its own. That of a band runs over the distances from the band's diagonal. Needs nothing but that different arrays do not overlap.

mod join;

use crate::analysis::accesses::constant_difference;
use crate::analysis::polygon::{self, INNER, Polygon};
use crate::analysis::{places, slicing};
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Expr, For, Hints, Order, Place, Stmt, StmtKind, Type, VarSet, Vars, visit};
use crate::source::Span;

pub struct Sunk {
    pub nest: Stmt,
    /// The inner loops that have taken more than scalars must have iterations.
    pub assumptions: Vec<Expr>,
}

/// For the outermost `depth` loops. `None` if nothing has moved. `live` is what matters after the nest.
pub fn into_inner_loops(root: &Stmt, depth: usize, live: &VarSet, vars: &mut Vars) -> Option<Sunk> {
    let (mut written, mut sunk, mut has_moved) = (visit::writes(root.alone()), root.clone(), false);
    let (mut outer, mut indices, mut assumptions) = (&mut sunk, VarSet::new(), Vec::new());
    for _ in 1..depth {
        let StmtKind::For(counted) = &mut outer.kind else { break };
        indices.insert(counted.index);
        while join::with_next_loop(&mut counted.body, &written, live, vars).is_some() {
            (has_moved, written) = (true, &written | &visit::writes(&counted.body));
        }
        has_moved |= widen(counted, &written, live, vars).is_some();
        written.extend(visit::writes(&counted.body));
        if counted.body.len() > 1 {
            let Some(inner) = absorbing(&counted.body, &(&written - &indices), &indices, live, vars) else { break };
            assumptions.extend(inner.assumptions);
            (counted.body, has_moved) = (vec![inner.nest], true);
        }
        let Some(inner) = counted.body.first_mut() else { break };
        outer = inner;
    }
    has_moved.then_some(Sunk { nest: sunk, assumptions })
}

/// For an inner loop whose ends move with the outer index, each at a constant rate or up to a limit.
fn widen(outer: &mut For, written: &VarSet, live: &VarSet, vars: &mut Vars) -> Option<()> {
    let at = outer.body.iter().position(|stmt| visit::has_loop(stmt.alone()))?;
    let (span, inner) = (outer.body[at].span, outer.body[at].as_for()?);
    let is_read_elsewhere = |stmts: &[Stmt]| Flow::of(stmts).exposed.contains(&inner.index);
    if inner.control_reads().is_disjoint(written)
        || live.contains(&inner.index)
        || is_read_elsewhere(&outer.body[..at])
        || is_read_elsewhere(&outer.body[at + 1..])
    {
        return None;
    }
    let polygon = Polygon::of(outer, &outer.body[..at], inner, written, vars)?;
    let slope = polygon.slope_of_band().unwrap_or(0);
    let polygon = polygon.sheared(slope);
    let extent = polygon.extent(INNER)?;
    let (mut index, mut body) = (inner.index, guarded(span, polygon.test_within(&extent), inner.body.clone()));
    // The ends of the widest row may be negative.
    if slope != 0 || vars[index].ty.is_unsigned() {
        index = vars.local(&format!("{}_offset", vars[index].name), Type::LONG);
        let column = polygon::unsheared([outer.index, index], slope, vars);
        body.insert(0, Stmt::set(span, inner.index, column, vars));
    }
    outer.body[at] = Stmt::counted(span, extent.counted(inner, index, inner.rising?, body, vars));
    Some(())
}

/// `stmts`, under the test unless that always holds.
pub(super) fn guarded(span: Span, test: Expr, stmts: Vec<Stmt>) -> Vec<Stmt> {
    if test.constant() == Some(1) { stmts } else { vec![Stmt::when(span, test, stmts)] }
}

/// The one loop among `stmts`, with all the others inside it.
fn absorbing(stmts: &[Stmt], written: &VarSet, indices: &VarSet, live: &VarSet, vars: &Vars) -> Option<Sunk> {
    let at = stmts.iter().position(|stmt| visit::has_loop(stmt.alone()))?;
    let (before, span, inner, after) = (&stmts[..at], stmts[at].span, stmts[at].as_for()?, &stmts[at + 1..]);
    let is_rectangular = inner.has_harmless_control() && inner.control_reads().is_disjoint(&(written | indices));
    let around = [before, after].concat();
    if !is_rectangular
        || visit::has_loop(after)
        || !visit::escapes(stmts).is_empty()
        || visit::leaves(&inner.body, inner.label)
        || visit::mentions(&around).contains(&inner.index)
        || visit::declared(&around).iter().any(|&var| vars[var].is_array())
    {
        return None;
    }
    let changed_later = visit::writes(&stmts[at..]);
    let mut of_row: VarSet = &(&visit::writes(before) | &visit::declared(before)) - &changed_later;
    of_row.retain(|&var| !vars[var].is_array() && !live.contains(&var));
    of_row = &of_row - &Flow::of(before).exposed;
    // What is repeated must read the same each time, and do nothing else.
    let repeated = loop {
        let is_repeatable = |stmt: &Stmt| {
            let own = stmt.alone();
            (&visit::reads(own) & written).is_subset(&of_row)
                && (&visit::writes(own) | &visit::declared(own)).is_subset(&of_row)
                && visit::all(own).iter().all(|stmt| stmt.as_effect().is_none())
        };
        let repeated = slicing::slice(before, &of_row, vars, |_| false);
        match repeated.iter().find(|stmt| !is_repeatable(stmt)) {
            Some(stmt) => of_row = &(&of_row - &visit::writes(stmt.alone())) - &visit::declared(stmt.alone()),
            None => break repeated,
        }
    };
    let is_repeated = |stmt: &&Stmt| {
        let own = &visit::writes(stmt.alone()) | &visit::declared(stmt.alone());
        !own.is_empty() && own.is_subset(&of_row) && visit::all(stmt.alone()).iter().all(|it| it.as_effect().is_none())
    };
    // A scalar that the first iteration sets must last through the others.
    let declares = |stmt: &&Stmt| matches!(stmt.kind, StmtKind::Declare(_));
    let first: Vec<Stmt> = before.iter().filter(|stmt| !is_repeated(stmt) && !declares(stmt)).cloned().collect();
    // The repeated statements now come first, so the others must not see a scalar between two of its values.
    let assignments = |var| visit::all(before).iter().filter(|stmt| stmt.target() == Some(var)).count();
    if !visit::writes(&first).is_disjoint(&of_row)
        || !visit::declared(&first).is_disjoint(&visit::mentions(&stmts[at..]))
        || (&visit::reads(&first) & &of_row).into_iter().any(|var| assignments(var) > 1)
    {
        return None;
    }
    let last = match inner.step.constant() {
        Some(1 | -1) => inner.limit(),
        _ => inner.index_after(inner.known_trips() - Expr::long(1)),
    };
    let (first, after) =
        (beside_stores(first, inner, &inner.first, vars), beside_stores(after.to_vec(), inner, &last, vars));
    let only_if = |test: Expr, stmts: Vec<Stmt>| (!stmts.is_empty()).then(|| Stmt::when(span, test, stmts));
    let runs = inner.test(inner.first.clone());
    let assumptions = Vec::from_iter((first.len() + after.len() > 0 && runs.constant() != Some(1)).then_some(runs));
    // What a directive asserts of the loop's iterations does not cover the statements that join them.
    let mut inner = inner.clone();
    if first.len() + after.len() > 0 {
        let order = if inner.hints.order == Order::Sequential { Order::Sequential } else { Order::Analysed };
        inner.hints = Hints { order, reductions: Vec::new(), inspected: Vec::new(), ..inner.hints };
    }
    let body =
        repeated.into_iter().chain(only_if(is_first_iteration(&inner, vars), first)).chain(inner.body.iter().cloned());
    let inner: For =
        inner.around(body.chain(only_if(Expr::binary(BinaryOp::Eq, vars.read(inner.index), last), after)).collect());
    Some(Sunk { nest: Stmt::counted(span, inner), assumptions })
}

/// `stmts` run where the loop's index has the `value`. This spells the elements beside the loop's stores by that index:
/// `t[i][0]` becomes `t[i][j - 1]`. All accesses then lie at fixed distances from each other.
fn beside_stores(mut stmts: Vec<Stmt>, inner: &For, value: &Expr, vars: &Vars) -> Vec<Stmt> {
    let changing = visit::writes(&[&stmts[..], &inner.body].concat());
    let stored = visit::all(&inner.body).into_iter().filter_map(|stmt| match &stmt.kind {
        StmtKind::Assign(place, _) if place.read(vars).mentions(inner.index) => Some(place),
        _ => None,
    });
    let is_fixed = |store: &&Place| {
        !vars[inner.index].ty.is_unsigned() && store.subscripts.iter().all(|it| it.reads().is_disjoint(&changing))
    };
    for (store, offset) in stored.filter(is_fixed).flat_map(|store| [-1, 0, 1].map(|offset| (store, offset))) {
        let at = |index: Expr| {
            let mut place = store.clone();
            for subscript in &mut place.subscripts {
                subscript.substitute(inner.index, &(index.clone() + Expr::int(offset)));
                subscript.simplify();
            }
            place
        };
        let (fixed, moving) = (at(value.clone()), at(vars.read(inner.index)));
        let is_same = |(own, its): (&Expr, &Expr)| constant_difference(own, its, vars) == Some(0);
        for place in places::named(&stmts).iter().filter(|place| place.var == store.var) {
            if place.subscripts.iter().zip(&fixed.subscripts).all(is_same) {
                visit::replace_place(&mut stmts, place, &moving, vars);
            }
        }
    }
    stmts
}

/// The test under which the statements from before the loop run.
pub fn is_first_iteration(inner: &For, vars: &Vars) -> Expr {
    Expr::binary(BinaryOp::Eq, vars.read(inner.index), inner.first.clone())
}
