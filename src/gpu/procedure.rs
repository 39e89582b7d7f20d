//! One of the user's procedures as a `__device__` function.

use super::code::{Array, Stmt};
use super::indexing::{Base, Indexing};
use super::lowering::{Frame, Lowering};
use super::returns::{self, Returned};
use super::storage::Storage;
use crate::ir::{ProcedureId, Type, Use, VarId, VarSet};

pub struct Procedure {
    pub parameters: Vec<Parameter>,
    pub result: Option<Type>,
    pub body: Vec<Stmt>,
}

pub enum Parameter {
    Value(VarId),
    Reference { var: VarId, is_const: bool },
    Array(Array),
}

/// A parameter as its callers see it.
pub struct Formal {
    /// A struct stands for those of its members that are parameters.
    pub var: VarId,
    /// The place of its argument in a call. `None` for a struct.
    pub position: Option<usize>,
    pub passing: Passing,
    pub is_written: bool,
}

pub enum Passing {
    Value,
    Reference,
    Pointer(Indexing),
}

pub fn signature(id: ProcedureId, storage: &Storage) -> Vec<Formal> {
    let (vars, procedure) = (storage.vars, &storage.vars[id]);
    let passed = procedure.parameters.iter().enumerate().filter(|(_, parameter)| !vars[parameter.var].is_pointee());
    let mut formals: Vec<Formal> = Vec::new();
    for (position, parameter) in passed.filter(|(_, it)| Some(storage.holder(it.var)) != storage.result(id)) {
        let var = storage.holder(parameter.var);
        let is_written = matches!(parameter.reference, Some(Use::Update | Use::Overwrite));
        let passing = match parameter.reference {
            _ if vars[var].is_array() => Passing::Pointer(Indexing::of(&vars[var], Base::FirstElement)),
            _ if var != parameter.var && !storage.is_copied(id, var) => Passing::Reference,
            Some(_) => Passing::Reference,
            None => Passing::Value,
        };
        match formals.iter_mut().find(|formal| formal.var == var) {
            Some(whole) => whole.is_written |= is_written,
            None => {
                formals.push(Formal { var, position: (var == parameter.var).then_some(position), passing, is_written })
            }
        }
    }
    formals
}

impl Procedure {
    pub fn new(id: ProcedureId, storage: &Storage) -> Procedure {
        let (procedure, formals) = (&storage.vars[id], signature(id, storage));
        let result = procedure.result.or(storage.result(id));
        // A store to a parameter that is passed by value is as dead as one to a local.
        let shared = formals.iter().filter(|formal| !matches!(formal.passing, Passing::Value));
        let mut lowering = Lowering::new(storage, Frame::Procedure, shared.map(|it| it.var).chain(result).collect());
        lowering.may_recurse = procedure.is_recursive;
        let mut body = procedure.body.clone();
        procedure
            .result
            .into_iter()
            .for_each(|result| returns::assign_in_branches(&mut body, result, &procedure.locals));
        let stmts = lowering.prepare(&body, &mut VarSet::new());
        lowering.bound.extend(formals.iter().map(|formal| formal.var));
        let mut views = Vec::new();
        let parameter = |Formal { var, passing, is_written, .. }| match passing {
            Passing::Value => Parameter::Value(var),
            Passing::Reference => Parameter::Reference { var, is_const: !is_written },
            Passing::Pointer(indexing) => {
                let array = lowering.array(var, indexing, !is_written);
                views.extend(array.has_view.then_some(var));
                Parameter::Array(array)
            }
        };
        let parameters = formals.into_iter().map(parameter).collect();
        let is_parameter = procedure.parameters.iter().any(|parameter| Some(parameter.var) == result);
        let result = result.map(|var| Returned::new(var, is_parameter));
        Procedure {
            parameters,
            result: result.as_ref().map(|it| storage.vars[it.var].ty),
            body: lowering.ending(&stmts, &views, result),
        }
    }
}
