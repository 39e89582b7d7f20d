//! `-Minfo=accel`: the plan in the forms that PGI's compiler printed, which people search for.

use std::collections::{BTreeMap, BTreeSet};

use super::{intensity, obstacles, wording};
use crate::analysis::verdict::Obstacle;
use crate::ir::print::Printer;
use crate::ir::{Motion, Site, SiteKind, Spelling, Unit};
use crate::options::Sections;
use crate::schedule::cost::{Card, WARP};
use crate::schedule::{Axis, Kernel, LoopReport, MappedLoop, Pattern, Placement, Plan, Remark, Role, Version};

/// What the assembler reports of one kernel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resources {
    /// 90 for compute capability 9.0.
    pub architecture: u32,
    pub registers: u32,
    pub shared_bytes: u32,
    pub constant_bytes: u32,
    pub local_bytes: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Topics {
    pub accel: bool,
    pub intensity: bool,
}

/// Messages by source line. A nested one is a line under the kernel before it.
#[derive(Default)]
struct Messages {
    by_line: BTreeMap<u32, Vec<String>>,
}

impl Messages {
    fn add(&mut self, line: u32, message: impl Into<String>) {
        let (messages, message) = (self.by_line.entry(line).or_default(), format!("         {}", message.into()));
        if !messages.contains(&message) || message.contains("kernel generated") {
            messages.push(message);
        }
    }

    fn nested(&mut self, under: u32, line: Option<u32>, message: &str) {
        let number = line.map(|line| format!("{line},")).unwrap_or_default();
        self.by_line.entry(under).or_default().push(format!("{number:>12} {message}"));
    }

    fn text(self) -> String {
        let numbered = |(line, messages): (u32, Vec<String>)| format!("{line:>7},{}\n", &messages.join("\n")[8..]);
        self.by_line.into_iter().map(numbered).collect()
    }
}

/// `assembled` holds the resources of the kernels by name, where nvcc ran.
pub fn listing(
    unit: &Unit,
    plans: &[Plan],
    kernel_names: &[Vec<String>],
    topics: Topics,
    assembled: &BTreeMap<String, Vec<Resources>>,
) -> String {
    let (mut text, mut procedure) = (String::new(), None);
    for ((site, plan), names) in unit.sites.iter().zip(plans).zip(kernel_names) {
        let printer = Printer { vars: &plan.vars, spelling: unit.spelling };
        let mut messages = Messages::default();
        if topics.accel {
            data(&mut messages, site, plan, printer);
            for Remark { span, kind } in &plan.remarks {
                wording::remark(kind, printer).into_iter().for_each(|words| messages.add(span.line, words));
            }
            let inner: BTreeSet<_> = plan
                .kernels
                .iter()
                .flat_map(|kernel| {
                    kernel.loops.iter().flat_map(|it| [&it.label].into_iter().chain(&it.collapsed)).skip(1)
                })
                .map(|&label| Some(label))
                .collect();
            plan.loops.iter().for_each(|report| verdict(&mut messages, report, inner.contains(&report.label), printer));
            for (kernel, name) in plan.kernels.iter().zip(names) {
                kernel_lines(&mut messages, kernel, plan, printer, assembled.get(name).map_or(&[], Vec::as_slice));
            }
        }
        if let (true, SiteKind::Compute(region)) = (topics.intensity, &site.kind) {
            for (span, intensity) in intensity::of_loops(&region.body, &site.vars) {
                messages.add(span.line, format!("Intensity = {intensity:.2}"));
            }
        }
        if !messages.by_line.is_empty() && procedure.replace(&site.procedure) != Some(&site.procedure) {
            text += &format!("{}:\n", site.procedure);
        }
        text += &messages.text();
    }
    text
}

fn data(messages: &mut Messages, site: &Site, plan: &Plan, printer: Printer) {
    let prefix = match site.kind {
        SiteKind::EnterData => "enter data ",
        SiteKind::ExitData { .. } => "exit data ",
        _ => "",
    };
    for array in plan.arrays.iter().filter(|array| array.motion != Motion::InPlace) {
        let clause = if matches!(site.kind, SiteKind::Compute(_)) { array.effective_motion() } else { array.motion }
            .clause(printer.spelling);
        messages.add(
            site.span.line,
            format!("Generating {prefix}{clause}({})", printer.section(array.var, &array.section)),
        );
    }
    let has_section = site.clauses.iter().any(|clause| site.vars[clause.var].is_array());
    if has_section && printer.spelling.legacy {
        match printer.spelling.c_sections {
            Some(Sections::Inclusive) => messages.add(site.span.line, "Reading sections as [first:last]"),
            Some(Sections::Length) => messages.add(site.span.line, "Reading sections as [start:length]"),
            None => {}
        }
    }
}

