//! Rewrites one iteration of a band for a team of threads.
//!
//! Outside the split loops the team's threads all compute the same scalars and take the same branches.
//! Only the first stores, and barriers keep its stores and the split loops in the program's order.

use std::collections::BTreeMap;

use super::{atomics, private};
use crate::analysis::idioms::{self, Reduction};
use crate::ir::flow::{Flow, Live};
use crate::ir::{
    BinaryOp, Builtin, Callee, Cuda, Expr, For, Function, Group, Stmt, StmtKind, Type, VarId, VarSet, Vars, requests,
    visit,
};
use crate::schedule::calls;
use crate::schedule::model::{Axis, Lanes, MappedLoop, Role, Shape, Team};
use crate::schedule::patterns::strides::WARP;
use crate::schedule::patterns::team::{Split, Teams};
use crate::schedule::trips::Trips;
use crate::source::Span;

/// Gives the split loops their own atomic updates and private arrays, before the band's get theirs.
pub fn prepare(teams: &Teams, body: &mut [Stmt], vars: &mut Vars) {
    visit::walk_mut(body, &mut |stmt| {
        let (Some(split), span, StmtKind::For(counted)) = (teams.split(stmt), stmt.span, &mut stmt.kind) else {
            return;
        };
        atomics::apply(&mut counted.body, &split.verdict, vars);
        for array in &split.verdict.private_arrays {
            private::privatise(span, &mut counted.body, array, vars);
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
    let (whole, shared) = (body.clone(), teams.shared_arrays(body, vars));
    let team = Team { lanes: teams.lanes.clone(), threads: teams.threads(), arrays: &shared & &visit::declared(body) };
    let width = if let Lanes::Fixed(lanes) = teams.lanes { lanes } else { WARP };
    let mut users = BTreeMap::new();
    count_users(&whole, &mut users);
    let mut rewriter = Rewriter { teams, users, shared, totals, width, vars, mapped: Vec::new() };
    *body = rewriter.list(&whole, live, false);
    (team, rewriter.mapped)
}

/// For each variable, adds the number of statements that name it themselves.
fn count_users(stmts: &[Stmt], users: &mut BTreeMap<VarId, usize>) {
    visit::walk(stmts, &mut |stmt| {
        let named: VarSet = stmt.exprs().into_iter().flat_map(Expr::reads).chain(stmt.target()).collect();
        named.into_iter().for_each(|var| *users.entry(var).or_default() += 1);
    });
}

struct Rewriter<'a> {
    teams: &'a Teams,
    /// In the whole iteration, as [`count_users`] gives them.
    users: BTreeMap<VarId, usize>,
    /// The arrays of which a team has one copy.
    shared: VarSet,
    totals: VarSet,
    width: i64,
    vars: &'a mut Vars,
    mapped: Vec<MappedLoop>,
}

fn lane_is(op: BinaryOp) -> Expr {
    Expr::binary(op, Expr::call(Function::Cuda(Cuda::ThreadX), Vec::new(), Type::INT), Expr::int(0))
}

impl Rewriter<'_> {
    /// `is_repeated` inside a loop that the team runs in order.
    fn list(&mut self, stmts: &[Stmt], live: &Live, is_repeated: bool) -> Vec<Stmt> {
        let mut shared: Vec<Stmt> = Vec::new();
        for (at, live) in live.after_each(stmts).into_iter().enumerate().take(stmts.len()) {
            shared.extend(self.statement(&stmts[at], &stmts[..at], &live, is_repeated));
        }
        let is_sync = |stmt: &Stmt| {
            stmt.as_effect().is_some_and(|effect| matches!(effect.callee, Callee::Builtin(Builtin::SyncTeam)))
        };
        shared.dedup_by(|a, b| is_sync(a) && is_sync(b));
        shared
    }

    fn statement(&mut self, stmt: &Stmt, earlier: &[Stmt], live: &Live, is_repeated: bool) -> Vec<Stmt> {
        let (inside, written) = (visit::all(stmt.alone()), visit::writes(stmt.alone()));
        let has_split = inside.iter().any(|inner| self.teams.split(inner).is_some());
        let runs_once = inside.iter().any(|inner| inner.as_effect().is_some() && !calls::is_call(inner))
            || !written.is_disjoint(&(&self.shared | &self.totals));
        let stops = requests::stop(stmt.alone());
        let needed = &(&(&written & &live.after) - &self.shared) - &self.totals;
        let stmts = match (self.teams.split(stmt), stmt.as_for()) {
            (Some(split), Some(counted)) => self.split_loop(stmt.span, counted, split, earlier),
            // Every thread must end at a stop, or the others would run what it guards.
            _ if stops && stmt.bodies().is_empty() => return vec![stmt.clone()],
            _ if !has_split && !runs_once => return vec![stmt.clone()],
            _ if stmt.bodies().is_empty()
                || (!has_split && !stops && needed.is_empty() && visit::escapes(stmt.alone()).is_empty()) =>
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
                let is_repeated = is_repeated || matches!(stmt.kind, StmtKind::For(_) | StmtKind::Repeat(..));
                for (new, old) in rewritten.bodies_mut().into_iter().zip(stmt.bodies()) {
                    *new = self.list(old, &live, is_repeated);
                }
                carried.iter().for_each(|found| _ = self.totals.remove(&found.var));
                let merges = carried.iter().map(|found| self.merge(stmt.span, found));
                return self.start(stmt.span, &carried, earlier).into_iter().chain([rewritten]).chain(merges).collect();
            }
        };
        let stored = &written & &self.shared;
        if stored.is_empty() || !(is_repeated || self.is_used_elsewhere(&stored, stmt)) {
            return stmts;
        }
        let sync = vec![Stmt::call(stmt.span, Callee::Builtin(Builtin::SyncTeam), Vec::new(), None)];
        [sync.clone(), stmts, sync].concat()
    }

    /// Whether the iteration reaches these arrays outside `stmt`, by their names or through a pointer.
    fn is_used_elsewhere(&self, arrays: &VarSet, stmt: &Stmt) -> bool {
        let mut inside = BTreeMap::new();
        count_users(stmt.alone(), &mut inside);
        let aliases = calls::aliased_by_pointers(&self.shared, arrays, self.vars);
        arrays.union(&aliases).any(|array| self.users.get(array) > inside.get(array))
    }

    fn split_loop(&mut self, span: Span, counted: &For, split: &Split, earlier: &[Stmt]) -> Vec<Stmt> {
        let trips = Trips::of(span, counted, self.vars);
        let is_light = split.has_known_bounds && !calls::has_loop_or_call(&counted.body);
        let (per_thread, thread_axis) = (if is_light { 4 } else { 1 }, Some(Axis::X));
        self.mapped.push(trips.mapped(Shape {
            role: Role::Lanes,
            thread_axis,
            width: self.width,
            per_thread,
            ..Shape::default()
        }));
        let totals: Vec<Reduction> =
            split.verdict.reductions.iter().filter(|found| !self.totals.contains(&found.var)).cloned().collect();
        let merges: Vec<Stmt> = totals.iter().map(|found| self.merge_after(span, found, trips.any())).collect();
        let wrapped = trips.wrap(counted.body.clone(), self.vars);
        trips.setup.into_iter().chain(self.start(span, &totals, earlier)).chain([wrapped]).chain(merges).collect()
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
        Stmt::call(span, Callee::Merge(Group::Team, found.op), vec![self.vars.read(found.var)], Some(found.var))
    }

    /// A logical operator makes 0 or 1 of an integer, but only if the loop `has_run`.
    fn merge_after(&mut self, span: Span, found: &Reduction, has_run: Expr) -> Stmt {
        let (var, mine) = (found.var, self.vars.read(found.var));
        if !found.op.is_logical() || mine.ty == Type::Bool {
            return self.merge(span, found);
        }
        let all = self.vars.local("of_team", Type::Bool);
        let merged = vec![
            Stmt::call(span, Callee::Merge(Group::Team, found.op), vec![mine.clone().to(Type::Bool)], Some(all)),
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
