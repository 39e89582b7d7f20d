//! What the CMake package runs; cmake/acc2cuTarget.cmake says when.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use acc2cu::options::Language;

use super::files::Disk;
use super::invocation::{Invocation, Target};
use super::process::{self, Words, words};
use super::{Result, commands, compile, depfile, link, output, print, runtime, toolchain};

const PACKAGE: [(&str, &str); 2] = [
    ("acc2cuConfig.cmake", include_str!("../../packaging/data/share/cmake/acc2cu/acc2cuConfig.cmake")),
    ("acc2cuTarget.cmake", include_str!("../../cmake/acc2cuTarget.cmake")),
];
/// A definition is the one thing that reaches a compiler launcher unchanged under every generator.
const JOIN_FLAG: &str = "-DACC2CU_JOIN=";

/// The folder keeps its name when acc2cu is upgraded in place.
pub fn print_package_folder() -> Result<()> {
    let program = std::env::current_exe().map_err(|fault| format!("cannot find acc2cu itself: {fault}"))?;
    let program = program.as_os_str().as_bytes();
    let folder = runtime::cache()?.join(format!("cmake-{}", output::digest(&[program])));
    output::make_folder(&folder)?;
    let files = PACKAGE.map(|(name, text)| (name, text.as_bytes()));
    for (name, text) in files.into_iter().chain([("program.txt", program)]) {
        write_if_changed(&folder.join(name), text)?;
    }
    print(as_lines(&words![folder]))
}

pub fn print_host_flags(invocation: &Invocation, folder: &Path, name: &Path) -> Result<()> {
    let language = invocation.options.language(name).ok_or("neither C nor Fortran")?;
    let flags = commands::host_flags(invocation, language, folder, Path::to_owned);
    let modules = if language == Language::C { Words::new() } else { words!["-I", folder] };
    print(as_lines(&[flags, modules, words!["-fno-lto"]].concat()))
}

fn as_lines(words: &[OsString]) -> Vec<u8> {
    words.iter().flat_map(|word| [word.as_bytes(), b"\n"].concat()).collect()
}

pub fn read_lines(path: &Path) -> Result<Words> {
    let text = output::read(path)?;
    Ok(text
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.is_empty())
        .map(|line| OsStr::from_bytes(line).into())
        .collect())
}

/// What depends on the file is then not built again.
fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == bytes) { Ok(()) } else { output::write(path, bytes) }
}

/// A build tree must outlast the cache. It prints what to link; the first word is for programs that use MPI.
pub fn copy_runtime(invocation: &Invocation, folder: &Path, has_fortran: bool, is_shared: bool) -> Result<()> {
    let target = invocation.target.unwrap_or(Target::Gpu);
    let place = |name: &str, bytes: &[u8]| {
        output::make_folder(output::folder_of(&folder.join(name)))?;
        write_if_changed(&folder.join(name), bytes).map(|()| OsString::from(folder.join(name)))
    };
    let copy = |from: &Path, name: &str| place(name, &output::read(from)?);
    for (name, text) in runtime::FILES.iter().filter(|(name, _)| name.starts_with("include/")) {
        place(name, text.as_bytes())?;
    }
    let library = runtime::library(target)?;
    let mut linked = vec![copy(&library.with_file_name(runtime::MPI_OBJECT), runtime::MPI_OBJECT)?];
    if has_fortran {
        let modules = runtime::modules()?;
        for name in
            modules.read_dir().into_iter().flatten().flatten().filter_map(|file| file.file_name().into_string().ok())
        {
            name.ends_with(".mod").then(|| copy(&modules.join(&name), &name)).transpose()?;
        }
        linked.push(copy(&modules.join(runtime::LIBRARY), "libacc2cu_modules.a")?);
    }
    linked.push(copy(&library, runtime::LIBRARY)?);
    print(as_lines(&[linked, link::other_libraries(invocation, target, is_shared)?].concat()))
}

/// How CMake compiles one source.
pub struct CommandLine {
    /// What it was read from.
    pub file: PathBuf,
    pub invocation: Invocation,
}

/// `others` are of the sources that this one may call into.
pub fn translate(own: CommandLine, others: Vec<CommandLine>, host: &Path) -> Result<()> {
    let CommandLine { file: command_line, invocation } = own;
    let (files, others): (Vec<_>, Vec<_>) = others.into_iter().map(|other| (other.file, other.invocation)).unzip();
    let path = invocation.sources.first().ok_or(format!("{} names no source", command_line.display()))?;
    let source = super::translate_one(Disk::new(&invocation, path, &others))?;

    output::make_folder(output::folder_of(host))?;
    let mut parts = commands::partial_link_flags(&invocation, source.language, &source.outcome.linking);
    if let Some(translation) = source.outcome.translation.as_ref().filter(|found| found.needs_cuda_file()) {
        let target = invocation.target.unwrap_or(Target::Gpu);
        let [cuda, object, stamp] = ["cu", "cu.o", "cu.digest"].map(|suffix| host.with_extension(suffix));
        let (compiler, text) = (compile::kernel_compiler(&invocation, target)?, translation.emitted.cuda.as_bytes());
        let digest = output::digest(&[text, &as_lines(&compiler), toolchain::identity(&compiler).as_bytes()]);
        if !object.is_file() || output::read(&stamp).ok() != Some(digest.clone().into_bytes()) {
            output::write(&stamp, b"").and_then(|()| output::write(&cuda, text))?;
            let printed = process::capture(&[compiler, words!["-c", cuda, "-o", object]].concat(), None)?;
            compile::list(&invocation, translation, &printed.stderr);
            output::write(&stamp, digest.as_bytes())?;
        }
        parts.push(object.into());
    }
    output::write(&host.with_extension("join"), &as_lines(&parts))?;

    let dependencies = &source.outcome.dependencies;
    let is_used = |(_, other): &(&PathBuf, &Invocation)| other.sources.iter().any(|its| dependencies.contains(its));
    let flags = files.iter().zip(&others).filter(is_used).map(|(file, _)| file.as_path());
    let summaries = source.disk.summaries_read.borrow();
    let needed =
        dependencies.iter().chain(summaries.iter()).map(PathBuf::as_path).filter(|path| path.is_file()).chain(flags);
    output::write(&host.with_extension("d"), &depfile::rule(&[depfile::escaped(host)], needed.map(depfile::escaped)))?;
    output::write(host, &source.host_text())
}

pub fn compile_and_join(mut command: Words) -> Result<()> {
    let list = command.extract_if(.., |word| link::after(word, JOIN_FLAG).is_some()).last();
    let parts = list.as_ref().and_then(|word| link::after(word, JOIN_FLAG)).map(|list| read_lines(list.as_ref()));
    let parts = parts.transpose()?.unwrap_or_default();
    let object = command.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| PathBuf::from(&pair[1]));
    let Some(object) = object.filter(|_| !parts.is_empty()) else {
        return if command.is_empty() { Err("no compiler is named".into()) } else { process::run(&command) };
    };
    let scratch = output::scratch_folder()?;
    let (host, whole) = (scratch.path().join("host.o"), scratch.path().join("whole.o"));
    command.iter_mut().rev().find(|word| **word == object).into_iter().for_each(|word| *word = host.clone().into());
    process::run(&command)?;
    compile::joined(&host, parts, &whole)?;
    output::install(&whole, &object)
}
