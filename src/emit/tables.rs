//! An array of constants stands at the head of each function that reads it.

use super::cxx::{self, Declaration};
use super::scope::Scope;
use crate::ir::{Expr, VarId};

impl Scope<'_> {
    pub fn table(&mut self, var: VarId, elements: &[Expr]) -> Declaration {
        let (name, ty) = (self.names.reserve(&self.vars[var].name), self.element_type(var, true));
        let values = cxx::Expr::List(elements.iter().map(|element| self.converted(element)).collect());
        ty.array(&[elements.len() as i64]).declare(name).with("static").equals(values)
    }
}
