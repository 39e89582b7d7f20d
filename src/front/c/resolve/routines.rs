//! Finds the function that a call in a region means: in this file, on the command line, beside it or further off.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::program::Program;
use super::scopes::{Declared, Meaning};
use super::uses::Uses;
use crate::front::directive::{Directive, Kind as DirectiveKind};
use crate::front::{Environment, mark_of};
use crate::options::Language;
use crate::source::FileId;

/// The file being translated is program 0. The others are read if it calls into them.
pub struct Programs<'a> {
    pub main: &'a Program,
    others: OnceCell<Vec<Other>>,
    /// Which of the others defines each function that has been asked for.
    definers: RefCell<HashMap<String, Option<usize>>>,
    pointer_targets: OnceCell<Vec<Definition>>,
    pub needed_marks: RefCell<BTreeSet<String>>,
    /// The names at the main program's file scope that a directive reaches through a function.
    pub accessed: RefCell<BTreeSet<String>>,
}

/// A function, and the number of the program that declares it.
#[derive(Clone)]
pub struct Definition {
    pub program: usize,
    pub declared: Rc<Declared>,
}

/// The host file's function that gives the address of `name`.
pub fn accessor(name: &str) -> String {
    format!("acc2cu_address_of_{name}")
}

struct Other {
    path: PathBuf,
    place: Place,
    read: OnceCell<(Option<Program>, Vec<FileId>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    CommandLine,
    /// Another command compiles these two, so only the link can tell that it is the right file.
    Beside,
    Distant,
    /// Beside this one too, but this one declares none of its routines.
    Unrelated,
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
        let (others, definers, pointer_targets, needed_marks, accessed) = Default::default();
        Programs { main, others, definers, pointer_targets, needed_marks, accessed }
    }

    pub fn get(&self, number: usize) -> &Program {
        let other = || self.others.get()?[number.checked_sub(1)?].read.get()?.0.as_ref();
        other().unwrap_or(self.main)
    }

    /// Of the function that program `caller` calls by that name.
    pub fn definition(&self, caller: usize, name: &str, environment: &Environment) -> Option<Definition> {
        let in_main = self.main.scopes.definition(name).is_some() && !self.main.scopes.is_internal(name);
        let program = match self.get(caller).scopes.definition(name) {
            Some(_) => caller,
            None if in_main => 0,
            None => {
                (*self.definers.borrow_mut().entry(name.to_owned()).or_insert_with(|| self.definer(name, environment)))?
            }
        };
        Some(Definition { program, declared: self.get(program).scopes.definition(name)?.clone() })
    }

    /// The functions that a pointer may point at: the routines, and those whose address a file of the command takes.
    pub fn pointer_targets(&self, environment: &Environment) -> &[Definition] {
        self.pointer_targets.get_or_init(|| {
            let others = self.others.get_or_init(|| self.list_others(environment)).iter().enumerate();
            let companions =
                others.filter(|(_, other)| other.place == Place::CommandLine && other.program(environment).is_some());
            let (mut targets, mut seen) = (Vec::new(), BTreeSet::new());
            for program in [0].into_iter().chain(companions.map(|(at, _)| at + 1)) {
                for declared in self.get(program).pointed_at() {
                    let owner = self.get(program).scopes.is_internal(&declared.name).then_some(program);
                    if seen.insert((owner, &declared.name)) {
                        targets.push(Definition { program, declared: declared.clone() });
                    }
                }
            }
            targets
        })
    }

    /// For each file beside this one that another command compiles: the routines that it defines for other files.
    pub fn routines_beside(&self, environment: &Environment) -> Vec<Vec<Definition>> {
        let others = self.others.get_or_init(|| self.list_others(environment)).iter().enumerate();
        let routines = |(at, other): (usize, &Other)| {
            let is_beside = matches!(other.place, Place::Beside | Place::Unrelated);
            (is_beside && environment.mentions(&other.path, "routine", &[])).then_some(())?;
            let program = other.program(environment)?;
            let names: BTreeSet<String> = program.routines().map(|(name, _)| name).collect();
            let exported = names.iter().filter(|name| !program.scopes.is_internal(name));
            let defined = exported.filter_map(|name| program.scopes.definition(name));
            Some(defined.map(|declared| Definition { program: at + 1, declared: declared.clone() }).collect())
        };
        others.filter_map(routines).collect()
    }

    /// Makes the link fail unless it has this version of a program with routines.
    pub fn require(&self, program: usize, environment: &Environment) {
        let other = self.others.get().and_then(|others| others.get(program.checked_sub(1)?));
        self.needed_marks.borrow_mut().extend(other.and_then(|other| self.get(program).mark(&other.path, environment)));
    }

