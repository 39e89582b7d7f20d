//! What the user hears of the cost model's choices, and of work that no choice can make fast.

mod support;

use serde_json::Value;
use support::{acc2cu, folder_with, shell, succeeds};

const PROGRAM: &str = r#"
#include <stdio.h>
#include <stdlib.h>
static void sums(long rows, long length, const double *restrict a, double *restrict b) {
#pragma acc kernels
    for (long i = 0; i < rows; i++) {
        double sum = 0;
        for (long j = 0; j < length; j++) sum += a[i * length + j];
        b[i] = sum;
    }
}
static void chain(long n, double *a) {
#pragma acc kernels
    for (long i = 1; i < n; i++) a[i] = a[i - 1] * a[i - 1];
}
static void few_chains(long rows, long length, double (*a)[length]) {
#pragma acc kernels
    for (long i = 0; i < rows; i++)
        for (long j = 1; j < length; j++) a[i][j] = a[i][j - 1] * a[i][j - 1];
}
int main(int argc, char **argv) {
    long n = atol(argv[1]);
    double *a = calloc(2 * n, sizeof *a), b[2];
    for (int again = 0; again < 2; again++) sums(2, n, a, b), chain(n, a), few_chains(2, n, (void *)a);
    printf("%g\n", b[1]);
}
"#;

fn explained(source: &str, flags: &[&str]) -> Value {
    let folder = folder_with(&[("nest.c", source)]);
    let ran = succeeds(acc2cu(folder.path()).args(["explain", "--format", "json", "nest.c"]).args(flags));
    serde_json::from_str::<Value>(&ran.stdout).expect("JSON")["regions"][0].take()
}

#[test]
fn a_run_tells_once_of_long_work_on_few_threads_and_names_the_version_that_it_picks() {
    let folder = folder_with(&[("lengths.c", PROGRAM)]);
    let said = |script| succeeds(&mut shell(folder.path(), script)).stderr;
    assert_eq!(said("acc2cu build lengths.c -o lengths"), "");
    let (short, long) = (said("PGI_ACC_TIME=1 ./lengths 100"), said("PGI_ACC_TIME=1 ./lengths 70000"));
    assert!(!short.contains("warning") && !short.contains("as version"), "{short}");
    assert!(long.contains("6: kernel launched 2 times, as version sums_6_sliced"), "{long}");
    let warnings: Vec<&str> = long.lines().filter(|line| line.contains("warning")).collect();
    let [alone, few] = warnings[..] else { panic!("{long}") };
    assert!(
        alone.contains("lengths.c:14") && alone.contains("in one thread") && alone.contains("recurrence"),
        "{long}"
    );
    assert!(few.contains("lengths.c:19") && few.contains("only a few threads"), "{long}");
}

#[test]
fn a_loop_that_is_known_to_be_long_gets_its_warning_at_translation_unless_the_order_is_asked_for() {
    let warns = |directive, length| {
        let source = format!(
            "void f(double *a) {{\n#pragma acc {directive}\nfor (int i = 1; i < {length}; i++) a[i] = a[i - 1] * a[i - 1];\n}}"
        );
        let folder = folder_with(&[("chain.c", &source)]);
        let said = succeeds(acc2cu(folder.path()).args(["translate", "chain.c", "-o", "out"])).stderr;
        said.contains("this long loop runs in order, in one thread")
    };
    assert!(warns("kernels", 1_000_000));
    assert!(!warns("kernels", 1000) && !warns("serial", 1_000_000) && !warns("kernels loop seq", 1_000_000));
}

#[test]
fn the_estimates_follow_the_card() {
    let usual_time = |flags| {
        let choice = explained(PROGRAM, flags)["choices"][0].take();
        let usual = choice["candidates"].as_array().expect("a list").iter().find(|it| it["is_usual"] == true);
        (choice["card"].to_string(), usual.expect("a choice")["microseconds"].as_f64().expect("a time"))
    };
    let ((default, fast), (old, slow)) = (usual_time(&[]), usual_time(&["-gpu=cc75"]));
    assert!(default.contains("H100") && old.contains("T4") && slow > 5.0 * fast, "{fast} against {slow}");
}

#[test]
fn sizes_that_starve_the_card_are_set_aside_unless_the_program_may_rely_on_them() {
    let is_set_aside = |clauses, subscript| {
        let source = format!(
            "void f(int n, double *restrict a, const int *at) {{\n#pragma acc parallel loop {clauses} copy(a[0:n], at[0:n])\n\
             for (int i = 0; i < n; i++) a[{subscript}] = a[i] * 2;\n}}"
        );
        explained(&source, &[])["loops"][0]["notes"].to_string().contains("set aside")
    };
    assert!(is_set_aside("num_gangs(14) vector_length(64)", "i") && is_set_aside("num_gangs(1)", "i"));
    assert!(!is_set_aside("vector_length(256)", "i"));
    assert!(!is_set_aside("num_gangs(1) vector_length(1)", "at[i]"));
}

