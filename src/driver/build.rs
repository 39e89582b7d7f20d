//! `build`: acc2cu in the place of a compiler.

use std::path::{Path, PathBuf};

use acc2cu::Summary;
use acc2cu::options::Language;

use super::invocation::{Input, Invocation};
use super::process::{self, words};
use super::{Result, Translated, commands, compile, link, output, print, toolchain};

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
    let modules =
        || sources.iter().flat_map(|source| source.outcome.summaries.iter().map(move |summary| (source, summary)));
    modules().try_for_each(|(source, summary)| source.disk.require_room_for(summary))?;
    let avoids_old_modules = modules().any(|(source, Summary { module, .. })| {
        let written = source.disk.module_to_write(module);
        sources
            .iter()
            .filter_map(|user| user.disk.module_to_read(module))
            .any(|read| !output::is_same_file(&read, &written))
    });
    let job = |(number, input): (usize, &&Input)| compile::Job {
        invocation,
        named: object_of(input),
        folder: scratch.path().join(number.to_string()),
        avoids_old_modules,
    };
    let jobs: Vec<_> = compiled.iter().enumerate().map(job).collect();
    let mut made = compile_all(&jobs, &compiled, &sources)?;
    if !invocation.only_compiles {
        made = vec![link::link(invocation, made, scratch.path())?];
    }
    made.iter().zip(&outputs).try_for_each(|(made, path)| output::install(made, path))
}

/// The object of each input.
fn compile_all(jobs: &[compile::Job], inputs: &[&Input], sources: &[Translated]) -> Result<Vec<PathBuf>> {
    let source_of = |at: usize| sources.iter().find(|source| source.path == inputs[at].path());
    let mut made = Vec::new();
    for (at, job) in jobs.iter().enumerate() {
        output::make_folder(&job.folder)?;
        let source = match (inputs[at], source_of(at)) {
            (_, Some(source)) => source,
            (Input::Foreign(path, language), _) => {
                made.push(job.foreign(path, *language)?);
                continue;
            }
            _ => unreachable!("every source has been translated"),
        };
        let module_files = || -> Vec<_> {
            let read = |summary: &Summary| std::fs::read(job.module_path(source, &summary.module)?).ok();
            source.outcome.summaries.iter().map(read).collect()
        };
        let before = module_files();
        made.push(job.source(source)?);
        // A file that is named before its module has had the old `.mod` for its host code, and the new text for its kernels.
        if before.iter().any(Option::is_some) && before != module_files() {
            for (earlier, user) in (0..at).filter_map(|earlier| Some((earlier, source_of(earlier)?))) {
                if user.outcome.dependencies.contains(source.path) {
                    made[earlier] = jobs[earlier].source(user)?;
                }
            }
        }
    }
    Ok(made)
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
        false => commands::host_compiler(invocation, language, Path::to_owned)?,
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
