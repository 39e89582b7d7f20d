//! Prints statements, with the variables and procedures that they use.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{ALIASINGS, EXTREMES, ORDERS, TYPES, USES, row_major, word_for};
use crate::ir::print::{SELECT, UNARY, operator};
use crate::ir::{
    Callee, Dim, Effect, Expr, ExprKind, For, Function, Item, Label, Origin, Place, ProcedureId, Stmt, StmtKind, Type,
    UnaryOp, VarId, Vars, calls, visit,
};

struct Printer<'a> {
    vars: &'a Vars,
    names: BTreeMap<VarId, String>,
    labels: BTreeMap<Label, usize>,
    declarations: String,
}

pub fn print(body: &[Stmt], vars: &Vars) -> String {
    let mut printer = Printer { vars, names: BTreeMap::new(), labels: BTreeMap::new(), declarations: String::new() };
    let procedures: String = calls::reached(body, vars).into_iter().map(|id| printer.procedure(id)).collect();
    let statements = printer.list(body, 0);
    format!("{}\n{procedures}{statements}", printer.declarations)
}

impl Printer<'_> {
    /// Declares the variable when it is first named.
    fn name(&mut self, id: VarId) -> String {
        if let Some(name) = self.names.get(&id) {
            return name.clone();
        }
        let var = &self.vars[id];
        let name = match self.names.keys().filter(|&&known| self.vars[known].name == var.name).count() {
            0 => var.name.clone(),
            earlier => format!("{}'{}", var.name, earlier + 1),
        };
        self.names.insert(id, name.clone());
        let (kind, note) = match &var.origin {
            Origin::Local => ("local", None),
            Origin::Parameter => ("param", None),
            Origin::Pointee => ("pointee", None),
            Origin::Shared { .. } => ("shared", None),
            Origin::Constant(value) => ("const", Some(format!("= {value}"))),
            _ => ("host", word_for(&ALIASINGS, var.aliasing()).map(str::to_owned)),
        };
        let is_plain =
            var.is_pointee() || var.dims == row_major(var.dims.iter().map(|dim| dim.extent.clone()).collect());
        let dims: Vec<String> = var.dims.iter().map(|dim| self.dimension(dim, is_plain)).collect();
        let dims = if dims.is_empty() { String::new() } else { format!("[{}]", dims.join(", ")) };
        let note = note.map_or(String::new(), |note| format!(" {note}"));
        _ = writeln!(self.declarations, "{kind} {name}: {}{dims}{note};", self.ty(var.ty));
        name
    }

    fn dimension(&mut self, dim: &Dim, is_plain: bool) -> String {
        let extent = dim.extent.as_ref().map_or("?".to_owned(), |extent| self.expr(extent));
        if is_plain { extent } else { format!("{}:{extent}:{}", self.expr(&dim.lower), self.expr(&dim.stride)) }
    }

    fn ty(&self, ty: Type) -> String {
        match ty {
            Type::Pointer(to) => format!("*{}", self.ty(self.vars.types[to].element)),
            Type::Struct { id, .. } => self.vars.types[id].name.clone(),
            _ => word_for(&TYPES, ty).unwrap_or("exact").to_owned(),
        }
    }

    fn procedure(&mut self, id: ProcedureId) -> String {
        let procedure = &self.vars[id];
        let parameters = procedure.parameters.iter().map(|parameter| {
            let how = parameter.reference.and_then(|how| word_for(&USES, how));
            format!("{}{}", how.map_or(String::new(), |how| format!("{how} ")), self.name(parameter.var))
        });
        let mut parameters: Vec<String> = parameters.collect();
        let outer = parameters.split_off(procedure.written_parameters);
        let outer = if outer.is_empty() { String::new() } else { format!("; {}", outer.join(", ")) };
        let result = procedure.result.map_or(String::new(), |result| format!(" -> {}", self.name(result)));
        let kind = if procedure.is_recursive { "recursive proc" } else { "proc" };
        format!(
            "{kind} {}({}{outer}){result} {}\n\n",
            procedure.name,
            parameters.join(", "),
            self.braced(&procedure.body, 0)
        )
    }

    fn list(&mut self, stmts: &[Stmt], depth: usize) -> String {
        stmts.iter().map(|stmt| format!("{}{}\n", "    ".repeat(depth), self.statement(stmt, depth))).collect()
    }

    fn braced(&mut self, stmts: &[Stmt], depth: usize) -> String {
        format!("{{\n{}{}}}", self.list(stmts, depth + 1), "    ".repeat(depth))
    }

    fn label(&mut self, label: Label) -> String {
        let next = self.labels.len() + 1;
        format!("L{}", self.labels.entry(label).or_insert(next))
    }

    fn statement(&mut self, stmt: &Stmt, depth: usize) -> String {
        let label = stmt.label().filter(|&label| visit::leaves(stmt.alone(), label));
        let label = label.map_or(String::new(), |label| self.label(label) + ": ");
        let text = match &stmt.kind {
            StmtKind::Declare(var) => format!("declare {};", self.name(*var)),
            StmtKind::Assign(place, value) => {
                let atomic = if self.vars.atomic_around(stmt.span).is_some() { "atomic " } else { "" };
                format!("{atomic}{} = {};", self.place(place), self.expr(value))
            }
            StmtKind::Atomic(place, op, value) => {
                format!("{} = atomic {op:?} {};", self.place(place), self.expr(value))
            }
            StmtKind::If(condition, then, otherwise) => {
                let first = format!("if {} {}", self.expr(condition), self.braced(then, depth));
                if otherwise.is_empty() { first } else { format!("{first} else {}", self.braced(otherwise, depth)) }
            }
            StmtKind::For(counted) => format!("{} {}", self.header(counted), self.braced(&counted.body, depth)),
            StmtKind::Repeat(_, body) => format!("repeat {}", self.braced(body, depth)),
            StmtKind::Block(_, body) => format!("block {}", self.braced(body, depth)),
            StmtKind::Leave(label) => format!("leave {};", self.label(*label)),
            StmtKind::Effect(effect) => self.effect(effect),
            StmtKind::Launch(kernel, inputs) => format!("launch {}({});", kernel.0, self.exprs(inputs)),
        };
        label + &text
    }

    fn header(&mut self, counted: &For) -> String {
        let (index, [first, bound, step]) =
            (self.name(counted.index), [&counted.first, &counted.bound, &counted.step].map(|it| self.operand(it, 11)));
        let way = counted.rising.map_or("to", |rising| if rising { "<" } else { ">" });
        let equal = if counted.inclusive && counted.rising.is_some() { "=" } else { "" };
        let order = word_for(&ORDERS, counted.hints.order).map_or(String::new(), |order| format!(" {order}"));
        format!("for {index} = {first} {way}{equal} {bound} step {step}{order}")
    }

    fn effect(&mut self, effect: &Effect) -> String {
        let result = effect.result.map_or(String::new(), |result| self.name(result) + " = ");
        let mut arguments: Vec<String> = effect.arguments.iter().map(|argument| self.expr(argument)).collect();
        let callee = match &effect.callee {
            Callee::Procedure(id) => format!("call {}", self.vars[*id].name),
            Callee::Builtin(builtin) => format!("call {builtin}"),
            Callee::Atomic(atomic) => format!("call atomic_{atomic}"),
            Callee::Merge(group, op) => format!("call {group}.{op:?}"),
            Callee::Fail(message) => format!("fail {message:?}"),
            Callee::Request(request) => {
                for (at, item) in request.items.iter().enumerate() {
                    if let Item::Text(text) = item {
                        arguments.insert(at, format!("\"{}\"", text.escape_ascii()));
                    }
                }
                format!("{:?}", request.action).to_lowercase()
            }
        };
        format!("{result}{callee}({});", arguments.join(", "))
    }

    fn place(&mut self, Place { var, subscripts }: &Place) -> String {
        self.element(*var, subscripts)
    }

    fn element(&mut self, var: VarId, subscripts: &[Expr]) -> String {
        if subscripts.is_empty() { self.name(var) } else { format!("{}[{}]", self.name(var), self.exprs(subscripts)) }
    }

    fn exprs(&mut self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.expr(expr)).collect::<Vec<_>>().join(", ")
    }

    fn expr(&mut self, expr: &Expr) -> String {
        self.operand(expr, 0)
    }

    fn operand(&mut self, expr: &Expr, outer: u8) -> String {
        let (strength, text) = match &expr.kind {
            ExprKind::Unary(op, operand) => {
                let sign =
                    [(UnaryOp::Negate, "-"), (UnaryOp::Not, "!")].iter().find(|it| it.0 == *op).map_or("~", |it| it.1);
                (UNARY, format!("{sign}{}", self.operand(operand, UNARY)))
            }
            ExprKind::Binary(op, left, right) => match operator(*op) {
                Some((strength, sign)) => {
                    (strength, format!("{} {sign} {}", self.operand(left, strength), self.operand(right, strength + 1)))
                }
                None => {
                    let name = word_for(&EXTREMES, *op).unwrap_or_default();
                    (UNARY, format!("{name}({}, {})", self.expr(left), self.expr(right)))
                }
            },
            ExprKind::Select(condition, then, otherwise) => {
                let [condition, then, otherwise] = [condition, then, otherwise].map(|it| self.operand(it, SELECT + 1));
                (SELECT, format!("{condition} ? {then} : {otherwise}"))
            }
            _ => (UNARY, self.primary(expr)),
        };
        if strength < outer { format!("({text})") } else { text }
    }

    fn primary(&mut self, expr: &Expr) -> String {
        match (&expr.kind, expr.ty) {
            (ExprKind::Int(value), Type::INT) => value.to_string(),
            (ExprKind::Int(value), Type::LONG) => format!("{value}L"),
            (ExprKind::Int(value), ty) => format!("{}({value})", self.ty(ty)),
            (ExprKind::Real(bits), Type::DOUBLE) => format!("{:?}", f64::from_bits(*bits)),
            (ExprKind::Real(bits), _) => format!("{:?}f", f64::from_bits(*bits) as f32),
            (ExprKind::Var(var) | ExprKind::Named(var, _), _) => self.name(*var),
            (ExprKind::Load(var, subscripts), _) => self.element(*var, subscripts),
            (ExprKind::Reference(var, subscripts, how), _) => {
                format!("{} {}", word_for(&USES, *how).unwrap_or_default(), self.element(*var, subscripts))
            }
            (ExprKind::Convert(inner), ty) => format!("{}({})", self.ty(ty), self.expr(inner)),
            (ExprKind::Call(Function::Axis(axis), bounds), _) if bounds.is_empty() => format!("#{axis}"),
            (ExprKind::Call(function, arguments), _) => {
                let name = match function {
                    Function::Math(function) => function.to_string(),
                    Function::Runtime(function) => format!("acc2cu::{function}"),
                    Function::Cuda(function) => function.to_string(),
                    Function::Procedure(id) => self.vars[*id].name.clone(),
                    Function::Axis(axis) => format!("#{axis}"),
                    Function::Wrapped(_) => "wrapped".to_owned(),
                    other => format!("{other:?}").to_lowercase(),
                };
                format!("{name}({})", self.exprs(arguments))
            }
            _ => format!("{:?}", expr.kind),
        }
    }
}
