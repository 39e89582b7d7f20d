//! What the host code of a procedure does with a variable.

use std::rc::Rc;

use super::names::{Symbol, statement_functions};
use super::statement::Statement;
use super::structure::{self, Item, Scope};
use super::tokens;
use crate::front::liveness::{self, Step};
use crate::source::Span;

/// Whether code other than its own scope's statements can reach it.
fn is_shared(Symbol { scope, entity }: &Symbol) -> bool {
    let lasts = scope.keyword() != "program" && (entity.has("save") || scope.symbols().saves_all);
    let is_exposed = ["result", "common", "equivalence", "namelist", "target", "pointer", "volatile", "bind"]
        .iter()
        .any(|word| entity.has(word));
    let is_used_inside = |inner: &Rc<Scope>| {
        !inner.is_interface
            && !inner.symbols().entities.contains_key(&entity.name)
            && any_statement(inner, |statement| {
                reads(statement, &entity.name) || statement.rest.starts_with(&entity.name)
            })
    };
    lasts
        || is_exposed
        || matches!(scope.keyword(), "module" | "submodule")
        || scope.procedures.iter().any(is_used_inside)
}

fn any_statement(scope: &Scope, test: impl Fn(&Statement) -> bool) -> bool {
    let mut found = scope.specification.iter().any(&test);
    structure::statements(&scope.body, &mut |statement| found = found || test(statement));
    found
}

/// Whether the host may read it after the region whose last line is `end`.
pub fn is_live_after(symbol: &Symbol, end: Span) -> bool {
    let (scope, name) = (&symbol.scope, symbol.entity.name.as_str());
    let is_returned = symbol.entity.has("dummy") && !symbol.entity.has("value");
    let functions = scope.body.iter().filter_map(Item::first).zip(statement_functions(scope));
    let in_function = functions.into_iter().any(|(statement, (function, dummies, _))| {
        reads(statement, name)
            && !dummies.iter().any(|dummy| dummy == name)
            && scope.symbols().entities.get(&function).is_none_or(|entity| entity.shape.is_empty())
    });
    let has_alias = any_statement(scope, |statement| {
        matches!(statement.keyword, "associate" | "selecttype") && reads(statement, name)
    });
    is_returned || in_function || has_alias || is_shared(symbol) || liveness::is_live(&outline(&scope.body, name, end))
}

/// Whether it keeps the value that it had when its procedure was entered.
pub fn is_unchanged(symbol: &Symbol) -> bool {
    let name = symbol.entity.name.as_str();
    // Any other statement that names it may pass it to a procedure. A function that changes an argument
    // which gives an array's bounds is not catered for.
    let may_assign = |statement: &Statement| match statement.keyword {
        "=" | "do" => statement.names().next() == Some(name),
        "call" | "read" | "associate" | "inquire" | "" => statement.names().any(|found| found == name),
        _ => false,
    };
    symbol.entity.has("intent(in)")
        || symbol.entity.has("parameter")
        || (symbol.entity.has("dummy") && !is_shared(symbol) && !any_statement(&symbol.scope, may_assign))
}

/// An assignment's target is not read, and neither is the index of an implied `do`.
fn reads(statement: &Statement, name: &str) -> bool {
    if !statement.rest.contains(name) {
        return false;
    }
    let tokens = statement.tokens();
    let depths: Vec<usize> = tokens::with_depths(&tokens).map(|found| found.0).collect();
    let implied_loop = |at: usize| {
        let open = depths[..at].iter().rposition(|&depth| depth < depths[at])?;
        let is_control =
            tokens[at - 1..].starts_with(&[",", name, "="]) && open > 0 && !tokens::is_name(tokens[open - 1]);
        is_control.then_some(open..=at)
    };
    let loops: Vec<_> = (1..tokens.len()).filter_map(implied_loop).collect();
    let is_target = |at: usize| at == 0 && matches!(statement.keyword, "=" | "do");
    (0..tokens.len()).any(|at| tokens[at] == name && !is_target(at) && !loops.iter().any(|inside| inside.contains(&at)))
}

fn outline(items: &[Item], name: &str, end: Span) -> Vec<Step> {
    let mut steps = Vec::new();
    for item in items {
        steps.extend(item.first().and_then(|first| first.line.label).map(|_| Step::Label));
        let last = match item {
            Item::Statement(statement) => {
                steps.extend(of_statement(statement, name));
                None
            }
            Item::Directive(directive) => {
                steps.extend(directive.evaluates(name).then_some(Step::Read));
                Some(directive.span)
            }
            Item::Block(scope) => {
                let is_read = scope.specification.iter().any(|statement| reads(statement, name));
                // A name that the block declares anew kills nothing outside it.
                steps.extend(is_read.then_some(Step::Read).into_iter().chain([Step::Loop(outline(
                    &scope.body,
                    name,
                    end,
                ))]));
                None
            }
            Item::Construct(construct) => {
                let opening = &construct.arms[0].0;
                steps.extend(construct.arms.iter().flat_map(|(opening, _)| of_statement(opening, name)));
                let arms = construct.arms.iter().map(|(_, body)| outline(body, name, end));
                let has_else =
                    construct.arms.iter().any(|(opening, _)| opening.keyword == "else") && opening.name.is_none();
                let arms = Step::Branch(arms.chain((!has_else).then(Vec::new)).collect());
                let test = (opening.keyword == "dowhile" && reads(opening, name)).then_some(Step::Read);
                // `exit` may name any construct.
                steps.push(if opening.keyword.starts_with("do") || opening.name.is_some() {
                    Step::Loop(test.into_iter().chain([arms]).collect())
                } else {
                    arms
                });
                Some(construct.last.span)
            }
        };
        steps.extend((last == Some(end)).then_some(Step::Here));
    }
    steps
}

fn of_statement(statement: &Statement, name: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = reads(statement, name).then_some(Step::Read).into_iter().collect();
    let may_jump = || {
        statement.tokens().windows(2).any(|pair| matches!(pair, ["err" | "end" | "eor", "="] | ["," | "(", "*" | "&"]))
    };
    steps.extend(match statement.keyword {
        "=" | "do" if statement.rest.strip_prefix(name).is_some_and(|rest| rest.starts_with('=')) => Some(Step::Kill),
        "exit" | "cycle" => Some(Step::Exit),
        "return" | "stop" | "errorstop" => Some(Step::Return),
        "=" | "do" => None,
        keyword if matches!(keyword, "goto" | "arithmeticif") || may_jump() => {
            Some(Step::Branch(vec![vec![Step::Goto], Vec::new()]))
        }
        _ => None,
    });
    steps.extend(statement.action.as_ref().map(|action| Step::Branch(vec![of_statement(action, name), Vec::new()])));
    steps
}
