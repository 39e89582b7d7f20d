//! Cuts an iteration with one inner loop into the pieces that runtime/kernels/tiles.h runs.

use super::ragged::Ragged;
use super::{FEWEST_TRIPS, SHARED_BYTES, Tiler, product};
use crate::analysis::accesses::Access;
use crate::analysis::idioms::Reduction;
use crate::ir::flow::Flow;
use crate::ir::{
    BinaryOp, Cuda, Expr, ExprKind, Function, Place, ReductionOp, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit,
};
use crate::schedule::band::AnalysedLoop;
use crate::schedule::model::{Definition, Domain, StagedRead, Sweep, TileSize, Tiling};
use crate::schedule::patterns::slices::can_cut;
use crate::schedule::patterns::touches::{Touch, touches};
use crate::schedule::trips::Trips;

/// As in runtime/kernels/tiles.h.
pub const THREADS_X: i64 = 16;
pub const THREADS_Y: i64 = 8;
const PADDING: i64 = 8;
/// Of a thread's registers, for all its iterations together.
const MOST_CARRIED_BYTES: i64 = 512;
/// Its registers hold two steps of each read, for each iteration along a side.
const MOST_HELD_BYTES: i64 = 256;
/// A multiprocessor's registers for each thread of a block, and those with which a thread counts and addresses.
const REGISTER_BYTES: i64 = 2048;
const OWN_REGISTER_BYTES: i64 = 128;
const MOST_RESIDENT_BLOCKS: i64 = 4;
/// nvcc copies a step for each of a thread's iterations, and for each step of a slab.
const MOST_UNROLLED_OPERATIONS: i64 = 3000;
const SIMPLE_STEP: i64 = 3;
const OPERATIONS_IN_A_FUNCTION: i64 = 10;

/// What stands before, in and after the inner loop.
struct Pieces {
    before: Vec<Stmt>,
    step: Vec<Stmt>,
    after: Vec<Stmt>,
}

