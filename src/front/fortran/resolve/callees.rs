//! The procedures that a call in host code may mean, and whether they lead to directives.

use std::rc::Rc;

use super::derived_types::Binding;
use super::designators::Reader;
use super::intrinsics::{is_array_intrinsic, is_intrinsic};
use super::library::Library;
use super::names::{Meaning, Symbol, implicit_type, is_well_known_module};
use crate::front::directive::Kind;
use crate::front::fortran::syntax::procedures::Pass;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Arm, Item, Scope};
use crate::front::fortran::syntax::tokens::{is_name, with_depths};
use crate::front::fortran::syntax::words::{Attribute, Keyword};

struct Candidate {
    procedure: Rc<Scope>,
    /// Without the one that takes the object of a binding.
    dummies: Vec<String>,
}

impl Candidate {
    fn new(procedure: Rc<Scope>, pass: &Pass) -> Candidate {
        let mut dummies = procedure.symbols().dummies.clone();
        if let Some(at) = pass.position(&dummies).filter(|&at| at < dummies.len()) {
            dummies.remove(at);
        }
        Candidate { procedure, dummies }
    }
}

pub struct Callee {
    name: String,
    /// Empty if its interface is implicit.
    candidates: Vec<Candidate>,
    /// The run chooses the procedure: it is a pointer's, a dummy, or a binding that an extension may override.
    is_indirect: bool,
    /// It has an interface that is not at hand.
    pub is_opaque: bool,
}

impl Callee {
    fn new(name: &str, candidates: Vec<Candidate>, is_indirect: bool) -> Callee {
        Callee { name: name.to_owned(), candidates, is_indirect, is_opaque: false }
    }

    fn opaque(name: &str) -> Callee {
        Callee { is_opaque: true, ..Callee::new(name, Vec::new(), true) }
    }

    /// What the last of `tokens` names. `is_called` if that is the subroutine of a `call` statement.
    pub fn at(reader: &Reader, tokens: &[&str], is_called: bool) -> Option<Callee> {
        let (Reader { library, scope, aliases }, (&name, before)) = (reader, tokens.split_last()?);
        if let Some(object) = before.strip_suffix(&["%"]) {
            return Callee::of_object(reader, object, name);
        }
        let implicit = || Callee::new(name, Vec::new(), false);
        let foreign = |module: &str| (!is_well_known_module(module)).then(|| Callee::opaque(name));
        let may_be_external = !is_intrinsic(name) && !is_array_intrinsic(name);
        match library.resolve(scope, name) {
            _ if aliases.iter().any(|alias| alias.name == name) => None,
            Some(Meaning::Procedures(_)) => Callee::generic(library, scope, name),
            Some(Meaning::Symbol(found))
                if !found.entity.shape.is_empty() || found.entity.has(Attribute::Intrinsic) =>
            {
                None
            }
            Some(Meaning::Symbol(found)) if found.entity.is_procedure() || found.entity.has(Attribute::Dummy) => {
                Some(Callee::of_variable(library, &found, &Pass::Nothing))
            }
            Some(Meaning::Symbol(_)) => may_be_external.then(implicit),
            Some(Meaning::Foreign(module)) => foreign(&module),
            Some(_) => None,
            None if !may_be_external => None,
            None => {
                if let Some(module) = library.missing_module(scope, name) {
                    return foreign(&module);
                }
                let has_type = implicit_type(scope, name).is_some() && library.resolve_type(scope, name).is_none();
                (is_called || has_type).then(implicit)
            }
        }
    }

    /// Of a procedure's name, or of a generic such as `operator(+)`.
    pub fn generic(library: &Library, scope: &Rc<Scope>, name: &str) -> Option<Callee> {
        let candidates = library.specifics(scope, name).into_iter().map(|found| Candidate::new(found, &Pass::Nothing));
        Some(Callee::new(name, candidates.collect(), false)).filter(|callee| !callee.is_implicit())
    }

    fn of_variable(library: &Library, variable: &Symbol, pass: &Pass) -> Callee {
        let candidates = Vec::from_iter(library.interface_of(variable).map(|found| Candidate::new(found, pass)));
        Callee::new(&variable.entity.name, candidates, variable.entity.has_any(&[Attribute::Dummy, Attribute::Pointer]))
    }

