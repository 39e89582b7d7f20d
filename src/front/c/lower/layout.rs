//! Where the members of C's structures lie, and the IR's types for structures and pointers.
//!
//! Only the plain rules of 64-bit Linux are applied, and the host compiler is asked to confirm the outcome.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::objects::Object;
use super::types::{CType, Extent, Member, Record};
use super::unions::Overlay;
use super::{Lowering, Position};
use crate::diagnostic::{Diagnostic, unsupported};
use crate::front::c::resolve::scopes::Meaning;
use crate::front::c::syntax::name;
use crate::front::syntax::c::{Field as SyntaxField, Node};
use crate::ir::{Assertion, Field, ObjectType, Type};

#[derive(Default)]
pub struct Layouts {
    pub(super) members: HashMap<Position, Rc<[Member]>>,
    pub(super) overlays: HashMap<Position, Option<Rc<Overlay>>>,
    by_position: HashMap<Position, Option<Rc<Layout>>>,
    /// Each file has its own definition of a structure that several use.
    by_text: HashMap<String, Rc<Layout>>,
    /// The conditions on each type, by its spelling at the directive.
    relied_on: BTreeMap<String, BTreeSet<String>>,
}

pub struct Layout {
    pub ty: Type,
    alignment: i64,
    fields: Vec<Placed>,
}

struct Placed {
    name: String,
    offset: i64,
}

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub bytes: i64,
    alignment: i64,
}

impl Layout {
    pub fn field(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }
}

impl Layouts {
    pub fn assertions(&self) -> Vec<Assertion> {
        let assertion = |conditions: &BTreeSet<String>| Assertion {
            condition: conditions.iter().map(String::as_str).collect::<Vec<_>>().join(" && "),
            message: "acc2cu expects the usual layout of this structure; remove the flag that packs it".to_owned(),
        };
        self.relied_on.values().map(assertion).collect()
    }
}

