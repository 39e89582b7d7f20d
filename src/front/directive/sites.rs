//! Makes a [`Site`] of a directive and the code that it governs.

use std::collections::BTreeSet;

use super::{Clause, Directive, Kind, Subscript, Variable, gangs, loops, private, settings};
use crate::diagnostic::{Result, error};
use crate::front::builder::{Builder, Lowering, drop_needless_declarations};
use crate::ir::print::Printer;
use crate::ir::{
    Anchor, Bounds, Construct, DataClause, Effect, Expr, Lifetime, Motion, Order, ProcedureId, ReductionOp, Region,
    Site, SiteKind, Stmt, StmtKind, VarId, VarSet, calls, visit,
};
use crate::options::Sections;
use crate::source::Span;

/// The analysis grows steeply with depth.
const MOST_NESTED_LOOPS: usize = 24;

/// What stands around a directive in its procedure.
#[derive(Clone, Default)]
pub struct Surroundings<'a> {
    pub procedure: String,
    /// Outermost first.
    pub data: Vec<&'a Directive>,
    pub host_loop: Option<Span>,
    /// For a `declare` whose data outlasts its scope.
    pub lifetime: Option<Lifetime>,
}

/// Whether the host code needs something for `directive`. The rest matter only inside a region.
pub fn is_site(directive: &Directive) -> bool {
    !matches!(directive.kind, Kind::Loop | Kind::Cache | Kind::Routine | Kind::Atomic)
}

/// The builder holds the statements of a compute construct.
pub fn site(
    lowering: &mut impl Lowering,
    directive: &Directive,
    around: &Surroundings,
    anchor: Anchor,
) -> Result<Site> {
    lowering.builder().span = directive.span;
    let mut kind = match directive.kind {
        Kind::Compute(construct) => SiteKind::Compute(region(lowering, directive, construct, around)?),
        Kind::EnterData => SiteKind::EnterData,
        Kind::ExitData => SiteKind::ExitData { finalize: directive.has("finalize") },
        Kind::Update => SiteKind::Update { if_present: directive.has("if_present") },
        Kind::Declare => SiteKind::Declare(around.lifetime.unwrap_or(Lifetime::Scope)),
        Kind::Wait => SiteKind::Wait,
        Kind::Device => SiteKind::Settings(settings::calls(lowering, directive)?),
        _ => SiteKind::Data,
    };
    let mut clauses = data_clauses(lowering, directive)?;
    if let SiteKind::Compute(region) = &mut kind {
        (region.updates, clauses) =
            clauses.into_iter().partition(|clause| matches!(clause.motion, Motion::UpdateHost | Motion::UpdateDevice));
        let builder = lowering.builder();
        let zeroed = clauses.iter().filter(|clause| clause.is_zeroed && !builder.vars[clause.var].is_array());
        region
            .body
            .splice(0..0, zeroed.map(|clause| Stmt::set(directive.span, clause.var, Expr::int(0), &builder.vars)));
    }
    let mut test = |name| {
        directive
            .clause(name)
            .map(|clause| clause.size().map_or(Expr::bool(true), |text| lowering.host_value(text, true)))
    };
    let condition = test("if").into_iter().chain(test("self").map(|on_host| !on_host)).reduce(Expr::and);
    let (queue, waits) = (settings::queue(lowering, directive), settings::waits(lowering, directive));
    let vars = std::mem::take(&mut lowering.builder().vars);
    Ok(Site {
        span: directive.span,
        procedure: around.procedure.clone(),
        vars,
        kind,
        condition,
        queue,
        waits,
        clauses,
        anchor,
    })
}

/// What can be known only once all the statements are there.
pub fn check_body(builder: &mut Builder, body: &[Stmt]) -> Result<()> {
    if let Some((_, jump)) = visit::escapes(body).first() {
        return Err(error(jump.span, "a jump into a loop or a block cannot be translated for the device")
            .help("jump only to a label in the same block or one around it"));
    }
    if let Some(deepest) = loop_past(MOST_NESTED_LOOPS, body) {
        return Err(crate::front::too_deep(deepest, MOST_NESTED_LOOPS, "loops"));
    }
    let written = builder.with_aliased_choosers(visit::writes(body));
    let varies = |(vars, name): &&(VarSet, String)| {
        !vars.is_disjoint(&written) || (!vars.is_disjoint(&builder.kept_on_device) && !builder.jagged.contains(name))
    };
    if let Some((_, name)) = builder.invariants.iter().find(varies).cloned() {
        return Err(builder.varies(&name));
    }
    Ok(())
}

