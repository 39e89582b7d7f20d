//! The loops inside a band that a team of threads can split, one by one or as whole nests.

use std::sync::Arc;

use crate::analysis::idioms::Reduction;
use crate::analysis::verdict::{PrivateArray, Verdict};
use crate::ir::flow::Flow;
use crate::ir::{Expr, For, Label, Order, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit};
use crate::schedule::band::{AnalysedLoop, Band};
use crate::schedule::patterns::strides;

/// A loop that a team splits, alone or with loops that are nested in it.
#[derive(Clone)]
pub struct Split {
    pub label: Label,
    pub verdict: Arc<Verdict>,
    /// They follow nothing but the band's indices.
    pub has_known_bounds: bool,
    /// Each of its loops is the last statement of the one before, and needs nothing that `verdict` does not name.
    pub depth: usize,
    /// The loops whose iterations go to the lanes, the fastest first. Each lane runs the others whole.
    pub dealt: Vec<Label>,
    /// The slowest of those is cut into so many equal parts, and a lane takes an iteration of each at once.
    pub parts: i64,
}

/// An inner loop that teams could split.
#[derive(Clone, Copy)]
pub struct Splittable<'a> {
    pub stmt: &'a Stmt,
    pub counted: &'a For,
    pub verdict: &'a Arc<Verdict>,
    pub score: i64,
}

/// Splittable loops that can run in any order, or as one loop over all their points.
pub struct SplittableNest<'a> {
    /// Outermost first. There is at least one.
    pub loops: Vec<Splittable<'a>>,
}

impl<'a> Splittable<'a> {
    pub fn of(AnalysedLoop { stmt, verdict }: &'a AnalysedLoop, band: &Band, vars: &Vars) -> Option<Self> {
        let (counted, outer) = (stmt.as_for()?, &band.root().verdict);
        let can_merge = |found: &Reduction| {
            // `ok = ok && x` makes 1 of any true integer, which the first thread must then have seen too.
            let always_runs = counted.body.iter().any(|stmt| stmt.target() == Some(found.var));
            // A sum hands over the place of an extreme.
            let is_number = |&var: &VarId| {
                let ty = vars[var].ty;
                !vars[var].is_array() && (ty.is_int() || ty.rounds() || ty == Type::Bool)
            };
            found.location.iter().flat_map(|location| &location.vars).all(is_number)
                && (!found.op.is_logical() || vars[found.var].ty == Type::Bool || always_runs)
        };
        let may_collide = |array| {
            counted.hints.order == Order::Independent || outer.scatters.iter().any(|scatter| scatter.var == array)
        };
        // The size of a private copy comes from the loops around it, and the launcher must know it.
        let has_known_size = |private: &PrivateArray| {
            let mut ends = private.touched.iter().flat_map(|bounds| bounds.last.iter().chain([&bounds.first]));
            ends.all(|end| end.reads().is_disjoint(&band.written))
        };
        let can_split = verdict.is_parallel()
            && !verdict.assumes_offsets
            && verdict.keeps_bits_within(counted, outer, vars)
            && verdict.last_values.is_empty()
            && verdict.reductions.iter().all(can_merge)
            && verdict.private_arrays.iter().all(|private| private.kept.is_none() && has_known_size(private))
            && verdict.scatters.iter().all(|scatter| scatter.is_indirect || may_collide(scatter.var));
        can_split.then(|| Splittable { stmt, counted, verdict, score: strides::score(counted, band, vars) })
    }

    fn private_arrays(&self) -> VarSet {
        self.verdict.private_arrays.iter().map(|private| private.var).collect()
    }

    /// The arrays that it writes, and of which its iterations have no copies of their own.
    pub fn common_arrays(&self, vars: &Vars) -> VarSet {
        let own = &visit::declared(self.stmt.alone()) | &self.private_arrays();
        visit::writes(self.stmt.alone()).into_iter().filter(|var| vars[*var].is_array() && !own.contains(var)).collect()
    }

    /// No run has more iterations, where constants show that.
    pub fn most_trips(&self, band: &Band, vars: &Vars) -> Option<i64> {
        band.nest.accesses.most_trips(self.counted, vars)
    }

    /// Its usual length, or else the extent of a dimension that it walks along, as the launcher can compute them.
    pub fn length(&self, band: &Band, vars: &Vars) -> Option<Expr> {
        let index = VarSet::from([self.counted.index]);
        let accesses = band.nest.accesses.inside(self.counted.label).iter();
        let dims = accesses.flat_map(|access| access.place.subscripts.iter().zip(&vars[access.place.var].dims));
        let mut extents = dims.filter(|(at, _)| at.reads() == index).filter_map(|(_, dim)| dim.extent.clone());
        let is_known = |extent: &Expr| extent.is_harmless() && extent.reads().is_disjoint(&band.written);
        band.typical_trips(self.counted).or_else(|| extents.find(is_known))
    }
}

