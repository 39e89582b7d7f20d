//! Where gfortran puts the components of a derived type.

use std::collections::HashMap;
use std::rc::Rc;

use super::Lowering;
use super::types::FType;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::tokens;
use crate::ir::Type;

const POINTER_BYTES: i64 = 8;
/// An array's descriptor has this much before its dimensions, and then this much for each.
const DESCRIPTOR_BYTES: i64 = 40;
const DIMENSION_BYTES: i64 = 24;

#[derive(Clone, Copy)]
pub struct Size {
    pub bytes: i64,
    alignment: i64,
}

#[derive(Default)]
pub struct Layout {
    /// Of the type's own components, up to the first whose size is not known.
    offsets: HashMap<String, i64>,
    size: Option<Size>,
}

#[derive(Default)]
pub struct Layouts(HashMap<Rc<Scope>, Rc<Layout>>);

impl Size {
    const POINTER: Size = Size { bytes: POINTER_BYTES, alignment: POINTER_BYTES };

    /// Returns the offset of `next`.
    fn append(&mut self, next: Size) -> Option<i64> {
        let offset = self.bytes.checked_add(next.alignment - 1)? / next.alignment * next.alignment;
        *self = Size { bytes: offset.checked_add(next.bytes)?, alignment: self.alignment.max(next.alignment) };
        Some(offset)
    }
}

impl Lowering<'_> {
    /// In its own type and in every extension of that.
    pub(super) fn offset_of(&mut self, member: &Symbol) -> Option<i64> {
        self.layout(&member.scope).offsets.get(&member.entity.name).copied()
    }

    /// Of one element.
    pub(super) fn size_of(&mut self, ty: &FType) -> Option<Size> {
        match (ty, ty.storage()) {
            (FType::Derived(definition), _) => self.layout(definition).size,
            (_, Some(Type::Complex { bytes })) => Some(Size { bytes: 2 * i64::from(bytes), alignment: bytes.into() }),
            (_, stored) => stored.map(|stored| Size { bytes: stored.size(), alignment: stored.size() }),
        }
    }

    fn layout(&mut self, definition: &Rc<Scope>) -> Rc<Layout> {
        if let Some(known) = self.layouts.0.get(definition) {
            return known.clone();
        }
        // A type that holds itself has no size.
        self.layouts.0.insert(definition.clone(), Rc::default());
        let mut offsets = HashMap::new();
        let size = self.lay_out(definition, &mut offsets);
        let layout = Rc::new(Layout { offsets, size });
        self.layouts.0.insert(definition.clone(), layout.clone());
        layout
    }

    fn lay_out(&mut self, definition: &Rc<Scope>, offsets: &mut HashMap<String, i64>) -> Option<Size> {
        (!self.library.options_of(definition).packs_derived_types).then_some(())?;
        let mut size = match self.library.parent_type(definition) {
            Some(parent) => self.layout(&parent).size?,
            None if definition.is_extension() => return None,
            None => Size { bytes: 0, alignment: 1 },
        };
        let members = || definition.symbols().order.iter().map(|name| Symbol::declared_in(definition, name));
        for member in members() {
            offsets.insert(member.entity.name.clone(), size.append(self.room_for(&member)?)?);
        }
        // The length of each string that can be allocated comes last.
        members()
            .filter(|member| member.entity.length == Some(Term::Star))
            .try_for_each(|_| size.append(Size::POINTER).map(drop))?;
        size.append(Size { bytes: 0, ..size })?;
        Some(size)
    }

    fn room_for(&mut self, member: &Symbol) -> Option<Size> {
        let entity = Some(&member.entity).filter(|entity| entity.unreadable.is_none())?;
        if entity.is_held_apart() {
            let rank = entity.shape.len() as i64;
            let data = if rank == 0 { POINTER_BYTES } else { DESCRIPTOR_BYTES + DIMENSION_BYTES * rank };
            // A class has the address of its type's table, and `class(*)` a length too.
            let more = match &entity.ty {
                Some(TypeName::Polymorphic(name)) => 1 + i64::from(!tokens::is_name(name)),
                _ => 0,
            };
            return Some(Size { bytes: data + more * POINTER_BYTES, ..Size::POINTER });
        }
        let each = match (&entity.length, self.symbol_type(member).ok()?) {
            (Some(length), _) => Size {
                bytes: self.in_scope(&member.scope, |lowering| lowering.constant(length)).ok()?.max(0),
                alignment: 1,
            },
            (_, FType::Other(_)) if matches!(&entity.ty, Some(TypeName::Derived(name)) if name == "c_ptr" || name == "c_funptr") => {
                Size::POINTER
            }
            (_, ty) => self.size_of(&ty)?,
        };
        let mut extents =
            self.explicit_bounds(member).ok()?.into_iter().map(|bound| bound.clamped().extent?.constant());
        Some(Size { bytes: extents.try_fold(each.bytes, |bytes, extent| bytes.checked_mul(extent?))?, ..each })
    }
}
