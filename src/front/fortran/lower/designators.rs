//! From names, components and subscripts to the variables that they mean.

use std::rc::Rc;

use super::axes::{Bound, MOST_AXES, Value};
use super::calls::bindings;
use super::constants::Part;
use super::expressions::Actual;
use super::outer::components;
use super::outer::naming;
use super::references::{FirstArray, Home, Inquiry, Reference, Selection};
use super::types::FType;
use super::{Lowering, allocatables, descriptors, locals, polymorphism, tables, temporaries, types};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::names::{Meaning, Symbol, implicit_symbol, mpi_symbol};
use crate::front::fortran::syntax::declarations::Entity;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, Type};

impl Lowering<'_> {
    /// The variable or constant of that name, declared or not. `None` for a procedure.
    pub fn symbol(&self, name: &str) -> Result<Option<Symbol>> {
        let scope = self.scope();
        match self.library.resolve(scope, name) {
            Some(Meaning::Symbol(symbol)) => Ok(Some(symbol)),
            Some(Meaning::Foreign(module)) => Err(types::missing_module(self.builder.span, name, &module)),
            Some(Meaning::Procedures(_) | Meaning::Type(_)) => Ok(None),
            None => match self.library.missing_module(scope, name) {
                None => Ok(Some(implicit_symbol(scope, name))),
                Some(module) if module == "mpi" => mpi_symbol(scope, name)
                    .map(Some)
                    .ok_or_else(|| types::missing_module(self.builder.span, name, &module)),
                Some(module) => Err(types::missing_module(self.builder.span, name, &module)),
            },
        }
    }

    /// What the name means, unless a construct has given it another meaning.
    pub(super) fn declared_symbol(&self, name: &str) -> Option<Symbol> {
        match self.library.resolve(self.scope(), name)? {
            Meaning::Symbol(symbol) if !self.frames.top().is_associated(name) => Some(symbol),
            _ => None,
        }
    }

    /// `None` if `term` is not a variable, nor a part of one.
    pub(super) fn reference(&mut self, term: &Term) -> Result<Option<Reference>> {
        match term {
            Term::Name(name) => by_name(self, name),
            Term::Member(..) if self.apart(|lowering| complex_part(lowering, term))?.1.is_some() => Ok(None),
            Term::Member(base, member) => self.reference(base)?.map(|base| self.component(base, member)).transpose(),
            Term::Apply(base, subscripts) => {
                if let Term::Member(object, member) = &**base {
                    let (stmts, object) = self.apart(|lowering| lowering.reference(object))?;
                    let Some(object) = object.filter(|object| !bindings::is_callable(self.library, object, member))
                    else {
                        return Ok(None);
                    };
                    self.builder.stmts.extend(stmts);
                    let array = self.component(object, member)?;
                    return subscripted(self, array, subscripts).map(Some);
                }
                let is_array = |name: &str| self.library.is_array(self.scope(), name);
                if matches!(&**base, Term::Name(name) if !self.frames.top().is_associated(name) && !is_array(name)) {
                    return Ok(None);
                }
                self.reference(base)?.map(|base| subscripted(self, base, subscripts)).transpose()
            }
            _ => Ok(None),
        }
    }

    pub fn variable(&mut self, term: &Term) -> Result<Reference> {
        self.reference(term)?.ok_or_else(|| {
            error(self.builder.span, format!("`{}` is not a variable here", term.root().unwrap_or("this")))
        })
    }

    /// Adds an array's dimensions to the path, all of them whole.
    pub(super) fn with_dimensions(&self, mut reference: Reference, bounds: Vec<Bound>) -> Result<Reference> {
        let first = reference.bounds.len();
        if first + bounds.len() > MOST_AXES {
            return Err(unsupported(self.builder.span, "an array of so many dimensions"));
        }
        reference.open_axis = (!bounds.is_empty()).then_some(first);
        reference.first_array = reference.first_array.or(FirstArray::of(&reference, bounds.len()));
        let whole = |(at, bound): (usize, &Bound)| {
            self.axes.at(first + at) + (bound.lower.clone().to(Type::LONG) - Expr::long(1))
        };
        reference.subscripts.extend(bounds.iter().enumerate().map(whole));
        reference.declared.extend(bounds.iter().cloned());
        reference.bounds.extend(bounds);
        Ok(reference)
    }

    pub(super) fn component(&mut self, base: Reference, name: &str) -> Result<Reference> {
        let FType::Derived(definition) = &base.ty else {
            let what = match &base.ty {
                FType::Other(what) => format!("`{}`, which is {what},", base.name()),
                _ => format!("`%{name}`"),
            };
            return Err(unsupported(self.builder.span, what).at(name));
        };
        if let Some(member) = self.library.component(definition, name) {
            return self.part(base, &member);
        }
        let parent = self.library.lineage(definition.clone()).skip(1).find(|parent| parent.name == name);
        let parent = parent.ok_or_else(|| unsupported(self.builder.span, format!("`%{name}`")).at(name))?;
        Ok(Reference { ty: FType::Derived(parent), dynamic: None, ..base.renumbered() })
    }

    /// `member` may belong to an extension of the declared type of `base`.
    pub(super) fn part(&mut self, base: Reference, member: &Symbol) -> Result<Reference> {
        let (ty, name) = (self.symbol_type(member)?, &member.entity.name);
        let part = match &base.root.home {
            Home::Host(_) => components::host_part(self, base, member, ty)?,
            _ if !member.entity.is_held_apart() => {
                let bounds = locals::explicit_bounds(self, member)?;
                self.with_dimensions(base.into_part(member, ty), bounds)?
            }
            Home::Pointee(_) => return descriptors::followed(self, base, member, ty),
            Home::Dummy(_) if base.first_array.is_none() => with_deferred_shape(self, base.into_part(member, ty))?,
            _ => {
                let handle = base.clone().into_part(member, ty);
                let pointer = self.variables.pointers.get(&handle.key()).cloned().map(Ok);
                if let Some(own) = pointer.or_else(|| allocatables::allocated_as(self, &handle)) {
                    return own;
                }
                // Each element has its own, and only the host's variable can list them.
                self.instances.need_variable(&base);
                let what = format!("the pointer or allocatable component `{name}` of a copy or of a local array");
                return Err(unsupported(self.builder.span, what).at(name));
            }
        };
        polymorphism::with_dynamic_type(self, part)
    }
}

