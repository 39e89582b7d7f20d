//! Refines a map whose threads each run a long loop: the warp brings what that loop touches through shared memory.
//!
//! That serves recurrences along memory, such as tridiagonal solves, where each thread would otherwise touch a cache
//! line of its own. It also serves sums over all pairs, where all threads read the same elements. The loop keeps its
//! order and its arithmetic. A recurrence whose accesses coalesce as they are only loads its elements ahead.

use std::collections::BTreeMap;
use std::ops::Add;

use super::strides;
use super::touches::{Touch, slopes, touches};
use crate::analysis::accesses::{Access, Stride};
use crate::analysis::places;
use crate::ir::{Expr, For, Label, Place, Stmt, StmtKind, VarId, VarSet, Vars, visit};
use crate::passes::subscripts;
use crate::schedule::band::{AnalysedLoop, Band};
use crate::schedule::cost::{Case, Effort, Layout, WARP};
use crate::schedule::model::{Axis, Line, Position, Shape, Sharing, StagedLoop, Staging};
use crate::tuning::Choice;

/// CUDA's limit, less what a reduction may take.
const BYTES_OF_A_BLOCK: i64 = 40 << 10;
/// As in runtime/kernels/prefetches.h.
const BYTES_FOR_PREFETCHES: i64 = 8 << 10;
/// So that a multiprocessor still holds five warps, or twelve.
const MOST_BYTES_OF_A_THREAD: i64 = 1280;
const CHEAP_BYTES_OF_A_THREAD: i64 = 600;
/// In elements. The runtime takes the longest that fits.
const CHUNKS: [i64; 3] = [32, 16, 8];
/// Memory is much slower in smaller pieces.
const CACHE_LINE_BYTES: i64 = 128;
const POINTER_BYTES: i64 = 8;
/// Of the members that a kernel broadcasts. Their structs may take four times as much.
const MOST_BROADCAST_BYTES: i64 = 128;

const FEWEST_TRIPS: i64 = 16;
const FURTHEST_NEIGHBOUR: i64 = 8;
/// Each access is compared with each line, and nvcc copies the body for each step of a chunk.
const MOST_ACCESSES: usize = 64;
const MOST_ACCESSES_WITH_PREFETCHES: usize = 160;
const MOST_LOOPS: usize = 16;
const THREADS_THAT_HIDE_WAITS: i64 = 1 << 18;

/// The block for a map that transposes. A small one leaves each thread more shared memory.
pub const BLOCK: Choice = Choice { threads: 32, iterations: 1 };

/// For a map with these shapes of the band's loops.
pub fn offer(band: &Band, shapes: &[Option<Shape>], vars: &Vars) -> Staging {
    let mapped = || band.loops.iter().zip(shapes).filter_map(|(member, shape)| Some((member, shape.as_ref()?)));
    // Collapsed loops share an axis.
    let widths: BTreeMap<_, i64> = mapped().map(|(_, shape)| (shape.thread_axis, shape.width)).collect();
    let along_x = mapped().filter(|(_, shape)| shape.thread_axis == Some(Axis::X)).map(|(member, _)| member.counted);
    match along_x.max_by_key(|counted| strides::score(counted, band, vars)) {
        Some(For { label: along_warp, .. }) => {
            let threads = widths.values().product();
            let staging = for_block(band, *along_warp, threads, vars);
            if has_bins(band) || staging.bytes_of_a_thread * threads + BYTES_FOR_PREFETCHES > BYTES_OF_A_BLOCK {
                return staging;
            }
            Staging { prefetches: prefetches(band, *along_warp, &staging, vars), ..staging }
        }
        None => Staging::default(),
    }
}

/// Those would take the shared memory.
fn has_bins(band: &Band) -> bool {
    band.loops.iter().any(|it| !it.verdict.scatters.is_empty() || !it.verdict.atomics.is_empty())
}

