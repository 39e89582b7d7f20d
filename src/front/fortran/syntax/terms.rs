//! Fortran's expressions as a tree of our own, before any name has a meaning.
//!
//! The grammar groups some operators wrongly, so their sequence is grouped again here.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::lines::Line;
use super::statement::Statement;
use super::tokens::{MASK, inside, items};
use super::words::{BasicType, Keyword, Operator};
use crate::front::syntax::fortran::{Field, Kind as NodeKind, Node};

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    /// A number or a logical constant, and its kind.
    Literal(String, Option<Box<Term>>),
    Text(String),
    Complex(Box<Term>, Box<Term>),
    Name(String),
    /// Subscripts or arguments.
    Apply(Box<Term>, Vec<Term>),
    Member(Box<Term>, String),
    Unary(Operator, Box<Term>),
    Binary(Operator, Box<Term>, Box<Term>),
    /// Parentheses, which make a value of a variable.
    Group(Box<Term>),
    Constructor(Option<Box<TypeName>>, Vec<Term>),
    /// The items, the index, and its first value, bound and step.
    ImpliedDo(Vec<Term>, String, Vec<Term>),
    Keyword(String, Box<Term>),
    Range(Box<[Option<Term>; 3]>),
    /// `*`, or the `..` of an assumed rank.
    Star,
}

/// A type as it is written.
#[derive(Clone, Debug, PartialEq)]
pub enum TypeName {
    /// `bytes` is the `8` of `real*8`.
    Intrinsic {
        keyword: BasicType,
        kind: Option<Term>,
        bytes: Option<u8>,
    },
    Derived(String),
    Polymorphic(String),
    Procedure,
}

pub fn name(node: &Node) -> String {
    node.text().strip_prefix(MASK).unwrap_or(node.text()).to_owned()
}

/// A name that an `associate` or a `select type` gives.
pub struct Selector {
    pub name: String,
    /// [`Term::Star`] if it cannot be read.
    pub term: Term,
}

impl Selector {
    pub fn all_in(opening: &Statement) -> Vec<Selector> {
        let tokens = opening.tokens();
        let selector = |pair: &[&str]| {
            let ([name, "=>", term @ ..] | term @ [name]) = pair else { return None };
            Some(Selector { name: (*name).to_owned(), term: Term::parse_tokens(term).unwrap_or(Term::Star) })
        };
        items(inside(&tokens).unwrap_or_default()).into_iter().filter_map(selector).collect()
    }
}

impl TypeName {
    /// What a `type is` or a `class is` names.
    pub fn of_guard(guard: &Statement) -> Option<TypeName> {
        let tokens = guard.tokens();
        match inside(&tokens)? {
            [name] if guard.keyword == Keyword::ClassIs => Some(TypeName::Polymorphic((*name).to_owned())),
            [name] if name.parse::<BasicType>().is_err() => Some(TypeName::Derived((*name).to_owned())),
            intrinsic => {
                let declaration =
                    Statement::classify(Line { text: intrinsic.concat() + "::x", ..Line::default() }, false);
                TypeName::of(declaration.tree().ok()?.field(Field::Type)?)
            }
        }
    }

    pub fn of(node: &Node) -> Option<TypeName> {
        let selector = node.field(Field::Kind);
        let is_starred = selector.is_some_and(|selector| selector.text().starts_with('*'));
        let keyword: String = node
            .text()
            .chars()
            .take_while(|letter| !matches!(letter, '(' | '*'))
            .filter(|letter| *letter != ' ')
            .collect();
        Some(match node.kind {
            NodeKind::IntrinsicType if is_starred || keyword == "character" => TypeName::Intrinsic {
                keyword: keyword.parse().ok()?,
                kind: None,
                bytes: selector.and_then(|bytes| bytes.text()[1..].trim().parse().ok()),
            },
            NodeKind::IntrinsicType => {
                let kind = selector
                    .and_then(|selector| selector.named().next())
                    .map(|kind| Term::of(kind.field(Field::Value).unwrap_or(kind)));
                TypeName::Intrinsic {
                    keyword: keyword.parse().ok()?,
                    kind: kind.map_or(Some(None), |kind| kind.map(Some))?,
                    bytes: None,
                }
            }
            NodeKind::DerivedType if keyword == "class" => {
                TypeName::Polymorphic(node.field(Field::Name).map(name).unwrap_or_default())
            }
            NodeKind::DerivedType => TypeName::Derived(node.field(Field::Name).map(name).unwrap_or_default()),
            _ => TypeName::Procedure,
        })
    }
}

enum Piece {
    Operand(Term),
    Operator(Operator),
}

impl Term {
    /// Parses an expression of a directive.
    pub fn parse(text: &str) -> Option<Term> {
        Term::parse_tokens(&super::tokens::split(text))
    }

    pub fn parse_tokens(tokens: &[&str]) -> Option<Term> {
        let text = format!("x={}", tokens.concat());
        Term::of(Statement::classify(Line { text, ..Line::default() }, false).tree().ok()?.field(Field::Right)?)
    }

