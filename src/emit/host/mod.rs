//! Splices calls to the launchers into the user's file, which otherwise keeps every byte.
//!
//! A region's own code stays too, as the branch that runs when the launcher declines. So the host
//! compiler checks it, and an `if` clause needs nothing more.

mod c;
mod fortran;

use std::ops::Range;
use std::path::Path;

use super::launcher::Call;
use crate::gpu::launcher::{Parameter, Passing};
use crate::ir::{Host, Piece, Rewrite, Unit, Vars};
use crate::options::{Form, Language};
use crate::schedule::Plan;
use crate::source::string_literal;
use crate::source::{self, HostText, Sources, Span};

/// Replaces `range` by `kept` and then `added`, which is whole lines that stand for those of `span`.
#[derive(Default)]
struct Edit {
    range: Range<usize>,
    kept: Vec<u8>,
    added: Vec<u8>,
    span: Option<Span>,
    /// Of edits at one place, the ends of inner constructs come first, and beginnings last.
    rank: i64,
}

pub fn splice(unit: &Unit, plans: &[Plan], calls: &[Call], sources: &Sources, language: Language) -> Vec<u8> {
    let mut text = unit.host.bytes.clone();
    unit.blanked.iter().for_each(|range| text[range.clone()].fill(b' '));
    let (mut edits, mut head, mut begins) = (Vec::new(), String::new(), Vec::new());
    for (at, ((site, plan), call)) in unit.sites.iter().zip(plans).zip(calls).enumerate() {
        let (directive, end) = (site.anchor.directive.clone(), site.anchor.end);
        let (begin, finish) = match language {
            Language::C => c::statements(site, &plan.vars, call, &mut head),
            Language::Fortran { form, .. } => fortran::statements(site, &plan.vars, call, at + 1, form),
        };
        let begin = site.anchor.macros.iter().fold(begin, |call, name| {
            format!("#pragma push_macro(\"{name}\")\n#undef {name}\n{call}\n#pragma pop_macro(\"{name}\")")
        });
        begins.push(begin.clone());
        if site.anchor.is_rewritten {
            continue;
        }
        let kept = if language == Language::C {
            commented(&text[directive.clone()])
        } else {
            text[directive.clone()].to_vec()
        };
        let start = site.anchor.start.unwrap_or(directive.end);
        edits.push(Edit { range: directive, kept, rank: 2, ..Edit::default() });
        edits.push(Edit {
            range: start..start,
            added: begin.into_bytes(),
            span: Some(site.span),
            rank: if site.anchor.start.is_some() { 1 } else { i64::MIN },
            ..Edit::default()
        });
        edits.extend(finish.map(|added| Edit {
            range: end..end,
            added: added.into_bytes(),
            rank: -(at as i64) - 1,
            ..Edit::default()
        }));
    }
    let uses_heap = |plan: &Plan| plan.arrays.iter().any(|array| array.may_lie_in_heap_block(&plan.vars));
    if language == Language::C && plans.iter().any(uses_heap) {
        // A header may allocate too, which matters most where a size is missing.
        let lacks_size = plans.iter().flat_map(|plan| &plan.arrays).any(|array| array.may_find_its_size());
        let is_named = |name: &str| text.windows(name.len()).any(|word| word == name.as_bytes());
        c::note_allocations(&mut head, |name| lacks_size || is_named(name));
    }
    edits.extend(unit.rewrites.iter().map(|rewrite| rewritten(rewrite, &text, &begins, language)));
    edits.extend(unit.consumed.iter().map(|range| Edit {
        range: range.clone(),
        kept: commented(&text[range.clone()]),
        rank: 2,
        ..Edit::default()
    }));
    edits.extend(unit.replacements.iter().map(|(range, word)| Edit {
        range: range.clone(),
        kept: word.clone().into(),
        rank: 2,
        ..Edit::default()
    }));
    edits.sort_by_key(|edit| (edit.range.start, edit.rank));

    let mut output =
        Output { text: head.into_bytes(), places: &unit.host.places, line: 0, next: None, sources, language };
    let mut done = 0;
    for edit in edits {
        output.copy(&text[done..edit.range.start]);
        let newlines = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == b'\n').count();
        let after = output.line + newlines(&text[edit.range.clone()]);
        output.copy(&edit.kept);
        (output.line, done) = (after, edit.range.end);
        if !edit.added.is_empty() {
            output.mark(edit.span);
            output.text.extend([&edit.added[..], b"\n"].concat());
            output.next = None;
        }
    }
    output.copy(&text[done..]);
    output.text
}

