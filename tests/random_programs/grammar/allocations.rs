//! Fortran's automatic and allocatable locals, and pointer components, in constructs and in the procedures that those call.

use super::arithmetic::Value;
use super::scope::{Element, Home, Place, Variable};
use super::types::{Cell, Role, Type, span};
use super::{Generator, conditions, numbers, statements};
use crate::source::{Slot, indented};

fn block(declaration: &str, body: &str) -> String {
    format!("block\n{}end block\n", indented(&format!("{declaration}{body}")))
}

/// An array of a length that only the run knows, from `allocate` or from an assignment.
pub fn local(g: &mut Generator, _: &()) -> Option<String> {
    let (length, cell) = (numbers::within(g, span(2, 5)), Cell::small(numbers::any_type(g)));
    let ([name, twin, count], low) = (["t", "twin", "count"].map(|stem| g.name(stem)), g.pick(&[1, 1, 0, -2]));
    let [all, last] = [(); 2].map(|()| statements::value_for(g, cell));
    let (bounds, wider) = (format!("{name}({low}:{count} + ({low}) - 1)"), format!("{name}({low}:{count} + 4)"));
    let condition = conditions::condition(g);
    let allocation = match g.between(0, 3) {
        0 => g.branch(&condition, &format!("allocate({bounds})\n"), &format!("allocate({wider})\n")),
        1 => format!(
            "allocate({twin}({count}))\nallocate({name}({low}:size({twin}) + ({low}) - 1))\ndeallocate({twin})\n"
        ),
        2 => format!("if (.not. allocated({name})) allocate({bounds})\n"),
        _ => format!("allocate({bounds})\n"),
    };
    let (copy, read) = match g.between(0, 4) {
        0 => (format!("{twin} = {name}\n"), &twin),
        1 => (format!("{twin} = {name}(ubound({name}, 1):{low}:-1)\n"), &twin),
        2 => (format!("allocate({twin}, source={name})\n"), &twin),
        _ => (String::new(), &name),
    };
    let at = g.pick(&[format!("lbound({read}, 1) + 1"), format!("ubound({read}, 1)"), format!("lbound({read}, 1)")]);
    let used = statements::delivered(g, &Place { text: format!("{read}({at})"), cell }.value())?;
    let end = if g.chance(50) { format!("deallocate({name})\n") } else { String::new() };
    let declaration = g.declaration(Element::Scalar(cell), ", allocatable", &format!("{name}(:), {twin}(:)"));
    let filling = format!("{name}(:) = {all}\n{name}({low} + 1) = {last}\n");
    let body = [format!("{count} = {}\n", length.text), allocation, filling, copy, used, end].concat();
    Some(block(&format!("{declaration}integer :: {count}\n"), &body))
}

/// A matrix whose bounds read an index, a counter or a temporary, which passes may rename.
pub fn automatic(g: &mut Generator, _: &()) -> Option<String> {
    let is_whole_number = |cell: Cell| !cell.ty.is_real() && matches!(cell.role, Role::Bounded(_));
    let scalar = g.part(|one, cell| one.dimensions.is_empty() && one.name == one.identifier() && is_whole_number(cell));
    let mut sizes: Vec<String> = g.scope.indices.iter().map(|index| index.value.text.clone()).collect();
    sizes.extend(scalar.map(|part| g.place_in(&part).text));
    let (size, name) = ((!sizes.is_empty()).then(|| g.pick(&sizes))?, g.name("t"));
    let last = format!("2 + modulo(int({size}, 8), 3_8)");
    let first = if g.chance(30) { format!("{last} - 1") } else { "1".to_owned() };
    let cell = Cell::small(Type::INT);
    let [all, corner] = [(); 2].map(|()| statements::value_for(g, cell));
    let read = g.pick(&[format!("{name}(ubound({name}, 1), 1)"), format!("{name}(lbound({name}, 1), 2)")]);
    let used = statements::delivered(g, &Place { text: read, cell }.value())?;
    let body = format!("{name} = {all}\n{name}(ubound({name}, 1), 1) = {corner}\n{used}");
    Some(block(&format!("integer :: {name}({first}:{last}, 2)\n"), &body))
}

