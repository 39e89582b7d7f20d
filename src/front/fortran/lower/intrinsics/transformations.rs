//! The intrinsic functions of whole arrays.

use super::reductions::{Reducer, Source};
use super::{inquiries, packing};
use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::axes::{MOST_AXES, Value, element_count};
use crate::front::fortran::lower::expressions::binary;
use crate::front::fortran::lower::structure_arrays::Moved;
use crate::front::fortran::lower::{Lowering, intrinsics, temporaries};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Operator;
use crate::ir::{BinaryOp, Expr, Function, Runtime, Type};

/// `None` if there is no such function.
pub fn array_function(
    lowering: &mut Lowering,
    name: &str,
    arguments: &[Term],
    moved: &mut Moved,
) -> Result<Option<Value>> {
    let names: &[&str] = match name {
        "sum" | "product" | "maxval" | "minval" | "iall" | "iany" | "iparity" => &["array", "dim", "mask"],
        "maxloc" | "minloc" => &["array", "dim", "mask", "kind", "back"],
        "count" | "any" | "all" | "parity" => &["mask", "dim", "kind"],
        "dot_product" => &["vector_a", "vector_b"],
        "matmul" => &["matrix_a", "matrix_b"],
        "transpose" => &["matrix"],
        "norm2" => &["x", "dim"],
        "spread" => &["source", "dim", "ncopies"],
        "cshift" => &["array", "shift", "dim"],
        "eoshift" => &["array", "shift", "boundary", "dim"],
        "reshape" => &["source", "shape", "pad", "order"],
        "findloc" => &["array", "value", "dim", "mask", "kind", "back"],
        "pack" => return packing::pack(lowering, arguments, moved).map(Some),
        "unpack" => return packing::unpack(lowering, arguments, moved).map(Some),
        _ => return Ok(None),
    };
    let mut terms = intrinsics::in_order(lowering, name, names, arguments)?;
    // An argument in the place of `dim` that is logical is the mask.
    if let Some(dim) = names.windows(2).position(|pair| pair == ["dim", "mask"])
        && terms[dim].is_some_and(|second| {
            lowering.apart(|lowering| lowering.value(second)).is_ok_and(|(_, value)| value.element.ty == Type::Bool)
        })
    {
        terms.swap(dim, dim + 1);
    }
    let given = |wanted: &str| names.iter().position(|name| *name == wanted).and_then(|at| terms[at]);
    let unsuited = intrinsics::unsuited(lowering.builder.span, name);
    let required = |at: usize| terms[at].ok_or_else(|| unsuited.clone());
    let array = match name {
        "transpose" | "spread" | "cshift" | "eoshift" | "reshape" => moved.operand(lowering, required(0)?),
        _ => lowering.value(required(0)?),
    }?;
    let filling = given("boundary").or(given("pad")).map(|term| moved.operand(lowering, term)).transpose()?;
    let rank = array.extents.len();
    if rank == 0 && name != "spread" {
        return Err(unsuited);
    }
    let along = given("dim")
        .map(|dim| inquiries::dimension_given(lowering, name, dim, rank + usize::from(name == "spread")))
        .transpose()?;
    let mut position: Vec<Expr> = (0..rank).map(|at| lowering.axes.at(at)).collect();
    let mut extents = array.extents.clone();
    match name {
        "transpose" if rank == 2 => [&mut position, &mut extents].into_iter().for_each(|pair| pair.reverse()),
        "spread" => {
            let at = along.ok_or_else(|| unsuited.clone())?;
            position = (0..=rank).filter(|&axis| axis != at).map(|axis| lowering.axes.at(axis)).collect();
            extents.insert(at, lowering.integer(required(2)?)?);
        }
        "cshift" => {
            let at = along.unwrap_or(0);
            let shift = lowering.value(required(1)?)?;
            let shifted = position[at].clone() - Expr::long(1) + for_each_line(lowering, shift, at, rank)?;
            position[at] = Expr::call(
                Function::Runtime(Runtime::Modulo),
                vec![shifted, extents[at].clone().to(Type::LONG)],
                Type::LONG,
            ) + Expr::long(1);
        }
        "eoshift" => {
            return shifted_off(lowering, array, along.unwrap_or(0), required(1)?, filling).map(Some);
        }
        "reshape" => return reshape(lowering, array, required(1)?, filling, given("order")).map(Some),
        "norm2" if array.element.ty.is_real() => return reducer_for(lowering).norm(array, along).map(Some),
        "transpose" | "norm2" => return Err(unsuited),
        "dot_product" | "matmul" => {
            let second = lowering.value(required(1)?)?;
            return inner_product(lowering, name, array, second).map(Some);
        }
        _ => {
            let mask = given("mask").filter(|_| names[0] != "mask").map(|mask| mask_of(lowering, mask)).transpose()?;
            let (source, index_type) =
                (Source { array, mask, along }, inquiries::integer_of_kind(lowering, given("kind"))?);
            let from_back = given("back").map(|back| lowering.constant(back)).transpose()? == Some(1);
            if let Some(wanted) = given("value") {
                let (wanted, is_logical) = (lowering.scalar(wanted)?, source.array.element.ty == Type::Bool);
                let sign = if is_logical { &Operator::Equivalent } else { &Operator::Equal };
                let element = binary(sign, source.array.element.clone(), wanted).ok_or(unsuited)?;
                let source = Source { array: Value { element, ..source.array }, ..source };
                return Ok(Some(reducer_for(lowering).first_position(source, index_type, from_back)));
            }
            if name.ends_with("loc") {
                return reducer_for(lowering).extreme_position(name, source, index_type, from_back).map(Some);
            }
            return reducer_for(lowering).reduction(name, source, index_type).map(Some);
        }
    }
    let (before, element) = lowering.axes.element(&array, &position);
    Ok(Some(Value { extents, before, element }))
}

