//! Which places of a staged loop's final statements lie on which of its lines.

mod prefetches;

use super::storage::Storage;
use crate::analysis::places;
use crate::ir::{Expr, For, Place, VarSet, visit};
use crate::schedule::{self, Kernel, Position, Sharing, Staging};

/// A larger struct is staged member by member.
const MOST_STRUCT_BYTES: i64 = 32;
/// And so is one of which the loop reads less than this part. The schedule leaves room for that much.
const MOST_BYTES_FOR_ONE_READ: i64 = 4;

#[derive(Debug)]
pub struct StagedLoop {
    pub threads: i64,
    pub step: i64,
    pub trips: Expr,
    pub elements: Elements,
}

#[derive(Debug)]
pub enum Elements {
    InSharedMemory { sharing: Sharing, bytes_of_a_thread: i64, lines: Vec<Line> },
    Prefetched(Vec<Place>),
}

#[derive(Debug)]
pub struct Line {
    /// Its place is one that the body names, or the struct around that.
    pub schedule: schedule::Line,
    /// Each with what it adds to the loop's index.
    pub places: Vec<(Place, i64)>,
}

impl StagedLoop {
    /// `None` unless the kernel stages something in that loop.
    pub fn new(counted: &For, kernel: &Kernel, storage: &Storage) -> Option<StagedLoop> {
        let step = counted.step.constant()?;
        let elements = match kernel.staging.prefetches.get(&counted.label) {
            Some(arrays) => Elements::Prefetched(prefetches::first_loads(counted, arrays, storage.vars)?),
            None => Elements::in_shared_memory(counted, step, &kernel.staging, storage)?,
        };
        Some(StagedLoop { threads: kernel.threads(), step, trips: counted.known_trips(), elements })
    }
}

impl Elements {
    fn in_shared_memory(counted: &For, step: i64, staging: &Staging, storage: &Storage) -> Option<Elements> {
        let staged = staging.of_loop(counted.label)?;
        let named = places::named(&counted.body);
        let settled = |line: &schedule::Line| {
            let shift = |place: &Place| match line.position_of(place, storage.vars) {
                Position::On(shift) if (-line.behind..=line.ahead).contains(&(shift * step)) => Some(shift),
                _ => None,
            };
            let places: Vec<(Place, i64)> = named.iter().filter_map(|it| Some((it.clone(), shift(it)?))).collect();
            let place = places.iter().find(|(_, shift)| *shift == 0)?.0.clone();
            Some(Line { schedule: schedule::Line { place, ..line.clone() }, places })
        };
        let mut lines: Vec<Line> = staged.lines.iter().filter_map(settled).collect();

        // Later passes may have changed the body. What still goes to memory must not miss a staged store.
        let is_staged = |place: &Place| lines.iter().flat_map(|line| &line.places).any(|(known, _)| known == place);
        let unstaged: VarSet = named.iter().filter(|place| !is_staged(place)).map(|place| place.var).collect();
        let stale = &unstaged & &visit::writes(&counted.body);
        lines.retain(|line| !stale.contains(&line.schedule.place.var));
        if staged.sharing == Sharing::Broadcast {
            lines = in_structs(lines, storage);
        }
        let (sharing, bytes_of_a_thread) = (staged.sharing, staging.bytes_of_a_thread);
        (!lines.is_empty()).then_some(Elements::InSharedMemory { sharing, bytes_of_a_thread, lines })
    }
}

/// With one line of small structs for those of their members, which a thread then reads with one instruction.
fn in_structs(lines: Vec<Line>, storage: &Storage) -> Vec<Line> {
    let whole = |line: &Line| {
        std::iter::successors(Some(line.schedule.place.clone()), |place| Some(storage.parent(place)?.0)).last()
    };
    let size = |place: &Place| storage.vars[place.var].ty.size();
    let wholes: Vec<Place> = lines.iter().filter_map(whole).collect();
    let read_of = |place: &Place| -> i64 {
        lines.iter().zip(&wholes).filter(|(_, whole)| *whole == place).map(|(it, _)| size(&it.schedule.place)).sum()
    };
    let are_worth_it: Vec<bool> =
        wholes.iter().map(|it| size(it) <= MOST_STRUCT_BYTES.min(MOST_BYTES_FOR_ONE_READ * read_of(it))).collect();

    let mut merged: Vec<Line> = Vec::new();
    for ((line, place), is_worth_it) in lines.into_iter().zip(wholes).zip(are_worth_it) {
        let is_struct = place != line.schedule.place && place.subscripts == line.schedule.place.subscripts;
        if !is_struct || !is_worth_it {
            merged.push(line);
        } else if merged.iter().all(|known| known.schedule.place != place) {
            merged.push(Line { places: vec![(place.clone(), 0)], schedule: schedule::Line { place, ..line.schedule } });
        }
    }
    merged
}
