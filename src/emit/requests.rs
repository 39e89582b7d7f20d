//! Translates the statements that print and stop. See runtime/output/.

use super::cxx::{self, exprs, runtime};
use super::names::Own;
use super::scope::Scope;
use crate::ir::{Action, Expr, Item, Request};

impl Scope<'_> {
    /// `arguments` are the numbers among the items, and then the statement's place in serial order.
    pub fn request(&mut self, request: &Request, arguments: &[Expr]) -> cxx::Expr {
        // Fortran prints each kind of integer in its own width.
        let mut numbers = arguments.iter().map(|number| self.unpromoted(number)).collect::<Vec<_>>().into_iter();
        let item = |item: &Item<()>| match item {
            Item::Text(text) => Some(cxx::Expr::Text(text.clone())),
            Item::Number(()) => numbers.next(),
        };
        let items = cxx::Expr::List(request.items.iter().filter_map(item).collect());
        let action = runtime(format_args!("Action::{}", action_name(request.action)));
        let method = if request.action.ends_program() { "stop" } else { "print" };
        self.own(Own::Transcript).method(method, exprs![action, cxx::Expr::List(numbers.collect()), items])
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
