//! Decides which procedures are inlined, so that the code grows by no more than a fixed amount for each.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Expr, ExprKind, Origin, Parameter, ProcedureId, Stmt, StmtKind, VarId, Vars, calls, requests, visit};
use crate::passes::{atomics, strides};
use crate::source::Span;

/// The nodes that the second and later copies of a procedure may add. The analysis gains most from one that has
/// arrays or loops. Of any other it needs little more than the summary.
const GROWTH_WITH_ARRAYS: usize = 30_000;
const GROWTH_WITH_SCALARS: usize = 3_000;
/// A procedure this small is inlined however often it is called.
const SMALL: usize = 100;
/// The nodes that all procedures together may add because they cannot be called.
const MOST_FORCED: usize = 1_000_000;
/// A formula that names a parameter more than once gets a copy of its argument for each time.
const MOST_REPEATED: usize = 200;

/// What a `__device__` function cannot do by itself.
#[derive(Clone, Copy)]
pub struct Obstacle {
    pub span: Span,
    pub what: &'static str,
}

impl Obstacle {
    pub fn uneven(span: Span) -> Obstacle {
        Obstacle { span, what: "an array whose elements lie at uneven distances" }
    }
}

#[derive(Default)]
struct Entry {
    calls: usize,
    /// With what is inlined into it.
    size: usize,
    is_inlined: bool,
}

pub struct Budget {
    entries: BTreeMap<ProcedureId, Entry>,
    obstacles: BTreeMap<ProcedureId, Obstacle>,
    /// Those that print or use `atomic`. The schedule does better if it sees those statements.
    interactive: BTreeSet<ProcedureId>,
    forced: usize,
}

impl Budget {
    pub fn of(body: &[Stmt], vars: &Vars) -> Budget {
        let order = calls::reached(body, vars);
        let mut entries: BTreeMap<_, _> = order.iter().map(|&id| (id, Entry::default())).collect();
        for body in order.iter().map(|&id| &*vars[id].body).chain([body]) {
            calls::each(body, &mut |id, _| entries.entry(id).or_default().calls += 1);
        }
        for &id in &order {
            let (procedure, calls) = (&vars[id], entries[&id].calls);
            let mut size = calls::size(&procedure.body);
            calls::each(&procedure.body, &mut |id, _| {
                size += if entries[&id].is_inlined { entries[&id].size } else { 0 }
            });
            let has_arrays = procedure.parameters.iter().any(|parameter| vars[parameter.var].is_array());
            let has_counted_loop = visit::all(&procedure.body).iter().any(|stmt| stmt.as_for().is_some());
            let growth = if has_arrays || has_counted_loop { GROWTH_WITH_ARRAYS } else { GROWTH_WITH_SCALARS };
            let is_inlined = !procedure.is_recursive && (size <= SMALL || (calls - 1).saturating_mul(size) <= growth);
            entries.insert(id, Entry { calls, size, is_inlined });
        }
        let obstacles = calls::found_through(&order, vars, |id| own_obstacle(id, vars));
        let has_atomic = |body: &[Stmt]| visit::all(body).iter().any(|stmt| vars.atomic_around(stmt.span).is_some());
        let interactive = calls::reaching(&order, vars, |body| requests::any(body) || has_atomic(body));
        Budget { entries, obstacles, interactive, forced: 0 }
    }

    pub fn takes(&self, id: ProcedureId) -> bool {
        self.entries[&id].is_inlined
    }

    pub fn takes_all(&self, ids: &BTreeSet<ProcedureId>) -> bool {
        ids.iter().all(|&id| self.takes(id))
    }

    /// One that is given an array has been kept small by the front end, and a launcher could not call it.
    pub fn takes_formula(&self, id: ProcedureId, formula: &Expr, arguments: &[Expr], vars: &Vars) -> bool {
        let repeated = |(argument, parameter): (&Expr, &Parameter)| {
            let mut uses = 0_usize;
            formula.walk(&mut |part| uses += usize::from(part.kind == ExprKind::Var(parameter.var)));
            if uses > 1 { (uses - 1) * argument.size() } else { 0 }
        };
        vars[id].parameters.iter().any(|parameter| vars[parameter.var].is_array())
            || (self.takes(id)
                && arguments.iter().zip(&vars[id].parameters).map(repeated).sum::<usize>() <= MOST_REPEATED)
    }

    pub fn obstacle(&self, id: ProcedureId) -> Option<Obstacle> {
        self.obstacles.get(&id).copied()
    }

    pub fn is_interactive(&self, id: ProcedureId) -> bool {
        self.interactive.contains(&id)
    }

    /// Whether there is room for a procedure that must be inlined.
    pub fn spend(&mut self, size: usize) -> bool {
        self.forced += size;
        self.forced <= MOST_FORCED
    }
}

fn own_obstacle(id: ProcedureId, vars: &Vars) -> Option<Obstacle> {
    let of_statement = |stmt: &Stmt| {
        let is_shared = |var: VarId| matches!(vars[var].origin, Origin::Shared { .. });
        let what = match &stmt.kind {
            StmtKind::Effect(_) if requests::stop(stmt.alone()) => "a statement that ends the program",
            StmtKind::Effect(effect) if effect.is_for_warp() => "an operation of a whole warp",
            StmtKind::Assign(place, _)
                if vars.atomic_around(stmt.span).is_some()
                    && !vars[id].locals.contains(&place.var)
                    && !atomics::can_swap(vars[place.var].ty) =>
            {
                "an `atomic` construct on a value of this size"
            }
            _ if stmt.exprs().into_iter().flat_map(Expr::reads).chain(stmt.target()).any(is_shared) => "a shared array",
            _ => return None,
        };
        Some(Obstacle { span: stmt.span, what })
    };
    let mut passes_unevenly = false;
    calls::each(&vars[id].body, &mut |id, arguments| passes_unevenly |= !strides::are_fixed(id, arguments, vars));
    visit::all(&vars[id].body)
        .into_iter()
        .find_map(of_statement)
        .or(passes_unevenly.then(|| Obstacle::uneven(vars[id].span)))
}
