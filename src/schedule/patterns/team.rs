//! Each iteration of a band goes to a team of threads, which split the loops inside it.

mod elements;
pub mod inputs;
pub mod matrices;
mod splits;

pub use splits::Split;
use splits::{Splittable, SplittableNest};

use super::slices;
use super::strides::{self, WARP};
use crate::analysis::accesses::Stride;
use crate::analysis::idioms::{self, Reduction};
use crate::ir::{Expr, For, Label, Stmt, VarId, VarSet, Vars, visit};
use crate::passes::columns;
use crate::schedule::band::{Band, BandLoop};
use crate::schedule::model::{Axis, Lanes, Length, Role, Shape};
use crate::schedule::{calls, local_arrays};

const THREADS: i64 = 256;
/// A whole block of the greatest size.
const MOST_LANES: i64 = 1024;
/// Teams with a lane for each point take many registers or much shared memory, and small blocks waste less of those.
const THREADS_FOR_ELEMENTS: i64 = 128;
/// A nest of short loops is worth a team if it has this many points.
const FEWEST_POINTS: i64 = 48;
/// For loops whose length nothing tells.
const USUAL_LENGTH: i64 = 64;
/// For loops that walk across memory. A warp then holds four neighbouring rows, whose doubles fill a sector.
const LANES_ACROSS_MEMORY: i64 = 8;

#[derive(Clone)]
pub struct Teams {
    /// For each of the band's loops.
    pub shapes: Vec<Option<Shape>>,
    pub splits: Vec<Split>,
    pub lanes: Lanes,
    /// In a block.
    pub threads: i64,
    /// Tells it from the other offers, in `explain`.
    pub name: &'static str,
    /// Single threads would walk through memory as well, and keep the order of the sums.
    pub are_for_few_rows: bool,
    /// What the launcher does not know: all that the band writes.
    changing: VarSet,
}

#[derive(Default)]
pub struct Offers {
    pub teams: Vec<Teams>,
    /// A directive gives an inner loop the threads.
    pub are_asked_for: bool,
}

/// Teams that split the loops that walk along memory, and teams that split the outermost loops.
pub fn offers(band: &Band, vars: &Vars) -> Offers {
    if band.inner.is_empty() || !allows_teams(band) {
        return Offers::default();
    }
    let loops: Vec<Splittable> = band.inner.iter().filter_map(|inner| Splittable::of(inner, band, vars)).collect();
    let are_asked_for = loops.iter().any(|inner| inner.counted.hints.threads);
    let is_long = |inner: &&Splittable| {
        inner.counted.hints.threads || inner.most_trips(band, vars).is_none_or(|trips| trips >= strides::FEWEST_TRIPS)
    };
    let long: Vec<Splittable> = loops.iter().filter(is_long).copied().collect();
    // Among equals the inner one wins.
    let mut by_locality: Vec<Splittable> =
        long.iter().filter(|it| it.counted.hints.threads || it.score > 0).copied().collect();
    by_locality.sort_by_key(|inner| (inner.counted.hints.threads, inner.score));
    let untested = || long.iter().filter(|inner| inner.verdict.assumptions.is_empty());
    let (along_memory, outermost) = (apart(by_locality.iter().rev().chain(untested())), apart(untested()));

    if let Some(teams) = has_elements(band, &loops, vars).then(|| for_elements(band, &loops, vars)).flatten() {
        return Offers { teams: vec![teams], are_asked_for };
    }
    let mut teams = Vec::new();
    let best = strides::best_score(band, vars).max(0);
    let mut add = |name, split: &[Splittable], lanes| {
        let Splittable { counted, score, .. } = split[0];
        let walks_better = score > best && !is_coalesced_already(counted, band, vars);
        // A capped loop, such as that over a filter's taps, is usually short.
        let is_capped = band.typical_trips(counted).is_none() && estimated_trips(counted, band).is_some();
        let suits_threads = is_capped || (!walks_better && (score <= 0 || band.has_known_bounds(counted)));
        let are_for_few_rows = !are_asked_for && suits_threads;
        teams.extend(Teams::new(band, one_by_one(split, band), lanes, vars).map(|teams| Teams {
            name,
            are_for_few_rows,
            ..teams
        }));
    };
    if let Some(first) = along_memory.first() {
        add("teams", &along_memory, lanes(&along_memory, band, vars));
        if !are_asked_for && walks_across(first.counted, band, vars) {
            add("small teams", &along_memory, Lanes::Fixed(LANES_ACROSS_MEMORY));
        }
    }
    // Slices would spread a loop further, but only some loops can be cut.
    let needs_width = |it: &Splittable| {
        let mut in_order = band.inner.iter().filter(|outer| !outer.verdict.is_parallel());
        let is_repeated = in_order.any(|outer| labels(outer.stmt).contains(&it.counted.label));
        it.counted.hints.width.is_none() && (is_repeated || !slices::can_cut(it.counted, it.verdict, band, vars))
    };
    if along_memory.iter().any(|it| needs_width(it) && band.typical_trips(it.counted).is_some()) {
        let wide = Teams::new(band, one_by_one(&along_memory, band), Lanes::Fixed(MOST_LANES), vars);
        teams.extend(wide.map(|teams| Teams { name: "wide teams", are_for_few_rows: true, ..teams }));
    }
    let is_other = |inner: &Splittable| along_memory.iter().all(|it| it.counted.label != inner.counted.label);
    if !are_asked_for && outermost.iter().any(is_other) {
        teams.extend(for_whole_nests(band, &loops, &outermost, vars));
    }
    Offers { are_asked_for: are_asked_for && !teams.is_empty(), teams }
}

