//! Joins a recurrence with the loop after it, which then runs a few iterations behind.
//!
//! That gives one inner loop to a table of which only two rows are kept, where the second loop copies one to the other.

use super::guarded;
use crate::analysis::accesses::constant_difference;
use crate::analysis::places;
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Expr, For, Hints, Order, Place, Stmt, Type, VarSet, Vars, visit};

const MOST_LAG: i128 = 2;
/// Each access of one loop is compared with each of the other.
const MOST_STATEMENTS: usize = 32;

/// For the first two loops of a row, if they are neighbours. The nest assigns what is `written`.
pub fn with_next_loop(row: &mut Vec<Stmt>, written: &VarSet, live: &VarSet, vars: &mut Vars) -> Option<()> {
    let at = row.iter().position(|stmt| visit::has_loop(stmt.alone()))?;
    let (span, early, late) = (row[at].span, row[at].as_for()?, row.get(at + 1)?.as_for()?);
    let read_elsewhere = &(&Flow::of(&row[..at]).exposed | &Flow::of(&row[at + 2..]).exposed) | live;
    let is_plain = |counted: &For| {
        counted.step.constant() == Some(1)
            && counted.hints.order != Order::Sequential
            && ![vars[counted.index].ty, counted.bound.ty].iter().any(|ty| ty.is_unsigned())
            && counted.has_harmless_control()
            && counted.control_reads().is_disjoint(written)
            && !read_elsewhere.contains(&counted.index)
            && visit::escapes(&counted.body).is_empty()
            && visit::all(&counted.body).len() <= MOST_STATEMENTS
            && visit::all(&counted.body).iter().all(|it| it.as_effect().is_none() && !visit::has_loop(it.alone()))
    };
    if !is_plain(early) || !is_plain(late) || !is_recurrence(early, vars) {
        return None;
    }
    let lag = Expr::long(lag(early, late, vars)?);
    let (index, own) = (vars.read(early.index), vars.local(&vars[late.index].name.clone(), vars[late.index].ty));
    let start = (early.first.clone().to(Type::LONG) + lag.clone()).simplified();
    let shift = (start.clone() - late.first.clone()).simplified();
    let end = (late.limit() + shift.clone()).simplified();
    let beyond = constant_difference(&end, &early.limit(), vars);
    let up_to = |last: Expr, is_sure| Expr::bool(is_sure).or(Expr::binary(BinaryOp::Le, index.clone(), last));

    let mut following = late.body.clone();
    visit::rename(&mut following, late.index, own);
    following.insert(0, Stmt::set(span, own, index.clone() - shift, vars));
    let has_started = Expr::bool(lag.is_literal(0)).or(Expr::binary(BinaryOp::Ge, index.clone(), start));
    let body = [
        guarded(span, up_to(early.limit(), beyond.is_some_and(|by| by <= 0)), early.body.clone()),
        guarded(span, has_started.and(up_to(end.clone(), beyond >= Some(0))), following),
    ];
    let bound = match beyond {
        Some(0..) => end,
        Some(_) => early.limit(),
        None => Expr::binary(BinaryOp::Max, early.limit(), end),
    };
    let hints = Hints { fused: [&early.hints.fused[..], &[row[at + 1].span]].concat(), ..Hints::default() };
    let joined = Stmt::counted(span, For { bound, inclusive: true, hints, ..early.around(body.concat()) });
    row.splice(at..at + 2, [joined]);
    Some(())
}

/// Whether an iteration reads what the one before has stored. Other loops are better left apart, and parallel.
fn is_recurrence(counted: &For, vars: &Vars) -> bool {
    let (all, written) = (places::named(&counted.body), visit::writes(&counted.body));
    let own = || all.iter().filter(|place| written.contains(&place.var));
    own().any(|a| own().any(|b| a.var == b.var && meeting((counted, a), (counted, b), vars) == Some(Some(1))))
}

/// The fewest iterations by which `late` must follow, so that every element sees its accesses in the old order.
fn lag(early: &For, late: &For, vars: &Vars) -> Option<i64> {
    let [of_early, of_late] = [early, late].map(|it| visit::writes(&it.body));
    let (changing, mut lag) = (&of_early | &of_late, 0);
    let is_shared = |own: &VarSet, other: &For| {
        let exposed = &Flow::of(&other.body).exposed | &visit::writes(&other.body);
        own.intersection(&exposed).any(|&var| !vars[var].is_array())
    };
    let reads_index =
        |of: &For, other: &For| of.index != other.index && visit::mentions(&other.body).contains(&of.index);
    if is_shared(&of_early, late) || is_shared(&of_late, early) || reads_index(early, late) || reads_index(late, early)
    {
        return None;
    }
    let is_fixed = |place: &Place| place.subscripts.iter().all(|it| it.reads().is_disjoint(&changing));
    let later = places::named(&late.body);
    for a in places::named(&early.body).iter().filter(|a| changing.contains(&a.var) || vars[a.var].is_pointee()) {
        for b in later.iter().filter(|b| b.var == a.var) {
            let ahead = meeting((early, a), (late, b), vars).filter(|_| is_fixed(a) && is_fixed(b))?;
            lag = lag.max(ahead.unwrap_or(0));
        }
    }
    lag.try_into().ok().filter(|_| lag <= MOST_LAG)
}

/// How many trips later the first place comes to each element than the second. `Some(None)` if they never meet.
fn meeting(first: (&For, &Place), second: (&For, &Place), vars: &Vars) -> Option<Option<i128>> {
    let mut found = None;
    for dim in 0..first.1.subscripts.len() {
        let [[a, next_a], [b, next_b]] = [first, second].map(|(counted, place)| {
            let moved = |index: Expr| {
                let mut subscript = place.subscripts[dim].clone();
                subscript.substitute(counted.index, &index);
                subscript
            };
            let trip = vars.read(first.0.index).to(Type::LONG);
            [0, 1].map(|later| moved(counted.first.clone() + trip.clone() + Expr::long(later)))
        });
        let gap = constant_difference(&b, &a, vars)?;
        match constant_difference(&next_a, &a, vars).filter(|&it| constant_difference(&next_b, &b, vars) == Some(it))? {
            0 if gap == 0 => {}
            slope if slope == 0 || gap % slope != 0 => return Some(None),
            slope => found = Some(gap / slope),
        }
    }
    found.map(Some)
}
