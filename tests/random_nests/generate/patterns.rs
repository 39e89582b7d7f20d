//! Nests that get a kernel of a special kind, unless chance spoils them.

use super::{Generator, plus};
use crate::program::Expr::{Element, Number, Scalar};
use crate::program::{Expr, INDEX_ARRAY, Stmt, binary};

type Body = fn(&mut Generator) -> Vec<Stmt>;

impl Generator {
    pub(super) fn kernel_pattern(&mut self) -> Stmt {
        if self.long_depth > 0 {
            return self.loop_around(|generator| generator.with_extras(Self::long_row));
        }
        if self.is_long {
            let body =
                self.random.pick(&[Self::histogram, Self::running_total, Self::compaction, Self::guarded_scalar]);
            return self.loop_around(|generator| generator.with_extras(body));
        }
        let (body, is_square): (Body, bool) = match self.random.between(0, 22) {
            0 | 1 | 8 | 9 | 21 | 22 => (Self::product, true),
            2 | 3 | 19 | 20 => (Self::transpose, true),
            4 | 10 | 17 | 18 => (Self::stencil, true),
            5 => (Self::all_pairs, false),
            11..=13 => (Self::table_or_sweep, true),
            14 => (Self::tiny_sum, true),
            15 => (Self::line, false),
            16 => (Self::scratch_in_parts, false),
            _ => (Self::row_sum, false),
        };
        self.loop_around(|outer| {
            if is_square { vec![outer.loop_around(|inner| inner.with_extras(body))] } else { outer.with_extras(body) }
        })
    }

    fn spoils(&mut self, percent: i64) -> bool {
        !self.is_pure && self.random.chance(percent)
    }

    fn with_extras(&mut self, body: Body) -> Vec<Stmt> {
        let before = if self.spoils(15) { self.statement() } else { Vec::new() };
        [before, body(self), if self.spoils(25) { self.statement() } else { Vec::new() }].concat()
    }

