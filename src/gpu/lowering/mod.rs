//! Turns the IR's statements into a function's, with each scalar declared in the smallest scope that holds its value.

mod arrays;
mod unrolling;
mod uses;

use std::collections::BTreeSet;

use super::code::{self, CountedLoop, Initial, ThreadLoop};
use super::copies::{self, Future};
use super::jumps::{Destination, Enclosing, Jump, Jumps};
use super::launch::{self, Launch};
use super::returns::Returned;
use super::reuse::{Declared, KnownValues};
use super::staging::StagedLoop;
use super::storage::Storage;
use super::{dead_code, miscompiles};
use crate::ir::{BinaryOp, Expr, ExprKind, For, Label, Origin, Stmt, StmtKind, UnaryOp, VarId, VarSet, calls, visit};
use crate::schedule;
use crate::source::Span;
use arrays::subscripted;
use uses::{Rest, Uses};

/// The function that statements stand in.
#[derive(Clone, Copy)]
pub enum Frame<'a> {
    Kernel(&'a schedule::Kernel),
    Procedure,
    /// With a launch for each of the plan's kernels.
    Launcher(&'a [Launch]),
}

pub struct Lowering<'a> {
    storage: &'a Storage<'a>,
    frame: Frame<'a>,
    /// What the function has declared before these statements.
    pub bound: VarSet,
    /// The arrays that are subscripted, and not only passed on whole.
    subscripted: VarSet,
    /// The arrays that a procedure gets a pointer into.
    passed_on: VarSet,
    pub may_recurse: bool,
    automatic_bytes: i64,
    unrolled: BTreeSet<Label>,
    jumps: Jumps,
    pub known: KnownValues,
    /// Of the statements around this point.
    depth: usize,
    result: Option<Returned>,
}

impl<'a> Lowering<'a> {
    pub fn new(storage: &'a Storage<'a>, frame: Frame<'a>, bound: VarSet) -> Self {
        Lowering {
            storage,
            frame,
            bound,
            subscripted: VarSet::new(),
            passed_on: VarSet::new(),
            may_recurse: false,
            automatic_bytes: arrays::FEWEST_AUTOMATIC_BYTES,
            unrolled: BTreeSet::new(),
            jumps: Jumps::default(),
            known: KnownValues::default(),
            depth: 0,
            result: None,
        }
    }

    /// A copy of `stmts` that is fit to be lowered. What it reads and writes is added to `named`.
    pub fn prepare(&mut self, stmts: &[Stmt], named: &mut VarSet) -> Vec<Stmt> {
        let (mut stmts, storage, vars) = (stmts.to_vec(), self.storage, self.storage.vars);
        let (is_on_device, declared) = (!matches!(self.frame, Frame::Launcher(_)), visit::declared(&stmts));
        visit::walk_mut(&mut stmts, &mut |stmt| stmt.exprs_mut().into_iter().for_each(Expr::simplify));
        let stops = |stmt: &Stmt| stmt.bodies().is_empty() && crate::ir::requests::stop(stmt.alone());
        crate::passes::simplify::drop_dead_code_after(&mut stmts, |stmt| is_on_device && stops(stmt));
        let removable = |var: VarId| {
            let is_private = matches!(vars[var].origin, Origin::Local | Origin::Shared { is_dynamic: false });
            let is_own = !vars[var].is_array() || (is_on_device && is_private && declared.contains(&var));
            is_own && !self.bound.contains(&storage.holder(var)) && !storage.is_addressed(var)
        };
        named.extend(dead_code::remove(&mut stmts, |stmt| self.own_reads(stmt), removable));
        receive_results(&mut stmts, storage);
        named.extend(visit::writes(&stmts));
        self.known.changing.extend(visit::writes(&stmts));
        if is_on_device {
            miscompiles::keep_comparisons(&mut stmts, vars);
        }
        calls::each(&stmts, &mut |callee, arguments| {
            let for_arrays = vars[callee].parameters.iter().zip(arguments).filter(|(it, _)| vars[it.var].is_array());
            self.passed_on.extend(for_arrays.filter_map(|(_, argument)| argument.var()));
        });
        self.automatic_bytes = self.stack_for_automatic(&declared);
        let kernel = if let Frame::Kernel(kernel) = self.frame { Some(kernel) } else { None };
        if is_on_device {
            let mapped: Vec<Label> = kernel.iter().flat_map(|it| &it.loops).map(|mapped| mapped.label).collect();
            let walked = kernel.and_then(|it| it.team.as_ref()).map_or(&[][..], |team| &team.walked);
            self.unrolled.extend(unrolling::choose(&stmts, &mapped, walked, vars));
        }
        self.subscripted.extend(storage.holders(subscripted(&stmts, storage)));
        stmts
    }

