//! Rewrites one iteration of a band for a team of threads.
//!
//! Outside the split loops the team's threads all compute the same scalars and take the same branches.
//! Only the first stores there.

mod barriers;
mod locations;
mod padding;
mod placement;
mod staging;
mod touches;

use std::collections::BTreeMap;

use touches::{Dealing, Row};

use super::{atomics, private};
use crate::analysis::idioms::{self, Reduction};
use crate::ir::flow::{Flow, Live};
use crate::ir::{
    BinaryOp, Builtin, Callee, Cuda, Expr, For, Function, Group, Label, ReductionOp, Stmt, StmtKind, Type, VarId,
    VarSet, Vars, requests, visit,
};
use crate::passes::columns;
use crate::schedule::calls;
use crate::schedule::model::{Axis, Lanes, Length, MappedLoop, Role, Shape, Team};
use crate::schedule::patterns::strides::WARP;
use crate::schedule::patterns::team::{Split, Teams};
use crate::schedule::trips::Trips;
use crate::source::Span;

const POINTS_AT_ONCE: i64 = 4;

/// Gives the split loops their own atomic updates and private arrays, before the band's get theirs.
pub fn prepare(teams: &Teams, body: &mut [Stmt], vars: &mut Vars) {
    visit::walk_mut(body, &mut |stmt| {
        let (Some(split), span, StmtKind::For(counted)) = (teams.split(stmt), stmt.span, &mut stmt.kind) else {
            return;
        };
        let mut body = &mut counted.body;
        for _ in 1..split.depth {
            body = body.last_mut().expect("a nest's loop ends with the next").bodies_mut().swap_remove(0);
        }
        atomics::apply(body, &split.verdict, vars);
        for array in &split.verdict.private_arrays {
            private::privatise(span, body, array, vars);
        }
    });
}

/// `totals` are what each thread accumulates by itself. Also returns the split loops.
pub fn rewrite(
    teams: &Teams,
    body: &mut Vec<Stmt>,
    totals: VarSet,
    live: &Live,
    vars: &mut Vars,
) -> (Team, Vec<MappedLoop>) {
    let (mut teams, scratch) = (teams.clone(), visit::declared(body));
    let (inputs, matrices) = (teams.staged_inputs(body, vars), teams.staged_matrices(body, vars));
    teams.splits.extend(matrices.iter().map(|matrix| staging::stage_matrix(matrix, body, vars)));
    for input in inputs.iter().rev() {
        teams.splits.extend(staging::stage(input, usual_lanes(&teams), body, vars));
    }
    // The merging of a block's totals counts on all of its threads, so a team of several warps must fill it.
    if let (Lanes::ByLength(Length::Points(points)), false) = (&mut teams.lanes, totals.is_empty()) {
        let is_wide = Expr::binary(BinaryOp::Gt, points.clone(), Expr::long(WARP));
        *points = Expr::select(is_wide, Expr::long(teams.threads), points.clone());
    }
    let (whole, shared) = (body.clone(), teams.shared_arrays(body, vars));
    let (mapped, walked, dealings) = Default::default();
    let mut rewriter = Rewriter { teams: &teams, shared, totals, vars, mapped, walked, dealings };
    *body = rewriter.list(&whole, live);
    let Rewriter { mut shared, mapped, walked, dealings, .. } = rewriter;
    for (array, dims) in Row::new(body, &shared, &dealings, vars).owned_by_lanes(body) {
        give_to_lanes(array, &dims, body, vars);
        shared.remove(&array);
    }
    let row = Row::new(body, &shared, &dealings, vars);
    let exchanged = barriers::place(body, &row);
    let along_lanes = |stmt: &Stmt| Some(dealings.get(&stmt.label()?)?.indices[0]);
    let arrays = &shared & &visit::declared(body);
    let arrays = &(&arrays - &scratch) | &padding::pad(body, &(&arrays & &scratch), along_lanes, vars);
    let staged = inputs.iter().map(|input| input.array).chain(matrices.iter().map(|matrix| matrix.array)).collect();
    (Team { lanes: teams.lanes.clone(), threads: teams.threads, arrays, exchanged, staged, walked }, mapped)
}

