//! Mends the clauses of data constructs, where the regions in them show that these are mistaken.

use std::collections::BTreeSet;

use super::clauses;
use crate::ir::print::Printer;
use crate::ir::{DataClause, Motion, SiteKind, Unit};
use crate::schedule::checks::sections::{is_one_element, widened};
use crate::schedule::model::{ArrayPlan, CopyoutFault, Plan, Problem, TouchKind};

/// Widens `a(n)`, and makes a `copyout` a `copy` where its regions need the host's values.
pub fn repair_constructs(unit: &Unit, plans: &mut [Plan]) {
    repair_entries(unit, plans);
    for (at, site) in unit.sites.iter().enumerate().filter(|(_, site)| matches!(site.kind, SiteKind::Data)) {
        let count =
            unit.sites[at + 1..].iter().take_while(|inner| inner.anchor.directive.start < site.anchor.end).count();
        let Some((Plan { arrays, problems, .. }, inside)) = plans[at..=at + count].split_first_mut() else { continue };
        // A region that runs on the host changes the host's arrays.
        let are_offloaded = unit.sites[at + 1..=at + count].iter().all(|inner| inner.condition.is_none());
        // Another clause may name the same memory, and an upload would replace its zeros.
        let has_zeroes = site.clauses.iter().any(|clause| clause.is_zeroed);
        let printer = Printer { vars: &site.vars, spelling: unit.spelling };
        let planned = site.clauses.iter().filter(|clause| clause.motion != Motion::InPlace).zip(arrays);
        for (clause, array) in planned.filter(|(clause, _)| clauses::names_data(clause)) {
            let name = printer.name(clause.var);
            let is_zeroed = clauses::on(clause.var, &site.clauses).any(|other| other.is_zeroed);
            let is_it =
                |plan: &Plan, other: &ArrayPlan| Printer { vars: &plan.vars, ..printer }.name(other.var) == name;
            let uses: Vec<&ArrayPlan> =
                inside.iter().filter_map(|plan| plan.arrays.iter().find(|other| is_it(plan, other))).collect();
            match widened(clause, &site.vars).filter(|_| uses.iter().any(|used| !is_one_element(&used.section))) {
                Some(whole) => *array = clauses::as_named(unit, &whole, TouchKind::Section, problems),
                None if is_zeroed => {}
                None => problems.extend(repair_copyout(clause, array, &uses)),
            }
            // Its first region would upload it, where users expect no transfers and put their timers.
            let is_copyout = array.motion == Motion::CopyOut && !has_zeroes && site.vars[clause.var].is_array();
            if is_copyout && clause.is_left_alone && are_offloaded && needs_host_values(&uses) {
                array.motion = Motion::Copy;
            }
        }
    }
}

/// An `enter data create` and an `exit data copyout` of one array are together a `copyout`, and are mended like one.
fn repair_entries(unit: &Unit, plans: &mut [Plan]) {
    let name = |plan: &Plan, array: &ArrayPlan| Printer { vars: &plan.vars, spelling: unit.spelling }.name(array.var);
    let (mut copied_out, mut updated, mut overwritten, mut needed) = <[BTreeSet<String>; 4]>::default().into();
    for (site, plan) in unit.sites.iter().zip(&*plans) {
        for array in &plan.arrays {
            let names: &mut BTreeSet<String> = match (&site.kind, array.motion) {
                (SiteKind::ExitData { .. }, Motion::CopyOut) => &mut copied_out,
                (SiteKind::Update { .. }, Motion::UpdateDevice) => &mut updated,
                (SiteKind::Compute(_), _) if needs_host_values(&[array]) => &mut needed,
                (SiteKind::Compute(_), _) => &mut overwritten,
                _ => continue,
            };
            names.insert(name(plan, array));
        }
    }
    for (_, plan) in unit.sites.iter().zip(plans).filter(|(site, _)| matches!(site.kind, SiteKind::EnterData)) {
        let names: Vec<String> = plan.arrays.iter().map(|array| name(plan, array)).collect();
        for (array, name) in plan.arrays.iter_mut().zip(&names) {
            if array.motion != Motion::Create || array.is_zeroed || !copied_out.contains(name) {
                continue;
            }
            if needed.contains(name) && !overwritten.contains(name) && !updated.contains(name) {
                array.motion = Motion::CopyIn;
            } else {
                array.is_filled_on_demand = true;
            }
        }
    }
}

/// Whether regions use the array, and none is sure to overwrite a part of it.
fn needs_host_values(uses: &[&ArrayPlan]) -> bool {
    let overwrites = |used: &&ArrayPlan| {
        let mut writes = used.touches.iter().filter(|touch| touch.kind == TouchKind::Writes);
        writes.any(|touch| !used.touches.contains(&touch.as_kind(TouchKind::Reads)))
    };
    !uses.is_empty() && !uses.iter().any(overwrites)
}

fn repair_copyout(clause: &DataClause, array: &mut ArrayPlan, uses: &[&ArrayPlan]) -> Option<Problem> {
    let (first, later) = uses.split_first().filter(|_| clause.motion == Motion::CopyOut)?;
    let fault = first.copyout_fault?;
    array.motion = Motion::Copy;
    // Several regions may each write a part, and together the whole.
    let reads_first = |used: &&ArrayPlan| matches!(used.copyout_fault, Some(CopyoutFault::ReadFirst(_)));
    (reads_first(first) || later.iter().all(reads_first))
        .then(|| Problem::CopyoutTakenAsCopy { clause: clause.clone(), fault })
}
