//! The warnings of work that gets only a small part of the card, each with its reason and a way out.

pub use super::obstacles::Explanation;
use super::wording;
use crate::analysis::dependence::Kind;
use crate::analysis::verdict::Obstacle;
use crate::ir::print::Printer;
use crate::schedule::{Confinement, Hindrance, Kernel, Reason, SlowWork};

const ON_THE_HOST: &str = "leave it to the host";
const ASSERT_IT: &str = "add `independent` to the loop's directive";

/// As a diagnostic's message and help.
pub fn explanation(slow: &SlowWork, printer: Printer) -> Explanation {
    let cause = cause(slow, printer);
    let what = if matches!(slow.hindrance, Hindrance::Call) { "call" } else { "loop" };
    let finding = match slow.confinement {
        Confinement::OneThread => format!("this long {what} runs in order, in one thread"),
        Confinement::WholeRegion => "this loop runs in one thread, like the rest of its region".to_owned(),
        Confinement::FewThreads => format!("this long {what} runs on only a few threads"),
        Confinement::Launcher(_) => "this long loop runs on the host, and starts only small kernels".to_owned(),
    };
    Explanation { reason: format!("{finding}: {}", cause.reason), ..cause }
}

/// For a kernel of one thread that stands in for a parallel one.
pub fn of_fallback(kernel: &Kernel, printer: Printer) -> Explanation {
    let advice = match &kernel.reason {
        Reason::OrderOfExtremes => "use `fmin` or `fmax`, or keep such values out of the data".to_owned(),
        Reason::FailedTests(tests) if tests.assumptions.is_empty() => "pass arrays that do not overlap".to_owned(),
        Reason::Unasserted(_) => format!("if no two iterations touch the same element, {ASSERT_IT}"),
        _ => format!("avoid that case, or {ON_THE_HOST}"),
    };
    let reason = format!("this loop runs in order, in one thread, because {}", wording::kernel_reason(kernel, printer));
    Explanation { reason, evidence: Vec::new(), advice }
}

fn cause(slow: &SlowWork, printer: Printer) -> Explanation {
    let (reason, advice) = match &slow.hindrance {
        Hindrance::Obstacle { obstacle, verdict } => {
            let found = Explanation::of(obstacle, verdict, printer);
            // The loops around it and inside it have been tried.
            let is_recurrence = matches!(obstacle, Obstacle::Array(it) if it.is_certain && it.kind == Kind::Flow);
            let advice = if is_recurrence { "this is a recurrence, so".to_owned() } else { found.advice + "; or else" };
            return Explanation { advice: format!("{advice} {ON_THE_HOST}"), ..found };
        }
        Hindrance::NotShared => (
            "the loops around it are short",
            "put `loop seq` on those, within `kernels`, to give it a kernel of its own".to_owned(),
        ),
        Hindrance::MayCollide => {
            ("its iterations may touch the same elements", format!("if they do so only to accumulate, {ASSERT_IT}"))
        }
        Hindrance::Call => (
            "its procedure is not inlined",
            "call it from the host, and give its loops directives of their own".to_owned(),
        ),
        Hindrance::ShortDiagonals => ("only a diagonal runs at once, and the nest is narrow", ON_THE_HOST.to_owned()),
        Hindrance::LimitedGrid => ("its directive limits the grid", "leave the size of the grid to acc2cu".to_owned()),
    };
    Explanation { reason: reason.to_owned(), evidence: Vec::new(), advice }
}
