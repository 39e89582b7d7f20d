//! `build`: acc2cu in the place of a compiler.

use std::path::{Path, PathBuf};

use acc2cu::options::Language;

use super::process::{self, words};
use super::{Result, commands, compile, link, output, print, toolchain};
use crate::cli::invocation::{Input, Invocation};

pub fn build(invocation: &Invocation) -> Result<()> {
    if !invocation.queries.is_empty() || (invocation.inputs.is_empty() && invocation.host_flags.contains(&"-v".into()))
    {
        return ask_host_compiler(invocation);
    }
    let compiled: Vec<&Input> =
        invocation.inputs.iter().filter(|input| !matches!(input, Input::ForLinker(_))).collect();
    if invocation.only_compiles && invocation.output.is_some() && compiled.len() > 1 {
        return Err("-o names one object, but -c has several sources".into());
    }
    if compiled.is_empty() && (invocation.only_compiles || invocation.inputs.is_empty()) {
        super::require_sources(invocation)?;
    }
    let object_of = |input: &Input| {
        let usual = || Path::new(input.path().file_name().unwrap_or_default()).with_extension("o");
        invocation.output.clone().unwrap_or_else(usual)
    };
    let outputs: Vec<PathBuf> = match invocation.only_compiles {
        true => compiled.iter().map(|input| object_of(input)).collect(),
        false => vec![invocation.output.clone().unwrap_or("a.out".into())],
    };
    outputs.iter().try_for_each(|path| output::require_not_input(path, invocation))?;

    let (sources, scratch) = (super::translate_all(invocation)?, output::scratch_folder()?);
    let mut made = Vec::new();
    for (number, input) in compiled.into_iter().enumerate() {
        let folder = scratch.path().join(number.to_string());
        output::make_folder(&folder)?;
        let job = compile::Job { invocation, named: object_of(input), folder };
        made.push(match (input, sources.iter().find(|source| source.path == input.path())) {
            (_, Some(source)) => job.source(source)?,
            (Input::Foreign(path, language), _) => job.foreign(path, *language)?,
            _ => unreachable!("every source has been translated"),
        });
    }
    if !invocation.only_compiles {
        made = vec![link::link(invocation, made, scratch.path())?];
    }
    made.iter().zip(&outputs).try_for_each(|(made, path)| output::install(made, path))
}

/// Build systems ask a compiler for its version, and have it preprocess.
fn ask_host_compiler(invocation: &Invocation) -> Result<()> {
    let named = invocation.sources.first().and_then(|source| invocation.options.language(source));
    let of_driver = invocation.options.language(Path::new("any.f90")).filter(|_| invocation.is_fortran_driver);
    let language = named.or(of_driver).unwrap_or(Language::C);
    if invocation.queries.contains(&"--version".into()) {
        print(concat!("acc2cu ", env!("CARGO_PKG_VERSION"), "\n"))?;
    }
    let mut command = match invocation.inputs.is_empty() {
        true => [toolchain::host_compiler(language)?, invocation.host_flags.clone()].concat(),
        false => commands::host_compiler(invocation, language)?,
    };
    command.extend(invocation.queries.iter().chain(&invocation.dependency_flags).cloned());
    if named.is_some_and(|language| language != Language::C) {
        command.extend(commands::as_fortran_to_preprocess(language));
    }
    command.extend(invocation.inputs.iter().map(|input| input.path().into()));
    let Some(path) = &invocation.output else { return process::run(&command) };
    output::require_not_input(path, invocation)?;
    let scratch = output::scratch_folder()?;
    let made = scratch.path().join("answer");
    process::run(&[command, words!["-o", made]].concat())?;
    output::install(&made, path)
}
