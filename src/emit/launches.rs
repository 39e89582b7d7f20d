//! Writes the statements that start one kernel: its grid, its memory, and the choice among its variants.

use std::collections::BTreeMap;

use super::expr::{Exprs, part_name, type_name};
use super::kernel::{Argument, Written, axis_name};
use super::layout::string_literal;
use super::names::Storage;
use super::requests;
use super::statements::{Dialect, Writer, braced};
use crate::ir::{Expr, KernelId, VarId};
use crate::schedule::{
    Axis, Kernel, Lanes, Length, MappedLoop, Pattern, Plan, Role, Slicing, Sweep, Tiling, Variants, Version,
};

/// What the statements here declare.
pub const NAMES: [&str; 8] =
    ["grid", "block", "partials", "slices", "lanes", "is_binned", "is_compact", requests::NAME];

pub struct Launches<'a> {
    pub plan: &'a Plan,
    pub kernels: &'a [Written],
}

impl<'a> Dialect<'a> for Launches<'a> {
    fn declare_array(writer: &mut Writer<'a, Self>, array: VarId) -> String {
        let var = &writer.exprs.vars[array];
        let count = writer.exprs.converted(&var.element_count().unwrap_or(Expr::long(1)));
        let name = writer.exprs.names.declare(Some(array), &var.name, Storage::Scratch);
        scratch(&writer.exprs.symbols.type_name(var.ty), &name, &var.name, &count)
    }

    fn launch(writer: &mut Writer<'a, Self>, id: KernelId, is_alone: bool) -> String {
        let (kernel, written) = (&writer.dialect.plan.kernels[id.0], &writer.dialect.kernels[id.0]);
        let opened = writer.exprs.names.open();
        let mut launch =
            Launch { exprs: &mut writer.exprs, kernel, written, lines: Vec::new(), workspaces: BTreeMap::new() };
        launch.declare_block();
        let (function, mut lines) = (launch.variant(), Vec::new());
        if kernel.version == Version::Fallback && !kernel.is_parallel() {
            lines.push(format!(
                "region.explain_in_order({}, {});",
                kernel.span.line,
                string_literal(
                    crate::report::wording::kernel_reason(
                        kernel,
                        crate::ir::print::Printer { vars: launch.exprs.vars, spelling: Default::default() }
                    )
                    .as_bytes()
                )
            ));
        }
        match kernel.pattern {
            Pattern::Tiled(Tiling { sweep: Some(Sweep { part: part @ 2.., .. }), .. }) => {
                let (large, small) = (launch.grid(1), launch.grid(2));
                launch.lines.push(format!("const dim3 grid = {large};"));
                let whole = braced(&launch.call(&format!("{function}<{part}>"), "grid"));
                let halved = braced(&launch.call(&format!("{function}<{}>", part / 2), &small));
                lines.push(format!("if (region.is_filled_by(grid)) {whole} else {halved}"));
            }
            _ => {
                let grid = launch.sized_grid();
                let settling = launch.exact_sums();
                lines.push(launch.call(&function, &grid));
                lines.extend(settling);
            }
        }
        lines.extend(requests::replay(&written.main, "region.stream()"));
        if writer.dialect.plan.verification.is_some() && kernel.is_parallel() {
            let terms = kernel.shared_steps.iter().fold(iterations(kernel), |rows, steps| rows + steps.clone());
            lines.push(format!("verifier.count_iterations({});", launch.exprs.converted(&terms)));
        }
        let declarations = launch.lines;
        writer.exprs.names.close(opened);
        let text = [declarations.as_slice(), &lines].concat().join("\n");
        if declarations.is_empty() || is_alone { text } else { braced(&text) }
    }
}

fn iterations(kernel: &Kernel) -> Expr {
    let dealt_out = kernel.loops.iter().filter(|mapped| mapped.shape.role != Role::Lanes);
    dealt_out.fold(Expr::long(1), |all, mapped| all * mapped.trips.clone())
}

fn with_lead(mapped: &MappedLoop) -> Expr {
    mapped.trips.clone() + Expr::int(mapped.shape.lead)
}

fn scratch(ty: &str, name: &str, shown_as: &str, count: &str) -> String {
    format!("acc2cu::Scratch<{ty}> {name}(region, {}, {count});", string_literal(shown_as.as_bytes()))
}

struct Launch<'e, 'a> {
    exprs: &'e mut Exprs<'a>,
    kernel: &'a Kernel,
    written: &'a Written,
    /// The declarations so far.
    lines: Vec<String>,
    /// The scratch memory of each local array, and of each array's exact sums.
    workspaces: BTreeMap<VarId, String>,
}

