//! Links objects with the runtime.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use acc2cu::options::Language;

use super::invocation::{Input, Invocation, Target};
use super::process::{self, Words, words};
use super::{Result, commands, conflicts, mpi, output, runtime, toolchain};

/// A shared library that holds the runtime exports it.
const RUNTIME_SYMBOL: &[u8] = b"acc2cu_data_end";

/// `objects` stand for the inputs that were compiled. Returns the file that it has made in `folder`.
pub fn link(invocation: &Invocation, objects: Vec<PathBuf>, folder: &Path) -> Result<PathBuf> {
    // Objects may come from Fortran whatever the sources are. Its library is left out where nothing needs it.
    let may_be_fortran = |input: &Input| match input {
        Input::Source(path) => invocation.options.language(path) != Some(Language::C),
        Input::Foreign(..) => false,
        Input::ForLinker(word) => Path::new(word).is_file() || word.as_bytes().starts_with(b"@"),
    };
    let is_wanted = invocation.is_fortran_driver || invocation.inputs.iter().any(may_be_fortran);
    let fortran = toolchain::fortran_compiler().ok().filter(|_| is_wanted);
    // A wrapper such as mpicc brings its own libraries.
    let only_c_is_chosen = toolchain::is_chosen("ACC2CU_CC") && !toolchain::is_chosen("ACC2CU_FC");
    let driver = fortran.clone().filter(|_| !only_c_is_chosen);
    let mut command = driver.map_or_else(|| toolchain::host_compiler(Language::C), Ok)?;
    command.extend(invocation.host_flags.iter().cloned());
    let mut objects = objects.into_iter();
    command.extend(invocation.inputs.iter().filter_map(|input| match input {
        Input::ForLinker(word) => Some(word.clone()),
        _ => objects.next().map(PathBuf::into_os_string),
    }));

    let target = if invocation.ignores_directives && !invocation.options.cuda && toolchain::nvcc().is_err() {
        Target::Emulator
    } else {
        invocation.target.unwrap_or(Target::Gpu)
    };
    let library = runtime::library(target)?;
    let after_inputs = command.len();
    if let Some(fortran) = fortran {
        command.push(runtime::modules()?.join(runtime::LIBRARY).into());
        if only_c_is_chosen {
            let named = process::capture(&[fortran, words!["-print-file-name=libgfortran.so"]].concat(), None)?.stdout;
            command.extend(words!["-Wl,--as-needed", OsStr::from_bytes(named.trim_ascii_end())]);
        }
    }
    let made = folder.join("linked");
    let others =
        other_libraries(invocation, target, invocation.links_with("-shared") || uses_shared_runtime(invocation))?;
    command.extend([words![library], others, words!["-o", made]].concat());
    conflicts::run_linker(&command)?;
    // Only the link itself tells, and the staging must not hide a static library's functions.
    if mpi::is_called_by(shared_libraries(invocation).into_iter().chain([made.clone()])) {
        command.insert(after_inputs, library.with_file_name(runtime::MPI_OBJECT).into());
        process::capture(&command, None)?;
    }
    Ok(made)
}

/// What the runtime needs. Kernels in several files of a process must share one copy of CUDA's runtime.
pub fn other_libraries(invocation: &Invocation, target: Target, shares_cuda: bool) -> Result<Words> {
    // Copies of the runtime in a process share their state, which must then outlast each; see runtime/process/shared_state.h.
    let mut libraries = words!["-Wl,--export-dynamic-symbol=_Z*acc2cu*one_per_*", "-Wl,-z,nodelete"];
    // In a library that `dlopen` loads, the C library's `free` comes before the runtime's.
    libraries.extend(shares_cuda.then(|| "-Wl,--wrap=free".into()));
    if target == Target::Gpu {
        let nvcc = toolchain::nvcc()?;
        for name in invocation.gpu.libraries.iter().map(String::as_str).chain(shares_cuda.then_some("cudart")) {
            let found =
                toolchain::cuda_library(&nvcc, &format!("lib{name}.so")).and_then(|file| file.canonicalize().ok());
            libraries.extend(match found {
                Some(file) => words![file, prefixed("-Wl,-rpath,", output::folder_of(&file))],
                None => words![format!("-l{name}")],
            });
        }
        let whole =
            || toolchain::cuda_library(&nvcc, "libcudart_static.a").map_or("-lcudart_static".into(), Into::into);
        libraries.extend((!shares_cuda).then(whole));
    }
    Ok([libraries, commands::SYSTEM_LIBRARIES.map(Into::into).into()].concat())
}

fn prefixed(flag: &str, path: &Path) -> OsString {
    words![flag, path].into_iter().collect()
}

pub fn after<'a>(word: &'a OsStr, flag: &str) -> Option<&'a OsStr> {
    word.as_bytes().strip_prefix(flag.as_bytes()).map(OsStr::from_bytes)
}

/// Those that the command line names, or that lie in its `-L` folders.
fn shared_libraries(invocation: &Invocation) -> Vec<PathBuf> {
    let words = || invocation.inputs.iter().map(|input| input.path().as_os_str());
    let in_folders = |name: &OsStr| {
        let file: OsString = words!["lib", name, ".so"].into_iter().collect();
        words().filter_map(|word| after(word, "-L")).map(move |folder| Path::new(folder).join(&file))
    };
    let named = words().filter(|word| word.to_string_lossy().contains(".so")).map(PathBuf::from);
    named
        .chain(words().filter_map(|word| after(word, "-l")).flat_map(in_folders))
        .filter(|path| path.is_file())
        .collect()
}

fn uses_shared_runtime(invocation: &Invocation) -> bool {
    shared_libraries(invocation).iter().any(|path| {
        std::fs::read(path).is_ok_and(|bytes| bytes.windows(RUNTIME_SYMBOL.len()).any(|part| part == RUNTIME_SYMBOL))
    })
}
