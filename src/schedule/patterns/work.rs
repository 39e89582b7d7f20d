//! What maps and teams would do for a band, with their reductions and slices, in the cost model's terms.
//!
//! Where a launcher fits a block, a team or the slices to the loops' lengths, this follows runtime/launch/.

use super::map::Mapping;
use super::slices::Slices;
use super::team::{Split, Teams};
use super::{Candidate, Decomposition};
use crate::ir::{Expr, Label, VarId, VarSet, Vars, visit};
use crate::schedule::band::Band;
use crate::schedule::calls;
use crate::schedule::cost::{Case, Effort, FEWEST_STEPS_IN_A_SLICE, Layout, SCHEDULERS, Share, WARP, Work};
use crate::schedule::model::{Lanes, Length, Shape, Staging};

/// For a thread to find its iteration, and to test that there is one.
const INSTRUCTIONS_TO_START: f64 = 12.0;
/// A block's place stays empty for this long before the next has its first load on the way.
const CYCLES_TO_START: f64 = 100.0;
/// For a lane to find its share of a loop.
const INSTRUCTIONS_TO_SPLIT: f64 = 40.0;
/// To find one collapsed loop's trip.
const INSTRUCTIONS_TO_DIVIDE: f64 = 28.0;
const INSTRUCTIONS_TO_DIVIDE_BY_A_CONSTANT: f64 = 8.0;
/// A limit on the grid that only the run knows may be as low as this.
const BLOCKS_OF_AN_OPEN_LIMIT: f64 = 16.0;
/// What a thread needs beside the values that it loads.
const OWN_REGISTERS: f64 = 16.0;
/// The loads of more iterations at once would not fit a thread of a full block.
pub const MOST_REGISTERS: f64 = 64.0;
/// The last of the blocks or slices loads so many of their results at once.
const RESULTS_IN_A_BATCH: f64 = 8.0;
/// A thread alone merges slices in two rounds, and so reads no more than about so many.
const MOST_RESULTS_OF_A_THREAD: f64 = 128.0;
/// The last blocks of a reduction hand in their results one after another.
const CYCLES_TO_ARRIVE: f64 = 24.0;
/// Threads with inner loops end at different times, and a block keeps its place until the last has.
/// That wastes this part of the time for each warp that shares a scheduler.
const IDLE_PART: f64 = 0.01;
/// A thread has the loads of about so many rows of a stencil under way. Each further row wastes that part too.
const ROWS_UNDER_WAY: f64 = 4.0;
/// The part of its accesses that a stencil's next row does not find in registers.
const PART_THAT_A_ROW_ADDS: f64 = 0.5;
/// nvcc starts only about so many of its loads before it uses the first.
const PART_OF_A_STENCIL_AT_ONCE: f64 = 0.4;
/// A lane's steps must save about one transaction for so many instructions that it spends to split and merge.
const INSTRUCTIONS_WORTH_A_TRANSACTION: f64 = 7.5;
pub const FEWEST_STEPS_OF_A_LANE: i64 = 3;
const MOST_STEPS_OF_A_LANE: i64 = 8;
/// For one step of a plain sum.
const CYCLES_OF_A_STEP: f64 = 200.0;

/// How a kernel deals out a band's iterations.
struct Deal {
    blocks: f64,
    /// Of a block, that have anything to do.
    threads: f64,
    lanes: f64,
    /// A thread takes so many iterations at once, and does that so many times.
    at_once: f64,
    rounds: f64,
    layout: Layout,
    /// In each iteration, beside the user's statements.
    overhead: Effort,
}

/// What does not change from case to case.
pub struct Costing<'a> {
    band: &'a Band<'a>,
    candidate: &'a Candidate,
    private: VarSet,
    /// A team's scratch arrays, or a map's staged lines.
    staged: VarSet,
    staged_bytes: f64,
    is_long_running: bool,
    /// nvcc cannot tell that the rows of a thread differ, so each waits for the stores of the one before.
    updates_rows: bool,
}

