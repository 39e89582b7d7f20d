//! The variables that a region declares for itself: those of blocks and called procedures, and shared arrays.

use std::rc::Rc;

use super::axes::Bound;
use super::expressions::Actual;
use super::frames::Frames;
use super::references::{Home, Reference};
use super::types::FType;
use super::{Lowering, allocatables, assignments, held_components, initial_values, pointers, saved, tables};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Scope};
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, Stmt, StmtKind, visit};

impl Lowering<'_> {
    /// A new variable inside the region.
    pub(super) fn declare(&mut self, name: &str, ty: FType, mut bounds: Vec<Bound>) -> Result<Reference> {
        if self.variables.changing_bounds.contains(&self.builder.span) {
            keep_bounds_now(self, name, &mut bounds);
        }
        let home = Home::Local(self.variables.number());
        declare_at(self, name, home, ty, bounds)
    }
}

pub fn stand_in(lowering: &mut Lowering, symbol: &Symbol) -> Result<Reference> {
    let ty = lowering.symbol_type(symbol)?;
    lowering.declare(&symbol.entity.name, ty, vec![Bound::from_one(Expr::int(1)); symbol.entity.shape.len()])
}

/// The variables that `scope` declares, as far as they are bound.
pub fn locals_of(frames: &Frames, scope: &Rc<Scope>) -> Vec<(Symbol, Reference)> {
    let own = frames
        .top()
        .variables()
        .filter(|(symbol, _)| symbol.scope == *scope && !symbol.entity.has(Attribute::Allocatable));
    own.map(|(symbol, local)| (symbol.clone(), local.clone())).collect()
}

/// Declares the local variables that the statements use. A procedure's plain scalars wait until they are met.
pub fn declare_locals(lowering: &mut Lowering, scope: &Rc<Scope>, with_scalars: bool) -> Result<()> {
    let symbols = scope.symbols();
    let mut used: Vec<&str> = symbols.result.iter().map(String::as_str).collect();
    for body in scope.procedures.iter().map(|inner| &inner.body).chain([&scope.body]) {
        structure::statements(body, &mut |statement| used.extend(statement.names()));
    }
    // Every shared array takes its place, used or not, and those of assumed size come last.
    let mut locals: Vec<Symbol> = symbols
        .order
        .iter()
        .map(|name| Symbol::declared_in(scope, name))
        .filter(|symbol| used.contains(&symbol.entity.name.as_str()) || symbol.entity.has(Attribute::Shared))
        .collect();
    locals.sort_by_key(|symbol| symbol.entity.shape.last() == Some(&Term::Star));
    for symbol in locals {
        let entity = &symbol.entity;
        let is_elsewhere = entity.has_any(&[Attribute::Dummy, Attribute::Common, Attribute::Intrinsic])
            || (entity.is_procedure() && !entity.has(Attribute::Pointer))
            || lowering.frames.top().local(&symbol).is_some_and(|_| entity.has(Attribute::Result))
            || (entity.has(Attribute::Parameter)
                && (entity.shape.is_empty() || tables::table_for(lowering, &symbol).is_some()));
        if !is_elsewhere
            && (with_scalars
                || entity.has_any(&[Attribute::Shared, Attribute::Allocatable])
                || matches!(entity.ty, Some(TypeName::Derived(_)))
                || !entity.shape.is_empty()
                || entity.initial.is_some())
        {
            let local = own_variable(lowering, &symbol)?;
            lowering.frames.top_mut().bind(&symbol, Actual::Variable(local));
        }
    }
    Ok(())
}

/// Declares the variables that the internal procedures of `host` share with it, which must not become their own.
pub fn declare_shared_locals(lowering: &mut Lowering, host: &Rc<Scope>, statements: &[(Rc<Scope>, &Statement)]) {
    for (scope, statement) in statements {
        lowering.entered(
            scope,
            |_| true,
            |lowering| {
                for name in statement.names() {
                    let is_hosts =
                        lowering.symbol(name).is_ok_and(|found| found.is_some_and(|found| found.scope == *host));
                    // One that cannot be declared is reported where it is used.
                    _ = is_hosts.then(|| lowering.apart(|lowering| lowering.reference(&Term::Name(name.to_owned()))));
                }
            },
        );
    }
}

