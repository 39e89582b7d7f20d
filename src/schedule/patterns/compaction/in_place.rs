//! Compacts an array into itself.
//!
//! If no store gets ahead of the reads, every read sees the element's old value. A tile stores only once all earlier
//! ones have posted their totals, so it is enough that each iteration reads before its tile posts.

use super::Compaction;
use crate::analysis::accesses::constant_difference;
use crate::analysis::appends::{Cursor, List};
use crate::analysis::closed_forms::ClosedForms;
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Place, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit};
use crate::schedule::band::Band;

/// More elements would not stay in registers.
const MOST_TRIPS_TO_UNROLL: i64 = 12;

/// Writes out the short loops that read one of the `arrays`, as `p(:, k) = p(:, i)` does.
pub fn unroll_reads(body: &mut Vec<Stmt>, arrays: &VarSet, vars: &Vars) {
    let is_wanted = |counted: &&For| {
        !visit::reads(&counted.body).is_disjoint(arrays)
            && visit::all(&counted.body).iter().all(|stmt| stmt.label().is_none())
            && visit::escapes(&counted.body).is_empty()
            && visit::declared(&counted.body).iter().all(|&var| !vars[var].is_array())
    };
    let mut unrolled = |list: &mut Vec<Stmt>| {
        for stmt in std::mem::take(list) {
            let short = |counted: &For| counted.constant_trips().filter(|&trips| trips <= MOST_TRIPS_TO_UNROLL);
            let Some((counted, trips)) = stmt.as_for().filter(is_wanted).and_then(|it| Some((it, short(it)?))) else {
                list.push(stmt);
                continue;
            };
            let index_at = |trip| counted.index_after(Expr::long(trip)).simplified().to(vars[counted.index].ty);
            for trip in 0..trips {
                let mut copy = counted.body.clone();
                visit::rewrite_exprs(&mut copy, &mut |part| {
                    (*part == vars.read(counted.index)).then(|| index_at(trip))
                });
                list.extend(copy);
            }
            list.push(Stmt::set(stmt.span, counted.index, index_at(trips), vars));
        }
    };
    // Only the innermost loops, so that the body grows by a bounded factor.
    if visit::all(body).iter().filter(|stmt| stmt.as_for().is_some()).all(|it| !visit::has_loop(&it.bodies().concat()))
    {
        visit::lists_mut(body, &mut unrolled);
    }
}

/// Has the compaction keep what the list's other reads find, and adds the tests that the stores start behind them.
pub fn read_first(band: &Band, list: &List, compaction: &mut Compaction, vars: &mut Vars) -> Option<()> {
    let ([cursor], [root]) = (&list.cursors[..], &band.loops[..]) else { return None };
    let front = cursor.front.as_ref().filter(|_| !cursor.is_read)?;
    let (forms, span, header) = (ClosedForms::of(&compaction.body), root.stmt.span, &root.trips.header);
    let in_trip = |place: &Place, index: Expr| {
        let mut subscript = place.subscripts[cursor.dimension].clone();
        subscript.substitute(header.index, &index);
        subscript.to(Type::LONG)
    };
    let pace = |place: &Place| {
        let [now, next] = [Expr::int(0), header.step.clone()].map(|by| in_trip(place, vars.read(header.index) + by));
        constant_difference(&next, &now, vars).map(|pace| if cursor.rises { pace } else { -pace })
    };
    let (behind, not_ahead) = if cursor.rises { (BinaryOp::Lt, BinaryOp::Le) } else { (BinaryOp::Gt, BinaryOp::Ge) };
    let source = copied_from(cursor, &compaction.body).and_then(|source| forms.place(&source));
    let late = late_reads(list, &compaction.body, vars);
    let (mut reads, mut tests) = (Vec::<(&Place, Place)>::new(), Vec::new());
    for read in &list.other_reads {
        let closed = forms.place(read).filter(|closed| pace(closed).is_some_and(|pace| pace >= front.pace))?;
        let next = in_trip(&closed, header.index_after(Expr::long(1)));
        match source.as_ref().filter(|source| pace(source) == pace(&closed)) {
            // A store that has caught up with its source changes nothing.
            Some(source)
                if !late.contains(read)
                    || source.subscripts[cursor.dimension] == closed.subscripts[cursor.dimension] =>
            {
                let first = in_trip(source, header.first.clone());
                tests.extend([(not_ahead, front.start.clone(), first.clone()), (not_ahead, first, next)]);
            }
            _ if late.contains(read) => return None,
            _ => tests.push((behind, front.start.clone(), next)),
        }
        reads.push((read, closed));
    }
    if !root.counted.first.is_harmless() || root.counted.first != header.first {
        return None;
    }
    for (op, left, right) in tests {
        let gap = constant_difference(&left, &right, vars).and_then(|gap| i64::try_from(gap).ok());
        let test = Expr::binary(op, left.simplified(), right.simplified());
        match gap.map(|gap| Expr::binary(op, Expr::long(gap), Expr::long(0)).constant()) {
            Some(Some(0)) => return None,
            None if !compaction.assumptions.contains(&test) => compaction.assumptions.push(test),
            _ => {}
        }
    }
    for (read, closed) in reads {
        let load = read.read(vars);
        if !visit::all(&compaction.body).iter().flat_map(|stmt| stmt.exprs()).any(|it| it.any(&|part| *part == load)) {
            continue;
        }
        let old = vars.local(&format!("{}_old", vars[list.array].name), load.ty);
        let mut keeping = compaction.ahead.clone();
        keep_where_read(&load, old, &mut keeping, vars);
        // Loads that wait for no test can all be on their way at once.
        match Flow::of(&keeping).assigned.contains(&old) {
            true => compaction.ahead.insert(0, Stmt::set(span, old, closed.read(vars), vars)),
            false => compaction.ahead = keeping,
        }
        visit::rewrite_exprs(&mut compaction.body, &mut |part| (*part == load).then(|| vars.read(old)));
        compaction.kept.push(old);
    }
    Some(())
}

