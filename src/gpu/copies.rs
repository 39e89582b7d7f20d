//! Makes one assignment of the statements that copy or fill a struct member by member.

use std::collections::BTreeSet;

use super::code::{Initial, Stmt};
use super::storage::Storage;
use crate::ir::{Effect, Expr, Place, VarId, VarSet};

/// What the statements that are still to come do with a variable.
pub trait Future {
    fn writes(&self, var: VarId) -> bool;
    fn needs(&self, var: VarId) -> bool;
}

/// Looks at the last statements.
pub fn merge(stmts: &mut Vec<Stmt>, storage: &Storage, future: &impl Future) {
    while let Some(copy) = last_copy(stmts, storage) {
        stmts.truncate(stmts.len() - copy.assignments);
        let (to, value) = (copy.to, copy.from.read(storage.vars));
        let is_first_value = matches!(stmts.last(),
            Some(Stmt::Let { var, initial: Initial::Undefined | Initial::Zero, .. })
                if *var == to.var && !storage.holders(value.reads()).contains(var));
        if is_first_value {
            stmts.pop();
            let call = Some(copy.from.var).filter(|&held| !future.needs(held)).and_then(|held| take_call(stmts, held));
            let initial = call.map_or(Initial::Value(value), Initial::ResultOf);
            stmts.push(Stmt::Let { var: to.var, initial, is_const: !future.writes(to.var) });
        } else {
            stmts.push(Stmt::Assign(to, value));
        }
    }
    if let Some((whole, values)) = last_fields(stmts, storage)
        && let Some(first) = stmts.len().checked_sub(values.len() + 1)
        && matches!(stmts[first], Stmt::Let { var, initial: Initial::Undefined | Initial::Zero, .. } if var == whole)
    {
        stmts.truncate(first);
        stmts.push(Stmt::Let { var: whole, initial: Initial::Fields(values), is_const: !future.writes(whole) });
    }
}

/// The struct variable whose fields the last statements assign in their order, and the values, which do not read it.
pub fn last_fields(stmts: &[Stmt], storage: &Storage) -> Option<(VarId, Vec<Expr>)> {
    let Stmt::Assign(last, _) = stmts.last()? else { return None };
    let whole = storage.member(last.var)?.of;
    let first = stmts.len().checked_sub(storage.plain_fields(whole)?.len())?;
    let value = |(field, stmt): (usize, &Stmt)| {
        let Stmt::Assign(place, value) = stmt else { return None };
        let is_apart = !storage.holders(value.reads()).contains(&storage.holder(whole));
        (storage.parent(place)? == (Place::scalar(whole), field) && is_apart).then(|| value.clone())
    };
    Some((whole, stmts[first..].iter().enumerate().map(value).collect::<Option<_>>()?))
}

/// Removes the last statement, if it defines `holder` by a call.
pub fn take_call(stmts: &mut Vec<Stmt>, holder: VarId) -> Option<Effect> {
    let defines =
        |stmt: &mut Stmt| matches!(stmt, Stmt::Let { var, initial: Initial::ResultOf(_), .. } if *var == holder);
    if let Stmt::Let { initial: Initial::ResultOf(call), .. } = stmts.pop_if(defines)? { Some(call) } else { None }
}

struct Copy {
    to: Place,
    from: Place,
    assignments: usize,
}

fn last_copy(stmts: &[Stmt], storage: &Storage) -> Option<Copy> {
    let Stmt::Assign(last, _) = stmts.last()? else { return None };
    let whole = storage.member(last.var)?.of;
    let assignments = storage.plain_fields(whole)?.len();
    let (mut structs, mut fields, mut written) = (Vec::new(), BTreeSet::new(), VarSet::new());
    for stmt in &stmts[stmts.len().checked_sub(assignments)?..] {
        let Stmt::Assign(place, value) = stmt else { return None };
        let ((to, field), (from, its_field)) = (storage.parent(place)?, storage.parent(&Place::of(value)?)?);
        fields.extend((field == its_field).then_some(field));
        written.insert(place.var);
        structs.push((to, from));
    }
    structs.dedup();
    let [(to, from)] = <[_; 1]>::try_from(structs).ok()?;
    let choosing: VarSet = to.subscripts.iter().chain(&from.subscripts).flat_map(Expr::reads).collect();
    let stays_put =
        !storage.vars.may_change(&choosing, &written) && !storage.holders(choosing).contains(&storage.holder(to.var));
    let is_all = fields.len() == assignments && storage.vars[from.var].ty == storage.vars[to.var].ty;
    (is_all && stays_put).then_some(Copy { to, from, assignments })
}
