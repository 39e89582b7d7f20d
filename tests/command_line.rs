//! The commands, as a user or a Makefile runs them.

mod support;

use std::path::Path;
use std::process::Command;

use support::{
    Ran, SQUARES, acc2cu, assert_refused, folder_with, output_of, repository, scratch, serial_compiler, shell,
    sources_in, succeeds,
};

#[test]
fn the_examples_print_what_their_serial_builds_do_also_from_the_makefile() {
    for example in sources_in("examples") {
        let folder = scratch();
        succeeds(serial_compiler(folder.path(), &example).args(["-o", "serial"]));
        succeeds(acc2cu(folder.path()).arg("translate").arg(&example).args(["-o", "out"]));
        succeeds(Command::new("make").arg("-C").arg(folder.path().join("out")));
        assert_eq!(
            output_of(&folder.path().join("out").join(example.file_stem().unwrap())),
            output_of(&folder.path().join("serial"))
        );
    }
}

#[test]
fn run_passes_arguments_and_the_exit_code_and_leaves_nothing_behind() {
    let folder = folder_with(&[("squares.c", SQUARES)]);
    let ran = Ran::of(acc2cu(folder.path()).args(["run", "squares.c", "--", "10"]));
    assert_eq!((ran.stdout.trim(), ran.code), ("385", Some(1)), "{}", ran.stderr);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_gpu_build_lists_registers_and_links() {
    let folder = folder_with(&[("squares.c", SQUARES)]);
    let ran =
        succeeds(acc2cu(folder.path()).args(["build", "--target=gpu", "-ta=nvidia,cc90", "-Minfo=accel", "squares.c"]));
    assert!(ran.stderr.contains("CC 9.0 : ") && ran.stderr.contains("% occupancy"), "{}", ran.stderr);
    let on_host = succeeds(Command::new(folder.path().join("a.out")).env("ACC_DEVICE_TYPE", "host"));
    assert_eq!(on_host.stdout, "30\n");
}

#[test]
fn nofma_beats_every_flag_that_asks_for_fusing() {
    let folder = folder_with(&[("squares.c", SQUARES)]);
    let fuses = |flags: &[&str]| {
        succeeds(acc2cu(folder.path()).args(["translate", "--target=gpu", "squares.c", "-o", "out"]).args(flags));
        std::fs::read_to_string(folder.path().join("out/Makefile")).unwrap().contains("-fmad=true")
    };
    assert_eq!([fuses(&[]), fuses(&["-fast"]), fuses(&["-gpu=nofma", "-Ofast"])], [false, true, false]);
}

#[test]
fn modules_are_compiled_apart_and_a_stale_summary_is_not_trusted() {
    let module = "module kinds\n integer, parameter :: wp = 8\n real(wp) :: gain = 0.1_wp\ncontains\n real(wp) function scaled(k)\n scaled = gain * k\n end\nend\n";
    let user = "use kinds\nreal(wp) :: v(50)\n!$acc kernels\ndo k = 1, 50\n v(k) = scaled(k)\nend do\n!$acc end kernels\nprint '(f0.12)', v(3)\nend\n";
    let folder = folder_with(&[("kinds.f90", module), ("user.f90", user), ("modules/.keep", "")]);
    succeeds(acc2cu(folder.path()).args(["build", "-c", "-module", "modules", "kinds.f90"]));
    succeeds(acc2cu(folder.path()).args(["build", "-c", "-Imodules", "user.f90"]));
    succeeds(acc2cu(folder.path()).args(["build", "user.o", "kinds.o"]));
    assert_eq!(output_of(&folder.path().join("a.out")), ".300000000000");

    std::fs::write(folder.path().join("kinds.f90"), module.replace("wp = 8", "wp = 4")).unwrap();
    succeeds(serial_compiler(folder.path(), Path::new("kinds.f90")).args(["-c", "-Jmodules"]));
    assert_refused(acc2cu(folder.path()).args(["build", "-c", "-Imodules", "user.f90"]), "the module `kinds`");
}

#[test]
fn a_region_calls_into_another_file_of_the_command_line() {
    let main = SQUARES.replace("int main", "int square(int);\nint main").replace("i * i", "square(i)");
    let folder = folder_with(&[("main.c", &main), ("square.c", "int square(int x) { return x * x; }\n")]);
    assert_eq!(succeeds(acc2cu(folder.path()).args(["run", "main.c", "square.c"])).stdout, "30\n");
    assert_refused(acc2cu(folder.path()).args(["build", "-c", "main.c"]), "`square`");
}

#[test]
fn a_routine_beside_the_file_is_found_and_a_stale_copy_of_it_does_not_link() {
    let routine = "integer function twice(k)\n  !$acc routine seq\n  twice = 2 * k\nend\n";
    let main = "integer :: a(5), twice\n!$acc routine(twice) seq\n!$acc parallel loop\ndo i = 1, 5\na(i) = twice(i)\nend do\n\
                print '(i0)', a(5)\nend\n";
    let folder = folder_with(&[("twice.f90", routine), ("main.f90", main)]);
    let script = "acc2cu build -c main.f90; acc2cu build -c twice.f90; acc2cu build main.o twice.o; ./a.out";
    assert_eq!(succeeds(&mut shell(folder.path(), script)).stdout, "10\n");
    let script = "sed -i s/2/3/ twice.f90; acc2cu build main.o twice.f90";
    assert_refused(&mut shell(folder.path(), script), "acc2cu_rebuild_callers_of_twice_f90");
}

#[test]
fn the_profile_counts_launches_and_copies() {
    let folder = folder_with(&[("squares.c", &SQUARES.replace("sum += i * i", "sum += argv[0][i] > 0"))]);
    for script in ["PGI_ACC_TIME=1 acc2cu run squares.c", "acc2cu run -ta=nvidia,time squares.c"] {
        let profile = succeeds(&mut shell(folder.path(), script)).stderr;
        assert!(profile.contains("6: kernel launched 1 time") && profile.contains("copyin"), "{profile}");
    }
}

#[test]
fn a_tuning_file_sets_the_schedule_until_its_loop_changes() {
    let folder = folder_with(&[("squares.c", SQUARES)]);
    let run = || succeeds(acc2cu(folder.path()).args(["run", "squares.c"]).env("ACC_NOTIFY", "1")).stderr;
    std::fs::write(
        folder.path().join("squares.c.tune"),
        "acc2cu tuning, version 1\nmain d64c8ded threads=512 iterations=4\n",
    )
    .unwrap();
    assert!(run().contains("block=512"));
    std::fs::write(folder.path().join("squares.c"), SQUARES.replace("i * i", "i")).unwrap();
    let said = run();
    assert!(said.contains("block=256") && said.contains("has changed since it was tuned"), "{said}");
}

#[test]
fn a_tuning_line_names_the_nest_as_written_though_its_sums_move_to_scalars() {
    let source = "void add_rows(int rows, int n, const double *restrict a, double *restrict y) {
#pragma acc kernels
  for (int j = 0; j < n; j++)
    for (int i = 0; i < rows; i++) y[j] += a[i * n + j];
}
";
    let tuning = "acc2cu tuning, version 1\nadd_rows b3661d67 threads=512 iterations=1\n";
    let folder = folder_with(&[("rows.c", source), ("rows.c.tune", tuning)]);
    let said = succeeds(acc2cu(folder.path()).args(["translate", "rows.c", "-o", "out", "-Minfo=accel"])).stderr;
    assert!(said.contains("vector(512)") && !said.contains("warning"), "{said}");
}

