//! Chooses the usual candidate for a nest, and others for the lengths that it does not suit.

use std::collections::BTreeSet;

use super::Model;
use super::case::Case;
use super::outline::{Length, Loop};
use super::regions::{Bound, Point, Region};
use super::work::{Time, Work};
use crate::ir::{BinaryOp, Expr, Label};
use crate::schedule::model::{Comparison, Estimate, LengthBound, LoopLength, Remark, RemarkKind, Runs, SizeCondition};
use crate::source::Span;

/// Offers come with the plainest first, and a later one must be this many times as fast to be the usual one.
const MARGIN: f64 = 1.08;
/// The model is too rough to promise a smaller gain than this.
const CLEAR_GAIN: f64 = 1.3;
/// Each other version is a kernel that nvcc must compile, and that a reader must get past. So there are few, and each
/// must gain this much on average over all cases. One that is twice as fast in a case gains 0.35 there.
const MOST_OTHER_VERSIONS: usize = 3;
const LEAST_MEAN_GAIN: f64 = 0.006;
const MOST_REGIONS: usize = 4;
/// What it costs to leave the usual kernel for no gain.
const RELUCTANCE: f64 = 0.02;

/// One way to run a nest.
pub struct Offer<'a> {
    name: &'static str,
    time: Box<dyn Fn(&Case) -> Time + 'a>,
    /// It is meant for unusual lengths.
    is_reserve: bool,
}

impl<'a> Offer<'a> {
    pub fn new(name: &'static str, work: impl Fn(&Case) -> Work + 'a) -> Offer<'a> {
        Offer { name, time: Box::new(move |case| work(case).time(case.card)), is_reserve: false }
    }

    /// Its kernels run one after another. There is at least one.
    pub fn of_several(name: &'static str, works: impl Fn(&Case) -> Vec<Work> + 'a) -> Offer<'a> {
        let time = move |case: &Case| {
            let times = works(case).into_iter().map(|work| work.time(case.card));
            times.reduce(|sum, time| sum + time).expect("an offer has a kernel")
        };
        Offer { name, time: Box::new(time), is_reserve: false }
    }

    /// It becomes the usual one only if the launcher would always pick it.
    pub fn in_reserve(self) -> Offer<'a> {
        Offer { is_reserve: true, ..self }
    }

    fn seconds(&self, case: &Case) -> f64 {
        (self.time)(case).seconds
    }
}

/// What a launcher can test: the product of some loops' lengths.
#[derive(Clone)]
pub struct Measure {
    pub loops: Vec<Label>,
    pub count: Expr,
}

/// Offers are named by their places in the list.
pub struct Decision {
    pub usual: usize,
    /// In the order of their tests.
    pub others: Vec<OtherVersion>,
    comparison: Comparison,
}

pub struct OtherVersion {
    pub offer: usize,
    pub test: Expr,
    /// What the test means: one of these holds.
    pub conditions: Vec<SizeCondition>,
}

/// The offer runs in any of the regions, unless an earlier rule holds.
struct Rule {
    offer: usize,
    regions: Vec<Region>,
}

/// A case, with its measures and the seconds that each offer takes.
struct Trial {
    doublings: Vec<u32>,
    seconds: Vec<f64>,
}

impl Decision {
    /// `None` if there was nothing to choose.
    pub fn remark(&self, span: Span) -> Option<Remark> {
        (self.comparison.estimates.len() > 1)
            .then(|| Remark { span, kind: RemarkKind::Weighed(self.comparison.clone()) })
    }
}

impl Model {
    /// The lengths of the nest's loops that are open, and that a launcher can compute.
    pub fn measures(&self) -> Vec<Measure> {
        let measure = |it: &Loop| Some(Measure { loops: vec![it.label], count: it.count.clone()? });
        self.outline.loops.iter().filter_map(measure).collect()
    }

