//! `--reproducible` gives the same bits under any schedule.

mod support;

use std::collections::BTreeSet;

use support::{acc2cu, folder_with, in_parallel, repository, scratch, succeeds};

/// What the program prints for three sizes of block, each with its own order of the emulator's threads.
fn outputs(flags: &[&str]) -> BTreeSet<String> {
    let run = |width: &str| {
        let folder = scratch();
        let mut command = acc2cu(folder.path());
        command.arg("run").arg(repository().join("tests/programs/ill_conditioned.c")).arg(format!("-DWIDTH={width}"));
        succeeds(command.args(flags).env("ACC2CU_EMULATOR_SEED", width)).stdout
    };
    in_parallel(vec!["32", "128", "512"], run).into_iter().collect()
}

#[test]
fn ill_conditioned_sums_are_the_same_and_exact_only_with_it() {
    assert_eq!(outputs(&[]).len(), 3);
    let same = Vec::from_iter(outputs(&["--reproducible", "-fast"]));
    // All but 5000 times 10/1024 cancels.
    let exact = "49.078125 48.828125 97.65625 inf\n48.828125 48.828125\n-48.828125\n";
    assert!(same.len() == 1 && same[0].starts_with(exact), "{same:#?}");
}

#[test]
fn what_cannot_be_made_reproducible_is_named_or_kept_in_order() {
    let text = "real :: a(99), p\na = 1.01\np = 1\n!$acc kernels\na = sqrt(a) + exp(a)\ndo i = 1, 99\np = p * a(i)\nend do\n\
                !$acc end kernels\nprint *, p\nend\n";
    let folder = folder_with(&[("p.f90", text)]);
    let ran = succeeds(acc2cu(folder.path()).args(["explain", "--reproducible", "p.f90"]));
    assert!(ran.stderr.contains("`exp`") && !ran.stderr.contains("`sqrt`"), "{}", ran.stderr);
    assert!(ran.stdout.contains("no parallel order gives `p` reproducible bits"), "{}", ran.stdout);
}
