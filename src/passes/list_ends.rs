//! Keeps the last entry of a growing list in a scalar, for loops that compare with `out[k - 1]` or add to it.
//!
//! Afterwards only stores go through the counter. Needs nothing but that different arrays do not overlap.

use super::previous::is_after_first;
use crate::analysis::accesses::constant_difference;
use crate::analysis::places;
use crate::analysis::symbolic::{Values, alternatives, without_skips};
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Place, Stmt, StmtKind, Type, UnaryOp, VarId, Vars, visit};
use crate::source::Span;

/// Each is compared with all that precede it.
const MOST_STATEMENTS: usize = 48;

/// A loop whose iterations either start a new entry or do not.
pub struct Appending {
    header: For,
    span: Span,
    counter: VarId,
    /// What a new entry adds to it.
    advance: i64,
    /// An iteration is `before; if (is_new) starting else continuing; after`.
    before: Vec<Stmt>,
    is_new: Expr,
    starting: Vec<Stmt>,
    continuing: Vec<Stmt>,
    after: Vec<Stmt>,
    /// Around the loop.
    prologue: Vec<Stmt>,
    epilogue: Vec<Stmt>,
}

impl Appending {
    pub fn of(root: &Stmt, counter: VarId, vars: &Vars) -> Option<Appending> {
        let counted = root.as_for().filter(|it| visit::all(&it.body).len() <= MOST_STATEMENTS)?;
        let body = without_skips(&counted.body);
        let counts = |stmts: &[Stmt]| visit::writes(stmts).contains(&counter);
        let at = body.iter().position(|stmt| counts(stmt.alone()))?;
        let StmtKind::If(test, then, otherwise) = body[at].kind.clone() else { return None };
        let (is_new, starting, continuing) =
            if counts(&then) { (test, then, otherwise) } else { (!test, otherwise, then) };
        let is_counter = vars[counter].ty.is_int() && vars[counter].ty.size() >= 4;
        if !is_counter || counts(&continuing) || counts(&body[at + 1..]) || !visit::escapes(&body).is_empty() {
            return None;
        }
        let (old, new) = (vars.read(counter), Values::after(&starting).of(&vars.read(counter))?);
        let advance = constant_difference(new.unmarked(), &old, vars)?.try_into().ok().filter(|&by| by != 0)?;
        let (header, before, after) = (counted.around(Vec::new()), body[..at].to_vec(), body[at + 1..].to_vec());
        let (span, prologue, epilogue) = (body[at].span, Vec::new(), Vec::new());
        is_after_first(counted, vars).filter(|_| counted.has_harmless_control())?;
        Some(Appending {
            header,
            span,
            counter,
            advance,
            before,
            is_new,
            starting,
            continuing,
            after,
            prologue,
            epilogue,
        })
    }

    pub fn counted(&self) -> For {
        let choice = StmtKind::If(self.is_new.clone(), self.starting.clone(), self.continuing.clone());
        self.header.around([&self.before[..], &[Stmt::new(self.span, choice)], &self.after].concat())
    }

    /// What stands before the loop, and after it.
    pub fn surroundings(self) -> [Vec<Stmt>; 2] {
        [self.prologue, self.epilogue]
    }

    /// Returns the scalar. `None` changes nothing.
    pub fn keep_last_entry(&mut self, array: VarId, vars: &mut Vars) -> Option<VarId> {
        let (span, start) = (self.span, Values::after(&self.before));
        let stores = start.then(&self.starting).stores;
        let new_entry = Place { var: array, subscripts: stores.into_iter().find(|it| it.array == array)?.subscripts? };
        let (mut last_entry, mut changing) = (new_entry.clone(), visit::writes(&self.counted().body));
        let earlier = vars.read(self.counter) - Expr::int(self.advance);
        last_entry.subscripts.iter_mut().for_each(|subscript| subscript.substitute(self.counter, &earlier));
        last_entry.subscripts.iter_mut().for_each(Expr::simplify);
        changing.remove(&self.counter);
        changing.insert(self.header.index);
        let is_fixed = |subscript: &Expr| subscript.is_harmless() && subscript.reads().is_disjoint(&changing);
        if last_entry == new_entry || !new_entry.subscripts.iter().all(is_fixed) || vars[array].is_pointee() {
            return None;
        }

        let last = vars.local(&format!("{}_last", vars[array].name), vars[array].ty);
        let in_scalar = |stmts: &[Stmt], values: &Values, entry| with_scalar(stmts, values.clone(), entry, last, vars);
        let test = in_scalar(&[Stmt::when(span, self.is_new.clone(), Vec::new())], &start, &last_entry);
        let is_new = test[0].exprs()[0].clone();
        let mut starting = in_scalar(&self.starting, &start, &new_entry);
        let continuing = in_scalar(&self.continuing, &start, &last_entry);
        let after = in_scalar(&self.after, &Values::default(), &last_entry);
        let (later, flow) = ([&continuing[..], &after].concat(), Flow::of(&starting));
        let all = [&self.before[..], &test, &starting, &later].concat();
        let is_updated = visit::writes(&later).contains(&last);
        let is_surely_touched = later.iter().any(|stmt| stmt.target() == Some(last));
        let is_whole = flow.assigned.contains(&last)
            && !flow.exposed.contains(&last)
            && !if is_updated { visit::mentions(&all) } else { visit::writes(&all) }.contains(&array);

        // The entry before the first new one exists only if the first iteration touches it.
        let reasons = alternatives(&is_new);
        let deciding = reasons.iter().position(|reason| reason.mentions(last));
        let is_sure = |at: usize| reasons[at].surely_evaluated().contains(&&vars.read(last));
        if !is_whole || !deciding.map_or(is_surely_touched, is_sure) || (is_updated && !is_surely_touched) {
            return None;
        }
        let early = reasons[..deciding.unwrap_or(reasons.len())].iter().cloned().fold(Expr::bool(false), Expr::or);
        let mut is_unused = start.of(&early)?;
        is_unused.substitute(self.header.index, &self.header.first);
        let (runs, store) = (self.header.test(self.header.first.clone()), |entry: &Place| {
            Stmt::assign(span, entry.clone(), vars.read(last), vars)
        });
        if is_updated {
            starting.insert(0, Stmt::when(span, is_after_first(&self.header, vars)?, vec![store(&last_entry)]));
            self.epilogue.push(Stmt::when(span, runs.clone(), vec![store(&last_entry)]));
        } else {
            starting = with_copies(&self.starting, &starting, last)?;
        }
        self.prologue.push(Stmt::set(span, last, Expr::int(0), vars));
        let (is_used, load) = (runs.and(!is_unused).simplified(), Stmt::set(span, last, last_entry.read(vars), vars));
        self.prologue.push(Stmt::when(span, is_used, vec![load]));
        (self.is_new, self.starting, self.continuing, self.after) = (is_new, starting, continuing, after);
        Some(last)
    }

