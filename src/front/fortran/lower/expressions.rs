//! Fortran's expressions, of scalars and of arrays.

use std::rc::Rc;

use super::axes::Value;
use super::calls::matching;
use super::intrinsics::device;
use super::references::Reference;
use super::types::FType;
use super::{Lowering, calls, constants, constructors, designators, strings, temporaries};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::{Attribute, Operator};
use crate::front::no_source;
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Math, Place, Runtime, Type};

/// What an expression or an argument stands for.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "most are variables")]
pub enum Actual {
    Variable(Reference),
    Value(Value),
    Procedure(Rc<Scope>),
    /// An optional argument that is left out, or the result of a subroutine.
    Absent,
}

impl Actual {
    pub fn variable(&self) -> Option<&Reference> {
        if let Actual::Variable(variable) = self { Some(variable) } else { None }
    }

    pub fn rank(&self) -> usize {
        match self {
            Actual::Variable(reference) => reference.bounds.len(),
            Actual::Value(value) => value.extents.len(),
            Actual::Procedure(_) | Actual::Absent => 0,
        }
    }
}

impl Lowering<'_> {
    /// Any expression: a variable or a procedure where it is one, and else its value.
    pub(super) fn actual(&mut self, term: &Term) -> Result<Actual> {
        if let Some(value) = device::device_name(self, term)? {
            return Ok(Actual::Value(value.into()));
        }
        if let Term::Name(name) = term
            && let Some(symbol) = self.declared_symbol(name)
            && symbol.entity.has(Attribute::Parameter)
            && symbol.entity.shape.is_empty()
            && self.symbol_type(&symbol)?.value().is_some()
        {
            return self.value(term).map(Actual::Value);
        }
        match (self.reference(term)?, term) {
            (Some(reference), _) => Ok(Actual::Variable(reference)),
            (None, Term::Name(name)) => designators::bound_to(self, name)
                .or_else(|| matching::procedure_named(self, name).map(Actual::Procedure))
                .ok_or_else(|| no_source(self.builder.span, name)),
            (None, Term::Apply(callee, arguments)) => calls::function_reference(self, callee, arguments),
            (None, Term::Unary(..) | Term::Binary(..)) => operator_call(self, term),
            (None, Term::Constructor(ty, items)) => constructors::array_constructor(self, ty.as_deref(), items),
            (None, Term::Group(inner)) => match self.actual(inner)? {
                // A function's result is a value already.
                Actual::Variable(variable @ Reference { ty: FType::Derived(_), .. }) => {
                    match self.apart(|lowering| lowering.reference(inner))?.1 {
                        Some(_) => temporaries::copy_of(self, &variable),
                        None => Ok(Actual::Variable(variable)),
                    }
                }
                other => self.value_of(other).map(Actual::Value),
            },
            (None, _) => self.value(term).map(Actual::Value),
        }
    }

    pub fn rank_of(&mut self, term: &Term) -> Result<usize> {
        self.actual(term).map(|actual| actual.rank())
    }

    pub(super) fn value_of(&mut self, actual: Actual) -> Result<Value> {
        match actual {
            Actual::Variable(reference) => self.read(&reference),
            Actual::Value(value) => Ok(value),
            Actual::Procedure(_) | Actual::Absent => Err(error(self.builder.span, "this has no value")),
        }
    }

    pub(super) fn scalar(&mut self, term: &Term) -> Result<Expr> {
        let value = self.value(term)?;
        if value.extents.is_empty() {
            Ok(value.element)
        } else {
            Err(error(self.builder.span, "an array stands where a scalar is needed"))
        }
    }

    pub fn integer(&mut self, term: &Term) -> Result<Expr> {
        let value = self.scalar(term)?;
        if value.ty.is_int() { Ok(value) } else { Err(unsupported(self.builder.span, "a bound that is no integer")) }
    }

    pub(super) fn value(&mut self, term: &Term) -> Result<Value> {
        if let Some(value) = device::device_name(self, term)? {
            return Ok(value.into());
        }
        if let Term::Name(name) = term {
            if let Some(value) = constants::named_constant(self, name) {
                return Ok(value.into());
            }
            if let Some(bound) = designators::bound_to(self, name) {
                return self.value_of(bound);
            }
        }
        if let Some(reference) = self.reference(term)? {
            return self.read(&reference);
        }
        if let Some((whole, is_imaginary)) = designators::complex_part(self, term)? {
            return self.read(&whole).map(|value| Value { element: part_of(&value.element, is_imaginary), ..value });
        }
        let span = self.builder.span;
        match term {
            Term::Literal(text, kind) => constants::literal_value(self, text, kind.as_deref()).map(Value::from),
            Term::Group(inner) => self.value(inner),
            Term::Complex(re, im) => {
                let (re, im) = (self.scalar(re)?, self.scalar(im)?);
                let (part, bytes) = (re.ty.common(im.ty), self.options().kinds.real);
                Ok(complex(if part.is_real() { part } else { Type::Real { bytes } }, re, im).into())
            }
            Term::Unary(..) | Term::Binary(..) => operator_call(self, term).and_then(|result| self.value_of(result)),
            Term::Apply(function, arguments) => {
                calls::function_reference(self, function, arguments).and_then(|result| self.value_of(result))
            }
            Term::Constructor(ty, items) => {
                constructors::array_constructor(self, ty.as_deref(), items).and_then(|list| self.value_of(list))
            }
            Term::Text(_) => Err(unsupported(span, "a string")),
            _ => Err(unsupported(span, "this expression")),
        }
    }

    /// Applies `combine` to one element of each operand.
    pub(super) fn elementwise(
        &mut self,
        operands: Vec<Value>,
        combine: impl FnOnce(&mut Self, Vec<Expr>) -> Result<Expr>,
    ) -> Result<Value> {
        let shapes = || operands.iter().map(|operand| &operand.extents).filter(|extents| !extents.is_empty());
        let Some(extents) =
            shapes().min_by_key(|extents| extents.iter().any(|extent| extent.constant().is_none())).cloned()
        else {
            return combine(self, operands.into_iter().map(|operand| operand.element).collect()).map(Value::from);
        };
        if shapes().any(|other| other.len() != extents.len()) {
            return Err(error(self.builder.span, "the arrays in this expression differ in rank"));
        }
        let (before, elements): (Vec<_>, Vec<_>) =
            operands.into_iter().map(|operand| (operand.before, operand.element)).unzip();
        let (own, element) = self.apart(|lowering| combine(lowering, elements))?;
        Ok(Value { extents, before: [before.concat(), own].concat(), element })
    }
}

