//! A call whose procedure only the run knows becomes a choice among direct calls.

use super::matching::Call;
use crate::diagnostic::{Result, error, unsupported, warning};
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::axes::Bound;
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::references::Reference;
use crate::front::fortran::lower::types::FType;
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

impl Lowering<'_> {
    /// `may_be_other` unless one of the tests is sure to hold. The program then stops with the `failure`, as it does
    /// for a candidate that cannot run on the device.
    pub(super) fn dispatch(
        &mut self,
        candidates: Vec<Candidate>,
        may_be_other: bool,
        failure: String,
    ) -> Result<Actual> {
        let (mut alternatives, mut faults, revision) = (Vec::new(), Vec::new(), self.instances.revision());
        for Candidate { test, call } in candidates {
            match call.and_then(|call| self.apart(|lowering| lowering.invoke(call))) {
                Ok((stmts, result)) => alternatives.push(Alternative { test, stmts, result }),
                // Lowering is about to start again.
                Err(fault) if self.builder.found_jagged.is_some() => return Err(fault),
                Err(fault) => faults.push((test, fault)),
            }
        }
        let Some(last) = alternatives.last() else {
            return Err(faults.pop().map_or_else(|| error(self.builder.span, &failure), |(_, fault)| fault));
        };
        if may_be_other {
            let tests =
                alternatives.iter().map(|alternative| &alternative.test).chain(faults.iter().map(|(test, _)| test));
            self.builder.require(tests.cloned().fold(Expr::bool(false), Expr::or), failure);
        }
        for (test, fault) in faults {
            let message =
                format!("one of the procedures that this call may mean cannot run on the device: {}", fault.message);
            let doubt = warning(self.builder.span, &message).help("the program stops if the call reaches that one");
            self.builder.warnings.extend((self.instances.revision() == revision).then_some(*doubt));
            self.builder.require(!test, message);
        }
        if alternatives.len() == 1 {
            self.builder.stmts.extend(last.stmts.clone());
            return Ok(last.result.clone());
        }
        self.choose(alternatives)
    }

    /// The last one runs if no other does.
    fn choose(&mut self, alternatives: Vec<Alternative>) -> Result<Actual> {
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
        let result = self.room_for_result(&alternatives[0])?;
        let mut later = None;
        for Alternative { test, mut stmts, result: own } in alternatives.into_iter().rev() {
            let store = |lowering: &mut Self| match (&result, own) {
                (Some(result), Actual::Variable(own)) => lowering.copy_parts(result, &own, None),
                (Some(result), Actual::Value(own)) => lowering.assign(result, own, None),
                _ => Ok(()),
            };
            stmts.extend(self.apart(store)?.0);
            later = Some(match later {
                Some(later) => vec![Stmt::new(self.builder.span, StmtKind::If(test, stmts, later))],
                None => stmts,
            });
        }
        self.builder.stmts.extend(later.unwrap_or_default());
        match result {
            Some(number) if number.ty.storage().is_some() => self.read(&number).map(Actual::Value),
            other => Ok(other.map_or(Actual::Absent, Actual::Variable)),
        }
    }

    /// All the alternatives give a result of one type and shape.
    fn room_for_result(&mut self, Alternative { stmts, result, .. }: &Alternative) -> Result<Option<Reference>> {
        let (ty, extents) = match result {
            Actual::Variable(variable) => (variable.ty.clone(), self.extents(variable)?),
            Actual::Value(value) => (FType::of_value(value.element.ty), value.extents.clone()),
            Actual::Procedure(_) | Actual::Absent => return Ok(None),
        };
        if extents.iter().any(|extent| self.is_changed_by(extent, &visit::writes(stmts))) {
            return Err(unsupported(self.builder.span, "a result of this shape from a procedure that the run chooses"));
        }
        self.declare("chosen", ty, extents.into_iter().map(|extent| Bound::from_one(extent).clamped()).collect())
            .map(Some)
    }
}
