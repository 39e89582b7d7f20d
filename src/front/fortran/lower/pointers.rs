//! Pointers that get their targets on the device. Each is an address and, for an array, the bounds and strides.
//!
//! Any other pointer is followed by the host before the launch, and its target is an ordinary variable of the region.

use std::rc::Rc;

use super::axes::Axes;
use super::axes::Bound;
use super::calls::indirect;
use super::descriptors::Descriptor;
use super::expressions::Actual;
use super::outer::layout;
use super::outer::links;
use super::outer::questions;
use super::references::{Home, Inquiry, Reference};
use super::types::FType;
use super::{Lowering, layouts, locals, variables};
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
            // A structure in between need not lie a whole number of its own kind apart.
            let in_members = |(at, dim): (usize, &Dim)| {
                let element = &vars[vars.element_along(of, at)];
                let bytes = element.dims[at].stride.clone() * Expr::long(element.ty.size());
                Dim { stride: Expr::whole_elements(bytes, ty), ..dim.clone() }
            };
            vars[of].dims.iter().enumerate().map(in_members).collect()
        }
        None => vec![from_zero(Expr::null(pointer), 0), from_zero(Expr::long(0), 1)],
    };
    dims.extend(Bound::packed(&part.declared[dims.len()..]));
    Var::new(part.members.last().map_or(&part.root.name, |last| &last.entity.name), ty, dims, Origin::Pointee)
}

/// All that `pointer` points at. `declared` is the pointer's own declaration.
pub fn target_of(axes: &Axes, pointer: Pointer, declared: &Symbol, ty: FType) -> Reference {
    let steps = pointer.dims.iter().enumerate().map(|(at, dim)| (axes.at(at) - Expr::long(1)) * dim.stride.clone());
    let unbounded = Bound { lower: Expr::long(0), extent: None };
    Reference {
        subscripts: vec![pointer.address.clone(), steps.fold(Expr::long(0), |sum, step| sum + step)],
        declared: vec![unbounded; 2],
        bounds: pointer.dims.iter().map(|dim| Bound { lower: dim.lower.clone(), extent: dim.extent.clone() }).collect(),
        open_axis: Some(0),
        pointer: Some(Rc::new(pointer.clone())),
        ..Reference::of(&declared.entity.name, Home::Pointee(pointer.address.ty), ty, declared.clone())
    }
}

/// The scalar at an address that a procedure has been given.
pub fn at_pointer(axes: &Axes, address: Expr, dummy: &Symbol, ty: FType) -> Reference {
    target_of(axes, Pointer::to(address, Vec::new()), dummy, ty)
}

pub fn address_type(lowering: &mut Lowering, pointer: &Symbol, to: &FType) -> Result<Type> {
    let name = &pointer.entity.name;
    layouts::pointer_type(lowering, to).filter(|_| !pointer.entity.is_polymorphic()).ok_or_else(|| {
        unsupported(
            lowering.builder.span,
            format!("`{name}`, a pointer that is polymorphic or whose target's layout is not known,"),
        )
        .at(name)
    })
}

/// Declares a pointer that has no target yet.
pub fn own_pointer(lowering: &mut Lowering, symbol: &Symbol) -> Result<Reference> {
    pointer_named(lowering, &symbol.entity.name, symbol)
}

pub fn pointer_named(lowering: &mut Lowering, name: &str, symbol: &Symbol) -> Result<Reference> {
    let ty = lowering.symbol_type(symbol)?;
    if matches!(ty, FType::Procedure) {
        return lowering.declare(name, ty, Vec::new());
    }
    let address_type = address_type(lowering, symbol, &ty)?;
    let mut scalar = |name: String, ty| {
        let var = lowering.builder.vars.local(&name, ty);
        lowering.builder.push(StmtKind::Declare(var));
        lowering.builder.vars.read(var)
    };
    let address = scalar(name.to_owned(), address_type);
    let dim = |at: usize| Dim {
        lower: scalar(Inquiry::Lower(at).name(name), Type::LONG),
        extent: Some(scalar(Inquiry::Extent(at).name(name), Type::LONG)),
        stride: scalar(format!("{name}_stride{}", at + 1), Type::LONG),
    };
    let dims = (0..symbol.entity.shape.len()).map(dim).collect();
    Ok(target_of(&lowering.axes, Pointer { address, dims, holder: Holder::Variables }, symbol, ty))
}

