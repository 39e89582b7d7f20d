//! Small random loop nests, as the IR's text.

use fastrand::Rng;

use super::pick;

pub const SCALARS: [&str; 3] = ["n", "m", "shift"];
const INDICES: [&str; 3] = ["i", "j", "k"];

const DECLARATIONS: &str = "host n: i32; host m: i32; host shift: i32; host row: i32; host plane: i32;
    host a: i32[?, ?]; host flat: i32[?]; host w: i32[?]; host data: i32[?]; host held: i32[?] target;
    host p: *i32; host q: *i32; host table: *i32[?]; pointee heap: i32[?, ?];
    local i: i32; local j: i32; local k: i32; local t: i32; local u: i32; param x: i32[?];
    proc reads(read x) {} proc updates(update x) {} proc overwrites(overwrite x) {}
    ";

const LAYOUTS: [&str; 13] = [
    "flat[($s) * n + $s]",
    "flat[(i + $c) * row + $j - $c]",
    "flat[($s) * (n + 2) + $s]",
    "flat[($j) * row + i + $c]",
    "flat[($s) * 4 + $s]",
    "flat[((i - $c) * m + $s) * n + $j]",
    "flat[(i + $c) * plane + ($s) * row + $j]",
    "flat[(($s) * row + $j) * 3 + $c]",
    "flat[$c * shift + i * n + $j + $c]",
    "flat[(2 * i + $c) * n + $j]",
    "flat[($s) * row]",
    "flat[(i + $c) * (i + 1) / 2 + $j]",
    "flat[i * (2 * n - i - 1) / 2 + $s]",
];

/// Neither `n` nor `m` is zero where these are used.
const DIVIDED_LAYOUTS: [&str; 12] = [
    "flat[i / m * row + i % m + $c]",
    "flat[i % m * n + i / m]",
    "flat[i / m * m + i % m - $c]",
    "a[(i + $c) / m, i - i / m * m]",
    "a[i / m % n, i % m]",
    "a[i / m / n, i % (n * m)]",
    "flat[(i + shift) % (n * m)]",
    "flat[($s) % n * m + $j]",
    "a[(i - 1) / m, $s]",
    "a[$j + $c, (i + shift) & 3]",
    "flat[(i >> 1) * row + ($s & 1)]",
    "a[shift != 0 ? i % shift : $c, $j % 2]",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Constant bounds, no conditions, and one index in each subscript.
    Plain,
    /// Most reads and writes are of one scratch array.
    Scratch,
    /// Perfect nests over an array with flattened subscripts.
    Flat,
    /// The same, with quotients and remainders of the index.
    Divided,
    /// A scalar and an array are written in parts and under conditions that recur, and then read.
    Parts,
    Any,
}

struct Writer<'a> {
    random: &'a mut Rng,
    style: Style,
    /// Of the flattened array.
    layout: &'static str,
    depth: usize,
    /// Of the loops and blocks around this point.
    labels: Vec<usize>,
    label_count: usize,
}

/// Declarations, and one loop.
pub fn nest(random: &mut Rng, style: Style) -> String {
    let layout = match style {
        Style::Flat => pick(random, &LAYOUTS),
        Style::Divided => pick(random, &DIVIDED_LAYOUTS),
        _ => "",
    };
    DECLARATIONS.to_owned()
        + &Writer { random, style, layout, depth: 0, labels: Vec::new(), label_count: 0 }.counted_loop()
}

