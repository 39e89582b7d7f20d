//! Unions that give several names to the same numbers: `{ float f; int i; }`, or `{ struct { double x, y; }; double v[2]; }`.
//!
//! Such a union is a structure with one member, and the other names stand for that member or its elements.

use std::rc::Rc;

use super::Lowering;
use super::objects::Object;
use super::types::{CType, Extent, Record};
use crate::diagnostic::Result;
use crate::front::syntax::c::Node;
use crate::ir::{Expr, Function, Runtime, Type};

pub struct Overlay {
    /// The member that holds the bytes.
    pub stored: String,
    others: Vec<OtherName>,
}

struct OtherName {
    name: String,
    ty: Type,
    element: i64,
}

/// The same bytes as a number of another type.
pub fn reinterpreted(value: Expr, ty: Type) -> Expr {
    match value.ty.is_int() && ty.is_int() || value.ty == ty {
        true => value.to(ty),
        false => Expr::call(Function::Runtime(Runtime::WithBytesOf), vec![value, Expr::literal(0, ty)], ty),
    }
}

impl Lowering<'_> {
    /// `None` for any other union.
    pub fn overlay(&mut self, body: &Node) -> Option<Rc<Overlay>> {
        let position = self.position_of(body);
        if let Some(known) = self.layouts.overlays.get(&position) {
            return known.clone();
        }
        // A member may point at the union itself.
        self.layouts.overlays.insert(position, None);
        let found = self.find_overlay(body).map(Rc::new);
        self.layouts.overlays.insert(position, found.clone());
        found
    }

    fn find_overlay(&mut self, body: &Node) -> Option<Overlay> {
        let members = body.named().map(|declaration| self.declared_members(declaration).ok());
        let mut members = members.collect::<Option<Vec<_>>>()?.concat();
        let at = members.iter().position(|(_, ty)| matches!(ty, CType::Array(..))).unwrap_or(0);
        let (stored, held) = (at < members.len()).then(|| members.remove(at))?;
        let (element, count) = match &held {
            CType::Array(element, Extent::Constant(count)) => (number(element)?, *count),
            single => (number(single)?, 1),
        };
        let mut others = Vec::new();
        for (name, ty) in members {
            let parts = match (name, ty) {
                (None, CType::Struct(inner)) if inner.overlay.is_none() => self.members(&inner).ok()?.to_vec(),
                (name, ty) => vec![super::types::Member { name: name?, ty }],
            };
            (parts.len() as i64 == count).then_some(())?;
            for (part, element) in parts.into_iter().zip(0..) {
                others.push(OtherName { ty: number(&part.ty)?, name: part.name, element });
            }
        }
        // An initialiser gives values to the first member.
        let first = &others[..if at == 0 { 0 } else { count as usize }];
        let is_uniform = others.iter().all(|other| other.ty.size() == element.size());
        (is_uniform && first.iter().all(|other| other.ty == element)).then_some(Overlay { stored: stored?, others })
    }

    /// `None` unless `member` is one of the other names.
    pub fn overlaid(&mut self, whole: &Object, record: &Record, member: &str) -> Result<Option<Object>> {
        let Some(Overlay { stored, others }) = record.overlay.as_deref() else { return Ok(None) };
        let Some(other) = others.iter().find(|other| other.name == member) else { return Ok(None) };
        let object = self.member(whole.clone(), stored)?.element(Expr::int(other.element));
        Ok(Some(match object.ty {
            CType::Scalar(stored) if stored != other.ty => {
                Object { ty: CType::Reinterpreted { stored, seen: other.ty }, ..object }
            }
            _ => object,
        }))
    }
}

fn number(ty: &CType) -> Option<Type> {
    if let CType::Scalar(ty @ (Type::Int { .. } | Type::Real { .. })) = ty { Some(*ty) } else { None }
}
