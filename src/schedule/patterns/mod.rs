//! The patterns of kernels, one a file. Each has an `offer`, which says as data how the pattern would run some loops,
//! if it can, and a `work` for the cost model. They choose nothing and build nothing: see [`select`](super::select) and [`build`](super::build).

pub mod compaction;
pub mod in_order;
pub mod map;
mod recurrence_work;
pub mod reduce;
pub mod scan;
pub mod slices;
pub mod staging;
pub mod strides;
pub mod team;
pub mod tile;
mod touches;
pub mod wavefront;
mod windows;
pub mod work;

use super::band::Band;
use super::model::{Axis, Shape, Staging};
use crate::ir::{Expr, Label};

/// One way to run a band as one kernel.
#[derive(Clone)]
pub struct Candidate {
    pub decomposition: Decomposition,
    /// Several blocks share an inner loop as well.
    pub slices: Option<slices::Slices>,
    /// The fewest of a split loop that repay a lane, if the launcher chooses the lanes of its teams.
    pub steps_of_a_lane: i64,
}

/// Who runs one iteration of a band.
#[derive(Clone)]
pub enum Decomposition {
    /// One thread.
    Map(map::Mapping),
    /// Several threads, which split the loops inside it.
    Teams(team::Teams),
    /// One thread, on elements that its block has read together.
    Tiles(Box<tile::Tiles>),
}

impl From<Decomposition> for Candidate {
    fn from(decomposition: Decomposition) -> Candidate {
        Candidate { decomposition, slices: None, steps_of_a_lane: work::FEWEST_STEPS_OF_A_LANE }
    }
}

impl Candidate {
    pub fn teams(&self) -> Option<&team::Teams> {
        if let Decomposition::Teams(teams) = &self.decomposition { Some(teams) } else { None }
    }

    /// What the launcher must test before its teams may split their loops.
    pub fn assumptions(&self) -> Vec<Expr> {
        let splits = self.teams().into_iter().flat_map(|teams| &teams.splits);
        splits.flat_map(|split| split.verdict.assumptions.clone()).collect()
    }

    pub fn staging(&self) -> Option<&Staging> {
        if let Decomposition::Map(mapping) = &self.decomposition { Some(&mapping.staging) } else { None }
    }

    /// The inner loop that several blocks share.
    pub fn sliced_loop(&self) -> Option<Label> {
        let of_tiles = if let Decomposition::Tiles(tiles) = &self.decomposition { tiles.sliced() } else { None };
        self.slices.as_ref().map(|slices| &slices.trips).or(of_tiles).map(|trips| trips.header.label)
    }

    /// The depths of the band's loops that run as one.
    pub fn collapsed(&self) -> &[usize] {
        if let Decomposition::Map(mapping) = &self.decomposition { &mapping.collapsed } else { &[] }
    }

    /// One for each of the band's loops. A loop that has none runs in order inside each thread.
    pub fn shapes(&self) -> &[Option<Shape>] {
        match &self.decomposition {
            Decomposition::Map(mapping) => &mapping.shapes,
            Decomposition::Teams(teams) => &teams.shapes,
            Decomposition::Tiles(tiles) => &tiles.shapes,
        }
    }

    /// The loops whose iterations go to different threads.
    pub fn mapped_loops(&self, band: &Band) -> Vec<Label> {
        if let Decomposition::Tiles(tiles) = &self.decomposition {
            return tiles.labels().chain(tiles.sliced().map(|steps| steps.header.label)).collect();
        }
        let own = band.loops.iter().zip(self.shapes()).filter(|(_, shape)| shape.is_some());
        let split = self.teams().into_iter().flat_map(|teams| &teams.splits);
        own.map(|(member, _)| member.counted.label).chain(split.flat_map(|split| split.dealt.clone())).collect()
    }

    /// The first loop whose neighbouring iterations a warp's threads take, and read for straight from memory.
    pub fn loop_along_warp(&self, band: &Band) -> Option<Label> {
        match &self.decomposition {
            Decomposition::Map(mapping) => {
                let is_along_x =
                    |shape: &Option<Shape>| shape.as_ref().is_some_and(|it| it.thread_axis == Some(Axis::X));
                let mut depths = mapping.collapsed.iter().copied().chain(0..band.loops.len());
                Some(band.loops[depths.find(|&depth| is_along_x(&mapping.shapes[depth]))?].counted.label)
            }
            Decomposition::Teams(teams) => band.inner.iter().find_map(|inner| Some(teams.split(inner.stmt)?.dealt[0])),
            Decomposition::Tiles(_) => None,
        }
    }
}
