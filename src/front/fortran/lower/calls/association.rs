//! What the dummies of a call, and the names of an `associate`, stand for in the caller's terms.

use std::rc::Rc;

use crate::diagnostic::{Result, error, unsupported};
use crate::front::fortran::lower::axes::Axes;
use crate::front::fortran::lower::axes::{Bound, delinearised, difference, linearised};
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::intrinsics::inquiries;
use crate::front::fortran::lower::references::{Inquiry, Presence, Reference};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Lowering, assignments, designators, locals, strings, temporaries, variables};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::declarations::Entity;
use crate::front::fortran::syntax::structure::{self, Item, Scope};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::ir::{BinaryOp, Expr, ExprKind, Type, VarSet};

/// What a call gives to a dummy, or provides for the result.
#[derive(Clone)]
pub struct Argument {
    pub dummy: Symbol,
    /// A variable has the type, the shape and the bounds that the dummy gives it.
    pub actual: Actual,
    pub presence: Expr,
}

/// An actual argument, with what is known of its presence.
pub fn actual_argument(lowering: &mut Lowering, term: &Term) -> Result<Actual> {
    let is_given = inquiries::presence_of(lowering, term).unwrap_or(Expr::bool(true));
    if is_given.constant() == Some(0) {
        return Ok(Actual::Absent);
    }
    if let Some(text) = strings::literal(lowering, term) {
        return Ok(Actual::Variable(text));
    }
    Ok(match lowering.actual(term)? {
        Actual::Variable(variable) => {
            let needs_storage =
                designators::declaration_of(lowering, term, &variable)?.is_some_and(|entity| entity.is_held_apart());
            Actual::Variable(Reference { presence: Some(Rc::new(Presence { is_given, needs_storage })), ..variable })
        }
        other => other,
    })
}

/// For an elemental subroutine, whose first elements must not change the expressions for the later ones.
pub fn evaluated_first(lowering: &mut Lowering, actuals: Vec<Actual>) -> Result<Vec<Actual>> {
    let mut written = VarSet::new();
    for actual in &actuals {
        if let Actual::Variable(variable) = actual {
            written.extend(lowering.vars_of(variable)?);
        }
    }
    let mut settled = |actual| match actual {
        Actual::Value(value) if assignments::depends_on(lowering, &value, &written) => {
            temporaries::value_now(lowering, "argument", value).map(Actual::Value)
        }
        Actual::Variable(mut variable) => {
            variable.exprs_mut().for_each(|expr| lowering.read_once(expr, "subscript", &written));
            Ok(Actual::Variable(variable))
        }
        other => Ok(other),
    };
    actuals.into_iter().map(&mut settled).collect()
}

/// With a vector subscript it is a value, and no variable.
fn is_gathered(axes: &Axes, variable: &Reference) -> bool {
    let is_vector = |part: &Expr| matches!(part.kind, ExprKind::Load(..)) && axes.are_in(part);
    variable.subscripts.iter().any(|subscript| subscript.any(&is_vector))
}

/// Copies each argument with a vector subscript that the procedure may change through another.
fn gather_changed(lowering: &mut Lowering, dummies: &[Symbol], actuals: &mut [Actual]) -> Result<()> {
    for at in 0..actuals.len() {
        let Some(variable) = actuals[at].variable().filter(|variable| is_gathered(&lowering.axes, variable)).cloned()
        else {
            continue;
        };
        let mut is_changed = false;
        for other in (0..actuals.len()).filter(|&other| other != at && !dummies[other].entity.has(Attribute::IntentIn))
        {
            is_changed |= actuals[other]
                .variable()
                .map_or(Ok(false), |changed| variables::may_share_memory(lowering, changed, &variable))?;
        }
        if is_changed {
            actuals[at] = temporaries::copy_of(lowering, &variable)?;
        }
    }
    Ok(())
}

