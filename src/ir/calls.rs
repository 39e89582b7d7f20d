//! Finds the calls of the user's procedures, in statements and in expressions alike.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use super::{
    Callee, Effect, Expr, ExprKind, Function, Place, ProcedureId, Stmt, StmtKind, Type, Use, VarId, Vars, visit,
};

pub fn each<'a>(stmts: &'a [Stmt], visit: &mut impl FnMut(ProcedureId, &'a [Expr])) {
    visit::walk(stmts, &mut |stmt| {
        if let Some(Effect { callee: Callee::Procedure(id), arguments, .. }) = stmt.as_effect() {
            visit(*id, arguments);
        }
        for expr in stmt.exprs() {
            expr.walk(&mut |part| {
                if let ExprKind::Call(Function::Procedure(id), arguments) = &part.kind {
                    visit(*id, arguments);
                }
            });
        }
    });
}

/// A call's arguments are visited before the call.
pub fn each_mut(stmts: &mut [Stmt], visit: &mut impl FnMut(ProcedureId, &mut Vec<Expr>)) {
    visit::walk_mut(stmts, &mut |stmt| {
        stmt.exprs_mut().into_iter().for_each(|expr| each_in(expr, visit));
        if let StmtKind::Effect(effect) = &mut stmt.kind
            && let Effect { callee: Callee::Procedure(id), arguments, .. } = &mut **effect
        {
            visit(*id, arguments);
        }
    });
}

pub fn each_in(expr: &mut Expr, visit: &mut impl FnMut(ProcedureId, &mut Vec<Expr>)) {
    expr.operands_mut().into_iter().for_each(|operand| each_in(operand, visit));
    if let ExprKind::Call(Function::Procedure(id), arguments) = &mut expr.kind {
        visit(*id, arguments);
    }
}

/// The procedures that `stmts` call, directly or not. Callees come before their callers, except in a cycle.
pub fn reached(stmts: &[Stmt], vars: &Vars) -> Vec<ProcedureId> {
    reached_from([stmts], vars)
}

pub fn reached_from<'a>(bodies: impl IntoIterator<Item = &'a [Stmt]>, vars: &Vars) -> Vec<ProcedureId> {
    fn add(stmts: &[Stmt], vars: &Vars, seen: &mut BTreeSet<ProcedureId>, order: &mut Vec<ProcedureId>) {
        each(stmts, &mut |id, _| {
            if seen.insert(id) {
                add(&vars[id].body, vars, seen, order);
                order.push(id);
            }
        });
    }
    let (mut seen, mut order) = Default::default();
    bodies.into_iter().for_each(|stmts| add(stmts, vars, &mut seen, &mut order));
    order
}

/// With an edge from each caller among `procedures` to each of its callees.
fn graph(procedures: impl IntoIterator<Item = ProcedureId>, vars: &Vars) -> DiGraphMap<ProcedureId, ()> {
    let mut graph = DiGraphMap::new();
    for caller in procedures {
        graph.add_node(caller);
        each(&vars[caller].body, &mut |callee, _| _ = graph.add_edge(caller, callee, ()));
    }
    graph
}

/// What `own` finds in each of `procedures`, or else in the nearest one that it calls.
pub fn found_through<T: Copy>(
    procedures: &[ProcedureId],
    vars: &Vars,
    own: impl Fn(ProcedureId) -> Option<T>,
) -> BTreeMap<ProcedureId, T> {
    let graph = graph(procedures.iter().copied(), vars);
    let mut found: BTreeMap<ProcedureId, T> = procedures.iter().filter_map(|&id| Some((id, own(id)?))).collect();
    let mut pending: VecDeque<ProcedureId> = found.keys().copied().collect();
    while let Some(callee) = pending.pop_front() {
        for caller in graph.neighbors_directed(callee, petgraph::Incoming) {
            if !found.contains_key(&caller) {
                found.insert(caller, found[&callee]);
                pending.push_back(caller);
            }
        }
    }
    found
}

/// Those of `procedures` whose own body passes the test, or that call such a one.
pub fn reaching(procedures: &[ProcedureId], vars: &Vars, test: impl Fn(&[Stmt]) -> bool) -> BTreeSet<ProcedureId> {
    found_through(procedures, vars, |id| test(&vars[id].body).then_some(())).into_keys().collect()
}

