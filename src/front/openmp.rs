//! OpenMP's directives, as far as they concern ours.

use crate::diagnostic::{Diagnostic, Result, Severity, error};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct OpenMp {
    pub span: Span,
    /// Those before its first parenthesis, in lower case.
    words: Vec<String>,
}

impl OpenMp {
    /// `text` follows the sentinel.
    pub fn new(span: Span, text: &[u8]) -> OpenMp {
        let text = String::from_utf8_lossy(text).to_lowercase();
        let head = text.split(['(', '!', '&']).next().unwrap_or_default();
        OpenMp {
            span,
            words: head
                .replace("end", "end ")
                .replace("paralleldo", "parallel do")
                .split_whitespace()
                .map(str::to_owned)
                .collect(),
        }
    }

    fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    fn is_of_loop(&self) -> bool {
        ["for", "do", "simd", "loop", "taskloop"].iter().any(|word| self.has(word))
    }

    pub fn ends_loop(&self) -> bool {
        self.is_of_loop() && self.words[0] == "end"
    }

    /// `is_compiled` if the host compiler acts on OpenMP, and would run the construct on the host.
    pub fn refusal(&self, is_compiled: bool) -> Option<Diagnostic> {
        let fault =
            error(self.span, "acc2cu does not translate OpenMP's `target`, so this code would stay on the host")
                .at("target")
                .help("write `acc kernels` or `acc parallel loop` instead");
        let severity = if is_compiled { Severity::Error } else { Severity::Warning };
        self.words.first().is_some_and(|first| first == "target").then_some(Diagnostic { severity, ..*fault })
    }
}

/// Of the directives right `before` a region: the one for its loop, which must stay with the host's version.
pub fn of_same_loop(before: &[OpenMp]) -> Result<Option<Span>> {
    let Some(found) = before.iter().rfind(|directive| directive.is_of_loop() && !directive.ends_loop()) else {
        return Ok(None);
    };
    if found.has("parallel") || found.words[0] == "simd" {
        return Ok(Some(found.span));
    }
    Err(error(found.span, "OpenMP shares this loop among threads, and each of them would run all of it on the device")
        .help("use a combined `parallel` directive for the loop, or build without OpenMP"))
}
