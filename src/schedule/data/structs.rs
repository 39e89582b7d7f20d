//! Moves an array of structs as one array, where that costs little more than moving the members that are used.

use std::collections::{BTreeMap, BTreeSet};

use super::region::Planned;
use super::sections::widest;
use crate::analysis::accesses::{Accesses, constant_difference};
use crate::analysis::{idioms, places};
use crate::ir::{BinaryOp, Expr, Host, Motion, Site, Stmt, VarId, VarSet, Vars, visit};
use crate::schedule::model::{ArrayPlan, DataSource, Touch, TouchKind, WholeStructs, outermost};

/// Copying a part of a struct this small, element by element, takes longer than copying it all.
const SMALL_STRUCT_BYTES: i64 = 64;
/// A larger struct holds long arrays, of which a region may touch little, and of which only some may be present.
const MOST_STRUCT_BYTES: i64 = 1 << 10;

/// What a region does with its arrays.
pub struct Uses<'a> {
    pub site: &'a Site,
    pub body: &'a [Stmt],
    pub accesses: &'a Accesses,
    pub is_reproducible: bool,
}

/// Replaces the plans of members by one for their array, in the place of the first.
pub fn join_members(named: &mut Vec<Planned>, unnamed: &mut Vec<Planned>, uses: &Uses, vars: &Vars) -> WholeStructs {
    let mut families: BTreeMap<VarId, Vec<&Planned>> = BTreeMap::new();
    for planned in named.iter().chain(&*unnamed) {
        families.entry(outermost(planned.array.var, vars)).or_default().push(planned);
    }
    let is_named = |member: &&Planned| named.iter().any(|planned| std::ptr::eq(planned, *member));
    families.retain(|&whole, members| {
        let is_needed = members.iter().any(|it| has_no_stride(it.array.var, whole, vars));
        (is_needed || members.iter().all(|it| it.array.var != whole)) && members.iter().any(is_named)
    });
    let interleaved = interleaved(&families.keys().copied().collect(), uses.body, vars);
    let results = results_in_structs(uses.body, vars);
    let may_hold = |whole: VarId, &result: &VarId| {
        let structure = |var: VarId| vars[var].host().and_then(|host| host.structure.as_ref());
        vars.may_overlap(result, whole)
            || structure(result) == structure(whole)
            || vars[outermost(result, vars)].ty == vars[whole].ty
    };
    families.retain(|&whole, _| !interleaved.contains(&whole) && !results.iter().any(|result| may_hold(whole, result)));
    let speculated = if families.is_empty() { VarSet::new() } else { places::speculated(uses.body) };
    let (mut structs, mut joined) = (WholeStructs::default(), BTreeMap::new());
    for (whole, members) in families {
        let can_join =
            |member: &&Planned| !speculated.contains(&member.array.var) && can_join(member, whole, uses, vars);
        let arrays: Vec<&ArrayPlan> = members.iter().map(|member| &member.array).collect();
        if let Some(array) = members.iter().all(can_join).then(|| as_one(whole, &arrays, uses, vars)).flatten() {
            structs.by_member.extend(arrays.iter().map(|member| (member.var, whole)));
            joined.insert(whole, Planned { array, problems: Vec::new() });
        }
    }
    let replace = |planned: Planned| match structs.by_member.get(&planned.array.var) {
        Some(whole) => joined.remove(whole),
        None => Some(planned),
    };
    *named = std::mem::take(named).into_iter().filter_map(replace).collect();
    unnamed.retain(|planned| !structs.by_member.contains_key(&planned.array.var));
    structs
}

/// A complex member of 16 bytes, in structs of 24, cannot move as an array of its own.
fn has_no_stride(member: VarId, whole: VarId, vars: &Vars) -> bool {
    vars[whole].ty.size() % vars[member].ty.size().max(1) != 0
}

/// Those of `arrays` that may be one and the same, while a loop uses other members through each name, as in
/// `to[i].force += from[j].mass`. A test of the members lets such a loop run in parallel, and one of the arrays would not.
fn interleaved(arrays: &VarSet, body: &[Stmt], vars: &Vars) -> VarSet {
    type Fields = BTreeMap<VarId, BTreeSet<Vec<usize>>>;
    let fields = |named: VarSet| {
        let mut found = Fields::new();
        for var in named.into_iter().filter(|&var| arrays.contains(&outermost(var, vars))) {
            let path = std::iter::successors(vars[var].member, |member| vars[member.of].member);
            found.entry(outermost(var, vars)).or_default().insert(path.map(|member| member.field).collect());
        }
        found
    };
    let mut found = VarSet::new();
    for stmt in visit::all(body).into_iter().filter(|stmt| arrays.len() > 1 && stmt.as_for().is_some()) {
        let (used, written) = (fields(visit::mentions(stmt.alone())), fields(visit::writes(stmt.alone())));
        let spares = |a: &VarId, b: &VarId| written.get(a).is_none_or(|fields| fields.is_disjoint(&used[b]));
        for (a, b) in written.keys().flat_map(|a| used.keys().map(move |b| (a, b))) {
            if vars[*a].ty == vars[*b].ty && vars.may_overlap(*a, *b) && spares(a, b) && spares(b, a) {
                found.extend([a, b]);
            }
        }
    }
    found
}

/// The scalars that `body` writes and that may be members. Copying their struct back whole would undo that.
fn results_in_structs(body: &[Stmt], vars: &Vars) -> VarSet {
    let may_be_member = |host: &Host| host.is_member || host.aliasing.is_pointer() || host.overlay.is_some();
    let scalars = visit::writes(body).into_iter().filter(|&var| !vars[var].is_array());
    scalars.filter(|&var| vars[var].host().is_some_and(may_be_member)).collect()
}

