//! The user's procedures, each with a summary of its effects.

use std::ops::Index;
use std::sync::Arc;

use super::{Dim, Expr, ExprKind, Origin, Place, Stmt, StmtKind, VarId, VarSet, Vars, visit};
use crate::source::Span;

/// A larger argument is computed once, and not in each place where an inlined procedure reads it.
pub const MOST_NODES_TO_REPEAT: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProcedureId(pub usize);

/// Its body names only its parameters, its locals and constants.
#[derive(Clone, Debug, Default)]
pub struct Procedure {
    pub name: String,
    pub span: Span,
    /// First come those that stand for what the source passes. The others are the outer variables that it uses.
    /// One that is an [pointee](super::Origin::Pointee) only tells of the procedure's effects, and nothing is passed for it.
    pub parameters: Vec<Parameter>,
    /// How many of `parameters` stand for what the source passes.
    pub written_parameters: usize,
    /// The local scalar whose value at the end of the body is the result.
    pub result: Option<VarId>,
    pub locals: VarSet,
    pub body: Vec<Stmt>,
    /// It can call itself, directly or not.
    pub is_recursive: bool,
    /// It prints, itself or through others, and so takes the kernel's recorder.
    pub prints: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub var: VarId,
    /// `None` for a scalar that is passed by value. A scalar that is only read may also be given a value.
    pub reference: Option<Use>,
}

/// What a procedure does with a variable that it gets by reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    Read,
    /// It may read it, and may write it.
    Update,
    /// It is sure to write all of it, before any read. For an array that is all within its axes' bounds.
    Overwrite,
}

impl Index<ProcedureId> for Vars {
    type Output = Procedure;

    fn index(&self, id: ProcedureId) -> &Procedure {
        &self.procedures[id.0]
    }
}

impl Procedure {
    /// What the body names, and what the bounds of those of its own arrays read.
    pub fn variables(&self, vars: &Vars) -> VarSet {
        let declared = visit::declared(&self.body);
        let mut found = &visit::mentions(&self.body) | &declared;
        let is_own = |var: &&VarId| {
            declared.contains(var)
                || self.parameters.iter().any(|it| it.var == **var && matches!(vars[it.var].origin, Origin::Parameter))
        };
        let arrays: Vec<VarId> = found.iter().filter(|&&var| vars[var].is_array()).filter(is_own).copied().collect();
        found.extend(arrays.iter().flat_map(|&array| &vars[array].dims).flat_map(Dim::exprs).flat_map(Expr::reads));
        found.extend(self.result);
        found
    }

    /// The result as an expression of the parameters, if the body does nothing but compute that.
    pub fn formula(&self) -> Option<Expr> {
        let found = formula(&self.body, self.result?)?;
        found.reads().is_disjoint(&self.locals).then_some(found)
    }
}

/// What `stmts` assign to `result`, if they do nothing else.
fn formula(stmts: &[Stmt], result: VarId) -> Option<Expr> {
    let [only] = stmts else { return None };
    let value = match &only.kind {
        StmtKind::Assign(place, value) if place.var == result => value.clone(),
        StmtKind::If(condition, then, otherwise) => {
            Expr::select(condition.clone(), formula(then, result)?, formula(otherwise, result)?)
        }
        _ => return None,
    };
    (!value.mentions(result)).then_some(value)
}

impl Vars {
    pub fn procedure_mut(&mut self, id: ProcedureId) -> &mut Procedure {
        Arc::make_mut(&mut self.procedures[id.0])
    }

    /// The variables that `rewrite` adds become the procedure's locals.
    pub fn rewrite_procedure(&mut self, id: ProcedureId, rewrite: impl FnOnce(&mut Vec<Stmt>, &mut Vars)) {
        let (mut body, first_new) = (std::mem::take(&mut self.procedure_mut(id).body), self.ids().len());
        rewrite(&mut body, self);
        let added: VarSet = self.ids().skip(first_new).collect();
        let procedure = self.procedure_mut(id);
        procedure.body = body;
        procedure.locals.extend(added);
    }

    /// A reference to all of a variable, for a parameter that has the same bounds.
    pub fn whole(&self, var: VarId, how: Use) -> Expr {
        let is_pointee = self[var].is_pointee();
        let subscript = |(at, dim): (usize, &Dim)| match is_pointee && at == 0 {
            true => Expr::axis(0).to(dim.lower.ty),
            false => Expr::axis(at) + dim.lower.clone(),
        };
        let subscripts = self[var].dims.iter().enumerate().map(subscript).collect();
        Expr { ty: self[var].ty, kind: ExprKind::Reference(var, subscripts, how) }
    }
}

impl Expr {
    /// For a reference to a scalar or to one element, what it holds. Any other expression stays as it is.
    pub fn as_value(&self, vars: &Vars) -> Expr {
        match &self.kind {
            ExprKind::Reference(var, subscripts, _) => Place { var: *var, subscripts: subscripts.clone() }.read(vars),
            _ => self.clone(),
        }
    }
}
