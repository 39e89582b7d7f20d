//! The program units at hand: this file's, those of the other files on the command line, and the
//! summaries of modules that were compiled earlier.

mod summary;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::names::Lookups;
use crate::diagnostic::{Result, failure};
use crate::front::fortran::syntax::lines::{self, Dialect, Line};
use crate::front::fortran::syntax::structure::{self, Scope};
use crate::front::fortran::syntax::words::Keyword;
use crate::front::{Environment, mark_of, markers};
use crate::options::{Form, Language, Options};
use crate::source::{self, FileId, HostText, Span};
use summary::{Version, meaning_of, module_name, parent_name};

pub use summary::{Summary, uses};
const INTRINSIC_MODULES: &str = concat!(
    include_str!("intrinsic_modules.f90"),
    include_str!("../../../../runtime/fortran/acc2cu_cuda.f90"),
    include_str!("../../../../runtime/fortran/cudafor.f90"),
    include_str!("../../../../runtime/fortran/openacc.f90")
);
/// Deeper than this, a file includes itself.
const MOST_INCLUDE_DEPTH: usize = 20;

/// The statements and directives of a file and of those that it includes. With `is_flattened`, their text too.
pub fn read(
    path: &Path,
    text: &[u8],
    language: Language,
    is_flattened: bool,
    environment: &Environment,
) -> Result<(Vec<Line>, Option<HostText>)> {
    let Language::Fortran { form, preprocessed, is_cuda } = language else { return Ok((Vec::new(), None)) };
    let expanded = preprocessed.then(|| environment.files.preprocess(path, language)).transpose().map_err(failure)?;
    let dialect = Dialect { openmp: environment.options.openmp, cuda: is_cuda };
    let mut reader = Reader { source: path, form, dialect, environment, physical: is_flattened.then(Vec::new) };
    let lines = reader.joined(path, expanded.as_deref().unwrap_or(text), 0);
    let flattened = reader
        .physical
        .map(|physical| HostText::of_lines(physical.iter().map(|(span, line)| (*span, line.as_slice()))));
    Ok((lines.into_iter().enumerate().map(|(index, line)| Line { index, ..line }).collect(), flattened))
}

struct Reader<'a> {
    source: &'a Path,
    form: Form,
    dialect: Dialect,
    environment: &'a Environment<'a>,
    /// The lines so far, if they are wanted.
    physical: Option<Vec<(Span, Vec<u8>)>>,
}

impl Reader<'_> {
    fn joined(&mut self, path: &Path, text: &[u8], depth: usize) -> Vec<Line> {
        let (files, is_flattened) = (self.environment.files, self.physical.is_some());
        let mut sources = self.environment.sources.borrow_mut();
        let first = Span::line(if is_flattened { sources.add_again(path) } else { sources.add(path) }, 1);
        let physical = markers::lines(source::without_byte_order_mark(text), first, is_flattened, &mut sources);
        drop(sources);
        let (mut joined, mut rest) = (Vec::new(), physical.iter().map(|(span, line)| (*span, line.to_vec())));
        for line in lines::join(&physical, self.form, self.dialect) {
            let quoted = line
                .text
                .strip_prefix("include")
                .filter(|rest| rest.starts_with(['"', '\'']) && depth < MOST_INCLUDE_DEPTH);
            let name = quoted.map(|quoted| {
                OsString::from_vec(quoted.trim_matches(['"', '\'']).chars().map(|letter| letter as u8).collect())
            });
            let Some((text, found)) = name
                .and_then(|name| files.find_include(Path::new(&name), self.source))
                .and_then(|found| Some((files.read(&found)?, found)))
            else {
                joined.push(line);
                continue;
            };
            self.physical
                .iter_mut()
                .for_each(|all| all.extend(rest.by_ref().take_while(|(span, _)| *span != line.span)));
            joined.extend(self.joined(&found, &text, depth + 1));
        }
        self.physical.iter_mut().for_each(|all| all.extend(rest.by_ref()));
        joined
    }
}

