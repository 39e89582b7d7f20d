//! The device memory that a launcher sets aside for a kernel's local arrays.

use super::launch::{Width, team_widths};
use crate::ir::{Expr, VarId};
use crate::schedule::Kernel;

#[derive(Clone, Debug)]
pub struct Workspace {
    pub array: VarId,
    pub slice_elements: Expr,
    pub slices_in_block: Width,
}

impl Workspace {
    pub fn new(array: VarId, schedule: &Kernel) -> Workspace {
        Workspace {
            array,
            slice_elements: schedule.local_arrays.capacities[&array].clone(),
            slices_in_block: match team_widths(schedule).filter(|_| schedule.is_shared_by_team(array)) {
                Some([_, teams]) => teams,
                None => Width::Fixed(schedule.threads()),
            },
        }
    }
}
