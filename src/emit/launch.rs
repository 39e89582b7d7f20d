//! Translates one launch of a kernel.

use super::cxx::{self, exprs, runtime};
use super::definitions::part_type;
use super::names::Own;
use super::scope::{Companion, Scope};
use super::statements::axis_name;
use crate::gpu::kernel::{Kernel, Parameter};
use crate::gpu::launch::{BlockLimit, GridAxis, LaneChoice, Launch, Resizing, Variant, Width};
use crate::ir::{BinaryOp, VarId};
use crate::report::slow_work::{self, Explanation};
use crate::schedule::cost::FEWEST_STEPS_IN_A_SLICE;
use crate::schedule::{Axis, Confinement, Length, SlowWork, Version};
use crate::source::Span;

impl<'a> Scope<'a> {
    pub fn launch(&mut self, launch: &Launch) -> Vec<cxx::Stmt> {
        let kernel = &self.symbols.directive.kernels[launch.kernel.0];
        let mut launching = Launching { scope: self, launch, kernel, stmts: Vec::new() };
        launching.all();
        launching.stmts
    }

    /// The call by which the runtime warns of it, if need be.
    pub fn slow_work_warning(&mut self, slow: &SlowWork) -> cxx::Stmt {
        let words = slow_work::explanation(slow, self.symbols.file.printer(self.vars));
        let mut arguments = exprs![warning(slow.span, &words)];
        arguments.extend(slow.test.constant().is_none().then(|| self.exact(&slow.test)));
        let method = if matches!(slow.confinement, Confinement::Launcher(_)) { "warn_if_idle" } else { "warn_if_slow" };
        self.own(Own::Region).method(method, arguments).into()
    }

    pub fn scratch(&self, element: cxx::Type, name: &str, shown_as: &str, count: cxx::Expr) -> cxx::Declaration {
        let arguments = exprs![self.own(Own::Region), cxx::text(shown_as), count];
        cxx::Type::of_runtime("Scratch", &[&element]).declare(name).made_from(arguments)
    }

    /// What a launcher passes for a kernel's parameter. `None` where the runtime does.
    pub fn kernel_argument(&mut self, parameter: &Parameter, running: &str) -> Option<cxx::Expr> {
        let get = |object: cxx::Expr, method: &str| object.method(method, Vec::new());
        Some(match *parameter {
            Parameter::FirstBlock => return None,
            Parameter::Array { ref array, .. } => self.object(array.var),
            Parameter::MappedElements { array, .. } => {
                runtime("MappedElements").call(exprs![self.companion(array, Companion::Data)])
            }
            Parameter::Workspace(array) => get(self.companion(array, Companion::Workspace), "get"),
            Parameter::ExactSums(array) => get(self.companion(array, Companion::Sums), "get"),
            Parameter::Value(var) => self.object(var),
            Parameter::Cell { var, stored_by, .. } => {
                get(self.object(var), if stored_by.is_some() { "output" } else { "input" })
            }
            Parameter::Recorder => get(self.own(Own::Transcript), "recorder"),
            Parameter::ReductionBuffer => get(self.own(Own::Partials), "reduction_buffer"),
            Parameter::Slices => self.own(Own::Slices),
            Parameter::ScanStatus => runtime(cxx::instance("scan_status", &[&running]))
                .call(exprs![self.own(Own::Region), self.own(Own::Grid)]),
            Parameter::Progress => runtime("progress_of").call(exprs![self.own(Own::Region), self.own(Own::Grid)]),
            Parameter::Bins { array, .. } => self.about_array("bins_of", array, Vec::new()),
        })
    }

    /// A call of the runtime's template for the array's type, with the array's description first.
    fn about_array(&self, template: &str, array: VarId, more: Vec<cxx::Expr>) -> cxx::Expr {
        let function = runtime(cxx::instance(template, &[&self.ty(self.vars[array].ty)]));
        function.call([exprs![self.companion(array, Companion::Data)], more].concat())
    }
}

