//! Reads a compiler's command line. `gcc` and `pgi` know the flags that take no separate value.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use acc2cu::options::Sections;

use super::gcc::gcc_flag;
use super::pgi::pgi_flag;
use crate::driver::invocation::{Foreign, Format, Input, Invocation, Target};
use crate::driver::{Result, warn};

const WITH_VALUE: &str = "-o -I -J -module -D -U -L -l -isystem -iquote -idirafter -include -imacros -MF -MT -MQ \
                          -Xlinker -Xpreprocessor -Xassembler -u -z -T -B -tp -pc --param --target --sections --format";

pub fn parse(arguments: Vec<OsString>) -> Result<Invocation> {
    let mut invocation = Invocation::default();
    if let Some(target) = std::env::var_os("ACC2CU_TARGET").filter(|target| !target.is_empty()) {
        valued(&mut invocation, "--target", target)?;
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
            valued(&mut invocation, flag, arguments.next().ok_or(format!("{flag} needs a value"))?)?;
        } else if let Some((flag, value)) = WITH_VALUE.split(' ').find_map(joined) {
            valued(&mut invocation, flag, OsStr::from_bytes(value).to_owned())?;
        } else if text.starts_with('-') && text != "-" {
            plain(&mut invocation, &text, &argument)?;
        } else {
            // The host compiler reads a response file or the standard input itself.
            files.extend((!text.starts_with(['@', '-'])).then_some(invocation.inputs.len()));
            invocation.inputs.push(Input::ForLinker(argument));
        }
    }
    files.into_iter().try_for_each(|at| classify(&mut invocation, at))?;
    settle_rounding(&mut invocation);
    invocation.options.may_fuse = invocation.gpu.fuses();
    Ok(invocation)
}

/// A file's language depends on flags that may follow it.
fn classify(invocation: &mut Invocation, at: usize) -> Result<()> {
    let path = invocation.inputs[at].path().to_owned();
    std::fs::metadata(&path).map_err(|fault| format!("cannot read {}: {fault}", path.display()))?;
    invocation.inputs[at] = match path.extension().and_then(OsStr::to_str) {
        _ if invocation.options.language(&path).is_some() => {
            invocation.sources.push(path.clone());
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
fn settle_rounding(invocation: &mut Invocation) {
    if invocation.options.is_reproducible || invocation.options.verifies {
        invocation.gpu.forbids_fma = true;
        for flag in invocation.gpu.nvcc_flags.extract_if(.., |flag| flag.contains("fast_math") || flag.contains("ftz"))
        {
            warn(&format!("nvcc does not get {flag}, since results are to be compared"));
        }
    }
}

fn plain(invocation: &mut Invocation, text: &str, argument: &OsStr) -> Result<()> {
    match text {
        "--verify" => invocation.options.verifies = true,
        "--plain" => invocation.options.is_plain = true,
        "--reproducible" => invocation.options.is_reproducible = true,
        _ => match pgi_flag(invocation, text) {
            Some(as_gcc) => as_gcc.iter().try_for_each(|flag| gcc_flag(invocation, flag, flag.as_ref()))?,
            None => gcc_flag(invocation, text, argument)?,
        },
    }
    Ok(())
}

fn valued(invocation: &mut Invocation, flag: &str, value: OsString) -> Result<()> {
    let choose = |names: &[&str]| {
        let position = names.iter().position(|name| *name == value);
        position.ok_or(format!("{flag} takes {}, not `{}`", names.join(" or "), value.display()))
    };
    match flag {
        "-o" => invocation.output = Some(value.into()),
        "-I" => invocation.include_folders.push(value.into()),
        "-J" | "-module" => invocation.module_folder = Some(value.into()),
        "-L" | "-l" => invocation.inputs.push(Input::ForLinker([flag.into(), value].into_iter().collect())),
        "-Xlinker" | "-u" | "-z" | "-T" => invocation.inputs.extend([flag.into(), value].map(Input::ForLinker)),
        "-MF" | "-MT" | "-MQ" => invocation.dependency_flags.extend([flag.into(), value]),
        "-tp" | "-pc" => {}
        "--target" => invocation.target = Some([Target::Gpu, Target::Emulator][choose(&["gpu", "emulator"])?]),
        "--sections" => {
            invocation.options.sections =
                Some([Sections::Inclusive, Sections::Length][choose(&["inclusive", "length"])?])
        }
        "--format" => invocation.format = [Format::Text, Format::Json, Format::Dot][choose(&["text", "json", "dot"])?],
        _ => invocation.host_flags.extend([flag.into(), value]),
    }
    Ok(())
}
