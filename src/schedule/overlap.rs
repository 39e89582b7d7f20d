//! Which host arrays a launcher must show to be disjoint, and what the tests around a point have shown.

use std::collections::BTreeMap;

use super::model::{Disjoint, WholeStructs};
use crate::ir::{Expr, ExprKind, For, OverlapTest, Stmt, Type, VarId, VarSet, Vars, visit};

/// A few pairs read better than lists, and a failure can name them.
const MOST_PAIRS: usize = 6;

/// The tests that have passed on the way to a point in the launcher. They name an array of structs that moves whole
/// in place of its members.
#[derive(Clone)]
pub struct KnownDisjoint {
    structs: WholeStructs,
    /// For each array, the numbers of the tests that name it, and whether they show it apart from all their others.
    tests_of: BTreeMap<VarId, BTreeMap<usize, bool>>,
    count: usize,
    with_disjoint_rows: VarSet,
}

impl KnownDisjoint {
    pub fn at_start(structs: &WholeStructs) -> KnownDisjoint {
        KnownDisjoint {
            structs: structs.clone(),
            tests_of: BTreeMap::new(),
            count: 0,
            with_disjoint_rows: VarSet::new(),
        }
    }

    pub fn with(&self, tests: &[Disjoint]) -> KnownDisjoint {
        let mut known = self.clone();
        for test in tests {
            match test {
                Disjoint::Pair(a, b) => known.add(&[*a], &[*b]),
                Disjoint::Lists(OverlapTest { written, others }) => known.add(written, others),
                Disjoint::Rows(array) => _ = known.with_disjoint_rows.insert(*array),
            }
        }
        known
    }

    fn add(&mut self, written: &[VarId], others: &[VarId]) {
        for (arrays, is_apart_from_all) in [(written, true), (others, false)] {
            arrays
                .iter()
                .for_each(|&array| _ = self.tests_of.entry(array).or_default().insert(self.count, is_apart_from_all));
        }
        self.count += 1;
    }

    fn may_overlap(&self, a: VarId, b: VarId, vars: &Vars) -> bool {
        let is_tested = || match (self.tests_of.get(&a), self.tests_of.get(&b)) {
            _ if a == b => self.with_disjoint_rows.contains(&a),
            (Some(of_a), Some(of_b)) => of_a.iter().any(|(test, &all)| of_b.get(test).is_some_and(|&its| all || its)),
            _ => false,
        };
        vars.may_overlap(a, b) && !is_tested()
    }

    /// The further tests without which the loop's iterations cannot be reordered.
    pub fn tests_for(&self, counted: &For, vars: &Vars) -> Vec<Disjoint> {
        let testable = |named: VarSet| -> VarSet {
            let arrays = named
                .into_iter()
                .filter(|&var| vars[var].is_array() && !vars[var].is_pointee() && vars[var].may_have_other_name());
            arrays.map(|array| self.structs.holder(array)).collect()
        };
        let used = testable(&visit::mentions(&counted.body) | &counted.control_reads());
        let written = testable(visit::writes(&counted.body));

        // Written arrays that may overlap each other, and the same further ones, share a test.
        let mut groups: BTreeMap<Vec<VarId>, Vec<VarId>> = BTreeMap::new();
        for &array in &written {
            let suspects = used.iter().copied().filter(|&other| other == array || self.may_overlap(array, other, vars));
            groups.entry(suspects.collect()).or_default().push(array);
        }
        let (mut tested, mut lists) = (VarSet::new(), Vec::new());
        for (mut others, written) in groups {
            tested.extend(&written);
            others.retain(|other| !tested.contains(other));
            lists.extend((written.len() + others.len() > 1).then_some(OverlapTest { written, others }));
        }

        let rows = written.into_iter().filter(|&array| self.may_overlap(array, array, vars));
        let mut few: Vec<(VarId, VarId)> = lists.iter().flat_map(pairs).take(MOST_PAIRS + 1).collect();
        if few.len() > MOST_PAIRS {
            return rows.map(Disjoint::Rows).chain(lists.into_iter().map(Disjoint::Lists)).collect();
        }
        few.extend(rows.map(|array| (array, array)));
        few.sort();
        few.into_iter().map(|(a, b)| if a == b { Disjoint::Rows(a) } else { Disjoint::Pair(a, b) }).collect()
    }

