//! Reads and writes files so that nothing is lost: an output appears whole or not at all, and never
//! replaces an input.

use std::fs::{File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::invocation::{Input, Invocation};
use super::{Result, interrupts};

const MOST_SOURCE_BYTES: u64 = 32 << 20;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    Ok(std::fs::read(path).map_err(|fault| format!("cannot read {}: {fault}", path.display()))?)
}

/// `None` if nothing has that name. A link that leads nowhere is something.
pub fn existing(path: &Path) -> Result<Option<Vec<u8>>> {
    match path.symlink_metadata() {
        Err(_) => Ok(None),
        Ok(_) if path.is_file() => read(path).map(Some),
        Ok(_) => Err(format!("{} is not a plain file, and would be overwritten", path.display()).into()),
    }
}

pub fn read_source(path: &Path) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MOST_SOURCE_BYTES + 1).read_to_end(&mut text));
    match read.map_err(|fault| format!("cannot read {}: {fault}", path.display()))? as u64 {
        ..=MOST_SOURCE_BYTES => Ok(text),
        _ => {
            Err(format!("{} is larger than the limit of {} MiB; split it", path.display(), MOST_SOURCE_BYTES >> 20)
                .into())
        }
    }
}

pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or(path.to_owned())
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// In the order of their names. None if it cannot be read.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Removed when it is dropped, or when acc2cu is interrupted.
pub fn scratch_folder() -> Result<TempDir> {
    scratch_folder_in(&std::env::temp_dir())
}

pub fn scratch_folder_in(parent: &Path) -> Result<TempDir> {
    let mut leftovers = interrupts::leftovers();
    let folder = tempfile::Builder::new().prefix("acc2cu-").tempdir_in(parent);
    let folder = folder.map_err(|fault| format!("cannot make a temporary folder in {}: {fault}", parent.display()))?;
    leftovers.folders.push(folder.path().to_owned());
    Ok(folder)
}

/// A lasting folder whose name starts with `stem`.
pub fn new_folder_in(parent: &Path, stem: &str) -> Result<PathBuf> {
    let folder = tempfile::Builder::new().prefix(&format!("{stem}-")).tempdir_in(parent);
    Ok(folder.map_err(|fault| format!("cannot make a folder in {}: {fault}", parent.display()))?.keep())
}

pub fn make_folder(path: &Path) -> Result<()> {
    Ok(std::fs::create_dir_all(path).map_err(|fault| format!("cannot make {}: {fault}", path.display()))?)
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path: &Path| std::fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    identity(a).is_some() && identity(a) == identity(b)
}

pub fn require_not_input(path: &Path, invocation: &Invocation) -> Result<()> {
    if invocation.inputs.iter().map(Input::path).any(|input| input.is_file() && is_same_file(input, path)) {
        Err(format!("{} is an input, and would be overwritten", path.display()).into())
    } else {
        Ok(())
    }
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with_mode(path, bytes, 0o666)
}

/// Puts a file that a compiler has made in its place.
pub fn install(made: &Path, path: &Path) -> Result<()> {
    let is_executable = std::fs::metadata(made).is_ok_and(|found| found.mode() & 0o100 != 0);
    write_with_mode(path, &read(made)?, if is_executable { 0o777 } else { 0o666 })
}

fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let replace = || {
        let _uninterrupted = interrupts::leftovers();
        let mut file = tempfile::Builder::new()
            .prefix(".acc2cu-")
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder_of(path))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|fault| fault.error)
    };
    // A device such as /dev/null must not be replaced.
    let written = if std::fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        std::fs::write(path, bytes)
    } else {
        replace()
    };
    Ok(written.map_err(|fault| format!("cannot write {}: {fault}", path.display()))?)
}

pub fn digest(parts: &[&[u8]]) -> String {
    use sha2::Digest;
    let digest = parts
        .iter()
        .fold(sha2::Sha256::new(), |digest, part| digest.chain_update(part.len().to_le_bytes()).chain_update(part));
    digest.finalize()[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}
