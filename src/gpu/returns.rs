//! Turns the IR's result variable into `return` statements, and declares it only if something else names it.

use std::collections::BTreeMap;

use super::code::{Initial, Stmt};
use super::copies;
use super::storage::Storage;
use crate::ir::flow::Flow;
use crate::ir::{self, Expr, ExprKind, Place, StmtKind, VarId, VarSet, visit};

/// Lets the branches of an `if` assign the result, where they assign a local that only the result then takes.
pub fn assign_in_branches(body: &mut Vec<ir::Stmt>, result: VarId, locals: &VarSet) {
    let mut reads = BTreeMap::<VarId, usize>::new();
    for expr in visit::all(body).into_iter().flat_map(ir::Stmt::exprs) {
        expr.walk(&mut |part| part.var().into_iter().for_each(|var| *reads.entry(var).or_default() += 1));
    }
    let holder = |branching: &ir::Stmt, copy: &ir::Stmt| {
        let (StmtKind::If(..), StmtKind::Assign(place, value)) = (&branching.kind, &copy.kind) else { return None };
        let ExprKind::Var(held) = value.kind else { return None };
        let (is_copy, stmts) = (place.var == result && locals.contains(&held) && reads[&held] == 1, branching.alone());
        let is_apart = || !visit::mentions(stmts).contains(&result) && visit::escapes(stmts).is_empty();
        (is_copy && is_apart() && Flow::of(stmts).assigned.contains(&held)).then_some(held)
    };
    fn outermost_first(
        list: &mut Vec<ir::Stmt>,
        result: VarId,
        holder: &impl Fn(&ir::Stmt, &ir::Stmt) -> Option<VarId>,
    ) {
        if let Some((at, held)) =
            list.windows(2).enumerate().find_map(|(at, pair)| Some((at, holder(&pair[0], &pair[1])?)))
        {
            list.remove(at + 1);
            visit::rename(&mut list[at..=at], held, result);
        }
        list.iter_mut().flat_map(ir::Stmt::bodies_mut).for_each(|inner| outermost_first(inner, result, holder));
    }
    outermost_first(body, result, &holder);
}

/// The variable whose last value a function returns.
pub struct Returned {
    pub var: VarId,
    is_declared: bool,
    /// How many of the statements so far name it.
    mentions: usize,
}

impl Returned {
    pub fn new(var: VarId, is_declared: bool) -> Returned {
        Returned { var, is_declared, mentions: 0 }
    }

    /// Takes note of a statement, but not of those in it. Returns whether it is the first to name the variable.
    pub fn note(&mut self, stmt: &ir::Stmt, storage: &Storage) -> bool {
        let named = stmt.exprs().into_iter().flat_map(Expr::reads).chain(stmt.target());
        let is_named = storage.holders(named).contains(&self.var);
        self.mentions += usize::from(is_named);
        is_named && self.mentions == 1 && !self.is_declared
    }

    pub fn mark_declared(&mut self) {
        self.is_declared = true;
    }

    /// For statements after which the function ends. If the last assigns the result, it returns that value instead.
    pub fn return_last(&mut self, stmts: &mut Vec<Stmt>, storage: &Storage) {
        if let Some((_, values)) = copies::last_fields(stmts, storage).filter(|(whole, _)| *whole == self.var) {
            self.mentions -= storage.scalars_in(storage.vars[self.var].ty).unwrap_or(0);
            stmts.truncate(stmts.len() - values.len());
            return stmts.push(Stmt::ReturnFields(values));
        }
        let names_it = |value: &Expr| storage.holders(value.reads()).contains(&self.var);
        let (returning, assignments) = match stmts.last() {
            Some(Stmt::Assign(place, value)) if place.var == self.var => {
                // A struct's assignment stands for one of each member.
                let (value, assignments) = (value.clone(), storage.scalars_in(value.ty).filter(|_| !names_it(value)));
                stmts.pop();
                let call = Place::of(&value).and_then(|held| copies::take_call(stmts, held.var));
                (call.map_or(Stmt::Return(Some(value)), Stmt::ReturnResultOf), assignments.unwrap_or(0))
            }
            Some(Stmt::Effect(call)) if call.result == Some(self.var) && !call.arguments.iter().any(names_it) => {
                let call = call.clone();
                stmts.pop();
                (Stmt::ReturnResultOf(call), 1)
            }
            _ => return,
        };
        self.mentions -= assignments;
        stmts.push(returning);
    }

    pub fn return_it(&mut self, storage: &Storage) -> Stmt {
        self.mentions += 1;
        Stmt::Return(Some(storage.vars.read(self.var)))
    }

    /// For the head of the function.
    pub fn declaration(self) -> Option<Stmt> {
        let is_needed = !self.is_declared && self.mentions > 0;
        is_needed.then_some(Stmt::Let { var: self.var, initial: Initial::Zero, is_const: false })
    }
}
