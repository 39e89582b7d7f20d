//! Preprocessor directives after blanks, which PGI's Fortran compilers took. gfortran wants the `#` in column 1.

use acc2cu::options::{Form, Language};
use acc2cu::source;

const DIRECTIVES: [&str; 12] =
    ["if", "ifdef", "ifndef", "elif", "else", "endif", "define", "undef", "include", "error", "warning", "pragma"];
/// Where a `#` continues a statement of fixed form, counted from 0.
const CONTINUATION_COLUMN: usize = 5;

/// The text with the `#` of each such line moved before its blanks. `None` if it has no such line.
pub fn unindented(text: &[u8], language: Language) -> Option<Vec<u8>> {
    let Language::Fortran { form, preprocessed: true, .. } = language else { return None };
    let mut moved = Vec::with_capacity(text.len());
    for line in source::lines(text) {
        let indent = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let continues = form != Form::Free && line[..indent] == [b' '; CONTINUATION_COLUMN];
        match line[indent..].strip_prefix(b"#").filter(|rest| !continues && starts_with_directive(rest)) {
            Some(rest) => moved.extend([b"#", &line[..indent], rest].concat()),
            None => moved.extend(line),
        }
    }
    (moved != text).then_some(moved)
}

fn starts_with_directive(text: &[u8]) -> bool {
    let word = text.trim_ascii_start().split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').next();
    DIRECTIVES.iter().any(|name| word == Some(name.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_directives_move() {
        let moved = |text: &str, form| {
            let language = Language::Fortran { form, preprocessed: true, is_cuda: false };
            unindented(text.as_bytes(), language).map(|text| String::from_utf8(text).unwrap())
        };
        assert_eq!(moved("  # if A\nx = 1\n\t#endif", Form::Free).unwrap(), "#   if A\nx = 1\n#\tendif");
        assert_eq!(moved("#if A\n  #iffy\n  ! #if\n", Form::Free), None);
        assert_eq!(
            moved("     #if (x) y = 1\n  #else\n", Form::Fixed { width: 72 }).unwrap(),
            "     #if (x) y = 1\n#  else\n"
        );
    }
}
