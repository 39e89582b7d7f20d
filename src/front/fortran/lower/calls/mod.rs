//! Calls. Which procedure a call means is settled here, and each procedure is lowered once.

mod association;
mod bindings;
mod dispatch;
mod dummies;
mod expansion;
mod indirect;
mod instances;
mod matching;
pub mod parameters;
mod statement_functions;

use super::Lowering;
use super::axes::{Bound, Value, indices, nest};
use super::expressions::Actual;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::directive::is_gpu;
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::front::no_source;
use crate::front::syntax::fortran::{Field, Kind as NodeKind};
use crate::ir::{Expr, visit};
use bindings::Method;
use matching::{Call, Given};

impl Lowering<'_> {
    pub fn call(&mut self, statement: &Statement) -> Result<()> {
        if statement.rest.contains("<<<") {
            return Err(unsupported(statement.span(), "a launch from device code").help("launch it from the host"));
        }
        let tree = statement.tree()?;
        let arguments = tree.child(NodeKind::ArgumentList).map_or(Some(Vec::new()), |list| Term::all(list.named()));
        let (Some(callee), Some(arguments)) = (tree.field(Field::Subroutine).and_then(Term::of), arguments) else {
            return Err(statement.unreadable());
        };
        if self.call_through_variable(&callee, &arguments, false)?.is_some() {
            return Ok(());
        }
        let Term::Name(name) = &callee else { return Err(statement.unreadable()) };
        if name == "mvbits" && self.is_intrinsic_here(name) {
            return self.move_bits(&arguments);
        }
        if self.device_subroutine(name, &arguments)? {
            return Ok(());
        }
        let call = self.chosen(name, &arguments)?.ok_or_else(|| no_source(statement.span(), name))?;
        self.invoke(call).map(drop)
    }

    pub(super) fn function(&mut self, callee: &Term, arguments: &[Term]) -> Result<Actual> {
        if let Some(result) = self.call_through_variable(callee, arguments, true)? {
            return Ok(result);
        }
        let Term::Name(name) = callee else { return Err(unsupported(self.builder.span, "this expression")) };
        let scope = self.scope().clone();
        if let Some(function) = self.library.statement_function(&scope, name) {
            return self.call_statement_function(&function, arguments).map(|value| Actual::Value(value.into()));
        }
        if let ("acc_on_device", [device_type]) = (name.as_str(), arguments) {
            return self.scalar(device_type).map(|device_type| Actual::Value(is_gpu(device_type).into()));
        }
        let intrinsic = match self.library.resolve(&scope, name) {
            Some(Meaning::Symbol(Symbol { entity, .. })) => {
                (!entity.is_procedure() && !entity.has(Attribute::Dummy)).then(|| entity.name.clone())
            }
            Some(Meaning::Foreign(module)) => return Err(self.missing(name, &module)),
            found => (found.is_none() && self.library.resolve_type(&scope, name).is_none()).then(|| name.to_owned()),
        };
        if let Some(value) = intrinsic.map(|name| self.intrinsic(&name, arguments)).transpose()?.flatten() {
            return Ok(Actual::Value(value));
        }
        if let Some(value) = self.device_function(name, arguments)? {
            return Ok(Actual::Value(value.into()));
        }
        // Arguments may have effects, which must not stay behind if no procedure suits them.
        if let (stmts, Some(call)) = self.apart(|lowering| lowering.chosen(name, arguments))? {
            self.builder.stmts.extend(stmts);
            return self.invoke(call);
        }
        if let Some(Meaning::Type(definition)) = self.library.resolve_type(&scope, name) {
            return self.structure(name, &definition, arguments).map(Actual::Variable);
        }
        let extended =
            if self.library.specifics(&scope, name).is_empty() { None } else { self.intrinsic(name, arguments)? };
        extended.map(Actual::Value).ok_or_else(|| {
            self.library
                .missing_module(&scope, name)
                .map_or(no_source(self.builder.span, name), |module| self.missing(name, &module))
        })
    }

    /// Calls the procedure of a generic operator or assignment that suits `operands`, if there is one.
    pub(super) fn defined(&mut self, generic: &str, operands: Vec<Actual>) -> Result<Option<Actual>> {
        let given: Vec<Given> = operands.into_iter().map(|actual| Given { keyword: None, actual }).collect();
        let candidates = self.library.specifics(self.scope(), generic);
        let (mut call, binding) = match self.matching(candidates, &given, true)? {
            Some(call) => (call, None),
            None => match self.bound_operator(generic, &given) {
                Some((call, binding)) => (call, Some(binding)),
                None => return Ok(None),
            },
        };
        // The right side of an assignment is a value, whatever happens to the left.
        if let (None, [Actual::Variable(left), Actual::Variable(right)]) =
            (&call.procedure.symbols().result, &call.actuals[..])
            && self.may_share_memory(left, right)?
        {
            call.actuals[1] = self.copy_of(&right.clone())?;
        }
        match binding {
            Some(Method { object, binding }) => self.invoke_binding(&object, &binding, call),
            None => self.invoke(call),
        }
        .map(Some)
    }

    /// A subroutine's result is `Absent`.
    fn invoke(&mut self, call: Call) -> Result<Actual> {
        let is_elemental = self.library.signature(&call.procedure).symbols().is_elemental;
        match call.actuals.iter().find(|actual| is_elemental && actual.rank() > 0) {
            Some(Actual::Variable(reference)) => {
                self.extents(reference).and_then(|extents| self.invoke_for_each(call, extents))
            }
            Some(Actual::Value(Value { extents, .. })) => self.invoke_for_each(call.clone(), extents.clone()),
            _ => self.invoke_once(call),
        }
    }

    /// Of an elemental procedure.
    fn invoke_for_each(&mut self, mut call: Call, extents: Vec<Expr>) -> Result<Actual> {
        let indices = indices(extents.len(), &mut self.builder.vars);
        if self.library.signature(&call.procedure).symbols().result.is_none() {
            call.actuals = self.evaluated_first(call.actuals)?;
        }
        let (mut body, result) = self.apart(|lowering| {
            for actual in &mut call.actuals {
                match actual {
                    Actual::Variable(reference) => *reference = reference.element(&indices, &lowering.axes),
                    Actual::Value(value) => {
                        let (before, element) = lowering.axes.element(value, &indices);
                        lowering.builder.stmts.extend(before);
                        *value = element.into();
                    }
                    Actual::Procedure(_) | Actual::Absent => {}
                }
            }
            lowering.invoke_once(call)
        })?;
        let whole = match result {
            Actual::Value(Value { mut element, .. }) => {
                // The axes were needed for the arguments' own components until now.
                let mut as_axis =
                    |part: &Expr| indices.iter().position(|index| index == part).map(|at| self.axes.at(at));
                visit::rewrite_exprs(&mut body, &mut as_axis);
                element.rewrite(&mut as_axis);
                return Ok(Actual::Value(Value { extents, before: body, element }));
            }
            Actual::Variable(one) => {
                let bounds = extents.iter().map(|extent| Bound::from_one(extent.clone()).clamped()).collect();
                let all = self.declare(&one.name(), one.ty.clone(), bounds)?;
                body.extend(
                    self.apart(|lowering| lowering.copy_parts(&all.element(&indices, &lowering.axes), &one, None))?.0,
                );
                Actual::Variable(all)
            }
            _ => Actual::Absent,
        };
        let nest = nest(&mut self.builder, &indices, &extents, body, false);
        self.builder.stmts.extend(nest);
        Ok(whole)
    }

    fn invoke_once(&mut self, Call { procedure, actuals }: Call) -> Result<Actual> {
        let span = self.builder.span;
        self.library.note_copy(&procedure);
        let is_allocatable =
            |last: &Symbol| last.entity.has(Attribute::Result) && last.entity.has(Attribute::Allocatable);
        let result = self.library.arguments_of(&procedure).pop().filter(is_allocatable);
        let outcome = self.associate(&procedure, actuals).and_then(|arguments| match result {
            Some(result) => self.expand(&procedure, &result, arguments),
            None => self.call_instance(&procedure, &arguments),
        });
        outcome.map_err(|fault| match fault.marks.iter().any(|mark| mark.span == span) {
            true => fault,
            false => fault.also(span, "called from here").at(&procedure.name),
        })
    }
}
