//! Splits a statement without blanks into tokens, and spaces them out again for tree-sitter.

use super::words::Operator;

/// Put before every name of the user's, since the grammar reserves words and Fortran does not.
pub const MASK: &str = "n_";

/// The kind that a constant such as `z'ff'` is given. No name starts like it.
pub const BITS: &str = "_bits";

const PUNCTUATORS: [&str; 13] = ["<<<", ">>>", "**", "//", "==", "/=", "<=", ">=", "=>", "::", "(/", "/)", ".."];
pub const TYPES: [&str; 8] =
    ["integer", "real", "doubleprecision", "doublecomplex", "complex", "logical", "character", "byte"];

pub fn split(text: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            ' ' | '\t' => {
                rest = &rest[1..];
                continue;
            }
            '"' | '\'' => string_length(rest, first),
            'a'..='z' | '_' | '$' => name_length(rest),
            _ if rest.trim_start_matches('.').len() + 1 >= rest.len()
                && rest.trim_start_matches('.').starts_with(|digit: char| digit.is_ascii_digit()) =>
            {
                number_length(rest)
            }
            _ if dotted_length(rest) > 0 => dotted_length(rest) + kind_length(&rest[dotted_length(rest)..]),
            // `operator(/)` and its kin open no array constructor.
            '(' if ["(/)", "(/=)", "(//)"].iter().any(|operator| rest.starts_with(operator)) => 1,
            '/' if tokens.last() == Some(&"(") && rest.starts_with("/)") => 1,
            _ => {
                PUNCTUATORS.iter().find(|known| rest.starts_with(**known)).map_or(first.len_utf8(), |known| known.len())
            }
        };
        tokens.push(&rest[..length]);
        rest = &rest[length..];
    }
    tokens
}

pub fn name_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')).count()
}

pub fn digit_count(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn string_length(text: &str, quote: char) -> usize {
    let mut end = 0;
    while text[end..].starts_with(quote) {
        end = text[end + 1..].find(quote).map_or(text.len(), |close| end + close + 2);
    }
    end
}

fn dotted_length(text: &str) -> usize {
    let letters = text.bytes().skip(1).take_while(u8::is_ascii_lowercase).count();
    if text.starts_with('.') && letters > 0 && text[1 + letters..].starts_with('.') { letters + 2 } else { 0 }
}

fn kind_length(text: &str) -> usize {
    if text.starts_with('_') { name_length(text) } else { 0 }
}

fn number_length(text: &str) -> usize {
    let mut end = digit_count(text);
    if text[end..].starts_with('.') && dotted_length(&text[end..]) == 0 {
        end += 1 + digit_count(&text[end + 1..]);
    }
    if let Some(exponent) = text[end..].strip_prefix(['e', 'd', 'q']) {
        let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        if digit_count(digits) > 0 {
            end = text.len() - digits.len() + digit_count(digits);
        }
    }
    end + kind_length(&text[end..])
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_lowercase() || matches!(first, '_' | '$'))
}

/// Each token with the number of brackets around it. A bracket itself counts as outside.
pub fn with_depths<'a>(tokens: &[&'a str]) -> impl Iterator<Item = (usize, &'a str)> {
    tokens.iter().scan(0usize, |depth, &token| {
        let outside = depth.saturating_sub(usize::from(matches!(token, ")" | "]" | "/)")));
        *depth = outside + usize::from(matches!(token, "(" | "[" | "(/"));
        Some((outside, token))
    })
}

/// The first `wanted` outside all brackets.
pub fn outside(tokens: &[&str], wanted: &str) -> Option<usize> {
    with_depths(tokens).position(|found| found == (0, wanted))
}

/// The parenthesised text that `text` starts with, and what follows it.
pub fn split_group(text: &str) -> (&str, &str) {
    let tokens = split(text);
    let count = if text.starts_with('(') { outside(&tokens, ")").map_or(tokens.len(), |close| close + 1) } else { 0 };
    text.split_at(tokens[..count].iter().map(|token| token.len()).sum())
}

