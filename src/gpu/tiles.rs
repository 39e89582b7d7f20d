//! The code of a kernel whose blocks stage their reads in shared memory.

use super::code::Stmt;
use super::lowering::Lowering;
use super::returns::Returned;
use crate::ir::{self, VarSet};
use crate::schedule::{Axis, Kernel, StagedRead, Sweep, Tiling};

pub struct Tiles<'a> {
    /// A third loop runs along z, and the pieces read its trip.
    pub names_layer: bool,
    /// With each, statements that return its element.
    pub reads: Vec<(&'a StagedRead, Vec<Stmt>)>,
    pub before: Vec<Stmt>,
    /// With the statements of one step.
    pub sweep: Option<(&'a Sweep, Vec<Stmt>)>,
    pub after: Vec<Stmt>,
}

impl<'a> Tiles<'a> {
    /// `next` gives the [pieces](Tiling::pieces) in turn, and `named` is what they mention.
    pub(super) fn new(
        schedule: &Kernel,
        tiling: &'a Tiling,
        named: &VarSet,
        mut lowering: Lowering,
        mut next: impl FnMut() -> Vec<ir::Stmt>,
    ) -> Self {
        let mut piece = |returned| lowering.ending(&next(), &[], returned);
        Tiles {
            names_layer: schedule
                .loops
                .iter()
                .any(|it| it.shape.block_axis == Some(Axis::Z) && named.contains(&it.trip)),
            reads: tiling.reads.iter().map(|read| (read, piece(Some(Returned::new(read.element, false))))).collect(),
            before: piece(None),
            sweep: tiling.sweep.as_ref().map(|sweep| (sweep, piece(None))),
            after: piece(None),
        }
    }
}
