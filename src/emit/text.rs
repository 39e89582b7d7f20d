//! The user's text inside comments.

const MOST_QUOTED_CHARACTERS: usize = 110;

/// The start of the text, made unable to end a `//` comment early or to continue it onto the next line.
pub fn comment_text(text: &str) -> String {
    let visible = |letter: char| if letter.is_control() { ' ' } else { letter };
    let start: String = text.chars().take(MOST_QUOTED_CHARACTERS).map(visible).collect();
    start.trim_end_matches([' ', '\\', '/', '?', ':']).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_cannot_swallow_the_next_line() {
        assert_eq!(comment_text("a\nb \\ "), "a b");
    }
}
