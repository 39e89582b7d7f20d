//! Lowers a C function as a procedure, once for each set of [bindings](super::bindings).

use std::collections::HashMap;
use std::rc::Rc;

use super::bindings::{Binding, Formal, Subscript};
use super::expressions::Value;
use super::findings::Finding;
use super::objects::{Home, Object, Own, Step, Storage};
use super::types::{CType, Extent};
use super::{Frame, Lowering, Position};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::c::resolve::routines::Definition;
use crate::front::directive::sites;
use crate::front::syntax::c::Field;
use crate::front::too_deep;
use crate::ir::{Expr, Origin, Parameter, ProcedureId, Type, Use, VarId, structure};

/// Past this, a function's pointers are passed as addresses, so that instances cannot multiply with the depth of calls.
const MOST_INSTANCES: usize = 64;
const MOST_NESTED_CALLS: usize = 2000;

#[derive(Default)]
pub struct Instances {
    by_function: HashMap<Position, Function>,
    /// The variables of the parameters that are being lowered, by the number of their root.
    parts: HashMap<usize, Vec<Part>>,
    /// Locals of an outer frame that were added while an inner one was open, each with the depth of its frame.
    lent: Vec<(VarId, usize)>,
}

#[derive(Default)]
struct Function {
    instances: HashMap<Vec<Binding>, Rc<Instance>>,
    /// How many of them are being lowered.
    open: usize,
}

/// A scalar or an array within what a parameter holds or refers to.
#[derive(Clone)]
pub struct Part {
    pub path: Vec<Step>,
    pub var: VarId,
}

pub struct Instance {
    pub id: ProcedureId,
    /// One for each of the procedure's written parameters.
    pub slots: Vec<Slot>,
    pub result: Returned,
    pub is_open: bool,
}

#[derive(Clone)]
pub enum Slot {
    Part {
        argument: usize,
        part: Part,
        is_reference: bool,
    },
    Subscript {
        argument: usize,
        dimension: usize,
        var: VarId,
    },
    /// One of the subscripts of a resolved pointer that is the result, but not the last.
    ResultSubscript(VarId),
}

#[derive(Clone)]
pub enum Returned {
    Nothing,
    /// A number or an address.
    Value(CType),
    /// A pointer to this object, with the subscripts that the call gives.
    Resolved(Object),
}

pub struct Call<'c> {
    pub function: &'c Definition,
    pub formals: &'c [Formal],
    pub bindings: &'c [Binding],
    pub values: &'c [Value],
    pub result: &'c CType,
}

impl Definition {
    pub fn position(&self) -> Position {
        Position { program: self.program, byte: self.declared.declarator.position.start }
    }
}

impl Instances {
    pub fn add_part(&mut self, object: &Object, var: VarId) {
        let parts = object.own().map(|own| self.parts.entry(own.number).or_default());
        parts.into_iter().for_each(|parts| parts.push(Part { path: object.path.clone(), var }));
    }
}

/// What a formal has become in one instance.
enum Received {
    Root { number: usize, is_reference: bool },
    Subscripts(Vec<Option<VarId>>),
}

