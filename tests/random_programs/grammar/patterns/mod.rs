//! Programs of one nest that should get a kernel of a special kind, or that only nearly should.
//!
//! A rule writes its nest in the [notation](notation) of this folder. Every input is a small whole number, so sums are
//! exact in any order. Whatever is computed from earlier results goes through [`Nest::tamed`].

mod flattened;
mod lists;
mod notation;
mod recurrences;
mod rows;
mod scratch;
mod storage;
mod sums;

use super::Generator;
use super::types::Type;
use notation::Notation;
use storage::Array;

type Rule = fn(&mut Nest) -> String;

const RULES: &[(&str, Rule)] = &[
    ("flattened", flattened::rows),
    ("trailing_block", flattened::trailing_block),
    ("offsets", flattened::offsets),
    ("decoded", flattened::decoded),
    ("colours", flattened::colours),
    ("previous", scratch::previous),
    ("search", scratch::search),
    ("masked", scratch::masked),
    ("scalars", scratch::scalars),
    ("scratch", scratch::array),
    ("automatic", scratch::automatic),
    ("elements", scratch::elements),
    ("table", recurrences::table),
    ("sweep", recurrences::sweep),
    ("lines", recurrences::lines),
    ("compaction", lists::compaction),
    ("few_rows", sums::few_rows),
    ("phases", rows::phases),
    ("window", rows::window),
    ("tiny_sums", sums::tiny),
    ("product", sums::product),
];

/// About how many steps the usual nest and a large one take, at most.
const USUAL_STEPS: i128 = 20_000;
const LARGE_STEPS: i128 = 120_000;

/// The rules whose names ACC2CU_PATTERN lists. Then every program is one of theirs.
fn chosen_rules() -> Option<Vec<Rule>> {
    let names = std::env::var("ACC2CU_PATTERN").ok()?;
    let is_chosen = |name: &str| names.split_whitespace().any(|word| word == name || word == "all");
    let rules: Vec<Rule> = RULES.iter().filter(|(name, _)| is_chosen(name)).map(|&(_, rule)| rule).collect();
    assert!(!rules.is_empty(), "the patterns are {:?}", RULES.iter().map(|(name, _)| name).collect::<Vec<_>>());
    Some(rules)
}

/// The body of `work`, if this program is to have such a nest.
pub fn body(g: &mut Generator) -> Option<String> {
    let usual = g.chance(10).then(|| RULES.iter().map(|&(_, rule)| rule).collect());
    let rule = g.pick(&chosen_rules().or(usual)?);
    let steps = if g.chance(12) { LARGE_STEPS } else { USUAL_STEPS };
    let base = if g.is_c() { 0 } else { g.pick(&[1, 1, 0]) };
    let ty = g.pick(&[Type::INT, Type::Real(64), Type::Real(64), Type::Real(32), Type::LONG]);
    let mut nest = Nest { g, base, ty, steps, arrays: Vec::new(), setup: String::new(), results: Vec::new() };
    let text = rule(&mut nest);
    Some(nest.whole(&text))
}

struct Nest<'g> {
    g: &'g mut Generator,
    /// The first subscript of every array.
    base: i128,
    /// Of most arrays and scalars.
    ty: Type,
    /// What the sizes that are still to be chosen may multiply to.
    steps: i128,
    arrays: Vec<Array>,
    /// For the host, once the arrays are filled.
    setup: String,
    /// The scalars that the host prints.
    results: Vec<&'static str>,
}

/// A number that the nest knows by this text.
#[derive(Clone)]
struct Size {
    text: String,
    value: i128,
}

impl std::fmt::Display for Size {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.text)
    }
}

impl Size {
    fn plus(&self, more: i128) -> Size {
        Size { text: plus(&self.text, more), value: self.value + more }
    }

    fn times(&self, other: &Size) -> Size {
        Size { text: format!("({self}) * ({other})"), value: self.value * other.value }
    }
}

fn constant(value: i128) -> Size {
    Size { text: value.to_string(), value }
}

fn plus(text: &str, more: i128) -> String {
    match text.parse::<i128>() {
        Ok(value) => (value + more).to_string(),
        Err(_) if more == 0 => text.to_owned(),
        Err(_) => format!("{text} {} {}", if more < 0 { '-' } else { '+' }, more.abs()),
    }
}

/// Lengths on both sides of the edges of warps, blocks and tiles.
const LENGTHS: &[i128] = &[3, 1, 2, 7, 16, 31, 32, 33, 47, 64, 65, 70, 97, 128, 131, 200, 257, 300, 515];
const LONG_LENGTHS: &[i128] = &[5, 0, 1, 100, 255, 1024, 1025, 2500, 4097, 9000, 20_000, 70_000];

impl Nest<'_> {
    /// One of `values` that the steps allow.
    fn size(&mut self, name: &str, values: &[i128]) -> Size {
        let allowed: Vec<i128> = values.iter().copied().filter(|&value| value <= self.steps).collect();
        // The greater of two, since the small ones show less.
        let value = if allowed.is_empty() { values[0] } else { self.g.pick(&allowed).max(self.g.pick(&allowed)) };
        self.steps /= value.max(1);
        if self.g.chance(20) { constant(value) } else { self.argument(name, value) }
    }

    /// Two lengths of which neither takes all the steps.
    fn sides(&mut self, names: [&str; 2]) -> [Size; 2] {
        let most = 2 * self.steps.isqrt();
        let first: Vec<i128> = LENGTHS.iter().copied().filter(|&length| length <= most.max(3)).collect();
        [self.size(names[0], &first), self.size(names[1], LENGTHS)]
    }

    /// The bounds of a loop that leaves out some subscripts at each end.
    fn inside(&self, size: &Size, before: i128, after: i128) -> String {
        format!("{}, {}", self.base + before, size.plus(self.base - 1 - after))
    }

    fn all(&self, size: &Size) -> String {
        self.inside(size, 0, 0)
    }

    fn directed(&self, size: &Size, before: i128, after: i128, is_falling: bool) -> String {
        match is_falling {
            true => format!("{}, {}, -1", size.plus(self.base - 1 - after), self.base + before),
            false => self.inside(size, before, after),
        }
    }

    /// How many subscripts come before that of `index`.
    fn past_first(&self, index: &str) -> String {
        if self.base == 0 { index.to_owned() } else { format!("({})", plus(index, -self.base)) }
    }

    /// Keeps the result of a recurrence small.
    fn tamed(&self, value: &str) -> String {
        if self.ty.is_real() { format!("({value}) * 0.125") } else { format!("rem({value})") }
    }

    /// Whether this nest is to miss its pattern.
    fn misses(&mut self) -> bool {
        self.g.chance(18)
    }

    fn whole(mut self, text: &str) -> String {
        let construct = Notation::construct(&mut self, text);
        let held: Vec<String> = self.arrays.iter().filter_map(|array| array.section(&self)).collect();
        let is_held = self.g.chance(if self.g.is_c() { 85 } else { 40 });
        let construct = match is_held {
            true => self.g.construct("data", &format!("copy({})", held.join(", ")), &construct),
            false => construct,
        };
        let fills: String = self.arrays.clone().iter().map(|array| array.fill(&mut self)).collect();
        let shows = self.arrays.iter().map(|array| array.show(&self)).collect::<String>() + &self.shown_results();
        let (before, g) = (fills + &self.setup, &mut *self.g);
        storage::declare_indices(g);
        [Notation::plain(&mut self, &before), construct, Notation::plain(&mut self, &shows)].concat()
    }
}
