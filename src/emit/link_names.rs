//! Names the launchers so that no two objects of a program define the same one.
//!
//! Two files may each have a static `init` with a region on one line, and one file may be compiled twice with other
//! types. But no two objects can define the same external name, so each launcher's name holds one of its file's.

use sha2::{Digest, Sha256};

use crate::ir::{Site, Unit};

/// Fortran allows 63 characters, and the line and the suffixes need the rest.
const MOST_STEM_CHARACTERS: usize = 40;

pub fn launcher_name(unit: &Unit, site: &Site, is_fortran: bool) -> String {
    let procedure = &site.procedure;
    let around = unit.exported.iter().rfind(|(span, _)| span.file == site.span.file && span.line <= site.span.line);
    let stem = match around.or(unit.exported.first()) {
        _ if unit.exported.iter().any(|(_, name)| name.eq_ignore_ascii_case(procedure)) && is_fortran => {
            procedure.clone()
        }
        _ if unit.exported.iter().any(|(_, name)| name == procedure) => procedure.clone(),
        Some((_, exported)) => format!("{exported}_{procedure}"),
        None => format!("{procedure}_{}", digest(&[&unit.host.bytes, host_types(unit).as_bytes()])),
    };
    if !is_fortran {
        return format!("acc2cu_{stem}_{}", site.span.line);
    }
    let mut stem = stem.to_ascii_lowercase();
    if stem.len() > MOST_STEM_CHARACTERS {
        let rest = digest(&[stem.as_bytes()]);
        stem = stem.chars().take(MOST_STEM_CHARACTERS - rest.len() - 1).chain(['_']).chain(rest.chars()).collect();
    }
    // A C function may have the name of a Fortran procedure.
    format!("acc2cu_f_{stem}_{}", site.span.line)
}

fn host_types(unit: &Unit) -> String {
    let vars = unit.sites.iter().flat_map(|site| site.vars.ids().map(|var| &site.vars[var]));
    vars.filter(|var| var.host().is_some()).map(|var| super::definitions::number_type(var.ty)).collect()
}

fn digest(parts: &[&[u8]]) -> String {
    let digest = parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    digest[..3].iter().map(|byte| format!("{byte:02x}")).collect()
}
