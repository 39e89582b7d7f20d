//! How a function's code uses each name, found in one walk. Variables of one name are not told apart.

use std::collections::HashMap;

use crate::front::c::syntax::{bare, name};
use crate::front::syntax::c::{Field, Kind, Node};

#[derive(Default)]
pub struct Uses(HashMap<String, Use>);

#[derive(Default)]
pub struct Use {
    positions: Vec<usize>,
    pub is_assigned: bool,
    /// Of the variable, or of a member of it.
    pub is_address_taken: bool,
    /// `*p`, `p->x` or `p[0]`.
    pub reaches_first: bool,
    /// It has another subscript, or takes part in a sum.
    pub reaches_others: bool,
    pub passed_to: Vec<Passing>,
    /// It is copied, tested or compared.
    pub is_other_value: bool,
    /// The fewest subscripts that it has anywhere, or none under an `&`.
    pub fewest_subscripts: Option<usize>,
}

pub struct Passing {
    pub function: Node,
    pub argument: usize,
}

impl Uses {
    pub fn of(code: &Node) -> Uses {
        let mut uses = Uses::default();
        uses.visit(code);
        uses.count_subscripts(code, 0);
        uses
    }

    /// The names whose value or address goes somewhere, each with every position at which it stands.
    pub fn escaping(&self) -> impl Iterator<Item = (&str, usize)> {
        let escapes = |used: &Use| used.is_other_value || !used.passed_to.is_empty();
        self.0
            .iter()
            .filter(move |(_, used)| escapes(used))
            .flat_map(|(name, used)| used.positions.iter().map(|&at| (name.as_str(), at)))
    }

    pub fn get(&self, name: &str) -> Option<&Use> {
        self.0.get(name)
    }

    /// Notes a use of `operand` if it is a name, and otherwise looks into it.
    fn operand(&mut self, operand: Option<&Node>, note: impl FnOnce(&mut Use)) {
        match operand.map(bare) {
            Some(named) if named.kind == Kind::Identifier => {
                let used = self.0.entry(name(named).to_owned()).or_default();
                used.positions.push(named.position.start);
                note(used)
            }
            Some(other) => self.visit(other),
            None => {}
        }
    }

    fn value(&mut self, operand: Option<&Node>) {
        self.operand(operand, |used| used.is_other_value = true);
    }

    fn visit(&mut self, node: &Node) {
        let (argument, operator) = (node.field(Field::Argument), node.field(Field::Operator).map(|sign| sign.kind));
        match (node.kind, operator) {
            (Kind::PointerExpression, Some(Kind::AmpersandToken)) => self.address(argument),
            (Kind::PointerExpression, _) | (Kind::FieldExpression, Some(Kind::MinusGreaterToken)) => {
                self.operand(argument, |used| used.reaches_first = true)
            }
            (Kind::SubscriptExpression, _) => {
                let is_first = node.field(Field::Index).is_some_and(|at| at.text() == "0");
                self.operand(argument, |used| {
                    *if is_first { &mut used.reaches_first } else { &mut used.reaches_others } = true
                });
                self.value(node.field(Field::Index));
            }
            (Kind::BinaryExpression, Some(Kind::PlusToken)) => {
                node.named().for_each(|term| self.operand(Some(term), |used| used.reaches_others = true))
            }
            (Kind::AssignmentExpression | Kind::UpdateExpression, _) => {
                self.operand(node.field(Field::Left).or(argument), |used| {
                    used.is_assigned = true;
                    used.reaches_others = true;
                });
                self.value(node.field(Field::Right));
            }
            (Kind::CallExpression, _) => {
                let Some(function) = node.field(Field::Function) else { return };
                self.operand(Some(function), |_| ());
                for (argument, value) in node.field(Field::Arguments).into_iter().flat_map(Node::named).enumerate() {
                    self.operand(Some(value), |used| {
                        used.passed_to.push(Passing { function: function.clone(), argument })
                    });
                }
            }
            (Kind::SizeofExpression, _) => {}
            _ => {
                let is_declared = |child: &Node| node.fields(Field::Declarator).any(|declarator| declarator == child);
                for child in node.named() {
                    if child.kind != Kind::Identifier || !is_declared(child) {
                        self.value(Some(child));
                    }
                }
            }
        }
    }

    /// `node` has `count` subscripts.
    fn count_subscripts(&mut self, node: &Node, count: usize) {
        match node.kind {
            Kind::Identifier => {
                let fewest = self.0.get_mut(name(node)).map(|used| &mut used.fewest_subscripts);
                fewest.into_iter().for_each(|fewest| *fewest = Some(fewest.unwrap_or(count).min(count)));
            }
            Kind::SubscriptExpression => {
                node.field(Field::Argument).into_iter().for_each(|array| self.count_subscripts(array, count + 1));
                node.field(Field::Index).into_iter().for_each(|at| self.count_subscripts(at, 0));
            }
            Kind::PointerExpression if node.child(Kind::AmpersandToken).is_some() => node.walk(&mut |part| {
                if part.kind == Kind::Identifier {
                    self.count_subscripts(part, 0);
                }
            }),
            Kind::SizeofExpression => {}
            _ => {
                let is_declared = |child: &Node| node.fields(Field::Declarator).any(|declarator| declarator == child);
                let used = node.named().filter(|child| child.kind != Kind::Identifier || !is_declared(child));
                used.for_each(|child| self.count_subscripts(child, 0));
            }
        }
    }

    fn address(&mut self, operand: Option<&Node>) {
        let is_member = |part: &&Node| part.kind == Kind::FieldExpression;
        let whole = std::iter::successors(operand.map(bare), |part| {
            Some(*part).filter(is_member)?.field(Field::Argument).map(bare)
        });
        if let Some(named) = whole.last().filter(|whole| whole.kind == Kind::Identifier) {
            let is_own = operand
                .map(bare)
                .is_some_and(|operand| operand.find(&|part| part.kind == Kind::MinusGreaterToken).is_none());
            self.operand(Some(named), |used| used.is_address_taken |= is_own);
        }
        match operand.map(bare) {
            Some(element) if matches!(element.kind, Kind::SubscriptExpression | Kind::PointerExpression) => {
                self.operand(element.field(Field::Argument), |used| used.reaches_others = true);
                self.value(element.field(Field::Index));
            }
            other => self.value(other),
        }
    }
}

/// Which of the objects around the one that it points at a function reaches through a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    First,
    /// Always with a subscript.
    Subscripted,
    Any,
}