    /// For statements that the function's own code follows. `views` are parameters whose layout they compute.
    pub fn piece(&mut self, stmts: &[Stmt], views: &[VarId]) -> Vec<code::Stmt> {
        self.list(stmts, &self.locals(stmts), views, Destination::NextStatement)
    }

    /// For the statements with which a function ends. `result` must be among what is bound.
    pub fn ending(&mut self, stmts: &[Stmt], views: &[VarId], result: Option<Returned>) -> Vec<code::Stmt> {
        self.result = result;
        let mut body = self.list(stmts, &self.locals(stmts), views, Destination::EndOfFunction);
        if self.result.is_some() && !code::always_jumps(&body) {
            body.push(self.return_statement());
        }
        self.result.take().and_then(Returned::declaration).into_iter().chain(body).collect()
    }

    /// `locals` are still to be declared, and are not needed after `stmts`.
    fn list(&mut self, stmts: &[Stmt], locals: &VarSet, views: &[VarId], end: Destination) -> Vec<code::Stmt> {
        let (stmts, blocks, end) = self.flattened(stmts, end);
        // Most lists deep in a chain of `else if` declare nothing, and each would walk all the rest of it.
        let has_arrays = stmts.iter().any(|stmt| declared_array(stmt, self.storage).is_some());
        let declares = self.depth == 0 || has_arrays || !locals.is_empty();
        let uses = if declares { self.uses(&stmts) } else { Uses::of_nothing(stmts.len()) };
        let mut here = VarSet::new();
        for (at, stmt) in stmts.iter().enumerate() {
            let is_simple = stmt.bodies().is_empty();
            let wanted = uses.needs[at].iter().filter(|var| is_simple || uses.exposed[at].contains(var));
            here.extend(wanted.filter(|var| locals.contains(var)));
        }
        let (inner, mut views, mut lowered) = (locals - &here, VarSet::from_iter(views.iter().copied()), Vec::new());
        let mut declared = Declared::new(self.storage.vars, &self.known, uses.last_use.clone());
        for (at, &stmt) in stmts.iter().enumerate() {
            let after = self.jumps.after(stmt, stmts.get(at + 1).copied(), end);
            let rest = Rest { uses: &uses, after: at };
            let mut defined = None;
            for &var in uses.needs[at].iter().filter(|var| here.remove(var)) {
                if self.storage.vars[var].is_array() {
                    lowered.push(self.allocation(var, &mut views));
                } else if gives_first_value(stmt, var) {
                    defined = Some(var);
                } else {
                    let initial = if uses.exposed[at].contains(&var) { Initial::Zero } else { Initial::Undefined };
                    lowered.push(code::Stmt::Let { var, initial, is_const: false });
                }
            }
            if let Some(array) = declared_array(stmt, self.storage) {
                let is_apart = self.storage.holder(array) == array && !locals.contains(&array);
                lowered.extend(is_apart.then(|| self.allocation(array, &mut views)));
                continue;
            }
            let is_settled = |var: &VarId| uses.last_write.get(var).is_none_or(|&last| last < at);
            let viewed = uses.needs[at].iter().filter(|&array| views.remove(array));
            let viewed = viewed.filter(|&&array| self.storage.holders(self.layout_reads(array)).iter().all(is_settled));
            lowered.extend(viewed.map(|&array| code::Stmt::View(array)));

            let ends_function = after == Destination::EndOfFunction;
            if let Some(result) = &mut self.result
                && result.note(stmt, self.storage)
                && (self.depth == 0 && !ends_function && gives_first_value(stmt, result.var))
            {
                result.mark_declared();
                let (var, initial) = (result.var, initial_value(stmt));
                lowered.push(code::Stmt::Let { var, initial, is_const: !rest.writes(var) });
            } else if let Some(var) = defined {
                declared.define(var, at, initial_value(stmt), !rest.writes(var), &mut self.known, &mut lowered);
            } else {
                self.statement(stmt, &(&uses.needs[at] & &inner), after, &mut lowered);
            }
            if let StmtKind::Assign(..) | StmtKind::Effect(_) = stmt.kind {
                copies::merge(&mut lowered, self.storage, &rest);
                self.result
                    .iter_mut()
                    .filter(|_| ends_function)
                    .for_each(|it| it.return_last(&mut lowered, self.storage));
            }
            if code::always_jumps(&lowered) {
                break;
            }
        }
        declared.close(&mut self.known);
        let labels = blocks.into_iter().rev().filter_map(|block| self.jumps.landing(block)).map(code::Stmt::Label);
        labelled(lowered, labels.collect())
    }

