//! Makes a loop that finds out whether some iteration would read scratch variables before it has written them.
//!
//! It runs just enough of each iteration to tell, on copies, and changes nothing but its answer. Until it meets such a
//! read, an iteration does what it does in the serial loop. Needs a loop whose iterations pass on nothing else.

use std::collections::BTreeMap;

use super::own_copies::{Ends, array_like, each_element, in_order};
use crate::analysis::slicing;
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Hints, Label, Place, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit};
use crate::source::Span;

/// The test for a read under many conditions repeats them.
const MOST_NODES_OF_A_READER: usize = 200;

/// The loop clears `all_fresh` if it finds such a read. Each of the `scratch` variables comes with its bounds.
pub fn inspector(stmt: &Stmt, scratch: &BTreeMap<VarId, Ends>, all_fresh: VarId, vars: &mut Vars) -> Option<Stmt> {
    let (span, counted) = (stmt.span, stmt.as_for()?);
    let marks = scratch.iter().map(|(&var, block)| (var, array_like(var, "is_set", Type::Bool, block, vars))).collect();
    let watch = Watch { marks, is_fresh: vars.local("is_fresh", Type::Bool), end: vars.label() };
    vars.unreported.extend(watch.marks.values().chain([&watch.is_fresh]));
    let mut body = counted.body.clone();
    if !visit::all(&body).iter().all(|stmt| watch.can_follow(stmt)) {
        return None;
    }
    visit::lists_mut(&mut body, &mut |list| {
        *list = list.drain(..).flat_map(|it| watch.instrumented(it, vars)).collect()
    });

    let (written, declared) = (visit::writes(&counted.body), visit::declared(&counted.body));
    let is_shared = |var: &VarId| vars[*var].is_array() && !declared.contains(var) && !scratch.contains_key(var);
    let (shared, own): (VarSet, VarSet) = written.iter().copied().partition(is_shared);
    let mut slice = watch.slice(&body, &shared, vars)?;
    let is_carried = |var: &VarId| !vars[*var].is_array() && !scratch.contains_key(var);
    if Flow::of(&slice).exposed.intersection(&own).any(is_carried) {
        return None;
    }

    // The arrays that it declares are the loop's too, so what their bounds read keeps its name.
    let in_bounds = vars.bound_reads(&slice);
    let mut start = Vec::new();
    for var in &(&(&visit::mentions(&slice) & &own) - &declared) - &in_bounds {
        let copy = array_like(var, "own", vars[var].ty, scratch.get(&var).unwrap_or(&Ends::new()), vars);
        visit::rename(&mut slice, var, copy);
        start.push(Stmt::new(span, StmtKind::Declare(copy)));
    }
    for (var, &mark) in &watch.marks {
        start.extend([Stmt::new(span, StmtKind::Declare(mark)), cleared(span, mark, &scratch[var], vars)]);
    }
    start.extend([
        Stmt::new(span, StmtKind::Declare(watch.is_fresh)),
        Stmt::set(span, watch.is_fresh, Expr::bool(true), vars),
    ]);
    let verdict = Stmt::set(span, all_fresh, vars.read(all_fresh).and(vars.read(watch.is_fresh)), vars);
    let body = [start, vec![Stmt::new(span, StmtKind::Block(watch.end, slice)), verdict]].concat();
    let index = vars.local(&vars[counted.index].name.clone(), vars[counted.index].ty);
    let mut nest = [Stmt::counted(span, For { hints: Hints::default(), ..counted.around(body) })];
    if !in_bounds.contains(&counted.index) {
        visit::rename(&mut nest, counted.index, index);
    }
    visit::relabel(&mut nest, vars);
    visit::walk_mut(&mut nest, &mut |inner| {
        if let StmtKind::For(each) = &mut inner.kind {
            each.hints = Hints { implied: true, order: each.hints.order, ..Hints::default() };
        }
    });
    nest.into_iter().next()
}

