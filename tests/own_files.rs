//! acc2cu replaces only the files that it wrote, and that nobody has changed since.

mod support;

use std::path::Path;

use support::{SQUARES, assert_refused, folder_with, shell, succeeds};

const BY_HAND: &str = "// by hand\n";
const TRANSLATE: &str = "acc2cu translate squares.c -o out";

fn sh(folder: &Path, script: &str) -> String {
    succeeds(&mut shell(folder, script)).stdout
}

#[test]
fn a_file_of_the_users_stays_and_nothing_is_written_around_it() {
    for (name, command) in [
        ("out/squares.cu", TRANSLATE),
        ("out/squares.host.c", TRANSLATE),
        ("out/acc2cu-runtime/acc2cu.h", TRANSLATE),
        ("out/.acc2cu-written", TRANSLATE),
        ("squares.gpu.cu", "acc2cu build -c -gpu=keep squares.c"),
        ("squares.c.tune", "acc2cu tune squares.c"),
        ("m.acc2cu", "acc2cu build -c m.f90"),
    ] {
        let folder = folder_with(&[("squares.c", SQUARES), ("m.f90", "module m\nend\n"), (name, BY_HAND)]);
        assert_refused(&mut shell(folder.path(), command), name);
        assert_eq!(sh(folder.path(), &format!("cat {name}; find . -type f | wc -l")), format!("{BY_HAND}3\n"));
    }
}

#[test]
fn a_generated_file_is_replaced_until_it_is_edited() {
    let keep = "acc2cu build -c -gpu=keep squares.c";
    let exported = ["out/squares.cu", "out/squares.host.c", "out/Makefile", "out/acc2cu-runtime/kernels/loops.h"];
    for (name, command) in exported.map(|name| (name, TRANSLATE)).into_iter().chain([("squares.gpu.cu", keep)]) {
        let folder = folder_with(&[("squares.c", SQUARES)]);
        sh(
            folder.path(),
            &format!("{command}; sed -i 's/i \\* i/i * 77/' squares.c; {command}; grep -rq 77 --include=*.cu"),
        );
        assert_refused(&mut shell(folder.path(), &format!("echo mine >> {name}; {command}")), "has been changed");
        assert_eq!(sh(folder.path(), &format!("tail -n 1 {name}; rm {name}; {command}")), "mine\n");
    }
}

#[test]
fn an_export_without_its_record_is_renewed_and_its_old_files_are_kept() {
    let folder = folder_with(&[("squares.c", SQUARES)]);
    let script = format!(
        "{TRANSLATE}; rm out/.acc2cu-written; cd out; echo mine | tee -a squares.cu squares.host.c Makefile >/dev/null; cd ..
         {TRANSLATE}; {TRANSLATE}; grep -rlx mine out | cut -c1-19"
    );
    assert_eq!(sh(folder.path(), &script), "out/acc2cu-replaced\n".repeat(3));
}
