//! Takes the divisions out of subscripts that count through the dimensions of a contiguous array.
//!
//! Afterwards a first subscript may pass its dimension's bound, so no analysis may follow.

use crate::ir::{Expr, SequenceOffset, Stmt, Type, Var, Vars, visit};

pub fn remove_divisions(stmts: &mut [Stmt], vars: &Vars) {
    visit::subscripts_mut(stmts, &mut |array, subscripts| count_on(&vars[array], subscripts));
}

fn count_on(array: &Var, subscripts: &mut [Expr]) {
    let found = array.sequence_offset(subscripts).filter(|found| array.is_contiguous(found.dims));
    let Some(SequenceOffset { dims, start, offset }) = found else { return };
    subscripts.iter_mut().zip(&array.dims).take(dims).for_each(|(at, dim)| *at = dim.lower.clone());
    subscripts[0] = (offset + subscripts[0].clone().to(Type::LONG)).simplified();
    subscripts[dims - 1] = start;
}