/// `is_inner` if a loop around it shares its kernel, and has told of the tests.
fn verdict(messages: &mut Messages, report: &LoopReport, is_inner: bool, printer: Printer) {
    let (line, verdict) = (report.span.line, &report.verdict);
    for obstacle in &verdict.obstacles {
        messages.add(
            line,
            match obstacle {
                Obstacle::Requested => "Loop is sequential, as its directive asks".to_owned(),
                Obstacle::Uncounted => "Loop is not countable".to_owned(),
                Obstacle::Prints(span) => format!("Output at line {} prevents parallelization", span.line),
                Obstacle::Rounding(_, span) => {
                    format!("Reproducible rounding at line {} prevents parallelization", span.line)
                }
                Obstacle::Jump(span) => format!("Loop exit at line {} prevents parallelization", span.line),
                Obstacle::Scalar { var, read, .. } => {
                    format!("Loop carried scalar dependence for '{}' at line {}", printer.name(*var), read.line)
                }
                Obstacle::Array(found) if obstacles::over_budget(obstacle, verdict).is_some() => {
                    let name = printer.name(found.source.place.var);
                    format!("Analysis of '{name}' stopped at its budget, which prevents parallelization")
                }
                Obstacle::Array(found) => {
                    let kind = if found.is_certain { "Loop" } else { "Complex loop" };
                    format!(
                        "{kind} carried dependence of '{}' prevents parallelization",
                        printer.name(found.source.place.var)
                    )
                }
            },
        );
    }
    if verdict.is_parallel() {
        messages.add(line, "Loop is parallelizable");
    }
    if report.placement == Placement::Threads && !is_inner {
        for test in wording::launch_tests(report, '\'', printer) {
            messages.add(line, format!("Testing at launch that {test}"));
        }
        verdict
            .private_arrays
            .iter()
            .for_each(|private| messages.add(line, format!("Generating private({})", printer.name(private.var))));
    }
    for &callee in &report.callees {
        messages.add(line, format!("Calling '{}' as a device routine", printer.vars[callee].name));
    }
    match report.placement {
        Placement::InsideThreads => messages.add(line, "Inner sequential loop scheduled on accelerator"),
        Placement::Launcher => messages.add(line, "Sequential loop scheduled on host"),
        Placement::Threads | Placement::OneThread => {}
    }
}

