//! Gives each iteration of a chain a team of threads, which split the loops inside it.

use super::chain::{Chain, Link};
use super::schedule::{self, WARP};
use super::{Axis, Lanes, Length, Role, Shape, Team, extremes};
use crate::analysis::accesses::Stride;
use crate::analysis::dependence::Nest;
use crate::analysis::idioms::{self, Reduction};
use crate::analysis::verdict::Verdict;
use crate::ir::{Expr, For, Label, Order, Stmt, Type, VarSet, Vars, visit};

const THREADS: i64 = 256;
/// For loops whose length nothing tells.
const USUAL_LENGTH: i64 = 64;
/// For loops that walk across memory. A warp then holds four neighbouring rows, whose doubles fill a sector.
const LANES_ACROSS_MEMORY: i64 = 8;

/// A loop that a team splits.
pub struct Split {
    pub label: Label,
    pub verdict: Verdict,
    /// Its bounds are known at the launch.
    pub is_even: bool,
}

pub struct Teamwork {
    pub splits: Vec<Split>,
    pub lanes: Lanes,
    /// The length of a split loop that a row runs many times over, where it might be too short to repay a team.
    pub repeated_length: Option<Expr>,
}

/// `None` if each iteration is better left to one thread.
pub fn choose(chain: &Chain, nest: &Nest, vars: &Vars) -> Option<Teamwork> {
    let (root, innermost) = (chain.root(), chain.links.last()?);
    if !allows_teams(chain) {
        return None;
    }
    let best = schedule::best_stride_score(chain, nest, vars)?;
    let rows = chain.links.iter().try_fold(1, |rows: i64, link| rows.checked_mul(link.counted.constant_trips()?));
    let mut inner: Vec<(i64, &Stmt, &For, Verdict)> = Vec::new();
    for (stmt, verdict) in chain.inner_loops(nest, vars) {
        let Some(counted) = stmt.as_for().filter(|counted| can_split(counted, &verdict, &root.verdict, vars)) else {
            continue;
        };
        let score = schedule::stride_score(counted, nest, vars);
        let outnumbers =
            rows.is_some_and(|rows| rows < WARP && counted.constant_trips().is_none_or(|trips| trips > 4 * rows));
        let walks_better = score > best.max(0) && !is_coalesced_already(counted, chain, nest, vars);
        let gains = walks_better || outnumbers || (score > 0 && is_ragged(counted, chain, nest, vars));
        let is_short = nest.accesses.most_trips(counted, vars).is_some_and(|trips| trips < schedule::FEWEST_TRIPS);
        if counted.hints.threads || (gains && !is_short) {
            inner.push((score, stmt, counted, verdict));
        }
    }
    // Among equals the inner one wins.
    inner.sort_by_key(|(score, _, counted, _)| (counted.hints.threads, *score));
    let holds = |outer: &Stmt, label| visit::all(outer.alone()).iter().any(|stmt| stmt.label() == Some(label));
    let (mut chosen, mut splits): (Vec<(&Stmt, &For)>, Vec<Split>) = (Vec::new(), Vec::new());
    for (_, stmt, counted, verdict) in inner.into_iter().rev() {
        if chosen.iter().all(|(other, its)| !holds(other, counted.label) && !holds(stmt, its.label)) {
            let is_even = chain.is_even(counted);
            chosen.push((stmt, counted));
            splits.push(Split { label: counted.label, verdict, is_even });
        }
    }
    let verdicts = chain.links.iter().map(|link| &link.verdict).chain(splits.iter().map(|split| &split.verdict));
    let private = verdicts.flat_map(|verdict| &verdict.private_arrays).map(|private| private.var).collect();
    let lanes = lanes(chosen.first()?.1, chain, rows, &private, nest, vars);
    let is_repeated = |(stmt, counted): &(&Stmt, &For)| {
        let is_around =
            |outer: &&Stmt| outer.as_for().is_some() && !std::ptr::eq(*outer, *stmt) && holds(outer, counted.label);
        visit::all(&innermost.counted.body).iter().any(is_around)
    };
    let repeated_length = match &lanes {
        Lanes::ByLength(Length::Trips(trips))
            if chosen.iter().any(is_repeated)
                && splits.iter().all(|split| split.is_even)
                && chosen.iter().all(|(_, counted)| !counted.hints.threads && counted.trips() == *trips) =>
        {
            Some(trips.clone())
        }
        _ => None,
    };
    Some(Teamwork { splits, lanes, repeated_length })
}

/// Teams for a chain that suits threads, to stand by in case its rows are few. `None` unless they would split all of a
/// row's loops, since the rest would take as long as before.
pub fn for_few_rows(chain: &Chain, nest: &Nest, vars: &Vars) -> Option<(Teamwork, Expr)> {
    let [root] = chain.links.as_slice() else { return None };
    let mut inner = chain.inner_loops(nest, vars);
    let (mut splits, mut loops) = (Vec::new(), Vec::new());
    for stmt in root.counted.body.iter().filter(|stmt| visit::has_loop(stmt.alone()) && !extremes::is_recovery(stmt)) {
        let (_, verdict) = inner.swap_remove(inner.iter().position(|(other, _)| std::ptr::eq(*other, stmt))?);
        let counted = stmt.as_for().filter(|counted| chain.is_even(counted) && verdict.assumptions.is_empty())?;
        can_split(counted, &verdict, &root.verdict, vars).then_some(())?;
        splits.push(Split { label: counted.label, verdict, is_even: true });
        loops.push(counted);
    }
    let length = loops.first()?.known_trips();
    let is_across = loops.iter().any(|counted| strides(counted, counted.label, nest, vars).contains(&Stride::Far));
    let lanes =
        if is_across { Lanes::Fixed(LANES_ACROSS_MEMORY) } else { Lanes::ByLength(Length::Trips(length.clone())) };
    let is_free = root.counted.hints.most_blocks.is_none() && root.counted.hints.width.is_none();
    (is_free && allows_teams(chain)).then_some((Teamwork { splits, lanes, repeated_length: None }, length))
}