    /// Now and then with a subscript that is off.
    fn near(&mut self, array: &'static str, indices: &[&'static str]) -> Expr {
        let subscript = |&index| if self.spoils(25) { self.subscript(Scalar(index)) } else { Scalar(index) };
        Element(array, indices.iter().map(subscript).collect())
    }

    /// An inner loop that folds `term` into `target`, directly or through a scalar.
    fn folded(&mut self, target: Expr, term: fn(&mut Self) -> Expr) -> Vec<Stmt> {
        let total = if self.random.chance(50) { self.scalar() } else { target.clone() };
        let start = Stmt::Assign(total.clone(), Number(self.random.between(0, 1)));
        let inner = self.loop_around(|generator| {
            let term = binary("%", term(generator), Number(101));
            let update = Stmt::Assign(
                total.clone(),
                binary(generator.random.pick(&["+", "+", "-", "max"]), total.clone(), term),
            );
            match generator.random.between(0, 19) {
                0..=2 => vec![Stmt::If(generator.condition(), vec![update], Vec::new())],
                3 | 4 => vec![update, generator.far_jump()],
                _ => vec![update],
            }
        });
        match total == target {
            true => self.random.chance(50).then_some(start).into_iter().chain([inner]).collect(),
            false => vec![start, inner, Stmt::Assign(target, total)],
        }
    }

    fn product(&mut self) -> Vec<Stmt> {
        let target = self.near("q", &["i", "j"]);
        self.folded(target, |generator| {
            let (left, right) =
                (generator.random.pick(&[["i", "k"], ["k", "i"]]), generator.random.pick(&[["k", "j"], ["j", "k"]]));
            binary("*", generator.near("p", &left), generator.near("p", &right))
        })
    }

    fn all_pairs(&mut self) -> Vec<Stmt> {
        let target = self.near("c", &["i"]);
        self.folded(target, |generator| binary("*", generator.near("a", &["i"]), generator.near("b", &["j"])))
    }

    fn row_sum(&mut self) -> Vec<Stmt> {
        let target = self.near("a", &["i"]);
        let mut stmts = self.folded(target.clone(), |generator| {
            binary("*", generator.near("p", &["i", "j"]), generator.near("b", &["j"]))
        });
        if self.random.chance(60) {
            for stmt in &mut stmts {
                let Stmt::Loop { body, .. } = stmt else { continue };
                let jump = Stmt::If(self.condition(), vec![Stmt::Jump { index: "i", is_exit: false }], Vec::new());
                body.extend(self.random.chance(50).then_some(jump));
            }
            stmts.push(self.loop_around(|generator| {
                let share = binary("%", binary("+", generator.near("p", &["i", "j"]), target), Number(101));
                vec![Stmt::Assign(generator.near("q", &["i", "j"]), share)]
            }));
        }
        stmts
    }

    fn long_row(&mut self) -> Vec<Stmt> {
        let target = self.near("c", &["i"]);
        let mut stmts = self.folded(target.clone(), |generator| {
            let shifted = Element("a", vec![binary("+", Scalar("i"), Scalar("j"))]);
            let factor = if generator.random.chance(75) { shifted } else { generator.operand() };
            binary("*", binary("%", factor, Number(53)), generator.near("b", &["j"]))
        });
        if self.random.chance(50) {
            stmts.push(Stmt::Assign(Scalar("v"), binary("+", Scalar("v"), binary("%", target, Number(101)))));
        }
        stmts
    }

    fn transpose(&mut self) -> Vec<Stmt> {
        vec![Stmt::Assign(self.near("q", &["i", "j"]), binary("+", self.near("p", &["j", "i"]), self.operand()))]
    }

    fn stencil(&mut self) -> Vec<Stmt> {
        let at = |row, column| Element("p", vec![plus(Scalar("i"), row), plus(Scalar("j"), column)]);
        let neighbours = binary("+", binary("-", at(-1, 0), at(0, 0)), at(1, self.random.between(-1, 1)));
        vec![Stmt::Assign(self.near("q", &["i", "j"]), neighbours)]
    }

    /// A table that is filled from the elements behind, or a Gauss-Seidel sweep.
    fn table_or_sweep(&mut self) -> Vec<Stmt> {
        let at = |[row, column]: [i64; 2]| Element("p", vec![plus(Scalar("i"), row), plus(Scalar("j"), column)]);
        let others = [[-1, -1], [1, 0], [0, 1], [-1, 1], [-2, 0]].map(at);
        let chosen: Vec<Expr> = others.into_iter().filter(|_| self.random.chance(35)).collect();
        let terms = [at([0, -1]), self.near("q", &["i", "j"])].into_iter().chain(chosen);
        let value = terms.fold(at([-1, 0]), |all, term| binary(self.random.pick(&["+", "max"]), all, term));
        vec![Stmt::Assign(at([0, 0]), binary("%", value, Number(101)))]
    }

    /// A recurrence along memory, and now and then a second one.
    fn line(&mut self) -> Vec<Stmt> {
        let sweep = |generator: &mut Self| {
            let at = |column| Element("p", vec![Scalar("i"), plus(Scalar("j"), column)]);
            let earlier = binary("*", Number(3), at(generator.random.pick(&[-1, -1, 1, -2])));
            let value = binary("+", earlier, generator.near("q", &["i", "j"]));
            vec![Stmt::Assign(at(0), binary("%", value, Number(101)))]
        };
        (0..self.random.between(1, 2)).map(|_| self.loop_around(sweep)).collect()
    }

    fn tiny_sum(&mut self) -> Vec<Stmt> {
        let (total, term) = (self.scalar(), Element("p", vec![Scalar("i"), binary("+", Scalar("j"), Scalar("k"))]));
        let body = vec![Stmt::Assign(total.clone(), binary("+", total.clone(), binary("%", term, Number(101))))];
        let sum = Stmt::Loop { index: "k", first: Number(0), last: Number(self.random.between(1, 3)), step: 1, body };
        vec![Stmt::Assign(total.clone(), Number(0)), sum, Stmt::Assign(self.near("q", &["i", "j"]), total)]
    }

    /// The first element of `w` is set apart from the others, or only sometimes.
    fn scratch_in_parts(&mut self) -> Vec<Stmt> {
        let over = |first, body| Stmt::Loop { index: "j", first: Number(first), last: Scalar("n"), step: 1, body };
        let start = Stmt::Assign(Element("w", vec![Number(0)]), self.term());
        let start = if self.random.chance(25) { Stmt::If(self.condition(), vec![start], Vec::new()) } else { start };
        let own = Element("p", vec![Scalar("i"), Scalar("j")]);
        let rest =
            over(self.random.pick(&[1, 1, 1, 2]), vec![Stmt::Assign(Element("w", vec![Scalar("j")]), own.clone())]);
        let mirrored = Element("w", vec![binary("-", Scalar("n"), Scalar("j"))]);
        vec![start, rest, over(0, vec![Stmt::Assign(own, mirrored)])]
    }

    /// `kept` counts nowhere else, and takes at most one step an iteration.
    fn compaction(&mut self) -> Vec<Stmt> {
        let lists = ["w", self.random.pick(&["c", "a"])].into_iter().take(self.random.pick(&[1, 1, 2]));
        let mut append: Vec<Stmt> =
            lists.map(|list| Stmt::Assign(Element(list, vec![Scalar("kept")]), self.term())).collect();
        let step = Stmt::Assign(Scalar("kept"), plus(Scalar("kept"), 1));
        append.insert(if self.random.chance(50) { 0 } else { append.len() }, step);
        vec![Stmt::If(self.condition(), append, Vec::new())]
    }

    /// A scalar is set under a condition, and read under the same or another.
    fn guarded_scalar(&mut self) -> Vec<Stmt> {
        let (scalar, first) = (self.scalar(), self.condition());
        let second = if self.random.chance(70) { first.clone() } else { self.condition() };
        let set = Stmt::If(first, vec![Stmt::Assign(scalar.clone(), self.term())], Vec::new());
        vec![set, Stmt::If(second, vec![Stmt::Assign(self.near("w", &["i"]), scalar)], Vec::new())]
    }

    fn histogram(&mut self) -> Vec<Stmt> {
        let bin = Element(self.random.pick(&["c", "x"]), vec![binary("%", self.near(INDEX_ARRAY, &["i"]), Number(5))]);
        vec![self.accumulate(bin)]
    }

    fn running_total(&mut self) -> Vec<Stmt> {
        let total = self.scalar();
        let mut pair = vec![self.accumulate(total.clone()), Stmt::Assign(self.near("w", &["i"]), total)];
        pair.rotate_left(usize::from(self.random.chance(40)));
        pair
    }
}
