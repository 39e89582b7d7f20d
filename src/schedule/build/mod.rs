//! Turns a schedule into kernels, and the statements that launch them. It chooses nothing.

mod atomics;
mod collapsed;
mod kernel;
mod parallel;
mod partial;
mod private;
mod recurrence;
mod scan;
mod slices;
mod team;
mod tile;
mod user_kernel;
mod variants;
mod wavefront;

use kernel::Launch;
pub use user_kernel::user_kernel;

use super::checks;
use super::model::{Kernel, LaunchTests, Plan, Reason, SlowWork, Variants, Version, WholeStructs};
use super::overlap::KnownDisjoint;
use super::patterns::{Candidate, Decomposition};
use super::tree::{Control, ForSizes, Instead, Parallel, Recurrence, Step};
use crate::ir::{BinaryOp, Construct, Expr, KernelId, Stmt, StmtKind, Vars};
use crate::source::Span;

/// A plain kernel is compiled in one variant only.
pub fn launcher_and_kernels(steps: &[Step], construct: Construct, is_plain: bool, plan: &mut Plan) {
    let known = KnownDisjoint::at_start(&plan.whole_structs);
    let (vars, kernels, structs) = (&mut plan.vars, &mut plan.kernels, &plan.whole_structs);
    let (warns, is_all_in_order) = (!is_plain && construct != Construct::Serial, checks::slow::is_all_in_order(steps));
    let mut builder = Builder { vars, kernels, known, structs, is_plain, warns, is_all_in_order };
    plan.launcher = builder.list(steps);
}

struct Builder<'a> {
    vars: &'a mut Vars,
    kernels: &'a mut Vec<Kernel>,
    known: KnownDisjoint,
    structs: &'a WholeStructs,
    is_plain: bool,
    /// Of slow work.
    warns: bool,
    is_all_in_order: bool,
}

