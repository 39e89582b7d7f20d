//! Joins neighbouring parallel nests, where they share an array and stay parallel.

use super::Selector;
use crate::analysis::dependence::Dependence;
use crate::analysis::verdict::Verdict;
use crate::ir::flow::{Flow, Live};
use crate::ir::{Construct, Order, Stmt, StmtKind, Vars, visit};
use crate::passes::{contract, fuse, interchange};
use crate::schedule::model::{Remark, RemarkKind};
use crate::schedule::{calls, local_arrays};

/// A longer nest would run out of registers, and its dependences grow with the square of its length.
const MOST_STATEMENTS_TO_EXTEND: usize = 24;

/// A statement after fusion.
pub struct Fused<'a> {
    pub whole: &'a Stmt,
    /// The nests that it was made of, or else itself. Fusion rests on the launch's tests, so only these can run when
    /// one fails.
    pub parts: Vec<&'a Stmt>,
}

impl<'a> Fused<'a> {
    pub fn alone(stmt: &'a Stmt) -> Self {
        Fused { whole: stmt, parts: vec![stmt] }
    }

    pub fn remarks(&self) -> impl Iterator<Item = Remark> {
        let (spans, into) = (self.parts.iter().map(|part| part.span), self.whole.span);
        spans.filter(move |&span| span != into).map(move |span| Remark { span, kind: RemarkKind::Fused { into } })
    }
}

impl<'a> Selector<'a, '_> {
    /// Each statement comes with what is live after it.
    pub(super) fn fuse_neighbours(&mut self, stmts: &'a [Stmt], live: &Live) -> Vec<(Fused<'a>, Live)> {
        let mut all: Vec<Fused> = Vec::new();
        for (stmt, live) in stmts.iter().zip(live.after_each(stmts)) {
            let is_nest = stmt.as_for().is_some() && !self.settings.is_plain;
            let next = if is_nest { self.joined_with_previous(&mut all, stmt, &live) } else { Fused::alone(stmt) };
            all.push(next);
        }
        let mut after = live.clone();
        let with_live = |fused: Fused<'a>| {
            let before = after.before(fused.whole.alone());
            (fused, std::mem::replace(&mut after, before))
        };
        let backwards: Vec<_> = all.into_iter().rev().map(with_live).collect();
        backwards.into_iter().rev().collect()
    }

    /// Takes the nest that it is joined with out of `earlier`.
    fn joined_with_previous(&mut self, earlier: &mut Vec<Fused<'a>>, nest: &'a Stmt, live: &Live) -> Fused<'a> {
        let joined = previous(earlier).and_then(|at| Some((at, self.joined(earlier[at].whole, nest, live)?)));
        let (whole, parts) = match joined {
            Some((at, both)) => (&*self.rewritten.alloc(both), Some([earlier.remove(at).parts, vec![nest]].concat())),
            None => (nest, None),
        };
        let contracted = contract::contract_arrays(whole, &live.beyond(nest.alone()), self.vars);
        let whole = contracted.map_or(whole, |contracted| self.rewritten.alloc(contracted));
        Fused { whole, parts: parts.unwrap_or(vec![whole]) }
    }

    fn joined(&self, first: &Stmt, second: &Stmt, live: &Live) -> Option<Stmt> {
        let vars = &*self.vars;
        if self.settings.construct == Construct::Serial || visit::all(first.alone()).len() > MOST_STATEMENTS_TO_EXTEND {
            return None;
        }
        let shared = &visit::mentions(first.alone()) & &visit::mentions(second.alone());
        let both =
            shared.iter().any(|&var| vars[var].is_array()).then(|| fuse::fuse(first, second, &live.after, vars))??;
        // A new test could send a program whose nests are each fine to the in-order version.
        let tests =
            [first, second].into_iter().filter_map(Stmt::as_for).flat_map(|part| self.known.tests_for(part, vars));
        if !self.known.with(&tests.collect::<Vec<_>>()).tests_for(both.as_for()?, vars).is_empty()
            || calls::has_pointer_aliases(both.alone(), vars)
            || !local_arrays::varying(both.alone(), vars).is_empty()
        {
            return None;
        }
        let nest = self.nest(&both);
        let levels = interchange::perfect_nest(&both);
        let stays_parallel = |(depth, level): (usize, &interchange::Level)| {
            // The launcher is sure to test the rows of the outermost loop, and they seldom overrun.
            let is_tested = |found: &Dependence| {
                depth == 0 && levels.len() > 1 && found.conflict.needs_overrun && !found.conflict.unless.is_empty()
            };
            let verdict = Verdict::of(level.counted, &nest, &live.after, vars);
            verdict.is_parallel()
                && verdict.scatters.is_empty()
                && verdict.private_arrays.is_empty()
                && nest.carried_by(level.counted.label).all(is_tested)
        };
        let is_warned_of =
            |part: &Stmt| self.settings.construct == Construct::Parallel && lacks_a_reduction(part, vars);
        (levels.iter().enumerate().all(stays_parallel) && !is_warned_of(first) && !is_warned_of(second)).then_some(both)
    }
}

/// Whether an asserted loop carries a scalar for which it has no clause. It must stay as it is for the warning.
fn lacks_a_reduction(nest: &Stmt, vars: &Vars) -> bool {
    nest.as_for().filter(|counted| counted.hints.order == Order::Independent).is_some_and(|counted| {
        let carried = &visit::writes(&counted.body) & &Flow::of(&counted.body).exposed;
        carried.iter().any(|&var| !vars[var].is_array() && counted.hints.reductions.iter().all(|it| it.0 != var))
    })
}

/// The position of the statement that the next may be joined with. The start of a sum may stand between the two, and
/// goes ahead of both.
fn previous(earlier: &[Fused]) -> Option<usize> {
    let is_start = |between: &Stmt| match &between.kind {
        StmtKind::Assign(place, value) => place.subscripts.is_empty() && value.reads().is_empty(),
        _ => false,
    };
    let at = earlier.iter().rposition(|other| !is_start(other.whole))?;
    let named = visit::mentions(earlier[at].whole.alone());
    earlier[at + 1..].iter().filter_map(|start| start.whole.target()).all(|var| !named.contains(&var)).then_some(at)
}
