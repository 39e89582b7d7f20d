//! Every array access of some statements, with its subscripts and guards as polynomials.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::aliases::PointerAliases;
use super::poly::{Poly, Symbol};
use super::solver::{Cases, above, at_least};
use super::symbols::{Meaning, Symbols};
use super::values::Evaluator;
use crate::ir::{
    BinaryOp, Effect, Expr, ExprKind, For, Function, Label, Place, Rows, Stmt, StmtKind, Type, Use, VarId, Vars,
    structure, visit,
};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Access {
    /// As the user wrote it.
    pub place: Place,
    pub span: Span,
    pub is_write: bool,
    /// The statement's number, in the order of [`visit::walk`].
    pub statement: usize,
    /// Outermost first.
    pub loops: Vec<Label>,
    pub(super) subscripts: Vec<Poly>,
    /// It happens only where each of these holds. Loop bounds are among them.
    pub(super) guards: Vec<Rc<Cases>>,
    /// More than loop bounds guards it.
    pub is_conditional: bool,
    pub route: Route,
    /// For an argument: the symbols over which its subscripts range within the one call.
    pub(super) axes: Vec<Symbol>,
}

/// How an access reaches its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The statement loads or stores the place.
    Direct,
    /// It passes a reference to a procedure.
    Argument,
    /// It takes the array's address. The access stands for all that pointers then do, and is in no dependence.
    Address,
}

/// How a counted loop's iterations are numbered.
#[derive(Debug)]
pub(super) struct Counter {
    pub symbol: Symbol,
    /// The sign of its change from one iteration to the next, or 0 if that is unknown.
    pub sign: i128,
    /// The distance from the index's first value to its limit.
    pub reach: Poly,
    /// The change of the index for a change of one in the symbol.
    pub scale: i128,
    /// The symbol takes every value within the bounds.
    pub is_dense: bool,
    pub bounds: Rc<Cases>,
}

#[derive(Debug)]
pub struct Accesses {
    /// In the order that they run within an iteration.
    pub all: Vec<Access>,
    pub(super) counters: BTreeMap<Label, Counter>,
    pub(super) symbols: Symbols,
    pub(super) aliases: PointerAliases,
    pub(super) over_budget: std::cell::RefCell<crate::ir::VarSet>,
}

impl Accesses {
    /// `enclosing` are the loops around `stmts`, whose bounds are known to hold.
    pub fn of(stmts: &[Stmt], vars: &Vars, enclosing: &[For]) -> Accesses {
        let mut walker = Walker::new(stmts, vars, None);
        for outer in enclosing {
            let index = walker.values.scalar(outer.index);
            let bounds = walker.bounds(outer, &index);
            walker.guards.push(Rc::new(bounds));
        }
        walker.run(stmts).0
    }

    /// Also gives the value of each `wanted` expression, as the one subscript of a read.
    pub(super) fn with_probes(stmts: &[Stmt], vars: &Vars, wanted: &dyn Fn(&Expr) -> bool) -> (Accesses, Vec<Probe>) {
        Walker::new(stmts, vars, Some(wanted)).run(stmts)
    }

    /// The accesses to `array` inside the loop `within`, or anywhere.
    pub fn to(&self, array: VarId, within: Option<Label>) -> impl Iterator<Item = &Access> {
        self.all
            .iter()
            .filter(move |access| access.place.var == array && within.is_none_or(|label| access.loops.contains(&label)))
    }

    /// Whether loads and stores that name `array` are the only way in which the statements reach its elements, and
    /// different subscripts mean different elements.
    pub fn is_only_indexed(&self, array: VarId) -> bool {
        self.aliases.of(array).next().is_none() && self.to(array, None).all(|access| access.route == Route::Direct)
    }

    /// The arrays about which a question has so far got the safe answer, for want of budget.
    pub fn over_budget(&self) -> crate::ir::VarSet {
        self.over_budget.borrow().clone()
    }

    /// Whether the access is sure to touch every element that its constraints allow.
    pub fn is_exact(&self, access: &Access) -> bool {
        access.polys().all(|poly| self.symbols.meanings_in(poly).all(|meaning| meaning.is_exact))
    }

