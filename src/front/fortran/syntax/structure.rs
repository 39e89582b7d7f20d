//! Nests statements into program units and constructs.
//!
//! What is wrong with host code is for the host compiler to say.

use std::cell::OnceCell;
use std::hash::{Hash, Hasher};
use std::iter::Peekable;
use std::rc::{Rc, Weak};
use std::vec::IntoIter;

use super::declarations::{Placement, Symbols};
use super::lines::Line;
use super::statement::{Kind, Statement};
use super::tokens;
use super::words::Keyword;
use crate::diagnostic::Diagnostic;
use crate::front::directive::Directive;
use crate::front::syntax::fortran::Field;
use crate::source::Span;

/// Real programs nest a few dozen deep, and everything after this recurses.
const MOST_DEPTH: usize = 1000;

#[derive(Default)]
pub struct Scope {
    pub name: String,
    /// `None` for a main program without its `program` statement.
    pub header: Option<Statement>,
    pub parent: Weak<Scope>,
    pub specification: Vec<Statement>,
    pub body: Vec<Item>,
    /// Its own procedures, and those that it has only an interface of.
    pub procedures: Vec<Rc<Scope>>,
    pub types: Vec<Rc<Scope>>,
    pub generics: Vec<Generic>,
    /// The index of its first line.
    pub first_line: usize,
    /// The `contains` or `end` that follows its statements.
    pub body_end: Option<Line>,
    pub is_interface: bool,
    symbols: OnceCell<Symbols>,
}

pub struct Generic {
    pub name: String,
    pub members: Vec<GenericMember>,
    /// The indices of its first and last line.
    pub start: usize,
    pub end: usize,
}

/// A line that names specific procedures, or starts one.
pub struct GenericMember {
    pub line: Line,
    pub names: Vec<String>,
}

pub enum Item {
    Statement(Statement),
    Directive(Directive),
    Construct(Construct),
    Block(Rc<Scope>),
}

pub struct Construct {
    pub arms: Vec<Arm>,
    pub last: Line,
    /// It is a `do` loop whose last statement ends the loop around it too.
    pub shares_end: bool,
}

/// A scope is equal only to itself.
impl PartialEq for Scope {
    fn eq(&self, other: &Scope) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Scope {}

impl Hash for Scope {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl Scope {
    pub fn is_module(&self) -> bool {
        matches!(self.keyword(), Keyword::Module | Keyword::Submodule)
    }

    /// Of its first line.
    pub fn span(&self) -> Span {
        self.header.as_ref().map(Statement::span).unwrap_or_default()
    }

    pub fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::of(self))
    }

    pub fn keyword(&self) -> Keyword {
        self.header.as_ref().map_or(Keyword::Program, |header| header.keyword)
    }

    /// What a kernel or a device procedure contains is device code too.
    pub fn placement(&self) -> Placement {
        match self.parent.upgrade().filter(|_| !self.is_interface).map(|host| host.placement()) {
            Some(Placement::Kernel | Placement::Device) => Placement::Device,
            _ => self.symbols().placement,
        }
    }

    /// Whether the first line of its procedure has one of these words before `subroutine` or `function`.
    pub fn has_prefix(self: &Rc<Self>, words: &[&str]) -> bool {
        let procedure = self.outwards().find(|scope| scope.keyword() != Keyword::Block);
        let header =
            procedure.as_ref().and_then(|scope| scope.header.as_ref()).filter(|first| first.kind == Kind::Procedure);
        let prefixes = header.and_then(|header| header.rest.split("subroutine").next()?.split("function").next());
        let stated = prefixes.unwrap_or_default().replace("impure", "").replace("non_recursive", "");
        words.iter().any(|word| stated.contains(word))
    }

    /// The `routine` directive that is about this procedure itself.
    pub fn routine(&self) -> Option<&Directive> {
        self.routines().find(|directive| directive.subject.as_ref().is_none_or(|subject| *subject == self.name))
    }

