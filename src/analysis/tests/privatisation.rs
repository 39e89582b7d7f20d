//! What can be private, against the values that iterations really pass to each other.

use std::collections::{HashMap, HashSet};

use super::calls::verdict;
use super::elements::by_iteration;
use super::machine::{Event, Program};
use super::programs::{self, Style};
use super::seeds;
use crate::analysis::accesses::Accesses;
use crate::analysis::aliases::Overlaps;
use crate::analysis::privatisation::{self, Start};
use crate::ir::visit;

#[test]
fn a_copy_that_starts_as_it_should_holds_all_that_an_iteration_reads() {
    let mut counts = HashMap::new();
    for mut random in seeds(300) {
        let program = Program::parse(programs::nest(&mut random, Style::Parts));
        let accesses =
            Accesses::with_scalars(&program.body, [program.var("t")].into(), Overlaps::Tested, &program.vars);
        let runs = [(); 4].map(|()| program.start(&mut random).watching(program.var("t")).run());
        for label in visit::all(&program.body).into_iter().filter_map(|stmt| Some(stmt.as_for()?.label)) {
            for name in ["t", "w"] {
                let var = program.var(name);
                let has = |is_write| accesses.to(var, Some(label)).any(|access| access.is_write == is_write);
                let Some(start) = privatisation::start(&accesses, var, label).filter(|_| has(true) && has(false))
                else {
                    continue;
                };
                *counts.entry((name, start == Start::Undefined)).or_insert(0) += 1;
                for events in &runs {
                    let iterations: Vec<_> = by_iteration(events, Some(label)).collect();
                    let outside = |events: &[Event]| {
                        events[0].iterations.iter().take_while(|it| it.label != label).copied().collect::<Vec<_>>()
                    };
                    for of_one_run in iterations.chunk_by(|a, b| outside(a) == outside(b)) {
                        let stores = of_one_run.iter().copied().flatten().filter(|event| event.is_write);
                        let by_any: HashSet<_> = stores.map(|event| &event.cell).collect();
                        for events in of_one_run {
                            let mut own = HashSet::new();
                            for event in events.iter().filter(|event| event.array == var) {
                                own.extend(event.is_write.then_some(&event.cell));
                                let is_original = start == Start::Original && !by_any.contains(&event.cell);
                                assert!(own.contains(&event.cell) || is_original, "{event:?} in\n{}", program.text);
                            }
                        }
                    }
                }
            }
        }
    }
    assert!(counts.len() == 4 && counts.values().all(|&count| count > 0), "{counts:?}");
}

fn is_parallel(body: &str) -> bool {
    verdict(&format!("local k: i32; local wet: bool; local v: f64[?]; for i = 0 < n {{ {body} }}")).is_parallel()
}

#[test]
fn a_scalar_is_private_under_conditions_that_agree() {
    for body in [
        "if a[i, 0] > 0.0 { s = 1.0; } flat[i] = 0.0; if a[i, 0] > 0.0 { a[i, 0] = s; }",
        "wet = 0; if a[i, 0] > 0.0 { s = 1.0; wet = 1; } if wet { flat[i] = s; }",
        "for j = 0 < m { if j > 0 { a[i, j] = s; } s = a[i, j] * 2.0; }",
        "for j = 0 < m { s = a[i, j]; } if m > 2 { flat[i] = s; }",
        "if m == 1 { s = flat[i]; } else { if m == 2 { s = 0.0; } } flat[i] = s;",
    ] {
        assert!(is_parallel(body), "{body}");
    }
    for body in [
        "if a[i, 0] > 0.0 { s = 1.0; } a[i, 0] = 1.0; if a[i, 0] > 0.0 { flat[i] = s; }",
        "if a[i, 0] > 0.0 { s = 1.0; } if a[i, 0] <= 0.0 { s = 2.0; } flat[i] = s;",
        "for j = 0 < m { if j > 0 || i > 0 { a[i, j] = s; } s = a[i, j] * 2.0; }",
    ] {
        assert!(!is_parallel(body), "{body}");
    }
}

#[test]
fn an_array_is_private_if_its_parts_hold_what_is_read() {
    for body in [
        "for j = 0 < m { v[2 * j] = 1.0; v[2 * j + 1] = 2.0; } for j = 0 < 2 * m { a[i, j] = v[j]; }",
        "for j = 0 < m step 2 { v[j] = 1.0; } for j = 1 < m step 2 { v[j] = 2.0; } for j = 0 < m { a[i, j] = v[j]; }",
        "for j = 0 < 9 { for k = 0 < 5 { v[j * m + k] = 1.0; } } for k = 1 < 9 { a[i, k] = v[(k - 1) * m + 4]; }",
        "k = 0; for j = 0 < m { if a[i, j] > 0.0 { w[k] = a[i, j]; k = k + 1; } } for j = 0 < k { a[i, j] = w[j]; }",
        "if a[i, 0] > 0.0 { for j = 0 < m { v[j] = 1.0; } } for j = 0 < m { if a[i, 0] > 0.0 { flat[i] = v[j]; } }",
    ] {
        assert!(is_parallel(body), "{body}");
    }
    for body in [
        "for j = 0 < m { v[3 * j] = 1.0; v[3 * j + 1] = 2.0; } for j = 0 < 2 * m { a[i, j] = v[j]; }",
        "k = 0; for j = 0 < m { if a[i, j] > 0.0 { w[k] = a[i, j]; k = k + 1; } } for j = 0 <= k { a[i, j] = w[j]; }",
    ] {
        assert!(!is_parallel(body), "{body}");
    }
}
