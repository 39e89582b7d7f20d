//! Turns a parallel loop into kernels: it reshapes what is inside, and picks the kernel's pattern.

use super::chain::{Chain, Link};
use super::kernel::{self, Launch, Sharing};
use super::launcher::Planner;
use super::strategy::Candidate;
use super::team::{self, Teamwork};
use super::{
    Axis, Kernel, Pattern, Placement, Remark, Version, clause_checks, extremes, schedule, slices, tiles, tuned,
};
use crate::analysis::accesses::{Access, Stride};
use crate::analysis::dependence::Nest;
use crate::analysis::idioms;
use crate::analysis::verdict::Verdict;
use crate::ir::print::Printer;
use crate::ir::{For, Order, Stmt, StmtKind, VarSet, visit};
use crate::passes::{distribute, interchange, promote};

impl Planner<'_> {
    pub fn parallel(&mut self, candidate: Candidate, verdict: Verdict) -> Vec<Stmt> {
        let Candidate { stmt, counted, nest, live } = candidate;
        let chain = Chain::grow(stmt, verdict, nest, live, &self.plan.vars, false);
        let (apart, mut assumptions) = chain.tests();
        let is_asserted = counted.hints.order == Order::Independent;
        let otherwise = |planner: &mut Self, reason| match is_asserted {
            true => planner.as_asserted(candidate, reason),
            false => planner.in_order_instead(candidate, reason),
        };
        if let Some(stmts) = self.exposed_inner_loops(&chain, nest).or_else(|| self.hoisted_inner_loop(&chain, nest)) {
            return self.behind_tests(stmt, apart, assumptions, |planner| planner.list(&stmts, live), otherwise);
        }
        if let Some(promoted) = self.with_sums_in_scalars(&chain) {
            let before = self.checkpoint();
            let fast = |planner: &mut Self| planner.tuned_as(stmt, |planner| planner.list(promoted.alone(), live));
            let steps = self.behind_tests(stmt, apart.clone(), assumptions.clone(), fast, otherwise);
            let gains = |kernel: &Kernel| {
                matches!(kernel.pattern, Pattern::Tiled(_)) || kernel.team.is_some() || kernel.slicing.is_some()
            };
            if self.kernels_since(&before).iter().any(gains) {
                return steps;
            }
            self.restore(before);
        }
        let tiled = tiles::kernel(&chain, nest, &mut self.plan.vars);
        // Teams that only stand in for tiles are not worth another test.
        let is_untested = |work: &Teamwork| work.splits.iter().all(|split| split.verdict.assumptions.is_empty());
        let work = team::choose(&chain, nest, &self.plan.vars).filter(|work| tiled.is_none() || is_untested(work));
        for test in work.iter().flat_map(|work| &work.splits).flat_map(|split| &split.verdict.assumptions) {
            assumptions.extend((!assumptions.contains(test)).then(|| test.clone()));
        }
        self.behind_tests(stmt, apart, assumptions, |planner| planner.mapped(chain, nest, tiled, work), otherwise)
    }

    /// The loops that the user asserts to be independent stay parallel where arrays overlap.
    fn as_asserted(&mut self, Candidate { stmt, counted, nest, live }: Candidate, reason: String) -> Vec<Stmt> {
        let vars = &mut self.plan.vars;
        let chain =
            Chain::grow(stmt, Verdict::of(counted, nest, &live.beyond(stmt.alone()), vars), nest, live, vars, true);
        let shapes = schedule::shapes(&chain, nest, None, vars, &mut Vec::new());
        let launch = kernel::parallel(&chain, &shapes, Sharing::default(), vars);
        [chain.counting(vars), self.launched(launch.instead(Version::Fallback, reason))].concat()
    }

    fn mapped(&mut self, chain: Chain, nest: &Nest, tiled: Option<Launch>, work: Option<Teamwork>) -> Vec<Stmt> {
        let printer = Printer { vars: &self.plan.vars, spelling: self.spelling };
        self.diagnostics.extend(clause_checks::missing_clauses(&chain, &self.site.vars, self.construct, printer));
        let inner = chain.inner_loops(nest, &self.plan.vars);
        let first_choice =
            tiled.unwrap_or_else(|| self.untiled(&chain, nest, Sharing { work: work.as_ref(), cut: None }));
        let cut = slices::choose(&chain, &inner, &mut self.plan.vars);
        let choices =
            self.for_all_sizes(first_choice, &chain, nest, Sharing { work: work.as_ref(), cut: cut.as_ref() });
        let (usual, root, live) = (&choices.usual.kernel, chain.root().stmt, chain.root().live.clone());
        self.remark_on_strides(usual, nest);
        for (stmt, verdict) in chain.links.into_iter().map(|link| (link.stmt, link.verdict)).chain(inner) {
            let is_mapped = usual.loops.iter().any(|mapped| Some(mapped.label) == stmt.label());
            self.report(stmt, verdict, if is_mapped { Placement::Threads } else { Placement::InsideThreads });
        }
        self.chosen_at_launch(choices, root, &live)
    }

    pub fn untiled(&mut self, chain: &Chain, nest: &Nest, sharing: Sharing) -> Launch {
        if let Some(work) = sharing.work {
            return kernel::parallel(chain, &work.shapes(chain), sharing, &mut self.plan.vars);
        }
        let printer = Printer { vars: &self.plan.vars, spelling: self.spelling };
        let fingerprint = self.fingerprint.clone().unwrap_or_else(|| tuned::fingerprint(chain.root().stmt, printer));
        let choice = self.tuned.choice(&self.site.procedure, &fingerprint);
        let shapes = schedule::shapes(chain, nest, choice, &self.plan.vars, self.diagnostics);
        let mut launch = kernel::parallel(chain, &shapes, sharing, &mut self.plan.vars);
        launch.kernel.fingerprint = Some(fingerprint);
        launch
    }

    fn remark_on_strides(&mut self, kernel: &Kernel, nest: &Nest) {
        let along_x = kernel.loops.iter().find(|mapped| mapped.shape.thread_axis == Some(Axis::X));
        let Some(along_x) = along_x.filter(|_| !matches!(kernel.pattern, Pattern::Tiled(_))) else { return };
        let is_far = |access: &&Access| nest.accesses.stride(access, along_x.label, &self.plan.vars) == Stride::Far;
        let arrays: VarSet = nest.accesses.all.iter().filter(is_far).map(|access| access.place.var).collect();
        self.plan.remarks.extend(arrays.into_iter().map(|array| (kernel.span, Remark::NonUnitStride(array))));
    }

    pub fn launched(&mut self, Launch { before: mut steps, guard, kernel, after }: Launch) -> Vec<Stmt> {
        let (span, launch) = (kernel.span, self.launch(kernel));
        steps.push(if guard.constant() == Some(1) { launch } else { Stmt::when(span, guard, vec![launch]) });
        [steps, after].concat()
    }

    /// The nest with a loop that walks along memory moved out of one that runs in order.
    fn hoisted_inner_loop(&mut self, chain: &Chain, nest: &Nest) -> Option<Vec<Stmt>> {
        let (innermost, vars) = (chain.links.last().filter(|link| !link.counted.hints.innermost)?, &self.plan.vars);
        let best = schedule::best_stride_score(chain, nest, vars)?;
        let gains =
            |counted: &For| schedule::stride_score(counted, nest, vars) > best.max(0) && !schedule::is_short(counted);
        let mut body = innermost.counted.body.clone();
        let lives = innermost.live.inside(innermost.stmt).after_each(&body);
        let (at, swapped) = body.iter().zip(lives).enumerate().find_map(|(at, (stmt, live))| {
            let loops = interchange::perfect_nest(stmt);
            let is_worth_a_look =
                loops.iter().skip(1).any(|(_, inner)| gains(inner)) && nest.carried_by(stmt.label()?).next().is_some();
            let swapped = is_worth_a_look
                .then(|| interchange::hoist_parallel_loop(stmt, &Nest::of(stmt, vars, &[]), &live.after, vars))??;
            (gains(swapped.as_for()?) && nest.carried_by(swapped.label()?).next().is_none()).then_some((at, swapped))
        })?;
        let order = interchange::perfect_nest(&swapped).iter().map(|(stmt, _)| stmt.span).collect();
        self.plan.remarks.push((body[at].span, Remark::Interchanged(order)));
        body[at] = swapped;
        Some(vec![chain.around(body)])
    }

    /// The nest with the elements that its inner loops accumulate into kept in scalars, and with their extremes freed
    /// from order. `None` if there are neither.
    fn with_sums_in_scalars(&mut self, chain: &Chain) -> Option<Stmt> {
        fn promote_in(stmts: &mut Vec<Stmt>, skipped: &VarSet, vars: &mut crate::ir::Vars) -> bool {
            let mut is_changed = false;
            for mut stmt in std::mem::take(stmts) {
                let sums = match &stmt.kind {
                    StmtKind::For(counted) => (&visit::writes(&counted.body) - skipped)
                        .into_iter()
                        .filter(|&var| vars[var].is_array() && idioms::accumulation(&counted.body, var).is_some())
                        .collect(),
                    _ => Vec::new(),
                };
                match sums
                    .into_iter()
                    .find_map(|array| promote::promote_element(&stmt, &Nest::of(&stmt, vars, &[]), array, vars))
                {
                    Some(promoted) => {
                        promote::append(stmts, promoted, vars);
                        promote_in(stmts, skipped, vars);
                        is_changed = true;
                    }
                    None => {
                        stmt.bodies_mut().into_iter().for_each(|body| is_changed |= promote_in(body, skipped, vars));
                        stmts.push(stmt);
                    }
                }
            }
            is_changed
        }
        let collides =
            |link: &Link| &link.verdict.scatters.iter().map(|scatter| scatter.var).collect() | &link.verdict.atomics;
        let mut body = chain.links.last()?.counted.body.clone();
        let vars = &mut self.plan.vars;
        let is_promoted = promote_in(&mut body, &chain.links.iter().flat_map(collides).collect(), vars);
        (extremes::free_inner_loops(&mut body, vars) || is_promoted).then(|| chain.around(body))
    }

    /// The nest split so that a loop that walks along memory joins a chain, where it now cannot.
    fn exposed_inner_loops(&mut self, chain: &Chain, nest: &Nest) -> Option<Vec<Stmt>> {
        let (innermost, vars) = (chain.links.last()?, &mut self.plan.vars);
        let best = schedule::best_stride_score(chain, nest, vars)?;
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
            .filter(|inner| chain.is_even(inner))
            .filter(|inner| {
                inner.hints.threads || (schedule::stride_score(inner, nest, vars) > best && !schedule::is_short(inner))
            })
            .map(|inner| inner.label)
            .collect();
        let gains = |stmt: &Stmt| stmt.label().is_some_and(|label| gains.contains(&label));

        let is_simple = |link: &Link| link.verdict.last_values.is_empty() && !link.counted.hints.innermost;
        if !innermost.counted.body.iter().any(gains) || !chain.is_perfect() || !chain.links.iter().all(is_simple) {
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
        self.plan.remarks.push((chain.root().stmt.span, Remark::Distributed(pieces.len())));
        let rebuild = |piece: For| {
            let outer = chain.links.iter().rev().skip(1);
            outer.fold(Stmt::counted(innermost.stmt.span, piece), |inner, link| {
                Stmt::counted(link.stmt.span, For { label: vars.label(), ..link.counted.around(vec![inner]) })
            })
        };
        Some(pieces.into_iter().map(rebuild).collect())
    }
}
