//! `where` and `forall`. Each reads all of its right side before it stores.

use super::axes::{Bound, Value};
use super::types::FType;
use super::{Lowering, assignments, do_loops, temporaries};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{Arm, Item};
use crate::front::fortran::syntax::words::Keyword;
use crate::ir::{Expr, ExprKind, For, Place, Stmt, StmtKind, Use, VarId, VarSet, visit};

/// `arms` are those of a `where` construct, which `outer` limits.
pub fn where_construct(lowering: &mut Lowering, arms: &[Arm], outer: Option<&Value>) -> Result<()> {
    let mut pending = outer.cloned();
    let both = |outer: &Option<Value>, own: Value| Value {
        element: outer.iter().fold(own.element.clone(), |own, outer| outer.element.clone().and(own)),
        ..own
    };
    for Arm { opening, body } in arms {
        lowering.builder.span = opening.span();
        let own = (!opening.rest.is_empty())
            .then(|| {
                assignments::condition_of(lowering, opening)
                    .and_then(|own| temporaries::stored_now(lowering, "mask", own, pending.as_ref(), None))
            })
            .transpose()?;
        let mask = own.clone().map(|own| both(&pending, own)).or(pending.clone());
        for item in body {
            lowering.builder.span = item.first().map_or(opening.span(), Statement::span);
            match item {
                Item::Statement(statement) => masked_statement(lowering, statement, mask.as_ref())?,
                Item::Construct(inner) if inner.opening().keyword == Keyword::Where => {
                    where_construct(lowering, &inner.arms, mask.as_ref())?
                }
                _ => return Err(unsupported(lowering.builder.span, "this statement inside `where`")),
            }
        }
        pending = own.map(|own| both(&pending, Value { element: !own.element.clone(), ..own }));
    }
    Ok(())
}

pub fn masked_statement(lowering: &mut Lowering, statement: &Statement, outer: Option<&Value>) -> Result<()> {
    match (statement.keyword, &statement.action) {
        (Keyword::Assignment, _) => assignments::assignment(lowering, statement, outer),
        (Keyword::Where, Some(action)) => {
            let own = assignments::condition_of(lowering, statement)?;
            let mask = Value {
                element: outer.iter().fold(own.element.clone(), |own, outer| outer.element.clone().and(own)),
                ..own
            };
            masked_statement(lowering, action, Some(&mask))
        }
        _ => Err(unsupported(statement.span(), "this statement inside `where`")),
    }
}

/// Each of `statements` runs for all indices before the next starts.
pub fn forall(lowering: &mut Lowering, header: &Statement, statements: &[&Statement]) -> Result<()> {
    let names = lowering.frames.top().construct_names.len();
    let (loops, mut mask) = do_loops::concurrent_header(lowering, header)?;
    let indices: Vec<VarId> = loops.iter().map(|counted| counted.index).collect();
    lowering.frames.top_mut().foralls += 1;
    let bodies = statements.iter().map(|statement| match statement.keyword {
        Keyword::Assignment | Keyword::Where => lowering
            .apart(|lowering| masked_statement(lowering, statement, None))
            .map(|(body, ())| (statement.span(), body)),
        _ => Err(unsupported(statement.span(), "this statement inside `forall`")
            .help("write a `forall` for each assignment")),
    });
    let bodies = bodies.collect::<Result<Vec<_>>>()?;
    lowering.frames.top_mut().foralls -= 1;
    lowering.frames.top_mut().construct_names.truncate(names);

    let written: VarSet = bodies.iter().flat_map(|(_, body)| visit::writes(body)).collect();
    if !mask.before.is_empty() || lowering.is_changed_by(&mask.element, &written) {
        mask = stored_for_each(lowering, mask, &loops)?;
    }
    for (span, mut body) in bodies {
        lowering.builder.span = span;
        let stores: Vec<Place> = visit::all(&body)
            .iter()
            .filter_map(|stmt| if let StmtKind::Assign(place, _) = &stmt.kind { Some(place.clone()) } else { None })
            .collect();
        let own = visit::declared(&body);
        for place in stores.iter().filter(|place| !place.subscripts.is_empty() && !own.contains(&place.var)) {
            let inner = visit::writes(&body).into_iter().filter(|&var| !lowering.builder.vars[var].is_array());
            let varying: Vec<VarId> = indices.iter().copied().chain(inner).collect();
            if assignments::reads_elsewhere(
                &lowering.builder.vars,
                &Value { extents: Vec::new(), before: body.clone(), element: Expr::int(0) },
                place,
                &varying,
            ) {
                let sources: Vec<VarId> = visit::reads(&body)
                    .into_iter()
                    .filter(|&var| var == place.var || lowering.builder.vars.may_overlap(var, place.var))
                    .collect();
                sources.into_iter().try_for_each(|array| read_from_copy(lowering, array, &mut body))?;
            }
        }
        repeat_for_each(lowering, &loops, mask.clone().governing(span, body));
    }
    Ok(())
}

