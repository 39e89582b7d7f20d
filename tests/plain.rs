//! `--plain` gives each nest one straightforward kernel, and still the serial answer.

mod support;

use std::process::Command;

use support::{acc2cu, folder_with, in_parallel, output_of, repository, scratch, serial_compiler, succeeds};

/// Under the usual flags these get teams, tiles, slices, variants, repeated iterations and kernels for other lengths.
const TUNED: [&str; 6] = ["all_pairs.f90", "bins.f90", "few_rows.c", "halo.f90", "products.c", "teams.c"];
const MARKS_OF_TUNING: [&str; 7] =
    ["template <", "a team of threads", "in slices", "iterations a thread", "usually", "_narrow", "_one_row"];

fn cuda(name: &str, flags: &[&str]) -> String {
    let (folder, source) = (scratch(), repository().join("tests/cases/kernels").join(name));
    succeeds(acc2cu(folder.path()).arg("translate").arg(&source).args(flags).args(["-o", "."]));
    std::fs::read_to_string(folder.path().join(name).with_extension("cu")).expect("the CUDA file")
}

#[test]
fn no_kernel_is_tuned() {
    let [usual, plain] = [&[][..], &["--plain"]].map(|flags| TUNED.map(|name| cuda(name, flags)).concat());
    for mark in MARKS_OF_TUNING {
        assert!(usual.contains(mark), "no usual kernel has `{mark}`");
        assert!(!plain.contains(mark), "a plain kernel has `{mark}`");
    }
}

#[test]
fn the_answers_are_the_serial_ones() {
    let others = ["analysis/distribution.c", "analysis/many_pointers.c", "analysis/prefix_sums.c"].map(String::from);
    in_parallel(TUNED.iter().map(|name| format!("kernels/{name}")).chain(others).collect(), |name| {
        let (folder, source) = (scratch(), repository().join("tests/cases").join(&name));
        succeeds(serial_compiler(folder.path(), &source).args(["-o", "serial"]));
        succeeds(acc2cu(folder.path()).args(["build", "--plain", "-o", "plain"]).arg(&source));
        let plain = succeeds(Command::new(folder.path().join("plain")).env("ACC_NOTIFY", "1"));
        assert!(plain.launched_in_parallel(), "{name}");
        assert_eq!(plain.stdout.trim(), output_of(&folder.path().join("serial")), "{name}");
    });
}

#[test]
fn nests_stay_apart_and_tuning_is_not_read() {
    let text = "void f(int n, double *restrict a, double *restrict b) {\n#pragma acc kernels\n{\n\
                for (int i = 0; i < n; i++) a[i] = i;\nfor (int i = 0; i < n; i++) b[i] = 2 * a[i];\n}\n}\n";
    let stale = "acc2cu tuning, version 1\nf 00000000 threads=64 iterations=2\n";
    let folder = folder_with(&[("f.c", text), ("f.c.tune", stale)]);
    let said = |flags: &[&str]| {
        let listing =
            succeeds(acc2cu(folder.path()).args(["translate", "f.c", "-Minfo=accel", "-o", "out"]).args(flags));
        ["kernel generated", "since it was tuned"].map(|words| listing.stderr.matches(words).count())
    };
    assert_eq!([said(&[]), said(&["--plain"])], [[1, 1], [2, 0]]);
}
