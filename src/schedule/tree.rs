//! The schedule of a region, as a tree of steps: all that has been chosen, and nothing that is built from it yet.

use super::band::{AnalysedLoop, Band};
use super::model::{LaunchTests, Reason, Remark, SizeCondition, Version};
use super::patterns::Candidate;
use super::patterns::in_order::InOrder;
use super::patterns::reduce::Reductions;
use super::patterns::scan::Scan;
use super::patterns::wavefront::Wavefront;
use crate::ir::{Expr, Stmt, visit};
use crate::source::Span;

#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Step<'a> {
    /// Scalar arithmetic that the launcher does itself.
    Host(&'a Stmt),
    Control(Control<'a>),
    /// `passed` runs if the tests hold, and otherwise `failed`.
    Tested {
        span: Span,
        tests: LaunchTests,
        passed: Vec<Step<'a>>,
        failed: Box<Step<'a>>,
    },
    /// What stands for a loop that has been transformed, as the remarks tell.
    Transformed {
        remarks: Vec<Remark>,
        steps: Vec<Step<'a>>,
    },
    InOrder(InOrder<'a>),
    Scan(Box<Recurrence<'a, Scan>>),
    Wavefront(Box<Recurrence<'a, Wavefront>>),
    Parallel(Box<Parallel<'a>>),
    BySizes(Box<BySizes<'a>>),
}

/// A loop, a branch, a jump or an array's declaration that the launcher runs.
pub struct Control<'a> {
    pub stmt: &'a Stmt,
    /// If it is a loop.
    pub analysed: Option<AnalysedLoop<'a>>,
    /// One for each of the statement's bodies.
    pub bodies: Vec<Vec<Step<'a>>>,
}

/// A band with its kernels, among which the launcher picks one for the lengths of the loops.
pub struct Parallel<'a> {
    pub band: Band<'a>,
    pub reductions: Reductions,
    pub usual: Candidate,
    /// In the order of their tests.
    pub for_other_sizes: Vec<ForSizes<'a>>,
    /// Set if it only stands in for another step.
    pub is_fallback_for: Option<Reason>,
}

/// Loops whose iterations depend on each other, and that one kernel runs in parallel even so.
pub struct Recurrence<'a, Pattern> {
    pub band: Band<'a>,
    pub reductions: Reductions,
    pub pattern: Pattern,
}

/// Whole steps for one nest, among which the launcher picks one for the lengths of the loops.
pub struct BySizes<'a> {
    pub span: Span,
    pub usual: Step<'a>,
    /// In the order of their tests. None is a single kernel of the usual one's band.
    pub others: Vec<ForSizes<'a>>,
}

pub struct ForSizes<'a> {
    pub test: Expr,
    /// What the test means.
    pub conditions: Vec<SizeCondition>,
    pub instead: Instead<'a>,
}

pub enum Instead<'a> {
    Kernel(Box<Candidate>),
    /// The launcher runs the outer loop itself, and gives each row the whole card.
    RowByRow(Step<'a>),
    /// Each long inner loop has a kernel of its own, for all rows.
    Phases(Step<'a>),
    /// Another pattern runs the nest.
    Whole(Step<'a>),
}

impl<'a> Instead<'a> {
    pub fn step(&self) -> Option<&Step<'a>> {
        if let Instead::RowByRow(step) | Instead::Phases(step) | Instead::Whole(step) = self {
            Some(step)
        } else {
            None
        }
    }

    pub fn into_step(self) -> Option<Step<'a>> {
        if let Instead::RowByRow(step) | Instead::Phases(step) | Instead::Whole(step) = self {
            Some(step)
        } else {
            None
        }
    }
}

impl<'a> Parallel<'a> {
    pub fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        let others = self.for_other_sizes.iter().filter_map(|other| match &other.instead {
            Instead::Kernel(candidate) => Some(&**candidate),
            _ => None,
        });
        [&self.usual].into_iter().chain(others)
    }

    /// The other versions that have several kernels.
    pub fn other_steps(&self) -> impl Iterator<Item = &Step<'a>> {
        self.for_other_sizes.iter().filter_map(|other| other.instead.step())
    }
}

impl<'a> Step<'a> {
    pub fn sequence(steps: Vec<Step<'a>>) -> Step<'a> {
        Step::Transformed { remarks: Vec::new(), steps }
    }

    pub fn remarked(self, remarks: impl IntoIterator<Item = Remark>) -> Step<'a> {
        Step::Transformed { remarks: remarks.into_iter().collect(), steps: vec![self] }
    }

    pub fn children(&self) -> Vec<&Step<'a>> {
        match self {
            Step::Control(control) => control.bodies.iter().flatten().collect(),
            Step::Tested { passed, failed, .. } => passed.iter().chain([&**failed]).collect(),
            Step::Transformed { steps, .. } => steps.iter().collect(),
            Step::Parallel(parallel) => parallel.other_steps().collect(),
            Step::BySizes(it) => {
                [&it.usual].into_iter().chain(it.others.iter().flat_map(|it| it.instead.step())).collect()
            }
            Step::Host(_) | Step::InOrder(_) | Step::Scan(_) | Step::Wavefront(_) => Vec::new(),
        }
    }

    /// Whether the test holds for this step or one inside it.
    pub fn any(&self, test: &impl Fn(&Step<'a>) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    pub fn has_parallel_kernel(&self) -> bool {
        self.any(&|step| matches!(step, Step::Scan(_) | Step::Wavefront(_) | Step::Parallel(_)))
    }

    /// Whether one thread runs a loop even if all tests hold.
    pub fn has_slow_loop(&self) -> bool {
        let has_loop = |stmts: &[&Stmt]| stmts.iter().any(|stmt| visit::has_loop(stmt.alone()));
        self.any(&|step| matches!(step, Step::InOrder(it) if it.version != Version::Fallback && has_loop(&it.stmts)))
    }

    /// The loops in it that run in order, inner ones first.
    pub fn sequential_loops(&self, found: &mut Vec<AnalysedLoop<'a>>) {
        self.children().into_iter().for_each(|child| child.sequential_loops(found));
        match self {
            Step::Control(control) => found.extend(control.analysed.clone()),
            Step::InOrder(in_order) => found.extend(in_order.loops.iter().cloned()),
            _ => {}
        }
    }
}
