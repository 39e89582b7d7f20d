//! Fills the template of a kernel's pattern.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::cxx::{self, Declaration, Holes, exprs};
use super::definitions::{Symbols, part_type};
use super::names::Own;
use super::recurrences;
use super::scope::{Binding, Companion, Scope, Side};
use super::statements::{atomic, axis_name};
use super::text::comment_text;
use crate::gpu::code::Stmt;
use crate::gpu::indexing::Indexing;
use crate::gpu::kernel::{Accumulator, Code, Kernel, Parameter, Totals};
use crate::ir::{SiteKind, VarId};
use crate::report::wording::kernel_reason;
use crate::schedule::{self, Field, Lanes, MappedLoop, Pattern, Role, Variants, Version};

/// What a kernel defines at file scope.
#[derive(Clone, Default)]
pub struct KernelNames {
    pub function: String,
    /// The struct of what it reduces, and that of what it scans. Each is empty if it has none.
    pub partial: String,
    pub running: String,
}

pub fn translate(symbols: &Symbols, kernel: &Kernel) -> (cxx::Stmt, KernelNames) {
    let (site, schedule) = (symbols.directive.site, kernel.schedule);
    let function = symbols.file.claim(&format!("{}_{}{}", site.procedure, schedule.span.line, suffix(schedule)));
    let claim_if =
        |is_needed, role| if is_needed { symbols.file.claim(&format!("{function}_{role}")) } else { String::new() };
    let partial = claim_if(kernel.totals.is_some(), "partial");
    let running = claim_if(matches!(kernel.code, Code::Scan { .. }), "running");
    let (holes, names) = (Holes::default(), KernelNames { function, partial, running });
    let mut filler = Filler { scope: Scope::new(symbols, Side::Kernel), holes: &holes, kernel, names: &names };

    let opening = filler.opening();
    let totals = kernel.totals.as_ref().map(|totals| filler.totals(totals));
    let (template, pieces) = match &kernel.code {
        Code::Plain(body) => {
            let launch_bounds =
                if let SiteKind::Kernel(written) = &site.kind { written.launch_bounds.clone() } else { Vec::new() };
            let template = match schedule.pattern {
                Pattern::Written => "kernels/written.cu.j2",
                Pattern::Reduce { .. } => "kernels/reduce.cu.j2",
                _ => "kernels/map.cu.j2",
            };
            (template, context! { launch_bounds, body => filler.piece(body) })
        }
        Code::Scan { accumulator, terms, kept, body } => {
            ("kernels/scan.cu.j2", filler.scan(accumulator, terms, kept, body))
        }
        Code::Wavefront { sweeping, centres, iteration } => {
            ("kernels/wavefront.cu.j2", filler.wavefront(sweeping, centres, iteration))
        }
        Code::Tiled(tiles) => filler.tiles(tiles),
    };
    let heading = context! {
        totals,
        finish => kernel.totals.as_ref().map(|totals| filler.piece(&totals.finish)),
        name => &names.function,
        own => Serde(symbols.users_names.all_own()),
        comment => holes.put(comment(symbols, schedule)),
        threads => schedule.threads(),
        resident_blocks => schedule.local_arrays.resident_blocks,
        constants => holes.put(filler.scope.constants()),
    };
    (holes.fill(template, context! { ..heading, ..opening, ..pieces }), names)
}

fn suffix(kernel: &schedule::Kernel) -> &'static str {
    match kernel.version {
        Version::Usual => "",
        Version::Fallback if kernel.is_parallel() => "_overlapping",
        Version::Fallback => "_in_order",
        Version::ForOtherSizes if kernel.slicing.is_some() && kernel.team.is_some() => "_sliced_in_teams",
        Version::ForOtherSizes if kernel.slicing.is_some() && matches!(kernel.pattern, Pattern::Tiled(_)) => {
            "_sliced_in_tiles"
        }
        Version::ForOtherSizes if kernel.slicing.is_some() => "_sliced",
        Version::ForOtherSizes if kernel.team.is_some() => "_in_teams",
        Version::ForOtherSizes => "_narrow",
        Version::ForOneRow => "_one_row",
        Version::ForOnePhase => "_phase",
    }
}