/// A scalar, or an array with one element for each line `along` a dimension of an array of that rank.
fn for_each_line(lowering: &mut Lowering, value: Value, along: usize, rank: usize) -> Result<Expr> {
    let value = temporaries::without_statements(lowering, value)?;
    let line: Vec<Expr> = (0..rank).filter(|&axis| axis != along).map(|axis| lowering.axes.at(axis)).collect();
    Ok(lowering.axes.placed(&value.element, &line))
}

/// The elements of an array that has one for each dimension of another.
fn for_each_dimension(lowering: &mut Lowering, term: &Term) -> Result<Vec<Expr>> {
    let list = lowering.value(term).and_then(|list| temporaries::without_statements(lowering, list))?;
    let rank = list.extents.first().and_then(Expr::constant).filter(|rank| (1..=MOST_AXES as i64).contains(rank));
    let items = (1..=rank.ok_or_else(|| intrinsics::unsuited(lowering.builder.span, "reshape"))?)
        .map(|at| lowering.axes.placed(&list.element, &[Expr::long(at)]));
    Ok(items.map(|item| item.constant().map_or(item, Expr::int)).collect())
}

fn reshape(
    lowering: &mut Lowering,
    mut source: Value,
    shape: &Term,
    pad: Option<Value>,
    order: Option<&Term>,
) -> Result<Value> {
    let extents = for_each_dimension(lowering, shape)?;
    if let Some(pad) = pad {
        let pad = temporaries::without_statements(lowering, pad).map(|pad| lowering.axes.flattened(pad))?;
        let own = temporaries::without_statements(lowering, source).map(|own| lowering.axes.flattened(own))?;
        let beyond = lowering.axes.at(0) - element_count(&own.extents);
        let again = Expr::binary(BinaryOp::Rem, beyond.clone() - Expr::long(1), element_count(&pad.extents));
        let padding = lowering.axes.placed(&pad.element, &[again + Expr::long(1)]);
        source = Value {
            element: Expr::select(Expr::binary(BinaryOp::Gt, beyond, Expr::long(0)), padding, own.element),
            ..own
        };
    }
    let Some(order) = order else { return Ok(lowering.axes.reshaped(source, extents)) };
    let axis = |dim: &Expr| usize::try_from(dim.constant()? - 1).ok().filter(|&axis| axis < extents.len());
    let order: Option<Vec<usize>> = for_each_dimension(lowering, order)?.iter().map(axis).collect();
    let order = order
        .filter(|order| order.len() == extents.len())
        .ok_or_else(|| intrinsics::unsuited(lowering.builder.span, "reshape"))?;
    let filled = lowering.axes.reshaped(source, order.iter().map(|&axis| extents[axis].clone()).collect());
    let (before, element) =
        lowering.axes.element(&filled, &Vec::from_iter(order.iter().map(|&axis| lowering.axes.at(axis))));
    Ok(Value { extents, before, element })
}