/// Leaves each lane only the elements that it touches.
fn give_to_lanes(mut array: VarId, dims: &[usize], body: &mut [Stmt], vars: &mut Vars) {
    for dim in (0..vars[array].dims.len()).rev().filter(|dim| dims.contains(dim)) {
        array = columns::without_dimension(array, dim, body, vars);
    }
}

struct Rewriter<'a> {
    teams: &'a Teams,
    /// The arrays of which a team has one copy.
    shared: VarSet,
    totals: VarSet,
    vars: &'a mut Vars,
    mapped: Vec<MappedLoop>,
    walked: Vec<Label>,
    dealings: BTreeMap<Label, Dealing>,
}

fn usual_lanes(teams: &Teams) -> i64 {
    if let Lanes::Fixed(lanes) = teams.lanes { lanes } else { WARP }
}

fn lane_is(op: BinaryOp) -> Expr {
    Expr::binary(op, Expr::call(Function::Cuda(Cuda::ThreadX), Vec::new(), Type::INT), Expr::int(0))
}

/// Gives every lane the `result` of combining what each has.
fn merge(span: Span, op: ReductionOp, mine: Expr, result: VarId) -> Stmt {
    Stmt::call(span, Callee::Merge(Group::Team, op), vec![mine], Some(result))
}

fn merges_slices(stmt: &Stmt) -> bool {
    stmt.as_effect().is_some_and(|effect| matches!(effect.callee, Callee::Merge(Group::Slices, _)))
}

