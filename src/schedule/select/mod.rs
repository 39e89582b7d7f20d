//! Chooses a region's schedule.
//!
//! - statements.rs divides statements between the launcher and kernels, after fusion.rs has joined neighbouring nests.
//! - loops.rs chooses what becomes of one loop. restructure.rs and extremes.rs offer it forms that free parallelism.
//! - parallel.rs chooses among the patterns' candidates for a parallel nest, which offers.rs gathers and blocks.rs
//!   sizes. locality.rs offers it forms that suit memory better, rows.rs kernels for the inner loops, and asked.rs the
//!   nest without the user's sizes.
//! - recurrences.rs and tables.rs offer scans and wavefronts. ways.rs chooses among such whole steps, by timing.rs.
//!
//! Each returns a [`Step`] and records nothing, so a choice that is tried and dropped leaves no trace.

mod asked;
mod assumptions;
mod blocks;
mod columns;
mod extremes;
mod fusion;
mod lists;
mod locality;
mod loops;
mod offers;
mod parallel;
mod phases;
mod recurrences;
mod restructure;
mod rows;
mod statements;
mod tables;
#[cfg(test)]
mod tests;
mod timing;
mod totals;
mod ways;

use std::rc::Rc;

use typed_arena::Arena;

use super::cost::Card;
use super::model::{LaunchTests, Reason, WholeStructs};
use super::overlap::KnownDisjoint;
use super::tree::Step;
use super::tuned::{self, Tuned};
use crate::analysis::dependence::Nest;
use crate::ir::flow::Live;
use crate::ir::print::Printer;
use crate::ir::{Construct, For, Spelling, Stmt, VarSet, Vars};
use crate::source::Span;

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub construct: Construct,
    /// This and the spelling go into the names by which a tuning file knows nests.
    pub procedure: &'a str,
    pub spelling: Spelling,
    pub tuned: Tuned<'a>,
    pub card: &'static Card,
    pub may_fuse: bool,
    pub structs: &'a WholeStructs,
    /// Loops are transformed only to make them parallel, and each nest gets one kernel.
    pub is_plain: bool,
}

/// `rewritten` keeps the statements that transformations make, for as long as the steps refer to them.
pub fn steps<'a>(
    body: &'a [Stmt],
    live: &Live,
    settings: Settings,
    rewritten: &'a Arena<Stmt>,
    vars: &mut Vars,
) -> Vec<Step<'a>> {
    let (enclosing, fingerprint, on_device) = Default::default();
    let known = KnownDisjoint::at_start(settings.structs);
    Selector { settings, rewritten, vars, enclosing, known, fingerprint, on_device }.list(body, live)
}

struct Selector<'a, 's> {
    settings: Settings<'s>,
    rewritten: &'a Arena<Stmt>,
    vars: &'s mut Vars,
    /// The headers of the launcher's loops around this point.
    enclosing: Vec<For>,
    known: KnownDisjoint,
    /// Of the nest as the user wrote it, while another form of it is scheduled.
    fingerprint: Option<String>,
    /// Scalars that a kernel has probably written last. Reading one in the launcher costs a wait.
    on_device: VarSet,
}

impl<'a> Selector<'a, '_> {
    fn nest(&self, stmt: &Stmt) -> Rc<Nest> {
        Rc::new(Nest::of(stmt, self.vars, &self.enclosing))
    }

    /// The steps for statements that a transformation has made.
    fn list_of_rewritten(&mut self, stmts: Vec<Stmt>, live: &Live) -> Vec<Step<'a>> {
        self.list(self.rewritten.alloc_extend(stmts), live)
    }

    /// The step that `select` gives, as an `Err` if it is not `wanted`. Later choices then do not count with it.
    fn attempt(
        &mut self,
        select: impl FnOnce(&mut Self) -> Step<'a>,
        wanted: impl FnOnce(&Step) -> bool,
    ) -> Result<Step<'a>, Box<Step<'a>>> {
        let on_device = self.on_device.clone();
        let step = select(self);
        if wanted(&step) {
            return Ok(step);
        }
        self.on_device = on_device;
        Err(Box::new(step))
    }

    /// What `passed` selects, behind the tests. `failed` is asked for the other way only if there are any.
    fn behind_tests(
        &mut self,
        span: Span,
        tests: LaunchTests,
        passed: impl FnOnce(&mut Self) -> Vec<Step<'a>>,
        failed: impl FnOnce(&mut Self, Reason) -> Step<'a>,
    ) -> Step<'a> {
        if tests.disjoint.is_empty() && tests.assumptions.is_empty() {
            return Step::sequence(passed(self));
        }
        let tested = self.known.with(&tests.disjoint);
        let outer = std::mem::replace(&mut self.known, tested);
        let passed = passed(self);
        self.known = outer;
        let failed = Box::new(failed(self, Reason::FailedTests(tests.clone())));
        Step::Tested { span, tests, passed, failed }
    }

    fn fingerprint_of(&self, nest: &Stmt) -> String {
        let printer = Printer { vars: self.vars, spelling: self.settings.spelling };
        self.fingerprint.clone().unwrap_or_else(|| tuned::fingerprint(nest, printer))
    }

    /// The steps for another form of `original`, under the name by which a tuning file knows that.
    fn list_tuned_as(&mut self, original: &Stmt, stmts: Vec<Stmt>, live: &Live) -> Vec<Step<'a>> {
        let own = self.fingerprint_of(original);
        let outer = self.fingerprint.replace(own);
        let steps = self.list_of_rewritten(stmts, live);
        self.fingerprint = outer;
        steps
    }
}
