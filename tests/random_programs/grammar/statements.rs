//! Statements, on the host, in constructs and in the procedures that those call.

use super::aliases::{self, View};
use super::arithmetic::Value;
use super::floats::{self, Use};
use super::scope::{Element, Home, Place, Site, Variable};
use super::types::{Cell, Role, Span, Type, span};
use super::{
    Branches, Generator, Grammar, allocations, arrays, both, c, conditions, fortran, loops, numbers, pointers,
    procedures, subscripts, updates, variables,
};
use crate::source::indented;

const STATEMENTS: Grammar<(), String> = Grammar {
    name: "statement",
    leaves: &[
        both(14, assignment),
        both(4, updates::anywhere),
        both(4, temporary),
        both(2, neighbour),
        both(8, record_copy),
        both(3, record_temporary),
        both(1, jump),
        both(1, printing),
        both(2, procedures::subroutine_call),
        both(6, guarded),
        c(2, pointers::choice),
        c(1, pointers::sized_at_run_time),
        fortran(2, arrays::statement),
        fortran(1, allocations::local),
        fortran(1, allocations::result),
        fortran(1, allocations::automatic),
        fortran(2, allocations::component_choice),
        fortran(1, allocations::list_walk),
    ],
    branches: Branches::Statements(&[
        both(6, conditional),
        both(6, loops::any),
        both(3, inner_total),
        both(2, scratch_array),
        both(1, multiway),
        both(1, renaming),
        c(2, loops::search),
    ]),
};

pub fn statement(g: &mut Generator) -> String {
    g.expand(&STATEMENTS, &())
}

pub fn block(g: &mut Generator) -> String {
    g.scoped(|g| g.several(3, 30, statement))
}

/// Keeps a whole number to what the cell may hold.
pub fn storable(g: &Generator, value: &Value, cell: Cell) -> Option<Value> {
    let wanted = cell.storable()?;
    Some(if wanted == cell.ty.span() && g.wraps(value.ty, cell.ty) { value.clone() } else { g.fitted(value, wanted) })
}

pub fn value_for(g: &mut Generator, cell: Cell) -> String {
    match cell.role {
        Role::Flag => conditions::condition(g),
        Role::Edge | Role::EdgeTotal => floats::float(g, Use::Edge).text,
        Role::Rounded => floats::float(g, Use::Result).text,
        Role::Bounded(_) | Role::Total => {
            let value = numbers::number(g);
            storable(g, &value, cell).expect("it holds whole numbers").text
        }
    }
}

pub fn assigned(g: &mut Generator, target: &Place) -> String {
    let value = value_for(g, target.cell);
    g.assignment(&target.text, &value)
}

fn assignment(g: &mut Generator, _: &()) -> Option<String> {
    Some(g.target(|_| true).map_or(String::new(), |target| assigned(g, &target)))
}

/// Gives `target` a value that depends on `value`.
pub fn delivered(g: &mut Generator, value: &Value) -> Option<String> {
    let target = g.target(|cell| cell.span().is_some())?;
    Some(g.assignment(&target.text, &storable(g, value, target.cell)?.text))
}

/// A variable that is set before it is read, and is not read after its block. In C it may be declared right here.
pub fn new_temporary(g: &mut Generator, element: Element, spans: &[Span]) -> (Variable, String) {
    let name = g.name("t");
    let variable = g.new_variable(&name, element, spans, Home::Temporary);
    let definition = g.definition(&variable, "");
    if g.is_c() && g.chance(50) {
        return (variable, definition);
    }
    g.declare_local(&name, definition);
    g.privates.push(name);
    (variable, String::new())
}

/// The rest of the block may use it.
pub fn defined(g: &mut Generator, element: Element, value: &str, is_writable: bool) -> (Variable, String) {
    let (variable, definition) = new_temporary(g, element, &[]);
    let target = definition.strip_suffix(";\n").unwrap_or(&variable.name);
    let text = g.assignment(target, value);
    g.scope.variables.push(Variable { is_writable, ..variable.clone() });
    (variable, text)
}

fn constant(g: &mut Generator, value: &Value) -> String {
    let cell = Cell { ty: value.ty, role: Role::Bounded(value.span) };
    defined(g, Element::Scalar(cell), &value.text, false).1
}

fn temporary(g: &mut Generator, _: &()) -> Option<String> {
    let definition = if g.chance(50) {
        let cell = g.part(|variable, _| variable.home != Home::Temporary)?.cell;
        let value = value_for(g, cell);
        defined(g, Element::Scalar(cell), &value, true).1
    } else {
        let value = numbers::number(g);
        constant(g, &value)
    };
    Some(definition + &assignment(g, &())?)
}

/// An index next to the loop's own, which may wrap.
fn neighbour(g: &mut Generator, _: &()) -> Option<String> {
    let (index, shift) = (g.scope.indices.last()?.value.clone(), g.pick(&[-1, 1, 2]));
    let value = g.plus(&index, shift);
    let value = if g.chance(50) { g.fitted(&value, index.span) } else { value };
    Some(constant(g, &value) + &statement(g))
}

pub fn record(g: &mut Generator, is_target: bool) -> Option<String> {
    let variable =
        g.variable(|variable| variable.element == Element::Record && (variable.is_writable || !is_target))?;
    Some(subscripts::element(g, &variable))
}

