//! What can be proven about statements. Nothing here changes the IR or decides a schedule.
//!
//! [`accesses`] turns subscripts and guards into polynomials over symbols. [`dependence`], [`ranges`]
//! and [`coverage`] ask the [`solver`] about those. [`verdict`] joins their answers with those of
//! [`flow`] and [`idioms`], about scalars, into one verdict for a loop.

pub mod accesses;
pub mod aliases;
pub mod coverage;
mod demands;
pub mod dependence;

pub mod idioms;
mod poly;
pub mod ranges;
pub mod signs;
pub mod slicing;
mod solver;
pub mod summary;
mod symbols;
mod values;
pub mod verdict;
pub mod wrapping;
