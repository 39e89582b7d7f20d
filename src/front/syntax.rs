//! Tree-sitter's trees as owned nodes, so that the front ends can keep them without lifetimes.
//!
//! The modules [`c`], [`fortran`] and [`directive`] each have a `Node`, and the enums `Kind` and `Field`. The build
//! script makes those from the grammar, so a name that the grammar lacks does not compile.

use std::ops::{Deref, Range};
use std::rc::Rc;

use tree_sitter::{Language, Parser, TreeCursor};

use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// Everything after the parser recurses, so deeper nesting counts as a syntax error.
const MOST_DEPTH: usize = 4000;

pub trait Grammar: Sized {
    type Kind: Copy + PartialEq;
    type Field: Copy + PartialEq;
    const ERROR: Self::Kind;

    fn with_reader<T>(read: impl FnOnce(&mut Reader<Self>) -> T) -> T;
}

macro_rules! grammar {
    ($name:ident, $language:expr) => {
        #[allow(clippy::enum_variant_names, reason = "the grammar chooses the names")]
        pub mod $name {
            use std::cell::RefCell;

            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), "_nodes.rs"));

            pub struct Grammar;
            pub type Node = super::Node<Grammar>;

            impl super::Grammar for Grammar {
                type Kind = Kind;
                type Field = Field;
                const ERROR: Kind = Kind::Error;

                fn with_reader<T>(read: impl FnOnce(&mut super::Reader<Self>) -> T) -> T {
                    thread_local! {
                        static READER: RefCell<super::Reader<Grammar>> =
                            RefCell::new(super::Reader::new(&$language.into(), kind_named, field_named));
                    }
                    READER.with_borrow_mut(read)
                }
            }
        }
    };
}

grammar!(c, tree_sitter_c::LANGUAGE);
grammar!(fortran, tree_sitter_fortran::LANGUAGE);
// SAFETY: the function is the one that tree-sitter generated for grammars/directive.
grammar!(directive, unsafe { tree_sitter_language::LanguageFn::from_raw(super::tree_sitter_directive) });

unsafe extern "C" {
    fn tree_sitter_directive() -> *const ();
}

/// A parser, and the meaning of its numbers.
pub struct Reader<G: Grammar> {
    parser: Parser,
    kinds: Vec<G::Kind>,
    fields: Vec<Option<G::Field>>,
}

impl<G: Grammar> Reader<G> {
    fn new(language: &Language, kind: fn(&str, bool) -> G::Kind, field: fn(&str) -> Option<G::Field>) -> Self {
        let mut parser = Parser::new();
        parser.set_language(language).expect("the grammars are built for this tree-sitter");
        let kind_of = |id| kind(language.node_kind_for_id(id).unwrap_or_default(), language.node_kind_is_named(id));
        Reader {
            parser,
            kinds: (0..language.node_kind_count() as u16).map(kind_of).collect(),
            fields: (0..=language.field_count() as u16).map(|id| field(language.field_name_for_id(id)?)).collect(),
        }
    }

    fn own(
        &self,
        cursor: &mut TreeCursor,
        source: &Rc<str>,
        position: &impl Fn(usize) -> usize,
        depth: usize,
    ) -> Node<G> {
        let (node, mut children) = (cursor.node(), Vec::new());
        let field = cursor.field_id().and_then(|id| self.fields[usize::from(id.get())]);
        let is_too_deep = depth > MOST_DEPTH;
        if !is_too_deep && cursor.goto_first_child() {
            loop {
                let child = cursor.node();
                if child.is_named() || !matches!(child.kind(), "(" | ")" | "{" | "}" | "[" | "]" | "," | ";") {
                    children.push(self.own(cursor, source, position, depth + 1));
                }
                if !cursor.goto_next_sibling() {
                    break;
                }
            }
            cursor.goto_parent();
        }
        Node(Rc::new(Content {
            kind: self.kinds.get(usize::from(node.kind_id())).filter(|_| !is_too_deep).map_or(G::ERROR, |kind| *kind),
            is_named: node.is_named(),
            has_error: is_too_deep || node.has_error() || children.iter().any(|child| child.has_error),
            position: position(node.start_byte())..position(node.end_byte()),
            children,
            is_too_deep,
            field,
            source: source.clone(),
            bytes: node.byte_range(),
        }))
    }
}

pub struct Node<G: Grammar>(Rc<Content<G>>);

pub struct Content<G: Grammar> {
    pub kind: G::Kind,
    pub is_named: bool,
    pub has_error: bool,
    /// Where it starts and ends in the whole program, for looking names up.
    pub position: Range<usize>,
    pub children: Vec<Node<G>>,
    is_too_deep: bool,
    field: Option<G::Field>,
    source: Rc<str>,
    bytes: Range<usize>,
}

impl<G: Grammar> Clone for Node<G> {
    fn clone(&self) -> Self {
        Node(self.0.clone())
    }
}

impl<G: Grammar> Deref for Node<G> {
    type Target = Content<G>;

    fn deref(&self) -> &Content<G> {
        &self.0
    }
}

impl<G: Grammar> PartialEq for Node<G> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl<G: Grammar> Node<G> {
    /// `position` says where a byte of `text` stands in the whole program.
    pub fn parse(text: &str, position: impl Fn(usize) -> usize) -> Self {
        G::with_reader(|reader| {
            let tree = reader.parser.parse(text, None).expect("parsing is never cancelled");
            reader.own(&mut tree.walk(), &text.into(), &position, 0)
        })
    }

    pub fn text(&self) -> &str {
        self.source.get(self.bytes.clone()).unwrap_or_default()
    }

    pub fn fields(&self, name: G::Field) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter(move |child| child.field == Some(name))
    }

    pub fn field(&self, name: G::Field) -> Option<&Self> {
        self.fields(name).next()
    }

    pub fn named(&self) -> impl DoubleEndedIterator<Item = &Self> + Clone {
        self.children.iter().filter(|child| child.is_named)
    }

    /// The named children that are no field.
    pub fn loose(&self) -> impl DoubleEndedIterator<Item = &Self> + Clone {
        self.named().filter(|child| child.field.is_none())
    }

    pub fn child(&self, kind: G::Kind) -> Option<&Self> {
        self.children.iter().find(|child| child.kind == kind)
    }

    /// The error for a tree that has one, if that is only its depth.
    pub fn depth_fault(&self, span: Span) -> Option<Box<Diagnostic>> {
        self.find(&|node| node.is_too_deep).map(|_| super::too_deep(span, MOST_DEPTH, "levels of syntax"))
    }

    /// Visits the node, then everything in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.children.iter().for_each(|child| child.walk(visit));
    }

    /// The first node, itself included, that passes `test`.
    pub fn find(&self, test: &impl Fn(&Self) -> bool) -> Option<&Self> {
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
            let tree = directive::Grammar::with_reader(|reader| reader.parser.parse(input, None)).unwrap();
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
