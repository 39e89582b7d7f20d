//! Errors, warnings and notes as data.

use crate::source::Span;

pub type Result<T> = std::result::Result<T, Box<Diagnostic>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// The first is where the diagnostic stands.
    pub marks: Vec<Mark>,
    pub help: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub span: Span,
    /// What to underline. Without it, or if a macro hides it, the span's first line is.
    pub word: Option<String>,
    pub label: Option<String>,
}

pub fn error(span: Span, message: impl Into<String>) -> Box<Diagnostic> {
    Diagnostic::new(Severity::Error, span, message.into())
}

pub fn warning(span: Span, message: impl Into<String>) -> Box<Diagnostic> {
    Diagnostic::new(Severity::Warning, span, message.into())
}

pub fn note(span: Span, message: impl Into<String>) -> Box<Diagnostic> {
    Diagnostic::new(Severity::Note, span, message.into())
}

/// An error that belongs to no line.
pub fn failure(message: String) -> Box<Diagnostic> {
    Box::new(Diagnostic { severity: Severity::Error, message, marks: Vec::new(), help: None })
}

/// An error for valid code that acc2cu cannot put on the device.
pub fn unsupported(span: Span, what: impl AsRef<str>) -> Box<Diagnostic> {
    error(span, format!("{} cannot be translated for the device", what.as_ref())).help("move it out of the region")
}

impl Diagnostic {
    fn new(severity: Severity, span: Span, message: String) -> Box<Diagnostic> {
        Box::new(Diagnostic { severity, message, marks: vec![Mark { span, word: None, label: None }], help: None })
    }

    /// Underlines `word` in the latest mark.
    pub fn at(mut self: Box<Self>, word: impl Into<String>) -> Box<Self> {
        if let Some(mark) = self.marks.last_mut() {
            mark.word = Some(word.into());
        }
        self
    }

    pub fn also(mut self: Box<Self>, span: Span, label: impl Into<String>) -> Box<Self> {
        self.marks.push(Mark { span, word: None, label: Some(label.into()) });
        self
    }

    pub fn help(mut self: Box<Self>, help: impl Into<String>) -> Box<Self> {
        self.help = Some(help.into());
        self
    }
}

pub fn has_error(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
}
