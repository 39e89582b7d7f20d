//! Gives each iteration of an asserted loop its own copy of a scratch array that the analysis cannot show it to fill.
//!
//! The assertion says that no iteration reads what another has written, and not that they write different elements:
//! `do concurrent` allows such scratch space, and elsewhere `private` is often forgotten. The copy starts from the
//! array's values, and stores go to both, so the loop keeps its meaning whichever the user meant. Needs nothing.

use super::own_copies::in_order;
use crate::analysis::accesses::Accesses;
use crate::analysis::dependence::Nest;
use crate::analysis::ranges;
use crate::analysis::verdict::Verdict;
use crate::ir::{
    BinaryOp, Bounds, Dim, Effect, Expr, For, Function, Order, Origin, Place, Stmt, StmtKind, Type, Var, VarId, VarSet,
    Vars, visit,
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
            let is_needed = |array: &VarId| live.contains(array) || uses(&region, *array) > uses(stmt.alone(), *array);
            let suspects = suspects(counted, &is_needed, vars);
            if suspects.is_empty() {
                continue;
            }
            let needed: VarSet = suspects.iter().copied().filter(is_needed).collect();
            let nest = Nest::of(stmt, vars, &[]);
            let verdict = Verdict::of(counted, &nest, &needed, vars);
            let mut copies = Vec::new();
            for &array in suspects.intersection(&verdict.believed) {
                if let Some(held) = Held::of(array, counted, &nest.accesses, vars) {
                    copies.push((array, held));
                }
            }
            for (array, held) in copies {
                give_copy(stmt, array, &held, needed.contains(&array), vars);
            }
        }
    });
}

