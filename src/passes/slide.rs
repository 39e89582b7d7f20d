//! Fusion with array contraction: joins a thread's loops that fill a scratch array to those that read it, and keeps
//! only a sliding window of that array, in scalars.
//!
//! The loops are shifted so that all reach an element in the same iteration. Each runs under a test of its own bounds,
//! and a statement between them runs in the iteration that reaches its element. Needs arrays that do not overlap.

use std::collections::{BTreeMap, VecDeque};

use super::columns::uncut_bound;
use super::gather::depend;
use crate::analysis::accesses::constant_difference;
use crate::analysis::dependence::Nest;
use crate::ir::flow::{Flow, Live};
use crate::ir::{BinaryOp, Expr, ExprKind, For, Order, Place, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit};

/// Behind the newest element of a window.
const FURTHEST_DISTANCE: i64 = 3;
/// A longer loop would run out of registers.
const MOST_STATEMENTS: usize = 96;
/// Loops of no more trips are unrolled, which keeps their arrays in registers as they are.
const MOST_UNROLLED_TRIPS: i64 = 32;
/// Each try analyses the loop that it would make.
const MOST_TRIES: usize = 16;

/// `live` is what matters after `stmts`, and `enclosing` are the loops around them.
pub fn windows(stmts: &mut Vec<Stmt>, live: &Live, enclosing: &[For], vars: &mut Vars) {
    let mut slider = Slider { enclosing, tries: 0, replaced: VarSet::new(), vars };
    slider.list(stmts, live, VarSet::new());
    let is_unused = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Declare(array) if slider.replaced.contains(&array));
    visit::lists_mut(stmts, &mut |list| list.retain(|stmt| !is_unused(stmt)));
}

struct Slider<'a> {
    enclosing: &'a [For],
    tries: usize,
    replaced: VarSet,
    vars: &'a mut Vars,
}

/// A loop's body or a statement, as a part of the joined loop.
struct Part {
    stmts: Vec<Stmt>,
    /// The joined index's values in the first and the last iteration that run it.
    first: Expr,
    last: Expr,
    /// What `stmts` have in place of the joined index: the index itself, or the one value for which they run.
    position: Expr,
}

/// The joined loop's index.
#[derive(Clone, Copy)]
struct Counter {
    index: VarId,
    /// 1 or -1.
    step: i64,
}

