//! Gives a map the block, and the iterations for each thread, that the cost model finds best.

use crate::ir::Vars;
use crate::schedule::band::Band;
use crate::schedule::cost::Model;
use crate::schedule::patterns::map::{Mapper, Mapping, Style};
use crate::schedule::patterns::work::{Costing, MOST_REGISTERS};
use crate::schedule::patterns::{Decomposition, staging};
use crate::tuning::Choice;

/// A map takes the plainest block that comes this near to the best time.
const NEAR_THE_BEST_BLOCK: f64 = 1.01;
/// A thread takes the fewest iterations at once that come this near.
const NEAR_THE_BEST: f64 = 1.012;
/// Stores slow down with more at once, unless a stencil saves loads by them.
const NEAR_THE_BEST_WITH_STORES: f64 = 1.03;
/// The model cannot tell such small differences.
const NOISE_SECONDS: f64 = 0.4e-6;

/// With its rows staged, where that is possible.
pub fn best_map(band: &Band, style: Style, tuned: Option<Choice>, model: &Model, vars: &Vars) -> Mapping {
    let mapper = Mapper::new(band, style, vars);
    let staged = |choice| {
        let mapping = mapper.offer(choice);
        let staging = (style != Style::Plain).then(|| staging::offer(band, &mapping.shapes, vars));
        Mapping { staging: staging.unwrap_or_default(), ..mapping }
    };
    let transposing = tuned.is_none().then(|| staged(staging::BLOCK)).filter(|it| it.staging.transposes());
    transposing.unwrap_or_else(|| staged(tuned.unwrap_or_else(|| best_block(&mapper, band, model, vars))))
}

pub fn unstaged_map(band: &Band, model: &Model, vars: &Vars) -> Mapping {
    let mapper = Mapper::new(band, Style::OnAxes, vars);
    mapper.offer(best_block(&mapper, band, model, vars))
}

fn best_block(mapper: &Mapper, band: &Band, model: &Model, vars: &Vars) -> Choice {
    let case = model.typical();
    let timed = |choice: Choice| {
        let work = Costing::new(band, &Decomposition::Map(mapper.offer(choice)).into(), vars).work(&case);
        (work.registers <= MOST_REGISTERS).then(|| (choice, work.time(case.card).seconds))
    };
    let stores = band.nest.accesses.all.iter().any(|access| access.is_write) && !mapper.is_stencil();
    let with_threads = |threads: i64| {
        let each = mapper.repeats().iter().filter_map(|&iterations| timed(Choice { threads, iterations }));
        first_near_the_best(each.collect(), if stores { NEAR_THE_BEST_WITH_STORES } else { NEAR_THE_BEST })
    };
    // A multiprocessor holds too few of the smallest blocks to be full.
    let (card, is_open) = (case.card, band.iterations().constant().is_none());
    let may_suit =
        |&threads: &i64| !is_open || threads as f64 * card.blocks_per_multiprocessor >= card.threads_per_multiprocessor;
    let sizes = mapper.block_sizes();
    let plainest = Choice { threads: sizes[0], iterations: 1 };
    let each = sizes.into_iter().filter(may_suit).filter_map(with_threads);
    first_near_the_best(each.collect(), NEAR_THE_BEST_BLOCK).map_or(plainest, |(choice, _)| choice)
}

/// With the best one's seconds.
fn first_near_the_best(timed: Vec<(Choice, f64)>, tolerance: f64) -> Option<(Choice, f64)> {
    let best = timed.iter().map(|&(_, seconds)| seconds).fold(f64::MAX, f64::min);
    timed
        .into_iter()
        .find(|&(_, seconds)| seconds <= (best * tolerance).max(best + NOISE_SECONDS))
        .map(|(choice, _)| (choice, best))
}
