//! Variables, their elements, sections and components.
//!
//! Each path of components that ends in an intrinsic type is one variable of the IR, with the dimensions
//! of all the arrays on the path: `p(i)%x` is an array of its own.

use std::rc::Rc;

use super::rows::Row;
use super::types::FType;
use super::{Lowering, Value};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::names::{Meaning, Symbol, implicit_symbol, mpi_symbol};
use crate::front::fortran::syntax::declarations::Space;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{BinaryOp, Dim, Expr, Origin, Place, Type, Var, VarId};

#[derive(Clone)]
pub struct Reference {
    pub root: Rc<Root>,
    pub members: Vec<String>,
    pub ty: FType,
    /// The lower bound and extent of each dimension on the path.
    pub declared: Vec<(Expr, Option<Expr>)>,
    /// One for each of those, in terms of the axes.
    pub subscripts: Vec<Expr>,
    /// The same for each axis. Empty for a scalar.
    pub bounds: Vec<(Expr, Option<Expr>)>,
    /// The first axis that belongs to the last name, if its subscripts may still follow.
    pub open_axis: Option<usize>,
    /// The last variable or component on the path.
    pub last: Symbol,
    pub first_array: Option<FirstArray>,
    pub on_device: bool,
    /// The path leads into a row that the region chooses.
    pub row: Option<Rc<Row>>,
    /// For an element: its array, and its position there.
    pub taken_from: Option<Rc<(Reference, Vec<Expr>)>>,
    /// How many of the members lead to the last pointer among them, and include it.
    pub behind_pointer: usize,
    /// The host's tests for what holds it, outermost first.
    pub guard: Vec<String>,
    /// For an actual argument that may be absent.
    pub presence: Option<Rc<Presence>>,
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
    Host {
        designator: String,
        import: Option<String>,
        symbol: Symbol,
        is_alias: bool,
    },
}

impl Reference {
    pub fn of(root: Root, ty: FType, last: Symbol) -> Reference {
        let (members, declared, subscripts, bounds) = Default::default();
        Reference {
            on_device: last.entity.space() != Space::Host,
            root: Rc::new(root),
            members,
            ty,
            declared,
            subscripts,
            bounds,
            open_axis: None,
            last,
            first_array: None,
            row: None,
            taken_from: None,
            presence: None,
            behind_pointer: 0,
            guard: Vec::new(),
        }
    }

    pub fn key(&self) -> String {
        let root = match &self.root.home {
            Home::Local(number) | Home::Shared { number, .. } => format!("{}#{number}", self.root.name),
            Home::Host { designator, .. } => designator.clone(),
        };
        self.members.iter().fold(root, |text, member| format!("{text}%{member}"))
    }

    pub fn name(&self) -> String {
        self.members.iter().fold(self.root.name.clone(), |text, member| format!("{text}_{member}"))
    }

    pub fn lower_bounds(&self) -> Vec<Expr> {
        self.bounds.iter().map(|(lower, _)| lower.clone()).collect()
    }

    /// Its subscripts and bounds.
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let bounds = self.bounds.iter_mut().flat_map(|(lower, extent)| extent.iter_mut().chain([lower]));
        self.subscripts.iter_mut().chain(bounds)
    }

    /// A section's bounds start at one.
    pub fn renumbered(mut self) -> Reference {
        self.bounds.iter_mut().for_each(|bounds| bounds.0 = Expr::int(1));
        Reference { open_axis: Some(0), taken_from: None, ..self }
    }
}

pub fn at_least_zero(value: Expr) -> Expr {
    value.constant().map_or_else(|| Expr::binary(BinaryOp::Max, value, Expr::int(0)), |value| Expr::int(value.max(0)))
}

