//! Gives a team's array rows of an odd length where neighbouring lanes work in different rows, so that they use
//! different banks of shared memory.

use crate::ir::{BinaryOp, Dim, Expr, ExprKind, Stmt, StmtKind, VarId, VarSet, Vars, visit};
use crate::schedule::{calls, local_arrays};

/// `along_lanes` gives the index that differs between neighbouring lanes, for a statement that is a split nest.
/// Returns the arrays that `body` has afterwards in place of these.
pub fn pad(
    body: &mut [Stmt],
    arrays: &VarSet,
    along_lanes: impl Fn(&Stmt) -> Option<VarId>,
    vars: &mut Vars,
) -> VarSet {
    let mut crossed = VarSet::new();
    for (nest, index) in visit::all(body).into_iter().filter_map(|stmt| Some((stmt, along_lanes(stmt)?))) {
        let mut note = |array: VarId, subscripts: &[Expr]| {
            let moves = |dim: usize| subscripts[dim].mentions(index);
            let crosses = (0..subscripts.len()).any(moves) && !moves(vars[array].fastest_dim());
            crossed.extend(crosses.then_some(array));
        };
        visit::walk(nest.alone(), &mut |stmt| {
            if let StmtKind::Assign(place, _) = &stmt.kind {
                note(place.var, &place.subscripts);
            }
            for expr in stmt.exprs() {
                expr.walk(&mut |part| {
                    if let ExprKind::Load(array, subscripts) = &part.kind {
                        note(*array, subscripts);
                    }
                });
            }
        });
    }
    let fixed = &calls::referenced(body) | &local_arrays::varying(body, vars);
    let pad_one = |&array: &VarId| {
        let Some(dims) = padded(array, vars).filter(|_| crossed.contains(&array) && !fixed.contains(&array)) else {
            return array;
        };
        let mut wider = vars[array].clone();
        wider.dims = dims;
        let wider = vars.add(wider);
        visit::rename(body, array, wider);
        wider
    };
    arrays.iter().map(pad_one).collect()
}

fn padded(array: VarId, vars: &Vars) -> Option<Vec<Dim>> {
    let (original, fastest) = (&vars[array], vars[array].fastest_dim());
    let bounds = original.dims.iter().map(|dim| Some((dim.lower.clone(), dim.extent.clone()?)));
    let mut bounds: Vec<(Expr, Expr)> = bounds.collect::<Option<_>>()?;
    let length = &mut bounds[fastest].1;
    *length = match length.constant() {
        Some(even) if even % 2 == 0 => Expr::int(even + 1),
        Some(_) => return None,
        None => Expr::binary(BinaryOp::BitOr, length.clone(), Expr::int(1)),
    };
    (original.member.is_none() && !vars.addressed.contains(&array)).then(|| Dim::packed_like(original, bounds))
}
