//! Builds a kernel's body from the user's statements.

use std::collections::BTreeMap;

use super::chain::Chain;
use super::partial::Accumulators;
use super::slices::SlicedLoop;
use super::team::Teamwork;
use super::{Kernel, MappedLoop, Pattern, Shape, Variants, Version, atomics, variants};
use crate::analysis::verdict::PrivateArray;
use crate::ir::flow::Flow;
use crate::ir::{
    BinaryOp, Bounds, Dim, Expr, For, Order, Origin, Stmt, StmtKind, Type, Var, VarId, VarSet, Vars, visit,
};
use crate::source::Span;

/// A larger local array goes to a workspace: a card reserves its stack for every thread it can hold.
const MOST_STACK_BYTES: i64 = 2048;
/// Grids of a reduction, in multiples of what the card runs at once. Uneven work needs many small blocks.
const WAVES: i64 = 2;
const WAVES_OF_A_NEST: i64 = 8;
const WAVES_WITH_INNER_LOOPS: i64 = 32;

/// A kernel, and what the launcher does around it.
pub struct Launch {
    pub before: Vec<Stmt>,
    /// Whether the kernel has anything to do.
    pub guard: Expr,
    pub kernel: Kernel,
    pub after: Vec<Stmt>,
}

impl Launch {
    /// As the one that runs instead of the usual if `reason` holds.
    pub fn instead(self, version: Version, reason: String) -> Launch {
        Launch { kernel: Kernel { version, reason, fingerprint: None, ..self.kernel }, ..self }
    }
}

/// How threads share the loops inside a chain. By default each thread runs them whole.
#[derive(Clone, Copy, Default)]
pub struct Sharing<'a> {
    pub work: Option<&'a Teamwork>,
    pub cut: Option<&'a SlicedLoop>,
}

/// A kernel of one thread, or nothing if `stmts` do nothing.
pub fn in_order(mut stmts: Vec<Stmt>, live: &VarSet, reason: String, vars: &mut Vars) -> Option<Kernel> {
    let span = visit::all(&stmts).into_iter().find(|stmt| stmt.target().is_some() || stmt.as_effect().is_some())?.span;
    let mut outputs = Outputs::default();
    for var in visit::writes(&stmts).intersection(live) {
        if !vars[*var].is_array() {
            stmts.push(outputs.store(span, *var, vars));
        }
    }
    Some(assemble(span, Pattern::InOrder, reason, stmts, Vec::new(), outputs, vars))
}

#[derive(Default)]
pub struct Outputs(BTreeMap<VarId, VarId>);

impl Outputs {
    /// The statement that makes the thread's value of `var` the region's.
    pub fn store(&mut self, span: Span, var: VarId, vars: &mut Vars) -> Stmt {
        let cell = vars.local(&format!("{}_cell", vars[var].name), vars[var].ty);
        self.0.insert(cell, var);
        Stmt::set(span, cell, vars.read(var), vars)
    }
}

