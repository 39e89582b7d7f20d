//! Finds the data clauses that name too little, or that move it the wrong way.

use crate::analysis::accesses::{Accesses, constant_difference};
use crate::analysis::coverage;
use crate::analysis::ranges::{self, Block};
use crate::ir::{Bounds, DataClause, Dim, Expr, Motion, VarId, Vars};
use crate::schedule::model::{CopyoutFault, Problem};

pub fn is_one_element(section: &[Bounds]) -> bool {
    section.iter().all(|bounds| bounds.last.as_ref() == Some(&bounds.first))
}

/// For a clause that moves one element: the same for the declared extent, if that is known.
pub fn widened(clause: &DataClause, vars: &Vars) -> Option<DataClause> {
    let motion = match clause.motion {
        _ if !is_one_element(&clause.section) || vars[clause.var].rows().is_some() => return None,
        Motion::Copy | Motion::CopyOut => Motion::Copy,
        Motion::CopyIn | Motion::Create => clause.motion,
        _ => return None,
    };
    let whole = |dim: &Dim| Some(Bounds { first: dim.lower.clone(), last: Some(dim.upper()?) });
    let section = vars[clause.var].dims.iter().map(whole).collect::<Option<_>>()?;
    Some(DataClause { motion, section, ..clause.clone() })
}

/// Whether `outer` surely reaches past `inner`, at either end.
fn exceeds(outer: &Bounds, inner: &Bounds, vars: &Vars) -> bool {
    let is_above = |high: Option<&Expr>, low: Option<&Expr>| {
        high.zip(low).is_some_and(|(high, low)| constant_difference(high, low, vars) > Some(0))
    };
    is_above(Some(&inner.first), Some(&outer.first)) || is_above(outer.last.as_ref(), inner.last.as_ref())
}

/// Whether the block lies within the clause's section, whatever the variables hold.
pub fn stays_within(block: &Block, clause: &DataClause, vars: &Vars) -> bool {
    let is_ordered = |low: Option<&Expr>, high: Option<&Expr>| {
        high.zip(low).is_some_and(|(high, low)| constant_difference(high, low, vars) >= Some(0))
    };
    let is_within = |found: &Bounds, stated: &Bounds| {
        is_ordered(Some(&stated.first), Some(&found.first))
            && (stated.last.is_none() || is_ordered(found.last.as_ref(), stated.last.as_ref()))
    };
    !differs(block, clause, |found, stated| !is_within(found, stated))
}

/// Whether `test` holds for the block's bounds and the clause's, along some dimension.
fn differs(block: &Block, clause: &DataClause, test: impl Fn(&Bounds, &Bounds) -> bool) -> bool {
    block.bounds().iter().zip(&clause.section).any(|(found, stated)| found.as_ref().is_some_and(|it| test(it, stated)))
}

/// `needed` is what the region touches. `is_own` unless the clause is a data construct's around it.
pub fn too_small(
    clause: &DataClause,
    is_own: bool,
    blocks: &[Block],
    needed: &[Bounds],
    vars: &Vars,
) -> Option<Problem> {
    let sticks_out =
        |block: &Block| block.is_exact && differs(block, clause, |found, stated| exceeds(found, stated, vars));
    let is_one_element = is_one_element(&clause.section) && !is_one_element(needed);
    (is_one_element || blocks.iter().any(sticks_out)).then(|| {
        let advised = widened(clause, vars).filter(|_| !is_own).map_or(needed.to_vec(), |whole| whole.section);
        Problem::SectionTooSmall { clause: clause.clone(), needed: needed.to_vec(), is_one_element, advised }
    })
}

/// One block that holds all that is written, if the edges can be ordered.
pub fn written_hull(blocks: &[Block]) -> Option<Block> {
    let mut written: Vec<Block> = blocks.iter().filter(|block| block.is_write).cloned().collect();
    if written.len() == 1 { written.pop() } else { ranges::hull(&written) }
}

pub fn copyout_fault(
    accesses: &Accesses,
    var: VarId,
    blocks: &[Block],
    stated: Option<&DataClause>,
    vars: &Vars,
) -> Option<CopyoutFault> {
    let clause = stated.filter(|clause| clause.motion == Motion::CopyOut)?;
    let writes = || accesses.to(var, None).filter(|access| access.is_write);
    let comes_first = |read| accesses.to(var, None).next().is_some_and(|first| std::ptr::eq(first, read));
    let exposed = coverage::exposed_read(accesses, var, None);
    if let Some(read) = exposed.filter(|&read| {
        comes_first(read) || (accesses.is_exact(read) && writes().all(|write| accesses.is_exact(write)))
    }) {
        return Some(CopyoutFault::ReadFirst(read.span));
    }
    let hull = written_hull(blocks)?;
    let has_border = differs(&hull, clause, |found, stated| exceeds(stated, found, vars));
    let has_gaps =
        writes().count() == 1 && writes().all(|write| write.is_conditional || accesses.skips_elements(write));
    (has_border || (has_gaps && !coverage::fills(accesses, var, None, &hull)))
        .then_some(CopyoutFault::PartlyWritten(writes().next()?.span))
}
