//! The variables that live outside the region: how the directive names them, and what is known of their layout.

pub mod addresses;
pub mod attachments;
pub mod components;
pub mod guards;
pub mod layout;
pub mod links;
pub mod naming;
pub mod questions;
pub mod reallocation;
pub mod rows;
mod sharing;

use std::collections::BTreeSet;

use super::axes::Bound;
use super::references::{HostVariable, Reference};
use super::{Context, Lowering};
use crate::diagnostic::{Result, error};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Dim, Host, Origin, Type, Var, VarId, VarSet};
use links::Links;
use reallocation::Reallocation;
use sharing::Sharing;

/// What the region has used of the host's.
#[derive(Default)]
pub struct Outer {
    /// Scalars that have kept their value since their procedure was entered.
    unchanged: VarSet,
    sharing: Sharing,
    pub links: Links,
    reallocations: Vec<Reallocation>,
    /// The modules whose device data of fixed size it uses.
    pub set_ups: Vec<String>,
    /// The procedures that it knows by their numbers.
    pub numbered: BTreeSet<i64>,
}

/// A kernel's dummy that arrives as a bare address.
pub fn is_laid_out_by_kernel(site: &Context, symbol: &Symbol) -> bool {
    site.is_kernel && symbol.entity.has(Attribute::Dummy) && symbol.entity.has_explicit_shape()
}

pub fn host_variable(lowering: &mut Lowering, reference: &Reference, root: &HostVariable, ty: Type) -> Result<VarId> {
    if let Some(row) = &reference.row {
        return rows::rows_variable(lowering, reference, row, ty);
    }
    let HostVariable { import, symbol, is_alias, .. } = root;
    let (entity, last, name) = (&symbol.entity, &reference.last.entity, reference.name());
    let (is_scalar, is_whole, is_kernel) =
        (reference.declared.is_empty(), reference.members.is_empty(), lowering.site.is_kernel);
    let on_device = reference.on_device || (is_kernel && lowering.library.environment.options.managed && !is_scalar);
    let is_passed = entity.has(Attribute::Parameter) || (entity.has(Attribute::Value) && is_scalar);
    if is_kernel && !on_device && !is_passed {
        let message = format!("`{}` is host data, which a kernel cannot use", reference.text());
        return Err(error(lowering.builder.span, message)
            .at(&entity.name)
            .help("give it the `device`, `constant` or `managed` attribute, or pass it as an argument"));
    }
    let is_cell = on_device && is_scalar;
    let location = match &reference.address {
        Some(address) => addresses::location_at(lowering.builder.span, reference, address, ty, is_cell)?,
        None => layout::location_of(lowering, reference, root, ty, is_cell)?,
    };
    let is_own = !symbol.scope.is_module() && !entity.has_any(&[Attribute::Dummy, Attribute::Common]);
    let host = Host {
        designator: location.designator,
        shown_as: Some(if import.is_some() { name.clone() } else { reference.text() }),
        import: reference.import(),
        // Each pointer on the path leads to another object.
        structure: (!last.has(Attribute::Pointer)).then(|| reference.text_up_to(reference.behind_pointer)),
        aliasing: sharing::aliasing_of(lowering, reference, root),
        member: lowering.outer.sharing.member_of(reference),
        guard: reference.guard_text(),
        is_member: !is_whole,
        on_device,
        in_descriptor: location.in_descriptor,
        live_after: *is_alias
            || on_device
            || !is_whole
            || usage::is_live_after(symbol, lowering.site.end, lowering.library),
        may_be_present: !entity.has(Attribute::Parameter)
            && (!is_own
                || lowering.site.placing.iter().any(|directive| directive.mentions(&entity.name))
                || (is_scalar && usage::is_known_elsewhere(symbol))),
        has_no_address: entity.has(Attribute::Parameter) && is_scalar && reference.address.is_none(),
        is_declared: symbol.is_declared(),
        is_optional: location.may_be_absent,
        ..Host::default()
    };
    let vars = &mut lowering.builder.vars;
    let var = vars.add(Var::new(&name, ty, if is_cell { Dim::of_one() } else { Vec::new() }, Origin::Host(host)));
    lowering.outer.links.note_array(var, reference);
    lowering.outer.sharing.relate(var, symbol, vars);
    vars.volatile.extend((is_kernel && on_device && entity.has(Attribute::Volatile)).then_some(var));
    let is_size = is_whole && is_scalar && ty.is_int();
    let is_kept = || symbol.is_declared() || lowering.site.placing.iter().any(|it| it.keeps_on_device(&entity.name));
    lowering.builder.kept_on_device.extend((is_size && is_kept()).then_some(var));
    if is_size && usage::is_unchanged_until(lowering.site.end, symbol, lowering.library) {
        lowering.outer.unchanged.insert(var);
    }
    for (at, (Bound { lower, extent }, stride)) in reference.declared.iter().cloned().zip(location.strides).enumerate()
    {
        let stride = stride.unwrap_or_else(|| {
            let stride = vars.scalar(&format!("{name}_stride{}", at + 1), Type::LONG, Origin::Stride(var, at));
            vars.read(stride)
        });
        vars[var].dims.push(Dim { lower, extent, stride });
    }
    Ok(var)
}
