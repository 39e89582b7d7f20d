//! Follows a preprocessor's line markers back to the user's files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::source::{self, Sources, Span};

/// The lines of preprocessed `text` without the markers, each with the place that it came from.
/// With `is_flattened` no two lines get the same place.
pub fn lines<'a>(text: &'a [u8], mut next: Span, is_flattened: bool, sources: &mut Sources) -> Vec<(Span, &'a [u8])> {
    let mut found = Vec::new();
    for line in source::lines(text) {
        match marker(line) {
            Some((number, path)) => {
                let path = Path::new(OsStr::from_bytes(&path));
                let file = match is_flattened {
                    false => sources.add(path),
                    true if sources.path(next.file) == path && number >= next.line => next.file,
                    true => sources.add_again(path),
                };
                next = Span::line(file, number);
            }
            None => {
                found.push((next, line));
                next = Span::line(next.file, next.line.saturating_add(1));
            }
        }
    }
    found
}

/// `# 12 "file" flags`
fn marker(line: &[u8]) -> Option<(u32, Vec<u8>)> {
    let rest = line.strip_prefix(b"# ")?;
    let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let (mut quoted, mut path) = (rest.strip_prefix(b" \"")?.iter().copied(), Vec::new());
    loop {
        match quoted.next()? {
            b'"' => return Some((str::from_utf8(digits).ok()?.parse().ok()?, path)),
            b'\\' => path.push(quoted.next().map(|byte| if byte == b'n' { b'\n' } else { byte })?),
            byte => path.push(byte),
        }
    }
}