    pub fn routines(&self) -> impl Iterator<Item = &Directive> {
        let directives = self
            .body
            .iter()
            .filter_map(|item| if let Item::Directive(directive) = item { Some(directive) } else { None });
        directives.filter(|directive| directive.kind == crate::front::directive::Kind::Routine)
    }

    /// Tells a procedure from those of other modules.
    pub fn full_name(&self) -> String {
        self.parent
            .upgrade()
            .filter(|_| !self.is_interface)
            .map_or(self.name.clone(), |host| format!("{}%{}", host.name, self.name))
    }

    /// It, and the procedures and blocks inside it.
    pub fn with_inner(self: &Rc<Self>) -> Vec<Rc<Scope>> {
        fn blocks(items: &[Item]) -> Vec<&Rc<Scope>> {
            items
                .iter()
                .flat_map(|item| match item {
                    Item::Block(scope) => vec![scope],
                    Item::Construct(construct) => {
                        construct.arms.iter().flat_map(|Arm { body, .. }| blocks(body)).collect()
                    }
                    _ => Vec::new(),
                })
                .collect()
        }
        let inner = self.procedures.iter().filter(|inner| !inner.is_interface).chain(blocks(&self.body));
        [self.clone()].into_iter().chain(inner.flat_map(Scope::with_inner)).collect()
    }

    /// It, and the scopes around it.
    pub fn outwards(self: &Rc<Self>) -> impl Iterator<Item = Rc<Scope>> + use<> {
        std::iter::successors(Some(self.clone()), |scope| scope.parent.upgrade())
    }
}

pub struct Arm {
    pub opening: Statement,
    pub body: Vec<Item>,
}

impl Construct {
    pub fn opening(&self) -> &Statement {
        &self.arms[0].opening
    }
}

impl Item {
    pub fn first(&self) -> Option<&Statement> {
        match self {
            Item::Statement(statement) => Some(statement),
            Item::Construct(construct) => Some(construct.opening()),
            Item::Block(scope) => scope.header.as_ref(),
            Item::Directive(_) => None,
        }
    }
}

/// Visits every statement of `items`, those that guards govern too.
pub fn statements<'a>(items: &'a [Item], visit: &mut impl FnMut(&'a Statement)) {
    for item in items {
        match item {
            Item::Statement(statement) => {
                std::iter::successors(Some(statement), |guard| guard.action.as_deref()).for_each(&mut *visit)
            }
            Item::Construct(construct) => {
                for Arm { opening, body } in &construct.arms {
                    visit(opening);
                    statements(body, visit);
                }
            }
            Item::Block(scope) => {
                scope.header.iter().chain(&scope.specification).for_each(&mut *visit);
                statements(&scope.body, visit);
            }
            Item::Directive(_) => {}
        }
    }
}

/// The program units, each with its lines.
pub fn units(lines: Vec<Line>, diagnostics: &mut Vec<Diagnostic>) -> Vec<(Rc<Scope>, Vec<Line>)> {
    let mut parser = Parser {
        lines: lines.clone().into_iter().peekable(),
        diagnostics,
        pending: None,
        terminals: Vec::new(),
        reached: None,
        depth: 0,
    };
    let mut units = Vec::new();
    loop {
        let first = lines.len() - parser.lines.len();
        let Some(line) = parser.lines.peek() else { return units };
        let header = Some(Statement::classify(line.clone(), true))
            .filter(|header| !line.is_directive && matches!(header.kind, Kind::Unit | Kind::Procedure));
        if header.is_some() || line.is_directive {
            parser.lines.next().filter(|line| line.is_directive).into_iter().for_each(|line| parser.stray(&line));
            if header.is_none() {
                continue;
            }
        }
        let unit = parser.unit(header, &Weak::new(), false);
        units.push((unit, lines[first..lines.len() - parser.lines.len()].to_vec()));
    }
}

