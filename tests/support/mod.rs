//! What the tests share: running acc2cu and the serial compilers.
#![allow(dead_code, reason = "each test binary uses a part")]

mod random;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{LazyLock, Mutex};

#[allow(unused_imports, reason = "each test binary uses a part")]
pub use random::Random;

/// Read when the tests run, so that their binaries can be carried to a machine with a GPU.
pub fn repository() -> &'static Path {
    static ROOT: LazyLock<PathBuf> =
        LazyLock::new(|| std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into()).into());
    &ROOT
}

/// The one that ACC2CU names, or else this build.
pub fn program() -> PathBuf {
    std::env::var_os("ACC2CU").unwrap_or(env!("CARGO_BIN_EXE_acc2cu").into()).into()
}

pub fn acc2cu(folder: &Path) -> Command {
    tool(program(), folder)
}

pub fn target() -> String {
    std::env::var("ACC2CU_TARGET").unwrap_or("emulator".into())
}

fn tool(name: impl AsRef<std::ffi::OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(name);
    command.current_dir(folder).env("ACC2CU_CACHE", repository().join("target/tmp/cache"));
    command.env("ACC2CU_TARGET", target());
    command
}

/// Runs as a user's shell would, with acc2cu on its path.
pub fn shell(folder: &Path, script: &str) -> Command {
    let mut command = tool("sh", folder);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = program().parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(&path));
    command.args(["-ec", script]).env("PATH", std::env::join_paths(folders).expect("a usable path"));
    // CI machines have few cores, and may run as root.
    let allowed = ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"];
    command.envs(allowed.map(|name| (name, "1"))).env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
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

/// Builds tests/programs/NAME.cu for that target, and gives the program's path.
pub fn cuda_program(name: &str, target: &str) -> PathBuf {
    let folder = repository().join("target/tmp").join(name);
    std::fs::create_dir_all(&folder).expect("a folder for the program");
    let mut input = repository().join(format!("tests/programs/{name}.cu"));
    if target == "emulator" {
        let flags = "-std=c++17 -O1 -x c++ -fsanitize=kernel-address --param=asan-instrumentation-with-call-threshold=0 \
                     --param=asan-stack=0 --param=asan-globals=0 -Iruntime -Iruntime/emulator -Iruntime/include -c";
        let object = folder.join("program.o");
        succeeds(
            Command::new("g++").current_dir(repository()).args(flags.split(' ')).arg(input).arg("-o").arg(&object),
        );
        input = object;
    }
    succeeds(acc2cu(&folder).args(["build", "--target", target, "-o", name]).arg(input));
    folder.join(name)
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

    /// Stops the command after so many seconds, and its exit code is then 124.
    pub fn within(seconds: u32, command: &Command) -> Ran {
        let mut limited = Command::new("timeout");
        limited.args(["--kill-after=5", &seconds.to_string()]).arg(command.get_program()).args(command.get_args());
        limited.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Ran::of(limited.current_dir(command.get_current_dir().unwrap_or(Path::new("."))))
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

pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| ["c", "f", "F", "f90", "F90", "cuf"].iter().any(|known| suffix == *known))
}

/// The sources in a folder of the repository, by name.
pub fn sources_in(folder: &str) -> Vec<PathBuf> {
    let entries =
        repository().join(folder).read_dir().expect("the folder exists").map(|entry| entry.expect("an entry").path());
    let mut sources: Vec<PathBuf> = entries.filter(|path| is_source(path)).collect();
    sources.sort();
    assert!(!sources.is_empty(), "{folder} has no sources");
    sources
}

/// The range that `variable` gives as FIRST..END, or else the `usual` one.
pub fn chosen_numbers(variable: &str, usual: Range<u64>) -> Vec<u64> {
    let Ok(range) = std::env::var(variable) else { return usual.collect() };
    let ends: Vec<u64> = range.split("..").map(|end| end.parse().expect("FIRST..END")).collect();
    (ends[0]..ends[1]).collect()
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

/// Prints 30, or the sum of as many squares as its argument says.
pub const SQUARES: &str = "#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\n  int n = argc > 1 ? atoi(argv[1]) : 4, sum = 0;\n\
                       #pragma acc kernels\n  for (int i = 1; i <= n; i++) sum += i * i;\n  printf(\"%d\\n\", sum);\n  return argc - 1;\n}\n";

pub fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = scratch();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    }
    folder
}

pub fn output_of(program: &Path) -> String {
    succeeds(&mut Command::new(program)).stdout.trim().to_owned()
}

#[track_caller]
pub fn assert_refused(command: &mut Command, wanted: &str) {
    let ran = Ran::of(command);
    assert!(ran.code == Some(1) && ran.stderr.contains(wanted), "{:?}: {}", ran.code, ran.stderr);
}
