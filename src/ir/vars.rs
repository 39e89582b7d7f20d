//! The variables of one directive.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::{Aliasing, Composites, Expr, ExprKind, Label, Procedure, Stmt, Type, visit};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VarId(pub u32);

pub type VarSet = BTreeSet<VarId>;

#[derive(Clone, Debug)]
pub struct Var {
    pub name: String,
    /// For an array, the type of an element.
    pub ty: Type,
    /// In the order that subscripts are written. Empty for a scalar.
    pub dims: Vec<Dim>,
    pub origin: Origin,
    /// Where it lies in a struct whose layout is known. Its dimensions are the struct variable's, then its own.
    pub member: Option<Member>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    /// A variable of a struct type, with the same kind of origin.
    pub of: VarId,
    pub field: usize,
}

/// The expressions of a host array's dimension keep their value while a directive runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Dim {
    pub lower: Expr,
    pub extent: Option<Expr>,
    /// In elements.
    pub stride: Expr,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a directive has few variables, and many of them are the host's")]
pub enum Origin {
    /// Exists only inside the region.
    Local,
    /// Of a procedure. An array arrives as the address of its first element.
    Parameter,
    /// All the memory of its type that pointers reach. The first subscript is a pointer, and the second counts
    /// elements from there. So two places with different subscripts may be the same. The first dimension has the
    /// null pointer as its lower bound, and a stride of zero.
    Pointee,
    /// In a block's shared memory: in what the launch gives, or else of a fixed size.
    Shared {
        is_dynamic: bool,
    },
    /// A named integer constant.
    Constant(i64),
    /// An array of constants, in the order of their offsets. Each is a literal, or arithmetic on literals. It is never written.
    Table(Vec<Expr>),
    Host(Host),
    /// Read from the descriptor in which a host array arrives.
    Extent(VarId, usize),
    Stride(VarId, usize),
    /// Whether the host has passed an optional variable.
    Presence(VarId),
}

/// Something that the host code passes to the launcher.
#[derive(Clone, Debug, Default)]
pub struct Host {
    /// The host-language expression that names it at the directive.
    pub designator: String,
    /// The text of a Fortran `use` statement that brings it into the directive's scope.
    pub import: Option<String>,
    /// What messages call it, where that is not the designator.
    pub shown_as: Option<String>,
    /// The variable that it is a member of. Different members of one never overlap.
    pub structure: Option<String>,
    pub aliasing: Aliasing,
    /// The name of the last member on the way to it. A scalar member is never a member of another name.
    pub member: Option<String>,
    /// Names storage that it shares with other variables of any type, as an `equivalence` does.
    pub overlay: Option<String>,
    /// A scalar that is part of a larger variable, and so is never private by default.
    pub is_member: bool,
    pub is_row_major: bool,
    /// It stands for data of any type, and its last dimension counts the bytes of an element.
    pub is_opaque: bool,
    pub in_descriptor: bool,
    /// Its rows lie apart.
    pub rows: Option<Rows>,
    /// It may be absent: the host then passes a null address, and it reads as zero or as an empty array.
    pub is_optional: bool,
    /// The host-language test without which the designator cannot be evaluated.
    pub guard: Option<String>,
    /// Names the pointer that it lies behind, if that pointer may itself be in device data. A data clause attaches it.
    pub base_pointer: Option<String>,
    /// The dimension whose extent only states an intent, as a C parameter's does: the array may be longer.
    pub nominal_dim: Option<usize>,
    /// The size of the declared array that its pointer is seen to get. It may get others.
    pub likely_bytes: Option<i64>,
    /// The address that the host passes is one that the device can use.
    pub on_device: bool,
    /// The host may read a scalar's value after the region.
    pub live_after: bool,
    /// A data directive elsewhere may have given a scalar a device copy.
    pub may_be_present: bool,
    /// A `declare` has given it one.
    pub is_declared: bool,
    /// The host cannot pass a scalar's address.
    pub has_no_address: bool,
}

/// How the first subscripts of an array choose a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// Each of that many picks a pointer. Their strides are in bytes.
    BehindPointers(usize),
    /// They pick an entry of a list that the host makes. The rows' own bounds are known only there.
    Listed(usize),
}