    /// Whether a subscript depends on what an array holds.
    pub fn is_indirect(&self, access: &Access) -> bool {
        let varying_data = |meaning: &Meaning| meaning.from_data && meaning.depth > 0;
        access.subscripts.iter().any(|subscript| self.symbols.meanings_in(subscript).any(varying_data))
    }

    /// Whether the subscripts are sums of multiples of loop indices.
    pub fn is_affine(&self, access: &Access) -> bool {
        let is_index = |symbol| self.counters.values().any(|counter| counter.symbol == symbol);
        let mut symbols = access.subscripts.iter().flat_map(Poly::symbols);
        symbols.all(|symbol| is_index(symbol) || self.symbols.depth(&symbol.into()) == 0)
    }

    /// Whether the access names one element throughout the analysed statements.
    pub fn is_fixed(&self, access: &Access) -> bool {
        access.subscripts.iter().all(|subscript| self.symbols.depth(subscript) == 0)
    }

    /// Whether a subscript moves only in steps of more than one.
    pub fn skips_elements(&self, access: &Access) -> bool {
        access.subscripts.iter().any(|subscript| {
            let mut varying = subscript
                .terms()
                .filter(|(monomial, _)| monomial.iter().any(|&symbol| self.symbols.depth(&symbol.into()) > 0))
                .peekable();
            varying.peek().is_some() && varying.all(|(_, coefficient)| coefficient.abs() > 1)
        })
    }

    /// Whether `read` names what `write` did one iteration of the outermost loop earlier.
    pub fn reads_previous(&self, write: &Access, read: &Access) -> bool {
        let Some(counter) = write.loops.first().and_then(|label| self.counters.get(label)) else { return false };
        let earlier = &Poly::from(counter.symbol) + -counter.sign;
        let moved = write.subscripts.iter().map(|subscript| subscript.substitute(counter.symbol, &earlier));
        counter.is_dense && self.is_affine(write) && !self.is_fixed(write) && moved.eq(read.subscripts.iter().cloned())
    }

    /// Whether an iteration reads elements that one of the two before it has read.
    pub fn is_reread_along(&self, label: Label) -> bool {
        let Some(counter) = self.counters.get(&label) else { return false };
        let reads = || self.all.iter().filter(|access| !access.is_write);
        reads().flat_map(|read| [(read, 1), (read, 2)]).any(|(read, later)| {
            let advanced = |symbol: Symbol| -> Vec<Poly> {
                let next = &Poly::from(symbol) + later;
                read.subscripts.iter().map(|subscript| subscript.substitute(symbol, &next)).collect()
            };
            let moved = advanced(counter.symbol);
            let inner_loops = read.loops.iter().skip_while(|&&outer| outer != label).skip(1);
            moved != read.subscripts
                && (reads().any(|other| other.place.var == read.place.var && other.subscripts == moved)
                    || inner_loops
                        .filter_map(|inner| self.counters.get(inner))
                        .any(|inner| advanced(inner.symbol) == moved))
        })
    }

    /// How far into its row a loop's first store lies. Bounds that are unknown are taken to start at 1.
    pub fn first_column(&self, counted: &For, vars: &Vars) -> Option<i128> {
        let symbol = self.counters.get(&counted.label)?.symbol;
        let first = counted.first.constant().filter(|_| counted.step.constant() == Some(1))?;
        let walks = |access: &&Access| access.is_write && self.stride(access, counted.label, vars) == Stride::Unit;
        let store = self.all.iter().find(walks)?;
        let (array, dim) = (&vars[store.place.var], vars[store.place.var].fastest_dim());
        let at_first = store.subscripts[dim].substitute(symbol, &i128::from(first).into());
        let fixed_part = at_first.map(&|_| Poly::default()).constant()?;
        Some(fixed_part - i128::from(array.dims[dim].lower.constant().unwrap_or(1)))
    }

    /// Whether the access touches the same columns in every row, the first `outer` subscripts choosing the row.
    pub fn is_rectangular(&self, access: &Access, outer: usize) -> bool {
        let varying = |polys: &[Poly]| -> Vec<Symbol> {
            polys.iter().flat_map(Poly::symbols).filter(|&symbol| !self.symbols.is_parameter(symbol)).collect()
        };
        let (rows, columns) = access.subscripts.split_at(outer);
        let mut guards = access.guards.iter().flat_map(|cases| cases.iter().flatten());
        self.is_exact(access)
            && varying(columns).iter().all(|symbol| !varying(rows).contains(symbol))
            && guards.all(|guard| varying(std::slice::from_ref(&guard.poly)).len() <= 1)
    }

