//! Kernels and launchers as typed data.

pub mod call_graph;
pub mod structs;