/// The name of a program unit, which no other unit of the program can have.
pub fn exported_name(unit: &Scope) -> String {
    module_name(unit).map_or(unit.name.clone(), |name| name.replace('@', "_"))
}

/// `None` unless the file has external procedures that are routines.
pub fn mark<'u>(
    path: &Path,
    lines: &[Line],
    mut units: impl Iterator<Item = &'u Rc<Scope>>,
    options: &Options,
) -> Option<String> {
    units.find(|unit| unit.keyword() == Keyword::Procedure && unit.routine().is_some())?;
    Some(mark_of(path, lines.iter().map(|line| line.text.as_bytes()).chain([&meaning_of(options)[..]])))
}

pub struct Library<'a> {
    pub environment: &'a Environment<'a>,
    pub is_cuda: bool,
    /// The units of this file.
    pub own: Vec<Rc<Scope>>,
    pub(super) lookups: Lookups,
    companions: RefCell<HashMap<PathBuf, Rc<OtherFile>>>,
    modules: RefCell<HashMap<String, Option<Rc<Scope>>>>,
    /// Of the modules that other files hold.
    versions: RefCell<HashMap<String, Version>>,
    routines: RefCell<HashMap<String, Option<Rc<Scope>>>>,
    pub needed_marks: RefCell<BTreeSet<String>>,
}

/// What another source holds.
struct OtherFile {
    units: Vec<Rc<Scope>>,
    /// Of its modules.
    versions: HashMap<String, Version>,
    mark: Option<String>,
    files: Vec<FileId>,
}

fn units(lines: Vec<Line>) -> Vec<Rc<Scope>> {
    // Their own translation reports what is wrong with them.
    structure::units(lines, &mut Vec::new()).into_iter().map(|(unit, _)| unit).collect()
}

/// Of a free-form text of acc2cu's own.
fn units_in(text: &str) -> Vec<Rc<Scope>> {
    let physical: Vec<(Span, &[u8])> = text.lines().map(|line| (Span::default(), line.as_bytes())).collect();
    units(lines::join(&physical, Form::Free, Dialect::default()))
}

impl<'a> Library<'a> {
    pub fn new(environment: &'a Environment<'a>, is_cuda: bool, own: Vec<Rc<Scope>>) -> Self {
        Library {
            environment,
            is_cuda,
            own,
            lookups: Lookups::default(),
            companions: RefCell::default(),
            modules: RefCell::default(),
            versions: RefCell::default(),
            routines: RefCell::default(),
            needed_marks: RefCell::default(),
        }
    }

    fn other_file(&self, path: &Path, language: Language) -> Rc<OtherFile> {
        let environment = self.environment;
        let parse = || {
            let (read, files) =
                environment.tracked(|| read(path, &environment.files.read(path)?, language, false, environment).ok());
            let lines = read.map(|(lines, _)| lines).unwrap_or_default();
            let (parsed, options) =
                (structure::units(lines.clone(), &mut Vec::new()), environment.files.options_of(path));
            let versions = parsed
                .iter()
                .filter_map(|(unit, lines)| Some((module_name(unit)?, Version::of(unit, lines, options))))
                .collect();
            let units: Vec<_> = parsed.into_iter().map(|(unit, _)| unit).collect();
            Rc::new(OtherFile { mark: mark(path, &lines, units.iter(), options), units, versions, files })
        };
        self.companions.borrow_mut().entry(path.to_owned()).or_insert_with(parse).clone()
    }

