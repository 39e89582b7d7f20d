//! Translates a function's statements.

use minijinja::context;

use super::cxx::{self, Hole, Holes, exprs, runtime};
use super::expr::implicit;
use super::names::Own;
use super::scope::{ArrayBinding, Binding, Companion, Scope, Side};
use crate::gpu::code::{Array, CountedLoop, Initial, Memory, Stmt, Target, TargetKind, ThreadLoop};
use crate::ir::{BinaryOp, Builtin, Callee, Effect, Expr, ExprKind, Function, Group, Place, ReductionOp, Type, VarId};
use crate::schedule::{Axis, Role, Shape};

impl Scope<'_> {
    /// What they declare is forgotten after them.
    pub fn block(&mut self, stmts: &[Stmt]) -> Vec<cxx::Stmt> {
        self.nested(|scope| {
            let mut translated = Vec::new();
            stmts.iter().for_each(|stmt| scope.statement(stmt, stmts.len() == 1, &mut translated));
            translated
        })
    }

    /// `is_alone` if no other statement shares its scope.
    fn statement(&mut self, stmt: &Stmt, is_alone: bool, translated: &mut Vec<cxx::Stmt>) {
        let one = match stmt {
            Stmt::Let { var, initial, is_const } => self.definition(*var, initial, *is_const).into(),
            Stmt::Alias { var, of } => {
                let shared = self.binding(*of);
                return self.bind(*var, shared);
            }
            Stmt::Allocate(array, memory) => self.allocation(array, memory, translated).into(),
            Stmt::View(array) => self.declare_view(*array),
            Stmt::Assign(place, value) => self.assignment(place, value).into(),
            Stmt::Atomic(place, op, value) => {
                let function = match self.companions.get(&(place.var, Companion::Sums)) {
                    Some(sums) => cxx::name(sums).member("add"),
                    None => atomic(*op),
                };
                function.call(exprs![self.place(place), self.converted(value)]).into()
            }
            Stmt::Effect(effect) => match (self.effect(effect), effect.result) {
                (call, Some(result)) => self.store(&Place::scalar(result), call).into(),
                (call, None)
                    if self.is_on_device() && effect.as_request().is_some_and(|it| it.action.ends_program()) =>
                {
                    cxx::Stmt::Return(Some(call))
                }
                (call, None) => call.into(),
            },
            Stmt::If(condition, then, otherwise) => {
                cxx::Stmt::If(self.converted(condition), self.block(then), self.block(otherwise))
            }
            Stmt::For(counted) => self.nested(|scope| scope.counted(counted)),
            Stmt::ThreadLoop(dealt) => self.thread_loop(dealt),
            Stmt::While(condition, body) => cxx::Stmt::While(self.converted(condition), self.block(body)),
            Stmt::Scope(body) => cxx::Stmt::Block(self.block(body)),
            Stmt::Break => cxx::Stmt::Break,
            Stmt::Continue => cxx::Stmt::Continue,
            // What a kernel's lambda returns gives the lambda its type.
            Stmt::Return(Some(value)) if self.side == Side::Kernel => cxx::Stmt::Return(Some(self.exact(value))),
            Stmt::Return(value) => cxx::Stmt::Return(value.as_ref().map(|value| self.converted(value))),
            Stmt::ReturnResultOf(call) => cxx::Stmt::Return(Some(self.effect(call))),
            Stmt::ReturnFields(values) => cxx::Stmt::Return(Some(self.fields(values))),
            Stmt::Goto(target) => cxx::Stmt::Goto(self.target(*target)),
            Stmt::Label(target) => cxx::Stmt::Label(self.target(*target)),
            Stmt::CountTrip(slow) => self.slow_work_warning(slow),
            Stmt::Launch(launch) => match self.nested(|scope| scope.launch(launch)) {
                stmts if is_alone || !stmts.iter().any(|stmt| matches!(stmt, cxx::Stmt::Declare(_))) => {
                    return translated.extend(stmts);
                }
                stmts => cxx::Stmt::Block(stmts),
            },
        };
        translated.push(one);
    }

    fn target(&mut self, Target { label, kind }: Target) -> String {
        let wanted = match kind {
            TargetKind::AfterLoop(span) => format!("after_loop_{}", span.line),
            TargetKind::AfterBlock(span) => format!("after_block_{}", span.line),
            TargetKind::EndOfIteration(span) => format!("next_in_loop_{}", span.line),
        };
        self.label(label, &wanted)
    }

    fn definition(&mut self, var: VarId, initial: &Initial, is_const: bool) -> cxx::Declaration {
        let declaration = self.declare(var, is_const);
        match initial {
            Initial::Undefined => declaration,
            Initial::Zero => declaration.zeroed(),
            Initial::Value(value) => declaration.equals(self.converted(value)),
            Initial::ResultOf(effect) => declaration.equals(self.effect(effect)),
            Initial::Fields(values) => declaration.equals(self.fields(values)),
        }
    }

    /// In braces C++ converts only what fits.
    fn fields(&mut self, values: &[Expr]) -> cxx::Expr {
        cxx::Expr::List(values.iter().map(|value| self.unpromoted(value)).collect())
    }

    /// What the declaration needs goes to the `earlier` statements.
    fn allocation(&mut self, array: &Array, memory: &Memory, earlier: &mut Vec<cxx::Stmt>) -> cxx::Declaration {
        let (var, size) = (array.var, memory.size().map(|size| self.count(size)));
        let (element, plain) = (self.element_type(var, false), self.ty(self.vars[var].ty));
        let (name, size) = (self.name_array(array), size.unwrap_or(0.into()));
        let fixed = |count: i64| {
            let rows = array.indexing.row_extents();
            element.clone().array(&[&[count / rows.iter().product::<i64>()], rows].concat()).declare(&name)
        };
        let pointer = element.clone().pointer().constant().declare(&name);
        let bound = || ArrayBinding::new(cxx::name(&name).method("get", Vec::new()), array.indexing.clone(), false);
        match memory {
            Memory::Single => {
                let address = ArrayBinding::new(cxx::name(&name).address(), array.indexing.clone(), false);
                self.bind(var, Binding::Array(address));
                element.clone().declare(&name)
            }
            Memory::Stack(count) => fixed(*count),
            Memory::Shared(count) => fixed(*count).with("__shared__"),
            Memory::OfTeams { teams, elements } => {
                let (all, own) = self.shared_copies(var, *teams, *elements);
                earlier.push(all.into());
                pointer.equals(own)
            }
            Memory::DynamicShared(_) => {
                pointer.equals(self.own(Own::SharedMemory).method(cxx::instance("take", &[&plain]), exprs![size]))
            }
            // nvcc would read the object's own pointer again after every store through it.
            Memory::Automatic(_, bytes) => {
                let memory = self.name_companion(var, Companion::Workspace);
                let ty = cxx::Type::of_runtime("Automatic", &[&plain, bytes]);
                earlier.push(ty.declare(&memory).made_from(exprs![size]).into());
                pointer.equals(cxx::name(memory).method("get", Vec::new()))
            }
            Memory::Scratch(_) => {
                self.bind(var, Binding::Array(bound()));
                self.scratch(plain, &name, &self.vars[var].name, size)
            }
            Memory::Workspace(_, slice) => self.slice_of_workspace(var, &name, size, *slice),
        }
    }

    pub fn declare_view(&mut self, array: VarId) -> cxx::Stmt {
        let Binding::Array(bound) = self.binding(array) else { unreachable!("only arrays have views") };
        let (view, name) = (self.view(&bound), self.fresh_name(array));
        self.bind(array, Binding::Array(ArrayBinding { view: Some(cxx::name(&name)), ..bound }));
        cxx::Type::named("auto").constant().declare(name).equals(view).into()
    }

    fn store(&mut self, place: &Place, value: cxx::Expr) -> cxx::Expr {
        match (!self.is_plain(place.var)).then(|| self.binding(place.var)) {
            Some(Binding::Cell(cell)) => cell.method("store", exprs![value]),
            _ => self.place(place).assign(value),
        }
    }

    fn assignment(&mut self, place: &Place, value: &Expr) -> cxx::Expr {
        use BinaryOp::*;
        let update = match &value.unmarked().kind {
            ExprKind::Binary(op @ (Add | Sub | Mul | Div | Rem | Shl | Shr | BitAnd | BitOr | BitXor), left, right) => {
                let is_automatic = |ty: Type| !value.ty.is_complex() && ty.common(value.ty) == value.ty;
                Some((*op, &**left, implicit(right, is_automatic)))
            }
            ExprKind::Call(Function::Advance, pair) => Some((Add, &pair[0], pair[1].unwidened())),
            _ => None,
        };
        match update.filter(|(_, old, _)| place.is_read_by(old) && self.is_plain(place.var)) {
            Some((op, _, by)) => {
                let by = if let ExprKind::Int(0..) = by.kind { self.converted(by) } else { self.exact(by) };
                cxx::Expr::Assign(Some(op), Box::new(self.place(place)), Box::new(by))
            }
            None => {
                let value = self.converted(value);
                self.store(place, value)
            }
        }
    }

    fn effect(&mut self, effect: &Effect) -> cxx::Expr {
        let function = match &effect.callee {
            Callee::Procedure(procedure) => return self.invocation(*procedure, &effect.arguments),
            Callee::Request(request) => return self.request(request, &effect.arguments),
            Callee::Fail(message) => {
                return runtime("stop").call([exprs![cxx::text(message)], self.all_exact(&effect.arguments)].concat());
            }
            Callee::Builtin(Builtin::SyncTeam) => self.own(Own::Team).member("sync"),
            Callee::Builtin(Builtin::FirstOfTeam) => self.own(Own::Team).member("first"),
            Callee::Builtin(Builtin::PostSlice) => self.own(Own::Slices).member("post"),
            Callee::Builtin(builtin) => cxx::name(builtin.to_string()),
            Callee::Atomic(atomic) => runtime(format_args!("atomic_{atomic}")),
            Callee::Merge(Group::Team, op) => self.own(Own::Team).member(merger(*op)),
            Callee::Merge(Group::Slices, op) => self.own(Own::Slices).member(merger(*op)),
        };
        function.call(self.all_exact(&effect.arguments))
    }

    fn counted(&mut self, counted: &CountedLoop) -> cxx::Stmt {
        if let Some(staged) = &counted.staged {
            return self.staged_loop(counted, staged);
        }
        let index = Place::scalar(counted.index);
        let start = match counted.declares_index {
            true => self.definition(counted.index, &Initial::Value(counted.first.clone()), false).into(),
            false => self.assignment(&index, &counted.first).into(),
        };
        let (test, step) = (self.exact(&counted.test), self.assignment(&index, &counted.next));
        let whole = cxx::Stmt::For { start: Box::new(start), test, step, body: self.block(&counted.body) };
        if !counted.is_unrolled {
            return whole;
        }
        let holes = Holes::default();
        let context = context! { counted => holes.put(vec![whole]) };
        holes.fill("kernels/unrolled.cu.j2", context)
    }

    fn thread_loop(&mut self, dealt: &ThreadLoop) -> cxx::Stmt {
        let Shape { per_thread, covers, lead, .. } = dealt.shape;
        let (holes, share, trips) = (Holes::default(), self.share(&dealt.shape), self.converted(&dealt.trips));
        // A team has several such loops in a row, whose trips would need different names.
        let is_scoped = dealt.shape.role == Role::Lanes && lead == 0;
        let inside = |scope: &mut Self| {
            let tile = (per_thread > 1 && !covers).then(|| scope.name_companion(dealt.index, Companion::Tile));
            let trip = scope.declare(dealt.trip, false);
            let first = tile.as_ref().map_or(share.start.clone(), cxx::name);
            context! {
                tile, per_thread, covers, lead, is_scoped,
                trip => &trip.name,
                start => holes.put(Hole::Operand(share.start.clone())),
                stride => holes.put(share.stride.clone()),
                trips => holes.put(Hole::Operand(trips.clone())),
                steps => holes.put(exprs![first, share.width.clone(), trips.clone()]),
                body => holes.put(scope.block(&dealt.body)),
            }
        };
        // Only the form without a loop leaves its trip declared.
        let context = if covers && per_thread == 1 && !is_scoped { inside(self) } else { self.nested(inside) };
        holes.fill("kernels/thread_loop.cu.j2", context)
    }

    fn share(&self, shape: &Shape) -> Share {
        let along = |name: &str, axis: Axis| cxx::name(name).member(axis_name(axis));
        let times = |count: cxx::Expr, by: i64| match by {
            1 => count,
            _ => count.binary(BinaryOp::Mul, cxx::Expr::Number(format!("{by}L"))),
        };
        let wide = |count: cxx::Expr| count.cast(cxx::Type::named("long"));
        match (shape.role, shape.block_axis) {
            (Role::Threads, Some(axis)) => {
                let in_tiles = |blocks: cxx::Expr| match shape.per_thread {
                    _ if !shape.is_fitted => times(blocks, shape.width * shape.per_thread),
                    1 => blocks.binary(BinaryOp::Mul, wide(along("blockDim", axis))),
                    per_thread => times(blocks, per_thread).binary(BinaryOp::Mul, along("blockDim", axis)),
                };
                let block = match shape.covers && axis != Axis::X {
                    true => {
                        self.own(Own::FirstBlock).member(axis_name(axis)).binary(BinaryOp::Add, along("blockIdx", axis))
                    }
                    false => along("blockIdx", axis),
                };
                let thread_axis = if shape.is_fitted { shape.block_axis } else { shape.thread_axis };
                let add_thread = |start: cxx::Expr, axis| start.binary(BinaryOp::Add, along("threadIdx", axis));
                Share {
                    start: thread_axis.into_iter().fold(in_tiles(block), add_thread),
                    width: if shape.is_fitted { along("blockDim", axis) } else { shape.width.into() },
                    stride: in_tiles(along("gridDim", axis)),
                }
            }
            (Role::Teams, _) => {
                let in_teams = |blocks| along(blocks, Axis::X).binary(BinaryOp::Mul, wide(along("blockDim", Axis::Y)));
                let start = in_teams("blockIdx").binary(BinaryOp::Add, along("threadIdx", Axis::Y));
                Share { start, width: along("blockDim", Axis::Y), stride: in_teams("gridDim") }
            }
            _ => {
                let lanes = self.own(Own::Lanes);
                Share {
                    start: along("threadIdx", Axis::X),
                    stride: times(lanes.clone(), shape.per_thread),
                    width: lanes,
                }
            }
        }
    }
}