impl Rows {
    pub fn outer_rank(self) -> usize {
        let (Rows::BehindPointers(rank) | Rows::Listed(rank)) = self;
        rank
    }
}

impl Var {
    pub fn new(name: impl Into<String>, ty: Type, dims: Vec<Dim>, origin: Origin) -> Var {
        Var { name: name.into(), ty, dims, origin, member: None }
    }

    pub fn is_array(&self) -> bool {
        !self.dims.is_empty()
    }

    pub fn is_table(&self) -> bool {
        matches!(self.origin, Origin::Table(_))
    }

    pub fn host(&self) -> Option<&Host> {
        match &self.origin {
            Origin::Host(host) => Some(host),
            _ => None,
        }
    }

    pub fn rows(&self) -> Option<Rows> {
        self.host()?.rows
    }

    pub fn is_on_device(&self) -> bool {
        self.host().is_some_and(|host| host.on_device)
    }

    /// The dimension whose neighbouring elements lie closest, or nearly always do.
    pub fn fastest_dim(&self) -> usize {
        if let Some(Rows::Listed(outer)) = self.rows() {
            return outer;
        }
        let usual =
            if self.host().is_some_and(|host| host.is_row_major) { self.dims.len().saturating_sub(1) } else { 0 };
        let is_unit = |at: &usize| self.dims[*at].stride.constant() == Some(1);
        [usual].into_iter().chain(0..self.dims.len()).filter(|&at| at < self.dims.len()).find(is_unit).unwrap_or(usual)
    }

    /// The number of elements, where every extent is known.
    pub fn element_count(&self) -> Option<Expr> {
        self.dims.iter().try_fold(Expr::long(1), |count, dim| Some(count * dim.extent.clone()?.to(Type::LONG)))
    }
}

impl Dim {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        [&self.lower, &self.stride].into_iter().chain(&self.extent)
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        [&mut self.lower, &mut self.stride].into_iter().chain(&mut self.extent)
    }

    pub fn upper(&self) -> Option<Expr> {
        Some(self.lower.clone() - Expr::int(1) + self.extent.clone()?)
    }

    /// Dimensions without gaps, from lower bounds and extents. The first varies fastest.
    pub fn packed(bounds: impl IntoIterator<Item = (Expr, Expr)>) -> Vec<Dim> {
        let mut stride = Expr::long(1);
        let pack = |(lower, extent): (Expr, Expr)| {
            let next = stride.clone() * extent.clone();
            Dim { lower, extent: Some(extent), stride: std::mem::replace(&mut stride, next) }
        };
        bounds.into_iter().map(pack).collect()
    }

    /// For a scalar that lives in memory.
    pub fn of_one() -> Vec<Dim> {
        Dim::packed([(Expr::int(0), Expr::int(1))])
    }

    /// The same, in the order that `model` has its dimensions in memory.
    pub fn packed_like(model: &Var, bounds: Vec<(Expr, Expr)>) -> Vec<Dim> {
        if model.fastest_dim() == 0 {
            Dim::packed(bounds)
        } else {
            Dim::packed(bounds.into_iter().rev()).into_iter().rev().collect()
        }
    }
}

/// A directive's symbol table: its variables, types and procedures, and the supply of its labels.
#[derive(Clone, Debug, Default)]
pub struct Vars {
    vars: Vec<Var>,
    labels: u32,
    pub types: Composites,
    /// By their [`ProcedureId`](super::ProcedureId). Their parameters and locals are among these variables.
    pub procedures: Vec<Arc<Procedure>>,
    /// The arrays that a [`Function::AddressOf`](super::Function::AddressOf) names.
    pub addressed: VarSet,
    /// Parameters that may share memory with each other, and with whatever else has another name.
    pub aliased_parameters: VarSet,
    /// Arrays that other threads change without a barrier.
    pub volatile: VarSet,
    /// Scalars with which acc2cu watches a loop, and of which reports say nothing.
    pub unreported: VarSet,
    /// Scalars that acc2cu made up to hold a value, and that the emitted code need not keep.
    pub temporaries: VarSet,
    /// For a scalar of acc2cu's: the user's variable that messages name instead.
    pub stands_for: BTreeMap<VarId, VarId>,
    /// Local arrays that a flag makes the host keep from call to call, and that are assigned.
    pub saved: VarSet,
    /// The lines of each `atomic` construct's statements.
    pub atomics: Vec<Span>,
}

