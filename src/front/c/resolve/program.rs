//! One C file, preprocessed and parsed.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::origins::Flows;
use super::scopes::{Declared, Meaning, Scopes, declared_name};
use super::uses::Reach;
use crate::diagnostic::{Diagnostic, Result, error, failure};
use crate::front::Environment;
use crate::front::c::syntax::name;
use crate::front::c::syntax::normalise::{Token, normalise};
use crate::front::c::syntax::tokens::{self, Class};
use crate::front::directive::{Directive, Kind as DirectiveKind};
use crate::front::markers;
use crate::front::openmp::OpenMp;
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::Vars;
use crate::options::Language;
use crate::source::{HostText, Span};

pub struct Program {
    pub items: Vec<Node>,
    pub directives: Vec<Directive>,
    pub scopes: Scopes,
    /// The preprocessor's tokens, by their position in the normalised text.
    pub tokens: Vec<Placed>,
    /// The preprocessor's output, if the host file is to be made from that.
    pub flattened: Option<HostText>,
    /// What is known so far of each pointer parameter, by its position.
    pub(super) reaches: RefCell<HashMap<usize, Option<Reach>>>,
    /// For the variables that have been asked about, likewise: the positions of the directives after which they are live.
    pub(super) live_regions: RefCell<HashMap<usize, BTreeSet<usize>>>,
    pub(super) flows: OnceCell<Flows>,
    directive_positions: Vec<usize>,
    /// The tokens that stand in the reach of a `#pragma pack`.
    packed: Vec<Range<usize>>,
    /// Every name that is a macro anywhere in the file.
    macros: HashSet<Box<[u8]>>,
    unsigned_char: bool,
}

pub struct Placed {
    pub position: usize,
    pub span: Span,
    pub text: Box<[u8]>,
    pub directive: Option<usize>,
    pub openmp_before: Vec<OpenMp>,
}

