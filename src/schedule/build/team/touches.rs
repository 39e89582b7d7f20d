//! Which lane of a team touches which elements of the arrays that the team shares.

use std::collections::BTreeMap;

use super::lane_is;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Label, Stmt, StmtKind, VarId, VarSet, Vars, visit};
use crate::schedule::{calls, local_arrays};

/// More would not stay in its registers.
const MOST_ELEMENTS_OF_A_LANE: i64 = 32;

/// Which lane takes which point of a split nest.
pub struct Dealing {
    /// The fastest first.
    pub indices: Vec<VarId>,
    /// Two nests in which these have the same values give equal indices to the same lane.
    layout: Vec<Expr>,
    /// No lane takes more than one point.
    covers: bool,
}

impl Dealing {
    pub fn of<'a>(fastest_first: impl Iterator<Item = &'a For>, covers: bool) -> Dealing {
        let (mut indices, mut layout) = (Vec::new(), Vec::new());
        for counted in fastest_first {
            indices.push(counted.index);
            layout.extend([counted.first.clone(), counted.step.clone(), counted.known_trips()]);
        }
        // The length of the slowest loop moves no point to another lane.
        layout.pop();
        Dealing { indices, layout, covers }
    }
}

/// The lane that touches an element.
#[derive(Clone, PartialEq)]
enum Toucher<'a> {
    First,
    /// The one that has the point whose indices are the element's subscripts in these dimensions.
    Owner {
        layout: &'a [Expr],
        dims: Vec<usize>,
    },
    Any,
}

#[derive(Clone, PartialEq)]
struct Touch<'a> {
    by: Toucher<'a>,
    is_write: bool,
}

#[derive(Clone, Default)]
pub struct Touches<'a>(BTreeMap<VarId, Vec<Touch<'a>>>);

impl<'a> Touches<'a> {
    fn add(&mut self, array: VarId, touch: Touch<'a>) {
        let known = self.0.entry(array).or_default();
        if !known.contains(&touch) {
            known.push(touch);
        }
    }

    pub fn join(&mut self, others: Touches<'a>) {
        for (array, touches) in others.0 {
            touches.into_iter().for_each(|touch| self.add(array, touch));
        }
    }

    /// The arrays of which one lane may write an element that another touches.
    pub fn contended(&self, vars: &Vars) -> VarSet {
        let is_contended = |&(&array, touches): &(&VarId, &Vec<Touch>)| {
            let own = Touches(BTreeMap::from([(array, touches.clone())]));
            own.conflicts_with(&own, vars)
        };
        self.0.iter().filter(is_contended).map(|(&array, _)| array).collect()
    }

    pub fn conflicts_with(&self, later: &Touches, vars: &Vars) -> bool {
        let race = |early: &[Touch], late: &[Touch], is_one_array: bool| {
            let is_one_lane = |a: &Touch, b: &Touch| match a.by {
                Toucher::First => a.by == b.by,
                Toucher::Owner { .. } => a.by == b.by && is_one_array,
                Toucher::Any => false,
            };
            early.iter().any(|a| late.iter().any(|b| (a.is_write || b.is_write) && !is_one_lane(a, b)))
        };
        let are_aliases = |a: VarId, b: VarId| (vars[a].is_pointee() || vars[b].is_pointee()) && vars.may_overlap(a, b);
        later.0.iter().any(|(&b, late)| {
            self.0.iter().any(|(&a, early)| (a == b || are_aliases(a, b)) && race(early, late, a == b))
        })
    }
}

pub fn is_for_first_lane(stmt: &Stmt) -> bool {
    matches!(&stmt.kind, StmtKind::If(condition, _, otherwise) if *condition == lane_is(BinaryOp::Eq) && otherwise.is_empty())
}

/// One iteration of a band, rewritten for a team.
pub struct Row<'a> {
    /// The arrays of which the team has one copy.
    shared: &'a VarSet,
    /// For each split nest.
    dealings: &'a BTreeMap<Label, Dealing>,
    /// What may have several values in a row.
    changing: VarSet,
    /// Arrays whose layout may change each time that they are declared.
    reshaped: VarSet,
    pub vars: &'a Vars,
}

impl<'a> Row<'a> {
    pub fn new(body: &[Stmt], shared: &'a VarSet, dealings: &'a BTreeMap<Label, Dealing>, vars: &'a Vars) -> Self {
        let mut assignments = BTreeMap::new();
        for stmt in body.iter() {
            let times = if stmt.bodies().is_empty() { 1 } else { 2 };
            visit::writes(stmt.alone()).into_iter().for_each(|var| *assignments.entry(var).or_insert(0) += times);
        }
        let is_changing = |&(var, times): &(VarId, i32)| times > 1 || vars[var].is_array();
        let changing = assignments.into_iter().filter(is_changing).map(|(var, _)| var).collect();
        let reshaped = local_arrays::varying(body, vars);
        Row { shared, dealings, changing, reshaped, vars }
    }

