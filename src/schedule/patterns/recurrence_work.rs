//! What scans and wavefronts would do for a band, in the cost model's terms.

use super::scan::Scan;
use super::wavefront::Wavefront;
use crate::schedule::band::Band;
use crate::schedule::cost::{Case, Effort, Layout, Share, WARP, Work};

/// For a block to take its ticket, and to hear from the block before.
const ROUND_TRIPS_TO_JOIN: f64 = 2.0;
/// To scan the threads' totals, within each warp and then across them.
const SHUFFLES_OF_A_SCAN: f64 = 10.0;
/// About what the windows of a strip take.
const BYTES_OF_WINDOWS: f64 = 40e3;

impl Scan {
    /// Each iteration runs for its terms, and then again for its stores.
    pub fn work(&self, band: &Band, case: &Case) -> Work {
        let (threads, label) = (self.shape.width as f64, band.innermost().counted.label);
        let iterations: f64 = trips(band, case).product();
        let at_once = (self.shape.per_thread as f64).min((iterations / threads).ceil());
        let pass = case.effort(label, &Layout::along(label, WARP));
        let passes =
            if band.inner.is_empty() { Effort { cycles: pass.cycles, ..pass * at_once } } else { pass * at_once };
        Work {
            blocks: (iterations / threads / at_once).ceil(),
            threads,
            each_thread: passes * 2.0
                + Effort::shuffles(SHUFFLES_OF_A_SCAN)
                + Effort::round_trip() * ROUND_TRIPS_TO_JOIN,
            ..Work::new(case)
        }
    }
}

impl Wavefront {
    /// A strip starts when the one before is a whole tile ahead of it.
    pub fn work(&self, band: &Band, case: &Case) -> Work {
        let (strips, skew) = (self.strips, self.strips.skew);
        let lengths: Vec<f64> = trips(band, case).collect();
        let (layers, rows, columns) = match lengths[..] {
            [layers, rows, columns] => (layers, rows, columns),
            _ => (1.0, lengths[0], lengths[1]),
        };
        let (deep, across) = ((layers / strips.layers as f64).ceil(), (rows / strips.rows as f64).ceil());
        let along_rows = Share { label: band.loops[band.loops.len() - 2].counted.label, ways: rows.min(WARP) };
        let staged = self.windows.iter().map(|window| window.array).collect();
        let layout = Layout { warp: vec![along_rows], staged, ..Layout::default() };
        let step = case.effort(band.innermost().counted.label, &layout) + Effort::barrier();

        let (tile, row_lags) = (strips.steps as f64, (skew.row_lag * strips.rows) as f64);
        let layer_lags = ((skew.layer_lag + skew.shear * skew.row_lag) * strips.layers) as f64;
        let start = |lags: f64| (lags + tile) * step.duration() + ROUND_TRIPS_TO_JOIN * Effort::round_trip().cycles;
        let after_layers = if strips.is_batch { 0.0 } else { (deep - 1.0) * start(layer_lags) };
        Work {
            blocks: deep * across,
            threads: (strips.layers * strips.rows) as f64,
            shared_bytes: if self.windows.is_empty() { 0.0 } else { BYTES_OF_WINDOWS },
            each_thread: step * (columns + rows.min(strips.rows as f64) * skew.row_lag as f64)
                + Effort::barrier() * (tile + row_lags),
            chain_cycles: (across - 1.0) * start(row_lags) + after_layers,
            ..Work::new(case)
        }
    }
}

fn trips(band: &Band, case: &Case) -> impl Iterator<Item = f64> {
    band.loops.iter().map(|member| case.trips(member.counted.label))
}
