//! The values and types of C's numbers.

use crate::ir::{Expr, Type};

/// A `long double` constant needs the type that it is `cast_to`.
pub fn number(text: &str, cast_to: Option<Type>) -> Option<Expr> {
    let text = text.to_ascii_lowercase();
    let hexadecimal = text.strip_prefix("0x");
    if !text.contains(if hexadecimal.is_some() { ['.', 'p'] } else { ['.', 'e'] }) {
        return integer(&text);
    }
    let (digits, ty) = match (text.strip_suffix('f'), text.strip_suffix('l')) {
        (Some(digits), _) => (digits, Type::FLOAT),
        (_, Some(digits)) => (digits, cast_to?),
        _ => (text.as_str(), Type::DOUBLE),
    };
    let value = match digits.strip_prefix("0x") {
        Some(digits) => hexadecimal_real(digits)?,
        None if ty == Type::FLOAT => digits.parse::<f32>().ok()?.into(),
        None => digits.parse().ok()?,
    };
    Some(Expr::real(value, ty))
}

fn integer(text: &str) -> Option<Expr> {
    let digits = text.trim_end_matches(['u', 'l']);
    let suffix = &text[digits.len()..];
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let value = i128::from_str_radix(digits, radix).ok()?;
    let types = [4, 8]
        .into_iter()
        .filter(|&bytes| bytes == 8 || !suffix.contains('l'))
        .flat_map(|bytes| [true, false].map(|signed| Type::Int { bytes, signed }));
    let mut allowed =
        types.filter(|ty| if suffix.contains('u') { ty.is_unsigned() } else { radix != 10 || !ty.is_unsigned() });
    allowed.find(|ty| ty.limits().is_some_and(|(_, greatest)| value <= greatest)).map(|ty| Expr::literal(value, ty))
}

fn hexadecimal_real(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(4 * fraction.len() as i32)?;
    // In two steps, since the power of two alone may be out of range.
    Some(
        u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()? as f64
            * 2f64.powi(exponent / 2)
            * 2f64.powi(exponent - exponent / 2),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_takes_the_first_type_that_holds_it() {
        let types = ["7", "2147483648", "0x80000000", "7ul"].map(|text| number(text, None).map(|value| value.ty));
        assert_eq!(types, [Type::INT, Type::LONG, Type::Int { bytes: 4, signed: false }, Type::SIZE].map(Some));
    }

    #[test]
    fn hexadecimal_reals_are_exact() {
        assert_eq!(number("0x1.8p-1f", None), Some(Expr::real(0.75, Type::FLOAT)));
        assert_eq!(number("0x1p-1074", None), Some(Expr::real(f64::from_bits(1), Type::DOUBLE)));
    }
}
