//! The host function of one directive: what it takes, and its steps in their order.

use std::collections::BTreeSet;

use super::call_graph::Reserve;
use super::code::{Array, Stmt};
use super::held_pointers::HeldPointers;
use super::indexing::{Base, Indexing};
use super::kernel::{self, Kernel};
use super::launch::Launch;
use super::lowering::{Frame, Lowering};
use super::storage::Storage;
use super::transfers::Transfer;
use crate::ir::{Expr, KernelId, Lifetime, Motion, Origin, Region, Site, SiteKind, VarId, VarSet, requests, visit};
use crate::schedule::{Plan, Verification};
use crate::source::Span;

pub struct Launcher<'a> {
    /// All that it may need. Those that its text never names are left out of its signature.
    pub parameters: Vec<Parameter>,
    /// It declines if the user has asked for the host.
    pub asks_offloading: bool,
    pub prints: bool,
    /// The runtime must hear when the host has run the region: to compare the results, or to take its data back.
    pub ends_host_turn: bool,
    /// In groups that belong together.
    pub steps: Vec<Vec<Step<'a>>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub var: VarId,
    pub passing: Passing,
    /// It arrives as a pointer, which is null if the variable is absent. C passes a zero for an absent value.
    pub is_nullable: bool,
    /// The launcher uses it as it arrives, and has no copy of its own.
    pub is_direct: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passing {
    /// Fortran passes these by reference, which C++ reads as it does a value.
    Value,
    Address,
    Descriptor,
    /// The address of the pointer that the variable lies behind.
    BasePointer,
}

