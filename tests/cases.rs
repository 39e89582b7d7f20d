//! Builds and runs the programs under tests/cases. A case prints what `NAME.out` holds, or else what its
//! serial build prints. Its comments may ask for more:
//!
//! - `PARALLEL` or `SEQUENTIAL` at the end of a line: the listing gives that line threads, or does not;
//! - `flags: …`: more flags for the build;
//! - `warns: TEXT`: the build warns, and its messages hold TEXT;
//! - `refused: TEXT`: the build fails, and its messages hold TEXT and a line of the file;
//! - `stops: TEXT`: the program ends with an error that holds TEXT.

mod support;

use std::path::Path;
use std::process::Command;

use support::{Ran, acc2cu, in_parallel, scratch, serial_compiler, sources_in};

fn require(holds: bool, fault: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}

fn check(case: &Path) -> Result<(), String> {
    let text = String::from_utf8_lossy(&std::fs::read(case).expect("the case")).into_owned();
    let asked = |word: &'static str| {
        text.lines()
            .filter_map(move |line| line.trim_start_matches(['/', '!', 'c', 'C', ' ']).strip_prefix(word))
            .map(str::trim)
    };
    let (folder, flags) = (scratch(), asked("flags:").flat_map(str::split_whitespace).collect::<Vec<_>>());
    let folder = folder.path();
    let build = Ran::of(acc2cu(folder).arg("build").arg(case).args(&flags).args(["-o", "case", "-Minfo=accel"]));
    if let Some(wanted) = asked("refused:").next() {
        let is_clear = build.stderr.contains(wanted)
            && build.stderr.contains(&format!("{}:", case.display()))
            && !build.stderr.contains("panicked");
        return require(build.code == Some(1) && is_clear, format!("not refused for `{wanted}`:\n{}", build.stderr));
    }
    let messages = build.or_fault()?.stderr;
    asked("warns:").try_for_each(|wanted| {
        require(
            messages.split("warning").skip(1).any(|warning| warning.contains(wanted)),
            format!("no warning of `{wanted}`"),
        )
    })?;
    for (number, line) in (1..).zip(text.lines()) {
        let is_mapped = || {
            messages.to_lowercase().lines().any(|listed| {
                listed.trim_start().starts_with(&format!("{number},"))
                    && (listed.contains("blockidx") || listed.contains("threadidx"))
            })
        };
        let mark = line.trim_end_matches([' ', '*', '/']).rsplit(' ').next();
        require(mark != Some("PARALLEL") || is_mapped(), format!("line {number} is not parallel:\n{messages}"))?;
        require(mark != Some("SEQUENTIAL") || !is_mapped(), format!("line {number} is parallel:\n{messages}"))?;
    }

    let ran = Ran::of(Command::new(folder.join("case")).current_dir(folder).env("ACC_NOTIFY", "1"));
    if let Some(wanted) = asked("stops:").next() {
        let is_named =
            ran.stderr.lines().chain(ran.stdout.lines()).any(|line| line.contains("error") && line.contains(wanted));
        return require(
            ran.code.is_some_and(|code| code != 0) && is_named,
            format!("does not stop for `{wanted}`:\n{}", ran.stderr),
        );
    }
    let ran = ran.or_fault()?;
    require(!text.contains(" PARALLEL") || ran.launched_in_parallel(), "no kernel ran in parallel")?;
    let expected = std::fs::read_to_string(case.with_extension("out")).or_else(|_| {
        Ran::of(serial_compiler(folder, case).args(["-o", "serial"])).or_fault()?;
        Ran::of(&mut Command::new(folder.join("serial"))).or_fault().map(|serial| serial.stdout)
    })?;
    require(
        ran.stdout.split_whitespace().eq(expected.split_whitespace()),
        format!("printed\n{}instead of\n{expected}", ran.stdout),
    )
}

/// ACC2CU_CASE picks the cases whose names hold it.
fn check_folder(folder: &str) {
    let mut cases = sources_in(&format!("tests/cases/{folder}"));
    cases.retain(|case| case.to_string_lossy().contains(&std::env::var("ACC2CU_CASE").unwrap_or_default()));
    let faults: Vec<String> =
        in_parallel(cases, |case| check(&case).err().map(|fault| format!("{}: {fault}", case.display())))
            .into_iter()
            .flatten()
            .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

macro_rules! folders {
    ($($folder:ident),*) => {$(
        #[test]
        fn $folder() {
            check_folder(stringify!($folder));
        }
    )*};
}
folders!(analysis, cuf, errors, kernels, language, openacc, threads);
