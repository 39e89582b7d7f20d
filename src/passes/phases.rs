//! Loop distribution: cuts one iteration of some parallel loops, a *row*, into phases. All rows may run a phase before
//! any runs the next.
//!
//! Each inner loop that is to be shared among blocks gets a phase. A scalar that a later phase needs is computed again
//! there, or else lies in an array with an element for each row (scalar expansion).
//!
//! Needs a row that leaves no scalar behind but the totals of the parallel loops, and that declares no array.

use std::collections::BTreeMap;

use super::extremes::is_recovery;
use crate::analysis::symbolic::without_skips;
use crate::ir::flow::Flow;
use crate::ir::{Dim, Expr, For, Label, Origin, Place, Stmt, StmtKind, Type, Var, VarId, VarSet, Vars, visit};

/// What becomes of a long inner loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// It ends its phase, and only scalars are assigned before it. So it can join the parallel loops.
    Joined,
    /// It has totals of the row's own, and its phase goes on with the statements that use them.
    Summed,
    /// The row's own threads run it.
    Whole,
}

pub struct Row<'a> {
    /// The parallel loops, outermost first.
    pub loops: Vec<&'a For>,
    pub body: &'a [Stmt],
    /// What those loops accumulate into.
    pub totals: VarSet,
    /// The outermost long loops of the body.
    pub treatments: BTreeMap<Label, Treatment>,
}

pub struct Phases {
    /// To declare before the first.
    pub arrays: Vec<VarId>,
    /// A row of each.
    pub bodies: Vec<Vec<Stmt>>,
}

/// A statement of the row, out of the conditions that stood around it.
#[derive(Clone)]
struct Guarded {
    /// A scalar that tells whether it runs.
    guard: Option<VarId>,
    stmt: Stmt,
}

