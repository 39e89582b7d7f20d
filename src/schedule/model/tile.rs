//! A kernel whose blocks stage their reads in shared memory.

use crate::ir::{Expr, Stmt, VarId, VarSet};

/// A kernel's body in the pieces that runtime/kernels/tiles.h runs. Each assigns the indices that it needs.
#[derive(Clone, Debug)]
pub struct Tiling {
    pub reads: Vec<StagedRead>,
    pub before: Vec<Stmt>,
    /// `None` for a transpose, whose reads go to `after`.
    pub sweep: Option<Sweep>,
    pub after: Vec<Stmt>,
}

/// A read that goes through shared memory.
#[derive(Clone, Debug)]
pub struct StagedRead {
    pub element: VarId,
    /// Assigns `element`.
    pub fetch: Vec<Stmt>,
    pub by_row: bool,
    /// Consecutive steps of the sweep read consecutive elements.
    pub along_steps: bool,
}

/// The loop inside a tile.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub trip: VarId,
    pub trips: Expr,
    pub step: Vec<Stmt>,
    /// Scalars that each iteration of the tile keeps from piece to piece.
    pub carried: VarSet,
    /// A thread's iterations along each side. Half as many serve where the grid would be small.
    pub part: i64,
    /// The steps that are staged at once.
    pub depth: i64,
}

impl Tiling {
    /// In the order of the kernel's text.
    pub fn pieces(&self) -> Vec<&[Stmt]> {
        let (fetches, step) = (self.reads.iter().map(|read| &read.fetch), self.sweep.iter().map(|sweep| &sweep.step));
        fetches.chain([&self.before]).chain(step).chain([&self.after]).map(Vec::as_slice).collect()
    }

    /// Those that hold the user's statements.
    pub fn bodies_mut(&mut self) -> Vec<&mut Vec<Stmt>> {
        let step = self.sweep.iter_mut().map(|sweep| &mut sweep.step);
        [&mut self.before, &mut self.after].into_iter().chain(step).collect()
    }

    /// A thread's iterations along each side, if the kernel has a variant with half as many.
    pub fn part(&self) -> Option<i64> {
        self.sweep.as_ref().map(|sweep| sweep.part).filter(|&part| part > 1)
    }

    pub fn carried(&self) -> VarSet {
        self.sweep.iter().flat_map(|sweep| sweep.carried.clone()).collect()
    }

    /// The scalars that the template gives to the pieces, beside the trips of the mapped loops.
    pub fn arguments(&self) -> impl Iterator<Item = VarId> {
        self.reads.iter().map(|read| read.element).chain(self.sweep.iter().map(|sweep| sweep.trip))
    }
}
