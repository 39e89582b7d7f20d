//! Files as people save them, inputs past the limits, and things that fail around acc2cu.

mod support;

use std::path::Path;

use support::{Ran, SQUARES, acc2cu, assert_refused, folder_with, in_parallel, scratch, shell, succeeds};

const FREE: &str = "module m\n  integer :: n = 4 ! note\nend\nprogram p\n  use m\n  k = 0\n  !$acc parallel loop &\n  \
                    !$acc reduction(+:k)\n  do i = 1, n\n    k = k + i * i\n  end do\n  print '(i0)', k\nend\n";
const FIXED: &str = "c note\n      k = 0\nc$acc region\n      do 10 i = 1, 4\n      k = k +\n     1 i * i\n   10 continue\n\
                     c$acc end region\n      print '(i0)', k\n      end\n";
const CUDA: &str = "program p\n  integer, device :: a(4) ! note\n  !$cuf kernel do <<<*, *>>>\n  do i = 1, 4\n    a(i) = i * i\n  \
                    end do\n  k = sum(a)\n  print '(i0)', k\nend\n";

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let c = SQUARES.replace("sum = 0;", "sum = 0; // note");
    let sources = [(c.as_str(), "c", "c"), (FREE, "f90", "F90"), (FIXED, "f", "FOR"), (CUDA, "cuf", "CUF")];
    let variants = sources.into_iter().flat_map(|(text, suffix, upper_case)| {
        let tabbed = if suffix == "f" {
            text.replace("     1", "\t1").replace("      ", "\t")
        } else {
            text.replace("  ", "\t")
        };
        let in_latin_1 =
            |text: &str| text.replace("note", "größe").chars().map(|letter| letter as u8).collect::<Vec<_>>();
        let everything = [b"\xef\xbb\xbf".to_vec(), in_latin_1(&tabbed.trim_end().replace('\n', "\r\n"))].concat();
        [(text.as_bytes().to_vec(), upper_case), (everything.clone(), suffix), (everything, upper_case)]
    });
    in_parallel(variants.collect(), |(bytes, suffix)| {
        let (folder, name) = (scratch(), format!("it's \"a\" $file.{suffix}"));
        std::fs::write(folder.path().join(&name), bytes).unwrap();
        let ran = succeeds(acc2cu(folder.path()).args(["run", &name]).env("ACC_NOTIFY", "1"));
        assert!(ran.stdout == "30\n" && ran.launched_in_parallel(), "{name}: {}{}", ran.stdout, ran.stderr);
    });
}

#[test]
fn inputs_past_the_limits_are_refused() {
    let in_c = |body: String| format!("void f(int *a, int x) {{\n#pragma acc kernels copy(a[0:9])\n{body}\n}}\n");
    let in_fortran = |body: String| format!("real :: a(9)\n!$acc kernels\n{body}\n!$acc end kernels\nend\n");
    let nested = |open: &str, middle: &str, close: &str, depth| open.repeat(depth) + middle + &close.repeat(depth);
    let loops: String = (0..200).map(|at| format!("for (int i{at} = 0; i{at} < x; i{at}++)\n")).collect();
    let sources = [
        ("large.c", " ".repeat(33 << 20), "limit of 32 MiB"),
        ("sum.c", in_c(format!("a[0] = {};", nested("(", "x", "+1)", 50_000))), "nested"),
        ("blocks.c", in_c(nested("{", "a[0] = 1;", "}", 50_000)), "nested"),
        ("loops.c", in_c(loops + "a[0]++;"), "nested"),
        ("sum.f90", in_fortran(format!("a(1) = {}", nested("(", "x", "+1)", 50_000))), "nested"),
        ("blocks.f90", in_fortran(nested("if (x > 0) then\n", "a(1) = 1\n", "end if\n", 50_000)), "nested"),
        ("itself.f90", in_fortran("include 'itself.f90'".to_owned()), "error"),
    ];
    in_parallel(sources.into(), |(name, text, wanted)| {
        assert_refused(acc2cu(folder_with(&[(name, &text)]).path()).args(["translate", name, "-o", "out"]), wanted);
    });
}

#[track_caller]
fn assert_one_error(ran: &Ran, wanted: &str) {
    let messages: Vec<&str> = ran.stderr.lines().filter(|line| line.contains("acc2cu")).collect();
    assert!(ran.code != Some(0) && messages.len() == 1 && messages[0].contains(wanted), "{}", ran.stderr);
}

#[test]
fn running_out_of_device_memory_names_the_array() {
    let text = "int main(void) {\n  char *wide = (char *)4096;\n#pragma acc enter data create(wide[0:1L << 45])\n}\n";
    let ran = Ran::of(acc2cu(folder_with(&[("p.c", text)]).path()).args(["run", "p.c"]));
    assert_one_error(&ran, "p.c:3: acc2cu error in main: allocating 35184372088832 bytes on the device for 'wide'");
}

