//! Lets a template hold parts of the tree, so that they are laid out where they come to stand.
//!
//! A template gets a placeholder for each part, and what it renders is read back as lines of text and holes.

use std::cell::RefCell;

use minijinja::Value;

use super::{Declaration, Expr, Stmt};
use crate::emit::templates;

/// It stands on both sides of a hole's number. The user's text reaches templates only in holes.
const MARK: char = '\u{1}';

#[derive(Clone, Debug)]
pub enum Hole {
    Argument(Expr),
    /// Of an additive or a comparing operator.
    Operand(Expr),
    Arguments(Vec<Expr>),
    Parameters(Vec<Declaration>),
    Statements(Vec<Stmt>),
}

#[derive(Clone, Debug)]
pub struct Skeleton {
    pub lines: Vec<Line>,
    pub holes: Vec<Hole>,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub indent: usize,
    /// The line may be broken between these, which end in its semicolons.
    pub clauses: Vec<Vec<Piece>>,
}

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    Hole(usize),
    /// The rest of the clause goes to the next line if it does not fit.
    Break,
}

#[derive(Default)]
pub struct Holes(RefCell<Vec<Hole>>);

impl Holes {
    /// An empty list gives an empty text, which a template's `if` takes as false. An indented line that holds nothing
    /// else is left out.
    pub fn put(&self, part: impl Into<Hole>) -> Value {
        match part.into() {
            Hole::Statements(stmts) if stmts.is_empty() => Value::from(""),
            hole => {
                let mut holes = self.0.borrow_mut();
                holes.push(hole);
                Value::from(format!("{MARK}{}{MARK}", holes.len() - 1))
            }
        }
    }

    pub fn fill(self, template: &str, context: Value) -> Stmt {
        let piece = |(at, text): (usize, &str)| match text.parse() {
            Ok(hole) if at % 2 == 1 => Some(Piece::Hole(hole)),
            _ => (!text.is_empty()).then(|| Piece::Text(text.to_owned())),
        };
        let line = |text: &str| {
            let pieces = |text: &str| text.trim_end().split(MARK).enumerate().filter_map(piece).collect::<Vec<_>>();
            // A call with a whole lambda on its line breaks before the lambda, not inside it.
            let clauses: Vec<Vec<Piece>> = match text.find("([&]").filter(|_| text.ends_with(';')) {
                Some(at) => vec![[pieces(text[..=at].trim()), vec![Piece::Break], pieces(&text[at + 1..])].concat()],
                None => text.trim().split_inclusive("; ").map(pieces).collect(),
            };
            (text.is_empty() || !clauses.is_empty())
                .then(|| Line { indent: text.len() - text.trim_start().len(), clauses })
        };
        let lines = templates::render(template, context).lines().filter_map(line).collect();
        Stmt::Skeleton(Skeleton { lines, holes: self.0.into_inner() })
    }
}

impl From<Expr> for Hole {
    fn from(expr: Expr) -> Hole {
        Hole::Argument(expr)
    }
}

impl From<Vec<Expr>> for Hole {
    fn from(arguments: Vec<Expr>) -> Hole {
        Hole::Arguments(arguments)
    }
}

impl From<Vec<Declaration>> for Hole {
    fn from(parameters: Vec<Declaration>) -> Hole {
        Hole::Parameters(parameters)
    }
}

impl From<Vec<Vec<Stmt>>> for Hole {
    fn from(mut paragraphs: Vec<Vec<Stmt>>) -> Hole {
        paragraphs.retain(|stmts| !stmts.is_empty());
        Hole::Statements(if paragraphs.is_empty() { Vec::new() } else { vec![Stmt::Paragraphs(paragraphs)] })
    }
}

impl From<Vec<Stmt>> for Hole {
    fn from(stmts: Vec<Stmt>) -> Hole {
        Hole::Statements(stmts)
    }
}
