//! A long inner loop is cut into slices for several blocks, where the rows around it are few.
//!
//! Every slice repeats what comes before the loop, so only the first may store there. The slice that ends last has the
//! row's totals, and does what comes after the loop.

use std::sync::Arc;

use crate::analysis::verdict::{Scatter, Verdict};
use crate::ir::flow::Flow;
use crate::ir::{Expr, For, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit};
use crate::schedule::band::{Band, BandLoop};
use crate::schedule::trips::Trips;

#[derive(Clone)]
pub struct Slices {
    /// Of the loop to slice, as the launcher counts them. Those of the middle row stand for all.
    pub trips: Trips,
    /// How often the loop, or else the innermost in it, runs its body.
    pub steps: Expr,
    /// One of those takes as long as this many steps of a plain sum.
    pub weight: i64,
    /// On the loop. Its reductions are the row's totals.
    pub verdict: Arc<Verdict>,
}

pub fn offer(band: &Band, vars: &mut Vars) -> Option<Slices> {
    // Which thread finishes a row varies from run to run, so rows must not feed a total in turn.
    let is_plain = |BandLoop { verdict, counted, .. }: &BandLoop| {
        verdict.reductions.is_empty()
            && verdict.private_arrays.is_empty()
            && verdict.copied_in.is_empty()
            && counted.hints.most_blocks.is_none()
            && !counted.hints.innermost
    };
    let inner = band.inner.first()?;
    if band.loops.len() > 2 || band.needs_order() || !band.only_computes(vars) || !band.loops.iter().all(is_plain) {
        return None;
    }
    let row = Row::of(band.body())?;
    let counted = row.counted;
    // A loop without totals does better in the band, which a condition or its bounds may keep it from joining.
    let is_kept_out = !row.way_in.is_empty() || !band.has_known_bounds(counted);
    let is_wanted = !inner.verdict.reductions.is_empty() || (row.after.is_empty() && is_kept_out);
    if !is_wanted
        || !can_cut(counted, &inner.verdict, band, vars)
        || Flow::of(row.after).exposed.contains(&counted.index)
    {
        return None;
    }
    let mut trips = Trips::of(inner.stmt.span, counted, vars);
    if !band.has_known_bounds(counted) {
        (trips.count, trips.setup) = (band.typical_trips(counted)?, Vec::new());
    }
    let steps = trips.count.clone() * band.steps(&counted.body);
    Some(Slices { trips, steps, weight: 1, verdict: inner.verdict.clone() }).filter(|it| it.can_repeat(&row, vars))
}

/// Whether several blocks can share a loop inside the band, as far as that loop itself goes.
pub fn can_cut(counted: &For, verdict: &Verdict, band: &Band, vars: &Vars) -> bool {
    let outer = &band.root().verdict;
    let may_collide = |own: &Scatter| own.is_indirect || outer.scatters.iter().any(|it| it.var == own.var);
    counted.has_harmless_control()
        && band.typical_trips(counted).is_some()
        && counted.step.constant() == Some(1)
        && verdict.is_parallel()
        && verdict.assumptions.is_empty()
        && verdict.last_values.is_empty()
        && verdict.copied_in.is_empty()
        && verdict.private_arrays.is_empty()
        && verdict.atomics.is_empty()
        && verdict.scatters.iter().all(may_collide)
        && verdict.keeps_bits_within(counted, outer, vars)
        && verdict.reductions.iter().all(|found| found.location.is_none())
        // `ok = ok && x` makes 1 of any true integer, but only in a slice that runs it.
        && verdict.reductions.iter().all(|found| !found.op.is_logical() || vars[found.var].ty == Type::Bool)
}

/// One iteration of the band, around its first loop.
struct Row<'a> {
    /// What leads to the statements that stand beside the loop: earlier statements, and conditions.
    way_in: Vec<Stmt>,
    before: &'a [Stmt],
    counted: &'a For,
    after: &'a [Stmt],
}

impl<'a> Row<'a> {
    fn of(stmts: &'a [Stmt]) -> Option<Row<'a>> {
        let at = stmts.iter().position(|stmt| visit::has_loop(stmt.alone()))?;
        let (before, after) = (&stmts[..at], &stmts[at + 1..]);
        match (&stmts[at].kind, stmts[at].bodies().as_slice()) {
            (StmtKind::For(counted), _) => Some(Row { way_in: Vec::new(), before, counted, after }),
            (StmtKind::If(..), &[inside, []]) | (StmtKind::Block(..), &[inside]) if after.is_empty() => {
                let (mut row, mut head) = (Row::of(inside)?, stmts[at].clone());
                head.bodies_mut().into_iter().for_each(Vec::clear);
                row.way_in.extend(before.iter().cloned().chain([head]));
                Some(row)
            }
            _ => None,
        }
    }
}

impl Slices {
    pub fn totals(&self) -> impl Iterator<Item = VarId> {
        self.verdict.reductions.iter().map(|found| found.var)
    }

    /// What only the first slice may touch before the loop: the arrays that are stored there, and the totals from whose
    /// starts nothing else is computed.
    pub fn reserved(&self, before: &[Stmt], vars: &Vars) -> VarSet {
        let stored = visit::writes(before).into_iter().filter(|&var| vars[var].is_array());
        let mut reserved: VarSet = stored.chain(self.totals()).collect();
        for stmt in before.iter().rev() {
            if !visit::writes(stmt.alone()).is_subset(&reserved) {
                let named = visit::mentions(stmt.alone());
                reserved.retain(|&var| vars[var].is_array() || !named.contains(&var));
            }
        }
        reserved
    }

    /// Whether all slices reach the loop, with the same values but for the totals, and none needs what another stores.
    fn can_repeat(&self, row: &Row, vars: &Vars) -> bool {
        let (reserved, inside) = (self.reserved(row.before, vars), &row.counted.body);
        let stays_apart = |stmt: &Stmt| {
            let own = stmt.alone();
            visit::mentions(own).is_disjoint(&reserved)
                || (visit::writes(own).is_subset(&reserved) && visit::escapes(own).is_empty())
        };
        let has_no_array = |named: VarSet| named.iter().all(|&var| !vars[var].is_array());
        let around = [&row.way_in, row.before, row.after].into_iter().flat_map(visit::mentions).collect();
        visit::mentions(&row.way_in).is_disjoint(&reserved)
            && has_no_array(visit::writes(&row.way_in))
            && row.before.iter().all(stays_apart)
            && has_no_array(&visit::mentions(inside) & &reserved)
            && has_no_array(&visit::writes(inside) & &around)
    }
}
