//! Splits a loop into several with the same header.
//!
//! Needs a loop without jumps out of its body. The pieces, run in the order given, do what it did.

use petgraph::algo::{has_path_connecting, tarjan_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::analysis::dependence::Nest;
use crate::ir::flow::Flow;
use crate::ir::{For, Stmt, StmtKind, VarSet, Vars, requests, visit};

/// The finest split: one piece for each strongly connected component of the dependence graph.
/// `live` is what matters after the loop.
pub fn by_components(counted: &For, nest: &Nest, live: &VarSet, vars: &mut Vars) -> Vec<For> {
    let edges = nest
        .graph
        .edge_references()
        .filter_map(|edge| Some((nest.graph[edge.source()].part?, nest.graph[edge.target()].part?)));
    split(counted, edges.collect(), &VarSet::new(), live, vars)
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

    let mut pending: Vec<Vec<NodeIndex>> = tarjan_scc(&graph);
    pending.iter_mut().for_each(|component| component.sort());
    pending.retain(|component| component.iter().any(|part| part.index() >= shared));
    pending.sort();
    let mut pieces = Vec::new();
    // The user's order, except where a dependence demands another.
    let is_ready = |pending: &[Vec<NodeIndex>], at: usize| {
        pending
            .iter()
            .enumerate()
            .all(|(other, component)| other == at || !has_path_connecting(&graph, component[0], pending[at][0], None))
    };
    while let Some(next) = (0..pending.len()).find(|&at| is_ready(&pending, at)) {
        let parts = pending.remove(next).into_iter().map(NodeIndex::index).filter(|&part| part >= shared);
        let stmts = body[..shared].iter().cloned().chain(parts.map(|part| body[part].clone())).collect();
        pieces.push(For { label: vars.label(), ..counted.around(stmts) });
    }
    if pieces.len() > 1 { pieces } else { vec![counted.clone()] }
}

/// How many leading statements compute scalars that each piece can compute again.
fn repeatable_prefix(body: &[Stmt], vars: &Vars) -> usize {
    let written = visit::writes(body);
    let is_repeatable = |length: usize| {
        let (prefix, rest) = body.split_at(length);
        Flow::of(prefix).exposed.is_disjoint(&written) && visit::writes(prefix).is_disjoint(&visit::writes(rest))
    };
    let is_scalar = |stmt: &&Stmt| match &stmt.kind {
        StmtKind::Declare(var) => !vars[*var].is_array(),
        StmtKind::Assign(place, _) => place.subscripts.is_empty(),
        _ => false,
    };
    (0..=body.iter().take_while(is_scalar).count()).rev().find(|&length| is_repeatable(length)).unwrap_or(0)
}

/// Pairs of statements that must stay together, because one value at a time passes between them.
fn ties(body: &[Stmt], shared: usize, scratch: &VarSet, live: &VarSet, vars: &Vars) -> Vec<(usize, usize)> {
    let flows: Vec<Flow> = body.iter().map(|stmt| Flow::of(stmt.alone())).collect();
    let mentions: Vec<VarSet> =
        body.iter().map(|stmt| &visit::mentions(stmt.alone()) | &visit::declared(stmt.alone())).collect();
    // Each launch prints and stops by itself, so only within one is the serial order kept.
    let observed: Vec<usize> = (shared..body.len()).filter(|&part| requests::any(body[part].alone())).collect();
    let mut ties: Vec<(usize, usize)> = observed.windows(2).map(|pair| (pair[0], pair[1])).collect();
    for var in visit::writes(&body[shared..]).into_iter().filter(|var| !vars[*var].is_array() || scratch.contains(var))
    {
        let users: Vec<usize> = (shared..body.len()).filter(|&part| mentions[part].contains(&var)).collect();
        // A temporary that each statement assigns for itself, such as an inner index, ties nothing.
        let is_temporary = !live.contains(&var) && users.iter().all(|&part| !flows[part].exposed.contains(&var));
        if !is_temporary || vars[var].is_array() {
            ties.extend(users.windows(2).map(|pair| (pair[0], pair[1])));
        }
    }
    ties
}
