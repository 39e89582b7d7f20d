//! Turns the IR's statements into a function's, with each scalar declared in the smallest scope that holds its value.

use std::collections::BTreeMap;

use super::code::{self, Array, CountedLoop, Initial, Memory, Slice, ThreadLoop};
use super::indexing::{self, Base, Indexing};
use super::jumps::{Destination, Enclosing, Jump, Jumps};
use super::launch::Launch;
use super::reuse::{Declared, KnownValues};
use super::storage::Storage;
use super::{dead_code, miscompiles};
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Label, Origin, Place, Stmt, StmtKind, UnaryOp, VarId, VarSet, visit};
use crate::schedule::{self, Pattern};
use crate::source::Span;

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
    jumps: Jumps,
    pub known: KnownValues,
    /// Of the statements around this point.
    depth: usize,
    result: Option<Outcome>,
}

/// The variable whose last value a function returns.
struct Outcome {
    var: VarId,
    is_declared: bool,
    is_named: bool,
}

/// What one list's statements do with variables, each of which stands for all the members that it holds.
struct Uses {
    needs: Vec<VarSet>,
    exposed: Vec<VarSet>,
    last_write: BTreeMap<VarId, usize>,
}

impl<'a> Lowering<'a> {
    pub fn new(storage: &'a Storage<'a>, frame: Frame<'a>, bound: VarSet) -> Self {
        Lowering {
            storage,
            frame,
            bound,
            subscripted: VarSet::new(),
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
        dead_code::remove_unreachable(&mut stmts, |stmt| is_on_device && stops(stmt));
        let removable = |var: VarId| {
            let is_private = matches!(vars[var].origin, Origin::Local | Origin::Shared { is_dynamic: false });
            let is_own = !vars[var].is_array() || (is_on_device && is_private && declared.contains(&var));
            is_own && !self.bound.contains(&storage.holder(var)) && !storage.is_addressed(var)
        };
        named.extend(dead_code::remove(&mut stmts, |stmt| self.own_reads(stmt), removable));
        named.extend(visit::writes(&stmts));
        self.known.changing.extend(visit::writes(&stmts));
        if is_on_device {
            miscompiles::keep_comparisons(&mut stmts, vars);
        }
        self.subscripted.extend(storage.holders(subscripted(&stmts, storage)));
        stmts
    }

    /// For statements that the function's own code follows. `views` are parameters whose layout they compute.
    pub fn piece(&mut self, stmts: &[Stmt], views: &[VarId]) -> Vec<code::Stmt> {
        self.list(stmts, &self.locals(stmts), views, Destination::NextStatement)
    }

    /// For the statements with which a function ends. `result` must be among what is bound.
    pub fn ending(&mut self, stmts: &[Stmt], views: &[VarId], result: Option<VarId>) -> Vec<code::Stmt> {
        let is_declared = |var: VarId| matches!(self.storage.vars[var].origin, Origin::Parameter);
        self.result = result.map(|var| Outcome { var, is_declared: is_declared(var), is_named: false });
        let mut body = self.list(stmts, &self.locals(stmts), views, Destination::EndOfFunction);
        if self.result.is_some() && !code::always_jumps(&body) {
            body.push(self.return_statement());
        }
        if let Some(Outcome { var, is_declared: false, is_named: true }) = self.result.take() {
            body.insert(0, code::Stmt::Let { var, initial: Initial::Zero, is_const: false });
        }
        body
    }

    pub fn base(&self, array: VarId) -> Base {
        let is_users = matches!(self.frame, Frame::Kernel(kernel) if matches!(kernel.pattern, Pattern::Written));
        if self.storage.vars[array].host().is_some() && !is_users { Base::ElementZero } else { Base::FirstElement }
    }

    /// For after [`Lowering::prepare`].
    pub fn array(&self, var: VarId, indexing: Indexing, is_const: bool) -> Array {
        let is_on_device = !matches!(self.frame, Frame::Launcher(_));
        let has_view = is_on_device && indexing.needs_arithmetic() && self.subscripted.contains(&var);
        Array { var, indexing, is_const, has_view }
    }

    /// What it takes to find an element of `var`, with what it takes to find the elements that this reads.
    pub fn layout_reads(&self, var: VarId) -> VarSet {
        let (vars, holder) = (self.storage.vars, self.storage.holder(var));
        let mut reads = indexing::layout_reads(&vars[holder], self.base(holder));
        let own_dims = vars[var].dims.iter().skip(vars[holder].dims.len());
        reads.extend(own_dims.flat_map(|dim| &dim.lower.reads() | &dim.stride.reads()));
        let inner: Vec<VarSet> =
            reads.iter().filter(|&&read| read != var).map(|&read| self.layout_reads(read)).collect();
        reads.extend(inner.into_iter().flatten());
        reads
    }

    /// What the statement reads, apart from the statements in it.
    fn own_reads(&self, stmt: &Stmt) -> VarSet {
        let mut reads: VarSet = stmt.exprs().into_iter().flat_map(Expr::reads).collect();
        let mut laid_out = stmt.target();
        match (&stmt.kind, self.frame) {
            (StmtKind::Declare(array), _) if self.storage.vars[*array].is_array() => {
                reads.extend(self.memory(self.storage.holder(*array)).size().into_iter().flat_map(Expr::reads));
                laid_out = Some(*array);
            }
            (StmtKind::Launch(kernel, _), Frame::Launcher(launches)) => reads = launches[kernel.0].reads.clone(),
            (StmtKind::Atomic(place, ..), _) => _ = reads.insert(place.var),
            _ => {}
        }
        let is_indexed = |_: &VarId| !matches!(stmt.kind, StmtKind::Launch(..));
        let indexed = reads.iter().copied().filter(is_indexed).chain(laid_out);
        let layout: VarSet = indexed.flat_map(|var| self.layout_reads(var)).collect();
        &reads | &layout
    }

    /// The scalars and the structs that `stmts` have to declare.
    fn locals(&self, stmts: &[Stmt]) -> VarSet {
        let (storage, mut named) = (self.storage, self.needs(stmts));
        let is_holder = |var: &VarId| matches!(storage.vars[*var].ty, crate::ir::Type::Struct { .. });
        let declared = storage.holders(visit::declared(stmts));
        named.retain(|var| !storage.vars[*var].is_array() || (is_holder(var) && declared.contains(var)));
        named.retain(|var| !matches!(storage.vars[*var].origin, Origin::Constant(_)));
        &named - &self.bound
    }

    fn needs(&self, stmts: &[Stmt]) -> VarSet {
        let mut named = visit::writes(stmts);
        visit::walk(stmts, &mut |stmt| {
            named.extend(self.own_reads(stmt));
            named.extend(declared_array(stmt, self.storage));
        });
        self.storage.holders(named)
    }

    fn uses(&self, stmts: &[&Stmt]) -> Uses {
        let mut uses = Uses { needs: Vec::new(), exposed: Vec::new(), last_write: BTreeMap::new() };
        for (at, stmt) in stmts.iter().map(|stmt| stmt.alone()).enumerate() {
            let (needs, written) = (self.needs(stmt), self.storage.holders(visit::writes(stmt)));
            // The flow does not see what only layouts and launches read.
            let mut unseen = &(&needs - &written) - &self.storage.holders(visit::declared(stmt));
            unseen.extend(self.storage.holders(Flow::of(stmt).exposed));
            uses.last_write.extend(written.into_iter().map(|var| (var, at)));
            uses.needs.push(needs);
            uses.exposed.push(unseen);
        }
        uses
    }

    /// `locals` are still to be declared, and are not needed after `stmts`.
    fn list(&mut self, stmts: &[Stmt], locals: &VarSet, views: &[VarId], end: Destination) -> Vec<code::Stmt> {
        let (stmts, blocks, end) = self.flattened(stmts, end);
        let uses = self.uses(&stmts);
        let mut here = VarSet::new();
        for (at, stmt) in stmts.iter().enumerate() {
            let is_simple = stmt.bodies().is_empty();
            let wanted = uses.needs[at].iter().filter(|var| is_simple || uses.exposed[at].contains(var));
            here.extend(wanted.filter(|var| locals.contains(var)));
        }
        let (inner, mut views, mut lowered) = (locals - &here, VarSet::from_iter(views.iter().copied()), Vec::new());
        let mut declared = Declared::new(self.storage.vars, &self.known, &uses.needs);
        for (at, &stmt) in stmts.iter().enumerate() {
            let after = self.jumps.after(stmt, stmts.get(at + 1).copied(), end);
            let is_final = |var: VarId| uses.last_write.get(&var).is_none_or(|&last| last <= at);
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

            if let Some(value) = self.returned(stmt, after) {
                lowered.push(code::Stmt::Return(Some(value.clone())));
                break;
            }
            let is_outermost = end == Destination::EndOfFunction && self.depth == 0;
            match (self.note_result(stmt, &uses.needs[at], is_outermost), defined) {
                (Some(var), _) => {
                    lowered.push(code::Stmt::Let { var, initial: initial_value(stmt), is_const: is_final(var) })
                }
                (_, Some(var)) => {
                    declared.define(var, at, initial_value(stmt), is_final(var), &mut self.known, &mut lowered)
                }
                _ => self.statement(stmt, &(&uses.needs[at] & &inner), after, &mut lowered),
            }
            merge_copies(&mut lowered, self.storage, is_final);
            if code::always_jumps(&lowered) {
                break;
            }
        }
        declared.close(&mut self.known);
        let labels = blocks.into_iter().rev().filter_map(|block| self.jumps.landing(block)).map(code::Stmt::Label);
        match labels.collect::<Vec<_>>() {
            labels if labels.is_empty() => lowered,
            labels => scoped(lowered).into_iter().chain(labels).collect(),
        }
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

    /// The function's result, if giving it that value is the last thing that it does.
    fn returned<'s>(&mut self, stmt: &'s Stmt, after: Destination) -> Option<&'s Expr> {
        let (StmtKind::Assign(place, value), Some(result)) = (&stmt.kind, &mut self.result) else { return None };
        let is_returned = place.var == result.var && after == Destination::EndOfFunction;
        result.is_named |= is_returned && value.mentions(result.var);
        is_returned.then_some(value)
    }

