//! Which members lie in a real struct. The IR keeps each as a variable of its own, and so does the emitted code
//! wherever a struct would be slower, or would need a layout that the IR has not promised.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use super::structs::{self, Slot};
use super::{indexing, kernel};
use crate::ir::{
    Dim, Expr, ExprKind, Field, Member, Origin, Parameter, Place, ProcedureId, Stmt, Type, Use, VarId, VarSet, Vars,
    calls, visit,
};
use crate::schedule::{Pattern, Plan};

/// A larger local struct would take stack for the members that the code never names.
const MOST_LOCAL_BYTES: i64 = 2048;
const MOST_COPIED_BYTES: i64 = 32;

pub struct Storage<'a> {
    pub vars: &'a Vars,
    /// For each member of a real struct, the outermost struct.
    holders: BTreeMap<VarId, VarId>,
    results: BTreeMap<ProcedureId, VarId>,
}

struct Call<'a> {
    callee: ProcedureId,
    arguments: &'a [Expr],
}

impl<'a> Storage<'a> {
    /// What pointers point at, and the host's arrays that move whole.
    pub fn on_host(plan: &'a Plan) -> Self {
        let (vars, moved) = (&plan.vars, plan.arrays.iter().map(|array| array.var).collect::<VarSet>());
        let is_held = |&(var, root): &(VarId, VarId)| {
            vars[var].is_pointee()
                || (moved.contains(&root) && !moved.contains(&var) && (vars[var].is_array() || is_struct(var, vars)))
        };
        Storage { vars, holders: members(vars).filter(is_held).collect(), results: BTreeMap::new() }
    }

    /// Those, and the locals and parameters that can be structs.
    pub fn on_device(plan: &'a Plan) -> Self {
        let (vars, mut storage) = (&plan.vars, Storage::on_host(plan));
        let is_own = |&(_, root): &(VarId, VarId)| matches!(vars[root].origin, Origin::Local | Origin::Parameter);
        storage.holders.extend(members(vars).filter(is_own));
        if storage.holders.is_empty() {
            return storage;
        }
        let mut bodies: Vec<&[Stmt]> = plan.kernels.iter().flat_map(kernel::pieces).collect();
        let reached: BTreeSet<ProcedureId> = bodies.iter().flat_map(|body| calls::reached(body, vars)).collect();
        bodies.extend(reached.iter().map(|&id| vars[id].body.as_slice()));
        let mut calls = Vec::new();
        bodies
            .iter()
            .for_each(|body| calls::each(body, &mut |callee, arguments| calls.push(Call { callee, arguments })));
        let mut named: VarSet = bodies.iter().flat_map(|body| visit::mentions(body)).collect();
        named.extend(reached.iter().flat_map(|&id| &vars[id].parameters).map(|parameter| parameter.var));

        let mut apart = storage.unsuited(&named, &passed_singly(plan, &reached));
        loop {
            storage.holders.retain(|_, root| !apart.contains(root));
            apart =
                calls.iter().flat_map(|call| storage.parted_by(call)).filter(|&root| storage.may_part(root)).collect();
            if apart.is_empty() {
                break;
            }
        }
        let mut results: BTreeMap<_, _> =
            reached.iter().filter_map(|&id| Some((id, storage.only_output(id)?))).collect();
        for call in &calls {
            if results.get(&call.callee).is_some_and(|&output| !storage.receives_apart(call, output)) {
                results.remove(&call.callee);
            }
        }
        Storage { results, ..storage }
    }

    pub fn member(&self, var: VarId) -> Option<Member> {
        self.vars[var].member.filter(|_| self.holders.contains_key(&var))
    }

    /// The variable that is declared for `var`: itself, or the outermost struct around it.
    pub fn holder(&self, var: VarId) -> VarId {
        self.holders.get(&var).copied().unwrap_or(var)
    }

    pub fn holders(&self, named: impl IntoIterator<Item = VarId>) -> VarSet {
        named.into_iter().map(|var| self.holder(var)).collect()
    }

    /// Whether a pointer to it, or to a struct around it, is made.
    pub fn is_addressed(&self, var: VarId) -> bool {
        self.vars.addressed.contains(&var) || self.vars[var].member.is_some_and(|member| self.is_addressed(member.of))
    }