/// A variable that a procedure or a block declares inside the region.
pub fn own_variable(lowering: &mut Lowering, symbol: &Symbol) -> Result<Reference> {
    let Symbol { scope, entity } = symbol;
    if entity.has(Attribute::Shared) {
        return shared_array(lowering, symbol);
    }
    if entity.has(Attribute::Pointer) {
        let pointer = pointers::own_pointer(lowering, symbol)?;
        if let Some(initial) = &entity.initial {
            let target = lowering.in_scope(scope, |lowering| pointers::pointer_target(lowering, initial))?;
            pointers::point(lowering, &pointer, &[], target)?;
        }
        return Ok(pointer);
    }
    let is_only_its_own = || !usage::is_saved(symbol, lowering.library) && !usage::is_used_inside(symbol);
    if entity.has(Attribute::Allocatable) && !entity.is_polymorphic() && is_only_its_own() {
        let home = Home::Local(lowering.variables.number());
        let handle = Reference::of(&entity.name, home, lowering.symbol_type(symbol)?, symbol.clone());
        allocatables::declare_allocatable(lowering, &handle, entity.shape.len());
        return Ok(handle);
    }
    require_plain(lowering, symbol)?;
    let local = without_value(lowering, symbol)?;
    initial_values::set_defaults(lowering, &local)?;
    if let Some(initial) = &entity.initial {
        lowering.in_scope(scope, |lowering| assignments::initialise(lowering, &local, initial))?;
    }
    if entity.has(Attribute::Data) && saved::may_carry_a_value(lowering, symbol)? {
        initial_values::give_data(lowering, symbol, &local)?;
    }
    Ok(local)
}

pub fn require_plain(lowering: &mut Lowering, symbol: &Symbol) -> Result<()> {
    let Symbol { scope, entity } = symbol;
    let is_saved = entity.initial.is_none()
        && !entity.has(Attribute::Data)
        && usage::is_saved(symbol, lowering.library)
        && saved::may_carry_a_value(lowering, symbol)?;
    if let Some(word) = [Attribute::Allocatable, Attribute::Pointer, Attribute::Pointee, Attribute::Equivalence]
        .into_iter()
        .find(|&word| entity.has(word))
        .or(is_saved.then_some(Attribute::Save))
    {
        let help = match word == Attribute::Save && !entity.has(Attribute::Save) && !scope.symbols().saves_all {
            true => "a flag saves every variable; make the procedure `recursive`, or pass it as an argument",
            false => "make it a plain variable, or pass it as an argument",
        };
        return Err(unsupported(lowering.builder.span, format!("`{}`, a local variable with `{word}`,", entity.name))
            .at(&entity.name)
            .help(help));
    }
    Ok(())
}

pub fn without_value(lowering: &mut Lowering, symbol: &Symbol) -> Result<Reference> {
    let (ty, bounds) = (lowering.symbol_type(symbol)?, explicit_bounds(lowering, symbol)?);
    let bounds = Some(bounds).filter(|bounds| bounds.iter().all(|bound| bound.extent.is_some()));
    let Some(bounds) = bounds.or_else(|| implied_shape(lowering, symbol)) else {
        return Err(unsupported(lowering.builder.span, format!("the shape of `{}`", symbol.entity.name)));
    };
    let mut bounds: Vec<Bound> = bounds.into_iter().map(Bound::clamped).collect();
    if lowering.variables.changing_bounds.contains(&symbol.scope.span()) {
        keep_bounds_now(lowering, &symbol.entity.name, &mut bounds);
    }
    lowering.declare(&symbol.entity.name, ty, bounds)
}

/// Makes them keep the values that they have now.
fn keep_bounds_now(lowering: &mut Lowering, name: &str, bounds: &mut [Bound]) {
    for bound in bounds.iter_mut().flat_map(Bound::exprs_mut) {
        *bound = lowering.builder.snapshot(&format!("{name}_bound"), bound.clone());
    }
}