/// What an `associate` name stands for in `body`.
pub fn associated(lowering: &mut Lowering, name: &str, selector: &Term, body: &[Item]) -> Result<Reference> {
    let mut actual = lowering.actual(selector)?;
    if let Actual::Variable(variable) = &actual
        && is_gathered(&lowering.axes, variable)
    {
        let mut may_change = false;
        structure::statements(body, &mut |statement| {
            may_change |= statement.keyword == Keyword::Call
                || statement.names().next().is_some_and(|first| selector.mentions(first));
        });
        if may_change {
            actual = temporaries::copy_of(lowering, &variable.clone())?;
        }
    }
    let mut reference = match actual {
        Actual::Variable(reference) => reference,
        Actual::Value(value) => temporaries::held_in_variable(lowering, name, value)?,
        Actual::Procedure(_) | Actual::Absent => return Err(unsupported(lowering.builder.span, "this selector")),
    };
    let mut keep = |part| lowering.builder.snapshot(&format!("{name}_at"), part);
    reference.exprs_mut().for_each(|expr| lowering.axes.change_fixed_parts(expr, &mut keep));
    Ok(Reference { open_axis: Some(0), pointer: None, ..reference })
}

/// One for each dummy, and one more for a result that is an array or a structure.
pub fn associate_dummies(
    lowering: &mut Lowering,
    procedure: &Rc<Scope>,
    mut actuals: Vec<Actual>,
) -> Result<Vec<Argument>> {
    let mut dummies = lowering.library.arguments_of(procedure);
    let result = dummies.pop_if(|last| last.entity.has(Attribute::Result));
    let result = result.filter(|result| !result.entity.is_held_apart());
    gather_changed(lowering, &dummies, &mut actuals)?;
    let mut arguments = Vec::new();
    for (dummy, actual) in dummies.into_iter().zip(actuals) {
        let presence = presence_for(lowering, &dummy.entity, &actual)?;
        arguments.push(Argument { actual: as_passed(lowering, &dummy, actual)?, dummy, presence });
    }
    // The dummies' own declarations are read with their names standing for the actual arguments.
    lowering.in_frame(procedure, Some(procedure), |lowering| {
        for Argument { dummy, actual, presence } in &arguments {
            lowering.frames.top_mut().bind(dummy, actual.clone());
            lowering.frames.top_mut().presences.insert(dummy.clone(), presence.clone());
        }
        for at in binding_order(&arguments) {
            let Argument { dummy, actual, .. } = &mut arguments[at];
            if let Actual::Variable(variable) = actual {
                *variable = seen_as(lowering, dummy, variable.clone())?;
                lowering.frames.top_mut().bind(dummy, actual.clone());
            }
        }
        if let Some(dummy) =
            result.filter(|result| !result.entity.shape.is_empty() || lowering.library.definition_of(result).is_some())
        {
            locals::require_plain(lowering, &dummy)?;
            let actual = Actual::Variable(locals::without_value(lowering, &dummy)?);
            arguments.push(Argument { dummy, actual, presence: Expr::bool(true) });
        }
        Ok(arguments)
    })
}

fn presence_for(lowering: &mut Lowering, dummy: &Entity, actual: &Actual) -> Result<Expr> {
    match actual {
        Actual::Variable(variable @ Reference { presence: Some(presence), .. }) if dummy.has(Attribute::Optional) => {
            let needs_storage = presence.needs_storage && !dummy.is_held_apart();
            let has_storage =
                if needs_storage { lowering.inquire(variable, Inquiry::HasStorage)? } else { Expr::bool(true) };
            Ok(presence.is_given.clone().and(has_storage))
        }
        _ => Ok(Expr::bool(!matches!(actual, Actual::Absent))),
    }
}

/// Puts an array value in a variable, and copies what is passed by value and is no scalar number.
fn as_passed(lowering: &mut Lowering, Symbol { entity, .. }: &Symbol, actual: Actual) -> Result<Actual> {
    let actual = match actual {
        Actual::Variable(variable) if entity.has(Attribute::Value) => match variable.ty {
            FType::Derived(_) => temporaries::copy_of(lowering, &variable)?,
            _ => Actual::Value(lowering.read(&variable)?),
        },
        Actual::Variable(variable) if entity.has(Attribute::IntentIn) && has_no_stride(lowering, &variable)? => {
            Actual::Value(lowering.read(&variable)?)
        }
        other => other,
    };
    match actual {
        Actual::Value(value) if !value.extents.is_empty() || !entity.shape.is_empty() => {
            temporaries::held_in_variable(lowering, &entity.name, value).map(Actual::Variable)
        }
        other => Ok(other),
    }
}

/// A procedure steps through an array by whole elements.
fn has_no_stride(lowering: &mut Lowering, variable: &Reference) -> Result<bool> {
    if variable.members.is_empty() || !variable.ty.value().is_some_and(Type::is_complex) {
        return Ok(false);
    }
    lowering.var(variable).map(|var| variables::is_unevenly_spaced(lowering, var, variable))
}

