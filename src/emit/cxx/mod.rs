//! As much of C++ as the emitted code needs, as a tree. Only [`print`] knows of parentheses, lines and indentation.

mod print;
mod skeleton;
mod types;

pub use print::print;
pub use skeleton::{Hole, Holes, Skeleton};
pub use types::{Type, instance};

use crate::ir::BinaryOp;

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// It may be qualified, and have a template's arguments.
    Name(String),
    /// A number without a sign.
    Number(String),
    Text(Vec<u8>),
    Call(Box<Expr>, Vec<Expr>),
    Index(Box<Expr>, Box<Expr>),
    Member(Box<Expr>, String),
    Prefix(Prefix, Box<Expr>),
    Cast(Type, Box<Expr>),
    /// Never a minimum or a maximum.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// With an operator, as `+=` is.
    Assign(Option<BinaryOp>, Box<Expr>, Box<Expr>),
    /// In braces.
    List(Vec<Expr>),
    /// An argument with a comment that names it.
    Labelled(&'static str, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Negate,
    Not,
    Complement,
    Address,
    Pointee,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Expr(Expr),
    Declare(Declaration),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For {
        start: Box<Stmt>,
        test: Expr,
        step: Expr,
        body: Vec<Stmt>,
    },
    While(Expr, Vec<Stmt>),
    Block(Vec<Stmt>),
    Break,
    Continue,
    Return(Option<Expr>),
    Goto(String),
    Label(String),
    /// One line, as it stands.
    Comment(String),
    /// A comment whose lines are filled.
    Prose(String),
    /// Lists of statements with blank lines between them.
    Paragraphs(Vec<Vec<Stmt>>),
    Skeleton(Skeleton),
}

#[derive(Clone, Debug)]
pub struct Declaration {
    /// Such as `constexpr` or `__shared__`.
    pub specifier: Option<&'static str>,
    pub ty: Type,
    pub name: String,
    pub initialiser: Initialiser,
}

#[derive(Clone, Debug)]
pub enum Initialiser {
    None,
    Equals(Expr),
    Arguments(Vec<Expr>),
    EmptyBraces,
}

/// A list of whatever converts to an [`Expr`].
macro_rules! exprs {
    ($($item:expr),* $(,)?) => { vec![$($crate::emit::cxx::Expr::from($item)),*] };
}
pub(super) use exprs;

pub fn name(name: impl Into<String>) -> Expr {
    Expr::Name(name.into())
}

/// Something in the runtime's namespace.
pub fn runtime(name: impl std::fmt::Display) -> Expr {
    Expr::Name(format!("acc2cu::{name}"))
}

pub fn text(text: &str) -> Expr {
    Expr::Text(text.into())
}

impl Expr {
    pub fn call(self, arguments: Vec<Expr>) -> Expr {
        Expr::Call(Box::new(self), arguments)
    }

    pub fn member(self, name: impl Into<String>) -> Expr {
        Expr::Member(Box::new(self), name.into())
    }

    pub fn method(self, name: impl Into<String>, arguments: Vec<Expr>) -> Expr {
        self.member(name).call(arguments)
    }

    pub fn index(self, at: Expr) -> Expr {
        Expr::Index(Box::new(self), Box::new(at))
    }

    pub fn prefixed(self, prefix: Prefix) -> Expr {
        match (prefix, self) {
            (Prefix::Address, Expr::Prefix(Prefix::Pointee, inner))
            | (Prefix::Pointee, Expr::Prefix(Prefix::Address, inner)) => *inner,
            (prefix, operand) => Expr::Prefix(prefix, Box::new(operand)),
        }
    }

    pub fn address(self) -> Expr {
        self.prefixed(Prefix::Address)
    }

    pub fn pointee(self) -> Expr {
        self.prefixed(Prefix::Pointee)
    }

    pub fn cast(self, ty: Type) -> Expr {
        Expr::Cast(ty, Box::new(self))
    }

    pub fn binary(self, op: BinaryOp, right: impl Into<Expr>) -> Expr {
        Expr::Binary(op, Box::new(self), Box::new(right.into()))
    }

    pub fn select(self, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
        Expr::Select(Box::new(self), Box::new(then.into()), Box::new(otherwise.into()))
    }

    pub fn assign(self, value: impl Into<Expr>) -> Expr {
        Expr::Assign(None, Box::new(self), Box::new(value.into()))
    }

    pub fn labelled(label: &'static str, value: impl Into<Expr>) -> Expr {
        Expr::Labelled(label, Box::new(value.into()))
    }

    /// `None` if there are no operands.
    pub fn joined(op: BinaryOp, operands: impl IntoIterator<Item = Expr>) -> Option<Expr> {
        operands.into_iter().reduce(|all, next| all.binary(op, next))
    }

    /// Digits and a suffix, with a sign if need be.
    pub fn number(is_negative: bool, digits: String) -> Expr {
        if is_negative { Expr::Number(digits).prefixed(Prefix::Negate) } else { Expr::Number(digits) }
    }

    pub fn is_literal(&self, value: u8) -> bool {
        *self == Expr::from(i64::from(value))
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Expr {
        Expr::number(value < 0, value.unsigned_abs().to_string())
    }
}

impl From<bool> for Expr {
    fn from(value: bool) -> Expr {
        name(value.to_string())
    }
}

impl From<Expr> for Stmt {
    fn from(expr: Expr) -> Stmt {
        Stmt::Expr(expr)
    }
}

impl From<Declaration> for Stmt {
    fn from(declaration: Declaration) -> Stmt {
        Stmt::Declare(declaration)
    }
}

impl Stmt {
    pub fn when(condition: Expr, then: impl Into<Stmt>) -> Stmt {
        Stmt::If(condition, vec![then.into()], Vec::new())
    }
}

impl Declaration {
    pub fn with(self, specifier: &'static str) -> Declaration {
        Declaration { specifier: Some(specifier), ..self }
    }

    pub fn equals(self, value: impl Into<Expr>) -> Declaration {
        Declaration { initialiser: Initialiser::Equals(value.into()), ..self }
    }

    pub fn made_from(self, arguments: Vec<Expr>) -> Declaration {
        Declaration { initialiser: Initialiser::Arguments(arguments), ..self }
    }

    pub fn zeroed(self) -> Declaration {
        Declaration { initialiser: Initialiser::EmptyBraces, ..self }
    }
}
