//! The allocatable variables that a called procedure or a block declares, and the allocatable components of its scalars.
//!
//! An `allocate` declares an automatic array, which lasts to the end of the list of statements that it stands in.

use std::collections::HashMap;

use super::Lowering;
use super::axes::{Bound, Value};
use super::expressions::Actual;
use super::references::{Key, Reference};
use super::types::FType;
use crate::diagnostic::{Diagnostic, Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Item};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::tokens::{inside, items};
use crate::front::fortran::syntax::words::Keyword;
use crate::ir::{Expr, Place, Type, VarId};

#[derive(Clone)]
struct Allocatable {
    name: String,
    ty: FType,
    rank: usize,
    /// Whether it is allocated, as the run knows it.
    exists: VarId,
    storage: Storage,
    /// The frame that declares it.
    owner: usize,
}

#[derive(Clone)]
enum Storage {
    None,
    /// The branches of an `if` choose its bounds, and it is declared after them.
    Chosen(Vec<Bound>),
    /// It was declared in the list at that depth.
    Array(Box<Reference>, usize),
}

#[derive(Clone, Default)]
pub struct Allocatables {
    known: HashMap<Key, Allocatable>,
    /// How many lists of statements stand around this point.
    depth: usize,
}

impl Allocatables {
    /// For the variable that one of them has become.
    pub fn existence(&self, array: &Reference) -> Option<VarId> {
        let is_it = |own: &&Allocatable| matches!(&own.storage, Storage::Array(its, _) if its.key() == array.key());
        self.known.values().find(is_it).map(|own| own.exists)
    }
}

/// The objects of an `allocate` or a `deallocate`, and its specifiers.
fn list_of(statement: &Statement) -> Option<Vec<Term>> {
    let term = |item: &[&str]| match item {
        [keyword, "=", value @ ..] => Some(Term::Keyword((*keyword).to_owned(), Box::new(Term::parse_tokens(value)?))),
        object => Term::parse_tokens(object),
    };
    items(inside(&statement.tokens())?).into_iter().map(term).collect()
}

fn specifier<'t>(list: &'t [Term], wanted: &str) -> Option<&'t Term> {
    list.iter().find_map(|term| match term {
        Term::Keyword(keyword, value) if keyword == wanted => Some(&**value),
        _ => None,
    })
}

/// Each with the bounds that follow it.
fn objects(list: &[Term]) -> impl Iterator<Item = (&Term, &[Term])> {
    list.iter().filter_map(|term| match term {
        Term::Keyword(..) => None,
        Term::Apply(object, bounds) => Some((&**object, &bounds[..])),
        object => Some((object, &[][..])),
    })
}

