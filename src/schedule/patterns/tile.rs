//! Blocks read a tile of two loops together: products of matrices and their kin, and transposes.
//!
//! An inner loop keeps its order in every iteration, so the results keep their bits.

mod product;
mod ragged;
mod sweep;
mod triangle;
mod work;

pub use triangle::may_span_triangle;

use super::strides;
use super::touches::{slopes, touches};
use crate::analysis::places;
use crate::analysis::verdict::Verdict;
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Label, Place, Stmt, UnaryOp, VarId, VarSet, Vars, visit};
use crate::passes::subscripts;
use crate::schedule::band::Band;
use crate::schedule::model::{Axis, Shape, StagedRead, Tiling};
use crate::schedule::trips::Trips;

/// As in runtime/kernels/transposes.h.
const TRANSPOSE_EDGE: i64 = 32;
const TRANSPOSE_BLOCK_HEIGHT: i64 = 8;
const SHARED_BYTES: i64 = 48 << 10;
const FEWEST_TRIPS: i64 = 16;
/// In elements, the longest stride at which neighbours still share most of what they load.
const NEAR: i128 = 4;

#[derive(Clone)]
pub struct Tiles {
    /// The band's loops. In a triangular nest the next one follows, as long as it ever is.
    pub loops: Vec<Trips>,
    /// For each of those.
    pub shapes: Vec<Option<Shape>>,
    pub tiling: Tiling,
    /// Of the loop inside a tile.
    pub swept: Option<Trips>,
    /// On average, of those that are staged.
    element_bytes: f64,
}

/// Which of the loops run along a tile's columns and rows.
#[derive(Clone, Copy)]
struct Sides {
    column: usize,
    row: usize,
}

/// `may_fuse` if the flags allow fused multiply-adds.
pub fn offer(band: &Band, may_fuse: bool, vars: &mut Vars) -> Option<Tiles> {
    tiles(band, may_fuse, false, vars)
}

/// For few tiles around a long sum, which several blocks then share.
pub fn sliced_offer(band: &Band, may_fuse: bool, vars: &mut Vars) -> Option<Tiles> {
    tiles(band, may_fuse, true, vars).filter(|tiles| tiles.sliced().is_some())
}

fn tiles(band: &Band, may_fuse: bool, is_sliced: bool, vars: &mut Vars) -> Option<Tiles> {
    if !band.only_computes(vars)
        || !band.loops.iter().all(|member| is_plain(member.counted, &member.verdict))
        || !band.root().counted.control_reads().is_disjoint(&band.written)
    {
        return None;
    }
    let mut counted: Vec<&For> = band.loops.iter().map(|member| member.counted).collect();
    let (loops, domain, of_row) = match triangle::widened(band, vars) {
        Some(triangle) => {
            counted.push(triangle.inner);
            (triangle.loops, Some(triangle.domain), triangle.between)
        }
        None => (band.loops.iter().map(|member| member.trips.clone()).collect(), None, &[][..]),
    };
    // Every iteration repeats what stands between the loops.
    let between = (0..band.loops.len()).flat_map(|depth| band.between(depth));
    let mut body: Vec<Stmt> = between.chain(of_row).chain(&counted.last()?.body).cloned().collect();
    let depth = loops.len();
    if !(2..=3).contains(&depth) || !visit::escapes(&body).is_empty() {
        return None;
    }
    subscripts::spell_out(&mut body);

    let is_long = |at: &usize| counted[*at].constant_trips().is_none_or(|trips| trips >= FEWEST_TRIPS);
    let column = (0..depth).max_by_key(|&at| (strides::score(counted[at], band, vars), at)).filter(is_long)?;
    // Scores count the reads of an inner loop, which are staged either way. It is the stores that must coalesce.
    let stored_along =
        |at: &usize| touches(&body).iter().any(|it| it.is_store && is_contiguous(&it.place, counted[*at].index, vars));
    let stored: Vec<usize> = (0..depth).filter(is_long).filter(stored_along).collect();
    let column =
        if visit::has_loop(&body) && !stored.contains(&column) { *stored.last().unwrap_or(&column) } else { column };
    // Only along its own two loops does every element that a triangle's tiles fetch exist.
    let can_span = |row: &usize| *row != column && (domain.is_none() || column.min(*row) + 2 == depth);
    (0..depth).rev().filter(can_span).filter(is_long).find_map(|row| {
        let (loops, sides, domain) = (loops.clone(), Sides { column, row }, domain.clone());
        let tiler = Tiler { band, vars, loops, sides, domain, is_sliced };
        tiler.tiles(body.clone(), may_fuse)
    })
}

