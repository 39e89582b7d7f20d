//! CUDA Fortran. Its kernels become sites, and its host code becomes standard Fortran.
//!
//! Device data is an ordinary allocatable that holds a device address, so gfortran passes it around and
//! frees it; runtime/allocation/allocations.cpp says how. What remains is to rewrite the statements that would make
//! the host touch that memory. A kernel stays a host procedure with the same dummies, whose body launches it.

mod declarations;
mod generics;
mod host_code;
pub mod kernels;
pub mod operands;
mod reallocation;

use std::collections::BTreeSet;

/// What the procedure being rewritten needs ahead of its statements.
#[derive(Default)]
pub struct Needs {
    /// Each a module and a name in it.
    pub imports: BTreeSet<(String, String)>,
    /// Modules whose device data of fixed size it uses.
    pub set_ups: BTreeSet<String>,
    /// The statements that allocate its own.
    pub allocations: Vec<String>,
}

/// A name of acc2cu's for something of the user's, within Fortran's 63 characters.
pub fn derived_name(purpose: &str, name: &str) -> String {
    format!("acc2cu_{purpose}_{name}").chars().take(63).collect()
}
