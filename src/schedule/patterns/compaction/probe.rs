//! Tests at run time what [`appends`](crate::analysis::appends) could not prove, as for `k += length[i]`.
//!
//! A parallel loop runs the subscripts of each iteration from the counters' first values, and takes the same bounds.

use std::collections::BTreeMap;

use crate::analysis::appends::{Cursor, List};
use crate::analysis::slicing;
use crate::ir::{BinaryOp, Expr, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit};
use crate::schedule::band::Band;
use crate::source::Span;

/// Beyond any subscript, with room to add to it.
const FAR: i64 = 1 << 61;

pub struct Probe {
    pub stmts: Vec<Stmt>,
    /// After them: whether no two iterations store to one element.
    pub holds: Expr,
}

/// What the probe finds for one cursor. Subscripts are negated if it falls.
struct Bounds<'a> {
    cursor: &'a Cursor,
    /// The least subscript.
    nearest: VarId,
    /// The greatest, less what its iteration moves the cursor by.
    furthest: VarId,
    least_move: VarId,
    all_moves: VarId,
    /// These two are of one iteration.
    reached: VarId,
    moved: VarId,
}

/// `dependent` are the scalars that earlier iterations have a part in.
pub fn of(band: &Band, body: &[Stmt], lists: &[&List], dependent: &VarSet, vars: &mut Vars) -> Option<Probe> {
    let (span, mut body, mut before) = (band.root().stmt.span, body.to_vec(), Vec::new());
    let (mut holds, mut own_counters, mut wanted) = (Expr::bool(true), BTreeMap::new(), VarSet::new());
    for list in lists {
        let all: Vec<Bounds> = list.cursors.iter().map(|cursor| Bounds::new(list.array, cursor, vars)).collect();
        for (at, bounds) in all.iter().enumerate() {
            let Cursor { counter, dimension, places, is_read, .. } = bounds.cursor;
            let is_apart = |other: &Bounds| {
                other.cursor.dimension == *dimension && other.cursor.places.iter().all(|place| !places.contains(place))
            };
            if *is_read || !list.other_reads.is_empty() || !all[..at].iter().all(is_apart) {
                return None;
            }
            let (name, ty) = (format!("{}_tried", vars[*counter].name), vars[*counter].ty);
            let start = *own_counters.entry(*counter).or_insert_with(|| vars.local(&name, ty));
            before.extend(bounds.watch(span, start, &mut body, vars));
            wanted.extend([bounds.nearest, bounds.furthest, bounds.least_move]);
            wanted.extend((all.len() > 1).then_some(bounds.all_moves));
            holds = all[..at]
                .iter()
                .fold(holds.and(bounds.hold(vars)), |so_far, other| so_far.and(bounds.avoid(other, vars)));
        }
    }
    // The counters and their copies change places, so that the loop leaves the counters alone.
    for (&counter, &copy) in &own_counters {
        body.insert(0, Stmt::set(span, counter, vars.read(copy), vars));
    }
    let own = visit::declared(&body);
    let mut body = slicing::slice(&body, &wanted, vars, |var| !vars[var].is_array() || own.contains(&var));
    let shared: VarSet = (&band.written - &own).into_iter().filter(|&var| vars[var].is_array()).collect();
    let is_faithful = |stmt: &&Stmt| {
        let chooses = |expr: &&Expr| !expr.reads().is_disjoint(dependent);
        stmt.as_effect().is_none() && (stmt.bodies().is_empty() || !stmt.exprs().iter().any(chooses))
    };
    if !visit::all(&body).iter().all(is_faithful) || !visit::mentions(&body).is_disjoint(&shared) {
        return None;
    }
    let swapped: BTreeMap<VarId, VarId> = own_counters.iter().flat_map(|(&a, &b)| [(a, b), (b, a)]).collect();
    visit::rename_all(&mut body, &|var| swapped.get(&var).copied().unwrap_or(var));
    let mut nest = vec![band.around(body)];
    visit::relabel(&mut nest, vars);
    visit::walk_mut(&mut nest, &mut |stmt| {
        if let StmtKind::For(counted) = &mut stmt.kind {
            counted.hints = Default::default();
        }
    });
    Some(Probe { stmts: [before, nest].concat(), holds })
}

impl<'a> Bounds<'a> {
    fn new(array: VarId, cursor: &'a Cursor, vars: &mut Vars) -> Self {
        let roles = ["nearest", "furthest", "least_move", "all_moves", "reached", "moved"];
        let all = roles.map(|role| vars.local(&format!("{}_{role}", vars[array].name), Type::LONG));
        vars.unreported.extend(all);
        let [nearest, furthest, least_move, all_moves, reached, moved] = all;
        Bounds { cursor, nearest, furthest, least_move, all_moves, reached, moved }
    }

    fn forward(&self, value: Expr) -> Expr {
        if self.cursor.rises { value } else { -value }
    }

    /// Has `body`, in which the counter begins at `start`, take the bounds. Returns what gives them their first values.
    fn watch(&self, span: Span, start: VarId, body: &mut Vec<Stmt>, vars: &Vars) -> Vec<Stmt> {
        let Cursor { counter, dimension, scale, places, .. } = self.cursor;
        let set = |var, value| Stmt::set(span, var, value, vars);
        let fold = |var, op, value| set(var, Expr::binary(op, vars.read(var), value));
        let signed = |value: Expr| value.clone().to(Type::signed(value.ty.size().max(4) as u8)).to(Type::LONG);
        visit::lists_mut(body, &mut |list| {
            for stmt in std::mem::take(list) {
                match &stmt.kind {
                    StmtKind::Assign(place, _) if places.contains(place) => {
                        let at = self.forward(signed(place.subscripts[*dimension].clone()));
                        list.extend([
                            fold(self.nearest, BinaryOp::Min, at.clone()),
                            fold(self.reached, BinaryOp::Max, at),
                        ]);
                    }
                    _ => list.push(stmt),
                }
            }
        });
        let (moved, counted) = (vars.read(self.moved), signed(vars.read(*counter)) - signed(vars.read(start)));
        body.insert(0, set(self.reached, Expr::long(-FAR)));
        body.extend([
            set(self.moved, self.forward(counted * scale.clone())),
            fold(self.furthest, BinaryOp::Max, vars.read(self.reached) - moved.clone()),
            fold(self.least_move, BinaryOp::Min, moved.clone()),
            fold(self.all_moves, BinaryOp::Add, moved),
        ]);
        let starts = [(self.nearest, FAR), (self.furthest, -FAR), (self.least_move, 0), (self.all_moves, 0)];
        starts.map(|(var, value)| set(var, Expr::long(value))).into()
    }

    fn hold(&self, vars: &Vars) -> Expr {
        let only_advances = Expr::binary(BinaryOp::Ge, vars.read(self.least_move), Expr::long(0));
        only_advances.and(Expr::binary(BinaryOp::Lt, vars.read(self.furthest), vars.read(self.nearest)))
    }

    /// Whether two cursors on one array keep to their own parts of it.
    fn avoid(&self, other: &Bounds, vars: &Vars) -> Expr {
        let [[low, high], [its_low, its_high]] = [self, other].map(|bounds| {
            let (first, last) = (vars.read(bounds.nearest), vars.read(bounds.furthest) + vars.read(bounds.all_moves));
            if bounds.cursor.rises { [first, last] } else { [-last, -first] }
        });
        Expr::binary(BinaryOp::Lt, high, its_low).or(Expr::binary(BinaryOp::Lt, its_high, low))
    }
}
