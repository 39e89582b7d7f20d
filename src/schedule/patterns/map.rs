//! Each iteration of a band goes to one thread. This gives each loop its axis and width.
//!
//! The loop that walks along memory goes on `threadIdx.x`, so that a warp's accesses coalesce.

use super::strides::{self, WARP, is_short};
use crate::ir::{For, Stmt, StmtKind, Vars};
use crate::schedule::band::{Band, BandLoop};
use crate::schedule::calls;
use crate::schedule::model::{Axis, OversizedBlock, Role, Shape, Staging};
use crate::tuning::Choice;

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
/// CUDA's limits on a block, and on its width along each axis.
const MOST_THREADS: i64 = 1024;
const MOST_WIDTHS: [i64; 3] = [1024, 1024, 64];

/// In the order of preference, where the cost model sees no difference.
const BLOCK_SIZES: [i64; 6] = [256, 128, 64, 32, 512, 1024];
/// A larger block leaves each thread so few registers that only a simple body is sure to fit. It pays only for one
/// that streams from memory.
const MOST_THREADS_FOR_ANY_BODY: i64 = 256;
const MOST_ACCESSES_IN_A_SIMPLE_BODY: usize = 2;
const REPEATS: [i64; 5] = [1, 2, 4, 8, 16];
/// Of a block of several dimensions: two warps side by side.
const DEFAULT_ROW_WIDTH: i64 = 64;
/// A shorter row would gain a block by the idle threads that align it.
const FEWEST_TRIPS_TO_ALIGN: i64 = 256;
const WIDEST_HALO: i64 = 8;
const MOST_ACCESSES_IN_A_STENCIL: usize = 32;
/// nvcc unrolls the loops over a window of this size.
const MOST_POINTS_IN_A_WINDOW: i64 = 64;

#[derive(Clone)]
pub struct Mapping {
    /// For each of the band's loops. One that gets none runs in order inside each thread.
    pub shapes: Vec<Option<Shape>>,
    /// The loops that run as one, the fastest first. They have the same shape.
    pub collapsed: Vec<usize>,
    /// A thread takes several rows of a stencil, and finds their neighbours in its registers.
    pub walks_rows: bool,
    pub staging: Staging,
    pub oversized: Option<OversizedBlock>,
    /// Names the nest to `tune`.
    pub fingerprint: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Each of up to three loops has an axis. Further ones that are not short run as one with the third.
    OnAxes,
    /// All loops run as one.
    Collapsed,
    /// One iteration for each thread, and no loops collapsed.
    Plain,
}

/// Here a loop is named by its depth in the band, and an axis by its number.
#[derive(Clone)]
pub struct Mapper<'a> {
    band: &'a Band<'a>,
    style: Style,
    vars: &'a Vars,
    /// The loop on each axis.
    order: Vec<usize>,
    /// For each loop.
    scores: Vec<i64>,
    /// These share the last axis.
    collapsed: Vec<usize>,
    /// The loop of a stencil along which each thread walks several rows.
    walked: Option<usize>,
    /// An iteration has loops or calls.
    is_long_running: bool,
}

/// Whether the band has loops that may run in any order, and whose sizes the user leaves open.
pub fn can_collapse(band: &Band) -> bool {
    let is_free =
        |BandLoop { counted, .. }: &BandLoop| counted.hints.width.is_none() && counted.hints.most_blocks.is_none();
    band.loops.len() > 1 && !band.needs_order() && band.loops.iter().all(is_free)
}

impl<'a> Mapper<'a> {
    pub fn new(band: &'a Band<'a>, style: Style, vars: &'a Vars) -> Self {
        let (accesses, counted) = (&band.nest.accesses, |depth: usize| band.loops[depth].counted);
        let mut order: Vec<usize> = (0..band.loops.len()).collect();
        let scores: Vec<i64> = order.iter().map(|&depth| strides::score(counted(depth), band, vars)).collect();
        order.sort_by_key(|&depth| std::cmp::Reverse((!has_only_blocks(band, depth), scores[depth], depth)));
        let axes = if style == Style::Collapsed { 1 } else { AXES.len() };
        let collapses = style != Style::Plain && can_collapse(band);
        while order.len() > axes && style != Style::Collapsed {
            let expendable = |&axis: &usize| {
                let counted = counted(order[axis]);
                (is_short(counted) && collapses, counted.hints.span.is_none(), is_short(counted))
            };
            match (1..order.len()).max_by_key(expendable) {
                Some(axis) if !collapses || is_short(counted(order[axis])) => order.remove(axis),
                _ => break,
            };
        }
        let collapsed = if order.len() > axes { order[axes - 1..].to_vec() } else { Vec::new() };
        order.truncate(axes);
        let is_stencil = style != Style::Plain
            && unrolled_copies(band.body()).is_some_and(|copies| copies <= MOST_POINTS_IN_A_WINDOW)
            && accesses.all.len() <= MOST_ACCESSES_IN_A_STENCIL
            && band.is_perfect()
            && !band.needs_order();
        let walked = order.iter().copied().skip(1).rfind(|&depth| {
            let counted = counted(depth);
            (is_stencil && !collapsed.contains(&depth) && counted.hints.width.is_none() && !is_short(counted))
                && accesses.is_reread_along(counted.label)
        });
        let is_long_running = calls::has_loop_or_call(band.body());
        Mapper { band, style, vars, order, scores, collapsed, walked, is_long_running }
    }

