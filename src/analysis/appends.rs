//! Shows that iterations which store at a running counter, as in `out[k++] = x`, use different elements.
//!
//! One iteration is interpreted over intervals. A subscript is `base + scale × counter + offset`, and its offset is
//! bounded twice: against the counter as the iteration found it, and as it leaves it. If every offset of the second
//! kind is less than every one of the first, an iteration stays behind all that later ones touch.

use std::collections::BTreeMap;
use std::ops::{Add, Mul};

use super::accesses::constant_difference;
use super::idioms;
use crate::ir::{
    BinaryOp, Effect, Expr, ExprKind, Label, Place, Stmt, StmtKind, Type, UnaryOp, VarId, VarSet, Vars, visit,
};

/// How an iteration uses an array that it appends to.
pub struct List {
    pub array: VarId,
    /// One for each counter. Only a test at run time can keep several apart.
    pub cursors: Vec<Cursor>,
    /// The reads that no counter has a part in.
    pub other_reads: Vec<Place>,
}

/// The accesses to a list through one counter.
pub struct Cursor {
    pub counter: VarId,
    pub dimension: usize,
    /// How far the subscript moves if the counter rises by one.
    pub scale: Expr,
    /// Later iterations have higher subscripts.
    pub rises: bool,
    pub places: Vec<Place>,
    pub is_read: bool,
    pub separation: Separation,
    /// `None` where data decide.
    pub front: Option<Front>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Separation {
    Proven,
    /// It rests on amounts that only the run knows.
    Unknown,
    /// Each iteration uses the one element at the counter, and may then leave the counter where it is.
    LastStoreWins,
}

/// How far a cursor may have got.
pub struct Front {
    /// The furthest subscript of the first iteration.
    pub start: Expr,
    /// The most that it moves in an iteration.
    pub pace: i128,
}

pub struct Appends<'a> {
    vars: &'a Vars,
    counters: &'a VarSet,
    arrays: &'a VarSet,
    /// What differs from iteration to iteration.
    changing: VarSet,
    /// The scalars that earlier iterations have a part in.
    pub dependent: VarSet,
    uses: Vec<Use>,
    jumps: BTreeMap<Label, State>,
    state: State,
    /// The counters that some statement subtracts from.
    falling: VarSet,
}

struct Use {
    place: Place,
    is_write: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Interval {
    least: i128,
    greatest: i128,
}

#[derive(Clone)]
struct Value {
    counter: Option<VarId>,
    scale: Expr,
    /// The same in every iteration.
    base: Expr,
    /// The rest, if the counter is taken as the iteration found it, and as it is now.
    from_start: Interval,
    from_now: Interval,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    Scalar(VarId),
    Subscript { of_use: usize, dimension: usize },
}

/// What holds at one point of an iteration. A value of `None` depends on a counter in some other way.
#[derive(Clone, Default)]
struct State {
    values: BTreeMap<Slot, Option<Value>>,
    is_unreachable: bool,
}

impl<'a> Appends<'a> {
    /// `body` is one iteration of the loops with these `indices`. It carries the scalars `running`, among which are the
    /// `counters`, which it only adds to.
    pub fn of(
        body: &[Stmt],
        indices: &VarSet,
        running: &VarSet,
        counters: &'a VarSet,
        arrays: &'a VarSet,
        vars: &'a Vars,
    ) -> Self {
        let (changing, dependent) = (&visit::writes(body) | indices, dependent_on(running, body, vars));
        let (uses, jumps, state, falling) = Default::default();
        let mut appends = Appends { vars, counters, arrays, changing, dependent, uses, jumps, state, falling };
        for &counter in counters {
            let start = Value { counter: Some(counter), scale: Expr::long(1), ..Value::within(Interval::point(0)) };
            appends.state.values.insert(Slot::Scalar(counter), Some(start));
        }
        appends.statements(body);
        appends
    }

    /// `None` unless every store to the array is at a counter.
    pub fn list(&self, array: VarId) -> Option<List> {
        let (mut by_counter, mut other_reads) = (BTreeMap::<_, Vec<(&Use, &Value)>>::new(), Vec::new());
        for (of_use, found) in self.uses.iter().enumerate().filter(|(_, found)| found.place.var == array) {
            let counted = (0..found.place.subscripts.len()).find_map(|dimension| {
                let value = self.state.values.get(&Slot::Subscript { of_use, dimension })?.as_ref()?;
                Some(((value.counter?, dimension), value))
            });
            match counted {
                Some((key, value)) => by_counter.entry(key).or_default().push((found, value)),
                None if found.is_write || !found.place.read(self.vars).reads().is_disjoint(&self.dependent) => {
                    return None;
                }
                None => other_reads.push(found.place.clone()),
            }
        }
        let cursors = by_counter.iter().map(|(&(counter, dimension), uses)| self.cursor(counter, dimension, uses));
        let cursors: Vec<Cursor> = cursors.collect::<Option<_>>()?;
        (!cursors.is_empty()).then_some(List { array, cursors, other_reads })
    }

