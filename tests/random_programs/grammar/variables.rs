//! A program's variables: which there are, what they hold at first, and how they are printed at the end.

use super::floats::Specials;
use super::scope::{Element, Home, Member, Part};
use super::types::{Cell, Role, Span, Type, span};
use super::{Generator, aliases, homes, numbers};
use crate::source::Slot;

/// Long dimensions have so many elements beyond `n`.
const MARGIN: i128 = 4;
const COUNTERS: [&str; 3] = ["e1", "e2", "e3"];

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Scalar,
    Vector,
    Matrix,
}

/// A program has few kinds of variable, so that its statements meet often.
pub fn declare_all(g: &mut Generator) {
    use Shape::{Matrix, Scalar, Vector};
    for (name, value) in [("n", g.length.to_string()), ("turn", "turn".into())] {
        let mut pieces = vec![(Slot::Parameter, g.either(format!("int {name}"), name.into())), (Slot::Argument, value)];
        pieces.extend((!g.is_c()).then(|| (Slot::Local, format!("integer, intent(in) :: {name}"))));
        g.declare(name, pieces);
    }
    for counter in COUNTERS.iter().filter(|_| !g.is_c()).collect::<Vec<_>>() {
        g.declare(counter, [(Slot::Local, format!("integer :: {counter}"))]);
    }
    let small = Element::Scalar(Cell::small(numbers::any_type(g)));
    group(g, "a", small, &[Vector, Vector, Scalar, Matrix]);
    let optional = |g: &mut Generator, percent: u64, make: fn(&mut Generator)| {
        let known = g.scope.variables.len();
        g.node("group", |g| g.chance(percent).then(|| make(g)));
        let weight = g.pick(&[1, 1, 5]);
        g.scope.variables[known..].iter_mut().for_each(|variable| variable.weight *= weight);
    };
    optional(g, 35, |g| {
        let cell = Cell::small(numbers::any_type(g));
        group(g, "b", Element::Scalar(cell), &[Vector, Matrix, Scalar]);
    });
    optional(g, 40, |g| {
        let cell = Cell::full(g.pick(&Type::integers(g.language)));
        group(g, "u", Element::Scalar(cell), &[Scalar, Vector, Scalar]);
    });
    optional(g, 55, |g| {
        let cell = total(g);
        group(g, "s", Element::Scalar(cell), &[Scalar, Vector, Scalar]);
    });
    optional(g, 45, |g| {
        let cell = position(g);
        group(g, "at", Element::Scalar(cell), &[Vector, Scalar]);
    });
    optional(g, 45, |g| {
        let [edge, total] = [Role::Edge, Role::EdgeTotal].map(|role| Element::Scalar(Cell { ty: g.real, role }));
        group(g, "x", edge, &[Vector, Scalar, Vector]);
        group(g, "z", total, &[Scalar, Vector]);
        let rounded = Cell { ty: g.pick(&Type::REALS), role: Role::Rounded };
        group(g, "y", Element::Scalar(rounded), &[Vector, Scalar]);
    });
    optional(g, 20, |g| {
        group(g, "ok", Element::Scalar(Cell { ty: Type::Logical, role: Role::Flag }), &[Scalar, Vector])
    });
    optional(g, 35, |g| {
        declare_record(g);
        group(g, "r", Element::Record, g.either(&[Vector, Vector, Scalar, Matrix][..], &[Vector, Vector, Scalar]));
    });
    for _ in 0..3 {
        g.node("alias", |g| g.chance(40).then(|| aliases::declare(g)));
    }
}

pub fn total(g: &mut Generator) -> Cell {
    Cell { ty: g.pick(&[Type::INT, Type::LONG, Type::Real(64), Type::Real(32)]), role: Role::Total }
}

/// An integer type that holds the span.
pub fn type_for(g: &mut Generator, wanted: Span) -> Type {
    let types: Vec<Type> = Type::integers(g.language).into_iter().filter(|ty| ty.span().holds(wanted)).collect();
    g.pick(&types)
}

/// A subscript of long dimensions.
fn position(g: &mut Generator) -> Cell {
    let span = span(g.base(), g.base() + g.pick(&[g.length, g.width]) - 1);
    Cell { ty: type_for(g, span), role: Role::Bounded(span) }
}

fn declare_record(g: &mut Generator) {
    let small = Cell::small(numbers::any_type(g));
    let scalar = |name, cell| Member { name, cell, span: None };
    g.members = vec![scalar("next", position(g)), scalar("x", small)];
    let others = [
        scalar("y", small),
        scalar("sum", total(g)),
        scalar("w", Cell { ty: g.real, role: Role::Edge }),
        Member { span: Some(span(g.base(), g.base() + 2)), ..scalar("v", small) },
    ];
    for member in others {
        if g.chance(35) {
            g.members.push(member);
        }
    }
    let declaration =
        |one: &Member| g.declaration(Element::Scalar(one.cell), "", &g.shaped(one.name, one.span.as_slice()));
    let members: String = g.members.iter().map(declaration).collect();
    g.declare(g.either("item@", "item"), [(Slot::Global, g.record_type(g.either("item@", "item"), &members))]);
}

/// The first shape always gives a variable.
fn group(g: &mut Generator, stem: &str, element: Element, shapes: &[Shape]) {
    for (at, &shape) in shapes.iter().enumerate() {
        g.node("variable", |g| {
            if at == 0 || g.chance(if shape == Shape::Matrix { 45 } else { 75 }) {
                declare(g, stem, element, shape);
            }
        });
    }
}

