//! Fortran's statements and constructs inside a region.

use std::rc::Rc;

use super::Lowering;
use super::frames::{ConstructName, OpenConstruct};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::control;
use crate::front::directive::{Directive, Kind, loops};
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Arm, Construct, Item, Scope};
use crate::front::fortran::syntax::terms::{Selector, Term};
use crate::front::fortran::syntax::tokens;
use crate::front::fortran::syntax::words::Keyword;
use crate::front::syntax::fortran::Kind as NodeKind;
use crate::ir::{BinaryOp, Expr, Label, Stmt, StmtKind, structure as jumps};

impl Lowering<'_> {
    /// Gives the statement labels of a region or a procedure their meaning.
    pub(super) fn find_labels(&mut self, items: &[Item]) {
        structure::statements(items, &mut |statement| {
            let label = statement.line.label.map(|number| (number, self.builder.vars.label()));
            self.frames.top_mut().labels.extend(label);
        });
    }

    /// Of a procedure or a kernel.
    pub(super) fn statements_of(&mut self, procedure: &Rc<Scope>) -> Result<Vec<Stmt>> {
        self.in_own_list(|lowering| lowering.statements_in_this_list(procedure))
    }

    pub(super) fn statements_in_this_list(&mut self, procedure: &Rc<Scope>) -> Result<Vec<Stmt>> {
        let end = self.builder.vars.label();
        self.frames.top_mut().return_to = Some(end);
        self.find_labels(&procedure.body);
        let items = self.library.after_statement_functions(procedure);
        let mut inner = Vec::new();
        for scope in procedure.procedures.iter().filter(|inner| !inner.is_interface) {
            let mut note = |statement| inner.push((scope.clone(), statement));
            scope.specification.iter().for_each(&mut note);
            structure::statements(&scope.body, &mut note);
        }
        structure::statements(&procedure.body[..procedure.body.len() - items.len()], &mut |function| {
            inner.push((procedure.clone(), function))
        });
        self.declare_shared_locals(procedure, &inner);
        Ok(jumps::block(procedure.span(), end, self.rest_of_list(items)?))
    }

    /// What `items` become, apart from the current list.
    pub(super) fn body(&mut self, items: &[Item]) -> Result<Vec<Stmt>> {
        self.in_own_list(|lowering| lowering.rest_of_list(items))
    }

    fn rest_of_list(&mut self, items: &[Item]) -> Result<Vec<Stmt>> {
        let (mut list, mut governing): (Vec<control::Labelled>, Option<&Directive>) = (Vec::new(), None);
        for (at, item) in items.iter().enumerate() {
            match item {
                Item::Directive(directive)
                    if directive.is_end && matches!(directive.kind, Kind::Loop | Kind::Atomic) => {}
                Item::Directive(directive) if directive.kind == Kind::Loop => governing = Some(directive),
                Item::Directive(directive) => {
                    loops::inner_directive(&mut self.builder, directive, &[])?;
                    governing = governing.or((directive.kind == Kind::Atomic).then_some(directive));
                }
                _ if governing.is_none() && self.frames.top().labels.is_empty() && self.may_give_storage(item) => {
                    let rest = |lowering: &mut Self| {
                        lowering.rest_of_list(&items[at + 1..]).map(|stmts| lowering.builder.stmts.extend(stmts))
                    };
                    list.push((Vec::new(), self.apart(|lowering| lowering.with_storage(item, rest))?.0));
                    break;
                }
                _ => {
                    let label =
                        item.first().and_then(|first| self.frames.top().labels.get(&first.line.label?)).copied();
                    let stmts = match governing.take() {
                        Some(directive) if directive.kind == Kind::Loop => self.governed_loop(directive, item)?,
                        directive => {
                            let (stmts, ()) = self.apart(|lowering| lowering.item(item))?;
                            directive
                                .into_iter()
                                .try_for_each(|atomic| loops::inner_directive(&mut self.builder, atomic, &stmts))?;
                            stmts
                        }
                    };
                    list.push((label.into_iter().collect(), stmts));
                }
            }
        }
        governing.map_or(Ok(control::resolve_jumps(list, self.builder.span, &mut self.builder.vars)), |directive| {
            Err(no_loop(directive))
        })
    }

    pub(super) fn item(&mut self, item: &Item) -> Result<()> {
        let Some(first) = item.first() else { return Ok(()) };
        self.builder.span = first.span();
        if let Item::Statement(statement) = item {
            return self.statement(statement);
        }
        let (exit, cycle) = (self.builder.vars.label(), first.keyword.is_loop().then(|| self.builder.vars.label()));
        let names = self.frames.top().construct_names.len();
        self.frames.top_mut().constructs.push(OpenConstruct { name: first.name.clone(), exit, cycle, index: None });
        let (stmts, ()) = self.apart(|lowering| match (item, cycle) {
            (Item::Construct(construct), Some(cycle)) => lowering.repeated(construct, exit, cycle),
            (Item::Construct(construct), None) => lowering.construct(construct),
            (Item::Block(scope), _) => lowering.block(scope),
            _ => Ok(()),
        })?;
        self.frames.top_mut().constructs.pop();
        self.frames.top_mut().construct_names.truncate(names);
        self.builder.stmts.extend(if cycle.is_some() { stmts } else { jumps::block(first.span(), exit, stmts) });
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        let span = statement.span();
        match (statement.keyword, &statement.action) {
            (Keyword::Assignment, _) => self.assignment(statement, None),
            (Keyword::Continue, _) => Ok(()),
            (Keyword::Stop | Keyword::ErrorStop, _) => self.stop(statement),
            (Keyword::Print | Keyword::Write, _) => self.print(statement),
            (Keyword::Call, _) => self.call(statement),
            (Keyword::Where, Some(_)) => self.masked_statement(statement, None),
            (Keyword::Forall, Some(action)) => self.forall(statement, &[action]),
            (Keyword::If, Some(action)) => {
                let condition = self.scalar_condition(statement)?;
                if condition.constant() != Some(0) {
                    let (then, ()) =
                        self.in_own_list(|lowering| lowering.apart(|lowering| lowering.statement(action)))?;
                    self.builder.branch(condition, then, Vec::new());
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
                let target = self
                    .frames
                    .top()
                    .constructs
                    .iter()
                    .rfind(is_meant)
                    .and_then(|open| if statement.keyword == Keyword::Exit { Some(open.exit) } else { open.cycle });
                self.leave(target, statement.keyword.spelling())
            }
            (Keyword::Return, _) if statement.rest.is_empty() => self.leave(self.frames.top().return_to, "return"),
            (Keyword::GoTo, _) if !statement.rest.starts_with('(') => self.go_to(&statement.rest),
            (Keyword::GoTo, _) => {
                let (labels, selector) = tokens::split_group(&statement.rest);
                let selector = self.expression(selector.trim_start_matches(','))?;
                let tests = (1..).map(|at| Expr::binary(BinaryOp::Eq, selector.clone(), Expr::int(at)));
                self.branch_to(tests.zip(labels.trim_matches(['(', ')']).split(',')))
            }
            (Keyword::ArithmeticIf, _) => {
                let (selector, labels) = tokens::split_group(&statement.rest);
                let selector = self.expression(selector)?;
                let tests = [BinaryOp::Lt, BinaryOp::Eq].map(|op| Expr::binary(op, selector.clone(), Expr::int(0)));
                self.branch_to(tests.into_iter().chain([Expr::bool(true)]).zip(labels.split(',')))
            }
            (Keyword::PointerAssignment, _) => self.pointer_assignment(statement),
            (Keyword::Allocate, _) => self.allocate(statement),
            (Keyword::Deallocate, _) => self.deallocate(statement),
            (Keyword::Nullify, _) => self.nullify(statement),
            (Keyword::Unknown, _) => Err(statement.unreadable()),
            (keyword, _) => Err(unsupported(span, format!("the `{keyword}` statement")).at(keyword.spelling())),
        }
    }

    fn branch_to<'l>(&mut self, ways: impl Iterator<Item = (Expr, &'l str)>) -> Result<()> {
        for (test, label) in ways {
            let (jump, ()) = self.apart(|lowering| lowering.go_to(label))?;
            self.builder.branch(test, jump, Vec::new());
        }
        Ok(())
    }

    fn go_to(&mut self, label: &str) -> Result<()> {
        self.leave(
            label.parse().ok().and_then(|number| self.frames.top().labels.get(&number).copied()),
            &format!("go to {label}"),
        )
    }

    fn leave(&mut self, target: Option<Label>, written: &str) -> Result<()> {
        let target = target.ok_or_else(|| {
            error(self.builder.span, format!("`{written}` leaves the region"))
                .help("set a flag in the region, and test it afterwards")
        })?;
        self.builder.push(StmtKind::Leave(target));
        Ok(())
    }

    pub(super) fn scalar_condition(&mut self, statement: &Statement) -> Result<Expr> {
        let value = self.condition_of(statement)?;
        if value.extents.is_empty() {
            Ok(value.element)
        } else {
            Err(error(statement.span(), "this condition is an array"))
        }
    }

    fn construct(&mut self, Construct { arms, .. }: &Construct) -> Result<()> {
        let Arm { opening, body } = &arms[0];
        match opening.keyword {
            Keyword::If => self.branches(arms.iter().map(|arm| (&arm.opening, arm)), &|lowering, opening| {
                if opening.keyword == Keyword::Else { Ok(Expr::bool(true)) } else { lowering.scalar_condition(opening) }
            }),
            Keyword::SelectType => self.select_type(arms),
            Keyword::SelectCase => self.select_case(arms),
            Keyword::Where => self.masked(arms, None),
            Keyword::Forall => {
                let plain = |item: &'_ Item| matches!(item, Item::Statement(_));
                let statements: Vec<&Statement> = body.iter().filter_map(Item::first).collect();
                body.iter()
                    .all(plain)
                    .then_some(())
                    .ok_or_else(|| unsupported(opening.span(), "a construct inside `forall`"))?;
                self.forall(opening, &statements)
            }
            Keyword::Associate => self.keeping_bounds(|lowering| {
                let named = |Selector { name, term }| {
                    Ok(ConstructName { variable: lowering.associated(&name, &term, body)?, name })
                };
                let selectors = Selector::all_in(opening).into_iter().map(named).collect::<Result<Vec<_>>>()?;
                let outer = lowering.frames.top().construct_names.len();
                lowering.frames.top_mut().construct_names.extend(selectors);
                let stmts = lowering.body(body)?;
                lowering.builder.stmts.extend(stmts);
                lowering.frames.top_mut().construct_names.truncate(outer);
                Ok(())
            }),
            keyword => Err(unsupported(opening.span(), format!("the `{keyword}` construct"))),
        }
    }

    /// `test` gives an arm's condition from what comes with the arm. One that can never run may hold anything.
    pub(super) fn branches<'i, T>(
        &mut self,
        arms: impl Iterator<Item = (T, &'i Arm)>,
        test: &dyn Fn(&mut Self, T) -> Result<Expr>,
    ) -> Result<()> {
        let mut lowered = Vec::new();
        for (subject, Arm { opening, body }) in arms {
            self.builder.span = opening.span();
            let (before, condition) = self.apart(|lowering| test(lowering, subject))?;
            let holds = condition.constant().map(|value| value != 0);
            let then = if holds == Some(false) { Vec::new() } else { self.body(body)? };
            lowered.push((opening.span(), before, condition, then));
            if holds == Some(true) {
                break;
            }
        }
        let mut otherwise = Vec::new();
        for (span, before, condition, then) in lowered.into_iter().rev() {
            self.builder.span = span;
            let (branch, ()) = self.apart(|lowering| {
                lowering.builder.branch(condition, then, otherwise);
                Ok(())
            })?;
            otherwise = [before, branch].concat();
        }
        self.builder.stmts.extend(otherwise);
        Ok(())
    }

    fn select_case(&mut self, arms: &[Arm]) -> Result<()> {
        let opening = &arms[0].opening;
        let selector = opening
            .tree()?
            .child(NodeKind::Selector)
            .and_then(|selector| Term::of(selector.named().next()?))
            .ok_or_else(|| opening.unreadable())?;
        let selector = self.scalar(&selector)?;
        let test = |lowering: &mut Self, case: &Statement| {
            if case.rest.is_empty() {
                return Ok(Expr::bool(true));
            }
            let list = case
                .tree()?
                .find(&|node| node.kind == NodeKind::CaseValueRangeList)
                .and_then(|list| Term::all(list.named()))
                .ok_or_else(|| case.unreadable())?;
            let mut compare = |op, term: Option<&Term>| {
                term.map_or(Ok(Expr::bool(true)), |term| {
                    lowering.scalar(term).map(|value| Expr::binary(op, selector.clone(), value))
                })
            };
            let mut matches = |term: &Term| match term {
                Term::Range(range) => {
                    Ok(compare(BinaryOp::Ge, range[0].as_ref())?.and(compare(BinaryOp::Le, range[1].as_ref())?))
                }
                _ => compare(BinaryOp::Eq, Some(term)),
            };
            list.iter().try_fold(Expr::bool(false), |any, term| Ok(any.or(matches(term)?)))
        };
        let (cases, default): (Vec<_>, Vec<_>) = arms[1..].iter().partition(|arm| !arm.opening.rest.is_empty());
        self.branches(cases.into_iter().chain(default).map(|arm| (&arm.opening, arm)), &test)
    }

    fn block(&mut self, scope: &Rc<Scope>) -> Result<()> {
        let library = self.library;
        let lower = |lowering: &mut Self| {
            let (declarations, ()) = lowering.apart(|lowering| lowering.declare_locals(scope, true))?;
            let stmts = lowering.body(&scope.body)?;
            lowering.require_nothing_saved(scope, &stmts)?;
            let whole = lowering.initialised(scope, declarations, stmts)?;
            lowering.builder.stmts.extend(whole);
            Ok(())
        };
        self.entered(scope, |name| library.declares(scope, name), |lowering| lowering.keeping_bounds(lower))
    }
}

pub fn no_loop(directive: &Directive) -> Box<crate::diagnostic::Diagnostic> {
    error(directive.span, format!("`{}` must stand right before a `do` loop", directive.name))
}