/// The user's own operator, if one suits the operands, and else Fortran's.
fn operator_call(lowering: &mut Lowering, term: &Term) -> Result<Actual> {
    if let Term::Binary(sign, left, right) = term
        && let Some(holds) = strings::comparison(lowering, sign, left, right)?
    {
        return Ok(Actual::Value(holds.into()));
    }
    let (sign, operands) = match term {
        Term::Unary(sign, operand) => (sign, vec![lowering.actual(operand)?]),
        Term::Binary(sign, left, right) => (sign, vec![lowering.actual(left)?, lowering.actual(right)?]),
        _ => return lowering.actual(term),
    };
    if let Some(result) = calls::defined_operator(lowering, &sign.generic_name(), operands.clone())? {
        return Ok(result);
    }
    let (span, operands) =
        (lowering.builder.span, operands.into_iter().map(|operand| lowering.value_of(operand)).collect::<Result<_>>()?);
    let apply = |_: &mut Lowering, operands: Vec<Expr>| {
        let result = match (sign, operands.as_slice()) {
            (_, [left, right]) => binary(sign, left.clone(), right.clone()),
            (Operator::Not, [operand]) if operand.ty == Type::Bool => Some(!operand.clone()),
            (Operator::Plus, [operand]) if operand.ty != Type::Bool => Some(operand.clone()),
            (Operator::Minus, [operand]) if operand.ty != Type::Bool => Some((-operand.clone()).to(operand.ty)),
            _ => None,
        };
        result.ok_or_else(|| unsupported(span, format!("this use of `{sign}`")))
    };
    lowering.elementwise(operands, apply).map(Actual::Value)
}

/// `part` is the type of each.
pub fn complex(part: Type, re: Expr, im: Expr) -> Expr {
    Expr::call(
        Function::Runtime(Runtime::Complex),
        vec![re.to(part), im.to(part)],
        Type::Complex { bytes: part.size() as u8 },
    )
}