pub fn assemble(
    span: Span,
    pattern: Pattern,
    reason: String,
    body: Vec<Stmt>,
    mut loops: Vec<MappedLoop>,
    outputs: Outputs,
    vars: &Vars,
) -> Kernel {
    let mut inputs = Flow::of(&body).exposed;
    if let Pattern::Reduce { partial, finish, .. } = &pattern {
        inputs.extend(Flow::of(finish).exposed);
        inputs.retain(|&var| partial.fields.iter().all(|field| var != field.var && var != field.other));
    }
    let (own, written) = (visit::declared(&body), visit::writes(&body));
    for array in (&visit::mentions(&body) | &own).into_iter().filter(|&var| vars[var].is_array()) {
        inputs.remove(&array);
        // The launcher folds a host array's lower bounds into its address.
        let is_local = vars[array].host().is_none();
        let layout =
            vars[array].dims.iter().flat_map(|dim| [Some(&dim.stride), is_local.then_some(&dim.lower)]).flatten();
        let size = vars[array].element_count().filter(|_| own.contains(&array));
        inputs.extend(layout.chain(&size).flat_map(Expr::reads).filter(|var| !written.contains(var)));
    }
    let fits_stack = |var: &Var| {
        var.element_count()
            .and_then(|count| count.constant())
            .is_some_and(|count| count * var.ty.size() <= MOST_STACK_BYTES)
    };
    let workspaces: VarSet = own.into_iter().filter(|&var| vars[var].is_array() && !fits_stack(&vars[var])).collect();
    if !workspaces.is_empty() {
        loops.iter_mut().for_each(|mapped| mapped.shape.covers = false);
    }
    Kernel {
        span,
        pattern,
        reason,
        body,
        loops,
        inputs,
        outputs: outputs.0,
        capacities: workspaces.iter().filter_map(|&array| Some((array, vars[array].element_count()?))).collect(),
        contiguous: VarSet::new(),
        automatic: VarSet::new(),
        workspaces,
        may_overlap: VarSet::new(),
        exact_arrays: VarSet::new(),
        version: Version::Usual,
        team: None,
        slicing: None,
        shared_steps: None,
        variants: Variants::One,
        fingerprint: None,
    }
}

/// A loop's trips, numbered from zero.
#[derive(Clone)]
pub struct Trips {
    pub trip: VarId,
    pub count: Expr,
    /// Computes `count`.
    pub setup: Vec<Stmt>,
}

impl Trips {
    pub fn of(span: Span, counted: &mut For, vars: &mut Vars) -> Trips {
        let name = vars[counted.index].name.clone();
        let trip = vars.local(&format!("{name}_trip"), Type::LONG);
        let mut setup = Vec::new();
        // Threads keep their own copies of what the body assigns, so the start is fixed beforehand.
        if counted.first.has_load()
            || counted.first.mentions(counted.index)
            || !counted.first.reads().is_disjoint(&visit::writes(&counted.body))
        {
            let first = vars.local(&format!("{name}_first"), counted.first.ty);
            setup.push(Stmt::set(span, first, std::mem::replace(&mut counted.first, vars.read(first)), vars));
        }
        if let Some(count) = counted.constant_trips() {
            return Trips { trip, count: Expr::int(count).to(Type::LONG), setup };
        }
        let count = vars.local(&format!("{name}_trips"), Type::LONG);
        setup.push(Stmt::set(span, count, counted.trips(), vars));
        Trips { trip, count: vars.read(count), setup }
    }

    pub fn any(&self) -> Expr {
        Expr::folded(BinaryOp::Gt, self.count.clone(), Expr::long(0))
    }

    pub fn is_last(&self, vars: &Vars) -> Expr {
        Expr::binary(BinaryOp::Eq, vars.read(self.trip), self.count.clone() - Expr::long(1))
    }

    /// `counted` as a loop over its trips, around `body`.
    pub fn wrap(&self, span: Span, counted: &For, body: Vec<Stmt>, vars: &Vars) -> Stmt {
        let index = visit::reads(&body)
            .contains(&counted.index)
            .then(|| Stmt::set(span, counted.index, counted.index_after(vars.read(self.trip)), vars));
        let body = index.into_iter().chain(body).collect();
        Stmt::counted(
            span,
            For {
                inclusive: false,
                ..For::counting(counted.label, self.trip, Expr::long(0), self.count.clone(), body)
            },
        )
    }

    pub fn mapped(&self, span: Span, counted: &For, shape: Shape) -> MappedLoop {
        let spans = std::iter::once(span).chain(counted.hints.fused.iter().copied()).collect();
        MappedLoop {
            label: counted.label,
            spans,
            index: counted.index,
            trip: self.trip,
            trips: self.count.clone(),
            shape,
        }
    }
}

