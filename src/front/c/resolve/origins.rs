//! Which declared arrays a pointer is seen to get. That is only a guess, since other files may give it others.

use std::collections::HashSet;
use std::rc::Rc;

use super::program::Program;
use super::scopes::{Declared, Meaning};
use crate::front::c::syntax::{bare, name};
use crate::front::syntax::c::{Field, Kind, Node};

/// The variables whose value or address flows into `pointer` through initialisers, assignments and arguments.
pub fn sources<'a>(pointer: &'a Rc<Declared>, program: &'a Program) -> Vec<&'a Rc<Declared>> {
    let (mut found, mut seen) = (vec![pointer], HashSet::from([Rc::as_ptr(pointer)]));
    let mut next = 0;
    while let Some(&declared) = found.get(next) {
        let given = program.flows().get(&Rc::as_ptr(declared)).into_iter().flatten();
        found.extend(given.filter(|source| seen.insert(Rc::as_ptr(source))));
        next += 1;
    }
    found
}

/// For each variable, those that are given to it.
pub type Flows = std::collections::HashMap<*const Declared, Vec<Rc<Declared>>>;

impl Program {
    fn flows(&self) -> &Flows {
        self.flows.get_or_init(|| {
            let mut flows = Flows::new();
            let mut add = |to: Option<&Rc<Declared>>, value: Option<&Node>| {
                if let Some((to, from)) = to.zip(value.and_then(|value| self.start_of(value))) {
                    flows.entry(Rc::as_ptr(to)).or_default().push(from.clone());
                }
            };
            for item in &self.items {
                item.walk(&mut |node| match node.kind {
                    Kind::InitDeclarator => {
                        let named = node.field(Field::Declarator).and_then(super::scopes::declared_name);
                        add(named.and_then(|named| self.scopes.declared_by(named)), node.field(Field::Value));
                    }
                    Kind::AssignmentExpression => {
                        add(node.field(Field::Left).and_then(|left| self.variable(left)), node.field(Field::Right));
                    }
                    Kind::CallExpression => {
                        let called =
                            node.field(Field::Function).and_then(|callee| self.scopes.definition(name(callee)));
                        let parameters =
                            called.into_iter().flat_map(|found| self.scopes.parameters(&found.declaration));
                        let arguments = node.field(Field::Arguments).into_iter().flat_map(Node::named);
                        parameters.zip(arguments).for_each(|(parameter, value)| add(Some(parameter), Some(value)));
                    }
                    _ => {}
                });
            }
            flows
        })
    }

    fn variable(&self, node: &Node) -> Option<&Rc<Declared>> {
        let named = Some(bare(node)).filter(|named| named.kind == Kind::Identifier)?;
        self.scopes.lookup(name(named), named.position.start).filter(|found| found.meaning == Meaning::Object)
    }

    /// The `a` of `a`, `(double *)a` or `&a[0][0]`.
    fn start_of(&self, value: &Node) -> Option<&Rc<Declared>> {
        let value = bare(value);
        let is_first = value.field(Field::Index).is_some_and(|at| at.text() == "0");
        match value.kind {
            Kind::CastExpression => self.start_of(value.field(Field::Value)?),
            Kind::PointerExpression if value.child(Kind::AmpersandToken).is_some() => {
                self.start_of(value.field(Field::Argument)?)
            }
            Kind::SubscriptExpression if is_first => self.start_of(value.field(Field::Argument)?),
            _ => self.variable(value),
        }
    }
}
