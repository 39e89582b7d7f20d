//! GCC's flags: which compiler gets each, and what it means for the kernels.

use std::ffi::OsStr;

use crate::driver::invocation::{Input, Invocation};
use crate::driver::{Result, warn};

const QUERIES: &[&str] = &["-E", "-M", "-MM", "--version", "-dumpversion", "-dumpfullversion", "-dumpmachine"];
/// Kernels would read the program otherwise than the host compiler does.
const REFUSED: &[&str] = &[
    "-S",
    "-m16",
    "-m32",
    "-mx32",
    "-mms-bitfields",
    "-fshort-enums",
    "-fsingle-precision-constant",
    "-fd-lines-as-code",
    "-frepack-arrays",
    "-fsso-struct=big-endian",
    "-i2",
    "-Mdlines",
    "-Mfcon",
    "-Mnodalign",
    "-Monetrip",
    "-Mupcase",
];
const REFUSED_STARTS: &[&str] = &[
    "-x",
    "-freal-",
    "-finteger-",
    "-fdefault-real-1",
    "-fpack-struct",
    "-fexec-charset=IBM",
    "-fexec-charset=EBCDIC",
];
const FORTRAN_STARTS: &[&str] = &[
    "-fcheck=",
    "-ffree-line",
    "-std=f",
    "-std=legacy",
    "-fimplicit-none",
    "-fallow-argument",
    "-fbacktrace",
    "-fconvert=",
    "-frecursive",
    "-fbackslash",
    "-fcray-pointer",
    "-ffpe-",
];
/// GCC would stop at any other flag, which is therefore taken for one of PGI's.
const KNOWN_STARTS: &[&str] = &[
    "-f",
    "-W",
    "-O",
    "-g",
    "-m",
    "-std=",
    "-static-",
    "-shared-",
    "-nostd",
    "-pedantic",
    "-save-temps",
    "-isys",
    "--",
];
const KNOWN: &[&str] =
    &["-w", "-v", "-p", "-pg", "-pipe", "-pthread", "-ansi", "-H", "-P", "-C", "-dM", "-dD", "-undef", "-traditional"];
const FOR_LINKER: &[&str] = &["-shared", "-static", "-rdynamic", "-s", "-pie", "-no-pie"];

pub fn gcc_flag(invocation: &mut Invocation, text: &str, argument: &OsStr) -> Result<()> {
    let starts = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let is_own_option = text.starts_with("--") && !starts(&["--coverage", "--sysroot="]);
    let list = match text {
        "-c" => {
            invocation.only_compiles = true;
            return Ok(());
        }
        _ if QUERIES.contains(&text) || starts(&["-print-"]) => &mut invocation.queries,
        _ if REFUSED.contains(&text) || starts(REFUSED_STARTS) => {
            return Err(format!("acc2cu does not take {text}").into());
        }
        _ if is_own_option => return Err(format!("acc2cu has no option {text}").into()),
        "-MD" | "-MMD" | "-MP" | "-MG" => &mut invocation.dependency_flags,
        _ if FOR_LINKER.contains(&text) || starts(&["-Wl,"]) => {
            invocation.inputs.push(Input::ForLinker(argument.to_owned()));
            return Ok(());
        }
        _ if fortran_dialect(invocation, text)? || starts(FORTRAN_STARTS) || text == "-std=gnu" => {
            &mut invocation.fortran_flags
        }
        _ if starts(&["-std=c++", "-std=gnu++"]) => &mut invocation.cxx_flags,
        _ if starts(&["-std="]) => &mut invocation.c_flags,
        _ if KNOWN.contains(&text) || starts(KNOWN_STARTS) => {
            common_dialect(invocation, text);
            &mut invocation.host_flags
        }
        _ => {
            warn(&format!("acc2cu does not know the flag {text}; it is ignored"));
            return Ok(());
        }
    };
    list.push(argument.to_owned());
    Ok(())
}

