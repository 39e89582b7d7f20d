//! Finds the [`Accesses`] of some statements, in one walk that follows the values of their scalars.

mod counters;
mod declared;
mod references;
mod scalars;
mod sequences;

use std::collections::BTreeMap;
use std::rc::Rc;

use self::scalars::{Counts, Increment};
use self::sequences::Sequence;
use super::accesses::{Access, Accesses, LoopBody, Route};
use super::aliases::{Overlaps, PointerAliases};
use super::guards::{GuardId, GuardKind};
use super::overflow::Sizes;
use super::poly::Poly;
use super::solver::Cases;
use super::symbols::Meaning;
use super::values::{Arm, Evaluator, operands_of_chain};
use crate::ir::{
    BinaryOp, Effect, Expr, ExprKind, For, Function, Label, Place, Stmt, StmtKind, Use, VarId, VarSet, Vars, visit,
};
use crate::source::Span;

impl Accesses {
    /// `enclosing` are the loops around `stmts`, whose bounds are known to hold.
    pub fn of(stmts: &[Stmt], vars: &Vars, enclosing: &[For]) -> Accesses {
        Accesses::assuming(stmts, vars, enclosing, &[])
    }

    /// For the runs in which some `tests` of parameters pass.
    pub fn assuming(stmts: &[Stmt], vars: &Vars, enclosing: &[For], tests: &[Expr]) -> Accesses {
        Walker::new(stmts, Overlaps::Tested, vars, None).walk(stmts, enclosing, tests)
    }

    /// The elements of the host's arrays that the statements do not write count as parameters. So the bounds and tests
    /// that follow from these accesses load them, and are for a kernel to evaluate.
    pub(super) fn with_elements_as_parameters(stmts: &[Stmt], vars: &Vars, enclosing: &[For]) -> Accesses {
        let mut walker = Walker::new(stmts, Overlaps::Tested, vars, None);
        walker.values.has_elements_as_parameters = true;
        walker.walk(stmts, enclosing, &[])
    }

    /// Also has an access without subscripts wherever one of the `watched` scalars is read or assigned.
    pub fn with_scalars(stmts: &[Stmt], watched: VarSet, overlaps: Overlaps, vars: &Vars) -> Accesses {
        let mut walker = Walker { watched, ..Walker::new(stmts, overlaps, vars, None) };
        walker.list(stmts);
        Accesses { symbols: walker.values.symbols, ..walker.found }
    }

    /// Also gives the value of each `wanted` expression.
    pub(super) fn with_probes(stmts: &[Stmt], vars: &Vars, wanted: &dyn Fn(&Expr) -> bool) -> (Accesses, Vec<Probe>) {
        let mut walker = Walker::new(stmts, Overlaps::Tested, vars, Some(wanted));
        walker.list(stmts);
        (Accesses { symbols: walker.values.symbols, ..walker.found }, walker.probes)
    }
}

pub struct Probe {
    pub expr: *const Expr,
    /// A read whose one subscript is the value.
    pub value: Access,
}

/// How some statements may end, other than at their end.
#[derive(Clone, Copy, Default)]
struct Jumps {
    /// How many of the walker's labels enclose the target of the farthest jump, or are it.
    farthest: Option<usize>,
    is_sure: bool,
}

impl Jumps {
    fn farther(self, other: Jumps) -> Option<usize> {
        self.farthest.into_iter().chain(other.farthest).min()
    }
}

/// What decides which symbol a loop's counter or a reference's axis gets.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct IndexKind {
    depth: usize,
    axis: Option<usize>,
    is_exact: bool,
    from_data: bool,
}

struct Walker<'a> {
    vars: &'a Vars,
    wanted: Option<&'a dyn Fn(&Expr) -> bool>,
    probes: Vec<Probe>,
    watched: VarSet,
    increments: Vec<Increment>,
    sequences: Vec<Sequence>,
    values: Evaluator<'a>,
    /// Its symbols are in `values` until the end.
    found: Accesses,
    indices: BTreeMap<IndexKind, Poly>,
    guard: GuardId,
    loops: Vec<Label>,
    /// The loops and blocks around this point, each with its depth among them.
    labels: BTreeMap<Label, usize>,
    statement: usize,
    next_statement: usize,
}

