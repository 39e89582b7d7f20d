//! `print`, `write` and `stop` in device code. The host carries them out, with gfortran's library.

use std::rc::Rc;

use super::{Lowering, temporaries};
use crate::diagnostic::{Diagnostic, Result, unsupported, warning};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::names::Meaning;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::tokens::{inside, items};
use crate::front::fortran::syntax::words::{Attribute, BasicType, Keyword, Operator};
use crate::ir::{Action, Effect, Expr, Item, Type};
use crate::options::Options;

/// Each element of an array is an argument of its own in the kernel.
const MOST_ELEMENTS: i64 = 256;
const STANDARD_OUTPUT: i64 = 6;

fn refusal(statement: &Statement, what: &str) -> Box<Diagnostic> {
    unsupported(statement.span(), format!("a `{}` statement {what}", statement.keyword))
        .at(statement.keyword.spelling())
        .help("it can write numbers, short arrays and literal text there, under `*` or a literal format")
}

/// The specifiers of a control list, as tokens.
#[derive(Default)]
struct Control<'a, 't> {
    unit: &'a [&'t str],
    format: &'a [&'t str],
    advance: &'a [&'t str],
}

impl<'a, 't> Control<'a, 't> {
    fn of(list: &'a [&'t str]) -> Option<Self> {
        let mut control = Control::default();
        for (position, specifier) in items(list).into_iter().enumerate() {
            match (position, specifier) {
                (_, ["unit", "=", unit @ ..]) => control.unit = unit,
                (_, ["fmt", "=", format @ ..]) => control.format = format,
                (_, ["advance", "=", advance @ ..]) => control.advance = advance,
                (_, [_, "=", ..]) | (2.., _) => return None,
                (0, unit) => control.unit = unit,
                (_, format) => control.format = format,
            }
        }
        Some(control)
    }
}

pub fn print_statement(lowering: &mut Lowering, statement: &Statement) -> Result<()> {
    let tokens = statement.tokens();
    let (control, list) = match inside(&tokens).filter(|_| statement.keyword == Keyword::Write) {
        Some(control) => (Control::of(control), tokens.get(control.len() + 2..).unwrap_or_default()),
        None => {
            let format = items(&tokens).first().copied().unwrap_or_default();
            (Some(Control { unit: &["*"], format, advance: &[] }), &tokens[format.len()..])
        }
    };
    let control = control.ok_or_else(|| refusal(statement, "with these specifiers"))?;
    let mut written = vec![Item::Number(output_unit(lowering, statement, control.unit)?)];
    let action = if control.format == ["*"] {
        Action::WriteList
    } else {
        let text = |tokens| constant_text(lowering, &Term::parse_tokens(tokens)?);
        written.push(Item::Text(
            labelled_format(lowering.scope(), control.format)
                .or_else(|| text(control.format))
                .ok_or_else(|| refusal(statement, "with this format"))?,
        ));
        match control.advance {
            [] => Action::Write,
            advance => match text(advance).unwrap_or_default().to_ascii_lowercase().trim_ascii_end() {
                b"yes" => Action::Write,
                b"no" => Action::WriteInPlace,
                _ => return Err(refusal(statement, "with this `advance`")),
            },
        }
    };
    for item in items(list).into_iter().filter(|item| !item.is_empty()) {
        let term = Term::parse_tokens(item).ok_or_else(|| refusal(statement, "with this item"))?;
        match literal_text(&term, &lowering.options()) {
            Some(text) => written.push(Item::Text(text)),
            None => written.extend(output_elements(lowering, statement, &term)?.into_iter().map(Item::Number)),
        }
    }
    lowering.builder.effect(Effect::request(action, written), None);
    Ok(())
}

/// `stop` and `error stop`.
pub fn stop_statement(lowering: &mut Lowering, statement: &Statement) -> Result<()> {
    let (tokens, mut is_quiet, mut code) = (statement.tokens(), Expr::bool(false), None);
    let parsed = |tokens| Term::parse_tokens(tokens).ok_or_else(|| statement.unreadable());
    for part in items(&tokens) {
        match part {
            [] => {}
            ["quiet", "=", value @ ..] => is_quiet = lowering.scalar(&parsed(value)?)?,
            _ => code = Some(stop_code(lowering, statement, part)?),
        }
    }
    let action = if statement.keyword == Keyword::Stop { Action::Stop } else { Action::ErrorStop };
    lowering.builder.effect(Effect::request(action, [Item::Number(is_quiet)].into_iter().chain(code).collect()), None);
    Ok(())
}

fn labelled_format(scope: &Rc<Scope>, format: &[&str]) -> Option<Vec<u8>> {
    let label: u32 = format.concat().parse().ok()?;
    scope.outwards().find_map(|scope| {
        let is_it = |found: &&Statement| found.keyword == Keyword::Format && found.line.label == Some(label);
        let written = &scope.specification.iter().find(is_it)?.line.written;
        Some(bytes_of(written[written.find('(')?..].trim_end()))
    })
}

