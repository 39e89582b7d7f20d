//! Makes one object of one source.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use acc2cu::options::Language;
use acc2cu::{Linking, Summary, Translation};

use super::depfile::Depfile;
use super::generated::{self, File, Folder};
use super::invocation::{Foreign, Invocation, Target};
use super::process::{self, Words, words};
use super::{Result, Translated, assembler, commands, output, runtime, tell};

pub struct Job<'a> {
    pub invocation: &'a Invocation,
    /// What a build system calls the object.
    pub named: PathBuf,
    /// Its own, for what the compilers write.
    pub folder: PathBuf,
    /// A module that this command makes has an old `.mod` elsewhere, which gfortran would read instead.
    pub avoids_old_modules: bool,
}

impl Job<'_> {
    pub fn foreign(&self, path: &Path, language: Foreign) -> Result<PathBuf> {
        let (object, depfile) = (self.folder.join("whole.o"), Depfile::asked_for(self));
        let flags = depfile.iter().flat_map(Depfile::flags).collect();
        let compiler = commands::foreign_compiler(self.invocation, language)?;
        process::run(&[compiler, flags, words!["-c", path, "-o", object]].concat())?;
        depfile.iter().try_for_each(|depfile| depfile.install(path, path, &Default::default()))?;
        Ok(object)
    }

    /// The object holds the host code and the kernels.
    pub fn source(&self, source: &Translated) -> Result<PathBuf> {
        let (outcome, target) = (&source.outcome, self.invocation.target.unwrap_or(Target::Gpu));
        let translation = outcome.translation.as_ref().filter(|translation| translation.needs_cuda_file());
        let (kernels, summaries) = (self.folder.join("kernels.o"), self.summaries(source));
        let (host, listed) = std::thread::scope(|scope| {
            let command = translation.map(|translation| self.kernel_command(source, translation, target, &kernels));
            let compiling = command.transpose()?.map(|command| scope.spawn(move || process::capture(&command, None)));
            let host = self.host_object(source);
            let printed = compiling.map(|thread| thread.join().expect("running a command does not panic"));
            Result::Ok((host?, printed.transpose()?))
        })?;
        if let Some((translation, printed)) = translation.zip(listed) {
            list(self.invocation, translation, &printed.stderr);
        }

        let marks = summaries.iter().flat_map(Summary::marks).map(|symbol| Linking::Define { symbol, value: 1 });
        let linking: Vec<Linking> = outcome.linking.iter().cloned().chain(marks).collect();
        let mut parts = commands::partial_link_flags(self.invocation, source.language, &linking);
        parts.extend(translation.map(|_| kernels.into()));
        let whole = self.folder.join("whole.o");
        let object = if parts.is_empty() { host } else { joined(&host, parts, &whole).map(|()| whole)? };
        summaries.iter().try_for_each(|summary| source.disk.store(summary))?;
        let has_routines = translation.is_some_and(|translation| translation.unit.own_mark.is_some());
        let is_for_later = self.invocation.only_compiles || self.invocation.links_with("-shared");
        if source.language == Language::C && has_routines && is_for_later {
            source.disk.store_routines()?;
        }
        Ok(object)
    }

    /// Where gfortran is about to read a module.
    pub fn module_path(&self, source: &Translated, module: &str) -> Option<PathBuf> {
        let written =
            Some(source.disk.module_to_write(module)).filter(|path| self.avoids_old_modules && path.is_file());
        written.or_else(|| source.disk.module_to_read(module))
    }

    /// Each with the versions of the modules that it is compiled against.
    fn summaries(&self, source: &Translated) -> Vec<Summary> {
        let mut done: Vec<Summary> = Vec::new();
        for mut summary in source.outcome.summaries.iter().cloned() {
            summary.set_basis(|name| {
                let own = done.iter().find(|earlier| earlier.module == name).cloned();
                own.or_else(|| source.disk.summary_beside(&self.module_path(source, name)?))
            });
            done.push(summary);
        }
        done
    }

    fn host_object(&self, source: &Translated) -> Result<PathBuf> {
        // gfortran looks for a module in its working folder first, and no flag changes that.
        let moves = self.avoids_old_modules && source.language != Language::C;
        let rebase = if moves { output::absolute } else { Path::to_owned };
        let mut command = commands::host_compiler(self.invocation, source.language, rebase)?;
        let mut file = rebase(source.path);
        if source.outcome.translation.is_some() || !source.is_as_on_disk {
            file = rebase(&self.folder.join("host").with_extension(commands::host_suffix(source.path)));
            output::write(&file, &source.host_text())?;
            command.splice(1..1, commands::beside(&rebase(output::folder_of(source.path)), source.language));
        }
        let (object, depfile) = (rebase(&self.folder.join("host.o")), Depfile::asked_for(self));
        command.extend(depfile.iter().filter(|_| source.language.is_preprocessed()).flat_map(Depfile::flags));
        command.extend(words!["-c", file, "-o", object]);
        if moves {
            command.splice(1..1, words!["-I", rebase(Path::new("."))]);
            process::run_in(source.disk.module_folder(), &command)?;
        } else {
            process::run(&command)?;
        }
        depfile.iter().try_for_each(|depfile| depfile.install(&file, source.path, &source.outcome.dependencies))?;
        Ok(object)
    }

    fn kernel_command(
        &self,
        source: &Translated,
        translation: &Translation,
        target: Target,
        object: &Path,
    ) -> Result<Words> {
        let (file, text) = (self.folder.join("kernels.cu"), translation.emitted.cuda.as_bytes());
        output::write(&file, text)?;
        if self.invocation.gpu.keeps_source {
            self.keep(source, text)?;
        }
        Ok([kernel_compiler(self.invocation, target)?, words!["-c", file, "-o", object]].concat())
    }

    /// For `-gpu=keep`.
    fn keep(&self, source: &Translated, cuda: &[u8]) -> Result<()> {
        let name = Path::new(source.path.file_name().unwrap_or_default()).with_extension("gpu.cu");
        output::require_not_input(&name, self.invocation)?;
        let record: OsString = words![".", name, "-written"].into_iter().collect();
        let looks_generated = &|_: &Path, bytes: &[u8]| generated::is_translated_cuda(bytes);
        Folder { path: Path::new("."), record: record.as_ref(), looks_generated }.write(&[File { name, bytes: cuda }])
    }
}

