//! What tiles would do for a band, in the cost model's terms.

use super::Tiles;
use super::sweep::{THREADS_X, THREADS_Y};
use crate::schedule::cost::{Case, Effort, Layout, Share, WARP, Work};
use crate::schedule::model::{Axis, Definition, Sweep};

/// To count a step and to load its elements, which a thread does once for all its iterations.
const SAVED_INSTRUCTIONS: f64 = 2.0;
/// Tensor cores take a term as fast as the other cores take one in single precision, and keep busy for less of the time.
const INSTRUCTIONS_OF_A_PRODUCT: f64 = 1.1;
/// With a test and an address.
const INSTRUCTIONS_TO_COPY: f64 = 3.0;
/// To find the strides of the panels and to fill the first slabs, and to test at both ends that an iteration exists.
const INSTRUCTIONS_TO_START: f64 = 250.0;
const INSTRUCTIONS_TO_TEST: f64 = 10.0;
const REGISTERS_OF_A_MULTIPROCESSOR: f64 = 65536.0;
/// That one instruction reads from shared memory.
const RUN_BYTES: f64 = 16.0;
/// As in runtime/kernels/tile_grids.h.
const LOADING: f64 = 18.0;
const FEWEST_ROUNDS: f64 = 1.25;
const FEWEST_STEPS_OF_A_SLICE: f64 = 256.0;
const BLOCKS_OF_SLICES: f64 = 3.0;
const SLICES_ADDED_AT_ONCE: f64 = 8.0;

impl Tiles {
    /// Threads past the nest's edge work too.
    pub fn work(&self, case: &Case) -> Work {
        let mut layout = Layout { staged: self.tiling.arrays(), ..Layout::default() };
        let (mut work, mut iterations) = (Work { blocks: self.blocks(case, 1.0), ..Work::new(case) }, 1.0);
        for (label, shape) in self.labels().zip(self.shapes.iter().flatten()) {
            let width = shape.width as f64;
            (work.threads, iterations) = (work.threads * width, iterations * shape.per_thread as f64);
            layout.warp.extend((shape.block_axis == Some(Axis::X)).then_some(Share { label, ways: width.min(WARP) }));
        }
        let own = self.labels().last().map_or_else(Effort::default, |label| case.own_effort(label, &layout));
        let Some((swept, sweep)) = self.swept.as_ref().zip(self.tiling.sweep.as_ref()) else {
            let reads = iterations * self.tiling.reads.len() as f64;
            let staging = Effort::coalesced_accesses(reads, self.element_bytes) + Effort::shared_accesses(reads);
            return Work { each_thread: staging + Effort::barrier() + own * iterations, ..work };
        };
        let label = swept.header.label;
        let are_few = self.sliced().is_some() && 2.0 * self.blocks(case, 0.5) <= case.card.multiprocessors;
        let most_slices = if are_few { (case.trips(label) / FEWEST_STEPS_OF_A_SLICE).max(1.0) } else { 1.0 };
        let scale = self.best_scale(sweep, most_slices, case);
        let (part, tiles) = (sweep.size.part as f64 * scale, self.blocks(case, scale));
        let slices = (BLOCKS_OF_SLICES * case.card.multiprocessors / tiles).min(most_slices).floor().max(1.0);
        let plain = case.own_effort(label, &layout);
        let arithmetic = match sweep.product {
            Some(_) => INSTRUCTIONS_OF_A_PRODUCT,
            None => (plain.instructions - plain.transactions - SAVED_INSTRUCTIONS).max(1.0),
        };
        let ends = Effort { cycles: own.cycles + Effort::round_trip().cycles, ..own * (part * part) }
            + Effort::instructions(INSTRUCTIONS_TO_START + INSTRUCTIONS_TO_TEST * part * part);
        // On average, an iteration has half a tile's edge of steps to itself at each end that moves.
        let corners = sweep.definitions.iter().filter_map(|(_, it)| match it {
            Definition::Corner(corner) => Some(if corner.by_row { THREADS_Y } else { THREADS_X } as f64),
            Definition::Value(_) => None,
        });
        let own_steps = (corners.sum::<f64>() * part / 2.0).min(case.trips(label));
        let ragged = Effort { cycles: 0.0, cache_bytes: 0.0, ..plain } * (own_steps * part * part);
        let levels = slices.log(SLICES_ADDED_AT_ONCE).ceil();
        let posts = Effort::coalesced_accesses(part * part, self.element_bytes) * levels;
        Work {
            blocks: tiles * slices,
            chain_cycles: levels * (SLICES_ADDED_AT_ONCE / 2.0 + 2.0) * Effort::round_trip().cycles,
            registers: REGISTERS_OF_A_MULTIPROCESSOR / work.threads / sweep.size.resident_blocks as f64 * scale,
            shared_bytes: sweep.size.shared_bytes as f64 * scale,
            chains: part,
            each_thread: self.step(sweep, part, arithmetic) * (case.trips(label) / slices) + ragged + ends + posts,
            ..work
        }
    }

    /// The part of its largest size that the launcher will choose.
    fn best_scale(&self, sweep: &Sweep, slices: f64, case: &Case) -> f64 {
        let scale = |part: i64| part as f64 / sweep.size.part as f64;
        let time = |part: i64| {
            let rounds = (self.blocks(case, scale(part)) * slices / case.card.multiprocessors).ceil();
            rounds.max(FEWEST_ROUNDS) * ((part * part) as f64 + LOADING)
        };
        let fits = |&part: &i64| part < sweep.size.part || self.lengths(case, 1.0).all(|(trips, tile)| trips >= tile);
        sweep.parts().into_iter().filter(fits).min_by(|&a, &b| time(a).total_cmp(&time(b))).map_or(1.0, scale)
    }

    /// For each loop, its trips and those of one block, whose threads take that part of their iterations.
    fn lengths(&self, case: &Case, scale: f64) -> impl Iterator<Item = (f64, f64)> {
        self.labels().zip(self.shapes.iter().flatten()).map(move |(label, shape)| {
            (case.trips(label), shape.width as f64 * (shape.per_thread as f64 * scale).max(1.0))
        })
    }

    fn blocks(&self, case: &Case, scale: f64) -> f64 {
        self.lengths(case, scale).map(|(trips, tile)| (trips / tile).ceil()).product()
    }

    /// With its part of the copies, which are on their way long before they are needed.
    fn step(&self, sweep: &Sweep, part: f64, arithmetic: f64) -> Effort {
        let threads_across = |by_row| if by_row { THREADS_X } else { THREADS_Y } as f64;
        let staged = || self.tiling.reads.iter().filter(|read| !read.is_fixed);
        let copies: f64 = staged().map(|read| part / threads_across(read.by_row)).sum();
        let runs = staged().count() as f64 * (part * self.element_bytes / RUN_BYTES).max(1.0);
        let copying = Effort::coalesced_accesses(copies, self.element_bytes);
        Effort { instructions: INSTRUCTIONS_TO_COPY * copies, cycles: 0.0, ..copying }
            + Effort::instructions(arithmetic * part * part)
            + Effort::shared_accesses(runs)
            + Effort::barrier() * (1.0 / sweep.size.depth as f64)
    }
}