impl Lowering<'_> {
    /// The variable or constant of that name, declared or not. `None` for a procedure.
    pub fn symbol(&self, name: &str) -> Result<Option<Symbol>> {
        let scope = &self.frame().scope;
        match self.library.resolve(scope, name) {
            Some(Meaning::Symbol(symbol)) => Ok(Some(symbol)),
            Some(Meaning::Foreign(module)) => Err(self.missing(name, &module)),
            Some(Meaning::Procedures(_) | Meaning::Type(_)) => Ok(None),
            None => match self.library.missing_module(scope, name) {
                None => Ok(Some(implicit_symbol(scope, name))),
                Some(module) if module == "mpi" => {
                    mpi_symbol(scope, name).map(Some).ok_or_else(|| self.missing(name, &module))
                }
                Some(module) => Err(self.missing(name, &module)),
            },
        }
    }

    /// Whether a construct gives the name its meaning.
    pub fn is_associated(&self, name: &str) -> bool {
        let in_host = self.frame().host_associations.iter().any(|known| known.name == name);
        in_host || self.frame().construct_names.iter().any(|(known, _)| known == name)
    }

    /// `None` if `term` is not a variable, nor a part of one.
    pub fn reference(&mut self, term: &Term) -> Result<Option<Reference>> {
        match term {
            Term::Name(name) => self.named(name),
            Term::Member(base, member) => self.reference(base)?.map(|base| self.component(base, member)).transpose(),
            Term::Apply(base, subscripts) => {
                if let Term::Member(object, member) = &**base {
                    let (stmts, object) = self.apart(|lowering| lowering.reference(object))?;
                    let Some(object) = object.filter(|object| self.binding(object, member).is_none()) else {
                        return Ok(None);
                    };
                    self.builder.stmts.extend(stmts);
                    let array = self.component(object, member)?;
                    return self.subscripted(array, subscripts).map(Some);
                }
                let is_array = |name: &str| self.library.is_array(&self.frame().scope, name);
                if matches!(&**base, Term::Name(name) if !self.is_associated(name) && !is_array(name)) {
                    return Ok(None);
                }
                self.reference(base)?.map(|base| self.subscripted(base, subscripts)).transpose()
            }
            _ => Ok(None),
        }
    }

    pub fn variable(&mut self, term: &Term) -> Result<Reference> {
        self.reference(term)?.ok_or_else(|| {
            error(self.builder.span, format!("`{}` is not a variable here", term.root().unwrap_or("this")))
        })
    }

    fn named(&mut self, name: &str) -> Result<Option<Reference>> {
        if let Some((_, reference)) = self.frame().construct_names.iter().rfind(|(known, _)| known == name) {
            return Ok(Some(reference.clone()));
        }
        if let Some(association) = self.frame().host_associations.iter().rfind(|known| known.name == name).cloned() {
            return self.host_association(&association).map(Some);
        }
        let Some(symbol) = self.symbol(name)? else { return Ok(None) };
        self.reading("declaration", &symbol, |lowering| lowering.declared(name, symbol.clone())).map(Some)
    }

    fn declared(&mut self, name: &str, symbol: Symbol) -> Result<Reference> {
        let mut bound = self.frames.iter().rev().flat_map(|frame| frame.locals.iter().rev());
        if let Some((_, reference)) = bound.find(|(known, _)| known.is(&symbol)).cloned() {
            // Code that uses an absent argument never runs, so any variable will do for it.
            return reference.map_or_else(|| self.stand_in(&symbol), Ok);
        }
        match self
            .frames
            .iter()
            .rposition(|frame| frame.procedure.as_ref().is_some_and(|procedure| Rc::ptr_eq(procedure, &symbol.scope)))
        {
            Some(frame)
                if !symbol.entity.has(Attribute::Common)
                    && !symbol.entity.has(Attribute::Dummy)
                    && !symbol.entity.has(Attribute::Parameter)
                    && symbol.entity.initial.is_none() =>
            {
                let (declarations, local) = self.apart(|lowering| lowering.local(&symbol))?;
                self.frames[frame].declarations.extend(declarations);
                self.frames[frame].locals.push((symbol, Some(local.clone())));
                Ok(local)
            }
            _ => self.outer(name, &symbol),
        }
    }

    /// Adds an array's dimensions to the path, all of them whole.
    pub fn with_dimensions(
        &mut self,
        mut reference: Reference,
        bounds: Vec<(Expr, Option<Expr>)>,
    ) -> Result<Reference> {
        let first = reference.bounds.len();
        if first + bounds.len() > self.axes.len() {
            return Err(unsupported(self.builder.span, "an array of so many dimensions"));
        }
        reference.open_axis = (!bounds.is_empty()).then_some(first);
        reference.first_array = reference.first_array.or(FirstArray::of(&reference, bounds.len()));
        reference.subscripts.extend(
            bounds
                .iter()
                .enumerate()
                .map(|(at, (lower, _))| self.axis(first + at) + (lower.clone().to(Type::LONG) - Expr::long(1))),
        );
        reference.declared.extend(bounds.iter().cloned());
        reference.bounds.extend(bounds);
        Ok(reference)
    }

    pub fn component(&mut self, base: Reference, member: &str) -> Result<Reference> {
        let span = self.builder.span;
        let found = if let FType::Derived(definition) = &base.ty {
            self.library.components(definition).into_iter().find(|found| found.entity.name == member)
        } else {
            None
        };
        let Some(symbol) = found else {
            let what = if let FType::Other(what) = &base.ty {
                format!("`{}`, which is {what},", base.name())
            } else {
                format!("`%{member}`")
            };
            return Err(unsupported(span, what).at(member));
        };
        let is_held_apart = symbol.entity.is_held_apart();
        if is_held_apart && base.first_array.is_some() && self.builder.jagged.contains(&base.root.name) {
            return self.row_component(base, &symbol);
        }
        let guard = if self.is_kernel { Vec::new() } else { base.tests_for_components() };
        let mut reference = if is_held_apart { self.rooted_at(base.renumbered(), member)? } else { base.renumbered() };
        reference.members.push(member.to_owned());
        reference.guard = guard;
        if symbol.entity.has(Attribute::Pointer) {
            reference.behind_pointer = reference.members.len();
        }
        if is_held_apart {
            reference.on_device = symbol.entity.space() != Space::Host;
        }
        (reference.ty, reference.last) = (self.symbol_type(&symbol)?, symbol.clone());
        let bounds = if is_held_apart { self.host_bounds(&reference)? } else { self.explicit_bounds(&symbol)? };
        self.with_dimensions(reference, bounds)
    }

    fn subscripted(&mut self, mut reference: Reference, terms: &[Term]) -> Result<Reference> {
        let whole = reference.clone();
        let Some(first) = reference.open_axis.take().filter(|first| first + terms.len() == reference.bounds.len())
        else {
            return Err(unsupported(self.builder.span, format!("this use of `{}`", reference.name()))
                .help("check the number of subscripts"));
        };
        let mut given: Vec<(Expr, Expr)> = Vec::new();
        for (term, (lower, extent)) in terms.iter().zip(reference.bounds.split_off(first)) {
            let axis = self.axis(reference.bounds.len());
            let (subscript, count) = match term {
                Term::Range(range) => {
                    let mut given = |at: usize| range[at].as_ref().map(|term| self.integer(term)).transpose();
                    let (start, end, step) = (given(0)?, given(1)?, given(2)?.unwrap_or(Expr::int(1)));
                    let is_whole = start.is_none() && end.is_none() && step.is_literal(1);
                    let (start, end) = (
                        start.unwrap_or(lower.clone()),
                        end.or(extent.clone().map(|extent| extent + (lower.clone() - Expr::int(1)))),
                    );
                    let count = if is_whole {
                        extent
                    } else {
                        end.map(|end| (end + (step.clone() - start.clone())) / step.clone())
                    };
                    (axis * step.clone().to(Type::LONG) + (start - step).to(Type::LONG), Some(count))
                }
                _ => match self.value(term)? {
                    Value { element, .. } if !element.ty.is_int() => {
                        return Err(unsupported(self.builder.span, "a subscript that is no integer"));
                    }
                    Value { extents, element, .. } if extents.is_empty() => (element, None),
                    Value { extents, .. } if extents.len() > 1 => {
                        return Err(error(self.builder.span, "a subscript has more than one dimension"));
                    }
                    vector => {
                        let vector = self.without_statements(vector)?;
                        (self.placed(&vector.element, &[axis]), Some(vector.extents.first().cloned()))
                    }
                },
            };
            reference.bounds.extend(count.map(|count| (Expr::int(1), count)));
            given.push((subscript, lower));
        }
        let mut position: Vec<Expr> = (0..first).map(|at| self.axis(at)).collect();
        position.extend(given.iter().map(|(subscript, lower)| {
            subscript.clone().to(Type::LONG) + (Expr::long(1) - lower.clone().to(Type::LONG))
        }));
        for subscript in &mut reference.subscripts {
            // A whole dimension takes the user's subscript as it stands.
            let whole = |(at, (_, lower)): &(usize, &(Expr, Expr))| {
                *subscript == self.axis(first + at) + (lower.clone().to(Type::LONG) - Expr::long(1))
            };
            *subscript = given
                .iter()
                .enumerate()
                .find(whole)
                .map_or_else(|| self.placed(subscript, &position), |(_, (given, _))| given.clone());
        }
        Ok(Reference { taken_from: Some(Rc::new((whole, position))), ..reference })
    }

    /// `reference` has an intrinsic type.
    pub fn place(&mut self, reference: &Reference) -> Result<Place> {
        let var = self.var(reference)?;
        // A scalar in device or shared memory is an array of one.
        let is_cell = reference.subscripts.is_empty() && self.builder.vars[var].is_array();
        Ok(Place { var, subscripts: if is_cell { vec![Expr::int(0)] } else { reference.subscripts.clone() } })
    }

    pub fn var(&mut self, reference: &Reference) -> Result<VarId> {
        if let Some(&known) = self.variables.get(&reference.key()) {
            return Ok(known);
        }
        let Some(ty) = reference.ty.storage() else {
            let what = if let FType::Other(what) = &reference.ty { what } else { "of a derived type" };
            return Err(unsupported(
                self.builder.span,
                format!("this use of `{}`, which is {what},", reference.name()),
            )
            .at(&reference.root.name));
        };
        let packed = || {
            let mut dims = Dim::packed(
                reference
                    .declared
                    .iter()
                    .map(|(lower, extent)| (lower.clone(), extent.clone().unwrap_or(Expr::int(1)))),
            );
            dims.iter_mut().zip(&reference.declared).for_each(|(dim, (_, extent))| dim.extent.clone_from(extent));
            dims
        };
        let (dims, origin) = match reference.root.home {
            Home::Local(_) => (packed(), Origin::Local),
            Home::Shared { is_dynamic, .. } => {
                (if reference.declared.is_empty() { Dim::of_one() } else { packed() }, Origin::Shared { is_dynamic })
            }
            Home::Host { .. } => {
                let rows = reference.row.as_ref().map(|row| self.rows_variable(reference, row, ty));
                return rows
                    .map_or_else(|| self.host_variable(reference, ty), Ok)
                    .inspect(|&var| _ = self.variables.insert(reference.key(), var));
            }
        };
        let var = self.builder.vars.add(Var { name: reference.name(), ty, dims, origin, member: None });
        self.variables.insert(reference.key(), var);
        Ok(var)
    }

    pub fn extents(&self, reference: &Reference) -> Result<Vec<Expr>> {
        let extents: Option<Vec<Expr>> = reference.bounds.iter().map(|(_, extent)| extent.clone()).collect();
        extents.ok_or_else(|| {
            error(self.builder.span, format!("the size of `{}` is unknown", reference.name()))
                .at(&reference.root.name)
                .help("write a section with both bounds")
        })
    }

    pub fn read(&mut self, reference: &Reference) -> Result<Value> {
        let element = self.place(reference)?.read(&self.builder.vars);
        let ty = reference.ty.value().unwrap_or(element.ty);
        Ok(Value { extents: self.extents(reference)?, before: Vec::new(), element: element.to(ty) })
    }
}