impl<'a> Costing<'a> {
    pub fn new(band: &'a Band<'a>, candidate: &'a Candidate, vars: &Vars) -> Self {
        let verdicts = band.loops.iter().map(|member| &member.verdict);
        let private: VarSet = verdicts.flat_map(|it| &it.private_arrays).map(|private| private.var).collect();
        let of_row = &private | &visit::declared(band.body());
        let staged =
            candidate.teams().map_or_else(VarSet::new, |teams| &teams.shared_arrays(band.body(), vars) & &of_row);
        let bytes =
            |&array: &VarId| Some(vars[array].element_count()?.constant()? as f64 * vars[array].ty.size() as f64);
        let staged_bytes = staged.iter().filter_map(bytes).sum();
        let staged = &staged | &candidate.staging().map(Staging::arrays).unwrap_or_default();
        let updates_rows = band.loops.len() > 1 && !updated_arrays(band).is_subset(&of_row);
        let is_long_running = calls::has_loop_or_call(band.body());
        Costing { band, candidate, staged_bytes, private, staged, is_long_running, updates_rows }
    }

    pub fn work(&self, case: &Case) -> Work {
        let band = self.band;
        let mut deal = match &self.candidate.decomposition {
            Decomposition::Map(mapping) => self.of_map(mapping, case),
            Decomposition::Teams(teams) => self.of_teams(teams, case),
            Decomposition::Tiles(tiles) => return tiles.work(case),
        };
        let mut chain_cycles = 0.0;
        if let Some(slices) = &self.candidate.slices {
            chain_cycles += slice(slices, &mut deal, case);
        }
        let (innermost, outer) = (band.innermost().counted.label, &band.loops[..band.loops.len() - 1]);
        let between = outer.iter().map(|member| case.own_effort(member.counted.label, &deal.layout));
        let iteration = between.fold(case.effort(innermost, &deal.layout) + deal.overhead, |sum, it| sum + it);
        let lines = self.candidate.staging();
        let iteration = lines.iter().fold(iteration, |sum, it| sum + it.effort(innermost, &deal.layout, case));
        let of_lines = deal.threads * lines.map_or(0.0, |it| it.bytes_of_a_thread as f64);
        let round = self.at_once(iteration, deal.at_once);
        let mut start = Effort { cycles: CYCLES_TO_START, ..Effort::instructions(INSTRUCTIONS_TO_START) };
        let totals = band.root().verdict.reductions.len() as f64;
        if totals > 0.0 {
            // The grid of a reduction is small, and its blocks go round.
            let rounds = (deal.blocks * deal.threads / case.card.resident_threads() / 2.0).max(1.0);
            (deal.blocks, deal.rounds) = (deal.blocks / rounds, deal.rounds * rounds);
            start = start + Effort::shuffles(totals * doublings(deal.threads)) + Effort::round_trip();
            chain_cycles += merging(deal.blocks / deal.threads);
        }
        let (usual, teams) = (Work::new(case), (deal.threads / deal.lanes).ceil());
        let in_flight = match deal.at_once > 1.0 {
            true if self.walks_rows() => {
                (OWN_REGISTERS + round.transactions * PART_OF_A_STENCIL_AT_ONCE).min(MOST_REGISTERS)
            }
            true => OWN_REGISTERS + round.transactions,
            false => 0.0,
        };
        let merges = totals > 0.0 || !band.root().verdict.scatters.is_empty();
        let last_blocks = deal.blocks.min(case.card.resident_threads() / deal.threads.max(WARP));
        Work {
            blocks: deal.blocks,
            threads: deal.threads,
            registers: usual.registers.max(in_flight),
            shared_bytes: of_lines + (teams * self.staged_bytes).min(case.card.shared_bytes / 4.0),
            chains: if self.updates_rows { 1.0 } else { deal.at_once },
            each_thread: start + round * deal.rounds,
            chain_cycles,
            tail_cycles: if merges { CYCLES_TO_ARRIVE * last_blocks } else { 0.0 },
            idle_part: if totals > 0.0 { 0.0 } else { self.idle_part(&deal) },
            ..usual
        }
    }

    /// For [`Work::idle_part`]. The warps along a stencil's row end unevenly too, since the row may end among them.
    fn idle_part(&self, deal: &Deal) -> f64 {
        let uneven = match &self.candidate.decomposition {
            Decomposition::Map(_) if self.is_long_running => deal.threads,
            Decomposition::Map(it) if it.walks_rows => {
                it.shapes.iter().flatten().fold(0, |most, it| it.width.max(most)) as f64
            }
            _ => 0.0,
        };
        let late_rows = if self.walks_rows() { (deal.at_once - ROWS_UNDER_WAY).max(0.0) } else { 0.0 };
        IDLE_PART * ((uneven / WARP - SCHEDULERS).max(0.0) + late_rows)
    }