impl Program {
    /// `None` if `needs_directives` and the file has none.
    pub fn read(
        path: &Path,
        needs_directives: bool,
        is_flattened: bool,
        environment: &Environment,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Option<Program>> {
        let text = environment.files.preprocess(path, Language::C).map_err(failure)?;
        let first = Span::line(environment.sources.borrow_mut().add(path), 1);
        let lines = markers::lines(&text, first, is_flattened, &mut environment.sources.borrow_mut());
        let mut texts = directive_texts(&lines, environment)?.into_iter();
        let of_openmp =
            |&(span, line): &(Span, &[u8])| tokens::after_pragma(line, b"omp").map(|text| OpenMp::new(span, text));
        let is_compiled = environment.options.openmp;
        diagnostics.extend(
            lines
                .iter()
                .filter_map(of_openmp)
                .filter(|_| is_compiled || texts.len() == 0)
                .find_map(|found| found.refusal(is_compiled)),
        );
        if needs_directives && texts.len() == 0 {
            return Ok(None);
        }

        let (mut directives, mut tokens, mut openmp) = (Vec::new(), Vec::new(), HashMap::<usize, Vec<OpenMp>>::new());
        let mut packing = Packing::default();
        for &(span, line) in &lines {
            if !line.trim_ascii_start().starts_with(b"#") {
                tokens.extend(tokens::scan(line).into_iter().map(|(class, range)| Token {
                    class,
                    text: &line[range],
                    span,
                    directive: (0, false),
                }));
            } else if let Some(text) = tokens::after_pragma(line, b"pack") {
                packing.note(text, tokens.len());
            } else if let Some(found) = of_openmp(&(span, line)) {
                openmp.entry(tokens.len()).or_default().push(found);
            } else if let Some(text) = tokens::after_pragma_acc(line).and_then(|_| texts.next()) {
                // A continued directive's lines are not known here. The longest in real code has few.
                match Directive::parse(&text, Span { last_line: span.line + 20, ..span }) {
                    Ok(directive) if directive.is_end => diagnostics
                        .push(*error(span, "C has no `end` directives").help("put the code in braces instead")),
                    Ok(directive) => {
                        tokens.push(Token {
                            class: Class::HashLine,
                            text: line,
                            span,
                            directive: (directives.len(), directive.is_construct()),
                        });
                        directives.push(directive);
                    }
                    Err(fault) => diagnostics.push(*fault),
                }
            }
        }
        let unsigned_char = environment.options.unsigned_char;
        let normalised = normalise(&tokens, unsigned_char, &|_| false);
        let parse = |item: &Range<usize>| Node::parse(&normalised.text[item.clone()], |at| item.start + at);
        let items: Vec<Node> = normalised.items.iter().flat_map(|item| top_level(parse(item))).collect();
        let place = |(at, (token, &position)): (usize, (&Token, &usize))| Placed {
            openmp_before: openmp.remove(&at).unwrap_or_default(),
            position,
            span: token.span,
            text: token.text.into(),
            directive: (token.class == Class::HashLine).then_some(token.directive.0),
        };
        let tokens: Vec<Placed> = tokens.iter().zip(&normalised.positions).enumerate().map(place).collect();
        let directive_positions =
            tokens.iter().filter(|token| token.directive.is_some()).map(|token| token.position).collect();
        let is_code = |(_, line): &(Span, &[u8])| {
            !line.starts_with(b"#define ") && !line.starts_with(b"#undef ") && !line.trim_ascii().is_empty()
        };
        let flattened = is_flattened.then(|| HostText::of_lines(lines.iter().copied().filter(is_code)));
        Ok(Some(Program {
            scopes: Scopes::of(&items),
            items,
            directives,
            tokens,
            flattened,
            reaches: RefCell::default(),
            live_regions: RefCell::default(),
            flows: OnceCell::new(),
            directive_positions,
            packed: packing.ranges,
            macros: lines.iter().filter_map(|(_, line)| macro_name(line)).map(Box::from).collect(),
            unsigned_char,
        }))
    }

    /// The names in the host's expressions for `vars` that the preprocessor might replace.
    pub fn macros_in(&self, vars: &Vars) -> Vec<String> {
        let texts = vars.ids().filter_map(|var| vars[var].host()).map(|host| host.designator.as_str());
        let texts = texts.chain(vars.types.assertions.iter().map(|assertion| assertion.condition.as_str()));
        let words = texts.flat_map(|text| tokens::scan(text.as_bytes()).into_iter().map(|(_, word)| &text[word]));
        let macros: BTreeSet<&str> =
            words.filter(|word| !word.starts_with("__") && self.macros.contains(word.as_bytes())).collect();
        macros.into_iter().map(str::to_owned).collect()
    }

    /// Whether a `declare` names the variable.
    pub fn is_declared(&self, variable: &Declared) -> bool {
        let mut naming = self
            .directives
            .iter()
            .zip(&self.directive_positions)
            .filter(|(directive, _)| directive.declares(&variable.name));
        naming.any(|(_, &position)| {
            self.scopes.lookup(&variable.name, position).is_some_and(|found| {
                found.function.as_ref().map(Rc::as_ptr) == variable.function.as_ref().map(Rc::as_ptr)
            })
        })
    }

    /// Whether some directive may give a variable of that name a device copy that outlasts one region.
    pub fn is_placed_on_device(&self, name: &str) -> bool {
        self.directives.iter().any(|directive| directive.places_data() && directive.mentions(name))
    }

    pub fn is_kept_on_device(&self, name: &str) -> bool {
        self.directives.iter().any(|directive| directive.keeps_on_device(name))
    }

    /// The `declare` directives before `position` in its function.
    pub fn declarations_around(&self, position: usize) -> impl Iterator<Item = &Directive> {
        let function = self.items[..self.items.partition_point(|item| item.position.start <= position)].last();
        let start = function.map_or(position, |function| function.position.start);
        self.directives_within(start..position).iter().filter(|directive| directive.kind == DirectiveKind::Declare)
    }

    pub fn directives_within(&self, code: Range<usize>) -> &[Directive] {
        let [first, end] = [code.start, code.end].map(|edge| self.directive_positions.partition_point(|&at| at < edge));
        &self.directives[first..end]
    }

    /// The tokens of `node`, with the words in and right around it that normalising has dropped.
    fn tokens_around(&self, node: &Node) -> Range<usize> {
        let first = self.tokens.partition_point(|token| token.position < node.position.start);
        first..self.tokens.partition_point(|token| token.position <= node.position.end + 1)
    }

    fn has_any_word(&self, node: &Node, words: &[&str]) -> bool {
        let is_one =
            |token: &Placed| words.contains(&str::from_utf8(&token.text).unwrap_or_default().trim_matches('_'));
        self.tokens[self.tokens_around(node)].iter().any(is_one)
    }

    /// Whether an attribute or a pragma may give the members that `node` declares other places than the usual ones.
    pub fn may_move_members(&self, node: &Node) -> bool {
        let own = self.tokens_around(node);
        self.has_any_word(node, &["packed", "aligned", "Alignas", "alignas", "Atomic", "ms_struct"])
            || self.packed.iter().any(|packed| packed.start < own.end && own.start < packed.end)
    }

    /// Whether no other object of the program can define a function of this name.
    pub fn is_exported(&self, definition: &Declared) -> bool {
        let (start, end) = (definition.declaration.position.start, definition.declarator.position.end);
        let head = self.tokens[self.tokens.partition_point(|token| token.position < start)..].iter();
        let mut words = head
            .take_while(|token| token.position <= end + 1)
            .map(|token| str::from_utf8(&token.text).unwrap_or_default());
        !self.scopes.is_internal(&definition.name)
            && !words.any(|word| matches!(word.trim_matches('_'), "inline" | "weak"))
    }

    /// Those functions in source order, each with its first line.
    pub fn exported(&self) -> Vec<(Span, String)> {
        let functions = self.items.iter().filter(|item| item.kind == Kind::FunctionDefinition);
        let definitions =
            functions.filter_map(|item| self.scopes.definition(name(declared_name(item.field(Field::Declarator)?)?)));
        let with_line = |definition: &Rc<Declared>| {
            let span = self.span(&definition.declaration);
            (Span::line(span.file, span.line), definition.name.clone())
        };
        definitions.filter(|definition| self.is_exported(definition)).map(with_line).collect()
    }

    pub fn is_per_thread(&self, variable: &Declared) -> bool {
        self.has_any_word(&variable.declaration, &["Thread_local", "thread", "thread_local"])
    }

    /// The token that the byte at `position` came from.
    pub fn token_at(&self, position: usize) -> usize {
        self.tokens.partition_point(|token| token.position <= position).saturating_sub(1)
    }

    pub fn span(&self, node: &Node) -> Span {
        let of = |position| self.tokens.get(self.token_at(position)).map(|token| token.span).unwrap_or_default();
        of(node.position.start).to(of(node.position.end.saturating_sub(1).max(node.position.start)))
    }

    /// The node as C that the host compiler takes.
    pub fn spelling(&self, node: &Node) -> String {
        let tokens = &self.tokens[self.token_at(node.position.start)..=self.token_at(node.position.end - 1)];
        tokens.iter().map(|token| String::from_utf8_lossy(&token.text)).collect::<Vec<_>>().join(" ")
    }

    /// The directive that `node` stands for, and the statement that follows it.
    pub fn directive<'a>(&self, node: &'a Node) -> Option<(&Directive, &'a Node)> {
        let number: usize = node
            .field(Field::Label)
            .filter(|_| node.kind == Kind::LabeledStatement)?
            .text()
            .strip_prefix("$$")?
            .parse()
            .ok()?;
        Some((self.directives.get(number)?, node.loose().next_back()?))
    }

