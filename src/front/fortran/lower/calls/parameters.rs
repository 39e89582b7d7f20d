//! The procedures that have been lowered or are being lowered, and what each of their parameters carries.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::diagnostic::Result;
use crate::front::builder::Builder;
use crate::front::fortran::lower::references::{Dummy, Home, Inquiry, Key, Reference};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, Origin, Parameter, ProcedureId, Type, Use, Var, VarId, Vars};

/// What one parameter carries of an argument.
#[derive(Clone, PartialEq)]
pub(super) struct Formal {
    pub position: usize,
    pub path: Vec<Symbol>,
    pub content: Content,
}

#[derive(Clone, PartialEq)]
pub(super) enum Content {
    Data,
    Answer(Inquiry),
    Presence,
    Address,
    /// A part of the caller's subscripts, for a dummy that is the caller's variable.
    Subscript(Expr),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Passing {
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
pub(super) struct Specialised {
    pub passing: Passing,
    pub is_surely_present: bool,
    pub types: Option<Vec<Rc<Scope>>>,
}

/// Calls that agree in this share an instance.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Specialisation {
    pub procedure: Rc<Scope>,
    /// The frame whose variables an internal procedure sees.
    pub host: usize,
    pub dummies: Vec<Specialised>,
}

#[derive(Clone)]
pub(super) struct Instance {
    pub id: ProcedureId,
    pub formals: Vec<Formal>,
}

/// One whose body is being lowered.
pub(super) struct Open {
    pub id: ProcedureId,
    pub specialisation: Specialisation,
    pub dummies: Vec<Symbol>,
    pub parameters: Vec<(Formal, Parameter)>,
    pub result: Option<VarId>,
    /// Of its dummies.
    pub bounds: Vec<Expr>,
    /// As a call from inside it has found it.
    pub called: Option<Instance>,
}

#[derive(Default)]
pub struct Instances {
    /// An error too, so that nothing is tried twice.
    pub(super) finished: HashMap<Specialisation, Result<Instance>>,
    pub(super) order: Vec<Specialisation>,
    pub(super) open: Vec<Open>,
    /// The dummies that parameters cannot stand for.
    pub(super) need_variables: HashSet<Symbol>,
    /// By name and by the frame that they see.
    pub(super) statement_functions: HashMap<(Symbol, usize), ProcedureId>,
}

impl Open {
    pub(super) fn signature(&self, builder: &mut Builder) -> Instance {
        let mut parameters = self.parameters.clone();
        parameters.sort_by_key(|(formal, _)| (formal.position, formal.content != Content::Data));
        let (formals, parameters) = parameters.into_iter().unzip();
        builder.set_signature(self.id, parameters, self.result);
        Instance { id: self.id, formals }
    }
}

impl Instances {
    pub(super) fn open_mut(&mut self, dummy: Dummy) -> &mut Open {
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

    pub(super) fn value(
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
    pub(super) fn is_in_recursion(&self) -> bool {
        self.open.iter().any(|open| open.called.is_some())
    }
}
