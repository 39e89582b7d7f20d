//! The bounds, strides and address of a variable that the host can name.

use super::{addresses, questions};
use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::axes::Bound;
use crate::front::fortran::lower::references::{FirstArray, HostVariable, Inquiry, Reference, selectors};
use crate::front::fortran::lower::{Lowering, layouts, locals, outer};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::ir::{Dim, Expr, Host, Origin, Type, Var, VarId};

/// How the launcher finds a variable.
pub struct Location {
    pub designator: String,
    pub in_descriptor: bool,
    /// `None` for one that the descriptor gives.
    pub strides: Vec<Option<Expr>>,
    pub may_be_absent: bool,
}

/// An array of structures.
pub struct Structures {
    /// The host's name for the first.
    pub first: String,
    /// The bytes between neighbours along each dimension.
    pub strides: Vec<Expr>,
}

/// Whether it is an array of structures that lie one after another, and that the host can name.
pub fn is_array_of_structs(lowering: &mut Lowering, whole: &Reference) -> bool {
    let is_array = |first: FirstArray| {
        first.is_contiguous && first.members == whole.members.len() && first.rank == whole.declared.len()
    };
    whole.first_array.is_some_and(is_array)
        && whole.dynamic.is_none()
        && whole.row.is_none()
        && whole.address.is_none()
        && whole.declared.iter().all(|bound| bound.extent.is_some())
        && layouts::is_plain_data(lowering, &whole.stated)
}

/// Of the array that `reference` ends in. The declaration says them where it still holds, and else the host does.
pub fn host_bounds(lowering: &mut Lowering, reference: &Reference) -> Result<Vec<Bound>> {
    let (Symbol { scope, entity }, name) = (&reference.last, reference.name());
    // A scalar in device memory has a dimension only in the IR.
    if let Some(known) = lowering.variables.get(reference).filter(|_| !entity.shape.is_empty()) {
        return Ok(lowering.builder.vars[known]
            .dims
            .iter()
            .map(|dim| Bound { lower: dim.lower.clone(), extent: dim.extent.clone() })
            .collect());
    }
    let is_deferred = entity.is_held_apart();
    let (mut bounds, mut in_descriptor) = (Vec::new(), Vec::new());
    for (at, written) in entity.shape.iter().enumerate() {
        let declared = lowering
            .in_frame(scope, None, |lowering| lowering.apart(|lowering| locals::explicit_bound(lowering, written)));
        // A block's bounds may use the names that constructs around it give.
        let is_plain = !is_deferred && (scope.keyword() != Keyword::Block || lowering.site.associations.is_empty());
        let (lower, extent) = declared
            .ok()
            .filter(|(stmts, _)| stmts.is_empty() && is_plain)
            .map(|(_, bound)| (bound.lower, bound.extent))
            .unzip();
        let holds =
            |value: &Expr| !value.has_load() && value.reads().iter().all(|var| lowering.outer.unchanged.contains(var));
        let (lower, extent) = (lower.filter(holds), extent.flatten().filter(holds));
        let is_assumed =
            *written == Term::Star || matches!(written, Term::Range(range) if range[1] == Some(Term::Star));
        // `a(1)` is an old way to write `a(*)`.
        let is_unknown = (entity.has(Attribute::Dummy) || entity.has(Attribute::Pointee))
            && (is_assumed
                || (at + 1 == entity.shape.len() && extent.as_ref().is_some_and(|extent| extent.is_literal(1))));
        let lower = lower.map_or_else(|| questions::ask_host(lowering, reference, Inquiry::Lower(at)), Ok)?;
        let extent = match extent {
            _ if is_unknown => None,
            None if reference.ty.storage().is_none() => {
                Some(questions::ask_host(lowering, reference, Inquiry::Extent(at))?)
            }
            known => known,
        };
        in_descriptor.extend((extent.is_none() && !is_unknown).then_some(at));
        bounds.push(Bound { lower, extent });
    }
    if reference.ty.storage().is_none() || bounds.is_empty() {
        return Ok(bounds);
    }
    let first_array = FirstArray::of(reference, bounds.len());
    let var = lowering.var(&Reference { declared: bounds, first_array, ..reference.clone() })?;
    for at in in_descriptor {
        let extent =
            lowering.builder.vars.scalar(&Inquiry::Extent(at).name(&name), Type::LONG, Origin::Extent(var, at));
        lowering.builder.vars[var].dims[at].extent = Some(lowering.builder.vars.read(extent));
    }
    host_bounds(lowering, reference)
}

