//! One launch of a kernel: its block, its grid, its memory, and the choice among its variants.

use super::code::Stmt;
use super::kernel::Kernel;
use super::storage::Storage;
use super::workspaces::Workspace;
use crate::ir::{Expr, KernelId, Label, VarId, VarSet};
use crate::schedule::{
    self, Axis, Confinement, Lanes, Length, MappedLoop, Pattern, Plan, Role, SlowWork, Tiling, Variants, Version,
};

/// With each block's own bins, one wave of blocks merges the least. Without, many small blocks even out the work.
const WAVES_WITHOUT_BINS: i64 = 64;

#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: KernelId,
    /// The threads of a team, if the launcher chooses their number.
    pub lanes: Option<LaneChoice>,
    pub block: Vec<Width>,
    /// The threads that each axis could use, if the launcher moves threads between the axes.
    pub useful_threads: Vec<Expr>,
    pub grid: Vec<GridAxis>,
    pub resizing: Resizing,
    /// More than the launch itself depends on the grid.
    pub names_grid: bool,
    pub variant: Variant,
    pub workspaces: Vec<Workspace>,
    pub slices: Option<SliceTotals>,
    /// The runtime tells the user why it runs in order.
    pub explains_itself: bool,
    /// The launcher's loop around it, if that may start too many.
    pub repeated_by: Option<SlowWork>,
    /// For `--verify`: how many terms a sum may have taken out of order.
    pub reordered_terms: Option<Expr>,
    /// The launcher's variables that all this, and the kernel's arguments, take.
    pub reads: VarSet,
}

#[derive(Clone, Debug)]
pub struct LaneChoice {
    pub rows: Expr,
    pub length: Length,
}

/// A number of threads or teams.
#[derive(Clone, Copy, Debug)]
pub enum Width {
    Fixed(i64),
    /// As many as the launcher has chosen for a team.
    Lanes,
    /// As many such teams as these threads make.
    Teams {
        threads: i64,
    },
    /// The same, or one team if it is wider than a warp.
    WideTeams {
        threads: i64,
    },
    /// So many threads, each with the part of a tile that the launcher has chosen.
    Parts(i64),
    /// A multiple of the fitted block's width.
    Fitted {
        axis: Axis,
        times: i64,
    },
}

#[derive(Clone, Debug)]
pub struct GridAxis {
    pub axis: Axis,
    pub trips: Expr,
    pub per_block: Width,
    pub limit: BlockLimit,
}

#[derive(Clone, Debug)]
pub enum BlockLimit {
    /// A block for every tile, in several launches if need be.
    None,
    OfCard,
    OfUser(Expr),
}

/// How the grid is changed to suit the kernel's memory or its reduction.
#[derive(Clone, Debug)]
pub enum Resizing {
    None,
    WithinWorkspace,
    /// To this many times the blocks that run at once, or to just those if they have their own bins.
    Resident {
        waves: i64,
    },
    /// Tiles, repeated along z to share so many steps.
    SlicedTiles(Expr),
    /// Repeated along z. A team's `lanes` share the steps.
    Sliced {
        trips: Expr,
        steps: Expr,
        lanes: Option<Width>,
    },
}

#[derive(Clone, Debug)]
pub enum Variant {
    Only,
    /// With `int` offsets if the arrays are small and the strides are 1.
    ByOffsets {
        arrays: VarSet,
        unit_strides: VarSet,
    },
    /// With each block's own bins if the arrays are small for that many iterations.
    ByBins {
        arrays: Vec<VarId>,
        iterations: Expr,
    },
    /// With the one of these numbers of iterations along each side of a thread whose tiles suit the grid best.
    ByPart(Vec<i64>),
}

/// The room in which the slices of a loop leave their totals.
#[derive(Clone, Debug)]
pub struct SliceTotals {
    pub rows: Expr,
    pub count: i64,
    pub bytes_each: i64,
}

