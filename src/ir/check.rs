//! Checks the invariants that the head of this module states. A failure is a bug in acc2cu.

use super::{
    BinaryOp, Expr, ExprKind, Function, Label, Parameter, ProcedureId, Stmt, StmtKind, Type, Use, VarId, Vars, calls,
    visit,
};
use crate::source::Span;

/// The first broken invariant, and where.
pub fn check(stmts: &[Stmt], vars: &Vars) -> Result<(), (Span, &'static str)> {
    for id in calls::reached(stmts, vars) {
        let procedure = &vars[id];
        let own = procedure.parameters.iter().map(|parameter| parameter.var).chain(procedure.locals.clone()).collect();
        if !visit::mentions(&procedure.body).is_subset(&own) {
            return Err((procedure.span, "a procedure names a variable that is not its own"));
        }
        check_list(&procedure.body, vars, &mut Vec::new())?;
    }
    check_list(stmts, vars, &mut Vec::new())
}

fn call_fault(id: ProcedureId, arguments: &[Expr], vars: &Vars) -> Option<&'static str> {
    let fits = |(argument, parameter): (&Expr, &Parameter)| match (&argument.kind, parameter.reference) {
        (ExprKind::Reference(.., how), stated) => {
            (*how == Use::Read) == stated.is_none_or(|stated| stated == Use::Read)
        }
        (_, None | Some(Use::Read)) => argument.ty == vars[parameter.var].ty && !vars[parameter.var].is_array(),
        _ => false,
    };
    let parameters = &vars[id].parameters;
    (arguments.len() != parameters.len() || !arguments.iter().zip(parameters).all(fits))
        .then_some("a call's arguments do not fit its parameters")
}

fn check_list(stmts: &[Stmt], vars: &Vars, enclosing: &mut Vec<Label>) -> Result<(), (Span, &'static str)> {
    for stmt in stmts {
        let mistyped = stmt.exprs().into_iter().any(|expr| expr.any(&|part| !is_well_typed(part, vars)));
        let fault = match &stmt.kind {
            _ if mistyped => Some("an expression's operands do not fit it"),
            StmtKind::Assign(place, value) | StmtKind::Atomic(place, _, value)
                if value.ty != vars[place.var].ty || !subscripts_fit(place.var, &place.subscripts, vars) =>
            {
                Some("an assignment does not fit its place")
            }
            StmtKind::If(condition, ..) if condition.ty != Type::Bool => Some("a condition is not logical"),
            StmtKind::Leave(label) if !enclosing.contains(label) => Some("a jump has no target around it"),
            StmtKind::For(counted) if counted.changes_its_control() => Some("a loop's body changes its control"),
            StmtKind::Effect(effect) => effect.procedure().and_then(|id| call_fault(id, &effect.arguments, vars)),
            _ => None,
        };
        if let Some(fault) = fault {
            return Err((stmt.span, fault));
        }
        let depth = enclosing.len();
        enclosing.extend(stmt.label());
        stmt.bodies().into_iter().try_for_each(|body| check_list(body, vars, enclosing))?;
        enclosing.truncate(depth);
    }
    Ok(())
}

fn subscripts_fit(var: VarId, subscripts: &[Expr], vars: &Vars) -> bool {
    let pointers = usize::from(vars[var].is_pointee());
    let fits =
        |(at, subscript): (usize, &Expr)| if at < pointers { subscript.ty.is_pointer() } else { subscript.ty.is_int() };
    vars[var].dims.len() == subscripts.len() && subscripts.iter().enumerate().all(fits)
}

fn is_well_typed(expr: &Expr, vars: &Vars) -> bool {
    match &expr.kind {
        ExprKind::Int(value) => expr.ty.limits().is_some() || (expr.ty.is_pointer() && *value == 0),
        ExprKind::Real(_) => expr.ty.is_real(),
        ExprKind::Var(var) | ExprKind::Named(var, _) => vars[*var].ty == expr.ty && !vars[*var].is_array(),
        ExprKind::Load(var, subscripts) | ExprKind::Reference(var, subscripts, _) => {
            vars[*var].ty == expr.ty && subscripts_fit(*var, subscripts, vars)
        }
        ExprKind::Unary(_, operand) => operand.ty == expr.ty,
        ExprKind::Binary(BinaryOp::Shl | BinaryOp::Shr, left, right) => left.ty == expr.ty && right.ty.is_int(),
        ExprKind::Binary(op, left, right) => {
            left.ty == right.ty && expr.ty == if op.is_comparison() { Type::Bool } else { left.ty }
        }
        ExprKind::Select(condition, then, otherwise) => {
            condition.ty == Type::Bool && then.ty == expr.ty && otherwise.ty == expr.ty
        }
        ExprKind::Call(Function::Procedure(id), arguments) => call_fault(*id, arguments, vars).is_none(),
        ExprKind::Convert(_) | ExprKind::Call(..) | ExprKind::Overlap(..) | ExprKind::AnyOverlap(_) => true,
    }
}