pub fn pointer_assignment(lowering: &mut Lowering, statement: &Statement) -> Result<()> {
    let tokens = statement.tokens();
    let (left, right) = tokens.split_at(outside(&tokens, "=>").unwrap_or(0));
    let [left, right] = [left, &right[1..]].map(|side| Term::parse_tokens(side).ok_or_else(|| statement.unreadable()));
    let (left, bounds) = match left? {
        Term::Apply(pointer, bounds) => (*pointer, bounds),
        whole => (whole, Vec::new()),
    };
    let target = pointer_target(lowering, &right?)?;
    lowering.variable(&left).and_then(|pointer| point(lowering, &pointer, &bounds, target))
}

pub fn nullify(lowering: &mut Lowering, statement: &Statement) -> Result<()> {
    let tokens = statement.tokens();
    items(inside(&tokens).unwrap_or_default()).into_iter().try_for_each(|pointer| {
        let pointer = lowering.variable(&Term::parse_tokens(pointer).ok_or_else(|| statement.unreadable())?)?;
        point(lowering, &pointer, &[], Actual::Absent)
    })
}

/// `Absent` for `null()`.
pub fn pointer_target(lowering: &mut Lowering, term: &Term) -> Result<Actual> {
    let is_null = matches!(term, Term::Apply(..))
        && term.root() == Some("null")
        && lowering.library.resolve(lowering.scope(), "null").is_none();
    if is_null { Ok(Actual::Absent) } else { lowering.actual(term) }
}

/// `bounds` are those that the statement gives to the pointer.
pub fn point(lowering: &mut Lowering, variable: &Reference, bounds: &[Term], target: Actual) -> Result<()> {
    lowering.instances.need_variable(variable);
    if matches!(variable.ty, FType::Procedure) {
        return indirect::point_at_procedure(lowering, variable, target);
    }
    let Some(pointer) = variable.pointer.as_ref().filter(|pointer| !matches!(pointer.holder, Holder::Nowhere)) else {
        if !variable.members.is_empty() {
            links::need_address(lowering, variable);
        }
        return Err(unsupported(lowering.builder.span, format!("a change to the pointer `{}`", variable.text()))
            .help("use a component, or a pointer that the region's procedure or the called one declares"));
    };
    let mut new = match &target {
        Actual::Variable(target) => pointer_to(lowering, target, pointer.address.ty)?,
        Actual::Absent => Pointer::to(Expr::null(pointer.address.ty), Vec::new()),
        _ => return Err(unsupported(lowering.builder.span, "this target of a pointer")),
    };
    let given = bounds.iter().map(|bound| locals::explicit_bound(lowering, bound)).collect::<Result<Vec<_>>>()?;
    if let Some(first) = new.dims.first().filter(|_| given.iter().any(|bound| bound.extent.is_some())) {
        let remapped = |dim: Dim| Dim { stride: dim.stride.clone() * first.stride.clone(), ..dim };
        new.dims = Bound::packed(&given).into_iter().map(remapped).collect();
    }
    new.dims.iter_mut().zip(given).for_each(|(dim, bound)| dim.lower = bound.lower);
    if target.variable().is_some()
        && (new.dims.len() != pointer.dims.len() || new.dims.iter().any(|dim| dim.extent.is_none()))
    {
        return Err(error(lowering.builder.span, format!("`{}` and its target differ in rank", variable.text())));
    }
    let stores = match &pointer.holder {
        Holder::Component(descriptor) => descriptor.stores(&new),
        _ => pointer.variables().map(Place::scalar).zip(new.parts().cloned()).collect(),
    };
    lowering.outer.links.are_changed |= matches!(pointer.holder, Holder::Component(_));
    lowering.builder.store_whole(stores);
    Ok(())
}