    fn walks_rows(&self) -> bool {
        matches!(&self.candidate.decomposition, Decomposition::Map(mapping) if mapping.walks_rows)
    }

    /// What a thread spends on so many iterations that it takes together.
    fn at_once(&self, iteration: Effort, count: f64) -> Effort {
        let accesses = iteration * (1.0 + (count - 1.0) * if self.walks_rows() { PART_THAT_A_ROW_ADDS } else { 1.0 });
        let stores = if self.updates_rows { count - 1.0 } else { 0.0 };
        let cycles = iteration.cycles + stores * (iteration.cycles + Effort::round_trip().cycles);
        Effort { instructions: iteration.instructions * count, cycles, ..accesses }
    }

    /// For [`Candidate::steps_of_a_lane`]. More lanes touch fewer lines, and each costs a share of the merging.
    pub fn steps_of_a_lane(&self, case: &Case) -> i64 {
        let splits = self.candidate.teams().into_iter().flat_map(|teams| &teams.splits);
        let (instructions, transactions) = splits.fold((0.0, 0.0), |(instructions, transactions), split| {
            let warp = spread(&split.dealt, WARP, case);
            let layout = Layout { warp, ..self.undealt(case).layout };
            let step = case.effort(split.label, &layout).transactions / points(split, case) * case.trips(split.label);
            (instructions + after_split(split, WARP).instructions, transactions + step)
        });
        let steps = instructions / INSTRUCTIONS_WORTH_A_TRANSACTION / f64::max(transactions, 1.0);
        (steps.round() as i64).clamp(FEWEST_STEPS_OF_A_LANE, MOST_STEPS_OF_A_LANE)
    }

    /// For [`Slices::weight`]. A team's warps share one multiprocessor.
    pub fn weight_of_steps(&self, sliced: Label, case: &Case) -> i64 {
        let Some(teams) = self.candidate.teams() else { return 1 };
        let layout = Layout { splits: Vec::new(), ..self.of_teams(teams, case).layout };
        let transactions = case.effort(sliced, &layout).transactions / case.steps(sliced);
        (transactions * teams.threads as f64 / WARP / CYCLES_OF_A_STEP).max(1.0).round() as i64
    }

    fn label(&self, depth: usize) -> Label {
        self.band.loops[depth].counted.label
    }

    /// Its threads are yet to be dealt out. They run whole the loops that have no shape.
    fn undealt(&self, case: &Case) -> Deal {
        let whole = (0..self.band.loops.len()).filter(|&depth| self.candidate.shapes()[depth].is_none());
        Deal {
            blocks: 1.0,
            threads: 1.0,
            lanes: 1.0,
            at_once: 1.0,
            rounds: whole.map(|depth| case.trips(self.label(depth))).product(),
            layout: Layout { staged: self.staged.clone(), private: self.private.clone(), ..Layout::default() },
            overhead: Effort::default(),
        }
    }

    fn of_map(&self, mapping: &Mapping, case: &Case) -> Deal {
        let mut axes: Vec<Axis> = Vec::new();
        for (depth, shape) in mapping.shapes.iter().enumerate().filter_map(|(depth, it)| Some((depth, it.as_ref()?))) {
            let depths = if mapping.collapsed.contains(&depth) { mapping.collapsed.clone() } else { vec![depth] };
            if depths[0] == depth {
                let loops: Vec<Label> = depths.into_iter().map(|depth| self.label(depth)).collect();
                let trips = loops.iter().map(|&label| case.trips(label)).product();
                axes.push(Axis { loops, trips, shape, width: shape.width as f64 });
            }
        }
        axes.sort_by_key(|axis| axis.shape.block_axis);
        fit(&mut axes);
        let (mut deal, mut lanes_left) = (self.undealt(case), WARP);
        for Axis { loops, trips, shape, width } in axes {
            let at_once = (shape.per_thread as f64).min((trips / width).ceil());
            deal.add_axis(trips, width * at_once, shape);
            deal.at_once *= at_once;
            deal.threads *= if lanes_left > 1.0 { width } else { width.min(trips) };
            deal.layout.warp.extend(spread(&loops, width.min(lanes_left), case));
            lanes_left = (lanes_left / width).max(1.0);
        }
        let divide = |&depth: &usize| match self.band.loops[depth].trips.count.constant() {
            Some(_) => INSTRUCTIONS_TO_DIVIDE_BY_A_CONSTANT,
            None => INSTRUCTIONS_TO_DIVIDE,
        };
        let rows: f64 = (0..self.band.loops.len()).map(|depth| case.trips(self.label(depth))).product();
        deal.threads = deal.threads.min(rows.max(WARP));
        Deal { overhead: Effort::instructions(mapping.collapsed.iter().rev().skip(1).map(divide).sum()), ..deal }
    }

