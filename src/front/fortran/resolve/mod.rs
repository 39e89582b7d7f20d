//! What names mean: in this file, in the other sources, and in the summaries of modules.

pub mod callees;
pub mod designators;
pub mod library;
pub mod names;
pub mod usage;
