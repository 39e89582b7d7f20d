//! `build` and `run`.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use acc2cu::options::Language;
use acc2cu::report::listing::{self, Resources};

use super::process::{self, Words, words};
use super::{Result, Translated, commands, output, runtime, tell, toolchain};
use crate::cli::flags::{Input, Invocation, Target};

pub fn build(invocation: &Invocation) -> Result<()> {
    if invocation.only_compiles && invocation.output.is_some() && invocation.sources.len() > 1 {
        return Err("-o names one object, but -c has several sources".into());
    }
    if invocation.only_compiles || invocation.inputs.is_empty() {
        super::require_sources(invocation)?;
    }
    let object_of = |source: &Path| {
        invocation
            .output
            .clone()
            .unwrap_or_else(|| Path::new(source.file_name().unwrap_or_default()).with_extension("o"))
    };
    let program = invocation.output.clone().unwrap_or("a.out".into());
    let outputs = if invocation.only_compiles {
        invocation.sources.iter().map(|source| object_of(source)).collect()
    } else {
        vec![program.clone()]
    };
    outputs.iter().try_for_each(|path| output::require_not_input(path, invocation))?;

    let sources = super::translate_all(invocation)?;
    let (target, scratch) = (invocation.target.unwrap_or(Target::Gpu), output::scratch_folder()?);
    let mut objects = Vec::new();
    for (number, source) in sources.iter().enumerate() {
        let folder = scratch.path().join(number.to_string());
        output::make_folder(&folder)?;
        objects.push(compile(invocation, target, source, &object_of(source.path), &folder)?);
    }
    if invocation.only_compiles {
        return objects.iter().zip(&outputs).try_for_each(|(made, path)| output::install(made, path));
    }
    let made = scratch.path().join("program");
    link(invocation, target, objects, &made)?;
    output::install(&made, &program)
}

/// Returns one object with the source's host code and its kernels. `named` is what a build system calls that.
fn compile(
    invocation: &Invocation,
    target: Target,
    source: &Translated,
    named: &Path,
    folder: &Path,
) -> Result<PathBuf> {
    let Translated { path, language, outcome, .. } = source;
    let modules = match language {
        Language::C => Vec::new(),
        _ => invocation
            .module_folder
            .iter()
            .flat_map(|folder| words!["-J", folder])
            .chain(words!["-I", runtime::modules()?])
            .collect(),
    };
    let host = [
        toolchain::host_compiler(*language)?,
        commands::host_flags(invocation, *language, &runtime::sources()?, Path::to_owned),
        modules,
    ]
    .concat();
    let object = folder.join("whole.o");
    let dependencies = dependency_flags(invocation, named);
    let Some(translation) = &outcome.translation else {
        process::run(&[host, dependencies, words!["-c", path, "-o", object]].concat())?;
        return outcome.summaries.iter().try_for_each(|summary| source.disk.store(summary)).map(|()| object);
    };

    let (host_file, host_object) =
        (folder.join("host").with_extension(commands::host_suffix(path)), folder.join("host.o"));
    output::write(&host_file, &translation.emitted.host)?;
    let (compiler, flags) = host.split_at(1);
    process::run(
        &[
            compiler,
            &commands::beside(output::folder_of(path), *language),
            flags,
            &words!["-c", host_file, "-o", host_object],
        ]
        .concat(),
    )?;
    outcome.summaries.iter().try_for_each(|summary| source.disk.store(summary))?;
    if !dependencies.is_empty() {
        process::run(
            &[host, dependencies, words!["-w", "-fsyntax-only", if language.is_cuda() { &host_file } else { *path }]]
                .concat(),
        )?;
    }

    let linker = [
        words!["ld", "-r", host_object, "-o", object],
        commands::WRAPPED.iter().filter(|_| language.is_cuda()).map(Into::into).collect(),
    ]
    .concat();
    if translation.unit.sites.is_empty() && translation.unit.own_mark.is_none() {
        return process::run(&linker).map(|()| object);
    }
    let (cuda_file, cuda_object) = (folder.join("kernels.cu"), folder.join("kernels.o"));
    output::write(&cuda_file, translation.emitted.cuda.as_bytes())?;
    let flags = commands::kernel_flags(invocation, target, &runtime::sources()?);
    let verbose = if target == Target::Gpu { words!["-Xptxas=-v"] } else { Vec::new() };
    let printed = process::capture(
        &[commands::kernel_compiler(target)?, flags, verbose, words!["-c", cuda_file, "-o", cuda_object]].concat(),
        None,
    )?;
    tell(&listing::listing(translation, invocation.topics, &assembled(&String::from_utf8_lossy(&printed.stderr))));
    process::run(&[linker, words![cuda_object]].concat()).map(|()| object)
}

