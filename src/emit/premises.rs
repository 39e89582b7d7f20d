//! Writes a launcher's tests of what its kernels take for granted, and what it does when one fails.

use super::expr::Exprs;
use super::layout::{nest, string_literal};
use crate::analysis::aliases::Hazard;
use crate::ir::VarId;
use crate::ir::print::Printer;
use crate::schedule::Plan;

/// For after the arrays are described. `aliased` calls the launcher that keeps scalars in memory, if there is one.
pub fn tests(
    exprs: &mut Exprs,
    plan: &Plan,
    printer: Printer,
    has_host_version: bool,
    aliased: Option<&str>,
) -> String {
    let arrays: Vec<String> = plan.arrays.iter().map(|array| format!("&{}", exprs.described[&array.var])).collect();
    let scalars: Vec<&str> = plan.shared.iter().map(|scalar| exprs.addresses[scalar].as_str()).collect();
    let data = format!("{{{}}}, {{{}}}", arrays.join(", "), scalars.join(", "));
    let to_host = |reason: String| match has_host_version {
        true => format!("acc2cu::leave_to_host(site, {}, {data})", string_literal(reason.as_bytes())),
        false => format!("acc2cu::cannot_run(site, {})", string_literal(reason.as_bytes())),
    };
    let mut tests = Vec::new();
    for hazard in &plan.hazards {
        let instead = aliased.filter(|_| hazard.is_likely).map(str::to_owned);
        let reason = || to_host(format!("it also reaches '{}' by another name", printer.name(hazard.scalar)));
        tests.push((is_aliased(exprs, hazard), instead.unwrap_or_else(reason)));
    }
    for premise in &plan.premises {
        let reason = format!("an integer at line {} may wrap around", premise.span.line);
        tests.push((exprs.converted(&!premise.holds.clone()), to_host(reason)));
    }
    let spelled = |same: &[(String, String)]| {
        let fails: Vec<&str> = same.iter().map(|(fails, _)| fails.as_str()).collect();
        format!("if ({})\n{}", fails.join(" || "), nest(&format!("return {};", same[0].1), 1))
    };
    tests.chunk_by(|a, b| a.1 == b.1).map(spelled).collect::<Vec<_>>().join("\n")
}

fn is_aliased(exprs: &Exprs, Hazard { scalar, is_written, others, .. }: &Hazard) -> String {
    let (arrays, scalars): (Vec<VarId>, Vec<VarId>) = others.iter().partition(|&&other| exprs.vars[other].is_array());
    let address = &exprs.addresses[scalar];
    // An array that the plan has done away with has no memory to share.
    let arrays: Vec<String> =
        arrays.iter().filter_map(|array| Some(format!("&{}", exprs.described.get(array)?))).collect();
    let function = if *is_written { "is_touched_through" } else { "is_written_through" };
    let of_arrays = format!("acc2cu::{function}({address}, site, {{{}}})", arrays.join(", "));
    let of_scalars = scalars.iter().map(|other| format!("acc2cu::overlap({address}, {})", exprs.addresses[other]));
    let has_arrays = !arrays.is_empty() || scalars.is_empty();
    has_arrays.then_some(of_arrays).into_iter().chain(of_scalars).collect::<Vec<_>>().join(" || ")
}
