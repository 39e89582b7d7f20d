//! Tells what kind of statement a line is, and hands it to tree-sitter when its parts are needed.

use std::cell::OnceCell;

use super::lines::Line;
use super::terms::Term;
use super::tokens::{self, TYPES, after_group, is_name, outside, split, split_group};
use super::words::Keyword;
use crate::diagnostic::{Diagnostic, Result, error};
use crate::front::syntax::fortran::{Field, Node};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Opens a scope with statements of its own.
    Unit,
    Procedure,
    Interface,
    TypeDefinition,
    Contains,
    EndUnit,
    EndInterface,
    EndType,
    Declaration,
    /// Gives names an attribute.
    Attribute,
    /// Any other statement of a specification part.
    Specification,
    /// Opens a construct.
    Opening,
    /// Starts another arm of one.
    Arm,
    EndConstruct,
    /// `if`, `where` or `forall` with its one statement.
    Guard,
    Action,
}

pub struct Statement {
    pub line: Line,
    /// The construct's name.
    pub name: Option<String>,
    pub kind: Kind,
    pub keyword: Keyword,
    /// What follows the keyword.
    pub rest: String,
    /// What a guard governs.
    pub action: Option<Box<Statement>>,
    /// The label that a `do` loop ends at.
    pub terminal: Option<u32>,
    tree: OnceCell<Option<Node>>,
}

/// A word comes before any that it starts with.
#[rustfmt::skip]
const KEYWORDS: [(Kind, &[Keyword]); 13] = {
    use Keyword::*;
    [
        (Kind::EndUnit, &[EndProgram, EndModule, EndSubmodule, EndSubroutine, EndFunction, EndProcedure]),
        (Kind::EndInterface, &[EndInterface]),
        (Kind::EndType, &[EndType]),
        (Kind::EndConstruct, &[EndDo, EndIf, EndSelect, EndWhere, EndForall, EndBlock, EndAssociate, EndCritical]),
        (Kind::Specification, &[EndEnum, ModuleProcedure, Use, Import, Implicit, Parameter, Common, Equivalence,
            Namelist, Data, Format, Entry, Enumerator, Enum, Sequence, Generic, Final, Public, Private, Include,
            IgnoreTkr]),
        (Kind::Contains, &[Contains]),
        (Kind::Interface, &[Interface, AbstractInterface]),
        (Kind::Unit, &[Program, Module, Submodule, BlockData]),
        (Kind::Arm, &[ElseIf, ElseWhere, Else, Case, TypeIs, ClassIs, ClassDefault]),
        (Kind::Declaration, &[Integer, Real, DoublePrecision, DoubleComplex, Complex, Logical, Character, Byte, Type,
            Class, Procedure]),
        (Kind::Attribute, &[Dimension, Allocatable, Pointer, Target, Optional, Value, Intent, External, Intrinsic,
            Save, Volatile, Asynchronous, Contiguous, Protected, Bind, Attributes, Static, Automatic]),
        (Kind::Opening, &[Do, If, SelectCase, SelectType, SelectRank, Where, Forall, Block, Associate, Critical]),
        (Kind::Action, &[Call, GoTo, Continue, Cycle, Exit, Return, Stop, ErrorStop, Print, Write, Read, Allocate,
            Deallocate, Nullify, Open, Close, Inquire, Rewind, Backspace, EndFile, Flush, Pause]),
    ]
};
const PREFIXES: [&str; 6] = ["pure", "impure", "elemental", "recursive", "non_recursive", "module"];

impl Statement {
    /// `expects_procedure` where one may start: `real functionf(n)` is a declaration anywhere else.
    pub fn classify(line: Line, expects_procedure: bool) -> Statement {
        let text = line.text.clone();
        let (name, text) = match text.split_at(tokens::name_length(&text)) {
            (name, rest) if rest.starts_with(':') && !rest.starts_with("::") => (Some(name.to_owned()), &rest[1..]),
            _ => (None, text.as_str()),
        };
        let (kind, keyword, rest) =
            match assignment_sign(text) {
                Some(sign) => (Kind::Action, sign, text),
                None if text == "end" || text.starts_with("endblockdata") && name.is_none() && expects_procedure => {
                    (Kind::EndUnit, Keyword::End, "")
                }
                None if expects_procedure && !text.starts_with("moduleprocedure") && header(text).is_some() => {
                    (Kind::Procedure, Keyword::Procedure, text)
                }
                None => {
                    let mut keywords =
                        KEYWORDS.iter().flat_map(|(kind, words)| words.iter().map(move |word| (*kind, *word)));
                    keywords
                        .find_map(|(kind, word)| Some((kind, word, text.strip_prefix(word.spelling())?)))
                        .unwrap_or((Kind::Action, Keyword::Unknown, text))
                }
            };
        let mut statement = Statement {
            line,
            name,
            kind,
            keyword,
            rest: rest.to_owned(),
            action: None,
            terminal: None,
            tree: OnceCell::new(),
        };
        statement.refine();
        statement
    }

