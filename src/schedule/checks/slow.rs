//! Finds long work that would land on one thread or one block.

use std::ops::Add;

use crate::analysis::verdict::Obstacle;
use crate::ir::{BinaryOp, Expr, Hints, Label, Stmt, VarSet, visit};
use crate::schedule::band::AnalysedLoop;
use crate::schedule::model::{Hindrance, SlowWork, Version};
use crate::schedule::patterns::in_order::InOrder;
use crate::schedule::tree::Parallel;
use crate::schedule::{checks, trips};

/// One thread takes some milliseconds for this many.
const LONG_STEPS: i64 = 1 << 16;
/// So few iterations keep only a block or two busy.
const FEW_ROWS: i64 = 256;

/// `None` if the user has asked for the order, or hears of it in another way.
pub fn in_one_thread(in_order: &InOrder) -> Option<SlowWork> {
    let is_told = |it: &AnalysedLoop| checks::loops::not_parallel(it.stmt, &it.verdict).is_some();
    if in_order.version != Version::Usual || in_order.loops.iter().any(is_told) {
        return None;
    }
    // The one to blame is the outermost of open length, or else the longest.
    let is_counted = |it: &&AnalysedLoop| it.stmt.as_for().is_some();
    let held_back = in_order.loops.iter().rev().filter(is_counted).filter_map(hindered);
    let (stmt, hindrance) =
        held_back.min_by_key(|(stmt, _)| stmt.as_for().and_then(|it| it.constant_trips()).map(|it| -it))?;
    let written: VarSet = in_order.stmts.iter().flat_map(|stmt| visit::writes(stmt.alone())).collect();
    let with_loops = in_order.stmts.iter().filter(|stmt| visit::has_loop(stmt.alone()));
    let steps = with_loops.map(|stmt| trips::steps(stmt.alone(), &written)).reduce(Expr::add)?;
    SlowWork::when(is_long(steps), stmt, true, hindrance)
}

pub fn in_one_block(parallel: &Parallel) -> Option<SlowWork> {
    let (band, root) = (&parallel.band, parallel.band.root());
    let has_one_block = |hints: &Hints| hints.most_blocks.as_ref().and_then(Expr::constant) == Some(1);
    if band.loops.iter().all(|member| has_one_block(&member.counted.hints)) {
        let steps = band.iterations() * band.steps(band.body()) / Expr::long(FEW_ROWS);
        return SlowWork::when(is_long(steps), root.stmt, false, Hindrance::OneGang);
    }
    if parallel.is_fallback_for.is_some() || parallel.row_by_row().is_some() {
        return None;
    }
    let sliced = parallel.candidates().flat_map(|it| &it.slices).map(|slices| slices.trips.header.label);
    let shared: Vec<Label> = parallel.candidates().flat_map(|it| it.mapped_loops(band)).chain(sliced).collect();
    let is_shared = |stmt: &Stmt| stmt.label().is_some_and(|label| shared.contains(&label));
    let mut passed: Vec<Label> = Vec::new();
    band.inner.iter().find_map(|inner| {
        let (inside, counted) = (visit::all(inner.stmt.alone()), inner.stmt.as_for()?);
        if passed.contains(&counted.label) || counted.hints.is_recovery {
            return None;
        }
        // Only a loop around shared ones leaves loops inside it to look at.
        let holds_shared = inside.iter().copied().any(is_shared);
        if is_shared(inner.stmt) || !holds_shared {
            passed.extend(inside.iter().filter_map(|stmt| stmt.label()));
        }
        if holds_shared {
            return None;
        }
        let hindrance = if inner.verdict.is_parallel() { Hindrance::NotShared } else { hindered(inner)?.1 };
        let are_few = folded(Expr::binary(BinaryOp::Le, band.iterations(), Expr::long(FEW_ROWS)));
        SlowWork::when(are_few.and(is_long(band.steps(inner.stmt.alone()))), inner.stmt, false, hindrance)
    })
}

fn hindered<'a>(AnalysedLoop { stmt, verdict }: &AnalysedLoop<'a>) -> Option<(&'a Stmt, Hindrance)> {
    let obstacle = verdict.obstacles.first().filter(|obstacle| !matches!(obstacle, Obstacle::Requested))?;
    Some((stmt, Hindrance::Obstacle { obstacle: obstacle.clone(), verdict: verdict.clone() }))
}

fn is_long(steps: Expr) -> Expr {
    folded(Expr::binary(BinaryOp::Ge, steps, Expr::long(LONG_STEPS)))
}

fn folded(test: Expr) -> Expr {
    test.constant().map_or(test, |holds| Expr::bool(holds == 1))
}

impl SlowWork {
    fn when(test: Expr, stmt: &Stmt, is_in_one_thread: bool, hindrance: Hindrance) -> Option<SlowWork> {
        (test.constant() != Some(0)).then_some(SlowWork { test, span: stmt.span, is_in_one_thread, hindrance })
    }
}
