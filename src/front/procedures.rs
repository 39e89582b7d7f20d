//! Adds the user's procedures to the IR, and the calls to them. Each is lowered once, and its effects are summarised.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::builder::{Builder, drop_needless_declarations};
use crate::ir::flow::Flow;
use crate::ir::{
    Callee, Effect, Expr, ExprKind, Function, Origin, Parameter, Place, Procedure, ProcedureId, Stmt, StmtKind, Use,
    VarId, VarSet, Vars, visit,
};
use crate::source::Span;

/// A call that passes an array stands in an expression only if it is this small when inlined, as it then must be.
const MOST_NODES_OF_FORMULA: usize = 200;
const MOST_NODES_TO_REPEAT: usize = 12;

pub enum Argument {
    Value(Expr),
    /// For an array parameter, the subscripts hold an [`Expr::axis`] for each of its dimensions.
    Variable(Place),
}

#[derive(Default)]
pub struct Procedures {
    /// Those whose bodies are being lowered, outermost first, each with the first variable that it added.
    open: Vec<(ProcedureId, VarId)>,
    /// Those that have called an open one, directly or not, and whose summaries are therefore not final.
    unsettled: BTreeSet<ProcedureId>,
    /// The open ones that have been called.
    reentered: BTreeSet<ProcedureId>,
    /// For those that only compute an expression: about how many nodes it has when all its calls are inlined.
    formula_sizes: BTreeMap<ProcedureId, usize>,
}

impl Builder {
    /// The local variables that are added from now until it is closed belong to it.
    pub fn open_procedure(&mut self, name: &str, span: Span) -> ProcedureId {
        let id = ProcedureId(self.vars.procedures.len());
        self.vars.procedures.push(Arc::new(Procedure { name: name.to_owned(), span, ..Procedure::default() }));
        self.procedures.open.push((id, VarId(self.vars.ids().len() as u32)));
        id
    }

    /// Must come before any call, and may be repeated until then. Any [`Use`] will do for a reference.
    pub fn set_signature(&mut self, id: ProcedureId, parameters: Vec<Parameter>, result: Option<VarId>) {
        let procedure = self.vars.procedure_mut(id);
        (procedure.written_parameters, procedure.result) = (parameters.len(), result);
        procedure.parameters = parameters;
    }

    /// Ends the innermost open procedure. One whose lowering has failed is closed with an empty body.
    pub fn close_procedure(&mut self, mut body: Vec<Stmt>) {
        let Some((id, first_own)) = self.procedures.open.pop() else { return };
        drop_needless_declarations(&mut body, &self.vars);
        self.vars.procedure_mut(id).body = body;
        let mut locals = self.vars[id].variables(&self.vars);
        locals
            .retain(|&var| var >= first_own && matches!(self.vars[var].origin, Origin::Local | Origin::Shared { .. }));
        self.vars.procedure_mut(id).locals = locals;
        summarise(id, &mut self.vars);

        self.procedures.reentered.remove(&id);
        if !self.procedures.unsettled.contains(&id) {
            let size = self.vars[id].formula().map(|formula| self.procedures.size(&formula));
            self.procedures.formula_sizes.extend(size.map(|size| (id, size)));
        } else if self.procedures.reentered.is_empty() {
            settle(&std::mem::take(&mut self.procedures.unsettled), &mut self.vars);
        }
    }

    /// `arguments` has one entry for each parameter of the signature. Returns the result, if there is one.
    pub fn call_procedure(&mut self, id: ProcedureId, arguments: Vec<Argument>) -> Option<Expr> {
        let procedure = self.vars.procedures[id.0].clone();
        let passed = |(argument, parameter): (Argument, &Parameter)| {
            let ty = self.vars[parameter.var].ty;
            match argument {
                Argument::Variable(Place { var, subscripts }) if parameter.reference.is_some() => {
                    Expr { ty: self.vars[var].ty, kind: ExprKind::Reference(var, subscripts, Use::Update) }
                }
                Argument::Variable(place) => place.read(&self.vars).to(ty),
                Argument::Value(value) => value.to(ty),
            }
        };
        let mut arguments: Vec<Expr> = arguments.into_iter().zip(&procedure.parameters).map(passed).collect();
        if self.procedures.is_settled_for_call(id) {
            let before = follow_summary(&procedure, &mut arguments, self.span, &mut self.vars);
            self.stmts.extend(before);
        }
        let ty = procedure.result.map(|result| self.vars[result].ty);
        let has_arrays = procedure.parameters.iter().any(|parameter| self.vars[parameter.var].is_array());
        let size = self.procedures.formula_sizes.get(&id);
        if let Some(ty) = ty.filter(|_| size.is_some_and(|&size| !has_arrays || size <= MOST_NODES_OF_FORMULA)) {
            let operand = |(argument, parameter): (Expr, &Parameter)| match argument.as_value(&self.vars) {
                _ if self.vars[parameter.var].is_array() => argument,
                value if has_arrays && value.size() > MOST_NODES_TO_REPEAT => {
                    self.snapshot(&self.vars[parameter.var].name.clone(), value)
                }
                value => value,
            };
            let operands = arguments.into_iter().zip(&procedure.parameters).map(operand).collect();
            return Some(Expr::call(Function::Procedure(id), operands, ty));
        }
        let result = ty.map(|ty| self.vars.local(&format!("{}_result", procedure.name), ty));
        self.vars.temporaries.extend(result);
        self.stmts.push(Stmt::call(self.span, Callee::Procedure(id), arguments, result));
        result.map(|result| self.vars.read(result))
    }
}

