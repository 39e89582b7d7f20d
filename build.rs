//! Compiles the generated parser of the directive grammar, names the nodes of each grammar, and lists the runtime's files for embedding.

#[path = "grammars/node_kinds.rs"]
mod node_kinds;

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

/// A statement for both source forms. No fixed form reaches the column of the `&` that continues the free one.
fn in_both_forms(statement: &str) -> String {
    let mut lines = vec![" ".repeat(6)];
    for word in statement.split_whitespace() {
        let last = lines.len() - 1;
        if lines[last].len() + word.len() < 72 {
            lines[last] += &format!("{word} ");
        } else {
            lines[last] = format!("{:132}&", lines[last]);
            lines.push(format!("     & {word} "));
        }
    }
    lines.join("\n") + "\n"
}

/// The declarations of `modules` as a file for `include`.
fn include_file(modules: &[&str]) -> String {
    let declarations =
        modules.iter().flat_map(|module| module.lines().skip_while(|line| line.trim() != "implicit none").skip(1));
    declarations.filter(|line| !line.trim().is_empty() && !line.trim().starts_with('!')).map(in_both_forms).collect()
}

fn main() -> io::Result<()> {
    let grammar = "grammars/directive/src";
    println!("cargo::rerun-if-changed={grammar}");
    cc::Build::new().include(grammar).file(format!("{grammar}/parser.c")).warnings(false).compile("directive_parser");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    for (name, node_types) in [
        ("c", tree_sitter_c::NODE_TYPES),
        ("fortran", tree_sitter_fortran::NODE_TYPES),
        ("directive", include_str!("grammars/directive/src/node-types.json")),
    ] {
        std::fs::write(out.join(format!("{name}_nodes.rs")), node_kinds::enums(node_types)?)?;
    }

    println!("cargo::rerun-if-changed=runtime");
    let entry = |path: &PathBuf| {
        let name = path.strip_prefix("runtime").unwrap_or(path);
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),")
    };
    let mut entries: String = files_under(Path::new("runtime"))?.iter().map(entry).collect();
    let library = std::fs::read_to_string("runtime/fortran/openacc.f90")?;
    let modules: Vec<&str> = library.split("end module").collect();
    for (name, count) in [("openacc_lib.h", 1), ("accel_lib.h", 2)] {
        entries += &format!("(\"include/{name}\", {:?}),", include_file(&modules[..count]));
    }
    std::fs::write(out.join("runtime_files.rs"), format!("&[{entries}]"))
}
