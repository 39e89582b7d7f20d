//! Reads the IR's text. A fault in it is a fault of the test, so it panics.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::tokens::Tokens;
use super::{ALIASINGS, EXTREMES, ORDERS, TYPES, USES, row_major};
use crate::ir::print::{UNARY, operator};
use crate::ir::{
    Action, BinaryOp, Callee, Cuda, Dim, Effect, Expr, ExprKind, For, Function, Hints, Host, Item, Label, Math,
    ObjectType, Origin, Parameter, Place, Procedure, ProcedureId, Stmt, StmtKind, Type, UnaryOp, Var, VarId, Vars,
    Wrap, check,
};
use crate::source::{FileId, Span};

const OPERATORS: [BinaryOp; 18] = {
    use BinaryOp::*;
    [Add, Sub, Mul, Div, Rem, BitAnd, BitOr, BitXor, Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge, And, Or]
};
/// Binds more tightly than a comparison.
const BOUND: u8 = 11;

struct Parser<'a> {
    tokens: Tokens<'a>,
    vars: Vars,
    names: BTreeMap<&'a str, VarId>,
    labels: BTreeMap<&'a str, Label>,
}

/// Each statement's span is its line of the text.
pub fn parse(text: &str) -> (Vec<Stmt>, Vars) {
    let (names, labels) = Default::default();
    let mut parser = Parser { tokens: Tokens::of(text), vars: Vars::default(), names, labels };
    let mut body = Vec::new();
    loop {
        match parser.tokens.peek(0) {
            "" => break,
            "host" | "local" | "param" | "shared" | "pointee" | "const" => parser.declaration(),
            "proc" | "recursive" => parser.procedure(),
            _ => body.push(parser.statement()),
        }
    }
    assert_eq!(check::check(&body, &parser.vars), Ok(()));
    (body, parser.vars)
}