struct Parser<'a> {
    lines: Peekable<IntoIter<Line>>,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// The statement that ended the last list, for whoever it belongs to.
    pending: Option<Statement>,
    /// The labels that the open `do` loops end at.
    terminals: Vec<u32>,
    /// The statement that has ended such a loop, and may end more.
    reached: Option<Line>,
    depth: usize,
}

impl Parser<'_> {
    /// Reports a directive outside any executable part, unless it may stand there.
    fn stray(&mut self, line: &Line) {
        match Directive::parse(&line.text, line.span) {
            Ok(directive) if directive.kind == crate::front::directive::Kind::Routine => {}
            Ok(directive) => self.diagnostics.push(*misplaced(directive.span)),
            Err(fault) => self.diagnostics.push(*fault),
        }
    }

    fn next_statement(&mut self) -> Option<Statement> {
        while let Some(line) = self.lines.next_if(|line| line.is_directive) {
            self.stray(&line);
        }
        Some(Statement::classify(self.lines.next()?, true))
    }

    fn unit(&mut self, header: Option<Statement>, parent: &Weak<Scope>, is_interface: bool) -> Rc<Scope> {
        let name = match &header {
            Some(header) if header.kind == Kind::Procedure => {
                header.tree().ok().and_then(|tree| tree.field(Field::Name)).map(super::terms::name).unwrap_or_default()
            }
            Some(header) => tokens::after_group(&header.rest).to_owned(),
            None => "main".to_owned(),
        };
        Rc::new_cyclic(|own| {
            let mut scope = Scope { name, header, parent: parent.clone(), is_interface, ..Scope::default() };
            scope.first_line = self.lines.peek().map_or(0, |line| line.index);
            self.depth += 1;
            loop {
                let items = self.items(&mut scope, own);
                scope.body.extend(items);
                scope.body_end = self.pending.as_ref().map(|end| end.line.clone());
                match self.pending.take().map(|end| end.kind) {
                    Some(Kind::Contains) => {
                        while let Some(header) =
                            self.next_statement().filter(|next| next.kind != Kind::EndUnit && self.depth < MOST_DEPTH)
                        {
                            scope.procedures.push(self.unit(Some(header), own, false));
                        }
                        break;
                    }
                    Some(Kind::EndUnit) | None => break,
                    Some(_) => {}
                }
            }
            self.depth -= 1;
            scope
        })
    }

    /// Reads up to a statement that does not belong to this list, and leaves that one pending.
    fn items(&mut self, scope: &mut Scope, own: &Weak<Scope>) -> Vec<Item> {
        let mut items = Vec::new();
        while self.pending.is_none() && self.reached.is_none() {
            let Some(line) = self.lines.next() else { break };
            if line.is_directive {
                match Directive::parse(&line.text, line.span) {
                    Ok(directive) => items.push(Item::Directive(directive)),
                    Err(fault) => self.diagnostics.push(*fault),
                }
                continue;
            }
            let statement = Statement::classify(line, false);
            match statement.kind {
                Kind::Unit if statement.keyword == Keyword::BlockData => {}
                Kind::Declaration | Kind::Attribute | Kind::Specification | Kind::Unit | Kind::Procedure => {
                    scope.specification.push(statement)
                }
                Kind::Interface => self.interface(&statement, scope, own),
                Kind::TypeDefinition => scope.types.push(self.type_definition(statement, own)),
                Kind::Opening if self.depth < MOST_DEPTH => self.construct(statement, &mut items, scope, own),
                Kind::Opening => {
                    self.diagnostics.push(*crate::front::too_deep(statement.span(), MOST_DEPTH, "constructs"));
                    self.lines.by_ref().for_each(drop);
                }
                Kind::Guard | Kind::Action => {
                    self.reached = statement
                        .line
                        .label
                        .filter(|label| self.terminals.contains(label))
                        .map(|_| statement.line.clone());
                    items.push(Item::Statement(statement));
                }
                Kind::Contains
                | Kind::EndUnit
                | Kind::EndInterface
                | Kind::EndType
                | Kind::Arm
                | Kind::EndConstruct => {
                    items.extend(
                        landing(&statement)
                            .filter(|_| statement.kind == Kind::EndUnit || statement.keyword == Keyword::EndDo),
                    );
                    self.pending = Some(statement);
                }
            }
        }
        items
    }

    fn construct(&mut self, opening: Statement, items: &mut Vec<Item>, scope: &mut Scope, own: &Weak<Scope>) {
        self.depth += 1;
        let (terminal, mut last) = (opening.terminal, opening.line.clone());
        self.terminals.extend(terminal);
        let mut arms = Vec::new();
        if opening.keyword == Keyword::Block {
            items.push(Item::Block(Rc::new_cyclic(|block| {
                let mut inner =
                    Scope { name: scope.name.clone(), header: Some(opening), parent: own.clone(), ..Scope::default() };
                inner.body = self.items(&mut inner, block);
                inner.body_end = self.pending.as_ref().map(|end| end.line.clone());
                inner
            })));
        } else {
            let mut next = Some(opening);
            while let Some(opening) = next {
                arms.push(Arm { opening, body: self.items(scope, own) });
                next = self.pending.take_if(|pending| pending.kind == Kind::Arm);
            }
        }
        terminal.into_iter().for_each(|_| _ = self.terminals.pop());
        let shares_end = terminal.is_some_and(|label| self.terminals.contains(&label));
        let end = self.pending.take_if(|pending| pending.kind == Kind::EndConstruct);
        last = end.as_ref().map(|end| end.line.clone()).or(self.reached.clone()).unwrap_or(last);
        self.reached = last.label.filter(|label| self.terminals.contains(label)).map(|_| last.clone());
        items.extend((!arms.is_empty()).then_some(Item::Construct(Construct { arms, last, shares_end })));
        items.extend(end.filter(|end| end.keyword != Keyword::EndDo).as_ref().and_then(landing));
        self.depth -= 1;
    }

    fn interface(&mut self, opening: &Statement, scope: &mut Scope, own: &Weak<Scope>) {
        let mut generic = Generic {
            name: tokens::generic_name(&opening.rest),
            members: Vec::new(),
            start: opening.line.index,
            end: 0,
        };
        while let Some(next) = self.next_statement().filter(|_| self.depth < MOST_DEPTH) {
            let line = next.line.clone();
            generic.end = line.index;
            match next.kind {
                Kind::EndInterface => break,
                Kind::Procedure => {
                    let procedure = self.unit(Some(next), own, true);
                    generic.members.push(GenericMember { line, names: vec![procedure.name.clone()] });
                    scope.procedures.push(procedure);
                }
                _ => generic.members.push(GenericMember { line, names: next.names().map(str::to_owned).collect() }),
            }
        }
        scope.generics.extend((!opening.rest.is_empty()).then_some(generic));
    }

    fn type_definition(&mut self, opening: Statement, own: &Weak<Scope>) -> Rc<Scope> {
        let tokens = opening.tokens();
        let name =
            tokens.get(tokens::outside(&tokens, "::").map_or(0, |at| at + 1)).copied().unwrap_or_default().to_owned();
        let lines = std::iter::from_fn(|| self.lines.next()).filter(|line| !line.is_directive);
        let specification =
            lines.map(|line| Statement::classify(line, false)).take_while(|next| next.kind != Kind::EndType).collect();
        Rc::new(Scope { name, header: Some(opening), parent: own.clone(), specification, ..Scope::default() })
    }
}

/// A `continue` that carries the label of an `end` statement.
fn landing(end: &Statement) -> Option<Item> {
    end.line
        .label
        .map(|_| Item::Statement(Statement::classify(Line { text: "continue".to_owned(), ..end.line.clone() }, false)))
}

pub fn misplaced(span: Span) -> Box<Diagnostic> {
    crate::diagnostic::error(span, "this directive stands outside the statements of any procedure")
}
