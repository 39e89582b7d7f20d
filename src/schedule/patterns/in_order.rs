//! One thread runs some statements in their order. That is always possible.

use crate::ir::{Stmt, VarSet, Vars, visit};
use crate::schedule::band::AnalysedLoop;
use crate::schedule::model::{Reason, Version};

pub struct InOrder<'a> {
    pub stmts: Vec<&'a Stmt>,
    /// The scalars that it writes, and that matter afterwards.
    pub results: VarSet,
    pub version: Version,
    pub reason: Reason,
    /// Those of its loops that reports should tell of.
    pub loops: Vec<AnalysedLoop<'a>>,
}

/// `live` is what matters after the statements.
pub fn offer<'a>(stmts: Vec<&'a Stmt>, live: &VarSet, vars: &Vars) -> InOrder<'a> {
    let written = stmts.iter().flat_map(|stmt| visit::writes(stmt.alone()));
    let results = written.filter(|var| live.contains(var) && !vars[*var].is_array()).collect();
    let has_loop = stmts.iter().any(|stmt| visit::has_loop(stmt.alone()));
    let reason = if has_loop { Reason::NoParallelLoop } else { Reason::BetweenLoops };
    InOrder { stmts, results, version: Version::Usual, reason, loops: Vec::new() }
}
