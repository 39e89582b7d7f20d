//! Gives each iteration a copy of scratch variables that plain privatisation cannot have: those of which it also reads
//! values from before the loop, and those whose last values matter though iterations write different parts of them.
//!
//! Needs the loop's verdict. Afterwards the loop passes nothing through them, if its arrays do not overlap.

use super::{last_writers, private_scalars};
use crate::analysis::accesses::{Accesses, Route};
use crate::analysis::coverage;
use crate::analysis::dependence::Nest;
use crate::analysis::privatisation::{self, Start};
use crate::analysis::ranges::{self, Block};
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::{
    BinaryOp, Bounds, Dim, Expr, For, Function, Order, Origin, Place, Stmt, StmtKind, Type, Var, VarId, VarSet, Vars,
    visit,
};
use crate::source::Span;

/// An array of no more elements is scratch space, whatever its subscripts are.
const MOST_ELEMENTS_OF_SMALL_SCRATCH: i64 = 256;

/// A loop, with the statements that must run before and after it.
pub struct Copied {
    pub span: Span,
    pub before: Vec<Stmt>,
    pub counted: For,
    pub after: Vec<Stmt>,
    /// What the launcher must test first.
    pub assumptions: Vec<Expr>,
    /// Some copy may be long.
    pub has_long_copies: bool,
}

/// A block of elements, by the first and last subscript of each dimension.
pub type Ends = Vec<(Expr, Expr)>;

struct Scratch {
    array: VarId,
    held: Ends,
    /// What a copy gets from the array at its start, and in which runs.
    originals: Vec<(Expr, Ends)>,
    /// What every iteration writes, if none writes more.
    filled: Option<Ends>,
}

/// `None` unless that removes every obstacle. `live` is what matters after the loop.
pub fn give(stmt: &Stmt, nest: &Nest, verdict: &Verdict, live: &VarSet, vars: &mut Vars) -> Option<Copied> {
    let fresh = &verdict.shown_fresh;
    let (span, counted) = (stmt.span, stmt.as_for()?);
    // The bounds of the copies follow from the loop's, and are read again in it and after it.
    if !counted.has_harmless_control() || !counted.control_reads().is_disjoint(&visit::writes(stmt.alone())) {
        return None;
    }
    let mut arrays = Vec::new();
    for obstacle in &verdict.obstacles {
        match obstacle {
            Obstacle::Scalar { var, .. } if verdict.need_originals.contains(var) || fresh.contains(var) => {}
            Obstacle::Array(found) if found.source.place.var == found.sink.place.var => {
                let array = found.source.place.var;
                arrays.push(Scratch::of(counted, &nest.accesses, array, fresh.contains(&array), vars)?)
            }
            _ => return None,
        }
    }
    let has_long_copies = arrays.iter().any(|scratch| !is_small(&scratch.held));
    let (before, after, assumptions) = Default::default();
    let mut copied = Copied { span, before, counted: counted.clone(), after, assumptions, has_long_copies };
    for &var in &verdict.need_originals {
        let original = vars.local(&format!("{}_before", vars[var].name), vars[var].ty);
        copied
            .before
            .extend([Stmt::new(span, StmtKind::Declare(original)), Stmt::set(span, original, vars.read(var), vars)]);
        let own = private_scalars::give_copy(&mut copied.counted, var, true, vars)?;
        let start = [Stmt::new(span, StmtKind::Declare(own)), Stmt::set(span, own, vars.read(original), vars)];
        copied.counted.body.splice(0..0, start);
    }
    for var in (fresh - &verdict.need_originals).into_iter().filter(|&var| !vars[var].is_array()).collect::<Vec<_>>() {
        let own = private_scalars::give_copy(&mut copied.counted, var, live.contains(&var), vars)?;
        copied.counted.body.insert(0, Stmt::new(span, StmtKind::Declare(own)));
    }
    for scratch in arrays {
        scratch.give_copy(&mut copied, live.contains(&scratch.array), vars)?;
    }
    Some(copied)
}

