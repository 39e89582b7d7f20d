//! Damages the cases at random. Whatever comes of that, acc2cu must answer with a translation or a message.
//!
//! A mutant is known by its number. `ACC2CU_MUTANTS=0..100000` picks others than the quick run's.

mod support;

use std::collections::BTreeMap;
use std::path::PathBuf;

use support::{Ran, Random, chosen_numbers, in_parallel, scratch, shell, sources_in};

/// Pieces that sit at the edges of what the front ends take.
const AWKWARD: &str = "( ) [ ] { } , : :: ; & ! ' \" * ** % . -> = => <<< >>> 0 -1 1e999 2147483647 9223372036854775807 \
                       99999999999999999999 _8 (:) (*) (..) [] () (/ /) \\ # é \t \n &\n end acc";

fn words(text: &[u8]) -> Vec<&[u8]> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.chunk_by(|a, b| (in_word(a) && in_word(b)) || (*a == b' ' && *b == b' ')).collect()
}

fn mutated(text: &[u8], donor: &[u8], random: &mut Random) -> Vec<u8> {
    let by_line = random.chance(35);
    let split =
        |text| if by_line { <[u8]>::split_inclusive(text, |&byte| byte == b'\n').collect() } else { words(text) };
    let (mut parts, awkward): (Vec<&[u8]>, Vec<&str>) = (split(text), AWKWARD.split(' ').collect());
    if parts.is_empty() {
        return Vec::new();
    }
    let at = random.between(0, parts.len() as i64 - 1) as usize;
    let is_alike = |other: &&[u8]| other[0].is_ascii_alphanumeric() == parts[at][0].is_ascii_alphanumeric();
    let own = random.pick(&parts.iter().copied().filter(is_alike).collect::<Vec<_>>());
    match random.between(0, 9) {
        0 => _ = parts.remove(at),
        1 => parts.insert(at, own),
        2 => parts.insert(at, random.pick(&split(donor))),
        3 => parts[at] = random.pick(&split(donor)),
        4 => parts[at] = random.pick(&awkward).as_bytes(),
        5 => parts.insert(at, random.pick(&awkward).as_bytes()),
        _ => parts[at] = own,
    }
    parts.concat()
}

/// The first line of the fault, and the mutant.
fn fault_of(number: u64, cases: &[PathBuf]) -> Option<(String, String)> {
    let mut random = Random(number);
    let case = random.pick(cases);
    let is_c = |path: &PathBuf| path.extension().is_some_and(|suffix| suffix == "c");
    let donor = random.pick(&cases.iter().filter(|other| is_c(other) == is_c(&case)).collect::<Vec<_>>());
    let [mut text, donor] = [&case, donor].map(|path| std::fs::read(path).expect("a case"));
    for _ in 0..random.pick(&[1, 1, 2, 3, 6]) {
        text = mutated(&text, &donor, &mut random);
    }
    let (folder, name) = (scratch(), case.file_name()?.to_str()?);
    std::fs::write(folder.path().join(name), &text).expect("a scratch file");
    let flag = random.pick(&["", "", "--verify", "--reproducible", "-stdpar -mp", "-gpu=managed"]);
    let ran = Ran::of(&mut shell(folder.path(), &format!("timeout 60 acc2cu explain {name} {flag}")));
    let is_clear = ran.code == Some(0) || (ran.code == Some(1) && ran.stderr.contains("error"));
    let internal = ran.stderr.lines().find(|line| line.contains("panicked") || line.contains("internal error"));
    let fault = internal.map(str::to_owned).or((!is_clear).then(|| format!("exit code {:?}", ran.code)))?;
    let kept = support::repository().join("target/tmp").join(format!("mutant_{number}_{name}"));
    std::fs::write(&kept, text).expect("a file under target");
    Some((fault, format!("{} {flag}", kept.display())))
}

#[test]
fn no_mutant_makes_acc2cu_panic_or_hang() {
    let folders = ["analysis", "cuf", "errors", "kernels", "language", "openacc", "threads"];
    let cases: Vec<PathBuf> = folders.iter().flat_map(|folder| sources_in(&format!("tests/cases/{folder}"))).collect();
    let found = in_parallel(chosen_numbers("ACC2CU_MUTANTS", 0..600), |number| fault_of(number, &cases));
    let by_fault: BTreeMap<String, String> = found.into_iter().flatten().collect();
    assert!(by_fault.is_empty(), "{by_fault:#?}");
}