impl Lowering<'_> {
    /// `handle` has no storage, and only tells it from others.
    pub(super) fn declare_allocatable(&mut self, handle: &Reference, rank: usize) {
        let (name, ty, owner) = (handle.name(), handle.ty.clone(), self.frames.top().number);
        let exists = self.builder.vars.local(&format!("{name}_exists"), Type::Bool);
        self.builder.set(exists, Expr::bool(false));
        self.allocatables
            .known
            .insert(handle.key(), Allocatable { name, ty, rank, exists, storage: Storage::None, owner });
    }

    /// The storage that `handle` stands for here, if it is one of these allocatables.
    pub(super) fn allocated_as(&self, handle: &Reference) -> Option<Result<Reference>> {
        let own = self.allocatables.known.get(&handle.key())?;
        Some(match &own.storage {
            Storage::Array(array, _) => Ok(Reference::clone(array)),
            _ => Err(self.misplaced(own, "this use of")),
        })
    }

    fn misplaced(&self, Allocatable { name, .. }: &Allocatable, what: &str) -> Box<Diagnostic> {
        unsupported(self.builder.span, format!("{what} the allocatable `{name}`"))
            .at(name)
            .help("allocate it once, in the procedure that declares it, and use it only further on in the same loop or branch")
    }

    fn key_of(&mut self, term: &Term) -> Option<Key> {
        if self.allocatables.known.is_empty() {
            return None;
        }
        let key = match term {
            Term::Name(name) => {
                let symbol = self.declared_symbol(name)?;
                self.frames.of(&symbol.scope).local(&symbol)?.variable()?.key()
            }
            Term::Member(base, name) => {
                let base = self.apart(|lowering| lowering.reference(base)).ok()?.1?;
                let FType::Derived(own) = &base.ty else { return None };
                let member = self.library.component(own, name)?;
                base.into_part(&member, FType::Procedure).key()
            }
            _ => return None,
        };
        self.allocatables.known.contains_key(&key).then_some(key)
    }

    /// `None` unless `term` is one of these allocatables.
    pub(super) fn is_allocated(&mut self, term: &Term) -> Option<Expr> {
        let key = self.key_of(term)?;
        Some(self.builder.vars.read(self.allocatables.known[&key].exists))
    }

    /// Runs `lower` for a list of statements. What it allocates has no storage afterwards.
    pub(super) fn in_own_list<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.allocatables.depth += 1;
        let result = lower(self);
        let Allocatables { known, depth } = &mut self.allocatables;
        for own in known.values_mut().filter(|own| matches!(own.storage, Storage::Array(_, at) if at == *depth)) {
            own.storage = Storage::None;
        }
        *depth -= 1;
        result
    }

    /// Whether the item may give storage that the rest of its list can use.
    pub(super) fn may_give_storage(&mut self, item: &Item) -> bool {
        match item {
            _ if self.allocatables.known.is_empty() => false,
            Item::Statement(statement) if statement.keyword == Keyword::Assignment => {
                statement.sides().is_ok_and(|[left, _]| self.key_of(&left).is_some())
            }
            Item::Statement(statement) if statement.keyword == Keyword::Allocate => true,
            _ => !self.chosen_in(item).is_empty(),
        }
    }

    /// Adds such an item, and then what `rest` gives.
    pub(super) fn with_storage(&mut self, item: &Item, rest: impl Fn(&mut Self) -> Result<()>) -> Result<()> {
        let (before, span) = (self.allocatables.clone(), item.first().map(Statement::span).unwrap_or_default());
        self.builder.span = span;
        self.keeping_bounds(|lowering| {
            lowering.allocatables = before.clone();
            let chosen = lowering.chosen_in(item);
            chosen.iter().for_each(|key| lowering.leave_bounds_open(key));
            lowering.item(item)?;
            lowering.builder.span = span;
            for key in &chosen {
                if let Storage::Chosen(bounds) = lowering.allocatables.known[key].storage.clone() {
                    lowering.give_storage(key, bounds)?;
                }
            }
            rest(lowering)
        })
    }

    /// Those that an `if` allocates, and does not use.
    fn chosen_in(&mut self, item: &Item) -> Vec<Key> {
        let (mut statements, mut chosen) = (Vec::new(), Vec::new());
        if item.first().is_some_and(|first| matches!(first.keyword, Keyword::If | Keyword::SelectCase)) {
            structure::statements(std::slice::from_ref(item), &mut |statement| statements.push(statement));
        }
        let (allocations, others): (Vec<&Statement>, Vec<_>) = statements
            .into_iter()
            .partition(|statement| statement.keyword == Keyword::Allocate && !statement.rest.contains(",source="));
        for list in allocations.into_iter().filter_map(list_of) {
            for (object, _) in objects(&list) {
                let is_used = |statement: &&Statement| {
                    let tokens = statement.tokens();
                    (0..tokens.len())
                        .any(|at| Some(tokens[at]) == object.root() && !tokens[..at].ends_with(&["allocated", "("]))
                };
                let key = self.key_of(object).filter(|key| !chosen.contains(key) && !others.iter().any(is_used));
                chosen.extend(key.filter(|key| matches!(self.allocatables.known[key].storage, Storage::None)));
            }
        }
        chosen
    }

    fn leave_bounds_open(&mut self, key: &Key) {
        let Allocatable { name, rank, exists, .. } = self.allocatables.known[key].clone();
        let message = format!(
            "'{name}' is still allocated from an earlier iteration, which the device cannot keep; deallocate it"
        );
        self.builder.require(!self.builder.vars.read(exists), message);
        let mut scalar = |what: &str, at: usize| {
            let var = self.builder.vars.local(&format!("{name}_{what}{}", at + 1), Type::LONG);
            self.builder.set(var, Expr::long(0));
            self.builder.vars.read(var)
        };
        let bounds = (0..rank).map(|at| Bound { lower: scalar("lower", at), extent: Some(scalar("extent", at)) });
        let bounds = bounds.collect();
        self.set_storage(key, Storage::Chosen(bounds));
    }

    fn set_storage(&mut self, key: &Key, storage: Storage) {
        self.allocatables.known.get_mut(key).into_iter().for_each(|own| own.storage = storage.clone());
    }

    fn give_storage(&mut self, key: &Key, bounds: Vec<Bound>) -> Result<Reference> {
        let (own, frame) = (self.allocatables.known[key].clone(), self.frames.top());
        let is_outer = matches!(own.storage, Storage::Array(_, depth) if depth != self.allocatables.depth);
        if is_outer || own.owner != frame.number || !frame.labels.is_empty() || bounds.len() != own.rank {
            return Err(self.misplaced(
                &own,
                if frame.labels.is_empty() { "this allocation of" } else { "beside statement labels," },
            ));
        }
        let array = self.declare(&own.name, own.ty, bounds.into_iter().map(Bound::clamped).collect())?;
        self.set_defaults(&array)?;
        self.set_storage(key, Storage::Array(Box::new(array.clone()), self.allocatables.depth));
        Ok(array)
    }

    fn own_key(&mut self, object: &Term, statement: &Statement) -> Result<Key> {
        self.key_of(object).ok_or_else(|| {
            unsupported(statement.span(), format!("this `{}` statement", statement.keyword))
                .at(statement.keyword.spelling())
                .help("it works for an allocatable that a block or the called procedure declares")
        })
    }

    pub(super) fn allocate(&mut self, statement: &Statement) -> Result<()> {
        let list = list_of(statement).ok_or_else(|| unsupported(statement.span(), "an `allocate` with a type"))?;
        let source = specifier(&list, "source");
        let model = source.or(specifier(&list, "mold")).map(|model| self.actual(model)).transpose()?;
        for (object, written) in objects(&list) {
            let key = self.own_key(object, statement)?;
            let bounds = match &model {
                Some(model) if written.is_empty() => bounds_of(model),
                _ => written.iter().map(|bound| self.explicit_bound(bound)).collect::<Result<_>>()?,
            };
            let Allocatable { exists, storage, .. } = self.allocatables.known[&key].clone();
            if let Storage::Chosen(chosen) = storage {
                let stores = chosen.iter().flat_map(Bound::exprs).filter_map(Place::of);
                self.builder.store_whole(stores.zip(bounds.iter().flat_map(Bound::exprs).cloned()).collect());
            } else {
                let array = self.give_storage(&key, bounds)?;
                source.and(model.clone()).map_or(Ok(()), |source| self.initialise_from(&array, source))?;
            }
            self.builder.set(exists, Expr::bool(true));
        }
        self.report_success(&list)
    }

    pub(super) fn deallocate(&mut self, statement: &Statement) -> Result<()> {
        let list = list_of(statement).ok_or_else(|| statement.unreadable())?;
        for (object, _) in objects(&list) {
            let key = self.own_key(object, statement)?;
            let Allocatable { exists, storage, .. } = self.allocatables.known[&key].clone();
            self.builder.set(exists, Expr::bool(false));
            if matches!(storage, Storage::Array(_, depth) if depth == self.allocatables.depth) {
                self.set_storage(&key, Storage::None);
            }
        }
        self.report_success(&list)
    }

    fn report_success(&mut self, list: &[Term]) -> Result<()> {
        let Some(status) = specifier(list, "stat") else { return Ok(()) };
        self.variable(status).and_then(|status| self.assign(&status, Expr::int(0).into(), None))
    }

    /// Returns whether the assignment is to one of these allocatables, and so has been added.
    pub(super) fn assign_allocatable(&mut self, left: &Term, right: &Term) -> Result<bool> {
        let Some(key) = self.key_of(left) else { return Ok(false) };
        let own = self.allocatables.known[&key].clone();
        self.builder.set(own.exists, Expr::bool(true));
        let old = match &own.storage {
            Storage::Array(_, depth) if *depth != self.allocatables.depth => return Ok(false),
            Storage::Array(old, _) => Some(old.bounds.clone()),
            _ => None,
        };
        let (stmts, source) = self.apart(|lowering| lowering.actual(right))?;
        let bounds = bounds_of(&source);
        // With the same shape it keeps its bounds, and only the run may know whether that is so.
        let has_other_bounds = |old: &Vec<Bound>| old.iter().chain(&bounds).any(|bound| !bound.lower.is_literal(1));
        let has_shape = |old: &Vec<Bound>| {
            old.iter()
                .zip(&bounds)
                .all(|(old, new)| old.extent == new.clone().clamped().extent || old.extent == new.extent)
        };
        if old.is_some_and(|old| has_other_bounds(&old) || has_shape(&old)) {
            return Ok(false);
        }
        self.builder.stmts.extend(stmts);
        let array = self.give_storage(&key, bounds)?;
        self.initialise_from(&array, source).map(|()| true)
    }
}

fn bounds_of(model: &Actual) -> Vec<Bound> {
    match model {
        Actual::Variable(variable) => variable.bounds.clone(),
        Actual::Value(Value { extents, .. }) => extents.iter().cloned().map(Bound::from_one).collect(),
        Actual::Procedure(_) | Actual::Absent => Vec::new(),
    }
}
