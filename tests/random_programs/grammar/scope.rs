//! What the code that is being written may use, and the places in it.

use super::arithmetic::Value;
use super::types::{Cell, Span};
use super::{Generator, subscripts};
use crate::choices::Entrant;
use crate::source::names_in;

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Scalar(Cell),
    Record,
}

#[derive(Clone)]
pub struct Member {
    pub name: &'static str,
    pub cell: Cell,
    /// Of an array.
    pub span: Option<Span>,
}

#[derive(Clone)]
pub struct Dimension {
    pub span: Span,
    /// The only subscript that an iteration may use, so that it meets no other.
    pub pinned: Option<String>,
}

/// How a variable came to be, which decides how else it may be named.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Global,
    Local,
    Common,
    /// Its caller has an array of the same name, and may pass that twice.
    Argument,
    /// It can have no other name but a pointer or an associate name.
    Apart,
    /// Its rows lie apart, so it needs a clause.
    Rows,
    Pointer,
    /// An associate name, or one from an `equivalence`.
    Synonym,
    Temporary,
}

#[derive(Clone)]
pub struct Variable {
    /// What stands before the subscripts, such as `a`, `(*p)`, `box%a` or `a()%row`.
    pub name: String,
    pub key: u64,
    /// The same for all names that may overlap.
    pub storage: u64,
    pub element: Element,
    pub dimensions: Vec<Dimension>,
    pub home: Home,
    /// How often it is chosen, against others.
    pub weight: u64,
    pub is_writable: bool,
    /// Whether Fortran lets a pointer point at it.
    pub is_target: bool,
    /// Whether its dimensions cover all of its storage, and no more.
    pub is_whole: bool,
    /// If not, acc2cu must find its extent from the subscripts, so they are kept linear.
    pub is_sized: bool,
    /// It exists only where this condition holds.
    pub guard: Option<String>,
}

impl Variable {
    pub fn spans(&self) -> Vec<Span> {
        self.dimensions.iter().map(|dimension| dimension.span).collect()
    }

    /// The dimensions that are not pinned, and have at least so many elements.
    pub fn free_dimensions(&self, count: i128) -> Vec<usize> {
        let is_free = |dimension: &Dimension| dimension.pinned.is_none() && dimension.span.count() >= count;
        // No section runs across the components of an array's elements.
        (usize::from(self.name.contains("()"))..self.dimensions.len())
            .filter(|&at| is_free(&self.dimensions[at]))
            .collect()
    }

    /// The name that is declared.
    pub fn identifier(&self) -> &str {
        names_in(&self.name).find(|name| !name.is_empty()).expect("a variable has a name")
    }

    /// Whether a clause can name it, as opposed to a part or a target.
    pub fn is_plain(&self) -> bool {
        self.is_whole && self.guard.is_none() && !self.name.contains(['*', '.', '%', '>'])
    }
}

pub fn dimensions(spans: &[Span]) -> Vec<Dimension> {
    spans.iter().map(|&span| Dimension { span, pinned: None }).collect()
}

#[derive(Clone)]
pub struct Index {
    pub value: Value,
    pub is_linear: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Site {
    #[default]
    Host,
    Kernels,
    Parallel,
    /// In a `serial` construct, a procedure or a `do concurrent`, where loops get no directives.
    Plain,
}

/// The sections of a Fortran array expression.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub count: i128,
    /// Whether they may have vector subscripts.
    pub may_gather: bool,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    /// The innermost comes last.
    pub indices: Vec<Index>,
    /// How often the code runs, at most.
    pub executions: i128,
    pub lanes: Option<Lanes>,
    pub site: Site,
    /// And not in a procedure that `work` calls, where `n` is unknown.
    pub is_in_work: bool,
    pub may_cycle: bool,
    pub may_exit: bool,
    /// What data directives have put on the device.
    pub resident: Vec<Variable>,
}

impl Scope {
    /// Takes away every name of the variable's storage.
    pub fn hide(&mut self, variable: &Variable) {
        self.variables.retain(|other| other.storage != variable.storage);
    }

    /// Leaves the storage only this name.
    pub fn keep_only(&mut self, variable: Variable) {
        self.hide(&variable);
        self.variables.push(variable);
    }

    /// Host code must not use what is on the device.
    pub fn hide_resident(&mut self) {
        self.variables.retain(|variable| self.resident.iter().all(|resident| resident.storage != variable.storage));
    }

    pub fn forbid_writes(&mut self) {
        self.variables.iter_mut().for_each(|variable| variable.is_writable = false);
    }

    pub fn change(&mut self, key: u64, change: impl Fn(&mut Variable)) {
        self.variables.iter_mut().filter(|variable| variable.key == key).for_each(change);
    }
}