/// The source line, the schedule and its reason.
fn comment(symbols: &Symbols, kernel: &schedule::Kernel) -> Vec<cxx::Stmt> {
    let (vars, quote) = (&symbols.directive.plan.vars, cxx::Stmt::Comment(symbols.file.quote(kernel.span)));
    if let Pattern::Written = kernel.pattern {
        return vec![quote];
    }
    let reason = kernel_reason(kernel, symbols.file.printer(vars)).replace(char::is_control, " ");
    let verdict = match (kernel.is_parallel(), kernel.version) {
        (false, Version::Fallback | Version::ForOneRow) => {
            format!("In order, in one thread. Runs instead if {reason}.")
        }
        (false, _) => format!("In order, in one thread: {reason}."),
        (true, Version::Fallback) => format!("Parallel, as the directive asserts. Runs instead if {reason}."),
        (true, Version::ForOtherSizes | Version::ForOneRow) => format!("Parallel. Runs instead if {reason}."),
        (true, Version::ForOnePhase) => format!("Parallel, as one phase of the loop. Runs instead if {reason}."),
        (true, Version::Usual) => format!("Parallel: {reason}."),
    };
    let place = |(at, mapped): (usize, &MappedLoop)| match &kernel.pattern {
        Pattern::Wavefront { sweeping, .. } => recurrences::placement(&sweeping.strips, kernel.loops.len() - at),
        _ => placement(mapped),
    };
    let mapped = kernel.loops.iter().enumerate().map(|it @ (_, mapped)| (mapped.index, mapped.spans[0], place(it)));
    let sliced = kernel.slicing.iter().map(|it| (it.index, it.span, "in slices on blockIdx.z".to_owned()));
    let loops = mapped.chain(sliced).map(|(index, span, place)| {
        cxx::Stmt::Comment(comment_text(&format!("  {} (line {}) {place}", vars[index].name, span.line)))
    });
    [quote, cxx::Stmt::Prose(verdict)].into_iter().chain(loops).collect()
}

fn placement(MappedLoop { shape, .. }: &MappedLoop) -> String {
    let blocks = shape.block_axis.map(|axis| format!("blockIdx.{}", axis_name(axis)));
    let threads = match shape.role {
        Role::Threads if shape.is_fitted => {
            shape.block_axis.map(|axis| format!("threadIdx.{} (usually {} wide)", axis_name(axis), shape.width))
        }
        Role::Threads => shape.thread_axis.map(|axis| format!("threadIdx.{} ({} wide)", axis_name(axis), shape.width)),
        Role::Teams => Some("threadIdx.y, a team of threads for each iteration".to_owned()),
        Role::Lanes => Some("threadIdx.x, split within the team".to_owned()),
    };
    let each = if shape.per_thread > 1 { format!(", {} iterations a thread", shape.per_thread) } else { String::new() };
    format!("on {}{each}", blocks.into_iter().chain(threads).collect::<Vec<_>>().join(" and "))
}

pub struct Filler<'a> {
    pub scope: Scope<'a>,
    pub holes: &'a Holes,
    pub kernel: &'a Kernel<'a>,
    pub names: &'a KernelNames,
}

