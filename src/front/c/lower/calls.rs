//! Calls inside a region: of C's library, of the user's functions, and through pointers.

use super::expressions::Value;
use super::function_pointers::Code;
use super::types::CType;
use super::{Lowering, Position, heap, library};
use crate::diagnostic::{Result, error};
use crate::front::c::resolve::routines::Definition;
use crate::front::c::syntax::{bare, name};
use crate::front::no_source;
use crate::front::syntax::c::{Field, Kind, Node};

impl Lowering<'_> {
    pub fn call(&mut self, node: &Node) -> Result<Value> {
        let (callee, list) = (bare(self.part(node, Field::Function)?), self.part(node, Field::Arguments)?);
        let callee = if callee.kind == Kind::GenericExpression { bare(self.selected(callee)?) } else { callee };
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
                ("memcpy" | "memmove" | "memset", [to, from, bytes]) => {
                    return self.copy_elements(name, to, from, bytes);
                }
                ("__builtin_tgmath", operands) => return self.type_generic_call(node, operands),
                ("malloc" | "calloc" | "realloc", _) => return Err(heap::refusal(self.builder.span, name)),
                ("free", [pointer]) => return self.free(pointer),
                _ => {}
            }
        }
        let is_of_library = self.is_left_to_library(name) && library::has(name);
        // Only `nan` takes a string there.
        let passed: Vec<&Node> = arguments.into_iter().filter(|it| !(is_of_library && it.kind.is_string())).collect();
        if !is_of_library && self.program().bound(name).is_none() {
            self.definition(name)?;
        }
        let values = self.values(&passed)?;
        self.call_by_name(name, values, position)
    }

    pub fn values(&mut self, arguments: &[&Node]) -> Result<Vec<Value>> {
        arguments.iter().map(|argument| self.value(argument)).collect()
    }

    /// glibc defines some of its functions in its headers, as `extern inline`.
    pub fn is_left_to_library(&self, name: &str) -> bool {
        self.program().scopes.definition(name).is_none_or(|definition| definition.has("extern"))
    }

    fn definition(&self, name: &str) -> Result<Definition> {
        self.programs.definition(self.frame().program, name, self.environment).ok_or_else(|| {
            let is_for_long_double = name.strip_suffix('l').is_some_and(library::has);
            self.refused(no_source(self.builder.span, name), is_for_long_double.then_some(&CType::long_double()))
        })
    }

    /// `position` is that of the call.
    pub fn call_by_name(&mut self, name: &str, values: Vec<Value>, position: Position) -> Result<Value> {
        let (name, span) = (self.program().bound(name).unwrap_or(name), self.builder.span);
        if let Some(function) = library::function(name).filter(|_| self.is_left_to_library(name)) {
            let numbers = values.into_iter().map(|value| self.as_number(value)).collect::<Result<_>>()?;
            let unsuited = || error(span, format!("these arguments do not suit `{name}`")).at(name);
            return function(numbers).map(Value::Number).ok_or_else(unsuited);
        }
        if self.is_left_to_library(name)
            && let Some(value) = self.call_with_outputs(name, &values)?
        {
            return Ok(value);
        }
        let definition = self.definition(name)?;
        self.call_defined(&definition, values, position).map_err(|fault| {
            let is_here = fault.marks.first().is_some_and(|mark| mark.span == span);
            if is_here { fault } else { fault.also(span, "called from here").at(name) }
        })
    }

    /// For the functions that give a second result through a pointer. `None` for any other.
    fn call_with_outputs(&mut self, name: &str, values: &[Value]) -> Result<Option<Value>> {
        let Some((Value::Number(argument), outputs)) = values.split_first() else { return Ok(None) };
        let Some((ty, results)) = library::with_outputs(name) else { return Ok(None) };
        let results = results(self.builder.snapshot("argument", argument.clone().to(ty)));
        let (stored, returned) = results.split_at(outputs.len().min(results.len()));
        for (output, value) in outputs.iter().zip(stored) {
            let Value::Pointer(object) = output else { return Ok(None) };
            self.store(object, Value::Number(value.clone()), false)?;
        }
        Ok(Some(returned.first().cloned().map_or(Value::Void, Value::Number)))
    }
}