    fn of_teams(&self, teams: &Teams, case: &Case) -> Deal {
        let (band, mut deal) = (self.band, self.undealt(case));
        let innermost = band.innermost().counted.label;
        let lanes = self.lanes(teams, case);
        let in_block = if lanes > WARP { 1.0 } else { (teams.threads as f64 / lanes).min(case.trips(innermost)) };
        for (member, shape) in band.loops.iter().zip(&teams.shapes) {
            let per_block = if member.counted.label == innermost { in_block } else { 1.0 };
            shape.iter().for_each(|shape| deal.add_axis(case.trips(member.counted.label), per_block, shape));
        }
        for split in &teams.splits {
            deal.layout.warp.extend(spread(&split.dealt, lanes.min(WARP), case));
            deal.layout.splits.extend(spread(&split.dealt, lanes, case));
            let divisions = (split.dealt.len() - 1) as f64 * (points(split, case) / lanes).ceil();
            let each_time = after_split(split, lanes) + Effort::instructions(INSTRUCTIONS_TO_DIVIDE * divisions);
            deal.overhead = deal.overhead + each_time * case.starts(split.label, innermost);
        }
        deal.layout.warp.push(Share { label: innermost, ways: (WARP / lanes).clamp(1.0, in_block.max(1.0)) });
        deal.layout.has_one_row = lanes > WARP;
        Deal { threads: lanes * in_block, lanes, ..deal }
    }

    fn lanes(&self, teams: &Teams, case: &Case) -> f64 {
        let points = |split| points(split, case);
        let length = match &teams.lanes {
            Lanes::Fixed(lanes) => return *lanes as f64,
            Lanes::ByLength(Length::Points(_)) => {
                return power_of_two(teams.splits.iter().map(points).fold(1.0, f64::max)).min(teams.threads as f64);
            }
            Lanes::ByLength(_) => points(&teams.splits[0]),
        };
        let around = self.candidate.slices.iter().map(|slices| slices.trips.header.label);
        let around = around.filter(|&label| teams.splits.iter().all(|split| split.label != label));
        let labels = (0..self.band.loops.len()).map(|depth| self.label(depth)).chain(around);
        let (rows, resident) = (labels.map(|label| case.trips(label)).product::<f64>(), case.card.resident_threads());
        let (steps, block) = (self.candidate.steps_of_a_lane as f64, teams.threads as f64);
        if length >= (steps + 2.0) * block || (length >= block && 4.0 * rows * WARP < resident) {
            return block;
        }
        let to_fill = power_of_two((resident / 2.0 / rows).min(length));
        (power_of_two((length / steps).floor() + 1.0) / 2.0).max(to_fill).min(WARP)
    }
}

impl Deal {
    fn add_axis(&mut self, trips: f64, per_block: f64, shape: &Shape) {
        let wanted = (trips / per_block).ceil();
        let limit = |most: &Expr| most.constant().map_or(BLOCKS_OF_AN_OPEN_LIMIT, |most| most.max(1) as f64);
        let blocks = shape.most_blocks.as_ref().map_or(wanted, |most| limit(most).min(wanted));
        self.blocks *= blocks;
        self.rounds *= (wanted / blocks).ceil();
    }
}

