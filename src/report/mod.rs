//! What acc2cu tells its user: diagnostics, and the views of a plan.

pub mod diagnostic;
pub mod explain;
pub mod graph;
mod intensity;
pub mod listing;
pub mod wording;
