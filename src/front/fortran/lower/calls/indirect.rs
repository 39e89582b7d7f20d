//! Calls through dummy procedures and procedure pointers. The device knows a procedure by its number.

use std::rc::Rc;

use super::bindings::with_object;
use super::dispatch::Candidate;
use super::matching::{Fit, Given};
use crate::diagnostic::{Result, unsupported};
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::references::{Home, Inquiry, Reference};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{BinaryOp, Expr};

impl Lowering<'_> {
    /// `None` if `callee` names a procedure itself.
    pub(super) fn call_through_variable(
        &mut self,
        callee: &Term,
        arguments: &[Term],
        is_function: bool,
    ) -> Result<Option<Actual>> {
        let (pointer, declared, object) = match callee {
            Term::Member(object, name) => {
                let object = self.variable(object)?;
                if let FType::Derived(own) = &object.ty
                    && self.library.component(own, name).is_none()
                {
                    let given = self.given(arguments)?;
                    return self.call_binding(&object, own, name, &given).map(Some);
                }
                let pointer = self.component(object.clone(), name)?;
                (pointer.clone(), pointer.last, Some(object))
            }
            Term::Name(name) => match (self.bound_to(name), self.declared_symbol(name)) {
                (Some(Actual::Procedure(procedure)), Some(dummy)) => {
                    let given = self.in_dummies_order(&dummy, arguments, None)?;
                    let call = self.arranged(&procedure, &given, Fit::Type).ok_or_else(|| self.mismatch(name))?;
                    self.require_one_host(&procedure)?;
                    return self.invoke(call).map(Some);
                }
                (_, Some(symbol))
                    if symbol.entity.has_any(&[Attribute::Dummy, Attribute::Pointer])
                        && symbol.entity.length.is_none()
                        && !matches!(arguments, [Term::Range(_)]) =>
                {
                    (Reference { ty: FType::Procedure, ..self.variable(callee)? }, symbol, None)
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let given = self.in_dummies_order(&declared, arguments, object.as_ref())?;
        let number = self.inquire(&pointer, Inquiry::ProcedureNumber)?;
        let wanted = is_function.then(|| self.result_type(&declared)).transpose()?;
        let (mut candidates, library) = (Vec::new(), self.library);
        let ranks = |procedure: &Rc<Scope>| -> Vec<usize> {
            library.arguments_of(procedure).iter().map(|argument| argument.entity.shape.len()).collect()
        };
        // No variable can stand for a procedure that differs from its interface.
        let stated = self.library.interface_of(&declared).map(|interface| ranks(&interface));
        let can_be_meant = |procedure: &Rc<Scope>| stated.as_ref().is_none_or(|stated| *stated == ranks(procedure));
        for procedure in library.indirect_callees(&self.site.scope).into_iter().filter(can_be_meant) {
            let result = self.library.arguments_of(&procedure).pop().filter(|last| last.entity.has(Attribute::Result));
            let has_result = match (&wanted, result) {
                (Some(wanted), Some(result)) => self.symbol_type(&result).is_ok_and(|ty| ty.agrees_with(wanted)),
                (wanted, result) => wanted.is_none() && result.is_none(),
            };
            if has_result && let Some(call) = self.arranged(&procedure, &given, Fit::Type) {
                let test = Expr::binary(BinaryOp::Eq, number.clone(), Expr::long(procedure.procedure_number()));
                candidates.push(Candidate { test, call: self.require_one_host(&procedure).map(|()| call) });
                self.outer.numbered.insert(procedure.procedure_number());
            }
        }
        let failure = format!(
            "'{}' is none of the procedures that this region was translated for; give that one a `routine` directive, and compile its file in the same command or use its module here",
            pointer.text()
        );
        self.dispatch(candidates, true, failure).map(Some)
    }

    fn result_type(&mut self, pointer: &Symbol) -> Result<FType> {
        let result =
            self.library.interface_of(pointer).and_then(|interface| self.library.arguments_of(&interface).pop());
        self.data_type(result.as_ref().unwrap_or(pointer))
    }

    /// Keywords name the dummies of the interface, and the procedure may call them otherwise.
    fn in_dummies_order(
        &mut self,
        pointer: &Symbol,
        arguments: &[Term],
        object: Option<&Reference>,
    ) -> Result<Vec<Given>> {
        let given = self.given(arguments)?;
        let Some(interface) = self.library.interface_of(pointer) else { return Ok(given) };
        let given = object.map_or(given.clone(), |object| {
            with_object(&given, object, &pointer.entity.pass, &interface.symbols().dummies)
        });
        let call = self.arranged(&interface, &given, Fit::Type).ok_or_else(|| self.mismatch(&pointer.entity.name))?;
        Ok(call.actuals.into_iter().map(|actual| Given { keyword: None, actual }).collect())
    }

    /// An internal procedure sees the variables of the call of its host that passed it on.
    fn require_one_host(&self, procedure: &Rc<Scope>) -> Result<()> {
        match procedure.parent.upgrade().filter(|host| self.frames.depth_of(host) > 1) {
            Some(host) => Err(unsupported(
                self.builder.span,
                format!("`{}` as an argument inside a recursion of `{}`", procedure.name, host.name),
            )),
            None => Ok(()),
        }
    }

    /// The region's own pointer gets a target, or none for [`Actual::Absent`].
    pub fn point_at_procedure(&mut self, pointer: &Reference, target: Actual) -> Result<()> {
        let number = match target {
            _ if !matches!(pointer.root.home, Home::Local(_)) => {
                return Err(unsupported(self.builder.span, format!("a change to `{}`", pointer.text()))
                    .help("choose its target before the region, or use a pointer that a `block` declares"));
            }
            Actual::Procedure(procedure) => Expr::long(procedure.procedure_number()),
            Actual::Variable(other) => self.inquire(&other, Inquiry::ProcedureNumber)?,
            Actual::Value(_) | Actual::Absent => Expr::long(0),
        };
        self.assign(&pointer.as_number(), number.into(), None)
    }
}
