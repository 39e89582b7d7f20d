//! Directives, parsed with our own grammar. Legacy names and clauses leave here as their OpenACC meaning.

mod gangs;
pub mod loops;
mod private;
mod settings;
pub mod sites;
mod vocabulary;

pub use settings::is_gpu;

use super::syntax::directive::{Field, Kind as NodeKind, Node};
use crate::diagnostic::{Result, error};
use crate::front::{Linking, SECTIONS_SYMBOL};
use crate::ir::{Construct, Spelling};
use crate::options::Sections;
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Directive {
    pub span: Span,
    /// As written, with single blanks.
    pub name: String,
    pub kind: Kind,
    pub is_end: bool,
    /// It governs the loop that follows: `loop`, or a combined construct.
    pub has_loop: bool,
    pub is_legacy: bool,
    /// The procedure that a `routine` names.
    pub subject: Option<String>,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Compute(Construct),
    Loop,
    Data,
    HostData,
    EnterData,
    ExitData,
    Update,
    Wait,
    Cache,
    Routine,
    Atomic,
    Declare,
    /// `init`, `set` and `shutdown`.
    Device,
}

#[derive(Clone, Debug, Default)]
pub struct Clause {
    /// The OpenACC 2.7 name.
    pub name: String,
    /// What stands before the colon: a reduction's operator, or a modifier.
    pub prefix: Option<String>,
    pub variables: Vec<Variable>,
    pub arguments: Vec<Subscript>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// The text before the section.
    pub designator: String,
    pub section: Vec<Subscript>,
}

/// Expressions are still text, for the host language to parse.
#[derive(Clone, Debug)]
pub enum Subscript {
    One(String),
    Range { start: Option<String>, end: Option<String>, stride: Option<String> },
}

impl Directive {
    /// `text` follows the sentinel.
    pub fn parse(text: &str, span: Span) -> Result<Directive> {
        let node = Node::parse(text, |at| at);
        let Some(name) = node.field(Field::Name).filter(|_| !node.has_error) else {
            return Err(error(span, format!("`{}` is not a directive that acc2cu knows", text.trim()))
                .help("check its spelling, and that its parentheses match"));
        };
        let words: Vec<&str> = name.children.iter().map(Node::text).collect();
        let name = if words.is_empty() { name.text().to_owned() } else { words.join(" ") };
        let (kind, has_loop, is_legacy) = vocabulary::directive(&name);
        let is_end = node.child(NodeKind::End).is_some();
        let mut directive =
            Directive { span, name, kind, is_end, has_loop, is_legacy, subject: None, clauses: Vec::new() };

        // A list right after the name belongs to the clause that the name implies.
        if let Some(arguments) = node.field(Field::Arguments) {
            let Some(implied) = vocabulary::implied_clause(&directive.name) else {
                return Err(error(span, format!("`{}` takes no list of its own", directive.name)));
            };
            directive.subject =
                arguments.named().next().filter(|_| kind == Kind::Routine).map(|name| name.text().trim().to_owned());
            if let Some(clause) = implied {
                directive.clauses = Directive::parse(&format!("{clause}{}", arguments.text()), span)?.clauses;
            }
        }
        let mut applies = true;
        for clause in node.loose().filter(|child| child.kind != NodeKind::End).map(Clause::of) {
            let clause = vocabulary::checked(clause, &directive)?;
            if clause.name == "device_type" && kind != Kind::Device {
                applies = clause.words().any(|word| matches!(word, "*" | "nvidia" | "acc_device_nvidia" | "default"));
            } else if applies {
                directive.clauses.push(clause);
            }
        }
        Ok(directive)
    }

    /// The last of that name: one after `device_type` overrides one before it.
    pub fn clause(&self, name: &str) -> Option<&Clause> {
        self.clauses.iter().rfind(|clause| clause.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.clause(name).is_some()
    }

    /// The variables of all clauses with that name.
    pub fn variables<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Variable> {
        self.clauses.iter().filter(move |clause| clause.name == name).flat_map(|clause| &clause.variables)
    }

    /// The same directive for some of its variables.
    pub fn with_variables(&self, keep: impl Fn(&Variable) -> bool) -> Directive {
        let mut directive = self.clone();
        directive.clauses.iter_mut().for_each(|clause| clause.variables.retain(&keep));
        directive
    }

    /// A `data` construct that moves some of a compute construct's variables. `None` if it would move nothing.
    pub fn data_construct(&self, mut keep: impl FnMut(&Variable) -> bool) -> Option<Directive> {
        let mut data = Directive { name: "data".to_owned(), kind: Kind::Data, has_loop: false, ..self.clone() };
        data.clauses.retain_mut(|clause| match clause.name.as_str() {
            "copy" | "copyin" | "copyout" | "create" | "attach" => {
                clause.variables.retain(|variable| clause.name == "attach" || keep(variable));
                !clause.variables.is_empty()
            }
            name => matches!(name, "if" | "async" | "wait"),
        });
        data.clauses.iter().any(|clause| !matches!(clause.name.as_str(), "if" | "async" | "wait")).then_some(data)
    }

    /// The procedure that a `routine` has the device call instead.
    pub fn bound_name(&self) -> Option<&str> {
        Some(self.clause("bind")?.size()?.trim_matches(['"', '\'']))
    }

    /// CUDA Fortran's `!$cuf kernel do`.
    pub fn is_kernel_loop(&self) -> bool {
        self.name == "kernel do"
    }

    /// Whether it governs code that follows.
    pub fn is_construct(&self) -> bool {
        matches!(self.kind, Kind::Compute(_) | Kind::Loop | Kind::Data | Kind::HostData | Kind::Atomic)
    }

    /// Whether it gives variables a device copy that outlasts one region.
    pub fn places_data(&self) -> bool {
        matches!(self.kind, Kind::Data | Kind::EnterData | Kind::Declare)
    }

    /// Whether it gives the variable itself a device copy that regions may be meant to change.
    pub fn keeps_on_device(&self, name: &str) -> bool {
        let mut clauses = self.clauses.iter().filter(|clause| self.kind != Kind::Data || clause.name != "copyin");
        self.places_data() && clauses.any(|clause| clause.variables.iter().any(|variable| variable.designator == name))
    }

    pub fn declares(&self, name: &str) -> bool {
        let mut placing = self.clauses.iter().filter(|clause| self.kind == Kind::Declare && clause.name != "deviceptr");
        placing.any(|clause| clause.variables.iter().any(|variable| variable.designator == name))
    }

    /// The names in its clauses, whatever their role there.
    pub fn mentions(&self, name: &str) -> bool {
        self.clauses.iter().any(|clause| {
            let designators = clause.variables.iter().map(|variable| variable.designator.as_str());
            designators.chain(clause.expressions()).any(|text| has_word(text, name))
        })
    }

    /// Whether the value of `name` goes into one of its expressions.
    pub fn evaluates(&self, name: &str) -> bool {
        self.clauses.iter().flat_map(Clause::expressions).any(|text| has_word(text, name))
    }
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|letter: char| !(letter.is_alphanumeric() || matches!(letter, '_' | '$'))).any(|found| found == word)
}