impl Writer<'_> {
    fn one_of(&mut self, choices: &[&str]) -> String {
        let mut text = pick(self.random, choices).to_owned();
        while let Some(at) = text.find('$') {
            let part = match &text[at + 1..at + 2] {
                "i" => pick(self.random, &INDICES[..self.depth.max(1)]).to_owned(),
                "j" => INDICES[self.depth - 1].to_owned(),
                "c" => self.random.i32(0..3).to_string(),
                "n" => pick(self.random, &SCALARS).to_owned(),
                "s" => self.subscript(),
                "p" => self.place(),
                "?" => self.condition(),
                _ => self.list(),
            };
            text.replace_range(at..at + 2, &part);
        }
        text
    }

    fn subscript(&mut self) -> String {
        match self.style {
            Style::Plain => self.one_of(&["$i", "$i + $c", "$i - $c", "$c"]),
            Style::Flat | Style::Divided => {
                self.one_of(&["$i", "$j", "$j", "$i + $c", "$i - $c", "$c", "n - 1 - $i", "$i + shift"])
            }
            Style::Parts if self.depth > 1 => {
                self.one_of(&["$j", "$j", "$j - 1", "2 * $j", "2 * $j + 1", "$j * m + $c", "$c * m + $j", "u"])
            }
            Style::Parts => self.one_of(&["$c", "m", "u - 1"]),
            Style::Scratch if self.depth > 1 => {
                self.one_of(&["$j", "$j", "$j", "$j - 1", "$j + 1", "$c", "n - 1 - $j"])
            }
            Style::Scratch => self.one_of(&["0", "$c", "n - 1"]),
            Style::Any => self.one_of(&[
                "$i",
                "$i",
                "$i + $c",
                "$i - $c",
                "$c",
                "2 * $i + $c",
                "$i + $i",
                "$n - $i",
                "$i + $n",
                "$i / 2",
                "$i % 3",
                "min($i, $n)",
                "t",
                "data[$i]",
                "($i > $c ? $i - 1 : $n)",
            ]),
        }
    }

    fn place(&mut self) -> String {
        match self.style {
            Style::Plain => self.one_of(&["a[$s, $s]", "w[$s]"]),
            Style::Scratch => self.one_of(&["w[$s]", "w[$s]", "w[$s]", "a[$c, $s]", "flat[$i * m + $j]"]),
            Style::Flat | Style::Divided => self.one_of(&[self.layout]),
            Style::Parts => self.one_of(&["t", "w[$s]", "w[$s]"]),
            Style::Any => self.one_of(&[
                "a[$s, $s]",
                "a[i, $s]",
                "a[i, $s]",
                "w[$s]",
                "w[$s]",
                "flat[i * m + $s]",
                "flat[$i * 4 + $i]",
                "held[$s]",
                "heap[p, $s]",
                "heap[q, $s]",
                "heap[table[$i], $s]",
            ]),
        }
    }

    fn condition(&mut self) -> String {
        if self.style == Style::Parts {
            return self.one_of(&["data[i] > 1", "data[i] > 1", "data[$j] > 0", "$j > 0", "$j == 0", "m > 2", "u > 0"]);
        }
        self.one_of(&[
            "$i < $n",
            "$i == $c",
            "$i != $i + $c",
            "$n > $c",
            "$i % 2 == 0",
            "data[$i] > 1",
            "data[$i] > $i",
            "t > $c",
            "data[0] == $c",
            "($? && $?)",
            "($? || $?)",
        ])
    }

    fn list(&mut self) -> String {
        if self.style == Style::Divided {
            let is_innermost = self.depth > 1 || self.random.bool();
            let stores = ["if n != 0 && m != 0 { $p = $p + 1; }", "if n != 0 && m != 0 && $? { $p = 1; }"];
            return if is_innermost { self.one_of(&stores) } else { self.counted_loop() };
        }
        if self.style == Style::Flat {
            let is_innermost = self.depth == INDICES.len() || (self.depth == 2 && self.random.bool());
            return if is_innermost { self.one_of(&["$p = $p + 1;", "$p = 1;"]) } else { self.counted_loop() };
        }
        (0..self.random.usize(1..=3)).map(|_| self.statement() + "\n").collect()
    }

    fn statement(&mut self) -> String {
        let has_room = self.label_count < 4;
        match self.random.u8(..12) {
            0..3 if self.depth < INDICES.len() && has_room => self.counted_loop(),
            _ if self.style == Style::Parts => self.one_of(&[
                "$p = 1;",
                "$p = 1;",
                "if $? { $p = 1; }",
                "if $? { $p = 1; } if $? { flat[i] = $p; }",
                "if $? { flat[i] = $p; }",
                "if $? { flat[i] = $p; } $p = 2;",
                "flat[i] = $p;",
                "data[$j] = $c;",
                "u = 0;",
                "if $? { w[u] = 1; u = u + 1; }",
                "u = 0; for k = 0 < n { if data[k] > 1 { u = u + 1; w[u - $c] = 1; } } for k = 0 < u { flat[i] = w[k]; }",
                "for k = 0 < n { if data[k] > $c { w[k] = 1; } } for k = $c < n { if data[k] > $c { flat[i] = w[k - $c]; } }",
                "for k = 0 < n { if data[k] > 1 { w[k] = 1; } } for k = 0 < n { if data[k] <= $c { w[k] = 2; } }",
            ][..if self.depth < INDICES.len() { 13 } else { 10 }]),
            _ if self.style == Style::Plain => self.one_of(&["$p = $p + 1;", "$p = 1;"]),
            3 | 4 if has_room => {
                self.label_count += 1;
                self.one_of(&["if $? { $b }", "if $? { $b } else { $b }", "if $? { w[$j] = 1; } else { w[$j] = 2; }"])
            }
            5 if has_room => self.labelled(|writer| writer.one_of(&["block { $b }"])),
            6 => format!("if {} {{ leave L{}; }}", self.condition(), pick(self.random, &self.labels)),
            7 => self.one_of(&["t = $s;", "t = t + 1;", "t = $p;", "data[$i] = $c;"]),
            8 => self.one_of(&[
                "call reads(read w[$s + #0(0L, 2L)]);",
                "call reads(read a[i, #0]);",
                "call updates(update a[$s, #0]);",
                "call updates(update flat[i * m + #0(0L, i64(m - 1))]);",
                "call overwrites(overwrite w[#0(0L, i64($n))]);",
                "call overwrites(overwrite w[2 * #0(0L, 2L)]);",
                "call overwrites(overwrite w[#0]);",
            ]),
            _ => self.one_of(&["$p = $p + 1;", "$p = 1;", "$p = 2;", "t = $? ? $p : 0;"]),
        }
    }

    fn labelled(&mut self, statement: impl FnOnce(&mut Self) -> String) -> String {
        self.label_count += 1;
        self.labels.push(self.label_count);
        let text = format!("L{}: ", self.label_count) + &statement(self);
        self.labels.pop();
        text
    }

    fn counted_loop(&mut self) -> String {
        let header = match self.style {
            Style::Plain => self.one_of(&["$c < 4", "0 <= $c", "3 >= $c step -1"]),
            Style::Flat => self.one_of(&["0 < n", "0 < n", "1 <= n", "0 < m", "n - 1 >= 0 step -1", "0 < 4"]),
            Style::Divided if self.depth > 0 => self.one_of(&["0 < m", "(i & 1) < m step 2"]),
            Style::Divided => {
                self.one_of(&["0 < n * m", "0 < n * m", "1 <= n * m", "shift < 9", "1 <= 20 step max(m, 1)"])
            }
            Style::Scratch | Style::Parts => {
                self.one_of(&["0 < n", "0 < n", "1 < n", "0 < m", "0 < 3", "n - 1 >= 0 step -1", "0 < n step 2"])
            }
            Style::Any if self.depth > 0 && self.random.bool() => {
                self.one_of(&["0 <= $i", "$i + 1 < $n", "$i < $i + 3 step 2", "0 < n step max(m, 1)"])
            }
            Style::Any => {
                self.one_of(&["0 < n", "$c < $n", "0 < 4", "$n >= 0 step -1", "$c <= $n step 2", "5 > $n step -3"])
            }
        };
        self.labelled(|writer| {
            writer.depth += 1;
            let text = format!("for {} = {header} {{\n{}}}", INDICES[writer.depth - 1], writer.list());
            writer.depth -= 1;
            text
        })
    }
}
