//! Chooses the usual candidate for a nest, and others for the lengths that it does not suit.

use std::collections::BTreeSet;

use super::Model;
use super::case::Case;
use super::outline::Length;
use super::regions::{Bound, Region};
use super::rules::{self, CLEAR_GAIN, LEAST_MEAN_GAIN, Rule, Trial, clear_gain};
use super::work::{Time, Work};
use crate::ir::{BinaryOp, Expr, Label, VarId};
use crate::schedule::model::{Comparison, Estimate, LengthBound, LoopLength, Remark, RemarkKind, Runs, SizeCondition};
use crate::source::Span;

/// Offers come with the plainest first, and a later one must be this many times as fast to be the usual one.
const MARGIN: f64 = 1.08;
/// A shorter sum keeps the serial program's bits, which are worth more than the microseconds that it could save.
const FEWEST_TERMS_TO_REORDER: f64 = 512.0;
const SECONDS_WHEN_BARRED: f64 = 1.0;
/// The typical case counts as this part of all.
const WEIGHT_OF_THE_TYPICAL: usize = 16;

/// One way to run a nest.
pub struct Offer<'a> {
    name: &'static str,
    time: Box<dyn Fn(&Case) -> Time + 'a>,
    standing: Standing,
    /// The loops whose sums it would round in another order than the user has allowed.
    reordered: Vec<Label>,
    /// The steps inside their iterations count as terms too.
    reorders_steps: bool,
}

/// What it takes for an offer to become the usual one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Faster,
    /// Its estimate has little in common with the others, and so shares none of their errors.
    ClearlyFaster,
    /// It is meant for unusual lengths.
    AlwaysPicked,
}

impl<'a> Offer<'a> {
    fn timed(name: &'static str, time: impl Fn(&Case) -> Time + 'a) -> Offer<'a> {
        Offer { name, time: Box::new(time), standing: Standing::Faster, reordered: Vec::new(), reorders_steps: true }
    }

    pub fn new(name: &'static str, work: impl Fn(&Case) -> Work + 'a) -> Offer<'a> {
        Offer::timed(name, move |case| work(case).time(case.card))
    }

    /// Its kernels run one after another.
    pub fn of_several(name: &'static str, works: impl Fn(&Case) -> Vec<Work> + 'a) -> Offer<'a> {
        Offer::timed(name, move |case| works(case).into_iter().fold(Time::NONE, |sum, it| sum + it.time(case.card)))
    }

    pub fn of_whole_step(name: &'static str, time: impl Fn(&Case) -> Time + 'a) -> Offer<'a> {
        Offer { standing: Standing::ClearlyFaster, ..Offer::timed(name, time) }
    }

    /// It becomes the usual one only if the launcher would always pick it.
    pub fn in_reserve(self) -> Offer<'a> {
        Offer { standing: Standing::AlwaysPicked, ..self }
    }

    /// It is then taken only if one of those loops is long.
    pub fn reordering(self, reordered: Vec<Label>) -> Offer<'a> {
        Offer { reordered, ..self }
    }

    /// The same for a loop whose iterations each add one term to many sums.
    pub fn reordering_rows(self, rows: Option<Label>) -> Offer<'a> {
        Offer { reordered: Vec::from_iter(rows), reorders_steps: false, ..self }
    }

    fn is_barred(&self, case: &Case) -> bool {
        let terms = |label: Label| case.trips(label) * if self.reorders_steps { case.steps(label) } else { 1.0 };
        !self.reordered.is_empty() && self.reordered.iter().all(|&label| terms(label) < FEWEST_TERMS_TO_REORDER)
    }

    fn seconds(&self, case: &Case) -> f64 {
        (self.time)(case).seconds + if self.is_barred(case) { SECONDS_WHEN_BARRED } else { 0.0 }
    }
}

/// What a launcher can test: the product of some loops' lengths.
#[derive(Clone)]
pub struct Measure {
    pub loops: Vec<Label>,
    pub count: Expr,
    /// It counts the iterations for each of these.
    pub per: Option<Box<Measure>>,
}

impl Measure {
    pub fn new(loops: Vec<Label>, count: Expr) -> Measure {
        Measure { loops, count, per: None }
    }