/// Teams that split each of the `outermost` loops together with those that are nested in it.
fn for_whole_nests(band: &Band, loops: &[Splittable], outermost: &[Splittable], vars: &Vars) -> Option<Teams> {
    let mut nests = SplittableNest::all(loops, vars);
    nests.retain(|nest| outermost.iter().any(|it| it.counted.label == nest.outermost().counted.label));
    let lengths = nests.first()?.loops.iter().map(|inner| band.typical_trips(inner.counted));
    let points = lengths.collect::<Option<Vec<Expr>>>()?.into_iter().fold(Expr::long(1), |all, trips| all * trips);
    let splits = nests.iter().map(|nest| nest.split(nest.loops.len(), band)).collect();
    let teams = Teams::new(band, splits, Lanes::ByLength(Length::Trips(points)), vars)?;
    Some(Teams { name: "teams on whole nests", are_for_few_rows: true, ..teams })
}

/// Those that lie neither inside nor around an earlier one.
fn apart<'a>(loops: impl Iterator<Item = &'a Splittable<'a>>) -> Vec<Splittable<'a>> {
    let (mut chosen, mut covered): (Vec<Splittable>, Vec<Label>) = Default::default();
    for inner in loops {
        let own = labels(inner.stmt);
        if !covered.contains(&inner.counted.label) && chosen.iter().all(|other| !own.contains(&other.counted.label)) {
            covered.extend(own);
            chosen.push(*inner);
        }
    }
    chosen
}

/// Whether a row has scratch arrays, columns with arrays of their own, or nests of short loops.
fn has_elements(band: &Band, loops: &[Splittable], vars: &Vars) -> bool {
    let is_column = |inner: &Splittable| {
        let has_arrays = visit::declared(inner.stmt.alone()).iter().any(|&var| vars[var].is_array());
        inner.counted.hints.threads && has_arrays && inner.verdict.reductions.is_empty()
    };
    let has_points = |nest: &SplittableNest| {
        nest.loops.len() > 1
            && nest.most_points(usize::MAX, band, vars) >= Some(FEWEST_POINTS)
            && nest.loops.iter().any(|inner| inner.most_trips(band, vars) < Some(THREADS))
    };
    !elements::scratch(band, loops, vars).is_empty()
        || loops.iter().any(is_column)
        || SplittableNest::all(loops, vars).iter().any(has_points)
}

/// Teams with a lane for each point of the nests inside a row, whose scratch arrays they share.
fn for_elements(band: &Band, loops: &[Splittable], vars: &Vars) -> Option<Teams> {
    let nests = elements::nests_to_split(band, loops, vars);
    let outermost: Vec<Splittable> = nests.iter().map(|nest| *nest.outermost()).collect();
    let scratch = elements::scratch(band, &outermost, vars);
    let (lanes, splits) = elements::deal(band, &nests, elements::bytes(&scratch, vars), vars)?;
    let threads = match lanes {
        Lanes::Fixed(lanes @ 33..) => lanes,
        Lanes::ByLength(_) if !scratch.is_empty() => THREADS,
        _ => THREADS_FOR_ELEMENTS,
    };
    let teams = Teams::new(band, splits, lanes, vars)?;
    let covering = |shape: Option<Shape>| shape.map(|it| Shape { covers: it.most_blocks.is_none(), ..it });
    Some(Teams { threads, shapes: teams.shapes.into_iter().map(covering).collect(), ..teams })
}

fn one_by_one(loops: &[Splittable], band: &Band) -> Vec<Split> {
    loops.iter().map(|&inner| SplittableNest::alone(inner).split(1, band)).collect()
}

impl Teams {
    /// `None` if an array that the team must share can have no workspace.
    fn new(band: &Band, splits: Vec<Split>, lanes: Lanes, vars: &Vars) -> Option<Teams> {
        // A block's teams take neighbouring iterations of the innermost loop.
        let shape = |(depth, member): (usize, &BandLoop)| {
            let axis = *[Axis::X, Axis::Y, Axis::Z].get(band.loops.len() - 1 - depth)?;
            let role = if axis == Axis::X { Role::Teams } else { Role::Threads };
            let most_blocks = member.counted.hints.most_blocks.clone();
            Some(Shape { role, block_axis: Some(axis), most_blocks, ..Shape::default() })
        };
        let threads = if let Lanes::Fixed(lanes @ 33..) = lanes { lanes } else { THREADS };
        let shapes = band.loops.iter().enumerate().map(shape).collect();
        let teams = Teams {
            shapes,
            splits,
            lanes,
            threads,
            name: "teams for elements",
            are_for_few_rows: false,
            changing: band.written.clone(),
        };
        let immovable = &band.varying_arrays.unbounded | &local_arrays::in_referenced_structs(band.body(), vars);
        teams.shared_arrays(band.body(), vars).is_disjoint(&immovable).then_some(teams)
    }

