//! Rewrites C tokens into a text that tree-sitter's grammar can read in only one way.
//!
//! The grammar cannot know which names are types. This pass follows declarations just far enough to know:
//! - a name becomes `$name`, so that none is a keyword of the grammar, and a typedef name `struct $$name`;
//! - a grouping parenthesis before a name becomes `(0,`, which cannot start a cast;
//! - a directive becomes the label `$$7`, and so attaches to its statement wherever that stands;
//! - `_Complex` becomes `volatile`, and old-style parameter declarations move into the body as `auto`.
//!   The real uses of both words, and GNU attributes, are dropped.

use std::collections::HashMap;
use std::ops::Range;

use super::tokens::{self, Class};
use crate::source::Span;

pub struct Token<'a> {
    pub class: Class,
    pub text: &'a [u8],
    pub span: Span,
    /// For a `#` line: the directive's number, and whether it governs the next statement.
    pub directive: (usize, bool),
}

#[derive(Default)]
pub struct Normalised {
    pub text: String,
    /// For each token, where its replacement starts.
    pub positions: Vec<usize>,
    /// The declarations and functions at file scope.
    pub items: Vec<Range<usize>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Bracket {
    #[default]
    Block,
    Members,
    Enumerators,
    /// Parentheses inside a declarator, as in `(*p)[3]`.
    Declarator,
    Parameters,
    /// After `if`, `for` and their kin.
    Control,
    /// Around a type. `wrapped` if it needs one more closing parenthesis.
    Cast {
        wrapped: bool,
    },
    Typeof,
    Expression,
}

#[derive(Default)]
struct Level<'a> {
    bracket: Bracket,
    /// Whether each name declared here is a typedef.
    names: HashMap<&'a [u8], bool>,
    is_declaring: bool,
    /// The next name is the one being declared.
    expects_name: bool,
    is_typedef: bool,
    has_initialiser: bool,
}

const TYPES: [&str; 12] = [
    "void",
    "char",
    "short",
    "int",
    "long",
    "float",
    "double",
    "signed",
    "unsigned",
    "bool",
    "volatile",
    "long long long",
];
const KEYWORDS: [&str; 22] = [
    "break", "case", "const", "continue", "default", "do", "else", "enum", "extern", "for", "goto", "if", "register",
    "restrict", "return", "sizeof", "static", "struct", "switch", "typedef", "union", "while",
];
const DROPPED: [&str; 12] = [
    "volatile",
    "__volatile",
    "__volatile__",
    "auto",
    "inline",
    "__inline",
    "__inline__",
    "__extension__",
    "_Noreturn",
    "_Thread_local",
    "__thread",
    "_Atomic",
];
const DROPPED_WITH_ARGUMENTS: [&str; 7] =
    ["__attribute__", "__attribute", "asm", "__asm", "__asm__", "_Alignas", "_Static_assert"];
const OPAQUE_CALLS: [&str; 5] =
    ["__builtin_va_arg", "__builtin_offsetof", "__builtin_types_compatible_p", "_Alignof", "__alignof__"];
const BUILT_IN_TYPES: [&str; 10] = [
    "__builtin_va_list",
    "_Float16",
    "_Float32",
    "_Float64",
    "_Float128",
    "_Float32x",
    "_Float64x",
    "__float128",
    "__uint128_t",
    "__auto_type",
];

fn canonical(word: &str) -> &str {
    match word {
        "_Complex" | "__complex__" => "volatile",
        "_Bool" => "bool",
        "__int128" => "long long long",
        "__signed" | "__signed__" => "signed",
        "__const" | "__const__" => "const",
        "__restrict" | "__restrict__" => "restrict",
        "__typeof" | "__typeof__" => "typeof",
        // Before C23 this is an ordinary name.
        "bool" => "",
        _ => word,
    }
}

/// `is_typedef` knows the names that `tokens` do not declare themselves.
pub fn normalise(tokens: &[Token], unsigned_char: bool, is_typedef: &dyn Fn(&str) -> bool) -> Normalised {
    let (out, levels, parameters) = (Normalised::default(), vec![Level::default()], HashMap::new());
    let mut pass = Pass {
        tokens,
        at: 0,
        out,
        levels,
        parameters,
        is_typedef,
        unsigned_char,
        after_operand: false,
        is_old_style: false,
        enumeration_end: None,
    };
    while pass.at < tokens.len() {
        pass.out.positions.resize(pass.at + 1, pass.out.text.len());
        pass.token();
        pass.at += 1;
    }
    pass.out.positions.resize(tokens.len(), pass.out.text.len());
    pass.end_item();
    pass.out
}

