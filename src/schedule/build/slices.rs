//! Rewrites one iteration of a band for one slice of its inner loop.

use super::atomics;
use crate::analysis::idioms::Reduction;
use crate::ir::{Builtin, Callee, Cuda, Expr, For, Function, Group, Stmt, StmtKind, Type, VarSet, Vars, visit};
use crate::schedule::model::Slicing;
use crate::schedule::patterns::slices::Slices;
use crate::schedule::patterns::team::Teams;
use crate::source::Span;

/// `row` numbers the band's iterations.
pub fn rewrite(slices: &Slices, body: &mut Vec<Stmt>, row: &Expr, teams: Option<&Teams>, vars: &mut Vars) -> Slicing {
    let (span, For { label, index, .. }) = (slices.trips.span, &slices.trips.header);
    let mut stmts = body;
    let at = loop {
        match stmts.iter().position(|stmt| stmt.label() == Some(*label)) {
            Some(at) => break at,
            None => stmts = stmts.last_mut().expect("a row ends with the way in").bodies_mut().swap_remove(0),
        }
    };
    let (after, mut whole) = (stmts.split_off(at + 1), stmts.remove(at));
    whole.bodies_mut().into_iter().for_each(|body| atomics::apply(body, &slices.verdict, vars));
    let holds_split_loops = teams.is_some_and(|teams| teams.split(&whole).is_none());
    let ending = finish(&slices.verdict.reductions, after, row, teams.is_some(), span, vars);
    *stmts = [start(slices, stmts, span, vars), one_slice(whole, vars), ending].concat();
    Slicing {
        span,
        index: *index,
        trips: slices.trips.count.clone(),
        steps: slices.steps.clone() * Expr::long(slices.weight),
        holds_split_loops,
        totals: slices.totals().collect(),
    }
}

/// What comes before the loop, of which only the first slice runs all.
fn start(slices: &Slices, before: &[Stmt], span: Span, vars: &Vars) -> Vec<Stmt> {
    let reserved = slices.reserved(before, vars);
    let identity = |found: &Reduction| Stmt::set(span, found.var, found.op.neutral(vars[found.var].ty), vars);
    let (identities, resets): (Vec<Stmt>, Vec<Stmt>) = (slices.verdict.reductions.iter().map(identity))
        .partition(|start| start.target().is_some_and(|total| reserved.contains(&total)));
    let is_declaration = |stmt: &&Stmt| matches!(stmt.kind, StmtKind::Declare(var) if reserved.contains(&var));
    let (mut stmts, mut touched) = (identities.clone(), VarSet::new());
    let is_first = Expr::call(Function::Cuda(Cuda::IsFirstSlice), Vec::new(), Type::Bool);
    for stmt in before.iter().filter(|stmt| !is_declaration(stmt)) {
        let named = &visit::mentions(stmt.alone()) & &reserved;
        match stmts.last_mut().map(|last| &mut last.kind) {
            _ if named.is_empty() => stmts.push(stmt.clone()),
            _ if named.is_disjoint(&touched) && identities.iter().any(|start| start.assigns_as(stmt)) => continue,
            Some(StmtKind::If(condition, first_only, _)) if *condition == is_first => first_only.push(stmt.clone()),
            _ => stmts.push(Stmt::when(stmt.span, is_first.clone(), vec![stmt.clone()])),
        }
        touched.extend(named);
    }
    stmts.extend((!resets.is_empty()).then(|| Stmt::when(span, !is_first, resets)));
    stmts
}

fn one_slice(whole: Stmt, vars: &mut Vars) -> Vec<Stmt> {
    let Stmt { span, kind: StmtKind::For(mut sliced) } = whole else { return vec![whole] };
    let index = vars[sliced.index].clone();
    let whole = vec![sliced.first.unwidened().clone(), sliced.bound.unwidened().clone()];
    let far_end = if sliced.inclusive { ("last", Cuda::SliceLast) } else { ("end", Cuda::SliceEnd) };
    let ends = [(&mut sliced.first, ("first", Cuda::SliceFirst)), (&mut sliced.bound, far_end)];
    let bounds = ends.map(|(end, (role, function))| {
        let var = vars.local(&format!("{}_{role}", index.name), end.ty.common(index.ty));
        *end = vars.read(var);
        Stmt::set(span, var, Expr::call(Function::Cuda(function), whole.clone(), Type::LONG), vars)
    });
    bounds.into_iter().chain([Stmt::counted(span, *sliced)]).collect()
}

/// The last slice to post its totals merges them all, and runs what comes after the loop.
fn finish(
    totals: &[Reduction],
    after: Vec<Stmt>,
    row: &Expr,
    has_team: bool,
    span: Span,
    vars: &mut Vars,
) -> Vec<Stmt> {
    if after.is_empty() {
        return after;
    }
    let (is_last, round) = (vars.local("is_last", Type::Bool), (!has_team).then(|| vars.local("round", Type::INT)));
    let place: Vec<Expr> = round.map(|round| vars.read(round)).into_iter().chain([row.clone()]).collect();
    let posted = place.iter().cloned().chain(totals.iter().map(|found| vars.read(found.var))).collect();
    let post = Stmt::call(span, Callee::Builtin(Builtin::PostSlice), posted, Some(is_last));
    let merge = |(found, number): (&Reduction, i64)| {
        let mut arguments = [vec![vars.read(found.var)], place.clone(), vec![Expr::int(number)]].concat();
        arguments.extend(has_team.then(|| found.op.neutral(vars[found.var].ty)));
        Stmt::call(span, Callee::Merge(Group::Slices, found.op), arguments, Some(found.var))
    };
    let merges: Vec<Stmt> = totals.iter().zip(0..).map(merge).collect();
    let Some(round) = round else { return vec![post, Stmt::when(span, vars.read(is_last), [merges, after].concat())] };
    let label = vars.label();
    let is_done = Stmt::when(span, !vars.read(is_last), vec![Stmt::new(span, StmtKind::Leave(label))]);
    let rounds = For::counting(label, round, Expr::int(0), Expr::int(1), [vec![post, is_done], merges].concat());
    vec![Stmt::counted(span, rounds), Stmt::when(span, vars.read(is_last), after)]
}
