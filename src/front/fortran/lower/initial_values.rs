//! The values that the region's own variables start with: from `data`, from their types, and from flags.

use std::collections::VecDeque;
use std::rc::Rc;

use super::axes::{delinearised, element_count};
use super::expressions::complex;
use super::references::Reference;
use super::types::FType;
use super::{Lowering, assignments, do_loops, locals};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::data::DataValue;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::flow::Flow;
use crate::ir::{Expr, Stmt, StmtKind, Type, VarId, visit};

/// Each element is a statement of the device's code.
const MOST_DATA_ELEMENTS: usize = 20_000;

/// The values of a `data` statement that are still to be given.
struct Values<'d> {
    runs: VecDeque<Run<'d>>,
    given: usize,
}

struct Run<'d> {
    count: i64,
    value: &'d Term,
}

impl<'d> Values<'d> {
    /// The next value, if it stands that many times in a row.
    fn take(&mut self, count: i64) -> Option<&'d Term> {
        while self.runs.front().is_some_and(|run| run.count <= 0) {
            self.runs.pop_front();
        }
        let run = self.runs.front_mut().filter(|run| run.count >= count)?;
        run.count -= count;
        self.given += 1;
        Some(run.value)
    }
}

/// Gives `local` the values that `data` statements have for `symbol`.
pub fn give_data(lowering: &mut Lowering, symbol: &Symbol, local: &Reference) -> Result<()> {
    let (scope, own) = (&symbol.scope, symbol.entity.name.as_str());
    let sets =
        scope.data_sets().map_err(|span| unsupported(span, "this way to give values").help("assign them instead"))?;
    lowering.entered(
        scope,
        |_| true,
        |lowering| {
            for set in sets.iter().filter(|set| set.names().contains(&own)) {
                for name in set.names() {
                    // Of the others, only the number of elements matters.
                    let variable = match lowering.symbol(name)?.filter(|_| name != own) {
                        Some(other) => lowering.apart(|lowering| locals::without_value(lowering, &other))?.1,
                        None => local.clone(),
                    };
                    lowering.frames.top_mut().give_name(name, variable);
                }
                let mut values = Values { runs: VecDeque::new(), given: 0 };
                for DataValue { count, value } in &set.values {
                    let count = count.as_ref().map_or(Ok(1), |count| lowering.constant(count))?;
                    values.runs.push_back(Run { count, value });
                }
                set.objects.iter().try_for_each(|object| give_values(lowering, object, local, &[], &mut values))?;
            }
            Ok(())
        },
    )
}

/// `indices` are those of the implied loops around `object`, with their values.
fn give_values(
    lowering: &mut Lowering,
    object: &Term,
    local: &Reference,
    indices: &[(VarId, Expr)],
    values: &mut Values,
) -> Result<()> {
    let span = lowering.builder.span;
    let refusal = || {
        unsupported(span, format!("the `data` for `{}`", local.name()))
            .help(format!("give each of at most {MOST_DATA_ELEMENTS} elements one value, or pass a module's array"))
    };
    let known = |expr: &mut Expr| indices.iter().for_each(|(index, value)| expr.substitute(*index, value));
    if let Term::ImpliedDo(inner, name, control) = object {
        let mut numbers = control.iter().map(|term| lowering.integer(term)).collect::<Result<Vec<_>>>()?;
        numbers.iter_mut().for_each(known);
        let numbers: Vec<i64> =
            numbers.iter().map(Expr::constant).chain([Some(1)]).collect::<Option<_>>().ok_or_else(refusal)?;
        let [first, last, step, ..] = numbers[..] else { return Err(refusal()) };
        let trips = last.checked_sub(first).and_then(|distance| distance.checked_add(step)?.checked_div(step));
        let index = do_loops::construct_index(lowering, name, None)?;
        for trip in 0..trips.filter(|&trips| trips <= MOST_DATA_ELEMENTS as i64).ok_or_else(refusal)? {
            let indices = [indices, &[(index, Expr::int(first + trip * step))]].concat();
            inner.iter().try_for_each(|object| give_values(lowering, object, local, &indices, values))?;
        }
        lowering.frames.top_mut().construct_names.pop();
        return Ok(());
    }
    let mut whole = lowering.variable(object)?;
    whole.exprs_mut().for_each(known);
    let (extents, is_own) = (lowering.extents(&whole)?, Rc::ptr_eq(&whole.root, &local.root));
    let count = element_count(&extents).constant().filter(|_| values.given < MOST_DATA_ELEMENTS).ok_or_else(refusal)?;
    if let Some(value) = values.take(count) {
        return if is_own { assignments::initialise(lowering, &whole, value) } else { Ok(()) };
    }
    for offset in 0..count {
        let value = values.take(1).filter(|_| values.given < MOST_DATA_ELEMENTS).ok_or_else(refusal)?;
        if is_own {
            assignments::initialise(
                lowering,
                &whole.element(&delinearised(Expr::long(offset), &extents), &lowering.axes),
                value,
            )?;
        }
    }
    Ok(())
}

