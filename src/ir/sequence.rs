//! Subscripts that count through several dimensions in the order of their elements.
//!
//! Fortran's sequence association gives them where a dummy's shape is not known to be its argument's:
//! `a(x % n + 1, x / n + 1)` is the element that comes `x` after `a(1, 1)`, if `n` is the first extent.

use super::{BinaryOp, Dim, Expr, ExprKind, Type, Var};

pub struct SequenceOffset {
    /// How many of the array's first dimensions it counts through. At least two.
    pub dims: usize,
    /// The subscript in the last of those from which it counts. The others start at their lower bounds.
    pub start: Expr,
    pub offset: Expr,
}

impl Var {
    pub fn sequence_offset(&self, subscripts: &[Expr]) -> Option<SequenceOffset> {
        let mut dims = self.dims.iter().zip(subscripts);
        let (dim, subscript) = dims.next()?;
        let Wrapping { dividend: offset, mut quotient } = wrapping(subscript, dim)?;
        for (at, (dim, subscript)) in dims.enumerate() {
            match wrapping(subscript, dim).filter(|next| next.dividend == quotient) {
                Some(next) => quotient = next.quotient,
                None => {
                    let start = minus(subscript, &quotient);
                    return (!start.any(&|part| *part == quotient)).then_some(SequenceOffset {
                        dims: at + 2,
                        start,
                        offset,
                    });
                }
            }
        }
        None
    }

    /// Whether its first dimensions, so many of them, lie in memory without gaps.
    pub fn is_contiguous(&self, dims: usize) -> bool {
        let follows = |pair: &[Dim]| {
            let after = pair[0].extent.clone().map(|extent| pair[0].stride.clone() * extent);
            after.is_some_and(|after| minus(&after, &pair[1].stride).constant() == Some(0))
        };
        // The front end leaves a descriptor's first stride open, unless the whole array is contiguous.
        let is_whole = self.host().is_some_and(|host| host.in_descriptor) && self.dims[0].stride.is_literal(1);
        self.member.is_none() && self.rows().is_none() && (is_whole || self.dims[..dims].windows(2).all(follows))
    }
}

struct Wrapping {
    dividend: Expr,
    quotient: Expr,
}

/// For a subscript that is the dimension's lower bound, and a remainder by its extent.
fn wrapping(subscript: &Expr, dim: &Dim) -> Option<Wrapping> {
    if !subscript.any(&|part| matches!(part.kind, ExprKind::Binary(BinaryOp::Rem, ..))) {
        return None;
    }
    let ExprKind::Binary(BinaryOp::Rem, dividend, divisor) = minus(subscript, &dim.lower).kind else { return None };
    // An extent is cut off at zero, but an array that has this element is not empty.
    let extent = dim.extent.as_ref()?;
    let uncut = match &extent.unwidened().kind {
        ExprKind::Binary(BinaryOp::Max, uncut, least) if least.constant() == Some(0) => uncut,
        _ => extent,
    };
    [extent, uncut]
        .iter()
        .any(|extent| minus(&divisor, extent).constant() == Some(0))
        .then(|| Wrapping { quotient: (*dividend).clone() / *divisor, dividend: *dividend })
}

fn minus(left: &Expr, right: &Expr) -> Expr {
    (left.clone().to(Type::LONG) - right.clone().to(Type::LONG)).simplified()
}
