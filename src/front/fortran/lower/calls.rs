//! Calls inside a region. A procedure with source is inlined, so its effects are analysed like any code.

use std::rc::Rc;

use super::arguments::Entry;
use super::references::Reference;
use super::types::FType;
use super::{Frame, Lowering, Value};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::directive::is_gpu;
use crate::front::fortran::resolve::names::{Meaning, Symbol, implicit_symbol, is_generic};
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::declarations::Placement;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Scope};
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::front::syntax::fortran::{Field, Kind as NodeKind};
use crate::front::{MOST_INLINED_CALLS, no_source, recursion, too_many_calls};
use crate::ir::{Expr, Stmt, structure as jumps};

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
        let arguments = tree.child(NodeKind::ArgumentList).map_or(Some(Vec::new()), |list| Term::all(list.named()));
        let (Some(callee), Some(arguments)) = (tree.field(Field::Subroutine).and_then(Term::of), arguments) else {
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
        if let Some((owner, dummies, value)) = self.library.statement_function(&scope, name) {
            return self
                .statement_function(&owner, name, &dummies, &value, arguments)
                .map(|value| Actual::Value(value.into()));
        }
        if let ("acc_on_device", [device_type]) = (name, arguments) {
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
        let Some((procedure, mut actuals)) = self.matching(candidates, &vec![None; operands.len()], &operands, true)?
        else {
            return Ok(None);
        };
        // The right side of an assignment is a value, whatever happens to the left.
        if let (None, [Actual::Variable(left), Actual::Variable(right)]) = (&procedure.symbols().result, &actuals[..])
            && self.may_share_memory(left, right)?
        {
            actuals[1] = self.copy_of(&right.clone())?;
        }
        self.invoke(&procedure, actuals).map(Some)
    }

    /// A subroutine's result is `Absent`.
    pub fn invoke(&mut self, procedure: &Rc<Scope>, actuals: Vec<Actual>) -> Result<Actual> {
        let Some(extents) = self.elemental_shape(procedure, &actuals)? else { return self.inline(procedure, actuals) };
        let indices = self.indices(extents.len());
        if procedure.symbols().result.is_none() {
            let actuals = self.evaluated_first(actuals)?;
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
            let part = self.component(whole.clone(), &member.entity.name)?;
            match (given, &member.entity.initial) {
                (Some(term), _) => self.initialise(&part, term)?,
                (None, Some(term)) => self.in_scope(&member.scope, |lowering| lowering.initialise(&part, term))?,
                (None, None) => return Err(self.unsuited(name)),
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
            && symbol.entity.has(Attribute::Parameter)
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
                // A function's result is a value already.
                Actual::Variable(variable @ Reference { ty: FType::Derived(_), .. }) => {
                    match self.apart(|lowering| lowering.reference(inner))?.1 {
                        Some(_) => self.copy_of(&variable),
                        None => Ok(Actual::Variable(variable)),
                    }
                }
                other => self.value_of(other).map(Actual::Value),
            },
            (None, _) => self.value(term).map(Actual::Value),
        }
    }

    /// The procedure that a call means, if its source is at hand, and an actual argument for each dummy.
    fn chosen(&mut self, name: &str, arguments: &[Term]) -> Result<Option<(Rc<Scope>, Vec<Actual>)>> {
        let name = &self.bound(name).unwrap_or(name.to_owned());
        let candidates = match self.library.resolve(&self.frame().scope, name) {
            Some(Meaning::Procedures(_)) => self.library.specifics(&self.frame().scope, name),
            Some(Meaning::Symbol(symbol))
                if symbol.entity.has(Attribute::Dummy) || symbol.entity.has(Attribute::Pointer) =>
            {
                Vec::new()
            }
            Some(Meaning::Symbol(symbol)) => self.library.external(&symbol.entity.name).into_iter().collect(),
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
        let given = terms.into_iter().map(|term| self.argument(term)).collect::<Result<Vec<_>>>()?;
        let (is_generic, has_source) = (is_generic(&candidates, name), !candidates[0].is_interface);
        match self.matching(candidates, &keywords, &given, is_generic)? {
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
                .chain(self.library.unit(Keyword::Procedure, name))
                .find_map(|procedure| Some(procedure.routine()?.bound_name()?.to_lowercase()))
        };
        scope.outwards().find_map(named).or_else(own)
    }

    fn matching(
        &mut self,
        mut candidates: Vec<Rc<Scope>>,
        keywords: &[Option<&str>],
        given: &[Actual],
        is_generic: bool,
    ) -> Result<Option<(Rc<Scope>, Vec<Actual>)>> {
        // A generic may have one procedure for the host and one for the device.
        candidates.sort_by_key(|procedure| procedure.placement() == Placement::Host);
        // A logical value does not know its kind here, so the default kind is only preferred.
        let default_kind = self.options().kinds.integer;
        let has_kind = |ty: &FType, actual: &Actual| match (ty, actual) {
            (FType::Logical(wanted), Actual::Variable(Reference { ty: FType::Logical(kind), .. })) => kind == wanted,
            (FType::Logical(wanted), _) => *wanted == default_kind,
            _ => true,
        };
        let mut tries = [true, false]
            .into_iter()
            .flat_map(|is_exact| candidates.iter().map(move |procedure| (procedure, is_exact)));
        let found = tries.find_map(|(procedure, is_exact)| {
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
                let symbol = dummy(procedure, name);
                let has_rank = !is_generic || symbols.is_elemental || actual.rank() == symbol.entity.shape.len();
                if matches!(actual, Actual::Absent) {
                    symbol.entity.has(Attribute::Optional)
                } else {
                    has_rank
                        && self.symbol_type(&symbol).is_ok_and(|ty| {
                            (actual.has_type(&ty) && (!is_exact || has_kind(&ty, actual)))
                                || self.is_extension_for(&symbol, &ty, actual)
                        })
                }
            };
            symbols.dummies.iter().zip(&actuals).all(&mut suits).then(|| (procedure.clone(), actuals))
        });
        let Some((procedure, actuals)) = found else { return Ok(None) };
        let body =
            if procedure.is_interface { self.library.external(&procedure.name) } else { Some(procedure.clone()) };
        match body.filter(|body| body.symbols().dummies.len() == actuals.len()) {
            // Neither another specific nor an intrinsic may stand in for it.
            None if is_generic => Err(no_source(self.builder.span, &procedure.name)),
            body => Ok(body.map(|body| (body, actuals))),
        }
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
        self.library.note_copy(procedure);
        let outcome = self.keeping_bounds(|lowering| {
            let return_to = Some(lowering.builder.vars.label());
            lowering.frames.push(Frame {
                procedure: Some(procedure.clone()),
                return_to,
                ..Frame::new(procedure.clone())
            });
            let outcome = lowering.inline_in_frame(procedure, actuals.clone());
            lowering.frames.pop();
            outcome
        });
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
        self.gather(&mut pairs)?;
        // The bounds of arrays may use the scalars.
        pairs.sort_by_key(|(symbol, _)| !symbol.entity.shape.is_empty());
        for (symbol, actual) in pairs {
            let bound = self.bind(&symbol, actual, &mut entry)?;
            self.frame_mut().locals.push((symbol, bound));
        }

        let (declarations, result) = self.apart(|lowering| {
            for (_, dummy) in
                lowering.frame().locals.clone().iter().filter(|(symbol, _)| symbol.entity.has(Attribute::IntentOut))
            {
                dummy.iter().try_for_each(|dummy| lowering.set_defaults(dummy))?;
            }
            lowering.declare_locals(procedure, false)?;
            symbols.result.as_ref().map(|result| lowering.variable(&Term::Name(result.clone()))).transpose()
        })?;
        let statements = self.statements_of(procedure)?;
        let statements = self.frame().return_to.into_iter().fold(statements, |body, end| jumps::block(span, end, body));

        self.require_nothing_saved(procedure, &statements)?;
        let scalars = std::mem::take(&mut self.frame_mut().declarations);
        let body = self.initialised(procedure, [scalars, declarations].concat(), statements)?;
        let number = result.as_ref().filter(|result| result.bounds.is_empty() && result.ty.value().is_some());
        let var = number.map(|result| self.var(result)).transpose()?;
        let mut kept = result.clone();
        if let Some(array) = kept.as_mut().filter(|_| number.is_none()) {
            // The caller goes on to read the result, and so needs the scalars in its bounds.
            *array = Reference { open_axis: None, ..array.clone().renumbered() };
            entry.drain(..).for_each(|(var, value)| self.builder.set(var, value));
        }
        let value = self.builder.inline(entry, body, var);
        Ok(match (value, number.and_then(|result| result.ty.value())) {
            (Some(value), Some(ty)) => Actual::Value(value.to(ty).into()),
            _ => kept.map_or(Actual::Absent, Actual::Variable),
        })
    }

    /// Of a kernel, with the declarations of its scalars.
    pub fn executable_part(&mut self, kernel: &Rc<Scope>) -> Result<Vec<Stmt>> {
        let (copies, ()) = self.apart(|lowering| lowering.copy_changing_sizes(kernel))?;
        let statements = self.statements_of(kernel)?;
        Ok([std::mem::take(&mut self.frame_mut().declarations), copies, statements].concat())
    }

    /// A kernel that assigns a `value` dummy works on a copy, so that its arrays keep the bounds that it was given.
    fn copy_changing_sizes(&mut self, kernel: &Rc<Scope>) -> Result<()> {
        let dummies: Vec<Symbol> = kernel.symbols().dummies.iter().map(|name| dummy(kernel, name)).collect();
        let is_in_bounds = |name: &str| {
            let shapes = kernel.symbols().entities.values().flat_map(|entity| &entity.shape);
            shapes.into_iter().any(|bound| bound.mentions(name))
        };
        let (arrays, scalars): (Vec<_>, Vec<_>) = dummies.into_iter().partition(|dummy| !dummy.entity.shape.is_empty());
        let mut sizes = scalars;
        sizes.retain(|size| {
            size.entity.has(Attribute::Value)
                && is_in_bounds(&size.entity.name)
                && !usage::is_unchanged(size, self.library)
        });
        for array in arrays.into_iter().filter(|_| !sizes.is_empty()) {
            // One that the kernel cannot use is reported where it is used.
            if let Ok(whole) = self.variable(&Term::Name(array.entity.name.clone())) {
                self.frame_mut().locals.push((array, Some(whole)));
            }
        }
        for size in sizes {
            let given = self.variable(&Term::Name(size.entity.name.clone()))?;
            let copy = self.declare(&size.entity.name, given.ty.clone(), Vec::new())?;
            self.copy_parts(&copy, &given, None)?;
            self.frame_mut().locals.push((size, Some(copy)));
        }
        Ok(())
    }

    fn statements_of(&mut self, procedure: &Rc<Scope>) -> Result<Vec<Stmt>> {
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
            .filter(|symbol| used.contains(&symbol.entity.name.as_str()) || symbol.entity.has(Attribute::Shared))
            .collect();
        locals.sort_by_key(|symbol| symbol.entity.shape.last() == Some(&Term::Star));
        for symbol in locals {
            let entity = &symbol.entity;
            let is_elsewhere = entity.has_any(&[Attribute::Dummy, Attribute::Common, Attribute::Intrinsic])
                || entity.is_procedure()
                || (entity.has(Attribute::Parameter) && entity.shape.is_empty());
            if !is_elsewhere
                && (with_scalars
                    || entity.has(Attribute::Shared)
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
