//! Source files, kept as bytes, and places in them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub trait Reader {
    fn read(&self, path: &Path) -> Option<Vec<u8>>;
}

/// An index into [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileId(pub u32);

/// Whole lines of a file, counted from 1. The preprocessor loses columns, so a diagnostic names the
/// word to underline instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub file: FileId,
    pub line: u32,
    pub last_line: u32,
}

impl Span {
    pub fn line(file: FileId, line: u32) -> Span {
        Span { file, line, last_line: line }
    }

    /// From the start of `self` to the end of `end`, if both lie in one file.
    pub fn to(self, end: Span) -> Span {
        if self.file == end.file { Span { last_line: end.last_line.max(self.last_line), ..self } } else { self }
    }
}

/// The paths that spans refer to. The file being translated is the first.
#[derive(Clone, Debug)]
pub struct Sources {
    paths: Vec<PathBuf>,
    /// Every file that has been added, as often as it was.
    pub(crate) log: Vec<FileId>,
}

impl Sources {
    pub const MAIN: FileId = FileId(0);

    pub fn new(main: &Path) -> Sources {
        Sources { paths: vec![main.to_owned()], log: Vec::new() }
    }

    pub fn add(&mut self, path: &Path) -> FileId {
        let index = self.paths.iter().position(|known| known == path).unwrap_or_else(|| {
            self.paths.push(path.to_owned());
            self.paths.len() - 1
        });
        self.log.push(FileId(index as u32));
        FileId(index as u32)
    }

    /// Another id for `path`, so that a file that is included twice has distinct lines.
    pub fn add_again(&mut self, path: &Path) -> FileId {
        let file = FileId(self.paths.len() as u32);
        self.paths.push(path.to_owned());
        self.log.push(file);
        file
    }

    pub fn path(&self, file: FileId) -> &Path {
        &self.paths[file.0 as usize]
    }
}

/// A text for the host compiler: the user's file, or that file with all that it includes.
#[derive(Clone, Debug, Default)]
pub struct HostText {
    pub bytes: Vec<u8>,
    /// Where each line came from.
    pub places: Vec<Span>,
    /// Each place's line, counted from 1.
    numbers: HashMap<Span, u32>,
}

impl HostText {
    pub fn of_main(text: &[u8]) -> HostText {
        HostText::of_lines((1..).map(|line| Span::line(Sources::MAIN, line)).zip(lines(text)))
    }

    pub fn of_lines<'a>(lines: impl IntoIterator<Item = (Span, &'a [u8])>) -> HostText {
        let mut text = HostText::default();
        for (place, line) in lines {
            text.bytes.extend(text.bytes.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
            text.bytes.extend(line);
            text.places.push(place);
            text.numbers.insert(place, text.places.len() as u32);
        }
        text
    }

    /// `None` for a line that is not in the text.
    pub fn number_of(&self, file: FileId, line: u32) -> Option<u32> {
        self.numbers.get(&Span::line(file, line)).copied()
    }
}

/// The lines of `text`, each with its line ending.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text)
}

/// The bytes as a string of C and C++.
pub fn string_literal(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'\n' => "\\n".to_owned(),
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
