//! Copies of the headers, module files, objects and archives that an exported folder needs.
//!
//! They keep their places among each other, so that `#include "../sizes.h"` still finds its file.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use crate::driver::invocation::{Input, Invocation};
use crate::driver::output::{self, absolute};
use crate::driver::process::{Words, words};
use crate::driver::{Result, Translated, link};

pub const FOLDER: &str = "acc2cu-inputs";
/// Every machine has its own.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/include", "/usr/lib", "/usr/lib64", "/usr/local"];
const FOLDER_FLAGS: [&str; 2] = ["-iquote", "-idirafter"];
const FILE_FLAGS: [&str; 2] = ["-include", "-imacros"];

pub struct Inputs {
    /// The folder that [`FOLDER`] stands for.
    root: PathBuf,
    /// Absolute, and with `..` where the compiler's path has it.
    files: BTreeSet<PathBuf>,
    /// Those that the compilers search.
    folders: BTreeSet<PathBuf>,
}

fn is_of_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// Without `..`.
fn direct(path: &Path) -> PathBuf {
    let mut direct = PathBuf::new();
    for part in absolute(path).components() {
        if part == Component::ParentDir { _ = direct.pop() } else { direct.push(part) }
    }
    direct
}

/// The values of those flags, which each stand in two words.
fn values<'a>(flags: &'a [OsString], names: &'a [&str]) -> impl Iterator<Item = &'a Path> {
    flags.windows(2).filter(|pair| names.iter().any(|name| pair[0] == *name)).map(|pair| Path::new(&pair[1]))
}

/// The object or archive that a word for the linker stands for. A shared library belongs to its machine.
fn static_input(word: &OsStr, invocation: &Invocation) -> Option<PathBuf> {
    let Some(name) = link::after(word, "-l") else {
        let is_static = Path::new(word).extension().is_some_and(|suffix| suffix == "o" || suffix == "a");
        return Some(PathBuf::from(word)).filter(|path| is_static && path.is_file() && !is_of_system(path));
    };
    let folders = invocation.inputs.iter().filter_map(|input| link::after(input.path().as_os_str(), "-L"));
    let in_folder =
        |folder| [".so", ".a"].map(|suffix| Path::new(folder).join(OsString::from_iter(words!["lib", name, suffix])));
    static_input(folders.flat_map(in_folder).find(|path| path.is_file())?.as_os_str(), invocation)
}

fn for_linker(invocation: &Invocation) -> impl Iterator<Item = &OsString> {
    invocation.inputs.iter().filter_map(|input| if let Input::ForLinker(word) = input { Some(word) } else { None })
}

impl Inputs {
    pub fn of(invocation: &Invocation, sources: &[Translated]) -> Inputs {
        let searched = (invocation.include_folders.iter().map(PathBuf::as_path))
            .chain(values(&invocation.host_flags, &FOLDER_FLAGS))
            .chain(values(&invocation.host_flags, &FILE_FLAGS).map(output::folder_of))
            .filter(|folder| !is_of_system(folder));
        let mut folders: BTreeSet<PathBuf> =
            searched.chain(sources.iter().map(|source| output::folder_of(source.path))).map(absolute).collect();
        // Any other header is found by the compiler or its wrapper, as mpi.h is.
        let is_users = |path: &&PathBuf| path.is_relative() || folders.iter().any(|folder| path.starts_with(folder));
        let is_header = |path: &&PathBuf| {
            path.is_file()
                && !sources.iter().any(|source| source.path == *path || acc2cu::tuning::path_for(source.path) == **path)
        };
        let read = sources.iter().flat_map(|source| &source.outcome.dependencies);
        let headers = read.filter(is_users).filter(is_header).filter(|path| !is_of_runtime(path));
        let mut files: BTreeSet<PathBuf> = headers.map(|path| absolute(path)).collect();

        let is_made_here = |module: &String| sources.iter().any(|source| source.defines(module));
        for source in sources {
            let prebuilt = source.outcome.used_modules.iter().filter(|module| !is_made_here(module));
            let compiled = prebuilt.filter_map(|module| source.disk.module_to_read(module));
            for path in compiled.filter(|path| !is_of_system(path)) {
                folders.insert(absolute(output::folder_of(&path)));
                files.insert(absolute(&path));
            }
        }
        files.extend(
            for_linker(invocation).filter_map(|word| static_input(word, invocation)).map(|path| absolute(&path)),
        );

        let mut inputs = Inputs { root: PathBuf::new(), files, folders };
        let places = inputs.folders_to_keep();
        let mut candidates = places.first().into_iter().flat_map(|first| first.ancestors());
        let root = candidates.find(|root| places.iter().all(|place| place.starts_with(root)));
        inputs.root = root.unwrap_or(Path::new("/")).to_owned();
        inputs
    }