impl Scratch {
    fn of(counted: &For, accesses: &Accesses, array: VarId, is_fresh: bool, vars: &Vars) -> Option<Scratch> {
        let (scope, declared) = (Some(counted.label), &vars[array]);
        let of_kind = |is_write| accesses.to(array, scope).filter(move |access| access.is_write == is_write);
        let whole: Option<Ends> = declared.dims.iter().map(|dim| Some((dim.lower.clone(), dim.upper()?))).collect();
        let is_reused = of_kind(true).all(|write| accesses.starts_alike(write, counted.label));
        let is_plain = accesses.to(array, scope).all(|access| !access.is_atomic && access.route != Route::Address);
        let is_scratch = of_kind(false).next().is_some() && (is_reused || whole.as_ref().is_some_and(is_small));
        if !is_scratch
            || !is_plain
            || declared.rows().is_some()
            || !privatisation::can_be_copied(counted, accesses, array, vars)
        {
            return None;
        }
        let start = if is_fresh { Start::Undefined } else { privatisation::start(accesses, array, counted.label)? };
        let held = privatisation::bounds_of_a_copy(&ranges::blocks(accesses, accesses.to(array, scope)), array, vars)?;
        let held: Ends = held.into_iter().map(ends).collect::<Option<_>>()?;
        // A block may reach further than the reads do.
        let limits: Vec<&Ends> =
            [&held].into_iter().chain(whole.iter().filter(|_| declared.host().is_none())).collect();
        let original = |block: &Block| {
            let clamped = |(dim, side): (usize, Option<Bounds>)| {
                limits.iter().map(|limit| limit[dim].clone()).chain(side.and_then(ends)).reduce(common_part)
            };
            (block.condition(accesses), block.bounds().into_iter().enumerate().filter_map(clamped).collect())
        };
        let read = ranges::blocks(accesses, of_kind(false).filter(|_| start == Start::Original));
        let written = ranges::hull(&ranges::blocks(accesses, of_kind(true)));
        let filled = written.filter(|hull| coverage::fills(accesses, array, scope, hull));
        Some(Scratch {
            array,
            originals: read.iter().map(original).collect(),
            held,
            filled: filled.and_then(|hull| hull.bounds().into_iter().map(|side| ends(side?)).collect()),
        })
    }

    fn give_copy(&self, copied: &mut Copied, is_live: bool, vars: &mut Vars) -> Option<()> {
        let (span, array) = (copied.span, self.array);
        let own = array_like(array, "own", vars[array].ty, &self.held, vars);
        visit::rename(&mut copied.counted.body, array, own);
        match &self.filled {
            _ if !is_live => {}
            Some(filled) => {
                let counted = &mut copied.counted;
                let last = counted.index_after(counted.trips() - Expr::long(1));
                let is_last = Expr::binary(BinaryOp::Eq, vars.read(counted.index), last);
                let keep = each_element(span, filled, vars, |at, vars| {
                    vec![Stmt::assign(
                        span,
                        Place { var: array, subscripts: at.to_vec() },
                        vars.load(own, at.to_vec()),
                        vars,
                    )]
                });
                counted.body.push(Stmt::when(span, is_last, vec![in_order(keep)]));
            }
            None => last_writers::keep(copied, array, own, &self.held, vars)?,
        }
        let mut start = vec![Stmt::new(span, StmtKind::Declare(own))];
        for (condition, block) in &self.originals {
            let fetch = each_element(span, block, vars, |at, vars| vec![self.fetch(span, own, at, vars)]);
            start.push(when(span, condition.clone(), in_order(fetch)));
        }
        copied.counted.body.splice(0..0, start);
        Some(())
    }