    /// The first offer is not in reserve. Without measures, there are no other versions.
    pub fn choose(&self, offers: &[Offer], measures: &[Measure]) -> Decision {
        let (typical, measures) = (self.typical(), self.distinct(measures));
        let times: Vec<Time> = offers.iter().map(|offer| (offer.time)(&typical)).collect();
        let is_eligible = |&at: &usize| !offers[at].is_reserve || self.outline.open_lengths.is_empty();
        let beats = |at: usize, best: usize| {
            times[at].seconds * if offers[at].is_reserve { CLEAR_GAIN } else { MARGIN } < times[best].seconds
        };
        let mut usual =
            (1..offers.len()).filter(is_eligible).fold(0, |best, at| if beats(at, best) { at } else { best });
        let is_open = offers.len() > 1 && !self.outline.open_lengths.is_empty();
        let mut rules = if is_open { rules(&self.trials(offers, &measures), usual) } else { Vec::new() };
        if let Some(at) = rules.iter().position(|rule| rule.regions.iter().any(|region| region.bounds.is_empty())) {
            usual = rules.split_off(at)[0].offer;
        }
        let others: Vec<OtherVersion> = rules.iter().map(|rule| self.version(rule, &measures)).collect();
        let estimate = |(at, (offer, time)): (usize, (&Offer, &Time))| Estimate {
            name: offer.name,
            seconds: time.seconds,
            bottleneck: time.bottleneck,
            runs: match others.iter().find(|other| other.offer == at) {
                Some(other) => Runs::If(other.conditions.clone()),
                None if at == usual => Runs::Usually,
                None => Runs::Never,
            },
        };
        let estimates = offers.iter().zip(&times).enumerate().map(estimate).collect();
        let comparison = Comparison { card: self.card.name, lengths: self.open_lengths(&typical), estimates };
        Decision { usual, others, comparison }
    }

    /// Whether the best of `offers` is clearly slower than the best of `rivals`, for lengths that may well occur.
    pub fn may_lose(&self, offers: &[Offer], rivals: &[Offer]) -> bool {
        let best = |offers: &[Offer], case| offers.iter().map(|offer| offer.seconds(case)).fold(f64::MAX, f64::min);
        let cases = self.cases();
        let losses = cases.iter().map(|case| clear_gain(best(offers, case), best(rivals, case)));
        losses.sum::<f64>() > LEAST_MEAN_GAIN * cases.len() as f64
    }

    /// Without those that are constant, or that say what an earlier one does.
    fn distinct<'m>(&self, measures: &'m [Measure]) -> Vec<&'m Measure> {
        let open = |label| match self.outline.loops[*self.outline.by_label.get(label)?].length {
            Length::Open { number, .. } => Some(number),
            Length::Known(_) => None,
        };
        let mut seen = BTreeSet::from([BTreeSet::new()]);
        measures.iter().filter(|measure| seen.insert(measure.loops.iter().filter_map(open).collect())).collect()
    }

    fn trials(&self, offers: &[Offer], measures: &[&Measure]) -> Vec<Trial> {
        let trial = |case: &Case| {
            let count = |measure: &Measure| measure.loops.iter().map(|&label| case.trips(label)).product::<f64>();
            Trial {
                doublings: measures.iter().map(|measure| (count(measure) as u64).max(1).ilog2()).collect(),
                seconds: offers.iter().map(|offer| offer.seconds(case)).collect(),
            }
        };
        self.cases().iter().map(trial).collect()
    }

    fn version(&self, rule: &Rule, measures: &[&Measure]) -> OtherVersion {
        let compared = |bound: &Bound| {
            let op = if bound.is_below { BinaryOp::Lt } else { BinaryOp::Ge };
            Expr::binary(op, measures[bound.measure].count.clone(), Expr::long(1 << bound.doublings))
        };
        let described = |bound: &Bound| {
            let index = |label| self.outline.loops[*self.outline.by_label.get(label)?].index;
            let indices = measures[bound.measure].loops.iter().filter_map(index).collect();
            LengthBound { indices, is_below: bound.is_below, trips: 1 << bound.doublings }
        };
        let holds = |region: &Region| region.bounds.iter().map(compared).fold(Expr::bool(true), Expr::and);
        let condition = |region: &Region| SizeCondition::Lengths(region.bounds.iter().map(described).collect());
        OtherVersion {
            offer: rule.offer,
            test: rule.regions.iter().map(holds).fold(Expr::bool(false), Expr::or),
            conditions: rule.regions.iter().map(condition).collect(),
        }
    }

    /// The first loop that has each.
    fn open_lengths(&self, case: &Case) -> Vec<LoopLength> {
        let first_with = |wanted: usize| {
            let has_it = |length| matches!(length, Length::Open { number, .. } if number == wanted);
            let first = self.outline.loops.iter().find(|it| has_it(it.length))?;
            Some(LoopLength { index: first.index?, trips: case.trips(first.label) as i64 })
        };
        (0..self.outline.open_lengths.len()).filter_map(first_with).collect()
    }
}