    pub fn field(&self, member: Member) -> &'a Field {
        &self.fields_of(member.of)[member.field]
    }

    fn fields_of(&self, var: VarId) -> &'a [Field] {
        if let Type::Struct { id, .. } = self.vars[var].ty { &self.vars.types[id].fields } else { &[] }
    }

    /// The struct that a member's element lies in.
    pub fn parent(&self, place: &Place) -> Option<(Place, usize)> {
        let Member { of, field } = self.member(place.var)?;
        Some((Place { var: of, subscripts: place.subscripts.get(..self.vars[of].dims.len())?.to_vec() }, field))
    }

    /// For each of the field's extents, the member's dimension that it stands for. `None` if their shapes differ.
    pub fn field_order(&self, var: VarId) -> Option<Vec<usize>> {
        let (dims, member) = (&self.vars[var].dims, self.vars[var].member?);
        let (field, mut order) = (self.field(member), Vec::from_iter(self.vars[member.of].dims.len()..dims.len()));
        order.sort_by_key(|&at| dims[at].stride.constant().map(|stride| -stride));
        let extent = |at: usize| dims[at].extent.as_ref().and_then(Expr::constant);
        // The field may be a flexible array member, whose extent is given as zero.
        let agrees = |(&at, &wanted): (&usize, &i64)| wanted == 0 || extent(at) == Some(wanted);
        let has_shape = order.len() == field.ty.extents.len() && order.iter().zip(&field.ty.extents).all(agrees);
        (has_shape && field.ty.element == self.vars[var].ty).then_some(order)
    }

    /// The struct's fields, if none is an array and they cover all its bytes that count.
    pub fn plain_fields(&self, var: VarId) -> Option<&'a [Field]> {
        plain_fields(self.vars[var].ty, self.vars)
    }

    /// How many numbers and pointers a struct consists of, if it has only [plain fields](Storage::plain_fields).
    pub fn scalars_in(&self, ty: Type) -> Option<usize> {
        match ty {
            Type::Struct { .. } => {
                plain_fields(ty, self.vars)?.iter().map(|field| self.scalars_in(field.ty.element)).sum()
            }
            _ => Some(1),
        }
    }

    /// The struct parameter that the procedure can return instead.
    pub fn result(&self, callee: ProcedureId) -> Option<VarId> {
        self.results.get(&callee).copied()
    }

    /// The parameter that is all that the procedure writes, if it overwrites it whole.
    fn only_output(&self, callee: ProcedureId) -> Option<VarId> {
        let procedure = Some(&self.vars[callee]).filter(|procedure| procedure.result.is_none())?;
        let written =
            procedure.parameters.iter().filter(|it| matches!(it.reference, Some(Use::Update | Use::Overwrite)));
        let written: Vec<_> = written.collect();
        let root = self.holder(written.first()?.var);
        let is_part =
            |it: &&Parameter| it.reference == Some(Use::Overwrite) && it.var != root && self.holder(it.var) == root;
        let is_whole = written.iter().all(is_part) && self.scalars_in(self.vars[root].ty) == Some(written.len());
        (is_whole && !self.vars[root].is_array()).then_some(root)
    }

    /// Whether the call puts that output into a variable of its own.
    fn receives_apart(&self, call: &Call, output: VarId) -> bool {
        let Some(Place { var, subscripts }) = self.whole_argument(call.callee, call.arguments, output) else {
            return false;
        };
        let mut others = call.arguments.iter().filter(|argument| !argument.is_written());
        let is_own = matches!(self.vars[var].origin, Origin::Local) && subscripts.is_empty() && self.holder(var) == var;
        is_own && others.all(|argument| !self.holders(argument.reads()).contains(&var))
    }

    /// Whether the struct parameter `root` is a copy of its argument. If not, it refers to it.
    pub fn is_copied(&self, callee: ProcedureId, root: VarId) -> bool {
        let (procedure, is_small) = (&self.vars[callee], self.vars[root].ty.size() <= MOST_COPIED_BYTES);
        let mut members = procedure.parameters.iter().filter(|parameter| self.holder(parameter.var) == root);
        let is_changed = || self.holders(visit::writes(&procedure.body)).contains(&root);
        !self.vars[root].is_array() && members.all(|member| member.reference.is_none()) && (is_small || is_changed())
    }

    /// Whether a call with these arguments may change what `value` reads.
    pub fn is_changed_by(&self, arguments: &[Expr], value: &Expr) -> bool {
        let written = arguments.iter().filter(|argument| argument.is_written()).filter_map(Expr::var).collect();
        self.vars.may_change(&value.var().into_iter().collect(), &written)
    }

    /// The struct whose members a call passes for those of the parameter `root`.
    pub fn whole_argument(&self, callee: ProcedureId, arguments: &[Expr], root: VarId) -> Option<Place> {
        let (procedure, is_copied) = (&self.vars[callee], self.is_copied(callee, root));
        let passed = procedure.parameters.iter().zip(arguments).filter(|(member, _)| self.holder(member.var) == root);
        let changed = if is_copied { VarSet::new() } else { visit::writes(&procedure.body) };
        let mut wholes = passed.map(|(member, argument)| {
            // A reference does for a value as long as nothing stores to either.
            let refers = member.reference.is_some() && argument.referent_var().is_some();
            let is_constant = || !changed.contains(&member.var) && !self.is_changed_by(arguments, argument);
            self.struct_passed(member.var, argument).filter(|_| is_copied || refers || is_constant())
        });
        let first = wholes.next()??;
        wholes.all(|other| other.as_ref() == Some(&first)).then_some(first)
    }

    fn struct_passed(&self, mut parameter: VarId, argument: &Expr) -> Option<Place> {
        let (vars, mut place) = (self.vars, indexing::start_of(argument)?);
        while let Some(wanted) = self.member(parameter) {
            let (whole, field) = self.parent(&place)?;
            let own = whole.subscripts.len();
            let is_all = indexing::is_first_element(&vars[place.var].dims[own..], &place.subscripts[own..]);
            if field != wanted.field || vars[whole.var].ty != vars[wanted.of].ty || !is_all {
                return None;
            }
            (parameter, place) = (wanted.of, whole);
        }
        let subscripts = argument.operands().into_iter().take(place.subscripts.len()).cloned().collect();
        let structs = Expr { ty: vars[place.var].ty, kind: ExprKind::Reference(place.var, subscripts, Use::Read) };
        let agrees = |(axis, own): (usize, &Dim)| {
            let passed = structs.stride_along(axis, vars).and_then(|stride| stride.constant());
            passed.is_some()
                && (passed == Some(0) || passed == own.stride.constant())
                && own.stride.constant().is_some()
        };
        vars[parameter].dims.iter().enumerate().all(agrees).then_some(place)
    }

    /// A struct whose address is taken has to be one.
    fn may_part(&self, root: VarId) -> bool {
        matches!(self.vars[root].origin, Origin::Local | Origin::Parameter) && !self.vars.addressed.contains(&root)
    }

    /// The structs that their `named` members rule out. Those in `single` must be variables of their own.
    fn unsuited(&self, named: &VarSet, single: &VarSet) -> VarSet {
        let (vars, mut by_root) = (self.vars, BTreeMap::<VarId, Vec<VarId>>::new());
        for &var in named.union(single).filter(|&&var| self.member(var).is_some()) {
            by_root.entry(self.holder(var)).or_default().push(var);
        }
        let suits = |root: VarId, members: &[VarId]| {
            let paths: BTreeSet<Option<Vec<usize>>> = members.iter().map(|&var| self.path(var)).collect();
            // An array member that is indexed at run time would keep its scalar neighbours out of registers.
            let is_mixed = members.iter().any(|&var| vars[var].is_array() != vars[members[0]].is_array());
            let bytes = indexing::constant_size(root, vars).map(|count| count.saturating_mul(vars[root].ty.size()));
            let is_light = !is_mixed && bytes.is_some_and(|bytes| bytes <= MOST_LOCAL_BYTES);
            (paths.len() == members.len() && !paths.contains(&None))
                && members.iter().all(|var| !single.contains(var))
                && (is_light || matches!(vars[root].origin, Origin::Parameter))
        };
        let unsuited = by_root.into_iter().filter(|(root, members)| self.may_part(*root) && !suits(*root, members));
        unsuited.map(|(root, _)| root).collect()
    }

    /// The fields that lead to a member, if its dimensions still are theirs.
    fn path(&self, var: VarId) -> Option<Vec<usize>> {
        let Some(Member { of, field }) = self.member(var) else { return Some(Vec::new()) };
        let (dims, inherited) = (&self.vars[var].dims, &self.vars[of].dims);
        let inherits = dims.len() >= inherited.len() && dims.iter().zip(inherited).all(|(a, b)| a.lower == b.lower);
        let mut path = self.field_order(var).filter(|_| inherits).and(self.path(of))?;
        path.push(field);
        Some(path)
    }

    /// The structs that cannot stay whole if this call is to work.
    fn parted_by(&self, call: &Call) -> VarSet {
        let mut parted = VarSet::new();
        for (parameter, argument) in self.vars[call.callee].parameters.iter().zip(call.arguments) {
            let root = self.holder(parameter.var);
            if root != parameter.var && !self.vars[root].is_pointee() {
                parted.extend(self.whole_argument(call.callee, call.arguments, root).is_none().then_some(root));
            } else if let ExprKind::Reference(var, subscripts, _) = &argument.kind
                && self.member(*var).is_some()
            {
                // The callee steps by the strides that the IR states.
                let stated = |at: usize| Some(self.vars[*var].dims[at].stride.constant()? * self.vars[*var].ty.size());
                let mut walked = (0..subscripts.len()).filter(|&at| subscripts[at].has_axis());
                let agree = walked.all(|at| stated(at).is_some() && stated(at) == self.stride_in_struct(*var, at));
                parted.extend((!agree).then_some(self.holder(*var)));
            }
        }
        parted
    }

    /// In bytes.
    fn stride_in_struct(&self, var: VarId, dim: usize) -> Option<i64> {
        let elements = match self.member(var) {
            None => self.vars[var].dims[dim].stride.constant()?,
            Some(member) if dim < self.vars[member.of].dims.len() => return self.stride_in_struct(member.of, dim),
            Some(member) => {
                let place = self.field_order(var)?.iter().position(|&at| at == dim)?;
                self.field(member).ty.extents[place + 1..].iter().product()
            }
        };
        Some(elements * self.vars[var].ty.size())
    }
}

