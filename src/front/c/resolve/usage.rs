//! What the host code of a function does with a variable.

use super::program::Program;
use super::scopes::{Declared, Meaning, name};
use crate::front::liveness::{self, Step};
use crate::front::syntax::c::{Field, Kind, Node};

/// Without parentheses, and without the `0,` that normalising put in them.
pub fn bare(node: &Node) -> &Node {
    let inner = match node.kind {
        Kind::ParenthesizedExpression => node.named().next().filter(|inner| inner.kind != Kind::CompoundStatement),
        Kind::CommaExpression if node.field(Field::Left).is_some_and(|left| left.text() == "0") => {
            node.field(Field::Right)
        }
        _ => None,
    };
    inner.map_or(node, bare)
}

fn is_name(node: &Node, wanted: &str) -> bool {
    bare(node).kind == Kind::Identifier && name(bare(node)) == wanted
}

/// Of the variable, or of a member of it.
pub fn is_address_taken(declared: &Declared) -> bool {
    let takes = |node: &Node| {
        let operand = node
            .field(Field::Argument)
            .filter(|_| node.kind == Kind::PointerExpression && node.text().starts_with('&'));
        let whole = std::iter::successors(operand.map(bare), |part| {
            part.field(Field::Argument).filter(|_| part.kind == Kind::FieldExpression).map(bare)
        });
        whole.last().is_some_and(|whole| is_name(whole, &declared.name))
    };
    declared.function.as_ref().is_none_or(|function| function.find(&takes).is_some())
}

/// What `node` assigns to, if it is an assignment.
fn assigned_by(node: &Node) -> Option<&Node> {
    match node.kind {
        Kind::AssignmentExpression => node.field(Field::Left),
        Kind::UpdateExpression => node.field(Field::Argument),
        _ => None,
    }
}

/// Whether anything but its initialiser may give it a value.
pub fn is_assigned(declared: &Declared) -> bool {
    let assigns = |node: &Node| assigned_by(node).is_some_and(|target| is_name(target, &declared.name));
    is_address_taken(declared) || declared.function.as_ref().is_some_and(|function| function.find(&assigns).is_some())
}

/// Whether the rest of the block that declares an array may change what its `size` reads.
pub fn may_change_later(size: &Node, program: &Program) -> bool {
    let holds_size = |node: &&Node| node.position.contains(&size.position.start);
    let around =
        std::iter::successors(program.items.iter().find(holds_size), |node| node.children.iter().find(holds_size));
    let Some(block) = around.filter(|node| node.kind == Kind::CompoundStatement).last() else { return false };
    let is_read = |target: &Node| {
        let last = bare(target).field(Field::Field).unwrap_or(bare(target));
        size.find(&|part| part.kind.is_name() && name(part) == name(last)).is_some()
    };
    let changes = |node: &Node| {
        let exposed = node
            .field(Field::Argument)
            .filter(|_| node.kind == Kind::PointerExpression && node.text().starts_with('&'));
        node.position.start >= size.position.end && assigned_by(node).or(exposed).is_some_and(is_read)
    };
    block.find(&changes).is_some()
}

/// Whether an array's declared `size` still has its value at `position`.
pub fn is_unchanged(size: &Node, position: usize, program: &Program) -> bool {
    let changes = |node: &Node| match node.kind {
        Kind::Identifier => {
            let [then, now] = [node.position.start, position].map(|at| program.scopes.lookup(name(node), at));
            !then.zip(now).is_some_and(|(then, now)| {
                std::rc::Rc::ptr_eq(then, now)
                    && (then.meaning == Meaning::Enumerator || then.has("const") || !is_assigned(then))
            })
        }
        kind => matches!(kind, Kind::FieldExpression | Kind::CallExpression | Kind::ArrayDeclarator),
    };
    size.find(&changes).is_none()
}