    /// Rewrites a test for an empty list, such as `k == 0 || …`, which only the first iteration can pass. Returns
    /// what the launcher must make sure of.
    pub fn decide_emptiness_at_start(&mut self, vars: &mut Vars) -> Option<Expr> {
        let (mut reasons, counter) = (alternatives(&self.is_new), vars.read(self.counter));
        let at = reasons.iter().position(|reason| reason.mentions(self.counter)).filter(|_| self.advance > 0)?;
        let (op, compared, limit) = match &reasons[at].kind {
            ExprKind::Binary(op, left, right) if left.constant().is_some() => (op.mirrored(), right, left.constant()?),
            ExprKind::Binary(op, left, right) => (*op, left, right.constant()?),
            ExprKind::Unary(UnaryOp::Not, operand) => match &operand.kind {
                ExprKind::Convert(count) => (BinaryOp::Eq, count, 0),
                _ => return None,
            },
            _ => return None,
        };
        let least_start = match op {
            _ if *compared.unwidened() != counter => return None,
            BinaryOp::Eq => limit,
            BinaryOp::Lt => limit.checked_sub(self.advance)?,
            BinaryOp::Le => limit.checked_sub(self.advance - 1)?,
            _ => return None,
        };
        let is_first = !is_after_first(&self.header, vars)?;
        let was_empty = vars.local("was_empty", Type::Bool);
        let is_empty = std::mem::replace(&mut reasons[at], is_first.and(vars.read(was_empty)));
        self.prologue.push(Stmt::set(self.span, was_empty, is_empty, vars));
        self.is_new = reasons.into_iter().fold(Expr::bool(false), Expr::or);
        Some(Expr::binary(BinaryOp::Ge, counter.to(Type::LONG), Expr::long(least_start)))
    }
}

/// `stmts` with `scalar` in place of the element `entry`, whose subscripts are in terms of what `values` start from.
fn with_scalar(stmts: &[Stmt], mut values: Values, entry: &Place, scalar: VarId, vars: &Vars) -> Vec<Stmt> {
    let mut replaced = stmts.to_vec();
    for stmt in &mut replaced {
        let old = stmt.clone();
        let changed = visit::writes(old.alone());
        let is_same = |(own, wanted): (&Expr, &Expr)| {
            let found = values.of(own).filter(|_| own.reads().is_disjoint(&changed));
            found.is_some_and(|own| constant_difference(&own, wanted, vars) == Some(0))
        };
        for place in places::named(old.alone()).iter().filter(|it| it.var == entry.var) {
            if place.subscripts.iter().zip(&entry.subscripts).all(is_same) {
                visit::replace_place(std::slice::from_mut(stmt), place, &Place::scalar(scalar), vars);
            }
        }
        values = values.then(old.alone());
    }
    replaced
}

/// The `stores`, each after its counterpart that assigns the `scalar`.
fn with_copies(stores: &[Stmt], assignments: &[Stmt], scalar: VarId) -> Option<Vec<Stmt>> {
    let both = |(store, assignment): (&Stmt, &Stmt)| match assignment.target() == Some(scalar) {
        true => Some(vec![assignment.clone(), store.clone()]),
        false => (!visit::writes(assignment.alone()).contains(&scalar)).then(|| vec![store.clone()]),
    };
    Some(stores.iter().zip(assignments).map(both).collect::<Option<Vec<_>>>()?.concat())
}
