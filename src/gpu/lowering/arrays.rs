//! Where a function's arrays lie, and how it indexes them.

use super::{Frame, Lowering};
use crate::gpu::code::{self, Array, Fit, Memory, Slice};
use crate::gpu::indexing::{self, Base, Indexing};
use crate::gpu::storage::Storage;
use crate::ir::{Expr, ExprKind, Origin, Place, Stmt, VarId, VarSet, visit};
use crate::schedule::{Pattern, Team, Variants};

/// A card reserves its stack for every thread that it can hold, so a function's automatic arrays share this much.
const AUTOMATIC_BYTES_OF_A_KERNEL: i64 = 8 << 10;
const AUTOMATIC_BYTES_OF_A_PROCEDURE: i64 = 4 << 10;
/// Enough for a column of 512 levels.
const MOST_AUTOMATIC_BYTES: i64 = 4 << 10;
pub const FEWEST_AUTOMATIC_BYTES: i64 = 1 << 10;

impl Lowering<'_> {
    pub fn base(&self, array: VarId) -> Base {
        let is_users = matches!(self.frame, Frame::Kernel(kernel) if matches!(kernel.pattern, Pattern::Written));
        if self.storage.vars[array].host().is_some() && !is_users { Base::ElementZero } else { Base::FirstElement }
    }

    /// For after [`Lowering::prepare`].
    pub fn array(&self, var: VarId, indexing: Indexing, is_const: bool) -> Array {
        let is_on_device = !matches!(self.frame, Frame::Launcher(_));
        let has_view = is_on_device && indexing.needs_arithmetic() && self.subscripted.contains(&var);
        Array { var, indexing, is_const, has_view }
    }

    /// What it takes to find an element of `var`, with what it takes to find the elements that this reads.
    pub fn layout_reads(&self, var: VarId) -> VarSet {
        let (vars, holder) = (self.storage.vars, self.storage.holder(var));
        if !vars[var].is_array() {
            return VarSet::new();
        }
        let mut reads = indexing::layout_reads(&vars[holder], self.base(holder));
        let own_dims = vars[var].dims.iter().skip(vars[holder].dims.len());
        reads.extend(own_dims.flat_map(|dim| &dim.lower.reads() | &dim.stride.reads()));
        let inner: Vec<VarSet> =
            reads.iter().filter(|&&read| read != var).map(|&read| self.layout_reads(read)).collect();
        reads.extend(inner.into_iter().flatten());
        reads
    }

    /// The stack for each of these arrays that a thread has to allocate.
    pub(super) fn stack_for_automatic(&self, declared: &VarSet) -> i64 {
        let is_automatic =
            |&&var: &&VarId| self.storage.vars[var].is_array() && matches!(self.memory(var), Memory::Automatic(..));
        let all = match self.frame {
            Frame::Kernel(_) => AUTOMATIC_BYTES_OF_A_KERNEL,
            _ if self.may_recurse => 0,
            _ => AUTOMATIC_BYTES_OF_A_PROCEDURE,
        };
        let each = all / (declared.iter().filter(is_automatic).count() as i64).max(1);
        (each - each % FEWEST_AUTOMATIC_BYTES).clamp(FEWEST_AUTOMATIC_BYTES, MOST_AUTOMATIC_BYTES)
    }

    pub(super) fn allocation(&self, var: VarId, views: &mut VarSet) -> code::Stmt {
        let (memory, declared) = (self.memory(var), &self.storage.vars[var]);
        let indexing = match memory {
            Memory::Stack(_) | Memory::Shared(_) => Indexing::of(declared, Base::FirstElement),
            _ => Indexing::flat(declared, Base::FirstElement),
        };
        let array = self.array(var, indexing, false);
        views.extend(array.has_view.then_some(var));
        code::Stmt::Allocate(array, memory)
    }

    pub(super) fn memory(&self, array: VarId) -> Memory {
        let vars = self.storage.vars;
        let count = || vars[array].element_count().unwrap_or(Expr::long(0));
        match (self.frame, &vars[array].origin, indexing::constant_size(array, vars)) {
            (Frame::Launcher(_), ..) => Memory::Scratch(count()),
            (Frame::Kernel(kernel), _, size) if kernel.local_arrays.shared.contains_key(&array) => {
                let elements = kernel.local_arrays.shared[&array];
                match (kernel.team.as_ref().and_then(Team::in_block).unwrap_or(1), size) {
                    (1, Some(size)) => Memory::Shared(size),
                    (teams, _) => Memory::OfTeams { teams, elements },
                }
            }
            (Frame::Kernel(kernel), ..) if kernel.local_arrays.workspaces.contains(&array) => {
                let threads = kernel.threads();
                let slice = match self.passed_on.contains(&array) || self.storage.is_addressed(array) {
                    _ if kernel.is_shared_by_team(array) => {
                        Slice::OfTeam(match (&kernel.local_arrays.fit_if, &kernel.variants) {
                            _ if kernel.local_arrays.fit_dynamic_shared => Fit::Always,
                            (Some(_), Variants::Offsets { .. }) => Fit::InCompactVariant,
                            _ => Fit::Unknown,
                        })
                    }
                    _ if kernel.local_arrays.spread.contains(&array) => Slice::Spread { threads },
                    true => Slice::Contiguous,
                    false => Slice::Interleaved { threads },
                };
                Memory::Workspace(kernel.local_arrays.capacities[&array].clone(), slice)
            }
            (_, Origin::Shared { is_dynamic: true }, _) => Memory::DynamicShared(count()),
            (_, Origin::Shared { .. }, size) => Memory::Shared(size.unwrap_or(1)),
            (_, _, Some(1)) if vars[array].dims.len() == 1 && self.storage.is_addressed(array) => Memory::Single,
            (_, _, Some(size)) => Memory::Stack(size),
            (_, _, None) => Memory::Automatic(count(), self.automatic_bytes),
        }
    }
}

pub(super) fn subscripted(stmts: &[Stmt], storage: &Storage) -> VarSet {
    let mut found = VarSet::new();
    let is_whole = |place: &Place| indexing::is_first_element(&storage.vars[place.var].dims, &place.subscripts);
    visit::walk(stmts, &mut |stmt| {
        found.extend(stmt.target());
        for expr in stmt.exprs() {
            expr.walk(&mut |part| match &part.kind {
                ExprKind::Reference(..) if indexing::start_of(part).is_some_and(|start| is_whole(&start)) => {}
                _ => found.extend(part.var()),
            });
        }
    });
    found
}
