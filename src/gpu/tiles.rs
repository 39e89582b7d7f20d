//! The code of a kernel whose blocks stage their reads in shared memory.

use super::code::Stmt;
use super::lowering::Lowering;
use super::returns::Returned;
use crate::ir::{self, VarSet, visit};
use crate::schedule::{Axis, Kernel, StagedRead, Sweep, Tiling};

pub struct Tiles<'a> {
    /// A third loop runs along z, and the pieces read its trip.
    pub names_layer: bool,
    /// With each, statements that return its element.
    pub reads: Vec<(&'a StagedRead, Vec<Stmt>)>,
    /// Returns whether an iteration exists.
    pub domain: Option<Piece>,
    pub before: Piece,
    /// With one step.
    pub sweep: Option<(&'a Sweep, Piece)>,
    pub after: Piece,
}

/// The body of a lambda.
pub struct Piece {
    pub stmts: Vec<Stmt>,
    /// It gets only the arguments that are among these.
    pub named: VarSet,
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
        let mut piece = |returned: Option<ir::VarId>| {
            let stmts = next();
            let returned = returned.map(|var| Returned::new(var, false));
            Piece { named: visit::mentions(&stmts), stmts: lowering.ending(&stmts, &[], returned) }
        };
        Tiles {
            names_layer: schedule
                .loops
                .iter()
                .any(|it| it.shape.block_axis == Some(Axis::Z) && named.contains(&it.trip)),
            reads: tiling.reads.iter().map(|read| (read, piece(Some(read.element)).stmts)).collect(),
            domain: tiling.domain.as_ref().map(|domain| piece(Some(domain.holds))),
            before: piece(None),
            sweep: tiling.sweep.as_ref().map(|sweep| (sweep, piece(None))),
            after: piece(None),
        }
    }
}
