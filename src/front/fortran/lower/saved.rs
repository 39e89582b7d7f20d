//! Local variables that keep their values from call to call, which the device's copies do not.

use std::rc::Rc;

use super::{Lowering, locals};
use crate::diagnostic::{Diagnostic, Result, unsupported};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::declarations::Placement;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::flow::Flow;
use crate::ir::{Stmt, VarId, VarSet, visit};
use crate::source::Span;

/// Of a local variable that is saved. A scalar that every call assigns before it reads it has nothing to keep.
pub fn may_carry_a_value(lowering: &mut Lowering, symbol: &Symbol) -> Result<bool> {
    let Symbol { scope, entity } = symbol;
    let is_stated = entity.has(Attribute::Save) || scope.symbols().saves_all;
    let is_whole = entity.shape.is_empty() && lowering.symbol_type(symbol)?.storage().is_some();
    let is_shared = || scope.procedures.iter().any(|inner| !inner.is_interface);
    Ok(match is_stated {
        true => !is_whole || is_shared() || usage::is_live_on_entry(symbol),
        // The flags that save everything concern the host's procedures.
        false => is_whole && scope.placement() == Placement::Host && usage::is_read_first(symbol),
    })
}

/// A variable with an initial value is saved, which the device's copy is not. `stmts` are those of `scope`.
pub fn require_nothing_saved(lowering: &mut Lowering, scope: &Rc<Scope>, stmts: &[Stmt]) -> Result<()> {
    let written = visit::writes(stmts);
    for (symbol, local) in locals::locals_of(&lowering.frames, scope) {
        if symbol.entity.has(Attribute::Pointer) {
            let holder = lowering.variables.holder(&local);
            let is_carried = |holder| written.contains(&holder) && Flow::of(stmts).exposed.contains(&holder);
            if usage::is_saved(&symbol, lowering.library) || symbol.entity.initial.is_some() {
                holder.filter(|&holder| is_carried(holder)).map_or(Ok(()), |_| Err(keeps_its_value(&symbol)))?;
            }
            continue;
        }
        let has_value = symbol.entity.initial.is_some()
            || (symbol.entity.has(Attribute::Data) && may_carry_a_value(lowering, &symbol)?);
        if !has_value || symbol.entity.has(Attribute::Parameter) {
            continue;
        }
        let parts = lowering.parts(&local)?;
        if parts.iter().filter_map(|part| lowering.variables.get(part)).any(|var| written.contains(&var)) {
            return Err(keeps_its_value(&symbol));
        }
    }
    require_nothing_saved_by_flag(lowering, scope, stmts)
}

/// A flag may save every local variable of the host's procedures, as `-fno-automatic` does.
fn require_nothing_saved_by_flag(lowering: &mut Lowering, scope: &Rc<Scope>, stmts: &[Stmt]) -> Result<()> {
    let limit = lowering.library.options_of(scope).most_stack_bytes.filter(|_| scope.placement() == Placement::Host);
    let Some(limit) = limit else { return Ok(()) };
    let (written, flow) = (visit::writes(stmts), Flow::of(stmts));
    for (symbol, local) in locals::locals_of(&lowering.frames, scope)
        .into_iter()
        .filter(|(symbol, _)| !symbol.entity.has_any(&[Attribute::Pointer, Attribute::Dummy]))
    {
        let (name, parts) = (&symbol.entity.name, lowering.vars_of(&local)?);
        let vars = &lowering.builder.vars;
        let bytes = |&var: &VarId| {
            let mut extents = vars[var].dims.iter().map(|dim| dim.extent.as_ref()?.constant());
            extents.try_fold(vars[var].ty.size(), |bytes, extent| bytes.checked_mul(extent?))
        };
        // What has no constant size is automatic in any case.
        let is_static = parts.iter().map(bytes).sum::<Option<i64>>().is_some_and(|all| all.unsigned_abs() > limit);
        if !is_static || !usage::is_saved(&symbol, lowering.library) {
            continue;
        }
        let (arrays, scalars): (VarSet, VarSet) = parts.intersection(&written).partition(|&&var| vars[var].is_array());
        // It takes the analysis to tell which elements are assigned first.
        lowering.builder.vars.saved.extend(arrays);
        if !scalars.is_disjoint(&flow.exposed) {
            let span =
                Some(symbol.entity.span).filter(|span| *span != Span::default()).unwrap_or(lowering.builder.span);
            let what = format!("`{name}`, which may keep its value from call to call,");
            return Err(unsupported(span, what).at(name).help(
                "a flag saves it; assign it before any use, make the procedure `recursive`, or pass it as an argument",
            ));
        }
    }
    Ok(())
}

fn keeps_its_value(Symbol { entity, .. }: &Symbol) -> Box<Diagnostic> {
    unsupported(entity.span, format!("`{}`, which keeps its value from call to call,", entity.name))
        .at(&entity.name)
        .help("set it with an assignment instead")
}
