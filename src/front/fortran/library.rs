//! The program units at hand: this file's, those of the other files on the command line, and the
//! summaries of modules that were compiled earlier.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::lines::{self, Dialect, Line};
use super::structure::{self, Scope};
use crate::front::{Environment, markers};
use crate::options::{Form, Language};
use crate::report::diagnostic::{Result, failure};
use crate::source::{self, FileId, Span};

const INTRINSIC_MODULES: &str = concat!(
    include_str!("intrinsic_modules.f90"),
    include_str!("../../../runtime/fortran/acc2cu_cuda.f90"),
    include_str!("../../../runtime/fortran/cudafor.f90")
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

/// The statements and directives of a file and of those that it includes.
pub fn read(path: &Path, text: &[u8], language: Language, environment: &Environment) -> Result<Vec<Line>> {
    let Language::Fortran { form, preprocessed, is_cuda } = language else { return Ok(Vec::new()) };
    let expanded = preprocessed.then(|| environment.files.preprocess(path, language)).transpose().map_err(failure)?;
    let dialect = Dialect { openmp: environment.options.openmp, cuda: is_cuda };
    let lines = joined(path, expanded.as_deref().unwrap_or(text), form, dialect, 0, environment);
    Ok(lines.into_iter().enumerate().map(|(index, line)| Line { index, ..line }).collect())
}

fn joined(
    path: &Path,
    text: &[u8],
    form: Form,
    dialect: Dialect,
    depth: usize,
    environment: &Environment,
) -> Vec<Line> {
    let first = Span::line(environment.sources.borrow_mut().add(path), 1);
    let physical = markers::lines(source::without_byte_order_mark(text), first, &mut environment.sources.borrow_mut());
    let included = |line: &Line| {
        let quoted = line
            .text
            .strip_prefix("include")
            .filter(|rest| rest.starts_with(['"', '\'']) && depth < MOST_INCLUDE_DEPTH)?;
        let name = OsString::from_vec(quoted.trim_matches(['"', '\'']).chars().map(|letter| letter as u8).collect());
        let found = environment.files.find_include(Path::new(&name))?;
        Some(joined(&found, &environment.files.read(&found)?, form, dialect, depth + 1, environment))
    };
    lines::join(&physical, form, dialect)
        .into_iter()
        .flat_map(|line| included(&line).unwrap_or_else(|| vec![line]))
        .collect()
}

pub struct Library<'a> {
    pub environment: &'a Environment<'a>,
    pub is_cuda: bool,
    own: Vec<Rc<Scope>>,
    companions: OnceCell<Vec<Rc<Scope>>>,
    modules: RefCell<HashMap<String, Option<Rc<Scope>>>>,
}

fn units(lines: Vec<Line>) -> Vec<Rc<Scope>> {
    // Their own translation reports what is wrong with them.
    structure::units(lines, &mut Vec::new()).into_iter().map(|(unit, _)| unit).collect()
}

impl<'a> Library<'a> {
    pub fn new(environment: &'a Environment<'a>, is_cuda: bool, own: Vec<Rc<Scope>>) -> Self {
        Library { environment, is_cuda, own, companions: OnceCell::new(), modules: RefCell::default() }
    }

    /// A unit of this command line.
    pub fn unit(&self, keyword: &str, name: &str) -> Option<Rc<Scope>> {
        let environment = self.environment;
        let read_companions = || {
            let fortran = environment.companions().filter(|(_, language)| *language != Language::C);
            fortran
                .filter_map(|(path, language)| read(path, &environment.files.read(path)?, language, environment).ok())
                .flat_map(units)
                .collect()
        };
        let find =
            |units: &[Rc<Scope>]| units.iter().find(|unit| unit.name == name && unit.keyword() == keyword).cloned();
        find(&self.own).or_else(|| find(self.companions.get_or_init(read_companions)))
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