    /// The row's arrays in which each lane touches one small slice, and no other lane does. With each, the dimensions that
    /// choose the slice.
    pub fn owned_by_lanes(&self, body: &[Stmt]) -> BTreeMap<VarId, Vec<usize>> {
        let (all, vars) = (self.all_touches(body), self.vars);
        let go_round = visit::all(body).into_iter().filter(|stmt| self.dealing(stmt).is_some_and(|it| !it.covers));
        let excluded: VarSet =
            go_round.flat_map(|stmt| visit::mentions(stmt.alone())).chain(calls::referenced(body)).collect();
        // An atomic operation cannot work on a register.
        let updated =
            visit::all(body).into_iter().filter(|stmt| matches!(stmt.kind, StmtKind::Atomic(..) | StmtKind::Effect(_)));
        let excluded = &excluded | &updated.flat_map(calls::changed_by).collect();
        let owned = |array: VarId| {
            let touches = all.0.get(&array).filter(|_| vars[array].member.is_none())?;
            let Toucher::Owner { dims, .. } = &touches[0].by else { return None };
            let mut others = vars[array].dims.iter().enumerate().filter(|(at, _)| !dims.contains(at));
            let count =
                others.try_fold(1, |count: i64, (_, dim)| count.checked_mul(dim.extent.as_ref()?.constant()?))?;
            (count <= MOST_ELEMENTS_OF_A_LANE && touches.iter().all(|touch| touch.by == touches[0].by))
                .then(|| (array, dims.clone()))
        };
        (&visit::declared(body) - &excluded).into_iter().filter_map(owned).collect()
    }

    /// Whether all lanes run its bodies, and these store.
    pub fn can_hold_barriers(&self, stmt: &Stmt) -> bool {
        !stmt.bodies().is_empty()
            && self.dealing(stmt).is_none()
            && !is_for_first_lane(stmt)
            && !visit::writes(stmt.alone()).is_disjoint(self.shared)
    }

    fn dealing(&self, stmt: &Stmt) -> Option<&'a Dealing> {
        self.dealings.get(&stmt.label()?)
    }

    pub fn all_touches(&self, stmts: &[Stmt]) -> Touches<'a> {
        let mut all = Touches::default();
        stmts.iter().for_each(|stmt| all.join(self.touches(stmt)));
        all
    }

    pub fn touches(&self, stmt: &Stmt) -> Touches<'a> {
        let mut found = Touches::default();
        if let Some(Dealing { indices, layout, .. }) = self.dealing(stmt) {
            let is_fixed = layout.iter().all(|part| part.reads().is_disjoint(&self.changing));
            let toucher = |subscripts: &[Expr]| {
                let dim = |&index: &VarId| subscripts.iter().position(|at| at.unwidened().kind == ExprKind::Var(index));
                let dims = indices.iter().map(dim).collect::<Option<_>>().filter(|_| is_fixed);
                dims.map_or(Toucher::Any, |dims| Toucher::Owner { layout, dims })
            };
            visit::walk(stmt.alone(), &mut |inner| self.add_own(inner, &toucher, &mut found));
        } else if is_for_first_lane(stmt) {
            visit::walk(stmt.alone(), &mut |inner| self.add_own(inner, &|_| Toucher::First, &mut found));
        } else {
            self.add_own(stmt, &|_| Toucher::Any, &mut found);
            stmt.bodies().into_iter().flatten().for_each(|inner| found.join(self.touches(inner)));
        }
        found
    }

    /// Of a statement that all lanes run, without those inside it.
    pub fn own_touches(&self, stmt: &Stmt) -> Touches<'a> {
        let mut found = Touches::default();
        self.add_own(stmt, &|_| Toucher::Any, &mut found);
        found
    }

    /// Adds what this very statement touches.
    fn add_own(&self, stmt: &Stmt, toucher: &dyn Fn(&[Expr]) -> Toucher<'a>, found: &mut Touches<'a>) {
        let mut add = |array: VarId, subscripts: &[Expr], is_write| {
            // Different subscripts of a pointee may mean one element.
            let subscripts = if self.vars[array].is_pointee() { &[] } else { subscripts };
            if self.shared.contains(&array) {
                found.add(array, Touch { by: toucher(subscripts), is_write });
            }
        };
        match &stmt.kind {
            StmtKind::Assign(place, _) | StmtKind::Atomic(place, ..) => add(place.var, &place.subscripts, true),
            StmtKind::Effect(effect) => effect.updated().iter().for_each(|it| add(it.var, &it.subscripts, true)),
            StmtKind::Declare(array) => {
                let bounds = self.vars[*array].dims.iter().flat_map(|dim| dim.exprs()).flat_map(Expr::reads);
                bounds.for_each(|read| add(read, &[], false));
                self.reshaped.get(array).into_iter().for_each(|&array| add(array, &[], true));
            }
            _ => {}
        }
        for expr in stmt.exprs() {
            expr.walk(&mut |part| {
                if let ExprKind::Load(array, subscripts) | ExprKind::Reference(array, subscripts, _) = &part.kind {
                    add(*array, subscripts, part.is_written());
                }
            });
        }
    }
}