    /// Settles what the keyword alone leaves open.
    fn refine(&mut self) {
        let (group, after) = split_group(&self.rest);
        match self.keyword {
            Keyword::Type if group.is_empty() => self.kind = Kind::TypeDefinition,
            Keyword::If if after == "then" => self.rest = group.to_owned(),
            Keyword::If if tokens::digit_count(after) > 0 => {
                (self.kind, self.keyword) = (Kind::Action, Keyword::ArithmeticIf)
            }
            Keyword::If | Keyword::Where | Keyword::Forall if !after.is_empty() => {
                self.action = Some(Box::new(Statement::classify(
                    Line { label: None, text: after.to_owned(), ..self.line.clone() },
                    false,
                )));
                (self.kind, self.rest) = (Kind::Guard, group.to_owned());
            }
            Keyword::ElseIf | Keyword::ElseWhere | Keyword::Case => self.rest = group.to_owned(),
            Keyword::Do => {
                let (label, rest) = self.rest.split_at(tokens::digit_count(&self.rest));
                self.terminal = label.parse().ok();
                let rest = rest.strip_prefix(',').unwrap_or(rest);
                let form = [Keyword::DoWhile, Keyword::DoConcurrent].into_iter().find_map(|keyword| {
                    Some((
                        keyword,
                        rest.strip_prefix(&keyword.spelling()["do".len()..])
                            .filter(|header| header.starts_with('('))?,
                    ))
                });
                (self.keyword, self.rest) =
                    form.map_or((Keyword::Do, rest.to_owned()), |(keyword, header)| (keyword, header.to_owned()));
            }
            _ => {}
        }
    }

    pub fn span(&self) -> Span {
        self.line.span
    }

    /// Its text with something else after the keyword. A `do` loses its label, and a guard what it governs.
    pub fn with_rest(&self, rest: &str) -> String {
        let name = self.name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        match self.keyword {
            Keyword::Assignment | Keyword::PointerAssignment => rest.to_owned(),
            Keyword::If => format!("{name}if {rest} then"),
            Keyword::ElseIf => format!("else if {rest} then"),
            Keyword::ArithmeticIf => format!("if {rest}"),
            Keyword::DoWhile => format!("{name}do while {rest}"),
            Keyword::DoConcurrent => format!("{name}do concurrent {rest}"),
            Keyword::ErrorStop => format!("error stop {rest}"),
            keyword => format!("{name}{keyword} {rest}"),
        }
    }

    /// Of a declaration, as in `*8` or `(kind=8)`.
    pub fn type_parameters(&self) -> &str {
        let (parameters, _) = split_type_parameters(&self.rest);
        parameters
    }

    pub fn after_type(&self) -> &str {
        &self.rest[self.type_parameters().len()..]
    }

    pub fn is_executable(&self) -> bool {
        !matches!(self.kind, Kind::Declaration | Kind::Attribute | Kind::Specification)
    }

    /// The tokens after the keyword.
    pub fn tokens(&self) -> Vec<&str> {
        split(&self.rest)
    }

    /// Whether it is a `call`, and one of its `tokens` names the subroutine.
    pub fn calls_name_at(&self, tokens: &[&str], at: usize) -> bool {
        let rest = &tokens[at + 1..];
        self.keyword == Keyword::Call
            && is_name(tokens[at])
            && tokens::inside(rest).map_or(0, |list| list.len() + 2) == rest.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let entities = if self.kind == Kind::Declaration { self.after_type() } else { &self.rest };
        split(entities).into_iter().filter(|token| is_name(token))
    }

    pub fn unreadable(&self) -> Box<Diagnostic> {
        let tree = Node::parse(&format!("subroutine s\n{}\nend\n", self.normalised().unwrap_or_default()), |at| at);
        tree.depth_fault(self.span()).unwrap_or_else(|| {
            error(self.span(), "acc2cu cannot read this Fortran")
                .help("check that the host compiler accepts it; if so, write it more plainly")
        })
    }

