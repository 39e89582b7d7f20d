//! Finds work that may be long, and that would land on one thread, on a few, or in many small kernels.

use std::ops::Add;

use crate::analysis::verdict::Obstacle;
use crate::ir::{BinaryOp, Expr, Hints, Label, Stmt, StmtKind, VarSet, visit};
use crate::schedule::band::{AnalysedLoop, Band};
use crate::schedule::model::{Confinement, Hindrance, SlowWork, Version};
use crate::schedule::patterns::Candidate;
use crate::schedule::patterns::in_order::InOrder;
use crate::schedule::tree::{Control, Parallel, Step};
use crate::schedule::{calls, checks, trips};

/// One thread takes some milliseconds for this many.
const LONG_STEPS: i64 = 1 << 16;
/// Fewer are not worth timing.
const SHORT_STEPS: i64 = 1 << 10;
/// So few iterations keep only a block or two busy.
const FEW_ROWS: i64 = 256;
/// The runtime times no kernel with more threads than one block can have.
const MOST_ROWS_TO_TIME: i64 = 1024;

/// Whether a region's steps have no parallel kernel at all.
pub fn is_all_in_order(steps: &[Step]) -> bool {
    !steps.iter().any(Step::has_parallel_kernel)
}

/// `None` if the user has asked for the order, or hears of it in another way.
pub fn in_one_thread(in_order: &InOrder, is_whole_region: bool) -> Option<SlowWork> {
    let is_told = |it: &AnalysedLoop| checks::loops::not_parallel(it.stmt, &it.verdict).is_some();
    if in_order.version != Version::Usual || in_order.loops.iter().any(is_told) {
        return None;
    }
    // The one to blame is the outermost of open length, or else the longest. A convergence loop is seldom at fault.
    let length = |stmt: &Stmt| stmt.as_for().map_or(SHORT_STEPS, |it| it.constant_trips().unwrap_or(i64::MAX));
    let held_back = in_order.loops.iter().filter_map(|it| Some((it.stmt, obstacle(it)?)));
    let call = || in_order.stmts.iter().find_map(|stmt| first_call(stmt.alone())).filter(|_| in_order.loops.is_empty());
    let (stmt, hindrance) =
        held_back.max_by_key(|(stmt, _)| length(stmt)).or_else(|| Some((call()?, Hindrance::Call)))?;
    let written: VarSet = in_order.stmts.iter().flat_map(|stmt| visit::writes(stmt.alone())).collect();
    let with_loops = in_order.stmts.iter().filter(|stmt| visit::has_loop(stmt.alone()));
    let steps = with_loops.map(|stmt| trips::steps(stmt.alone(), &written)).reduce(Expr::add).unwrap_or(Expr::long(1));
    // Nothing tells its length, but such a region has no use for a card.
    if is_whole_region && matches!(stmt.kind, StmtKind::Repeat(..)) {
        let confinement = Confinement::WholeRegion;
        return Some(SlowWork { test: Expr::bool(true), span: stmt.span, confinement, hindrance });
    }
    let slow = SlowWork { test: is_long(steps), span: stmt.span, confinement: Confinement::OneThread, hindrance };
    in_order.stmts.iter().any(|stmt| may_be_long(stmt.alone())).then_some(slow)
}

pub fn on_few_threads(parallel: &Parallel) -> Option<SlowWork> {
    let (band, root) = (&parallel.band, parallel.band.root());
    let limits = || band.loops.iter().map(|member| &member.counted.hints);
    if limits().all(|hints| hints.most_blocks.is_some()) {
        let has_one_block = |hints: &Hints| hints.most_blocks.as_ref().and_then(Expr::constant) == Some(1);
        let is_long = is_long(band.iterations() * band.steps(band.body()) / Expr::long(FEW_ROWS));
        let test = Expr::bool(limits().all(has_one_block)).and(is_long);
        return may_be_long(root.stmt.alone())
            .then(|| SlowWork::on_few_threads(test, root.stmt, Hindrance::LimitedGrid));
    }
    let has_many_rows = band.iterations().constant().is_some_and(|rows| rows > MOST_ROWS_TO_TIME);
    if has_many_rows || parallel.other_steps().next().is_some() || !may_be_long(band.body()) {
        return None;
    }
    let sliced = parallel.candidates().filter_map(Candidate::sliced_loop);
    let (sliced, shared): (Vec<Label>, Vec<Label>) =
        (sliced.collect(), parallel.candidates().flat_map(|it| it.mapped_loops(band)).collect());
    let whole = loops_apart_from(&[&sliced[..], &shared].concat(), band).into_iter().find_map(|inner| {
        let hindrance = if inner.verdict.is_parallel() { Hindrance::NotShared } else { obstacle(inner)? };
        let are_few = folded(Expr::binary(BinaryOp::Le, band.iterations(), Expr::long(FEW_ROWS)));
        Some(SlowWork::on_few_threads(are_few.and(is_long(band.steps(inner.stmt.alone()))), inner.stmt, hindrance))
    });
    let timed = |stmt, hindrance| SlowWork::on_few_threads(Expr::bool(false), stmt, hindrance);
    let in_one_team = || {
        let is_shared = |inner: &&AnalysedLoop| inner.stmt.label().is_some_and(|label| shared.contains(&label));
        band.inner.iter().find(is_shared).filter(|_| sliced.is_empty()).map(|it| timed(it.stmt, Hindrance::NotShared))
    };
    whole.or_else(in_one_team).or_else(|| first_call(band.body()).map(|call| timed(call, Hindrance::Call)))
}