impl Filler<'_> {
    pub fn piece(&mut self, stmts: &[Stmt]) -> Value {
        self.holes.put(self.scope.block(stmts))
    }

    /// The parameters, and what kernels/kernel.cu.j2 does before any pattern's own code.
    fn opening(&mut self) -> Value {
        let (kernel, holes) = (self.kernel, self.holes);
        let parameters: Vec<Declaration> =
            kernel.parameters.iter().map(|parameter| self.parameter(parameter)).collect();
        let (scope, mut loads, mut bins) = (&mut self.scope, Vec::new(), Vec::new());
        for parameter in &kernel.parameters {
            match *parameter {
                Parameter::Cell { var, is_input: true, .. } => {
                    loads.push(cxx::Stmt::from(scope.declare(var, false).equals(load(scope, var))));
                }
                Parameter::Bins { array, op } => bins.push(context! {
                    name => scope.name_companion(array, Companion::PrivateBins),
                    type => scope.ty(scope.vars[array].ty).to_string(),
                    arguments => holes.put(exprs![
                        scope.object(array),
                        scope.companion(array, Companion::Bins),
                        scope.converted(&op.neutral(scope.vars[array].ty)),
                    ]),
                    update => holes.put(atomic(op)),
                }),
                _ => {}
            }
        }
        let lanes = kernel.schedule.team.as_ref().map(|team| match team.lanes {
            Lanes::Fixed(lanes) => holes.put(cxx::Expr::from(lanes)),
            Lanes::ByLength(_) => holes.put(cxx::name("blockDim").member("x")),
        });
        let unit_strides = kernel.unit_strides.iter().map(|&stride| scope.object(stride).assign(1).into());
        context! {
            lanes, bins,
            parameters => holes.put(parameters),
            loads => holes.put(loads),
            has_offset_type => matches!(kernel.schedule.variants, Variants::Offsets { .. }),
            has_checks => kernel.checked_array().is_some(),
            has_dynamic_shared => !kernel.dynamic_shared.is_empty(),
            unit_strides => holes.put(unit_strides.collect::<Vec<cxx::Stmt>>()),
            views => holes.put(kernel.views.iter().map(|&array| scope.declare_view(array)).collect::<Vec<_>>()),
        }
    }

    fn parameter(&mut self, parameter: &Parameter) -> Declaration {
        let (scope, of_runtime) = (&mut self.scope, cxx::Type::of_runtime);
        match *parameter {
            Parameter::FirstBlock => cxx::Type::named("dim3").declare(scope.own_name(Own::FirstBlock)),
            Parameter::Array { ref array, is_restrict } => {
                let is_restrict = is_restrict && !matches!(array.indexing, Indexing::Rows { .. });
                let ty = scope.array_type(array.var, &array.indexing, array.is_const);
                ty.qualified_if(is_restrict, "__restrict__").declare(scope.name_array(array))
            }
            Parameter::MappedElements { array, .. } => {
                of_runtime("MappedElements", &[]).declare(scope.name_companion(array, Companion::Mapped))
            }
            Parameter::Workspace(array) => {
                scope.workspace_parameter(array, self.kernel.schedule.is_shared_by_team(array))
            }
            Parameter::ExactSums(array) => {
                let ty = of_runtime("ElementSums", &[&part_type(scope.vars[array].ty)]);
                ty.declare(scope.name_companion(array, Companion::Sums))
            }
            Parameter::Value(var) => scope.declare(var, false),
            Parameter::Cell { var, stored_by, .. } => {
                let (ty, name) = (scope.ty(scope.vars[var].ty), scope.name_companion(var, Companion::Cell));
                stored_by.into_iter().for_each(|cell| scope.bind(cell, Binding::Cell(cxx::name(&name))));
                of_runtime("Cell", &[&ty]).declare(name)
            }
            Parameter::Recorder => of_runtime("Recorder", &[]).declare(scope.own_name(Own::Transcript)),
            Parameter::ReductionBuffer => {
                of_runtime("ReductionBuffer", &[&self.names.partial]).declare(scope.own_name(Own::ReductionBuffer))
            }
            Parameter::Slices => of_runtime(self.kernel.kind_of_slices(), &[]).declare(scope.own_name(Own::Slices)),
            Parameter::ScanStatus => of_runtime("ScanStatus", &[]).declare(scope.own_name(Own::ScanStatus)),
            Parameter::Progress => of_runtime("ScanStatus", &[]).declare(scope.own_name(Own::Progress)),
            Parameter::Bins { array, .. } => {
                of_runtime("Bins", &[]).declare(scope.name_companion(array, Companion::Bins))
            }
        }
    }

    /// The struct of running results, and the names of its members. The fields must be bound.
    pub fn partial(&mut self, name: &str, accumulator: &Accumulator) -> (Value, Vec<String>) {
        let mut inside = Scope::new(self.scope.symbols, Side::Kernel);
        inside.names.reserve("merge");
        let declare = |field: &Field| {
            let member = inside.declare(field.var, false).equals(inside.converted(&field.identity));
            inside.bind(field.other, Binding::Value(inside.own(Own::Other).member(&member.name)));
            (member.name.clone(), cxx::Stmt::from(member))
        };
        let (names, members): (Vec<String>, Vec<cxx::Stmt>) = accumulator.fields.iter().map(declare).unzip();
        let merge = inside.block(&accumulator.merge);
        let values: Vec<cxx::Expr> = accumulator.fields.iter().map(|field| self.scope.object(field.var)).collect();
        let partial = context! {
            name,
            members => self.holes.put(members),
            merge => self.holes.put([inside.constants(), merge].concat()),
            values => self.holes.put(cxx::Expr::List(values)),
        };
        (partial, names)
    }

    /// What kernels/totals.cu.j2 takes, but for the statements that it ends with.
    fn totals(&mut self, Totals { accumulator, .. }: &Totals) -> Value {
        let (fields, scope) = (accumulator.fields, &mut self.scope);
        let start = |field: &Field| scope.declare(field.var, false).equals(scope.converted(&field.identity)).into();
        let running_values = self.holes.put(fields.iter().map(start).collect::<Vec<cxx::Stmt>>());
        let ((partial, members), mut reloads) =
            (self.partial(&self.names.partial, accumulator), Vec::<cxx::Stmt>::new());
        let scope = &mut self.scope;
        for (field, member) in fields.iter().zip(members) {
            scope.bind(field.other, Binding::Value(scope.own(Own::Merged).member(member)));
            let has_cell = scope.companions.contains_key(&(field.var, Companion::Cell));
            reloads.extend(has_cell.then(|| scope.object(field.var).assign(load(scope, field.var)).into()));
        }
        context! { partial, running_values, reloads => self.holes.put(reloads) }
    }
}

fn load(scope: &Scope, var: VarId) -> cxx::Expr {
    scope.companion(var, Companion::Cell).method("load", Vec::new())
}
