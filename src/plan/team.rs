//! Gives each iteration of a chain a team of threads, which split the loops inside it.
//!
//! Outside those loops the team's threads all compute the same scalars and take the same branches.
//! Only the first stores, and barriers keep its stores and the split loops in the program's order.

use super::chain::{Chain, Link};
use super::collectives::{call, merger};
use super::kernel::{self, Trips};
use super::schedule::{self, WARP};
use super::{Axis, Lanes, Length, MappedLoop, Role, Shape, Team, atomics};
use crate::analysis::accesses::Stride;
use crate::analysis::dependence::Nest;
use crate::analysis::flow::{Flow, Live};
use crate::analysis::idioms::{self, Reduction};
use crate::analysis::verdict::Verdict;
use crate::ir::{BinaryOp, Expr, For, Function, Label, Order, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit};
use crate::source::Span;

const THREADS: i64 = 256;
/// For loops whose length nothing tells.
const USUAL_LENGTH: i64 = 64;

/// A loop that a team splits.
pub struct Split {
    pub label: Label,
    pub verdict: Verdict,
    /// Its bounds are known at the launch.
    is_even: bool,
}

pub struct Teamwork {
    pub splits: Vec<Split>,
    lanes: Lanes,
    /// The length of a split loop that a row runs many times over, where it might be too short to repay a team.
    pub repeated_length: Option<Expr>,
}

