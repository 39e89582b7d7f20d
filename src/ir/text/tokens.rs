//! Splits the IR's text into words, numbers, strings and signs.

const PAIRS: [&str; 9] = ["<=", ">=", "==", "!=", "&&", "||", "<<", ">>", "->"];

pub struct Tokens<'a> {
    /// Each with its line.
    all: Vec<(&'a str, u32)>,
    next: usize,
}

impl<'a> Tokens<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut all = Vec::new();
        for (line, number) in text.lines().zip(1..) {
            let mut rest = line.trim_start();
            while !rest.is_empty() && !rest.starts_with("//") {
                let (token, after) = rest.split_at(length(rest));
                all.push((token, number));
                rest = after.trim_start();
            }
        }
        Tokens { all, next: 0 }
    }

    /// Empty at the end.
    pub fn peek(&self, ahead: usize) -> &'a str {
        self.all.get(self.next + ahead).map_or("", |token| token.0)
    }

    pub fn line(&self) -> u32 {
        self.all.get(self.next).map_or(0, |token| token.1)
    }

    pub fn take(&mut self) -> &'a str {
        assert!(self.next < self.all.len(), "the text ends too early");
        self.next += 1;
        self.all[self.next - 1].0
    }

    pub fn accept(&mut self, wanted: &str) -> bool {
        let is_there = self.peek(0) == wanted;
        self.next += usize::from(is_there);
        is_there
    }

    pub fn accept_from<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        table.iter().find(|entry| self.accept(entry.0)).map(|entry| entry.1)
    }

    pub fn expect(&mut self, wanted: &str) {
        assert!(self.accept(wanted), "line {}: `{}` stands where `{wanted}` should", self.line(), self.peek(0));
    }
}

fn length(text: &str) -> usize {
    let is_in_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.' | '\'');
    if let Some(string) = text.strip_prefix('"') {
        return string.find('"').expect("a string's end") + 2;
    }
    match text.find(|letter| !is_in_word(letter)).unwrap_or(text.len()) {
        0 => 1 + usize::from(PAIRS.iter().any(|pair| text.starts_with(pair))),
        word if text[word..].starts_with("::") => word + 2 + length(&text[word + 2..]),
        word => word,
    }
}
