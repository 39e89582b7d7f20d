//! Fortran's array syntax. While the scope has lanes, arrays appear as sections, and every elemental rule applies.

use super::arithmetic::{Operator, Value};
use super::floats::{self, Specials, Use};
use super::scope::{Element, Home, Lanes, Place, Site, Variable};
use super::types::{Cell, Role, SMALL, Span, Type, span};
use super::{
    Branches, Generator, Grammar, both, conditions, headers, loops, numbers, statements, subscripts, variables,
};
use crate::source::{Slot, indented};

const STATEMENTS: Grammar<(), String> = Grammar {
    name: "array statement",
    leaves: &[both(8, assignment), both(3, masked), both(2, forall), both(6, record_assignment), both(3, reduced)],
    branches: Branches::None,
};

pub fn statement(g: &mut Generator, _: &()) -> Option<String> {
    Some(g.expand(&STATEMENTS, &()))
}

pub struct Section {
    pub dimension: usize,
    pub text: String,
}

/// In an array expression, a subscript that gives the variable the expression's shape.
pub fn section_of(g: &mut Generator, variable: &Variable) -> Option<Section> {
    let lanes = g.scope.lanes?;
    let free = variable.free_dimensions(lanes.count);
    let dimension = (!free.is_empty()).then(|| g.pick(&free))?;
    let all = variable.dimensions[dimension].span;
    let is_subscript = |cell: Cell| !cell.ty.is_real() && matches!(cell.role, Role::Bounded(span) if all.holds(span));
    let vector = (lanes.may_gather && g.chance(20)).then(|| section(g, false, |_, cell| is_subscript(cell))).flatten();
    Some(Section {
        dimension,
        text: vector.map_or_else(|| triplet(g, variable, all, lanes.count), |vector| vector.text),
    })
}

fn triplet(g: &mut Generator, variable: &Variable, all: Span, count: i128) -> String {
    if count == all.count() && variable.is_whole && !g.chance(25) {
        return ":".into();
    }
    let step = if 2 * count <= all.count() && g.chance(25) { 2 } else { 1 };
    let length = step * (count - 1);
    let low = all.low + g.between(0, (all.count() - 1 - length).min(3));
    let high = g.bound(low + length).text;
    match (g.chance(15), step) {
        (true, _) => format!("{high}:{low}:-{step}"),
        (false, 1) => format!("{low}:{high}"),
        (false, _) => format!("{low}:{high}:{step}"),
    }
}

/// A place that surely has the expression's shape.
fn section(g: &mut Generator, may_gather: bool, is_wanted: impl Fn(&Variable, Cell) -> bool) -> Option<Place> {
    let count = g.scope.lanes?.count;
    let part = g.part(|variable, cell| !variable.free_dimensions(count).is_empty() && is_wanted(variable, cell))?;
    Some(g.with_lanes(Some(Lanes { count, may_gather }), |g| g.place_in(&part)))
}

/// Whole numbers that surely have the expression's shape.
pub fn array(g: &mut Generator) -> Option<Value> {
    let first = section(g, true, |_, cell| cell.span().is_some())?.value();
    if !g.chance(45) {
        return Some(first);
    }
    let (second, operator) = (numbers::number(g), g.pick(&[Operator::Add, Operator::Multiply, Operator::Subtract]));
    Some(g.operation(operator, &first, &second))
}

fn mask(g: &mut Generator) -> Option<String> {
    let (left, right) = (array(g)?, numbers::number(g));
    Some(conditions::compared(g, &left, &right))
}

/// Starts an array expression with as many elements as fit into the variable, or fewer.
fn spread<T>(
    g: &mut Generator,
    variable: &Variable,
    make: impl FnOnce(&mut Generator, i128) -> Option<T>,
) -> Option<T> {
    let dimension = g.pick(&variable.free_dimensions(1));
    let most = variable.dimensions[dimension].span.count();
    let count = g.pick(&[most, most, g.length, g.length - 1, g.length / 2, g.width]).min(most);
    let count = [count, g.width.min(most)].into_iter().find(|&count| headers::has_room(g, count))?;
    g.scoped(|g| {
        (g.scope.lanes, g.scope.executions) = (Some(Lanes { count, may_gather: true }), g.scope.executions * count);
        make(g, count)
    })
}

fn is_array(variable: &Variable) -> bool {
    !variable.free_dimensions(1).is_empty()
}

fn anew<T>(g: &mut Generator, make: impl FnOnce(&mut Generator, i128) -> Option<T>) -> Option<T> {
    let variable = g.variable(is_array)?;
    spread(g, &variable, make)
}

