//! Which declaration a name refers to at each place. Types are worked out later, and only when needed.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::uses::{Use, Uses};
use crate::front::c::syntax::name;
use crate::front::syntax::c::{Field, Kind, Node};

#[derive(Clone)]
pub struct Declared {
    pub name: String,
    pub meaning: Meaning,
    /// The node that holds the specifiers; for a tag or an enumerator, the body.
    pub declaration: Node,
    pub declarator: Node,
    pub initialiser: Option<Node>,
    /// The definition that it stands in. `None` at file scope.
    pub function: Option<Rc<Function>>,
    pub is_parameter: bool,
    visible: Range<usize>,
}

pub struct Function {
    pub definition: Node,
    uses: OnceCell<Uses>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// A variable or a function.
    Object,
    Typedef,
    Enumerator,
    Tag,
    /// It occurs in a declaration that did not parse.
    Unreadable,
}

#[derive(Default)]
pub struct Scopes {
    /// In the order of their starts. A tag's key is `struct name`.
    by_name: HashMap<String, Vec<Rc<Declared>>>,
    definitions: HashMap<String, Rc<Declared>>,
    parameters: HashMap<usize, Vec<Rc<Declared>>>,
}

/// The declarator inside this one.
pub fn inner_declarator(node: &Node) -> Option<&Node> {
    node.field(Field::Declarator).or_else(|| node.named().next().filter(|_| node.kind.is_parenthesized_declarator()))
}

pub fn declared_name(declarator: &Node) -> Option<&Node> {
    std::iter::successors(Some(declarator), |node| inner_declarator(node)).last().filter(|node| node.kind.is_name())
}

impl Declared {
    /// Whether the declaration has this storage class or qualifier.
    pub fn has(&self, word: &str) -> bool {
        self.declaration.loose().any(|specifier| specifier.text() == word)
    }

    /// `None` at file scope, and for a name that its function never uses.
    pub(super) fn uses(&self) -> Option<&Use> {
        let function = self.function.as_ref()?;
        function.uses.get_or_init(|| Uses::of(&function.definition)).get(&self.name)
    }

    pub fn is_function(&self) -> bool {
        let declarators = std::iter::successors(Some(&self.declarator), |node| inner_declarator(node));
        let nearest =
            declarators.filter(|node| !node.kind.is_name() && !node.kind.is_parenthesized_declarator()).last();
        !self.is_parameter && nearest.is_some_and(|node| node.kind == Kind::FunctionDeclarator)
    }

    /// Whether the variable itself is `const`, and not only what it points at.
    pub fn is_constant(&self) -> bool {
        let declarators = std::iter::successors(Some(&self.declarator), |node| inner_declarator(node));
        let qualified = declarators.filter(|node| node.kind == Kind::PointerDeclarator).last();
        qualified.unwrap_or(&self.declaration).loose().any(|qualifier| qualifier.text() == "const")
    }

    /// Whether another declaration of the name may mean the same thing.
    pub fn has_linkage(&self) -> bool {
        self.function.is_none() || self.has("extern") || self.is_function()
    }

    /// The same variable, for a file that knows it by another `name`.
    pub fn at_file_scope_as(&self, name: String) -> Declared {
        Declared { name, function: None, ..self.clone() }
    }

    /// Whether it lives beyond one call of its function.
    pub fn is_static(&self) -> bool {
        self.function.is_none() || self.has("static") || self.has("extern")
    }
}

impl Scopes {
    pub fn of(items: &[Node]) -> Scopes {
        let mut scopes = Scopes::default();
        items.iter().for_each(|item| scopes.visit(item, usize::MAX, None));
        scopes
            .by_name
            .values_mut()
            .for_each(|declarations| declarations.sort_by_key(|declared| declared.visible.start));
        scopes
    }

    pub fn lookup(&self, name: &str, position: usize) -> Option<&Rc<Declared>> {
        let declarations = self.by_name.get(name)?;
        let before = declarations.partition_point(|declared| declared.visible.start <= position);
        declarations[..before].iter().rfind(|declared| declared.visible.contains(&position))
    }

    /// The declaration whose declarator holds the identifier `named`.
    pub fn declared_by(&self, named: &Node) -> Option<&Rc<Declared>> {
        let declarations = self.by_name.get(name(named))?;
        let after = declarations.partition_point(|declared| declared.visible.start <= named.position.start);
        declarations.get(after).filter(|declared| declared.declarator.position.contains(&named.position.start))
    }

    /// A structure may be completed after a pointer to it is declared.
    pub fn tag(&self, name: &str, position: usize) -> Option<&Rc<Declared>> {
        let key = format!("struct {name}");
        self.lookup(&key, position)
            .or_else(|| self.by_name.get(&key)?.iter().find(|declared| declared.visible.start > position))
    }

    pub fn at_file_scope(&self, name: &str) -> Option<&Rc<Declared>> {
        self.lookup(name, usize::MAX - 1)
    }

    pub fn definition(&self, name: &str) -> Option<&Rc<Declared>> {
        self.definitions.get(name)
    }

