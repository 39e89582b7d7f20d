//! Gives each column its own slice of an array that has a dimension for the columns.

use crate::ir::{Dim, Expr, ExprKind, For, Label, Origin, Stmt, StmtKind, VarId, VarSet, Vars, visit};

/// Declares inside one of these `loops` each local array of which its iterations each touch their own slice, and which
/// nothing else uses. The array loses that dimension. Says whether there were any.
pub fn privatise_slices(stmts: &mut Vec<Stmt>, loops: &[Label], vars: &mut Vars) -> bool {
    let mut is_changed = false;
    for at in (0..stmts.len()).rev() {
        if let StmtKind::Declare(array) = stmts[at].kind
            && can_move(array, &stmts[at + 1..], vars)
            && let Some(user) = only_user(&mut stmts[at + 1..], array).filter(|user| loops.contains(&user.label))
            && let Some(dim) = dimension_along(array, user)
        {
            let own = without_dimension(array, dim, &mut user.body, vars);
            let span = user.body[0].span;
            user.body.insert(0, Stmt::new(span, StmtKind::Declare(own)));
            stmts.remove(at);
            is_changed = true;
        }
    }
    stmts.iter_mut().flat_map(Stmt::bodies_mut).for_each(|body| is_changed |= privatise_slices(body, loops, vars));
    is_changed
}

/// Whether the array is an ordinary one, whose bounds mean the same anywhere in the `rest` of its scope.
fn can_move(array: VarId, rest: &[Stmt], vars: &Vars) -> bool {
    let bounds = |var: VarId| -> VarSet { vars[var].dims.iter().flat_map(Dim::exprs).flat_map(Expr::reads).collect() };
    let own = &vars[array];
    own.is_array()
        && (matches!(own.origin, Origin::Local) && own.member.is_none() && own.element_count().is_some())
        && [&vars.addressed, &vars.volatile, &vars.saved].iter().all(|special| !special.contains(&array))
        && bounds(array).is_disjoint(&visit::writes(rest))
        && visit::declared(rest).into_iter().all(|other| !bounds(other).contains(&array))
}

/// The loop whose body holds every use of the array, if `stmts` run it at most once.
fn only_user(stmts: &mut [Stmt], array: VarId) -> Option<&mut For> {
    let uses = |stmts: &[Stmt]| visit::mentions(stmts).contains(&array);
    let mut users = stmts.iter_mut().filter(|stmt| uses(stmt.alone()));
    let user = users.next().filter(|user| user.exprs().iter().all(|expr| !expr.mentions(array)))?;
    match &mut user.kind {
        _ if users.next().is_some() => None,
        StmtKind::For(counted) => Some(counted),
        StmtKind::Block(_, body) => only_user(body, array),
        StmtKind::If(_, then, otherwise) if !uses(otherwise) => only_user(then, array),
        _ => None,
    }
}

/// The dimension in which every subscript is the loop's index.
fn dimension_along(array: VarId, counted: &mut For) -> Option<usize> {
    let (index, mut dims) = (ExprKind::Var(counted.index), None::<Vec<usize>>);
    each_element(&mut counted.body, array, &mut |subscripts| {
        let dims = dims.get_or_insert_with(|| (0..subscripts.len()).collect());
        dims.retain(|&dim| subscripts.get(dim).is_some_and(|at| at.unwidened().kind == index));
    });
    dims?.first().copied()
}

/// Returns the array that stands in `body` in place of this one.
pub fn without_dimension(array: VarId, dim: usize, body: &mut [Stmt], vars: &mut Vars) -> VarId {
    let mut slice = vars[array].clone();
    let is_row_major = slice.fastest_dim() != 0;
    slice.dims.remove(dim);
    let bounds = slice.dims.iter().filter_map(|dim| Some((dim.lower.clone(), dim.extent.clone()?)));
    slice.dims = if is_row_major { Dim::packed(bounds.rev()).into_iter().rev().collect() } else { Dim::packed(bounds) };
    let own = vars.add(slice);
    each_element(body, array, &mut |subscripts| _ = subscripts.remove(dim));
    visit::rename(body, array, own);
    visit::walk_mut(body, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| as_scalar(expr, own)));
    own
}

fn as_scalar(expr: &mut Expr, var: VarId) {
    if expr.kind == ExprKind::Load(var, Vec::new()) {
        expr.kind = ExprKind::Var(var);
    }
    expr.operands_mut().into_iter().for_each(|operand| as_scalar(operand, var));
}

/// Visits the subscripts of every use of the array.
fn each_element(stmts: &mut [Stmt], array: VarId, visit: &mut impl FnMut(&mut Vec<Expr>)) {
    visit::subscripts_mut(stmts, &mut |var, subscripts| {
        if var == array {
            visit(subscripts);
        }
    });
}
