//! The runtime by itself. tests/programs/launcher_calls.cu calls it as launchers do.

mod support;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use support::{Ran, cuda_program, succeeds, target};

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| cuda_program("launcher_calls", &target()));

fn scenario(name: &str) -> Command {
    let mut command = Command::new(&*PROGRAM);
    command.arg(name).env("ACC2CU_EMULATOR_GPUS", "2");
    command
}

#[track_caller]
fn printed_by(name: &str) -> String {
    succeeds(&mut scenario(name)).stdout.trim().to_owned()
}

#[track_caller]
fn assert_fails(command: &mut Command, wanted: &str) {
    let Ran { code, stdout, stderr } = Ran::of(command);
    assert!(code == Some(1) && (stdout.contains(wanted) || stderr.contains(wanted)), "{code:?}\n{stdout}{stderr}");
}

#[test]
fn attachments_are_counted() {
    assert_eq!(printed_by("attachment_counts"), "1 1 0 1 1 0 1 0");
}

#[test]
fn each_side_keeps_its_pointers() {
    assert_eq!(printed_by("pointers_survive_copies"), "5:50 1:100 2:200 3:300 4:400");
}

#[test]
fn the_rows_of_a_section_are_attached_at_every_level() {
    assert_eq!(printed_by("rows_are_attached"), "1 11 1 1 11 1");
}

#[test]
fn a_compute_construct_attaches_only_while_it_runs() {
    assert_eq!(printed_by("a_region_attaches_for_its_run"), "1 1 1 200 0");
}

/// Some cards can read the host's memory.
#[test]
fn following_an_unattached_pointer_says_so() {
    if target() == "emulator" {
        assert_fails(&mut scenario("unattached_pointer"), "a pointer that is not attached");
    }
}

#[test]
fn small_managed_blocks_are_packed_and_reused() {
    assert_eq!(printed_by("small_managed_blocks"), "70 80 310 199999 1 1 0");
}

#[test]
fn automatic_arrays_take_any_size_that_the_heap_holds() {
    assert_eq!(printed_by("automatic_arrays"), "-1 128 129 40000 40000");
    assert_fails(scenario("automatic_arrays").env("NV_ACC_CUDA_HEAPSIZE", "4MB"), "array of 40000 elements");
    assert_fails(scenario("automatic_arrays").env("NV_ACC_CUDA_HEAPSIZE", "plenty"), "which is no size");
}

#[test]
fn recursion_has_room_until_the_stack_ends() {
    assert_eq!(printed_by("recursion"), "200");
    assert_fails(&mut scenario("endless_recursion"), "NV_ACC_CUDA_STACKSIZE");
}

#[test]
fn only_overlaps_with_a_written_array_count() {
    assert_eq!(printed_by("overlaps"), "0 1 1 0");
}

#[test]
fn data_moves_between_devices() {
    assert_eq!(printed_by("copy_between_devices"), "5 1 0");
}

#[test]
fn a_number_past_the_last_gpu_shares_one_but_not_its_data() {
    assert_eq!(printed_by("more_numbers_than_devices"), "1 1 2 1");
}

#[test]
fn the_last_copyout_copies_though_a_present_clause_holds_the_data() {
    assert_eq!(printed_by("copyout_under_present"), "2 1 0 2 2 0");
}
