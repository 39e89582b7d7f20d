//! Fills the template of a kernel's pattern.

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::expr::{Exprs, Side, type_name};
use super::names::{Names, Storage};
use super::statements::{Dialect, Writer};
use super::{File, layout, render};
use crate::analysis::flow::Flow;
use crate::ir::{Expr, For, Origin, Site, SiteKind, Stmt, VarId, VarSet, visit};
use crate::plan::{Axis, Field, Kernel, MappedLoop, Partial, Pattern, Plan};

/// The one block that finishes a reduction.
pub const FINISH_THREADS: i64 = 512;

/// What the launcher passes for one parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    Array(VarId),
    Workspace(VarId),
    Value(VarId),
    CellIn(VarId),
    CellOut(VarId),
    Partials,
    Blocks,
}

#[derive(Default, Serialize)]
pub struct Function {
    pub name: String,
    #[serde(skip)]
    pub arguments: Vec<Argument>,
    parameters: Vec<String>,
    prologue: Vec<String>,
    body: String,
}

pub struct Written {
    pub text: String,
    pub main: Function,
    /// A reduction's finish, or the totals of a scan.
    pub second: Function,
    pub partial_type: String,
}

pub fn axis_name(axis: Axis) -> &'static str {
    ["x", "y", "z"][axis as usize]
}

pub fn write(file: &mut File, site: &Site, plan: &Plan, kernel: &Kernel) -> Written {
    let suffix = if matches!(kernel.pattern, Pattern::InOrder { is_fallback: true }) { "_in_order" } else { "" };
    let name = file.claim(&format!("{}_{}{suffix}", site.procedure, kernel.span.line));
    let launch_bounds =
        if let SiteKind::Kernel(written) = &site.kind { written.launch_bounds.clone() } else { Vec::new() };
    let comment = comment(file, plan, kernel);
    let heading = |main: &Function| context! { comment => &comment, threads => kernel.threads(), main => Serde(main) };
    let (mut second, mut partial_type) = (Function::default(), String::new());
    let mut main = Builder::new(name.clone(), plan, kernel);

    let (text, main) = match &kernel.pattern {
        Pattern::Written => {
            main.parameters(&kernel.body, &kernel.inputs);
            let is_dynamic = |var: &VarId| matches!(plan.vars[*var].origin, Origin::Shared { is_dynamic: true });
            main.function.prologue.extend(
                visit::declared(&kernel.body).iter().any(is_dynamic).then(|| "acc2cu::SharedMemory shared;".to_owned()),
            );
            let main = main.finish(&kernel.body);
            (render("written.cu.j2", context! { kernel => heading(&main), launch_bounds }), main)
        }
        Pattern::InOrder { .. } | Pattern::Map => {
            main.parameters(&kernel.body, &kernel.inputs);
            let main = main.finish(&kernel.body);
            let template = if kernel.is_parallel() { "map.cu.j2" } else { "in_order.cu.j2" };
            (render(template, context! { kernel => heading(&main) }), main)
        }
        Pattern::Reduce { partial, finish, .. } => {
            partial_type = file.claim(&format!("{name}_partial"));
            main.parameters(&kernel.body, &kernel.inputs);
            main.parameter(Argument::Partials, format!("{partial_type} *partials"));
            let (starts, values) = main.declare_fields(partial);
            main.function.prologue.extend(starts);
            let main = main.finish(&kernel.body);

            let mut last = Builder::new(file.claim(&format!("{name}_finish")), plan, kernel);
            let fields = field_names(plan, partial);
            partial
                .fields
                .iter()
                .zip(&fields)
                .for_each(|(field, name)| last.names().bind(field.other, &format!("total.{name}"), Storage::Plain));
            last.parameter(Argument::Partials, format!("const {partial_type} *partials"));
            last.parameter(Argument::Blocks, "int blocks".to_owned());
            last.parameters(
                finish,
                &Flow::of(finish)
                    .exposed
                    .into_iter()
                    .filter(|&var| partial.fields.iter().all(|field| field.other != var))
                    .collect(),
            );
            // Only the thread that stores may load, or the two would race.
            let loads = std::mem::take(&mut last.function.prologue);
            second = last.finish(finish);
            second.body = [loads, vec![second.body]].concat().join("\n");
            let partial = partial_struct(&partial_type, plan, kernel, partial, values);
            (
                render(
                    "reduce.cu.j2",
                    context! { kernel => heading(&main), partial, second => Serde(&second), second_threads => FINISH_THREADS },
                ),
                main,
            )
        }
        Pattern::Scan { partial, terms } => {
            partial_type = file.claim(&format!("{name}_partial"));
            let (mapped, running): (_, VarSet) =
                (&kernel.loops[0], partial.fields.iter().map(|field| field.var).collect());
            let body = kernel.body[0].bodies()[0];

            let mut totals = Builder::new(file.claim(&format!("{name}_totals")), plan, kernel);
            totals.parameters(terms, &kernel.inputs);
            totals.parameter(Argument::Partials, format!("{partial_type} *partials"));
            let reset: Vec<String> =
                partial.fields.iter().map(|field| totals.assign(field.var, &field.identity)).collect();
            let totals_values: Vec<String> =
                partial.fields.iter().map(|field| totals.writer.exprs.name(field.var).0).collect();
            let totals_names = (totals.bind_trip(mapped), totals.writer.exprs.exact(&mapped.trips));
            second = totals.finish(terms);

            main.parameters(body, &(&kernel.inputs - &running));
            main.parameter(Argument::Partials, format!("const {partial_type} *partials"));
            let (declare, values) = main.declare_fields(partial);
            let resume: Vec<String> = values
                .iter()
                .zip(field_names(plan, partial))
                .map(|(name, field)| format!("{name} = before.{field};"))
                .collect();
            let (trip, trips) = (main.bind_trip(mapped), main.writer.exprs.exact(&mapped.trips));
            let terms = main.writer.body(terms);
            let main = main.finish(body);
            let partial = partial_struct(&partial_type, plan, kernel, partial, values);
            let first = context! { values => totals_values, trip => totals_names.0, trips => totals_names.1, reset };
            (
                render(
                    "scan.cu.j2",
                    context! { kernel => heading(&main), partial, second => Serde(&second), first, trip, trips, declare, resume, terms },
                ),
                main,
            )
        }
    };
    Written { text, main, second, partial_type }
}

