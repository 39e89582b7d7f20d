//! The inner loops of a thread whose accesses pass through shared memory, as runtime/kernels/lines.h tells.

use std::collections::BTreeMap;

use super::{Kernel, Locality, Reason};
use crate::analysis::accesses::constant_difference;
use crate::ir::{Expr, Label, Place, VarId, VarSet, Vars};

#[derive(Clone, Debug, Default)]
pub struct Staging {
    pub loops: Vec<StagedLoop>,
    /// Of shared memory. Loops that transpose use the same in turn.
    pub bytes_of_a_thread: i64,
    /// Recurrences that stay on global memory, with the arrays that they load ahead into the cache.
    pub prefetches: BTreeMap<Label, VarSet>,
}

/// Its step is 1 or -1. If it broadcasts, its bounds are the same for all threads of a block.
#[derive(Clone, Debug)]
pub struct StagedLoop {
    pub label: Label,
    pub sharing: Sharing,
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Each thread has lines of its own, and its warp moves them together.
    Transposed,
    /// All threads read the same lines.
    Broadcast,
}

/// The elements that one place names, as a loop runs.
#[derive(Clone, Debug)]
pub struct Line {
    /// Every iteration touches it. Any store to the line goes there.
    pub place: Place,
    pub element_bytes: i64,
    /// What each subscript gains when the loop's index gains one.
    pub slopes: Vec<i128>,
    /// How many iterations' elements an iteration reads before its own, and after it.
    pub behind: i64,
    pub ahead: i64,
    /// A condition guards the furthest of those reads, so near the loop's ends their elements may not exist.
    pub is_guarded: bool,
    pub is_loaded: bool,
    pub is_stored: bool,
}

/// Where a place lies, seen from a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// It is the line's place, with so much added to the loop's index.
    On(i64),
    Apart,
    Unknown,
}

impl Staging {
    pub fn arrays(&self) -> VarSet {
        self.loops.iter().flat_map(|staged| &staged.lines).map(|line| line.place.var).collect()
    }

    pub fn transposes(&self) -> bool {
        self.loops.iter().any(|staged| staged.sharing == Sharing::Transposed)
    }

    pub fn locality(&self) -> Option<Locality> {
        (!self.loops.is_empty()).then(|| if self.transposes() { Locality::Transposed } else { Locality::SharedReads })
    }

    pub fn labels(&self) -> impl Iterator<Item = Label> {
        self.loops.iter().map(|staged| staged.label)
    }

    pub fn of_loop(&self, label: Label) -> Option<&StagedLoop> {
        self.loops.iter().find(|staged| staged.label == label)
    }

    fn exclude(&mut self, is_excluded: impl Fn(VarId) -> bool) {
        self.loops.iter_mut().for_each(|staged| staged.lines.retain(|line| !is_excluded(line.place.var)));
        self.loops.retain(|staged| !staged.lines.is_empty());
    }
}

impl Kernel {
    /// Leaves these arrays in memory, and stops claiming to stage if no others remain.
    pub fn unstage(&mut self, arrays: &VarSet) {
        let claimed = self.staging.locality().is_some();
        self.staging.exclude(|array| arrays.contains(&array));
        if let Reason::Independent { locality, .. } = &mut self.reason
            && claimed
        {
            *locality = self.staging.locality();
        }
    }
}

impl Line {
    pub fn position_of(&self, other: &Place, vars: &Vars) -> Position {
        if other.var != self.place.var {
            return Position::Apart;
        }
        let difference = |(its, own): (&Expr, &Expr)| constant_difference(its, own, vars);
        let differences: Vec<Option<i128>> =
            other.subscripts.iter().zip(&self.place.subscripts).map(difference).collect();
        let known = || differences.iter().zip(&self.slopes).filter_map(|(by, &slope)| Some(((*by)?, slope)));
        let shift = known().find(|&(_, slope)| slope != 0).map(|(by, slope)| by / slope);
        match shift.and_then(|shift| shift.try_into().ok()) {
            _ if known().any(|(by, slope)| by != slope * shift.unwrap_or(0)) => Position::Apart,
            Some(shift) if known().count() == self.slopes.len() => Position::On(shift),
            _ => Position::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Dim, Origin, Type, Var};

    #[test]
    fn a_place_lies_on_a_line_beside_it_or_anywhere() {
        let mut vars = Vars::default();
        let [i, j, n] = ["i", "j", "n"].map(|name| vars.local(name, Type::INT)).map(|var| vars.read(var));
        let dims = Dim::packed([(Expr::int(0), n.clone()), (Expr::int(0), n.clone())]);
        let var = vars.add(Var::new("x", Type::DOUBLE, dims, Origin::Local));
        let place = |along: Expr, across: Expr| Place { var, subscripts: vec![along, across] };
        let twice = |more: i64| i.clone() * Expr::int(2) + Expr::int(more);
        let (behind, ahead, is_guarded, is_loaded, is_stored) = Default::default();
        let (own, slopes) = (place(twice(0), j.clone()), vec![2, 0]);
        let line = Line { place: own, element_bytes: 8, slopes, behind, ahead, is_guarded, is_loaded, is_stored };
        let position = |along, across| line.position_of(&place(along, across), &vars);

        assert_eq!(position(twice(-4), j.clone()), Position::On(-2));
        assert_eq!(position(twice(1), j.clone()), Position::Apart);
        assert_eq!(position(n.clone(), j.clone() + Expr::int(1)), Position::Apart);
        assert_eq!(position(twice(0), n.clone()), Position::Unknown);
        assert_eq!(position(n, j), Position::Unknown);
    }
}
