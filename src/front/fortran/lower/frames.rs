//! What names and labels stand for in the region, and in each procedure that is being lowered for it.

use std::collections::HashMap;
use std::rc::Rc;

use super::expressions::Actual;
use super::references::Reference;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::words::Keyword;
use crate::ir::{Expr, Label, Stmt, VarId};

/// A name that an `associate` or a `select type` in the host's code gives.
pub struct Association {
    pub name: String,
    pub selector: Term,
    /// What `type is` or `class is` says.
    pub guard: Option<TypeName>,
    /// Where the selector stands, and the associations that it sees.
    pub scope: Rc<Scope>,
    pub outer: Vec<Rc<Association>>,
}

pub struct OpenConstruct {
    pub name: Option<String>,
    pub exit: Label,
    /// `None` unless it is a loop.
    pub cycle: Option<Label>,
    pub index: Option<VarId>,
}

/// A name that a construct inside the region gives.
#[derive(Clone)]
pub struct ConstructName {
    pub name: String,
    pub variable: Reference,
}

/// The names of a frame, while those of another scope are read.
pub struct Outside {
    scope: Rc<Scope>,
    construct_names: Vec<ConstructName>,
    host_associations: Vec<Rc<Association>>,
}

#[derive(Default)]
pub struct Frame {
    pub scope: Rc<Scope>,
    /// The procedure or kernel whose statements these are.
    pub procedure: Option<Rc<Scope>>,
    /// No other frame of the directive has had it.
    pub number: usize,
    /// What its dummies and local variables stand for.
    locals: HashMap<Symbol, Actual>,
    order: Vec<Symbol>,
    /// Innermost last.
    pub construct_names: Vec<ConstructName>,
    /// The associations around the directive that nothing hides here.
    pub host_associations: Vec<Rc<Association>>,
    /// Whether each optional dummy is present.
    pub presences: HashMap<Symbol, Expr>,
    /// Of the variables that were declared when they were first met.
    pub declarations: Vec<Stmt>,
    pub labels: HashMap<u32, Label>,
    pub constructs: Vec<OpenConstruct>,
    pub return_to: Option<Label>,
    /// How many `forall` statements stand around this point.
    pub foralls: usize,
}

/// The region's first.
pub struct Frames {
    open: Vec<Frame>,
    count: usize,
}

impl Frame {
    pub fn local(&self, symbol: &Symbol) -> Option<&Actual> {
        self.locals.get(symbol)
    }

    pub fn bind(&mut self, symbol: &Symbol, meaning: Actual) {
        if self.locals.insert(symbol.clone(), meaning).is_none() {
            self.order.push(symbol.clone());
        }
    }

    /// In the order in which they were bound.
    pub fn variables(&self) -> impl Iterator<Item = (&Symbol, &Reference)> {
        self.order.iter().filter_map(|symbol| Some((symbol, self.locals[symbol].variable()?)))
    }

    pub fn give_name(&mut self, name: &str, variable: Reference) {
        self.construct_names.push(ConstructName { name: name.to_owned(), variable });
    }

    /// Whether a construct gives the name its meaning.
    pub fn is_associated(&self, name: &str) -> bool {
        self.host_associations.iter().any(|known| known.name == name)
            || self.construct_names.iter().any(|known| known.name == name)
    }

    pub fn enter(&mut self, scope: &Rc<Scope>, hides: impl Fn(&str) -> bool) -> Outside {
        let names = self.construct_names.iter().filter(|known| !hides(&known.name)).cloned().collect();
        let associations = self.host_associations.iter().filter(|known| !hides(&known.name)).cloned().collect();
        Outside {
            scope: std::mem::replace(&mut self.scope, scope.clone()),
            construct_names: std::mem::replace(&mut self.construct_names, names),
            host_associations: std::mem::replace(&mut self.host_associations, associations),
        }
    }

    pub fn leave(&mut self, outside: Outside) {
        Outside {
            scope: self.scope,
            construct_names: self.construct_names,
            host_associations: self.host_associations,
        } = outside;
    }
}

impl Frames {
    pub fn new(scope: Rc<Scope>, host_associations: Vec<Rc<Association>>) -> Frames {
        Frames { open: vec![Frame { scope, host_associations, ..Frame::default() }], count: 0 }
    }

    pub fn top(&self) -> &Frame {
        &self.open[self.open.len() - 1]
    }

    pub fn top_mut(&mut self) -> &mut Frame {
        let last = self.open.len() - 1;
        &mut self.open[last]
    }

    pub fn push(&mut self, scope: &Rc<Scope>, procedure: Option<&Rc<Scope>>) {
        self.count += 1;
        self.open.push(Frame {
            scope: scope.clone(),
            procedure: procedure.cloned(),
            number: self.count,
            ..Frame::default()
        });
    }

    pub fn pop(&mut self) {
        self.open.pop();
    }

    pub fn is_in_call(&self) -> bool {
        self.open.len() > 1
    }

    /// Whether the code at this point may run many times.
    pub fn is_repeated(&self) -> bool {
        self.is_in_call() || self.top().foralls > 0 || self.top().constructs.iter().any(|open| open.cycle.is_some())
    }

    /// How many of them belong to `procedure`.
    pub fn depth_of(&self, procedure: &Rc<Scope>) -> usize {
        self.open.iter().filter(|frame| frame.procedure.as_ref() == Some(procedure)).count()
    }

    /// The one that holds the variables of `scope`.
    pub fn of(&self, scope: &Rc<Scope>) -> &Frame {
        &self.open[self.position_of(scope)]
    }

    pub fn of_mut(&mut self, scope: &Rc<Scope>) -> &mut Frame {
        let at = self.position_of(scope);
        &mut self.open[at]
    }

    fn position_of(&self, scope: &Rc<Scope>) -> usize {
        let owner = scope.outwards().find(|scope| scope.keyword() != Keyword::Block);
        self.open.iter().rposition(|frame| frame.procedure == owner).unwrap_or(0)
    }
}
