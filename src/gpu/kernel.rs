//! A kernel's parameters, and its code in the pieces that its pattern's template takes.

use std::collections::BTreeSet;

use super::call_graph::{self, Reserve};
use super::code::{Array, Stmt};
use super::indexing::{Base, Indexing};
use super::lowering::{Frame, Lowering};
use super::miscompiles;
use super::storage::Storage;
use super::tiles::Tiles;
use crate::analysis::places;
use crate::ir::{self, Origin, Place, ReductionOp, VarId, VarSet, Vars, requests, visit};
use crate::schedule::{self, Field, Partial, Pattern, Plan, Sweep, Sweeping, Variants};

pub struct Kernel<'a> {
    pub schedule: &'a schedule::Kernel,
    pub parameters: Vec<Parameter>,
    /// The arrays whose views are made before anything else runs.
    pub views: Vec<VarId>,
    /// Parameters that are known to be 1 in the variant with `int` offsets.
    pub unit_strides: VarSet,
    /// The arrays that take the launch's shared memory, in that order.
    pub dynamic_shared: Vec<VarId>,
    pub reserves: BTreeSet<Reserve>,
    pub code: Code<'a>,
    pub totals: Option<Totals<'a>>,
}

#[derive(Clone, Debug)]
pub enum Parameter {
    /// Where this launch starts in a grid that is too long for one.
    FirstBlock,
    Array {
        array: Array,
        is_restrict: bool,
    },
    /// Which elements of the array exist. Unless every access `is_checked`, only speculated loads ask.
    MappedElements {
        array: VarId,
        is_checked: bool,
    },
    Workspace(VarId),
    ExactSums(VarId),
    Value(VarId),
    /// A scalar that lives on the device. An assignment to `stored_by` stores it.
    Cell {
        var: VarId,
        is_input: bool,
        stored_by: Option<VarId>,
    },
    /// Takes down what the kernel prints.
    Recorder,
    ReductionBuffer,
    Slices,
    ScanStatus,
    /// Where the blocks of a wavefront post how far they have got.
    Progress,
    Bins {
        array: VarId,
        op: ReductionOp,
    },
}

pub enum Code<'a> {
    /// Each thread runs it by itself.
    Plain(Vec<Stmt>),
    /// Both pieces are one iteration of the kernel's loop.
    Scan {
        accumulator: Accumulator<'a>,
        terms: Vec<Stmt>,
        kept: &'a [VarId],
        body: Vec<Stmt>,
    },
    Wavefront {
        sweeping: &'a Sweeping,
        /// For each window, its element at no offset.
        centres: Vec<Place>,
        iteration: Vec<Stmt>,
    },
    Tiled(Box<Tiles<'a>>),
}

/// What a kernel's threads reduce. `finish` runs in the one that ends with the total.
pub struct Totals<'a> {
    pub accumulator: Accumulator<'a>,
    pub finish: Vec<Stmt>,
}

/// The struct of a thread's running results.
pub struct Accumulator<'a> {
    pub fields: &'a [Field],
    pub merge: Vec<Stmt>,
}

/// The lists of statements that stand in the kernel's text.
pub fn pieces(kernel: &schedule::Kernel) -> Vec<&[ir::Stmt]> {
    let mut pieces: Vec<&[ir::Stmt]> = match &kernel.pattern {
        Pattern::InOrder | Pattern::Written | Pattern::Map | Pattern::Reduce { .. } => vec![&kernel.body],
        Pattern::Scan { terms, .. } => vec![terms, kernel.body[0].bodies()[0]],
        Pattern::Wavefront { sweeping, .. } => sweeping.pieces(),
        Pattern::Tiled(tiling) => tiling.pieces(),
    };
    pieces.extend(kernel.pattern.totals().map(|(_, finish)| finish));
    pieces
}

/// Of all its structs of running results.
fn fields(kernel: &schedule::Kernel) -> impl Iterator<Item = &Field> {
    let scanned = if let Pattern::Scan { partial, .. } = &kernel.pattern { Some(partial) } else { None };
    scanned.into_iter().chain(kernel.pattern.totals().map(|(partial, _)| partial)).flat_map(|partial| &partial.fields)
}

