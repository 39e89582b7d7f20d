//! A kernel whose blocks stage their reads in shared memory.

use crate::ir::{Expr, Stmt, VarId, VarSet};

/// A kernel's body in the pieces that runtime/kernels/tiles.h runs. Each assigns the indices that it needs.
#[derive(Clone, Debug, Default)]
pub struct Tiling {
    pub reads: Vec<StagedRead>,
    pub domain: Option<Domain>,
    pub before: Vec<Stmt>,
    /// `None` for a transpose, whose reads go to `after`.
    pub sweep: Option<Sweep>,
    /// The start of what follows a sweep, if that loads what it then overwrites. No store holds up its loads.
    pub results: Vec<Stmt>,
    pub after: Vec<Stmt>,
}

/// A read that goes through shared memory.
#[derive(Clone, Debug)]
pub struct StagedRead {
    pub element: VarId,
    pub array: VarId,
    /// Assigns `element`.
    pub fetch: Vec<Stmt>,
    pub by_row: bool,
    /// Consecutive steps of the sweep read consecutive elements.
    pub along_steps: bool,
    /// Its address is a linear function of the trips.
    pub is_even: bool,
    /// It is the same in every step, and stays in registers instead.
    pub is_fixed: bool,
}

/// Which iterations exist, where the loops are wider than the source's. A block that has none ends at once.
#[derive(Clone, Debug)]
pub struct Domain {
    pub holds: VarId,
    /// Assigns `holds`.
    pub test: Vec<Stmt>,
}

/// The loop inside a tile.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub trip: VarId,
    pub trips: Expr,
    /// Where the steps differ from block to block: the scalars that say which, each of which may read earlier ones.
    pub definitions: Vec<(VarId, Definition)>,
    /// The sum that the slices of the loop add up, if blocks along z share it.
    pub sliced_sum: Option<VarId>,
    pub step: Vec<Stmt>,
    pub product: Option<Product>,
    /// Scalars that each iteration of the tile keeps from piece to piece.
    pub carried: VarSet,
    pub size: TileSize,
}

#[derive(Clone, Debug)]
pub enum Definition {
    Corner(Corner),
    Value(Expr),
}

/// The first or the last trip of a tile along one side.
#[derive(Clone, Copy, Debug)]
pub struct Corner {
    pub by_row: bool,
    pub is_last: bool,
}

/// A step that adds a product to a sum, and whose flags allow a fused multiply-add. Tensor cores take it.
#[derive(Clone, Debug)]
pub struct Product {
    pub sum: VarId,
    /// Each factor reads only the staged elements of its side, and the kernel's inputs.
    pub of_row: Expr,
    pub of_column: Expr,
}

#[derive(Clone, Copy, Debug)]
pub struct TileSize {
    /// A thread's iterations along each side. The launcher may choose [fewer](Sweep::parts).
    pub part: i64,
    /// The steps of a slab, and the slabs that shared memory holds.
    pub depth: i64,
    pub stages: i64,
    pub shared_bytes: i64,
    /// That a multiprocessor's registers must hold.
    pub resident_blocks: i64,
}

impl Sweep {
    /// The iterations along each side of a thread that the launcher chooses from, so that the tiles fill the card.
    pub fn parts(&self) -> Vec<i64> {
        let has_three = self.size.part == 8 && self.sliced_sum.is_none();
        let quarters: &[i64] = if has_three { &[4, 3, 2] } else { &[4, 2] };
        quarters.iter().map(|quarters| self.size.part * quarters / 4).collect()
    }

    /// What its trips and its definitions take from the launcher.
    pub fn inputs(&self) -> VarSet {
        let values = self.definitions.iter().filter_map(|(_, definition)| match definition {
            Definition::Value(value) => Some(value),
            Definition::Corner(_) => None,
        });
        &values.chain([&self.trips]).flat_map(Expr::reads).collect::<VarSet>() - &self.defined().collect()
    }

    pub fn defined(&self) -> impl Iterator<Item = VarId> {
        self.definitions.iter().map(|(var, _)| *var)
    }
}

impl Tiling {
    /// In the order of the kernel's text.
    pub fn pieces(&self) -> Vec<&[Stmt]> {
        let (fetches, step) = (self.reads.iter().map(|read| &read.fetch), self.sweep.iter().map(|sweep| &sweep.step));
        let test = self.domain.iter().map(|domain| &domain.test);
        fetches
            .chain(test)
            .chain([&self.before])
            .chain(step)
            .chain([&self.results, &self.after])
            .map(Vec::as_slice)
            .collect()
    }

    /// Those that hold the user's statements.
    pub fn bodies_mut(&mut self) -> Vec<&mut Vec<Stmt>> {
        let step = self.sweep.iter_mut().map(|sweep| &mut sweep.step);
        [&mut self.before, &mut self.results, &mut self.after].into_iter().chain(step).collect()
    }

    /// Those that are staged.
    pub fn arrays(&self) -> VarSet {
        self.reads.iter().filter(|read| !read.is_fixed).map(|read| read.array).collect()
    }

    pub fn carried(&self) -> VarSet {
        self.sweep.iter().flat_map(|sweep| sweep.carried.clone()).collect()
    }

    /// The scalars that the template gives to the pieces, beside the trips of the mapped loops.
    pub fn arguments(&self) -> impl Iterator<Item = VarId> {
        let results = self.reads.iter().map(|read| read.element).chain(self.domain.iter().map(|domain| domain.holds));
        results.chain(self.sweep.iter().flat_map(|sweep| sweep.defined().chain([sweep.trip])))
    }
}
