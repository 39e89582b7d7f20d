//! Variables, their elements, sections and components, and the IR's variables for them.
//!
//! Each path of components that ends in an intrinsic type is one variable of the IR, with the dimensions
//! of all the arrays on the path: `p(i)%x` is an array of its own.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::axes::{Axes, Bound};
use super::outer::addresses::Address;
use super::outer::rows::Row;
use super::pointers::Pointer;
use super::polymorphism::Dynamic;
use super::types::FType;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::declarations::Space;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, ProcedureId, Type, VarId, VarSet};
use crate::source::Span;

#[derive(Clone)]
pub struct Reference {
    pub root: Rc<Root>,
    pub members: Vec<Symbol>,
    pub ty: FType,
    /// The structure that its last member belongs to.
    pub whole: Option<Rc<Reference>>,
    /// If it is all that one of the device's pointers points at: that pointer.
    pub pointer: Option<Rc<Pointer>>,
    /// `None` unless it is polymorphic.
    pub dynamic: Option<Dynamic>,
    /// The type that its own declaration gives it, whatever dummy or guard it has passed since.
    pub stated: FType,
    /// Of each dimension on the path.
    pub declared: Vec<Bound>,
    /// One for each of those, in terms of the axes.
    pub subscripts: Vec<Expr>,
    /// Of each axis. Empty for a scalar.
    pub bounds: Vec<Bound>,
    /// The first axis that belongs to the last name, if its subscripts may still follow.
    pub open_axis: Option<usize>,
    /// The last variable or component on the path.
    pub last: Symbol,
    pub first_array: Option<FirstArray>,
    pub on_device: bool,
    /// The path leads into a row that the region chooses.
    pub row: Option<Rc<Row>>,
    /// Where it lies, if the host has no name for it.
    pub address: Option<Rc<Address>>,
    pub taken_from: Option<Rc<Selection>>,
    /// How many of the members lead to the last pointer among them, and include it.
    pub behind_pointer: usize,
    /// The host's tests for what holds it, outermost first.
    pub guard: Vec<String>,
    /// For an actual argument that may be absent.
    pub presence: Option<Rc<Presence>>,
}

/// The array of an element, and its position there.
pub struct Selection {
    pub array: Reference,
    pub position: Vec<Expr>,
}

#[derive(Clone)]
pub struct Presence {
    /// It is no dummy, or one that is present.
    pub is_given: Expr,
    /// It is a whole allocatable or pointer, which counts as absent while it has no storage.
    pub needs_storage: bool,
}

/// The first array on a path.
#[derive(Clone, Copy)]
pub struct FirstArray {
    pub rank: usize,
    /// How many members lead to it.
    pub members: usize,
    pub is_contiguous: bool,
}

impl FirstArray {
    /// What `reference` ends in, if that is an array.
    pub fn of(reference: &Reference, rank: usize) -> Option<FirstArray> {
        (rank > 0).then(|| FirstArray {
            rank,
            members: reference.members.len(),
            is_contiguous: reference.last.entity.is_contiguous(),
        })
    }
}

pub struct Root {
    pub name: String,
    pub home: Home,
}

pub enum Home {
    /// Tells it from the region's other variables.
    Local(usize),
    Shared {
        number: usize,
        is_dynamic: bool,
    },
    /// What is used of it becomes parameters of the procedure.
    Dummy(Dummy),
    Host(HostVariable),
    /// What pointers of this type point at. The first subscript is the address, and the second counts elements from there.
    Pointee(Type),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dummy {
    pub procedure: ProcedureId,
    pub position: usize,
}

#[derive(Clone)]
pub struct HostVariable {
    pub designator: String,
    /// What follows `use`, if the directive's scope lacks the name.
    pub import: Option<String>,
    pub symbol: Symbol,
    /// Its storage has another name.
    pub is_alias: bool,
}

/// What can be asked of a variable, besides its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inquiry {
    /// Of a dimension of its last name.
    Lower(usize),
    Extent(usize),
    /// Whether an allocatable is allocated, or a pointer associated.
    HasStorage,
    TypeNumber,
    ProcedureNumber,
    /// Of what a pointer or an allocatable holds, as the host has it.
    Address,
}

/// Tells one variable of the IR from the others.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    root: RootKey,
    /// The name of each member's type, and its own. A `sequence` type may have several definitions.
    members: Vec<[String; 2]>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum RootKey {
    Own(usize),
    Dummy(Dummy),
    Host(String),
    Pointee(Type),
}

#[derive(Default)]
pub struct Variables {
    known: HashMap<Key, VarId>,
    roots: usize,
    /// The pointer components of local scalars.
    pub pointers: HashMap<Key, Reference>,
    /// Those that only carry the result of a function to where it is used.
    pub results: VarSet,
    /// The statements and procedures whose arrays have bounds that read what is assigned later.
    pub changing_bounds: HashSet<Span>,
}

impl Variables {
    pub fn get(&self, reference: &Reference) -> Option<VarId> {
        self.known.get(&reference.key()).copied()
    }