/// The scalars that the pattern's template declares, and carries from piece to piece.
pub fn running_values(kernel: &schedule::Kernel) -> VarSet {
    let carried = match &kernel.pattern {
        Pattern::Scan { kept, .. } => kept.iter().copied().collect(),
        Pattern::Wavefront { sweeping, .. } => sweeping.carried.clone(),
        Pattern::Tiled(tiling) => tiling.carried(),
        _ => VarSet::new(),
    };
    fields(kernel).flat_map(|field| [field.var, field.other]).chain(carried).collect()
}

/// The variables that only stand for a cell, or for a member of another thread's results.
pub fn stand_ins(kernel: &schedule::Kernel) -> VarSet {
    fields(kernel).map(|field| field.other).chain(kernel.outputs.keys().copied()).collect()
}

/// The scalars that the template gives to the pieces as their arguments.
fn piece_arguments(kernel: &schedule::Kernel) -> VarSet {
    let trips = kernel.loops.iter().map(|mapped| mapped.trip);
    match &kernel.pattern {
        Pattern::Scan { .. } => trips.collect(),
        Pattern::Wavefront { sweeping, .. } => trips.chain(sweeping.arguments()).collect(),
        Pattern::Tiled(tiling) => trips.chain(tiling.arguments()).collect(),
        _ => VarSet::new(),
    }
}

fn binned(kernel: &schedule::Kernel) -> impl Iterator<Item = (VarId, ReductionOp)> {
    if let Variants::Bins(arrays) = &kernel.variants { arrays.as_slice() } else { &[] }.iter().copied()
}

impl<'a> Kernel<'a> {
    pub fn new(schedule: &'a schedule::Kernel, plan: &Plan, storage: &Storage) -> Self {
        let (vars, of_template) = (&plan.vars, &running_values(schedule) | &piece_arguments(schedule));
        let bound = schedule.inputs.iter().chain(schedule.outputs.keys()).chain(&of_template).copied().collect();
        let (mut lowering, mut named) =
            (Lowering::new(storage, Frame::Kernel(schedule), bound), running_values(schedule));
        let mut pieces: Vec<Vec<ir::Stmt>> =
            pieces(schedule).iter().map(|piece| lowering.prepare(piece, &mut named)).collect();
        let stmts = pieces.concat();
        let steps = if let Pattern::Tiled(tiling) = &schedule.pattern { tiling.sweep.as_ref() } else { None };
        named.extend(schedule.loops.iter().flat_map(|mapped| mapped.trips.reads()));
        named.extend(steps.into_iter().flat_map(Sweep::inputs));

        let (own, mut written) = (storage.holders(visit::declared(&stmts)), visit::writes(&stmts));
        // The template merges the bins, even if their updates have turned out to be dead.
        for (array, _) in binned(schedule) {
            named.insert(array);
            written.insert(array);
        }
        let mut signature = Signature { schedule, plan, storage, stmts: &stmts, written: &written, found: Vec::new() };
        signature.found.extend(schedule.is_launched_in_parts().then_some(Parameter::FirstBlock));
        let passed = |var: &&VarId| {
            vars[**var].is_array()
                && !vars[**var].is_pointee()
                && !vars[**var].is_table()
                && !own.contains(&storage.holder(**var))
        };
        signature.arrays(&named.iter().filter(passed).copied().collect(), &lowering);
        // A struct's layout may read what no member's does.
        let is_input = |var: &&VarId| {
            let is_outer = !matches!(vars[**var].origin, Origin::Local) && !written.contains(var);
            !vars[**var].is_array() && (schedule.inputs.contains(var) || is_outer)
        };
        let inputs: VarSet = named.iter().filter(is_input).copied().collect();
        signature.others(&inputs, &own);
        lowering.bound.extend(&inputs);

        let parameters = signature.found;
        let viewed = parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Array { array, .. } if array.has_view => Some(array.var),
            _ => None,
        });
        let (views, later): (Vec<_>, Vec<_>) =
            viewed.partition(|&array| lowering.layout_reads(array).is_disjoint(&written));
        let unit_strides = match &schedule.variants {
            Variants::Offsets { unit_strides, .. } => unit_strides & &inputs,
            _ => VarSet::new(),
        };
        let finish = schedule.pattern.totals().and_then(|(partial, _)| Some((partial, pieces.pop()?)));
        let totals = finish.map(|(partial, finish)| Totals {
            accumulator: accumulator(partial, schedule, storage),
            finish: lowering.ending(&finish, &[], None),
        });
        Kernel {
            code: code(schedule, pieces, &named, &later, lowering, storage),
            totals,
            dynamic_shared: dynamic_shared(&stmts, vars),
            reserves: call_graph::reserves(&stmts, &schedule.local_arrays.workspaces, vars),
            schedule,
            parameters,
            views,
            unit_strides,
        }
    }

    /// One of the arrays whose subscripts it checks.
    pub fn checked_array(&self) -> Option<VarId> {
        self.parameters.iter().find_map(|parameter| match *parameter {
            Parameter::MappedElements { array, is_checked: true } => Some(array),
            _ => None,
        })
    }

    pub fn prints(&self) -> bool {
        self.parameters.iter().any(|parameter| matches!(parameter, Parameter::Recorder))
    }

    pub fn workspaces(&self) -> impl Iterator<Item = VarId> {
        self.parameters.iter().filter_map(|it| if let Parameter::Workspace(array) = it { Some(*array) } else { None })
    }
}

