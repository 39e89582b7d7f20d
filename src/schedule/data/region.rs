//! Decides which elements of each array a region moves, and which way.
//!
//! A region moves what it touches, wherever that is known. A clause gives the direction, and stands in
//! for the bounds that the analysis cannot find. So a section that is too small does no harm.

use std::collections::BTreeMap;

use super::{clauses, pointers, sections};
use crate::analysis::accesses::{Access, Accesses};
use crate::analysis::coverage;
use crate::analysis::ranges::{self, Block};
use crate::ir::{
    DataClause, Expr, ExprKind, Function, Motion, Place, Region, Rows, Site, Stmt, Unit, VarId, VarSet, Vars, visit,
};
use crate::options::Options;
use crate::schedule::calls;
use crate::schedule::checks::sections::{copyout_fault, is_one_element, too_small, written_hull};
use crate::schedule::model::{ArrayPlan, DataSource, Problem, Touch, TouchKind};

/// How an array would move, and what the user must hear if it does.
pub struct Planned {
    pub array: ArrayPlan,
    pub problems: Vec<Problem>,
}

/// The variables whose values may come from an array.
fn loaded_scalars(body: &[Stmt]) -> VarSet {
    let (mut pending, mut feeds) = (Vec::new(), BTreeMap::<VarId, Vec<VarId>>::new());
    visit::walk(body, &mut |stmt| {
        if stmt.exprs().iter().any(|expr| expr.has_load()) {
            return pending.extend(calls::changed_by(stmt));
        }
        let read = stmt.exprs().into_iter().flat_map(Expr::reads);
        read.for_each(|var| feeds.entry(var).or_default().extend(calls::changed_by(stmt)));
    });
    let mut loaded = VarSet::new();
    while let Some(var) = pending.pop() {
        loaded.insert(var);
        pending.extend(feeds.remove(&var).into_iter().flatten());
    }
    loaded
}

/// The elements that fill an iteration's own copy of an array, and that need not exist.
fn fetched_ahead(body: &[Stmt], vars: &Vars) -> Vec<Place> {
    let fetched = |stmt: &Stmt| match (&stmt.exprs().last()?.kind, stmt.target()?) {
        (ExprKind::Call(Function::Speculated, loads), copy) if vars[copy].is_array() && vars[copy].host().is_none() => {
            Place::of(&loads[0])
        }
        _ => None,
    };
    visit::all(body).into_iter().filter_map(fetched).collect()
}

pub struct ArrayPlanner<'a> {
    unit: &'a Unit,
    site: &'a Site,
    region: &'a Region,
    vars: &'a Vars,
    pub accesses: Accesses,
    loaded: VarSet,
    speculated: Vec<Place>,
    /// The arrays that the region names, and may also reach through pointers.
    reachable: VarSet,
    through_pointers: Option<TouchKind>,
    /// It uses pointers that lie in data, and not only those that it makes.
    reads_pointers: bool,
    is_heap_managed: bool,
}

impl<'a> ArrayPlanner<'a> {
    pub fn new(
        unit: &'a Unit,
        site: &'a Site,
        region: &'a Region,
        body: &[Stmt],
        vars: &'a Vars,
        options: &Options,
    ) -> Self {
        let (accesses, loaded) = (Accesses::of(body, vars, &[]), loaded_scalars(body));
        let (reachable, through_pointers) = (pointers::reachable(body, vars), pointers::touch(body, vars));
        let reads_pointers = visit::mentions(body).iter().any(|&var| vars[var].is_array() && vars[var].ty.is_pointer());
        ArrayPlanner {
            reads_pointers,
            unit,
            site,
            region,
            vars,
            accesses,
            loaded,
            speculated: fetched_ahead(body, vars),
            reachable,
            through_pointers,
            is_heap_managed: options.managed,
        }
    }