    /// `before` ends in the object.
    fn of_object(reader: &Reader, before: &[&str], name: &str) -> Option<Callee> {
        let (library, depths) = (reader.library, Vec::from_iter(with_depths(before).map(|(depth, _)| depth)));
        let starts_object =
            |&at: &usize| Some(&depths[at]) == depths.last() && is_name(before[at]) && !before[..at].ends_with(&["%"]);
        let object = reader.whole(&before[(0..before.len()).rfind(starts_object)?..]);
        let Some(definition) = object.and_then(|object| library.definition_of(&object.last)) else {
            return Some(Callee::opaque(name));
        };
        if let Some(member) = library.component(&definition, name) {
            return member.entity.is_procedure().then(|| Callee::of_variable(library, &member, &member.entity.pass));
        }
        Callee::bound(library, &definition, name, None)
    }

    /// A binding of a type. `pass` stands for what its declarations say.
    pub fn bound(library: &Library, definition: &Rc<Scope>, name: &str, pass: Option<&Pass>) -> Option<Callee> {
        let candidate = |binding: Binding| {
            Some(Candidate::new(library.procedure_of(&binding)?, pass.unwrap_or(&binding.declaration.pass)))
        };
        let candidates = library.bindings(definition, name).into_iter().filter_map(candidate).collect();
        Some(Callee::new(name, candidates, true)).filter(|callee| !callee.is_implicit())
    }

    pub fn is_implicit(&self) -> bool {
        self.candidates.is_empty()
    }

    /// Whether the ranks of the arguments may choose the procedure.
    pub fn may_be_generic(&self) -> bool {
        !matches!(&self.candidates[..], [only] if only.procedure.name == self.name)
    }

    /// Those that an argument may go to.
    pub fn dummies(&self, position: usize, keyword: Option<&str>) -> Vec<Symbol> {
        let dummy = |Candidate { procedure, dummies }: &Candidate| {
            let entity = procedure.symbols().entities.get(keyword.or(dummies.get(position).map(String::as_str))?)?;
            Some(Symbol { scope: procedure.clone(), entity: entity.clone() })
        };
        self.candidates.iter().filter_map(dummy).collect()
    }

    /// Also where the call leads to a procedure whose source is not at hand.
    pub fn may_reach_directive(&self, library: &Library) -> bool {
        let mut search = Search { library, seen: Vec::new() };
        if self.is_implicit() {
            return self.is_indirect || search.external(&self.name);
        }
        let mut impure = self.candidates.iter().map(|found| &found.procedure).filter(|found| !is_pure(found));
        impure.any(|procedure| self.is_indirect || search.procedure(procedure))
    }
}

fn is_pure(procedure: &Rc<Scope>) -> bool {
    procedure.has_prefix(&["pure", "elemental"])
}

/// Each of its methods says whether a directive may be reached.
struct Search<'a> {
    library: &'a Library<'a>,
    seen: Vec<Rc<Scope>>,
}

impl Search<'_> {
    fn external(&mut self, name: &str) -> bool {
        self.library.unit(Keyword::Procedure, name).is_none_or(|procedure| self.procedure(&procedure))
    }

    fn procedure(&mut self, procedure: &Rc<Scope>) -> bool {
        if is_pure(procedure) || self.seen.contains(procedure) {
            return false;
        }
        self.seen.push(procedure.clone());
        if procedure.is_interface {
            return self.external(&procedure.name);
        }
        let mut is_reached = has_directive(&procedure.body);
        structure::statements(&procedure.body, &mut |statement| {
            is_reached = is_reached || self.statement(statement, procedure);
        });
        is_reached
    }

    fn statement(&mut self, statement: &Statement, scope: &Rc<Scope>) -> bool {
        let (tokens, reader) = (statement.tokens(), Reader { library: self.library, scope, aliases: &[] });
        let mut leads_on = |at: usize| {
            let is_called = statement.calls_name_at(&tokens, at);
            let is_applied = is_name(tokens[at]) && (is_called || tokens.get(at + 1) == Some(&"("));
            match is_applied.then(|| Callee::at(&reader, &tokens[..=at], is_called)).flatten() {
                // The object may have a name that a construct gives.
                None => is_called && at > 0,
                Some(callee) if callee.is_indirect => callee.may_reach_directive(self.library),
                Some(callee) if callee.is_implicit() => self.external(&callee.name),
                Some(callee) => callee.candidates.iter().any(|candidate| self.procedure(&candidate.procedure)),
            }
        };
        let is_offloaded = statement.keyword == Keyword::DoConcurrent && reader.library.environment.options.stdpar;
        is_offloaded || (0..tokens.len()).any(&mut leads_on)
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