pub fn location_of(
    lowering: &mut Lowering,
    reference: &Reference,
    root: &HostVariable,
    ty: Type,
    is_cell: bool,
) -> Result<Location> {
    let (entity, last, text) = (&root.symbol.entity, &reference.last.entity, reference.text());
    let Some(FirstArray { rank, members, .. }) = reference.first_array else {
        let may_be_absent =
            !is_cell && (entity.has(Attribute::Optional) || (last.is_held_apart() && !last.has(Attribute::Associate)));
        let designator = if is_cell { format!("loc({text})") } else { text };
        return Ok(Location { designator, in_descriptor: false, strides: Vec::new(), may_be_absent });
    };
    let is_inside_array = members < reference.members.len();
    let is_bare = members == 0 && outer::is_laid_out_by_kernel(&lowering.site, &root.symbol);
    let packed = |bounds: &[Bound]| Bound::packed(bounds).into_iter().map(|dim| dim.stride);
    let is_struct = matches!(ty, Type::Struct { .. });
    let (designator, strides) = if is_struct && !is_inside_array {
        (format!("loc({})", structures_of(lowering, reference)?.first), packed(&reference.declared).map(Some).collect())
    } else if is_inside_array {
        // gfortran would pass a copy of `p%x`, so the host says where its first element is.
        let Structures { mut first, strides } = structures_of(lowering, reference)?;
        // A struct inside another is reached through that one, so its own strides need not be exact.
        let in_elements = |bytes| Expr::whole_elements(bytes, ty);
        let mut strides: Vec<_> = strides.into_iter().map(|bytes| Some(in_elements(bytes))).collect();
        for member in &reference.members[members..] {
            let inner = &reference.declared[strides.len()..][..member.entity.shape.len()];
            first += &selectors(std::slice::from_ref(member));
            if inner.is_empty() {
                continue;
            }
            let lowers = inner.iter().filter_map(|bound| bound.lower.constant()).map(|lower| lower.to_string());
            first += &format!("({})", Vec::from_iter(lowers).join(", "));
            let own = lowering.symbol_type(member)?;
            let bytes = Expr::long(
                layouts::size_of(lowering, &own)
                    .ok_or_else(|| addresses::unknown_layout(lowering.builder.span, reference))?
                    .bytes,
            );
            strides.extend(known_strides(inner).map(|stride| Some(in_elements(stride? * bytes.clone()))));
        }
        (format!("loc({first})"), strides)
    } else if is_bare {
        (format!("loc({text}({}))", vec!["1"; rank].join(", ")), packed(&reference.declared).map(Some).collect())
    } else {
        (text, if last.is_contiguous() { known_strides(&reference.declared).collect() } else { vec![None; rank] })
    };
    Ok(Location {
        designator,
        in_descriptor: !is_inside_array && !is_bare && !is_struct,
        strides,
        may_be_absent: entity.has(Attribute::Optional) && !is_bare,
    })
}

/// The first array on the path, or else the one structure.
pub fn structures_of(lowering: &mut Lowering, reference: &Reference) -> Result<Structures> {
    let Some(FirstArray { rank, members, is_contiguous }) = reference.first_array else {
        return Ok(Structures { first: reference.text(), strides: Vec::new() });
    };
    let array = Reference { members: reference.members[..members].to_vec(), ..reference.clone() };
    let (text, name, bounds) = (array.text(), array.name(), &reference.declared[..rank]);
    // The host's side of a kernel declares such a dummy with lower bounds of one.
    let is_bare =
        members == 0 && reference.host().is_some_and(|root| outer::is_laid_out_by_kernel(&lowering.site, &root.symbol));
    let lower =
        |bound: &Bound| if is_bare { Ok("1".to_owned()) } else { lowering.builder.invariant(&bound.lower, &name) };
    let first = bounds.iter().map(lower).collect::<Result<Vec<_>>>()?;
    let mut element = reference.outermost_array();
    let size = element
        .take_if(|array| is_array_of_structs(lowering, array))
        .and_then(|array| layouts::size_of(lowering, &array.stated));
    let mut next = match size {
        Some(size) => Expr::long(size.bytes),
        None => questions::asked(
            lowering,
            &format!("{name}_bytes"),
            // gfortran 12 crashes on the `storage_size` of some polymorphic arrays, but not of their elements.
            format!("storage_size({text}({}), 8) / 8", first.join(", ")),
            Type::LONG,
            reference,
        ),
    };
    let stride = |(at, bound): (usize, &Bound)| {
        if is_contiguous {
            let packed = next.clone() * bound.extent.clone().unwrap_or(Expr::int(1));
            return std::mem::replace(&mut next, packed);
        }
        let mut second = first.clone();
        second[at] = format!("min({} + 1_8, ubound({text}, {}, 8))", first[at], at + 1);
        let question = format!("loc({text}({})) - loc({text}({}))", second.join(", "), first.join(", "));
        questions::asked(lowering, &format!("{name}_bytes{}", at + 1), question, Type::LONG, reference)
    };
    let strides = bounds.iter().enumerate().map(stride).collect();
    Ok(Structures { first: format!("{text}({})", first.join(", ")), strides })
}

/// A variable of any type, as an array of bytes with one more dimension.
pub fn as_bytes(lowering: &mut Lowering, reference: &Reference) -> Result<VarId> {
    let (name, text) = (reference.name(), reference.text());
    let Structures { first, strides } = structures_of(lowering, reference)?;
    let is_the_array = reference.first_array.as_ref().is_some_and(|array| array.members == reference.members.len());
    let size = questions::asked(
        lowering,
        &format!("{name}_bytes"),
        format!("storage_size({}, 8) / 8", if is_the_array { &first } else { &text }),
        Type::LONG,
        reference,
    );
    let dims = reference.declared.iter().cloned().zip(strides).map(|(Bound { lower, extent }, stride)| Dim {
        lower,
        extent,
        stride,
    });
    let dims = dims.chain([Dim { lower: Expr::int(0), extent: Some(size), stride: Expr::long(1) }]).collect();
    let host = Host {
        designator: format!("loc({first})"),
        shown_as: Some(text),
        is_opaque: true,
        guard: reference.guard_text(),
        on_device: reference.on_device,
        ..Host::default()
    };
    Ok(lowering.builder.vars.add(Var::new(name, Type::signed(1), dims, Origin::Host(host))))
}

/// Of an array without gaps, as far as its extents are known without its descriptor.
fn known_strides(bounds: &[Bound]) -> impl Iterator<Item = Option<Expr>> {
    bounds.iter().scan(Some(Expr::long(1)), |next, bound| {
        let after = next.clone().zip(bound.extent.clone()).map(|(stride, extent)| {
            let stride = stride * extent.constant().map_or(extent, |extent| Expr::long(extent.max(0)));
            stride.constant().map_or(stride, Expr::long)
        });
        Some(std::mem::replace(next, after))
    })
}
