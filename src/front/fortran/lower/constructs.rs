//! The constructs that are no loops: `if`, `select case`, `associate` and `block`.

use std::rc::Rc;

use super::calls::association;
use super::frames::ConstructName;
use super::{Lowering, initial_values, locals, masked, polymorphism, saved, statements, strings};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{Arm, Construct, Item, Scope};
use crate::front::fortran::syntax::terms::{Selector, Term};
use crate::front::fortran::syntax::words::{Keyword, Operator};
use crate::front::syntax::fortran::Kind as NodeKind;
use crate::ir::{BinaryOp, Expr};

pub fn lower_construct(lowering: &mut Lowering, Construct { arms, .. }: &Construct) -> Result<()> {
    let Arm { opening, body } = &arms[0];
    match opening.keyword {
        Keyword::If => chain_of_arms(lowering, arms.iter().map(|arm| (&arm.opening, arm)), &|lowering, opening| {
            if opening.keyword == Keyword::Else {
                Ok(Expr::bool(true))
            } else {
                statements::scalar_condition(lowering, opening)
            }
        }),
        Keyword::SelectType => polymorphism::select_type(lowering, arms),
        Keyword::SelectCase => select_case(lowering, arms),
        Keyword::Where => masked::where_construct(lowering, arms, None),
        Keyword::Forall => {
            let plain = |item: &'_ Item| matches!(item, Item::Statement(_));
            let statements: Vec<&Statement> = body.iter().filter_map(Item::first).collect();
            body.iter()
                .all(plain)
                .then_some(())
                .ok_or_else(|| unsupported(opening.span(), "a construct inside `forall`"))?;
            masked::forall(lowering, opening, &statements)
        }
        Keyword::Associate => locals::keeping_bounds(lowering, |lowering| {
            let named = |Selector { name, term }| {
                Ok(ConstructName { variable: association::associated(lowering, &name, &term, body)?, name })
            };
            let selectors = Selector::all_in(opening).into_iter().map(named).collect::<Result<Vec<_>>>()?;
            let outer = lowering.frames.top().construct_names.len();
            lowering.frames.top_mut().construct_names.extend(selectors);
            let stmts = lowering.body(body)?;
            lowering.builder.stmts.extend(stmts);
            lowering.frames.top_mut().construct_names.truncate(outer);
            Ok(())
        }),
        keyword => Err(unsupported(opening.span(), format!("the `{keyword}` construct"))),
    }
}

/// `test` gives an arm's condition from what comes with the arm. One that can never run may hold anything.
pub fn chain_of_arms<'i, T>(
    lowering: &mut Lowering,
    arms: impl Iterator<Item = (T, &'i Arm)>,
    test: &dyn Fn(&mut Lowering, T) -> Result<Expr>,
) -> Result<()> {
    let mut lowered = Vec::new();
    for (subject, Arm { opening, body }) in arms {
        lowering.builder.span = opening.span();
        let (before, condition) = lowering.apart(|lowering| test(lowering, subject))?;
        let holds = condition.constant().map(|value| value != 0);
        let then = if holds == Some(false) { Vec::new() } else { lowering.body(body)? };
        lowered.push((opening.span(), before, condition, then));
        if holds == Some(true) {
            break;
        }
    }
    let mut otherwise = Vec::new();
    for (span, before, condition, then) in lowered.into_iter().rev() {
        lowering.builder.span = span;
        let (branch, ()) = lowering.apart(|lowering| {
            lowering.builder.branch(condition, then, otherwise);
            Ok(())
        })?;
        otherwise = [before, branch].concat();
    }
    lowering.builder.stmts.extend(otherwise);
    Ok(())
}

fn select_case(lowering: &mut Lowering, arms: &[Arm]) -> Result<()> {
    let opening = &arms[0].opening;
    let selector = opening
        .tree()?
        .child(NodeKind::Selector)
        .and_then(|selector| Term::of(selector.named().next()?))
        .ok_or_else(|| opening.unreadable())?;
    let is_text = strings::text_of(lowering, &selector)?.is_some();
    let number = (!is_text).then(|| lowering.scalar(&selector)).transpose()?;
    let test = |lowering: &mut Lowering, case: &Statement| {
        if case.rest.is_empty() {
            return Ok(Expr::bool(true));
        }
        let list = case
            .tree()?
            .find(&|node| node.kind == NodeKind::CaseValueRangeList)
            .and_then(|list| Term::all(list.named()))
            .ok_or_else(|| case.unreadable())?;
        let mut compare = |op, sign, term: Option<&Term>| match (term, &number) {
            (None, _) => Ok(Expr::bool(true)),
            (Some(term), Some(number)) => lowering.scalar(term).map(|value| Expr::binary(op, number.clone(), value)),
            (Some(term), None) => {
                strings::comparison(lowering, &sign, &selector, term)?.ok_or_else(|| case.unreadable())
            }
        };
        let mut matches = |term: &Term| match term {
            Term::Range(range) => Ok(compare(BinaryOp::Ge, Operator::AtLeast, range[0].as_ref())?.and(compare(
                BinaryOp::Le,
                Operator::AtMost,
                range[1].as_ref(),
            )?)),
            _ => compare(BinaryOp::Eq, Operator::Equal, Some(term)),
        };
        list.iter().try_fold(Expr::bool(false), |any, term| Ok(any.or(matches(term)?)))
    };
    let (cases, default): (Vec<_>, Vec<_>) = arms[1..].iter().partition(|arm| !arm.opening.rest.is_empty());
    chain_of_arms(lowering, cases.into_iter().chain(default).map(|arm| (&arm.opening, arm)), &test)
}

pub fn block_construct(lowering: &mut Lowering, scope: &Rc<Scope>) -> Result<()> {
    let library = lowering.library;
    let lower = |lowering: &mut Lowering| {
        let (declarations, ()) = lowering.apart(|lowering| locals::declare_locals(lowering, scope, true))?;
        let stmts = lowering.body(&scope.body)?;
        saved::require_nothing_saved(lowering, scope, &stmts)?;
        let whole = initial_values::initialised(lowering, scope, declarations, stmts)?;
        lowering.builder.stmts.extend(whole);
        Ok(())
    };
    lowering.entered(scope, |name| library.declares(scope, name), |lowering| locals::keeping_bounds(lowering, lower))
}