    fn on_axis(&self, axis: usize) -> &'a For {
        self.band.loops[self.order[axis]].counted
    }

    fn has_threads(&self, axis: usize) -> bool {
        !has_only_blocks(self.band, self.order[axis]) && Some(self.order[axis]) != self.walked
    }

    /// Of all the loops on an axis.
    fn constant_trips(&self, axis: usize) -> Option<i64> {
        let is_shared = self.collapsed.contains(&self.order[axis]);
        let depths = if is_shared { &self.collapsed[..] } else { &self.order[axis..=axis] };
        let mut each = depths.iter().map(|&depth| self.band.loops[depth].counted.constant_trips());
        each.try_fold(1, |all: i64, trips| all.checked_mul(trips?))
    }

    /// The sizes of a block that are worth weighing, the plainest first.
    pub fn block_sizes(&self) -> Vec<i64> {
        let (band, accesses) = (self.band, self.band.nest.accesses.all.len());
        let is_simple =
            !self.is_long_running && (1..=MOST_ACCESSES_IN_A_SIMPLE_BODY).contains(&accesses) && band.loops.len() == 1;
        let sizes = if self.style == Style::Plain { &BLOCK_SIZES[..1] } else { &BLOCK_SIZES[..] };
        sizes.iter().copied().filter(|&threads| is_simple || threads <= MOST_THREADS_FOR_ANY_BODY).collect()
    }

    pub fn is_stencil(&self) -> bool {
        self.walked.is_some()
    }

    /// The numbers of iterations that a thread could take at once, the fewest first.
    pub fn repeats(&self) -> &'static [i64] {
        let has_sizes = self.band.loops.iter().any(|member| member.counted.hints.width.is_some());
        match self.walked {
            Some(_) => &REPEATS[..4],
            None if self.style != Style::Plain && !self.is_long_running && !has_sizes => &REPEATS,
            None => &REPEATS[..1],
        }
    }

    pub fn offer(&self, choice @ Choice { threads, iterations }: Choice) -> Mapping {
        // With one row for each thread, the rows of a block share their neighbours in L1 instead.
        if iterations == 1 && self.walked.is_some() {
            return Mapper { walked: None, ..self.clone() }.offer(choice);
        }
        let asked = self.widths(threads);
        let widths = within_limits(&asked);
        let hints = self.band.loops.iter().map(|member| &member.counted.hints).find(|hints| hints.width.is_some());
        let directive = hints.and_then(|hints| hints.span).filter(|_| widths != asked);
        Mapping {
            walks_rows: self.walked.is_some(),
            staging: Staging::default(),
            shapes: self.shapes(&widths, iterations),
            collapsed: self.collapsed.clone(),
            oversized: directive.map(|directive| OversizedBlock {
                directive,
                asked,
                used: widths,
                most_threads: MOST_THREADS,
            }),
            fingerprint: None,
        }
    }

    /// For each axis: what the user asks for, or else a share of the threads that those leave.
    fn widths(&self, threads: i64) -> Vec<i64> {
        let axes = 0..self.order.len();
        let asked = axes.clone().filter_map(|axis| self.on_axis(axis).hints.width).fold(1, i64::saturating_mul);
        let mut spare = (threads / asked).max(1);
        let width = |axis: usize| {
            let counted = self.on_axis(axis);
            let shares_block = (axis + 1..self.order.len()).any(|later| self.has_threads(later));
            let rounded = |trips: i64| (trips.clamp(1, MOST_THREADS) as u64).next_power_of_two() as i64;
            let useful = self.constant_trips(axis).map_or(i64::MAX, rounded);
            let wanted = match axis {
                _ if !self.has_threads(axis) => 1,
                0 if shares_block => DEFAULT_ROW_WIDTH.min(useful),
                _ if shares_block => useful,
                _ => useful.max(WARP),
            };
            counted.hints.width.unwrap_or_else(|| {
                let width = wanted.min(spare).min(MOST_WIDTHS[axis]);
                spare /= width;
                width
            })
        };
        axes.map(width).collect()
    }

    fn shapes(&self, widths: &[i64], repeats: i64) -> Vec<Option<Shape>> {
        let (band, fitted) = (self.band, self.fitted_axes(widths));
        // Rows that may be short cannot give a thread several iterations, so it takes several rows.
        let row = self.on_axis(0);
        let may_be_short = fitted > 0 && widths[1] > 1 && row.hints.width.is_none() && row.constant_trips().is_none();
        let takes_rows = may_be_short && band.is_perfect() && !band.needs_order();
        let repeated = self.walked.unwrap_or(self.order[usize::from(takes_rows)]);
        let (mut shapes, mut thread_axes) = (vec![None; band.loops.len()], AXES.into_iter());
        for ((&depth, &width), axis) in self.order.iter().zip(widths).zip(AXES) {
            let counted = band.loops[depth].counted;
            shapes[depth] = Some(Shape {
                role: Role::Threads,
                block_axis: Some(axis),
                thread_axis: if width > 1 { thread_axes.next() } else { None },
                width,
                is_fitted: (axis as usize) < fitted,
                most_blocks: counted.hints.most_blocks.clone(),
                covers: counted.hints.most_blocks.is_none(),
                per_thread: if depth == repeated { repeats } else { 1 },
                lead: if self.walked.is_some() && axis == Axis::X && width >= WARP { self.lead(counted) } else { 0 },
                is_unit_stride: self.scores[depth] > 0,
            });
        }
        for &depth in self.collapsed.iter().skip(1) {
            shapes[depth] = shapes[self.collapsed[0]].clone();
        }
        shapes
    }

    /// How many axes of the block the launcher fits to its loops: none if their lengths are known, or the user has chosen.
    fn fitted_axes(&self, widths: &[i64]) -> usize {
        let is_free = |BandLoop { counted, .. }: &BandLoop| {
            (counted.hints.width.is_none() || counted.hints.is_width_of_construct)
                && counted.hints.most_blocks.is_none()
        };
        let is_open = |axis| self.constant_trips(axis).is_none();
        match widths {
            _ if self.style == Style::Plain => 0,
            [_] | [1, ..] => 0,
            // The third loop then has the second axis of the block.
            [_, 1, z] if *z > 1 => 0,
            _ if Some(self.order[1]) == self.walked => 0,
            _ if !self.band.loops.iter().all(is_free) => 0,
            _ if !widths.iter().all(|&width| (width as u64).is_power_of_two()) => 0,
            _ if !is_open(0) && !is_open(1) => 0,
            [_, _, 1] if Some(self.order[2]) != self.walked => 3,
            _ => 2,
        }
    }

    /// A stencil skips the halo, which would leave every warp's stores astride two lines.
    fn lead(&self, counted: &For) -> i64 {
        let is_long = counted.constant_trips().is_none_or(|trips| trips >= FEWEST_TRIPS_TO_ALIGN);
        let column = self.band.nest.accesses.first_column(counted, self.vars).and_then(|it| i64::try_from(it).ok());
        column.filter(|column| is_long && (1..=WIDEST_HALO).contains(column)).unwrap_or(0)
    }
}

