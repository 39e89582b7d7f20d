//! Gathers what the patterns offer for a band.

use super::Selector;
use super::blocks::{best_map, unstaged_map};
use crate::analysis::idioms::Reduction;
use crate::ir::{Label, Order, Vars};
use crate::schedule::band::Band;
use crate::schedule::cost::{Model, Offer};
use crate::schedule::model::Staging;
use crate::schedule::patterns::map::{self, Mapping, Style};
use crate::schedule::patterns::slices::Slices;
use crate::schedule::patterns::team;
use crate::schedule::patterns::work::Costing;
use crate::schedule::patterns::{Candidate, Decomposition, slices, strides, tile};

pub struct Offered {
    pub name: &'static str,
    pub candidate: Candidate,
    /// It is meant for unusual lengths.
    is_reserve: bool,
}

impl Offered {
    fn new(name: &'static str, decomposition: Decomposition) -> Offered {
        let is_reserve = matches!(&decomposition, Decomposition::Teams(teams) if teams.are_for_few_rows);
        Offered { name, candidate: decomposition.into(), is_reserve }
    }

    fn sliced(&self, name: &'static str, slices: Slices, band: &Band, model: &Model, vars: &Vars) -> Offered {
        let costing = Costing::new(band, &self.candidate, vars);
        let weight = costing.weight_of_steps(slices.trips.header.label, &model.typical());
        let candidate = Candidate { slices: Some(Slices { weight, ..slices }), ..self.candidate.clone() };
        Offered { name, candidate, is_reserve: true }
    }

    pub fn to_model<'a>(&'a self, band: &'a Band, vars: &Vars) -> Offer<'a> {
        let costing = Costing::new(band, &self.candidate, vars);
        let offer = Offer::new(self.name, move |case| costing.work(case));
        if !self.is_reserve {
            return offer;
        }
        let sliced = self.candidate.slices.iter().map(|slices| slices.trips.header.label);
        let shared: Vec<Label> = self.candidate.mapped_loops(band).into_iter().chain(sliced).collect();
        offer.in_reserve().reordering(unnamed_sums(band, vars).filter(|label| shared.contains(label)).collect())
    }
}

/// The inner loops with a sum or a product of reals that no clause names, and that no directive calls independent.
pub fn unnamed_sums(band: &Band, vars: &Vars) -> impl Iterator<Item = Label> {
    band.inner.iter().filter_map(|inner| {
        let (counted, outer) = (inner.stmt.as_for()?, &band.root().verdict.reductions);
        let is_named =
            |var| counted.hints.reductions.iter().any(|it| it.0 == var) || outer.iter().any(|it| it.var == var);
        let rounds = |found: &Reduction| vars[found.var].ty.rounds() && !found.op.is_extreme() && !is_named(found.var);
        (counted.hints.order != Order::Independent && inner.verdict.reductions.iter().any(rounds))
            .then_some(counted.label)
    })
}

impl Selector<'_, '_> {
    /// The plainest first, unless a directive asks for teams. There is at least one.
    pub(super) fn offers(&mut self, band: &Band, model: &Model) -> Vec<Offered> {
        if self.settings.is_plain {
            return vec![Offered::new("map", Decomposition::Map(best_map(band, Style::Plain, None, model, self.vars)))];
        }
        let fingerprint = self.fingerprint_of(band.root().stmt);
        let tuned = self.settings.tuned.choice(self.settings.procedure, &fingerprint);
        let map = |name, style| {
            let mapping = best_map(band, style, tuned, model, self.vars);
            Offered::new(name, Decomposition::Map(Mapping { fingerprint: Some(fingerprint.clone()), ..mapping }))
        };
        let mut maps = vec![map("map", Style::OnAxes)];
        maps.extend(leaves_lanes_idle(band, &maps[0].candidate).then(|| map("collapsed map", Style::Collapsed)));
        let team::Offers { teams, are_asked_for } = team::offers(band, self.vars);
        let mut teams: Vec<Offered> =
            teams.into_iter().map(|it| Offered::new(it.name, Decomposition::Teams(it))).collect();
        for Offered { candidate, .. } in &mut teams {
            candidate.steps_of_a_lane = Costing::new(band, candidate, self.vars).steps_of_a_lane(&model.typical());
        }
        maps.iter_mut().for_each(|map| map.is_reserve = are_asked_for);
        if maps[0].candidate.staging().is_some_and(Staging::transposes) {
            let unstaged = Decomposition::Map(unstaged_map(band, model, self.vars));
            maps[0].name = "map with staged rows";
            maps.push(Offered { is_reserve: true, ..Offered::new("map", unstaged) });
        }
        // What tuning has measured counts for more than an estimate.
        let is_measured = tuned.is_some() && self.settings.tuned.trial.is_none() && !are_asked_for;
        teams.iter_mut().for_each(|teams| teams.is_reserve |= is_measured);

        let mut sliced = Vec::new();
        if let Some(slices) = slices::offer(band, self.vars) {
            sliced.push(maps[0].sliced("sliced map", slices.clone(), band, model, self.vars));
            sliced.extend(teams.first().map(|teams| teams.sliced("sliced teams", slices, band, model, self.vars)));
            // Where slices do not pay the launcher makes one, so a reserve is not needed beside its sliced form.
            teams.drain(..usize::from(teams.first().is_some_and(|teams| teams.is_reserve)));
        }
        let tiles = tile::offer(band, self.settings.may_fuse, self.vars);
        let shared = tiles.as_ref().and_then(|_| tile::sliced_offer(band, self.settings.may_fuse, self.vars));
        let shared = shared.map(|tiles| Offered::new("sliced tiles", Decomposition::Tiles(tiles.into())));
        sliced.extend(shared.map(|offered| Offered { is_reserve: true, ..offered }));
        let tiles = tiles.map(|tiles| Offered::new("tiles", Decomposition::Tiles(tiles.into())));
        let mut offers: Vec<Offered> = maps.into_iter().chain(teams).chain(tiles).chain(sliced).collect();
        offers.sort_by_key(|offered| offered.is_reserve);
        offers
    }
}

/// Whether the loop along a warp has a length that no block's width divides.
fn leaves_lanes_idle(band: &Band, map: &Candidate) -> bool {
    let along_warp = band.loops.iter().find(|member| Some(member.counted.label) == map.loop_along_warp(band));
    let trips = along_warp.and_then(|member| member.counted.constant_trips());
    let is_narrow = band.loops.iter().filter(|member| strides::is_short(member.counted)).count() > 1;
    map::can_collapse(band) && (is_narrow || trips.is_some_and(|trips| trips % strides::WARP != 0))
}
