//! Local variables that keep their values from call to call, which the device's copies do not.

use std::rc::Rc;

use super::Lowering;
use crate::analysis::accesses::Accesses;
use crate::analysis::coverage;
use crate::diagnostic::{Result, unsupported};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::declarations::Placement;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Dim, Expr, Place, Stmt, VarId, Vars, visit};
use crate::source::Span;

impl Lowering<'_> {
    /// Of a local variable that is saved. A scalar that every call assigns before it reads it has nothing to keep.
    pub(super) fn may_carry_a_value(&mut self, symbol: &Symbol) -> Result<bool> {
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
        for (symbol, local) in self.locals_of(scope) {
            let has_value = symbol.entity.initial.is_some()
                || (symbol.entity.has(Attribute::Data) && self.may_carry_a_value(&symbol)?);
            if !has_value || symbol.entity.has(Attribute::Parameter) {
                continue;
            }
            let (name, parts) = (&symbol.entity.name, self.parts(&local)?);
            if parts.iter().filter_map(|part| self.variables.get(part)).any(|var| written.contains(&var)) {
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
