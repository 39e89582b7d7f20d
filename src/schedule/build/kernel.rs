//! What kernels of all patterns have: inputs, outputs and local arrays.

use std::collections::BTreeMap;

use crate::ir::flow::Flow;
use crate::ir::{Expr, Order, Stmt, VarId, VarSet, Vars, visit};
use crate::schedule::band::Band;
use crate::schedule::local_arrays::VaryingArrays;
use crate::schedule::model::{Kernel, LocalArrays, Locality, Pattern, Reason, Staging, Variants, Version};
use crate::schedule::patterns::in_order::InOrder;
use crate::source::Span;

/// A kernel, and what the launcher does around it.
pub struct Launch {
    pub before: Vec<Stmt>,
    /// Whether the kernel has anything to do.
    pub guard: Expr,
    pub kernel: Kernel,
    pub after: Vec<Stmt>,
}

/// As [`Kernel::outputs`].
#[derive(Default)]
pub struct Outputs {
    pub by_cell: BTreeMap<VarId, VarId>,
}

impl Outputs {
    /// The statement that makes the thread's value of `var` the region's.
    pub fn store(&mut self, span: Span, var: VarId, vars: &mut Vars) -> Stmt {
        let cell = vars.local(&format!("{}_output", vars[var].name), vars[var].ty);
        self.by_cell.insert(cell, var);
        Stmt::set(span, cell, vars.read(var), vars)
    }
}

/// `None` if the statements do nothing.
pub fn in_order(in_order: &InOrder, vars: &mut Vars) -> Option<Kernel> {
    let mut body: Vec<Stmt> = in_order.stmts.iter().copied().cloned().collect();
    let span = visit::all(&body).into_iter().find(|stmt| stmt.target().is_some() || stmt.as_effect().is_some())?.span;
    let (varying, mut outputs) = (VaryingArrays::of(&body, vars), Outputs::default());
    body.extend(in_order.results.iter().map(|&var| outputs.store(span, var, vars)));
    let mut kernel = Kernel::new(span, Pattern::InOrder, in_order.reason.clone(), body, vars);
    kernel.place_arrays(&varying, vars);
    Some(Kernel { outputs: outputs.by_cell, version: in_order.version, ..kernel })
}

pub fn independence(band: &Band, locality: Option<Locality>) -> Reason {
    let root = band.root();
    let scatters = band.loops.iter().any(|member| !member.verdict.scatters.is_empty());
    let is_asserted = root.counted.hints.order == Order::Independent;
    Reason::Independent { is_asserted, accumulates: scatters || !root.verdict.reductions.is_empty(), locality }
}

impl Kernel {
    /// It has its inputs, and as yet no mapped loops, outputs or workspaces.
    pub(super) fn new(span: Span, pattern: Pattern, reason: Reason, body: Vec<Stmt>, vars: &Vars) -> Kernel {
        Kernel {
            span,
            inputs: inputs(&body, &pattern, vars),
            pattern,
            reason,
            body,
            loops: Vec::new(),
            outputs: BTreeMap::new(),
            local_arrays: LocalArrays::default(),
            may_overlap: VarSet::new(),
            exact_arrays: VarSet::new(),
            version: Version::Usual,
            team: None,
            steps_of_a_lane: 1,
            slicing: None,
            shared_steps: None,
            staging: Staging::default(),
            variants: Variants::One,
            fingerprint: None,
            slow_work: None,
            repeated_by: None,
        }
    }

    /// Makes it the one that runs instead of the usual, if `reason` holds.
    pub(super) fn stand_in(&mut self, version: Version, reason: Reason) {
        (self.version, self.reason, self.fingerprint) = (version, reason, None);
    }
}

/// The scalars that the body needs from the launcher: its own, and those that lay out its arrays.
fn inputs(body: &[Stmt], pattern: &Pattern, vars: &Vars) -> VarSet {
    let mut inputs = Flow::of(body).exposed;
    if let Some((partial, finish)) = pattern.totals() {
        inputs.extend(Flow::of(finish).exposed);
        inputs = &inputs - &partial.fields.iter().flat_map(|field| [field.var, field.other]).collect();
    }
    let (own, written) = (visit::declared(body), visit::writes(body));
    for array in (&visit::mentions(body) | &own).into_iter().filter(|&var| vars[var].is_array()) {
        inputs.remove(&array);
        // The launcher folds a host array's lower bounds into its address.
        let is_local = vars[array].host().is_none();
        let layout =
            vars[array].dims.iter().flat_map(|dim| [Some(&dim.stride), is_local.then_some(&dim.lower)]).flatten();
        let size = vars[array].element_count().filter(|_| own.contains(&array));
        inputs.extend(layout.chain(&size).flat_map(Expr::reads).filter(|var| !written.contains(var)));
    }
    inputs
}