pub fn in_few_strips(wavefront: &Band) -> Option<SlowWork> {
    let root = wavefront.root().stmt;
    may_be_long(root.alone()).then(|| SlowWork::on_few_threads(Expr::bool(false), root, Hindrance::ShortDiagonals))
}

/// For a loop that the launcher runs.
pub fn around_kernels(Control { stmt, analysed, .. }: &Control) -> Option<SlowWork> {
    let analysed = analysed.as_ref().filter(|it| checks::loops::not_parallel(stmt, &it.verdict).is_none())?;
    let may_collide = !analysed.verdict.scatters.is_empty() || analysed.verdict.assumes_offsets;
    let hindrance =
        if analysed.verdict.is_parallel() && may_collide { Hindrance::MayCollide } else { obstacle(analysed)? };
    let is_short = stmt.as_for().and_then(|it| it.constant_trips()).is_some_and(|trips| trips < SHORT_STEPS);
    let confinement = Confinement::Launcher(stmt.label()?);
    (!is_short).then(|| SlowWork { test: Expr::bool(false), span: stmt.span, confinement, hindrance })
}

/// The outermost of the band's inner loops that may be long, and that neither are nor hold one of the `shared`, nor lie
/// inside one.
fn loops_apart_from<'b, 'a>(shared: &[Label], band: &'b Band<'a>) -> Vec<&'b AnalysedLoop<'a>> {
    let (mut found, mut passed) = (Vec::new(), Vec::new());
    for inner in &band.inner {
        let labels = || visit::all(inner.stmt.alone()).into_iter().filter_map(Stmt::label);
        let is_recovery = inner.stmt.as_for().is_some_and(|counted| counted.hints.is_recovery);
        let Some(own) = inner.stmt.label().filter(|own| !passed.contains(own) && !is_recovery) else { continue };
        let holds_shared = labels().any(|label| shared.contains(&label));
        if shared.contains(&own) || !holds_shared {
            passed.extend(labels());
        }
        found.extend((!holds_shared && may_be_long(inner.stmt.alone())).then_some(inner));
    }
    found
}

fn obstacle(AnalysedLoop { verdict, .. }: &AnalysedLoop) -> Option<Hindrance> {
    let obstacle = verdict.obstacles.first().filter(|obstacle| !matches!(obstacle, Obstacle::Requested))?;
    Some(Hindrance::Obstacle { obstacle: obstacle.clone(), verdict: verdict.clone() })
}

fn first_call(stmts: &[Stmt]) -> Option<&Stmt> {
    visit::all(stmts).into_iter().find(|stmt| calls::is_call(stmt))
}

/// Unless constant bounds show that they are short.
fn may_be_long(stmts: &[Stmt]) -> bool {
    let is_open = |stmt: &Stmt| match &stmt.kind {
        StmtKind::For(counted) => counted.constant_trips().is_none(),
        StmtKind::Repeat(..) => true,
        _ => calls::is_call(stmt),
    };
    visit::all(stmts).into_iter().any(is_open)
        || trips::steps(stmts, &VarSet::new()).constant().is_none_or(|steps| steps >= SHORT_STEPS)
}

fn is_long(steps: Expr) -> Expr {
    folded(Expr::binary(BinaryOp::Ge, steps, Expr::long(LONG_STEPS)))
}

fn folded(test: Expr) -> Expr {
    test.constant().map_or(test, |holds| Expr::bool(holds == 1))
}

impl SlowWork {
    fn on_few_threads(test: Expr, stmt: &Stmt, hindrance: Hindrance) -> SlowWork {
        SlowWork { test, span: stmt.span, confinement: Confinement::FewThreads, hindrance }
    }
}
