//! Renders a diagnostic with the lines that it speaks of.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::diagnostic::{Diagnostic, Mark, Severity};
use crate::source::{self, Reader, Sources};

impl Diagnostic {
    pub fn render(&self, sources: &Sources, files: &dyn Reader, colour: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        let same_file = |a: &Mark, b: &Mark| a.span.file == b.span.file;
        for (position, marks) in self.marks.chunk_by(same_file).enumerate() {
            let path = sources.path(marks[0].span.file);
            let bytes = files.read(path).unwrap_or_default();
            let text = String::from_utf8_lossy(source::without_byte_order_mark(&bytes)).into_owned();
            let Some(ranges) = marks.iter().map(|mark| mark.range(&text)).collect::<Option<Vec<_>>>() else {
                group = group.element(Origin::path(path.display().to_string()).line(marks[0].span.line as usize));
                continue;
            };
            let annotations = marks.iter().zip(ranges).enumerate().map(|(index, (mark, range))| {
                let kind = if position + index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                kind.span(range).label(mark.label.as_deref())
            });
            group = group.element(Snippet::source(text).path(path.display().to_string()).annotations(annotations));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        (if colour { Renderer::styled() } else { Renderer::plain() }).render(&[group])
    }
}

impl Mark {
    fn range(&self, text: &str) -> Option<Range<usize>> {
        let start_of =
            |line: u32| text.split_inclusive('\n').take(line.saturating_sub(1) as usize).map(str::len).sum::<usize>();
        let start = start_of(self.span.line);
        let lines = text[start..start_of(self.span.last_line + 1).max(start)].to_ascii_lowercase();
        if let Some(word) = self.word.as_ref().map(|word| word.to_ascii_lowercase()) {
            let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let stands_alone = |&at: &usize| {
                !lines.as_bytes()[..at].last().is_some_and(in_name)
                    && !lines.as_bytes().get(at + word.len()).is_some_and(in_name)
            };
            if let Some(at) = lines.match_indices(&word).map(|(at, _)| at).find(stands_alone) {
                return Some(start + at..start + at + word.len());
            }
        }
        let line = lines.lines().next()?;
        let indent = line.len() - line.trim_start().len();
        Some(start + indent..start + line.trim_end().len().max(indent))
    }
}