/// Whether the user gives the loop blocks, and gives the threads to another.
pub fn has_only_blocks(band: &Band, depth: usize) -> bool {
    let hints = &band.loops[depth].counted.hints;
    hints.blocks && !hints.threads && band.loops.iter().any(|member| member.counted.hints.threads)
}

/// How often the innermost statement of `stmts` runs, where that is a constant.
fn unrolled_copies(stmts: &[Stmt]) -> Option<i64> {
    stmts.iter().try_fold(1, |most, stmt| {
        let inside = stmt.bodies().into_iter().try_fold(1, |most, body| Some(unrolled_copies(body)?.max(most)))?;
        let trips = match &stmt.kind {
            StmtKind::For(counted) => counted.constant_trips()?,
            StmtKind::Repeat(..) => return None,
            _ if calls::is_call(stmt) => return None,
            _ => 1,
        };
        Some(inside.checked_mul(trips)?.max(most))
    })
}

/// Halves the widest axis, the later of two equals, until CUDA allows the block.
fn within_limits(asked: &[i64]) -> Vec<i64> {
    let mut widths: Vec<i64> = asked.iter().zip(MOST_WIDTHS).map(|(&width, most)| width.min(most)).collect();
    while widths.iter().product::<i64>() > MOST_THREADS {
        widths.iter_mut().max_by_key(|width| **width).into_iter().for_each(|widest| *widest /= 2);
    }
    widths
}

#[cfg(test)]
mod tests {
    use super::within_limits;

    #[test]
    fn a_block_is_cut_to_what_cuda_allows() {
        assert_eq!(within_limits(&[64, 4]), [64, 4]);
        assert_eq!(within_limits(&[64, 64]), [32, 32]);
        assert_eq!(within_limits(&[4, 2, 128]), [4, 2, 64]);
        assert_eq!(within_limits(&[i64::MAX, i64::MAX, i64::MAX]), [16, 8, 8]);
    }
}
