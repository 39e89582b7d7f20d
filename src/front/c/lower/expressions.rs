//! C's expressions. Side effects become statements, and conversions become explicit.

use std::rc::Rc;

use super::Lowering;
use super::objects::{Home, Object, Root, Step, guard};
use super::types::{CType, Extent};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::c::resolve::scopes::{Meaning, name};
use crate::front::c::resolve::usage::bare;
use crate::front::c::syntax::literals;
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{Aliasing, BinaryOp, Expr, For, Function, Runtime, Stmt, Type, UnaryOp};

#[derive(Clone)]
pub enum Value {
    Void,
    Number(Expr),
    /// Points at the object.
    Pointer(Object),
    Object(Object),
}

fn binary_operator(sign: &str) -> Option<BinaryOp> {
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
        _ => Expr::binary(op, left, right),
    }
}

impl Lowering<'_> {
    pub fn part<'n>(&self, node: &'n Node, field: Field) -> Result<&'n Node> {
        node.field(field).ok_or_else(|| self.unreadable(node))
    }

    pub fn number(&mut self, node: &Node) -> Result<Expr> {
        let value = self.value(node)?;
        self.as_number(value)
    }

    pub fn as_number(&self, value: Value) -> Result<Expr> {
        match value {
            Value::Number(number) => Ok(number),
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

    fn is_not_null(&mut self, target: &Object) -> Result<Expr> {
        Ok(match &target.root.home {
            _ if target.is_in_row() => {
                return Err(unsupported(self.builder.span, format!("a test of a pointer in `{}`", target.root.name)));
            }
            Home::Behind { way, .. } => guard(way).map_or(Expr::bool(true), |all| {
                self.builder.host_value(&format!("has_{}", target.root.name), format!("{all} != 0"), Type::Bool)
            }),
            _ => Expr::bool(true),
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
            Value::Object(object) => object.ty,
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
            CType::Array(element, extent) => {
                Value::Pointer(object.then(Step::Index(Expr::int(0), extent), (*element).clone()))
            }
            CType::Pointer { .. } => Value::Pointer(self.pointee(&object)?),
            CType::Struct(_) => Value::Object(object),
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
                unsupported(self.builder.span, format!("the constant {}", node.text())).at(node.text())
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
            Kind::CallExpression => self.call(node)?,
            Kind::PointerExpression if sign == "&" => Value::Pointer(self.object(self.part(node, Field::Argument)?)?),
            Kind::PointerExpression => Value::Object(self.target(self.part(node, Field::Argument)?)?),
            Kind::SubscriptExpression => {
                let (array, index) =
                    (self.value(self.part(node, Field::Argument)?)?, self.value(self.part(node, Field::Index)?)?);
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
                let object = self.declare("literal", ty)?;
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
            Some(declared) if declared.meaning == Meaning::Object => Ok(Value::Object(self.named_object(declared)?)),
            Some(declared) if declared.meaning == Meaning::Enumerator => {
                let value =
                    self.enumerators(&declared.declaration, Some(&declared.declarator))?.pop().unwrap_or_default();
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

    pub fn member(&mut self, whole: Object, member: &str) -> Result<Object> {
        let members = match &whole.ty {
            CType::Struct(record) => self.members(record)?,
            CType::Other(what) => {
                return Err(unsupported(self.builder.span, format!("`{}`, which is {what},", whole.name())).at(member));
            }
            _ => Vec::new(),
        };
        match members.into_iter().find(|(name, _)| name == member) {
            Some((name, ty)) => Ok(whole.then(Step::Member(name), ty)),
            None => Err(error(
                self.builder.span,
                format!("`{}` has no member `{member}` that the device can use", whole.name()),
            )
            .at(member)),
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

    fn combine(&mut self, op: BinaryOp, left: Value, right: Value) -> Result<Value> {
        use BinaryOp::*;
        Ok(match (op, left, right) {
            (Add, Value::Pointer(object), Value::Number(by)) | (Add, Value::Number(by), Value::Pointer(object)) => {
                Value::Pointer(self.moved(object, by)?)
            }
            (Sub, Value::Pointer(object), Value::Number(by)) => Value::Pointer(self.moved(object, -by.to(Type::LONG))?),
            (Eq | Ne, Value::Pointer(object), Value::Number(null))
            | (Eq | Ne, Value::Number(null), Value::Pointer(object))
                if null.is_literal(0) =>
            {
                let is_set = self.is_not_null(&object)?;
                Value::Number(if op == Ne { is_set } else { !is_set })
            }
            (_, Value::Pointer(a), Value::Pointer(b)) if a.key() == b.key() && !a.subscripts().is_empty() => {
                let mut pairs: Vec<(Expr, Expr)> = a.subscripts().into_iter().zip(b.subscripts()).collect();
                let (left, right) = pairs.remove(pairs.len() - 1);
                for (own, other) in pairs.into_iter().filter(|(own, other)| own != other) {
                    let message = format!("the region compares pointers into different rows of `{}`", a.name());
                    self.builder.require(Expr::binary(Eq, own, other), message);
                }
                Value::Number(Expr::binary(op, left.to(Type::LONG), right.to(Type::LONG)))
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
            ((first, Value::Object(a)), (second, Value::Object(b))) => {
                let chosen = self.declare("chosen", a.ty.clone())?;
                let (from_a, ()) = self.apart(|lowering| lowering.store(&chosen, Value::Object(a), false))?;
                let (from_b, ()) = self.apart(|lowering| lowering.store(&chosen, Value::Object(b), false))?;
                self.builder.branch(condition, [first, from_a].concat(), [second, from_b].concat());
                Ok(Value::Object(chosen))
            }
            ((first, Value::Void), (second, _)) => {
                self.builder.branch(condition, first, second);
                Ok(Value::Void)
            }
            _ => {
                Err(unsupported(self.builder.span, "a choice between pointers")
                    .help("choose between the values with `if`"))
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
            (CType::Scalar(ty), value) => Ok(Value::Number(self.as_number(value)?.to(ty))),
            (CType::Pointer { .. }, Value::Number(null)) if null.is_literal(0) => Ok(Value::Number(null)),
            (CType::Pointer { to, .. }, Value::Pointer(object))
                if matches!(*to, CType::Void) || to.has_layout_of(&object.ty) =>
            {
                Ok(Value::Pointer(object))
            }
            (CType::Pointer { to, .. }, Value::Pointer(object))
                if !object.is_local() && !object.is_in_row() && self.mentions_no_local(descriptor) =>
            {
                let address = object.designator(&mut self.builder)?;
                let home = Home::Behind {
                    pointer: format!("(({})&{address})", self.program().spelling(descriptor)),
                    aliasing: Aliasing::Punned,
                    way: object.way().to_vec(),
                };
                let path = vec![Step::Index(Expr::int(0), Extent::Unknown)];
                Ok(Value::Pointer(Object {
                    root: Rc::new(Root { name: object.name(), home }),
                    path,
                    ty: (*to).clone(),
                }))
            }
            (CType::Other(what), _) => Err(unsupported(self.builder.span, format!("a cast to {what}"))),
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
        match self.operand_type(node)?.constant_size() {
            Some(size) => Ok(Expr::literal(size.into(), Type::SIZE)),
            None if self.mentions_no_local(node) => {
                let text =
                    self.program().spelling(node.field(Field::Type).or(node.field(Field::Value)).unwrap_or(node));
                Ok(self.builder.host_value("size", format!("sizeof({text})"), Type::SIZE))
            }
            None => Err(unsupported(self.builder.span, "this `sizeof`").at("sizeof")),
        }
    }

    fn assignment(&mut self, node: &Node, is_used: bool) -> Result<Value> {
        let sign = self.part(node, Field::Operator)?.text();
        let is_step = node.kind == Kind::UpdateExpression;
        let target = self.object(self.part(node, if is_step { Field::Argument } else { Field::Left })?)?;
        let operand = if is_step { Value::Number(Expr::int(1)) } else { self.value(self.part(node, Field::Right)?)? };
        let Some(op) = binary_operator(&sign[..sign.len() - 1]) else { return self.stored(target, operand, is_used) };
        let old = self.loaded(Value::Object(target.clone()))?;
        if !(is_used && is_step && node.children[0].is_named) {
            let new = self.combine(op, old, operand)?;
            return self.stored(target, new, is_used);
        }
        let kept = self.declare(&format!("{}_before", target.name()), target.ty.clone())?;
        self.store(&kept, old.clone(), true)?;
        let new = self.combine(op, old, operand)?;
        self.store(&target, new, false)?;
        Ok(Value::Object(kept))
    }

    fn stored(&mut self, mut target: Object, mut value: Value, is_used: bool) -> Result<Value> {
        if let Value::Object(source) = &mut value {
            self.choose_once(&mut target, source)?;
        }
        // Reading the element back would be one more access for the analysis to explain.
        if let (true, CType::Scalar(ty), Value::Number(number)) =
            (is_used && !target.subscripts().is_empty(), &target.ty, &value)
        {
            let value = Value::Number(self.builder.snapshot("assigned", number.clone().to(*ty)));
            return self.store(&target, value.clone(), false).map(|()| value);
        }
        self.store(&target, value, false).map(|()| Value::Object(target))
    }

    /// A structure is copied whole, so storing one member must not change which structures the subscripts choose.
    fn choose_once(&mut self, target: &mut Object, source: &mut Object) -> Result<()> {
        let members = self.scalars(target)?;
        let stored = members.iter().map(|member| Ok(self.place(member)?.var)).collect::<Result<_>>()?;
        for step in target.path.iter_mut().chain(&mut source.path) {
            if let Step::Index(at, _) = step {
                *at = self.builder.kept_from(&stored, "at", at.clone());
            }
        }
        Ok(())
    }

    /// `is_final` if nothing is stored in `target` again.
    pub fn store(&mut self, target: &Object, value: Value, is_final: bool) -> Result<()> {
        match (&target.ty, value) {
            (CType::Pointer { .. }, Value::Pointer(object)) => self.point(target, object, is_final),
            (CType::Pointer { .. }, _) => {
                Err(unsupported(self.builder.span, format!("this value for the pointer `{}`", target.name())))
            }
            (CType::Struct(record), Value::Object(source)) => {
                self.members(record)?.into_iter().try_for_each(|(name, ty)| {
                    let [to, from] =
                        [target, &source].map(|whole| whole.clone().then(Step::Member(name.clone()), ty.clone()));
                    let value = if matches!(ty, CType::Array(..)) {
                        Value::Object(from)
                    } else {
                        self.loaded(Value::Object(from))?
                    };
                    self.store(&to, value, is_final)
                })
            }
            (CType::Array(..), Value::Object(source)) => self.for_each_element(target, |lowering, step, ty| {
                let [to, from] = [target, &source].map(|whole| whole.clone().then(step.clone(), ty.clone()));
                let value = if matches!(ty, CType::Array(..)) {
                    Value::Object(from)
                } else {
                    lowering.loaded(Value::Object(from))?
                };
                lowering.store(&to, value, false)
            }),
            (CType::Scalar(Type::Bool), Value::Pointer(object)) => {
                let is_set = self.is_not_null(&object)?;
                self.store(target, Value::Number(is_set), is_final)
            }
            (_, value) => {
                let (place, value) = (self.place(target)?, self.as_number(value)?);
                self.builder.assign(place, value);
                Ok(())
            }
        }
    }

    /// Adds a loop over an array of constant length. `body` gets the step to an element, and its type.
    pub fn for_each_element(
        &mut self,
        array: &Object,
        body: impl FnOnce(&mut Self, Step, &CType) -> Result<()>,
    ) -> Result<()> {
        let CType::Array(element, extent @ Extent::Constant(length)) = &array.ty else {
            return Err(unsupported(self.builder.span, "a copy of this array"));
        };
        let index = self.builder.vars.local("element", Type::INT);
        let step = Step::Index(self.builder.vars.read(index), extent.clone());
        let (body, ()) = self.apart(|lowering| body(lowering, step, element))?;
        let mut counted = For::counting(self.builder.vars.label(), index, Expr::int(0), Expr::int(length - 1), body);
        counted.hints.implied = true;
        self.builder.stmts.push(Stmt::counted(self.builder.span, counted));
        Ok(())
    }
}
