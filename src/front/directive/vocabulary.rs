//! The names of directives, and the clauses that each one takes.

use super::{Clause, Directive, Kind};
use crate::diagnostic::{Result, error};
use crate::ir::Construct;

const DATA: &str = "copy copyin copyout create present no_create deviceptr attach";
const COMPUTE: &str =
    "if self async wait default num_gangs num_workers vector_length private firstprivate reduction device_type";
const LOOP: &str =
    "gang worker vector seq auto independent collapse tile private reduction device_type kernel unroll shortloop cache";
const WITH_VARIABLES: &str = "copy copyin copyout create present no_create deviceptr attach detach delete use_device \
                              device_resident link private firstprivate device";

/// A directive's kind, whether it governs a loop, and whether its name is PGI's.
pub fn directive(name: &str) -> (Kind, bool, bool) {
    let (first, second) = name.split_once(' ').unwrap_or((name, ""));
    let kind = match first {
        "region" | "kernels" | "kernel" => Kind::Compute(Construct::Kernels),
        "parallel" => Kind::Compute(Construct::Parallel),
        "serial" => Kind::Compute(Construct::Serial),
        "do" | "for" | "loop" => Kind::Loop,
        "data" => Kind::Data,
        "host_data" => Kind::HostData,
        "enter" => Kind::EnterData,
        "exit" => Kind::ExitData,
        "update" | "updatein" | "updateout" => Kind::Update,
        "wait" => Kind::Wait,
        "cache" => Kind::Cache,
        "routine" => Kind::Routine,
        "atomic" => Kind::Atomic,
        "init" | "set" | "shutdown" => Kind::Device,
        _ => Kind::Declare,
    };
    let is_legacy = first != "kernel"
        && [first, second].iter().any(|word| matches!(*word, "region" | "do" | "for" | "updatein" | "updateout"))
        || (kind == Kind::Declare && first != "declare");
    (kind, kind == Kind::Loop || matches!(second, "do" | "for" | "loop"), is_legacy)
}

/// Whether PGI's model and OpenACC both have a directive of that name.
pub fn is_in_both_dialects(directive: &Directive) -> bool {
    !directive.is_legacy && matches!(directive.kind, Kind::Update | Kind::Wait | Kind::Cache)
}

/// For a directive with a list after its name: the directive and clause that say the same, if it matters.
pub fn implied_clause(name: &str) -> Option<Option<String>> {
    Some(match name {
        "updatein" => Some("update device".to_owned()),
        "updateout" => Some("update host".to_owned()),
        "copy" | "copyin" | "copyout" | "local" => Some(format!("declare {name}")),
        "mirror" => Some("declare create".to_owned()),
        "reflected" => Some("declare present".to_owned()),
        "wait" => Some("update wait".to_owned()),
        "kernel do" => Some("loop collapse".to_owned()),
        "cache" | "routine" => None,
        _ => return None,
    })
}

fn allowed(directive: &Directive) -> Vec<&'static str> {
    let of_legacy_region = if directive.is_legacy { "update host device" } else { "" };
    let lists: &[&str] = match directive.kind {
        Kind::Compute(_) if directive.is_kernel_loop() => &["launch reduction"],
        Kind::Compute(_) if directive.has_loop => &[DATA, COMPUTE, LOOP, of_legacy_region],
        Kind::Compute(_) => &[DATA, COMPUTE, of_legacy_region],
        Kind::Loop => &[LOOP],
        Kind::Data => &[DATA, "if default async wait device_type"],
        Kind::HostData => &["use_device if if_present"],
        Kind::EnterData => &["copyin create attach if async wait"],
        Kind::ExitData => &["copyout delete detach finalize if async wait"],
        Kind::Update => &["host device if if_present async wait device_type"],
        Kind::Wait => &["async if"],
        Kind::Cache => &[],
        Kind::Routine => &["gang worker vector seq bind nohost device_type"],
        Kind::Atomic => &["read write update capture if"],
        Kind::Declare => &[DATA, "device_resident link"],
        Kind::Device => &["device_type device_num default_async if"],
    };
    lists.iter().flat_map(|list| list.split_whitespace()).collect()
}

/// The clause under its OpenACC 2.7 name, if `directive` takes it.
pub fn checked(mut clause: Clause, directive: &Directive) -> Result<Clause> {
    let written = std::mem::take(&mut clause.name);
    let name = match written.strip_prefix("present_or_").unwrap_or(&written) {
        name @ ("pcopy" | "pcopyin" | "pcopyout" | "pcreate") => &name[1..],
        "local" => "create",
        "reduce" => "reduction",
        "parallel" => "gang",
        "dtype" => "device_type",
        "resident" => "device_resident",
        "updatein" => "device",
        "updateout" => "host",
        "host" if directive.has_loop && directive.clauses.last().is_none_or(|before| before.name != "update") => "seq",
        "self" if directive.kind == Kind::Update => "host",
        name => name,
    };
    let allowed = allowed(directive);
    if !allowed.contains(&name) {
        let nearest =
            allowed.iter().map(|known| (strsim::osa_distance(known, name), known)).min().filter(|found| found.0 <= 2);
        let help = nearest
            .map_or(format!("it takes: {}", allowed.join(", ")), |(_, known)| format!("did you mean `{known}`?"));
        return Err(error(directive.span, format!("`{written}` is not a clause of `{}`", directive.name))
            .at(&written)
            .help(help));
    }
    let needs_variables = name == "host" || WITH_VARIABLES.split_whitespace().any(|known| known == name);
    let needs_argument =
        matches!(name, "if" | "collapse" | "tile" | "num_gangs" | "num_workers" | "vector_length" | "default");
    if (needs_variables && (clause.variables.is_empty() || !clause.arguments.is_empty()))
        || (needs_argument && clause.arguments.is_empty())
    {
        let what = if needs_variables { "a list of variables" } else { "an argument" };
        return Err(error(directive.span, format!("`{written}` needs {what} in parentheses")).at(&written));
    }
    Ok(Clause { name: name.to_owned(), ..clause })
}
