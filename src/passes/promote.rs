//! Keeps an array element that a loop writes again and again in a scalar.
//!
//! Needs the loop's graph. Afterwards a sum into `total[k]` is a sum into a scalar.

pub mod unroll;

use crate::analysis::accesses::{Access, constant_difference};
use crate::analysis::dependence::Nest;
use crate::analysis::ranges;
use crate::ir::{Expr, Place, Stmt, StmtKind, Type, VarId, Vars, visit};

/// The statements that load an element of `array`, run the loop on the scalar, and store it back.
pub fn promote_element(root: &Stmt, nest: &Nest, array: VarId, vars: &mut Vars) -> Option<Vec<Stmt>> {
    // A jump out of the loop would pass over the store, and a call or a pointer would not see the scalar.
    if !visit::escapes(root.alone()).is_empty() || !nest.accesses.is_only_indexed(array) {
        return None;
    }
    let accesses = &nest.accesses;
    let written = visit::writes(root.alone());
    let is_invariant = |access: &Access| {
        access
            .place
            .subscripts
            .iter()
            .all(|subscript| subscript.is_harmless() && subscript.reads().is_disjoint(&written))
    };
    let chosen = accesses.to(array, None).find(|access| access.is_write && is_invariant(access))?;
    let (same, others): (Vec<&Access>, Vec<&Access>) =
        accesses.to(array, None).partition(|access| access.place == chosen.place);
    if others.iter().any(|other| same.iter().any(|access| nest.may_meet(access, other))) {
        return None;
    }

    // A condition that only the run knows may keep the other stores apart from these accesses, but not from the last store.
    let is_sure = same.iter().all(|access| accesses.is_exact(access));
    if !is_sure && others.iter().any(|other| other.is_write) && may_be_stored_otherwise(root, &chosen.place, vars) {
        return None;
    }

    // Where the loop cannot touch the element, it may not exist.
    let conditions = ranges::blocks(accesses, same.into_iter()).into_iter().map(|block| block.condition(accesses));
    let condition = conditions.fold(Expr::bool(false), Expr::or);
    let (place, span) = (&chosen.place, root.span);
    let scalar = vars.local(&format!("{}_element", vars[array].name), vars[array].ty);
    let mut promoted = vec![root.clone()];
    visit::replace_place(&mut promoted, place, &Place::scalar(scalar), vars);
    let (load, store) =
        (Stmt::set(span, scalar, place.read(vars), vars), Stmt::assign(span, place.clone(), vars.read(scalar), vars));
    if condition.constant() == Some(1) {
        return Some([vec![load], promoted, vec![store]].concat());
    }
    let is_touched = vars.local("is_touched", Type::Bool);
    let guarded = |stmt| Stmt::when(span, vars.read(is_touched), vec![stmt]);
    let before =
        vec![Stmt::new(span, StmtKind::Declare(scalar)), Stmt::set(span, is_touched, condition, vars), guarded(load)];
    Some([before, promoted, vec![guarded(store)]].concat())
}

/// Whether a store with other subscripts may reach `place`, whatever guards the accesses to `place` itself.
fn may_be_stored_otherwise(root: &Stmt, place: &Place, vars: &Vars) -> bool {
    let mut probed = root.clone();
    let probe = Stmt::assign(root.span, place.clone(), place.read(vars), vars);
    probed.bodies_mut().into_iter().for_each(|body| body.insert(0, probe.clone()));
    let nest = Nest::of(&probed, vars, &[]);
    let mut stores = nest.accesses.to(place.var, None).filter(|access| access.is_write);
    stores.next().is_none_or(|probe| stores.any(|other| other.place != *place && nest.may_meet(probe, other)))
}

/// Appends what `promote_element` gave to `stmts`. If those store the element, its scalar takes that value instead.
pub fn append(stmts: &mut Vec<Stmt>, promoted: Vec<Stmt>, vars: &Vars) {
    match take_over_store(stmts, &promoted, vars) {
        Some(store) => stmts.extend(promoted.into_iter().filter(|stmt| stmt.as_for().is_some()).chain([store])),
        None => stmts.extend(promoted),
    }
}

/// Returns the store after the loop, which then needs no condition.
fn take_over_store(stmts: &mut [Stmt], promoted: &[Stmt], vars: &Vars) -> Option<Stmt> {
    let store = *visit::all(promoted).last()?;
    let StmtKind::Assign(element, result) = &store.kind else { return None };
    let is_elsewhere = |stmt: &Stmt| {
        let StmtKind::Assign(other, value) = &stmt.kind else { return false };
        let differ = |(a, b)| constant_difference(a, b, vars).is_some_and(|difference| difference != 0);
        other.var == element.var
            && !vars[other.var].is_pointee()
            && !other.subscripts.iter().chain([value]).any(|expr| expr.mentions(element.var))
            && other.subscripts.iter().zip(&element.subscripts).any(differ)
    };
    let at =
        stmts.iter().rposition(|stmt| visit::mentions(stmt.alone()).contains(&element.var) && !is_elsewhere(stmt))?;
    let (StmtKind::Assign(place, value), between) = (&stmts[at].kind, &stmts[at + 1..]) else { return None };
    let changed = visit::writes(between);
    let is_same =
        place == element && element.subscripts.iter().all(|subscript| subscript.reads().is_disjoint(&changed));
    if !is_same || !visit::escapes(between).is_empty() {
        return None;
    }
    stmts[at] = Stmt::set(stmts[at].span, result.var()?, value.clone(), vars);
    Some(store.clone())
}
