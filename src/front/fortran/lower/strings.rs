//! Strings that a region only reads. No region changes one, so the host answers what is asked of them at the directive.

use super::outer::questions;
use super::references::{Home, HostVariable, Reference};
use super::types::FType;
use super::{Lowering, output};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::{Attribute, Operator};
use crate::ir::{Expr, Type};

/// Each blank takes a dozen letters in the host's code.
const MOST_PADDED: usize = 80;

/// A string as the host writes it.
pub struct Text {
    written: String,
    /// What it reads, unless that is a literal.
    variable: Option<Reference>,
}

/// Without a blank, at which the host's line might be broken.
fn quoted(bytes: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+.".contains(byte);
    let piece = |run: &[u8]| match run {
        [odd] if !is_plain(odd) => format!("achar({odd})"),
        plain => format!("'{}'", String::from_utf8_lossy(plain)),
    };
    let pieces = Vec::from_iter(bytes.chunk_by(|a, b| is_plain(a) && is_plain(b)).map(piece));
    if pieces.is_empty() { "''".to_owned() } else { pieces.join("//") }
}

/// A literal, or a name for one, as a variable of the host's. So it can be an argument.
pub fn literal(lowering: &mut Lowering, term: &Term) -> Option<Reference> {
    let mut bytes = output::constant_text(lowering, term)?;
    match term {
        Term::Text(_) => {}
        Term::Name(name) => {
            let Symbol { scope, entity } = lowering.declared_symbol(name)?;
            if let Some(length) = entity.length.as_ref().filter(|length| **length != Term::Star) {
                let length = lowering.in_scope(&scope, |lowering| lowering.constant(length)).ok()?;
                bytes.resize(usize::try_from(length).ok().filter(|&length| length <= MOST_PADDED)?, b' ');
            }
        }
        _ => return None,
    }
    let (designator, symbol) = (quoted(&bytes), Symbol::unnamed(&lowering.site.scope));
    let home = Home::Host(HostVariable { designator, import: None, symbol: symbol.clone(), is_alias: false });
    Some(Reference::of("text", home, FType::Text, symbol))
}

/// `None` unless `term` is a string.
pub fn text_of(lowering: &mut Lowering, term: &Term) -> Result<Option<Text>> {
    if let Some(own) = literal(lowering, term) {
        return Ok(Some(Text { written: own.text(), variable: None }));
    }
    let (span, library, scope) = (lowering.builder.span, lowering.library, lowering.scope().clone());
    let is_intrinsic = |name: &str| library.resolve(&scope, name).is_none();
    match term {
        Term::Group(inner) => text_of(lowering, inner),
        Term::Apply(function, arguments) => match (&**function, &arguments[..]) {
            (Term::Name(name), [inner]) if matches!(name.as_str(), "trim" | "adjustl") && is_intrinsic(name) => {
                Ok(text_of(lowering, inner)?.map(|text| Text { written: format!("{name}({})", text.written), ..text }))
            }
            (whole @ Term::Name(name), [Term::Range(range)]) if !library.is_array(&scope, name) => {
                let (Some(text), [first, Some(last), None]) = (text_of(lowering, whole)?, &**range) else {
                    return Ok(None);
                };
                let first = first.as_ref().map_or(Ok(1), |first| lowering.constant(first))?;
                Ok(Some(Text { written: substring(&text.written, first, lowering.constant(last)?), ..text }))
            }
            _ => Ok(None),
        },
        Term::Name(name) | Term::Member(_, name) => {
            let declared = lowering.declared_symbol(name).filter(|_| matches!(term, Term::Name(_)));
            if declared.is_some_and(|symbol| !matches!(lowering.symbol_type(&symbol), Ok(FType::Text))) {
                return Ok(None);
            }
            let Ok((_, Some(variable @ Reference { ty: FType::Text, .. }))) =
                lowering.apart(|lowering| lowering.reference(term))
            else {
                return Ok(None);
            };
            if !is_named(&variable) {
                lowering.instances.need_variable(&variable);
                return Err(unsupported(span, format!("the string `{}`", variable.text()))
                    .at(name)
                    .help("a region can compare a literal, or a string of the host's that lies in no array"));
            }
            let is_literal = variable.last.entity.name.is_empty();
            Ok(Some(Text { written: variable.text(), variable: (!is_literal).then_some(variable) }))
        }
        _ => Ok(None),
    }
}

