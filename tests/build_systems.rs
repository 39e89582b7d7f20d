//! acc2cu inside Make and CMake, and under the names of PGI's compilers.

mod support;

use std::path::Path;

use support::{SQUARES, acc2cu, assert_refused, folder_with, in_parallel, repository, scratch, shell, succeeds};

fn sh(folder: &Path, script: &str) -> String {
    succeeds(shell(folder, script).env("ROOT", repository())).stdout
}

const MAKEFILE: &str = "\
CFLAGS = -O2 -fPIC -Iinclude -MMD -MP -ta=nvidia,cc20 -Mvect=sse
FFLAGS = -fast -module modules -Minfo=accel
program: main.o libscale.a libcount.so report.o
\t$(FC) -o $@ main.o report.o -L. -lscale -lcount -Wl,-rpath,'$$ORIGIN'
libscale.a: scale.o
\tar rcs $@ $^
libcount.so: count.o weight.o
\t$(CC) -shared -o $@ $^
main.o: modules/scale.mod
modules/scale.mod: scale.o ;
report.o: report.cpp
\t$(CC) -std=c++17 -c $<
%.o: %.f90
\t$(FC) $(FFLAGS) -c $<
-include *.d
";

const PROJECT: [(&str, &str); 8] = [
    ("Makefile", MAKEFILE),
    ("modules/.keep", ""),
    ("include/limit.h", "#define LIMIT 5\n"),
    ("weight.c", "#pragma acc routine seq\nint weight(int x) { return 1; }\n"),
    (
        "count.c",
        "#include \"limit.h\"\n#pragma acc routine seq\nint weight(int);\nint count_(int *a) {\n  int found = 0;\n\
         #pragma acc parallel loop present(a[0:10])\n  for (int i = 0; i < 10; i++) if (a[i] > LIMIT) found += weight(i);\n\
         return found;\n}\n",
    ),
    ("report.cpp", "#include <iostream>\nextern \"C\" void report_(int *n) { std::cout << *n << std::endl; }\n"),
    ("scale.f90", "module scale\ncontains\n  integer function scaled(k)\n    scaled = 2 * k\n  end\nend\n"),
    (
        "main.f90",
        "use scale\ninteger :: a(10)\ninteger, external :: count\n!$acc data create(a)\n!$acc kernels\ndo i = 1, 10\n\
         a(i) = scaled(i)\nend do\n!$acc end kernels\ncall report(count(a))\n!$acc end data\nend\n",
    ),
];

#[test]
fn make_builds_libraries_in_three_languages_and_rebuilds_what_a_change_reaches() {
    let folder = folder_with(&PROJECT);
    let make = "make -s -j4 CC='acc2cu build' FC='acc2cu build'; ./program";
    let first = succeeds(&mut shell(folder.path(), make));
    assert_eq!(first.stdout, "8\n");
    assert!(["cc20", "-Mvect=sse", "Loop is parallelizable"].iter().all(|said| first.stderr.contains(said)));
    // Nothing is compiled again. `make -q` would not tell, since a `.mod` is older than its object.
    sh(folder.path(), "make -s CC=false FC=false");
    assert_eq!(sh(folder.path(), &format!("echo '#define LIMIT 11' > include/limit.h; {make}")), "5\n");
    assert_eq!(sh(folder.path(), &format!("sed -i 's/return 1/return 3/' weight.c; {make}")), "15\n");
    assert_eq!(sh(folder.path(), &format!("sed -i 's/2 \\* k/3 * k/' scale.f90; {make}")), "21\n");
}

#[test]
fn under_a_pgi_name_it_is_that_compiler() {
    let folder =
        folder_with(&[("squares.c", SQUARES), ("hello.F90", "#ifdef _OPENACC\nprint '(a)', 'on'\n#endif\nend\n")]);
    let script = "for name in pgcc nvc pgf90 pgfortran nvfortran; do ln -s \"$(command -v acc2cu)\" $name; done
                  ./pgcc -acc -fast -tp=haswell -pgf90libs squares.c -o c; ACC_NOTIFY=1 ./c 2>&1 | cut -c1-6
                  ./nvc -ta=host squares.c -o c; ACC_NOTIFY=1 ./c 2>&1
                  ./pgf90 -c hello.F90; ./nvfortran hello.o -o f; ./f
                  ./pgfortran -E hello.F90 | grep -c print; ./pgcc -V | head -n 1 | cut -d' ' -f1";
    assert_eq!(sh(folder.path(), script), "launch\n30\n30\non\n1\nacc2cu\n");
}