/// Gives the components of a derived type their default values.
pub fn set_defaults(lowering: &mut Lowering, whole: &Reference) -> Result<()> {
    let FType::Derived(definition) = &whole.ty else { return Ok(()) };
    lowering.library.stored_components(definition).iter().try_for_each(|member| set_default(lowering, whole, member))
}

pub fn set_default(lowering: &mut Lowering, whole: &Reference, member: &Symbol) -> Result<()> {
    let part = lowering.part(whole.clone(), member)?;
    match &member.entity.initial {
        Some(initial) if !matches!(part.ty, FType::Text | FType::Other(_)) => {
            lowering.in_scope(&member.scope, |lowering| assignments::initialise(lowering, &part, initial))
        }
        _ => set_defaults(lowering, &part),
    }
}

/// The declarations and the statements of `scope`, and between them what `-finit-real` and its kin ask for.
pub fn initialised(
    lowering: &mut Lowering,
    scope: &Rc<Scope>,
    declarations: Vec<Stmt>,
    stmts: Vec<Stmt>,
) -> Result<Vec<Stmt>> {
    let initial = lowering.options().initial;
    if initial.integer.is_none() && initial.real.is_none() && initial.logical.is_none() {
        return Ok([declarations, stmts].concat());
    }
    let (flow, declared) = (Flow::of(&stmts), visit::declared(&declarations));
    let is_given = |var| {
        visit::all(&declarations)
            .iter()
            .any(|stmt| matches!(&stmt.kind, StmtKind::Assign(place, _) if place.var == var))
    };
    let (defaults, ()) = lowering.apart(|lowering| {
        for (Symbol { entity, .. }, local) in locals::locals_of(&lowering.frames, scope) {
            if entity.has_any(&[Attribute::Dummy, Attribute::Pointer])
                || !(local.ty.storage().is_some() || initial.reach_components)
            {
                continue;
            }
            for part in lowering.parts(&local)? {
                let var = lowering.var(&part)?;
                let is_read =
                    flow.exposed.contains(&var) || (entity.has(Attribute::Result) && !flow.assigned.contains(&var));
                let value = match part.ty.value() {
                    _ if !is_read || !declared.contains(&var) || is_given(var) => None,
                    Some(Type::Bool) => initial.logical.map(Expr::bool),
                    Some(ty @ Type::Int { .. }) => initial.integer.map(|value| Expr::literal(value.into(), ty)),
                    Some(Type::Complex { bytes }) => initial.real.map(|value| {
                        let part = Expr::real(value, Type::Real { bytes });
                        complex(part.ty, part.clone(), part)
                    }),
                    ty => initial.real.zip(ty).map(|(value, ty)| Expr::real(value, ty)),
                };
                value.into_iter().try_for_each(|value| lowering.assign(&part, value.into(), None))?;
            }
        }
        Ok(())
    })?;
    Ok([declarations, defaults, stmts].concat())
}