/// `None` if each iteration is better left to one thread.
pub fn choose(chain: &Chain, nest: &Nest, vars: &Vars) -> Option<Teamwork> {
    let (root, innermost) = (chain.root(), chain.links.last()?);
    let is_plain = |found: &Reduction| idioms::reduction(&root.counted.body, found.var).is_some();
    if chain.needs_order()
        || innermost.counted.hints.innermost
        || !root.verdict.reductions.iter().all(is_plain)
        || chain.links.iter().any(|link| !link.verdict.copied_in.is_empty())
    {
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

/// The length of `inner` in the chain's middle iteration, where the launcher can tell it.
fn typical_trips(inner: &For, chain: &Chain) -> Option<Expr> {
    let mut trips = inner.trips();
    for Link { counted, .. } in chain.links.iter().rev() {
        let middle = counted.index_after(counted.trips() / Expr::long(2));
        trips.rewrite(&mut |part| (part.var() == Some(counted.index)).then(|| middle.clone().to(part.ty)));
    }
    (trips.is_harmless() && trips.reads().is_disjoint(&visit::writes(chain.root().stmt.alone()))).then_some(trips)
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
    Lanes::ByLength(match (typical_trips(counted, chain), walked) {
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

    /// Gives the split loops their own atomic updates and private arrays, before the chain's get theirs.
    pub fn prepare(&self, body: &mut [Stmt], vars: &mut Vars) {
        visit::walk_mut(body, &mut |stmt| {
            let (span, StmtKind::For(counted)) = (stmt.span, &mut stmt.kind) else { return };
            let Some(Split { verdict, .. }) = self.splits.iter().find(|split| split.label == counted.label) else {
                return;
            };
            atomics::apply(&mut counted.body, verdict, vars);
            verdict
                .private_arrays
                .iter()
                .for_each(|private| _ = kernel::privatise(span, &mut counted.body, private, vars));
        });
    }

    /// Rewrites one iteration of the chain. `totals` are what each thread accumulates by itself.
    pub fn share(&self, body: &mut Vec<Stmt>, totals: VarSet, live: &Live, vars: &mut Vars) -> (Team, Vec<MappedLoop>) {
        let (mut split_writes, mut split_own) = (VarSet::new(), VarSet::new());
        for stmt in visit::all(body).into_iter().filter(|stmt| self.split(stmt).is_some()) {
            split_writes.extend(visit::writes(stmt.alone()));
            split_own.extend(visit::declared(stmt.alone()));
        }
        let declared = visit::declared(body);
        let is_shared = |var: &VarId| {
            vars[*var].is_array()
                && (!declared.contains(var) || (split_writes.contains(var) && !split_own.contains(var)))
        };
        let shared: VarSet = visit::mentions(body).into_iter().filter(is_shared).collect();
        let team = self.team(&shared & &declared);
        let width = if let Lanes::Fixed(lanes) = self.lanes { lanes } else { WARP };
        let whole = body.clone();
        let mut sharer = Sharer { work: self, whole: &whole, shared, totals, width, vars, mapped: Vec::new() };
        *body = sharer.list(&whole, live, false);
        (team, sharer.mapped)
    }

    fn split(&self, stmt: &Stmt) -> Option<&Split> {
        self.splits.iter().find(|split| stmt.label() == Some(split.label))
    }
}

struct Sharer<'a> {
    work: &'a Teamwork,
    whole: &'a [Stmt],
    /// The arrays of which a team has one copy.
    shared: VarSet,
    totals: VarSet,
    width: i64,
    vars: &'a mut Vars,
    mapped: Vec<MappedLoop>,
}

const SYNC: &str = "team.sync";

fn lane_is(op: BinaryOp) -> Expr {
    Expr::binary(op, Expr::call(Function::Cuda("threadIdx.x"), Vec::new(), Type::INT), Expr::int(0))
}

impl Sharer<'_> {
    /// `is_repeated` inside a loop that the team runs in order.
    fn list(&mut self, stmts: &[Stmt], live: &Live, is_repeated: bool) -> Vec<Stmt> {
        let mut shared: Vec<Stmt> = Vec::new();
        for (at, live) in live.after_each(stmts).into_iter().enumerate().take(stmts.len()) {
            shared.extend(self.statement(&stmts[at], &stmts[..at], &live, is_repeated));
        }
        let is_sync = |stmt: &Stmt| stmt.as_effect().is_some_and(|effect| effect.function == SYNC);
        shared.dedup_by(|a, b| is_sync(a) && is_sync(b));
        shared
    }

    fn statement(&mut self, stmt: &Stmt, earlier: &[Stmt], live: &Live, is_repeated: bool) -> Vec<Stmt> {
        let (inside, written) = (visit::all(stmt.alone()), visit::writes(stmt.alone()));
        let has_split = inside.iter().any(|inner| self.work.split(inner).is_some());
        let runs_once = inside.iter().any(|inner| inner.as_effect().is_some())
            || !written.is_disjoint(&(&self.shared | &self.totals));
        let needed = &(&(&written & &live.after) - &self.shared) - &self.totals;
        let stmts = match (self.work.split(stmt), stmt.as_for()) {
            (Some(split), Some(counted)) => self.split_loop(stmt.span, counted, split, earlier),
            _ if !has_split && !runs_once => return vec![stmt.clone()],
            _ if stmt.bodies().is_empty()
                || (!has_split && needed.is_empty() && visit::escapes(stmt.alone()).is_empty()) =>
            {
                let results =
                    needed.iter().map(|&var| call(stmt.span, "team.first", vec![self.vars.read(var)], Some(var)));
                // The other threads would otherwise need a value from before.
                let flow = Flow::of(stmt.alone());
                let fresh = needed.iter().filter(|var| flow.assigned.contains(var) && !flow.exposed.contains(var));
                let zeros = fresh.map(|&var| Stmt::set(stmt.span, var, Expr::int(0), self.vars));
                zeros.chain([Stmt::when(stmt.span, lane_is(BinaryOp::Eq), vec![stmt.clone()])]).chain(results).collect()
            }
            _ => {
                let (mut rewritten, live) = (stmt.clone(), live.inside(stmt));
                let is_repeated = is_repeated || matches!(stmt.kind, StmtKind::For(_) | StmtKind::Repeat(..));
                for (new, old) in rewritten.bodies_mut().into_iter().zip(stmt.bodies()) {
                    *new = self.list(old, &live, is_repeated);
                }
                return vec![rewritten];
            }
        };
        let stored = &written & &self.shared;
        let is_elsewhere = |other: &&Stmt| !inside.iter().any(|inner| std::ptr::eq(*inner, *other));
        let touches = |other: &Stmt| {
            other.target().is_some_and(|var| stored.contains(&var))
                || other.exprs().iter().any(|expr| !expr.reads().is_disjoint(&stored))
        };
        if stored.is_empty() || !(is_repeated || visit::all(self.whole).into_iter().filter(is_elsewhere).any(touches)) {
            return stmts;
        }
        let sync = vec![call(stmt.span, SYNC, Vec::new(), None)];
        [sync.clone(), stmts, sync].concat()
    }

    fn split_loop(&mut self, span: Span, counted: &For, split: &Split, earlier: &[Stmt]) -> Vec<Stmt> {
        let mut header = counted.clone();
        let trips = Trips::of(span, &mut header, self.vars);
        let is_light = split.is_even && !visit::has_loop(&counted.body);
        let (per_thread, thread_axis) = (if is_light { 4 } else { 1 }, Some(Axis::X));
        self.mapped.push(trips.mapped(
            span,
            &header,
            Shape { role: Role::Lanes, thread_axis, width: self.width, per_thread, ..Shape::default() },
        ));
        let (mut starts, mut merges) = (Vec::new(), Vec::new());
        for found in split.verdict.reductions.iter().filter(|found| !self.totals.contains(&found.var)) {
            let (var, mine) = (found.var, self.vars.read(found.var));
            let start = Stmt::set(span, var, found.identity(mine.ty), self.vars);
            let latest = earlier.iter().rfind(|stmt| visit::writes(stmt.alone()).contains(&var));
            starts.extend(latest.is_none_or(|latest| !latest.assigns_as(&start)).then_some(start));
            if !found.op.is_logical() || mine.ty == Type::Bool {
                merges.push(call(span, merger!("team", found), vec![mine], Some(var)));
                continue;
            }
            let all = self.vars.local("of_team", Type::Bool);
            let merged = vec![
                call(span, merger!("team", found), vec![mine.clone().to(Type::Bool)], Some(all)),
                Stmt::set(span, var, self.vars.read(all), self.vars),
            ];
            merges.push(Stmt::new(
                span,
                StmtKind::If(trips.any(), merged, vec![call(span, "team.first", vec![mine], Some(var))]),
            ));
        }
        let starts = (!starts.is_empty()).then(|| Stmt::when(span, lane_is(BinaryOp::Ne), starts));
        let wrapped = trips.wrap(span, &header, counted.body.clone(), self.vars);
        trips.setup.into_iter().chain(starts).chain([wrapped]).chain(merges).collect()
    }
}
