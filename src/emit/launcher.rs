//! Writes the host function of one directive: its parameters, its data and its launches.

use std::collections::BTreeMap;

use minijinja::context;

use super::definitions::Symbols;
use super::expr::{Exprs, Side};
use super::kernel::{Argument, Function, Written};
use super::launches::{self, Launches};
use super::layout::string_literal;
use super::names::Storage;
use super::statements::Writer;
use super::{File, premises, render, requests, verifier};
use crate::gpu::call_graph;
use crate::ir::print::Printer;
use crate::ir::{Expr, Lifetime, Motion, Origin, Rows, Site, SiteKind, StmtKind, UserKernel, VarId, VarSet, visit};
use crate::schedule::{ArrayPlan, Plan, Touch, TouchKind};

/// How the host code calls a launcher.
pub struct Call {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The runtime must hear when the host has run the region: to compare the results, or to take its data back.
    pub ends_host_turn: bool,
}

pub struct Parameter {
    pub var: VarId,
    pub name: String,
    pub passing: Passing,
    /// It arrives as a pointer, which is null if the variable is absent. C passes a zero for an absent value.
    pub is_nullable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// Fortran passes these by reference, which C++ reads as it does a value.
    Value,
    Address,
    Descriptor,
    /// The address of the pointer that the variable lies behind.
    BasePointer,
}

/// `aliased` is the launcher of the plan's [`Plan::aliased`] version.
pub fn write(
    file: &File,
    name: String,
    site: &Site,
    plan: &Plan,
    kernels: &[Written],
    aliased: Option<&Call>,
) -> (String, Call) {
    let vars = &plan.vars;
    let of_template = ["site", "region", "launch", "verifier"].into_iter().chain(launches::NAMES).map(String::from);
    let of_kernels = kernels.iter().flat_map(|kernel| [kernel.main.name.clone(), kernel.partial_type.clone()]);
    let symbols = Symbols::new(file, vars);
    let exprs = Exprs::new(&symbols, Side::Host, of_template.chain(of_kernels.filter(|name| !name.is_empty())));
    let mut writer = Writer::new(exprs, Launches { plan, kernels });
    let (mut parameters, locals) = bind_host_variables(&mut writer.exprs, plan, file.is_fortran);
    writer.exprs.is_users = matches!(site.kind, SiteKind::Kernel(_));
    let optional =
        parameters.iter().filter(|parameter| parameter.is_nullable && parameter.passing != Passing::BasePointer);
    let given: BTreeMap<VarId, String> = optional
        .map(|parameter| (parameter.var, writer.exprs.names.reserve(&format!("{}_given", vars[parameter.var].name))))
        .collect();
    let shapes = bind_shapes(&mut writer.exprs, &parameters, &given);

    let has_host_version = !site.anchor.is_rewritten && !plan.arrays.iter().any(|array| vars[array.var].is_on_device());
    let asks_offloading = match site.kind {
        SiteKind::Compute(_) => has_host_version,
        SiteKind::Settings(_) => false,
        _ => true,
    };
    let unwanted = site.condition.as_ref().map(|condition| writer.exprs.converted(&!condition.clone()));
    let declined: Vec<String> =
        asks_offloading.then(|| "!acc2cu::offloading()".to_owned()).into_iter().chain(unwanted).collect();
    let aliased = aliased.map(|call| passed_on(call, plan, &parameters, &given, &mut writer.exprs));
    let fetches = plan.updates.iter().any(|array| array.motion == Motion::UpdateHost);
    let printer = Printer { vars, spelling: file.spelling };
    let tests =
        |exprs: &mut Exprs| premises::tests(exprs, plan, printer, has_host_version && !fetches, aliased.as_deref());
    let sections = sections(&mut writer, site, &locals, tests);

    let mut prologue = writer.exprs.constants.clone();
    for (var, array, text) in shapes {
        if writer.exprs.used.contains(&var) {
            writer.exprs.used.insert(array);
            prologue.push(text);
        }
    }
    parameters.retain(|parameter| writer.exprs.used.contains(&parameter.var));
    let mut declare = |parameter: &Parameter| {
        let (name, var) = (&parameter.name, &vars[parameter.var]);
        let ty = match (parameter.passing, symbols.type_name(var.ty)) {
            (Passing::BasePointer, _) => if file.is_fortran { "void *const &" } else { "void *" }.to_owned(),
            (Passing::Descriptor, _) => "const acc2cu::Descriptor &".to_owned(),
            // Fortran's `loc` gives a number, and that is passed by reference like any other.
            (Passing::Address, ty) if file.is_fortran && var.is_array() => format!("{ty} *const &"),
            (Passing::Address, ty) => format!("{ty} *"),
            (Passing::Value, ty) if file.is_fortran => {
                if var.ty.is_pointer() {
                    format!("{ty} const &")
                } else {
                    format!("const {ty} &")
                }
            }
            (Passing::Value, ty) => format!("{ty} "),
        };
        if !parameter.is_nullable {
            return format!("{ty}{name}");
        }
        let given =
            if parameter.passing == Passing::BasePointer { &format!("{name}_given") } else { &given[&parameter.var] };
        prologue
            .insert(0, format!("{ty}{name} = {}acc2cu::or_absent({given});", if ty.ends_with('*') { "&" } else { "" }));
        format!("{}{given}", ty.replace('&', "*"))
    };
    let declared: Vec<String> = parameters.iter().map(&mut declare).collect();
    let moved = parameters.iter().filter(|parameter| parameter.passing != Passing::Value);
    let is_compared = plan.verification.as_ref().is_some_and(|found| !found.lacks_host_code);
    let ends_host_turn = is_compared || (has_host_version && plan.may_leave_to_host());
    let end_parameters = ((matches!(site.kind, SiteKind::Data) || ends_host_turn) && file.is_fortran)
        .then(|| moved.map(|parameter| format!("void * /* {} */", parameter.name)).collect::<Vec<_>>());
    let path = string_literal(file.sources.path(site.span.file).as_os_str().as_encoded_bytes());
    let context = context! {
        comment => file.quote(site.span),
        name => &name,
        parameters => declared,
        site => format!("{path}, {}, {}", string_literal(site.procedure.as_bytes()), site.span.line),
        declined => declined.join(" || "),
        is_construct => matches!(site.kind, SiteKind::Data | SiteKind::Declare(Lifetime::Scope)),
        verifier => plan.verification.as_ref().map(|found| verifier::declaration(found, file.is_fortran)),
        transcript => requests::declaration(plan, file.is_fortran, plan.verification.is_some()),
        prologue, sections, end_parameters,
    };
    let template = match site.kind {
        SiteKind::Compute(_) => "launcher.cu.j2",
        SiteKind::Kernel(_) => "chevrons.cu.j2",
        _ => "data.cu.j2",
    };
    (render(template, context), Call { name, parameters, ends_host_turn })
}