    /// What every iteration writes is never read first.
    fn fetch(&self, span: Span, own: VarId, at: &[Expr], vars: &Vars) -> Stmt {
        let is_outside = |(at, (first, last)): (&Expr, &(Expr, Expr))| {
            Expr::binary(BinaryOp::Lt, at.clone(), first.clone()).or(Expr::binary(
                BinaryOp::Gt,
                at.clone(),
                last.clone(),
            ))
        };
        let is_needed = self.filled.iter().flat_map(|filled| at.iter().zip(filled)).map(is_outside).reduce(Expr::or);
        let (mut value, place) = (vars.load(self.array, at.to_vec()), Place { var: own, subscripts: at.to_vec() });
        if vars[self.array].host().is_some() {
            value = Expr::call(Function::Speculated, vec![value], vars[own].ty);
        }
        when(span, is_needed.unwrap_or(Expr::bool(true)), Stmt::assign(span, place, value, vars))
    }
}

/// The bounds of a scalar, or of an array that is small enough to be scratch space whatever its subscripts are.
pub fn whole_if_small(var: &Var) -> Option<Ends> {
    let whole: Ends = var.dims.iter().map(|dim| Some((dim.lower.clone(), dim.upper()?))).collect::<Option<_>>()?;
    (is_small(&whole) && var.host().is_none_or(|host| host.nominal_dim.is_none())).then_some(whole)
}

fn ends(bounds: Bounds) -> Option<(Expr, Expr)> {
    Some((bounds.first, bounds.last?))
}

fn common_part(one: (Expr, Expr), other: (Expr, Expr)) -> (Expr, Expr) {
    let extreme = |op, a: Expr, b: Expr| if a == b { a } else { Expr::folded(op, a, b) };
    (extreme(BinaryOp::Max, one.0, other.0), extreme(BinaryOp::Min, one.1, other.1))
}

fn length((first, last): &(Expr, Expr)) -> Expr {
    let length = last.clone().to(Type::LONG) + Expr::long(1) - first.clone().to(Type::LONG);
    length.constant().map_or_else(|| Expr::binary(BinaryOp::Max, length, Expr::long(0)), |it| Expr::long(it.max(0)))
}

fn is_small(block: &Ends) -> bool {
    let count = block.iter().try_fold(1, |count: i64, side| count.checked_mul(length(side).constant()?));
    count.is_some_and(|count| count <= MOST_ELEMENTS_OF_SMALL_SCRATCH)
}

fn when(span: Span, condition: Expr, stmt: Stmt) -> Stmt {
    if condition.constant() == Some(1) { stmt } else { Stmt::when(span, condition, vec![stmt]) }
}

/// A local array with these bounds, laid out as the `model` is and named after it.
pub fn array_like(model: VarId, suffix: &str, ty: Type, block: &Ends, vars: &mut Vars) -> VarId {
    let dims = Dim::packed_like(&vars[model], block.iter().map(|side| (side.0.clone(), length(side))).collect());
    let array = vars.add(Var::new(format!("{}_{suffix}", vars[model].name), ty, dims, Origin::Local));
    vars.stands_for.insert(array, model);
    array
}

/// Loops around the statements that `body` makes for the subscripts of one element.
pub fn each_element(span: Span, block: &Ends, vars: &mut Vars, body: impl FnOnce(&[Expr], &Vars) -> Vec<Stmt>) -> Stmt {
    let indices: Vec<VarId> = block.iter().map(|_| vars.local("element", Type::LONG)).collect();
    vars.temporaries.extend(&indices);
    let innermost = body(&indices.iter().map(|&index| vars.read(index)).collect::<Vec<_>>(), vars);
    let around = |inner, ((first, last), index): (&(Expr, Expr), VarId)| {
        let mut counted =
            For::counting(vars.label(), index, first.clone().to(Type::LONG), last.clone().to(Type::LONG), inner);
        counted.hints.implied = true;
        vec![Stmt::counted(span, counted)]
    };
    block.iter().zip(indices).fold(innermost, around).swap_remove(0)
}

/// For loops that are too short to share, and of which reports say nothing.
pub fn in_order(mut nest: Stmt) -> Stmt {
    visit::walk_mut(std::slice::from_mut(&mut nest), &mut |inner| {
        if let StmtKind::For(each) = &mut inner.kind {
            each.hints.order = Order::Sequential;
        }
    });
    nest
}