/// Whether the host may read a scalar after the directive at `position`.
pub fn is_live_after(declared: &Declared, position: usize, program: &Program) -> bool {
    let body = declared.function.as_ref().and_then(|function| function.field(Field::Body));
    let is_private_to_call = !declared.is_static() && !is_address_taken(declared);
    let outline = |body| Outliner { declared, position, program }.steps(Some(body));
    body.filter(|body| is_private_to_call && !body.has_error).is_none_or(|body| liveness::is_live(&outline(body)))
}

struct Outliner<'a> {
    declared: &'a Declared,
    position: usize,
    program: &'a Program,
}

impl Outliner<'_> {
    fn is_it(&self, node: &Node) -> bool {
        let found = || self.program.scopes.lookup(&self.declared.name, node.position.start);
        is_name(node, &self.declared.name) && found().is_some_and(|found| std::ptr::eq(&**found, self.declared))
    }

    fn steps<'n>(&self, nodes: impl IntoIterator<Item = &'n Node>) -> Vec<Step> {
        let mut steps = Vec::new();
        nodes.into_iter().for_each(|node| self.add(node, &mut steps));
        steps
    }

    fn add(&self, node: &Node, steps: &mut Vec<Step>) {
        let of = |fields: &[Field]| self.steps(fields.iter().flat_map(|&field| node.fields(field)));
        let optional = |inner| Step::Branch(vec![inner, Vec::new()]);
        match node.kind {
            Kind::Identifier => steps.extend(self.is_it(node).then_some(Step::Read)),
            Kind::InitDeclarator if node.field(Field::Declarator) == Some(&self.declared.declarator) => {
                steps.extend(of(&[Field::Value]).into_iter().chain([Step::Kill]))
            }
            Kind::AssignmentExpression
                if node.child(Kind::EqualsToken).is_some()
                    && node.field(Field::Left).is_some_and(|left| self.is_it(left)) =>
            {
                steps.extend(of(&[Field::Right]).into_iter().chain([Step::Kill]));
            }
            Kind::IfStatement | Kind::ConditionalExpression => steps.extend(
                of(&[Field::Condition])
                    .into_iter()
                    .chain([Step::Branch(vec![of(&[Field::Consequence]), of(&[Field::Alternative])])]),
            ),
            Kind::BinaryExpression
                if node.child(Kind::AmpersandAmpersandToken).or(node.child(Kind::BarBarToken)).is_some() =>
            {
                steps.extend(of(&[Field::Left]).into_iter().chain([optional(of(&[Field::Right]))]))
            }
            Kind::ForStatement | Kind::WhileStatement | Kind::DoStatement => {
                // What follows the body comes again before it, for `continue` to land on.
                let mut trip = vec![optional(of(&[Field::Update, Field::Condition]))];
                trip.extend(of(&[Field::Body, Field::Update, Field::Condition]));
                let skips = node.find(&|inner| inner.kind == Kind::ContinueStatement).is_some();
                steps.extend(
                    of(&[Field::Initializer, Field::Condition])
                        .into_iter()
                        .chain([Step::Loop(trip.split_off(usize::from(!skips)))]),
                );
            }
            Kind::SwitchStatement => {
                let cases = node.field(Field::Body).into_iter().flat_map(Node::named).map(|case| self.steps([case]));
                steps.extend(
                    of(&[Field::Condition]).into_iter().chain([Step::Loop(vec![Step::Branch(cases.collect())])]),
                );
            }
            Kind::BreakStatement | Kind::ContinueStatement => steps.push(Step::Exit),
            Kind::GotoStatement => steps.push(Step::Goto),
            Kind::ReturnStatement => steps.extend(self.steps(node.named()).into_iter().chain([Step::Return])),
            Kind::LabeledStatement => {
                match self.program.directive(node) {
                    Some((directive, _)) => {
                        steps.extend(directive.evaluates(&self.declared.name).then_some(Step::Read))
                    }
                    None => steps.push(Step::Label),
                }
                steps.extend(self.steps(node.loose()));
                steps.extend((node.position.start == self.position).then_some(Step::Here));
            }
            _ => node.named().for_each(|child| self.add(child, steps)),
        }
    }
}
