//! Finds the [`Accesses`] of some statements, in one walk that follows the values of their scalars.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::accesses::{Access, Accesses, Counter, LoopBody, Route};
use super::aliases::PointerAliases;
use super::guards::{GuardId, GuardKind};
use super::overflow::Sizes;
use super::poly::Poly;
use super::solver::{Cases, above, at_least};
use super::symbols::Meaning;
use super::values::{Arm, Evaluator, operands_of_chain};
use crate::ir::{
    BinaryOp, Effect, Expr, ExprKind, For, Function, Label, Place, Rows, Stmt, StmtKind, Type, Use, Var, VarId, Vars,
    visit,
};
use crate::source::Span;

impl Accesses {
    /// `enclosing` are the loops around `stmts`, whose bounds are known to hold.
    pub fn of(stmts: &[Stmt], vars: &Vars, enclosing: &[For]) -> Accesses {
        let mut walker = Walker::new(stmts, vars, None);
        for outer in enclosing {
            let index = walker.values.scalar(outer.index);
            let bounds = walker.bounds(outer, &index);
            walker.enter(GuardKind::Bounds(outer.label), Rc::new(bounds));
        }
        let start = walker.values.checkpoint();
        walker.list(stmts);
        walker.values.rewind(start);
        walker.add_declared_bounds();
        Accesses { symbols: walker.values.symbols, ..walker.found }
    }

