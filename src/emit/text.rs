//! The user's text inside comments.

const MOST_QUOTED_CHARACTERS: usize = 107;
/// A line that ends in one of these goes on in the next.
const CONTINUATIONS: [&str; 2] = ["\\", "??/"];

/// The text, made unable to end a `//` comment early or to continue it onto the next line. Dots mark a cut.
pub fn comment_text(text: &str) -> String {
    let visible: String = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
    let visible = visible.trim_end();
    match visible.char_indices().nth(MOST_QUOTED_CHARACTERS) {
        Some((cut, _)) => {
            let whole_words = visible[..cut].rfind(' ').filter(|&gap| gap > cut / 2).unwrap_or(cut);
            format!("{} ...", visible[..whole_words].trim_end())
        }
        None => match CONTINUATIONS.iter().find_map(|mark| visible.strip_suffix(mark)) {
            Some(start) => format!("{} ...", start.trim_end()),
            None => visible.to_owned(),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_cannot_swallow_the_next_line() {
        assert_eq!(comment_text("a\nb \\ "), "a b ...");
        assert_eq!(comment_text("a \\\\"), "a \\ ...");
        assert_eq!(comment_text("a ??/"), "a ...");
    }

    #[test]
    fn only_a_long_line_is_cut_and_that_shows() {
        assert_eq!(comment_text("x++; /* once */"), "x++; /* once */");
        assert_eq!(comment_text(&"wörd ".repeat(30)), "wörd ".repeat(21) + "...");
    }
}