fn stop_code(lowering: &mut Lowering, statement: &Statement, tokens: &[&str]) -> Result<Item> {
    let code = Term::parse_tokens(tokens);
    if let Some(text) = code.as_ref().and_then(|code| constant_text(lowering, code)) {
        return Ok(Item::Text(text));
    }
    let number =
        code.ok_or_else(|| statement.unreadable()).and_then(|code| lowering.apart(|lowering| lowering.scalar(&code)));
    match number {
        Ok((stmts, number)) => {
            lowering.builder.stmts.extend(stmts);
            Ok(Item::Number(number.to(Type::INT)))
        }
        // The status of a stop with a text does not depend on the text.
        Err(_) if tokens.iter().any(|token| may_be_text(lowering, token)) => {
            let message = "the device cannot work out this message, so its expression is shown instead";
            lowering.builder.warnings.push(*warning(statement.span(), message).help("stop with a literal text"));
            Ok(Item::Text(bytes_of(&tokens.concat())))
        }
        Err(fault) => Err(fault),
    }
}

/// A component that is a number can be read, so one that cannot is taken for a text.
fn may_be_text(lowering: &Lowering, token: &str) -> bool {
    let is_character = |ty: &TypeName| matches!(ty, TypeName::Intrinsic { keyword: BasicType::Character, .. });
    match lowering.library.resolve(lowering.scope(), token) {
        Some(Meaning::Symbol(symbol)) => symbol.entity.ty.as_ref().is_some_and(is_character),
        _ => token.starts_with(['\'', '"', '%']),
    }
}

fn output_unit(lowering: &mut Lowering, statement: &Statement, unit: &[&str]) -> Result<Expr> {
    let refusal = || refusal(statement, "with this unit");
    Ok(match unit {
        ["*"] => Expr::int(STANDARD_OUTPUT),
        _ => lowering.scalar(&Term::parse_tokens(unit).ok_or_else(refusal)?).map_err(|_| refusal())?.to(Type::INT),
    })
}

fn output_elements(lowering: &mut Lowering, statement: &Statement, term: &Term) -> Result<Vec<Expr>> {
    let mut value = lowering.value(term)?;
    let count = value.extents.iter().try_fold(1, |count: i64, extent| count.checked_mul(extent.constant()?));
    let count = count.filter(|&count| count <= MOST_ELEMENTS).ok_or_else(|| refusal(statement, "with a long array"))?;
    if !value.extents.is_empty() {
        value = temporaries::without_statements(lowering, value)
            .map(|value| lowering.axes.reshaped(value, vec![Expr::int(count)]))?;
    }
    Ok((1..=count).map(|at| lowering.axes.placed(&value.element, &[Expr::long(at)])).collect())
}

/// For a format or a message. A named constant is not padded to its declared length.
pub fn constant_text(lowering: &Lowering, term: &Term) -> Option<Vec<u8>> {
    let named = |name: &str| match lowering.library.resolve(lowering.scope(), name)? {
        Meaning::Symbol(symbol) if symbol.entity.has(Attribute::Parameter) => {
            literal_text(symbol.entity.initial.as_ref()?, &lowering.library.options_of(&symbol.scope))
        }
        _ => None,
    };
    joined_text(term, &lowering.options(), &named)
}

fn literal_text(term: &Term, options: &Options) -> Option<Vec<u8>> {
    joined_text(term, options, &|_| None)
}

fn joined_text(term: &Term, options: &Options, named: &dyn Fn(&str) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    match term {
        Term::Text(quoted) => {
            let quote = quoted.get(..1)?;
            let bytes = bytes_of(&quoted.get(1..quoted.len() - 1)?.replace(&quote.repeat(2), quote));
            Some(if options.has_backslash_escapes { unescaped(&bytes) } else { bytes })
        }
        Term::Name(name) => named(name),
        Term::Group(inner) => joined_text(inner, options, named),
        Term::Binary(Operator::Concatenate, left, right) => {
            Some([joined_text(left, options, named)?, joined_text(right, options, named)?].concat())
        }
        _ => None,
    }
}

/// A line has one character for each byte of the source.
fn bytes_of(text: &str) -> Vec<u8> {
    text.chars().map(|letter| letter as u8).collect()
}

/// As `-fbackslash` reads it. A backslash that starts no escape stays.
fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let escape = |text: &[u8]| {
        let [b'\\', letter, rest @ ..] = text else { return None };
        if let Some((_, digits)) = [(b'x', 2), (b'u', 4), (b'U', 8)].into_iter().find(|(known, _)| known == letter) {
            return Some((u8::from_str_radix(std::str::from_utf8(rest.get(..digits)?).ok()?, 16).ok()?, 2 + digits));
        }
        Some((b"\x07\x08\x0c\n\r\t\x0b\\\0"[b"abfnrtv\\0".iter().position(|known| known == letter)?], 2))
    };
    let mut bytes = Vec::new();
    while let Some(&first) = text.first() {
        let (byte, length) = escape(text).unwrap_or((first, 1));
        bytes.push(byte);
        text = &text[length..];
    }
    bytes
}