/// Arrays that an iteration may read after it has written them, at elements that others may share.
fn suspects(counted: &For, is_needed: &dyn Fn(&VarId) -> bool, vars: &Vars) -> VarSet {
    let (all, own) = (visit::all(&counted.body), visit::declared(&counted.body));
    let mut follow_index = VarSet::from([counted.index]);
    for stmt in &all {
        let source = stmt.as_for().map(|inner| &inner.first).or(stmt.exprs().last().copied());
        let sources = stmt.as_effect().map_or(Vec::from_iter(source), |call| call.arguments.iter().collect());
        // What an `atomic` construct captures differs between iterations too.
        if sources.iter().any(|it| !it.reads().is_disjoint(&follow_index)) || vars.atomic_around(stmt.span).is_some() {
            let changed = stmt.target().into_iter().chain(stmt.as_effect().into_iter().flat_map(Effect::changed));
            follow_index.extend(changed.filter(|&var| !vars[var].is_array()));
        }
    }
    let indices: VarSet = all.iter().filter_map(|stmt| Some(stmt.as_for()?.index)).collect();
    let varying = &(&visit::writes(&counted.body) - &indices) | &follow_index;
    // What a call stores in a copy would never reach the array.
    let changed_by_calls: VarSet = all.iter().filter_map(|stmt| stmt.as_effect()).flat_map(Effect::changed).collect();
    let is_suspect = |at: usize, place: &Place| {
        let array = &vars[place.var];
        let count = array.element_count().filter(|_| array.is_array() && array.rows().is_none());
        let is_dealt_out = place.subscripts.iter().any(|subscript| !subscript.reads().is_disjoint(&follow_index));
        let is_small = |count: &Expr| count.constant().is_some_and(|count| count <= MOST_ELEMENTS_TO_DOUBT);
        let is_alike = place.subscripts.iter().all(|subscript| subscript.reads().is_disjoint(&varying));
        // Without a size, the only evidence is a table of subscripts that every iteration uses alike.
        let is_repeated = matches!(&place.subscripts[..], [only] if only.has_load() && is_alike)
            && array.host().is_some_and(|host| host.rows.is_none());
        count.map_or(is_repeated, |count| !is_dealt_out || is_small(&count))
            && (!changed_by_calls.contains(&place.var) || !is_needed(&place.var))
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

/// The elements that a copy holds.
struct Held {
    /// The lower bound and the extent of each dimension.
    bounds: Vec<(Expr, Expr)>,
    /// A subscript may pass the copy's end along it, and then means the array itself.
    open_dim: Option<usize>,
}

impl Held {
    /// An array may be longer than a nominal extent says, and a pointer has none.
    fn of(array: VarId, counted: &For, accesses: &Accesses, vars: &Vars) -> Option<Held> {
        let (dims, guess) = (&vars[array].dims, Expr::long(MOST_ELEMENTS_TO_DOUBT));
        let declared = dims.iter().map(|dim| (dim.lower.clone(), dim.extent.clone().unwrap_or(guess.clone())));
        let mut held = Held { bounds: declared.collect(), open_dim: None };
        let unknown = dims.iter().position(|dim| dim.extent.is_none());
        let Some(at) = unknown.or(vars[array].host().and_then(|host| host.nominal_dim)) else { return Some(held) };
        if let Some(Bounds { first, last: Some(last) }) =
            ranges::extent(&ranges::blocks(accesses, accesses.to(array, None)), at).filter(|_| unknown.is_none())
        {
            let extent = (last - first.clone() + Expr::long(1)).simplified();
            held.bounds[at] = (first, Expr::folded(BinaryOp::Max, extent, Expr::long(0)));
        } else {
            held.open_dim = Some(at);
        }
        let is_passed = |stmt: &&Stmt| stmt.exprs().iter().any(|expr| expr.any(&|it| it.referent_var() == Some(array)));
        (held.open_dim.is_none() || !visit::all(&counted.body).iter().any(is_passed)).then_some(held)
    }

    /// `None` if it holds every element.
    fn holds(&self, subscripts: &[Expr]) -> Option<Expr> {
        let (at, (first, extent)) = self.open_dim.map(|at| (&subscripts[at], self.bounds[at].clone()))?;
        let [at, first, extent] = [at.clone(), first, extent].map(|value| value.to(Type::LONG));
        let end = (first.clone() + extent).simplified();
        Some(Expr::binary(BinaryOp::Ge, at.clone(), first).and(Expr::binary(BinaryOp::Lt, at, end)))
    }
}

fn give_copy(stmt: &mut Stmt, array: VarId, held: &Held, is_needed: bool, vars: &mut Vars) {
    let (span, shared) = (stmt.span, vars[array].clone());
    let StmtKind::For(counted) = &mut stmt.kind else { return };
    let dims = Dim::packed_like(&shared, held.bounds.clone());
    let whole: Vec<_> = dims.iter().filter_map(|dim| Some((dim.lower.clone(), dim.upper()?))).collect();
    let own = vars.add(Var::new(format!("{}_own", shared.name), shared.ty, dims, Origin::Local));
    visit::rename(&mut counted.body, array, own);
    visit::rewrite_exprs(&mut counted.body, &mut |expr| {
        let Place { subscripts, .. } = Place::of(expr).filter(|place| expr.is_load() && place.var == own)?;
        Some(Expr::select(held.holds(&subscripts)?, expr.clone(), vars.load(array, subscripts)))
    });
    visit::lists_mut(&mut counted.body, &mut |list| {
        for stmt in std::mem::take(list) {
            let (place, value) = match &stmt.kind {
                StmtKind::Assign(place, value) if place.var == own => (place, value),
                _ => {
                    list.push(stmt);
                    continue;
                }
            };
            let (span, holds) = (stmt.span, held.holds(&place.subscripts));
            let to_array = Stmt::assign(span, Place { var: array, ..place.clone() }, value.clone(), vars);
            let to_both = Vec::from_iter(is_needed.then(|| to_array.clone()).into_iter().chain([stmt]));
            match holds {
                Some(holds) => list.push(Stmt::new(span, StmtKind::If(holds, to_both, vec![to_array]))),
                None => list.extend(to_both),
            }
        }
    });
    let mut start =
        [Stmt::new(span, StmtKind::Declare(own)), in_order(Stmt::copy_elements(span, own, array, &whole, vars))];
    if held.open_dim.is_some() {
        // It may also be shorter.
        visit::rewrite_exprs(&mut start, &mut |expr| {
            expr.is_load().then(|| Expr::call(Function::Speculated, vec![expr.clone()], expr.ty))
        });
    }
    counted.body.splice(0..0, start);
}
