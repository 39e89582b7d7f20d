//! Lays the tree out as text.

use pretty::{Arena, DocAllocator, DocBuilder};

use super::skeleton::{Line, Piece};
use super::{Declaration, Expr, Hole, Initialiser, Prefix, Skeleton, Stmt};
use crate::ir::BinaryOp;
use crate::ir::print::{SELECT, UNARY, operator};
use crate::source::string_literal;

const WIDTH: usize = 110;
const INDENT: isize = 4;
/// Deeper parts of an expression get no further indentation, which would leave them no room.
const MOST_INDENTED_LEVELS: usize = 6;

const ASSIGNMENT: u8 = SELECT - 1;
const POSTFIX: u8 = UNARY + 1;

type Doc<'a> = DocBuilder<'a, Arena<'a>>;

pub fn print(stmt: &Stmt) -> String {
    let arena = Arena::new();
    format!("{}\n", Printer { arena: &arena, level: 0 }.stmt(stmt).pretty(WIDTH))
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    arena: &'a Arena<'a>,
    /// How many parts of an expression are indented around this point.
    level: usize,
}

impl<'a> Printer<'a> {
    fn text(self, text: &'a str) -> Doc<'a> {
        self.arena.text(text)
    }

    /// Without the indentation that the printer would give it.
    fn blank_line(self) -> Doc<'a> {
        self.text("\n")
    }

