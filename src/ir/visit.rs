//! Walks over expressions and statements, and the questions that a plain walk answers.

use std::collections::BTreeMap;

use super::{BinaryOp, Effect, Expr, ExprKind, For, Function, Label, Place, Stmt, StmtKind, VarId, VarSet, Vars};

impl Expr {
    pub fn operands(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Load(_, operands) | ExprKind::Reference(_, operands, _) | ExprKind::Call(_, operands) => {
                operands.iter().collect()
            }
            ExprKind::Unary(_, operand) | ExprKind::Convert(operand) => vec![operand],
            ExprKind::Binary(_, left, right) => vec![left, right],
            ExprKind::Select(condition, then, otherwise) => vec![condition, then, otherwise],
            _ => Vec::new(),
        }
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            ExprKind::Load(_, operands) | ExprKind::Reference(_, operands, _) | ExprKind::Call(_, operands) => {
                operands.iter_mut().collect()
            }
            ExprKind::Unary(_, operand) | ExprKind::Convert(operand) => vec![operand],
            ExprKind::Binary(_, left, right) => vec![left, right],
            ExprKind::Select(condition, then, otherwise) => vec![condition, then, otherwise],
            _ => Vec::new(),
        }
    }

    /// Visits the expression, then everything in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.operands().into_iter().for_each(|operand| operand.walk(visit));
    }

    /// Whether its first operand decides which of the others are evaluated.
    pub fn is_lazy(&self) -> bool {
        matches!(self.kind, ExprKind::Select(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..))
    }

    /// Itself, and the parts that no condition in it can skip.
    pub fn surely_evaluated(&self) -> Vec<&Expr> {
        let mut found = vec![self];
        for at in 0.. {
            let Some(&part) = found.get(at) else { break };
            found.extend(part.operands().into_iter().take(if part.is_lazy() { 1 } else { usize::MAX }));
        }
        found
    }

    /// The number of its nodes.
    pub fn size(&self) -> usize {
        1 + self.operands().into_iter().map(Expr::size).sum::<usize>()
    }

    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.operands().into_iter().any(|operand| operand.any(test))
    }

    /// Replaces each outermost part for which `replace` has a replacement.
    pub fn rewrite(&mut self, replace: &mut impl FnMut(&Expr) -> Option<Expr>) {
        match replace(self) {
            Some(replacement) => *self = replacement.to(self.ty),
            None => self.operands_mut().into_iter().for_each(|operand| operand.rewrite(replace)),
        }
    }

    pub fn substitute(&mut self, var: VarId, value: &Expr) {
        self.rewrite(&mut |part| (part.kind == ExprKind::Var(var)).then(|| value.clone()));
    }

    pub fn rename_all(&mut self, renamed: &impl Fn(VarId) -> VarId) {
        if let ExprKind::Var(var) | ExprKind::Load(var, _) | ExprKind::Reference(var, ..) = &mut self.kind {
            *var = renamed(*var);
        }
        self.operands_mut().into_iter().for_each(|operand| operand.rename_all(renamed));
    }

    fn subscripts_mut(&mut self, visit: &mut impl FnMut(VarId, &mut Vec<Expr>)) {
        if let ExprKind::Load(var, subscripts) | ExprKind::Reference(var, subscripts, _) = &mut self.kind {
            visit(*var, subscripts);
        }
        self.operands_mut().into_iter().for_each(|operand| operand.subscripts_mut(visit));
    }

    /// The variable that this very node reads, or refers to.
    pub fn var(&self) -> Option<VarId> {
        match self.kind {
            ExprKind::Var(var) | ExprKind::Load(var, _) | ExprKind::Reference(var, ..) => Some(var),
            _ => None,
        }
    }

    pub fn reads(&self) -> VarSet {
        let mut found = VarSet::new();
        self.walk(&mut |part| found.extend(part.var()));
        found
    }

    pub fn mentions(&self, var: VarId) -> bool {
        self.any(&|part| part.var() == Some(var))
    }

    /// Whether it can be evaluated where the program would not: it loads nothing and cannot trap.
    pub fn is_harmless(&self) -> bool {
        !self.any(&|part| match &part.kind {
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                part.ty.is_int() && divisor.constant().is_none_or(|by| by == 0)
            }
            ExprKind::Call(Function::Procedure(_), _) => true,
            _ => part.is_load(),
        })
    }

    pub fn has_load(&self) -> bool {
        self.any(&Expr::is_load)
    }

    /// Whether this very node reaches into an array.
    pub fn is_load(&self) -> bool {
        matches!(&self.kind, ExprKind::Load(_, at) | ExprKind::Reference(_, at, _) if !at.is_empty())
    }
}

impl For {
    pub fn has_harmless_control(&self) -> bool {
        [&self.first, &self.bound, &self.step].iter().all(|control| control.is_harmless())
    }

