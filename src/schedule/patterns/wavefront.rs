//! Wavefronts: nests whose iterations need their neighbours, so that only the diagonals are parallel.
//!
//! The innermost loop's iterations are *columns*, and those of the loops around it *rows* and *layers*. A thread runs
//! one row, some steps behind the row before. Every dependence keeps its order, so the arrays get the serial bits.

use std::sync::Arc;

use super::scan;
use super::windows::{self, Staging};
use crate::analysis::distances::DistanceVector;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::flow::Flow;
use crate::ir::{Label, Stmt, StmtKind, VarSet, Vars, visit};
use crate::passes::sink;
use crate::schedule::band::Band;
use crate::schedule::model::{PerLoop, Skew, Strips, Window};

/// Each step of lag leaves a strip's threads idle for longer.
const MOST_LAG: i64 = 8;
/// What every card gives a kernel unasked, less room for a reduction.
const SHARED_BYTES: i64 = 46 << 10;

/// Layers, rows and steps, best first. Rows that go straight to memory share the cache, and so are fewer.
const STAGED_TILES: [&[PerLoop<i64>]; 2] = [
    &[[1, 128, 64], [1, 64, 64], [1, 64, 32], [1, 32, 32], [1, 32, 16]],
    &[[8, 16, 32], [8, 16, 16], [8, 8, 16], [4, 8, 16]],
];
const DIRECT_TILES: [PerLoop<i64>; 2] = [[1, 32, 16], [8, 8, 8]];
const THREADS_WITH_WINDOWS: i64 = 256;

pub struct Wavefront {
    pub strips: Strips,
    pub windows: Vec<Window>,
    /// The band's body, with the windows' elements.
    pub body: Vec<Stmt>,
    pub carried: VarSet,
    /// What keeps the band's outermost loop from being parallel by itself.
    pub own_verdict: Arc<Verdict>,
}

/// The band's root gets the verdict that holds for the whole wavefront. A plain one has no windows.
pub fn offer(band: &mut Band, is_plain: bool, vars: &mut Vars) -> Option<Wavefront> {
    let (root, innermost) = (&band.root().verdict, &band.innermost().verdict);
    let carried = set_by_each_row(band, vars);
    let is_ordered = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Array(_) | Obstacle::Scalar { .. });
    if !root.obstacles.iter().all(is_ordered)
        || !scan::carried_scalars(band, vars).is_subset(&(&carried - &band.root().live.after))
    {
        return None;
    }
    let mut verdict = Verdict { obstacles: Vec::new(), atomics: VarSet::new(), ..(**root).clone() };
    verdict.scatters.retain(|scatter| scatter.is_indirect);
    verdict.private_arrays.retain(|private| innermost.private_arrays.iter().any(|inner| inner.var == private.var));
    let mut unordered = visit::declared(band.body());
    unordered.extend(verdict.scatters.iter().map(|scatter| scatter.var));
    unordered.extend(verdict.private_arrays.iter().map(|private| private.var));

    let loops: Vec<Label> = band.loops.iter().map(|member| member.counted.label).collect();
    let found = band.nest.distance_vectors(&loops, &unordered, vars);
    if !needs_diagonals(&loops, &found.vectors, !carried.is_empty()) {
        return None;
    }
    let is_batch = loops.len() == 3 && found.vectors.iter().all(|it| it.dependence.carrier != Some(loops[0]));
    let (skew, of_rank) = (skew(&found.vectors)?, usize::from(loops.len() == 3 && !is_batch));
    let strips = |[layers, rows, steps]: PerLoop<i64>, threads| Strips { layers, rows, steps, threads, skew, is_batch };
    let tiles: Vec<Strips> = STAGED_TILES[of_rank].iter().map(|&tile| strips(tile, THREADS_WITH_WINDOWS)).collect();
    let mut groups =
        if is_plain { Vec::new() } else { windows::groups(band, &found.vectors, &unordered, of_rank == 1, vars) };
    let strips = loop {
        let fits = |tile: &&Strips| groups.iter().map(|group| group.bytes(tile, vars)).sum::<i64>() <= SHARED_BYTES;
        match tiles.iter().find(fits) {
            _ if !groups.iter().any(|group| group.is_written) => {
                let tile @ [layers, rows, _] = DIRECT_TILES[of_rank];
                groups.clear();
                break strips(tile, layers * rows);
            }
            Some(tile) => break *tile,
            None => _ = groups.pop(),
        }
    };
    let Staging { windows, body } = windows::stage(band, groups, vars);
    let verdict = Arc::new(Verdict { assumptions: found.assumptions, ..verdict });
    Some(Wavefront {
        strips,
        windows,
        body,
        carried,
        own_verdict: std::mem::replace(&mut band.loops[0].verdict, verdict),
    })
}

/// The scalars that pass from column to column, and that the first column of each row assigns before it reads them.
fn set_by_each_row(band: &Band, vars: &Vars) -> VarSet {
    let is_first = sink::is_first_iteration(band.innermost().counted, vars);
    let opened = band.body().iter().flat_map(|stmt| match &stmt.kind {
        StmtKind::If(test, first, _) if *test == is_first => first,
        _ => stmt.alone(),
    });
    let carried = &Flow::of(band.body()).exposed - &Flow::of(&opened.cloned().collect::<Vec<_>>()).exposed;
    &carried & &band.written
}

/// Whether the rows wait for each other, and the columns cannot be spread over threads around them.
fn needs_diagonals(loops: &[Label], vectors: &[DistanceVector], rows_carry_scalars: bool) -> bool {
    let carried_by = |at: usize| vectors.iter().filter(move |vector| vector.dependence.carrier == Some(loops[at]));
    let (rows, columns) = (loops.len() - 2, loops.len() - 1);
    let crosses_columns = |vector: &DistanceVector| vector.distances[columns].constant() != Some(0);
    carried_by(rows).next().is_some()
        && (rows_carry_scalars
            || carried_by(columns).next().is_some()
            || (rows > 0 && carried_by(rows).any(crosses_columns)))
}

/// The least that orders all the dependences. A step is `column + row_lag × (row + shear × layer) + layer_lag × layer`.
fn skew(vectors: &[DistanceVector]) -> Option<Skew> {
    let least = |vector: &DistanceVector| -> Option<PerLoop<i64>> {
        let own: Vec<i64> = vector.distances.iter().map(|it| Some(it.least?.min(1 << 20))).collect::<Option<_>>()?;
        own.iter().all(|&distance| distance >= -MOST_LAG * MOST_LAG).then(|| windows::padded(&own, 0))
    };
    let distances: Vec<PerLoop<i64>> = vectors.iter().map(least).collect::<Option<_>>()?;
    let smallest = |holds: &dyn Fn(i64, PerLoop<i64>) -> bool| {
        (0..=MOST_LAG).find(|&amount| distances.iter().all(|&distance| holds(amount, distance)))
    };
    let shear = smallest(&|shear, [layers, rows, _]| rows + shear * layers >= 0)?;
    let row_lag = smallest(&|lag, [layers, rows, columns]| layers > 0 || columns + lag * rows > 0)?;
    let layer_lag =
        smallest(&|lag, [layers, rows, columns]| columns + row_lag * (rows + shear * layers) + lag * layers > 0)?;
    Some(Skew { shear, layer_lag, row_lag })
}
