//! Tells whether the host's code inside a data construct can change any array.

use crate::front::c::resolve::program::Program;
use crate::front::c::syntax::{bare, name};
use crate::front::directive::Kind as DirectiveKind;
use crate::front::syntax::c::{Field, Kind, Node};

/// What programs call around a region, to time it and to tell of it.
const HARMLESS_FUNCTIONS: [&str; 11] = [
    "MPI_Wtime",
    "acc_wait_all",
    "clock",
    "clock_gettime",
    "fflush",
    "fprintf",
    "gettimeofday",
    "omp_get_wtime",
    "printf",
    "puts",
    "time",
];
const MOST_CALL_DEPTH: usize = 3;

pub fn changes_no_array(code: &Node, program: &Program) -> bool {
    is_harmless(code, program, 0)
}

fn is_harmless(node: &Node, program: &Program, depth: usize) -> bool {
    if program.directive(node).is_some_and(|(directive, _)| matches!(directive.kind, DirectiveKind::Compute(_))) {
        // Another function's region may run on the host.
        return depth == 0;
    }
    let as_name = |field| node.field(field).map(bare).filter(|named| named.kind == Kind::Identifier).map(name);
    let is_own_work_harmless = match node.kind {
        Kind::AssignmentExpression => as_name(Field::Left).is_some(),
        Kind::UpdateExpression => as_name(Field::Argument).is_some(),
        Kind::CallExpression => {
            as_name(Field::Function).is_some_and(|called| match program.scopes.definition(called) {
                Some(found) => depth < MOST_CALL_DEPTH && is_harmless(&found.declaration, program, depth + 1),
                None => HARMLESS_FUNCTIONS.contains(&called),
            })
        }
        kind => kind != Kind::GnuAsmExpression,
    };
    is_own_work_harmless && !node.has_error && node.named().all(|child| is_harmless(child, program, depth))
}
