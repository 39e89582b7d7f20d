//! Pointers that get their targets on the device. Each is an address and, for an array, the bounds and strides.
//!
//! Any other pointer is followed by the host before the launch, and its target is an ordinary variable of the region.

use std::rc::Rc;

use super::Lowering;
use super::axes::Bound;
use super::descriptors::Descriptor;
use super::expressions::Actual;
use super::references::{Home, Inquiry, Reference};
use super::types::FType;
use crate::diagnostic::{Result, error, unsupported};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::tokens::{inside, items, outside};
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{
    BinaryOp, Dim, Expr, ExprKind, Function, Member, Origin, Place, StmtKind, Type, Use, Var, VarId, Vars,
};

#[derive(Clone)]
pub struct Pointer {
    pub address: Expr,
    /// Each has an extent.
    pub dims: Vec<Dim>,
    pub holder: Holder,
}

/// Where a pointer can be changed.
#[derive(Clone)]
pub enum Holder {
    Nowhere,
    /// All its parts are scalars of the region's own.
    Variables,
    Component(Descriptor),
}

impl Pointer {
    pub fn to(address: Expr, dims: Vec<Dim>) -> Pointer {
        Pointer { address, dims, holder: Holder::Nowhere }
    }

    fn parts(&self) -> impl Iterator<Item = &Expr> {
        [&self.address].into_iter().chain(self.dims.iter().flat_map(Dim::exprs))
    }

    pub fn variables(&self) -> impl Iterator<Item = VarId> {
        self.parts().filter_map(Expr::var).filter(|_| matches!(self.holder, Holder::Variables))
    }
}

/// The IR's variable for `part` of whatever pointers of that type point at.
pub fn pointee(part: &Reference, pointer: Type, ty: Type, member: Option<Member>, vars: &Vars) -> Var {
    let from_zero = |lower, stride| Dim { lower, extent: None, stride: Expr::long(stride) };
    let mut dims = match member {
        Some(Member { of, .. }) => {
            let bytes = Expr::long(vars[of].ty.size());
            let in_members =
                |dim: &Dim| Dim { stride: dim.stride.clone() * bytes.clone() / Expr::long(ty.size()), ..dim.clone() };
            vars[of].dims.iter().map(in_members).collect()
        }
        None => vec![from_zero(Expr::null(pointer), 0), from_zero(Expr::long(0), 1)],
    };
    dims.extend(Bound::packed(&part.declared[dims.len()..]));
    Var::new(part.members.last().map_or(&part.root.name, |last| &last.entity.name), ty, dims, Origin::Pointee)
}