fn designator(parameter: &Parameter, vars: &Vars) -> String {
    let named = |host: &Host| match parameter.passing {
        Passing::BasePointer => host.base_pointer.clone(),
        _ => Some(host.designator.clone()),
    };
    vars[parameter.var].host().and_then(named).unwrap_or_default()
}

/// A file without directives, for compiling under another name.
pub fn unchanged(path: &Path, text: &[u8], language: Language) -> Vec<u8> {
    let (host, sources) = (HostText::of_main(source::without_byte_order_mark(text)), &Sources::new(path));
    let mut output = Output { text: Vec::new(), places: &host.places, line: 0, next: None, sources, language };
    output.copy(&host.bytes);
    output.text
}

/// The host file so far. It gets a line marker wherever the compiler would otherwise name another line.
struct Output<'a> {
    text: Vec<u8>,
    places: &'a [Span],
    /// Of the user's text, from 0.
    line: usize,
    /// What the compiler takes the current line for.
    next: Option<Span>,
    sources: &'a Sources,
    language: Language,
}

impl Output<'_> {
    fn copy(&mut self, bytes: &[u8]) {
        for line in source::lines(bytes) {
            let place = self.places.get(self.line).copied();
            if place != self.next {
                self.mark(place);
            }
            self.text.extend(line);
            let is_whole = line.ends_with(b"\n");
            self.line += usize::from(is_whole);
            self.next = place.map(|place| Span::line(place.file, place.line + u32::from(is_whole)));
        }
    }

    /// Starts a line, which stands for `place`.
    fn mark(&mut self, place: Option<Span>) {
        self.text.extend(self.text.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
        let Some(Span { file, line, .. }) = place else { return };
        let path = self.sources.path(file).as_os_str().as_encoded_bytes();
        if self.language == Language::C {
            return self.text.extend(format!("#line {line} {}\n", string_literal(path)).bytes());
        }
        // gfortran knows no octal escapes.
        let escaped = path.iter().flat_map(|&byte| match byte {
            b'"' | b'\\' => vec![b'\\', byte],
            ..b' ' => vec![b'?'],
            _ => vec![byte],
        });
        self.text.extend(format!("# {line} \"").bytes().chain(escaped).chain(*b"\"\n"));
    }
}

/// `calls` has the statements of each site.
fn rewritten(rewrite: &Rewrite, text: &[u8], calls: &[String], language: Language) -> Edit {
    let as_comment = |line: &[u8]| if line.starts_with(b"#") { line.to_vec() } else { [b"!", line].concat() };
    let pieces = rewrite.pieces.iter().map(|piece| match (piece, language) {
        (Piece::Statement(statement), Language::C) => statement.clone().into_bytes(),
        (Piece::Statement(statement), Language::Fortran { form, .. }) => {
            exactly_in_form(&statement.chars().map(|letter| letter as u8).collect::<Vec<_>>(), form)
        }
        (Piece::Site(site), _) => calls[*site].clone().into_bytes(),
    });
    let kept = match (&text[rewrite.range.clone()], language) {
        ([], _) => Vec::new(),
        (directive, Language::C) => commented(directive),
        (lines, _) => source::lines(lines).flat_map(as_comment).collect(),
    };
    let (added, rank) = (pieces.collect::<Vec<_>>().join(&b'\n'), i64::from(!rewrite.range.is_empty()));
    Edit { range: rewrite.range.clone(), kept, added, span: Some(rewrite.span), rank }
}

/// For a statement that may have a label, and strings that must not gain or lose a blank.
fn exactly_in_form(statement: &[u8], form: Form) -> Vec<u8> {
    match form {
        _ if statement.starts_with(b"!") => statement.to_vec(),
        Form::Free => [b"  ", statement].concat(),
        Form::Fixed { width } => {
            let (label, rest) = statement.split_at(statement.iter().take_while(|byte| byte.is_ascii_digit()).count());
            let lines: Vec<&[u8]> = rest.chunks(width.max(7) - 6).collect();
            [label, &b"      "[label.len().min(5)..], &lines.join(&b"\n     &"[..])].concat()
        }
    }
}

/// A C directive as a comment of as many lines.
fn commented(directive: &[u8]) -> Vec<u8> {
    let mut comment = b"/* ".to_vec();
    for &byte in directive {
        if matches!((comment.last(), byte), (Some(b'*'), b'/' | b'\\') | (Some(b'/'), b'*')) {
            comment.push(b' ');
        }
        comment.push(byte);
    }
    [comment.as_slice(), b" */"].concat()
}