    pub fn changes_its_control(&self) -> bool {
        let written = writes(&self.body);
        written.contains(&self.index) || [&self.bound, &self.step].iter().any(|it| !it.reads().is_disjoint(&written))
    }

    /// What the first value, the bound and the step read.
    pub fn control_reads(&self) -> VarSet {
        [&self.first, &self.bound, &self.step].into_iter().flat_map(Expr::reads).collect()
    }
}

impl Stmt {
    /// The statement's own expressions, not those of statements in it.
    pub fn exprs(&self) -> Vec<&Expr> {
        match &self.kind {
            StmtKind::Assign(place, value) | StmtKind::Atomic(place, _, value) => {
                place.subscripts.iter().chain([value]).collect()
            }
            StmtKind::If(condition, ..) => vec![condition],
            StmtKind::For(counted) => vec![&counted.first, &counted.bound, &counted.step],
            StmtKind::Effect(effect) => effect.arguments.iter().collect(),
            StmtKind::Launch(_, inputs) => inputs.iter().collect(),
            _ => Vec::new(),
        }
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            StmtKind::Assign(place, value) | StmtKind::Atomic(place, _, value) => {
                place.subscripts.iter_mut().chain([value]).collect()
            }
            StmtKind::Effect(effect) => effect.arguments.iter_mut().collect(),
            StmtKind::If(condition, ..) => vec![condition],
            StmtKind::For(counted) => {
                let For { first, bound, step, .. } = &mut **counted;
                vec![first, bound, step]
            }
            _ => Vec::new(),
        }
    }

    pub fn bodies(&self) -> Vec<&[Stmt]> {
        match &self.kind {
            StmtKind::If(_, then, otherwise) => vec![then, otherwise],
            StmtKind::For(counted) => vec![&counted.body],
            StmtKind::Repeat(_, body) | StmtKind::Block(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    pub fn bodies_mut(&mut self) -> Vec<&mut Vec<Stmt>> {
        match &mut self.kind {
            StmtKind::If(_, then, otherwise) => vec![then, otherwise],
            StmtKind::For(counted) => vec![&mut counted.body],
            StmtKind::Repeat(_, body) | StmtKind::Block(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// The variable that this very statement stores to.
    pub fn target(&self) -> Option<VarId> {
        match &self.kind {
            StmtKind::Assign(place, _) | StmtKind::Atomic(place, ..) => Some(place.var),
            StmtKind::Effect(effect) => effect.result,
            StmtKind::For(counted) => Some(counted.index),
            _ => None,
        }
    }

    /// The statement as a list, for the functions of this module.
    pub fn alone(&self) -> &[Stmt] {
        std::slice::from_ref(self)
    }
}

/// Visits every statement, outer ones first.
pub fn walk<'a>(stmts: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in stmts {
        visit(stmt);
        stmt.bodies().into_iter().for_each(|body| walk(body, visit));
    }
}

pub fn walk_mut(stmts: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in stmts {
        visit(stmt);
        stmt.bodies_mut().into_iter().for_each(|body| walk_mut(body, visit));
    }
}

/// Visits every list of statements, inner ones first.
pub fn lists_mut(stmts: &mut Vec<Stmt>, visit: &mut impl FnMut(&mut Vec<Stmt>)) {
    stmts.iter_mut().flat_map(Stmt::bodies_mut).for_each(|body| lists_mut(body, visit));
    visit(stmts);
}

/// Every statement, outer ones first.
pub fn all(stmts: &[Stmt]) -> Vec<&Stmt> {
    let mut found = Vec::new();
    walk(stmts, &mut |stmt| found.push(stmt));
    found
}

pub fn rewrite_exprs(stmts: &mut [Stmt], replace: &mut impl FnMut(&Expr) -> Option<Expr>) {
    walk_mut(stmts, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| expr.rewrite(replace)));
}

/// Visits the variable and the subscripts of every store, load and reference, outer ones first.
pub fn subscripts_mut(stmts: &mut [Stmt], visit: &mut impl FnMut(VarId, &mut Vec<Expr>)) {
    walk_mut(stmts, &mut |stmt| {
        if let StmtKind::Assign(place, _) | StmtKind::Atomic(place, ..) = &mut stmt.kind {
            visit(place.var, &mut place.subscripts);
        }
        stmt.exprs_mut().into_iter().for_each(|expr| expr.subscripts_mut(visit));
    });
}

pub fn reads(stmts: &[Stmt]) -> VarSet {
    let mut found = VarSet::new();
    walk(stmts, &mut |stmt| stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut |part| found.extend(part.var()))));
    found
}

