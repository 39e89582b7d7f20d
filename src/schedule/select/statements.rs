//! Divides statements between the launcher and kernels.
//!
//! Control flow around parallel loops runs in the launcher, as does arithmetic on scalars that the
//! host has. Everything else that is not parallel gathers into kernels of one thread.

use super::Selector;
use super::fusion::Fused;
use crate::ir::flow::{Flow, Live};
use crate::ir::{For, Stmt, StmtKind, VarSet, requests, visit};
use crate::passes::extremes::is_recovery;
use crate::schedule::band::AnalysedLoop;
use crate::schedule::calls;
use crate::schedule::patterns::in_order::{self, InOrder};
use crate::schedule::tree::{Control, Step};

/// The statements that have gathered for the next kernel of one thread.
#[derive(Default)]
struct Pending<'a> {
    stmts: Vec<&'a Stmt>,
    loops: Vec<AnalysedLoop<'a>>,
    live: Live,
    written: VarSet,
    named: VarSet,
    has_requests: bool,
}

impl<'a> Pending<'a> {
    fn add(&mut self, stmts: &[&'a Stmt], live: Live) {
        for stmt in stmts {
            self.written.extend(visit::writes(stmt.alone()));
            self.named.extend(visit::mentions(stmt.alone()));
            self.has_requests |= requests::any(stmt.alone());
        }
        self.stmts.extend(stmts);
        self.live = live;
    }
}

impl<'a> Selector<'a, '_> {
    pub(super) fn list(&mut self, stmts: &'a [Stmt], live: &Live) -> Vec<Step<'a>> {
        let (mut steps, mut pending) = (Vec::new(), Pending::default());
        // No statement shows that the launcher reads the bounds of the arrays that it makes.
        let mut live = live.clone();
        for declaration in stmts.iter().filter(|stmt| matches!(stmt.kind, StmtKind::Declare(_))) {
            live.after.extend(self.vars.bound_reads(declaration.alone()));
        }
        for (fused, live) in self.fuse_neighbours(stmts, &live) {
            let (stmt, needs_launcher) = (fused.whole, self.needs_launcher(fused.whole));
            if needs_launcher || visit::has_loop(stmt.alone()) {
                let hosted = |selector: &mut Self| selector.hosted(&fused, &live);
                match self.attempt(hosted, |step| needs_launcher || step.has_parallel_kernel()) {
                    Ok(step) => {
                        steps.extend(self.flush(std::mem::take(&mut pending)));
                        steps.push(step);
                        continue;
                    }
                    Err(step) => step.sequential_loops(&mut pending.loops),
                }
            } else if self.suits_host(stmt, &pending) {
                Flow::of(stmt.alone()).assigned.iter().for_each(|var| _ = self.on_device.remove(var));
                steps.push(Step::Host(stmt));
                continue;
            }
            pending.add(&fused.parts, live);
        }
        steps.extend(self.flush(pending));
        steps
    }

    /// Whether only the launcher can run `stmt`: it jumps out, or makes an array for later kernels. A recovery loop
    /// seldom runs, so the launcher decides that too.
    fn needs_launcher(&self, stmt: &Stmt) -> bool {
        let declares_array = matches!(stmt.kind, StmtKind::Declare(var) if self.vars[var].is_array());
        declares_array || is_recovery(stmt) || !visit::escapes(stmt.alone()).is_empty()
    }

    /// Whether `stmt`, which has no loop, is scalar arithmetic that the launcher can do at once, ahead of `pending`.
    fn suits_host(&self, stmt: &Stmt, pending: &Pending) -> bool {
        let own = stmt.alone();
        let (reads, writes) = (visit::reads(own), &visit::writes(own) | &visit::declared(own));
        !calls::any(own)
            && visit::output(own).is_none()
            && !(pending.has_requests && requests::any(own))
            && reads.iter().chain(&writes).all(|&var| !self.vars[var].is_array())
            && reads.is_disjoint(&self.on_device)
            && reads.is_disjoint(&pending.written)
            && writes.is_disjoint(&pending.named)
    }

    /// The step for a statement with its control flow on the host, unless it is a loop that can do better.
    fn hosted(&mut self, fused: &Fused<'a>, live: &Live) -> Step<'a> {
        match &fused.whole.kind {
            StmtKind::For(counted) => self.counted_loop(fused, counted, live),
            StmtKind::Repeat(..) => self.control(fused.whole, Some(AnalysedLoop::uncounted(fused.whole)), live),
            _ => self.control(fused.whole, None, live),
        }
    }

    pub(super) fn control(&mut self, stmt: &'a Stmt, analysed: Option<AnalysedLoop<'a>>, live: &Live) -> Step<'a> {
        let (inside, depth) = (live.inside(stmt), self.enclosing.len());
        let is_stable = |counted: &&For| counted.control_reads().is_disjoint(&visit::writes(stmt.alone()));
        self.enclosing.extend(stmt.as_for().filter(is_stable).map(|counted| counted.around(Vec::new())));
        let bodies = stmt.bodies().into_iter().map(|body| self.list(body, &inside)).collect();
        self.enclosing.truncate(depth);
        Step::Control(Control { stmt, analysed, bodies })
    }

    fn flush(&mut self, Pending { stmts, loops, live, .. }: Pending<'a>) -> Option<Step<'a>> {
        (!stmts.is_empty()).then(|| self.in_order(InOrder { loops, ..in_order::offer(stmts, &live.after, self.vars) }))
    }

    pub(super) fn in_order(&mut self, in_order: InOrder<'a>) -> Step<'a> {
        self.on_device.extend(&in_order.results);
        Step::InOrder(in_order)
    }
}
