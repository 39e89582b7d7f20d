//! The bounds, strides and address of a variable that the host can name.

use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::axes::Bound;
use crate::front::fortran::lower::references::{FirstArray, HostVariable, Inquiry, Reference, selectors};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::ir::{Dim, Expr, Function, Host, Origin, Runtime, Type, Var, VarId};

/// How the launcher finds a variable.
pub(super) struct Location {
    pub designator: String,
    pub in_descriptor: bool,
    /// `None` for one that the descriptor gives.
    pub strides: Vec<Option<Expr>>,
    pub may_be_absent: bool,
}

/// An array of structures.
pub(super) struct Structures {
    /// The host's name for the first.
    pub first: String,
    /// The bytes between neighbours along each dimension.
    pub strides: Vec<Expr>,
}

pub(super) fn whole_elements(bytes: Expr, ty: Type) -> Expr {
    if let Some(bytes) = bytes.constant().filter(|bytes| bytes % ty.size() == 0) {
        return Expr::long(bytes / ty.size());
    }
    Expr::call(Function::Runtime(Runtime::WholeElements), vec![bytes, Expr::long(ty.size())], Type::LONG)
}

impl Lowering<'_> {
    /// Whether it is an array of structures that lie one after another, and that the host can name.
    pub fn is_array_of_structs(&mut self, whole: &Reference) -> bool {
        let is_array = |first: FirstArray| {
            first.is_contiguous && first.members == whole.members.len() && first.rank == whole.declared.len()
        };
        whole.first_array.is_some_and(is_array)
            && whole.dynamic.is_none()
            && whole.row.is_none()
            && whole.address.is_none()
            && whole.declared.iter().all(|bound| bound.extent.is_some())
            && self.is_plain_data(&whole.stated)
    }

    /// Of the array that `reference` ends in. The declaration says them where it still holds, and else the host does.
    pub(super) fn host_bounds(&mut self, reference: &Reference) -> Result<Vec<Bound>> {
        let (Symbol { scope, entity }, name) = (&reference.last, reference.name());
        // A scalar in device memory has a dimension only in the IR.
        if let Some(known) = self.variables.get(reference).filter(|_| !entity.shape.is_empty()) {
            return Ok(self.builder.vars[known]
                .dims
                .iter()
                .map(|dim| Bound { lower: dim.lower.clone(), extent: dim.extent.clone() })
                .collect());
        }
        let is_deferred = entity.is_held_apart();
        let (mut bounds, mut in_descriptor) = (Vec::new(), Vec::new());
        for (at, written) in entity.shape.iter().enumerate() {
            let declared =
                self.in_frame(scope, None, |lowering| lowering.apart(|lowering| lowering.explicit_bound(written)));
            // A block's bounds may use the names that constructs around it give.
            let is_plain = !is_deferred && (scope.keyword() != Keyword::Block || self.site.associations.is_empty());
            let (lower, extent) = declared
                .ok()
                .filter(|(stmts, _)| stmts.is_empty() && is_plain)
                .map(|(_, bound)| (bound.lower, bound.extent))
                .unzip();
            let holds =
                |value: &Expr| !value.has_load() && value.reads().iter().all(|var| self.outer.unchanged.contains(var));
            let (lower, extent) = (lower.filter(holds), extent.flatten().filter(holds));
            let is_assumed =
                *written == Term::Star || matches!(written, Term::Range(range) if range[1] == Some(Term::Star));
            // `a(1)` is an old way to write `a(*)`.
            let is_unknown = (entity.has(Attribute::Dummy) || entity.has(Attribute::Pointee))
                && (is_assumed
                    || (at + 1 == entity.shape.len() && extent.as_ref().is_some_and(|extent| extent.is_literal(1))));
            let lower = lower.map_or_else(|| self.ask_host(reference, Inquiry::Lower(at)), Ok)?;
            let extent = match extent {
                _ if is_unknown => None,
                None if reference.ty.storage().is_none() => Some(self.ask_host(reference, Inquiry::Extent(at))?),
                known => known,
            };
            in_descriptor.extend((extent.is_none() && !is_unknown).then_some(at));
            bounds.push(Bound { lower, extent });
        }
        if reference.ty.storage().is_none() || bounds.is_empty() {
            return Ok(bounds);
        }
        let first_array = FirstArray::of(reference, bounds.len());
        let var = self.var(&Reference { declared: bounds, first_array, ..reference.clone() })?;
        for at in in_descriptor {
            let extent =
                self.builder.vars.scalar(&Inquiry::Extent(at).name(&name), Type::LONG, Origin::Extent(var, at));
            self.builder.vars[var].dims[at].extent = Some(self.builder.vars.read(extent));
        }
        self.host_bounds(reference)
    }

    pub(super) fn location(
        &mut self,
        reference: &Reference,
        root: &HostVariable,
        ty: Type,
        is_cell: bool,
    ) -> Result<Location> {
        let (entity, last, text) = (&root.symbol.entity, &reference.last.entity, reference.text());
        let Some(FirstArray { rank, members, .. }) = reference.first_array else {
            let may_be_absent = !is_cell
                && (entity.has(Attribute::Optional) || (last.is_held_apart() && !last.has(Attribute::Associate)));
            let designator = if is_cell { format!("loc({text})") } else { text };
            return Ok(Location { designator, in_descriptor: false, strides: Vec::new(), may_be_absent });
        };
        let is_inside_array = members < reference.members.len();
        let is_bare = members == 0 && self.is_laid_out_by_kernel(&root.symbol);
        let packed = |bounds: &[Bound]| Bound::packed(bounds).into_iter().map(|dim| dim.stride);
        let is_struct = matches!(ty, Type::Struct { .. });
        let (designator, strides) = if is_struct && !is_inside_array {
            (format!("loc({})", self.structures(reference)?.first), packed(&reference.declared).map(Some).collect())
        } else if is_inside_array {
            // gfortran would pass a copy of `p%x`, so the host says where its first element is.
            let Structures { mut first, strides } = self.structures(reference)?;
            let mut strides: Vec<_> = strides.into_iter().map(|bytes| Some(whole_elements(bytes, ty))).collect();
            for member in &reference.members[members..] {
                let inner = &reference.declared[strides.len()..][..member.entity.shape.len()];
                first += &selectors(std::slice::from_ref(member));
                if inner.is_empty() {
                    continue;
                }
                let lowers = inner.iter().filter_map(|bound| bound.lower.constant()).map(|lower| lower.to_string());
                first += &format!("({})", Vec::from_iter(lowers).join(", "));
                let own = self.symbol_type(member)?;
                let bytes = Expr::long(self.size_of(&own).ok_or_else(|| self.unknown_layout(reference))?.bytes);
                strides.extend(constant_strides(inner).map(|stride| Some(whole_elements(stride? * bytes.clone(), ty))));
            }
            (format!("loc({first})"), strides)
        } else if is_bare {
            (format!("loc({text}({}))", vec!["1"; rank].join(", ")), packed(&reference.declared).map(Some).collect())
        } else {
            (
                text,
                if last.is_contiguous() { constant_strides(&reference.declared).collect() } else { vec![None; rank] },
            )
        };
        Ok(Location {
            designator,
            in_descriptor: !is_inside_array && !is_bare && !is_struct,
            strides,
            may_be_absent: entity.has(Attribute::Optional) && !is_bare,
        })
    }

    /// The first array on the path, or else the one structure.
    pub(super) fn structures(&mut self, reference: &Reference) -> Result<Structures> {
        let Some(FirstArray { rank, members, is_contiguous }) = reference.first_array else {
            return Ok(Structures { first: reference.text(), strides: Vec::new() });
        };
        let array = Reference { members: reference.members[..members].to_vec(), ..reference.clone() };
        let (text, name, bounds) = (array.text(), array.name(), &reference.declared[..rank]);
        // The host's side of a kernel declares such a dummy with lower bounds of one.
        let is_bare = members == 0 && reference.host().is_some_and(|root| self.is_laid_out_by_kernel(&root.symbol));
        let lower =
            |bound: &Bound| if is_bare { Ok("1".to_owned()) } else { self.builder.invariant(&bound.lower, &name) };
        let first = bounds.iter().map(lower).collect::<Result<Vec<_>>>()?;
        let mut element = std::iter::successors(Some(reference), |part| part.whole.as_deref())
            .find(|part| part.members.len() == members);
        let size =
            element.take_if(|array| self.is_array_of_structs(array)).and_then(|array| self.size_of(&array.stated));
        let mut next = match size {
            Some(size) => Expr::long(size.bytes),
            None => self.asked(&format!("{name}_bytes"), format!("storage_size({text}, 8) / 8"), Type::LONG, reference),
        };
        let stride = |(at, bound): (usize, &Bound)| {
            if is_contiguous {
                let packed = next.clone() * bound.extent.clone().unwrap_or(Expr::int(1));
                return std::mem::replace(&mut next, packed);
            }
            let mut second = first.clone();
            second[at] = format!("min({} + 1_8, ubound({text}, {}, 8))", first[at], at + 1);
            let question = format!("loc({text}({})) - loc({text}({}))", second.join(", "), first.join(", "));
            self.asked(&format!("{name}_bytes{}", at + 1), question, Type::LONG, reference)
        };
        let strides = bounds.iter().enumerate().map(stride).collect();
        Ok(Structures { first: format!("{text}({})", first.join(", ")), strides })
    }

    /// A variable of any type, as an array of bytes with one more dimension.
    pub fn bytes(&mut self, reference: &Reference) -> Result<VarId> {
        let (name, text) = (reference.name(), reference.text());
        let Structures { first, strides } = self.structures(reference)?;
        let size = self.asked(&format!("{name}_bytes"), format!("storage_size({text}, 8) / 8"), Type::LONG, reference);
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
        Ok(self.builder.vars.add(Var::new(name, Type::signed(1), dims, Origin::Host(host))))
    }
}

/// Of an array without gaps, as far as its extents are constants.
fn constant_strides(bounds: &[Bound]) -> impl Iterator<Item = Option<Expr>> {
    bounds.iter().scan(Some(1_i64), |next, bound| {
        let after = next
            .zip(bound.extent.as_ref().and_then(Expr::constant))
            .and_then(|(stride, extent)| stride.checked_mul(extent.max(0)));
        Some(std::mem::replace(next, after).map(Expr::long))
    })
}