/// A function allocates an array of its own, and its result.
pub fn result(g: &mut Generator, _: &()) -> Option<String> {
    let [length, first] = [span(1, 5), span(-9, 9)].map(|values| numbers::within(g, values).text);
    let (function, kept) = (g.name("ramp"), g.name("t"));
    let made =
        g.pick(&["answer = own", "answer = own(length:1:-1) - 1", "allocate(answer(0:length))\nanswer(:) = own(1)"]);
    let body = format!(
        "{}integer, intent(in) :: length, first\ninteger, allocatable :: answer(:), own(:)\ninteger :: at\n\
         allocate(own(length))\ndo at = 1, length\n  own(at) = first + at\nend do\n{made}\n",
        g.directive("routine seq")
    );
    let definition = format!("pure function {function}(length, first) result(answer)\n{}end", indented(&body));
    g.declare(&function, [(Slot::Procedure, definition)]);
    let call = format!("{function}(int({length}), int({first}))");
    let (start, text) = match g.chance(50) {
        true => (format!("{kept} = {call}\n"), format!("{kept}(size({kept}))")),
        false => (String::new(), format!("{}({call})", g.pick(&["maxval", "size", "minval"]))),
    };
    let used = statements::delivered(g, &Value::primary(text, Type::INT, span(-9, 14)))?;
    Some(block(&format!("integer, allocatable :: {kept}(:)\n"), &(start + &used)))
}

/// Reads or assigns one of two places through a pointer component.
pub fn component_choice(g: &mut Generator, _: &()) -> Option<String> {
    // The dummies of a procedure are no targets.
    g.scope.is_in_work.then_some(())?;
    let is_assigned = g.chance(50);
    let is_usable = |variable: &Variable| {
        variable.is_target && variable.is_writable && variable.is_sized && variable.home != Home::Rows
    };
    let first = g.part(|variable, cell| is_usable(variable) && cell.span().is_some())?;
    let second = g.part(|variable, cell| is_usable(variable) && cell == first.cell)?;
    let [one, other] = [&first, &second].map(|part| g.place_in(part).text);
    let (holder, ty, condition) = (g.name("box"), g.name("link"), conditions::condition(g));
    let member = g.declaration(Element::Scalar(first.cell), ", pointer", "to");
    g.declare(&ty, [(Slot::Global, g.record_type(&ty, &member))]);
    let linking = match g.chance(50) {
        true => format!("{holder}%to => {one}\nif ({condition}) {holder}%to => {other}\n"),
        false => format!(
            "nullify({holder}%to)\nif ({condition}) {holder}%to => {one}\nif (.not. associated({holder}%to)) {holder}%to => {other}\n"
        ),
    };
    let place = Place { text: format!("{holder}%to"), cell: first.cell };
    let used = if is_assigned { statements::assigned(g, &place) } else { statements::delivered(g, &place.value())? };
    Some(block(&format!("type({ty}) :: {holder}\n"), &(linking + &used)))
}

/// Takes some steps along a list that the host has linked, whose nodes have arrays of their own.
pub fn list_walk(g: &mut Generator, _: &()) -> Option<String> {
    g.scope.is_in_work.then_some(())?;
    let ([list, cursor, node, step], count) =
        (["list", "cursor", "node", "step"].map(|stem| g.name(stem)), g.between(1, 4));
    let attribute = g.pick(&["pointer", "allocatable"]);
    let members = format!("integer, {attribute} :: values(:)\ntype({node}), pointer :: next => null()\n");
    let link = |at: i128| {
        let last = format!("{list}{}", "%next".repeat(at as usize));
        format!("allocate({last})\nallocate({last}%values({at}:{at} + 1))\n{last}%values = [{at}, {}]\n", 7 - at)
    };
    let pieces = [
        (Slot::Global, g.record_type(&node, &members)),
        (Slot::Local, format!("type({node}), pointer :: {list}")),
        (Slot::Setup, (0..count).map(link).collect()),
    ];
    g.declare(&list, pieces);
    let steps = numbers::within(g, span(0, 3)).text;
    let end = g.pick(&["lbound", "ubound"]);
    let text = format!("{cursor}%next%values({end}({cursor}%next%values, 1))");
    let used = statements::delivered(g, &Value::primary(text, Type::INT, span(0, 7)))?;
    let walk = format!(
        "{cursor}%next => {list}\ndo {step} = 1, int({steps})\n  if (associated({cursor}%next%next)) {cursor}%next => {cursor}%next%next\nend do\n"
    );
    Some(block(&format!("type({node}) :: {cursor}\ninteger :: {step}\n"), &(walk + &used)))
}
