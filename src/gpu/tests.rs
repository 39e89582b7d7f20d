//! Lowers procedures that are written as IR text, and looks at their outlines.

use super::code::{Initial, Stmt};
use super::procedure::Procedure;
use super::storage::Storage;
use crate::ir::{ProcedureId, Vars, text};
use crate::schedule::Plan;

/// Of `proc f(n) -> r { body }`.
fn outline(body: &str) -> String {
    let declarations = "param n: i32; local r: i32; local i: i32; local j: i32; local t: i32; local t'2: i32;";
    let plan = Plan { vars: text::parse(&format!("{declarations} proc f(n) -> r {{ {body} }}")).1, ..Plan::default() };
    of_list(&Procedure::new(ProcedureId(0), &Storage::on_device(&plan)).body, &plan.vars)
}

fn of_list(stmts: &[Stmt], vars: &Vars) -> String {
    let of_one = |stmt: &Stmt| match stmt {
        Stmt::Let { var, initial: Initial::Zero, .. } => format!("zero {}", vars[*var].name),
        Stmt::Let { var, is_const, .. } => format!("{} {}", if *is_const { "const" } else { "let" }, vars[*var].name),
        Stmt::Alias { var, .. } => format!("reuse {}", vars[*var].name),
        Stmt::Assign(place, _) => format!("set {}", vars[place.var].name),
        Stmt::If(_, then, otherwise) if otherwise.is_empty() => format!("if({})", of_list(then, vars)),
        Stmt::For(counted) => format!("for({})", of_list(&counted.body, vars)),
        Stmt::Break | Stmt::Continue => format!("{stmt:?}").to_lowercase(),
        Stmt::Return(_) => "return".to_owned(),
        Stmt::Goto(_) => "goto".to_owned(),
        Stmt::Label(_) => "label".to_owned(),
        other => panic!("unexpected {other:?}"),
    };
    stmts.iter().map(of_one).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_jump_to_the_end_returns_its_value() {
    let body = "L1: block { L2: for i = 0 < n step 1 { if i > 3 { r = i; leave L1; } } r = -1; }";
    assert_eq!(outline(body), "for(if(return)), return");
}

#[test]
fn leaving_an_iteration_from_its_last_loop_is_a_break() {
    let inner = "L3: for j = 0 < n step 1 { if j > i { leave L2; } r = r + j; }";
    let outer = |rest: &str| outline(&format!("r = 0; L1: for i = 0 < n step 1 {{ L2: block {{ {inner} {rest} }} }}"));
    assert_eq!(outer(""), "let r, for(for(if(break), set r)), return");
    assert_eq!(outer("r = r * 2;"), "let r, for(for(if(goto), set r), set r, label), return");
}

#[test]
fn a_scalar_is_declared_in_the_loop_unless_it_carries_a_value() {
    let around = |body: &str| outline(&format!("r = 0; L1: for i = 0 < n step 1 {{ {body} }}"));
    assert_eq!(around("t = i; r = r + t;"), "let r, for(const t, set r), return");
    assert_eq!(around("r = r + t; t = i;"), "let r, zero t, for(set r, set t), return");
}

#[test]
fn what_nothing_reads_goes() {
    assert_eq!(outline("t = n; j = t; if j > 0 { i = 1; } n = 2; r = 3;"), "return");
}

#[test]
fn a_second_variable_of_a_name_shares_the_first_only_if_that_is_safe() {
    assert_eq!(outline("t = n + 1; j = t; t'2 = n + 2; r = j + t'2;"), "let t, const j, reuse t, set t, return");
    assert_eq!(outline("t = n + 1; t'2 = n + 1; r = t * t'2;"), "const t, reuse t, return");
    assert_eq!(outline("t = n + 1; t'2 = n + 2; r = t * t'2;"), "const t, const t, return");
}

#[test]
fn branches_return_what_they_would_hold_for_the_result() {
    assert_eq!(outline("if n > 0 { t = 1; } else { t = n; } r = t;"), "if(return), return");
}