#[test]
fn a_missing_card_names_the_emulator() {
    let script = "acc2cu build --target gpu squares.c; CUDA_VISIBLE_DEVICES= ./a.out";
    assert_one_error(&Ran::of(&mut shell(folder_with(&[("squares.c", SQUARES)]).path(), script)), "no GPU can be used");
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<String> =
        folder.read_dir().unwrap().map(|file| file.unwrap().file_name().display().to_string()).collect();
    names.sort();
    names
}

#[test]
fn a_failing_nvcc_leaves_no_object() {
    let folder = folder_with(&[("squares.c", SQUARES), ("nvcc", "#!/bin/sh\necho out of memory >&2\nexit 3\n")]);
    let script = "chmod +x nvcc; CUDACXX=./nvcc acc2cu build --target gpu -c squares.c";
    assert_one_error(&Ran::of(&mut shell(folder.path(), script)), "nvcc failed");
    assert_eq!(names_in(folder.path()), ["nvcc", "squares.c"]);
}

#[test]
fn an_interrupted_build_stops_its_compiler_and_leaves_nothing() {
    for signal in ["TERM", "HUP", "USR1", "XCPU"] {
        let nvcc = format!("#!/bin/sh\nkill -{signal} $PPID\nexec sleep 600\n");
        let folder = folder_with(&[("squares.c", SQUARES), ("nvcc", &nvcc), ("scratch/.keep", "")]);
        let script = "chmod +x nvcc; ulimit -c 0; export TMPDIR=$PWD/scratch CUDACXX=./nvcc
                      exec env --default-signal acc2cu build --target gpu -c squares.c";
        assert_one_error(&Ran::of(&mut shell(folder.path(), script)), "interrupted");
        assert_eq!(names_in(folder.path()), ["nvcc", "scratch", "squares.c"]);
        assert!(names_in(&folder.path().join("scratch")).iter().all(|name| !name.starts_with("acc2cu")));
    }
}

#[test]
fn a_build_under_nohup_outlives_a_hangup() {
    let compiler = "#!/bin/sh\nkill -HUP $PPID\nexec gcc \"$@\"\n";
    let folder = folder_with(&[("plain.c", "int x;\n"), ("cc", compiler)]);
    succeeds(&mut shell(folder.path(), "chmod +x cc; ACC2CU_CC=./cc nohup acc2cu build -c plain.c; test -f plain.o"));
}

#[test]
fn declarations_that_refer_to_themselves_are_errors() {
    for declaration in
        ["real :: a(a, a)", "integer, parameter :: n = n + 1\nreal :: a(n, 2)", "real(kind(a)) :: a(2, 2)"]
    {
        let folder =
            folder_with(&[("p.f90", &format!("{declaration}\n!$acc kernels\na(1, 1) = 0\n!$acc end kernels\nend\n"))]);
        assert_refused(acc2cu(folder.path()).args(["build", "p.f90"]), "p.f90:");
    }
}

#[test]
fn types_that_hold_themselves_are_errors() {
    let region = "type(a) :: p, q\n!$acc kernels\np = q\n!$acc end kernels\nend\n";
    let circle = format!("type, extends(b) :: a\nreal x\nend type\ntype, extends(a) :: b\nend type\n{region}");
    let nested = format!("type a\nreal x\ntype(b) inner\nend type\ntype b\ntype(a) inner\nend type\n{region}");
    let in_c = "struct a { int x; struct a inner[2]; } p, q;\nint main(void) {\n#pragma acc kernels\np = q;\n}\n";
    for (name, text) in [("p.f90", circle.as_str()), ("p.f90", &nested), ("p.c", in_c)] {
        assert_refused(acc2cu(folder_with(&[(name, text)]).path()).args(["build", name]), &format!("{name}:"));
    }
}

#[test]
fn attributes_that_change_a_type_are_not_ignored() {
    for definition in [
        "float T __attribute__((vector_size(16)))",
        "int T __attribute__((__mode__(QI)))",
        "enum __attribute__((packed)) { A } T",
        "enum { A } __attribute__((packed)) T",
        "struct { int x __attribute__((mode(QI))); } T",
    ] {
        let text = |ty: &str| {
            let region = "#pragma acc kernels\nfor (int i = 0; i < 8; i++) a[i] = b[i];";
            format!("typedef {definition};\n{ty} a[8], b[8];\nint main(void) {{\n{region}\n}}\n")
        };
        let folder = folder_with(&[("used.c", &text("T")), ("unused.c", &text("int"))]);
        assert_refused(acc2cu(folder.path()).args(["translate", "used.c", "-o", "out"]), "used.c:");
        succeeds(acc2cu(folder.path()).args(["translate", "unused.c", "-o", "out"]));
    }
}