impl Slider<'_> {
    /// `scratch` are the arrays that have no values before `stmts`, and that no other statements name.
    fn list(&mut self, stmts: &mut Vec<Stmt>, live: &Live, mut scratch: VarSet) {
        let vars = &*self.vars;
        let is_plain =
            |&var: &VarId| vars[var].dims.len() == 1 && vars[var].member.is_none() && !vars.addressed.contains(&var);
        let declared =
            stmts.iter().filter_map(|stmt| if let StmtKind::Declare(var) = stmt.kind { Some(var) } else { None });
        scratch.extend(declared.filter(is_plain));
        if !visit::has_loop(stmts) {
            return;
        }
        let mut users = users(stmts, &scratch);
        let mut longest_first: Vec<VarId> = users.keys().copied().collect();
        longest_first.sort_by_key(|array| users[array][0] as i64 - users[array][users[array].len() - 1] as i64);
        for array in longest_first {
            let Some(own) = users.get(&array).filter(|_| self.tries < MOST_TRIES) else { continue };
            let sets_an_end =
                |stmt: &&Stmt| !visit::has_loop(stmt.alone()) && !visit::writes(stmt.alone()).is_disjoint(&scratch);
            let (start, end) =
                (own[0] - stmts[..own[0]].iter().rev().take_while(sets_an_end).count(), own[own.len() - 1] + 1);
            let is_inside = |at: &usize| (start..end).contains(at);
            let confined =
                users.iter().filter(|(_, users)| users.iter().all(is_inside)).map(|(&array, _)| array).collect();
            if let Some(joined) =
                self.joined(&stmts[start..end], array, &confined, &scratch, &live.before(&stmts[end..]))
            {
                stmts.splice(start..end, joined);
                users = self::users(stmts, &scratch);
            }
        }
        let lives = live.after_each(stmts);
        for (at, (stmt, live)) in stmts.iter_mut().zip(lives).enumerate() {
            let (inside, runs_once) = (live.inside(stmt), matches!(stmt.kind, StmtKind::If(..) | StmtKind::Block(..)));
            let in_header: VarSet = stmt.exprs().into_iter().flat_map(Expr::reads).collect();
            let named: Vec<VarSet> = stmt.bodies().into_iter().map(visit::mentions).collect();
            for body in stmt.bodies_mut() {
                let is_own = |array: &&VarId| {
                    users[*array] == [at]
                        && !in_header.contains(array)
                        && named.iter().filter(|it| it.contains(array)).count() == 1
                };
                self.list(body, &inside, users.keys().filter(|_| runs_once).filter(is_own).copied().collect());
            }
        }
    }

    /// What stands for `stmts`, if `array` then needs only a window. So may the other arrays that are `confined` to them.
    fn joined(
        &mut self,
        stmts: &[Stmt],
        array: VarId,
        confined: &VarSet,
        scratch: &VarSet,
        live: &Live,
    ) -> Option<Vec<Stmt>> {
        let all = visit::all(stmts);
        let is_unrolled = |it: &For| it.constant_trips().is_some_and(|trips| trips <= MOST_UNROLLED_TRIPS);
        if all.len() > MOST_STATEMENTS
            || all.iter().any(|stmt| matches!(stmt.kind, StmtKind::Effect(_) | StmtKind::Atomic(..)))
            || visit::writes(stmts)
                .iter()
                .any(|&var| matches!(self.vars[var].ty, Type::Struct { .. } | Type::ExactSum { .. }))
            || stmts.iter().filter_map(Stmt::as_for).all(is_unrolled)
            || !visit::escapes(stmts).is_empty()
        {
            return None;
        }
        let reader =
            stmts.iter().rfind(|stmt| stmt.as_for().is_some() && visit::mentions(stmt.alone()).contains(&array))?;
        let (span, main) = (reader.span, reader.as_for()?);
        let step = main.step.constant().filter(|step| step.abs() == 1)?;
        let (name, ty) = (self.vars[main.index].name.clone(), self.vars[main.index].ty);
        let counter = Counter { index: self.vars.local(&name, ty), step };
        let (ahead, parts) = counter.parts(stmts, main, array, scratch, live, self.vars)?;
        let vars = &*self.vars;
        let window = |&array: &VarId| Some((array, counter.window(&parts, array, vars)?));
        let windows: BTreeMap<VarId, Window> =
            (&(confined & &visit::writes(stmts)) - &visit::mentions(&ahead)).iter().filter_map(window).collect();
        if !windows.contains_key(&array) || !counter.keeps_scalars(&parts, &live.after, vars) {
            return None;
        }

        self.tries += 1;
        let probe = Stmt::counted(span, counter.around(&parts, main, self.vars));
        if Nest::of(&probe, self.vars, self.enclosing).part_edges().iter().any(|(from, to)| from > to) {
            return None;
        }
        let (mut parts, mut shifts) = (parts, Vec::new());
        for (&array, window) in &windows {
            shifts.extend(counter.replace(array, window, &mut parts, self.vars));
        }
        self.replaced.extend(windows.keys());
        let mut whole = counter.around(&parts, main, self.vars);
        let opened = |part: Stmt| match part.kind {
            StmtKind::If(always, inside, _) if always.constant() == Some(1) => inside,
            _ => vec![part],
        };
        whole.body = shifts.into_iter().chain(whole.body.into_iter().flat_map(opened)).collect();
        let joined = [ahead, vec![Stmt::counted(span, whole)]].concat();
        // A scalar that is assigned under a part's test would seem to need a value from before.
        let fresh = &(&live.before(&joined).after & &visit::writes(&joined)) - &live.before(stmts).after;
        let start = |var: VarId| Stmt::set(span, var, Expr::literal(0, self.vars[var].ty), self.vars);
        Some(fresh.into_iter().filter(|&var| !self.vars[var].is_array()).map(start).chain(joined).collect())
    }
}

