//! A nest with a length for each of its loops, and what its threads then spend.

use std::collections::BTreeMap;

use super::Model;
use super::card::{self, Card};
use super::outline::{Length, Loop, LoopName, Outline, Reference};
use super::work::{Effort, LINE_BYTES, Work};
use crate::analysis::accesses::Stride;
use crate::ir::{Label, VarSet};

/// Open lengths are powers of two, up to this one.
const MOST_DOUBLINGS: u32 = 26;
const MOST_CASES: usize = 512;
/// No case is larger than a run that fits a card and ends.
const LARGEST: Size = Size { bytes: 4e9, steps: 1e12 };
/// Large enough to fill a card, and to overflow its caches.
const TYPICAL: Size = Size { bytes: 6e8, steps: 2e10 };

/// The least that moves between caches.
const SECTOR_BYTES: f64 = 32.0;
/// L2 delivers whole lines faster.
const COST_OF_LONE_SECTORS: f64 = 1.6;
/// Subscripts from data mostly lead a warp to a few neighbourhoods.
const PIECES_OF_A_GATHER: f64 = 4.0;
/// What stays in L1 beside all else that passes through.
const L1_BYTES: f64 = 32.0 * 1024.0;
/// Larger arrays of each thread's own overflow the caches. Their bytes go on to memory, and so cost more.
const OWN_BYTES_NEARBY: f64 = 256.0;
const COST_OF_OWN_BYTES: f64 = 3.0;
/// In elements, the stride that counts as near.
const NEAR: f64 = 3.0;
/// The iterations of a simple loop whose loads nvcc starts at once.
const UNROLLED: f64 = 4.0;
/// A warp runs an uneven loop for as long as its slowest thread.
const DIVERGENCE: f64 = 1.5;
/// The warps that find in L1 what one of them has fetched.
const WARPS_THAT_SHARE: f64 = 8.0;
/// The blocks of a multiprocessor keep in step much less.
const BLOCKS_THAT_SHARE: f64 = 1.25;
/// For the access and its address.
const INSTRUCTIONS_AN_ACCESS: f64 = 2.0;

struct Size {
    bytes: f64,
    steps: f64,
}

pub struct Case<'a> {
    pub card: &'static Card,
    outline: &'a Outline,
    /// For each loop of the outline.
    trips: Vec<f64>,
    /// For each reference of the outline.
    extents: Vec<Extent>,
    footprint: f64,
}

/// The bytes that a reference touches in the whole nest.
struct Extent {
    /// Side by side.
    row: f64,
    all: f64,
}

/// How a kernel lays its threads over a nest.
#[derive(Clone, Default)]
pub struct Layout {
    /// The loops along which the threads of a warp lie, fastest first.
    pub warp: Vec<Share>,
    /// The inner loops that several threads share.
    pub splits: Vec<Share>,
    /// The arrays that threads find in shared memory.
    pub staged: VarSet,
    /// The host's arrays of which each thread has a copy.
    pub private: VarSet,
    /// The threads of a warp work on one copy of each large local array.
    pub shares_own_arrays: bool,
    /// A block's warps all work on one row, so none finds in L1 what another has fetched for its own.
    pub has_one_row: bool,
}

impl Layout {
    pub fn along(label: Label, ways: f64) -> Layout {
        Layout { warp: vec![Share { label, ways }], ..Layout::default() }
    }
}

/// So many threads take different iterations of a loop.
#[derive(Clone, Copy)]
pub struct Share {
    pub label: Label,
    pub ways: f64,
}