impl Parameter {
    /// The launcher's variable whose value or address it takes.
    pub fn source(&self) -> Option<VarId> {
        match self {
            Parameter::Array { array, .. } => Some(array.var),
            Parameter::Value(var) | Parameter::Cell { var, .. } => Some(*var),
            _ => None,
        }
    }
}

fn code<'a>(
    schedule: &'a schedule::Kernel,
    pieces: Vec<Vec<ir::Stmt>>,
    named: &VarSet,
    views: &[VarId],
    mut lowering: Lowering,
    storage: &Storage,
) -> Code<'a> {
    let mut pieces = pieces.into_iter();
    let mut next = || pieces.next().unwrap_or_default();
    match &schedule.pattern {
        // Every thread must reach the merging of the bins.
        Pattern::Map if matches!(schedule.variants, Variants::Bins(_)) => Code::Plain(lowering.piece(&next(), views)),
        Pattern::InOrder | Pattern::Written | Pattern::Map => Code::Plain(lowering.ending(&next(), views, None)),
        Pattern::Reduce { .. } => Code::Plain(lowering.piece(&next(), views)),
        Pattern::Scan { partial, kept, .. } => Code::Scan {
            accumulator: accumulator(partial, schedule, storage),
            terms: lowering.piece(&next(), &[]),
            kept,
            body: lowering.ending(&next(), &[], None),
        },
        Pattern::Wavefront { sweeping, .. } => {
            let fetched = |moves: Vec<ir::Stmt>| Place::of(moves[0].exprs()[0].operands()[0]);
            let centres = sweeping.windows.iter().filter_map(|_| fetched(next())).collect();
            Code::Wavefront { sweeping, centres, iteration: lowering.ending(&next(), &[], None) }
        }
        Pattern::Tiled(tiling) => Code::Tiled(Box::new(Tiles::new(schedule, tiling, named, lowering, next))),
    }
}

fn accumulator<'a>(partial: &'a Partial, schedule: &schedule::Kernel, storage: &Storage) -> Accumulator<'a> {
    let mut lowering = Lowering::new(storage, Frame::Procedure, running_values(schedule));
    let merge = lowering.prepare(&partial.merge, &mut VarSet::new());
    Accumulator { fields: &partial.fields, merge: lowering.ending(&merge, &[], None) }
}

fn dynamic_shared(stmts: &[ir::Stmt], vars: &Vars) -> Vec<VarId> {
    let declared = visit::all(stmts).into_iter().filter_map(|stmt| match stmt.kind {
        ir::StmtKind::Declare(var) => Some(var),
        _ => None,
    });
    declared.filter(|&var| matches!(vars[var].origin, Origin::Shared { is_dynamic: true })).collect()
}

/// Gathers a kernel's parameters.
struct Signature<'a> {
    schedule: &'a schedule::Kernel,
    plan: &'a Plan,
    storage: &'a Storage<'a>,
    stmts: &'a [ir::Stmt],
    written: &'a VarSet,
    found: Vec<Parameter>,
}

