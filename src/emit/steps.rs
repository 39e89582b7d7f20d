//! Translates a launcher's steps.

use super::cxx::{self, exprs, runtime};
use super::launcher::Call;
use super::names::Own;
use super::scope::{ArrayBinding, Binding, Companion, Scope, Side};
use super::shapes::is_whole;
use crate::gpu::code::Array;
use crate::gpu::held_pointers::{HeldPointers, Holder, Records};
use crate::gpu::indexing::Indexing;
use crate::gpu::kernel;
use crate::gpu::launcher::{Cause, Failure, Fallback, Movement, Parameter, Passing, Source, Step};
use crate::gpu::transfers::{Access, Block, Transfer};
use crate::ir::{BinaryOp, Cuda, Expr, ExprKind, Function, Motion, Rows, VarId, VarSet};
use crate::schedule::{Agreement, Compared, Verification};

pub struct Steps<'s, 'a> {
    scope: &'s mut Scope<'a>,
    aliased: Option<&'s Call>,
    /// The addresses of all that [`Step::Describe`] has described.
    described: Vec<cxx::Expr>,
    /// The descriptions of the arrays that are fetched at the end.
    fetched: Vec<cxx::Expr>,
    /// The variables whose base pointers have been named.
    pub attached: VarSet,
    stmts: Vec<cxx::Stmt>,
}

impl<'s, 'a> Steps<'s, 'a> {
    pub fn new(scope: &'s mut Scope<'a>, aliased: Option<&'s Call>) -> Self {
        let (described, fetched, attached, stmts) = Default::default();
        Steps { scope, aliased, described, fetched, attached, stmts }
    }

    pub fn group(&mut self, steps: &[Step]) -> Vec<cxx::Stmt> {
        steps.iter().for_each(|step| self.step(step));
        std::mem::take(&mut self.stmts)
    }

    fn push(&mut self, stmt: impl Into<cxx::Stmt>) {
        self.stmts.push(stmt.into());
    }

    fn region(&self, method: &str, arguments: Vec<cxx::Expr>) -> cxx::Expr {
        self.scope.own(Own::Region).method(method, arguments)
    }

    /// A function of the runtime's that takes the site first.
    fn at_site(&self, function: &str, arguments: Vec<cxx::Expr>) -> cxx::Expr {
        runtime(function).call([exprs![self.scope.own(Own::Site)], arguments].concat())
    }

    /// The last argument of what runs in the directive's queue.
    fn queue(&mut self) -> Vec<cxx::Expr> {
        let number = self.scope.symbols.directive.site.queue.as_ref().map(|number| self.scope.converted(number));
        Vec::from_iter(number.map(|number| self.at_site("queue", exprs![number])))
    }

    fn name_of(&self, var: VarId) -> cxx::Expr {
        cxx::text(&self.scope.vars[var].name)
    }

    fn step(&mut self, step: &Step) {
        let call = match *step {
            Step::Wait(numbers) => {
                let numbers = cxx::Expr::List(numbers.iter().map(|number| self.scope.listed(number)).collect());
                let arguments = [exprs![numbers], self.queue()].concat();
                self.at_site("wait", arguments)
            }
            Step::RunInQueue(number) => {
                self.scope.own(Own::Region).method("run_in_queue", exprs![self.scope.converted(number)])
            }
            Step::RunAhead(stream) => self.scope.own(Own::Region).method("run_ahead", exprs![self.stream(stream)]),
            Step::Reserve(what) => {
                let is_users = matches!(self.scope.symbols.directive.site.kind, crate::ir::SiteKind::Kernel(_));
                self.scope
                    .own(if is_users { Own::Launch } else { Own::Region })
                    .method(format!("reserve_{what}"), Vec::new())
            }
            Step::Setting(function, arguments) => {
                let arguments = arguments.iter().map(|argument| self.scope.converted(argument)).collect();
                self.at_site(function, arguments)
            }
            Step::Scalar { var, source, is_resident } => return self.scalar(var, source, is_resident),
            Step::Describe(ref transfer) => {
                let description = self.describe(transfer).address();
                return self.described.push(description);
            }
            Step::Update(ref transfer) => match self.describe(transfer).address() {
                description if transfer.plan.motion == Motion::UpdateHost => return self.fetched.push(description),
                description => self.movement(Movement::Update { if_present: false }, vec![description]),
            },
            Step::FetchUpdates => {
                for description in std::mem::take(&mut self.fetched) {
                    let fetch = self.movement(Movement::Update { if_present: false }, vec![description]);
                    self.push(fetch);
                }
                return;
            }
            Step::Test(ref failures, fallback) => return self.test(failures, fallback),
            Step::RequireHostValue(var) => {
                let arguments = exprs![self.name_of(var), self.scope.host_address(var)];
                self.region("require_host_value", arguments)
            }
            Step::FollowPointers => self.region("follows_pointers", Vec::new()),
            Step::Move(movement) => self.movement(movement, self.described.clone()),
            Step::TranslatePointers(ref held) => self.translate_pointers(held),
            Step::DeviceAddress(ref array) => return self.device_address(array),
            Step::DevicePointer(var) => {
                let value = self.scope.exact(&self.scope.vars.read(var));
                self.scope.object(var).assign(self.region("device_pointer", exprs![value]))
            }
            Step::BeginVerification(verification) => return self.begin_verification(verification),
            Step::Run(ref body) => {
                self.scope.side = Side::Launcher(Own::Region);
                let body = self.scope.block(body);
                return self.stmts.extend(body);
            }
            Step::GiveBack { var, is_shared } => self.give_back(var, is_shared),
            Step::Chevrons { ref shared } => return self.chevrons(shared),
        };
        self.push(call);
    }

