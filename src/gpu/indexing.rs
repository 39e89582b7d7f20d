//! How a function gets from an array's subscripts to its element.

use crate::ir::{Cuda, Dim, Expr, ExprKind, Function, Origin, Place, Type, Var, VarId, VarSet, Vars};

#[derive(Clone, Debug)]
pub enum Indexing {
    /// As C's `a[i][j]`, with the extents after the first.
    Nested(Vec<i64>),
    /// Through a table of rows.
    Rows {
        outer_rank: usize,
        inner_rank: usize,
    },
    Strided(Vec<Stride>),
}

#[derive(Clone, Debug)]
pub struct Stride {
    /// The subscript at which the array's pointer stands.
    pub origin: Expr,
    /// Its type is the one in which the offset is computed.
    pub elements: Expr,
}

/// The element that an array's pointer points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    FirstElement,
    /// The one whose subscripts are all zero, wherever the bounds start. The runtime gives such pointers.
    ElementZero,
}

impl Indexing {
    /// The form that is closest to C's, for an array whose declared type is free.
    pub fn of(array: &Var, base: Base) -> Indexing {
        match row_extents(&array.dims).filter(|extents| !extents.is_empty() && array.rows().is_none()) {
            Some(extents) => Indexing::Nested(extents),
            None => Indexing::flat(array, base),
        }
    }

    /// For an array that arrives as a pointer to elements.
    pub fn flat(array: &Var, base: Base) -> Indexing {
        if let Some(outer_rank) = array.rows().map(|rows| rows.outer_rank()) {
            return Indexing::Rows { outer_rank, inner_rank: array.dims.len() - outer_rank };
        }
        let is_small = matches!(array.origin, Origin::Shared { .. }) || has_small_offsets(&array.dims);
        Indexing::Strided(strides(&array.dims, base, if is_small { Type::INT } else { Type::LONG }))
    }

    /// With offsets in the type that the kernel's template is given.
    pub fn in_offset_type(self) -> Indexing {
        let Indexing::Strided(mut strides) = self else { return self };
        for stride in strides.iter_mut().filter(|stride| !stride.elements.is_literal(1)) {
            let elements = narrowed(stride.elements.unwidened().clone());
            stride.elements = Expr::call(Function::Cuda(Cuda::Offset), vec![elements], Type::INT);
        }
        Indexing::Strided(strides)
    }

    /// Whether an element's offset differs from its subscript.
    pub fn needs_arithmetic(&self) -> bool {
        match self {
            Indexing::Strided(strides) => {
                strides.len() > 1 || strides.iter().any(|it| !it.origin.is_literal(0) || !it.elements.is_literal(1))
            }
            _ => false,
        }
    }

    pub fn row_extents(&self) -> &[i64] {
        if let Indexing::Nested(extents) = self { extents } else { &[] }
    }
}

pub fn strides(dims: &[Dim], base: Base, offsets: Type) -> Vec<Stride> {
    let stride = |dim: &Dim| Stride {
        origin: if base == Base::FirstElement { narrowed(dim.lower.clone()) } else { Expr::int(0) },
        elements: if dim.stride.constant() == Some(1) { Expr::int(1) } else { dim.stride.clone().to(offsets) },
    };
    dims.iter().map(stride).collect()
}

/// What the arithmetic of [`Indexing::Strided`] reads.
pub fn layout_reads(array: &Var, base: Base) -> VarSet {
    let lowers = array.dims.iter().filter(|_| base == Base::FirstElement).map(|dim| &dim.lower);
    let read = array.dims.iter().map(|dim| &dim.stride).chain(lowers).flat_map(Expr::reads);
    if array.rows().is_some() { VarSet::new() } else { read.collect() }
}

/// A subscript as a term of an offset, whose terms are added as signed numbers.
pub fn signed(subscript: &Expr) -> Expr {
    if subscript.ty.is_unsigned() { subscript.clone().to(Type::LONG) } else { subscript.clone() }
}

pub fn offset(strides: &[Stride], subscripts: &[Expr]) -> Expr {
    let term = |(subscript, Stride { origin, elements }): (&Expr, &Stride)| {
        let is_added = subscripts.len() > 1 || !origin.is_literal(0);
        let steps = if is_added { signed(subscript) - origin.clone() } else { subscript.clone() };
        if elements.is_literal(1) { steps } else { steps * elements.clone() }
    };
    subscripts.iter().zip(strides).map(term).reduce(|sum, term| sum + term).unwrap_or(Expr::int(0))
}

/// Where a reference starts. Any other variable or element stays as it is.
pub fn start_of(argument: &Expr) -> Option<Place> {
    argument.referent().or_else(|| Place::of(argument))
}

/// Whether each subscript is its dimension's lower bound.
pub fn is_first_element(dims: &[Dim], subscripts: &[Expr]) -> bool {
    let is_lower = |(dim, subscript): (&Dim, &Expr)| {
        dim.lower.unwidened() == subscript.unwidened()
            || subscript.constant().is_some_and(|at| dim.lower.constant() == Some(at))
    };
    dims.iter().zip(subscripts).all(is_lower)
}

/// The elements from an array's first to its last, if constants give that.
pub fn constant_size(array: VarId, vars: &Vars) -> Option<i64> {
    let count = vars[array].element_count()?.constant()?;
    let reach = |dim: &Dim| (dim.extent.as_ref()?.constant()? - 1).checked_mul(dim.stride.constant()?);
    let span = vars[array].dims.iter().map(reach).sum::<Option<i64>>().map(|last| last + 1);
    Some(count.max(span.unwrap_or(1)).max(1))
}

/// The extents after the first, if the dimensions are those of a C array of fixed size.
fn row_extents(dims: &[Dim]) -> Option<Vec<i64>> {
    let (mut stride, mut extents) = (1, Vec::new());
    for (at, dim) in dims.iter().enumerate().rev() {
        if dim.stride.constant() != Some(stride) || dim.lower.constant() != Some(0) {
            return None;
        }
        if at > 0 {
            extents.insert(0, dim.extent.as_ref()?.constant().filter(|&extent| extent > 0)?);
            stride = stride.checked_mul(extents[0])?;
        }
    }
    Some(extents)
}

/// Whether constant bounds show that an `int` holds every offset.
fn has_small_offsets(dims: &[Dim]) -> bool {
    let reach = |dim: &Dim| {
        let [lower, extent, stride] =
            [dim.lower.constant()?, dim.extent.as_ref()?.constant()?, dim.stride.constant()?].map(i128::from);
        Some((lower.abs() + extent) * stride.abs())
    };
    dims.iter().map(reach).sum::<Option<i128>>().is_some_and(|reach| reach < i32::MAX.into())
}

/// A small literal as an `int`.
pub fn narrowed(bound: Expr) -> Expr {
    match (&bound.kind, bound.constant()) {
        (ExprKind::Int(_), Some(value)) | (_, Some(value @ 0)) => Expr::int(value),
        _ => bound,
    }
}
