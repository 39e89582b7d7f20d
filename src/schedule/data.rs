//! Decides which elements of each array move, and which way.
//!
//! A region moves what it touches, wherever that is known. A clause gives the direction, and stands in
//! for the bounds that the analysis cannot find. So a section that is too small does no harm.

use super::{ArrayPlan, CopyoutFault, DataSource, Plan, Touch, TouchKind, clause_checks};
use crate::analysis::accesses::{Accesses, constant_difference};
use crate::analysis::coverage;
use crate::analysis::ranges::{self, Block};
use crate::diagnostic::{Diagnostic, error};
use crate::ir::print::Printer;
use crate::ir::{
    BinaryOp, Bounds, DataClause, Expr, ExprKind, Motion, Region, Rows, Site, Stmt, Unit, VarId, VarSet, Vars, visit,
};
use crate::options::Sections;
use crate::source::Span;

/// For clauses that concern no code: exactly what they name.
pub fn of_clauses(
    unit: &Unit,
    site: &Site,
    clauses: &[DataClause],
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<ArrayPlan> {
    let plan = |clause: &DataClause| {
        let touches: Vec<Touch> = touch(Expr::bool(true), &clause.section, TouchKind::Section).into_iter().collect();
        let is_unbounded = touches.is_empty();
        if is_unbounded && !unit.data_may_be_present {
            diagnostics.push(*unknown_size(
                clause.span,
                clause.var,
                Printer { vars: &site.vars, spelling: unit.spelling },
            ));
        }
        let (var, motion, section) = (clause.var, clause.motion, clause.section.clone());
        ArrayPlan {
            var,
            motion,
            touches,
            is_unbounded,
            guessed_dim: None,
            is_checked: false,
            overrules_section: false,
            is_zeroed: clause.is_zeroed,
            section,
            source: DataSource::Clause,
            copyout_fault: None,
        }
    };
    clauses.iter().filter(|clause| clause.motion != Motion::InPlace).map(plan).collect()
}

pub fn of_region(
    unit: &Unit,
    site: &Site,
    region: &Region,
    body: &[Stmt],
    plan: &Plan,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<ArrayPlan> {
    let vars = &plan.vars;
    let accesses = Accesses::of(body, vars, &[]);
    let mut used: VarSet = plan.kernels.iter().flat_map(|kernel| visit::mentions(&kernel.body)).collect();
    visit::walk(&plan.launcher, &mut |stmt| {
        stmt.exprs().into_iter().for_each(|expr| {
            expr.walk(&mut |part| match part.kind {
                ExprKind::Overlap(a, b) => used.extend([a, b]),
                _ => used.extend(part.var()),
            })
        })
    });
    used.extend(site.clauses.iter().filter(|clause| clause.motion == Motion::Present).map(|clause| clause.var));
    used.retain(|&var| vars[var].is_array() && vars[var].host().is_some());

    let (printer, loaded) = (Printer { vars, spelling: unit.spelling }, loaded_scalars(body));
    let plan_array = |var: VarId| {
        let blocks = ranges::blocks(&accesses, accesses.to(var, None));
        let own = merged(site.clauses.iter().filter(|clause| clause.var == var));
        let enclosing = region.enclosing.iter().find(|clause| clause.var == var);
        let stated = own.as_ref().or(enclosing);
        let mut array = ArrayPlan {
            var,
            motion: Motion::Present,
            touches: Vec::new(),
            is_unbounded: false,
            guessed_dim: None,
            is_checked: false,
            overrules_section: false,
            is_zeroed: own.as_ref().is_some_and(|clause| clause.is_zeroed),
            section: needed_section(&blocks, var, vars),
            source: if own.is_some() {
                DataSource::Clause
            } else if enclosing.is_some() {
                DataSource::Enclosing
            } else {
                DataSource::Inferred
            },
            copyout_fault: copyout_fault(&accesses, var, &blocks, stated.filter(|clause| !clause.is_zeroed), vars),
        };
        let too_small = stated
            .filter(|clause| !matches!(clause.motion, Motion::Present | Motion::NoCreate | Motion::InPlace))
            .and_then(|clause| clause_checks::too_small(clause, own.is_some(), &blocks, &array.section, printer));
        let trusted = own.as_ref().filter(|clause| too_small.is_none() || !clause_checks::is_one_element(clause));
        match vars[var].rows() {
            Some(rows) => array.add_rows(rows, &blocks, trusted, &accesses, vars),
            None => array.add_touches(&blocks, trusted, &accesses, vars),
        }
        let are_computed = accesses
            .to(var, None)
            .all(|access| access.place.subscripts.iter().all(|at| !at.has_load() && at.reads().is_disjoint(&loaded)));
        if let Some(clause) = stated.filter(|clause| clause.motion != Motion::Present) {
            array.doubt(clause, &blocks, are_computed, vars);
        }
        array.open_to_checked(&blocks);
        let is_overwritten = is_overwritten(var, &blocks, &accesses, vars);
        array.settle_reads(is_overwritten);
        array.motion = if vars[var].is_on_device() || stated.is_some_and(|clause| clause.motion == Motion::InPlace) {
            Motion::InPlace
        } else {
            motion(&array, own.as_ref(), region, is_overwritten, &blocks, vars)
        };
        if let Some(clause) = trusted.filter(|_| too_small.is_none()) {
            array.section.clone_from(&clause.section);
        }

        diagnostics.extend(too_small.filter(|warning| !diagnostics.contains(warning)));
        if let Some((clause, fault)) =
            own.as_ref().filter(|clause| clause.motion == Motion::CopyOut).zip(array.copyout_fault)
        {
            diagnostics.push(clause_checks::copyout_warning(clause, fault, printer));
        }
        if array.is_unbounded
            && !matches!(array.motion, Motion::Present | Motion::NoCreate | Motion::InPlace)
            && enclosing.is_none()
            && !unit.data_may_be_present
        {
            let unbounded = accesses.to(var, None).find(|&access| {
                ranges::blocks(&accesses, [access].into_iter()).iter().any(|block| block.bounds().contains(&None))
            });
            diagnostics.push(*unknown_size(unbounded.map_or(site.span, |access| access.span), var, printer));
        }
        array
    };
    used.into_iter().map(plan_array).collect()
}

/// The scalars whose values may come from an array.
fn loaded_scalars(body: &[Stmt]) -> VarSet {
    let (stmts, mut loaded) = (visit::all(body), VarSet::new());
    loop {
        let is_fed =
            |stmt: &&&Stmt| stmt.exprs().iter().any(|expr| expr.has_load() || !expr.reads().is_disjoint(&loaded));
        let found: VarSet = stmts.iter().filter(is_fed).filter_map(|stmt| stmt.target()).collect();
        if found == loaded {
            return found;
        }
        loaded = found;
    }
}

fn unknown_size(span: Span, var: VarId, printer: Printer) -> Box<Diagnostic> {
    let name = printer.name(var);
    let section = match printer.spelling.c_sections {
        None => format!("{name}({}1:n)", ":,".repeat(printer.vars[var].dims.len() - 1)),
        Some(Sections::Inclusive) => format!("{name}[0:n-1]"),
        Some(Sections::Length) => format!("{name}[0:n]"),
    };
    error(span, format!("the size of `{name}` is unknown, so it cannot be moved to the device"))
        .at(printer.vars[var].name.clone())
        .help(format!("add a clause such as `copy({section})` to the directive, with n its length"))
}

/// `copyin(a) copyout(a)` as one clause.
fn merged<'a>(clauses: impl Iterator<Item = &'a DataClause>) -> Option<DataClause> {
    clauses.cloned().reduce(|a, b| {
        let section = a.section.iter().zip(&b.section).map(|(a, b)| widest(a, b)).collect();
        DataClause { motion: if a.motion == b.motion { a.motion } else { Motion::Copy }, section, ..a }
    })
}

fn widest(a: &Bounds, b: &Bounds) -> Bounds {
    let extreme = |op, a: &Expr, b: &Expr| if a == b { a.clone() } else { Expr::folded(op, a.clone(), b.clone()) };
    let last = a.last.as_ref().zip(b.last.as_ref()).map(|(a, b)| extreme(BinaryOp::Max, a, b));
    Bounds { first: extreme(BinaryOp::Min, &a.first, &b.first), last }
}

fn touch(condition: Expr, section: &[Bounds], kind: TouchKind) -> Option<Touch> {
    let ranges =
        section.iter().map(|bounds| Some((bounds.first.clone(), bounds.last.clone()?))).collect::<Option<_>>()?;
    Some(Touch { condition, ranges, kind })
}

fn declared(var: VarId, vars: &Vars) -> Vec<Bounds> {
    vars[var].dims.iter().map(|dim| Bounds { first: dim.lower.clone(), last: dim.upper() }).collect()
}

/// The block's bounds, with `otherwise` where it has none.
fn bounds_or(block: &Block, otherwise: &[Bounds]) -> Vec<Bounds> {
    block
        .bounds()
        .into_iter()
        .zip(otherwise)
        .map(|(found, otherwise)| found.unwrap_or_else(|| otherwise.clone()))
        .collect()
}

fn needed_section(blocks: &[Block], var: VarId, vars: &Vars) -> Vec<Bounds> {
    let whole = declared(var, vars);
    let join = |a: Vec<Bounds>, b: Vec<Bounds>| a.iter().zip(&b).map(|(a, b)| widest(a, b)).collect();
    let hull = ranges::hull(blocks).map(|hull| bounds_or(&hull, &whole));
    let joined =
        hull.or_else(|| blocks.iter().map(|block| bounds_or(block, &whole)).reduce(join)).unwrap_or(whole.clone());
    // People read this section and copy it, so the declared bound is better than a choice of several.
    let is_choice =
        |edge: &Expr| edge.any(&|part| matches!(part.kind, ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, ..)));
    let plain = |(found, whole): (Bounds, Bounds)| {
        if whole.last.is_some() && found.last.iter().chain([&found.first]).any(is_choice) { whole } else { found }
    };
    joined.into_iter().zip(whole).map(plain).collect()
}

