//! Fills the template of a kernel's pattern.

use std::collections::BTreeMap;

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::definitions::Symbols;
use super::expr::{Exprs, Mapped, Side, part_name, type_name};
use super::miscompiles;
use super::names::{Names, Storage};
use super::statements::{Dialect, Writer, atomic_name};
use super::{File, layout, render, requests, tiled};
use crate::gpu::call_graph;
use crate::ir::{Expr, ExprKind, For, Origin, ReductionOp, Site, SiteKind, Stmt, VarId, VarSet, visit};
use crate::schedule::{Axis, Field, Kernel, Lanes, MappedLoop, Partial, Pattern, Plan, Role, Variants, Version};

/// What the launcher passes for one parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    Array(VarId),
    Workspace(VarId),
    Value(VarId),
    CellIn(VarId),
    CellOut(VarId),
    Bins(VarId),
    Mapped(VarId),
    Sums(VarId),
    ReductionBuffer,
    Slices,
    ScanStatus,
    Recorder,
}

#[derive(Default, Serialize)]
pub struct Function {
    pub name: String,
    #[serde(skip)]
    pub arguments: Vec<Argument>,
    pub template: Option<&'static str>,
    parameters: Vec<String>,
    pub prologue: Vec<String>,
    body: String,
}

pub struct Written {
    pub text: String,
    pub main: Function,
    pub partial_type: String,
}

pub fn axis_name(axis: Axis) -> &'static str {
    ["x", "y", "z"][axis as usize]
}

pub fn write<'a>(symbols: &'a Symbols<'a>, site: &Site, plan: &'a Plan, kernel: &'a Kernel) -> Written {
    let file = symbols.file;
    let suffix = match kernel.version {
        Version::Usual => "",
        Version::Fallback if kernel.is_parallel() => "_overlapping",
        Version::Fallback => "_in_order",
        Version::ForOtherSizes if kernel.slicing.is_some() => "_sliced",
        Version::ForOtherSizes if kernel.team.is_some() => "_in_teams",
        Version::ForOtherSizes => "_narrow",
        Version::ForOneRow => "_one_row",
    };
    let name = file.claim(&format!("{}_{}{suffix}", site.procedure, kernel.span.line));
    let has_partial = matches!(kernel.pattern, Pattern::Reduce { .. } | Pattern::Scan { .. });
    let partial_type = if has_partial { file.claim(&format!("{name}_partial")) } else { String::new() };
    let mut main = Builder::new(symbols, name, plan, kernel);
    main.function.parameters.extend(kernel.is_launched_in_parts().then(|| "dim3 first_block".to_owned()));
    let (template, pieces) = match &kernel.pattern {
        Pattern::Written => {
            main.parameters(&kernel.body);
            let is_dynamic = |var: &VarId| matches!(plan.vars[*var].origin, Origin::Shared { is_dynamic: true });
            main.function.prologue.extend(
                visit::declared(&kernel.body).iter().any(is_dynamic).then(|| "acc2cu::SharedMemory shared;".to_owned()),
            );
            main.body(&kernel.body);
            let launch_bounds =
                if let SiteKind::Kernel(written) = &site.kind { written.launch_bounds.clone() } else { Vec::new() };
            ("written.cu.j2", context! { launch_bounds })
        }
        Pattern::InOrder | Pattern::Map => {
            main.parameters(&kernel.body);
            if kernel.slicing.is_some() {
                main.parameter(Argument::Slices, "acc2cu::Slices slices".to_owned());
            }
            main.body(&kernel.body);
            (if kernel.is_parallel() { "map.cu.j2" } else { "in_order.cu.j2" }, context! {})
        }
        Pattern::Tiled(tiling) => {
            main.parameters(&kernel.body);
            tiled::pieces(&mut main, kernel, tiling)
        }
        Pattern::Reduce { partial, finish, .. } => {
            let cells = main.parameters(&[kernel.body.as_slice(), finish].concat());
            main.parameter(
                Argument::ReductionBuffer,
                format!("acc2cu::ReductionBuffer<{partial_type}> reduction_buffer"),
            );
            let (mut values, mut loads) = (Vec::new(), Vec::new());
            for (field, member) in partial.fields.iter().zip(field_names(plan, partial)) {
                let (name, start) = (main.name(field.var), main.writer.exprs.converted(&field.identity));
                main.function.prologue.push(format!("{} {name} = {start};", symbols.type_name(field.identity.ty)));
                main.names().bind(field.other, &format!("total.{member}"), Storage::Plain);
                loads.extend(cells.get(&field.var).map(|cell| format!("{name} = {cell}.load();")));
                values.push(name);
            }
            main.body(&kernel.body);
            let finish = [loads, vec![main.writer.body(finish)]].concat().join("\n");
            (
                "reduce.cu.j2",
                context! { partial => partial_struct(symbols, &partial_type, plan, kernel, partial, values), finish },
            )
        }
        Pattern::Scan { partial, terms } => {
            let mapped = &kernel.loops[0];
            main.parameters(&kernel.body);
            main.parameter(Argument::ScanStatus, "acc2cu::ScanStatus scan_status".to_owned());
            let (trip, trips, exprs) =
                (main.name(mapped.trip), main.writer.exprs.exact(&mapped.trips), &mut main.writer.exprs);
            let values: Vec<String> = partial.fields.iter().map(|field| exprs.name(field.var).0).collect();
            let named = || values.iter().zip(&partial.fields).zip(field_names(plan, partial));
            let reset: Vec<String> =
                named().map(|((name, field), _)| format!("{name} = {};", exprs.converted(&field.identity))).collect();
            let resume: Vec<String> = named().map(|((name, _), member)| format!("{name} = before.{member};")).collect();
            let terms = main.writer.body(terms);
            main.body(kernel.body[0].bodies()[0]);
            let (partial, per_thread) =
                (partial_struct(symbols, &partial_type, plan, kernel, partial, values), mapped.shape.per_thread);
            ("scan.cu.j2", context! { partial, trip, trips, reset, resume, terms, per_thread })
        }
    };
    let Builder { function: mut main, writer, .. } = main;
    main.prologue.splice(0..0, writer.exprs.constants);
    let heading =
        context! { comment => comment(file, plan, kernel), threads => kernel.threads(), main => Serde(&main) };
    Written { text: render(template, context! { kernel => heading, ..pieces }), main, partial_type }
}

