//! Collects changes to single statements, and turns them into rewrites of whole lines.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::diagnostic::Result;
use crate::front::fortran::syntax::lines::Line;
use crate::front::fortran::syntax::structure::Construct;
use crate::ir::{Piece, Rewrite};
use crate::source::Span;

#[derive(Default)]
pub struct Change {
    pub before: Vec<Piece>,
    pub instead: Option<Vec<Piece>>,
    pub after: Vec<Piece>,
}

#[derive(Default)]
pub struct Changes {
    /// By [`Line::index`].
    by_line: BTreeMap<usize, Change>,
}

pub fn pieces(statements: impl IntoIterator<Item = String>) -> Vec<Piece> {
    statements.into_iter().map(Piece::Statement).collect()
}

impl Changes {
    pub fn at(&mut self, index: usize) -> &mut Change {
        self.by_line.entry(index).or_default()
    }

    pub fn remove(&mut self, indices: Range<usize>) {
        indices.for_each(|index| self.at(index).instead = Some(Vec::new()));
    }

    /// What the line has become so far.
    pub fn take_statement(&mut self, line: &Line) -> Vec<Piece> {
        self.at(line.index).instead.take().unwrap_or_else(|| pieces([line.written.clone()]))
    }

    /// A loop that ends at a label would end before whatever has been added to its last statement.
    pub fn keep_inside_loop(&mut self, construct: &Construct) {
        let (opening, last) = (construct.opening(), self.by_line.get(&construct.last.index));
        let has_grown = last.is_some_and(|change| change.instead.is_some() || !change.after.is_empty());
        if opening.terminal.is_some() && has_grown && self.at(opening.line.index).instead.is_none() {
            self.at(opening.line.index).instead = Some(pieces([opening.with_rest(&opening.rest)]));
            self.end_without_label(construct);
        }
    }

    /// For a construct whose first line has been written anew, and so has lost the label that it ended at.
    pub fn end_without_label(&mut self, construct: &Construct) {
        if construct.opening().terminal.is_some() && !construct.last.text.starts_with("enddo") {
            self.at(construct.last.index).after.extend(pieces(["end do".to_owned()]));
        }
    }

    /// gfortran lacks `int_ptr_kind()`.
    pub fn spell_out_pointer_kind(&mut self, lines: &[Line]) {
        const NAME: &str = "int_ptr_kind";
        let call_in = |text: &str| {
            let lower = text.to_ascii_lowercase();
            lower.match_indices(NAME).find_map(|(start, _)| {
                let rest =
                    lower[start + NAME.len()..].trim_start().strip_prefix('(')?.trim_start().strip_prefix(')')?;
                Some(start..text.len() - rest.len())
            })
        };
        for line in lines.iter().filter(|line| call_in(&line.written).is_some()) {
            self.at(line.index).instead.get_or_insert_with(|| pieces([line.written.clone()]));
        }
        for piece in self.by_line.values_mut().flat_map(|change| change.instead.iter_mut().flatten()) {
            let Piece::Statement(text) = piece else { continue };
            while let Some(call) = call_in(text) {
                text.replace_range(call, "8");
            }
        }
    }

    /// `bytes` says where lines stand in the file.
    pub fn rewrites(mut self, lines: &[Line], bytes: impl Fn(Span) -> Result<Range<usize>>) -> Result<Vec<Rewrite>> {
        let mut rewrites = Vec::new();
        self.by_line
            .retain(|_, change| change.instead.is_some() || !change.before.is_empty() || !change.after.is_empty());
        let share_a_line =
            |a: &Line, b: &Line| a.span.file == b.span.file && (a.span.line..=a.span.last_line).contains(&b.span.line);
        for group in lines
            .chunk_by(share_a_line)
            .filter(|group| group.iter().any(|line| self.by_line.contains_key(&line.index)))
            .collect::<Vec<_>>()
        {
            let span = group.iter().fold(group[0].span, |span, line| span.to(line.span));
            let range = bytes(span)?;
            let changes: Vec<Change> =
                group.iter().map(|line| self.by_line.remove(&line.index).unwrap_or_default()).collect();
            if let [Change { before, instead: None, after }] = changes.as_slice() {
                let ends =
                    [(range.start, before), (range.end, after)].into_iter().filter(|(_, pieces)| !pieces.is_empty());
                rewrites.extend(ends.map(|(at, pieces)| Rewrite { range: at..at, span, pieces: pieces.clone() }));
                continue;
            }
            let whole = |(line, change): (&Line, Change)| {
                let label = line.label.map(|label| format!("{label} "));
                let own = match change.instead {
                    None => pieces([format!("{}{}", label.unwrap_or_default(), line.written)]),
                    Some(instead) if instead.is_empty() => instead,
                    Some(instead) => [pieces(label.map(|label| label + "continue")), instead].concat(),
                };
                [change.before, own, change.after].concat()
            };
            rewrites.push(Rewrite { range, span, pieces: group.iter().zip(changes).flat_map(whole).collect() });
        }
        Ok(rewrites)
    }
}
