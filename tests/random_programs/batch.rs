//! Builds many programs as one, runs them, and gives each its own outcome.

use std::path::Path;
use std::process::Command;

use crate::source::{File, Language, MARK};
use crate::support::{self, Ran, acc2cu, scratch, serial_compiler};

const SECONDS_TO_BUILD: u32 = 900;
const SECONDS_TO_RUN: u32 = 30;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Fault {
    /// It printed something else.
    Wrong,
    /// It crashed, hung or ended with an error.
    Stopped,
    /// It is right alone, and not after the programs before it.
    Disturbed,
    Panicked,
    /// A compiler rejected the translation.
    Unbuilt,
    Refused,
    /// The generator is at fault: the serial program does not build, or is not well defined.
    Invalid,
}

#[derive(Clone)]
pub struct Failure {
    pub fault: Fault,
    pub message: String,
}

#[derive(Clone, Default)]
pub struct Loops {
    pub all: usize,
    pub parallel: usize,
    /// The pattern of each kernel, and what else is special about it.
    pub kernels: Vec<String>,
}

pub type Outcome = Result<Loops, Failure>;

#[derive(Clone, Copy)]
pub struct Batch {
    pub language: Language,
    /// Whether the emulator's kernels are optimised, as they are for users.
    pub is_optimised: bool,
}

/// A build that failed: the programs that its errors name, and what it means for a program that fails alone.
struct Rejection {
    named: Vec<(usize, Failure)>,
    otherwise: Failure,
}

fn failure(fault: Fault, message: &str) -> Failure {
    Failure { fault, message: message.trim().lines().take(12).collect::<Vec<_>>().join("\n") }
}

/// What each program printed, from `first` on, and how the process ended if that was too soon.
struct Run {
    outputs: Vec<String>,
    stderr: String,
    early_end: Option<String>,
}

fn run(folder: &Path, binary: &str, first: usize, last: usize) -> Run {
    let mut command = Command::new(folder.join(binary));
    command.args([first, last].map(|end| end.to_string())).env("ASAN_OPTIONS", "detect_leaks=0");
    let Ran { code, stdout, stderr } = Ran::within(SECONDS_TO_RUN, &command);
    let mut outputs: Vec<String> = stdout.split(MARK).skip(1).map(str::to_owned).collect();
    outputs.pop();
    if code != Some(0) {
        outputs.truncate(last - first);
    }
    // A kernel on a GPU can print only to the standard output.
    let from_kernel = stdout.lines().find(|line| line.starts_with("acc2cu: error"));
    let errors: Vec<&str> =
        from_kernel.into_iter().chain(stderr.lines().filter(|line| !line.contains("warning"))).collect();
    let errors = errors.join("\n");
    let early_end = (outputs.len() <= last - first).then(|| format!("{errors}\nexit code {code:?}"));
    Run { outputs, stderr, early_end }
}

/// One process runs as many as it can, since it takes long to start one on a GPU.
fn run_each(folder: &Path, binary: &str, count: usize, stderr: &mut String) -> Vec<Result<String, String>> {
    let mut results = Vec::new();
    while results.len() < count {
        let ran = run(folder, binary, results.len(), count - 1);
        results.extend(ran.outputs.into_iter().map(Ok).chain(ran.early_end.map(Err)));
        *stderr += &ran.stderr;
    }
    results
}

fn compare(result: &Result<String, String>, wanted: &str) -> Result<(), Failure> {
    // Whether a pointer's target is on the device shows only in the run, so that refusal comes late.
    let asks_for_clause =
        |end: &str| ["name a section of it in a clause", "widen the clause"].iter().any(|help| end.contains(help));
    let fault = |end: &str| if asks_for_clause(end) { Fault::Refused } else { Fault::Stopped };
    let printed = result.as_ref().map_err(|end| failure(fault(end), end))?;
    if printed == wanted {
        return Ok(());
    }
    let differing = printed.lines().zip(wanted.lines()).filter(|(printed, wanted)| printed != wanted);
    let lines: String =
        differing.take(3).map(|(printed, wanted)| format!("`{printed}` instead of `{wanted}`\n")).collect();
    Err(failure(Fault::Wrong, if lines.is_empty() { "another number of lines" } else { &lines }))
}

