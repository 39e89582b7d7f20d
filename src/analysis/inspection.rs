//! Conditions on the contents of arrays under which a loop's iterations do not meet. Only a kernel can test these.
//!
//! They come from an analysis in which an element that the statements never write counts as a parameter.

use super::accesses::{Access, Accesses};
use super::dependence::{Dependence, Nest};
use super::poly::{Poly, Symbol, Term};
use super::ranges::{self, Side};
use super::search::partition;
use super::values::{self, Assumption};
use super::verdict::Verdict;
use crate::ir::{BinaryOp, Bounds, Expr, For, Label, Stmt, Type, VarId, VarSet, Vars, visit};

/// Tests, and the loops that they make parallel.
pub struct Inspection {
    pub tests: Vec<Expr>,
    pub loops: Vec<Label>,
}

/// For a loop with a subscript such as `j - shift[k]` in the `arrays`, and for the loops that lie directly in it.
pub fn tests_of_elements(
    stmt: &Stmt,
    arrays: &VarSet,
    enclosing: &[For],
    live: &VarSet,
    vars: &Vars,
) -> Option<Inspection> {
    let nest = Nest::around(stmt, Accesses::with_elements_as_parameters(stmt.alone(), vars, enclosing));
    let by_verdict = |counted: &For| {
        let verdict = Verdict::of(counted, &nest, live, vars);
        let is_plain = verdict.is_parallel() && verdict.private_arrays.is_empty() && verdict.scatters.is_empty();
        (is_plain && !verdict.assumes_shifts).then_some(verdict.assumptions)
    };
    let in_each_part = |counted: &For| tests_within_parts(&nest, counted.label, arrays);
    let parts: Option<Vec<Vec<Expr>>> = arrays.iter().map(|&array| parts_lie_apart(&nest.accesses, array)).collect();
    let inspection = |mut tests: Vec<Expr>, of_loop: &dyn Fn(&For) -> Option<Vec<Expr>>| {
        let chain = std::iter::successors(stmt.as_for(), |outer| outer.body.last()?.as_for());
        let (loops, more): (Vec<Label>, Vec<_>) = chain.map_while(|it| Some((it.label, of_loop(it)?))).unzip();
        tests.extend(more.into_iter().flatten());
        let tests = values::strongest(tests.into_iter().map(|test| Assumption { test, matters_if: Vec::new() }), vars);
        (!loops.is_empty() && tests.iter().any(Expr::has_load)).then_some(Inspection { tests, loops })
    };
    parts.and_then(|tests| inspection(tests.concat(), &in_each_part)).or_else(|| inspection(Vec::new(), &by_verdict))
}

/// The loaded values that an access counts from, as `a[start[level] + i]` does.
fn offsets<'a>(accesses: &Accesses, access: &'a Access) -> Vec<&'a Term> {
    let is_loaded = |&symbol: &Symbol| {
        accesses.symbols.meaning(symbol).and_then(|it| it.value.as_ref()).is_some_and(Expr::has_load)
    };
    let is_offset = |term: &&Term| term.coefficient == 1 && matches!(&term.monomial[..], [only] if is_loaded(only));
    access.subscripts.iter().flat_map(Poly::terms).filter(is_offset).collect()
}

/// For an array of one dimension whose accesses each count from some offset, as the levels of a multigrid do: the tests
/// that no part which is written overlaps another.
fn parts_lie_apart(accesses: &Accesses, array: VarId) -> Option<Vec<Expr>> {
    const MOST_PARTS: usize = 4;
    let parts = partition(accesses.to(array, None), |access| offsets(accesses, access));
    let is_part = |part: &Vec<&Access>| part[0].subscripts.len() == 1 && !offsets(accesses, part[0]).is_empty();
    if !(2..=MOST_PARTS).contains(&parts.len()) || !parts.iter().all(is_part) || !accesses.is_only_indexed(array) {
        return None;
    }
    let extent = |part: &Vec<&Access>| ranges::extent(&ranges::blocks(accesses, part.iter().copied()), 0);
    let extents: Vec<Bounds> = parts.iter().map(extent).collect::<Option<_>>()?;
    let precedes =
        |a: usize, b: usize| Some(Expr::binary(BinaryOp::Lt, extents[a].last.clone()?, extents[b].first.clone()));
    let pairs = (0..parts.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
    let written = pairs.filter(|&(a, b)| parts[a].iter().chain(&parts[b]).any(|access| access.is_write));
    written.map(|(a, b)| Some(precedes(a, b)?.or(precedes(b, a)?))).collect()
}

/// `None` unless a loop carries nothing within any one part of the `arrays`, so long as rows do not overrun.
fn tests_within_parts(nest: &Nest, label: Label, arrays: &VarSet) -> Option<Vec<Expr>> {
    let (accesses, mut tests) = (&nest.accesses, Vec::new());
    for Dependence { source, sink, conflict, .. } in arrays.iter().flat_map(|&array| nest.carried_on(label, array)) {
        if conflict.is_assumed || offsets(accesses, &accesses.all[*source]) == offsets(accesses, &accesses.all[*sink]) {
            (conflict.needs_overrun && !conflict.unless.is_empty()).then_some(())?;
            tests.extend(conflict.unless.iter().cloned());
        }
    }
    Some(tests)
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