/// Notes what a flag for all languages means for the kernels.
fn common_dialect(invocation: &mut Invocation, text: &str) {
    let options = &mut invocation.options;
    invocation.gpu.wants_fma |= matches!(text, "-Ofast" | "-ffast-math");
    match switch(text) {
        Some(("unsigned-char", is_on)) => options.unsigned_char = is_on,
        Some(("signed-char", is_on)) => options.unsigned_char = !is_on,
        Some(("wrapv", is_on)) => options.signed_overflow_wraps = is_on,
        Some(("strict-overflow", is_on)) => options.signed_overflow_wraps = !is_on,
        Some(("openmp", is_on)) => options.openmp = is_on,
        // gfortran compiles the lines that start with `!$` under this one too.
        Some(("openmp-simd", true)) => options.openmp = true,
        _ => {}
    }
}

/// Notes a flag that changes what Fortran means, and says whether it is one.
fn fortran_dialect(invocation: &mut Invocation, text: &str) -> Result<bool> {
    let options = &mut invocation.options;
    if let Some(width) = text.strip_prefix("-ffixed-line-length-") {
        options.fixed_width = Some(width.parse().ok().filter(|&width| width > 0).unwrap_or(usize::MAX));
        return Ok(true);
    }
    if matches!(text, "-cpp" | "-nocpp") {
        options.preprocess = Some(text == "-cpp");
        return Ok(true);
    }
    let Some((name, is_on)) = switch(text) else { return Ok(false) };
    let (name, value) = name.split_once('=').unwrap_or((name, ""));
    let (kinds, initial) = (&mut options.kinds, &mut options.initial);
    let unsuited = || format!("{text} has a value that acc2cu does not know");
    match name {
        "default-real-8" | "default-double-8" => {
            let is_set = |wanted: &str| {
                let flags = invocation.fortran_flags.iter().filter_map(|flag| flag.to_str()).chain([text]);
                flags.filter_map(switch).rfind(|flag| flag.0 == wanted).is_some_and(|flag| flag.1)
            };
            kinds.real = if is_set("default-real-8") { 8 } else { 4 };
            kinds.double = if is_set("default-double-8") { 8 } else { 2 * kinds.real };
        }
        "default-integer-8" => kinds.integer = if is_on { 8 } else { 4 },
        "free-form" | "fixed-form" => options.free_form = Some(name == "free-form"),
        "automatic" => options.most_stack_bytes = (!is_on).then_some(0),
        "max-stack-var-size" => {
            let bytes = value.parse().map_err(|_| unsuited())?;
            options.most_stack_bytes = Some(options.most_stack_bytes.unwrap_or(u64::MAX).min(bytes));
        }
        "sign-zero" => options.ignores_sign_of_zero = !is_on,
        "realloc-lhs" => options.keeps_allocations = !is_on,
        "backslash" => options.has_backslash_escapes = is_on,
        "module-private" => options.modules_are_private = is_on,
        "pack-derived" => options.packs_derived_types = is_on,
        "init-local-zero" => (initial.integer, initial.real, initial.logical) = (Some(0), Some(0.0), Some(false)),
        "init-derived" => initial.reach_components = is_on,
        "init-integer" => initial.integer = Some(value.parse().map_err(|_| unsuited())?),
        "init-logical" => initial.logical = Some(value.to_lowercase().parse().map_err(|_| unsuited())?),
        "init-real" => {
            let number = value.to_lowercase().replace("zero", "0").replace("snan", "nan").parse();
            initial.real = Some(number.map_err(|_| unsuited())?);
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// The name in `-fNAME` or `-fno-NAME`, and whether the flag turns it on.
fn switch(flag: &str) -> Option<(&str, bool)> {
    let name = flag.strip_prefix("-f")?;
    Some(name.strip_prefix("no-").map_or((name, true), |name| (name, false)))
}
