//! A compiler's command line as data. `gcc` and `pgi` know the flags that take no separate value.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use acc2cu::options::{Options, Sections};
use acc2cu::report::listing::Topics;

use crate::driver::{Result, warn};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Gpu,
    Emulator,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Dot,
}

/// The languages that other compilers get as they are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Foreign {
    Cxx,
    Cuda,
    Assembly,
}

/// In the order of the command line, which matters to the linker.
#[derive(Clone)]
pub enum Input {
    Source(PathBuf),
    Foreign(PathBuf, Foreign),
    ForLinker(OsString),
}

#[derive(Clone, Default)]
pub struct Gpu {
    /// 90 for compute capability 9.0.
    pub architectures: Vec<u32>,
    pub wants_fma: bool,
    pub forbids_fma: bool,
    pub nvcc_flags: Vec<String>,
    /// The program prints a profile when it ends.
    pub is_profiled: bool,
    /// The `.cu` file stays, in the current folder.
    pub keeps_source: bool,
    pub shows_assembler: bool,
    /// NVIDIA's libraries to link, such as `cublas`.
    pub libraries: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Invocation {
    pub inputs: Vec<Input>,
    /// The inputs in C and Fortran.
    pub sources: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub only_compiles: bool,
    /// Flags such as `-E` and `--version`, which the host compiler answers by itself.
    pub queries: Vec<OsString>,
    /// It came by the name of a Fortran compiler.
    pub is_fortran_driver: bool,
    pub ignores_directives: bool,
    /// The warnings have been shown already.
    pub is_quiet: bool,
    pub target: Option<Target>,
    pub options: Options,
    pub gpu: Gpu,
    pub topics: Topics,
    pub format: Format,
    pub include_folders: Vec<PathBuf>,
    pub module_folder: Option<PathBuf>,
    /// For every run of a host compiler.
    pub host_flags: Vec<OsString>,
    pub c_flags: Vec<OsString>,
    pub cxx_flags: Vec<OsString>,
    pub fortran_flags: Vec<OsString>,
    /// `-MD` and its kin.
    pub dependency_flags: Vec<OsString>,
    pub program_arguments: Vec<OsString>,
}

const WITH_VALUE: &str = "-o -I -J -module -D -U -L -l -isystem -iquote -idirafter -include -imacros -MF -MT -MQ \
                          -Xlinker -Xpreprocessor -Xassembler -u -z -T -B -tp -pc --param --target --sections --format";

impl Gpu {
    pub fn fuses(&self) -> bool {
        self.wants_fma && !self.forbids_fma
    }
}

impl Input {
    pub fn path(&self) -> &Path {
        match self {
            Input::Source(path) | Input::Foreign(path, _) => path,
            Input::ForLinker(word) => Path::new(word),
        }
    }
}

impl Invocation {
    pub fn parse(arguments: Vec<OsString>) -> Result<Invocation> {
        let mut invocation = Invocation::default();
        if let Some(target) = std::env::var_os("ACC2CU_TARGET").filter(|target| !target.is_empty()) {
            invocation.valued("--target", target)?;
        }
        let (mut arguments, mut files) = (arguments.into_iter(), Vec::new());
        while let Some(argument) = arguments.next() {
            let (bytes, text) = (argument.as_bytes(), argument.to_string_lossy());
            let joined = |flag: &'static str| {
                let rest = bytes.strip_prefix(flag.as_bytes())?;
                let takes_any = flag.len() == 2 && !matches!(flag, "-u" | "-B");
                Some((flag, if takes_any { rest } else { rest.strip_prefix(b"=")? }))
            };
            if text == "--" {
                invocation.program_arguments.extend(arguments.by_ref());
            } else if let Some(flag) = WITH_VALUE.split(' ').find(|flag| *flag == text) {
                invocation.valued(flag, arguments.next().ok_or(format!("{flag} needs a value"))?)?;
            } else if let Some((flag, value)) = WITH_VALUE.split(' ').find_map(joined) {
                invocation.valued(flag, OsStr::from_bytes(value).to_owned())?;
            } else if text.starts_with('-') && text != "-" {
                invocation.plain(&text, &argument)?;
            } else {
                // The host compiler reads a response file or the standard input itself.
                files.extend((!text.starts_with(['@', '-'])).then_some(invocation.inputs.len()));
                invocation.inputs.push(Input::ForLinker(argument));
            }
        }
        files.into_iter().try_for_each(|at| invocation.classify(at))?;
        invocation.settle_rounding();
        Ok(invocation)
    }

