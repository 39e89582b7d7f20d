//! Kernels, procedures and launchers as typed data.
//!
//! A plan says what runs where. This stage settles what remains before any text is written: each function's
//! parameters, where its variables are declared, how its arrays are indexed, and a launcher's steps in their order.

pub mod call_graph;
pub mod code;
mod copies;
mod dead_code;
pub mod held_pointers;
pub mod indexing;
mod jumps;
pub mod kernel;
pub mod launch;
pub mod launcher;
mod lowering;
pub mod miscompiles;
pub mod procedure;
mod returns;
mod reuse;
pub mod staging;
pub mod storage;
pub mod structs;
#[cfg(test)]
mod tests;
pub mod tiles;
pub mod transfers;
pub mod workspaces;

use crate::ir::Site;
use crate::schedule::Plan;
use kernel::Kernel;
use launcher::Launcher;
use storage::Storage;

/// All that one directive becomes, but for its procedures: see [`procedure::Procedure::new`].
pub struct Directive<'a> {
    pub site: &'a Site,
    pub plan: &'a Plan,
    pub on_device: Storage<'a>,
    pub on_host: Storage<'a>,
    /// In the plan's order.
    pub kernels: Vec<Kernel<'a>>,
    pub launcher: Launcher<'a>,
    /// Runs instead if a scalar has another name.
    pub aliased: Option<Box<Directive<'a>>>,
}

impl<'a> Directive<'a> {
    pub fn new(site: &'a Site, plan: &'a Plan, is_fortran: bool) -> Self {
        let (on_device, on_host) = (Storage::on_device(plan), Storage::on_host(plan));
        let kernels: Vec<Kernel> = plan.kernels.iter().map(|kernel| Kernel::new(kernel, plan, &on_device)).collect();
        let launcher = Launcher::new(site, plan, &kernels, &on_host, is_fortran);
        let aliased = plan.aliased.as_ref().map(|other| Box::new(Directive::new(&other.site, &other.plan, is_fortran)));
        Directive { site, plan, on_device, on_host, kernels, launcher, aliased }
    }
}
