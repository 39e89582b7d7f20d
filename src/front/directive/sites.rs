//! Makes a [`Site`] of a directive and the code that it governs.

use super::{Clause, Directive, Kind, Subscript, Variable, loops, private};
use crate::front::builder::{Builder, Lowering, drop_needless_declarations};
use crate::ir::print::Printer;
use crate::ir::{
    Anchor, Bounds, Construct, DataClause, Expr, Motion, Order, Region, Site, SiteKind, Stmt, StmtKind, VarId, visit,
};
use crate::options::Sections;
use crate::report::diagnostic::{Result, error};
use crate::source::Span;

/// What stands around a directive in its procedure.
#[derive(Clone, Default)]
pub struct Surroundings<'a> {
    pub procedure: String,
    /// Outermost first.
    pub data: Vec<&'a Directive>,
    pub host_loop: Option<Span>,
}

/// Whether the host code needs a call for `directive`.
pub fn is_site(directive: &Directive) -> Result<bool> {
    let unsupported =
        |what: &str| Err(error(directive.span, format!("acc2cu does not translate `{what}` yet")).at(what));
    if let Some(clause) = ["deviceptr", "no_create"].into_iter().find(|name| directive.has(name)) {
        return unsupported(clause);
    }
    match directive.kind {
        Kind::Compute(_) | Kind::Data | Kind::EnterData | Kind::ExitData | Kind::Update => Ok(true),
        // Everything runs at once, so there is nothing to wait for. The rest matter only inside a region.
        Kind::Wait | Kind::Loop | Kind::Cache | Kind::Routine | Kind::Atomic => Ok(false),
        Kind::HostData | Kind::Declare | Kind::Device => unsupported(&directive.name),
    }
}

/// The builder holds the statements of a compute construct.
pub fn site(
    lowering: &mut impl Lowering,
    directive: &Directive,
    around: &Surroundings,
    anchor: Anchor,
) -> Result<Site> {
    lowering.builder().span = directive.span;
    let kind = match directive.kind {
        Kind::Compute(construct) => SiteKind::Compute(region(lowering, directive, construct, around)?),
        Kind::EnterData => SiteKind::EnterData,
        Kind::ExitData => SiteKind::ExitData { finalize: directive.has("finalize") },
        Kind::Update => SiteKind::Update { if_present: directive.has("if_present") },
        _ => SiteKind::Data,
    };
    let clauses = data_clauses(lowering, directive)?;
    let mut test = |name| {
        directive
            .clause(name)
            .map(|clause| clause.size().map_or(Expr::bool(true), |text| lowering.host_value(text, true)))
    };
    let condition = test("if").into_iter().chain(test("self").map(|on_host| !on_host)).reduce(Expr::and);
    let vars = std::mem::take(&mut lowering.builder().vars);
    Ok(Site { span: directive.span, procedure: around.procedure.clone(), vars, kind, condition, clauses, anchor })
}

/// What can be known only once all the statements are there.
pub fn check_body(builder: &mut Builder, body: &[Stmt]) -> Result<()> {
    if let Some((_, jump)) = visit::escapes(body).first() {
        return Err(error(jump.span, "a jump into a loop or a block cannot be translated for the device")
            .help("jump only to a label in the same block or one around it"));
    }
    let written = visit::writes(body);
    if let Some((_, fault)) = builder.invariants.iter().find(|(vars, _)| !vars.is_disjoint(&written)) {
        return Err(fault.clone());
    }
    Ok(())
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
    if most_blocks.is_some() && construct == Construct::Parallel {
        let is_reduced = |stmt: &&Stmt| {
            !visit::has_loop(stmt.alone())
                && reductions.iter().any(|(var, _)| visit::writes(stmt.alone()).contains(var))
        };
        if let Some(stmt) = body.iter().find(is_reduced) {
            return Err(error(
                stmt.span,
                "acc2cu does not translate a reduction that each gang adds to outside any loop yet",
            ));
        }
    }
    visit::walk_mut(&mut body, &mut |stmt| {
        let StmtKind::For(counted) = &mut stmt.kind else { return };
        let is_innermost = !visit::all(&counted.body)
            .iter()
            .any(|inner| inner.as_for().is_some_and(|inner| inner.hints.span.is_some()));
        let hints = &mut counted.hints;
        if hints.span.is_some() {
            hints.reductions.extend(&reductions);
            hints.width = hints.width.or(width.filter(|_| is_innermost));
            if reduces_array && hints.order == Order::Independent {
                hints.order = Order::Analysed;
            }
        }
    });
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
    Ok(Region {
        construct,
        body,
        enclosing,
        reductions,
        firstprivate,
        default_present,
        stream: None,
        host_loop: around.host_loop,
    })
}

fn data_clauses(lowering: &mut impl Lowering, directive: &Directive) -> Result<Vec<DataClause>> {
    let mut clauses = Vec::new();
    for clause in &directive.clauses {
        let motion = match clause.name.as_str() {
            "copy" => Motion::Copy,
            "copyin" => Motion::CopyIn,
            "copyout" => Motion::CopyOut,
            "create" => Motion::Create,
            "present" => Motion::Present,
            "delete" => Motion::Delete,
            "host" => Motion::UpdateHost,
            "device" => Motion::UpdateDevice,
            _ => continue,
        };
        if let Some(modifier) = clause.prefix.as_ref().filter(|modifier| *modifier != "readonly") {
            return Err(
                error(directive.span, format!("acc2cu does not translate the modifier `{modifier}` yet")).at(modifier)
            );
        }
        for variable in &clause.variables {
            for var in lowering.variables(variable)? {
                let declared = &lowering.builder().vars[var];
                let is_ignored = declared.host().is_none_or(|host| host.has_no_address || host.on_device)
                    || (directive.is_legacy && motion == Motion::Create && !declared.is_array());
                if !is_ignored {
                    clauses.push(DataClause {
                        span: directive.span,
                        motion,
                        var,
                        section: section(lowering, variable, var)?,
                    });
                }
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
