//! Reads off a schedule what became of each loop, for the reports and the warnings.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::band::AnalysedLoop;
use super::checks;
use super::model::{LoopReport, Placement, Plan, Problem, Remark, RemarkKind, SlowWork};
use super::overlap::KnownDisjoint;
use super::patterns::Decomposition;
use super::patterns::scan::Scan;
use super::patterns::wavefront::Wavefront;
use super::tree::{ForSizes, Instead, Parallel, Recurrence, Step};
use crate::analysis::accesses::{Access, Stride};
use crate::analysis::verdict::Verdict;
use crate::ir::{Construct, For, Order, ProcedureId, Site, Spelling, Stmt, StmtKind, VarSet, calls, visit};

pub fn record(steps: &[Step], site: &Site, construct: Construct, spelling: Spelling, plan: &mut Plan) {
    let mut recorder =
        Recorder { site, construct, spelling, is_all_in_order: checks::slow::is_all_in_order(steps), plan };
    steps.iter().for_each(|step| recorder.step(step));
}

struct Recorder<'a> {
    site: &'a Site,
    construct: Construct,
    spelling: Spelling,
    is_all_in_order: bool,
    plan: &'a mut Plan,
}

impl Recorder<'_> {
    fn step(&mut self, step: &Step) {
        match step {
            Step::Parallel(parallel) if parallel.is_fallback_for.is_some() => return,
            Step::Parallel(parallel) => return self.parallel(parallel),
            Step::Scan(scan) => return self.scan(scan),
            Step::Wavefront(wavefront) => return self.wavefront(wavefront),
            Step::Tested { passed, .. } => return passed.iter().for_each(|step| self.step(step)),
            Step::BySizes(it) => {
                let remarks = it.others.iter().filter_map(of_other_version);
                self.plan.remarks.extend(remarks.map(|kind| Remark { span: it.span, kind }));
                return self.step(&it.usual);
            }
            Step::Transformed { remarks, .. } => self.plan.remarks.extend(remarks.iter().cloned()),
            _ => {}
        }
        step.children().into_iter().for_each(|child| self.step(child));
        match step {
            Step::Control(control) => control.analysed.iter().for_each(|it| self.sequential(it, Placement::Launcher)),
            Step::InOrder(in_order) => {
                in_order.loops.iter().for_each(|it| self.sequential(it, Placement::OneThread));
                self.warn_if_certain(checks::slow::in_one_thread(in_order, self.is_all_in_order));
            }
            _ => {}
        }
    }

    fn sequential(&mut self, AnalysedLoop { stmt, verdict }: &AnalysedLoop, placement: Placement) {
        self.plan.problems.extend(checks::loops::not_parallel(stmt, verdict));
        self.plan.loops.extend(self.report(stmt, verdict.clone(), placement));
    }

    fn scan(&mut self, found: &Recurrence<Scan>) {
        let (root, Scan { running, compaction, .. }) = (found.band.root(), &found.pattern);
        let compacted = compaction.lists.iter().flat_map(|list| {
            list.cursors.iter().map(|cursor| RemarkKind::Compacted { array: list.array, counter: cursor.counter })
        });
        let report = self.report(root.stmt, root.verdict.clone(), Placement::Threads);
        self.plan.loops.extend(report.map(|report| LoopReport { scans: running.clone(), ..report }));
        self.recurrence(found, compacted.collect());
    }

    fn wavefront(&mut self, found: &Recurrence<Wavefront>) {
        let (root, inner) = (found.band.root(), &found.band.loops[1..]);
        self.plan.loops.extend(self.report(root.stmt, root.verdict.clone(), Placement::Threads));
        for member in inner {
            let report = self.report(member.stmt, Arc::default(), Placement::Threads);
            self.plan.loops.extend(report.map(|report| LoopReport { disjoint: Vec::new(), ..report }));
        }
        let own = [&found.pattern.own_verdict].into_iter().chain(inner.iter().map(|member| &member.verdict));
        for (member, verdict) in found.band.loops.iter().zip(own) {
            if let Some(Problem::NotParallel { span, is_asserted: true, obstacle, verdict }) =
                checks::loops::not_parallel(member.stmt, verdict)
            {
                self.plan.problems.push(Problem::AssertedWavefront { span, obstacle, verdict });
            }
        }
        let cached: VarSet = found.pattern.windows.iter().map(|window| window.array).collect();
        let swept = RemarkKind::Wavefront(inner.iter().map(|member| member.stmt.span).collect());
        self.recurrence(found, [swept].into_iter().chain(cached.into_iter().map(RemarkKind::Cached)).collect());
    }

    fn recurrence<Pattern>(&mut self, Recurrence { band, .. }: &Recurrence<Pattern>, remarks: Vec<RemarkKind>) {
        self.plan.remarks.extend(remarks.into_iter().map(|kind| Remark { span: band.root().stmt.span, kind }));
        for AnalysedLoop { stmt, verdict } in &band.inner {
            self.plan.loops.extend(self.report(stmt, verdict.clone(), Placement::InsideThreads));
        }
    }

    fn warn_if_certain(&mut self, slow_work: Option<SlowWork>) {
        let is_told = |slow: &SlowWork| slow.is_certain() && self.construct != Construct::Serial;
        self.plan.problems.extend(slow_work.filter(is_told).map(Problem::Slow));
    }

    fn parallel(&mut self, parallel: &Parallel) {
        self.warn_if_certain(checks::slow::on_few_threads(parallel));
        let Parallel { band, usual, .. } = parallel;
        let span = band.root().stmt.span;
        self.plan.problems.extend(checks::loops::missing_clauses(band, &self.site.vars, self.construct, self.spelling));
        if let Decomposition::Map(mapping) = &usual.decomposition {
            self.plan.problems.extend(mapping.oversized.clone().map(Problem::BlockTooLarge));
        }

        let staged = usual.staging().map(|staging| staging.arrays()).unwrap_or_default();
        let is_far = |access: &&Access| {
            let stride = |along_x| band.nest.accesses.stride(access, along_x, &self.plan.vars);
            usual.loop_along_warp(band).map(stride) == Some(Stride::Far) && !staged.contains(&access.place.var)
        };
        let strided: VarSet = band.nest.accesses.all.iter().filter(is_far).map(|access| access.place.var).collect();
        let remarks = (strided.into_iter().map(RemarkKind::NonUnitStride))
            .chain(band.varying_arrays.unbounded.iter().copied().map(RemarkKind::AllocatedByThreads))
            .chain(parallel.for_other_sizes.iter().filter_map(of_other_version));
        self.plan.remarks.extend(remarks.map(|kind| Remark { span, kind }));

        let (mapped, own) = (usual.mapped_loops(band), band.loops.iter().map(|member| (member.stmt, &member.verdict)));
        for (stmt, verdict) in own.chain(band.inner.iter().map(|inner| (inner.stmt, &inner.verdict))) {
            let is_mapped = stmt.label().is_some_and(|label| mapped.contains(&label));
            let placement = if is_mapped { Placement::Threads } else { Placement::InsideThreads };
            self.plan.loops.extend(self.report(stmt, verdict.clone(), placement));
        }
    }

    /// `None` for a loop that is acc2cu's own affair.
    fn report(&self, stmt: &Stmt, verdict: Arc<Verdict>, placement: Placement) -> Option<LoopReport> {
        // Only acc2cu asks for an order in a loop that the user did not write.
        let is_own = |counted: &For| {
            let is_hidden =
                counted.hints.order == Order::Sequential || self.plan.vars.temporaries.contains(&counted.index);
            counted.hints.is_recovery || (counted.hints.implied && is_hidden)
        };
        let mapped = stmt.as_for().filter(|_| placement == Placement::Threads);
        let mut callees = BTreeSet::new();
        stmt.bodies().into_iter().for_each(|body| own_callees(body, &mut callees));
        (!stmt.as_for().is_some_and(is_own)).then(|| LoopReport {
            span: stmt.span,
            label: stmt.label(),
            verdict,
            placement,
            disjoint: mapped.map_or(Vec::new(), |counted| {
                KnownDisjoint::at_start(&self.plan.whole_structs).tests_for(counted, &self.plan.vars)
            }),
            is_implied: stmt.as_for().is_some_and(|counted| counted.hints.implied),
            scans: Vec::new(),
            callees,
        })
    }
}

/// `None` for one whose kernels speak for themselves.
fn of_other_version(ForSizes { instead, conditions, .. }: &ForSizes) -> Option<RemarkKind> {
    match instead {
        Instead::Kernel(_) | Instead::Whole(_) => None,
        Instead::RowByRow(_) => Some(RemarkKind::RowByRow(conditions.clone())),
        Instead::Phases(_) => Some(RemarkKind::InPhases(conditions.clone())),
    }
}

/// Adds the procedures that `stmts` call outside their loops.
fn own_callees(stmts: &[Stmt], found: &mut BTreeSet<ProcedureId>) {
    for stmt in stmts.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::For(_) | StmtKind::Repeat(..))) {
        match visit::has_loop(stmt.alone()) {
            true => stmt.bodies().into_iter().for_each(|body| own_callees(body, found)),
            false => calls::each(stmt.alone(), &mut |callee, _| _ = found.insert(callee)),
        }
    }
}
