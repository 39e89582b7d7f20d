//! Compaction: a scan whose running counters choose the elements that iterations store to.

mod in_place;
mod probe;

pub use probe::Probe;

use crate::analysis::appends::{Appends, Cursor, List, Separation};
use crate::analysis::verdict::Obstacle;
use crate::ir::{BinaryOp, Expr, Stmt, StmtKind, VarId, VarSet, Vars, visit};
use crate::schedule::band::Band;

pub struct Compaction {
    pub lists: Vec<List>,
    /// One iteration.
    pub body: Vec<Stmt>,
    /// The scalars that `body` reads in place of elements that other iterations may store to.
    pub kept: Vec<VarId>,
    /// The iteration as it was, with the assignments of those.
    pub ahead: Vec<Stmt>,
    pub assumptions: Vec<Expr>,
    /// Where only the run can tell that iterations store to different elements.
    pub probe: Option<Probe>,
}

/// `None` unless each array that holds the band back is only appended to. Of the `running` scalars, iterations only
/// add to the `sums`.
pub fn offer(band: &Band, running: &VarSet, sums: &VarSet, vars: &mut Vars) -> Option<Compaction> {
    let verdicts = || band.loops.iter().map(|member| &member.verdict);
    let blocking = verdicts().flat_map(|verdict| &verdict.obstacles).filter_map(|obstacle| match obstacle {
        Obstacle::Array(found) => Some(found.source.place.var),
        _ => None,
    });
    let blocking: VarSet = blocking.collect();
    // An assertion says that stores do not meet, but hardly that none overwrites what an earlier iteration reads.
    let believed = verdicts().flat_map(|verdict| &verdict.believed);
    let arrays: VarSet = blocking.iter().chain(believed).copied().collect();
    let counters: VarSet =
        sums.iter().copied().filter(|&var| vars[var].ty.is_int() && vars[var].ty.size() >= 4).collect();
    let indices: VarSet = band.loops.iter().map(|member| member.counted.index).collect();

    let mut body = band.body().to_vec();
    in_place::unroll_reads(&mut body, &arrays, vars);
    let appends = Appends::of(&body, &indices, running, &counters, &arrays, vars);
    let is_indexed = |array: &&VarId| band.nest.accesses.is_only_indexed(**array);
    let lists: Vec<List> = arrays.iter().filter(is_indexed).filter_map(|&array| appends.list(array)).collect();
    if !blocking.iter().all(|&array| lists.iter().any(|list| list.array == array)) {
        return None;
    }
    let is_unsure = |list: &&List| list.cursors.len() > 1 || list.cursors[0].separation == Separation::Unknown;
    let unsure: Vec<&List> = lists.iter().filter(is_unsure).filter(|list| blocking.contains(&list.array)).collect();
    let dependent = appends.dependent;
    let probe = if unsure.is_empty() { None } else { Some(probe::of(band, &body, &unsure, &dependent, vars)?) };

    let (kept, assumptions) = Default::default();
    let mut compaction = Compaction { lists: Vec::new(), ahead: body.clone(), body, kept, assumptions, probe };
    for list in &lists {
        if !list.other_reads.is_empty() {
            in_place::read_first(band, list, &mut compaction, vars)?;
        }
        if let [cursor @ Cursor { separation: Separation::LastStoreWins, .. }] = &list.cursors[..] {
            store_if_kept(band, cursor, &indices, &mut compaction.body, vars)?;
        }
    }
    Some(Compaction { lists, ..compaction })
}

/// For `out[k] = x; k += is_wanted`: leaves out the stores that the next iteration would overwrite.
fn store_if_kept(band: &Band, cursor: &Cursor, indices: &VarSet, body: &mut Vec<Stmt>, vars: &mut Vars) -> Option<()> {
    let ([place], false) = (&cursor.places[..], cursor.is_read) else { return None };
    let at = body.iter().position(|stmt| stmt.target() == Some(place.var))?;
    let changing = &visit::writes(body) | indices;
    let mut others = place.subscripts.iter().enumerate().filter(|&(dimension, _)| dimension != cursor.dimension);
    let Stmt { span, kind: StmtKind::Assign(_, value) } = body[at].clone() else { return None };
    if !others.all(|(_, subscript)| subscript.reads().is_disjoint(&changing)) {
        return None;
    }
    let (subscript, mut place) = (&place.subscripts[cursor.dimension], place.clone());
    let mut local = |of: VarId, role, ty| vars.local(&format!("{}_{role}", vars[of].name), ty);
    let (slot, entry) = (local(place.var, "slot", subscript.ty), local(place.var, "entry", value.ty));
    let start = vars.local(&format!("{}_start", vars[cursor.counter].name), vars[cursor.counter].ty);
    body.splice(at..=at, [Stmt::set(span, slot, subscript.clone(), vars), Stmt::set(span, entry, value, vars)]);
    body.insert(0, Stmt::set(span, start, vars.read(cursor.counter), vars));
    place.subscripts[cursor.dimension] = vars.read(slot);
    let has_moved = Expr::binary(BinaryOp::Ne, vars.read(cursor.counter), vars.read(start));
    let is_last = band.loops.iter().fold(Expr::bool(true), |all, member| all.and(member.trips.is_last(vars)));
    body.push(Stmt::when(span, has_moved.or(is_last), vec![Stmt::assign(span, place, vars.read(entry), vars)]));
    Some(())
}
