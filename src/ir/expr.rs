//! Expressions, and constructors that keep them typed.

use std::ops::{Add, Div, Mul, Neg, Not, Sub};

use super::{Cuda, Math, ProcedureId, Runtime, Type, Use, VarId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub ty: Type,
    pub kind: ExprKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    /// Of an integer type or `Bool`, or the null pointer.
    Int(i128),
    /// The bits of an `f64`.
    Real(u64),
    /// A named integer constant, with its value.
    Named(VarId, i64),
    Var(VarId),
    Load(VarId, Vec<Expr>),
    /// An argument that is a variable and not its value. Subscripts with a [`Function::Axis`] make it an array.
    Reference(VarId, Vec<Expr>, Use),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    Convert(Box<Expr>),
    Call(Function, Vec<Expr>),
    /// Whether two host arrays share memory in this run of the region.
    Overlap(VarId, VarId),
    AnyOverlap(Box<OverlapTest>),
}

/// Whether one of the written host arrays shares memory with another of them, or with one of the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OverlapTest {
    pub written: Vec<VarId>,
    pub others: Vec<VarId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    Not,
    Complement,
}

/// Integer `Div` and `Rem` truncate towards zero. Real `Min` and `Max` pass over a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    /// The count of a shift may have any integer type.
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

/// A function whose value depends only on its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Math(Math),
    Runtime(Runtime),
    Cuda(Cuda),
    /// The user's. It writes nothing but its own variables.
    Procedure(ProcedureId),
    /// In a reference's subscripts: how far the parameter's subscript in this dimension lies from its lower bound.
    /// Its arguments, if it has any, are the least and the greatest distance at which the procedure touches it.
    Axis(usize),
    /// A pointer to the first element of its one argument, which is a reference to an array.
    AddressOf,
    /// A pointer, moved on by a `long` number of what it points at.
    Advance,
    /// How many elements its first pointer lies after its second, as a `long`.
    Distance,
    /// Its one argument, whose value is not what its operations would give on whole numbers.
    Wrapped(Wrap),
    /// Its one argument, an element of a host array, or zero if the device does not have that element.
    Speculated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// Only by falling a little below zero, and so not in any run in which it chooses an element.
    BelowZero,
    Anyhow,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge)
    }

    /// The comparison that gives the same answer with its operands swapped.
    pub fn mirrored(self) -> BinaryOp {
        use BinaryOp::*;
        [(Lt, Gt), (Gt, Lt), (Le, Ge), (Ge, Le)].iter().find(|pair| pair.0 == self).map_or(self, |pair| pair.1)
    }

    /// The comparison that gives the other answer, where no operand is a NaN.
    pub fn negated(self) -> BinaryOp {
        use BinaryOp::*;
        let pairs = [(Lt, Ge), (Ge, Lt), (Le, Gt), (Gt, Le), (Eq, Ne), (Ne, Eq)];
        pairs.iter().find(|pair| pair.0 == self).map_or(self, |pair| pair.1)
    }

    fn evaluate(self, a: i128, b: i128) -> Option<i128> {
        use BinaryOp::*;
        let count = u32::try_from(b).ok().filter(|&count| count < 64);
        Some(match self {
            Add => a + b,
            Sub => a - b,
            Mul => a.wrapping_mul(b),
            Div => a.checked_div(b)?,
            Rem => a.checked_rem(b)?,
            Min => a.min(b),
            Max => a.max(b),
            BitAnd | And => a & b,
            BitOr | Or => a | b,
            BitXor => a ^ b,
            Shl => a << count?,
            Shr => a >> count?,
            Eq => (a == b).into(),
            Ne => (a != b).into(),
            Lt => (a < b).into(),
            Le => (a <= b).into(),
            Gt => (a > b).into(),
            Ge => (a >= b).into(),
        })
    }
}

fn wrap(value: i128, ty: Type) -> Option<i128> {
    let (least, greatest) = ty.limits()?;
    Some(if ty == Type::Bool {
        (value != 0).into()
    } else {
        value.wrapping_sub(least).rem_euclid(greatest - least + 1) + least
    })
}

impl Expr {
    /// A whole number as a literal of any type.
    pub fn literal(value: i128, ty: Type) -> Expr {
        match wrap(value, ty) {
            Some(value) => Expr { ty, kind: ExprKind::Int(value) },
            None if ty.is_pointer() => Expr { ty, kind: ExprKind::Int(value) },
            None => Expr::real(value as f64, ty),
        }
    }

    /// An `int`, or a `long` if it must be.
    pub fn int(value: i64) -> Expr {
        Expr::literal(value.into(), if i32::try_from(value).is_ok() { Type::INT } else { Type::LONG })
    }

    pub fn long(value: i64) -> Expr {
        Expr::literal(value.into(), Type::LONG)
    }

    pub fn bool(value: bool) -> Expr {
        Expr::literal(value.into(), Type::Bool)
    }