fn comment(file: &File, plan: &Plan, kernel: &Kernel) -> Vec<String> {
    let schedule = |mapped: &MappedLoop| {
        let shape = &mapped.shape;
        let blocks = shape.block_axis.map(|axis| format!("blockIdx.{}", axis_name(axis)));
        let threads = shape.thread_axis.map(|axis| format!("threadIdx.{} ({} wide)", axis_name(axis), shape.width));
        let each = shape
            .per_thread
            .filter(|&each| each > 1)
            .map(|each| format!(", {each} iterations a thread"))
            .unwrap_or_default();
        let axes = blocks.into_iter().chain(threads).collect::<Vec<_>>().join(" and ");
        format!("  {} (line {}) on {axes}{each}", plan.vars[mapped.index].name, mapped.spans[0].line)
    };
    let verdict = match kernel.pattern {
        Pattern::Written => return vec![file.quote(kernel.span)],
        Pattern::InOrder { is_fallback: true } => {
            format!("In order, in one thread. Runs instead if {}.", kernel.reason)
        }
        Pattern::InOrder { .. } => format!("In order, in one thread: {}.", kernel.reason),
        _ => format!("Parallel: {}.", kernel.reason),
    };
    let verdict = verdict.replace(char::is_control, " ");
    [file.quote(kernel.span), verdict]
        .into_iter()
        .chain(kernel.loops.iter().map(schedule).map(|line| layout::comment_text(&line)))
        .collect()
}