/// False for a member that a warning or a kernel's own sums must know as an array.
fn can_join(Planned { array, problems }: &Planned, whole: VarId, uses: &Uses, vars: &Vars) -> bool {
    let is_open = |dim: Option<usize>| dim.is_some_and(|dim| dim >= vars[whole].dims.len());
    let mut stores = uses.accesses.to(array.var, None).filter(|access| access.is_write);
    let may_need_sums =
        stores.any(|it| uses.is_reproducible || uses.accesses.is_indirect(it) || !uses.accesses.is_affine(it));
    problems.is_empty()
        && array.copyout_fault.is_none()
        && !(array.is_zeroed || is_open(array.guessed_dim))
        && vars[array.var].host().is_some_and(|host| host.rows.is_none() && !is_open(host.nominal_dim))
        && !(may_need_sums && visit::all(uses.body).iter().any(|stmt| idioms::update(stmt, array.var).is_some()))
}

fn as_one(whole: VarId, members: &[&ArrayPlan], uses: &Uses, vars: &Vars) -> Option<ArrayPlan> {
    let (first, rank, bytes) = (members.first()?, vars[whole].dims.len(), vars[whole].ty.size());
    let own_bytes = |member: &&ArrayPlan| {
        let mut extents = vars[member.var].dims[rank..].iter().map(|dim| dim.extent.as_ref()?.constant());
        extents.try_fold(vars[member.var].ty.size(), |bytes, extent| bytes.checked_mul(extent?))
    };
    let used_bytes: i64 = members.iter().map(own_bytes).sum::<Option<i64>>()?;
    let stated =
        |member: &ArrayPlan| uses.site.clauses.iter().find(|clause| clause.var == member.var).map(|it| it.motion);
    let is_needed = members.iter().any(|member| has_no_stride(member.var, whole, vars));
    let is_worthwhile =
        is_needed || bytes <= SMALL_STRUCT_BYTES || (bytes <= MOST_STRUCT_BYTES && 2 * used_bytes >= bytes);
    let are_alike = members.iter().all(|member| member.source == first.source && stated(member) == stated(first));
    if rank == 0 || vars[whole].host()?.rows.is_some() || !is_worthwhile || !are_alike {
        return None;
    }

    let touches = |member: &ArrayPlan| -> Vec<Touch> { member.touches.iter().map(|it| of_structs(it, rank)).collect() };
    let is_overwritten = used_bytes == bytes
        && members.iter().all(|member| fills_its_field(member, rank, vars) && touches(member) == touches(first));
    let motion = joint_motion(members, is_overwritten)
        .or((is_needed && first.motion == Motion::CopyOut).then_some(Motion::Copy))?;
    // While a region runs in a queue, the host may change the members that it leaves alone.
    if motion == Motion::Copy && first.source == DataSource::Inferred && uses.site.queue.is_some() {
        return None;
    }
    let join = |a: Vec<_>, b: Vec<_>| a.iter().zip(&b).map(|(a, b)| widest(a, b)).collect();
    let section = members.iter().map(|member| member.section[..rank].to_vec()).reduce(join)?;
    let mut array = ArrayPlan::new(whole, motion, section, first.source);
    array.add_distinct(members.iter().flat_map(|member| touches(member)));
    array.settle_reads(is_overwritten);
    array.is_unbounded = members.iter().any(|member| member.is_unbounded);
    array.may_be_absent = members.iter().any(|member| member.may_be_absent);
    array.is_checked = members.iter().any(|member| member.is_checked);
    array.overrules_section = members.iter().any(|member| member.overrules_section);
    array.guessed_dim = members.iter().find_map(|member| member.guessed_dim);
    Some(array)
}

/// `None` where the members' motions cannot be one, or where one would add a copy to the device.
fn joint_motion(members: &[&ArrayPlan], is_overwritten: bool) -> Option<Motion> {
    let copies = |member: &&ArrayPlan| matches!(member.motion, Motion::Copy | Motion::CopyIn | Motion::CopyOut);
    match members[0].motion {
        motion if members.iter().any(|member| member.motion != motion) => {
            members.iter().all(copies).then_some(Motion::Copy)
        }
        Motion::CopyOut if !is_overwritten && members[0].source != DataSource::Enclosing => None,
        Motion::CopyOut if !is_overwritten => Some(Motion::Copy),
        Motion::Attach | Motion::Detach => None,
        motion => Some(motion),
    }
}

/// Whether the member is only overwritten, and along all of its own dimensions.
fn fills_its_field(member: &ArrayPlan, rank: usize, vars: &Vars) -> bool {
    let is_same = |a: &Expr, b: &Expr| constant_difference(a, b, vars) == Some(0);
    let fills = |touch: &Touch| {
        let mut own = touch.ranges.iter().zip(&vars[member.var].dims).skip(rank);
        own.all(|((first, last), dim)| is_same(first, &dim.lower) && dim.upper().is_some_and(|end| is_same(last, &end)))
    };
    member.touches.iter().all(|touch| touch.kind == TouchKind::Writes && fills(touch))
}

/// The structs in which a member's elements lie.
fn of_structs(touch: &Touch, rank: usize) -> Touch {
    let (outer, own) = touch.ranges.split_at(rank);
    let is_not_empty = own.iter().map(|(first, last)| Expr::binary(BinaryOp::Le, first.clone(), last.clone()));
    let is_not_empty = is_not_empty.filter(|test| test.constant() != Some(1));
    Touch { condition: is_not_empty.fold(touch.condition.clone(), Expr::and), ranges: outer.to_vec(), kind: touch.kind }
}
