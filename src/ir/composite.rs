//! Structs, and what pointers point at.

use std::ops::Index;

use super::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StructId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PointeeId(u32);

/// A number, a pointer or a struct, or an array of them with fixed extents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectType {
    pub element: Type,
    /// As C writes them: the last varies fastest.
    pub extents: Vec<i64>,
}

/// The host has the same layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Struct {
    pub name: String,
    /// In the order of their offsets. Bytes that none of them covers are only ever copied.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub ty: ObjectType,
    pub offset: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Composites {
    structs: Vec<Struct>,
    pointees: Vec<ObjectType>,
    /// What the host compiler must confirm of them at the directive.
    pub assertions: Vec<Assertion>,
}

/// A constant condition in the host's language.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assertion {
    pub condition: String,
    pub message: String,
}

impl Composites {
    /// Its fields are defined apart, since one may point at the struct itself.
    pub fn declare_struct(&mut self, name: &str) -> StructId {
        self.structs.push(Struct { name: name.to_owned(), fields: Vec::new() });
        StructId(self.structs.len() as u32 - 1)
    }

    pub fn define_struct(&mut self, id: StructId, fields: Vec<Field>) {
        self.structs[id.0 as usize].fields = fields;
    }

    pub fn pointer_to(&mut self, pointee: ObjectType) -> Type {
        let known = self.pointees.iter().position(|known| *known == pointee);
        let at = known.unwrap_or_else(|| {
            self.pointees.push(pointee);
            self.pointees.len() - 1
        });
        Type::Pointer(PointeeId(at as u32))
    }

    pub fn struct_ids(&self) -> impl Iterator<Item = StructId> + use<> {
        (0..self.structs.len() as u32).map(StructId)
    }
}

impl Index<StructId> for Composites {
    type Output = Struct;

    fn index(&self, id: StructId) -> &Struct {
        &self.structs[id.0 as usize]
    }
}

impl Index<PointeeId> for Composites {
    type Output = ObjectType;

    fn index(&self, id: PointeeId) -> &ObjectType {
        &self.pointees[id.0 as usize]
    }
}
