//! Splits a loop into several with the same header.
//!
//! Needs a loop without jumps out of its body. The pieces, run in the order given, do what it did.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use petgraph::Direction;
use petgraph::algo::condensation;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::analysis::dependence::Nest;
use crate::ir::flow::Flow;
use crate::ir::{For, Place, Stmt, StmtKind, VarId, VarSet, Vars, requests, visit};

/// The finest split: one piece for each strongly connected component of the dependence graph.
/// `live` is what matters after the loop.
pub fn by_components(counted: &For, nest: &Nest, live: &VarSet, vars: &mut Vars) -> Vec<For> {
    split(counted, nest.part_edges(), &VarSet::new(), live, vars)
}

/// The finest split that keeps the statements' order, for a loop whose iterations are independent.
/// `private` are its scratch arrays.
pub fn in_order(counted: &For, private: &VarSet, live: &VarSet, vars: &mut Vars) -> Vec<For> {
    split(counted, (1..counted.body.len()).map(|part| (part - 1, part)).collect(), private, live, vars)
}

fn split(counted: &For, edges: Vec<(usize, usize)>, private: &VarSet, live: &VarSet, vars: &mut Vars) -> Vec<For> {
    let body = &counted.body;
    let written = visit::writes(body);
    if !counted.control_reads().is_disjoint(&written) || counted.first.mentions(counted.index) {
        return vec![counted.clone()];
    }
    let shared = repeatable_prefix(body, vars);
    let mut graph = DiGraph::<usize, ()>::new();
    (0..body.len()).for_each(|part| _ = graph.add_node(part));
    let ties = ties(body, shared, &(private | &visit::declared(body)), live, vars)
        .into_iter()
        .flat_map(|(a, b)| [(a, b), (b, a)]);
    graph.extend_with_edges(edges.into_iter().chain(ties).map(|(from, to)| (NodeIndex::new(from), NodeIndex::new(to))));

    let components = in_dependence_order(graph).into_iter().filter(|parts| parts.iter().any(|&part| part >= shared));
    let piece = |parts: Vec<usize>| {
        let own = parts.into_iter().filter(|&part| part >= shared).map(|part| body[part].clone());
        For { label: vars.label(), ..counted.around(body[..shared].iter().cloned().chain(own).collect()) }
    };
    let pieces: Vec<For> = components.map(piece).collect();
    if pieces.len() > 1 { pieces } else { vec![counted.clone()] }
}

/// The strongly connected components in the user's order, except where a dependence demands another.
fn in_dependence_order(graph: DiGraph<usize, ()>) -> Vec<Vec<usize>> {
    let mut components = condensation(graph, false);
    components.node_weights_mut().for_each(|parts| parts.sort());
    let others = |node, direction| components.neighbors_directed(node, direction).filter(move |&other| other != node);
    let mut awaited: Vec<usize> =
        components.node_indices().map(|node| others(node, Direction::Incoming).count()).collect();
    let by_first_part = |node: NodeIndex| Reverse((components[node][0], node));
    let mut ready: BinaryHeap<_> =
        components.node_indices().filter(|node| awaited[node.index()] == 0).map(by_first_part).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, node))) = ready.pop() {
        order.push(components[node].clone());
        for next in others(node, Direction::Outgoing) {
            awaited[next.index()] -= 1;
            ready.extend((awaited[next.index()] == 0).then(|| by_first_part(next)));
        }
    }
    order
}

/// How many leading statements compute scalars that each piece can compute again.
fn repeatable_prefix(body: &[Stmt], vars: &Vars) -> usize {
    let writers = body
        .iter()
        .enumerate()
        .flat_map(|(at, stmt)| visit::writes(stmt.alone()).into_iter().map(move |var| (var, at)));
    let last_write: BTreeMap<VarId, usize> = writers.collect();
    // A prefix must hold every write to what it assigns, and read nothing that an earlier iteration has left.
    let (mut assigned, mut shortest, mut longest) = (VarSet::new(), 0, 0);
    for (at, stmt) in body.iter().enumerate() {
        let var = match &stmt.kind {
            StmtKind::Declare(var) | StmtKind::Assign(Place { var, .. }, _) if !vars[*var].is_array() => *var,
            _ => break,
        };
        if visit::reads(stmt.alone()).iter().any(|read| last_write.contains_key(read) && !assigned.contains(read)) {
            break;
        }
        assigned.insert(var);
        shortest = stmt.target().map_or(shortest, |var| shortest.max(last_write[&var]));
        longest = if shortest <= at { at + 1 } else { longest };
    }
    longest
}

/// Pairs of statements that must stay together, because one value at a time passes between them.
fn ties(body: &[Stmt], shared: usize, scratch: &VarSet, live: &VarSet, vars: &Vars) -> Vec<(usize, usize)> {
    let exposed = |stmt: &Stmt| &Flow::of(stmt.alone()).exposed | &vars.bound_reads(stmt.alone());
    let exposed: Vec<VarSet> = body.iter().map(exposed).collect();
    let mut users: BTreeMap<VarId, Vec<usize>> = BTreeMap::new();
    for (part, stmt) in body.iter().enumerate().skip(shared) {
        let named = &(&visit::mentions(stmt.alone()) | &visit::declared(stmt.alone())) | &exposed[part];
        named.into_iter().for_each(|var| users.entry(var).or_default().push(part));
    }
    // Each launch prints and stops by itself, so only within one is the serial order kept.
    let observed: Vec<usize> = (shared..body.len()).filter(|&part| requests::any(body[part].alone())).collect();
    let mut ties: Vec<(usize, usize)> = observed.windows(2).map(|pair| (pair[0], pair[1])).collect();
    for var in visit::writes(&body[shared..]).into_iter().filter(|var| !vars[*var].is_array() || scratch.contains(var))
    {
        let users = &users[&var];
        // A temporary that each statement assigns for itself, such as an inner index, ties nothing.
        let is_temporary = !live.contains(&var) && users.iter().all(|&part| !exposed[part].contains(&var));
        if !is_temporary || vars[var].is_array() {
            ties.extend(users.windows(2).map(|pair| (pair[0], pair[1])));
        }
    }
    ties
}
