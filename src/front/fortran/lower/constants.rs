//! Literals and named constants.

use std::collections::{HashMap, HashSet};

use super::Lowering;
use super::intrinsics::bits::from_bits;
use super::references::Reference;
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::tokens::BITS;
use crate::front::fortran::syntax::words::{Attribute, BasicType};
use crate::ir::{Expr, Type};

/// A part of a declaration.
#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Type,
    Declaration,
    Value,
}

#[derive(Default)]
pub struct Constants {
    /// With and without `needs_values`. `None` for one that takes statements to work out.
    values: HashMap<(Symbol, bool), Option<Expr>>,
    pub tables: HashMap<Symbol, Option<Reference>>,
    /// A table is being worked out, so no constant is left to the host.
    pub needs_values: bool,
    /// Each is being read for the sake of another.
    being_read: HashSet<(Symbol, Part)>,
}

impl Lowering<'_> {
    /// Reads a part of a declaration, unless that is what asked for it.
    pub(super) fn reading<T>(
        &mut self,
        part: Part,
        symbol: &Symbol,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let reading = (symbol.clone(), part);
        if !self.constants.being_read.insert(reading.clone()) {
            let name = &symbol.entity.name;
            return Err(error(symbol.entity.span, format!("the {part} of `{name}` refers to itself")).at(name));
        }
        let result = read(self);
        self.constants.being_read.remove(&reading);
        result
    }

    /// An integer that must be known now, such as a kind.
    pub fn constant(&mut self, term: &Term) -> Result<i64> {
        let (stmts, value) = self.apart(|lowering| lowering.scalar(term))?;
        value
            .constant()
            .filter(|_| stmts.is_empty())
            .ok_or_else(|| unsupported(self.builder.span, "a kind or dimension that acc2cu cannot work out"))
    }
}

pub fn literal_value(lowering: &mut Lowering, text: &str, kind: Option<&Term>) -> Result<Expr> {
    if text.starts_with(".t") || text.starts_with(".f") {
        return Ok(Expr::bool(text == ".true."));
    }
    if kind == Some(&Term::Name(BITS.to_owned())) {
        return Ok(Expr::literal(text.parse().unwrap_or_default(), Type::LONG));
    }
    let keyword = match text {
        _ if text.contains('d') => BasicType::DoublePrecision,
        _ if text.contains(['.', 'e', 'q']) => BasicType::Real,
        _ => BasicType::Integer,
    };
    let ty = lowering.named_type(&TypeName::Intrinsic { keyword, kind: kind.cloned(), bytes: None })?.value();
    let digits = text.replace('d', "e");
    let value = match ty {
        Some(Type::FLOAT) => digits.parse::<f32>().ok().map(|value| Expr::real(value.into(), Type::FLOAT)),
        Some(Type::DOUBLE) => digits.parse().ok().map(|value| Expr::real(value, Type::DOUBLE)),
        ty => ty.zip(digits.parse().ok()).map(|(ty, value)| Expr::literal(value, ty)),
    };
    value.ok_or_else(|| unsupported(lowering.builder.span, format!("the constant {text}, in that precision,")))
}

/// An integer constant by its name, or any that the directive has no name for. The host passes the
/// others, so that they keep their names and the host compiler's rounding.
pub fn named_constant(lowering: &mut Lowering, name: &str) -> Option<Expr> {
    let symbol = lowering
        .declared_symbol(name)
        .filter(|found| found.entity.has(Attribute::Parameter) && found.entity.shape.is_empty())?;
    let key = (symbol.clone(), lowering.constants.needs_values);
    if !lowering.constants.values.contains_key(&key) {
        let value =
            lowering.reading(Part::Value, &symbol, |lowering| Ok(evaluated_constant(lowering, &symbol))).ok()?;
        lowering.constants.values.insert(key.clone(), value);
    }
    let is_named_here = || matches!(lowering.library.resolve(&lowering.site.scope, name), Some(Meaning::Symbol(found)) if found == symbol);
    lowering.constants.values[&key]
        .clone()
        .filter(|value| value.constant().is_some() || lowering.constants.needs_values || !is_named_here())
}

fn evaluated_constant(lowering: &mut Lowering, symbol: &Symbol) -> Option<Expr> {
    let (ty, initial) = (lowering.symbol_type(symbol).ok()?.value()?, symbol.entity.initial.as_ref()?);
    let (stmts, value) =
        lowering.in_scope(&symbol.scope, |lowering| lowering.apart(|lowering| lowering.scalar(initial))).ok()?;
    let value = from_bits(initial, ty).unwrap_or(value).to(ty);
    stmts.is_empty().then(|| match value.constant() {
        Some(number) if ty.is_int() => lowering.builder.named_constant(&symbol.entity.name, ty, number),
        _ => value,
    })
}
