//! Fortran's intrinsic procedures, and those of CUDA Fortran.

pub mod bits;
pub mod device;
mod elemental;
pub mod inquiries;
pub mod packing;
mod reductions;
mod transformations;

use super::axes::Value;
use super::expressions::{Actual, either};
use super::structure_arrays::Moved;
use super::{Lowering, strings};
use crate::diagnostic::{Diagnostic, Result, unsupported};
use crate::front::fortran::resolve::intrinsics::{Elemental, elemental_named};
use crate::front::fortran::syntax::terms::Term;
use crate::ir::Expr;
use crate::source::Span;

pub fn is_intrinsic_here(lowering: &Lowering, name: &str) -> bool {
    !lowering.frames.top().is_associated(name) && lowering.library.resolve(lowering.scope(), name).is_none()
}

/// The arguments in the order of `names`.
pub fn in_order<'t>(
    lowering: &Lowering,
    function: &str,
    names: &[&str],
    arguments: &'t [Term],
) -> Result<Vec<Option<&'t Term>>> {
    let mut ordered = vec![None; names.len()];
    for (at, argument) in arguments.iter().enumerate() {
        let (at, term) = if let Term::Keyword(keyword, term) = argument {
            (names.iter().position(|name| name == keyword), &**term)
        } else {
            (Some(at), argument)
        };
        *at.and_then(|at| ordered.get_mut(at)).ok_or_else(|| unsuited(lowering.builder.span, function))? = Some(term);
    }
    Ok(ordered)
}

/// `None` if there is no intrinsic function of that name.
pub fn intrinsic_function(lowering: &mut Lowering, name: &str, arguments: &[Term]) -> Result<Option<Actual>> {
    let mut moved = Moved::default();
    let value = function_of_numbers(lowering, name, arguments, &mut moved)?;
    value.map(|value| moved.result(lowering, name, value)).transpose()
}

fn function_of_numbers(
    lowering: &mut Lowering,
    name: &str,
    arguments: &[Term],
    moved: &mut Moved,
) -> Result<Option<Value>> {
    if name == "int_ptr_kind" && arguments.is_empty() {
        return Ok(Some(Expr::int(8).into()));
    }
    if let Some(number) = strings::function(lowering, name, arguments)? {
        return Ok(Some(number.into()));
    }
    if name == "transfer" {
        return bits::transfer(lowering, arguments).map(Some);
    }
    let Some(Elemental { generic, arguments: names }) =
        elemental_named(if name == "atan" && arguments.len() == 2 { "atan2" } else { name })
    else {
        return inquiries::inquiry_function(lowering, name, arguments)?.map_or_else(
            || transformations::array_function(lowering, name, arguments, moved),
            |value| Ok(Some(value)),
        );
    };

    let mut terms = if names.is_empty() {
        arguments.iter().map(Some).collect()
    } else {
        in_order(lowering, name, &names, arguments)?
    };
    let kind = if names.last() == Some(&"kind") {
        terms.pop().flatten().map(|kind| lowering.constant(kind)).transpose()?
    } else {
        None
    };
    let terms: Vec<&Term> = terms.into_iter().flatten().collect();
    let operand = |term: &&Term| if generic == "merge" { moved.operand(lowering, term) } else { lowering.value(term) };
    let mut operands = terms.iter().map(operand).collect::<Result<Vec<_>>>()?;
    bits::give_bits_their_type(lowering, generic, &terms, &mut operands, kind);
    let presences: Vec<Option<Expr>> = terms.iter().map(|term| inquiries::presence_of(lowering, term)).collect();
    lowering
        .elementwise(operands, |lowering, mut operands| {
            for (at, presence) in presences.into_iter().enumerate() {
                let unless_given = match (generic, at) {
                    ("max" | "min", 2..) => operands[0].clone(),
                    ("cmplx" | "dcmplx", 1) => Expr::literal(0, operands[at].ty),
                    ("ishftc", 2) => Expr::int(8 * operands[0].ty.size()),
                    _ => continue,
                };
                operands[at] = either(presence.unwrap_or(Expr::bool(true)), operands[at].clone(), unless_given);
            }
            elemental::elemental(generic, &operands, kind, &lowering.options())
                .ok_or_else(|| unsuited(lowering.builder.span, name))
        })
        .map(Some)
}

pub fn unsuited(span: Span, name: &str) -> Box<Diagnostic> {
    unsupported(span, format!("`{name}` with these arguments")).at(name)
}
