//! Chooses the loops of a nest that one kernel spreads over threads.
//!
//! Threads never wait for each other here. So between two such loops there may only be assignments
//! to private scalars, which every thread of the inner loop repeats.

use std::cell::OnceCell;
use std::ops::Add;

use super::kernel::Trips;
use crate::analysis::dependence::Nest;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::flow::Live;
use crate::ir::{Expr, For, Order, Stmt, StmtKind, VarId, VarSet, Vars, requests, visit};

/// A guess, for a loop whose bounds only the kernel knows.
const TRIPS_OF_AN_UNEVEN_LOOP: i64 = 32;

pub struct Link<'a> {
    pub stmt: &'a Stmt,
    pub counted: &'a For,
    pub verdict: Verdict,
    pub live: Live,
}

/// Parallel loops, each the last statement of the one before.
pub struct Chain<'a> {
    pub links: Vec<Link<'a>>,
    numbered: OnceCell<Vec<(For, Trips)>>,
}

impl<'a> Chain<'a> {
    /// With `only_asserted`, it takes no loop whose independence rests on a test at the launch.
    pub fn grow(
        root: &'a Stmt,
        verdict: Verdict,
        nest: &Nest,
        live: &Live,
        vars: &Vars,
        only_asserted: bool,
    ) -> Chain<'a> {
        let first = root.as_for().map(|counted| Link { stmt: root, counted, verdict, live: live.clone() });
        let mut chain = Chain { links: first.into_iter().collect(), numbered: OnceCell::new() };
        while let Some(link) =
            chain.next_link(nest, vars).filter(|link| !only_asserted || link.counted.hints.order == Order::Independent)
        {
            chain.links.push(link);
        }
        chain
    }

    pub fn root(&self) -> &Link<'a> {
        &self.links[0]
    }

    /// Each loop with its trips, which all kernels for the chain share.
    pub fn numbered(&self, vars: &mut Vars) -> &[(For, Trips)] {
        let number = |link: &Link| {
            let mut header = link.counted.clone();
            let trips = Trips::of(link.stmt.span, &mut header, vars);
            (header, trips)
        };
        self.numbered.get_or_init(|| self.links.iter().map(number).collect())
    }

    /// The launcher's statements that count those trips. They come before any of the chain's launches.
    pub fn counting(&self, vars: &mut Vars) -> Vec<Stmt> {
        self.numbered(vars).iter().flat_map(|(_, trips)| trips.setup.clone()).collect()
    }

    /// Whether an iteration only computes and stores: it has no arrays of its own, and no other effects.
    pub fn only_computes(&self, vars: &Vars) -> bool {
        let body = &self.links[self.links.len() - 1].counted.body;
        visit::declared(body).iter().all(|&var| !vars[var].is_array())
            && visit::all(body).iter().all(|stmt| stmt.as_effect().is_none())
    }

    /// Whether the bounds of a loop inside are known at the launch.
    pub fn is_even(&self, inner: &For) -> bool {
        inner.has_harmless_control() && inner.control_reads().is_disjoint(&visit::writes(self.root().stmt.alone()))
    }

    /// The length of `inner` in the chain's middle iteration, where the launcher can tell it.
    pub fn typical_trips(&self, inner: &For) -> Option<Expr> {
        let mut trips = inner.known_trips();
        for Link { counted, .. } in self.links.iter().rev() {
            let middle = counted.index_after(counted.trips() / Expr::long(2));
            trips.rewrite(&mut |part| (part.var() == Some(counted.index)).then(|| middle.clone().to(part.ty)));
        }
        (trips.is_harmless() && trips.reads().is_disjoint(&visit::writes(self.root().stmt.alone()))).then_some(trips)
    }

    /// About how often the innermost loops of `stmts`, which are inside the chain, run their bodies.
    pub fn steps(&self, stmts: &[Stmt]) -> Expr {
        let of_statement = |stmt: &Stmt| {
            let inside = stmt.bodies().into_iter().filter(|body| visit::has_loop(body)).map(|body| self.steps(body));
            let inside = inside.reduce(Expr::add).unwrap_or(Expr::long(1));
            let trips = |counted| self.typical_trips(counted).unwrap_or(Expr::long(TRIPS_OF_AN_UNEVEN_LOOP));
            stmt.as_for().map_or(Expr::long(1), trips) * inside
        };
        let loops = stmts.iter().filter(|stmt| visit::has_loop(stmt.alone()));
        loops.map(of_statement).reduce(Expr::add).unwrap_or(Expr::long(1))
    }

    pub fn is_perfect(&self) -> bool {
        self.links.iter().rev().skip(1).all(|link| link.counted.body.len() == 1)
    }

    /// The nest with another body for its innermost loop.
    pub fn around(&self, body: Vec<Stmt>) -> Stmt {
        let wrap = |inner: Vec<Stmt>, (at, link): (usize, &Link)| {
            let own = &link.counted.body;
            let between = if at + 1 < self.links.len() { &own[..own.len() - 1] } else { &[] };
            vec![Stmt::counted(link.stmt.span, link.counted.around([between, &inner].concat()))]
        };
        self.links.iter().enumerate().rfold(body, wrap).swap_remove(0)
    }

    /// Whether results depend on which iteration came first or last.
    pub fn needs_order(&self) -> bool {
        let verdict = &self.root().verdict;
        let is_index = |var| self.links.iter().any(|link| link.counted.index == var);
        verdict.last_values.iter().any(|last| !is_index(last.var))
            || verdict.reductions.iter().any(|reduction| reduction.location.is_some())
            || verdict.private_arrays.iter().any(|private| private.kept.is_some())
    }

    fn next_link(&self, nest: &Nest, vars: &Vars) -> Option<Link<'a>> {
        let (root, outer) = (self.root(), self.links.last()?);
        let (stmt, between) = outer.counted.body.split_last()?;
        let counted = stmt.as_for().filter(|counted| !outer.counted.hints.innermost && self.is_even(counted))?;
        let live = outer.live.inside(outer.stmt);
        // The outer loop's own accumulation and scratch space are no reason to keep a value.
        let own = &outer.verdict;
        let mut needed = live.after.clone();
        own.private_arrays
            .iter()
            .filter(|private| private.kept.is_none())
            .for_each(|private| _ = needed.remove(&private.var));
        let verdict = Verdict::of(counted, nest, &needed, vars);

        let written = visit::writes(stmt.alone());
        let touched_between = &visit::mentions(between) | &visit::declared(between);
        let is_repeatable = !visit::has_loop(between)
            && !requests::any(between)
            && (&visit::writes(between) | &visit::declared(between)).iter().all(|&var| !vars[var].is_array())
            && visit::mentions(between).is_disjoint(&written)
            && counted.control_reads().is_disjoint(&written)
            && own.reductions.iter().all(|reduction| !touched_between.contains(&reduction.var));
        let agrees = verdict.reductions.iter().all(|inner| own.reductions.iter().any(|outer| outer.var == inner.var))
            && verdict
                .scatters
                .iter()
                .all(|inner| inner.is_indirect || root.verdict.scatters.iter().any(|outer| outer.var == inner.var))
            && verdict.atomics.is_subset(&root.verdict.atomics)
            && verdict.keeps_bits_within(counted, &root.verdict, vars)
            && private_set(&verdict) == private_set(own)
            && !verdict.assumes_offsets;
        if !verdict.is_parallel() || !is_repeatable || !agrees {
            return None;
        }

        let keeps_values = self.needs_order() || !root.verdict.last_values.is_empty();
        let is_plain = visit::writes(between).is_empty() && self.links.len() < 3;
        (!keeps_values || is_plain).then_some(Link { stmt, counted, verdict, live })
    }

    /// The arrays that must not overlap, and the other tests that must hold at the launch.
    pub fn tests(&self) -> (Vec<(VarId, VarId)>, Vec<Expr>) {
        let (mut apart, mut assumptions) = (Vec::new(), Vec::new());
        for verdict in self.links.iter().map(|link| &link.verdict) {
            extend_distinct(&mut apart, &verdict.apart);
            extend_distinct(&mut assumptions, &verdict.assumptions);
        }
        (apart, assumptions)
    }

    /// The loops inside the chain, with what would be true of each.
    pub fn inner_loops(&self, nest: &Nest, vars: &Vars) -> Vec<(&'a Stmt, Verdict)> {
        fn collect<'a>(outer: &'a Stmt, live: &Live, nest: &Nest, vars: &Vars, found: &mut Vec<(&'a Stmt, Verdict)>) {
            for body in outer.bodies() {
                for (stmt, live) in body.iter().zip(live.inside(outer).after_each(body)) {
                    match &stmt.kind {
                        StmtKind::For(counted) => found.push((stmt, Verdict::of(counted, nest, &live.after, vars))),
                        StmtKind::Repeat(..) => {
                            found.push((stmt, Verdict { obstacles: vec![Obstacle::Uncounted], ..Verdict::default() }))
                        }
                        _ => {}
                    }
                    collect(stmt, &live, nest, vars, found);
                }
            }
        }
        let mut found = Vec::new();
        self.links
            .last()
            .into_iter()
            .for_each(|innermost| collect(innermost.stmt, &innermost.live, nest, vars, &mut found));
        found
    }
}

fn private_set(verdict: &Verdict) -> VarSet {
    verdict.private_arrays.iter().map(|private| private.var).collect()
}

fn extend_distinct<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
