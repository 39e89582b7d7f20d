//! Kernels hold copies of other files' constants and procedures. Those copies are the ones that the host links.

mod support;

use std::path::Path;

use support::{assert_refused, folder_with, repository, shell, succeeds};

const SIZES: &str = "module sizes\ninteger, parameter :: base = 2\nend\n";
const RULES: &str = "module rules\nuse sizes\nprivate base\ninteger, parameter :: step = 10 * base\ncontains\n\
                     integer function scaled(k)\nscaled = base * k + 0\nend\nsubroutine greet\nprint *, 'hello'\nend\nend\n";
const MAIN: &str = "use rules\ninteger :: a(5)\n!$acc kernels\ndo i = 1, 5\na(i) = scaled(i) + step\nend do\n\
                    !$acc end kernels\nprint '(2i4)', a(5), scaled(5) + step\nend\n";
const PROJECT: [(&str, &str); 3] = [("sizes.f90", SIZES), ("rules.f90", RULES), ("main.f90", MAIN)];
const COMPILE_EACH: &str = "for name in sizes rules main; do acc2cu build -c $name.f90; done";

fn sh(folder: &Path, script: &str) -> String {
    succeeds(shell(folder, script).env("ROOT", repository())).stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_module_file_of_an_earlier_build_is_not_read() {
    let folder = folder_with(&PROJECT);
    let change = |from: u8, to: u8| sh(folder.path(), &format!("sed -i 's/base = {from}/base = {to}/' sizes.f90"));
    sh(folder.path(), COMPILE_EACH);
    change(2, 3);
    assert_eq!(sh(folder.path(), "acc2cu run sizes.f90 rules.f90 main.f90"), "45 45");
    assert_eq!(sh(folder.path(), "mkdir mods; acc2cu build -Jmods sizes.f90 rules.f90 main.f90; ./a.out"), "45 45");
    change(3, 4);
    assert_eq!(sh(folder.path(), "acc2cu build sizes.f90 main.f90 rules.f90; ./a.out"), "60 60");
}

#[test]
fn a_summary_does_not_count_once_a_module_that_it_uses_has_changed() {
    let script =
        format!("{COMPILE_EACH}; sed -i s/2/3/ sizes.f90; acc2cu build -c sizes.f90; acc2cu build -c main.f90");
    assert_refused(&mut shell(folder_with(&PROJECT).path(), &script), "the module `rules`");
}

#[test]
fn a_kernel_links_only_with_the_module_procedure_that_it_holds() {
    let link = "acc2cu build -Wl,--gc-sections sizes.o rules.o main.o; ./a.out";
    for first in [COMPILE_EACH, "acc2cu build -c sizes.f90 rules.f90 main.f90"] {
        let folder = folder_with(&PROJECT);
        let harmless =
            format!("{first}; sed -i '1i ! note\ns/hello/bye/' rules.f90; acc2cu build -c rules.f90; {link}");
        assert_eq!(sh(folder.path(), &harmless), "30 30");
        for compiler in ["gfortran", "acc2cu build"] {
            let script = format!("sed -i 's/+ 0/+ 1/' rules.f90; {compiler} -c rules.f90; {link}");
            assert_refused(&mut shell(folder.path(), &script), "main.f90");
        }
        assert_eq!(sh(folder.path(), &format!("acc2cu build -c main.f90; {link}")), "31 31");
        let script = format!("sed -i s/2/3/ sizes.f90; acc2cu build -c sizes.f90 rules.f90; {link}");
        assert_refused(&mut shell(folder.path(), &script), "main.f90");
    }
}

#[test]
fn a_module_keeps_the_default_kinds_that_it_was_compiled_with() {
    let module = "module m\nreal, parameter :: third = 1.0 / 3\nreal :: table(2) = [0.1, 0.7]\ncontains\n\
                  real(8) function f(k)\nt = k / 7.0\nf = t + kind(k)\nend\nend\n";
    let main = "use m\nreal(8) :: a(2)\n!$acc kernels\ndo i = 1, 2\na(i) = f(i) + third + table(i) + 0.1\nend do\n\
                !$acc end kernels\nprint *, a(2) == f(2) + third + table(2) + 0.1\nend\n";
    for (of_module, of_main) in [("-r8", ""), ("", "-r8")] {
        let script = format!("acc2cu build {of_module} -c m.f90; acc2cu run {of_main} main.f90 m.o");
        assert_eq!(sh(folder_with(&[("m.f90", module), ("main.f90", main)]).path(), &script), "T");
    }
}

#[test]
fn a_submodule_sees_all_that_it_extends() {
    let folder = folder_with(&[
        ("m.f90", "module m\ninteger, parameter :: k = 1\ninterface\nmodule subroutine s\nend\nend interface\nend\n"),
        (
            "p.f90",
            "submodule (m) p\ninteger, parameter :: k = 5\nreal(8) :: x = 0.5\ncontains\nfunction next(i)\nnext = i + 1\nend\nend\n",
        ),
        ("q.f90", "submodule (m:p) q\nend\n"),
        (
            "c.f90",
            "submodule (m:q) c\ncontains\nmodule subroutine s\n!$acc kernels\na = k + x + next(0)\n!$acc end kernels\n\
             print '(f3.1)', a\nend\nend\nuse m\ncall s\nend\n",
        ),
    ]);
    assert_eq!(sh(folder.path(), "acc2cu run m.f90 p.f90 q.f90 c.f90"), "6.5");
    assert_eq!(sh(folder.path(), "for name in m p q c; do acc2cu build -c $name.f90; done; acc2cu run *.o"), "6.5");
    assert_refused(&mut shell(folder.path(), "rm m@p.acc2cu; acc2cu build -c c.f90"), "m_submodule_p");
}

#[test]
fn a_routine_that_was_compiled_again_alone_or_with_other_macros_does_not_link() {
    let routine = "#pragma acc routine seq\nint scaled(int x) { return GAIN * x; }\n";
    let main = "#pragma acc routine seq\nint scaled(int);\nint main(void) {\nint a[5];\n#pragma acc kernels\n\
                for (int i = 0; i < 5; i++) a[i] = scaled(i);\nreturn a[4] != scaled(4);\n}\n";
    for first in ["main.c", "main.c routine.c"] {
        let folder = folder_with(&[("routine.c", routine), ("main.c", main)]);
        sh(folder.path(), &format!("acc2cu build -DGAIN=2 -c {first}; acc2cu run -DGAIN=2 main.o routine.c"));
        assert_refused(&mut shell(folder.path(), "acc2cu run -DGAIN=3 main.o routine.c"), "compile that file again");
    }
}

#[test]
fn a_files_static_is_not_another_files_global() {
    let main = "#include <stdio.h>\nstatic int gain = 2;\nstatic double table[1];\nint total(int);\nint bias(void);\n\
                int main(void) {\nint a[3], count = 7;\n#pragma acc kernels\n\
                for (int i = 0; i < 3; i++) a[i] = total(i) + gain + table[0] + count + bias();\nprintf(\"%d\\n\", a[2]);\n}\n";
    let other = "int gain = 100;\nlong long count = 1000;\nshort table[3][2] = {[2][1] = 10};\n\
                 static int bias(void);\nint bias(void) { return -1; }\n\
                 int total(int i) { return gain * i + table[i][1] + count; }\n";
    let folder = folder_with(&[("main.c", main), ("other.c", other), ("bias.c", "int bias(void) { return 50000; }\n")]);
    assert_eq!(sh(folder.path(), "acc2cu run -O2 main.c other.c bias.c"), "51219");
}

#[test]
fn sections_with_no_sign_of_their_dialect_are_not_guessed_in_a_pgi_program() {
    let main = |data: &str, compute: &str| {
        format!(
            "#include <stdio.h>\nvoid fetch(int *, int);\nint main(void) {{\nint a[9] = {{0}};\n#pragma acc {data}\n{{\n\
             #pragma acc {compute}\nfor (int i = 0; i < 9; i++) a[i] = i;\nfetch(a, 8);\n}}\nprintf(\"%d %d\", a[7], a[8]);\n}}\n"
        )
    };
    let folder = folder_with(&[
        ("pgi.c", &main("data region local(a[0:8])", "region")),
        ("openacc.c", &main("data create(a[0:9])", "kernels")),
        ("fetch.c", "void fetch(int *a, int n) {\n#pragma acc update host(a[0:n])\n}\n"),
    ]);
    assert_eq!(sh(folder.path(), "acc2cu build -c fetch.c pgi.c; acc2cu run openacc.c fetch.o"), "7 0");
    assert_refused(&mut shell(folder.path(), "acc2cu build pgi.o fetch.o"), "--sections inclusive");
    assert_eq!(sh(folder.path(), "acc2cu run pgi.o --sections inclusive fetch.c"), "7 8");
}

const LIBRARY: [(&str, &str); 3] = [
    ("lib/include/laws.h", "#pragma acc routine seq\nint scaled(int);\n#pragma acc routine seq\nint shifted(int);\n"),
    ("lib/src/laws.c", "#include <laws.h>\nconst char *file = __FILE__;\nint scaled(int x) { return GAIN * x; }\n"),
    (
        "app/main.c",
        "#include <stdio.h>\n#include <laws.h>\nint main(void) {\nint a[5];\n#pragma acc kernels\n\
         for (int i = 0; i < 5; i++) a[i] = scaled(i);\nprintf(\"%d %d\", a[4], scaled(4));\n}\n",
    ),
];

#[test]
fn a_c_routine_travels_with_an_installed_library() {
    let script = "cd lib; acc2cu build -DGAIN=3 -Iinclude -c src/laws.c; ar rcs liblaws.a laws.o; cd ..
        mkdir installed; cp lib/include/laws.h lib/laws.c.acc2cu lib/liblaws.a installed; rm -r lib; cd app
        acc2cu build -I../installed -MMD -c main.c; grep -c laws.c.acc2cu main.d; acc2cu run main.o -L../installed -llaws";
    assert_eq!(sh(folder_with(&LIBRARY).path(), script), "1 12 12");
}

#[test]
fn a_c_routine_in_another_folder_is_found_by_its_summary_or_its_source() {
    let folder = folder_with(&LIBRARY);
    let compile = |flags: &str| format!("acc2cu build -Ilib/include -c {flags}");
    let (laws, main, run) = (compile("lib/src/laws.c"), compile("app/main.c"), "acc2cu run main.o laws.o");
    assert_refused(&mut shell(folder.path(), &main), "its source is not at hand");
    let by_source = format!(
        "{main} -Ilib/src -DGAIN=2; (cd lib/src; acc2cu build -I../include -DGAIN=2 -c laws.c -o ../../laws.o)"
    );
    assert_eq!(sh(folder.path(), &format!("{by_source}; {run}")), "8 8");
    assert_eq!(sh(folder.path(), &format!("{laws} -DGAIN=3; {main}; {run}")), "12 12");
    assert_refused(&mut shell(folder.path(), &format!("{laws} -DGAIN=4; {run}")), "compile that file again");
    // Make may well compile the caller first.
    assert_eq!(sh(folder.path(), &format!("sed -i s/GAIN/5/ lib/src/laws.c; {main}; {laws}; {run}")), "20 20");
}

#[test]
fn a_summary_of_routines_replaces_neither_the_users_file_nor_another_sources() {
    let folder = folder_with(
        &[&LIBRARY[..], &[("other/laws.c", "#include <laws.h>\nint shifted(int x) { return x; }\n")]].concat(),
    );
    let script = "echo mine > laws.c.acc2cu; compile='acc2cu build -Ilib/include -c'; $compile -DGAIN=3 lib/src/laws.c
        $compile other/laws.c -o other.o; $compile app/main.c; acc2cu run main.o laws.o; echo; cat laws.c.acc2cu";
    assert_eq!(sh(folder.path(), script), "12 12 mine");
}
