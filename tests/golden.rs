//! Snapshots of all that acc2cu says and writes for the examples and golden/sources. After a change that
//! is meant, `INSTA_UPDATE=always` renews them.

mod support;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{acc2cu, folder_with, in_parallel, scratch, sources_in, succeeds};

fn sources() -> Vec<PathBuf> {
    [sources_in("golden/sources"), sources_in("examples")].concat()
}

/// Returns the file's stem, and the messages. The output goes to `folder`.
fn translate(source: &Path, folder: &Path) -> (String, String) {
    let (home, name) = (source.parent().unwrap(), source.file_name().unwrap());
    let text = std::fs::read_to_string(source).unwrap();
    let flags = text.lines().filter_map(|line| line.strip_prefix("// flags:")).flat_map(str::split_whitespace);
    let ran = succeeds(
        acc2cu(home)
            .args(["translate", "--target", "gpu", "-gpu=cc90", "-Minfo=accel,intensity"])
            .args(flags)
            .arg(name)
            .arg("-o")
            .arg(folder),
    );
    (source.file_stem().unwrap().display().to_string(), ran.stderr)
}

fn snapshot(name: String, text: String) {
    insta::with_settings!({ snapshot_path => "../golden/snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn emitted_code_and_listings() {
    for source in sources() {
        let folder = scratch();
        let (stem, messages) = translate(&source, folder.path());
        snapshot(format!("{stem}.listing"), messages);
        for name in [
            format!("{stem}.cu"),
            format!("{stem}.host.{}", source.extension().unwrap().display()).replace(".cuf", ".f90"),
        ] {
            snapshot(name.clone(), std::fs::read_to_string(folder.path().join(name)).unwrap());
        }
    }
}

#[test]
fn explanations() {
    for format in ["text", "json", "dot"] {
        let ran = succeeds(acc2cu(&support::repository().join("golden/sources")).args([
            "explain",
            "recurrences.f90",
            "--format",
            format,
        ]));
        snapshot(format!("recurrences.explain.{format}"), ran.stdout);
    }
}

#[test]
fn nvcc_compiles_every_snapshot_without_a_warning() {
    in_parallel(sources(), |source| {
        let folder = scratch();
        let (stem, _) = translate(&source, folder.path());
        let mut nvcc = Command::new(std::env::var_os("CUDACXX").unwrap_or("nvcc".into()));
        succeeds(
            nvcc.current_dir(&folder)
                .args(["-std=c++17", "-Werror=all-warnings", "-Iacc2cu-runtime", "-c"])
                .arg(format!("{stem}.cu")),
        );
    });
}

fn all_cuda() -> String {
    let texts = in_parallel(sources(), |source| {
        let folder = scratch();
        let (stem, _) = translate(&source, folder.path());
        std::fs::read_to_string(folder.path().join(format!("{stem}.cu"))).unwrap()
    });
    texts.concat()
}

/// Blanks depend on where lines are broken.
fn without_blanks(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Each file's name and text.
fn files_in(folder: &str, suffix: &str) -> Vec<(String, String)> {
    let paths = support::repository().join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let named = paths.map(|path| (path.file_name().unwrap().display().to_string(), path));
    let chosen = named.filter(|(name, _)| name.ends_with(suffix));
    chosen.map(|(name, path)| (name, std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn the_snapshots_hold_all_that_the_templates_of_kernels_and_launchers_spell_out() {
    let cuda = without_blanks(&all_cuda());
    let folders = ["templates/kernels", "templates/launchers"].map(|folder| files_in(folder, ".cu.j2"));
    let mut missing = Vec::new();
    for (name, template) in folders.concat() {
        let mut outside_tags = vec![template.as_str()];
        for (open, close) in [("{#", "#}"), ("{%", "%}"), ("{{", "}}")] {
            let parts = outside_tags.into_iter().flat_map(|text| text.split(open));
            outside_tags = parts.map(|part| part.split_once(close).map_or(part, |(_, after)| after)).collect();
        }
        let lines = outside_tags.into_iter().flat_map(str::lines);
        missing
            .extend(lines.filter(|line| !cuda.contains(&without_blanks(line))).map(|line| format!("{name}: {line}")));
    }
    assert!(missing.is_empty(), "no golden source gives\n{}", missing.join("\n"));
}

/// nvcc checks a template only where it is used.
#[test]
fn the_snapshots_use_every_header_of_the_kernels() {
    let (cuda, headers) = (all_cuda(), files_in("runtime/kernels", ".h"));
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let used: BTreeSet<&str> =
        cuda.split("acc2cu::").filter_map(|rest| rest.split(|it| !is_in_name(it)).next()).collect();
    let defines = |header: &str, name: &str| {
        let mut outermost = header.lines().filter(|line| line.starts_with(is_in_name));
        outermost.any(|line| line.split(['(', '{', ':']).next().unwrap().trim_end().ends_with(&format!(" {name}")))
    };
    let (named, others): (Vec<_>, Vec<_>) =
        headers.iter().partition(|(_, text)| used.iter().any(|name| defines(text, name)));
    let is_included = |name: &str| named.iter().any(|(_, text)| text.contains(&format!("#include \"{name}\"")));
    let unused: Vec<&String> = others.iter().map(|(name, _)| name).filter(|name| !is_included(name)).collect();
    assert!(unused.is_empty(), "no golden source uses {unused:?}");
}

#[test]
fn the_cuda_does_not_depend_on_the_folder() {
    let source = std::fs::read_to_string(support::repository().join("golden/sources/procedures.c")).unwrap();
    let [by_name, by_path] = [false, true].map(|is_absolute| {
        let folder = folder_with(&[("procedures.c", &source)]);
        let path = if is_absolute { folder.path().join("procedures.c") } else { "procedures.c".into() };
        succeeds(acc2cu(folder.path()).arg("translate").arg(path).args(["-o", "out"]));
        std::fs::read(folder.path().join("out/procedures.cu")).unwrap()
    });
    assert!(by_name == by_path);
}

#[test]
fn a_program_links_for_the_gpu() {
    let folder = scratch();
    succeeds(
        acc2cu(folder.path())
            .args(["build", "--target", "gpu"])
            .arg(support::repository().join("examples/histogram.f90")),
    );
    assert!(folder.path().join("a.out").is_file());
}
