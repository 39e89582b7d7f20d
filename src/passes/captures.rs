//! Gives each procedure parameters of its own for the outer variables that it uses, and drops those that it never uses.
//!
//! Needs nothing. Afterwards a procedure's body names no variable of its callers, other than pointees and shared arrays.

use std::collections::BTreeMap;

use crate::ir::{
    Dim, Expr, ExprKind, Origin, Parameter, ProcedureId, Stmt, Type, Var, VarId, VarSet, Vars, calls, visit,
};

/// A lower bound that has become a parameter.
struct PassedBound {
    argument: usize,
    dimension: usize,
}

pub fn lift(body: &mut [Stmt], vars: &mut Vars) {
    let procedures = calls::reached(body, vars);
    let bounds: BTreeMap<_, _> = procedures.iter().map(|&id| (id, own_parameters(id, vars))).collect();
    change_calls(body, &procedures, vars, |id, arguments| {
        for PassedBound { argument, dimension } in &bounds[&id] {
            let first = arguments[*argument].referent().map(|first| first.subscripts[*dimension].clone());
            arguments.extend(first.map(|first| first.to(Type::LONG)));
        }
    });
}

pub fn drop_unused_parameters(body: &mut [Stmt], vars: &mut Vars) {
    let mut kept: BTreeMap<ProcedureId, Vec<bool>> = BTreeMap::new();
    let retain = |kept: &BTreeMap<_, Vec<bool>>, id, arguments: &mut Vec<Expr>| {
        let mut is_kept = kept.get(&id).into_iter().flatten();
        arguments.retain(|_| is_kept.next().is_none_or(|&is_kept| is_kept));
    };
    let procedures = calls::reached(body, vars);
    // A cycle's calls are changed last, so a parameter that is only handed round in one stays.
    let recursive: Vec<ProcedureId> = procedures.iter().copied().filter(|&id| vars[id].is_recursive).collect();
    for &id in &procedures {
        if !vars[id].is_recursive {
            calls::each_mut(&mut vars.procedure_mut(id).body, &mut |id, arguments| retain(&kept, id, arguments));
        }
        // Only the strides say where an element lies.
        for array in vars[id].parameters.iter().map(|parameter| parameter.var).collect::<Vec<_>>() {
            if matches!(vars[array].origin, Origin::Parameter) {
                vars[array].dims.iter_mut().for_each(|dim| dim.extent = dim.extent.as_ref().and_then(literal));
            }
        }
        let used = vars[id].variables(vars);
        let procedure = vars.procedure_mut(id);
        let is_used: Vec<bool> = procedure.parameters.iter().map(|parameter| used.contains(&parameter.var)).collect();
        procedure.written_parameters = is_used[..procedure.written_parameters].iter().filter(|&&is| is).count();
        procedure.parameters.retain(|parameter| used.contains(&parameter.var));
        kept.insert(id, is_used);
    }

    change_calls(body, &recursive, vars, |id, arguments| retain(&kept, id, arguments));
}

/// Changes the calls in `body` and in the bodies of `callers`.
pub fn change_calls(
    body: &mut [Stmt],
    callers: &[ProcedureId],
    vars: &mut Vars,
    mut change: impl FnMut(ProcedureId, &mut Vec<Expr>),
) {
    calls::each_mut(body, &mut change);
    callers.iter().for_each(|&id| calls::each_mut(&mut vars.procedure_mut(id).body, &mut change));
}

fn own_parameters(id: ProcedureId, vars: &mut Vars) -> Vec<PassedBound> {
    let (mut procedure, mut bounds, mut renamed) = (vars[id].clone(), Vec::new(), BTreeMap::new());
    for argument in procedure.written_parameters..procedure.parameters.len() {
        let outer = vars[procedure.parameters[argument].var].clone();
        if matches!(outer.origin, Origin::Pointee | Origin::Shared { .. }) {
            continue;
        }
        let mut own_dim = |(dimension, dim): (usize, &Dim)| {
            let lower = literal(&dim.lower).unwrap_or_else(|| {
                let var = vars.scalar(&format!("{}_lower{}", outer.name, dimension + 1), Type::LONG, Origin::Parameter);
                procedure.parameters.push(Parameter { var, reference: None });
                bounds.push(PassedBound { argument, dimension });
                vars.read(var)
            });
            // A stride that turns out not to fit its arguments becomes a parameter when the calls are final.
            Dim {
                lower,
                extent: dim.extent.as_ref().and_then(literal),
                stride: literal(&dim.stride).unwrap_or(Expr::long(0)),
            }
        };
        let dims = outer.dims.iter().enumerate().map(&mut own_dim).collect();
        let own = vars.add(Var::new(outer.name, outer.ty, dims, Origin::Parameter));
        let outer = std::mem::replace(&mut procedure.parameters[argument].var, own);
        vars.inherit(own, outer);
        renamed.insert(outer, own);
    }
    let swap = |var: VarId| renamed.get(&var).copied().unwrap_or(var);
    visit::rename_all(&mut procedure.body, &swap);
    let written = procedure.parameters[..procedure.written_parameters].iter().map(|parameter| parameter.var);
    for array in written.chain(procedure.locals.iter().copied()).collect::<VarSet>() {
        vars[array].dims.iter_mut().flat_map(Dim::exprs_mut).for_each(|bound| bound.rename_all(&swap));
    }
    *vars.procedure_mut(id) = procedure;
    bounds
}

fn literal(expr: &Expr) -> Option<Expr> {
    let is_named = matches!(expr.kind, ExprKind::Named(..));
    expr.constant().map(|value| if is_named { expr.clone() } else { Expr::literal(value.into(), expr.ty) })
}