/// A call of the `aliased` version's launcher, from one that has these `parameters`.
fn passed_on(
    aliased: &Call,
    plan: &Plan,
    parameters: &[Parameter],
    given: &BTreeMap<VarId, String>,
    exprs: &mut Exprs,
) -> String {
    let in_memory = || plan.aliased.iter().flat_map(|version| &version.in_memory);
    let argument = |wanted: &Parameter| {
        let scalar = in_memory().find(|kept| kept.array == wanted.var).map(|kept| kept.scalar);
        let is_base = |parameter: &Parameter| parameter.passing == Passing::BasePointer;
        let own =
            parameters.iter().find(|own| own.var == scalar.unwrap_or(wanted.var) && is_base(own) == is_base(wanted))?;
        exprs.used.insert(own.var);
        Some(match given.get(&wanted.var).filter(|_| wanted.is_nullable) {
            Some(_) if is_base(own) => format!("&{}", own.name),
            Some(given) => given.clone(),
            None if wanted.passing == Passing::Value && own.passing == Passing::Address => format!("*{}", own.name),
            None => own.name.clone(),
        })
    };
    format!("{}({})", aliased.name, aliased.parameters.iter().filter_map(argument).collect::<Vec<_>>().join(", "))
}

/// The launcher's statements, in paragraphs.
fn sections<'a>(
    writer: &mut Writer<'a, Launches<'a>>,
    site: &Site,
    locals: &VarSet,
    tests: impl FnOnce(&mut Exprs) -> String,
) -> Vec<String> {
    let (Launches { plan, kernels }, exprs) = (&writer.dialect, &mut writer.exprs);
    let plan = *plan;
    let number = site.queue.as_ref().map(|queue| exprs.converted(queue));
    let queue = number.as_ref().map(|number| format!(", acc2cu::queue(site, {number})")).unwrap_or_default();
    let mut start = Vec::new();
    if let Some(waits) = &site.waits {
        let numbers: Vec<String> = waits.iter().map(|number| exprs.listed(number)).collect();
        start.push(format!("acc2cu::wait(site, {{{}}}{queue});", numbers.join(", ")));
    }
    let reserves =
        plan.kernels.iter().flat_map(|kernel| call_graph::reserves(&kernel.body, &kernel.workspaces, &plan.vars));
    let owner = if matches!(site.kind, SiteKind::Kernel(_)) { "launch" } else { "region" };
    start.extend(
        std::collections::BTreeSet::from_iter(reserves).iter().map(|what| format!("{owner}.reserve_{what}();")),
    );
    if let SiteKind::Compute(region) = &site.kind {
        start.extend(number.map(|number| format!("region.run_in_queue({number});")));
        let stream = region.stream.as_ref().map(|stream| format!("(cudaStream_t){}", exprs.exact(stream)));
        start.extend(stream.map(|stream| format!("region.run_ahead({});", stream.replace("(cudaStream_t)(long)", ""))));
    }
    let (mut fetches, updates) = (Vec::new(), plan.updates.iter());
    for (array, (object, described)) in updates.map(|array| (array, describe(exprs, array))) {
        start.push(described);
        let calls = if array.motion == Motion::UpdateHost { &mut fetches } else { &mut start };
        calls.push(format!("acc2cu::update(site, {{&{object}}}, /* if present */ false{queue});"));
    }
    let (start, scalars) = (start.join("\n"), declare_scalars(exprs, plan, locals));
    let (objects, described): (Vec<String>, Vec<String>) =
        plan.arrays.iter().map(|array| describe(exprs, array)).unzip();
    let list = format!("{{{}}}", objects.iter().map(|object| format!("&{object}")).collect::<Vec<_>>().join(", "));

    let call = match &site.kind {
        SiteKind::Kernel(kernel) => {
            let mut parts = chevron_launch(exprs, kernel, &kernels[0].main);
            parts[0] = [start, parts[0].clone()].join("\n").trim_start().to_owned();
            return parts;
        }
        SiteKind::Compute(_) => {
            let tests = Some(tests(exprs)).filter(|tests| !tests.is_empty());
            let mapping =
                (!objects.is_empty()).then(|| format!("region.map({list});\n{}", device_pointers(exprs, plan)));
            let has_pointers = plan.vars.ids().any(|var| plan.vars[var].ty.is_pointer() || plan.vars[var].is_pointee());
            let follows = has_pointers.then(|| "region.follows_pointers();".to_owned());
            let mut mapping: Vec<String> = described.into_iter().chain(tests).chain(follows).chain(mapping).collect();
            for &var in locals.iter().filter(|&&var| plan.vars[var].ty.is_pointer() && !plan.vars[var].is_array()) {
                let value = exprs.exact(&plan.vars.read(var));
                mapping.push(format!("{} = region.device_pointer({value});", exprs.name(var).0));
            }
            let verifying = plan.verification.as_ref().map(|found| verifier::beginning(found, plan, exprs));
            exprs.side = Side::Launcher;
            return vec![
                start,
                scalars,
                mapping.join("\n"),
                verifying.unwrap_or_default(),
                writer.body(&plan.launcher),
                results(&mut writer.exprs, plan),
                fetches.join("\n"),
            ];
        }
        SiteKind::Wait => return vec![start],
        SiteKind::Settings(calls) => {
            let call = |(function, arguments): &(&str, Vec<Expr>)| {
                let arguments: String =
                    arguments.iter().map(|argument| format!(", {}", exprs.converted(argument))).collect();
                format!("acc2cu::{function}(site{arguments});")
            };
            return calls.iter().map(call).collect();
        }
        SiteKind::Data => format!("data_begin(site, {list})"),
        SiteKind::EnterData => format!("enter_data(site, {list})"),
        SiteKind::ExitData { finalize } => format!("exit_data(site, {list}, /* finalize */ {finalize})"),
        SiteKind::Update { if_present } => format!("update(site, {list}, /* if present */ {if_present}{queue})"),
        SiteKind::Declare(Lifetime::Scope) => format!("data_begin(site, {list}, /* declaration */ true)"),
        SiteKind::Declare(Lifetime::Program) => format!("declare(site, {list})"),
        SiteKind::Declare(Lifetime::Allocated { is_local }) => {
            format!("after_allocate(site, {list}, /* local */ {is_local})")
        }
        SiteKind::Declare(Lifetime::Deallocated) => format!("before_deallocate(site, {list})"),
    };
    vec![start, [described, vec![format!("acc2cu::{call};")]].concat().join("\n")]
}

