//! The variables that a region declares for itself: those of blocks and called procedures, and shared arrays.

use std::rc::Rc;

use super::Lowering;
use super::expressions::complex;
use super::references::{Home, Reference, Root, at_least_zero};
use super::types::FType;
use crate::analysis::accesses::Accesses;
use crate::analysis::coverage;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::declarations::Placement;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Dim, Expr, Place, Stmt, StmtKind, Type, VarId, Vars, visit};
use crate::source::Span;

impl Lowering<'_> {
    pub fn stand_in(&mut self, symbol: &Symbol) -> Result<Reference> {
        let (ty, bounds) =
            (self.symbol_type(symbol)?, symbol.entity.shape.iter().map(|_| (Expr::int(1), Expr::int(1))).collect());
        self.declare(&symbol.entity.name, ty, bounds)
    }

    /// A variable that a procedure or a block declares inside the region.
    pub fn local(&mut self, symbol: &Symbol) -> Result<Reference> {
        let Symbol { scope, entity } = symbol;
        if entity.has(Attribute::Shared) {
            return self.shared(symbol);
        }
        let is_saved =
            entity.initial.is_none() && usage::is_saved(symbol, self.library) && self.may_carry_a_value(symbol)?;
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
        let (ty, bounds) = (self.symbol_type(symbol)?, self.explicit_bounds(symbol)?);
        let bounds =
            bounds.into_iter().map(|(lower, extent)| Some((lower, at_least_zero(extent?)))).collect::<Option<_>>();
        let Some(bounds) = bounds.or_else(|| self.implied_shape(symbol)) else {
            return Err(unsupported(self.builder.span, format!("the shape of `{}`", entity.name)));
        };
        let local = self.declare(&entity.name, ty, bounds)?;
        self.set_defaults(&local)?;
        if let Some(initial) = &entity.initial {
            self.in_scope(scope, |lowering| lowering.initialise(&local, initial))?;
        }
        Ok(local)
    }

    /// Of a local variable that is saved. A scalar that every call assigns before it reads it has nothing to keep.
    fn may_carry_a_value(&mut self, symbol: &Symbol) -> Result<bool> {
        let Symbol { scope, entity } = symbol;
        let is_stated = entity.has(Attribute::Save) || scope.symbols().saves_all;
        let is_whole = entity.shape.is_empty() && self.symbol_type(symbol)?.storage().is_some();
        let is_shared = || scope.procedures.iter().any(|inner| !inner.is_interface);
        Ok(match is_stated {
            true => !is_whole || is_shared() || usage::is_live_on_entry(symbol),
            // The flags that save everything concern the host's procedures.
            false => is_whole && scope.placement() == Placement::Host && usage::is_read_first(symbol),
        })
    }

    /// A variable with an initial value is saved, which the device's copy is not. `stmts` are those of `scope`.
    pub fn require_nothing_saved(&mut self, scope: &Rc<Scope>, stmts: &[Stmt]) -> Result<()> {
        let written = visit::writes(stmts);
        for (symbol, local) in self.locals_of(scope).into_iter().filter(|(symbol, _)| symbol.entity.initial.is_some()) {
            let (name, parts) = (&symbol.entity.name, self.parts(&local)?);
            if parts.iter().filter_map(|part| self.variables.get(&part.key())).any(|var| written.contains(var)) {
                return Err(unsupported(
                    symbol.entity.span,
                    format!("`{name}`, which keeps its value from call to call,"),
                )
                .at(name)
                .help("set it with an assignment instead"));
            }
        }
        self.require_nothing_saved_by_flag(scope, stmts)
    }

    /// A flag may save every local variable of the host's procedures, as `-fno-automatic` does.
    fn require_nothing_saved_by_flag(&mut self, scope: &Rc<Scope>, stmts: &[Stmt]) -> Result<()> {
        let limit = self.library.options_of(scope).most_stack_bytes.filter(|_| scope.placement() == Placement::Host);
        let Some(limit) = limit else { return Ok(()) };
        let (written, flow) = (visit::writes(stmts), Flow::of(stmts));
        for (symbol, local) in self.locals_of(scope) {
            let (name, parts) = (&symbol.entity.name, self.vars_of(&local)?);
            let vars = &self.builder.vars;
            let bytes = |&var: &VarId| {
                let mut extents = vars[var].dims.iter().map(|dim| dim.extent.as_ref()?.constant());
                extents.try_fold(vars[var].ty.size(), |bytes, extent| bytes.checked_mul(extent?))
            };
            // What has no constant size is automatic in any case.
            let is_static = parts.iter().map(bytes).sum::<Option<i64>>().is_some_and(|all| all.unsigned_abs() > limit);
            let is_carried = |&var: &VarId| match vars[var].is_array() {
                true => may_read_unassigned(stmts, var, vars),
                false => flow.exposed.contains(&var),
            };
            if is_static && usage::is_saved(&symbol, self.library) && parts.intersection(&written).any(is_carried) {
                let span =
                    Some(symbol.entity.span).filter(|span| *span != Span::default()).unwrap_or(self.builder.span);
                let what = format!("`{name}`, which may keep its value from call to call,");
                return Err(unsupported(span, what).at(name).help(
                    "a flag saves it; assign it before any use, make the procedure `recursive`, or pass it as an argument",
                ));
            }
        }
        Ok(())
    }

    fn locals_of(&self, scope: &Rc<Scope>) -> Vec<(Symbol, Reference)> {
        let own = self.frame().locals.iter().filter(|(symbol, _)| Rc::ptr_eq(&symbol.scope, scope));
        own.filter_map(|(symbol, local)| Some((symbol.clone(), local.clone()?))).collect()
    }

    /// The declarations and the statements of `scope`, and between them what `-finit-real` and its kin ask for.
    pub fn initialised(&mut self, scope: &Rc<Scope>, declarations: Vec<Stmt>, stmts: Vec<Stmt>) -> Result<Vec<Stmt>> {
        let initial = self.options().initial;
        if initial.integer.is_none() && initial.real.is_none() && initial.logical.is_none() {
            return Ok([declarations, stmts].concat());
        }
        let (flow, declared) = (Flow::of(&stmts), visit::declared(&declarations));
        let is_given = |var| {
            visit::all(&declarations)
                .iter()
                .any(|stmt| matches!(&stmt.kind, StmtKind::Assign(place, _) if place.var == var))
        };
        let (defaults, ()) = self.apart(|lowering| {
            for (Symbol { entity, .. }, local) in lowering.locals_of(scope) {
                if entity.has(Attribute::Dummy) || !(local.ty.storage().is_some() || initial.reach_components) {
                    continue;
                }
                for part in lowering.parts(&local)? {
                    let var = lowering.var(&part)?;
                    let is_read =
                        flow.exposed.contains(&var) || (entity.has(Attribute::Result) && !flow.assigned.contains(&var));
                    let value = match part.ty.value() {
                        _ if !is_read || !declared.contains(&var) || is_given(var) => None,
                        Some(Type::Bool) => initial.logical.map(Expr::bool),
                        Some(ty @ Type::Int { .. }) => initial.integer.map(|value| Expr::literal(value.into(), ty)),
                        Some(Type::Complex { bytes }) => initial.real.map(|value| {
                            let part = Expr::real(value, Type::Real { bytes });
                            complex(part.ty, part.clone(), part)
                        }),
                        ty => initial.real.zip(ty).map(|(value, ty)| Expr::real(value, ty)),
                    };
                    value.into_iter().try_for_each(|value| lowering.assign(&part, value.into(), None))?;
                }
            }
            Ok(())
        })?;
        Ok([declarations, defaults, stmts].concat())
    }

    /// Adds what `lower` does for a call, a `block` or an `associate`. The arrays that it declares keep their bounds.
    ///
    /// The analysis does best with the bounds as they are written, so they are copied only if they turn out to change.
    pub fn keeping_bounds<T>(&mut self, lower: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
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
        if self.changing_bounds.contains(&span) || !stmts.iter().enumerate().any(changes_later) {
            self.builder.stmts.extend(stmts);
            return Ok(result);
        }
        self.changing_bounds.push(span);
        lower(self)
    }

    /// Gives the components of a derived type their default values.
    pub fn set_defaults(&mut self, whole: &Reference) -> Result<()> {
        let FType::Derived(definition) = &whole.ty else { return Ok(()) };
        for member in self.library.stored_components(definition) {
            let part = self.component(whole.clone(), &member.entity.name)?;
            match &member.entity.initial {
                Some(initial) if !matches!(part.ty, FType::Other(_)) => {
                    self.in_scope(&member.scope, |lowering| lowering.initialise(&part, initial))?
                }
                _ => self.set_defaults(&part)?,
            }
        }
        Ok(())
    }

    /// Of a constant declared with `(*)`.
    fn implied_shape(&mut self, symbol: &Symbol) -> Option<Vec<(Expr, Expr)>> {
        let initial = symbol
            .entity
            .initial
            .as_ref()
            .filter(|_| symbol.entity.shape.iter().all(|extent| *extent == Term::Star))?;
        let (_, value) =
            self.in_scope(&symbol.scope, |lowering| lowering.apart(|lowering| lowering.value(initial))).ok()?;
        Some(value.extents.into_iter().map(|extent| (Expr::int(1), extent)).collect())
    }

    /// The bounds as they are declared. A deferred, assumed or unknown extent is `None`.
    pub fn explicit_bounds(&mut self, symbol: &Symbol) -> Result<Vec<(Expr, Option<Expr>)>> {
        symbol
            .entity
            .shape
            .iter()
            .map(|extent| self.in_scope(&symbol.scope, |lowering| lowering.explicit_bound(extent)))
            .collect()
    }

    pub fn explicit_bound(&mut self, extent: &Term) -> Result<(Expr, Option<Expr>)> {
        let (lower, upper) =
            if let Term::Range(range) = extent { (range[0].as_ref(), range[1].as_ref()) } else { (None, Some(extent)) };
        let lower = lower.map_or(Ok(Expr::int(1)), |lower| self.integer(lower))?;
        let upper = upper.filter(|upper| **upper != Term::Star).map(|upper| self.integer(upper)).transpose()?;
        Ok((lower.clone(), upper.map(|upper| upper + (Expr::int(1) - lower))))
    }

    /// A new variable inside the region.
    pub fn declare(&mut self, name: &str, ty: FType, mut bounds: Vec<(Expr, Expr)>) -> Result<Reference> {
        self.local_count += 1;
        if self.changing_bounds.contains(&self.builder.span) {
            for bound in bounds.iter_mut().flat_map(|(lower, extent)| [lower, extent]) {
                *bound = self.builder.snapshot(&format!("{name}_bound"), bound.clone());
            }
        }
        let bounds = bounds.into_iter().map(|(lower, extent)| (lower, Some(extent))).collect();
        self.declare_at(Root { name: name.to_owned(), home: Home::Local(self.local_count) }, ty, bounds)
    }

    fn shared(&mut self, symbol: &Symbol) -> Result<Reference> {
        let (name, bounds) = (symbol.entity.name.clone(), self.explicit_bounds(symbol)?);
        let is_dynamic = bounds.iter().any(|(_, extent)| extent.as_ref().and_then(Expr::constant).is_none());
        let ty = self.symbol_type(symbol)?;
        if !self.is_kernel || (is_dynamic && (self.frames.len() > 1 || ty.storage().is_none())) {
            return Err(unsupported(
                self.builder.span,
                format!("the shared array `{name}`, here and with that type and size,"),
            )
            .help("declare it in the kernel itself, with a constant size or an intrinsic type"));
        }
        self.local_count += 1;

        let whole =
            self.declare_at(Root { name, home: Home::Shared { number: self.local_count, is_dynamic } }, ty, bounds)?;
        if symbol.entity.has(Attribute::Volatile) {
            let var = self.var(&whole)?;
            self.builder.vars.volatile.insert(var);
        }
        Ok(whole)
    }

    fn declare_at(&mut self, root: Root, ty: FType, bounds: Vec<(Expr, Option<Expr>)>) -> Result<Reference> {
        let whole = self.with_dimensions(Reference::of(root, ty, Symbol::unnamed(&self.site)), bounds)?;
        for part in self.parts(&whole)? {
            let var = self.place(&part)?.var;
            self.builder.push(StmtKind::Declare(var));
        }
        Ok(whole)
    }

    /// The components of intrinsic type that `whole` holds in itself, or `whole`.
    pub fn parts(&mut self, whole: &Reference) -> Result<Vec<Reference>> {
        let FType::Derived(definition) = &whole.ty else {
            return Ok(whole.ty.storage().map(|_| whole.clone()).into_iter().collect());
        };
        let mut parts = Vec::new();
        for member in self.library.stored_components(definition) {
            let part = self.component(whole.clone(), &member.entity.name)?;
            parts.extend(self.parts(&part)?);
        }
        Ok(parts)
    }
}

/// Whether `stmts` may read an element of `array` before they assign it.
fn may_read_unassigned(stmts: &[Stmt], array: VarId, vars: &Vars) -> bool {
    // A subscript that the analysis cannot follow is within the bounds all the same.
    let within_bounds = |(subscript, dim): (&Expr, &Dim)| {
        let raised = Expr::binary(BinaryOp::Max, subscript.clone(), dim.lower.clone().to(subscript.ty));
        dim.upper().map_or(raised.clone(), |upper| Expr::binary(BinaryOp::Min, raised, upper.to(subscript.ty)))
    };
    let mut clamped = stmts.to_vec();
    visit::rewrite_exprs(&mut clamped, &mut |expr| {
        let place = Place::of(expr).filter(|place| place.var == array)?;
        let subscripts = place.subscripts.iter().zip(&vars[array].dims).map(within_bounds).collect();
        Some(Place { subscripts, ..place }.read(vars))
    });
    [stmts, &clamped].iter().all(|stmts| coverage::exposed_read(&Accesses::of(stmts, vars, &[]), array, None).is_some())
}
