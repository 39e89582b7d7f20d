//! Indentation, line length, and user text inside emitted code.

const INDENT: &str = "    ";
const WIDTH: usize = 110;

pub fn nest(text: &str, levels: usize) -> String {
    let indented = text.lines().map(|line| if line.is_empty() { String::new() } else { INDENT.repeat(levels) + line });
    indented.collect::<Vec<_>>().join("\n")
}

/// Breaks code lines after a comma or before an operator, as far outside parentheses as will do.
pub fn wrap_long_lines(text: &str) -> String {
    let mut wrapped: Vec<String> = Vec::new();
    for line in text.lines() {
        let margin = " ".repeat(line.len() - line.trim_start().len()) + INDENT + INDENT;
        let mut rest = line.to_owned();
        while let Some(at) = break_point(&rest, margin.len()) {
            wrapped.push(rest[..at].to_owned());
            rest = format!("{margin}{}", &rest[at + 1..]);
        }
        wrapped.push(rest);
    }
    wrapped.join("\n")
}

fn break_point(line: &str, margin: usize) -> Option<usize> {
    if line.len() <= WIDTH || line.trim_start().starts_with(['/', '#']) {
        return None;
    }
    let bytes = line.as_bytes();
    let (mut depth, mut in_string, mut best) = (0i32, false, None);
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            // Strings are written with octal escapes, so a quote always opens or closes one.
            b'"' => in_string = !in_string,
            b'(' | b'[' | b'{' if !in_string => depth += 1,
            b')' | b']' | b'}' if !in_string => depth -= 1,
            b' ' if !in_string && at > margin + 8 => {
                let is_break = matches!(bytes[at - 1], b',' | b';')
                    || ["+ ", "- ", "&& ", "|| ", "? "].iter().any(|sign| line[at + 1..].starts_with(sign));
                let merit = at as i32 - 30 * depth;
                if is_break && at > WIDTH {
                    return best.map(|(_, at)| at).or(Some(at));
                }
                if is_break && best.is_none_or(|(most, _)| merit > most) {
                    best = Some((merit, at));
                }
            }
            _ => {}
        }
    }
    best.map(|(_, at)| at)
}

/// A C string literal.
pub fn string_literal(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'\n' => "\\n".to_owned(),
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// Text that cannot end a `//` comment early, or continue it onto the next line.
pub fn comment_text(text: &str) -> String {
    let visible: String =
        text.chars().take(WIDTH).map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
    visible.trim_end_matches([' ', '\\', '/', '?', ':']).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_never_broken() {
        let line = format!("f({}, x);", string_literal("a, \"b\", ".repeat(30).as_bytes()));
        assert_eq!(wrap_long_lines(&line), line.replace(", x);", ",\n        x);"));
    }

    #[test]
    fn a_comment_cannot_swallow_the_next_line() {
        assert_eq!(comment_text("a\nb \\ "), "a b");
    }
}