    pub fn links_with(&self, flag: &str) -> bool {
        self.inputs.iter().any(|input| matches!(input, Input::ForLinker(word) if word == flag))
    }

    /// A file's language depends on flags that may follow it.
    fn classify(&mut self, at: usize) -> Result<()> {
        let path = self.inputs[at].path().to_owned();
        std::fs::metadata(&path).map_err(|fault| format!("cannot read {}: {fault}", path.display()))?;
        self.inputs[at] = match path.extension().and_then(OsStr::to_str) {
            _ if self.options.language(&path).is_some() => {
                self.sources.push(path.clone());
                Input::Source(path)
            }
            Some("cpp" | "cxx" | "cc" | "c++" | "C" | "CPP") => Input::Foreign(path, Foreign::Cxx),
            Some("cu") => Input::Foreign(path, Foreign::Cuda),
            Some("s" | "S") => Input::Foreign(path, Foreign::Assembly),
            _ => return Ok(()),
        };
        Ok(())
    }

    /// A card, the emulator and the host each fuse and approximate in their own way.
    fn settle_rounding(&mut self) {
        if self.options.is_reproducible || self.options.verifies {
            self.gpu.forbids_fma = true;
            for flag in self.gpu.nvcc_flags.extract_if(.., |flag| flag.contains("fast_math") || flag.contains("ftz")) {
                warn(&format!("nvcc does not get {flag}, since results are to be compared"));
            }
        }
    }

    fn plain(&mut self, text: &str, argument: &OsStr) -> Result<()> {
        match text {
            "--verify" => self.options.verifies = true,
            "--reproducible" => self.options.is_reproducible = true,
            _ => match self.pgi_flag(text) {
                Some(as_gcc) => as_gcc.iter().try_for_each(|flag| self.gcc_flag(flag, flag.as_ref()))?,
                None => self.gcc_flag(text, argument)?,
            },
        }
        Ok(())
    }

    fn valued(&mut self, flag: &str, value: OsString) -> Result<()> {
        let choose = |names: &[&str]| {
            let position = names.iter().position(|name| *name == value);
            position.ok_or(format!("{flag} takes {}, not `{}`", names.join(" or "), value.display()))
        };
        match flag {
            "-o" => self.output = Some(value.into()),
            "-I" => self.include_folders.push(value.into()),
            "-J" | "-module" => self.module_folder = Some(value.into()),
            "-L" | "-l" => self.inputs.push(Input::ForLinker([flag.into(), value].into_iter().collect())),
            "-Xlinker" | "-u" | "-z" | "-T" => self.inputs.extend([flag.into(), value].map(Input::ForLinker)),
            "-MF" | "-MT" | "-MQ" => self.dependency_flags.extend([flag.into(), value]),
            "-tp" | "-pc" => {}
            "--target" => self.target = Some([Target::Gpu, Target::Emulator][choose(&["gpu", "emulator"])?]),
            "--sections" => {
                self.options.sections = Some([Sections::Inclusive, Sections::Length][choose(&["inclusive", "length"])?])
            }
            "--format" => self.format = [Format::Text, Format::Json, Format::Dot][choose(&["text", "json", "dot"])?],
            _ => self.host_flags.extend([flag.into(), value]),
        }
        Ok(())
    }
}