impl Tiles {
    /// The loop inside a tile, if blocks share it.
    pub fn sliced(&self) -> Option<&Trips> {
        self.swept.as_ref().filter(|_| self.tiling.sweep.as_ref().is_some_and(|sweep| sweep.sliced_sum.is_some()))
    }

    pub fn labels(&self) -> impl Iterator<Item = Label> {
        self.loops.iter().map(|trips| trips.header.label)
    }
}

fn is_plain(For { hints, .. }: &For, verdict: &Verdict) -> bool {
    verdict.reductions.is_empty()
        && verdict.last_values.is_empty()
        && verdict.scatters.is_empty()
        && verdict.atomics.is_empty()
        && verdict.private_arrays.is_empty()
        && verdict.copied_in.is_empty()
        && hints.width.is_none()
        && hints.most_blocks.is_none()
        && !hints.innermost
}

/// The elements between those of neighbouring values of `index`, if they lie in one row of the array.
fn stride(place: &Place, index: VarId, vars: &Vars) -> Option<i128> {
    let (mut slopes, fastest) = (slopes(place, index, vars)?, vars[place.var].fastest_dim());
    let along_memory = slopes.remove(fastest).abs();
    slopes.iter().all(|&slope| slope == 0).then_some(along_memory)
}

fn is_contiguous(place: &Place, index: VarId, vars: &Vars) -> bool {
    matches!(stride(place, index, vars), Some(1..=NEAR))
}

/// Its degree as a polynomial in those variables, if it is one.
fn degree(expr: &Expr, variables: &[VarId]) -> Option<u32> {
    let of = |operand: &Expr| degree(operand, variables);
    match &expr.kind {
        _ if !variables.iter().any(|&var| expr.mentions(var)) => Some(0),
        ExprKind::Var(_) => Some(1),
        ExprKind::Convert(inner) if inner.ty.is_int() && expr.ty.is_int() && expr.ty.size() >= 4 => of(inner),
        ExprKind::Unary(UnaryOp::Negate, operand) => of(operand),
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, left, right) => Some(of(left)?.max(of(right)?)),
        ExprKind::Binary(BinaryOp::Mul, left, right) => Some(of(left)? + of(right)?),
        _ => None,
    }
}

struct Tiler<'a> {
    band: &'a Band<'a>,
    vars: &'a mut Vars,
    /// Those of [`Tiles::loops`], and then the inner one.
    loops: Vec<Trips>,
    sides: Sides,
    /// Which iterations of the loops exist, if not all do.
    domain: Option<Expr>,
    is_sliced: bool,
}

