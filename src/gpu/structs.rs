//! Lays a struct out so that C++ gives it the offsets and the size that the host has.

use std::collections::BTreeMap;

use crate::ir::{Composites, Field, ObjectType, StructId, Type};

#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    pub slots: Vec<Slot>,
    /// Some field lies where C++ would not put one of its type.
    pub is_packed: bool,
    alignment: i64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Slot {
    Field(usize),
    /// Bytes that C++ would not skip by itself.
    Padding(i64),
}

pub fn layout(id: StructId, bytes: i64, types: &Composites) -> Layout {
    let fields = &types[id].fields;
    let alignments: Vec<i64> = fields.iter().map(|field| alignment(field.ty.element, types)).collect();
    let widest = alignments.iter().copied().max().unwrap_or(1);
    let is_packed = bytes % widest != 0 || fields.iter().zip(&alignments).any(|(field, by)| field.offset % by != 0);
    let (mut slots, mut end) = (Vec::new(), 0);
    let padding = |end: i64, next: i64, alignment: i64| {
        (next - end >= if is_packed { 1 } else { alignment }).then_some(Slot::Padding(next - end))
    };
    for (at, (Field { offset, ty, .. }, &alignment)) in fields.iter().zip(&alignments).enumerate() {
        slots.extend(padding(end, *offset, alignment));
        slots.push(Slot::Field(at));
        end = offset + size(ty);
    }
    slots.extend(padding(end, bytes, widest));
    Layout { slots, is_packed, alignment: if is_packed { 1 } else { widest } }
}

fn size(object: &ObjectType) -> i64 {
    object.element.size() * object.extents.iter().product::<i64>()
}

fn alignment(ty: Type, types: &Composites) -> i64 {
    match ty {
        Type::Struct { id, bytes } => layout(id, bytes.into(), types).alignment,
        Type::Complex { bytes } => bytes.into(),
        _ => ty.size(),
    }
}

/// A struct and all that it holds or points at, numbered as they are met. It is equal for the same struct of two sites.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature(Vec<Token>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Token {
    Number(Type),
    Pointer,
    Extents(Vec<i64>),
    Struct { name: String, bytes: u32, fields: usize },
    Field { name: String, offset: i64 },
    EarlierStruct(usize),
}

impl Signature {
    pub fn of(ty: Type, types: &Composites) -> Signature {
        let mut signature = Signature::default();
        signature.add(ty, types, &mut BTreeMap::new());
        signature
    }

    fn add(&mut self, ty: Type, types: &Composites, met: &mut BTreeMap<StructId, usize>) {
        match ty {
            Type::Pointer(pointee) => {
                self.0.extend([Token::Pointer, Token::Extents(types[pointee].extents.clone())]);
                self.add(types[pointee].element, types, met);
            }
            Type::Struct { id, .. } if met.contains_key(&id) => self.0.push(Token::EarlierStruct(met[&id])),
            Type::Struct { id, bytes } => {
                met.insert(id, met.len());
                self.0.push(Token::Struct { name: types[id].name.clone(), bytes, fields: types[id].fields.len() });
                for Field { name, ty, offset } in &types[id].fields {
                    let field = Token::Field { name: name.clone(), offset: *offset };
                    self.0.extend([field, Token::Extents(ty.extents.clone())]);
                    self.add(ty.element, types, met);
                }
            }
            number => self.0.push(Token::Number(number)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn laid_out(fields: &[(Type, i64)], bytes: i64) -> Layout {
        let mut types = Composites::default();
        let id = types.declare_struct("s");
        let field = |&(element, offset): &(Type, i64)| Field {
            name: format!("at_{offset}"),
            ty: ObjectType { element, extents: Vec::new() },
            offset,
        };
        types.define_struct(id, fields.iter().map(field).collect());
        layout(id, bytes, &types)
    }

    #[test]
    fn natural_gaps_need_no_padding() {
        let found = laid_out(&[(Type::INT, 0), (Type::DOUBLE, 8), (Type::Bool, 16)], 24);
        assert_eq!((found.slots, found.is_packed), (vec![Slot::Field(0), Slot::Field(1), Slot::Field(2)], false));
    }

    #[test]
    fn bytes_that_no_field_covers_are_padded() {
        let found = laid_out(&[(Type::INT, 4), (Type::DOUBLE, 24)], 48);
        assert_eq!(
            found.slots,
            [Slot::Padding(4), Slot::Field(0), Slot::Padding(16), Slot::Field(1), Slot::Padding(16)]
        );
    }

    #[test]
    fn a_misaligned_field_packs_the_struct() {
        let found = laid_out(&[(Type::Bool, 0), (Type::DOUBLE, 2)], 10);
        assert_eq!((found.slots, found.is_packed), (vec![Slot::Field(0), Slot::Padding(1), Slot::Field(1)], true));
    }
}