impl Procedures {
    /// Whether the callee's summary is final. If not, neither are those of the procedures on the way back to it.
    fn is_settled_for_call(&mut self, callee: ProcedureId) -> bool {
        if self.open.iter().any(|(open, _)| *open == callee) {
            self.reentered.insert(callee);
        } else if !self.unsettled.contains(&callee) {
            return true;
        }
        let in_cycle = self.open.iter().map(|(open, _)| *open).skip_while(|open| !self.reentered.contains(open));
        self.unsettled.extend(in_cycle);
        false
    }

    fn size(&self, expr: &Expr) -> usize {
        let own = if let ExprKind::Call(Function::Procedure(id), _) = &expr.kind { self.formula_sizes[id] } else { 1 };
        expr.operands().into_iter().map(|operand| self.size(operand)).fold(own, usize::saturating_add)
    }
}

/// Makes parameters of the outer variables that it uses, and finds the use of each. Returns whether anything changed.
fn summarise(id: ProcedureId, vars: &mut Vars) -> bool {
    let procedure = &vars[id];
    let mut parameters = procedure.parameters.clone();
    let own: VarSet = parameters.iter().map(|parameter| parameter.var).chain(procedure.locals.clone()).collect();
    let outer = &procedure.variables(vars) - &own;
    parameters.extend(outer.into_iter().map(|var| Parameter { var, reference: Some(Use::Read) }));

    let (written, flow) = (visit::writes(&procedure.body), Flow::of(&procedure.body));
    for Parameter { var, reference } in &mut parameters {
        let is_overwritten = flow.assigned.contains(var) && !flow.exposed.contains(var) && !procedure.is_recursive;
        *reference = reference.map(|_| match written.contains(var) {
            false => Use::Read,
            true if is_overwritten && !vars[*var].is_array() => Use::Overwrite,
            true => Use::Update,
        });
    }
    let has_changed = parameters != procedure.parameters;
    vars.procedure_mut(id).parameters = parameters;
    has_changed
}

/// Gives each reference its use, and adds the outer variables. Returns what must run before the call.
fn follow_summary(procedure: &Procedure, arguments: &mut Vec<Expr>, span: Span, vars: &mut Vars) -> Vec<Stmt> {
    let missing = procedure.parameters.iter().skip(arguments.len());
    arguments.extend(missing.map(|parameter| vars.whole(parameter.var, Use::Read)));
    let mut before = Vec::new();
    for (argument, parameter) in arguments.iter_mut().zip(&procedure.parameters) {
        match (&mut argument.kind, parameter.reference) {
            (ExprKind::Reference(.., stated), Some(found)) => *stated = found,
            (_, Some(found @ (Use::Update | Use::Overwrite))) => {
                let copy = vars.local(&vars[parameter.var].name.clone(), argument.ty);
                before.push(Stmt::set(span, copy, std::mem::replace(argument, vars.whole(copy, found)), vars));
            }
            _ => {}
        }
    }
    before
}

/// Finds the summaries of procedures that call each other, as the least ones that agree with their bodies.
fn settle(cycle: &BTreeSet<ProcedureId>, vars: &mut Vars) {
    for &id in cycle {
        let procedure = vars.procedure_mut(id);
        procedure.is_recursive = true;
        procedure.parameters.iter_mut().flat_map(|parameter| &mut parameter.reference).for_each(|it| *it = Use::Read);
    }
    loop {
        for &id in cycle {
            let (mut body, first_new) = (vars[id].body.clone(), vars.ids().len());
            visit::lists_mut(&mut body, &mut |list| {
                *list = std::mem::take(list).into_iter().flat_map(|stmt| with_summary(stmt, vars)).collect();
            });
            let added: VarSet = vars.ids().skip(first_new).collect();
            let procedure = vars.procedure_mut(id);
            procedure.body = body;
            procedure.locals.extend(added);
        }
        if cycle.iter().filter(|&&id| summarise(id, vars)).count() == 0 {
            return;
        }
    }
}

fn with_summary(mut stmt: Stmt, vars: &mut Vars) -> Vec<Stmt> {
    let mut stmts = Vec::new();
    if let StmtKind::Effect(effect) = &mut stmt.kind
        && let Effect { callee: Callee::Procedure(id), arguments, .. } = &mut **effect
    {
        stmts = follow_summary(&vars.procedures[id.0].clone(), arguments, stmt.span, vars);
    }
    stmts.push(stmt);
    stmts
}
