//! Writes the host function of one directive: its parameters, its data and its launches.

use std::collections::BTreeMap;

use minijinja::context;

use super::expr::{Exprs, Side, type_name};
use super::kernel::{Argument, FINISH_THREADS, Function, Written};
use super::layout::string_literal;
use super::names::Storage;
use super::statements::{Dialect, Writer, braced};
use super::{File, render};
use crate::ir::{Expr, KernelId, Motion, Origin, Site, SiteKind, StmtKind, Type, UserKernel, VarId, VarSet, visit};
use crate::plan::{ArrayPlan, Axis, Kernel, Pattern, Plan, Touch, TouchKind};

/// How the host code calls a launcher.
pub struct Call {
    pub name: String,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub var: VarId,
    pub name: String,
    pub passing: Passing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// Fortran passes these by reference, which C++ reads as it does a value.
    Value,
    Address,
    Descriptor,
}

pub fn write(file: &File, name: String, site: &Site, plan: &Plan, kernels: &[Written]) -> (String, Call) {
    let vars = &plan.vars;
    let of_template = ["site", "region", "launch", "grid", "block", "partials"].map(String::from);
    let of_kernels = kernels
        .iter()
        .flat_map(|kernel| [kernel.main.name.clone(), kernel.second.name.clone(), kernel.partial_type.clone()]);
    let exprs = Exprs::new(vars, Side::Host, of_template.into_iter().chain(of_kernels.filter(|name| !name.is_empty())));
    let mut writer = Writer::new(exprs, Launches { plan, kernels });
    let (mut parameters, locals) = bind_host_variables(&mut writer.exprs, plan);
    writer.exprs.is_users = matches!(site.kind, SiteKind::Kernel(_));
    let shapes = bind_shapes(&mut writer.exprs, &parameters);
    let declined = site
        .condition
        .as_ref()
        .map(|condition| writer.exprs.converted(&!condition.clone()))
        .map(|text| format!("({text})"));

    let scalars = declare_scalars(&mut writer.exprs, plan, &locals);
    let arrays: Vec<String> = plan.arrays.iter().map(|array| describe(&mut writer.exprs, array)).collect();
    let (objects, described): (Vec<&str>, Vec<&str>) =
        arrays.iter().map(|text| text.split_once('\n').unwrap_or_default()).unzip();
    let list = format!("{{{}}}", objects.iter().map(|object| format!("&{object}")).collect::<Vec<_>>().join(", "));
    let data = |call: String| [described.as_slice(), &[&call]].concat().join("\n");
    let sections = match &site.kind {
        SiteKind::Kernel(kernel) => chevron_launch(&mut writer.exprs, kernel, &kernels[0].main),
        SiteKind::Data => vec![data(format!("acc2cu::data_begin(site, {list});"))],
        SiteKind::EnterData => vec![data(format!("acc2cu::enter_data(site, {list});"))],
        SiteKind::ExitData { finalize } => {
            vec![data(format!("acc2cu::exit_data(site, {list}, /* finalize */ {finalize});"))]
        }
        SiteKind::Update { if_present } => {
            vec![data(format!("acc2cu::update(site, {list}, /* if present */ {if_present});"))]
        }
        SiteKind::Compute(_) => {
            let mapping = if arrays.is_empty() {
                String::new()
            } else {
                data(format!("region.map({list});\n{}", device_pointers(&mut writer.exprs, plan)))
            };
            writer.exprs.side = Side::Launcher;
            vec![scalars, mapping, writer.body(&plan.launcher), results(&mut writer.exprs, plan)]
        }
    };

    let stream = if let SiteKind::Compute(region) = &site.kind { region.stream.as_ref() } else { None };
    let stream = stream
        .map(|stream| format!("(cudaStream_t){}", writer.exprs.exact(stream)).replace("(cudaStream_t)(long)", ""));
    let has_host_version =
        !site.anchor.is_rewritten && !plan.arrays.iter().any(|array| array.motion == Motion::InPlace);
    let mut prologue = writer.exprs.constants.clone();
    for (var, array, text) in shapes {
        if writer.exprs.used.contains(&var) {
            writer.exprs.used.insert(array);
            prologue.push(text);
        }
    }
    parameters.retain(|parameter| writer.exprs.used.contains(&parameter.var));
    let declare = |parameter: &Parameter| match (parameter.passing, type_name(vars[parameter.var].ty)) {
        (Passing::Descriptor, _) => format!("const acc2cu::Descriptor &{}", parameter.name),
        // Fortran's `loc` gives a number, and that is passed by reference like any other.
        (Passing::Address, ty) if file.is_fortran && vars[parameter.var].is_array() => {
            format!("{ty} *const &{}", parameter.name)
        }
        (Passing::Address, ty) => format!("{ty} *{}", parameter.name),
        (Passing::Value, ty) if file.is_fortran => format!("const {ty} &{}", parameter.name),
        (Passing::Value, ty) => format!("{ty} {}", parameter.name),
    };
    let is_construct = matches!(site.kind, SiteKind::Data);
    let moved = parameters.iter().filter(|parameter| parameter.passing != Passing::Value);
    let end_parameters = (is_construct && file.is_fortran)
        .then(|| moved.map(|parameter| format!("void * /* {} */", parameter.name)).collect::<Vec<_>>());
    let path = string_literal(file.sources.path(site.span.file).as_os_str().as_encoded_bytes());
    let context = context! {
        comment => file.quote(site.span),
        name => &name,
        parameters => parameters.iter().map(declare).collect::<Vec<_>>(),
        site => format!("{path}, {}, {}", string_literal(site.procedure.as_bytes()), site.span.line),
        prologue, declined, stream, has_host_version, sections, is_construct, end_parameters,
    };
    let template = match site.kind {
        SiteKind::Compute(_) => "launcher.cu.j2",
        SiteKind::Kernel(_) => "chevrons.cu.j2",
        _ => "data.cu.j2",
    };
    (render(template, context), Call { name, parameters })
}

