//! `translate`: a folder that builds without acc2cu.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use acc2cu::options::Language;
use acc2cu::report::listing;
use minijinja::context;

use super::generated::{self, File, Folder};
use super::invocation::{Input, Invocation, Target};
use super::output::absolute;
use super::process::{Words, words};
use super::{Result, commands, link, output, runtime, tell, toolchain};

const RUNTIME_FOLDER: &str = "acc2cu-runtime";
const MAKEFILE: &str = "Makefile";
const RECORD: &str = ".acc2cu-written";
/// templates/Makefile.j2 starts with it.
const MAKEFILE_MARK: &[u8] = b"# Written by acc2cu";

pub fn translate(invocation: &Invocation) -> Result<()> {
    let folder = invocation.output.as_deref().ok_or("`translate` needs a folder to write into: add -o FOLDER")?;
    let (sources, target) = (super::translate_all(invocation)?, invocation.target.unwrap_or(Target::Gpu));
    super::require_sources(invocation)?;
    if let Some(Input::Foreign(path, _)) = invocation.inputs.iter().find(|input| matches!(input, Input::Foreign(..))) {
        return Err(format!("{} is neither C nor Fortran; compile it, and name its object here", path.display()).into());
    }

    let (mut files, mut rules, mut stems): (Vec<File>, _, Vec<String>) = (Vec::new(), Vec::new(), Vec::new());
    let mut earlier_fortran = None;
    for source in &sources {
        let stem = stem(source.path, &stems);
        let (host, translation) = (
            format!("{stem}.host.{}", commands::host_suffix(source.path).display()),
            source.outcome.translation.as_ref(),
        );
        let bytes = translation.map_or(&source.text, |translation| &translation.emitted.host);
        files.push(File { name: host.clone().into(), bytes });
        let cuda = translation.map(|translation| translation.emitted.cuda.as_bytes());
        files.extend(cuda.map(|bytes| File { name: format!("{stem}.cu").into(), bytes }));
        let flags = [
            commands::beside(&absolute(output::folder_of(source.path)), source.language),
            commands::host_flags(invocation, source.language, Path::new(RUNTIME_FOLDER), absolute),
        ]
        .concat();
        let is_fortran = source.language != Language::C;
        // A file may use the modules of any before it.
        let after = if is_fortran {
            earlier_fortran
                .replace(format!("{stem}.host.o"))
                .or(runtime::MODULES.last().map(|last| format!("{last}.module.o")))
        } else {
            None
        };
        let wrapped = commands::partial_link_flags(invocation, source.language, &source.outcome.linking);
        let (flags, wrapped) = (quoted(&flags)?, quoted(&wrapped)?);
        let has_kernels = translation.is_some();
        rules.push(context! { stem => &stem, host, is_fortran, wrapped, after, flags, has_kernels });
        stems.push(stem);
    }
    let libraries =
        invocation.inputs.iter().filter_map(|input| if let Input::ForLinker(word) = input { Some(word) } else { None });
    let libraries: Words = libraries
        .map(|word| match link::after(word, "-L") {
            Some(folder) => words!["-L", absolute(Path::new(folder))].into_iter().collect(),
            None if Path::new(word).exists() => absolute(Path::new(word)).into(),
            None => word.clone(),
        })
        .chain(invocation.gpu.libraries.iter().map(|name| format!("-l{name}").into()))
        .collect();
    let named = |found: std::result::Result<Words, String>, usual: &str| quoted(&found.unwrap_or(vec![usual.into()]));
    let context = context! {
            program => &stems[stems.len() - 1],
            sources => rules,
            modules => runtime::MODULES.iter().filter(|_| earlier_fortran.is_some()).copied().collect::<Vec<_>>(),
            runtime_folder => RUNTIME_FOLDER,
            partial_link_script => super::compile::PARTIAL_LINK_SCRIPT,
    mpi_source => format!("{RUNTIME_FOLDER}/{}", runtime::MPI_SOURCE),
            is_gpu => target == Target::Gpu,
            has_fortran => earlier_fortran.is_some(),
            cc => named(toolchain::host_compiler(Language::C), "gcc")?,
            fc => named(toolchain::fortran_compiler(), "gfortran")?,
            kernel_compiler => named(commands::kernel_compiler(target), if target == Target::Gpu { "nvcc" } else { "g++" })?,
            kernel_flags => quoted(&commands::kernel_flags(invocation, target, Path::new(RUNTIME_FOLDER)))?,
            runtime_flags => quoted(&commands::runtime_flags(target, Path::new(RUNTIME_FOLDER)))?,
            runtime_source => format!("{RUNTIME_FOLDER}/{}", runtime::SOURCE),
            libraries => quoted(&[invocation.host_flags.clone(), libraries].concat())?,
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

/// `makefile` is the one that the folder holds now.
fn looks_exported(name: &Path, bytes: &[u8], makefile: &[u8]) -> bool {
    let is_listed = || makefile.split(u8::is_ascii_whitespace).any(|word| word == name.as_os_str().as_encoded_bytes());
    generated::is_translated_cuda(bytes)
        || makefile.starts_with(MAKEFILE_MARK) && (name == MAKEFILE || name.starts_with(RUNTIME_FOLDER) || is_listed())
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
        !taken.contains(stem) && !["", "clean", "Makefile", "makefile", RUNTIME_FOLDER].contains(&stem.as_str())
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
