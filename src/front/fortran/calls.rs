//! Calls inside a region. A procedure with source is inlined, so its effects are analysed like any code.

use std::rc::Rc;

use super::arguments::Entry;
use super::declarations::Placement;
use super::lowering::{Frame, Lowering, Value};
use super::names::{Meaning, Symbol, implicit_symbol, statement_functions};
use super::references::Reference;
use super::statement::Statement;
use super::structure::{self, Scope};
use super::terms::{Term, TypeName};
use super::types::FType;
use crate::front::builder::Lowering as _;
use crate::front::directive::is_gpu;
use crate::front::{MOST_INLINED_CALLS, no_source, recursion, too_many_calls};
use crate::ir::{Expr, Stmt, structure as jumps, visit};
use crate::report::diagnostic::{Result, error, unsupported};

#[derive(Clone)]
pub enum Actual {
    Variable(Reference),
    Value(Value),
    /// An optional argument of the caller that is absent there too.
    Absent,
}

impl Actual {
    fn rank(&self) -> usize {
        match self {
            Actual::Variable(reference) => reference.bounds.len(),
            Actual::Value(value) => value.extents.len(),
            Actual::Absent => 0,
        }
    }

    fn has_type(&self, ty: &FType) -> bool {
        match self {
            Actual::Variable(reference) => reference.ty.agrees_with(ty),
            Actual::Value(value) => FType::of_value(value.element.ty).agrees_with(ty),
            Actual::Absent => true,
        }
    }
}

fn dummy(procedure: &Rc<Scope>, name: &str) -> Symbol {
    Symbol { scope: procedure.clone(), entity: procedure.symbols().entities[name].clone() }
}