impl Clause {
    fn of(node: &Node) -> Clause {
        let text = |field| node.field(field).map(|found| found.text().to_owned());
        let listed =
            node.field(Field::Arguments).unwrap_or(node).loose().filter(|child| child.kind != NodeKind::Variable);
        Clause {
            name: text(Field::Name).unwrap_or_default(),
            prefix: text(Field::Operator).or(text(Field::Modifier)),
            variables: node.loose().filter(|child| child.kind == NodeKind::Variable).map(Variable::of).collect(),
            arguments: listed.map(Subscript::of).collect(),
        }
    }

    /// The first argument that is a size: `n` in `vector(n)` and in `gang(static:4, num:n)`.
    pub fn size(&self) -> Option<&str> {
        let plain = self.variables.first().map(|variable| variable.designator.as_str());
        plain.or(self.arguments.iter().find_map(|argument| match argument {
            Subscript::One(text) => Some(text.as_str()),
            Subscript::Range { start: Some(key), end, .. } if matches!(key.as_str(), "num" | "length" | "force") => {
                end.as_deref()
            }
            Subscript::Range { .. } => None,
        }))
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().flat_map(Subscript::expressions)
    }

    fn expressions(&self) -> impl Iterator<Item = &str> {
        self.variables
            .iter()
            .flat_map(|variable| &variable.section)
            .flat_map(Subscript::expressions)
            .chain(self.words())
    }
}

impl Variable {
    fn of(node: &Node) -> Variable {
        let parts: Vec<&Node> = node.named().collect();
        let head = parts.iter().rposition(|part| part.kind != NodeKind::Subscripts).map_or(0, |at| at + 1);
        let section = parts[head..].iter().flat_map(|part| part.named()).map(Subscript::of).collect();
        Variable { designator: parts[..head].iter().map(|part| part.text().trim()).collect(), section }
    }
}

impl Subscript {
    fn of(node: &Node) -> Subscript {
        let text = |field| node.fields(field).next_back().map(|found| found.text().trim().to_owned());
        match node.kind {
            NodeKind::Range => {
                Subscript::Range { start: text(Field::Start), end: text(Field::End), stride: text(Field::Stride) }
            }
            _ => Subscript::One(node.text().trim().to_owned()),
        }
    }

    fn expressions(&self) -> Vec<&str> {
        match self {
            Subscript::One(text) => vec![text],
            Subscript::Range { start, end, stride } => {
                [start, end, stride].into_iter().flatten().map(String::as_str).collect()
            }
        }
    }
}

/// How a C file's directives are written. One section without a start shows that they all give lengths.
pub fn c_spelling(directives: &[Directive], chosen: Option<Sections>) -> Spelling {
    let legacy = directives.iter().any(|directive| directive.is_legacy);
    let evident = if legacy && !omits_start(directives) { Sections::Inclusive } else { Sections::Length };
    Spelling { c_sections: Some(chosen.unwrap_or(evident)), legacy }
}

/// Keeps a file whose sections are read as lengths for want of any sign out of a program that is written PGI's way.
pub fn dialect_claim(directives: &[Directive], chosen: Option<Sections>) -> Option<Linking> {
    let is_guess = chosen.is_none()
        && directives.iter().all(vocabulary::is_in_both_dialects)
        && subscripts(directives).any(|subscript| matches!(subscript, Subscript::Range { end: Some(_), .. }))
        && !omits_start(directives);
    let spelling = c_spelling(directives, chosen);
    let is_pgi = spelling.legacy && spelling.c_sections == Some(Sections::Inclusive);
    (is_guess || is_pgi).then(|| Linking::Define { symbol: SECTIONS_SYMBOL.to_owned(), value: 1 + u8::from(is_pgi) })
}

fn subscripts(directives: &[Directive]) -> impl Iterator<Item = &Subscript> {
    let variables = directives.iter().flat_map(|directive| &directive.clauses).flat_map(|clause| &clause.variables);
    variables.flat_map(|variable| &variable.section)
}

fn omits_start(directives: &[Directive]) -> bool {
    subscripts(directives).any(|subscript| matches!(subscript, Subscript::Range { start: None, end: Some(_), .. }))
}