impl Model {
    fn case(&self, doublings: &[u32]) -> Case<'_> {
        let outline = &self.outline;
        let length = |it: &Loop| match it.length {
            Length::Known(trips) => trips,
            Length::Open { number, part } => {
                let most = outline.open_lengths[number].most.unwrap_or(i64::MAX);
                ((1 << doublings[number]).min(most) as f64 * part).max(1.0)
            }
        };
        self.case_of(outline.loops.iter().map(length).collect())
    }

    /// The case in which the loops of open length have the trips that `lengths` gives, or else a warp's worth.
    pub fn case_with(&self, lengths: &dyn Fn(LoopName) -> Option<f64>) -> Case<'_> {
        let length = |&Loop { label, index, span, length, .. }: &Loop| match length {
            Length::Known(trips) => trips,
            Length::Open { .. } => lengths(LoopName { label, index, span }).unwrap_or(card::WARP),
        };
        self.case_of(self.outline.loops.iter().map(length).collect())
    }

    fn case_of(&self, trips: Vec<f64>) -> Case<'_> {
        let outline = &self.outline;
        let extents: Vec<Extent> = outline.references.iter().map(|it| Extent::of(it, &trips)).collect();
        let mut by_array = BTreeMap::new();
        for (reference, extent) in outline.references.iter().zip(&extents).filter(|(it, _)| !it.is_local) {
            let bytes = by_array.entry((reference.array, reference.is_write)).or_insert(0.0);
            *bytes = extent.all.max(*bytes);
        }
        Case { card: self.card, outline, trips, extents, footprint: by_array.values().sum() }
    }

    fn most_doublings(&self) -> Vec<u32> {
        let of_bound = |most: i64| (most as u64).next_power_of_two().ilog2().min(MOST_DOUBLINGS);
        self.outline.open_lengths.iter().map(|it| it.most.map_or(MOST_DOUBLINGS, of_bound)).collect()
    }

    /// The case in which all open lengths are equal, and long.
    pub fn typical(&self) -> Case<'_> {
        let all = |doublings| self.case(&vec![doublings; self.outline.open_lengths.len()]);
        (1..=MOST_DOUBLINGS).map(all).take_while(|case| case.is_within(&TYPICAL)).last().unwrap_or_else(|| all(1))
    }

    /// Every mixture of short and long loops, or a fixed sample where those are too many.
    pub(super) fn cases(&self) -> Vec<Case<'_>> {
        let most = self.most_doublings();
        if most.len() > 2 {
            return self.sampled_cases(&most);
        }
        let extended = |all: Vec<Vec<u32>>, &most: &u32| {
            all.iter().flat_map(|start| (0..=most).map(move |last| [start, &[last][..]].concat())).collect()
        };
        let all = most.iter().fold(vec![Vec::new()], extended);
        let (least, longer) = all.split_at(1);
        let longer = longer.iter().map(|it| self.case(it)).filter(|case| case.is_within(&LARGEST));
        [self.case(&least[0])].into_iter().chain(longer).collect()
    }

    fn sampled_cases(&self, most: &[u32]) -> Vec<Case<'_>> {
        // Knuth's linear congruential generator.
        let mut state: u64 = 1;
        let mut up_to = move |most: u32| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as u32 % (most + 1)
        };
        let sample = |_| {
            let mut doublings: Vec<u32> = most.iter().map(|&most| up_to(most)).collect();
            loop {
                let case = self.case(&doublings);
                if case.is_within(&LARGEST) || doublings.iter().all(|&it| it == 0) {
                    return case;
                }
                doublings.iter_mut().for_each(|it| *it -= up_to(it.div_ceil(2)));
            }
        };
        (0..MOST_CASES).map(sample).collect()
    }
}

impl Extent {
    fn of(reference: &Reference, trips: &[f64]) -> Extent {
        let (mut elements, mut rows) = (1.0, reference.planes);
        for step in &reference.moves {
            match step.stride {
                Stride::Far => rows *= trips[step.along],
                stride => elements += (trips[step.along] - 1.0) * elements_apart(stride),
            }
        }
        let row = elements * reference.element_bytes;
        Extent { row, all: (row * rows).min(reference.array_bytes.unwrap_or(f64::MAX)) }
    }
}

fn elements_apart(stride: Stride) -> f64 {
    if stride == Stride::Near { NEAR } else { 1.0 }
}

