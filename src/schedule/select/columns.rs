//! The form of a band in which each column of a row is one iteration of one loop, with scratch of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::loops::Loop;
use super::restructure::Form;
use super::{Selector, totals};
use crate::analysis::accesses::constant_difference;
use crate::analysis::verdict::Verdict;
use crate::ir::{BinaryOp, Expr, For, Label, Stmt, StmtKind, Type, VarId, VarSet, Vars, requests, visit};
use crate::passes::columns;
use crate::schedule::band::{AnalysedLoop, Band, extend_distinct};
use crate::schedule::calls;
use crate::schedule::model::{Reason, Remark, RemarkKind};
use crate::schedule::patterns::strides;
use crate::schedule::tree::Step;

impl<'a> Selector<'a, '_> {
    /// `None` unless the band's rows have arrays of their own, or loops that ask for threads.
    pub(super) fn by_columns(
        &mut self,
        target: &Loop<'a>,
        band: &Band,
        failed: impl FnOnce(&mut Self, Reason) -> Step<'a>,
    ) -> Option<Step<'a>> {
        let is_free = !self.settings.is_plain && !band.inner.is_empty() && !band.innermost().counted.hints.innermost;
        if !is_free || calls::has_pointer_aliases(target.stmt.alone(), self.vars) {
            return None;
        }
        let verdicts = band.inner.iter().filter(|inner| inner.verdict.is_parallel());
        let mut parallel: BTreeMap<Label, Arc<Verdict>> =
            verdicts.filter_map(|inner| Some((inner.stmt.label()?, inner.verdict.clone()))).collect();
        let (mut assumptions, mut fused) = (band.assumptions(), Vec::new());
        let hoisted = self.hoisted(band).map(|(row, verdict)| {
            extend_distinct(&mut assumptions, &verdict.assumptions);
            fused.extend(row.last().into_iter().flat_map(fusion_remarks));
            parallel.extend(row.last().and_then(Stmt::label).zip(Some(Arc::new(verdict))));
            row
        });
        let (is_hoisted, mut row) = (hoisted.is_some(), hoisted.unwrap_or_else(|| band.body().to_vec()));
        let labels: Vec<Label> = parallel.keys().copied().collect();
        let has_columns = columns::privatise_slices(&mut row, &labels, self.vars) || is_hoisted;
        let verdict = row.last().and_then(|last| parallel.get(&last.label()?)).filter(|it| is_self_contained(it));
        let is_asked_for = row.last().and_then(Stmt::as_for).is_some_and(|counted| counted.hints.threads);
        let joining = verdict.filter(|_| has_columns || is_asked_for).and_then(|it| self.joining(band, &row, it));
        let row = joining.or(has_columns.then_some(row))?;
        let mut stmts = vec![band.around(row)];
        // The construct's vector length has gone to the blocks' loop, for want of a directive on the columns.
        visit::walk_mut(&mut stmts, &mut |stmt| match &mut stmt.kind {
            StmtKind::For(counted) if !is_asked_for && counted.hints.is_width_of_construct => {
                counted.hints.width = None
            }
            _ => {}
        });
        let form = Form { assumptions, keeps_fingerprint: true, ..Form::of(stmts) };
        Some(self.in_form(target, form, failed).remarked(fused))
    }

    /// The row with a last loop that can join the band: it has all the row's arrays, and a length that the launcher
    /// knows. The whole card then shares the columns, however wide their blocks are. `verdict` is that loop's.
    fn joining(&mut self, band: &Band, row: &[Stmt], verdict: &Verdict) -> Option<Vec<Stmt>> {
        let (last, before) = row.split_last()?;
        let (mut counted, used) = (last.as_for()?.clone(), visit::mentions(row));
        let is_private = |var: VarId| verdict.private_arrays.iter().any(|private| private.var == var);
        let (mut scalars, mut own) = (Vec::new(), Vec::new());
        for stmt in before {
            match &stmt.kind {
                StmtKind::Declare(var) if is_private(*var) => own.push(stmt.clone()),
                StmtKind::Declare(var) if !used.contains(var) => {}
                _ => scalars.push(stmt.clone()),
            }
        }
        let named = &visit::writes(&scalars) | &visit::declared(&scalars);
        let is_alone = !visit::has_loop(&scalars)
            && named.iter().all(|&var| !self.vars[var].is_array())
            && visit::mentions(&scalars).is_disjoint(&visit::declared(&own))
            && self.vars.bound_reads(&own).is_disjoint(&band.written)
            && visit::has_loop(&counted.body);
        let has_known_bounds = band.has_known_bounds(&counted);
        if !is_alone || (has_known_bounds && scalars.len() == before.len()) {
            return None;
        }
        counted.body.splice(0..0, own);
        if !has_known_bounds {
            let live = band.innermost().live.inside(band.innermost().stmt).after;
            let is_plain =
                counted.step.constant() == Some(1) && counted.has_harmless_control() && !counted.bound.ty.is_unsigned();
            if !is_plain
                || live.contains(&counted.index)
                || !counted.control_reads().is_disjoint(&visit::writes(last.alone()))
            {
                return None;
            }
            let is_known = |most: &Expr| most.is_harmless() && most.reads().is_disjoint(&band.written);
            let caps = columns::caps_on_trips(&counted, &scalars);
            let least = |a, b| Expr::folded(BinaryOp::Min, a, b);
            let mut most = caps.iter().filter(|cap| is_known(cap)).cloned().reduce(least)?;
            // Unless it sizes an array, a variable may only say that there is no limit.
            if most.constant().is_none() && scalars.len() == before.len() {
                let of_rows = caps.iter().filter_map(|cap| in_longest_row(cap, band.innermost().counted, self.vars));
                most = least(most, of_rows.filter(is_known).reduce(least)?);
            }
            let starts_alike = counted.first.reads().is_disjoint(&band.written);
            counted = columns::padded(last.span, &counted, most, starts_alike, self.vars);
        }
        Some([scalars, vec![Stmt::counted(last.span, counted)]].concat())
    }

    /// The row as one loop over its columns, with the verdict on that.
    fn hoisted(&mut self, band: &Band) -> Option<(Vec<Stmt>, Verdict)> {
        let (loops, innermost) = (column_loops(band, self.vars)?, band.innermost());
        let private = |verdict: &Verdict| -> VarSet { verdict.private_arrays.iter().map(|it| it.var).collect() };
        let arrays =
            |set: VarSet, vars: &Vars| -> VarSet { set.into_iter().filter(|&var| vars[var].is_array()).collect() };
        let mut filled = VarSet::new();
        for AnalysedLoop { stmt, verdict } in &loops {
            let own = &visit::declared(stmt.alone()) | &private(verdict);
            filled.extend(arrays(&visit::writes(stmt.alone()) - &own, self.vars));
        }
        let stmts: Vec<&Stmt> = loops.iter().map(|inner| inner.stmt).collect();
        let live = innermost.live.inside(innermost.stmt).after;
        let of_row = &filled & &visit::declared(band.body());
        let row = columns::hoist(band.body(), &stmts, &of_row, self.vars)?;

        let (whole, nest) = (row.last()?.as_for()?, self.nest(&band.around(row.clone())));
        let verdict = Verdict::of(whole, &nest, &(&live - &private(&band.root().verdict)), self.vars);
        // What stood outside the loops now runs once for each column, so it may store only to the column's own copies.
        let mut stored_outside = VarSet::new();
        stores_outside(band.body(), &stmts, &mut stored_outside);
        let own = &visit::declared(&whole.body) | &private(&verdict);
        let keeps_meaning = is_self_contained(&verdict)
            && private(&verdict).is_disjoint(&filled)
            && (&arrays(stored_outside, self.vars) & &visit::writes(&whole.body)).is_subset(&own)
            && stmts.iter().filter_map(|stmt| stmt.target()).all(|index| !live.contains(&index))
            && !requests::any(&whole.body);
        keeps_meaning.then_some((row, verdict))
    }
}

