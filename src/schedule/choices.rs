//! Gives a nest further kernels, and the tests with which the launcher picks one for the lengths of its loops.

use super::chain::Chain;
use super::kernel::{Launch, Sharing};
use super::launcher::Planner;
use super::sizes::{self, SizeCase};
use super::{Kernel, Remark, Version, team};
use crate::analysis::dependence::Nest;
use crate::ir::flow::Live;
use crate::ir::{Expr, Stmt, StmtKind, visit};

/// The kernels for one nest.
pub struct Choices {
    /// Counts the trips of its loops.
    before: Vec<Stmt>,
    /// Each with the test that picks it.
    others: Vec<(Expr, Launch)>,
    /// When the launcher should run the outer loop itself.
    by_rows: Option<Expr>,
    pub usual: Launch,
}

impl Planner<'_> {
    /// `usual`, and kernels for the lengths of loops that it does not suit. `possible` is all that those could do.
    pub fn for_all_sizes(&mut self, mut usual: Launch, chain: &Chain, nest: &Nest, possible: Sharing) -> Choices {
        let vars = &mut self.plan.vars;
        let numbered = chain.numbered(vars);
        let mut size_cases = sizes::size_cases(&usual.kernel, numbered, possible);
        let has_no_other = possible.work.is_none() && possible.cut.is_none() && size_cases.is_empty();
        let standby = has_no_other.then(|| team::for_few_rows(chain, nest, vars)).flatten();
        size_cases
            .extend(standby.iter().filter_map(|(work, length)| sizes::too_few_for_threads(numbered, work, length)));

        let mut before = chain.counting(vars);
        before.extend(
            size_cases
                .iter()
                .find_map(|size_case| size_case.sharing.cut)
                .into_iter()
                .flat_map(|cut| cut.trips.setup.clone()),
        );
        let (said, mut others) = (self.diagnostics.len(), Vec::new());
        for SizeCase { test, reason, sharing } in size_cases {
            let launch = self.untiled(chain, nest, sharing);
            if test.constant() == Some(1) {
                usual = launch;
                break;
            }
            others.push((test, launch.instead(Version::ForOtherSizes, reason)));
        }
        self.diagnostics.truncate(said);
        let by_rows = sizes::suits_row_by_row(&usual.kernel, chain, nest, &mut self.plan.vars);
        Choices { before, by_rows: by_rows.filter(|_| others.is_empty()), others, usual }
    }

    /// The launcher's statements for the nest `root`.
    pub fn chosen_at_launch(&mut self, choices: Choices, root: &Stmt, live: &Live) -> Vec<Stmt> {
        let Choices { before, others, by_rows, usual } = choices;
        let usual = self.launched(usual);
        let mut others: Vec<_> = others.into_iter().map(|(test, other)| (test, self.launched(other))).collect();
        others.extend(by_rows.and_then(|test| Some((test, vec![self.row_by_row(root, live)?]))));
        let branch = |otherwise, (test, other)| vec![Stmt::new(root.span, StmtKind::If(test, other, otherwise))];
        [before, others.into_iter().rfold(usual, branch)].concat()
    }

    /// The loop in the launcher, if all loops inside it then run in parallel.
    fn row_by_row(&mut self, stmt: &Stmt, live: &Live) -> Option<Stmt> {
        let before = self.checkpoint();
        let hosted = self.with_bodies_planned(stmt, live);
        let is_fast = |kernel: &Kernel| {
            kernel.is_parallel() || kernel.version == Version::Fallback || !visit::has_loop(&kernel.body)
        };
        if !self.is_parallel_since(&before) || !self.kernels_since(&before).iter().all(is_fast) {
            self.restore(before);
            return None;
        }
        self.keep_for_one_row(before);
        self.plan.remarks.push((stmt.span, Remark::RowByRow));
        Some(hosted)
    }
}