fn comment(file: &File, plan: &Plan, kernel: &Kernel) -> Vec<String> {
    let schedule = |mapped: &MappedLoop| {
        let shape = &mapped.shape;
        let blocks = shape.block_axis.map(|axis| format!("blockIdx.{}", axis_name(axis)));
        let threads = match shape.role {
            Role::Threads if shape.is_fitted => {
                shape.block_axis.map(|axis| format!("threadIdx.{} (usually {} wide)", axis_name(axis), shape.width))
            }
            Role::Threads => {
                shape.thread_axis.map(|axis| format!("threadIdx.{} ({} wide)", axis_name(axis), shape.width))
            }
            Role::Teams => Some("threadIdx.y, a team of threads for each iteration".to_owned()),
            Role::Lanes => Some("threadIdx.x, split within the team".to_owned()),
        };
        let each =
            if shape.per_thread > 1 { format!(", {} iterations a thread", shape.per_thread) } else { String::new() };
        let axes = blocks.into_iter().chain(threads).collect::<Vec<_>>().join(" and ");
        format!("  {} (line {}) on {axes}{each}", plan.vars[mapped.index].name, mapped.spans[0].line)
    };
    let verdict = match (&kernel.pattern, kernel.version) {
        (Pattern::Written, _) => return vec![file.quote(kernel.span)],
        (Pattern::InOrder, Version::Fallback | Version::ForOneRow) => {
            format!(
                "In order, in one thread. Runs instead if {}.",
                crate::report::wording::kernel_reason(
                    kernel,
                    crate::ir::print::Printer { vars: &plan.vars, spelling: file.spelling }
                )
            )
        }
        (Pattern::InOrder, _) => format!(
            "In order, in one thread: {}.",
            crate::report::wording::kernel_reason(
                kernel,
                crate::ir::print::Printer { vars: &plan.vars, spelling: file.spelling }
            )
        ),
        (_, Version::Fallback) => format!(
            "Parallel, as the directive asserts. Runs instead if {}.",
            crate::report::wording::kernel_reason(
                kernel,
                crate::ir::print::Printer { vars: &plan.vars, spelling: file.spelling }
            )
        ),
        (_, Version::ForOtherSizes | Version::ForOneRow) => format!(
            "Parallel. Runs instead if {}.",
            crate::report::wording::kernel_reason(
                kernel,
                crate::ir::print::Printer { vars: &plan.vars, spelling: file.spelling }
            )
        ),
        (_, Version::Usual) => format!(
            "Parallel: {}.",
            crate::report::wording::kernel_reason(
                kernel,
                crate::ir::print::Printer { vars: &plan.vars, spelling: file.spelling }
            )
        ),
    };
    let sliced = kernel.slicing.iter().map(|slicing| {
        format!("  {} (line {}) in slices on blockIdx.z", plan.vars[slicing.index].name, slicing.span.line)
    });
    let schedules = kernel.loops.iter().map(schedule).chain(sliced).map(|line| layout::comment_text(&line));
    [file.quote(kernel.span), verdict.replace(char::is_control, " ")].into_iter().chain(schedules).collect()
}

