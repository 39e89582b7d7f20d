//! Gives each loop of a chain its axis and width.
//!
//! The loop that walks along memory goes on `threadIdx.x`, so that a warp's accesses coalesce.

use super::chain::{Chain, Link};
use super::{Axis, Role, Shape};
use crate::analysis::accesses::Stride;
use crate::analysis::dependence::Nest;
use crate::diagnostic::{Diagnostic, warning};
use crate::ir::{For, Stmt, StmtKind, Vars, visit};
use crate::tuning::Choice;

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
/// CUDA's limits on a block.
const MOST_THREADS: i64 = 1024;
const MOST_THREADS_Z: i64 = 64;

const DEFAULT_THREADS: i64 = 256;
/// Threads with inner loops end at different times, and a small block frees its place sooner.
const SMALL_BLOCK: i64 = 128;
/// A plain total streams from memory, and ends sooner with fewer blocks to merge.
const LARGE_BLOCK: i64 = 512;
/// Of a block of several dimensions: two warps side by side.
const DEFAULT_ROW_WIDTH: i64 = 64;
pub const WARP: i64 = 32;
/// A shorter loop fills no useful part of a warp.
pub const FEWEST_TRIPS: i64 = 8;
/// What each thread should load from each array at once to keep the memory busy.
const BYTES_IN_FLIGHT: i64 = 16;
/// A body with more accesses has enough in flight by itself.
const MOST_ACCESSES_TO_REPEAT: usize = 12;
/// A thread that walks along a stencil's outer dimension finds the neighbours in its registers.
const STENCIL_ROWS: i64 = 4;
const WIDEST_HALO: i64 = 8;
const MOST_ACCESSES_IN_A_STENCIL: usize = 32;
/// nvcc unrolls the loops over a window of this size.
const MOST_POINTS_IN_A_WINDOW: i64 = 64;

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

pub fn best_stride_score(chain: &Chain, nest: &Nest, vars: &Vars) -> Option<i64> {
    chain.links.iter().map(|link| stride_score(link.counted, nest, vars)).max()
}

pub fn is_short(counted: &For) -> bool {
    counted.constant_trips().is_some_and(|trips| trips < FEWEST_TRIPS)
}

/// How often the innermost statement of `stmts` runs, where that is a constant.
fn unrolled_copies(stmts: &[Stmt]) -> Option<i64> {
    stmts.iter().try_fold(1, |most, stmt| {
        let inside = stmt.bodies().into_iter().try_fold(1, |most, body| Some(unrolled_copies(body)?.max(most)))?;
        let trips = match &stmt.kind {
            StmtKind::For(counted) => counted.constant_trips()?,
            StmtKind::Repeat(..) => return None,
            _ => 1,
        };
        Some(inside.checked_mul(trips)?.max(most))
    })
}

