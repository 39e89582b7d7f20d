//! Finds room for the local arrays that cannot be on a thread's stack.

use std::collections::BTreeMap;
use std::ops::Add;

use super::barriers::barrier;
use crate::ir::{self, BinaryOp, Expr, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit};
use crate::schedule::calls;
use crate::schedule::local_arrays::{self, VaryingArrays};
use crate::schedule::model::{
    Kernel, Lanes, Length, LocalArrays, MOST_SHARED_BYTES, MOST_SHARED_BYTES_OF_A_LANE, Pattern, Role, Team,
};
use crate::schedule::patterns::strides::WARP;

/// A kernel may have 48 KB, and its reductions and its team need a little.
const MOST_STATIC_SHARED_BYTES: i64 = 44 << 10;
/// Of each array in dynamic shared memory.
const SHARED_ALIGNMENT: i64 = 16;
/// nvcc gives a longer kernel nearly all the registers that a thread can have.
const NODES_THAT_FILL_REGISTERS: usize = 1 << 12;
/// Each then has 128 registers.
const RESIDENT_THREADS: i64 = 512;

impl Kernel {
    /// Needs the mapped loops and the team.
    pub(in crate::schedule::build) fn place_arrays(&mut self, varying: &VaryingArrays, vars: &mut Vars) {
        let of_team = self.team.iter().flat_map(|team| team.arrays.iter().copied());
        let arrays = local_arrays::too_large_for_stack(&self.body, vars).into_iter().chain(of_team);
        let mut capacities: BTreeMap<VarId, Expr> =
            arrays.filter_map(|array| Some((array, varying.capacity(array, vars)?))).collect();
        let shared = self.team.as_mut().and_then(|team| in_static_shared(team, &capacities, vars)).unwrap_or_default();
        capacities.retain(|array, _| !shared.contains_key(array));
        self.inputs.extend(capacities.values().flat_map(Expr::reads));
        // The workspace limits the grid, so its blocks must go round.
        for mapped in self.loops.iter_mut().filter(|mapped| mapped.shape.role != Role::Lanes) {
            mapped.shape.covers &= capacities.is_empty();
        }
        let fit_dynamic_shared = matches!(self.pattern, Pattern::Map)
            && self
                .team
                .as_ref()
                .and_then(|team| block_bytes(team, &capacities, vars))
                .is_some_and(|bytes| bytes <= MOST_SHARED_BYTES.min(self.threads() * MOST_SHARED_BYTES_OF_A_LANE));
        let spread = self.spread_passed_arrays(&mut capacities, vars);
        let is_long =
            !capacities.is_empty() && self.is_parallel() && ir::calls::size(&self.body) >= NODES_THAT_FILL_REGISTERS;
        // A long kernel needs its compact offsets more.
        let is_open = matches!(self.pattern, Pattern::Map) && !fit_dynamic_shared && !is_long;
        let fit_if = self.team.as_ref().filter(|_| is_open).and_then(|team| test_of_fit(team, &capacities, vars));
        let resident_blocks = Some(RESIDENT_THREADS / self.threads().max(WARP)).filter(|&blocks| is_long && blocks > 1);
        let workspaces = capacities.keys().copied().collect();
        self.local_arrays =
            LocalArrays { workspaces, capacities, shared, spread, fit_dynamic_shared, fit_if, resident_blocks };
        self.separate_rows();
    }

    /// Multiplies the strides of each thread's own array that a procedure gets, so that the copies can be interleaved.
    fn spread_passed_arrays(&mut self, capacities: &mut BTreeMap<VarId, Expr>, vars: &mut Vars) -> VarSet {
        let (threads, mut spread) = (self.threads(), VarSet::new());
        if threads == 1 || capacities.is_empty() || !calls::follow_strides(&self.body, vars) {
            return spread;
        }
        for array in calls::referenced(&self.body) {
            let is_free =
                !self.is_shared_by_team(array) && vars[array].member.is_none() && !vars.addressed.contains(&array);
            if let Some(capacity) = is_free.then(|| capacities.remove(&array)).flatten() {
                let mut wide = vars[array].clone();
                wide.dims.iter_mut().for_each(|dim| dim.stride = dim.stride.clone() * Expr::long(threads));
                let wide = vars.add(wide);
                visit::rename(&mut self.body, array, wide);
                capacities.insert(wide, capacity);
                spread.insert(wide);
            }
        }
        spread
    }

