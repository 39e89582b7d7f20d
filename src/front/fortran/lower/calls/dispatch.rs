//! A call whose procedure only the run knows becomes a choice among direct calls.

use super::matching::Call;
use crate::diagnostic::{Result, error, unsupported, warning};
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::axes::Bound;
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::references::Reference;
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Lowering, calls, copies};
use crate::ir::{Expr, Stmt, StmtKind, visit};

pub struct Candidate {
    /// Whether the call means this one.
    pub test: Expr,
    pub call: Result<Call>,
}

struct Alternative {
    test: Expr,
    stmts: Vec<Stmt>,
    result: Actual,
}

/// `may_be_other` unless one of the tests is sure to hold. The program then stops with the `failure`, as it does
/// for a candidate that cannot run on the device.
pub fn dispatch(
    lowering: &mut Lowering,
    candidates: Vec<Candidate>,
    may_be_other: bool,
    failure: String,
) -> Result<Actual> {
    let (mut alternatives, mut faults, revision) = (Vec::new(), Vec::new(), lowering.instances.revision());
    for Candidate { test, call } in candidates {
        match call.and_then(|call| lowering.apart(|lowering| calls::invoke(lowering, call))) {
            Ok((stmts, result)) => alternatives.push(Alternative { test, stmts, result }),
            // Lowering is about to start again.
            Err(fault) if lowering.builder.found_jagged.is_some() => return Err(fault),
            Err(fault) => faults.push((test, fault)),
        }
    }
    let Some(last) = alternatives.last() else {
        return Err(faults.pop().map_or_else(|| error(lowering.builder.span, &failure), |(_, fault)| fault));
    };
    if may_be_other {
        let tests = alternatives.iter().map(|alternative| &alternative.test).chain(faults.iter().map(|(test, _)| test));
        lowering.builder.require(tests.cloned().fold(Expr::bool(false), Expr::or), failure);
    }
    for (test, fault) in faults {
        let message =
            format!("one of the procedures that this call may mean cannot run on the device: {}", fault.message);
        let doubt = warning(lowering.builder.span, &message).help("the program stops if the call reaches that one");
        lowering.builder.warnings.extend((lowering.instances.revision() == revision).then_some(*doubt));
        lowering.builder.require(!test, message);
    }
    if alternatives.len() == 1 {
        lowering.builder.stmts.extend(last.stmts.clone());
        return Ok(last.result.clone());
    }
    choose(lowering, alternatives)
}

/// The last one runs if no other does.
fn choose(lowering: &mut Lowering, alternatives: Vec<Alternative>) -> Result<Actual> {
    let formula = |alternative: &Alternative| match &alternative.result {
        Actual::Value(value) if alternative.stmts.is_empty() && value.extents.is_empty() => {
            Some((alternative.test.clone(), value.element.clone()))
        }
        _ => None,
    };
    if let Some(mut formulas) = alternatives.iter().map(formula).collect::<Option<Vec<_>>>()
        && let Some((_, last)) = formulas.pop()
    {
        return Ok(Actual::Value(
            formulas.into_iter().rfold(last, |later, (test, value)| Expr::select(test, value, later)).into(),
        ));
    }
    let result = room_for_result(lowering, &alternatives[0])?;
    let mut later = None;
    for Alternative { test, mut stmts, result: own } in alternatives.into_iter().rev() {
        let store = |lowering: &mut Lowering| match (&result, own) {
            (Some(result), Actual::Variable(own)) => copies::copy_parts(lowering, result, &own, None),
            (Some(result), Actual::Value(own)) => lowering.assign(result, own, None),
            _ => Ok(()),
        };
        stmts.extend(lowering.apart(store)?.0);
        later = Some(match later {
            Some(later) => vec![Stmt::new(lowering.builder.span, StmtKind::If(test, stmts, later))],
            None => stmts,
        });
    }
    lowering.builder.stmts.extend(later.unwrap_or_default());
    match result {
        Some(number) if number.ty.storage().is_some() => lowering.read(&number).map(Actual::Value),
        other => Ok(other.map_or(Actual::Absent, Actual::Variable)),
    }
}

/// All the alternatives give a result of one type and shape.
fn room_for_result(
    lowering: &mut Lowering,
    Alternative { stmts, result, .. }: &Alternative,
) -> Result<Option<Reference>> {
    let (ty, extents) = match result {
        Actual::Variable(variable) => (variable.ty.clone(), lowering.extents(variable)?),
        Actual::Value(value) => (FType::of_value(value.element.ty), value.extents.clone()),
        Actual::Procedure(_) | Actual::Absent => return Ok(None),
    };
    if extents.iter().any(|extent| lowering.is_changed_by(extent, &visit::writes(stmts))) {
        return Err(unsupported(lowering.builder.span, "a result of this shape from a procedure that the run chooses"));
    }
    lowering
        .declare("chosen", ty, extents.into_iter().map(|extent| Bound::from_one(extent).clamped()).collect())
        .map(Some)
}
