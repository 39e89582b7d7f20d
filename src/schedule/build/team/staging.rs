//! Has a row copy some of its inputs into arrays of its own, and read those.

use std::sync::Arc;

use crate::ir::{BinaryOp, Dim, Expr, ExprKind, For, Origin, Place, Stmt, StmtKind, Type, Var, VarId, Vars, visit};
use crate::schedule::patterns::team::Split;
use crate::schedule::patterns::team::inputs::{Side, StagedInput};
use crate::schedule::patterns::team::matrices::Matrix;
use crate::source::Span;

/// Returns how a team of that many `lanes` splits the loops that copy.
pub fn stage(
    StagedInput { array, sides }: &StagedInput,
    lanes: i64,
    body: &mut Vec<Stmt>,
    vars: &mut Vars,
) -> Option<Split> {
    let (span, original) = (body.first()?.span, vars[*array].clone());
    let kept: Vec<usize> = (0..sides.len()).filter(|&dim| sides[dim].length > 1).collect();
    let bounds = kept.iter().map(|&dim| (sides[dim].first.clone(), Expr::int(sides[dim].length))).collect();
    let dims = Dim::packed_like(&original, bounds);
    let copy = vars.add(Var::new(format!("{}_shared", original.name), original.ty, dims, Origin::Local));
    let own = |subscripts: &[Expr]| kept.iter().map(|&dim| subscripts[dim].clone()).collect::<Vec<_>>();
    visit::walk_mut(body, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|it| redirect(it, *array, copy, &own)));

    let mut fastest_first = kept.clone();
    fastest_first.sort_by_key(|&dim| if original.fastest_dim() == 0 { dim } else { sides.len() - dim });
    let indices: Vec<VarId> =
        fastest_first.iter().map(|dim| vars.local(&format!("{}_at{}", original.name, dim + 1), Type::INT)).collect();
    let mut subscripts: Vec<Expr> = sides.iter().map(|side| side.first.clone()).collect();
    for (&dim, &index) in fastest_first.iter().zip(&indices) {
        subscripts[dim] = vars.read(index) + sides[dim].moving_part();
    }
    let element = Place { var: copy, subscripts: own(&subscripts) };
    let mut nest = Stmt::assign(span, element, vars.load(*array, subscripts), vars);
    let (mut dealt, mut points) = (Vec::new(), 1);
    for (&dim, &index) in fastest_first.iter().zip(&indices) {
        nest = over(&sides[dim], index, nest, span, vars);
        // Once all lanes have a point, each walks the other loops, and so has several loads in flight.
        dealt.extend(nest.label().filter(|_| points < lanes - lanes / 4 || dim == fastest_first[0]));
        points *= sides[dim].length;
    }
    let label = nest.label()?;
    body.splice(0..0, [Stmt::new(span, StmtKind::Declare(copy)), nest]);
    Some(Split { label, verdict: Arc::default(), has_known_bounds: true, depth: kept.len(), dealt, parts: 1 })
}

/// Returns how a team splits the loops that copy.
pub fn stage_matrix(Matrix { array, reads }: &Matrix, body: &mut Vec<Stmt>, vars: &mut Vars) -> Split {
    let (original, span, first) = (vars[*array].clone(), body[0].span, &reads[0]);
    let length = |it: &For| (it.bound.clone() - it.first.clone() + Expr::int(it.inclusive.into())).simplified();
    let extent = |length: &Expr| Expr::folded(BinaryOp::Max, length.clone(), Expr::int(0));
    let [columns, rows] = first.loops.each_ref().map(length);
    let pitch = Expr::binary(BinaryOp::BitOr, extent(&columns), Expr::int(1));
    let dims = Dim::packed([(Expr::int(0), pitch), (Expr::int(0), extent(&rows))]);
    let copy = vars.add(Var::new(format!("{}_shared", original.name), original.ty, dims, Origin::Local));
    for read in reads {
        // Loops that follow each other may share an index, and start it differently.
        let is_own = |stmt: &Stmt| read.loops.iter().any(|counted| stmt.label() == Some(counted.label));
        let (from, to) = (
            Place { var: *array, subscripts: read.subscripts.clone() },
            Place { var: copy, subscripts: read.trips(vars).into() },
        );
        visit::walk_mut(body, &mut |stmt| {
            if is_own(stmt) && visit::all(stmt.alone()).into_iter().filter(|it| is_own(it)).count() == 1 {
                visit::replace_place(std::slice::from_mut(stmt), &from, &to, vars);
            }
        });
    }

    let indices = ["column", "row"].map(|role| vars.local(&format!("{}_{role}", original.name), Type::INT));
    let trips = indices.map(|index| vars.read(index));
    let element = Place { var: copy, subscripts: trips.to_vec() };
    let (mut nest, mut dealt) = (Stmt::assign(span, element, vars.load(*array, first.at(trips)), vars), Vec::new());
    for (index, count) in indices.into_iter().zip([columns, rows]) {
        let mut counted = For::counting(vars.label(), index, Expr::int(0), count, vec![nest]);
        (counted.inclusive, counted.hints.implied) = (false, true);
        dealt.push(counted.label);
        nest = Stmt::counted(span, counted);
    }
    let condition = first.condition(vars);
    let guarded = if condition.constant() == Some(1) { nest } else { Stmt::when(span, condition, vec![nest]) };
    body.splice(0..0, [Stmt::new(span, StmtKind::Declare(copy)), guarded]);
    Split { label: dealt[1], verdict: Arc::default(), has_known_bounds: true, depth: 2, dealt, parts: 1 }
}

fn over(side: &Side, index: VarId, inner: Stmt, span: Span, vars: &mut Vars) -> Stmt {
    let first = side.fixed_part();
    let mut counted =
        For::counting(vars.label(), index, Expr::int(first), Expr::int(first + side.length - 1), vec![inner]);
    counted.hints.implied = true;
    Stmt::counted(span, counted)
}

fn redirect(expr: &mut Expr, array: VarId, copy: VarId, own: &impl Fn(&[Expr]) -> Vec<Expr>) {
    expr.operands_mut().into_iter().for_each(|operand| redirect(operand, array, copy, own));
    match &expr.kind {
        ExprKind::Load(var, subscripts) if *var == array => expr.kind = ExprKind::Load(copy, own(subscripts)),
        _ => {}
    }
}
