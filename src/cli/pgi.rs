//! The flags of PGI's and NVIDIA's compilers.

use crate::driver::invocation::{Invocation, OLDEST_ARCHITECTURE};
use crate::driver::warn;

pub const C_DRIVERS: [&str; 2] = ["pgcc", "nvc"];
pub const FORTRAN_DRIVERS: [&str; 5] = ["pgf77", "pgf90", "pgf95", "pgfortran", "nvfortran"];
/// Each serves its whole generation.
const MAJOR_ARCHITECTURES: [u32; 5] = [OLDEST_ARCHITECTURE, 80, 90, 100, 120];
/// GPU options that ask for what happens anyway, or that concern only speed.
const NO_EFFECT: &str = "nvidia tesla gpu host maxregcount ccnative mul24 nomul24 rdc nordc mem separate pinned \
                         noflushz nolineinfo autopar strict verystrict";

/// Takes the flag in, and returns what GCC should get for it. `None` if it is not known as one of PGI's.
pub fn pgi_flag(invocation: &mut Invocation, text: &str) -> Option<Vec<String>> {
    let (flag, value) = text.split_once('=').unwrap_or((text, ""));
    let has = |words: &[&str]| value.split(',').any(|word| words.contains(&word));
    match flag {
        "-ta" | "-acc" if matches!(value, "host" | "multicore") => {
            if value == "multicore" {
                warn(&format!("acc2cu makes no threads for the host, so with {text} the loops run on one core"));
            }
            invocation.ignores_directives = true;
        }
        "-noacc" => invocation.ignores_directives = true,
        "-gpu" | "-ta" | "-Mcuda" | "-cuda" | "-acc" => {
            invocation.options.cuda |= flag.ends_with("cuda");
            value
                .split([',', ':'])
                .filter(|word| !word.is_empty())
                .for_each(|word| gpu_option(invocation, word, value));
        }
        "-cudalib" | "-Mcudalib" => {
            let named = if value.is_empty() { "cublas,cufft,curand,cusparse" } else { value };
            invocation.gpu.libraries.extend(named.split(',').map(str::to_owned));
        }
        "-Minfo" => {
            invocation.topics.accel |= has(&["", "accel", "acc", "all", "stdpar"]);
            invocation.topics.intensity |= has(&["intensity", "ccff"]);
        }
        "-stdpar" => invocation.options.stdpar = value != "multicore",
        "-Msafeptr" => invocation.options.safe_pointers = true,
        "-Mfma" => invocation.gpu.wants_fma = true,
        "-Mnofma" => invocation.gpu.forbids_fma = true,
        "-fast" | "-fastsse" => {
            invocation.gpu.wants_fma = true;
            return Some(vec!["-O2".to_owned()]);
        }
        "-Minit-real" | "-Minit-integer" | "-Minit-logical" | "-Minit-local-zero" => {
            return Some(vec![text.replacen("-M", "-f", 1)]);
        }
        "-Mallocatable" => {
            return Some(vec![if value == "95" { "-fno-realloc-lhs" } else { "-frealloc-lhs" }.into()]);
        }
        _ => return as_gcc(flag).map(|flags| flags.iter().map(|&flag| flag.to_owned()).collect()),
    }
    Some(Vec::new())
}

/// `word` is one of the `list` after `-gpu=` or `-ta=`.
fn gpu_option(invocation: &mut Invocation, word: &str, list: &str) {
    let gpu = &mut invocation.gpu;
    let capability = word.strip_prefix("cc").filter(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
    match (word, capability.map(|number| number.replace('x', "0").parse())) {
        (_, Some(Ok(number @ OLDEST_ARCHITECTURE..))) => {
            gpu.architectures.push(number);
            invocation.options.architecture.get_or_insert(number);
        }
        (_, Some(_)) => warn(&format!("nvcc no longer compiles for {word}; a current architecture is used")),
        ("ccall" | "ccall-major", _) => gpu.architectures.extend(MAJOR_ARCHITECTURES),
        ("time", _) => gpu.is_profiled = true,
        ("fma", _) => gpu.wants_fma = true,
        ("nofma", _) => gpu.forbids_fma = true,
        ("managed", _) => (invocation.options.managed, invocation.options.cuda) = (true, true),
        ("keep" | "keepgpu", _) => gpu.keeps_source = true,
        ("ptxinfo", _) => gpu.shows_assembler = true,
        ("fastmath", _) => gpu.nvcc_flags.push("--use_fast_math".to_owned()),
        ("flushz", _) => gpu.nvcc_flags.push("--ftz=true".to_owned()),
        ("lineinfo", _) => gpu.nvcc_flags.push("-lineinfo".to_owned()),
        _ if list.contains(&format!("maxregcount:{word}")) && word.parse::<u32>().is_ok() => {
            gpu.nvcc_flags.push(format!("--maxrregcount={word}"))
        }
        _ if word.starts_with("cuda") || NO_EFFECT.split(' ').any(|known| known == word) => {}
        _ => warn(&format!("acc2cu does not know the GPU option `{word}`; it is ignored")),
    }
}

fn as_gcc(flag: &str) -> Option<&'static [&'static str]> {
    Some(match flag {
        "-V" => &["--version"],
        "-O4" => &["-O3"],
        "-r8" | "-Mr8" => &["-fdefault-real-8", "-fdefault-double-8"],
        "-r4" | "-Mnor8" => &["-fno-default-real-8", "-fno-default-double-8"],
        "-i8" => &["-fdefault-integer-8"],
        "-i4" | "-Mi4" => &["-fno-default-integer-8"],
        "-mp" => &["-fopenmp"],
        "-gopt" => &["-g"],
        "-c89" => &["-std=gnu89"],
        "-c99" => &["-std=gnu99"],
        "-c11" => &["-std=gnu11"],
        "-Kpic" | "-KPIC" => &["-fPIC"],
        "-Muchar" => &["-funsigned-char"],
        "-Mschar" => &["-fsigned-char"],
        "-Mcray" => &["-fcray-pointer"],
        "-Mpreprocess" => &["-cpp"],
        "-Mfree" | "-Mfreeform" => &["-ffree-form"],
        "-Mfixed" | "-Mnofree" => &["-ffixed-form"],
        "-Mextend" => &["-ffixed-line-length-132"],
        "-Mbounds" => &["-fcheck=bounds"],
        "-Mdclchk" => &["-fimplicit-none"],
        "-Msave" => &["-fno-automatic"],
        "-Mnosave" => &["-fautomatic"],
        "-Mrecursive" => &["-frecursive"],
        "-Mnobackslash" => &["-fbackslash"],
        "-Mbyteswapio" | "-byteswapio" => &["-fconvert=swap"],
        "-traceback" => &["-fbacktrace"],
        // gfortran must not act on the directives as well.
        "-fopenacc" => &[],
        "-Kieee" | "-Mipa" | "-Mlist" | "-Minform" | "-Mbackslash" | "-Mlarge_arrays" | "-Munixlogical" | "-nomp" => {
            &[]
        }
        _ => return None,
    })
}
