//! Makes a nest from a number. It leans towards the patterns that the analysis knows, and towards their near misses.

mod patterns;

use crate::program::Expr::{Element, Number, Scalar};
use crate::program::{
    Expr, INDEX_ARRAY, INDICES, LONGEST_WITH_MATRICES, MATRICES, MATRIX_REACH, Nest, SCALARS, Stmt, Storage, VECTORS,
    binary,
};

pub fn nest(number: u64, is_fortran: bool) -> Nest {
    let mut generator = Generator { state: number, is_fortran, is_long: false, is_tame: false, indices: Vec::new() };
    generator.is_long = generator.chance(20);
    generator.is_tame = generator.chance(30);
    let length = match (generator.is_long, generator.is_tame) {
        (true, true) => generator.between(200, 13_000),
        (true, false) => generator.between(200, 1300),
        (false, true) => generator.between(0, MATRIX_REACH - 5),
        (false, false) => generator.between(-1, LONGEST_WITH_MATRICES),
    };
    let body = if generator.is_tame {
        vec![generator.kernel_pattern()]
    } else {
        (0..generator.pick(&[1, 1, 1, 2, 2, 3]))
            .flat_map(|_| if generator.chance(85) { vec![generator.counted()] } else { generator.statement() })
            .collect()
    };
    let overlap = generator.chance(40).then(|| generator.between(-3, 3));
    let storage = generator.pick(&[
        Storage::Arrays,
        Storage::Arrays,
        Storage::Arrays,
        Storage::Pointers(overlap),
        Storage::Linearised,
    ]);
    let live = SCALARS.into_iter().chain(["w"]).filter(|_| generator.chance(60)).collect::<Vec<_>>();
    let live = live.into_iter().chain(INDICES.into_iter().filter(|_| generator.chance(15))).collect();
    Nest { body, length, offset: generator.between(-3, 3), storage, live }
}

struct Generator {
    state: u64,
    is_fortran: bool,
    /// The outermost loops span several blocks of threads, and there are no matrices.
    is_long: bool,
    /// The nest is one of `patterns`, and its subscripts stay near its indices, so that it can be larger.
    is_tame: bool,
    indices: Vec<&'static str>,
}

fn plus(base: Expr, amount: i64) -> Expr {
    if amount == 0 { base } else { binary("+", base, Number(amount)) }
}

