//! Dependency files for Make and Ninja.
//!
//! The host compiler sees a temporary file, and knows nothing of the routines that kernels take from other files.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::compile::Job;
use super::invocation::Invocation;
use super::process::{Words, words};
use super::{Result, output, runtime};

/// Stands for the object in the compiler's own file.
const PLACEHOLDER: &str = "acc2cu-object";

pub struct Depfile<'a> {
    invocation: &'a Invocation,
    object: &'a Path,
    /// What the compiler writes.
    draft: PathBuf,
}

impl<'a> Depfile<'a> {
    pub fn asked_for(job: &'a Job) -> Option<Self> {
        let depfile = Depfile { invocation: job.invocation, object: &job.named, draft: job.folder.join("draft.d") };
        (depfile.has("-MD") || depfile.has("-MMD")).then_some(depfile)
    }

    pub fn flags(&self) -> Words {
        words![if self.has("-MD") { "-MD" } else { "-MMD" }, "-MF", self.draft, "-MT", PLACEHOLDER]
    }

    /// The compiler has read `compiled` in the place of `source`.
    pub fn install(&self, compiled: &Path, source: &Path, dependencies: &BTreeSet<PathBuf>) -> Result<()> {
        let (draft, cache) = (std::fs::read(&self.draft).unwrap_or_default(), escaped(&runtime::cache()?));
        let mut words = split(&draft).into_iter();
        // gfortran names the modules that it writes as targets too.
        let mut targets: Vec<Vec<u8>> = words.by_ref().take_while(|word| word != b":").collect();
        targets.retain(|target| target != PLACEHOLDER.as_bytes());
        targets.extend(self.values("-MT").map(|target| target.as_encoded_bytes().to_vec()));
        targets.extend(self.values("-MQ").map(|target| escaped(target.as_ref())));
        targets.extend((!self.has("-MT") && !self.has("-MQ")).then(|| escaped(self.object)));

        let own = dependencies.iter().filter(|path| path.is_file() && (self.has("-MD") || !path.starts_with("/usr")));
        let mut needed: BTreeSet<Vec<u8>> = words.chain(own.map(|path| escaped(path))).collect();
        needed.retain(|word| ![escaped(compiled), escaped(source)].contains(word) && !word.starts_with(&cache));
        let mut text = rule(&targets, [escaped(source)].iter().chain(&needed));
        text.extend(needed.iter().filter(|_| self.has("-MP")).flat_map(|word| [word, &b":\n"[..]].concat()));
        let path = self.values("-MF").last().map_or(self.object.with_extension("d"), PathBuf::from);
        output::require_not_input(&path, self.invocation).and_then(|()| output::write(&path, &text))
    }

    fn has(&self, flag: &str) -> bool {
        self.invocation.dependency_flags.iter().any(|given| given == flag)
    }

    fn values(&self, flag: &str) -> impl Iterator<Item = &OsString> {
        self.invocation.dependency_flags.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &pair[1])
    }
}

/// Its words are escaped already.
pub fn rule(targets: &[Vec<u8>], needed: impl Iterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let needed = needed.flat_map(|word| [b" \\\n ", word.as_ref()].concat());
    targets.join(&b' ').into_iter().chain(*b":").chain(needed).chain(*b"\n").collect()
}

pub fn escaped(path: &Path) -> Vec<u8> {
    let path = path.strip_prefix(".").unwrap_or(path);
    let escape = |&byte: &u8| match byte {
        b' ' | b'\t' | b'#' => vec![b'\\', byte],
        b'$' => b"$$".to_vec(),
        _ => vec![byte],
    };
    path.as_os_str().as_encoded_bytes().iter().flat_map(escape).collect()
}

/// The words of one rule, still escaped. Its colon is a word.
fn split(rule: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut bytes) = (Vec::new(), Vec::new(), rule.iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        match (byte, bytes.peek()) {
            (b'\\', Some(b'\n')) => {}
            (b'\\', _) => word.extend([byte].into_iter().chain(bytes.next())),
            (b':', Some(b' ' | b'\n')) => words.extend([std::mem::take(&mut word), vec![byte]]),
            (b' ' | b'\n', _) => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).collect()
}
