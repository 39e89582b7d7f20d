//! The variables that a region declares for itself: those of blocks and called procedures, and shared arrays.

use std::rc::Rc;

use super::Lowering;
use super::axes::Bound;
use super::expressions::Actual;
use super::references::{Home, Reference};
use super::types::FType;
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
    pub(super) fn stand_in(&mut self, symbol: &Symbol) -> Result<Reference> {
        let ty = self.symbol_type(symbol)?;
        self.declare(&symbol.entity.name, ty, vec![Bound::from_one(Expr::int(1)); symbol.entity.shape.len()])
    }

    /// The variables that `scope` declares, as far as they are bound.
    pub(super) fn locals_of(&self, scope: &Rc<Scope>) -> Vec<(Symbol, Reference)> {
        let own = self
            .frames
            .top()
            .variables()
            .filter(|(symbol, _)| symbol.scope == *scope && !symbol.entity.has(Attribute::Allocatable));
        own.map(|(symbol, local)| (symbol.clone(), local.clone())).collect()
    }

    /// Declares the local variables that the statements use. A procedure's plain scalars wait until they are met.
    pub(super) fn declare_locals(&mut self, scope: &Rc<Scope>, with_scalars: bool) -> Result<()> {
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
                || self.frames.top().local(&symbol).is_some_and(|_| entity.has(Attribute::Result))
                || (entity.has(Attribute::Parameter) && (entity.shape.is_empty() || self.table_for(&symbol).is_some()));
            if !is_elsewhere
                && (with_scalars
                    || entity.has_any(&[Attribute::Shared, Attribute::Allocatable])
                    || matches!(entity.ty, Some(TypeName::Derived(_)))
                    || !entity.shape.is_empty()
                    || entity.initial.is_some())
            {
                let local = self.local(&symbol)?;
                self.frames.top_mut().bind(&symbol, Actual::Variable(local));
            }
        }
        Ok(())
    }

    /// Declares the variables that the internal procedures of `host` share with it, which must not become their own.
    pub(super) fn declare_shared_locals(&mut self, host: &Rc<Scope>, statements: &[(Rc<Scope>, &Statement)]) {
        for (scope, statement) in statements {
            self.entered(
                scope,
                |_| true,
                |lowering| {
                    for name in statement.names() {
                        let is_hosts =
                            lowering.symbol(name).is_ok_and(|found| found.is_some_and(|found| found.scope == *host));
                        // One that cannot be declared is reported where it is used.
                        _ = is_hosts
                            .then(|| lowering.apart(|lowering| lowering.reference(&Term::Name(name.to_owned()))));
                    }
                },
            );
        }
    }

    /// A variable that a procedure or a block declares inside the region.
    pub(super) fn local(&mut self, symbol: &Symbol) -> Result<Reference> {
        let Symbol { scope, entity } = symbol;
        if entity.has(Attribute::Shared) {
            return self.shared(symbol);
        }
        if entity.has(Attribute::Pointer) && !entity.has(Attribute::Result) {
            let pointer = self.own_pointer(symbol)?;
            if let Some(initial) = &entity.initial {
                let target = self.in_scope(scope, |lowering| lowering.target(initial))?;
                self.point(&pointer, &[], target)?;
            }
            return Ok(pointer);
        }
        let is_only_its_own = || !usage::is_saved(symbol, self.library) && !usage::is_used_inside(symbol);
        if entity.has(Attribute::Allocatable) && !entity.is_polymorphic() && is_only_its_own() {
            let home = Home::Local(self.variables.number());
            let handle = Reference::of(&entity.name, home, self.symbol_type(symbol)?, symbol.clone());
            self.declare_allocatable(&handle, entity.shape.len());
            return Ok(handle);
        }
        self.require_plain(symbol)?;
        let local = self.without_value(symbol)?;
        self.set_defaults(&local)?;
        if let Some(initial) = &entity.initial {
            self.in_scope(scope, |lowering| lowering.initialise(&local, initial))?;
        }
        if entity.has(Attribute::Data) && self.may_carry_a_value(symbol)? {
            self.give_data(symbol, &local)?;
        }
        Ok(local)
    }

    pub(super) fn require_plain(&mut self, symbol: &Symbol) -> Result<()> {
        let Symbol { scope, entity } = symbol;
        let is_saved = entity.initial.is_none()
            && !entity.has(Attribute::Data)
            && usage::is_saved(symbol, self.library)
            && self.may_carry_a_value(symbol)?;
        if let Some(word) = [Attribute::Allocatable, Attribute::Pointer, Attribute::Pointee, Attribute::Equivalence]
            .into_iter()
            .find(|&word| entity.has(word))
            .or(is_saved.then_some(Attribute::Save))
        {
            let help = match word == Attribute::Save && !entity.has(Attribute::Save) && !scope.symbols().saves_all {
                true => "a flag saves every variable; make the procedure `recursive`, or pass it as an argument",
                false => "make it a plain variable, or pass it as an argument",
            };
            return Err(unsupported(self.builder.span, format!("`{}`, a local variable with `{word}`,", entity.name))
                .at(&entity.name)
                .help(help));
        }
        Ok(())
    }

    pub(super) fn without_value(&mut self, symbol: &Symbol) -> Result<Reference> {
        let (ty, bounds) = (self.symbol_type(symbol)?, self.explicit_bounds(symbol)?);
        let bounds = Some(bounds).filter(|bounds| bounds.iter().all(|bound| bound.extent.is_some()));
        let Some(bounds) = bounds.or_else(|| self.implied_shape(symbol)) else {
            return Err(unsupported(self.builder.span, format!("the shape of `{}`", symbol.entity.name)));
        };
        let mut bounds: Vec<Bound> = bounds.into_iter().map(Bound::clamped).collect();
        if self.variables.changing_bounds.contains(&symbol.scope.span()) {
            self.keep(&symbol.entity.name, &mut bounds);
        }
        self.declare(&symbol.entity.name, ty, bounds)
    }

    /// Makes them keep the values that they have now.
    fn keep(&mut self, name: &str, bounds: &mut [Bound]) {
        for bound in bounds.iter_mut().flat_map(Bound::exprs_mut) {
            *bound = self.builder.snapshot(&format!("{name}_bound"), bound.clone());
        }
    }

    /// A new variable inside the region.
    pub(super) fn declare(&mut self, name: &str, ty: FType, mut bounds: Vec<Bound>) -> Result<Reference> {
        if self.variables.changing_bounds.contains(&self.builder.span) {
            self.keep(name, &mut bounds);
        }
        let home = Home::Local(self.variables.number());
        self.declare_at(name, home, ty, bounds)
    }

    /// Adds what `lower` does for a `block` or an `associate`. The arrays that it declares keep their bounds.
    ///
    /// The analysis does best with the bounds as they are written, so they are copied only if they turn out to change.
    pub(super) fn keeping_bounds<T>(&mut self, lower: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let span = self.builder.span;
        let (stmts, result) = self.apart(&lower)?;
        let changes_later = |(at, stmt): (usize, &Stmt)| match stmt.kind {
            StmtKind::Declare(var) if stmt.span == span && self.builder.vars[var].is_array() => {
                let written = visit::writes(&stmts[at..]);
                let mut bounds =
                    self.builder.vars[var].dims.iter().flat_map(|dim| dim.extent.iter().chain([&dim.lower]));
                bounds.any(|bound| self.is_changed_by(bound, &written))
            }
            _ => false,
        };
        if self.variables.changing_bounds.contains(&span) || !stmts.iter().enumerate().any(changes_later) {
            self.builder.stmts.extend(stmts);
            return Ok(result);
        }
        self.variables.changing_bounds.insert(span);
        lower(self)
    }

    /// Of a constant declared with `(*)`.
    fn implied_shape(&mut self, symbol: &Symbol) -> Option<Vec<Bound>> {
        let initial = symbol
            .entity
            .initial
            .as_ref()
            .filter(|_| symbol.entity.shape.iter().all(|extent| *extent == Term::Star))?;
        let (_, value) =
            self.in_scope(&symbol.scope, |lowering| lowering.apart(|lowering| lowering.value(initial))).ok()?;
        Some(value.extents.into_iter().map(Bound::from_one).collect())
    }

    /// The bounds as they are declared. A deferred, assumed or unknown extent is `None`.
    pub(super) fn explicit_bounds(&mut self, symbol: &Symbol) -> Result<Vec<Bound>> {
        symbol
            .entity
            .shape
            .iter()
            .map(|extent| self.in_scope(&symbol.scope, |lowering| lowering.explicit_bound(extent)))
            .collect()
    }

    pub(super) fn explicit_bound(&mut self, extent: &Term) -> Result<Bound> {
        let (lower, upper) =
            if let Term::Range(range) = extent { (range[0].as_ref(), range[1].as_ref()) } else { (None, Some(extent)) };
        let lower = lower.map_or(Ok(Expr::int(1)), |lower| self.integer(lower))?;
        let upper = upper.filter(|upper| **upper != Term::Star).map(|upper| self.integer(upper)).transpose()?;
        Ok(Bound { lower: lower.clone(), extent: upper.map(|upper| upper + (Expr::int(1) - lower)) })
    }

    fn shared(&mut self, symbol: &Symbol) -> Result<Reference> {
        let (name, bounds) = (symbol.entity.name.clone(), self.explicit_bounds(symbol)?);
        let is_dynamic = bounds.iter().any(|bound| bound.extent.as_ref().and_then(Expr::constant).is_none());
        let ty = self.symbol_type(symbol)?;
        if !self.site.is_kernel || (is_dynamic && (self.frames.is_in_call() || ty.storage().is_none())) {
            return Err(unsupported(
                self.builder.span,
                format!("the shared array `{name}`, here and with that type and size,"),
            )
            .help("declare it in the kernel itself, with a constant size or an intrinsic type"));
        }
        let home = Home::Shared { number: self.variables.number(), is_dynamic };
        let whole = self.declare_at(&name, home, ty, bounds)?;
        if symbol.entity.has(Attribute::Volatile) {
            let var = self.var(&whole)?;
            self.builder.vars.volatile.insert(var);
        }
        Ok(whole)
    }

    fn declare_at(&mut self, name: &str, home: Home, ty: FType, bounds: Vec<Bound>) -> Result<Reference> {
        let whole = self.with_dimensions(Reference::of(name, home, ty, Symbol::unnamed(&self.site.scope)), bounds)?;
        for part in self.parts(&whole)? {
            let var = self.place(&part)?.var;
            self.builder.push(StmtKind::Declare(var));
        }
        if matches!(whole.root.home, Home::Local(_)) {
            self.declare_held_components(&whole)?;
        }
        Ok(whole)
    }
}
