//! Whether one loop's iterations may run at once, what that takes, or what prevents it.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::accesses::{Access, Accesses};
use super::aliases::Overlaps;
use super::dependence::{Conflict, Dependence, Kind, Nest};
use super::idioms::{self, Reduction};
pub use super::privatisation::PrivateArray;
use super::privatisation::{self, Start, private_array};
use super::{coverage, values};
use crate::ir::flow::Flow;
use crate::ir::{Expr, For, Order, Place, ReductionOp, Stmt, Type, VarId, VarSet, Vars, visit};
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// Empty if the loop is parallel.
    pub obstacles: Vec<Obstacle>,
    pub reductions: Vec<Reduction>,
    pub last_values: Vec<LastValue>,
    /// Arrays whose elements are only accumulated into, by iterations that may collide.
    pub scatters: Vec<Scatter>,
    /// Other arrays on which the user's `atomic` constructs may collide.
    pub atomics: VarSet,
    pub private_arrays: Vec<PrivateArray>,
    /// Private scalars that some path through the body reads first. Their conditions or the user's assertion say that
    /// they carry nothing.
    pub copied_in: VarSet,
    /// Arrays on which only the user's assertion says that iterations do not meet.
    pub believed: VarSet,
    /// Arrays that are obstacles because their analysis ran out of its budget.
    pub over_budget: VarSet,
    /// What the launcher must test first.
    pub assumptions: Vec<Expr>,
    /// An assumption concerns an offset, and not merely the length of a row.
    pub assumes_offsets: bool,
    /// One concerns the direction or the length of a shift, and so is the likeliest to fail.
    pub assumes_shifts: bool,
    /// The launcher has already tested the assumptions.
    pub is_tested: bool,
    /// Scalars that are obstacles only because their copies must start from the original, and their last values matter.
    pub need_originals: VarSet,
    /// Obstacles of which a kernel ahead of the loop shows that each iteration writes what it reads.
    pub shown_fresh: VarSet,
}

#[derive(Clone, Debug)]
pub enum Obstacle {
    /// `seq`, `host` or a `serial` construct.
    Requested,
    /// It is no counted loop.
    Uncounted,
    Jump(Span),
    Prints(Span),
    /// The order of its updates would show in the last bits, and these are to be reproducible.
    Rounding(VarId, Span),
    Scalar {
        var: VarId,
        read: Span,
        write: Span,
    },
    Array(ArrayObstacle),
}

#[derive(Clone, Debug)]
pub struct ArrayObstacle {
    pub kind: Kind,
    pub source: Occurrence,
    pub sink: Occurrence,
    pub distance: Option<i64>,
    pub is_certain: bool,
    pub is_indirect: bool,
}

/// One end of a dependence.
#[derive(Clone, Debug, PartialEq)]
pub struct Occurrence {
    pub place: Place,
    pub span: Span,
}

/// A private scalar whose value is needed after the loop.
#[derive(Clone, Copy, Debug)]
pub struct LastValue {
    pub var: VarId,
    /// Some iterations may not assign it.
    pub is_conditional: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Scatter {
    pub var: VarId,
    pub op: ReductionOp,
    pub span: Span,
    /// No other order of loops avoids the collisions: the subscripts come from data, or acc2cu itself wants them.
    pub is_indirect: bool,
}

impl Verdict {
    pub fn is_parallel(&self) -> bool {
        self.obstacles.is_empty()
    }

