//! What a loop directive says about the loop after it.

use super::{Clause, Directive, Kind, private};
use crate::diagnostic::{Result, error, warning};
use crate::front::builder::{Builder, Lowering};
use crate::ir::{Construct, For, Hints, Order, ReductionOp, Stmt, StmtKind, VarId};
use crate::source::Span;

/// `stmts` are what the loop became.
pub fn apply(lowering: &mut impl Lowering, directive: &Directive, stmts: &mut [Stmt]) -> Result<()> {
    lowering.builder().span = directive.span;
    let mut hints = hints(lowering, directive)?;
    let depth = match (directive.clause("collapse"), directive.clause("tile")) {
        (Some(clause), _) => constant(lowering, directive, clause)?.unwrap_or(1),
        (None, tile) => tile.map_or(1, |tile| tile.arguments.len() as i64),
    };
    let copies = private::copies(lowering, directive, "private")?;
    let reduces_array = reductions(lowering, directive, &mut hints.reductions)?;

    let builder = lowering.builder();
    let Some(mut counted) = last_loop(stmts) else {
        if hints.order != Order::Sequential {
            let message = "this loop's number of iterations is not known when it starts, so it runs in order";
            builder.warnings.push(
                *warning(directive.span, message)
                    .help("write it as a counted loop whose body changes neither the index nor the bound"),
            );
        }
        return Ok(());
    };
    if hints.order == Order::Independent && reduces_array {
        hints.order = Order::Analysed;
    }
    counted.hints = hints.clone();
    let mut indices = vec![counted.index];
    for _ in 1..depth {
        let Some(inner) = last_loop(&mut counted.body) else {
            return Err(error(
                directive.span,
                format!("the directive names {depth} nested loops, but fewer counted loops follow"),
            ));
        };
        inner.hints = Hints { most_blocks: None, width: None, ..hints.clone() };
        indices.push(inner.index);
        counted = inner;
    }
    for copy in copies.iter().filter(|copy| !indices.contains(&copy.shared)) {
        copy.give_to(&mut counted.body, builder);
    }
    Ok(())
}

fn last_loop(stmts: &mut [Stmt]) -> Option<&mut For> {
    let last = stmts.iter_mut().rfind(|stmt| stmt.label().is_some())?;
    match &mut last.kind {
        StmtKind::For(counted) => Some(counted),
        _ => None,
    }
}

fn hints(lowering: &mut impl Lowering, directive: &Directive) -> Result<Hints> {
    let is_asserted = lowering.builder().construct == Some(Construct::Parallel) && !directive.has("auto");
    let order = match (directive.has("seq"), is_asserted || directive.has("independent") || directive.is_kernel_loop())
    {
        (true, _) => Order::Sequential,
        (false, true) => Order::Independent,
        (false, false) => Order::Analysed,
    };
    Ok(Hints {
        span: Some(directive.span),
        order,
        blocks: directive.has("gang"),
        most_blocks: directive.clause("gang").and_then(Clause::size).map(|text| lowering.clause_integer(text)),
        threads: directive.has("vector") || directive.has("worker"),
        width: directive.clause("vector").map(|clause| constant(lowering, directive, clause)).transpose()?.flatten(),
        innermost: directive.has("kernel"),
        ..Hints::default()
    })
}

/// A clause's size, if it has one that is known before the run.
pub fn constant(lowering: &mut impl Lowering, directive: &Directive, clause: &Clause) -> Result<Option<i64>> {
    match clause.size().map(|text| lowering.clause_integer(text).constant()) {
        Some(Some(..1)) => {
            Err(error(directive.span, format!("`{}` needs a positive number", clause.name)).at(&clause.name))
        }
        Some(None) if clause.name == "collapse" => {
            Err(error(directive.span, "`collapse` needs a constant").at("collapse"))
        }
        size => Ok(size.flatten()),
    }
}

/// Adds the scalars of the `reduction` clauses to `found`. Says whether they name an array as well.
pub fn reductions(
    lowering: &mut impl Lowering,
    directive: &Directive,
    found: &mut Vec<(VarId, ReductionOp)>,
) -> Result<bool> {
    let mut has_array = false;
    for clause in directive.clauses.iter().filter(|clause| clause.name == "reduction") {
        let op = match clause.prefix.as_deref().unwrap_or_default() {
            "+" | "-" => ReductionOp::Sum,
            "*" => ReductionOp::Product,
            "min" => ReductionOp::Min,
            "max" => ReductionOp::Max,
            "&" | "iand" => ReductionOp::BitAnd,
            "|" | "ior" => ReductionOp::BitOr,
            "^" | "ieor" => ReductionOp::BitXor,
            "&&" | ".and." => ReductionOp::And,
            "||" | ".or." => ReductionOp::Or,
            ".neqv." => ReductionOp::Differ,
            ".eqv." => ReductionOp::Agree,
            other => {
                return Err(
                    error(directive.span, format!("`{other}` is not an operator of `reduction`")).at("reduction")
                );
            }
        };
        for variable in &clause.variables {
            for var in lowering.variables(variable)? {
                let (ty, is_array) = (lowering.builder().vars[var].ty, lowering.builder().vars[var].is_array());
                let is_bitwise = matches!(op, ReductionOp::BitAnd | ReductionOp::BitOr | ReductionOp::BitXor);
                if (is_bitwise && ty.limits().is_none())
                    || (ty.is_complex() && !matches!(op, ReductionOp::Sum | ReductionOp::Product))
                {
                    return Err(error(
                        directive.span,
                        format!("this reduction does not suit the type of `{}`", variable.designator),
                    )
                    .at("reduction"));
                }
                has_array |= is_array;
                found.extend((!is_array).then_some((var, op)));
            }
        }
    }
    Ok(has_array)
}

/// Notes a directive inside a region that governs no loop. `stmts` are what its statement became.
pub fn inner_directive(builder: &mut Builder, directive: &Directive, stmts: &[Stmt]) -> Result<()> {
    match directive.kind {
        Kind::Atomic => builder.vars.atomics.extend(stmts.iter().map(|stmt| stmt.span).reduce(Span::to)),
        Kind::Cache | Kind::Routine => {}
        _ => {
            let message = format!("`{}` cannot stand inside a compute region", directive.name);
            return Err(error(directive.span, message).help("end the region before it"));
        }
    }
    Ok(())
}
