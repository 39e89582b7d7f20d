//! What data clauses ask for by themselves.

use super::sections::widest;
use crate::ir::{DataClause, Expr, Motion, Unit, VarId};
use crate::schedule::model::{ArrayPlan, DataSource, Problem, Touch, TouchKind};

/// For clauses that concern no code: exactly what they name.
pub fn of_clauses(unit: &Unit, clauses: &[DataClause], problems: &mut Vec<Problem>) -> Vec<ArrayPlan> {
    let plan = |clause| as_named(unit, clause, TouchKind::Section, problems);
    clauses.iter().filter(|clause| clause.motion != Motion::InPlace).map(plan).collect()
}

pub fn as_named(unit: &Unit, clause: &DataClause, kind: TouchKind, problems: &mut Vec<Problem>) -> ArrayPlan {
    let mut array = ArrayPlan::new(clause.var, clause.motion, clause.section.clone(), DataSource::Clause);
    if names_data(clause) {
        array.touches.extend(Touch::of(Expr::bool(true), &clause.section, kind));
        (array.is_unbounded, array.is_zeroed) = (array.touches.is_empty(), clause.is_zeroed);
    }
    if array.is_unbounded && !unit.data_may_be_present {
        problems.push(Problem::UnknownSize { span: clause.span, array: clause.var });
    }
    array
}

/// False for `attach` and `detach`, which concern only a pointer.
pub fn names_data(clause: &DataClause) -> bool {
    !matches!(clause.motion, Motion::Attach | Motion::Detach)
}

/// Those that say what is to become of the variable's data.
pub fn on(var: VarId, clauses: &[DataClause]) -> impl Iterator<Item = &DataClause> {
    clauses.iter().filter(move |clause| clause.var == var && names_data(clause))
}

/// `copyin(a) copyout(a)` as one clause.
pub fn merged<'a>(clauses: impl Iterator<Item = &'a DataClause>) -> Option<DataClause> {
    clauses.cloned().reduce(|a, b| {
        let section = a.section.iter().zip(&b.section).map(|(a, b)| widest(a, b)).collect();
        DataClause { motion: if a.motion == b.motion { a.motion } else { Motion::Copy }, section, ..a }
    })
}
