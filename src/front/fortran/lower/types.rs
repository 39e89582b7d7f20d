//! Fortran's types, with their kinds evaluated, and its constants.

use std::rc::Rc;

use super::Lowering;
use super::bits::from_bits;
use crate::diagnostic::{Diagnostic, Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::names::{Meaning, Symbol, implicit_type};
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::words::{BasicType, Keyword};
use crate::ir::{Expr, Type};
use crate::options::Options;

#[derive(Clone)]
pub enum FType {
    Number(Type),
    /// Stored as an integer of that many bytes.
    Logical(u8),
    Derived(Rc<Scope>),
    /// The device cannot use it. Says what it is.
    Other(String),
}

impl FType {
    pub fn of_value(ty: Type) -> FType {
        if ty == Type::Bool { FType::Logical(4) } else { FType::Number(ty) }
    }

    pub fn storage(&self) -> Option<Type> {
        match self {
            FType::Number(ty) => Some(*ty),
            FType::Logical(bytes) => Some(Type::signed(*bytes)),
            _ => None,
        }
    }

    /// The type of an expression that reads it.
    pub fn value(&self) -> Option<Type> {
        if matches!(self, FType::Logical(_)) { Some(Type::Bool) } else { self.storage() }
    }

    pub fn agrees_with(&self, other: &FType) -> bool {
        match (self, other) {
            (FType::Derived(a), FType::Derived(b)) => {
                // Only these can be defined twice.
                let is_repeatable = a.specification.iter().any(|statement| statement.keyword == Keyword::Sequence)
                    || a.header.iter().any(|header| header.names().any(|word| word == "bind"));
                a.name == b.name && (is_repeatable || a.full_name() == b.full_name())
            }
            _ => self.value().is_some() && self.value() == other.value(),
        }
    }
}

impl Lowering<'_> {
    /// Those of the file that the current code stands in.
    pub fn options(&self) -> Options {
        self.library.options_of(&self.frame().scope)
    }

    pub fn default_integer(&self) -> Type {
        Type::signed(self.options().kinds.integer)
    }

    pub fn symbol_type(&mut self, symbol: &Symbol) -> Result<FType> {
        let Symbol { scope, entity } = symbol;
        let unsure = entity
            .unreadable
            .or_else(|| scope.outwards().find_map(|scope| scope.symbols().unreadable).filter(|_| entity.ty.is_none()));
        if let Some(span) = unsure {
            let message = format!("acc2cu cannot read this statement, which may declare `{}`", entity.name);
            return Err(error(span, message)
                .also(self.builder.span, "needed here")
                .at(&entity.name)
                .help("if it names a file, give the file's folder with -I"));
        }
        let Some(written) = entity.ty.clone().or_else(|| implicit_type(scope, &entity.name)) else {
            return Err(error(self.builder.span, format!("`{}` is not declared", entity.name)).at(&entity.name));
        };
        self.reading("type", symbol, |lowering| lowering.in_scope(scope, |lowering| lowering.named_type(&written)))
    }

    pub fn named_type(&mut self, written: &TypeName) -> Result<FType> {
        let defaults = self.options().kinds;
        let (keyword, kind, bytes) = match written {
            TypeName::Intrinsic { keyword, kind, bytes } => {
                (*keyword, kind.as_ref().map(|kind| self.constant(kind)).transpose()?, bytes.map(i64::from))
            }
            TypeName::Procedure => return Ok(FType::Other("a procedure".to_owned())),
            TypeName::Derived(name) | TypeName::Polymorphic(name) => {
                return Ok(match self.library.resolve_type(&self.frame().scope, name) {
                    Some(Meaning::Type(definition)) => FType::Derived(definition),
                    _ => FType::Other(format!("of the type `{name}`, whose definition is not at hand")),
                });
            }
        };
        let default = match keyword {
            BasicType::Integer | BasicType::Logical => defaults.integer,
            BasicType::Real | BasicType::Complex => defaults.real,
            _ => defaults.double,
        };
        Ok(with_kind(
            keyword,
            kind.or(bytes.map(|bytes| if keyword == BasicType::Complex { bytes / 2 } else { bytes }))
                .unwrap_or(default.into()),
        ))
    }

    /// An integer that must be known now, such as a kind.
    pub fn constant(&mut self, term: &Term) -> Result<i64> {
        let (stmts, value) = self.apart(|lowering| lowering.scalar(term))?;
        value
            .constant()
            .filter(|_| stmts.is_empty())
            .ok_or_else(|| unsupported(self.builder.span, "a kind or dimension that acc2cu cannot work out"))
    }

    pub fn literal(&mut self, text: &str, kind: Option<&Term>) -> Result<Expr> {
        if text.starts_with(".t") || text.starts_with(".f") {
            return Ok(Expr::bool(text == ".true."));
        }
        if kind == Some(&Term::Name(crate::front::fortran::syntax::tokens::BITS.to_owned())) {
            return Ok(Expr::literal(text.parse().unwrap_or_default(), Type::LONG));
        }
        let keyword = match text {
            _ if text.contains('d') => BasicType::DoublePrecision,
            _ if text.contains(['.', 'e', 'q']) => BasicType::Real,
            _ => BasicType::Integer,
        };
        let ty = self.named_type(&TypeName::Intrinsic { keyword, kind: kind.cloned(), bytes: None })?.value();
        let digits = text.replace('d', "e");
        let value = match ty {
            Some(Type::FLOAT) => digits.parse::<f32>().ok().map(|value| Expr::real(value.into(), Type::FLOAT)),
            Some(Type::DOUBLE) => digits.parse().ok().map(|value| Expr::real(value, Type::DOUBLE)),
            ty => ty.zip(digits.parse().ok()).map(|(ty, value)| Expr::literal(value, ty)),
        };
        value.ok_or_else(|| unsupported(self.builder.span, format!("the constant {text}, in that precision,")))
    }

    /// A named scalar constant, worked out from its declaration.
    pub fn evaluated(&mut self, symbol: &Symbol) -> Result<Expr> {
        let circular =
            || error(symbol.entity.span, format!("the value of `{}` cannot be worked out", symbol.entity.name));
        if let Some((_, known)) = self.constants.iter().find(|(known, _)| known.is(symbol)) {
            return known.clone().ok_or_else(circular);
        }
        let at = self.constants.len();
        self.constants.push((symbol.clone(), None));
        let (ty, initial) = (
            self.symbol_type(symbol)?.value().ok_or_else(circular)?,
            symbol.entity.initial.as_ref().ok_or_else(circular)?,
        );
        let (stmts, value) =
            self.in_scope(&symbol.scope, |lowering| lowering.apart(|lowering| lowering.scalar(initial)))?;
        let value = from_bits(initial, ty).unwrap_or(value).to(ty);
        self.constants[at].1 = stmts.is_empty().then(|| match value.constant() {
            Some(number) if ty.is_int() => self.builder.named_constant(&symbol.entity.name, ty, number),
            _ => value,
        });
        self.constants[at].1.clone().ok_or_else(circular)
    }

    pub fn missing(&self, name: &str, module: &str) -> Box<Diagnostic> {
        error(
            self.builder.span,
            format!("`{name}` may come from the module `{module}`, whose declarations acc2cu has not seen"),
        )
        .at(name)
        .help(format!("compile `{module}` with acc2cu too, or copy the value to a local variable before the region"))
    }
}

pub fn with_kind(keyword: BasicType, kind: i64) -> FType {
    match (keyword, u8::try_from(kind)) {
        (BasicType::Integer, Ok(bytes @ (1 | 2 | 4 | 8))) => FType::Number(Type::signed(bytes)),
        (BasicType::Logical, Ok(bytes @ (1 | 2 | 4 | 8))) => FType::Logical(bytes),
        (BasicType::Real | BasicType::DoublePrecision, Ok(bytes @ (4 | 8))) => FType::Number(Type::Real { bytes }),
        (BasicType::Complex | BasicType::DoubleComplex, Ok(bytes @ (4 | 8))) => FType::Number(Type::Complex { bytes }),
        (BasicType::Character, _) => FType::Other("a string".to_owned()),
        _ => FType::Other(format!("of kind {kind}")),
    }
}