    pub fn all<'a>(nodes: impl Iterator<Item = &'a Node>) -> Option<Vec<Term>> {
        nodes.map(Term::of).collect()
    }

    pub fn of(node: &Node) -> Option<Term> {
        let part = |at: usize| Term::of(node.named().nth(at)?).map(Box::new);
        Some(match node.kind {
            NodeKind::NumberLiteral | NodeKind::BooleanLiteral => match node.text().split_once('_') {
                Some((value, kind)) => {
                    let kind = kind
                        .strip_prefix(MASK)
                        .map_or(Term::Literal(kind.to_owned(), None), |name| Term::Name(name.to_owned()));
                    Term::Literal(value.to_owned(), Some(Box::new(kind)))
                }
                None => Term::Literal(node.text().to_owned(), None),
            },
            NodeKind::StringLiteral => Term::Text(node.text().to_owned()),
            NodeKind::ComplexLiteral => Term::Complex(part(0)?, part(1)?),
            NodeKind::Identifier => Term::Name(name(node)),
            NodeKind::CallExpression => Term::Apply(part(0)?, Term::all(node.child(NodeKind::ArgumentList)?.named())?),
            NodeKind::DerivedTypeMemberExpression => Term::Member(part(0)?, name(node.child(NodeKind::TypeMember)?)),
            NodeKind::ParenthesizedExpression => Term::Group(part(0)?),
            NodeKind::ArrayLiteral => Term::Constructor(
                node.field(Field::Type).and_then(TypeName::of).map(Box::new),
                Term::all(node.loose())?,
            ),
            NodeKind::ImpliedDoLoopExpression => {
                let control = node.child(NodeKind::LoopControlExpression)?;
                Term::ImpliedDo(
                    Term::all(node.named().filter(|item| *item != control))?,
                    name(control.named().next()?),
                    Term::all(control.named().skip(1))?,
                )
            }
            NodeKind::KeywordArgument => {
                Term::Keyword(name(node.field(Field::Name)?), Box::new(Term::of(node.field(Field::Value)?)?))
            }
            NodeKind::ExtentSpecifier => {
                let (mut bounds, mut at) = ([None, None, None], 0);
                for child in &node.children {
                    if child.is_named {
                        *bounds.get_mut(at)? = Some(Term::of(child)?)
                    } else {
                        at += child.text().len()
                    }
                }
                Term::Range(Box::new(bounds))
            }
            NodeKind::AssumedSize | NodeKind::AssumedRank => Term::Star,
            _ => {
                let mut pieces = Vec::new();
                flatten(node, &mut pieces)?;
                grouped(&mut pieces.into_iter().peekable(), 0)?
            }
        })
    }

    /// Whether a bound or a variable uses the name.
    pub fn mentions(&self, name: &str) -> bool {
        match self {
            Term::Name(own) => own == name,
            Term::Apply(base, list) => base.mentions(name) || list.iter().any(|item| item.mentions(name)),
            Term::Member(inner, _) | Term::Unary(_, inner) | Term::Group(inner) | Term::Keyword(_, inner) => {
                inner.mentions(name)
            }
            Term::Binary(_, left, right) => left.mentions(name) || right.mentions(name),
            Term::Range(range) => range.iter().flatten().any(|bound| bound.mentions(name)),
            _ => false,
        }
    }

    /// The name that a variable or a call starts with.
    pub fn root(&self) -> Option<&str> {
        match self {
            Term::Name(name) => Some(name),
            Term::Apply(base, _) | Term::Member(base, _) => base.root(),
            _ => None,
        }
    }
}

fn is_operation(node: &Node) -> bool {
    matches!(
        node.kind,
        NodeKind::MathExpression
            | NodeKind::UnaryExpression
            | NodeKind::LogicalExpression
            | NodeKind::RelationalExpression
            | NodeKind::ConcatenationExpression
    )
}

fn flatten(node: &Node, pieces: &mut Vec<Piece>) -> Option<()> {
    for child in Some(node).filter(|node| is_operation(node))?.children.iter() {
        match child.kind {
            _ if is_operation(child) => flatten(child, pieces)?,
            kind if !child.is_named || kind == NodeKind::UserDefinedOperator => {
                pieces.push(Piece::Operator(child.text().into()))
            }
            _ => pieces.push(Piece::Operand(Term::of(child)?)),
        }
    }
    Some(())
}

/// The longest expression whose operators bind at least as tightly as `least`.
fn grouped(pieces: &mut Peekable<IntoIter<Piece>>, least: u8) -> Option<Term> {
    let mut left = match pieces.next()? {
        Piece::Operand(term) => term,
        // After another operator, gfortran gives a sign only the next factor.
        Piece::Operator(sign) => {
            let binds = if matches!(sign, Operator::Defined(_)) { u8::MAX } else { least.max(sign.precedence() + 1) };
            Term::Unary(sign, Box::new(grouped(pieces, binds)?))
        }
    };
    while let Some(Piece::Operator(sign)) =
        pieces.next_if(|piece| matches!(piece, Piece::Operator(sign) if sign.precedence() >= least))
    {
        let right = grouped(pieces, (sign.precedence() + 1).min(Operator::Power.precedence()))?;
        left = Term::Binary(sign, Box::new(left), Box::new(right));
    }
    Some(left)
}
