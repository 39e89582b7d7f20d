//! Prints statements as C++, with each scalar declared in the smallest scope that holds its value.

use std::collections::BTreeMap;

use super::expr::Exprs;
use super::layout::{nest, string_literal};
use super::names::Storage;
use super::requests;
use crate::ir::flow::Flow;
use crate::ir::print::operator;
use crate::ir::{
    BinaryOp, Callee, Effect, Expr, ExprKind, For, KernelId, Label, Place, ReductionOp, Stmt, StmtKind, UnaryOp, VarId,
    VarSet, visit,
};

/// What kernels and launchers print differently.
pub trait Dialect<'a>: Sized {
    fn declare_array(writer: &mut Writer<'a, Self>, array: VarId) -> String;

    /// The text of a loop that is not printed as it stands.
    fn special_loop(_writer: &mut Writer<'a, Self>, _counted: &For, _locals: &VarSet) -> Option<String> {
        None
    }

    /// The function that updates an element of `array` indivisibly.
    fn atomic(&self, _array: VarId, op: ReductionOp) -> String {
        format!("acc2cu::atomic_{}", atomic_name(op))
    }

    /// `is_alone` if no other statement shares its scope.
    fn launch(_writer: &mut Writer<'a, Self>, _kernel: KernelId, _is_alone: bool) -> String {
        unreachable!("only launchers launch")
    }
}

pub struct Writer<'a, D> {
    pub exprs: Exprs<'a>,
    pub dialect: D,
    /// For each loop around this point: its label, and that of a block that is its whole body.
    loops: Vec<(Label, Option<Label>)>,
    goto_labels: BTreeMap<Label, String>,
}