fn allows_teams(chain: &Chain) -> bool {
    let root = chain.root();
    let is_plain = |found: &Reduction| idioms::reduction(&root.counted.body, found.var).is_some();
    !chain.needs_order()
        && chain.links.last().is_some_and(|link| !link.counted.hints.innermost)
        && root.verdict.reductions.iter().all(is_plain)
        && chain.links.iter().all(|link| link.verdict.copied_in.is_empty())
}

/// How the accesses inside `inner` move with a loop.
fn strides(inner: &For, along: Label, nest: &Nest, vars: &Vars) -> Vec<Stride> {
    let inside = nest.accesses.all.iter().filter(|access| access.loops.contains(&inner.label));
    inside.map(|access| nest.accesses.stride(access, along, vars)).collect()
}

/// Whether neighbouring iterations of the chain read side by side in `inner`, as those of a filter do.
fn is_coalesced_already(inner: &For, chain: &Chain, nest: &Nest, vars: &Vars) -> bool {
    let walks = |link: &&Link| strides(inner, link.counted.label, nest, vars).into_iter().max() == Some(Stride::Unit);
    chain.is_even(inner) && chain.links.iter().filter(walks).any(|link| !schedule::is_short(link.counted))
}

/// Whether rows differ in length, so that threads with one each would idle: a triangle's, or a sparse matrix's.
fn is_ragged(inner: &For, chain: &Chain, nest: &Nest, vars: &Vars) -> bool {
    let moves = |end: &Expr| chain.links.iter().any(|link| end.mentions(link.counted.index));
    let is_triangular = moves(&inner.first) != moves(&inner.bound) && inner.has_harmless_control();
    (is_triangular || (inner.first.has_load() && moves(&inner.first)))
        && !strides(inner, inner.label, nest, vars).contains(&Stride::Far)
}

fn can_split(counted: &For, verdict: &Verdict, outer: &Verdict, vars: &Vars) -> bool {
    let can_merge = |found: &Reduction| {
        // `ok = ok && x` makes 1 of any true integer, which the first thread must then have seen too.
        let always_runs = counted.body.iter().any(|stmt| stmt.target() == Some(found.var));
        found.location.is_none() && (!found.op.is_logical() || vars[found.var].ty == Type::Bool || always_runs)
    };
    let may_collide =
        |array| counted.hints.order == Order::Independent || outer.scatters.iter().any(|scatter| scatter.var == array);
    verdict.is_parallel()
        && !verdict.assumes_offsets
        && verdict.keeps_bits_within(counted, outer, vars)
        && verdict.last_values.is_empty()
        && verdict.reductions.iter().all(can_merge)
        && verdict.private_arrays.iter().all(|private| private.kept.is_none())
        && verdict.scatters.iter().all(|scatter| scatter.is_indirect || may_collide(scatter.var))
}

fn lanes(counted: &For, chain: &Chain, rows: Option<i64>, private: &VarSet, nest: &Nest, vars: &Vars) -> Lanes {
    let rounded = |width: i64, most| (width.clamp(1, most) as u64).next_power_of_two() as i64;
    if let Some(width) = counted.hints.width {
        return Lanes::Fixed(rounded(width, 1024));
    }
    if let Some(trips) =
        counted.constant_trips().filter(|&trips| trips < THREADS || rows.is_some_and(|rows| rows < THREADS))
    {
        return Lanes::Fixed(if trips < THREADS { rounded(trips / 2, WARP) } else { THREADS });
    }
    let walked = nest.accesses.all.iter().find(|access| {
        access.loops.contains(&counted.label)
            && !private.contains(&access.place.var)
            && vars[access.place.var].host().is_some_and(|host| host.rows.is_none())
            && nest.accesses.stride(access, counted.label, vars) == Stride::Unit
    });
    Lanes::ByLength(match (chain.typical_trips(counted), walked) {
        (Some(trips), _) => Length::Trips(trips),
        (None, Some(access)) => Length::ShareOf(access.place.var),
        (None, None) => Length::Trips(Expr::long(USUAL_LENGTH)),
    })
}

impl Teamwork {
    pub fn team(&self, arrays: VarSet) -> Team {
        let threads = if let Lanes::Fixed(lanes @ 33..) = self.lanes { lanes } else { THREADS };
        Team { lanes: self.lanes.clone(), threads, arrays }
    }

    /// For the chain's loops. A block's teams take neighbouring iterations of the innermost.
    pub fn shapes(&self, chain: &Chain) -> Vec<Option<Shape>> {
        let shape = |(at, link): (usize, &Link)| {
            let axis = *[Axis::X, Axis::Y, Axis::Z].get(chain.links.len() - 1 - at)?;
            let role = if axis == Axis::X { Role::Teams } else { Role::Threads };
            Some(Shape {
                role,
                block_axis: Some(axis),
                most_blocks: link.counted.hints.most_blocks.clone(),
                ..Shape::default()
            })
        };
        chain.links.iter().enumerate().map(shape).collect()
    }
}