impl Row<'_> {
    /// How many phases have no long loop.
    pub fn plain_phases(&self, vars: &Vars) -> usize {
        let (_, phases) = self.grouped(&mut vars.clone());
        let is_plain =
            |item: &Guarded| visit::all(item.stmt.alone()).into_iter().all(|it| self.treatment(it).is_none());
        phases.iter().filter(|phase| phase.iter().all(is_plain)).count()
    }

    /// The assignments that any phase can repeat, and the other statements of each.
    fn grouped(&self, vars: &mut Vars) -> (Vec<Stmt>, Vec<Vec<Guarded>>) {
        let mut items = Vec::new();
        self.flatten(self.body, None, &mut items, vars);
        (take_repeatable(&mut items, vars), self.group(items, vars))
    }

    pub fn cut(&self, vars: &mut Vars) -> Phases {
        let (repeated, phases) = self.grouped(vars);

        let own = |phase: &[Guarded]| -> VarSet {
            let named = phase.iter().flat_map(|item| visit::writes(item.stmt.alone()));
            named.filter(|var| !vars[*var].is_array() && !self.totals.contains(var)).collect()
        };
        let written: Vec<VarSet> = phases.iter().map(|phase| own(phase)).collect();
        let private = &(&visit::writes(self.body) | &visit::declared(self.body)) - &self.totals;
        let (mut elements, mut needed, mut bodies) = (BTreeMap::<VarId, Place>::new(), VarSet::new(), Vec::new());
        for (at, phase) in phases.iter().enumerate().rev() {
            let body = under_guards(phase, vars, |run| {
                let stored = visit::writes(run).into_iter().filter(|var| needed.contains(var));
                stored
                    .map(|var| Stmt::assign(run[run.len() - 1].span, elements[&var].clone(), vars.read(var), vars))
                    .collect()
            });
            let Flow { exposed, assigned, .. } = Flow::of(&body);
            let loaded: VarSet =
                exposed.into_iter().filter(|var| written[..at].iter().any(|it| it.contains(var))).collect();
            loaded.iter().for_each(|&var| _ = elements.entry(var).or_insert_with(|| self.element_for(var, vars)));
            needed = &(&needed - &assigned) | &loaded;
            let body = with_definitions(with_loads(body, &loaded, &elements, vars), &repeated);
            bodies.insert(0, with_declarations(body, &(&private | &written[at]), vars));
        }
        Phases { arrays: elements.values().map(|element| element.var).collect(), bodies }
    }

    fn treatment(&self, stmt: &Stmt) -> Option<Treatment> {
        self.treatments.get(&stmt.label()?).copied()
    }

    fn shares(&self, stmt: &Stmt) -> bool {
        self.treatment(stmt).is_some_and(|treatment| treatment != Treatment::Whole)
    }

    /// Opens the branches and blocks that hold shared loops. Drops the declarations that it passes.
    fn flatten(&self, stmts: &[Stmt], guard: Option<VarId>, items: &mut Vec<Guarded>, vars: &mut Vars) {
        for stmt in stmts {
            let holds_shared = visit::all(stmt.alone()).into_iter().any(|inner| self.shares(inner));
            match &stmt.kind {
                StmtKind::Declare(_) => {}
                StmtKind::If(condition, then, otherwise) if holds_shared => {
                    let mut flag = |name, holds: Expr, vars: &mut Vars| {
                        let (flag, outer) = (vars.local(name, Type::Bool), guard.map(|outer| vars.read(outer)));
                        let holds = outer.unwrap_or(Expr::bool(true)).and(holds);
                        items.push(Guarded { guard: None, stmt: Stmt::set(stmt.span, flag, holds, vars) });
                        flag
                    };
                    let is_taken = flag("is_taken", condition.clone(), vars);
                    let is_passed = (!otherwise.is_empty()).then(|| flag("is_passed", !vars.read(is_taken), vars));
                    self.flatten(then, Some(is_taken), items, vars);
                    self.flatten(otherwise, is_passed, items, vars);
                }
                StmtKind::Block(..) if holds_shared => match &without_skips(stmt.alone())[..] {
                    [same] if same.label() == stmt.label() => items.push(Guarded { guard, stmt: stmt.clone() }),
                    opened => self.flatten(opened, guard, items, vars),
                },
                _ => items.push(Guarded { guard, stmt: stmt.clone() }),
            }
        }
    }

    fn group(&self, items: Vec<Guarded>, vars: &Vars) -> Vec<Vec<Guarded>> {
        let (mut phases, mut rest): (Vec<Vec<Guarded>>, _) = (Vec::new(), &items[..]);
        let mut summed: Option<&Guarded> = None;
        loop {
            let at = rest.iter().position(|item| self.shares(&item.stmt)).unwrap_or(rest.len());
            let start = at - rest[..at].iter().rev().take_while(|it| self.may_lead(it, &rest[at..], vars)).count();
            let follows = |item: &&Guarded| summed.is_some_and(|summed| self.may_follow(item, summed, vars));
            let (after, alone) = rest[..start].split_at(rest[..start].iter().take_while(follows).count());
            phases.last_mut().into_iter().for_each(|phase| phase.extend_from_slice(after));
            phases.extend((!alone.is_empty()).then(|| alone.to_vec()));
            let Some(shared) = rest.get(at) else { return phases };
            phases.push(rest[start..=at].to_vec());
            summed = (self.treatment(&shared.stmt) == Some(Treatment::Summed)).then_some(shared);
            rest = &rest[at + 1..];
        }
    }

    /// Whether `item` may stand before the shared loop with which `rest` starts, in its phase.
    fn may_lead(&self, item: &Guarded, rest: &[Guarded], vars: &Vars) -> bool {
        let (Some((shared, later)), own) = (rest.split_first(), item.stmt.alone()) else { return false };
        let (written, named) = (visit::writes(own), visit::mentions(own));
        let is_needed_later = || later.iter().any(|it| !visit::reads(it.stmt.alone()).is_disjoint(&written));
        item.guard == shared.guard
            && !visit::has_loop(own)
            && written.iter().all(|&var| !vars[var].is_array())
            && named.is_disjoint(&self.totals)
            && arrays(&named & &visit::writes(shared.stmt.alone()), vars).is_empty()
            && (self.treatment(&shared.stmt) == Some(Treatment::Summed) || !is_needed_later())
    }

    fn may_follow(&self, item: &Guarded, summed: &Guarded, vars: &Vars) -> bool {
        let (own, named) = (item.stmt.alone(), visit::mentions(item.stmt.alone()));
        item.guard == summed.guard
            && (is_recovery(&item.stmt) || visit::all(own).into_iter().all(|inner| self.treatment(inner).is_none()))
            && named.is_disjoint(&self.totals)
            && arrays(&named & &visit::writes(summed.stmt.alone()), vars).is_empty()
    }

    /// The current row's element of a new array.
    fn element_for(&self, scalar: VarId, vars: &mut Vars) -> Place {
        let trip = |counted: &&For| {
            let distance = vars.read(counted.index).to(Type::LONG) - counted.first.clone().to(Type::LONG);
            distance / counted.step.clone().to(Type::LONG)
        };
        let subscripts = self.loops.iter().rev().map(trip).collect();
        let dims = Dim::packed(self.loops.iter().rev().map(|counted| (Expr::int(0), counted.known_trips())));
        let array = Var::new(format!("{}_of_row", vars[scalar].name), vars[scalar].ty, dims, Origin::Local);
        Place { var: vars.add(array), subscripts }
    }
}