impl Tiler<'_> {
    pub(super) fn swept(&mut self, body: &[Stmt], may_fuse: bool) -> Option<Tiling> {
        let at = body.iter().position(|stmt| visit::has_loop(stmt.alone()))?;
        let (span, inner) = (body[at].span, body[at].as_for()?);
        let (mut before, mut after) = (body[..at].to_vec(), body[at + 1..].to_vec());
        let is_regular = inner.constant_trips().is_none_or(|trips| trips >= FEWEST_TRIPS)
            && !visit::has_loop(&inner.body)
            && !visit::has_loop(&after)
            && visit::escapes(&inner.body).is_empty()
            && !Flow::of(&after).exposed.contains(&inner.index)
            && !visit::writes(&before).contains(&inner.index);
        if !is_regular {
            return None;
        }
        let mut definitions = Vec::new();
        let mut steps = Trips::of(span, inner, self.vars);
        if !self.band.has_known_bounds(inner) {
            let Ragged { common, definitions: ends, head, tail } =
                self.ragged(span, inner).filter(|_| !self.is_sliced)?;
            (steps, definitions) = (Trips::of(span, &common, self.vars), ends);
            definitions.extend(std::mem::take(&mut steps.setup).into_iter().filter_map(definition));
            before.extend(head);
            after.splice(0..0, tail);
        }
        let whole = steps.clone();
        let sliced_sum =
            if self.is_sliced { Some(self.slice(&mut steps, &mut before, &mut definitions)?) } else { None };
        self.loops.push(steps);
        // An element of one row or column takes fewer registers as an operand than for each iteration.
        let is_of_one_side = |value: &Expr| {
            Place::of(value).filter(|_| value.is_load()).is_some_and(|place| {
                !self.band.written.contains(&place.var)
                    && self.can_locate(&place, body)
                    && self.depends(&place, self.sides.row) != self.depends(&place, self.sides.column)
            })
        };
        let step = repeated(&before, inner.body.clone(), body, is_of_one_side);
        let mut pieces = Pieces { before, step, after };
        let reads = self.without_memory(&mut pieces)?;
        // A scalar that only held a subscript would keep what it was made from in registers.
        let read = &visit::reads(&pieces.step) | &visit::reads(&pieces.after);
        pieces.step.retain(|stmt| !matches!(&stmt.kind, StmtKind::Assign(place, _) if !read.contains(&place.var)));

        // Iterations past the nest's edge run too, on any values.
        let is_safe = visit::all(&pieces.step).iter().all(|stmt| stmt.exprs().iter().all(|expr| expr.is_harmless()));
        let is_staged = |by_row| reads.iter().any(|read| read.by_row == by_row && !read.is_fixed);
        if !is_safe || !is_staged(true) || !is_staged(false) {
            return None;
        }
        let Pieces { before, step, after } = pieces;
        let is_uniform = |value: &Expr| !value.has_load() && value.reads().is_disjoint(&self.band.written);
        let [mut step, after] = [step, after].map(|piece| repeated(&before, piece, body, is_uniform));
        let changed = &visit::writes(&before) | &visit::writes(&step);
        let mut carried = &changed & &(&Flow::of(&step).exposed | &Flow::of(&after).exposed);
        carried.retain(|&var| !self.vars[var].is_array());
        let varying = &self.band.written | &changed;
        let of_product = size(&reads, &carried, &step, true, self.vars).filter(|_| may_fuse);
        let product = of_product.and_then(|_| product::of(&mut step, &reads, &carried, &varying, self.vars));
        let size = if product.is_some() { of_product } else { size(&reads, &carried, &step, false, self.vars) }?;

        let (results, after) = self.loads_first(after, &mut carried);
        let Trips { trip, count, .. } = self.loops.last()?.clone();
        let step = self.with_indices(step);
        *self.loops.last_mut()? = whole;
        Some(Tiling {
            reads,
            domain: self.domain_test(),
            before: self.within_domain(before),
            sweep: Some(Sweep { trip, trips: count, definitions, sliced_sum, step, product, carried, size }),
            results: self.within_domain(results),
            after: self.within_domain(after),
        })
    }

    /// Splits `c[i][j] = alpha * sum + beta * c[i][j]` into the computation and the store, so that nvcc need not finish
    /// one iteration's store before the next one's load.
    fn loads_first(&mut self, mut after: Vec<Stmt>, carried: &mut VarSet) -> (Vec<Stmt>, Vec<Stmt>) {
        let stores = |stmt: &Stmt| visit::writes(stmt.alone()).iter().any(|&var| self.vars[var].is_array());
        let Some(at) = after.iter().position(stores).filter(|_| !visit::has_loop(&after)) else {
            return (Vec::new(), after);
        };
        let Stmt { span, kind: StmtKind::Assign(place, value) } = after[at].clone() else { return (Vec::new(), after) };
        let loads = value.has_load() || visit::all(&after[..at]).into_iter().flat_map(Stmt::exprs).any(Expr::has_load);
        let needed = &Flow::of(&after[at + 1..]).exposed | &place.read(self.vars).reads();
        let own = &visit::writes(&after[..at]) | &visit::declared(&after[..at]);
        if !loads
            || !own.is_disjoint(&needed)
            || !visit::declared(&after[..at]).is_disjoint(&visit::writes(&after[at..]))
        {
            return (Vec::new(), after);
        }
        let result = self.vars.local(&format!("{}_new", self.vars[place.var].name), value.ty);
        carried.insert(result);
        let mut rest = after.split_off(at);
        rest[0] = Stmt::assign(span, place, self.vars.read(result), self.vars);
        after.push(Stmt::set(span, result, value, self.vars));
        (after, rest)
    }

    /// Narrows `steps` to a block's slice, and returns the one sum that they feed.
    fn slice(
        &mut self,
        steps: &mut Trips,
        before: &mut Vec<Stmt>,
        known: &mut Vec<(VarId, Definition)>,
    ) -> Option<VarId> {
        let AnalysedLoop { stmt, verdict } =
            self.band.inner.iter().find(|it| it.stmt.label() == Some(steps.header.label))?;
        let [Reduction { var: sum, op: ReductionOp::Sum, .. }] = verdict.reductions[..] else { return None };
        // Every slice runs what comes before the loop.
        let stores = |stmts: &[Stmt]| visit::writes(stmts).iter().any(|&var| self.vars[var].is_array());
        if self.loops.len() > 2
            || stores(before)
            || stores(stmt.alone())
            || !can_cut(stmt.as_for()?, verdict, self.band, self.vars)
        {
            return None;
        }
        let of_slice =
            |function| Expr::call(Function::Cuda(function), vec![Expr::long(0), steps.count.clone()], Type::LONG);
        let name = self.vars[steps.header.index].name.clone();
        let [skipped, count] =
            ["skipped", "trips_of_slice"].map(|role| self.vars.local(&format!("{name}_{role}"), Type::LONG));
        known.push((skipped, Definition::Value(of_slice(Cuda::SliceFirst))));
        known.push((count, Definition::Value(of_slice(Cuda::SliceEnd) - self.vars.read(skipped))));
        (steps.header.first, steps.count) = (steps.header.index_after(self.vars.read(skipped)), self.vars.read(count));
        let is_first = Expr::call(Function::Cuda(Cuda::IsFirstSlice), Vec::new(), Type::Bool);
        let start = Stmt::set(steps.span, sum, ReductionOp::Sum.neutral(self.vars[sum].ty), self.vars);
        before.push(Stmt::when(steps.span, !is_first, vec![start]));
        Some(sum)
    }

    /// Gives the step a scalar for each element that it names. One that changes from step to step is staged, and any
    /// other stays in a register.
    fn without_memory(&mut self, Pieces { before, step, after }: &mut Pieces) -> Option<Vec<StagedRead>> {
        let (span, steps, all) = (self.band.root().stmt.span, self.loops.len() - 1, touches(step));
        let (mut seen, mut reads): (Vec<&Place>, _) = (Vec::new(), Vec::new());
        let written = &visit::writes(before) | &visit::writes(step);
        for Touch { place, .. } in &all {
            if seen.contains(&place) {
                continue;
            }
            seen.push(place);
            let same: Vec<&Touch> = all.iter().filter(|it| it.place == *place).collect();
            if !same.iter().any(|it| it.is_sure) || !self.can_locate(place, step) {
                return None;
            }
            let [by_row, by_column] = [self.sides.row, self.sides.column].map(|side| self.depends(place, side));
            let is_stored = same.iter().any(|it| it.is_store);
            // The loops are parallel, so only an iteration's own earlier stores can change what it reads.
            if written.contains(&place.var) && !self.has_stores_apart(place.var, &all) {
                return None;
            }
            let is_of_one_side = by_row != by_column && !self.band.written.contains(&place.var);
            if self.depends(place, steps) || is_of_one_side {
                let side = if by_column { self.sides.column } else { self.sides.row };
                if is_stored || (by_row && by_column) {
                    return None;
                }
                reads.push(self.stage(step, place.clone(), [side, steps]));
                continue;
            }
            if is_stored && !(0..steps).all(|at| self.depends(place, at)) {
                return None;
            }
            let (element, is_used) = (self.replace(step, place), self.loops[steps].any());
            let value = Expr::select(is_used.clone(), place.read(self.vars), Expr::int(0).to(self.vars[element].ty));
            before.push(Stmt::set(span, element, value, self.vars));
            if is_stored {
                let store = Stmt::assign(span, place.clone(), self.vars.read(element), self.vars);
                after.insert(0, Stmt::when(span, is_used, vec![store]));
            }
        }
        Some(reads)
    }

    /// Whether the inner loop reaches what the nest stores to the array only through one place, which does not move
    /// with the step. `in_step` are that loop's touches.
    fn has_stores_apart(&self, array: VarId, in_step: &[Touch]) -> bool {
        let (nest, inner) = (&self.band.nest, &self.loops[self.loops.len() - 1].header);
        let are_apart = |store: &Access| {
            let is_fixed =
                store.place.subscripts.iter().all(|at| !at.mentions(inner.index)) && self.can_locate(&store.place, &[]);
            let mut others = nest.accesses.to(array, Some(inner.label));
            others.all(|other| (is_fixed && other.place == store.place) || !nest.may_meet(store, other))
        };
        let mut places = in_step.iter().filter(|touch| touch.place.var == array).map(|touch| &touch.place);
        let is_one_element = places
            .next()
            .is_some_and(|first| places.all(|place| place == first) && !self.depends(first, self.loops.len() - 1));
        is_one_element || nest.accesses.to(array, None).filter(|access| access.is_write).all(are_apart)
    }

    fn domain_test(&mut self) -> Option<Domain> {
        let (test, holds) = (self.domain.clone()?, self.vars.local("exists", Type::Bool));
        Some(Domain {
            holds,
            test: self.with_indices(vec![Stmt::set(self.band.root().stmt.span, holds, test, self.vars)]),
        })
    }

    fn within_domain(&self, stmts: Vec<Stmt>) -> Vec<Stmt> {
        let is_harmless = |stmt: &&Stmt| {
            stmt.exprs().iter().all(|expr| expr.is_harmless())
                && stmt.target().is_none_or(|var| !self.vars[var].is_array())
        };
        self.with_indices(match self.domain.clone().filter(|_| !visit::all(&stmts).iter().all(is_harmless)) {
            Some(exists) => vec![Stmt::when(self.band.root().stmt.span, exists, stmts)],
            None => stmts,
        })
    }
}

