//! Where a variable in host code keeps its data. This works on tokens, so that it reads any statement.

use std::rc::Rc;

use super::library::Library;
use super::names::{Meaning, Symbol};
use crate::front::fortran::syntax::declarations::{Entity, Space};
use crate::front::fortran::syntax::structure::{self, Scope};
use crate::front::fortran::syntax::terms::TypeName;
use crate::front::fortran::syntax::tokens::{inside, is_dense, is_name, is_range, items, outside};
use crate::front::fortran::syntax::words::{BasicType, Keyword};

/// A variable, or a part of one.
#[derive(Clone)]
pub struct Designator {
    /// How many tokens it takes.
    pub length: usize,
    pub space: Space,
    pub rank: usize,
    pub root: Symbol,
    pub last: Symbol,
    /// No subscripts follow the last name.
    pub is_whole: bool,
    /// gfortran would copy it to pass it: it has a vector subscript, or is a component of an array.
    pub is_scattered: bool,
    /// Its subscripts leave gaps between its elements.
    pub skips_elements: bool,
}

impl Designator {
    /// As a `select type` in `scope` shows it in one of its arms.
    pub fn under_guard(mut self, guard: Option<&TypeName>, scope: &Rc<Scope>) -> Designator {
        if guard.is_some() {
            let entity = Entity { ty: guard.cloned(), ..Entity::clone(&self.last.entity) };
            self.last = Symbol { scope: scope.clone(), entity: Rc::new(entity) };
        }
        self
    }
}

/// A name that an `associate` or a `select type` gives.
#[derive(Clone)]
pub struct Alias {
    pub name: String,
    /// `None` unless it is a variable.
    pub selector: Option<Designator>,
}

pub struct Reader<'a> {
    pub library: &'a Library<'a>,
    pub scope: &'a Rc<Scope>,
    /// Of the `associate` constructs around.
    pub aliases: &'a [Alias],
}

impl Reader<'_> {
    /// The variable that `tokens` start with. An undeclared one is a host scalar, and is not reported.
    pub fn designator(&self, tokens: &[&str]) -> Option<Designator> {
        let name = tokens.first().filter(|first| is_name(first))?;
        let mut found = match self.aliases.iter().rfind(|alias| alias.name == *name) {
            Some(Alias { selector, .. }) => Designator { length: 1, is_scattered: false, ..selector.clone()? },
            None => {
                let Meaning::Symbol(symbol) = self.library.resolve(self.scope, name)? else { return None };
                let (space, rank) = (symbol.entity.space(), symbol.entity.shape.len());
                Designator {
                    length: 1,
                    space,
                    rank,
                    root: symbol.clone(),
                    last: symbol,
                    is_whole: true,
                    is_scattered: false,
                    skips_elements: false,
                }
            }
        };
        let mut outer_rank = 0;
        loop {
            let rest = &tokens[found.length..];
            if let Some(subscripts) = inside(rest) {
                let ty = &found.last.entity.ty;
                let is_string = matches!(ty, Some(TypeName::Intrinsic { keyword: BasicType::Character, .. }));
                if found.rank == outer_rank && !is_string {
                    return None;
                }
                let is_vector = |subscript: &&[&str]| {
                    matches!(subscript.first(), Some(&("[" | "(/")))
                        || self.designator(subscript).is_some_and(|index| index.rank > 0)
                };
                let (ranges, others): (Vec<_>, Vec<_>) = items(subscripts).into_iter().partition(|list| is_range(list));
                let vectors = others.into_iter().filter(is_vector).count();
                (found.rank, found.is_whole) = (outer_rank + ranges.len() + vectors, false);
                found.is_scattered |= vectors > 0;
                found.skips_elements |= !ranges.is_empty() && !is_dense(&items(subscripts));
                found.length = (found.length + subscripts.len() + 2).min(tokens.len());
            } else if let Some(member) =
                rest.get(1).filter(|_| rest[0] == "%").and_then(|member| self.component(&found.last, member))
            {
                let is_held_apart = member.entity.is_held_apart();
                outer_rank = found.rank;
                found.space = if is_held_apart { member.entity.space() } else { found.space };
                found = Designator {
                    length: found.length + 2,
                    rank: outer_rank + member.entity.shape.len(),
                    is_whole: true,
                    is_scattered: found.is_scattered || outer_rank > 0,
                    last: member,
                    ..found
                };
            } else {
                return Some(found);
            }
        }
    }

    /// `tokens`, if they are one variable and nothing more.
    pub fn whole(&self, tokens: &[&str]) -> Option<Designator> {
        self.designator(tokens).filter(|found| found.length == tokens.len())
    }

    /// The targets that the statements of its scope give to the pointers that `is_it` accepts.
    pub fn targets_of(&self, is_it: impl Fn(&[&str]) -> bool) -> Vec<Designator> {
        let mut targets = Vec::new();
        structure::statements(&self.scope.body, &mut |statement| {
            let tokens = if statement.keyword == Keyword::PointerAssignment { statement.tokens() } else { Vec::new() };
            let sign = outside(&tokens, "=>").filter(|&sign| is_it(&tokens[..sign]));
            targets.extend(sign.and_then(|sign| self.whole(&tokens[sign + 1..])));
        });
        targets
    }

    fn component(&self, parent: &Symbol, member: &str) -> Option<Symbol> {
        self.library.component(&self.library.definition_of(parent)?, member)
    }
}