    /// For a variable that only a clause names: a pointer to attach, or data that pointers may lead to.
    pub fn unnamed(&self, var: VarId) -> Option<Planned> {
        let moved = clauses::merged(clauses::on(var, &self.site.clauses))
            .filter(|clause| self.vars[var].is_array() && clause.motion != Motion::InPlace);
        let (clause, kind) = match moved.zip(self.through_pointers) {
            // Nothing shows which elements are read or written.
            Some((clause, kind)) if clause.motion == Motion::CopyOut && !clause.is_zeroed => {
                (DataClause { motion: Motion::Copy, ..clause }, kind)
            }
            Some(reached) => reached,
            None => {
                let attached =
                    self.site.clauses.iter().find(|clause| clause.var == var && !clauses::names_data(clause));
                (attached?.clone(), TouchKind::Section)
            }
        };
        let mut problems = Vec::new();
        Some(Planned { array: clauses::as_named(self.unit, &clause, kind, &mut problems), problems })
    }

    pub fn named(&self, var: VarId) -> Planned {
        let ArrayPlanner { accesses, vars, .. } = self;
        let is_speculated = |access: &&Access| !access.is_write && self.speculated.contains(&access.place);
        let mut blocks = ranges::blocks(accesses, accesses.to(var, None).filter(|access| !is_speculated(access)));
        let guesses = ranges::blocks(accesses, accesses.to(var, None).filter(is_speculated));
        blocks.extend(guesses.into_iter().map(|mut block| {
            block.is_exact = false;
            block
        }));
        let (own, enclosing) =
            (clauses::merged(clauses::on(var, &self.site.clauses)), clauses::on(var, &self.region.enclosing).next());
        let (own, stated) = (own.as_ref(), own.as_ref().or(enclosing));
        let source = match (own, enclosing) {
            (Some(_), _) => DataSource::Clause,
            (None, Some(_)) => DataSource::Enclosing,
            (None, None) => DataSource::Inferred,
        };
        let mut array = ArrayPlan::new(var, Motion::Present, sections::needed(&blocks, var, vars), source);
        let through_pointers = self.through_pointers.filter(|_| self.reachable.contains(&var));
        let checked_clause = stated.filter(|clause| !clause.is_zeroed && through_pointers.is_none());
        array.is_zeroed = own.is_some_and(|clause| clause.is_zeroed);
        array.copyout_fault = copyout_fault(accesses, var, &blocks, checked_clause, vars);

        let too_small = stated
            .filter(|clause| moves_data(clause.motion))
            .and_then(|clause| too_small(clause, own.is_some(), &blocks, &array.section, vars));
        let trusted = own.filter(|clause| too_small.is_none() || !is_one_element(&clause.section));
        match vars[var].rows() {
            Some(rows) => array.add_rows(rows, &blocks, trusted, accesses, vars),
            None => array.add_touches(&blocks, trusted, accesses, vars),
        }
        if let Some((clause, kind)) = trusted.zip(through_pointers) {
            array.touches.extend(Touch::of(Expr::bool(true), &clause.section, kind));
        }
        if let Some(clause) = stated.filter(|clause| clause.motion != Motion::Present) {
            array.distrust_section(clause, &blocks, vars);
        } else {
            array.is_checked |= self.may_leave_its_copy(&array, &blocks);
        }
        array.open_to_checked(&blocks);
        let is_overwritten = through_pointers.is_none() && self.is_overwritten(var, &blocks);
        array.settle_reads(is_overwritten);

        let is_written = blocks.iter().any(|block| block.is_write)
            || (own.is_some() && through_pointers == Some(TouchKind::MayWrite));
        let inferred = match (is_written, is_overwritten) {
            (false, _) => Motion::CopyIn,
            (true, true) => Motion::CopyOut,
            // Elements that are not surely written would come back as garbage.
            (true, false) => Motion::Copy,
        };
        array.motion = self.motion(&array, own, stated, inferred);
        let shown = trusted.or(enclosing.filter(|_| own.is_none() && array.section.iter().any(sections::has_choice)));
        if let Some(clause) = shown.filter(|_| too_small.is_none()) {
            array.section.clone_from(&clause.section);
        }

        array.is_checked &= array.motion != Motion::InPlace && !(self.is_heap_managed && array.is_unbounded);

        let mut problems = Vec::from_iter(too_small);
        if let Some((clause, fault)) = own.filter(|clause| clause.motion == Motion::CopyOut).zip(array.copyout_fault) {
            problems.push(Problem::CopyoutTakenAsCopy { clause: clause.clone(), fault });
        }
        if array.is_unbounded && moves_data(array.motion) && enclosing.is_none() {
            array.may_be_absent = vars[var].rows().is_none();
            if !self.unit.data_may_be_present {
                array.is_checked |= array.may_be_absent;
                problems.push(self.unknown_size(&array));
            }
        }
        self.widen_unchecked(&mut array, &blocks, stated, is_written);
        let kind = if is_written { TouchKind::MayWrite } else { TouchKind::MayRead };
        array.past_section = self.may_pass_section_unseen(&array, &blocks, own).then_some(kind);
        Planned { array, problems }
    }