    /// Whether the file has a `static` of that name at file scope. Later declarations need not repeat the word.
    pub fn is_internal(&self, name: &str) -> bool {
        self.by_name
            .get(name)
            .into_iter()
            .flatten()
            .any(|declared| declared.function.is_none() && declared.has("static"))
    }

    /// Whether other files can name it too.
    pub fn is_external(&self, declared: &Declared) -> bool {
        declared.has_linkage() && !self.is_internal(&declared.name)
    }

    pub fn parameters(&self, definition: &Node) -> &[Rc<Declared>] {
        self.parameters.get(&definition.position.start).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, declared: Declared) -> Rc<Declared> {
        let declared = Rc::new(declared);
        self.by_name.entry(declared.name.clone()).or_default().push(declared.clone());
        declared
    }

    /// `end` is where the scope around `node` ends.
    fn visit(&mut self, node: &Node, end: usize, function: Option<&Rc<Function>>) {
        let new = |meaning, name: String, declaration: &Node, declarator: &Node, start: usize| Declared {
            name,
            meaning,
            declaration: declaration.clone(),
            declarator: declarator.clone(),
            initialiser: None,
            function: function.cloned(),
            is_parameter: false,
            visible: start..end,
        };
        match node.kind {
            Kind::Error | Kind::Declaration | Kind::TypeDefinition if node.has_error => node.walk(&mut |part| {
                if part.kind.is_name()
                    && !part.text().starts_with("$$")
                    && (function.is_some() || self.lookup(name(part), end - 1).is_none())
                {
                    self.add(new(Meaning::Unreadable, name(part).to_owned(), node, part, node.position.start));
                }
            }),
            Kind::FunctionDefinition => self.function(node, end),
            Kind::Declaration | Kind::TypeDefinition => {
                node.children.iter().for_each(|child| self.visit(child, end, function));
                for whole in node.fields(Field::Declarator) {
                    let declarator = if whole.kind == Kind::InitDeclarator {
                        whole.field(Field::Declarator).unwrap_or(whole)
                    } else {
                        whole
                    };
                    let Some(named) = declared_name(declarator) else { continue };
                    let meaning = if node.kind == Kind::Declaration { Meaning::Object } else { Meaning::Typedef };
                    let declared = new(meaning, name(named).to_owned(), node, declarator, declarator.position.end);
                    let is_parameter = declared.has("auto");
                    let declared = self.add(Declared {
                        initialiser: whole.field(Field::Value).cloned(),
                        is_parameter,
                        ..declared
                    });
                    let parameters = function
                        .filter(|_| is_parameter)
                        .and_then(|function| self.parameters.get_mut(&function.definition.position.start));
                    parameters
                        .into_iter()
                        .flatten()
                        .filter(|old| old.name == declared.name)
                        .for_each(|old| *old = declared.clone());
                }
            }
            Kind::StructSpecifier | Kind::UnionSpecifier | Kind::EnumSpecifier => {
                let Some(body) = node.field(Field::Body) else { return };
                if let Some(tag) = node.field(Field::Name) {
                    self.add(new(Meaning::Tag, format!("struct {}", name(tag)), body, node, node.position.start));
                }
                for enumerator in body.named().filter(|child| child.kind == Kind::Enumerator) {
                    let Some(named) = enumerator.field(Field::Name) else { continue };
                    self.add(new(
                        Meaning::Enumerator,
                        name(named).to_owned(),
                        body,
                        enumerator,
                        enumerator.position.end,
                    ));
                }
                self.visit(body, end, function);
            }
            Kind::CompoundStatement | Kind::ForStatement => {
                node.children.iter().for_each(|child| self.visit(child, node.position.end, function))
            }
            _ => node.children.iter().for_each(|child| self.visit(child, end, function)),
        }
    }

    fn function(&mut self, node: &Node, end: usize) {
        let (Some(declarator), Some(body)) = (node.field(Field::Declarator), node.field(Field::Body)) else { return };
        let Some(named) = declared_name(declarator) else { return };
        let new = |named: &Node, declaration: &Node, declarator: &Node, function: Option<&Rc<Function>>| Declared {
            name: name(named).to_owned(),
            meaning: Meaning::Object,
            declaration: declaration.clone(),
            declarator: declarator.clone(),
            initialiser: None,
            function: function.cloned(),
            is_parameter: function.is_some(),
            visible: if function.is_some() {
                declarator.position.end..node.position.end
            } else {
                named.position.end..end
            },
        };
        node.field(Field::Type).into_iter().for_each(|specifier| self.visit(specifier, end, None));
        let defined = self.add(new(named, node, declarator, None));
        self.definitions.insert(defined.name.clone(), defined);

        let function = Rc::new(Function { definition: node.clone(), uses: OnceCell::new() });
        let list = std::iter::successors(Some(declarator), |node| inner_declarator(node))
            .filter_map(|node| node.field(Field::Parameters))
            .last();
        let parameters = list.into_iter().flat_map(Node::named).filter_map(|parameter| {
            let declarator = parameter.field(Field::Declarator)?;
            Some(self.add(new(declared_name(declarator)?, parameter, declarator, Some(&function))))
        });
        let parameters = parameters.collect();
        self.parameters.insert(node.position.start, parameters);
        self.visit(body, end, Some(&function));
    }
}