/// The actual argument with the type and the bounds of its dummy.
fn seen_as(lowering: &mut Lowering, dummy: &Symbol, mut variable: Reference) -> Result<Reference> {
    let (entity, name, declared) = (&dummy.entity, &dummy.entity.name, locals::explicit_bounds(lowering, dummy)?);
    if entity.shape.is_empty() || !entity.has_explicit_shape() {
        if declared.len() != variable.bounds.len() {
            return Err(error(lowering.builder.span, format!("the argument for `{name}` has another rank")));
        }
        if !entity.is_held_apart() {
            variable.bounds.iter_mut().zip(declared).for_each(|(bound, own)| bound.lower = own.lower);
        }
    } else {
        let subscripts = in_sequence(&lowering.axes, &variable, &declared);
        variable.subscripts = subscripts
            .ok_or_else(|| unsupported(lowering.builder.span, format!("this argument for the array `{name}`")))?;
        variable.bounds = declared;
    }
    if matches!(variable.ty, FType::Text) {
        variable = strings::as_dummy(lowering, dummy, variable)?;
    }
    if matches!(variable.ty, FType::Derived(_)) {
        (variable.dynamic, variable.ty) =
            (variable.dynamic_type().filter(|_| entity.is_polymorphic()), lowering.symbol_type(dummy)?);
    }
    Ok(Reference { open_axis: Some(0), taken_from: None, presence: None, ..variable })
}

/// The actual's subscripts for an explicit-shape dummy, which takes its elements in array element order.
fn in_sequence(axes: &Axes, actual: &Reference, dummy: &[Bound]) -> Option<Vec<Expr>> {
    // An element stands for its array from there on.
    let (actual, start) = match &actual.taken_from {
        Some(taken) if actual.bounds.is_empty() => (&taken.array, taken.position.clone()),
        _ => (actual, vec![Expr::long(1); actual.bounds.len()]),
    };
    let (source, last) = (Some(&actual.bounds).filter(|source| !source.is_empty())?, dummy.len() - 1);
    let spare = |at: usize| {
        let left = unclamped(source[at].extent.as_ref()?) - start[at].clone() + Expr::long(1);
        difference(&left, &unclamped(dummy[at].extent.as_ref()?))
    };
    let fits = last < source.len()
        && (0..last).all(|at| spare(at) == Some(0) && start[at].is_literal(1))
        && (last + 1 == source.len() || spare(last) >= Some(0));
    let extents = |bounds: &[Bound]| -> Vec<Expr> {
        bounds.iter().map(|bound| bound.extent.clone().map_or(Expr::long(1), |extent| extent.to(Type::LONG))).collect()
    };
    let position: Vec<Expr> = if fits {
        let moved = |(at, start): (usize, &Expr)| {
            if at <= last { axes.at(at) + (start.clone() - Expr::long(1)) } else { start.clone() }
        };
        start.iter().enumerate().map(moved).collect()
    } else {
        let offset = linearised((0..dummy.len()).map(|at| axes.at(at)), &extents(dummy));
        delinearised(offset + linearised(start.iter().cloned(), &extents(source)), &extents(source))
    };
    Some(actual.subscripts.iter().map(|subscript| axes.placed(subscript, &position)).collect())
}

/// The extent as a `long`, in any run in which its array has elements.
fn unclamped(extent: &Expr) -> Expr {
    match &extent.kind {
        ExprKind::Convert(inner) if inner.ty.is_int() && extent.ty.size() >= 4 => unclamped(inner),
        ExprKind::Binary(BinaryOp::Max, inner, least) if least.is_literal(0) => unclamped(inner),
        _ => extent.clone().to(Type::LONG),
    }
}

/// The positions of the dummies, each after those that its bounds use.
pub(super) fn binding_order(arguments: &[Argument]) -> Vec<usize> {
    let entity = |at: usize| &arguments[at].dummy.entity;
    let (mut order, mut waiting): (Vec<usize>, Vec<usize>) =
        (0..arguments.len()).partition(|&at| entity(at).shape.is_empty());
    let uses = |at: usize, other: usize| entity(at).shape.iter().any(|bound| bound.mentions(&entity(other).name));
    while !waiting.is_empty() {
        // Bounds that use each other are reported when they are read.
        let next = waiting.iter().position(|&at| !waiting.iter().any(|&other| uses(at, other))).unwrap_or(0);
        order.push(waiting.remove(next));
    }
    order
}