    /// Whether an access may leave the array's section along a dimension of unknown length, where no check sees it.
    fn may_pass_section_unseen(&self, array: &ArrayPlan, blocks: &[Block], own: Option<&DataClause>) -> bool {
        let (var, declared) = (array.var, &self.vars[array.var]);
        let nominal_dim = declared.host().and_then(|host| host.nominal_dim);
        let is_open = |at: &usize| declared.dims[*at].extent.is_none() || nominal_dim == Some(*at);
        let open: Vec<usize> = (0..declared.dims.len()).filter(is_open).collect();
        let is_unbounded = blocks.iter().map(Block::bounds).any(|bounds| open.iter().any(|&at| bounds[at].is_none()));
        let is_unseen = match declared.rows() {
            Some(Rows::Listed(_)) => false,
            Some(Rows::BehindPointers(outer)) => {
                let is_rectangular = self.accesses.to(var, None).all(|it| self.accesses.is_rectangular(it, outer));
                is_unbounded || !is_rectangular || (own.is_some() && blocks.iter().any(|block| !block.is_exact))
            }
            None => {
                let is_reached_by_address = !open.is_empty() && self.reachable.contains(&var);
                is_reached_by_address || (is_unbounded && (!array.is_checked || self.is_passed_on(var)))
            }
        };
        is_unseen && array.is_moved() && !array.overrules_section && !self.is_heap_managed
    }

    fn motion(
        &self,
        array: &ArrayPlan,
        own: Option<&DataClause>,
        stated: Option<&DataClause>,
        inferred: Motion,
    ) -> Motion {
        let declared = &self.vars[array.var];
        let is_made_by_host = declared.host().is_some_and(|host| host.has_no_address);
        match own.map(|clause| clause.motion) {
            _ if declared.is_on_device() || stated.is_some_and(|clause| clause.motion == Motion::InPlace) => {
                Motion::InPlace
            }
            None if self.region.default_present && !is_made_by_host => Motion::Present,
            Some(Motion::CopyOut) if array.is_zeroed => Motion::CopyOut,
            // What is not on the device must not be used, so moving it does no harm.
            Some(Motion::NoCreate) if array.is_unbounded => Motion::NoCreate,
            Some(Motion::NoCreate) => Motion::Copy,
            None | Some(Motion::CopyOut) => inferred,
            Some(motion) => motion,
        }
    }

