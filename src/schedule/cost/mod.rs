//! The cost model: about how long each way of running a nest would take, and so which to take.
//!
//! - card.rs describes the card.
//! - outline.rs reduces a nest to its loops, operations and memory references.
//! - case.rs gives the loops lengths, and tells what a thread then spends on them.
//! - work.rs holds what a pattern would do in one such case, and turns that into a time.
//! - choice.rs compares the patterns' offers over many cases. It picks the usual one, and rules.rs and regions.rs find
//!   the tests by which a launcher picks others.
//!
//! It uses only arithmetic that IEEE 754 fixes, so every machine makes the same choices.

mod card;
mod case;
mod choice;
mod outline;
mod regions;
mod rules;
mod work;

pub use card::{Card, SCHEDULERS, WARP};
pub use case::{Case, Layout, Share};
pub use choice::{Decision, Measure, Offer, OtherVersion};
pub use outline::LoopName;
pub use work::{Effort, Time, Work};

use crate::analysis::accesses::Accesses;
use crate::ir::{Stmt, Vars};
use outline::Outline;

/// The launcher cuts a loop into no slices that are shorter for a thread.
pub const FEWEST_STEPS_IN_A_SLICE: i64 = 8;

/// One nest on one card.
pub struct Model {
    card: &'static Card,
    outline: Outline,
}

impl Model {
    /// `nest` is a loop, and `accesses` are its own.
    pub fn of(nest: &Stmt, accesses: &Accesses, card: &'static Card, vars: &Vars) -> Model {
        Model { card, outline: Outline::of(nest, accesses, card, vars) }
    }
}
