//! C's expressions. Side effects become statements, and conversions become explicit.

use std::rc::Rc;

use super::Lowering;
use super::function_pointers::Code;
use super::objects::{Home, Object};
use super::types::{CType, Extent};
use super::unions::reinterpreted;
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::c::resolve::routines::Definition;
use crate::front::c::resolve::scopes::Meaning;
use crate::front::c::syntax::literals;
use crate::front::c::syntax::{bare, name};
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{BinaryOp, Expr, Function, Runtime, Type, UnaryOp};

#[derive(Clone)]
pub enum Value {
    Void,
    Number(Expr),
    /// Points at the object.
    Pointer(Object),
    Object(Object),
    /// A function, or a pointer to one.
    Code(Code),
}

impl Value {
    /// What a variable of type `ty` stands for when it holds `held`.
    pub fn of_type(ty: &CType, held: Expr, name: &str) -> Value {
        match ty {
            CType::Pointer { to, .. } => {
                Value::Pointer(Object::first(name, Home::Pointee(held), (**to).clone(), Extent::Unknown))
            }
            CType::FunctionPointer(signature) => Value::Code(Code::At(held, signature.clone())),
            _ => Value::Number(held),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Number(number) if number.constant() == Some(0))
    }
}

pub fn binary_operator(sign: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    let all = [Add, Sub, Mul, Div, Rem, BitAnd, BitOr, BitXor, Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge, And, Or];
    all.into_iter().find(|&op| crate::ir::print::operator(op).is_some_and(|(_, known)| known == sign))
}

/// A real operand beside a complex one has no imaginary part, which differs from a zero in its sign and in `0 * inf`.
fn arithmetic(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    use BinaryOp::{Add, Div, Mul, Sub};
    let ty @ Type::Complex { bytes } = left.ty.common(right.ty) else { return Expr::binary(op, left, right) };
    let part = Type::Real { bytes };
    let call = |name, first, second| Expr::call(Function::Runtime(name), vec![first, second], ty);
    // Adding this zero changes no number.
    let neutral = |real: Expr| call(Runtime::Complex, real.to(part), Expr::real(-0.0, part));
    match (op, left.ty.is_complex(), right.ty.is_complex()) {
        (Add | Sub, false, _) => Expr::binary(op, neutral(left), right),
        (Add, _, false) => Expr::binary(op, left, neutral(right)),
        (Mul, false, _) => call(Runtime::Scaled, right.to(ty), left.to(part)),
        (Mul, _, false) => call(Runtime::Scaled, left.to(ty), right.to(part)),
        (Div, _, false) => call(Runtime::Divided, left.to(ty), right.to(part)),
        (Div, ..) => call(Runtime::Quotient, left.to(ty), right.to(ty)),
        _ => Expr::binary(op, left, right),
    }
}

