//! Chooses the procedure that suits the arguments of a call.

use std::rc::Rc;

use super::association;
use crate::diagnostic::{Diagnostic, Result, error};
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::resolve::names::{Meaning, Symbol, is_generic};
use crate::front::fortran::syntax::declarations::Placement;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::front::no_source;
use crate::ir::Type;
use crate::source::Span;

/// An actual argument as the call writes it.
#[derive(Clone)]
pub struct Given {
    pub keyword: Option<String>,
    pub actual: Actual,
}

#[derive(Clone)]
pub struct Call {
    pub procedure: Rc<Scope>,
    /// One for each dummy.
    pub actuals: Vec<Actual>,
}

/// How closely an argument must suit its dummy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Type,
    /// As a generic demands.
    Rank,
    /// A logical value does not know its kind here, so this is only preferred.
    LogicalKind,
}

pub fn given_arguments(lowering: &mut Lowering, arguments: &[Term]) -> Result<Vec<Given>> {
    let given = |argument: &Term| match argument {
        Term::Keyword(keyword, term) => {
            Ok(Given { keyword: Some(keyword.clone()), actual: association::actual_argument(lowering, term)? })
        }
        term => Ok(Given { keyword: None, actual: association::actual_argument(lowering, term)? }),
    };
    arguments.iter().map(given).collect()
}

/// The procedure that a call by name means, if its source is at hand.
pub fn chosen_call(lowering: &mut Lowering, name: &str, arguments: &[Term]) -> Result<Option<Call>> {
    let name = &bound_name(lowering, name).unwrap_or(name.to_owned());
    let candidates = match lowering.library.resolve(lowering.scope(), name) {
        Some(Meaning::Procedures(_)) => lowering.library.specifics(lowering.scope(), name),
        Some(Meaning::Symbol(symbol)) => lowering.library.external(&symbol.entity.name).into_iter().collect(),
        _ => lowering.library.external(name).into_iter().collect(),
    };
    let Some(has_source) = candidates.first().map(|first| !first.is_interface) else { return Ok(None) };
    let (given, is_generic) = (given_arguments(lowering, arguments)?, is_generic(&candidates, name));
    match matching_call(lowering, candidates, &given, is_generic)? {
        None if !is_generic && has_source => Err(mismatch(lowering.builder.span, name)),
        found => Ok(found),
    }
}

pub fn mismatch(span: Span, name: &str) -> Box<Diagnostic> {
    error(span, format!("these arguments do not agree with the dummies of `{name}`")).at(name)
}

/// The procedure that the device runs for a name that is not called.
pub fn procedure_named(lowering: &Lowering, name: &str) -> Option<Rc<Scope>> {
    let name = bound_name(lowering, name).unwrap_or(name.to_owned());
    lowering.library.body_of(&lowering.library.specific(lowering.scope(), &name)?)
}

/// The procedure that the device calls instead of `name`.
fn bound_name(lowering: &Lowering, name: &str) -> Option<String> {
    let scope = lowering.scope();
    let named = |host: Rc<Scope>| {
        host.routines()
            .filter(|directive| directive.subject.as_deref() == Some(name))
            .find_map(|directive| Some(directive.bound_name()?.to_lowercase()))
    };
    let own = || {
        lowering
            .library
            .specifics(scope, name)
            .into_iter()
            .chain(lowering.library.unit(Keyword::Procedure, name))
            .find_map(|procedure| Some(procedure.routine()?.bound_name()?.to_lowercase()))
    };
    scope.outwards().find_map(named).or_else(own)
}

pub fn matching_call(
    lowering: &mut Lowering,
    mut candidates: Vec<Rc<Scope>>,
    given: &[Given],
    is_generic: bool,
) -> Result<Option<Call>> {
    // A generic may have one procedure for the host and one for the device.
    candidates.sort_by_key(|procedure| procedure.placement() == Placement::Host);
    let mut tries =
        Fit::needed(is_generic).iter().flat_map(|&fit| candidates.iter().map(move |procedure| (procedure, fit)));
    let Some(call) = tries.find_map(|(procedure, fit)| arranged(lowering, procedure, given, fit)) else {
        return Ok(None);
    };
    let has_these_dummies =
        |body: &Rc<Scope>| lowering.library.signature(body).symbols().dummies.len() == call.actuals.len();
    match lowering.library.body_of(&call.procedure).filter(has_these_dummies) {
        // Neither another specific nor an intrinsic may stand in for it.
        None if is_generic => Err(no_source(lowering.builder.span, &call.procedure.name)),
        body => Ok(body.map(|procedure| Call { procedure, ..call })),
    }
}

/// `None` unless the arguments suit the dummies.
pub fn arranged(lowering: &mut Lowering, procedure: &Rc<Scope>, given: &[Given], fit: Fit) -> Option<Call> {
    let signature = lowering.library.signature(procedure);
    let symbols = signature.symbols();
    let mut actuals = vec![Actual::Absent; symbols.dummies.len()];
    for (at, Given { keyword, actual }) in given.iter().enumerate() {
        let at =
            keyword.as_ref().map_or(Some(at), |keyword| symbols.dummies.iter().position(|dummy| dummy == keyword))?;
        *actuals.get_mut(at)? = actual.clone();
    }
    let dummies = lowering.library.arguments_of(procedure);
    let suits = |(dummy, actual): (&Symbol, &Actual)| {
        let has_rank = fit < Fit::Rank || symbols.is_elemental || actual.rank() == dummy.entity.shape.len();
        match actual {
            Actual::Absent => dummy.entity.has(Attribute::Optional),
            _ => has_rank && lowering.symbol_type(dummy).is_ok_and(|ty| has_type(lowering, actual, dummy, &ty, fit)),
        }
    };

    dummies.iter().zip(&actuals).all(suits).then(|| Call { procedure: procedure.clone(), actuals })
}

/// `wanted` is the type of `dummy`.
fn has_type(lowering: &Lowering, actual: &Actual, dummy: &Symbol, wanted: &FType, fit: Fit) -> bool {
    let own = match actual {
        Actual::Variable(variable) => variable.ty.clone(),
        Actual::Value(value) if value.element.ty == Type::Bool => FType::Logical(lowering.options().kinds.integer),
        Actual::Value(value) => FType::Number(value.element.ty),
        Actual::Procedure(_) | Actual::Absent => FType::Procedure,
    };
    match (&own, wanted) {
        // Only its use may show that a dummy is a function.
        (FType::Procedure, _) => {
            matches!(wanted, FType::Procedure) || (fit == Fit::Type && dummy.entity.shape.is_empty())
        }
        (FType::Logical(kind), FType::Logical(wanted)) => kind == wanted || fit < Fit::LogicalKind,
        (FType::Derived(own), FType::Derived(wanted)) if dummy.entity.is_polymorphic() => {
            lowering.library.extends(own, wanted)
        }
        _ => own.agrees_with(wanted),
    }
}

impl Fit {
    /// The better first.
    pub fn needed(is_generic: bool) -> &'static [Fit] {
        if is_generic { &[Fit::LogicalKind, Fit::Rank] } else { &[Fit::Type] }
    }
}
