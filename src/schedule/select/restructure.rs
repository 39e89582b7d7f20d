//! Other forms of a loop that is not parallel as it stands.

use super::loops::Loop;
use super::{Selector, extremes};
use crate::analysis::dependence::Nest;
use crate::analysis::verdict::Obstacle;
use crate::ir::flow::Live;
use crate::ir::{Expr, For, Stmt, visit};
use crate::passes::{distribute, interchange, promote, recurrence};
use crate::schedule::model::{Remark, RemarkKind};
use crate::source::Span;

/// A loop is analysed anew after each element that goes into a scalar, and a thread has no registers for more.
pub const MOST_PROMOTIONS: usize = 128;

/// Statements that do what a loop does, if its arrays do not overlap.
pub struct Form {
    pub stmts: Vec<Stmt>,
    /// What else the launcher must test first.
    pub assumptions: Vec<Expr>,
    pub remark: Option<Remark>,
    /// A tuning file knows it by the loop's name.
    pub keeps_fingerprint: bool,
}

impl Form {
    pub fn of(stmts: Vec<Stmt>) -> Form {
        Form { stmts, assumptions: Vec::new(), remark: None, keeps_fingerprint: false }
    }

    /// `span` is the loop's.
    pub fn distributed(span: Span, pieces: Vec<Stmt>) -> Form {
        Form {
            remark: Some(Remark { span, kind: RemarkKind::Distributed { pieces: pieces.len() } }),
            ..Form::of(pieces)
        }
    }
}

/// `span` is that of the loop that was outermost.
pub fn interchange_remark(span: Span, swapped: &Stmt) -> Option<Remark> {
    let order = interchange::perfect_nest(swapped).iter().map(|level| level.span).collect();
    Some(Remark { span, kind: RemarkKind::Interchanged(order) })
}

impl Selector<'_, '_> {
    /// The first form in which the loop, or a piece of it, is parallel.
    pub(super) fn parallel_form(&mut self, target: &Loop) -> Option<Form> {
        // An extreme in an element is better kept in a scalar, or left to an inner loop that is parallel as it stands.
        let is_of_elements = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Array(found) if !found.is_indirect);
        let has_elements = target.verdict.obstacles.iter().any(is_of_elements);
        let has_inner_loops = visit::has_loop(&target.counted.body);
        (if has_elements { None } else { self.with_extremes_freed(target) })
            .or_else(|| self.with_scalars(target))
            .or_else(|| self.interchanged(target))
            .or_else(|| self.distributed(target))
            .or_else(|| (has_elements && !has_inner_loops).then(|| self.with_extremes_freed(target))?)
    }

    fn with_extremes_freed(&mut self, Loop { stmt, nest, verdict, .. }: &Loop) -> Option<Form> {
        let extremes::Freed { stmts, assumptions } = extremes::freed(stmt, nest, verdict, self.vars)?;
        Some(Form { assumptions, keeps_fingerprint: true, ..Form::of(stmts) })
    }

    /// The loop with the array elements that hold it back kept in scalars.
    fn with_scalars(&mut self, Loop { stmt, nest, verdict, live, .. }: &Loop) -> Option<Form> {
        let blocking = verdict.obstacles.iter().filter_map(|obstacle| match obstacle {
            Obstacle::Array(found) => Some(found.source.place.var),
            _ => None,
        });
        let colliding = verdict.scatters.iter().filter(|scatter| !scatter.is_indirect).map(|scatter| scatter.var);
        let (mut stmts, mut at, mut nest) = (vec![(*stmt).clone()], 0, nest.clone());
        let mut promotions = 0;
        for array in blocking.chain(colliding) {
            while promotions < MOST_PROMOTIONS
                && let Some(rewritten) = promote::promote_element(&stmts[at], &nest, array, self.vars)
                    .or_else(|| recurrence::carry_in_scalar(&stmts[at], &nest, array, self.vars))
            {
                stmts.splice(at..=at, rewritten);
                promotions += 1;
                at = stmts.iter().position(|stmt| stmt.as_for().is_some())?;
                nest = self.nest(&stmts[at]);
            }
        }
        (stmts.len() > 1 && self.would_be_parallel(&stmts[at], &live.before(&stmts[at + 1..]))).then(|| Form::of(stmts))
    }

    fn interchanged(&mut self, Loop { stmt, nest, live, .. }: &Loop) -> Option<Form> {
        let swapped = interchange::hoist_parallel_loop(stmt, nest, &live.after, self.vars)?;
        let remark = interchange_remark(stmt.span, &swapped);
        self.would_be_parallel(&swapped, live).then(|| Form { remark, ..Form::of(vec![swapped]) })
    }

    /// The loop split over its dependence graph. Inner loops are split if need be.
    fn distributed(&mut self, Loop { stmt, counted, nest, live, .. }: &Loop) -> Option<Form> {
        self.with_a_parallel_piece(stmt.span, counted, nest, live).or_else(|| {
            let inside = live.inside(stmt).after_each(&counted.body);
            let finer: Vec<Stmt> =
                counted.body.iter().zip(inside).flat_map(|(inner, live)| self.split(inner, &live)).collect();
            let whole = (finer.len() > counted.body.len()).then(|| Stmt::counted(stmt.span, counted.around(finer)))?;
            self.with_a_parallel_piece(stmt.span, whole.as_for()?, &self.nest(&whole), live)
        })
    }

    fn split(&mut self, inner: &Stmt, live: &Live) -> Vec<Stmt> {
        match inner.as_for().filter(|counted| visit::escapes(&counted.body).is_empty()) {
            Some(counted) if counted.body.len() > 1 && counted.hints.span.is_none() => {
                self.pieces(inner.span, counted, &Nest::of(inner, self.vars, &[]), live)
            }
            _ => vec![inner.clone()],
        }
    }

    fn pieces(&mut self, span: Span, counted: &For, nest: &Nest, live: &Live) -> Vec<Stmt> {
        let pieces = distribute::by_components(counted, nest, &live.after, self.vars);
        pieces.into_iter().map(|piece| Stmt::counted(span, piece)).collect()
    }

    fn with_a_parallel_piece(&mut self, span: Span, counted: &For, nest: &Nest, live: &Live) -> Option<Form> {
        let pieces = Some(self.pieces(span, counted, nest, live)).filter(|pieces| pieces.len() > 1)?;
        let can_be_freed = |(piece, live): (&Stmt, Live)| {
            piece.as_for().map(|counted| self.analyse(piece, counted, &live)).is_some_and(|piece| {
                self.is_parallel(&piece)
                    || interchange::hoist_parallel_loop(piece.stmt, &piece.nest, &live.after, self.vars).is_some()
                    || self.with_scalars(&piece).is_some()
            })
        };
        pieces.iter().zip(live.after_each(&pieces)).any(can_be_freed).then(|| Form::distributed(span, pieces))
    }

    fn would_be_parallel(&mut self, stmt: &Stmt, live: &Live) -> bool {
        stmt.as_for().is_some_and(|counted| self.is_parallel(&self.analyse(stmt, counted, live)))
    }

    /// Whether the loop itself would be spread over threads.
    fn is_parallel(&mut self, target: &Loop) -> bool {
        let has_only_scalars =
            target.verdict.obstacles.iter().all(|obstacle| matches!(obstacle, Obstacle::Scalar { .. }));
        target.is_plainly_parallel()
            || self.scan(target).is_some()
            || self.wavefront(target).is_some()
            || (has_only_scalars && self.with_extremes_freed(target).is_some())
    }
}
