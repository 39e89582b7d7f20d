//! What the analysis proves of calls and pointers, and not merely what it gets right.

use super::machine::{Cell, Machine, Program};
use crate::analysis::dependence::Nest;
use crate::analysis::summary;
use crate::analysis::verdict::Verdict;
use crate::ir::{ProcedureId, VarSet};

const DECLARATIONS: &str = "host n: i32; host m: i32; host a: f64[n, m]; host flat: f64[?]; host held: f64[n] target;
    host p: *f64; host rows: *f64[n]; pointee heap: f64[?, ?]; local w: f64[8]; local i: i32; local j: i32; local s: f64;
    param x: f64[?]; proc reads(read x) {} proc updates(update x) {} proc overwrites(overwrite x) {}";

pub fn verdict(text: &str) -> Verdict {
    let Program { body, vars, .. } = Program::parse(format!("{DECLARATIONS} {text}"));
    Verdict::of(body[0].as_for().unwrap(), &Nest::of(&body[0], &vars, &[]), &VarSet::new(), &vars)
}

fn is_parallel(body: &str) -> bool {
    verdict(&format!("for i = 0 < n {{ {body} }}")).is_parallel()
}

#[test]
fn a_call_touches_what_its_axes_reach() {
    assert!(is_parallel("call updates(update a[i, #0]);"));
    assert!(!is_parallel("call updates(update a[#0, i]); a[0, 0] = 1.0;"));
    assert!(is_parallel("call updates(update flat[i * 4 + #0(0L, 3L)]);"));
    assert!(!is_parallel("call updates(update flat[i * 4 + #0(0L, 4L)]);"));
    assert!(!is_parallel("call updates(update flat[i * 4 + #0]);"));
}

#[test]
fn only_a_sure_write_makes_an_array_private() {
    assert!(is_parallel("call overwrites(overwrite w[#0(0L, 7L)]); call reads(read w[#0]);"));
    assert!(!is_parallel("call overwrites(overwrite w[#0(0L, 6L)]); call reads(read w[#0]);"));
    assert!(!is_parallel("call updates(update w[#0(0L, 7L)]); flat[i] = w[0];"));
}

#[test]
fn a_scalar_that_a_call_updates_is_no_reduction() {
    let text = "param y: f64; proc changes(update y) {} for i = 0 < n { s = s + flat[i]; call changes(update s); }";
    assert!(!verdict(text).is_parallel());
}

#[test]
fn different_pointers_may_meet_unless_the_loop_is_asserted() {
    assert!(is_parallel("heap[p, i] = heap[p, i] * flat[i];"));
    for body in ["heap[rows[i], 0] = 1.0;", "heap[p, i] = heap[rows[0], i];", "held[i] = heap[p, i];"] {
        assert!(!is_parallel(body), "{body}");
        assert!(verdict(&format!("for i = 0 < n independent {{ {body} }}")).is_parallel(), "{body}");
    }
    assert!(!verdict("for i = 0 < n independent { heap[p, i + 1] = heap[p, i]; }").is_parallel());
}

#[test]
fn a_footprint_is_in_terms_of_the_parameters_on_entry() {
    let footprint = |body: &str| {
        let text = format!(
            "param x: f64[?]; param n: i32; param k: i32[?]; local i: i32; proc f(update x, n, read k) {{ {body} }}"
        );
        let program = Program::parse(text);
        let found =
            summary::footprints(&program.vars[ProcedureId(0)], &program.vars).remove(&program.var("x")).unwrap();
        let mut on_entry = Machine::new(&program, 0);
        on_entry.memory.insert(Cell::scalar(program.var("n")), 10);
        (found.axes[0].operands().into_iter().map(|end| on_entry.value(end)).collect::<Vec<_>>(), found.is_overwritten)
    };
    assert_eq!(footprint("n = n - 1; for i = 0 < n { x[i + 2] = 0.0; }"), (vec![2, 10], true));
    assert_eq!(footprint("for i = 1 < n { x[i] = x[i - 1]; }"), (vec![0, 9], false));
    assert_eq!(footprint("for i = 0 < n step 2 { x[i] = 0.0; }"), (vec![0, 8], false));
    assert_eq!(footprint("x[k[0]] = 0.0;"), (vec![], false));
}
