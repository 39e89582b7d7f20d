//! The unknowns by which a question about coverage names an element.
//!
//! Each subscript is a coordinate. A flattened or interleaved one also has *digits*, which are its multiples of each
//! stride and what is left. Equal digits mean equal subscripts, whether or not rows overrun, so either will do to show
//! that an element has been written.

use std::rc::Rc;

use super::accesses::{Access, Accesses};
use super::delinearisation;
use super::poly::{Division, Poly, Symbol};
use super::solver::{Domain, System, equal};
use crate::ir::{Label, VarId};

const MOST_STRIDES: usize = 3;
/// A longer constant step leaves more gaps than a few statements can fill.
const LONGEST_STEP: i128 = 8;

#[derive(Default)]
pub struct Coordinates {
    /// For each dimension.
    radices: Vec<Radices>,
    /// The array's own dimensions count, though the accesses may have merged some.
    is_by_dimensions: bool,
}

#[derive(Default)]
struct Radices {
    /// Longest first.
    strides: Vec<Poly>,
    /// By which the rest of a subscript advances.
    step: Option<i128>,
}

pub fn coordinate(dim: usize) -> Poly {
    Symbol::Unknown(dim as u32).into()
}

/// The element with these subscripts.
pub fn element(subscripts: &[Poly]) -> System {
    subscripts.iter().enumerate().map(|(dim, subscript)| equal(&coordinate(dim), subscript)).collect()
}

impl Coordinates {
    /// With the strides of the array's writes in `scope`.
    pub fn of(accesses: &Accesses, array: VarId, scope: Option<Label>) -> Coordinates {
        let (symbols, depth) = (&accesses.symbols, scope.map_or(0, |label| accesses.bodies[&label].depth));
        let writes = || accesses.to(array, scope).filter(|access| access.is_write);
        let radices = |dim: usize| {
            let mut strides = delinearisation::strides(symbols, writes().map(|write| &write.subscripts[dim]));
            strides.retain(|stride| symbols.depth(stride) <= depth);
            let strides: Vec<Poly> = strides.into_iter().take(MOST_STRIDES).rev().collect();
            let steps = writes().flat_map(|write| {
                let rest = digits(&write.subscripts[dim], &strides).pop().unwrap_or_default();
                let counters = rest.symbols().into_iter().filter(|&symbol| symbols.depth(&symbol.into()) > depth);
                counters.filter_map(|symbol| rest.coefficient(symbol)).map(i128::abs).min()
            });
            Radices { step: steps.filter(|step| (2..=LONGEST_STEP).contains(step)).max(), strides }
        };
        let rank = writes().next().map_or(0, |write| write.subscripts.len());
        Coordinates { radices: (0..rank).map(radices).collect(), is_by_dimensions: false }
    }

    /// For elements that are known by their subscripts alone.
    pub fn for_blocks(mut self) -> Coordinates {
        self.radices.iter_mut().filter(|it| !it.strides.is_empty()).for_each(|it| *it = Radices::default());
        Coordinates { is_by_dimensions: true, ..self }
    }

    /// The element that a write reaches: by its subscripts, and by its digits if there are any.
    pub fn written(&self, write: &Access) -> Vec<System> {
        let write = if self.is_by_dimensions { write.by_dimensions() } else { write };
        let by_digits = self.by_digits(&write.subscripts, |step, rest, [multiple, left]| {
            let residue = rest.offset().rem_euclid(step);
            let Division { quotient, rest } = (rest + -residue).divide(&step.into());
            vec![equal(multiple, &quotient), equal(left, &(&rest + residue))]
        });
        [element(&write.subscripts)].into_iter().chain(by_digits).collect()
    }

    /// The element with these subscripts, by all its coordinates.
    pub fn wanted(&self, subscripts: &[Poly]) -> Domain {
        let (mut plain, mut residues) = (element(subscripts), Domain::new());
        let by_digits = self.by_digits(subscripts, |step, rest, [multiple, left]| {
            // The solver would take fractions for solutions.
            residues.push(Rc::new((0..step).map(|residue| vec![equal(left, &residue.into())]).collect()));
            vec![equal(&(&(multiple * step) + left), rest)]
        });
        plain.extend(by_digits.into_iter().flatten());
        plain.retain(|constraint| constraint.poly != Poly::default());
        [Rc::new(vec![plain])].into_iter().chain(residues).collect()
    }

    /// `stepped` gets the step, the last digit, and the two unknowns into which the step divides that.
    fn by_digits(
        &self,
        subscripts: &[Poly],
        mut stepped: impl FnMut(i128, &Poly, &[Poly; 2]) -> System,
    ) -> Option<System> {
        let (mut system, mut count) = (System::new(), subscripts.len());
        let mut unknown = || {
            count += 1;
            coordinate(count - 1)
        };
        for (dim, (subscript, Radices { strides, step })) in subscripts.iter().zip(&self.radices).enumerate() {
            let mut digits = digits(subscript, strides);
            let last = digits.pop()?;
            system.extend(digits.iter().map(|digit| equal(&unknown(), digit)));
            match *step {
                Some(step) => system.extend(stepped(step, &last, &[unknown(), unknown()])),
                None => system.push(equal(&if strides.is_empty() { coordinate(dim) } else { unknown() }, &last)),
            }
        }
        (count > subscripts.len()).then_some(system)
    }
}

/// One for each stride, and the rest.
fn digits(subscript: &Poly, strides: &[Poly]) -> Vec<Poly> {
    strides.iter().fold(vec![subscript.clone()], |mut digits, stride| {
        let Division { quotient, rest } = digits.pop().unwrap_or_default().divide(stride);
        digits.extend([quotient, rest]);
        digits
    })
}