    fn stmts(self, stmts: &'a [Stmt]) -> Doc<'a> {
        self.arena.intersperse(stmts.iter().map(|stmt| self.stmt(stmt)), self.arena.hardline())
    }

    fn block(self, stmts: &'a [Stmt]) -> Doc<'a> {
        if stmts.is_empty() {
            return self.text("{}");
        }
        self.text("{") + (self.arena.hardline() + self.stmts(stmts)).nest(INDENT) + self.arena.hardline() + "}"
    }

    /// Its later lines stand further in than the body that follows.
    fn head(self, keyword: &'a str, inside: Doc<'a>) -> Doc<'a> {
        self.text(keyword) + " (" + inside.nest(INDENT) + ") "
    }

    fn stmt(self, stmt: &'a Stmt) -> Doc<'a> {
        let arena = self.arena;
        match stmt {
            Stmt::Expr(Expr::Assign(op, target, value)) if !value.is_literal(1) => {
                self.expr(target, UNARY)
                    + " "
                    + op.map_or("", sign)
                    + "="
                    + self.assigned(self.expr(value, ASSIGNMENT) + ";")
            }
            Stmt::Expr(expr) => self.expr(expr, 0) + ";",
            Stmt::Declare(declaration @ Declaration { initialiser: Initialiser::Equals(value), .. }) => {
                self.declarator(declaration) + " =" + self.assigned(self.expr(value, SELECT) + ";")
            }
            Stmt::Declare(declaration) => self.declaration(declaration) + ";",
            Stmt::If(condition, then, otherwise) => match (then.as_slice(), otherwise.as_slice()) {
                ([only @ (Stmt::Expr(_) | Stmt::Break | Stmt::Continue | Stmt::Return(_) | Stmt::Goto(_))], []) => {
                    let open = (self.text("{") + arena.hardline()).flat_alt(arena.nil());
                    let close = (arena.hardline() + "}").flat_alt(arena.nil());
                    let body = (open + self.stmt(only)).nest(INDENT) + close;
                    (self.head("if", self.expr(condition, 0)) + body).group()
                }
                _ => self.branches(condition, then, otherwise),
            },
            Stmt::For { start, test, step, body } => {
                let rest = [self.expr(test, 0) + ";", self.expr(step, 0)];
                self.head("for", self.filled(self.stmt(start), rest)) + self.block(body)
            }
            Stmt::While(condition, body) => self.head("while", self.expr(condition, 0)) + self.block(body),
            Stmt::Block(body) => self.block(body),
            Stmt::Break => self.text("break;"),
            Stmt::Continue => self.text("continue;"),
            Stmt::Return(None) => self.text("return;"),
            Stmt::Return(Some(value)) => self.text("return ") + self.expr(value, 0) + ";",
            Stmt::Goto(label) => self.text("goto ") + label.as_str() + ";",
            Stmt::Label(label) => self.text(label) + ":;",
            Stmt::Comment(text) => self.text("// ") + text.as_str(),
            Stmt::Prose(text) => {
                let gap = || (arena.hardline() + "// ").flat_alt(" ");
                self.text("//") + arena.concat(text.split_whitespace().map(|word| (gap() + word).group()))
            }
            Stmt::Paragraphs(paragraphs) => {
                let written = paragraphs.iter().map(|stmts| self.stmts(stmts));
                arena.intersperse(written, self.blank_line() + arena.hardline())
            }
            Stmt::Skeleton(skeleton) => self.skeleton(skeleton),
        }
    }

    /// What follows `=`. It moves to a line of its own if that keeps it whole.
    fn assigned(self, value: Doc<'a>) -> Doc<'a> {
        let whole = (self.arena.fail().flat_alt(self.arena.nil()) + value.clone()).group();
        let below = (self.arena.hardline() + whole.clone()).nest(INDENT);
        (self.text(" ") + whole).union(below.union(self.text(" ") + value))
    }

    fn branches(self, condition: &'a Expr, then: &'a [Stmt], otherwise: &'a [Stmt]) -> Doc<'a> {
        let first = self.head("if", self.expr(condition, 0)) + self.block(then);
        match otherwise {
            [] => first,
            [Stmt::If(condition, then, otherwise)] => first + " else " + self.branches(condition, then, otherwise),
            _ => first + " else " + self.block(otherwise),
        }
    }

    fn skeleton(self, skeleton: &'a Skeleton) -> Doc<'a> {
        let piece = |piece: &'a Piece| match piece {
            Piece::Text(text) => self.text(text),
            Piece::Break => self.arena.line_(),
            Piece::Hole(at) => match &skeleton.holes[*at] {
                Hole::Argument(expr) => self.expr(expr, SELECT).nest(INDENT),
                Hole::Operand(expr) => self.expr(expr, strength(BinaryOp::Add)).nest(INDENT),
                Hole::Arguments(arguments) => self.arguments(arguments).nest(INDENT),
                Hole::Parameters(parameters) => {
                    self.listed(parameters.iter().map(|it| self.declaration(it))).nest(INDENT)
                }
                Hole::Statements(stmts) => self.stmts(stmts),
            },
        };
        let line = |(at, Line { indent, clauses }): (usize, &'a Line)| {
            let start = if at == 0 { self.arena.nil() } else { self.arena.hardline() };
            let mut clauses = clauses.iter().map(|pieces| {
                let (before, after) =
                    pieces.split_at(pieces.iter().take_while(|it| !matches!(it, Piece::Break)).count());
                self.arena.concat(before.iter().map(piece))
                    + self.arena.concat(after.iter().map(piece)).nest(INDENT).group()
            });
            let Some(first) = clauses.next() else { return self.blank_line() };
            let rest = self.arena.concat(clauses.map(|clause| (self.arena.line() + clause).group()));
            (start + first + rest.nest(2 * INDENT)).nest(*indent as isize)
        };
        self.arena.concat(skeleton.lines.iter().enumerate().map(line))
    }

    fn declarator(self, Declaration { specifier, ty, name, .. }: &'a Declaration) -> Doc<'a> {
        let (before, after) = ty.around_name();
        self.arena.concat(specifier.map(|word| self.text(word) + " ")) + before + name.as_str() + after
    }

    fn declaration(self, declaration: &'a Declaration) -> Doc<'a> {
        let declared = self.declarator(declaration);
        match &declaration.initialiser {
            Initialiser::None => declared,
            Initialiser::Equals(value) => declared + " = " + self.expr(value, SELECT),
            Initialiser::Arguments(arguments) => declared + self.arguments(arguments).parens(),
            Initialiser::EmptyBraces => declared + "{}",
        }
    }

    fn deeper(self) -> Self {
        Printer { level: self.level + 1, ..self }
    }

    /// As many parts on a line as fit whole.
    fn filled(self, first: Doc<'a>, rest: impl IntoIterator<Item = Doc<'a>>) -> Doc<'a> {
        let rest = self.arena.concat(rest.into_iter().map(|part| (self.arena.line() + part).group()));
        first + rest.nest(if self.level < MOST_INDENTED_LEVELS { INDENT } else { 0 })
    }

    fn listed(self, items: impl ExactSizeIterator<Item = Doc<'a>>) -> Doc<'a> {
        let count = items.len();
        let mut items = items.enumerate().map(|(at, item)| if at + 1 < count { item + "," } else { item });
        items.next().map_or(self.arena.nil(), |first| self.filled(first, items))
    }

    fn arguments(self, arguments: &'a [Expr]) -> Doc<'a> {
        self.listed(arguments.iter().map(|argument| self.deeper().expr(argument, SELECT)))
    }

    /// In parentheses if it binds less tightly than `least`.
    fn expr(self, expr: &'a Expr, least: u8) -> Doc<'a> {
        let (binds, doc) = match expr {
            Expr::Name(text) | Expr::Number(text) => (POSTFIX, self.text(text)),
            Expr::Text(bytes) => (POSTFIX, self.arena.text(string_literal(bytes))),
            Expr::Call(callee, arguments) => (POSTFIX, self.expr(callee, POSTFIX) + self.arguments(arguments).parens()),
            Expr::Index(array, at) => (POSTFIX, self.expr(array, POSTFIX) + self.deeper().expr(at, 0).brackets()),
            Expr::Member(whole, member) => match &**whole {
                Expr::Prefix(Prefix::Pointee, pointer) => {
                    (POSTFIX, self.expr(pointer, POSTFIX) + "->" + member.as_str())
                }
                _ => (POSTFIX, self.expr(whole, POSTFIX) + "." + member.as_str()),
            },
            Expr::Prefix(prefix, operand) => {
                let (sign, least) = match prefix {
                    Prefix::Negate => ("-", POSTFIX),
                    Prefix::Not => ("!", POSTFIX),
                    Prefix::Complement => ("~", POSTFIX),
                    Prefix::Address => ("&", UNARY),
                    Prefix::Pointee => ("*", UNARY),
                };
                (UNARY, self.text(sign) + self.expr(operand, least))
            }
            Expr::Cast(ty, operand) => (UNARY, self.arena.as_string(ty).parens() + self.expr(operand, UNARY)),
            Expr::Binary(op, ..) => (strength(*op), self.chain(expr, strength(*op))),
            Expr::Select(condition, then, otherwise) => {
                let part = |part: &'a Expr| self.deeper().expr(part, SELECT + 1);
                (
                    SELECT,
                    self.filled(part(condition), [self.text("? ") + part(then), self.text(": ") + part(otherwise)]),
                )
            }
            Expr::Assign(op, target, value) => {
                let sign = op.map_or("", sign);
                let change = match op {
                    Some(BinaryOp::Add | BinaryOp::Sub) if value.is_literal(1) => {
                        self.expr(target, POSTFIX) + sign + sign
                    }
                    _ => self.expr(target, UNARY) + " " + sign + "= " + self.expr(value, ASSIGNMENT),
                };
                (ASSIGNMENT, change)
            }
            Expr::List(items) => (POSTFIX, self.arguments(items).braces()),
            Expr::Labelled(label, value) => (SELECT, self.text("/* ") + *label + " */ " + self.expr(value, SELECT)),
        };
        if binds < least { doc.parens() } else { doc }
    }

    /// Operators that bind alike, from left to right, are laid out as one list.
    fn chain(self, mut first: &'a Expr, binds: u8) -> Doc<'a> {
        let operand = |operand: &'a Expr, of: BinaryOp, least: u8| {
            self.deeper().expr(operand, if is_unclear(operand, of) { UNARY } else { least })
        };
        let (mut rest, mut innermost) = (Vec::new(), None);
        while let Expr::Binary(op, left, right) = first
            && strength(*op) == binds
            && innermost.is_none_or(|outer| !is_unclear(first, outer))
        {
            rest.push(self.text(sign(*op)) + " " + operand(right, *op, binds + 1));
            (first, innermost) = (left, Some(*op));
        }
        self.filled(operand(first, innermost.unwrap_or(BinaryOp::Add), binds), rest.into_iter().rev())
    }
}

fn strength(op: BinaryOp) -> u8 {
    operator(op).map_or(POSTFIX, |(strength, _)| strength)
}

fn sign(op: BinaryOp) -> &'static str {
    operator(op).map_or("", |(_, sign)| sign)
}

/// Whether a reader would need C's table of precedence for this operand of `outer`.
fn is_unclear(operand: &Expr, outer: BinaryOp) -> bool {
    use BinaryOp::*;
    let Expr::Binary(inner, ..) = *operand else { return false };
    (inner != outer && matches!(outer, BitAnd | BitOr | BitXor | Shl | Shr))
        || (outer == Or && inner == And)
        || (outer.is_comparison() && inner.is_comparison())
}

#[cfg(test)]
mod tests {
    use super::super::{Type, exprs, name, text};
    use super::*;
    use BinaryOp::*;

    fn printed(stmt: impl Into<Stmt>) -> String {
        print(&stmt.into())
    }

    #[test]
    fn parentheses_keep_the_tree() {
        let [a, b, c] = ["a", "b", "c"].map(name);
        assert_eq!(printed(a.clone().binary(Sub, b.clone().binary(Sub, c.clone()))), "a - (b - c);\n");
        assert_eq!(printed(a.clone().binary(Sub, b.clone()).binary(Add, c.clone())), "a - b + c;\n");
        assert_eq!(printed(a.clone().binary(Lt, b.clone()).binary(Lt, c.clone())), "(a < b) < c;\n");
        assert_eq!(printed(a.clone().binary(Add, b).binary(Shl, c)), "(a + b) << c;\n");
        assert_eq!(printed(Expr::from(-1).prefixed(Prefix::Negate)), "-(-1);\n");
        assert_eq!(printed(Expr::Assign(Some(Add), Box::new(a.pointee()), Box::new(1.into()))), "(*a)++;\n");
    }

    #[test]
    fn declarators_wrap_the_name() {
        let rows = Type::named("double").constant().array(&[4]).pointer().qualified_if(true, "__restrict__");
        assert_eq!(printed(rows.declare("a")), "const double (*__restrict__ a)[4];\n");
        assert_eq!(printed(Type::named("node").pointer().constant().pointer().declare("p")), "node *const *p;\n");
        assert_eq!(printed(Type::named("node").pointer().array(&[2, 3]).declare("p")), "node *p[2][3];\n");
    }

    #[test]
    fn a_string_is_never_broken() {
        let long = "a, b, ".repeat(30);
        assert_eq!(printed(name("f").call(exprs![text(&long), name("x")])), format!("f(\"{long}\",\n    x);\n"));
    }

    #[test]
    fn a_value_moves_down_rather_than_break() {
        let long = "x".repeat(WIDTH / 2);
        let copy = |arguments| name(&long).assign(name("f").call(arguments));
        assert_eq!(printed(copy(exprs![name("i"), name(&long)])), format!("{long} =\n    f(i, {long});\n"));
        let too_long = copy(exprs![name("i"), name(&long), name(&long)]);
        assert!(printed(too_long).starts_with(&format!("{long} = f(i,\n")));
    }

    #[test]
    fn only_a_short_branch_goes_without_braces() {
        assert_eq!(printed(Stmt::when(name("done"), Stmt::Break)), "if (done) break;\n");
        let long = "x".repeat(WIDTH);
        assert_eq!(printed(Stmt::when(name(&long), Stmt::Break)), format!("if ({long}) {{\n    break;\n}}\n"));
    }
}
