//! Finds the parallelism of one counted loop. The ways are tried in the order of `counted_loop`.

use super::launcher::{Planner, has_array_of_changing_size};
use super::{Placement, Remark, Version, clause_checks, extremes, kernel, scan, tuned};
use crate::analysis::dependence::Nest;
use crate::analysis::verdict::{self, Obstacle, Verdict};
use crate::ir::flow::Live;
use crate::ir::print::Printer;
use crate::ir::{BinaryOp, Construct, Expr, ExprKind, For, Order, Stmt, StmtKind, Type, VarId, visit};
use crate::passes::{contract, distribute, fuse, interchange, promote, recurrence};
use crate::source::Span;

/// A loop with fewer iterations does not repay a launch.
const FEWEST_TRIPS_IN_A_HOST_LOOP: i64 = 8;
/// A sum or a scan splits the code around it into two more launches.
const FEWEST_TRIPS_FOR_A_TOTAL: i64 = 64;

/// A longer nest would run out of registers, and its dependences grow with the square of its length.
const MOST_STATEMENTS_TO_EXTEND: usize = 24;

/// A loop under consideration.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub stmt: &'a Stmt,
    pub counted: &'a For,
    pub nest: &'a Nest,
    pub live: &'a Live,
}

impl Planner<'_> {
    /// The launcher's statements for a counted loop.
    pub fn counted_loop(&mut self, stmt: &Stmt, counted: &For, live: &Live) -> Vec<Stmt> {
        let nest = self.nest(stmt);
        let candidate = Candidate { stmt, counted, nest: &nest, live };
        if counted.hints.is_recovery {
            return self.in_order_instead(candidate, extremes::RECOVERY.to_owned());
        }
        let verdict = self.verdict(candidate);
        let is_deep_total = self.enclosing.len() > 1
            && !(verdict.is_parallel() && verdict.reductions.is_empty() && verdict.scatters.is_empty());
        let is_tiny = !self.enclosing.is_empty()
            && counted.hints.span.is_none()
            && !visit::has_loop(&counted.body)
            && (counted.constant_trips().is_some_and(|trips| trips < FEWEST_TRIPS_IN_A_HOST_LOOP)
                || is_deep_total
                    && nest
                        .accesses
                        .most_trips(counted, &self.plan.vars)
                        .is_some_and(|trips| trips < FEWEST_TRIPS_FOR_A_TOTAL));
        let is_pinned = is_tiny
            || has_array_of_changing_size(stmt, &self.plan.vars)
            || verdict
                .obstacles
                .iter()
                .any(|obstacle| matches!(obstacle, Obstacle::Requested | Obstacle::Jump(_) | Obstacle::Prints(_)));

        if !is_pinned && is_plainly_parallel(&verdict, counted) {
            return self.parallel(candidate, verdict);
        }
        let parts = self.unfused(stmt);
        if parts.len() > 1 && verdict.apart.iter().any(|pair| !self.known_apart.contains(pair)) {
            let alone = |(part, live): (&Stmt, Live)| self.list(part.alone(), &live);
            return parts.iter().zip(live.after_each(&parts)).flat_map(alone).collect();
        }
        if !is_pinned && let Some(steps) = self.restructured(candidate, &verdict) {
            return steps;
        }

        let before = self.checkpoint();
        let hosted = self.with_bodies_planned(stmt, live);
        if !is_pinned && verdict.is_parallel() && !self.is_parallel_since(&before) {
            self.restore(before);
            return self.parallel(candidate, verdict);
        }
        let printer = Printer { vars: &self.plan.vars, spelling: self.spelling };
        self.diagnostics.extend(clause_checks::false_assertion(stmt, &verdict, printer));
        self.report(stmt, verdict, Placement::Launcher);
        vec![hosted]
    }

    fn nest(&self, stmt: &Stmt) -> Nest {
        Nest::of(stmt, &self.plan.vars, &self.enclosing)
    }

    fn verdict(&self, Candidate { stmt, counted, nest, live }: Candidate) -> Verdict {
        match self.construct {
            Construct::Serial => Verdict { obstacles: vec![Obstacle::Requested], ..Verdict::default() },
            _ => Verdict::of(counted, nest, &live.beyond(stmt.alone()), &self.plan.vars),
        }
    }

    /// A loop that is not parallel as it stands, in a form that is.
    fn restructured(&mut self, candidate: Candidate, verdict: &Verdict) -> Option<Vec<Stmt>> {
        let Candidate { stmt, counted, nest, live } = candidate;
        let apart = verdict::pairs_to_keep_apart(counted, &self.plan.vars);
        let in_order = |planner: &mut Self, reason| planner.in_order_instead(candidate, reason);
        if let Some(found) = scan::recognise(counted, verdict, nest, &self.plan.vars) {
            let scanned = |planner: &mut Self| {
                let launch = scan::kernel(stmt, counted, &found, verdict, &live.after, &mut planner.plan.vars);
                let (assumptions, apart) = (verdict.assumptions.clone(), verdict.apart.clone());
                planner.report(stmt, Verdict { assumptions, apart, ..Verdict::default() }, Placement::Threads);
                planner.plan.loops.last_mut().into_iter().for_each(|report| report.scans.clone_from(&found.running));
                planner.launched(launch)
            };
            return Some(self.behind_tests(stmt, apart, verdict.assumptions.clone(), scanned, in_order));
        }
        let is_of_elements = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Array(found) if !found.is_indirect);
        if !verdict.obstacles.iter().any(is_of_elements)
            && let Some(steps) = self.with_extremes_freed(candidate, verdict)
        {
            return Some(steps);
        }
        let rewritten = self
            .with_scalars(candidate, verdict)
            .map(|stmts| (stmts, None))
            .or_else(|| {
                let swapped = interchange::hoist_parallel_loop(stmt, nest, &live.after, &self.plan.vars)?;
                let order = interchange::perfect_nest(&swapped).iter().map(|(stmt, _)| stmt.span).collect();
                self.can_be_parallel(&swapped, live, false).then(|| (vec![swapped], Some(Remark::Interchanged(order))))
            })
            .or_else(|| {
                self.distributed(candidate)
                    .map(|pieces| (Some(Remark::Distributed(pieces.len())), pieces))
                    .map(|(remark, pieces)| (pieces, remark))
            });
        let Some((stmts, remark)) = rewritten else {
            // Inner loops may be parallel as they stand.
            return (!visit::has_loop(&counted.body)).then(|| self.with_extremes_freed(candidate, verdict))?;
        };
        self.plan.remarks.extend(remark.map(|remark| (stmt.span, remark)));
        Some(self.behind_tests(stmt, apart, Vec::new(), |planner| planner.list(&stmts, live), in_order))
    }

    fn with_extremes_freed(&mut self, candidate: Candidate, verdict: &Verdict) -> Option<Vec<Stmt>> {
        let Candidate { stmt, nest, live, .. } = candidate;
        let extremes::Freed { stmts, assumptions } = extremes::freed(stmt, nest, verdict, &mut self.plan.vars)?;
        let in_order = |planner: &mut Self, reason| planner.in_order_instead(candidate, reason);
        let fast = |planner: &mut Self| planner.tuned_as(stmt, |planner| planner.list(&stmts, live));
        Some(self.behind_tests(stmt, verdict.apart.clone(), assumptions, fast, in_order))
    }

    /// Plans another form of the nest `stmt`, under the name by which a tuning file knows that.
    pub fn tuned_as(&mut self, stmt: &Stmt, plan: impl FnOnce(&mut Self) -> Vec<Stmt>) -> Vec<Stmt> {
        let outer = self.fingerprint.clone();
        let printer = Printer { vars: &self.plan.vars, spelling: self.spelling };
        self.fingerprint.get_or_insert_with(|| tuned::fingerprint(stmt, printer));
        let steps = plan(self);
        self.fingerprint = outer;
        steps
    }

    /// The loop with the array elements that hold it back kept in scalars, if that frees it.
    fn with_scalars(&mut self, candidate: Candidate, verdict: &Verdict) -> Option<Vec<Stmt>> {
        let blocking = verdict
            .obstacles
            .iter()
            .filter_map(|obstacle| if let Obstacle::Array(found) = obstacle { Some(found.source.0.var) } else { None });
        let colliding = verdict.scatters.iter().filter(|scatter| !scatter.is_indirect).map(|scatter| scatter.var);
        let mut stmts = vec![candidate.stmt.clone()];
        for array in blocking.chain(colliding) {
            loop {
                let at = stmts.iter().position(|stmt| stmt.as_for().is_some())?;
                let (nest, vars) = (self.nest(&stmts[at]), &mut self.plan.vars);
                let rewritten = promote::promote_element(&stmts[at], &nest, array, vars)
                    .or_else(|| recurrence::carry_in_scalar(&stmts[at], &nest, array, vars));
                let Some(rewritten) = rewritten else { break };
                stmts.splice(at..=at, rewritten);
            }
        }
        let at = stmts.iter().position(|stmt| stmt.as_for().is_some())?;
        (stmts.len() > 1 && self.can_be_parallel(&stmts[at], &candidate.live.before(&stmts[at + 1..]), false))
            .then_some(stmts)
    }

    /// The loop split over its dependence graph, if that frees a piece. Inner loops are split if need be.
    fn distributed(&mut self, Candidate { stmt, counted, nest, live }: Candidate) -> Option<Vec<Stmt>> {
        self.freed_pieces(stmt, counted, nest, live).or_else(|| {
            let inside = live.inside(stmt).after_each(&counted.body);
            let split = |(inner, live): (&Stmt, Live)| match inner
                .as_for()
                .filter(|inner| visit::escapes(&inner.body).is_empty())
            {
                Some(counted) if counted.body.len() > 1 && counted.hints.span.is_none() => {
                    let pieces = distribute::by_components(
                        counted,
                        &Nest::of(inner, &self.plan.vars, &[]),
                        &live.after,
                        &mut self.plan.vars,
                    );
                    pieces.into_iter().map(|piece| Stmt::counted(inner.span, piece)).collect()
                }
                _ => vec![inner.clone()],
            };
            let finer = counted.around(counted.body.iter().zip(inside).flat_map(split).collect());
            let whole = Stmt::counted(stmt.span, finer.clone());
            (finer.body.len() > counted.body.len())
                .then(|| self.freed_pieces(&whole, &finer, &self.nest(&whole), live))?
        })
    }

    fn freed_pieces(&mut self, stmt: &Stmt, counted: &For, nest: &Nest, live: &Live) -> Option<Vec<Stmt>> {
        let pieces = distribute::by_components(counted, nest, &live.after, &mut self.plan.vars);
        let pieces: Vec<Stmt> = pieces.into_iter().map(|piece| Stmt::counted(stmt.span, piece)).collect();
        let lives = live.after_each(&pieces);
        (pieces.len() > 1 && pieces.iter().zip(&lives).any(|(piece, live)| self.can_be_parallel(piece, live, true)))
            .then_some(pieces)
    }

    /// Whether planning `stmt` would map it, as it stands or, if allowed, `reshaped`.
    fn can_be_parallel(&mut self, stmt: &Stmt, live: &Live, reshaped: bool) -> bool {
        let (nest, Some(counted)) = (self.nest(stmt), stmt.as_for()) else { return false };
        let candidate = Candidate { stmt, counted, nest: &nest, live };
        let verdict = self.verdict(candidate);
        is_plainly_parallel(&verdict, counted)
            || scan::recognise(counted, &verdict, &nest, &self.plan.vars).is_some()
            || (verdict.obstacles.iter().all(|obstacle| matches!(obstacle, Obstacle::Scalar { .. }))
                && extremes::freed(stmt, &nest, &verdict, &mut self.plan.vars).is_some())
            || reshaped
                && (interchange::hoist_parallel_loop(stmt, &nest, &live.after, &self.plan.vars).is_some()
                    || self.with_scalars(candidate, &verdict).is_some())
    }

    /// `stmts` with neighbouring parallel nests joined, where they share an array and stay parallel.
    pub fn fuse_neighbours(&mut self, stmts: &[Stmt], live: &Live) -> Vec<Stmt> {
        let mut fused: Vec<Stmt> = Vec::new();
        for (stmt, live) in stmts.iter().zip(live.after_each(stmts)) {
            // The start of a sum may stand between the two, and goes ahead of both.
            let is_start = |between: &Stmt| match &between.kind {
                StmtKind::Assign(place, value) => place.subscripts.is_empty() && value.reads().is_empty(),
                _ => false,
            };
            let previous = fused.iter().rposition(|other| !is_start(other));
            let previous =
                previous.filter(|&at| visit::writes(&fused[at + 1..]).is_disjoint(&visit::mentions(fused[at].alone())));
            let mut parts = Vec::new();
            let mut next = match previous.and_then(|at| Some((at, self.fused(&fused[at], stmt, &live)?))) {
                Some((at, both)) => {
                    self.plan.remarks.extend((both.span != stmt.span).then_some((stmt.span, Remark::Fused(both.span))));
                    parts = [self.unfused(&fused.remove(at)), vec![stmt.clone()]].concat();
                    both
                }
                None => stmt.clone(),
            };
            contract::contract_arrays(&mut next, &live.beyond(stmt.alone()), &mut self.plan.vars);
            if !parts.is_empty() {
                self.fusions.push((self.identity(&next), parts));
            }
            fused.push(next);
        }
        fused
    }

    /// The nests that `stmt` stands for. Fusion rests on the launch's tests, so only these can run when one fails.
    pub fn unfused(&self, stmt: &Stmt) -> Vec<Stmt> {
        let own = stmt.as_for().filter(|counted| !counted.hints.fused.is_empty()).map(|_| self.identity(stmt));
        let found = own.and_then(|own| self.fusions.iter().rfind(|(both, _)| *both == own));
        found.map_or_else(|| vec![stmt.clone()], |(_, parts)| parts.clone())
    }

    fn identity(&self, stmt: &Stmt) -> (Span, String) {
        (stmt.span, tuned::fingerprint(stmt, Printer { vars: &self.plan.vars, spelling: self.spelling }))
    }

    fn fused(&self, first: &Stmt, second: &Stmt, live: &Live) -> Option<Stmt> {
        let vars = &self.plan.vars;
        let shares_array = visit::mentions(first.alone())
            .intersection(&visit::mentions(second.alone()))
            .any(|&var| vars[var].is_array());
        if visit::all(first.alone()).len() > MOST_STATEMENTS_TO_EXTEND {
            return None;
        }
        let both = fuse::fuse(first, second, &live.after, vars)
            .filter(|_| shares_array && self.construct != Construct::Serial)?;
        let pairs =
            |stmt: &Stmt| stmt.as_for().map(|counted| verdict::pairs_to_keep_apart(counted, vars)).unwrap_or_default();
        // A new pair to test could send a program whose nests are each fine to the in-order version.
        let tested = [pairs(first), pairs(second), self.known_apart.clone()].concat();
        let nest = self.nest(&both);
        let is_free = nest.graph.edge_weights().all(|dependence| dependence.carrier.is_none());
        let stays_parallel =
            |(_, counted): &(&Stmt, &For)| Verdict::of(counted, &nest, &live.after, vars).is_parallel();
        (is_free
            && pairs(&both).iter().all(|pair| tested.contains(pair))
            && interchange::perfect_nest(&both).iter().all(stays_parallel))
        .then_some(both)
    }

    /// What `fast` plans, behind the tests that it needs. `slow` plans the other way, and is told when that is taken.
    pub fn behind_tests(
        &mut self,
        stmt: &Stmt,
        mut apart: Vec<(VarId, VarId)>,
        assumptions: Vec<Expr>,
        fast: impl FnOnce(&mut Self) -> Vec<Stmt>,
        slow: impl FnOnce(&mut Self, String) -> Vec<Stmt>,
    ) -> Vec<Stmt> {
        apart.retain(|pair| !self.known_apart.contains(pair));
        let known = self.known_apart.len();
        self.known_apart.extend(&apart);
        let fast = fast(self);
        self.known_apart.truncate(known);

        let printer = Printer { vars: &self.plan.vars, spelling: self.spelling };
        let overlaps = apart.iter().map(|&(a, b)| match a == b {
            true => format!("rows of {} overlap", printer.name(a)),
            false => format!("{} overlaps {}", printer.name(a), printer.name(b)),
        });
        let reasons: Vec<String> =
            overlaps.chain(assumptions.iter().map(|test| format!("{} is false", printer.expr(test)))).collect();
        let disjoint = apart.iter().map(|&(a, b)| !Expr { ty: Type::Bool, kind: ExprKind::Overlap(a, b) });
        let Some(test) = disjoint.chain(assumptions).reduce(|a, b| Expr::binary(BinaryOp::And, a, b)) else {
            return fast;
        };
        let reason = if reasons.len() > 3 {
            "arrays that it uses overlap, or are laid out unexpectedly".to_owned()
        } else {
            reasons.join(" or ")
        };
        vec![Stmt::new(stmt.span, StmtKind::If(test, fast, slow(self, reason)))]
    }

    pub fn in_order_instead(&mut self, Candidate { stmt, live, .. }: Candidate, reason: String) -> Vec<Stmt> {
        let kernel = kernel::in_order(self.unfused(stmt), &live.after, reason, &mut self.plan.vars);
        kernel.map(|kernel| self.launch(super::Kernel { version: Version::Fallback, ..kernel })).into_iter().collect()
    }
}

/// Parallel, and in no way that an inner loop or another order of loops might improve on.
fn is_plainly_parallel(verdict: &Verdict, counted: &For) -> bool {
    let is_asserted = counted.hints.order == Order::Independent && visit::has_loop(&counted.body);
    let collides = verdict.scatters.iter().any(|scatter| !scatter.is_indirect) && !is_asserted;
    verdict.is_parallel() && !collides && !(verdict.assumes_offsets && visit::has_loop(&counted.body))
}
