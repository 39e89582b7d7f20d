//! Finds the compilers and the GPUs.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use acc2cu::options::Language;

use super::process::{self, Words, words};

/// Distributions often install only a versioned name.
const GCC_VERSIONS: std::ops::RangeInclusive<u32> = 12..=20;

type Found = Result<Words, String>;

fn on_path(name: &Path) -> Option<PathBuf> {
    let folders: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    if name.components().count() > 1 {
        Some(name.to_owned()).filter(|path| path.is_file())
    } else {
        folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
    }
}

fn find(variable: &str, name: &str) -> Option<Words> {
    let mut names = [name.to_owned()].into_iter().chain(GCC_VERSIONS.rev().map(|version| format!("{name}-{version}")));
    let chosen = std::env::var_os(variable).filter(|chosen| !chosen.is_empty());
    chosen
        .or_else(|| names.find(|name| on_path(Path::new(name)).is_some()).map(OsString::from))
        .map(|program| vec![program])
}

fn gcc_tool(variable: &str, name: &str) -> Found {
    find(variable, name).ok_or(format!("{name} is not on PATH; install it, or name one in {variable}"))
}

pub fn host_compiler(language: Language) -> Found {
    if language == Language::C { gcc_tool("ACC2CU_CC", "gcc") } else { fortran_compiler() }
}

pub fn fortran_compiler() -> Found {
    gcc_tool("ACC2CU_FC", "gfortran")
}

pub fn cxx_compiler() -> Found {
    gcc_tool("ACC2CU_CXX", "g++")
}

pub fn nvcc() -> Found {
    find("CUDACXX", "nvcc").or_else(nvcc_from_pip).filter(|nvcc| located(nvcc).is_some()).ok_or(
        "nvcc was not found; put it on PATH, name it in CUDACXX, or use `--target emulator` to run without a GPU"
            .to_owned(),
    )
}

/// NVIDIA's packages put it in Python's own folders, and not on the path.
fn nvcc_from_pip() -> Option<Words> {
    let libraries = std::env::current_exe().ok()?.parent()?.parent()?.join("lib").read_dir().ok()?;
    let mut candidates = libraries.flatten().map(|python| python.path().join("site-packages/nvidia/cu13/bin/nvcc"));
    candidates.find(|path| path.is_file()).map(|path| words![path])
}

/// The file that `program` names, with links followed.
pub fn located(program: &Words) -> Option<PathBuf> {
    on_path(Path::new(&program[0]))?.canonicalize().ok()
}

/// Changes when the program is replaced.
pub fn identity(program: &Words) -> String {
    let describe =
        |path: PathBuf| std::fs::metadata(&path).map(|file| format!("{path:?} {} {}", file.size(), file.mtime()));
    located(program).and_then(|path| describe(path).ok()).unwrap_or_default()
}

/// The file of one of CUDA's libraries, whose name starts so. Its folder is never named to the linker, since that may
/// hold others which clash with the system's.
pub fn cuda_library(nvcc: &Words, start: &str) -> Option<PathBuf> {
    let root = located(nvcc)?.parent()?.parent()?.to_owned();
    let files = ["lib64", "lib"].into_iter().flat_map(|folder| root.join(folder).read_dir()).flatten().flatten();
    files.filter(|file| file.file_name().as_encoded_bytes().starts_with(start.as_bytes())).map(|file| file.path()).min()
}

/// Whether the user has named that compiler.
pub fn is_chosen(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|chosen| !chosen.is_empty())
}

pub struct Card {
    pub name: String,
    /// 90 for compute capability 9.0.
    pub architecture: u32,
    pub memory: String,
}

pub fn cards() -> &'static [Card] {
    static CARDS: LazyLock<Vec<Card>> = LazyLock::new(list_cards);
    &CARDS
}

fn list_cards() -> Vec<Card> {
    let listed = process::capture(
        &words!["nvidia-smi", "--query-gpu=compute_cap,memory.total,name", "--format=csv,noheader"],
        None,
    );
    let card = |line: &str| {
        let [capability, memory, name] = line.splitn(3, ", ").collect::<Vec<_>>()[..] else { return None };
        Some(Card {
            name: name.to_owned(),
            architecture: capability.replace('.', "").parse().ok()?,
            memory: memory.to_owned(),
        })
    };
    String::from_utf8_lossy(&listed.map(|output| output.stdout).unwrap_or_default()).lines().filter_map(card).collect()
}

pub fn info() -> super::Result<()> {
    let describe = |(number, Card { name, architecture, memory }): (usize, &Card)| {
        format!("{:<9}{name}, {memory}; -gpu=cc{architecture}\n", format!("GPU {number}"))
    };
    let mut text: String = cards().iter().enumerate().map(describe).collect();
    if text.is_empty() {
        text += "GPU      none found; programs can run with --target emulator\n";
    }
    for (role, found) in
        [("C", host_compiler(Language::C)), ("Fortran", fortran_compiler()), ("C++", cxx_compiler()), ("CUDA", nvcc())]
    {
        let version = found.and_then(|program| {
            let output = process::capture(&[program.clone(), words!["--version"]].concat(), None)?;
            let lines: Vec<String> = String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect();
            let version =
                lines.iter().find(|line| line.contains("release")).or(lines.first()).cloned().unwrap_or_default();
            Ok(format!("{}: {version}", program[0].display()))
        });
        text += &format!("{role:<9}{}\n", version.unwrap_or_else(|fault| fault));
    }
    super::print(&text)
}
