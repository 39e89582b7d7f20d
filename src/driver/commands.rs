//! The compilers' flags. `build` runs them and `translate` writes them into a Makefile.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use acc2cu::options::{Form, Language};

use super::process::{Words, words};
use super::toolchain;
use crate::cli::flags::{Invocation, OLDEST_ARCHITECTURE, Target};

/// OpenACC 2.7, and version 1.3 of PGI's model.
const MACROS: [&str; 2] = ["-D_OPENACC=201811", "-D_ACCEL=201011"];
/// The emulator checks a kernel's every access through the calls that this puts before it.
const ACCESS_CHECKS: [&str; 4] = [
    "-fsanitize=kernel-address",
    "--param=asan-instrumentation-with-call-threshold=0",
    "--param=asan-stack=0",
    "--param=asan-globals=0",
];
/// For the partial link of a CUDA Fortran object; see runtime/allocations.cpp.
pub const WRAPPED: [&str; 6] = [
    "--wrap=malloc",
    "--wrap=calloc",
    "--wrap=realloc",
    "--wrap=free",
    "--wrap=_gfortran_internal_pack",
    "--wrap=_gfortran_internal_unpack",
];
pub const SYSTEM_LIBRARIES: [&str; 5] = ["-lstdc++", "-ldl", "-lrt", "-lpthread", "-lm"];

/// `runtime` is the folder of the runtime's sources. `rebase` says how the command is to name a folder of the user's.
pub fn host_flags(
    invocation: &Invocation,
    language: Language,
    runtime: &Path,
    rebase: impl Fn(&Path) -> PathBuf,
) -> Words {
    let mut flags: Words = MACROS.map(Into::into).into();
    flags.extend((!invocation.gpu.fuses()).then(|| "-ffp-contract=off".into()));
    // A section's copy must be made by the library call that `WRAPPED` stands in for.
    flags.extend(
        language.is_cuda().then_some(["-D_CUDA", "-fno-inline-arg-packing"]).into_iter().flatten().map(Into::into),
    );
    // PGI's compilers took these, which gfortran makes errors.
    flags.extend(
        (language != Language::C)
            .then_some(["-fallow-invalid-boz", "-fallow-argument-mismatch"])
            .into_iter()
            .flatten()
            .map(Into::into),
    );
    // PGI's compilers had no limit, and programs written for them have long lines.
    flags.extend(
        matches!(language, Language::Fortran { form: Form::Free, .. }).then(|| "-ffree-line-length-none".into()),
    );
    if language == Language::C {
        flags.extend(words!["-isystem", runtime.join("include")]);
        let heap = ["malloc", "calloc", "realloc", "free"].into_iter().filter(|_| invocation.options.managed);
        flags.extend(heap.map(|function| format!("-D{function}=acc2cu_managed_{function}").into()));
    }
    flags.extend(invocation.include_folders.iter().flat_map(|folder| words!["-I", rebase(folder)]));
    flags.extend(
        invocation
            .host_flags
            .iter()
            .chain(if language == Language::C { &invocation.c_flags } else { &invocation.fortran_flags })
            .cloned(),
    );
    flags
}

/// The suffix under which the host compiler reads a file as acc2cu did.
pub fn host_suffix(path: &Path) -> &OsStr {
    match path.extension().unwrap_or_default() {
        suffix if suffix == "cuf" => "f90".as_ref(),
        suffix if suffix == "CUF" => "F90".as_ref(),
        suffix => suffix,
    }
}

/// Lets a host file find what stands beside its original.
pub fn beside(folder: &Path, language: Language) -> Words {
    words![if language == Language::C { "-iquote" } else { "-I" }, folder]
}

/// For a translated file. `runtime` is the folder of the runtime's sources.
pub fn kernel_flags(invocation: &Invocation, target: Target, runtime: &Path) -> Words {
    let gpu = &invocation.gpu;
    let mut flags = runtime_flags(target, runtime);
    flags.extend(gpu.is_profiled.then(|| "-DACC2CU_TIME".into()));
    if target == Target::Emulator {
        flags.extend(
            ["-x", "c++", "-ffp-contract=off", "-fno-strict-aliasing"].into_iter().chain(ACCESS_CHECKS).map(Into::into),
        );
        return flags;
    }
    let mut architectures = gpu.architectures.clone();
    if architectures.is_empty() {
        architectures.extend(toolchain::cards().iter().map(|card| card.architecture));
    }
    architectures.sort();
    architectures.dedup();
    // With its PTX, the oldest runs on every later card.
    let architectures = if architectures.is_empty() { vec![OLDEST_ARCHITECTURE] } else { architectures };
    flags.extend(
        architectures
            .iter()
            .map(|number| format!("-gencode=arch=compute_{number},code=[sm_{number},compute_{number}]").into()),
    );
    flags.extend(gpu.nvcc_flags.iter().map(Into::into));
    flags.extend(words![format!("-fmad={}", gpu.fuses()), "-Xcompiler=-ffp-contract=off"]);
    flags
}

pub fn runtime_flags(target: Target, runtime: &Path) -> Words {
    match target {
        Target::Gpu => words!["-std=c++17", "-O2", "-Xcompiler=-fPIC", "-w", "-I", runtime],
        Target::Emulator => words!["-std=c++17", "-O1", "-fPIC", "-w", "-I", runtime, "-I", runtime.join("emulator")],
    }
}

pub fn kernel_compiler(target: Target) -> Result<Words, String> {
    if target == Target::Gpu { toolchain::nvcc() } else { toolchain::cxx_compiler() }
}