fn definition(stmt: Stmt) -> Option<(VarId, Definition)> {
    if let StmtKind::Assign(place, value) = stmt.kind { Some((place.var, Definition::Value(value))) } else { None }
}

/// The largest that fits a thread's registers and a block's shared memory.
fn size(reads: &[StagedRead], carried: &VarSet, step: &[Stmt], is_product: bool, vars: &Vars) -> Option<TileSize> {
    let carried_bytes: i64 = carried.iter().map(|&var| vars[var].ty.size()).sum();
    let read_bytes: i64 = reads.iter().map(|read| vars[read.element].ty.size()).sum();
    let operations: i64 = visit::all(step).into_iter().flat_map(Stmt::exprs).map(operations).sum();
    let sized = |(part, depth, stages): (i64, i64, i64)| {
        let edge = |read: &StagedRead| part * if read.by_row { THREADS_Y } else { THREADS_X };
        let bytes_of =
            |read: &StagedRead| (edge(read) + if is_product { 0 } else { PADDING }) * vars[read.element].ty.size();
        let (kept, held) = (part * part * carried_bytes, 2 * part * read_bytes);
        let shared_bytes = stages * depth * reads.iter().filter(|read| !read.is_fixed).map(bytes_of).sum::<i64>();
        let is_small =
            is_product || (held <= MOST_HELD_BYTES && part * part * depth * operations <= MOST_UNROLLED_OPERATIONS);
        let in_use = OWN_REGISTER_BYTES * if operations > SIMPLE_STEP { 2 } else { 1 };
        let resident_blocks = (REGISTER_BYTES / (kept + held + in_use)).clamp(2, MOST_RESIDENT_BLOCKS);
        (kept <= MOST_CARRIED_BYTES && shared_bytes <= SHARED_BYTES && (is_small || (part, depth) == (4, 8)))
            .then_some(TileSize { part, depth, stages, shared_bytes, resident_blocks })
    };
    // The smaller tiles of runtime/kernels/products.h take no more shared memory than these.
    let sizes: &[_] = if is_product { &[(8, 8, 4), (8, 8, 3)] } else { &[(8, 8, 3), (4, 8, 3), (4, 8, 2)] };
    sizes.iter().copied().find_map(sized)
}

