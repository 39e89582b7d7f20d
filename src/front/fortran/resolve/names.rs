//! What a name means in a scope, by Fortran's rules of use and host association.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::library::Library;
use crate::front::fortran::syntax::declarations::{Entity, Placement};
use crate::front::fortran::syntax::structure::{Item, Scope};
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::words::{Attribute, BasicType, Keyword};
use crate::front::syntax::fortran::Field;
use crate::source::Span;

/// Modules whose constants all carry one of these prefixes, so that any other undeclared name is not theirs.
const PREFIXED_MODULES: [(&str, &str); 6] = [
    ("mpi", "mpi_"),
    ("mpi_f08", "mpi_"),
    ("omp_lib", "omp_ openmp_"),
    ("netcdf", "nf90_"),
    ("pnetcdf", "nf90_ nf_"),
    ("hdf5", "h5d_ h5f_ h5p_ h5s_ h5t_"),
];
/// Deeper than this, modules use each other in a circle.
const MOST_USE_DEPTH: usize = 100;

/// A variable or a constant, and the scope that declares it.
#[derive(Clone)]
pub struct Symbol {
    pub scope: Rc<Scope>,
    pub entity: Rc<Entity>,
}

#[derive(Clone)]
pub enum Meaning {
    Symbol(Symbol),
    /// One procedure, or the specific ones of a generic name.
    Procedures(Vec<Rc<Scope>>),
    Type(Rc<Scope>),
    /// It comes from this module, which is not at hand.
    Foreign(String),
}

/// A type and a generic may have the same name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Namespace {
    Entities,
    Types,
}

impl Meaning {
    fn procedures(self) -> Vec<Rc<Scope>> {
        if let Meaning::Procedures(procedures) = self { procedures } else { Vec::new() }
    }
}

impl Symbol {
    /// For a variable that acc2cu makes up.
    pub fn unnamed(scope: &Rc<Scope>) -> Symbol {
        Symbol { scope: scope.clone(), entity: Rc::default() }
    }

    /// `name` is one of the scope's entities.
    pub fn declared_in(scope: &Rc<Scope>, name: &str) -> Symbol {
        Symbol { scope: scope.clone(), entity: scope.symbols().entities[name].clone() }
    }

    fn identity(&self) -> (&Scope, &str) {
        (&self.scope, &self.entity.name)
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Symbol) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Symbol {}

impl Hash for Symbol {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

pub struct StatementFunction {
    pub scope: Rc<Scope>,
    pub span: Span,
    pub name: String,
    pub dummies: Vec<String>,
    pub value: Term,
}

/// What has been looked up in each scope.
#[derive(Default)]
pub struct Lookups {
    meanings: RefCell<HashMap<Query, Option<Meaning>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Query {
    scope: Rc<Scope>,
    namespace: Namespace,
    name: String,
}

impl Library<'_> {
    pub fn resolve(&self, scope: &Rc<Scope>, name: &str) -> Option<Meaning> {
        self.look_up(scope, Namespace::Entities, name)
    }

    pub fn look_up(&self, scope: &Rc<Scope>, namespace: Namespace, name: &str) -> Option<Meaning> {
        let query = Query { scope: scope.clone(), namespace, name: name.to_owned() };
        if let Some(known) = self.lookups.meanings.borrow().get(&query) {
            return known.clone();
        }
        let hosts = self.hosts(scope);
        let found = hosts
            .iter()
            .filter(|scope| scope.keyword() != Keyword::Type)
            .find_map(|scope| self.own(scope, namespace, name, 0));
        self.lookups.meanings.borrow_mut().insert(query, found.clone());
        found
    }

    /// Whether `scope` itself gives the name a meaning, by a declaration or a `use`.
    pub fn declares(&self, scope: &Rc<Scope>, name: &str) -> bool {
        self.own(scope, Namespace::Entities, name, 0).is_some()
    }

    pub fn exports(&self, module: &Scope, name: &str) -> bool {
        let is_users = module.header.as_ref().is_some_and(|header| header.span() != Span::default());
        module.symbols().exports(name, is_users && self.options_of(module).modules_are_private)
    }