fn number_after(text: &str, start: &str) -> Option<usize> {
    text.split_once(start)?.1.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

fn translating(folder: &Path, source: &str, is_optimised: bool) -> Command {
    let mut command = acc2cu(folder);
    command.args(["build", "-w", "-gpu=keep", source, "-o", "translated"]);
    if support::target() == "emulator" && std::env::var_os("ACC2CU_CXX").is_none() {
        command.env("ACC2CU_CXX", support::repository().join("tests/random_programs/quick-g++"));
        command.env("KERNEL_LEVEL", if is_optimised { "" } else { "-O0" });
    }
    command
}

/// Without a compiler or a card, every program would be tried alone, and blamed.
pub fn require_working_tools() {
    let folder = support::folder_with(&[("squares.c", support::SQUARES)]);
    support::succeeds(&mut translating(folder.path(), "squares.c", false));
    let ran = Ran::within(SECONDS_TO_RUN, &Command::new(folder.path().join("translated")));
    assert_eq!(ran.stdout, "30\n", "{}", ran.stderr);
}

impl Batch {
    pub fn outcomes(self, programs: &[&str]) -> Vec<Outcome> {
        self.isolating(programs, &|folder, file, count| self.translated(folder, file, count))
    }

    /// Checks the generator: sanitizers find nothing in the serial program, and optimising it changes nothing.
    pub fn validity(self, programs: &[&str]) -> Vec<Outcome> {
        self.isolating(programs, &|folder, file, count| {
            let checks = ["-fsanitize=undefined,address,float-cast-overflow", "-fno-sanitize-recover=all"];
            let checks = [&checks[..], self.language.either(&[], &["-fcheck=all,no-array-temps"])].concat();
            let (checked, optimised) =
                (self.serial(folder, file, count, &checks)?, self.serial(folder, file, count, &["-O2"])?);
            let outcome = |(checked, optimised): (Result<String, String>, _)| {
                let checked = checked.map_err(|end| failure(Fault::Invalid, &end))?;
                let compared = compare(&optimised, &checked).map(|()| Loops::default());
                compared.map_err(|fault| failure(Fault::Invalid, &format!("with -O2: {}", fault.message)))
            };
            Ok(checked.into_iter().zip(optimised).map(outcome).collect())
        })
    }

    /// When a build fails, tries again without the programs that its errors name, or else with each half.
    fn isolating(
        self,
        programs: &[&str],
        attempt: &impl Fn(&Path, &File, usize) -> Result<Vec<Outcome>, Rejection>,
    ) -> Vec<Outcome> {
        if programs.is_empty() {
            return Vec::new();
        }
        let file = File::of(self.language, programs);
        let folder = scratch();
        std::fs::write(folder.path().join(self.language.file_name()), &file.text).expect("a scratch file");
        match attempt(folder.path(), &file, programs.len()) {
            Ok(outcomes) => outcomes,
            Err(Rejection { named, .. }) if !named.is_empty() => {
                let blame = |at: usize| named.iter().find(|(program, _)| *program == at).map(|(_, why)| why.clone());
                let rest: Vec<&str> =
                    (0..programs.len()).filter(|&at| blame(at).is_none()).map(|at| programs[at]).collect();
                let mut rest = self.isolating(&rest, attempt).into_iter();
                (0..programs.len()).filter_map(|at| blame(at).map(Err).or_else(|| rest.next())).collect()
            }
            Err(Rejection { otherwise, .. }) if programs.len() == 1 => vec![Err(otherwise)],
            Err(_) => {
                programs.chunks(programs.len().div_ceil(2)).flat_map(|half| self.isolating(half, attempt)).collect()
            }
        }
    }

    /// The program whose line `text` names first.
    fn program_in(self, file: &File, text: &str) -> Option<usize> {
        file.program_at(number_after(text, &format!("{}:", self.language.file_name()))?)
    }

    /// The program in whose kernels a compiler has found this error. A comment above each kernel names its line.
    fn program_of_kernel(self, file: &File, kernels: &str, error: &str) -> Option<usize> {
        let line = number_after(error, ".cu:").or_else(|| number_after(error, ".cu("))?;
        let above: Vec<&str> = kernels.lines().take(line).collect();
        above.iter().rev().filter(|line| line.starts_with("//")).find_map(|line| self.program_in(file, line))
    }

    fn build(self, command: &Command, file: &File, fault: Fault) -> Result<Ran, Rejection> {
        let ran = Ran::within(SECONDS_TO_BUILD, command);
        if ran.code == Some(0) {
            return Ok(ran);
        }
        let has_crashed = |text: &str| text.contains("panicked") || text.contains("internal error");
        let judged = |text: &str| {
            let is_panic = fault != Fault::Invalid && (has_crashed(text) || ran.code != Some(1));
            failure(if is_panic { Fault::Panicked } else { fault }, text)
        };
        // acc2cu's messages start with their severity, and the compilers' with their place.
        let starts = ["warning", "error", self.language.file_name()];
        let lines: Vec<&str> = ran.stderr.lines().collect();
        let messages = lines.chunk_by(|_, next| !starts.iter().any(|start| next.starts_with(start)));
        let errors: Vec<String> =
            messages.filter(|lines| !lines[0].starts_with("warning")).map(|lines| lines.join("\n")).collect();
        let is_error = |message: &&String| message.to_lowercase().contains("error");
        let blamed = |error: &String| Some((self.program_in(file, error)?, judged(error)));
        let kept = command.get_current_dir().map(|folder| folder.join("programs.gpu.cu"));
        let kernels = kept.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        let in_kernels = lines
            .iter()
            .filter(|line| line.contains("error"))
            .filter_map(|line| Some((self.program_of_kernel(file, &kernels, line)?, judged(line))));
        let named = in_kernels.chain(errors.iter().filter(is_error).filter_map(blamed)).collect();
        let start = ran.stderr.find("error").and_then(|at| ran.stderr[..at].rfind('\n')).unwrap_or(0);
        Err(Rejection { named, otherwise: judged(&ran.stderr[start..]) })
    }

    fn serial(
        self,
        folder: &Path,
        file: &File,
        count: usize,
        flags: &[&str],
    ) -> Result<Vec<Result<String, String>>, Rejection> {
        let mut command = serial_compiler(folder, Path::new(self.language.file_name()));
        self.build(command.args(flags).args(["-o", "serial"]), file, Fault::Invalid)?;
        Ok(run_each(folder, "serial", count, &mut String::new()))
    }

    fn translated(self, folder: &Path, file: &File, count: usize) -> Result<Vec<Outcome>, Rejection> {
        let source = self.language.file_name();
        let explained =
            self.build(acc2cu(folder).args(["explain", "--format", "json", source]), file, Fault::Refused)?;
        let serial = self.serial(folder, file, count, &[])?;
        self.build(&translating(folder, source, self.is_optimised), file, Fault::Unbuilt)?;

        let mut stderr = String::new();
        let results = run_each(folder, "translated", count, &mut stderr);
        let loops = self.loops(file, count, &explained.stdout, &stderr);
        let outcome = |at: usize| {
            let wanted = serial[at].as_ref().map_err(|end| failure(Fault::Invalid, end))?;
            compare(&results[at], wanted).map(|()| loops[at].clone()).map_err(|among_others| {
                if count == 1 {
                    return among_others;
                }
                let Run { mut outputs, early_end, .. } = run(folder, "translated", at, at);
                let alone = compare(&outputs.pop().ok_or(early_end.unwrap_or_default()), wanted);
                alone.err().unwrap_or(Failure { fault: Fault::Disturbed, ..among_others })
            })
        };
        Ok((0..count).map(outcome).collect())
    }

    /// A loop ran in parallel if `explain` gives it threads, and no test at its launch said otherwise.
    fn loops(self, file: &File, count: usize, explanation: &str, stderr: &str) -> Vec<Loops> {
        let explanation: serde_json::Value = serde_json::from_str(explanation).expect("explain prints JSON");
        let list = |value: &serde_json::Value| value.as_array().cloned().unwrap_or_default();
        let in_order: Vec<&str> = stderr.lines().filter(|line| line.contains("runs in order")).collect();
        let mut loops = vec![Loops::default(); count];
        for one in list(&explanation["regions"]).iter().flat_map(|region| list(&region["loops"])) {
            let line = one["line"].as_u64().expect("a loop has a line");
            let Some(program) = file.program_at(line as usize) else { continue };
            let place = format!("{}:{line}:", self.language.file_name());
            let has_fallen_back = in_order.iter().any(|warning| warning.contains(&place));
            loops[program].all += 1;
            loops[program].parallel += usize::from(one["runs_on"] == "threads" && !has_fallen_back);
        }
        for kernel in list(&explanation["regions"]).iter().flat_map(|region| list(&region["kernels"])) {
            let line = kernel["line"].as_u64().expect("a kernel has a line");
            let Some(program) = file.program_at(line as usize) else { continue };
            let pattern = kernel["pattern"].as_str().expect("a kernel has a pattern");
            let parts = ["teams", "slices"].into_iter().filter(|part| kernel[format!("has_{part}")] == true);
            loops[program].kernels.push([pattern].into_iter().chain(parts).collect::<Vec<_>>().join("+"));
        }
        loops
    }
}
