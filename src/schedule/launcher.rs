//! Divides a region's statements between the launcher and kernels.
//!
//! Control flow around parallel loops runs in the launcher, as does arithmetic on scalars that the
//! host has. Everything else that is not parallel gathers into kernels of one thread.

use super::{Kernel, LoopReport, Placement, Plan, Tuned, Variants, Version, extremes, kernel, sizes, variants};
use crate::analysis::verdict::{Obstacle, Verdict, pairs_that_may_overlap};
use crate::diagnostic::Diagnostic;
use crate::ir::flow::{Flow, Live};
use crate::ir::{
    Construct, For, KernelId, Order, Site, Spelling, Stmt, StmtKind, VarId, VarSet, Vars, requests, visit,
};
use crate::source::Span;

pub struct Planner<'a> {
    pub plan: &'a mut Plan,
    pub site: &'a Site,
    pub tuned: Tuned<'a>,
    pub construct: Construct,
    pub spelling: Spelling,
    pub diagnostics: &'a mut Vec<Diagnostic>,
    /// The headers of the launcher's loops around this point.
    pub enclosing: Vec<For>,
    /// Pairs of arrays that a test around this point has shown not to overlap.
    pub known_apart: Vec<(VarId, VarId)>,
    /// Each fused nest, by its place and fingerprint, with the nests that it was made of.
    pub fusions: Vec<((Span, String), Vec<Stmt>)>,
    /// Of the nest as it was before its sums went into scalars, while that form is planned.
    pub fingerprint: Option<String>,
    /// Scalars that a kernel has probably written last. Reading one in the launcher costs a wait.
    on_device: VarSet,
}

/// How far a plan had got, so that an attempt can be taken back.
pub struct Checkpoint {
    kernels: usize,
    loops: usize,
    remarks: usize,
    diagnostics: usize,
    on_device: VarSet,
}

impl<'a> Planner<'a> {
    pub fn new(
        plan: &'a mut Plan,
        site: &'a Site,
        construct: Construct,
        spelling: Spelling,
        tuned: Tuned<'a>,
        diagnostics: &'a mut Vec<Diagnostic>,
    ) -> Self {
        let (enclosing, known_apart, fusions, fingerprint, on_device) = Default::default();
        Planner {
            plan,
            site,
            construct,
            spelling,
            tuned,
            diagnostics,
            enclosing,
            known_apart,
            fusions,
            fingerprint,
            on_device,
        }
    }

    pub fn run(mut self, body: &[Stmt], live: &Live) {
        self.plan.launcher = self.list(body, live);
    }

    /// The launcher's statements for `stmts`.
    pub fn list(&mut self, stmts: &[Stmt], live: &Live) -> Vec<Stmt> {
        let stmts = self.fuse_neighbours(stmts, live);
        let (mut steps, mut pending): (Vec<Stmt>, Vec<Stmt>) = Default::default();
        let mut live_after_pending = live.clone();
        for (stmt, live) in stmts.iter().zip(live.after_each(&stmts)) {
            let needs_launcher = self.needs_launcher(stmt);
            if !needs_launcher && self.suits_host(stmt, &pending) {
                self.on_device = &self.on_device - &Flow::of(stmt.alone()).assigned;
                steps.push(stmt.clone());
                continue;
            }
            let before = self.checkpoint();
            let hosted = self.hosted(stmt, &live);
            if needs_launcher || self.is_parallel_since(&before) {
                steps.extend(self.in_order(std::mem::take(&mut pending), &live_after_pending));
                steps.extend(hosted);
            } else {
                self.keep_only_reports(before);
                pending.extend(self.unfused(stmt));
                live_after_pending = live;
            }
        }
        steps.extend(self.in_order(pending, &live_after_pending));
        steps
    }

    /// Whether only the launcher can run `stmt`: it jumps out, or makes an array that a kernel cannot.
    fn needs_launcher(&self, stmt: &Stmt) -> bool {
        let declares_array = matches!(stmt.kind, StmtKind::Declare(var) if self.plan.vars[var].is_array());
        declares_array
            || extremes::is_recovery(stmt)
            || !visit::escapes(stmt.alone()).is_empty()
            || has_array_of_changing_size(stmt, &self.plan.vars)
    }

    /// Whether `stmt` is scalar arithmetic that the launcher can do at once, ahead of `pending`.
    fn suits_host(&self, stmt: &Stmt, pending: &[Stmt]) -> bool {
        let own = stmt.alone();
        let (reads, writes) = (visit::reads(own), &visit::writes(own) | &visit::declared(own));
        !visit::has_loop(own)
            && visit::output(own).is_none()
            && !(requests::any(own) && requests::any(pending))
            && (&reads | &writes).iter().all(|&var| !self.plan.vars[var].is_array())
            && reads.is_disjoint(&self.on_device)
            && reads.is_disjoint(&visit::writes(pending))
            && writes.is_disjoint(&visit::mentions(pending))
    }

    /// The launcher's statements for `stmt`, with its control flow on the host.
    fn hosted(&mut self, stmt: &Stmt, live: &Live) -> Vec<Stmt> {
        match &stmt.kind {
            StmtKind::For(counted) => return self.counted_loop(stmt, counted, live),
            StmtKind::Repeat(..) => self.report(
                stmt,
                Verdict { obstacles: vec![Obstacle::Uncounted], ..Verdict::default() },
                Placement::Launcher,
            ),
            _ => {}
        }
        vec![self.with_bodies_planned(stmt, live)]
    }

