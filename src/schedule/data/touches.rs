//! Turns the blocks of elements that a region touches into those that it moves.

use std::collections::HashSet;

use super::sections::{bounds_or, declared};
use crate::analysis::accesses::{Accesses, constant_difference};
use crate::analysis::ranges::Block;
use crate::ir::{Bounds, DataClause, Expr, Motion, Rows, Vars};
use crate::schedule::checks::sections::stays_within;
use crate::schedule::model::{ArrayPlan, DataSource, Touch, TouchKind};

impl ArrayPlan {
    pub(super) fn add_distinct(&mut self, more: impl IntoIterator<Item = Touch>) {
        let mut seen: HashSet<Touch> = self.touches.iter().cloned().collect();
        self.touches.extend(more.into_iter().filter(|touch| seen.insert(touch.clone())));
    }

    /// Makes the reads tell which earlier values matter: written elements that no read names are overwritten.
    pub(super) fn settle_reads(&mut self, is_overwritten: bool) {
        if is_overwritten {
            return self.touches.retain(|touch| touch.kind != TouchKind::Reads);
        }
        let writes = self.touches.iter().filter(|touch| touch.kind == TouchKind::Writes);
        let reads: Vec<Touch> = writes.map(|touch| touch.as_kind(TouchKind::Reads)).collect();
        let repeated: HashSet<&Touch> = reads.iter().collect();
        self.touches.retain(|touch| !repeated.contains(touch));
        self.touches.extend(reads);
    }

    /// For a clause that may name less than the declared array, while a condition or data decide what is touched.
    pub(super) fn distrust_section(&mut self, clause: &DataClause, blocks: &[Block], vars: &Vars) {
        let whole = declared(self.var, vars);
        let has_bounds = whole.iter().all(|bounds| bounds.last.is_some());
        let doubted: Vec<&Block> = blocks.iter().filter(|block| !block.is_exact).collect();
        if vars[self.var].rows().is_some()
            || doubted.is_empty()
            || clause.motion == Motion::InPlace
            || is_whole(clause, &whole, vars)
        {
            return;
        }
        // Moving the whole array for each region would cost a right program too much.
        let is_bounded = doubted.iter().all(|block| !block.bounds().contains(&None));
        self.overrules_section = has_bounds && is_bounded && self.source == DataSource::Enclosing;
        self.is_checked |=
            !is_bounded || (!has_bounds && !doubted.iter().all(|block| stays_within(block, clause, vars)));
    }

    /// A kernel's check lets an access without bounds reach whatever the other accesses have brought to the device.
    pub(super) fn open_to_checked(&mut self, blocks: &[Block]) {
        let mut unbounded: Vec<&Block> =
            blocks.iter().filter(|it| self.is_checked && it.bounds().contains(&None)).collect();
        unbounded.dedup_by_key(|block| block.is_write);
        for block in unbounded {
            let kind = if block.is_write { TouchKind::MayWrite } else { TouchKind::MayRead };
            self.add_distinct(self.touches.iter().map(|touch| touch.as_kind(kind)).collect::<Vec<_>>());
        }
    }

    /// A guess must not reach past a row or a table of pointers, since nothing gives their lengths.
    pub(super) fn add_rows(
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
                    .extend(blocks.iter().filter_map(|block| Touch::of(Expr::bool(true), &section(block), kind)));
            }
            Rows::BehindPointers(outer)
                if accesses.to(self.var, None).all(|access| accesses.is_rectangular(access, outer)) =>
            {
                return self.add_touches(blocks, clause, accesses, vars);
            }
            Rows::BehindPointers(_) => clause.and_then(|clause| Touch::of(Expr::bool(true), &clause.section, kind)),
        };
        self.is_unbounded = section.is_none();
        self.touches.extend(section);
        // Rows that are surely used exist, whatever the clause says. It still gives their lengths.
        let Some(clause) = clause.filter(|_| !self.is_unbounded) else { return };
        let outer = rows.outer_rank();
        for block in blocks.iter().filter(|block| block.is_exact && !stays_within(block, clause, vars)) {
            let section = [&bounds_or(block, &clause.section)[..outer], &clause.section[outer..]].concat();
            self.add_distinct(Touch::of(block.condition(accesses), &section, kind));
        }
    }

    pub(super) fn add_touches(
        &mut self,
        blocks: &[Block],
        clause: Option<&DataClause>,
        accesses: &Accesses,
        vars: &Vars,
    ) {
        let whole = declared(self.var, vars);
        let stated = clause
            .map(|clause| clause.section.as_slice())
            .filter(|section| section.iter().all(|bounds| bounds.last.is_some()));
        let nominal_dim = vars[self.var].host().and_then(|host| host.nominal_dim);
        let open_dim = whole.iter().position(|bounds| bounds.last.is_none()).or(nominal_dim);
        let mut found = Vec::new();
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
            match Touch::of(block.condition(accesses), &section, kind) {
                Some(touch) => found.push(touch),
                None => self.is_unbounded = true,
            }
        }
        self.add_distinct(found);
        // All that the clause names comes back as zero.
        self.touches.extend(
            stated
                .filter(|_| self.is_zeroed)
                .and_then(|section| Touch::of(Expr::bool(true), section, TouchKind::Section)),
        );
        if let Some(clause) = clause.filter(|clause| clause.motion == Motion::Present) {
            // The section stands in for all that is uncertain.
            let kind = match blocks.iter().filter(|block| !block.is_exact).map(|block| block.is_write).max() {
                Some(true) => TouchKind::MayWrite,
                Some(false) => TouchKind::MayRead,
                None => TouchKind::Section,
            };
            let section = Touch::of(Expr::bool(true), &clause.section, kind);
            self.is_unbounded |= section.is_none();
            self.touches.retain(|touch| matches!(touch.kind, TouchKind::Reads | TouchKind::Writes));
            self.touches.extend(section);
            let is_bounded = |block: &Block| !block.bounds().contains(&None);
            let may_stray =
                |block: &&Block| !(block.is_exact || is_bounded(block) && stays_within(block, clause, vars));
            let strays = blocks
                .iter()
                .filter(may_stray)
                .filter_map(|block| Touch::of(block.condition(accesses), &bounds_or(block, &whole), TouchKind::Strays));
            let strays: Vec<Touch> = strays.collect();
            if !strays.is_empty() && !self.is_unbounded && (open_dim.is_some() || !is_whole(clause, &whole, vars)) {
                self.guessed_dim = open_dim;
                self.add_distinct(strays);
            }
        }
    }
}

fn is_whole(clause: &DataClause, whole: &[Bounds], vars: &Vars) -> bool {
    let is_same =
        |a: Option<&Expr>, b: Option<&Expr>| a.zip(b).is_some_and(|(a, b)| constant_difference(a, b, vars) == Some(0));
    clause.section.iter().zip(whole).all(|(stated, whole)| {
        is_same(Some(&stated.first), Some(&whole.first)) && is_same(stated.last.as_ref(), whole.last.as_ref())
    })
}