    pub fn null(pointer: Type) -> Expr {
        Expr { ty: pointer, kind: ExprKind::Int(0) }
    }

    /// The mask of a shuffle or a vote that means whichever lanes reach it.
    pub fn all_lanes() -> Expr {
        Expr::call(Function::Cuda(Cuda::AllLanes), Vec::new(), Type::Int { bytes: 4, signed: false })
    }

    /// A [`Function::Axis`] without bounds.
    pub fn axis(dimension: usize) -> Expr {
        Expr::call(Function::Axis(dimension), Vec::new(), Type::LONG)
    }

    /// A distance in `bytes`, counted in elements of a type. A run stops if it needs one that is not whole.
    pub fn whole_elements(bytes: Expr, ty: Type) -> Expr {
        match bytes.constant().filter(|bytes| bytes % ty.size() == 0) {
            Some(bytes) => Expr::long(bytes / ty.size()),
            None => {
                Expr::call(Function::Runtime(Runtime::WholeElements), vec![bytes, Expr::long(ty.size())], Type::LONG)
            }
        }
    }

    pub fn real(value: f64, ty: Type) -> Expr {
        match ty {
            Type::Complex { bytes } => Expr::real(value, Type::Real { bytes }).to(ty),
            Type::FLOAT => Expr { ty, kind: ExprKind::Real(f64::from(value as f32).to_bits()) },
            _ => Expr { ty, kind: ExprKind::Real(value.to_bits()) },
        }
    }

    /// Converts the operands as C would.
    pub fn binary(op: BinaryOp, left: Expr, right: Expr) -> Expr {
        let (left_type, right_type) = match op {
            BinaryOp::And | BinaryOp::Or => (Type::Bool, Type::Bool),
            BinaryOp::Shl | BinaryOp::Shr => (left.ty.promoted(), right.ty.promoted()),
            _ => (left.ty.common(right.ty), left.ty.common(right.ty)),
        };
        let ty = if op.is_comparison() { Type::Bool } else { left_type };
        Expr { ty, kind: ExprKind::Binary(op, Box::new(left.to(left_type)), Box::new(right.to(right_type))) }
    }

    pub fn unary(op: UnaryOp, operand: Expr) -> Expr {
        let ty = if op == UnaryOp::Not { Type::Bool } else { operand.ty.promoted() };
        Expr { ty, kind: ExprKind::Unary(op, Box::new(operand.to(ty))) }
    }

    pub fn select(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        let ty = if then.ty == otherwise.ty { then.ty } else { then.ty.common(otherwise.ty) };
        let [condition, then, otherwise] = [condition.to(Type::Bool), then.to(ty), otherwise.to(ty)].map(Box::new);
        Expr { ty, kind: ExprKind::Select(condition, then, otherwise) }
    }

    pub fn call(function: Function, arguments: Vec<Expr>, ty: Type) -> Expr {
        Expr { ty, kind: ExprKind::Call(function, arguments) }
    }

    /// The value converted to `ty`.
    pub fn to(self, ty: Type) -> Expr {
        match self.kind {
            _ if self.ty == ty => self,
            // Through an `f64`, a longer integer would be rounded twice on its way to a `float`.
            ExprKind::Int(value) if ty.limits().is_some() || (ty.is_real() && value.abs() < 1 << 53) => {
                Expr::literal(value, ty)
            }
            ExprKind::Convert(inner) if inner.ty == ty && inner.ty.fits_in(self.ty) => *inner,
            _ => Expr { ty, kind: ExprKind::Convert(Box::new(self)) },
        }
    }

    /// The expression inside any conversions that cannot change its value.
    pub fn unwidened(&self) -> &Expr {
        match &self.kind {
            ExprKind::Convert(inner) if inner.ty.fits_in(self.ty) => inner.unwidened(),
            ExprKind::Call(Function::Wrapped(_), marked) => marked[0].unwidened(),
            _ => self,
        }
    }

    pub fn is_wrapped(&self) -> bool {
        matches!(self.kind, ExprKind::Call(Function::Wrapped(_), _))
    }

    /// The expression inside a [`Function::Wrapped`].
    pub fn unmarked(&self) -> &Expr {
        if self.is_wrapped() { self.operands()[0] } else { self }
    }

    /// The value of a constant expression of integer or logical type.
    pub fn constant(&self) -> Option<i64> {
        self.evaluate()?.try_into().ok()
    }