impl Lowering<'_> {
    /// All that `pointer` points at. `declared` is the pointer's own declaration.
    pub(super) fn target_of(&self, pointer: Pointer, declared: &Symbol, ty: FType) -> Reference {
        let steps =
            pointer.dims.iter().enumerate().map(|(at, dim)| (self.axes.at(at) - Expr::long(1)) * dim.stride.clone());
        let unbounded = Bound { lower: Expr::long(0), extent: None };
        Reference {
            subscripts: vec![pointer.address.clone(), steps.fold(Expr::long(0), |sum, step| sum + step)],
            declared: vec![unbounded; 2],
            bounds: pointer
                .dims
                .iter()
                .map(|dim| Bound { lower: dim.lower.clone(), extent: dim.extent.clone() })
                .collect(),
            open_axis: Some(0),
            pointer: Some(Rc::new(pointer.clone())),
            ..Reference::of(&declared.entity.name, Home::Pointee(pointer.address.ty), ty, declared.clone())
        }
    }

    /// The scalar at an address that a procedure has been given.
    pub(super) fn at_pointer(&self, address: Expr, dummy: &Symbol, ty: FType) -> Reference {
        self.target_of(Pointer::to(address, Vec::new()), dummy, ty)
    }

    pub(super) fn address_type(&mut self, pointer: &Symbol, to: &FType) -> Result<Type> {
        let name = &pointer.entity.name;
        self.pointer_type(to).filter(|_| !pointer.entity.is_polymorphic()).ok_or_else(|| {
            unsupported(
                self.builder.span,
                format!("`{name}`, a pointer that is polymorphic or whose target's layout is not known,"),
            )
            .at(name)
        })
    }

    /// Declares a pointer that has no target yet.
    pub(super) fn own_pointer(&mut self, symbol: &Symbol) -> Result<Reference> {
        self.pointer_named(&symbol.entity.name, symbol)
    }

    fn pointer_named(&mut self, name: &str, symbol: &Symbol) -> Result<Reference> {
        let ty = self.symbol_type(symbol)?;
        if matches!(ty, FType::Procedure) {
            return self.declare(name, ty, Vec::new());
        }
        let address_type = self.address_type(symbol, &ty)?;
        let mut scalar = |name: String, ty| {
            let var = self.builder.vars.local(&name, ty);
            self.builder.push(StmtKind::Declare(var));
            self.builder.vars.read(var)
        };
        let address = scalar(name.to_owned(), address_type);
        let dim = |at: usize| Dim {
            lower: scalar(Inquiry::Lower(at).name(name), Type::LONG),
            extent: Some(scalar(Inquiry::Extent(at).name(name), Type::LONG)),
            stride: scalar(format!("{name}_stride{}", at + 1), Type::LONG),
        };
        let dims = (0..symbol.entity.shape.len()).map(dim).collect();
        Ok(self.target_of(Pointer { address, dims, holder: Holder::Variables }, symbol, ty))
    }

    /// Declares the pointer and allocatable components of a local scalar, which have no storage yet.
    pub(super) fn declare_held_components(&mut self, whole: &Reference) -> Result<()> {
        for (base, member) in self.held_members(whole)? {
            let ty = self.symbol_type(&member)?;
            // One that cannot be declared is reported where it is used.
            if member.entity.has(Attribute::Allocatable) && !member.entity.is_polymorphic() {
                self.declare_allocatable(&base.into_part(&member, ty), member.entity.shape.len());
            } else if self.address_type(&member, &ty).is_ok() {
                let part = base.into_part(&member, ty);
                let own = self.pointer_named(&part.name(), &member)?;
                self.point(&own, &[], Actual::Absent)?;
                self.variables.pointers.insert(part.key(), own);
            }
        }
        Ok(())
    }

    /// The pointers that a scalar holds in itself or in its scalar components.
    pub(super) fn pointer_parts(&mut self, whole: &Reference) -> Result<Vec<Reference>> {
        let members = self.held_members(whole)?;
        Ok(members.into_iter().filter_map(|(base, member)| self.part(base, &member).ok()).collect())
    }

    /// Its pointer and allocatable components, each with what holds it.
    pub(super) fn held_members(&mut self, whole: &Reference) -> Result<Vec<(Reference, Symbol)>> {
        let (FType::Derived(definition), [], mut found) = (&whole.ty, &whole.bounds[..], Vec::new()) else {
            return Ok(Vec::new());
        };
        for member in self.library.components(definition) {
            if member.entity.is_held_apart() {
                found.push((whole.clone(), member));
            } else if self.library.definition_of(&member).is_some() {
                let inner = self.part(whole.clone(), &member)?;
                found.extend(self.held_members(&inner)?);
            }
        }
        Ok(found)
    }

    pub(super) fn pointer_assignment(&mut self, statement: &Statement) -> Result<()> {
        let tokens = statement.tokens();
        let (left, right) = tokens.split_at(outside(&tokens, "=>").unwrap_or(0));
        let [left, right] =
            [left, &right[1..]].map(|side| Term::parse_tokens(side).ok_or_else(|| statement.unreadable()));
        let (left, bounds) = match left? {
            Term::Apply(pointer, bounds) => (*pointer, bounds),
            whole => (whole, Vec::new()),
        };
        let target = self.target(&right?)?;
        self.variable(&left).and_then(|pointer| self.point(&pointer, &bounds, target))
    }

    pub(super) fn nullify(&mut self, statement: &Statement) -> Result<()> {
        let tokens = statement.tokens();
        items(inside(&tokens).unwrap_or_default()).into_iter().try_for_each(|pointer| {
            let pointer = self.variable(&Term::parse_tokens(pointer).ok_or_else(|| statement.unreadable())?)?;
            self.point(&pointer, &[], Actual::Absent)
        })
    }

    /// `Absent` for `null()`.
    pub(super) fn target(&mut self, term: &Term) -> Result<Actual> {
        let is_null = matches!(term, Term::Apply(..))
            && term.root() == Some("null")
            && self.library.resolve(self.scope(), "null").is_none();
        if is_null { Ok(Actual::Absent) } else { self.actual(term) }
    }

    /// `bounds` are those that the statement gives to the pointer.
    pub(super) fn point(&mut self, variable: &Reference, bounds: &[Term], target: Actual) -> Result<()> {
        self.instances.need_variable(variable);
        if matches!(variable.ty, FType::Procedure) {
            return self.point_at_procedure(variable, target);
        }
        let Some(pointer) = variable.pointer.as_ref().filter(|pointer| !matches!(pointer.holder, Holder::Nowhere))
        else {
            if !variable.members.is_empty() {
                self.need_address(variable);
            }
            return Err(unsupported(self.builder.span, format!("a change to the pointer `{}`", variable.text()))
                .help("use a component, or a pointer that the region's procedure or the called one declares"));
        };
        let mut new = match &target {
            Actual::Variable(target) => self.pointer_to(target, pointer.address.ty)?,
            Actual::Absent => Pointer::to(Expr::null(pointer.address.ty), Vec::new()),
            _ => return Err(unsupported(self.builder.span, "this target of a pointer")),
        };
        let given = bounds.iter().map(|bound| self.explicit_bound(bound)).collect::<Result<Vec<_>>>()?;
        if let Some(first) = new.dims.first().filter(|_| given.iter().any(|bound| bound.extent.is_some())) {
            let remapped = |dim: Dim| Dim { stride: dim.stride.clone() * first.stride.clone(), ..dim };
            new.dims = Bound::packed(&given).into_iter().map(remapped).collect();
        }
        new.dims.iter_mut().zip(given).for_each(|(dim, bound)| dim.lower = bound.lower);
        if target.variable().is_some()
            && (new.dims.len() != pointer.dims.len() || new.dims.iter().any(|dim| dim.extent.is_none()))
        {
            return Err(error(self.builder.span, format!("`{}` and its target differ in rank", variable.text())));
        }
        let stores = match &pointer.holder {
            Holder::Component(descriptor) => descriptor.stores(&new),
            _ => pointer.variables().map(Place::scalar).zip(new.parts().cloned()).collect(),
        };
        self.outer.links.are_changed |= matches!(pointer.holder, Holder::Component(_));
        self.builder.store_whole(stores);
        Ok(())
    }

    /// `associated` with a target.
    pub(super) fn points_at(&mut self, pointer: &Reference, target: &Reference) -> Result<Expr> {
        let ty = self.address_type(&pointer.last, &pointer.ty)?;
        let (own, other) = (self.pointer_to(pointer, ty)?, self.pointer_to(target, ty)?);
        let equal = |a: &Expr, b: &Expr| Expr::binary(BinaryOp::Eq, a.clone(), b.clone());
        let mut holds = own.address.clone().to(Type::Bool).and(equal(&own.address, &other.address));
        for (own, other) in own.dims.iter().zip(&other.dims) {
            let [count, its_count] = [own, other].map(|dim| dim.extent.clone().unwrap_or(Expr::long(0)));
            let has_same_steps = equal(&own.stride, &other.stride).or(equal(&count, &Expr::long(1)));
            holds = holds
                .and(Expr::binary(BinaryOp::Gt, count.clone(), Expr::long(0)))
                .and(equal(&count, &its_count))
                .and(has_same_steps);
        }
        Ok(holds)
    }

    /// `ty` is that of its address.
    pub(super) fn pointer_to(&mut self, target: &Reference, ty: Type) -> Result<Pointer> {
        if let Some(pointer) = target
            .pointer
            .as_ref()
            .filter(|pointer| pointer.address.ty == ty && pointer.dims.len() == target.bounds.len())
        {
            let bounded = |(dim, bound): (&Dim, &Bound)| Dim { lower: bound.lower.clone(), ..dim.clone() };
            return Ok(Pointer::to(
                pointer.address.clone(),
                pointer.dims.iter().zip(&target.bounds).map(bounded).collect(),
            ));
        }
        let (extents, is_scalar) = (self.extents(target)?, target.bounds.is_empty());
        let is_held_apart = target.last.entity.is_held_apart() && !target.last.entity.has(Attribute::Associate);
        // No call surrounds a kernel of the user's, so nothing can be linked there.
        if is_scalar
            && is_held_apart
            && target.last.entity.shape.is_empty()
            && self.site.is_kernel
            && self.library.environment.options.managed
        {
            self.instances.need_variable(target);
            if target.host().is_some() {
                return Ok(Pointer::to(self.ask_host(target, Inquiry::Address)?.to(ty), Vec::new()));
            }
        }
        let array = self.addressable(target)?;
        // The address of the first element that lies one further along `moved`.
        let address = |moved: Option<usize>| {
            let along = |(at, extent): (usize, &Expr)| {
                let skipped = Expr::long((moved == Some(at)).into());
                let last = extent.clone().to(Type::LONG) - Expr::long(1) - skipped.clone();
                Expr::call(Function::Axis(at), vec![Expr::long(0), last], Type::LONG) + skipped + Expr::long(1)
            };
            let position: Vec<Expr> = extents.iter().enumerate().map(along).collect();
            let subscripts = target.subscripts.iter().map(|subscript| self.axes.placed(subscript, &position)).collect();
            let reference =
                Expr { ty: self.builder.vars[array].ty, kind: ExprKind::Reference(array, subscripts, Use::Update) };
            Expr::call(Function::AddressOf, vec![reference], ty)
        };
        let dim = |(at, bound): (usize, &Bound)| {
            let stride = Expr::call(Function::Distance, vec![address(Some(at)), address(None)], Type::LONG);
            Dim { lower: bound.lower.clone(), extent: bound.extent.clone(), stride }
        };
        let (mut address, dims) = (address(None), target.bounds.iter().enumerate().map(dim).collect());
        if is_held_apart && target.taken_from.is_none() {
            address = Expr::select(self.inquire(target, Inquiry::HasStorage)?, address, Expr::null(ty));
        }
        Ok(Pointer::to(address, dims))
    }

    /// The array that holds `target`, which from now on pointers may reach.
    fn addressable(&mut self, target: &Reference) -> Result<VarId> {
        let is_whole_number_apart = |lowering: &mut Self| {
            let (own, around) =
                (lowering.size_of(&target.ty), target.whole.as_ref().map(|whole| lowering.size_of(&whole.stated)));
            around
                .is_none_or(|around| around.zip(own).is_some_and(|(around, own)| around.bytes % own.bytes.max(1) == 0))
        };
        let is_struct = matches!(target.ty, FType::Derived(_));
        let is_in_array = match &target.root.home {
            Home::Pointee(_) => true,
            Home::Dummy(_) if is_struct || target.declared.is_empty() => {
                self.instances.need_variable(target);
                false
            }
            Home::Host(_) if is_struct => self.is_array_of_structs(target),
            _ => !is_struct && !target.declared.is_empty() && target.row.is_none(),
        };
        let is_in_one_structure = target.first_array.is_some_and(|first| first.members == target.members.len());
        if !is_in_array || !(target.bounds.is_empty() || is_in_one_structure || is_whole_number_apart(self)) {
            if !is_in_array {
                self.need_address(target);
            }
            return Err(unsupported(self.builder.span, format!("a pointer to `{}`", target.text()))
                .at(&target.root.name)
                .help("point at numbers in an array, or at a variable of the host's"));
        }
        let array = if is_struct { self.stored_as_struct(target)? } else { self.var(target)? };
        if !self.builder.vars[array].is_pointee() {
            let members = self.vars_of(target)?;
            self.builder.vars.addressed.extend(members.into_iter().chain([array]));
        }
        Ok(array)
    }
}