impl Touch {
    pub fn as_kind(&self, kind: TouchKind) -> Touch {
        Touch { condition: self.condition.clone(), ranges: self.ranges.clone(), kind }
    }
}

impl ArrayPlan {
    /// Makes the reads tell which earlier values matter: written elements that no read names are overwritten.
    fn settle_reads(&mut self, is_overwritten: bool) {
        if is_overwritten {
            return self.touches.retain(|touch| touch.kind != TouchKind::Reads);
        }
        let writes = self.touches.iter().filter(|touch| touch.kind == TouchKind::Writes);
        let reads: Vec<Touch> = writes.map(|touch| touch.as_kind(TouchKind::Reads)).collect();
        self.touches.retain(|touch| !reads.contains(touch));
        self.touches.extend(reads);
    }

    /// For a clause that may name less than the declared array, while a condition or data decide what is touched.
    /// Behind a pointer, only the user knows where subscripts lead that come from data; the others are checked.
    fn doubt(&mut self, clause: &DataClause, blocks: &[Block], are_computed: bool, vars: &Vars) {
        let whole = declared(self.var, vars);
        let is_same = |a: Option<&Expr>, b: Option<&Expr>| {
            a.zip(b).is_some_and(|(a, b)| constant_difference(a, b, vars) == Some(0))
        };
        let is_whole = |(stated, whole): (&Bounds, &Bounds)| {
            is_same(Some(&stated.first), Some(&whole.first)) && is_same(stated.last.as_ref(), whole.last.as_ref())
        };
        let has_bounds = whole.iter().all(|bounds| bounds.last.is_some());
        let doubted: Vec<&Block> = blocks.iter().filter(|block| !block.is_exact).collect();
        if !(has_bounds || are_computed)
            || vars[self.var].rows().is_some()
            || doubted.is_empty()
            || clause.motion == Motion::InPlace
            || clause.section.iter().zip(&whole).all(is_whole)
        {
            return;
        }
        // Moving the whole array for each region would cost a right program too much.
        let is_bounded = doubted.iter().all(|block| !block.bounds().contains(&None));
        self.overrules_section = has_bounds && is_bounded && self.source == DataSource::Enclosing;
        self.is_checked |= !is_bounded;
    }

