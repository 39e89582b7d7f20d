//! Finds the code that nvcc 13 would compile wrongly, so that it can be spelled another way.

use std::collections::BTreeMap;

use crate::ir::{
    BinaryOp, Expr, ExprKind, Function, Runtime, Stmt, StmtKind, Type, UnaryOp, VarId, VarSet, Vars, calls, visit,
};

/// Whether nvcc may take this conversion for a counter that never wraps. See `acc2cu::narrow`.
pub fn narrows_a_counter(value: &Expr, to: Type) -> bool {
    let is_narrowed = matches!(to, Type::Int { bytes: 1 | 2, signed: true }) && !value.ty.fits_in(to);
    is_narrowed && value.ty.is_int() && !value.has_load()
}

/// Applies [`kept_apart`] to every choice in `stmts`.
pub fn keep_comparisons(stmts: &mut [Stmt], vars: &Vars) {
    visit::walk_mut(stmts, &mut |stmt| {
        if let StmtKind::If(condition, then, otherwise) = &mut stmt.kind {
            let assigned = then.iter().chain(&*otherwise).filter_map(|stmt| match &stmt.kind {
                StmtKind::Assign(_, value) => Some(value),
                _ => None,
            });
            *condition = kept_apart(condition, &assigned.collect::<Vec<_>>(), vars);
        }
        stmt.exprs_mut().into_iter().for_each(|expr| keep_selections(expr, vars));
    });
}

fn keep_selections(expr: &mut Expr, vars: &Vars) {
    if let ExprKind::Select(condition, then, otherwise) = &mut expr.kind {
        **condition = kept_apart(condition, &[then, otherwise], vars);
    }
    expr.operands_mut().into_iter().for_each(|operand| keep_selections(operand, vars));
}

/// `condition`, which picks among `values`, in a form that stays a comparison.
///
/// nvcc compiles `x < 0 ? x : 0` as a minimum, which gives -0 where the source gives 0. It does so only if it knows
/// the bound, so a bound that may be a constant zero is hidden from it.
fn kept_apart(condition: &Expr, values: &[&Expr], vars: &Vars) -> Expr {
    let (op, left, right) = match &condition.kind {
        ExprKind::Unary(UnaryOp::Not, inner) => return Expr::unary(UnaryOp::Not, kept_apart(inner, values, vars)),
        ExprKind::Convert(inner) if inner.ty.limits().is_some() => {
            return kept_apart(inner, values, vars).to(condition.ty);
        }
        ExprKind::Binary(op @ (BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge), left, right)
            if left.ty.is_real() && values.iter().any(|&value| value == &**left || value == &**right) =>
        {
            (*op, &**left, &**right)
        }
        _ => return condition.clone(),
    };
    let shown = |bound: &Expr, op: BinaryOp| {
        // Against a positive zero, the card's minimum and maximum settle the other ties as the source does.
        let tie_matters = matches!(op, BinaryOp::Lt | BinaryOp::Ge);
        let is_at_risk = match bound.kind {
            ExprKind::Real(bits) => f64::from_bits(bits) == 0.0 && (tie_matters || bits != 0),
            ExprKind::Var(var) => tie_matters && vars[var].host().is_none(),
            _ => bound.reads().is_empty(),
        };
        if is_at_risk {
            Expr::call(Function::Runtime(Runtime::Opaque), vec![bound.clone()], bound.ty)
        } else {
            bound.clone()
        }
    };
    Expr::binary(op, shown(left, op.mirrored()), shown(right, op))
}

/// The arrays that `stmts` only read, and whose loads nvcc may merge with those of an array that they write.
///
/// If such an array is `__restrict__`, nvcc takes the merged load for read-only, and it misses earlier stores.
/// The written arrays keep the qualifier, which tells the optimiser as much.
pub fn confusable_inputs(stmts: &[Stmt], vars: &Vars) -> VarSet {
    let (read, written, own) = (visit::reads(stmts), visit::writes(stmts), visit::declared(stmts));
    let updated: Vec<VarId> =
        read.intersection(&written).copied().filter(|&var| vars[var].is_array() && !own.contains(&var)).collect();
    let mut chosen = chosen_among(stmts);
    if calls::reached(stmts, vars).into_iter().any(|id| !chosen_among(&vars[id].body).is_empty()) {
        calls::each(stmts, &mut |_, arguments| chosen.extend(arguments.iter().filter_map(Expr::referent_var)));
    }
    let may_merge = |input: VarId, output: VarId| {
        vars[input].ty.size() == vars[output].ty.size() && (chosen.contains(&input) || chosen.contains(&output))
    };
    read.difference(&written).copied().filter(|&input| updated.iter().any(|&output| may_merge(input, output))).collect()
}

/// What is read on only one of the paths to a value: in a branch, or for a scalar that is loaded in several places.
fn chosen_among(stmts: &[Stmt]) -> VarSet {
    let (mut chosen, mut loaded_into) = (read_in_branches(stmts), BTreeMap::<VarId, Vec<&Expr>>::new());
    for stmt in visit::all(stmts) {
        if let StmtKind::Assign(place, value) = &stmt.kind
            && place.subscripts.is_empty()
            && !value.mentions(place.var)
        {
            loaded_into.entry(place.var).or_default().extend(value.has_load().then_some(value));
        }
        for expr in stmt.exprs() {
            expr.walk(&mut |part| {
                if let ExprKind::Select(_, then, otherwise) = &part.kind {
                    chosen.extend(&then.reads() | &otherwise.reads());
                }
            });
        }
    }
    chosen.extend(loaded_into.values().filter(|values| values.len() > 1).flatten().flat_map(|value| value.reads()));
    chosen
}

fn read_in_branches(stmts: &[Stmt]) -> VarSet {
    let within = |stmt: &Stmt| -> VarSet {
        let of_body = if matches!(stmt.kind, StmtKind::If(..)) { visit::reads } else { read_in_branches };
        stmt.bodies().into_iter().flat_map(of_body).collect()
    };
    stmts.iter().flat_map(within).collect()
}
