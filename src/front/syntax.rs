//! Tree-sitter's trees as owned nodes, so that the front ends can keep them without lifetimes.

use std::cell::RefCell;
use std::ops::{Deref, Range};
use std::rc::Rc;
use std::sync::LazyLock;

use tree_sitter::{Language, Parser, TreeCursor};
use tree_sitter_language::LanguageFn;

use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// Everything after the parser recurses, so deeper nesting counts as a syntax error.
const MOST_DEPTH: usize = 4000;
const TOO_DEEP: &str = "too deep";

#[derive(Clone, Copy)]
pub enum Grammar {
    C,
    Fortran,
    Directive,
}

unsafe extern "C" {
    fn tree_sitter_directive() -> *const ();
}

static LANGUAGES: LazyLock<[Language; 3]> = LazyLock::new(|| {
    // SAFETY: the function is the one that tree-sitter generated for grammars/directive.
    let directive = unsafe { LanguageFn::from_raw(tree_sitter_directive) };
    [tree_sitter_c::LANGUAGE, tree_sitter_fortran::LANGUAGE, directive].map(Language::new)
});

thread_local! {
    static PARSERS: RefCell<[Parser; 3]> = RefCell::new(LANGUAGES.each_ref().map(|language| {
        let mut parser = Parser::new();
        parser.set_language(language).expect("the grammars are built for this tree-sitter");
        parser
    }));
}

#[derive(Clone)]
pub struct Node(Rc<Content>);

pub struct Content {
    pub kind: &'static str,
    pub is_named: bool,
    pub has_error: bool,
    /// Where it starts and ends in the whole program, for looking names up.
    pub position: Range<usize>,
    pub children: Vec<Node>,
    field: Option<&'static str>,
    source: Rc<str>,
    bytes: Range<usize>,
}

/// `position` says where a byte of `text` stands in the whole program.
pub fn parse(grammar: Grammar, text: &str, position: impl Fn(usize) -> usize) -> Node {
    let tree = PARSERS.with_borrow_mut(|parsers| parsers[grammar as usize].parse(text, None));
    let tree = tree.expect("parsing is never cancelled");
    own(&mut tree.walk(), &LANGUAGES[grammar as usize], &text.into(), &position, 0)
}

fn own(
    cursor: &mut TreeCursor,
    language: &'static Language,
    source: &Rc<str>,
    position: &impl Fn(usize) -> usize,
    depth: usize,
) -> Node {
    let (node, mut children) = (cursor.node(), Vec::new());
    let field = cursor.field_id().and_then(|id| language.field_name_for_id(id.get()));
    let is_too_deep = depth > MOST_DEPTH;
    if !is_too_deep && cursor.goto_first_child() {
        loop {
            let child = cursor.node();
            if child.is_named() || !matches!(child.kind(), "(" | ")" | "{" | "}" | "[" | "]" | "," | ";") {
                children.push(own(cursor, language, source, position, depth + 1));
            }
            if !cursor.goto_next_sibling() {
                break;
            }
        }
        cursor.goto_parent();
    }
    Node(Rc::new(Content {
        kind: if is_too_deep { TOO_DEEP } else { language.node_kind_for_id(node.kind_id()).unwrap_or("ERROR") },
        is_named: node.is_named(),
        has_error: is_too_deep || node.has_error() || children.iter().any(|child| child.has_error),
        position: position(node.start_byte())..position(node.end_byte()),
        children,
        field,
        source: source.clone(),
        bytes: node.byte_range(),
    }))
}

impl Deref for Node {
    type Target = Content;

    fn deref(&self) -> &Content {
        &self.0
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Node) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Node {
    pub fn text(&self) -> &str {
        self.source.get(self.bytes.clone()).unwrap_or_default()
    }

    pub fn fields<'a>(&'a self, name: &'static str) -> impl DoubleEndedIterator<Item = &'a Node> {
        self.children.iter().filter(move |child| child.field == Some(name))
    }

    pub fn field(&self, name: &'static str) -> Option<&Node> {
        self.fields(name).next()
    }

    pub fn named(&self) -> impl DoubleEndedIterator<Item = &Node> + Clone {
        self.children.iter().filter(|child| child.is_named)
    }

    /// The named children that are no field.
    pub fn loose(&self) -> impl DoubleEndedIterator<Item = &Node> + Clone {
        self.named().filter(|child| child.field.is_none())
    }

    pub fn child(&self, kind: &str) -> Option<&Node> {
        self.children.iter().find(|child| child.kind == kind)
    }

    /// The error for a tree that has one, if that is only its depth.
    pub fn depth_fault(&self, span: Span) -> Option<Box<Diagnostic>> {
        self.find(&|node| node.kind == TOO_DEEP).map(|_| super::too_deep(span, MOST_DEPTH, "levels of syntax"))
    }

    /// Visits the node, then everything in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        self.children.iter().for_each(|child| child.walk(visit));
    }

    /// The first node, itself included, that passes `test`.
    pub fn find(&self, test: &impl Fn(&Node) -> bool) -> Option<&Node> {
        if test(self) { Some(self) } else { self.children.iter().find_map(|child| child.find(test)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_directive_grammar_parses_its_corpus() {
        let corpus = include_str!("../../grammars/directive/test/corpus/directives.txt");
        let sections: Vec<&str> = corpus
            .split("\n=")
            .flat_map(|section| section.split_once("\n---"))
            .flat_map(|(input, tree)| [input, tree])
            .collect();
        assert!(!sections.is_empty());
        let squeezed = |text: &str| text.replace(['-', ' ', '\n'], "");
        for pair in sections.chunks(2).filter(|pair| !squeezed(pair[1]).is_empty()) {
            let input = pair[0].trim_start_matches('=');
            let tree =
                PARSERS.with_borrow_mut(|parsers| parsers[Grammar::Directive as usize].parse(input, None)).unwrap();
            let without_fields: String = tree
                .root_node()
                .to_sexp()
                .split(' ')
                .filter(|word| pair[1].contains(':') || !word.ends_with(':'))
                .collect();
            assert_eq!(without_fields, squeezed(pair[1]), "{input}");
        }
    }
}
