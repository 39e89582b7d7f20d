//! Whether the host may read a variable after a region. Each front end outlines its procedure for this.

use std::collections::BTreeSet;

/// What a piece of host code does with the one variable in question.
pub enum Step {
    Read,
    /// Assigns all of it.
    Kill,
    /// The region with this number ends here.
    Here(usize),
    /// Exactly one arm runs.
    Branch(Vec<Vec<Step>>),
    /// Runs any number of times.
    Loop(Vec<Step>),
    /// Goes to the head or the end of some enclosing loop.
    Exit,
    /// Goes to some label.
    Goto,
    Label,
    Return,
}

/// The numbers of the regions after which the variable may be read.
pub fn live_regions(outline: &[Step]) -> BTreeSet<usize> {
    State::of(outline).at_regions
}

/// Whether the procedure may read the value that the variable has when it is entered.
pub fn is_live_on_entry(outline: &[Step]) -> bool {
    State::of(outline).at_entry
}

#[derive(Default)]
struct State {
    at_entry: bool,
    at_labels: bool,
    at_regions: BTreeSet<usize>,
}

impl State {
    fn of(outline: &[Step]) -> State {
        let mut state = State::default();
        state.at_entry = state.before(outline, false, false);
        if state.at_labels {
            state.at_entry = state.before(outline, false, false);
        }
        state
    }

    fn before(&mut self, steps: &[Step], after: bool, after_exit: bool) -> bool {
        steps.iter().rev().fold(after, |live, step| match step {
            Step::Read => true,
            Step::Kill | Step::Return => false,
            Step::Here(region) => {
                self.at_regions.extend(live.then_some(region));
                live
            }
            Step::Branch(arms) => arms.iter().filter(|arm| self.before(arm, live, after_exit)).count() > 0,
            Step::Loop(body) => {
                let at_head = self.before(body, live, after_exit || live) || live;
                if at_head && !live {
                    self.before(body, true, true);
                }
                at_head
            }
            Step::Exit => after_exit,
            Step::Goto => self.at_labels,
            Step::Label => {
                self.at_labels |= live;
                live
            }
        })
    }
}
