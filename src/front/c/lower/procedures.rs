//! Calls of the user's functions: passes the arguments that an [instance](super::instances) takes.

use std::collections::HashMap;
use std::rc::Rc;

use super::bindings::{Binding, Formal};
use super::expressions::Value;
use super::findings::Finding;
use super::instances::{Call, Instance, Part, Returned, Slot};
use super::objects::Object;
use super::types::CType;
use super::{Lowering, Position};
use crate::diagnostic::{Result, error};
use crate::front::c::resolve::routines::Definition;
use crate::front::c::resolve::scopes::Declared;
use crate::front::c::resolve::usage;
use crate::front::c::resolve::uses::Reach;
use crate::front::procedures::Argument;
use crate::ir::{Expr, Place, Type, Use, VarId};

impl Lowering<'_> {
    /// `position` is that of the call.
    pub fn call_defined(&mut self, function: &Definition, mut values: Vec<Value>, position: Position) -> Result<Value> {
        let name = &function.declared.name;
        let (mut formals, result) = self.in_program(function.program, |lowering| lowering.formals(function))?;
        if formals.len() != values.len() {
            let message = format!("`{name}` takes {} arguments, but gets {}", formals.len(), values.len());
            return Err(error(self.builder.span, message).at(name));
        }
        let (name, mut structure) = (format!("{name}_result"), None);
        if let CType::Struct(_) = result {
            let object = structure.insert(self.temporary(&name, result.clone(), position)?);
            values.push(Value::Pointer(object.clone()));
            let (position, ty) = (function.position(), CType::pointer(result.clone()));
            formals.push(Formal { name: "result".to_owned(), position, ty, reach: Reach::First, is_assigned: false });
        }
        let unresolved = Finding::Unresolved { root: function.position(), members: Vec::new() };
        let returns_pointer = matches!(result, CType::Pointer { .. }) && !self.findings.has(&unresolved);
        let bindings = self.bindings(function, &formals, &values, returns_pointer)?;
        let call = Call { function, formals: &formals, bindings: &bindings, values: &values, result: &result };
        let instance = self.instance(&call)?;
        if instance.is_open && returns_pointer {
            return Err(self.retry_with(unresolved, &function.declared.name));
        }

        let (mut arguments, mut subscripts) = (Vec::new(), Vec::new());
        for slot in &instance.slots {
            arguments.push(match slot {
                Slot::Part { argument, part, is_reference } => self.argument(&call, *argument, part, *is_reference)?,
                Slot::Subscript { argument, dimension, .. } => {
                    let all = values[*argument].referent().map(Object::subscripts).unwrap_or_default();
                    Argument::Value(all[*dimension].clone())
                }
                Slot::ResultSubscript(_) => {
                    let var = self.builder.vars.local(&format!("{name}_at"), Type::LONG);
                    subscripts.push(self.builder.vars.read(var));
                    Argument::Variable(Place::scalar(var))
                }
            });
        }
        self.bind_second_names(&call, &instance, &arguments);
        let value = self.builder.call_procedure(instance.id, arguments);
        Ok(match (instance.result.clone(), value) {
            (Returned::Resolved(mut object), last) => {
                object.subscripts_mut().zip(subscripts.into_iter().chain(last)).for_each(|(at, given)| *at = given);
                Value::Pointer(object)
            }
            (Returned::Value(ty), Some(value)) => Value::of_type(&ty, value, &name),
            _ => structure.map_or(Value::Void, Value::Object),
        })
    }

    fn formals(&mut self, function: &Definition) -> Result<(Vec<Formal>, CType)> {
        let (declared, program) = (&function.declared, self.program());
        let signature = self.declared_type(declared)?;
        let (CType::Function(signature), false) = (signature, declared.declaration.has_error) else {
            return Err(self.unreadable(&declared.declaration));
        };
        let formal = |parameter: &Rc<Declared>| {
            let ty = self.declared_type(parameter)?;
            Ok(Formal {
                name: parameter.name.clone(),
                position: self.position_of(&parameter.declarator),
                reach: if matches!(ty, CType::Pointer { .. }) {
                    usage::reach(parameter, program)
                } else {
                    Reach::First
                },
                is_assigned: usage::is_assigned(parameter),
                ty,
            })
        };
        let formals = program.scopes.parameters(&declared.declaration).iter().map(formal).collect::<Result<_>>()?;
        Ok((formals, signature.result.clone()))
    }

    fn argument(&mut self, call: &Call, at: usize, part: &Part, is_reference: bool) -> Result<Argument> {
        let (binding, ty) = (&call.bindings[at], self.builder.vars[part.var].ty);
        let mut object = match (binding, &call.values[at]) {
            (Binding::Address, value) => {
                let address = value.referent().map(|object| self.address_of(object)).transpose()?;
                return Ok(Argument::Value(address.unwrap_or(Expr::null(ty))));
            }
            (Binding::Value, Value::Pointer(object)) if ty == Type::Bool => {
                return Ok(Argument::Value(self.is_not_null(object)?));
            }
            (_, Value::Object(object)) | (Binding::Single | Binding::Array, Value::Pointer(object)) => object.clone(),
            (_, value) => return Ok(Argument::Value(self.as_number(value.clone())?)),
        };
        let mut axes = (0..).map(Expr::axis);
        for (depth, step) in part.path.iter().enumerate() {
            object = match (step.member(), step.is_index().then(|| axes.next()).flatten()) {
                (Some(member), _) => self.member(object, member)?,
                (None, Some(axis)) if depth == 0 && *binding == Binding::Array => self.moved(object, axis)?,
                (None, axis) => axis.into_iter().fold(object, Object::element),
            };
        }
        let place = self.place(&object)?;
        Ok(if is_reference { Argument::Variable(place) } else { Argument::Value(place.read(&self.builder.vars)) })
    }

    /// A procedure takes its parameters for distinct, so one that also reaches an argument by name must know that.
    fn bind_second_names(&self, call: &Call, instance: &Instance, arguments: &[Argument]) {
        let procedure = &self.builder.vars[instance.id];
        let (written, outer) = procedure.parameters.split_at(procedure.written_parameters);
        let outer: HashMap<VarId, Option<Use>> =
            outer.iter().map(|parameter| (parameter.var, parameter.reference)).collect();
        for ((slot, argument), parameter) in instance.slots.iter().zip(arguments).zip(written) {
            if let (Slot::Part { argument: at, .. }, Argument::Variable(place)) = (slot, argument)
                && outer.get(&place.var).is_some_and(|&other| [other, parameter.reference] != [Some(Use::Read); 2])
            {
                self.findings.add(Finding::BoundToArgument(call.formals[*at].position));
            }
        }
    }
}
