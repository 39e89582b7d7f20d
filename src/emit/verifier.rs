//! Writes what `--verify` adds to a launcher.

use super::expr::Exprs;
use super::layout::string_literal;
use crate::schedule::{Agreement, Compared, Plan, Verification};

pub fn declaration(verification: &Verification, is_fortran: bool) -> String {
    let Verification { lacks_host_code, asserted_line, .. } = *verification;
    let flags = [(is_fortran, "in_fortran"), (lacks_host_code, "lacks_host_code")];
    let flags: Vec<String> =
        flags.iter().filter(|flag| flag.0).map(|flag| format!("acc2cu::Verifier::{}", flag.1)).collect();
    let flags = if flags.is_empty() { "0".to_owned() } else { flags.join(" | ") };
    format!("acc2cu::Verifier verifier(site, {flags}, {});", asserted_line.unwrap_or(0))
}

/// For after the arrays are mapped.
pub fn beginning(verification: &Verification, plan: &Plan, exprs: &Exprs) -> String {
    let list = |arrays: &mut dyn Iterator<Item = _>| {
        arrays.map(|array| format!("&{}", exprs.described[array])).collect::<Vec<_>>().join(", ")
    };
    let mut lines = vec![format!("verifier.begin({{{}}});", list(&mut plan.arrays.iter().map(|array| &array.var)))];
    for input in &verification.inputs {
        lines.push(format!(
            "verifier.input<{}>({});",
            exprs.symbols.type_name(plan.vars[*input].ty),
            exprs.described[input]
        ));
    }
    for Compared { var, agreement, sources } in &verification.outputs {
        let agreement = match agreement {
            Agreement::ToRounding => "to_rounding",
            Agreement::ToReorderedSums => "to_reordered_sums",
            Agreement::InAnyOrder => "in_any_order",
        };
        let subject = match plan.vars[*var].is_array() {
            true => exprs.described[var].clone(),
            false => format!("{}, {}", string_literal(plan.vars[*var].name.as_bytes()), exprs.addresses[var]),
        };
        let (ty, sources) = (exprs.symbols.type_name(plan.vars[*var].ty), list(&mut sources.iter()));
        lines.push(format!("verifier.output<{ty}>({subject}, acc2cu::{agreement}, {{{sources}}});"));
    }
    lines.join("\n")
}