    /// The arrays of `stmts` that may still share memory with another, where one of the two is written.
    pub fn overlapping(&self, stmts: &[Stmt], vars: &Vars) -> VarSet {
        let is_shareable = |var: &VarId| vars[*var].may_have_other_name() || vars.addressed.contains(var);
        let arrays = |named: VarSet| -> VarSet {
            named.into_iter().filter(|&var| vars[var].is_array()).filter(is_shareable).collect()
        };
        let (used, written) = (arrays(visit::mentions(stmts)), arrays(visit::writes(stmts)));
        if self.is_one_test_enough(&used, &written, vars) {
            return VarSet::new();
        }
        let may_overlap = |a: VarId, b: VarId| match vars[a].is_pointee() || vars[b].is_pointee() {
            true => vars.may_overlap(a, b),
            false => self.may_overlap(self.structs.holder(a), self.structs.holder(b), vars),
        };
        let conflicts = |array: &VarId| {
            let suspects = if written.contains(array) { &used } else { &written };
            suspects.iter().any(|&other| may_overlap(*array, other))
        };
        used.iter().copied().filter(conflicts).collect()
    }

    /// Whether the latest test has compared all of these arrays, which saves looking at each pair.
    fn is_one_test_enough(&self, used: &VarSet, written: &VarSet, vars: &Vars) -> bool {
        used.iter().all(|&array| {
            let holder = self.structs.holder(array);
            let is_apart_from_all = self.tests_of.get(&holder).and_then(|tests| tests.get(&(self.count - 1)));
            let is_compared = is_apart_from_all.is_some_and(|&all| all || !written.contains(&array));
            is_compared && !self.may_overlap(holder, holder, vars)
        })
    }
}

/// Those that the test compares, each in the order of the variables.
fn pairs(test: &OverlapTest) -> impl Iterator<Item = (VarId, VarId)> {
    test.written
        .iter()
        .enumerate()
        .flat_map(|(at, &a)| test.written[at + 1..].iter().chain(&test.others).map(move |&b| (a.min(b), a.max(b))))
}

impl Disjoint {
    /// As a test for the launcher.
    pub(super) fn holds(&self) -> Expr {
        let kind = match self {
            Disjoint::Pair(a, b) => ExprKind::Overlap(*a, *b),
            Disjoint::Rows(array) => ExprKind::Overlap(*array, *array),
            Disjoint::Lists(test) => ExprKind::AnyOverlap(Box::new(test.clone())),
        };
        !Expr { ty: Type::Bool, kind }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::text;

    /// A loop that stores to the first `written` of arrays with these kinds of aliasing, and reads them all.
    fn sample(kinds: &[&str], written: usize) -> (For, Vars) {
        let declared: String = kinds.iter().zip(0..).map(|(kind, at)| format!("host p{at}: f64[9] {kind};")).collect();
        let sum: String = (0..kinds.len()).map(|at| format!(" + p{at}[i]")).collect();
        let stores: String = (0..written).map(|at| format!("p{at}[i] = t;")).collect();
        let source = format!("{declared} local i: i32; local t: f64; for i = 0 < 9 {{ t = 0.0{sum}; {stores} }}");
        let (body, vars) = text::parse(&source);
        (body[0].as_for().expect("a loop").clone(), vars)
    }

    #[test]
    fn many_pointers_share_one_test() {
        let (counted, vars) = sample(&["pointer"; 40], 30);
        let (written, others) = ((0..30).map(VarId).collect(), (30..40).map(VarId).collect());
        let tests = KnownDisjoint::at_start(&WholeStructs::default()).tests_for(&counted, &vars);
        assert_eq!(tests, [Disjoint::Lists(OverlapTest { written, others })]);
    }

    #[test]
    fn the_tests_compare_exactly_the_pairs_that_may_overlap() {
        let kinds = ["", "target", "restricted", "pointer", "parameter"];
        for (choice, written) in (0..5usize.pow(5)).step_by(7).zip((1..=6).cycle()) {
            let chosen: Vec<&str> = (0..7).map(|at| kinds[choice / 5usize.pow(at % 5) % 5]).collect();
            let ((counted, vars), start) =
                (sample(&chosen, written), KnownDisjoint::at_start(&WholeStructs::default()));
            let after = start.with(&start.tests_for(&counted, &vars));
            for (a, b) in (0..7).flat_map(|a| (0..a).map(move |b| (VarId(a), VarId(b)))) {
                let is_written = (b.0 as usize) < written;
                assert_eq!(after.may_overlap(a, b, &vars), vars.may_overlap(a, b) && !is_written, "{chosen:?}");
            }
            assert_eq!(after.overlapping(&counted.body, &vars), VarSet::new());
        }
    }
}