/// Assigns `old` before each statement that will evaluate `load`.
fn keep_where_read(load: &Expr, old: VarId, stmts: &mut Vec<Stmt>, vars: &Vars) {
    visit::lists_mut(stmts, &mut |list| {
        for stmt in std::mem::take(list) {
            let is_read = stmt.exprs().into_iter().fold(Expr::bool(false), |any, expr| any.or(evaluates(expr, load)));
            let keep = Stmt::set(stmt.span, old, load.clone(), vars);
            match is_read.constant() {
                Some(0) => {}
                Some(_) => list.push(keep),
                None => list.push(Stmt::when(stmt.span, is_read, vec![keep])),
            }
            list.push(stmt);
        }
    });
}

/// The condition under which `expr` evaluates its `part`.
fn evaluates(expr: &Expr, part: &Expr) -> Expr {
    let under = |test: Expr, arm: &Expr| test.and(evaluates(arm, part));
    match &expr.kind {
        _ if expr == part => Expr::bool(true),
        ExprKind::Select(test, then, otherwise) => {
            evaluates(test, part).or(under((**test).clone(), then)).or(under(!(**test).clone(), otherwise))
        }
        ExprKind::Binary(BinaryOp::And, left, right) => evaluates(left, part).or(under((**left).clone(), right)),
        ExprKind::Binary(BinaryOp::Or, left, right) => evaluates(left, part).or(under(!(**left).clone(), right)),
        _ => expr.operands().into_iter().fold(Expr::bool(false), |any, operand| any.or(evaluates(operand, part))),
    }
}

/// An element that the cursor's stores copy, if they all only move the list's own along its dimension, and from one place.
fn copied_from<'a>(cursor: &Cursor, body: &'a [Stmt]) -> Option<Place> {
    let stores = visit::all(body).into_iter().filter(|stmt| stmt.target() == Some(cursor.places[0].var));
    // A scalar may hold the element.
    let loaded = |value: &'a Expr| {
        let all = visit::all(body).into_iter();
        let assignments: Vec<&Stmt> = all.filter(|it| it.target().is_some() && it.target() == value.var()).collect();
        match (&value.kind, &assignments[..]) {
            (ExprKind::Var(var), [Stmt { kind: StmtKind::Assign(_, load), .. }])
                if !Flow::of(body).exposed.contains(var) =>
            {
                load
            }
            _ => value,
        }
    };
    let source = |stmt: &'a Stmt| {
        let StmtKind::Assign(place, value) = &stmt.kind else { return None };
        let mut pairs = (0..).zip(&place.subscripts);
        Place::of(loaded(value)).filter(|from| {
            from.var == place.var
                && pairs.all(|(at, subscript)| at == cursor.dimension || *subscript == from.subscripts[at])
        })
    };
    let sources: Vec<Place> = stores.map(source).collect::<Option<_>>()?;
    let along = |place: &Place| place.subscripts[cursor.dimension].clone();
    sources.first().filter(|first| sources.iter().all(|other| along(other) == along(first))).cloned()
}

/// The reads that a store of their own iteration may precede.
fn late_reads(list: &List, body: &[Stmt], vars: &Vars) -> Vec<Place> {
    let all = visit::all(body);
    let may_store = |stmt: &&Stmt| {
        let repeats = matches!(stmt.kind, StmtKind::For(_) | StmtKind::Repeat(..));
        stmt.target() == Some(list.array) || (repeats && visit::writes(stmt.alone()).contains(&list.array))
    };
    let later: Vec<&Expr> = all.into_iter().skip_while(|stmt| !may_store(stmt)).skip(1).flat_map(Stmt::exprs).collect();
    let is_late = |read: &&Place| later.iter().any(|expr| expr.any(&|part| *part == read.read(vars)));
    list.other_reads.iter().filter(is_late).cloned().collect()
}