/// GCC would take the file's name and its target from a temporary object's.
fn dependency_flags(invocation: &Invocation, object: &Path) -> Words {
    let mut flags = invocation.dependency_flags.clone();
    let lacks = |names: &[&str]| {
        !invocation.dependency_flags.is_empty()
            && !invocation.dependency_flags.iter().any(|flag| names.iter().any(|name| flag == name))
    };
    if lacks(&["-MF"]) {
        flags.extend(words!["-MF", object.with_extension("d")]);
    }
    if lacks(&["-MT", "-MQ"]) {
        flags.extend(words!["-MQ", object]);
    }
    flags
}

/// What `ptxas -v` says of each kernel, by its name in the source.
fn assembled(report: &str) -> BTreeMap<String, Vec<Resources>> {
    let mut found: BTreeMap<String, Vec<Resources>> = BTreeMap::new();
    for entry in report.split("Compiling entry function '").skip(1) {
        let quoted: Vec<&str> = entry.splitn(4, '\'').collect();
        let number_before = |words: &str| {
            entry.split_once(words).and_then(|(before, _)| before.rsplit(' ').next()?.parse().ok()).unwrap_or(0)
        };
        let mangled = quoted[0].trim_start_matches(['_', 'Z', 'L']);
        let (length, rest) = mangled.split_at(mangled.bytes().take_while(u8::is_ascii_digit).count());
        let name = length.parse().ok().and_then(|length| rest.get(..length));
        let architecture =
            quoted.get(2).and_then(|name| name.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok());
        if let Some((name, architecture)) = name.zip(architecture) {
            let [registers, shared_bytes, constant_bytes, local_bytes] =
                [" registers", " bytes smem", " bytes cmem[0]", " bytes stack frame"].map(number_before);
            found.entry(name.to_owned()).or_default().push(Resources {
                architecture,
                registers,
                shared_bytes,
                constant_bytes,
                local_bytes,
            });
        }
    }
    found
}

fn link(invocation: &Invocation, target: Target, objects: Vec<PathBuf>, program: &Path) -> Result<()> {
    // Objects may come from Fortran whatever the sources are. Its driver adds nothing that is not needed.
    let is_c = |input: &Input| match input {
        Input::Source(path) => invocation.options.language(path) == Some(Language::C),
        Input::ForLinker(word) => !Path::new(word).is_file(),
    };
    let fortran = toolchain::fortran_compiler().ok().filter(|_| !invocation.inputs.iter().all(is_c));
    let has_fortran = fortran.is_some();
    let mut command =
        [fortran.map_or_else(|| toolchain::host_compiler(Language::C), Ok)?, invocation.host_flags.clone()].concat();
    let mut objects = objects.into_iter();
    command.extend(invocation.inputs.iter().filter_map(|input| match input {
        Input::Source(_) => objects.next().map(PathBuf::into_os_string),
        Input::ForLinker(word) => Some(word.clone()),
    }));
    command.extend(has_fortran.then(runtime::modules).transpose()?.map(|folder| folder.join(runtime::LIBRARY).into()));
    command.push(runtime::library(target)?.into());
    if target == Target::Gpu {
        command.push(toolchain::cuda_library(&toolchain::nvcc()?));
    }
    process::run(&[command, commands::SYSTEM_LIBRARIES.map(Into::into).into(), words!["-o", program]].concat())
}

pub fn run(mut invocation: Invocation) -> Result<ExitCode> {
    if invocation.only_compiles || invocation.output.is_some() {
        return Err("`run` keeps no output, so it takes neither -c nor -o; use `build`".into());
    }
    if invocation.target.is_none() {
        let (target, reason) = match (toolchain::cards().first(), toolchain::nvcc()) {
            (Some(card), Ok(_)) => (Target::Gpu, format!("the GPU ({})", card.name)),
            (Some(_), Err(_)) => (Target::Emulator, "the emulator, since nvcc was not found".to_owned()),
            (None, _) => (Target::Emulator, "the emulator, since no GPU was found".to_owned()),
        };
        tell(&format!("acc2cu: running on {reason}\n"));
        invocation.target = Some(target);
    }
    let scratch = output::scratch_folder()?;
    let program = scratch.path().join("program");
    invocation.output = Some(program.clone());
    invocation.module_folder.get_or_insert(scratch.path().to_owned());
    build(&invocation)?;
    let status = std::process::Command::new(&program)
        .args(&invocation.program_arguments)
        .status()
        .map_err(|fault| format!("cannot run the program: {fault}"))?;
    status.signal().into_iter().for_each(|_| tell(&format!("acc2cu: the program ended with {status}\n")));
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_assemblers_report_is_read_by_kernel() {
        let report = "ptxas info    : Compiling entry function '_Z7main_12Pfl' for 'sm_90'\n\
                      ptxas info    : Function properties for _Z7main_12Pfl\n    16 bytes stack frame, 0 bytes spill stores\n\
                      ptxas info    : Used 14 registers, used 1 barriers, 256 bytes smem\n";
        let expected =
            Resources { architecture: 90, registers: 14, shared_bytes: 256, constant_bytes: 0, local_bytes: 16 };
        assert_eq!(assembled(report), BTreeMap::from([("main_12".to_owned(), vec![expected])]));
    }
}
