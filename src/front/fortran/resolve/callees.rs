//! The procedures that a call in host code may mean, and whether they lead to directives.

use std::rc::Rc;

use super::derived_types::Binding;
use super::designators::Reader;
use super::intrinsics::is_intrinsic;
use super::library::Library;
use super::names::Meaning;
use crate::front::directive::Kind;
use crate::front::fortran::syntax::declarations::Entity;
use crate::front::fortran::syntax::structure::{self, Arm, Item, Scope};
use crate::front::fortran::syntax::tokens::{is_name, with_depths};
use crate::front::fortran::syntax::words::{Attribute, Keyword};

/// Whether a call leads to a directive.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Never,
    /// It leads to a procedure whose source is not at hand.
    Perhaps,
    Surely,
}

struct Candidate {
    procedure: Rc<Scope>,
    /// Without the one that takes the object of a binding.
    dummies: Vec<String>,
}

pub struct Callee {
    name: String,
    /// Empty if its interface is implicit.
    candidates: Vec<Candidate>,
    /// An extension of the object's type may override it.
    is_bound: bool,
}

impl Callee {
    /// What the last of `tokens` names. `is_called` if that is the subroutine of a `call` statement.
    pub fn at(reader: &Reader, tokens: &[&str], is_called: bool) -> Option<Callee> {
        let (library, (name, before)) = (reader.library, tokens.split_last()?);
        let callee = |candidates, is_bound| Callee { name: (*name).to_owned(), candidates, is_bound };
        if let Some(object) = before.strip_suffix(&["%"]) {
            let depths: Vec<usize> = with_depths(object).map(|(depth, _)| depth).collect();
            let starts_object = |&at: &usize| {
                Some(&depths[at]) == depths.last() && is_name(object[at]) && !object[..at].ends_with(&["%"])
            };
            let object = reader.whole(&object[(0..object.len()).rfind(starts_object)?..])?;
            let candidate = |binding: Binding| {
                let procedure = library.procedure_of(&binding)?;
                let mut dummies = procedure.symbols().dummies.clone();
                if let Some(at) = binding.declaration.pass.position(&dummies).filter(|&at| at < dummies.len()) {
                    dummies.remove(at);
                }
                Some(Candidate { procedure, dummies })
            };
            let candidates =
                library.bindings(&library.definition_of(&object.last)?, name).into_iter().filter_map(candidate);
            return Some(callee(candidates.collect(), true)).filter(|callee| !callee.is_implicit());
        }
        let is_external = match library.resolve(reader.scope, name) {
            Some(Meaning::Procedures(_)) => {
                let candidate =
                    |procedure: Rc<Scope>| Candidate { dummies: procedure.symbols().dummies.clone(), procedure };
                let candidates = library.specifics(reader.scope, name).into_iter().map(candidate);
                return Some(callee(candidates.collect(), false)).filter(|callee| !callee.is_implicit());
            }
            Some(Meaning::Symbol(found)) => {
                found.entity.has(Attribute::External)
                    || (is_called && !found.entity.is_procedure() && !found.entity.has(Attribute::Intrinsic))
            }
            Some(_) => false,
            None => is_called && !is_intrinsic(name) && library.missing_module(reader.scope, name).is_none(),
        };
        is_external.then(|| callee(Vec::new(), false))
    }

    pub fn is_implicit(&self) -> bool {
        self.candidates.is_empty()
    }

    /// Those that an argument may go to.
    pub fn dummies(&self, position: usize, keyword: Option<&str>) -> Vec<Rc<Entity>> {
        let dummy = |Candidate { procedure, dummies }: &Candidate| {
            procedure.symbols().entities.get(keyword.or(dummies.get(position).map(String::as_str))?).cloned()
        };
        self.candidates.iter().filter_map(dummy).collect()
    }

    pub fn reach(&self, library: &Library) -> Reach {
        let mut search = Search { library, seen: Vec::new() };
        let of_candidates = self.candidates.iter().map(|candidate| search.procedure(&candidate.procedure)).max();
        let least = if self.is_bound { Reach::Perhaps } else { Reach::Never };
        of_candidates.unwrap_or_else(|| search.external(&self.name)).max(least)
    }
}

struct Search<'a> {
    library: &'a Library<'a>,
    seen: Vec<Rc<Scope>>,
}

impl Search<'_> {
    fn external(&mut self, name: &str) -> Reach {
        self.library.unit(Keyword::Procedure, name).map_or(Reach::Perhaps, |procedure| self.procedure(&procedure))
    }

    fn procedure(&mut self, procedure: &Rc<Scope>) -> Reach {
        if procedure.has_prefix(&["pure", "elemental"]) || self.seen.iter().any(|seen| Rc::ptr_eq(seen, procedure)) {
            return Reach::Never;
        }
        self.seen.push(procedure.clone());
        if procedure.is_interface {
            return self.external(&procedure.name);
        }
        if has_directive(&procedure.body) {
            return Reach::Surely;
        }
        let mut reach = Reach::Never;
        structure::statements(&procedure.body, &mut |statement| {
            if statement.keyword == Keyword::DoConcurrent && self.library.environment.options.stdpar {
                reach = Reach::Surely;
            }
            for (at, name) in statement.names().enumerate() {
                if reach != Reach::Surely {
                    reach = reach.max(self.name(procedure, name, at == 0 && statement.keyword == Keyword::Call));
                }
            }
        });
        reach
    }

    fn name(&mut self, scope: &Rc<Scope>, name: &str, is_called: bool) -> Reach {
        match self.library.resolve(scope, name) {
            Some(Meaning::Procedures(all)) => all.iter().map(|one| self.procedure(one)).max().unwrap_or(Reach::Never),
            None if is_called && !is_intrinsic(name) => self.external(name),
            Some(Meaning::Symbol(found)) if is_called || found.entity.is_procedure() => Reach::Perhaps,
            _ if name.starts_with("acc_") => Reach::Perhaps,
            _ => Reach::Never,
        }
    }
}

fn has_directive(items: &[Item]) -> bool {
    items.iter().any(|item| match item {
        Item::Directive(directive) => directive.kind != Kind::Routine,
        Item::Construct(construct) => construct.arms.iter().any(|Arm { body, .. }| has_directive(body)),
        Item::Block(scope) => has_directive(&scope.body),
        Item::Statement(_) => false,
    })
}