    /// Each folder that the way to a file leads through or ends in.
    fn folders_to_keep(&self) -> BTreeSet<PathBuf> {
        let left_by_dots = |path: &PathBuf| -> Vec<PathBuf> {
            path.ancestors().filter(|way| way.ends_with("..")).filter_map(Path::parent).map(direct).collect()
        };
        let ends = self.files.iter().map(|file| direct(output::folder_of(file)));
        // The command line's own dots are gone from the Makefile.
        let is_searched = |way: &PathBuf| self.folders.iter().any(|folder| way.starts_with(direct(folder)));
        self.files.iter().flat_map(left_by_dots).filter(is_searched).chain(ends).collect()
    }

    /// Where the exported folder has that file or folder. `None` if it has nothing from there.
    pub fn place_of(&self, path: &Path) -> Option<PathBuf> {
        let within = direct(path).strip_prefix(&self.root).ok()?.to_owned();
        let is_used =
            self.files.iter().any(|file| file.starts_with(absolute(path)) || direct(file).starts_with(direct(path)));
        is_used.then(|| Path::new(FOLDER).join(within).components().collect())
    }

    /// The files by their names in the exported folder.
    pub fn read(&self) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
        let place = |path: &Path| Path::new(FOLDER).join(path.strip_prefix(&self.root).unwrap_or(path));
        let mut all = BTreeMap::new();
        for file in &self.files {
            all.insert(place(&direct(file)), output::read(file)?);
        }
        for folder in self.folders_to_keep().iter().map(|folder| place(folder)) {
            if !all.keys().any(|file| file.starts_with(&folder)) {
                all.insert(folder.join(".keep"), Vec::new());
            }
        }
        Ok(all)
    }

    /// The command with the copies in the place of the user's folders and files.
    pub fn moved(&self, invocation: &Invocation) -> Invocation {
        let folder = |path: &Path| if is_of_system(path) { Some(path.to_owned()) } else { self.place_of(path) };
        let (mut flags, mut host_flags) = (invocation.host_flags.iter(), Words::new());
        while let Some(flag) = flags.next() {
            if FOLDER_FLAGS.iter().any(|name| flag == name) {
                host_flags.extend(
                    flags.next().and_then(|path| folder(path.as_ref())).into_iter().flat_map(|path| words![flag, path]),
                );
            } else if FILE_FLAGS.iter().any(|name| flag == name) {
                // One that is no file here is found along the search path.
                let file = flags.next().map(|path| self.place_of(path.as_ref()).map_or(path.clone(), Into::into));
                host_flags.extend([flag.clone()].into_iter().chain(file));
            } else {
                host_flags.push(flag.clone());
            }
        }
        // gfortran also reads modules from its working folder and from the one that it writes them to.
        let of_modules = [Path::new(".")].into_iter().chain(invocation.module_folder.as_deref());
        let of_modules = of_modules.filter(|path| self.folders.contains(&absolute(path)));
        let searched = invocation.include_folders.iter().map(PathBuf::as_path);
        let module_folders = of_modules.filter_map(folder).filter(|_| self.has_modules());
        let include_folders = searched.filter_map(folder).chain(module_folders).collect();
        let input = |word: &OsString| match static_input(word, invocation).and_then(|path| self.place_of(&path)) {
            Some(copy) => copy.into(),
            None if Path::new(word).exists() => absolute(Path::new(word)).into(),
            None => link::after(word, "-L")
                .map_or(word.clone(), |folder| OsString::from_iter(words!["-L", absolute(Path::new(folder))])),
        };
        let inputs = for_linker(invocation).map(input).map(Input::ForLinker).collect();
        Invocation { host_flags, include_folders, inputs, ..invocation.clone() }
    }

    fn has_modules(&self) -> bool {
        self.files.iter().any(|file| file.extension().is_some_and(|suffix| suffix == "mod" || suffix == "smod"))
    }
}

/// The cache may lie under a source's folder, as it does under a home folder.
fn is_of_runtime(path: &Path) -> bool {
    crate::driver::runtime::cache().is_ok_and(|cache| path.starts_with(cache))
}
