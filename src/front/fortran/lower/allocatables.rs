//! The allocatable variables that a called procedure or a block declares, and the allocatable components of its scalars.
//!
//! An `allocate` declares an automatic array, which lasts to the end of the list of statements that it stands in.

use std::collections::HashMap;

use super::axes::{Bound, Value};
use super::expressions::Actual;
use super::references::{Key, Reference};
use super::types::FType;
use super::{Lowering, assignments, initial_values, locals, statements};
use crate::diagnostic::{Diagnostic, Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Item};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::tokens::{inside, items};
use crate::front::fortran::syntax::words::Keyword;
use crate::ir::{Expr, Place, Type, VarId};
use crate::source::Span;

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
    pub fn forget(&mut self, key: &Key) {
        self.known.remove(key);
    }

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

/// `handle` has no storage, and only tells it from others.
pub fn declare_allocatable(lowering: &mut Lowering, handle: &Reference, rank: usize) {
    let (name, ty, owner) = (handle.name(), handle.ty.clone(), lowering.frames.top().number);
    let exists = lowering.builder.vars.local(&format!("{name}_exists"), Type::Bool);
    lowering.builder.set(exists, Expr::bool(false));
    lowering
        .allocatables
        .known
        .insert(handle.key(), Allocatable { name, ty, rank, exists, storage: Storage::None, owner });
}

/// The storage that `handle` stands for here, if it is one of these allocatables.
pub fn allocated_as(lowering: &Lowering, handle: &Reference) -> Option<Result<Reference>> {
    let own = lowering.allocatables.known.get(&handle.key())?;
    Some(match &own.storage {
        Storage::Array(array, _) => Ok(Reference::clone(array)),
        _ => Err(misplaced(lowering.builder.span, own, "this use of")),
    })
}

fn misplaced(span: Span, Allocatable { name, .. }: &Allocatable, what: &str) -> Box<Diagnostic> {
    unsupported(span, format!("{what} the allocatable `{name}`")).at(name).help(
        "allocate it once, in the procedure that declares it, and use it only further on in the same loop or branch",
    )
}

fn key_of(lowering: &mut Lowering, term: &Term) -> Option<Key> {
    if lowering.allocatables.known.is_empty() {
        return None;
    }
    let key = match term {
        Term::Name(name) => {
            let symbol = lowering.declared_symbol(name)?;
            lowering.frames.of(&symbol.scope).local(&symbol)?.variable()?.key()
        }
        Term::Member(base, name) => {
            let base = lowering.apart(|lowering| lowering.reference(base)).ok()?.1?;
            let FType::Derived(own) = &base.ty else { return None };
            let member = lowering.library.component(own, name)?;
            base.into_part(&member, FType::Procedure).key()
        }
        _ => return None,
    };
    lowering.allocatables.known.contains_key(&key).then_some(key)
}

/// `None` unless `term` is one of these allocatables.
pub fn is_allocated(lowering: &mut Lowering, term: &Term) -> Option<Expr> {
    let key = key_of(lowering, term)?;
    Some(lowering.builder.vars.read(lowering.allocatables.known[&key].exists))
}

/// Runs `lower` for a list of statements. What it allocates has no storage afterwards.
pub fn in_own_list<T>(lowering: &mut Lowering, lower: impl FnOnce(&mut Lowering) -> T) -> T {
    lowering.allocatables.depth += 1;
    let result = lower(lowering);
    let Allocatables { known, depth } = &mut lowering.allocatables;
    for own in known.values_mut().filter(|own| matches!(own.storage, Storage::Array(_, at) if at == *depth)) {
        own.storage = Storage::None;
    }
    *depth -= 1;
    result
}

