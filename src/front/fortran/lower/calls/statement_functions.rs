//! A statement function is a procedure whose dummies are values.

use std::rc::Rc;

use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::constants::Part;
use crate::front::fortran::lower::{Lowering, intrinsics};
use crate::front::fortran::resolve::names::{StatementFunction, Symbol, implicit_symbol};
use crate::front::fortran::syntax::declarations::Entity;
use crate::front::fortran::syntax::terms::Term;
use crate::front::procedures::Argument as Passed;
use crate::ir::{Expr, Origin, Parameter, ProcedureId};

pub fn call_statement_function(
    lowering: &mut Lowering,
    function: &StatementFunction,
    arguments: &[Term],
) -> Result<Expr> {
    if function.dummies.len() != arguments.len() {
        return Err(intrinsics::unsuited(lowering.builder.span, &function.name));
    }
    let values =
        arguments.iter().map(|argument| lowering.scalar(argument).map(Passed::Value)).collect::<Result<_>>()?;
    let symbol = Symbol {
        scope: function.scope.clone(),
        entity: Rc::new(Entity { name: function.name.clone(), ..Entity::default() }),
    };
    let key = (symbol.clone(), lowering.frames.of(&function.scope).number);
    let id = match lowering.instances.statement_functions.get(&key) {
        Some(&known) => known,
        None => lowering.reading(Part::Value, &symbol, |lowering| {
            let id = lowering.builder.open_procedure(&function.name, function.span);
            let body = lowering
                .in_scope(&function.scope, |lowering| lowering.apart(|lowering| lower_formula(lowering, id, function)));
            lowering.builder.close_procedure(body.as_ref().map(|(body, ())| body.clone()).unwrap_or_default());
            body.map(|_| id)
        })?,
    };
    lowering.instances.statement_functions.insert(key, id);
    lowering
        .builder
        .call_procedure(id, values)
        .ok_or_else(|| intrinsics::unsuited(lowering.builder.span, &function.name))
}

fn lower_formula(
    lowering: &mut Lowering,
    id: ProcedureId,
    StatementFunction { scope, name, dummies, value, .. }: &StatementFunction,
) -> Result<()> {
    let type_of = |lowering: &mut Lowering, name: &str| {
        let symbol = lowering.symbol(name)?.unwrap_or_else(|| implicit_symbol(scope, name));
        lowering.symbol_type(&symbol)
    };
    let mut parameters = Vec::new();
    for dummy in dummies {
        let ty = type_of(lowering, dummy)?;
        let (_, local) = lowering.apart(|lowering| lowering.declare(dummy, ty, Vec::new()))?;
        let var = lowering.var(&local)?;
        lowering.builder.vars[var].origin = Origin::Parameter;
        parameters.push(Parameter { var, reference: None });
        lowering.frames.top_mut().give_name(dummy, local);
    }
    let ty = type_of(lowering, name)?.value().ok_or_else(|| intrinsics::unsuited(lowering.builder.span, name))?;
    let result = lowering.builder.vars.local(&format!("{name}_value"), ty);
    lowering.builder.set_signature(id, parameters, Some(result));
    lowering.scalar(value).map(|value| lowering.builder.set(result, value))
}
