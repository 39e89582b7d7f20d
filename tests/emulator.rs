//! The emulator has a card's rules. tests/programs/card_rules.cu breaks or probes each.

mod support;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use support::{Ran, cuda_program};

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| cuda_program("card_rules", "emulator"));

fn run(rule: &str) -> Ran {
    Ran::of(Command::new(&*PROGRAM).arg(rule).env("ACC2CU_EMULATOR_GPUS", "2"))
}

/// The rule's program prints a line for each of `wanted`, which holds it.
#[track_caller]
fn assert_prints(rule: &str, wanted: &[&str]) {
    let Ran { code, stdout, stderr } = run(rule);
    let are_held = stdout.lines().zip(wanted).all(|(line, wanted)| line.contains(wanted));
    assert!(code == Some(0) && are_held && stdout.lines().count() == wanted.len(), "{code:?}\n{stdout}{stderr}");
}

#[test]
fn the_host_cannot_touch_device_memory() {
    for ran in ["host_reads_device", "host_writes_device"].map(run) {
        assert!(
            ran.code == Some(1) && ran.stderr.contains("host code reads or writes device memory"),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn accesses_must_be_aligned() {
    assert_prints("misaligned", &["writes 4 bytes at a misaligned address"]);
}

#[test]
fn a_warp_operation_needs_all_lanes_of_its_mask() {
    assert_prints("shuffle_masks", &["no error", "the mask ffffffff, but its lanes ffff0000 wait at syncthreads"]);
    assert_prints("unlike_calls", &["its lanes aaaaaaaa wait at another call"]);
}

#[test]
fn shared_memory_is_limited() {
    assert_prints("static_shared", &["no error", "65536 bytes of static shared memory"]);
    assert_prints("dynamic_shared", &["no error", "invalid argument", "invalid argument", "no error", "no error"]);
}

#[test]
fn printf_is_limited() {
    assert_prints("printf_arguments", &[&"0".repeat(32), "prints 33 values"]);
    assert_prints("printf_sizes", &["1 2 3 100%", "'%z'"]);
    let printed = run("printf_buffer").stdout;
    assert!(!printed.contains("line 0.") && printed.ends_with("line 199999.\n"));
}

#[test]
fn float_atomics_flush_subnormals_in_global_memory() {
    assert_prints("subnormal_atomics", &["0e+00 1e-39"]);
}

#[test]
fn work_runs_only_when_something_waits_for_it() {
    assert_prints("stream_order", &["01 01 01"]);
    assert_prints("polling", &["device not ready", "no error"]);
    assert_prints("early_copies", &["0 0 2 3"]);
}

#[test]
fn a_reset_destroys_memory_and_streams() {
    assert_prints("reset", &["new stream", "invalid argument", "outside device memory"]);
    assert_prints("stream_after_reset", &["invalid resource handle"]);
}

#[test]
fn cuda_ends_before_the_exit_handlers_that_were_registered_earlier() {
    assert_prints("teardown", &["no error", "driver shutting down"]);
}

#[test]
fn each_thread_has_its_device_and_each_device_its_memory() {
    assert_prints("current_devices", &["0 1 invalid resource handle", "without peer access"]);
    assert_prints("full_card", &["no error", "out of memory", "no error"]);
}