impl<'a> Walker<'a> {
    fn new(stmts: &[Stmt], overlaps: Overlaps, vars: &'a Vars, wanted: Option<&'a dyn Fn(&Expr) -> bool>) -> Self {
        let (written, read) = (visit::writes(stmts), visit::reads(stmts));
        let named = &written | &read;
        let aliases = PointerAliases::among(&named, overlaps, vars);
        let mut values = Evaluator::new(vars, aliases.changed_with(written));
        values.symbols.sizes = Sizes::among(&named, vars);
        let (probes, watched, increments, sequences, indices, loops, labels, statement, next_statement) =
            Default::default();
        let (found, guard) = (Accesses { aliases, ..Accesses::default() }, GuardId::ROOT);
        Walker {
            vars,
            wanted,
            probes,
            watched,
            increments,
            sequences,
            values,
            found,
            indices,
            guard,
            loops,
            labels,
            statement,
            next_statement,
        }
    }

    fn walk(mut self, stmts: &[Stmt], enclosing: &[For], tests: &[Expr]) -> Accesses {
        for outer in enclosing {
            let index = self.values.scalar(outer.index);
            let bounds = self.bounds(outer, &index);
            self.enter(GuardKind::Bounds(outer.label), Rc::new(bounds));
        }
        for test in tests {
            let passes = self.values.cases(test, true);
            self.enter(GuardKind::Assumed, Rc::new(passes));
        }
        let start = self.values.checkpoint();
        self.list(stmts);
        self.values.rewind(start);
        self.add_declared_bounds();
        self.merge_sequences();
        Accesses { symbols: self.values.symbols, ..self.found }
    }

    fn enter(&mut self, kind: GuardKind, cases: Rc<Cases>) {
        self.guard = self.found.guards.enter(self.guard, kind, cases, &self.values.symbols);
    }

    fn guard_by(&mut self, cases: Cases) {
        self.enter(GuardKind::Condition, Rc::new(cases));
    }

    fn guard_by_unknown(&mut self) {
        self.enter(GuardKind::Unknown, Rc::default());
    }

