//! Limits the work of a question that compares accesses with each other.
//!
//! A budget counts steps, not time, so the same input always gets the same answer. It grows with the number of
//! accesses that the question is about, which keeps the whole analysis linear.

use std::cell::Cell;

#[derive(Clone, Copy)]
pub enum Step {
    /// Two accesses are compared without the solver.
    Screen = 1,
    /// Their subscripts are subtracted, and an earlier answer is looked for.
    LookUp = 10,
    /// One system is solved.
    Solve = 100,
    /// Two accesses are tested under all their guards.
    Test = 1000,
}

const STEPS_OF_ANY_QUESTION: usize = 500_000;
const STEPS_PER_ACCESS: usize = 2_500;

pub struct Budget {
    /// `None` once it has run out.
    left: Cell<Option<usize>>,
}

#[derive(Debug)]
pub struct OverBudget;

impl Budget {
    pub fn for_accesses(count: usize) -> Budget {
        Budget { left: Cell::new(Some(STEPS_OF_ANY_QUESTION + STEPS_PER_ACCESS * count)) }
    }

    pub fn spend(&self, step: Step) -> Result<(), OverBudget> {
        self.left.set(self.left.get().and_then(|left| left.checked_sub(step as usize)));
        self.left.get().map(|_| ()).ok_or(OverBudget)
    }
}