impl Launch<'_, '_> {
    /// Declares the sizes of a block that are chosen at the launch.
    fn declare_block(&mut self) {
        if let Some(Lanes::ByLength(length)) = self.kernel.team.as_ref().map(|team| &team.lanes) {
            let around = self.kernel.slicing.iter().filter(|slicing| slicing.holds_split_loops);
            let rows = around.fold(iterations(self.kernel), |rows, slicing| rows * slicing.trips.clone());
            let rows = self.exprs.converted(&rows);
            let length = match length {
                Length::Trips(trips) => self.exprs.converted(trips),
                Length::ShareOf(array) if rows.contains(' ') => {
                    format!("acc2cu::elements({}) / ({rows})", self.exprs.described[array])
                }
                Length::ShareOf(array) => format!("acc2cu::elements({}) / {rows}", self.exprs.described[array]),
            };
            self.lines.push(format!("const int lanes = region.lanes_for({rows}, {length});"));
        }
        let mut fitted: Vec<&MappedLoop> = self.kernel.loops.iter().filter(|mapped| mapped.shape.is_fitted).collect();
        fitted.sort_by_key(|mapped| mapped.shape.block_axis);
        if !fitted.is_empty() {
            let useful =
                |mapped: &&MappedLoop| self.exprs.converted(&(with_lead(mapped) / Expr::int(mapped.shape.per_thread)));
            let trips: Vec<String> = fitted.iter().map(useful).collect();
            self.lines.push(format!(
                "const dim3 block = acc2cu::fitted({}, {});",
                self.usual_block(),
                trips.join(", ")
            ));
        }
    }

    fn usual_block(&self) -> String {
        let width = |mapped: &MappedLoop| Some((mapped.shape.thread_axis?, mapped.shape.width.to_string()));
        match self.team_sizes() {
            Some((lanes, teams)) => format!("dim3({lanes}, {teams})"),
            None => spelled(self.kernel.loops.iter().filter_map(width).collect()),
        }
    }

    /// The kernel to start, as an expression.
    fn variant(&mut self) -> String {
        let name = &self.written.main.name;
        let iterations = iterations(self.kernel);
        match &self.kernel.variants {
            Variants::Offsets { arrays, unit_strides } => {
                let small: Vec<String> =
                    arrays.iter().map(|array| format!("{}.has_small_offsets()", self.exprs.described[array])).collect();
                let tests: Vec<String> = small
                    .into_iter()
                    .chain(unit_strides.iter().map(|&stride| self.exprs.name(stride).0 + " == 1"))
                    .collect();
                self.lines.push(format!("const bool is_compact = {};", tests.join(" && ")));
                format!("is_compact ? {name}<int> : {name}<long>")
            }
            Variants::Bins(arrays) => {
                let trips = self.exprs.converted(&iterations);
                let are_few = |(array, _): &(VarId, _)| {
                    format!(
                        "acc2cu::are_few<{}>({}, {trips})",
                        type_name(self.exprs.vars[*array].ty),
                        self.exprs.described[array]
                    )
                };
                self.lines.push(format!(
                    "const bool is_binned = {};",
                    arrays.iter().map(are_few).collect::<Vec<_>>().join(" && ")
                ));
                format!("is_binned ? {name}<true> : {name}<false>")
            }
            Variants::One => name.clone(),
        }
    }

    /// Declares the kernel's exact sums. Returns what then adds them to their arrays.
    fn exact_sums(&mut self) -> Vec<String> {
        let mut declare = |&array: &VarId| {
            let var = &self.exprs.vars[array];
            let name = self.exprs.names.declare(None, &format!("{}_sums", var.name), Storage::Scratch);
            let (part, described) = (part_name(var.ty), &self.exprs.described[&array]);
            self.lines.push(format!("const acc2cu::ExactElements<{part}> {name}(region, {described});"));
            self.workspaces.insert(array, name.clone());
            format!("{name}.settle({});", self.kernel.span.line)
        };
        self.kernel.exact_arrays.iter().map(&mut declare).collect()
    }

    /// The threads of a team, and the teams of a block.
    fn team_sizes(&self) -> Option<(String, String)> {
        let team = self.kernel.team.as_ref()?;
        Some(match team.lanes {
            Lanes::Fixed(lanes) => (lanes.to_string(), (team.threads / lanes).to_string()),
            Lanes::ByLength(_) => ("lanes".to_owned(), format!("{} / lanes", team.threads)),
        })
    }

    /// With each thread taking a `fraction` of its iterations.
    fn grid(&mut self, fraction: i64) -> String {
        let mut sizes = BTreeMap::new();
        for mapped in &self.kernel.loops {
            let (shape, Some(axis)) = (&mapped.shape, mapped.shape.block_axis) else { continue };
            let tile = match self.team_sizes().filter(|_| shape.role == Role::Teams) {
                Some((_, teams)) => teams,
                None if shape.is_fitted && shape.per_thread == 1 => format!("block.{}", axis_name(axis)),
                None if shape.is_fitted => format!("{} * block.{}", shape.per_thread, axis_name(axis)),
                None => (shape.width * (shape.per_thread / fraction).max(1)).to_string(),
            };
            let trips = self.exprs.converted(&with_lead(mapped));
            let limit = if axis == Axis::X { "acc2cu::most_blocks_x" } else { "acc2cu::most_blocks_yz" };
            let size = match &shape.most_blocks {
                Some(most) => format!(
                    "acc2cu::blocks({trips}, {tile}, acc2cu::min<long>({}, {limit}))",
                    self.exprs.converted(most)
                ),
                None if shape.covers => format!("region.covering_blocks({trips}, {tile})"),
                None => format!("acc2cu::blocks({trips}, {tile}, {limit})"),
            };
            sizes.insert(axis, size);
        }
        spelled(sizes)
    }