/// Adds the region that gains most, for as long as one gains enough.
fn rules(trials: &[Trial], usual: usize) -> Vec<Rule> {
    let (mut rules, least): (Vec<Rule>, _) = (Vec::new(), LEAST_MEAN_GAIN * trials.len() as f64);
    for _ in 0..MOST_REGIONS {
        let holds = |rule: &Rule, trial: &Trial| rule.regions.iter().any(|region| region.holds(&trial.doublings));
        let taken: Vec<Option<usize>> = trials.iter().map(|it| rules.iter().position(|rule| holds(rule, it))).collect();
        let extension = |offer: usize| {
            let own = rules.iter().position(|rule| rule.offer == offer);
            if offer == usual || (own.is_none() && rules.len() == MOST_OTHER_VERSIONS) {
                return None;
            }
            // A new rule is tested first. An old one gets no case from those before it.
            let open = trials.iter().zip(&taken).filter(|(_, taken)| own.is_none() || taken.is_none() || **taken > own);
            let now = |trial: &Trial, taken: &Option<usize>| trial.seconds[taken.map_or(usual, |at| rules[at].offer)];
            let gains = |gain: fn(f64, f64) -> f64| -> Vec<Point> {
                let gain = |trial: &Trial, taken| gain(now(trial, taken), trial.seconds[offer]);
                open.clone().map(|(it, taken)| Point { doublings: &it.doublings, gain: gain(it, taken) }).collect()
            };
            let clear = gains(clear_gain);
            if Region::default().gain(&clear) <= least {
                return None;
            }
            let points = gains(|now, instead| gain(now, instead) - RELUCTANCE);
            let region = Region::of_most_gain(&points);
            let gain = region.gain(&points).min(region.gain(&clear));
            (gain > least).then_some(Extension { offer, own, region, gain })
        };
        let extensions = (0..trials[0].seconds.len()).filter_map(extension);
        match extensions.reduce(|best, it| if it.gain > best.gain * MARGIN { it } else { best }) {
            Some(Extension { own: Some(at), region, .. }) => rules[at].regions.push(region),
            Some(Extension { offer, region, .. }) => rules.insert(0, Rule { offer, regions: vec![region] }),
            None => break,
        }
    }
    rules
}

/// A further region for an offer, which has its `own` rule or not.
struct Extension {
    offer: usize,
    own: Option<usize>,
    region: Region,
    gain: f64,
}

/// About half the logarithm of the ratio, and more for a cliff.
fn gain(now: f64, instead: f64) -> f64 {
    let root = (now / instead).sqrt().sqrt();
    root - 1.0 / root
}

fn clear_gain(now: f64, instead: f64) -> f64 {
    if now > instead * CLEAR_GAIN { gain(now, instead) } else { 0.0 }
}