    /// The IR has no type for a stream, and holds it as an integer.
    fn stream(&mut self, stream: &Expr) -> cxx::Expr {
        match &stream.kind {
            ExprKind::Convert(inner)
                if matches!(inner.kind, ExprKind::Call(Function::Cuda(Cuda::DefaultStream), _)) =>
            {
                self.scope.exact(inner)
            }
            _ => self.scope.exact(stream).cast(cxx::Type::named("cudaStream_t")),
        }
    }

    fn scalar(&mut self, var: VarId, source: Source, is_resident: bool) {
        let start = match source {
            Source::Nowhere => None,
            Source::Host => Some(self.scope.host_binding(var).into_object()),
            Source::PresentCopy => {
                let arguments = exprs![self.name_of(var), self.scope.host_address(var)];
                Some(self.region("read", arguments))
            }
        };
        let declared = self.scope.declare(var, false);
        if !is_resident {
            return self.push(start.into_iter().fold(declared, cxx::Declaration::equals));
        }
        self.scope.bind(var, Binding::Resident(cxx::name(&declared.name)));
        let arguments = [self.scope.own(Own::Region)].into_iter().chain(start).collect();
        self.push(cxx::Type::of_runtime("Scalar", &[&declared.ty]).declare(declared.name).made_from(arguments));
    }

    fn give_back(&mut self, var: VarId, is_shared: bool) -> cxx::Expr {
        let (mut value, host) = (self.scope.exact(&self.scope.vars.read(var)), self.scope.host_address(var));
        if self.scope.vars[var].ty.is_pointer() {
            value = self.region("host_pointer", exprs![value]);
        }
        if is_shared {
            self.region("write", exprs![self.name_of(var), host, value])
        } else {
            host.pointee().assign(value)
        }
    }

    fn translate_pointers(&mut self, held: &HeldPointers) -> cxx::Expr {
        for Holder { records, offsets } in &held.holders {
            let offsets = cxx::Expr::List(offsets.iter().map(|&offset| offset.into()).collect());
            let arguments = match *records {
                Records::Of(array) => exprs![self.scope.companion(array, Companion::Data), offsets],
                Records::Sized(bytes) => exprs![bytes, offsets],
            };
            self.push(self.region("pointers_in", arguments));
        }
        self.region("translate_pointers", exprs![cxx::Expr::labelled("changed", held.are_changed)])
    }

    fn base_pointer(&mut self, var: VarId) -> cxx::Expr {
        self.attached.insert(var);
        cxx::name(&self.scope.companions[&(var, Companion::Pointer)])
    }