    /// A unit of this command line.
    pub fn unit(&self, keyword: Keyword, name: &str) -> Option<Rc<Scope>> {
        let environment = self.environment;
        let is_it = |unit: &&Rc<Scope>| match keyword {
            Keyword::Module => module_name(unit).is_some_and(|its| its == name),
            _ => unit.name == name && unit.keyword() == keyword,
        };
        let find = |units: &[Rc<Scope>]| units.iter().find(is_it).cloned();
        let in_file = |(path, language): (&Path, Language)| {
            let other = self.other_file(path, language);
            let found = find(&other.units)?;
            environment.depend_on(&other.files);
            if keyword == Keyword::Module {
                let mut version = other.versions[name].clone();
                // Whoever compiles and links both files at once needs no marks, and CMake does not make them.
                version.procedure_marks.retain(|_, _| environment.files.is_linked_later());
                self.versions.borrow_mut().insert(name.to_owned(), version);
            } else if found.routine().is_some() && environment.files.is_linked_later() {
                self.needed_marks.borrow_mut().extend(other.mark.clone());
            }
            Some(found)
        };
        let fortran = || environment.companions().filter(|(_, language)| *language != Language::C);
        let headings: &[&str] = if keyword == Keyword::Procedure { &["subroutine", "function"] } else { &["module"] };
        let mut likely =
            fortran().filter(|(path, _)| environment.mentions(path, name.rsplit('@').next().unwrap_or(name), headings));
        find(&self.own).or_else(|| likely.find_map(in_file)).or_else(|| fortran().find_map(in_file))
    }

    /// Those of this file, the modules that `scope` rests on, and those of the command line's files that hold `word`.
    pub fn units_in_sight(&self, scope: &Rc<Scope>, word: &str) -> Vec<Rc<Scope>> {
        let environment = self.environment;
        let others = environment
            .companions()
            .filter(|(path, language)| *language != Language::C && environment.mentions(path, word, &[]));
        let units: Vec<_> = others.flat_map(|(path, language)| self.other_file(path, language).units.clone()).collect();
        // Looking each up notes what the translation depends on.
        let others = units.iter().filter_map(|unit| match module_name(unit) {
            Some(name) => self.module(&name),
            None if unit.keyword() == Keyword::Procedure && unit.routine().is_none() => None,
            None => self.unit(unit.keyword(), &unit.name),
        });
        let mut all = self.own.clone();
        for unit in self.used_modules(scope).into_iter().chain(others) {
            all.extend((!all.contains(&unit)).then_some(unit));
        }
        all
    }

    /// The modules that the unit around `scope` uses, directly or not.
    fn used_modules(&self, scope: &Rc<Scope>) -> Vec<Rc<Scope>> {
        let (mut pending, mut found) = (Vec::from_iter(scope.outwards().last()), Vec::new());
        while let Some(unit) = pending.pop() {
            for module in summary::uses(&unit).iter().filter_map(|name| self.module(name)) {
                if !found.contains(&module) {
                    found.push(module.clone());
                    pending.push(module);
                }
            }
        }
        found
    }

    /// Whether `module` can be compiled before `scope`, which may then use it.
    pub fn precedes(&self, module: &Rc<Scope>, scope: &Rc<Scope>) -> bool {
        let Some(unit) = scope.outwards().last() else { return false };
        let rests_on_rest_of_file = |rest: &[Rc<Scope>]| {
            rest.contains(module) || self.used_modules(module).iter().any(|used| rest.contains(used))
        };
        !self.own.iter().position(|own| *own == unit).is_some_and(|at| rests_on_rest_of_file(&self.own[at..]))
    }

    /// An external procedure of this command line, or else the one routine of that name in a file beside this one.
    pub fn external(&self, name: &str) -> Option<Rc<Scope>> {
        let defines = |(path, language): (PathBuf, Language)| {
            let other = self.other_file(&path, language);
            let routine = other.units.iter().find(|unit| unit.name == name && unit.routine().is_some())?.clone();
            Some((other, routine))
        };
        let beside = || {
            let neighbours = self.environment.neighbours(&[name.to_owned()]);
            let [(other, routine)] = neighbours.into_iter().filter_map(defines).collect::<Vec<_>>().try_into().ok()?;
            self.needed_marks.borrow_mut().extend(other.mark.clone());
            self.environment.depend_on(&other.files);
            Some(routine)
        };
        let find = || self.unit(Keyword::Procedure, name).or_else(beside);
        self.routines.borrow_mut().entry(name.to_owned()).or_insert_with(find).clone()
    }