fn field_names(plan: &Plan, partial: &Partial) -> Vec<String> {
    let mut names = Names::default();
    _ = ["other", "merge"].map(|name| names.reserve(name));
    partial.fields.iter().map(|field| names.reserve(&plan.vars[field.var].name)).collect()
}

fn partial_struct<'a>(
    symbols: &'a Symbols<'a>,
    name: &str,
    plan: &Plan,
    kernel: &'a Kernel,
    partial: &Partial,
    values: Vec<String>,
) -> minijinja::Value {
    let mut writer = Writer::new(Exprs::new(symbols, Side::Kernel, []), Device::of(kernel));
    let declare = |(field, name): (&Field, String)| {
        writer.exprs.names.bind(field.var, &name, Storage::Plain);
        writer.exprs.names.bind(field.other, &format!("other.{name}"), Storage::Plain);
        format!("{} {name} = {};", symbols.type_name(field.identity.ty), writer.exprs.converted(&field.identity))
    };
    let fields: Vec<String> = partial.fields.iter().zip(field_names(plan, partial)).map(declare).collect();
    context! { name, fields, values, merge => writer.body(&partial.merge) }
}

/// One `__global__` function.
pub struct Builder<'a> {
    plan: &'a Plan,
    kernel: &'a Kernel,
    pub writer: Writer<'a, Device<'a>>,
    pub function: Function,
}

impl<'a> Builder<'a> {
    fn new(symbols: &'a Symbols<'a>, name: String, plan: &'a Plan, kernel: &'a Kernel) -> Self {
        let of_pattern: &[&str] = match kernel.pattern {
            Pattern::InOrder | Pattern::Map => &[],
            Pattern::Written => &["shared"],
            Pattern::Tiled(_) => &["tile", "part", "row", "r", "c"],
            Pattern::Reduce { .. } => &["total", "reduction_buffer"],
            Pattern::Scan { .. } => &["scan_status", "start", "term", "before"],
        };
        let of_variants: &[&str] = match kernel.variants {
            Variants::One => &[],
            Variants::Offsets { .. } => &["Offset"],
            Variants::Bins(_) => &["is_binned"],
        };
        let of_sharing =
            kernel.team.iter().flat_map(|_| &["lanes", "team"]).chain(kernel.slicing.as_ref().map(|_| &"slices"));
        let reserved = of_pattern
            .iter()
            .chain(of_variants)
            .chain(of_sharing)
            .chain(&["first_block", requests::NAME])
            .map(|name| name.to_string());
        let mut exprs = Exprs::new(symbols, Side::Kernel, reserved);
        exprs.is_users = matches!(kernel.pattern, Pattern::Written);
        exprs.has_offset_type = matches!(kernel.variants, Variants::Offsets { .. });
        Builder {
            plan,
            kernel,
            writer: Writer::new(exprs, Device::of(kernel)),
            function: Function { name, ..Function::default() },
        }
    }

    fn names(&mut self) -> &mut Names {
        &mut self.writer.exprs.names
    }

    pub fn name(&mut self, var: VarId) -> String {
        let plan = self.plan;
        let name = self.names().reserve(&plan.vars[var].name);
        self.names().bind(var, &name, Storage::Plain);
        name
    }

