//! A clause on a pointer or allocatable component attaches it, if what holds it is on the device.

use crate::front::fortran::lower::layouts::{POINTER_BYTES, descriptor_words};
use crate::front::fortran::lower::references::Reference;
use crate::front::fortran::lower::{Lowering, layouts};
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Origin, Site, SiteKind, VarId};

/// `var` stands for `part` in a clause of a data directive.
pub fn note_holder(lowering: &mut Lowering, part: &Reference, var: VarId) {
    let (Some(whole), entity) = (part.whole.as_deref(), &part.last.entity) else { return };
    let is_named = part.address.is_none() && part.row.is_none() && !whole.on_device;
    if !is_named || !entity.is_held_apart() || entity.has(Attribute::Associate) {
        return;
    }
    let Some(offset) = layouts::offset_of(lowering, &part.last) else { return };
    let bytes = POINTER_BYTES * (1 + descriptor_words(entity).unwrap_or(0));
    if let Origin::Host(host) = &mut lowering.builder.vars[var].origin {
        host.base_pointer = Some(format!("acc2cu_pointer_at(loc({}), {offset}_8, {bytes}_8)", whole.text()));
        host.import = part.import_with(true);
    }
}

/// `update` attaches nothing.
pub fn settle(site: &mut Site) {
    for var in site.vars.ids().filter(|_| matches!(site.kind, SiteKind::Update { .. })) {
        if let Origin::Host(host) = &mut site.vars[var].origin {
            host.base_pointer = None;
        }
    }
}
