//! Conditions on the contents of arrays under which a loop's iterations do not meet. Only a kernel can test these.
//!
//! They come from an analysis in which an element that the statements never write counts as a parameter.

use super::accesses::Accesses;
use super::dependence::Nest;
use super::poly::Term;
use super::ranges::{self, Side};
use super::values::{self, Assumption};
use super::verdict::Verdict;
use crate::ir::{BinaryOp, Expr, For, Label, Stmt, Type, VarId, VarSet, Vars, visit};

/// Tests, and the loops that they make parallel.
pub struct Inspection {
    pub tests: Vec<Expr>,
    pub loops: Vec<Label>,
}

/// For a loop with a subscript such as `j - shift[k]`, and for the loops that lie directly in it.
pub fn tests_of_elements(stmt: &Stmt, enclosing: &[For], live: &VarSet, vars: &Vars) -> Option<Inspection> {
    let nest = Nest::around(stmt, Accesses::with_elements_as_parameters(stmt.alone(), vars, enclosing));
    let (mut tests, mut loops) = (Vec::new(), Vec::new());
    for counted in std::iter::successors(stmt.as_for(), |outer| outer.body.last()?.as_for()) {
        let verdict = Verdict::of(counted, &nest, live, vars);
        let is_plain = verdict.is_parallel() && verdict.private_arrays.is_empty() && verdict.scatters.is_empty();
        if !is_plain || verdict.assumes_shifts {
            break;
        }
        tests.extend(verdict.assumptions.into_iter().map(|test| Assumption { test, matters_if: Vec::new() }));
        loops.push(counted.label);
    }
    let tests = values::strongest(tests.into_iter(), vars);
    tests.iter().any(Expr::has_load).then_some(Inspection { tests, loops })
}

/// For a loop whose iterations each touch a row of `array` that starts at an offset, as in `a[offsets[i] + j]`: the
/// test that the row of the loop's index ends before that of the next index starts. If all pass, the rows lie apart.
pub fn rows_ascend(counted: &For, array: VarId, vars: &Vars) -> Option<Expr> {
    let accesses = Accesses::with_elements_as_parameters(&counted.body, vars, &[counted.around(Vec::new())]);
    let hull = ranges::hull(&ranges::blocks(&accesses, accesses.to(array, None)))?;
    let is_offset = |term: &Term| {
        let value = term.monomial.first().and_then(|&symbol| accesses.symbols.meaning(symbol)?.value.as_ref());
        term.coefficient == 1
            && term.monomial.len() == 1
            && value.is_some_and(|it| it.has_load() && it.mentions(counted.index))
    };
    // Subscripts that come from a table, one or a few for each iteration, seldom ascend.
    let is_row = |side: &&Side| {
        let (first, last) = (side.first.poly.as_ref(), side.last.poly.as_ref());
        first
            .zip(last)
            .is_some_and(|(first, last)| first.terms().iter().any(is_offset) && (last - first).constant().is_none())
    };
    let Side { first, last } = hull.sides.iter().flatten().find(is_row)?;
    let (mut next, end) = (first.expr.clone(), last.expr.clone() + Expr::long(1));
    next.substitute(counted.index, &(vars.read(counted.index) + Expr::int(1)).to(Type::LONG));
    let is_not_reversed = Expr::binary(BinaryOp::Le, first.expr.clone(), end.clone());
    let test = if end == next { is_not_reversed } else { is_not_reversed.and(Expr::binary(BinaryOp::Le, end, next)) };
    test.reads().is_disjoint(&visit::writes(&counted.body)).then_some(test)
}