/// For the innermost recurrences whose threads walk across memory side by side.
fn prefetches(band: &Band, along_warp: Label, staging: &Staging, vars: &Vars) -> BTreeMap<Label, VarSet> {
    let accesses = &band.nest.accesses;
    let is_short = |stmt: &Stmt| stmt.as_for().is_some_and(|it| it.constant_trips().is_some_and(|n| n < FEWEST_TRIPS));
    let of_loop = |AnalysedLoop { stmt, verdict }: &AnalysedLoop| {
        let counted = stmt.as_for().filter(|it| !is_short(stmt) && staging.of_loop(it.label).is_none())?;
        let (label, inside) = (counted.label, accesses.inside(counted.label));
        let is_plain = |stmt: &Stmt| stmt.as_effect().is_none() && (is_short(stmt) || !visit::has_loop(stmt.alone()));
        let suits = !verdict.is_parallel()
            && matches!(counted.step.constant(), Some(1 | -1))
            && !counted.hints.is_recovery
            && !counted.changes_its_control()
            && counted.has_harmless_control()
            && inside.len() <= MOST_ACCESSES_WITH_PREFETCHES
            && visit::escapes(&counted.body).is_empty()
            && visit::all(&counted.body).into_iter().all(is_plain);
        let is_across = |access: &&Access| {
            vars[access.place.var].host().is_some_and(|host| host.rows.is_none())
                && vars[access.place.var].ty.size() >= 4
                && !vars.volatile.contains(&access.place.var)
                && accesses.stride(access, label, vars) == Stride::Far
                && matches!(accesses.stride(access, along_warp, vars), Stride::Unit | Stride::Near)
        };
        let across = || inside.iter().filter(is_across);
        let recurs = suits && across().any(|it| it.is_write) && band.nest.carried_by(label).next().is_some();
        recurs.then(|| (label, across().map(|access| access.place.var).collect()))
    };
    let fills_any_card = band.iterations().constant().is_some_and(|threads| threads >= THREADS_THAT_HIDE_WAITS);
    band.inner.iter().filter(|_| !fills_any_card).filter_map(of_loop).take(MOST_LOOPS).collect()
}

/// `along_warp` is the band's loop whose neighbouring iterations a warp takes.
fn for_block(band: &Band, along_warp: Label, threads: i64, vars: &Vars) -> Staging {
    if has_bins(band) || threads % WARP as i64 != 0 {
        return Staging::default();
    }
    let private = band.root().verdict.private_arrays.iter().map(|private| private.var);
    let stager = Stager { band, along_warp, vars, private: private.chain(visit::declared(band.body())).collect() };
    let suitable = band.inner.iter().filter(|inner| stager.suits(inner)).filter_map(|inner| inner.stmt.as_for());
    let room = MOST_BYTES_OF_A_THREAD.min(BYTES_OF_A_BLOCK / threads);
    let loops = suitable.take(MOST_LOOPS).filter_map(|counted| stager.staged(counted, room));
    let (transposed, mut broadcast): (Vec<_>, Vec<_>) = loops.partition(|it| it.sharing == Sharing::Transposed);
    if let Some(bytes_of_a_thread) = transposed.iter().map(|staged| wanted_bytes(&staged.lines, room)).max() {
        return Staging { loops: transposed, bytes_of_a_thread, ..Staging::default() };
    }
    let bytes = |loops: &[StagedLoop]| -> i64 {
        loops.iter().flat_map(|staged| &staged.lines).map(|line| line.element_bytes).sum()
    };
    while bytes(&broadcast) > MOST_BROADCAST_BYTES.min(room / 4) {
        broadcast.pop();
    }
    Staging { bytes_of_a_thread: bytes(&broadcast), loops: broadcast, ..Staging::default() }
}

impl Staging {
    /// What a thread spends in one iteration of the loop `within`, on moving its lines to and from shared memory.
    pub fn effort(&self, within: Label, layout: &Layout, case: &Case) -> Effort {
        let of_loop = |staged: &StagedLoop| {
            let bytes = |line: &Line| line.element_bytes as f64;
            let moves = |line: &Line| f64::from(u8::from(line.is_loaded) + u8::from(line.is_stored));
            let moved: f64 = staged.lines.iter().map(|line| moves(line) * bytes(line)).sum();
            let count: f64 = staged.lines.iter().map(moves).sum();
            let (chunk, each) = match staged.sharing {
                Sharing::Broadcast => {
                    (WARP, Effort { cycles: 0.0, ..Effort::coalesced_accesses(count, moved / count) })
                }
                Sharing::Transposed => {
                    let chunk = longest_chunk(&staged.lines, self.bytes_of_a_thread) as f64;
                    let in_shared_memory = Effort::shared_accesses(chunk * (count + moved / 4.0));
                    (chunk, Effort::coalesced_accesses(chunk * count, moved / count) + in_shared_memory)
                }
            };
            let slices = layout.splits.iter().find(|split| split.label == staged.label).map_or(1.0, |split| split.ways);
            each * ((case.trips(staged.label) / slices / chunk).ceil() * case.starts(staged.label, within))
        };
        self.loops.iter().map(of_loop).fold(Effort::default(), Add::add)
    }
}

