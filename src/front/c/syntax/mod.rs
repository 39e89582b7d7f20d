//! From the preprocessor's output to a text that tree-sitter can parse.

pub mod literals;
pub mod normalise;
pub mod tokens;

use crate::front::syntax::c::Kind;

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
