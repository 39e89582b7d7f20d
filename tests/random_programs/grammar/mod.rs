//! The grammar of programs. To add a feature, add a rule to the table at the head of the file where it belongs.
//!
//! A rule writes text, and keeps it well defined by what it knows of its parts: each whole number has a span that
//! holds its value, and each variable a [`types::Role`] that limits what may be stored in it. A rule that does not
//! apply gives `None`. The first rule of a table is the simplest, and always applies.

mod aliases;
mod allocations;
mod arithmetic;
mod arrays;
mod conditions;
mod constructs;
mod data;
mod floats;
mod headers;
mod homes;
mod indirect_calls;
mod loops;
mod numbers;
mod patterns;
mod pointers;
mod procedures;
mod scope;
mod statements;
mod subscripts;
mod syntax;
mod types;
mod updates;
mod variables;

use crate::choices::{Choices, Edit, Entrant, Recipe};
use crate::source::{self, Declaration, Language, Slot};
use floats::Specials;
use scope::{Member, Scope};
use types::Type;

pub struct Program {
    pub text: String,
    pub edits: Vec<Edit>,
}

pub fn generate(recipe: &Recipe) -> Program {
    let (mut choices, language) = (Choices::new(recipe), Language::of(recipe.number));
    let mut g = Generator {
        language,
        length: choices.pick(&[6, 20, 33, 33, 70, 70, 260, 260, 300, 1100]),
        width: choices.pick(&[3, 4, 5, 8, 34]),
        rounds: if choices.chance(15) { 2 } else { 1 },
        specials: choices.pick(&Specials::ALL),
        real: choices.pick(&Type::REALS),
        choices,
        scope: Scope::default(),
        members: Vec::new(),
        declarations: Vec::new(),
        locals: Vec::new(),
        privates: Vec::new(),
        names: 0,
        sums: 0,
    };
    g.width = g.width.min(if g.length > 70 { 5 } else { g.length });
    (g.scope.executions, g.scope.is_in_work) = (g.rounds, true);
    let nest = g.node("pattern", patterns::body).inspect(|_| g.rounds = 1);
    let body = nest.unwrap_or_else(|| {
        g.node("variables", variables::declare_all);
        g.node("body", |g| constructs::steps(g, 3))
    });
    g.declarations.append(&mut g.locals);
    Program { text: source::program(language, &g.declarations, &body, g.rounds), edits: g.choices.edits }
}

struct Generator {
    choices: Choices,
    language: Language,
    /// The value of `n`. Long dimensions have a few more elements.
    length: i128,
    /// The extent of short dimensions.
    width: i128,
    /// How often `work` is called.
    rounds: i128,
    specials: Specials,
    /// The type of the variables that hold those.
    real: Type,
    /// Of the program's struct or derived type.
    members: Vec<Member>,
    scope: Scope,
    declarations: Vec<Declaration>,
    /// The temporaries and indices of the procedure that is being written.
    locals: Vec<Declaration>,
    /// The temporaries that no `private` clause has had the chance to name yet.
    privates: Vec<String>,
    names: usize,
    /// How many statements add to a total.
    sums: i128,
}

type Make<A, T> = fn(&mut Generator, &A) -> Option<T>;

struct Rule<A, T> {
    weight: u64,
    only_in: Option<Language>,
    make: Make<A, T>,
}

const fn both<A, T>(weight: u64, make: Make<A, T>) -> Rule<A, T> {
    Rule { weight, only_in: None, make }
}

const fn c<A, T>(weight: u64, make: Make<A, T>) -> Rule<A, T> {
    Rule { weight, only_in: Some(Language::C), make }
}

const fn fortran<A, T>(weight: u64, make: Make<A, T>) -> Rule<A, T> {
    Rule { weight, only_in: Some(Language::Fortran), make }
}

/// The ways to make a `T`, given an `A`.
struct Grammar<A: 'static, T: 'static> {
    name: &'static str,
    leaves: &'static [Rule<A, T>],
    /// The rules that recur, which grow rarer with depth.
    branches: Branches<A, T>,
}

