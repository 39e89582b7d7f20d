//! Frees a loop whose minimum or maximum is spelled as a comparison of reals.
//!
//! `m = m > x ? m : x` forgets all that came before a NaN, and which of two zeros any comparison keeps depends on
//! their order. Without a NaN and without both zeros, each equals `fmax`. So the loop uses that, notes whether it
//! met such values, and if so a recovery loop does the work in order. It computes the candidates again, or else reads
//! them from where the loop has kept them.
//!
//! Needs a loop that is parallel but for these extremes. Different arrays must not overlap.

use super::spill;
use crate::analysis::idioms::{self, Update};
use crate::analysis::{signs, slicing};
use crate::ir::{
    BinaryOp, Expr, For, Function, Math, Order, Place, Runtime, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit,
};
use crate::source::Span;

/// The bits of `acc2cu::zero_sign`, and one for a NaN that matters.
const POSITIVE_ZERO: i64 = 1;
const BOTH_ZEROS: i64 = 3;
const NAN: i64 = 4;

pub struct Extremes<'a> {
    pub span: Span,
    pub counted: &'a For,
    pub targets: VarSet,
    /// Arrays of which each iteration has its own.
    pub private: VarSet,
    /// No inner loop passes a value through an array that the candidates are computed from.
    pub has_plain_inputs: bool,
    /// The loop runs in no other parallel one, so its candidates can be kept in an array.
    pub may_spill: bool,
}

