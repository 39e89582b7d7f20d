//! Cuts a long inner reduction into slices for several blocks, where the rows around it are few.
//!
//! Every slice repeats what comes before the loop, so only the first may store there. The slice that ends last has the
//! row's totals, and does what comes after the loop.

use super::Slicing;
use super::chain::Chain;

use super::kernel::Trips;
use super::team::Teamwork;
use crate::analysis::idioms::Reduction;
use crate::analysis::verdict::Verdict;
use crate::ir::flow::Flow;
use crate::ir::{Builtin, Callee, Cuda, Expr, For, Function, Group, Stmt, StmtKind, Type, VarSet, Vars, visit};
use crate::source::Span;

/// The loop to slice.
pub struct SlicedLoop {
    counted: For,
    /// As the launcher counts them.
    pub trips: Trips,
    /// About how long it takes one thread.
    pub steps: Expr,
    totals: Vec<Reduction>,
}

/// `None` if the chain has no such loop. `inner` are its [`Chain::inner_loops`].
pub fn choose(chain: &Chain, inner: &[(&Stmt, Verdict)], vars: &mut Vars) -> Option<SlicedLoop> {
    // Which thread finishes a row varies from run to run, so rows must not feed a total in turn.
    let is_plain = |link: &super::chain::Link| {
        let verdict = &link.verdict;
        verdict.reductions.is_empty()
            && verdict.private_arrays.is_empty()
            && verdict.copied_in.is_empty()
            && link.counted.hints.most_blocks.is_none()
            && !link.counted.hints.innermost
    };
    if chain.links.len() > 2 || chain.needs_order() || !chain.only_computes(vars) || !chain.links.iter().all(is_plain) {
        return None;
    }
    let row = Row::of(&chain.links.last()?.counted.body)?;
    let (stmt, verdict) = inner.first()?;
    let counted = row.counted;
    let is_regular = chain.is_even(counted)
        && counted.step.constant() == Some(1)
        && !Flow::of(row.after).exposed.contains(&counted.index);
    if !is_regular || !only_totals(counted, verdict, &chain.root().verdict, vars) {
        return None;
    }
    let trips = Trips::of(stmt.span, &mut counted.clone(), vars);
    let steps = trips.count.clone() * chain.steps(&counted.body);
    Some(SlicedLoop { counted: counted.clone(), trips, steps, totals: verdict.reductions.clone() })
        .filter(|cut| cut.can_repeat(&row, vars))
}

fn only_totals(counted: &For, verdict: &Verdict, outer: &Verdict, vars: &Vars) -> bool {
    verdict.is_parallel()
        && verdict.assumptions.is_empty()
        && verdict.last_values.is_empty()
        && verdict.copied_in.is_empty()
        && verdict.keeps_bits_within(counted, outer, vars)
        && visit::writes(&counted.body).iter().all(|&var| !vars[var].is_array())
        && !verdict.reductions.is_empty()
        && verdict.reductions.iter().all(|found| found.location.is_none() && !found.op.is_logical())
}

/// One iteration of the chain, around its only loop.
struct Row<'a> {
    /// What leads to the statements that stand beside the loop: earlier statements, and conditions.
    way_in: Vec<Stmt>,
    before: &'a [Stmt],
    counted: &'a For,
    after: &'a [Stmt],
}

impl<'a> Row<'a> {
    fn of(stmts: &'a [Stmt]) -> Option<Row<'a>> {
        let at = stmts.iter().position(|stmt| visit::has_loop(stmt.alone()))?;
        let (before, after) = (&stmts[..at], &stmts[at + 1..]);
        match (&stmts[at].kind, stmts[at].bodies().as_slice()) {
            (StmtKind::For(counted), _) if !visit::has_loop(after) => {
                Some(Row { way_in: Vec::new(), before, counted, after })
            }
            (StmtKind::If(..), &[inside, []]) | (StmtKind::Block(..), &[inside]) if after.is_empty() => {
                let (mut row, mut head) = (Row::of(inside)?, stmts[at].clone());
                head.bodies_mut().into_iter().for_each(Vec::clear);
                row.way_in.extend(before.iter().cloned().chain([head]));
                Some(row)
            }
            _ => None,
        }
    }
}

impl SlicedLoop {
    /// What only the first slice may touch before the loop: the totals, and the arrays that are stored there.
    fn reserved(&self, before: &[Stmt], vars: &Vars) -> VarSet {
        let stored = visit::writes(before).into_iter().filter(|&var| vars[var].is_array());
        stored.chain(self.totals.iter().map(|found| found.var)).collect()
    }

