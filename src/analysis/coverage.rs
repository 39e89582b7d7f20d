//! Whether elements are sure to be written before they are read.
//!
//! A *fill* is a system over an element's coordinates: every element that satisfies it is written.
//! Unlike everywhere else in the analysis, these sets may only be too small.

use super::accesses::{Access, Accesses};
use super::poly::{Poly, Symbol};
use super::ranges::Block;
use super::solver::{self, Constraint, System, above, at_least, equal, with};
use crate::ir::{Label, VarId};

/// The first read of `array` that may see a value from before one iteration of `scope`, or from
/// before the analysed statements.
pub fn exposed_read(accesses: &Accesses, array: VarId, scope: Option<Label>) -> Option<&Access> {
    let own: Vec<&Access> = accesses.to(array, scope).collect();
    let is_exposed = |&(position, read): &(usize, &&Access)| {
        let outside = depth_of(read, scope);
        let mut fills = Vec::new();
        for depth in outside..=read.loops.len() {
            let inside = |access: &&&Access| access.is_write && access.loops.starts_with(&read.loops[..depth]);
            let deeper =
                |access: &&&Access| depth < read.loops.len() && access.loops.get(depth) == read.loops.get(depth);
            let earlier: Vec<&Access> =
                own[..position].iter().filter(inside).filter(|access| !deeper(access)).copied().collect();
            fills.extend(fills_of(accesses, &earlier, depth));
            if depth > outside {
                let all: Vec<&Access> = own.iter().filter(inside).copied().collect();
                let label = read.loops[depth - 1];
                fills.extend(
                    fills_of(accesses, &all, depth)
                        .iter()
                        .filter_map(|fill| earlier_iterations(accesses, fill, label, depth)),
                );
            }
        }
        let mut choices = read.domain(&accesses.symbols, |_| true);
        choices.push(vec![element(read)]);
        !solver::expand(&choices).iter().all(|situation| is_covered(situation, &fills))
    };
    own.iter().enumerate().filter(|(_, access)| !access.is_write).find(is_exposed).map(|(_, read)| *read)
}

/// Whether each iteration of `scope`, or else the analysed statements, write all of `block`.
pub fn fills(accesses: &Accesses, array: VarId, scope: Option<Label>, block: &Block) -> bool {
    let writes: Vec<&Access> = accesses.to(array, scope).filter(|access| access.is_write).collect();
    let Some(first) = writes.first() else { return false };
    let depth = depth_of(first, scope);
    let mut wanted = block.when.clone();
    for (dim, side) in block.sides.iter().enumerate() {
        let Some((Some(low), Some(high))) = side.as_ref().map(|(low, high)| (&low.poly, &high.poly)) else {
            return false;
        };
        wanted.extend([at_least(&coordinate(dim), low), at_least(high, &coordinate(dim))]);
    }
    // The bounds of `scope` and of the loops around it hold in any of its iterations.
    for label in &first.loops[..depth] {
        let Some(counter) = accesses.counters.get(label) else { return false };
        let [bounds] = counter.bounds.as_slice() else { return false };
        wanted.extend(bounds.iter().cloned());
    }
    is_covered(&wanted, &fills_of(accesses, &writes, depth))
}

fn depth_of(access: &Access, scope: Option<Label>) -> usize {
    access.loops.iter().position(|&label| Some(label) == scope).map_or(0, |at| at + 1)
}

fn coordinate(dim: usize) -> Poly {
    Symbol::Unknown(dim as u32).into()
}

fn element(access: &Access) -> System {
    access.subscripts.iter().enumerate().map(|(dim, subscript)| equal(&coordinate(dim), subscript)).collect()
}

fn is_covered(wanted: &System, fills: &[System]) -> bool {
    const MOST_FILLS: usize = 12;
    if !solver::feasible(wanted) {
        return true;
    }
    let useful: Vec<System> =
        fills.iter().filter(|fill| solver::feasible(&with(wanted, fill.to_vec()))).take(MOST_FILLS).cloned().collect();
    let Some((fill, others)) = useful.split_first() else { return false };
    let mut inside = wanted.clone();
    fill.iter().filter(|face| !wanted.contains(face)).all(|face| {
        let beyond_is_covered =
            face.violations().into_iter().all(|beyond| is_covered(&with(&inside, [beyond]), others));
        inside.push(face.clone());
        beyond_is_covered
    })
}

/// What `writes` fill in one iteration of the `depth` loops that they share.
fn fills_of(accesses: &Accesses, writes: &[&Access], depth: usize) -> Vec<System> {
    let mut fills = Vec::new();
    for group in writes.chunk_by(|a, b| a.loops.get(depth).is_some() && a.loops.get(depth) == b.loops.get(depth)) {
        match group[0].loops.get(depth) {
            Some(label) => {
                let Some(counter) = accesses.counters.get(label).filter(|counter| counter.is_dense) else { continue };
                let inner = fills_of(accesses, group, depth + 1);
                fills.extend(
                    inner
                        .iter()
                        .filter(|fill| varies_only_by(accesses, fill, counter.symbol, depth + 1))
                        .filter_map(|fill| union_over(fill, counter.symbol)),
                );
            }
            None => fills.extend(fills_of_one(accesses, group[0])),
        }
    }
    join_branches(fills)
}