pub struct Launching<'s, 'a> {
    pub scope: &'s mut Scope<'a>,
    pub launch: &'s Launch,
    pub kernel: &'a Kernel<'a>,
    pub stmts: Vec<cxx::Stmt>,
}

impl Launching<'_, '_> {
    fn all(&mut self) {
        let (launch, schedule) = (self.launch, self.kernel.schedule);
        let name = &self.scope.kernel_names[launch.kernel.0].function;
        if launch.explains_itself {
            let words = slow_work::of_fallback(schedule, self.scope.symbols.file.printer(self.scope.vars));
            self.stmts.push(self.region("warn", exprs![warning(schedule.span, &words)]).into());
        }
        self.stmts.extend(schedule.slow_work.as_ref().map(|slow| self.scope.slow_work_warning(slow)));
        if schedule.version != Version::Usual {
            self.stmts.push(self.region("name_version", exprs![cxx::text(name)]).into());
        }
        let block = self.block();
        let checked = self.kernel.checked_array().map(|array| self.scope.companion(array, Companion::Data));
        let instance = |arguments: &[&dyn std::fmt::Display]| {
            let with = |checks| cxx::name(cxx::instance(name, &[arguments, &[&checks]].concat()));
            let versions = ["acc2cu::Checks::none", "acc2cu::Checks::faulting", "acc2cu::Checks::borrowing"].map(with);
            match checked.clone() {
                Some(array) => runtime("with_checks").call([array].into_iter().chain(versions).collect()),
                None if arguments.is_empty() => cxx::name(name),
                None => cxx::name(cxx::instance(name, arguments)),
            }
        };
        let variant = |argument: &dyn std::fmt::Display| instance(&[argument]);
        let function = match self.variant_test() {
            Some(test) if matches!(launch.variant, Variant::ByBins { .. }) => {
                test.select(variant(&true), variant(&false))
            }
            Some(test) => test.select(variant(&"int"), variant(&"long")),
            None => match &launch.variant {
                Variant::ByPart(parts) => self.choose_part(parts, |part| variant(part)),
                _ => instance(&[]),
            },
        };
        let grid = self.grid(&function);
        let settling = self.memory();
        let call = self.call(function, grid, block);
        self.stmts.push(call);
        self.stmts.extend(settling);
        if self.kernel.prints() {
            self.stmts.push(
                self.scope.own(Own::Transcript).method("replay", exprs![self.region("stream", Vec::new())]).into(),
            );
        }
        if let Some(terms) = &launch.reordered_terms {
            self.stmts
                .push(self.scope.own(Own::Verifier).method("count_iterations", exprs![self.scope.count(terms)]).into());
        }
    }

    pub fn region(&self, method: &str, arguments: Vec<cxx::Expr>) -> cxx::Expr {
        self.scope.own(Own::Region).method(method, arguments)
    }

    pub fn define(&mut self, ty: &str, name: Own, value: cxx::Expr) -> cxx::Expr {
        self.stmts.push(cxx::Type::named(ty).constant().declare(self.scope.own_name(name)).equals(value).into());
        self.scope.own(name)
    }

    pub fn width(&self, width: Width) -> cxx::Expr {
        let of_block = |axis| self.scope.own(Own::Block).member(axis_name(axis));
        match width {
            Width::Fixed(width) => width.into(),
            Width::Parts(threads) => cxx::Expr::from(threads).binary(BinaryOp::Mul, self.scope.own(Own::Part)),
            Width::Lanes => self.scope.own(Own::Lanes),
            Width::Teams { threads } => cxx::Expr::from(threads).binary(BinaryOp::Div, self.scope.own(Own::Lanes)),
            Width::WideTeams { threads } => runtime("teams_in_block").call(exprs![self.scope.own(Own::Lanes), threads]),
            Width::Fitted { axis, times: 1 } => of_block(axis),
            Width::Fitted { axis, times } => cxx::Expr::from(times).binary(BinaryOp::Mul, of_block(axis)),
        }
    }

