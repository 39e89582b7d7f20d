//! Translates what a launcher does for a kernel's local arrays.

use super::cxx::{self, exprs};
use super::launch::Launching;
use super::scope::Companion;
use crate::gpu::workspaces::Workspace;
use crate::ir::BinaryOp;

impl Launching<'_, '_> {
    /// The grid, cut down to the blocks whose workspaces fit in memory.
    pub fn within_workspaces(&mut self, grid: cxx::Expr) -> cxx::Expr {
        let (launch, threads) = (self.launch, self.kernel.schedule.threads());
        let bytes = |workspace: &Workspace| {
            self.elements_in_block(workspace).binary(BinaryOp::Mul, self.scope.vars[workspace.array].ty.size())
        };
        let bytes = cxx::Expr::joined(BinaryOp::Add, launch.workspaces.iter().map(bytes));
        self.region("within_workspace", exprs![grid, threads, bytes.unwrap_or(0.into())])
    }

    pub fn declare_workspaces(&mut self, blocks: &cxx::Expr) {
        let vars = self.scope.vars;
        for workspace in &self.launch.workspaces {
            let count = self.elements_in_block(workspace).binary(BinaryOp::Mul, blocks.clone());
            let (array, name) =
                (&vars[workspace.array], self.scope.name_companion(workspace.array, Companion::Workspace));
            self.stmts.push(self.scope.scratch(self.scope.ty(array.ty), &name, &array.name, count).into());
        }
    }

    fn elements_in_block(&mut self, workspace: &Workspace) -> cxx::Expr {
        let elements = self.scope.exact(&workspace.slice_elements.clone().to(crate::ir::Type::LONG).simplified());
        elements.binary(BinaryOp::Mul, self.width(workspace.slices_in_block))
    }
}