    /// Returns the result's variable, if this statement is the place to declare it.
    fn note_result(&mut self, stmt: &Stmt, needs: &VarSet, is_outermost: bool) -> Option<VarId> {
        let result = self.result.as_mut().filter(|result| needs.contains(&result.var))?;
        let declares = is_outermost && !result.is_named && !result.is_declared && gives_first_value(stmt, result.var);
        let is_named = stmt.target() == Some(result.var) || stmt.exprs().iter().any(|expr| expr.mentions(result.var));
        result.is_named |= is_named;
        result.is_declared |= declares;
        declares.then_some(result.var)
    }

    fn return_statement(&mut self) -> code::Stmt {
        self.result.iter_mut().for_each(|result| result.is_named = true);
        code::Stmt::Return(self.result.as_ref().map(|result| self.storage.vars.read(result.var)))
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
        let lowered = self.list(stmts, locals, &[], end);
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
            _ => Expr::binary(BinaryOp::Add, now.clone(), counted.step.clone()),
        };
        code::Stmt::For(Box::new(CountedLoop {
            index,
            declares_index: locals.contains(&index),
            first: counted.first.clone(),
            next: next.to(now.ty),
            test: counted.test(now),
            body: self.nested(&counted.body, &inner, Some(Enclosing::Loop(label)), repeats),
        }))
    }

    fn allocation(&self, var: VarId, views: &mut VarSet) -> code::Stmt {
        let (memory, declared) = (self.memory(var), &self.storage.vars[var]);
        let indexing = match memory {
            Memory::Stack(_) | Memory::Shared(_) => Indexing::of(declared, Base::FirstElement),
            _ => Indexing::flat(declared, Base::FirstElement),
        };
        let array = self.array(var, indexing, false);
        views.extend(array.has_view.then_some(var));
        code::Stmt::Allocate(array, memory)
    }

    fn memory(&self, array: VarId) -> Memory {
        let vars = self.storage.vars;
        let count = || vars[array].element_count().unwrap_or(Expr::long(0));
        match (self.frame, &vars[array].origin, indexing::constant_size(array, vars)) {
            (Frame::Launcher(_), ..) => Memory::Scratch(count()),
            (Frame::Kernel(kernel), ..) if kernel.workspaces.contains(&array) => {
                let threads = kernel.threads();
                let slice = match kernel.contiguous.contains(&array) {
                    _ if kernel.is_shared_by_team(array) => Slice::OfTeam,
                    true => Slice::Contiguous,
                    false => Slice::Interleaved { threads },
                };
                Memory::Workspace(kernel.capacities[&array].clone(), slice)
            }
            (_, Origin::Shared { is_dynamic: true }, _) => Memory::DynamicShared(count()),
            (_, Origin::Shared { .. }, size) => Memory::Shared(size.unwrap_or(1)),
            (_, _, Some(size)) => Memory::Stack(size),
            (_, _, None) => Memory::Automatic(count()),
        }
    }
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

