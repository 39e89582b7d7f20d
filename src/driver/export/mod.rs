//! `translate`: a folder that builds without acc2cu.

mod inputs;
mod makefile;

use std::collections::BTreeMap;
use std::path::Path;

use super::generated::{self, File, Folder};
use super::invocation::{Input, Invocation};
use super::{Result, Translated, output, runtime, tell};
use inputs::Inputs;
use makefile::RUNTIME_FOLDER;

const MAKEFILE: &str = "Makefile";
const RECORD: &str = ".acc2cu-written";
/// templates/Makefile.j2 starts with it.
const MAKEFILE_MARK: &[u8] = b"# Written by acc2cu";

pub fn translate(invocation: &Invocation) -> Result<()> {
    let folder = invocation.output.as_deref().ok_or("`translate` needs a folder to write into: add -o FOLDER")?;
    let mut sources = super::translate_all(invocation)?;
    super::require_sources(invocation)?;
    if let Some(Input::Foreign(path, _)) = invocation.inputs.iter().find(|input| matches!(input, Input::Foreign(..))) {
        return Err(format!("{} is neither C nor Fortran; compile it, and name its object here", path.display()).into());
    }

    if invocation.ignores_directives {
        sources.iter_mut().for_each(find_what_it_needs);
    }
    let inputs = Inputs::of(invocation, &sources);
    let copies = inputs.read()?;
    let mut stems: Vec<String> = Vec::new();
    sources.iter().for_each(|source| stems.push(stem(source.path, &stems)));

    let mut files: Vec<File> = copies.iter().map(|(name, bytes)| File { name: name.clone(), bytes }).collect();
    for (source, stem) in sources.iter().zip(&stems) {
        let translation = source.outcome.translation.as_ref();
        let bytes = translation.map_or(&source.text, |translation| &translation.emitted.host);
        files.push(File { name: makefile::host_file(source, stem).into(), bytes });
        let cuda = translation.map(|translation| translation.emitted.cuda.as_bytes());
        files.extend(cuda.map(|bytes| File { name: format!("{stem}.cu").into(), bytes }));
    }
    let makefile = makefile::text(invocation, &sources, &stems, &inputs)?;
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
    translations.for_each(|translation| tell(&translation.listing(invocation.topics, &BTreeMap::new())));
    Ok(())
}

/// Only reading a file tells what it includes and uses.
fn find_what_it_needs(source: &mut Translated) {
    let read =
        acc2cu::translate(source.path, &source.text, source.language, &source.disk.invocation.options, &source.disk);
    let outcome = &mut source.outcome;
    (outcome.dependencies, outcome.summaries, outcome.used_modules) =
        (read.dependencies, read.summaries, read.used_modules);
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
