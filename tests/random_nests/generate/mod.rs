//! Makes a nest from a number. It leans towards the patterns that the analysis knows, and towards their near misses.

mod patterns;

use crate::program::Expr::{Element, Number, Scalar};
use crate::program::{
    Expr, INDEX_ARRAY, INDICES, LONGEST_WITH_MATRICES, MATRICES, MATRIX_REACH, Nest, ROW, SCALARS, Stmt, Storage,
    VECTORS, binary,
};
use crate::support::Random;

pub fn nest(number: u64, is_fortran: bool) -> Nest {
    let mut generator = Generator {
        random: Random(number),
        is_fortran,
        is_long: false,
        long_depth: 0,
        is_tame: false,
        is_pure: false,
        indices: Vec::new(),
    };
    generator.is_long = generator.random.chance(20);
    generator.is_tame = generator.random.chance(38);
    generator.is_pure = generator.is_tame && generator.random.chance(35);
    if generator.is_tame && generator.random.chance(30) {
        (generator.is_long, generator.long_depth) = (true, 1);
    }
    let length = match (generator.is_long, generator.is_tame) {
        (true, true) if generator.long_depth > 0 => generator.random.between(400, 30_000),
        (true, true) => generator.random.between(200, 13_000),
        (true, false) => generator.random.between(200, 1300),
        (false, true) => generator.random.between(0, MATRIX_REACH - 5),
        (false, false) => generator.random.between(-1, LONGEST_WITH_MATRICES),
    };
    let body = if generator.is_tame {
        vec![generator.kernel_pattern()]
    } else {
        (0..generator.random.pick(&[1, 1, 1, 2, 2, 3]))
            .flat_map(|_| if generator.random.chance(85) { vec![generator.counted()] } else { generator.statement() })
            .collect()
    };
    let overlap = generator.random.chance(40).then(|| generator.random.between(-3, 3));
    let row_length = generator.random.pick(&[ROW, ROW, length + 1, length, length / 2]).clamp(0, ROW);
    let storage = generator.random.pick(&[
        Storage::Arrays,
        Storage::Arrays,
        Storage::Arrays,
        Storage::Pointers(overlap),
        Storage::Linearised(row_length),
    ]);
    let live = SCALARS.into_iter().chain(["w"]).filter(|_| generator.random.chance(60)).collect::<Vec<_>>();
    let live = live.into_iter().chain(INDICES.into_iter().filter(|_| generator.random.chance(15))).collect();
    let offset = generator.random.between(-3, 3);
    let has_clauses = !generator.is_pure && generator.random.chance(28);
    let mut clause = |choices: &[&'static str]| if has_clauses { generator.random.pick(choices) } else { "" };
    let construct_clause = clause(&[
        "",
        "",
        " vector_length(32)",
        " vector_length(256)",
        " num_gangs(3)",
        " num_gangs(16) num_workers(4) vector_length(32)",
    ]);
    let loop_clauses = [
        clause(&["", "gang", "gang", "gang(2)", "gang vector", "gang vector(96)"]),
        clause(&["", "", "worker", "vector", "vector", "vector(16)", "gang vector(4)", "seq"]),
        clause(&["", "", "vector", "vector(64)", "seq"]),
    ];
    Nest { body, length, offset, storage, construct_clause, loop_clauses, live }
}

struct Generator {
    random: Random,
    is_fortran: bool,
    /// The loops at `long_depth` span several blocks of threads, and there are no matrices.
    is_long: bool,
    long_depth: usize,
    /// The nest is one of `patterns`, and its subscripts stay near its indices, so that it can be larger.
    is_tame: bool,
    /// Chance spoils little of that pattern.
    is_pure: bool,
    indices: Vec<&'static str>,
}

fn plus(base: Expr, amount: i64) -> Expr {
    if amount == 0 { base } else { binary("+", base, Number(amount)) }
}

impl Generator {
    fn index(&mut self) -> Expr {
        if self.indices.is_empty() {
            Number(self.random.between(0, 4))
        } else {
            Scalar(self.random.pick(&self.indices.clone()))
        }
    }

    fn subscript(&mut self, usual: Expr) -> Expr {
        let small = self.random.between(-2, 2);
        match self.random.between(0, 39) {
            4 | 7 | 11 if self.is_tame => usual,
            0..=3 => plus(usual, small),
            4 => plus(binary("*", Number(2), usual), small),
            5 => binary("-", Scalar("n"), usual),
            6 => binary("+", usual, Scalar("d")),
            7 => binary(self.random.pick(&["+", "-"]), usual, self.index()),
            8 => Number(small + 2),
            9 => Element(INDEX_ARRAY, vec![usual]),
            10 => binary(self.random.pick(&["/", "%"]), usual, Number(self.random.between(2, 3))),
            11 => binary("+", usual, Scalar("n")),
            12 => binary(self.random.pick(&["min", "max"]), plus(usual, small), Number(3)),
            13 | 14 => self.index(),
            _ => usual,
        }
    }

    fn element(&mut self) -> Expr {
        let own = |at: usize| self.indices.get(at).map_or(Number(1), |index| Scalar(index));
        let (outer, inner) = (own(0), own(self.indices.len().saturating_sub(1).min(1)));
        if !self.is_long && self.random.chance(if self.indices.len() > 1 { 70 } else { 15 }) {
            let (first, second) = if self.random.chance(85) { (outer, inner) } else { (inner, outer) };
            return Element(self.random.pick(&MATRICES), vec![self.subscript(first), self.subscript(second)]);
        }
        let usual = if self.random.chance(70) { outer } else { inner };
        Element(self.random.pick(&["a", "a", "b", "b", "c", "c", "x"]), vec![self.subscript(usual)])
    }

    fn scalar(&mut self) -> Expr {
        Scalar(self.random.pick(&SCALARS[..5]))
    }

    fn operand(&mut self) -> Expr {
        match self.random.between(0, 19) {
            0 => self.scalar(),
            1..=4 => self.index(),
            5 | 6 => Number(self.random.between(1, 9)),
            _ => self.element(),
        }
    }

    /// At most 100 in size.
    fn term(&mut self) -> Expr {
        let first = self.operand();
        let value = if self.random.chance(60) {
            binary(self.random.pick(&["+", "-", "max"]), binary("*", first, Number(3)), self.operand())
        } else {
            first
        };
        binary("%", value, Number(self.random.pick(&[7, 53, 101])))
    }

    fn condition(&mut self) -> Expr {
        let test = match self.random.between(0, 3) {
            0 => binary(
                self.random.pick(&["<", ">", "==", "!="]),
                self.index(),
                if self.random.chance(50) { self.index() } else { Number(self.random.between(0, 5)) },
            ),
            1 => binary(">", Scalar("d"), Number(0)),
            _ => binary(">", self.term(), Number(self.random.between(0, 6))),
        };
        if self.random.chance(15) { binary(self.random.pick(&["&&", "||"]), test, self.condition()) } else { test }
    }

    fn counted(&mut self) -> Stmt {
        self.loop_around(|generator| {
            let is_perfect = generator.indices.len() < 3 && generator.random.chance(30);
            if is_perfect { vec![generator.counted()] } else { generator.statements() }
        })
    }

    fn loop_around(&mut self, body: impl FnOnce(&mut Self) -> Vec<Stmt>) -> Stmt {
        let is_inner = !self.indices.is_empty();
        let is_short = self.is_long && self.indices.len() != self.long_depth;
        let (low, high) = match self.random.between(0, 11) {
            0..=7 if is_short && !is_inner => (Number(0), plus(Scalar("d"), 4)),
            _ if is_short => (Number(0), Number(self.random.between(0, 5))),
            0 if is_inner => (plus(self.index(), 1), Scalar("n")),
            1 if is_inner => (Number(0), plus(self.index(), -1)),
            2 if is_inner => (Number(0), Element(INDEX_ARRAY, vec![self.index()])),
            3 => (Number(1), Number(self.random.between(0, 12))),
            _ => (Number(self.random.between(0, 2)), plus(Scalar("n"), self.random.between(-1, 0))),
        };
        let is_usual = self.is_pure || (self.is_tame && self.random.chance(60));
        let (low, high) = if is_usual && !is_short { (Number(1), Scalar("n")) } else { (low, high) };
        let step = if is_usual { 1 } else { self.random.pick(&[1, 1, 1, 1, 1, 1, 1, -1, -1, 2, 3, -2]) };
        let index = INDICES[self.indices.len()];
        self.indices.push(index);
        let body = body(self);
        self.indices.pop();
        let (first, last) = if step > 0 { (low, high) } else { (high, low) };
        Stmt::Loop { index, first, last, step, body }
    }

    fn statements(&mut self) -> Vec<Stmt> {
        (0..self.random.pick(&[1, 1, 1, 2, 2, 3])).flat_map(|_| self.statement()).collect()
    }

    fn accumulate(&mut self, place: Expr) -> Stmt {
        let term = self.term();
        match self.random.between(0, 6) {
            0 => Stmt::Assign(place.clone(), binary(self.random.pick(&["min", "max"]), place, term)),
            1 => Stmt::If(
                binary(self.random.pick(&["<", ">", ">="]), term.clone(), place.clone()),
                vec![Stmt::Assign(place, term)],
                Vec::new(),
            ),
            _ => Stmt::Assign(place.clone(), binary(self.random.pick(&["+", "+", "-"]), place, term)),
        }
    }

    fn store(&mut self, source: Expr) -> Stmt {
        Stmt::Assign(self.element(), binary("%", binary("+", source, self.index()), Number(101)))
    }

    fn statement(&mut self) -> Vec<Stmt> {
        let (can_nest, scalar, element) = (self.indices.len() < 3, self.scalar(), self.element());
        match self.random.between(0, 39) {
            0..=3 => vec![self.accumulate(scalar)],
            4..=7 => vec![self.accumulate(element)],
            8..=10 => vec![Stmt::Assign(scalar.clone(), self.term()), self.store(scalar)],
            11 | 12 => vec![Stmt::If(self.condition(), vec![Stmt::Assign(scalar, self.term())], Vec::new())],
            13..=16 => vec![Stmt::If(
                self.condition(),
                self.statement(),
                if self.random.chance(40) { self.statement() } else { Vec::new() },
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
                        if self.random.chance(50) {
                            plus(scalar.clone(), 2)
                        } else {
                            binary("+", scalar.clone(), self.term())
                        },
                    ),
                    self.store(scalar),
                ];
                pair.rotate_left(usize::from(self.random.chance(40)));
                pair
            }
            26 => {
                let term = self.term();
                let take = vec![Stmt::Assign(scalar.clone(), term.clone()), Stmt::Assign(Scalar("at"), self.index())];
                vec![Stmt::If(binary(self.random.pick(&["<", ">", ">=", "<="]), term, scalar), take, Vec::new())]
            }
            27 => {
                let (array, index) = (self.random.pick(&VECTORS[..3]), self.index());
                vec![Stmt::Assign(
                    Element(array, vec![index.clone()]),
                    binary("+", Element(array, vec![plus(index, self.random.pick(&[-1, -1, 1]))]), self.term()),
                )]
            }
            33 | 34 if self.indices.len() > 1 => vec![self.far_jump()],
            28 if !self.indices.is_empty() => {
                vec![Stmt::If(
                    self.condition(),
                    vec![self.random.pick(&[Stmt::Cycle, Stmt::Cycle, Stmt::Exit])],
                    Vec::new(),
                )]
            }
            29..=32 if self.is_fortran && self.indices.len() <= usize::from(!self.is_long) => {
                let section = |generator: &mut Self| {
                    (
                        generator.random.pick(&VECTORS[..3]),
                        generator.random.between(-2, 2),
                        generator.random.pick(&[1, 1, 1, -1, 2]),
                    )
                };
                vec![Stmt::Sections {
                    target: section(self),
                    sources: (0..self.random.between(1, 2)).map(|_| section(self)).collect(),
                    is_masked: self.random.chance(30),
                }]
            }
            _ => vec![Stmt::Assign(element, self.term())],
        }
    }

    /// Leaves more than the innermost loop.
    fn far_jump(&mut self) -> Stmt {
        let outer = self.indices[..self.indices.len() - 1].to_vec();
        let jump = Stmt::Jump { index: self.random.pick(&outer), is_exit: self.random.chance(25) };
        Stmt::If(self.condition(), vec![jump], Vec::new())
    }

    /// Fills `w` and reads it, mostly within what was filled.
    fn scratch(&mut self) -> Vec<Stmt> {
        let own = |generator: &Self| Scalar(generator.indices[generator.indices.len() - 1]);
        let fill = self.loop_around(|generator| {
            let store = Stmt::Assign(Element("w", vec![own(generator)]), generator.term());
            vec![if generator.random.chance(10) {
                Stmt::If(generator.condition(), vec![store], Vec::new())
            } else {
                store
            }]
        });
        let mut read = self.loop_around(|generator| {
            let source = Element("w", vec![plus(own(generator), generator.random.pick(&[0, 0, 0, 0, 1, -1]))]);
            vec![generator.store(source)]
        });
        if let (Stmt::Loop { first, last, step, .. }, Stmt::Loop { index, body, .. }, true) =
            (&fill, &read, self.random.chance(75))
        {
            read = Stmt::Loop { index, first: first.clone(), last: last.clone(), step: *step, body: body.clone() };
        }
        vec![fill, read]
    }
}