/// Adds what `lower` does for a `block` or an `associate`. The arrays that it declares keep their bounds.
///
/// The analysis does best with the bounds as they are written, so they are copied only if they turn out to change.
pub fn keeping_bounds<T>(lowering: &mut Lowering, lower: impl Fn(&mut Lowering) -> Result<T>) -> Result<T> {
    let span = lowering.builder.span;
    let (stmts, result) = lowering.apart(&lower)?;
    let changes_later = |(at, stmt): (usize, &Stmt)| match stmt.kind {
        StmtKind::Declare(var) if stmt.span == span && lowering.builder.vars[var].is_array() => {
            let written = visit::writes(&stmts[at..]);
            let mut bounds =
                lowering.builder.vars[var].dims.iter().flat_map(|dim| dim.extent.iter().chain([&dim.lower]));
            bounds.any(|bound| lowering.is_changed_by(bound, &written))
        }
        _ => false,
    };
    if lowering.variables.changing_bounds.contains(&span) || !stmts.iter().enumerate().any(changes_later) {
        lowering.builder.stmts.extend(stmts);
        return Ok(result);
    }
    lowering.variables.changing_bounds.insert(span);
    lower(lowering)
}

/// Of a constant declared with `(*)`.
fn implied_shape(lowering: &mut Lowering, symbol: &Symbol) -> Option<Vec<Bound>> {
    let initial =
        symbol.entity.initial.as_ref().filter(|_| symbol.entity.shape.iter().all(|extent| *extent == Term::Star))?;
    let (_, value) =
        lowering.in_scope(&symbol.scope, |lowering| lowering.apart(|lowering| lowering.value(initial))).ok()?;
    Some(value.extents.into_iter().map(Bound::from_one).collect())
}

/// The bounds as they are declared. A deferred, assumed or unknown extent is `None`.
pub fn explicit_bounds(lowering: &mut Lowering, symbol: &Symbol) -> Result<Vec<Bound>> {
    symbol
        .entity
        .shape
        .iter()
        .map(|extent| lowering.in_scope(&symbol.scope, |lowering| explicit_bound(lowering, extent)))
        .collect()
}

pub fn explicit_bound(lowering: &mut Lowering, extent: &Term) -> Result<Bound> {
    let (lower, upper) =
        if let Term::Range(range) = extent { (range[0].as_ref(), range[1].as_ref()) } else { (None, Some(extent)) };
    let lower = lower.map_or(Ok(Expr::int(1)), |lower| lowering.integer(lower))?;
    let upper = upper.filter(|upper| **upper != Term::Star).map(|upper| lowering.integer(upper)).transpose()?;
    Ok(Bound { lower: lower.clone(), extent: upper.map(|upper| upper + (Expr::int(1) - lower)) })
}

fn shared_array(lowering: &mut Lowering, symbol: &Symbol) -> Result<Reference> {
    let (name, bounds) = (symbol.entity.name.clone(), explicit_bounds(lowering, symbol)?);
    let is_dynamic = bounds.iter().any(|bound| bound.extent.as_ref().and_then(Expr::constant).is_none());
    let ty = lowering.symbol_type(symbol)?;
    if !lowering.site.is_kernel || (is_dynamic && (lowering.frames.is_in_call() || ty.storage().is_none())) {
        return Err(unsupported(
            lowering.builder.span,
            format!("the shared array `{name}`, here and with that type and size,"),
        )
        .help("declare it in the kernel itself, with a constant size or an intrinsic type"));
    }
    let home = Home::Shared { number: lowering.variables.number(), is_dynamic };
    let whole = declare_at(lowering, &name, home, ty, bounds)?;
    if symbol.entity.has(Attribute::Volatile) {
        let var = lowering.var(&whole)?;
        lowering.builder.vars.volatile.insert(var);
    }
    Ok(whole)
}

fn declare_at(lowering: &mut Lowering, name: &str, home: Home, ty: FType, bounds: Vec<Bound>) -> Result<Reference> {
    let whole =
        lowering.with_dimensions(Reference::of(name, home, ty, Symbol::unnamed(&lowering.site.scope)), bounds)?;
    for part in lowering.parts(&whole)? {
        let var = lowering.place(&part)?.var;
        lowering.builder.push(StmtKind::Declare(var));
    }
    if matches!(whole.root.home, Home::Local(_)) {
        held_components::declare_held_components(lowering, &whole)?;
    }
    Ok(whole)
}