/// The tokens with blanks between them, and with every name masked that `is_keyword` does not claim.
pub fn masked(tokens: &[&str], is_keyword: impl Fn(usize, usize) -> bool) -> String {
    let (mut words, mut has_type): (Vec<String>, _) = (Vec::new(), false);
    for (at, (depth, token)) in with_depths(tokens).enumerate() {
        let (previous, next) =
            (at.checked_sub(1).map_or("", |before| tokens[before]), tokens.get(at + 1).copied().unwrap_or_default());
        let radix = |letter: &str| {
            ["b", "o", "z", "x"].iter().position(|known| *known == letter).map(|which| [2, 8, 16, 16][which])
        };
        let starts_typed_list = matches!(previous, "[" | "(/" | "(") && TYPES.contains(&token) && {
            let inside: Vec<_> = with_depths(&tokens[at + 1..])
                .filter(|&(depth, token)| depth == 0 && !matches!(token, "(" | ")"))
                .take(1)
                .collect();
            inside == [(0, "::")]
        };
        has_type |= starts_typed_list;
        match token {
            "::" if depth > 0 && !std::mem::take(&mut has_type) => words.push(": :".to_owned()),
            _ if token.starts_with(['"', '\'']) => match radix(previous)
                .and_then(|radix| u64::from_str_radix(token.trim_matches(['"', '\'']), radix).ok())
            {
                Some(bits) => words.push(format!("{bits}_{MASK}{BITS}")),
                None => words.push(token.to_owned()),
            },
            _ if radix(token).is_some() && next.starts_with(['"', '\'']) => {}
            _ if is_name(token) && (starts_typed_list || is_keyword(at, depth)) => {
                words.push(token.replace("double", "double "))
            }
            _ if is_name(token) => words.push(format!("{MASK}{token}")),
            _ => words.push(match token.split_once('_') {
                Some((value, kind)) if is_name(kind) => format!("{value}_{MASK}{kind}"),
                _ => token.to_owned(),
            }),
        }
    }
    words.join(" ")
}

/// A name as it is, and `operator(.eq.)` or `assignment(=)` in one spelling.
pub fn generic_name(text: &str) -> String {
    let text = text.replace(' ', "");
    text.strip_prefix("operator(")
        .and_then(|rest| rest.strip_suffix(')'))
        .map_or(text.clone(), |sign| Operator::from(sign).generic_name())
}

/// The items of a list, split at the commas outside brackets.
pub fn items<'a, 't>(tokens: &'a [&'t str]) -> Vec<&'a [&'t str]> {
    let (mut items, mut rest) = (Vec::new(), tokens);
    while !rest.is_empty() {
        let end = outside(rest, ",").unwrap_or(rest.len());
        items.push(&rest[..end]);
        rest = &rest[(end + 1).min(rest.len())..];
    }
    items
}

/// What stands in the parentheses that `tokens` start with.
pub fn inside<'a, 't>(tokens: &'a [&'t str]) -> Option<&'a [&'t str]> {
    (tokens.first() == Some(&"(")).then(|| &tokens[1..outside(tokens, ")").unwrap_or(tokens.len())])
}

/// What follows the parenthesised text that `text` starts with, if it does.
pub fn after_group(text: &str) -> &str {
    let (_, rest) = split_group(text);
    rest
}

pub fn is_range(subscript: &[&str]) -> bool {
    with_depths(subscript).any(|found| matches!(found, (0, ":" | "::")))
}

/// Whether a section with these subscripts has no gaps, if its array has none.
pub fn is_dense(subscripts: &[&[&str]]) -> bool {
    let mut rest = subscripts.iter().skip_while(|subscript| **subscript == [":"]);
    let has_stride = |range: &&[&str]| range.contains(&"::") || range.iter().filter(|token| **token == ":").count() > 1;
    !rest.next().is_some_and(has_stride) && !rest.any(|subscript| is_range(subscript))
}
