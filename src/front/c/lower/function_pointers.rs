//! Pointers to functions. One holds the host's address, which a call compares with that of each function it may mean.

use std::rc::Rc;

use super::expressions::Value;
use super::findings::Finding;
use super::objects::{Home, Object};
use super::types::{CType, Signature};
use super::{Lowering, Position};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::c::resolve::routines::Definition;
use crate::ir::{BinaryOp, Effect, Expr, Stmt, StmtKind, Type};

#[derive(Clone)]
pub enum Code {
    /// By any of its declarations.
    Named(Definition),
    At(Expr, Rc<Signature>),
}

impl Lowering<'_> {
    pub fn loaded_code(&mut self, pointer: &Object, signature: Rc<Signature>) -> Result<Code> {
        let address = match pointer.root.home {
            Home::Declared(_) if pointer.path.is_empty() => {
                self.builder.host_value(&pointer.name(), format!("(unsigned long){}", pointer.key()), Type::SIZE)
            }
            _ => self.place(pointer)?.read(&self.builder.vars),
        };
        Ok(Code::At(address, signature))
    }

    pub fn code_address(&mut self, code: Code) -> Result<Expr> {
        let function = match code {
            Code::At(address, _) => return Ok(address),
            Code::Named(function) => function,
        };
        let name = &function.declared.name;
        self.host_address_of(&function).ok_or_else(|| {
            unsupported(self.builder.span, format!("a pointer to `{name}`, which is `static` in another file,"))
                .at(name)
                .help("remove its `static`")
        })
    }

    fn host_address_of(&mut self, Definition { program, declared }: &Definition) -> Option<Expr> {
        let named = self.in_program(*program, |lowering| match lowering.visible_at_directive(declared) {
            Some(_) => Some(declared.name.clone()),
            None => lowering.hidden_name(declared, "char"),
        })?;
        Some(self.builder.host_value(
            &format!("{}_address", declared.name),
            format!("(unsigned long)&{named}"),
            Type::SIZE,
        ))
    }

    pub fn signature_of(&mut self, code: &Code) -> Result<Rc<Signature>> {
        match code {
            Code::At(_, signature) => Ok(signature.clone()),
            Code::Named(Definition { program, declared }) => {
                self.in_program(*program, |lowering| match lowering.declared_type(declared)? {
                    CType::Function(signature) => Ok(signature),
                    _ => Err(lowering.unreadable(&declared.declaration)),
                })
            }
        }
    }

    /// `position` is that of the call.
    pub fn call_at(
        &mut self,
        address: Expr,
        signature: &Signature,
        values: Vec<Value>,
        position: Position,
    ) -> Result<Value> {
        let span = self.builder.span;
        let address = if address.has_load() { self.builder.snapshot("function", address) } else { address };
        let has_result = !matches!(signature.result, CType::Void);
        let result = has_result.then(|| self.temporary("result", signature.result.clone(), position)).transpose()?;
        let mut arms = Vec::new();
        for function in &self.targets(signature, values.len()) {
            let program = function.program;
            let host_only = Finding::HostOnly(function.position());
            if self.findings.has(&host_only) {
                continue;
            }
            let Some(its_address) = self.host_address_of(function) else { continue };
            self.programs.depend_on(program, self.environment);
            let name = &function.declared.name;
            let call = self.apart(|lowering| {
                let value =
                    lowering.in_program(program, |lowering| lowering.call_by_name(name, values.clone(), position))?;
                let value = lowering.loaded(value)?;
                result.as_ref().map_or(Ok(()), |result| lowering.store(result, value, false))
            });
            match call {
                Ok((stmts, ())) => arms.push((Expr::binary(BinaryOp::Eq, address.clone(), its_address), stmts)),
                Err(fault) if self.will_start_again() || self.is_routine_with_source(function) => return Err(fault),
                Err(_) => self.findings.add(host_only),
            }
        }
        if arms.is_empty() {
            return Err(error(span, "acc2cu finds no function that this pointer may point at and the device can run").help(
                "declare each such function with a `routine` directive, in a header that this file and its own include",
            ));
        }
        let message = "the region calls through a pointer to a function that was not translated for the device; declare it \
                       with a `routine` directive, in a header that this file and its own include";
        let failure = vec![Stmt::new(span, StmtKind::Effect(Box::new(Effect::fail(span, message))))];
        // The result has a value on every path, so nothing seems to pass from one iteration to the next.
        let unset = match &result {
            Some(result) if matches!(result.ty, CType::Scalar(_)) => self.apart(|lowering| lowering.zero(result))?.0,
            _ => Vec::new(),
        };
        let chain = arms.into_iter().rfold([failure, unset].concat(), |otherwise, (test, then)| {
            vec![Stmt::new(span, StmtKind::If(test, then, otherwise))]
        });
        self.builder.stmts.extend(chain);
        Ok(result.map_or(Value::Void, Value::Object))
    }

    /// Where the command's files offer none, they are the routines of the one file beside this that has any.
    fn targets(&mut self, signature: &Signature, arguments: usize) -> Vec<Definition> {
        let (programs, environment) = (self.programs, self.environment);
        let mut fitting = |all: &[Definition]| -> Vec<Definition> {
            all.iter().filter(|function| self.can_call_as(function, signature, arguments)).cloned().collect()
        };
        let known = fitting(programs.pointer_targets(environment));
        if !known.is_empty() {
            return known;
        }
        let mut offers: Vec<_> = programs.routines_beside(environment).iter().map(|file| fitting(file)).collect();
        offers.retain(|offer| !offer.is_empty());
        let Ok([only]) = <[_; 1]>::try_from(offers) else { return Vec::new() };
        programs.require(only[0].program, environment);
        only
    }

    fn is_routine_with_source(&self, &Definition { program, ref declared }: &Definition) -> bool {
        self.programs.get(program).is_routine(&declared.name)
            && self.programs.definition(program, &declared.name, self.environment).is_some()
    }

    fn will_start_again(&self) -> bool {
        self.findings.is_attempt_outdated() || self.builder.found_jagged.is_some()
    }

    fn can_call_as(&mut self, function: &Definition, wanted: &Signature, arguments: usize) -> bool {
        let Ok(own) = self.signature_of(&Code::Named(function.clone())) else { return false };
        let agree = |own: &CType, wanted: &CType| match (own, wanted) {
            // Programs cast a callback that takes its own type to one that takes `void *`.
            (CType::Pointer { to: a, .. }, CType::Pointer { to: b, .. }) => {
                a.has_layout_of(b) || matches!(**a, CType::Void) || matches!(**b, CType::Void)
            }
            _ => own.has_layout_of(wanted),
        };
        let parameters_agree = match (self.parameter_types(&own), self.parameter_types(wanted)) {
            (Some(own), Some(wanted)) => own.len() == wanted.len() && own.iter().zip(&wanted).all(|(a, b)| agree(a, b)),
            (Some(own), None) => own.len() == arguments,
            (None, _) => true,
        };
        parameters_agree && agree(&own.result, &wanted.result)
    }
}
