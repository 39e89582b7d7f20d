//! Calls. Which procedure a call means is settled here, and each procedure is lowered once.

pub mod association;
pub mod bindings;
mod dispatch;
mod dummies;
mod expansion;
pub mod indirect;
mod instances;
pub mod matching;
pub mod parameters;
mod statement_functions;

use super::axes::{Bound, Value, indices, nest};
use super::expressions::Actual;
use super::intrinsics::bits;
use super::intrinsics::device;
use super::{Lowering, constructors, copies, intrinsics, temporaries, types, variables};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::directive::is_gpu;
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::front::no_source;
use crate::front::syntax::fortran::{Field, Kind as NodeKind};
use crate::ir::{Expr, visit};
use bindings::Method;
use matching::{Call, Given};

pub fn call_statement(lowering: &mut Lowering, statement: &Statement) -> Result<()> {
    if statement.rest.contains("<<<") {
        return Err(unsupported(statement.span(), "a launch from device code").help("launch it from the host"));
    }
    let tree = statement.tree()?;
    let arguments = tree.child(NodeKind::ArgumentList).map_or(Some(Vec::new()), |list| Term::all(list.named()));
    let (Some(callee), Some(arguments)) = (tree.field(Field::Subroutine).and_then(Term::of), arguments) else {
        return Err(statement.unreadable());
    };
    if indirect::call_through_variable(lowering, &callee, &arguments, false)?.is_some() {
        return Ok(());
    }
    let Term::Name(name) = &callee else { return Err(statement.unreadable()) };
    if name == "mvbits" && intrinsics::is_intrinsic_here(lowering, name) {
        return bits::move_bits(lowering, &arguments);
    }
    if device::device_subroutine(lowering, name, &arguments)? {
        return Ok(());
    }
    let call = matching::chosen_call(lowering, name, &arguments)?.ok_or_else(|| no_source(statement.span(), name))?;
    invoke(lowering, call).map(drop)
}

pub fn function_reference(lowering: &mut Lowering, callee: &Term, arguments: &[Term]) -> Result<Actual> {
    if let Some(result) = indirect::call_through_variable(lowering, callee, arguments, true)? {
        return Ok(result);
    }
    let Term::Name(name) = callee else { return Err(unsupported(lowering.builder.span, "this expression")) };
    let scope = lowering.scope().clone();
    if let Some(function) = lowering.library.statement_function(&scope, name) {
        return statement_functions::call_statement_function(lowering, &function, arguments)
            .map(|value| Actual::Value(value.into()));
    }
    if let ("acc_on_device", [device_type]) = (name.as_str(), arguments) {
        return lowering.scalar(device_type).map(|device_type| Actual::Value(is_gpu(device_type).into()));
    }
    let intrinsic = match lowering.library.resolve(&scope, name) {
        Some(Meaning::Symbol(Symbol { entity, .. })) => {
            (!entity.is_procedure() && !entity.has(Attribute::Dummy)).then(|| entity.name.clone())
        }
        Some(Meaning::Foreign(module)) => return Err(types::missing_module(lowering.builder.span, name, &module)),
        found => (found.is_none() && lowering.library.resolve_type(&scope, name).is_none()).then(|| name.to_owned()),
    };
    if let Some(result) =
        intrinsic.map(|name| intrinsics::intrinsic_function(lowering, &name, arguments)).transpose()?.flatten()
    {
        return Ok(result);
    }
    if let Some(value) = device::device_function(lowering, name, arguments)? {
        return Ok(Actual::Value(value.into()));
    }
    // Arguments may have effects, which must not stay behind if no procedure suits them.
    if let (stmts, Some(call)) = lowering.apart(|lowering| matching::chosen_call(lowering, name, arguments))? {
        lowering.builder.stmts.extend(stmts);
        return invoke(lowering, call);
    }
    if let Some(Meaning::Type(definition)) = lowering.library.resolve_type(&scope, name) {
        return constructors::structure_constructor(lowering, name, &definition, arguments).map(Actual::Variable);
    }
    let extended = if lowering.library.specifics(&scope, name).is_empty() {
        None
    } else {
        intrinsics::intrinsic_function(lowering, name, arguments)?
    };
    extended.ok_or_else(|| {
        lowering.library.missing_module(&scope, name).map_or(no_source(lowering.builder.span, name), |module| {
            types::missing_module(lowering.builder.span, name, &module)
        })
    })
}

