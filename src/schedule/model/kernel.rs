//! The kernels of a plan.

use std::collections::BTreeMap;

use super::{LocalArrays, Reason, SlowWork, Staging, Sweeping, Team, Tiling};
use crate::ir::{Expr, Label, ReductionOp, Stmt, VarId, VarSet};
use crate::source::Span;

#[derive(Debug)]
pub struct Kernel {
    pub span: Span,
    pub pattern: Pattern,
    pub reason: Reason,
    /// The mapped loops stand in it as loops over their trips.
    pub body: Vec<Stmt>,
    /// Outermost first.
    pub loops: Vec<MappedLoop>,
    /// Scalars that it takes from the launcher.
    pub inputs: VarSet,
    /// An assignment to one of the keys stores the region's scalar that is its value.
    pub outputs: BTreeMap<VarId, VarId>,
    pub local_arrays: LocalArrays,
    /// Arrays that may share memory with another of the kernel's, where one of the two is written, and those through
    /// which its threads pass values.
    pub may_overlap: VarSet,
    /// Arrays whose atomic additions go into an exact sum for each element.
    pub exact_arrays: VarSet,
    pub version: Version,
    pub team: Option<Team>,
    /// The fewest of a split loop that repay a lane, if the launcher chooses the lanes of its teams.
    pub steps_of_a_lane: i64,
    pub slicing: Option<Slicing>,
    /// About how many steps of an iteration its teams or slices take out of order.
    pub shared_steps: Option<Expr>,
    pub staging: Staging,
    pub variants: Variants,
    /// Names its nest to `tune`, if that can change its schedule.
    pub fingerprint: Option<String>,
    /// What the launcher may have to warn of: a loop inside it, and the launcher's loop around it.
    pub slow_work: Option<SlowWork>,
    pub repeated_by: Option<SlowWork>,
}

/// When a kernel runs. Unless it is the usual one, its `reason` says which test leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Usual,
    /// The usual one could be wrong.
    Fallback,
    /// The usual one would be slow, with loops of these lengths.
    ForOtherSizes,
    /// As that, and the launcher runs the outer loop around it.
    ForOneRow,
    /// As that, and it runs one phase of all rows.
    ForOnePhase,
}

impl Version {
    pub fn is_for_speed(self) -> bool {
        matches!(self, Version::ForOtherSizes | Version::ForOneRow | Version::ForOnePhase)
    }
}

/// An inner loop that blocks share along z, as runtime/kernels/slices.h tells.
#[derive(Debug)]
pub struct Slicing {
    pub span: Span,
    pub index: VarId,
    pub trips: Expr,
    /// About how long the whole loop would take one thread.
    pub steps: Expr,
    /// A team splits the loops inside it, and not the loop itself.
    pub holds_split_loops: bool,
    pub totals: Vec<VarId>,
}

#[derive(Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "a plan has few kernels")]
pub enum Pattern {
    /// One thread.
    InOrder,
    /// As the user wrote it.
    Written,
    Map,
    Tiled(Tiling),
    Reduce {
        partial: Partial,
        finish: Vec<Stmt>,
        waves: i64,
    },
    /// The body is one mapped loop. `terms` is the part of its body that feeds the running values.
    Scan {
        partial: Partial,
        terms: Vec<Stmt>,
        /// The scalars that `terms` leaves for the body of the same iteration.
        kept: Vec<VarId>,
        totals: Option<Totals>,
    },
    Wavefront {
        sweeping: Sweeping,
        totals: Option<Totals>,
    },
}

/// The reductions beside a scan or a wavefront.
#[derive(Debug)]
pub struct Totals {
    pub partial: Partial,
    pub finish: Vec<Stmt>,
}

impl Pattern {
    /// What its threads reduce, and the statements that make the region's scalars of that.
    pub fn totals(&self) -> Option<(&Partial, &[Stmt])> {
        match self {
            Pattern::Reduce { partial, finish, .. } => Some((partial, finish)),
            Pattern::Scan { totals, .. } | Pattern::Wavefront { totals, .. } => {
                totals.as_ref().map(|totals| (&totals.partial, &totals.finish[..]))
            }
            _ => None,
        }
    }
}

/// The versions of a kernel that the launcher chooses from.
#[derive(Debug, Default)]
pub enum Variants {
    #[default]
    One,
    /// With `int` offsets into `arrays` and with `unit_strides` known to be 1, or with neither.
    Offsets { arrays: VarSet, unit_strides: VarSet },
    /// With each block's own copies of these arrays, which it accumulates into, or without.
    Bins(Vec<(VarId, ReductionOp)>),
}