    /// The statements with a block at their end opened up, the labels of such blocks, and where they all lead.
    fn flattened<'s>(
        &mut self,
        mut stmts: &'s [Stmt],
        mut end: Destination,
    ) -> (Vec<&'s Stmt>, Vec<Label>, Destination) {
        let (mut flat, mut blocks) = (Vec::new(), Vec::new());
        while let Some((last @ Stmt { kind: StmtKind::Block(label, inner), .. }, before)) = stmts.split_last() {
            flat.extend(before);
            blocks.push(*label);
            (stmts, end) = (inner, self.jumps.after(last, None, end));
        }
        flat.extend(stmts);
        flat.retain(|stmt| !matches!(stmt.kind, StmtKind::Declare(var) if !self.storage.vars[var].is_array()));
        (flat, blocks, end)
    }

    fn return_statement(&mut self) -> code::Stmt {
        self.result.as_mut().map_or(code::Stmt::Return(None), |result| result.return_it(self.storage))
    }

    fn nested(
        &mut self,
        stmts: &[Stmt],
        locals: &VarSet,
        around: Option<Enclosing>,
        end: Destination,
    ) -> Vec<code::Stmt> {
        let outside = self.jumps.enclosing.len();
        self.jumps.enclosing.extend(around);
        self.depth += 1;
        let mut lowered = self.list(stmts, locals, &[], end);
        if let (Some(Enclosing::Loop(label)), Frame::Launcher(launches)) = (around, self.frame) {
            lowered.splice(..0, launch::count_trip(label, launches));
        }
        self.depth -= 1;
        self.jumps.enclosing.truncate(outside);
        lowered
    }

    fn statement(&mut self, stmt: &Stmt, locals: &VarSet, after: Destination, lowered: &mut Vec<code::Stmt>) {
        match &stmt.kind {
            StmtKind::Declare(_) => {}
            StmtKind::Assign(place, value) => lowered.push(code::Stmt::Assign(place.clone(), value.clone())),
            StmtKind::Atomic(place, op, value) => lowered.push(code::Stmt::Atomic(place.clone(), *op, value.clone())),
            StmtKind::Effect(effect) => lowered.push(code::Stmt::Effect((**effect).clone())),
            StmtKind::If(condition, then, otherwise) => {
                let [then, otherwise] = [then, otherwise].map(|branch| self.nested(branch, locals, None, after));
                lowered.extend(match (then.is_empty(), otherwise.is_empty()) {
                    (true, true) => Vec::new(),
                    (true, false) => vec![code::Stmt::If(!condition.clone(), otherwise, then)],
                    (false, false) if after == Destination::EndOfFunction && code::always_jumps(&then) => {
                        [code::Stmt::If(condition.clone(), then, Vec::new())].into_iter().chain(otherwise).collect()
                    }
                    (false, _) => vec![code::Stmt::If(condition.clone(), then, otherwise)],
                });
            }
            StmtKind::For(counted) => lowered.push(self.counted(stmt.span, counted, locals, after)),
            StmtKind::Repeat(label, body) => {
                let (condition, body) = leading_test(*label, body, locals, self.storage);
                let end = Destination::EndOfIteration(*label, stmt.span);
                lowered
                    .push(code::Stmt::While(condition, self.nested(body, locals, Some(Enclosing::Loop(*label)), end)));
            }
            StmtKind::Block(_, body) => lowered.extend(scoped(self.nested(body, locals, None, after))),
            StmtKind::Leave(label) => lowered.extend(match self.jumps.leave(*label, after) {
                Jump::None => None,
                Jump::Break => Some(code::Stmt::Break),
                Jump::Continue => Some(code::Stmt::Continue),
                Jump::EndIteration => Some(code::Stmt::Return(None)),
                Jump::Return => Some(self.return_statement()),
                Jump::Goto(target) => Some(code::Stmt::Goto(target)),
            }),
            StmtKind::Launch(kernel, _) => {
                let Frame::Launcher(launches) = self.frame else { unreachable!("only launchers launch") };
                lowered.push(code::Stmt::Launch(Box::new(launches[kernel.0].clone())));
            }
        }
        lowered.extend(stmt.label().and_then(|label| self.jumps.landing(label)).map(code::Stmt::Label));
    }

    fn counted(&mut self, span: Span, counted: &For, locals: &VarSet, after: Destination) -> code::Stmt {
        let (label, index) = (counted.label, counted.index);
        let (inner, repeats) = (locals - &VarSet::from([index]), Destination::EndOfIteration(label, span));
        let mapped = if let Frame::Kernel(kernel) = self.frame { kernel.loops.as_slice() } else { &[] };
        if let Some(mapped) = mapped.iter().find(|mapped| mapped.label == label) {
            let body = match (mapped.shape.per_thread, mapped.shape.covers) {
                (1, true) => self.nested(&counted.body, &inner, None, after),
                (1, false) => self.nested(&counted.body, &inner, Some(Enclosing::Loop(label)), repeats),
                _ => self.nested(&counted.body, &inner, Some(Enclosing::Lambda(label)), repeats),
            };
            let (index, trip, trips, shape) = (mapped.index, mapped.trip, mapped.trips.clone(), mapped.shape.clone());
            return code::Stmt::ThreadLoop(Box::new(ThreadLoop { index, trip, trips, shape, body }));
        }
        let now = self.storage.vars.read(index);
        let next = match &counted.step.kind {
            ExprKind::Unary(UnaryOp::Negate, down) => Expr::binary(BinaryOp::Sub, now.clone(), (**down).clone()),
            ExprKind::Int(down @ ..0) => Expr::binary(BinaryOp::Sub, now.clone(), Expr::int(-down as i64)),
            ExprKind::Int(up) => Expr::binary(BinaryOp::Add, now.clone(), Expr::int(*up as i64)),
            _ => Expr::binary(BinaryOp::Add, now.clone(), counted.step.clone()),
        };
        let staged = if let Frame::Kernel(it) = self.frame { StagedLoop::new(counted, it, self.storage) } else { None };
        let around = if staged.is_some() { Enclosing::Lambda(label) } else { Enclosing::Loop(label) };
        code::Stmt::For(Box::new(CountedLoop {
            staged,
            index,
            declares_index: locals.contains(&index),
            first: counted.first.clone(),
            next: next.to(now.ty),
            test: counted.test(now),
            is_unrolled: self.unrolled.contains(&label),
            body: self.nested(&counted.body, &inner, Some(around), repeats),
        }))
    }
}

