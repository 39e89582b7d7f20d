//! Compiles the generated parser of the directive grammar, and lists the runtime's files for embedding.

use std::io;
use std::path::{Path, PathBuf};

fn files_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_under(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}

fn main() -> io::Result<()> {
    let grammar = "grammars/directive/src";
    println!("cargo::rerun-if-changed={grammar}");
    cc::Build::new().include(grammar).file(format!("{grammar}/parser.c")).warnings(false).compile("directive_parser");

    println!("cargo::rerun-if-changed=runtime");
    let entry = |path: &PathBuf| {
        let name = path.strip_prefix("runtime").unwrap_or(path);
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),")
    };
    let entries: String = files_under(Path::new("runtime"))?.iter().map(entry).collect();
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    std::fs::write(out.join("runtime_files.rs"), format!("&[{entries}]"))
}
