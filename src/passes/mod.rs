//! Rewrites of the IR that keep its meaning, one a file.
//!
//! Every site goes through the two lists below, from top to bottom. The other passes transform loops, and the
//! scheduler decides where each one pays. Those that take a [`Nest`](crate::analysis::dependence::Nest) rely on
//! different arrays not overlapping, so their result runs only behind the launcher's test of that.

pub mod atomics;
mod by_value;
mod captures;
pub mod carried_scalars;
pub mod columns;
pub mod contract;
pub mod distribute;
pub mod extremes;
mod footprints;
pub mod fuse;
pub mod gather;
mod implied_indices;
pub mod in_memory;
mod induction;
pub mod inline;
pub mod interchange;
mod lane_masks;
mod last_writers;
pub mod list_ends;
mod local_bounds;
pub mod own_copies;
pub mod phases;
mod powers;
pub mod previous;
mod printing;
mod private_scalars;
pub mod promote;
pub mod recurrence;
pub mod saturation;
mod saved;
mod scratch;
mod sequence;
mod serial_order;
mod share;
pub mod simplify;
pub mod sink;
pub mod skew;
pub mod slide;
mod speculation;
mod spill;
pub mod stale_reads;
mod stops;
pub mod strides;
pub mod subscripts;
mod temporaries;
#[cfg(test)]
mod tests;
pub mod tidy;
mod whole_parts;
mod wraps;

use inline::restore::Expansions;

use crate::analysis::aliases::{self, Hazard};
use crate::analysis::wrapping::Premise;
use crate::diagnostic::{Result, error};
use crate::ir::{SiteKind, Stmt, Type, Unit, VarId, VarSet, Vars, check};
use crate::options::Options;

pub struct Pass {
    pub name: &'static str,
    run: fn(&mut Subject) -> Result<()>,
}

macro_rules! passes {
    ($($name:literal: |$subject:ident| $work:expr),* $(,)?) => {
        &[$(Pass { name: $name, run: |$subject| { $work; Ok(()) } }),*]
    };
}

/// For every region, and every kernel that the user wrote.
pub const CALLS: &[Pass] = passes![
    "calls-in-bounds": |it| if it.facts.is_region { local_bounds::copy_calls(it.body, it.vars) },
    "captures": |it| captures::lift(it.body, it.vars),
    "unused-parameters": |it| captures::drop_unused_parameters(it.body, it.vars),
    "by-value": |it| by_value::pass_scalars(it.body, it.vars),
    "stops": |it| stops::hand_back(it.body, it.vars),
    "inline": |it| it.found.expansions = inline::run(it.body, it.facts.has_c_semantics, it.vars)?,
    "local-bounds": |it| if it.facts.is_region { local_bounds::copy_assigned(it.body, it.vars) },
    "implied-indices": |it| implied_indices::rename(it.body, it.vars),
    "saved": |it| saved::check(it.body, it.vars)?,
    "atomics": |it| atomics::lower_in_procedures(it.body, it.vars),
    "footprints": |it| footprints::bound_arguments(it.body, it.vars),
    "lane-masks": |it| lane_masks::find(it.body, it.vars),
    "printing": |it| printing::mark_calls(it.body, it.vars),
    "serial-order": |it| if it.facts.is_region { serial_order::add(it.body, it.vars) },
];

/// For each version of a region, before its loops are scheduled.
pub const LOOPS: &[Pass] = passes![
    "hazards": |it| it.found.hazards = aliases::hazards(it.body, &it.facts.firstprivate, it.vars),
    "share": |it| share::share_atomic_scalars(it.body, it.vars),
    // A counter that can wrap must be judged as a function of the index. Any other cannot overflow.
    "wrapping-counters": |it| induction::replace_counters(it.body, |ty| it.facts.can_wrap(ty), it.vars),
    "signed-wrap": |it| if it.facts.signed_overflow_wraps { wraps::make_signed_wrap(it.body, it.vars) },
    "wraps": |it| if it.facts.defines_wrapping() { it.found.premises = wraps::mark(it.body, it.vars) },
    "counters": |it| induction::replace_counters(it.body, |ty| !it.facts.can_wrap(ty), it.vars),
    "speculation": |it| speculation::guard(it.body, it.facts.has_c_semantics, it.vars),
    "private-scalars": |it| private_scalars::declare(it.body, &it.facts.live, it.vars),
    "scratch": |it| scratch::privatise(it.body, &it.facts.live, it.vars),
];

/// What the passes work on.
struct Subject<'a> {
    body: &'a mut Vec<Stmt>,
    vars: &'a mut Vars,
    facts: &'a Facts,
    found: Findings,
}

/// What is known of the statements from outside them.
#[derive(Default)]
pub struct Facts {
    /// False for a kernel that the user wrote.
    pub is_region: bool,
    /// See [`Unit::has_c_semantics`](crate::ir::Unit::has_c_semantics).
    pub has_c_semantics: bool,
    pub signed_overflow_wraps: bool,
    pub firstprivate: Vec<VarId>,
    /// The variables whose values matter afterwards.
    pub live: VarSet,
}

impl Facts {
    pub fn of(unit: &Unit, options: &Options) -> Facts {
        let (has_c_semantics, signed_overflow_wraps) = (unit.has_c_semantics, options.signed_overflow_wraps);
        Facts { is_region: true, has_c_semantics, signed_overflow_wraps, ..Facts::default() }
    }

    fn can_wrap(&self, ty: Type) -> bool {
        ty.is_unsigned() || self.signed_overflow_wraps
    }

    fn defines_wrapping(&self) -> bool {
        self.has_c_semantics || self.signed_overflow_wraps
    }
}

/// What the passes leave for later stages.
#[derive(Default)]
pub struct Findings {
    pub expansions: Expansions,
    /// The launcher must test these two.
    pub hazards: Vec<Hazard>,
    pub premises: Vec<Premise>,
}

/// Runs [`CALLS`] on each site, and gives what was inlined there.
pub fn expand_calls(unit: &mut Unit, options: &Options) -> Result<Vec<Expansions>> {
    let (mut facts, mut expansions) = (Facts::of(unit, options), Vec::new());
    for site in &mut unit.sites {
        facts.is_region = matches!(site.kind, SiteKind::Compute(_));
        let body = match &mut site.kind {
            SiteKind::Compute(region) => &mut region.body,
            SiteKind::Kernel(kernel) => &mut kernel.body,
            _ => &mut Vec::new(),
        };
        expansions.push(run(CALLS, body, &mut site.vars, &facts)?.expansions);
    }
    Ok(expansions)
}

/// Validates what it is given, and in a debug build also what each pass makes of that.
pub fn run(passes: &[Pass], body: &mut Vec<Stmt>, vars: &mut Vars, facts: &Facts) -> Result<Findings> {
    let mut subject = Subject { body, vars, facts, found: Findings::default() };
    subject.validate("before the passes")?;
    for pass in passes {
        (pass.run)(&mut subject)?;
        if cfg!(debug_assertions) {
            subject.validate(&format!("after the pass `{}`", pass.name))?;
        }
    }
    Ok(subject.found)
}

impl Subject<'_> {
    fn validate(&self, when: &str) -> Result<()> {
        check::check(self.body, self.vars).map_err(|(span, fault)| {
            error(span, format!("internal error: {when}, {fault}")).help("this is a bug in acc2cu; please report it")
        })
    }
}