    /// The procedures that a name may mean, in the order that a call tries them: a generic's elemental procedures
    /// come after its others, and before those that it has in the scopes around.
    pub fn specifics(&self, scope: &Rc<Scope>, name: &str) -> Vec<Rc<Scope>> {
        let mut all = Vec::new();
        for host in self.hosts(scope).iter().filter(|scope| scope.keyword() != Keyword::Type) {
            let Some(mut procedures) = self.own(host, Namespace::Entities, name, 0).map(Meaning::procedures) else {
                continue;
            };
            if !is_generic(&procedures, name) {
                return if all.is_empty() { procedures } else { all };
            }
            procedures.sort_by_key(|procedure| procedure.symbols().is_elemental);
            procedures.retain(|procedure| !all.iter().any(|known| Rc::ptr_eq(known, procedure)));
            all.extend(procedures);
        }
        all
    }

    /// The statement function that `scope` calls by this name.
    pub fn statement_function(&self, scope: &Rc<Scope>, name: &str) -> Option<StatementFunction> {
        for owner in scope.outwards() {
            if let Some(found) = statement_functions(&owner).find(|found| found.name == name) {
                return self.may_be_statement_function(&owner, name).then_some(found);
            }
            (!self.declares(&owner, name)).then_some(())?;
        }
        None
    }

    /// Otherwise `name(i) = …` assigns to an array.
    fn may_be_statement_function(&self, scope: &Rc<Scope>, name: &str) -> bool {
        match self.resolve(scope, name) {
            Some(Meaning::Symbol(found)) => found.entity.shape.is_empty(),
            Some(Meaning::Foreign(_)) => false,
            found => found.is_some() || self.missing_module(scope, name).is_none(),
        }
    }

    pub fn is_array(&self, scope: &Rc<Scope>, name: &str) -> bool {
        matches!(self.resolve(scope, name), Some(Meaning::Symbol(found)) if !found.entity.shape.is_empty())
    }

    /// Looks past a generic of the same name, which overloads the type's constructor.
    pub fn resolve_type(&self, scope: &Rc<Scope>, name: &str) -> Option<Meaning> {
        let built_in = || {
            self.own(
                &self.module("acc2cu_device_names").filter(|_| self.is_cuda && scope.placement() != Placement::Host)?,
                Namespace::Types,
                name,
                0,
            )
        };
        self.look_up(scope, Namespace::Types, name).or_else(built_in)
    }

    /// `scope`, the scopes around it, and the ancestors of a submodule.
    pub fn hosts(&self, scope: &Rc<Scope>) -> Vec<Rc<Scope>> {
        let mut hosts: Vec<Rc<Scope>> = scope.outwards().collect();
        hosts.extend(hosts.last().map(|unit| self.ancestors(unit)).unwrap_or_default());
        hosts
    }

    fn own(&self, scope: &Rc<Scope>, namespace: Namespace, name: &str, depth: usize) -> Option<Meaning> {
        let symbols = scope.symbols();

        let declared = || {
            let specific = |name: &String| scope.procedures.iter().find(|procedure| procedure.name == *name).cloned();
            if scope.generics.iter().any(|generic| generic.name == name) {
                let used = |name: &String| {
                    let of_host = || {
                        scope.outwards().skip(1).find_map(|host| self.own(&host, Namespace::Entities, name, depth + 1))
                    };
                    let procedures = self.used(scope, namespace, name, depth).or_else(of_host)?.procedures();
                    procedures.iter().find(|procedure| procedure.name == *name).or(procedures.first()).cloned()
                };
                let members =
                    scope.generics.iter().filter(|generic| generic.name == name).flat_map(|generic| &generic.members);
                let own =
                    members.flat_map(|member| &member.names).filter_map(|name| specific(name).or_else(|| used(name)));
                return Some(Meaning::Procedures(
                    own.chain(self.used(scope, namespace, name, depth).map(Meaning::procedures).unwrap_or_default())
                        .collect(),
                ));
            }
            let symbol = symbols
                .entities
                .get(name)
                .map(|entity| Meaning::Symbol(Symbol { scope: scope.clone(), entity: entity.clone() }));
            let is_dummy = symbols.dummies.iter().any(|dummy| dummy == name);
            specific(&name.to_owned())
                .filter(|_| !is_dummy)
                .map(|procedure| Meaning::Procedures(vec![procedure]))
                .or(symbol)
        };
        let found = if namespace == Namespace::Entities {
            declared().or_else(|| self.declared_by_interface(scope, name))
        } else {
            scope.types.iter().find(|ty| ty.name == name).cloned().map(Meaning::Type)
        };
        found.or_else(|| self.used(scope, namespace, name, depth))
    }