    /// Those that the file of `scope` is compiled with, as far as they change what its statements mean.
    pub fn options_of(&self, scope: &Scope) -> Options {
        let outermost = scope.parent.upgrade().and_then(|parent| parent.outwards().last());
        let unit = outermost.as_deref().unwrap_or(scope);
        let of_module = || Some(self.versions.borrow().get(&module_name(unit)?)?.options.clone());
        let of_other_file = || {
            let companions = self.companions.borrow();
            let (path, _) =
                companions.iter().find(|(_, other)| other.units.iter().any(|its| std::ptr::eq(&**its, unit)))?;
            Some(self.environment.files.options_of(path).clone())
        };
        of_module().or_else(of_other_file).unwrap_or_else(|| self.environment.options.clone())
    }

    /// A kernel is about to get a copy of `procedure`, so it must link only with that version of it.
    pub fn note_copy(&self, procedure: &Rc<Scope>) {
        let [.., outermost, module] = &procedure.outwards().collect::<Vec<_>>()[..] else { return };
        let versions = self.versions.borrow();
        let Some((version, name)) = module_name(module).and_then(|name| Some((versions.get(&name)?, name))) else {
            return;
        };
        let marks = version.procedure_marks.get(&outermost.name).cloned().into_iter().chain(version.basis_mark(&name));
        self.needed_marks.borrow_mut().extend(marks);
    }

    /// What a submodule extends, the nearest first. One that is not at hand counts as the `use` of an unknown module.
    pub fn ancestors(&self, unit: &Scope) -> Vec<Rc<Scope>> {
        let (mut found, mut next): (Vec<Rc<Scope>>, _) = (Vec::new(), parent_name(unit));
        while let Some(name) = next.take() {
            match self.module(&name) {
                Some(parent) if found.iter().any(|known| Rc::ptr_eq(known, &parent)) => {}
                Some(parent) => {
                    next = parent_name(&parent);
                    found.push(parent);
                }
                None => {
                    next = name.split_once('@').map(|(ancestor, _)| ancestor.to_owned());
                    found.extend(units_in(&format!("module unseen\nuse {}\nend", name.replace('@', "_submodule_"))));
                }
            }
        }
        found
    }

    /// By its [`module_name`].
    pub fn module(&self, name: &str) -> Option<Rc<Scope>> {
        let find = || {
            let intrinsic = || {
                INTRINSIC_MODULES.contains(&format!("\nmodule {name}\n")).then_some(())?;
                units_in(INTRINSIC_MODULES).into_iter().find(|unit| unit.name == name)
            };
            intrinsic().or_else(|| self.unit(Keyword::Module, name)).or_else(|| self.summarised(name))
        };
        if let Some(known) = self.modules.borrow().get(name) {
            return known.clone();
        }
        // Summaries of different ages may use each other in a circle.
        self.modules.borrow_mut().insert(name.to_owned(), None);
        let found = find();
        self.modules.borrow_mut().insert(name.to_owned(), found.clone());
        found
    }

    /// `None` too if a module that it uses has changed since: its `.mod` then holds values that its text no longer gives.
    fn summarised(&self, name: &str) -> Option<Rc<Scope>> {
        let summary = self.environment.files.summary(name)?;
        if let Some(version) = summary.version.clone() {
            let has_changed = |(used, declarations): (&String, &String)| {
                self.module(used);
                self.versions.borrow().get(used).is_some_and(|now| now.declarations != *declarations)
            };
            let is_stale = version.basis.iter().any(has_changed);
            self.versions.borrow_mut().insert(name.to_owned(), version);
            if is_stale {
                return None;
            }
        }
        units(summary.into_lines(self.environment)?).pop()
    }
}
