//! What the analysis proves of flattened subscripts, and the tests that it asks for.

use super::machine::Program;
use crate::analysis::dependence::Nest;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::print::Printer;
use crate::ir::{Expr, Label, VarSet, visit};

const DECLARATIONS: &str = "host n: i32; host m: i32; host l: i32; host row: i32; host plane: i32; host p: i32;
    host q: i32; host a: f64[?]; host pivots: i32[?]; local i: i32; local j: i32; local k: i32; local t: i32;";

fn analysed(text: &str) -> (Program, Nest) {
    let program = Program::parse(format!("{DECLARATIONS} {text}"));
    let nest = Nest::of(&program.body[0], &program.vars, &[]);
    (program, nest)
}

fn shown(tests: &[Expr], program: &Program) -> String {
    let printer = Printer { vars: &program.vars, spelling: Default::default() };
    tests.iter().map(|test| printer.expr(test)).collect::<Vec<_>>().join(", ")
}

/// For each loop: the tests under which it is parallel, or how sure its dependence is.
fn verdicts(text: &str) -> Vec<String> {
    let (program, nest) = analysed(text);
    let outline = |verdict: Verdict| match verdict.obstacles.first() {
        None => shown(&verdict.assumptions, &program),
        Some(Obstacle::Array(found)) if found.is_certain => "certain".to_owned(),
        Some(_) => "possible".to_owned(),
    };
    let loops = visit::all(&program.body).into_iter().filter_map(|stmt| stmt.as_for());
    loops.map(|counted| outline(Verdict::of(counted, &nest, &VarSet::new(), &program.vars))).collect()
}

#[test]
fn rows_that_the_bounds_keep_apart_need_no_test() {
    let elimination = "for k = 0 < n { for i = k + 1 < n { for j = k + 1 < n {
        a[i * n + j] = a[i * n + k] * a[k * n + j]; } } }";
    assert_eq!(verdicts(elimination), ["certain", "", ""]);
    assert_eq!(verdicts("for j = 0 < n { a[p * n + j] = a[q * n + j]; }"), [""]);
    assert_eq!(verdicts("for j = 0 < n { a[p * n + j] = a[pivots[p] * n + j]; }"), [""]);
    let columns = "for j = 0 < n { for i = 0 < m { a[i * n + j] = a[(2 * i + 5) * n + j]; } }";
    assert_eq!(verdicts(columns)[0], "");
    let halo = "for k = 1 <= l { for j = 1 <= m { for i = 1 <= n {
        a[(k * (m + 2) + j) * (n + 2) + i] = a[(k * (m + 2) + j) * (n + 2) + n + 1] + a[(k * (m + 2)) * (n + 2) + i];
        } } }";
    assert_eq!(verdicts(halo), ["", "", ""]);
    assert_eq!(verdicts("for j = 0 < m { for i = 0 < n { a[j * n + i] = a[j * n + n - 1 - i]; } }"), ["", "certain"]);
}

#[test]
fn blocks_and_the_rows_of_a_triangle_lie_apart() {
    let butterfly = "for i = 0 < n step 2 * m { for j = i < i + m { a[j] = a[j + m]; a[j + m] = 0.0; } }";
    assert_eq!(verdicts(butterfly), ["", ""]);
    assert_eq!(verdicts("for i = 0 < n step m { for j = i < min(i + m, n) { a[j] = 1.0; } }"), ["", ""]);
    assert_eq!(verdicts("for i = 0 < n { for j = 0 <= i { a[i * (i + 1) / 2 + j] = 1.0; } }"), ["", ""]);
    assert_eq!(verdicts("for i = 0 < n { for j = i < n { a[i * (2 * n - i - 1) / 2 + j] = 1.0; } }"), ["", ""]);
    assert_eq!(verdicts("for i = 0 < n { for j = 0 <= i + 1 { a[i * (i + 1) / 2 + j] = 1.0; } }"), ["possible", ""]);
}

#[test]
fn a_stride_of_its_own_is_tested() {
    assert_eq!(verdicts("for j = 0 < m { for i = 0 < n { a[j * row + i] = 1.0; } }"), ["row >= n", ""]);
    assert_eq!(verdicts("for i = 0 < n { for j = 0 < m { a[j * 64 + i] = 1.0; } }"), ["n <= 64", ""]);
    assert_eq!(verdicts("for i = 0 < n { a[i * row] = 1.0; }"), ["row != 0"]);
    let trailing = "for j = 0 < n - 1 - p { for i = 0 < n - p { a[n * (p + 1 + j) + p + i] = a[n * p + p + i]; } }";
    assert_eq!(verdicts(trailing), ["p >= 0", "p >= 0"]);
    let box_of_rows = "for k = 0 < l { for j = 0 < m { for i = 0 < n { a[(k * plane + j) * row + i] = 1.0; } } }";
    assert_eq!(verdicts(box_of_rows), ["plane >= m, 2*row >= n, row >= n || plane >= m+1", "row >= n", ""]);
    assert_eq!(verdicts("for i = 0 < n { a[p * row + i] = a[(p - 1) * row + i]; }"), ["row >= n"]);
    let unrelated = "for k = 0 < l { for j = 0 < m { for i = 0 < n { a[k * plane + j * row + i] = 1.0; } } }";
    assert!(verdicts(unrelated)[0].contains("row >= n && plane+row >= m*row+n ||"), "{:?}", verdicts(unrelated));
}

#[test]
fn two_blocks_of_one_array_may_lie_wholly_apart() {
    let found = verdicts("for j = 0 < m { for i = 0 < n { a[p + j * n + i] = a[q + j * n + i]; } }");
    assert!(found[0].contains("p >= m*n+q"), "{found:?}");
}

#[test]
fn a_table_has_the_distances_of_its_neighbours() {
    let (program, nest) = analysed(
        "for j = 1 <= n { for i = n >= 1 step -1 {
            a[j * row + i] = a[(j - 1) * row + i - 1] + a[(j - 1) * row + i] + a[j * row + i + 1]; } }",
    );
    let loops: Vec<Label> = visit::all(&program.body).iter().filter_map(|stmt| stmt.label()).collect();
    let found = nest.distance_vectors(&loops, &VarSet::new(), &program.vars);
    let constants = found.vectors.iter().map(|it| it.distances.iter().filter_map(|it| it.constant()).collect());
    assert_eq!(constants.collect::<Vec<Vec<i64>>>(), [[1, -1], [1, 0], [0, 1]]);
    assert_eq!(shown(&found.assumptions, &program), "row >= n+1");
    let all = &nest.accesses.all;
    let offsets: Vec<_> = all.iter().filter_map(|to| nest.accesses.offset_in_iterations(&all[3], to, &loops)).collect();
    assert_eq!(offsets, [[-1, 1], [-1, 0], [0, -1], [0, 0]]);
}
