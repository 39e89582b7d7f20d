//! Gives each iteration of a loop over columns all the work and all the scratch of its column.
//!
//! Models of the atmosphere and the ocean work on a block of columns at a time, in arrays with a dimension for the block.

mod caps;
mod slices;

pub use caps::{caps_on_trips, padded};
pub use slices::{privatise_slices, without_dimension};

use crate::ir::{
    BinaryOp, Dim, Expr, ExprKind, For, Hints, Label, Order, Origin, Stmt, StmtKind, Var, VarSet, Vars, visit,
};

/// `row` with its `columns`, which are loops with one header, joined into one around all the rest. That loop comes last.
///
/// Keeps the meaning only if no value passes from one column to another. The caller checks that. The arrays that
/// `columns` fill are declared outside the new loop, so that the analysis sees what passes through them.
pub fn hoist(row: &[Stmt], columns: &[&Stmt], filled: &VarSet, vars: &mut Vars) -> Option<Vec<Stmt>> {
    let loops: Vec<&For> = columns.iter().filter_map(|stmt| stmt.as_for()).collect();
    let header: &For = loops.iter().min_by_key(|counted| vars[counted.index].ty.size())?;
    let labels: Vec<Label> = loops.iter().map(|counted| counted.label).collect();
    let is_column = |stmt: &Stmt| stmt.label().is_some_and(|label| labels.contains(&label));
    let bounds = filled.iter().flat_map(|&array| &vars[array].dims).flat_map(Dim::exprs).flat_map(Expr::reads);
    let needed: VarSet = bounds.chain(header.control_reads()).collect();
    let start = row.iter().rposition(|stmt| !visit::writes(stmt.alone()).is_disjoint(&needed)).map_or(0, |at| at + 1);
    let (mut before, mut body) = (row[..start].to_vec(), row[start..].to_vec());
    if visit::all(&before).into_iter().any(is_column) || !header.has_harmless_control() {
        return None;
    }

    let index = vars.add(Var { origin: Origin::Local, member: None, ..vars[header.index].clone() });
    visit::lists_mut(&mut body, &mut |list| {
        for stmt in std::mem::take(list) {
            match stmt.kind {
                StmtKind::Declare(array) if filled.contains(&array) => before.push(stmt),
                StmtKind::For(mut counted) if labels.contains(&counted.label) => {
                    let own = counted.index;
                    match vars[own].ty == vars[index].ty {
                        true => visit::rename(&mut counted.body, own, index),
                        false => visit::rewrite_exprs(&mut counted.body, &mut |it| {
                            (it.var() == Some(own)).then(|| vars.read(index))
                        }),
                    }
                    list.extend(counted.body);
                }
                _ => list.push(stmt),
            }
        }
    });
    let read = &vars.bound_reads(&body) | &visit::reads(&body);
    if loops.iter().any(|counted| read.contains(&counted.index)) || !visit::escapes(&body).is_empty() {
        return None;
    }
    let fused = columns[1..].iter().map(|stmt| stmt.span).collect();
    let hints = Hints { order: Order::Analysed, fused, ..header.hints.clone() };
    before.push(Stmt::counted(columns[0].span, For { index, hints, ..header.around(body) }));
    Some(before)
}

/// The loop's bound, without the test that cuts an array's extent off at zero. The loop is empty there anyway.
pub fn uncut_bound(counted: &For) -> &Expr {
    let is_below_first =
        |least: &Expr| least.constant().zip(counted.first.constant()).is_some_and(|(least, first)| least < first);
    match &counted.bound.unwidened().kind {
        ExprKind::Binary(BinaryOp::Max, extent, least) if counted.rising == Some(true) && is_below_first(least) => {
            extent
        }
        _ => &counted.bound,
    }
}
