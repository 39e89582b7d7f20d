//! What an array's declared bounds say about its subscripts.

use super::Walker;
use crate::ir::{Expr, ExprKind, Function, Rows, Var, VarId};

impl Walker<'_> {
    /// The scalars must have their values from the start.
    pub(super) fn add_declared_bounds(&mut self) {
        for &array in self.found.by_array.keys() {
            let uses = |is_write| self.found.to(array, None).any(|access| access.is_write == is_write);
            if !uses(true) || !uses(false) {
                continue;
            }
            let of_dim = |dim: usize| {
                let ends = binding_bounds(&self.vars[array], dim)?;
                let is_stable = ends.iter().all(|end| end.reads().is_disjoint(&self.values.written[0]));
                let [first, last] = is_stable.then(|| ends.map(|end| self.values.value(&end)))?;
                Some(first..=last)
            };
            let bounds = (0..self.vars[array].dims.len()).map(of_dim).collect();
            self.found.declared.insert(array, bounds);
        }
    }

    /// Only the array limits a subscript with an axis that has no bounds.
    pub(super) fn guard_by_declared_bounds(&mut self, var: VarId, subscripts: &[Expr]) {
        let is_open = |part: &Expr| matches!(&part.kind, ExprKind::Call(Function::Axis(_), ends) if ends.is_empty());
        for (dim, subscript) in subscripts.iter().enumerate().filter(|(_, subscript)| subscript.any(&is_open)) {
            if let Some([first, last]) = binding_bounds(&self.vars[var], dim) {
                let value = self.values.value(subscript);
                self.guard_between(&value, &first, &last);
            }
        }
    }
}

/// The first and last subscript of a dimension, unless programs run past them. An extent of 1 often stands for any.
fn binding_bounds(array: &Var, at: usize) -> Option<[Expr; 2]> {
    let dim = &array.dims[at];
    let is_nominal = array.host().is_some_and(|host| host.nominal_dim == Some(at))
        || matches!(array.rows(), Some(Rows::Listed(_)))
        || array.is_pointee()
        || dim.extent.as_ref()?.constant().is_some_and(|extent| extent <= 1);
    Some([dim.lower.clone(), dim.upper()?]).filter(|_| !is_nominal)
}
