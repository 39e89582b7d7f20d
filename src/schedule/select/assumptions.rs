//! Parallel versions of a loop that rest on tests which may well fail. The loop as it stands then runs instead.

mod privatised;

use std::rc::Rc;
use std::sync::Arc;

use super::Selector;
use super::fusion::Fused;
use super::loops::Loop;
use super::restructure::Form;
use crate::analysis::accesses::Accesses;
use crate::analysis::dependence::Nest;
use crate::analysis::idioms;
use crate::analysis::inspection::{self, Inspection};
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::{Expr, For, Label, Order, Stmt, StmtKind, Type, VarId, VarSet, visit};
use crate::schedule::band::extend_distinct;
use crate::schedule::model::Reason;
use crate::schedule::tree::Step;

/// A shorter loop does not repay a kernel that tests it, and the wait for the answer.
const FEWEST_TRIPS_TO_INSPECT: i64 = 256;

impl<'a> Selector<'a, '_> {
    /// `None` if no assumption makes the loop any more parallel.
    pub(super) fn on_assumptions(&mut self, target: &Loop<'a>, fused: &Fused<'a>) -> Option<Step<'a>> {
        if fused.parts.len() > 1 {
            return self.fused_from_asserted(target, fused);
        }
        if target.verdict.is_parallel() {
            return self.between_planes(target, fused);
        }
        if !self.may_transform(target.stmt) {
            return None;
        }
        (self.privatised(target, fused))
            .or_else(|| self.as_the_user_asserts(target, fused))
            .or_else(|| self.inspected(target, fused))
            .or_else(|| self.with_rows_that_do_not_overrun(target, fused))
    }

    fn behind_assumptions(
        &mut self,
        target: &Loop<'a>,
        fused: &Fused<'a>,
        assumptions: Vec<Expr>,
        passed: impl FnOnce(&mut Self) -> Vec<Step<'a>>,
    ) -> Step<'a> {
        let tests = self.tests(target.counted, assumptions);
        self.behind_tests(target.stmt.span, tests, passed, |selector, _| selector.as_it_stands(target, fused, true))
    }

    /// Where arrays overlap, each asserted part stays parallel by itself.
    fn fused_from_asserted(&mut self, target: &Loop<'a>, fused: &Fused<'a>) -> Option<Step<'a>> {
        let is_asserted = |part: &&Stmt| part.as_for().is_some_and(|it| it.hints.order == Order::Independent);
        if !fused.parts.iter().any(is_asserted) || !target.verdict.is_parallel() {
            return None;
        }
        let each_part = |selector: &mut Self, reason: Reason| {
            let parts: Vec<Stmt> = fused.parts.iter().copied().cloned().collect();
            let alone = |(&part, live): (&&'a Stmt, _)| {
                let asserted = part.as_for().filter(|_| is_asserted(&part)).map(|it| selector.analyse(part, it, &live));
                match asserted.filter(|it| it.verdict.is_parallel()) {
                    Some(asserted) => selector.as_asserted(&asserted, reason.clone()),
                    None => selector.fallback(&Fused::alone(part), &live, reason.clone()),
                }
            };
            Step::sequence(fused.parts.iter().zip(target.live.after_each(&parts)).map(alone).collect())
        };
        let tests = self.tests(target.counted, target.verdict.assumptions.clone());
        let passed = |selector: &mut Self| vec![selector.parallel(&already_tested(target), fused)];
        Some(self.behind_tests(target.stmt.span, tests, passed, each_part).remarked(fused.remarks()))
    }

    /// For a nest that reads `u[old]` and writes `u[new]`.
    fn between_planes(&mut self, target: &Loop<'a>, fused: &Fused<'a>) -> Option<Step<'a>> {
        let verdict = &target.verdict;
        let is_held_back = verdict.assumes_offsets && !target.is_plainly_parallel();
        let passed = |selector: &mut Self| vec![selector.parallel(&already_tested(target), fused)];
        (is_held_back && !verdict.assumes_shifts && verdict.scatters.is_empty())
            .then(|| self.behind_assumptions(target, fused, verdict.assumptions.clone(), passed))
    }

    /// For an asserted loop whose iterations meet only for some values of the unknowns.
    fn as_the_user_asserts(&mut self, target: &Loop<'a>, fused: &Fused<'a>) -> Option<Step<'a>> {
        let arrays =
            obstructing_arrays(&target.verdict).filter(|_| target.counted.hints.order == Order::Independent)?;
        // No assertion covers updates that collide.
        if arrays.iter().any(|&array| idioms::accumulation(&target.counted.body, array).is_some()) {
            return None;
        }
        let tests = target.nest.tests_against_certain_dependences(target.counted.label, &arrays, self.vars)?;
        self.with_arrays_cleared(target, fused, &[target.counted.label], &arrays, tests)
    }

    /// For subscripts that come from arrays which a kernel can look at first.
    fn inspected(&mut self, target: &Loop<'a>, fused: &Fused<'a>) -> Option<Step<'a>> {
        let Loop { stmt, counted, nest, verdict, live } = target;
        let is_indirect = |&array: &VarId| nest.accesses.depends_on_data(array, counted.label);
        let arrays = obstructing_arrays(verdict).filter(|arrays| arrays.iter().all(is_indirect))?;
        let rows: Option<Vec<Expr>> =
            arrays.iter().map(|&array| inspection::rows_ascend(counted, array, self.vars)).collect();
        let is_long = nest.accesses.most_trips(counted, self.vars).is_none_or(|trips| trips >= FEWEST_TRIPS_TO_INSPECT);
        let of_elements = || inspection::tests_of_elements(stmt, &arrays, &self.enclosing, &live.after, self.vars);
        let (span, is_of_rows) = (stmt.span, rows.is_some());
        let of_rows = rows.map(|tests| Inspection { tests, loops: vec![counted.label] });
        let Inspection { tests, loops } = of_rows.or_else(|| is_long.then(of_elements)?)?;
        let test = tests.into_iter().fold(Expr::bool(true), Expr::and);

        let is_apart = self.vars.local(if is_of_rows { "rows_lie_apart" } else { "elements_lie_apart" }, Type::Bool);
        self.vars.unreported.insert(is_apart);
        let set = |value| Stmt::set(span, is_apart, value, self.vars);
        let mut inspector = vec![Stmt::new(span, StmtKind::Declare(is_apart)), set(test.clone())];
        if is_of_rows {
            let (start, update) = (set(Expr::bool(true)), set(self.vars.read(is_apart).and(test)));
            inspector.splice(1.., [start, self.between_neighbours(target, update)?]);
        }
        let mut before = live.before(stmt.alone());
        before.after.insert(is_apart);
        let mut steps = self.list_of_rewritten(inspector, &before);
        steps.push(self.with_arrays_cleared(target, fused, &loops, &arrays, vec![self.vars.read(is_apart)])?);
        Some(Step::sequence(steps))
    }

    /// A loop that runs `stmt` for each value of the target's index but the greatest.
    fn between_neighbours(&mut self, Loop { stmt: whole, counted, .. }: &Loop, stmt: Stmt) -> Option<Stmt> {
        let (first, limit) = (counted.first.clone().to(Type::LONG), counted.limit());
        let (low, high) = match counted.step.constant()? {
            1 => (first, limit),
            -1 => (limit, first),
            _ => return None,
        };
        let (index, mut body) = (self.vars.local("row", Type::LONG), vec![stmt]);
        visit::rewrite_exprs(&mut body, &mut |part| (part.var() == Some(counted.index)).then(|| self.vars.read(index)));
        let mut each = For::counting(self.vars.label(), index, low, high - Expr::long(1), body);
        each.hints.implied = true;
        self.vars.temporaries.insert(index);
        (!counted.may_misread_first()).then(|| Stmt::counted(whole.span, each))
    }

    /// The nest as one in whose `loops` no two iterations meet on the `arrays`, behind `tests` that say so.
    fn with_arrays_cleared(
        &mut self,
        target: &Loop<'a>,
        fused: &Fused<'a>,
        loops: &[Label],
        arrays: &VarSet,
        tests: Vec<Expr>,
    ) -> Option<Step<'a>> {
        let mut cleared = target.stmt.clone();
        visit::walk_mut(std::slice::from_mut(&mut cleared), &mut |stmt| match &mut stmt.kind {
            StmtKind::For(counted) if loops.contains(&counted.label) => counted.hints.inspected.extend(arrays),
            _ => {}
        });
        let stmt = &*self.rewritten.alloc(cleared);
        let cleared = self.analyse(stmt, stmt.as_for()?, &target.live);
        let mut verdict = Verdict { is_tested: true, ..Verdict::clone(&cleared.verdict) };
        extend_distinct(&mut verdict.assumptions, &tests);
        let (tests, cleared) = (verdict.assumptions.clone(), Loop { verdict: Arc::new(verdict), ..cleared });
        let passed = |selector: &mut Self| vec![selector.as_it_stands(&cleared, &Fused::alone(stmt), true)];
        Some(self.behind_assumptions(target, fused, tests, passed))
    }

    /// An interchange or a distribution that only the length of a flattened array's rows stands in the way of.
    fn with_rows_that_do_not_overrun(&mut self, target: &Loop<'a>, fused: &Fused<'a>) -> Option<Step<'a>> {
        let Loop { stmt, counted, nest, verdict, live } = target;
        let layout = Some(nest.layout_tests(self.vars)).filter(|tests| !tests.is_empty())?;
        let nest = Rc::new(Nest::around(stmt, Accesses::assuming(stmt.alone(), self.vars, &self.enclosing, &layout)));
        let assuming = Loop { stmt, counted, nest, verdict: verdict.clone(), live: live.clone() };
        let form = self.parallel_form(&assuming).filter(|_| self.parallel_form(target).is_none())?;
        let assumptions = [layout, form.assumptions.clone()].concat();
        Some(
            self.in_form(target, Form { assumptions, ..form }, |selector, _| {
                selector.as_it_stands(target, fused, true)
            }),
        )
    }
}

fn already_tested<'a>(Loop { stmt, counted, nest, verdict, live }: &Loop<'a>) -> Loop<'a> {
    let verdict = Arc::new(Verdict { is_tested: true, ..Verdict::clone(verdict) });
    Loop { stmt, counted, nest: nest.clone(), verdict, live: live.clone() }
}

/// `None` if anything but an array's dependences on itself keeps the loop in order.
fn obstructing_arrays(verdict: &Verdict) -> Option<VarSet> {
    let array = |obstacle: &Obstacle| match obstacle {
        Obstacle::Array(found) if found.source.place.var == found.sink.place.var => Some(found.source.place.var),
        _ => None,
    };
    verdict.obstacles.iter().map(array).collect()
}