    /// The scope whose first line lists the dummies of `procedure`.
    pub fn signature(&self, procedure: &Rc<Scope>) -> Rc<Scope> {
        let hosts = if procedure.keyword() == Keyword::ModuleProcedure { self.hosts(procedure) } else { Vec::new() };
        let mut others = hosts.iter().flat_map(|host| &host.procedures);
        others.find(|other| other.is_interface && other.name == procedure.name).unwrap_or(procedure).clone()
    }

    /// The dummies of a procedure, and then its result.
    pub fn arguments_of(&self, procedure: &Rc<Scope>) -> Vec<Symbol> {
        let signature = self.signature(procedure);
        let symbols = signature.symbols();
        let symbol = |name: &String| Symbol { scope: procedure.clone(), entity: symbols.entities[name].clone() };
        symbols.dummies.iter().chain(&symbols.result).map(symbol).collect()
    }

    /// A `module procedure` does not repeat the declarations of its arguments and its result.
    fn declared_by_interface(&self, scope: &Rc<Scope>, name: &str) -> Option<Meaning> {
        let interface = Some(self.signature(scope)).filter(|interface| interface != scope)?;
        let entity = interface
            .symbols()
            .entities
            .get(name)
            .filter(|found| found.has(Attribute::Dummy) || found.has(Attribute::Result))?;
        Some(Meaning::Symbol(Symbol { scope: scope.clone(), entity: entity.clone() }))
    }

    fn used(&self, scope: &Scope, namespace: Namespace, name: &str, depth: usize) -> Option<Meaning> {
        let uses = &scope.symbols().uses;
        let mut found = uses.iter().filter(|_| depth < MOST_USE_DEPTH).filter_map(|statement| {
            let listed = statement.names.iter().find(|used| used.local == name).map(|used| used.remote.as_str());
            let mut same_module = uses.iter().filter(|other| other.module == statement.module);
            let is_hidden = statement.is_only
                || same_module.any(|other| other.names.iter().any(|used| used.remote == name && used.local != name));
            let remote = listed.or((!is_hidden).then_some(name))?;
            let Some(module) = self.module(&statement.module) else {
                return listed.map(|_| Meaning::Foreign(statement.module.clone()));
            };
            let is_stated_public = |ty: &Rc<Scope>| {
                ty.name == remote
                    && ty.header.as_ref().is_some_and(|header| header.names().any(|word| word == "public"))
            };
            (self.exports(&module, remote) || module.types.iter().any(is_stated_public))
                .then(|| self.own(&module, namespace, remote, depth + 1))?
        });
        // A generic may get procedures from several modules.
        match found.next()? {
            Meaning::Procedures(first) => {
                Some(Meaning::Procedures(found.flat_map(Meaning::procedures).fold(first, |mut all, more| {
                    all.extend((!all.iter().any(|known| Rc::ptr_eq(known, &more))).then_some(more));
                    all
                })))
            }
            other => Some(other),
        }
    }

    /// The items that a procedure runs.
    pub fn after_statement_functions<'s>(&self, scope: &'s Rc<Scope>) -> &'s [Item] {
        let functions =
            statement_functions(scope).take_while(|found| self.may_be_statement_function(scope, &found.name)).count();
        let mut statements = (0..scope.body.len()).filter(|&at| !matches!(scope.body[at], Item::Directive(_)));
        &scope.body[functions.checked_sub(1).and_then(|last| statements.nth(last)).map_or(0, |last| last + 1)..]
    }

