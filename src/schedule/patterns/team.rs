//! Each iteration of a band goes to a team of threads, which split the loops inside it.

mod elements;
pub mod inputs;
mod splits;

pub use splits::Split;
use splits::{Splittable, SplittableNest};

use super::strides::{self, WARP};
use crate::analysis::accesses::Stride;
use crate::analysis::idioms::{self, Reduction};
use crate::ir::{Expr, For, Label, Stmt, VarId, VarSet, Vars, visit};
use crate::passes::extremes::is_recovery;
use crate::schedule::band::{AnalysedLoop, Band, BandLoop};
use crate::schedule::model::{Axis, Lanes, Length, Role, Shape};
use crate::schedule::{calls, local_arrays};

const THREADS: i64 = 256;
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
    /// The length of a split loop that a row runs many times over, where it might be too short to repay a team.
    pub repeated_length: Option<Expr>,
}

/// Teams for a band that suits single threads, to stand by in case its rows are few.
pub struct Standby {
    pub teams: Teams,
    /// Of the first loop that they split.
    pub length: Expr,
}

/// `None` unless an inner loop asks for threads, or would keep them busier than the band's own loops.
pub fn offer(band: &Band, vars: &Vars) -> Option<Teams> {
    if band.inner.is_empty() || !allows_teams(band) {
        return None;
    }
    let best = strides::best_score(band, vars);
    let rows = band.loops.iter().try_fold(1, |rows: i64, member| rows.checked_mul(member.counted.constant_trips()?));
    let loops: Vec<Splittable> = band.inner.iter().filter_map(|inner| Splittable::of(inner, band, vars)).collect();
    let is_large = |nest: &SplittableNest| nest.most_points(usize::MAX, band, vars) >= Some(FEWEST_POINTS);
    let in_large_nests =
        SplittableNest::all(&loops, vars).into_iter().filter(|nest| nest.loops.len() > 1 && is_large(nest));
    let in_large_nests: Vec<Label> = in_large_nests.flat_map(|nest| nest.loops).map(|it| it.counted.label).collect();
    let gains = |inner @ &Splittable { counted, score, .. }: &Splittable| {
        let outnumbers =
            rows.is_some_and(|rows| rows < WARP && counted.constant_trips().is_none_or(|trips| trips > 4 * rows));
        let walks_better = score > best.max(0) && !is_coalesced_already(counted, band, vars);
        let is_short = inner.most_trips(band, vars).is_some_and(|trips| trips < strides::FEWEST_TRIPS)
            && !in_large_nests.contains(&counted.label);
        counted.hints.threads
            || (!is_short && (walks_better || outnumbers || (score > 0 && is_ragged(counted, band, vars))))
    };
    let mut worthwhile: Vec<Splittable> = loops.iter().copied().filter(gains).collect();
    let has_points = |inner: &Splittable| {
        let has_arrays = visit::declared(inner.stmt.alone()).iter().any(|&var| vars[var].is_array());
        let is_column = inner.counted.hints.threads && has_arrays && inner.verdict.reductions.is_empty();
        is_column || (in_large_nests.contains(&inner.counted.label) && inner.most_trips(band, vars) < Some(THREADS))
    };
    let has_scratch = !worthwhile.is_empty() && !elements::scratch(band, &loops, vars).is_empty();
    if let Some(teams) =
        (has_scratch || worthwhile.iter().any(has_points)).then(|| for_elements(band, &loops, vars)).flatten()
    {
        return Some(teams);
    }
    // Among equals the inner one wins.
    worthwhile.sort_by_key(|inner| (inner.counted.hints.threads, inner.score));
    let (mut chosen, mut covered): (Vec<Splittable>, Vec<Label>) = Default::default();
    for inner in worthwhile.into_iter().rev() {
        let own = labels(inner.stmt);
        if !covered.contains(&inner.counted.label) && chosen.iter().all(|other| !own.contains(&other.counted.label)) {
            covered.extend(own);
            chosen.push(inner);
        }
    }

    let verdicts = band.loops.iter().map(|member| &member.verdict).chain(chosen.iter().map(|inner| inner.verdict));
    let private = verdicts.flat_map(|verdict| &verdict.private_arrays).map(|private| private.var).collect();
    let lanes = lanes(chosen.first()?.counted, band, rows, &private, vars);
    let mut teams = Teams::new(band, one_by_one(&chosen, band), lanes, vars)?;
    let is_split = |label: &Label| chosen.iter().any(|inner| inner.counted.label == *label);
    let repeats_split =
        |outer: &AnalysedLoop| outer.stmt.as_for().is_some() && labels(outer.stmt)[1..].iter().any(is_split);
    if let Lanes::ByLength(Length::Trips(trips)) = &teams.lanes
        && band.inner.iter().any(repeats_split)
        && teams.splits.iter().all(|split| split.has_known_bounds)
        && chosen.iter().all(|inner| !inner.counted.hints.threads && inner.counted.trips() == *trips)
    {
        teams.repeated_length = Some(trips.clone());
    }
    Some(teams)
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

/// `None` unless the teams would split all of a row's loops, since the rest would take as long as before.
pub fn offer_for_few_rows(band: &Band, vars: &Vars) -> Option<Standby> {
    let [root] = band.loops.as_slice() else { return None };
    let split = |stmt: &Stmt| {
        let inner = Splittable::of(band.inner.iter().find(|inner| std::ptr::eq(inner.stmt, stmt))?, band, vars)?;
        (band.has_known_bounds(inner.counted) && inner.verdict.assumptions.is_empty()).then_some(inner)
    };
    let loops = band.body().iter().filter(|stmt| visit::has_loop(stmt.alone()) && !is_recovery(stmt));
    let loops: Vec<Splittable> = loops.map(split).collect::<Option<_>>()?;
    let length = loops.first()?.counted.known_trips();
    let lanes = match loops.iter().any(|inner| walks_across(inner.counted, band, vars)) {
        true => Lanes::Fixed(LANES_ACROSS_MEMORY),
        false => Lanes::ByLength(Length::Trips(length.clone())),
    };
    let is_free = root.counted.hints.most_blocks.is_none() && root.counted.hints.width.is_none();
    let teams = Teams::new(band, one_by_one(&loops, band), lanes, vars).filter(|_| is_free && allows_teams(band))?;
    Some(Standby { teams, length })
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
        let teams = Teams { shapes, splits, lanes, threads, repeated_length: None };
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

/// Whether rows differ in length, so that threads with one each would idle: a triangle's, or a sparse matrix's.
fn is_ragged(inner: &For, band: &Band, vars: &Vars) -> bool {
    let moves = |end: &Expr| band.loops.iter().any(|member| end.mentions(member.counted.index));
    let is_triangular = moves(&inner.first) != moves(&inner.bound) && inner.has_harmless_control();
    (is_triangular || (inner.first.has_load() && moves(&inner.first))) && !walks_across(inner, band, vars)
}

fn lanes(counted: &For, band: &Band, rows: Option<i64>, private: &VarSet, vars: &Vars) -> Lanes {
    let rounded = |width: i64, most| (width.clamp(1, most) as u64).next_power_of_two() as i64;
    if let Some(width) = counted.hints.width {
        return Lanes::Fixed(rounded(width, 1024));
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
    Lanes::ByLength(match (band.typical_trips(counted), walked) {
        (Some(trips), _) => Length::Trips(trips),
        (None, Some(access)) => Length::ShareOf(access.place.var),
        (None, None) => Length::Trips(Expr::long(USUAL_LENGTH)),
    })
}
