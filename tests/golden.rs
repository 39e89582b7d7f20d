//! Snapshots of all that acc2cu says and writes for the examples and golden/sources. After a change that
//! is meant, `INSTA_UPDATE=always` renews them.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use support::{acc2cu, in_parallel, scratch, sources_in, succeeds};

fn sources() -> Vec<PathBuf> {
    [sources_in("golden/sources"), sources_in("examples")].concat()
}

/// Returns the file's stem, and the messages. The output goes to `folder`.
fn translate(source: &Path, folder: &Path) -> (String, String) {
    let (home, name) = (source.parent().unwrap(), source.file_name().unwrap());
    let ran = succeeds(
        acc2cu(home)
            .args(["translate", "--target", "gpu", "-gpu=cc90", "-Minfo=accel,intensity"])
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

#[test]
fn nvcc_compiles_what_verify_and_reproducible_add() {
    let (folder, source) = (scratch(), support::repository().join("tests/programs/ill_conditioned.c"));
    let flags = ["--target", "gpu", "--verify", "--reproducible", "-DWIDTH=64", "-c"];
    succeeds(acc2cu(folder.path()).arg("build").args(flags).arg(source));
    assert!(folder.path().join("ill_conditioned.o").is_file());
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