    /// Makes the translation rest on the source of a program.
    pub fn depend_on(&self, program: usize, environment: &Environment) {
        let other = || self.others.get()?[program.checked_sub(1)?].read.get();
        other().into_iter().for_each(|(_, files)| environment.depend_on(files));
    }

    fn definer(&self, name: &str, environment: &Environment) -> Option<usize> {
        let others = self.others.get_or_init(|| self.list_others(environment));
        let defined_in = |at: usize| {
            let (other, program) = (&others[at], others[at].program(environment)?);
            program.scopes.definition(name).filter(|_| !program.scopes.is_internal(name))?;
            let mark = match other.place {
                Place::CommandLine => {
                    environment.files.is_linked_later().then(|| program.mark(&other.path, environment)).flatten()
                }
                Place::Beside | Place::Distant | Place::Unrelated => Some(program.mark(&other.path, environment)?),
            };
            Some((at, mark))
        };
        let mentions = |at: &usize| environment.mentions(&others[*at].path, name, &[]);
        let near = others.partition_point(|other| matches!(other.place, Place::CommandLine | Place::Beside));
        let (likely, unlikely): (Vec<usize>, Vec<usize>) = (0..near).partition(mentions);
        let mut found = likely.into_iter().chain(unlikely).filter_map(defined_in);
        // Of several files beside this one, nothing tells which is linked.
        let nearest = found.next().filter(|(at, _)| others[*at].place == Place::CommandLine || found.next().is_none());
        let (at, mark) = nearest.or_else(|| {
            (near..others.len()).filter(|&at| others[at].place == Place::Distant).filter(mentions).find_map(defined_in)
        })?;
        self.needed_marks.borrow_mut().extend(mark);
        self.depend_on(at + 1, environment);
        Some(at + 1)
    }

    fn list_others(&self, environment: &Environment) -> Vec<Other> {
        let declared = self.main.routines().map(|(name, _)| name);
        let missing: Vec<String> = declared.filter(|name| self.main.scopes.definition(name).is_none()).collect();
        let companions =
            environment.companions().map(|(path, language)| (path.to_owned(), language, Place::CommandLine));
        let neighbours =
            environment.neighbours(&missing).into_iter().map(|(path, language)| (path, language, Place::Beside));
        let header =
            |(_, directive): (_, &Directive)| environment.sources.borrow().path(directive.span.file).to_owned();
        let headers: Vec<PathBuf> =
            self.main.routines().filter(|(name, _)| missing.contains(name)).map(header).collect();
        let distant = if headers.is_empty() { Vec::new() } else { environment.files.distant_sources(&headers) };
        let distant = distant.into_iter().map(|path| (path, Language::C, Place::Distant));
        let unrelated = environment.files.neighbours().into_iter().filter_map(|path| {
            let language = environment.options.language(&path)?;
            (!environment.files.sources().contains(&path.as_path())).then_some((path, language, Place::Unrelated))
        });
        let mut seen = BTreeSet::new();
        let all = companions.chain(neighbours).chain(distant).chain(unrelated);
        let in_c = all.filter(|(path, language, _)| *language == Language::C && seen.insert(path.clone()));
        in_c.map(|(path, _, place)| Other { path, place, read: OnceCell::new() }).collect()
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

    pub fn is_routine(&self, name: &str) -> bool {
        self.routines().any(|(routine, _)| routine == name)
    }

    /// The functions whose address it takes, and the routines, of any file, whose address another file may take.
    fn pointed_at(&self) -> Vec<&Rc<Declared>> {
        let uses: Vec<Uses> = self.items.iter().map(Uses::of).collect();
        let is_exported = |name: &String| self.scopes.definition(name).is_none_or(|found| self.is_exported(found));
        let routines = self.routines().map(|(name, _)| name).filter(is_exported);
        let is_function =
            |&(name, at): &(&str, usize)| self.scopes.lookup(name, at).is_some_and(|found| found.is_function());
        let names: BTreeSet<String> = uses
            .iter()
            .flat_map(Uses::escaping)
            .filter(is_function)
            .map(|(name, _)| name.to_owned())
            .chain(routines)
            .collect();
        let declared = names.iter().filter_map(|name| self.scopes.at_file_scope(name));
        declared.filter(|declared| declared.meaning == Meaning::Object && declared.is_function()).collect()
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
        // `__FILE__` depends on the folder that the compiler runs in.
        let own = own.filter(|token| {
            let file = sources.path(token.span.file).as_os_str().as_encoded_bytes();
            token.text.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")) != Some(file)
        });
        let is_unsigned = |token: &[u8]| token == b"char" && environment.options.unsigned_char;
        Some(mark_of(
            path,
            own.map(|token| if is_unsigned(&token.text) { b"unsigned char".as_slice() } else { &*token.text }),
        ))
    }
}