    fn parameter(&mut self, argument: Argument, declaration: String) {
        self.function.arguments.push(argument);
        self.function.parameters.push(declaration);
    }

    /// The arrays of `stmts`, the kernel's inputs, and the cells that `stmts` store. Returns the cells' names.
    fn parameters(&mut self, stmts: &[Stmt]) -> BTreeMap<VarId, String> {
        let (vars, kernel, resident) = (&self.plan.vars, self.kernel, self.plan.resident());
        let (own, written, inputs, mut cells) =
            (visit::declared(stmts), visit::writes(stmts), &kernel.inputs, BTreeMap::new());
        let confusable = miscompiles::confusable_inputs(stmts, vars);
        let pointees: Vec<VarId> = visit::mentions(stmts).into_iter().filter(|&var| vars[var].is_pointee()).collect();
        // An array among the inputs gives the size of another.
        for array in (&visit::mentions(stmts) | inputs)
            .difference(&own)
            .copied()
            .filter(|&var| vars[var].is_array() && !vars[var].is_pointee())
        {
            let name = self.name(array);
            let is_binned =
                matches!(&kernel.variants, Variants::Bins(arrays) if arrays.iter().any(|binned| binned.0 == array));
            let is_plain = is_binned
                || pointees.iter().any(|&pointee| vars.may_overlap(pointee, array))
                || kernel.may_overlap.contains(&array)
                || confusable.contains(&array);
            let qualifier = if is_plain { "" } else { "__restrict__ " };
            self.parameter(
                Argument::Array(array),
                self.writer.exprs.pointer(array, !written.contains(&array), qualifier, &name),
            );
            self.mapped_elements(array, name, stmts);
        }
        for &array in kernel.workspaces.intersection(&own) {
            let name = self.names().reserve(&format!("{}_workspace", vars[array].name));
            self.parameter(Argument::Workspace(array), self.writer.exprs.pointer(array, false, "__restrict__ ", &name));
            self.writer.dialect.workspaces.push((array, name));
        }
        for &array in &kernel.exact_arrays {
            let name = self.names().reserve(&format!("{}_sums", vars[array].name));
            self.parameter(Argument::Sums(array), format!("acc2cu::ElementSums<{}> {name}", part_name(vars[array].ty)));
            self.writer.dialect.sums.insert(array, name);
        }
        let stored: Vec<(VarId, VarId)> =
            kernel.outputs.iter().filter(|(cell, _)| written.contains(cell)).map(|(&cell, &var)| (cell, var)).collect();
        let scalars = inputs.iter().copied().filter(|&var| !vars[var].is_array());
        for var in scalars.chain(stored.iter().map(|stored| stored.1)).collect::<VarSet>() {
            let ty = self.writer.exprs.symbols.type_name(vars[var].ty);
            let name = inputs.contains(&var).then(|| self.name(var));
            if let Some(name) = name.as_ref().filter(|_| !resident.contains(&var)) {
                self.parameter(Argument::Value(var), format!("{ty} {name}"));
                continue;
            }
            let cell = self.names().reserve(&format!("{}_cell", vars[var].name));
            let store = stored.iter().find(|stored| stored.1 == var);
            store.into_iter().for_each(|stored| self.names().bind(stored.0, &cell, Storage::Cell));
            self.parameter(
                if store.is_some() { Argument::CellOut(var) } else { Argument::CellIn(var) },
                format!("acc2cu::Cell<{ty}> {cell}"),
            );
            self.function.prologue.extend(name.map(|name| format!("{ty} {name} = {cell}.load();")));
            cells.insert(var, cell);
        }
        if crate::ir::requests::any(stmts) {
            self.parameter(Argument::Recorder, format!("acc2cu::Recorder {}", requests::NAME));
        }
        cells
    }

