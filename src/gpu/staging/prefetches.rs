//! The elements that an iteration of a recurrence is sure to load, and that no earlier iteration has touched.

use crate::analysis::accesses::constant_difference;
use crate::analysis::symbolic::Values;
use crate::ir::{Expr, For, Place, Stmt, StmtKind, VarSet, Vars, visit};

/// Each takes registers for its address.
const MOST_ELEMENTS: usize = 16;
/// Of the short loops inside, such as those over an element's components.
const MOST_UNROLLED_STATEMENTS: i64 = 256;
/// The cache fetches this much at once.
const SECTOR_BYTES: i128 = 32;
/// In iterations.
const FURTHEST_NEIGHBOUR: i64 = 2;

struct Touch {
    place: Place,
    is_store: bool,
}

/// Of these `arrays`. Their subscripts read the loop's index, and nothing that the loop changes.
pub fn first_loads(counted: &For, arrays: &VarSet, vars: &Vars) -> Option<Vec<Place>> {
    let (mut touches, changing) = (Vec::new(), &visit::writes(&counted.body) | &visit::declared(&counted.body));
    collect(&counted.body, &mut Values::default(), MOST_UNROLLED_STATEMENTS, &mut touches, vars);
    touches.retain(|Touch { place, .. }| {
        arrays.contains(&place.var)
            && place.subscripts.iter().any(|it| it.mentions(counted.index))
            && place.subscripts.iter().all(|it| it.is_harmless() && it.reads().is_disjoint(&changing))
    });
    let in_later_iteration = |place: &Place, later: i64| {
        let (mut place, index) = (place.clone(), vars.read(counted.index) + counted.step.clone() * Expr::int(later));
        for subscript in &mut place.subscripts {
            subscript.substitute(counted.index, &index);
            subscript.simplify();
        }
        place
    };
    let mut found: Vec<Place> = Vec::new();
    for (at, Touch { place, is_store }) in touches.iter().enumerate() {
        let is_among = |others: &[Touch], place: &Place| others.iter().any(|other| other.place == *place);
        let is_new = !is_store
            && !is_among(&touches[..at], place)
            && !(1..=FURTHEST_NEIGHBOUR).any(|later| is_among(&touches, &in_later_iteration(place, later)))
            && !found.iter().any(|known| share_a_sector(known, place, vars));
        found.extend(is_new.then(|| place.clone()));
    }
    (1..=MOST_ELEMENTS).contains(&found.len()).then_some(found)
}

/// With subscripts in terms of the values that the iteration starts from.
fn collect(stmts: &[Stmt], values: &mut Values, budget: i64, found: &mut Vec<Touch>, vars: &Vars) {
    for stmt in stmts {
        let loads = stmt.exprs().into_iter().flat_map(Expr::surely_evaluated).filter_map(Place::of);
        let stored = if let StmtKind::Assign(place, _) = &stmt.kind { Some((place.clone(), true)) } else { None };
        for (Place { var, subscripts }, is_store) in loads.map(|place| (place, false)).chain(stored) {
            let subscripts: Option<_> = subscripts.iter().map(|it| Some(values.of(it)?.simplified())).collect();
            found.extend(subscripts.map(|subscripts| Touch { place: Place { var, subscripts }, is_store }));
        }
        let short = stmt.as_for().filter(|inner| visit::escapes(&inner.body).is_empty()).and_then(|inner| {
            let each = visit::all(&inner.body).len() as i64;
            Some((inner, inner.constant_trips().filter(|&trips| trips > 0 && trips.saturating_mul(each) <= budget)?))
        });
        if let Some((inner, trips)) = short {
            let mut inside = values.clone();
            for trip in 0..trips {
                let index = inner.index_after(Expr::long(trip)).simplified();
                inside = inside.then(&[Stmt::set(stmt.span, inner.index, index, vars)]);
                collect(&inner.body, &mut inside, budget / trips, found, vars);
            }
        }
        *values = values.then(stmt.alone());
        values.stores.clear();
    }
}

fn share_a_sector(a: &Place, b: &Place, vars: &Vars) -> bool {
    let (fastest, size) = (vars[a.var].fastest_dim(), i128::from(vars[a.var].ty.size()));
    let is_near = |(dim, (a, b)): (usize, (&Expr, &Expr))| {
        a == b || (dim == fastest && constant_difference(a, b, vars).is_some_and(|by| by.abs() * size < SECTOR_BYTES))
    };
    a.var == b.var && a.subscripts.iter().zip(&b.subscripts).enumerate().all(is_near)
}
