//! Ends an interrupted command with one message, and leaves nothing of it behind.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Long enough for the thread that takes a signal to start, and for a compiler to stop.
const MOMENT: Duration = Duration::from_millis(30);

pub struct Leftovers {
    pub children: Vec<u32>,
    pub folders: Vec<PathBuf>,
}

static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers { children: Vec::new(), folders: Vec::new() });

/// An interruption waits while this is held, and holds it from then on.
pub fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn watch() {
    // Without the handler a signal ends acc2cu all the same.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        let Some(number) = signals.forever().next() else { return };
        let leftovers = leftovers();
        for child in leftovers.children.iter().filter_map(|&id| Pid::from_raw(id.try_into().ok()?)) {
            _ = kill_process(child, if number == SIGINT { Signal::INT } else { Signal::TERM });
        }
        std::thread::sleep(MOMENT);
        leftovers.folders.iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
        super::tell("acc2cu: interrupted\n");
        _ = signal_hook::low_level::emulate_default_handler(number);
    });
}

/// Before a failure is reported: it may be only that of a compiler which the same signal has ended.
pub fn let_finish() {
    std::thread::sleep(MOMENT / 3);
    drop(leftovers());
}