/// As runtime/kernels/lines.h lays the lines out, in an odd number of pointers' room.
fn buffer_bytes(lines: &[Line], chunk: i64) -> i64 {
    let words = |line: &Line| {
        let bytes = (line.behind + chunk + line.ahead) * line.element_bytes;
        1 + (bytes + POINTER_BYTES - 1) / POINTER_BYTES
    };
    (lines.iter().map(words).sum::<i64>() | 1) * POINTER_BYTES
}

/// Zero if none fits.
fn longest_chunk(lines: &[Line], room: i64) -> i64 {
    CHUNKS.into_iter().find(|&chunk| buffer_bytes(lines, chunk) <= room).unwrap_or(0)
}

/// Enough for chunks of whole cache lines, and for longer ones if that is cheap.
fn wanted_bytes(lines: &[Line], room: i64) -> i64 {
    let widest = lines.iter().map(|line| line.element_bytes).fold(1, i64::max);
    let chunk = longest_chunk(lines, CHEAP_BYTES_OF_A_THREAD).max(CACHE_LINE_BYTES / widest);
    buffer_bytes(lines, chunk.min(longest_chunk(lines, room)))
}

/// Makes the staged loops of a kernel's body name their elements as the offer does.
pub fn prepare(staging: &Staging, body: &mut [Stmt], vars: &mut Vars) {
    visit::walk_mut(body, &mut |stmt| {
        if let StmtKind::For(counted) = &mut stmt.kind
            && staging.of_loop(counted.label).is_some()
        {
            subscripts::spell_out(&mut counted.body);
        }
    });
    let places = staging.loops.iter().flat_map(|staged| &staged.lines).map(|line| &line.place);
    places.flat_map(|place| &place.subscripts).flat_map(Expr::reads).for_each(|var| _ = vars.temporaries.remove(&var));
}

struct Stager<'a> {
    band: &'a Band<'a>,
    along_warp: Label,
    vars: &'a Vars,
    /// A warp's accesses to these coalesce as they are.
    private: VarSet,
}