#[test]
fn directives_in_cxx_are_refused() {
    let folder = folder_with(&[("squares.cpp", SQUARES)]);
    assert_refused(acc2cu(folder.path()).args(["build", "-c", "squares.cpp"]), "squares.cpp:5");
}

#[test]
fn the_cmake_example_builds_and_rebuilds_under_ninja_and_make() {
    in_parallel(vec!["Ninja", "Unix Makefiles"], |generator| {
        let folder = scratch();
        let build = |change: &str| {
            sh(folder.path(), &format!("{change}; cmake --build 'the build' -j 3; 'the build/pendulums'"))
        };
        let first = build(&format!(
            "cp -r \"$ROOT/examples/cmake\" 'the source'
             cmake -G '{generator}' -S 'the source' -B 'the build' -Dacc2cu_DIR=\"$(acc2cu info --cmake-dir)\""
        ));
        assert!(first.ends_with("mean force -1.94870\n"), "{first}");
        assert!(!build("true").contains("Translating"));
        assert_eq!(build("touch 'the source/statistics.c'").matches("Translating").count(), 1);

        // Neither change shows in a `.mod` that the kernels' files use.
        let changed = build("sed -i 's/pull = -gravity/pull = 0 * gravity/' 'the source/physics/forces.F90'");
        assert!(changed.ends_with("  0.00000\n") && changed.matches("Translating").count() == 3, "{changed}");
        build("sed -i 's/pull = 0 .*/pull = GRAVITY/' 'the source/physics/forces.F90'");
        assert!(build("sed -i 's/9.81d0/1.62d0/' 'the source/physics/CMakeLists.txt'").ends_with("  1.62000\n"));
    });
}

#[test]
fn cmake_takes_flags_and_sources_from_generator_expressions() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nfind_package(acc2cu REQUIRED)\n\
                 add_library(settings INTERFACE)\ntarget_include_directories(settings INTERFACE $<BUILD_INTERFACE:${CMAKE_SOURCE_DIR}/include>)\n\
                 add_library(parts OBJECT $<$<CONFIG:Release>:part.c> $<$<CONFIG:Debug>:wrong.c>)\nacc2cu_target(parts)\n\
                 target_link_libraries(parts PUBLIC settings)\ntarget_compile_options(parts PRIVATE \"SHELL:-D STEP=3\")\n\
                 set_source_files_properties(part.c PROPERTIES COMPILE_DEFINITIONS \"START=$<IF:$<CONFIG:Release>,100,0>\")\n\
                 add_library(whole SHARED $<TARGET_OBJECTS:parts>)\nacc2cu_target(whole)\n\
                 set_target_properties(parts PROPERTIES POSITION_INDEPENDENT_CODE ON)\n\
                 add_executable(p main.c)\ntarget_link_libraries(p whole)\ninstall(TARGETS whole EXPORT e)\ninstall(EXPORT e DESTINATION lib)\n";
    let part = "#include <limit.h>\nint part(void) {\n  int sum = 0;\n#pragma acc kernels\n\
                for (int i = 0; i < LIMIT; i++) sum += START + STEP * i;\n  return sum;\n}\n";
    let main = "#include <stdio.h>\nint part(void);\nint main(void) { printf(\"%d\\n\", part()); }\n";
    let files = [("CMakeLists.txt", lists), ("part.c", part), ("wrong.c", "#error"), ("main.c", main), PROJECT[2]];
    let script = "cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release -Dacc2cu_DIR=\"$(acc2cu info --cmake-dir)\" >&2
                  cmake --build build >&2; ACC_NOTIFY=1 build/p 2>&1 | cut -c1-6";
    assert_eq!(sh(folder_with(&files).path(), script), "launch\n530\n");
}

#[test]
fn completions_and_the_man_page_name_the_commands_and_flags() {
    for request in ["--completions bash", "--completions zsh", "--completions fish", "--man"] {
        let text = sh(repository(), &format!("acc2cu info {request}"));
        assert!(text.contains("explain") && text.contains("reproducible") && !text.contains("cmake-step"), "{text}");
    }
    sh(repository(), "acc2cu info --completions bash | bash -n");
}