    /// A kernel's check lets an access without bounds reach whatever the other accesses have brought to the device.
    fn open_to_checked(&mut self, blocks: &[Block]) {
        let is_checked = self.is_checked;
        for block in blocks.iter().filter(|block| is_checked && block.bounds().contains(&None)) {
            let kind = if block.is_write { TouchKind::MayWrite } else { TouchKind::MayRead };
            let reached: Vec<Touch> = self.touches.iter().map(|touch| touch.as_kind(kind)).collect();
            for touch in reached {
                if !self.touches.contains(&touch) {
                    self.touches.push(touch);
                }
            }
        }
    }

    /// A guess must not reach past a row or a table of pointers, since nothing gives their lengths.
    fn add_rows(
        &mut self,
        rows: Rows,
        blocks: &[Block],
        clause: Option<&DataClause>,
        accesses: &Accesses,
        vars: &Vars,
    ) {
        let kind = if blocks.iter().any(|block| block.is_write) { TouchKind::MayWrite } else { TouchKind::MayRead };
        let section = match rows {
            Rows::Listed(outer) => {
                let whole = declared(self.var, vars);
                let any = Bounds { first: Expr::long(0), last: Some(Expr::long(0)) };
                let section = |block| {
                    bounds_or(block, &whole)
                        .into_iter()
                        .enumerate()
                        .map(|(at, side)| if at < outer { side } else { any.clone() })
                        .collect::<Vec<_>>()
                };
                return self
                    .touches
                    .extend(blocks.iter().filter_map(|block| touch(Expr::bool(true), &section(block), kind)));
            }
            Rows::BehindPointers(outer)
                if accesses.to(self.var, None).all(|access| accesses.is_rectangular(access, outer)) =>
            {
                return self.add_touches(blocks, clause, accesses, vars);
            }
            Rows::BehindPointers(_) => clause.and_then(|clause| touch(Expr::bool(true), &clause.section, kind)),
        };
        self.is_unbounded = section.is_none();
        self.touches.extend(section);
    }

