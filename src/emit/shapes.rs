//! Tells the runtime where an array lies and what shape it has.

use super::cxx::{self, Declaration, exprs, runtime};
use super::names::Own;
use super::scope::{HostBinding, Scope};
use crate::ir::{Dim, Expr, ExprKind, Origin, VarId, Vars};

impl Scope<'_> {
    /// Declares an `acc2cu::Array` for `var`, with these `leading` arguments.
    pub fn declare_description(&mut self, name: &str, var: VarId, leading: Vec<cxx::Expr>) -> Declaration {
        let array = &self.vars[var];
        if let Some(HostBinding::Descriptor(descriptor)) = self.from_host.get(&var)
            && let Some(layout) = layout_in_descriptor(var, self.vars)
        {
            let descriptor = descriptor.clone();
            self.used.insert(var);
            let lower = cxx::Expr::List(array.dims.iter().map(|dim| self.listed(&dim.lower)).collect());
            let maker = runtime(format_args!("Array::{}", cxx::instance(layout, &[&self.ty(array.ty)])));
            let arguments = [exprs![self.own(Own::Site)], leading, exprs![descriptor, lower]].concat();
            return cxx::Type::named("auto").declare(name).equals(maker.call(arguments));
        }
        let address = self.host_address(var);
        let dimension = |dim: &Dim| {
            let (lower, extent) = (self.listed(&dim.lower), dim.extent.as_ref().map(|extent| self.listed(extent)));
            cxx::Expr::List(exprs![lower, extent.unwrap_or(runtime("unknown_extent")), self.listed(&dim.stride)])
        };
        let shape = array.is_array().then(|| cxx::Expr::List(array.dims.iter().map(dimension).collect()));
        cxx::Type::of_runtime("Array", &[])
            .declare(name)
            .made_from(leading.into_iter().chain([address]).chain(shape).collect())
    }
}

/// The runtime's word for the array's layout, if its descriptor gives every extent and stride.
fn layout_in_descriptor(array: VarId, vars: &Vars) -> Option<&'static str> {
    let origin = |expr: &Expr| if let ExprKind::Var(var) = expr.kind { Some(&vars[var].origin) } else { None };
    let is_contiguous = vars[array].dims.first()?.stride.is_literal(1);
    let is_described = |(at, dim): (usize, &Dim)| {
        matches!(dim.extent.as_ref().and_then(origin), Some(&Origin::Extent(of, along)) if (of, along) == (array, at))
            && ((at == 0 && is_contiguous)
                || matches!(origin(&dim.stride), Some(&Origin::Stride(of, along)) if (of, along) == (array, at)))
    };
    vars[array].dims.iter().enumerate().all(is_described).then_some(if is_contiguous {
        "contiguous"
    } else {
        "strided"
    })
}

/// Whether the first and last subscripts are the array's bounds.
pub fn is_whole(ranges: &[(Expr, Expr)], dims: &[Dim]) -> bool {
    let are_equal = |a: &Expr, b: Expr| (a.clone() - b).simplified().constant() == Some(0);
    let spans = |((first, last), dim): (&(Expr, Expr), &Dim)| {
        are_equal(first, dim.lower.clone()) && dim.upper().is_some_and(|upper| are_equal(last, upper))
    };
    ranges.iter().zip(dims).all(spans)
}