    /// Tells the kernel which elements exist, if `stmts` may name others.
    fn mapped_elements(&mut self, var: VarId, array: String, stmts: &[Stmt]) {
        let is_checked = self.plan.arrays.iter().any(|planned| planned.var == var && planned.is_checked);
        let speculates = |part: &Expr| matches!(&part.kind, ExprKind::Call(crate::ir::Function::Speculated, loads) if loads[0].var() == Some(var));
        let is_speculated = || visit::all(stmts).iter().flat_map(|stmt| stmt.exprs()).any(|expr| expr.any(&speculates));
        let declared = &self.plan.vars[var];
        if declared.rows().is_some() || declared.host().is_none() || !(is_checked || is_speculated()) {
            return;
        }
        let message = format!(
            "the region uses more of '{}' than is on the device; name a section of it in a clause that holds all of that",
            declared.name
        );
        let line = self.kernel.span.line;
        let fault = is_checked.then(|| format!("{}, {line}", layout::string_literal(message.as_bytes())));
        let name = self.names().reserve(&format!("{array}_mapped"));
        self.parameter(Argument::Mapped(var), format!("acc2cu::MappedElements {name}"));
        self.writer.exprs.mapped.insert(var, Mapped { name, array, fault });
    }

    /// Prints the statements, with what the kernel's variants need around them.
    fn body(&mut self, stmts: &[Stmt]) {
        let (vars, mut epilogue) = (&self.plan.vars, Vec::new());
        if let Some(team) = &self.kernel.team {
            let lanes = if let Lanes::Fixed(lanes) = team.lanes { lanes.to_string() } else { "blockDim.x".to_owned() };
            self.function.prologue.push(format!("const int lanes = {lanes};"));
            self.function.prologue.push("[[maybe_unused]] const acc2cu::Team team(lanes);".to_owned());
        }
        match &self.kernel.variants {
            Variants::One => {}
            Variants::Offsets { unit_strides, .. } => {
                self.function.template = Some("class Offset");
                let names: String =
                    unit_strides.iter().map(|&stride| self.writer.exprs.name(stride).0 + " = ").collect();
                self.function
                    .prologue
                    .extend((!names.is_empty()).then(|| format!("if (acc2cu::is_compact<Offset>) {names}1;")));
            }
            Variants::Bins(arrays) => {
                self.function.template = Some("bool is_binned");
                for (number, &(array, op)) in arrays.iter().enumerate() {
                    let (name, ty) = (self.writer.exprs.name(array).0, type_name(vars[array].ty));
                    let [bins, own] = ["bins", "own"].map(|role| self.names().reserve(&format!("{name}_{role}")));
                    let identity = self.writer.exprs.converted(&op.neutral(vars[array].ty));
                    self.parameter(Argument::Bins(array), format!("acc2cu::Bins {bins}"));
                    self.function.prologue.push(format!(
                        "const acc2cu::PrivateBins<is_binned, {number}, {ty}> {own}({name}, {bins}, {identity});"
                    ));
                    epilogue.push(format!(
                        "{own}.merge([]({ty} &bin, {ty} value) {{ acc2cu::atomic_{}(bin, value); }});",
                        atomic_name(op)
                    ));
                }
            }
        }
        self.function.body = [vec![self.writer.body(stmts)], epilogue].concat().join("\n");
    }
}

#[derive(Default)]
pub struct Device<'a> {
    /// `None` in a procedure.
    kernel: Option<&'a Kernel>,
    workspaces: Vec<(VarId, String)>,
    sums: BTreeMap<VarId, String>,
}

impl<'a> Device<'a> {
    fn of(kernel: &'a Kernel) -> Self {
        Device { kernel: Some(kernel), workspaces: Vec::new(), sums: BTreeMap::new() }
    }
}