    fn add_touches(&mut self, blocks: &[Block], clause: Option<&DataClause>, accesses: &Accesses, vars: &Vars) {
        let whole = declared(self.var, vars);
        let stated = clause
            .map(|clause| clause.section.as_slice())
            .filter(|section| section.iter().all(|bounds| bounds.last.is_some()));
        let nominal_dim = vars[self.var].host().and_then(|host| host.nominal_dim);
        let open_dim = whole.iter().position(|bounds| bounds.last.is_none()).or(nominal_dim);
        for block in blocks {
            let kind = match (block.is_exact, block.is_write) {
                (true, false) => TouchKind::Reads,
                (true, true) => TouchKind::Writes,
                (false, false) => TouchKind::MayRead,
                (false, true) => TouchKind::MayWrite,
            };
            // Without declared bounds to cut it to, a guess may reach past the array, which the clause does not.
            let section = match stated {
                Some(section) if !block.is_exact && open_dim.is_some() => section.to_vec(),
                _ => bounds_or(block, stated.unwrap_or(&whole)),
            };
            if !block.is_exact && stated.is_none() {
                self.guessed_dim = open_dim;
                self.is_checked |= nominal_dim.is_some_and(|dim| block.bounds()[dim].is_none());
            }
            match touch(block.condition(accesses), &section, kind) {
                Some(touch) if self.touches.contains(&touch) => {}
                Some(touch) => self.touches.push(touch),
                None => self.is_unbounded = true,
            }
        }
        // All that the clause names comes back as zero.
        self.touches.extend(
            stated.filter(|_| self.is_zeroed).and_then(|section| touch(Expr::bool(true), section, TouchKind::Section)),
        );
        if let Some(clause) = clause.filter(|clause| clause.motion == Motion::Present) {
            // The section stands in for all that is uncertain.
            let kind = match blocks.iter().filter(|block| !block.is_exact).map(|block| block.is_write).max() {
                Some(true) => TouchKind::MayWrite,
                Some(false) => TouchKind::MayRead,
                None => TouchKind::Section,
            };
            let section = touch(Expr::bool(true), &clause.section, kind);
            self.is_unbounded |= section.is_none();
            self.touches.retain(|touch| matches!(touch.kind, TouchKind::Reads | TouchKind::Writes));
            self.touches.extend(section);
        }
    }
}