impl Extremes<'_> {
    /// The statements that stand for the loop.
    pub fn rewritten(&self, vars: &mut Vars) -> Option<Vec<Stmt>> {
        let counted = self.counted;
        let is_repeatable = counted.control_reads().is_disjoint(&visit::writes(&counted.body))
            && !counted.first.mentions(counted.index)
            && visit::escapes(&counted.body).is_empty();
        let only_accumulate =
            self.targets.iter().all(|&var| !vars[var].is_array() && idioms::accumulation(&counted.body, var).is_some());
        if !is_repeatable {
            return None;
        }
        if !only_accumulate {
            return self.has_plain_inputs.then(|| self.tested_first(vars))?;
        }
        let own = self.slice(&counted.body, &self.targets, vars).filter(|_| self.has_plain_inputs);
        if let Some(own) = own.filter(|own| self.runs(Side::After, &counted.body, own, vars)) {
            return Some(self.tested_afterwards(counted.body.clone(), own, vars));
        }
        let spill = self.may_spill.then(|| spill::of(counted, &self.targets, vars))??;
        let declarations = spill.arrays.iter().map(|&array| Stmt::new(self.span, StmtKind::Declare(array)));
        Some(declarations.chain(self.tested_afterwards(spill.body, spill.replay, vars)).collect())
    }

    fn slice(&self, body: &[Stmt], wanted: &VarSet, vars: &Vars) -> Option<Vec<Stmt>> {
        let own = &self.private | &visit::declared(body);
        let kept = slicing::slice(body, wanted, vars, |var| !vars[var].is_array() || own.contains(&var));
        let is_pure = visit::all(&kept).iter().all(|stmt| stmt.as_effect().is_none());
        is_pure.then_some(kept)
    }

    /// Whether `slice` reads on that side of the loop what it would read as a part of `body`.
    fn runs(&self, side: Side, body: &[Stmt], slice: &[Stmt], vars: &Vars) -> bool {
        let stored = &(&visit::writes(body) - &visit::writes(slice)) & &visit::reads(slice);
        let (all, needed) = (visit::all(body), visit::all(slice));
        stored.into_iter().filter(|&var| vars[var].is_array()).all(|array| {
            let reads = |stmt: &&Stmt| {
                let is_needed = needed.iter().any(|kept| kept.exprs() == stmt.exprs());
                is_needed && stmt.exprs().iter().any(|expr| expr.mentions(array))
            };
            let stores = |stmt: &&Stmt| stmt.bodies().is_empty() && visit::writes(stmt.alone()).contains(&array);
            match side {
                Side::Before => all.iter().rposition(reads) <= all.iter().position(stores),
                Side::After => all.iter().rposition(stores) < all.iter().position(reads),
            }
        })
    }

    fn updates(&self, var: VarId) -> Vec<Update> {
        visit::all(&self.counted.body).into_iter().filter_map(|stmt| idioms::update(stmt, var)).collect()
    }

    fn replace_updates(&self, body: &mut Vec<Stmt>, replace: &dyn Fn(Span, &Update, Expr) -> Vec<Stmt>) {
        for stmt in std::mem::take(body) {
            let Some(update) = self.targets.iter().find_map(|&var| idioms::update(&stmt, var)) else {
                body.push(stmt);
                let inner = body.last_mut().into_iter().flat_map(Stmt::bodies_mut);
                inner.for_each(|inner| self.replace_updates(inner, replace));
                continue;
            };
            let stmts = replace(stmt.span, &update, update.value.clone());
            match update.guard.constant() {
                Some(1) => body.extend(stmts),
                _ => body.extend((!stmts.is_empty()).then(|| Stmt::when(stmt.span, update.guard, stmts))),
            }
        }
    }

    /// `body` with `fmin` and `fmax`, and then `slice` in order where that may have given another result.
    fn tested_afterwards(&self, mut body: Vec<Stmt>, slice: Vec<Stmt>, vars: &mut Vars) -> Vec<Stmt> {
        let (span, counted) = (self.span, self.counted);
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for &var in &self.targets {
            let (name, ty, updates) = (vars[var].name.clone(), vars[var].ty, self.updates(var));
            let [start, candidate] = ["start", "candidate"].map(|role| vars.local(&format!("{name}_{role}"), ty));
            let zeros = vars.local(&format!("{name}_zeros"), Type::INT);
            let last_nan = vars.local(&format!("{name}_last_nan"), Type::LONG);
            vars.unreported.extend([zeros, last_nan]);
            let has_signs = !updates.iter().all(|update| signs::is_never_negative(&update.value, &counted.body));
            let takes_nan = updates.iter().any(|update| update.takes_nan);
            let (value, vars) = (vars.read(candidate), &*vars);
            let trip =
                (vars.read(counted.index).to(Type::LONG) - counted.first.clone().to(Type::LONG)) / counted.step.clone();
            let only = Extremes { targets: VarSet::from([var]), private: self.private.clone(), ..*self };
            only.replace_updates(&mut body, &|span, update, found| {
                let fold = |var, op, value| Stmt::set(span, var, Expr::binary(op, vars.read(var), value), vars);
                let note_nan = Stmt::when(span, is_nan(&value), vec![fold(last_nan, BinaryOp::Max, trip.clone())]);
                let stmts = [Stmt::set(span, candidate, found, vars), fold(var, update.op.binary(), value.clone())];
                let notes = has_signs.then(|| fold(zeros, BinaryOp::BitOr, zero_sign(&value)));
                stmts.into_iter().chain(notes).chain(update.takes_nan.then_some(note_nan)).collect()
            });
            let seen = zero_sign(&vars.read(var));
            let seen = if has_signs { seen } else { Expr::binary(BinaryOp::BitOr, seen, Expr::int(POSITIVE_ZERO)) };
            before.extend([Stmt::set(span, start, vars.read(var), vars), Stmt::set(span, zeros, seen, vars)]);
            before.extend(takes_nan.then(|| Stmt::set(span, last_nan, Expr::long(-1), vars)));

            let equals = |var, value| Expr::binary(BinaryOp::Eq, vars.read(var), Expr::int(value));
            let mut is_unsure = equals(var, 0).and(equals(zeros, BOTH_ZEROS));
            let mut first = counted.first.clone();
            if updates.iter().any(Update::keeps_nan) {
                is_unsure = is_unsure.or(is_nan(&vars.read(start)));
            }
            if takes_nan {
                is_unsure = is_unsure.or(Expr::binary(BinaryOp::Ge, vars.read(last_nan), Expr::long(0)));
                first =
                    counted.index_after(Expr::binary(BinaryOp::Max, vars.read(last_nan), Expr::long(0))).to(first.ty);
            }
            let own = only.slice(&slice, &only.targets, vars).unwrap_or_default();
            after.push((is_unsure, Stmt::set(span, var, vars.read(start), vars), For { first, ..counted.around(own) }));
        }
        let recoveries = after
            .into_iter()
            .map(|(is_unsure, reset, again)| Stmt::when(span, is_unsure, vec![reset, self.recovery(again, vars)]));
        before.into_iter().chain([Stmt::counted(span, counted.around(body))]).chain(recoveries).collect()
    }

    /// For running extremes, and those of elements: a pass over the candidates tells whether order matters.
    fn tested_first(&self, vars: &mut Vars) -> Option<Vec<Stmt>> {
        let (span, counted) = (self.span, self.counted);
        let (seen, mut probe) = (vars.local("order_matters", Type::INT), forwarded(counted.body.clone(), vars));
        vars.unreported.insert(seen);
        let keeps_nan = self.targets.iter().flat_map(|&var| self.updates(var)).any(|update| update.keeps_nan());
        let note = |value: &Expr, counts_nan: bool| {
            let bits = zero_sign(value);
            let bits = if counts_nan { Expr::select(is_nan(value), Expr::int(NAN), bits) } else { bits };
            Stmt::set(span, seen, Expr::binary(BinaryOp::BitOr, vars.read(seen), bits), vars)
        };
        self.replace_updates(&mut probe, &|_, update, value| {
            let start = vars[update.place.var].is_array().then(|| note(&update.place.read(vars), keeps_nan));
            [note(&value.to(vars[update.place.var].ty), update.takes_nan)].into_iter().chain(start).collect()
        });
        let scalars: VarSet = self.targets.iter().copied().filter(|&var| !vars[var].is_array()).collect();
        let starts: Vec<Stmt> = scalars.iter().map(|&var| note(&vars.read(var), keeps_nan)).collect();
        let own = self.slice(&probe, &VarSet::from([seen]), vars)?;
        let is_complete = visit::writes(&probe).is_disjoint(&self.targets) && visit::reads(&own).is_disjoint(&scalars);
        if !is_complete || !self.runs(Side::Before, &probe, &own, vars) {
            return None;
        }
        let mut body = counted.body.clone();
        self.replace_updates(&mut body, &|span, Update { place, op, .. }, value| {
            let value = Expr::binary(op.binary(), place.read(vars), value.to(vars[place.var].ty));
            vec![Stmt::assign(span, place.clone(), value, vars)]
        });
        let mut test = vec![Stmt::counted(span, counted.around(own))];
        visit::relabel(&mut test, vars);
        let is_free = Expr::binary(BinaryOp::Lt, vars.read(seen), Expr::int(BOTH_ZEROS));
        let choice = StmtKind::If(
            is_free,
            vec![Stmt::counted(span, counted.around(body))],
            vec![self.recovery(counted.clone(), vars)],
        );
        let start = Stmt::set(span, seen, Expr::int(0), vars);
        Some([vec![start], starts, test, vec![Stmt::new(span, choice)]].concat())
    }

    fn recovery(&self, counted: For, vars: &mut Vars) -> Stmt {
        let mut stmt = Stmt::counted(self.span, counted);
        visit::relabel(std::slice::from_mut(&mut stmt), vars);
        visit::walk_mut(std::slice::from_mut(&mut stmt), &mut |inner| {
            if let StmtKind::For(counted) = &mut inner.kind {
                (counted.hints.order, counted.hints.is_recovery) = (Order::Sequential, true);
            }
        });
        stmt
    }
}

