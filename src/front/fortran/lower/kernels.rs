//! The statements of a kernel that the user wrote.

use std::rc::Rc;

use super::Lowering;
use super::expressions::Actual;
use crate::diagnostic::Result;
use crate::front::builder::drop_needless_declarations;
use crate::front::directive::sites;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, Stmt, VarSet, Vars, visit};

impl Lowering<'_> {
    pub fn kernel_body(&mut self, kernel: &Rc<Scope>) -> Result<Vec<Stmt>> {
        self.frames.top_mut().procedure = Some(kernel.clone());
        self.declare_locals(kernel, false)?;
        self.copy_changing_sizes(kernel)?;
        let statements = self.statements_of(kernel)?;
        let declarations = std::mem::take(&mut self.frames.top_mut().declarations);
        let mut body = [std::mem::take(&mut self.builder.stmts), declarations, statements].concat();
        drop_needless_declarations(&mut body, &self.builder.vars);
        sites::check_body(&mut self.builder, &body)?;
        keep_bounds(&mut body, &mut self.builder.vars);
        Ok(body)
    }

    /// A kernel that assigns a `value` dummy works on a copy, so that its arrays keep the bounds that it was given.
    fn copy_changing_sizes(&mut self, kernel: &Rc<Scope>) -> Result<()> {
        let dummies: Vec<Symbol> = self.library.arguments_of(kernel);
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
                self.frames.top_mut().bind(&array, Actual::Variable(whole));
            }
        }
        for size in sizes {
            let given = self.variable(&Term::Name(size.entity.name.clone()))?;
            let copy = self.declare(&size.entity.name, given.ty.clone(), Vec::new())?;
            self.copy_parts(&copy, &given, None)?;
            self.frames.top_mut().bind(&size, Actual::Variable(copy));
        }
        Ok(())
    }
}

/// An array's bounds are fixed on entry, so the kernel changes only its own copy of a scalar in them.
fn keep_bounds(body: &mut Vec<Stmt>, vars: &mut Vars) {
    let dims = vars.ids().flat_map(|var| &vars[var].dims);
    let in_bounds: VarSet = dims
        .flat_map(|dim| [&dim.lower, &dim.stride])
        .flat_map(Expr::reads)
        .filter(|&var| vars[var].host().is_some() && !vars[var].is_array())
        .collect();
    for given in &in_bounds & &visit::writes(body) {
        let own = vars.local(&vars[given].name.clone(), vars[given].ty);
        visit::rename(body, given, own);
        body.insert(0, Stmt::set(body[0].span, own, vars.read(given), vars));
    }
}