fn repeat_for_each(lowering: &mut Lowering, loops: &[For], body: Vec<Stmt>) {
    let (span, vars) = (lowering.builder.span, &mut lowering.builder.vars);
    let around = |body, counted: &For| vec![Stmt::counted(span, For { label: vars.label(), ..counted.around(body) })];
    let nest = loops.iter().fold(body, around);
    lowering.builder.stmts.extend(nest);
}

/// The mask of a `forall`, evaluated now for all its indices.
fn stored_for_each(lowering: &mut Lowering, mask: Value, loops: &[For]) -> Result<Value> {
    let bounds = loops.iter().map(|counted| Bound::from_one(counted.known_trips())).collect();
    let position = |counted: &For| {
        (lowering.builder.vars.read(counted.index) - counted.first.clone()) / counted.step.clone() + Expr::int(1)
    };
    let position: Vec<Expr> = loops.iter().map(position).collect();
    let element = lowering.declare("mask", FType::Logical(1), bounds)?.element(&position, &lowering.axes);
    let (store, ()) = lowering.apart(|lowering| lowering.assign(&element, mask.element.into(), None))?;
    repeat_for_each(lowering, loops, [mask.before, store].concat());
    lowering.read(&element)
}

/// Copies `array` now, and makes `stmts` read the copy.
fn read_from_copy(lowering: &mut Lowering, array: VarId, stmts: &mut [Stmt]) -> Result<()> {
    let source = lowering.builder.vars[array].clone();
    if !source.is_array() {
        let old = lowering.builder.snapshot(&format!("{}_old", source.name), lowering.builder.vars.read(array));
        visit::rewrite_exprs(stmts, &mut |part| (part.kind == ExprKind::Var(array)).then(|| old.clone()));
        return Ok(());
    }
    let Some(bounds) = source
        .dims
        .iter()
        .map(|dim| Some(Bound { lower: dim.lower.clone(), extent: Some(dim.extent.clone()?) }))
        .collect::<Option<Vec<_>>>()
    else {
        return Err(unsupported(
            lowering.builder.span,
            format!("a `forall` that reads what it assigns of `{}`, whose size is unknown,", source.name),
        ));
    };
    let copy = lowering.declare(&format!("{}_old", source.name), FType::Number(source.ty), bounds)?;
    let value = Value { element: lowering.builder.vars.load(array, copy.subscripts.clone()), ..lowering.read(&copy)? };
    lowering.assign(&copy, value, None)?;
    fn redirect(expr: &mut Expr, from: VarId, to: VarId) {
        if let ExprKind::Load(var, _) | ExprKind::Reference(var, _, Use::Read) = &mut expr.kind {
            *var = if *var == from { to } else { *var };
        }
        expr.operands_mut().into_iter().for_each(|operand| redirect(operand, from, to));
    }
    let copy = lowering.var(&copy)?;
    visit::walk_mut(stmts, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| redirect(expr, array, copy)));
    Ok(())
}
