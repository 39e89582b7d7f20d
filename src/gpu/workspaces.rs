//! The device memory that a launcher sets aside for a kernel's local arrays.

use crate::ir::{Expr, VarId};
use crate::schedule::Kernel;

#[derive(Clone, Debug)]
pub struct Workspace {
    pub array: VarId,
    /// Of one copy.
    pub elements: Expr,
    /// Each team has a copy. Otherwise each thread has.
    pub is_for_teams: bool,
}

impl Workspace {
    pub fn new(array: VarId, schedule: &Kernel) -> Workspace {
        let elements = schedule.local_arrays.capacities[&array].clone();
        Workspace { array, elements, is_for_teams: schedule.is_shared_by_team(array) }
    }
}
