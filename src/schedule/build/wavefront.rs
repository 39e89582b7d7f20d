//! Builds the kernel of a wavefront.

use super::kernel::Launch;
use super::recurrence::{self, Iteration};
use crate::ir::{VarSet, Vars, visit};
use crate::schedule::model::{Axis, Kernel, Pattern, Reason, Shape, Sweeping};
use crate::schedule::patterns::wavefront::Wavefront;
use crate::schedule::tree::Recurrence;

pub fn build(found: &Recurrence<Wavefront>, vars: &mut Vars) -> Launch {
    let (band, Wavefront { strips, windows, body, carried, .. }) = (&found.band, &found.pattern);
    let Iteration { body, totals, outputs } = recurrence::iteration(found, body.clone(), vars);
    let mut sweeping =
        Sweeping { strips: *strips, windows: windows.clone(), iteration: body, carried: carried.clone() };
    // All that the pieces do, for those who ask what the kernel reads and writes.
    let whole = band.loops.iter().rfold(sweeping.pieces().concat(), |body, member| vec![member.trips.wrap(body, vars)]);
    sweeping.iteration = recurrence::indexed(band, sweeping.iteration, vars);

    let across = |width| Shape { block_axis: Some(Axis::X), thread_axis: Some(Axis::X), width, ..Shape::default() };
    // In each step, a strip's threads are at different columns.
    let shapes = [across(strips.layers), across(strips.rows), Shape { block_axis: None, ..across(strips.rows) }];
    let shapes = shapes.into_iter().skip(3 - band.loops.len());
    let loops = band.loops.iter().zip(shapes).map(|(member, shape)| member.trips.mapped(shape)).collect();
    let arguments: VarSet = sweeping.arguments().chain(carried.iter().copied()).collect();
    let pattern = Pattern::Wavefront { sweeping, totals };
    let mut kernel = Kernel {
        loops,
        outputs: outputs.by_cell,
        ..Kernel::new(band.root().stmt.span, pattern, Reason::Wavefronts, whole, vars)
    };
    kernel.inputs = &kernel.inputs - &arguments;
    // Other threads store to them between barriers.
    kernel.may_overlap = visit::writes(&kernel.body).into_iter().filter(|&var| vars[var].is_array()).collect();
    recurrence::launch(found, kernel, vars)
}
