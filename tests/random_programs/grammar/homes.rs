//! Where a variable lives: the ways to declare it, allocate it and pass it to `work`.

use super::scope::{Element, Home, Variable};
use super::types::span;
use super::{Branches, Generator, Grammar, both, c, fortran};
use crate::source::Slot;

pub struct Housed {
    pub variable: Variable,
    /// Whether it keeps its value from one call of `work` to the next.
    pub is_saved: bool,
}

const HOMES: Grammar<Variable, Housed> = Grammar {
    name: "home",
    leaves: &[
        both(6, local),
        both(5, global),
        both(8, saved),
        both(2, component),
        c(7, c_argument),
        c(2, heap),
        c(2, behind_member),
        c(3, rows),
        c(1, behind_macro),
        fortran(7, fortran_argument),
        fortran(3, allocated),
        fortran(3, common),
        fortran(3, component_rows),
        fortran(1, automatic),
    ],
    branches: Branches::None,
};

pub fn house(g: &mut Generator, variable: Variable) -> Housed {
    g.expand(&HOMES, &variable)
}

fn housed(g: &mut Generator, variable: Variable, pieces: impl Into<Vec<(Slot, String)>>) -> Option<Housed> {
    g.declare(variable.identifier(), pieces);
    Some(Housed { variable, is_saved: false })
}

/// Gives it Fortran's `target` attribute, now and then.
fn perhaps_target(g: &mut Generator, variable: &Variable, home: Home) -> (Variable, &'static str) {
    let is_target = !g.is_c() && g.chance(45);
    (Variable { is_target, home, ..variable.clone() }, if is_target { ", target" } else { "" })
}

fn local(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    let (variable, target) = perhaps_target(g, variable, Home::Local);
    let definition = g.definition(&variable, target);
    housed(g, variable, [(Slot::Local, definition)])
}

fn global(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    let (mut variable, target) = perhaps_target(g, variable, Home::Global);
    variable.name += g.either("@", "");
    let definition = g.definition(&variable, g.either("static ", target));
    housed(g, variable, [(Slot::Global, definition)])
}

fn saved(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    (g.rounds > 1).then_some(())?;
    // Fortran saves a variable that has an initial value, too.
    let is_initialised = matches!(variable.element, Element::Scalar(cell) if cell.span().is_some()) && !g.is_c();
    let definition = match is_initialised && g.chance(50) {
        true => format!("{} = 0", g.definition(variable, "").trim_end()),
        false => g.definition(variable, g.either("static ", ", save")),
    };
    Some(Housed { is_saved: true, ..housed(g, variable.clone(), [(Slot::Local, definition)])? })
}

/// A member of a struct of arrays.
fn component(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    let (holder, ty) = (g.name("box"), g.global_name("holder"));
    let name = g.member(&holder, &variable.name);
    let is_allocatable = !g.is_c() && !variable.dimensions.is_empty() && g.chance(50);
    let attribute = g.pick(&[", allocatable", ", allocatable", ", pointer"]);
    let member = match is_allocatable {
        true => g.declaration(variable.element, attribute, &deferred(g, variable)),
        false => g.definition(variable, ""),
    };
    let definition = g.either(format!("struct {ty} {holder};"), format!("type({ty}) :: {holder}"));
    let mut pieces = vec![(Slot::Global, g.record_type(&ty, &member)), (Slot::Local, definition)];
    pieces.extend(is_allocatable.then(|| (Slot::Setup, format!("allocate({})", g.shaped(&name, &variable.spans())))));
    pieces.extend(is_allocatable.then(|| (Slot::Teardown, format!("deallocate({name})"))));
    housed(g, Variable { name, home: Home::Apart, ..variable.clone() }, pieces)
}

/// `name` as a pointer to the variable's rows.
fn pointer_declarator(g: &Generator, variable: &Variable, qualifier: &str) -> String {
    match &variable.spans()[..] {
        [_, row] => g.shaped(&format!("(*{qualifier}{})", variable.name), &[*row]),
        _ => format!("*{qualifier}{}", variable.name),
    }
}

