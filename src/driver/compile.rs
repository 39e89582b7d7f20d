//! Makes one object of one source.

use std::path::{Path, PathBuf};

use acc2cu::Translation;
use acc2cu::report::listing;

use super::depfile::Depfile;
use super::process::{self, Words, words};
use super::{Result, Translated, assembler, commands, output, runtime, tell};
use crate::cli::invocation::{Foreign, Invocation, Target};

pub struct Job<'a> {
    pub invocation: &'a Invocation,
    /// What a build system calls the object.
    pub named: PathBuf,
    /// Its own, for what the compilers write.
    pub folder: PathBuf,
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
        let kernels = self.folder.join("kernels.o");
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

        let mut parts: Words = commands::wrapped(self.invocation, source.language).iter().map(Into::into).collect();
        parts.extend(translation.map(|_| kernels.into()));
        let whole = self.folder.join("whole.o");
        let object = if parts.is_empty() { host } else { joined(&host, parts, &whole).map(|()| whole)? };
        outcome.summaries.iter().try_for_each(|summary| source.disk.store(summary))?;
        Ok(object)
    }

    fn host_object(&self, source: &Translated) -> Result<PathBuf> {
        let (mut command, mut file) =
            (commands::host_compiler(self.invocation, source.language)?, source.path.to_owned());
        if let Some(translation) = &source.outcome.translation {
            file = self.folder.join("host").with_extension(commands::host_suffix(source.path));
            output::write(&file, &translation.emitted.host)?;
            command.splice(1..1, commands::beside(output::folder_of(source.path), source.language));
        }
        let (object, depfile) = (self.folder.join("host.o"), Depfile::asked_for(self));
        command.extend(depfile.iter().filter(|_| source.language.is_preprocessed()).flat_map(Depfile::flags));
        process::run(&[command, words!["-c", file, "-o", object]].concat())?;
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
            let kept = Path::new(source.path.file_name().unwrap_or_default()).with_extension("gpu.cu");
            output::require_not_input(&kept, self.invocation).and_then(|()| output::write(&kept, text))?;
        }
        Ok([kernel_compiler(self.invocation, target)?, words!["-c", file, "-o", object]].concat())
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
    tell(&listing::listing(translation, invocation.topics, &assembler::resources(&printed)));
}

/// A partial link.
pub fn joined(host: &Path, flags_and_objects: Words, whole: &Path) -> Result<()> {
    process::run(&[words!["ld", "-r", host, "-o", whole], flags_and_objects].concat())
}
