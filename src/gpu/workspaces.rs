//! The device memory that a launcher sets aside for a kernel's local arrays.

use super::launch::{Width, team_widths};
use crate::ir::{Expr, VarId};
use crate::schedule::Kernel;

#[derive(Clone, Debug)]
pub struct Workspace {
    pub array: VarId,
    /// Of one copy.
    pub elements: Expr,
    /// Those of a block, if each team has a copy. Otherwise each thread has.
    pub teams: Option<Width>,
}

impl Workspace {
    pub fn new(array: VarId, schedule: &Kernel) -> Workspace {
        let teams = team_widths(schedule).filter(|_| schedule.is_shared_by_team(array)).map(|[_, teams]| teams);
        Workspace { array, elements: schedule.local_arrays.capacities[&array].clone(), teams }
    }
}
