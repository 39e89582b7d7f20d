//! The code of a kernel whose blocks stage their reads in shared memory.

use super::code::Stmt;
use super::lowering::Lowering;
use super::returns::Returned;
use crate::ir::{self, Expr, StmtKind, VarSet, visit};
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
    pub results: Piece,
    pub after: Piece,
}

/// The body of a lambda.
pub struct Piece {
    pub stmts: Vec<Stmt>,
    /// It gets only the arguments that are among these.
    pub named: VarSet,
    /// It reads arrays, and has neither stores nor loops.
    pub only_loads: bool,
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
            let is_store =
                |stmt: &ir::Stmt| matches!(&stmt.kind, StmtKind::Assign(place, _) if !place.subscripts.is_empty());
            let all = visit::all(&stmts);
            let only_loads = all.iter().flat_map(|stmt| stmt.exprs()).any(Expr::has_load)
                && !all.into_iter().any(is_store)
                && !visit::has_loop(&stmts);
            Piece { named: visit::mentions(&stmts), only_loads, stmts: lowering.ending(&stmts, &[], returned) }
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
            results: piece(None),
            after: piece(None),
        }
    }
}