/// The greatest value of a `cap` that is linear in the index of the `rows`.
fn in_longest_row(cap: &Expr, rows: &For, vars: &Vars) -> Option<Expr> {
    let at = |index: Expr| {
        let mut cap = cap.clone();
        cap.substitute(rows.index, &index);
        cap.simplified()
    };
    let [first, second, third] = [0, 1, 2].map(|later| at(vars.read(rows.index) + Expr::int(later)));
    let is_linear = constant_difference(&(first + third), &(second.clone() + second), vars) == Some(0);
    (is_linear && cap.mentions(rows.index))
        .then(|| Expr::folded(BinaryOp::Max, at(rows.first.clone()), at(rows.limit())))
}

fn fusion_remarks(whole: &Stmt) -> impl Iterator<Item = Remark> {
    let spans = whole.as_for().into_iter().flat_map(|counted| &counted.hints.fused).filter(|&&span| span != whole.span);
    spans.map(|&span| Remark { span, kind: RemarkKind::Fused { into: whole.span } })
}

/// The loops that have the header of the one that suits threads best. `None` unless the row gains by joining them.
fn column_loops<'b, 'a>(band: &'b Band<'a>, vars: &Vars) -> Option<Vec<&'b AnalysedLoop<'a>>> {
    let has_scratch = totals::has_scratch(band, vars);
    let to_beat = strides::best_score(band, vars).max(0);
    let rank = |counted: &For| (counted.hints.threads, strides::score(counted, band, vars));
    let counted = band.inner.iter().filter_map(|inner| Some((inner, inner.stmt.as_for()?)));
    let suited: Vec<_> = counted.filter(|(_, it)| it.hints.threads || (has_scratch && rank(it).1 > 0)).collect();
    let (_, best) = suited.iter().max_by_key(|(_, counted)| rank(counted))?;
    let header = |it: &For| {
        let limit = For { bound: columns::uncut_bound(it).clone(), ..it.around(Vec::new()) }.limit();
        let ends = [it.first.clone(), limit, it.step.clone()].map(|end| end.to(Type::LONG).simplified());
        (ends, it.rising, Some(vars[it.index].ty).filter(|ty| ty.is_unsigned()))
    };
    let loops: Vec<&AnalysedLoop> = suited.iter().filter(|(_, it)| header(it) == header(best)).map(|it| it.0).collect();

    let is_inside =
        |inner: &Stmt, outer: &Stmt| visit::all(outer.alone()).iter().any(|&stmt| std::ptr::eq(stmt, inner));
    let is_whole_row = matches!(loops[..], [only] if band.body().iter().any(|stmt| std::ptr::eq(stmt, only.stmt)));
    // A team does better with short loops, and with nests that are parallel throughout.
    let around = band
        .inner
        .iter()
        .filter(|outer| loops.iter().any(|it| !std::ptr::eq(it.stmt, outer.stmt) && is_inside(it.stmt, outer.stmt)));
    let are_parallel: Vec<bool> = around.map(|outer| outer.verdict.is_parallel()).collect();
    let holds_recurrence = |column: &&AnalysedLoop| {
        band.inner.iter().any(|inner| !inner.verdict.is_parallel() && is_inside(inner.stmt, column.stmt))
    };
    let gains = (best.hints.threads || rank(best).1 > to_beat)
        && (are_parallel.is_empty() || are_parallel.contains(&false) || loops.iter().any(holds_recurrence))
        && (!are_parallel.contains(&true) || best.constant_trips().is_none_or(|trips| trips >= strides::WARP))
        && !strides::is_short(best);
    let can_join = loops.iter().all(|it| is_self_contained(&it.verdict))
        && loops.windows(2).all(|pair| !is_inside(pair[1].stmt, pair[0].stmt));
    (gains && can_join && !is_whole_row).then_some(loops)
}

/// Whether a loop is parallel, and its iterations leave nothing but the elements that each has stored.
fn is_self_contained(verdict: &Verdict) -> bool {
    verdict.is_parallel()
        && !verdict.assumes_offsets
        && (verdict.reductions.is_empty() && verdict.scatters.is_empty() && verdict.atomics.is_empty())
        && verdict.last_values.is_empty()
        && verdict.private_arrays.iter().all(|private| private.kept.is_none())
}

/// Adds what `stmts` store to outside these loops.
fn stores_outside(stmts: &[Stmt], loops: &[&Stmt], found: &mut VarSet) {
    for stmt in stmts.iter().filter(|&stmt| loops.iter().all(|&other| !std::ptr::eq(stmt, other))) {
        found.extend(calls::changed_by(stmt));
        stmt.bodies().into_iter().for_each(|body| stores_outside(body, loops, found));
    }
}
