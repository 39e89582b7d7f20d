//! Builds the kernel of a tiled nest.

use super::kernel::{self, Launch};
use super::parallel::final_indices;
use crate::ir::Vars;
use crate::schedule::band::Band;
use crate::schedule::model::{Kernel, Locality, Pattern};
use crate::schedule::patterns::tile::Tiles;

pub fn build(band: &Band, tiles: &Tiles, vars: &Vars) -> Launch {
    let outer = || band.loops.iter().map(|member| &member.trips);
    let whole = outer().rfold(band.body().to_vec(), |inner, trips| vec![trips.wrap(inner, vars)]);
    let locality = if tiles.swept.is_some() { Locality::SharedReads } else { Locality::Transposed };
    let (pattern, reason) = (Pattern::Tiled(tiles.tiling.clone()), kernel::independence(band, Some(locality)));
    let mut kernel = Kernel::new(band.root().stmt.span, pattern, reason, whole, vars);
    kernel.loops =
        outer().zip(tiles.shapes.iter().flatten()).map(|(trips, shape)| trips.mapped(shape.clone())).collect();
    kernel
        .inputs
        .extend(outer().chain(&tiles.swept).flat_map(|trips| &trips.count.reads() | &trips.header.first.reads()));
    let before = tiles.swept.iter().flat_map(|trips| trips.setup.clone()).collect();
    Launch { before, guard: band.has_iterations(), kernel, after: final_indices(band, vars) }
}
