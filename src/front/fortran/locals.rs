//! The variables that a region declares for itself: those of blocks and called procedures, and shared arrays.

use super::lowering::Lowering;
use super::names::Symbol;
use super::references::{Home, Reference, Root, at_least_zero};
use super::terms::Term;
use super::types::FType;
use crate::front::builder::Lowering as _;
use crate::ir::{Expr, StmtKind};
use crate::report::diagnostic::{Result, unsupported};

impl Lowering<'_> {
    pub fn stand_in(&mut self, symbol: &Symbol) -> Result<Reference> {
        let (ty, bounds) =
            (self.symbol_type(symbol)?, symbol.entity.shape.iter().map(|_| (Expr::int(1), Expr::int(1))).collect());
        self.declare(&symbol.entity.name, ty, bounds)
    }

    /// A variable that a procedure or a block declares inside the region.
    pub fn local(&mut self, symbol: &Symbol) -> Result<Reference> {
        let Symbol { scope, entity } = symbol;
        if entity.has("shared") {
            return self.shared(symbol);
        }
        let is_saved =
            (entity.has("save") || scope.symbols().saves_all) && entity.initial.is_none() && !entity.has("result");
        if let Some(word) = ["allocatable", "pointer", "equivalence"]
            .into_iter()
            .find(|word| entity.has(word))
            .or(is_saved.then_some("save"))
        {
            return Err(unsupported(self.builder.span, format!("`{}`, a local variable with `{word}`,", entity.name))
                .at(&entity.name)
                .help("make it a plain variable, or pass it as an argument"));
        }
        let (ty, bounds) = (self.symbol_type(symbol)?, self.explicit_bounds(symbol)?);
        let bounds =
            bounds.into_iter().map(|(lower, extent)| Some((lower, at_least_zero(extent?)))).collect::<Option<_>>();
        let Some(bounds) = bounds.or_else(|| self.implied_shape(symbol)) else {
            return Err(unsupported(self.builder.span, format!("the shape of `{}`", entity.name)));
        };
        let local = self.declare(&entity.name, ty, bounds)?;
        self.set_defaults(&local)?;
        if let Some(initial) = entity.initial.as_ref().filter(|_| local.ty.storage().is_none()) {
            self.in_scope(scope, |lowering| lowering.assign_derived(&local, initial, None))?;
        } else if let Some(initial) = &entity.initial {
            let value = self.in_scope(scope, |lowering| lowering.value(initial))?;
            self.assign(&local, value, None)?;
        }
        Ok(local)
    }

    /// Gives the components of a derived type their default values.
    pub fn set_defaults(&mut self, whole: &Reference) -> Result<()> {
        let FType::Derived(definition) = &whole.ty else { return Ok(()) };
        for member in self.library.stored_components(definition) {
            let part = self.component(whole.clone(), &member.entity.name)?;
            match &member.entity.initial {
                Some(initial) if part.ty.storage().is_some() => self
                    .in_scope(definition, |lowering| lowering.value(initial))
                    .and_then(|value| self.assign(&part, value, None))?,
                Some(initial) if matches!(part.ty, FType::Derived(_)) => {
                    self.in_scope(definition, |lowering| lowering.assign_derived(&part, initial, None))?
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
    pub fn declare(&mut self, name: &str, ty: FType, bounds: Vec<(Expr, Expr)>) -> Result<Reference> {
        self.local_count += 1;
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
        if symbol.entity.has("volatile") {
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
