//! The compilers' flags. `build` runs them and `translate` writes them into a Makefile.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use acc2cu::Linking;
use acc2cu::options::{Form, Language};

use super::invocation::{Foreign, Invocation, OLDEST_ARCHITECTURE, Target};
use super::process::{Words, words};
use super::{Result, runtime, toolchain};

/// OpenACC 2.7, and version 1.3 of PGI's model.
pub const MACROS: [&str; 2] = ["-D_OPENACC=201811", "-D_ACCEL=201011"];
/// The emulator checks a kernel's every access through the calls that this puts before it.
const ACCESS_CHECKS: [&str; 4] = [
    "-fsanitize=kernel-address",
    "--param=asan-instrumentation-with-call-threshold=0",
    "--param=asan-stack=0",
    "--param=asan-globals=0",
];
/// See runtime/allocation/allocations.cpp.
const WRAPPED_FOR_CUDA: &str = "malloc calloc realloc free _gfortran_internal_pack _gfortran_internal_unpack";
/// See runtime/verify/stale.cpp.
const WRAPPED_TO_VERIFY: &str = "memcpy memmove memset fwrite _gfortran_transfer_array_write _gfortran_transfer_real_write \
                                 _gfortran_transfer_integer_write _gfortran_transfer_complex_write";
const HOST_ATOMICS: &str = "load store exchange fetch_add fetch_sub fetch_and fetch_or fetch_xor fetch_nand \
                            compare_exchange_strong compare_exchange_weak";
pub const SYSTEM_LIBRARIES: [&str; 5] = ["-lstdc++", "-ldl", "-lrt", "-lpthread", "-lm"];

/// The flags for the partial link of a source's host object. It needs none if this is empty.
pub fn partial_link_flags<'a>(
    invocation: &Invocation,
    language: Language,
    linking: impl IntoIterator<Item = &'a Linking>,
) -> Words {
    let flag = |linking: &Linking| match linking {
        Linking::Define { symbol, value } => format!("--defsym={symbol}={value}"),
        Linking::Unshadow(name) => format!("--wrap={name}"),
    };
    wrapped(invocation, language).into_iter().chain(linking.into_iter().map(flag)).map(Into::into).collect()
}

/// The calls in a host object that the runtime takes over.
fn wrapped(invocation: &Invocation, language: Language) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    if language.is_cuda() {
        names.extend(WRAPPED_FOR_CUDA.split(' ').map(str::to_owned));
    }
    if invocation.options.verifies {
        names.extend(WRAPPED_TO_VERIFY.split(' ').map(str::to_owned));
        let sizes = ["1", "2", "4", "8", "16", "_range"].into_iter();
        let accesses = sizes.flat_map(|size| ["read", "write"].map(|access| format!("{access}{size}")));
        let atomics =
            [8, 16, 32, 64].map(|bits| HOST_ATOMICS.split(' ').map(move |name| format!("atomic{bits}_{name}")));
        let others = ["init", "atomic_thread_fence", "atomic_signal_fence"].map(str::to_owned);
        names.extend(accesses.chain(atomics.into_iter().flatten()).chain(others).map(|name| format!("__tsan_{name}")));
    }
    names.into_iter().map(|name| format!("--wrap={name}")).collect()
}

