//! The statements of a kernel that the user wrote.

use std::rc::Rc;

use super::expressions::Actual;
use super::{Lowering, copies, locals, statements};
use crate::diagnostic::Result;
use crate::front::builder::drop_needless_declarations;
use crate::front::directive::sites;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, Stmt, VarSet, Vars, visit};

pub fn kernel_body(lowering: &mut Lowering, kernel: &Rc<Scope>) -> Result<Vec<Stmt>> {
    lowering.frames.top_mut().procedure = Some(kernel.clone());
    locals::declare_locals(lowering, kernel, false)?;
    copy_changing_sizes(lowering, kernel)?;
    let statements = statements::statements_of(lowering, kernel)?;
    let declarations = std::mem::take(&mut lowering.frames.top_mut().declarations);
    let mut body = [std::mem::take(&mut lowering.builder.stmts), declarations, statements].concat();
    drop_needless_declarations(&mut body, &lowering.builder.vars);
    sites::check_body(&mut lowering.builder, &body)?;
    keep_bounds(&mut body, &mut lowering.builder.vars);
    Ok(body)
}

/// A kernel that assigns a `value` dummy works on a copy, so that its arrays keep the bounds that it was given.
fn copy_changing_sizes(lowering: &mut Lowering, kernel: &Rc<Scope>) -> Result<()> {
    let dummies: Vec<Symbol> = lowering.library.arguments_of(kernel);
    let is_in_bounds = |name: &str| {
        let shapes = kernel.symbols().entities.values().flat_map(|entity| &entity.shape);
        shapes.into_iter().any(|bound| bound.mentions(name))
    };
    let (arrays, scalars): (Vec<_>, Vec<_>) = dummies.into_iter().partition(|dummy| !dummy.entity.shape.is_empty());
    let mut sizes = scalars;
    sizes.retain(|size| {
        size.entity.has(Attribute::Value)
            && is_in_bounds(&size.entity.name)
            && !usage::is_unchanged(size, lowering.library)
    });
    for array in arrays.into_iter().filter(|_| !sizes.is_empty()) {
        // One that the kernel cannot use is reported where it is used.
        if let Ok(whole) = lowering.variable(&Term::Name(array.entity.name.clone())) {
            lowering.frames.top_mut().bind(&array, Actual::Variable(whole));
        }
    }
    for size in sizes {
        let given = lowering.variable(&Term::Name(size.entity.name.clone()))?;
        let copy = lowering.declare(&size.entity.name, given.ty.clone(), Vec::new())?;
        copies::copy_parts(lowering, &copy, &given, None)?;
        lowering.frames.top_mut().bind(&size, Actual::Variable(copy));
    }
    Ok(())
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