    /// `counted` lies in `nest`, and `live` is what matters after it.
    pub fn of(counted: &For, nest: &Nest, live: &VarSet, vars: &Vars) -> Verdict {
        let mut verdict = Verdict::default();
        if counted.hints.order == Order::Sequential {
            verdict.obstacles.push(Obstacle::Requested);
            return verdict;
        }
        verdict.obstacles.extend(visit::escapes(&counted.body).first().map(|(_, jump)| Obstacle::Jump(jump.span)));
        let prints = visit::output(&counted.body).filter(|_| counted.hints.order != Order::Independent);
        verdict.obstacles.extend(prints.map(|stmt| Obstacle::Prints(stmt.span)));
        let own = visit::declared(&counted.body);
        let (arrays, scalars): (VarSet, VarSet) =
            visit::writes(&counted.body).iter().partition(|&&var| vars[var].is_array());
        verdict.classify_scalars(counted, &scalars, &(live - &own), vars);
        let mut tested = Vec::new();
        for &array in arrays.difference(&own).filter(|array| !counted.hints.inspected.contains(array)) {
            tested.extend(verdict.classify_array(counted, nest, array, live.contains(&array), &own, vars));
        }
        let assumptions = tested.iter().flat_map(|conflict| conflict.assumptions(&conflict.unless));
        verdict.assumptions = values::strongest(assumptions, vars);
        if counted.hints.is_reproducible {
            verdict.require_exact_sums(counted, vars);
        }
        verdict
    }

    /// Only plain sums, into a scalar or into a host array in one piece, have a form that no order changes.
    fn require_exact_sums(&mut self, counted: &For, vars: &Vars) {
        let scalars = self.reductions.iter().map(|found| (found.var, found.op, found.span));
        for (var, op, span) in scalars.chain(self.scatters.iter().map(|found| (found.var, found.op, found.span))) {
            let has_place = !vars[var].is_array() || vars[var].host().is_some_and(|host| host.rows.is_none());
            let is_exact = op.is_extreme()
                || (op == ReductionOp::Sum && has_place && idioms::reduction(&counted.body, var).is_some());
            self.obstacles.extend((vars[var].ty.rounds() && !is_exact).then_some(Obstacle::Rounding(var, span)));
        }
    }

    /// The floating-point variables that its iterations add to.
    pub fn rounded_sums(&self, vars: &Vars) -> VarSet {
        let scalars = self.reductions.iter().map(|found| (found.var, found.op));
        let all = scalars.chain(self.scatters.iter().map(|found| (found.var, found.op)));
        all.filter(|&(var, op)| op == ReductionOp::Sum && vars[var].ty.rounds()).map(|(var, _)| var).collect()
    }

    /// Whether a loop inside `outer`'s may be spread over threads as well, as far as `--reproducible` goes.
    pub fn keeps_bits_within(&self, counted: &For, outer: &Verdict, vars: &Vars) -> bool {
        !counted.hints.is_reproducible || self.rounded_sums(vars).is_subset(&outer.rounded_sums(vars))
    }

