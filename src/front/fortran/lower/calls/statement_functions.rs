//! A statement function is a procedure whose dummies are values.

use std::rc::Rc;

use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::constants::Part;
use crate::front::fortran::resolve::names::{StatementFunction, Symbol, implicit_symbol};
use crate::front::fortran::syntax::declarations::Entity;
use crate::front::fortran::syntax::terms::Term;
use crate::front::procedures::Argument as Passed;
use crate::ir::{Expr, Origin, Parameter, ProcedureId};

impl Lowering<'_> {
    pub(super) fn call_statement_function(&mut self, function: &StatementFunction, arguments: &[Term]) -> Result<Expr> {
        if function.dummies.len() != arguments.len() {
            return Err(self.unsuited(&function.name));
        }
        let values =
            arguments.iter().map(|argument| self.scalar(argument).map(Passed::Value)).collect::<Result<_>>()?;
        let symbol = Symbol {
            scope: function.scope.clone(),
            entity: Rc::new(Entity { name: function.name.clone(), ..Entity::default() }),
        };
        let key = (symbol.clone(), self.frames.of(&function.scope).number);
        let id = match self.instances.statement_functions.get(&key) {
            Some(&known) => known,
            None => self.reading(Part::Value, &symbol, |lowering| {
                let id = lowering.builder.open_procedure(&function.name, function.span);
                let body = lowering
                    .in_scope(&function.scope, |lowering| lowering.apart(|lowering| lowering.formula(id, function)));
                lowering.builder.close_procedure(body.as_ref().map(|(body, ())| body.clone()).unwrap_or_default());
                body.map(|_| id)
            })?,
        };
        self.instances.statement_functions.insert(key, id);
        self.builder.call_procedure(id, values).ok_or_else(|| self.unsuited(&function.name))
    }

    fn formula(
        &mut self,
        id: ProcedureId,
        StatementFunction { scope, name, dummies, value, .. }: &StatementFunction,
    ) -> Result<()> {
        let type_of = |lowering: &mut Self, name: &str| {
            let symbol = lowering.symbol(name)?.unwrap_or_else(|| implicit_symbol(scope, name));
            lowering.symbol_type(&symbol)
        };
        let mut parameters = Vec::new();
        for dummy in dummies {
            let ty = type_of(self, dummy)?;
            let (_, local) = self.apart(|lowering| lowering.declare(dummy, ty, Vec::new()))?;
            let var = self.var(&local)?;
            self.builder.vars[var].origin = Origin::Parameter;
            parameters.push(Parameter { var, reference: None });
            self.frames.top_mut().give_name(dummy, local);
        }
        let ty = type_of(self, name)?.value().ok_or_else(|| self.unsuited(name))?;
        let result = self.builder.vars.local(&format!("{name}_value"), ty);
        self.builder.set_signature(id, parameters, Some(result));
        self.scalar(value).map(|value| self.builder.set(result, value))
    }
}