    pub fn split(&self, stmt: &Stmt) -> Option<&Split> {
        let label = stmt.label()?;
        self.splits.iter().find(|split| split.label == label)
    }

    /// The arrays of one iteration of which a team has one copy. Each thread has its own of the others.
    pub fn shared_arrays(&self, body: &[Stmt], vars: &Vars) -> VarSet {
        let (all, mut split_writes, mut split_own) = (visit::all(body), VarSet::new(), VarSet::new());
        for stmt in all.iter().filter(|stmt| self.split(stmt).is_some()) {
            split_writes.extend(visit::writes(stmt.alone()));
            split_own.extend(visit::declared(stmt.alone()));
        }
        let can_share = |var: &VarId| vars[*var].is_array() && !split_own.contains(var);
        let declared = visit::declared(body);
        let must_share =
            |var: &VarId| !declared.contains(var) || split_writes.contains(var) || vars.addressed.contains(var);
        let mut shared: VarSet = visit::mentions(body).into_iter().filter(can_share).filter(must_share).collect();
        // Only one thread makes a call that stores to a shared array, so the others need what else it stores.
        let stores = |call: &&Stmt| calls::changed_by(call).filter(can_share).collect();
        let mut pending: Vec<VarSet> = all.iter().filter(|stmt| calls::is_call(stmt)).map(stores).collect();
        while let Some(at) = pending.iter().position(|stored| !stored.is_disjoint(&shared)) {
            shared.extend(pending.swap_remove(at));
        }
        shared
    }
}

/// Its own comes first.
fn labels(stmt: &Stmt) -> Vec<Label> {
    visit::all(stmt.alone()).into_iter().filter_map(Stmt::label).collect()
}

fn allows_teams(band: &Band) -> bool {
    let root = band.root();
    let is_plain = |found: &Reduction| idioms::reduction(&root.counted.body, found.var).is_some();
    !band.needs_order()
        && !band.innermost().counted.hints.innermost
        && root.verdict.reductions.iter().all(is_plain)
        && band.loops.iter().all(|member| member.verdict.copied_in.is_empty())
}

fn walks_across(inner: &For, band: &Band, vars: &Vars) -> bool {
    strides::longest(inner, inner.label, band, vars) == Some(Stride::Far)
}

/// Whether neighbouring iterations of the band read side by side in `inner`, as those of a filter do.
fn is_coalesced_already(inner: &For, band: &Band, vars: &Vars) -> bool {
    let walks = |member: &&BandLoop| strides::longest(inner, member.counted.label, band, vars) == Some(Stride::Unit);
    band.has_known_bounds(inner) && band.loops.iter().filter(walks).any(|member| !strides::is_short(member.counted))
}

/// The loop's usual length, or else the cap that a minimum in its bound puts on it.
pub fn estimated_trips(counted: &For, band: &Band) -> Option<Expr> {
    let is_known = |most: &Expr| most.is_harmless() && most.reads().is_disjoint(&band.written);
    let caps = (counted.step.constant() == Some(1)).then(|| columns::caps_on_trips(counted, &[]));
    band.typical_trips(counted).or_else(|| caps?.into_iter().find(is_known))
}

/// For the first of the loops.
fn lanes(split: &[Splittable], band: &Band, vars: &Vars) -> Lanes {
    let (counted, rows) = (split[0].counted, band.iterations().constant());
    let verdicts = band.loops.iter().map(|member| &member.verdict).chain(split.iter().map(|inner| inner.verdict));
    let private: VarSet = verdicts.flat_map(|verdict| &verdict.private_arrays).map(|private| private.var).collect();
    let rounded = |width: i64, most| (width.clamp(1, most) as u64).next_power_of_two() as i64;
    if let Some(width) = counted.hints.width {
        return Lanes::Fixed(rounded(width, MOST_LANES));
    }
    if let Some(trips) =
        counted.constant_trips().filter(|&trips| trips < THREADS || rows.is_some_and(|rows| rows < THREADS))
    {
        return Lanes::Fixed(if trips < THREADS { rounded(trips / 2, WARP) } else { THREADS });
    }
    let accesses = &band.nest.accesses;
    let walked = accesses.inside(counted.label).iter().find(|access| {
        !private.contains(&access.place.var)
            && vars[access.place.var].host().is_some_and(|host| host.rows.is_none())
            && accesses.stride(access, counted.label, vars) == Stride::Unit
    });
    Lanes::ByLength(match (estimated_trips(counted, band), walked) {
        (Some(trips), _) => Length::Trips(trips),
        (None, Some(access)) => Length::ShareOf(access.place.var),
        (None, None) => Length::Trips(Expr::long(USUAL_LENGTH)),
    })
}