/// What a write fills each time that its statement runs.
fn fills_of_one(accesses: &Accesses, write: &Access) -> Vec<System> {
    const MOST_CASES: usize = 8;
    let guarded = write.guards.iter().fold(vec![element(write)], |systems, cases| {
        systems.iter().flat_map(|system| cases.iter().map(|case| with(system, case.clone()))).take(MOST_CASES).collect()
    });
    let over_axes = |fill: System| {
        let fill = write.axes.iter().try_fold(fill, |fill, &axis| union_over(&fill, axis))?;
        let mut meanings = fill.iter().flat_map(|constraint| accesses.symbols.meanings_in(&constraint.poly));
        let is_closed = meanings.all(|meaning| meaning.depth <= write.loops.len());
        drop(meanings);
        is_closed.then_some(fill)
    };
    guarded.into_iter().filter_map(over_axes).collect()
}

/// Two fills that differ only in a condition and its opposite are one without it.
fn join_branches(mut fills: Vec<System>) -> Vec<System> {
    let joined = |a: &System, b: &System| {
        let only = |of: &System, not: &System| of.iter().filter(|c| !not.contains(c)).cloned().collect::<System>();
        let (mine, theirs) = (only(a, b), only(b, a));
        (mine.len() == 1 && mine[0].violations() == theirs).then(|| only(a, &mine))
    };
    let pairs = |count: usize| (0..count).rev().flat_map(|second| (0..second).rev().map(move |first| (first, second)));
    while let Some((first, second, fill)) =
        pairs(fills.len()).find_map(|(a, b)| Some((a, b, joined(&fills[a], &fills[b])?)))
    {
        fills[first] = fill;
        fills.remove(second);
    }
    fills
}

fn varies_only_by(accesses: &Accesses, fill: &System, counter: Symbol, depth: usize) -> bool {
    let others = fill.iter().flat_map(|constraint| constraint.poly.symbols()).filter(|&symbol| symbol != counter);
    others.filter_map(|symbol| accesses.symbols.meaning(symbol)).all(|meaning| meaning.depth < depth)
}

/// What the iterations of a loop before the current one have filled.
fn earlier_iterations(accesses: &Accesses, fill: &System, label: Label, depth: usize) -> Option<System> {
    let counter = accesses
        .counters
        .get(&label)
        .filter(|counter| counter.is_dense && varies_only_by(accesses, fill, counter.symbol, depth))?;
    let now = Poly::from(counter.symbol);
    let then = accesses.symbols.primed(&now, depth);
    let before = above(&(&(&now - &then) * counter.sign), &0.into());
    let moved: System =
        fill.iter().map(|constraint| constraint.map(|poly| poly.substitute(counter.symbol, &then))).collect();
    union_over(&with(&moved, [before]), then.as_symbol()?)
}

/// The union of a fill over every value of `counter`, where that can be said exactly.
fn union_over(fill: &System, counter: Symbol) -> Option<System> {
    let (involved, mut result): (System, System) =
        fill.iter().cloned().partition(|constraint| constraint.poly.has(counter));
    // For `±counter + rest`: the sign, and the value of the counter that makes it zero.
    let unit = |constraint: &Constraint| {
        let (factor, rest) = constraint.poly.linear_in(counter)?;
        factor.constant().filter(|factor| factor.abs() == 1).map(|sign| (sign, &rest * -sign))
    };
    if let Some((_, value)) = involved.iter().filter(|constraint| constraint.is_equality).find_map(unit) {
        result.extend(involved.iter().map(|constraint| constraint.map(|poly| poly.substitute(counter, &value))));
        return Some(result);
    }
    if involved.iter().any(|constraint| constraint.is_equality) {
        return None;
    }
    let bounds = |sign| {
        involved.iter().filter_map(unit).filter(|bound| bound.0 == sign).map(|bound| bound.1).collect::<Vec<_>>()
    };
    let (lows, highs) = (bounds(1), bounds(-1));
    result.extend(lows.iter().flat_map(|low| highs.iter().map(move |high| at_least(high, low))));
    let rows: Vec<&Poly> =
        involved.iter().filter(|constraint| unit(constraint).is_none()).map(|constraint| &constraint.poly).collect();
    match (rows.as_slice(), lows.as_slice(), highs.as_slice()) {
        ([], ..) => Some(result),
        // Rows of a linearised array, each of which starts where the one before ends.
        ([a, b], [low], [high]) => [(a, b), (b, a)].into_iter().find_map(|(start, end)| {
            let (stride, _) = end.linear_in(counter)?;
            let adjoins = &(*start + *end) + 1 == stride && start.linear_in(counter)?.0 == -&stride;
            let ends = [start.substitute(counter, low), end.substitute(counter, high), &stride + -1];
            adjoins.then(|| with(&result, ends.map(|poly| Constraint { poly, is_equality: false })))
        }),
        _ => None,
    }
}
