//! Expressions and sections as the user would write them, for messages and listings.

use super::{
    BinaryOp, Bounds, Expr, ExprKind, Function, Member, Origin, Runtime, Spelling, Type, UnaryOp, VarId, Vars,
};
use crate::options::Sections;

/// How tightly an operator binds in C, and its spelling there. `Min` and `Max` have none.
pub fn operator(op: BinaryOp) -> Option<(u8, &'static str)> {
    use BinaryOp::*;
    Some(match op {
        Mul => (13, "*"),
        Div => (13, "/"),
        Rem => (13, "%"),
        Add => (12, "+"),
        Sub => (12, "-"),
        Shl => (11, "<<"),
        Shr => (11, ">>"),
        Lt => (10, "<"),
        Le => (10, "<="),
        Gt => (10, ">"),
        Ge => (10, ">="),
        Eq => (9, "=="),
        Ne => (9, "!="),
        BitAnd => (8, "&"),
        BitXor => (7, "^"),
        BitOr => (6, "|"),
        And => (5, "&&"),
        Or => (4, "||"),
        Min | Max => return None,
    })
}

pub const SELECT: u8 = 3;
pub const UNARY: u8 = 14;

#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub vars: &'a Vars,
    pub spelling: Spelling,
}

impl Printer<'_> {
    pub fn expr(&self, expr: &Expr) -> String {
        self.operand(expr, 0)
    }

    pub fn element(&self, var: VarId, subscripts: &[Expr]) -> String {
        match subscripts {
            [pointer, at, inner @ ..] if self.vars[var].is_pointee() => self.pointee(var, pointer, at, inner),
            _ => self.subscripted(var, subscripts.iter().map(|subscript| self.expr(subscript)).collect()),
        }
    }

    /// `inner` are the subscripts within the element.
    fn pointee(&self, var: VarId, pointer: &Expr, at: &Expr, inner: &[Expr]) -> String {
        let members = std::iter::successors(self.vars[var].member, |member| self.vars[member.of].member);
        let field = |member: Member| match self.vars[member.of].ty {
            Type::Struct { id, .. } => self.vars.types[id].fields[member.field].name.as_str(),
            _ => "",
        };
        let path: Vec<&str> = members.map(field).collect::<Vec<_>>().into_iter().rev().collect();
        let (pointer, is_first) = (self.operand(pointer, UNARY), at.constant() == Some(0));
        let element = match (self.spelling.c_sections, &path[..]) {
            (None, _) => [&[pointer.as_str()], &path[..]].concat().join("%"),
            (_, []) if is_first && inner.is_empty() => format!("*{pointer}"),
            (_, [_, ..]) if is_first => format!("{pointer}->{}", path.join(".")),
            _ => [&[format!("{pointer}[{}]", self.expr(at)).as_str()], &path[..]].concat().join("."),
        };
        inner.iter().fold(element, |text, subscript| format!("{text}[{}]", self.expr(subscript)))
    }

    pub fn section(&self, var: VarId, section: &[Bounds]) -> String {
        let range = |(bounds, dim): (&Bounds, &super::Dim)| {
            let Some(last) = &bounds.last else { return ":".to_owned() };
            match self.spelling.c_sections {
                None if bounds.first == dim.lower && bounds.last == dim.upper() => ":".to_owned(),
                Some(Sections::Length) => {
                    let length = last.clone() + Expr::int(1) - bounds.first.clone();
                    format!("{}:{}", self.expr(&bounds.first), self.expr(&length))
                }
                _ => format!("{}:{}", self.expr(&bounds.first), self.expr(last)),
            }
        };
        let shown = section.len() - usize::from(self.vars[var].host().is_some_and(|host| host.is_opaque));
        self.subscripted(var, section.iter().zip(&self.vars[var].dims).take(shown).map(range).collect())
    }

    pub fn name(&self, var: VarId) -> String {
        if let Some(&original) = self.vars.stands_for.get(&var) {
            return self.name(original);
        }
        match &self.vars[var].origin {
            Origin::Host(host) => host.shown_as.as_ref().unwrap_or(&host.designator).clone(),
            Origin::Extent(array, dim) => format!("size({},{})", self.name(*array), dim + 1),
            Origin::Presence(of) => format!("present({})", self.name(*of)),
            _ => self.vars[var].name.clone(),
        }
    }

    fn subscripted(&self, var: VarId, subscripts: Vec<String>) -> String {
        match self.spelling.c_sections {
            _ if subscripts.is_empty() => self.name(var),
            Some(_) => format!("{}[{}]", self.name(var), subscripts.join("][")),
            None => format!("{}({})", self.name(var), subscripts.join(",")),
        }
    }

    fn operand(&self, expr: &Expr, outer: u8) -> String {
        let call = |name: &str, arguments: Vec<&Expr>| {
            format!("{name}({})", arguments.iter().map(|argument| self.expr(argument)).collect::<Vec<_>>().join(","))
        };
        let (strength, text) = match &expr.kind {
            ExprKind::Int(value) => (if *value < 0 { 12 } else { UNARY }, value.to_string()),
            ExprKind::Real(bits) if expr.ty == Type::FLOAT => (UNARY, format!("{:?}", f64::from_bits(*bits) as f32)),
            ExprKind::Real(bits) => (UNARY, format!("{:?}", f64::from_bits(*bits))),
            ExprKind::Var(var) | ExprKind::Named(var, _) => (UNARY, self.name(*var)),
            ExprKind::Load(var, subscripts) | ExprKind::Reference(var, subscripts, _) => {
                (UNARY, self.element(*var, subscripts))
            }
            ExprKind::Convert(inner) => return self.operand(inner, outer),
            ExprKind::Unary(UnaryOp::Negate, operand) => (12, format!("-{}", self.operand(operand, UNARY))),
            ExprKind::Unary(UnaryOp::Not, operand) => (UNARY, format!("!{}", self.operand(operand, UNARY))),
            ExprKind::Unary(UnaryOp::Complement, operand) => (UNARY, format!("~{}", self.operand(operand, UNARY))),
            ExprKind::Binary(op, left, right) => match operator(*op) {
                Some((strength, sign)) => {
                    let space = if strength <= 10 { " " } else { "" };
                    (
                        strength,
                        format!(
                            "{}{space}{sign}{space}{}",
                            self.operand(left, strength),
                            self.operand(right, strength + 1)
                        ),
                    )
                }
                None => (UNARY, call(if *op == BinaryOp::Min { "min" } else { "max" }, expr.operands())),
            },
            ExprKind::Select(condition, then, otherwise) => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.operand(part, SELECT + 1));
                (SELECT, format!("{condition} ? {then} : {otherwise}"))
            }
            ExprKind::Call(Function::Wrapped(_) | Function::Speculated | Function::Runtime(Runtime::Wide), marked) => {
                return self.operand(&marked[0], outer);
            }
            ExprKind::Call(Function::Math(function), _) => (UNARY, call(function.into(), expr.operands())),
            ExprKind::Call(Function::Runtime(function), _) => (UNARY, call(function.into(), expr.operands())),
            ExprKind::Call(Function::Cuda(function), _) => (UNARY, call(function.into(), expr.operands())),
            ExprKind::Call(Function::Procedure(procedure), _) => {
                let procedure = &self.vars[*procedure];
                (UNARY, call(&procedure.name, expr.operands().into_iter().take(procedure.written_parameters).collect()))
            }
            ExprKind::Call(Function::Axis(_), _) => (UNARY, ":".to_owned()),
            ExprKind::Call(Function::AddressOf, of) => (UNARY, format!("&{}", self.operand(&of[0], UNARY))),
            ExprKind::Call(function @ (Function::Advance | Function::Distance), pair) => {
                let sign = if *function == Function::Advance { "+" } else { "-" };
                (12, format!("{}{sign}{}", self.operand(&pair[0], 12), self.operand(&pair[1], 13)))
            }
            ExprKind::AnyOverlap(test) => {
                let names: Vec<String> = test.written.iter().chain(&test.others).map(|&var| self.name(var)).collect();
                (UNARY, format!("overlap({})", names.join(",")))
            }
            ExprKind::Overlap(a, b) => (UNARY, format!("overlap({},{})", self.name(*a), self.name(*b))),
        };
        if strength < outer { format!("({text})") } else { text }
    }
}
