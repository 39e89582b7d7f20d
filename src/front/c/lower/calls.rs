//! Calls inside a region. A function with source is inlined, so its effects are analysed like any code.

use std::rc::Rc;

use super::expressions::Value;
use super::types::CType;
use super::{Frame, Lowering, library};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::c::resolve::scopes::{Declared, name};
use crate::front::c::resolve::usage::{self, bare};
use crate::front::syntax::c::{Field, Kind, Node};
use crate::front::{MOST_INLINED_CALLS, no_source, recursion, too_many_calls};
use crate::ir::{BinaryOp, Expr, For, Stmt, Type, structure};

impl Lowering<'_> {
    pub fn call(&mut self, node: &Node) -> Result<Value> {
        let (callee, span) = (bare(self.part(node, Field::Function)?), self.builder.span);
        let is_variable = |declared: &Rc<Declared>| {
            declared
                .declarator
                .find(&|part| {
                    part.kind == Kind::FunctionDeclarator
                        && part.field(Field::Declarator).is_some_and(|inner| inner.kind == Kind::Identifier)
                })
                .is_none()
        };
        if callee.kind != Kind::Identifier
            || self.program().scopes.lookup(name(callee), node.position.start).is_some_and(is_variable)
        {
            return Err(unsupported(span, "a call through a pointer").help("call the function by its name"));
        }
        let (name, arguments): (_, Vec<&Node>) = (name(callee), self.part(node, Field::Arguments)?.named().collect());
        let name = self.program().bound(name).unwrap_or(name);
        let own = self.program().scopes.definition(name).map(|definition| (self.frame().program, definition));
        // glibc defines some of its functions in its headers, as `extern inline`.
        if own.is_none_or(|(_, definition)| definition.has("extern"))
            && let Some(function) = library::function(name)
        {
            let numbers = arguments
                .iter()
                .filter(|argument| argument.kind != Kind::StringLiteral)
                .map(|argument| self.number(argument));
            let value = function(numbers.collect::<Result<_>>()?);
            return value
                .map(Value::Number)
                .ok_or_else(|| error(span, format!("these arguments do not suit `{name}`")).at(name));
        }
        if own.is_none_or(|(_, definition)| definition.has("extern")) {
            if self.output_call(name, node, &arguments)? {
                return Ok(Value::Void);
            }
            if let ("memcpy" | "memset", [to, from, bytes]) = (name, arguments.as_slice()) {
                return self.copy_elements(name, to, from, bytes);
            }
        }
        let Some((program, definition)) = own.or_else(|| self.programs.definition(name, self.environment)) else {
            return Err(no_source(span, name));
        };
        let values = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
        if self.frames.iter().any(|frame| frame.function.as_ref() == Some(&definition.declaration)) {
            return Err(recursion(span, name));
        }
        self.inlined_calls += 1;
        if self.inlined_calls > MOST_INLINED_CALLS {
            return Err(too_many_calls(span));
        }
        let frame = Frame {
            function: Some(definition.declaration.clone()),
            ..Frame::new(program, &definition.declaration, &mut self.builder.vars)
        };
        self.frames.push(frame);
        let result = self.inline(definition, values);
        self.frames.pop();
        result.map_err(|fault| {
            if fault.marks.first().is_some_and(|mark| mark.span == span) {
                fault
            } else {
                fault.also(span, "called from here").at(name)
            }
        })
    }

    /// `memcpy`, or `memset` with zero, as a loop over numbers.
    fn copy_elements(&mut self, function: &str, to: &Node, from: &Node, bytes: &Node) -> Result<Value> {
        let span = self.builder.span;
        let refusal = || {
            unsupported(span, format!("this `{function}`"))
                .at(function)
                .help("use it to copy or zero a row of numbers, or write a loop")
        };
        let (Value::Pointer(to), from, bytes) = (self.value(to)?, self.value(from)?, self.number(bytes)?) else {
            return Err(refusal());
        };
        let CType::Scalar(ty) = to.ty else { return Err(refusal()) };
        let (bytes, size) = (bytes.to(Type::LONG), Expr::long(ty.size()));
        let rest = Expr::binary(BinaryOp::Rem, bytes.clone(), size.clone());
        self.builder
            .require(Expr::binary(BinaryOp::Eq, rest, Expr::long(0)), format!("`{function}` got a part of an element"));

        let (index, label) = (self.builder.vars.local("element", Type::LONG), self.builder.vars.label());
        let (body, ()) = self.apart(|lowering| {
            let at = lowering.builder.vars.read(index);
            let value = match from {
                Value::Number(zero) if function == "memset" && zero.is_literal(0) => Value::Number(zero),
                Value::Pointer(from) if matches!(from.ty, CType::Scalar(its) if its == ty) => {
                    let element = lowering.moved(from, at.clone())?;
                    lowering.loaded(Value::Object(element))?
                }
                _ => return Err(refusal()),
            };
            let element = lowering.moved(to.clone(), at)?;
            lowering.store(&element, value, false)
        })?;
        let last = bytes / size - Expr::long(1);
        let mut each = For::counting(label, index, Expr::long(0), last, body);
        each.hints.implied = true;
        self.builder.stmts.push(Stmt::counted(span, each));
        Ok(Value::Pointer(to))
    }

    fn inline(&mut self, definition: &Declared, values: Vec<Value>) -> Result<Value> {
        let (function, span) = (&definition.declaration, self.builder.span);
        let parameters = self.program().scopes.parameters(function);
        let CType::Function(returned) = self.declared_type(definition)? else { return Err(self.unreadable(function)) };
        if function.has_error {
            return Err(self.unreadable(function));
        }
        if parameters.len() != values.len() {
            return Err(error(
                span,
                format!("`{}` takes {} arguments, but gets {}", definition.name, parameters.len(), values.len()),
            )
            .at(&definition.name));
        }

        let mut numbers = Vec::new();
        for (parameter, value) in parameters.iter().zip(values) {
            let ty = self.declared_type(parameter)?;
            let object = self.declare(&parameter.name, ty)?;
            match (&object.ty, value) {
                (CType::Scalar(ty), Value::Number(number)) => numbers.push((self.place(&object)?.var, number.to(*ty))),
                (ty, value) => {
                    self.store(&object, value, matches!(ty, CType::Pointer { .. }) && !usage::is_assigned(parameter))?
                }
            }
            self.frame_mut().locals.push((parameter.clone(), object));
        }
        let end = self.builder.vars.label();
        let result = if matches!(*returned, CType::Void) {
            None
        } else {
            Some(self.declare(&format!("{}_result", definition.name), (*returned).clone())?)
        };
        (self.frame_mut().return_to, self.frame_mut().result) = (Some(end), result.clone());
        let body = structure::block(span, end, self.body(function.field(Field::Body))?);

        let number = result
            .as_ref()
            .filter(|result| matches!(result.ty, CType::Scalar(_)))
            .map(|result| self.place(result))
            .transpose()?;
        let number = self.builder().inline(numbers, body, number.map(|place| place.var));
        Ok(number.map(Value::Number).or(result.map(Value::Object)).unwrap_or(Value::Void))
    }
}