    /// The grid, cut down to what the kernel's memory or its reduction suits. Declares that memory.
    fn sized_grid(&mut self) -> String {
        let (kernel, vars, threads, grid) = (self.kernel, self.exprs.vars, self.kernel.threads(), self.grid(1));
        let mut per_block = Vec::new();
        for &array in &kernel.workspaces {
            let teams = self.team_sizes().filter(|_| kernel.is_shared_by_team(array));
            let count = self.exprs.converted(&kernel.capacities[&array]);
            per_block
                .push((array, format!("({count}) * long({})", teams.map_or(threads.to_string(), |(_, teams)| teams))));
        }
        let bytes: Vec<String> =
            per_block.iter().map(|(array, count)| format!("{count} * {}", vars[*array].ty.size())).collect();
        let sized = match (&kernel.pattern, &kernel.variants) {
            _ if !bytes.is_empty() => format!("region.within_workspace({grid}, {threads}, {})", bytes.join(" + ")),
            (Pattern::Reduce { waves, .. }, Variants::Bins(_)) => {
                format!("region.resident({grid}, {threads}, is_binned ? 1 : {waves})")
            }
            (Pattern::Reduce { waves, .. }, _) => format!("region.resident({grid}, {threads}, {waves})"),
            (_, Variants::Bins(_)) => format!("region.resident({grid}, {threads}, is_binned ? 1 : 64)"),
            (Pattern::Scan { .. }, _) => grid,
            _ => {
                let Some(slicing) = &kernel.slicing else { return grid };
                let [trips, steps] = [&slicing.trips, &slicing.steps].map(|count| self.exprs.converted(count));
                let shared = self.team_sizes().map(|(lanes, _)| format!(" / {lanes}")).unwrap_or_default();
                format!("region.sliced({grid}, {threads}, {trips}, {steps}{shared})")
            }
        };
        self.lines.push(format!("const dim3 grid = {sized};"));
        for (array, count) in per_block {
            let name = self.exprs.names.declare(None, &format!("{}_workspace", vars[array].name), Storage::Scratch);
            self.lines.push(scratch(
                &self.exprs.symbols.type_name(vars[array].ty),
                &name,
                &vars[array].name,
                &format!("acc2cu::count(grid) * {count}"),
            ));
            self.workspaces.insert(array, name);
        }
        if let Some(Slicing { totals, .. }) = &kernel.slicing {
            let (rows, bytes) =
                (self.exprs.converted(&iterations(kernel)), totals.iter().map(|&var| vars[var].ty.size()).max());
            self.lines.push(format!(
                "const acc2cu::Slices slices(region, grid, {rows}, {}, {});",
                totals.len(),
                bytes.unwrap_or(0)
            ));
        }
        if let Pattern::Reduce { .. } = kernel.pattern {
            self.lines.push(scratch(&self.written.partial_type, "partials", "partial results", "acc2cu::count(grid)"));
        }
        "grid".to_owned()
    }

    fn call(&mut self, function: &str, grid: &str) -> String {
        let is_fitted = self.kernel.loops.iter().any(|mapped| mapped.shape.is_fitted);
        let block = if is_fitted { "block".to_owned() } else { self.usual_block() };
        let exprs = &mut *self.exprs;
        let argument = |argument: &Argument| match *argument {
            Argument::Array(array) => match exprs.name(array) {
                (name, Storage::Scratch) => name + ".get()",
                (name, _) => name,
            },
            Argument::Workspace(array) | Argument::Sums(array) => format!("{}.get()", self.workspaces[&array]),
            Argument::Bins(array) => {
                format!("acc2cu::bins_of<{}>({})", type_name(exprs.vars[array].ty), exprs.described[&array])
            }
            Argument::Mapped(array) => format!("acc2cu::MappedElements({})", exprs.described[&array]),
            Argument::Value(var) => exprs.name(var).0,
            Argument::CellIn(var) => exprs.name(var).0 + ".input()",
            Argument::CellOut(var) => exprs.name(var).0 + ".output()",
            Argument::Recorder => requests::recorder(),
            Argument::Slices => "slices".to_owned(),
            Argument::ReductionBuffer => "partials.reduction_buffer()".to_owned(),
            Argument::ScanStatus => format!("acc2cu::board_for<{}>(region, grid)", self.written.partial_type),
        };
        let arguments: String =
            self.written.main.arguments.iter().map(argument).map(|text| format!(", {text}")).collect();
        let method = if self.kernel.is_launched_in_parts() { "cover" } else { "launch" };
        format!("region.{method}({}, {function}, {grid}, {block}{arguments});", self.kernel.span.line)
    }
}

fn spelled(sizes: BTreeMap<Axis, String>) -> String {
    match sizes.into_values().collect::<Vec<_>>().as_slice() {
        [] => "1".to_owned(),
        [only] => only.clone(),
        several => format!("dim3({})", several.join(", ")),
    }
}