fn arrays(named: VarSet, vars: &Vars) -> VarSet {
    named.into_iter().filter(|&var| vars[var].is_array()).collect()
}

/// Takes out the assignments that any phase can repeat: each is its scalar's only one, and reads nothing that changes.
fn take_repeatable(items: &mut Vec<Guarded>, vars: &Vars) -> Vec<Stmt> {
    let mut writers: BTreeMap<VarId, usize> = BTreeMap::new();
    items
        .iter()
        .flat_map(|item| visit::writes(item.stmt.alone()))
        .for_each(|var| *writers.entry(var).or_default() += 1);
    let mut repeated = Vec::new();
    items.retain(|Guarded { guard, stmt }| {
        let StmtKind::Assign(Place { var, .. }, value) = &stmt.kind else { return true };
        let is_repeatable = !vars[*var].is_array()
            && writers[var] == 1
            && (guard.is_none() || value.is_harmless())
            && value.reads().iter().all(|read| !writers.contains_key(read));
        if is_repeatable {
            writers.remove(var);
            repeated.push(stmt.clone());
        }
        !is_repeatable
    });
    repeated
}

/// Each run of statements with the same guard ends with what `ending` gives for it.
fn under_guards(phase: &[Guarded], vars: &Vars, ending: impl Fn(&[Stmt]) -> Vec<Stmt>) -> Vec<Stmt> {
    let of_run = |run: &[Guarded]| {
        let mut stmts: Vec<Stmt> = run.iter().map(|item| item.stmt.clone()).collect();
        stmts.extend(ending(&stmts));
        match run[0].guard {
            Some(guard) => vec![Stmt::when(run[0].stmt.span, vars.read(guard), stmts)],
            None => stmts,
        }
    };
    phase.chunk_by(|a, b| a.guard == b.guard).flat_map(of_run).collect()
}

/// A phase that lies under one condition loads there what only its statements need.
fn with_loads(mut body: Vec<Stmt>, loaded: &VarSet, elements: &BTreeMap<VarId, Place>, vars: &Vars) -> Vec<Stmt> {
    let span = body[0].span;
    let load = |&var: &VarId| Stmt::set(span, var, elements[&var].read(vars), vars);
    let mut outside = loaded.clone();
    if let [Stmt { kind: StmtKind::If(condition, then, otherwise), .. }] = &mut body[..]
        && otherwise.is_empty()
    {
        outside = loaded & &condition.reads();
        then.splice(0..0, loaded.difference(&outside).map(load));
    }
    outside.iter().map(load).chain(body).collect()
}

fn with_definitions(mut body: Vec<Stmt>, repeated: &[Stmt]) -> Vec<Stmt> {
    let mut read = visit::reads(&body);
    for definition in repeated.iter().rev() {
        if definition.target().is_some_and(|var| read.contains(&var)) {
            read.extend(visit::reads(definition.alone()));
            body.insert(0, definition.clone());
        }
    }
    body
}

/// A scalar that is assigned and read under conditions must not seem to come from the row before.
fn with_declarations(mut body: Vec<Stmt>, private: &VarSet, vars: &mut Vars) -> Vec<Stmt> {
    for var in &Flow::of(&body).exposed & private {
        if !vars[var].is_array() {
            let own = vars.local(&vars[var].name.clone(), vars[var].ty);
            visit::rename(&mut body, var, own);
            body.insert(0, Stmt::new(body[0].span, StmtKind::Declare(own)));
        }
    }
    body
}
