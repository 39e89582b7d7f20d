//! Turns the IR's result variable into `return` statements, and declares it only if something else names it.

use super::code::{Initial, Stmt};
use super::copies;
use super::storage::Storage;
use crate::ir::{self, Expr, Place, VarId};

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