    pub fn substitute(&mut self, var: VarId, value: &Expr) {
        self.count.substitute(var, value);
        self.per.iter_mut().for_each(|per| per.substitute(var, value));
    }

    fn value(&self, case: &Case) -> f64 {
        let all: f64 = self.loops.iter().map(|&label| case.trips(label)).product();
        all / self.per.as_ref().map_or(1.0, |per| per.value(case))
    }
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

impl Decision {
    /// `None` if there was nothing to choose.
    pub fn remark(&self, span: Span) -> Option<Remark> {
        (self.comparison.estimates.len() > 1)
            .then(|| Remark { span, kind: RemarkKind::Weighed(self.comparison.clone()) })
    }
}

impl Model {
    /// The first offer is not in reserve. Without measures, there are no other versions.
    pub fn choose(&self, offers: &[Offer], measures: &[Measure]) -> Decision {
        let (typical, measures) = (self.typical(), self.distinct(measures));
        let times: Vec<Time> = offers.iter().map(|offer| (offer.time)(&typical)).collect();
        let is_eligible = |&at: &usize| {
            let is_decided_here = offers[at].standing != Standing::AlwaysPicked || self.outline.open_lengths.is_empty();
            is_decided_here && !offers[at].is_barred(&typical)
        };
        // Every offer has one launch, which should not hide their differences.
        let beats = |at: usize, best: usize| match offers[at].standing {
            Standing::Faster => times[at].in_launches() * MARGIN < times[best].in_launches(),
            _ => times[at].seconds * CLEAR_GAIN < times[best].seconds,
        };
        let mut usual =
            (1..offers.len()).filter(is_eligible).fold(0, |best, at| if beats(at, best) { at } else { best });
        let may_be_picked = |offer: &Offer| !measures.is_empty() || offer.standing != Standing::ClearlyFaster;
        let is_open = offers[1..].iter().any(may_be_picked) && !self.outline.open_lengths.is_empty();
        let mut rules = if is_open { rules::derive(&self.trials(offers, &measures), usual) } else { Vec::new() };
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
                None if offer.is_barred(&typical) => Runs::NotWithOtherRounding,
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
        let open = |label: &Label| match self.outline.loops[*self.outline.by_label.get(label)?].length {
            Length::Open { number, .. } => Some(number),
            Length::Known(_) => None,
        };
        let numbers = |measure: &Measure| -> BTreeSet<usize> { measure.loops.iter().filter_map(open).collect() };
        let mut seen = BTreeSet::new();
        let is_new = |measure: &&Measure| {
            let (own, per) = (numbers(measure), measure.per.as_deref().map(numbers).unwrap_or_default());
            !own.is_empty() && own != per && seen.insert([own, per])
        };
        measures.iter().filter(is_new).collect()
    }

    fn trials(&self, offers: &[Offer], measures: &[&Measure]) -> Vec<Trial> {
        let trial = |case: &Case| Trial {
            doublings: measures.iter().map(|measure| (measure.value(case) as u64).max(1).ilog2()).collect(),
            seconds: offers.iter().map(|offer| offer.seconds(case)).collect(),
        };
        let mut trials: Vec<Trial> = self.cases().iter().map(trial).collect();
        trials.extend(vec![trial(&self.typical()); trials.len() / WEIGHT_OF_THE_TYPICAL]);
        trials
    }

    fn version(&self, rule: &Rule, measures: &[&Measure]) -> OtherVersion {
        let compared = |bound: &Bound| {
            let op = if bound.is_below { BinaryOp::Lt } else { BinaryOp::Ge };
            let Measure { count, per, .. } = measures[bound.measure];
            let limit = per.iter().fold(Expr::long(1 << bound.doublings), |limit, per| limit * per.count.clone());
            Expr::binary(op, count.clone(), limit)
        };
        let described = |bound: &Bound| {
            let index = |label: &Label| self.outline.loops[*self.outline.by_label.get(label)?].index;
            let indices = |measure: &Measure| measure.loops.iter().filter_map(index).collect();
            let measure = measures[bound.measure];
            LengthBound {
                indices: indices(measure),
                per: measure.per.as_deref().map(indices).unwrap_or_default(),
                is_below: bound.is_below,
                trips: 1 << bound.doublings,
            }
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