    /// Where no check in a kernel would see a subscript leave a part of the array, the region asks for all of it.
    fn widen_unchecked(&self, array: &mut ArrayPlan, blocks: &[Block], stated: Option<&DataClause>, is_written: bool) {
        let (var, vars) = (array.var, self.vars);
        let is_nominal = vars[var].host().is_some_and(|host| host.nominal_dim.is_some());
        let kind = if is_written { TouchKind::MayWrite } else { TouchKind::MayRead };
        let whole = Touch::of(Expr::bool(true), &sections::declared(var, vars), kind).filter(|_| !is_nominal);
        if vars[var].rows().is_some() || array.motion == Motion::InPlace {
            return;
        }
        if !array.is_checked {
            // A directive elsewhere may have placed only a part.
            let is_unbounded = blocks.iter().any(|block| block.bounds().contains(&None));
            let is_placed_unseen =
                self.unit.data_may_be_present && stated.is_none_or(|it| it.motion == Motion::Present);
            let may_come_from_data = !self.are_subscripts_computed(var) || self.is_passed_on(var);
            if whole.is_some() && is_unbounded && is_placed_unseen && may_come_from_data {
                array.overrules_section = true;
                array.add_distinct(whole.filter(|_| stated.is_some()));
            }
            return;
        }
        // A pointer in data would still lead to the part, and not to the whole that stands in for it.
        let is_reached_by_address = whole.is_some() && vars.addressed.contains(&var) && !self.reads_pointers;
        let is_passed_on = self.is_passed_on(var) && (whole.is_some() || stated.is_some());
        if (is_reached_by_address || is_passed_on) && moves_data(array.motion) {
            array.overrules_section = true;
            array.may_be_absent |= whole.is_none();
            array.add_distinct(whole);
        }
    }

    /// Whether a call that stays gets the array.
    fn is_passed_on(&self, array: VarId) -> bool {
        let is_axis = |part: &Expr| matches!(part.kind, ExprKind::Call(Function::Axis(_), _));
        let mut subscripts = self.accesses.to(array, None).flat_map(|access| &access.place.subscripts);
        !self.vars.addressed.contains(&array) && subscripts.any(|subscript| subscript.any(&is_axis))
    }

    /// For an array of unknown length: whether data may lead it out of a section that is stated somewhere else.
    fn may_leave_its_copy(&self, array: &ArrayPlan, blocks: &[Block]) -> bool {
        let declared = &self.vars[array.var];
        declared.dims.iter().any(|dim| dim.extent.is_none())
            && !(self.is_heap_managed || declared.is_on_device() || declared.rows().is_some())
            && blocks.iter().any(|block| block.bounds().contains(&None))
            && !self.are_subscripts_computed(array.var)
    }

    /// Whether no subscript of the array comes from data.
    fn are_subscripts_computed(&self, array: VarId) -> bool {
        let mut subscripts = self.accesses.to(array, None).flat_map(|access| &access.place.subscripts);
        subscripts.all(|subscript| !subscript.has_load() && subscript.reads().is_disjoint(&self.loaded))
    }

    /// Whether the region writes a whole block, and reads nothing that it has not written.
    fn is_overwritten(&self, array: VarId, blocks: &[Block]) -> bool {
        !matches!(self.vars[array].rows(), Some(Rows::Listed(_)))
            && blocks.iter().all(|block| block.is_exact || !block.is_write)
            && written_hull(blocks).is_some_and(|block| coverage::fills(&self.accesses, array, None, &block))
            && coverage::exposed_read(&self.accesses, array, None).is_none()
    }

    fn unknown_size(&self, &ArrayPlan { var: array, may_be_absent, .. }: &ArrayPlan) -> Problem {
        let is_unbounded = |access: &&Access| {
            ranges::blocks(&self.accesses, [*access].into_iter()).iter().any(|block| block.bounds().contains(&None))
        };
        let span = self.accesses.to(array, None).find(is_unbounded).map_or(self.site.span, |access| access.span);
        if may_be_absent { Problem::SizeLeftToRun { span, array } } else { Problem::UnknownSize { span, array } }
    }
}

/// False if it only finds data that is on the device already.
fn moves_data(motion: Motion) -> bool {
    !matches!(motion, Motion::Present | Motion::NoCreate | Motion::InPlace)
}
