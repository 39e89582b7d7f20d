//! Lets the user's statements go into a `block` of acc2cu's.
//!
//! gfortran goes wrong where a name is first used in a block. It makes an undeclared variable local to the block, and
//! refuses a function that has only its type declared. So code that never runs uses them before.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::HostCode;
use super::changes::pieces;
use crate::front::fortran::resolve::names::{Meaning, Symbol, implicit_type};
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Item, Scope};
use crate::front::fortran::syntax::tokens::{is_name, outside, with_depths};
use crate::front::fortran::syntax::words::Keyword;
use crate::ir::Piece;

impl HostCode<'_> {
    /// What must stand before a block around `items`.
    pub fn before_block(&self, items: &[Item], scope: &Rc<Scope>) -> Vec<Piece> {
        let mut statements = Vec::new();
        structure::statements(items, &mut |statement| statements.push(statement));
        statements.retain(|statement| statement.is_executable());
        self.before_block_of(&statements, scope)
    }

    pub fn before_block_of(&self, statements: &[&Statement], scope: &Rc<Scope>) -> Vec<Piece> {
        let assigned: BTreeSet<&str> = statements.iter().flat_map(|statement| assigned_scalars(statement)).collect();
        let is_implicit = |name: &&str| self.is_implicit(name, scope);
        let assignments = assigned.into_iter().filter(is_implicit).map(|name| format!("if (.false.) {name} = {name}"));
        let calls: BTreeMap<&str, String> =
            statements.iter().flat_map(|statement| self.plain_calls(statement, scope)).collect();
        pieces(assignments.chain(calls.into_values().map(|call| format!("if (storage_size({call}) < 0) continue"))))
    }

    /// Uses the undeclared arguments of a statement.
    pub fn implicit_arguments(&self, statement: &Statement, scope: &Rc<Scope>) -> Vec<String> {
        let tokens = statement.tokens();
        let arguments = tokens.windows(3).filter_map(|found| match found {
            ["(" | "," | "=", name, "," | ")"] if is_name(name) => Some(*name),
            _ => None,
        });
        let implicit = arguments.filter(|name| self.is_implicit(name, scope));
        implicit.map(|name| format!("if (storage_size({name}) < 0) continue")).collect()
    }

    fn is_implicit(&self, name: &str, scope: &Rc<Scope>) -> bool {
        self.library.resolve(scope, name).is_none()
            && implicit_type(scope, name).is_some()
            && !self.enclosing.is_alias(name)
    }

    /// The calls of functions that look like scalars in their declarations, each by its name.
    fn plain_calls<'s>(&self, statement: &'s Statement, scope: &Rc<Scope>) -> Vec<(&'s str, String)> {
        let tokens = statement.tokens();
        let depths: Vec<usize> = with_depths(&tokens).map(|(depth, _)| depth).collect();
        let call = |at: usize| {
            let is_applied = tokens.get(at + 1) == Some(&"(") && (at == 0 || tokens[at - 1] != "%");
            let Meaning::Symbol(Symbol { entity, .. }) =
                is_applied.then(|| self.library.resolve(scope, tokens[at]))??
            else {
                return None;
            };
            let end = (at + 2..tokens.len()).find(|&end| depths[end] == depths[at])?;
            let is_substring = outside(&tokens[at + 2..end], ":").is_some();
            let is_known =
                |name: &&str| self.library.resolve(scope, name).is_some() || implicit_type(scope, name).is_some();
            let mut variables =
                tokens[at + 1..=end].windows(3).filter(|near| near[0] != "%" && is_name(near[1]) && near[2] != "(");
            (variables.all(|near| is_known(&near[1]))
                && entity.shape.is_empty()
                && !entity.is_procedure()
                && !statement.calls_name_at(&tokens, at)
                && !is_substring)
                .then(|| (tokens[at], tokens[at..=end].concat()))
        };
        (0..tokens.len()).filter_map(call).collect()
    }
}

fn assigned_scalars(statement: &Statement) -> Vec<&str> {
    let tokens = statement.tokens();
    let stands_alone = |at: usize| is_name(tokens[at]) && !matches!(tokens.get(at + 1), Some(&("(" | "%")));
    match statement.keyword {
        Keyword::Assignment | Keyword::Do if tokens.get(1) == Some(&"=") => vec![tokens[0]],
        Keyword::Read => {
            let outermost = with_depths(&tokens).enumerate().filter(|(_, (depth, _))| *depth == 0);
            outermost
                .filter(|&(at, _)| at > 0 && tokens[at - 1] != "%" && stands_alone(at))
                .map(|(at, _)| tokens[at])
                .collect()
        }
        _ => Vec::new(),
    }
}
