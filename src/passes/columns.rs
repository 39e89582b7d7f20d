//! Gives each iteration of a loop over columns all the work and all the scratch of its column.
//!
//! Models of the atmosphere and the ocean work on a block of columns at a time, in arrays with a dimension for the block.

use crate::ir::{
    BinaryOp, Dim, Expr, ExprKind, For, Hints, Label, Order, Origin, Stmt, StmtKind, Type, Var, VarId, VarSet, Vars,
    visit,
};
use crate::source::Span;

const MOST_NODES_OF_BOUNDS: usize = 200;
/// A greater constant only says that there is no limit.
const MOST_COLUMNS: i64 = 1 << 16;

/// `row` with its `columns`, which are loops with one header, joined into one around all the rest. That loop comes last.
///
/// Keeps the meaning only if no value passes from one column to another. The caller checks that. The arrays that
/// `columns` fill are declared outside the new loop, so that the analysis sees what passes through them.
pub fn hoist(row: &[Stmt], columns: &[&Stmt], filled: &VarSet, vars: &mut Vars) -> Option<Vec<Stmt>> {
    let loops: Vec<&For> = columns.iter().filter_map(|stmt| stmt.as_for()).collect();
    let header: &For = loops.iter().min_by_key(|counted| vars[counted.index].ty.size())?;
    let labels: Vec<Label> = loops.iter().map(|counted| counted.label).collect();
    let is_column = |stmt: &Stmt| stmt.label().is_some_and(|label| labels.contains(&label));
    let bounds = filled.iter().flat_map(|&array| &vars[array].dims).flat_map(Dim::exprs).flat_map(Expr::reads);
    let needed: VarSet = bounds.chain(header.control_reads()).collect();
    let start = row.iter().rposition(|stmt| !visit::writes(stmt.alone()).is_disjoint(&needed)).map_or(0, |at| at + 1);
    let (mut before, mut body) = (row[..start].to_vec(), row[start..].to_vec());
    if visit::all(&before).into_iter().any(is_column) || !header.has_harmless_control() {
        return None;
    }

    let index = vars.add(Var { origin: Origin::Local, member: None, ..vars[header.index].clone() });
    visit::lists_mut(&mut body, &mut |list| {
        for stmt in std::mem::take(list) {
            match stmt.kind {
                StmtKind::Declare(array) if filled.contains(&array) => before.push(stmt),
                StmtKind::For(mut counted) if labels.contains(&counted.label) => {
                    let own = counted.index;
                    match vars[own].ty == vars[index].ty {
                        true => visit::rename(&mut counted.body, own, index),
                        false => visit::rewrite_exprs(&mut counted.body, &mut |it| {
                            (it.var() == Some(own)).then(|| vars.read(index))
                        }),
                    }
                    list.extend(counted.body);
                }
                _ => list.push(stmt),
            }
        }
    });
    let declared = visit::declared(&body).into_iter().flat_map(|var| &vars[var].dims).flat_map(Dim::exprs);
    let read: VarSet = declared.flat_map(Expr::reads).chain(visit::reads(&body)).collect();
    if loops.iter().any(|counted| read.contains(&counted.index)) || !visit::escapes(&body).is_empty() {
        return None;
    }
    let fused = columns[1..].iter().map(|stmt| stmt.span).collect();
    let hints = Hints { order: Order::Analysed, fused, ..header.hints.clone() };
    before.push(Stmt::counted(columns[0].span, For { index, hints, ..header.around(body) }));
    Some(before)
}

/// The loop's bound, without the test that cuts an array's extent off at zero. The loop is empty there anyway.
pub fn uncut_bound(counted: &For) -> &Expr {
    let is_below_first =
        |least: &Expr| least.constant().zip(counted.first.constant()).is_some_and(|(least, first)| least < first);
    match &counted.bound.unwidened().kind {
        ExprKind::Binary(BinaryOp::Max, extent, least) if counted.rising == Some(true) && is_below_first(least) => {
            extent
        }
        _ => &counted.bound,
    }
}

