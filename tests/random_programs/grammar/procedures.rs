//! Calls. Each call gets a procedure of its own, whose body comes from the same grammar.

use super::arithmetic::Value;
use super::scope::{Element, Home, Scope, Site, Variable, dimensions};
use super::types::{Cell, Role, SMALL, Type, span};
use super::{Branches, Generator, Grammar, arrays, both, conditions, constructs, numbers, statements, subscripts};
use crate::source::{Slot, indented, mentions};

#[derive(Clone)]
pub struct Argument {
    pub actual: String,
    /// C's parameter, or the line that declares Fortran's dummy.
    pub declaration: String,
    pub dummy: Variable,
}

pub struct Call {
    pub is_elemental: bool,
    /// The storage that the procedure changes. Fortran forbids it a second name.
    pub changed: Option<u64>,
}

const INPUTS: Grammar<Call, Argument> = Grammar {
    name: "argument",
    leaves: &[both(6, number), both(6, record), both(3, input_row), both(12, passed_on)],
    branches: Branches::None,
};

/// A program may give its own functions these names.
const LIKE_INTRINSICS: [&str; 7] = ["aerf", "isign", "idim", "gamma", "amax1", "cosd", "dfloat"];

fn by_value(g: &mut Generator, element: Element, actual: String, call: &Call) -> Argument {
    let name = g.name("d");
    let dummy = Variable { is_writable: false, ..g.new_variable(&name, element, &[], Home::Temporary) };
    let attributes = if g.chance(30) { ", value" } else { ", intent(in)" };
    let declaration = g.declaration(element, g.either("", attributes), &name);
    // Parentheses make a copy.
    let actual = if call.changed.is_some() && !g.is_c() { format!("({actual})") } else { actual };
    Argument { actual, declaration, dummy }
}

pub fn passed(g: &mut Generator, value: Value, call: &Call) -> Argument {
    by_value(g, Element::Scalar(Cell { ty: value.ty, role: Role::Bounded(value.span) }), value.text, call)
}

fn number(g: &mut Generator, call: &Call) -> Option<Argument> {
    let value = numbers::number(g);
    Some(passed(g, value, call))
}

fn record(g: &mut Generator, call: &Call) -> Option<Argument> {
    let actual = statements::record(g, false)?;
    Some(by_value(g, Element::Record, actual, call))
}

/// One element of the variable, or a row of it.
fn by_reference(g: &mut Generator, variable: &Variable, is_row: bool, is_writable: bool) -> Option<Argument> {
    let mut selected = variable.clone();
    let mut spans = Vec::new();
    if is_row {
        let last = variable.dimensions.len().checked_sub(1)?;
        let at = if g.is_c() { last } else { g.between(0, last as i128) as usize };
        let dimension = &mut selected.dimensions[at];
        let span = dimension.pinned.is_none().then_some(dimension.span)?;
        dimension.pinned = Some(g.either("0".into(), format!("{}:{}", span.low, span.high)));
        spans.push(span);
    }
    let (actual, name) = (subscripts::element(g, &selected), g.name("d"));
    let dummy = Variable {
        name: if g.is_c() && !is_row { format!("(*{name})") } else { name.clone() },
        key: g.choices.key(),
        dimensions: dimensions(&spans),
        home: Home::Apart,
        is_writable,
        is_whole: false,
        ..variable.clone()
    };
    let declarator = match spans[..] {
        _ if g.is_c() => format!("*{name}"),
        // gfortran takes an associate name for contiguous though it is reversed, and so does not pack it.
        [span] if g.chance(40) || variable.home == Home::Synonym => format!("{name}({}:)", span.low),
        _ => g.shaped(&name, &spans),
    };
    let intent = if is_writable { ", intent(inout)" } else { ", intent(in)" };
    let declaration = g.declaration(variable.element, g.either("", intent), &declarator);
    Some(Argument { actual: g.either(format!("&{actual}"), actual), declaration, dummy })
}

fn may_be_read(g: &Generator, call: &Call) -> impl Fn(&Variable) -> bool + use<> {
    let changed = call.changed.filter(|_| !g.is_c());
    move |variable| Some(variable.storage) != changed
}

fn input_row(g: &mut Generator, call: &Call) -> Option<Argument> {
    let may_be_read = may_be_read(g, call);
    let variable = g.variable(|one| {
        !call.is_elemental && !one.dimensions.is_empty() && one.home != Home::Rows && may_be_read(one)
    })?;
    by_reference(g, &variable, true, false)
}

/// A scalar that may be absent or null, as the procedure then finds out.
fn passed_on(g: &mut Generator, call: &Call) -> Option<Argument> {
    let may_be_read = may_be_read(g, call);
    let variable = g.any_variable(|one| one.guard.is_some() && one.dimensions.is_empty() && may_be_read(one))?;
    let mut argument = by_reference(g, &variable, false, false)?;
    let name = argument.dummy.identifier().to_owned();
    argument.dummy.guard = Some(g.either(name.clone(), format!("present({name})")));
    argument.declaration = argument.declaration.replace(" ::", ", optional ::");
    Some(Argument { actual: variable.identifier().to_owned(), ..argument })
}

