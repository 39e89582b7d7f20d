//! The intrinsic functions that ask about types, shapes and presence.

use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::axes::{Bound, Value, at_least_zero};
use crate::front::fortran::lower::expressions::either;
use crate::front::fortran::lower::references::Inquiry;
use crate::front::fortran::lower::types::with_kind;
use crate::front::fortran::lower::{Lowering, allocatables, intrinsics, pointers};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::{Attribute, BasicType};
use crate::ir::{BinaryOp, Expr, Origin, Type, visit};

/// gfortran's kinds, each with its decimal range.
const INTEGER_KINDS: [(i64, &[i64]); 5] = [(1, &[2]), (2, &[4]), (4, &[9]), (8, &[18]), (16, &[38])];
/// Each with its precision and its range.
const REAL_KINDS: [(i64, &[i64]); 4] = [(4, &[6, 37]), (8, &[15, 307]), (10, &[18, 4931]), (16, &[33, 4931])];

/// `None` if there is no such function.
pub fn inquiry_function(lowering: &mut Lowering, name: &str, arguments: &[Term]) -> Result<Option<Value>> {
    let integer = lowering.default_integer();
    let whole = |value: i64| Ok(Some(Expr::literal(value.into(), integer).into()));
    match name {
        "size" | "lbound" | "ubound" | "shape" => bounds_inquiry(lowering, name, arguments).map(Some),
        "selected_int_kind" | "selected_real_kind" => {
            let terms = intrinsics::in_order(
                lowering,
                name,
                if name == "selected_int_kind" { &["r"] } else { &["p", "r"] },
                arguments,
            )?;
            let needed = terms
                .into_iter()
                .map(|term| term.map_or(Ok(0), |term| lowering.constant(term)))
                .collect::<Result<Vec<_>>>()?;
            let kinds: &[_] = if needed.len() == 1 { &INTEGER_KINDS } else { &REAL_KINDS };
            let falls_short = |offered: &[i64], at: usize| offered[at] < needed[at];
            let found = kinds.iter().find(|(_, offered)| !(0..needed.len()).any(|at| falls_short(offered, at)));
            // -1 for too much precision, -2 for too much range, and -3 for both.
            let lacking = (0..needed.len()).filter(|&at| falls_short(kinds[kinds.len() - 1].1, at));
            whole(found.map_or(lacking.map(|at| -1 - at as i64).sum(), |&(kind, _)| kind))
        }
        "sizeof" | "c_sizeof" => {
            let term = arguments.first().ok_or_else(|| intrinsics::unsuited(lowering.builder.span, name))?;
            let (each, extents) = (stored_type(lowering, term)?.size(), shape_of(lowering, term)?);
            Ok(Some(extents.into_iter().fold(Expr::long(each), |bytes, extent| bytes * at_least_zero(extent)).into()))
        }
        "present" => {
            let term = intrinsics::in_order(lowering, name, &["a"], arguments)?[0];
            let presence = term
                .and_then(|term| presence_of(lowering, term))
                .ok_or_else(|| intrinsics::unsuited(lowering.builder.span, name))?;
            Ok(Some(presence.into()))
        }
        "associated" if arguments.len() == 2 => {
            let [Some(pointer), Some(target)] =
                intrinsics::in_order(lowering, name, &["pointer", "target"], arguments)?[..]
            else {
                return Err(intrinsics::unsuited(lowering.builder.span, name));
            };
            let (pointer, target) = (lowering.variable(pointer)?, lowering.variable(target)?);
            Ok(Some(pointers::points_at(lowering, &pointer, &target)?.into()))
        }
        "allocated" | "associated" => {
            let [term] = arguments else { return Err(intrinsics::unsuited(lowering.builder.span, name)) };
            if let Some(exists) = allocatables::is_allocated(lowering, term) {
                return Ok(Some(exists.into()));
            }
            let reference = lowering.variable(term)?;
            Ok(Some(lowering.inquire(&reference, Inquiry::HasStorage)?.into()))
        }
        "kind" | "huge" | "tiny" | "epsilon" | "digits" | "precision" | "range" | "bit_size" | "storage_size" => {
            let term = intrinsics::in_order(lowering, name, &["x"], arguments)?[0]
                .ok_or_else(|| intrinsics::unsuited(lowering.builder.span, name))?;
            let ty = match stored_type(lowering, term)? {
                Type::Complex { bytes } if name != "storage_size" => Type::Real { bytes },
                ty => ty,
            };
            let real = |single: f32, double: f64| {
                Ok(Some(Expr::real(if ty == Type::FLOAT { single.into() } else { double }, ty).into()))
            };
            match (name, ty.limits()) {
                ("kind", _) => whole(ty.size()),
                ("bit_size", _) => Ok(Some(Expr::literal((8 * ty.size()).into(), ty).into())),
                ("storage_size", _) => whole(8 * ty.size()),
                ("huge", Some((_, greatest))) => Ok(Some(Expr::literal(greatest, ty).into())),
                ("digits", Some(_)) => whole(8 * ty.size() - 1),
                ("range", Some((_, greatest))) => whole(greatest.ilog10().into()),
                (_, Some(_)) => Err(intrinsics::unsuited(lowering.builder.span, name)),
                ("huge", _) => real(f32::MAX, f64::MAX),
                ("tiny", _) => real(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
                ("epsilon", _) => real(f32::EPSILON, f64::EPSILON),
                ("digits", _) => whole(if ty == Type::FLOAT { 24 } else { 53 }),
                ("precision", _) => whole(if ty == Type::FLOAT { 6 } else { 15 }),
                _ => whole(if ty == Type::FLOAT { 37 } else { 307 }),
            }
        }
        _ => Ok(None),
    }
}

/// The type that holds the value of `term`, which for a logical one is an integer of its kind.
pub fn stored_type(lowering: &mut Lowering, term: &Term) -> Result<Type> {
    let declared = match term {
        // Only its type matters, and a constant may ask about itself.
        Term::Name(name) if !lowering.frames.top().is_associated(name) => lowering.symbol(name)?,
        _ => None,
    };
    let ty = match declared {
        Some(symbol) => Some(lowering.symbol_type(&symbol)?),
        None => lowering.apart(|lowering| lowering.reference(term))?.1.map(|reference| reference.ty),
    };
    if let Some(ty) = ty {
        return ty.storage().ok_or_else(|| unsupported(lowering.builder.span, "a question about this type"));
    }
    match (lowering.apart(|lowering| lowering.value(term))?.1.element.ty, term) {
        (Type::Bool, Term::Literal(_, kind)) => integer_of_kind(lowering, kind.as_deref()),
        (Type::Bool, Term::Group(inner) | Term::Unary(_, inner)) => stored_type(lowering, inner),
        (Type::Bool, Term::Apply(_, arguments)) if term.root() == Some("logical") => {
            integer_of_kind(lowering, intrinsics::in_order(lowering, "logical", &["l", "kind"], arguments)?[1])
        }
        (Type::Bool, _) => Ok(lowering.default_integer()),
        (ty, _) => Ok(ty),
    }
}

/// Whether `term` is present, if it names an optional dummy.
pub fn presence_of(lowering: &mut Lowering, term: &Term) -> Option<Expr> {
    let Term::Name(name) = term else { return None };
    let symbol = lowering.declared_symbol(name).filter(|symbol| symbol.entity.has(Attribute::Optional))?;
    let known = lowering.frames.of(&symbol.scope).presences.get(&symbol).cloned();
    Some(known.unwrap_or_else(|| lowering.host_value(&format!("present({name})"), true)))
}

/// Its elements are worked out only if they decide it, as those of a `pack` do.
fn shape_of(lowering: &mut Lowering, term: &Term) -> Result<Vec<Expr>> {
    let (stmts, Value { extents, .. }) = lowering.apart(|lowering| lowering.value(term))?;
    let written = visit::writes(&stmts);
    if extents.iter().any(|extent| lowering.is_changed_by(extent, &written)) {
        lowering.builder.stmts.extend(stmts);
    }
    Ok(extents)
}

fn bounds_inquiry(lowering: &mut Lowering, name: &str, arguments: &[Term]) -> Result<Value> {
    let terms = intrinsics::in_order(
        lowering,
        name,
        if name == "shape" { &["source", "kind"] } else { &["array", "dim", "kind"] },
        arguments,
    )?;
    let (array, dim) = (
        terms[0].ok_or_else(|| intrinsics::unsuited(lowering.builder.span, name))?,
        terms[1].filter(|_| name != "shape"),
    );
    let ty = integer_of_kind(lowering, terms[terms.len() - 1])?;
    let mut bounds = match lowering.reference(array)? {
        Some(reference) => reference.bounds,
        None => shape_of(lowering, array)?.into_iter().map(Bound::from_one).collect(),
    };
    if let Some(dim) = dim {
        let at = dimension_given(lowering, name, dim, bounds.len())?;
        bounds = vec![bounds.swap_remove(at)];
    }
    let is_never_negative =
        |extent: &Expr| extent.var().is_some_and(|var| matches!(lowering.builder.vars[var].origin, Origin::Extent(..)));
    let answer = |Bound { lower, extent }| {
        let size = extent.clone().map(|extent| if is_never_negative(&extent) { extent } else { at_least_zero(extent) });
        // A dimension without elements goes from one to zero.
        let unless_empty = |bound: Expr, extent: Expr, otherwise: i64| {
            either(Expr::binary(BinaryOp::Gt, extent, Expr::int(0)), bound, Expr::int(otherwise))
        };
        let host = lower.var().and_then(|var| lowering.builder.vars[var].host());
        let is_asked = host.is_some_and(|host| host.designator.starts_with("lbound("))
            && extent.as_ref().is_some_and(is_never_negative);
        match (name, extent) {
            ("lbound", Some(extent)) if !is_asked && lower.constant() != Some(1) => {
                Some(unless_empty(lower, extent, 1))
            }
            ("lbound", _) => Some(lower),
            ("ubound", Some(extent)) if is_asked => Some(extent + (lower - Expr::int(1))),
            ("ubound", Some(extent)) if lower.constant() != Some(1) => {
                Some(unless_empty(extent.clone() + (lower - Expr::int(1)), extent, 0))
            }
            _ => size,
        }
    };
    let answers: Vec<Expr> = bounds
        .into_iter()
        .map(|bounds| Some(answer(bounds)?.to(ty)))
        .collect::<Option<_>>()
        .ok_or_else(|| intrinsics::unsuited(lowering.builder.span, name))?;
    Ok(if name == "size" || dim.is_some() {
        answers.into_iter().fold(Expr::literal(1, ty), |all, one| all * one).into()
    } else {
        lowering.axes.list_of(answers)
    })
}

pub fn integer_of_kind(lowering: &mut Lowering, kind: Option<&Term>) -> Result<Type> {
    let kind = kind.map(|kind| lowering.constant(kind)).transpose()?;
    kind.map_or(Some(lowering.default_integer()), |kind| with_kind(BasicType::Integer, kind).value())
        .ok_or_else(|| unsupported(lowering.builder.span, "this kind"))
}

/// A `dim` argument, counted from zero.
pub fn dimension_given(lowering: &mut Lowering, function: &str, dim: &Term, rank: usize) -> Result<usize> {
    usize::try_from(lowering.constant(dim)? - 1)
        .ok()
        .filter(|&at| at < rank)
        .ok_or_else(|| intrinsics::unsuited(lowering.builder.span, function))
}
