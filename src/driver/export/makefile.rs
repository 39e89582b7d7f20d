//! The Makefile of an exported folder.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use acc2cu::options::Language;
use minijinja::context;

use super::inputs::Inputs;
use crate::driver::invocation::{Invocation, Target};
use crate::driver::process::Words;
use crate::driver::{Result, Translated, commands, compile, link, output, runtime, toolchain};

pub const RUNTIME_FOLDER: &str = "acc2cu-runtime";

pub fn host_file(source: &Translated, stem: &str) -> String {
    format!("{stem}.host.{}", commands::host_suffix(source.path).display())
}

/// `stems` start the names of each source's files.
pub fn text(invocation: &Invocation, sources: &[Translated], stems: &[String], inputs: &Inputs) -> Result<String> {
    let (moved, target) = (inputs.moved(invocation), invocation.target.unwrap_or(Target::Gpu));
    let has_fortran = sources.iter().any(|source| source.language != Language::C);
    let mut rules = Vec::new();
    for (source, stem) in sources.iter().zip(stems) {
        let beside = inputs.place_of(output::folder_of(source.path));
        let flags = [
            beside.map(|folder| commands::beside(&folder, source.language)).unwrap_or_default(),
            commands::host_flags(&moved, source.language, Path::new(RUNTIME_FOLDER), Path::to_owned),
        ]
        .concat();
        let is_fortran = source.language != Language::C;
        let is_used = |(other, _): &(&Translated, &String)| {
            other.path != source.path && source.outcome.used_modules.iter().any(|module| other.defines(module))
        };
        let after: Vec<String> = sources.iter().zip(stems).filter(is_used).map(|(_, stem)| stem.clone()).collect();
        let wrapped = commands::partial_link_flags(invocation, source.language, &source.outcome.linking);
        let (flags, wrapped) = (quoted(&flags)?, quoted(&wrapped)?);
        let has_kernels = source.outcome.translation.is_some();
        rules.push(context! { stem, host => host_file(source, stem), is_fortran, wrapped, after, flags, has_kernels });
    }
    let linked = moved.inputs.iter().map(|input| input.path().into());
    let libraries: Words =
        linked.chain(invocation.gpu.libraries.iter().map(|name| format!("-l{name}").into())).collect();
    let kernel_compiler = if target == Target::Gpu { "nvcc" } else { "g++" };
    let context = context! {
        program => &stems[stems.len() - 1],
        sources => rules,
        modules => runtime::MODULES.iter().filter(|_| has_fortran).copied().collect::<Vec<_>>(),
        runtime_folder => RUNTIME_FOLDER,
        partial_link_script => compile::PARTIAL_LINK_SCRIPT,
        mpi_source => format!("{RUNTIME_FOLDER}/{}", runtime::MPI_SOURCE),
        is_gpu => target == Target::Gpu,
        has_fortran,
        cc => named(toolchain::host_compiler(Language::C), "gcc")?,
        fc => named(toolchain::fortran_compiler(), "gfortran")?,
        kernel_compiler => named(commands::kernel_compiler(target), kernel_compiler)?,
        kernel_flags => quoted(&commands::kernel_flags(invocation, target, Path::new(RUNTIME_FOLDER)))?,
        runtime_flags => quoted(&commands::runtime_flags(target, Path::new(RUNTIME_FOLDER)))?,
        runtime_source => format!("{RUNTIME_FOLDER}/{}", runtime::SOURCE),
        libraries => quoted(&[moved.host_flags.clone(), libraries].concat())?,
        system_libraries => commands::SYSTEM_LIBRARIES.join(" "),
    };
    Ok(acc2cu::emit::render("Makefile.j2", context) + "\n")
}

/// A compiler for the Makefile. The `usual` name serves on a machine that lacks the one that was found here.
fn named(found: std::result::Result<Words, String>, usual: &str) -> Result<String> {
    let found = quoted(&found.unwrap_or(vec![usual.into()]))?;
    // A wrapper such as mpicc has no stand-in.
    let is_variant =
        found != usual && Path::new(&found).file_name().is_some_and(|name| link::after(name, usual).is_some());
    Ok(if is_variant { format!("$(if $(shell command -v {found}),{found},{usual})") } else { found })
}

/// For a recipe, which Make reads first and the shell second.
fn quoted(words: &[OsString]) -> Result<String> {
    let quote = |word: &OsStr| {
        let text = word
            .to_str()
            .filter(|text| !text.contains('\n'))
            .ok_or(format!("a Makefile cannot hold the argument {word:?}"))?;
        let is_plain = !text.is_empty()
            && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_=+/.,:".contains(letter));
        Ok(if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "'\\''").replace('$', "$$")) })
    };
    Ok(words.iter().map(|word| quote(word)).collect::<Result<Vec<_>>>()?.join(" "))
}