/// Names a parameter for every host variable. Also returns the scalars that need a copy in the launcher.
fn bind_host_variables(exprs: &mut Exprs, plan: &Plan, is_fortran: bool) -> (Vec<Parameter>, VarSet) {
    let vars = &plan.vars;
    let changed = &visit::writes(&plan.launcher) | &plan.resident();
    let moved = || plan.arrays.iter().chain(&plan.updates);
    let touches = moved().flat_map(|array| &array.touches);
    let in_clauses: VarSet = touches
        .flat_map(|touch| touch.ranges.iter().flat_map(|(first, last)| [first, last]).chain([&touch.condition]))
        .flat_map(Expr::reads)
        .collect();
    let versions = std::iter::once(plan).chain(plan.aliased.iter().map(|version| &version.plan));
    let addressed: VarSet =
        versions.flat_map(|plan| &(&plan.results | &plan.shared) | &plan.tested_scalars()).collect();
    let (mut parameters, mut locals) = (Vec::new(), VarSet::new());
    for (var, host) in vars.ids().filter_map(|var| Some((var, vars[var].host()?))) {
        let has_address = addressed.contains(&var) || moved().any(|array| array.var == var);
        let passing = match vars[var].is_array() {
            true if host.in_descriptor => Passing::Descriptor,
            false if !has_address => Passing::Value,
            _ => Passing::Address,
        };
        let is_direct = passing == Passing::Value && !changed.contains(&var) && !vars[var].ty.is_pointer();
        let name =
            exprs.names.reserve(&if is_direct { vars[var].name.clone() } else { format!("{}_host", vars[var].name) });
        let spelling = match passing {
            Passing::Descriptor => format!("(({} *){name}.address)", exprs.symbols.type_name(vars[var].ty)),
            Passing::Address if !vars[var].is_array() => format!("*{name}"),
            _ => name.clone(),
        };
        exprs.on_host.insert(var, spelling);
        if is_direct {
            exprs.names.bind(var, &name, Storage::Plain);
        } else if plan.inputs.contains(&var) || (in_clauses.contains(&var) && plan.resident().contains(&var)) {
            locals.insert(var);
        }
        let is_nullable = host.is_optional && (is_fortran || passing != Passing::Value);
        parameters.push(Parameter { var, name, passing, is_nullable });
        if host.base_pointer.is_some() && moved().any(|array| array.var == var) {
            let name = exprs.names.reserve(&format!("{}_pointer", vars[var].name));
            exprs.base_pointers.insert(var, name.clone());
            let is_nullable = host.is_optional && is_fortran;
            parameters.push(Parameter { var, name, passing: Passing::BasePointer, is_nullable });
        }
    }
    (parameters, locals)
}

