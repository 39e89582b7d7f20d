//! The sizes and levels that a nest's directives ask for, and whether the program could tell if it got others.

use crate::ir::{Expr, Hints, Stmt, StmtKind, visit};
use crate::schedule::band::Band;
use crate::schedule::patterns::{Candidate, Decomposition, map};

/// The nest without the sizes, and with threads free to go to any loop. `None` if it has none, or if they must be kept.
pub fn without_sizes(band: &Band, as_asked: &Candidate) -> Option<Stmt> {
    let root = band.root().stmt;
    let all: Vec<&Hints> = visit::all(root.alone()).into_iter().filter_map(Stmt::as_for).map(|it| &it.hints).collect();
    let has_sizes = all.iter().any(|hints| hints.width.is_some() || hints.most_blocks.is_some());
    let has_levels = (0..band.loops.len()).any(|depth| map::has_only_blocks(band, depth));
    // The user hears of a block that CUDA does not allow, and gets the nearest.
    let is_oversized = matches!(&as_asked.decomposition, Decomposition::Map(mapping) if mapping.oversized.is_some());
    // Whoever writes `!$cuf kernel do` with sizes knows the card's blocks, and may only have outgrown the grid.
    let keeps_block = all.iter().any(|hints| hints.innermost);
    let has_any =
        if keeps_block { all.iter().any(|hints| hints.most_blocks.is_some()) } else { has_sizes || has_levels };
    if !has_any || is_oversized || may_rely_on_one_gang(band) {
        return None;
    }
    let mut free = [root.clone()];
    visit::walk_mut(&mut free, &mut |stmt| {
        if let StmtKind::For(counted) = &mut stmt.kind {
            let hints = &mut counted.hints;
            hints.most_blocks = None;
            if !keeps_block {
                (hints.blocks, hints.width) = Default::default();
            }
        }
    });
    free.into_iter().next()
}

/// `num_gangs(1)` is a way to run in order what only an assertion calls independent.
fn may_rely_on_one_gang(band: &Band) -> bool {
    let has_one_gang = band.root().counted.hints.most_blocks.as_ref().and_then(Expr::constant) == Some(1);
    let mut verdicts = band.loops.iter().map(|it| &it.verdict).chain(band.inner.iter().map(|it| &it.verdict));
    has_one_gang && verdicts.any(|it| !(it.believed.is_empty() && it.copied_in.is_empty() && it.atomics.is_empty()))
}
