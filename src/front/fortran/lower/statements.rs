//! Fortran's statements and constructs inside a region.

use std::rc::Rc;

use super::frames::OpenConstruct;
use super::{Lowering, allocatables, assignments, calls, constructs, do_loops, locals, masked, output, pointers};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::control;
use crate::front::directive::{Directive, Kind, loops};
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Item, Scope};
use crate::front::fortran::syntax::tokens;
use crate::front::fortran::syntax::words::Keyword;
use crate::ir::{BinaryOp, Expr, Label, Stmt, StmtKind, structure as jumps};

impl Lowering<'_> {
    /// What `items` become, apart from the current list.
    pub(super) fn body(&mut self, items: &[Item]) -> Result<Vec<Stmt>> {
        allocatables::in_own_list(self, |lowering| rest_of_list(lowering, items))
    }
}

/// Gives the statement labels of a region or a procedure their meaning.
pub fn find_labels(lowering: &mut Lowering, items: &[Item]) {
    structure::statements(items, &mut |statement| {
        let label = statement.line.label.map(|number| (number, lowering.builder.vars.label()));
        lowering.frames.top_mut().labels.extend(label);
    });
}

/// Of a procedure or a kernel.
pub fn statements_of(lowering: &mut Lowering, procedure: &Rc<Scope>) -> Result<Vec<Stmt>> {
    allocatables::in_own_list(lowering, |lowering| statements_in_this_list(lowering, procedure))
}

pub fn statements_in_this_list(lowering: &mut Lowering, procedure: &Rc<Scope>) -> Result<Vec<Stmt>> {
    let end = lowering.builder.vars.label();
    lowering.frames.top_mut().return_to = Some(end);
    find_labels(lowering, &procedure.body);
    let items = lowering.library.after_statement_functions(procedure);
    let mut inner = Vec::new();
    for scope in procedure.procedures.iter().filter(|inner| !inner.is_interface) {
        let mut note = |statement| inner.push((scope.clone(), statement));
        scope.specification.iter().for_each(&mut note);
        structure::statements(&scope.body, &mut note);
    }
    structure::statements(&procedure.body[..procedure.body.len() - items.len()], &mut |function| {
        inner.push((procedure.clone(), function))
    });
    locals::declare_shared_locals(lowering, procedure, &inner);
    Ok(jumps::block(procedure.span(), end, rest_of_list(lowering, items)?))
}

fn rest_of_list(lowering: &mut Lowering, items: &[Item]) -> Result<Vec<Stmt>> {
    let (mut list, mut governing): (Vec<control::Labelled>, Option<&Directive>) = (Vec::new(), None);
    for (at, item) in items.iter().enumerate() {
        match item {
            Item::Directive(directive) if directive.is_end && matches!(directive.kind, Kind::Loop | Kind::Atomic) => {}
            Item::Directive(directive) if directive.kind == Kind::Loop => governing = Some(directive),
            Item::Directive(directive) => {
                loops::inner_directive(&mut lowering.builder, directive, &[])?;
                governing = governing.or((directive.kind == Kind::Atomic).then_some(directive));
            }
            _ if governing.is_none()
                && lowering.frames.top().labels.is_empty()
                && allocatables::may_give_storage(lowering, item) =>
            {
                let rest = |lowering: &mut Lowering| {
                    rest_of_list(lowering, &items[at + 1..]).map(|stmts| lowering.builder.stmts.extend(stmts))
                };
                list.push((Vec::new(), lowering.apart(|lowering| allocatables::with_storage(lowering, item, rest))?.0));
                break;
            }
            _ => {
                let label =
                    item.first().and_then(|first| lowering.frames.top().labels.get(&first.line.label?)).copied();
                let stmts = match governing.take() {
                    Some(directive) if directive.kind == Kind::Loop => {
                        do_loops::governed_loop(lowering, directive, item)?
                    }
                    directive => {
                        let (stmts, ()) = lowering.apart(|lowering| lower_item(lowering, item))?;
                        directive
                            .into_iter()
                            .try_for_each(|atomic| loops::inner_directive(&mut lowering.builder, atomic, &stmts))?;
                        stmts
                    }
                };
                list.push((label.into_iter().collect(), stmts));
            }
        }
    }
    governing.map_or(Ok(control::resolve_jumps(list, lowering.builder.span, &mut lowering.builder.vars)), |directive| {
        Err(no_loop(directive))
    })
}

pub fn lower_item(lowering: &mut Lowering, item: &Item) -> Result<()> {
    let Some(first) = item.first() else { return Ok(()) };
    lowering.builder.span = first.span();
    if let Item::Statement(statement) = item {
        return lower_statement(lowering, statement);
    }
    let (exit, cycle) = (lowering.builder.vars.label(), first.keyword.is_loop().then(|| lowering.builder.vars.label()));
    let names = lowering.frames.top().construct_names.len();
    lowering.frames.top_mut().constructs.push(OpenConstruct { name: first.name.clone(), exit, cycle, index: None });
    let (stmts, ()) = lowering.apart(|lowering| match (item, cycle) {
        (Item::Construct(construct), Some(cycle)) => do_loops::loop_construct(lowering, construct, exit, cycle),
        (Item::Construct(construct), None) => constructs::lower_construct(lowering, construct),
        (Item::Block(scope), _) => constructs::block_construct(lowering, scope),
        _ => Ok(()),
    })?;
    lowering.frames.top_mut().constructs.pop();
    lowering.frames.top_mut().construct_names.truncate(names);
    lowering.builder.stmts.extend(if cycle.is_some() { stmts } else { jumps::block(first.span(), exit, stmts) });
    Ok(())
}

