//! Ranges and coverage against the elements that a run really touches.

use std::collections::HashSet;

use super::machine::{Event, Machine, Program};
use super::programs::{self, Style};
use super::seeds;
use crate::analysis::accesses::Accesses;
use crate::analysis::coverage;
use crate::analysis::ranges::{self, Block};
use crate::ir::{Bounds, Label, visit};

const ARRAYS: [&str; 3] = ["a", "flat", "w"];

type Range = std::ops::RangeInclusive<i64>;

fn ranges_of(block: &Block, at_launch: &mut Machine) -> Vec<Range> {
    let range = |bounds: Option<Bounds>| match bounds {
        Some(Bounds { first, last: Some(last) }) => at_launch.value(&first)..=at_launch.value(&last),
        _ => i64::MIN..=i64::MAX,
    };
    block.bounds().into_iter().map(range).collect()
}

fn holds(ranges: &[Range], event: &Event) -> bool {
    ranges.iter().zip(&event.cell.subscripts).all(|(range, at)| range.contains(at))
}

/// The events of each iteration of `scope`, or all of them.
pub fn by_iteration(events: &[Event], scope: Option<Label>) -> impl Iterator<Item = &[Event]> {
    let iteration = move |event: &Event| {
        let depth = scope.map_or(Some(0), |label| Some(event.iterations.iter().position(|it| it.label == label)? + 1));
        depth.map(|depth| event.iterations[..depth].to_vec())
    };
    events.chunk_by(move |a, b| iteration(a) == iteration(b)).filter(move |events| iteration(&events[0]).is_some())
}

#[test]
fn blocks_hold_every_element_that_is_touched() {
    for (mut random, style) in seeds(180).zip([Style::Any, Style::Any, Style::Divided].into_iter().cycle()) {
        let program = Program::parse(programs::nest(&mut random, style));
        let accesses = Accesses::of(&program.body, &program.vars, &[]);
        for array in ARRAYS.map(|name| program.var(name)) {
            let blocks = ranges::blocks(&accesses, accesses.to(array, None));
            let conditions: Vec<_> = blocks.iter().map(|block| block.condition(&accesses)).collect();
            for _ in 0..3 {
                let mut at_launch = program.start(&mut random);
                for event in at_launch.clone().run().iter().filter(|event| event.array == array) {
                    let is_held = blocks.iter().zip(&conditions).any(|(block, condition)| {
                        (block.is_write || !event.is_write)
                            && at_launch.value(condition) != 0
                            && holds(&ranges_of(block, &mut at_launch), event)
                    });
                    assert!(is_held, "{event:?} with {:?} in\n{}", at_launch.memory, program.text);
                }
            }
        }
    }
}

#[test]
fn the_edges_of_a_plain_nests_blocks_are_reached() {
    for mut random in seeds(100) {
        let program = Program::parse(programs::nest(&mut random, Style::Plain));
        let (accesses, array) = (Accesses::of(&program.body, &program.vars, &[]), program.var("a"));
        let mut at_launch = program.start(&mut random);
        let events = at_launch.clone().run();
        for block in ranges::blocks(&accesses, accesses.to(array, None)) {
            assert!(block.is_exact, "{}", program.text);
            for (dim, range) in ranges_of(&block, &mut at_launch).into_iter().enumerate() {
                let is_reached =
                    |edge| events.iter().any(|event| event.array == array && event.cell.subscripts[dim] == edge);
                assert!(is_reached(*range.start()) && is_reached(*range.end()), "{range:?} in\n{}", program.text);
            }
        }
    }
}

#[test]
fn a_read_that_is_not_exposed_follows_a_write() {
    let mut covered = 0;
    for mut random in seeds(600) {
        let program = Program::parse(programs::nest(&mut random, Style::Scratch));
        let accesses = Accesses::of(&program.body, &program.vars, &[]);
        let loops = visit::all(&program.body).into_iter().filter_map(|stmt| stmt.as_for());
        for scope in loops.map(|counted| Some(counted.label)).chain([None]) {
            let is_read = |&array: &_| accesses.to(array, scope).any(|access| !access.is_write);
            let is_covered = |&array: &_| coverage::exposed_read(&accesses, array, scope).is_none();
            for array in ARRAYS.map(|name| program.var(name)).into_iter().filter(is_read).filter(is_covered) {
                covered += 1;
                for events in [(); 4].map(|()| program.start(&mut random).run()) {
                    for events in by_iteration(&events, scope) {
                        let mut written = HashSet::new();
                        for event in events.iter().filter(|event| event.array == array) {
                            assert!(!written.insert(&event.cell) || event.is_write, "{event:?} in\n{}", program.text);
                        }
                    }
                }
            }
        }
    }
    assert!(covered > 30, "{covered}");
}

#[test]
fn a_block_that_is_filled_is_written_whole() {
    let mut filled = 0;
    for mut random in seeds(300) {
        let program = Program::parse(programs::nest(&mut random, Style::Scratch));
        let (accesses, array) = (Accesses::of(&program.body, &program.vars, &[]), program.var("w"));
        for scope in [None, program.body[0].label()] {
            let blocks = ranges::blocks(&accesses, accesses.to(array, scope).filter(|access| access.is_write));
            for block in blocks.iter().filter(|block| coverage::fills(&accesses, array, scope, block)) {
                let mut at_launch = program.start(&mut random);
                let (range, events) = (ranges_of(block, &mut at_launch).remove(0), at_launch.clone().run());
                for events in by_iteration(&events, scope).filter(|_| at_launch.value(&block.condition(&accesses)) != 0)
                {
                    let is_written = |at| {
                        events
                            .iter()
                            .any(|event| event.is_write && event.array == array && event.cell.subscripts == [at])
                    };
                    assert!(range.clone().all(is_written), "{range:?} in\n{}", program.text);
                    filled += 1;
                }
            }
        }
    }
    assert!(filled > 50, "{filled}");
}