/// Whether `stmt` is a recovery loop, or the test that leads to one.
pub fn is_recovery(stmt: &Stmt) -> bool {
    let is_it = |stmt: &Stmt| stmt.as_for().is_some_and(|counted| counted.hints.is_recovery);
    is_it(stmt) || (stmt.label().is_none() && stmt.bodies().into_iter().flatten().any(is_it))
}

#[derive(Clone, Copy)]
enum Side {
    Before,
    After,
}

fn is_nan(value: &Expr) -> Expr {
    Expr::call(Function::Math(Math::Isnan), vec![value.clone()], Type::Bool)
}

fn zero_sign(value: &Expr) -> Expr {
    Expr::call(Function::Runtime(Runtime::ZeroSign), vec![value.clone()], Type::INT)
}

/// The statements with each element that they store and then read again kept in a scalar.
fn forwarded(mut stmts: Vec<Stmt>, vars: &mut Vars) -> Vec<Stmt> {
    visit::lists_mut(&mut stmts, &mut |list| {
        for at in (0..list.len()).rev() {
            let Stmt { span, kind: StmtKind::Assign(place, value) } = list[at].clone() else { continue };
            let named: VarSet = place.read(vars).reads();
            let lasts =
                list[at + 1..].iter().take_while(|later| visit::writes(later.alone()).is_disjoint(&named)).count();
            let later = &mut list[at + 1..at + 1 + lasts];
            let chooses_itself = place.subscripts.iter().any(|subscript| subscript.mentions(place.var));
            if place.subscripts.is_empty() || chooses_itself || !visit::reads(later).contains(&place.var) {
                continue;
            }
            let stored = vars.local(&format!("{}_new", vars[place.var].name), value.ty);
            visit::replace_place(later, &place, &Place::scalar(stored), vars);
            list.splice(
                at..=at,
                [Stmt::set(span, stored, value, vars), Stmt::assign(span, place, vars.read(stored), vars)],
            );
        }
    });
    stmts
}
