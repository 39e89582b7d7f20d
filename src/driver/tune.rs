//! `tune`: times schedules on the user's own run, and keeps the best one for each kernel.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::{Builder, ScopedJoinHandle};

use acc2cu::tuning::{self, Choice, Entry};
use indicatif::{ProgressBar, ProgressStyle};

use super::invocation::{Invocation, Target};
use super::{Result, Translated, build, output, print, process, warn};

const THREADS: [i64; 3] = [128, 256, 512];
const ITERATIONS: [i64; 4] = [1, 2, 4, 8];
/// A smaller gain is as likely to be noise.
const LEAST_GAIN: f64 = 1.03;
/// Another schedule sums in another order, which shows in single precision.
const TOLERANCE: f64 = 1e-4;
/// runtime/process/profile.cpp prints it.
const PROFILE_HEADING: &str = "\nAccelerator Kernel Timing data\n";

struct Run {
    words: Vec<String>,
    /// The microseconds of the kernels at each file and line.
    times: BTreeMap<(PathBuf, u32), f64>,
}

pub fn tune(mut invocation: Invocation) -> Result<()> {
    super::require_sources(&invocation)?;
    if invocation.only_compiles || invocation.output.is_some() {
        return Err("`tune` writes only FILE.tune beside each source, so it takes neither -c nor -o".into());
    }
    if invocation.options.is_plain {
        return Err("plain kernels are never tuned, so `tune` does not take --plain".into());
    }
    invocation.sources.iter().try_for_each(|source| require_replaceable(&tuning::path_for(source)))?;
    if invocation.target == Some(Target::Emulator) {
        warn("the emulator's times say nothing about a GPU");
    }
    (invocation.options.is_tuning, invocation.gpu.is_profiled) = (true, true);
    let sources = super::translate_all(&invocation)?;
    let choices: Vec<Choice> =
        THREADS.iter().flat_map(|&threads| ITERATIONS.map(|iterations| Choice { threads, iterations })).collect();
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}").expect("the template is well formed");
    let (progress, scratch) = (ProgressBar::new(choices.len() as u64 + 1).with_style(style), output::scratch_folder()?);

    progress.set_message("the usual schedules");
    let program = built(&invocation, None, scratch.path())?;
    let usual = [timed(&program, &invocation)?, timed(&program, &invocation)?];
    progress.set_message("building the others");
    let (programs, mut trials) = (all_built(&invocation, &choices, scratch.path())?, Vec::new());
    for (choice, program) in choices.into_iter().zip(programs) {
        progress.inc(1);
        progress.set_message(describe(choice));
        match timed(&program, &invocation) {
            Ok(run) if agrees(&run.words, [&usual[0].words, &usual[1].words]) => trials.push((choice, run)),
            _ => progress.suspend(|| {
                warn(&format!(
                    "with {} the program fails or prints something else, so that is not kept",
                    describe(choice)
                ))
            }),
        }
    }
    progress.finish_and_clear();
    sources.iter().try_for_each(|source| keep_best(source, &usual, &trials))
}

/// A file that holds anything but entries is the user's.
fn require_replaceable(path: &Path) -> Result<()> {
    match output::existing(path)?.filter(|text| !text.is_empty()).and_then(|text| tuning::read(&text).err()) {
        Some(fault) => Err(format!("{} would be overwritten, and {fault}; move it away", path.display()).into()),
        None => Ok(()),
    }
}

fn describe(Choice { threads, iterations }: Choice) -> String {
    format!("{threads} threads a block, {iterations} iterations a thread")
}

