//! Joins two nests that have the same headers and straight bodies.
//!
//! Keeps the meaning only if no loop of the result carries an array dependence. The caller checks that.

use super::interchange::{Level, perfect_nest};
use crate::analysis::accesses::constant_difference;
use crate::ir::flow::Flow;
use crate::ir::{Hints, Order, Stmt, VarSet, Vars, requests, visit};

/// `live` is what matters after the second nest.
pub fn fuse(first: &Stmt, second: &Stmt, live: &VarSet, vars: &Vars) -> Option<Stmt> {
    let (outer, later) = (perfect_nest(first), perfect_nest(second));
    let (early_body, mut late_body) = (&outer.last()?.counted.body, later.last()?.counted.body.clone());
    let is_plain =
        |body: &[Stmt]| !visit::has_loop(body) && visit::output(body).is_none() && visit::escapes(body).is_empty();
    let written = &visit::writes(first.alone()) | &visit::writes(second.alone());
    let same_header = |(early, late): (&Level, &Level)| {
        let (a, b) = (early.counted, late.counted);
        [(a.first.clone(), b.first.clone()), (a.limit(), b.limit()), (a.step.clone(), b.step.clone())]
            .iter()
            .all(|(x, y)| x == y || constant_difference(x, y, vars) == Some(0))
            && a.rising == b.rising
            && b.control_reads().is_disjoint(&written)
            && ask_alike(&a.hints, &b.hints)
            && a.control_reads().is_disjoint(&written)
            && (a.index == b.index || !(live.contains(&b.index) || visit::mentions(second.alone()).contains(&a.index)))
    };
    if outer.len() != later.len()
        || [first, second].iter().any(|nest| !vars.bound_reads(nest.alone()).is_disjoint(&written))
        || !is_plain(early_body)
        || !is_plain(&late_body)
        || (requests::any(early_body) && requests::any(&late_body))
        || !outer.iter().zip(&later).all(same_header)
    {
        return None;
    }

    // A scalar that both assign must be each one's own temporary.
    let scalars =
        |stmts: &[Stmt]| -> VarSet { visit::writes(stmts).into_iter().filter(|&var| !vars[var].is_array()).collect() };
    let (early, late) = (scalars(first.alone()), scalars(second.alone()));
    let shares_values = !early.is_disjoint(&Flow::of(second.alone()).exposed)
        || !late.is_disjoint(&Flow::of(first.alone()).exposed)
        || scalars(early_body).iter().any(|var| late.contains(var) && live.contains(var))
        || scalars(&late_body).iter().any(|var| outer.iter().any(|level| level.counted.index == *var));
    if shares_values {
        return None;
    }

    for (kept, dropped) in outer.iter().zip(&later) {
        // A call can only read an index, so it may have the value in place of a reference.
        visit::rewrite_exprs(&mut late_body, &mut |expr| {
            (expr.var() == Some(dropped.counted.index)).then(|| vars.read(kept.counted.index))
        });
    }
    let wrap = |body: Vec<Stmt>, at: usize| {
        let mut counted = outer[at].counted.around(body);
        // No assertion speaks of what the iterations of one nest do to those of the other.
        counted.hints.order = Order::Analysed;
        counted.hints.reductions.extend(&later[at].counted.hints.reductions);
        counted.hints.fused.push(later[at].span);
        counted.hints.fused.extend(&later[at].counted.hints.fused);
        vec![Stmt::counted(outer[at].span, counted)]
    };
    (0..outer.len()).rev().fold([early_body.clone(), late_body].concat(), wrap).pop()
}

/// Whether one schedule can follow both loops' directives.
fn ask_alike(a: &Hints, b: &Hints) -> bool {
    let schedule = |it: &Hints| (it.blocks, it.most_blocks.clone(), it.threads, it.width, it.innermost);
    schedule(a) == schedule(b) && [a, b].iter().all(|it| it.order != Order::Sequential)
}
