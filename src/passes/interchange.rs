//! Moves an inner loop of a perfect nest to the outside.
//!
//! Needs the nest's graph. The result's outermost loop carries no array dependence.

use crate::analysis::dependence::Nest;
use crate::analysis::idioms;
use crate::ir::flow::Flow;
use crate::ir::{For, Order, Stmt, VarId, VarSet, Vars, visit};

/// The loops of the perfect nest that starts at `root`.
pub fn perfect_nest(root: &Stmt) -> Vec<(&Stmt, &For)> {
    let inner = |(_, counted): &(&Stmt, &For)| counted.body.len() == 1;
    let mut loops: Vec<_> = root.as_for().map(|counted| (root, counted)).into_iter().collect();
    while let Some(&(_, outer)) = loops.last().filter(|last| inner(last)) {
        let Some(counted) = outer.body[0].as_for() else { break };
        loops.push((&outer.body[0], counted));
    }
    loops
}

/// The nest with the first loop that can be parallel outermost. `live` is what matters afterwards.
pub fn hoist_parallel_loop(root: &Stmt, nest: &Nest, live: &VarSet, vars: &Vars) -> Option<Stmt> {
    let loops = perfect_nest(root);
    let (_, innermost) = loops.last()?;
    let written = visit::writes(root.alone());
    // Scalars must not care about the order of iterations, except that the indices keep their last values.
    let exposed = Flow::of(&innermost.body).exposed;
    let accumulates = |var| idioms::reduction(&innermost.body, var).is_some_and(|found| found.location.is_none());
    let mut scalars = visit::writes(&innermost.body).into_iter().filter(|&var| !vars[var].is_array());
    if !scalars.all(|var| accumulates(var) || !(exposed.contains(&var) || live.contains(&var)))
        || !visit::escapes(&innermost.body).is_empty()
    {
        return None;
    }
    let can_move = |&at: &usize| {
        let (moved, passed) = (loops[at].1, &loops[..at]);
        let stays_apart = |(_, outer): &(&Stmt, &For)| {
            nest.carried_by(outer.label).all(|dependence| !nest.crosses(dependence, moved.label))
        };
        let keeps_indices = loops.iter().all(|(_, counted)| !live.contains(&counted.index))
            || loops.iter().all(|(_, counted)| counted.constant_trips() > Some(0));
        moved.control_reads().is_disjoint(&written)
            && passed.iter().all(|(_, outer)| {
                !outer.first.reads().iter().any(|var| written.contains(var) && !is_index(passed, outer, *var))
            })
            && moved.has_harmless_control()
            && loops[..=at].iter().all(|(_, counted)| counted.hints.order != Order::Sequential)
            && keeps_indices
            && nest.carried_by(moved.label).next().is_none()
            && passed.iter().all(stays_apart)
    };
    let at = (1..loops.len()).find(can_move)?;
    let wrap = |body: Vec<Stmt>, &(stmt, counted): &(&Stmt, &For)| vec![Stmt::counted(stmt.span, counted.around(body))];
    let passed = loops[..at].iter().rev().fold(loops[at].1.body.clone(), wrap);
    wrap(passed, &loops[at]).pop()
}

/// Whether `var` is the index of one of the `loops` around `inner`.
fn is_index(loops: &[(&Stmt, &For)], inner: &For, var: VarId) -> bool {
    loops.iter().take_while(|(_, outer)| outer.label != inner.label).any(|(_, outer)| outer.index == var)
}