    fn cursor(&self, counter: VarId, dimension: usize, uses: &[(&Use, &Value)]) -> Option<Cursor> {
        let (first, advance) = (uses[0].1, self.state.advance_of(counter));
        let all = uses.iter().try_fold(first.clone(), |all, (_, value)| all.joined(value, self.vars))?;
        let falls = advance.greatest <= 0 || (advance.least < 0 && self.falling.contains(&counter));
        let rises = all.scale.constant().is_some_and(|scale| scale < 0) == falls;
        let forward = |interval: Interval| interval * Interval::point(if rises { 1 } else { -1 });
        let (from_start, from_end) = (forward(all.from_start), forward(all.from_now));
        let moves = forward(advance * all.factor());
        let is_open = from_start.is_open() || moves.is_open();
        let separation = match moves.least >= 0 {
            true if from_end.greatest < from_start.least => Separation::Proven,
            true if from_start.least == from_start.greatest => Separation::LastStoreWins,
            _ if is_open => Separation::Unknown,
            _ => return None,
        };
        let furthest = if rises { all.from_start.greatest } else { all.from_start.least };
        let start = self.vars.read(counter).to(Type::signed(self.vars[counter].ty.size() as u8)) * all.scale.clone();
        let start = all.base + start + Expr::literal(furthest, Type::LONG);
        Some(Cursor {
            counter,
            dimension,
            scale: all.scale,
            rises,
            places: uses.iter().map(|(found, _)| found.place.clone()).collect(),
            is_read: uses.iter().any(|(found, _)| !found.is_write),
            separation,
            front: (!is_open).then_some(Front { start, pace: moves.greatest }),
        })
    }

    fn statements(&mut self, stmts: &[Stmt]) {
        for stmt in stmts {
            for expr in stmt.exprs() {
                expr.walk(&mut |part| Place::of(part).into_iter().for_each(|place| self.note(place, false)));
            }
            self.statement(stmt);
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Assign(place, _) if !place.subscripts.is_empty() => self.note(place.clone(), true),
            StmtKind::Assign(place, _) if self.counters.contains(&place.var) => self.count(stmt, place.var),
            StmtKind::Assign(place, value) => _ = self.state.values.insert(Slot::Scalar(place.var), self.value(value)),
            StmtKind::If(_, then, otherwise) => {
                let before = self.state.clone();
                self.statements(then);
                let after_then = std::mem::replace(&mut self.state, before);
                self.statements(otherwise);
                self.state.join(after_then, self.vars);
            }
            StmtKind::Block(label, body) => {
                self.statements(body);
                self.land(*label);
            }
            StmtKind::Leave(label) => {
                let mut leaving = std::mem::replace(&mut self.state, State::unreachable());
                leaving.join(self.jumps.remove(label).unwrap_or_else(State::unreachable), self.vars);
                self.jumps.insert(*label, leaving);
            }
            StmtKind::For(_) | StmtKind::Repeat(..) => self.inner_loop(stmt),
            _ => {
                let changed = stmt.target().into_iter().chain(stmt.as_effect().into_iter().flat_map(Effect::changed));
                self.forget(&changed.collect());
            }
        }
    }

    fn count(&mut self, stmt: &Stmt, counter: VarId) {
        let amount = idioms::update(stmt, counter).map(|update| update.value);
        let is_subtracted = |amount: &Expr| matches!(amount.unwidened().kind, ExprKind::Unary(UnaryOp::Negate, _));
        self.falling.extend(amount.as_ref().is_some_and(is_subtracted).then_some(counter));
        let amount = amount.and_then(|amount| self.value(&amount)?.range());
        self.state.advance(counter, amount.unwrap_or(Interval::ANY));
    }

