//! What the dummies and the result of a procedure stand for inside it.

use super::association::{Argument, binding_order};
use super::parameters::{Content, Passing, Specialised};
use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::axes::Bound;
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::references::{Dummy, Home, Inquiry, Reference};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Lowering, locals, pointers, polymorphism};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, ProcedureId, Type, VarId};

/// Binds the dummies and declares the local variables. Returns what each dummy stands for.
pub fn enter_procedure(
    lowering: &mut Lowering,
    id: ProcedureId,
    arguments: &[Argument],
    passings: &[Specialised],
) -> Result<Vec<Actual>> {
    let (procedure, mut own) = (lowering.scope().clone(), vec![Actual::Absent; arguments.len()]);
    for position in binding_order(arguments) {
        let (dummy, symbol) = (Dummy { procedure: id, position }, &arguments[position].dummy);
        own[position] = own_dummy(lowering, dummy, &arguments[position], &passings[position])?;
        lowering.frames.top_mut().bind(symbol, own[position].clone());
        let presence = match passings[position] {
            Specialised { passing: Passing::Absent, .. } => Expr::bool(false),
            Specialised { is_surely_present: true, .. } => Expr::bool(true),
            _ => lowering.instances.value(
                dummy,
                Vec::new(),
                Content::Presence,
                &format!("has_{}", symbol.entity.name),
                Type::Bool,
                &mut lowering.builder.vars,
            ),
        };
        lowering.frames.top_mut().presences.insert(symbol.clone(), presence);
    }
    let result = lowering.library.arguments_of(&procedure).into_iter().nth(arguments.len());
    let result = result.map(|result| scalar_result(lowering, &result)).transpose()?;
    lowering.instances.open_mut(Dummy { procedure: id, position: 0 }).result = result;
    for (Argument { dummy, .. }, own) in arguments.iter().zip(&own) {
        if let Some(own) = own.variable().filter(|_| dummy.entity.has_any(&[Attribute::IntentOut, Attribute::Result])) {
            let (defaults, ()) = lowering.apart(|lowering| polymorphism::set_dynamic_defaults(lowering, own))?;
            if !defaults.is_empty() {
                lowering.builder.branch(lowering.frames.top().presences[dummy].clone(), defaults, Vec::new());
            }
        }
    }
    locals::declare_locals(lowering, &procedure, false).map(|()| own)
}

fn scalar_result(lowering: &mut Lowering, result: &Symbol) -> Result<VarId> {
    let local = locals::own_variable(lowering, result)?;
    let var = lowering.var(&local)?;
    // Only a dummy needs a logical value to be stored as an integer.
    if matches!(local.ty, FType::Logical(_)) && !usage::is_argument(result) && result.scope.procedures.is_empty() {
        lowering.builder.vars[var].ty = Type::Bool;
    }
    lowering.frames.top_mut().bind(result, Actual::Variable(local));
    Ok(var)
}

/// What the dummy stands for inside its procedure.
fn own_dummy(lowering: &mut Lowering, dummy: Dummy, argument: &Argument, specialised: &Specialised) -> Result<Actual> {
    let (symbol, name) = (&argument.dummy, &argument.dummy.entity.name);
    let ty = match (&specialised.passing, &argument.actual) {
        (Passing::Parameters { is_procedure: true }, _) => FType::Procedure,
        (Passing::Parameters { .. }, _) => lowering.symbol_type(symbol)?,
        (Passing::Address, Actual::Variable(node)) => {
            let ty = pointers::address_type(lowering, symbol, &node.ty)?;
            let address =
                lowering.instances.value(dummy, Vec::new(), Content::Address, name, ty, &mut lowering.builder.vars);
            return Ok(Actual::Variable(pointers::at_pointer(&lowering.axes, address, symbol, node.ty.clone())));
        }
        // The procedure may give the caller's pointer another target.
        (Passing::Variable { .. }, actual @ Actual::Variable(Reference { pointer: Some(_), .. }))
            if symbol.entity.has(Attribute::Pointer) =>
        {
            return Ok(actual.clone());
        }
        (Passing::Variable { .. }, Actual::Variable(variable)) => {
            let (mut variable, vars) = (variable.clone(), &mut lowering.builder.vars);
            let mut pass = |part: Expr| {
                lowering.instances.value(
                    dummy,
                    Vec::new(),
                    Content::Subscript(part.clone()),
                    &format!("{name}_at"),
                    part.ty,
                    vars,
                )
            };
            variable.exprs_mut().for_each(|expr| lowering.axes.change_fixed_parts(expr, &mut pass));
            return Ok(Actual::Variable(Reference { pointer: None, ..variable }));
        }
        (_, other) => return Ok(other.clone()),
    };
    let whole = Reference { on_device: false, ..Reference::of(name, Home::Dummy(dummy), ty, symbol.clone()) };
    let mut bounds = Vec::new();
    for (at, written) in symbol.entity.shape.iter().enumerate() {
        let (stmts, own) = lowering.apart(|lowering| locals::explicit_bound(lowering, written))?;
        // The caller works out what a parameter's bounds cannot say.
        let is_plain = stmts.is_empty()
            && !symbol.entity.is_held_apart()
            && !lowering.variables.changing_bounds.contains(&symbol.scope.span());
        let holds = |bound: &Expr| is_plain && bound.is_harmless();
        let has_extent = own.extent.is_some() || !symbol.entity.has_explicit_shape();
        let lower = Some(own.lower).filter(holds).map_or_else(|| lowering.inquire(&whole, Inquiry::Lower(at)), Ok)?;
        let extent = own
            .extent
            .filter(holds)
            .map(Ok)
            .or_else(|| has_extent.then(|| lowering.inquire(&whole, Inquiry::Extent(at))));
        bounds.push(Bound { lower, extent: extent.transpose()? });
    }
    lowering.instances.open_mut(dummy).bounds.extend(bounds.iter().flat_map(Bound::exprs).cloned());
    let whole =
        lowering.with_dimensions(whole, bounds).and_then(|whole| polymorphism::with_dynamic_type(lowering, whole))?;
    Ok(Actual::Variable(specialised.types.as_ref().map_or(whole.clone(), |types| whole.narrowed(types))))
}