/// Those that an iteration reads and then writes.
fn updated_arrays(band: &Band) -> VarSet {
    let (mut read, mut updated, accesses) = (VarSet::new(), VarSet::new(), &band.nest.accesses.all);
    for of_statement in accesses.chunk_by(|a, b| a.statement == b.statement) {
        read.extend(of_statement.iter().filter(|it| !it.is_write).map(|it| it.place.var));
        updated
            .extend(of_statement.iter().filter(|it| it.is_write).map(|it| it.place.var).filter(|it| read.contains(it)));
    }
    updated
}

/// One axis of a map's block.
struct Axis<'a> {
    /// The fastest first.
    loops: Vec<Label>,
    trips: f64,
    shape: &'a Shape,
    width: f64,
}

/// Moves the threads that a short loop would leave idle to the other axes.
fn fit(axes: &mut [Axis]) {
    let mut fitted: Vec<&mut Axis> = axes.iter_mut().filter(|axis| axis.shape.is_fitted).collect();
    let (useful, mut spare) = (|axis: &Axis| power_of_two(axis.trips / axis.shape.per_thread as f64), 1.0);
    for axis in &mut fitted {
        let width = axis.width.min(useful(axis));
        (spare, axis.width) = (spare * axis.width / width, width);
    }
    for axis in [1, 0, 2] {
        let Some(axis) = fitted.get_mut(axis) else { continue };
        let width = (axis.width * spare).min(useful(axis));
        (spare, axis.width) = (spare * axis.width / width, width);
    }
}

/// So many threads over loops that run as one, the fastest first.
fn spread(loops: &[Label], mut threads: f64, case: &Case) -> Vec<Share> {
    let share = |&label: &Label| {
        let ways = threads.min(case.trips(label));
        threads /= ways;
        Share { label, ways }
    };
    loops.iter().map(share).collect()
}

fn points(split: &Split, case: &Case) -> f64 {
    split.dealt.iter().map(|&label| case.trips(label)).product()
}

/// A team merges its totals, or else waits for its stores.
fn after_split(split: &Split, lanes: f64) -> Effort {
    let across_warps =
        if lanes > WARP { Effort::barrier() * 2.0 + Effort::shared_accesses(lanes / WARP) } else { Effort::default() };
    let merge = Effort::shuffles(doublings(lanes.min(WARP)) + 1.0) + across_warps;
    Effort::barrier() + Effort::instructions(INSTRUCTIONS_TO_SPLIT) + merge * split.verdict.reductions.len() as f64
}

/// Cuts the loop into as many slices as the launcher would. Returns the cycles that merging them takes.
fn slice(slices: &Slices, deal: &mut Deal, case: &Case) -> f64 {
    let label = slices.trips.header.label;
    let steps = case.trips(label) * case.steps(label) * slices.weight as f64 / deal.lanes;
    let to_fill = 2.0 * case.card.resident_threads() / (deal.blocks * deal.threads.max(4.0 * WARP));
    let count = to_fill
        .min(case.trips(label))
        .min(steps / FEWEST_STEPS_IN_A_SLICE as f64)
        .min(4.0 * steps.sqrt())
        .floor()
        .max(1.0);
    match deal.layout.splits.iter_mut().find(|split| split.label == label) {
        Some(split) => split.ways *= count,
        // The team's own loops lie inside it.
        None => {
            deal.layout.splits.push(Share { label, ways: count });
            deal.overhead = deal.overhead * (1.0 / count);
        }
    }
    deal.blocks *= count;
    deal.overhead = deal.overhead + Effort::instructions(INSTRUCTIONS_TO_DIVIDE);
    if count == 1.0 {
        return 0.0;
    }
    deal.overhead = deal.overhead + Effort::round_trip() * 2.0;
    let of_a_thread = if deal.lanes > 1.0 { count / deal.lanes } else { count.min(MOST_RESULTS_OF_A_THREAD) };
    merging(of_a_thread) * slices.totals().count() as f64
}

/// The cycles in which one thread reads so many results.
fn merging(results: f64) -> f64 {
    Effort::round_trip().cycles * (results / RESULTS_IN_A_BATCH).ceil()
}

/// The least that is not below `count`.
fn power_of_two(count: f64) -> f64 {
    (count.clamp(1.0, f64::from(u32::MAX)).ceil() as u64).next_power_of_two() as f64
}

fn doublings(count: f64) -> f64 {
    f64::from((power_of_two(count) as u64).ilog2())
}
