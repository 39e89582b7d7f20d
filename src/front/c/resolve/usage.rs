//! What a function does with one of its variables.

use super::program::Program;
use super::scopes::{Declared, Meaning};
use super::uses::{Passing, Reach};
use crate::front::c::syntax::{bare, name};
use crate::front::liveness::{self, Step};
use crate::front::syntax::c::{Field, Kind, Node};

fn is_name(node: &Node, wanted: &str) -> bool {
    bare(node).kind == Kind::Identifier && name(bare(node)) == wanted
}

/// Of the variable, or of a member of it.
pub fn is_address_taken(declared: &Declared) -> bool {
    declared.function.is_none() || declared.uses().is_some_and(|used| used.is_address_taken)
}

/// Whether a pointer's value goes nowhere but to what it points at.
pub fn is_only_followed(pointer: &Declared) -> bool {
    pointer.function.is_some() && pointer.uses().is_none_or(|used| !used.is_other_value && used.passed_to.is_empty())
}

pub fn reach(parameter: &Declared, program: &Program) -> Reach {
    reach_within(parameter, program, 0).unwrap_or(Reach::First)
}

/// `None` if it reaches nothing, or nothing beyond what a call that is under way does.
fn reach_within(parameter: &Declared, program: &Program, depth: usize) -> Option<Reach> {
    const MOST_DEPTH: usize = 100;
    let (known, key, used) = (&program.reaches, parameter.declarator.position.start, parameter.uses()?);
    if let Some(&found) = known.borrow().get(&key) {
        return found;
    }
    let own = match (used.reaches_first, used.reaches_others) {
        _ if used.is_other_value || depth > MOST_DEPTH => Some(Reach::Any),
        (true, true) => Some(Reach::Any),
        (true, false) => Some(Reach::First),
        (false, true) => Some(Reach::Subscripted),
        (false, false) => None,
    };
    known.borrow_mut().insert(key, own);
    let of_callee = |passing: &Passing| {
        let called = program.scopes.lookup(name(&passing.function), passing.function.position.start);
        let definition =
            called.filter(|called| called.is_function()).and_then(|called| program.scopes.definition(&called.name));
        let parameter =
            definition.and_then(|found| program.scopes.parameters(&found.declaration).get(passing.argument));
        parameter.map_or(Some(Reach::Any), |parameter| reach_within(parameter, program, depth + 1))
    };
    let all = own.into_iter().chain(used.passed_to.iter().filter_map(of_callee));
    let found = all.reduce(|one, other| if one == other { one } else { Reach::Any });
    known.borrow_mut().insert(key, found);
    found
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
    is_address_taken(declared) || declared.uses().is_some_and(|used| used.is_assigned)
}

/// Whether the rest of the block that declares an array may change what its `size` reads.
pub fn may_change_later(size: &Node, program: &Program) -> bool {
    let holds_size = |node: &&Node| node.position.contains(&size.position.start);
    let around =
        std::iter::successors(program.items.iter().find(holds_size), |node| node.children.iter().find(holds_size));
    let is_scope = |node: &&Node| matches!(node.kind, Kind::CompoundStatement | Kind::FunctionDefinition);
    let Some(block) = around.filter(is_scope).last() else { return false };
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
                    && (then.meaning == Meaning::Enumerator || then.is_constant() || !is_assigned(then))
            })
        }
        kind => matches!(kind, Kind::FieldExpression | Kind::CallExpression | Kind::ArrayDeclarator),
    };
    size.find(&changes).is_none()
}

/// Whether the host may read a scalar after the directive at `position`.
pub fn is_live_after(declared: &Declared, position: usize, program: &Program) -> bool {
    // No region changes one that nothing assigns, so the answer would not matter.
    is_address_taken(declared) || !is_assigned(declared) || is_named_after(declared, position, program)
}

/// The same for an array of numbers with `rank` dimensions.
pub fn is_array_live_after(declared: &Declared, rank: usize, position: usize, program: &Program) -> bool {
    let may_have_pointer = declared.uses().is_none_or(|used| used.fewest_subscripts != Some(rank));
    may_have_pointer || is_named_after(declared, position, program)
}

fn is_named_after(declared: &Declared, position: usize, program: &Program) -> bool {
    let body = declared.function.as_ref().and_then(|function| function.definition.field(Field::Body));
    let Some(body) = body.filter(|body| !declared.is_static() && !body.has_error) else { return true };
    let find = || liveness::live_regions(&Outliner { declared, program }.steps([body]));
    program.live_regions.borrow_mut().entry(declared.declarator.position.start).or_insert_with(find).contains(&position)
}

/// Whether `code` may read the value that the variable has before it.
pub fn is_read_first(declared: &Declared, code: &Node, program: &Program) -> bool {
    liveness::is_live_on_entry(&Outliner { declared, program }.steps([code]))
}

struct Outliner<'a> {
    declared: &'a Declared,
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
                steps.push(Step::Here(node.position.start));
            }
            _ => node.named().for_each(|child| self.add(child, steps)),
        }
    }
}
