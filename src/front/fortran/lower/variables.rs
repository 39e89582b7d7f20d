//! The IR's variables for what a [`Reference`] names.

use super::axes::{Bound, Value};
use super::outer::questions;
use super::pointers::pointee;
use super::references::{Home, Inquiry, Reference};
use super::types::FType;
use super::{Lowering, layouts, outer, tables};
use crate::diagnostic::{Result, error, unsupported};
use crate::ir::{Dim, Expr, Origin, Place, Type, Var, VarId, VarSet};

impl Lowering<'_> {
    /// `reference` has an intrinsic type.
    pub fn place(&mut self, reference: &Reference) -> Result<Place> {
        let var = self.var(reference)?;
        // A scalar in device or shared memory is an array of one.
        let is_cell = reference.subscripts.is_empty() && self.builder.vars[var].is_array();
        Ok(Place { var, subscripts: if is_cell { vec![Expr::int(0)] } else { reference.subscripts.clone() } })
    }

    pub(super) fn var(&mut self, reference: &Reference) -> Result<VarId> {
        let Some(ty) = reference.ty.storage() else {
            let what = format!("this use of `{}`, which is {},", reference.name(), reference.ty.description());
            return Err(unsupported(self.builder.span, what).at(&reference.root.name));
        };
        var_of_type(self, reference, ty)
    }

    /// A logical value for [`Inquiry::HasStorage`], and else a `long`.
    pub(super) fn inquire(&mut self, reference: &Reference, inquiry: Inquiry) -> Result<Expr> {
        if let (Some(pointer), Inquiry::HasStorage) = (&reference.pointer, inquiry) {
            return Ok(pointer.address.clone().to(Type::Bool));
        }
        if let (Some(exists), Inquiry::HasStorage) = (self.allocatables.existence(reference), inquiry) {
            return Ok(self.builder.vars.read(exists));
        }
        match (&reference.root.home, inquiry) {
            (Home::Host(_), _) => questions::ask_host(self, reference, inquiry),
            (Home::Dummy(dummy), _) => Ok(self.instances.answer(*dummy, reference, inquiry, &mut self.builder.vars)),
            (_, Inquiry::ProcedureNumber) => Ok(self.place(&reference.as_number())?.read(&self.builder.vars)),
            (_, Inquiry::HasStorage) if matches!(reference.ty, FType::Procedure) => {
                self.inquire(reference, Inquiry::ProcedureNumber).map(|number| number.to(Type::Bool))
            }
            _ => Err(unsupported(self.builder.span, format!("this question about `{}`", reference.name()))
                .at(&reference.root.name)),
        }
    }

    pub(super) fn extents(&self, reference: &Reference) -> Result<Vec<Expr>> {
        let extents: Option<Vec<Expr>> = reference.bounds.iter().map(|bound| bound.extent.clone()).collect();
        extents.ok_or_else(|| {
            error(self.builder.span, format!("the size of `{}` is unknown", reference.name()))
                .at(&reference.root.name)
                .help("write a section with both bounds")
        })
    }

    pub(super) fn read(&mut self, reference: &Reference) -> Result<Value> {
        let element = self.place(reference)?.read(&self.builder.vars);
        let element = tables::folded_if_known(&self.builder.vars, element);
        let ty = reference.ty.value().unwrap_or(element.ty);
        Ok(Value { extents: self.extents(reference)?, before: Vec::new(), element: element.to(ty) })
    }

    /// The components of intrinsic type that `whole` holds in itself, or `whole`.
    pub(super) fn parts(&mut self, whole: &Reference) -> Result<Vec<Reference>> {
        let FType::Derived(definition) = &whole.ty else {
            return Ok(whole.ty.storage().map(|_| whole.clone()).into_iter().collect());
        };
        let mut parts = Vec::new();
        for member in self.library.stored_components(definition) {
            let part = self.part(whole.clone(), &member)?;
            parts.extend(self.parts(&part)?);
        }
        Ok(parts)
    }

    /// The IR's variables for what it holds in itself.
    pub(super) fn vars_of(&mut self, variable: &Reference) -> Result<VarSet> {
        // A part that a region cannot use is reported where it is used.
        Ok(self.parts(variable)?.iter().filter_map(|part| self.var(part).ok()).collect())
    }
}

/// The variable that the members of `whole` lie in.
pub fn stored_as_struct(lowering: &mut Lowering, whole: &Reference) -> Result<VarId> {
    let ty = layouts::element_type(lowering, &whole.ty).ok_or_else(|| {
        unsupported(lowering.builder.span, format!("a pointer to `{}`, whose layout is not known,", whole.text()))
    })?;
    var_of_type(lowering, whole, ty)
}

pub fn var_of_type(lowering: &mut Lowering, reference: &Reference, ty: Type) -> Result<VarId> {
    if let Some(known) = lowering.variables.get(reference) {
        return Ok(known);
    }
    let member = layouts::membership(lowering, reference)?;
    let own = |dims, origin| Var::new(reference.name(), ty, dims, origin);
    let (packed, vars) = (|| Bound::packed(&reference.declared), &mut lowering.builder.vars);
    let var = match &reference.root.home {
        Home::Local(_) => vars.add(own(packed(), Origin::Local)),
        &Home::Shared { is_dynamic, .. } => vars.add(own(
            if reference.declared.is_empty() { Dim::of_one() } else { packed() },
            Origin::Shared { is_dynamic },
        )),
        Home::Dummy(_) if matches!(ty, Type::Struct { .. }) => vars.add(own(packed(), Origin::Parameter)),
        Home::Dummy(dummy) => lowering.instances.data(*dummy, reference, own(packed(), Origin::Parameter), vars),
        &Home::Pointee(pointer) => vars.add(pointee(reference, pointer, ty, member, vars)),
        Home::Host(host) => outer::host_variable(lowering, reference, host, ty)?,
    };
    lowering.builder.vars[var].member = member;
    lowering.variables.insert(reference, var);
    Ok(var)
}

/// Whether a store to `left` may change the value of `right`.
pub fn may_share_memory(lowering: &mut Lowering, left: &Reference, right: &Reference) -> Result<bool> {
    let written = lowering.vars_of(left)?;
    let mut read = lowering.vars_of(right)?;
    read.extend(right.subscripts.iter().flat_map(Expr::reads));
    Ok(lowering.builder.vars.may_change(&read, &written))
}

/// Whether the elements of a section of `var` lie no whole number of elements apart, as those of a complex component
/// of 16 bytes do in structures of 24.
pub fn is_unevenly_spaced(lowering: &Lowering, var: VarId, section: &Reference) -> bool {
    let vars = &lowering.builder.vars;
    let is_uneven = |dim: usize| vars[vars.element_along(var, dim)].ty.size() % vars[var].ty.size().max(1) != 0;
    section.subscripts.iter().enumerate().any(|(dim, subscript)| lowering.axes.are_in(subscript) && is_uneven(dim))
}
