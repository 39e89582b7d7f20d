//! Blocks read a tile of the nest together: products of matrices and their kin, sums over all pairs, and transposes.
//!
//! An inner loop keeps its order in every iteration, so the results keep their bits.

use super::strides;
use crate::analysis::accesses::{Access, Stride};
use crate::ir::flow::Flow;
use crate::ir::{Expr, Place, Stmt, StmtKind, VarId, VarSet, Vars, visit};
use crate::schedule::band::{Band, BandLoop};
use crate::schedule::model::{Axis, Shape, StagedRead, Sweep, Tiling};
use crate::schedule::trips::Trips;

const SQUARE_THREADS: i64 = 16;
const LINE_THREADS: i64 = 128;
/// As in runtime/kernels/tiles.h.
const TRANSPOSE_EDGE: i64 = 32;
const TRANSPOSE_BLOCK_HEIGHT: i64 = 8;
const SHARED_BYTES: i64 = 48 << 10;
/// What each of a thread's iterations may keep in registers across the inner loop.
const MOST_CARRIED_BYTES: i64 = 32;
const FEWEST_TRIPS: i64 = 16;

#[derive(Clone)]
pub struct Tiles {
    /// For each of the band's loops.
    pub shapes: Vec<Option<Shape>>,
    pub tiling: Tiling,
    /// Of the loop inside a tile.
    pub swept: Option<Trips>,
}

/// Which of the band's loops run along a tile's columns and rows.
#[derive(Clone, Copy)]
struct Sides {
    column: usize,
    row: Option<usize>,
}

pub fn offer(band: &Band, vars: &mut Vars) -> Option<Tiles> {
    let is_plain = |member: &BandLoop| {
        let (verdict, hints) = (&member.verdict, &member.counted.hints);
        verdict.reductions.is_empty()
            && verdict.last_values.is_empty()
            && verdict.scatters.is_empty()
            && verdict.atomics.is_empty()
            && verdict.private_arrays.is_empty()
            && verdict.copied_in.is_empty()
            && hints.width.is_none()
            && hints.most_blocks.is_none()
            && !hints.innermost
    };
    let depth = band.loops.len();
    if depth > 3
        || !band.only_computes(vars)
        || !band.loops.iter().all(is_plain)
        || !band.is_perfect()
        || !band.root().counted.control_reads().is_disjoint(&band.written)
    {
        return None;
    }
    let is_long = |at: &usize| band.loops[*at].counted.constant_trips().is_none_or(|trips| trips >= FEWEST_TRIPS);
    let column =
        (0..depth).max_by_key(|&at| (strides::score(band.loops[at].counted, band, vars), at)).filter(is_long)?;
    let rows = (0..depth).rev().filter(|&at| at != column).filter(is_long).map(Some);
    rows.chain((depth == 1).then_some(None)).find_map(|row| {
        let loops = band.loops.iter().map(|member| member.trips.clone()).collect();
        Tiler { band, vars, loops }.tiles(Sides { column, row })
    })
}

struct Tiler<'a> {
    band: &'a Band<'a>,
    vars: &'a mut Vars,
    /// The band's loops, and then the inner one.
    loops: Vec<Trips>,
}