/// Starts an array statement. gfortran overlooks that a synonym may overlap the target, so those are hidden.
fn assigning(
    g: &mut Generator,
    is_wanted: fn(&Variable) -> bool,
    make: impl FnOnce(&mut Generator, &Variable) -> Option<String>,
) -> Option<String> {
    let target = g.variable(|variable| variable.is_writable && is_array(variable) && is_wanted(variable))?;
    spread(g, &target, |g, _| {
        hide_synonyms(g, &target);
        // It also overlooks the target in a vector subscript.
        if !matches!(target.element, Element::Scalar(Cell { role, .. }) if !matches!(role, Role::Bounded(_))) {
            g.scope.lanes.iter_mut().for_each(|lanes| lanes.may_gather = false);
        }
        make(g, &target)
    })
}

fn hide_synonyms(g: &mut Generator, target: &Variable) {
    let is_overlooked =
        |other: &Variable| [other.home, target.home].iter().any(|home| matches!(home, Home::Synonym | Home::Temporary));
    g.scope
        .variables
        .retain(|other| other.storage != target.storage || other.key == target.key || !is_overlooked(other));
}

fn assigned(g: &mut Generator, target: &Variable) -> Option<String> {
    let place = section(g, false, |variable, _| variable.key == target.key)?;
    Some(statements::assigned(g, &place))
}

fn assignment(g: &mut Generator, _: &()) -> Option<String> {
    Some(assigning(g, |_| true, assigned).unwrap_or_default())
}

fn masked(g: &mut Generator, _: &()) -> Option<String> {
    assigning(
        g,
        |_| true,
        |g, target| {
            let (mask, then) = (mask(g)?, assigned(g, target)?);
            if !g.chance(40) {
                return Some(format!("where ({mask}) {then}"));
            }
            Some(format!(
                "where ({mask})\n{}elsewhere\n{}end where\n",
                indented(&then),
                indented(&assigned(g, target)?)
            ))
        },
    )
}

fn record_assignment(g: &mut Generator, _: &()) -> Option<String> {
    assigning(
        g,
        |variable| variable.element == Element::Record,
        |g, target| {
            let lanes = g.scope.lanes.map(|lanes| Lanes { may_gather: false, ..lanes });
            let target = g.with_lanes(lanes, |g| subscripts::element(g, target));
            let source = statements::record_value(g, &target)?;
            Some(g.assignment(&target, &source))
        },
    )
}

fn forall(g: &mut Generator, _: &()) -> Option<String> {
    let range = headers::range(g)?;
    g.scoped(|g| {
        let (index, triplet) = loops::triplet(g, range);
        let indices = [index.value.clone()];
        let mut part = g.part(|variable, _| variable.is_writable && loops::pinned(variable, &indices).is_some())?;
        part.variable = loops::pinned(&part.variable, &indices)?;
        // gfortran looks for a dependence only under the target's own name.
        g.scope.variables.retain(|other| other.storage != part.variable.storage || other.key == part.variable.key);
        // Nor does it look in vector subscripts.
        if matches!(part.cell.role, Role::Bounded(span) if span.low > SMALL.low) {
            g.scope.hide(&part.variable);
        }
        g.scope.indices.push(index);
        (g.scope.site, g.scope.executions) = (Site::Plain, g.scope.executions * range.count());
        let mask = if g.chance(30) { format!(", {}", conditions::condition(g)) } else { String::new() };
        let value = statements::value_for(g, part.cell);
        g.scope.hide(&part.variable);
        let target = g.place_in(&part).text;
        Some(format!("forall ({triplet}{mask}) {}", g.assignment(&target, &value)))
    })
}

fn reduced(g: &mut Generator, _: &()) -> Option<String> {
    let value = reduction(g, &())?;
    statements::delivered(g, &value)
}

/// An assignment gives an allocatable its shape, and perhaps then another.
pub fn allocating(g: &mut Generator) -> Option<String> {
    g.scope.is_in_work.then_some(())?;
    let name = g.name("grown");
    let shown = variables::shown(g, &name, "e1", &format!("{name}(e1)"), Type::LONG);
    let show =
        format!("if (allocated({name})) then; do e1 = lbound({name}, 1), ubound({name}, 1); {shown}; end do; end if");
    g.declare(&name, [(Slot::Local, format!("integer(8), allocatable :: {name}(:)")), (Slot::Teardown, show)]);
    let value = anew(g, |g, _| array(g))?;
    let first = if g.chance(50) { format!("{name} = [1, 2, 3]\n") } else { String::new() };
    g.declare(&name, [(Slot::Setup, first)]);
    Some(g.assignment(&name, &value.text))
}

/// The terms of a sum of so many, which then is exact.
fn terms(g: &Generator, value: &Value, count: i128) -> Value {
    let value = if value.ty.bits() < 32 { g.cast(value, Type::INT) } else { value.clone() };
    let most = value.ty.span().high / count;
    g.fitted(&value, span(-most, most))
}

fn sum_span(terms: &Value, count: i128) -> Span {
    span(-count * terms.span.magnitude(), count * terms.span.magnitude())
}

