//! Components that the directive has no name for: private ones, and those of an extension of the declared type.
//! The host finds them by their offsets.

use std::rc::Rc;

use super::layout::{Location, Structures};
use super::{layout, questions};
use crate::diagnostic::{Diagnostic, Result, unsupported};
use crate::front::fortran::lower::axes::Bound;
use crate::front::fortran::lower::references::{Inquiry, Reference, selectors};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Lowering, designators, layouts, locals};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, Type};
use crate::source::Span;

/// Of the first element of what a path ends in.
#[derive(Clone)]
pub struct Address {
    /// `None` if the layout is not known.
    spot: Option<Spot>,
    /// Where the pointer or the descriptor lies, if the path ends in one.
    holder: Option<Spot>,
    /// One for each dimension on the path, except those that choose a row.
    strides: Vec<Stride>,
    /// The object may have another type, or no storage.
    may_be_absent: bool,
}

/// A number of bytes after an address that the host computes.
#[derive(Clone)]
struct Spot {
    base: String,
    offset: i64,
}

#[derive(Clone)]
struct Stride {
    bytes: i64,
    times: Expr,
}

impl Spot {
    fn given_to(&self, helper: &str, dimension: Option<usize>) -> String {
        let dimension = dimension.map(|at| format!(", {}_8", at + 1)).unwrap_or_default();
        format!("acc2cu_{helper}({}, {}_8{dimension})", self.base, self.offset)
    }
}

impl Address {
    pub(super) fn question(&self, inquiry: Inquiry) -> Option<String> {
        let holder = self.holder.as_ref()?;
        Some(match inquiry {
            Inquiry::Lower(at) => holder.given_to("lower_at", Some(at)),
            Inquiry::Extent(at) => holder.given_to("extent_at", Some(at)),
            Inquiry::HasStorage => format!("{} /= 0", holder.given_to("word_at", None)),
            Inquiry::Address => holder.given_to("word_at", None),
            Inquiry::TypeNumber => holder.given_to("type_at", None),
            Inquiry::ProcedureNumber => format!("acc2cu_procedure_number({})", holder.given_to("word_at", None)),
        })
    }

    /// As an `integer(8)`.
    pub(super) fn text(&self) -> Option<String> {
        self.spot.as_ref().map(|spot| spot.given_to("address", None))
    }

    /// Of a pointer's dimension, in bytes.
    fn stride_text(&self, at: usize) -> Option<String> {
        self.holder.as_ref().map(|holder| holder.given_to("stride_at", Some(at)))
    }
}

pub fn unknown_layout(span: Span, part: &Reference) -> Box<Diagnostic> {
    let what = format!(
        "`{}`, which the directive has no name for and whose place in its type acc2cu does not know,",
        part.text()
    );
    unsupported(span, what).at(&part.last.entity.name).help("make it public, and select its type around the region")
}

/// Where `member` lies in `base`. `None` if the host can name it.
pub fn address_of_part(lowering: &mut Lowering, base: &Reference, member: &Symbol) -> Result<Option<Address>> {
    let is_declared = matches!(&base.stated, FType::Derived(stated) if lowering.library.extends(stated, &member.scope));
    // Some rows may have no storage, and nothing can be named in those.
    let is_in_row = base.row.is_some()
        && base.last.entity.is_held_apart()
        && base.first_array.is_some_and(|first| first.members < base.members.len());
    let mut address = match &base.address {
        Some(address) => Address::clone(address),
        None if is_declared && !is_in_row && lowering.library.is_accessible(member, &lowering.site.scope) => {
            return Ok(None);
        }
        None => named_address(lowering, base)?,
    };
    let offset = layouts::offset_of(lowering, member);
    let spot = address.spot.take().zip(offset).and_then(|(spot, offset)| {
        let offset = spot.offset.checked_add(offset)?;
        if is_declared {
            return Some(Spot { offset, ..spot });
        }
        let owners = lowering.library.extensions(&member.scope, &lowering.site.scope);
        let numbers: Vec<String> = owners.iter().map(|owner| format!("{}_8", owner.type_number())).collect();
        let number = base.dynamic.as_ref()?.text.as_ref()?;
        Some(Spot { base: format!("acc2cu_if_type({}, {number}, [{}])", spot.base, numbers.join(", ")), offset })
    });
    Ok(Some(Address { spot, holder: None, may_be_absent: address.may_be_absent || !is_declared, ..address }))
}

fn named_address(lowering: &mut Lowering, base: &Reference) -> Result<Address> {
    let (text, strides) = match base.first_array.filter(|_| base.row.is_none()) {
        Some(array) => {
            let Structures { first, strides } = layout::structures_of(lowering, base)?;
            (first + &selectors(&base.members[array.members..]), strides)
        }
        None => (base.text_in_row(), Vec::new()),
    };
    let has_one_array = base.declared.len() == base.first_array.map_or(0, |array| array.rank);
    Ok(Address {
        spot: has_one_array.then(|| Spot { base: format!("loc({text})"), offset: 0 }),
        holder: None,
        strides: strides.into_iter().map(|times| Stride { bytes: 1, times }).collect(),
        may_be_absent: false,
    })
}

/// Gives `part` its bounds. `address` is where it lies in its structure.
pub fn at_address(lowering: &mut Lowering, mut part: Reference, mut address: Address) -> Result<Reference> {
    let (entity, outer_rank) = (part.last.entity.clone(), part.declared.len());
    if entity.is_held_apart() {
        address.holder = address.spot.take().filter(|_| !entity.is_polymorphic() || entity.shape.is_empty());
        address.spot = address.holder.as_ref().map(|holder| Spot { base: holder.given_to("word_at", None), offset: 0 });
        address.may_be_absent = true;
        part.address = Some(Rc::new(address.clone()));
        part = designators::with_deferred_shape(lowering, part)?;
    } else {
        let bounds = locals::explicit_bounds(lowering, &part.last.clone())?;
        part = lowering.with_dimensions(part, bounds)?;
    }
    let bytes = layouts::size_of(lowering, &part.ty).map(|size| size.bytes);
    for (at, dim) in Bound::packed(&part.declared[outer_rank..]).into_iter().enumerate() {
        match (address.stride_text(at).filter(|_| entity.has(Attribute::Pointer) && part.row.is_none()), bytes) {
            (Some(text), _) => {
                let times =
                    questions::asked(lowering, &format!("{}_bytes{}", part.name(), at + 1), text, Type::LONG, &part);
                address.strides.push(Stride { bytes: 1, times });
            }
            (None, Some(bytes)) => address.strides.push(Stride { bytes, times: dim.stride }),
            (None, None) => address.spot = None,
        }
    }
    Ok(Reference { address: Some(Rc::new(address)), ..part })
}

pub fn location_at(span: Span, part: &Reference, address: &Address, ty: Type, is_cell: bool) -> Result<Location> {
    let spot = address.spot.as_ref().ok_or_else(|| unknown_layout(span, part))?;
    let stride = |Stride { bytes, times }: &Stride| {
        Some(if bytes % ty.size() == 0 {
            times.clone() * Expr::long(bytes / ty.size())
        } else {
            Expr::whole_elements(times.clone() * Expr::long(*bytes), ty)
        })
    };
    let is_scalar = part.declared.is_empty() && !is_cell;
    Ok(Location {
        designator: spot.given_to(if is_scalar { "scalar_at" } else { "address" }, None),
        in_descriptor: false,
        strides: address.strides.iter().map(stride).collect(),
        may_be_absent: address.may_be_absent && is_scalar,
    })
}