fn c_argument(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    let (name, mut spans, mut passed) = (&variable.name, variable.spans(), variable.clone());
    (passed.home, passed.is_sized) = (Home::Argument, false);
    let mut actual = name.clone();
    if spans.is_empty() {
        (passed.name, actual) = (format!("(*{name})"), format!("&{name}"));
    }
    let declarator = match g.between(0, 5) {
        1 => {
            passed.home = Home::Apart;
            pointer_declarator(g, variable, "restrict ")
        }
        2 => {
            (passed.home, passed.guard) = (Home::Apart, Some(name.clone()));
            actual = if g.chance(60) { "NULL".into() } else { actual };
            pointer_declarator(g, variable, "")
        }
        // The first bound means nothing, so it may be too small.
        3 | 4 if !spans.is_empty() => {
            spans[0] = g.pick(&[spans[0], span(0, 1)]);
            g.shaped(name, &spans)
        }
        _ => pointer_declarator(g, variable, ""),
    };
    let parameter = format!("{} {declarator}", g.type_name(variable.element));
    housed(
        g,
        passed,
        [(Slot::CallerLocal, g.definition(variable, "")), (Slot::Parameter, parameter), (Slot::Argument, actual)],
    )
}

fn heap(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    let (name, count) = (&variable.name, variable.dimensions.first()?.span.count());
    let declarator = format!("{} = malloc({count} * sizeof *{name})", pointer_declarator(g, variable, ""));
    let pieces =
        [(Slot::Local, g.declaration(variable.element, "", &declarator)), (Slot::Teardown, format!("free({name});"))];
    housed(g, Variable { home: Home::Apart, is_sized: false, ..variable.clone() }, pieces)
}

/// A struct holds the pointer to it.
fn behind_member(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    let (holder, count) = (g.name("box"), variable.dimensions.first()?.span.count());
    let (name, member) =
        (g.member(&holder, &variable.name), g.declaration(variable.element, "", &pointer_declarator(g, variable, "")));
    let definition =
        format!("struct {{ char tag; {} }} {holder} = {{0, malloc({count} * sizeof *{name})}};", member.trim_end());
    let pieces = [(Slot::Local, definition), (Slot::Teardown, format!("free({name});"))];
    housed(g, Variable { name, home: Home::Apart, is_sized: false, ..variable.clone() }, pieces)
}

fn rows(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    let (name, [rows, row]) = (&variable.name, <[_; 2]>::try_from(variable.spans()).ok()?.map(|span| span.count()));
    let each = format!("for (int e1 = 0; e1 < {rows}; e1++)");
    let pieces = [
        (Slot::Local, g.declaration(variable.element, "", &format!("**{name} = malloc({rows} * sizeof *{name})"))),
        (Slot::Setup, format!("{each} {name}[e1] = malloc({row} * sizeof **{name});")),
        (Slot::Teardown, format!("{each} free({name}[e1]);\nfree({name});")),
    ];
    housed(g, Variable { home: Home::Rows, ..variable.clone() }, pieces)
}

/// Each row is a component of one element of an array, as in `a(i)%row(j)`.
fn component_rows(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    let (name, [rows, row]) = (&variable.name, <[_; 2]>::try_from(variable.spans()).ok()?);
    let (ty, attribute) = (g.name("holder"), g.pick(&[", pointer", ", allocatable"]));
    let each = |action: String| format!("do {name}_row = {}, {}\n  {action}\nend do", rows.low, rows.high);
    let pieces = [
        (Slot::Global, g.record_type(&ty, &g.declaration(variable.element, attribute, "row(:)"))),
        (Slot::Local, format!("type({ty}) :: {}\ninteger :: {name}_row", g.shaped(name, &[rows]))),
        (Slot::Setup, each(format!("allocate({})", g.shaped(&format!("{name}({name}_row)%row"), &[row])))),
        (Slot::Teardown, each(format!("deallocate({name}({name}_row)%row)"))),
    ];
    housed(g, Variable { name: format!("{name}()%row"), home: Home::Rows, is_whole: false, ..variable.clone() }, pieces)
}