    fn evaluate(&self) -> Option<i128> {
        let value = match &self.kind {
            ExprKind::Int(value) => *value,
            ExprKind::Named(_, value) => (*value).into(),
            ExprKind::Unary(UnaryOp::Negate, operand) => -operand.evaluate()?,
            ExprKind::Unary(UnaryOp::Not, operand) => 1 - operand.evaluate()?,
            ExprKind::Unary(UnaryOp::Complement, operand) => !operand.evaluate()?,
            ExprKind::Binary(op, left, right) => op.evaluate(left.evaluate()?, right.evaluate()?)?,
            ExprKind::Select(condition, then, otherwise) => match condition.evaluate()? {
                0 => otherwise.evaluate()?,
                _ => then.evaluate()?,
            },
            ExprKind::Convert(inner) => match inner.kind {
                ExprKind::Real(bits) if self.ty.is_int() => f64::from_bits(bits) as i128,
                _ => inner.evaluate()?,
            },
            ExprKind::Call(Function::Runtime(Runtime::IntegerPower), arguments) => {
                arguments[0].evaluate()?.checked_pow(arguments[1].evaluate()?.try_into().ok()?)?
            }
            ExprKind::Call(Function::Runtime(Runtime::Abs), arguments) => arguments[0].evaluate()?.abs(),
            _ => return None,
        };
        wrap(value, self.ty)
    }

    pub fn is_literal(&self, value: i128) -> bool {
        self.kind == ExprKind::Int(value)
    }

    pub fn and(self, other: Expr) -> Expr {
        match (self.constant(), other.constant()) {
            (Some(1), _) | (_, Some(0)) => other.to(Type::Bool),
            (Some(0), _) | (_, Some(1)) => self.to(Type::Bool),
            _ => Expr::binary(BinaryOp::And, self, other),
        }
    }

    pub fn or(self, other: Expr) -> Expr {
        match (self.constant(), other.constant()) {
            (Some(0), _) | (_, Some(1)) => other.to(Type::Bool),
            (Some(1), _) | (_, Some(0)) => self.to(Type::Bool),
            _ => Expr::binary(BinaryOp::Or, self, other),
        }
    }

    /// [`Expr::binary`] for integer expressions that acc2cu makes up: literals are folded away.
    pub fn folded(op: BinaryOp, left: Expr, right: Expr) -> Expr {
        use BinaryOp::{Add, Div, Mul, Sub};
        let ty = left.ty.common(right.ty);
        match (op, &left.kind, &right.kind) {
            _ if !ty.is_int() => Expr::binary(op, left, right),
            (_, ExprKind::Int(_), ExprKind::Int(_)) => {
                let unfolded = Expr::binary(op, left, right);
                unfolded.evaluate().map_or(unfolded.clone(), |value| Expr::literal(value, unfolded.ty))
            }
            (Add | Sub, _, ExprKind::Int(0)) | (Mul | Div, _, ExprKind::Int(1)) | (Mul, ExprKind::Int(0), _) => {
                left.to(ty)
            }
            (Add, ExprKind::Int(0), _) | (Mul, ExprKind::Int(1), _) | (Mul, _, ExprKind::Int(0)) => right.to(ty),
            (Mul | Div, _, ExprKind::Int(-1)) => -left.to(ty),
            (Add, ExprKind::Int(_), _) => Expr::folded(Add, right, left),
            (Add | Sub, _, &ExprKind::Int(amount)) if !ty.is_unsigned() => {
                let (base, offset) = left.to(ty).split_offset();
                let offset = if op == Add { offset + amount } else { offset - amount };
                let op = if offset < 0 { Sub } else { Add };
                if offset == 0 { base } else { Expr::binary(op, base, Expr::literal(offset.abs(), ty)) }
            }
            (Add, _, ExprKind::Unary(UnaryOp::Negate, negated)) if right.ty == ty => left - (**negated).clone(),
            (Sub, ..) if left == right => Expr::literal(0, ty),
            _ => Expr::binary(op, left, right),
        }
    }

    fn split_offset(self) -> (Expr, i128) {
        if let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), base, amount) = &self.kind
            && let ExprKind::Int(amount) = amount.kind
        {
            return ((**base).clone(), if *op == BinaryOp::Add { amount } else { -amount });
        }
        (self, 0)
    }
}

macro_rules! folding_operators {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Expr {
            type Output = Expr;

            fn $method(self, right: Expr) -> Expr {
                Expr::folded(BinaryOp::$operator, self, right)
            }
        }
    )*};
}
folding_operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        match self.kind {
            ExprKind::Int(value) => Expr::literal(-value, self.ty.promoted()),
            ExprKind::Real(bits) => Expr::real(-f64::from_bits(bits), self.ty),
            _ => Expr::unary(UnaryOp::Negate, self),
        }
    }
}

impl Not for Expr {
    type Output = Expr;

    fn not(self) -> Expr {
        match self.kind {
            ExprKind::Int(value) => Expr::bool(value == 0),
            ExprKind::Unary(UnaryOp::Not, operand) => *operand,
            ExprKind::Binary(op, left, right)
                if op.is_comparison() && (left.ty.is_int() || matches!(op, BinaryOp::Eq | BinaryOp::Ne)) =>
            {
                Expr::binary(op.negated(), *left, *right)
            }
            _ => Expr::unary(UnaryOp::Not, self),
        }
    }
}
