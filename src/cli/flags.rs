//! Reads a command line written for GCC or for PGI's compilers.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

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

/// In the order of the command line, which matters to the linker.
#[derive(Clone)]
pub enum Input {
    Source(PathBuf),
    ForLinker(OsString),
}

#[derive(Clone, Default)]
pub struct Gpu {
    /// 90 for compute capability 9.0.
    pub architectures: Vec<u32>,
    fma: bool,
    no_fma: bool,
    pub nvcc_flags: Vec<String>,
    /// The program prints a profile when it ends.
    pub is_profiled: bool,
}

#[derive(Clone, Default)]
pub struct Invocation {
    pub inputs: Vec<Input>,
    pub sources: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub only_compiles: bool,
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
    pub fortran_flags: Vec<OsString>,
    /// `-MD` and its kin, which must see the user's file and not the translated one.
    pub dependency_flags: Vec<OsString>,
    pub program_arguments: Vec<OsString>,
}

/// CUDA 13 compiles for nothing older.
pub const OLDEST_ARCHITECTURE: u32 = 75;
const WITH_VALUE: [&str; 22] = [
    "-o",
    "-I",
    "-J",
    "-module",
    "-D",
    "-U",
    "-L",
    "-l",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
    "-MF",
    "-MT",
    "-MQ",
    "-Xlinker",
    "-u",
    "-tp",
    "--target",
    "--sections",
    "--format",
];

