//! What the statements of a procedure do with one name, in the steps that the liveness analysis follows.

use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{Arm, Item};
use crate::front::fortran::syntax::tokens::{self, inside, items, outside};
use crate::front::fortran::syntax::words::Keyword;
use crate::front::liveness::Step;
use crate::source::Span;

/// What an outline is made for.
pub struct Question<'a> {
    pub name: &'a str,
    /// The last line of the region.
    pub end: Option<Span>,
    /// Any subroutine may read the variable.
    pub is_lent: bool,
    /// It concerns what a pointer points at, and not the value there.
    pub is_about_target: bool,
}

pub fn outline(items: &[Item], question: &Question) -> Vec<Step> {
    let name = question.name;
    let mut steps = Vec::new();
    for item in items {
        steps.extend(item.first().and_then(|first| first.line.label).map(|_| Step::Label));
        let last = match item {
            Item::Statement(statement) => {
                steps.extend(of_statement(statement, question));
                None
            }
            Item::Directive(directive) => {
                steps.extend(directive.evaluates(name).then_some(Step::Read));
                Some(directive.span)
            }
            Item::Block(scope) => {
                let is_read = scope.specification.iter().any(|statement| reads(statement, name));
                // A name that the block declares anew kills nothing outside it.
                steps.extend(
                    is_read.then_some(Step::Read).into_iter().chain([Step::Loop(outline(&scope.body, question))]),
                );
                None
            }
            Item::Construct(construct) => {
                let opening = construct.opening();
                steps.extend(construct.arms.iter().flat_map(|Arm { opening, .. }| of_statement(opening, question)));
                let mut arms: Vec<_> = construct.arms.iter().map(|Arm { body, .. }| outline(body, question)).collect();
                if opening.keyword == Keyword::Where {
                    // Its arms all run, and assign only some elements.
                    arms = vec![arms.into_iter().flatten().map(|step| Step::Loop(vec![step])).collect()];
                }
                let has_else = construct.arms.iter().any(|Arm { opening, .. }| opening.keyword == Keyword::Else)
                    && opening.name.is_none();
                let arms = Step::Branch(arms.into_iter().chain((!has_else).then(Vec::new)).collect());
                let test = (opening.keyword == Keyword::DoWhile && reads(opening, name)).then_some(Step::Read);
                // `exit` may name any construct.
                steps.push(if opening.keyword.is_loop() || opening.name.is_some() {
                    Step::Loop(test.into_iter().chain([arms]).collect())
                } else {
                    arms
                });
                Some(construct.last.span)
            }
        };
        steps.extend((last.is_some() && last == question.end).then_some(Step::Here(0)));
    }
    steps
}

fn of_statement(statement: &Statement, question: &Question) -> Vec<Step> {
    let name = question.name;
    if question.is_about_target && statement.action.is_none() && statement.names().any(|found| found == name) {
        let is_replaced = pointers_assigned(statement).contains(&name)
            && statement.names().filter(|found| *found == name).count() == 1;
        return vec![if is_replaced { Step::Kill } else { Step::Read }];
    }
    let is_read = reads(statement, name) || (question.is_lent && statement.keyword == Keyword::Call);
    let mut steps: Vec<Step> = is_read.then_some(Step::Read).into_iter().collect();
    let may_jump = || {
        statement.tokens().windows(2).any(|pair| matches!(pair, ["err" | "end" | "eor", "="] | ["," | "(", "*" | "&"]))
    };
    steps.extend(match statement.keyword {
        Keyword::Assignment | Keyword::Do
            if statement.rest.strip_prefix(name).is_some_and(|rest| rest.starts_with('=')) =>
        {
            Some(Step::Kill)
        }
        Keyword::Exit | Keyword::Cycle => Some(Step::Exit),
        Keyword::Return | Keyword::Stop | Keyword::ErrorStop => Some(Step::Return),
        Keyword::Assignment | Keyword::Do => None,
        keyword if matches!(keyword, Keyword::GoTo | Keyword::ArithmeticIf) || may_jump() => {
            Some(Step::Branch(vec![vec![Step::Goto], Vec::new()]))
        }
        _ => None,
    });
    steps
        .extend(statement.action.as_ref().map(|action| Step::Branch(vec![of_statement(action, question), Vec::new()])));
    steps
}

/// The whole pointers that the statement gives a target, or none.
pub fn pointers_assigned(statement: &Statement) -> Vec<&str> {
    let is_whole = |tokens: &[&str]| outside(tokens, "%").is_none();
    match statement.keyword {
        Keyword::PointerAssignment => {
            let tokens = statement.tokens();
            outside(&tokens, "=>").filter(|&sign| is_whole(&tokens[..sign])).map(|_| tokens[0]).into_iter().collect()
        }
        Keyword::Nullify => items(inside(&statement.tokens()).unwrap_or_default())
            .iter()
            .filter(|item| is_whole(item))
            .filter_map(|item| item.first().copied())
            .collect(),
        _ => Vec::new(),
    }
}

/// An assignment's target is not read, and neither is the index of an implied `do`.
pub fn reads(statement: &Statement, name: &str) -> bool {
    if !statement.rest.contains(name) {
        return false;
    }
    let tokens = statement.tokens();
    let depths: Vec<usize> = tokens::with_depths(&tokens).map(|(depth, _)| depth).collect();
    let implied_loop = |at: usize| {
        let open = depths[..at].iter().rposition(|&depth| depth < depths[at])?;
        let is_control =
            tokens[at - 1..].starts_with(&[",", name, "="]) && open > 0 && !tokens::is_name(tokens[open - 1]);
        is_control.then_some(open..=at)
    };
    let loops: Vec<_> = (1..tokens.len()).filter_map(implied_loop).collect();
    let is_target = |at: usize| at == 0 && matches!(statement.keyword, Keyword::Assignment | Keyword::Do);
    (0..tokens.len()).any(|at| tokens[at] == name && !is_target(at) && !loops.iter().any(|inside| inside.contains(&at)))
}
