//! Turns a table's rows into diagonals, or its diagonals into rows.
//!
//! Needs a perfect nest of two loops, and the caller's word that the new order keeps its dependences.

use super::sink::guarded;
use crate::analysis::polygon::{self, INNER, OUTER, Polygon};
use crate::analysis::symbolic::Values;
use crate::ir::{For, Hints, Stmt, StmtKind, Type, VarSet, Vars, visit};
use crate::source::Span;

/// A diagonal has the iterations that run together if each row starts `lag` columns after the one before.
pub fn by_diagonals(root: &Stmt, lag: i64, live: &VarSet, vars: &mut Vars) -> Option<Stmt> {
    let Table { rows, columns, inner_span: span, polygon, body } = Table::of(root, live, vars)?;
    let (row_step, column_step) = (rows.step.constant()?, columns.step.constant()?);
    let (slope, diagonal) = (-lag * row_step * column_step, vars.local("diagonal", Type::LONG));
    let polygon = polygon.sheared(slope);
    let column = polygon::unsheared([rows.index, diagonal], slope, vars);
    let body =
        [vec![Stmt::set(span, columns.index, column, vars)], guarded(span, polygon.test_in_sections(OUTER), body)];
    let along = polygon.section(OUTER, &vars.read(diagonal))?;
    let mut along = along.counted(&columns, rows.index, true, body.concat(), vars);
    // Both of the source's indices move along it.
    along.hints.fused.push(span);
    let along = Stmt::counted(root.span, along);
    let all = polygon.extent(INNER)?.counted(&rows, diagonal, column_step > 0, vec![along], vars);
    Some(Stmt::counted(root.span, all))
}

/// With the inner loop outside, in the direction that it had or `backwards`.
pub fn interchanged(root: &Stmt, backwards: bool, live: &VarSet, vars: &Vars) -> Option<Stmt> {
    let Table { rows, columns, inner_span: span, polygon, body } = Table::of(root, live, vars)?;
    let (along, rises) = (polygon.section(OUTER, &vars.read(columns.index))?, rows.rising?);
    let along = along.counted(&rows, rows.index, rises, guarded(span, polygon.test_in_sections(OUTER), body), vars);
    let (along, rises) = (Stmt::counted(root.span, along), columns.rising? != backwards);
    let all = polygon.extent(INNER)?.counted(&columns, columns.index, rises, vec![along], vars);
    Some(Stmt::counted(span, all))
}

/// In the same order, with bounds that do not move. The analysis then finds the distances between iterations.
pub fn in_rectangle(root: &Stmt, live: &VarSet, vars: &Vars) -> Option<Stmt> {
    let Table { rows, columns, inner_span: span, polygon, body } = Table::of(root, live, vars)?;
    let extent = polygon.extent(INNER)?;
    let body = guarded(span, polygon.test_within(&extent), body);
    let along = extent.counted(&columns, columns.index, columns.rising?, body, vars);
    Some(Stmt::counted(root.span, rows.around(vec![Stmt::counted(span, along)])))
}

struct Table {
    /// Without their directives, which were written for the old order.
    rows: For,
    columns: For,
    inner_span: Span,
    polygon: Polygon,
    /// Without the tests that the polygon stands for.
    body: Vec<Stmt>,
}

impl Table {
    fn of(root: &Stmt, live: &VarSet, vars: &Vars) -> Option<Table> {
        let rows = root.as_for()?;
        let (inner, between) = rows.body.split_last()?;
        let (columns, written) = (inner.as_for()?, visit::writes(root.alone()));
        let is_free = |counted: &For| !live.contains(&counted.index) && !vars[counted.index].ty.is_unsigned();
        let is_void = |stmt: &Stmt| {
            visit::writes(stmt.alone()).iter().all(|&var| !vars[var].is_array() && !live.contains(&var))
                && visit::all(stmt.alone()).iter().all(|it| it.as_effect().is_none())
        };
        // Scalars that only give the inner loop its bounds are no longer needed.
        let own = &visit::writes(between) | &visit::declared(between);
        let is_suited = is_free(rows)
            && is_free(columns)
            && between.iter().all(is_void)
            && own.is_disjoint(&visit::mentions(&columns.body))
            && rows.step.constant()?.abs() == 1
            && visit::escapes(&rows.body).is_empty()
            && visit::escapes(&columns.body).is_empty();
        if !is_suited {
            return None;
        }
        let (mut polygon, mut body) = (Polygon::of(rows, between, columns, &written, vars)?, columns.body.clone());
        if let [before @ .., Stmt { kind: StmtKind::If(test, then, otherwise), .. }] = &columns.body[..]
            && (otherwise.is_empty() && before.iter().all(is_void))
        {
            let rest = polygon.absorb(test, &Values::after(before), vars);
            body = [before, &guarded(inner.span, rest, then.clone())].concat();
        }
        let [rows, columns] = [rows, columns].map(|it| For { hints: Hints::default(), ..it.around(Vec::new()) });
        Some(Table { rows, columns, inner_span: inner.span, polygon, body })
    }
}
