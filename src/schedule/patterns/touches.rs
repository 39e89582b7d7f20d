//! The elements that one iteration of a loop names, for the patterns that fetch them ahead of time.

use crate::analysis::accesses::constant_difference;
use crate::ir::{Expr, Place, Stmt, StmtKind, VarId, Vars, visit};

/// A load or a store in a loop's body.
pub struct Touch {
    pub place: Place,
    pub is_store: bool,
    /// Every iteration makes it.
    pub is_sure: bool,
}

/// In the order in which they happen. One that both branches of a test make is also listed after them, as sure.
pub fn touches(stmts: &[Stmt]) -> Vec<Touch> {
    let (mut found, mut is_reached) = (Vec::new(), true);
    for stmt in stmts {
        let first = found.len();
        for expr in stmt.exprs() {
            let sure = expr.surely_evaluated();
            expr.walk(&mut |part| {
                let place = Place::of(part).filter(|_| part.is_load());
                found.extend(place.map(|place| Touch { place, is_store: false, is_sure: sure.contains(&part) }));
            });
        }
        match &stmt.kind {
            StmtKind::Assign(place, _) if !place.subscripts.is_empty() => {
                found.push(Touch { place: place.clone(), is_store: true, is_sure: true });
            }
            StmtKind::Block(_, body) => found.extend(touches(body)),
            StmtKind::If(_, then, otherwise) => {
                let (then, otherwise) = (touches(then), touches(otherwise));
                let in_both = then.iter().filter(|touch| {
                    let is_same = |it: &Touch| it.is_sure && it.is_store == touch.is_store && it.place == touch.place;
                    touch.is_sure && otherwise.iter().any(is_same)
                });
                let in_both: Vec<Touch> = in_both.map(|touch| Touch { place: touch.place.clone(), ..*touch }).collect();
                found.extend(then.into_iter().chain(otherwise).map(|touch| Touch { is_sure: false, ..touch }));
                found.extend(in_both);
            }
            _ => {}
        }
        found[first..].iter_mut().for_each(|touch| touch.is_sure &= is_reached);
        is_reached &= visit::escapes(stmt.alone()).is_empty();
    }
    found
}

/// What each subscript gains when `index` gains one, if those are constants.
pub fn slopes(place: &Place, index: VarId, vars: &Vars) -> Option<Vec<i128>> {
    let slope = |subscript: &Expr| {
        let mut next = subscript.clone();
        next.substitute(index, &(vars.read(index) + Expr::int(1)));
        constant_difference(&next, subscript, vars)
    };
    place.subscripts.iter().map(slope).collect()
}
