//! Gives a loop over a last and shorter block of columns the length of the others.

use crate::ir::{BinaryOp, Expr, ExprKind, For, Stmt, StmtKind, Type, Vars, visit};
use crate::source::Span;

const MOST_NODES_OF_BOUNDS: usize = 200;
/// A greater constant only says that there is no limit.
const MOST_COLUMNS: i64 = 1 << 16;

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
