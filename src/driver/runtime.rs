//! The runtime's sources, which the binary carries, and the cache that holds them compiled.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::invocation::Target;
use super::process::{self, Words, words};
use super::{Result, commands, output, toolchain};

/// Each path under runtime/ with its text. build.rs lists them.
pub const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/runtime_files.rs"));
pub const SOURCE: &str = "runtime.cpp";
/// Under runtime/fortran, each after those that it uses.
pub const MODULES: [&str; 5] = ["acc2cu_cuda", "acc2cu_directives", "acc2cu_objects", "cudafor", "openacc"];
pub const MPI_SOURCE: &str = "mpi/calls.cpp";
/// It stands beside the [`library`], since only programs that use MPI may link it.
pub const MPI_OBJECT: &str = "acc2cu_mpi.o";
pub const LIBRARY: &str = "libacc2cu.a";

pub fn write_sources(folder: &Path) -> Result<()> {
    FILES.iter().try_for_each(|(name, text)| {
        output::make_folder(output::folder_of(&folder.join(name)))?;
        output::write(&folder.join(name), text.as_bytes())
    })
}

pub fn cache() -> Result<PathBuf> {
    let named = |variable| std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let of_user = || Some(named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")))?.join("acc2cu"));
    let folder = named("ACC2CU_CACHE")
        .or_else(of_user)
        .ok_or("there is no home folder to keep the compiled runtime in; name one in ACC2CU_CACHE")?;
    output::make_folder(&folder).map(|()| std::path::absolute(&folder).unwrap_or(folder))
}

/// Of the runtime's sources and `setting`.
fn digest_with(setting: &str) -> String {
    let texts: Vec<&[u8]> = FILES.iter().map(|(_, text)| text.as_bytes()).chain([setting.as_bytes()]).collect();
    output::digest(&texts)
}

/// A folder of the cache with the runtime's sources and what `make` adds to them. It is renamed into place
/// when complete, so parallel builds can share it.
fn cached(tools: &[Words], flags: &Words, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let setting = format!("{:?} {flags:?}", tools.iter().map(toolchain::identity).collect::<Vec<_>>());
    let cache = cache()?;
    let folder = cache.join(format!("runtime-{}", digest_with(&setting)));
    if folder.is_dir() {
        return Ok(folder);
    }

    // Under `make -j` one build compiles it, and the others wait for that one.
    let turn = File::create(folder.with_extension("lock")).and_then(|file| file.lock().map(|()| file));
    let _turn = turn.map_err(|fault| {
        format!("cannot write in {}: {fault}; name another folder in ACC2CU_CACHE", cache.display())
    })?;
    if folder.is_dir() {
        return Ok(folder);
    }
    let draft = output::scratch_folder_in(&cache)?;
    write_sources(draft.path())?;
    make(draft.path())?;
    match std::fs::rename(draft.path(), &folder) {
        Err(fault) if !folder.is_dir() => Err(format!("cannot make {}: {fault}", folder.display()).into()),
        _ => Ok(folder),
    }
}

pub fn sources() -> Result<PathBuf> {
    cached(&[], &Vec::new(), |_| Ok(()))
}

/// The library of the C++ part.
pub fn library(target: Target) -> Result<PathBuf> {
    let compiler = commands::kernel_compiler(target)?;
    let tools: Vec<Words> = [compiler.clone()].into_iter().chain(toolchain::cxx_compiler()).collect();
    let make = |folder: &Path| {
        let object = folder.join("runtime.o");
        // See runtime/process/shared_state.h.
        let digest = digest_with(if target == Target::Gpu { "gpu" } else { "emulator" });
        let digest = format!("-DACC2CU_RUNTIME_DIGEST=0x{digest:.15}");
        for (source, object) in [(SOURCE, &object), (MPI_SOURCE, &folder.join(MPI_OBJECT))] {
            let files = words![&digest, "-c", folder.join(source), "-o", object];
            process::run(&[compiler.clone(), commands::runtime_flags(target, folder), files].concat())?;
        }
        process::run(&words!["ar", "rcs", folder.join(LIBRARY), object])
    };
    Ok(cached(&tools, &commands::runtime_flags(target, Path::new("")), make)?.join(LIBRARY))
}

/// The folder with the compiled Fortran modules and their [`LIBRARY`].
pub fn modules() -> Result<PathBuf> {
    let (compiler, flags) =
        (toolchain::fortran_compiler()?, words!["-O2", "-fPIC", "-w", "-ffree-line-length-none", "-c"]);
    let make = |folder: &Path| {
        MODULES.iter().try_for_each(|name| {
            let (source, object) = (folder.join(format!("fortran/{name}.f90")), folder.join(format!("{name}.o")));
            process::run(&[compiler.clone(), flags.clone(), words!["-J", folder, source, "-o", object]].concat())?;
            process::run(&words!["ar", "rcs", folder.join(LIBRARY), object])
        })
    };
    cached(std::slice::from_ref(&compiler), &flags, make)
}