impl<'a> SplittableNest<'a> {
    pub fn alone(only: Splittable<'a>) -> Self {
        SplittableNest { loops: vec![only] }
    }

    /// The deepest nests that `loops` make. They are in the order of the source, and each is in one nest.
    pub fn all(loops: &[Splittable<'a>], vars: &Vars) -> Vec<Self> {
        let mut nests: Vec<Self> = Vec::new();
        for &next in loops {
            match nests.last_mut().filter(|nest| nest.admits(&next, vars)) {
                Some(nest) => nest.loops.push(next),
                None => nests.push(SplittableNest::alone(next)),
            }
        }
        nests
    }

    pub fn outermost(&self) -> &Splittable<'a> {
        &self.loops[0]
    }

    pub fn innermost(&self) -> &Splittable<'a> {
        &self.loops[self.loops.len() - 1]
    }

    /// Every point repeats what stands between two of the loops.
    fn admits(&self, next: &Splittable, vars: &Vars) -> bool {
        let (outer, around) = (self.outermost(), self.innermost());
        let Some((_, between)) = around.counted.body.split_last().filter(|(last, _)| std::ptr::eq(*last, next.stmt))
        else {
            return false;
        };
        let (written, verdict) = (visit::writes(outer.stmt.alone()), next.verdict);
        let is_scalar = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Declare(var) => !vars[*var].is_array(),
            StmtKind::Assign(place, _) => place.subscripts.is_empty(),
            _ => false,
        };
        let is_fixed =
            |it: &Splittable| it.counted.has_harmless_control() && it.counted.control_reads().is_disjoint(&written);
        let reduced = |it: &Splittable| -> VarSet { it.verdict.reductions.iter().map(|found| found.var).collect() };
        let scattered = |it: &Splittable| -> VarSet { it.verdict.scatters.iter().map(|found| found.var).collect() };
        between.iter().all(is_scalar)
            && visit::mentions(between).is_disjoint(&visit::writes(next.stmt.alone()))
            && Flow::of(between).exposed.is_disjoint(&visit::writes(between))
            && (is_fixed(outer) && is_fixed(next) && !around.counted.hints.innermost)
            && reduced(outer) == reduced(next)
            && verdict.reductions.iter().all(|found| !found.op.is_logical() && found.location.is_none())
            && outer.verdict.reductions.iter().all(|found| found.location.is_none())
            && scattered(next).is_subset(&scattered(outer))
            && verdict.atomics.is_subset(&outer.verdict.atomics)
            && outer.private_arrays() == next.private_arrays()
            && verdict.assumptions.iter().all(|test| outer.verdict.assumptions.contains(test))
    }

    /// The loop that walks best along memory, and then the others from the inside out.
    pub fn fastest_first(&self) -> Vec<&Splittable<'a>> {
        let mut order: Vec<&Splittable> = self.loops.iter().collect();
        let best = (0..order.len()).max_by_key(|&at| order[at].score).map(|at| order.remove(at));
        order.into_iter().chain(best).rev().collect()
    }

    /// With that many of its fastest loops dealt out.
    pub fn split(&self, dealt: usize, band: &Band) -> Split {
        let Splittable { counted, verdict, .. } = *self.outermost();
        Split {
            label: counted.label,
            verdict: verdict.clone(),
            has_known_bounds: band.typical_trips(counted).is_some(),
            depth: self.loops.len(),
            parts: 1,
            dealt: self.fastest_first().iter().take(dealt).map(|inner| inner.counted.label).collect(),
        }
    }

    /// The most points that so many of its fastest loops have, where constants show that.
    pub fn most_points(&self, loops: usize, band: &Band, vars: &Vars) -> Option<i64> {
        let mut lengths = self.fastest_first().into_iter().take(loops).map(|inner| inner.most_trips(band, vars));
        lengths.try_fold(1, |points: i64, trips| points.checked_mul(trips?))
    }

    /// Whether one lies inside the other.
    pub fn overlaps(&self, other: &SplittableNest) -> bool {
        let holds =
            |outer: &Stmt, inner: &Stmt| visit::all(outer.alone()).iter().any(|&stmt| std::ptr::eq(stmt, inner));
        let (mine, theirs) = (self.outermost().stmt, other.outermost().stmt);
        holds(mine, theirs) || holds(theirs, mine)
    }
}