impl Gpu {
    pub fn fuses(&self) -> bool {
        self.fma && !self.no_fma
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
            let joined = |flag: &&str| {
                bytes.strip_prefix(flag.as_bytes()).and_then(|rest| {
                    if flag.len() == 2 && *flag != "-u" { Some(rest) } else { rest.strip_prefix(b"=") }
                })
            };
            if text == "--" {
                invocation.program_arguments.extend(arguments.by_ref());
            } else if let Some(flag) = WITH_VALUE.into_iter().find(|flag| *flag == text) {
                invocation.valued(flag, arguments.next().ok_or(format!("{flag} needs a value"))?)?;
            } else if let Some((flag, value)) = WITH_VALUE.into_iter().find_map(|flag| Some((flag, joined(&flag)?))) {
                invocation.valued(flag, OsStr::from_bytes(value).to_owned())?;
            } else if text.starts_with('-') {
                invocation.plain(&text, &argument)?;
            } else {
                files.push(invocation.inputs.len());
                invocation.inputs.push(Input::ForLinker(argument));
            }
        }
        for at in files {
            let Input::ForLinker(file) = &invocation.inputs[at] else { continue };
            let path = PathBuf::from(file);
            std::fs::metadata(&path).map_err(|fault| format!("cannot read {}: {fault}", path.display()))?;
            if invocation.options.language(&path).is_some() {
                invocation.sources.push(path.clone());
                invocation.inputs[at] = Input::Source(path);
            } else if path
                .extension()
                .and_then(OsStr::to_str)
                .is_some_and(|suffix| ["cpp", "cxx", "cc", "C", "cu"].contains(&suffix))
            {
                return Err(format!(
                    "{} is neither C nor Fortran; compile it yourself, and name its object here",
                    path.display()
                )
                .into());
            }
        }
        Ok(invocation)
    }

    fn valued(&mut self, flag: &str, value: OsString) -> Result<()> {
        let choose = |names: &[&str]| {
            names.iter().position(|name| *name == value).ok_or(format!(
                "{flag} takes {}, not `{}`",
                names.join(" or "),
                value.display()
            ))
        };
        match flag {
            "-o" => self.output = Some(value.into()),
            "-I" => self.include_folders.push(value.into()),
            "-J" | "-module" => self.module_folder = Some(value.into()),
            "-L" | "-l" | "-Xlinker" | "-u" => self.inputs.extend([flag.into(), value].map(Input::ForLinker)),
            "-MF" | "-MT" | "-MQ" => self.dependency_flags.extend([flag.into(), value]),
            "-tp" => {}
            "--target" => self.target = Some([Target::Gpu, Target::Emulator][choose(&["gpu", "emulator"])?]),
            "--sections" => {
                self.options.sections = Some([Sections::Inclusive, Sections::Length][choose(&["inclusive", "length"])?])
            }
            "--format" => self.format = [Format::Text, Format::Json, Format::Dot][choose(&["text", "json", "dot"])?],
            _ => self.host_flags.extend([flag.into(), value]),
        }
        Ok(())
    }

    fn plain(&mut self, text: &str, argument: &OsStr) -> Result<()> {
        let (flag, value) = text.split_once('=').unwrap_or((text, ""));
        let as_gcc: &[&str] = match flag {
            "-gpu" | "-ta" | "-Mcuda" | "-cuda" | "-acc" => {
                self.options.cuda |= flag.ends_with("cuda");
                return value.split([',', ':']).try_for_each(|word| self.gpu_option(word, value));
            }
            "-Minfo" => {
                let has = |topics: &[&str]| value.split(',').any(|topic| topics.contains(&topic));
                self.topics = Topics {
                    accel: self.topics.accel || has(&["", "accel", "acc", "all"]),
                    intensity: self.topics.intensity || has(&["intensity", "ccff"]),
                };
                &[]
            }
            "-fast" | "-fastsse" => {
                self.gpu.fma = true;
                &["-O2"]
            }
            "-stdpar" => {
                self.options.stdpar = value != "multicore";
                &[]
            }
            "-Msafeptr" => {
                self.options.safe_pointers = true;
                &[]
            }
            "-O4" => &["-O3"],
            "-r8" | "-Mr8" => &["-fdefault-real-8", "-fdefault-double-8"],
            "-i8" => &["-fdefault-integer-8"],
            "-mp" => &["-fopenmp"],
            "-gopt" => &["-g"],
            "-c99" => &["-std=gnu99"],
            "-c11" => &["-std=gnu11"],
            "-Mpreprocess" => &["-cpp"],
            "-Mfree" | "-Mfreeform" => &["-ffree-form"],
            "-Mfixed" => &["-ffixed-form"],
            "-Mextend" => &["-ffixed-line-length-132"],
            "-Mbounds" => &["-fcheck=bounds"],
            // gfortran must not act on the directives as well.
            "-fopenacc" | "-Kieee" | "-Mipa" | "-Mlist" | "-Minform" | "-r4" | "-i4" => &[],
            _ => return self.gcc_flag(text, argument),
        };
        as_gcc.iter().try_for_each(|flag| self.gcc_flag(flag, flag.as_ref()))
    }

    fn gcc_flag(&mut self, text: &str, argument: &OsStr) -> Result<()> {
        let (options, argument) = (&mut self.options, argument.to_owned());
        let mut flags = &mut self.fortran_flags;
        match text {
            "-c" => {
                self.only_compiles = true;
                return Ok(());
            }
            "-E"
            | "-S"
            | "-M"
            | "-MM"
            | "-x"
            | "-m32"
            | "-fshort-enums"
            | "-fsingle-precision-constant"
            | "-fd-lines-as-code" => return Err(format!("acc2cu does not take {text}").into()),
            _ if ["-freal-", "-finteger-", "-fdefault-real-1"].iter().any(|start| text.starts_with(start)) => {
                return Err(format!("acc2cu does not take {text}").into());
            }
            "-MD" | "-MMD" | "-MP" => flags = &mut self.dependency_flags,
            _ if text.starts_with("-M") || text.starts_with("-K") => {
                warn(&format!("{text} is a flag of PGI's that acc2cu does not know; it is ignored"));
                return Ok(());
            }
            _ if text.starts_with("-Wl,") || matches!(text, "-shared" | "-static" | "-rdynamic") => {
                self.inputs.push(Input::ForLinker(argument));
                return Ok(());
            }
            _ if text.starts_with("--") && !text.starts_with("--param") && text != "--coverage" => {
                return Err(format!("acc2cu has no option {text}").into());
            }
            // Without -fdefault-double-8, this doubles `double precision` as well.
            "-fdefault-real-8" => {
                (options.kinds.real, options.kinds.double) =
                    (8, if flags.contains(&"-fdefault-double-8".into()) { 8 } else { 16 })
            }
            "-fdefault-double-8" => options.kinds.double = 8,
            "-fdefault-integer-8" => options.kinds.integer = 8,
            "-ffree-form" | "-ffixed-form" => options.free_form = Some(text == "-ffree-form"),
            "-cpp" | "-nocpp" => options.preprocess = Some(text == "-cpp"),
            _ if text.starts_with("-ffixed-line-length-") => {
                options.fixed_width = Some(
                    text.rsplit('-')
                        .next()
                        .and_then(|width| width.parse().ok())
                        .filter(|&width| width > 0)
                        .unwrap_or(usize::MAX),
                )
            }
            _ if [
                "-fcheck=",
                "-ffree-line",
                "-std=f",
                "-std=legacy",
                "-fimplicit-none",
                "-fallow-argument",
                "-fbacktrace",
            ]
            .iter()
            .any(|start| text.starts_with(start)) => {}
            _ if text.starts_with("-std=") && text != "-std=gnu" => flags = &mut self.c_flags,
            _ => {
                options.unsigned_char = (options.unsigned_char || text == "-funsigned-char") && text != "-fsigned-char";
                options.openmp |= text == "-fopenmp";
                self.gpu.fma |= matches!(text, "-Ofast" | "-ffast-math");
                flags = &mut self.host_flags;
            }
        }
        flags.push(argument);
        Ok(())
    }

    /// `word` is one of the `list` after `-gpu=` or `-ta=`.
    fn gpu_option(&mut self, word: &str, list: &str) -> Result<()> {
        let gpu = &mut self.gpu;
        match (word, word.strip_prefix("cc").and_then(|number| number.parse().ok())) {
            (_, Some(number @ OLDEST_ARCHITECTURE..)) => gpu.architectures.push(number),
            (_, Some(_)) => warn(&format!("nvcc no longer compiles for {word}; a current architecture is used")),
            ("time", _) => gpu.is_profiled = true,
            ("fma", _) => gpu.fma = true,
            ("managed", _) => (self.options.managed, self.options.cuda) = (true, true),
            ("nofma", _) => gpu.no_fma = true,
            ("fastmath", _) => gpu.nvcc_flags.push("--use_fast_math".to_owned()),
            ("flushz", _) => gpu.nvcc_flags.push("--ftz=true".to_owned()),
            ("lineinfo", _) => gpu.nvcc_flags.push("-lineinfo".to_owned()),
            _ if list.contains(&format!("maxregcount:{word}")) && word.parse::<u32>().is_ok() => {
                gpu.nvcc_flags.push(format!("--maxrregcount={word}"))
            }
            (
                "" | "nvidia" | "tesla" | "gpu" | "maxregcount" | "ccnative" | "mul24" | "rdc" | "mem" | "separate",
                _,
            ) => {}
            _ if word.starts_with("cuda") => {}
            _ => warn(&format!("acc2cu does not know the GPU option `{word}`; it is ignored")),
        }
        Ok(())
    }
}