impl Signature<'_> {
    fn arrays(&mut self, arrays: &VarSet, lowering: &Lowering) {
        let (vars, storage) = (&self.plan.vars, self.storage);
        let (shared, written) = (storage.holders(self.unrestricted(arrays)), storage.holders(self.written.clone()));
        let (addressed, speculated) =
            (storage.holders(vars.addressed.clone()), storage.holders(places::speculated(self.stmts)));
        let with_offset_type = match &self.schedule.variants {
            Variants::Offsets { arrays, .. } => storage.holders(arrays.clone()),
            _ => VarSet::new(),
        };
        for var in storage.holders(arrays.clone()) {
            let indexing = match lowering.base(var) {
                base @ Base::ElementZero if with_offset_type.contains(&var) => {
                    Indexing::of(&vars[var], base).in_offset_type()
                }
                base @ Base::ElementZero => Indexing::of(&vars[var], base),
                base @ Base::FirstElement => Indexing::flat(&vars[var], base),
            };
            let array = lowering.array(var, indexing, !written.contains(&var) && !addressed.contains(&var));
            self.found
                .push(Parameter::Array { array, is_restrict: !shared.contains(&var) && !addressed.contains(&var) });
            let is_checked = self.plan.arrays.iter().any(|planned| planned.var == var && planned.is_checked);
            if vars[var].host().is_some_and(|host| host.rows.is_none()) && (is_checked || speculated.contains(&var)) {
                self.found.push(Parameter::MappedElements { array: var, is_checked });
            }
        }
    }

    /// The arrays that must not be `__restrict__`.
    fn unrestricted(&self, arrays: &VarSet) -> VarSet {
        let vars = &self.plan.vars;
        let pointees: Vec<VarId> =
            visit::mentions(self.stmts).into_iter().filter(|&var| vars[var].is_pointee()).collect();
        let meet =
            |a: VarId, b: VarId| (self.written.contains(&a) || self.written.contains(&b)) && vars.may_overlap(a, b);
        // No load through a pointer that the kernel also stores through is taken for read-only.
        let (mut found, stored) =
            (miscompiles::confusable_inputs(self.stmts, vars), self.storage.holders(self.written.clone()));
        found.retain(|&input| !stored.contains(&self.storage.holder(input)));
        found.extend(&self.schedule.may_overlap);
        found.extend(self.schedule.team.iter().flat_map(|team| &team.exchanged));
        found.extend(arrays.iter().filter(|&&array| pointees.iter().any(|&pointee| meet(pointee, array))));
        found.extend(binned(self.schedule).map(|(array, _)| array));
        found
    }

    /// All that follows the arrays. `own` are the arrays that the kernel declares.
    fn others(&mut self, inputs: &VarSet, own: &VarSet) {
        let (schedule, resident) = (self.schedule, self.plan.resident());
        self.found.extend(schedule.local_arrays.workspaces.intersection(own).map(|&array| Parameter::Workspace(array)));
        self.found.extend(schedule.exact_arrays.iter().map(|&array| Parameter::ExactSums(array)));
        let stored = || schedule.outputs.iter().filter(|(cell, _)| self.written.contains(cell));
        for &var in inputs.iter().chain(stored().map(|(_, var)| var)).collect::<BTreeSet<_>>() {
            let stored_by = stored().find(|(_, stores)| **stores == var).map(|(cell, _)| *cell);
            self.found.push(match resident.contains(&var) {
                true => Parameter::Cell { var, is_input: inputs.contains(&var), stored_by },
                false => Parameter::Value(var),
            });
        }
        self.found.extend(requests::any(self.stmts).then_some(Parameter::Recorder));
        self.found.extend(schedule.pattern.totals().map(|_| Parameter::ReductionBuffer));
        self.found.extend(match schedule.pattern {
            Pattern::Scan { .. } => Some(Parameter::ScanStatus),
            Pattern::Wavefront { .. } => Some(Parameter::Progress),
            _ => None,
        });
        self.found.extend(schedule.slicing.is_some().then_some(Parameter::Slices));
        self.found.extend(binned(schedule).map(|(array, op)| Parameter::Bins { array, op }));
    }
}
