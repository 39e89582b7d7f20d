//! Joins the lines of either source form into statements and directives.
//!
//! Outside strings a statement loses its blanks and its upper case. Fixed form gives blanks no meaning,
//! and free form needs none to be read rightly, so from here on there is one form.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::front::openmp::OpenMp;
use crate::options::Form;
use crate::source::Span;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Line {
    pub span: Span,
    pub label: Option<u32>,
    /// A directive keeps its blanks, and has no sentinel.
    pub text: String,
    pub is_directive: bool,
    /// With its blanks and its case.
    #[serde(skip)]
    pub written: String,
    /// Its place among the file's lines.
    #[serde(skip)]
    pub index: usize,
    /// Another statement follows on its last line.
    pub is_followed: bool,
    /// OpenMP's directives since the line before.
    #[serde(skip)]
    pub openmp_before: Vec<OpenMp>,
}

/// One line of the file, without its margins.
struct Part<'a> {
    is_directive: bool,
    /// Fixed form marks the line that continues, and free form the one before it.
    is_marked: bool,
    label: &'a [u8],
    text: &'a [u8],
}

/// Which comments are more than that.
#[derive(Clone, Copy, Default)]
pub struct Dialect {
    pub openmp: bool,
    pub cuda: bool,
}

/// What a comment's first characters make of it.
#[derive(Clone, Copy, PartialEq)]
enum Sentinel {
    Directive,
    /// The rest of the line is code.
    Conditional,
    /// `ignore_tkr`, which counts as a declaration.
    Hint,
}

/// The comment's kind, and the length of its sentinel with the comment character.
fn sentinel(comment: &[u8], dialect: Dialect) -> Option<(Sentinel, usize)> {
    let rest = |word: &str| {
        comment
            .get(1..=word.len())
            .filter(|start| start.eq_ignore_ascii_case(word.as_bytes()))
            .map(|_| &comment[1 + word.len()..])
    };
    let is_hint = |rest: &[u8]| rest.trim_ascii_start().to_ascii_lowercase().starts_with(b"ignore_tkr");
    match () {
        _ if rest("$acc").is_some() || (dialect.cuda && rest("$cuf").is_some()) => Some((Sentinel::Directive, 5)),
        _ if dialect.cuda && rest("@cuf").is_some() => Some((Sentinel::Conditional, 5)),
        _ if dialect.cuda && rest("dir$").or(rest("pgi$")).is_some_and(is_hint) => Some((Sentinel::Hint, 5)),
        _ if dialect.openmp
            && rest("$").is_some_and(|rest| matches!(rest.first(), Some(b' ' | b'\t' | b'&' | b'0'..=b'9'))) =>
        {
            Some((Sentinel::Conditional, 2))
        }
        _ => None,
    }
}

/// Where a line has the sentinel that makes it code only in CUDA Fortran.
pub fn cuda_sentinel(line: &[u8]) -> Option<Range<usize>> {
    let start = line.len() - line.trim_ascii_start().len();
    line.get(start..start + 5).filter(|word| word.eq_ignore_ascii_case(b"!@cuf")).map(|_| start..start + 5)
}

pub fn join(physical: &[(Span, &[u8])], form: Form, dialect: Dialect) -> Vec<Line> {
    let mut joiner = Joiner {
        form,
        lines: Vec::new(),
        open: [None, None],
        quote: None,
        is_continued: [false; 2],
        openmp: Vec::new(),
    };
    for &(span, line) in physical {
        let line = line.trim_ascii_end();
        let comment = if form == Form::Free { line.trim_ascii_start() } else { line };
        if comment.get(1..5).is_some_and(|sentinel| sentinel.eq_ignore_ascii_case(b"$omp"))
            && b"!cC*".contains(&comment[0])
        {
            joiner.openmp.push(OpenMp::new(span, &comment[5..]));
        }
        let part = match form {
            _ if line.starts_with(b"#") => None,
            Form::Free => free(line, dialect),
            Form::Fixed { width } => fixed(line, width, dialect),
        };
        part.into_iter().for_each(|part| joiner.add(span, part));
    }
    joiner.lines.retain(|line| !line.text.trim().is_empty());
    for line in &mut joiner.lines {
        if line.is_directive {
            line.text = line.text.replace("<<<", " launch(").replace(">>>", ")");
        } else {
            take_label(line);
        }
    }
    joiner.lines
}

fn free(line: &[u8], dialect: Dialect) -> Option<Part<'_>> {
    let start = line.trim_ascii_start();
    let (kind, text) = match start.first()? {
        b'!' => sentinel(start, dialect)
            .map(|(kind, length)| (Some(kind), &start[length..]))
            .filter(|(_, rest)| matches!(rest.first(), Some(b' ' | b'\t' | b'&')))?,
        _ => (None, line),
    };
    let text =
        Some(text).filter(|text| kind != Some(Sentinel::Conditional) || !text.trim_ascii_start().starts_with(b"!"))?;
    Some(Part {
        is_directive: kind == Some(Sentinel::Directive),
        is_marked: false,
        label: &[],
        text: text.trim_ascii_start().strip_prefix(b"&").unwrap_or(text),
    })
}

fn fixed(line: &[u8], width: usize, dialect: Dialect) -> Option<Part<'_>> {
    let (kind, skipped) = if matches!(line.first()?, b'c' | b'C' | b'*' | b'!') {
        sentinel(line, dialect).map(|(kind, length)| (Some(kind), length))?
    } else {
        (None, 0)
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
    let is_code = label.iter().all(|byte| matches!(byte, b' ' | b'0'..=b'9')) && !is_blank;
    is_code.then_some(Part { is_directive: kind == Some(Sentinel::Directive), is_marked, label, text })
}

struct Joiner {
    form: Form,
    lines: Vec<Line>,
    /// The latest statement, and the latest directive.
    open: [Option<usize>; 2],
    is_continued: [bool; 2],
    quote: Option<u8>,
    openmp: Vec<OpenMp>,
}

impl Joiner {
    fn start(&mut self, span: Span, is_directive: bool) -> usize {
        self.lines.push(Line {
            span,
            is_directive,
            openmp_before: std::mem::take(&mut self.openmp),
            ..Line::default()
        });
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
            if self.quote.is_some() || !matches!(byte, b'!' | b';') {
                self.lines[at].written.push(char::from(byte));
            }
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
        let Line { text, written, .. } = &mut self.lines[at];
        self.is_continued[which] = self.form == Form::Free && text.trim_end().ends_with('&');
        for joined in [text, written].into_iter().filter(|_| self.is_continued[which]) {
            joined.truncate(joined.trim_end().len().saturating_sub(1));
        }
    }
}

fn take_label(line: &mut Line) {
    let digits = line.text.bytes().take_while(u8::is_ascii_digit).count();
    line.label = line.text.drain(..digits).as_str().parse().ok();
    line.written = line
        .written
        .trim_start_matches(|letter: char| letter.is_ascii_digit() || letter.is_ascii_whitespace())
        .trim_end()
        .to_owned();
}
