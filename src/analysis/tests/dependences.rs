//! The dependence graph against the pairs of accesses that really touch one element.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::has_path_connecting;
use petgraph::graph::{DiGraph, NodeIndex};

use super::machine::{Cell, Event, Program};
use super::programs::{self, Style};
use super::seeds;
use crate::analysis::dependence::{Dependence, Nest};
use crate::analysis::distances::DistanceVector;
use crate::analysis::verdict::Verdict;
use crate::ir::{Label, VarId, VarSet, visit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct End {
    statement: usize,
    array: VarId,
    is_write: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    source: End,
    sink: End,
    carrier: Option<Label>,
}

/// Each with the distances at which it occurs.
fn observed(events: &[Event]) -> BTreeMap<Edge, BTreeSet<i64>> {
    let (mut edges, mut history) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::<&Cell, Vec<&Event>>::new());
    let end = |event: &Event| End { statement: event.statement, array: event.array, is_write: event.is_write };
    for later in events {
        let before = history.entry(&later.cell).or_default();
        for earlier in before.iter().filter(|earlier| earlier.is_write || later.is_write) {
            let parting = earlier.iterations.iter().zip(&later.iterations).find(|(a, b)| a != b);
            let carried = parting.filter(|(a, b)| a.label == b.label);
            let edge = Edge { source: end(earlier), sink: end(later), carrier: carried.map(|(a, _)| a.label) };
            edges.entry(edge).or_default().extend(carried.map(|(a, b)| b.number - a.number));
        }
        before.push(later);
    }
    edges
}

fn edge(nest: &Nest, dependence: &Dependence) -> Edge {
    let [source, sink] = [dependence.source, dependence.sink].map(|at| &nest.accesses.all[at]).map(|access| End {
        statement: access.statement,
        array: access.place.var,
        is_write: access.is_write,
    });
    Edge { source, sink, carrier: dependence.carrier }
}

#[test]
fn every_dependence_that_occurs_is_found_and_fails_its_launch_test() {
    let (mut occurred, mut tested) = (0, 0);
    for (mut random, style) in seeds(260).zip([Style::Any, Style::Any, Style::Flat, Style::Divided].into_iter().cycle())
    {
        let program = Program::parse(programs::nest(&mut random, style));
        let nest = Nest::of(&program.body[0], &program.vars, &[]);
        let dependences = nest.dependences();
        tested += dependences.iter().filter(|found| !found.conflict.unless.is_empty()).count();
        for _ in 0..4 {
            let mut at_launch = program.start(&mut random);
            for seen in observed(&at_launch.clone().run()).into_keys().filter(|seen| seen.carrier.is_some()) {
                let accounts_for = |found: &Dependence| {
                    let Edge { source, sink, carrier } = edge(&nest, found);
                    let is_it = match found.conflict.is_assumed {
                        true => {
                            (source.array, sink.array, carrier) == (seen.source.array, seen.sink.array, seen.carrier)
                        }
                        false => Edge { source, sink, carrier } == seen,
                    };
                    let tests = &found.conflict.unless;
                    is_it && (tests.is_empty() || tests.iter().any(|test| at_launch.value(test) == 0))
                };
                assert!(
                    dependences.iter().any(accounts_for),
                    "{seen:?} with {:?} in\n{}",
                    at_launch.memory,
                    program.text
                );
                occurred += 1;
            }
        }
    }
    assert!(occurred > 200 && tested > 20, "{occurred} and {tested}");
}

#[test]
fn plain_nests_have_exactly_the_dependences_that_occur() {
    for mut random in seeds(150) {
        let program = Program::parse(programs::nest(&mut random, Style::Plain));
        let nest = Nest::of(&program.body[0], &program.vars, &[]);
        let mut seen = observed(&program.start(&mut random).run());
        seen.retain(|seen, _| seen.carrier.is_some());
        let mut found: BTreeMap<Edge, Option<i64>> = BTreeMap::new();
        for dependence in nest.dependences().iter().filter(|found| found.carrier.is_some()) {
            assert!(dependence.conflict.is_certain, "{}", program.text);
            found.insert(edge(&nest, dependence), dependence.conflict.distance);
        }
        let only = |distances: BTreeSet<i64>| distances.first().copied().filter(|_| distances.len() == 1);
        assert_eq!(
            found,
            seen.into_iter().map(|(seen, distances)| (seen, only(distances))).collect(),
            "{}",
            program.text
        );
    }
}

