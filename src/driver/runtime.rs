//! The runtime's sources, which the binary carries, and the cache that holds them compiled.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::process::{self, words};
use super::{Result, commands, output, toolchain};
use crate::cli::flags::Target;

/// Each path under runtime/ with its text. build.rs lists them.
pub const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/runtime_files.rs"));
pub const SOURCE: &str = "runtime.cpp";
pub const LIBRARY: &str = "libacc2cu.a";

pub fn write_sources(folder: &Path) -> Result<()> {
    FILES.iter().try_for_each(|(name, text)| {
        output::make_folder(output::folder_of(&folder.join(name)))?;
        output::write(&folder.join(name), text.as_bytes())
    })
}

fn cache() -> Result<PathBuf> {
    let named = |variable| std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let of_user = || Some(named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")))?.join("acc2cu"));
    let folder = named("ACC2CU_CACHE")
        .or_else(of_user)
        .ok_or("there is no home folder to keep the compiled runtime in; name one in ACC2CU_CACHE")?;
    output::make_folder(&folder).map(|()| folder)
}

/// The folder with the sources and [`LIBRARY`]. It is renamed into place when complete, so parallel builds can share it.
pub fn compiled(target: Target) -> Result<PathBuf> {
    let compiler = commands::kernel_compiler(target)?;
    let identify = |path: PathBuf| {
        std::fs::metadata(&path).ok().map(|found| format!("{path:?} {} {}", found.size(), found.mtime()))
    };
    let tools: Vec<_> = [Some(compiler.clone()), toolchain::cxx_compiler().ok()]
        .iter()
        .flatten()
        .map(|tool| toolchain::located(tool).and_then(identify))
        .collect();
    let setting = format!("{tools:?} {:?}", commands::runtime_flags(target, Path::new("")));
    let texts: Vec<&[u8]> = FILES.iter().map(|(_, text)| text.as_bytes()).chain([setting.as_bytes()]).collect();
    let cache = cache()?;
    let folder = cache.join(format!("runtime-{}", output::digest(&texts)));
    if folder.join(LIBRARY).is_file() {
        return Ok(folder);
    }

    let draft = tempfile::tempdir_in(&cache).map_err(|fault| {
        format!("cannot write in {}: {fault}; name another folder in ACC2CU_CACHE", cache.display())
    })?;
    let (draft, object) = (draft.path(), draft.path().join("runtime.o"));
    write_sources(draft)?;
    process::run(
        &[compiler, commands::runtime_flags(target, draft), words!["-c", draft.join(SOURCE), "-o", object]].concat(),
    )?;
    process::run(&words!["ar", "rcs", draft.join(LIBRARY), object])?;
    match std::fs::rename(draft, &folder) {
        Err(fault) if !folder.join(LIBRARY).is_file() => {
            Err(format!("cannot make {}: {fault}", folder.display()).into())
        }
        _ => Ok(folder),
    }
}