#[test]
fn odd_paths_and_files_as_editors_save_them_change_nothing() {
    let name = "a \"b\" $(c) 'é'/my */ file.c";
    let folder = folder_with(&[(name, &format!("\u{feff}{}", SQUARES.trim_end().replace('\n', "\r\n")))]);
    assert_eq!(succeeds(acc2cu(folder.path()).args(["run", name])).stdout, "30\n");
    succeeds(acc2cu(folder.path()).args(["translate", name, "-o", "out"]));
    succeeds(Command::new("make").arg("-C").arg(folder.path().join("out")));
    assert_eq!(output_of(&folder.path().join("out/_file")), "30");
}

#[test]
fn no_input_is_overwritten_and_a_failure_leaves_no_output() {
    let folder = folder_with(&[
        ("squares.c", SQUARES),
        ("Makefile", "all:\n"),
        ("broken.c", &SQUARES.replace("return", "retrun")),
    ]);
    assert_refused(acc2cu(folder.path()).args(["build", "squares.c", "-o", "./squares.c"]), "would be overwritten");
    assert_refused(acc2cu(folder.path()).args(["translate", "squares.c", "-o", "."]), "would be overwritten");
    assert_refused(acc2cu(folder.path()).args(["build", "broken.c"]), "broken.c:8");
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    assert_eq!(std::fs::read_to_string(folder.path().join("squares.c")).unwrap(), SQUARES);
}