/// A variable's scalars, or one member of its records.
#[derive(Clone)]
pub struct Part {
    pub variable: Variable,
    pub member: Option<Member>,
    pub cell: Cell,
}

#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub cell: Cell,
}

impl Place {
    pub fn value(&self) -> Value {
        Value::primary(self.text.clone(), self.cell.ty, self.cell.span().unwrap_or(self.cell.ty.span()))
    }
}

impl Generator {
    pub fn new_variable(&mut self, name: &str, element: Element, spans: &[Span], home: Home) -> Variable {
        let key = self.choices.key();
        Variable {
            name: name.to_owned(),
            key,
            storage: key,
            element,
            dimensions: dimensions(spans),
            home,
            weight: 1,
            is_writable: true,
            is_target: false,
            is_whole: true,
            is_sized: true,
            guard: None,
        }
    }

    /// Arrays, temporaries and whatever has two names are chosen more often.
    fn tickets(&self, variable: &Variable) -> u64 {
        let names = self.scope.variables.iter().filter(|other| other.storage == variable.storage).count();
        let is_favoured = names > 1 || variable.home == Home::Temporary;
        variable.weight * (if variable.dimensions.is_empty() { 1 } else { 2 }) * (if is_favoured { 4 } else { 1 })
    }

    /// It may be one with a guard.
    pub fn any_variable(&mut self, is_wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let wanted: Vec<&Variable> = self.scope.variables.iter().filter(|variable| is_wanted(variable)).collect();
        let entrants: Vec<Entrant> =
            wanted.iter().map(|one| Entrant { key: one.key, tickets: self.tickets(one) }).collect();
        Some(wanted[self.choices.raffle(&entrants)?].clone())
    }

    pub fn variable(&mut self, is_wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        self.any_variable(|variable| variable.guard.is_none() && is_wanted(variable))
    }

    pub fn parts(&self, variable: &Variable) -> Vec<Part> {
        let part = |member, cell| Part { variable: variable.clone(), member, cell };
        match variable.element {
            Element::Scalar(cell) => vec![part(None, cell)],
            Element::Record => self.members.iter().map(|member| part(Some(member.clone()), member.cell)).collect(),
        }
    }

    pub fn part(&mut self, is_wanted: impl Fn(&Variable, Cell) -> bool) -> Option<Part> {
        let members: Vec<Cell> = self.members.iter().map(|member| member.cell).collect();
        let variable = self.variable(|variable| match variable.element {
            Element::Scalar(cell) => is_wanted(variable, cell),
            Element::Record => members.iter().any(|&cell| is_wanted(variable, cell)),
        })?;
        let parts: Vec<Part> =
            self.parts(&variable).into_iter().filter(|part| is_wanted(&variable, part.cell)).collect();
        Some(self.pick(&parts))
    }

    /// In an array expression it is a section, if the variable has one.
    pub fn place_in(&mut self, part: &Part) -> Place {
        let mut text = subscripts::element(self, &part.variable);
        if let Some(member) = &part.member {
            let subscripts: Vec<String> =
                member.span.map(|span| subscripts::scalar(self, span, true)).into_iter().collect();
            text = self.subscripted(&self.member(&text, member.name), &subscripts);
        }
        Place { text, cell: part.cell }
    }

    pub fn place(&mut self, is_wanted: impl Fn(Cell) -> bool) -> Option<Place> {
        let part = self.part(|_, cell| is_wanted(cell))?;
        Some(self.place_in(&part))
    }

    pub fn target(&mut self, is_wanted: impl Fn(Cell) -> bool) -> Option<Place> {
        let part = self.part(|variable, cell| variable.is_writable && is_wanted(cell))?;
        Some(self.place_in(&part))
    }

    /// Outside any array expression.
    pub fn scalar<T>(&mut self, make: impl FnOnce(&mut Generator) -> T) -> T {
        self.with_lanes(None, make)
    }

    pub fn with_lanes<T>(&mut self, lanes: Option<Lanes>, make: impl FnOnce(&mut Generator) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope.lanes, lanes);
        let made = make(self);
        self.scope.lanes = outer;
        made
    }

    /// The guard of a variable that has one, and what `make` writes while it can use that variable.
    pub fn guarded<T>(&mut self, make: impl FnOnce(&mut Generator, &Variable) -> Option<T>) -> Option<(String, T)> {
        let mut variable = self.any_variable(|variable| variable.guard.is_some())?;
        let guard = variable.guard.take()?;
        self.scoped(|g| {
            g.scope.change(variable.key, |variable| variable.guard = None);
            Some((guard, make(g, &variable)?))
        })
    }
}
