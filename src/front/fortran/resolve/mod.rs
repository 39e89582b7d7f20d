//! What names mean: in this file, in the other sources, and in the summaries of modules.

pub mod callees;
pub mod derived_types;
pub mod designators;
pub mod intrinsics;
pub mod library;
pub mod names;
pub mod outline;
pub mod procedures;
pub mod usage;