/// Only a variable can take a substring's range.
fn substring(written: &str, first: i64, last: i64) -> String {
    let letters = format!("transfer({written}, 'x', {last})");
    format!("transfer(eoshift({letters}, {}), repeat('x', {}))", first - 1, (last - first + 1).max(0))
}

/// A dummy may be shorter than its argument.
pub fn as_dummy(lowering: &mut Lowering, dummy: &Symbol, text: Reference) -> Result<Reference> {
    let length = dummy.entity.length.as_ref().filter(|length| **length != Term::Star && is_named(&text));
    let Some((length, host)) = length.zip(text.host()) else { return Ok(text) };
    let length = lowering.in_scope(&dummy.scope, |lowering| lowering.constant(length))?;
    let home = Home::Host(HostVariable { designator: substring(&text.text(), 1, length), ..host.clone() });
    Ok(Reference { guard: text.guard.clone(), ..Reference::of(&text.name(), home, FType::Text, text.last.clone()) })
}

fn is_named(text: &Reference) -> bool {
    text.host().is_some() && text.first_array.is_none() && text.address.is_none() && !text.on_device
}

fn answer(lowering: &mut Lowering, question: String, ty: Type, texts: &[&Text]) -> Result<Expr> {
    let mut variables = texts.iter().filter_map(|text| text.variable.as_ref());
    let is_plain = |own: &Reference| {
        own.guard.is_empty()
            && own.host().is_some_and(|host| host.import.is_none() && !host.symbol.entity.has(Attribute::Optional))
    };
    match variables.clone().find(|own| !is_plain(own)) {
        Some(about) if variables.any(|other| !is_plain(other) && other.text() != about.text()) => {
            Err(unsupported(lowering.builder.span, "a comparison of these two strings")
                .help("compare them before the region"))
        }
        Some(about) => Ok(questions::asked(lowering, "text_test", question, ty, about)),
        None => Ok(lowering.builder.host_value("text_test", question, ty)),
    }
}

/// `None` unless both are strings, and `sign` compares them.
pub fn comparison(lowering: &mut Lowering, sign: &Operator, left: &Term, right: &Term) -> Result<Option<Expr>> {
    use Operator::*;
    if !matches!(sign, Equal | Unequal | Less | AtMost | Greater | AtLeast) {
        return Ok(None);
    }
    let Some(left) = text_of(lowering, left)? else { return Ok(None) };
    let Some(right) = text_of(lowering, right)? else { return Ok(None) };
    let question = format!("logical({} {sign} {}, 4)", left.written, right.written);
    answer(lowering, question, Type::INT, &[&left, &right]).map(|holds| Some(holds.to(Type::Bool)))
}

/// `None` unless it is an intrinsic that makes an integer of strings.
pub fn function(lowering: &mut Lowering, name: &str, arguments: &[Term]) -> Result<Option<Expr>> {
    if !matches!(name, "ichar" | "iachar" | "len" | "len_trim" | "index" | "scan" | "verify") {
        return Ok(None);
    }
    let texts = arguments.iter().map(|argument| text_of(lowering, argument)).collect::<Result<Option<Vec<_>>>>()?;
    let Some(texts) = texts else { return Ok(None) };
    let list = Vec::from_iter(texts.iter().map(|text| text.written.as_str())).join(", ");
    let number = answer(lowering, format!("{name}({list}) + 0_8"), Type::LONG, &Vec::from_iter(&texts))?;
    Ok(Some(number.to(lowering.default_integer())))
}
