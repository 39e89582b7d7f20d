//! The components of the host's variables.

use super::{addresses, layout, links, rows};
use crate::diagnostic::{Result, unsupported};
use crate::front::fortran::lower::references::{FirstArray, Home, HostVariable, Reference, selectors};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Lowering, designators, locals};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::declarations::Space;
use crate::front::fortran::syntax::words::Attribute;

/// `ty` is that of `member`.
pub fn host_part(lowering: &mut Lowering, mut base: Reference, member: &Symbol, ty: FType) -> Result<Reference> {
    let (is_held_apart, name) = (member.entity.is_held_apart(), &member.entity.name);
    let guard = if lowering.site.is_kernel { Vec::new() } else { base.tests_for_components() };
    if is_held_apart && (base.address.is_some() || base.row.is_some()) {
        if base.declared.len() > base.row.as_ref().map_or(0, |row| row.rank()) {
            links::need_address(lowering, &base);
            return Err(unsupported(
                lowering.builder.span,
                format!("`{name}`, inside an array that the directive cannot name or inside several,"),
            )
            .at(name));
        }
    } else if is_held_apart && base.first_array.is_some() && lowering.builder.jagged.contains(&base.root.name) {
        base = rows::in_rows(lowering, base, name)?;
    } else if is_held_apart {
        base = rooted_at(lowering, base, name)?;
    }
    let address = addresses::address_of_part(lowering, &base, member)?;
    let mut part =
        Reference { guard: if base.row.is_some() { Vec::new() } else { guard }, ..base.into_part(member, ty) };
    if is_held_apart {
        part.on_device = member.entity.space() != Space::Host;
    }
    if let Some(address) = address {
        return addresses::at_address(lowering, part, address);
    }
    if !is_held_apart {
        let bounds = locals::explicit_bounds(lowering, member)?;
        return lowering.with_dimensions(part, bounds);
    }
    if part.row.is_some() {
        return designators::with_deferred_shape(lowering, part);
    }
    let bounds = layout::host_bounds(lowering, &part)?;
    lowering.with_dimensions(part, bounds)
}

/// Makes `base` the root of a path, for a component whose memory lies elsewhere.
fn rooted_at(lowering: &mut Lowering, base: Reference, member: &str) -> Result<Reference> {
    let Some(host) = base.host() else { return Ok(base) };
    let mut designator = base.text();
    if let Some(FirstArray { rank, members, .. }) = base.first_array {
        let fixed = base
            .subscripts
            .iter()
            .map(|subscript| lowering.builder.invariant(subscript, &base.root.name))
            .collect::<Result<Vec<_>>>()?;
        if rank != fixed.len() {
            links::need_address(lowering, &base);
            return Err(unsupported(lowering.builder.span, format!("`{member}`, inside several arrays,")).at(member));
        }
        designator =
            format!("{}({}){}", base.text_up_to(members), fixed.join(", "), selectors(&base.members[members..]));
    }
    let is_alias = host.is_alias
        || base.first_array.is_some()
        || base.behind_pointer > 0
        || base.last.entity.has(Attribute::Pointer);
    let home = Home::Host(HostVariable { designator, is_alias, ..host.clone() });
    Ok(Reference { dynamic: base.dynamic.clone(), ..Reference::of(&base.name(), home, base.stated, base.last) })
}
