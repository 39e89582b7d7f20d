//! Runs the commands of docs/tutorial.md, and looks for the output that it shows.

mod support;

use support::{Ran, folder_with, repository, shell};

#[test]
fn the_commands_print_what_the_tutorial_shows() {
    let read = |name: &str| std::fs::read_to_string(repository().join("docs").join(name)).unwrap();
    let (page, folder) = (read("tutorial.md"), folder_with(&[("plate.c", &read("tutorial/plate.c"))]));
    let blocks: Vec<&str> = page.split("```").filter_map(|block| block.strip_prefix("console")).collect();
    assert!(blocks.len() > 5);
    for block in blocks {
        let has_timings = block.starts_with(" timings");
        for step in block.split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            // As the page tells those without a GPU to do.
            let command = command.split(" -- ").next().unwrap();
            let ran = Ran::of(&mut shell(folder.path(), &format!("exec 2>&1; {command}")));
            let mut printed = ran.stdout.lines();
            let is_as_shown = has_timings || shown.lines().all(|line| printed.any(|found| found == line));
            assert!(is_as_shown && (ran.code == Some(0)) != shown.contains("error"), "{command}\n{}", ran.stdout);
        }
    }
}