/// Side by side, and before any is timed. Builds that write to the user's own folders take turns.
fn all_built(invocation: &Invocation, choices: &[Choice], scratch: &Path) -> Result<Vec<PathBuf>> {
    let shares_files = invocation.module_folder.is_some() || invocation.gpu.keeps_source;
    let at_once = if shares_files { 1 } else { std::thread::available_parallelism().map_or(1, usize::from) };
    let one = |&choice: &Choice| {
        let folder = scratch.join(format!("{}x{}", choice.threads, choice.iterations));
        output::make_folder(&folder).and_then(|()| built(invocation, Some(choice), &folder))
    };
    let together = |some: &[Choice]| -> Vec<Result<PathBuf>> {
        std::thread::scope(|scope| {
            let start = |choice| Builder::new().stack_size(crate::STACK_BYTES).spawn_scoped(scope, move || one(choice));
            let finish = |started: std::io::Result<ScopedJoinHandle<_>>| {
                let thread = started.map_err(|fault| format!("cannot start a thread: {fault}"))?;
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            some.iter().map(start).collect::<Vec<_>>().into_iter().map(finish).collect()
        })
    };
    choices.chunks(at_once).flat_map(together).collect()
}

fn built(invocation: &Invocation, trial: Option<Choice>, folder: &Path) -> Result<PathBuf> {
    let (mut invocation, program) = (invocation.clone(), folder.join("program"));
    (invocation.options.trial, invocation.is_quiet, invocation.output) = (trial, true, Some(program.clone()));
    invocation.module_folder.get_or_insert(folder.to_owned());
    build(&invocation).map(|()| program)
}

fn timed(program: &Path, invocation: &Invocation) -> Result<Run> {
    let mut command = Command::new(program);
    command.args(&invocation.program_arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // A warning that rests on a time would make the runs print different things.
    let ran = process::finish(command.env("ACC2CU_SLOW_MS", "-1"))?;
    let (printed, errors) = (String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
    let (messages, profile) = errors.rsplit_once(PROFILE_HEADING).unwrap_or((&errors, ""));
    if !ran.status.success() {
        return Err(format!("the program ended with {}, so it cannot be tuned\n{messages}", ran.status).into());
    }
    let words = printed.split_whitespace().chain(messages.split_whitespace()).map(str::to_owned).collect();
    Ok(Run { words, times: kernel_times(profile) })
}

fn kernel_times(profile: &str) -> BTreeMap<(PathBuf, u32), f64> {
    let (mut times, mut file, mut kernel) = (BTreeMap::new(), "", None);
    for line in profile.lines() {
        if !line.starts_with(' ') {
            file = line;
        } else if let Some((number, rest)) = line.split_once(": kernel launched") {
            // Only a loop's usual kernel is tuned.
            kernel = number.trim().parse().ok().filter(|_| rest.ends_with(" times"));
        } else if let Some((_, rest)) = line.split_once("total=") {
            let total = rest.split(' ').next().and_then(|total| total.parse().ok());
            times.extend(kernel.take().zip(total).map(|(number, total)| ((PathBuf::from(file), number), total)));
        }
    }
    times
}

/// Words that differ between the two `usual` runs, such as times, do not count.
fn agrees(words: &[String], usual: [&[String]; 2]) -> bool {
    let number = |word: &str| {
        word.trim_matches(|letter: char| !letter.is_ascii_digit() && letter != '-' && letter != '.')
            .replace(['d', 'D'], "e")
            .parse::<f64>()
    };
    let is_near = |a: &str, b: &str| {
        number(a).ok().zip(number(b).ok()).is_some_and(|(a, b)| (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()))
    };
    let mut triples = words.iter().zip(usual[0]).zip(usual[1]);
    words.len() == usual[0].len()
        && triples.all(|((word, first), second)| word == first || first != second || is_near(word, first))
}

fn keep_best(source: &Translated, usual: &[Run; 2], trials: &[(Choice, Run)]) -> Result<()> {
    let Some(translation) = &source.outcome.translation else { return Ok(()) };
    let (mut entries, mut report) = (Vec::new(), String::new());
    for (site, plan) in translation.unit.sites.iter().zip(&translation.plans) {
        for kernel in &plan.kernels {
            let key = (source.outcome.sources.path(site.span.file).to_owned(), kernel.span.line);
            let before = usual.iter().filter_map(|run| run.times.get(&key).copied()).reduce(f64::min);
            let Some((fingerprint, before)) = kernel.fingerprint.clone().zip(before) else { continue };
            let best = trials
                .iter()
                .filter_map(|(choice, run)| Some((*choice, *run.times.get(&key)?)))
                .min_by(|a, b| a.1.total_cmp(&b.1));
            report += &format!("{}:{}: {before:.0} us", key.0.display(), key.1);
            report += &match best.filter(|(_, after)| after * LEAST_GAIN < before) {
                Some((choice, after)) => {
                    entries.push(Entry { procedure: site.procedure.clone(), fingerprint, choice });
                    format!(" -> {after:.0} us, {:.2} times as fast with {}\n", before / after, describe(choice))
                }
                None => "; the usual schedule stays\n".to_owned(),
            };
        }
    }
    let path = tuning::path_for(source.path);
    if !entries.is_empty() || path.exists() {
        output::write(&path, tuning::write(&entries).as_bytes())?;
        report += &format!("Wrote {}\n", path.display());
    }
    print(&report)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_rounding_may_differ_but_not_results() {
        let words = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let (first, second) = (words("sum=10.000001 in 0.51 s"), words("sum=10.000001 in 0.53 s"));
        assert!(agrees(&words("sum=10.000002 in 0.2 s"), [&first, &second]));
        assert!(!agrees(&words("sum=10.1 in 0.51 s"), [&first, &second]));
    }
}
