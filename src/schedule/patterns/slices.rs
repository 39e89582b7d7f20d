//! A long inner reduction is cut into slices for several blocks, where the rows around it are few.
//!
//! Every slice repeats what comes before the loop, so only the first may store there. The slice that ends last has the
//! row's totals, and does what comes after the loop.

use crate::analysis::idioms::Reduction;
use crate::analysis::verdict::Verdict;
use crate::ir::flow::Flow;
use crate::ir::{Expr, For, Stmt, StmtKind, VarSet, Vars, visit};
use crate::passes::extremes::is_recovery;
use crate::schedule::band::{Band, BandLoop};
use crate::schedule::trips::Trips;

#[derive(Clone)]
pub struct Slices {
    /// Of the loop to slice, as the launcher counts them.
    pub trips: Trips,
    /// How often the loop, or else the innermost in it, runs its body.
    pub steps: Expr,
    /// One of those takes as long as this many steps of a plain sum.
    pub weight: i64,
    pub totals: Vec<Reduction>,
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
    let is_regular = band.has_known_bounds(counted)
        && counted.step.constant() == Some(1)
        && !Flow::of(row.after).exposed.contains(&counted.index);
    if !is_regular || !only_totals(counted, &inner.verdict, &band.root().verdict, vars) {
        return None;
    }
    let trips = Trips::of(inner.stmt.span, counted, vars);
    let steps = trips.count.clone() * band.steps(&counted.body);
    Some(Slices { trips, steps, weight: 1, totals: inner.verdict.reductions.clone() })
        .filter(|it| it.can_repeat(&row, vars))
}

fn only_totals(counted: &For, verdict: &Verdict, outer: &Verdict, vars: &Vars) -> bool {
    verdict.is_parallel()
        && verdict.assumptions.is_empty()
        && verdict.last_values.is_empty()
        && verdict.copied_in.is_empty()
        && verdict.keeps_bits_within(counted, outer, vars)
        && visit::writes(&counted.body).iter().all(|&var| !vars[var].is_array())
        && !verdict.reductions.is_empty()
        && verdict.reductions.iter().all(|found| found.location.is_none() && !found.op.is_logical())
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
            (StmtKind::For(counted), _) if !visit::all(after).into_iter().any(is_recovery) => {
                Some(Row { way_in: Vec::new(), before, counted, after })
            }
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
    /// What only the first slice may touch before the loop: the totals, and the arrays that are stored there.
    pub fn reserved(&self, before: &[Stmt], vars: &Vars) -> VarSet {
        let stored = visit::writes(before).into_iter().filter(|&var| vars[var].is_array());
        stored.chain(self.totals.iter().map(|found| found.var)).collect()
    }

    /// Whether all slices reach the loop, with the same values but for the totals.
    fn can_repeat(&self, row: &Row, vars: &Vars) -> bool {
        let reserved = self.reserved(row.before, vars);
        let stays_apart = |stmt: &Stmt| {
            let own = stmt.alone();
            visit::mentions(own).is_disjoint(&reserved)
                || (visit::writes(own).is_subset(&reserved) && visit::escapes(own).is_empty())
        };
        visit::mentions(&row.way_in).is_disjoint(&reserved)
            && visit::writes(&row.way_in).iter().all(|&var| !vars[var].is_array())
            && row.before.iter().all(stays_apart)
            && (&visit::mentions(&row.counted.body) & &reserved).iter().all(|&var| !vars[var].is_array())
    }
}