impl Vars {
    pub fn add(&mut self, var: Var) -> VarId {
        self.vars.push(var);
        VarId(self.vars.len() as u32 - 1)
    }

    /// Makes what is known of `original` hold for a variable that stands in for it.
    pub fn inherit(&mut self, copy: VarId, original: VarId) {
        for set in
            [&mut self.volatile, &mut self.unreported, &mut self.addressed, &mut self.temporaries, &mut self.saved]
        {
            set.extend(set.contains(&original).then_some(copy));
        }
        self.aliased_parameters.extend(self[original].may_have_other_name().then_some(copy));
    }

    /// The variable itself, and then each struct around it.
    pub fn holders(&self, var: VarId) -> impl Iterator<Item = VarId> {
        std::iter::successors(Some(var), |&inner| Some(self[inner].member?.of))
    }

    /// The array whose elements that dimension of `var` counts: `var`, or an array of structs around it.
    pub fn element_along(&self, var: VarId, dim: usize) -> VarId {
        self.holders(var).take_while(|&holder| dim < self[holder].dims.len()).last().unwrap_or(var)
    }

    /// What the bounds of the arrays that `stmts` declare read. [`visit::reads`] does not see these.
    pub fn bound_reads(&self, stmts: &[Stmt]) -> VarSet {
        let dims = visit::declared(stmts).into_iter().flat_map(|array| &self[array].dims);
        dims.flat_map(Dim::exprs).flat_map(Expr::reads).collect()
    }

    /// Completes [`visit::rename`], which does not reach the bounds of the arrays that `stmts` declare. No other
    /// statements may declare those.
    pub fn rename_in_bounds(&mut self, stmts: &[Stmt], from: VarId, to: VarId) {
        for declared in visit::declared(stmts) {
            for array in Vec::from_iter(self.holders(declared)) {
                let bounds = self[array].dims.iter_mut().flat_map(Dim::exprs_mut);
                bounds.for_each(|bound| bound.rename_all(&|var| if var == from { to } else { var }));
            }
        }
    }

    pub fn scalar(&mut self, name: &str, ty: Type, origin: Origin) -> VarId {
        self.add(Var { name: name.to_owned(), ty, dims: Vec::new(), origin, member: None })
    }

    pub fn local(&mut self, name: &str, ty: Type) -> VarId {
        self.scalar(name, ty, Origin::Local)
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = VarId> + use<> {
        (0..self.vars.len() as u32).map(VarId)
    }

    pub fn find_host(&self, designator: &str) -> Option<VarId> {
        self.ids().find(|&id| self[id].host().is_some_and(|host| host.designator == designator))
    }

    /// A scalar as an expression.
    pub fn read(&self, id: VarId) -> Expr {
        let kind = match self[id].origin {
            Origin::Constant(value) => ExprKind::Named(id, value),
            _ => ExprKind::Var(id),
        };
        Expr { ty: self[id].ty, kind }
    }

    /// Whether `var` exists in this run.
    pub fn presence(&mut self, var: VarId) -> Expr {
        if !self[var].host().is_some_and(|host| host.is_optional) {
            return Expr::bool(true);
        }
        let known = self.ids().find(|&id| matches!(self[id].origin, Origin::Presence(of) if of == var));
        let name = format!("has_{}", self[var].name);
        let flag = known.unwrap_or_else(|| self.scalar(&name, Type::Bool, Origin::Presence(var)));
        self.read(flag)
    }

    pub fn load(&self, array: VarId, subscripts: Vec<Expr>) -> Expr {
        Expr { ty: self[array].ty, kind: ExprKind::Load(array, subscripts) }
    }

    pub fn atomic_around(&self, span: Span) -> Option<Span> {
        self.atomics
            .iter()
            .copied()
            .find(|lines| lines.file == span.file && (lines.line..=lines.last_line).contains(&span.line))
    }
}

impl Index<VarId> for Vars {
    type Output = Var;

    fn index(&self, id: VarId) -> &Var {
        &self.vars[id.0 as usize]
    }
}

impl IndexMut<VarId> for Vars {
    fn index_mut(&mut self, id: VarId) -> &mut Var {
        &mut self.vars[id.0 as usize]
    }
}
