//! Lets tiles cover a triangular nest, such as `j <= i`: they span the rectangle around it, and skip what lies outside.

use super::is_plain;
use crate::analysis::accesses::constant_difference;
use crate::ir::{BinaryOp, Expr, For, Stmt, StmtKind, Type, VarId, Vars, visit};
use crate::schedule::band::Band;
use crate::schedule::trips::Trips;

pub struct Triangle<'a> {
    /// The loop inside the band's.
    pub inner: &'a For,
    /// What stands before it, which only assigns scalars.
    pub between: &'a [Stmt],
    /// The band's and that one. Each row and each column of the rectangle has an iteration, so its elements exist.
    pub loops: Vec<Trips>,
    /// Whether the source has an iteration for these indices.
    pub domain: Expr,
}

/// Whether a loop in the band's body would be worth a nest of its own, which tiles might then take.
pub fn may_span_triangle(band: &Band, inner: &For) -> bool {
    let is_swept =
        |stmt: &Stmt| stmt.as_for().is_some_and(|it| band.has_known_bounds(it) && !visit::has_loop(&it.body));
    inner.has_harmless_control()
        && inner.control_reads().intersection(&band.written).eq([&band.innermost().counted.index])
        && inner.body.iter().any(is_swept)
}

/// For a band around one parallel loop, one of whose ends moves with the band's innermost index.
pub fn widened<'a>(band: &Band<'a>, vars: &mut Vars) -> Option<Triangle<'a>> {
    let ((stmt, between), outer) = (band.body().split_last()?, band.innermost());
    let (inner, verdict, row) = (stmt.as_for()?, &band.inner.first()?.verdict, outer.counted.index);
    let rises =
        |it: &For| it.step.constant() == Some(1) && !vars[it.index].ty.is_unsigned() && !it.bound.ty.is_unsigned();
    let is_of_row = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Assign(place, _) => place.subscripts.is_empty(),
        kind => matches!(kind, StmtKind::Declare(_)),
    };
    let is_suited = verdict.is_parallel()
        && verdict.assumptions.is_empty()
        && is_plain(inner, verdict)
        && may_span_triangle(band, inner)
        && between.iter().all(is_of_row)
        && visit::mentions(between).is_disjoint(&visit::writes(stmt.alone()))
        && rises(inner)
        && rises(outer.counted)
        && outer.counted.has_harmless_control();
    let (first, last) = (inner.first.clone().to(Type::LONG), inner.limit());
    let (first_row, last_row) = (outer.counted.first.clone().to(Type::LONG), outer.counted.limit());
    let (mut rows, mut columns) = (outer.counted.around(Vec::new()), inner.around(Vec::new()));
    // How far the index may move from a row before the inner loop is empty.
    let slack = |in_row: &Expr| (at(&last, row, in_row) - at(&first, row, in_row)).simplified();
    let has_iterations = |in_row: &Expr| constant_difference(&slack(in_row), &Expr::long(0), vars) >= Some(0);
    let (domain, is_trimmed) = match is_suited.then(|| [&first, &last].map(|end| slope(end, row, vars)))? {
        [Some(0), Some(1)] => {
            rows.first =
                Expr::binary(BinaryOp::Max, first_row.clone(), (first_row.clone() - slack(&first_row)).simplified());
            (columns.bound, columns.inclusive) = (at(&last, row, &last_row), true);
            (inner.test(vars.read(inner.index)), !has_iterations(&first_row))
        }
        [Some(1), Some(0)] => {
            rows.bound =
                Expr::binary(BinaryOp::Min, last_row.clone(), (last_row.clone() + slack(&last_row)).simplified());
            (rows.inclusive, columns.first) = (true, at(&first, row, &first_row));
            (Expr::binary(BinaryOp::Ge, vars.read(inner.index), inner.first.clone()), !has_iterations(&last_row))
        }
        _ => return None,
    };
    let mut loops: Vec<Trips> = band.loops.iter().map(|member| member.trips.clone()).collect();
    if is_trimmed {
        let name = format!("{}_trips_with_work", vars[row].name);
        *loops.last_mut()? = Trips::of(outer.stmt.span, &rows, vars);
        loops.last()?.count.var().into_iter().for_each(|count| vars[count].name.clone_from(&name));
    }
    loops.push(Trips::of(stmt.span, &columns, vars));
    Some(Triangle { inner, between, loops, domain })
}

/// An end of the inner loop, where the outer index has that value.
pub fn at(end: &Expr, index: VarId, value: &Expr) -> Expr {
    let mut end = end.clone();
    end.substitute(index, value);
    end.simplified()
}

pub fn slope(end: &Expr, index: VarId, vars: &Vars) -> Option<i128> {
    constant_difference(&at(end, index, &(vars.read(index) + Expr::int(1))), end, vars)
}
