//! Finds the function that a call in a region means: in this file, on the command line, or in a file beside it.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use super::program::Program;
use super::scopes::Declared;
use crate::front::directive::{Directive, Kind};
use crate::front::{Environment, mark_of};
use crate::options::Language;

/// The file being translated is program 0. The others are read if it calls into them.
pub struct Programs<'a> {
    pub main: &'a Program,
    /// Each with its mark, if another command compiles it.
    others: OnceCell<Vec<(Program, Option<String>)>>,
    pub needed_marks: RefCell<BTreeSet<String>>,
}

impl<'a> Programs<'a> {
    pub fn new(main: &'a Program) -> Self {
        Programs { main, others: OnceCell::new(), needed_marks: RefCell::default() }
    }

    pub fn get(&self, number: usize) -> &Program {
        number.checked_sub(1).zip(self.others.get()).map_or(self.main, |(at, others)| &others[at].0)
    }

    pub fn definition(&self, name: &str, environment: &Environment) -> Option<(usize, &Rc<Declared>)> {
        let others = self.others.get_or_init(|| self.read_others(environment));
        let exports = |at: &usize| others[*at].0.scopes.definition(name).is_some_and(|found| !found.has("static"));
        let found: Vec<usize> = (0..others.len()).filter(exports).collect();
        let (program, mark) = &others[*found.first()?];
        // Of several files beside this one, nothing tells which is linked.
        if mark.is_some() && found.len() > 1 {
            return None;
        }
        self.needed_marks.borrow_mut().extend(mark.clone());
        Some((found[0] + 1, program.scopes.definition(name)?))
    }

    fn read_others(&self, environment: &Environment) -> Vec<(Program, Option<String>)> {
        // Their own translation reports what is wrong with them.
        let read = |path: &Path| Program::read(path, false, false, environment, &mut Vec::new()).ok()?;
        let companions = environment
            .companions()
            .filter(|(_, language)| *language == Language::C)
            .filter_map(|(path, _)| Some((read(path)?, None)));
        let missing: Vec<String> = self
            .main
            .routines()
            .map(|(name, _)| name)
            .filter(|name| self.main.scopes.definition(name).is_none())
            .collect();
        let neighbours =
            environment.neighbours(&missing).into_iter().filter(|(_, language)| *language == Language::C).filter_map(
                |(path, _)| {
                    let program = read(&path)?;
                    program.mark(&path, environment).map(|mark| (program, Some(mark)))
                },
            );
        companions.chain(neighbours).collect()
    }
}

impl Program {
    /// Each `routine` directive, with the function that it is about.
    fn routines(&self) -> impl Iterator<Item = (String, &Directive)> {
        self.tokens.iter().enumerate().filter_map(|(at, token)| {
            let directive =
                Some(&self.directives[token.directive?]).filter(|directive| directive.kind == Kind::Routine)?;
            let following =
                || self.tokens[at..].windows(2).find(|pair| *pair[1].text == *b"(" && !pair[0].text.starts_with(b"__"));
            Some((
                directive
                    .subject
                    .clone()
                    .or_else(|| Some(String::from_utf8_lossy(&following()?[0].text).into_owned()))?,
                directive,
            ))
        })
    }

    /// The function that the device calls instead of `name`.
    pub fn bound(&self, name: &str) -> Option<&str> {
        let has_bind = self.directives.iter().any(|directive| directive.has("bind"));
        has_bind.then(|| {
            self.routines().filter(|(routine, _)| routine == name).find_map(|(_, directive)| directive.bound_name())
        })?
    }

    /// `None` unless it has routines. The system's headers do not count, since flags such as -O2 change them.
    pub fn mark(&self, path: &Path, environment: &Environment) -> Option<String> {
        self.routines().find(|(name, _)| self.scopes.definition(name).is_some_and(|found| !found.has("static")))?;
        let sources = environment.sources.borrow();
        let own = self.tokens.iter().filter(|token| {
            !["/usr/include", "/usr/lib"].iter().any(|system| sources.path(token.span.file).starts_with(system))
        });
        Some(mark_of(path, own.map(|token| &*token.text)))
    }
}