    fn classify_scalars(&mut self, counted: &For, written: &VarSet, live: &VarSet, vars: &Vars) {
        let body = &counted.body;
        let flow = Flow::of(body);
        let carried = written & &flow.exposed;
        let mut users: BTreeMap<VarId, Vec<&Stmt>> = BTreeMap::new();
        for stmt in body.iter().filter(|_| !carried.is_empty()) {
            visit::mentions(stmt.alone())
                .intersection(&carried)
                .for_each(|&var| users.entry(var).or_default().push(stmt));
        }
        let doubtful = LazyCell::new(|| privatisation::doubtful_scalars(counted, vars));
        let watched = LazyCell::new(|| {
            let whole = Stmt::counted(Span::default(), counted.clone());
            Accesses::with_scalars(whole.alone(), doubtful.clone(), Overlaps::Tested, vars)
        });
        for (var, users) in users {
            let statements: Vec<&Stmt> = users.iter().flat_map(|user| visit::all(user.alone())).collect();
            let first = |test: &dyn Fn(&Stmt) -> bool| {
                statements.iter().find(|stmt| test(stmt)).map(|stmt| stmt.span).unwrap_or_default()
            };
            let write = first(&|stmt| idioms::changes(stmt, var));
            let stated = counted.hints.reductions.iter().find(|(stated, _)| *stated == var);
            // The clause counts where nothing shows how the variable accumulates.
            let stated = stated.filter(|_| !idioms::is_extreme_in_order(body, var));
            let stated = stated.map(|&(var, op)| Reduction { var, op, span: write, location: None });
            if let Some(reduction) = idioms::reduction_by(users.iter().copied(), body, var).or(stated) {
                self.reductions.push(reduction);
                continue;
            }
            let is_believed =
                || counted.hints.order == Order::Independent && !privatisation::is_surely_carried(&users, var);
            let start = doubtful.contains(&var).then(|| privatisation::start(&watched, var, counted.label)).flatten();
            let carries_nothing = start.is_some() || is_believed();
            // A copy whose last value is kept does not start from the original.
            if start == Some(Start::Undefined) || (carries_nothing && !live.contains(&var)) {
                self.copied_in.insert(var);
            } else {
                let read = first(&|stmt| stmt.exprs().iter().any(|expr| expr.mentions(var)));
                self.obstacles.push(Obstacle::Scalar { var, read, write });
                self.need_originals.extend(carries_nothing.then_some(var));
            }
        }
        let located: VarSet = self
            .reductions
            .iter()
            .filter_map(|reduction| reduction.location.as_ref())
            .flat_map(|at| at.vars.clone())
            .collect();
        let is_private = |var: &VarId| !flow.exposed.contains(var) || self.copied_in.contains(var);
        let needed = written.iter().filter(|var| live.contains(var) && is_private(var) && !located.contains(var));
        self.last_values =
            needed.map(|&var| LastValue { var, is_conditional: !flow.assigned.contains(&var) }).collect();
    }

    /// Returns the conflicts that the launcher must rule out.
    fn classify_array<'n>(
        &mut self,
        counted: &For,
        nest: &'n Nest,
        array: VarId,
        is_live: bool,
        own: &VarSet,
        vars: &Vars,
    ) -> Vec<&'n Conflict> {
        let accesses = &nest.accesses;
        let of_array = nest.worst_carried(counted.label, array);
        let (aliased, carried): (Vec<&Dependence>, Vec<&Dependence>) =
            of_array.partition(|dependence| nest.joins_two_arrays(dependence));
        let is_shared = |at: usize| !own.contains(&accesses.all[at].place.var);
        if let Some(first) =
            aliased.iter().find(|dependence| is_shared(dependence.source) && is_shared(dependence.sink))
            && counted.hints.order != Order::Independent
        {
            self.obstacles.push(array_obstacle(first, accesses, true));
            return Vec::new();
        }
        let is_atomic = |at: usize| accesses.all[at].is_atomic;
        let has_atomics = carried.iter().any(|dependence| match dependence.conflict.is_assumed {
            true => accesses.to(array, Some(counted.label)).any(|access| access.is_atomic),
            false => is_atomic(dependence.source) && is_atomic(dependence.sink),
        });
        // The assertion does not cover what the user knows to collide, unless that can be made indivisible.
        let is_asserted =
            counted.hints.order == Order::Independent && (!has_atomics || can_exchange(accesses, array, vars));
        let (testable, firm): (Vec<&Dependence>, Vec<&Dependence>) =
            carried.iter().partition(|dependence| !dependence.conflict.unless.is_empty());
        let runs = testable.iter().take(1).flat_map(|dependence| &dependence.conflict.preconditions);
        let tests =
            runs.chain(testable.iter().flat_map(|dependence| &dependence.conflict.unless)).chain(&self.assumptions);
        let can_be_tested = || testable.is_empty() || is_asserted || values::can_all_hold(tests, vars);
        if firm.is_empty() && !(has_atomics && is_asserted) && can_be_tested() {
            for dependence in testable.iter().filter(|_| !is_asserted) {
                self.assumes_offsets |= !dependence.conflict.needs_overrun;
                self.assumes_shifts |= !dependence.conflict.needs_overrun && !dependence.conflict.is_between_planes;
                self.assumptions.extend(dependence.conflict.unless.iter().cloned());
            }
            return testable.iter().filter(|_| !is_asserted).map(|dependence| &dependence.conflict).collect();
        }