fn cleared(span: Span, mark: VarId, block: &Ends, vars: &mut Vars) -> Stmt {
    let clear = |at: &[Expr], vars: &Vars| {
        vec![Stmt::assign(span, Place { var: mark, subscripts: at.to_vec() }, Expr::bool(false), vars)]
    };
    in_order(each_element(span, block, vars, clear))
}

struct Watch {
    /// For each scratch variable: which of its elements this iteration has written.
    marks: BTreeMap<VarId, VarId>,
    is_fresh: VarId,
    /// Of the iteration.
    end: Label,
}

impl Watch {
    /// The part of an instrumented `body` that leads to the answer. `None` unless that can do without its stores to
    /// the `shared` arrays.
    fn slice(&self, body: &[Stmt], shared: &VarSet, vars: &Vars) -> Option<Vec<Stmt>> {
        let last_check = body.iter().rposition(|stmt| visit::writes(stmt.alone()).contains(&self.is_fresh))?;
        let body = &body[..=last_check];
        let slice = slicing::slice(body, &[self.is_fresh].into(), vars, |var| !shared.contains(&var));
        let needs_stores = !(&visit::mentions(&slice) & shared).is_disjoint(&visit::writes(body));
        (!needs_stores && visit::output(&slice).is_none()).then_some(slice)
    }

    fn can_follow(&self, stmt: &Stmt) -> bool {
        let is_watched = |part: &Expr| part.var().is_some_and(|var| self.marks.contains_key(&var));
        let is_passed = |part: &Expr| matches!(part.kind, ExprKind::Reference(..)) && is_watched(part);
        let is_plain =
            |expr: &&Expr| !expr.any(&is_watched) || (!expr.any(&is_passed) && expr.size() <= MOST_NODES_OF_A_READER);
        stmt.exprs().iter().all(is_plain)
    }

    fn instrumented(&self, stmt: Stmt, vars: &Vars) -> Vec<Stmt> {
        let span = stmt.span;
        let stale = stmt.exprs().into_iter().fold(Expr::bool(false), |any, expr| any.or(self.reads_stale(expr, vars)));
        let give_up =
            vec![Stmt::set(span, self.is_fresh, Expr::bool(false), vars), Stmt::new(span, StmtKind::Leave(self.end))];
        let check = stale.constant().is_none().then(|| Stmt::when(span, stale, give_up));
        let subscripts =
            if let StmtKind::Assign(place, _) = &stmt.kind { place.subscripts.clone() } else { Vec::new() };
        let mark = stmt.target().and_then(|var| self.marks.get(&var));
        let mark = mark.map(|&var| Stmt::assign(span, Place { var, subscripts }, Expr::bool(true), vars));
        check.into_iter().chain(mark).chain([stmt]).collect()
    }

    /// It evaluates only what `expr` would, and nothing after a stale read.
    fn reads_stale(&self, expr: &Expr, vars: &Vars) -> Expr {
        let stale = |part: &Expr| self.reads_stale(part, vars);
        let only_if = |condition: Expr, part: &Expr| {
            Some(stale(part)).filter(|it| it.constant().is_none()).map_or(Expr::bool(false), |it| condition.and(it))
        };
        match &expr.kind {
            ExprKind::Binary(BinaryOp::And, left, right) => stale(left).or(only_if((**left).clone(), right)),
            ExprKind::Binary(BinaryOp::Or, left, right) => stale(left).or(only_if(!(**left).clone(), right)),
            ExprKind::Select(condition, then, otherwise) => {
                stale(condition).or(only_if((**condition).clone(), then)).or(only_if(!(**condition).clone(), otherwise))
            }
            _ => {
                let mark = Place::of(expr).and_then(|place| Some(Place { var: *self.marks.get(&place.var)?, ..place }));
                let operands = expr.operands().into_iter().map(stale);
                operands.chain(mark.map(|mark| !mark.read(vars))).fold(Expr::bool(false), Expr::or)
            }
        }
    }
}
