//! What each gang of a `parallel` construct does outside the loops that gangs share.
//!
//! Running such a statement once gives the same result, unless it accumulates or prints.

use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Builder;
use crate::ir::flow::Flow;
use crate::ir::{Effect, Expr, For, Stmt, Type, VarSet, calls, visit};

/// Repeats the statements that `gangs` gangs would each make count. `reduced` are the construct's reductions.
pub fn repeat_redundant(body: &mut [Stmt], gangs: &Expr, reduced: &VarSet, builder: &mut Builder) -> Result<()> {
    for stmt in body {
        let own = stmt.alone();
        let called = calls::reached(own, &builder.vars).into_iter().map(|id| &builder.vars[id].body[..]);
        let inside: Vec<&Stmt> = [own].into_iter().chain(called).flat_map(visit::all).collect();
        let is_shared = |inner: &&Stmt| {
            inner
                .as_for()
                .is_some_and(|counted| counted.hints.span.is_some() && (counted.hints.blocks || !counted.hints.threads))
        };
        let atomic = inside.iter().filter(|inner| builder.vars.atomic_around(inner.span).is_some());
        let (atomic, written): (VarSet, _) = (atomic.filter_map(|inner| inner.target()).collect(), visit::writes(own));
        // What a callee updates atomically may go by the name of a parameter.
        let passed = visit::all(own).into_iter().filter_map(Stmt::as_effect).flat_map(Effect::changed);
        let counting: VarSet = passed.filter(|_| !atomic.is_subset(&written)).chain(&atomic | reduced).collect();
        let prints = inside.iter().filter_map(|inner| inner.as_effect()).any(Effect::prints);
        if inside.iter().any(is_shared) || (written.is_disjoint(&counting) && !prints) {
            continue;
        }
        if (&written - &counting)
            .iter()
            .any(|var| !builder.vars[*var].is_array() && Flow::of(own).exposed.contains(var))
        {
            return Err(unsupported(
                stmt.span,
                "a statement that every gang runs, and that changes a gang's own variable,",
            )
            .help("put it in a `loop gang` over the gangs"));
        }
        let (gang, label) = (builder.vars.local("gang", Type::LONG), builder.vars.label());
        let mut each = For::counting(label, gang, Expr::long(1), gangs.clone().to(Type::LONG), own.to_vec());
        each.hints.implied = true;
        *stmt = Stmt::counted(stmt.span, each);
    }
    Ok(())
}