pub fn writes(stmts: &[Stmt]) -> VarSet {
    let mut found = VarSet::new();
    walk(stmts, &mut |stmt| {
        found.extend(stmt.target());
        found.extend(stmt.as_effect().into_iter().flat_map(Effect::changed));
    });
    found
}

pub fn mentions(stmts: &[Stmt]) -> VarSet {
    &reads(stmts) | &writes(stmts)
}

pub fn declared(stmts: &[Stmt]) -> VarSet {
    all(stmts)
        .into_iter()
        .filter_map(|stmt| if let StmtKind::Declare(var) = stmt.kind { Some(var) } else { None })
        .collect()
}

/// The jumps whose loop or block lies outside `stmts`.
pub fn escapes(stmts: &[Stmt]) -> Vec<(Label, &Stmt)> {
    let mut jumps = Vec::new();
    for stmt in stmts {
        if let StmtKind::Leave(label) = stmt.kind {
            jumps.push((label, stmt));
        }
        jumps.extend(stmt.bodies().into_iter().flat_map(escapes).filter(|jump| stmt.label() != Some(jump.0)));
    }
    jumps
}

pub fn leaves(stmts: &[Stmt], label: Label) -> bool {
    all(stmts).iter().any(|stmt| matches!(stmt.kind, StmtKind::Leave(target) if target == label))
}

/// The first statement that prints.
pub fn output(stmts: &[Stmt]) -> Option<&Stmt> {
    all(stmts).into_iter().find(|stmt| stmt.as_effect().is_some_and(|effect| effect.prints()))
}

pub fn has_loop(stmts: &[Stmt]) -> bool {
    all(stmts).iter().any(|stmt| matches!(stmt.kind, StmtKind::For(_) | StmtKind::Repeat(..)))
}

/// Puts the variable `to` wherever `from` stands.
pub fn rename(stmts: &mut [Stmt], from: VarId, to: VarId) {
    rename_all(stmts, &|var| if var == from { to } else { var });
}

pub fn rename_all(stmts: &mut [Stmt], renamed: &impl Fn(VarId) -> VarId) {
    let swap = |var: &mut VarId| *var = renamed(*var);
    walk_mut(stmts, &mut |stmt| {
        stmt.exprs_mut().into_iter().for_each(|expr| expr.rename_all(renamed));
        match &mut stmt.kind {
            StmtKind::Declare(var) => swap(var),
            StmtKind::Effect(effect) => effect.result.iter_mut().for_each(swap),
            StmtKind::Assign(place, _) | StmtKind::Atomic(place, ..) => swap(&mut place.var),
            StmtKind::For(counted) => {
                swap(&mut counted.index);
                counted.hints.reductions.iter_mut().for_each(|(var, _)| swap(var));
            }
            _ => {}
        }
    });
}

/// Reads and assigns `to` wherever `from` is read or assigned.
pub fn replace_place(stmts: &mut [Stmt], from: &Place, to: &Place, vars: &Vars) {
    rewrite_exprs(stmts, &mut |expr| match &expr.kind {
        ExprKind::Reference(var, subscripts, how) if *var == from.var && *subscripts == from.subscripts => {
            Some(Expr { ty: expr.ty, kind: ExprKind::Reference(to.var, to.subscripts.clone(), *how) })
        }
        _ => from.is_read_by(expr).then(|| to.read(vars)),
    });
    walk_mut(stmts, &mut |stmt| match &mut stmt.kind {
        StmtKind::Assign(target, _) if target == from => *target = to.clone(),
        _ => {}
    });
}

/// Gives the loops and blocks of a copy labels of their own.
pub fn relabel(stmts: &mut [Stmt], vars: &mut Vars) {
    let fresh: BTreeMap<Label, Label> =
        all(stmts).into_iter().filter_map(|stmt| Some((stmt.label()?, vars.label()))).collect();
    walk_mut(stmts, &mut |stmt| {
        let label = match &mut stmt.kind {
            StmtKind::For(counted) => &mut counted.label,
            StmtKind::Repeat(label, _) | StmtKind::Block(label, _) | StmtKind::Leave(label) => label,
            _ => return,
        };
        *label = fresh.get(label).copied().unwrap_or(*label);
    });
}

/// The parts of expressions that every run of `stmts` evaluates, leaving out those in any loop or branch.
pub fn surely_evaluated(stmts: &[Stmt]) -> Vec<&Expr> {
    let reached = stmts.iter().position(|stmt| !escapes(stmt.alone()).is_empty()).map_or(stmts.len(), |at| at + 1);
    let mut found = Vec::new();
    for stmt in &stmts[..reached] {
        found.extend(stmt.exprs().into_iter().flat_map(Expr::surely_evaluated));
        if let StmtKind::Block(_, body) = &stmt.kind {
            found.extend(surely_evaluated(body));
        }
    }
    found
}