    fn block(&mut self) -> cxx::Expr {
        if let Some(LaneChoice { rows, length }) = &self.launch.lanes {
            let rows = self.scope.count(rows);
            let steps = cxx::Expr::labelled("steps of a lane", self.kernel.schedule.steps_of_a_lane);
            let lanes = match length {
                Length::Trips(trips) => {
                    let trips = self.scope.count(trips);
                    self.region("lanes_for", exprs![rows, trips, steps])
                }
                Length::ShareOf(array) => {
                    let elements = runtime("elements").call(exprs![self.scope.companion(*array, Companion::Data)]);
                    self.region("lanes_for", exprs![rows.clone(), elements.binary(BinaryOp::Div, rows), steps])
                }
                Length::Points(points) => {
                    runtime("lanes_for_points").call(exprs![self.scope.count(points), self.kernel.schedule.threads()])
                }
            };
            self.define("int", Own::Lanes, lanes);
        }
        let usual = dim3(self.launch.block.iter().map(|&width| self.width(width)).collect());
        if self.launch.useful_threads.is_empty() {
            return usual;
        }
        let useful = self.launch.useful_threads.iter().map(|threads| self.scope.count(threads));
        let fitted = runtime("fitted").call([usual].into_iter().chain(useful).collect());
        self.define("dim3", Own::Block, fitted)
    }

    /// Declares the test that picks the faster of two variants.
    fn variant_test(&mut self) -> Option<cxx::Expr> {
        let scope = &mut *self.scope;
        let (name, tests): (Own, Vec<cxx::Expr>) = match &self.launch.variant {
            Variant::Only | Variant::ByPart(_) => return None,
            Variant::ByOffsets { arrays, unit_strides } => {
                let is_small = |&array| scope.companion(array, Companion::Data).method("has_small_offsets", Vec::new());
                let mut tests: Vec<cxx::Expr> = arrays.iter().map(is_small).collect();
                tests.extend(unit_strides.iter().map(|&stride| scope.object(stride).binary(BinaryOp::Eq, 1)));
                tests.extend(self.kernel.schedule.local_arrays.fit_if.iter().map(|test| scope.exact(test)));
                (Own::IsCompact, tests)
            }
            Variant::ByBins { arrays, iterations } => {
                let iterations = exprs![scope.count(iterations)];
                (
                    Own::IsBinned,
                    arrays.iter().map(|&array| scope.about_array("are_few", array, iterations.clone())).collect(),
                )
            }
        };
        Some(self.define("bool", name, cxx::Expr::joined(BinaryOp::And, tests).unwrap_or(true.into())))
    }

    fn blocks(&mut self, axes: &[GridAxis]) -> cxx::Expr {
        let along = |GridAxis { axis, trips, per_block, limit }: &GridAxis| {
            let (trips, per_block) = (self.scope.count(trips), self.width(*per_block));
            let of_card = runtime(if *axis == Axis::X { "most_blocks_x" } else { "most_blocks_yz" });
            let most = match limit {
                BlockLimit::None => return self.region("covering_blocks", exprs![trips, per_block]),
                BlockLimit::OfCard => of_card,
                BlockLimit::OfUser(most) => runtime("min<long>").call(exprs![self.scope.count(most), of_card]),
            };
            runtime("blocks").call(exprs![trips, per_block, most])
        };
        dim3(axes.iter().map(along).collect())
    }

