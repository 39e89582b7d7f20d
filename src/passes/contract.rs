//! Keeps an array in a scalar where each iteration reads only the element that it has just written.
//!
//! Needs to know what is live after the nest. Afterwards such an array is neither stored nor loaded.

use super::interchange::perfect_nest;
use crate::ir::{Place, Stmt, StmtKind, VarSet, Vars, visit};

pub fn contract_arrays(nest: &mut Stmt, live: &VarSet, vars: &mut Vars) {
    let Some((_, innermost)) = perfect_nest(nest).pop() else { return };
    let (body, written) = (&innermost.body, visit::writes(&innermost.body));
    let is_scratch = |at: usize, place: &Place, value: &crate::ir::Expr| {
        let is_other_element = |other: &Place| other.var == place.var && other != place;
        let strays = |stmt: &&Stmt| {
            matches!(&stmt.kind, StmtKind::Assign(other, _) if is_other_element(other))
                || stmt.as_effect().is_some_and(|effect| effect.changed().next().is_some())
                || stmt
                    .exprs()
                    .iter()
                    .any(|expr| expr.any(&|part| Place::of(part).is_some_and(|other| is_other_element(&other))))
        };
        !place.subscripts.is_empty()
            && !live.contains(&place.var)
            && !value.mentions(place.var)
            && !visit::mentions(&body[..at]).contains(&place.var)
            && !visit::declared(body).contains(&place.var)
            && place.subscripts.iter().all(|subscript| subscript.reads().is_disjoint(&written))
            && perfect_nest(nest).iter().all(|(_, counted)| !counted.control_reads().contains(&place.var))
            && !visit::all(body).iter().any(strays)
    };
    let scratch = body.iter().enumerate().filter_map(|(at, stmt)| match &stmt.kind {
        StmtKind::Assign(place, value) if is_scratch(at, place, value) && visit::reads(body).contains(&place.var) => {
            Some(place.clone())
        }
        _ => None,
    });
    for place in scratch.collect::<Vec<_>>() {
        let scalar = vars.local(&vars[place.var].name.clone(), vars[place.var].ty);
        visit::replace_place(std::slice::from_mut(nest), &place, &Place::scalar(scalar), vars);
    }
}
