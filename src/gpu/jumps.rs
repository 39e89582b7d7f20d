//! Spells the IR's one jump as `break`, `continue` or `return` wherever one of those gets to the same place.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{Target, TargetKind};
use crate::ir::{Label, Stmt, StmtKind};
use crate::source::Span;

/// Where control goes next. Places with no statement between them are one destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    EndOfFunction,
    EndOfIteration(Label, Span),
    After(Label),
    /// No jump leads there.
    NextStatement,
}

#[derive(Debug)]
pub enum Jump {
    /// Control gets there anyway.
    None,
    Break,
    Continue,
    /// From a function that is one iteration of a loop.
    EndIteration,
    Return,
    Goto(Target),
}

#[derive(Clone, Copy)]
pub enum Enclosing {
    Loop(Label),
    /// The loop's body is a function of its own.
    Lambda(Label),
}

#[derive(Default)]
pub struct Jumps {
    exits: BTreeMap<Label, (Destination, Target)>,
    pub enclosing: Vec<Enclosing>,
    reached_by_goto: BTreeSet<Label>,
}

impl Jumps {
    /// Where control goes after `stmt`, in a list that leads to `end`. Must be asked before any jump out of it.
    pub fn after(&mut self, stmt: &Stmt, next: Option<&Stmt>, end: Destination) -> Destination {
        let destination = match next.map(|next| &next.kind) {
            None => end,
            Some(StmtKind::Leave(label)) => self.exits[label].0,
            Some(_) => Destination::NextStatement,
        };
        let Some(label) = stmt.label() else { return destination };
        let kind = match (&stmt.kind, destination) {
            (_, Destination::EndOfIteration(_, span)) => TargetKind::EndOfIteration(span),
            (StmtKind::Block(..), _) => TargetKind::AfterBlock(stmt.span),
            _ => TargetKind::AfterLoop(stmt.span),
        };
        let destination =
            if destination == Destination::NextStatement { Destination::After(label) } else { destination };
        self.exits.insert(label, (destination, Target { label, kind }));
        destination
    }

    /// For a jump out of `label`, from a place where control would go on to `otherwise`.
    pub fn leave(&mut self, label: Label, otherwise: Destination) -> Jump {
        let (destination, target) = self.exits[&label];
        let repeats = |own: Label| matches!(destination, Destination::EndOfIteration(of, _) if of == own);
        let is_in_lambda = self.enclosing.iter().rev().find_map(|around| match around {
            Enclosing::Lambda(own) => Some(*own),
            Enclosing::Loop(_) => None,
        });
        match (self.enclosing.last(), is_in_lambda) {
            _ if destination == otherwise => Jump::None,
            (_, None) if destination == Destination::EndOfFunction => Jump::Return,
            (Some(Enclosing::Loop(own)), _) if destination == self.exits[own].0 => Jump::Break,
            (Some(Enclosing::Loop(own)), _) if repeats(*own) => Jump::Continue,
            (_, Some(own)) if repeats(own) => Jump::EndIteration,
            _ => {
                self.reached_by_goto.insert(label);
                Jump::Goto(target)
            }
        }
    }

    /// The label that must follow a loop or block, now that its statements are lowered.
    pub fn landing(&mut self, label: Label) -> Option<Target> {
        self.reached_by_goto.remove(&label).then(|| self.exits[&label].1)
    }
}