struct Pass<'a> {
    tokens: &'a [Token<'a>],
    at: usize,
    out: Normalised,
    levels: Vec<Level<'a>>,
    /// The names of the parentheses that closed last, for the block that follows.
    parameters: HashMap<&'a [u8], bool>,
    is_typedef: &'a dyn Fn(&str) -> bool,
    unsigned_char: bool,
    after_operand: bool,
    /// Between an old-style parameter list and its function's brace.
    is_old_style: bool,
    /// The token that closed the latest enumeration.
    enumeration_end: Option<usize>,
}

impl<'a> Pass<'a> {
    fn word(&self, offset: isize) -> &'a str {
        let token = self.at.checked_add_signed(offset).and_then(|at| self.tokens.get(at));
        token.and_then(|token| str::from_utf8(token.text).ok()).unwrap_or_default()
    }

    fn is_word(&self, offset: usize) -> bool {
        self.tokens.get(self.at + offset).is_some_and(|token| token.class == Class::Word)
    }

    fn write(&mut self, text: &str) {
        self.out.text.push_str(text);
        self.out.text.push(' ');
    }

    /// The level whose declaration is under way.
    fn level(&mut self) -> &mut Level<'a> {
        let at = self.levels.iter().rposition(|level| level.bracket != Bracket::Declarator).unwrap_or(0);
        &mut self.levels[at]
    }

    fn names_type(&self, word: &str) -> bool {
        let declared = self.levels.iter().rev().find_map(|level| level.names.get(word.as_bytes()));
        declared.copied().unwrap_or_else(|| BUILT_IN_TYPES.contains(&word) || (self.is_typedef)(word))
    }

    fn starts_type(&self, word: &str) -> bool {
        TYPES.contains(&canonical(word))
            || matches!(canonical(word), "struct" | "union" | "enum" | "const" | "typeof")
            || self.names_type(word)
    }

    fn note_type(&mut self) {
        let level = self.level();
        (level.is_declaring, level.expects_name) = (true, true);
    }

    fn end_declaration(&mut self) {
        let level = self.level();
        (level.is_declaring, level.expects_name, level.is_typedef, level.has_initialiser) = Default::default();
    }

    fn end_item(&mut self) {
        let start = self.out.items.last().map_or(0, |item| item.end);
        self.out.items.push(start..self.out.text.len());
    }

    /// Moves to the parenthesis that closes the next one.
    fn skip_arguments(&mut self) {
        let mut depth = 0;
        while self.at + 1 < self.tokens.len() && (depth > 0 || self.word(0) != ")") {
            self.at += 1;
            depth += i32::from(self.word(0) == "(") - i32::from(self.word(0) == ")");
        }
    }

    /// One that changes how numbers are stored leaves its declaration unreadable.
    fn skip_attribute(&mut self, is_of_enumeration: bool) {
        let (start, is_attribute) = (self.at, self.word(0).starts_with("__attribute"));
        self.skip_arguments();
        let changes_storage = |token: &Token| match str::from_utf8(token.text).unwrap_or_default().trim_matches('_') {
            "vector_size" | "mode" | "scalar_storage_order" => true,
            word => word == "packed" && is_of_enumeration,
        };
        if is_attribute && self.tokens[start..=self.at].iter().any(changes_storage) {
            self.write("@");
        }
    }

    fn token(&mut self) {
        let token = &self.tokens[self.at];
        let after_operand = std::mem::replace(&mut self.after_operand, token.class != Class::Punctuator);
        match token.class {
            Class::Word => self.name_or_keyword(after_operand),
            Class::Number if self.word(0).contains(['i', 'I', 'j', 'J']) => {
                self.write(&format!("$__imaginary ( {} )", self.word(0).replace(['i', 'I', 'j', 'J'], "")));
            }
            Class::Number => self.write(self.word(0)),
            Class::Character => match tokens::unescaped(token.text)[..] {
                [byte @ 0x80..=0xff] if !self.unsigned_char && token.text[0] == b'\'' => {
                    self.write(&format!("( - {} )", 256 - i32::from(byte)))
                }
                [byte] => self.write(&byte.to_string()),
                _ => self.write("$__wide_character"),
            },
            Class::String => {
                let octal: String = tokens::unescaped(token.text).iter().map(|byte| format!("\\{byte:03o}")).collect();
                self.write(&format!("\"{octal}\""));
            }
            Class::HashLine => {
                self.after_operand = false;
                let (number, governs) = token.directive;
                if self.levels.len() > 1 {
                    self.write(&format!("$${number} :{}", if governs { "" } else { " ;" }));
                }
            }
            Class::Punctuator => self.punctuator(after_operand),
        }
    }

    fn name_or_keyword(&mut self, after_operand: bool) {
        let written = self.word(0);
        let word = canonical(written);
        let is_keyword = TYPES.contains(&word) || KEYWORDS.contains(&word);
        self.after_operand = !is_keyword;
        let is_in_bound = word == "static" && self.level().bracket == Bracket::Expression;
        if DROPPED.contains(&written) || is_in_bound {
            self.after_operand = after_operand;
        } else if DROPPED_WITH_ARGUMENTS.contains(&word) {
            self.after_operand = after_operand;
            self.skip_attribute(self.enumeration_end == Some(self.at.wrapping_sub(1)));
        } else if OPAQUE_CALLS.contains(&word) {
            self.write(&format!("${word} ( )"));
            self.skip_arguments();
        } else if word == "_Generic" {
            self.write(word);
        } else if word == "typeof" && self.word(1) == "(" {
            self.write("struct { char $$typeof [ sizeof");
            self.after_operand = false;
        } else if matches!(word, "__real__" | "__imag__") {
            self.write(&format!("${word} *"));
            self.after_operand = false;
        } else if is_keyword {
            self.keyword(word);
        } else {
            self.name(written);
        }
    }

    fn keyword(&mut self, word: &str) {
        if self.is_old_style && !self.level().is_declaring {
            self.write("auto");
            self.level().is_declaring = true;
        }
        if word == "sizeof" && self.word(1) == "(" && self.starts_type(self.word(2)) {
            self.write("(");
        }
        self.write(word);
        self.level().is_typedef |= word == "typedef";
        if matches!(word, "struct" | "union" | "enum") {
            while self.word(1).starts_with("__attribute") {
                self.at += 1;
                self.skip_attribute(word == "enum");
            }
            if self.is_word(1) {
                self.at += 1;
                self.write(&format!("${}", self.word(0)));
            }
            self.note_type();
            if self.word(1) == "{" {
                self.at += 1;
                self.open("{", if word == "enum" { Bracket::Enumerators } else { Bracket::Members });
            }
        } else if TYPES.contains(&word) {
            self.note_type();
        }
    }

    fn name(&mut self, name: &'a str) {
        let is_label_or_member = matches!(self.word(-1), "." | "->" | "goto");
        let (is_type, at_file_scope) = (self.names_type(name), self.levels.len() == 1);
        let has_implicit_int = !self.level().is_declaring
            && self.level().bracket != Bracket::Expression
            && (matches!(self.word(-1), "register" | "static" | "extern") || (at_file_scope && self.word(1) == "("));
        if has_implicit_int && !is_type {
            self.keyword("int");
        }
        let level = self.level();
        if level.expects_name || (level.bracket == Bracket::Enumerators && !level.has_initialiser) {
            level.expects_name = false;
            if level.bracket != Bracket::Members {
                level.names.insert(name.as_bytes(), level.is_typedef);
            }
        } else if is_type && !is_label_or_member {
            if self.is_old_style && !self.level().is_declaring {
                self.write("auto");
            }
            self.note_type();
            self.after_operand = false;
            return self.write(&format!("struct $${name}"));
        }
        self.write(&format!("${name}"));
    }

    fn open(&mut self, text: &str, bracket: Bracket) {
        self.write(text);
        let names = std::mem::take(&mut self.parameters);
        self.levels.push(Level {
            bracket,
            names: if bracket == Bracket::Block { names } else { HashMap::new() },
            ..Level::default()
        });
    }

    fn punctuator(&mut self, after_operand: bool) {
        let text = self.word(0);
        match text {
            "(" => return self.parenthesis(after_operand),
            "[" => return self.open(text, Bracket::Expression),
            "{" if std::mem::take(&mut self.is_old_style) => return,
            "{" => {
                let is_initialiser = self.level().has_initialiser && self.word(-1) != "(";
                if !is_initialiser {
                    self.end_declaration();
                }
                return self.open(text, if is_initialiser { Bracket::Expression } else { Bracket::Block });
            }
            ")" | "]" | "}" => return self.close(text),
            "..." if self.word(1) != ")" => return self.write("+ $__range +"),
            ";" => self.end_declaration(),
            // After a type in `_Generic`.
            ":" if self.level().bracket == Bracket::Expression => self.end_declaration(),
            "," if self.level().bracket == Bracket::Parameters => self.end_declaration(),
            "," => (self.level().expects_name, self.level().has_initialiser) = (self.level().is_declaring, false),
            "=" => (self.level().expects_name, self.level().has_initialiser) = (false, true),
            "++" | "--" => self.after_operand = after_operand,
            _ => {}
        }
        self.write(text);
        if text == ";" && self.levels.len() == 1 {
            self.end_item();
        }
    }

    fn parenthesis(&mut self, after_operand: bool) {
        let (previous, next) = (canonical(self.word(-1)), self.word(1));
        let (is_type, in_declarator) =
            (self.starts_type(next), self.level().is_declaring && !self.level().has_initialiser);
        let bracket = match previous {
            "typeof" => Bracket::Typeof,
            "if" | "for" | "while" | "switch" => Bracket::Control,
            _ if in_declarator && !after_operand && !is_type && next != ")" => Bracket::Declarator,
            _ if in_declarator => Bracket::Parameters,
            _ if is_type && !after_operand => Bracket::Cast { wrapped: previous == "sizeof" },
            _ => Bracket::Expression,
        };
        if bracket == Bracket::Parameters && self.levels.len() == 1 && self.old_style_parameters() {
            return;
        }
        self.open("(", bracket);
        let is_grouping = bracket == Bracket::Typeof || (bracket == Bracket::Expression && !after_operand);
        if is_grouping && self.is_word(1) && !is_type && next != "__extension__" {
            self.write("0 ,");
        }
    }

    /// Turns `(a, b) float a;` into `(int a, int b) { auto float a;`.
    fn old_style_parameters(&mut self) -> bool {
        let is_name = |offset: usize| self.is_word(offset) && !self.starts_type(self.word(offset as isize));
        let count =
            (0..).take_while(|at| is_name(2 * at + 1) && (*at == 0 || self.word(2 * *at as isize) == ",")).count();
        if count == 0
            || self.word(2 * count as isize) != ")"
            || !(self.is_word(2 * count + 1) || self.word(2 * count as isize + 1) == "{")
        {
            return false;
        }
        let names: Vec<String> = (0..count).map(|at| format!("int ${}", self.word(2 * at as isize + 1))).collect();
        self.write(&format!("( {} )", names.join(" , ")));
        self.end_declaration();
        self.open("{", Bracket::Block);
        (self.at, self.is_old_style) = (self.at + 2 * count, true);
        true
    }

    fn close(&mut self, text: &str) {
        self.write(text);
        let Some(closed) = (self.levels.len() > 1).then(|| self.levels.pop()).flatten() else { return };
        self.after_operand = matches!(
            closed.bracket,
            Bracket::Expression | Bracket::Declarator | Bracket::Parameters | Bracket::Cast { wrapped: true }
        );
        match closed.bracket {
            Bracket::Cast { wrapped: true } => self.write(")"),
            Bracket::Typeof => {
                self.write("] ; }");
                self.note_type();
            }
            Bracket::Parameters | Bracket::Control if self.word(1) == "{" => self.parameters = closed.names,
            Bracket::Enumerators => {
                self.enumeration_end = Some(self.at);
                self.level().names.extend(closed.names);
            }
            Bracket::Block if self.levels.len() == 1 => self.end_item(),
            _ => {}
        }
    }
}