fn kernel_lines(messages: &mut Messages, kernel: &Kernel, plan: &Plan, printer: Printer, assembled: &[Resources]) {
    let under = kernel.span.line;
    match kernel.pattern {
        _ if matches!(kernel.version, Version::Fallback | Version::ForOneRow | Version::ForOnePhase) => return,
        _ if kernel.version == Version::ForOtherSizes => {
            return messages.nested(
                under,
                None,
                &format!("Another kernel runs if {}", wording::kernel_reason(kernel, printer)),
            );
        }
        Pattern::InOrder => messages.add(under, "Accelerator scalar kernel generated"),
        Pattern::Written => messages.add(under, "CUDA Fortran kernel generated"),
        _ => messages.add(under, "Accelerator kernel generated"),
    }
    // A team's copying of its inputs is no loop of the user's.
    let is_users = |mapped: &&MappedLoop| {
        mapped.shape.role != Role::Lanes || plan.loops.iter().any(|report| report.label == Some(mapped.label))
    };
    for mapped in kernel.loops.iter().filter(is_users) {
        mapped.spans.iter().for_each(|span| messages.nested(under, Some(span.line), &schedule(mapped, printer)));
    }
    let staged = if let Pattern::Tiled(tiling) = &kernel.pattern { tiling.arrays() } else { kernel.staging.arrays() };
    for array in staged.into_iter().chain(kernel.team.iter().flat_map(|team| team.staged.iter().copied())) {
        messages.nested(under, None, &format!("Cached references to '{}' in shared memory", printer.name(array)));
    }
    for resources in assembled {
        let Resources { architecture, registers, shared_bytes, constant_bytes, local_bytes } = resources;
        let memory = format!("{shared_bytes} shared, {constant_bytes} constant, {local_bytes} local memory bytes");
        // The block of a kernel that the user wrote is known only at its launch.
        let occupancy = if matches!(kernel.pattern, Pattern::Written) {
            String::new()
        } else {
            format!("; {}% occupancy", occupancy(resources, kernel.threads() as u32))
        };
        messages.nested(
            under,
            None,
            &format!("CC {}.{} : {registers} registers; {memory}{occupancy}", architecture / 10, architecture % 10),
        );
    }
    let Some(report) =
        kernel.loops.first().and_then(|mapped| plan.loops.iter().find(|report| report.label == Some(mapped.label)))
    else {
        return;
    };
    let mut generated = |line, op, what: &str, var| {
        if plan.vars.unreported.contains(&var) {
            return;
        }
        messages.nested(
            under,
            Some(line),
            &format!("{} {what} generated for {}", wording::reduction_name(op), printer.name(var)),
        );
    };
    report.verdict.reductions.iter().for_each(|found| generated(found.span.line, found.op, "reduction", found.var));
    report
        .verdict
        .scatters
        .iter()
        .for_each(|found| generated(found.span.line, found.op, "reduction with atomic updates", found.var));
    let split = kernel.loops.iter().filter(|mapped| mapped.shape.role == Role::Lanes);
    let inner = split.filter_map(|mapped| plan.loops.iter().find(|report| report.label == Some(mapped.label)));
    let own = inner
        .flat_map(|inner| &inner.verdict.reductions)
        .filter(|found| report.verdict.reductions.iter().all(|outer| outer.var != found.var));
    own.for_each(|found| generated(found.span.line, found.op, "reduction", found.var));
    report.scans.iter().for_each(|found| generated(found.span.line, found.op, "scan", found.var));
}

/// The directive that would ask for this schedule, and the CUDA indices that it uses.
pub fn schedule(mapped: &MappedLoop, printer: Printer) -> String {
    let (shape, Spelling { c_sections, legacy }) = (&mapped.shape, printer.spelling);
    let most = shape.most_blocks.as_ref().map(|most| format!("({})", printer.expr(most))).unwrap_or_default();
    let blocks = shape.block_axis.map(|_| format!("{}{most}", if legacy { "parallel" } else { "gang" }));
    let threads = match shape.role {
        Role::Threads => shape.thread_axis.map(|_| format!("vector({})", shape.width)),
        Role::Teams => None,
        Role::Lanes => Some("vector".to_owned()),
    };
    let clauses: Vec<String> = blocks.into_iter().chain(threads).collect();
    let index = |name: &str, axis: Option<Axis>| {
        let axis = ["x", "y", "z"][axis? as usize];
        Some(if c_sections.is_some() { format!("{name}.{axis}") } else { format!("{}%{axis}", name.to_lowercase()) })
    };
    let indices: Vec<String> =
        index("blockIdx", shape.block_axis).into_iter().chain(index("threadIdx", shape.thread_axis)).collect();
    let (clauses, indices) = (clauses.join(", "), indices.join(" "));
    match c_sections {
        Some(_) => format!("#pragma acc {} {clauses} /* {indices} */", if legacy { "for" } else { "loop" }),
        None => format!("!$acc {} {clauses} ! {indices}", if legacy { "do" } else { "loop" }),
    }
}

/// The share of a multiprocessor's warps that the kernel can keep resident, in percent.
fn occupancy(resources: &Resources, threads: u32) -> u32 {
    let (card, threads) = (Card::of(Some(resources.architecture)), f64::from(threads));
    let blocks = card.resident_blocks(threads, resources.registers.into(), resources.shared_bytes.into());
    (100.0 * blocks * (threads / WARP).ceil() * WARP / card.threads_per_multiprocessor) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_limit_occupancy() {
        let with = |registers| occupancy(&Resources { architecture: 90, registers, ..Resources::default() }, 256);
        assert_eq!([with(32), with(40), with(64), with(128)], [100, 75, 50, 25]);
    }
}
