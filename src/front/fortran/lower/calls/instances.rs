//! Lowers a procedure into the IR, and calls it.
//!
//! What the body uses of each dummy becomes a parameter when it is first met. A procedure is lowered again only for
//! what no parameter can carry: an absent argument, a procedure, or a known dynamic type.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::association::Argument;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::{Builder, Lowering as _};
use crate::front::directive::sites;
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::axes::Bound;
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::references::{Dummy, Home, Inquiry, Key, Reference};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::words::Attribute;
use crate::front::procedures::Argument as Passed;
use crate::ir::{Dim, Expr, Origin, Parameter, ProcedureId, StmtKind, Type, Use, Var, VarId, Vars, visit};

/// With more, a recursion gives each level a new variable or a longer path of components.
const MOST_ATTEMPTS: usize = 12;

/// What one parameter carries of an argument.
#[derive(Clone, PartialEq)]
struct Formal {
    position: usize,
    path: Vec<Symbol>,
    content: Content,
}

#[derive(Clone, PartialEq)]
enum Content {
    Data,
    Answer(Inquiry),
    Presence,
    Address,
    /// A part of the caller's subscripts, for a dummy that is the caller's variable.
    Subscript(Expr),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Passing {
    Absent,
    Procedure(Rc<Scope>),
    Parameters {
        is_procedure: bool,
    },
    /// For a node of a list or a tree, which a recursion walks.
    Address,
    /// The body names the caller's variable, at these subscripts.
    Variable {
        key: Key,
        exprs: Vec<Expr>,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Specialised {
    passing: Passing,
    is_surely_present: bool,
    types: Option<Vec<Rc<Scope>>>,
}

/// Calls that agree in this share an instance.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Specialisation {
    procedure: Rc<Scope>,
    /// The frame whose variables an internal procedure sees.
    host: usize,
    dummies: Vec<Specialised>,
}

#[derive(Clone)]
struct Instance {
    id: ProcedureId,
    formals: Vec<Formal>,
}

/// One whose body is being lowered.
struct Open {
    id: ProcedureId,
    specialisation: Specialisation,
    dummies: Vec<Symbol>,
    parameters: Vec<(Formal, Parameter)>,
    result: Option<VarId>,
    /// Of its dummies.
    bounds: Vec<Expr>,
    /// As a call from inside it has found it.
    called: Option<Instance>,
}

#[derive(Default)]
pub struct Instances {
    /// An error too, so that nothing is tried twice.
    finished: HashMap<Specialisation, Result<Instance>>,
    order: Vec<Specialisation>,
    open: Vec<Open>,
    /// The dummies that parameters cannot stand for.
    need_variables: HashSet<Symbol>,
    /// By name and by the frame that they see.
    pub(super) statement_functions: HashMap<(Symbol, usize), ProcedureId>,
}

impl Open {
    fn signature(&self, builder: &mut Builder) -> Instance {
        let mut parameters = self.parameters.clone();
        parameters.sort_by_key(|(formal, _)| (formal.position, formal.content != Content::Data));
        let (formals, parameters) = parameters.into_iter().unzip();
        builder.set_signature(self.id, parameters, self.result);
        Instance { id: self.id, formals }
    }
}

impl Instances {
    fn open_mut(&mut self, dummy: Dummy) -> &mut Open {
        self.open
            .iter_mut()
            .rfind(|open| open.id == dummy.procedure)
            .expect("a dummy is named only inside its procedure")
    }

    /// Adds `var` as the parameter for the value of `part`.
    pub fn data(&mut self, dummy: Dummy, part: &Reference, var: Var, vars: &mut Vars) -> VarId {
        let (open, var) = (self.open_mut(dummy), vars.add(var));
        let entity = &open.dummies[dummy.position].entity;
        let is_aliased = part.behind_pointer > 0 || entity.has_any(&[Attribute::Pointer, Attribute::Target]);
        vars.aliased_parameters.extend(is_aliased.then_some(var));
        vars.volatile.extend((entity.has(Attribute::Volatile) && vars[var].is_array()).then_some(var));
        let is_value = entity.has(Attribute::Value) && entity.shape.is_empty() && part.members.is_empty();
        let formal = Formal { position: dummy.position, path: part.members.clone(), content: Content::Data };
        open.parameters.push((formal, Parameter { var, reference: (!is_value).then_some(Use::Update) }));
        var
    }

    /// The parameter in which the caller passes it.
    pub fn answer(&mut self, dummy: Dummy, part: &Reference, inquiry: Inquiry, vars: &mut Vars) -> Expr {
        let ty = if inquiry == Inquiry::HasStorage { Type::Bool } else { Type::LONG };
        self.value(dummy, part.members.clone(), Content::Answer(inquiry), &inquiry.name(&part.name()), ty, vars)
    }

    fn value(
        &mut self,
        dummy: Dummy,
        path: Vec<Symbol>,
        content: Content,
        name: &str,
        ty: Type,
        vars: &mut Vars,
    ) -> Expr {
        let (formal, parameters) =
            (Formal { position: dummy.position, path, content }, &mut self.open_mut(dummy).parameters);
        let known = parameters.iter().find(|(known, _)| *known == formal).map(|(_, parameter)| parameter.var);
        let var = known.unwrap_or_else(|| vars.scalar(name, ty, Origin::Parameter));
        parameters.extend(known.is_none().then_some((formal, Parameter { var, reference: None })));
        vars.read(var)
    }

    /// If `part` belongs to a dummy, its procedure is lowered again with the caller's variable in its place.
    pub fn need_variable(&mut self, part: &Reference) {
        if let Home::Dummy(dummy) = part.root.home {
            let symbol = self.open_mut(dummy).dummies[dummy.position].clone();
            self.need_variables.insert(symbol);
        }
    }

    /// Grows whenever a procedure must be lowered again.
    pub(super) fn revision(&self) -> usize {
        self.need_variables.len()
    }

    /// Whether the effects of the procedure that has just been called may still be unknown.
    fn is_in_recursion(&self) -> bool {
        self.open.iter().any(|open| open.called.is_some())
    }
}

impl Lowering<'_> {
    pub(super) fn call_instance(&mut self, procedure: &Rc<Scope>, arguments: &[Argument]) -> Result<Actual> {
        let instance = self.instance(procedure, arguments)?;
        let passed = instance
            .formals
            .iter()
            .map(|formal| self.passed_for(formal, &arguments[formal.position]))
            .collect::<Result<_>>()?;
        let value = self.builder.call_procedure(instance.id, passed);
        Ok(
            match (value, self.library.arguments_of(procedure).pop().filter(|last| last.entity.has(Attribute::Result)))
            {
                (Some(value), Some(result)) => {
                    self.variables.results.extend(value.var());
                    let ty = self.symbol_type(&result)?.value().unwrap_or(value.ty);
                    Actual::Value(value.to(ty).into())
                }
                (None, Some(_)) => match arguments.last().and_then(|result| result.actual.variable()) {
                    Some(result) => Actual::Variable(Reference { open_axis: None, ..result.clone().renumbered() }),
                    None => Actual::Absent,
                },
                _ => Actual::Absent,
            },
        )
    }

    fn passed_for(&mut self, formal: &Formal, argument: &Argument) -> Result<Passed> {
        let whole = match (&formal.content, &argument.actual) {
            (Content::Presence, _) => return Ok(Passed::Value(argument.presence.clone())),
            (Content::Subscript(part), _) => return Ok(Passed::Value(part.clone())),
            (Content::Data, Actual::Value(value)) => return Ok(Passed::Value(value.element.clone())),
            (_, Actual::Variable(whole)) => whole.clone(),
            _ => return Err(self.mismatch(&argument.dummy.scope.name)),
        };
        let part = formal.path.iter().try_fold(whole, |base, member| self.part(base, member))?;
        let answer = match formal.content {
            Content::Answer(Inquiry::Lower(at)) => Some(part.bounds[at].lower.clone()),
            Content::Answer(Inquiry::Extent(at)) => {
                Some(self.extents(&Reference { bounds: vec![part.bounds[at].clone()], ..part })?.remove(0))
            }
            Content::Answer(Inquiry::TypeNumber) => part.dynamic_type().map(|dynamic| dynamic.number),
            Content::Answer(inquiry) => Some(self.inquire(&part, inquiry)?),
            Content::Address => {
                let ty = self.address_type(&argument.dummy, &part.ty)?;
                Some(self.pointer_to(&part, ty)?.address)
            }
            _ => return self.variable_for(&argument.dummy, &part),
        };
        answer.map(Passed::Value).ok_or_else(|| self.mismatch(&argument.dummy.scope.name))
    }

    fn variable_for(&mut self, dummy: &Symbol, part: &Reference) -> Result<Passed> {
        let mut place = self.place(part)?;
        let is_index = self.frames.top().constructs.iter().any(|open| open.index == Some(place.var));
        let is_constant = dummy.entity.has(Attribute::IntentIn)
            && part.members.is_empty()
            && !dummy.entity.has_any(&[Attribute::Optional, Attribute::Target, Attribute::Pointer]);
        if part.bounds.is_empty() && (is_index || is_constant) && self.instances.is_in_recursion() {
            return Ok(Passed::Value(place.read(&self.builder.vars)));
        }
        let position: Vec<Expr> = (0..part.bounds.len()).map(|at| Expr::axis(at) + Expr::long(1)).collect();
        place.subscripts.iter_mut().for_each(|subscript| *subscript = self.axes.placed(subscript, &position));
        Ok(Passed::Variable(place))
    }

    fn is_node(&self, procedure: &Rc<Scope>, dummy: &Symbol, variable: &Reference) -> bool {
        let FType::Derived(own) = &variable.ty else { return false };
        let is_link =
            |member: &Symbol| member.entity.is_held_apart() && self.library.definition_of(member).as_ref() == Some(own);
        let is_walked = procedure.has_prefix(&["recursive"]) && self.library.environment.options.managed;
        is_walked
            && dummy.entity.shape.is_empty()
            && !dummy.entity.is_polymorphic()
            && self.library.components(own).iter().any(is_link)
    }

    fn specialisation(&mut self, procedure: &Rc<Scope>, arguments: &[Argument]) -> Specialisation {
        let specialised = |Argument { dummy, actual, presence }: &Argument| {
            let passing = match actual {
                Actual::Absent => Passing::Absent,
                Actual::Procedure(procedure) => Passing::Procedure(procedure.clone()),
                Actual::Variable(variable) if self.is_node(procedure, dummy, variable) => Passing::Address,
                Actual::Variable(variable)
                    if self.instances.need_variables.contains(dummy)
                        || self
                            .variables
                            .get(variable)
                            .is_some_and(|var| self.builder.vars.volatile.contains(&var)) =>
                {
                    Passing::Variable {
                        key: variable.key(),
                        exprs: variable.clone().exprs_mut().map(|expr| expr.clone()).collect(),
                    }
                }
                _ => Passing::Parameters {
                    is_procedure: actual.variable().is_some_and(|variable| matches!(variable.ty, FType::Procedure)),
                },
            };
            let types = actual.variable().and_then(|variable| variable.dynamic.as_ref()?.among.clone());
            Specialised { passing, is_surely_present: presence.constant() == Some(1), types }
        };
        let host = procedure.parent.upgrade().map_or(0, |host| self.frames.of(&host).number);
        Specialisation { procedure: procedure.clone(), host, dummies: arguments.iter().map(specialised).collect() }
    }

    fn instance(&mut self, procedure: &Rc<Scope>, arguments: &[Argument]) -> Result<Instance> {
        let mut expected = Vec::new();
        for _ in self.frames.depth_of(procedure)..MOST_ATTEMPTS {
            let specialisation = self.specialisation(procedure, arguments);
            if let Some(open) = self.instances.open.iter_mut().find(|open| open.specialisation == specialisation) {
                let instance = open.called.take().unwrap_or_else(|| open.signature(&mut self.builder));
                return Ok(open.called.insert(instance).clone());
            }
            if let Some(known) = self.instances.finished.get(&specialisation) {
                return known.clone();
            }
            let (span, others) = (procedure.span(), self.instances.order.len());
            let had_changing_bounds = self.variables.changing_bounds.contains(&span);
            let (open, outcome) = self.lower_instance(specialisation.clone(), arguments, &expected);
            let is_complete = open.called.as_ref().is_none_or(|called| called.formals.len() == open.parameters.len());
            let is_final = (is_complete || outcome.is_err())
                && self.specialisation(procedure, arguments) == specialisation
                && self.variables.changing_bounds.contains(&span) == had_changing_bounds;
            let Instances { finished, order, .. } = &mut self.instances;
            if open.called.is_some() && (!is_final || outcome.is_err()) {
                // These may call the one that is given up.
                order.drain(others..).for_each(|other| _ = finished.remove(&other));
            }
            if is_final {
                order.push(specialisation.clone());
                finished.insert(specialisation, outcome.clone());
                return outcome;
            }
            expected = open.parameters.into_iter().map(|(formal, _)| formal).filter(|_| !is_complete).collect();
        }
        Err(unsupported(
            self.builder.span,
            format!("this recursion of `{}`, which reaches other data at each level,", procedure.name),
        )
        .at(&procedure.name)
        .help("keep the data in one array, and pass subscripts"))
    }

    /// It gets the `expected` parameters at once, since a call from inside it needs them all.
    fn lower_instance(
        &mut self,
        specialisation: Specialisation,
        arguments: &[Argument],
        expected: &[Formal],
    ) -> (Open, Result<Instance>) {
        let procedure = specialisation.procedure.clone();
        let id = self.builder.open_procedure(&procedure.name, procedure.span());
        let (dummies, passings) =
            (arguments.iter().map(|argument| argument.dummy.clone()).collect(), specialisation.dummies.clone());
        self.instances.open.push(Open {
            id,
            specialisation,
            dummies,
            parameters: Vec::new(),
            result: None,
            bounds: Vec::new(),
            called: None,
        });
        let body = self.in_frame(&procedure, Some(&procedure), |lowering| {
            let (declarations, statements) = lowering.apart(|lowering| {
                lowering.builder.span = procedure.span();
                let own = lowering.enter(id, arguments, &passings)?;
                for formal in expected
                    .iter()
                    .filter(|formal| matches!(passings[formal.position].passing, Passing::Parameters { .. }))
                {
                    lowering.expect(formal, &own[formal.position])?;
                }
                lowering.apart(|lowering| lowering.statements_of(&procedure)).map(|(_, statements)| statements)
            })?;
            lowering.require_nothing_saved(&procedure, &statements)?;
            let late = std::mem::take(&mut lowering.frames.top_mut().declarations);
            let body = lowering.initialised(&procedure, [declarations, late].concat(), statements)?;
            sites::check_body(&mut lowering.builder, &body).map(|()| body)
        });
        let open = self.instances.open.pop().expect("it was opened above");
        let instance = open.called.clone().unwrap_or_else(|| open.signature(&mut self.builder));
        let outcome = body.as_ref().map(|_| instance).map_err(Clone::clone);
        self.builder.close_procedure(body.unwrap_or_default());
        if self.has_changing_bounds(&open) {
            self.variables.changing_bounds.insert(procedure.span());
        }
        (open, outcome)
    }

    fn expect(&mut self, formal: &Formal, own: &Actual) -> Result<()> {
        let Some(whole) = own.variable() else { return Ok(()) };
        let part = formal.path.iter().try_fold(whole.clone(), |base, member| self.part(base, member))?;
        match formal.content {
            Content::Data => self.var(&part).map(drop),
            Content::Answer(inquiry) => self.inquire(&part, inquiry).map(drop),
            Content::Presence | Content::Address | Content::Subscript(_) => Ok(()),
        }
    }

    /// Whether the body may assign what the bounds of its arrays read.
    fn has_changing_bounds(&self, open: &Open) -> bool {
        let (vars, mut written) = (&self.builder.vars, visit::writes(&self.builder.vars[open.id].body));
        let is_constant =
            |formal: &Formal| open.dummies[formal.position].entity.has(Attribute::IntentIn) && formal.path.is_empty();
        open.parameters
            .iter()
            .filter(|(formal, _)| is_constant(formal))
            .for_each(|(_, parameter)| _ = written.remove(&parameter.var));
        let on_entry = vars[open.id].body.iter().filter_map(|stmt| match stmt.kind {
            StmtKind::Declare(var) => Some(var),
            _ => None,
        });
        let mut bounds = on_entry.flat_map(|var| &vars[var].dims).flat_map(Dim::exprs).chain(&open.bounds);
        bounds.any(|bound| self.is_changed_by(bound, &written))
    }

    /// Binds the dummies and declares the local variables. Returns what each dummy stands for.
    fn enter(&mut self, id: ProcedureId, arguments: &[Argument], passings: &[Specialised]) -> Result<Vec<Actual>> {
        let (procedure, mut own) = (self.scope().clone(), vec![Actual::Absent; arguments.len()]);
        // Explicit bounds may use the other dummies.
        let mut order: Vec<usize> = (0..arguments.len()).collect();
        order.sort_by_key(|&at| {
            !arguments[at].dummy.entity.shape.is_empty() && arguments[at].dummy.entity.has_explicit_shape()
        });
        for position in order {
            let (dummy, symbol) = (Dummy { procedure: id, position }, &arguments[position].dummy);
            own[position] = self.own_dummy(dummy, &arguments[position], &passings[position])?;
            self.frames.top_mut().bind(symbol, own[position].clone());
            let presence = match passings[position] {
                Specialised { passing: Passing::Absent, .. } => Expr::bool(false),
                Specialised { is_surely_present: true, .. } => Expr::bool(true),
                _ => self.instances.value(
                    dummy,
                    Vec::new(),
                    Content::Presence,
                    &format!("has_{}", symbol.entity.name),
                    Type::Bool,
                    &mut self.builder.vars,
                ),
            };
            self.frames.top_mut().presences.insert(symbol.clone(), presence);
        }
        let result = self.library.arguments_of(&procedure).into_iter().nth(arguments.len());
        let result = result.map(|result| self.scalar_result(&result)).transpose()?;
        self.instances.open_mut(Dummy { procedure: id, position: 0 }).result = result;
        for (Argument { dummy, .. }, own) in arguments.iter().zip(&own) {
            if let Some(own) =
                own.variable().filter(|_| dummy.entity.has_any(&[Attribute::IntentOut, Attribute::Result]))
            {
                let (defaults, ()) = self.apart(|lowering| lowering.set_dynamic_defaults(own))?;
                if !defaults.is_empty() {
                    self.builder.branch(self.frames.top().presences[dummy].clone(), defaults, Vec::new());
                }
            }
        }
        self.declare_locals(&procedure, false).map(|()| own)
    }

    fn scalar_result(&mut self, result: &Symbol) -> Result<VarId> {
        let local = self.local(result)?;
        let var = self.var(&local)?;
        // Only a dummy needs a logical value to be stored as an integer.
        if matches!(local.ty, FType::Logical(_)) && !usage::is_argument(result) && result.scope.procedures.is_empty() {
            self.builder.vars[var].ty = Type::Bool;
        }
        self.frames.top_mut().bind(result, Actual::Variable(local));
        Ok(var)
    }

    /// What the dummy stands for inside its procedure.
    fn own_dummy(&mut self, dummy: Dummy, argument: &Argument, specialised: &Specialised) -> Result<Actual> {
        let (symbol, name) = (&argument.dummy, &argument.dummy.entity.name);
        let ty = match (&specialised.passing, &argument.actual) {
            (Passing::Parameters { is_procedure: true }, _) => FType::Procedure,
            (Passing::Parameters { .. }, _) => self.symbol_type(symbol)?,
            (Passing::Address, Actual::Variable(node)) => {
                let ty = self.address_type(symbol, &node.ty)?;
                let address =
                    self.instances.value(dummy, Vec::new(), Content::Address, name, ty, &mut self.builder.vars);
                return Ok(Actual::Variable(self.at_pointer(address, symbol, node.ty.clone())));
            }
            // The procedure may give the caller's pointer another target.
            (Passing::Variable { .. }, actual @ Actual::Variable(Reference { pointer: Some(_), .. }))
                if symbol.entity.has(Attribute::Pointer) =>
            {
                return Ok(actual.clone());
            }
            (Passing::Variable { .. }, Actual::Variable(variable)) => {
                let (mut variable, vars) = (variable.clone(), &mut self.builder.vars);
                let mut pass = |part: Expr| {
                    self.instances.value(
                        dummy,
                        Vec::new(),
                        Content::Subscript(part.clone()),
                        &format!("{name}_at"),
                        part.ty,
                        vars,
                    )
                };
                variable.exprs_mut().for_each(|expr| self.axes.change_fixed_parts(expr, &mut pass));
                return Ok(Actual::Variable(Reference { pointer: None, ..variable }));
            }
            (_, other) => return Ok(other.clone()),
        };
        let whole = Reference { on_device: false, ..Reference::of(name, Home::Dummy(dummy), ty, symbol.clone()) };
        let mut bounds = Vec::new();
        for (at, written) in symbol.entity.shape.iter().enumerate() {
            let (stmts, own) = self.apart(|lowering| lowering.explicit_bound(written))?;
            // The caller works out what a parameter's bounds cannot say.
            let is_plain = stmts.is_empty()
                && !symbol.entity.is_held_apart()
                && !self.variables.changing_bounds.contains(&symbol.scope.span());
            let holds = |bound: &Expr| is_plain && bound.is_harmless();
            let has_extent = own.extent.is_some() || !symbol.entity.has_explicit_shape();
            let lower = Some(own.lower).filter(holds).map_or_else(|| self.inquire(&whole, Inquiry::Lower(at)), Ok)?;
            let extent = own
                .extent
                .filter(holds)
                .map(Ok)
                .or_else(|| has_extent.then(|| self.inquire(&whole, Inquiry::Extent(at))));
            bounds.push(Bound { lower, extent: extent.transpose()? });
        }
        self.instances.open_mut(dummy).bounds.extend(bounds.iter().flat_map(Bound::exprs).cloned());
        let whole = self.with_dimensions(whole, bounds).and_then(|whole| self.with_dynamic_type(whole))?;
        Ok(Actual::Variable(specialised.types.as_ref().map_or(whole.clone(), |types| whole.narrowed(types))))
    }
}