enum Branches<A: 'static, T: 'static> {
    None,
    Expressions(&'static [Rule<A, T>]),
    Statements(&'static [Rule<A, T>]),
}

impl Generator {
    /// A part that shrinks as a whole.
    fn node<T>(&mut self, kind: &'static str, make: impl FnOnce(&mut Generator) -> T) -> T {
        self.choices.enter(kind);
        let made = make(self);
        self.choices.leave();
        made
    }

    fn expand<A, T>(&mut self, grammar: &Grammar<A, T>, given: &A) -> T {
        self.node(grammar.name, |g| {
            let depth = g.choices.depth();
            let (branches, percents, depth): (_, &[u64], _) = match grammar.branches {
                Branches::None => (&[][..], &[], &mut 0),
                Branches::Expressions(rules) => (rules, &[60, 35, 20, 10], &mut depth.expressions),
                Branches::Statements(rules) => (rules, &[30, 20, 10], &mut depth.statements),
            };
            let percent = percents.get(*depth).copied().unwrap_or(0);
            *depth += 1;
            let branch = if g.chance(percent) { g.try_rules(grammar.name, branches, given) } else { None };
            let made = branch.or_else(|| g.try_rules(grammar.name, grammar.leaves, given));
            made.or_else(|| (grammar.leaves[0].make)(g, given)).expect("the first rule always applies")
        })
    }

    fn try_rules<A, T>(&mut self, name: &str, rules: &[Rule<A, T>], given: &A) -> Option<T> {
        let rules: Vec<&Rule<A, T>> =
            rules.iter().filter(|rule| rule.only_in.is_none_or(|only| only == self.language)).collect();
        let entrant = |(key, rule): (u64, &&Rule<A, T>)| {
            let favour = self.choices.favour(name, key + 100 * rules.len() as u64).max((key == 0).into());
            Entrant { key, tickets: rule.weight * favour }
        };
        let entrants: Vec<Entrant> = (0..).zip(&rules).map(entrant).collect();
        (0..4).find_map(|_| {
            let rule = rules[self.choices.raffle(&entrants)?];
            self.node("rule", |g| (rule.make)(g, given))
        })
    }

    /// Up to `most` parts, each of which can shrink away. The first is there until it does.
    fn several(&mut self, most: usize, percent: u64, mut make: impl FnMut(&mut Generator) -> String) -> String {
        let part = |at| {
            self.node("part", |g| if g.chance(if at == 0 { 100 } else { percent }) { make(g) } else { String::new() })
        };
        (0..most).map(part).collect()
    }

    /// What `make` does to the scope ends with it.
    fn scoped<T>(&mut self, make: impl FnOnce(&mut Generator) -> T) -> T {
        let outer = self.scope.clone();
        let made = make(self);
        self.scope = outer;
        made
    }

    fn chance(&mut self, percent: u64) -> bool {
        self.choices.chance(percent)
    }

    fn between(&mut self, least: i128, most: i128) -> i128 {
        self.choices.between(least, most)
    }

    fn pick<T: Clone>(&mut self, alternatives: &[T]) -> T {
        self.choices.pick(alternatives)
    }

    fn is_c(&self) -> bool {
        self.language == Language::C
    }

    fn either<T>(&self, c: T, fortran: T) -> T {
        self.language.either(c, fortran)
    }

    /// The usual first subscript.
    fn base(&self) -> i128 {
        self.either(0, 1)
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// In Fortran a program's module keeps its names apart.
    fn global_name(&mut self, stem: &str) -> String {
        self.name(stem) + self.either("@", "")
    }

    fn declare(&mut self, name: &str, pieces: impl Into<Vec<(Slot, String)>>) {
        self.declarations.push(Declaration { name: name.to_owned(), pieces: pieces.into() });
    }

    fn declare_local(&mut self, name: &str, text: String) {
        self.locals.push(Declaration { name: name.to_owned(), pieces: vec![(Slot::Local, text)] });
    }
}
