//! Puts a procedure's statements in the place of its call, so that the analysis sees them and the schedule can use them.
//!
//! Needs [`captures`](super::captures). Afterwards the calls that remain pass their arrays by address, and neither
//! stop nor work with their warp or block. Each expansion is recorded, and [`restore`] makes a call of it again if scheduling has
//! left it whole.

mod binding;
mod budget;
pub mod restore;

use binding::Binding;
pub use budget::Budget;
use budget::Obstacle;
use restore::{Expansion, Expansions};

use super::{simplify, strides};
use crate::diagnostic::{Result, unsupported};
use crate::ir::{
    Callee, Effect, Expr, ExprKind, Function, Origin, ProcedureId, Stmt, VarId, VarSet, Vars, calls, structure, visit,
};
use crate::source::Span;

/// Expansions inside this many others are not recorded, which keeps the records linear in the code.
const DEEPEST_RECORD: usize = 6;

struct Inliner<'a> {
    vars: &'a mut Vars,
    budget: Budget,
    rereads_bounds: bool,
    expansions: Expansions,
    depth: usize,
    /// How many expansions so far may skip a load that their calls would make. Only what they load will be on the
    /// device, so neither they nor those around them can become calls again.
    lazy: usize,
    /// Of the region's loops.
    indices: VarSet,
}

/// `rereads_bounds` if the language evaluates a loop's bound before each iteration.
pub fn run(body: &mut Vec<Stmt>, rereads_bounds: bool, vars: &mut Vars) -> Result<Expansions> {
    let budget = Budget::of(body, vars);
    let indices = visit::all(body).iter().filter_map(|stmt| Some(stmt.as_for()?.index)).collect();
    let mut inliner =
        Inliner { vars, budget, indices, rereads_bounds, expansions: Expansions::default(), depth: 0, lazy: 0 };
    *body = inliner.list(std::mem::take(body))?;
    Ok(inliner.expansions)
}

