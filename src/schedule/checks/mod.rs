//! Finds the mistakes in directives, and what else the user must be told. A plan gives the right answer in spite of
//! each problem that is no error.

pub mod loops;
pub mod reproducible;
pub mod scalars;
pub mod sections;
pub mod slow;
pub mod user_kernel;