fn loop_past(depth: usize, stmts: &[Stmt]) -> Option<Span> {
    stmts.iter().find_map(|stmt| {
        let is_loop = matches!(stmt.kind, StmtKind::For(_) | StmtKind::Repeat(..));
        let Some(left) = depth.checked_sub(is_loop.into()) else { return Some(stmt.span) };
        stmt.bodies().into_iter().find_map(|body| loop_past(left, body))
    })
}

fn region(
    lowering: &mut impl Lowering,
    directive: &Directive,
    construct: Construct,
    around: &Surroundings,
) -> Result<Region> {
    let mut body = std::mem::take(&mut lowering.builder().stmts);
    drop_needless_declarations(&mut body, &lowering.builder().vars);
    check_body(lowering.builder(), &body)?;
    let mut reductions = Vec::new();
    let reduces_array = loops::reductions(lowering, directive, &mut reductions)?;
    let most_blocks = directive.clause("num_gangs").and_then(Clause::size).map(|text| lowering.clause_integer(text));
    let width = directive
        .clause("vector_length")
        .map(|clause| loops::constant(lowering, directive, clause))
        .transpose()?
        .flatten();
    if construct == Construct::Parallel
        && !directive.has_loop
        && let Some(clause) = directive.clause("num_gangs")
    {
        let gangs = clause.words().fold(Expr::long(1), |all, text| all * lowering.clause_integer(text));
        let reduced = directive
            .variables("reduction")
            .map(|variable| lowering.variables(variable))
            .collect::<Result<Vec<_>>>()?;
        gangs::repeat_redundant(&mut body, &gangs, &reduced.into_iter().flatten().collect(), lowering.builder())?;
    }
    let (vars, mut with_directives) = (&mut lowering.builder().vars, BTreeSet::new());
    let for_loops = ForLoops { reductions: &reductions, reduces_array, width };
    for id in calls::reached(&body, vars) {
        if for_loops.apply(&mut vars.procedure_mut(id).body, &with_directives) {
            with_directives.insert(id);
        }
    }
    for_loops.apply(&mut body, &with_directives);
    for stmt in &mut body {
        match &mut stmt.kind {
            StmtKind::For(counted) if counted.hints.most_blocks.is_none() => {
                counted.hints.most_blocks.clone_from(&most_blocks)
            }
            _ => {}
        }
    }

    let mut firstprivate = Vec::new();
    for copy in private::copies(lowering, directive, "firstprivate")? {
        match lowering.builder().vars[copy.shared].is_array() {
            true => copy.give_to_region(&mut body, true, lowering.builder()),
            false => firstprivate.push(copy.shared),
        }
    }
    if !directive.has_loop {
        private::copies(lowering, directive, "private")?
            .iter()
            .for_each(|copy| copy.give_to_region(&mut body, false, lowering.builder()));
    }
    let mut defaults = [directive]
        .into_iter()
        .chain(around.data.iter().rev().copied())
        .filter_map(|directive| directive.clause("default"));
    let default_present = defaults.next().is_some_and(|clause| clause.words().eq(["present"]));
    // A name there may be hidden here, and the construct's own site reports any other fault.
    let enclosing =
        around.data.iter().rev().flat_map(|data| data_clauses(lowering, data).unwrap_or_default()).collect();
    let choosers = lowering.builder().choosers();
    Ok(Region {
        construct,
        body,
        choosers,
        enclosing,
        updates: Vec::new(),
        reductions,
        firstprivate,
        default_present,
        stream: None,
        host_loop: around.host_loop,
    })
}

/// What a construct's clauses say about each loop that has a directive.
struct ForLoops<'a> {
    reductions: &'a [(VarId, ReductionOp)],
    reduces_array: bool,
    width: Option<i64>,
}

impl ForLoops<'_> {
    /// Returns whether `stmts` run such a loop. The procedures `with_directives` are known to.
    fn apply(&self, stmts: &mut [Stmt], with_directives: &BTreeSet<ProcedureId>) -> bool {
        let mut is_found = false;
        for stmt in stmts {
            let has_inner =
                stmt.bodies_mut().into_iter().fold(false, |found, body| self.apply(body, with_directives) | found);
            let callee = stmt.as_effect().and_then(Effect::procedure);
            is_found |= has_inner || callee.is_some_and(|callee| with_directives.contains(&callee));
            let StmtKind::For(counted) = &mut stmt.kind else { continue };
            let Some(hints) = Some(&mut counted.hints).filter(|hints| hints.span.is_some()) else { continue };
            is_found = true;
            hints.reductions.extend(self.reductions);
            hints.is_width_of_construct = hints.width.is_none();
            hints.width = hints.width.or(self.width.filter(|_| !has_inner));
            if self.reduces_array && hints.order == Order::Independent {
                hints.order = Order::Analysed;
            }
        }
        is_found
    }
}