    /// The statement's node. One that opens a construct comes with an empty body.
    pub fn tree(&self) -> Result<&Node> {
        let parse = || {
            let text = self.normalised()?;
            let (wrapped, skipped) = if self.kind == Kind::Procedure {
                (format!("{text}\nend\n"), 0)
            } else {
                (format!("subroutine s\n{text}\nend\n"), 1)
            };
            let tree = Node::parse(&wrapped, |at| at);
            tree.named().next().filter(|_| !tree.has_error)?.named().nth(skipped).cloned()
        };
        self.tree.get_or_init(parse).as_ref().ok_or_else(|| self.unreadable())
    }

    /// Of an assignment.
    pub fn sides(&self) -> Result<[Term; 2]> {
        let tree = self.tree()?;
        let [left, right] = [Field::Left, Field::Right].map(|side| tree.field(side).and_then(Term::of));
        left.zip(right).map(Into::into).ok_or_else(|| self.unreadable())
    }

    /// As free-form text that the grammar reads in one way.
    fn normalised(&self) -> Option<String> {
        let tokens = self.tokens();
        let plain = tokens::masked(&tokens, |_, _| false);
        Some(match (self.kind, self.keyword) {
            (Kind::Procedure, _) => header(&self.rest)?,
            (Kind::Declaration, _) => {
                let (parameters, rest) = split_type_parameters(&self.rest);
                format!("{} {}", type_words(self.keyword.spelling(), parameters), attributes_and_entities(rest))
            }
            (Kind::Attribute, keyword) => {
                let (group, rest) = split_group(&self.rest);
                format!("{keyword} {} {}", split(group).join(" "), attributes_and_entities(rest))
            }
            (_, Keyword::Enumerator) => format!("integer, parameter {}", attributes_and_entities(&self.rest)),
            (_, Keyword::Implicit) => format!("implicit {}", implicit_rules(&self.rest)?),
            (_, Keyword::Assignment | Keyword::PointerAssignment) => plain,
            (_, Keyword::If | Keyword::ElseIf | Keyword::Where | Keyword::ElseWhere | Keyword::DoWhile) => {
                format!("if {plain} then\nend if")
            }
            (_, Keyword::Do) => format!("do {plain}\nend do"),
            (_, Keyword::DoConcurrent | Keyword::Forall) => format!(
                "do concurrent {}\nend do",
                tokens::masked(&tokens, |at, depth| depth == 0
                    || tokens.get(at + 1) == Some(&":")
                        && matches!(tokens[at], "min" | "max" | "iand" | "ior" | "ieor" | "none"))
            ),
            (_, Keyword::SelectCase) => format!("select case {plain}\ncase default\nend select"),
            (_, Keyword::Case) => format!("select case (0)\ncase {plain}\nend select"),
            (_, Keyword::Associate) => format!("associate {plain}\nend associate"),
            (_, Keyword::ArithmeticIf) => format!("if {plain}"),
            (_, keyword) => format!("{keyword} {plain}"),
        })
    }
}

/// `=` or `=>`, if all that stands before it is a variable and no list follows it.
fn assignment_sign(text: &str) -> Option<Keyword> {
    let tokens = split(text);
    let signs = [Keyword::Assignment, Keyword::PointerAssignment].into_iter();
    let (sign, at) =
        signs.filter_map(|sign| Some((sign, outside(&tokens, sign.spelling())?))).min_by_key(|&(_, at)| at)?;
    let left: Vec<&str> =
        tokens::with_depths(&tokens[..at]).filter(|&(depth, _)| depth == 0).map(|(_, token)| token).collect();
    let continues =
        |pair: &[&str]| if is_name(pair[1]) { pair[0] == "%" } else { matches!(pair[1], "(" | ")" | "[" | "]" | "%") };
    (left.first().is_some_and(|first| is_name(first))
        && left.windows(2).all(continues)
        && outside(&tokens, ",").is_none())
    .then_some(sign)
}

/// `*8`, `*(*)` or `(kind=8)`, and what follows.
pub fn split_type_parameters(text: &str) -> (&str, &str) {
    let after_star = text.strip_prefix('*').unwrap_or(text);
    let digits = if after_star.len() < text.len() { tokens::digit_count(after_star) } else { 0 };
    text.split_at(text.len() - if digits > 0 { &after_star[digits..] } else { after_group(after_star) }.len())
}

