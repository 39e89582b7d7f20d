//! How a plan moves arrays.

use std::collections::BTreeMap;

use crate::ir::{Bounds, Expr, Motion, VarId, Vars};
use crate::source::Span;

#[derive(Debug)]
pub struct ArrayPlan {
    pub var: VarId,
    pub motion: Motion,
    pub touches: Vec<Touch>,
    /// Nothing tells its extent, so a device copy must exist.
    pub is_unbounded: bool,
    /// It has no size, and no copy that is sure to serve. Without one the run finds its size, or uses the host.
    pub may_be_absent: bool,
    /// The dimension along which nothing confirms that the elements it may touch exist.
    pub guessed_dim: Option<usize>,
    /// Only a nominal extent or a part's section tells which elements to move, so kernels check their subscripts.
    pub is_checked: bool,
    /// What it may touch is moved too, if a data construct has left that out.
    pub overrules_section: bool,
    /// What it may do outside its section, where neither bounds nor checks would see that.
    pub past_section: Option<TouchKind>,
    /// New device memory for it starts as zero.
    pub is_zeroed: bool,
    /// A later directive copies it out, so regions first give it the host's values that they may leave.
    pub is_filled_on_demand: bool,
    /// For the listing: one section that stands for all of `touches`.
    pub section: Vec<Bounds>,
    pub source: DataSource,
    /// How a `copyout` of it would go wrong, where that is evident.
    pub copyout_fault: Option<CopyoutFault>,
}

impl ArrayPlan {
    /// One that touches nothing yet.
    pub(in crate::schedule) fn new(var: VarId, motion: Motion, section: Vec<Bounds>, source: DataSource) -> ArrayPlan {
        let (touches, is_unbounded, guessed_dim, is_checked, overrules_section, is_zeroed, copyout_fault) =
            Default::default();
        ArrayPlan {
            var,
            motion,
            touches,
            is_unbounded,
            may_be_absent: false,
            guessed_dim,
            is_checked,
            overrules_section,
            past_section: None,
            is_filled_on_demand: false,
            is_zeroed,
            section,
            source,
            copyout_fault,
        }
    }

    /// Whether the run may guess its size, which only a kernel's checks make safe.
    pub fn may_find_its_size(&self) -> bool {
        self.may_be_absent && self.is_checked
    }

    /// Whether the runtime has a use for the block of the heap that it lies in.
    pub fn may_lie_in_heap_block(&self, vars: &Vars) -> bool {
        let var = &vars[self.var];
        let is_nominal = var.host().is_some_and(|host| host.nominal_dim.is_some());
        self.is_moved() && (is_nominal || var.dims.iter().any(|dim| dim.extent.is_none()))
    }

    /// False for device data, and for a pointer that is only attached.
    pub fn is_moved(&self) -> bool {
        !matches!(self.motion, Motion::InPlace | Motion::Attach | Motion::Detach)
    }

    /// For a region's array: `Present` where it is known to be on the device already.
    pub fn effective_motion(&self) -> Motion {
        if self.motion != Motion::InPlace && (self.source == DataSource::Enclosing || self.is_unbounded) {
            Motion::Present
        } else {
            self.motion
        }
    }
}

/// The struct variable that `var` lies in, through all levels. For one that is no member, itself.
pub fn outermost(var: VarId, vars: &Vars) -> VarId {
    vars.holders(var).last().unwrap_or(var)
}

/// The members of the host's arrays of structs that move whole, each with its array.
#[derive(Clone, Debug, Default)]
pub struct WholeStructs {
    pub by_member: BTreeMap<VarId, VarId>,
}

impl WholeStructs {
    /// The array that moves, and whose overlaps are tested, for this one.
    pub fn holder(&self, array: VarId) -> VarId {
        self.by_member.get(&array).copied().unwrap_or(array)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataSource {
    Clause,
    /// A data construct around the region names it.
    Enclosing,
    Inferred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyoutFault {
    ReadFirst(Span),
    PartlyWritten(Span),
}

/// A block of elements, which is empty if any `first` exceeds its `last`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Touch {
    pub condition: Expr,
    pub ranges: Vec<(Expr, Expr)>,
    pub kind: TouchKind,
}

impl Touch {
    /// `None` if the section lacks an end.
    pub(in crate::schedule) fn of(condition: Expr, section: &[Bounds], kind: TouchKind) -> Option<Touch> {
        let ranges =
            section.iter().map(|bounds| Some((bounds.first.clone(), bounds.last.clone()?))).collect::<Option<_>>()?;
        Some(Touch { condition, ranges, kind })
    }

    pub fn as_kind(&self, kind: TouchKind) -> Touch {
        Touch { kind, ..self.clone() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TouchKind {
    Reads,
    Writes,
    MayRead,
    MayWrite,
    /// Elements that it may touch, and that may lie outside the section of a `present` clause.
    Strays,
    Section,
}
