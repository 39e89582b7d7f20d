//! What the runtime is told of one variable that a directive moves.

use crate::ir::{Expr, Motion, Vars};
use crate::schedule::{ArrayPlan, Touch, TouchKind};

pub struct Transfer<'a> {
    pub plan: &'a ArrayPlan,
    pub blocks: Vec<Block<'a>>,
    /// It lies behind a pointer that may be in device data, and that is then attached.
    pub has_base_pointer: bool,
}

/// Some of an array's elements.
pub struct Block<'a> {
    pub access: Access,
    /// `None` if it always counts.
    pub condition: Option<&'a Expr>,
    pub touch: &'a Touch,
}

/// Named as the methods of the runtime's `Array`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Access {
    Reads,
    /// It reads them too.
    Writes,
    Overwrites,
    MayRead,
    MayWrite,
    MayStrayTo,
    Section,
}

impl<'a> Transfer<'a> {
    /// `None` for an `attach` or a `detach` of a pointer that cannot be in device data.
    pub fn new(plan: &'a ArrayPlan, vars: &Vars) -> Option<Self> {
        let block = |touch: &'a Touch| {
            let is_also = |kind| plan.touches.contains(&touch.as_kind(kind));
            let access = match touch.kind {
                TouchKind::Reads if is_also(TouchKind::Writes) => return None,
                TouchKind::Reads => Access::Reads,
                TouchKind::Writes if is_also(TouchKind::Reads) => Access::Writes,
                TouchKind::Writes => Access::Overwrites,
                TouchKind::MayRead => Access::MayRead,
                TouchKind::MayWrite => Access::MayWrite,
                TouchKind::Strays => Access::MayStrayTo,
                TouchKind::Section => Access::Section,
            };
            Some(Block { access, condition: Some(&touch.condition).filter(|it| it.constant() != Some(1)), touch })
        };
        let var = &vars[plan.var];
        let transfer = Transfer {
            plan,
            blocks: plan.touches.iter().filter(|_| var.is_array()).filter_map(block).collect(),
            has_base_pointer: var.host().is_some_and(|host| host.base_pointer.is_some()),
        };
        (transfer.has_base_pointer || !transfer.concerns_only_pointer()).then_some(transfer)
    }

    /// The methods of the runtime's `Array` that tell it the rest, and take no arguments.
    pub fn properties(&self) -> impl Iterator<Item = &'static str> + use<> {
        let plan = self.plan;
        let all = [
            (plan.overrules_section, "overrule_section"),
            (plan.is_checked, "checked"),
            (plan.past_section == Some(TouchKind::MayRead), "may_read_past_section"),
            (plan.past_section == Some(TouchKind::MayWrite), "may_write_past_section"),
            (plan.is_unbounded && !plan.may_find_its_size(), "unbounded"),
            (plan.is_zeroed, "zeroed"),
            (plan.is_filled_on_demand, "copied_out_later"),
        ];
        all.into_iter().filter(|(holds, _)| *holds).map(|(_, method)| method)
    }

    pub fn concerns_only_pointer(&self) -> bool {
        matches!(self.plan.motion, Motion::Attach | Motion::Detach)
    }
}