fn type_words(keyword: &str, parameters: &str) -> String {
    let keyword = if keyword == "byte" { "integer(1)".to_owned() } else { keyword.replace("double", "double ") };
    format!("{keyword} {}", tokens::masked(&split(parameters), |_, _| false))
}

/// Puts `::` in, and takes old-style values such as `/1, 2/` out.
fn attributes_and_entities(text: &str) -> String {
    let tokens = split(text);
    let (attributes, entities) = outside(&tokens, "::")
        .map_or((&[][..], tokens.strip_prefix(&[","]).unwrap_or(&tokens)), |at| (&tokens[..at], &tokens[at + 1..]));
    let is_keyword = |at: usize, depth| {
        depth == 0 || attributes[..at].ends_with(&["intent", "("]) || attributes[..at].ends_with(&["bind", "("])
    };
    let mut in_values = false;
    let mut is_kept = |&(depth, token): &(usize, &str)| {
        let is_slash = depth == 0 && token == "/" && outside(&tokens, "::").is_none();
        in_values ^= is_slash;
        !in_values && !is_slash
    };
    let entities: Vec<&str> = tokens::with_depths(entities).filter(&mut is_kept).map(|(_, token)| token).collect();
    format!("{} :: {}", tokens::masked(attributes, is_keyword), tokens::masked(&entities, |_, _| false))
}

fn implicit_rules(mut text: &str) -> Option<String> {
    let mut rules = Vec::new();
    while !text.is_empty() {
        let keyword = TYPES.iter().chain(&["type", "class"]).find(|keyword| text.starts_with(**keyword))?;
        let (mut parameters, mut rest) = split_type_parameters(&text[keyword.len()..]);
        if !rest.starts_with('(') {
            (parameters, rest) = ("", &text[keyword.len()..]);
        }
        let (letters, rest) = split_group(rest);
        rules.push(format!("{} {letters}", type_words(keyword, parameters)));
        text = rest.strip_prefix(',').unwrap_or(rest);
    }
    Some(rules.join(", "))
}

/// A procedure's first line, as it is written, without `attributes(…)` and `launch_bounds(…)`.
pub fn without_cuda_prefixes(written: &str) -> String {
    ["attributes", "launch_bounds"].iter().fold(written.to_owned(), |text, word| {
        let lower = text.to_ascii_lowercase();
        let start = lower
            .find(word)
            .filter(|&at| ["subroutine", "function"].iter().any(|keyword| lower[at..].contains(keyword)));
        let mut depth = 0;
        let closes = |&(_, letter): &(usize, char)| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0 && letter == ')'
        };
        match start.and_then(|start| Some((start, start + lower[start..].char_indices().find(closes)?.0))) {
            Some((start, end)) => format!("{}{}", &text[..start], text[end + 1..].trim_start()),
            None => text,
        }
    })
}

/// The normalised first line of a procedure, if `text` is one.
fn header(mut text: &str) -> Option<String> {
    let mut words = Vec::new();
    let keyword = loop {
        let word = ["subroutine", "function", "type", "class", "attributes", "launch_bounds"]
            .iter()
            .chain(&PREFIXES)
            .chain(&TYPES)
            .find(|word| text.starts_with(**word))?;
        text = &text[word.len()..];
        match *word {
            "subroutine" | "function" => break word,
            "attributes" | "launch_bounds" => text = after_group(text),
            prefix if PREFIXES.contains(&prefix) => words.extend((prefix == "elemental").then(|| prefix.to_owned())),
            _ => {
                let (parameters, rest) = split_type_parameters(text);
                words.push(type_words(word, parameters));
                text = rest;
            }
        }
    };
    // An alternate return has no name, and the grammar wants one.
    let tokens: Vec<&str> = split(text).into_iter().map(|token| if token == "*" { "$return" } else { token }).collect();
    let is_plausible =
        tokens.first().is_some_and(|name| is_name(name)) && (*keyword == "subroutine" || tokens.get(1) == Some(&"("));
    let is_keyword = |at: usize, depth| (at > 0 && depth == 0) || tokens[..at].ends_with(&["bind", "("]);
    is_plausible.then(|| format!("{} {keyword} {}", words.join(" "), tokens::masked(&tokens, is_keyword)))
}
