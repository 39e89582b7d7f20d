//! What the tests share: running acc2cu and the serial compilers.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Mutex;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The one that ACC2CU names, or else this build. Runs in `folder`, on the emulator unless ACC2CU_TARGET says otherwise.
pub fn acc2cu(folder: &Path) -> Command {
    let mut command = Command::new(std::env::var_os("ACC2CU").unwrap_or(env!("CARGO_BIN_EXE_acc2cu").into()));
    command.current_dir(folder).env("ACC2CU_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command.env("ACC2CU_TARGET", std::env::var_os("ACC2CU_TARGET").unwrap_or("emulator".into()));
    command
}

/// Builds `source` with its directives ignored.
pub fn serial_compiler(folder: &Path, source: &Path) -> Command {
    let is_c = source.extension().is_some_and(|suffix| suffix == "c");
    let (variable, usual) = if is_c { ("ACC2CU_CC", "gcc") } else { ("ACC2CU_FC", "gfortran") };
    let mut command = Command::new(std::env::var_os(variable).unwrap_or(usual.into()));
    command.current_dir(folder).args(["-w", "-ffp-contract=off", "-ffree-line-length-none"]).arg(source).arg("-lm");
    command
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let Output { status, stdout, stderr } = command.output().unwrap_or_else(|fault| panic!("{command:?}: {fault}"));
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { code: status.code(), stdout, stderr }
    }

    pub fn or_fault(self) -> Result<Ran, String> {
        if self.code == Some(0) { Ok(self) } else { Err(format!("exit code {:?}\n{}", self.code, self.stderr)) }
    }

    /// Whether `ACC_NOTIFY=1` logged a kernel of more than one thread.
    pub fn launched_in_parallel(&self) -> bool {
        self.stderr.lines().any(|line| line.starts_with("launch kernel") && !line.ends_with("grid=1 block=1"))
    }
}

#[track_caller]
pub fn succeeds(command: &mut Command) -> Ran {
    Ran::of(command).or_fault().unwrap_or_else(|fault| panic!("{command:?}: {fault}"))
}

pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir().expect("a temporary folder")
}

/// The sources in a folder of the repository, by name.
pub fn sources_in(folder: &str) -> Vec<PathBuf> {
    let entries =
        repository().join(folder).read_dir().expect("the folder exists").map(|entry| entry.expect("an entry").path());
    let is_source = |path: &PathBuf| {
        path.extension().is_some_and(|suffix| ["c", "f", "F", "f90", "F90", "cuf"].iter().any(|known| suffix == *known))
    };
    let mut sources: Vec<PathBuf> = entries.filter(is_source).collect();
    sources.sort();
    assert!(!sources.is_empty(), "{folder} has no sources");
    sources
}

/// `work` for each item, on all cores, in no particular order.
pub fn in_parallel<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(items.into_iter());
    let next = || queue.lock().expect("no worker panics with the lock").next();
    std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> =
            (0..cores).map(|_| scope.spawn(|| std::iter::from_fn(next).map(&work).collect::<Vec<_>>())).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker failed")).collect()
    })
}
