//! The host's code: where its directives stand, and the statements that acc2cu adds or rewrites.

pub mod allocations;
pub mod blocks;
pub mod changes;
pub mod declare;
pub mod host_data;
pub mod mirrors;
pub mod packing;
pub mod procedure_numbers;
pub mod sites;