/// `eoshift`.
fn shifted_off(
    lowering: &mut Lowering,
    array: Value,
    along: usize,
    shift: &Term,
    boundary: Option<Value>,
) -> Result<Value> {
    let (array, rank) = (temporaries::without_statements(lowering, array.clone())?, array.extents.len());
    let mut position: Vec<Expr> = (0..rank).map(|at| lowering.axes.at(at)).collect();
    let shift = lowering.value(shift)?;
    position[along] = lowering.axes.at(along) + for_each_line(lowering, shift, along, rank)?;
    let is_inside = Expr::binary(BinaryOp::Ge, position[along].clone(), Expr::long(1)).and(Expr::binary(
        BinaryOp::Le,
        position[along].clone(),
        array.extents[along].clone(),
    ));
    let boundary = boundary.map(|boundary| for_each_line(lowering, boundary, along, rank)).transpose()?;
    let boundary = boundary.unwrap_or(Expr::literal(0, array.element.ty));
    Ok(Value { element: Expr::select(is_inside, lowering.axes.placed(&array.element, &position), boundary), ..array })
}

fn reducer_for<'l>(lowering: &'l mut Lowering) -> Reducer<'l> {
    Reducer { builder: &mut lowering.builder, axes: lowering.axes, results: &mut lowering.variables.results }
}

/// One that is absent chooses every element.
fn mask_of(lowering: &mut Lowering, term: &Term) -> Result<Value> {
    let (mask, is_present) =
        (lowering.value(term)?, inquiries::presence_of(lowering, term).unwrap_or(Expr::bool(true)));
    Ok(Value { element: (!is_present).or(mask.element.clone()), ..mask })
}

fn inner_product(lowering: &mut Lowering, name: &str, left: Value, right: Value) -> Result<Value> {
    let (mut left, right) =
        (temporaries::without_statements(lowering, left)?, temporaries::without_statements(lowering, right)?);
    let (first, second) = (left.extents.len(), right.extents.len());
    if !matches!((name, first, second), ("dot_product", 1, 1) | ("matmul", 1, 2) | ("matmul", 2, 1 | 2)) {
        return Err(intrinsics::unsuited(lowering.builder.span, name));
    }
    if name == "dot_product" && left.element.ty.is_complex() {
        left.element = Expr::call(Function::Runtime(Runtime::Conj), vec![left.element.clone()], left.element.ty);
    }
    // The terms as one array, whose dimension `first - 1` is summed over.
    let is_logical = left.element.ty == Type::Bool;
    let factor = lowering.axes.placed(&right.element, &[lowering.axes.at(first - 1), lowering.axes.at(first)]);
    let element = binary(if is_logical { &Operator::And } else { &Operator::Times }, left.element, factor)
        .ok_or_else(|| intrinsics::unsuited(lowering.builder.span, name))?;
    let array = Value { extents: [&left.extents[..], &right.extents[1..]].concat(), before: Vec::new(), element };
    reducer_for(lowering).reduction(
        if is_logical { "any" } else { "sum" },
        Source { array, mask: None, along: Some(first - 1) },
        Type::INT,
    )
}
