//! Turns a loop's reductions and conditional last values into a partial result.
//!
//! The body stays as the user wrote it, with each thread's copy starting at the identity. Where the
//! order of iterations matters, a thread also notes at which position it last assigned.

use super::kernel::Outputs;
use crate::analysis::idioms::{self, Reduction};
use crate::ir::{BinaryOp, Expr, Function, Math, ReductionOp, Runtime, Stmt, Type, VarId, Vars, visit};
use crate::schedule::calls;
use crate::schedule::model::{Field, Partial};
use crate::source::Span;

pub struct Accumulators<'a> {
    span: Span,
    /// The current iteration's place in the serial order.
    position: Expr,
    vars: &'a mut Vars,
    partial: Partial,
    /// Folds the total, as the fields' `other`, into the region's scalars.
    finish: Vec<Stmt>,
    results: Vec<VarId>,
}

impl<'a> Accumulators<'a> {
    pub fn new(span: Span, position: Expr, vars: &'a mut Vars) -> Self {
        Accumulators { span, position, vars, partial: Partial::default(), finish: Vec::new(), results: Vec::new() }
    }

    pub fn reduce(&mut self, reduction: &Reduction, body: &mut Vec<Stmt>) {
        let Reduction { var, op, .. } = *reduction;
        let ty = self.vars[var].ty;

        let (mine, other) = (self.vars.read(var), self.field(var, op.neutral(ty)));
        let better = if op == ReductionOp::Max { BinaryOp::Gt } else { BinaryOp::Lt };
        let beats = |op| Expr::binary(op, other.clone(), mine.clone());
        self.results.push(var);

        if let Some(location) = &reduction.location {
            let (noted, other_noted) = self.note_position(var, body);
            let mut take = vec![self.set(var, other.clone())];
            for &at in &location.vars {
                let found = self.field(at, Expr::literal(0, self.vars[at].ty));
                take.push(self.set(at, found));
                self.results.push(at);
            }
            let tie_order = if location.last_tie_wins { BinaryOp::Gt } else { BinaryOp::Lt };
            let wins_tie = beats(BinaryOp::Eq).and(Expr::binary(tie_order, other_noted.clone(), self.vars.read(noted)));
            let wins = (!happened(&self.vars.read(noted))).or(beats(better)).or(wins_tie);
            let merged = [take.clone(), vec![self.set(noted, other_noted.clone())]].concat();
            self.partial.merge.push(Stmt::when(self.span, happened(&other_noted).and(wins), merged));
            let beats_start = beats(if location.last_tie_wins { better.mirrored().negated() } else { better });
            self.finish.push(Stmt::when(self.span, happened(&other_noted).and(beats_start), take));
            return;
        }

        let combine = match op {
            ReductionOp::Min | ReductionOp::Max => {
                Stmt::when(self.span, beats(better), vec![self.set(var, other.clone())])
            }
            _ => self.set(var, op.apply(mine.clone(), other.clone())),
        };
        self.partial.merge.push(combine.clone());
        // `ok = ok && x` makes 1 of any true integer, but only if it runs.
        if op.is_logical() && ty != Type::Bool && body.iter().all(|stmt| stmt.target() != Some(var)) {
            let (noted, other_noted) = self.note_position(var, body);
            self.partial
                .merge
                .push(self.set(noted, Expr::binary(BinaryOp::Max, self.vars.read(noted), other_noted.clone())));
            self.finish.push(Stmt::when(self.span, happened(&other_noted), vec![combine]));
        } else {
            self.finish.push(combine);
        }
    }

    /// For a scan, whose start is merged like any other partial result: a NaN there stays, as comparisons keep it.
    pub fn keep_nan(&mut self, var: VarId) {
        let field = self.partial.fields.iter().find(|field| field.var == var);
        let Some(other) = field.map(|field| self.vars.read(field.other)) else { return };
        let is_nan = Expr::call(Function::Math(Math::Isnan), vec![other.clone()], Type::Bool);
        self.partial.merge.push(Stmt::when(self.span, is_nan, vec![self.set(var, other)]));
    }

    /// The terms of `var` go into a sum that no order changes, which is rounded once.
    pub fn sum_exactly(&mut self, var: VarId, body: &mut [Stmt]) {
        let own = self.vars[var].clone();
        let ty = Type::ExactSum { is_complex: own.ty.is_complex() };
        let call = |name, arguments, ty| Expr::call(Function::Runtime(name), arguments, ty);
        let sum = self.vars.local(&format!("{}_sum", own.name), ty);
        let plus =
            |span, term, vars: &Vars| Stmt::set(span, sum, call(Runtime::Plus, vec![vars.read(sum), term], ty), vars);
        visit::walk_mut(body, &mut |stmt| {
            let Some(update) = idioms::update(stmt, var) else { return };
            let term_type = update.value.ty.common(own.ty);
            *stmt = plus(stmt.span, update.value.to(term_type), self.vars);
        });
        let other = self.field(
            sum,
            call(if own.ty.is_complex() { Runtime::ExactComplexSum } else { Runtime::ExactSum }, Vec::new(), ty),
        );
        self.partial.merge.push(plus(self.span, other.clone(), self.vars));
        self.finish.push(self.set(var, call(Runtime::Rounded, vec![other, self.vars.read(var)], own.ty)));
        self.results.push(var);
    }

    /// Keeps what the last iteration to assign `var` left in it.
    pub fn keep_last(&mut self, var: VarId, body: &mut Vec<Stmt>) {
        let other = self.field(var, Expr::literal(0, self.vars[var].ty));
        let (noted, other_noted) = self.note_position(var, body);
        let take = self.set(var, other);
        let is_later = Expr::binary(BinaryOp::Gt, other_noted.clone(), self.vars.read(noted));
        self.partial.merge.push(Stmt::when(
            self.span,
            is_later,
            vec![take.clone(), self.set(noted, other_noted.clone())],
        ));
        self.finish.push(Stmt::when(self.span, happened(&other_noted), vec![take]));
        self.results.push(var);
    }

    /// The partial result, and the statements that make the region's scalars of its total.
    pub fn finish(mut self, outputs: &mut Outputs) -> (Partial, Vec<Stmt>) {
        self.finish.extend(self.results.iter().map(|&var| outputs.store(self.span, var, self.vars)));
        (self.partial, self.finish)
    }

    /// Returns the field in another partial result.
    fn field(&mut self, var: VarId, identity: Expr) -> Expr {
        let other = self.vars.local("other", identity.ty);
        self.partial.fields.push(Field { var, other, identity });
        self.vars.read(other)
    }

    fn note_position(&mut self, var: VarId, body: &mut Vec<Stmt>) -> (VarId, Expr) {
        let noted = self.vars.local(&format!("{}_position", self.vars[var].name), Type::LONG);
        note_changes(var, &self.set(noted, self.position.clone()), body);
        (noted, self.field(noted, Expr::long(-1)))
    }

    fn set(&self, var: VarId, value: Expr) -> Stmt {
        Stmt::set(self.span, var, value, self.vars)
    }
}

fn happened(position: &Expr) -> Expr {
    Expr::binary(BinaryOp::Ge, position.clone(), Expr::long(0))
}

/// Has `note` run whenever `body` changes `var`.
pub fn note_changes(var: VarId, note: &Stmt, body: &mut Vec<Stmt>) {
    visit::lists_mut(body, &mut |list| {
        if let Some(first) = list.iter().position(|stmt| calls::changed_by(stmt).any(|changed| changed == var)) {
            list.insert(first, note.clone());
        }
    });
}
