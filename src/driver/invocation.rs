//! What a command is to do, as data.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use acc2cu::options::Options;
use acc2cu::report::listing::Topics;

/// CUDA 13 compiles for nothing older.
pub const OLDEST_ARCHITECTURE: u32 = 75;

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
    pub fn links_with(&self, flag: &str) -> bool {
        self.inputs.iter().any(|input| matches!(input, Input::ForLinker(word) if word == flag))
    }
}