fn plain_fields(ty: Type, vars: &Vars) -> Option<&[Field]> {
    let Type::Struct { id, bytes } = ty else { return None };
    let (fields, slots) = (&vars.types[id].fields, structs::layout(id, bytes.into(), &vars.types).slots);
    slots.iter().all(|slot| matches!(*slot, Slot::Field(at) if fields[at].ty.extents.is_empty())).then_some(fields)
}

fn is_struct(var: VarId, vars: &Vars) -> bool {
    matches!(vars[var].ty, Type::Struct { .. })
}

/// Each member with the outermost struct around it. A pass's copy of a member, which has another origin, is none.
fn members(vars: &Vars) -> impl Iterator<Item = (VarId, VarId)> {
    let root = |var: VarId| {
        let outermost = vars.holders(var).last()?;
        let has_its_origin = discriminant(&vars[outermost].origin) == discriminant(&vars[var].origin);
        (outermost != var && has_its_origin).then_some((var, outermost))
    };
    vars.ids().filter_map(root)
}

/// The variables that pass between functions, or between a pattern's pieces, one by one.
fn passed_singly(plan: &Plan, procedures: &BTreeSet<ProcedureId>) -> VarSet {
    let mut single = &visit::mentions(&plan.launcher) | &visit::declared(&plan.launcher);
    single.extend(procedures.iter().filter_map(|&id| plan.vars[id].result));
    for kernel in &plan.kernels {
        single.extend(kernel.inputs.iter().chain(kernel.outputs.values()).chain(&kernel.local_arrays.workspaces));
        single.extend(kernel.local_arrays.shared.keys());
        single.extend(kernel::running_values(kernel));
        if let Pattern::Tiled(tiling) = &kernel.pattern {
            single.extend(tiling.reads.iter().map(|read| read.element));
        }
    }
    single
}
