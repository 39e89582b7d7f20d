//! Rewrites one iteration of a chain for a team of threads.
//!
//! Outside the split loops the team's threads all compute the same scalars and take the same branches.
//! Only the first stores, and barriers keep its stores and the split loops in the program's order.

use super::kernel::{self, Trips};
use super::schedule::WARP;
use super::team::{Split, Teamwork};
use super::{Axis, Lanes, MappedLoop, Role, Shape, Team, atomics};
use crate::analysis::idioms::{self, Reduction};
use crate::ir::flow::{Flow, Live};
use crate::ir::{
    BinaryOp, Builtin, Callee, Cuda, Expr, For, Function, Group, Stmt, StmtKind, Type, VarId, VarSet, Vars, requests,
    visit,
};
use crate::source::Span;

impl Teamwork {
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

fn lane_is(op: BinaryOp) -> Expr {
    Expr::binary(op, Expr::call(Function::Cuda(Cuda::ThreadX), Vec::new(), Type::INT), Expr::int(0))
}

impl Sharer<'_> {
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
        let has_split = inside.iter().any(|inner| self.work.split(inner).is_some());
        let runs_once = inside.iter().any(|inner| inner.as_effect().is_some())
            || !written.is_disjoint(&(&self.shared | &self.totals));
        let stops = requests::stop(stmt.alone());
        let needed = &(&(&written & &live.after) - &self.shared) - &self.totals;
        let stmts = match (self.work.split(stmt), stmt.as_for()) {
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
        let is_elsewhere = |other: &&Stmt| !inside.iter().any(|inner| std::ptr::eq(*inner, *other));
        let touches = |other: &Stmt| {
            other.target().is_some_and(|var| stored.contains(&var))
                || other.exprs().iter().any(|expr| !expr.reads().is_disjoint(&stored))
        };
        if stored.is_empty() || !(is_repeated || visit::all(self.whole).into_iter().filter(is_elsewhere).any(touches)) {
            return stmts;
        }
        let sync = vec![Stmt::call(stmt.span, Callee::Builtin(Builtin::SyncTeam), Vec::new(), None)];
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
        let totals: Vec<Reduction> =
            split.verdict.reductions.iter().filter(|found| !self.totals.contains(&found.var)).cloned().collect();
        let merges: Vec<Stmt> = totals.iter().map(|found| self.merge_after(span, found, trips.any())).collect();
        let wrapped = trips.wrap(span, &header, counted.body.clone(), self.vars);
        trips.setup.into_iter().chain(self.start(span, &totals, earlier)).chain([wrapped]).chain(merges).collect()
    }

    /// What a loop around split ones only accumulates into, so that one merge after it is enough.
    fn carried_totals(&self, stmt: &Stmt) -> Vec<Reduction> {
        let Some(counted) = stmt.as_for().filter(|_| visit::escapes(stmt.alone()).is_empty()) else {
            return Vec::new();
        };
        let splits = visit::all(&counted.body).into_iter().filter_map(|inner| self.work.split(inner));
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