/// Whether the item may give storage that the rest of its list can use.
pub fn may_give_storage(lowering: &mut Lowering, item: &Item) -> bool {
    match item {
        _ if lowering.allocatables.known.is_empty() => false,
        Item::Statement(statement) if statement.keyword == Keyword::Assignment => {
            statement.sides().is_ok_and(|[left, _]| key_of(lowering, &left).is_some())
        }
        Item::Statement(statement) if statement.keyword == Keyword::Allocate => true,
        _ => !chosen_in(lowering, item).is_empty(),
    }
}

/// Adds such an item, and then what `rest` gives.
pub fn with_storage(lowering: &mut Lowering, item: &Item, rest: impl Fn(&mut Lowering) -> Result<()>) -> Result<()> {
    let (before, span) = (lowering.allocatables.clone(), item.first().map(Statement::span).unwrap_or_default());
    lowering.builder.span = span;
    locals::keeping_bounds(lowering, |lowering| {
        lowering.allocatables = before.clone();
        let chosen = chosen_in(lowering, item);
        chosen.iter().for_each(|key| leave_bounds_open(lowering, key));
        statements::lower_item(lowering, item)?;
        lowering.builder.span = span;
        for key in &chosen {
            if let Storage::Chosen(bounds) = lowering.allocatables.known[key].storage.clone() {
                give_storage(lowering, key, bounds)?;
            }
        }
        rest(lowering)
    })
}

/// Those that an `if` allocates, and does not use.
fn chosen_in(lowering: &mut Lowering, item: &Item) -> Vec<Key> {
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
            let key = key_of(lowering, object).filter(|key| !chosen.contains(key) && !others.iter().any(is_used));
            chosen.extend(key.filter(|key| matches!(lowering.allocatables.known[key].storage, Storage::None)));
        }
    }
    chosen
}

fn leave_bounds_open(lowering: &mut Lowering, key: &Key) {
    let Allocatable { name, rank, exists, .. } = lowering.allocatables.known[key].clone();
    let message =
        format!("'{name}' is still allocated from an earlier iteration, which the device cannot keep; deallocate it");
    lowering.builder.require(!lowering.builder.vars.read(exists), message);
    let mut scalar = |what: &str, at: usize| {
        let var = lowering.builder.vars.local(&format!("{name}_{what}{}", at + 1), Type::LONG);
        lowering.builder.set(var, Expr::long(0));
        lowering.builder.vars.read(var)
    };
    let bounds = (0..rank).map(|at| Bound { lower: scalar("lower", at), extent: Some(scalar("extent", at)) });
    let bounds = bounds.collect();
    set_storage(lowering, key, Storage::Chosen(bounds));
}

fn set_storage(lowering: &mut Lowering, key: &Key, storage: Storage) {
    lowering.allocatables.known.get_mut(key).into_iter().for_each(|own| own.storage = storage.clone());
}

fn give_storage(lowering: &mut Lowering, key: &Key, bounds: Vec<Bound>) -> Result<Reference> {
    let (own, frame) = (lowering.allocatables.known[key].clone(), lowering.frames.top());
    let is_outer = matches!(own.storage, Storage::Array(_, depth) if depth != lowering.allocatables.depth);
    if is_outer || own.owner != frame.number || !frame.labels.is_empty() || bounds.len() != own.rank {
        return Err(misplaced(
            lowering.builder.span,
            &own,
            if frame.labels.is_empty() { "this allocation of" } else { "beside statement labels," },
        ));
    }
    let array = lowering.declare(&own.name, own.ty, bounds.into_iter().map(Bound::clamped).collect())?;
    initial_values::set_defaults(lowering, &array)?;
    set_storage(lowering, key, Storage::Array(Box::new(array.clone()), lowering.allocatables.depth));
    Ok(array)
}

fn own_key(lowering: &mut Lowering, object: &Term, statement: &Statement) -> Result<Key> {
    key_of(lowering, object).ok_or_else(|| {
        unsupported(statement.span(), format!("this `{}` statement", statement.keyword))
            .at(statement.keyword.spelling())
            .help("it works for an allocatable that a block or the called procedure declares")
    })
}

