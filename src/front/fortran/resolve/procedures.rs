//! The bodies of procedures, and the procedures that a pointer or a dummy may stand for.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::library::Library;
use super::names::{Meaning, Symbol};
use crate::front::digest_of;
use crate::front::fortran::syntax::declarations::Placement;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Scope};
use crate::front::fortran::syntax::tokens::is_name;
use crate::front::fortran::syntax::words::{Attribute, Keyword};

impl Scope {
    /// How the host tells a region which procedure a pointer holds. Never zero.
    pub fn procedure_number(&self) -> i64 {
        i64::from_str_radix(&digest_of([self.full_name().as_bytes()].into_iter()), 16).unwrap_or_default() + 1
    }

    /// Whether its source says that the device may call it.
    pub fn is_for_device(&self) -> bool {
        let names_it =
            |host: Rc<Scope>| host.routines().any(|directive| directive.subject.as_ref() == Some(&self.name));
        self.routine().is_some()
            || self.parent.upgrade().is_some_and(names_it)
            || matches!(self.placement(), Placement::Device | Placement::Both)
    }
}

/// A procedure that is an argument or a pointer's target, and the name that it has there.
pub struct Mention {
    pub name: String,
    pub procedure: Rc<Scope>,
}

impl Library<'_> {
    /// The procedure that `name` stands for where it is not called, and so cannot be a generic.
    pub fn specific(&self, scope: &Rc<Scope>, name: &str) -> Option<Rc<Scope>> {
        match self.resolve(scope, name)? {
            Meaning::Procedures(all) => all.iter().find(|found| found.name == name).or(all.first()).cloned(),
            Meaning::Symbol(Symbol { entity, .. })
                if entity.is_procedure() && !entity.has_any(&[Attribute::Dummy, Attribute::Pointer]) =>
            {
                self.external(&entity.name)
            }
            _ => None,
        }
    }

    /// Of a dummy procedure or a procedure pointer.
    pub fn interface_of(&self, Symbol { scope, entity }: &Symbol) -> Option<Rc<Scope>> {
        let stated = || scope.procedures.iter().find(|inner| inner.name == entity.name).cloned();
        entity.interface.as_ref().and_then(|name| self.specific(scope, name)).or_else(stated)
    }

    /// Of a procedure that may be only an interface.
    pub fn body_of(&self, procedure: &Rc<Scope>) -> Option<Rc<Scope>> {
        if !procedure.is_interface {
            return Some(procedure.clone());
        }
        let Some(module) = procedure.parent.upgrade().filter(|_| procedure.has_prefix(&["module"])) else {
            return self.external(&procedure.name);
        };
        let units =
            self.units_in_sight(&module, "submodule").into_iter().filter(|unit| self.hosts(unit).contains(&module));
        units.flat_map(|unit| unit.procedures.clone()).find(|found| found.name == procedure.name && !found.is_interface)
    }

    /// Those that the statements and declarations of `scope` itself take the address of.
    pub fn mentions_in(&self, scope: &Rc<Scope>) -> Vec<Mention> {
        let mut names = BTreeSet::new();
        let mut note = |statement: &Statement| {
            let tokens = statement.tokens();
            let stands_alone = |&at: &usize| {
                matches!(tokens[at - 1], "(" | "," | "=" | "=>")
                    && is_name(tokens[at])
                    && matches!(tokens.get(at + 1), None | Some(&("," | ")")))
            };
            let is_listing = statement.is_executable();
            names.extend((1..tokens.len()).filter(stands_alone).filter(|_| is_listing).map(|at| tokens[at].to_owned()));
        };
        structure::statements(&scope.body, &mut note);
        let declared = scope.types.iter().chain([scope]).flat_map(|owner| owner.symbols().entities.values());
        let initial =
            declared.filter(|entity| entity.is_procedure()).filter_map(|entity| entity.initial.as_ref()?.root());
        names.extend(initial.map(str::to_owned));
        let mention = |name: String| Some(Mention { procedure: self.body_of(&self.specific(scope, &name)?)?, name });
        names.into_iter().filter_map(mention).filter(|mention| !mention.procedure.symbols().is_elemental).collect()
    }

    /// What a call through a pointer may reach from `scope`: the routines in sight, and the procedures whose
    /// addresses this file takes.
    pub fn indirect_callees(&self, scope: &Rc<Scope>) -> Vec<Rc<Scope>> {
        let scopes = self.units_in_sight(scope, "routine").into_iter().flat_map(|unit| unit.with_inner());
        let routines = scopes.filter(|scope| {
            matches!(scope.keyword(), Keyword::Procedure | Keyword::ModuleProcedure) && scope.is_for_device()
        });
        let mentions = self.own.iter().flat_map(Scope::with_inner).flat_map(|scope| self.mentions_in(&scope));
        let mut numbers = BTreeSet::new();
        routines
            .chain(mentions.map(|mention| mention.procedure))
            .filter(|found| numbers.insert(found.procedure_number()))
            .collect()
    }
}
