//! Spells a nest in C or Fortran, under one of the constructs that are right for it. Each line is one of these:
//!
//! | Line | Meaning |
//! |---|---|
//! | `for i = first, last` or `for i = first, last, step` | A loop. |
//! | `each i = first, last`, perhaps with `; clauses` | A loop whose iterations are independent, given those clauses. |
//! | `if condition`, `else`, `end` | `end` closes loops too. |
//! | `call name(…)`, or an assignment | |
//!
//! Expressions are C's, but an element is `a[i, j]`, and `rem(x)` is the remainder of a division by 101. `mod` and
//! `iand` are Fortran's.

use super::Nest;
use crate::source::indented;

#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Nothing,
    Independent,
    Parallel,
    Concurrent,
}

pub struct Notation<'n, 'g> {
    nest: &'n mut Nest<'g>,
    claim: Claim,
    /// The levels that loops inside the current one may still name.
    levels: &'static [&'static str],
}

/// The parts between the commas that no bracket encloses.
fn listed(text: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = |letter: char| {
        depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
        letter == ',' && depth == 0
    };
    text.split(is_separator).map(|part| part.trim().to_owned()).collect()
}

impl Notation<'_, '_> {
    /// Without directives.
    pub fn plain(nest: &mut Nest, text: &str) -> String {
        Notation { nest, claim: Claim::Nothing, levels: &[] }.block(&mut text.lines().map(str::trim)).0
    }

    pub fn construct(nest: &mut Nest, text: &str) -> String {
        let mut depth = 0;
        let mut is_outermost = |line: &&str| {
            let before = depth;
            depth += i32::from(["for ", "each ", "if "].iter().any(|word| line.starts_with(word)));
            depth -= i32::from(*line == "end");
            before == 0
        };
        let are_all_independent =
            text.lines().map(str::trim).filter(|line| is_outermost(line)).all(|line| line.starts_with("each "));
        let claim = match nest.g.pick(&[
            Claim::Nothing,
            Claim::Nothing,
            Claim::Parallel,
            Claim::Parallel,
            Claim::Independent,
            Claim::Concurrent,
        ]) {
            Claim::Parallel if !are_all_independent => Claim::Independent,
            Claim::Concurrent if nest.g.is_c() || text.contains(';') => Claim::Nothing,
            claim => claim,
        };
        let has_sizes = nest.g.chance(30);
        let mut clauses = String::new();
        for (clause, sizes) in
            [("num_gangs", &[1, 3, 16, 1024][..]), ("num_workers", &[1, 4, 8]), ("vector_length", &[32, 64, 128, 256])]
        {
            if has_sizes && nest.g.chance(50) {
                clauses += &format!(" {clause}({})", nest.g.pick(sizes));
            }
        }
        let levels: &[&[&str]] =
            &[&["gang", "vector"], &["gang", "worker", "vector"], &["gang vector"], &["gang worker", "vector"]];
        let levels = if has_sizes || nest.g.chance(20) { nest.g.pick(levels) } else { &[] };
        let body = Notation { nest, claim, levels }.block(&mut text.lines().map(str::trim)).0;
        nest.g.construct(if claim == Claim::Parallel { "parallel" } else { "kernels" }, clauses.trim(), &body)
    }