/// For each extent, stride and presence that a parameter tells: it, that parameter's variable, and its declaration.
/// `given` are the pointers to the optional ones.
fn bind_shapes(
    exprs: &mut Exprs,
    parameters: &[Parameter],
    given: &BTreeMap<VarId, String>,
) -> Vec<(VarId, VarId, String)> {
    let vars = exprs.vars;
    let descriptor = |array| parameters.iter().find(|parameter| parameter.var == array).map(|found| &found.name);
    let bind = |var: VarId| {
        let (source, value) = match vars[var].origin {
            Origin::Extent(array, dim) => (array, format!("{}.extent({dim})", descriptor(array)?)),
            Origin::Stride(array, dim) => {
                let name = string_literal(vars[array].name.as_bytes());
                (array, format!("{}.stride({dim}, site, {name})", descriptor(array)?))
            }
            Origin::Presence(of) => (of, format!("{} != nullptr", given.get(&of)?)),
            _ => return None,
        };
        let name = exprs.names.reserve(&vars[var].name);
        exprs.names.bind(var, &name, Storage::Plain);
        Some((var, source, format!("const {} {name} = {value};", exprs.symbols.type_name(vars[var].ty))))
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
        let (name, ty) = (exprs.names.reserve(&vars[var].name), exprs.symbols.type_name(vars[var].ty));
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

/// The name of the array's `acc2cu::Array`, and the statements that make it.
fn describe(exprs: &mut Exprs, array: &ArrayPlan) -> (String, String) {
    let var = &exprs.vars[array.var];
    let object = exprs.names.reserve(&format!("{}_data", var.name));
    exprs.described.insert(array.var, object.clone());
    let host = exprs.name(array.var).0;
    let host = host.strip_prefix('*').unwrap_or(bare(&host)).to_owned();
    let mut braces = |parts: &[Option<&Expr>]| {
        let parts =
            parts.iter().map(|part| part.map_or("acc2cu::unknown_extent".to_owned(), |part| exprs.listed(part)));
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
    let mut lines =
        vec![format!("acc2cu::Array {object}({name}, acc2cu::{}, {host}{shape});", motion_name(array.motion))];
    lines.extend(exprs.base_pointers.get(&array.var).map(|pointer| format!("{object}.held_in({pointer});")));
    lines.extend(array.guessed_dim.map(|dim| format!("{object}.may_end_anywhere_along({dim});")));
    for (touch @ Touch { condition, kind, .. }, ranges) in array.touches.iter().zip(ranges).filter(|_| var.is_array()) {
        let is_also = |kind| array.touches.contains(&touch.as_kind(kind));
        let method = match kind {
            TouchKind::Reads if is_also(TouchKind::Writes) => continue,
            TouchKind::Reads => "reads",
            TouchKind::Writes if is_also(TouchKind::Reads) => "writes",
            TouchKind::Writes => "overwrites",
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
    lines.extend(array.overrules_section.then(|| format!("{object}.overrule_section();")));
    lines.extend(array.is_unbounded.then(|| format!("{object}.unbounded();")));
    lines.extend(array.is_zeroed.then(|| format!("{object}.zeroed();")));
    lines.extend(var.rows().map(|rows| match rows {
        Rows::BehindPointers(count) => format!("{object}.through_pointers({count});"),
        Rows::Listed(count) => format!("{object}.through_list({count});"),
    }));
    (object, lines.join("\n"))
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
    for array in &plan.arrays {
        let var = &plan.vars[array.var];
        let name = exprs.names.reserve(&var.name);
        exprs.names.bind(array.var, &name, Storage::Plain);
        if let Some(arguments) = exprs.rows_arguments(array.var) {
            lines.push(format!("const auto {name} = {}.device_rows<{arguments}>();", exprs.described[&array.var]));
            continue;
        }
        lines.push(format!(
            "auto *const {name} = {}.device<{}{}>();",
            exprs.described[&array.var],
            exprs.symbols.type_name(var.ty),
            exprs.row_suffix(array.var)
        ));
    }
    lines.join("\n")
}

fn results(exprs: &mut Exprs, plan: &Plan) -> String {
    let give_back = |&var: &VarId| {
        let (value, host) = (exprs.exact(&plan.vars.read(var)), &exprs.addresses[&var]);
        let value = if plan.vars[var].ty.is_pointer() { format!("region.host_pointer({value})") } else { value };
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
    let shares = counts.iter().map(|(array, count)| {
        format!("launch.share<{}>({});", exprs.symbols.type_name(vars[*array].ty), exprs.converted(count))
    });
    lines.extend(shares.map(|line| line.replace("blockDim.", "launch.block.").replace("gridDim.", "launch.grid.")));
    arguments.extend(function.arguments.contains(&Argument::Recorder).then(requests::recorder));
    lines.push(format!("launch.run({});", arguments.join(", ")));
    lines.extend(requests::replay(function, "launch.stream"));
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
