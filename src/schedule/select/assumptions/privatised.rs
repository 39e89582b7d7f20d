//! Parallel versions of a loop that only its scalars and scratch arrays keep in order.

use std::collections::BTreeMap;

use crate::analysis::accesses::Accesses;
use crate::analysis::dependence::Nest;
use crate::analysis::privatisation;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::flow::Live;
use crate::ir::{BinaryOp, Expr, For, Stmt, StmtKind, Type, VarId, VarSet, visit};
use crate::passes::own_copies::{self, Copied, Ends};
use crate::passes::{carried_scalars, stale_reads};
use crate::schedule::select::Selector;
use crate::schedule::select::fusion::Fused;
use crate::schedule::select::loops::Loop;
use crate::schedule::tree::Step;

/// With fewer iterations, a loop is better run on the host around its inner loops, than with long scratch arrays or
/// after an inspection.
const FEWEST_TRIPS: i64 = 128;

/// A loop in another form, with the statements around it.
struct Privatised {
    stmts: Vec<Stmt>,
    assumptions: Vec<Expr>,
}

impl<'a> Selector<'a, '_> {
    /// The first of these that frees the loop: plain copies, scalars that are computed again, copies for inner loops that
    /// are not tiny, and copies for the runs in which a kernel finds no value passed on.
    pub(super) fn privatised(&mut self, target: &Loop<'a>, fused: &Fused<'a>) -> Option<Step<'a>> {
        // The bounds of a local array would go on reading the original of a scalar.
        let nest = target.stmt.alone();
        if !self.vars.bound_reads(nest).is_disjoint(&visit::writes(nest)) {
            return None;
        }
        let proven = (self.with_copies(target, &target.nest, &target.verdict))
            .or_else(|| self.with_scalars_recomputed(target))
            .or_else(|| self.with_long_inner_loops(target));
        match proven {
            Some(form) => Some(self.in_privatised_form(target, fused, form)),
            None => self.with_reads_inspected(target, fused),
        }
    }

    fn in_privatised_form(&mut self, target: &Loop<'a>, fused: &Fused<'a>, form: Privatised) -> Step<'a> {
        let passed = |selector: &mut Self| selector.list_tuned_as(target.stmt, form.stmts, &target.live);
        self.behind_assumptions(target, fused, form.assumptions, passed)
    }

    fn is_freed(&self, rewritten: &Stmt, live: &Live) -> bool {
        rewritten.as_for().is_some_and(|counted| self.analyse(rewritten, counted, live).is_plainly_parallel())
    }

    fn with_copies(&mut self, target: &Loop, nest: &Nest, verdict: &Verdict) -> Option<Privatised> {
        let Copied { span, before, counted, after, mut assumptions, has_long_copies } =
            own_copies::give(target.stmt, nest, verdict, &target.live.after, self.vars)?;
        let is_long = if has_long_copies { has_many_trips(target.counted)? } else { Expr::bool(true) };
        assumptions.extend(is_long.constant().is_none().then_some(is_long));
        let rewritten = Stmt::counted(span, counted);
        self.is_freed(&rewritten, &target.live.before(&after))
            .then(|| Privatised { stmts: [before, vec![rewritten], after].concat(), assumptions })
    }

    fn with_scalars_recomputed(&mut self, target: &Loop) -> Option<Privatised> {
        let stmts = carried_scalars::recompute(target.stmt, &target.verdict, self.vars)?;
        self.is_freed(stmts.last()?, &target.live).then_some(Privatised { stmts, assumptions: Vec::new() })
    }

    /// For scratch that an iteration fills only if its inner loops run, as where `w(1) = w(2)` follows `do i = 2, n - 1`.
    fn with_long_inner_loops(&mut self, target: &Loop) -> Option<Privatised> {
        let is_array = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Array(_));
        let are_arrays = target.verdict.obstacles.iter().all(is_array);
        let tests = are_arrays.then(|| {
            privatisation::tests_that_fillers_run(
                target.counted,
                &target.nest.accesses,
                &obstructing(target),
                self.vars,
            )
        })?;
        let accesses =
            (!tests.is_empty()).then(|| Accesses::assuming(target.stmt.alone(), self.vars, &self.enclosing, &tests))?;
        let mut form = self.with_copies(target, &Nest::around(target.stmt, accesses), &target.verdict)?;
        form.assumptions.extend(tests);
        Some(form)
    }

    /// For what a search assigns only if it finds something, and for stacks.
    fn with_reads_inspected(&mut self, target: &Loop<'a>, fused: &Fused<'a>) -> Option<Step<'a>> {
        let (span, is_long, fresh) = (target.stmt.span, has_many_trips(target.counted)?, obstructing(target));
        let bounds = |&var: &VarId| {
            let may_be_scratch =
                privatisation::is_probably_scratch(target.counted, &target.nest.accesses, var, self.vars);
            Some(var).filter(|_| may_be_scratch).zip(own_copies::whole_if_small(&self.vars[var]))
        };
        let scratch: BTreeMap<VarId, Ends> = fresh.iter().map(bounds).collect::<Option<_>>()?;
        let mut form =
            self.with_copies(target, &target.nest, &Verdict { shown_fresh: fresh, ..Verdict::clone(&target.verdict) })?;
        let all_fresh = self.vars.local("nothing_is_carried", Type::Bool);
        self.vars.unreported.insert(all_fresh);
        let inspector = stale_reads::inspector(target.stmt, &scratch, all_fresh, self.vars)?;
        let mut before = target.live.before(target.stmt.alone());
        before.after.insert(all_fresh);
        self.is_freed(&inspector, &before).then_some(())?;

        let start = Stmt::set(span, all_fresh, is_long.clone(), self.vars);
        let inspector =
            if is_long.constant().is_some() { inspector } else { Stmt::when(span, is_long, vec![inspector]) };
        let mut steps =
            self.list_of_rewritten(vec![Stmt::new(span, StmtKind::Declare(all_fresh)), start, inspector], &before);
        form.assumptions.push(self.vars.read(all_fresh));
        steps.push(self.in_privatised_form(target, fused, form));
        Some(Step::sequence(steps))
    }
}

/// `None` if it never has.
fn has_many_trips(counted: &For) -> Option<Expr> {
    Some(Expr::binary(BinaryOp::Ge, counted.known_trips(), Expr::long(FEWEST_TRIPS)))
        .filter(|it| it.constant() != Some(0))
}

/// The scalars and arrays that keep the loop in order.
fn obstructing(target: &Loop) -> VarSet {
    let variable = |obstacle: &Obstacle| match obstacle {
        Obstacle::Scalar { var, .. } => Some(*var),
        Obstacle::Array(found) => Some(found.source.place.var),
        _ => None,
    };
    target.verdict.obstacles.iter().filter_map(variable).collect()
}
