//! Carries `a[i - 1]` in a scalar, so that `a[i] = a[i - 1] + x` is a running sum like any other.
//!
//! Needs the loop's graph.

use crate::analysis::dependence::Nest;
use crate::ir::{Stmt, StmtKind, VarId, Vars, visit};

/// The statements that load the first predecessor, and the loop that carries it on.
pub fn carry_in_scalar(root: &Stmt, nest: &Nest, array: VarId, vars: &mut Vars) -> Option<Vec<Stmt>> {
    let (counted, accesses) = (root.as_for()?, &nest.accesses);
    let writes: Vec<_> = accesses.to(array, None).filter(|access| access.is_write).collect();
    let ([write], true) = (&writes[..], accesses.is_only_indexed(array)) else { return None };
    let read = accesses.to(array, None).find(|read| {
        read.statement == write.statement && !read.is_conditional && accesses.reads_previous(write, read)
    })?;
    let at = counted.body.iter().position(|stmt| stmt.target() == Some(array))?;
    let written = visit::writes(&counted.body);
    if write.is_conditional || !read.place.subscripts.iter().all(|subscript| subscript.reads().is_disjoint(&written)) {
        return None;
    }

    let running = vars.local(&format!("{}_running", vars[array].name), vars[array].ty);
    let mut body = counted.body.clone();
    let Stmt { span, kind: StmtKind::Assign(place, mut value) } = body.remove(at) else { return None };
    value.rewrite(&mut |expr| read.place.is_read_by(expr).then(|| vars.read(running)));
    body.splice(at..at, [Stmt::set(span, running, value, vars), Stmt::assign(span, place, vars.read(running), vars)]);

    let mut predecessor = read.place.read(vars);
    predecessor.substitute(counted.index, &counted.first);
    let load = Stmt::when(
        root.span,
        counted.test(counted.first.clone()),
        vec![Stmt::set(root.span, running, predecessor, vars)],
    );
    Some(vec![Stmt::new(root.span, StmtKind::Declare(running)), load, Stmt::counted(root.span, counted.around(body))])
}
