//! Finds the function that a call in a region means: in this file, on the command line, or in a file beside it.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::program::Program;
use super::scopes::Declared;
use crate::front::directive::{Directive, Kind as DirectiveKind};
use crate::front::{Environment, mark_of};
use crate::options::Language;
use crate::source::FileId;

/// The file being translated is program 0. The others are read if it calls into them.
pub struct Programs<'a> {
    pub main: &'a Program,
    others: OnceCell<Vec<Other>>,
    pub needed_marks: RefCell<BTreeSet<String>>,
}

struct Other {
    path: PathBuf,
    /// Another command compiles it.
    is_neighbour: bool,
    read: OnceCell<(Option<Program>, Vec<FileId>)>,
}

impl Other {
    fn program(&self, environment: &Environment) -> Option<&Program> {
        // Its own translation reports what is wrong with it.
        let read = || Program::read(&self.path, false, false, environment, &mut Vec::new()).ok()?;
        self.read.get_or_init(|| environment.tracked(read)).0.as_ref()
    }
}

impl<'a> Programs<'a> {
    pub fn new(main: &'a Program) -> Self {
        Programs { main, others: OnceCell::new(), needed_marks: RefCell::default() }
    }

    pub fn get(&self, number: usize) -> &Program {
        let other = || self.others.get()?[number.checked_sub(1)?].read.get()?.0.as_ref();
        other().unwrap_or(self.main)
    }

    pub fn definition(&self, name: &str, environment: &Environment) -> Option<(usize, &Rc<Declared>)> {
        let others = self.others.get_or_init(|| self.list_others(environment));
        let defined_in = |at: usize| {
            let (other, program) = (&others[at], others[at].program(environment)?);
            let function = program.scopes.definition(name).filter(|_| !program.scopes.is_internal(name))?;
            let mark = match other.is_neighbour {
                true => Some(program.mark(&other.path, environment)?),
                false => environment.files.is_linked_later().then(|| program.mark(&other.path, environment)).flatten(),
            };
            Some((at, function, mark))
        };
        let (likely, unlikely): (Vec<usize>, Vec<usize>) =
            (0..others.len()).partition(|&at| environment.mentions(&others[at].path, name, &[]));
        let mut found = likely.into_iter().chain(unlikely).filter_map(defined_in);
        let (at, function, mark) = found.next()?;
        // Of several files beside this one, nothing tells which is linked.
        if others[at].is_neighbour && found.next().is_some() {
            return None;
        }
        self.needed_marks.borrow_mut().extend(mark);
        environment.depend_on(&others[at].read.get()?.1);
        Some((at + 1, function))
    }

    fn list_others(&self, environment: &Environment) -> Vec<Other> {
        let declared = self.main.routines().map(|(name, _)| name);
        let missing: Vec<String> = declared.filter(|name| self.main.scopes.definition(name).is_none()).collect();
        let companions = environment.companions().map(|(path, language)| (path.to_owned(), language, false));
        let neighbours = environment.neighbours(&missing).into_iter().map(|(path, language)| (path, language, true));
        let in_c = companions.chain(neighbours).filter(|(_, language, _)| *language == Language::C);
        in_c.map(|(path, _, is_neighbour)| Other { path, is_neighbour, read: OnceCell::new() }).collect()
    }
}

impl Program {
    /// Each `routine` directive, with the function that it is about.
    fn routines(&self) -> impl Iterator<Item = (String, &Directive)> {
        self.tokens.iter().enumerate().filter_map(|(at, token)| {
            let directive = Some(&self.directives[token.directive?])
                .filter(|directive| directive.kind == DirectiveKind::Routine)?;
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
        self.routines().find(|(name, _)| self.scopes.definition(name).is_some() && !self.scopes.is_internal(name))?;
        let sources = environment.sources.borrow();
        let own = self.tokens.iter().filter(|token| {
            !["/usr/include", "/usr/lib"].iter().any(|system| sources.path(token.span.file).starts_with(system))
        });
        let is_unsigned = |token: &[u8]| token == b"char" && environment.options.unsigned_char;
        Some(mark_of(
            path,
            own.map(|token| if is_unsigned(&token.text) { b"unsigned char".as_slice() } else { &*token.text }),
        ))
    }
}
