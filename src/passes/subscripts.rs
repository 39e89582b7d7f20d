//! Spells subscripts without the scalars that only name a part of them: after `at = i * n + k`, `a[at]` becomes
//! `a[i * n + k]`.
//!
//! Needs nothing. Afterwards such a subscript can be computed away from its statement, as staging a read demands.

use crate::analysis::closed_forms::ClosedForms;
use crate::ir::{ExprKind, Stmt, StmtKind, visit};

pub fn spell_out(stmts: &mut [Stmt]) {
    let (forms, mut statement) = (ClosedForms::of(stmts), 0);
    visit::walk_mut(stmts, &mut |stmt| {
        if let StmtKind::Assign(place, _) = &mut stmt.kind {
            place.subscripts.iter_mut().for_each(|subscript| *subscript = forms.spelled(subscript, statement));
        }
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| matches!(part.kind, ExprKind::Load(..)).then(|| forms.spelled(part, statement)));
        }
        statement += 1;
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::text;

    fn assert_spelled(before: &str, after: &str) {
        let declarations = "host a: f64[99]; host n: i32; local i: i32; local row: i32; local at: i32;";
        let [(mut found, vars), (wanted, _)] =
            [before, after].map(|body| text::parse(&format!("{declarations} {body}")));
        spell_out(&mut found);
        assert_eq!(text::print(&found, &vars), text::print(&wanted, &vars));
    }

    #[test]
    fn scalars_of_outer_and_inner_lists_are_put_in() {
        assert_spelled(
            "row = n * 3; for i = 0 < n { at = row + i; a[at] = a[at + 1]; }",
            "row = n * 3; for i = 0 < n { at = row + i; a[n * 3 + i] = a[n * 3 + i + 1]; }",
        );
    }

    #[test]
    fn each_list_has_its_own_form_of_a_scalar() {
        assert_spelled(
            "for i = 0 < n { at = i + 1; a[at] = 0.0; } a[at] = 1.0; for i = 0 < n { at = i * 2; a[at] = 2.0; }",
            "for i = 0 < n { at = i + 1; a[i + 1] = 0.0; } a[at] = 1.0; for i = 0 < n { at = i * 2; a[i * 2] = 2.0; }",
        );
    }

    #[test]
    fn a_scalar_stays_if_it_or_what_it_reads_changes() {
        for body in ["at = n; a[at] = a[0]; at = 1;", "at = row; row = 2; a[at] = a[0];"] {
            assert_spelled(body, body);
        }
    }
}
