//! C's statements and declarations inside a region.

use super::Lowering;
use super::expressions::Value;
use super::types::CType;
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::c::resolve::scopes::{Meaning, declared_name};
use crate::front::c::resolve::usage;
use crate::front::c::syntax::name;
use crate::front::control::{self, Loop};
use crate::front::directive::{Directive, Kind as DirectiveKind, loops};
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{Expr, Label, Stmt, StmtKind, structure};

impl Lowering<'_> {
    /// What `node` becomes, apart from the current list.
    pub fn body(&mut self, node: Option<&Node>) -> Result<Vec<Stmt>> {
        Ok(self.apart(|lowering| lowering.list(node))?.0)
    }

    pub fn list<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>) -> Result<()> {
        let mut list = Vec::new();
        for mut node in nodes {
            let mut labels = Vec::new();
            while node.kind == Kind::LabeledStatement && self.program().directive(node).is_none() {
                labels.extend(self.frame().labels.get(name(self.part(node, Field::Label)?)));
                node = node.loose().next_back().ok_or_else(|| self.unreadable(node))?;
            }
            match self.apart(|lowering| lowering.statement(node)) {
                Ok((stmts, ())) => list.push((labels, stmts)),
                // The attempt goes on only to find what else the next one must know.
                Err(_) if self.findings.is_attempt_outdated() && self.builder.found_jagged.is_none() => {}
                Err(fault) => return Err(fault),
            }
        }
        let stmts = control::resolve_jumps(list, self.builder.span, &mut self.builder.vars);
        self.builder.stmts.extend(stmts);
        Ok(())
    }

    fn statement(&mut self, node: &Node) -> Result<()> {
        self.builder.span = self.program().span(node);
        if let Some((directive, governed)) = self.program().directive(node) {
            return self.inner_directive(directive, governed);
        }
        match node.kind {
            Kind::CompoundStatement => self.list(node.named())?,
            Kind::ExpressionStatement => node.named().try_for_each(|expression| self.perform(expression))?,
            Kind::Declaration => self.declaration(node)?,
            Kind::TypeDefinition | Kind::StructSpecifier | Kind::UnionSpecifier | Kind::EnumSpecifier => {}
            Kind::IfStatement => {
                let condition = self.condition(self.part(node, Field::Condition)?)?;
                let then = self.body(node.field(Field::Consequence))?;
                let otherwise = self.body(node.field(Field::Alternative).and_then(|clause| clause.named().next()))?;
                self.builder.branch(condition, then, otherwise);
            }
            Kind::ForStatement | Kind::WhileStatement | Kind::DoStatement => self.repeated(node)?,
            Kind::SwitchStatement => self.switch(node)?,
            Kind::BreakStatement => self.leave(self.frame().break_to, "break")?,
            Kind::ContinueStatement => self.leave(self.frame().continue_to, "continue")?,
            Kind::GotoStatement => {
                let label = name(self.part(node, Field::Label)?);
                self.leave(self.frame().labels.get(label).copied(), &format!("goto {label}"))?;
            }
            Kind::ReturnStatement => {
                if let Some(value) = node.named().next() {
                    let value = self.value(value)?;
                    self.frame()
                        .result
                        .clone()
                        .into_iter()
                        .try_for_each(|result| self.store(&result, value.clone(), false))?;
                }
                self.leave(self.frame().return_to, "return")?;
            }
            _ => return Err(self.unreadable(node)),
        }
        Ok(())
    }

    fn leave(&mut self, target: Option<Label>, written: &str) -> Result<()> {
        let Some(target) = target else {
            let word = written.split(' ').next_back().unwrap_or(written);
            return Err(error(self.builder.span, format!("`{written}` leaves the region"))
                .at(word)
                .help("set a flag in the region, and test it afterwards"));
        };
        self.builder.push(StmtKind::Leave(target));
        Ok(())
    }

    fn inner_directive(&mut self, directive: &Directive, governed: &Node) -> Result<()> {
        let stmts = if directive.kind == DirectiveKind::Loop {
            self.governed_loop(directive, governed)?
        } else {
            self.body(Some(governed))?
        };
        if directive.kind != DirectiveKind::Loop {
            loops::inner_directive(&mut self.builder, directive, &stmts)?;
        }
        self.builder.stmts.extend(stmts);
        Ok(())
    }

    pub fn governed_loop(&mut self, directive: &Directive, governed: &Node) -> Result<Vec<Stmt>> {
        let inner = |node: &'_ Node| match node.kind {
            Kind::LabeledStatement => node.loose().next_back().cloned(),
            Kind::CompoundStatement if node.named().count() == 1 => node.named().next().cloned(),
            _ => None,
        };
        let Some(found) = std::iter::successors(Some(governed.clone()), inner)
            .find(|node| matches!(node.kind, Kind::ForStatement | Kind::WhileStatement))
        else {
            return Err(error(directive.span, format!("`{}` must stand right before a `for` loop", directive.name)));
        };
        let mut stmts = self.body(Some(governed))?;
        // The clauses may name what the loop's header declares.
        let outer = std::mem::replace(&mut self.frame_mut().directive_position, found.position.start);
        let applied = loops::apply(self, directive, &mut stmts);
        self.frame_mut().directive_position = outer;
        applied.map(|()| stmts)
    }

    fn repeated(&mut self, node: &Node) -> Result<()> {
        let (span, label, next) = (self.builder.span, self.builder.vars.label(), self.builder.vars.label());
        let (start, ()) = self.apart(|lowering| match node.field(Field::Initializer) {
            Some(declaration) if declaration.kind == Kind::Declaration => lowering.declaration(declaration),
            other => other.into_iter().try_for_each(|expression| lowering.perform(expression)),
        })?;
        let (before_test, test) = self.apart(|lowering| {
            node.field(Field::Condition).map_or(Ok(Expr::bool(true)), |test| lowering.condition(test))
        })?;
        let outer = (self.frame_mut().break_to.replace(label), self.frame_mut().continue_to.replace(next));
        let body = structure::block(span, next, self.body(node.field(Field::Body))?);
        (self.frame_mut().break_to, self.frame_mut().continue_to) = outer;
        let (advance, ()) = self
            .apart(|lowering| node.field(Field::Update).into_iter().try_for_each(|update| lowering.perform(update)))?;

        let stmts = match node.kind {
            // `do { … } while (0)` is how macros make one statement of several.
            Kind::DoStatement if test.constant() == Some(0) => {
                structure::block(span, label, [body, before_test].concat())
            }
            Kind::DoStatement => {
                let leave = Stmt::when(span, !test, vec![Stmt::new(span, StmtKind::Leave(label))]);
                vec![Stmt::new(span, StmtKind::Repeat(label, [body, before_test, vec![leave]].concat()))]
            }
            _ => Loop { span, label, start, before_test, test, body: [body, advance].concat() }
                .lower(&mut self.builder.vars),
        };
        self.builder.stmts.extend(stmts);
        Ok(())
    }

    /// GNU C's `({ …; value; })`.
    pub fn statement_expression(&mut self, node: &Node) -> Result<Value> {
        let statements: Vec<&Node> = node.named().flat_map(Node::named).collect();
        match statements.split_last() {
            Some((last, others)) if last.kind == Kind::ExpressionStatement => {
                self.list(others.iter().copied())?;
                last.named().next().map_or(Ok(Value::Void), |value| self.value(value))
            }
            _ => self.list(statements).map(|()| Value::Void),
        }
    }

    fn declaration(&mut self, node: &Node) -> Result<()> {
        for named in node.fields(Field::Declarator).filter_map(declared_name) {
            let found = self.program().scopes.declared_by(named).filter(|found| found.meaning == Meaning::Object);
            let declared = found.ok_or_else(|| self.unreadable(node))?;
            let ty = self.declared_type(declared)?;
            if declared.is_parameter || declared.has("extern") || matches!(ty, CType::Function(_)) {
                continue;
            }
            if declared.has("static") && !declared.is_constant() {
                return Err(unsupported(self.builder.span, format!("the static variable `{}`", declared.name))
                    .at(&declared.name)
                    .help("declare it at file scope"));
            }
            let initialiser = declared.initialiser.as_ref();
            let is_final = matches!(ty, CType::Pointer { .. }) && !usage::is_assigned(declared);
            let allocated = initialiser.map(|value| self.allocated(&declared.name, &ty, value)).transpose()?.flatten();
            let object = self.declare(declared, ty)?;
            match (initialiser, allocated) {
                (_, Some(first)) => self.store(&object, Value::Pointer(first), is_final)?,
                (Some(list), _) if list.kind == Kind::InitializerList || list.kind.is_string() => {
                    self.initialise(&object, list)?
                }
                (Some(value), _) => {
                    let value = self.value(value)?;
                    self.store(&object, value, is_final)?;
                }
                (None, _) => {}
            }
        }
        Ok(())
    }
}