impl Rewriter<'_> {
    fn list(&mut self, stmts: &[Stmt], live: &Live) -> Vec<Stmt> {
        let each = live.after_each(stmts).into_iter().enumerate().take(stmts.len());
        each.flat_map(|(at, live)| self.statement(&stmts[at], &stmts[..at], &live)).collect()
    }

    fn statement(&mut self, stmt: &Stmt, earlier: &[Stmt], live: &Live) -> Vec<Stmt> {
        let (inside, written) = (visit::all(stmt.alone()), visit::writes(stmt.alone()));
        let needs_all = inside.iter().any(|inner| self.teams.split(inner).is_some() || merges_slices(inner));
        let runs_once = inside
            .iter()
            .any(|inner| inner.as_effect().is_some_and(|effect| effect.prints() || !calls::is_call(inner)))
            || !written.is_disjoint(&(&self.shared | &self.totals));
        let stops = requests::stop(stmt.alone());
        let needed = &(&(&written & &live.after) - &self.shared) - &self.totals;
        match self.teams.split(stmt) {
            Some(split) => self.split_nest(stmt, split, earlier, live),
            // Every thread must end at a stop, or the others would run what it guards.
            _ if (stops || needs_all) && stmt.bodies().is_empty() => vec![stmt.clone()],
            _ if !needs_all && !runs_once => vec![stmt.clone()],
            _ if stmt.bodies().is_empty()
                || (!needs_all && !stops && needed.is_empty() && visit::escapes(stmt.alone()).is_empty()) =>
            {
                let results = needed.iter().map(|&var| {
                    Stmt::call(stmt.span, Callee::Builtin(Builtin::FirstOfTeam), vec![self.vars.read(var)], Some(var))
                });
                // The other threads would otherwise need a value from before.
                let flow = Flow::of(stmt.alone());
                let fresh = needed.iter().filter(|var| flow.assigned.contains(var) && !flow.exposed.contains(var));
                let zeros = fresh.map(|&var| Stmt::set(stmt.span, var, Expr::int(0), self.vars));
                zeros.chain([Stmt::when(stmt.span, lane_is(BinaryOp::Eq), vec![stmt.clone()])]).chain(results).collect()
            }
            _ => {
                let carried = self.carried_totals(stmt);
                self.totals.extend(carried.iter().map(|found| found.var));
                let (mut rewritten, live) = (stmt.clone(), live.inside(stmt));
                for (new, old) in rewritten.bodies_mut().into_iter().zip(stmt.bodies()) {
                    *new = self.list(old, &live);
                }
                carried.iter().for_each(|found| _ = self.totals.remove(&found.var));
                let merges = carried.iter().map(|found| self.merge(stmt.span, found));
                self.start(stmt.span, &carried, earlier).into_iter().chain([rewritten]).chain(merges).collect()
            }
        }
    }

    fn split_nest(&mut self, stmt: &Stmt, split: &Split, earlier: &[Stmt], live: &Live) -> Vec<Stmt> {
        let (span, (mut loops, mut body)) = (stmt.span, levels(stmt, split.depth));
        let (outermost, is_light) = (loops[0].counted.clone(), !calls::has_loop_or_call(&body));
        if let Some(slowest) =
            loops.iter_mut().find(|it| split.parts > 1 && split.dealt.last() == Some(&it.counted.label))
        {
            let over_parts = in_parts(slowest, split.parts, body, self.vars);
            self.walked.extend(over_parts.label());
            body = vec![over_parts];
        }
        for Level { span, counted } in loops.iter().rev().filter(|level| !split.dealt.contains(&level.counted.label)) {
            body = vec![Stmt::counted(*span, counted.around(body))];
            self.walked.push(counted.label);
        }
        let dealt = split.dealt.iter().filter_map(|&label| loops.iter().find(|level| level.counted.label == label));
        let dealt: Vec<&Level> = dealt.collect();
        let each: Vec<Trips> = dealt.iter().map(|level| Trips::of(level.span, &level.counted, self.vars)).collect();
        let (points, mut body) = collapsed(&each, body, self.vars);

        let shape = self.shape(split, points.count.constant(), is_light);
        let has_one_each = shape.covers && shape.per_thread == 1;
        self.dealings.insert(points.header.label, Dealing::of(dealt.iter().map(|level| &level.counted), has_one_each));
        self.mapped.extend(each[1..].iter().rev().chain([&points]).map(|trips| trips.mapped(shape.clone())));

        let (mut totals, mut starts, mut merges) = (Vec::new(), Vec::new(), Vec::new());
        for found in &split.verdict.reductions {
            if let Some(location) = &found.location {
                let located = locations::locate(found, location, points.trip, &mut body, self.vars);
                starts.push(located.before);
                merges.extend(located.after);
            } else if !self.totals.contains(&found.var) {
                merges.push(self.merge_after(span, found, points.any()));
                totals.push(found.clone());
            }
        }
        starts.extend(self.start(span, &totals, earlier));
        let final_index = live.after.contains(&outermost.index).then(|| {
            match each.iter().find(|trips| trips.header.index == outermost.index) {
                Some(trips) => trips.set_final_index(span, self.vars),
                None => Stmt::set(span, outermost.index, outermost.index_after(outermost.trips()), self.vars),
            }
        });
        let counting = For::counting(points.header.label, points.trip, Expr::long(0), points.count, body);
        let over_points = Stmt::counted(span, For { inclusive: false, ..counting });
        let setup = each.into_iter().flat_map(|trips| trips.setup);
        setup.chain(starts).chain([over_points]).chain(merges).chain(final_index).collect()
    }

    /// A lane takes several points at once if they are light, so that their loads overlap.
    fn shape(&self, split: &Split, points: Option<i64>, is_light: bool) -> Shape {
        let width = usual_lanes(self.teams);
        let rounds = points.filter(|_| matches!(self.teams.lanes, Lanes::Fixed(_))).map(|all| (all - 1) / width + 1);
        let (per_thread, covers) = match rounds {
            Some(..=1) => (1, true),
            Some(rounds @ ..=POINTS_AT_ONCE) if is_light => (rounds, true),
            _ if is_light && split.has_known_bounds && split.depth == 1 => (POINTS_AT_ONCE, false),
            _ => (1, false),
        };
        Shape { role: Role::Lanes, thread_axis: Some(Axis::X), width, per_thread, covers, ..Shape::default() }
    }

    /// What a loop around split ones only accumulates into, so that one merge after it is enough.
    fn carried_totals(&self, stmt: &Stmt) -> Vec<Reduction> {
        let Some(counted) = stmt.as_for().filter(|_| visit::escapes(stmt.alone()).is_empty()) else {
            return Vec::new();
        };
        let splits = visit::all(&counted.body).into_iter().filter_map(|inner| self.teams.split(inner));
        let merged: VarSet = splits.flat_map(|split| &split.verdict.reductions).map(|found| found.var).collect();
        let open = &(&merged - &self.totals) - &counted.control_reads();
        let found = open.into_iter().filter_map(|var| idioms::reduction(&counted.body, var));
        found.filter(|found| found.location.is_none() && !found.op.is_logical()).collect()
    }

    /// The first thread goes on from the totals' values, and the others start afresh.
    fn start(&self, span: Span, totals: &[Reduction], earlier: &[Stmt]) -> Option<Stmt> {
        let start = |found: &Reduction| {
            let start = Stmt::set(span, found.var, found.op.neutral(self.vars[found.var].ty), self.vars);
            let latest = earlier.iter().rfind(|stmt| visit::writes(stmt.alone()).contains(&found.var));
            latest.is_none_or(|latest| !latest.assigns_as(&start)).then_some(start)
        };
        let starts: Vec<Stmt> = totals.iter().filter_map(start).collect();
        (!starts.is_empty()).then(|| Stmt::when(span, lane_is(BinaryOp::Ne), starts))
    }

    fn merge(&self, span: Span, found: &Reduction) -> Stmt {
        merge(span, found.op, self.vars.read(found.var), found.var)
    }

    /// A logical operator makes 0 or 1 of an integer, but only if the loop `has_run`.
    fn merge_after(&mut self, span: Span, found: &Reduction, has_run: Expr) -> Stmt {
        let (var, mine) = (found.var, self.vars.read(found.var));
        if !found.op.is_logical() || mine.ty == Type::Bool {
            return self.merge(span, found);
        }
        let all = self.vars.local("of_team", Type::Bool);
        let merged = vec![
            merge(span, found.op, mine.clone().to(Type::Bool), all),
            Stmt::set(span, var, self.vars.read(all), self.vars),
        ];
        Stmt::new(
            span,
            StmtKind::If(
                has_run,
                merged,
                vec![Stmt::call(span, Callee::Builtin(Builtin::FirstOfTeam), vec![mine], Some(var))],
            ),
        )
    }
}

