//! Gives the index of an array statement's loop a letter that no loop around it has, and no variable of the user's.
//!
//! Needs nothing, and changes only names. Without it, `matmul` would run over `j`, `i` and a second `i`.

use std::collections::BTreeSet;

use crate::ir::{Stmt, VarSet, Vars, visit};

const LETTERS: [&str; 10] = ["i", "j", "k", "l", "m", "p", "q", "r", "s", "t"];

pub fn rename(body: &[Stmt], vars: &mut Vars) {
    vars.procedures.clone().iter().for_each(|procedure| in_function(&procedure.body, vars));
    in_function(body, vars);
}

fn in_function(body: &[Stmt], vars: &mut Vars) {
    let loops = visit::all(body).into_iter().filter_map(Stmt::as_for);
    let implied: VarSet = loops.filter(|it| it.hints.implied).map(|it| it.index).collect();
    let users = (&visit::mentions(body) - &implied).into_iter().map(|var| vars[var].name.clone());
    let taken = users.filter(|name| LETTERS.contains(&name.as_str())).collect();
    in_list(body, &taken, vars);
}

fn in_list(stmts: &[Stmt], taken: &BTreeSet<String>, vars: &mut Vars) {
    for stmt in stmts {
        let mut taken = taken.clone();
        if let Some(counted) = stmt.as_for().filter(|it| it.hints.implied && vars[it.index].host().is_none()) {
            let (index, free) = (counted.index, LETTERS.iter().find(|&&it| !taken.contains(it)));
            if let Some(&free) = free.filter(|_| taken.contains(&vars[index].name)) {
                // Tuning files know a nest by the names that messages give.
                let as_lowered = vars.add(vars[index].clone());
                vars.stands_for.entry(index).or_insert(as_lowered);
                vars[index].name = free.to_owned();
            }
            taken.extend(LETTERS.contains(&vars[index].name.as_str()).then(|| vars[index].name.clone()));
        }
        stmt.bodies().into_iter().for_each(|body| in_list(body, &taken, vars));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Expr, For, Type};
    use crate::source::Span;

    #[test]
    fn an_inner_loop_takes_a_free_letter_and_messages_keep_the_old_one() {
        let mut vars = Vars::default();
        let [outer, inner, users] = ["i", "i", "j"].map(|name| vars.local(name, Type::LONG));
        let mut body = vec![Stmt::set(Span::default(), users, vars.read(inner), &vars)];
        for index in [inner, outer] {
            let mut counted = For::counting(vars.label(), index, Expr::long(1), Expr::long(9), body);
            counted.hints.implied = true;
            body = vec![Stmt::counted(Span::default(), counted)];
        }
        rename(&body, &mut vars);
        assert_eq!([outer, inner, users].map(|var| vars[var].name.as_str()), ["i", "k", "j"]);
        assert_eq!(vars[vars.stands_for[&inner]].name, "i");
    }
}