/// For a dummy that stands for a value or a procedure.
pub fn bound_to(lowering: &Lowering, name: &str) -> Option<Actual> {
    let symbol = lowering.declared_symbol(name)?;
    lowering
        .frames
        .of(&symbol.scope)
        .local(&symbol)
        .filter(|bound| matches!(bound, Actual::Value(_) | Actual::Procedure(_)))
        .cloned()
}

/// For `z%re` and `z%im`: the complex variable, and whether it is the second.
pub fn complex_part(lowering: &mut Lowering, term: &Term) -> Result<Option<(Reference, bool)>> {
    let Term::Member(base, part) = term else { return Ok(None) };
    if part != "re" && part != "im" {
        return Ok(None);
    }
    let (stmts, whole) = lowering.apart(|lowering| lowering.reference(base))?;
    let whole = whole.filter(|whole| whole.ty.value().is_some_and(Type::is_complex));
    lowering.builder.stmts.extend(stmts.into_iter().filter(|_| whole.is_some()));
    Ok(whole.map(|whole| (whole, part == "im")))
}

fn by_name(lowering: &mut Lowering, name: &str) -> Result<Option<Reference>> {
    let frame = lowering.frames.top();
    if let Some(given) = frame.construct_names.iter().rfind(|known| known.name == name) {
        return Ok(Some(given.variable.clone()));
    }
    if let Some(association) = frame.host_associations.iter().rfind(|known| known.name == name).cloned() {
        return naming::host_association(lowering, &association).map(Some);
    }
    let Some(symbol) = lowering.symbol(name)? else { return Ok(None) };
    lowering.reading(Part::Declaration, &symbol, |lowering| by_declaration(lowering, name, &symbol))
}

