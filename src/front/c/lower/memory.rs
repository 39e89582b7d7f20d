//! `memcpy`, `memmove` and `memset`, as loops over elements.

use super::Lowering;
use super::expressions::Value;
use super::objects::{Object, Storage};
use super::types::CType;
use super::unions::reinterpreted;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::syntax::c::Node;
use crate::ir::{BinaryOp, Expr, Type};

/// What each element gets.
#[derive(Clone)]
enum Source {
    Elements(Object),
    /// The bytes of those numbers, which have another type of the same size.
    Bytes(Object),
    Number(Expr),
    Zero,
}

impl Lowering<'_> {
    pub fn copy_elements(&mut self, function: &str, to: &Node, from: &Node, bytes: &Node) -> Result<Value> {
        let span = self.builder.span;
        let refusal = || {
            unsupported(span, format!("this `{function}`"))
                .at(function)
                .help("use it to copy or zero a row of numbers or of structures, or write a loop")
        };
        let (Value::Pointer(to), from, bytes) = (self.value(to)?, self.value(from)?, self.number(bytes)?) else {
            return Err(refusal());
        };
        let source = source(function == "memset", &to, from).ok_or_else(refusal)?;
        let (bytes, size) = (bytes.to(Type::LONG), self.size_of(&to.ty).ok_or_else(refusal)?.to(Type::LONG));
        let rest = Expr::binary(BinaryOp::Rem, bytes.clone(), size.clone());
        let message = format!("`{function}` got a part of an element");
        self.builder.require(Expr::binary(BinaryOp::Eq, rest, Expr::long(0)), message);
        let last = bytes / size - Expr::long(1);
        if last.constant() == Some(0) && (!matches!(to.ty, CType::Scalar(_)) || to.subscripts().is_empty()) {
            return self.set_element(&to, &source, Expr::int(0)).map(|()| Value::Pointer(to));
        }
        let is_backwards = match &source {
            Source::Elements(from) | Source::Bytes(from) if function == "memmove" && may_overlap(&to, from) => {
                self.related(BinaryOp::Gt, &to, from)?
            }
            _ => Expr::bool(false),
        };
        let mut each = |is_backwards: bool| {
            let at = |step: Expr| if is_backwards { last.clone() - step } else { step };
            let body = |lowering: &mut Self, step| lowering.set_element(&to, &source, at(step));
            self.apart(|lowering| lowering.implied_loop(Expr::long(0), last.clone(), body)).map(|(stmts, ())| stmts)
        };
        let backwards = if is_backwards.constant() == Some(0) { Vec::new() } else { each(true)? };
        let forwards = each(false)?;
        self.builder.branch(is_backwards, backwards, forwards);
        Ok(Value::Pointer(to))
    }

    fn set_element(&mut self, first: &Object, source: &Source, at: Expr) -> Result<()> {
        let element = self.moved(first.clone(), at.clone())?;
        let number = match source.clone() {
            Source::Zero => return self.zero(&element),
            Source::Elements(from) => return self.moved(from, at).and_then(|from| self.copy(&element, from, false)),
            Source::Bytes(from) => self.moved(from, at).and_then(|from| self.place(&from))?.read(&self.builder.vars),
            Source::Number(number) => number,
        };
        let ty = self.value_type(&element.ty).unwrap_or(number.ty);
        self.store(&element, Value::Number(reinterpreted(number, ty)), false)
    }
}

fn source(is_fill: bool, to: &Object, from: Value) -> Option<Source> {
    let size = |ty: &CType| match ty {
        CType::Scalar(ty @ (Type::Int { .. } | Type::Real { .. })) => Some(ty.size()),
        _ => None,
    };
    Some(match from {
        Value::Pointer(from) if !is_fill && from.ty.has_layout_of(&to.ty) => Source::Elements(from),
        Value::Pointer(from) if !is_fill && size(&from.ty)? == size(&to.ty)? => Source::Bytes(from),
        zero if is_fill && zero.is_null() => Source::Zero,
        Value::Number(byte) if is_fill => {
            let [one, all] = [1, size(&to.ty)? as u8].map(|bytes| Type::Int { bytes, signed: false });
            let repeated = Expr::literal(0x0101_0101_0101_0101, all);
            Source::Number(Expr::binary(BinaryOp::Mul, byte.to(one).to(all), repeated).to(all))
        }
        _ => return None,
    })
}

fn may_overlap(a: &Object, b: &Object) -> bool {
    let is_local = |object: &Object| object.has_storage(Storage::Local);
    a.first_of(0) == b.first_of(0) || a.is_pointee() || b.is_pointee() || !(is_local(a) || is_local(b))
}