fn field_names(plan: &Plan, partial: &Partial) -> Vec<String> {
    let mut exprs = Exprs::new(&plan.vars, Side::Kernel, ["other", "merge"].map(String::from));
    partial.fields.iter().map(|field| exprs.names.reserve(&plan.vars[field.var].name)).collect()
}

fn partial_struct(
    name: &str,
    plan: &Plan,
    kernel: &Kernel,
    partial: &Partial,
    values: Vec<String>,
) -> minijinja::Value {
    let mut writer = Writer::new(Exprs::new(&plan.vars, Side::Kernel, []), Device { kernel, workspaces: Vec::new() });
    let declare = |(field, name): (&Field, String)| {
        writer.exprs.names.bind(field.var, &name, Storage::Plain);
        writer.exprs.names.bind(field.other, &format!("other.{name}"), Storage::Plain);
        format!("{} {name} = {};", type_name(field.identity.ty), writer.exprs.converted(&field.identity))
    };
    let fields: Vec<String> = partial.fields.iter().zip(field_names(plan, partial)).map(declare).collect();
    context! { name, fields, values, merge => writer.body(&partial.merge) }
}

/// One `__global__` function.
struct Builder<'a> {
    plan: &'a Plan,
    writer: Writer<'a, Device<'a>>,
    function: Function,
}

impl<'a> Builder<'a> {
    fn new(name: String, plan: &'a Plan, kernel: &'a Kernel) -> Self {
        let of_template: &[&str] = match kernel.pattern {
            Pattern::InOrder { .. } => &[],
            Pattern::Written => &["shared"],
            Pattern::Map => &["part"],
            Pattern::Reduce { .. } => &["partial", "partials", "total", "blocks"],
            Pattern::Scan { .. } => &["partial", "partials", "stretch", "end", "tile", "carry", "before"],
        };
        let mut exprs = Exprs::new(&plan.vars, Side::Kernel, of_template.iter().map(|name| name.to_string()));
        exprs.is_users = matches!(kernel.pattern, Pattern::Written);
        Builder {
            plan,
            writer: Writer::new(exprs, Device { kernel, workspaces: Vec::new() }),
            function: Function { name, ..Function::default() },
        }
    }

    fn names(&mut self) -> &mut Names {
        &mut self.writer.exprs.names
    }

    fn name(&mut self, var: VarId) -> String {
        let plan = self.plan;
        let name = self.names().reserve(&plan.vars[var].name);
        self.names().bind(var, &name, Storage::Plain);
        name
    }

    fn parameter(&mut self, argument: Argument, declaration: String) {
        self.function.arguments.push(argument);
        self.function.parameters.push(declaration);
    }

    /// The arrays of `stmts`, the scalars `inputs`, and the cells that `stmts` store.
    fn parameters(&mut self, stmts: &[Stmt], inputs: &VarSet) {
        let (vars, kernel, resident) = (&self.plan.vars, self.writer.dialect.kernel, self.plan.resident());
        let (own, written) = (visit::declared(stmts), visit::writes(stmts));
        for array in visit::mentions(stmts).difference(&own).copied().filter(|&var| vars[var].is_array()) {
            let name = self.name(array);
            let qualifier = if kernel.may_overlap.contains(&array) { "" } else { "__restrict__ " };
            self.parameter(
                Argument::Array(array),
                self.writer.exprs.pointer(array, !written.contains(&array), qualifier, &name),
            );
        }
        for &array in kernel.workspaces.intersection(&own) {
            let name = self.names().reserve(&format!("{}_workspace", vars[array].name));
            self.parameter(Argument::Workspace(array), self.writer.exprs.pointer(array, false, "__restrict__ ", &name));
            self.writer.dialect.workspaces.push((array, name));
        }
        let stored: Vec<(VarId, VarId)> =
            kernel.outputs.iter().filter(|(cell, _)| written.contains(cell)).map(|(&cell, &var)| (cell, var)).collect();
        for var in inputs.iter().copied().chain(stored.iter().map(|stored| stored.1)).collect::<VarSet>() {
            let ty = type_name(vars[var].ty);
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
        }
    }

