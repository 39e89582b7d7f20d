//! From the preprocessor's output to a text that tree-sitter can parse.

pub mod literals;
pub mod normalise;
pub mod tokens;

use crate::front::syntax::c::{Field, Kind, Node};

impl Kind {
    pub fn is_name(self) -> bool {
        matches!(self, Kind::Identifier | Kind::TypeIdentifier | Kind::FieldIdentifier | Kind::StatementIdentifier)
    }

    pub fn is_string(self) -> bool {
        matches!(self, Kind::StringLiteral | Kind::ConcatenatedString)
    }

    pub fn is_parenthesized_declarator(self) -> bool {
        matches!(self, Kind::ParenthesizedDeclarator | Kind::AbstractParenthesizedDeclarator)
    }
}

/// The user's name for an identifier of the normalised text.
pub fn name(node: &Node) -> &str {
    node.text().strip_prefix("$$").or(node.text().strip_prefix('$')).unwrap_or(node.text())
}

/// Without parentheses, and without the `0,` that normalising put in them.
pub fn bare(node: &Node) -> &Node {
    let inner = match node.kind {
        Kind::ParenthesizedExpression => node.named().next().filter(|inner| inner.kind != Kind::CompoundStatement),
        Kind::CommaExpression if node.field(Field::Left).is_some_and(|left| left.text() == "0") => {
            node.field(Field::Right)
        }
        _ => None,
    };
    inner.map_or(node, bare)
}
