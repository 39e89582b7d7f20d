//! Compares random loop nests with their serial builds, and shrinks one that differs.
//!
//! A nest is known by its number. `ACC2CU_NESTS=0..10000` picks others than the quick run's.

mod generate;
mod program;
mod render;
mod shrink;
#[path = "../support/mod.rs"]
mod support;

use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use program::Nest;
use support::{Ran, acc2cu, in_parallel, scratch, serial_compiler};

const QUICK_RUN: Range<u64> = 0..440;
/// So many nests share a program, and programs alternate between the languages.
const BATCH: u64 = 20;

/// For each nest: whether it launched a parallel kernel, or how it failed.
fn outcomes(nests: &[Nest], is_fortran: bool) -> Vec<Result<bool, String>> {
    let folder = scratch();
    let (folder, source) = (folder.path(), Path::new(if is_fortran { "nests.f90" } else { "nests.c" }));
    std::fs::write(folder.join(source), render::program(nests, is_fortran)).expect("a scratch file");
    support::succeeds(serial_compiler(folder, source).args(["-o", "serial"]));
    if let Err(fault) = Ran::of(acc2cu(folder).arg("build").arg(source).args(["-o", "translated"])).or_fault() {
        return if nests.len() == 1 {
            vec![Err(fault)]
        } else {
            nests.chunks(nests.len().div_ceil(2)).flat_map(|half| outcomes(half, is_fortran)).collect()
        };
    }
    let outcome = |number: usize| {
        let run =
            |program: &str| Ran::of(Command::new(folder.join(program)).arg(number.to_string()).env("ACC_NOTIFY", "1"));
        let (serial, translated) =
            (run("serial").or_fault().expect("the generator makes valid programs"), run("translated").or_fault()?);
        if translated.stdout == serial.stdout {
            Ok(translated.launched_in_parallel())
        } else {
            Err(format!("printed\n{}instead of\n{}", translated.stdout, serial.stdout))
        }
    };
    (0..nests.len()).map(outcome).collect()
}

fn shrunk(mut nest: Nest, mut fault: String, is_fortran: bool) -> String {
    let failing = |batch: &[Nest]| {
        batch.iter().zip(outcomes(batch, is_fortran)).find_map(|(nest, outcome)| Some((nest.clone(), outcome.err()?)))
    };
    while let Some(simpler) = shrink::simpler(&nest).chunks(BATCH as usize).find_map(failing) {
        (nest, fault) = simpler;
    }
    let text = render::program(&[nest], is_fortran);
    format!("{fault}\nRun with the argument 0:\n{text}")
}

#[test]
fn random_nests_give_the_serial_answer() {
    let numbers = support::chosen_numbers("ACC2CU_NESTS", QUICK_RUN);
    let has_shrunk = AtomicBool::new(false);
    let results = in_parallel(numbers.chunk_by(|a, b| a / BATCH == b / BATCH).collect(), |batch: &[u64]| {
        let is_fortran = batch[0] / BATCH % 2 == 1;
        let nests: Vec<Nest> = batch.iter().map(|&number| generate::nest(number, is_fortran)).collect();
        let report = |((number, nest), outcome): ((&u64, &Nest), Result<bool, String>)| {
            let explain = |fault| {
                if has_shrunk.swap(true, Ordering::Relaxed) {
                    String::new()
                } else {
                    shrunk(nest.clone(), fault, is_fortran)
                }
            };
            outcome.map_err(|fault| format!("nest {number} fails. {}", explain(fault)))
        };
        batch.iter().zip(&nests).zip(outcomes(&nests, is_fortran)).map(report).collect::<Vec<_>>()
    })
    .concat();

    let (parallel, faults) = (
        results.iter().filter(|result| **result == Ok(true)).count(),
        results.iter().filter_map(|result| result.clone().err()).collect::<Vec<_>>(),
    );
    println!("{} nests: {parallel} launched a parallel kernel, {} failed", results.len(), faults.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(results.len() < QUICK_RUN.count() || 2 * parallel >= results.len(), "fewer than half ran in parallel");
}

#[test]
fn the_quick_run_reaches_every_kind_of_kernel() {
    let kinds = [
        "tile.sweep(",
        "with_transposed(",
        "Team team(",
        "slices.post(",
        "_in_teams(",
        "_one_row(",
        "::fitted(",
        "PrivateBins<",
        "::scan<",
        "reduce_grid<",
        // A stencil's thread takes neighbouring rows, however many the model chooses.
        "L, 1, i_trips, ",
    ];
    for (is_fortran, source) in [(false, "nests.c"), (true, "nests.f90")] {
        let numbers = QUICK_RUN.filter(|number| (number / BATCH % 2 == 1) == is_fortran);
        let nests: Vec<Nest> = numbers.map(|number| generate::nest(number, is_fortran)).collect();
        let folder = scratch();
        std::fs::write(folder.path().join(source), render::program(&nests, is_fortran)).expect("a scratch file");
        support::succeeds(acc2cu(folder.path()).args(["translate", source, "-o", "out"]));
        let kernels = std::fs::read_to_string(folder.path().join("out/nests.cu")).expect("the translation");
        let missed: Vec<&str> = kinds.into_iter().filter(|kind| !kernels.contains(kind)).collect();
        assert!(missed.is_empty(), "{source} has no {missed:?}");
    }
}
