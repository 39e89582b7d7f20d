//! Big loops: those that the analysis settles within its budget, and what it answers for the others.

use super::calls::verdict;

fn repeated(count: usize, statement: impl Fn(usize) -> String) -> String {
    (0..count).map(statement).collect()
}

#[test]
fn alike_accesses_cost_one_test() {
    let body = repeated(600, |at| format!("if flat[i + {at}] > 0.0 {{ a[i, {}] = a[i, {at}] + 1.0; }}", at % 7));
    let found = verdict(&format!("for i = 0 < n {{ {body} }}"));
    assert!(found.is_parallel() && found.over_budget.is_empty());
}

#[test]
fn a_search_that_runs_out_is_an_obstacle_that_an_assertion_overrides() {
    // A launcher could test each pair, but the pairs are many and hardly any two are alike.
    let body = repeated(250, |at| format!("flat[i + m * {}] = flat[i] + 1.0;", at * at * at));
    let found = verdict(&format!("for i = 0 < n {{ {body} }}"));
    assert!(!found.is_parallel() && found.over_budget.len() == 1);
    assert!(verdict(&format!("for i = 0 < n independent {{ {body} }}")).is_parallel());
}

#[test]
fn the_fields_of_a_long_record_are_never_paired() {
    let body = repeated(2000, |at| format!("flat[i * 2000 + {at}] = flat[i * 2000 + {}];", at / 2));
    assert!(verdict(&format!("for i = 0 < n {{ {body} }}")).is_parallel());
    assert!(!verdict(&format!("for i = 0 < n {{ {body} flat[i * 2000 + 2007] = flat[i * 2000]; }}")).is_parallel());
}

#[test]
fn every_arm_of_a_long_chain_may_fill_a_private_array() {
    let fill = "for j = 0 < 8 { w[j] = 1.0; }";
    let chain = repeated(40, |at| format!("if flat[i] > {at}.0 {{ {fill} }} else {{ ")) + fill + &"}".repeat(40);
    assert_eq!(verdict(&format!("for i = 0 < n {{ {chain} a[i, 0] = w[3]; }}")).private_arrays.len(), 1);
}