/// `associated` with a target.
pub fn points_at(lowering: &mut Lowering, pointer: &Reference, target: &Reference) -> Result<Expr> {
    let ty = address_type(lowering, &pointer.last, &pointer.ty)?;
    let (own, other) = (pointer_to(lowering, pointer, ty)?, pointer_to(lowering, target, ty)?);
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
pub fn pointer_to(lowering: &mut Lowering, target: &Reference, ty: Type) -> Result<Pointer> {
    if let Some(pointer) =
        target.pointer.as_ref().filter(|pointer| pointer.address.ty == ty && pointer.dims.len() == target.bounds.len())
    {
        let bounded = |(dim, bound): (&Dim, &Bound)| Dim { lower: bound.lower.clone(), ..dim.clone() };
        return Ok(Pointer::to(
            pointer.address.clone(),
            pointer.dims.iter().zip(&target.bounds).map(bounded).collect(),
        ));
    }
    let (extents, is_scalar) = (lowering.extents(target)?, target.bounds.is_empty());
    let is_held_apart = target.last.entity.is_held_apart() && !target.last.entity.has(Attribute::Associate);
    // No call surrounds a kernel of the user's, so nothing can be linked there.
    if is_scalar
        && is_held_apart
        && target.last.entity.shape.is_empty()
        && lowering.site.is_kernel
        && lowering.library.environment.options.managed
    {
        lowering.instances.need_variable(target);
        if target.host().is_some() {
            return Ok(Pointer::to(questions::ask_host(lowering, target, Inquiry::Address)?.to(ty), Vec::new()));
        }
    }
    let array = addressable(lowering, target)?;
    if variables::is_unevenly_spaced(lowering, array, target) {
        let what = format!("a pointer to `{}`, whose size does not divide that of the type around it,", target.text());
        return Err(unsupported(lowering.builder.span, what).help("point at the array of that type instead"));
    }
    // The address of the first element that lies one further along `moved`.
    let address = |moved: Option<usize>| {
        let along = |(at, extent): (usize, &Expr)| {
            let skipped = Expr::long((moved == Some(at)).into());
            let last = extent.clone().to(Type::LONG) - Expr::long(1) - skipped.clone();
            Expr::call(Function::Axis(at), vec![Expr::long(0), last], Type::LONG) + skipped + Expr::long(1)
        };
        let position: Vec<Expr> = extents.iter().enumerate().map(along).collect();
        let subscripts = target.subscripts.iter().map(|subscript| lowering.axes.placed(subscript, &position)).collect();
        let reference =
            Expr { ty: lowering.builder.vars[array].ty, kind: ExprKind::Reference(array, subscripts, Use::Update) };
        Expr::call(Function::AddressOf, vec![reference], ty)
    };
    let dim = |(at, bound): (usize, &Bound)| {
        let stride = Expr::call(Function::Distance, vec![address(Some(at)), address(None)], Type::LONG);
        Dim { lower: bound.lower.clone(), extent: bound.extent.clone(), stride }
    };
    let (mut address, dims) = (address(None), target.bounds.iter().enumerate().map(dim).collect());
    if is_held_apart && target.taken_from.is_none() {
        address = Expr::select(lowering.inquire(target, Inquiry::HasStorage)?, address, Expr::null(ty));
    }
    Ok(Pointer::to(address, dims))
}

/// The array that holds `target`, which from now on pointers may reach.
fn addressable(lowering: &mut Lowering, target: &Reference) -> Result<VarId> {
    let is_whole_number_apart = |lowering: &mut Lowering| {
        let (own, around) = (
            layouts::size_of(lowering, &target.ty),
            target.whole.as_ref().map(|whole| layouts::size_of(lowering, &whole.stated)),
        );
        around.is_none_or(|around| around.zip(own).is_some_and(|(around, own)| around.bytes % own.bytes.max(1) == 0))
    };
    let is_struct = matches!(target.ty, FType::Derived(_));
    let is_in_array = match &target.root.home {
        Home::Pointee(_) => true,
        Home::Dummy(_) if is_struct || target.declared.is_empty() => {
            lowering.instances.need_variable(target);
            false
        }
        Home::Host(_) if is_struct => layout::is_array_of_structs(lowering, target),
        _ => !is_struct && !target.declared.is_empty() && target.row.is_none(),
    };
    let is_in_one_structure = target.first_array.is_some_and(|first| first.members == target.members.len());
    if !is_in_array || !(target.bounds.is_empty() || is_in_one_structure || is_whole_number_apart(lowering)) {
        if !is_in_array {
            links::need_address(lowering, target);
        }
        return Err(unsupported(lowering.builder.span, format!("a pointer to `{}`", target.text()))
            .at(&target.root.name)
            .help("point at numbers in an array, or at a variable of the host's"));
    }
    let array = if is_struct { variables::stored_as_struct(lowering, target)? } else { lowering.var(target)? };
    if !lowering.builder.vars[array].is_pointee() {
        let members = lowering.vars_of(target)?;
        lowering.builder.vars.addressed.extend(members.into_iter().chain([array]));
    }
    Ok(array)
}