    /// A module that is not at hand, and that may give `scope` this name.
    pub fn missing_module(&self, scope: &Rc<Scope>, name: &str) -> Option<String> {
        let may_hold = |module: &str| {
            let known = PREFIXED_MODULES.iter().find(|(known, _)| *known == module);
            known.is_none_or(|(_, prefixes)| prefixes.split(' ').any(|prefix| name.starts_with(prefix)))
        };
        let (mut pending, mut seen) = (self.hosts(scope), Vec::new());
        while let Some(scope) = pending.pop() {
            for statement in
                scope.symbols().uses.iter().filter(|statement| !statement.is_only && may_hold(&statement.module))
            {
                if !seen.contains(&statement.module) {
                    seen.push(statement.module.clone());
                    pending.push(match self.module(&statement.module) {
                        Some(module) => module,
                        None => return seen.pop(),
                    });
                }
            }
        }
        None
    }
}

/// Whether a call of `name` chooses among these procedures by its arguments.
pub fn is_generic(procedures: &[Rc<Scope>], name: &str) -> bool {
    procedures.len() > 1 || procedures.iter().any(|procedure| procedure.name != name)
}

/// The type that a name's first letter gives it.
pub fn implicit_type(scope: &Rc<Scope>, name: &str) -> Option<TypeName> {
    let letter = name.chars().next()?;
    for scope in scope.outwards() {
        let symbols = scope.symbols();
        let rule = symbols.implicit.iter().find(|rule| rule.letters.contains(&letter));
        if rule.is_some() || symbols.has_implicit_none {
            return rule.map(|rule| rule.ty.clone());
        }
        if scope.is_interface {
            break;
        }
    }
    Some(TypeName::Intrinsic {
        keyword: if ('i'..='n').contains(&letter) { BasicType::Integer } else { BasicType::Real },
        kind: None,
        bytes: None,
    })
}

/// A variable that no statement declares. It belongs to the outermost procedure that uses it.
pub fn implicit_symbol(scope: &Rc<Scope>, name: &str) -> Symbol {
    let uses = |scope: &Rc<Scope>| {
        let mut is_used = scope.symbols().marks.contains_key(name);
        crate::front::fortran::syntax::structure::statements(&scope.body, &mut |statement| {
            let tokens = if statement.rest.contains(name) { statement.tokens() } else { Vec::new() };
            is_used |= (0..tokens.len()).any(|at| tokens[at] == name && (at == 0 || tokens[at - 1] != "%"));
        });
        is_used
    };
    let procedures: Vec<Rc<Scope>> = scope
        .outwards()
        .filter(|scope| matches!(scope.keyword(), Keyword::Procedure | Keyword::ModuleProcedure | Keyword::Program))
        .collect();
    let owner = procedures.iter().skip(1).rfind(|host| uses(host)).or(procedures.first()).unwrap_or(scope).clone();
    let attributes = owner.symbols().marks.get(name).cloned().unwrap_or_default();
    Symbol { scope: owner, entity: Rc::new(Entity { name: name.to_owned(), attributes, ..Entity::default() }) }
}

/// The statements that look like `f(x, y) = …` and come before all others.
/// One whose name is an array's is an assignment.
/// One whose procedures never lead to directives.
pub fn is_well_known_module(name: &str) -> bool {
    PREFIXED_MODULES.iter().any(|(known, _)| *known == name)
}

pub fn statement_functions(scope: &Rc<Scope>) -> impl Iterator<Item = StatementFunction> {
    scope.body.iter().filter(|item| !matches!(item, Item::Directive(_))).map_while(|item| {
        let tree = item.first().filter(|statement| statement.keyword == Keyword::Assignment)?.tree().ok()?;
        let Term::Apply(function, dummies) = Term::of(tree.field(Field::Left)?)? else { return None };
        let plain = |term: Term| if let Term::Name(name) = term { Some(name) } else { None };
        Some(StatementFunction {
            scope: scope.clone(),
            span: item.first()?.span(),
            name: plain(*function)?,
            dummies: dummies.into_iter().map(plain).collect::<Option<_>>()?,
            value: Term::of(tree.field(Field::Right)?)?,
        })
    })
}

/// The constants of the module `mpi` are integers. `None` if a variable of that name would be something else.
pub fn mpi_symbol(scope: &Rc<Scope>, name: &str) -> Option<Symbol> {
    let integer = TypeName::Intrinsic { keyword: BasicType::Integer, kind: None, bytes: None };
    let mut symbol = implicit_symbol(scope, name);
    Rc::make_mut(&mut symbol.entity).ty = Some(integer.clone());
    implicit_type(scope, name).is_none_or(|implied| implied == integer).then_some(symbol)
}