fn part_of(whole: &Expr, is_imaginary: bool) -> Expr {
    let part = Type::Real { bytes: whole.ty.size() as u8 / 2 };
    if is_imaginary {
        Expr::call(Function::Runtime(Runtime::Imag), vec![whole.clone()], part)
    } else {
        whole.clone().to(part)
    }
}

/// The complex number with one of its parts replaced.
pub fn with_part(whole: &Expr, is_imaginary: bool, new: &Expr) -> Expr {
    let kept = part_of(whole, !is_imaginary);
    if is_imaginary { complex(kept.ty, kept, new.clone()) } else { complex(kept.ty, new.clone(), kept) }
}

/// The type of an operation on the two. Unlike C, Fortran does not widen small integers.
pub fn common(a: Type, b: Type) -> Type {
    if a.is_int() && b.is_int() { Type::signed(a.size().max(b.size()) as u8) } else { a.common(b) }
}

pub fn binary(sign: &Operator, left: Expr, right: Expr) -> Option<Expr> {
    use BinaryOp::*;
    let ty = common(left.ty, right.ty);
    let op = match (sign, left.ty == Type::Bool, right.ty == Type::Bool) {
        (Operator::And, true, true) => return Some(left.and(right)),
        (Operator::Or, true, true) => return Some(left.or(right)),
        (Operator::Equivalent, true, true) | (Operator::Equal, false, false) => Eq,
        (Operator::Inequivalent, true, true) | (Operator::Unequal, false, false) => Ne,
        (_, true, _) | (_, _, true) => return None,
        (Operator::Power, ..) => return power(left, right),
        (Operator::Plus, ..) => Add,
        (Operator::Minus, ..) => Sub,
        (Operator::Times, ..) => Mul,
        (Operator::Divide, ..) => Div,
        _ if ty.is_complex() => return None,
        (Operator::Less, ..) => Lt,
        (Operator::AtMost, ..) => Le,
        (Operator::Greater, ..) => Gt,
        (Operator::AtLeast, ..) => Ge,
        _ => return None,
    };
    // `threadidx%x - 1` undoes the one that Fortran's numbering added.
    let is_built_in = left.any(&|part| matches!(part.kind, ExprKind::Call(Function::Cuda(_), _)));
    let result = if is_built_in && op == Sub { Expr::folded(op, left, right) } else { Expr::binary(op, left, right) };
    Some(if result.ty == Type::Bool { result } else { result.to(ty) })
}

fn power(base: Expr, exponent: Expr) -> Option<Expr> {
    let ty = common(base.ty, exponent.ty);
    // gfortran squares by multiplying, whatever the exponent's type.
    let is_square = exponent.constant() == Some(2) || exponent.kind == ExprKind::Real(2f64.to_bits());
    let base = base.to(ty);
    // gfortran rounds a constant once, even where its reciprocal would overflow.
    if let (ExprKind::Real(bits), Some(power)) = (&base.kind, exponent.constant()) {
        return Some(Expr::real(f64::from_bits(*bits).powf(power as f64), ty));
    }
    Some(match ty {
        _ if is_square && Place::of(&base).is_some() => Expr::binary(BinaryOp::Mul, base.clone(), base).to(ty),
        _ if ty.is_int() => Expr::call(Function::Runtime(Runtime::IntegerPower), vec![base, exponent], ty),
        _ if is_square => Expr::call(Function::Runtime(Runtime::Power), vec![base, Expr::int(2)], ty),
        _ if exponent.ty.is_int() => Expr::call(Function::Runtime(Runtime::Power), vec![base, exponent], ty),
        Type::Real { .. } => Expr::call(Function::Math(Math::Pow), vec![base, exponent.to(ty)], ty),
        Type::Complex { .. } => Expr::call(Function::Runtime(Runtime::ComplexPow), vec![base, exponent.to(ty)], ty),
        _ => return None,
    })
}

/// A selection, or the one arm that a constant condition chooses.
pub fn either(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    match condition.constant() {
        Some(0) => otherwise,
        Some(_) => then,
        None => Expr::select(condition, then, otherwise),
    }
}
