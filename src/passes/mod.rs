//! Rewrites of the IR that keep its meaning. The planner decides where each one pays.
//!
//! Those that take a [`Nest`](crate::analysis::dependence::Nest) rely on different arrays not
//! overlapping, so their result runs only behind the launcher's test of that.

pub mod contract;
pub mod distribute;
pub mod extremes;
pub mod fuse;
pub mod in_memory;
pub mod induction;
pub mod interchange;
pub mod promote;
pub mod recurrence;
pub mod scratch;
pub mod share;
pub mod speculation;
mod spill;
pub mod wraps;