impl Tiler<'_> {
    fn tiles(mut self, sides: Sides) -> Option<Tiles> {
        let (body, depth) = (self.band.body(), self.band.loops.len());
        let tiling = if visit::has_loop(body) { self.swept(body, sides)? } else { self.transposed(body, sides)? };
        let along = |axis, width, per_thread| Shape {
            block_axis: Some(axis),
            thread_axis: (width > 1).then_some(axis),
            width,
            per_thread,
            covers: true,
            ..Shape::default()
        };
        let shape = |at: usize| match &tiling.sweep {
            _ if at != sides.column && Some(at) != sides.row => along(Axis::Z, 1, 1),
            None if at == sides.column => along(Axis::X, TRANSPOSE_EDGE, 1),
            None => along(Axis::Y, TRANSPOSE_BLOCK_HEIGHT, TRANSPOSE_EDGE / TRANSPOSE_BLOCK_HEIGHT),
            Some(sweep) if sides.row.is_none() => along(Axis::X, LINE_THREADS, sweep.part),
            Some(sweep) => along(if at == sides.column { Axis::X } else { Axis::Y }, SQUARE_THREADS, sweep.part),
        };
        let shapes = (0..depth).map(shape).map(Some).collect();
        Some(Tiles { shapes, tiling, swept: self.loops.into_iter().nth(depth) })
    }

    /// `stmts` after the assignments of the indices that they read.
    fn with_indices(&self, stmts: Vec<Stmt>) -> Vec<Stmt> {
        let (span, read) = (self.band.root().stmt.span, Flow::of(&stmts).exposed);
        let needed = self.loops.iter().filter(|trips| read.contains(&trips.header.index));
        needed.map(|trips| trips.set_index(span, self.vars)).chain(stmts).collect()
    }

    /// Whether any thread can make the read at any time, from the indices alone.
    fn can_stage(&self, access: &Access) -> bool {
        let is_index = |var: &VarId| self.loops.iter().any(|trips| trips.header.index == *var);
        let is_plain = |at: &Expr| at.is_harmless() && at.reads().intersection(&self.band.written).all(is_index);
        !self.band.written.contains(&access.place.var)
            && !access.is_conditional
            && access.place.subscripts.iter().all(is_plain)
    }

    fn depends(&self, place: &Place, at: Option<usize>) -> bool {
        at.is_some_and(|at| place.subscripts.iter().any(|subscript| subscript.mentions(self.loops[at].header.index)))
    }

    fn stride(&self, access: &Access, at: usize) -> Stride {
        self.band.nest.accesses.stride(access, self.loops[at].header.label, self.vars)
    }

    /// Makes `stmts` read a scalar instead of `place`. `None` if they do not read it.
    fn replace(&mut self, stmts: &mut [Stmt], place: &Place) -> Option<VarId> {
        let reads = |stmt: &&&Stmt| stmt.exprs().iter().any(|expr| expr.any(&|part| place.is_read_by(part)));
        visit::all(stmts).iter().find(reads)?;
        let array = &self.vars[place.var];
        let element = self.vars.local(&format!("{}_element", array.name.clone()), array.ty);
        visit::rewrite_exprs(stmts, &mut |expr| place.is_read_by(expr).then(|| self.vars.read(element)));
        Some(element)
    }

    fn stage(&mut self, stmts: &mut [Stmt], access: &Access, by_row: bool, along_steps: bool) -> Option<StagedRead> {
        let element = self.replace(stmts, &access.place)?;
        let fetch = self.with_indices(vec![Stmt::set(access.span, element, access.place.read(self.vars), self.vars)]);
        Some(StagedRead { element, fetch, by_row, along_steps })
    }

    fn transposed(&mut self, body: &[Stmt], Sides { column, row }: Sides) -> Option<Tiling> {
        let (row, mut body, mut reads) = (row?, body.to_vec(), Vec::new());
        let nest = &self.band.nest;
        for access in
            nest.accesses.all.iter().filter(|access| !access.is_write && access.loops.len() == self.band.loops.len())
        {
            if self.can_stage(access)
                && self.stride(access, column) == Stride::Far
                && self.stride(access, row) == Stride::Unit
            {
                reads.extend(self.stage(&mut body, access, false, false));
            }
        }
        let padded = TRANSPOSE_EDGE * (TRANSPOSE_EDGE + 1);
        let bytes: i64 = reads.iter().map(|read| padded * self.vars[read.element].ty.size()).sum();
        (1..=SHARED_BYTES).contains(&bytes).then(|| Tiling {
            reads,
            before: Vec::new(),
            sweep: None,
            after: self.with_indices(body),
        })
    }

    fn swept(&mut self, body: &[Stmt], sides: Sides) -> Option<Tiling> {
        let at = body.iter().position(|stmt| visit::has_loop(stmt.alone()))?;
        let (mut before, inner, after) = (body[..at].to_vec(), body[at].as_for()?, body[at + 1..].to_vec());
        let written = &self.band.written;
        let is_regular = self.band.has_known_bounds(inner)
            && inner.constant_trips().is_none_or(|trips| trips >= FEWEST_TRIPS)
            && !visit::has_loop(&inner.body)
            && !visit::has_loop(&after)
            && visit::escapes(&inner.body).is_empty()
            && !Flow::of(&after).exposed.contains(&inner.index)
            && !visit::writes(&before).contains(&inner.index);
        if !is_regular {
            return None;
        }
        self.loops.push(Trips::of(body[at].span, inner, self.vars));
        let (steps, nest) = (self.loops.len() - 1, &self.band.nest);
        let (mut step, mut reads) = (inner.body.clone(), Vec::new());
        for access in nest.accesses.inside(inner.label) {
            let [by_row, by_column] = [sides.row, Some(sides.column)].map(|side| self.depends(&access.place, side));
            if access.is_write
                || !self.can_stage(access)
                || (by_row && by_column && self.depends(&access.place, Some(steps)))
            {
                return None;
            }
            if self.depends(&access.place, Some(steps)) {
                let along_steps = self.stride(access, steps) <= Stride::Near;
                reads.extend(self.stage(&mut step, access, !by_column, along_steps));
            } else if let Some(element) = self.replace(&mut step, &access.place) {
                let value = Expr::select(
                    self.loops[steps].any(),
                    access.place.read(self.vars),
                    Expr::int(0).to(self.vars[element].ty),
                );
                before.push(Stmt::set(access.span, element, value, self.vars));
            }
        }
        // Iterations past the nest's edge run too, on zeros.
        let is_safe = visit::all(&step).iter().all(|stmt| stmt.exprs().iter().all(|expr| expr.is_harmless()));
        let by_column = reads.iter().filter(|read| !read.by_row).count();
        let is_shared = if sides.row.is_some() {
            by_column > 0 && by_column < reads.len()
        } else {
            by_column == 0 && reads.len() > 1
        };
        if !is_safe || !is_shared {
            return None;
        }
        let (step, after) = (repeated(&before, step, written, body), repeated(&before, after, written, body));
        let carried = &(&visit::writes(&before) | &visit::writes(&step))
            & &(&Flow::of(&step).exposed | &Flow::of(&after).exposed);
        let carried: VarSet = carried.into_iter().filter(|&var| !self.vars[var].is_array()).collect();
        let size = |var: &VarId| self.vars[*var].ty.size();
        let (carried_bytes, read_bytes): (i64, i64) =
            (carried.iter().map(size).sum(), reads.iter().map(|read| size(&read.element)).sum());
        let (part, depths, edge): (_, &[i64], _) = match sides.row {
            None => (1, &[LINE_THREADS], 1),
            Some(_) if carried_bytes <= 4 && read_bytes <= 8 => (8, &[8], 8 * SQUARE_THREADS + 4),
            Some(_) => (4, &[16, 8, 4], 4 * SQUARE_THREADS + 4),
        };
        let depth = *depths.iter().find(|&depth| 2 * depth * edge * read_bytes <= SHARED_BYTES)?;
        let Trips { trip, count, .. } = &self.loops[steps];
        let sweep = Sweep { trip: *trip, trips: count.clone(), step: self.with_indices(step), carried, part, depth };
        (part == 1 || carried_bytes <= MOST_CARRIED_BYTES).then(|| Tiling {
            reads,
            before: self.with_indices(before),
            sweep: Some(sweep),
            after: self.with_indices(after),
        })
    }
}

/// `stmts` after the assignments of `before` that they need and that are the same for all iterations. Computing
/// those again saves a register for each iteration.
fn repeated(before: &[Stmt], stmts: Vec<Stmt>, written: &VarSet, body: &[Stmt]) -> Vec<Stmt> {
    let needed = Flow::of(&stmts).exposed;
    let is_repeatable = |stmt: &&Stmt| match &stmt.kind {
        StmtKind::Assign(place, value) if needed.contains(&place.var) && place.subscripts.is_empty() => {
            !value.has_load()
                && value.reads().is_disjoint(written)
                && visit::all(body).iter().filter(|other| other.target() == Some(place.var)).count() == 1
        }
        _ => false,
    };
    before.iter().filter(is_repeatable).cloned().chain(stmts).collect()
}