impl<'a, D: Dialect<'a>> Writer<'a, D> {
    pub fn new(exprs: Exprs<'a>, dialect: D) -> Self {
        Writer { exprs, dialect, loops: Vec::new(), goto_labels: BTreeMap::new() }
    }

    /// A function's statements. Every scalar in them that has no name yet is declared.
    pub fn body(&mut self, stmts: &[Stmt]) -> String {
        let is_new = |&var: &VarId| !self.exprs.vars[var].is_array() && self.exprs.names.lookup(var).is_none();
        let locals = visit::mentions(stmts).into_iter().filter(is_new).collect();
        self.list(stmts, &locals)
    }

    /// `locals` are still to be declared, and are not needed after `stmts`.
    pub fn list(&mut self, stmts: &[Stmt], locals: &VarSet) -> String {
        let opened = self.exprs.names.open();
        let is_scalar_declaration =
            |stmt: &&Stmt| matches!(stmt.kind, StmtKind::Declare(var) if !self.exprs.vars[var].is_array());
        let stmts: Vec<&Stmt> = stmts.iter().filter(|stmt| !is_scalar_declaration(stmt)).collect();
        let mentions: Vec<VarSet> = stmts.iter().map(|stmt| &self.needs(stmt) & locals).collect();
        let exposed: Vec<VarSet> = stmts.iter().map(|stmt| self.exposed(stmt)).collect();
        let stays_inside = |var: &VarId| {
            let mut users = (0..stmts.len()).filter(|&at| mentions[at].contains(var));
            users.all(|at| !stmts[at].bodies().is_empty() && !exposed[at].contains(var))
        };
        let (inner, mut here): (VarSet, VarSet) = locals.iter().partition(|var| stays_inside(var));

        let mut lines = Vec::new();
        for (at, stmt) in stmts.iter().enumerate() {
            let mut defined = None;
            for var in &mentions[at] & &here {
                here.remove(&var);
                let is_given_whole = matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Effect(_))
                    && stmt.target() == Some(var)
                    && !visit::reads(stmt.alone()).contains(&var);
                if is_given_whole {
                    defined = Some(var);
                } else {
                    lines.push(self.declaration(var, "", if exposed[at].contains(&var) { "{}" } else { "" }));
                }
            }
            lines.push(match defined {
                Some(var) => {
                    let changes = stmts[at + 1..].iter().any(|later| visit::writes(later.alone()).contains(&var));
                    let value = match &stmt.kind {
                        StmtKind::Effect(effect) => self.call(effect),
                        _ => self.exprs.converted(stmt.exprs()[0]),
                    };
                    self.declaration(var, if changes { "" } else { "const " }, &format!(" = {value}"))
                }
                None => self.statement(stmt, &(&mentions[at] & &inner), stmts.len() == 1),
            });
        }
        self.exprs.names.close(opened);
        lines.join("\n")
    }

    /// The variables that a statement names, and those that give the layout of its arrays.
    fn needs(&self, stmt: &Stmt) -> VarSet {
        let named = &visit::mentions(stmt.alone())
            | &visit::declared(stmt.alone()).into_iter().filter(|&var| self.exprs.vars[var].is_array()).collect();
        &named | &self.layout_of(&named)
    }

    fn exposed(&self, stmt: &Stmt) -> VarSet {
        let layout = self.layout_of(&self.needs(stmt));
        &Flow::of(stmt.alone()).exposed | &(&layout - &visit::writes(stmt.alone()))
    }

    fn layout_of(&self, named: &VarSet) -> VarSet {
        let dims = named.iter().flat_map(|&var| &self.exprs.vars[var].dims);
        dims.flat_map(|dim| [&dim.lower, &dim.stride].into_iter().chain(&dim.extent)).flat_map(Expr::reads).collect()
    }

    fn declaration(&mut self, var: VarId, qualifier: &str, initialiser: &str) -> String {
        let declared = &self.exprs.vars[var];
        let name = self.exprs.names.declare(Some(var), &declared.name, Storage::Plain);
        let qualifier = if declared.ty.is_pointer() { "" } else { qualifier };
        format!("{qualifier}{} {name}{initialiser};", self.exprs.symbols.type_name(declared.ty))
    }

    fn statement(&mut self, stmt: &Stmt, locals: &VarSet, is_alone: bool) -> String {
        let text = match &stmt.kind {
            StmtKind::Declare(array) => D::declare_array(self, *array),
            StmtKind::Assign(place, value) => self.assignment(place, value) + ";",
            StmtKind::Atomic(place, op, value) => {
                let element = self.exprs.element(place.var, &place.subscripts);
                format!("{}({element}, {});", self.dialect.atomic(place.var, *op), self.exprs.converted(value))
            }
            StmtKind::If(condition, then, otherwise) => self.branch(condition, then, otherwise, locals),
            StmtKind::For(counted) => {
                D::special_loop(self, counted, locals).unwrap_or_else(|| self.counted(counted, locals))
            }
            StmtKind::Repeat(label, body) => {
                let (condition, body) = match body.split_first().map(|(first, rest)| (&first.kind, rest)) {
                    Some((StmtKind::If(ends, then, otherwise), rest))
                        if otherwise.is_empty() && is_only_leave(then, *label) =>
                    {
                        (!ends.clone(), rest)
                    }
                    _ => (Expr::bool(true), body.as_slice()),
                };
                format!(
                    "while ({}) {}",
                    self.exprs.converted(&condition),
                    braced(&self.loop_body(*label, body, locals))
                )
            }
            StmtKind::Block(_, body) => braced(&self.list(body, locals)),
            StmtKind::Leave(label) => match self.loops.last() {
                Some((innermost, _)) if innermost == label => "break;".to_owned(),
                Some((_, Some(whole_body))) if whole_body == label => "continue;".to_owned(),
                _ => {
                    let name = self.goto_labels.entry(*label).or_insert_with(|| self.exprs.names.reserve("done"));
                    format!("goto {name};")
                }
            },
            StmtKind::Effect(effect) if effect.as_request().is_some() => requests::statement(&mut self.exprs, effect),
            StmtKind::Effect(effect) => {
                let call = self.call(effect) + ";";
                effect.result.map_or(call.clone(), |result| format!("{} = {call}", self.exprs.name(result).0))
            }
            StmtKind::Launch(kernel, _) => D::launch(self, *kernel, is_alone),
        };
        self.with_goto_label(text, stmt.label())
    }

    fn call(&mut self, effect: &Effect) -> String {
        if let Some(procedure) = effect.procedure() {
            return self.exprs.invocation(procedure, &effect.arguments);
        }
        let mut arguments: Vec<String> = effect.arguments.iter().map(|argument| self.exprs.exact(argument)).collect();
        let function = match &effect.callee {
            Callee::Procedure(procedure) => self.exprs.vars[*procedure].name.clone(),
            Callee::Builtin(builtin) => builtin.to_string(),
            Callee::Atomic(atomic) => format!("acc2cu::atomic_{atomic}"),
            Callee::Merge(group, op) => format!("{group}.{}", merger(*op)),
            Callee::Request(_) => return requests::statement(&mut self.exprs, effect),
            Callee::Fail(message) => {
                arguments.insert(0, string_literal(message.as_bytes()));
                "acc2cu::stop".to_owned()
            }
        };
        format!("{function}({})", arguments.join(", "))
    }

    fn with_goto_label(&mut self, text: String, label: Option<Label>) -> String {
        match label.and_then(|label| self.goto_labels.remove(&label)) {
            Some(name) => format!("{text}\n{name}:;"),
            None => text,
        }
    }

    pub fn loop_body(&mut self, label: Label, body: &[Stmt], locals: &VarSet) -> String {
        let whole =
            if let [Stmt { kind: StmtKind::Block(block, inner), .. }] = body { Some((*block, inner)) } else { None };
        self.loops.push((label, whole.map(|whole| whole.0)));
        let text = self.list(whole.map_or(body, |whole| whole.1), locals);
        self.loops.pop();
        match whole.map(|whole| whole.0).filter(|block| self.goto_labels.contains_key(block)) {
            Some(block) => self.with_goto_label(braced(&text), Some(block)),
            None => text,
        }
    }

    fn counted(&mut self, counted: &For, locals: &VarSet) -> String {
        let opened = self.exprs.names.open();
        let (index, vars) = (Place::scalar(counted.index), self.exprs.vars);
        let start = if locals.contains(&counted.index) {
            let first = self.exprs.converted(&counted.first);
            self.declaration(counted.index, "", &format!(" = {first}"))
        } else {
            self.assignment(&index, &counted.first) + ";"
        };
        let test = self.exprs.exact(&counted.test(index.read(vars)));
        let next = match &counted.step.kind {
            ExprKind::Unary(UnaryOp::Negate, down) => Expr::binary(BinaryOp::Sub, index.read(vars), (**down).clone()),
            ExprKind::Int(down @ ..0) => Expr::binary(BinaryOp::Sub, index.read(vars), Expr::int(-down as i64)),
            _ => Expr::binary(BinaryOp::Add, index.read(vars), counted.step.clone()),
        };
        let advance = self.assignment(&index, &next.to(vars[counted.index].ty));
        let body = self.loop_body(counted.label, &counted.body, &(locals - &VarSet::from([counted.index])));
        self.exprs.names.close(opened);
        format!("for ({start} {test}; {advance}) {}", braced(&body))
    }

    fn branch(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt], locals: &VarSet) -> String {
        if then.is_empty() && !otherwise.is_empty() {
            return self.branch(&!condition.clone(), otherwise, then, locals);
        }
        let assigned = then.iter().chain(otherwise).filter_map(|stmt| match &stmt.kind {
            StmtKind::Assign(_, value) => Some(value),
            _ => None,
        });
        let condition = self.exprs.choosing(condition, &assigned.collect::<Vec<_>>());
        let head = format!("if ({})", self.exprs.converted(&condition));
        let (first, second) = (self.list(then, locals), self.list(otherwise, locals));
        let is_simple =
            matches!(then, [only] if only.bodies().is_empty()) && !first.contains('\n') && locals.is_empty();
        match otherwise {
            [] if is_simple && !first.is_empty() && head.len() + first.len() < 80 => format!("{head} {first}"),
            [] => format!("{head} {}", braced(&first)),
            [Stmt { kind: StmtKind::If(..), .. }] if second.starts_with("if (") => {
                format!("{head} {} else {second}", braced(&first))
            }
            _ => format!("{head} {} else {}", braced(&first), braced(&second)),
        }
    }

    fn assignment(&mut self, place: &Place, value: &Expr) -> String {
        let (target, storage) = match place.subscripts.is_empty() {
            true => self.exprs.name(place.var),
            false => (self.exprs.element(place.var, &place.subscripts), Storage::Plain),
        };
        if storage == Storage::Cell {
            return format!("{target}.store({})", self.exprs.converted(value));
        }
        if let ExprKind::Binary(op, left, right) = &value.unmarked().kind
            && let Some((6..=8 | 11.., sign)) = operator(*op)
            && storage == Storage::Plain
            && place.is_read_by(left)
        {
            let operand = if right.unwidened().ty.common(value.ty) == value.ty { right.unwidened() } else { right };
            return match op {
                BinaryOp::Add | BinaryOp::Sub if right.is_literal(1) => format!("{target}{sign}{sign}"),
                _ => format!("{target} {sign}= {}", self.exprs.exact(operand)),
            };
        }
        format!("{target} = {}", self.exprs.converted(value))
    }
}

pub fn braced(text: &str) -> String {
    if text.is_empty() { "{}".to_owned() } else { format!("{{\n{}\n}}", nest(text, 1)) }
}

fn is_only_leave(stmts: &[Stmt], label: Label) -> bool {
    matches!(stmts, [Stmt { kind: StmtKind::Leave(target), .. }] if *target == label)
}

pub fn atomic_name(op: ReductionOp) -> &'static str {
    match op {
        ReductionOp::Sum => "add",
        ReductionOp::Product => "multiply",
        ReductionOp::Min => "min",
        ReductionOp::Max => "max",
        ReductionOp::MinNumber => "fmin",
        ReductionOp::MaxNumber => "fmax",
        ReductionOp::BitAnd | ReductionOp::And => "and",
        ReductionOp::BitOr | ReductionOp::Or => "or",
        ReductionOp::BitXor | ReductionOp::Differ | ReductionOp::Agree => "xor",
    }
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
