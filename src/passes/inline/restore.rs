//! Makes calls again of the expansions that no later pass has changed, so that the kernel reads like the source.

use std::collections::BTreeMap;

use crate::ir::{Expr, ExprKind, Function, Label, Stmt, StmtKind, VarId, VarSet, visit};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Expansion<Call, Expanded> {
    pub call: Call,
    /// Of the statement that makes the call.
    pub span: Span,
    pub expanded: Expanded,
}

/// Each comes after those that lie inside it.
#[derive(Clone, Debug, Default)]
pub struct Expansions {
    pub statements: Vec<Expansion<Stmt, Vec<Stmt>>>,
    pub expressions: Vec<Expansion<Expr, Expr>>,
}

/// What a kernel does with its variables outside its statements.
pub struct Surroundings {
    /// Scalars that have a value from the start.
    pub inputs: VarSet,
    /// Variables that need more than a plain name, such as an array that is checked or lies in a workspace.
    pub special: VarSet,
    /// Loops that are dealt out to threads.
    pub mapped: Vec<Label>,
}

struct Restorer<'a> {
    /// By the place of their first statement, outermost first.
    statements: BTreeMap<Span, Vec<&'a Expansion<Stmt, Vec<Stmt>>>>,
    expressions: BTreeMap<Span, Vec<&'a Expansion<Expr, Expr>>>,
    around: &'a Surroundings,
    /// How many statements of the kernel name each variable.
    uses: BTreeMap<VarId, usize>,
}

impl Expansions {
    pub fn restore(&self, body: &mut Vec<Stmt>, around: &Surroundings) {
        let mut restorer =
            Restorer { statements: BTreeMap::new(), expressions: BTreeMap::new(), around, uses: uses(body) };
        for expansion in self.statements.iter().rev() {
            let first = expansion.expanded.first().map(|first| first.span);
            first.into_iter().for_each(|span| restorer.statements.entry(span).or_default().push(expansion));
        }
        // A call that has become one name or one number is clearer as that.
        for expansion in self.expressions.iter().rev().filter(|expansion| expansion.expanded.size() > 1) {
            restorer.expressions.entry(expansion.span).or_default().push(expansion);
        }
        restorer.list(body);
    }
}

impl Restorer<'_> {
    fn list(&self, stmts: &mut Vec<Stmt>) {
        let mut rest = std::mem::take(stmts).into_iter();
        while let Some(first) = rest.as_slice().first() {
            let mut candidates = self.statements.get(&first.span).into_iter().flatten();
            let found = candidates.find(|expansion| {
                rest.as_slice().get(..expansion.expanded.len()).is_some_and(|run| self.is_whole(expansion, run))
            });
            let Some(last) = rest.nth(found.map_or(0, |expansion| expansion.expanded.len() - 1)) else { break };
            let mut stmt = found.map_or(last, |expansion| expansion.call.clone());
            let span = stmt.span;
            stmt.exprs_mut().into_iter().for_each(|expr| self.expression(expr, span));
            stmt.bodies_mut().into_iter().for_each(|body| self.list(body));
            stmts.push(stmt);
        }
    }

    fn expression(&self, expr: &mut Expr, span: Span) {
        let Some(candidates) = self.expressions.get(&span) else { return };
        expr.rewrite(&mut |part| {
            let is_it = |expansion: &&&Expansion<Expr, Expr>| {
                is_same(part, &expansion.expanded) && self.can_pass(&expansion.call.reads(), &part.reads())
            };
            candidates.iter().find(is_it).map(|expansion| expansion.call.clone())
        });
    }

    fn is_whole(&self, expansion: &Expansion<Stmt, Vec<Stmt>>, run: &[Stmt]) -> bool {
        if !are_same(run, &expansion.expanded) {
            return false;
        }
        let (passed, inside) = (visit::mentions(expansion.call.alone()), uses(run));
        let is_own = |(var, count): (&VarId, &usize)| {
            let Surroundings { inputs, special, .. } = self.around;
            self.uses.get(var) == Some(count) && !inputs.contains(var) && !special.contains(var)
        };
        inside.iter().filter(|(var, _)| !passed.contains(var)).all(is_own)
            && self.can_pass(&passed, &inside.keys().copied().collect())
            && visit::all(run).iter().filter_map(|stmt| stmt.label()).all(|label| !self.around.mapped.contains(&label))
    }

    /// An argument that the expansion has dropped may not exist in the kernel.
    fn can_pass(&self, passed: &VarSet, kept: &VarSet) -> bool {
        passed.is_disjoint(&self.around.special) && passed.difference(kept).all(|var| self.around.inputs.contains(var))
    }
}

fn uses(stmts: &[Stmt]) -> BTreeMap<VarId, usize> {
    let mut uses = BTreeMap::new();
    visit::walk(stmts, &mut |stmt| {
        let declared = if let StmtKind::Declare(var) = stmt.kind { Some(var) } else { None };
        for var in stmt.exprs().into_iter().flat_map(Expr::reads).chain(stmt.target()).chain(declared) {
            *uses.entry(var).or_default() += 1;
        }
    });
    uses
}

/// Marks mean nothing once the schedule is chosen.
fn is_same(found: &Expr, recorded: &Expr) -> bool {
    let (found, recorded) = (found.unmarked(), recorded.unmarked());
    let has_same_head = match (&found.kind, &recorded.kind) {
        (ExprKind::Load(one, _), ExprKind::Load(other, _)) => one == other,
        (ExprKind::Reference(one, _, how), ExprKind::Reference(other, _, its)) => one == other && how == its,
        (ExprKind::Unary(one, _), ExprKind::Unary(other, _)) => one == other,
        (ExprKind::Binary(one, ..), ExprKind::Binary(other, ..)) => one == other,
        (ExprKind::Call(one, _), ExprKind::Call(other, _)) => one == other && *one != Function::Speculated,
        (ExprKind::Select(..), ExprKind::Select(..)) | (ExprKind::Convert(_), ExprKind::Convert(_)) => true,
        (one, other) => one == other,
    };
    has_same_head && found.ty == recorded.ty && pairwise(&found.operands(), &recorded.operands(), |a, b| is_same(a, b))
}

fn are_same(found: &[Stmt], recorded: &[Stmt]) -> bool {
    pairwise(found, recorded, |found, recorded| {
        let has_same_head = match (&found.kind, &recorded.kind) {
            (StmtKind::For(one), StmtKind::For(other)) => {
                (one.inclusive, one.rising) == (other.inclusive, other.rising)
            }
            (StmtKind::Effect(one), StmtKind::Effect(other)) => one.callee == other.callee,
            (StmtKind::Declare(one), StmtKind::Declare(other)) => one == other,
            (StmtKind::Leave(one), StmtKind::Leave(other)) => one == other,
            (one, other) => std::mem::discriminant(one) == std::mem::discriminant(other),
        };
        has_same_head
            && (found.span, found.target(), found.label()) == (recorded.span, recorded.target(), recorded.label())
            && pairwise(&found.exprs(), &recorded.exprs(), |a, b| is_same(a, b))
            && pairwise(&found.bodies(), &recorded.bodies(), |a, b| are_same(a, b))
    })
}

fn pairwise<T>(one: &[T], other: &[T], test: impl Fn(&T, &T) -> bool) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| test(one, other))
}