impl Lowering<'_> {
    pub fn instance(&mut self, call: &Call) -> Result<Rc<Instance>> {
        let (position, name) = (call.function.position(), &call.function.declared.name);
        let known = self.instances.by_function.entry(position).or_default();
        if known.open > 0 {
            self.findings.add(Finding::Recursive(position));
        }
        if let Some(instance) = known.instances.get(call.bindings) {
            return Ok(instance.clone());
        }
        // A recursive call with another array would have no end of instances.
        if known.open > 0 || known.instances.len() >= MOST_INSTANCES {
            let is_new = |at: &usize| {
                let binding = &call.bindings[*at];
                matches!(binding, Binding::Bound { .. })
                    && (known.open == 0 || known.instances.keys().all(|other| other[*at] != *binding))
            };
            let bound: Vec<usize> = (0..call.bindings.len()).filter(is_new).collect();
            if !bound.is_empty() {
                if !self.findings.is_attempt_outdated() || known.open == 0 {
                    bound.into_iter().for_each(|at| self.findings.add(call.formals[at].unresolved()));
                }
                return Err(self.retry_with(Finding::Recursive(position), name));
            }
        }
        if self.frames.len() > MOST_NESTED_CALLS {
            return Err(too_deep(self.builder.span, MOST_NESTED_CALLS, "calls"));
        }
        known.open += 1;
        let definition = &call.function.declared.declaration;
        let id = self.builder.open_procedure(name, self.programs.get(call.function.program).span(definition));
        self.frames.push(Frame::new(call.function.program, definition, &mut self.builder.vars));
        let lowered = self.apart(|lowering| lowering.procedure_body(call, id));
        self.frames.pop();
        let (body, instance) = match lowered {
            Ok((body, instance)) => (body, Ok(Rc::new(instance))),
            Err(fault) => (Vec::new(), Err(fault)),
        };
        self.builder.close_procedure(body);
        let depth = self.frames.len();
        for (var, _) in self.instances.lent.extract_if(.., |(_, owner)| *owner == depth) {
            self.builder.vars[var].origin = Origin::Local;
        }
        let known = self.instances.by_function.entry(position).or_default();
        known.open -= 1;
        known.instances.remove(call.bindings);
        known.instances.extend(instance.iter().map(|instance| (call.bindings.to_vec(), instance.clone())));
        instance
    }

    /// A local of the frame at `depth`. It counts as a parameter until then, so that no inner procedure owns it.
    pub fn local_of_frame(&mut self, depth: usize, name: &str, ty: Type) -> VarId {
        if depth == self.frames.len() {
            return self.builder.vars.local(name, ty);
        }
        let var = self.builder.vars.scalar(name, ty, Origin::Parameter);
        self.instances.lent.push((var, depth));
        var
    }

    fn procedure_body(&mut self, call: &Call, id: ProcedureId) -> Result<Instance> {
        let (definition, position) = (&call.function.declared.declaration, call.function.position());
        let span = self.program().span(definition);
        self.builder.span = span;
        let received = (0..call.formals.len()).map(|at| self.receive(call, at)).collect::<Result<Vec<_>>>()?;
        if !matches!(call.result, CType::Void | CType::Struct(_)) {
            self.frame_mut().result = Some(self.temporary("result", call.result.clone(), position)?);
        }
        let instance = self.describe(call, id, &received, true)?;
        let known = self.instances.by_function.entry(position).or_default();
        known.instances.insert(call.bindings.to_vec(), Rc::new(instance));

        let end = self.builder.vars.label();
        self.frame_mut().return_to = Some(end);
        let body = structure::block(span, end, self.body(definition.field(Field::Body))?);
        sites::check_body(&mut self.builder, &body)?;
        self.builder.stmts.extend(body);
        self.describe(call, id, &received, false)
    }

    /// Gives a formal its object in the new frame.
    fn receive(&mut self, call: &Call, at: usize) -> Result<Received> {
        let (formal, binding) = (&call.formals[at], &call.bindings[at]);
        let declared = self.program().scopes.parameters(&call.function.declared.declaration).get(at);
        let (value, received) = match binding {
            Binding::Function(_) => (call.values[at].clone(), Received::Subscripts(Vec::new())),
            Binding::Bound { subscripts, .. } => self.bound_argument(formal, &call.values[at], subscripts),
            _ => self.parameter_root(call, formal, binding)?,
        };
        let Some(declared) = declared else {
            self.frame_mut().result = self.loaded(value)?.referent().cloned();
            return Ok(received);
        };
        let is_pointer = matches!(formal.ty, CType::Pointer { .. });
        let is_held = match (binding, &value) {
            (Binding::Value, Value::Object(own)) => !self.is_in_memory(own),
            (Binding::Address, Value::Object(own)) => is_pointer && !self.is_in_memory(own),
            _ => matches!(binding, Binding::Function(_)),
        };
        if is_held {
            self.bind(declared, value);
            return Ok(received);
        }
        let (object, value) = (self.declare(declared, formal.ty.clone())?, self.loaded(value)?);
        match value {
            Value::Pointer(source) if !is_pointer => self.store(&object, Value::Object(source), false)?,
            // Nothing changes the subscripts that were passed, so they need no copies.
            Value::Pointer(target) if !formal.is_assigned && !self.holds_address(&object) => {
                let target = self.retyped(target, formal.target(), None)?;
                if target.is_pointee() {
                    return Err(self.retry_with(formal.unresolved(), &formal.name));
                }
                self.pointers.insert(object.key(), target);
            }
            value => self.store(&object, value, false)?,
        }
        Ok(received)
    }

    fn bound_argument(&mut self, formal: &Formal, value: &Value, subscripts: &[Subscript]) -> (Value, Received) {
        let (mut object, mut vars) = (value.referent().cloned(), Vec::new());
        for (at, subscript) in object.iter_mut().flat_map(Object::subscripts_mut).zip(subscripts) {
            vars.push(match *subscript {
                Subscript::Constant(_) => None,
                Subscript::Passed(ty) => {
                    let var = self.builder.vars.scalar(&format!("{}_at", formal.name), ty, Origin::Parameter);
                    *at = self.builder.vars.read(var);
                    Some(var)
                }
            });
        }
        (object.map_or(Value::Void, Value::Pointer), Received::Subscripts(vars))
    }

    /// What the parameter holds, or a pointer to what it refers to.
    fn parameter_root(&mut self, call: &Call, formal: &Formal, binding: &Binding) -> Result<(Value, Received)> {
        let is_reference = matches!(binding, Binding::Single | Binding::Array);
        let own = self.new_root(formal.position, if is_reference { Storage::Reference } else { Storage::Value });
        let is_restricted = matches!(formal.ty, CType::Pointer { is_restrict: true, .. });
        let (before, home) = (self.builder.stmts.len(), Home::Own(Own { is_restricted, ..own }));
        let target = if *binding == Binding::Value {
            formal.ty.clone()
        } else {
            self.with_sizes_fixed(formal.target().clone())?
        };
        // The bounds of an array parameter can read only other parameters.
        if is_reference && self.builder.stmts.len() > before {
            return Err(self.retry_with(Finding::BoundToArgument(formal.position), &formal.name));
        }
        let object = match binding {
            Binding::Array => Object::first(&formal.name, home, target, Extent::Unknown),
            Binding::Address => Object::new(&formal.name, home, CType::pointer(target)),
            _ => Object::new(&formal.name, home, target),
        };
        // A recursive call needs the whole signature. Otherwise the members that the body uses are enough.
        let is_recursive = self.findings.has(&Finding::Recursive(call.function.position()));
        if is_recursive || !matches!(object.ty.innermost(), CType::Struct(_)) {
            self.scalars(&object)?.iter().try_for_each(|scalar| self.place(scalar).map(drop))?;
        }
        let value = if is_reference { Value::Pointer(object) } else { Value::Object(object) };
        Ok((value, Received::Root { number: own.number, is_reference }))
    }

    /// The instance as far as it has been lowered. Gives the procedure its signature.
    fn describe(&mut self, call: &Call, id: ProcedureId, received: &[Received], is_open: bool) -> Result<Instance> {
        let mut slots = Vec::new();
        for (argument, received) in received.iter().enumerate() {
            match *received {
                Received::Root { number, is_reference } => {
                    let parts = self.instances.parts.get(&number).into_iter().flatten().cloned();
                    slots.extend(parts.map(|part| Slot::Part { argument, part, is_reference }));
                }
                Received::Subscripts(ref vars) => slots.extend(
                    vars.iter()
                        .enumerate()
                        .filter_map(|(dimension, var)| Some(Slot::Subscript { argument, dimension, var: (*var)? })),
                ),
            }
        }
        let (result, var) = match self.frame().result.clone().filter(|_| !matches!(call.result, CType::Struct(_))) {
            None => (Returned::Nothing, None),
            Some(held) if !matches!(held.ty, CType::Pointer { .. }) || self.holds_address(&held) => {
                (Returned::Value(held.ty.clone()), Some(self.place(&held)?.var))
            }
            Some(_) if is_open => (Returned::Nothing, None),
            Some(pointer) => {
                let target = self.pointee(&pointer)?;
                if target.own().is_some_and(|own| own.depth == self.frames.len()) {
                    let name = &call.function.declared.name;
                    let what = format!("a pointer that `{name}` returns to its own `{}`", target.root.name);
                    return Err(unsupported(self.builder.span, what).at(name).help("declare it above the region"));
                }
                let mut vars: Vec<VarId> = target.subscripts().iter().filter_map(Expr::var).collect();
                let last = vars.pop();
                vars.iter().for_each(|&var| self.builder.vars[var].origin = Origin::Parameter);
                slots.extend(vars.into_iter().map(Slot::ResultSubscript));
                (Returned::Resolved(target), last)
            }
        };
        let parameter = |slot: &Slot| match *slot {
            Slot::Part { ref part, is_reference, .. } => {
                Parameter { var: part.var, reference: is_reference.then_some(Use::Update) }
            }
            Slot::Subscript { var, .. } => Parameter { var, reference: None },
            Slot::ResultSubscript(var) => Parameter { var, reference: Some(Use::Update) },
        };
        self.builder.set_signature(id, slots.iter().map(parameter).collect(), var);
        Ok(Instance { id, slots, result, is_open })
    }
}
