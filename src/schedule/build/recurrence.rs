//! What the kernels of scans and wavefronts have in common: a template runs their iterations one by one.

use super::atomics;
use super::kernel::{Launch, Outputs};
use super::parallel::{self, Results};
use crate::ir::{Stmt, Vars};
use crate::schedule::band::Band;
use crate::schedule::model::{Kernel, Totals};
use crate::schedule::tree::Recurrence;

pub struct Iteration {
    pub body: Vec<Stmt>,
    pub totals: Option<Totals>,
    pub outputs: Outputs,
}

/// Gives `body` its atomic updates, private arrays and partial results.
pub fn iteration<Pattern>(found: &Recurrence<Pattern>, mut body: Vec<Stmt>, vars: &mut Vars) -> Iteration {
    atomics::apply(&mut body, &found.band.root().verdict, vars);
    let Results { partial, finish, outputs } = parallel::results(&found.band, &found.reductions, &mut body, vars);
    Iteration { body, totals: (!partial.fields.is_empty()).then_some(Totals { partial, finish }), outputs }
}

/// `stmts`, after the assignments of the band's indices that they read.
pub fn indexed(band: &Band, stmts: Vec<Stmt>, vars: &Vars) -> Vec<Stmt> {
    band.loops.iter().rfold(stmts, |stmts, member| member.trips.iteration(stmts, vars))
}

pub fn launch<Pattern>(
    Recurrence { band, reductions, .. }: &Recurrence<Pattern>,
    mut kernel: Kernel,
    vars: &Vars,
) -> Launch {
    kernel.exact_arrays = reductions.exact.iter().copied().filter(|&var| vars[var].is_array()).collect();
    Launch { before: Vec::new(), guard: band.has_iterations(), kernel, after: parallel::final_indices(band, vars) }
}
