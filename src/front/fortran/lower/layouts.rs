//! Where gfortran puts the components of a derived type, and the struct that has them in the same places.

use std::collections::HashMap;
use std::rc::Rc;

use super::outer::layout;
use super::references::{Home, Reference};
use super::types::FType;
use super::{Lowering, locals, pointers, variables};
use crate::diagnostic::Result;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::declarations::Entity;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::tokens;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{self, Member, ObjectType, Type};

pub const POINTER_BYTES: i64 = 8;
/// An array's descriptor has this much before its dimensions, and then this much for each.
pub const DESCRIPTOR_BYTES: i64 = 40;
pub const DIMENSION_BYTES: i64 = 24;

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
pub struct Layouts {
    known: HashMap<Rc<Scope>, Rc<Layout>>,
    structs: HashMap<Rc<Scope>, Type>,
}

impl Size {
    const POINTER: Size = Size { bytes: POINTER_BYTES, alignment: POINTER_BYTES };

    /// Returns the offset of `next`.
    fn append(&mut self, next: Size) -> Option<i64> {
        let offset = self.bytes.checked_add(next.alignment - 1)? / next.alignment * next.alignment;
        *self = Size { bytes: offset.checked_add(next.bytes)?, alignment: self.alignment.max(next.alignment) };
        Some(offset)
    }
}

/// In its own type and in every extension of that.
pub fn offset_of(lowering: &mut Lowering, member: &Symbol) -> Option<i64> {
    layout_of(lowering, &member.scope).offsets.get(&member.entity.name).copied()
}

/// Of one element.
pub fn size_of(lowering: &mut Lowering, ty: &FType) -> Option<Size> {
    match (ty, ty.storage()) {
        (FType::Derived(definition), _) => layout_of(lowering, definition).size,
        (_, Some(Type::Complex { bytes })) => Some(Size { bytes: 2 * i64::from(bytes), alignment: bytes.into() }),
        (_, stored) => stored.map(|stored| Size { bytes: stored.size(), alignment: stored.size() }),
    }
}

/// The type in which the device keeps one element. `None` for a derived type whose layout is not known.
pub fn element_type(lowering: &mut Lowering, ty: &FType) -> Option<Type> {
    let FType::Derived(definition) = ty else { return ty.storage() };
    if let Some(&known) = lowering.layouts.structs.get(definition) {
        return Some(known);
    }
    let bytes = size_of(lowering, ty)?.bytes.try_into().ok().filter(|&bytes| bytes > 0)?;
    let id = lowering.builder.vars.types.declare_struct(&definition.name);
    lowering.layouts.structs.insert(definition.clone(), Type::Struct { id, bytes });
    let fields = lowering
        .library
        .components(definition)
        .iter()
        .filter_map(|member| fields_for(lowering, member))
        .flatten()
        .collect();
    lowering.builder.vars.types.define_struct(id, fields);
    Some(Type::Struct { id, bytes })
}

pub fn pointer_type(lowering: &mut Lowering, to: &FType) -> Option<Type> {
    element_type(lowering, to)
        .map(|element| lowering.builder.vars.types.pointer_to(ObjectType { element, extents: Vec::new() }))
}

/// An array that is held apart is an address, and then the rest of its descriptor.
fn fields_for(lowering: &mut Lowering, member: &Symbol) -> Option<Vec<ir::Field>> {
    let (entity, offset, ty) = (&member.entity, offset_of(lowering, member)?, lowering.symbol_type(member).ok()?);
    let field = |name, element, extents, offset| ir::Field { name, ty: ObjectType { element, extents }, offset };
    if !entity.is_held_apart() {
        let extents = locals::explicit_bounds(lowering, member)
            .ok()?
            .into_iter()
            .rev()
            .map(|bound| bound.extent?.constant().filter(|&extent| extent > 0));
        return Some(vec![field(
            entity.name.clone(),
            element_type(lowering, &ty)?,
            extents.collect::<Option<_>>()?,
            offset,
        )]);
    }
    let address = field(
        entity.name.clone(),
        pointer_type(lowering, &ty).filter(|_| !entity.is_polymorphic())?,
        Vec::new(),
        offset,
    );
    let words = descriptor_words(entity)
        .map(|words| field(descriptor_name(entity), Type::LONG, vec![words], offset + POINTER_BYTES));
    Some([address].into_iter().chain(words).collect())
}

/// Whether it holds only numbers, and types that do.
pub fn is_plain_data(lowering: &mut Lowering, ty: &FType) -> bool {
    let FType::Derived(definition) = ty else { return ty.storage().is_some() };
    lowering.library.components(definition).iter().all(|member| {
        !member.entity.is_held_apart() && lowering.symbol_type(member).is_ok_and(|ty| is_plain_data(lowering, &ty))
    })
}

