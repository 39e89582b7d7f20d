//! The values of scalars that only name a part of a subscript, as `at` does after `at = i * n + k`.
//!
//! With them an element can be fetched apart from its statement, or from its iteration.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::ir::flow::Flow;
use crate::ir::{Effect, Expr, ExprKind, Place, Stmt, StmtKind, VarId, VarSet};

/// Each assignment may double the size of what follows from it.
const MOST_NODES: usize = 200;

/// Statements are numbered in the order of [`visit::walk`](crate::ir::visit::walk).
#[derive(Default)]
pub struct ClosedForms {
    /// For each variable, the statements that store to it.
    stores: BTreeMap<VarId, Vec<usize>>,
    /// For each scalar, in the order of their scopes, which do not overlap.
    forms: BTreeMap<VarId, Vec<Form>>,
    statements: usize,
}

struct Form {
    /// It loads nothing, cannot trap, and reads nothing that its scope assigns.
    value: Expr,
    scope: Range<usize>,
}

/// Of a whole number or a truth value to a scalar.
struct Assignment<'a> {
    var: VarId,
    value: &'a Expr,
    statement: usize,
    /// The list that it stands in.
    list: Range<usize>,
}

impl ClosedForms {
    /// A scalar has a form in the rest of a list that assigns it once, and in the whole `body` if that does.
    pub fn of(body: &[Stmt]) -> ClosedForms {
        let (mut found, mut assignments) = (ClosedForms::default(), Vec::new());
        found.number(body, &mut assignments);
        assignments.sort_by_key(|assignment| assignment.statement);
        let exposed = Flow::of(body).exposed;
        assignments.iter().for_each(|assignment| found.define(assignment, &exposed));
        found
    }

    /// With subscripts that load nothing, cannot trap, and read nothing that the body assigns.
    pub fn place(&self, place: &Place) -> Option<Place> {
        let closed = |subscript| Some(self.spelled(subscript, 0)).filter(|it| self.is_fixed(it, &(0..self.statements)));
        Some(Place { var: place.var, subscripts: place.subscripts.iter().map(closed).collect::<Option<_>>()? })
    }

    /// With the forms put in that hold at the statement.
    pub fn spelled(&self, expr: &Expr, statement: usize) -> Expr {
        let mut spelled = expr.clone();
        spelled.rewrite(&mut |part| {
            let ExprKind::Var(var) = part.kind else { return None };
            let forms = self.forms.get(&var)?;
            let form = forms.get(forms.partition_point(|form| form.scope.end <= statement))?;
            form.scope.contains(&statement).then(|| form.value.clone())
        });
        spelled
    }

    fn number<'a>(&mut self, list: &'a [Stmt], assignments: &mut Vec<Assignment<'a>>) {
        let (start, mut own) = (self.statements, Vec::new());
        for stmt in list {
            let changed = stmt.target().into_iter().chain(stmt.as_effect().into_iter().flat_map(Effect::changed));
            changed.for_each(|var| self.stores.entry(var).or_default().push(self.statements));
            if let StmtKind::Assign(Place { var, subscripts }, value) = &stmt.kind
                && (subscripts.is_empty() && value.ty.limits().is_some())
            {
                own.push(Assignment { var: *var, value, statement: self.statements, list: start..start });
            }
            self.statements += 1;
            stmt.bodies().into_iter().for_each(|body| self.number(body, assignments));
        }
        assignments.extend(own.into_iter().map(|assignment| Assignment { list: start..self.statements, ..assignment }));
    }

    fn define(&mut self, Assignment { var, value, statement, list }: &Assignment, exposed: &VarSet) {
        let (value, whole) = (self.spelled(value, *statement), 0..self.statements);
        let holds_in = |stmts: &Range<usize>| self.stores_in(*var, stmts) == 1 && self.is_fixed(&value, stmts);
        let scope = match !exposed.contains(var) && holds_in(&whole) {
            true => whole,
            false if holds_in(list) => statement + 1..list.end,
            false => return,
        };
        self.forms.entry(*var).or_default().push(Form { value, scope });
    }

    fn stores_in(&self, var: VarId, stmts: &Range<usize>) -> usize {
        let before = |end: usize| self.stores.get(&var).map_or(0, |all| all.partition_point(|&at| at < end));
        before(stmts.end) - before(stmts.start)
    }

    fn is_fixed(&self, expr: &Expr, stmts: &Range<usize>) -> bool {
        expr.size() <= MOST_NODES
            && expr.is_harmless()
            && expr.reads().iter().all(|&var| self.stores_in(var, stmts) == 0)
    }
}