/// In braces if they declare anything, since no `goto` may pass a declaration.
fn scoped(stmts: Vec<code::Stmt>) -> Vec<code::Stmt> {
    use code::Stmt::{Allocate, Launch, Let, ThreadLoop, View};
    let declares =
        stmts.iter().any(|stmt| matches!(stmt, Let { .. } | Allocate(..) | View(_) | ThreadLoop(_) | Launch(_)));
    if declares { vec![code::Stmt::Scope(stmts)] } else { stmts }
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

/// Replaces the last statements by one, if they copy a struct member by member.
fn merge_copies(lowered: &mut Vec<code::Stmt>, storage: &Storage, is_final: impl Fn(VarId) -> bool) {
    fn as_copy(stmt: &code::Stmt) -> Option<(&Place, &Expr)> {
        if let code::Stmt::Assign(place, value) = stmt { Some((place, value)) } else { None }
    }
    let whole = |lowered: &[code::Stmt]| {
        let first = lowered.len().checked_sub(storage.siblings(as_copy(lowered.last()?)?.0.var)?)?;
        Some((first, storage.whole_copy(&lowered[first..].iter().map(as_copy).collect::<Option<Vec<_>>>()?)?))
    };
    while let Some((first, (to, from))) = whole(lowered) {
        lowered.truncate(first);
        let value = from.read(storage.vars);
        match lowered.last_mut() {
            Some(code::Stmt::Let { var, initial: initial @ (Initial::Undefined | Initial::Zero), is_const })
                if *var == to.var && !storage.holders(value.reads()).contains(var) =>
            {
                (*initial, *is_const) = (Initial::Value(value), is_final(*var));
            }
            _ => lowered.push(code::Stmt::Assign(to, value)),
        }
    }
}

fn subscripted(stmts: &[Stmt], storage: &Storage) -> VarSet {
    let mut found = VarSet::new();
    let is_whole = |place: &Place| indexing::is_first_element(&storage.vars[place.var].dims, &place.subscripts);
    visit::walk(stmts, &mut |stmt| {
        found.extend(stmt.target());
        for expr in stmt.exprs() {
            expr.walk(&mut |part| match &part.kind {
                ExprKind::Reference(..) if indexing::start_of(part).is_some_and(|start| is_whole(&start)) => {}
                _ => found.extend(part.var()),
            });
        }
    });
    found
}
