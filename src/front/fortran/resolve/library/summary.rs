//! What the translation of a module leaves for its users, and the digests that tell its versions apart.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::front::fortran::syntax::lines::Line;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::words::Keyword;
use crate::front::{Environment, digest_of, mark_of};
use crate::options::Options;
use crate::source::{FileId, Span};

/// What users of a module need of it: its statements, already normalised.
#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    /// Its [`module_name`].
    pub module: String,
    /// The bytes of the paths that the lines' spans count.
    files: Vec<Vec<u8>>,
    lines: Vec<Line>,
    /// `None` if it is not known how the module was compiled.
    #[serde(default)]
    pub version: Option<Version>,
}

/// Kernels hold copies of a module's constants and procedures, which must be those of its object.
#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub options: Options,
    /// A digest of all that comes before the procedures.
    pub declarations: String,
    /// For each procedure, the symbol that only an object with this version of it defines.
    pub procedure_marks: BTreeMap<String, String>,
    pub uses: BTreeSet<String>,
    /// The `declarations` of the modules that it was compiled against, directly or not, where they had summaries.
    pub basis: BTreeMap<String, String>,
}

/// gfortran's name for the file of a module or a submodule: `NAME`, or `ANCESTOR@NAME`. `None` for any other unit.
pub fn module_name(unit: &Scope) -> Option<String> {
    match unit.keyword() {
        Keyword::Module => Some(unit.name.clone()),
        Keyword::Submodule => Some(format!("{}@{}", unit.header.as_ref()?.names().next()?, unit.name)),
        _ => None,
    }
}

/// The [`module_name`] of what a submodule extends.
pub fn parent_name(unit: &Scope) -> Option<String> {
    let names: Vec<&str> =
        unit.header.as_ref().filter(|header| header.keyword == Keyword::Submodule)?.names().collect();
    Some(names.split_last()?.1.join("@"))
}

impl Version {
    pub fn of(module: &Scope, lines: &[Line], options: &Options) -> Version {
        let procedures: Vec<_> = module.procedures.iter().filter(|procedure| !procedure.is_interface).collect();
        let start = |at: usize| match procedures.get(at) {
            Some(procedure) => lines.partition_point(|line| line.index < procedure.first_line),
            None => lines.len(),
        };
        let code = |lines: &[Line]| -> Vec<String> {
            lines.iter().map(|line| format!("{}:{}", line.label.unwrap_or(0), line.text)).collect()
        };
        let flags = meaning_of(options);
        let declarations = digest_of(code(&lines[..start(0)]).iter().map(String::as_bytes).chain([&flags[..]]));
        let procedure_marks = procedures.iter().enumerate().map(|(at, procedure)| {
            let own = code(lines.get(start(at)..start(at + 1)).unwrap_or_default());
            let parts = own.iter().chain([&declarations]).map(String::as_bytes);
            (procedure.name.clone(), mark_of(Path::new(&format!("{}_{}", module.name, procedure.name)), parts))
        });
        let procedure_marks = procedure_marks.collect();
        Version { options: options.clone(), declarations, procedure_marks, uses: uses(module), basis: BTreeMap::new() }
    }

    /// The symbol that only an object with this `basis` defines.
    pub fn basis_mark(&self, module: &str) -> Option<String> {
        let matters = !self.basis.is_empty() && !self.procedure_marks.is_empty();
        matters.then(|| mark_of(Path::new(module), self.basis.values().map(String::as_bytes)))
    }
}

/// The options that change what a statement means, for a digest.
pub fn meaning_of(options: &Options) -> Vec<u8> {
    serde_json::to_vec(options).unwrap_or_default()
}

pub fn uses(scope: &Scope) -> BTreeSet<String> {
    let own = scope.symbols().uses.iter().map(|statement| statement.module.clone());
    own.chain(parent_name(scope)).chain(scope.procedures.iter().flat_map(|procedure| uses(procedure))).collect()
}

impl Summary {
    /// `None` unless the unit is a module or a submodule.
    pub fn of(module: &Scope, lines: &[Line], environment: &Environment) -> Option<Summary> {
        let name = module_name(module)?;
        let mut files: Vec<FileId> = lines.iter().map(|line| line.span.file).collect();
        files.sort();
        files.dedup();
        let renumbered = |line: &Line| Line {
            span: Span { file: FileId(files.partition_point(|file| *file < line.span.file) as u32), ..line.span },
            ..line.clone()
        };
        let sources = environment.sources.borrow();
        let paths = files.iter().map(|&file| sources.path(file).as_os_str().as_encoded_bytes().to_vec());
        Some(Summary {
            module: name,
            files: paths.collect(),
            lines: lines.iter().map(renumbered).collect(),
            version: Some(Version::of(module, lines, environment.options)),
        })
    }

    /// Notes the modules that it is compiled against. `find` gives the summary of each.
    pub fn set_basis(&mut self, find: impl Fn(&str) -> Option<Summary>) {
        let Some(version) = &mut self.version else { return };
        for (name, used) in version.uses.iter().filter_map(|name| Some((name, find(name)?.version?))) {
            version.basis.extend(used.basis);
            version.basis.insert(name.clone(), used.declarations);
        }
    }

    /// The symbols that its object defines.
    pub fn marks(&self) -> Vec<String> {
        let of_version = |version: &Version| -> Vec<String> {
            version.procedure_marks.values().cloned().chain(version.basis_mark(&self.module)).collect()
        };
        self.version.as_ref().map(of_version).unwrap_or_default()
    }

    pub(super) fn into_lines(self, environment: &Environment) -> Option<Vec<Line>> {
        let mut sources = environment.sources.borrow_mut();
        let files: Vec<FileId> =
            self.files.into_iter().map(|path| sources.add(&PathBuf::from(OsString::from_vec(path)))).collect();
        let restored = |(index, line): (usize, Line)| {
            Some(Line { span: Span { file: *files.get(line.span.file.0 as usize)?, ..line.span }, index, ..line })
        };
        self.lines.into_iter().enumerate().map(restored).collect()
    }
}
