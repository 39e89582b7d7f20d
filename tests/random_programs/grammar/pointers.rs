//! Pointers that lead to no one variable, memory of a size that only the run knows, and pointers in device data.

use super::scope::{Element, Home, Place, Variable};
use super::types::{Cell, span};
use super::{Generator, conditions, constructs, numbers, statements};
use crate::source::Slot;

/// Reads or assigns one of two places, through a pointer or a table of them.
pub fn choice(g: &mut Generator, _: &()) -> Option<String> {
    let is_target = g.chance(50);
    let is_usable =
        |variable: &Variable| variable.is_sized && variable.home != Home::Rows && (variable.is_writable || !is_target);
    let first = g.part(|variable, cell| is_usable(variable) && cell.span().is_some())?;
    let second = g.part(|variable, cell| is_usable(variable) && cell == first.cell)?;
    let [one, other] = [&first, &second].map(|part| g.place_in(part).text);
    let (name, ty, condition) = (g.name("p"), first.cell.ty.name(g.language), conditions::condition(g));
    let (definition, text) = match g.between(0, 2) {
        0 => (format!("*{name} = {condition} ? &{one} : &{other}"), format!("(*{name})")),
        1 => (format!("*{name} = &{one}; if ({condition}) {name} = &{other}"), format!("{name}[0]")),
        _ => (format!("*{name}[2] = {{&{one}, &{other}}}"), format!("(*{name}[{condition} ? 1 : 0])")),
    };
    let place = Place { text, cell: first.cell };
    let used = if is_target { statements::assigned(g, &place) } else { statements::delivered(g, &place.value())? };
    Some(format!("{{\n  {ty} {definition};\n  {used}}}\n"))
}

/// An array of variable length, or one from `malloc`.
pub fn sized_at_run_time(g: &mut Generator, _: &()) -> Option<String> {
    let (length, cell) = (numbers::within(g, span(2, 5)), Cell::small(numbers::any_type(g)));
    let ([name, count, at], ty) = (["t", "count", "k"].map(|stem| g.name(stem)), cell.ty.name(g.language));
    let (definition, end) = match g.chance(30) {
        true => (format!("*{name} = malloc({count} * sizeof *{name})"), format!("free({name});\n")),
        false => (format!("{name}[{count}]"), String::new()),
    };
    let [all, last] = [(); 2].map(|()| statements::value_for(g, cell));
    let read = Place { text: format!("{name}[{}]", g.pick(&["1".to_owned(), format!("{count} - 2")])), cell };
    let used = statements::delivered(g, &read.value())?;
    Some(format!(
        "{{\n  int {count} = {};\n  {ty} {definition};\n  for (int {at} = 0; {at} < {count}; {at}++) {name}[{at}] = {all};\n  \
         {name}[{count} - 1] = {last};\n  {used}{end}}}\n",
        length.text
    ))
}

/// An array gets a second name, which leads through pointers that are attached on the device.
pub fn attached(g: &mut Generator, _: &()) -> Option<String> {
    let resident = g.scope.resident.clone();
    let is_new = |variable: &Variable| resident.iter().all(|resident| resident.storage != variable.storage);
    let is_c = g.is_c();
    let variable = g.variable(|one| {
        let is_vector = one.dimensions.len() == 1 && one.free_dimensions(1) == [0];
        one.is_plain() && is_new(one) && is_vector && (is_c || (one.is_target && one.element != Element::Record))
    })?;
    let [holder, table, pick] = ["box", "table", "pick"].map(|stem| g.name(stem));
    let (ty, section) = (g.global_name("holder"), g.clause_section(&variable.name, &variable.spans()));
    let member = g.declaration(variable.element, g.either("", ", pointer"), g.either("*to", "to(:)"));
    g.declare(&ty, [(Slot::Global, g.record_type(&ty, &member))]);
    g.declare_local(
        &holder,
        g.either(format!("struct {ty} {holder}, *{table}[2]; int {pick}[1];"), format!("type({ty}) :: {holder}")),
    );
    let (linking, holders, pointers, name) = match is_c {
        true => (
            format!("{holder}.to = {}, {table}[0] = NULL, {table}[1] = &{holder}, {pick}[0] = 1;\n", variable.name),
            format!("{holder}, {table}"),
            format!("{holder}.to, {table}[1]"),
            format!("{table}[{pick}[0]]->to"),
        ),
        false => (
            format!("{holder}%to => {}\n", variable.name),
            holder.clone(),
            format!("{holder}%to"),
            format!("{holder}%to"),
        ),
    };
    let body = g.scoped(|g| {
        let key = g.choices.key();
        // gfortran misses that a pointer component overlaps its target in an array assignment.
        if !is_c {
            g.scope.hide(&variable);
        }
        g.scope.variables.push(Variable {
            name,
            key,
            home: Home::Pointer,
            is_whole: false,
            is_sized: true,
            weight: 4,
            ..variable.clone()
        });
        g.scope.resident.push(variable.clone());
        constructs::steps(g, 2)
    });
    let [enter, attach, detach, exit] = [
        format!("enter data copyin({section}, {holders})"),
        format!("enter data attach({pointers})"),
        format!("exit data detach({pointers})"),
        format!("exit data delete({holders}) copyout({section})"),
    ]
    .map(|text| g.directive(&text));
    Some([linking, enter, attach, body, detach, exit].concat())
}