/// Names a parameter for every host variable. Also returns the scalars that need a copy in the launcher.
fn bind_host_variables(exprs: &mut Exprs, plan: &Plan) -> (Vec<Parameter>, VarSet) {
    let vars = &plan.vars;
    let changed = &visit::writes(&plan.launcher) | &plan.resident();
    let touches = plan.arrays.iter().flat_map(|array| &array.touches);
    let in_clauses: VarSet = touches
        .flat_map(|touch| touch.ranges.iter().flat_map(|(first, last)| [first, last]).chain([&touch.condition]))
        .flat_map(Expr::reads)
        .collect();
    let (mut parameters, mut locals) = (Vec::new(), VarSet::new());
    for (var, host) in vars.ids().filter_map(|var| Some((var, vars[var].host()?))) {
        let has_address = plan.results.contains(&var)
            || plan.shared.contains(&var)
            || plan.unaliased.iter().any(|pair| pair.0 == var)
            || plan.arrays.iter().any(|array| array.var == var);
        let passing = match vars[var].is_array() {
            true if host.in_descriptor => Passing::Descriptor,
            false if !has_address => Passing::Value,
            _ => Passing::Address,
        };
        let is_direct = passing == Passing::Value && !changed.contains(&var);
        let name =
            exprs.names.reserve(&if is_direct { vars[var].name.clone() } else { format!("{}_host", vars[var].name) });
        let spelling = match passing {
            Passing::Descriptor => format!("(({} *){name}.address)", type_name(vars[var].ty)),
            Passing::Address if !vars[var].is_array() => format!("*{name}"),
            _ => name.clone(),
        };
        exprs.on_host.insert(var, spelling);
        if is_direct {
            exprs.names.bind(var, &name, Storage::Plain);
        } else if plan.inputs.contains(&var) || (in_clauses.contains(&var) && plan.resident().contains(&var)) {
            locals.insert(var);
        }
        parameters.push(Parameter { var, name, passing });
    }
    (parameters, locals)
}

/// For each extent and stride that a descriptor holds: it, its array, and its declaration.
fn bind_shapes(exprs: &mut Exprs, parameters: &[Parameter]) -> Vec<(VarId, VarId, String)> {
    let vars = exprs.vars;
    let bind = |var: VarId| {
        let (Origin::Extent(array, dim) | Origin::Stride(array, dim)) = vars[var].origin else { return None };
        let descriptor = &parameters.iter().find(|parameter| parameter.var == array)?.name;
        let value = match vars[var].origin {
            Origin::Extent(..) => format!("{descriptor}.extent({dim})"),
            _ => format!("{descriptor}.stride({dim}, site, {})", string_literal(vars[array].name.as_bytes())),
        };
        let name = exprs.names.reserve(&vars[var].name);
        exprs.names.bind(var, &name, Storage::Plain);
        Some((var, array, format!("const long {name} = {value};")))
    };
    vars.ids().filter_map(bind).collect()
}