/// A shape for each link. A link that gets none, for want of axes, runs in order inside each thread.
pub fn shapes(
    chain: &Chain,
    nest: &Nest,
    tuned: Option<Choice>,
    vars: &Vars,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Option<Shape>> {
    let (links, accesses) = (&chain.links, &nest.accesses.all);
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
    let is_stencil = unrolled_copies(body).is_some_and(|copies| copies <= MOST_POINTS_IN_A_WINDOW)
        && accesses.len() <= MOST_ACCESSES_IN_A_STENCIL
        && chain.is_perfect()
        && !chain.needs_order();
    let walked = order.iter().copied().skip(1).rfind(|&at| {
        let counted = links[at].counted;
        is_stencil
            && counted.hints.width.is_none()
            && !is_short(counted)
            && nest.accesses.is_reread_along(counted.label)
    });
    let has_no_threads = |at: usize| only_blocks(at) || Some(at) == walked;

    let asked: i64 = order.iter().filter_map(|&at| links[at].counted.hints.width).fold(1, i64::saturating_mul);
    // The blocks of a reduction queue up to hand in their results.
    let suits_small_blocks =
        (has_inner_loops || (walked.is_some() && order.len() == 2)) && chain.root().verdict.reductions.is_empty();
    let stores = accesses.iter().any(|access| access.is_write);
    let usual = match accesses.len() {
        _ if suits_small_blocks => SMALL_BLOCK,
        1 | 2 if !stores && !has_inner_loops && links.len() == 1 => LARGE_BLOCK,
        _ => DEFAULT_THREADS,
    };
    let mut spare = (tuned.map_or(usual, |tuned| tuned.threads) / asked).max(1);
    let mut widths: Vec<i64> = Vec::new();
    for (position, &at) in order.iter().enumerate() {
        let (counted, shares_block) =
            (links[at].counted, order[position + 1..].iter().any(|&later| !has_no_threads(later)));
        let useful = counted
            .constant_trips()
            .map_or(i64::MAX, |trips| (trips.clamp(1, MOST_THREADS) as u64).next_power_of_two() as i64);
        let wanted = match position {
            _ if has_no_threads(at) => 1,
            0 if shares_block => DEFAULT_ROW_WIDTH.min(useful),
            _ if shares_block => useful,
            _ => useful.max(WARP),
        };
        let width = counted
            .hints
            .width
            .unwrap_or_else(|| wanted.min(spare).min(if position == 2 { MOST_THREADS_Z } else { MOST_THREADS }));
        spare /= if counted.hints.width.is_some() { 1 } else { width };
        widths.push(width);
    }
    fit_block(&mut widths, chain, diagnostics);

    // A loop that stores nothing, or touches one array, needs more loads to fill the bus.
    let bytes = match accesses.len() {
        1 if !stores && links.len() == 1 => 4 * BYTES_IN_FLIGHT,
        2.. if stores => BYTES_IN_FLIGHT,
        _ => 2 * BYTES_IN_FLIGHT,
    };
    let element_bytes = accesses.iter().map(|access| vars[access.place.var].ty.size()).max().unwrap_or(bytes);
    let is_light = !has_inner_loops && accesses.len() <= MOST_ACCESSES_TO_REPEAT;
    let repeats = if walked.is_some() {
        STENCIL_ROWS
    } else if is_light {
        (bytes / element_bytes).clamp(1, bytes / 4)
    } else {
        1
    };
    let fitted = fitted_axes(&order, &widths, chain, walked);
    // Rows that may be short cannot give a thread several iterations, so it takes several rows.
    let may_be_short = fitted > 0
        && widths[1] > 1
        && links[order[0]].counted.hints.width.is_none()
        && links[order[0]].counted.constant_trips().is_none();
    let takes_rows = may_be_short && chain.is_perfect() && !chain.needs_order();
    let repeated = walked.unwrap_or(order[usize::from(takes_rows)]);
    let mut shapes: Vec<Option<Shape>> = vec![None; links.len()];
    let mut thread_axes = AXES.into_iter();
    for ((&at, &width), axis) in order.iter().zip(&widths).zip(AXES) {
        let counted = links[at].counted;
        let is_long = counted.constant_trips().is_none_or(|trips| trips >= 4 * width * repeats);
        let usual = if is_long && counted.hints.width.is_none() { repeats } else { 1 };
        shapes[at] = Some(Shape {
            role: Role::Threads,
            block_axis: Some(axis),
            thread_axis: if width > 1 { thread_axes.next() } else { None },
            width,
            is_fitted: (axis as usize) < fitted,
            most_blocks: counted.hints.most_blocks.clone(),
            covers: counted.hints.most_blocks.is_none(),
            per_thread: if at == repeated { tuned.map_or(usual, |tuned| tuned.iterations) } else { 1 },
            lead: if walked.is_some() && axis == Axis::X && width >= WARP { lead(counted, nest, vars) } else { 0 },
            is_unit_stride: stride_score(counted, nest, vars) > 0,
        });
    }
    shapes
}

/// How many axes of the block the launcher fits to its loops: none if their lengths are known, or the user has chosen.
fn fitted_axes(order: &[usize], widths: &[i64], chain: &Chain, walked: Option<usize>) -> usize {
    let counted = |position: usize| chain.links[order[position]].counted;
    let is_free = |Link { counted, .. }: &Link| {
        (counted.hints.width.is_none() || counted.hints.is_width_of_construct) && counted.hints.most_blocks.is_none()
    };
    let is_open = |position| counted(position).constant_trips().is_none();
    match widths {
        [_] | [1, ..] => 0,
        // The third loop then has the second axis of the block.
        [_, 1, z] if *z > 1 => 0,
        _ if Some(order[1]) == walked => 0,
        _ if !chain.links.iter().all(is_free) || !widths.iter().all(|&width| (width as u64).is_power_of_two()) => 0,
        _ if !is_open(0) && !is_open(1) => 0,
        [_, _, 1] if Some(order[2]) != walked => 3,
        _ => 2,
    }
}

/// A stencil skips the halo, which would leave every warp's stores astride two lines.
fn lead(counted: &For, nest: &Nest, vars: &Vars) -> i64 {
    let is_long = counted.constant_trips().is_none_or(|trips| trips >= DEFAULT_THREADS);
    let column = nest.accesses.first_column(counted, vars).and_then(|column| i64::try_from(column).ok());
    column.filter(|column| is_long && (1..=WIDEST_HALO).contains(column)).unwrap_or(0)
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
