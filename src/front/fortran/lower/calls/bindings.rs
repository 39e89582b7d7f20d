//! Calls of type-bound procedures.

use std::rc::Rc;

use super::dispatch::Candidate;
use super::matching::{Call, Fit, Given};
use super::{dispatch, matching};
use crate::diagnostic::Result;
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::references::Reference;
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Lowering, calls, polymorphism};
use crate::front::fortran::resolve::derived_types::Binding;
use crate::front::fortran::resolve::library::Library;
use crate::front::fortran::syntax::procedures::Pass;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::no_source;

/// A specific binding, and the object that it is called through.
pub struct Method {
    pub object: Reference,
    pub binding: Binding,
}

/// The arguments with the object among them.
pub(super) fn with_object(given: &[Given], object: &Reference, pass: &Pass, dummies: &[String]) -> Vec<Given> {
    let (mut all, actual) = (given.to_vec(), Actual::Variable(object.clone()));
    match pass.position(dummies) {
        Some(at) if at <= given.iter().take_while(|given| given.keyword.is_none()).count() => {
            all.insert(at, Given { keyword: None, actual })
        }
        Some(at) => all.push(Given { keyword: dummies.get(at).cloned(), actual }),
        None => {}
    }
    all
}

/// Whether `name` is a binding or a procedure pointer of the object.
pub fn is_callable(library: &Library, object: &Reference, name: &str) -> bool {
    let FType::Derived(own) = &object.ty else { return false };
    library
        .component(own, name)
        .map_or_else(|| !library.bindings(own, name).is_empty(), |member| member.entity.is_procedure())
}

pub fn call_binding(
    lowering: &mut Lowering,
    object: &Reference,
    own: &Rc<Scope>,
    name: &str,
    given: &[Given],
) -> Result<Actual> {
    let bindings = lowering.library.bindings(own, name);
    let is_generic = bindings.iter().any(|binding| binding.declaration.name != name);
    for (&fit, binding) in
        Fit::needed(is_generic).iter().flat_map(|fit| bindings.iter().map(move |binding| (fit, binding)))
    {
        let procedure = lowering.library.procedure_of(binding).ok_or_else(|| no_source(lowering.builder.span, name))?;
        let given = with_object(
            given,
            object,
            &binding.declaration.pass,
            &lowering.library.signature(&procedure).symbols().dummies,
        );
        if let Some(call) = matching::arranged(lowering, &procedure, &given, fit) {
            return invoke_binding(lowering, object, binding, call);
        }
    }
    Err(matching::mismatch(lowering.builder.span, name))
}

/// The generic binding of one of the operands that suits them all.
pub fn bound_operator(lowering: &mut Lowering, generic: &str, operands: &[Given]) -> Option<(Call, Method)> {
    for (at, object) in operands.iter().enumerate().filter_map(|(at, given)| Some((at, given.actual.variable()?))) {
        let FType::Derived(own) = &object.ty else { continue };
        for binding in lowering.library.bindings(own, generic) {
            let Some(procedure) = lowering.library.procedure_of(&binding) else { continue };
            let takes_object =
                binding.declaration.pass.position(&lowering.library.signature(&procedure).symbols().dummies)
                    == Some(at);
            if let Some(call) = matching::arranged(lowering, &procedure, operands, Fit::Rank).filter(|_| takes_object) {
                return Some((call, Method { object: object.clone(), binding }));
            }
        }
    }
    None
}

/// `call` is of the procedure that the object's declared type has for the binding.
pub fn invoke_binding(lowering: &mut Lowering, object: &Reference, binding: &Binding, call: Call) -> Result<Actual> {
    let (name, span, library) = (&binding.declaration.name, lowering.builder.span, lowering.library);
    let with_body = |procedure: Option<Rc<Scope>>, actuals| {
        let procedure =
            procedure.and_then(|procedure| library.body_of(&procedure)).ok_or_else(|| no_source(span, name))?;
        Ok(Call { procedure, actuals })
    };
    if object.dynamic.is_none() || !binding.declaration.can_be_overridden {
        return with_body(Some(call.procedure), call.actuals).and_then(|call| calls::invoke(lowering, call));
    }
    let passed = binding.declaration.pass.position(&library.signature(&call.procedure).symbols().dummies);
    let overriding = |own: &Rc<Scope>| library.procedure_of(&library.binding(own, name)?);
    let (mut types, mut candidates) =
        (polymorphism::possible_types(lowering.library, &lowering.site, object), Vec::new());
    while let Some(procedure) = types.first().map(overriding) {
        let alike: Vec<Rc<Scope>> = types.extract_if(.., |own| overriding(own) == procedure).collect();
        let mut actuals = call.actuals.clone();
        passed.into_iter().for_each(|at| actuals[at] = Actual::Variable(object.narrowed(&alike)));
        candidates.push(Candidate { test: object.has_one_of(&alike), call: with_body(procedure, actuals) });
    }
    dispatch::dispatch(lowering, candidates, object.is_open(), object.unknown_type())
}