    pub fn insert(&mut self, reference: &Reference, var: VarId) {
        self.known.insert(reference.key(), var);
    }

    /// For a pointer of the region's own: the variable that holds its address or its procedure's number.
    pub fn holder(&self, own: &Reference) -> Option<VarId> {
        own.pointer.as_ref().map_or_else(|| self.get(own), |pointer| pointer.address.var())
    }

    /// For a new [`Home`].
    pub fn number(&mut self) -> usize {
        self.roots += 1;
        self.roots
    }
}

impl Inquiry {
    /// For the variable that holds the answer about `name`.
    pub fn name(self, name: &str) -> String {
        match self {
            Inquiry::Lower(at) => format!("{name}_lower{}", at + 1),
            Inquiry::Extent(at) => format!("{name}_extent{}", at + 1),
            Inquiry::HasStorage => format!("{name}_exists"),
            Inquiry::TypeNumber => format!("{name}_type"),
            Inquiry::ProcedureNumber | Inquiry::Address => name.to_owned(),
        }
    }
}

impl Reference {
    pub fn of(name: &str, home: Home, ty: FType, last: Symbol) -> Reference {
        Reference {
            on_device: last.entity.space() != Space::Host,
            root: Rc::new(Root { name: name.to_owned(), home }),
            members: Vec::new(),
            stated: ty.clone(),
            ty,
            whole: None,
            pointer: None,
            dynamic: None,
            declared: Vec::new(),
            subscripts: Vec::new(),
            bounds: Vec::new(),
            open_axis: None,
            last,
            first_array: None,
            row: None,
            address: None,
            taken_from: None,
            presence: None,
            behind_pointer: 0,
            guard: Vec::new(),
        }
    }

    pub fn host(&self) -> Option<&HostVariable> {
        if let Home::Host(host) = &self.root.home { Some(host) } else { None }
    }

    pub fn key(&self) -> Key {
        let root = match &self.root.home {
            Home::Local(number) | Home::Shared { number, .. } => RootKey::Own(*number),
            Home::Dummy(dummy) => RootKey::Dummy(*dummy),
            Home::Pointee(ty) => RootKey::Pointee(*ty),
            Home::Host(host) => RootKey::Host(host.designator.clone()),
        };
        Key {
            root,
            members: self
                .members
                .iter()
                .map(|member| [member.scope.name.clone(), member.entity.name.clone()])
                .collect(),
        }
    }

    /// As Fortran writes it, without subscripts.
    pub fn text(&self) -> String {
        self.text_up_to(self.members.len())
    }

    pub fn text_up_to(&self, members: usize) -> String {
        self.host().map_or(&self.root.name, |host| &host.designator).clone() + &selectors(&self.members[..members])
    }

    pub fn name(&self) -> String {
        self.members.iter().fold(self.root.name.clone(), |text, member| format!("{text}_{}", member.entity.name))
    }

    pub fn lower_bounds(&self) -> Vec<Expr> {
        self.bounds.iter().map(|bound| bound.lower.clone()).collect()
    }

    /// Its subscripts and bounds.
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let number = self.dynamic.as_mut().filter(|_| self.row.is_some()).map(|dynamic| &mut dynamic.number);
        self.subscripts.iter_mut().chain(self.bounds.iter_mut().flat_map(Bound::exprs_mut)).chain(number)
    }

    /// The path up to its first array.
    pub fn outermost_array(&self) -> Option<&Reference> {
        let (first, mut around) = (self.first_array?, std::iter::successors(Some(self), |part| part.whole.as_deref()));
        around.find(|whole| whole.members.len() == first.members)
    }

    /// A section's bounds start at one.
    pub fn renumbered(mut self) -> Reference {
        self.bounds.iter_mut().for_each(|bound| bound.lower = Expr::int(1));
        Reference { open_axis: Some(0), taken_from: None, ..self }
    }

    /// The component, still without its own dimensions.
    pub fn into_part(mut self, member: &Symbol, ty: FType) -> Reference {
        let whole = Some(Rc::new(self.clone()));
        self.members.push(member.clone());
        if member.entity.has(Attribute::Pointer) {
            self.behind_pointer = self.members.len();
        }
        Reference {
            stated: ty.clone(),
            ty,
            dynamic: None,
            last: member.clone(),
            presence: None,
            whole,
            pointer: None,
            ..self.renumbered()
        }
    }

    /// The region's own procedure pointer, as the number that it holds.
    pub fn as_number(&self) -> Reference {
        Reference { ty: FType::Number(Type::LONG), ..self.clone() }
    }

    pub fn element(&self, position: &[Expr], axes: &Axes) -> Reference {
        let subscripts = self.subscripts.iter().map(|subscript| axes.placed(subscript, position)).collect();
        Reference { subscripts, bounds: Vec::new(), open_axis: None, pointer: None, ..self.clone() }
    }
}

/// As in `%a%b`.
pub fn selectors(members: &[Symbol]) -> String {
    members.iter().map(|member| format!("%{}", member.entity.name)).collect()
}