/// With its flags.
pub fn kernel_compiler(invocation: &Invocation, target: Target) -> Result<Words> {
    let mut command = commands::kernel_compiler(target)?;
    command.extend(commands::kernel_flags(invocation, target, &runtime::sources()?));
    command.extend((target == Target::Gpu).then(|| "-Xptxas=-v".into()));
    Ok(command)
}

/// Shows what `-Minfo` asks for. `printed` is what the kernels' compiler has said.
pub fn list(invocation: &Invocation, translation: &Translation, printed: &[u8]) {
    let printed = String::from_utf8_lossy(printed);
    if invocation.gpu.shows_assembler {
        tell(&printed);
    }
    tell(&translation.listing(invocation.topics, &assembler::resources(&printed)));
}

/// The linker's own script for a partial link puts all of `-mcmodel=medium`'s large common blocks at one address.
pub const PARTIAL_LINK_SCRIPT: &str = "SECTIONS { .lbss 0 : { *(.lbss) *(LARGE_COMMON) } }";

/// A partial link.
pub fn joined(host: &Path, flags_and_objects: Words, whole: &Path) -> Result<()> {
    let folder = output::scratch_folder()?;
    let script = folder.path().join("partial.ld");
    output::write(&script, PARTIAL_LINK_SCRIPT.as_bytes())?;
    process::run(&[words!["ld", "-r", "-T", script, host, "-o", whole], flags_and_objects].concat())
}