/// Whether a copy of its bytes is a copy of its value: it holds only numbers and pointers to data.
pub fn is_shallow(lowering: &mut Lowering, ty: &FType) -> bool {
    let FType::Derived(definition) = ty else { return ty.storage().is_some() };
    lowering.library.components(definition).iter().all(|member| match lowering.symbol_type(member) {
        Ok(ty) if member.entity.has(Attribute::Pointer) => pointers::address_type(lowering, member, &ty).is_ok(),
        Ok(ty) if member.entity.shape.is_empty() => !member.entity.is_held_apart() && is_shallow(lowering, &ty),
        ty => !member.entity.is_held_apart() && ty.is_ok_and(|ty| is_plain_data(lowering, &ty)),
    })
}

/// Where `part` lies in a struct, if the emitted code may show one there.
pub fn membership(lowering: &mut Lowering, part: &Reference) -> Result<Option<Member>> {
    let Some(whole) = part.whole.as_deref().filter(|whole| whole.dynamic.is_none()) else { return Ok(None) };
    let whole = Reference { ty: whole.stated.clone(), ..whole.clone() };
    let is_shown = match &whole.root.home {
        Home::Pointee(_) => true,
        Home::Local(_) | Home::Dummy(_) => is_plain_data(lowering, &whole.ty),
        Home::Host(_) => {
            let array = whole.outermost_array().map(|array| Reference { ty: array.stated.clone(), ..array.clone() });
            array.is_some_and(|array| layout::is_array_of_structs(lowering, &array))
                && part.address.is_none()
                && !part.last.entity.is_held_apart()
        }
        Home::Shared { .. } => false,
    };
    let Some(Type::Struct { id, .. }) = is_shown.then(|| element_type(lowering, &whole.ty)).flatten() else {
        return Ok(None);
    };
    let field = lowering.builder.vars.types[id].fields.iter().position(|field| field.name == part.last.entity.name);
    field.map(|field| variables::stored_as_struct(lowering, &whole).map(|of| Member { of, field })).transpose()
}

fn layout_of(lowering: &mut Lowering, definition: &Rc<Scope>) -> Rc<Layout> {
    if let Some(known) = lowering.layouts.known.get(definition) {
        return known.clone();
    }
    // A type that holds itself has no size.
    lowering.layouts.known.insert(definition.clone(), Rc::default());
    let mut offsets = HashMap::new();
    let size = lay_out(lowering, definition, &mut offsets);
    let layout = Rc::new(Layout { offsets, size });
    lowering.layouts.known.insert(definition.clone(), layout.clone());
    layout
}

fn lay_out(lowering: &mut Lowering, definition: &Rc<Scope>, offsets: &mut HashMap<String, i64>) -> Option<Size> {
    (!lowering.library.options_of(definition).packs_derived_types).then_some(())?;
    let mut size = match lowering.library.parent_type(definition) {
        Some(parent) => layout_of(lowering, &parent).size?,
        None if definition.is_extension() => return None,
        None => Size { bytes: 0, alignment: 1 },
    };
    let members = || definition.symbols().order.iter().map(|name| Symbol::declared_in(definition, name));
    for member in members() {
        offsets.insert(member.entity.name.clone(), size.append(room_for(lowering, &member)?)?);
    }
    // The length of each string that can be allocated comes last.
    members()
        .filter(|member| member.entity.length == Some(Term::Star))
        .try_for_each(|_| size.append(Size::POINTER).map(drop))?;
    size.append(Size { bytes: 0, ..size })?;
    Some(size)
}

fn room_for(lowering: &mut Lowering, member: &Symbol) -> Option<Size> {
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
    let each = match (&entity.length, lowering.symbol_type(member).ok()?) {
        (Some(length), _) => Size {
            bytes: lowering.in_scope(&member.scope, |lowering| lowering.constant(length)).ok()?.max(0),
            alignment: 1,
        },
        (_, FType::Other(_)) if matches!(&entity.ty, Some(TypeName::Derived(name)) if name == "c_ptr" || name == "c_funptr") => {
            Size::POINTER
        }
        (_, ty) => size_of(lowering, &ty)?,
    };
    Some(Size { bytes: each.bytes.checked_mul(fixed_count(lowering, member)?)?, ..each })
}

/// How many elements a component has that lies in its structure.
pub fn fixed_count(lowering: &mut Lowering, member: &Symbol) -> Option<i64> {
    let mut extents =
        locals::explicit_bounds(lowering, member).ok()?.into_iter().map(|bound| bound.clamped().extent?.constant());
    extents.try_fold(1, |count: i64, extent| count.checked_mul(extent?))
}

pub fn descriptor_name(array: &Entity) -> String {
    format!("{}_descriptor", array.name)
}

/// Without the address. `None` for a scalar.
pub fn descriptor_words(entity: &Entity) -> Option<i64> {
    (!entity.shape.is_empty())
        .then(|| (DESCRIPTOR_BYTES + DIMENSION_BYTES * entity.shape.len() as i64) / POINTER_BYTES - 1)
}