/// Calls the procedure of a generic operator or assignment that suits `operands`, if there is one.
pub fn defined_operator(lowering: &mut Lowering, generic: &str, operands: Vec<Actual>) -> Result<Option<Actual>> {
    let given: Vec<Given> = operands.into_iter().map(|actual| Given { keyword: None, actual }).collect();
    let candidates = lowering.library.specifics(lowering.scope(), generic);
    let (mut call, binding) = match matching::matching_call(lowering, candidates, &given, true)? {
        Some(call) => (call, None),
        None => match bindings::bound_operator(lowering, generic, &given) {
            Some((call, binding)) => (call, Some(binding)),
            None => return Ok(None),
        },
    };
    // The right side of an assignment is a value, whatever happens to the left.
    if let (None, [Actual::Variable(left), Actual::Variable(right)]) =
        (&call.procedure.symbols().result, &call.actuals[..])
        && variables::may_share_memory(lowering, left, right)?
    {
        call.actuals[1] = temporaries::copy_of(lowering, &right.clone())?;
    }
    match binding {
        Some(Method { object, binding }) => bindings::invoke_binding(lowering, &object, &binding, call),
        None => invoke(lowering, call),
    }
    .map(Some)
}

/// A subroutine's result is `Absent`.
pub fn invoke(lowering: &mut Lowering, call: Call) -> Result<Actual> {
    let is_elemental = lowering.library.signature(&call.procedure).symbols().is_elemental;
    match call.actuals.iter().find(|actual| is_elemental && actual.rank() > 0) {
        Some(Actual::Variable(reference)) => {
            lowering.extents(reference).and_then(|extents| invoke_for_each(lowering, call, extents))
        }
        Some(Actual::Value(Value { extents, .. })) => invoke_for_each(lowering, call.clone(), extents.clone()),
        _ => invoke_once(lowering, call),
    }
}

/// Of an elemental procedure.
fn invoke_for_each(lowering: &mut Lowering, mut call: Call, extents: Vec<Expr>) -> Result<Actual> {
    let indices = indices(extents.len(), &mut lowering.builder.vars);
    if lowering.library.signature(&call.procedure).symbols().result.is_none() {
        call.actuals = association::evaluated_first(lowering, call.actuals)?;
    }
    let (mut body, result) = lowering.apart(|lowering| {
        for actual in &mut call.actuals {
            match actual {
                Actual::Variable(reference) => *reference = reference.element(&indices, &lowering.axes),
                Actual::Value(value) => {
                    let (before, element) = lowering.axes.element(value, &indices);
                    lowering.builder.stmts.extend(before);
                    *value = element.into();
                }
                Actual::Procedure(_) | Actual::Absent => {}
            }
        }
        invoke_once(lowering, call)
    })?;
    let whole = match result {
        Actual::Value(Value { mut element, .. }) => {
            // The axes were needed for the arguments' own components until now.
            let mut as_axis =
                |part: &Expr| indices.iter().position(|index| index == part).map(|at| lowering.axes.at(at));
            visit::rewrite_exprs(&mut body, &mut as_axis);
            element.rewrite(&mut as_axis);
            return Ok(Actual::Value(Value { extents, before: body, element }));
        }
        Actual::Variable(one) => {
            let bounds = extents.iter().map(|extent| Bound::from_one(extent.clone()).clamped()).collect();
            let all = lowering.declare(&one.name(), one.ty.clone(), bounds)?;
            body.extend(
                lowering
                    .apart(|lowering| copies::copy_parts(lowering, &all.element(&indices, &lowering.axes), &one, None))?
                    .0,
            );
            Actual::Variable(all)
        }
        _ => Actual::Absent,
    };
    let nest = nest(&mut lowering.builder, &indices, &extents, body, false);
    lowering.builder.stmts.extend(nest);
    Ok(whole)
}

fn invoke_once(lowering: &mut Lowering, Call { procedure, actuals }: Call) -> Result<Actual> {
    let span = lowering.builder.span;
    lowering.library.note_copy(&procedure);
    let is_held_apart = |last: &Symbol| last.entity.has(Attribute::Result) && last.entity.is_held_apart();
    let result = lowering.library.arguments_of(&procedure).pop().filter(is_held_apart);
    let outcome = association::associate_dummies(lowering, &procedure, actuals).and_then(|arguments| match result {
        Some(result) => expansion::expand(lowering, &procedure, &result, arguments),
        None => instances::call_instance(lowering, &procedure, &arguments),
    });
    outcome.map_err(|fault| match fault.marks.iter().any(|mark| mark.span == span) {
        true => fault,
        false => fault.also(span, "called from here").at(&procedure.name),
    })
}