    pub fn with_bodies_planned(&mut self, stmt: &Stmt, live: &Live) -> Stmt {
        let (mut hosted, inside, depth) = (stmt.clone(), live.inside(stmt), self.enclosing.len());
        let is_stable = |counted: &&For| counted.control_reads().is_disjoint(&visit::writes(stmt.alone()));
        self.enclosing.extend(stmt.as_for().filter(is_stable).map(|counted| counted.around(Vec::new())));
        for body in hosted.bodies_mut() {
            *body = self.list(body, &inside);
        }
        self.enclosing.truncate(depth);
        hosted
    }

    fn in_order(&mut self, stmts: Vec<Stmt>, live: &Live) -> Option<Stmt> {
        let reason = if visit::has_loop(&stmts) { "no loop here is parallel" } else { "statements between loops" };
        let kernel = kernel::in_order(stmts, &live.after, reason.to_owned(), &mut self.plan.vars)?;
        Some(self.launch(kernel))
    }

    pub fn launch(&mut self, mut kernel: Kernel) -> Stmt {
        let untested = pairs_that_may_overlap(&kernel.body, &self.plan.vars)
            .into_iter()
            .filter(|pair| !self.known_apart.contains(pair));
        kernel.may_overlap = untested.flat_map(|(a, b)| [a, b]).collect();
        if matches!(kernel.variants, Variants::One) {
            kernel.variants = variants::by_offsets(&kernel, &self.plan.vars);
        }
        let caps = kernel.loops.iter().filter_map(|mapped| mapped.shape.most_blocks.clone());
        let inputs = kernel.inputs.iter().map(|&var| self.plan.vars.read(var)).chain(caps).collect();
        let launch = Stmt::new(kernel.span, StmtKind::Launch(KernelId(self.plan.kernels.len()), inputs));
        self.on_device.extend(kernel.outputs.values());
        self.plan.kernels.push(kernel);
        launch
    }

    pub fn report(&mut self, stmt: &Stmt, verdict: Verdict, placement: Placement) {
        // Only acc2cu asks for an order in a loop that the user did not write.
        let is_own = |counted: &For| {
            counted.hints.is_recovery || (counted.hints.implied && counted.hints.order == Order::Sequential)
        };
        if stmt.as_for().is_some_and(is_own) {
            return;
        }
        let is_implied = stmt.as_for().is_some_and(|counted| counted.hints.implied);
        self.plan.loops.push(LoopReport {
            span: stmt.span,
            label: stmt.label(),
            verdict,
            placement,
            is_implied,
            scans: Vec::new(),
        });
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let Plan { kernels, loops, remarks, .. } = &*self.plan;
        let (diagnostics, on_device) = (self.diagnostics.len(), self.on_device.clone());
        Checkpoint { kernels: kernels.len(), loops: loops.len(), remarks: remarks.len(), diagnostics, on_device }
    }

    pub fn is_parallel_since(&self, checkpoint: &Checkpoint) -> bool {
        self.kernels_since(checkpoint).iter().any(Kernel::is_parallel)
    }

    pub fn kernels_since(&self, checkpoint: &Checkpoint) -> &[Kernel] {
        &self.plan.kernels[checkpoint.kernels..]
    }

    /// Keeps the kernels since then as those that run a row at a time instead of others, and says no more of them.
    pub fn keep_for_one_row(&mut self, checkpoint: Checkpoint) {
        for kernel in self.plan.kernels[checkpoint.kernels..].iter_mut() {
            if kernel.version != Version::Fallback {
                (kernel.version, kernel.reason, kernel.fingerprint) =
                    (Version::ForOneRow, sizes::FEW_ROWS.to_owned(), None);
            }
        }
        self.plan.loops.truncate(checkpoint.loops);
        self.plan.remarks.truncate(checkpoint.remarks);
        self.diagnostics.truncate(checkpoint.diagnostics);
    }

    /// Takes everything back.
    pub fn restore(&mut self, checkpoint: Checkpoint) {
        self.plan.loops.truncate(checkpoint.loops);
        self.diagnostics.truncate(checkpoint.diagnostics);
        self.keep_only_reports(checkpoint);
    }

    /// Takes the kernels back. What was found out about the loops still holds.
    fn keep_only_reports(&mut self, checkpoint: Checkpoint) {
        self.plan.kernels.truncate(checkpoint.kernels);
        self.plan.remarks.truncate(checkpoint.remarks);
        self.plan.loops[checkpoint.loops..].iter_mut().for_each(|report| report.placement = Placement::OneThread);
        self.on_device = checkpoint.on_device;
    }
}

/// Whether `stmt` declares an array whose size is not known before it starts.
pub fn has_array_of_changing_size(stmt: &Stmt, vars: &Vars) -> bool {
    let written = visit::writes(stmt.alone());
    let changes = |var: VarId| {
        vars[var].element_count().is_none_or(|count| count.has_load() || !count.reads().is_disjoint(&written))
    };
    visit::declared(stmt.alone()).into_iter().any(changes)
}
