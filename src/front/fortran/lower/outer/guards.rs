//! The host cannot name a component while what holds it is absent, unallocated or disassociated.
//!
//! The call of a launcher tests for that, and leaves such components out.

use crate::diagnostic::{Result, unsupported};
use crate::front::fortran::lower::references::Reference;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, ExprKind, Function, Origin, Site, SiteKind, Stmt, StmtKind, VarId, VarSet, visit};

/// Each test doubles the calls in the host's code.
const MOST_TESTS: usize = 5;
const JOINT: &str = " .and. ";

impl Reference {
    /// The tests that must hold, one after the other, for its components to exist.
    pub fn tests_for_components(&self) -> Vec<String> {
        let (entity, mut tests) = (&self.last.entity, self.guard.clone());
        let is_named = self.host().is_some() && self.address.is_none() && !self.on_device && self.row.is_none();
        if is_named && entity.is_held_apart() && !entity.has(Attribute::Associate) {
            tests.push(format!(
                "{}({})",
                if entity.has(Attribute::Pointer) { "associated" } else { "allocated" },
                self.text()
            ));
        }
        tests
    }

    pub fn guard_text(&self) -> Option<String> {
        joined(self.guard.iter().map(String::as_str))
    }
}

fn joined<'t>(tests: impl Iterator<Item = &'t str>) -> Option<String> {
    Some(tests.collect::<Vec<_>>().join(JOINT)).filter(|text| !text.is_empty())
}

/// Keeps the tests that a correct program may fail, and makes the variables behind them optional.
pub fn settle(site: &mut Site) -> Result<()> {
    let tests_of = |var: VarId| {
        let guard = site.vars[var].host().and_then(|host| host.guard.as_deref());
        guard.into_iter().flat_map(|guard| guard.split(JOINT)).map(str::to_owned).collect::<Vec<_>>()
    };
    let is_for_argument = |test: &String| test.starts_with("present(");
    let mut tests: Vec<String> = site.vars.ids().flat_map(tests_of).collect();
    match &site.kind {
        _ if site.condition.is_some() => {}
        SiteKind::Compute(region) => {
            let needed: Vec<String> = surely_used(&region.body).into_iter().flat_map(tests_of).collect();
            tests.retain(|test| !needed.contains(test));
        }
        _ => tests.retain(is_for_argument),
    }
    tests.sort_by_key(|test| (!is_for_argument(test), test.len(), test.clone()));
    tests.dedup();
    if tests.get(MOST_TESTS).is_some_and(is_for_argument) {
        return Err(unsupported(site.span, "a directive with so many optional arguments of derived types")
            .help("copy what it needs of them to local variables"));
    }
    tests.truncate(MOST_TESTS);
    for var in site.vars.ids() {
        let Origin::Host(host) = &mut site.vars[var].origin else { continue };
        let guard = host.guard.take().unwrap_or_default();
        host.guard = joined(guard.split(JOINT).filter(|test| tests.iter().any(|kept| kept == test)));
        host.is_optional |= host.guard.is_some();
    }
    Ok(())
}

/// What `stmts` use whichever way their conditions go.
fn surely_used(stmts: &[Stmt]) -> VarSet {
    let mut used = VarSet::new();
    for stmt in stmts {
        // A procedure may ask whether its arguments exist.
        let is_call = stmt.as_effect().is_some_and(|effect| effect.procedure().is_some());
        stmt.exprs().into_iter().filter(|_| !is_call).for_each(|expr| add_surely_read(expr, &mut used));
        used.extend(stmt.target());
        if !matches!(stmt.kind, StmtKind::If(..)) {
            used.extend(stmt.bodies().into_iter().flat_map(surely_used));
        }
        if !visit::escapes(stmt.alone()).is_empty() {
            break;
        }
    }
    used
}

fn add_surely_read(expr: &Expr, used: &mut VarSet) {
    if matches!(expr.kind, ExprKind::Call(Function::Procedure(_), _)) {
        return;
    }
    used.extend(expr.var());
    expr.operands()
        .into_iter()
        .take(if expr.is_lazy() { 1 } else { usize::MAX })
        .for_each(|operand| add_surely_read(operand, used));
}