pub fn reduction(g: &mut Generator, _: &()) -> Option<Value> {
    anew(g, |g, count| {
        let value = array(g)?;
        let masked = if g.chance(25) { format!(", mask={}", mask(g)?) } else { String::new() };
        let call =
            |name: &str, value: &Value, ty, span| Value::primary(format!("{name}({}{masked})", value.text), ty, span);
        Some(match g.between(0, 7) {
            1 => Value::primary(format!("count({})", mask(g)?), Type::INT, span(0, count)),
            2 => {
                let value = g.integer(&value);
                call(g.pick(&["maxval", "minval", "iparity", "iall", "iany"]), &value, value.ty, value.ty.span())
            }
            3 => {
                let back = if g.chance(30) { ", back=.true." } else { "" };
                let text = format!("{}({}, dim=1{masked}{back})", g.pick(&["maxloc", "minloc"]), value.text);
                Value::primary(text, Type::INT, span(0, count))
            }
            4 => {
                let [left, right] = [value, array(g)?].map(|value| g.cast(&g.fitted(&value, SMALL), Type::INT));
                Value::primary(
                    format!("dot_product({}, {})", left.text, right.text),
                    Type::INT,
                    span(-10_000 * count, 10_000 * count),
                )
            }
            // gfortran reads a section of components as if it had no gaps.
            5 if !value.ty.is_real() && value.ty.bits() >= 32 && !value.text.contains('%') => {
                Value::primary(format!("iparity(transfer({}, [0]))", value.text), Type::INT, Type::INT.span())
            }
            _ => {
                let terms = terms(g, &value, count);
                call("sum", &terms, terms.ty, sum_span(&terms, count))
            }
        })
    })
}

pub fn real_reduction(g: &mut Generator, purpose: &Use) -> Option<Value> {
    anew(g, |g, _| {
        let values = section(g, true, |_, cell| cell.role == Role::Edge)?.value();
        let has_extremum = floats::has_defined_extremum(g, values.ty, g.specials == Specials::NaNs);
        let names = [("maxval", has_extremum), ("minval", has_extremum), ("sum", *purpose > Use::Edge)];
        let (name, is_allowed) = g.pick(&names);
        is_allowed.then(|| Value { text: format!("{name}({})", values.text), ..values })
    })
}

pub fn quantifier(g: &mut Generator, _: &()) -> Option<String> {
    anew(g, |g, _| {
        // The last bits of a norm may differ, but it overflows only if its value does.
        if g.chance(15) {
            let values = array(g)?;
            return Some(format!(
                "norm2({} * 1e25) < huge(0.0)",
                g.cast(&g.fitted(&values, SMALL), Type::Real(32)).operand()
            ));
        }
        Some(format!("{}({})", g.pick(&["any", "all"]), mask(g)?))
    })
}

/// The bounds of a section, which may be empty.
pub fn inquiry(g: &mut Generator, _: &()) -> Option<Value> {
    let variable = g.variable(|variable| variable.dimensions.len() == 1 && is_array(variable))?;
    let all = variable.dimensions[0].span;
    let (first, last) = (g.between(all.low, all.high), subscripts::scalar(g, all, true));
    let whole = if variable.is_whole && g.chance(30) { String::new() } else { format!("({first}:{last})") };
    let text = format!("{}({}{whole}, 1)", g.pick(&["size", "ubound", "lbound"]), variable.name);
    Some(Value::primary(text, Type::INT, span(all.low.min(0), all.count().max(all.high))))
}

/// An array that is no elemental function of sections.
pub fn transformation(g: &mut Generator, _: &()) -> Option<Value> {
    let count = g.scope.lanes?.count;
    if g.chance(50) {
        let is_matrix = |one: &Variable| one.element != Element::Record && one.free_dimensions(1).len() == 2;
        let matrix =
            g.part(|one, cell| is_matrix(one) && !one.free_dimensions(count).is_empty() && cell.span().is_some())?;
        let Section { dimension, text } = section_of(g, &matrix.variable)?;
        let across = matrix.variable.dimensions[1 - dimension].span;
        let mut subscripts = vec![format!("{}:{}", across.low, across.low + 2); 2];
        subscripts[dimension] = text;
        let value =
            terms(g, &Place { text: g.subscripted(&matrix.variable.name, &subscripts), cell: matrix.cell }.value(), 6);
        let text = match (g.chance(40), dimension) {
            (false, _) => format!("sum({}, dim={})", value.text, dimension + 1),
            (true, 0) => format!("matmul([1, 2, 3], {})", value.text),
            (true, _) => format!("matmul({}, [1, 2, 3])", value.text),
        };
        return Some(Value::primary(text, value.ty, sum_span(&value, 6)));
    }
    let value = array(g)?;
    Some(Value::primary(format!("cshift({}, {})", value.text, g.pick(&[1, -1, 3])), value.ty, value.span))
}