impl Stager<'_> {
    fn suits(&self, AnalysedLoop { stmt, verdict }: &AnalysedLoop) -> bool {
        let Some(counted) = stmt.as_for() else { return false };
        // Teams do better with parallel loops of uneven length.
        let may_be_uneven = !verdict.is_parallel() && !counted.changes_its_control();
        let is_simple = |stmt: &&Stmt| stmt.as_effect().is_none();
        matches!(counted.step.constant(), Some(1 | -1))
            && !counted.hints.is_recovery
            && counted.constant_trips().is_none_or(|trips| trips >= FEWEST_TRIPS)
            && (self.band.has_known_bounds(counted) || may_be_uneven)
            && self.band.nest.accesses.inside(counted.label).len() <= MOST_ACCESSES
            && !visit::has_loop(&counted.body)
            && visit::escapes(&counted.body).is_empty()
            && visit::all(&counted.body).iter().all(is_simple)
    }

    /// `room` is in bytes for each thread.
    fn staged(&self, counted: &For, room: i64) -> Option<StagedLoop> {
        let (label, mut body) = (counted.label, counted.body.clone());
        subscripts::spell_out(&mut body);
        let (touches, changing) = (touches(&body), &visit::writes(&body) | &visit::declared(&body));
        let lines_where = |test: &dyn Fn(&Access) -> bool| -> Vec<Vec<Line>> {
            let accesses = self.band.nest.accesses.inside(label).iter();
            let arrays: VarSet = accesses.filter(|access| test(access)).map(|access| access.place.var).collect();
            let plain = arrays.difference(&self.private).copied().filter(|&array| self.is_plain(array, &body));
            plain.filter_map(|array| self.lines(array, counted, &touches, &changing)).collect()
        };
        let stride = |access: &Access, label| self.band.nest.accesses.stride(access, label, self.vars);
        let walks = |access: &Access| matches!(stride(access, label), Stride::Unit | Stride::Near);

        let mut own = lines_where(&|it| walks(it) && stride(it, self.along_warp) == Stride::Far);
        if own.is_empty() {
            let is_common = |line: &Line| {
                let mut reads = line.place.read(self.vars).reads();
                reads.remove(&counted.index);
                reads.is_disjoint(&self.band.written) && line.behind + line.ahead == 0
            };
            let lines: Vec<Line> = lines_where(&|_| true).into_iter().flatten().filter(is_common).collect();
            // One element is loaded as cheaply from the cache.
            let pays = lines.len() > 1 && self.band.has_known_bounds(counted);
            return pays.then_some(StagedLoop { label, sharing: Sharing::Broadcast, lines });
        }
        while longest_chunk(&own.concat(), room) == 0 {
            own.pop()?;
        }
        (!own.is_empty()).then(|| StagedLoop { label, sharing: Sharing::Transposed, lines: own.concat() })
    }

    /// Whether subscripts alone reach the array, and its elements are evenly spaced in every thread alike.
    fn is_plain(&self, array: VarId, body: &[Stmt]) -> bool {
        let (var, is_stored) = (&self.vars[array], visit::writes(body).contains(&array));
        self.band.nest.accesses.is_only_indexed(array)
            && !self.vars.volatile.contains(&array)
            && !(is_stored && (var.member.is_some() || var.is_pointee()))
            && var.rows().is_none_or(|rows| rows.outer_rank() + 1 == var.dims.len())
            && !places::speculated(body).contains(&array)
    }

    /// `None` if there are none. An array that the loop stores to is staged whole or not at all.
    fn lines(&self, array: VarId, counted: &For, touches: &[Touch], changing: &VarSet) -> Option<Vec<Line>> {
        let touches: Vec<&Touch> = touches.iter().filter(|touch| touch.place.var == array).collect();
        let (stores, loads): (Vec<&Touch>, Vec<&Touch>) = touches.iter().partition(|touch| touch.is_store);
        let mut lines: Vec<Line> = Vec::new();
        for touch in stores.iter().chain(loads.iter().filter(|load| load.is_sure)) {
            if lines.iter().all(|line| self.steps_to(line, &touch.place, counted).is_none()) {
                lines.extend(self.line_through(&touch.place, counted, &touches, changing));
            }
        }
        let is_safe = |line: &Line| {
            touches.iter().all(|touch| match line.position_of(&touch.place, self.vars) {
                Position::On(shift) => shift == 0 || (!touch.is_store && shift.abs() <= FURTHEST_NEIGHBOUR),
                Position::Apart => true,
                Position::Unknown => false,
            })
        };
        let is_staged = |touch: &&Touch| {
            self.is_fixed(&touch.place, changing)
                && lines.iter().any(|line| self.steps_to(line, &touch.place, counted).is_some())
        };
        let is_whole = stores.is_empty() || (lines.iter().all(is_safe) && touches.iter().all(is_staged));
        (is_whole && !lines.is_empty()).then_some(lines)
    }

    /// Whether only the loop's index changes which element it is.
    fn is_fixed(&self, place: &Place, changing: &VarSet) -> bool {
        place.subscripts.iter().all(|subscript| subscript.reads().is_disjoint(changing))
    }

    /// How many iterations later the line comes to that place, if it is near.
    fn steps_to(&self, line: &Line, place: &Place, counted: &For) -> Option<i64> {
        let Position::On(shift) = line.position_of(place, self.vars) else { return None };
        (shift.abs() <= FURTHEST_NEIGHBOUR).then_some(shift * counted.step.constant()?)
    }

    fn line_through(&self, place: &Place, counted: &For, touches: &[&Touch], changing: &VarSet) -> Option<Line> {
        let slopes = slopes(place, counted.index, self.vars)?;
        let fastest = self.vars[place.var].fastest_dim();
        let has_even_rows = self.vars[place.var].rows().is_none() && !self.vars[place.var].is_pointee();
        let moves_between_rows = slopes.iter().enumerate().any(|(dim, &slope)| dim != fastest && slope != 0);
        if slopes.iter().all(|&it| it == 0) || (moves_between_rows && !has_even_rows) || !self.is_fixed(place, changing)
        {
            return None;
        }
        let (behind, ahead, is_guarded, is_loaded, is_stored) = Default::default();
        let (place, element_bytes) = (place.clone(), self.vars[place.var].ty.size());
        let line = Line { place, element_bytes, slopes, behind, ahead, is_guarded, is_loaded, is_stored };
        let near: Vec<(&Touch, i64)> =
            touches.iter().filter_map(|&touch| Some((touch, self.steps_to(&line, &touch.place, counted)?))).collect();
        let reach = |only_sure: bool| {
            let steps = near.iter().filter(|(touch, _)| touch.is_sure || !only_sure).map(|(_, steps)| *steps);
            steps.fold((0, 0), |(behind, ahead), steps| ((-steps).max(behind), steps.max(ahead)))
        };
        let ((behind, ahead), mut own) = (reach(false), near.iter().filter(|(_, steps)| *steps == 0).map(|it| it.0));
        let is_overwritten = own.clone().find(|it| it.is_sure || !it.is_store).is_some_and(|first| first.is_store);
        let (is_guarded, is_loaded) = (reach(true) != (behind, ahead), !is_overwritten || ahead > 0);
        let is_stored = own.clone().any(|touch| touch.is_store);
        own.any(|touch| touch.is_sure).then_some(Line { behind, ahead, is_guarded, is_loaded, is_stored, ..line })
    }
}