    /// Ends the guards that `inside` adds.
    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.guard;
        let result = inside(self);
        self.found.guards.leave(std::mem::replace(&mut self.guard, outer), outer);
        result
    }

    fn guarded<T>(&mut self, cases: Cases, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|walker| {
            walker.guard_by(cases);
            inside(walker)
        })
    }

    fn list(&mut self, stmts: &[Stmt]) -> Jumps {
        self.scoped(|walker| {
            stmts.iter().fold(Jumps::default(), |before, stmt| {
                let own = walker.statement(stmt);
                Jumps { farthest: before.farther(own), is_sure: before.is_sure || own.is_sure }
            })
        })
    }

    fn statement(&mut self, stmt: &Stmt) -> Jumps {
        self.statement = self.next_statement;
        self.next_statement += 1;
        stmt.exprs().into_iter().for_each(|expr| self.reads(expr, stmt.span));
        let mut jumps = Jumps::default();
        match &stmt.kind {
            StmtKind::Declare(var) => {
                self.values.forget(*var);
                self.forget_contents([*var].into());
                self.watch(*var, true, stmt.span);
            }
            StmtKind::Assign(place, value) if place.subscripts.is_empty() => self.assign(place.var, value, stmt.span),
            StmtKind::Assign(place, _) | StmtKind::Atomic(place, ..) => {
                self.record(place.clone(), true, stmt.span);
                self.forget_contents([place.var].into());
            }
            StmtKind::If(condition, then, otherwise) => return self.branch(condition, then, otherwise),
            StmtKind::For(counted) => jumps = self.repeated(stmt, counted.label, &counted.body),
            StmtKind::Repeat(label, body) => jumps = self.repeated(stmt, *label, body),
            StmtKind::Block(label, body) => {
                let before = self.values.checkpoint();
                jumps = self.labelled(*label, body);
                self.values.forget_since(before);
            }
            StmtKind::Effect(effect) => self.effect(effect, stmt),
            StmtKind::Leave(label) => {
                jumps = Jumps { farthest: Some(self.labels.get(label).copied().unwrap_or(0)), is_sure: true }
            }
            StmtKind::Launch(..) => {}
        }
        if jumps.farthest.is_some() {
            self.guard_by_unknown();
        }
        jumps
    }

    /// Returns the jumps that go past the label.
    fn labelled(&mut self, label: Label, body: &[Stmt]) -> Jumps {
        let depth = self.labels.len() + 1;
        self.labels.insert(label, depth);
        let farthest = self.list(body).farthest.filter(|&target| target < depth);
        self.labels.remove(&label);
        Jumps { farthest, is_sure: false }
    }

    fn effect(&mut self, effect: &Effect, stmt: &Stmt) {
        effect.updated().into_iter().for_each(|place| self.record(place, true, stmt.span));
        for argument in &effect.arguments {
            if let ExprKind::Reference(var, subscripts, how @ (Use::Update | Use::Overwrite)) = &argument.kind {
                self.record_argument(*var, subscripts, *how, stmt.span);
            }
        }
        effect.result.into_iter().for_each(|var| self.watch(var, true, stmt.span));
        self.forget_written(stmt);
    }

    fn forget_written(&mut self, stmt: &Stmt) {
        let (arrays, scalars): (VarSet, VarSet) =
            visit::writes(stmt.alone()).into_iter().partition(|&var| self.vars[var].is_array());
        scalars.into_iter().for_each(|var| self.values.forget(var));
        self.forget_contents(arrays);
    }

    fn forget_contents(&mut self, arrays: VarSet) {
        self.values.forget_contents(&self.found.aliases.changed_with(arrays));
    }

    fn branch(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) -> Jumps {
        let (holds, fails) = (self.values.cases(condition, true), self.values.cases(condition, false));
        let before = self.values.checkpoint();
        let first_jumps = self.guarded(holds.clone(), |walker| walker.list(then));
        let first = Arm { when: &holds, assigned: self.values.rewind(before) };
        let second_jumps = self.guarded(fails.clone(), |walker| walker.list(otherwise));
        let second = Arm { when: &fails, assigned: self.values.rewind(before) };
        self.values.join(first, second);
        for (jumps, other_way) in [(first_jumps, fails), (second_jumps, holds)] {
            if jumps.is_sure {
                self.guard_by(other_way);
            } else if jumps.farthest.is_some() {
                self.guard_by_unknown();
            }
        }
        Jumps { farthest: first_jumps.farther(second_jumps), is_sure: first_jumps.is_sure && second_jumps.is_sure }
    }

    fn repeated(&mut self, stmt: &Stmt, label: Label, body: &[Stmt]) -> Jumps {
        let (before, first_increment) = (self.values.checkpoint(), self.increments.len());
        stmt.target().into_iter().for_each(|index| self.watch(index, true, stmt.span));
        let (first_access, mut lists) = (self.found.all.len(), Vec::new());
        let jumps = self.scoped(|walker| {
            let index = stmt.as_for().map(|counted| (counted.index, walker.count(counted)));
            let guard = walker.guard;
            walker.loops.push(label);
            walker.values.written.push(walker.found.aliases.changed_with(visit::writes(body)));
            walker.forget_written(stmt);
            index.into_iter().for_each(|(index, value)| walker.values.assign(index, value));
            if stmt.as_for().is_none() || !visit::escapes(body).is_empty() {
                walker.guard_by_unknown();
            }
            let (each_start, guard_of_body) = (walker.values.checkpoint(), walker.guard);
            walker.values.divisions.indices.extend(stmt.target());
            let jumps = walker.labelled(label, body);
            stmt.target().iter().for_each(|index| _ = walker.values.divisions.indices.remove(index));
            for (counter, list) in walker.lists(body, first_access, first_increment) {
                lists.push((counter, list, walker.values.value_at(each_start, counter), guard_of_body));
            }
            let accesses = first_access..walker.found.all.len();
            walker.found.bodies.insert(label, LoopBody { accesses, guard, depth: walker.loops.len() });
            let written = walker.values.written.pop().unwrap_or_default();
            walker.values.forget_contents(&written);
            walker.loops.pop();
            jumps
        });
        self.values.forget_since(before);
        for (counter, list, at_each_start, guard_of_body) in lists {
            let (before, after) = (self.values.value_at(before, counter), self.values.scalar(counter));
            self.add_runs(list, Counts { before, at_each_start, after }, first_access, guard_of_body);
        }
        jumps
    }

    /// The symbol for a counter or an axis that varies inside the loops around this point.
    fn index(&mut self, axis: Option<usize>, is_exact: bool, from_data: bool) -> Poly {
        let depth = self.loops.len() + 1;
        let meaning = Meaning { depth, is_exact, from_data, is_counter: axis.is_none(), ..Meaning::default() };
        let known = self.indices.entry(IndexKind { depth, axis, is_exact, from_data });
        known.or_insert_with(|| self.values.symbols.add(|_| meaning)).clone()
    }

    fn reads(&mut self, expr: &Expr, span: Span) {
        let is_probing = self.wanted.is_some() || !self.watched.is_empty();
        let matters = |part: &Expr| is_probing || part.has_load();
        match &expr.kind {
            ExprKind::Select(condition, then, otherwise) => {
                self.reads(condition, span);
                for (wanted, arm) in [(true, then), (false, otherwise)].into_iter().filter(|(_, arm)| matters(arm)) {
                    let cases = self.values.cases(condition, wanted);
                    self.guarded(cases, |walker| walker.reads(arm, span));
                }
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), ..) => self.scoped(|walker| {
                let operands = operands_of_chain(expr);
                let last = operands.iter().rposition(|operand| matters(operand)).unwrap_or(0);
                for operand in &operands[..last] {
                    walker.reads(operand, span);
                    let goes_on = walker.values.cases(operand, *op == BinaryOp::And);
                    walker.guard_by(goes_on);
                }
                walker.reads(operands[last], span);
            }),
            ExprKind::Call(Function::AddressOf, of) => self.record_address(&of[0], span),
            _ => expr.operands().into_iter().for_each(|operand| self.reads(operand, span)),
        }
        match &expr.kind {
            ExprKind::Var(var) => self.watch(*var, false, span),
            ExprKind::Load(var, subscripts) => {
                self.record(Place { var: *var, subscripts: subscripts.clone() }, false, span)
            }
            ExprKind::Reference(var, subscripts, Use::Read | Use::Update) => {
                self.record_argument(*var, subscripts, Use::Read, span)
            }
            _ => {}
        }
        if self.wanted.is_some_and(|wanted| wanted(expr)) {
            let value = vec![self.values.value(expr)];
            self.probes.push(Probe { expr, value: self.access(Place::scalar(VarId(0)), value, false, span) });
        }
    }

    fn record(&mut self, place: Place, is_write: bool, span: Span) {
        let value = |subscript| {
            let value = self.values.value(subscript);
            self.values.symbols.as_subscript(&value, self.loops.len())
        };
        let mut subscripts: Vec<Poly> = place.subscripts.iter().map(value).collect();
        if self.vars[place.var].is_pointee() {
            let base = self.values.symbols.base_pointer(&subscripts[0]);
            subscripts[1] = &subscripts[1] + &(&subscripts[0] - &base);
            subscripts[0] = base;
        }
        self.note_sequence(&place);
        self.add(self.access(place, subscripts, is_write, span));
    }

    fn access(&self, place: Place, subscripts: Vec<Poly>, is_write: bool, span: Span) -> Access {
        Access {
            place,
            span,
            is_write,
            statement: self.statement,
            loops: self.loops.clone(),
            is_conditional: self.found.guards[self.guard].conditions > 0,
            is_atomic: self.vars.atomic_around(span).is_some(),
            route: Route::Direct,
            subscripts,
            guard: self.guard,
            axes: Vec::new(),
            as_written: None,
        }
    }

    fn add(&mut self, access: Access) {
        self.found.by_array.entry(access.place.var).or_default().push(self.found.all.len());
        self.found.all.push(access);
    }
}
