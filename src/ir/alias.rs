//! The memory model: which of the host's variables may share storage.
//!
//! It answers for scalars, members and arrays alike, from what a front end has put into each [`Host`]. Whatever it
//! cannot rule out, the launcher tests. So a front end must never claim more than the language promises.

use super::{Host, Origin, Type, Var, VarId, VarSet, Vars};

/// Whether a variable's memory may also go by another name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aliasing {
    #[default]
    Unique,
    /// A pointer may refer to it.
    Target,
    /// It lies behind a `restrict` pointer of the procedure, so only a pointer made from that one may refer to it.
    Restricted,
    /// It may refer to any target, or to what another pointer does.
    Pointer,
    /// As `Pointer`, but the caller chose it, so it was not made from a `Restricted` one.
    Parameter,
    /// As `Pointer`, and whatever the other's type: it lies behind a cast or a Cray pointer.
    Punned,
}

/// How two variables stand to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overlap {
    Never,
    /// The language allows it, and programs seldom mean it.
    Possible,
    /// The declarations suggest two names for one thing.
    Likely,
}

impl Aliasing {
    pub fn is_pointer(self) -> bool {
        matches!(self, Aliasing::Pointer | Aliasing::Parameter | Aliasing::Punned)
    }

    fn may_refer_to(self, other: Aliasing) -> bool {
        self.is_pointer() && other != Aliasing::Unique && (self, other) != (Aliasing::Parameter, Aliasing::Restricted)
    }
}

impl Var {
    pub fn aliasing(&self) -> Aliasing {
        self.host().map_or(Aliasing::Unique, |host| host.aliasing)
    }

    pub fn is_pointee(&self) -> bool {
        matches!(self.origin, Origin::Pointee)
    }

    /// Whether any other variable could share its memory.
    pub fn may_have_other_name(&self) -> bool {
        self.is_pointee() || self.host().is_some_and(|host| host.aliasing != Aliasing::Unique || host.overlay.is_some())
    }
}

impl Vars {
    /// A variable overlaps itself only if its rows may.
    pub fn overlap(&self, a: VarId, b: VarId) -> Overlap {
        let (first, second) = (&self[a], &self[b]);
        if let Some(overlap) = self.through_pointers(a, b).or(self.through_pointers(b, a)) {
            return overlap;
        }
        let is_exposed = |var| self.aliased_parameters.contains(&var) || self[var].may_have_other_name();
        if self.aliased_parameters.contains(&a) || self.aliased_parameters.contains(&b) {
            let may_meet = a != b && is_exposed(a) && is_exposed(b) && !self.are_other_fields(a, b);
            return if may_meet && can_hold_same_bytes(first.ty, second.ty) {
                Overlap::Possible
            } else {
                Overlap::Never
            };
        }
        let Some((one, other)) = first.host().zip(second.host()) else { return Overlap::Never };
        let has_rows = one.rows.is_some() || other.rows.is_some();
        let are_members = one.structure.is_some() && one.structure == other.structure;
        if a != b && one.overlay.is_some() && one.overlay == other.overlay {
            return Overlap::Likely;
        }
        if !has_rows && (a == b || are_members) {
            return Overlap::Never;
        }
        if !one.aliasing.may_refer_to(other.aliasing) && !other.aliasing.may_refer_to(one.aliasing) {
            return Overlap::Never;
        }
        let is_punned = [one, other].iter().any(|host| host.aliasing == Aliasing::Punned);
        match (first.is_array(), second.is_array()) {
            (true, true) => Overlap::Possible,
            _ if is_punned => Overlap::Likely,
            _ if !can_hold_same_bytes(first.ty, second.ty) => Overlap::Never,
            (false, _) => of_scalar(one, other, second.is_array()),
            (true, false) => of_scalar(other, one, true),
        }
    }

    /// `None` unless `pointee` is one. No launcher can test these.
    fn through_pointers(&self, pointee: VarId, other: VarId) -> Option<Overlap> {
        let (first, second) = (Some(&self[pointee]).filter(|var| var.is_pointee())?, &self[other]);
        // An array of numbers holds no struct, unless it is itself only a pointer's view of memory.
        let is_no_struct = first.member.is_some()
            && second.host().is_some_and(|host| host.member.is_none() && !host.aliasing.is_pointer());
        let is_reachable = second.is_pointee()
            || self.addressed.contains(&other)
            || self.aliased_parameters.contains(&other)
            || (second.is_array() && second.aliasing() != Aliasing::Unique && !is_no_struct);
        let may_meet =
            is_reachable && !self.are_other_fields(pointee, other) && can_hold_same_bytes(first.ty, second.ty);
        Some(if may_meet { Overlap::Possible } else { Overlap::Never })
    }

    /// Whether they are different members of one type of struct.
    fn are_other_fields(&self, a: VarId, b: VarId) -> bool {
        let members = self[a].member.zip(self[b].member);
        members.is_some_and(|(one, other)| self[one.of].ty == self[other.of].ty && one.field != other.field)
    }

    pub fn may_overlap(&self, a: VarId, b: VarId) -> bool {
        self.overlap(a, b) != Overlap::Never
    }

    /// Whether a store to one of `written` may change one of `read`, under any name.
    pub fn may_change(&self, read: &VarSet, written: &VarSet) -> bool {
        let mut shared = read.iter().filter(|&&var| {
            self[var].may_have_other_name() || self.addressed.contains(&var) || self.aliased_parameters.contains(&var)
        });
        !read.is_disjoint(written) || shared.any(|&var| written.iter().any(|&other| self.may_overlap(var, other)))
    }
}

fn of_scalar(scalar: &Host, other: &Host, other_is_array: bool) -> Overlap {
    match (&scalar.member, &other.member) {
        (Some(own), Some(its)) if own != its => Overlap::Never,
        (own, its) if own == its && (scalar.aliasing.is_pointer() || !other_is_array) => Overlap::Likely,
        _ => Overlap::Possible,
    }
}

/// C lets bytes stand for anything, and integers change their sign. A complex number is two reals, and a
/// struct may have members of any type.
fn can_hold_same_bytes(a: Type, b: Type) -> bool {
    let part = |ty| if let Type::Complex { bytes } = ty { Type::Real { bytes } } else { ty };
    let (a, b) = (part(a), part(b));
    let holds_anything = |ty: Type| ty.size() == 1 || matches!(ty, Type::Struct { .. });
    holds_anything(a) || holds_anything(b) || (a.size() == b.size() && a.is_real() == b.is_real())
}
