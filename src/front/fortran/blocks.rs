//! Lets the user's statements go into a `block` of acc2cu's.
//!
//! gfortran makes an undeclared variable local to a block in which it is first assigned.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::cuda::changes::pieces;
use super::names::implicit_type;
use super::sites::Walk;
use super::statement::Statement;
use super::structure::{self, Item, Scope};
use super::tokens::{is_name, with_depths};
use crate::ir::Piece;

impl Walk<'_> {
    /// What must stand before a block around `items`.
    pub fn before_block(&self, items: &[Item], scope: &Rc<Scope>) -> Vec<Piece> {
        let mut statements = Vec::new();
        structure::statements(items, &mut |statement| statements.push(statement));
        self.before_block_of(&statements, scope)
    }

    pub fn before_block_of(&self, statements: &[&Statement], scope: &Rc<Scope>) -> Vec<Piece> {
        let assigned: BTreeSet<&str> = statements.iter().flat_map(|statement| assigned_scalars(statement)).collect();
        let is_implicit = |name: &&str| {
            self.library.resolve(scope, name).is_none()
                && implicit_type(scope, name).is_some()
                && self.aliases.iter().all(|(alias, _)| alias != name)
        };
        pieces(assigned.into_iter().filter(is_implicit).map(|name| format!("if (.false.) {name} = {name}")))
    }
}

fn assigned_scalars(statement: &Statement) -> Vec<&str> {
    let tokens = statement.tokens();
    let stands_alone = |at: usize| is_name(tokens[at]) && !matches!(tokens.get(at + 1), Some(&("(" | "%")));
    match statement.keyword {
        "=" | "do" if tokens.get(1) == Some(&"=") => vec![tokens[0]],
        "read" => {
            let outermost = with_depths(&tokens).enumerate().filter(|(_, (depth, _))| *depth == 0);
            outermost
                .filter(|&(at, _)| at > 0 && tokens[at - 1] != "%" && stands_alone(at))
                .map(|(at, _)| tokens[at])
                .collect()
        }
        _ => Vec::new(),
    }
}