/// A macro has the name of the member that it stands for.
fn behind_macro(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    let variable =
        Variable { name: format!("{}@", variable.name), home: Home::Apart, is_whole: false, ..variable.clone() };
    let (holder, name, member) = (g.global_name("box"), &variable.name, g.definition(&variable, ""));
    let text = format!("static struct {{ {} }} {holder};\n#define {name} ({holder}.{name})", member.trim_end());
    housed(g, variable, [(Slot::Global, text)])
}

/// With a colon for each dimension.
pub fn deferred(g: &Generator, variable: &Variable) -> String {
    g.subscripted(&variable.name, &vec![":".to_owned(); variable.dimensions.len()])
}

fn fortran_argument(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    let (name, spans, element) = (&variable.name, variable.spans(), variable.element);
    let mut passed = Variable { home: Home::Apart, ..variable.clone() };
    let assumed = g.subscripted(name, &spans.iter().map(|span| format!("{}:", span.low)).collect::<Vec<_>>());
    let (mut storage, mut actual) = (vec![(Slot::CallerLocal, g.definition(variable, ", target"))], name.clone());
    let dummy = match g.between(0, 5) {
        1 => {
            (passed.home, passed.is_target) = (Home::Argument, true);
            g.declaration(element, ", target", &assumed)
        }
        2 | 3 => {
            passed.guard = Some(format!("present({name})"));
            // An unallocated actual argument is absent too.
            if g.chance(60) {
                storage = vec![(Slot::CallerLocal, g.declaration(element, ", allocatable", &deferred(g, variable)))];
            }
            if g.chance(50) {
                g.definition(variable, ", optional")
            } else {
                g.declaration(element, ", optional", &assumed)
            }
        }
        4 => {
            let declaration = g.declaration(element, ", allocatable", &deferred(g, variable));
            let allocation = format!("allocate({})", g.shaped(name, &spans));
            storage = vec![(Slot::CallerLocal, declaration.clone()), (Slot::CallerSetup, allocation)];
            declaration
        }
        5 if spans.len() == 1 => {
            let wide = g.shaped(name, &[span(1, 2 * spans[0].count())]);
            storage = vec![(Slot::CallerLocal, g.declaration(element, "", &wide))];
            actual = format!("{name}({})", g.pick(&["::2".into(), format!("{}:1:-1", spans[0].count())]));
            g.declaration(element, "", &assumed)
        }
        _ => g.definition(variable, ""),
    };
    storage.extend([(Slot::Local, dummy), (Slot::Parameter, name.clone()), (Slot::Argument, actual)]);
    housed(g, passed, storage)
}

fn allocated(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    let slot = g.pick(&[Slot::Local, Slot::Global]);
    let attributes = g.pick(&[", allocatable", ", allocatable, target", ", pointer"]);
    let pieces = [
        (slot, g.declaration(variable.element, attributes, &deferred(g, variable))),
        (Slot::Setup, format!("allocate({})", g.shaped(&variable.name, &variable.spans()))),
        (Slot::Teardown, format!("deallocate({})", variable.name)),
    ];
    housed(g, Variable { home: Home::Apart, is_target: attributes != ", allocatable", ..variable.clone() }, pieces)
}

/// Before it in its block stands an array of [`PADDING`] elements.
fn common(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    (variable.element != Element::Record).then_some(())?;
    let name = &variable.name;
    let padding = g.declaration(variable.element, "", &format!("{name}_pad({PADDING})"));
    let text = format!("{}{padding}common /{name}_block@/ {name}_pad, {name}", g.definition(variable, ""));
    housed(g, Variable { home: Home::Common, ..variable.clone() }, [(Slot::Local, text)])
}

pub const PADDING: i128 = 8;

fn automatic(g: &mut Generator, variable: &Variable) -> Option<Housed> {
    variable.dimensions.first()?;
    let bounds: Vec<String> =
        variable.spans().iter().map(|span| format!("{}:{}", span.low, g.bound(span.high).text)).collect();
    let definition = g.declaration(variable.element, "", &g.subscripted(&variable.name, &bounds));
    housed(g, Variable { home: Home::Apart, ..variable.clone() }, [(Slot::Local, definition)])
}
