//! A function whose result is an allocatable or a pointer. Only its statements tell the result's shape, and its storage must outlast
//! them, so they stand in the caller's own list.

use std::rc::Rc;

use super::association::Argument;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::references::Reference;
use crate::front::fortran::lower::{Lowering, allocatables, initial_values, locals, saved, statements, temporaries};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::StmtKind;

pub fn expand(
    lowering: &mut Lowering,
    function: &Rc<Scope>,
    result: &Symbol,
    arguments: Vec<Argument>,
) -> Result<Actual> {
    let (span, name) = (lowering.builder.span, &result.entity.name);
    let refusal = unsupported(span, format!("the allocatable or pointer result of `{}`", function.name))
        .at(&function.name)
        .help("use no recursion, and allocate it before any `return`; or declare it with its bounds");
    if lowering.frames.depth_of(function) > 0 {
        return Err(refusal);
    }
    let arguments =
        arguments.into_iter().map(|argument| fixed_at_call(lowering, argument)).collect::<Result<Vec<_>>>()?;
    let (stmts, array) = lowering.in_frame(function, Some(function), |lowering| {
        for Argument { dummy, actual, presence } in arguments {
            lowering.frames.top_mut().bind(&dummy, actual);
            lowering.frames.top_mut().presences.insert(dummy, presence);
        }
        let (declarations, ()) = lowering.apart(|lowering| locals::declare_locals(lowering, function, false))?;
        let (statements, array) = allocatables::in_own_list(lowering, |lowering| {
            let (_, statements) = lowering.apart(|lowering| statements::statements_in_this_list(lowering, function))?;
            lowering.variable(&Term::Name(name.clone())).map(|array| (statements, array))
        })?;
        saved::require_nothing_saved(lowering, function, &statements)?;
        let late = std::mem::take(&mut lowering.frames.top_mut().declarations);
        initial_values::initialised(lowering, function, [declarations, late].concat(), statements)
            .map(|stmts| (stmts, array))
    })?;
    let is_declared = |var| stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::Declare(own) if own == var));
    let is_pointer = result.entity.has(Attribute::Pointer);
    if !is_pointer && !lowering.vars_of(&array)?.into_iter().all(is_declared) {
        return Err(refusal);
    }
    lowering.builder.stmts.extend(stmts);
    lowering.builder.span = span;
    Ok(Actual::Variable(if is_pointer { array } else { Reference { open_axis: None, ..array.renumbered() } }))
}

/// As it is when the call starts.
fn fixed_at_call(lowering: &mut Lowering, Argument { dummy, actual, presence }: Argument) -> Result<Argument> {
    let name = &dummy.entity.name;
    let actual = match actual {
        Actual::Value(value) if dummy.entity.has(Attribute::Value) => {
            Actual::Variable(temporaries::held_in_variable(lowering, name, value)?)
        }
        Actual::Value(value) => Actual::Value(temporaries::value_now(lowering, name, value)?),
        Actual::Variable(mut variable) => {
            let mut keep = |part| lowering.builder.snapshot(&format!("{name}_at"), part);
            variable.exprs_mut().for_each(|expr| lowering.axes.change_fixed_parts(expr, &mut keep));
            Actual::Variable(variable)
        }
        other => other,
    };
    Ok(Argument { dummy, actual, presence })
}
