//! What can be proven about statements. Nothing here changes the IR or decides a schedule.
//!
//! `walker` turns subscripts and guards into [`accesses`]: polynomials over symbols. [`dependence`], [`ranges`] and
//! [`coverage`] ask the `solver` about those, each within a `budget`. [`verdict`] joins their answers with those of
//! [`flow`](crate::ir::flow) and [`idioms`], about scalars, into one verdict for a loop.

pub mod accesses;
pub mod aliases;
pub mod appends;
mod budget;
pub mod closed_forms;
mod conflict;
mod coordinates;
pub mod coverage;
mod delinearisation;
pub mod dependence;
pub mod distances;
mod fills;
mod guards;
pub mod idioms;
pub mod inspection;
mod launch_tests;
mod locality;
mod obligations;
mod overflow;
pub mod places;
mod poly;
pub mod polygon;
pub mod privatisation;
pub mod ranges;
mod search;
pub mod signs;
pub mod slicing;
mod solver;
pub mod summary;
pub mod symbolic;
mod symbols;
#[cfg(test)]
mod tests;
mod values;
pub mod verdict;
mod walker;
pub mod wrapping;
