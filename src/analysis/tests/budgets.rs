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
    // No two iterations meet, but only the solver can tell, and no two pairs of subscripts are alike.
    let body = repeated(250, |at| format!("flat[i * 100000000 + {}] = 1.0;", at * at * at));
    let found = verdict(&format!("for i = 0 < n {{ {body} s = flat[i * 100000000 + 2]; }}"));
    assert!(!found.is_parallel() && found.over_budget.len() == 1);
    assert!(verdict(&format!("for i = 0 < n independent {{ {body} s = flat[i * 100000000 + 2]; }}")).is_parallel());
}

#[test]
fn every_arm_of_a_long_chain_may_fill_a_private_array() {
    let fill = "for j = 0 < 8 { w[j] = 1.0; }";
    let chain = repeated(40, |at| format!("if flat[i] > {at}.0 {{ {fill} }} else {{ ")) + fill + &"}".repeat(40);
    assert_eq!(verdict(&format!("for i = 0 < n {{ {chain} a[i, 0] = w[3]; }}")).private_arrays.len(), 1);
}