/// The third region follows the advice for the second, and the last asks for its order.
const UNFORESEEN: &str = r#"
#include <stdlib.h>
static int depth(int n) { return n < 2 ? 1 : depth(n - 1) + depth(n - 2); }
int main(int argc, char **argv) {
    int n = atoi(argv[1]), at = 0, found = n, next[64] = {0};
    double *a = calloc(n + 64, sizeof *a), b[64][64] = {0};
#pragma acc kernels async
    {
        for (int i = 0; i < 64; i++) next[i] = i + 1;
        while (at < 63) at = next[at];
    }
#pragma acc wait
#pragma acc kernels
    for (int i = 0; i < n; i++) if (a[i] > 0) { found = i; break; }
#pragma acc kernels
    for (int i = 0; i < n; i++) if (a[i] > 0) found = i < found ? i : found;
#pragma acc kernels
    for (int i = 0; i < 4; i++) next[i] = depth(i);
#pragma acc kernels
    for (int i = 1; i < n; i++)
        for (int j = 1; j < 64; j++) b[i % 2][j] = b[1 - i % 2][j - 1] * 0.5;
#pragma acc serial copy(at)
    while (at > 0) at -= next[1];
    return at;
}
"#;

#[test]
fn a_run_finds_slow_work_that_no_length_foretells() {
    let folder = folder_with(&[("unforeseen.c", UNFORESEEN)]);
    let warned = |script| -> Vec<String> {
        let said = succeeds(&mut shell(folder.path(), script)).stderr;
        let line_and_place = |line: &str| {
            let parts: Vec<&str> = line.split(':').collect();
            format!("{}{}", parts[1], parts[3])
        };
        said.lines().map(line_and_place).collect()
    };
    assert!(warned("acc2cu build unforeseen.c -o unforeseen && ACC2CU_SLOW_MS=-1 ./unforeseen 100").is_empty());
    let timed = [
        "10 this long loop runs in order, in one thread",
        "14 this long loop runs in order, in one thread",
        "18 this long call runs on only a few threads",
    ];
    assert_eq!(warned("ACC2CU_SLOW_MS=0 ./unforeseen 100"), timed);
    let counted = ["20 this long loop runs on the host, and starts only small kernels"];
    assert_eq!(warned("ACC2CU_SLOW_MS=-1 ./unforeseen 10100"), counted);
}

#[test]
fn a_region_that_is_only_a_while_loop_gets_its_warning_at_translation() {
    let warns = |construct| {
        let source = format!(
            "int f(int *next, int at) {{\n#pragma acc {construct} copy(next[:9], at)\nwhile (at) at = next[at];\nreturn at;}}"
        );
        let folder = folder_with(&[("walk.c", &source)]);
        let said = succeeds(acc2cu(folder.path()).args(["translate", "walk.c", "-o", "out"])).stderr;
        said.contains("runs in one thread, like the rest of its region")
    };
    assert!(warns("kernels") && !warns("serial"));
}

#[test]
fn a_kernel_loop_keeps_its_block_but_not_a_grid_that_starves_the_card() {
    let schedule = |length| {
        let source = format!(
            "subroutine f(n, a)\nreal, device :: a(n)\n!$cuf kernel do <<<2, 96>>>\ndo i = 1, {length}\na(i) = i\nend do\nend"
        );
        let folder = folder_with(&[("nest.cuf", &source)]);
        succeeds(acc2cu(folder.path()).args(["explain", "nest.cuf"])).stdout
    };
    assert!(schedule("n").contains("gang, vector(96)") && schedule("1000").contains("gang(2), vector(96)"));
}

#[test]
fn sums_over_all_pairs_keep_a_thread_for_each_of_many_rows() {
    let source = "void f(int n, const double *restrict x, const double *restrict y, double *restrict pull) {
#pragma acc kernels
for (int i = 0; i < 50000; i++) {
    double sum = 0;
    for (int j = 0; j < 50000; j++) sum += y[j] / (1 + (x[i] - x[j]) * (x[i] - x[j]));
    pull[i] = sum;
} }";
    let choice = explained(source, &[])["choices"][0].take();
    let time = |name: &str| {
        let named = choice["candidates"].as_array().expect("a list").iter().find(|it| it["name"] == name);
        named.expect("a candidate")["microseconds"].as_f64().expect("a time")
    };
    assert!(1.15 * time("sliced map") < time("sliced teams"), "{choice}");
}
