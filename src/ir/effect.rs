//! Calls that do more than give a value, among them those that print and that end the program.

use super::{
    Atomic, Builtin, Cuda, Expr, ExprKind, Function, Group, Place, ProcedureId, ReductionOp, Stmt, StmtKind, VarId,
};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Effect {
    pub callee: Callee,
    pub arguments: Vec<Expr>,
    pub result: Option<VarId>,
    /// As [`Procedure::prints`](super::Procedure::prints), for a call.
    pub callee_prints: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Callee {
    /// It takes one argument for each of its parameters.
    Procedure(ProcedureId),
    Builtin(Builtin),
    /// The first argument is an element, which the call updates.
    Atomic(Atomic),
    /// Gives each member of the group the reduction of all their values.
    Merge(Group, ReductionOp),
    Request(Request),
    /// Ends the program with this error of acc2cu's. The argument is the line.
    Fail(String),
}

/// A statement that a kernel records, and that the host then carries out with its language's own library.
///
/// The effect's arguments are the numbers among the items, and then the statement's place in serial order.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub action: Action,
    pub items: Vec<Item<()>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item<Number = Expr> {
    Text(Vec<u8>),
    Number(Number),
}

/// runtime/output/statements.h says which items each takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Print,
    PrintError,
    Flush,
    WriteList,
    Write,
    WriteInPlace,
    Exit,
    ExitAtOnce,
    Abort,
    FailAssertion,
    Stop,
    ErrorStop,
}

impl Action {
    pub fn ends_program(self) -> bool {
        use Action::*;
        matches!(self, Exit | ExitAtOnce | Abort | FailAssertion | Stop | ErrorStop)
    }
}

impl Effect {
    pub fn new(callee: Callee, arguments: Vec<Expr>) -> Effect {
        Effect { callee, arguments, result: None, callee_prints: false }
    }

    pub fn request(action: Action, items: Vec<Item>) -> Effect {
        let mut arguments = Vec::new();
        let without_number = |item| match item {
            Item::Text(text) => Item::Text(text),
            Item::Number(number) => {
                arguments.push(number);
                Item::Number(())
            }
        };
        let items = items.into_iter().map(without_number).collect();
        Effect::new(Callee::Request(Request { action, items }), arguments)
    }

    pub fn fail(span: Span, message: &str) -> Effect {
        Effect::new(Callee::Fail(message.to_owned()), vec![Expr::int(span.line.into())])
    }

    pub fn as_request(&self) -> Option<&Request> {
        match &self.callee {
            Callee::Request(request) => Some(request),
            _ => None,
        }
    }

    pub fn procedure(&self) -> Option<ProcedureId> {
        match self.callee {
            Callee::Procedure(procedure) => Some(procedure),
            _ => None,
        }
    }

    pub fn prints(&self) -> bool {
        self.callee_prints || self.as_request().is_some_and(|request| !request.action.ends_program())
    }

    /// Whether it takes the mask of all lanes, which stands for those that reach it.
    pub fn is_for_warp(&self) -> bool {
        let mask = self.arguments.first().map(|first| &first.kind);
        matches!(mask, Some(ExprKind::Call(Function::Cuda(Cuda::AllLanes), _)))
    }

    /// The element that an atomic operation updates.
    pub fn updated(&self) -> Option<Place> {
        self.arguments.first().filter(|_| matches!(self.callee, Callee::Atomic(_))).and_then(Place::of)
    }

    /// The variables that it may write through its arguments.
    pub fn changed(&self) -> impl Iterator<Item = VarId> {
        self.arguments
            .iter()
            .filter(|argument| argument.is_written())
            .filter_map(Expr::var)
            .chain(self.updated().map(|place| place.var))
    }
}

impl Stmt {
    pub fn call(span: Span, callee: Callee, arguments: Vec<Expr>, result: Option<VarId>) -> Stmt {
        Stmt::new(span, StmtKind::Effect(Box::new(Effect { result, ..Effect::new(callee, arguments) })))
    }
}