    /// Also gives the value of each `wanted` expression.
    pub(super) fn with_probes(stmts: &[Stmt], vars: &Vars, wanted: &dyn Fn(&Expr) -> bool) -> (Accesses, Vec<Probe>) {
        let mut walker = Walker::new(stmts, vars, Some(wanted));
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
    fn new(stmts: &[Stmt], vars: &'a Vars, wanted: Option<&'a dyn Fn(&Expr) -> bool>) -> Self {
        let (written, read) = (visit::writes(stmts), visit::reads(stmts));
        let named = &written | &read;
        let aliases = PointerAliases::among(&named, vars);
        let mut values = Evaluator::new(vars, aliases.changed_with(written));
        values.symbols.sizes = Sizes::among(&named, vars);
        let (probes, indices, loops, labels, statement, next_statement) = Default::default();
        let (found, guard) = (Accesses { aliases, ..Accesses::default() }, GuardId::ROOT);
        Walker { vars, wanted, probes, values, found, indices, guard, loops, labels, statement, next_statement }
    }

    /// The scalars must have their values from the start.
    fn add_declared_bounds(&mut self) {
        for &array in self.found.by_array.keys() {
            let uses = |is_write| self.found.to(array, None).any(|access| access.is_write == is_write);
            if !uses(true) || !uses(false) {
                continue;
            }
            let of_dim = |dim: usize| {
                let ends = binding_bounds(&self.vars[array], dim)?;
                let is_stable = ends.iter().all(|end| end.reads().is_disjoint(&self.values.written[0]));
                let [first, last] = is_stable.then(|| ends.map(|end| self.values.value(&end)))?;
                Some(first..=last)
            };
            let bounds = (0..self.vars[array].dims.len()).map(of_dim).collect();
            self.found.declared.insert(array, bounds);
        }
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
            StmtKind::Declare(var) => self.values.forget(*var),
            StmtKind::Assign(place, value) if place.subscripts.is_empty() => {
                let value = self.values.value(value);
                self.values.assign(place.var, value);
            }
            StmtKind::Assign(place, _) | StmtKind::Atomic(place, ..) => self.record(place.clone(), true, stmt.span),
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
        self.forget_written(stmt);
    }

    fn forget_written(&mut self, stmt: &Stmt) {
        let vars = self.vars;
        visit::writes(stmt.alone())
            .into_iter()
            .filter(|&var| !vars[var].is_array())
            .for_each(|var| self.values.forget(var));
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
        let before = self.values.checkpoint();
        let jumps = self.scoped(|walker| {
            let index = stmt.as_for().map(|counted| (counted.index, walker.count(counted)));
            let (start, guard) = (walker.found.all.len(), walker.guard);
            walker.loops.push(label);
            walker.values.written.push(walker.found.aliases.changed_with(visit::writes(body)));
            walker.forget_written(stmt);
            index.into_iter().for_each(|(index, value)| walker.values.assign(index, value));
            if stmt.as_for().is_none() || !visit::escapes(body).is_empty() {
                walker.guard_by_unknown();
            }
            let jumps = walker.labelled(label, body);
            let accesses = start..walker.found.all.len();
            walker.found.bodies.insert(label, LoopBody { accesses, guard, depth: walker.loops.len() });
            walker.values.written.pop();
            walker.loops.pop();
            jumps
        });
        self.values.forget_since(before);
        jumps
    }

    /// The symbol for a counter or an axis that varies inside the loops around this point.
    fn index(&mut self, axis: Option<usize>, is_exact: bool, from_data: bool) -> Poly {
        let depth = self.loops.len() + 1;
        let meaning = Meaning { depth, is_exact, from_data, is_counter: axis.is_none(), ..Meaning::default() };
        let known = self.indices.entry(IndexKind { depth, axis, is_exact, from_data });
        known.or_insert_with(|| self.values.symbols.add(|_| meaning)).clone()
    }

    /// Gives the loop a counter, guards what follows by its bounds, and returns the index's value.
    fn count(&mut self, counted: &For) -> Poly {
        let (first, limit) = (self.values.value(&counted.first), self.values.value(&counted.limit()));
        let step = self.values.value(&counted.step).constant().filter(|&step| step != 0);
        let from_data = self.values.symbols.meanings_in(&first).any(|meaning| meaning.from_data);
        let counter = self.index(None, step.is_some(), from_data);
        let direction = counted.rising.map_or(0, |rising| if rising { 1 } else { -1 });

        let scale = step.filter(|step| step.abs() > 1);
        let index = scale.map_or(counter.clone(), |step| &first + &(&counter * step));
        let mut bounds = self.bounds(counted, &index);
        if let Some(step) = scale {
            // The last trip's number, so that a range ends at an element that is really reached.
            let steps = (counted.limit() - counted.first.clone().to(Type::LONG)) * Expr::long(step.signum() as i64);
            let last = self.values.value(&Expr::binary(BinaryOp::Div, steps, Expr::long(step.abs() as i64)));
            if self.values.symbols.depth(&last) == 0 {
                bounds.iter_mut().for_each(|case| case.push(at_least(&last, &counter)));
            }
        }
        let bounds = Rc::new(bounds);
        self.enter(GuardKind::Bounds(counted.label), bounds.clone());
        if let Some(symbol) = counter.as_symbol() {
            let sign = if scale.is_some() { 1 } else { direction };
            let (reach, scale, is_dense) =
                (&(&limit - &first) * direction, scale.unwrap_or(1), step.is_some() && sign != 0);
            self.found.counters.insert(counted.label, Counter { symbol, sign, reach, scale, is_dense, bounds });
        }
        index
    }

    fn bounds(&mut self, counted: &For, index: &Poly) -> Cases {
        let (first, limit) = (self.values.value(&counted.first), self.values.value(&counted.limit()));
        let between = |low, high| vec![at_least(index, low), at_least(high, index)];
        match counted.rising {
            Some(true) => vec![between(&first, &limit)],
            Some(false) => vec![between(&limit, &first)],
            None => {
                let (step, zero) = (self.values.value(&counted.step), Poly::default());
                let case = |bounds: Vec<_>, sign| [bounds, vec![sign]].concat();
                vec![
                    case(between(&first, &limit), above(&step, &zero)),
                    case(between(&limit, &first), above(&zero, &step)),
                ]
            }
        }
    }

    fn reads(&mut self, expr: &Expr, span: Span) {
        let is_probing = self.wanted.is_some();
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
        self.add(self.access(place, subscripts, is_write, span));
    }

    /// A read for [`Use::Read`], and otherwise a write.
    fn record_argument(&mut self, var: VarId, subscripts: &[Expr], how: Use, span: Span) {
        if subscripts.is_empty() {
            return;
        }
        let mut axes = BTreeMap::new();
        for subscript in subscripts {
            subscript.walk(&mut |part| {
                if let ExprKind::Call(Function::Axis(dimension), ends) = &part.kind {
                    axes.insert(*dimension, ends.as_slice());
                }
            });
        }
        let is_sure = how == Use::Overwrite && axes.values().all(|ends| !ends.is_empty());
        self.scoped(|walker| {
            if !is_sure {
                walker.guard_by_unknown();
            }
            for (&dimension, ends) in &axes {
                let axis = walker.index(Some(dimension), is_sure, false);
                if let [least, greatest] = ends {
                    walker.guard_between(&axis, least, greatest);
                }
                walker.values.axes.insert(dimension, axis);
            }
            walker.guard_by_declared_bounds(var, subscripts);
            walker.record(Place { var, subscripts: subscripts.to_vec() }, how != Use::Read, span);
        });
        let axes = std::mem::take(&mut self.values.axes).values().filter_map(Poly::as_symbol).collect();
        if let Some(access) = self.found.all.last_mut() {
            (access.route, access.axes) = (Route::Argument, axes);
        }
    }

    fn guard_between(&mut self, value: &Poly, least: &Expr, greatest: &Expr) {
        let (least, greatest) = (self.values.value(least), self.values.value(greatest));
        self.enter(GuardKind::Axes, Rc::new(vec![vec![at_least(value, &least), at_least(&greatest, value)]]));
    }

    /// Only the array limits a subscript with an axis that has no bounds.
    fn guard_by_declared_bounds(&mut self, var: VarId, subscripts: &[Expr]) {
        let is_open = |part: &Expr| matches!(&part.kind, ExprKind::Call(Function::Axis(_), ends) if ends.is_empty());
        for (dim, subscript) in subscripts.iter().enumerate().filter(|(_, subscript)| subscript.any(&is_open)) {
            if let Some([first, last]) = binding_bounds(&self.vars[var], dim) {
                let value = self.values.value(subscript);
                self.guard_between(&value, &first, &last);
            }
        }
    }

    /// Any element may be read through the pointer, and written if the statements write through one.
    fn record_address(&mut self, reference: &Expr, span: Span) {
        let ExprKind::Reference(var, subscripts, _) = &reference.kind else { return };
        subscripts.iter().for_each(|subscript| self.reads(subscript, span));
        if self.vars[*var].is_pointee() {
            return;
        }
        let is_written = self.found.aliases.of(*var).any(|pointee| self.values.written[0].contains(&pointee));
        for is_write in [false].into_iter().chain(is_written.then_some(true)) {
            self.scoped(|walker| {
                walker.guard_by_unknown();
                let anywhere =
                    subscripts.iter().map(|_| walker.values.symbols.unknown(walker.loops.len() + 1)).collect();
                let access =
                    walker.access(Place { var: *var, subscripts: subscripts.clone() }, anywhere, is_write, span);
                walker.add(Access { route: Route::Address, ..access });
            });
        }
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
        }
    }

    fn add(&mut self, access: Access) {
        self.found.by_array.entry(access.place.var).or_default().push(self.found.all.len());
        self.found.all.push(access);
    }
}

/// The first and last subscript of a dimension, unless programs run past them. An extent of 1 often stands for any.
fn binding_bounds(array: &Var, at: usize) -> Option<[Expr; 2]> {
    let dim = &array.dims[at];
    let is_nominal = array.host().is_some_and(|host| host.nominal_dim == Some(at))
        || matches!(array.rows(), Some(Rows::Listed(_)))
        || array.is_pointee()
        || dim.extent.as_ref()?.constant().is_some_and(|extent| extent <= 1);
    Some([dim.lower.clone(), dim.upper()?]).filter(|_| !is_nominal)
}
