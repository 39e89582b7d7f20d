//! Builds and runs the programs under tests/cases. A case prints what `NAME.out` holds, or else what its
//! serial build prints. Its comments may ask for more:
//!
//! - `PARALLEL` or `SEQUENTIAL` at the end of a line: the listing gives that line threads, or does not;
//! - `flags: …`: more flags for the build;
//! - `warns: TEXT`: the build warns, and its messages hold TEXT;
//! - `refused: TEXT`: the build fails, and its messages hold TEXT and a line of the file;
//! - `stops: TEXT`: the program ends with an error that holds TEXT;
//! - `launches: N`, `moves: N`: it launches at most N kernels, or transfers at most N bytes;
//! - `needs: TARGET`: it is skipped on the other target.
//!
//! A folder with `run.sh` is one case. The script runs in a copy of the folder, and prints what `run.out` holds.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Ran, acc2cu, in_parallel, is_source, repository, scratch, serial_compiler, shell, succeeds, target};

/// Only so that a case that hangs cannot hold up the rest.
const MOST_SECONDS: u32 = 300;
const SCRIPT: &str = "run.sh";

fn require(holds: bool, fault: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}

fn require_output(ran: &Ran, expected: &str) -> Result<(), String> {
    require(
        ran.stdout.split_whitespace().eq(expected.split_whitespace()),
        format!("printed\n{}instead of\n{expected}", ran.stdout),
    )
}

fn check_script(script: &Path) -> Result<(), String> {
    let folder = scratch();
    succeeds(Command::new("cp").arg("-R").arg(script.with_file_name(".")).arg(folder.path()));
    let ran = Ran::of(&mut shell(folder.path(), &format!(". ./{SCRIPT}"))).or_fault()?;
    require_output(&ran, &std::fs::read_to_string(script.with_extension("out")).expect("run.out"))
}

fn check_source(case: &Path) -> Result<(), String> {
    let text = String::from_utf8_lossy(&std::fs::read(case).expect("the case")).into_owned();
    let asked = |word: &'static str| {
        text.lines()
            .filter_map(move |line| line.trim_start_matches(['/', '*', '!', 'c', 'C', ' ']).strip_prefix(word))
            .map(|value| value.trim().trim_end_matches("*/").trim_end())
    };
    if asked("needs:").any(|needed| needed != target()) {
        return Ok(());
    }
    let (folder, flags) = (scratch(), asked("flags:").flat_map(str::split_whitespace).collect::<Vec<_>>());
    let folder = folder.path();
    let build = Ran::within(
        MOST_SECONDS,
        acc2cu(folder).arg("build").arg(case).args(&flags).args(["-o", "case", "-Minfo=accel"]),
    );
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

    let ran = Ran::within(MOST_SECONDS, Command::new(folder.join("case")).current_dir(folder).env("ACC_NOTIFY", "3"));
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
    let launches = ran.stderr.lines().filter(|line| line.starts_with("launch kernel")).count();
    let moved = ran.stderr.split_whitespace().filter_map(|word| word.strip_prefix("bytes=")?.parse::<usize>().ok());
    for (word, count) in [("launches:", launches), ("moves:", moved.sum())] {
        asked(word).try_for_each(|most| {
            let is_within = (1..=most.parse().expect("a number")).contains(&count);
            require(is_within, format!("{word} {count}, against at most {most}"))
        })?;
    }
    let expected = std::fs::read_to_string(case.with_extension("out")).or_else(|_| {
        Ran::of(serial_compiler(folder, case).args(["-o", "serial"])).or_fault()?;
        Ran::of(&mut Command::new(folder.join("serial"))).or_fault().map(|serial| serial.stdout)
    })?;
    require_output(&ran, &expected)
}

fn cases_under(path: PathBuf) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(_) if path.join(SCRIPT).exists() => vec![path.join(SCRIPT)],
        Ok(entries) => entries.flat_map(|entry| cases_under(entry.expect("an entry").path())).collect(),
        Err(_) => Some(path).into_iter().filter(|path| is_source(path)).collect(),
    }
}

/// ACC2CU_CASE picks the cases whose paths under tests/cases hold one of its words, such as `cuf/` or `halo`.
#[test]
fn cases() {
    let (root, chosen) = (repository().join("tests/cases"), std::env::var("ACC2CU_CASE").unwrap_or_default());
    let name = |case: &Path| case.strip_prefix(&root).expect("a case").display().to_string();
    let mut cases = cases_under(root.clone());
    cases.retain(|case| chosen.is_empty() || chosen.split_whitespace().any(|word| name(case).contains(word)));
    assert!(!cases.is_empty(), "no case's path holds `{chosen}`");
    let check = |case: PathBuf| {
        let outcome = if case.ends_with(SCRIPT) { check_script(&case) } else { check_source(&case) };
        outcome.err().map(|fault| format!("{}: {fault}", name(&case)))
    };
    let mut faults: Vec<String> = in_parallel(cases, check).into_iter().flatten().collect();
    faults.sort();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}