/// The procedure, and those that it calls and that call it in turn.
pub fn cycle_of(id: ProcedureId, vars: &Vars) -> Vec<ProcedureId> {
    let callees = if vars[id].is_recursive { reached(&vars[id].body, vars) } else { Vec::new() };
    let mut cycle = tarjan_scc(&graph(callees, vars)).into_iter().find(|it| it.contains(&id)).unwrap_or(vec![id]);
    cycle.sort();
    cycle
}

/// The number of statements and of nodes in their expressions.
pub fn size(stmts: &[Stmt]) -> usize {
    visit::all(stmts).iter().map(|stmt| 1 + stmt.exprs().into_iter().map(Expr::size).sum::<usize>()).sum()
}

impl Expr {
    pub fn referent_var(&self) -> Option<VarId> {
        self.var().filter(|_| matches!(self.kind, ExprKind::Reference(..)))
    }

    /// Whether it is a reference through which a call may write.
    pub fn is_written(&self) -> bool {
        matches!(self.kind, ExprKind::Reference(.., Use::Update | Use::Overwrite))
    }

    pub fn is_axis(&self) -> bool {
        matches!(self.kind, ExprKind::Call(Function::Axis(_), _))
    }

    /// The axes in a reference's subscript. Those of another reference inside it are that one's own.
    pub fn axes(&self) -> Vec<&Expr> {
        match self.kind {
            ExprKind::Call(Function::Axis(_), _) => vec![self],
            ExprKind::Reference(..) => Vec::new(),
            _ => self.operands().into_iter().flat_map(Expr::axes).collect(),
        }
    }

    pub fn has_axis(&self) -> bool {
        !self.axes().is_empty()
    }

    /// Replaces each of its [`axes`](Expr::axes) for whose number `replace` has a replacement.
    pub fn replace_axes(&mut self, replace: &impl Fn(usize) -> Option<Expr>) {
        self.rewrite(&mut |part| match part.kind {
            ExprKind::Call(Function::Axis(axis), _) => replace(axis),
            ExprKind::Reference(..) => Some(part.clone()),
            _ => None,
        });
    }

    /// A reference's subscript, at these distances along its axes. A missing distance is zero.
    pub fn at_axes(&self, distances: &[Expr]) -> Expr {
        let mut placed = self.clone();
        placed.replace_axes(&|axis| Some(distances.get(axis).cloned().unwrap_or(Expr::long(0))));
        placed
    }

    /// For a reference: the first element that it refers to.
    pub fn referent(&self) -> Option<Place> {
        let ExprKind::Reference(var, subscripts, _) = &self.kind else { return None };
        Some(Place { var: *var, subscripts: subscripts.iter().map(|at| at.at_axes(&[]).simplified()).collect() })
    }

    /// For a reference: how many elements apart the neighbours along an axis lie, if that is the same throughout.
    pub fn stride_along(&self, axis: usize, vars: &Vars) -> Option<Expr> {
        let ExprKind::Reference(var, subscripts, _) = &self.kind else { return None };
        let mut steps = subscripts.iter().zip(&vars[*var].dims);
        steps.try_fold(Expr::long(0), |sum, (at, dim)| Some(sum + at.factor_of(axis)? * dim.stride.clone()))
    }

    fn factor_of(&self, axis: usize) -> Option<Expr> {
        use super::{BinaryOp::*, UnaryOp::Negate};
        let is_it = |part: &Expr| matches!(part.kind, ExprKind::Call(Function::Axis(own), _) if own == axis);
        let is_fixed = |part: &Expr| !part.has_axis();
        match &self.kind {
            _ if is_it(self) => Some(Expr::long(1)),
            _ if !self.axes().into_iter().any(is_it) => Some(Expr::long(0)),
            ExprKind::Convert(inner) if self.ty.is_int() && self.ty.size() >= 4 => inner.factor_of(axis),
            ExprKind::Call(Function::Wrapped(_), marked) => marked[0].factor_of(axis),
            ExprKind::Unary(Negate, operand) => Some(-operand.factor_of(axis)?),
            ExprKind::Binary(op @ (Add | Sub), left, right) => {
                Some(Expr::folded(*op, left.factor_of(axis)?, right.factor_of(axis)?))
            }
            ExprKind::Binary(Mul, by, scaled) | ExprKind::Binary(Mul, scaled, by) if is_fixed(by) => {
                Some(scaled.factor_of(axis)? * (**by).clone().to(Type::LONG))
            }
            _ => None,
        }
    }
}