fn declare_scalars(exprs: &mut Exprs, plan: &Plan, from_host: &VarSet) -> String {
    let (vars, resident) = (&plan.vars, plan.resident());
    let declare = |var: VarId| {
        let start = from_host.contains(&var).then(|| exprs.name(var).0).map(|host| match plan.shared.contains(&var) {
            true => format!("region.read({}, {})", string_literal(vars[var].name.as_bytes()), &host[1..]),
            false => host,
        });
        let (name, ty) = (exprs.names.reserve(&vars[var].name), type_name(vars[var].ty));
        // Ranges are worked out from the values that the loops will see.
        if from_host.contains(&var) {
            exprs
                .addresses
                .extend(exprs.on_host.remove(&var).and_then(|host| Some((var, host.strip_prefix('*')?.to_owned()))));
        }
        exprs.names.bind(var, &name, if resident.contains(&var) { Storage::Resident } else { Storage::Plain });
        match (resident.contains(&var), start) {
            (true, Some(start)) => format!("acc2cu::Scalar<{ty}> {name}(region, {start});"),
            (true, None) => format!("acc2cu::Scalar<{ty}> {name}(region);"),
            (false, start) => format!("{ty} {name} = {};", start.unwrap_or_default()),
        }
    };
    (from_host | &resident).into_iter().map(declare).collect::<Vec<_>>().join("\n")
}

/// The name of the array's `acc2cu::Array` on one line, then the statements that make it.
fn describe(exprs: &mut Exprs, array: &ArrayPlan) -> String {
    let var = &exprs.vars[array.var];
    let object = exprs.names.reserve(&format!("{}_data", var.name));
    exprs.described.insert(array.var, object.clone());
    let host = exprs.name(array.var).0;
    let host = host.strip_prefix('*').unwrap_or(bare(&host)).to_owned();
    let mut braces = |parts: &[Option<&Expr>]| {
        let parts = parts.iter().map(|part| {
            part.map_or("acc2cu::unknown_extent".to_owned(), |part| exprs.converted(&part.clone().to(Type::LONG)))
        });
        format!("{{{}}}", parts.collect::<Vec<_>>().join(", "))
    };
    let dims: Vec<String> =
        var.dims.iter().map(|dim| braces(&[Some(&dim.lower), dim.extent.as_ref(), Some(&dim.stride)])).collect();
    let shape = if dims.is_empty() { String::new() } else { format!(", {{{}}}", dims.join(", ")) };
    let ranges: Vec<Vec<String>> = array
        .touches
        .iter()
        .map(|touch| touch.ranges.iter().map(|(first, last)| braces(&[Some(first), Some(last)])).collect())
        .collect();

    let name = string_literal(
        var.host().map_or(&var.name, |host| host.shown_as.as_ref().unwrap_or(&host.designator)).as_bytes(),
    );
    let mut lines = vec![
        object.clone(),
        format!("acc2cu::Array {object}({name}, acc2cu::{}, {host}{shape});", motion_name(array.motion)),
    ];
    for (Touch { condition, kind, .. }, ranges) in array.touches.iter().zip(ranges).filter(|_| var.is_array()) {
        let method = match kind {
            TouchKind::Reads => "reads",
            TouchKind::Writes => "writes",
            TouchKind::MayRead => "may_read",
            TouchKind::MayWrite => "may_write",
            TouchKind::Section => "section",
        };
        let guard = if condition.constant() == Some(1) {
            String::new()
        } else {
            format!("if ({}) ", exprs.converted(condition))
        };
        lines.push(format!("{guard}{object}.{method}({{{}}});", ranges.join(", ")));
    }
    lines.extend(array.is_unbounded.then(|| format!("{object}.unbounded();")));
    lines.join("\n")
}

fn motion_name(motion: Motion) -> &'static str {
    match motion {
        Motion::InPlace => "device_data",
        Motion::Delete => "remove",
        Motion::UpdateHost => "update_host",
        Motion::UpdateDevice => "update_device",
        _ => motion.clause(Default::default()),
    }
}

fn device_pointers(exprs: &mut Exprs, plan: &Plan) -> String {
    let mut lines = Vec::new();
    for (scalar, pointers) in &plan.unaliased {
        let objects: Vec<String> = pointers.iter().map(|pointer| format!("&{}", exprs.described[pointer])).collect();
        let name = string_literal(plan.vars[*scalar].name.as_bytes());
        lines.push(format!("region.require_apart({name}, {}, {{{}}});", exprs.addresses[scalar], objects.join(", ")));
    }
    for array in &plan.arrays {
        let var = &plan.vars[array.var];
        let name = exprs.names.reserve(&var.name);
        exprs.names.bind(array.var, &name, Storage::Plain);
        lines.push(format!(
            "auto *const {name} = {}.device<{}{}>();",
            exprs.described[&array.var],
            type_name(var.ty),
            exprs.row_suffix(array.var)
        ));
    }
    lines.join("\n")
}