    /// The declarations of a thread's running results, and their names.
    fn declare_fields(&mut self, partial: &Partial) -> (Vec<String>, Vec<String>) {
        let declare = |field: &Field| {
            let name = self.name(field.var);
            (
                format!("{} {name} = {};", type_name(field.identity.ty), self.writer.exprs.converted(&field.identity)),
                name,
            )
        };
        partial.fields.iter().map(declare).unzip()
    }

    fn assign(&mut self, var: VarId, value: &Expr) -> String {
        format!("{} = {};", self.writer.exprs.name(var).0, self.writer.exprs.converted(value))
    }

    fn bind_trip(&mut self, mapped: &MappedLoop) -> String {
        self.name(mapped.trip)
    }

    fn finish(mut self, stmts: &[Stmt]) -> Function {
        self.function.body = self.writer.body(stmts);
        self.function.prologue.splice(0..0, self.writer.exprs.constants);
        self.function
    }
}

struct Device<'a> {
    kernel: &'a Kernel,
    workspaces: Vec<(VarId, String)>,
}

impl<'a> Dialect<'a> for Device<'a> {
    fn declare_array(writer: &mut Writer<'a, Self>, array: VarId) -> String {
        let var = &writer.exprs.vars[array];
        let count = var.element_count().unwrap_or(Expr::long(1));
        let name = writer.exprs.names.declare(Some(array), &var.name, Storage::Plain);
        match writer.dialect.workspaces.iter().find(|workspace| workspace.0 == array) {
            Some((_, workspace)) => {
                let count = writer.exprs.exact(count.unwidened());
                format!(
                    "{} = {workspace} + acc2cu::thread_in_grid() * ({count});",
                    writer.exprs.pointer(array, false, "const ", &name)
                )
            }
            None if matches!(var.origin, Origin::Shared { is_dynamic: true }) => {
                let count = var.element_count().map_or("0".to_owned(), |count| writer.exprs.converted(&count));
                format!(
                    "{} = shared.take<{}>({count});",
                    writer.exprs.pointer(array, false, "const ", &name),
                    type_name(var.ty)
                )
            }
            None => {
                let space = if matches!(var.origin, Origin::Shared { .. }) { "__shared__ " } else { "" };
                format!("{space}{} {name}[{}];", writer.exprs.element_type(array), count.constant().unwrap_or(1).max(1))
            }
        }
    }

    fn special_loop(writer: &mut Writer<'a, Self>, counted: &For, locals: &VarSet) -> Option<String> {
        let MappedLoop { shape, trip, trips, .. } =
            writer.dialect.kernel.loops.iter().find(|mapped| mapped.label == counted.label)?;
        let tile = shape.width * shape.per_thread.unwrap_or(1);
        let scaled = |name: &str, axis, by: i64| {
            if by == 1 { format!("{name}.{}", axis_name(axis)) } else { format!("{name}.{} * {by}L", axis_name(axis)) }
        };
        let terms = [
            shape.block_axis.map(|axis| scaled("blockIdx", axis, tile)),
            shape.thread_axis.map(|axis| scaled("threadIdx", axis, 1)),
        ];
        let start = terms.into_iter().flatten().reduce(|a, b| format!("{a} + {b}")).unwrap_or("0".to_owned());
        let stride = shape.block_axis.map_or(tile.to_string(), |axis| scaled("gridDim", axis, tile));

        let trips = writer.exprs.converted(trips);
        let name = writer.exprs.names.declare(Some(*trip), &writer.exprs.vars[*trip].name, Storage::Plain);
        let body = writer.list(&counted.body, &(locals - &VarSet::from([*trip])));
        let (per_thread, unroll, width) = (shape.per_thread, shape.unroll, shape.width);
        Some(render("thread_loop.j2", context! { trip => name, trips, start, stride, per_thread, unroll, width, body }))
    }
}
