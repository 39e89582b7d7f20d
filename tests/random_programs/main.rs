//! Compares random whole programs with their serial builds, and shrinks those that differ.
//!
//! A program is known by its number: even ones are C, and odd ones Fortran.
//!
//! | Variable | Effect |
//! |---|---|
//! | `ACC2CU_PROGRAMS=0..20000` | Picks others than the quick run's. |
//! | `ACC2CU_PATTERN="table sweep"` | Makes each program a nest of one of those rules in grammar/patterns/, or of `all`. |
//! | `ACC2CU_SHRINK=5` | Shrinks so many failures, and not one. With 0 it shrinks none. |
//! | `ACC2CU_KEEP=folder` | Writes there each program that failed or was refused, shrunk if it was. |
//!
//! A range of one program prints that program, and shrinks a refusal too.

mod batch;
mod choices;
mod grammar;
mod shrink;
mod source;
mod summary;
#[path = "../support/mod.rs"]
mod support;

use std::ops::Range;
use std::path::Path;

use batch::{Batch, Failure, Fault, Outcome};
use choices::Recipe;
use source::{File, Language};
use summary::Summary;
use support::in_parallel;

const QUICK_RUN: Range<u64> = 0..200;
const QUICK_VALIDATION: Range<u64> = 0..60;
/// The programs of one language among so many share a build.
const BLOCK: u64 = 100;

type Judge = fn(Batch, &[&str]) -> Vec<Outcome>;

fn batch_of(number: u64) -> Batch {
    Batch { language: Language::of(number), is_optimised: number / BLOCK % 8 == 7 }
}

fn text_of(number: u64) -> String {
    grammar::generate(&Recipe::new(number)).text
}

fn file_of(number: u64, program: &str) -> String {
    File::of(Language::of(number), &[program]).text
}

/// Fails unless every program is right or refused.
fn check(usual: Range<u64>, judge: Judge) -> Summary {
    let mut numbers = support::chosen_numbers("ACC2CU_PROGRAMS", usual);
    if let [number] = numbers[..] {
        println!("{}", file_of(number, &text_of(number)));
    }
    let build_of = |number: &u64| (number / BLOCK, number % 2);
    numbers.sort_by_key(build_of);
    let outcomes = in_parallel(numbers.chunk_by(|a, b| build_of(a) == build_of(b)).collect(), |numbers: &[u64]| {
        let texts: Vec<String> = numbers.iter().map(|&number| text_of(number)).collect();
        let outcomes = judge(batch_of(numbers[0]), &texts.iter().map(String::as_str).collect::<Vec<_>>());
        numbers
            .iter()
            .copied()
            .zip(outcomes)
            .inspect(|(number, outcome)| summary::announce(*number, outcome))
            .collect::<Vec<_>>()
    });
    let summary = Summary::of(outcomes.concat());
    summary.print();
    show_failures(&summary, judge);
    assert!(summary.failures.len() == summary.count(Fault::Refused), "some programs failed");
    summary
}

fn show_failures(summary: &Summary, judge: Judge) {
    let keep = |number: u64, program: &str, failure: &Failure| {
        let Some(folder) = std::env::var_os("ACC2CU_KEEP") else { return };
        let path = Path::new(&folder).join(format!("{number}.{}", Language::of(number).either("c", "f90")));
        let comment = Language::of(number).either("//", "!");
        let heading: String = failure.message.lines().map(|line| format!("{comment} {line}\n")).collect();
        let text = format!("{}{comment} {:?}\n{heading}", file_of(number, program), failure.fault);
        std::fs::create_dir_all(folder).and_then(|()| std::fs::write(path, text)).expect("ACC2CU_KEEP is writable");
    };
    summary.failures.iter().for_each(|(&number, failure)| keep(number, &text_of(number), failure));

    let most = std::env::var("ACC2CU_SHRINK").map_or(1, |count| count.parse().expect("ACC2CU_SHRINK is a number"));
    let is_wanted = |fault| fault != Fault::Disturbed && (fault != Fault::Refused || summary.programs == 1);
    let wanted = summary.failures.iter().filter(|(_, failure)| is_wanted(failure.fault)).take(most);
    in_parallel(wanted.collect(), |(&number, failure): (&u64, &Failure)| {
        let (program, failure) = shrink::shrunk(number, failure.clone(), |texts| judge(batch_of(number), texts));
        println!(
            "\nprogram {number}, shrunk: {:?}\n{}\n\n{}",
            failure.fault,
            failure.message,
            file_of(number, &program)
        );
        keep(number, &program, &failure);
    });
}

#[test]
fn random_programs_give_the_serial_answer() {
    batch::require_working_tools();
    let summary = check(QUICK_RUN, Batch::outcomes);
    if summary.programs >= QUICK_RUN.count() {
        assert!(20 * summary.count(Fault::Refused) <= summary.programs, "more than one in twenty was refused");
        assert!(3 * summary.loops.parallel >= summary.loops.all, "fewer than a third of the loops ran in parallel");
    }
}

#[test]
fn random_programs_are_well_defined() {
    check(QUICK_VALIDATION, Batch::validity);
}