pub fn parallel(chain: &Chain, shapes: &[Option<Shape>], Sharing { work, cut }: Sharing, vars: &mut Vars) -> Launch {
    let (links, root) = (&chain.links, chain.root());
    let (span, innermost) = (root.stmt.span, &links[links.len() - 1]);
    let (headers, trips): (Vec<For>, Vec<Trips>) = chain.numbered(vars).iter().cloned().unzip();
    let is_last = trips.iter().fold(Expr::bool(true), |all, trips| all.and(trips.is_last(vars)));
    let position =
        trips.iter().fold(Expr::long(0), |position, trips| position * trips.count.clone() + vars.read(trips.trip));

    let mut body = innermost.counted.body.clone();
    let slicing = cut.map(|cut| cut.apply(&mut body, &position, work, vars));
    work.into_iter().for_each(|work| work.prepare(&mut body, vars));
    links.iter().for_each(|link| atomics::apply(&mut body, &link.verdict, vars));
    let mut outputs = Outputs::default();
    let used = visit::mentions(&body);
    let private = root.verdict.private_arrays.iter().filter(|private| used.contains(&private.var));
    let mut at_last: Vec<Stmt> = private.flat_map(|private| privatise(span, &mut body, private, vars)).collect();

    let exact = if root.counted.hints.is_reproducible { root.verdict.rounded_sums(vars) } else { VarSet::new() };
    let mut accumulators = Accumulators::new(span, position, vars);
    for reduction in &root.verdict.reductions {
        match exact.contains(&reduction.var) {
            true => accumulators.sum_exactly(reduction.var, &mut body),
            false => accumulators.reduce(reduction, &mut body),
        }
    }
    // The innermost loop knows whether an iteration assigns a scalar, since none stands between the loops.
    let assigned = Flow::of(&body).assigned;
    let last_values = root
        .verdict
        .last_values
        .iter()
        .map(|last| last.var)
        .filter(|&var| headers.iter().all(|header| header.index != var));
    let (always, sometimes): (Vec<VarId>, Vec<VarId>) = last_values.partition(|var| assigned.contains(var));
    sometimes.into_iter().for_each(|var| accumulators.keep_last(var, &mut body));
    let (partial, finish) = accumulators.finish(&mut outputs);
    at_last.extend(always.into_iter().map(|var| outputs.store(span, var, vars)));
    if !at_last.is_empty() {
        body.push(Stmt::when(span, is_last, at_last));
    }

    let waves = if visit::has_loop(&body) {
        WAVES_WITH_INNER_LOOPS
    } else if links.len() > 1 {
        WAVES_OF_A_NEST
    } else {
        WAVES
    };
    let totals = partial
        .fields
        .iter()
        .map(|field| field.var)
        .chain(exact.iter().copied().filter(|&var| !vars[var].is_array()))
        .collect();
    let (team, split) =
        work.map(|work| work.share(&mut body, totals, &innermost.live.inside(innermost.stmt), vars)).unzip();
    let mut bins = if team.is_none() && cut.is_none() { variants::bins(&body, vars) } else { Vec::new() };
    bins.retain(|(array, _)| !exact.contains(array));
    let mut loops = Vec::new();
    let mut order: Vec<usize> = (0..links.len()).rev().collect();
    // A thread's repeated iterations load all at once only if no other loop stands inside them.
    if chain.is_perfect() && !chain.needs_order() {
        order.sort_by_key(|&at| shapes[at].as_ref().is_none_or(|shape| shape.per_thread == 1));
    }
    for at in order {
        let (link, header, trips) = (&links[at], &headers[at], &trips[at]);
        let between = at.checked_sub(1).map_or(&[][..], |outer| &headers[outer].body[..headers[outer].body.len() - 1]);
        body = [between, &[trips.wrap(link.stmt.span, header, body, vars)]].concat();
        if let Some(shape) = shapes[at].clone() {
            let covers = shape.covers && partial.fields.is_empty() && bins.is_empty();
            loops.push(trips.mapped(link.stmt.span, header, Shape { covers, ..shape }));
        }
    }
    loops.sort_by_key(|mapped| headers.iter().position(|header| header.label == mapped.label));
    loops.extend(split.into_iter().flatten());

    let reason = reason(chain, &loops, vars);
    let pattern = if partial.fields.is_empty() { Pattern::Map } else { Pattern::Reduce { partial, finish, waves } };
    let mut kernel = assemble(span, pattern, reason, body, loops, outputs, vars);
    kernel.inputs.extend(trips.iter().flat_map(|trips| trips.count.reads()));
    kernel.workspaces.extend(team.iter().flat_map(|team| &team.arrays));
    kernel.capacities.extend(kernel.workspaces.iter().filter_map(|&array| Some((array, vars[array].element_count()?))));
    kernel.exact_arrays = exact.into_iter().filter(|&var| vars[var].is_array()).collect();
    kernel.variants = if bins.is_empty() { Variants::One } else { Variants::Bins(bins) };
    (kernel.team, kernel.slicing) = (team, slicing);
    kernel.shared_steps = (work.is_some() || cut.is_some()).then(|| chain.steps(&innermost.counted.body));

    let guard = trips.iter().fold(Expr::bool(true), |all, trips| all.and(trips.any()));
    let live = |at: usize| {
        if at == 0 {
            root.live.after.contains(&headers[0].index)
        } else {
            root.verdict.last_values.iter().any(|last| last.var == headers[at].index)
        }
    };
    let after = (0..links.len()).rev().fold(Vec::new(), |inner: Vec<Stmt>, at| {
        let own = live(at)
            .then(|| Stmt::set(span, headers[at].index, headers[at].index_after(trips[at].count.clone()), vars));
        (!inner.is_empty()).then(|| Stmt::when(span, trips[at].any(), inner)).into_iter().chain(own).collect()
    });
    Launch { before: Vec::new(), guard, kernel, after }
}

