//! Writes the statements that print and stop, and what a launcher needs to replay them. See runtime/output/.

use super::expr::{Exprs, Side, type_name};
use super::kernel::{Argument, Function};
use super::layout::string_literal;
use crate::ir::{Action, Callee, Effect, Item, requests};
use crate::schedule::Plan;

/// Of the launcher's `Transcript`, and of a kernel's `Recorder`.
pub const NAME: &str = "transcript";

/// `None` unless the region prints or stops.
pub fn declaration(plan: &Plan, is_fortran: bool, is_compared: bool) -> Option<String> {
    let is_needed = requests::any(&plan.launcher) || plan.kernels.iter().any(|kernel| requests::any(&kernel.body));
    let (language, held) =
        (if is_fortran { "fortran" } else { "c" }, if is_compared { ", /* held */ true" } else { "" });
    is_needed.then(|| format!("acc2cu::Transcript {NAME}(site, acc2cu::perform_in_{language}{held});"))
}

pub fn recorder() -> String {
    format!("{NAME}.recorder()")
}

/// For after a launch on `stream`. `None` unless the kernel prints or stops.
pub fn replay(kernel: &Function, stream: &str) -> Option<String> {
    kernel.arguments.contains(&Argument::Recorder).then(|| format!("{NAME}.replay({stream});"))
}

pub fn statement(exprs: &mut Exprs, effect: &Effect) -> String {
    let Effect { callee: Callee::Request(request), arguments, .. } = effect else { return String::new() };
    // C++ would widen a small integer in any arithmetic, and Fortran prints each kind in its own width.
    let mut numbers = arguments.iter().map(|number| match number.ty.size() < 4 && number.var().is_none() {
        true => format!("static_cast<{}>({})", type_name(number.ty), exprs.exact(number)),
        false => exprs.exact(number),
    });
    let item = |item: &Item<()>| match item {
        Item::Text(text) => string_literal(text),
        Item::Number(()) => numbers.next().unwrap_or_default(),
    };
    let items = request.items.iter().map(item).collect::<Vec<_>>().join(", ");
    let order = numbers.collect::<Vec<_>>().join(", ");
    let call = format!("(acc2cu::Action::{}, {{{order}}}, {{{items}}});", action_name(request.action));
    match (request.action.ends_program(), exprs.side) {
        (false, _) => format!("{NAME}.print{call}"),
        (true, Side::Kernel) => format!("return {NAME}.stop{call}"),
        (true, _) => format!("{NAME}.stop{call}"),
    }
}

fn action_name(action: Action) -> &'static str {
    match action {
        Action::Print => "print",
        Action::PrintError => "print_error",
        Action::Flush => "flush",
        Action::WriteList => "write_list",
        Action::Write => "write",
        Action::WriteInPlace => "write_in_place",
        Action::Exit => "exit",
        Action::ExitAtOnce => "exit_at_once",
        Action::Abort => "abort",
        Action::FailAssertion => "fail_assertion",
        Action::Stop => "stop",
        Action::ErrorStop => "error_stop",
    }
}