/// The elements of an array that one iteration touches, by how far they lie ahead of the joined index.
struct Window {
    newest: i64,
    oldest: i64,
}

impl Counter {
    /// The statements that can run ahead of the loop, and its parts. `main` keeps its index.
    fn parts(
        self,
        stmts: &[Stmt],
        main: &For,
        array: VarId,
        scratch: &VarSet,
        live: &Live,
        vars: &Vars,
    ) -> Option<(Vec<Stmt>, Vec<Part>)> {
        let newest_in =
            |it: &For| self.leads(&it.body, array, &vars.read(it.index), vars).map(|leads| leads.into_iter().max());
        let newest = newest_in(main)??;
        let mut loops: BTreeMap<usize, Part> = BTreeMap::new();
        for ((at, stmt), live) in stmts.iter().enumerate().zip(live.after_each(stmts)) {
            if let Some(counted) = stmt.as_for() {
                let own = newest_in(counted)?;
                let shift = own.map_or(0, |own| newest - own) * self.step;
                // The joined loop would also run through any gap between their ranges.
                let is_near = own.is_some() || self.lead(&counted.first, &main.first, vars).is_some();
                loops.extend(
                    self.of_loop(counted, shift, vars)
                        .filter(|_| is_near && !live.after.contains(&counted.index))
                        .map(|it| (at, it)),
                );
            }
        }
        let in_loops: Vec<Stmt> = loops.values().flat_map(|part| part.stmts.clone()).collect();
        let ends: Vec<Expr> = loops.values().flat_map(|part| [part.first.clone(), part.last.clone()]).collect();
        let (mut ahead, mut behind, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        for (at, stmt) in stmts.iter().enumerate() {
            let own = stmt.alone();
            let anchors = &(&visit::mentions(own) & scratch) & &visit::mentions(&in_loops);
            let is_free = !depend(&behind, own) && vars.bound_reads(own).is_disjoint(&visit::writes(&behind));
            let is_anchored = anchors.contains(&array) || (!anchors.is_empty() && !visit::has_loop(own));
            if is_free && !is_anchored {
                ahead.push(stmt.clone());
                continue;
            }
            behind.push(stmt.clone());
            parts.push(match loops.remove(&at) {
                Some(part) => part,
                None if visit::has_loop(own) || !visit::declared(own).is_empty() => return None,
                None => {
                    // A subscript under a condition may have any value, and the joined loop would run on to it.
                    let is_near = |position: &Expr| {
                        stmt.bodies().is_empty() || ends.iter().any(|end| self.lead(position, end, vars).is_some())
                    };
                    let reached = anchors.iter().find_map(|&anchor| self.reaching(own, anchor, &in_loops, vars));
                    let reached = reached.filter(is_near);
                    let position = reached.or_else(|| Some(loops.values().next()?.first.clone()))?;
                    Part { stmts: own.to_vec(), first: position.clone(), last: position.clone(), position }
                }
            });
        }
        let written = visit::writes(&behind);
        let is_fixed = |end: &Expr| {
            end.reads().is_disjoint(&written) && !end.ty.is_unsigned() && end.ty.fits_in(vars[self.index].ty)
        };
        parts.iter().all(|part| is_fixed(&part.first) && is_fixed(&part.last)).then_some((ahead, parts))
    }

    /// The loop's own index lies `shift` above the joined one.
    fn of_loop(self, counted: &For, shift: i64, vars: &Vars) -> Option<Part> {
        let is_plain = counted.step.constant() == Some(self.step)
            && counted.rising == Some(self.step > 0)
            && [vars[counted.index].ty, counted.bound.ty]
                .iter()
                .all(|ty| !ty.is_unsigned() && ty.fits_in(Type::LONG) && ty.size() >= 4)
            && !counted.changes_its_control()
            && visit::escapes(&counted.body).is_empty();
        let (first, bound) = (narrow(&counted.first), narrow(uncut_bound(counted)));
        let (position, mut stmts) = (vars.read(self.index), counted.body.clone());
        let own = position.clone() + Expr::int(shift);
        visit::rewrite_exprs(&mut stmts, &mut |expr| (expr.var() == Some(counted.index)).then(|| own.clone()));
        let last = bound - Expr::int(shift + if counted.inclusive { 0 } else { self.step });
        is_plain.then(|| Part {
            stmts,
            first: (first - Expr::int(shift)).simplified(),
            last: last.simplified(),
            position,
        })
    }

    /// The joined index with which the `loops` reach the newest element of `array` that `stmts` touch.
    fn reaching(self, stmts: &[Stmt], array: VarId, loops: &[Stmt], vars: &Vars) -> Option<Expr> {
        let newest = self.leads(loops, array, &vars.read(self.index), vars)?.into_iter().max()?;
        let element = subscripts(stmts, array)?.into_iter().next().filter(Expr::is_harmless)?;
        let own = self.leads(stmts, array, &element, vars)?.into_iter().max()?;
        Some((narrow(&element) + Expr::int((own - newest) * self.step)).simplified())
    }

    /// How far each element of `array` that `stmts` touch lies ahead of `position`, where those are small constants.
    fn leads(self, stmts: &[Stmt], array: VarId, position: &Expr, vars: &Vars) -> Option<Vec<i64>> {
        subscripts(stmts, array)?.iter().map(|subscript| self.lead(subscript, position, vars)).collect()
    }

    fn lead(self, subscript: &Expr, position: &Expr, vars: &Vars) -> Option<i64> {
        Some(i64::from(i16::try_from(constant_difference(subscript, position, vars)?).ok()?) * self.step)
    }

    fn window(self, parts: &[Part], array: VarId, vars: &Vars) -> Option<Window> {
        let each: Vec<Vec<i64>> =
            parts.iter().map(|it| self.leads(&it.stmts, array, &it.position, vars)).collect::<Option<_>>()?;
        let (newest, oldest) = (*each.iter().flatten().max()?, *each.iter().flatten().min()?);
        (newest - oldest <= FURTHEST_DISTANCE).then_some(Window { newest, oldest })
    }

    /// Whether parts that share a scalar still run one after the other, unless each iteration assigns it for itself.
    fn keeps_scalars(self, parts: &[Part], live: &VarSet, vars: &Vars) -> bool {
        let mut passed: VarSet =
            parts.iter().flat_map(|part| Flow::of(&part.stmts).exposed).chain(live.iter().copied()).collect();
        passed.retain(|&var| !vars[var].is_array());
        let stays_after = |earlier: &Part, later: &Part| {
            let changes =
                |a: &Part, b: &Part| !(&visit::writes(&a.stmts) & &visit::mentions(&b.stmts)).is_disjoint(&passed);
            !(changes(earlier, later) || changes(later, earlier))
                || self.lead(&later.first, &earlier.last, vars) >= Some(0)
        };
        parts.iter().enumerate().all(|(at, earlier)| parts[at + 1..].iter().all(|later| stays_after(earlier, later)))
    }

    /// The joined loop, with a branch for each part.
    fn around(self, parts: &[Part], main: &For, vars: &mut Vars) -> For {
        let first = furthest(parts.iter().map(|part| &part.first), -self.step, vars);
        let last = furthest(parts.iter().map(|part| &part.last), self.step, vars);
        let (index, onwards) = (vars.read(self.index), if self.step > 0 { BinaryOp::Ge } else { BinaryOp::Le });
        let within = |op, own: &Expr, whole: &Expr| match constant_difference(own, whole, vars) {
            _ if own == whole => Expr::bool(true),
            Some(0) => Expr::bool(true),
            _ => Expr::binary(op, index.clone(), own.clone()),
        };
        let branch = |part: &Part| {
            let runs = match part.first == part.last {
                true => Expr::binary(BinaryOp::Eq, index.clone(), part.first.clone()),
                false => within(onwards, &part.first, &first).and(within(onwards.mirrored(), &part.last, &last)),
            };
            Some(Stmt::when(part.stmts.first()?.span, runs, part.stmts.clone()))
        };
        let body = parts.iter().filter_map(branch).collect();
        let mut whole = For::counting(vars.label(), self.index, first.to(index.ty), last.to(index.ty), body);
        (whole.step, whole.rising, whole.hints.order) =
            (Expr::literal(self.step.into(), index.ty), main.rising, Order::Analysed);
        whole
    }

    /// Has the parts use scalars for `array`. Returns the statements that move its window on.
    fn replace(self, array: VarId, window: &Window, parts: &mut [Part], vars: &mut Vars) -> Vec<Stmt> {
        let (name, ty) = (vars[array].name.clone(), vars[array].ty);
        let scalar = |distance| match distance {
            0 => vars.local(&name, ty),
            _ => vars.local(&format!("{name}_back{distance}"), ty),
        };
        let scalars: Vec<VarId> = (0..=window.newest - window.oldest).map(scalar).collect();
        for Part { stmts, position, .. } in parts.iter_mut() {
            for subscript in subscripts(stmts, array).into_iter().flatten() {
                let Some(lead) = self.lead(&subscript, position, vars) else { continue };
                let kept = Place::scalar(scalars[(window.newest - lead) as usize]);
                visit::replace_place(stmts, &Place { var: array, subscripts: vec![subscript] }, &kept, vars);
            }
        }
        let span = parts.iter().flat_map(|part| &part.stmts).next().map(|stmt| stmt.span).unwrap_or_default();
        scalars.windows(2).rev().map(|pair| Stmt::set(span, pair[1], vars.read(pair[0]), vars)).collect()
    }
}

/// The value in its own type, if that is signed: a shift may take it below zero.
fn narrow(value: &Expr) -> Expr {
    let own = Some(value.unwidened()).filter(|own| !own.ty.is_unsigned()).unwrap_or(value);
    value.constant().map_or_else(|| own.clone(), Expr::int)
}

/// The greatest of some values, or the least for a negative `direction`. There is at least one.
fn furthest<'a>(values: impl Iterator<Item = &'a Expr>, direction: i64, vars: &Vars) -> Expr {
    let op = if direction > 0 { BinaryOp::Max } else { BinaryOp::Min };
    let (mut pending, mut rivals): (VecDeque<&Expr>, Vec<Expr>) = (values.collect(), Vec::new());
    while let Some(value) = pending.pop_front() {
        if matches!(value.kind, ExprKind::Binary(own, ..) if own == op) {
            pending.extend(value.operands());
            continue;
        }
        match rivals.iter_mut().find_map(|rival| Some((constant_difference(value, rival, vars)?, rival))) {
            Some((difference, rival)) if difference.signum() == direction.into() => *rival = value.clone(),
            Some(_) => {}
            None => rivals.push(value.clone()),
        }
    }
    rivals.into_iter().reduce(|a, b| Expr::binary(op, a, b)).expect("a loop has a part")
}

/// For each of the `arrays` that `stmts` name, the places of the statements that do.
fn users(stmts: &[Stmt], arrays: &VarSet) -> BTreeMap<VarId, Vec<usize>> {
    let mut users: BTreeMap<VarId, Vec<usize>> = BTreeMap::new();
    for (at, stmt) in stmts.iter().enumerate().filter(|_| !arrays.is_empty()) {
        visit::mentions(stmt.alone()).intersection(arrays).for_each(|&array| users.entry(array).or_default().push(at));
    }
    users
}

/// Of every access to an array of one dimension. `None` if one is no plain load or store.
fn subscripts(stmts: &[Stmt], array: VarId) -> Option<Vec<Expr>> {
    let mut found = Vec::new();
    for stmt in visit::all(stmts) {
        match &stmt.kind {
            StmtKind::Assign(place, _) if place.var == array => found.push(Some(place.subscripts[0].clone())),
            _ if stmt.target() == Some(array) => return None,
            _ => {}
        }
        for expr in stmt.exprs() {
            expr.walk(&mut |part| found.extend((part.var() == Some(array)).then(|| Place::of(part)?.subscripts.pop())));
        }
    }
    found.into_iter().collect()
}