impl Lowering<'_> {
    pub fn number(&mut self, node: &Node) -> Result<Expr> {
        let value = self.value(node)?;
        self.as_number(value)
    }

    pub fn as_number(&mut self, value: Value) -> Result<Expr> {
        match value {
            Value::Number(number) => Ok(number),
            Value::Code(code) => self.code_address(code),
            Value::Pointer(object) | Value::Object(object) => {
                Err(unsupported(self.builder.span, format!("this use of `{}` as a value", object.name()))
                    .at(&object.root.name))
            }
            Value::Void => Err(error(self.builder.span, "this expression has no value")),
        }
    }

    pub fn condition(&mut self, node: &Node) -> Result<Expr> {
        Ok(match self.value(node)? {
            Value::Pointer(object) => self.is_not_null(&object)?,
            value => self.as_number(value)?.to(Type::Bool),
        })
    }

    pub fn type_of(&mut self, node: &Node) -> Result<CType> {
        Ok(match self.evaluate(node)? {
            Value::Void => CType::Void,
            // The IR keeps the result of a test logical, where C makes it an `int`.
            Value::Number(number) => {
                CType::Scalar(if number.ty == Type::Bool && bare(node).kind != Kind::CastExpression {
                    Type::INT
                } else {
                    number.ty
                })
            }
            Value::Pointer(object) => CType::pointer(object.ty),
            Value::Object(Object { ty: CType::Reinterpreted { seen, .. }, .. }) => CType::Scalar(seen),
            Value::Object(object) => object.ty,
            Value::Code(code) => CType::FunctionPointer(self.signature_of(&code)?),
        })
    }

    /// A number, a pointer, or a structure.
    pub fn value(&mut self, node: &Node) -> Result<Value> {
        let value = self.evaluate(node)?;
        self.loaded(value)
    }

    pub fn loaded(&mut self, value: Value) -> Result<Value> {
        let Value::Object(object) = value else { return Ok(value) };
        Ok(match object.ty.clone() {
            CType::Array(..) => Value::Pointer(object.element(Expr::int(0))),
            CType::FunctionPointer(signature) => Value::Code(self.loaded_code(&object, signature)?),
            CType::Pointer { .. } => Value::Pointer(self.pointee(&object)?),
            CType::Struct(_) => Value::Object(object),
            CType::Reinterpreted { stored, seen } => {
                let place = self.place(&Object { ty: CType::Scalar(stored), ..object })?;
                Value::Number(reinterpreted(place.read(&self.builder.vars), seen))
            }
            _ => Value::Number(self.place(&object)?.read(&self.builder.vars)),
        })
    }

    pub fn object(&mut self, node: &Node) -> Result<Object> {
        match self.evaluate(node)? {
            Value::Object(object) => Ok(object),
            _ => Err(error(self.builder.span, "this expression is not a variable")),
        }
    }

    fn target(&mut self, node: &Node) -> Result<Object> {
        match self.value(node)? {
            Value::Pointer(object) => Ok(object),
            _ => Err(unsupported(self.builder.span, "this use of a pointer")),
        }
    }

    /// For its effects alone.
    pub fn perform(&mut self, node: &Node) -> Result<()> {
        let node = bare(node);
        match node.kind {
            Kind::CommaExpression => node.named().try_for_each(|part| self.perform(part)),
            Kind::AssignmentExpression | Kind::UpdateExpression => self.assignment(node, false).map(drop),
            Kind::CastExpression if self.part(node, Field::Type)?.text() == "void" => {
                self.perform(self.part(node, Field::Value)?)
            }
            _ => self.evaluate(node).map(drop),
        }
    }

    pub fn evaluate(&mut self, node: &Node) -> Result<Value> {
        let node = bare(node);
        let sign = node.field(Field::Operator).map_or("", Node::text);
        Ok(match node.kind {
            Kind::NumberLiteral => Value::Number(literals::number(node.text(), None).ok_or_else(|| {
                let refusal = unsupported(self.builder.span, format!("the constant {}", node.text())).at(node.text());
                self.refused(
                    refusal,
                    literals::number(node.text(), Some(Type::DOUBLE)).map(|_| CType::long_double()).as_ref(),
                )
            })?),
            Kind::Identifier => self.identifier(node)?,
            Kind::CommaExpression => {
                self.perform(self.part(node, Field::Left)?)?;
                self.value(self.part(node, Field::Right)?)?
            }
            Kind::ParenthesizedExpression => self.statement_expression(node)?,
            Kind::AssignmentExpression | Kind::UpdateExpression => self.assignment(node, true)?,
            Kind::BinaryExpression => {
                self.binary(sign, self.part(node, Field::Left)?, self.part(node, Field::Right)?)?
            }
            Kind::UnaryExpression => Value::Number(self.unary(sign, self.part(node, Field::Argument)?)?),
            Kind::ConditionalExpression => self.conditional(node)?,
            Kind::CastExpression => self.cast(self.part(node, Field::Type)?, self.part(node, Field::Value)?)?,
            Kind::SizeofExpression => Value::Number(self.size(node)?),
            Kind::GenericExpression => self.selected(node).and_then(|chosen| self.evaluate(chosen))?,
            Kind::CallExpression => self.call(node)?,
            Kind::PointerExpression => match (sign, self.evaluate(self.part(node, Field::Argument)?)?) {
                ("&", Value::Object(object)) => Value::Pointer(object),
                (_, operand) => match self.loaded(operand)? {
                    Value::Pointer(object) if sign == "*" => Value::Object(object),
                    code @ Value::Code(_) => code,
                    _ => return Err(unsupported(self.builder.span, "this use of a pointer")),
                },
            },
            Kind::SubscriptExpression => {
                let array = bare(self.part(node, Field::Argument)?);
                let array = if array.kind.is_string() { self.letters(array)? } else { self.value(array)? };
                let index = self.value(self.part(node, Field::Index)?)?;
                let Value::Pointer(element) = self.combine(BinaryOp::Add, array, index)? else {
                    return Err(self.unreadable(node));
                };
                Value::Object(element)
            }
            Kind::FieldExpression => {
                let operand = self.part(node, Field::Argument)?;
                let whole = if sign == "->" { self.target(operand)? } else { self.object(operand)? };
                Value::Object(self.member(whole, name(self.part(node, Field::Field)?))?)
            }
            Kind::CompoundLiteralExpression => {
                let descriptor = self.part(node, Field::Type)?;
                let ty = self.type_from(descriptor, descriptor.field(Field::Declarator))?;
                let object = self.temporary("literal", ty, self.position_of(descriptor))?;
                self.initialise(&object, self.part(node, Field::Value)?)?;
                Value::Object(object)
            }
            Kind::StringLiteral | Kind::ConcatenatedString => return Err(unsupported(self.builder.span, "a string")),
            _ => return Err(self.unreadable(node)),
        })
    }

    fn identifier(&mut self, node: &Node) -> Result<Value> {
        let name = name(node);
        match self.program().scopes.lookup(name, node.position.start) {
            Some(declared) if declared.meaning == Meaning::Object && declared.is_function() => {
                Ok(Value::Code(Code::Named(Definition { program: self.frame().program, declared: declared.clone() })))
            }
            Some(declared) if declared.meaning == Meaning::Object => self.named_variable(declared),
            Some(declared) if declared.meaning == Meaning::Enumerator => {
                let value = match self.enumerator_values.get(&self.position_of(&declared.declarator)) {
                    Some(&known) => known,
                    None => {
                        self.enumerators(&declared.declaration, Some(&declared.declarator))?.pop().unwrap_or_default()
                    }
                };
                let ty = Type::Int { bytes: 4, signed: i32::try_from(value).is_ok() };
                Ok(Value::Number(self.builder.named_constant(name, ty, value)))
            }
            Some(declared) => Err(self
                .unreadable(&declared.declaration)
                .also(self.builder.span, format!("the region needs `{name}`"))),
            None if name.starts_with("__") => Err(unsupported(self.builder.span, "this GNU extension")),
            None => Err(error(self.builder.span, format!("`{name}` is not declared")).at(name)),
        }
    }

    fn unary(&mut self, sign: &str, operand: &Node) -> Result<Expr> {
        if sign == "!" {
            return Ok(!self.condition(operand)?);
        }
        let value = self.number(operand)?;
        match sign {
            "-" => Ok(-value),
            "~" if value.ty.limits().is_none() => Err(unsupported(self.builder.span, "`~` of this type")),
            "~" => Ok(Expr::unary(UnaryOp::Complement, value)),
            _ => Ok(value.clone().to(value.ty.promoted())),
        }
    }

    fn binary(&mut self, sign: &str, left: &Node, right: &Node) -> Result<Value> {
        let op = binary_operator(sign).ok_or_else(|| self.unreadable(left))?;
        if !matches!(op, BinaryOp::And | BinaryOp::Or) {
            let (left, right) = (self.value(left)?, self.value(right)?);
            return self.combine(op, left, right);
        }
        let (first, second) = (self.condition(left)?, self.apart(|lowering| lowering.condition(right))?);
        let settled = (Vec::new(), Expr::bool(op == BinaryOp::Or));
        Ok(Value::Number(match op {
            _ if second.0.is_empty() => Expr::binary(op, first, second.1),
            BinaryOp::And => self.builder.choice(first, second, settled),
            _ => self.builder.choice(first, settled, second),
        }))
    }

    pub fn combine(&mut self, op: BinaryOp, left: Value, right: Value) -> Result<Value> {
        use BinaryOp::*;
        Ok(match (op, left, right) {
            (Add, Value::Pointer(object), Value::Number(by)) | (Add, Value::Number(by), Value::Pointer(object)) => {
                Value::Pointer(self.moved(object, by)?)
            }
            (Sub, Value::Pointer(object), Value::Number(by)) => Value::Pointer(self.moved(object, -by.to(Type::LONG))?),
            (Eq | Ne, Value::Pointer(object), null) | (Eq | Ne, null, Value::Pointer(object)) if null.is_null() => {
                let is_set = self.is_not_null(&object)?;
                Value::Number(if op == Ne { is_set } else { !is_set })
            }
            (_, Value::Pointer(a), Value::Pointer(b)) if op == Sub || op.is_comparison() => {
                Value::Number(self.related(op, &a, &b)?)
            }
            (_, left, right) => {
                let (left, right) = (self.as_number(left)?, self.as_number(right)?);
                let ty = left.ty.common(right.ty);
                let is_defined = match op {
                    Add | Sub | Mul | Div | Eq | Ne => true,
                    Lt | Le | Gt | Ge => !ty.is_complex(),
                    _ => ty.is_int(),
                };
                if !is_defined {
                    return Err(error(self.builder.span, "an operator does not suit its operands"));
                }
                Value::Number(arithmetic(op, left, right))
            }
        })
    }

    fn conditional(&mut self, node: &Node) -> Result<Value> {
        let condition = self.condition(self.part(node, Field::Condition)?)?;
        let (then, otherwise) = (self.part(node, Field::Consequence)?, self.part(node, Field::Alternative)?);
        match (self.apart(|lowering| lowering.value(then))?, self.apart(|lowering| lowering.value(otherwise))?) {
            ((first, Value::Number(a)), (second, Value::Number(b))) => {
                let ty = if a.ty == Type::Bool && b.ty == Type::Bool { Type::Bool } else { a.ty.common(b.ty) };
                Ok(Value::Number(self.builder.choice(condition, (first, a.to(ty)), (second, b.to(ty)))))
            }
            ((first, Value::Void), (second, _)) | ((first, _), (second, Value::Void)) => {
                self.builder.branch(condition, first, second);
                Ok(Value::Void)
            }
            ((first, a), (second, b)) => {
                let ty = match if a.is_null() { &b } else { &a } {
                    Value::Pointer(object) => CType::pointer(object.ty.clone()),
                    Value::Object(object) => object.ty.clone(),
                    Value::Code(code) => CType::FunctionPointer(self.signature_of(code)?),
                    _ => return Err(error(self.builder.span, "the two arms of this choice have different types")),
                };
                let chosen = self.temporary("chosen", ty, self.position_of(then))?;
                let (from_a, ()) = self.apart(|lowering| lowering.store(&chosen, a, false))?;
                let (from_b, ()) = self.apart(|lowering| lowering.store(&chosen, b, false))?;
                self.builder.branch(condition, [first, from_a].concat(), [second, from_b].concat());
                self.loaded(Value::Object(chosen))
            }
        }
    }

    fn cast(&mut self, descriptor: &Node, operand: &Node) -> Result<Value> {
        let ty = self.type_from(descriptor, descriptor.field(Field::Declarator))?;
        // <float.h> writes its limits as `long double` constants in a cast.
        if let (CType::Scalar(ty @ Type::Real { .. }), Kind::NumberLiteral) = (&ty, bare(operand).kind)
            && let Some(value) = literals::number(bare(operand).text(), Some(*ty))
        {
            return Ok(Value::Number(value.to(*ty)));
        }
        match (ty, self.value(operand)?) {
            (CType::Void, _) => Ok(Value::Void),
            (CType::Scalar(Type::Bool), Value::Pointer(object)) => Ok(Value::Number(self.is_not_null(&object)?)),
            (CType::Scalar(ty @ Type::Int { .. }), Value::Pointer(object)) => {
                Ok(Value::Number(self.address_of(&object)?.to(Type::SIZE).to(ty)))
            }
            (CType::Scalar(ty), value) => Ok(Value::Number(self.as_number(value)?.to(ty))),
            (CType::Pointer { .. } | CType::FunctionPointer(_), null) if null.is_null() => Ok(null),
            (CType::Pointer { to, .. }, Value::Number(number)) if number.ty.is_int() => {
                let (to, ty) = (self.with_sizes_fixed((*to).clone())?, self.pointer_type(&to));
                Ok(Value::of_type(&CType::pointer(to), number.to(Type::SIZE).to(ty), "address"))
            }
            (CType::Pointer { to, .. }, Value::Pointer(object)) => {
                let spelled = self.mentions_no_local(descriptor).then(|| self.program().spelling(descriptor));
                self.retyped(object, &to, spelled).map(Value::Pointer)
            }
            (CType::FunctionPointer(signature), Value::Code(Code::At(address, _))) => {
                Ok(Value::Code(Code::At(address, signature)))
            }
            (CType::FunctionPointer(_), named @ Value::Code(_)) => Ok(named),
            (ref ty @ CType::Other(ref what), _) => {
                Err(self.refused(unsupported(self.builder.span, format!("a cast to {what}")), Some(ty)))
            }
            _ => Err(unsupported(self.builder.span, "this cast")),
        }
    }

    /// Whether the host compiler reads `node` at the directive as it does where it stands.
    fn mentions_no_local(&self, node: &Node) -> bool {
        let lookup = |node: &Node, position| self.program().scopes.lookup(name(node), position).map(Rc::as_ptr);
        let differs =
            |part: &Node| part.kind.is_name() && lookup(part, part.position.start) != lookup(part, self.position);
        self.frame().program == 0 && !node.position.is_empty() && node.find(&differs).is_none()
    }

    fn size(&mut self, node: &Node) -> Result<Expr> {
        let ty = self.operand_type(node)?;
        match self.size_of(&ty) {
            Some(size) => Ok(size),
            None if self.mentions_no_local(node) => {
                let text =
                    self.program().spelling(node.field(Field::Type).or(node.field(Field::Value)).unwrap_or(node));
                Ok(self.builder.host_value("size", format!("sizeof({text})"), Type::SIZE))
            }
            None => Err(unsupported(self.builder.span, "this `sizeof`").at("sizeof")),
        }
    }
}
