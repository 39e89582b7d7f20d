//! The errors and warnings that scheduling has found, in words.

use super::obstacles::Explanation;
use super::{slow_work, wording};
use crate::diagnostic::{Diagnostic, Severity, error, warning};
use crate::ir::print::Printer;
use crate::ir::{Bounds, DataClause, Rows, Site, Unit, VarId};
use crate::options::Sections;
use crate::schedule::{CopyoutFault, OversizedBlock, Plan, Problem, Unverifiable};
use crate::source::Span;

pub fn diagnostics(unit: &Unit, plans: &[Plan]) -> Vec<Diagnostic> {
    let (mut all, mut small_sections) = (Vec::new(), Vec::new());
    for (site, plan) in unit.sites.iter().zip(plans) {
        for problem in &plan.problems {
            let worded = *diagnostic(problem, site, Printer { vars: &plan.vars, spelling: unit.spelling });
            // Each region in a data construct may find the same fault in its clause.
            if matches!(problem, Problem::SectionTooSmall { .. }) {
                if small_sections.contains(&worded) {
                    continue;
                }
                small_sections.push(worded.clone());
            }
            all.push(worded);
        }
    }
    all
}

fn diagnostic(problem: &Problem, site: &Site, printer: Printer) -> Box<Diagnostic> {
    let word = |var: &VarId| printer.vars[*var].name.clone();
    match problem {
        Problem::InPass(fault) => fault.clone(),
        Problem::UnknownSize { span, array } => unknown_size(*span, *array, printer),
        Problem::SizeLeftToRun { span, array } => size_left_to_run(*span, *array, printer),
        Problem::TooMuchSharedMemory { bytes, limit, largest } => {
            let procedure = &site.procedure;
            let message = format!(
                "the shared memory of fixed size in `{procedure}` takes {bytes} bytes, and a GPU allows {limit}"
            );
            error(site.span, message)
                .help(format!("take the size of `{}` from an argument, which allows more", word(largest)))
        }
        Problem::BoundUnknownAtLaunch { array, reads } => {
            let message =
                format!("the bounds of `{}` use `{}`, which has no value at the launch", word(array), word(reads));
            error(site.span, message).help("use an argument, a constant or `blockdim`")
        }
        Problem::SectionTooSmall { clause, needed, is_one_element, advised } => {
            let stated = match is_one_element {
                true => format!("one element of `{}`", printer.name(clause.var)),
                false => printer.section(clause.var, &clause.section),
            };
            let needed = printer.section(clause.var, needed);
            warning(clause.span, format!("the clause names {stated}, but the region uses {needed}; it is widened"))
                .at(word(&clause.var))
                .help(advice_to_write(clause.motion.clause(printer.spelling), clause.var, advised, printer))
        }
        Problem::CopyoutTakenAsCopy { clause, fault } => copyout_taken_as_copy(clause, *fault, printer),
        Problem::DroppedResult { span, scalar } => {
            let name = printer.name(*scalar);
            warning(*span, format!("the host keeps its old value of `{name}`, which OpenACC makes `firstprivate` here"))
                .at(word(scalar))
                .help(format!(
                    "add `copy({name})` to the directive to get the new one, or `firstprivate({name})` if that is meant"
                ))
        }
        Problem::MissingReduction { directive, scalar, op } => {
            let (name, operator) = (printer.name(*scalar), wording::reduction_operator(*op, printer.spelling));
            warning(*directive, format!("`{name}` is a reduction, but no clause says so; it is taken as one"))
                .help(format!("add `reduction({operator}:{name})` to the directive"))
        }
        Problem::MissingPrivate { directive, array } => {
            let name = printer.name(*array);
            let message =
                format!("every iteration writes `{name}`, but no clause makes it private; it is taken as private");
            warning(*directive, message).help(format!("add `private({name})` to the directive"))
        }
        Problem::NotParallel { span, is_asserted, obstacle, verdict } => {
            let claim = if *is_asserted { "is asserted to be parallel" } else { "has a parallel schedule" };
            let explanation = Explanation::of(obstacle, verdict, printer);
            explanation.support(warning(*span, format!("this loop {claim}, but runs in order: {}", explanation.reason)))
        }
        Problem::AssertedWavefront { span, obstacle, verdict } => {
            let reason = Explanation::of(obstacle, verdict, printer).reason;
            warning(*span, format!("this loop is asserted to be parallel, but runs as a wavefront: {reason}"))
                .help("use `kernels` without `independent`, since other compilers believe the assertion")
        }
        Problem::Slow(slow) => {
            let explanation = slow_work::explanation(slow, printer);
            explanation.support(warning(slow.span, &explanation.reason))
        }
        Problem::BlockTooLarge(block) => block_too_large(block),
        Problem::InexactFunction { span, name } => {
            let message = format!(
                "the last bits of `{name}` may differ between cards and the emulator, which breaks --reproducible"
            );
            warning(*span, message).at(*name)
        }
        Problem::UnorderedAtomics(span) => {
            warning(*span, "threads reach these atomic operations in any order, which may break --reproducible")
        }
        Problem::Unverified(why) => {
            let why = match why {
                Unverifiable::NoHostCode => "the host cannot run it",
                Unverifiable::FollowsPointers => "what it reaches through pointers cannot be compared",
            };
            warning(site.span, format!("this region is not verified, since {why}"))
        }
    }
}