impl Case<'_> {
    fn root(&self) -> Label {
        self.outline.loops[0].label
    }

    /// On average, if they are uneven.
    pub fn trips(&self, label: Label) -> f64 {
        self.outline.by_label.get(&label).map_or(1.0, |&number| self.trips[number])
    }

    /// Of that loop, or of the one that it is a copy of.
    pub fn trips_of(&self, name: LoopName) -> Option<f64> {
        self.number_of(name).map(|number| self.trips[number])
    }

    fn number_of(&self, LoopName { label, index, span }: LoopName) -> Option<usize> {
        let original = || self.outline.loops.iter().position(|it| it.index == index && it.span == span);
        self.outline.by_label.get(&label).copied().or_else(original)
    }

    /// A kernel in which one thread runs those loops.
    pub fn in_one_thread(&self, loops: &[LoopName]) -> Work {
        let numbers = loops.iter().filter_map(|&name| self.number_of(name));
        let each_thread = numbers.fold(Effort::default(), |sum, it| sum + self.whole_loop(it, &Layout::default()));
        Work { each_thread, memory_bytes: 0.0, ..Work::new(self) }
    }

    /// The cycles for which the statements of a loop keep a multiprocessor busy, for each thread of warps that lie
    /// `along` that loop or one around it.
    pub fn load(&self, label: Label, along: Label) -> f64 {
        let ways = self.trips(along).min(card::WARP);
        let layout = Layout { shares_own_arrays: along == label, ..Layout::along(along, ways) };
        let Effort { instructions, transactions, cache_bytes, .. } = self.effort(label, &layout);
        (instructions / card::SCHEDULERS + transactions + cache_bytes / card::L2_BYTES_TOGETHER) / ways
    }

    /// The bytes that must cross the memory bus.
    pub fn footprint(&self) -> f64 {
        self.footprint
    }

    /// How often the innermost loops inside one iteration of a loop run their bodies.
    pub fn steps(&self, label: Label) -> f64 {
        self.outline.by_label.get(&label).map_or(1.0, |&number| self.steps_in(number))
    }

    fn steps_in(&self, number: usize) -> f64 {
        let inner = self.outline.loops[number].inner.iter();
        inner.map(|&inner| self.trips[inner] * self.steps_in(inner)).sum::<f64>().max(1.0)
    }

    /// How often a loop starts in one iteration of another around it.
    pub fn starts(&self, label: Label, within: Label) -> f64 {
        let number = |label| self.outline.by_label.get(&label).copied();
        let Some((wanted, mut outer)) = number(label).zip(number(within)) else { return 1.0 };
        let mut starts = 1.0;
        while let Some(&next) = self.outline.loops[outer].inner.iter().rfind(|&&inner| inner <= wanted)
            && next != wanted
        {
            (starts, outer) = (starts * self.trips[next], next);
        }
        starts
    }

    fn is_within(&self, size: &Size) -> bool {
        self.footprint <= size.bytes && self.trips[0] * self.steps_in(0) <= size.steps
    }

    /// What one thread spends on one iteration of a loop, with the loops inside it.
    pub fn effort(&self, label: Label, layout: &Layout) -> Effort {
        self.outline.by_label.get(&label).map_or_else(Effort::default, |&number| self.iteration(number, layout))
    }

    /// As [`Case::effort`], without the loops inside it.
    pub fn own_effort(&self, label: Label, layout: &Layout) -> Effort {
        self.outline.by_label.get(&label).map_or_else(Effort::default, |&number| self.statements(number, layout))
    }

    /// What one thread spends on all the iterations of an inner loop.
    pub fn whole_effort(&self, label: Label, layout: &Layout) -> Effort {
        self.outline.by_label.get(&label).map_or_else(Effort::default, |&number| self.whole_loop(number, layout))
    }

    fn iteration(&self, number: usize, layout: &Layout) -> Effort {
        let add = |sum: Effort, &inner: &usize| sum + self.whole_loop(inner, layout);
        self.outline.loops[number].inner.iter().fold(self.statements(number, layout), add)
    }

    fn whole_loop(&self, number: usize, layout: &Layout) -> Effort {
        let (own, mut once) = (&self.outline.loops[number], self.iteration(number, layout));
        let ways = layout.splits.iter().find(|split| split.label == own.label).map_or(1.0, |split| split.ways);
        let diverges = own.is_uneven && layout.warp.iter().any(|share| share.label != own.label && share.ways > 1.0);
        let trips = (self.trips[number] * if diverges { DIVERGENCE } else { 1.0 } / ways).ceil();
        if own.overlaps_iterations {
            once.cycles /= trips.min(UNROLLED);
        }
        once * trips
    }

    /// A thread starts all the loads of a body before it waits for one.
    fn statements(&self, number: usize, layout: &Layout) -> Effort {
        let own = &self.outline.loops[number];
        own.references.iter().fold(Effort::instructions(own.instructions), |sum, &reference| {
            let access = self.accesses(reference, layout);
            Effort { cycles: sum.cycles.max(access.cycles), ..sum + access }
        })
    }

    fn accesses(&self, number: usize, layout: &Layout) -> Effort {
        let (reference, extent) = (&self.outline.references[number], &self.extents[number]);
        let waits = f64::from(!reference.is_write) * if reference.is_gather { 2.0 } else { 1.0 };
        let is_large = reference.array_bytes.unwrap_or(f64::MAX) > OWN_BYTES_NEARBY;
        let is_local = reference.is_local || layout.private.contains(&reference.array);
        let is_own = is_local && !(is_large && layout.shares_own_arrays);
        let is_staged = layout.staged.contains(&reference.array);
        if is_own && !is_staged && is_large {
            let coalesced = Effort::coalesced_accesses(reference.count, reference.element_bytes);
            let cache_bytes = coalesced.cache_bytes * COST_OF_OWN_BYTES;
            return Effort { cycles: waits * card::MEMORY_LATENCY, cache_bytes, ..coalesced };
        }
        if is_own || is_staged {
            let words = (reference.element_bytes / 4.0).max(1.0);
            return Effort { cycles: waits * card::L1_LATENCY, ..Effort::shared_accesses(reference.count * words) };
        }
        let stride = |label| {
            let is_along = |along: usize| self.outline.loops[along].label == label;
            reference.moves.iter().find(|step| is_along(step.along)).map(|step| step.stride)
        };
        // The warp touches so many pieces of so many bytes. Its pieces lie at least a row apart.
        let (mut pieces, mut bytes) = (1.0, reference.element_bytes);
        for Share { label, ways } in &layout.warp {
            match stride(*label) {
                Some(Stride::Far) => pieces *= ways,
                Some(stride) => bytes += (ways - 1.0) * elements_apart(stride) * reference.element_bytes,
                None => {}
            }
        }
        if reference.is_gather {
            pieces = pieces.min(PIECES_OF_A_GATHER);
        }
        let is_walked = extent.row > reference.element_bytes;
        let pitch = if is_walked { extent.row } else { f64::MAX };
        let touched = |unit: f64| (pieces * (bytes / unit).ceil()).min((pieces * pitch.min(extent.all) / unit).ceil());
        // The rest of a sector is used by the next iterations, if they come soon enough to find it in L1.
        let fetched =
            if is_walked && pitch <= LINE_BYTES { pieces * bytes } else { touched(SECTOR_BYTES) * SECTOR_BYTES };
        let jumps = bytes < SECTOR_BYTES && reference.moves.last().is_some_and(|last| last.stride == Stride::Far);
        let fetched = if jumps { fetched * COST_OF_LONE_SECTORS } else { fetched };
        let is_shared = !reference.is_write && stride(self.root()).is_none();
        let (fetched, latency) = match extent.all {
            ..=L1_BYTES if is_shared => (0.0, card::L1_LATENCY),
            _ if is_shared && layout.has_one_row => (fetched / BLOCKS_THAT_SHARE, card::L2_LATENCY),
            _ if is_shared => (fetched / WARPS_THAT_SHARE, card::L2_LATENCY),
            _ if self.footprint <= self.card.l2_bytes / 2.0 => (fetched, card::L2_LATENCY),
            _ => (fetched, card::MEMORY_LATENCY),
        };
        Effort {
            instructions: INSTRUCTIONS_AN_ACCESS * reference.count,
            transactions: touched(LINE_BYTES) * reference.count,
            cache_bytes: fetched * reference.rows,
            cycles: waits * latency,
        }
    }
}