/// Gives a result to each call of a procedure that returns one of its parameters.
fn receive_results(stmts: &mut [Stmt], storage: &Storage) {
    visit::walk_mut(stmts, &mut |stmt| {
        if let StmtKind::Effect(effect) = &mut stmt.kind
            && let Some((callee, output)) = effect.procedure().and_then(|id| Some((id, storage.result(id)?)))
        {
            effect.result = storage.whole_argument(callee, &effect.arguments, output).map(|place| place.var);
        }
    });
}

fn declared_array(stmt: &Stmt, storage: &Storage) -> Option<VarId> {
    if let StmtKind::Declare(var) = stmt.kind { Some(var).filter(|&var| storage.vars[var].is_array()) } else { None }
}

fn gives_first_value(stmt: &Stmt, var: VarId) -> bool {
    let is_store = matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Effect(_)) && stmt.target() == Some(var);
    is_store && !stmt.exprs().iter().any(|expr| expr.mentions(var))
}

fn initial_value(stmt: &Stmt) -> Initial {
    match &stmt.kind {
        StmtKind::Assign(_, value) => Initial::Value(value.clone()),
        StmtKind::Effect(effect) => Initial::ResultOf((**effect).clone()),
        _ => Initial::Undefined,
    }
}

/// In braces if they declare anything, so that its name is free again after them.
fn scoped(stmts: Vec<code::Stmt>) -> Vec<code::Stmt> {
    if stmts.iter().any(code::Stmt::declares) { vec![code::Stmt::Scope(stmts)] } else { stmts }
}

/// The statements and then the labels. No `goto` may pass a declaration.
fn labelled(mut stmts: Vec<code::Stmt>, labels: Vec<code::Stmt>) -> Vec<code::Stmt> {
    let first_jump = stmts.iter().position(|stmt| !labels.is_empty() && stmt.has_goto());
    let passed = stmts.split_off(first_jump.unwrap_or(stmts.len()));
    stmts.into_iter().chain(scoped(passed)).chain(labels).collect()
}

/// The condition of a `while` loop, and the rest of its body. The test cannot read what only the body declares.
fn leading_test<'s>(label: Label, body: &'s [Stmt], locals: &VarSet, storage: &Storage) -> (Expr, &'s [Stmt]) {
    match body.split_first().map(|(first, rest)| (&first.kind, rest)) {
        Some((StmtKind::If(ends, then, otherwise), rest))
            if otherwise.is_empty()
                && matches!(then[..], [Stmt { kind: StmtKind::Leave(target), .. }] if target == label)
                && storage.holders(ends.reads()).is_disjoint(locals) =>
        {
            (!ends.clone(), rest)
        }
        _ => (Expr::bool(true), body),
    }
}
