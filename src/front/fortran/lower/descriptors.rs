//! Pointer and allocatable components in device memory, which have the form that gfortran gives them.

use std::rc::Rc;

use super::axes::Bound;
use super::layouts::{DESCRIPTOR_BYTES, DIMENSION_BYTES, POINTER_BYTES, descriptor_name, descriptor_words};
use super::pointers::{Holder, Pointer};
use super::references::Reference;
use super::types::FType;
use super::{Lowering, layouts, pointers, variables};
use crate::diagnostic::Result;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::declarations::Entity;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Dim, Expr, Place, Type, VarId, Vars};

/// In words after an array's address.
const OFFSET_WORD: i64 = 0;
const ELEMENT_BYTES_WORD: i64 = 1;
const RANK_AND_TYPE_WORD: i64 = 2;
const SPAN_WORD: i64 = 3;

/// Where one component lies.
#[derive(Clone)]
pub struct Descriptor {
    address: Place,
    /// What follows the address of an array. It has one more subscript, which counts words.
    words: Option<VarId>,
    element_bytes: i64,
    type_code: i64,
}

/// gfortran's `bt`.
fn type_code(ty: &FType) -> i64 {
    match ty {
        FType::Number(Type::Int { .. }) => 1,
        FType::Logical(_) => 2,
        FType::Number(Type::Real { .. }) => 3,
        FType::Number(_) => 4,
        _ => 5,
    }
}

impl Descriptor {
    fn word(&self, at: i64) -> Place {
        let var = self.words.expect("only an array has bounds");
        Place { var, subscripts: [&self.address.subscripts[..], &[Expr::long(at)]].concat() }
    }

    /// The stride, the lower bound and the upper bound.
    fn dimension(&self, at: usize) -> [Place; 3] {
        let first = (DESCRIPTOR_BYTES + DIMENSION_BYTES * at as i64) / POINTER_BYTES - 1;
        [0, 1, 2].map(|part| self.word(first + part))
    }

    fn read(&self, entity: &Entity, vars: &Vars) -> Vec<Dim> {
        let dim = |at: usize| {
            let [mut stride, lower, upper] = self.dimension(at).map(|word| word.read(vars));
            if entity.has(Attribute::Pointer) {
                stride = stride * self.word(SPAN_WORD).read(vars) / Expr::long(self.element_bytes);
            }
            Dim { extent: Some(upper - lower.clone() + Expr::long(1)), lower, stride }
        };
        (0..entity.shape.len()).map(dim).collect()
    }

    /// What makes it point as `new` does. One without a target has no dimensions.
    pub fn stores(&self, new: &Pointer) -> Vec<(Place, Expr)> {
        let (mut stores, mut offset) = (vec![(self.address.clone(), new.address.clone())], Expr::long(0));
        for (at, dim) in new.dims.iter().enumerate() {
            let (stride, lower) = (dim.stride.clone().to(Type::LONG), dim.lower.clone().to(Type::LONG));
            offset = offset - lower.clone() * stride.clone();
            stores.extend(self.dimension(at).into_iter().zip([stride, lower].into_iter().chain(dim.upper())));
        }
        if let rank @ 1.. = new.dims.len() as i64 {
            stores.extend([
                (self.word(OFFSET_WORD), offset),
                (self.word(ELEMENT_BYTES_WORD), Expr::long(self.element_bytes)),
                (self.word(RANK_AND_TYPE_WORD), Expr::long(rank << 32 | self.type_code << 40)),
                (self.word(SPAN_WORD), Expr::long(self.element_bytes)),
            ]);
        }
        stores
    }
}

/// The allocatable or pointer component of something that the device has found by its address.
pub fn followed(lowering: &mut Lowering, base: Reference, member: &Symbol, ty: FType) -> Result<Reference> {
    let entity = &member.entity;
    lowering.outer.links.follow(member);
    let (address_type, held) =
        (pointers::address_type(lowering, member, &ty)?, base.clone().into_part(member, ty.clone()));
    let address = Place { var: variables::var_of_type(lowering, &held, address_type)?, subscripts: held.subscripts };
    let words = descriptor_words(entity).map(|count| {
        let entity = Rc::new(Entity { name: descriptor_name(entity), ..Entity::default() });
        let rest = base.into_part(&Symbol { scope: member.scope.clone(), entity }, FType::Number(Type::LONG));
        let rest =
            lowering.with_dimensions(rest, vec![Bound { lower: Expr::int(0), extent: Some(Expr::int(count)) }])?;
        lowering.var(&rest)
    });
    let descriptor = Descriptor {
        address,
        words: words.transpose()?,
        element_bytes: layouts::size_of(lowering, &ty).map_or(1, |size| size.bytes),
        type_code: type_code(&ty),
    };
    let vars = &lowering.builder.vars;
    let (address, dims) = (descriptor.address.read(vars), descriptor.read(entity, vars));
    Ok(pointers::target_of(
        &lowering.axes,
        Pointer { address, dims, holder: Holder::Component(descriptor) },
        member,
        ty,
    ))
}
