//! Moves an inner loop of a perfect nest to the outside.
//!
//! Needs the nest's graph. The result's outermost loop carries no array dependence.

use crate::analysis::dependence::Nest;
use crate::analysis::idioms;
use crate::ir::flow::Flow;
use crate::ir::{For, Order, Stmt, VarId, VarSet, Vars, visit};
use crate::source::Span;

/// One loop of a perfect nest.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    pub span: Span,
    pub counted: &'a For,
}

impl Level<'_> {
    fn of(stmt: &Stmt) -> Option<Level<'_>> {
        Some(Level { span: stmt.span, counted: stmt.as_for()? })
    }
}

/// The loops of the perfect nest that starts at `root`.
pub fn perfect_nest(root: &Stmt) -> Vec<Level<'_>> {
    std::iter::successors(Level::of(root), |outer| match outer.counted.body.as_slice() {
        [only] => Level::of(only),
        _ => None,
    })
    .collect()
}

/// The nest with the first loop that can be parallel outermost. `live` is what matters afterwards.
pub fn hoist_parallel_loop(root: &Stmt, nest: &Nest, live: &VarSet, vars: &Vars) -> Option<Stmt> {
    let loops = perfect_nest(root);
    let innermost = loops.last()?.counted;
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
        let (moved, passed) = (loops[at].counted, &loops[..at]);
        let stays_apart = |Level { counted: outer, .. }: &Level| {
            nest.carried_by(outer.label).all(|dependence| !nest.crosses(dependence, moved.label))
        };
        let keeps_indices = loops.iter().all(|Level { counted, .. }| !live.contains(&counted.index))
            || loops.iter().all(|Level { counted, .. }| counted.constant_trips() > Some(0));
        moved.control_reads().is_disjoint(&written)
            && passed.iter().all(|Level { counted: outer, .. }| {
                !outer.first.reads().iter().any(|var| written.contains(var) && !is_index(passed, outer, *var))
            })
            && moved.has_harmless_control()
            && loops[..=at].iter().all(|Level { counted, .. }| counted.hints.order != Order::Sequential)
            && keeps_indices
            && nest.carried_by(moved.label).next().is_none()
            && passed.iter().all(stays_apart)
    };
    let at = (1..loops.len()).find(can_move)?;
    let wrap = |body: Vec<Stmt>, level: &Level| vec![Stmt::counted(level.span, level.counted.around(body))];
    let passed = loops[..at].iter().rev().fold(loops[at].counted.body.clone(), wrap);
    wrap(passed, &loops[at]).pop()
}

/// Whether `var` is the index of one of the `loops` around `inner`.
fn is_index(loops: &[Level], inner: &For, var: VarId) -> bool {
    loops.iter().take_while(|outer| outer.counted.label != inner.label).any(|outer| outer.counted.index == var)
}