    /// The body is interpreted once, and what the other passes add to the counters is allowed for afterwards.
    fn inner_loop(&mut self, stmt: &Stmt) {
        let (written, first_use) = (visit::writes(stmt.alone()), self.uses.len());
        let ends = stmt.as_for().and_then(|counted| {
            let [first, limit] = [counted.first.clone(), counted.limit()].map(|end| self.value(&end)?.range());
            Some((counted.index, first?.hull(limit?)))
        });
        self.forget(&written);
        let before = self.state.clone();
        self.state.values.extend(ends.map(|(index, range)| (Slot::Scalar(index), Some(Value::within(range)))));
        stmt.bodies().into_iter().for_each(|body| self.statements(body));
        stmt.label().into_iter().for_each(|label| self.land(label));
        let trips = stmt.as_for().and_then(|counted| counted.constant_trips()).unwrap_or(i64::MAX);
        let passes = Interval { least: 0, greatest: (i128::from(trips) - 1).max(0) };
        for &counter in self.counters.intersection(&written) {
            let (start, end) = (before.advance_of(counter), self.state.advance_of(counter));
            let each = Interval::point(end.least - start.least).hull(Interval::point(end.greatest - start.greatest));
            let inside = Slot::Subscript { of_use: first_use, dimension: 0 };
            for state in self.jumps.values_mut().chain([&mut self.state]) {
                for value in state.values.range_mut(inside..).filter_map(|(_, value)| value.as_mut()) {
                    if value.counter == Some(counter) {
                        value.from_start = value.from_start + each * passes * value.factor();
                    }
                }
                state.advance(counter, each * passes);
            }
        }
        self.state.join(before, self.vars);
        self.forget(&written);
    }

    fn land(&mut self, label: Label) {
        self.state.join(self.jumps.remove(&label).unwrap_or_else(State::unreachable), self.vars);
    }

    fn forget(&mut self, written: &VarSet) {
        written.difference(self.counters).for_each(|&var| _ = self.state.values.remove(&Slot::Scalar(var)));
    }

    fn note(&mut self, place: Place, is_write: bool) {
        if !self.arrays.contains(&place.var) || self.state.is_unreachable {
            return;
        }
        for (dimension, subscript) in place.subscripts.iter().enumerate() {
            self.state.values.insert(Slot::Subscript { of_use: self.uses.len(), dimension }, self.value(subscript));
        }
        self.uses.push(Use { place, is_write });
    }

    /// Unsigned arithmetic is taken as signed, which gives the same subscripts wherever they are valid.
    fn value(&self, expr: &Expr) -> Option<Value> {
        let expr = expr.unmarked();
        if !expr.ty.is_int() || expr.ty.size() < 4 {
            return self.opaque(expr);
        }
        if let Some(constant) = expr.clone().to(Type::signed(expr.ty.size() as u8)).constant() {
            return Some(Value::within(Interval::point(constant.into())));
        }
        let minus_one = Value::within(Interval::point(-1));
        let found = match &expr.kind {
            ExprKind::Var(var) => self.state.values.get(&Slot::Scalar(*var)).cloned().flatten(),
            ExprKind::Convert(inner) if inner.ty.limits().is_some() => self.value(inner).filter(|value| {
                let may_wrap = |range: Interval| range.is_open() || (range.least < 0 && inner.ty.is_unsigned());
                inner.ty.size() < 4 || !value.range().is_some_and(may_wrap)
            }),
            ExprKind::Unary(UnaryOp::Negate, operand) => self.value(operand)?.times(minus_one),
            ExprKind::Binary(BinaryOp::Add, left, right) => self.value(left)?.plus(self.value(right)?),
            ExprKind::Binary(BinaryOp::Sub, left, right) => {
                self.value(left)?.plus(self.value(right)?.times(minus_one)?)
            }
            ExprKind::Binary(BinaryOp::Mul, left, right) => self.value(left)?.times(self.value(right)?),
            ExprKind::Select(condition, then, otherwise) if condition.reads().is_disjoint(&self.dependent) => {
                self.value(then)?.joined(&self.value(otherwise)?, self.vars)
            }
            _ => None,
        };
        found.or_else(|| self.opaque(expr))
    }

    fn opaque(&self, expr: &Expr) -> Option<Value> {
        let reads = expr.reads();
        reads.is_disjoint(&self.dependent).then(|| match expr.ty.limits() {
            Some((least, greatest)) if expr.ty.size() < 4 => Value::within(Interval { least, greatest }),
            Some(_) if reads.is_disjoint(&self.changing) && expr.is_harmless() => {
                Value { base: expr.clone().to(Type::LONG), ..Value::within(Interval::point(0)) }
            }
            _ => Value::within(Interval::ANY),
        })
    }
}

/// `running`, and the scalars that are computed from them or assigned under a condition that is.
fn dependent_on(running: &VarSet, body: &[Stmt], vars: &Vars) -> VarSet {
    let (all, mut found) = (visit::all(body), running.clone());
    loop {
        let known = found.len();
        for stmt in &all {
            if stmt.exprs().iter().any(|expr| !expr.reads().is_disjoint(&found)) {
                found.extend(
                    visit::writes(stmt.alone())
                        .into_iter()
                        .filter(|&var| vars[var].host().is_none() || !vars[var].is_array()),
                );
            }
        }
        if found.len() == known {
            return found;
        }
    }
}

impl State {
    fn unreachable() -> State {
        State { is_unreachable: true, ..State::default() }
    }

