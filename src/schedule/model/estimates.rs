//! What the cost model has found, for the reports.

use super::SizeCondition;
use crate::ir::VarId;

/// The candidates for one nest.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub card: &'static str,
    /// What the estimates take for the lengths that only the run knows.
    pub lengths: Vec<LoopLength>,
    pub estimates: Vec<Estimate>,
}

#[derive(Clone, Debug)]
pub struct LoopLength {
    pub index: VarId,
    pub trips: i64,
}

#[derive(Clone, Debug)]
pub struct Estimate {
    pub name: &'static str,
    pub seconds: f64,
    pub bottleneck: Bottleneck,
    pub runs: Runs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bottleneck {
    Memory,
    Caches,
    Arithmetic,
    /// Too few threads run to hide their waiting.
    Latency,
    Blocks,
    Launches,
}

#[derive(Clone, Debug)]
pub enum Runs {
    Usually,
    /// One of these holds.
    If(Vec<SizeCondition>),
    Never,
    /// It would reorder a short sum.
    NotWithOtherRounding,
}

/// The loops with these indices together have fewer than so many trips, or do not.
#[derive(Clone, Debug)]
pub struct LengthBound {
    pub indices: Vec<VarId>,
    /// For each iteration of these, if there are any.
    pub per: Vec<VarId>,
    pub is_below: bool,
    pub trips: i64,
}