impl Builder<'_> {
    fn list(&mut self, steps: &[Step]) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        // A loop's kernel comes before one that only leads up to it, so that it gets the name of their line.
        for pair in steps.chunk_by(|first, _| matches!(first, Step::InOrder(_))) {
            let built: Vec<Vec<Stmt>> = pair.iter().rev().map(|step| self.step(step)).collect();
            stmts.extend(built.into_iter().rev().flatten());
        }
        stmts
    }

    fn step(&mut self, step: &Step) -> Vec<Stmt> {
        match step {
            Step::Host(stmt) => vec![(*stmt).clone()],
            Step::Control(control) => vec![self.control(control)],
            Step::Tested { span, tests, passed, failed } => {
                let tested = self.known.with(&tests.disjoint);
                let outer = std::mem::replace(&mut self.known, tested);
                let passed = self.list(passed);
                self.known = outer;
                let (first, failed) = (self.kernels.len(), self.step(failed));
                for kernel in self.kernels[first..].iter_mut().filter(|kernel| kernel.version != Version::Fallback) {
                    kernel.stand_in(Version::Fallback, Reason::FailedTests(tests.clone()));
                }
                vec![Stmt::new(*span, StmtKind::If(all_hold(tests), passed, failed))]
            }
            Step::Transformed { steps, .. } => self.list(steps),
            Step::InOrder(in_order) => {
                let slow_work = self.for_launcher(checks::slow::in_one_thread(in_order, self.is_all_in_order));
                let kernel = kernel::in_order(in_order, self.vars);
                kernel.map(|kernel| self.launch(Kernel { slow_work, ..kernel })).into_iter().collect()
            }
            Step::Scan(found) => self.recurrence(found, scan::build, None),
            Step::Wavefront(found) => {
                self.recurrence(found, wavefront::build, checks::slow::in_few_strips(&found.band))
            }
            Step::Parallel(parallel) => self.parallel(parallel),
            Step::BySizes(by_sizes) => {
                let usual = self.step(&by_sizes.usual);
                self.pick(by_sizes.span, usual, &by_sizes.others, None)
            }
        }
    }

    fn control(&mut self, control @ Control { stmt, bodies, .. }: &Control) -> Stmt {
        let first = self.kernels.len();
        let mut next = bodies.iter().map(|steps| self.list(steps));
        let mut body = || next.next().unwrap_or_default();
        let kind = match &stmt.kind {
            StmtKind::If(condition, ..) => StmtKind::If(condition.clone(), body(), body()),
            StmtKind::For(counted) => StmtKind::For(Box::new(counted.around(body()))),
            StmtKind::Repeat(label, _) => StmtKind::Repeat(*label, body()),
            StmtKind::Block(label, _) => StmtKind::Block(*label, body()),
            simple => simple.clone(),
        };
        let slow_work = self.for_launcher(checks::slow::around_kernels(control));
        for kernel in self.kernels[first..].iter_mut().filter(|kernel| kernel.repeated_by.is_none()) {
            kernel.repeated_by.clone_from(&slow_work);
        }
        Stmt::new(stmt.span, kind)
    }

    /// Counts the trips of the band's loops, and then picks one of its kernels.
    fn parallel(&mut self, parallel: &Parallel) -> Vec<Stmt> {
        let sliced = parallel.candidates().find_map(|candidate| candidate.slices.as_ref()).map(|slices| &slices.trips);
        let counted = parallel.band.loops.iter().map(|member| &member.trips).chain(sliced);
        let counting = counted.flat_map(|trips| trips.setup.clone());

        let fallback = parallel.is_fallback_for.clone().map(|reason| (Version::Fallback, reason));
        let usual = self.candidate(parallel, &parallel.usual, fallback);
        let picking = self.pick(parallel.band.root().stmt.span, usual, &parallel.for_other_sizes, Some(parallel));
        counting.chain(picking).collect()
    }

    /// The tests that lead to the `others`, which may be kernels of a band.
    fn pick(&mut self, span: Span, usual: Vec<Stmt>, others: &[ForSizes], parallel: Option<&Parallel>) -> Vec<Stmt> {
        let version = |ForSizes { test, conditions, instead }: &ForSizes| {
            let reason = Reason::Sizes(conditions.clone());
            let stmts = match instead {
                Instead::Kernel(it) => self.candidate(parallel?, it, Some((Version::ForOtherSizes, reason))),
                Instead::RowByRow(step) => self.standing_in(step, Version::ForOneRow, &reason),
                Instead::Phases(step) => self.standing_in(step, Version::ForOnePhase, &reason),
                Instead::Whole(step) => self.standing_in(step, Version::ForOtherSizes, &reason),
            };
            Some((test.clone(), stmts))
        };
        let others: Vec<(Expr, Vec<Stmt>)> = others.iter().filter_map(version).collect();
        let branch = |otherwise, (test, other)| vec![Stmt::new(span, StmtKind::If(test, other, otherwise))];
        others.into_iter().rfold(usual, branch)
    }

    fn candidate(
        &mut self,
        parallel: &Parallel,
        candidate: &Candidate,
        instead: Option<(Version, Reason)>,
    ) -> Vec<Stmt> {
        let may_bin = |array| !self.is_plain && self.structs.holder(array) == array;
        let may_join = !self.is_plain && self.known.overlapping(parallel.band.body(), self.vars).is_empty();
        let mut launch = match &candidate.decomposition {
            Decomposition::Tiles(tiles) => tile::build(&parallel.band, tiles, self.vars),
            _ => parallel::build(&parallel.band, &parallel.reductions, candidate, may_bin, may_join, self.vars),
        };
        if let Some((version, reason)) = instead {
            launch.kernel.stand_in(version, reason);
        }
        launch.kernel.steps_of_a_lane = candidate.steps_of_a_lane;
        launch.kernel.slow_work = self.for_launcher(checks::slow::on_few_threads(parallel));
        self.launched(launch)
    }

    fn recurrence<P>(
        &mut self,
        found: &Recurrence<P>,
        build: fn(&Recurrence<P>, &mut Vars) -> Launch,
        slow_work: Option<SlowWork>,
    ) -> Vec<Stmt> {
        let counting = found.band.loops.iter().flat_map(|member| member.trips.setup.clone());
        let mut launch = build(found, self.vars);
        launch.kernel.slow_work = self.for_launcher(slow_work);
        counting.chain(self.launched(launch)).collect()
    }

    /// What is certain has been told at translation.
    fn for_launcher(&self, slow_work: Option<SlowWork>) -> Option<SlowWork> {
        slow_work.filter(|slow| self.warns && !slow.is_certain())
    }

    fn standing_in(&mut self, step: &Step, version: Version, reason: &Reason) -> Vec<Stmt> {
        let (first, stmts) = (self.kernels.len(), self.step(step));
        for kernel in self.kernels[first..].iter_mut().filter(|kernel| kernel.version != Version::Fallback) {
            kernel.stand_in(version, reason.clone());
        }
        stmts
    }

    fn launched(&mut self, Launch { before, guard, kernel, after }: Launch) -> Vec<Stmt> {
        let (span, launch) = (kernel.span, self.launch(kernel));
        let guarded = if guard.constant() == Some(1) { launch } else { Stmt::when(span, guard, vec![launch]) };
        before.into_iter().chain([guarded]).chain(after).collect()
    }

    fn launch(&mut self, mut kernel: Kernel) -> Stmt {
        kernel.may_overlap.extend(self.known.overlapping(&kernel.body, self.vars));
        if matches!(kernel.variants, Variants::One) && !self.is_plain {
            kernel.variants = variants::by_offsets(&kernel, self.vars);
        }
        let caps = kernel.loops.iter().filter_map(|mapped| mapped.shape.most_blocks.clone());
        let inputs = kernel
            .inputs
            .iter()
            .map(|&var| self.vars.read(var))
            .chain(caps)
            .chain(kernel.slow_work.iter().map(|slow| slow.test.clone()))
            .collect();
        let launch = Stmt::new(kernel.span, StmtKind::Launch(KernelId(self.kernels.len()), inputs));
        self.kernels.push(kernel);
        launch
    }
}

fn all_hold(tests: &LaunchTests) -> Expr {
    let each = tests.disjoint.iter().map(|arrays| arrays.holds()).chain(tests.assumptions.iter().cloned());
    each.reduce(|a, b| Expr::binary(BinaryOp::And, a, b)).unwrap_or(Expr::bool(true))
}