pub fn inputs(g: &mut Generator, call: &Call) -> Vec<Argument> {
    (0..g.pick(&[1, 1, 2])).map(|_| g.expand(&INPUTS, call)).collect()
}

pub struct Procedure {
    pub name: String,
    /// Fortran's.
    pub prefix: &'static str,
    pub arguments: Vec<Argument>,
}

struct Body {
    text: String,
    /// A function's type.
    result: Option<Type>,
}

impl Procedure {
    /// Declares it, and gives the call. It may read the globals that the caller may read anywhere.
    fn define(&self, g: &mut Generator, call: &Call, body: impl FnOnce(&mut Generator) -> Body) -> String {
        let (may_be_read, shares_globals) =
            (may_be_read(g, call), !call.is_elemental && matches!(g.scope.site, Site::Kernels | Site::Parallel));
        let is_shared = |one: &&Variable| {
            shares_globals
                && one.home == Home::Global
                && one.free_dimensions(1).len() == one.dimensions.len()
                && may_be_read(one)
        };
        let globals =
            g.scope.variables.iter().filter(is_shared).map(|one| Variable { is_writable: false, ..one.clone() });
        let variables = self.arguments.iter().map(|argument| argument.dummy.clone()).chain(globals).collect();
        let (executions, resident) = (g.scope.executions, g.scope.resident.clone());
        let outer_locals = std::mem::take(&mut g.locals);
        let Body { text, result } = g.scoped(|g| {
            g.scope = Scope { variables, executions, resident, site: Site::Plain, ..Scope::default() };
            body(g)
        });
        let locals =
            std::mem::replace(&mut g.locals, outer_locals).into_iter().filter(|local| mentions(&text, &local.name));
        let locals: String =
            locals.flat_map(|local| local.pieces).map(|(_, text)| format!("{}\n", text.trim_end())).collect();
        let list = |part: fn(&Argument) -> &str| self.arguments.iter().map(part).collect::<Vec<_>>().join(", ");
        let Procedure { name, prefix, .. } = self;
        let routine = if !prefix.is_empty() && g.chance(30) { g.directive("routine seq") } else { String::new() };
        let definition = if g.is_c() {
            let (ty, parameters) = (
                result.map_or("void".into(), |ty| ty.name(g.language)),
                list(|one| one.declaration.trim_end_matches(";\n")),
            );
            format!("{routine}static {ty} {name}({parameters}) {{\n{}}}", indented(&(locals + &text)))
        } else {
            let dummies: String = self.arguments.iter().map(|one| one.declaration.as_str()).collect();
            let (kind, suffix) = result.map_or(("subroutine".into(), ""), |ty| {
                (format!("{} function", ty.name(g.language)), " result(answer)")
            });
            let body = indented(&[routine, dummies, locals, text].concat());
            format!("{prefix}{kind} {name}({}){suffix}\n{body}end", list(|one| one.dummy.identifier()))
        };
        g.declare(name, [(Slot::Procedure, definition)]);
        format!("{name}({})", list(|one| &one.actual))
    }
}

pub fn returned(g: &Generator, value: &Value) -> String {
    g.either(format!("return {};\n", value.text), format!("answer = {}\nreturn\n", value.text))
}

/// The text of the value is the call.
fn function(g: &mut Generator, name: String, arguments: Vec<Argument>, call: &Call, ty: Type) -> Value {
    let procedure = Procedure { name, prefix: if call.is_elemental { "elemental " } else { "pure " }, arguments };
    function_starting(g, &procedure, call, ty, |_| String::new())
}

/// The same, with what `start` writes at the head of the body.
pub fn function_starting(
    g: &mut Generator,
    procedure: &Procedure,
    call: &Call,
    ty: Type,
    start: impl FnOnce(&mut Generator) -> String,
) -> Value {
    let wanted = Cell::small(ty).span().expect("it holds whole numbers");
    let text = procedure.define(g, call, |g| {
        let mut text = start(g);
        if let Some(early) = g.guarded(|g, _| Some(numbers::within(g, wanted))) {
            text += &g.branch(&early.0, &returned(g, &early.1), "");
        } else if g.chance(25) {
            let (condition, value) = (conditions::condition(g), numbers::within(g, wanted));
            text += &g.branch(&condition, &returned(g, &value), "");
        }

        if g.chance(35) {
            let start = numbers::within(g, wanted);
            text += &statements::defined(g, Element::Scalar(Cell::small(ty)), &start.text, true).1;
            text += &statements::block(g);
        }
        let value = numbers::within(g, wanted);
        Body { text: text + &returned(g, &value), result: Some(ty) }
    });
    Value::primary(text, ty, wanted)
}

