//! CUDA Fortran. Its kernels become sites, and its host code becomes standard Fortran.
//!
//! Device data is an ordinary allocatable that holds a device address, so gfortran passes it around and
//! frees it; runtime/allocation/allocations.cpp says how. What remains is to rewrite the statements that would make
//! the host touch that memory. A kernel stays a host procedure with the same dummies, whose body launches it.

mod declarations;
mod generics;
mod host_code;
pub mod kernels;
mod operands;
mod reallocation;