    /// A team that takes several rows must be done with its arrays before it fills them again.
    fn separate_rows(&mut self) {
        let rows: Vec<_> = self.loops.iter().filter(|mapped| mapped.shape.role != Role::Lanes).collect();
        let Some(innermost) = rows.iter().find(|mapped| mapped.shape.role == Role::Teams) else { return };
        let is_last_row = |stmt: &Stmt| {
            let covers = |label| rows.iter().any(|mapped| mapped.label == label && mapped.shape.covers);
            let has_rows = || visit::all(stmt.alone()).iter().any(|inner| inner.label() == Some(innermost.label));
            stmt.label().is_none_or(covers) || !has_rows()
        };
        if self.team.iter().all(|team| team.arrays.is_empty()) || visit::all(&self.body).into_iter().all(is_last_row) {
            return;
        }
        visit::walk_mut(&mut self.body, &mut |stmt| match &mut stmt.kind {
            StmtKind::For(counted) if counted.label == innermost.label => counted.body.insert(0, barrier(stmt.span)),
            _ => {}
        });
    }
}

/// With each array rounded up as the runtime does.
fn block_bytes(team: &Team, capacities: &BTreeMap<VarId, Expr>, vars: &Vars) -> Option<i64> {
    team.arrays.iter().try_fold(0, |sum: i64, &array| {
        let bytes = capacities.get(&array)?.constant()?.checked_mul(vars[array].ty.size() * team.in_block()?)?;
        sum.checked_add(bytes.max(1).checked_add(SHARED_ALIGNMENT - 1)? / SHARED_ALIGNMENT * SHARED_ALIGNMENT)
    })
}

/// For a team with a lane for each point. It allows for the runtime's rounding up of each array.
fn test_of_fit(team: &Team, capacities: &BTreeMap<VarId, Expr>, vars: &Vars) -> Option<Expr> {
    let Lanes::ByLength(Length::Points(points)) = &team.lanes else { return None };
    let bytes =
        |array: &VarId| Some(capacities.get(array)?.clone().to(Type::LONG) * Expr::long(vars[*array].ty.size()));
    let each: Vec<Expr> = team.arrays.iter().map(bytes).collect::<Option<_>>()?;
    let gaps = Expr::long(SHARED_ALIGNMENT * each.len() as i64);
    let of_a_lane = (MOST_SHARED_BYTES / team.threads).min(MOST_SHARED_BYTES_OF_A_LANE);
    let lanes = Expr::folded(BinaryOp::Min, points.clone().to(Type::LONG), Expr::long(team.threads));
    let all = (each.into_iter().reduce(Expr::add)? + gaps).simplified();
    Some(Expr::binary(BinaryOp::Le, all, lanes * Expr::long(of_a_lane)))
}

/// `None` unless all the team's arrays fit. A block gets fewer teams if they then do.
fn in_static_shared(team: &mut Team, capacities: &BTreeMap<VarId, Expr>, vars: &Vars) -> Option<BTreeMap<VarId, i64>> {
    let Lanes::Fixed(lanes) = team.lanes else { return None };
    let spaced = |array: &VarId| {
        let count = capacities.get(array)?.constant().filter(|&count| count <= MOST_STATIC_SHARED_BYTES)?.max(1);
        // The teams of a warp then use different banks for the same elements.
        Some((*array, if lanes < WARP { count + (lanes - count).rem_euclid(WARP) } else { count }))
    };
    let copies: BTreeMap<VarId, i64> = team.arrays.iter().map(spaced).collect::<Option<_>>()?;
    let bytes: i64 = copies.iter().map(|(&array, count)| count * vars[array].ty.size()).sum();
    let mut sizes =
        std::iter::successors(Some(team.threads), |&threads| (threads > lanes.max(WARP)).then_some(threads / 2));
    team.threads = sizes.find(|threads| threads / lanes * bytes <= MOST_STATIC_SHARED_BYTES)?;
    Some(copies)
}
