//! Keeps an array in a scalar where each iteration reads only the element that it has just written.
//!
//! Needs to know what is live after the nest, and whatever a pointer may reach counts as live. Afterwards such an array
//! is neither stored nor loaded.

use std::collections::BTreeMap;

use super::interchange::perfect_nest;
use crate::ir::{Effect, Expr, ExprKind, Place, Stmt, StmtKind, VarId, VarSet, Vars, visit};

/// `None` if the nest has no such array.
pub fn contract_arrays(nest: &Stmt, live: &VarSet, vars: &mut Vars) -> Option<Stmt> {
    let loops = perfect_nest(nest);
    let body = &loops.last()?.counted.body;
    let (written, read, mut excluded) = (visit::writes(body), visit::reads(body), visit::declared(body));
    excluded.extend(loops.iter().flat_map(|level| level.counted.control_reads()));

    // The first statement to name each array must store the element, without reading the array.
    let mut elements: Vec<&Place> = Vec::new();
    for stmt in body {
        if let StmtKind::Assign(place, value) = &stmt.kind
            && !place.subscripts.is_empty()
            && read.contains(&place.var)
            && !live.contains(&place.var)
            && !excluded.contains(&place.var)
            && !value.mentions(place.var)
            && place.subscripts.iter().all(|subscript| subscript.reads().is_disjoint(&written))
        {
            elements.push(place);
        }
        excluded.extend(visit::mentions(stmt.alone()));
    }
    let others = otherwise_used(body, &elements.iter().map(|place| (place.var, &*place.subscripts)).collect());
    elements.retain(|place| !others.contains(&place.var));

    let mut contracted = (!elements.is_empty()).then(|| nest.clone())?;
    for place in elements {
        let scalar = vars.local(&vars[place.var].name.clone(), vars[place.var].ty);
        visit::replace_place(std::slice::from_mut(&mut contracted), place, &Place::scalar(scalar), vars);
    }
    Some(contracted)
}

/// The variables that `body` does more with than load and store at these subscripts.
fn otherwise_used(body: &[Stmt], elements: &BTreeMap<VarId, &[Expr]>) -> VarSet {
    let mut found = VarSet::new();
    let other_element = |var: VarId, subscripts: &[Expr]| (elements.get(&var) != Some(&subscripts)).then_some(var);
    visit::walk(body, &mut |stmt| {
        if let StmtKind::Assign(place, _) = &stmt.kind {
            found.extend(other_element(place.var, &place.subscripts));
        }
        found.extend(stmt.as_effect().into_iter().flat_map(Effect::changed));
        for expr in stmt.exprs() {
            expr.walk(&mut |part| match &part.kind {
                ExprKind::Load(var, subscripts) => found.extend(other_element(*var, subscripts)),
                _ => found.extend(part.var()),
            });
        }
    });
    found
}
