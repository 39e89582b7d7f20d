//! Gives each iteration of an asserted loop its own copy of a scratch array that the analysis cannot show it to fill.
//!
//! The assertion says that no iteration reads what another has written, and not that they write different elements:
//! `do concurrent` allows such scratch space, and elsewhere `private` is often forgotten. The copy starts from the
//! array's values, and stores go to both, so the loop keeps its meaning whichever the user meant. Needs nothing.

use crate::analysis::accesses::Accesses;
use crate::analysis::dependence::Nest;
use crate::analysis::ranges;
use crate::analysis::verdict::Verdict;
use crate::ir::{
    BinaryOp, Bounds, Dim, Expr, For, Order, Origin, Place, Stmt, StmtKind, Var, VarId, VarSet, Vars, visit,
};

/// A longer array whose subscripts follow the loop's index is believed to be dealt out among the iterations.
const MOST_ELEMENTS_TO_DOUBT: i64 = 64;

/// `live` is what matters after the region.
pub fn privatise(stmts: &mut Vec<Stmt>, live: &VarSet, vars: &mut Vars) {
    let uses = |stmts: &[Stmt], array| {
        visit::all(stmts).iter().filter(|stmt| stmt.exprs().iter().any(|expr| expr.mentions(array))).count()
    };
    let region = stmts.clone();
    visit::lists_mut(stmts, &mut |list| {
        for stmt in list {
            let Some(counted) = stmt.as_for().filter(|counted| counted.hints.order == Order::Independent) else {
                continue;
            };
            let suspects = suspects(counted, vars);
            if suspects.is_empty() {
                continue;
            }
            let is_needed = |array: &VarId| live.contains(array) || uses(&region, *array) > uses(stmt.alone(), *array);
            let needed: VarSet = suspects.iter().copied().filter(is_needed).collect();
            let nest = Nest::of(stmt, vars, &[]);
            let verdict = Verdict::of(counted, &nest, &needed, vars);
            for &array in suspects.intersection(&verdict.believed) {
                if let Some(bounds) = bounds_of_copy(array, &nest.accesses, vars) {
                    give_copy(stmt, array, bounds, needed.contains(&array), vars);
                }
            }
        }
    });
}

/// Arrays of known size that an iteration may read after it has written them, at elements that others may share.
fn suspects(counted: &For, vars: &Vars) -> VarSet {
    let (all, own) = (visit::all(&counted.body), visit::declared(&counted.body));
    let mut follow_index = VarSet::from([counted.index]);
    for stmt in &all {
        let source = stmt.as_for().map(|inner| &inner.first).or(stmt.exprs().last().copied());
        if source.is_some_and(|value| !value.reads().is_disjoint(&follow_index)) {
            follow_index.extend(stmt.target().filter(|&var| !vars[var].is_array()));
        }
    }
    let is_suspect = |at: usize, place: &Place| {
        let array = &vars[place.var];
        let count = array.element_count().filter(|_| array.is_array() && array.rows().is_none());
        let is_dealt_out = place.subscripts.iter().any(|subscript| !subscript.reads().is_disjoint(&follow_index));
        let is_small = |count: &Expr| count.constant().is_some_and(|count| count <= MOST_ELEMENTS_TO_DOUBT);
        count.is_some_and(|count| !is_dealt_out || is_small(&count))
            && !own.contains(&place.var)
            && vars.atomic_around(all[at].span).is_none()
            && all[at + 1..].iter().any(|later| later.exprs().iter().any(|expr| expr.mentions(place.var)))
    };
    let stores = all.iter().enumerate().filter_map(|(at, stmt)| match &stmt.kind {
        StmtKind::Assign(place, _) => is_suspect(at, place).then_some(place.var),
        _ => None,
    });
    stores.collect()
}

/// The lower bound and the extent of each dimension. An array may be longer than a nominal extent says.
fn bounds_of_copy(array: VarId, accesses: &Accesses, vars: &Vars) -> Option<Vec<(Expr, Expr)>> {
    let nominal_dim = vars[array].host().and_then(|host| host.nominal_dim);
    let bounds = |(at, dim): (usize, &Dim)| {
        if nominal_dim != Some(at) {
            return Some((dim.lower.clone(), dim.extent.clone()?));
        }
        let Bounds { first, last } = ranges::extent(&ranges::blocks(accesses, accesses.to(array, None)), at)?;
        let extent = Expr::folded(BinaryOp::Max, (last? - first.clone() + Expr::long(1)).simplified(), Expr::long(0));
        Some((first, extent))
    };
    vars[array].dims.iter().enumerate().map(bounds).collect()
}

fn give_copy(stmt: &mut Stmt, array: VarId, bounds: Vec<(Expr, Expr)>, is_needed: bool, vars: &mut Vars) {
    let (span, shared) = (stmt.span, vars[array].clone());
    let StmtKind::For(counted) = &mut stmt.kind else { return };
    let dims = Dim::packed_like(&shared, bounds);
    let whole: Vec<_> = dims.iter().filter_map(|dim| Some((dim.lower.clone(), dim.upper()?))).collect();
    let own = vars.add(Var {
        name: format!("{}_own", shared.name),
        ty: shared.ty,
        dims,
        origin: Origin::Local,
        member: None,
    });
    visit::rename(&mut counted.body, array, own);
    visit::lists_mut(&mut counted.body, &mut |list| {
        for at in (0..list.len()).rev().filter(|_| is_needed) {
            let Stmt { span, kind: StmtKind::Assign(place, value) } = &list[at] else { continue };
            if place.var == own {
                list.insert(at, Stmt::assign(*span, Place { var: array, ..place.clone() }, value.clone(), vars));
            }
        }
    });
    let mut fill = Stmt::copy_elements(span, own, array, &whole, vars);
    visit::walk_mut(std::slice::from_mut(&mut fill), &mut |inner| {
        if let StmtKind::For(each) = &mut inner.kind {
            each.hints.order = Order::Sequential;
        }
    });
    counted.body.splice(0..0, [Stmt::new(span, StmtKind::Declare(own)), fill]);
}
