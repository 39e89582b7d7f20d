//! Gives each loop of a chain its axis and width.
//!
//! The loop that walks along memory goes on `threadIdx.x`, so that a warp's accesses coalesce.

use super::chain::Chain;
use super::{Axis, Shape};
use crate::analysis::accesses::Stride;
use crate::analysis::dependence::Nest;
use crate::ir::{For, Vars, visit};
use crate::report::diagnostic::{Diagnostic, warning};

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
/// CUDA's limits on a block.
const MOST_THREADS: i64 = 1024;
const MOST_THREADS_Z: i64 = 64;

const DEFAULT_THREADS: i64 = 256;
/// Threads with inner loops end at different times, and a small block frees its place sooner.
const THREADS_WITH_INNER_LOOPS: i64 = 128;
/// Of a block of several dimensions: two warps side by side.
const DEFAULT_ROW_WIDTH: i64 = 64;
/// The threads that share a loop whose length is not known at the launch.
const UNEVEN_WIDTH: i64 = 32;
/// What each thread should load from each array at once to keep the memory busy.
const BYTES_IN_FLIGHT: i64 = 16;
/// A body with more accesses has enough in flight by itself.
const MOST_ACCESSES_TO_REPEAT: usize = 12;

/// Higher for a loop whose neighbouring iterations touch neighbouring elements.
pub fn stride_score(counted: &For, nest: &Nest, vars: &Vars) -> i64 {
    let inside = nest.accesses.all.iter().filter(|access| access.loops.contains(&counted.label));
    let scores = inside.map(|access| {
        let weight = (if access.is_write { 2 } else { 1 }) << (2 * access.loops.len().min(8));
        weight
            * match nest.accesses.stride(access, counted.label, vars) {
                Stride::Unit => 2,
                Stride::Near => 1,
                Stride::Zero => 0,
                Stride::Far => -2,
            }
    });
    scores.sum()
}

/// Too short to fill a useful part of a warp.
pub fn is_short(counted: &For) -> bool {
    counted.constant_trips().is_some_and(|trips| trips < 8)
}

/// A shape for each link. A link that gets none, for want of axes, runs in order inside each thread.
pub fn shapes(chain: &Chain, nest: &Nest, vars: &Vars, diagnostics: &mut Vec<Diagnostic>) -> Vec<Option<Shape>> {
    let links = &chain.links;
    let any_threads = links.iter().any(|link| link.counted.hints.threads);
    let only_blocks = |at: usize| any_threads && links[at].counted.hints.blocks && !links[at].counted.hints.threads;
    let mut order: Vec<usize> = (0..links.len()).collect();
    order.sort_by_key(|&at| std::cmp::Reverse((!only_blocks(at), stride_score(links[at].counted, nest, vars), at)));
    while order.len() > AXES.len() {
        let expendable =
            |&(_, &at): &(usize, &usize)| (links[at].counted.hints.span.is_none(), is_short(links[at].counted));
        order.remove(order.iter().enumerate().skip(1).max_by_key(expendable).map_or(0, |(position, _)| position));
    }

    let body = &links[links.len() - 1].counted.body;
    let has_inner_loops = visit::has_loop(body);
    let asked: i64 = order.iter().filter_map(|&at| links[at].counted.hints.width).fold(1, i64::saturating_mul);
    let mut spare = (if has_inner_loops { THREADS_WITH_INNER_LOOPS } else { DEFAULT_THREADS } / asked).max(1);
    let mut widths: Vec<i64> = Vec::new();
    for (position, &at) in order.iter().enumerate() {
        let (link, shares_block) = (&links[at], order[position + 1..].iter().any(|&later| !only_blocks(later)));
        let useful = link
            .counted
            .constant_trips()
            .map_or(i64::MAX, |trips| (trips.clamp(1, MOST_THREADS) as u64).next_power_of_two() as i64);
        let wanted = match position {
            _ if only_blocks(at) => 1,
            _ if link.is_uneven => UNEVEN_WIDTH,
            0 if shares_block => DEFAULT_ROW_WIDTH.min(useful),
            _ if shares_block => useful,
            _ => useful.max(UNEVEN_WIDTH),
        };
        let width = link
            .counted
            .hints
            .width
            .unwrap_or_else(|| wanted.min(spare).min(if position == 2 { MOST_THREADS_Z } else { MOST_THREADS }));
        spare /= if link.counted.hints.width.is_some() { 1 } else { width };
        widths.push(width);
    }
    fit_block(&mut widths, chain, diagnostics);

    let accumulates = !chain.root().verdict.reductions.is_empty()
        || chain.root().verdict.last_values.iter().any(|last| last.is_conditional);
    let accesses = &nest.accesses.all;
    let element_bytes = accesses.iter().map(|access| vars[access.place.var].ty.size()).max().unwrap_or(BYTES_IN_FLIGHT);
    let is_light = !has_inner_loops && accesses.len() <= MOST_ACCESSES_TO_REPEAT;
    let repeats = if is_light { (BYTES_IN_FLIGHT / element_bytes).clamp(1, 4) } else { 1 };

    let mut shapes: Vec<Option<Shape>> = vec![None; links.len()];
    let (mut thread_axes, mut block_axes) = (AXES.into_iter(), AXES.into_iter());
    for (position, (&at, &width)) in order.iter().zip(&widths).enumerate() {
        let (link, hints) = (&links[at], &links[at].counted.hints);
        let block_axis = if link.is_uneven { None } else { block_axes.next() };
        let covers = block_axis == Some(Axis::X) && hints.most_blocks.is_none() && !accumulates;
        let is_long = link.counted.constant_trips().is_none_or(|trips| trips >= 4 * width * repeats);
        let repeats = if position == 0 && is_long && hints.width.is_none() { repeats } else { 1 };
        shapes[at] = Some(Shape {
            block_axis,
            thread_axis: if width > 1 { thread_axes.next() } else { None },
            width,
            most_blocks: hints.most_blocks.clone(),
            per_thread: covers.then_some(repeats),
            unroll: if accumulates && is_light && links.len() == 1 { 4 } else { 1 },
            is_unit_stride: stride_score(link.counted, nest, vars) > 0,
        });
    }
    shapes
}

/// Halves widths, the later axes' first, until CUDA allows the block.
fn fit_block(widths: &mut [i64], chain: &Chain, diagnostics: &mut Vec<Diagnostic>) {
    let spell = |widths: &[i64]| widths.iter().map(i64::to_string).collect::<Vec<_>>().join("x");
    let asked = spell(widths);
    for (position, width) in widths.iter_mut().enumerate() {
        *width = (*width).min(if position == 2 { MOST_THREADS_Z } else { MOST_THREADS });
    }
    while widths.iter().product::<i64>() > MOST_THREADS {
        widths.iter_mut().max_by_key(|width| **width).into_iter().for_each(|widest| *widest /= 2);
    }
    let directive = chain
        .links
        .iter()
        .map(|link| &link.counted.hints)
        .find(|hints| hints.width.is_some())
        .and_then(|hints| hints.span);
    if let Some(span) = directive.filter(|_| spell(widths) != asked) {
        let message = format!(
            "the vector widths ask for a block of {asked} threads, which is more than CUDA allows; using {}",
            spell(widths)
        );
        diagnostics.push(
            *warning(span, message)
                .at("vector")
                .help(format!("choose widths whose product is at most {MOST_THREADS}, or leave them out")),
        );
    }
}
