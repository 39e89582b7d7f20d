//! Calls that no front end can expand by name: recursive ones, and those through pointers, dummies and bindings.

use super::arithmetic::Value;
use super::procedures::{self, Argument, Call, Procedure};
use super::scope::{Element, Home, Variable};
use super::types::{Cell, SMALL, Type, span};
use super::{Generator, conditions, numbers, statements};
use crate::source::{Slot, indented};

const CALL: Call = Call { is_elemental: false, changed: None };

/// Two functions that take the same arguments.
struct Twins {
    names: [String; 2],
    arguments: Vec<Argument>,
    ty: Type,
}

impl Twins {
    /// `None` in an array expression, which takes only elemental functions.
    fn new(g: &mut Generator) -> Option<Twins> {
        g.scope.lanes.is_none().then_some(())?;
        let (arguments, ty) = (procedures::inputs(g, &CALL), numbers::any_type(g));
        Some(Twins { names: [g.global_name("f"), g.global_name("f")], arguments, ty })
    }

    fn define(
        &self,
        g: &mut Generator,
        which: usize,
        prefix: &'static str,
        start: impl FnOnce(&mut Generator) -> String,
    ) -> Value {
        let procedure = Procedure { name: self.names[which].clone(), prefix, arguments: self.arguments.clone() };
        g.node("twin", |g| procedures::function_starting(g, &procedure, &CALL, self.ty, start))
    }

    fn list(&self, part: impl Fn(&Argument) -> &str) -> String {
        self.arguments.iter().map(part).collect::<Vec<_>>().join(", ")
    }

    /// C's declaration of a function like them.
    fn prototype(&self, g: &Generator, declarator: &str) -> String {
        format!(
            "{} {declarator}({})",
            self.ty.name(g.language),
            self.list(|one| one.declaration.trim_end_matches(";\n"))
        )
    }
}

/// A function calls itself, or a second one that calls it back, until a count runs out.
pub fn recursive(g: &mut Generator, _: &()) -> Option<Value> {
    let (mut twins, depth, is_mutual) = (Twins::new(g)?, numbers::within(g, span(0, 3)), g.chance(30));
    let depth = Value { span: span(0, 3), ..g.cast(&g.integer(&depth), Type::INT) };
    let (others, count) = (twins.list(|one| one.dummy.identifier()), procedures::passed(g, depth, &CALL));
    let left = count.dummy.name.clone();
    twins.arguments.push(count);
    if g.is_c() {
        g.declare(&twins.names[0], [(Slot::Global, format!("static {};", twins.prototype(g, &twins.names[0])))]);
    }
    let define = |g: &mut Generator, which: usize, callee: usize| {
        twins.define(g, which, "recursive pure ", |g| {
            let cell = Cell::small(twins.ty);
            let last = numbers::within(g, cell.span().expect("it holds whole numbers"));
            let call = format!("{}({others}, {left} - 1)", twins.names[callee]);
            g.branch(&format!("{left} == 0"), &procedures::returned(g, &last), "")
                + &statements::defined(g, Element::Scalar(cell), &call, false).1
        })
    };
    if is_mutual {
        define(g, 1, 0);
    }
    Some(define(g, 0, is_mutual.into()))
}

/// One of two functions, as a pointer or a dummy procedure chooses.
pub fn through_pointer(g: &mut Generator, _: &()) -> Option<Value> {
    let twins = Twins::new(g)?;
    let [value, _] = [0, 1].map(|which| twins.define(g, which, "pure ", |_| String::new()));
    let ([first, second], actuals) = (&twins.names, twins.list(|one| &one.actual));
    let (name, chosen) = (g.global_name("op"), g.pick(&twins.names));
    let callee = match g.between(0, 3) {
        0 => {
            define_applier(g, &twins, &name);
            return Some(Value { text: format!("{name}({chosen}, {actuals})"), ..value });
        }
        1 if g.is_c() => format!("({} ? {first} : {second})", conditions::condition(g)),
        2 if g.is_c() => {
            let (table, at) = (twins.prototype(g, &format!("(*{name}[2])")), numbers::within(g, span(0, 1)));
            g.declare(&name, [(Slot::Procedure, format!("static {table} = {{{first}, {second}}};"))]);
            format!("{name}[{}]", g.integer(&at).text)
        }
        _ if g.is_c() => {
            let member = twins.prototype(g, "(*call)");
            g.declare(
                &name,
                [(Slot::Procedure, format!("static struct {{ char tag; {member}; }} {name} = {{0, {chosen}}};"))],
            );
            format!("{name}.call")
        }
        _ => {
            let declaration = format!("procedure({first}), pointer :: {name}");
            g.declare(&name, [(Slot::Global, declaration), (Slot::Setup, format!("{name} => {chosen}"))]);
            name
        }
    };
    Some(Value { text: format!("{callee}({actuals})"), ..value })
}