pub fn function_call(g: &mut Generator, _: &()) -> Option<Value> {
    let call = Call { is_elemental: g.scope.lanes.is_some(), changed: None };
    let (arguments, ty, misleading) = (inputs(g, &call), numbers::any_type(g), g.pick(&LIKE_INTRINSICS));
    let is_free = !g.is_c() && g.declarations.iter().all(|declaration| declaration.name != misleading);
    // The name is taken before the body, which may call others.
    let name = if is_free && g.chance(20) { misleading.to_owned() } else { g.global_name("f") };
    g.declare(&name, []);
    Some(function(g, name, arguments, &call, ty))
}

/// Beside an elemental specific stands one for another type, or one for whole arrays, which takes precedence.
pub fn generic_call(g: &mut Generator, _: &()) -> Option<Value> {
    let call = Call { is_elemental: true, changed: None };
    let value = if g.scope.lanes.is_some() { arrays::array(g)? } else { numbers::number(g) };
    let value = g.fitted(&value, SMALL);
    let [generic, own, rival] = ["g", "f", "f"].map(|stem| g.name(stem));
    let (argument, other) = (passed(g, value.clone(), &call), numbers::any_type(g));
    function(g, own.clone(), vec![argument], &call, Type::INT);
    if other == value.ty || g.chance(50) {
        let ty = value.ty.name(g.language);
        let body = format!("{ty}, intent(in) :: row(:)\ninteger :: answer(size(row))\nanswer = row(size(row):1:-1)\n");
        g.declare(
            &rival,
            [(Slot::Procedure, format!("pure function {rival}(row) result(answer)\n{}end", indented(&body)))],
        );
    } else {
        let argument = passed(g, Value { ty: other, span: SMALL, ..value.clone() }, &call);
        function(g, rival.clone(), vec![argument], &call, Type::INT);
    }
    let specifics = if g.chance(50) { format!("{rival}, {own}") } else { format!("{own}, {rival}") };
    g.declare(
        &generic,
        [(Slot::Global, format!("interface {generic}\n  module procedure {specifics}\nend interface"))],
    );
    Some(Value::primary(format!("{generic}({})", value.text), Type::INT, SMALL))
}

fn subroutine(
    g: &mut Generator,
    prefix: &'static str,
    arguments: Vec<Argument>,
    call: &Call,
    body: impl FnOnce(&mut Generator) -> String,
) -> String {
    let procedure = Procedure { name: g.global_name("sub"), prefix, arguments };
    let text = procedure.define(g, call, |g| Body { text: body(g), result: None });
    g.line(&format!("{}{text}", g.either("", "call ")))
}

pub fn subroutine_call(g: &mut Generator, _: &()) -> Option<String> {
    let (variable, is_row) =
        (g.variable(|variable| variable.is_writable && variable.home != Home::Rows)?, g.chance(30));
    let call = Call { is_elemental: false, changed: Some(variable.storage) };
    let mut arguments = vec![by_reference(g, &variable, is_row, true)?];
    arguments.extend(inputs(g, &call));
    if g.is_c() || !g.chance(25) {
        return Some(subroutine(g, "pure ", arguments, &call, statements::block));
    }
    let (name, cell) = (g.name("d"), Cell::small(Type::INT));
    let dummy = g.new_variable(&name, Element::Scalar(cell), &[], Home::Temporary);
    arguments.push(Argument { actual: "3".into(), declaration: g.definition(&dummy, ", value"), dummy });
    Some(subroutine(g, "pure ", arguments, &call, |g| with_automatic_array(g, &name)))
}

/// A body with a matrix whose extents are a dummy's value on entry, which is 3. The body may then change that dummy.
fn with_automatic_array(g: &mut Generator, extent: &str) -> String {
    let (name, cell, all) = (g.name("t"), Cell::small(numbers::any_type(g)), span(1, 3));
    let matrix = g.new_variable(&name, Element::Scalar(cell), &[all; 2], Home::Temporary);
    g.declare_local(&name, g.declaration(matrix.element, "", &format!("{name}({extent}, {extent})")));
    let start = statements::value_for(g, cell);
    g.scope.variables.push(matrix);
    let (before, change) = (statements::block(g), g.assignment(extent, &format!("{extent} - 1")));
    g.scope.variables.retain(|variable| variable.name != extent);
    g.assignment(&name, &start) + &before + &change + &statements::block(g)
}

/// The host passes rows to a procedure that has a construct of its own.
pub fn launching_call(g: &mut Generator, _: &()) -> Option<String> {
    let is_array = |variable: &Variable| !variable.dimensions.is_empty() && variable.home != Home::Rows;
    let output = g.variable(|variable| variable.is_writable && is_array(variable))?;
    let input = g.variable(|variable| is_array(variable) && (variable.storage != output.storage));
    g.scoped(|g| {
        g.scope.hide_resident();
        let mut arguments = vec![by_reference(g, &output, true, true)?];
        arguments.extend(input.and_then(|input| by_reference(g, &input, true, false)));
        arguments.iter_mut().for_each(|argument| argument.dummy.is_sized = !g.is_c());
        let call = Call { is_elemental: false, changed: Some(output.storage) };
        Some(subroutine(g, "", arguments, &call, constructs::compute))
    })
}
