//! Finds the parallelism of one counted loop. The ways are tried in the order of `counted_loop`.

use super::chain::Chain;
use super::launcher::{Planner, has_array_of_changing_size};
use super::{Placement, Remark, clause_checks, kernel, scan, schedule};
use crate::analysis::accesses::Stride;
use crate::analysis::dependence::Nest;
use crate::analysis::flow::Live;
use crate::analysis::verdict::{self, Obstacle, Verdict};
use crate::ir::print::Printer;
use crate::ir::{BinaryOp, Construct, Expr, ExprKind, For, Order, Stmt, StmtKind, Type, VarId, VarSet, visit};
use crate::transform::{distribute, fuse, interchange, promote, recurrence};

/// A loop with fewer iterations does not repay a launch.
const FEWEST_TRIPS_IN_A_HOST_LOOP: i64 = 8;
/// A sum or a scan takes two launches, and splits the code around it into two more.
const FEWEST_TRIPS_FOR_A_TOTAL: i64 = 64;

/// A loop under consideration.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    stmt: &'a Stmt,
    counted: &'a For,
    nest: &'a Nest,
    live: &'a Live,
}

impl Planner<'_> {
    /// The launcher's statements for a counted loop.
    pub fn counted_loop(&mut self, stmt: &Stmt, counted: &For, live: &Live) -> Vec<Stmt> {
        let nest = self.nest(stmt);
        let candidate = Candidate { stmt, counted, nest: &nest, live };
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

    fn parallel(&mut self, candidate: Candidate, verdict: Verdict) -> Vec<Stmt> {
        let Candidate { stmt, nest, live, .. } = candidate;
        let chain = Chain::grow(stmt, verdict, nest, live, &self.plan.vars);
        let (apart, assumptions) = chain.tests();
        if let Some(pieces) = self.exposed_inner_loops(&chain, nest) {
            self.plan.remarks.push((stmt.span, Remark::Distributed(pieces.len())));
            return self.behind_tests(candidate, apart, assumptions, |planner| planner.list(&pieces, live));
        }
        self.behind_tests(candidate, apart, assumptions, |planner| planner.mapped(chain, nest))
    }

    fn mapped(&mut self, chain: Chain, nest: &Nest) -> Vec<Stmt> {
        let shapes = schedule::shapes(&chain, nest, &self.plan.vars, self.diagnostics);
        let printer = Printer { vars: &self.plan.vars, spelling: self.spelling };
        self.diagnostics.extend(clause_checks::missing_clauses(&chain, self.construct, printer));
        let (mut steps, guard, kernel, after) = kernel::parallel(&chain, &shapes, &mut self.plan.vars);

        let span = kernel.span;
        if let Some(along_x) = kernel.loops.iter().find(|mapped| mapped.shape.thread_axis == Some(super::Axis::X)) {
            let far = nest
                .accesses
                .all
                .iter()
                .filter(|access| nest.accesses.stride(access, along_x.label, &self.plan.vars) == Stride::Far);
            let arrays: VarSet = far.map(|access| access.place.var).collect();
            self.plan.remarks.extend(arrays.into_iter().map(|array| (span, Remark::NonUnitStride(array))));
        }
        let inner = chain.inner_loops(nest, &self.plan.vars);
        for (link, shape) in chain.links.into_iter().zip(shapes) {
            self.report(
                link.stmt,
                link.verdict,
                if shape.is_some() { Placement::Threads } else { Placement::InsideThreads },
            );
        }
        inner.into_iter().for_each(|(stmt, verdict)| self.report(stmt, verdict, Placement::InsideThreads));

        let launch = self.launch(kernel);
        steps.push(if guard.constant() == Some(1) { launch } else { Stmt::when(span, guard, vec![launch]) });
        steps.extend(after);
        steps
    }

    /// The nest split so that a loop that walks along memory joins a chain, where it now cannot.
    fn exposed_inner_loops(&mut self, chain: &Chain, nest: &Nest) -> Option<Vec<Stmt>> {
        let (innermost, vars) = (chain.links.last()?, &mut self.plan.vars);
        let best = chain.links.iter().map(|link| schedule::stride_score(link.counted, nest, vars)).max()?;
        let gains: Vec<_> = chain
            .inner_loops(nest, vars)
            .into_iter()
            .filter(|(_, verdict)| {
                verdict.is_parallel() && verdict.scatters.is_empty() && verdict.assumptions.is_empty()
            })
            .filter(|(_, verdict)| {
                verdict
                    .reductions
                    .iter()
                    .all(|inner| innermost.verdict.reductions.iter().any(|outer| outer.var == inner.var))
            })
            .filter_map(|(stmt, _)| stmt.as_for())
            .filter(|inner| {
                inner.hints.threads || (schedule::stride_score(inner, nest, vars) > best && !schedule::is_short(inner))
            })
            .map(|inner| inner.label)
            .collect();
        let gains = |stmt: &Stmt| stmt.label().is_some_and(|label| gains.contains(&label));
        let is_perfect = chain.links.windows(2).all(|pair| pair[0].counted.body.len() == 1);
        let is_simple =
            |link: &super::chain::Link| link.verdict.last_values.is_empty() && !link.counted.hints.innermost;
        if !innermost.counted.body.iter().any(gains) || !is_perfect || !chain.links.iter().all(is_simple) {
            return None;
        }

        let private = innermost.verdict.private_arrays.iter().map(|private| private.var).collect();
        let pieces = distribute::in_order(innermost.counted, &private, &innermost.live.after, vars);
        let is_exposed = |piece: &For| {
            piece.body.last().is_some_and(gains)
                && piece.body.iter().filter(|stmt| visit::has_loop(stmt.alone())).count() == 1
        };
        let written = visit::writes(chain.links[0].stmt.alone());
        if pieces.len() < 2
            || !pieces.iter().any(is_exposed)
            || !chain.links.iter().all(|link| link.counted.control_reads().is_disjoint(&written))
        {
            return None;
        }
        let rebuild = |piece: For| {
            let outer = chain.links.iter().rev().skip(1);
            outer.fold(Stmt::counted(innermost.stmt.span, piece), |inner, link| {
                Stmt::counted(link.stmt.span, For { label: vars.label(), ..link.counted.around(vec![inner]) })
            })
        };
        Some(pieces.into_iter().map(rebuild).collect())
    }

    /// A loop that is not parallel as it stands, in a form that is.
    fn restructured(&mut self, candidate: Candidate, verdict: &Verdict) -> Option<Vec<Stmt>> {
        let Candidate { stmt, counted, nest, live } = candidate;
        let apart = verdict::pairs_to_keep_apart(counted, &self.plan.vars);
        if let Some(found) = scan::recognise(counted, verdict, nest, &self.plan.vars) {
            return Some(self.behind_tests(candidate, apart, verdict.assumptions.clone(), |planner| {
                let (mut steps, guard, kernel, after) =
                    scan::kernel(stmt, counted, &found, verdict, &live.after, &mut planner.plan.vars);
                let verdict = Verdict {
                    assumptions: verdict.assumptions.clone(),
                    apart: verdict.apart.clone(),
                    ..Verdict::default()
                };
                planner.report(stmt, verdict, Placement::Threads);
                planner.plan.loops.last_mut().into_iter().for_each(|report| report.scans.clone_from(&found.running));
                steps.push(Stmt::when(stmt.span, guard, vec![planner.launch(kernel)]));
                steps.extend(after);
                steps
            }));
        }

        let (stmts, remark) = self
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
            })?;
        self.plan.remarks.extend(remark.map(|remark| (stmt.span, remark)));
        Some(self.behind_tests(candidate, apart, Vec::new(), |planner| planner.list(&stmts, live)))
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
            || reshaped
                && (interchange::hoist_parallel_loop(stmt, &nest, &live.after, &self.plan.vars).is_some()
                    || self.with_scalars(candidate, &verdict).is_some())
    }

    /// `stmts` with neighbouring parallel nests joined, where they share an array and stay parallel.
    pub fn fuse_neighbours(&mut self, stmts: &[Stmt], live: &Live) -> Vec<Stmt> {
        let mut fused: Vec<Stmt> = Vec::new();
        for (stmt, live) in stmts.iter().zip(live.after_each(stmts)) {
            match fused.last().and_then(|previous| self.fused(previous, stmt, &live)) {
                Some(both) => {
                    if both.span != stmt.span {
                        self.plan.remarks.push((stmt.span, Remark::Fused(both.span)));
                    }
                    fused.pop();
                    fused.push(both);
                }
                None => fused.push(stmt.clone()),
            }
        }
        fused
    }

    fn fused(&self, first: &Stmt, second: &Stmt, live: &Live) -> Option<Stmt> {
        let vars = &self.plan.vars;
        let shares_array = visit::mentions(first.alone())
            .intersection(&visit::mentions(second.alone()))
            .any(|&var| vars[var].is_array());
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

    /// What `fast` plans, behind the tests that it needs and with the in-order loop as the other way.
    fn behind_tests(
        &mut self,
        Candidate { stmt, live, .. }: Candidate,
        mut apart: Vec<(VarId, VarId)>,
        assumptions: Vec<Expr>,
        fast: impl FnOnce(&mut Self) -> Vec<Stmt>,
    ) -> Vec<Stmt> {
        apart.retain(|pair| !self.known_apart.contains(pair));
        let known = self.known_apart.len();
        self.known_apart.extend(&apart);
        let fast = fast(self);
        self.known_apart.truncate(known);

        let printer = Printer { vars: &self.plan.vars, spelling: self.spelling };
        let overlaps = apart.iter().map(|&(a, b)| format!("{} overlaps {}", printer.name(a), printer.name(b)));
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
        let fallback = kernel::in_order(vec![stmt.clone()], &live.after, reason, true, &mut self.plan.vars);
        let slow = fallback.map(|kernel| self.launch(kernel)).into_iter().collect();
        vec![Stmt::new(stmt.span, StmtKind::If(test, fast, slow))]
    }
}

/// Parallel, and in no way that an inner loop or another order of loops might improve on.
fn is_plainly_parallel(verdict: &Verdict, counted: &For) -> bool {
    let is_asserted = counted.hints.order == Order::Independent && visit::has_loop(&counted.body);
    let collides = verdict.scatters.iter().any(|scatter| !scatter.is_indirect) && !is_asserted;
    verdict.is_parallel() && !collides && !(verdict.assumes_offsets && visit::has_loop(&counted.body))
}