/// Whether the region writes a whole block, and reads nothing that it has not written.
fn is_overwritten(var: VarId, blocks: &[Block], accesses: &Accesses, vars: &Vars) -> bool {
    let writes: Vec<Block> = blocks.iter().filter(|block| block.is_write).cloned().collect();
    let written = if writes.len() == 1 { writes.first().cloned() } else { ranges::hull(&writes) };
    !matches!(vars[var].rows(), Some(Rows::Listed(_)))
        && writes.iter().all(|block| block.is_exact)
        && written.is_some_and(|block| coverage::fills(accesses, var, None, &block))
        && coverage::exposed_read(accesses, var, None).is_none()
}

fn motion(
    array: &ArrayPlan,
    own: Option<&DataClause>,
    region: &Region,
    is_overwritten: bool,
    blocks: &[Block],
    vars: &Vars,
) -> Motion {
    let is_made_by_host = vars[array.var].host().is_some_and(|host| host.has_no_address);
    match own.map(|clause| clause.motion) {
        None if region.default_present && !is_made_by_host => Motion::Present,
        Some(Motion::CopyOut) if array.is_zeroed => Motion::CopyOut,
        // What is not on the device must not be used, so moving it does no harm.
        Some(Motion::NoCreate) if array.is_unbounded => Motion::NoCreate,
        Some(Motion::NoCreate) => Motion::Copy,
        None | Some(Motion::CopyOut) if !blocks.iter().any(|block| block.is_write) => Motion::CopyIn,
        // Elements that are not surely written would come back as garbage.
        None | Some(Motion::CopyOut) => {
            if is_overwritten {
                Motion::CopyOut
            } else {
                Motion::Copy
            }
        }
        Some(motion) => motion,
    }
}

fn copyout_fault(
    accesses: &Accesses,
    var: VarId,
    blocks: &[Block],
    stated: Option<&DataClause>,
    vars: &Vars,
) -> Option<CopyoutFault> {
    let clause = stated.filter(|clause| clause.motion == Motion::CopyOut)?;
    let writes = || accesses.to(var, None).filter(|access| access.is_write);
    let comes_first = |read| accesses.to(var, None).next().is_some_and(|first| std::ptr::eq(first, read));
    let exposed = coverage::exposed_read(accesses, var, None);
    if let Some(read) = exposed.filter(|&read| {
        comes_first(read) || (accesses.is_exact(read) && writes().all(|write| accesses.is_exact(write)))
    }) {
        return Some(CopyoutFault::ReadFirst(read.span));
    }
    let written: Vec<Block> = blocks.iter().filter(|block| block.is_write).cloned().collect();
    let hull = if written.len() == 1 { written.first().cloned() } else { ranges::hull(&written) }?;
    let exceeds = |high: Option<&Expr>, low: Option<&Expr>| {
        high.zip(low).is_some_and(|(high, low)| constant_difference(high, low, vars) > Some(0))
    };
    let has_border = hull.bounds().iter().zip(&clause.section).any(|(found, stated)| {
        found.as_ref().is_some_and(|found| {
            exceeds(Some(&found.first), Some(&stated.first)) || exceeds(stated.last.as_ref(), found.last.as_ref())
        })
    });
    let has_gaps =
        writes().count() == 1 && writes().all(|write| write.is_conditional || accesses.skips_elements(write));
    (has_border || (has_gaps && !coverage::fills(accesses, var, None, &hull)))
        .then_some(CopyoutFault::PartlyWritten(writes().next()?.span))
}