/// For a loop in steps of one whose bound is a minimum, as that of a last and shorter block is: the trips that each of
/// its operands allows. They are in terms of what holds `before` the statements that lead up to the loop.
pub fn caps_on_trips(counted: &For, before: &[Stmt]) -> Vec<Expr> {
    let (mut first, mut bound) = (counted.first.clone(), counted.bound.clone());
    for stmt in before.iter().rev() {
        match &stmt.kind {
            StmtKind::Assign(place, value) if first.size() + bound.size() <= MOST_NODES_OF_BOUNDS => {
                first.substitute(place.var, value);
                bound.substitute(place.var, value);
            }
            _ if visit::writes(stmt.alone()).iter().any(|&var| first.mentions(var) || bound.mentions(var)) => {
                return Vec::new();
            }
            _ => {}
        }
    }
    let trips = |cap: Expr| (cap - first.clone().to(Type::LONG) + Expr::long(counted.inclusive.into())).simplified();
    // A length that comes from data may lie far below its cap in every row.
    let caps = caps(&bound).into_iter().filter(|_| !bound.has_load()).map(trips);
    caps.filter(|most| most.constant().is_none_or(|most| most <= MOST_COLUMNS)).collect()
}

/// Values, as `long`, that a signed integer does not exceed because of a minimum in it.
fn caps(value: &Expr) -> Vec<Expr> {
    let long = |operand: &Expr| operand.clone().to(Type::LONG);
    let of_both = |a: &Expr, b: &Expr| [vec![long(a), long(b)], caps(a), caps(b)].concat();
    match &value.kind {
        _ if !matches!(value.ty, Type::Int { signed: true, .. }) => Vec::new(),
        ExprKind::Convert(inner) if inner.ty.fits_in(value.ty) => caps(inner),
        ExprKind::Binary(BinaryOp::Min, a, b) => of_both(a, b),
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right) => {
            let of_left = caps(left).into_iter().map(|cap| Expr::folded(*op, cap, long(right)));
            of_left
                .chain(caps(right).into_iter().filter(|_| *op == BinaryOp::Add).map(|cap| long(left) + cap))
                .collect()
        }
        ExprKind::Select(condition, a, b) => match &condition.kind {
            ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, x, y)
            | ExprKind::Binary(BinaryOp::Gt | BinaryOp::Ge, y, x)
                if (x, y) == (a, b) =>
            {
                of_both(a, b)
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// A loop in steps of one that runs `most` times, and skips the iterations that `counted` lacks. Its index must not be
/// needed afterwards. It keeps that index if that `starts_alike` in every row, and its type holds the new bound.
pub fn padded(span: Span, counted: &For, most: Expr, starts_alike: bool, vars: &mut Vars) -> For {
    let (first, ty) = (counted.first.clone().to(Type::LONG), vars[counted.index].ty);
    let last = (first.clone() + most.clone() - Expr::long(1)).simplified();
    let fits =
        last.unwidened().ty.fits_in(ty) || last.constant().is_some_and(|at| last.clone().to(ty).constant() == Some(at));
    let mut whole = if starts_alike && fits {
        let body = vec![Stmt::when(span, counted.test(vars.read(counted.index)), counted.body.clone())];
        For::counting(counted.label, counted.index, counted.first.clone(), last.to(ty), body)
    } else {
        let column = vars.local("column", Type::LONG);
        let index = first + vars.read(column);
        let exists = Expr::binary(BinaryOp::Le, index.clone(), counted.limit());
        let body = [Stmt::set(span, counted.index, index, vars)].into_iter().chain(counted.body.clone()).collect();
        For::counting(counted.label, column, Expr::long(0), most - Expr::long(1), vec![Stmt::when(span, exists, body)])
    };
    whole.hints = counted.hints.clone();
    whole
}

/// Declares inside one of these `loops` each local array of which its iterations each touch their own slice, and which
/// nothing else uses. The array loses that dimension. Says whether there were any.
pub fn contract(stmts: &mut Vec<Stmt>, loops: &[Label], vars: &mut Vars) -> bool {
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
    stmts.iter_mut().flat_map(Stmt::bodies_mut).for_each(|body| is_changed |= contract(body, loops, vars));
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