/// Why the chain is parallel, as a phrase.
pub fn independence(chain: &Chain) -> String {
    let accumulates =
        !chain.root().verdict.reductions.is_empty() || chain.links.iter().any(|link| !link.verdict.scatters.is_empty());
    let claim = match chain.root().counted.hints.order {
        Order::Independent => "the directive asserts that iterations are independent",
        _ => "no iteration depends on another",
    };
    format!("{claim}{}", if accumulates { ", except to accumulate" } else { "" })
}

fn reason(chain: &Chain, loops: &[MappedLoop], vars: &Vars) -> String {
    match loops.iter().find(|mapped| mapped.shape.thread_axis == Some(super::Axis::X) && mapped.shape.is_unit_stride) {
        Some(along_x) if loops.len() > 1 => {
            format!("{}; {} walks along memory", independence(chain), vars[along_x.index].name)
        }
        _ => independence(chain),
    }
}

/// Gives `body` its own copy of the array. Returns what the last iteration does to leave its result.
pub fn privatise(span: Span, body: &mut Vec<Stmt>, private: &PrivateArray, vars: &mut Vars) -> Vec<Stmt> {
    let shared = vars[private.var].clone();
    let extent = |bounds: &Bounds| {
        let length = bounds.last.clone().unwrap_or(bounds.first.clone()) + Expr::int(1) - bounds.first.clone();
        length
            .constant()
            .map_or_else(|| Expr::binary(BinaryOp::Max, length, Expr::int(0)), |length| Expr::int(length.max(0)))
    };
    let dims = Dim::packed_like(
        &shared,
        private.touched.iter().map(|bounds| (bounds.first.clone(), extent(bounds))).collect(),
    );
    let name = if private.kept.is_some() { format!("{}_own", shared.name) } else { shared.name };
    let own = vars.add(Var { name, ty: shared.ty, dims, origin: Origin::Local, member: None });
    visit::rename(body, private.var, own);
    body.insert(0, Stmt::new(span, StmtKind::Declare(own)));

    let Some(kept) = &private.kept else { return Vec::new() };
    let ends = |bounds: &Bounds| (bounds.first.clone(), bounds.last.clone().unwrap_or(bounds.first.clone()));
    vec![Stmt::copy_elements(span, private.var, own, &kept.iter().map(ends).collect::<Vec<_>>(), vars)]
}