impl Tiler<'_> {
    fn tiles(mut self, body: Vec<Stmt>, may_fuse: bool) -> Option<Tiles> {
        let (depth, sides) = (self.loops.len(), self.sides);
        let tiling = if visit::has_loop(&body) { self.swept(&body, may_fuse)? } else { self.transposed(body)? };
        let along = |axis, width, per_thread| Shape {
            block_axis: Some(axis),
            thread_axis: (width > 1).then_some(axis),
            width,
            per_thread,
            covers: true,
            ..Shape::default()
        };
        let shape = |at: usize| match &tiling.sweep {
            _ if at != sides.column && at != sides.row => along(Axis::Z, 1, 1),
            None if at == sides.column => along(Axis::X, TRANSPOSE_EDGE, 1),
            None => along(Axis::Y, TRANSPOSE_BLOCK_HEIGHT, TRANSPOSE_EDGE / TRANSPOSE_BLOCK_HEIGHT),
            Some(sweep) if at == sides.column => along(Axis::X, sweep::THREADS_X, sweep.size.part),
            Some(sweep) => along(Axis::Y, sweep::THREADS_Y, sweep.size.part),
        };
        let (shapes, swept) = ((0..depth).map(shape).map(Some).collect(), self.loops.split_off(depth).pop());
        let bytes: i64 = tiling.reads.iter().map(|read| self.vars[read.element].ty.size()).sum();
        let element_bytes = bytes as f64 / tiling.reads.len() as f64;
        Some(Tiles { loops: self.loops, shapes, tiling, swept, element_bytes })
    }

    fn index(&self, at: usize) -> VarId {
        self.loops[at].header.index
    }

    /// `stmts` after the assignments of the indices that they read.
    fn with_indices(&self, stmts: Vec<Stmt>) -> Vec<Stmt> {
        let (span, read) = (self.band.root().stmt.span, Flow::of(&stmts).exposed);
        let needed = self.loops.iter().filter(|trips| read.contains(&trips.header.index));
        needed.map(|trips| trips.set_index(span, self.vars)).chain(stmts).collect()
    }

    /// Whether any thread can find the element at any time, from the indices alone.
    fn can_locate(&self, place: &Place, stmts: &[Stmt]) -> bool {
        let is_index = |var: &VarId| self.loops.iter().any(|trips| trips.header.index == *var);
        let is_plain = |at: &Expr| at.is_harmless() && at.reads().intersection(&self.band.written).all(is_index);
        place.subscripts.iter().all(is_plain)
            && !self.vars.volatile.contains(&place.var)
            && !places::speculated(stmts).contains(&place.var)
    }

    fn depends(&self, place: &Place, at: usize) -> bool {
        place.subscripts.iter().any(|subscript| subscript.mentions(self.index(at)))
    }

    /// Makes `stmts` use a scalar instead of `place`. It is named after the indices: `a_ik` for `a[i][k]`.
    fn replace(&mut self, stmts: &mut [Stmt], place: &Place) -> VarId {
        let (mut words, mut named): (Vec<String>, _) = (Vec::new(), VarSet::new());
        for subscript in &place.subscripts {
            subscript.walk(&mut |part| {
                let is_index = |var: &VarId| self.loops.iter().any(|trips| trips.header.index == *var);
                words.extend(
                    part.var()
                        .filter(|var| is_index(var) && named.insert(*var))
                        .map(|index| self.vars[index].name.clone()),
                );
            });
            words.extend(subscript.constant().map(|at| at.unsigned_abs().to_string()));
        }
        let (array, gap) = (&self.vars[place.var], if words.iter().all(|word| word.len() == 1) { "" } else { "_" });
        let suffix = if words.is_empty() { "element".to_owned() } else { words.join(gap) };
        let element = self.vars.local(&format!("{}_{suffix}", array.name.clone()), array.ty);
        visit::replace_place(stmts, place, &Place::scalar(element), self.vars);
        element
    }

    /// `walked` are the two loops that one block's copy of the read spans.
    fn stage(&mut self, stmts: &mut [Stmt], place: Place, walked: [usize; 2]) -> StagedRead {
        let (span, element) = (self.band.root().stmt.span, self.replace(stmts, &place));
        let (indices, array) = (walked.map(|at| self.index(at)), &self.vars[place.var]);
        let is_linear = |subscript: &Expr| degree(subscript, &indices).is_some_and(|degree| degree <= 1);
        StagedRead {
            element,
            array: place.var,
            by_row: walked[0] == self.sides.row,
            along_steps: is_contiguous(&place, indices[1], self.vars),
            is_even: array.rows().is_none() && !array.is_pointee() && place.subscripts.iter().all(is_linear),
            is_fixed: walked[1] != self.sides.column && !self.depends(&place, walked[1]),
            fetch: self.with_indices(vec![Stmt::set(span, element, place.read(self.vars), self.vars)]),
        }
    }

    fn transposed(&mut self, mut body: Vec<Stmt>) -> Option<Tiling> {
        let (Sides { column, row }, mut places) = (self.sides, Vec::new());
        for touch in touches(&body).into_iter().filter(|touch| touch.is_sure && self.domain.is_none()) {
            let stride = |at| stride(&touch.place, self.index(at), self.vars);
            let is_across = stride(row) == Some(1) && stride(column).is_none_or(|stride| stride > NEAR);
            let is_staged =
                is_across && !self.band.written.contains(&touch.place.var) && self.can_locate(&touch.place, &body);
            places.extend((is_staged && !places.contains(&touch.place)).then_some(touch.place));
        }
        let padded = TRANSPOSE_EDGE * (TRANSPOSE_EDGE + 1);
        let bytes: i64 = places.iter().map(|place| padded * self.vars[place.var].ty.size()).sum();
        (1..=SHARED_BYTES).contains(&bytes).then(|| Tiling {
            reads: places.into_iter().map(|place| self.stage(&mut body, place, [row, column])).collect(),
            after: self.with_indices(body),
            ..Tiling::default()
        })
    }
}
