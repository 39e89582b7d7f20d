//! What the names of a C program stand for, and how its host code uses them.

pub mod origins;
pub mod program;
pub mod routines;
pub mod scopes;
pub mod usage;
pub mod uses;