impl Generator {
    /// SplitMix64.
    fn between(&mut self, least: i64, most: i64) -> i64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        least + ((mixed ^ (mixed >> 31)) % (most - least + 1) as u64) as i64
    }

    fn chance(&mut self, percent: i64) -> bool {
        self.between(0, 99) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.between(0, choices.len() as i64 - 1) as usize].clone()
    }

    fn index(&mut self) -> Expr {
        if self.indices.is_empty() { Number(self.between(0, 4)) } else { Scalar(self.pick(&self.indices.clone())) }
    }

    fn subscript(&mut self, usual: Expr) -> Expr {
        let small = self.between(-2, 2);
        match self.between(0, 39) {
            4 | 7 | 11 if self.is_tame => usual,
            0..=3 => plus(usual, small),
            4 => plus(binary("*", Number(2), usual), small),
            5 => binary("-", Scalar("n"), usual),
            6 => binary("+", usual, Scalar("d")),
            7 => binary(self.pick(&["+", "-"]), usual, self.index()),
            8 => Number(small + 2),
            9 => Element(INDEX_ARRAY, vec![usual]),
            10 => binary(self.pick(&["/", "%"]), usual, Number(self.between(2, 3))),
            11 => binary("+", usual, Scalar("n")),
            12 => binary(self.pick(&["min", "max"]), plus(usual, small), Number(3)),
            13 | 14 => self.index(),
            _ => usual,
        }
    }

    fn element(&mut self) -> Expr {
        let own = |at: usize| self.indices.get(at).map_or(Number(1), |index| Scalar(index));
        let (outer, inner) = (own(0), own(self.indices.len().saturating_sub(1).min(1)));
        if !self.is_long && self.chance(if self.indices.len() > 1 { 70 } else { 15 }) {
            let (first, second) = if self.chance(85) { (outer, inner) } else { (inner, outer) };
            return Element(self.pick(&MATRICES), vec![self.subscript(first), self.subscript(second)]);
        }
        let usual = if self.chance(70) { outer } else { inner };
        Element(self.pick(&["a", "a", "b", "b", "c", "c", "x"]), vec![self.subscript(usual)])
    }

    fn scalar(&mut self) -> Expr {
        Scalar(self.pick(&SCALARS[..5]))
    }

    fn operand(&mut self) -> Expr {
        match self.between(0, 19) {
            0 => self.scalar(),
            1..=4 => self.index(),
            5 | 6 => Number(self.between(1, 9)),
            _ => self.element(),
        }
    }

    /// At most 100 in size.
    fn term(&mut self) -> Expr {
        let first = self.operand();
        let value = if self.chance(60) {
            binary(self.pick(&["+", "-", "max"]), binary("*", first, Number(3)), self.operand())
        } else {
            first
        };
        binary("%", value, Number(self.pick(&[7, 53, 101])))
    }

    fn condition(&mut self) -> Expr {
        let test = match self.between(0, 3) {
            0 => binary(
                self.pick(&["<", ">", "==", "!="]),
                self.index(),
                if self.chance(50) { self.index() } else { Number(self.between(0, 5)) },
            ),
            1 => binary(">", Scalar("d"), Number(0)),
            _ => binary(">", self.term(), Number(self.between(0, 6))),
        };
        if self.chance(15) { binary(self.pick(&["&&", "||"]), test, self.condition()) } else { test }
    }

    fn counted(&mut self) -> Stmt {
        self.loop_around(|generator| {
            let is_perfect = generator.indices.len() < 3 && generator.chance(30);
            if is_perfect { vec![generator.counted()] } else { generator.statements() }
        })
    }

    fn loop_around(&mut self, body: impl FnOnce(&mut Self) -> Vec<Stmt>) -> Stmt {
        let is_inner = !self.indices.is_empty();
        let (low, high) = match self.between(0, 11) {
            _ if is_inner && self.is_long => (Number(0), Number(self.between(0, 5))),
            0 if is_inner => (plus(self.index(), 1), Scalar("n")),
            1 if is_inner => (Number(0), plus(self.index(), -1)),
            2 if is_inner => (Number(0), Element(INDEX_ARRAY, vec![self.index()])),
            3 => (Number(1), Number(self.between(0, 12))),
            _ => (Number(self.between(0, 2)), plus(Scalar("n"), self.between(-1, 0))),
        };
        let is_usual = self.is_tame && self.chance(60);
        let (low, high) = if is_usual && !(is_inner && self.is_long) { (Number(1), Scalar("n")) } else { (low, high) };
        let step = if is_usual { 1 } else { self.pick(&[1, 1, 1, 1, 1, 1, 1, -1, -1, 2, 3, -2]) };
        let index = INDICES[self.indices.len()];
        self.indices.push(index);
        let body = body(self);
        self.indices.pop();
        let (first, last) = if step > 0 { (low, high) } else { (high, low) };
        Stmt::Loop { index, first, last, step, body }
    }

    fn statements(&mut self) -> Vec<Stmt> {
        (0..self.pick(&[1, 1, 1, 2, 2, 3])).flat_map(|_| self.statement()).collect()
    }

    fn accumulate(&mut self, place: Expr) -> Stmt {
        let term = self.term();
        match self.between(0, 6) {
            0 => Stmt::Assign(place.clone(), binary(self.pick(&["min", "max"]), place, term)),
            1 => Stmt::If(
                binary(self.pick(&["<", ">", ">="]), term.clone(), place.clone()),
                vec![Stmt::Assign(place, term)],
                Vec::new(),
            ),
            _ => Stmt::Assign(place.clone(), binary(self.pick(&["+", "+", "-"]), place, term)),
        }
    }

    fn store(&mut self, source: Expr) -> Stmt {
        Stmt::Assign(self.element(), binary("%", binary("+", source, self.index()), Number(101)))
    }

    fn statement(&mut self) -> Vec<Stmt> {
        let (can_nest, scalar, element) = (self.indices.len() < 3, self.scalar(), self.element());
        match self.between(0, 39) {
            0..=3 => vec![self.accumulate(scalar)],
            4..=7 => vec![self.accumulate(element)],
            8..=10 => vec![Stmt::Assign(scalar.clone(), self.term()), self.store(scalar)],
            11 | 12 => vec![Stmt::If(self.condition(), vec![Stmt::Assign(scalar, self.term())], Vec::new())],
            13..=16 => vec![Stmt::If(
                self.condition(),
                self.statement(),
                if self.chance(40) { self.statement() } else { Vec::new() },
            )],
            17..=19 if can_nest => vec![self.counted()],
            20 | 21 if can_nest => {
                let inner = self.loop_around(|generator| vec![generator.accumulate(scalar.clone())]);
                vec![Stmt::Assign(scalar.clone(), Number(0)), inner, self.store(scalar)]
            }
            22..=24 if can_nest => self.scratch(),
            25 => {
                let mut pair = vec![
                    Stmt::Assign(
                        scalar.clone(),
                        if self.chance(50) {
                            plus(scalar.clone(), 2)
                        } else {
                            binary("+", scalar.clone(), self.term())
                        },
                    ),
                    self.store(scalar),
                ];
                pair.rotate_left(usize::from(self.chance(40)));
                pair
            }
            26 => {
                let term = self.term();
                let take = vec![Stmt::Assign(scalar.clone(), term.clone()), Stmt::Assign(Scalar("at"), self.index())];
                vec![Stmt::If(binary(self.pick(&["<", ">", ">=", "<="]), term, scalar), take, Vec::new())]
            }
            27 => {
                let (array, index) = (self.pick(&VECTORS[..3]), self.index());
                vec![Stmt::Assign(
                    Element(array, vec![index.clone()]),
                    binary("+", Element(array, vec![plus(index, self.pick(&[-1, -1, 1]))]), self.term()),
                )]
            }
            28 if !self.indices.is_empty() => {
                vec![Stmt::If(self.condition(), vec![self.pick(&[Stmt::Cycle, Stmt::Cycle, Stmt::Exit])], Vec::new())]
            }
            29..=32 if self.is_fortran && self.indices.len() <= usize::from(!self.is_long) => {
                let section = |generator: &mut Self| {
                    (generator.pick(&VECTORS[..3]), generator.between(-2, 2), generator.pick(&[1, 1, 1, -1, 2]))
                };
                vec![Stmt::Sections {
                    target: section(self),
                    sources: (0..self.between(1, 2)).map(|_| section(self)).collect(),
                    is_masked: self.chance(30),
                }]
            }
            _ => vec![Stmt::Assign(element, self.term())],
        }
    }

    /// Fills `w` and reads it, mostly within what was filled.
    fn scratch(&mut self) -> Vec<Stmt> {
        let own = |generator: &Self| Scalar(generator.indices[generator.indices.len() - 1]);
        let fill = self.loop_around(|generator| {
            let store = Stmt::Assign(Element("w", vec![own(generator)]), generator.term());
            vec![if generator.chance(10) { Stmt::If(generator.condition(), vec![store], Vec::new()) } else { store }]
        });
        let mut read = self.loop_around(|generator| {
            let source = Element("w", vec![plus(own(generator), generator.pick(&[0, 0, 0, 0, 1, -1]))]);
            vec![generator.store(source)]
        });
        if let (Stmt::Loop { first, last, step, .. }, Stmt::Loop { index, body, .. }, true) =
            (&fill, &read, self.chance(75))
        {
            read = Stmt::Loop { index, first: first.clone(), last: last.clone(), step: *step, body: body.clone() };
        }
        vec![fill, read]
    }
}