/// About how many instructions it takes.
fn operations(expr: &Expr) -> i64 {
    let own = match expr.kind {
        ExprKind::Call(Function::Wrapped(_), _) => 0,
        ExprKind::Call(Function::Math(function), _) if matches!(function.into(), "fabs" | "fmin" | "fmax" | "fma") => 1,
        ExprKind::Call(..) | ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => OPERATIONS_IN_A_FUNCTION,
        ExprKind::Binary(..) if expr.ty.is_complex() => 4,
        ExprKind::Binary(..) | ExprKind::Select(..) => 1,
        _ => 0,
    };
    own + expr.operands().into_iter().map(operations).sum::<i64>()
}

/// `stmts` after the assignments of `before` that they need and whose values are `is_cheap`. Computing those
/// again saves a register for each iteration.
fn repeated(before: &[Stmt], stmts: Vec<Stmt>, body: &[Stmt], is_cheap: impl Fn(&Expr) -> bool) -> Vec<Stmt> {
    let needed = Flow::of(&stmts).exposed;
    let is_repeatable = |stmt: &&Stmt| match &stmt.kind {
        StmtKind::Assign(place, value) if needed.contains(&place.var) && place.subscripts.is_empty() => {
            is_cheap(value) && visit::all(body).iter().filter(|other| other.target() == Some(place.var)).count() == 1
        }
        _ => false,
    };
    before.iter().filter(is_repeatable).cloned().chain(stmts).collect()
}
