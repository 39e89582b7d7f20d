//! Finds the nests whose blocks gain from reading a tile together: products of matrices and their kin,
//! sums over all pairs, and transposes.
//!
//! An inner loop keeps its order in every iteration, so the results keep their bits.

use super::chain::Chain;
use super::kernel::{self, Launch, Outputs, Trips};
use super::{Axis, Pattern, Shape, StagedRead, Sweep, Tiling, schedule};
use crate::analysis::accesses::{Access, Stride};
use crate::analysis::dependence::Nest;
use crate::ir::flow::Flow;
use crate::ir::{Expr, ExprKind, For, Place, Stmt, StmtKind, VarId, VarSet, Vars, visit};

const SQUARE_THREADS: i64 = 16;
const LINE_THREADS: i64 = 128;
/// As in runtime/kernels/tiles.h.
const TRANSPOSE_BLOCK: (i64, i64) = (32, 8);
const SHARED_BYTES: i64 = 48 << 10;
/// What each of a thread's iterations may keep in registers across the inner loop.
const MOST_CARRIED_BYTES: i64 = 32;
const FEWEST_TRIPS: i64 = 16;

/// Which links of the chain run along a tile's columns and rows.
#[derive(Clone, Copy)]
struct Sides {
    column: usize,
    row: Option<usize>,
}

/// `None`, with `vars` as good as unchanged, if tiles do not suit the nest.
pub fn kernel(chain: &Chain, nest: &Nest, vars: &mut Vars) -> Option<Launch> {
    let links = &chain.links;
    let is_plain = |link: &super::chain::Link| {
        let (verdict, hints) = (&link.verdict, &link.counted.hints);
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
    if links.len() > 3
        || !chain.only_computes(vars)
        || !links.iter().all(is_plain)
        || !chain.is_perfect()
        || !links[0].counted.control_reads().is_disjoint(&visit::writes(links[0].stmt.alone()))
    {
        return None;
    }
    let is_long = |at: &usize| links[*at].counted.constant_trips().is_none_or(|trips| trips >= FEWEST_TRIPS);
    let column = (0..links.len())
        .max_by_key(|&at| (schedule::stride_score(links[at].counted, nest, vars), at))
        .filter(is_long)?;
    let rows = (0..links.len()).rev().filter(|&at| at != column).filter(is_long).map(Some);
    let mut tiler = Tiler { chain, nest, vars, numbered: Vec::new() };
    rows.chain((links.len() == 1).then_some(None)).find_map(|row| tiler.kernel(Sides { column, row }))
}

struct Tiler<'a> {
    chain: &'a Chain<'a>,
    nest: &'a Nest,
    vars: &'a mut Vars,
    /// The chain's loops, and then the inner one.
    numbered: Vec<(For, Trips)>,
}

impl<'a> Tiler<'a> {
    fn kernel(&mut self, sides: Sides) -> Option<Launch> {
        let (links, span) = (&self.chain.links, self.chain.root().stmt.span);
        let body = &links.last()?.counted.body;
        self.numbered = self.chain.numbered(self.vars).to_vec();
        let (tiling, (width, height), (across, down), reason) = if visit::has_loop(body) {
            let tiling = self.swept(body, sides)?;
            let part = tiling.sweep.as_ref()?.part;
            let block = if sides.row.is_some() { (SQUARE_THREADS, SQUARE_THREADS) } else { (LINE_THREADS, 1) };
            (tiling, block, (part, part), "a block shares what its inner loops read")
        } else {
            let down = TRANSPOSE_BLOCK.0 / TRANSPOSE_BLOCK.1;
            (
                self.transposed(body, sides)?,
                TRANSPOSE_BLOCK,
                (1, down),
                "reads across memory are turned in shared memory",
            )
        };
        let shape = |at: usize| {
            let (axis, width, per_thread) = match at {
                _ if at == sides.column => (Axis::X, width, across),
                _ if Some(at) == sides.row => (Axis::Y, height, down),
                _ => (Axis::Z, 1, 1),
            };
            Shape {
                block_axis: Some(axis),
                thread_axis: (width > 1).then_some(axis),
                width,
                per_thread,
                covers: true,
                ..Shape::default()
            }
        };
        let outer = || links.iter().zip(&self.numbered);
        let loops = outer()
            .enumerate()
            .map(|(at, (link, (header, trips)))| trips.mapped(link.stmt.span, header, shape(at)))
            .collect();
        let whole = outer().rfold(body.clone(), |inner, (link, (header, trips))| {
            vec![trips.wrap(link.stmt.span, header, inner, self.vars)]
        });
        let reason = format!("{}; {reason}", kernel::independence(self.chain));
        let mut kernel =
            kernel::assemble(span, Pattern::Tiled(tiling), reason, whole, loops, Outputs::default(), self.vars);
        kernel
            .inputs
            .extend(self.numbered.iter().flat_map(|(header, trips)| &trips.count.reads() | &header.first.reads()));
        let (before, guard) = (
            self.numbered[links.len()..].iter().flat_map(|(_, trips)| trips.setup.clone()).collect(),
            outer().fold(Expr::bool(true), |all, (_, (_, trips))| all.and(trips.any())),
        );
        let (root, trips) = &self.numbered[0];
        let index = links[0]
            .live
            .after
            .contains(&root.index)
            .then(|| Stmt::set(span, root.index, root.index_after(trips.count.clone()), self.vars));
        Some(Launch { before, guard, kernel, after: index.into_iter().collect() })
    }

