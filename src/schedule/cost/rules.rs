//! Derives the few rules by which a launcher leaves the usual kernel for another.

use super::regions::{Point, Region};

/// The model is too rough to promise a smaller gain than this.
pub const CLEAR_GAIN: f64 = 1.3;
/// Each rule brings a kernel that nvcc must compile, and that a reader must get past. So there are few, and each must
/// gain this much on average over all cases. One that is twice as fast in a case gains 0.35 there.
pub const LEAST_MEAN_GAIN: f64 = 0.006;
const MOST_RULES: usize = 3;
/// What a second region of a rule must gain.
const LEAST_MEAN_GAIN_OF_AN_ALTERNATIVE: f64 = 0.015;
/// The usual kernel stays unless another is about a tenth faster.
const RELUCTANCE: f64 = 0.05;
const PRICE_OF_A_COMPARISON: f64 = 0.003;
const WEIGHT_OF_A_LOSS: f64 = 2.0;
/// A rule should make sense by itself, though an earlier one takes the cases in which it would lose.
const WEIGHT_OF_A_HIDDEN_LOSS: f64 = 0.2;
/// An earlier offer wins unless a later one gains this many times as much.
const MARGIN: f64 = 1.08;

/// The offer runs in any of the regions, unless an earlier rule holds.
#[derive(Clone)]
pub struct Rule {
    pub offer: usize,
    pub regions: Vec<Region>,
    gain: f64,
}

/// A case, with its measures and the seconds that each offer takes.
#[derive(Clone)]
pub struct Trial {
    pub doublings: Vec<u32>,
    pub seconds: Vec<f64>,
}

/// In the order of their tests. Each new rule goes first, and all are then fitted to each other.
pub fn derive(trials: &[Trial], usual: usize) -> Vec<Rule> {
    let mut rules: Vec<Rule> = Vec::new();
    for _ in 0..MOST_RULES {
        let is_unused = |offer: &usize| *offer != usual && rules.iter().all(|rule| rule.offer != *offer);
        let unused = (0..trials[0].seconds.len()).filter(is_unused);
        let fitted = unused.filter_map(|offer| Rule::fitted(offer, &[], &rules, usual, trials));
        let Some(best) = fitted.reduce(|best, it| if it.gain > best.gain * MARGIN { it } else { best }) else { break };
        rules = refitted([vec![best], rules].concat(), usual, trials);
    }
    // Another order may need fewer comparisons.
    let with_first = |at: usize| {
        let mut order = rules.clone();
        order[..=at].rotate_right(1);
        refitted(order, usual, trials)
    };
    let scored = |rules: Vec<Rule>| (worth(&rules, usual, trials), rules);
    let orders = [rules.clone()].into_iter().chain((1..rules.len()).map(with_first)).map(scored);
    orders.reduce(|best, it| if it.0 > best.0 { it } else { best }).map_or_else(Vec::new, |(_, rules)| rules)
}

fn refitted(mut rules: Vec<Rule>, usual: usize, trials: &[Trial]) -> Vec<Rule> {
    let order: Vec<usize> = rules.iter().map(|rule| rule.offer).collect();
    for &offer in order.iter().rev().chain(&order).filter(|_| order.len() > 1) {
        let Some(at) = rules.iter().position(|rule| rule.offer == offer) else { continue };
        let refitted = Rule::fitted(offer, &rules[..at], &rules[at + 1..], usual, trials);
        rules.splice(at..=at, refitted);
    }
    rules
}

/// Their mean gain, less a price for each comparison.
fn worth(rules: &[Rule], usual: usize, trials: &[Trial]) -> f64 {
    let gains = trials.iter().map(|trial| gain(trial.seconds[usual], trial.seconds[picked(rules, usual, trial)]));
    let comparisons: usize = rules.iter().flat_map(|rule| &rule.regions).map(|region| region.bounds.len()).sum();
    gains.sum::<f64>() / trials.len() as f64 - comparisons as f64 * PRICE_OF_A_COMPARISON
}

fn picked(rules: &[Rule], usual: usize, trial: &Trial) -> usize {
    rules.iter().find(|rule| rule.holds(trial)).map_or(usual, |rule| rule.offer)
}

impl Rule {
    /// `None` if it would gain too little between these others.
    fn fitted(offer: usize, earlier: &[Rule], later: &[Rule], usual: usize, trials: &[Trial]) -> Option<Rule> {
        let mut rule = Rule { offer, regions: Vec::new(), gain: 0.0 };
        for least in [LEAST_MEAN_GAIN, LEAST_MEAN_GAIN_OF_AN_ALTERNATIVE].map(|mean| mean * trials.len() as f64) {
            let open = trials.iter().filter(|trial| !rule.holds(trial));
            let (mut points, mut clear) = (Vec::new(), Vec::new());
            for trial @ Trial { doublings, seconds } in open {
                let now = seconds[picked(later, usual, trial)];
                let gain = gain(now, seconds[offer]);
                let weighed = gain.min(gain * WEIGHT_OF_A_LOSS) - RELUCTANCE;
                if earlier.iter().any(|it| it.holds(trial)) {
                    points.push(Point { doublings, gain: gain.min(0.0) * WEIGHT_OF_A_HIDDEN_LOSS });
                    continue;
                }
                points.push(Point { doublings, gain: weighed });
                clear.push(Point { doublings, gain: clear_gain(now, seconds[offer]) });
            }
            if Region::default().gain(&clear) <= least {
                break;
            }
            let region = Region::of_most_gain(&points);
            let gain = region.gain(&points).min(region.gain(&clear));
            if gain <= least {
                break;
            }
            rule.regions.push(region);
            rule.gain += gain;
        }
        (!rule.regions.is_empty()).then_some(rule)
    }

    fn holds(&self, trial: &Trial) -> bool {
        self.regions.iter().any(|region| region.holds(&trial.doublings))
    }
}

/// About half the logarithm of the ratio, and more for a cliff.
fn gain(now: f64, instead: f64) -> f64 {
    let root = (now / instead).sqrt().sqrt();
    root - 1.0 / root
}

pub fn clear_gain(now: f64, instead: f64) -> f64 {
    if now > instead * CLEAR_GAIN { gain(now, instead) } else { 0.0 }
}
