//! Warnings for the common mistakes in clauses. The plan gives the right answer in spite of each.

use super::chain::Chain;
use super::{ArrayPlan, CopyoutFault, Plan, data};
use crate::analysis::accesses::constant_difference;
use crate::analysis::idioms;
use crate::analysis::ranges::Block;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::diagnostic::{Diagnostic, warning};
use crate::ir::flow::Flow;
use crate::ir::print::Printer;
use crate::ir::{
    Bounds, Construct, DataClause, Dim, Expr, Motion, Order, Region, Site, SiteKind, Stmt, Unit, VarId, VarSet, Vars,
    visit,
};
use crate::report::wording;

pub fn is_one_element(clause: &DataClause) -> bool {
    is_one(&clause.section)
}

fn is_one(section: &[Bounds]) -> bool {
    section.iter().all(|bounds| bounds.last.as_ref() == Some(&bounds.first))
}

/// For a clause that moves one element: the same for the declared extent, if that is known.
fn widened(clause: &DataClause, vars: &Vars) -> Option<DataClause> {
    let motion = match clause.motion {
        _ if !is_one_element(clause) || vars[clause.var].rows().is_some() => return None,
        Motion::Copy | Motion::CopyOut => Motion::Copy,
        Motion::CopyIn | Motion::Create => clause.motion,
        _ => return None,
    };
    let whole = |dim: &Dim| Some(Bounds { first: dim.lower.clone(), last: Some(dim.upper()?) });
    let section = vars[clause.var].dims.iter().map(whole).collect::<Option<_>>()?;
    Some(DataClause { motion, section, ..clause.clone() })
}

/// `needed` is what the region touches. `is_own` unless the clause is a data construct's around it.
pub fn too_small(
    clause: &DataClause,
    is_own: bool,
    blocks: &[Block],
    needed: &[Bounds],
    printer: Printer,
) -> Option<Diagnostic> {
    let exceeds = |high: Option<&Expr>, low: Option<&Expr>| {
        high.zip(low).is_some_and(|(high, low)| constant_difference(high, low, printer.vars) > Some(0))
    };
    let sticks_out = |block: &Block| {
        let mut sides = block.bounds().into_iter().zip(&clause.section);
        sides.any(|(found, stated)| {
            found.is_some_and(|found| {
                exceeds(Some(&stated.first), Some(&found.first)) || exceeds(found.last.as_ref(), stated.last.as_ref())
            })
        })
    };
    let needs_several = !is_one(needed);
    let is_slip = is_one_element(clause) && needs_several;
    if !is_slip && !blocks.iter().any(|block| block.is_exact && sticks_out(block)) {
        return None;
    }
    let (stated, needed) = (printer.section(clause.var, &clause.section), printer.section(clause.var, needed));
    let message = match is_slip {
        true => format!(
            "the clause names one element of `{}`, but the region uses {needed}; it is widened",
            printer.name(clause.var)
        ),
        false => format!("the clause names {stated}, but the region uses {needed}; it is widened"),
    };
    let whole = widened(clause, printer.vars).filter(|_| !is_own);
    let better = whole.map_or(needed, |whole| printer.section(clause.var, &whole.section));
    let help = format!("write `{}({better})`", clause.motion.clause(printer.spelling));
    Some(*warning(clause.span, message).at(printer.vars[clause.var].name.clone()).help(help))
}

pub fn copyout_warning(clause: &DataClause, fault: CopyoutFault, printer: Printer) -> Diagnostic {
    let (name, word) = (printer.name(clause.var), printer.vars[clause.var].name.clone());
    let (span, what, label) = match fault {
        CopyoutFault::ReadFirst(span) => (span, "read before it is written", "read here"),
        CopyoutFault::PartlyWritten(span) => (span, "written only in part", "written here"),
    };
    *warning(clause.span, format!("`{name}` is {what}, so `copyout` is taken as `copy`"))
        .at(word.clone())
        .also(span, label)
        .at(word)
        .help(format!("write `copy({})`", printer.section(clause.var, &clause.section)))
}

/// Widens a data construct's `a(n)`, and makes its `copyout` a `copy`, where the regions in it show that it must be.
pub fn repair_data_constructs(unit: &Unit, plans: &mut [Plan], diagnostics: &mut Vec<Diagnostic>) {
    for (at, site) in unit.sites.iter().enumerate().filter(|(_, site)| matches!(site.kind, SiteKind::Data)) {
        let printer = Printer { vars: &site.vars, spelling: unit.spelling };
        let inside = at + 1
            ..at + 1
                + unit.sites[at + 1..]
                    .iter()
                    .take_while(|inner| inner.anchor.directive.start < site.anchor.end)
                    .count();
        for (position, clause) in site.clauses.iter().filter(|clause| clause.motion != Motion::InPlace).enumerate() {
            let name = printer.name(clause.var);
            let same = |plan: &Plan| {
                let is_it = |array: &&ArrayPlan| Printer { vars: &plan.vars, ..printer }.name(array.var) == name;
                plan.arrays.iter().find(is_it).map(|array| (array.copyout_fault, !is_one(&array.section)))
            };
            let (uses, are_wider): (Vec<_>, Vec<_>) = plans[inside.clone()].iter().filter_map(same).unzip();
            if let Some(whole) = widened(clause, &site.vars).filter(|_| are_wider.contains(&true)) {
                plans[at].arrays[position] = data::of_clauses(unit, site, &[whole], diagnostics).remove(0);
                continue;
            }
            if clause.motion != Motion::CopyOut || clause.is_zeroed {
                continue;
            }
            // Several regions may each write a part, and together the whole.
            let is_sure = |fault: &CopyoutFault| match fault {
                CopyoutFault::ReadFirst(_) => true,
                CopyoutFault::PartlyWritten(_) => {
                    uses[1..].iter().all(|later| matches!(later, Some(CopyoutFault::ReadFirst(_))))
                }
            };
            if let Some(fault) = uses.first().copied().flatten() {
                plans[at].arrays[position].motion = Motion::Copy;
                diagnostics.extend(is_sure(&fault).then(|| copyout_warning(clause, fault, printer)));
            }
        }
    }
}

