//! Makes the strides of array parameters agree with the arrays that are passed, whose layout scheduling may have changed.
//!
//! Needs calls whose references move by a fixed stride along each axis. A stride that some call contradicts becomes the
//! constant that all calls share, or else a parameter.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Expr, Origin, Parameter, ProcedureId, Rows, Stmt, Type, Vars, calls};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stride {
    procedure: ProcedureId,
    parameter: usize,
    axis: usize,
}

/// `bodies` are all the statements of a site outside its procedures.
pub fn fit(bodies: &mut [&mut Vec<Stmt>], vars: &mut Vars) {
    let procedures = calls::reached_from(bodies.iter().map(|body| body.as_slice()), vars);
    // Those that have become constants, and the positions of those that have become parameters.
    let (mut changed, mut positions) = (BTreeSet::new(), BTreeMap::new());
    loop {
        let (mut passed, mut wrong) = (BTreeMap::<Stride, BTreeSet<Option<i64>>>::new(), BTreeSet::new());
        let all = bodies.iter().map(|body| &***body).chain(procedures.iter().map(|&id| &*vars[id].body));
        for body in all {
            calls::each(body, &mut |id, arguments| {
                for (stride, actual) in strides_of(id, arguments, vars) {
                    passed.entry(stride).or_default().insert(actual.constant());
                    let is_right = positions.contains_key(&stride) || agrees(stride, &actual, arguments, vars);
                    wrong.extend((!is_right).then_some(stride));
                }
            });
        }
        if wrong.is_empty() {
            return;
        }

        for stride in wrong {
            let array = vars[stride.procedure].parameters[stride.parameter].var;
            vars[array].dims[stride.axis].stride = match Vec::from_iter(&passed[&stride])[..] {
                [&Some(constant)] if changed.insert(stride) => Expr::long(constant),
                _ => {
                    let name = format!("{}_stride{}", vars[array].name, stride.axis + 1);
                    let var = vars.scalar(&name, Type::LONG, Origin::Parameter);
                    positions.insert(stride, vars[stride.procedure].parameters.len());
                    vars.procedure_mut(stride.procedure).parameters.push(Parameter { var, reference: None });

                    vars.read(var)
                }
            };
        }
        // The strides that calls pass are worked out afresh, since those of the callers' own parameters have changed.
        let extend = |body: &mut [Stmt], vars: &Vars| {
            calls::each_mut(body, &mut |id, arguments| {
                arguments.resize(vars[id].parameters.len(), Expr::long(0));
                for (stride, actual) in strides_of(id, arguments, vars) {
                    positions.get(&stride).into_iter().for_each(|&at| arguments[at] = actual.clone());
                }
            })
        };
        bodies.iter_mut().for_each(|body| extend(body, vars));
        procedures.iter().for_each(|&id| vars.rewrite_procedure(id, |body, vars| extend(body, vars)));
    }
}

/// Whether a call can pass its arrays by their addresses.
pub fn are_fixed(id: ProcedureId, arguments: &[Expr], vars: &Vars) -> bool {
    arguments.iter().zip(&vars[id].parameters).all(|(argument, parameter)| {
        let array = &vars[parameter.var];
        let is_fixed = |axis| argument.stride_along(axis, vars).is_some();
        !array.is_array()
            || array.is_pointee()
            || (!crosses_rows(argument, vars) && (0..array.dims.len()).all(is_fixed))
    })
}

/// A listed row has strides of its own after the first, which only the list knows.
fn crosses_rows(argument: &Expr, vars: &Vars) -> bool {
    match argument.referent_var().and_then(|var| vars[var].rows()) {
        Some(Rows::BehindPointers(outer)) => argument.operands()[..outer].iter().any(|at| at.has_axis()),
        Some(Rows::Listed(outer)) => {
            argument.operands().iter().enumerate().any(|(dim, at)| dim != outer && at.has_axis())
        }
        None => false,
    }
}

/// Leaves out an axis that the argument does not move along, where it is one element.
fn strides_of(procedure: ProcedureId, arguments: &[Expr], vars: &Vars) -> Vec<(Stride, Expr)> {
    let arrays = vars[procedure].parameters.iter().map(|parameter| &vars[parameter.var]).enumerate();
    let axes = arrays
        .filter(|(_, array)| matches!(array.origin, Origin::Parameter))
        .flat_map(|(parameter, array)| (0..array.dims.len()).map(move |axis| Stride { procedure, parameter, axis }));
    axes.filter_map(|stride| Some((stride, arguments[stride.parameter].stride_along(stride.axis, vars)?.simplified())))
        .filter(|(_, actual)| !actual.is_literal(0))
        .collect()
}

fn agrees(stride: Stride, actual: &Expr, arguments: &[Expr], vars: &Vars) -> bool {
    let parameters = &vars[stride.procedure].parameters;
    let mut declared = vars[parameters[stride.parameter].var].dims[stride.axis].stride.clone();
    declared.rewrite(&mut |part| {
        let at = parameters.iter().position(|parameter| part.var() == Some(parameter.var) && !part.is_load())?;
        Some(arguments[at].as_value(vars))
    });
    let declared = declared.to(Type::LONG).simplified();
    declared == *actual || declared.constant().is_some_and(|declared| actual.constant() == Some(declared))
}