pub enum Step<'a> {
    /// For these queues, or for all if there are none.
    Wait(&'a [Expr]),
    RunInQueue(&'a Expr),
    RunAhead(&'a Expr),
    Reserve(Reserve),
    /// A call of the runtime for `init`, `set` or `shutdown`.
    Setting(&'static str, &'a [Expr]),
    Scalar {
        var: VarId,
        source: Source,
        is_resident: bool,
    },
    Describe(Transfer<'a>),
    /// Describes the array of a PGI `update` clause, and sends it if it goes to the device.
    Update(Transfer<'a>),
    /// Leaves the launcher if any of the failures is real.
    Test(Vec<Failure>, Fallback),
    /// Stops if the device has a newer value of the scalar.
    RequireHostValue(VarId),
    FollowPointers,
    /// Hands the runtime all that [`Step::Describe`] has described.
    Move(Movement),
    TranslatePointers(HeldPointers),
    DeviceAddress(Array),
    /// Makes a pointer that the host has given one that kernels can follow.
    DevicePointer(VarId),
    BeginVerification(&'a Verification),
    /// From here on, what the launcher reads of arrays it fetches from the device.
    Run(Vec<Stmt>),
    GiveBack {
        var: VarId,
        is_shared: bool,
    },
    /// Starts the user's own kernel, which shares this many elements of each array.
    Chevrons {
        shared: Vec<(VarId, Expr)>,
    },
    /// Fetches the arrays of [`Step::Update`] that go to the host.
    FetchUpdates,
}

/// Where one of the launcher's scalars gets its first value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Nowhere,
    Host,
    /// Its device copy if it has one, and otherwise the host.
    PresentCopy,
}

#[derive(Clone, Copy)]
pub enum Movement {
    MapForRegion,
    BeginData { is_declaration: bool },
    EnterData,
    ExitData { finalize: bool },
    Update { if_present: bool },
    Declare,
    AfterAllocate { is_local: bool },
    BeforeDeallocate,
}

pub enum Failure {
    /// The region writes the scalar through one of the arrays, or touches it if it writes the scalar itself.
    InArrays {
        scalar: VarId,
        is_written: bool,
        arrays: VarSet,
    },
    SameScalars(VarId, VarId),
    SizeUnknown(VarId),
    Holds(Expr),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fallback {
    /// The version that leaves scalars in memory.
    Aliased,
    Host(Cause),
    Error(Cause),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    OtherName(VarId),
    SizeUnknown(VarId),
    Wraps { line: u32 },
}

impl<'a> Launcher<'a> {
    pub fn new(site: &'a Site, plan: &'a Plan, kernels: &[Kernel], storage: &Storage, is_fortran: bool) -> Self {
        let vars = &plan.vars;
        let has_host_version =
            !site.anchor.is_rewritten && !plan.arrays.iter().any(|array| vars[array.var].is_on_device());
        let (parameters, copied) = parameters(site, plan, is_fortran);
        let mut start = Vec::from_iter(site.waits.as_deref().map(Step::Wait));
        let reserves: BTreeSet<Reserve> = kernels.iter().flat_map(|kernel| kernel.reserves.clone()).collect();
        start.extend(reserves.into_iter().map(Step::Reserve));
        let described = plan.arrays.iter().filter_map(|array| Transfer::new(array, vars)).map(Step::Describe);
        let steps = match &site.kind {
            SiteKind::Compute(region) => {
                let direct = parameters.iter().filter(|parameter| parameter.is_direct).map(|parameter| parameter.var);
                let steps = RegionSteps { site, plan, kernels, storage, copied: &copied, has_host_version };
                steps.all(region, start, described.collect(), direct.collect())
            }
            SiteKind::Kernel(_) => {
                let size = |&array: &VarId| (array, vars[array].element_count().unwrap_or(Expr::long(0)));
                start.push(Step::Chevrons { shared: kernels[0].dynamic_shared.iter().map(size).collect() });
                vec![start]
            }
            SiteKind::Settings(calls) => vec![calls.iter().map(|(name, values)| Step::Setting(name, values)).collect()],
            kind => vec![start.into_iter().chain(described).chain(movement(kind).map(Step::Move)).collect()],
        };
        let is_compared = plan.verification.as_ref().is_some_and(|found| !found.lacks_host_code);
        Launcher {
            parameters,
            asks_offloading: match site.kind {
                SiteKind::Compute(_) => has_host_version,
                SiteKind::Kernel(_) | SiteKind::Settings(_) => false,
                _ => true,
            },
            prints: requests::any(&plan.launcher) || kernels.iter().any(Kernel::prints),
            ends_host_turn: is_compared || (has_host_version && plan.may_leave_to_host()),
            steps,
        }
    }
}

fn movement(kind: &SiteKind) -> Option<Movement> {
    Some(match *kind {
        SiteKind::Data => Movement::BeginData { is_declaration: false },
        SiteKind::EnterData => Movement::EnterData,
        SiteKind::ExitData { finalize } => Movement::ExitData { finalize },
        SiteKind::Update { if_present } => Movement::Update { if_present },
        SiteKind::Declare(Lifetime::Scope) => Movement::BeginData { is_declaration: true },
        SiteKind::Declare(Lifetime::Program) => Movement::Declare,
        SiteKind::Declare(Lifetime::Allocated { is_local }) => Movement::AfterAllocate { is_local },
        SiteKind::Declare(Lifetime::Deallocated) => Movement::BeforeDeallocate,
        SiteKind::Compute(_) | SiteKind::Kernel(_) | SiteKind::Wait | SiteKind::Settings(_) => return None,
    })
}

/// A parameter for every host variable, and the scalars of which the launcher needs a copy.
fn parameters(site: &Site, plan: &Plan, is_fortran: bool) -> (Vec<Parameter>, VarSet) {
    let (vars, resident) = (&plan.vars, plan.resident());
    let changed = &visit::writes(&plan.launcher) | &resident;
    let moved: VarSet = plan.arrays.iter().chain(&plan.updates).map(|array| array.var).collect();
    let touches = plan.arrays.iter().chain(&plan.updates).flat_map(|array| &array.touches);
    let ranges =
        touches.flat_map(|touch| touch.ranges.iter().flat_map(|(first, last)| [first, last]).chain([&touch.condition]));
    let dims = moved.iter().flat_map(|&array| &vars[array].dims).flat_map(|dim| dim.exprs());
    let premises = plan.premises.iter().map(|premise| &premise.holds);
    let read_first: VarSet = ranges.chain(dims).chain(premises).flat_map(Expr::reads).collect();
    let versions = std::iter::once(plan).chain(plan.aliased.iter().map(|version| &version.plan));
    let addressed: VarSet = versions
        .flat_map(|plan| &(&plan.results | &plan.shared) | &plan.tested_scalars())
        .chain(plan.choosers.clone())
        .collect();

    // A test compares addresses, and needs no value.
    let valued = [visit::mentions(&plan.launcher), changed.clone(), plan.results.clone(), plan.shared.clone()];
    let inputs = &plan.inputs - &valued.iter().fold(plan.tested_scalars(), |tested, valued| &tested - valued);

    let (mut parameters, mut copied) = (Vec::new(), VarSet::new());
    for (var, host) in vars.ids().filter_map(|var| Some((var, vars[var].host()?))) {
        let passing = match vars[var].is_array() {
            true if host.in_descriptor => Passing::Descriptor,
            false if !addressed.contains(&var) && !moved.contains(&var) => Passing::Value,
            _ => Passing::Address,
        };
        let is_translated = vars[var].ty.is_pointer() && matches!(site.kind, SiteKind::Compute(_));
        let is_direct = passing == Passing::Value && !changed.contains(&var) && !is_translated;
        if !is_direct && (inputs.contains(&var) || (read_first.contains(&var) && resident.contains(&var))) {
            copied.insert(var);
        }
        let is_nullable = host.is_optional && (is_fortran || passing != Passing::Value);
        parameters.push(Parameter { var, passing, is_nullable, is_direct });
        if host.base_pointer.is_some() {
            let is_nullable = host.is_optional && is_fortran;
            parameters.push(Parameter { var, passing: Passing::BasePointer, is_nullable, is_direct: false });
        }
    }
    (parameters, copied)
}

struct RegionSteps<'a, 'b> {
    site: &'a Site,
    plan: &'a Plan,
    kernels: &'b [Kernel<'b>],
    storage: &'b Storage<'b>,
    copied: &'b VarSet,
    has_host_version: bool,
}

impl<'a> RegionSteps<'a, '_> {
    /// `direct` are the scalars that stay parameters.
    fn all(
        &self,
        region: &'a Region,
        mut start: Vec<Step<'a>>,
        described: Vec<Step<'a>>,
        direct: VarSet,
    ) -> Vec<Vec<Step<'a>>> {
        let (plan, vars) = (self.plan, &self.plan.vars);
        start.extend(self.site.queue.as_ref().map(Step::RunInQueue));
        start.extend(region.stream.as_ref().map(Step::RunAhead));
        start.extend(plan.updates.iter().filter_map(|array| Transfer::new(array, vars)).map(Step::Update));
        let fetches = Vec::from_iter(
            plan.updates.iter().any(|array| array.motion == Motion::UpdateHost).then_some(Step::FetchUpdates),
        );

        let (body, named) = self.body(direct);
        let mut mapping = described;
        let has_arrays = !mapping.is_empty();
        mapping.extend(self.tests(self.has_host_version && fetches.is_empty()));
        mapping.extend(plan.choosers.iter().copied().map(Step::RequireHostValue));
        mapping.extend(self.follows_pointers().then_some(Step::FollowPointers));
        mapping.extend(has_arrays.then_some(Step::Move(Movement::MapForRegion)));
        mapping.extend(HeldPointers::of(&self.pieces(), plan).map(Step::TranslatePointers));
        let mut unmapped = self.storage.holders(named);
        let mapped = plan.arrays.iter().filter(|array| !matches!(array.motion, Motion::Attach | Motion::Detach));
        for var in mapped.map(|array| array.var).filter(|var| unmapped.remove(var)) {
            let indexing = Indexing::of(&vars[var], Base::ElementZero);
            mapping.push(Step::DeviceAddress(Array { var, indexing, is_const: false, has_view: false }));
        }
        mapping
            .extend(self.copied.iter().filter(|&&var| vars[var].ty.is_pointer()).map(|&var| Step::DevicePointer(var)));

        let results = plan.results.iter().map(|&var| Step::GiveBack { var, is_shared: plan.shared.contains(&var) });
        let verifying = plan.verification.iter().map(Step::BeginVerification).collect();
        vec![start, self.scalars(), mapping, verifying, vec![Step::Run(body)], results.collect(), fetches]
    }

    fn scalars(&self) -> Vec<Step<'a>> {
        let resident = self.plan.resident();
        let declare = |var: VarId| {
            let source = match (self.copied.contains(&var), self.plan.shared.contains(&var)) {
                (false, _) => Source::Nowhere,
                (true, false) => Source::Host,
                (true, true) => Source::PresentCopy,
            };
            Step::Scalar { var, source, is_resident: resident.contains(&var) }
        };
        (self.copied | &resident).into_iter().map(declare).collect()
    }

    /// With the variables that it names.
    fn body(&self, mut bound: VarSet) -> (Vec<Stmt>, VarSet) {
        let (plan, vars) = (self.plan, &self.plan.vars);
        let launch = |(at, kernel)| Launch::new(KernelId(at), kernel, plan, self.storage);
        let launches: Vec<Launch> = self.kernels.iter().enumerate().map(launch).collect();
        let is_shape =
            |&var: &VarId| matches!(vars[var].origin, Origin::Extent(..) | Origin::Stride(..) | Origin::Presence(_));
        bound.extend(vars.ids().filter(is_shape).chain(self.copied | &plan.resident()));
        // A scalar that nothing assigns keeps the host's value, though only a size or a layout reads it.
        let changed = visit::writes(&plan.launcher);
        bound.extend(vars.ids().filter(|var| vars[*var].host().is_some() && !changed.contains(var)));
        let (mut lowering, mut named) = (Lowering::new(self.storage, Frame::Launcher(&launches), bound), VarSet::new());
        lowering.known.changing = plan.resident();
        let stmts = lowering.prepare(&plan.launcher, &mut named);
        (lowering.piece(&stmts, &[]), named)
    }

    fn pieces(&self) -> Vec<&'a [crate::ir::Stmt]> {
        self.plan.kernels.iter().flat_map(kernel::pieces).chain([self.plan.launcher.as_slice()]).collect()
    }

    fn follows_pointers(&self) -> bool {
        let vars = &self.plan.vars;
        self.pieces()
            .into_iter()
            .flat_map(visit::mentions)
            .any(|var| vars[var].is_pointee() || vars[var].ty.is_pointer())
    }

    fn tests(&self, can_use_host: bool) -> Vec<Step<'a>> {
        let (plan, mut tests) = (self.plan, Vec::new());
        let mut test = |failure: Failure, fallback: Fallback| match tests.last_mut() {
            Some(Step::Test(failures, same)) if *same == fallback => failures.push(failure),
            _ => tests.push(Step::Test(vec![failure], fallback)),
        };
        let giving_up = if can_use_host { Fallback::Host } else { Fallback::Error };
        let moved: VarSet = plan.arrays.iter().map(|array| array.var).collect();
        // Without the host's code, the runtime says what is missing when it maps the arrays.
        for array in plan.arrays.iter().filter(|array| array.may_be_absent && can_use_host) {
            test(Failure::SizeUnknown(array.var), Fallback::Host(Cause::SizeUnknown(array.var)));
        }
        for hazard in &plan.hazards {
            let (scalar, is_written) = (hazard.scalar, hazard.is_written);
            let has_version = hazard.is_likely && plan.aliased.is_some();
            let fallback = if has_version { Fallback::Aliased } else { giving_up(Cause::OtherName(scalar)) };
            let (arrays, scalars): (VarSet, VarSet) =
                hazard.others.iter().partition(|&&other| plan.vars[other].is_array());
            // An array that the plan has done away with has no memory to share.
            let arrays = &self.storage.holders(arrays) & &moved;
            if !arrays.is_empty() || scalars.is_empty() {
                test(Failure::InArrays { scalar, is_written, arrays }, fallback);
            }
            scalars.into_iter().for_each(|other| test(Failure::SameScalars(scalar, other), fallback));
        }
        for premise in &plan.premises {
            let Span { line, .. } = premise.span;
            test(Failure::Holds(!premise.holds.clone()), giving_up(Cause::Wraps { line }));
        }
        tests
    }
}