fn data_clauses(lowering: &mut impl Lowering, directive: &Directive) -> Result<Vec<DataClause>> {
    let mut clauses = Vec::new();
    for clause in &directive.clauses {
        let motion = match clause.name.as_str() {
            "copy" => Motion::Copy,
            "copyin" => Motion::CopyIn,
            "copyout" => Motion::CopyOut,
            "create" | "device_resident" => Motion::Create,
            "no_create" => Motion::NoCreate,
            "deviceptr" => Motion::InPlace,
            "present" => Motion::Present,
            "delete" => Motion::Delete,
            "attach" if lowering.builder().construct.is_none() => Motion::Attach,
            "detach" => Motion::Detach,
            "host" => Motion::UpdateHost,
            "device" => Motion::UpdateDevice,
            _ => continue,
        };
        let is_zeroed = clause.prefix.as_deref() == Some("zero") && matches!(motion, Motion::Create | Motion::CopyOut);
        if let Some(modifier) = clause.prefix.as_ref().filter(|modifier| *modifier != "readonly" && !is_zeroed) {
            return Err(error(directive.span, format!("acc2cu does not translate `{modifier}` in `{}`", clause.name))
                .at(modifier));
        }
        let on =
            |var, section| DataClause { span: directive.span, motion, is_zeroed, is_left_alone: false, var, section };
        for variable in &clause.variables {
            let variable = &match motion {
                Motion::Attach | Motion::Detach => lowering.as_pointer(variable)?,
                _ => lowering.narrowed(variable),
            };
            for var in lowering.variables(variable)? {
                let declared = &lowering.builder().vars[var];
                let is_ignored = declared.host().is_none_or(|host| host.has_no_address || host.on_device)
                    || (matches!(motion, Motion::Attach | Motion::Detach)
                        && declared.host().is_some_and(|host| host.base_pointer.is_none()))
                    || (!declared.is_array()
                        && (motion == Motion::InPlace || (directive.is_legacy && motion == Motion::Create)));
                if !is_ignored {
                    clauses.push(on(var, section(lowering, variable, var)?));
                }
            }
            for var in if motion == Motion::Present { lowering.arrays_of_first(variable) } else { Vec::new() } {
                let section = section(lowering, &Variable { section: Vec::new(), ..variable.clone() }, var)?;
                clauses.push(on(var, section));
            }
        }
    }
    Ok(clauses)
}

/// The bounds that `variable` gives to each dimension of `var`.
pub fn section(lowering: &mut impl Lowering, variable: &Variable, var: VarId) -> Result<Vec<Bounds>> {
    let builder = lowering.builder();
    let (dims, span, spelling) = (builder.vars[var].dims.clone(), builder.span, builder.spelling);
    let fault = |message: String| error(span, message).at(&variable.designator);
    if variable.section.len() > dims.len() {
        return Err(fault(format!("`{}` has fewer dimensions than the clause gives it", variable.designator)));
    }
    let mut section: Vec<Bounds> =
        dims.iter().map(|dim| Bounds { first: dim.lower.clone(), last: dim.upper() }).collect();
    for (bounds, subscript) in section.iter_mut().zip(&variable.section) {
        let mut value = |text: &Option<String>| text.as_ref().map(|text| lowering.clause_integer(text));
        match subscript {
            Subscript::One(text) => {
                bounds.first = lowering.clause_integer(text);
                bounds.last = Some(bounds.first.clone());
            }
            Subscript::Range { start, end, stride } => {
                if value(stride).is_some_and(|stride| stride.constant() != Some(1)) {
                    return Err(fault("a section in a clause cannot have a stride".to_owned()));
                }
                bounds.first = value(start).map_or(bounds.first.clone(), signed);
                bounds.last = match (value(end).map(signed), spelling.c_sections) {
                    (Some(length), Some(Sections::Length)) => Some(bounds.first.clone() + length - Expr::int(1)),
                    (last, _) => last.or(bounds.last.take()),
                };
            }
        }
    }

    // A section that only ends too late is cut to the array, as legacy programs expect.
    let starts_early = |(bounds, dim): (&Bounds, &crate::ir::Dim)| {
        bounds.first.constant().zip(dim.lower.constant()).is_some_and(|(first, lower)| first < lower)
    };
    if section.iter().zip(&dims).any(|pair| starts_early(pair) && pair.1.extent.is_some()) {
        let stated = Printer { vars: &lowering.builder().vars, spelling }.section(var, &section);
        return Err(fault(format!("the section {stated} starts below the bounds of `{}`", variable.designator))
            .help("start it at the declared lower bound"));
    }
    Ok(section)
}

/// An empty section ends before it starts, which an unsigned type cannot say.
fn signed(value: Expr) -> Expr {
    if value.ty.is_unsigned() { value.to(crate::ir::Type::LONG) } else { value }
}
