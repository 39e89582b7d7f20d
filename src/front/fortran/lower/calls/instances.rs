//! Lowers a procedure into the IR, and calls it.
//!
//! What the body uses of each dummy becomes a parameter when it is first met. A procedure is lowered again only for
//! what no parameter can carry: an absent argument, a procedure, or a known dynamic type.

use std::rc::Rc;

use super::association::Argument;
use super::parameters::{Content, Formal, Instance, Instances, Open, Passing, Specialisation, Specialised};
use super::{dummies, matching};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::directive::sites;
use crate::front::fortran::lower::expressions::Actual;
use crate::front::fortran::lower::frames::Frames;
use crate::front::fortran::lower::references::{Home, Inquiry, Reference};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Lowering, initial_values, pointers, saved, statements};
use crate::front::fortran::resolve::library::Library;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::words::Attribute;
use crate::front::procedures::Argument as Passed;
use crate::ir::{Dim, Expr, StmtKind, visit};

/// With more, a recursion gives each level a new variable or a longer path of components.
const MOST_ATTEMPTS: usize = 12;

pub fn call_instance(lowering: &mut Lowering, procedure: &Rc<Scope>, arguments: &[Argument]) -> Result<Actual> {
    let instance = instance_for(lowering, procedure, arguments)?;
    let passed = instance
        .formals
        .iter()
        .map(|formal| passed_for(lowering, formal, &arguments[formal.position]))
        .collect::<Result<_>>()?;
    let value = lowering.builder.call_procedure(instance.id, passed);
    Ok(
        match (value, lowering.library.arguments_of(procedure).pop().filter(|last| last.entity.has(Attribute::Result)))
        {
            (Some(value), Some(result)) => {
                lowering.variables.results.extend(value.var());
                let ty = lowering.symbol_type(&result)?.value().unwrap_or(value.ty);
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

fn passed_for(lowering: &mut Lowering, formal: &Formal, argument: &Argument) -> Result<Passed> {
    let whole = match (&formal.content, &argument.actual) {
        (Content::Presence, _) => return Ok(Passed::Value(argument.presence.clone())),
        (Content::Subscript(part), _) => return Ok(Passed::Value(part.clone())),
        (Content::Data, Actual::Value(value)) => return Ok(Passed::Value(value.element.clone())),
        (_, Actual::Variable(whole)) => whole.clone(),
        _ => return Err(matching::mismatch(lowering.builder.span, &argument.dummy.scope.name)),
    };
    let part = formal.path.iter().try_fold(whole, |base, member| lowering.part(base, member))?;
    let answer = match formal.content {
        Content::Answer(Inquiry::Lower(at)) => Some(part.bounds[at].lower.clone()),
        Content::Answer(Inquiry::Extent(at)) => {
            Some(lowering.extents(&Reference { bounds: vec![part.bounds[at].clone()], ..part })?.remove(0))
        }
        Content::Answer(Inquiry::TypeNumber) => part.dynamic_type().map(|dynamic| dynamic.number),
        Content::Answer(inquiry) => Some(lowering.inquire(&part, inquiry)?),
        Content::Address => {
            let ty = pointers::address_type(lowering, &argument.dummy, &part.ty)?;
            Some(pointers::pointer_to(lowering, &part, ty)?.address)
        }
        _ => return variable_for(lowering, &argument.dummy, &part),
    };
    answer.map(Passed::Value).ok_or_else(|| matching::mismatch(lowering.builder.span, &argument.dummy.scope.name))
}

fn variable_for(lowering: &mut Lowering, dummy: &Symbol, part: &Reference) -> Result<Passed> {
    let mut place = lowering.place(part)?;
    let is_index = lowering.frames.top().constructs.iter().any(|open| open.index == Some(place.var));
    let is_constant = dummy.entity.has(Attribute::IntentIn)
        && part.members.is_empty()
        && !dummy.entity.has_any(&[Attribute::Optional, Attribute::Target, Attribute::Pointer]);
    if part.bounds.is_empty() && (is_index || is_constant) && lowering.instances.is_in_recursion() {
        return Ok(Passed::Value(place.read(&lowering.builder.vars)));
    }
    let position: Vec<Expr> = (0..part.bounds.len()).map(|at| Expr::axis(at) + Expr::long(1)).collect();
    place.subscripts.iter_mut().for_each(|subscript| *subscript = lowering.axes.placed(subscript, &position));
    Ok(Passed::Variable(place))
}

fn is_node(frames: &Frames, library: &Library, procedure: &Rc<Scope>, dummy: &Symbol, variable: &Reference) -> bool {
    let FType::Derived(own) = &variable.ty else { return false };
    let is_link =
        |member: &Symbol| member.entity.is_held_apart() && library.definition_of(member).as_ref() == Some(own);
    let follows_link = frames.depth_of(procedure) > 0 && !variable.members.is_empty() && is_link(&variable.last);
    let is_walked = follows_link || matches!(variable.root.home, Home::Pointee(_));
    is_walked
        && procedure.has_prefix(&["recursive"])
        && dummy.entity.shape.is_empty()
        && !dummy.entity.is_polymorphic()
        && library.components(own).iter().any(is_link)
}

fn specialisation_of(lowering: &mut Lowering, procedure: &Rc<Scope>, arguments: &[Argument]) -> Specialisation {
    let specialised = |Argument { dummy, actual, presence }: &Argument| {
        let passing = match actual {
            Actual::Absent => Passing::Absent,
            Actual::Procedure(procedure) => Passing::Procedure(procedure.clone()),
            Actual::Variable(variable) if is_node(&lowering.frames, lowering.library, procedure, dummy, variable) => {
                Passing::Address
            }
            Actual::Variable(variable)
                if lowering.instances.need_variables.contains(dummy)
                    || lowering
                        .variables
                        .get(variable)
                        .is_some_and(|var| lowering.builder.vars.volatile.contains(&var)) =>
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
    let host = procedure.parent.upgrade().map_or(0, |host| lowering.frames.of(&host).number);
    Specialisation { procedure: procedure.clone(), host, dummies: arguments.iter().map(specialised).collect() }
}

fn instance_for(lowering: &mut Lowering, procedure: &Rc<Scope>, arguments: &[Argument]) -> Result<Instance> {
    let mut expected = Vec::new();
    for _ in lowering.frames.depth_of(procedure)..MOST_ATTEMPTS {
        let specialisation = specialisation_of(lowering, procedure, arguments);
        if let Some(open) = lowering.instances.open.iter_mut().find(|open| open.specialisation == specialisation) {
            let instance = open.called.take().unwrap_or_else(|| open.signature(&mut lowering.builder));
            return Ok(open.called.insert(instance).clone());
        }
        if let Some(known) = lowering.instances.finished.get(&specialisation) {
            return known.clone();
        }
        let (span, others) = (procedure.span(), lowering.instances.order.len());
        let had_changing_bounds = lowering.variables.changing_bounds.contains(&span);
        let (open, outcome) = lower_instance(lowering, specialisation.clone(), arguments, &expected);
        let is_complete = open.called.as_ref().is_none_or(|called| called.formals.len() == open.parameters.len());
        let is_final = (is_complete || outcome.is_err())
            && specialisation_of(lowering, procedure, arguments) == specialisation
            && lowering.variables.changing_bounds.contains(&span) == had_changing_bounds;
        let Instances { finished, order, .. } = &mut lowering.instances;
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
        lowering.builder.span,
        format!("this recursion of `{}`, which reaches other data at each level,", procedure.name),
    )
    .at(&procedure.name)
    .help("keep the data in one array and pass subscripts"))
}

/// It gets the `expected` parameters at once, since a call from inside it needs them all.
fn lower_instance(
    lowering: &mut Lowering,
    specialisation: Specialisation,
    arguments: &[Argument],
    expected: &[Formal],
) -> (Open, Result<Instance>) {
    let procedure = specialisation.procedure.clone();
    let id = lowering.builder.open_procedure(&procedure.name, procedure.span());
    let (dummies, passings) =
        (arguments.iter().map(|argument| argument.dummy.clone()).collect(), specialisation.dummies.clone());
    lowering.instances.open.push(Open {
        id,
        specialisation,
        dummies,
        parameters: Vec::new(),
        result: None,
        bounds: Vec::new(),
        called: None,
    });
    let body = lowering.in_frame(&procedure, Some(&procedure), |lowering| {
        let (declarations, statements) = lowering.apart(|lowering| {
            lowering.builder.span = procedure.span();
            let own = dummies::enter_procedure(lowering, id, arguments, &passings)?;
            for formal in
                expected.iter().filter(|formal| matches!(passings[formal.position].passing, Passing::Parameters { .. }))
            {
                expect_formal(lowering, formal, &own[formal.position])?;
            }
            lowering.apart(|lowering| statements::statements_of(lowering, &procedure)).map(|(_, statements)| statements)
        })?;
        saved::require_nothing_saved(lowering, &procedure, &statements)?;
        let late = std::mem::take(&mut lowering.frames.top_mut().declarations);
        let body = initial_values::initialised(lowering, &procedure, [declarations, late].concat(), statements)?;
        sites::check_body(&mut lowering.builder, &body).map(|()| body)
    });
    let open = lowering.instances.open.pop().expect("it was opened above");
    let instance = open.called.clone().unwrap_or_else(|| open.signature(&mut lowering.builder));
    let outcome = body.as_ref().map(|_| instance).map_err(Clone::clone);
    lowering.builder.close_procedure(body.unwrap_or_default());
    if has_changing_bounds(lowering, &open) {
        lowering.variables.changing_bounds.insert(procedure.span());
    }
    (open, outcome)
}

fn expect_formal(lowering: &mut Lowering, formal: &Formal, own: &Actual) -> Result<()> {
    let Some(whole) = own.variable() else { return Ok(()) };
    let part = formal.path.iter().try_fold(whole.clone(), |base, member| lowering.part(base, member))?;
    match formal.content {
        Content::Data => lowering.var(&part).map(drop),
        Content::Answer(inquiry) => lowering.inquire(&part, inquiry).map(drop),
        Content::Presence | Content::Address | Content::Subscript(_) => Ok(()),
    }
}

/// Whether the body may assign what the bounds of its arrays read.
fn has_changing_bounds(lowering: &Lowering, open: &Open) -> bool {
    let (vars, mut written) = (&lowering.builder.vars, visit::writes(&lowering.builder.vars[open.id].body));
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
    bounds.any(|bound| lowering.is_changed_by(bound, &written))
}