#[test]
fn without_nvcc_build_names_the_emulator() {
    let folder = folder_with(&[("squares.c", SQUARES)]);
    assert_refused(
        acc2cu(folder.path()).env_remove("ACC2CU_TARGET").env("CUDACXX", "/nowhere/nvcc").args(["build", "squares.c"]),
        "--target emulator",
    );
}

#[test]
fn info_names_the_compilers() {
    let listed = succeeds(acc2cu(repository()).arg("info")).stdout;
    assert!(["GPU", "Fortran", "release 13"].iter().all(|word| listed.contains(word)), "{listed}");
}

#[test]
fn an_exported_folder_builds_without_the_sources_and_what_they_include() {
    let main = "use rates\nuse prebuilt\n#include \"limits.inc\"\ninterface\ninteger function bins() bind(c)\nend\n\
                end interface\nk = 0\n!$acc kernels\ndo i = 1, LAST\nk = k + rate(i)\nend do\n!$acc end kernels\n\
                print '(3i5)', k, bins(), five()\nend\n";
    let bins = "#include <stdio.h>\n#include \"../common/sizes.h\"\n#include <deep/more.h>\nint bins(void) {\nint n = 0;\n\
                #pragma acc kernels\nfor (int i = 0; i < BINS + MORE + FORCED; i++) n++;\nreturn n;\n}\n";
    let folder = folder_with(&[
        ("project/src/main.F90", main),
        ("project/src/limits.inc", "#define LAST 10\n"),
        (
            "project/src/rates.f90",
            "module rates\nuse base\ncontains\ninteger function rate(i)\nrate = gain * i\nend\nend\n",
        ),
        ("project/src/base.f90", "module base\ninclude 'gain.inc'\nend\n"),
        ("project/c code/bins.c", bins),
        ("project/common/sizes.h", "#define BINS 64\n"),
        ("project/include/gain.inc", "integer, parameter :: gain = 3\n"),
        ("project/include/deep/more.h", "#define MORE 2\n"),
        ("project/forced.h", "#define FORCED 100\n"),
        ("project/lib/prebuilt.f90", "module prebuilt\ncontains\ninteger function five()\nfive = 5\nend\nend\n"),
    ]);
    let script = "cd project/lib; acc2cu build -c prebuilt.f90; ar rcs libprebuilt.a prebuilt.o; cd ..
        acc2cu translate -Iinclude -I lib -include forced.h src/main.F90 src/rates.f90 src/base.f90 'c code/bins.c' \
            -Llib -lprebuilt -o ../out
        cd ..; rm -r project; mv out moved; make -j2 -C moved >&2; moved/bins";
    assert_eq!(succeeds(&mut shell(folder.path(), script)).stdout, "  165  166    5\n");
}

#[test]
fn fortrans_preprocessor_directives_may_be_indented() {
    let module = "module m\n  #include \"last.h\"\n  #ifdef LAST\n  integer, parameter :: n = LAST\n  #endif\nend\n";
    let main = "use m\nk = 0\n!$acc kernels\ndo i = 1, n\n  # if 0\n  k = -1\n  # else\n  k = k + i\n  # endif\nend do\n\
                !$acc end kernels\nprint '(2i3)', k, __LINE__\nend\n";
    let folder = folder_with(&[("src/m.F90", module), ("src/last.h", "#define LAST 4\n"), ("main.F90", main)]);
    assert_eq!(succeeds(acc2cu(folder.path()).args(["run", "src/m.F90", "main.F90"])).stdout, " 10 12\n");
}

#[test]
fn plain_kernels_give_the_same_answer_and_are_not_tuned() {
    let tuning = "acc2cu tuning, version 1\nmain d64c8ded threads=512 iterations=4\n";
    let folder = folder_with(&[("squares.c", SQUARES), ("squares.c.tune", tuning)]);
    let ran = succeeds(acc2cu(folder.path()).args(["run", "--plain", "squares.c"]).env("ACC_NOTIFY", "1"));
    assert!(ran.stdout == "30\n" && ran.launched_in_parallel() && !ran.stderr.contains("block=512"), "{}", ran.stderr);
    assert_refused(acc2cu(folder.path()).args(["tune", "--plain", "squares.c"]), "never tuned");
}