fn by_declaration(lowering: &mut Lowering, name: &str, symbol: &Symbol) -> Result<Option<Reference>> {
    if let Some(table) = tables::table_for(lowering, symbol) {
        return Ok(Some(table));
    }
    let (frame, entity) = (lowering.frames.of(&symbol.scope), &symbol.entity);
    match frame.local(symbol) {
        // Code that uses an absent argument never runs, so any variable will do for it.
        Some(Actual::Absent) => return locals::stand_in(lowering, symbol).map(Some),
        Some(Actual::Variable(own)) => {
            return allocatables::allocated_as(lowering, own).unwrap_or_else(|| Ok(own.clone())).map(Some);
        }
        Some(_) => return Ok(None),
        None if entity.is_procedure() && !entity.has_any(&[Attribute::Dummy, Attribute::Pointer]) => {
            return Ok(None);
        }
        None => {}
    }
    if frame.procedure.as_ref() != Some(&symbol.scope)
        || entity.has_any(&[Attribute::Common, Attribute::Dummy, Attribute::Parameter])
    {
        return naming::host_reference(lowering, name, symbol).map(Some);
    }
    let (declarations, local) = lowering.apart(|lowering| locals::own_variable(lowering, symbol))?;
    let frame = lowering.frames.of_mut(&symbol.scope);
    frame.declarations.extend(declarations);
    frame.bind(symbol, Actual::Variable(local.clone()));
    Ok(Some(local))
}

/// For an allocatable or a pointer, whose bounds and type only the run knows.
pub fn with_deferred_shape(lowering: &mut Lowering, reference: Reference) -> Result<Reference> {
    let mut bounds = Vec::new();
    for at in 0..reference.last.entity.shape.len() {
        let (lower, extent) =
            (lowering.inquire(&reference, Inquiry::Lower(at))?, lowering.inquire(&reference, Inquiry::Extent(at))?);
        bounds.push(Bound { lower, extent: Some(extent) });
    }
    lowering.with_dimensions(reference, bounds)
}

fn subscripted(lowering: &mut Lowering, mut reference: Reference, terms: &[Term]) -> Result<Reference> {
    let whole = reference.clone();
    let Some(first) = reference.open_axis.take().filter(|first| first + terms.len() == reference.bounds.len()) else {
        return Err(unsupported(lowering.builder.span, format!("this use of `{}`", reference.name()))
            .help("check the number of subscripts"));
    };
    let mut given: Vec<(Expr, Expr)> = Vec::new();
    for (term, Bound { lower, extent }) in terms.iter().zip(reference.bounds.split_off(first)) {
        let axis = lowering.axes.at(reference.bounds.len());
        let (subscript, count) = match term {
            Term::Range(range) => {
                let mut given = |at: usize| range[at].as_ref().map(|term| lowering.integer(term)).transpose();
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
            _ => match lowering.value(term)? {
                Value { element, .. } if !element.ty.is_int() => {
                    return Err(unsupported(lowering.builder.span, "a subscript that is no integer"));
                }
                Value { extents, element, .. } if extents.is_empty() => (element, None),
                Value { extents, .. } if extents.len() > 1 => {
                    return Err(error(lowering.builder.span, "a subscript has more than one dimension"));
                }
                vector => {
                    let vector = temporaries::without_statements(lowering, vector)?;
                    (lowering.axes.placed(&vector.element, &[axis]), Some(vector.extents.first().cloned()))
                }
            },
        };
        reference.bounds.extend(count.map(|extent| Bound { lower: Expr::int(1), extent }));
        given.push((subscript, lower));
    }
    let mut position: Vec<Expr> = (0..first).map(|at| lowering.axes.at(at)).collect();
    position.extend(
        given.iter().map(|(subscript, lower)| {
            subscript.clone().to(Type::LONG) + (Expr::long(1) - lower.clone().to(Type::LONG))
        }),
    );
    for subscript in &mut reference.subscripts {
        // A whole dimension takes the user's subscript as it stands.
        let whole = |(at, (_, lower)): &(usize, &(Expr, Expr))| {
            *subscript == lowering.axes.at(first + at) + (lower.clone().to(Type::LONG) - Expr::long(1))
        };
        *subscript = given
            .iter()
            .enumerate()
            .find(whole)
            .map_or_else(|| lowering.axes.placed(subscript, &position), |(_, (given, _))| given.clone());
    }
    Ok(Reference { taken_from: Some(Rc::new(Selection { array: whole, position })), pointer: None, ..reference })
}

/// If `term` is a whole variable or component, which `reference` stands for.
pub fn declaration_of(lowering: &Lowering, term: &Term, reference: &Reference) -> Result<Option<Rc<Entity>>> {
    Ok(match term {
        Term::Name(name) if !lowering.frames.top().is_associated(name) => {
            lowering.symbol(name)?.map(|symbol| symbol.entity)
        }
        Term::Member(..) => Some(reference.last.entity.clone()),
        _ => None,
    })
}