struct Level {
    span: Span,
    /// Without its body.
    counted: For,
}

/// The loops of a nest, outermost first, and all that one of its points runs.
fn levels(mut stmt: &Stmt, depth: usize) -> (Vec<Level>, Vec<Stmt>) {
    let (mut loops, mut body) = (Vec::new(), Vec::new());
    while let Some(counted) = stmt.as_for() {
        loops.push(Level { span: stmt.span, counted: counted.around(Vec::new()) });
        match counted.body.split_last().filter(|_| loops.len() < depth) {
            Some((next, between)) => (stmt, body) = (next, [&body, between].concat()),
            None => return (loops, [body, counted.body.clone()].concat()),
        }
    }
    unreachable!("each loop of a split nest ends with the next")
}

/// Leaves of a loop of constant length the first of so many `parts`. Returns a loop that runs `body` for each part.
fn in_parts(Level { span, counted }: &mut Level, parts: i64, body: Vec<Stmt>, vars: &mut Vars) -> Stmt {
    let (index, trips) = (counted.index, counted.constant_trips().unwrap_or(0) / parts);
    let (first, part) =
        (vars.local(&format!("{}_first", vars[index].name), vars[index].ty), vars.local("part", Type::INT));
    let value = vars.read(first) + vars.read(part) * (Expr::int(trips) * counted.step.clone());
    let body = [Stmt::set(*span, index, value, vars)].into_iter().chain(body).collect();
    let last = counted.index_after(Expr::long(trips - 1)).to(counted.bound.ty);
    (counted.index, counted.bound, counted.inclusive) = (first, last, true);
    Stmt::counted(*span, For::counting(vars.label(), part, Expr::int(0), Expr::int(parts - 1), body))
}

/// Numbers the points of loops, the fastest first, and gives `body` their indices.
fn collapsed(each: &[Trips], body: Vec<Stmt>, vars: &mut Vars) -> (Trips, Vec<Stmt>) {
    if let [only] = each {
        return (only.clone(), only.iteration(body, vars));
    }
    let point = vars.local("point", Type::LONG);
    let (mut rest, mut count, mut indices) = (vars.read(point), Expr::long(1), Vec::new());
    for (at, trips) in each.iter().enumerate() {
        let is_slowest = at + 1 == each.len();
        let trip =
            if is_slowest { rest.clone() } else { Expr::folded(BinaryOp::Rem, rest.clone(), trips.count.clone()) };
        indices.push(Stmt::set(trips.span, trips.header.index, trips.header.index_after(trip), vars));
        (rest, count) = (rest / trips.count.clone(), count * trips.count.clone());
    }
    (Trips { trip: point, count, ..each[0].clone() }, [indices, body].concat())
}
