//! Chooses by the cost model among whole steps for one nest, such as a wavefront and a launch for each row.

use super::Selector;
use super::parallel::measures;
use super::timing::Timing;
use crate::ir::Label;
use crate::schedule::band::Band;
use crate::schedule::cost::{Case, LoopName, Measure, Model, Offer, OtherVersion, Time};
use crate::schedule::tree::{BySizes, ForSizes, Instead, Step};
use crate::source::Span;

/// To enter it and to wait for it. Beside that, a launch or two are not worth another version.
const SECONDS_OF_A_REGION: f64 = 20e-6;

/// What it takes to compare the steps for a nest.
pub struct Scales {
    span: Span,
    model: Model,
    /// The launcher can test these before any of the steps.
    measures: Vec<Measure>,
}

/// The trips of the loops that a transformation has made or changed.
pub type NewLengths = Box<dyn Fn(&Case) -> Vec<(Label, f64)>>;

pub struct Way<'a> {
    name: &'static str,
    step: Step<'a>,
    /// How the reports tell of it, where it is not the usual one.
    as_other: fn(Step<'a>) -> Instead<'a>,
    new_lengths: Option<NewLengths>,
    /// The loop whose iterations it would accumulate in another order.
    reordered: Option<Label>,
}

impl<'a> Way<'a> {
    pub fn new(name: &'static str, step: Step<'a>) -> Way<'a> {
        Way { name, step, as_other: Instead::Whole, new_lengths: None, reordered: None }
    }

    /// The launcher runs the outermost loop.
    pub fn hosted(name: &'static str, step: Step<'a>) -> Way<'a> {
        Way { as_other: Instead::RowByRow, ..Way::new(name, step) }
    }

    pub fn with_lengths(self, new_lengths: NewLengths) -> Way<'a> {
        Way { new_lengths: Some(new_lengths), ..self }
    }

    pub fn reordering(self, reordered: Option<Label>) -> Way<'a> {
        Way { reordered, ..self }
    }
}

impl<'a> Selector<'a, '_> {
    pub(super) fn scales(&self, band: &Band) -> Scales {
        let mut measures = if self.settings.is_plain { Vec::new() } else { measures(band) };
        for member in &band.loops {
            let Some(count) = member.trips.count.var() else { continue };
            measures.iter_mut().for_each(|measure| measure.substitute(count, &member.counted.known_trips()));
        }
        let root = band.root().stmt;
        Scales { span: root.span, model: Model::of(root, &band.nest.accesses, self.settings.card, self.vars), measures }
    }

    /// The best way for long loops, and others for the lengths that it does not suit. There is at least one, and a later
    /// one must be clearly faster than the first.
    pub(super) fn fastest(&self, Scales { span, model, measures }: &Scales, mut ways: Vec<Way<'a>>) -> Step<'a> {
        // Without tests, nothing would keep the order of a short sum.
        ways.retain(|way| way.reordered.is_none() || !self.settings.is_plain);
        if ways.len() == 1 {
            return ways.remove(0).step;
        }
        let decision = model.choose(&ways.iter().map(|way| self.offer(way)).collect::<Vec<_>>(), measures);
        let remark = decision.remark(*span);
        let mut ways: Vec<Option<Way>> = ways.into_iter().map(Some).collect();
        let mut take = |at: usize| ways[at].take().expect("a decision takes each offer at most once");
        let usual = take(decision.usual).step;
        let version = |OtherVersion { offer, test, conditions }| {
            let Way { step, as_other, .. } = take(offer);
            ForSizes { test, conditions, instead: as_other(step) }
        };
        let others: Vec<ForSizes> = decision.others.into_iter().map(version).collect();
        let step = if others.is_empty() { usual } else { Step::BySizes(BySizes { span: *span, usual, others }.into()) };
        step.remarked(remark)
    }

    fn offer<'w>(&self, way: &'w Way) -> Offer<'w> {
        let timing = Timing::of(&way.step, self.settings.card, self.vars);
        let time = move |case: &Case| {
            let new = way.new_lengths.as_ref().map_or_else(Vec::new, |lengths| lengths(case));
            let of_new = |name: LoopName| new.iter().find(|(label, _)| *label == name.label).map(|&(_, trips)| trips);
            let time = timing.time(case, &|name| of_new(name).or_else(|| case.trips_of(name)));
            Time { seconds: time.seconds + SECONDS_OF_A_REGION, ..time }
        };
        Offer::of_whole_step(way.name, time).reordering_rows(way.reordered)
    }
}