/// A whole record, to be stored in `target`. It may be one that the target links to, or one made of its members.
pub fn record_value(g: &mut Generator, target: &str) -> Option<String> {
    let next = g.members[0].cell.span()?;
    let is_linked = |one: &Variable| {
        one.element == Element::Record
            && one.is_sized
            && one.dimensions.len() == 1
            && one.free_dimensions(1) == [0]
            && one.spans()[0].holds(next)
    };
    if let Some(linked) = g.variable(is_linked).filter(|_| g.chance(40)) {
        return Some(g.subscripted(&linked.name, &[g.member(target, "next")]));
    }
    if g.scope.lanes.is_some() || !g.chance(25) {
        return record(g, false);
    }
    let mut values = Vec::new();
    for member in g.members.clone() {
        let value = value_for(g, member.cell);
        values.push(if member.span.is_some() && g.is_c() { format!("{{{value}}}") } else { value });
    }
    Some(g.either(format!("(struct item@){{{}}}", values.join(", ")), format!("item({})", values.join(", "))))
}

fn record_copy(g: &mut Generator, _: &()) -> Option<String> {
    let target = record(g, true)?;
    let source = record_value(g, &target)?;
    Some(g.assignment(&target, &source))
}

fn record_temporary(g: &mut Generator, _: &()) -> Option<String> {
    let source = record(g, false)?;
    let (variable, definition) = defined(g, Element::Record, &source, true);
    let change = if g.chance(50) {
        record_value(g, &variable.name).map(|value| g.assignment(&variable.name, &value))
    } else {
        None
    };
    let part = g.part(|other, cell| other.key == variable.key && cell.span().is_some())?;
    let value = g.place_in(&part).value();
    Some(definition + &change.unwrap_or_default() + &delivered(g, &value).unwrap_or_default())
}

fn jump(g: &mut Generator, _: &()) -> Option<String> {
    let word = match g.scope.may_exit && g.chance(60) {
        true => g.either("break", "exit"),
        false => g.scope.may_cycle.then_some(g.either("continue", "cycle"))?,
    };
    let condition = conditions::condition(g);
    Some(g.branch(&condition, &g.line(word), ""))
}

fn printing(g: &mut Generator, _: &()) -> Option<String> {
    (g.scope.site != Site::Plain && g.chance(50)).then_some(())?;
    let (condition, value) = (conditions::condition(g), numbers::integer(g));
    let value = g.cast(&value, Type::LONG).text;
    Some(g.branch(
        &condition,
        &g.line(&g.either(format!("printf(\"%ld\\n\", {value})"), format!("print *, {value}"))),
        "",
    ))
}

/// Uses an optional argument, or a pointer that may be null.
fn guarded(g: &mut Generator, _: &()) -> Option<String> {
    let (guard, body) = g.guarded(|g, variable| {
        let part = g.part(|other, cell| other.key == variable.key && cell.span().is_some())?;
        let place = g.place_in(&part);
        if variable.is_writable && g.chance(40) { Some(assigned(g, &place)) } else { delivered(g, &place.value()) }
    })?;
    Some(g.branch(&guard, &body, ""))
}

fn conditional(g: &mut Generator, _: &()) -> Option<String> {
    let (condition, then) = (conditions::condition(g), block(g));
    let otherwise = if g.chance(35) { block(g) } else { String::new() };
    Some(g.branch(&condition, &then, &otherwise))
}

/// C's cases may fall through.
fn multiway(g: &mut Generator, _: &()) -> Option<String> {
    let selector = numbers::within(g, span(0, 3));
    let selector = g.integer(&selector).text;
    let labels = g.either(["case 0", "case 2", "default"], ["case (0)", "case (2:3)", "case default"]);
    let case = |label: &str| {
        let (body, end) = (g.scoped(statement), if g.chance(30) { "" } else { " break;" });
        g.either(format!("{label}: {{\n{}}}{end}\n", indented(&body)), format!("{label}\n{}", indented(&body)))
    };
    let cases: String = labels.into_iter().map(case).collect();
    Some(g.either(
        format!("switch ({selector}) {{\n{cases}}}\n"),
        format!("select case ({selector})\n{cases}end select\n"),
    ))
}

fn inner_total(g: &mut Generator, _: &()) -> Option<String> {
    g.scoped(|g| {
        let cell = variables::total(g);
        let (variable, start) = defined(g, Element::Scalar(cell), "0", true);
        let total = Place { text: variable.name.clone(), cell };
        let summed = loops::around(g, |g, _| Some(updates::of(g, &total).text))?;
        g.scope.hide(&variable);
        Some(start + &summed + &delivered(g, &total.value())?)
    })
}

fn scratch_array(g: &mut Generator, _: &()) -> Option<String> {
    let (cell, all) = (Cell::small(numbers::any_type(g)), span(g.base(), g.base() + g.width - 1));
    let (variable, definition) = new_temporary(g, Element::Scalar(cell), &[all]);
    let filled = loops::over(g, all, |g, index| {
        let text = g.subscripted(&variable.name, std::slice::from_ref(&index.text));
        assigned(g, &Place { text, cell })
    })?;
    g.scope.variables.push(variable.clone());
    let part = g.parts(&variable).pop()?;
    let value = g.place_in(&part).value();
    Some(definition + &filled + &delivered(g, &value).unwrap_or_default() + &statement(g))
}

/// A pointer or an associate name that lasts for a block.
fn renaming(g: &mut Generator, _: &()) -> Option<String> {
    let variable = g.variable(|variable| variable.home != Home::Rows)?;
    let View { selector, alias } = aliases::view(g, &variable, &variable.name, Home::Synonym);
    let (name, ty) = (alias.identifier().to_owned(), g.type_name(alias.element));
    let body = indented(&g.scoped(|g| {
        g.scope.variables.push(Variable { is_sized: variable.is_sized, ..alias });
        block(g)
    }));
    Some(g.either(
        format!("{{\n  {ty} *{name} = {selector};\n{body}}}\n"),
        format!("associate ({name} => {selector})\n{body}end associate\n"),
    ))
}