/// The running results that each thread keeps and that blocks combine.
#[derive(Debug, Default)]
pub struct Partial {
    pub fields: Vec<Field>,
    /// Folds the fields' `other` into their `var`.
    pub merge: Vec<Stmt>,
}

#[derive(Debug)]
pub struct Field {
    pub var: VarId,
    /// The same field of another partial result.
    pub other: VarId,
    pub identity: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Axis {
    X,
    Y,
    Z,
}

#[derive(Clone, Debug)]
pub struct MappedLoop {
    pub label: Label,
    /// The user's loop, and any that were fused into it.
    pub spans: Vec<Span>,
    pub index: VarId,
    /// Counts iterations from zero.
    pub trip: VarId,
    pub trips: Expr,
    /// The loops inside it that run with it as one. `spans` has theirs too, and the trips are those of all.
    pub collapsed: Vec<Label>,
    pub shape: Shape,
}

/// How a loop's iterations are dealt out.
#[derive(Clone, Debug)]
pub struct Shape {
    pub role: Role,
    /// `None` where each block runs the whole loop.
    pub block_axis: Option<Axis>,
    /// `None` where the width is 1.
    pub thread_axis: Option<Axis>,
    pub width: i64,
    /// The launcher may move threads to or from its axis, to suit the loops' lengths.
    pub is_fitted: bool,
    pub most_blocks: Option<Expr>,
    /// The grid has a block for every tile of the loop. Otherwise blocks go round.
    pub covers: bool,
    /// How many iterations of a tile a thread takes, a block's width apart.
    pub per_thread: i64,
    /// Threads that stand idle before the first iteration, so that warps store whole lines of memory.
    pub lead: i64,
    /// Consecutive iterations touch consecutive elements.
    pub is_unit_stride: bool,
}

/// Who takes a loop's iterations. A kernel's [`Team`] gives the widths of the last two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Threads,
    Teams,
    /// The threads of one team.
    Lanes,
}

impl Default for Shape {
    fn default() -> Shape {
        let (block_axis, thread_axis, most_blocks, covers, lead, is_unit_stride) = Default::default();
        Shape {
            role: Role::Threads,
            block_axis,
            thread_axis,
            width: 1,
            is_fitted: false,
            most_blocks,
            covers,
            per_thread: 1,
            lead,
            is_unit_stride,
        }
    }
}

impl Kernel {
    pub fn threads(&self) -> i64 {
        if let Pattern::Wavefront { sweeping, .. } = &self.pattern {
            return sweeping.strips.threads;
        }
        let widths = self.loops.iter().map(|mapped| mapped.shape.width);
        self.team.as_ref().map_or_else(|| widths.product(), |team| team.threads)
    }

    /// Whether a team has one copy of this local array, where otherwise each thread has.
    pub fn is_shared_by_team(&self, array: VarId) -> bool {
        self.team.as_ref().is_some_and(|team| team.arrays.contains(&array))
    }

    /// Every list of its statements.
    pub fn bodies_mut(&mut self) -> Vec<&mut Vec<Stmt>> {
        let mut bodies = vec![&mut self.body];
        match &mut self.pattern {
            Pattern::Reduce { finish, .. } => bodies.push(finish),
            Pattern::Scan { terms, totals, .. } => {
                bodies.extend(totals.iter_mut().map(|it| &mut it.finish).chain([terms]))
            }
            Pattern::Wavefront { sweeping, totals } => {
                bodies.extend(totals.iter_mut().map(|it| &mut it.finish).chain(sweeping.bodies_mut()))
            }
            Pattern::Tiled(tiling) => bodies.extend(tiling.bodies_mut()),
            Pattern::InOrder | Pattern::Written | Pattern::Map => {}
        }
        bodies
    }

    /// The statements in which inlined procedures can become calls again.
    pub fn with_expansions_mut(&mut self) -> Option<&mut Vec<Stmt>> {
        match &mut self.pattern {
            // A tile's pieces are not in the body, and staging has changed their reads.
            Pattern::Tiled(_) => None,
            Pattern::Wavefront { sweeping, .. } => Some(&mut sweeping.iteration),
            _ => Some(&mut self.body),
        }
    }

    pub fn is_parallel(&self) -> bool {
        !self.loops.is_empty()
    }

    /// Whether its grid may be too long along y or z for one launch.
    pub fn is_launched_in_parts(&self) -> bool {
        matches!(self.pattern, Pattern::Tiled(_))
            || self.loops.iter().any(|mapped| mapped.shape.covers && mapped.shape.block_axis > Some(Axis::X))
    }
}
