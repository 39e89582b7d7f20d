//! Fortran's module files, and the summaries beside them.

use std::path::{Path, PathBuf};

use acc2cu::Summary;
use acc2cu::source::Reader;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::files::Disk;
use super::{Result, output};

pub const SUMMARY_SUFFIX: &str = "acc2cu";
const SUMMARY_VERSION: u32 = 1;

/// The file beside a module's `.mod`.
#[derive(Serialize, Deserialize)]
struct Stored<S> {
    version: u32,
    /// Of the `.mod`. If another compiler run replaces that, the summary no longer counts.
    module_digest: String,
    summary: S,
}

/// A submodule is called `ANCESTOR@NAME`.
fn file_name(module: &str) -> PathBuf {
    format!("{module}.{}", if module.contains('@') { "smod" } else { "mod" }).into()
}

impl Disk<'_> {
    /// Where gfortran writes the module.
    pub fn module_to_write(&self, module: &str) -> PathBuf {
        self.module_folder().join(file_name(module))
    }

    /// Where gfortran reads it.
    pub fn module_to_read(&self, module: &str) -> Option<PathBuf> {
        self.search(Path::new("."), &file_name(module), self.source)
    }

    /// The summary that goes with this `.mod`.
    pub fn summary_beside(&self, compiled: &Path) -> Option<Summary> {
        let path = compiled.with_extension(SUMMARY_SUFFIX);
        let stored: Stored<Summary> = serde_json::from_slice(&self.read(&path)?).ok()?;
        self.summaries_read.borrow_mut().insert(path);
        (stored.version == SUMMARY_VERSION && stored.module_digest == output::digest(&[&self.read(compiled)?]))
            .then_some(stored.summary)
    }

    pub fn require_room_for(&self, summary: &Summary) -> Result<()> {
        let path = self.module_to_write(&summary.module).with_extension(SUMMARY_SUFFIX);
        match output::existing(&path)? {
            Some(old) if !old.is_empty() && serde_json::from_slice::<Stored<IgnoredAny>>(&old).is_err() => {
                Err(format!("{} is no summary of acc2cu's, and would be overwritten; move it away", path.display())
                    .into())
            }
            _ => Ok(()),
        }
    }

    /// Once gfortran has written the module's `.mod`.
    pub fn store(&self, summary: &Summary) -> Result<()> {
        let module = self.module_to_write(&summary.module);
        let Ok(compiled) = std::fs::read(&module) else { return Ok(()) };
        let stored = Stored { version: SUMMARY_VERSION, module_digest: output::digest(&[&compiled]), summary };
        let text = serde_json::to_vec(&stored).map_err(|fault| fault.to_string())?;
        let path = module.with_extension(SUMMARY_SUFFIX);
        if std::fs::read(&path).is_ok_and(|old| old == text) {
            return Ok(());
        }
        // Kernels hold copies of a module's procedures. gfortran leaves the `.mod` alone if only those change.
        output::write(&module, &compiled)?;
        output::write(&path, &text)
    }
}
