//! What acc2cu tells its user: diagnostics, and the views of a plan.

mod estimates;
mod excerpts;
pub mod explain;
pub mod graph;
mod intensity;
pub mod listing;
pub mod obstacles;
pub mod problems;
pub mod slow_work;
pub mod wording;