fn results(exprs: &mut Exprs, plan: &Plan) -> String {
    let give_back = |&var: &VarId| {
        let (value, host) = (exprs.exact(&plan.vars.read(var)), &exprs.addresses[&var]);
        match plan.shared.contains(&var) {
            true => format!("region.write({}, {host}, {value});", string_literal(plan.vars[var].name.as_bytes())),
            false => format!("*{host} = {value};"),
        }
    };
    plan.results.iter().map(give_back).collect::<Vec<_>>().join("\n")
}

/// The statements that start a kernel of the user's, and the one that registers its name.
fn chevron_launch(exprs: &mut Exprs, kernel: &UserKernel, function: &Function) -> Vec<String> {
    let vars = exprs.vars;
    let shared = visit::all(&kernel.body).into_iter().filter_map(|stmt| match stmt.kind {
        StmtKind::Declare(var) if matches!(vars[var].origin, Origin::Shared { is_dynamic: true }) => Some(var),
        _ => None,
    });
    let counts: Vec<(VarId, Expr)> =
        shared.map(|array| (array, vars[array].element_count().unwrap_or(Expr::long(0)))).collect();
    let (mut lines, mut arguments) = (Vec::new(), vec![function.name.clone()]);
    for argument in &function.arguments {
        let (Argument::Array(var) | Argument::Value(var)) = *argument else { continue };
        let mut name = exprs.name(var).0;
        if vars[var].is_array() {
            let address = std::mem::replace(&mut name, exprs.names.reserve(&vars[var].name));
            exprs.names.bind(var, &name, Storage::Plain);
            lines.push(format!(
                "auto *const {name} = launch.device_data({}, {});",
                string_literal(vars[var].name.as_bytes()),
                bare(&address)
            ));
        }
        arguments.push(name);
    }
    exprs.side = Side::Launcher;
    let shares = counts
        .iter()
        .map(|(array, count)| format!("launch.share<{}>({});", type_name(vars[*array].ty), exprs.converted(count)));
    lines.extend(shares.map(|line| line.replace("blockDim.", "launch.block.").replace("gridDim.", "launch.grid.")));
    lines.push(format!("launch.run({});", arguments.join(", ")));
    let registered = format!(
        "static const acc2cu::KernelName {0}_name({1}, (const void *){0});",
        function.name,
        string_literal(kernel.full_name.as_bytes())
    );
    vec![lines.join("\n"), registered]
}

/// Without the parentheses that a cast needs before a subscript.
fn bare(address: &str) -> &str {
    address.strip_prefix('(').and_then(|cast| cast.strip_suffix(')')).unwrap_or(address)
}

struct Launches<'a> {
    plan: &'a Plan,
    kernels: &'a [Written],
}