#[test]
fn a_certain_dependence_occurs_whatever_the_strides_and_offsets() {
    let mut certain = 0;
    for mut random in seeds(60) {
        let program = Program::parse(programs::nest(&mut random, Style::Flat));
        let nest = Nest::of(&program.body[0], &program.vars, &[]);
        let mut machine = program.start(&mut random);
        // Lengths that differ would let a subscript such as `n - 1 - j` lie beyond the reach of a loop up to `m`.
        for (name, value) in [("n", 7), ("m", 7), ("row", random.i64(8..40)), ("plane", random.i64(1..999))] {
            machine.memory.insert(Cell::scalar(program.var(name)), value);
        }
        machine.memory.insert(Cell::scalar(program.var("shift")), random.i64(-99..99));
        let seen = observed(&machine.clone().run());
        machine.memory.extend(["n", "m"].map(|name| (Cell::scalar(program.var(name)), 15)));
        for found in nest.dependences().iter().filter(|found| found.conflict.is_certain) {
            let edge = edge(&nest, found);
            assert!(
                seen.contains_key(&edge) || observed(&machine.clone().run()).contains_key(&edge),
                "{found:?} in\n{}",
                program.text
            );
            certain += 1;
        }
    }
    assert!(certain > 30, "{certain}");
}

#[test]
fn a_distance_vector_holds_each_pair_of_iterations_that_meet() {
    let mut pairs = 0;
    for mut random in seeds(60) {
        let program = Program::parse(programs::nest(&mut random, Style::Flat));
        let loops: Vec<Label> = visit::all(&program.body).iter().filter_map(|stmt| stmt.label()).collect();
        let found =
            Nest::of(&program.body[0], &program.vars, &[]).distance_vectors(&loops, &VarSet::new(), &program.vars);
        for mut at_launch in [(); 4].map(|()| program.start(&mut random)) {
            let holds = found.assumptions.iter().all(|test| at_launch.value(test) != 0);
            let mut history = BTreeMap::<Cell, Vec<Event>>::new();
            for later in at_launch.clone().run().into_iter().filter(|_| holds) {
                let before = history.entry(later.cell.clone()).or_default();
                for earlier in before.iter().filter(|earlier| earlier.is_write || later.is_write) {
                    let steps = earlier.iterations.iter().zip(&later.iterations).map(|(a, b)| b.number - a.number);
                    let is_held = |vector: &DistanceVector| {
                        steps.clone().zip(&vector.distances).all(|(step, distance)| {
                            distance.least <= Some(step) && distance.greatest.is_none_or(|greatest| step <= greatest)
                        })
                    };
                    assert!(
                        earlier.iterations == later.iterations || found.vectors.iter().any(is_held),
                        "{earlier:?} and {later:?} with {:?} in\n{}",
                        at_launch.memory,
                        program.text
                    );
                    pairs += 1;
                }
                before.push(later);
            }
        }
    }
    assert!(pairs > 1000, "{pairs}");
}

#[test]
fn a_path_joins_the_statements_that_must_keep_their_order() {
    for mut random in seeds(100) {
        let program = Program::parse(programs::nest(&mut random, Style::Any));
        let root = &program.body[0];
        let edges = Nest::of(root, &program.vars, &[])
            .part_edges()
            .into_iter()
            .chain((0..root.bodies()[0].len()).map(|part| (part, part)));
        let graph = DiGraph::<(), (), usize>::from_edges(edges);
        let sizes = root.bodies()[0].iter().map(|part| visit::all(part.alone()).len());
        let parts: Vec<usize> = sizes.enumerate().flat_map(|(part, size)| std::iter::repeat_n(part, size)).collect();
        for seen in observed(&program.start(&mut random).run()).into_keys() {
            let [from, to] = [seen.source, seen.sink].map(|end| NodeIndex::new(parts[end.statement - 1]));
            assert!(from == to || has_path_connecting(&graph, from, to, None), "{seen:?} in\n{}", program.text);
        }
    }
}

#[test]
fn a_parallel_verdict_accounts_for_each_array_on_which_iterations_meet() {
    let mut parallel = 0;
    for mut random in seeds(150) {
        let program = Program::parse(programs::nest(&mut random, Style::Any));
        let nest = Nest::of(&program.body[0], &program.vars, &[]);
        let mut at_launch = program.start(&mut random);
        let seen = observed(&at_launch.clone().run());
        for counted in visit::all(&program.body).into_iter().filter_map(|stmt| stmt.as_for()) {
            let verdict = Verdict::of(counted, &nest, &VarSet::new(), &program.vars);
            if verdict.is_parallel() && verdict.assumptions.iter().all(|test| at_launch.value(test) != 0) {
                let private = verdict.private_arrays.iter().map(|private| private.var);
                let handled: VarSet = private.chain(verdict.scatters.iter().map(|scatter| scatter.var)).collect();
                let is_handled =
                    |edge: &Edge| edge.source.array == edge.sink.array && handled.contains(&edge.source.array);
                assert!(
                    seen.keys().all(|edge| edge.carrier != Some(counted.label) || is_handled(edge)),
                    "{}",
                    program.text
                );
                parallel += 1;
            }
        }
    }
    assert!(parallel > 40, "{parallel}");
}