impl Launch {
    pub fn new(id: KernelId, kernel: &Kernel, plan: &Plan, storage: &Storage) -> Launch {
        let schedule = kernel.schedule;
        let workspaces: Vec<Workspace> = kernel.workspaces().map(|array| Workspace::new(array, schedule)).collect();
        let slices = schedule.slicing.as_ref().map(|slicing| SliceTotals {
            rows: iterations(schedule),
            count: slicing.totals.len() as i64,
            bytes_each: slicing.totals.iter().map(|&var| plan.vars[var].ty.size()).max().unwrap_or(0),
        });
        let terms = || schedule.shared_steps.iter().fold(iterations(schedule), |rows, steps| rows + steps.clone());
        let mut launch = Launch {
            kernel: id,
            lanes: lane_choice(schedule, storage),
            block: block(schedule),
            useful_threads: useful_threads(schedule),
            grid: grid(schedule),
            resizing: if workspaces.is_empty() { resizing(schedule) } else { Resizing::WithinWorkspace },
            names_grid: matches!(
                schedule.pattern,
                Pattern::Scan { .. } | Pattern::Wavefront { .. } | Pattern::Tiled(_)
            ) || slices.is_some(),
            variant: variant(kernel, storage),
            workspaces,
            slices,
            explains_itself: schedule.version == Version::Fallback && !schedule.is_parallel(),
            repeated_by: schedule.repeated_by.clone(),
            reordered_terms: (plan.verification.is_some() && schedule.is_parallel()).then(terms),
            reads: kernel.parameters.iter().filter_map(|parameter| parameter.source()).collect(),
        };
        launch.reads.extend(schedule.slow_work.iter().flat_map(|slow| slow.test.reads()));
        let sizes: VarSet = launch.sizes().into_iter().flat_map(Expr::reads).collect();
        launch.reads.extend(sizes);
        launch
    }

    /// The others are made of these.
    fn sizes(&self) -> Vec<&Expr> {
        let mut sizes = Vec::from_iter(&self.reordered_terms);
        for GridAxis { trips, limit, .. } in &self.grid {
            sizes.push(trips);
            sizes.extend(if let BlockLimit::OfUser(most) = limit { Some(most) } else { None });
        }
        if let Some(LaneChoice { rows, length }) = &self.lanes {
            sizes.push(rows);
            sizes.extend(length.count());
        }
        if let Resizing::Sliced { trips, steps, .. } = &self.resizing {
            sizes.extend([trips, steps]);
        }
        sizes.extend(if let Variant::ByBins { iterations, .. } = &self.variant { Some(iterations) } else { None });
        sizes.extend(self.slices.iter().map(|slices| &slices.rows));
        sizes.extend(self.workspaces.iter().map(|workspace| &workspace.elements));
        sizes
    }
}

/// What the body of the launcher's loop with that label starts with.
pub fn count_trip(label: Label, launches: &[Launch]) -> Option<Stmt> {
    let mut watched = launches.iter().flat_map(|launch| &launch.repeated_by);
    watched
        .find(|slow| slow.confinement == Confinement::Launcher(label))
        .map(|slow| Stmt::CountTrip(slow.clone().into()))
}

fn iterations(kernel: &schedule::Kernel) -> Expr {
    let dealt_out = kernel.loops.iter().filter(|mapped| mapped.shape.role != Role::Lanes);
    dealt_out.fold(Expr::long(1), |all, mapped| all * mapped.trips.clone())
}

fn with_lead(mapped: &MappedLoop) -> Expr {
    mapped.trips.clone() + Expr::int(mapped.shape.lead)
}

/// The threads of a team, and the teams of a block.
pub(super) fn team_widths(kernel: &schedule::Kernel) -> Option<[Width; 2]> {
    let team = kernel.team.as_ref()?;
    Some(match team.lanes {
        Lanes::Fixed(lanes) => [Width::Fixed(lanes), Width::Fixed(team.threads / lanes)],
        Lanes::ByLength(Length::Points(_)) => [Width::Lanes, Width::WideTeams { threads: team.threads }],
        Lanes::ByLength(_) => [Width::Lanes, Width::Teams { threads: team.threads }],
    })
}

fn lane_choice(kernel: &schedule::Kernel, storage: &Storage) -> Option<LaneChoice> {
    let length = match &kernel.team.as_ref()?.lanes {
        Lanes::Fixed(_) => return None,
        Lanes::ByLength(Length::ShareOf(array)) => Length::ShareOf(storage.holder(*array)),
        Lanes::ByLength(trips) => trips.clone(),
    };
    let around = kernel.slicing.iter().filter(|slicing| slicing.holds_split_loops);
    Some(LaneChoice { rows: around.fold(iterations(kernel), |rows, slicing| rows * slicing.trips.clone()), length })
}