fn lower_statement(lowering: &mut Lowering, statement: &Statement) -> Result<()> {
    let span = statement.span();
    match (statement.keyword, &statement.action) {
        (Keyword::Assignment, _) => assignments::assignment(lowering, statement, None),
        (Keyword::Continue, _) => Ok(()),
        (Keyword::Stop | Keyword::ErrorStop, _) => output::stop_statement(lowering, statement),
        (Keyword::Print | Keyword::Write, _) => output::print_statement(lowering, statement),
        (Keyword::Call, _) => calls::call_statement(lowering, statement),
        (Keyword::Where, Some(_)) => masked::masked_statement(lowering, statement, None),
        (Keyword::Forall, Some(action)) => masked::forall(lowering, statement, &[action]),
        (Keyword::If, Some(action)) => {
            let condition = scalar_condition(lowering, statement)?;
            if condition.constant() != Some(0) {
                let (then, ()) = allocatables::in_own_list(lowering, |lowering| {
                    lowering.apart(|lowering| lower_statement(lowering, action))
                })?;
                lowering.builder.branch(condition, then, Vec::new());
            }
            Ok(())
        }
        (Keyword::Exit | Keyword::Cycle, _) => {
            let is_meant = |open: &&OpenConstruct| {
                if statement.rest.is_empty() {
                    open.cycle.is_some()
                } else {
                    open.name.as_ref() == Some(&statement.rest)
                }
            };
            let target = lowering
                .frames
                .top()
                .constructs
                .iter()
                .rfind(is_meant)
                .and_then(|open| if statement.keyword == Keyword::Exit { Some(open.exit) } else { open.cycle });
            leave_to(lowering, target, statement.keyword.spelling())
        }
        (Keyword::Return, _) if statement.rest.is_empty() => {
            leave_to(lowering, lowering.frames.top().return_to, "return")
        }
        (Keyword::GoTo, _) if !statement.rest.starts_with('(') => go_to(lowering, &statement.rest),
        (Keyword::GoTo, _) => {
            let (labels, selector) = tokens::split_group(&statement.rest);
            let selector = lowering.expression(selector.trim_start_matches(','))?;
            let tests = (1..).map(|at| Expr::binary(BinaryOp::Eq, selector.clone(), Expr::int(at)));
            branch_to(lowering, tests.zip(labels.trim_matches(['(', ')']).split(',')))
        }
        (Keyword::ArithmeticIf, _) => {
            let (selector, labels) = tokens::split_group(&statement.rest);
            let selector = lowering.expression(selector)?;
            let tests = [BinaryOp::Lt, BinaryOp::Eq].map(|op| Expr::binary(op, selector.clone(), Expr::int(0)));
            branch_to(lowering, tests.into_iter().chain([Expr::bool(true)]).zip(labels.split(',')))
        }
        (Keyword::PointerAssignment, _) => pointers::pointer_assignment(lowering, statement),
        (Keyword::Allocate, _) => allocatables::allocate(lowering, statement),
        (Keyword::Deallocate, _) => allocatables::deallocate(lowering, statement),
        (Keyword::Nullify, _) => pointers::nullify(lowering, statement),
        (Keyword::Unknown, _) => Err(statement.unreadable()),
        (keyword, _) => Err(unsupported(span, format!("the `{keyword}` statement")).at(keyword.spelling())),
    }
}

fn branch_to<'l>(lowering: &mut Lowering, ways: impl Iterator<Item = (Expr, &'l str)>) -> Result<()> {
    for (test, label) in ways {
        let (jump, ()) = lowering.apart(|lowering| go_to(lowering, label))?;
        lowering.builder.branch(test, jump, Vec::new());
    }
    Ok(())
}

fn go_to(lowering: &mut Lowering, label: &str) -> Result<()> {
    leave_to(
        lowering,
        label.parse().ok().and_then(|number| lowering.frames.top().labels.get(&number).copied()),
        &format!("go to {label}"),
    )
}

fn leave_to(lowering: &mut Lowering, target: Option<Label>, written: &str) -> Result<()> {
    let target = target.ok_or_else(|| {
        error(lowering.builder.span, format!("`{written}` leaves the region"))
            .help("set a flag in the region, and test it afterwards")
    })?;
    lowering.builder.push(StmtKind::Leave(target));
    Ok(())
}

pub fn scalar_condition(lowering: &mut Lowering, statement: &Statement) -> Result<Expr> {
    let value = assignments::condition_of(lowering, statement)?;
    if value.extents.is_empty() {
        Ok(value.element)
    } else {
        Err(error(statement.span(), "this condition is an array"))
    }
}

pub fn no_loop(directive: &Directive) -> Box<crate::diagnostic::Diagnostic> {
    error(directive.span, format!("`{}` must stand right before a `do` loop", directive.name))
}
