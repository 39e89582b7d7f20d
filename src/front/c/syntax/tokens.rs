//! Splits C into tokens, before or after preprocessing.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Word,
    Number,
    Character,
    String,
    Punctuator,
    /// A whole `#` line, with its continuations.
    HashLine,
}

const PUNCTUATORS: [&str; 23] = [
    "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=",
    "%=", "&=", "|=", "^=", "##",
];

pub fn scan(text: &[u8]) -> Vec<(Class, Range<usize>)> {
    let mut tokens: Vec<(Class, Range<usize>)> = Vec::new();
    let (mut at, mut starts_line, mut in_hash_line) = (0, true, false);
    while at < text.len() {
        let rest = &text[at..];
        let (class, length) = match rest {
            [b'\n', ..] => {
                (starts_line, in_hash_line) = (true, false);
                (None, 1)
            }
            [b'/', b'*', inside @ ..] => {
                (None, inside.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |end| end + 4))
            }
            [b'/', b'/', ..] => (None, until(rest, b'\n')),
            _ if splice_length(rest) > 0 => (None, splice_length(rest)),
            [byte, ..] if byte.is_ascii_whitespace() || *byte == 0x0b => (None, 1),
            _ => token(rest),
        };
        match (class, tokens.last_mut()) {
            (None, _) => {}
            (_, Some(line)) if in_hash_line => line.1.end = at + length,
            (Some(class), _) => {
                in_hash_line = starts_line && rest[0] == b'#';
                tokens.push((if in_hash_line { Class::HashLine } else { class }, at..at + length));
                starts_line = false;
            }
        }
        at += length;
    }
    tokens
}

fn token(text: &[u8]) -> (Option<Class>, usize) {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let word = text.iter().take_while(|byte| is_in_word(byte)).count();
    let prefix = if matches!(&text[..word], b"L" | b"u" | b"U" | b"u8") { word } else { 0 };
    let (class, length) = match (text, text.get(prefix)) {
        (_, Some(&quote @ (b'"' | b'\''))) => {
            let end = prefix + 1 + until(&text[prefix + 1..], quote);
            (
                if quote == b'"' { Class::String } else { Class::Character },
                end + usize::from(text.get(end) == Some(&quote)),
            )
        }
        ([b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..], _) => {
            let continues = |pair: &&[u8]| {
                is_in_word(&pair[1]) || matches!(pair, [_, b'.'] | [b'e' | b'E' | b'p' | b'P', b'+' | b'-'])
            };
            (Class::Number, 1 + text.windows(2).take_while(continues).count())
        }
        _ if word > 0 => (Class::Word, word),
        _ => (
            Class::Punctuator,
            PUNCTUATORS.iter().find(|known| text.starts_with(known.as_bytes())).map_or(1, |known| known.len()),
        ),
    };
    (Some(class), length)
}

/// The distance to the first `end` that no backslash hides, or to the end of the line.
fn until(text: &[u8], end: u8) -> usize {
    let mut at = 0;
    while at < text.len() && text[at] != end && text[at] != b'\n' {
        at += if text[at] == b'\\' && end != b'\n' {
            splice_length(&text[at..]).max(2)
        } else {
            splice_length(&text[at..]).max(1)
        };
    }
    at.min(text.len())
}

/// GCC allows blanks between the backslash and the end of the line.
fn splice_length(text: &[u8]) -> usize {
    let Some(rest) = text.strip_prefix(b"\\") else { return 0 };
    let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
    if rest.get(blanks) == Some(&b'\n') { blanks + 2 } else { 0 }
}

/// The bytes that a string or character literal stands for.
pub fn unescaped(literal: &[u8]) -> Vec<u8> {
    let start = literal.iter().position(|byte| matches!(byte, b'"' | b'\'')).map_or(0, |quote| quote + 1);
    let (mut rest, mut bytes) = (literal.get(start..literal.len().saturating_sub(1)).unwrap_or_default(), Vec::new());
    while let Some(&first) = rest.first() {
        let number = |skip: usize, radix: u32, most: usize| {
            let digits = rest[skip..].iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
            digits.fold((0u8, skip), |(value, length), digit| {
                (value.wrapping_mul(radix as u8).wrapping_add(digit as u8), length + 1)
            })
        };
        let (byte, length) = match rest {
            [b'\\', b'x', ..] => number(2, 16, usize::MAX),
            [b'\\', b'0'..=b'7', ..] => number(1, 8, 3),
            [b'\\', letter, ..] => (
                b"abtnvfre"
                    .iter()
                    .position(|known| known == letter)
                    .map_or(*letter, |at| b"\x07\x08\t\n\x0b\x0c\r\x1b"[at]),
                2,
            ),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

/// What follows `#pragma acc` in a `#` line.
pub fn after_pragma_acc(line: &[u8]) -> Option<&[u8]> {
    after_pragma(line, b"acc")
}

pub fn after_pragma<'a>(line: &'a [u8], family: &[u8]) -> Option<&'a [u8]> {
    let rest = line.trim_ascii_start().strip_prefix(b"#").filter(|rest| !rest.starts_with(b"define "))?;
    match scan(rest).as_slice() {
        [(_, first), (_, second), ..] if &rest[first.clone()] == b"pragma" && &rest[second.clone()] == family => {
            Some(&rest[second.end..])
        }
        _ => None,
    }
}
