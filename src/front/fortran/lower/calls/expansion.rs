//! A function whose result is allocatable. Only its statements tell the result's shape, and its storage must outlast
//! them, so they stand in the caller's own list.

use std::rc::Rc;

use super::association::Argument;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::references::Reference;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::StmtKind;

impl Lowering<'_> {
    pub(super) fn expand(&mut self, function: &Rc<Scope>, result: &Symbol, arguments: Vec<Argument>) -> Result<Actual> {
        let (span, name) = (self.builder.span, &result.entity.name);
        let refusal = unsupported(span, format!("the allocatable result of `{}`", function.name))
            .at(&function.name)
            .help("allocate it before any `return`, and outside any recursion; or declare it with its bounds");
        if self.frames.depth_of(function) > 0 {
            return Err(refusal);
        }
        let arguments = arguments.into_iter().map(|argument| self.fixed(argument)).collect::<Result<Vec<_>>>()?;
        let (stmts, array) = self.in_frame(function, Some(function), |lowering| {
            for Argument { dummy, actual, presence } in arguments {
                lowering.frames.top_mut().bind(&dummy, actual);
                lowering.frames.top_mut().presences.insert(dummy, presence);
            }
            let (declarations, ()) = lowering.apart(|lowering| lowering.declare_locals(function, false))?;
            let (statements, array) = lowering.in_own_list(|lowering| {
                let (_, statements) = lowering.apart(|lowering| lowering.statements_in_this_list(function))?;
                lowering.variable(&Term::Name(name.clone())).map(|array| (statements, array))
            })?;
            lowering.require_nothing_saved(function, &statements)?;
            let late = std::mem::take(&mut lowering.frames.top_mut().declarations);
            lowering.initialised(function, [declarations, late].concat(), statements).map(|stmts| (stmts, array))
        })?;
        let is_declared = |var| stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::Declare(own) if own == var));
        if !self.vars_of(&array)?.into_iter().all(is_declared) {
            return Err(refusal);
        }
        self.builder.stmts.extend(stmts);
        self.builder.span = span;
        Ok(Actual::Variable(Reference { open_axis: None, ..array.renumbered() }))
    }

    /// As it is when the call starts.
    fn fixed(&mut self, Argument { dummy, actual, presence }: Argument) -> Result<Argument> {
        let name = &dummy.entity.name;
        let actual = match actual {
            Actual::Value(value) if dummy.entity.has(Attribute::Value) => Actual::Variable(self.holder(name, value)?),
            Actual::Value(value) => Actual::Value(self.value_now(name, value)?),
            Actual::Variable(mut variable) => {
                let mut keep = |part| self.builder.snapshot(&format!("{name}_at"), part);
                variable.exprs_mut().for_each(|expr| self.axes.change_fixed_parts(expr, &mut keep));
                Actual::Variable(variable)
            }
            other => other,
        };
        Ok(Argument { dummy, actual, presence })
    }
}
