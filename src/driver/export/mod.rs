//! `translate`: a folder that builds without acc2cu.

mod inputs;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use acc2cu::Outcome;
use acc2cu::options::Language;
use acc2cu::report::listing;
use minijinja::context;

use super::generated::{self, File, Folder};
use super::invocation::{Input, Invocation, Target};
use super::process::Words;
use super::{Result, Translated, commands, link, output, runtime, tell, toolchain};

use inputs::Inputs;

const RUNTIME_FOLDER: &str = "acc2cu-runtime";
const MAKEFILE: &str = "Makefile";
const RECORD: &str = ".acc2cu-written";
/// templates/Makefile.j2 starts with it.
const MAKEFILE_MARK: &[u8] = b"# Written by acc2cu";

pub fn translate(invocation: &Invocation) -> Result<()> {
    let folder = invocation.output.as_deref().ok_or("`translate` needs a folder to write into: add -o FOLDER")?;
    let (mut sources, target) = (super::translate_all(invocation)?, invocation.target.unwrap_or(Target::Gpu));
    super::require_sources(invocation)?;
    if let Some(Input::Foreign(path, _)) = invocation.inputs.iter().find(|input| matches!(input, Input::Foreign(..))) {
        return Err(format!("{} is neither C nor Fortran; compile it, and name its object here", path.display()).into());
    }

    // Only reading a file tells what it includes and uses.
    for source in sources.iter_mut().filter(|_| invocation.ignores_directives) {
        let read = acc2cu::translate(source.path, &source.text, source.language, &invocation.options, &source.disk);
        source.outcome = Outcome {
            translation: source.outcome.translation.take(),
            linking: std::mem::take(&mut source.outcome.linking),
            ..read
        };
    }
    let inputs = Inputs::of(invocation, &sources);
    let (moved, copies) = (inputs.moved(invocation), inputs.read()?);
    let mut stems: Vec<String> = Vec::new();
    sources.iter().for_each(|source| stems.push(stem(source.path, &stems)));
    let has_fortran = sources.iter().any(|source| source.language != Language::C);

    let mut files: Vec<File> = copies.iter().map(|(name, bytes)| File { name: name.clone(), bytes }).collect();
    let mut rules = Vec::new();
    for (source, stem) in sources.iter().zip(&stems) {
        let (host, translation) = (
            format!("{stem}.host.{}", commands::host_suffix(source.path).display()),
            source.outcome.translation.as_ref(),
        );
        let bytes = translation.map_or(&source.text, |translation| &translation.emitted.host);
        files.push(File { name: host.clone().into(), bytes });
        let cuda = translation.map(|translation| translation.emitted.cuda.as_bytes());
        files.extend(cuda.map(|bytes| File { name: format!("{stem}.cu").into(), bytes }));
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
        let after: Vec<String> = sources.iter().zip(&stems).filter(is_used).map(|(_, stem)| stem.clone()).collect();
        let wrapped = commands::partial_link_flags(invocation, source.language, &source.outcome.linking);
        let (flags, wrapped) = (quoted(&flags)?, quoted(&wrapped)?);
        let has_kernels = translation.is_some();
        rules.push(context! { stem, host, is_fortran, wrapped, after, flags, has_kernels });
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
        partial_link_script => super::compile::PARTIAL_LINK_SCRIPT,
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
    let makefile = acc2cu::emit::render("Makefile.j2", context) + "\n";
    files.push(File { name: MAKEFILE.into(), bytes: makefile.as_bytes() });
    let of_runtime = |(name, text): &(&str, &'static str)| File {
        name: Path::new(RUNTIME_FOLDER).join(name),
        bytes: text.as_bytes(),
    };
    files.extend(runtime::FILES.iter().map(of_runtime));
    files.iter().try_for_each(|file| output::require_not_input(&folder.join(&file.name), invocation))?;
    let old_makefile = std::fs::read(folder.join(MAKEFILE)).unwrap_or_default();
    let looks_generated = &|name: &Path, bytes: &[u8]| looks_exported(name, bytes, &old_makefile);
    Folder { path: folder, record: Path::new(RECORD), looks_generated }.write(&files)?;

    let translations = sources.iter().filter_map(|source| source.outcome.translation.as_ref());
    translations.for_each(|translation| tell(&listing::listing(translation, invocation.topics, &BTreeMap::new())));
    Ok(())
}

/// A compiler for the Makefile. The `usual` name serves on a machine that lacks the one that was found here.
fn named(found: std::result::Result<Words, String>, usual: &str) -> Result<String> {
    let found = quoted(&found.unwrap_or(vec![usual.into()]))?;
    // A wrapper such as mpicc has no stand-in.
    let is_variant =
        found != usual && Path::new(&found).file_name().is_some_and(|name| link::after(name, usual).is_some());
    Ok(if is_variant { format!("$(if $(shell command -v {found}),{found},{usual})") } else { found })
}

/// `makefile` is the one that the folder holds now.
fn looks_exported(name: &Path, bytes: &[u8], makefile: &[u8]) -> bool {
    let is_listed = || makefile.split(u8::is_ascii_whitespace).any(|word| word == name.as_os_str().as_encoded_bytes());
    generated::is_translated_cuda(bytes)
        || makefile.starts_with(MAKEFILE_MARK)
            && (name == MAKEFILE
                || [RUNTIME_FOLDER, inputs::FOLDER].iter().any(|own| name.starts_with(own))
                || is_listed())
}

/// The file's name without what Make cannot take in a target, and unlike any that is `taken`.
fn stem(path: &Path, taken: &[String]) -> String {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let plain: String = name
        .trim_start_matches(['-', '.'])
        .chars()
        .map(|letter| if letter.is_alphanumeric() || "-_.+".contains(letter) { letter } else { '_' })
        .collect();
    let is_free = |stem: &String| {
        !taken.contains(stem)
            && !["", "clean", "Makefile", "makefile", RUNTIME_FOLDER, inputs::FOLDER].contains(&stem.as_str())
    };
    [plain.clone()].into_iter().chain((2..).map(|number| format!("{plain}_{number}"))).find(is_free).unwrap_or(plain)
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