    /// Parses an expression of a directive that stands at `position`.
    pub fn expression(&self, text: &str, position: usize) -> Option<Node> {
        let wrapped = format!("void f() {{ return {text}; }}");
        let (bytes, span) = (wrapped.as_bytes(), Span::default());
        let tokens: Vec<Token> = tokens::scan(bytes)
            .into_iter()
            .map(|(class, range)| Token { class, text: &bytes[range], span, directive: (0, false) })
            .collect();
        let is_typedef = |name: &str| {
            self.scopes.lookup(name, position).is_some_and(|found| matches!(found.meaning, Meaning::Typedef))
        };
        let tree = Node::parse(&normalise(&tokens, self.unsigned_char, &is_typedef).text, |_| position);
        tree.find(&|node| node.kind == Kind::ReturnStatement).filter(|_| !tree.has_error)?.named().next().cloned()
    }
}

/// Follows the `#pragma pack` lines. Where they are hard to follow, it takes packing to go on.
#[derive(Default)]
struct Packing {
    ranges: Vec<Range<usize>>,
    /// For each `push`, whether structures were packed before it.
    pushed: Vec<bool>,
}

impl Packing {
    fn note(&mut self, arguments: &[u8], token: usize) {
        let words: Vec<&[u8]> = tokens::scan(arguments).into_iter().map(|(_, word)| &arguments[word]).collect();
        let open = self.ranges.last_mut().filter(|range| range.end == usize::MAX);
        self.pushed.extend(words.contains(&&b"push"[..]).then_some(open.is_some()));
        let packs = match words[..] {
            [_, _] => false,
            [_, b"pop", _] => self.pushed.pop().unwrap_or(true),
            _ => true,
        };
        match open {
            Some(open) if !packs => open.end = token,
            None if packs => self.ranges.push(token..usize::MAX),
            _ => {}
        }
    }
}

