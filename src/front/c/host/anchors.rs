//! Finds directives and the ends of statements again in the text as the user saved it.

use std::ops::Range;

use crate::front::c::resolve::program::Program;
use crate::front::c::syntax::tokens::{self, Class};
use crate::front::syntax::c::Node;
use crate::source::{HostText, Span};

pub struct Original<'a> {
    host: &'a HostText,
    text: &'a [u8],
    /// Each with its first and last line.
    tokens: Vec<(Class, Range<usize>, Range<u32>)>,
}

impl<'a> Original<'a> {
    pub fn new(host: &'a HostText) -> Self {
        let text = &host.bytes;
        let (mut line, mut counted) = (1, 0);
        let mut line_at = |at: usize| {
            line += text[std::mem::replace(&mut counted, at)..at].iter().filter(|&&byte| byte == b'\n').count() as u32;
            line
        };
        let tokens = tokens::scan(text)
            .into_iter()
            .map(|(class, bytes)| (class, bytes.clone(), line_at(bytes.start)..line_at(bytes.end)));
        Original { host, text, tokens: tokens.collect() }
    }

    fn word(&self, at: usize) -> &[u8] {
        self.tokens.get(at).map_or(&[], |token| &self.text[token.1.clone()])
    }

    fn on_line(&self, span: Span) -> Option<Range<usize>> {
        let line = self.host.number_of(span.file, span.line)?;
        Some(
            self.tokens.partition_point(|token| token.2.end < line)
                ..self.tokens.partition_point(|token| token.2.start <= line),
        )
    }

    pub fn start_of_line(&self, span: Span) -> Option<usize> {
        Some(self.tokens[self.on_line(span)?.next()?].1.start)
    }

    /// Where `designator` stands within `bytes`, other than as a member.
    pub fn occurrences(&self, designator: &str, bytes: Range<usize>) -> Vec<Range<usize>> {
        let wanted: Vec<&[u8]> =
            tokens::scan(designator.as_bytes()).into_iter().map(|(_, word)| &designator.as_bytes()[word]).collect();
        let [first, end] =
            [bytes.start, bytes.end].map(|byte| self.tokens.partition_point(|token| token.1.start < byte));
        let starts = (first..end).filter(|&at| {
            (at..at + wanted.len()).map(|at| self.word(at)).eq(wanted.iter().copied())
                && !matches!(self.word(at - 1), b"." | b"->")
        });
        starts.map(|at| self.tokens[at].1.start..self.tokens[at + wanted.len() - 1].1.end).collect()
    }

    /// The last token of what starts at `first` and has no open parenthesis after `last`.
    fn balanced(&self, first: usize, last: usize) -> Option<usize> {
        let mut depth = 0;
        (first..self.tokens.len()).find(|&at| {
            depth += i32::from(self.word(at) == b"(") - i32::from(self.word(at) == b")");
            at >= last && depth <= 0
        })
    }

    /// The bytes of the directive that is token `token` of `program`.
    pub fn directive(&self, program: &Program, token: usize) -> Option<Range<usize>> {
        let span = program.tokens[token].span;
        let same_line = |at: &usize| program.tokens[*at].span == span;
        let before: Vec<usize> = (0..token).rev().take_while(same_line).collect();
        let is_directive = |&at: &usize| match self.tokens[at].0 {
            Class::HashLine => tokens::after_pragma_acc(self.word(at)).is_some(),
            _ => {
                self.word(at) == b"_Pragma"
                    && self.word(at + 2).get(1..).is_some_and(|text| text.trim_ascii_start().starts_with(b"acc"))
            }
        };
        let (line, earlier) =
            (self.on_line(span)?, before.iter().filter(|&&at| program.tokens[at].directive.is_some()).count());
        let (first, last) = match line.clone().filter(is_directive).nth(earlier) {
            Some(at) => (at, if self.tokens[at].0 == Class::HashLine { at } else { self.balanced(at, at + 1)? }),
            // A macro that stands alone and gives nothing but the directive.
            None if before.is_empty() && !(token + 1..program.tokens.len()).take(1).any(|at| same_line(&at)) => {
                let first = line.clone().next().filter(|&at| self.tokens[at].0 == Class::Word)?;
                (first, self.balanced(first, line.end - 1)?)
            }
            None => return None,
        };
        Some(self.tokens[first].1.start..self.tokens[last].1.end)
    }

    /// The byte after `statement`.
    pub fn end(&self, program: &Program, statement: &Node) -> Option<usize> {
        let last = program.token_at(statement.position.end - 1);
        let span = program.tokens[last].span;
        let rest: Vec<&[u8]> =
            program.tokens[last..].iter().take_while(|token| token.span == span).map(|token| &*token.text).collect();
        let line = self.on_line(span)?;
        let found = match line
            .end
            .checked_sub(rest.len())
            .filter(|&at| line.contains(&at) && (at..line.end).map(|at| self.word(at)).eq(rest.iter().copied()))
        {
            None if rest.len() == 1 && !line.is_empty() => self.balanced(line.start, line.end - 1),
            found => found,
        };
        Some(self.tokens[found?].1.end)
    }
}
