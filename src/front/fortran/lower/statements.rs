//! Fortran's statements and constructs inside a region.

use std::rc::Rc;

use super::references::{Reference, at_least_zero};
use super::types::FType;
use super::{Lowering, OpenConstruct};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::control::{self, Loop};
use crate::front::directive::{Directive, Kind, loops};
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Construct, Item, Scope};
use crate::front::fortran::syntax::terms::{Term, name};
use crate::front::fortran::syntax::tokens;
use crate::front::fortran::syntax::words::Keyword;
use crate::front::syntax::fortran::{Field, Kind as NodeKind};
use crate::ir::{BinaryOp, Expr, For, Label, Order, Stmt, StmtKind, Type, VarId, structure as jumps, visit};

impl Lowering<'_> {
    /// Gives the statement labels of a region or a procedure their meaning.
    pub fn find_labels(&mut self, items: &[Item]) {
        structure::statements(items, &mut |statement| {
            let label = statement.line.label.map(|number| (number, self.builder.vars.label()));
            self.frame_mut().labels.extend(label);
        });
    }

    /// What `items` become, apart from the current list.
    pub fn body(&mut self, items: &[Item]) -> Result<Vec<Stmt>> {
        let (mut list, mut governing): (Vec<control::Labelled>, Option<&Directive>) = (Vec::new(), None);
        for item in items {
            match item {
                Item::Directive(directive)
                    if directive.is_end && matches!(directive.kind, Kind::Loop | Kind::Atomic) => {}
                Item::Directive(directive) if directive.kind == Kind::Loop => governing = Some(directive),
                Item::Directive(directive) => {
                    loops::inner_directive(&mut self.builder, directive, &[])?;
                    governing = governing.or((directive.kind == Kind::Atomic).then_some(directive));
                }
                _ => {
                    let label = item.first().and_then(|first| self.frame().labels.get(&first.line.label?)).copied();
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

    pub fn governed_loop(&mut self, directive: &Directive, item: &Item) -> Result<Vec<Stmt>> {
        if !item.first().is_some_and(|first| first.keyword.is_loop()) {
            return Err(no_loop(directive));
        }
        let names = self.frame().construct_names.len();
        let (mut declarations, ()) = self.apart(|lowering| lowering.part_from_other_names(directive, item))?;
        let (mut stmts, ()) = self.apart(|lowering| lowering.item(item))?;
        loops::apply(self, directive, &mut stmts)?;
        self.frame_mut().construct_names.truncate(names);
        let used = visit::mentions(&stmts);
        declarations.retain(|stmt| !matches!(stmt.kind, StmtKind::Declare(var) if !used.contains(&var)));
        Ok([declarations, stmts].concat())
    }

    /// `private` concerns a name. Where an `associate` name or a dummy stands for a variable that the loop may know
    /// by another name too, it gets a variable of its own.
    fn part_from_other_names(&mut self, directive: &Directive, item: &Item) -> Result<()> {
        let header: Vec<&str> = item.first().into_iter().flat_map(Statement::names).collect();
        for name in directive.variables("private").map(|variable| variable.designator.as_str()) {
            if header.contains(&name) || tokens::name_length(name) < name.len() {
                continue;
            }
            let Ok((_, Some(shared))) = self.apart(|lowering| lowering.reference(&Term::Name(name.to_owned()))) else {
                continue;
            };
            let frame = self.frame();
            let dummies = frame
                .locals
                .iter()
                .filter(|(symbol, _)| symbol.entity.name != name)
                .filter_map(|(_, bound)| bound.as_ref());
            let mut others = dummies.chain(frame.construct_names.iter().map(|(_, bound)| bound));
            if others.any(|other| other.key() == shared.key()) && self.extents(&shared).is_ok() {
                self.hide_with_own(name, &shared)?;
            }
        }
        Ok(())
    }

    /// From here on `name` means a new variable of the type and the bounds of `model`.
    fn hide_with_own(&mut self, name: &str, model: &Reference) -> Result<Reference> {
        let extents = self.extents(model)?.into_iter().map(at_least_zero);
        let own = self.declare(name, model.ty.clone(), model.lower_bounds().into_iter().zip(extents).collect())?;
        self.frame_mut().construct_names.push((name.to_owned(), own.clone()));
        Ok(own)
    }

    fn item(&mut self, item: &Item) -> Result<()> {
        let Some(first) = item.first() else { return Ok(()) };
        self.builder.span = first.span();
        if let Item::Statement(statement) = item {
            return self.statement(statement);
        }
        let (exit, cycle) = (self.builder.vars.label(), first.keyword.is_loop().then(|| self.builder.vars.label()));
        let names = self.frame().construct_names.len();
        self.frame_mut().constructs.push(OpenConstruct { name: first.name.clone(), exit, cycle });
        let (stmts, ()) = self.apart(|lowering| match (item, cycle) {
            (Item::Construct(construct), Some(cycle)) => lowering.repeated(construct, exit, cycle),
            (Item::Construct(construct), None) => lowering.construct(construct),
            (Item::Block(scope), _) => lowering.block(scope),
            _ => Ok(()),
        })?;
        self.frame_mut().constructs.pop();
        self.frame_mut().construct_names.truncate(names);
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
                let (then, ()) = self.apart(|lowering| lowering.statement(action))?;
                self.builder.branch(condition, then, Vec::new());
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
                    .frame()
                    .constructs
                    .iter()
                    .rfind(is_meant)
                    .and_then(|open| if statement.keyword == Keyword::Exit { Some(open.exit) } else { open.cycle });
                self.leave(target, statement.keyword.spelling())
            }
            (Keyword::Return, _) if statement.rest.is_empty() => self.leave(self.frame().return_to, "return"),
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
            (Keyword::PointerAssignment, _) => Err(unsupported(span, "pointer assignment")),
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
            label.parse().ok().and_then(|number| self.frame().labels.get(&number).copied()),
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

    fn scalar_condition(&mut self, statement: &Statement) -> Result<Expr> {
        let value = self.condition_of(statement)?;
        if value.extents.is_empty() {
            Ok(value.element)
        } else {
            Err(error(statement.span(), "this condition is an array"))
        }
    }

    fn construct(&mut self, Construct { arms, .. }: &Construct) -> Result<()> {
        let (opening, body) = &arms[0];
        match opening.keyword {
            Keyword::If => self.branches(arms, &|lowering, arm| {
                (arm.keyword != Keyword::Else).then(|| lowering.scalar_condition(arm)).transpose()
            }),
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
                let selectors = associations(opening)?
                    .into_iter()
                    .map(|(name, selector)| Ok((name.clone(), lowering.associated(&name, &selector, body)?)));
                let selectors = selectors.collect::<Result<Vec<_>>>()?;
                let outer = lowering.frame().construct_names.len();
                lowering.frame_mut().construct_names.extend(selectors);
                let stmts = lowering.body(body)?;
                lowering.builder.stmts.extend(stmts);
                lowering.frame_mut().construct_names.truncate(outer);
                Ok(())
            }),
            keyword => Err(unsupported(opening.span(), format!("the `{keyword}` construct"))),
        }
    }

    /// `test` gives an arm's condition, or `None` for the arm that runs otherwise.
    fn branches<'i>(
        &mut self,
        arms: impl IntoIterator<Item = &'i (Statement, Vec<Item>)>,
        test: &dyn Fn(&mut Self, &Statement) -> Result<Option<Expr>>,
    ) -> Result<()> {
        let mut lowered = Vec::new();
        for (opening, body) in arms {
            self.builder.span = opening.span();
            lowered.push((opening.span(), self.apart(|lowering| test(lowering, opening))?, self.body(body)?));
        }
        let mut otherwise = Vec::new();
        for (span, (before, condition), then) in lowered.into_iter().rev() {
            self.builder.span = span;
            let (branch, ()) = self.apart(|lowering| {
                lowering.builder.branch(condition.unwrap_or(Expr::bool(true)), then, otherwise);
                Ok(())
            })?;
            otherwise = [before, branch].concat();
        }
        self.builder.stmts.extend(otherwise);
        Ok(())
    }

    fn select_case(&mut self, arms: &[(Statement, Vec<Item>)]) -> Result<()> {
        let opening = &arms[0].0;
        let selector = opening
            .tree()?
            .child(NodeKind::Selector)
            .and_then(|selector| Term::of(selector.named().next()?))
            .ok_or_else(|| opening.unreadable())?;
        let selector = self.scalar(&selector)?;
        let test = |lowering: &mut Self, case: &Statement| {
            if case.rest.is_empty() {
                return Ok(None);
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
            list.iter().try_fold(Expr::bool(false), |any, term| Ok(any.or(matches(term)?))).map(Some)
        };
        let (cases, default): (Vec<_>, Vec<_>) = arms[1..].iter().partition(|(case, _)| !case.rest.is_empty());
        self.branches(cases.into_iter().chain(default), &test)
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

    fn repeated(&mut self, construct: &Construct, exit: Label, cycle: Label) -> Result<()> {
        let ((opening, items), span) = (&construct.arms[0], self.builder.span);
        let body = |lowering: &mut Self| {
            lowering.loop_depth += 1;
            let body = lowering.body(items)?;
            lowering.loop_depth -= 1;
            Ok::<_, Box<_>>(jumps::block(span, cycle, body))
        };
        let stmts = match opening.keyword {
            Keyword::DoConcurrent => {
                let (mut loops, mask) = self.concurrent_header(opening)?;
                let own = self.localities(opening)?;
                let body = [own, body(self)?].concat();
                let written = visit::writes(&body);
                for counted in &mut loops {
                    self.read_once(&mut counted.first, "first", &written);
                    self.read_once(&mut counted.bound, "last", &written);
                    self.read_once(&mut counted.step, "step", &written);
                }
                let body = if mask.constant() == Some(1) { body } else { vec![Stmt::when(span, mask, body)] };
                loops.into_iter().rfold(body, |body, mut counted| {
                    counted.hints.order = Order::Independent;
                    vec![Stmt::counted(span, For { body, ..counted })]
                })
            }
            Keyword::Do if !opening.rest.is_empty() => {
                let control = opening
                    .tree()?
                    .find(&|node| node.kind == NodeKind::LoopControlExpression)
                    .and_then(|control| Term::all(control.named()))
                    .ok_or_else(|| opening.unreadable())?;
                let index = self.variable(&control[0])?;
                let index = Some(self.place(&index)?)
                    .filter(|place| place.subscripts.is_empty() && self.builder.vars[place.var].ty.is_int());
                let index =
                    index.ok_or_else(|| unsupported(span, "a loop whose index is not an integer variable"))?.var;
                let mut counted = For { label: exit, ..self.counted(index, &control[1..])? };
                counted.body = body(self)?;
                // Fortran fixes the number of iterations at the start.
                let mut written = visit::writes(&counted.body);
                if !written.insert(index) {
                    return Err(error(span, "this loop's body changes its index"));
                }
                let name = self.builder.vars[index].name.clone();
                self.read_once(&mut counted.bound, &format!("{name}_last"), &written);
                self.read_once(&mut counted.step, &format!("{name}_step"), &written);
                vec![Stmt::counted(span, counted)]
            }
            _ => {
                let (before_test, test) = self.apart(|lowering| {
                    if opening.rest.is_empty() { Ok(Expr::bool(true)) } else { lowering.scalar_condition(opening) }
                })?;
                Loop { span, label: exit, start: Vec::new(), before_test, test, body: body(self)? }
                    .lower(&mut self.builder.vars)
            }
        };
        self.builder.stmts.extend(stmts);
        Ok(())
    }

    /// A loop without a body. `control` is its first value, its bound and perhaps its step.
    fn counted(&mut self, index: VarId, control: &[Term]) -> Result<For> {
        let ty = self.builder.vars[index].ty;
        let control = control.iter().map(|term| Ok(self.scalar(term)?.to(ty))).collect::<Result<Vec<_>>>()?;
        let step = control.get(2).cloned().unwrap_or(Expr::literal(1, ty));
        if step.constant() == Some(0) {
            return Err(error(self.builder.span, "this loop's step is zero"));
        }
        let rising = step.constant().map(|step| step > 0);
        Ok(For {
            step,
            rising,
            ..For::counting(self.builder.vars.label(), index, control[0].clone(), control[1].clone(), Vec::new())
        })
    }

    /// An index that exists only inside a construct, with the `stated` type or else the one that its name has outside.
    pub fn construct_index(&mut self, name: &str, stated: Option<Type>) -> Result<VarId> {
        let outside = self
            .symbol(name)
            .ok()
            .flatten()
            .and_then(|symbol| self.symbol_type(&symbol).ok()?.value())
            .filter(|ty| ty.is_int());
        let ty = FType::Number(stated.or(outside).unwrap_or(self.default_integer()));
        let index = self.apart(|lowering| lowering.declare(name, ty, Vec::new()))?.1;
        self.frame_mut().construct_names.push((name.to_owned(), index.clone()));
        self.var(&index)
    }

    /// The loops of a `forall` or a `do concurrent`, and its mask.
    pub fn concurrent_header(&mut self, statement: &Statement) -> Result<(Vec<For>, Expr)> {
        let header = statement
            .tree()?
            .find(&|node| node.kind == NodeKind::ConcurrentHeader)
            .ok_or_else(|| statement.unreadable())?;
        let stated = header
            .field(Field::Type)
            .and_then(crate::front::fortran::syntax::terms::TypeName::of)
            .map(|ty| self.named_type(&ty))
            .transpose()?
            .and_then(|ty| ty.value());
        let mut loops = Vec::new();
        for control in header.named().filter(|child| child.kind == NodeKind::ConcurrentControl) {
            let terms = Term::all(control.named()).ok_or_else(|| statement.unreadable())?;
            let index = self.construct_index(terms[0].root().unwrap_or_default(), stated)?;
            let mut counted = self.counted(index, &terms[1..])?;
            if counted.control_reads().contains(&index) {
                let name = &self.builder.vars[index].name;
                let message = format!("the bounds of the index `{name}` use `{name}` itself");
                return Err(error(statement.span(), message).help("give the index another name"));
            }
            for control in [&mut counted.first, &mut counted.bound, &mut counted.step]
                .into_iter()
                .filter(|control| control.has_load())
            {
                *control = self.builder.snapshot("bound", control.clone());
            }
            loops.push(counted);
        }
        let mask = header
            .loose()
            .find(|child| child.kind != NodeKind::ConcurrentControl)
            .map(|mask| mask.named().next().and_then(Term::of).ok_or_else(|| statement.unreadable()))
            .transpose()?;
        match self.apart(|lowering| mask.map_or(Ok(Expr::bool(true)), |mask| lowering.scalar(&mask)))? {
            (before, mask) if before.is_empty() => Ok((loops, mask.to(Type::Bool))),
            _ => Err(unsupported(statement.span(), "a mask that calls a procedure or reduces an array")
                .help("test it with `if` inside the loop")),
        }
    }

    /// Gives each iteration its own `local` and `local_init` variables. Returns the statements that make them.
    fn localities(&mut self, statement: &Statement) -> Result<Vec<Stmt>> {
        let mut lists = Vec::new();
        statement.tree()?.walk(&mut |node| {
            lists
                .extend((node.kind == NodeKind::ConcurrentLocality && node.text().starts_with("local")).then_some(node))
        });
        let own = |lowering: &mut Self, name: String, is_initialised: bool| {
            let outer = lowering.variable(&Term::Name(name.clone()))?;
            let local = lowering.hide_with_own(&name, &outer)?;
            if is_initialised { lowering.copy_parts(&local, &outer, None) } else { Ok(()) }
        };
        let mut listed = lists
            .iter()
            .flat_map(|list| list.named().map(|variable| (name(variable), list.text().starts_with("local_init"))));
        Ok(self.apart(|lowering| listed.try_for_each(|(name, is_initialised)| own(lowering, name, is_initialised)))?.0)
    }
}

/// The names that an `associate` statement gives, with their selectors.
fn associations(statement: &Statement) -> Result<Vec<(String, Term)>> {
    let list = statement.tree()?.child(NodeKind::AssociationList).into_iter().flat_map(|list| list.named());
    list.map(|pair| Some((name(pair.field(Field::Name)?), Term::of(pair.field(Field::Selector)?)?)))
        .collect::<Option<_>>()
        .ok_or_else(|| statement.unreadable())
}

pub fn no_loop(directive: &Directive) -> Box<crate::diagnostic::Diagnostic> {
    error(directive.span, format!("`{}` must stand right before a `do` loop", directive.name))
}
