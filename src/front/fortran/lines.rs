//! Joins the lines of either source form into statements and directives.
//!
//! Outside strings a statement loses its blanks and its upper case. Fixed form gives blanks no meaning,
//! and free form needs none to be read rightly, so from here on there is one form.

use serde::{Deserialize, Serialize};

use crate::options::Form;
use crate::source::Span;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Line {
    pub span: Span,
    pub label: Option<u32>,
    /// A directive keeps its blanks, and has no sentinel.
    pub text: String,
    pub is_directive: bool,
    /// Another statement follows on its last line.
    pub is_followed: bool,
}

/// One line of the file, without its margins.
struct Part<'a> {
    is_directive: bool,
    /// Fixed form marks the line that continues, and free form the one before it.
    is_marked: bool,
    label: &'a [u8],
    text: &'a [u8],
}

/// With `openmp`, a line that starts with `!$` and a blank is code.
pub fn join(physical: &[(Span, &[u8])], form: Form, openmp: bool) -> Vec<Line> {
    let mut joiner = Joiner { form, lines: Vec::new(), open: [None, None], quote: None, is_continued: [false; 2] };
    for &(span, line) in physical {
        let line = line.trim_ascii_end();
        let part = match form {
            _ if line.starts_with(b"#") => None,
            Form::Free => free(line, openmp),
            Form::Fixed { width } => fixed(line, width, openmp),
        };
        part.into_iter().for_each(|part| joiner.add(span, part));
    }
    joiner.lines.retain(|line| !line.text.trim().is_empty());
    joiner.lines.iter_mut().filter(|line| !line.is_directive).for_each(take_label);
    joiner.lines
}

fn after_sentinel<'a>(line: &'a [u8], sentinel: &[u8]) -> Option<&'a [u8]> {
    line.get(1..=sentinel.len())
        .filter(|start| start.eq_ignore_ascii_case(sentinel))
        .map(|_| &line[1 + sentinel.len()..])
}

fn free(line: &[u8], openmp: bool) -> Option<Part<'_>> {
    let start = line.trim_ascii_start();
    let stands_alone = |rest: &&[u8]| matches!(rest.first(), Some(b' ' | b'\t' | b'&'));
    let (is_directive, text) = match start.first()? {
        b'!' => after_sentinel(start, b"$acc")
            .filter(stands_alone)
            .map(|rest| (true, rest))
            .or_else(|| Some((false, after_sentinel(start, b"$").filter(|rest| openmp && stands_alone(rest))?)))?,
        _ => (false, line),
    };
    Some(Part {
        is_directive,
        is_marked: false,
        label: &[],
        text: text.trim_ascii_start().strip_prefix(b"&").unwrap_or(text),
    })
}

fn fixed(line: &[u8], width: usize, openmp: bool) -> Option<Part<'_>> {
    let is_comment = matches!(line.first()?, b'c' | b'C' | b'*' | b'!');
    let is_directive = is_comment && after_sentinel(line, b"$acc").is_some();
    let is_conditional = is_comment
        && openmp
        && after_sentinel(line, b"$")
            .is_some_and(|rest| rest.iter().take(3).all(|byte| matches!(byte, b' ' | b'0'..=b'9')));
    let skipped = if is_directive {
        5
    } else if is_conditional {
        2
    } else {
        0
    };
    // A tab in the margin stands for all of it, and a digit after the tab is the continuation mark.
    let (label, mark, text) = match line.iter().take(6).position(|&byte| byte == b'\t') {
        Some(tab) if matches!(line.get(tab + 1), Some(b'1'..=b'9')) => (&line[..tab], b'1', &line[tab + 2..]),
        Some(tab) => (&line[..tab], b' ', &line[tab + 1..]),
        None => (&line[..line.len().min(5)], line.get(5).copied().unwrap_or(b' '), line.get(6..).unwrap_or_default()),
    };
    let (label, is_marked, text) = (
        label.get(skipped..).unwrap_or_default(),
        !matches!(mark, b' ' | b'0'),
        &text[..text.len().min(width.saturating_sub(6))],
    );
    let is_blank = !is_marked && matches!(text.trim_ascii_start().first(), None | Some(b'!'));
    (!(is_comment && skipped == 0 || label.contains(&b'!') || is_blank)).then_some(Part {
        is_directive,
        is_marked,
        label,
        text,
    })
}

struct Joiner {
    form: Form,
    lines: Vec<Line>,
    /// The latest statement, and the latest directive.
    open: [Option<usize>; 2],
    is_continued: [bool; 2],
    quote: Option<u8>,
}

impl Joiner {
    fn start(&mut self, span: Span, is_directive: bool) -> usize {
        self.lines.push(Line { span, is_directive, ..Line::default() });
        *self.open[usize::from(is_directive)].insert(self.lines.len() - 1)
    }

    fn add(&mut self, span: Span, Part { is_directive, is_marked, label, text }: Part) {
        let which = usize::from(is_directive);
        let continued = self.open[which].filter(|_| is_marked || self.is_continued[which]);
        let mut at = continued.unwrap_or_else(|| self.start(span, is_directive));
        self.quote = self.quote.filter(|_| continued.is_some());
        self.lines[at].span = self.lines[at].span.to(span);
        self.lines[at].text.extend(
            label.iter().filter(|byte| byte.is_ascii_digit() && continued.is_none()).map(|&byte| char::from(byte)),
        );

        for (position, &byte) in text.iter().enumerate() {
            match (self.quote, byte) {
                (Some(quote), _) => self.quote = Some(quote).filter(|&quote| quote != byte),
                (None, b'!') => break,
                (None, b';') if !is_directive => {
                    self.lines[at].is_followed =
                        !matches!(text[position + 1..].trim_ascii_start().first(), None | Some(b'!'));
                    at = self.start(span, false);
                    continue;
                }
                (None, b'"' | b'\'') => self.quote = Some(byte),
                (None, b' ' | b'\t' | b'\x0c') if !is_directive => continue,
                (None, _) => {
                    self.lines[at].text.push(char::from(byte.to_ascii_lowercase()));
                    continue;
                }
            }
            // One character for each byte, so that nothing is decoded.
            self.lines[at].text.push(char::from(byte));
        }
        let joined = &mut self.lines[at].text;
        self.is_continued[which] = self.form == Form::Free && joined.trim_end().ends_with('&');
        if self.is_continued[which] {
            joined.truncate(joined.trim_end().len() - 1);
        }
    }
}

fn take_label(line: &mut Line) {
    let digits = line.text.bytes().take_while(u8::is_ascii_digit).count();
    line.label = line.text.drain(..digits).as_str().parse().ok();
}