    /// Returns the `acc2cu::Array` that it has declared.
    fn describe(&mut self, transfer: &Transfer) -> cxx::Expr {
        let (plan, var) = (transfer.plan, &self.scope.vars[transfer.plan.var]);
        let shown = cxx::text(var.host().map_or(&var.name, |host| host.shown_as.as_ref().unwrap_or(&host.designator)));
        let mut arguments = exprs![shown, runtime(motion_name(plan.motion))];
        if transfer.concerns_only_pointer() {
            let name = self.scope.name_companion(plan.var, Companion::Attachment);
            arguments.push(self.base_pointer(plan.var));
            self.push(cxx::Type::named("auto").declare(&name).equals(runtime("Array::pointer").call(arguments)));
            return cxx::name(name);
        }
        let name = self.scope.name_companion(plan.var, Companion::Data);
        let declaration = self.scope.declare_description(&name, plan.var, arguments);
        self.push(declaration);

        let tell =
            |method: &str, arguments: Vec<cxx::Expr>| cxx::Stmt::from(cxx::name(&name).method(method, arguments));
        let held_in = transfer.has_base_pointer.then(|| tell("held_in", exprs![self.base_pointer(plan.var)]));
        self.stmts.extend(held_in);
        self.stmts.extend(plan.guessed_dim.map(|dim| tell("may_end_anywhere_along", exprs![dim as i64])));
        for Block { access, condition, touch } in &transfer.blocks {
            let scope = &mut *self.scope;
            let told = if *access == Access::Section && plan.guessed_dim.is_none() && is_whole(&touch.ranges, &var.dims)
            {
                tell("whole_section", Vec::new())
            } else {
                let ranges = touch.ranges.iter().map(|(first, last)| scope.range(first, last));
                tell(access.into(), exprs![cxx::Expr::List(ranges.collect())])
            };
            self.stmts
                .push(condition.iter().fold(told, |told, condition| cxx::Stmt::when(scope.count(condition), told)));
        }
        let may_find_size = plan.may_find_its_size();
        self.stmts.extend(transfer.properties().map(|method| tell(method, Vec::new())));
        let likely_bytes = var.host().and_then(|host| host.likely_bytes).map(Into::into);
        self.stmts.extend(may_find_size.then(|| tell("unbounded_unless_allocated", Vec::from_iter(likely_bytes))));
        self.stmts.extend(var.rows().map(|rows| match rows {
            Rows::BehindPointers(count) => tell("through_pointers", exprs![count as i64]),
            Rows::Listed(count) => tell("through_list", exprs![count as i64]),
        }));
        cxx::name(name)
    }

    fn movement(&mut self, movement: Movement, descriptions: Vec<cxx::Expr>) -> cxx::Expr {
        let (list, flag) = (cxx::Expr::List(descriptions), cxx::Expr::labelled);
        let (function, more) = match movement {
            Movement::MapForRegion => return self.region("map", exprs![list]),
            Movement::BeginData { is_declaration: false } => ("data_begin", Vec::new()),
            Movement::BeginData { is_declaration } => ("data_begin", exprs![flag("declaration", is_declaration)]),
            Movement::EnterData => ("enter_data", Vec::new()),
            Movement::ExitData { finalize } => ("exit_data", exprs![flag("finalize", finalize)]),
            Movement::Update { if_present } => {
                ("update", [exprs![flag("if present", if_present)], self.queue()].concat())
            }
            Movement::Declare => ("declare", Vec::new()),
            Movement::AfterAllocate { is_local } => ("after_allocate", exprs![flag("local", is_local)]),
            Movement::BeforeDeallocate => ("before_deallocate", Vec::new()),
        };
        self.at_site(function, [exprs![list], more].concat())
    }

    fn device_address(&mut self, array: &Array) {
        let (element, auto) = (self.scope.ty(self.scope.vars[array.var].ty), cxx::Type::named("auto"));
        let (ty, method) = match &array.indexing {
            Indexing::Rows { outer_rank, inner_rank } => {
                (auto, cxx::instance("device_rows", &[&element, outer_rank, inner_rank]))
            }
            indexing => (auto.pointer(), cxx::instance("device", &[&element.array(indexing.row_extents())])),
        };
        let address = self.scope.companion(array.var, Companion::Data).method(method, Vec::new());
        let name = self.scope.name_array(array);
        self.push(ty.constant().declare(name).equals(address));
    }

    fn test(&mut self, failures: &[Failure], fallback: Fallback) {
        let scope = &mut *self.scope;
        let is_real = |failure: &Failure| match failure {
            Failure::InArrays { scalar, is_written, arrays } => {
                let function = runtime(if *is_written { "is_touched_through" } else { "is_written_through" });
                function.call(exprs![scope.host_address(*scalar), scope.own(Own::Site), scope.descriptions(arrays)])
            }
            Failure::SameScalars(a, b) => {
                runtime("overlap").call(exprs![scope.host_address(*a), scope.host_address(*b)])
            }
            Failure::SizeUnknown(array) => {
                runtime("has_unknown_size").call(exprs![scope.companion(*array, Companion::Data)])
            }
            Failure::Holds(condition) => scope.converted(condition),
        };
        let Some(fails) = cxx::Expr::joined(BinaryOp::Or, failures.iter().map(is_real)) else { return };
        let instead = match fallback {
            Fallback::Aliased => self.aliased_call(),
            Fallback::Error(cause) => self.at_site("cannot_run", exprs![self.reason(cause)]),
            Fallback::Host(cause) => {
                let shared = &self.scope.symbols.directive.plan.shared;
                let scalars = cxx::Expr::List(shared.iter().map(|&scalar| self.scope.host_address(scalar)).collect());
                self.at_site(
                    "leave_to_host",
                    exprs![self.reason(cause), cxx::Expr::List(self.described.clone()), scalars],
                )
            }
        };
        self.push(cxx::Stmt::when(fails, cxx::Stmt::Return(Some(instead))));
    }

