//! Translates what kernels and launchers do for the local arrays that are not on a thread's stack.

use super::cxx::{self, Declaration, exprs, runtime};
use super::launch::Launching;
use super::names::Own;
use super::scope::{Companion, Scope};
use crate::gpu::code::{Fit, Slice};
use crate::gpu::workspaces::Workspace;
use crate::ir::{BinaryOp, VarId};

impl Scope<'_> {
    pub fn workspace_parameter(&mut self, array: VarId, is_for_teams: bool) -> Declaration {
        let element = self.element_type(array, false);
        let ty = match is_for_teams {
            true => cxx::Type::of_runtime("TeamCopies", &[&element]),
            false => element.pointer().qualified_if(true, "__restrict__"),
        };
        ty.declare(self.name_companion(array, Companion::Workspace))
    }

    /// Declares the copy of a thread or a team, which has `size` elements.
    pub fn slice_of_workspace(&mut self, array: VarId, name: &str, size: cxx::Expr, slice: Slice) -> Declaration {
        let workspace = self.companion(array, Companion::Workspace);
        let first = match slice {
            Slice::Interleaved { threads } => {
                let ty = cxx::Type::of_runtime("OwnArray", &[&self.ty(self.vars[array].ty), &threads]);
                return ty.constant().declare(name).made_from(exprs![workspace, size]);
            }
            Slice::Spread { threads } => {
                runtime(cxx::instance("interleaved", &[&threads])).call(exprs![workspace, size])
            }
            Slice::Contiguous => {
                workspace.binary(BinaryOp::Add, runtime("thread_in_grid").call(Vec::new()).binary(BinaryOp::Mul, size))
            }
            Slice::OfTeam(Fit::Always) => runtime("in_shared_memory").call(exprs![workspace, size]),
            Slice::OfTeam(Fit::InCompactVariant) => {
                runtime(cxx::instance("shared_if_compact", &[&self.own_name(Own::Offset)]))
                    .call(exprs![workspace, size])
            }
            Slice::OfTeam(Fit::Unknown) => runtime("of_team").call(exprs![workspace, size]),
        };
        self.element_type(array, false).pointer().constant().declare(name).equals(first)
    }

    /// Declares the copies of all a block's teams, and gives this team's.
    pub fn shared_copies(&mut self, array: VarId, teams: i64, elements: i64) -> (Declaration, cxx::Expr) {
        let name = self.name_companion(array, Companion::Workspace);
        let all = self.element_type(array, false).array(&[teams, elements]).declare(&name).with("__shared__");
        (all, cxx::name(name).index(cxx::name("threadIdx").member("y")))
    }
}

impl Launching<'_, '_> {
    /// Declares the workspace of `kernel`. Gives the grid, cut down to the blocks that it has room for.
    pub fn within_workspace(&mut self, kernel: cxx::Expr, grid: cxx::Expr) -> cxx::Expr {
        let (launch, whole) = (self.launch, self.scope.own(Own::Workspace));
        let mut shape = exprs![self.scope.own(Own::Region), kernel, self.kernel.schedule.threads()];
        if self.kernel.schedule.team.is_some() {
            shape.push(cxx::name("dim3").call(launch.block.iter().map(|&width| self.width(width)).collect()));
        }
        let ty = cxx::Type::of_runtime("Workspace", &[]);
        self.stmts.push(ty.declare(self.scope.own_name(Own::Workspace)).made_from(shape).into());
        for Workspace { array, elements, is_for_teams } in &launch.workspaces {
            let (scope, owners) = (&mut *self.scope, if *is_for_teams { "for_teams" } else { "for_threads" });
            let method = cxx::instance(owners, &[&scope.ty(scope.vars[*array].ty)]);
            let part = whole.clone().method(method, exprs![cxx::text(&scope.vars[*array].name), scope.count(elements)]);
            let name = scope.name_companion(*array, Companion::Workspace);
            self.stmts.push(cxx::Type::named("auto").constant().declare(name).equals(part).into());
        }
        whole.method("allocate", exprs![grid])
    }
}
