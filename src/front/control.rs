//! Turns the host languages' loops and `goto` into the IR's structure.

use crate::ir::{BinaryOp, Expr, ExprKind, For, Hints, Label, Stmt, StmtKind, Type, VarId, Vars, structure, visit};
use crate::source::Span;

/// A loop that tests before each iteration.
pub struct Loop {
    pub span: Span,
    pub label: Label,
    pub start: Vec<Stmt>,
    /// Runs before each evaluation of `test`.
    pub before_test: Vec<Stmt>,
    pub test: Expr,
    /// With the statements that advance it at the end.
    pub body: Vec<Stmt>,
}

impl Loop {
    /// As a counted loop, if it is one.
    pub fn lower(mut self, vars: &Vars) -> Vec<Stmt> {
        let advances = self.body.iter().rev().take_while(|stmt| stmt.bodies().is_empty()).count();
        let counted =
            (self.body.len() - advances..self.body.len()).rev().find_map(|at| Some((at, self.header(at, vars)?)));
        let Some((at, mut counted)) = counted else {
            let leave = (self.test.constant().is_none_or(|holds| holds == 0)).then(|| {
                Stmt::when(
                    self.span,
                    !self.test.to(Type::Bool),
                    vec![Stmt::new(self.span, StmtKind::Leave(self.label))],
                )
            });
            let body = self.before_test.into_iter().chain(leave).chain(self.body).collect();
            return [self.start, vec![Stmt::new(self.span, StmtKind::Repeat(self.label, body))]].concat();
        };
        self.body.remove(at);
        counted.body = self.body;
        if let Some(at) = self.start.iter().rposition(|stmt| stmt.target() == Some(counted.index))
            && let (StmtKind::Assign(_, first), later) = (&self.start[at].kind, &self.start[at + 1..])
            && !visit::mentions(later).contains(&counted.index)
            && first.reads().is_disjoint(&visit::writes(later))
        {
            counted.first = first.clone();
            self.start.remove(at);
        }
        [self.start, vec![Stmt::counted(self.span, counted)]].concat()
    }

    /// The loop without a body, if the statement at `at` advances an index that the test bounds.
    fn header(&self, at: usize, vars: &Vars) -> Option<For> {
        let StmtKind::Assign(place, next) = &self.body[at].kind else { return None };
        let (index, later) = (place.var, &self.body[at + 1..]);
        if !self.before_test.is_empty()
            || !place.subscripts.is_empty()
            || !vars[index].ty.is_int()
            || visit::mentions(later).contains(&index)
        {
            return None;
        }
        let step = step_of(next, index)?;
        let ExprKind::Binary(op, left, right) = &self.test.unwidened().kind else { return None };
        let (op, bound) = if is_index(left, index) {
            (*op, right)
        } else {
            (op.mirrored(), Some(left).filter(|_| is_index(right, index))?)
        };
        let (inclusive, rising) = match (op, step.constant()) {
            (BinaryOp::Lt | BinaryOp::Le, None | Some(1..)) => (op == BinaryOp::Le, true),
            (BinaryOp::Gt | BinaryOp::Ge, None | Some(..0)) => (op == BinaryOp::Ge, false),
            (BinaryOp::Ne, Some(unit @ (1 | -1))) => (false, unit > 0),
            _ => return None,
        };
        let written = &visit::writes(&self.body[..at]) | &visit::writes(later);
        let is_stable = |control: &Expr| !control.mentions(index) && control.reads().is_disjoint(&written);
        let is_counted = bound.ty.is_int() && is_stable(bound) && is_stable(&step) && !written.contains(&index);
        let (label, first, bound, rising) = (self.label, vars.read(index), (**bound).clone(), Some(rising));
        is_counted.then(|| For {
            label,
            index,
            first,
            bound,
            inclusive,
            step,
            rising,
            hints: Hints::default(),
            body: Vec::new(),
        })
    }
}

fn is_index(expr: &Expr, index: VarId) -> bool {
    match &expr.kind {
        ExprKind::Convert(inner) => expr.ty.is_int() && is_index(inner, index),
        kind => *kind == ExprKind::Var(index),
    }
}

fn step_of(next: &Expr, index: VarId) -> Option<Expr> {
    let signed = |step: &Expr| match step.unwidened() {
        step if !step.ty.is_int() => None,
        step if step.ty.is_unsigned() => Some(step.clone().to(Type::LONG)),
        step => Some(step.clone().to(step.ty.promoted())),
    };
    match &next.kind {
        ExprKind::Convert(inner) if inner.ty.is_int() => step_of(inner, index),
        ExprKind::Binary(BinaryOp::Add, left, right) if is_index(left, index) => signed(right),
        ExprKind::Binary(BinaryOp::Add, left, right) if is_index(right, index) => signed(left),
        ExprKind::Binary(BinaryOp::Sub, left, right) if is_index(left, index) => Some(-signed(right)?),
        _ => None,
    }
}

/// One source statement: the labels on it, and what it became. A `goto` is a `Leave` of such a label.
pub type Labelled = (Vec<Label>, Vec<Stmt>);

/// Resolves the jumps to the labels of `list`. Those that enter a loop or a block remain.
pub fn resolve_jumps(mut list: Vec<Labelled>, span: Span, vars: &mut Vars) -> Vec<Stmt> {
    let last_jump = |list: &[Labelled], at: usize| {
        let labels = &list[at].0;
        if labels.is_empty() {
            None
        } else {
            (at..list.len()).rfind(|&from| labels.iter().any(|&label| visit::leaves(&list[from].1, label)))
        }
    };
    while let Some((first, mut last)) = (0..list.len()).find_map(|at| Some((at, last_jump(&list, at)?))) {
        while let Some(further) =
            (first..=last).filter_map(|at| last_jump(&list, at)).max().filter(|&further| further > last)
        {
            last = further;
        }
        let mut inside: Vec<Labelled> = list.drain(first..=last).collect();
        let (labels, again, done) = (std::mem::take(&mut inside[0].0), vars.label(), vars.label());
        let mut body = resolve_jumps(inside, span, vars);
        visit::walk_mut(&mut body, &mut |stmt| match &mut stmt.kind {
            StmtKind::Leave(target) if labels.contains(target) => *target = again,
            _ => {}
        });
        let span = body.first().map_or(span, |stmt| stmt.span);
        body.push(Stmt::new(span, StmtKind::Leave(done)));
        list.insert(
            first,
            (labels, vec![Stmt::new(span, StmtKind::Repeat(done, structure::block(span, again, body)))]),
        );
    }

    let mut stmts: Vec<Stmt> = Vec::new();
    for (labels, own) in list {
        for label in labels {
            if let Some(first) = stmts.iter().position(|stmt| visit::leaves(stmt.alone(), label)) {
                // An array must outlive the block that a jump over its declaration makes.
                let is_fixed_array = |stmt: &Stmt| {
                    let StmtKind::Declare(var) = stmt.kind else { return false };
                    vars[var].is_array() && vars[var].element_count().is_some_and(|count| count.reads().is_empty())
                };
                let (arrays, skipped): (Vec<Stmt>, Vec<Stmt>) =
                    stmts.split_off(first).into_iter().partition(is_fixed_array);
                stmts.extend(arrays.into_iter().chain(structure::block(skipped[0].span, label, skipped)));
            }
        }
        stmts.extend(own);
    }
    stmts
}