    /// Since the start of the iteration.
    fn advance_of(&self, counter: VarId) -> Interval {
        let own = self.values.get(&Slot::Scalar(counter)).and_then(Option::as_ref);
        own.map_or(Interval::ANY, |value| value.from_start)
    }

    fn advance(&mut self, counter: VarId, amount: Interval) {
        for (slot, value) in &mut self.values {
            let Some(value) = value.as_mut().filter(|value| value.counter == Some(counter)) else { continue };
            match *slot == Slot::Scalar(counter) {
                true => value.from_start = value.from_start + amount,
                false => value.from_now = value.from_now + amount * value.factor() * Interval::point(-1),
            }
        }
    }

    /// A subscript that only one way has used keeps its value, and a scalar that only one has assigned loses it.
    fn join(&mut self, other: State, vars: &Vars) {
        if self.is_unreachable {
            *self = other;
        } else if !other.is_unreachable {
            self.values.retain(|slot, _| matches!(slot, Slot::Subscript { .. }) || other.values.contains_key(slot));
            for (slot, value) in other.values {
                match self.values.get_mut(&slot) {
                    Some(own) => *own = own.take().zip(value).and_then(|(own, value)| own.joined(&value, vars)),
                    None if matches!(slot, Slot::Subscript { .. }) => _ = self.values.insert(slot, value),
                    None => {}
                }
            }
        }
    }
}

impl Value {
    fn within(range: Interval) -> Value {
        Value { counter: None, scale: Expr::long(0), base: Expr::long(0), from_start: range, from_now: range }
    }

    /// Of a value that has neither a counter nor a base.
    fn range(&self) -> Option<Interval> {
        (self.counter.is_none() && self.base.is_literal(0)).then_some(self.from_start)
    }

    fn factor(&self) -> Interval {
        self.scale.constant().map_or(Interval::ANY, |scale| Interval::point(scale.into()))
    }

    fn plus(self, other: Value) -> Option<Value> {
        (self.counter.is_none() || other.counter.is_none() || self.counter == other.counter).then(|| Value {
            counter: self.counter.or(other.counter),
            scale: self.scale + other.scale,
            base: self.base + other.base,
            from_start: self.from_start + other.from_start,
            from_now: self.from_now + other.from_now,
        })
    }

    /// One of the two must be the same in every iteration.
    fn times(self, other: Value) -> Option<Value> {
        let fixed = |value: &Value| {
            let Interval { least, greatest } = value.from_start;
            (value.counter.is_none() && least == greatest)
                .then(|| value.base.clone() + Expr::literal(least, Type::LONG))
        };
        let (factor, value) = fixed(&other).map(|it| (it, &self)).or_else(|| Some((fixed(&self)?, &other)))?;
        let range = factor.constant().map_or(Interval::ANY, |factor| Interval::point(factor.into()));
        Some(Value {
            counter: value.counter,
            scale: value.scale.clone() * factor.clone(),
            base: value.base.clone() * factor,
            from_start: value.from_start * range,
            from_now: value.from_now * range,
        })
    }

    fn joined(self, other: &Value, vars: &Vars) -> Option<Value> {
        let difference = |a: &Expr, b: &Expr| if a == b { Some(0) } else { constant_difference(a, b, vars) };
        let shift = difference(&other.base, &self.base).map_or(Interval::ANY, Interval::point);
        (self.counter == other.counter && difference(&self.scale, &other.scale) == Some(0)).then(|| Value {
            from_start: self.from_start.hull(other.from_start + shift),
            from_now: self.from_now.hull(other.from_now + shift),
            ..self
        })
    }
}

impl Interval {
    /// Beyond any integer of a program. Bounds stop here.
    const FAR: i128 = 1 << 100;
    const ANY: Interval = Interval { least: -Self::FAR, greatest: Self::FAR };

    fn point(value: i128) -> Interval {
        let value = value.clamp(-Self::FAR, Self::FAR);
        Interval { least: value, greatest: value }
    }

    fn hull(self, other: Interval) -> Interval {
        Interval { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    /// Whether it is as wide as the range of a type, and so tells nothing of the amounts that will occur.
    fn is_open(self) -> bool {
        self.greatest - self.least >= u8::MAX.into()
    }
}

impl Add for Interval {
    type Output = Interval;

    fn add(self, other: Interval) -> Interval {
        Interval::point(self.least + other.least).hull(Interval::point(self.greatest + other.greatest))
    }
}

impl Mul for Interval {
    type Output = Interval;

    fn mul(self, other: Interval) -> Interval {
        let by = |factor: i128| {
            Interval::point(self.least.saturating_mul(factor))
                .hull(Interval::point(self.greatest.saturating_mul(factor)))
        };
        by(other.least).hull(by(other.greatest))
    }
}
