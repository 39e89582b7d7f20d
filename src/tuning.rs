//! The schedules that `acc2cu tune` has found for one source, and the text file that keeps them.

use std::path::{Path, PathBuf};

const HEADING: &str = "acc2cu tuning, version 1";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// In a block.
    pub threads: i64,
    /// For each thread.
    pub iterations: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub procedure: String,
    /// Of the nest's code, so that an entry survives edits elsewhere in the file.
    pub fingerprint: String,
    pub choice: Choice,
}

/// The file stands beside its source.
pub fn path_for(source: &Path) -> PathBuf {
    let mut name = source.as_os_str().to_owned();
    name.push(".tune");
    name.into()
}

pub fn write(entries: &[Entry]) -> String {
    let line = |Entry { procedure, fingerprint, choice }: &Entry| {
        format!("{procedure} {fingerprint} threads={} iterations={}\n", choice.threads, choice.iterations)
    };
    format!("{HEADING}\n{}", entries.iter().map(line).collect::<String>())
}

/// An `Err` says what is wrong with the text.
pub fn read(text: &[u8]) -> Result<Vec<Entry>, String> {
    let text = String::from_utf8_lossy(crate::source::without_byte_order_mark(text));
    let mut lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
    if lines.next().is_none_or(|(_, first)| first != HEADING) {
        return Err(format!("it does not start with `{HEADING}`"));
    }
    lines.map(|(number, line)| entry(line).ok_or(format!("line {number} is not an entry"))).collect()
}

fn entry(line: &str) -> Option<Entry> {
    let [procedure, fingerprint, threads, iterations] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let number =
        |word: &str, key, most| word.strip_prefix(key)?.parse().ok().filter(|value| (1..=most).contains(value));
    let choice =
        Choice { threads: number(threads, "threads=", 1024)?, iterations: number(iterations, "iterations=", 32)? };
    Some(Entry { procedure: procedure.to_owned(), fingerprint: fingerprint.to_owned(), choice })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read_however_it_was_saved() {
        let choice = Choice { threads: 128, iterations: 4 };
        let entries = vec![Entry { procedure: "main".to_owned(), fingerprint: "0a1b".to_owned(), choice }];
        let saved = b"\xef\xbb\xbfacc2cu tuning, version 1\r\n\r\nmain\t0a1b threads=128 iterations=4";
        assert_eq!(read(saved), Ok(entries.clone()));
        assert_eq!(read(write(&entries).as_bytes()), Ok(entries));
    }

    #[test]
    fn an_impossible_block_is_refused() {
        let fault = read(b"acc2cu tuning, version 1\nmain 0a1b threads=0 iterations=4\n");
        assert_eq!(fault, Err("line 2 is not an entry".to_owned()));
    }
}
