//! What is chosen for small nests, as an outline of the tree of steps.

use super::*;
use crate::ir::text;
use crate::schedule::patterns::{Candidate, Decomposition};

const VARIABLES: &str =
    "host n: i32; host m: i32; host w: f64[n, m]; host total: f64; host a: f64[n]; host b: f64[n]; host c: f64[n];
    host p: f64[n] pointer; host q: f64[n] pointer; host x: f64[n, n]; host y: f64[n, n]; host z: f64[n, n];
    local i: i32; local j: i32; local k: i32; local s: f64;";

fn outline(steps: &[&Step]) -> String {
    let candidate = |Candidate { decomposition, slices, .. }: &Candidate| {
        let name = match decomposition {
            Decomposition::Map(_) => "map",
            Decomposition::Teams(_) => "teams",
            Decomposition::Tiles(_) => "tiles",
        };
        if slices.is_some() { format!("sliced-{name}") } else { name.to_owned() }
    };
    let step = |step: &&Step| match step {
        Step::Host(_) => "host".to_owned(),
        Step::Control(_) => format!("control({})", outline(&step.children())),
        Step::Tested { passed, failed, .. } => {
            format!("tested({} else {})", outline(&Vec::from_iter(passed)), outline(&[failed]))
        }
        Step::Transformed { .. } => outline(&step.children()),
        Step::BySizes(_) => step.children().iter().map(|&it| outline(&[it])).collect::<Vec<_>>().join("|"),
        Step::InOrder(_) => "in-order".to_owned(),
        Step::Scan(_) => "scan".to_owned(),
        Step::Wavefront(_) => "wavefront".to_owned(),
        Step::Parallel(parallel) => {
            let rows = parallel.other_steps().map(|_| "rows".to_owned());
            parallel.candidates().map(candidate).chain(rows).collect::<Vec<_>>().join("|")
        }
    };
    steps.iter().map(step).collect::<Vec<_>>().join(" ")
}

/// The usual schedule and the plain one. All of the host's variables are live afterwards.
fn chosen(source: &str) -> [String; 2] {
    [false, true].map(|is_plain| {
        let (body, mut vars) = text::parse(&format!("{VARIABLES} {source}"));
        let live = Live::new(vars.ids().filter(|&var| vars[var].host().is_some()).collect());
        let (spelling, tuned, structs) = Default::default();
        let settings = Settings {
            construct: Construct::Kernels,
            procedure: "f",
            spelling,
            tuned,
            card: Card::of(None),
            structs: &structs,
            is_plain,
            may_fuse: false,
        };
        outline(&Vec::from_iter(&steps(&body, &live, settings, &Arena::new(), &mut vars)))
    })
}

#[test]
fn each_pattern_is_chosen_for_its_nest() {
    assert_eq!(chosen("for i = 0 < n { a[i] = b[i]; }"), ["map", "map"]);
    assert_eq!(chosen("for i = 0 < n { total = total + a[i]; b[i] = total; }"), ["scan", "scan"]);
    assert_eq!(chosen("for i = 1 < n { a[i] = a[i - 1] * a[i - 1]; }"), ["in-order", "in-order"]);
    assert_eq!(chosen("for i = 0 < n { for j = 0 < n { x[i, j] = y[j, i]; } }"), ["tiles", "map"]);
    let rows = "for i = 0 < n { s = 0.0; for j = 0 < n { s = s + x[i, j]; } a[i] = s; }";
    assert_eq!(chosen(rows), ["teams", "map"]);
}

#[test]
fn other_versions_exist_only_for_lengths_that_can_occur() {
    let sums = |rows, length| {
        let nest = format!("for i = 0 < {rows} {{ s = 0.0; for j = 0 < {length} {{ s = s + w[i, j]; }} a[i] = s; }}");
        chosen(&nest)[0].clone()
    };
    assert_eq!(sums("n", "m"), "teams|sliced-teams");
    assert_eq!(sums("3", "4000000"), "sliced-teams");
    assert_eq!(sums("2000", "4000"), "teams");
    assert_eq!(sums("n", "3"), "map");
}

#[test]
fn a_wavefront_is_weighed_against_its_rows_and_against_one_thread() {
    let table = |rows, columns| {
        let body = "s = s + w[i - 1, j]; w[i, j] = s;";
        chosen(&format!("for i = 1 < {rows} {{ s = 0.0; for j = 0 < {columns} {{ {body} }} }}"))
    };
    assert_eq!(
        table("n", "m"),
        ["tested(wavefront else in-order)|control(host scan)", "tested(wavefront else in-order)"]
    );
    assert_eq!(table("2000", "2000")[0], "wavefront");
    assert_eq!(table("20", "2000000")[0], "control(host scan)");
    let sweep = |columns| {
        chosen(&format!("for i = 1 < 8 {{ for j = 1 < {columns} {{ w[i, j] = w[i - 1, j] / w[i, j - 1]; }} }}"))
    };
    assert_eq!([&sweep("100000")[0], &sweep("10")[0]], ["wavefront", "in-order"]);
}

#[test]
fn updates_of_both_partners_turn_atomic_only_for_many_rows() {
    let pairs = |count| {
        let body = "s = b[i] * b[j]; a[i] = a[i] + s; a[j] = a[j] - s;";
        chosen(&format!("for i = 0 < {count} {{ for j = i + 1 < {count} {{ {body} }} }}"))[0].starts_with("control")
    };
    assert!(pairs(100) && !pairs(5000));
}

#[test]
fn a_sum_goes_into_a_scalar_only_if_threads_can_then_share_it() {
    let product = "for i = 0 < n { for j = 0 < n { for k = 0 < n { z[i, j] = z[i, j] + x[i, k] * y[k, j]; } } }";
    assert_eq!(chosen(product), ["tiles", "map"]);
}

#[test]
fn a_recurrence_is_split_from_independent_work() {
    let mixed = "for i = 1 < n { a[i] = a[i - 1] * a[i - 1]; b[i] = c[i]; }";
    assert_eq!(chosen(mixed), ["in-order map", "in-order map"]);
}

#[test]
fn fused_nests_have_one_test_and_one_fallback() {
    let both = "for i = 0 < n { p[i] = q[i]; } for i = 0 < n { q[i] = p[i] * 2.0; }";
    let one = "tested(map else in-order)";
    assert_eq!(chosen(both), [one.to_owned(), format!("{one} {one}")]);
}

#[test]
fn the_launcher_runs_only_what_is_around_parallel_loops() {
    let steps = "s = 2.0; for k = 0 < n { for i = 0 < n { b[i] = a[i] * s; } a[0] = b[1]; a[1] = b[0]; }";
    assert_eq!(chosen(steps)[0], "host control(map in-order)");
}

#[test]
fn a_call_that_stays_never_runs_in_the_launcher() {
    let call = "param v: f64; proc twice(update v) { v = v * 2.0; } call twice(update total);";
    assert_eq!(chosen(&format!("{call} for i = 0 < n {{ a[i] = total; }}"))[0], "in-order map");
}
