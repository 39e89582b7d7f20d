//! Calls through dummy procedures and procedure pointers. The device knows a procedure by its number.

use std::rc::Rc;

use super::bindings::with_object;
use super::dispatch::Candidate;
use super::matching::{Fit, Given};
use super::{bindings, dispatch, matching};
use crate::diagnostic::{Result, unsupported};
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::frames::Frames;
use crate::front::fortran::lower::references::{Home, Inquiry, Reference};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Lowering, calls, designators, types};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{BinaryOp, Expr};
use crate::source::Span;

/// `None` if `callee` names a procedure itself.
pub fn call_through_variable(
    lowering: &mut Lowering,
    callee: &Term,
    arguments: &[Term],
    is_function: bool,
) -> Result<Option<Actual>> {
    let (pointer, declared, object) = match callee {
        Term::Member(object, name) => {
            let object = lowering.variable(object)?;
            if let FType::Derived(own) = &object.ty
                && lowering.library.component(own, name).is_none()
            {
                let given = matching::given_arguments(lowering, arguments)?;
                return bindings::call_binding(lowering, &object, own, name, &given).map(Some);
            }
            let pointer = lowering.component(object.clone(), name)?;
            (pointer.clone(), pointer.last, Some(object))
        }
        Term::Name(name) => match (designators::bound_to(lowering, name), lowering.declared_symbol(name)) {
            (Some(Actual::Procedure(procedure)), Some(dummy)) => {
                let given = in_dummies_order(lowering, &dummy, arguments, None)?;
                let call = matching::arranged(lowering, &procedure, &given, Fit::Type)
                    .ok_or_else(|| matching::mismatch(lowering.builder.span, name))?;
                require_one_host(lowering.builder.span, &lowering.frames, &procedure)?;
                return calls::invoke(lowering, call).map(Some);
            }
            (_, Some(symbol))
                if symbol.entity.has_any(&[Attribute::Dummy, Attribute::Pointer])
                    && symbol.entity.length.is_none()
                    && !matches!(arguments, [Term::Range(_)]) =>
            {
                (Reference { ty: FType::Procedure, ..lowering.variable(callee)? }, symbol, None)
            }
            _ => return Ok(None),
        },
        _ => return Ok(None),
    };
    let given = in_dummies_order(lowering, &declared, arguments, object.as_ref())?;
    let number = lowering.inquire(&pointer, Inquiry::ProcedureNumber)?;
    let wanted = is_function.then(|| result_type(lowering, &declared)).transpose()?;
    let (mut candidates, library) = (Vec::new(), lowering.library);
    let ranks = |procedure: &Rc<Scope>| -> Vec<usize> {
        library.arguments_of(procedure).iter().map(|argument| argument.entity.shape.len()).collect()
    };
    // No variable can stand for a procedure that differs from its interface.
    let stated = lowering.library.interface_of(&declared).map(|interface| ranks(&interface));
    let can_be_meant = |procedure: &Rc<Scope>| stated.as_ref().is_none_or(|stated| *stated == ranks(procedure));
    for procedure in library.indirect_callees(&lowering.site.scope).into_iter().filter(can_be_meant) {
        let result = lowering.library.arguments_of(&procedure).pop().filter(|last| last.entity.has(Attribute::Result));
        let has_result = match (&wanted, result) {
            (Some(wanted), Some(result)) => lowering.symbol_type(&result).is_ok_and(|ty| ty.agrees_with(wanted)),
            (wanted, result) => wanted.is_none() && result.is_none(),
        };
        if has_result && let Some(call) = matching::arranged(lowering, &procedure, &given, Fit::Type) {
            let test = Expr::binary(BinaryOp::Eq, number.clone(), Expr::long(procedure.procedure_number()));
            candidates.push(Candidate {
                test,
                call: require_one_host(lowering.builder.span, &lowering.frames, &procedure).map(|()| call),
            });
            lowering.outer.numbered.insert(procedure.procedure_number());
        }
    }
    let failure = format!(
        "'{}' is none of the procedures that this region was translated for; give that one a `routine` directive, and compile its file in the same command or use its module here",
        pointer.text()
    );
    dispatch::dispatch(lowering, candidates, true, failure).map(Some)
}

fn result_type(lowering: &mut Lowering, pointer: &Symbol) -> Result<FType> {
    let result =
        lowering.library.interface_of(pointer).and_then(|interface| lowering.library.arguments_of(&interface).pop());
    types::data_type(lowering, result.as_ref().unwrap_or(pointer))
}

/// Keywords name the dummies of the interface, and the procedure may call them otherwise.
fn in_dummies_order(
    lowering: &mut Lowering,
    pointer: &Symbol,
    arguments: &[Term],
    object: Option<&Reference>,
) -> Result<Vec<Given>> {
    let given = matching::given_arguments(lowering, arguments)?;
    let Some(interface) = lowering.library.interface_of(pointer) else { return Ok(given) };
    let given = object.map_or(given.clone(), |object| {
        with_object(&given, object, &pointer.entity.pass, &interface.symbols().dummies)
    });
    let call = matching::arranged(lowering, &interface, &given, Fit::Type)
        .ok_or_else(|| matching::mismatch(lowering.builder.span, &pointer.entity.name))?;
    Ok(call.actuals.into_iter().map(|actual| Given { keyword: None, actual }).collect())
}

/// An internal procedure sees the variables of the call of its host that passed it on.
fn require_one_host(span: Span, frames: &Frames, procedure: &Rc<Scope>) -> Result<()> {
    match procedure.parent.upgrade().filter(|host| frames.depth_of(host) > 1) {
        Some(host) => {
            Err(unsupported(span, format!("`{}` as an argument inside a recursion of `{}`", procedure.name, host.name)))
        }
        None => Ok(()),
    }
}

/// The region's own pointer gets a target, or none for [`Actual::Absent`].
pub fn point_at_procedure(lowering: &mut Lowering, pointer: &Reference, target: Actual) -> Result<()> {
    let number = match target {
        _ if !matches!(pointer.root.home, Home::Local(_)) => {
            return Err(unsupported(lowering.builder.span, format!("a change to `{}`", pointer.text()))
                .help("choose its target before the region, or use a pointer that a `block` declares"));
        }
        Actual::Procedure(procedure) => Expr::long(procedure.procedure_number()),
        Actual::Variable(other) => lowering.inquire(&other, Inquiry::ProcedureNumber)?,
        Actual::Value(_) | Actual::Absent => Expr::long(0),
    };
    lowering.assign(&pointer.as_number(), number.into(), None)
}
