//! Turns the host languages' loops and `goto` into the IR's structure.

use crate::ir::{
    BinaryOp, Expr, ExprKind, For, Hints, Label, Place, Stmt, StmtKind, Type, VarId, Vars, structure, visit,
};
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
    pub fn lower(mut self, vars: &mut Vars) -> Vec<Stmt> {
        let before_test = self.before_test.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Declare(_)));
        let is_step = |stmt: &Stmt, var: VarId| {
            let StmtKind::Assign(place, next) = &stmt.kind else { return false };
            let step = step_of(next, var, vars[var].ty.size()).filter(|_| *place == Place::scalar(var));
            vars[var].ty.is_int() && step.is_some_and(|step| step.constant().is_some())
        };
        match before_test.cloned().collect::<Vec<_>>().as_slice() {
            // `--i >= 0`
            [step] if step.target().is_some_and(|index| is_step(step, index)) => {
                self.before_test.clear();
                [&mut self.start, &mut self.body].into_iter().for_each(|list| list.push(step.clone()));
            }
            // `i-- > 0`
            [Stmt { kind: StmtKind::Assign(kept, Expr { kind: ExprKind::Var(index), .. }), .. }, step]
                if is_step(step, *index)
                    && !self.test.mentions(*index)
                    && vars.temporaries.contains(&kept.var)
                    && !visit::writes(&self.body).contains(index) =>
            {
                return self.counting_with(kept.var, *index, step, vars);
            }
            _ => {}
        }
        self.lower_plain(vars)
    }

    /// For a test of the value `kept`, which `index` has before it takes its `step`. That value counts the loop.
    fn counting_with(mut self, kept: VarId, index: VarId, step: &Stmt, vars: &mut Vars) -> Vec<Stmt> {
        let (span, end) = (self.span, self.label);
        let renamed = |from, to| {
            let mut stmts = vec![step.clone()];
            visit::replace_place(&mut stmts, &Place::scalar(from), &Place::scalar(to), vars);
            stmts.remove(0)
        };
        let advance = renamed(index, kept);
        let StmtKind::Assign(_, next) = &advance.kind else { return self.lower_plain(vars) };
        let follow = Stmt::set(span, index, next.clone(), vars);
        let is_own = visit::declared(&self.start).contains(&index);
        vars.temporaries.remove(&kept);
        self.before_test.clear();
        self.start.push(Stmt::set(span, kept, vars.read(index), vars));
        self.body = [vec![follow.clone()], self.body, vec![advance]].concat();
        if self.test == vars.read(kept).to(Type::Bool) {
            self.test = Expr::binary(BinaryOp::Ne, vars.read(kept), Expr::int(0));
        }
        if is_own {
            return self.lower_plain(vars);
        }
        self.label = vars.label();
        structure::block(span, end, [self.lower_plain(vars), vec![follow]].concat())
    }

    fn lower_plain(mut self, vars: &mut Vars) -> Vec<Stmt> {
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
        if matches!(self.test.unwidened().kind, ExprKind::Binary(BinaryOp::Ne, ..)) && may_wrap_on_its_way(&counted) {
            let is_own = visit::declared(&self.start).contains(&counted.index);
            return [self.start, by_trips(self.span, counted, is_own, vars)].concat();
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
        let step = step_of(next, index, vars[index].ty.size())?;
        let (op, bound) = bound_of(&self.test, index)?;
        let (inclusive, rising) = match (op, step.constant()) {
            (BinaryOp::Lt | BinaryOp::Le, None | Some(1..)) => (op == BinaryOp::Le, true),
            (BinaryOp::Gt | BinaryOp::Ge, None | Some(..0)) => (op == BinaryOp::Ge, false),
            (BinaryOp::Ne, Some(unit @ (1 | -1))) => (false, unit > 0),
            _ => return None,
        };
        let written = &visit::writes(&self.body[..at]) | &visit::writes(later);
        let is_stable = |control: &Expr| !control.mentions(index) && control.reads().is_disjoint(&written);
        let is_counted = bound.ty.is_int() && is_stable(&bound) && is_stable(&step) && !written.contains(&index);
        let (label, first, rising) = (self.label, vars.read(index), Some(rising));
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

/// The test as a comparison of the index itself with one bound.
fn bound_of(test: &Expr, index: VarId) -> Option<(BinaryOp, Expr)> {
    use BinaryOp::*;
    let ExprKind::Binary(op, left, right) = &test.unwidened().kind else { return None };
    let is_signed = |value: &Expr| value.ty.is_int() && !value.ty.is_unsigned();
    if *op == And {
        let ((one_op, one), (other_op, other)) = (bound_of(left, index)?, bound_of(right, index)?);
        let are_signed = is_signed(&one) && is_signed(&other);
        let ty = if one.ty == other.ty { one.ty } else { are_signed.then_some(Type::LONG)? };
        // The second is evaluated even where the first fails.
        let other = Some(other).filter(|it| it.is_harmless() && ty.is_int())?.to(ty);
        let (one, unit) = (one.to(ty), Expr::literal(1, ty));
        return match (one_op, other_op) {
            (Lt, Lt) | (Le, Le) => Some((one_op, Expr::binary(Min, one, other))),
            (Gt, Gt) | (Ge, Ge) => Some((one_op, Expr::binary(Max, one, other))),
            _ if !are_signed => None,
            (Lt, Le) => Some((Le, Expr::binary(Min, one - unit, other))),
            (Le, Lt) => Some((Le, Expr::binary(Min, one, other - unit))),
            (Gt, Ge) => Some((Ge, Expr::binary(Max, one + unit, other))),
            (Ge, Gt) => Some((Ge, Expr::binary(Max, one, other + unit))),
            _ => None,
        };
    }
    let (op, moving, bound) = if left.mentions(index) { (*op, left, right) } else { (op.mirrored(), right, left) };
    if is_index(moving, index) {
        return Some((op, (**bound).clone()));
    }
    let ExprKind::Binary(sign @ (Add | Sub), first, second) = &moving.unwidened().kind else { return None };
    let offset = match (is_index(first, index), is_index(second, index)) {
        (true, false) => second,
        (false, true) if *sign == Add => first,
        _ => return None,
    };
    // The new bound must not overflow where the test does not.
    let is_constant = offset.constant().is_some();
    let ty = if is_constant { bound.ty } else { Type::LONG };
    let is_exact = is_signed(moving.unwidened()) && is_signed(bound) && (is_constant || bound.ty.size() < 8);
    (is_exact && matches!(op, Lt | Le | Gt | Ge)).then_some(())?;
    let (bound, offset) = ((**bound).clone().to(ty), (**offset).clone().to(ty));
    Some((op, if *sign == Add { bound - offset } else { bound + offset }))
}

/// For a loop that ends when its index equals the bound.
fn may_wrap_on_its_way(counted: &For) -> bool {
    let (ty, is_rising) = (counted.first.ty, counted.rising == Some(true));
    let (low, high) = if is_rising { (&counted.first, &counted.bound) } else { (&counted.bound, &counted.first) };
    let is_ordered = low.constant().is_some_and(|low| high.constant() >= Some(low) || (low == 0 && ty.is_unsigned()));
    (ty.is_unsigned() || ty.size() < 4 || counted.bound.ty.is_unsigned())
        && !is_ordered
        && !(is_rising && (ty == Type::SIZE || (ty.size() == 4 && is_subscript(counted))))
}

/// Whether each iteration subscripts an array with the index itself, which therefore stays far from its type's end.
fn is_subscript(counted: &For) -> bool {
    let is_index = |subscript: &Expr| subscript.unwidened().kind == ExprKind::Var(counted.index);
    let loads = |part: &Expr| matches!(&part.kind, ExprKind::Load(_, subscripts) if subscripts.iter().any(is_index));
    counted.body.iter().any(|stmt| {
        let stores = matches!(&stmt.kind, StmtKind::Assign(place, _) if place.subscripts.iter().any(is_index));
        stores || stmt.exprs().iter().any(|expr| expr.any(&loads))
    })
}

/// The same loop with a counter that cannot wrap. `is_own` if the index ends with it.
fn by_trips(span: Span, counted: For, is_own: bool, vars: &mut Vars) -> Vec<Stmt> {
    let For { index, mut first, bound, step, label, body, .. } = counted;
    let (name, ty, mut stmts) = (vars[index].name.clone(), vars[index].ty, Vec::new());
    if first.has_load() || first.mentions(index) || !first.reads().is_disjoint(&visit::writes(&body)) {
        let start = vars.local(&format!("{name}_first"), ty);
        stmts.push(Stmt::set(span, start, std::mem::replace(&mut first, vars.read(start)), vars));
    }
    let unsigned = Type::Int { bytes: ty.size() as u8, signed: false };
    let ends = [first.clone(), bound.clone()].map(|end| end.to(unsigned));
    let [low, high] = if step.constant() == Some(1) { ends } else { [ends[1].clone(), ends[0].clone()] };
    let trips = Expr::binary(BinaryOp::Sub, high, low).to(unsigned).to(Type::LONG);
    let (trip, is_left) = (vars.local(&format!("{name}_steps"), Type::LONG), visit::leaves(&body, label));
    let now = Stmt::set(span, index, first.to(Type::LONG) + vars.read(trip) * step, vars);
    let own_label = if is_left && !is_own { vars.label() } else { label };
    let each =
        For { inclusive: false, ..For::counting(own_label, trip, Expr::long(0), trips, [vec![now], body].concat()) };
    let whole = [Stmt::counted(span, each)].into_iter().chain((!is_own).then(|| Stmt::set(span, index, bound, vars)));
    [stmts, if own_label == label { whole.collect() } else { structure::block(span, label, whole.collect()) }].concat()
}

fn is_index(expr: &Expr, index: VarId) -> bool {
    match &expr.kind {
        ExprKind::Convert(inner) => expr.ty.is_int() && expr.ty.size() >= inner.ty.size() && is_index(inner, index),
        kind => *kind == ExprKind::Var(index),
    }
}

/// `size` is that of the index.
fn step_of(next: &Expr, index: VarId, size: i64) -> Option<Expr> {
    let signed = |step: &Expr| match step.unwidened() {
        step if !step.ty.is_int() => None,
        step if step.ty.is_unsigned() => Some(step.clone().to(Type::LONG)),
        step => Some(step.clone().to(step.ty.promoted())),
    };
    match &next.kind {
        ExprKind::Convert(inner) if inner.ty.is_int() && next.ty.size() >= size => step_of(inner, index, size),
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