    /// A loop that walks along a dimension cannot be longer than it.
    pub fn most_trips(&self, counted: &For, vars: &Vars) -> Option<i64> {
        let counter = self.counters.get(&counted.label)?;
        let every_trip =
            self.all.iter().filter(|access| access.loops.last() == Some(&counted.label) && !access.is_conditional);
        let dims = every_trip.flat_map(|access| access.subscripts.iter().zip(&vars[access.place.var].dims));
        let walked = dims.filter(|(subscript, _)| {
            subscript
                .linear_in(counter.symbol)
                .and_then(|(factor, _)| factor.constant())
                .is_some_and(|factor| factor != 0)
        });
        walked.filter_map(|(_, dim)| dim.extent.as_ref()?.constant()).chain(counted.constant_trips()).min()
    }

    /// How far the access moves in memory from one iteration of a loop to the next.
    pub fn stride(&self, access: &Access, label: Label, vars: &Vars) -> Stride {
        let Some(counter) = self.counters.get(&label) else { return Stride::Far };
        let fastest = vars[access.place.var].fastest_dim();
        let mut stride = Stride::Zero;
        for (dim, subscript) in
            access.subscripts.iter().enumerate().filter(|(_, subscript)| subscript.has(counter.symbol))
        {
            let factor = subscript.linear_in(counter.symbol).and_then(|(factor, _)| factor.constant());
            stride = stride.max(match factor.map(i128::abs) {
                Some(1) if dim == fastest => Stride::Unit,
                Some(factor) if dim == fastest && factor <= 4.max(counter.scale.abs()) => Stride::Near,
                _ => Stride::Far,
            });
        }
        stride
    }
}

/// `a - b`, where that is the same whatever the variables hold.
pub fn constant_difference(a: &Expr, b: &Expr, vars: &Vars) -> Option<i128> {
    let mut values = Evaluator::new(vars, Default::default());
    (&values.value(a) - &values.value(b)).constant()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stride {
    Zero,
    Unit,
    Near,
    Far,
}

impl Access {
    pub(super) fn polys(&self) -> impl Iterator<Item = &Poly> {
        let in_guards = self.guards.iter().flat_map(|cases| cases.iter().flatten()).map(|constraint| &constraint.poly);
        self.subscripts.iter().chain(in_guards)
    }

    /// Its guards, and the facts of the `wanted` symbols in them and in its subscripts.
    pub(super) fn domain(&self, symbols: &Symbols, wanted: impl Fn(&Meaning) -> bool) -> Vec<Cases> {
        self.guards.iter().map(|cases| (**cases).clone()).chain(symbols.facts(self.polys(), wanted)).collect()
    }
}

/// An expression's address, and its value.
pub(super) type Probe = (*const Expr, Access);

struct Walker<'a> {
    vars: &'a Vars,
    wanted: Option<&'a dyn Fn(&Expr) -> bool>,
    probes: Vec<Probe>,
    values: Evaluator<'a>,
    aliases: PointerAliases,
    all: Vec<Access>,
    counters: BTreeMap<Label, Counter>,
    guards: Vec<Rc<Cases>>,
    loops: Vec<Label>,
    branches: usize,
    statement: usize,
    next_statement: usize,
}

impl<'a> Walker<'a> {
    fn new(stmts: &[Stmt], vars: &'a Vars, wanted: Option<&'a dyn Fn(&Expr) -> bool>) -> Self {
        let aliases = PointerAliases::among(&visit::mentions(stmts), vars);
        let values = Evaluator::new(vars, aliases.changed_with(visit::writes(stmts)));
        let (probes, all, counters, guards, loops, branches, statement, next_statement) = Default::default();
        Walker {
            vars,
            wanted,
            probes,
            values,
            aliases,
            all,
            counters,
            guards,
            loops,
            branches,
            statement,
            next_statement,
        }
    }

    fn run(mut self, stmts: &[Stmt]) -> (Accesses, Vec<Probe>) {
        self.list(stmts);
        (
            Accesses {
                all: self.all,
                counters: self.counters,
                symbols: self.values.symbols,
                aliases: self.aliases,
                over_budget: Default::default(),
            },
            self.probes,
        )
    }