impl Inliner<'_> {
    fn list(&mut self, stmts: Vec<Stmt>) -> Result<Vec<Stmt>> {
        let mut done = Vec::new();
        for mut stmt in stmts {
            let span = stmt.span;
            stmt.exprs_mut().into_iter().try_for_each(|expr| self.expression(expr, span))?;
            for body in stmt.bodies_mut() {
                *body = self.list(std::mem::take(body))?;
            }
            match stmt.as_effect() {
                Some(Effect { callee: Callee::Procedure(id), arguments, result, .. })
                    if self.takes(*id, arguments, span)? =>
                {
                    let lazy = self.lazy;
                    let expanded = self.nested(|inliner| inliner.statements(*id, arguments, *result, span))?;
                    self.note_laziness(*id, arguments, || visit::surely_evaluated(&expanded));
                    if self.lazy == lazy && self.is_recorded(*id, arguments) {
                        self.expansions.statements.push(Expansion { call: stmt, span, expanded: expanded.clone() });
                    }
                    done.extend(expanded);
                }
                _ => done.push(stmt),
            }
        }
        Ok(done)
    }

    fn expression(&mut self, expr: &mut Expr, span: Span) -> Result<()> {
        let has_call = |part: &Expr| matches!(part.kind, ExprKind::Call(Function::Procedure(_), _));
        let (call, lazy) = (has_call(expr).then(|| expr.clone()), self.lazy);
        expr.operands_mut().into_iter().try_for_each(|operand| self.expression(operand, span))?;
        let ExprKind::Call(Function::Procedure(id), arguments) = &expr.kind else { return Ok(()) };
        let Some(mut formula) =
            self.vars[*id].formula().filter(|formula| self.budget.takes_formula(*id, formula, arguments, self.vars))
        else {
            return Ok(());
        };

        Binding::of_formula(*id, arguments, self.vars).apply_to(&mut formula, self.vars);
        formula.drop_dead_arms();
        self.nested(|inliner| inliner.expression(&mut formula, span))?;
        self.note_laziness(*id, arguments, || formula.surely_evaluated());
        let is_recorded = self.lazy == lazy && self.is_recorded(*id, arguments);
        *expr = formula.to(expr.ty);
        if let Some(call) = call.filter(|_| is_recorded) {
            self.expansions.expressions.push(Expansion { call, span, expanded: expr.clone() });
        }
        Ok(())
    }

    fn statements(
        &mut self,
        id: ProcedureId,
        arguments: &[Expr],
        result: Option<VarId>,
        span: Span,
    ) -> Result<Vec<Stmt>> {
        let (binding, mut stmts) = Binding::of_statement(id, arguments, result, span, self.vars);
        let mut body = self.vars[id].body.clone();
        visit::relabel(&mut body, self.vars);
        stmts.extend(binding.apply(body, span, self.vars));
        structure::keep_controls_fixed(&mut stmts, self.rereads_bounds, self.vars);
        simplify::drop_dead_code(&mut stmts);
        self.list(stmts)
    }

    fn nested<T>(&mut self, expand: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let expanded = expand(self);
        self.depth -= 1;
        expanded
    }

    fn note_laziness<'e>(&mut self, id: ProcedureId, arguments: &[Expr], evaluated: impl FnOnce() -> Vec<&'e Expr>) {
        let mut loads = Vec::new();
        for (argument, parameter) in arguments.iter().zip(&self.vars[id].parameters) {
            let passed = if parameter.reference.is_none() { argument.as_value(self.vars) } else { argument.clone() };
            passed.walk(&mut |part| loads.extend(may_fault(part, self.vars).then(|| part.clone())));
        }
        if !loads.is_empty() {
            let evaluated = evaluated();
            self.lazy += usize::from(!loads.iter().all(|load| evaluated.contains(&load)));
        }
    }

    fn is_recorded(&self, id: ProcedureId, arguments: &[Expr]) -> bool {
        self.depth < DEEPEST_RECORD
            && self.budget.obstacle(id).is_none()
            && !self.budget.is_interactive(id)
            && strides::are_fixed(id, arguments, self.vars)
    }

    /// An error if the call can neither be inlined nor stay.
    fn takes(&mut self, id: ProcedureId, arguments: &[Expr], span: Span) -> Result<bool> {
        let (procedure, is_bound) = (&self.vars[id], binding::is_possible(id, arguments, self.vars));
        let obstacle = self
            .budget
            .obstacle(id)
            .or((!strides::are_fixed(id, arguments, self.vars)).then(|| Obstacle::uneven(span)));
        let Some(obstacle) = obstacle else {
            // Only its statements can show that this is a reduction, or scratch space that each thread needs its own of.
            let is_common = |argument: &Expr| {
                argument.is_written()
                    && argument
                        .reads()
                        .iter()
                        .all(|&var| self.vars[var].host().is_some() && !self.indices.contains(&var))
            };
            let is_needed =
                !procedure.is_recursive && (self.budget.is_interactive(id) || arguments.iter().any(is_common));
            return Ok(
                is_bound && (self.budget.takes(id) || (is_needed && self.budget.spend(calls::size(&procedure.body))))
            );
        };
        if is_bound && !procedure.is_recursive && self.budget.spend(calls::size(&procedure.body)) {
            return Ok(true);
        }
        let (why, help) = match procedure.is_recursive {
            true => ("is recursive", "do that in its caller, or write the recursion as a loop"),
            false => {
                ("is called in too many places to be inlined", "do that in the region itself, or make fewer calls")
            }
        };
        let what = format!("{} in `{}`, which {why},", obstacle.what, procedure.name);
        Err(unsupported(obstacle.span, what).also(span, "called from here").at(&procedure.name).help(help))
    }
}

/// A thread's own array is there whole.
fn may_fault(part: &Expr, vars: &Vars) -> bool {
    matches!(part.kind, ExprKind::Load(array, _) if !matches!(vars[array].origin, Origin::Local))
}