    /// Whether all slices reach the loop, with the same values but for the totals.
    fn can_repeat(&self, row: &Row, vars: &Vars) -> bool {
        let reserved = self.reserved(row.before, vars);
        let stays_apart = |stmt: &Stmt| {
            let own = stmt.alone();
            visit::mentions(own).is_disjoint(&reserved)
                || (visit::writes(own).is_subset(&reserved) && visit::escapes(own).is_empty())
        };
        visit::mentions(&row.way_in).is_disjoint(&reserved)
            && visit::writes(&row.way_in).iter().all(|&var| !vars[var].is_array())
            && row.before.iter().all(stays_apart)
            && (&visit::mentions(&self.counted.body) & &reserved).iter().all(|&var| !vars[var].is_array())
    }

    /// Rewrites the chain's `body` for one slice. `row` numbers the chain's iterations.
    pub fn apply(&self, body: &mut Vec<Stmt>, row: &Expr, work: Option<&Teamwork>, vars: &mut Vars) -> Slicing {
        let label = Some(self.counted.label);
        let mut stmts = body;
        let at = loop {
            match stmts.iter().position(|stmt| stmt.label() == label) {
                Some(at) => break at,
                None => stmts = stmts.last_mut().expect("a row ends with the way in").bodies_mut().swap_remove(0),
            }
        };
        let (span, after) = (stmts[at].span, stmts.split_off(at + 1));
        *stmts = [self.start(&stmts[..at], span, vars), self.slice(span, vars), self.finish(after, row, span, vars)]
            .concat();
        Slicing {
            span,
            index: self.counted.index,
            trips: self.trips.count.clone(),
            steps: self.steps.clone(),
            holds_split_loops: work.is_some_and(|work| work.splits.iter().all(|split| Some(split.label) != label)),
            totals: self.totals.iter().map(|found| found.var).collect(),
        }
    }

    fn start(&self, before: &[Stmt], span: Span, vars: &Vars) -> Vec<Stmt> {
        let reserved = self.reserved(before, vars);
        let identities: Vec<Stmt> = self
            .totals
            .iter()
            .map(|found| Stmt::set(span, found.var, found.op.neutral(vars[found.var].ty), vars))
            .collect();
        let is_declaration = |stmt: &&Stmt| matches!(stmt.kind, StmtKind::Declare(var) if reserved.contains(&var));
        let (mut stmts, mut touched) = (identities.clone(), VarSet::new());
        let is_first = Expr::call(Function::Cuda(Cuda::IsFirstSlice), Vec::new(), Type::Bool);
        for stmt in before.iter().filter(|stmt| !is_declaration(stmt)) {
            let named = &visit::mentions(stmt.alone()) & &reserved;
            match stmts.last_mut().map(|last| &mut last.kind) {
                _ if named.is_empty() => stmts.push(stmt.clone()),
                _ if named.is_disjoint(&touched) && identities.iter().any(|start| start.assigns_as(stmt)) => continue,
                Some(StmtKind::If(condition, first_only, _)) if *condition == is_first => first_only.push(stmt.clone()),
                _ => stmts.push(Stmt::when(stmt.span, is_first.clone(), vec![stmt.clone()])),
            }
            touched.extend(named);
        }
        stmts
    }

    fn slice(&self, span: Span, vars: &mut Vars) -> Vec<Stmt> {
        let (mut sliced, index) = (self.counted.clone(), vars[self.counted.index].clone());
        let whole = vec![sliced.first.unwidened().clone(), sliced.bound.unwidened().clone()];
        let far_end = if sliced.inclusive { ("last", Cuda::SliceLast) } else { ("end", Cuda::SliceEnd) };
        let ends = [(&mut sliced.first, ("first", Cuda::SliceFirst)), (&mut sliced.bound, far_end)];
        let bounds = ends.map(|(end, (role, function))| {
            let var = vars.local(&format!("{}_{role}", index.name), end.ty.common(index.ty));
            *end = vars.read(var);
            Stmt::set(span, var, Expr::call(Function::Cuda(function), whole.clone(), Type::LONG), vars)
        });
        bounds.into_iter().chain([Stmt::counted(span, sliced)]).collect()
    }

    fn finish(&self, after: Vec<Stmt>, row: &Expr, span: Span, vars: &mut Vars) -> Vec<Stmt> {
        let is_last = vars.local("is_last", Type::Bool);
        let posted = [row.clone()].into_iter().chain(self.totals.iter().map(|found| vars.read(found.var))).collect();
        let merges = self.totals.iter().zip(0..).map(|(found, number)| {
            let arguments = vec![vars.read(found.var), row.clone(), Expr::int(number)];
            Stmt::call(span, Callee::Merge(Group::Slices, found.op), arguments, Some(found.var))
        });
        let rest = Stmt::when(span, vars.read(is_last), merges.chain(after).collect());
        vec![Stmt::call(span, Callee::Builtin(Builtin::PostSlice), posted, Some(is_last)), rest]
    }
}