/// The trips of a loop that one thread takes.
struct Share {
    start: cxx::Expr,
    /// Between its trips within a tile.
    width: cxx::Expr,
    /// Between its tiles.
    stride: cxx::Expr,
}

pub fn axis_name(axis: Axis) -> &'static str {
    ["x", "y", "z"][axis as usize]
}

/// The function that updates an element indivisibly.
pub fn atomic(op: ReductionOp) -> cxx::Expr {
    runtime(match op {
        ReductionOp::Sum => "atomic_add",
        ReductionOp::Product => "atomic_multiply",
        ReductionOp::Min => "atomic_min",
        ReductionOp::Max => "atomic_max",
        ReductionOp::MinNumber => "atomic_fmin",
        ReductionOp::MaxNumber => "atomic_fmax",
        ReductionOp::BitAnd | ReductionOp::And => "atomic_and",
        ReductionOp::BitOr | ReductionOp::Or => "atomic_or",
        ReductionOp::BitXor | ReductionOp::Differ | ReductionOp::Agree => "atomic_xor",
    })
}

/// The method of runtime/kernels/folds.h.
fn merger(op: ReductionOp) -> &'static str {
    use ReductionOp::*;
    match op {
        Sum => "sum",
        Product => "product",
        MinNumber => "fmin",
        MaxNumber => "fmax",
        Min => "min",
        Max => "max",
        BitAnd | And => "bit_and",
        BitOr | Or => "bit_or",
        BitXor | Differ => "bit_xor",
        Agree => "agree",
    }
}
