//! Second names for a variable, or for a part of it.

use super::homes::{PADDING, deferred};
use super::scope::{Element, Home, Variable, dimensions};
use super::types::{Span, span};
use super::{Branches, Generator, Grammar, both, fortran};
use crate::source::Slot;

const ALIASES: Grammar<Variable, Option<Variable>> = Grammar {
    name: "second name",
    leaves: &[
        both(1, |_, _| Some(None)),
        both(10, pointer),
        both(10, argument),
        fortran(8, associate),
        fortran(14, equivalence),
    ],
    branches: Branches::None,
};

pub fn declare(g: &mut Generator) {
    let Some(variable) = g.variable(|variable| variable.home != Home::Rows) else { return };
    let alias = g.expand(&ALIASES, &variable);
    g.scope.variables.extend(alias);
}

/// A part of a variable, and a new name for it.
pub struct View {
    /// In C its address, and in Fortran its designator.
    pub selector: String,
    pub alias: Variable,
}

impl View {
    /// C's is a pointer.
    fn declarator(&self, g: &Generator) -> String {
        g.either(format!("*{}", self.alias.identifier()), deferred(g, &self.alias))
    }
}

/// An element, a member, or a shifted row. `name` is what the variable is called where the selector stands.
pub fn view(g: &mut Generator, variable: &Variable, name: &str, home: Home) -> View {
    let mut subscripts: Vec<String> = Vec::new();
    for dimension in &variable.dimensions {
        let constant = g.between(dimension.span.low, dimension.span.high).to_string();
        subscripts.push(dimension.pinned.clone().unwrap_or(constant));
    }
    let mut spans = Vec::new();
    let along = variable.free_dimensions(3).into_iter().rfind(|&at| !g.is_c() || at + 1 == subscripts.len());
    if let Some(at) = along.filter(|_| g.chance(60)) {
        let Span { low, high } = variable.dimensions[at].span;
        let first = low + g.between(0, 2);
        spans.push(span(g.base(), g.base() + high - first));
        subscripts[at] = match g.is_c() {
            true => first.to_string(),
            false if g.chance(20) => format!("{high}:{first}:-1"),
            false => format!("{first}:{high}"),
        };
    }
    let (mut selector, mut element) = (g.subscripted(name, &subscripts), variable.element);
    // gfortran loses the stride of a pointer to the members of a section.
    if element == Element::Record && spans.is_empty() && g.chance(50) {
        let member = g.choices.pick(&g.members[..2]);
        (selector, element) = (g.member(&selector, member.name), Element::Scalar(member.cell));
    }
    let name = g.name("p");
    let alias = Variable {
        name: if g.is_c() && spans.is_empty() { format!("(*{name})") } else { name },
        key: g.choices.key(),
        element,
        dimensions: dimensions(&spans),
        home,
        is_whole: false,
        is_sized: !g.is_c(),
        ..variable.clone()
    };
    View { selector: g.either(format!("&{selector}"), selector), alias }
}

fn pointer(g: &mut Generator, variable: &Variable) -> Option<Option<Variable>> {
    (g.is_c() || variable.is_target).then_some(())?;
    let view = view(g, variable, &variable.name, Home::Pointer);
    let (name, selector) = (view.alias.identifier(), &view.selector);
    let declaration = g.declaration(view.alias.element, g.either("", ", pointer"), &view.declarator(g));
    g.declare(
        name,
        [(Slot::Local, declaration), (Slot::Setup, g.line(&format!("{name} {} {selector}", g.either("=", "=>"))))],
    );
    Some(Some(view.alias))
}

/// The caller passes the same storage twice. Fortran allows that among targets.
fn argument(g: &mut Generator, variable: &Variable) -> Option<Option<Variable>> {
    (matches!(variable.home, Home::Argument | Home::Global) && (g.is_c() || variable.is_target)).then_some(())?;
    let view = view(g, variable, variable.identifier(), Home::Pointer);
    let (name, declarator) = (view.alias.identifier(), view.declarator(g));
    let parameter = g.either(format!("{} {declarator}", g.type_name(view.alias.element)), name.to_owned());
    let mut pieces = vec![(Slot::Parameter, parameter), (Slot::Argument, view.selector.clone())];
    pieces.extend((!g.is_c()).then(|| (Slot::Local, g.declaration(view.alias.element, ", target", &declarator))));
    g.declare(name, pieces);
    Some(Some(view.alias))
}

fn associate(g: &mut Generator, variable: &Variable) -> Option<Option<Variable>> {
    let View { selector, alias } = view(g, variable, &variable.name, Home::Synonym);
    // gfortran loses the stride of a reversed section of an array that has a descriptor, or whose elements are records.
    let is_plain =
        matches!(variable.home, Home::Local | Home::Global | Home::Common) && variable.element != Element::Record;
    (!selector.contains(":-1") || is_plain).then_some(())?;
    let start = format!("associate ({} => {selector})", alias.name);
    g.declare(&alias.name, [(Slot::Setup, start), (Slot::Teardown, "end associate".into())]);
    Some(Some(Variable { is_target: false, ..alias }))
}

fn equivalence(g: &mut Generator, variable: &Variable) -> Option<Option<Variable>> {
    let is_allowed = matches!(variable.home, Home::Local | Home::Common) && !variable.is_target;
    (is_allowed && variable.element != Element::Record && variable.dimensions.len() < 2).then_some(())?;
    let View { alias, .. } = view(g, variable, &variable.name, Home::Synonym);
    let (name, mut declared) = (&alias.name, alias.spans());
    let spare =
        variable.dimensions.first().map_or(0, |all| all.span.count() - declared.first().map_or(1, |part| part.count()));
    let offset = g.between(0, spare);
    let start: Vec<String> = variable.spans().iter().map(|all| (all.low + offset).to_string()).collect();
    let mut anchor = g.subscripted(&variable.name, &start);
    // It starts at the head of the block, and so reaches a variable that no `equivalence` names.
    if let ([bounds], Home::Common) = (&mut declared[..], variable.home) {
        bounds.low -= PADDING + offset;
        anchor = format!("{}_pad(1)", variable.name);
    }
    let first = g.subscripted(name, &declared.iter().map(|span| span.low.to_string()).collect::<Vec<_>>());
    let definition = g.declaration(alias.element, "", &g.shaped(name, &declared));
    g.declare(name, [(Slot::Local, format!("{definition}equivalence ({first}, {anchor}) ! in {}", variable.name))]);
    Some(Some(alias))
}