        let is_indirect = accesses
            .to(array, Some(counted.label))
            .any(|access| accesses.is_indirect(access) || !accesses.is_affine(access));
        let is_allowed =
            |dependence: &Dependence| is_asserted && is_atomic(dependence.source) && is_atomic(dependence.sink);
        let worst = firm
            .iter()
            .min_by_key(|found| (is_allowed(found), !found.conflict.is_certain, found.conflict.is_assumed, found.kind));
        let Some(worst @ Dependence { conflict, .. }) = worst.or(testable.first()) else { return Vec::new() };
        // An `atomic` construct leaves the order open, and an assertion does not cover updates that collide.
        let accumulation = idioms::accumulation(&counted.body, array).map(|found| found.reduction);
        let accumulation = accumulation.filter(|found| has_atomic(found.op, vars[array].ty));
        let is_asserted = is_asserted && (has_atomics || accumulation.is_none());
        if let Some(Reduction { op, span, .. }) =
            accumulation.filter(|_| has_atomics || idioms::reduction(&counted.body, array).is_some())
        {
            self.scatters.push(Scatter {
                var: array,
                op,
                span,
                is_indirect: is_indirect || vars.unreported.contains(&array),
            });
        } else if has_atomics && is_asserted && (is_allowed(worst) || !conflict.is_certain) {
            self.atomics.insert(array);
        } else if let Some(private) = private_array(counted, accesses, array, is_live, vars) {
            self.private_arrays.push(private);
        } else if is_asserted && !conflict.is_certain {
            self.believed.insert(array);
        } else {
            let is_proven = conflict.is_certain && worst.kind == Kind::Flow;
            self.over_budget.extend((!is_proven && accesses.over_budget.borrow().contains(&array)).then_some(array));
            // An iteration that has itself written all that it reads gets no value from an earlier one.
            let is_scratch =
                worst.kind != Kind::Output && coverage::exposed_read(accesses, array, Some(counted.label)).is_none();
            let output =
                is_scratch.then(|| nest.carried_on(counted.label, array).find(|found| found.kind == Kind::Output));
            self.obstacles.push(array_obstacle(output.flatten().unwrap_or(worst), accesses, is_indirect));
        }
        Vec::new()
    }
}

fn array_obstacle(dependence: &Dependence, accesses: &Accesses, is_indirect: bool) -> Obstacle {
    let Dependence { kind, source, sink, conflict, .. } = dependence;
    let [source, sink] =
        [source, sink].map(|&at| Occurrence { place: accesses.all[at].place.clone(), span: accesses.all[at].span });
    let (distance, is_certain) = (conflict.distance, conflict.is_certain);
    Obstacle::Array(ArrayObstacle { kind: *kind, source, sink, distance, is_certain, is_indirect })
}

fn has_atomic(op: ReductionOp, ty: Type) -> bool {
    use ReductionOp::*;
    match op {
        Sum => ty.size() >= 4,
        Product | Min | Max | MinNumber | MaxNumber | BitAnd | BitOr | BitXor => ty.size() >= 4 && !ty.is_complex(),
        And | Or | Differ | Agree => false,
    }
}

/// Whether each `atomic` construct on `array` concerns one element, of a size that the card can swap.
fn can_exchange(accesses: &Accesses, array: VarId, vars: &Vars) -> bool {
    let atomic: Vec<&Access> = accesses.to(array, None).filter(|access| access.is_atomic).collect();
    let in_one_construct = |a: &&Access, b: &&Access| vars.atomic_around(a.span) == vars.atomic_around(b.span);
    has_atomic(ReductionOp::Product, vars[array].ty)
        && atomic
            .chunk_by(in_one_construct)
            .all(|construct| construct.iter().all(|access| access.place == construct[0].place))
}
