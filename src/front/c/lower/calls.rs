//! Calls inside a region: of C's library, of the user's functions, and through pointers.

use super::expressions::Value;
use super::function_pointers::Code;
use super::types::CType;
use super::{Lowering, Position, heap, library};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::c::resolve::routines::Definition;
use crate::front::c::syntax::{bare, name};
use crate::front::no_source;
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{BinaryOp, Expr, Type};

impl Lowering<'_> {
    pub fn call(&mut self, node: &Node) -> Result<Value> {
        let (callee, list) = (bare(self.part(node, Field::Function)?), self.part(node, Field::Arguments)?);
        let (arguments, position): (Vec<&Node>, _) = (list.named().collect(), self.position_of(list));
        let declared = || self.program().scopes.lookup(name(callee), node.position.start);
        if callee.kind != Kind::Identifier || declared().is_some_and(|declared| !declared.is_function()) {
            let Value::Code(code) = self.value(callee)? else { return Err(self.unreadable(callee)) };
            let values = self.values(&arguments)?;
            return match code {
                Code::Named(function) => self.in_program(function.program, |lowering| {
                    lowering.call_by_name(&function.declared.name, values, position)
                }),
                Code::At(address, signature) => self.call_at(address, &signature, values, position),
            };
        }
        let name = name(callee);
        if self.is_left_to_library(name) {
            if self.output_call(name, node, &arguments)? {
                return Ok(Value::Void);
            }
            match (name, arguments.as_slice()) {
                ("memcpy" | "memset", [to, from, bytes]) => return self.copy_elements(name, to, from, bytes),
                ("malloc" | "calloc" | "realloc", _) => return Err(heap::refusal(self.builder.span, name)),
                ("free", [pointer]) => return self.free(pointer),
                _ => {}
            }
        }
        let is_of_library = self.is_left_to_library(name) && library::function(name).is_some();
        // Only `nan` takes a string there.
        let passed: Vec<&Node> = arguments.into_iter().filter(|it| !(is_of_library && it.kind.is_string())).collect();
        if !is_of_library && self.program().bound(name).is_none() {
            self.definition(name)?;
        }
        let values = self.values(&passed)?;
        self.call_by_name(name, values, position)
    }

    fn values(&mut self, arguments: &[&Node]) -> Result<Vec<Value>> {
        arguments.iter().map(|argument| self.value(argument)).collect()
    }

    /// glibc defines some of its functions in its headers, as `extern inline`.
    pub fn is_left_to_library(&self, name: &str) -> bool {
        self.program().scopes.definition(name).is_none_or(|definition| definition.has("extern"))
    }

    fn definition(&self, name: &str) -> Result<Definition> {
        self.programs
            .definition(self.frame().program, name, self.environment)
            .ok_or_else(|| no_source(self.builder.span, name))
    }

    /// `position` is that of the call.
    pub fn call_by_name(&mut self, name: &str, values: Vec<Value>, position: Position) -> Result<Value> {
        let (name, span) = (self.program().bound(name).unwrap_or(name), self.builder.span);
        if let Some(function) = library::function(name).filter(|_| self.is_left_to_library(name)) {
            let numbers = values.into_iter().map(|value| self.as_number(value)).collect::<Result<_>>()?;
            let unsuited = || error(span, format!("these arguments do not suit `{name}`")).at(name);
            return function(numbers).map(Value::Number).ok_or_else(unsuited);
        }
        let definition = self.definition(name)?;
        self.call_defined(&definition, values, position).map_err(|fault| {
            let is_here = fault.marks.first().is_some_and(|mark| mark.span == span);
            if is_here { fault } else { fault.also(span, "called from here").at(name) }
        })
    }

    /// `memcpy`, or `memset` with zero, as a loop over elements.
    fn copy_elements(&mut self, function: &str, to: &Node, from: &Node, bytes: &Node) -> Result<Value> {
        let span = self.builder.span;
        let refusal = || {
            unsupported(span, format!("this `{function}`"))
                .at(function)
                .help("use it to copy or zero a row of numbers or of structures, or write a loop")
        };
        let (Value::Pointer(to), from, bytes) = (self.value(to)?, self.value(from)?, self.number(bytes)?) else {
            return Err(refusal());
        };
        let source = match from {
            Value::Pointer(from) if function == "memcpy" && from.ty.has_layout_of(&to.ty) => Some(from),
            zero if function == "memset" && zero.is_null() => None,
            _ => return Err(refusal()),
        };
        let (bytes, size) = (bytes.to(Type::LONG), self.size_of(&to.ty).ok_or_else(refusal)?.to(Type::LONG));
        let rest = Expr::binary(BinaryOp::Rem, bytes.clone(), size.clone());
        let message = format!("`{function}` got a part of an element");
        self.builder.require(Expr::binary(BinaryOp::Eq, rest, Expr::long(0)), message);
        let count = bytes / size;
        let store = |lowering: &mut Self, at: Expr| {
            let element = lowering.moved(to.clone(), at.clone())?;
            match source.map(|source| lowering.moved(source, at)).transpose()? {
                Some(source) => lowering.copy(&element, source, false),
                None => lowering.zero(&element),
            }
        };
        match count.constant() {
            Some(1) if !matches!(to.ty, CType::Scalar(_)) || to.subscripts().is_empty() => store(self, Expr::int(0))?,
            _ => self.implied_loop(Expr::long(0), count - Expr::long(1), store)?,
        }
        Ok(Value::Pointer(to))
    }
}