fn declare(g: &mut Generator, stem: &str, element: Element, shape: Shape) {
    let low = if g.is_c() { 0 } else { g.pick(&[1, 1, 1, 0, -1]) };
    let (long, short) = (span(low, g.base() + g.length + MARGIN - 1), span(g.base(), g.base() + g.width - 1));
    let spans = match shape {
        Shape::Scalar => vec![],
        Shape::Vector => vec![long],
        Shape::Matrix => {
            g.pick(&[[long, short], [short, long], [long, if g.length <= 33 { long } else { short }]]).into()
        }
    };
    let name = g.name(stem);
    let variable = g.new_variable(&name, element, &spans, Home::Local);
    let homes::Housed { variable, is_saved } = homes::house(g, variable);
    let parts = g.parts(&variable);
    let fills: String = parts.iter().map(|part| fill(g, part)).collect();
    let shows: String = parts.iter().map(|part| show(g, part)).collect();
    let pieces = match &variable.guard {
        Some(guard) => [(Slot::Setup, g.branch(guard, &fills, "")), (Slot::Teardown, g.branch(guard, &shows, ""))],
        // Only the next call reads what the constructs leave in it.
        None if is_saved => [(Slot::Setup, g.branch("turn == 1", &fills, "")), (Slot::Setup, shows)],
        None => [(Slot::Setup, fills), (Slot::Teardown, shows)],
    };
    g.declare(variable.identifier(), pieces);
    g.scope.variables.push(variable);
}

/// One line that runs `statement` for each scalar, which it gets with a number for its position.
fn for_each(g: &Generator, part: &Part, statement: impl Fn(&str, &str) -> String) -> String {
    let rank = part.variable.dimensions.len();
    let spans = [part.variable.spans(), part.member.iter().filter_map(|member| member.span).collect()].concat();
    let counters: Vec<String> = COUNTERS[..spans.len()].iter().map(|&counter| counter.to_owned()).collect();
    let mut place = g.subscripted(&part.variable.name, &counters[..rank]);
    if let Some(member) = &part.member {
        place = g.subscripted(&g.member(&place, member.name), &counters[rank..]);
    }
    let position = match &counters[..] {
        [outer, middle, inner] => Some(format!("10000 * {outer} + 4 * {middle} + {inner}")),
        fewer => fewer.iter().cloned().reduce(|outer, inner| format!("10000 * {outer} + {inner}")),
    };
    let looped = |body: String, (counter, Span { low, high }): (&String, &Span)| match g.is_c() {
        true => format!("for (int {counter} = {low}; {counter} <= {high}; {counter}++) {body}"),
        false => format!("do {counter} = {low}, {high}; {body}; end do"),
    };
    g.line(&counters.iter().zip(&spans).rev().fold(statement(&place, &position.unwrap_or("0".into())), looped))
}

fn fill(g: &mut Generator, part: &Part) -> String {
    let (seed, Cell { ty, role }) = (g.between(0, 59), part.cell);
    let value = |at: &str| match role {
        Role::Bounded(span) if span == ty.span() => format!("any_bits({at}, {seed}, {})", ty.bits()),
        Role::Bounded(Span { low, high }) => format!("bounded({at}, {seed}, {low}, {high})"),
        Role::Total => format!("bounded({at}, {seed}, -9, 9)"),
        Role::Flag => format!("bounded({at}, {seed}, 0, 3) > 0"),
        Role::Edge | Role::EdgeTotal | Role::Rounded => {
            let special = match g.specials {
                Specials::Infinities => g.either("INFINITY", "transfer(infinity_bits, 0d0)"),
                Specials::NaNs => g.either("NAN", "transfer(nan_bits, 0d0)"),
                Specials::SignedZeros | Specials::Subnormals => g.either("-0.0", "-0d0"),
            };
            let least = g.either(
                if ty == Type::Real(32) { "FLT_TRUE_MIN" } else { "DBL_TRUE_MIN" }.into(),
                format!("transfer(1_{0}, 0.0_{0})", ty.kind()),
            );
            let unit = if g.specials == Specials::Subnormals { format!(" * 4 * {least}") } else { String::new() };
            format!("edge({at}, {seed}, {special}){unit}")
        }
    };
    for_each(g, part, |place, at| format!("{place} = {}", value(at)))
}

fn show(g: &Generator, part: &Part) -> String {
    let member = part.member.as_ref().map_or(String::new(), |member| format!(".{}", member.name));
    let label = format!("{}{member}", part.variable.identifier());
    for_each(g, part, |place, at| shown(g, &label, at, place, part.cell.ty))
}

/// Prints one scalar.
pub fn shown(g: &Generator, label: &str, at: &str, place: &str, ty: Type) -> String {
    let value = match ty {
        _ if g.is_c() => place.to_owned(),
        Type::Real(_) => format!("dble({place})"),
        Type::Logical => format!("merge(1_8, 0_8, {place})"),
        _ => format!("int({place}, 8)"),
    };
    // Adding zero takes away a zero's sign.
    let unsigned = if ty.is_real() && !g.specials.shows_zero_signs() { " + 0.0" } else { "" };
    let procedure = if ty.is_real() { "show_real" } else { "show" };
    format!("{}{procedure}(\"{label}\", {at}, {value}{unsigned})", g.either("", "call "))
}