    /// Up to the line that closes it, and whether that is an `else`.
    fn block<'t>(&mut self, lines: &mut impl Iterator<Item = &'t str>) -> (String, bool) {
        let mut text = String::new();
        while let Some(line) = lines.next() {
            text += &match line.split_once(' ').unwrap_or((line, "")) {
                ("", _) => continue,
                (word @ ("end" | "else"), _) => return (text, word == "else"),
                (word @ ("for" | "each"), head) => self.counted(head, word == "each", lines),
                ("if", condition) => {
                    let (then, has_else) = self.block(lines);
                    let otherwise = if has_else { self.block(lines).0 } else { String::new() };
                    self.nest.g.branch(&self.expression(condition), &then, &otherwise)
                }
                ("call", call) if self.nest.g.is_c() => self.nest.g.line(&self.expression(call)),
                _ => self.nest.g.line(&self.expression(line)),
            };
        }
        (text, false)
    }

    fn counted<'t>(&mut self, head: &str, is_independent: bool, lines: &mut impl Iterator<Item = &'t str>) -> String {
        let (head, clauses) = head.split_once(';').unwrap_or((head, ""));
        let (index, range) = head.split_once(" = ").expect("a loop has an index");
        let range: Vec<String> = listed(range).iter().map(|part| self.expression(part)).collect();
        let outer = self.levels;
        let (level, inner) = outer.split_first().filter(|_| is_independent).unwrap_or((&"", outer));
        self.levels = inner;
        let body = self.block(lines).0;
        self.levels = outer;

        let g = &mut *self.nest.g;
        let head = match &range[..] {
            _ if is_independent && self.claim == Claim::Concurrent => {
                format!("do concurrent ({index} = {})", range.join(":"))
            }
            _ if !g.is_c() => format!("do {index} = {}", range.join(", ")),
            [first, last, step] => format!("for (int {index} = {first}; {index} >= {last}; {index} += {step})"),
            _ => match range[1].strip_suffix(" - 1") {
                Some(end) => format!("for (int {index} = {}; {index} < {end}; {index}++)", range[0]),
                None => format!("for (int {index} = {}; {index} <= {}; {index}++)", range[0], range[1]),
            },
        };
        let directive = match self.claim {
            Claim::Parallel if is_independent => g.directive(&format!("loop {level}{clauses}")),
            Claim::Independent if is_independent => g.directive(&format!("loop independent {level}{clauses}")),
            Claim::Nothing if !level.is_empty() => {
                let width = g.pick(&["", "", "(32)", "(128)"]);
                g.directive(&format!("loop {level}{}", if level.ends_with("vector") { width } else { "" }))
            }
            _ => String::new(),
        };
        directive + &g.either(format!("{head} {{\n{}}}\n", indented(&body)), g.repeated(&head, &body))
    }

    fn expression(&self, text: &str) -> String {
        let g = &*self.nest.g;
        let Some(open) = text.find(['[', '(']) else {
            return g.either(text.to_owned(), text.replace("&&", ".and.").replace("||", ".or.").replace("!=", "/="));
        };
        let mut depth = 0;
        let closes = |letter: char| {
            depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
            depth == 0
        };
        let close = open + text[open..].find(closes).expect("brackets are closed");
        let before = text[..open].trim_end_matches(|letter: char| letter.is_alphanumeric() || "_@".contains(letter));
        let name = &text[before.len()..open];
        let parts: Vec<String> = listed(&text[open + 1..close]).iter().map(|part| self.expression(part)).collect();
        let (array, all) = (self.nest.arrays.iter().find(|array| array.name == name), parts.join(", "));
        let own = match (name, array) {
            (_, Some(array)) => array.element(&parts, self.nest),
            _ if text[open..].starts_with('[') => g.subscripted(name, &parts),
            ("rem", _) => g.either(format!("(({all}) % 101)"), format!("mod(int({all}), 101)")),
            ("mod", _) if g.is_c() => format!("(({}) % ({}))", parts[0], parts[1]),
            ("iand", _) if g.is_c() => format!("(({}) & ({}))", parts[0], parts[1]),
            ("min" | "max", _) if g.is_c() => format!("{}({all})", name.to_uppercase()),
            // Fortran wants both of one type.
            ("min" | "max", _) => {
                let (function, kind) = (if self.nest.ty.is_real() { "real" } else { "int" }, self.nest.ty.kind());
                format!("{name}({function}({}, {kind}), {function}({}, {kind}))", parts[0], parts[1])
            }
            _ => format!("{name}({all})"),
        };
        [self.expression(before), own, self.expression(&text[close + 1..])].concat()
    }
}