    fn guard(&mut self, cases: Cases) {
        self.guards.push(Rc::new(cases));
        self.branches += 1;
    }

    /// What follows may be skipped, for a reason that is not modelled.
    fn guard_blindly(&mut self) {
        let flag = self.values.symbols.unknown(self.values.depth());
        self.guard(vec![vec![above(&flag, &0.into())]]);
    }

    /// Drops the guards that `inside` adds.
    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let (guards, branches) = (self.guards.len(), self.branches);
        inside(self);
        self.guards.truncate(guards);
        self.branches = branches;
    }

    fn list(&mut self, stmts: &[Stmt]) {
        self.scoped(|walker| stmts.iter().for_each(|stmt| walker.statement(stmt)));
    }

    fn statement(&mut self, stmt: &Stmt) {
        self.statement = self.next_statement;
        self.next_statement += 1;
        stmt.exprs().into_iter().for_each(|expr| self.reads(expr, stmt.span));
        match &stmt.kind {
            StmtKind::Declare(var) => self.values.forget(*var),
            StmtKind::Assign(place, value) if place.subscripts.is_empty() => {
                let value = self.values.value(value);
                self.values.scalars.insert(place.var, value);
            }
            StmtKind::Assign(place, _) | StmtKind::Atomic(place, ..) => self.record(place.clone(), true, stmt.span),
            StmtKind::If(condition, then, otherwise) => return self.branch(condition, then, otherwise),
            StmtKind::For(counted) => self.repeated(stmt, counted.label, &counted.body),
            StmtKind::Repeat(label, body) => self.repeated(stmt, *label, body),
            StmtKind::Block(_, body) => {
                self.list(body);
                self.forget_written(stmt);
            }
            StmtKind::Effect(effect) => self.effect(effect, stmt),
            StmtKind::Leave(_) | StmtKind::Launch(..) => {}
        }
        if !visit::escapes(stmt.alone()).is_empty() {
            self.guard_blindly();
        }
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

    fn branch(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let (holds, fails) = (self.values.cases(condition, true), self.values.cases(condition, false));
        let before = self.values.scalars.clone();
        self.guarded(holds.clone(), |walker| walker.list(then));
        let after_then = std::mem::replace(&mut self.values.scalars, before);
        self.guarded(fails.clone(), |walker| walker.list(otherwise));
        self.values.join(&holds, &fails, &after_then);
        for (arm, other_way) in [(then, fails), (otherwise, holds)] {
            if structure::always_jumps(arm) {
                self.guard(other_way);
            } else if !visit::escapes(arm).is_empty() {
                self.guard_blindly();
            }
        }
    }

    fn guarded(&mut self, cases: Cases, inside: impl FnOnce(&mut Self)) {
        self.scoped(|walker| {
            walker.guard(cases);
            inside(walker);
        });
    }

    fn repeated(&mut self, stmt: &Stmt, label: Label, body: &[Stmt]) {
        self.scoped(|walker| {
            let index = stmt.as_for().map(|counted| (counted.index, walker.count(counted)));
            walker.loops.push(label);
            walker.values.written.push(walker.aliases.changed_with(visit::writes(body)));
            walker.forget_written(stmt);
            walker.values.scalars.extend(index);
            if !visit::escapes(body).is_empty() {
                walker.guard_blindly();
            }
            walker.list(body);
            walker.values.written.pop();
            walker.loops.pop();
        });
        self.forget_written(stmt);
    }

    /// Gives the loop a counter, guards what follows by its bounds, and returns the index's value.
    fn count(&mut self, counted: &For) -> Poly {
        let (first, limit) = (self.values.value(&counted.first), self.values.value(&counted.limit()));
        let step = self.values.value(&counted.step).constant().filter(|&step| step != 0);
        let from_data = self.values.symbols.meanings_in(&first).any(|meaning| meaning.from_data);
        let meaning =
            Meaning { depth: self.loops.len() + 1, is_exact: step.is_some(), from_data, ..Meaning::default() };
        let counter = self.values.symbols.add(|_| meaning);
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
        self.guards.push(bounds.clone());
        if let Some(symbol) = counter.as_symbol() {
            let sign = if scale.is_some() { 1 } else { direction };
            let (reach, scale, is_dense) =
                (&(&limit - &first) * direction, scale.unwrap_or(1), step.is_some() && sign != 0);
            self.counters.insert(counted.label, Counter { symbol, sign, reach, scale, is_dense, bounds });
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
        let lazily = |walker: &mut Self, condition: &Expr, arms: &[(bool, &Expr)]| {
            walker.reads(condition, span);
            let is_probing = walker.wanted.is_some();
            for &(wanted, arm) in arms.iter().filter(|(_, arm)| is_probing || arm.has_load()) {
                let cases = walker.values.cases(condition, wanted);
                walker.guarded(cases, |walker| walker.reads(arm, span));
            }
        };
        match &expr.kind {
            ExprKind::Select(condition, then, otherwise) => {
                lazily(self, condition, &[(true, then), (false, otherwise)])
            }
            ExprKind::Binary(BinaryOp::And, left, right) => lazily(self, left, &[(true, right)]),
            ExprKind::Binary(BinaryOp::Or, left, right) => lazily(self, left, &[(false, right)]),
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
            self.probes.push((expr, self.access(Place::scalar(VarId(0)), value, false, span)));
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
        self.all.push(self.access(place, subscripts, is_write, span));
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
                walker.guard_blindly();
            }
            for (&dimension, ends) in &axes {
                let meaning = Meaning { depth: walker.loops.len() + 1, is_exact: is_sure, ..Meaning::default() };
                let axis = walker.values.symbols.add(|_| meaning);
                if let [least, greatest] = ends {
                    walker.guard_between(&axis, least, greatest);
                }
                walker.values.axes.insert(dimension, axis);
            }
            walker.guard_by_declared_bounds(var, subscripts);
            walker.record(Place { var, subscripts: subscripts.to_vec() }, how != Use::Read, span);
        });
        let axes = std::mem::take(&mut self.values.axes).values().filter_map(Poly::as_symbol).collect();
        if let Some(access) = self.all.last_mut() {
            (access.route, access.axes) = (Route::Argument, axes);
        }
    }

    fn guard_between(&mut self, value: &Poly, least: &Expr, greatest: &Expr) {
        let (least, greatest) = (self.values.value(least), self.values.value(greatest));
        self.guard(vec![vec![at_least(value, &least), at_least(&greatest, value)]]);
    }

    /// Only the array limits a subscript with an axis that has no bounds.
    fn guard_by_declared_bounds(&mut self, var: VarId, subscripts: &[Expr]) {
        let array = &self.vars[var];
        let is_open = |part: &Expr| matches!(&part.kind, ExprKind::Call(Function::Axis(_), ends) if ends.is_empty());
        let is_binding = |at| {
            array.host().is_none_or(|host| host.nominal_dim != Some(at) && !matches!(host.rows, Some(Rows::Listed(_))))
        };
        for (at, (subscript, dim)) in subscripts.iter().zip(&array.dims).enumerate() {
            if let Some(upper) =
                dim.upper().filter(|_| subscript.ty.is_int() && subscript.any(&is_open) && is_binding(at))
            {
                let value = self.values.value(subscript);
                self.guard_between(&value, &dim.lower, &upper);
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
        let is_written = self.aliases.of(*var).any(|pointee| self.values.written[0].contains(&pointee));
        for is_write in [false].into_iter().chain(is_written.then_some(true)) {
            self.scoped(|walker| {
                walker.guard_blindly();
                let anywhere =
                    subscripts.iter().map(|_| walker.values.symbols.unknown(walker.loops.len() + 1)).collect();
                let access =
                    walker.access(Place { var: *var, subscripts: subscripts.clone() }, anywhere, is_write, span);
                walker.all.push(Access { route: Route::Address, ..access });
            });
        }
    }

    fn access(&self, place: Place, subscripts: Vec<Poly>, is_write: bool, span: Span) -> Access {
        let (statement, loops, guards) = (self.statement, self.loops.clone(), self.guards.clone());
        Access {
            place,
            span,
            is_write,
            statement,
            loops,
            subscripts,
            guards,
            is_conditional: self.branches > 0,
            route: Route::Direct,
            axes: Vec::new(),
        }
    }
}
