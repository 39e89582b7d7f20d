//! How the arguments of a call reach the parameters of a C function.
//!
//! Most parameters can be described alone, and the function is then lowered once for all its calls. Where what the
//! function does depends on which array it gets, the parameter is bound to that array, and each such binding has an
//! instance of the function.

use std::collections::HashMap;

use super::expressions::Value;
use super::findings::Finding;
use super::function_pointers::Code;
use super::objects::{Object, Step};
use super::types::CType;
use super::{Lowering, Position};
use crate::diagnostic::{Result, unsupported};
use crate::front::c::resolve::routines::Definition;
use crate::front::c::resolve::uses::Reach;
use crate::ir::{Expr, Type};

/// A parameter, or the place for a result that is a structure.
pub struct Formal {
    pub name: String,
    pub position: Position,
    pub ty: CType,
    pub reach: Reach,
    pub is_assigned: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Binding {
    /// A number, or a structure of numbers.
    Value,
    /// It refers to one object, whose members are parameters.
    Single,
    /// It points into an array.
    Array,
    /// It stands for the argument's own object. Only the subscripts are passed.
    Bound {
        object: String,
        subscripts: Vec<Subscript>,
    },
    Address,
    Function(Position),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subscript {
    Constant(i64),
    Passed(Type),
}

impl Formal {
    pub fn unresolved(&self) -> Finding {
        Finding::Unresolved { root: self.position, members: Vec::new() }
    }

    /// The type of the objects that it refers to.
    pub fn target(&self) -> &CType {
        if let CType::Pointer { to, .. } = &self.ty { to } else { &self.ty }
    }
}

impl Value {
    pub fn referent(&self) -> Option<&Object> {
        if let Value::Pointer(object) | Value::Object(object) = self { Some(object) } else { None }
    }
}

impl Lowering<'_> {
    /// `returns_pointer` if the function's result may be resolved to one of its arguments.
    pub fn bindings(
        &mut self,
        function: &Definition,
        formals: &[Formal],
        values: &[Value],
        returns_pointer: bool,
    ) -> Result<Vec<Binding>> {
        let mut uses: HashMap<String, usize> = HashMap::new();
        for value in values {
            if let Value::Pointer(object) = value {
                *uses.entry(object.key()).or_default() += 1;
            }
        }
        let is_recursive = self.findings.has(&Finding::Recursive(function.position()));
        let binding = |(formal, value): (&Formal, &Value)| {
            let object = match (&formal.ty, value) {
                (CType::Pointer { .. }, Value::Pointer(object)) => object,
                (CType::Pointer { .. }, value) if value.is_null() => return Ok(Binding::Address),
                (CType::Struct(_), Value::Object(object)) if self.is_passed_by_reference(&formal.ty)? => object,
                (CType::FunctionPointer(_), Value::Code(Code::Named(named))) if !formal.is_assigned => {
                    return Ok(Binding::Function(named.position()));
                }
                (CType::Struct(_), Value::Object(_)) | (CType::Scalar(_) | CType::FunctionPointer(_), _) => {
                    return Ok(Binding::Value);
                }
                (ty, _) => {
                    let what = if let CType::Other(what) = ty { format!(", which is {what},") } else { String::new() };
                    let name = &function.declared.name;
                    let what = format!("the argument `{}` of `{name}`{what}", formal.name);
                    return Err(self.refused(unsupported(self.builder.span, what).at(name), Some(ty)));
                }
            };
            let is_shared = matches!(value, Value::Pointer(_)) && uses[&object.key()] > 1;
            let is_array = formal.reach != Reach::First && object.path.last().is_some_and(Step::is_index);
            let needs_argument = returns_pointer || is_shared || self.needs_argument(formal, object, is_array)?;
            Ok(match needs_argument {
                _ if self.findings.has(&formal.unresolved()) => Binding::Address,
                _ if formal.reach == Reach::Subscripted && !is_array => Binding::Address,
                false if is_array => Binding::Array,
                false => Binding::Single,
                true if object.is_pointee() => Binding::Address,
                true => {
                    let varies = is_recursive && formal.reach != Reach::First;
                    let last = object.subscripts().len().wrapping_sub(1);
                    let subscript = |(at, subscript): (usize, &Expr)| match subscript.constant() {
                        Some(constant) if !(varies && at == last) => Subscript::Constant(constant),
                        _ => Subscript::Passed(if is_recursive { Type::LONG } else { subscript.ty }),
                    };
                    let subscripts = object.subscripts().iter().enumerate().map(subscript).collect();
                    Binding::Bound { object: object.key(), subscripts }
                }
            })
        };
        formals.iter().zip(values).map(binding).collect()
    }

    /// For a structure that the source passes by value. The function then makes its own copy.
    fn is_passed_by_reference(&mut self, ty: &CType) -> Result<bool> {
        self.contains(ty, &|part| matches!(part, CType::Pointer { .. } | CType::Array(..)))
    }

    fn needs_argument(&mut self, formal: &Formal, object: &Object, is_array: bool) -> Result<bool> {
        let target = formal.target();
        if self.findings.has(&Finding::BoundToArgument(formal.position))
            || !target.has_layout_of(&object.ty)
            || self.contains(target, &|part| matches!(part, CType::Pointer { .. } | CType::Void))?
        {
            return Ok(true);
        }
        // The host's `p->n` is a scalar, which can bound a section.
        Ok(is_array
            && formal.reach == Reach::Any
            && object.is_in_first_behind_pointer()
            && matches!(target, CType::Struct(_)))
    }

    /// Whether the type, or that of an element or a member, passes `test`.
    fn contains(&mut self, ty: &CType, test: &impl Fn(&CType) -> bool) -> Result<bool> {
        match ty {
            _ if test(ty) => Ok(true),
            CType::Array(element, _) => self.contains(element, test),
            CType::Struct(record) => self
                .members(record)?
                .iter()
                .try_fold(false, |found, member| Ok(found || self.contains(&member.ty, test)?)),
            _ => Ok(false),
        }
    }
}