fn top_level(tree: Node) -> Vec<Node> {
    if tree.kind == Kind::TranslationUnit { tree.named().cloned().collect() } else { vec![tree] }
}

/// Of a `#define` or an `#undef`.
fn macro_name(line: &[u8]) -> Option<&[u8]> {
    let definition = line.strip_prefix(b"#define ").or(line.strip_prefix(b"#undef "))?;
    definition.split(|byte| byte.is_ascii_whitespace() || *byte == b'(').next()
}

/// The text of each directive with its macros expanded, which `gcc -E` leaves undone.
fn directive_texts(lines: &[(Span, &[u8])], environment: &Environment) -> Result<Vec<String>> {
    const MARK: &[u8] = b"acc2cu_directive";
    let (mut macros, mut script, mut texts, mut has_macro) = (HashSet::new(), Vec::new(), Vec::new(), false);
    for &(_, line) in lines.iter().filter(|(_, line)| line.trim_ascii_start().starts_with(b"#")) {
        if let Some(text) = tokens::after_pragma_acc(line) {
            has_macro |= tokens::scan(text).into_iter().any(|(_, word)| macros.contains(&text[word]));
            script.extend([MARK, b" ", text].concat());
            texts.push(String::from_utf8_lossy(text).into_owned());
        } else if let Some(name) = macro_name(line) {
            macros.insert(name);
            script.extend(line);
        }
    }
    if !has_macro {
        return Ok(texts);
    }
    let expanded = environment.files.expand_macros(&script).map_err(failure)?;
    let expanded: Vec<String> =
        String::from_utf8_lossy(&expanded).split(&*String::from_utf8_lossy(MARK)).skip(1).map(str::to_owned).collect();
    if expanded.len() == texts.len() {
        Ok(expanded)
    } else {
        Err(failure("a macro in a directive has no closing parenthesis".to_owned()))
    }
}
