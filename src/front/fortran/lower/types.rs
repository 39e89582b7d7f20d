//! Fortran's types, with their kinds evaluated, and its constants.

use std::rc::Rc;

use super::Lowering;
use super::constants::Part;
use crate::diagnostic::{Diagnostic, Result, error};
use crate::front::fortran::resolve::names::{Meaning, Symbol, implicit_type};
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::TypeName;
use crate::front::fortran::syntax::words::{Attribute, BasicType};
use crate::ir::Type;
use crate::options::Options;
use crate::source::Span;

#[derive(Clone)]
pub enum FType {
    Number(Type),
    /// Stored as an integer of that many bytes.
    Logical(u8),
    Derived(Rc<Scope>),
    /// A procedure pointer or a dummy procedure.
    Procedure,
    /// A string.
    Text,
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

    /// As a declaration writes it.
    pub fn text(&self) -> Option<String> {
        Some(match self {
            FType::Number(Type::Real { bytes }) => format!("real({bytes})"),
            FType::Number(Type::Complex { bytes }) => format!("complex({bytes})"),
            FType::Number(ty) => format!("integer({})", ty.size()),
            FType::Logical(bytes) => format!("logical({bytes})"),
            FType::Derived(definition) => format!("type({})", definition.name),
            FType::Procedure | FType::Text | FType::Other(_) => return None,
        })
    }

    /// For one that is no number.
    pub fn description(&self) -> &str {
        match self {
            FType::Other(what) => what,
            FType::Text => "a string",
            FType::Procedure => "a procedure",
            _ => "of a derived type",
        }
    }

    pub fn agrees_with(&self, other: &FType) -> bool {
        match (self, other) {
            (FType::Derived(a), FType::Derived(b)) => a.is_same_type(b),
            (FType::Text, FType::Text) => true,
            _ => self.value().is_some() && self.value() == other.value(),
        }
    }
}

impl Lowering<'_> {
    /// Those of the file that the current code stands in.
    pub(super) fn options(&self) -> Options {
        self.library.options_of(self.scope())
    }

    pub(super) fn default_integer(&self) -> Type {
        Type::signed(self.options().kinds.integer)
    }

    pub fn symbol_type(&mut self, symbol: &Symbol) -> Result<FType> {
        let Symbol { scope, entity } = symbol;
        let has_interface = || scope.procedures.iter().any(|inner| inner.name == entity.name);
        if entity.is_procedure() || (entity.has(Attribute::Dummy) && has_interface()) {
            return Ok(FType::Procedure);
        }
        data_type(self, symbol)
    }

    pub(super) fn named_type(&mut self, written: &TypeName) -> Result<FType> {
        let defaults = self.options().kinds;
        let (keyword, kind, bytes) = match written {
            TypeName::Intrinsic { keyword, kind, bytes } => {
                (*keyword, kind.as_ref().map(|kind| self.constant(kind)).transpose()?, bytes.map(i64::from))
            }
            TypeName::Procedure => return Ok(FType::Procedure),
            TypeName::Derived(name) | TypeName::Polymorphic(name) => {
                return Ok(match self.library.resolve_type(self.scope(), name) {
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
}

/// For a function, that of its result.
pub fn data_type(lowering: &mut Lowering, symbol: &Symbol) -> Result<FType> {
    let Symbol { scope, entity } = symbol;
    let unsure = entity
        .unreadable
        .or_else(|| scope.outwards().find_map(|scope| scope.symbols().unreadable).filter(|_| entity.ty.is_none()));
    if let Some(span) = unsure {
        let message = format!("acc2cu cannot read this statement, which may declare `{}`", entity.name);
        return Err(error(span, message)
            .also(lowering.builder.span, "needed here")
            .at(&entity.name)
            .help("if it names a file, give the file's folder with -I"));
    }
    let Some(written) = entity.ty.clone().or_else(|| implicit_type(scope, &entity.name)) else {
        return Err(error(lowering.builder.span, format!("`{}` is not declared", entity.name)).at(&entity.name));
    };
    lowering.reading(Part::Type, symbol, |lowering| lowering.in_scope(scope, |lowering| lowering.named_type(&written)))
}

pub fn missing_module(span: Span, name: &str, module: &str) -> Box<Diagnostic> {
    error(span, format!("`{name}` may come from the module `{module}`, whose declarations acc2cu has not seen"))
        .at(name)
        .help(format!("compile `{module}` with acc2cu too, or copy the value to a local variable before the region"))
}

pub fn with_kind(keyword: BasicType, kind: i64) -> FType {
    match (keyword, u8::try_from(kind)) {
        (BasicType::Integer, Ok(bytes @ (1 | 2 | 4 | 8))) => FType::Number(Type::signed(bytes)),
        (BasicType::Logical, Ok(bytes @ (1 | 2 | 4 | 8))) => FType::Logical(bytes),
        (BasicType::Real | BasicType::DoublePrecision, Ok(bytes @ (4 | 8))) => FType::Number(Type::Real { bytes }),
        (BasicType::Complex | BasicType::DoubleComplex, Ok(bytes @ (4 | 8))) => FType::Number(Type::Complex { bytes }),
        (BasicType::Character, _) => FType::Text,
        _ => FType::Other(format!("of kind {kind}")),
    }
}