fn block(kernel: &schedule::Kernel) -> Vec<Width> {
    if let Pattern::Wavefront { sweeping, .. } = &kernel.pattern {
        return vec![Width::Fixed(sweeping.strips.threads)];
    }
    let mut threaded: Vec<&MappedLoop> =
        kernel.loops.iter().filter(|mapped| mapped.shape.thread_axis.is_some()).collect();
    threaded.sort_by_key(|mapped| mapped.shape.thread_axis);
    team_widths(kernel)
        .map_or_else(|| threaded.iter().map(|mapped| Width::Fixed(mapped.shape.width)).collect(), Vec::from)
}

fn useful_threads(kernel: &schedule::Kernel) -> Vec<Expr> {
    let mut fitted: Vec<&MappedLoop> = kernel.loops.iter().filter(|mapped| mapped.shape.is_fitted).collect();
    fitted.sort_by_key(|mapped| mapped.shape.block_axis);
    fitted.iter().map(|mapped| with_lead(mapped) / Expr::int(mapped.shape.per_thread)).collect()
}

fn grid(kernel: &schedule::Kernel) -> Vec<GridAxis> {
    if let Pattern::Wavefront { sweeping, .. } = &kernel.pattern {
        let (trips, per_block) = (sweeping.strips.padded_rows(&kernel.loops), Width::Fixed(sweeping.strips.rows));
        return vec![GridAxis { axis: Axis::X, trips, per_block, limit: BlockLimit::None }];
    }
    let has_parts = matches!(kernel.pattern, Pattern::Tiled(Tiling { sweep: Some(_), .. }));
    let along = |mapped: &MappedLoop| {
        let (shape, axis) = (&mapped.shape, mapped.shape.block_axis?);
        let per_block = match team_widths(kernel).filter(|_| shape.role == Role::Teams) {
            Some([_, teams]) => teams,
            None if shape.is_fitted => Width::Fitted { axis, times: shape.per_thread },
            None if has_parts && axis != Axis::Z => Width::Parts(shape.width),
            None => Width::Fixed(shape.width * shape.per_thread),
        };
        let limit = match &shape.most_blocks {
            Some(most) => BlockLimit::OfUser(most.clone()),
            None if shape.covers => BlockLimit::None,
            None => BlockLimit::OfCard,
        };
        Some(GridAxis { axis, trips: with_lead(mapped), per_block, limit })
    };
    let mut axes: Vec<GridAxis> = kernel.loops.iter().filter_map(along).collect();
    axes.sort_by_key(|along| along.axis);
    axes
}

fn resizing(kernel: &schedule::Kernel) -> Resizing {
    match (&kernel.pattern, &kernel.variants, &kernel.slicing) {
        (Pattern::Reduce { waves, .. }, ..) => Resizing::Resident { waves: *waves },
        (_, Variants::Bins(_), _) => Resizing::Resident { waves: WAVES_WITHOUT_BINS },
        (Pattern::Tiled(_), _, Some(slicing)) => Resizing::SlicedTiles(slicing.trips.clone()),
        (_, _, Some(slicing)) => Resizing::Sliced {
            trips: slicing.trips.clone(),
            steps: slicing.steps.clone(),
            lanes: team_widths(kernel).map(|[lanes, _]| lanes),
        },
        _ => Resizing::None,
    }
}

fn variant(kernel: &Kernel, storage: &Storage) -> Variant {
    let schedule = kernel.schedule;
    match (&schedule.pattern, &schedule.variants) {
        (Pattern::Tiled(Tiling { sweep: Some(sweep), .. }), _) => Variant::ByPart(sweep.parts()),
        (_, Variants::Offsets { arrays, .. }) => {
            Variant::ByOffsets { arrays: storage.holders(arrays.clone()), unit_strides: kernel.unit_strides.clone() }
        }
        (_, Variants::Bins(arrays)) => Variant::ByBins {
            arrays: arrays.iter().map(|(array, _)| *array).collect(),
            iterations: schedule.shared_steps.iter().fold(iterations(schedule), |rows, steps| rows * steps.clone()),
        },
        (_, Variants::One) => Variant::Only,
    }
}