impl Lowering<'_> {
    pub fn call(&mut self, statement: &Statement) -> Result<()> {
        if statement.rest.contains("<<<") {
            return Err(unsupported(statement.span(), "a launch from device code").help("launch it from the host"));
        }
        let tree = statement.tree()?;
        let arguments = tree.child("argument_list").map_or(Some(Vec::new()), |list| Term::all(list.named()));
        let (Some(callee), Some(arguments)) = (tree.field("subroutine").and_then(Term::of), arguments) else {
            return Err(statement.unreadable());
        };
        if self.call_binding(&callee, &arguments)?.is_some() {
            return Ok(());
        }
        let name = self.callee(&callee)?;
        if self.device_subroutine(name, &arguments)? {
            return Ok(());
        }
        let (procedure, actuals) = self.chosen(name, &arguments)?.ok_or_else(|| no_source(statement.span(), name))?;
        self.invoke(&procedure, actuals).map(drop)
    }

    fn callee<'t>(&self, term: &'t Term) -> Result<&'t str> {
        match term {
            Term::Name(name) => Ok(name),
            _ => Err(unsupported(self.builder.span, "a call through a variable or a generic binding")
                .help("call the procedure by its name")),
        }
    }

    pub fn function(&mut self, callee: &Term, arguments: &[Term]) -> Result<Actual> {
        if let Some(result) = self.call_binding(callee, arguments)? {
            return Ok(result);
        }
        let (name, scope) = (self.callee(callee)?, self.frame().scope.clone());
        if let Some((owner, (_, dummies, value))) = scope
            .outwards()
            .find_map(|owner| Some((owner.clone(), statement_functions(&owner).find(|found| found.0 == name)?)))
        {
            return self
                .statement_function(&owner, name, &dummies, &value, arguments)
                .map(|value| Actual::Value(value.into()));
        }
        if let ("acc_on_device", [device_type]) = (name, arguments) {
            return self.scalar(device_type).map(|device_type| Actual::Value(is_gpu(device_type).into()));
        }
        let is_users = match self.library.resolve(&scope, name) {
            Some(Meaning::Symbol(symbol)) => symbol.entity.has("external") || symbol.entity.has("dummy"),
            Some(Meaning::Foreign(module)) => return Err(self.missing(name, &module)),
            found => found.is_some() || self.library.resolve_type(&scope, name).is_some(),
        };
        if !is_users && let Some(value) = self.intrinsic(name, arguments)? {
            return Ok(Actual::Value(value));
        }
        if let Some(value) = self.device_function(name, arguments)? {
            return Ok(Actual::Value(value.into()));
        }
        // Arguments may have effects, which must not stay behind if no procedure suits them.
        if let (stmts, Some((procedure, actuals))) = self.apart(|lowering| lowering.chosen(name, arguments))? {
            self.builder.stmts.extend(stmts);
            return self.invoke(&procedure, actuals);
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
    pub fn defined(&mut self, generic: &str, operands: Vec<Actual>) -> Result<Option<Actual>> {
        let candidates = self.library.specifics(&self.frame().scope, generic);
        let found = self.matching(candidates, &vec![None; operands.len()], &operands, true);
        found.map(|(procedure, actuals)| self.invoke(&procedure, actuals)).transpose()
    }

    /// A subroutine's result is `Absent`.
    pub fn invoke(&mut self, procedure: &Rc<Scope>, actuals: Vec<Actual>) -> Result<Actual> {
        let Some(extents) = self.elemental_shape(procedure, &actuals)? else { return self.inline(procedure, actuals) };
        let indices = self.indices(extents.len());
        if procedure.symbols().result.is_none() {
            let (body, _) = self.apart(|lowering| lowering.inline_element(procedure, actuals, &indices))?;
            let nest = self.nest(&indices, &extents, body, false);
            self.builder.stmts.extend(nest);
            return Ok(Actual::Absent);
        }
        // The body may have array statements of its own, so the position goes into variables first.
        let (before, value) = self.apart(|lowering| {
            indices
                .iter()
                .filter_map(Expr::var)
                .enumerate()
                .for_each(|(at, index)| lowering.builder.set(index, lowering.axis(at)));
            lowering.inline_element(procedure, actuals, &indices).and_then(|result| lowering.value_of(result))
        })?;
        Ok(Actual::Value(Value { extents, before, element: value.element }))
    }

    pub fn value_of(&mut self, actual: Actual) -> Result<Value> {
        match actual {
            Actual::Variable(reference) => self.read(&reference),
            Actual::Value(value) => Ok(value),
            Actual::Absent => Err(error(self.builder.span, "this has no value")),
        }
    }

    fn structure(&mut self, name: &str, definition: &Rc<Scope>, arguments: &[Term]) -> Result<Reference> {
        let (whole, members) =
            (self.declare(name, FType::Derived(definition.clone()), Vec::new())?, self.library.components(definition));
        let names: Vec<&str> = members.iter().map(|member| member.entity.name.as_str()).collect();
        for (member, given) in members.iter().zip(self.ordered(name, &names, arguments)?) {
            let (part, term) =
                (self.component(whole.clone(), &member.entity.name)?, given.or(member.entity.initial.as_ref()));
            let term = term.ok_or_else(|| self.unsuited(name))?;
            if let FType::Derived(_) = part.ty {
                self.assign_derived(&part, term, None)?
            } else {
                self.value(term).and_then(|value| self.assign(&part, value, None))?
            }
        }
        Ok(whole)
    }

    fn statement_function(
        &mut self,
        owner: &Rc<Scope>,
        name: &str,
        dummies: &[String],
        value: &Term,
        arguments: &[Term],
    ) -> Result<Expr> {
        let type_of = |lowering: &mut Self, name: &str| {
            let symbol = lowering.symbol(name)?.unwrap_or_else(|| implicit_symbol(owner, name));
            lowering.symbol_type(&symbol)
        };
        self.count_call()?;
        if dummies.len() != arguments.len() {
            return Err(self.unsuited(name));
        }
        let values = arguments.iter().map(|argument| self.scalar(argument)).collect::<Result<Vec<_>>>()?;
        self.in_scope(owner, |lowering| {
            let mut entry = Entry::new();
            for (dummy, value) in dummies.iter().zip(values) {
                let ty = type_of(lowering, dummy)?;
                let local = lowering.fixed_scalar(dummy, ty, value, &mut entry)?;
                lowering.frame_mut().construct_names.push((dummy.clone(), local));
            }
            let ty = type_of(lowering, name)?.value().ok_or_else(|| lowering.unsuited(name))?;
            let result = lowering.builder.vars.local(&format!("{name}_value"), ty);
            let (body, ()) =
                lowering.apart(|lowering| lowering.scalar(value).map(|value| lowering.builder.set(result, value)))?;
            lowering.builder.inline(entry, body, Some(result)).ok_or_else(|| lowering.unsuited(name))
        })
    }

    fn count_call(&mut self) -> Result<()> {
        self.inlined_calls += 1;
        if self.inlined_calls > MOST_INLINED_CALLS { Err(too_many_calls(self.builder.span)) } else { Ok(()) }
    }

    /// Any expression: a variable where it is one, and else its value.
    pub fn actual(&mut self, term: &Term) -> Result<Actual> {
        if let Some(value) = self.device_name(term)? {
            return Ok(Actual::Value(value.into()));
        }
        if let Term::Name(name) = term
            && let Some(Meaning::Symbol(symbol)) =
                self.library.resolve(&self.frame().scope, name).filter(|_| !self.is_associated(name))
            && symbol.entity.has("parameter")
            && symbol.entity.shape.is_empty()
            && self.symbol_type(&symbol)?.value().is_some()
        {
            return self.value(term).map(Actual::Value);
        }
        match (self.reference(term)?, term) {
            (Some(reference), _) => Ok(Actual::Variable(reference)),
            (None, Term::Apply(callee, arguments)) => self.function(callee, arguments),
            (None, Term::Unary(..) | Term::Binary(..)) => self.operation(term),
            (None, Term::Group(inner)) => match self.actual(inner)? {
                derived @ Actual::Variable(Reference { ty: FType::Derived(_), .. }) => Ok(derived),
                other => self.value_of(other).map(Actual::Value),
            },
            (None, _) => self.value(term).map(Actual::Value),
        }
    }

    /// The procedure that a call means, if its source is at hand, and an actual argument for each dummy.
    fn chosen(&mut self, name: &str, arguments: &[Term]) -> Result<Option<(Rc<Scope>, Vec<Actual>)>> {
        let name = &self.bound(name).unwrap_or(name.to_owned());
        let candidates = match self.library.resolve(&self.frame().scope, name) {
            Some(Meaning::Procedures(procedures)) => procedures,
            Some(Meaning::Symbol(symbol)) if symbol.entity.has("dummy") || symbol.entity.has("pointer") => Vec::new(),
            _ => self.library.external(name).into_iter().collect(),
        };
        self.chosen_among(candidates, name, arguments)
    }

    pub fn chosen_among(
        &mut self,
        candidates: Vec<Rc<Scope>>,
        name: &str,
        arguments: &[Term],
    ) -> Result<Option<(Rc<Scope>, Vec<Actual>)>> {
        if candidates.is_empty() {
            return Ok(None);
        }
        let (keywords, terms): (Vec<_>, Vec<_>) = arguments
            .iter()
            .map(|argument| {
                if let Term::Keyword(keyword, term) = argument {
                    (Some(keyword.as_str()), &**term)
                } else {
                    (None, argument)
                }
            })
            .unzip();
        let given = terms
            .into_iter()
            .map(|term| if self.is_absent(term) { Ok(Actual::Absent) } else { self.actual(term) })
            .collect::<Result<Vec<_>>>()?;
        let (is_generic, has_source) =
            (candidates.len() > 1 || candidates[0].name != *name, !candidates[0].is_interface);
        match self.matching(candidates, &keywords, &given, is_generic) {
            None if !is_generic && has_source => {
                Err(error(self.builder.span, format!("these arguments do not agree with the dummies of `{name}`"))
                    .at(name))
            }
            found => Ok(found),
        }
    }

    /// The procedure that the device calls instead of `name`.
    fn bound(&self, name: &str) -> Option<String> {
        let scope = &self.frame().scope;
        let named = |host: Rc<Scope>| {
            host.routines()
                .filter(|directive| directive.subject.as_deref() == Some(name))
                .find_map(|directive| Some(directive.bound_name()?.to_lowercase()))
        };
        let own = || {
            self.library
                .specifics(scope, name)
                .into_iter()
                .chain(self.library.unit("procedure", name))
                .find_map(|procedure| Some(procedure.routine()?.bound_name()?.to_lowercase()))
        };
        scope.outwards().find_map(named).or_else(own)
    }

    /// Whether it is an optional dummy that the call which is being expanded left out.
    fn is_absent(&self, term: &Term) -> bool {
        let Term::Name(name) = term else { return false };
        !self.is_associated(name)
            && self.frame().locals.iter().any(|(known, actual)| known.entity.name == *name && actual.is_none())
    }

    fn matching(
        &mut self,
        mut candidates: Vec<Rc<Scope>>,
        keywords: &[Option<&str>],
        given: &[Actual],
        is_generic: bool,
    ) -> Option<(Rc<Scope>, Vec<Actual>)> {
        // A generic may have one procedure for the host and one for the device.
        candidates.sort_by_key(|procedure| procedure.placement() == Placement::Host);
        candidates.into_iter().find_map(|procedure| {
            let symbols = procedure.symbols();
            let position = |(at, keyword): (usize, &Option<&str>)| {
                keyword.map_or(Some(at).filter(|&at| at < symbols.dummies.len()), |keyword| {
                    symbols.dummies.iter().position(|dummy| dummy == keyword)
                })
            };
            let positions = keywords.iter().enumerate().map(position).collect::<Option<Vec<_>>>()?;
            let actuals: Vec<Actual> = (0..symbols.dummies.len())
                .map(|at| {
                    positions.iter().position(|&found| found == at).map_or(Actual::Absent, |from| given[from].clone())
                })
                .collect();
            let mut suits = |(name, actual): (&String, &Actual)| {
                let symbol = dummy(&procedure, name);
                let has_rank = !is_generic || symbols.is_elemental || actual.rank() == symbol.entity.shape.len();
                if matches!(actual, Actual::Absent) {
                    symbol.entity.has("optional")
                } else {
                    has_rank
                        && self
                            .symbol_type(&symbol)
                            .is_ok_and(|ty| actual.has_type(&ty) || self.is_extension_for(&symbol, &ty, actual))
                }
            };
            symbols.dummies.iter().zip(&actuals).all(&mut suits).then_some(())?;
            let body = if procedure.is_interface { self.library.external(&procedure.name)? } else { procedure.clone() };
            (body.symbols().dummies.len() == actuals.len()).then_some((body, actuals))
        })
    }

    fn elemental_shape(&self, procedure: &Scope, actuals: &[Actual]) -> Result<Option<Vec<Expr>>> {
        match actuals.iter().find(|actual| actual.rank() > 0).filter(|_| procedure.symbols().is_elemental) {
            Some(Actual::Variable(reference)) => self.extents(reference).map(Some),
            Some(Actual::Value(value)) => Ok(Some(value.extents.clone())),
            _ => Ok(None),
        }
    }

    fn inline_element(&mut self, procedure: &Rc<Scope>, mut actuals: Vec<Actual>, position: &[Expr]) -> Result<Actual> {
        for actual in &mut actuals {
            match actual {
                Actual::Variable(reference) => {
                    reference.subscripts =
                        reference.subscripts.iter().map(|subscript| self.placed(subscript, position)).collect();
                    reference.bounds.clear();
                }
                Actual::Value(value) => {
                    let (before, element) = self.element(value, position);
                    self.builder.stmts.extend(before);
                    *value = element.into();
                }
                Actual::Absent => {}
            }
        }
        self.inline(procedure, actuals)
    }

    fn inline(&mut self, procedure: &Rc<Scope>, actuals: Vec<Actual>) -> Result<Actual> {
        let span = self.builder.span;
        if self.frames.iter().any(|frame| frame.procedure.as_ref().is_some_and(|open| Rc::ptr_eq(open, procedure))) {
            return Err(recursion(span, &procedure.name));
        }
        self.count_call()?;
        let return_to = Some(self.builder.vars.label());
        self.frames.push(Frame { procedure: Some(procedure.clone()), return_to, ..Frame::new(procedure.clone()) });
        let outcome = self.inline_in_frame(procedure, actuals);
        self.frames.pop();
        outcome.map_err(|fault| {
            if fault.marks.first().is_some_and(|mark| mark.span == span) {
                fault
            } else {
                fault.also(span, "called from here").at(&procedure.name)
            }
        })
    }

    fn inline_in_frame(&mut self, procedure: &Rc<Scope>, actuals: Vec<Actual>) -> Result<Actual> {
        let (symbols, span, mut entry) = (procedure.symbols(), self.builder.span, Entry::new());
        let mut pairs: Vec<(Symbol, Actual)> =
            symbols.dummies.iter().map(|name| dummy(procedure, name)).zip(actuals).collect();
        // The bounds of arrays may use the scalars.
        pairs.sort_by_key(|(symbol, _)| !symbol.entity.shape.is_empty());
        for (symbol, actual) in pairs {
            let bound = self.bind(&symbol, actual, &mut entry)?;
            self.frame_mut().locals.push((symbol, bound));
        }

        let (declarations, result) = self.apart(|lowering| {
            lowering.declare_locals(procedure, false)?;
            symbols.result.as_ref().map(|result| lowering.variable(&Term::Name(result.clone()))).transpose()
        })?;
        let statements = self.executable_part(procedure)?;
        let statements = self.frame().return_to.into_iter().fold(statements, |body, end| jumps::block(span, end, body));

        let written = visit::writes(&statements);
        for (symbol, local) in self.frame().locals.clone().iter().filter(|(symbol, _)| symbol.entity.initial.is_some())
        {
            if local
                .as_ref()
                .and_then(|local| self.variables.get(&local.key()))
                .is_some_and(|var| written.contains(var))
            {
                let name = &symbol.entity.name;
                return Err(unsupported(
                    symbol.entity.span,
                    format!("`{name}`, which keeps its value from call to call,"),
                )
                .at(name)
                .help("set it with an assignment instead"));
            }
        }
        let number = result.as_ref().filter(|result| result.bounds.is_empty() && result.ty.value().is_some());
        let var = number.map(|result| self.var(result)).transpose()?;
        let mut kept = result.clone();
        if let Some(array) = kept.as_mut().filter(|_| number.is_none()) {
            // The caller goes on to read the result, and so needs the scalars in its bounds.
            array.open_axis = None;
            entry.drain(..).for_each(|(var, value)| self.builder.set(var, value));
        }
        let value = self.builder.inline(entry, [declarations, statements].concat(), var);
        Ok(match (value, number.and_then(|result| result.ty.value())) {
            (Some(value), Some(ty)) => Actual::Value(value.to(ty).into()),
            _ => kept.map_or(Actual::Absent, Actual::Variable),
        })
    }

    pub fn executable_part(&mut self, procedure: &Rc<Scope>) -> Result<Vec<Stmt>> {
        self.find_labels(&procedure.body);
        self.body(self.library.after_statement_functions(procedure))
    }

    /// Declares the local variables that the statements use. A procedure's plain scalars wait until they are met.
    pub fn declare_locals(&mut self, scope: &Rc<Scope>, with_scalars: bool) -> Result<()> {
        let symbols = scope.symbols();
        let mut used: Vec<&str> = symbols.result.iter().map(String::as_str).collect();
        for body in scope.procedures.iter().map(|inner| &inner.body).chain([&scope.body]) {
            structure::statements(body, &mut |statement| used.extend(statement.names()));
        }
        // Every shared array takes its place, used or not, and those of assumed size come last.
        let mut locals: Vec<Symbol> = symbols
            .order
            .iter()
            .map(|name| dummy(scope, name))
            .filter(|symbol| used.contains(&symbol.entity.name.as_str()) || symbol.entity.has("shared"))
            .collect();
        locals.sort_by_key(|symbol| symbol.entity.shape.last() == Some(&Term::Star));
        for symbol in locals {
            let entity = &symbol.entity;
            let is_elsewhere = ["dummy", "common", "external", "intrinsic"].iter().any(|word| entity.has(word))
                || (entity.has("parameter") && entity.shape.is_empty());
            if !is_elsewhere
                && (with_scalars
                    || entity.has("shared")
                    || matches!(entity.ty, Some(TypeName::Derived(_)))
                    || !entity.shape.is_empty()
                    || entity.initial.is_some())
            {
                let local = self.local(&symbol)?;
                self.frame_mut().locals.push((symbol, Some(local)));
            }
        }
        Ok(())
    }
}