    fn reason(&self, cause: Cause) -> cxx::Expr {
        let printer = self.scope.symbols.file.printer(self.scope.vars);
        let arrays = &self.scope.symbols.directive.plan.arrays;
        cxx::text(&match cause {
            Cause::OtherName(scalar) => {
                format!("it also reaches '{}' by another name; use a copy in a local variable", printer.name(scalar))
            }
            Cause::SizeUnknown(array) if arrays.iter().any(|it| it.var == array && it.overrules_section) => {
                let name = printer.name(array);
                format!(
                    "a procedure that it calls may pass the section of '{name}', whose size is unknown; allocate it in a file that has data clauses"
                )
            }
            Cause::SizeUnknown(array) => {
                format!("the size of '{}' is unknown; name a section of it in a clause", printer.name(array))
            }
            Cause::Wraps { line } => format!("an integer at line {line} may wrap around; use a wider signed one"),
        })
    }

    /// Passes on what the host has passed.
    fn aliased_call(&mut self) -> cxx::Expr {
        let (call, plan) = (self.aliased.expect("the aliased version comes first"), self.scope.symbols.directive.plan);
        let argument = |wanted: &Parameter| {
            let mut in_memory = plan.aliased.iter().flat_map(|version| &version.in_memory);
            let var = in_memory.find(|kept| kept.array == wanted.var).map_or(wanted.var, |kept| kept.scalar);
            self.scope.used.extend((wanted.passing != Passing::BasePointer).then_some(var));
            match wanted.passing {
                Passing::BasePointer if wanted.is_nullable => self.base_pointer(var).address(),
                Passing::BasePointer => self.base_pointer(var),
                _ if wanted.is_nullable => cxx::name(&self.scope.companions[&(var, Companion::Given)]),
                Passing::Value => self.scope.host_binding(var).into_object(),
                Passing::Address | Passing::Descriptor => cxx::name(&self.scope.companions[&(var, Companion::Host)]),
            }
        };
        cxx::name(&call.name).call(call.parameters.iter().map(argument).collect())
    }

    fn begin_verification(&mut self, verification: &Verification) {
        let (vars, verifier) = (self.scope.vars, self.scope.own(Own::Verifier));
        self.push(verifier.clone().method("begin", exprs![cxx::Expr::List(self.described.clone())]));
        for &input in &verification.inputs {
            let method = cxx::instance("input", &[&self.scope.ty(vars[input].ty)]);
            self.push(verifier.clone().method(method, exprs![self.scope.companion(input, Companion::Data)]));
        }
        for &Compared { var, agreement, ref sources } in &verification.outputs {
            let agreement = runtime(match agreement {
                Agreement::ToRounding => "to_rounding",
                Agreement::ToReorderedSums => "to_reordered_sums",
                Agreement::InAnyOrder => "in_any_order",
            });
            let mut arguments = match vars[var].is_array() {
                true => exprs![self.scope.companion(var, Companion::Data)],
                false => exprs![self.name_of(var), self.scope.host_address(var)],
            };
            arguments.extend([agreement, self.scope.descriptions(sources)]);
            self.push(verifier.clone().method(cxx::instance("output", &[&self.scope.ty(vars[var].ty)]), arguments));
        }
    }

    fn chevrons(&mut self, shared: &[(VarId, Expr)]) {
        let (kernel, launch) = (&self.scope.symbols.directive.kernels[0], self.scope.own(Own::Launch));
        for parameter in &kernel.parameters {
            let kernel::Parameter::Array { array, .. } = parameter else { continue };
            let address = launch
                .clone()
                .method("device_data", exprs![self.name_of(array.var), self.scope.host_address(array.var)]);
            let name = self.scope.fresh_name(array.var);
            self.scope
                .bind(array.var, Binding::Array(ArrayBinding::new(cxx::name(&name), array.indexing.clone(), false)));
            self.push(cxx::Type::named("auto").pointer().constant().declare(name).equals(address));
        }
        self.scope.side = Side::Launcher(Own::Launch);
        for (array, count) in shared {
            let share = cxx::instance("share", &[&self.scope.ty(self.scope.vars[*array].ty)]);
            let count = self.scope.count(count);
            self.push(launch.clone().method(share, exprs![count]));
        }
        let mut arguments = exprs![cxx::name(&self.scope.kernel_names[0].function)];
        arguments.extend(kernel.parameters.iter().filter_map(|parameter| self.scope.kernel_argument(parameter, "")));
        self.push(launch.clone().method("run", arguments));
        if kernel.prints() {
            self.push(self.scope.own(Own::Transcript).method("replay", exprs![launch.member("stream")]));
        }
    }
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