pub fn allocate(lowering: &mut Lowering, statement: &Statement) -> Result<()> {
    let list = list_of(statement).ok_or_else(|| unsupported(statement.span(), "an `allocate` with a type"))?;
    let source = specifier(&list, "source");
    let model = source.or(specifier(&list, "mold")).map(|model| lowering.actual(model)).transpose()?;
    for (object, written) in objects(&list) {
        let key = own_key(lowering, object, statement)?;
        let bounds = match &model {
            Some(model) if written.is_empty() => bounds_of(model),
            _ => written.iter().map(|bound| locals::explicit_bound(lowering, bound)).collect::<Result<_>>()?,
        };
        let Allocatable { exists, storage, .. } = lowering.allocatables.known[&key].clone();
        if let Storage::Chosen(chosen) = storage {
            let stores = chosen.iter().flat_map(Bound::exprs).filter_map(Place::of);
            lowering.builder.store_whole(stores.zip(bounds.iter().flat_map(Bound::exprs).cloned()).collect());
        } else {
            let array = give_storage(lowering, &key, bounds)?;
            source
                .and(model.clone())
                .map_or(Ok(()), |source| assignments::initialise_from(lowering, &array, source))?;
        }
        lowering.builder.set(exists, Expr::bool(true));
    }
    report_success(lowering, &list)
}

pub fn deallocate(lowering: &mut Lowering, statement: &Statement) -> Result<()> {
    let list = list_of(statement).ok_or_else(|| statement.unreadable())?;
    for (object, _) in objects(&list) {
        let key = own_key(lowering, object, statement)?;
        let Allocatable { exists, storage, .. } = lowering.allocatables.known[&key].clone();
        lowering.builder.set(exists, Expr::bool(false));
        if matches!(storage, Storage::Array(_, depth) if depth == lowering.allocatables.depth) {
            set_storage(lowering, &key, Storage::None);
        }
    }
    report_success(lowering, &list)
}

fn report_success(lowering: &mut Lowering, list: &[Term]) -> Result<()> {
    let Some(status) = specifier(list, "stat") else { return Ok(()) };
    lowering.variable(status).and_then(|status| lowering.assign(&status, Expr::int(0).into(), None))
}

/// Returns whether the assignment is to one of these allocatables, and so has been added.
pub fn assign_allocatable(lowering: &mut Lowering, left: &Term, right: &Term) -> Result<bool> {
    let Some(key) = key_of(lowering, left) else { return Ok(false) };
    let own = lowering.allocatables.known[&key].clone();
    lowering.builder.set(own.exists, Expr::bool(true));
    let old = match &own.storage {
        Storage::Array(_, depth) if *depth != lowering.allocatables.depth => return Ok(false),
        Storage::Array(old, _) => Some(old.bounds.clone()),
        _ => None,
    };
    let (stmts, source) = lowering.apart(|lowering| lowering.actual(right))?;
    let bounds = bounds_of(&source);
    // With the same shape it keeps its bounds, and only the run may know whether that is so.
    let has_other_bounds = |old: &Vec<Bound>| old.iter().chain(&bounds).any(|bound| !bound.lower.is_literal(1));
    let has_shape = |old: &Vec<Bound>| {
        old.iter().zip(&bounds).all(|(old, new)| old.extent == new.clone().clamped().extent || old.extent == new.extent)
    };
    if old.is_some_and(|old| has_other_bounds(&old) || has_shape(&old)) {
        return Ok(false);
    }
    lowering.builder.stmts.extend(stmts);
    let array = give_storage(lowering, &key, bounds)?;
    assignments::initialise_from(lowering, &array, source).map(|()| true)
}

fn bounds_of(model: &Actual) -> Vec<Bound> {
    match model {
        Actual::Variable(variable) => variable.bounds.clone(),
        Actual::Value(Value { extents, .. }) => extents.iter().cloned().map(Bound::from_one).collect(),
        Actual::Procedure(_) | Actual::Absent => Vec::new(),
    }
}