/// A function that calls its first argument with the others.
fn define_applier(g: &mut Generator, twins: &Twins, name: &str) {
    let (ty, dummies) = (twins.ty.name(g.language), twins.list(|one| one.dummy.identifier()));
    let definition = if g.is_c() {
        let parameters = twins.list(|one| one.declaration.trim_end_matches(";\n"));
        format!("static {ty} {name}({}, {parameters}) {{ return given({dummies}); }}", twins.prototype(g, "(*given)"))
    } else {
        let declarations: String = twins.arguments.iter().map(|one| one.declaration.as_str()).collect();
        let body = format!("procedure({}) :: given\n{declarations}answer = given({dummies})\n", twins.names[0]);
        format!("pure {ty} function {name}(given, {dummies}) result(answer)\n{}end", indented(&body))
    };
    g.declare(name, [(Slot::Procedure, definition)]);
}

/// A binding that an extension overrides, called by its name or as an operator. The object may be polymorphic.
pub fn type_bound(g: &mut Generator, _: &()) -> Option<Value> {
    let (mut twins, is_operator) = (Twins::new(g)?, g.chance(35));
    let [parent, child, object, own] = ["shape", "shape", "object", "self"].map(|stem| g.name(stem));
    if is_operator {
        let value = numbers::number(g);
        let operand = procedures::passed(g, Value { text: value.operand(), ..value }, &CALL);
        twins.arguments =
            vec![Argument { declaration: operand.declaration.replace(", value", ", intent(in)"), ..operand }];
    }
    let (actuals, element) = (twins.list(|one| &one.actual), Element::Scalar(Cell::small(Type::INT)));
    let dummy = g.new_variable(&format!("{own}%size"), element, &[], Home::Temporary);
    let dummy = Variable { is_writable: false, is_whole: false, ..dummy };
    twins.arguments.insert(
        0,
        Argument { actual: object.clone(), declaration: format!("class({parent}), intent(in) :: {own}\n"), dummy },
    );
    let value = twins.define(g, 0, "pure ", |g| {
        if !g.chance(40) {
            return String::new();
        }
        let (kept, start) = statements::defined(g, element, "1", false);
        let guard = g.pick(&["type is", "class is"]);
        format!("{start}select type ({own})\n{guard} ({child})\n  {0} = {own}%extra\nclass default\n  {0} = 2\nend select\n", kept.name)
    });
    twins.arguments[0].declaration = format!("class({child}), intent(in) :: {own}\n");
    twins.define(g, 1, "pure ", |g| statements::defined(g, element, &format!("{own}%extra"), false).1);

    let [first, second] = &twins.names;
    let generic = if is_operator { "  generic :: operator(.with.) => answer_to\n" } else { "" };
    let types = format!(
        "type {parent}\n  integer :: size\ncontains\n  procedure :: answer_to => {first}\n{generic}end type\n\
         type, extends({parent}) :: {child}\n  integer :: extra\ncontains\n  procedure :: answer_to => {second}\nend type"
    );
    let [size, extra] = [(); 2].map(|()| g.between(SMALL.low, SMALL.high));
    let (ty, made) = g.pick(&[(&parent, format!("{parent}({size})")), (&child, format!("{child}({size}, {extra})"))]);
    let (declaration, setup) = match g.chance(50) {
        true => (
            format!("class({parent}), allocatable"),
            format!("if (.not. allocated({object})) allocate({object}, source={made})"),
        ),
        false => (format!("type({ty})"), format!("{object} = {made}")),
    };
    g.declare(&object, [(Slot::Global, format!("{types}\n{declaration} :: {object}")), (Slot::Setup, setup)]);
    let text =
        if is_operator { format!("({object} .with. {actuals})") } else { format!("{object}%answer_to({actuals})") };
    Some(Value { text, ..value })
}
