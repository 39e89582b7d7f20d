//! Runs statements on symbols: what they leave in each scalar, in terms of the values before them.

use std::collections::BTreeMap;

use crate::ir::{BinaryOp, Expr, ExprKind, Label, Stmt, StmtKind, UnaryOp, VarId, visit};

/// Each assignment may double the size of what follows from it.
const MOST_NODES: usize = 64;

#[derive(Clone, Default)]
pub struct Values {
    /// `None` for a variable that has changed in some other way, such as an array.
    changed: BTreeMap<VarId, Option<Expr>>,
    /// Those outside loops, on any path.
    pub stores: Vec<Store>,
}

#[derive(Clone)]
pub struct Store {
    pub array: VarId,
    pub subscripts: Option<Vec<Expr>>,
    pub value: Option<Expr>,
}

impl Values {
    /// On the paths that reach the end of the statements.
    pub fn after(stmts: &[Stmt]) -> Values {
        Values::default().then(stmts)
    }

    pub fn then(&self, stmts: &[Stmt]) -> Values {
        let mut values = self.clone();
        values.run(&without_skips(stmts));
        values
    }

    /// What `expr` would give at this point.
    pub fn of(&self, expr: &Expr) -> Option<Expr> {
        let is_known = |var: &VarId| self.changed.get(var).is_none_or(Option::is_some);
        let mut value = Some(expr.clone()).filter(|expr| expr.reads().iter().all(is_known))?;
        value.rewrite(&mut |part| self.changed.get(&part.var()?).cloned()?);
        Some(value).filter(|value| value.size() <= MOST_NODES.max(expr.size()))
    }

    fn run(&mut self, stmts: &[Stmt]) {
        for stmt in stmts {
            match &stmt.kind {
                StmtKind::Assign(place, value) if place.subscripts.is_empty() => {
                    self.changed.insert(place.var, self.of(value));
                }
                StmtKind::Assign(place, value) => {
                    let subscripts = place.subscripts.iter().map(|subscript| self.of(subscript)).collect();
                    self.stores.push(Store { array: place.var, subscripts, value: self.of(value) });
                    self.changed.insert(place.var, None);
                }
                StmtKind::If(test, then, otherwise) => self.choose(test, then, otherwise),
                _ => {
                    let changed = &visit::writes(stmt.alone()) | &visit::declared(stmt.alone());
                    self.changed.extend(changed.into_iter().map(|var| (var, None)));
                }
            }
        }
    }

    fn choose(&mut self, test: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let (test, mut taken) = (self.of(test), self.clone());
        taken.run(then);
        self.stores = std::mem::take(&mut taken.stores);
        self.run(otherwise);
        for var in &visit::writes(then) | &visit::writes(otherwise) {
            let [then, otherwise] = [&taken, self].map(|arm| arm.changed.get(&var).cloned());
            let ty = then.iter().chain(&otherwise).flatten().next().map(|value| value.ty);
            let unchanged = || ty.map(|ty| Expr { ty, kind: ExprKind::Var(var) });
            let arms = then.unwrap_or_else(unchanged).zip(otherwise.unwrap_or_else(unchanged));
            let chosen = test.clone().zip(arms).map(|(test, (then, otherwise))| Expr::select(test, then, otherwise));
            self.changed.insert(var, chosen.filter(|value| value.size() <= MOST_NODES));
        }
    }
}

/// With `if (test) continue; rest` spelled `if (test) {} else rest`, where that removes a block.
pub fn without_skips(stmts: &[Stmt]) -> Vec<Stmt> {
    let opened = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Block(label, body) => {
            Some(with_branches(body, *label)).filter(|body| !visit::leaves(body, *label)).unwrap_or(vec![stmt.clone()])
        }
        _ => vec![stmt.clone()],
    };
    stmts.iter().flat_map(opened).collect()
}

fn with_branches(stmts: &[Stmt], label: Label) -> Vec<Stmt> {
    let skip = stmts.iter().enumerate().find_map(|(at, stmt)| match &stmt.kind {
        StmtKind::If(test, then, otherwise) => {
            let (last, then) = then.split_last()?;
            matches!(last.kind, StmtKind::Leave(left) if left == label).then_some((at, test, then, otherwise))
        }
        _ => None,
    });
    let Some((at, test, then, otherwise)) = skip else { return stmts.to_vec() };
    let rest = [otherwise.clone(), with_branches(&stmts[at + 1..], label)].concat();
    [&stmts[..at], &[Stmt::new(stmts[at].span, StmtKind::If(test.clone(), then.to_vec(), rest))]].concat()
}

/// The conditions of which one must hold for `test` to hold, in the order in which it tries them.
pub fn alternatives(test: &Expr) -> Vec<Expr> {
    match &test.kind {
        ExprKind::Binary(BinaryOp::Or, left, right) => [alternatives(left), alternatives(right)].concat(),
        ExprKind::Unary(UnaryOp::Not, both) if matches!(both.kind, ExprKind::Binary(BinaryOp::And, ..)) => {
            both.operands().into_iter().flat_map(|each| alternatives(&!each.clone())).collect()
        }
        _ => vec![test.clone()],
    }
}
