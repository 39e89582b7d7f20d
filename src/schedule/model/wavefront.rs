//! A kernel that sweeps a nest along its diagonals, as runtime/kernels/wavefronts.h tells.

use super::MappedLoop;
use crate::ir::{Expr, Stmt, VarId, VarSet};

/// For the layers, rows and columns of a nest. A nest of two loops has one layer.
pub type PerLoop<T> = [T; 3];

#[derive(Clone, Debug)]
pub struct Sweeping {
    pub strips: Strips,
    pub windows: Vec<Window>,
    /// It names the windows' elements in place of their arrays'.
    pub iteration: Vec<Stmt>,
    /// The scalars that a thread keeps from column to column.
    pub carried: VarSet,
}

/// A block takes a strip of rows, with a thread for each.
#[derive(Clone, Copy, Debug)]
pub struct Strips {
    pub layers: i64,
    pub rows: i64,
    /// Between two waits for other blocks.
    pub steps: i64,
    /// Those beyond one for each row only move the windows.
    pub threads: i64,
    pub skew: Skew,
    /// The layers do not depend on each other, and a strip has one.
    pub is_batch: bool,
}

/// It makes every dependence lead to a later step, and to no earlier row.
#[derive(Clone, Copy, Debug)]
pub struct Skew {
    /// The rows by which each layer is shifted against the one before.
    pub shear: i64,
    /// The steps by which each layer, and each row, runs behind the one before.
    pub layer_lag: i64,
    pub row_lag: i64,
}

/// Elements of one array that lie at fixed distances from each other, and that a block keeps in shared memory.
#[derive(Clone, Debug)]
pub struct Window {
    pub array: VarId,
    /// `None` for a loop that the elements do not move with.
    pub reach: PerLoop<Option<Reach>>,
    pub neighbours: Vec<Neighbour>,
    pub stores: Stores,
    /// Assigns the element at no offset to `element`, as one that may not exist, and then stores it if the array is
    /// written. It names the trips and not the indices.
    pub moves: Vec<Stmt>,
    pub element: VarId,
}

/// The least and the greatest offset along a loop, in iterations.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub least: i64,
    pub greatest: i64,
}

#[derive(Clone, Debug)]
pub struct Neighbour {
    /// One for each of the nest's loops.
    pub offset: Vec<i64>,
    /// These scalars stand for the element, and for its mark.
    pub value: VarId,
    pub is_stored: Option<VarId>,
}

/// Which elements of a window go back to the array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Stores {
    Nothing,
    /// Each iteration's own.
    Each,
    /// The same, and nothing reads their old values. Only in strips of one layer.
    EachUnread,
    Marked,
}

impl Strips {
    /// The rows of all the strips, laid end to end.
    pub fn padded_rows(&self, loops: &[MappedLoop]) -> Expr {
        let [layers, rows, _] = loops else { return loops[0].trips.clone() };
        let strips = |trips: Expr, each: i64| (trips + Expr::long(each - 1)) / Expr::long(each);
        let across = strips(rows.trips.clone() + Expr::long(self.skew.shear * (self.layers - 1)), self.rows);
        strips(layers.trips.clone(), self.layers) * across * Expr::long(self.rows)
    }
}

impl Sweeping {
    /// In the order of the kernel's text.
    pub fn pieces(&self) -> Vec<&[Stmt]> {
        let moves = self.windows.iter().map(|window| &window.moves);
        moves.chain([&self.iteration]).map(Vec::as_slice).collect()
    }

    pub fn bodies_mut(&mut self) -> Vec<&mut Vec<Stmt>> {
        let moves = self.windows.iter_mut().map(|window| &mut window.moves);
        moves.chain([&mut self.iteration]).collect()
    }

    /// The scalars that the template gives to the pieces, beside the trips.
    pub fn arguments(&self) -> impl Iterator<Item = VarId> {
        let neighbours = self.windows.iter().flat_map(|window| &window.neighbours);
        let stand_ins = neighbours.flat_map(|neighbour| neighbour.is_stored.into_iter().chain([neighbour.value]));
        stand_ins.chain(self.windows.iter().map(|window| window.element))
    }
}