    fn number(&mut self, stmt: &Stmt, counted: &For) {
        let mut header = counted.around(Vec::new());
        let trips = Trips::of(stmt.span, &mut header, self.vars);
        self.numbered.push((header, trips));
    }

    /// `stmts` after the assignments of the indices that they read.
    fn with_indices(&self, stmts: Vec<Stmt>) -> Vec<Stmt> {
        let (span, read) = (self.chain.root().stmt.span, Flow::of(&stmts).exposed);
        let needed = self.numbered.iter().filter(|(header, _)| read.contains(&header.index));
        let indices = needed.map(|(header, trips)| {
            Stmt::set(span, header.index, header.index_after(self.vars.read(trips.trip)), self.vars)
        });
        indices.chain(stmts).collect()
    }

    /// Whether any thread can make the read at any time, from the indices alone.
    fn can_stage(&self, access: &Access) -> bool {
        let mut changing = visit::writes(self.chain.root().stmt.alone());
        let is_written = changing.contains(&access.place.var);
        self.numbered.iter().for_each(|(header, _)| _ = changing.remove(&header.index));
        let is_plain = |subscript: &Expr| subscript.is_harmless() && subscript.reads().is_disjoint(&changing);
        !is_written && !access.is_conditional && access.place.subscripts.iter().all(is_plain)
    }

    fn depends(&self, place: &Place, at: Option<usize>) -> bool {
        at.is_some_and(|at| place.subscripts.iter().any(|subscript| subscript.mentions(self.numbered[at].0.index)))
    }

    fn stride(&self, access: &Access, at: usize) -> Stride {
        self.nest.accesses.stride(access, self.numbered[at].0.label, self.vars)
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
        let nest = self.nest;
        for access in
            nest.accesses.all.iter().filter(|access| !access.is_write && access.loops.len() == self.chain.links.len())
        {
            if self.can_stage(access)
                && self.stride(access, column) == Stride::Far
                && self.stride(access, row) == Stride::Unit
            {
                reads.extend(self.stage(&mut body, access, false, false));
            }
        }
        let (edge, _) = TRANSPOSE_BLOCK;
        let bytes: i64 = reads.iter().map(|read| edge * (edge + 1) * self.vars[read.element].ty.size()).sum();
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
        let written = visit::writes(self.chain.root().stmt.alone());
        let is_regular = self.chain.is_even(inner)
            && inner.constant_trips().is_none_or(|trips| trips >= FEWEST_TRIPS)
            && !visit::has_loop(&inner.body)
            && !visit::has_loop(&after)
            && visit::escapes(&inner.body).is_empty()
            && !Flow::of(&after).exposed.contains(&inner.index)
            && !visit::writes(&before).contains(&inner.index);
        if !is_regular {
            return None;
        }
        self.number(&body[at], inner);
        let (steps, nest) = (self.numbered.len() - 1, self.nest);
        let (mut step, mut reads) = (inner.body.clone(), Vec::new());
        for access in nest.accesses.all.iter().filter(|access| access.loops.contains(&inner.label)) {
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
                    self.numbered[steps].1.any(),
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
        let (step, after) = (repeated(&before, step, &written, body), repeated(&before, after, &written, body));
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
        let Trips { trip, count, .. } = &self.numbered[steps].1;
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
            !value.any(&|part| matches!(part.kind, ExprKind::Load(..)))
                && value.reads().is_disjoint(written)
                && visit::all(body).iter().filter(|other| other.target() == Some(place.var)).count() == 1
        }
        _ => false,
    };
    before.iter().filter(is_repeatable).cloned().chain(stmts).collect()
}