/// For the scalars that a construct assigns and the procedure then reads, but that OpenACC makes `firstprivate`.
pub fn dropped_results(site: &Site, region: &Region, results: &VarSet, printer: Printer) -> Vec<Diagnostic> {
    let all = visit::all(&region.body);
    let dropped = |var: VarId| {
        let declared =
            Some(&site.vars[var]).filter(|declared| !declared.is_array() && !declared.may_have_other_name())?;
        let is_named = region.firstprivate.contains(&var) || site.clauses.iter().any(|clause| clause.var == var);
        let write = all.iter().find(|stmt| stmt.target() == Some(var)).filter(|stmt| stmt.as_for().is_none())?;
        // A scalar that a loop assigns before it reads it is that loop's temporary.
        let is_temporary = region.body.iter().any(|stmt| {
            visit::has_loop(stmt.alone())
                && visit::reads(stmt.alone()).contains(&var)
                && !Flow::of(stmt.alone()).exposed.contains(&var)
        });
        let name = printer.name(var);
        (declared.host()?.live_after && !results.contains(&var) && !is_named && !is_temporary).then(|| {
            *warning(
                write.span,
                format!("the host keeps its old value of `{name}`, which OpenACC makes `firstprivate` here"),
            )
            .at(declared.name.clone())
            .help(format!(
                "add `copy({name})` to the directive to get the new one, or `firstprivate({name})` if that is meant"
            ))
        })
    };
    visit::writes(&region.body).into_iter().filter_map(dropped).collect()
}

/// Whether a `parallel` construct only accumulates into `var`, and so means the host to see the result.
pub fn is_unstated_reduction(region: &Region, var: VarId) -> bool {
    let accumulates = |stmt: &Stmt| {
        stmt.as_for()
            .is_some_and(|counted| idioms::accumulation(&counted.body, var).is_some() || locates(&counted.body, var))
    };
    let is_stated = |stmt: &&Stmt| {
        stmt.as_for().is_some_and(|counted| counted.hints.reductions.iter().any(|stated| stated.0 == var))
    };
    let mut outermost = region.body.iter();
    region.construct == Construct::Parallel && outermost.any(accumulates)
        || (visit::all(&region.body).iter().any(is_stated)
            && (region.body.iter().any(|stmt| is_stated(&stmt)) || Flow::of(&region.body).exposed.contains(&var)))
}

fn locates(body: &[Stmt], var: VarId) -> bool {
    let exposed = Flow::of(body).exposed;
    let mut reductions = visit::writes(body)
        .into_iter()
        .filter(|extreme| exposed.contains(extreme))
        .filter_map(|extreme| idioms::reduction(body, extreme));
    reductions.any(|reduction| reduction.location.is_some_and(|location| location.vars.contains(&var)))
}

/// For loops that the user asserts to be parallel: the clauses that other compilers would need. `written` are the
/// variables before planning added any.
pub fn missing_clauses(chain: &Chain, written: &Vars, construct: Construct, printer: Printer) -> Vec<Diagnostic> {
    let root = chain.root();
    let Some(directive) =
        root.counted.hints.span.filter(|_| root.counted.hints.order == Order::Independent && !printer.spelling.legacy)
    else {
        return Vec::new();
    };
    let is_stated =
        |var| chain.links.iter().any(|link| link.counted.hints.reductions.iter().any(|stated| stated.0 == var));
    let reductions = root
        .verdict
        .reductions
        .iter()
        .filter(|found| {
            construct == Construct::Parallel && !is_stated(found.var) && written.ids().any(|var| var == found.var)
        })
        .map(|found| {
            let name = printer.name(found.var);
            let clause = format!("reduction({}:{name})", wording::reduction_operator(found.op, printer.spelling));
            (format!("`{name}` is a reduction, but no clause says so; it is taken as one"), clause)
        });
    let private = root.verdict.private_arrays.iter().map(|private| {
        let name = printer.name(private.var);
        (
            format!("every iteration writes `{name}`, but no clause makes it private; it is taken as private"),
            format!("private({name})"),
        )
    });
    reductions
        .chain(private)
        .map(|(message, clause)| *warning(directive, message).help(format!("add `{clause}` to the directive")))
        .collect()
}

/// For a loop that is asserted to be parallel and stays in order.
pub fn false_assertion(stmt: &Stmt, verdict: &Verdict, printer: Printer) -> Option<Diagnostic> {
    let hints = &stmt.as_for()?.hints;
    let obstacle = verdict
        .obstacles
        .first()
        .filter(|obstacle| !matches!(obstacle, Obstacle::Rounding(..) | Obstacle::Requested))?;
    let is_asserted = hints.order == Order::Independent;
    hints.span.filter(|_| is_asserted || hints.blocks || hints.threads)?;
    let claim = if is_asserted { "is asserted to be parallel" } else { "has a parallel schedule" };
    let warning =
        warning(stmt.span, format!("this loop {claim}, but runs in order: {}", wording::obstacle(obstacle, printer)));
    Some(*wording::with_evidence(warning, obstacle, printer).help(wording::advice(obstacle, printer)))
}
