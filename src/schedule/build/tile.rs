//! Builds the kernel of a tiled nest.

use super::kernel::{self, Launch};
use super::parallel::final_indices;
use crate::ir::{Expr, Vars};
use crate::schedule::band::Band;
use crate::schedule::model::{Kernel, Locality, Pattern, Slicing};
use crate::schedule::patterns::tile::Tiles;
use crate::schedule::trips::Trips;

pub fn build(band: &Band, tiles: &Tiles, vars: &Vars) -> Launch {
    let locality = if tiles.swept.is_some() { Locality::SharedReads } else { Locality::Transposed };
    let (pattern, reason) = (Pattern::Tiled(tiles.tiling.clone()), kernel::independence(band, Some(locality)));
    let between = (0..band.loops.len()).flat_map(|depth| band.between(depth));
    let body = between.chain(band.body()).cloned().collect();
    let whole = tiles.loops[..band.loops.len()].iter().rfold(body, |inner, trips| vec![trips.wrap(inner, vars)]);
    let mut kernel = Kernel::new(band.root().stmt.span, pattern, reason, whole, vars);
    kernel.loops =
        tiles.loops.iter().zip(tiles.shapes.iter().flatten()).map(|(it, shape)| it.mapped(shape.clone())).collect();

    let all = || tiles.loops.iter().chain(&tiles.swept);
    kernel.inputs.extend(all().flat_map(|trips| &trips.count.reads() | &trips.header.first.reads()));
    if let Some(sweep) = &tiles.tiling.sweep {
        kernel.inputs = &(&kernel.inputs | &sweep.inputs()) - &sweep.defined().collect();
    }
    kernel.slicing = tiles.sliced().map(|Trips { span, header, count, .. }| Slicing {
        span: *span,
        index: header.index,
        trips: count.clone(),
        steps: count.clone(),
        holds_split_loops: false,
        totals: tiles.tiling.sweep.iter().filter_map(|sweep| sweep.sliced_sum).collect(),
    });
    kernel.shared_steps = tiles.sliced().map(|steps| steps.count.clone());
    // The launcher has counted the band's own.
    let is_new = |trips: &&Trips| band.loops.iter().all(|member| member.trips.trip != trips.trip);
    let before = all().filter(is_new).flat_map(|trips| trips.setup.clone()).collect();
    let guard = tiles.loops.iter().map(Trips::any).fold(Expr::bool(true), Expr::and);
    Launch { before, guard, kernel, after: final_indices(band, vars) }
}
