//! The program units at hand: this file's, those of the other files on the command line, and the
//! summaries of modules that were compiled earlier.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::lines::{self, Dialect, Line};
use super::structure::{self, Scope};
use crate::front::{Environment, mark_of, markers};
use crate::options::{Form, Language};
use crate::report::diagnostic::{Result, failure};
use crate::source::{self, FileId, HostText, Span};

const INTRINSIC_MODULES: &str = concat!(
    include_str!("intrinsic_modules.f90"),
    include_str!("../../../runtime/fortran/acc2cu_cuda.f90"),
    include_str!("../../../runtime/fortran/cudafor.f90"),
    include_str!("../../../runtime/fortran/openacc.f90")
);
/// Deeper than this, a file includes itself.
const MOST_INCLUDE_DEPTH: usize = 20;

/// What users of a module need of it: its statements, already normalised.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub module: String,
    /// The bytes of the paths that the lines' spans count.
    files: Vec<Vec<u8>>,
    lines: Vec<Line>,
}

impl Summary {
    pub fn of(module: &Scope, lines: &[Line], environment: &Environment) -> Summary {
        let mut files: Vec<FileId> = lines.iter().map(|line| line.span.file).collect();
        files.sort();
        files.dedup();
        let renumbered = |line: &Line| Line {
            span: Span { file: FileId(files.partition_point(|file| *file < line.span.file) as u32), ..line.span },
            ..line.clone()
        };
        let sources = environment.sources.borrow();
        let paths = files.iter().map(|&file| sources.path(file).as_os_str().as_encoded_bytes().to_vec());
        Summary { module: module.name.clone(), files: paths.collect(), lines: lines.iter().map(renumbered).collect() }
    }

    fn into_lines(self, environment: &Environment) -> Option<Vec<Line>> {
        let mut sources = environment.sources.borrow_mut();
        let files: Vec<FileId> =
            self.files.into_iter().map(|path| sources.add(&PathBuf::from(OsString::from_vec(path)))).collect();
        self.lines
            .into_iter()
            .map(|line| Some(Line { span: Span { file: *files.get(line.span.file.0 as usize)?, ..line.span }, ..line }))
            .collect()
    }
}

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

/// `None` unless the file has external procedures that are routines.
pub fn mark<'u>(path: &Path, lines: &[Line], mut units: impl Iterator<Item = &'u Rc<Scope>>) -> Option<String> {
    units.find(|unit| unit.keyword() == "procedure" && unit.routine().is_some())?;
    Some(mark_of(path, lines.iter().map(|line| line.text.as_bytes())))
}

pub struct Library<'a> {
    pub environment: &'a Environment<'a>,
    pub is_cuda: bool,
    own: Vec<Rc<Scope>>,
    companions: RefCell<HashMap<PathBuf, Rc<OtherFile>>>,
    modules: RefCell<HashMap<String, Option<Rc<Scope>>>>,
    routines: RefCell<HashMap<String, Option<Rc<Scope>>>>,
    pub needed_marks: RefCell<BTreeSet<String>>,
}

/// What another source holds.
struct OtherFile {
    units: Vec<Rc<Scope>>,
    mark: Option<String>,
    files: Vec<FileId>,
}

fn units(lines: Vec<Line>) -> Vec<Rc<Scope>> {
    // Their own translation reports what is wrong with them.
    structure::units(lines, &mut Vec::new()).into_iter().map(|(unit, _)| unit).collect()
}

impl<'a> Library<'a> {
    pub fn new(environment: &'a Environment<'a>, is_cuda: bool, own: Vec<Rc<Scope>>) -> Self {
        Library {
            environment,
            is_cuda,
            own,
            companions: RefCell::default(),
            modules: RefCell::default(),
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
            let units = units(lines.clone());
            Rc::new(OtherFile { mark: mark(path, &lines, units.iter()), units, files })
        };
        self.companions.borrow_mut().entry(path.to_owned()).or_insert_with(parse).clone()
    }

    /// A unit of this command line.
    pub fn unit(&self, keyword: &str, name: &str) -> Option<Rc<Scope>> {
        let environment = self.environment;
        let find =
            |units: &[Rc<Scope>]| units.iter().find(|unit| unit.name == name && unit.keyword() == keyword).cloned();
        let in_file = |(path, language): (&Path, Language)| {
            let other = self.other_file(path, language);
            find(&other.units).inspect(|_| environment.depend_on(&other.files))
        };
        let fortran = || environment.companions().filter(|(_, language)| *language != Language::C);
        let headings: &[&str] = if keyword == "procedure" { &["subroutine", "function"] } else { &["module"] };
        let mut likely = fortran().filter(|(path, _)| environment.mentions(path, name, headings));
        find(&self.own).or_else(|| likely.find_map(in_file)).or_else(|| fortran().find_map(in_file))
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
        let find = || self.unit("procedure", name).or_else(beside);
        self.routines.borrow_mut().entry(name.to_owned()).or_insert_with(find).clone()
    }

    pub fn module(&self, name: &str) -> Option<Rc<Scope>> {
        let find = || {
            let intrinsic = || {
                INTRINSIC_MODULES.contains(&format!("\nmodule {name}\n")).then_some(())?;
                let physical: Vec<(Span, &[u8])> =
                    INTRINSIC_MODULES.lines().map(|line| (Span::default(), line.as_bytes())).collect();
                units(lines::join(&physical, Form::Free, Dialect::default())).into_iter().find(|unit| unit.name == name)
            };
            let summarised = || units(self.environment.files.summary(name)?.into_lines(self.environment)?).pop();
            intrinsic().or_else(|| self.unit("module", name)).or_else(summarised)
        };
        self.modules.borrow_mut().entry(name.to_owned()).or_insert_with(find).clone()
    }
}
