//! `--verify` says nothing of right programs, and names the first difference in wrong ones.

mod support;

use std::path::Path;
use std::process::Command;

use support::{Ran, acc2cu, folder_with, in_parallel, scratch, serial_compiler, sources_in};

/// `None` for a case that does not print its serial output.
fn complaint(case: &Path) -> Option<Result<(), String>> {
    let (folder, text) = (scratch(), String::from_utf8_lossy(&std::fs::read(case).ok()?).into_owned());
    Ran::of(serial_compiler(folder.path(), case).args(["-o", "serial"])).or_fault().ok()?;
    let serial = Ran::of(Command::new(folder.path().join("serial")).current_dir(&folder)).or_fault().ok()?.stdout;
    let is_same = |other: &str| other.split_whitespace().eq(serial.split_whitespace());
    std::fs::read_to_string(case.with_extension("out")).map_or(true, |expected| is_same(&expected)).then_some(())?;
    let flags = text.lines().filter_map(|line| line.split_once(" flags:")).flat_map(|found| found.1.split_whitespace());
    let ran = Ran::of(acc2cu(folder.path()).args(["run", "--verify", "-O1"]).arg(case).args(flags));
    let is_silent = ran.code == Some(0) && is_same(&ran.stdout) && !ran.stderr.contains("on the device but");
    Some(if is_silent { Ok(()) } else { Err(format!("{}:\n{}{}", case.display(), ran.stdout, ran.stderr)) })
}

#[test]
fn cases_with_the_serial_output_pass() {
    let folders = ["analysis", "kernels", "language", "openacc", "threads"];
    let cases = folders.iter().flat_map(|folder| sources_in(&format!("tests/cases/{folder}"))).collect();
    let outcomes: Vec<_> = in_parallel(cases, |case| complaint(&case)).into_iter().flatten().collect();
    let faults: Vec<String> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(faults.is_empty() && outcomes.len() > 50, "of {}:\n{}", outcomes.len(), faults.join("\n"));
}

fn verified(name: &str, text: &str, variables: &[(&str, &str)]) -> Ran {
    let folder = folder_with(&[(name, text)]);
    Ran::of(acc2cu(folder.path()).args(["run", "--verify", "-O2", name]).envs(variables.iter().copied()))
}

#[track_caller]
fn assert_found(name: &str, text: &str, wanted: &[&str]) {
    let ran = verified(name, text, &[]);
    assert!(ran.code == Some(1) && wanted.iter().all(|part| ran.stderr.contains(part)), "{}", ran.stderr);
}

const UPDATES_IN_C: &str = r#"#include <stdio.h>
static float a[4][50], b[4][50];
int main(void) {
#pragma acc data copyin(a) copyout(b)
    {
        a[2][7] = 5;
#pragma acc update device(a)
#pragma acc kernels
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 50; j++) b[i][j] = a[i][j] + 1;
#pragma acc update self(b)
        printf("%g\n", b[3][9]);
    }
}
"#;

const UPDATES_IN_FORTRAN: &str = "program p
  integer :: counts(0:9, 2), i, pass
  !$acc data create(counts)
  do pass = 1, 2
    counts = 0
    !$acc update device(counts) if (pass <= 2)
    !$acc parallel loop
    do i = 1, 95
      counts(mod(i, 10), 2) = counts(mod(i, 10), 2) + 1
    end do
    !$acc update self(counts)
    print *, counts(:, 2)
  end do
  !$acc end data
end
";

#[test]
fn a_missing_update_of_the_device_is_found() {
    let without = UPDATES_IN_C.replace("#pragma acc update device(a)", "");
    assert_found("p.c", &without, &["p.c:8:", "b[2][7] is 1 on the device but 6 on the host", "a[2][7] differed"]);
    let without = UPDATES_IN_FORTRAN.replace("pass <= 2", "pass == 1");
    assert_found("p.f90", &without, &["p.f90:7:", "counts(0,2) is 18 on the device but 9 on the host", "`update`"]);
}

#[test]
fn a_missing_update_of_the_host_is_found() {
    assert_eq!(verified("p.c", UPDATES_IN_C, &[]).stdout, "1\n");
    assert_found("p.c", &UPDATES_IN_C.replace("#pragma acc update self(b)", ""), &["p.c:8:", "b[3][9]", "update self"]);
    assert_eq!(verified("p.f90", UPDATES_IN_FORTRAN, &[]).code, Some(0));
    assert_found(
        "p.f90",
        &UPDATES_IN_FORTRAN.replace("!$acc update self(counts)", ""),
        &["counts(0,2) 9", "update self"],
    );
}

#[test]
fn a_missing_copyout_is_found_where_the_next_region_reads() {
    let text = "real :: a(30), b(30)\na = 1\n!$acc data copyin(a)\n!$acc kernels\na = a + 1\n!$acc end kernels\n\
                !$acc end data\n!$acc kernels\nb = a\n!$acc end kernels\nprint *, b(1)\nend\n";
    assert_found("p.f90", text, &["p.f90:8:", "b(1) is 1 on the device but 2 on the host", "a(1) differed"]);
}

#[test]
fn a_false_assertion_is_found() {
    let text = "#include <stdio.h>\nint main(void) {\n  int a[5000], from[5000];\n\
                for (int i = 0; i < 5000; i++) a[i] = 0, from[i] = i ? i - 1 : 0;\n#pragma acc kernels loop independent\n\
                for (int i = 1; i < 5000; i++) a[i] = a[from[i]] + 1;\n  printf(\"%d\\n\", a[4999]);\n}\n";
    assert_found("p.c", text, &["p.c:5:", "a[", "the loop at line 6 is declared independent"]);
}

#[test]
fn a_stale_bound_is_named() {
    let text = "integer :: a(9), n\na = 0\nn = 0\n!$acc data copyin(n) copy(a)\nn = 9\n!$acc kernels\na(1:n) = 1\n\
                !$acc end kernels\n!$acc end data\nend\n";
    let said = verified("p.f90", text, &[]).stderr;
    assert!(said.contains("p.f90:6:") && said.contains("n differed between them"), "{said}");
}

#[test]
fn rounding_is_shown_only_on_request() {
    let text = "real :: a(20000), total\na = [(1.0 / i, i = 1, 20000)]\ntotal = 0\n!$acc kernels\ndo i = 1, 20000\n\
                total = total + a(i)\nend do\n!$acc end kernels\nprint *, total > 10\nend\n";
    let quiet = verified("p.f90", text, &[]);
    assert_eq!((quiet.code, quiet.stderr.as_str()), (Some(0), ""));
    let shown = verified("p.f90", text, &[("ACC2CU_SHOW_ROUNDING", "1")]);
    assert!(shown.code == Some(0) && shown.stderr.contains("which is only rounding"), "{}", shown.stderr);
    assert_eq!(verified("p.f90", text, &[("ACC2CU_TOLERANCE", "0")]).code, Some(1));
}

#[test]
fn long_inner_sums_may_round_another_way() {
    let text = "int main(int argc, char **argv) {
  int rows = 2 + argc, n = 300000 * argc;
  float sums[8], all = 0;
#pragma acc kernels
  for (int i = 0; i < rows; i++) { float s = 0; for (int j = 0; j < n; j++) s += 0.1f + i; sums[i] = s; }
#pragma acc kernels
  for (int i = 0; i < rows; i++) { float s = 0; for (int j = 0; j < n; j++) s += 0.3f + i; all += s; }
  return sums[1] > all;
}
";
    let ran = verified("rows.c", text, &[]);
    assert!(ran.code == Some(0), "{}", ran.stderr);
}
