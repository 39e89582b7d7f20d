//! What tiles would do for a band, in the cost model's terms.

use super::tile::Tiles;
use crate::ir::{VarSet, visit};
use crate::schedule::band::Band;
use crate::schedule::cost::{Case, Effort, Layout, Share, WARP, Work};
use crate::schedule::model::Axis;

/// Of a thread that keeps a square of sums.
const REGISTERS_OF_A_PRODUCT: f64 = 128.0;
const ELEMENT_BYTES: f64 = 8.0;
/// To count a step and to load its elements, which a thread does once for all its iterations.
const SAVED_INSTRUCTIONS: f64 = 2.0;

impl Tiles {
    /// Threads past the nest's edge work too.
    pub fn work(&self, band: &Band, case: &Case) -> Work {
        let staged: VarSet = self.tiling.reads.iter().flat_map(|read| visit::reads(&read.fetch)).collect();
        let (mut work, mut layout, mut iterations) = (Work::new(case), Layout { staged, ..Layout::default() }, 1.0);
        for (member, shape) in band.loops.iter().zip(self.shapes.iter().flatten()) {
            let (label, width) = (member.counted.label, shape.width as f64);
            work.blocks *= (case.trips(label) / width / shape.per_thread as f64).ceil();
            (work.threads, iterations) = (work.threads * width, iterations * shape.per_thread as f64);
            layout.warp.extend((shape.block_axis == Some(Axis::X)).then_some(Share { label, ways: width.min(WARP) }));
        }
        let reads = self.tiling.reads.len() as f64;
        let staging = |each: f64| {
            Effort::coalesced_accesses(each * reads, ELEMENT_BYTES)
                + Effort::shared_accesses(each * reads)
                + Effort::barrier()
        };
        let own = case.own_effort(band.innermost().counted.label, &layout);
        let Some((swept, sweep)) = self.swept.as_ref().zip(self.tiling.sweep.as_ref()) else {
            return Work { each_thread: staging(iterations) + own * iterations, ..work };
        };
        let mut side = sweep.part as f64;
        if side > 1.0 && work.blocks < case.card.multiprocessors {
            (side, iterations, work.blocks) = (side / 2.0, iterations / 4.0, work.blocks * 4.0);
        }
        let plain = case.own_effort(swept.header.label, &layout);
        let arithmetic = (plain.instructions - plain.transactions - SAVED_INSTRUCTIONS).max(1.0);
        let step = Effort::instructions(arithmetic * iterations) + Effort::shared_accesses(side * reads / 2.0);
        let (depth, fetched) = (sweep.depth as f64, (side * sweep.depth as f64 / work.threads.sqrt()).min(side * 2.0));
        // The next stage is fetched while this one is used.
        let stage =
            Effort { cycles: (Effort::round_trip().cycles - step.duration() * depth).max(0.0), ..staging(fetched) }
                + step * depth;
        Work {
            chains: iterations,
            registers: if side > 1.0 { REGISTERS_OF_A_PRODUCT } else { work.registers },
            each_thread: stage * (case.trips(swept.header.label) / depth).ceil()
                + Effort { cycles: own.cycles, ..own * iterations },
            ..work
        }
    }
}