impl<'a> Dialect<'a> for Launches<'a> {
    fn declare_array(writer: &mut Writer<'a, Self>, array: VarId) -> String {
        let var = &writer.exprs.vars[array];
        let count = writer.exprs.converted(&var.element_count().unwrap_or(Expr::long(1)));
        let name = writer.exprs.names.declare(Some(array), &var.name, Storage::Scratch);
        format!(
            "acc2cu::Scratch<{}> {name}(region, {}, {count});",
            type_name(var.ty),
            string_literal(var.name.as_bytes())
        )
    }

    fn launch(writer: &mut Writer<'a, Self>, id: KernelId, is_alone: bool) -> String {
        let (kernel, written) = (&writer.dialect.plan.kernels[id.0], &writer.dialect.kernels[id.0]);
        let (exprs, line) = (&mut writer.exprs, kernel.span.line);
        let opened = exprs.names.open();
        let mut lines = Vec::new();
        let (mut grid, block) = grid_and_block(exprs, kernel);

        let waves = match kernel.pattern {
            Pattern::Reduce { waves, .. } => Some(waves),
            Pattern::Scan { .. } => Some(1),
            _ => None,
        };
        let counts: Vec<(VarId, Expr)> =
            kernel.workspaces.iter().filter_map(|&array| Some((array, exprs.vars[array].element_count()?))).collect();
        let bytes = counts
            .iter()
            .map(|(array, count)| count.clone() * Expr::long(exprs.vars[*array].ty.size()))
            .reduce(|a, b| a + b);
        let sized = match (bytes, waves) {
            (Some(bytes), _) => {
                Some(format!("region.within_workspace({grid}, {}, {})", kernel.threads(), exprs.converted(&bytes)))
            }
            (None, waves) => waves.map(|waves| format!("region.resident({grid}, {}, {waves})", kernel.threads())),
        };
        if let Some(sized) = sized {
            lines.push(format!("const dim3 grid = {sized};"));
            grid = "grid".to_owned();
        }
        let mut workspaces = BTreeMap::new();
        for (array, count) in counts {
            let var = &exprs.vars[array];
            let name = exprs.names.declare(None, &format!("{}_workspace", var.name), Storage::Scratch);
            let each = exprs.converted(&(count * Expr::long(kernel.threads())));
            lines.push(format!(
                "acc2cu::Scratch<{}> {name}(region, {}, acc2cu::count(grid) * ({each}));",
                type_name(var.ty),
                string_literal(var.name.as_bytes())
            ));
            workspaces.insert(array, name);
        }
        if waves.is_some() {
            let start_values = if matches!(kernel.pattern, Pattern::Scan { .. }) { " + 1" } else { "" };
            lines.push(format!(
                "acc2cu::Scratch<{}> partials(region, \"partial results\", acc2cu::count(grid){start_values});",
                written.partial_type
            ));
        }

        let mut launch = |function: &Function, grid: &str, block: &str| {
            let argument = |argument: &Argument| match *argument {
                Argument::Array(array) => match exprs.name(array) {
                    (name, Storage::Scratch) => name + ".get()",
                    (name, _) => name,
                },
                Argument::Workspace(array) => format!("{}.get()", workspaces[&array]),
                Argument::Value(var) => exprs.name(var).0,
                Argument::CellIn(var) => exprs.name(var).0 + ".input()",
                Argument::CellOut(var) => exprs.name(var).0 + ".output()",
                Argument::Partials => "partials.get()".to_owned(),
                Argument::Blocks => "(int)acc2cu::count(grid)".to_owned(),
            };
            let arguments: String = function.arguments.iter().map(argument).map(|text| format!(", {text}")).collect();
            format!("region.launch({line}, {}, {grid}, {block}{arguments});", function.name)
        };
        lines.extend(match kernel.pattern {
            Pattern::InOrder { is_fallback: true } => {
                vec![
                    format!("region.explain_in_order({line}, {});", string_literal(kernel.reason.as_bytes())),
                    launch(&written.main, &grid, &block),
                ]
            }
            Pattern::InOrder { .. } | Pattern::Written | Pattern::Map => vec![launch(&written.main, &grid, &block)],
            Pattern::Reduce { .. } => {
                vec![launch(&written.main, &grid, &block), launch(&written.second, "1", &FINISH_THREADS.to_string())]
            }
            Pattern::Scan { .. } => vec![launch(&written.second, &grid, &block), launch(&written.main, &grid, &block)],
        });
        exprs.names.close(opened);
        let text = lines.join("\n");
        if grid == "grid" && !is_alone { braced(&text) } else { text }
    }
}

fn grid_and_block(exprs: &mut Exprs, kernel: &Kernel) -> (String, String) {
    let (mut grid, mut block) = (BTreeMap::new(), BTreeMap::new());
    for mapped in &kernel.loops {
        let shape = &mapped.shape;
        block.extend(shape.thread_axis.map(|axis| (axis, shape.width.to_string())));
        let Some(axis) = shape.block_axis else { continue };
        let (trips, tile) = (exprs.converted(&mapped.trips), shape.width * shape.per_thread.unwrap_or(1));
        let limit = if axis == Axis::X { "acc2cu::most_blocks_x" } else { "acc2cu::most_blocks_yz" };
        grid.insert(
            axis,
            match (&shape.most_blocks, shape.per_thread) {
                (Some(most), _) => {
                    format!("acc2cu::blocks({trips}, {tile}, acc2cu::min<long>({}, {limit}))", exprs.converted(most))
                }
                (None, Some(_)) => format!("region.covering_blocks({trips}, {tile})"),
                (None, None) => format!("acc2cu::blocks({trips}, {tile}, {limit})"),
            },
        );
    }
    let spell = |sizes: BTreeMap<Axis, String>| match sizes.into_values().collect::<Vec<_>>().as_slice() {
        [] => "1".to_owned(),
        [only] => only.clone(),
        several => format!("dim3({})", several.join(", ")),
    };
    (spell(grid), spell(block))
}