impl<'a> Dialect<'a> for Device<'a> {
    fn atomic(&self, array: VarId, op: ReductionOp) -> String {
        self.sums.get(&array).map_or(format!("acc2cu::atomic_{}", atomic_name(op)), |sums| format!("{sums}.add"))
    }

    fn declare_array(writer: &mut Writer<'a, Self>, array: VarId) -> String {
        let var = &writer.exprs.vars[array];
        let count = var.element_count().unwrap_or(Expr::long(1));
        let name = writer.exprs.names.declare(Some(array), &var.name, Storage::Plain);
        match writer.dialect.workspaces.iter().find(|workspace| workspace.0 == array).zip(writer.dialect.kernel) {
            Some(((_, workspace), kernel)) => {
                let count = writer.exprs.exact(kernel.capacities[&array].unwidened());
                if kernel.is_shared_by_team(array) {
                    let pointer = writer.exprs.pointer(array, false, "const ", &name);
                    return format!("{pointer} = {workspace} + acc2cu::team_in_grid() * ({count});");
                }
                let (ty, threads) = (writer.exprs.symbols.type_name(var.ty), kernel.threads());
                let refers = |part: &Expr| matches!(part.kind, ExprKind::Reference(to, ..) if to == array);
                if visit::all(&kernel.body).iter().flat_map(|stmt| stmt.exprs()).any(|expr| expr.any(&refers)) {
                    let thread = format!("acc2cu::block_in_grid() * {threads} + acc2cu::thread_in_block()");
                    return format!("{ty} *const {name} = {workspace} + ({thread}) * ({count});");
                }
                format!("const acc2cu::OwnArray<{ty}, {threads}> {name}({workspace}, {count});")
            }
            None if matches!(var.origin, Origin::Shared { is_dynamic: true }) => {
                let count = var.element_count().map_or("0".to_owned(), |count| writer.exprs.converted(&count));
                format!(
                    "{} = shared.take<{}>({count});",
                    writer.exprs.pointer(array, false, "const ", &name),
                    type_name(var.ty)
                )
            }
            None if call_graph::is_automatic(array, writer.exprs.vars) => {
                let count = writer.exprs.converted(&count);
                format!("acc2cu::Automatic<{}> {name}({count});", writer.exprs.symbols.type_name(var.ty))
            }
            None => {
                let space = if matches!(var.origin, Origin::Shared { .. }) { "__shared__ " } else { "" };
                format!("{space}{} {name}[{}];", writer.exprs.element_type(array), count.constant().unwrap_or(1).max(1))
            }
        }
    }

    fn special_loop(writer: &mut Writer<'a, Self>, counted: &For, locals: &VarSet) -> Option<String> {
        let MappedLoop { shape, trip, trips, .. } =
            writer.dialect.kernel?.loops.iter().find(|mapped| mapped.label == counted.label)?;
        let (per_thread, covers) = (shape.per_thread, shape.covers);
        let times = |text: String, by: i64| if by == 1 { text } else { format!("{text} * {by}L") };
        let (width, start, stride) = match (shape.role, shape.block_axis.map(axis_name)) {
            (Role::Threads, Some(axis)) => {
                let block = if covers && axis != "x" {
                    format!("(first_block.{axis} + blockIdx.{axis})")
                } else {
                    format!("blockIdx.{axis}")
                };
                let in_tiles = |blocks: String| match per_thread {
                    _ if !shape.is_fitted => times(blocks, shape.width * per_thread),
                    1 => format!("{blocks} * long(blockDim.{axis})"),
                    _ => format!("{} * blockDim.{axis}", times(blocks, per_thread)),
                };
                let thread_axis = if shape.is_fitted { shape.block_axis } else { shape.thread_axis };
                let thread = thread_axis.map(|axis| format!(" + threadIdx.{}", axis_name(axis)));
                (
                    if shape.is_fitted { format!("blockDim.{axis}") } else { shape.width.to_string() },
                    in_tiles(block) + &thread.unwrap_or_default(),
                    in_tiles(format!("gridDim.{axis}")),
                )
            }
            (Role::Teams, _) => {
                let teams = "long(blockDim.y)";
                (String::new(), format!("blockIdx.x * {teams} + threadIdx.y"), format!("gridDim.x * {teams}"))
            }
            _ => ("lanes".to_owned(), "threadIdx.x".to_owned(), times("lanes".to_owned(), per_thread)),
        };
        let (trips, vars, opened) = (writer.exprs.converted(trips), writer.exprs.vars, writer.exprs.names.open());
        let wanted = format!("{}_tile", vars[*trip].name.trim_end_matches("_trip"));
        let tile = writer.exprs.names.declare(None, &wanted, Storage::Plain);
        let name = writer.exprs.names.declare(Some(*trip), &vars[*trip].name, Storage::Plain);
        let body = writer.list(&counted.body, &(locals - &VarSet::from([*trip])));
        // Only this form leaves its trip declared.
        if !covers || per_thread > 1 {
            writer.exprs.names.close(opened);
        }
        Some(render(
            "thread_loop.j2",
            context! { trip => name, tile, trips, start, stride, per_thread, covers, width, body, lead => shape.lead },
        ))
    }
}