fn advice_to_write(clause: &str, array: VarId, section: &[Bounds], printer: Printer) -> String {
    format!("write `{clause}({})`", printer.section(array, section))
}

fn unknown_size(span: Span, var: VarId, printer: Printer) -> Box<Diagnostic> {
    let name = printer.name(var);
    let range = match printer.spelling.c_sections {
        None => format!("({}1:n)", ":,".repeat(printer.vars[var].dims.len().saturating_sub(1))),
        Some(Sections::Inclusive) => "[0:n-1]".to_owned(),
        Some(Sections::Length) => "[0:n]".to_owned(),
    };
    let help = match printer.vars[var].rows() {
        Some(Rows::BehindPointers(_)) => format!(
            "for a table of pointers, add a clause with the length of each level, as in `copy(table{range}{})`; for \
             pointers in structures, use `enter data copyin` on the structures, and then on the section behind each pointer",
            range.replace('n', "m")
        ),
        _ => format!("add a clause such as `copy({name}{range})` to the directive, with n its length"),
    };
    error(span, format!("the size of `{name}` is unknown, so it cannot be moved to the device"))
        .at(printer.vars[var].name.clone())
        .help(help)
}

fn size_left_to_run(span: Span, var: VarId, printer: Printer) -> Box<Diagnostic> {
    let outcome = match printer.spelling.c_sections {
        Some(_) => "moves all of the array that it points into, or runs on the host if it cannot find that",
        None => "runs on the host",
    };
    let message = format!("the size of `{}` is unknown, so the region {outcome}", printer.name(var));
    Box::new(Diagnostic { severity: Severity::Warning, message, ..*unknown_size(span, var, printer) })
}

fn copyout_taken_as_copy(clause: &DataClause, fault: CopyoutFault, printer: Printer) -> Box<Diagnostic> {
    let (name, word) = (printer.name(clause.var), printer.vars[clause.var].name.clone());
    let (span, what, label) = match fault {
        CopyoutFault::ReadFirst(span) => (span, "read before it is written", "read here"),
        CopyoutFault::PartlyWritten(span) => (span, "written only in part", "written here"),
    };
    warning(clause.span, format!("`{name}` is {what}, so `copyout` is taken as `copy`"))
        .at(word.clone())
        .also(span, label)
        .at(word)
        .help(advice_to_write("copy", clause.var, &clause.section, printer))
}

fn block_too_large(OversizedBlock { directive, asked, used, most_threads }: &OversizedBlock) -> Box<Diagnostic> {
    let [asked, used] = [asked, used].map(|widths| widths.iter().map(i64::to_string).collect::<Vec<_>>().join("x"));
    let message =
        format!("the vector widths ask for a block of {asked} threads, which is more than CUDA allows; using {used}");
    warning(*directive, message)
        .at("vector")
        .help(format!("choose widths whose product is at most {most_threads}, or leave them out"))
}
