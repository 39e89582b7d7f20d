//! The steps of a program: compute constructs, and the host's code between them.

use super::scope::Site;
use super::types::span;
use super::{
    Branches, Generator, Grammar, arrays, both, conditions, data, fortran, loops, pointers, procedures, statements,
};

const STEPS: Grammar<(), String> = Grammar {
    name: "step",
    leaves: &[both(14, |g, _| Some(compute(g))), both(2, data::host_code), both(2, procedures::launching_call)],
    branches: Branches::Statements(&[
        both(6, data::region),
        both(4, data::unstructured),
        both(3, data::mistaken),
        both(3, pointers::attached),
        both(2, host_loop),
        both(1, host_branch),
    ]),
};

const CONSTRUCTS: Grammar<(), String> = Grammar {
    name: "construct",
    leaves: &[both(14, kernels), both(5, parallel_loop), both(1, parallel), both(1, serial)],
    branches: Branches::None,
};

const OUTERMOST: Grammar<(), String> = Grammar {
    name: "outermost",
    leaves: &[
        both(16, loops::any),
        both(2, |g, _| Some(statements::statement(g))),
        fortran(6, arrays::statement),
        fortran(1, |g, _| arrays::allocating(g)),
    ],
    branches: Branches::None,
};

pub fn steps(g: &mut Generator, most: usize) -> String {
    g.several(most, 35, |g| g.expand(&STEPS, &()))
}

pub fn compute(g: &mut Generator) -> String {
    g.expand(&CONSTRUCTS, &())
}

/// `make` is given a function for the clauses that suit the body.
fn on_device(
    g: &mut Generator,
    site: Site,
    make: impl FnOnce(&mut Generator, &data::Clauses) -> Option<String>,
) -> Option<String> {
    g.scoped(|g| {
        g.choices.depth().statements = 0;
        (g.scope.site, g.scope.may_cycle, g.scope.may_exit) = (site, false, false);
        let clauses = data::Clauses::choose(g);
        let text = make(g, &clauses)?;
        Some(if clauses.is_asynchronous { text + &g.directive("wait") } else { text })
    })
}

fn with_body(
    g: &mut Generator,
    name: &str,
    site: Site,
    mut part: impl FnMut(&mut Generator) -> String,
) -> Option<String> {
    on_device(g, site, |g, clauses| {
        let body = g.several(3, 25, &mut part);
        Some(g.construct(name, &clauses.suiting(&body), &body))
    })
}

fn kernels(g: &mut Generator, _: &()) -> Option<String> {
    with_body(g, "kernels", Site::Kernels, |g| g.expand(&OUTERMOST, &()))
}

fn serial(g: &mut Generator, _: &()) -> Option<String> {
    with_body(g, "serial", Site::Plain, |g| {
        if g.chance(50) { statements::statement(g) } else { loops::any(g, &()).unwrap_or_default() }
    })
}

fn levels(g: &mut Generator) -> &'static str {
    g.pick(&["", "", " gang", " gang vector"])
}

fn parallel(g: &mut Generator, _: &()) -> Option<String> {
    with_body(g, "parallel", Site::Parallel, |g| {
        loops::asserted(g, |g, _| format!("loop{}", levels(g))).unwrap_or_default()
    })
}

fn parallel_loop(g: &mut Generator, _: &()) -> Option<String> {
    on_device(g, Site::Parallel, |g, clauses| {
        loops::asserted(g, |g, body| format!("parallel loop{} {}", levels(g), clauses.suiting(body)))
    })
}

fn host_loop(g: &mut Generator, _: &()) -> Option<String> {
    (g.scope.executions <= 2).then_some(())?;
    loops::over(g, span(1, 2), |g, _| {
        // A jump would skip the end of a data region.
        (g.scope.may_cycle, g.scope.may_exit) = (false, false);
        steps(g, 2)
    })
}

fn host_branch(g: &mut Generator, _: &()) -> Option<String> {
    let condition = g.scoped(|g| {
        g.scope.hide_resident();
        conditions::condition(g)
    });
    let then = steps(g, 1);
    Some(g.branch(&condition, &then, ""))
}