/// `runtime` is the folder of the runtime's sources. `rebase` says how the command is to name a folder of the user's.
pub fn host_flags(
    invocation: &Invocation,
    language: Language,
    runtime: &Path,
    rebase: impl Fn(&Path) -> PathBuf,
) -> Words {
    let mut flags = Words::new();
    let mut add = |is_wanted: bool, more: &[&str]| flags.extend(more.iter().filter(|_| is_wanted).map(Into::into));
    add(!invocation.ignores_directives, &MACROS);
    add(!invocation.gpu.fuses(), &["-ffp-contract=off"]);
    add(invocation.options.verifies, &["-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0"]);
    add(language.is_cuda(), &["-D_CUDA"]);
    // A section's copy must be made by the library call that the runtime takes over.
    let has_device_data = language.is_cuda() || !invocation.ignores_directives;
    add(language != Language::C && has_device_data, &["-fno-inline-arg-packing"]);
    // PGI's compilers took these, and lines of any length.
    add(language != Language::C, &["-fallow-invalid-boz", "-fallow-argument-mismatch"]);
    add(matches!(language, Language::Fortran { form: Form::Free, .. }), &["-ffree-line-length-none"]);
    if language == Language::C {
        flags.extend(words!["-isystem", runtime.join("include")]);
        let heap = ["malloc", "calloc", "realloc", "free"].into_iter().filter(|_| invocation.options.managed);
        flags.extend(heap.map(|function| format!("-D{function}=acc2cu_managed_{function}").into()));
    } else {
        flags.extend(words!["-I", runtime.join("include")]);
    }
    flags.extend(invocation.include_folders.iter().flat_map(|folder| words!["-I", rebase(folder)]));
    let of_language = if language == Language::C { &invocation.c_flags } else { &invocation.fortran_flags };
    flags.extend(invocation.host_flags.iter().chain(of_language).cloned());
    // A partial link needs machine code.
    let has_lto = flags.iter().any(|flag| flag.as_encoded_bytes().starts_with(b"-flto"));
    flags.extend(has_lto.then(|| "-fno-lto".into()));
    flags
}

/// The compiler with its flags.
pub fn host_compiler(invocation: &Invocation, language: Language, rebase: fn(&Path) -> PathBuf) -> Result<Words> {
    let mut command = toolchain::host_compiler(language)?;
    command.extend(host_flags(invocation, language, &runtime::sources()?, rebase));
    if language != Language::C {
        command.extend(invocation.module_folder.iter().flat_map(|folder| words!["-J", rebase(folder)]));
        command.extend(words!["-I", runtime::modules()?]);
    }
    Ok(command)
}

pub fn foreign_compiler(invocation: &Invocation, language: Foreign) -> Result<Words> {
    let (runtime, flags) = (runtime::sources()?, &invocation.host_flags);
    let mut command = match (language, invocation.target) {
        (Foreign::Cxx, _) => [toolchain::cxx_compiler()?, flags.clone(), invocation.cxx_flags.clone()].concat(),
        (Foreign::Assembly, _) => [toolchain::host_compiler(Language::C)?, flags.clone()].concat(),
        (Foreign::Cuda, Some(Target::Emulator)) => return Err("the emulator does not run your own .cu files".into()),
        (Foreign::Cuda, _) => {
            let macros = flags.windows(2).filter(|pair| pair[0] == "-D" || pair[0] == "-U").flatten().cloned();
            [toolchain::nvcc()?, kernel_flags(invocation, Target::Gpu, &runtime), macros.collect()].concat()
        }
    };
    command.extend(invocation.include_folders.iter().flat_map(|folder| words!["-I", folder]));
    Ok([command, words!["-isystem", runtime.join("include")]].concat())
}

/// The suffix under which the host compiler reads a file as acc2cu did.
pub fn host_suffix(path: &Path) -> &OsStr {
    match path.extension().unwrap_or_default() {
        suffix if suffix == "cuf" => "f90".as_ref(),
        suffix if suffix == "CUF" => "F90".as_ref(),
        suffix => suffix,
    }
}

/// gfortran does not know every suffix, and preprocesses only under some.
pub fn as_fortran_to_preprocess(language: Language) -> Words {
    let is_free = matches!(language, Language::Fortran { form: Form::Free, .. });
    words!["-cpp", "-x", "f95-cpp-input", if is_free { "-ffree-form" } else { "-ffixed-form" }]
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
        flags.extend(words!["-x", "c++", "-ffp-contract=off", "-fno-strict-aliasing"]);
        // Under sequence association, a kernel indexes past the inner extent of a member array.
        flags.extend(["-fno-aggressive-loop-optimizations"].into_iter().chain(ACCESS_CHECKS).map(Into::into));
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
        Target::Gpu => words!["-std=c++17", "-O2", "-Xcompiler=-fPIC", "-I", runtime],
        Target::Emulator => words!["-std=c++17", "-O1", "-fPIC", "-w", "-I", runtime, "-I", runtime.join("emulator")],
    }
}

pub fn kernel_compiler(target: Target) -> std::result::Result<Words, String> {
    if target == Target::Gpu { toolchain::nvcc() } else { toolchain::cxx_compiler() }
}
