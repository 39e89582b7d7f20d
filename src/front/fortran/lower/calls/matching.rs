//! Chooses the procedure that suits the arguments of a call.

use std::rc::Rc;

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

impl Lowering<'_> {
    pub(super) fn given(&mut self, arguments: &[Term]) -> Result<Vec<Given>> {
        let given = |argument: &Term| match argument {
            Term::Keyword(keyword, term) => Ok(Given { keyword: Some(keyword.clone()), actual: self.argument(term)? }),
            term => Ok(Given { keyword: None, actual: self.argument(term)? }),
        };
        arguments.iter().map(given).collect()
    }

    /// The procedure that a call by name means, if its source is at hand.
    pub(super) fn chosen(&mut self, name: &str, arguments: &[Term]) -> Result<Option<Call>> {
        let name = &self.bound(name).unwrap_or(name.to_owned());
        let candidates = match self.library.resolve(self.scope(), name) {
            Some(Meaning::Procedures(_)) => self.library.specifics(self.scope(), name),
            Some(Meaning::Symbol(symbol)) => self.library.external(&symbol.entity.name).into_iter().collect(),
            _ => self.library.external(name).into_iter().collect(),
        };
        let Some(has_source) = candidates.first().map(|first| !first.is_interface) else { return Ok(None) };
        let (given, is_generic) = (self.given(arguments)?, is_generic(&candidates, name));
        match self.matching(candidates, &given, is_generic)? {
            None if !is_generic && has_source => Err(self.mismatch(name)),
            found => Ok(found),
        }
    }

    pub(super) fn mismatch(&self, name: &str) -> Box<Diagnostic> {
        error(self.builder.span, format!("these arguments do not agree with the dummies of `{name}`")).at(name)
    }

    /// The procedure that the device runs for a name that is not called.
    pub fn procedure_named(&self, name: &str) -> Option<Rc<Scope>> {
        let name = self.bound(name).unwrap_or(name.to_owned());
        self.library.body_of(&self.library.specific(self.scope(), &name)?)
    }

    /// The procedure that the device calls instead of `name`.
    fn bound(&self, name: &str) -> Option<String> {
        let scope = self.scope();
        let named = |host: Rc<Scope>| {
            host.routines()
                .filter(|directive| directive.subject.as_deref() == Some(name))
                .find_map(|directive| Some(directive.bound_name()?.to_lowercase()))
        };
        let own = || {
            self.library
                .specifics(scope, name)
                .into_iter()
                .chain(self.library.unit(Keyword::Procedure, name))
                .find_map(|procedure| Some(procedure.routine()?.bound_name()?.to_lowercase()))
        };
        scope.outwards().find_map(named).or_else(own)
    }

    pub(super) fn matching(
        &mut self,
        mut candidates: Vec<Rc<Scope>>,
        given: &[Given],
        is_generic: bool,
    ) -> Result<Option<Call>> {
        // A generic may have one procedure for the host and one for the device.
        candidates.sort_by_key(|procedure| procedure.placement() == Placement::Host);
        let mut tries =
            Fit::needed(is_generic).iter().flat_map(|&fit| candidates.iter().map(move |procedure| (procedure, fit)));
        let Some(call) = tries.find_map(|(procedure, fit)| self.arranged(procedure, given, fit)) else {
            return Ok(None);
        };
        let has_these_dummies =
            |body: &Rc<Scope>| self.library.signature(body).symbols().dummies.len() == call.actuals.len();
        match self.library.body_of(&call.procedure).filter(has_these_dummies) {
            // Neither another specific nor an intrinsic may stand in for it.
            None if is_generic => Err(no_source(self.builder.span, &call.procedure.name)),
            body => Ok(body.map(|procedure| Call { procedure, ..call })),
        }
    }

    /// `None` unless the arguments suit the dummies.
    pub(super) fn arranged(&mut self, procedure: &Rc<Scope>, given: &[Given], fit: Fit) -> Option<Call> {
        let signature = self.library.signature(procedure);
        let symbols = signature.symbols();
        let mut actuals = vec![Actual::Absent; symbols.dummies.len()];
        for (at, Given { keyword, actual }) in given.iter().enumerate() {
            let at = keyword
                .as_ref()
                .map_or(Some(at), |keyword| symbols.dummies.iter().position(|dummy| dummy == keyword))?;
            *actuals.get_mut(at)? = actual.clone();
        }
        let dummies = self.library.arguments_of(procedure);
        let suits = |(dummy, actual): (&Symbol, &Actual)| {
            let has_rank = fit < Fit::Rank || symbols.is_elemental || actual.rank() == dummy.entity.shape.len();
            match actual {
                Actual::Absent => dummy.entity.has(Attribute::Optional),
                _ => has_rank && self.symbol_type(dummy).is_ok_and(|ty| self.has_type(actual, dummy, &ty, fit)),
            }
        };

        dummies.iter().zip(&actuals).all(suits).then(|| Call { procedure: procedure.clone(), actuals })
    }

    /// `wanted` is the type of `dummy`.
    fn has_type(&self, actual: &Actual, dummy: &Symbol, wanted: &FType, fit: Fit) -> bool {
        let own = match actual {
            Actual::Variable(variable) => variable.ty.clone(),
            Actual::Value(value) if value.element.ty == Type::Bool => FType::Logical(self.options().kinds.integer),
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
                self.library.extends(own, wanted)
            }
            _ => own.agrees_with(wanted),
        }
    }
}

impl Fit {
    /// The better first.
    pub fn needed(is_generic: bool) -> &'static [Fit] {
        if is_generic { &[Fit::LogicalKind, Fit::Rank] } else { &[Fit::Type] }
    }
}