impl Lowering<'_> {
    /// The type of the variable that holds such an object. `None` for an array, and for what the device cannot hold.
    pub(super) fn value_type(&mut self, ty: &CType) -> Option<Type> {
        match ty {
            CType::Scalar(ty) => Some(*ty),
            CType::FunctionPointer(_) => Some(Type::SIZE),
            CType::Pointer { to, .. } => Some(self.pointer_type(to)),
            CType::Struct(record) => Some(self.layout(record)?.ty),
            _ => None,
        }
    }

    /// A pointer to an array points at its first element, and one to anything unknown at a byte.
    pub(super) fn pointer_type(&mut self, target: &CType) -> Type {
        let element = self.value_type(target.innermost()).unwrap_or(Type::signed(1));
        self.builder.vars.types.pointer_to(ObjectType { element, extents: Vec::new() })
    }

    /// `None` where an attribute, a pragma, a bit-field or a member of an unknown type has a say.
    pub(super) fn layout(&mut self, record: &Record) -> Option<Rc<Layout>> {
        if let Some(known) = self.layouts.by_position.get(&record.position()) {
            return known.clone();
        }
        let measured = self.in_program(record.program, |lowering| lowering.measure(record));
        let Some((size, fields)) = measured.filter(|(size, _)| (1..=u32::MAX.into()).contains(&size.bytes)) else {
            self.layouts.by_position.insert(record.position(), None);
            return None;
        };
        let twin = self.layouts.by_text.get(record.body.text()).filter(|twin| twin.ty.size() == size.bytes);
        if let Some(twin) = twin.cloned() {
            self.layouts.by_position.insert(record.position(), Some(twin.clone()));
            return Some(twin);
        }
        let id = self.builder.vars.types.declare_struct(record.name());
        let ty = Type::Struct { id, bytes: size.bytes as u32 };
        let layout = Rc::new(Layout { ty, alignment: size.alignment, fields });
        self.layouts.by_position.insert(record.position(), Some(layout.clone()));
        self.layouts.by_text.insert(record.body.text().to_owned(), layout.clone());
        let members = self.members(record).ok()?;
        let field = |(placed, member): (&Placed, &Member)| {
            Some(Field { name: placed.name.clone(), ty: self.object_type(&member.ty)?, offset: placed.offset })
        };
        let fields = layout.fields.iter().zip(members.iter()).map(field).collect::<Option<_>>()?;
        self.builder.vars.types.define_struct(id, fields);
        Some(layout)
    }

    fn object_type(&mut self, ty: &CType) -> Option<ObjectType> {
        let CType::Array(element, extent) = ty else {
            return Some(ObjectType { element: self.value_type(ty)?, extents: Vec::new() });
        };
        let mut whole = self.object_type(element)?;
        whole.extents.insert(0, member_length(extent)?);
        Some(whole)
    }

    /// The members come as [`Lowering::members`] lists them.
    fn measure(&mut self, record: &Record) -> Option<(Size, Vec<Placed>)> {
        self.members(record).ok()?;
        if self.program().may_move_members(&record.body) {
            return None;
        }
        let (mut end, mut alignment, mut fields) = (0i64, 1, Vec::new());
        for declaration in record.body.named() {
            if self.has_aligned_typedef(declaration) {
                return None;
            }
            for (member, ty) in self.stored_members(record, declaration).ok()? {
                let size = self.size_and_alignment(&ty)?;
                let offset = round_up(end, size.alignment)?;
                match (member, &ty) {
                    (Some(name), _) => fields.push(Placed { name, offset }),
                    (None, CType::Struct(inner)) => fields.extend(
                        self.measure(inner)?.1.into_iter().map(|own| Placed { offset: offset + own.offset, ..own }),
                    ),
                    (None, _) => {}
                }
                (end, alignment) = (offset.checked_add(size.bytes)?, size.alignment.max(alignment));
            }
        }
        Some((Size { bytes: round_up(end, alignment)?, alignment }, fields))
    }

    fn has_aligned_typedef(&self, declaration: &Node) -> bool {
        let named = declaration.field(SyntaxField::Type).and_then(|specifier| specifier.field(SyntaxField::Name));
        let found = named.and_then(|named| self.program().scopes.lookup(name(named), named.position.start));
        found.filter(|found| found.meaning == Meaning::Typedef && found.declaration != *declaration).is_some_and(
            |typedef| {
                self.program().may_move_members(&typedef.declaration) || self.has_aligned_typedef(&typedef.declaration)
            },
        )
    }

    pub(super) fn size_and_alignment(&mut self, ty: &CType) -> Option<Size> {
        Some(match ty {
            &CType::Scalar(ty @ Type::Complex { bytes }) => Size { bytes: ty.size(), alignment: bytes.into() },
            CType::Scalar(ty) => Size { bytes: ty.size(), alignment: ty.size() },
            CType::Pointer { .. } | CType::FunctionPointer(_) => Size { bytes: 8, alignment: 8 },
            CType::Array(element, extent) => {
                let each = self.size_and_alignment(element)?;
                Size { bytes: each.bytes.checked_mul(member_length(extent)?)?, ..each }
            }
            CType::Struct(record) => {
                let layout = self.layout(record)?;
                Size { bytes: layout.ty.size(), alignment: layout.alignment }
            }
            _ => return None,
        })
    }

    /// Has the host compiler check the size of a structure, and the place of a member, if it can name the type.
    pub(super) fn confirm_layout(&mut self, ty: &CType, example: Option<&Object>, member: Option<&str>) {
        let CType::Struct(record) = ty else { return };
        let of_object = || Some(format!("__typeof__({})", example.filter(|example| example.is_host())?.key()));
        let Some((layout, spelled)) = self.layout(record).zip(self.spelled_type(ty).or_else(of_object)) else {
            return;
        };
        let offset = layout.fields.iter().find(|field| Some(field.name.as_str()) == member);
        let offset = offset.map(|Placed { name, offset }| format!("__builtin_offsetof({spelled}, {name}) == {offset}"));
        let size = format!("sizeof({spelled}) == {}", layout.ty.size());
        self.layouts.relied_on.entry(spelled).or_default().extend(offset.into_iter().chain([size]));
    }

    pub(super) fn unknown_layout(&self, object: &Object) -> Box<Diagnostic> {
        let what = format!("an address in `{}`, whose layout only the host compiler knows,", object.name());
        unsupported(self.builder.span, what).at(&object.root.name).help(
            "reach it by subscripts, or keep unions, bit-fields, `long double`, `packed` and `aligned` out of the structure",
        )
    }
}

/// A flexible array member takes no room.
fn member_length(extent: &Extent) -> Option<i64> {
    match extent {
        Extent::Constant(length) => Some(*length).filter(|&length| length >= 0),
        Extent::Unknown => Some(0),
        _ => None,
    }
}

fn round_up(bytes: i64, alignment: i64) -> Option<i64> {
    Some(bytes.checked_add(alignment - 1)? / alignment * alignment)
}