impl<'a> Parser<'a> {
    fn separated<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while !self.tokens.accept(end) {
            items.push(item(self));
            self.tokens.accept(",");
        }
        items
    }

    fn declaration(&mut self) {
        let (kind, name) = (self.tokens.take(), self.tokens.take());
        self.tokens.expect(":");
        let ty = self.ty();
        let mut dims = if self.tokens.accept("[") { self.dimensions() } else { Vec::new() };
        let origin = match kind {
            "local" => Origin::Local,
            "param" => Origin::Parameter,
            "shared" => Origin::Shared { is_dynamic: false },
            "pointee" => {
                dims[0] = Dim { lower: Expr::null(self.pointer_to(ty)), extent: None, stride: Expr::long(0) };
                Origin::Pointee
            }
            "const" => {
                self.tokens.expect("=");
                Origin::Constant(self.expr().constant().expect("a constant"))
            }
            _ => Origin::Host(Host {
                designator: name.to_owned(),
                aliasing: self.tokens.accept_from(&ALIASINGS).unwrap_or_default(),
                is_row_major: true,
                live_after: true,
                ..Host::default()
            }),
        };
        self.tokens.expect(";");
        let var = self.vars.add(Var::new(name.split('\'').next().unwrap_or(name), ty, dims, origin));
        self.names.insert(name, var);
    }

    fn dimensions(&mut self) -> Vec<Dim> {
        let optional = |parser: &mut Self| (!parser.tokens.accept("?")).then(|| parser.operand(BOUND));
        let parts = self.separated("]", |parser| {
            let mut parts = vec![optional(parser)];
            while parser.tokens.accept(":") {
                parts.push(optional(parser));
            }
            parts
        });
        let written_out = |parts: &Vec<Option<Expr>>| match &parts[..] {
            [Some(lower), extent, Some(stride)] => {
                Some(Dim { lower: lower.clone(), extent: extent.clone(), stride: stride.clone() })
            }
            _ => None,
        };
        parts.iter().map(written_out).collect::<Option<_>>().unwrap_or_else(|| row_major(parts.concat()))
    }

    fn ty(&mut self) -> Type {
        if self.tokens.accept("*") {
            let element = self.ty();
            return self.pointer_to(element);
        }
        self.tokens.accept_from(&TYPES).expect("a type")
    }

    fn pointer_to(&mut self, element: Type) -> Type {
        self.vars.types.pointer_to(ObjectType { element, extents: Vec::new() })
    }

    fn span(&self) -> Span {
        Span::line(FileId(0), self.tokens.line())
    }

    fn var(&mut self) -> VarId {
        let name = self.tokens.take();
        *self.names.get(name).unwrap_or_else(|| panic!("`{name}` is not declared"))
    }

    /// The parameters after a `;` are the outer variables.
    fn procedure(&mut self) {
        let (span, is_recursive) = (self.span(), self.tokens.accept("recursive"));
        self.tokens.expect("proc");
        let name = self.tokens.take().to_owned();
        self.tokens.expect("(");
        let (mut count, mut written) = (0, None);
        let parameters = self.separated(")", |parser| {
            written = written.or(parser.tokens.accept(";").then_some(count));
            count += 1;
            Parameter { reference: parser.tokens.accept_from(&USES), var: parser.var() }
        });
        let (result, written_parameters) = (self.tokens.accept("->").then(|| self.var()), written.unwrap_or(count));
        let id = ProcedureId(self.vars.procedures.len());
        let header =
            Procedure { name, span, parameters, written_parameters, result, is_recursive, ..Procedure::default() };
        self.vars.procedures.push(Arc::new(header));
        self.vars.procedure_mut(id).body = self.braced();
        let mut locals = self.vars[id].variables(&self.vars);
        locals.retain(|&var| self.vars[id].parameters.iter().all(|parameter| parameter.var != var));
        self.vars.procedure_mut(id).locals = locals;
    }

    fn procedure_named(&self, name: &str) -> Option<ProcedureId> {
        self.vars.procedures.iter().position(|procedure| procedure.name == name).map(ProcedureId)
    }

    fn braced(&mut self) -> Vec<Stmt> {
        self.tokens.expect("{");
        self.separated("}", Self::statement)
    }

    fn statement(&mut self) -> Stmt {
        let (span, label) = (self.span(), self.vars.label());
        if self.tokens.peek(1) == ":" {
            self.labels.insert(self.tokens.take(), label);
            self.tokens.take();
        }
        let kind = if self.tokens.accept("if") {
            let (condition, then) = (self.expr().to(Type::Bool), self.braced());
            StmtKind::If(condition, then, if self.tokens.accept("else") { self.braced() } else { Vec::new() })
        } else if self.tokens.accept("for") {
            StmtKind::For(Box::new(self.counted(label)))
        } else if self.tokens.accept("repeat") {
            StmtKind::Repeat(label, self.braced())
        } else if self.tokens.accept("block") {
            StmtKind::Block(label, self.braced())
        } else {
            let simple = self.simple(span);
            self.tokens.expect(";");
            simple
        };
        Stmt::new(span, kind)
    }

    fn counted(&mut self, label: Label) -> For {
        let index = self.var();
        self.tokens.expect("=");
        let (first, way, bound) =
            (self.operand(BOUND).to(self.vars[index].ty), self.tokens.take(), self.operand(BOUND));
        let step = if self.tokens.accept("step") { self.operand(BOUND) } else { Expr::int(1) };
        let hints = Hints { order: self.tokens.accept_from(&ORDERS).unwrap_or_default(), ..Hints::default() };
        let (inclusive, rising) = (way.len() == 2, (way != "to").then(|| way.starts_with('<')));
        For { label, index, first, bound, inclusive, step, rising, hints, body: self.braced() }
    }

    fn simple(&mut self, span: Span) -> StmtKind {
        if self.tokens.accept("declare") {
            return StmtKind::Declare(self.var());
        } else if self.tokens.accept("leave") {
            return StmtKind::Leave(self.labels[self.tokens.take()]);
        } else if let Some(action) = self.tokens.accept_from(&[("print", Action::Print), ("abort", Action::Abort)]) {
            self.tokens.expect("(");
            let items = self.separated(")", |parser| match parser.tokens.peek(0).starts_with('"') {
                true => Item::Text(parser.tokens.take().trim_matches('"').into()),
                false => Item::Number(parser.expr()),
            });
            return StmtKind::Effect(Box::new(Effect::request(action, items)));
        }
        self.vars.atomics.extend(self.tokens.accept("atomic").then_some(span));
        let target = (self.tokens.peek(0) != "call").then(|| self.place());
        target.iter().for_each(|_| self.tokens.expect("="));
        if !self.tokens.accept("call") {
            return Stmt::assign(span, target.expect("a place"), self.expr(), &self.vars).kind;
        }
        let name = self.tokens.take();
        let callee = self.procedure_named(name).map(Callee::Procedure).or(name.parse().ok().map(Callee::Builtin));
        Stmt::call(span, callee.expect("a callee"), self.arguments(), target.map(|target| target.var)).kind
    }

    fn place(&mut self) -> Place {
        let var = self.var();
        Place { var, subscripts: if self.tokens.accept("[") { self.separated("]", Self::expr) } else { Vec::new() } }
    }

    fn arguments(&mut self) -> Vec<Expr> {
        if self.tokens.accept("(") { self.separated(")", Self::expr) } else { Vec::new() }
    }

    fn expr(&mut self) -> Expr {
        let first = self.operand(0);
        if !self.tokens.accept("?") {
            return first;
        }
        let then = self.expr();
        self.tokens.expect(":");
        Expr::select(first, then, self.expr())
    }

    /// The longest expression whose operators bind at least as tightly as `least`.
    fn operand(&mut self, least: u8) -> Expr {
        let signs = [("-", UnaryOp::Negate), ("!", UnaryOp::Not), ("~", UnaryOp::Complement)];
        let mut left = match self.tokens.accept_from(&signs) {
            Some(UnaryOp::Negate) => -self.operand(UNARY),
            Some(op) => Expr::unary(op, self.operand(UNARY)),
            None => self.primary(),
        };
        loop {
            let next = |&op: &BinaryOp| Some((op, operator(op).filter(|&(_, sign)| sign == self.tokens.peek(0))?.0));
            let Some((op, strength)) = OPERATORS.iter().find_map(next).filter(|found| found.1 >= least) else {
                return left;
            };
            self.tokens.take();
            left = Expr::binary(op, left, self.operand(strength + 1));
        }
    }

    fn primary(&mut self) -> Expr {
        if self.tokens.peek(0) == "(" {
            return self.arguments().remove(0);
        } else if self.tokens.accept("#") {
            return Expr::call(
                Function::Axis(self.tokens.take().parse().expect("an axis")),
                self.arguments(),
                Type::LONG,
            );
        } else if let Some(how) = self.tokens.accept_from(&USES) {
            let Place { var, subscripts } = self.place();
            return Expr { ty: self.vars[var].ty, kind: ExprKind::Reference(var, subscripts, how) };
        } else if let Some(ty) = self.tokens.accept_from(&TYPES) {
            return self.arguments().remove(0).to(ty);
        } else if let Some(op) = self.tokens.accept_from(&EXTREMES) {
            return self.arguments().into_iter().reduce(|a, b| Expr::binary(op, a, b)).expect("operands");
        } else if self.names.contains_key(self.tokens.peek(0)) {
            return self.place().read(&self.vars);
        }
        let word = self.tokens.take();
        number(word).unwrap_or_else(|| self.call(word))
    }

    fn call(&mut self, name: &str) -> Expr {
        let arguments = self.arguments();
        let like_first = arguments.first().map_or(Type::INT, |first| first.ty);
        let (function, ty) = if let Some(id) = self.procedure_named(name) {
            (Function::Procedure(id), self.vars[self.vars[id].result.expect("a function")].ty)
        } else if let Ok(function) = name.parse::<Math>() {
            (Function::Math(function), if function.is_test() { Type::Bool } else { like_first })
        } else if let Ok(function) = name.parse::<Cuda>() {
            (Function::Cuda(function), if function == Cuda::AllLanes { Expr::all_lanes().ty } else { like_first })
        } else if name == "wrapped" {
            (Function::Wrapped(Wrap::Anyhow), like_first)
        } else {
            let function = name.strip_prefix("acc2cu::").and_then(|name| name.parse().ok());
            (Function::Runtime(function.unwrap_or_else(|| panic!("`{name}` is not declared"))), like_first)
        };
        Expr::call(function, arguments, ty)
    }
}

fn number(word: &str) -> Option<Expr> {
    let word = Some(word).filter(|word| word.starts_with(|first: char| first.is_ascii_digit()))?;
    let long = word.strip_suffix('L').and_then(|digits| digits.parse().ok()).map(Expr::long);
    let float =
        word.strip_suffix('f').and_then(|digits| digits.parse().ok()).map(|value| Expr::real(value, Type::FLOAT));
    long.or(float)
        .or(word.parse().ok().map(Expr::int))
        .or(word.parse().ok().map(|value| Expr::real(value, Type::DOUBLE)))
}