    /// It gets a name if anything but the launch needs it.
    fn grid(&mut self, kernel: &cxx::Expr) -> cxx::Expr {
        let (launch, threads) = (self.launch, self.kernel.schedule.threads());
        let grid = self.blocks(&launch.grid);
        let resized = match &launch.resizing {
            Resizing::None if !launch.names_grid => return grid,
            Resizing::None => grid,
            Resizing::WithinWorkspace => self.within_workspace(kernel.clone(), grid),
            Resizing::Resident { waves } => {
                let is_binned = matches!(launch.variant, Variant::ByBins { .. }).then(|| self.scope.own(Own::IsBinned));
                let waves = is_binned.map_or((*waves).into(), |is_binned| is_binned.select(1, *waves));
                self.region("resident", exprs![grid, threads, waves])
            }
            Resizing::SlicedTiles(steps) => {
                runtime("TileSlices::repeated").call(exprs![self.scope.own(Own::Region), grid, self.scope.count(steps)])
            }
            Resizing::Sliced { trips, steps, lanes } => {
                let (trips, steps) = (self.scope.count(trips), self.scope.count(steps));
                let steps = lanes.iter().fold(steps, |steps, &lanes| steps.binary(BinaryOp::Div, self.width(lanes)));
                self.region("sliced", exprs![grid, threads, trips, steps, FEWEST_STEPS_IN_A_SLICE])
            }
        };
        self.define("dim3", Own::Grid, resized)
    }

    /// Declares the device memory that the kernel works in. Returns what must follow the launch.
    fn memory(&mut self) -> Vec<cxx::Stmt> {
        let (launch, vars, mut settling) = (self.launch, self.scope.vars, Vec::new());
        let (region, grid) = (self.scope.own(Own::Region), self.scope.own(Own::Grid));
        let blocks = runtime("count").call(exprs![grid.clone()]);
        let scope = &mut *self.scope;
        if let Some(totals) = &launch.slices {
            let arguments = exprs![region.clone(), grid, scope.count(&totals.rows), totals.count, totals.bytes_each];
            let slices = cxx::Type::of_runtime(self.kernel.kind_of_slices(), &[])
                .constant()
                .declare(scope.own_name(Own::Slices));
            self.stmts.push(slices.made_from(arguments).into());
        }
        for parameter in &self.kernel.parameters {
            match *parameter {
                Parameter::ReductionBuffer => {
                    let partial = cxx::Type::named(&scope.kernel_names[launch.kernel.0].partial);
                    self.stmts.push(
                        scope
                            .scratch(partial, &scope.own_name(Own::Partials), "partial results", blocks.clone())
                            .into(),
                    );
                }
                Parameter::ExactSums(array) => {
                    let (ty, name) = (
                        cxx::Type::of_runtime("ExactElements", &[&part_type(vars[array].ty)]),
                        scope.name_companion(array, Companion::Sums),
                    );
                    let arguments = exprs![region.clone(), scope.companion(array, Companion::Data)];
                    self.stmts.push(ty.constant().declare(&name).made_from(arguments).into());
                    settling.push(
                        cxx::name(name).method("settle", exprs![i64::from(self.kernel.schedule.span.line)]).into(),
                    );
                }
                _ => {}
            }
        }
        settling
    }

    fn call(&mut self, function: cxx::Expr, grid: cxx::Expr, block: cxx::Expr) -> cxx::Stmt {
        let (schedule, running) = (self.kernel.schedule, &self.scope.kernel_names[self.launch.kernel.0].running);
        let mut arguments = exprs![i64::from(schedule.span.line), function, grid, block];
        arguments.extend(self.kernel.parameters.iter().filter_map(|it| self.scope.kernel_argument(it, running)));
        self.region(if schedule.is_launched_in_parts() { "cover" } else { "launch" }, arguments).into()
    }
}

fn warning(span: Span, words: &Explanation) -> cxx::Expr {
    cxx::Expr::List(exprs![i64::from(span.line), cxx::text(&words.reason), cxx::text(&words.advice)])
}

fn dim3(mut sizes: Vec<cxx::Expr>) -> cxx::Expr {
    if sizes.len() > 1 { cxx::name("dim3").call(sizes) } else { sizes.pop().unwrap_or(1.into()) }
}
