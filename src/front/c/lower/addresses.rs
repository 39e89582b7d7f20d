//! The pointers that cannot be resolved to one array, and so are addresses in the device's memory at run time.

use std::collections::BTreeMap;

use super::Lowering;
use super::findings::Finding;
use super::objects::{Home, Object, Step, Storage, guard};
use super::pointers::as_offset;
use super::types::{CType, Extent};
use crate::diagnostic::{Result, unsupported};
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Type, Use, VarSet};
use crate::source::Span;

/// What decides whether the addresses of a region are valid where they are used.
#[derive(Default)]
pub struct AddressUse {
    /// The first pointer that is read from the host's data.
    pub loaded: Option<Mention>,
    /// The host's scalars whose address it takes.
    pub(super) scalars: VarSet,
    /// The first element of each array of the host's that it makes one in, by its key.
    pub(super) host_arrays: BTreeMap<String, Object>,
}

pub struct Mention {
    pub span: Span,
    pub name: String,
    pub variable: String,
}

impl Object {
    /// An object of the same type at `address`.
    pub fn at_address(&self, address: Expr) -> Object {
        Object::first(&self.name(), Home::Pointee(address), self.ty.clone(), Extent::Unknown)
    }
}

impl Lowering<'_> {
    fn mention(&self, object: &Object) -> Mention {
        Mention { span: self.builder.span, name: object.shown(), variable: object.root.name.clone() }
    }

    /// What a pointer in memory points at.
    pub(super) fn loaded_address(&mut self, pointer: &Object) -> Result<Object> {
        let CType::Pointer { to, .. } = &pointer.ty else {
            return Err(unsupported(self.builder.span, "this use of a pointer"));
        };
        if pointer.is_host() && !self.is_device_data(pointer) && self.addresses.loaded.is_none() {
            self.addresses.loaded = Some(self.mention(pointer));
        }
        let address = self.place(pointer)?.read(&self.builder.vars);
        Ok(Object::first(&pointer.name(), Home::Pointee(address), (**to).clone(), Extent::Unknown))
    }

    /// An object in a row, as the device finds it by following the last pointer on its path.
    pub(super) fn followed_on_device(&mut self, object: &Object) -> Result<Object> {
        let last = object.path.iter().rposition(|step| matches!(step, Step::Follow(_)));
        let Some((at, Step::Follow(ty))) = last.map(|at| (at, &object.path[at])) else { return Ok(object.clone()) };
        let root = self.loaded_address(&object.prefix(at, ty.clone()))?.root;
        Ok(Object { root, path: object.path[at + 1..].to_vec(), ty: object.ty.clone() })
    }

    /// A pointee with its leading subscripts made one, which counts from the address.
    pub(super) fn flattened(&mut self, object: &Object) -> Result<Object> {
        let leading = object.path.iter().take_while(|step| step.is_index()).count();
        let mut count: Option<Expr> = None;
        for step in &object.path[..leading] {
            let Step::Index(at, extent) = step else { continue };
            count = Some(match count {
                None => at.clone(),
                Some(rows) => rows.to(Type::LONG) * self.row_length(object, extent)? + as_offset(at.clone()),
            });
        }
        let first = count.map(|count| Step::Index(count, Extent::Unknown));
        Ok(Object { path: first.into_iter().chain(object.path[leading..].iter().cloned()).collect(), ..object.clone() })
    }

    fn row_length(&self, object: &Object, extent: &Extent) -> Result<Expr> {
        extent.value().ok_or_else(|| {
            unsupported(
                self.builder.span,
                format!("an address in `{}`, whose rows have no known length,", object.name()),
            )
            .at(&object.root.name)
        })
    }

    pub fn address_of(&mut self, object: &Object) -> Result<Expr> {
        let is_only_copied = object.is_in_first_behind_pointer() && !self.findings.has(&Finding::FollowsAddress);
        if let Some(value) = is_only_copied.then(|| self.value_of_host_pointer(object)).flatten() {
            return Ok(value);
        }
        let (mut first, ty) = (self.followed_on_device(object)?.innermost(), self.pointer_type(&object.ty));
        if let Home::Pointee(address) = &first.root.home
            && first.path.iter().all(Step::is_index)
        {
            let count = self.flattened(&first)?.subscripts().remove(0);
            if count.is_literal(0) {
                return Ok(address.clone());
            }
            self.check_countable(&first)?;
            return Ok(Expr::call(Function::Advance, vec![address.clone(), count.to(Type::LONG)], address.ty));
        }
        let is_pointer = matches!(first.ty, CType::Pointer { .. });
        if is_pointer && first.own().is_none() {
            self.note_change(&first)?;
        }
        if !first.is_pointee() {
            self.check_stays_in_block(&first, None)?;
            self.keep_in_memory(&first)?;
            if first.is_host() {
                let mut start = object.clone();
                start.subscripts_mut().for_each(|at| *at = Expr::int(0));
                self.addresses.host_arrays.insert(start.key(), start);
            }
            // Arithmetic on the address may lead anywhere in the array.
            let trailing = first.path.iter().rev().take_while(|step| step.is_index()).count();
            let fixed = first.subscripts().len() - trailing;
            for (axis, at) in first.subscripts_mut().skip(fixed).enumerate() {
                *at = as_offset(at.clone()) + Expr::axis(axis);
            }
        }
        let place = self.place(&first)?;
        if first.is_host() {
            self.confirm_layout(&first.ty, Some(&first), None);
            let is_scalar = first.is_array_of_one() && first.path.len() == 1 && matches!(first.ty, CType::Scalar(_));
            self.addresses.scalars.extend(is_scalar.then_some(place.var));
        }
        let how = if self.findings.has(&Finding::StoresThroughAddress) { Use::Update } else { Use::Read };
        let reference =
            Expr { ty: self.builder.vars[place.var].ty, kind: ExprKind::Reference(place.var, place.subscripts, how) };
        Ok(Expr::call(Function::AddressOf, vec![reference], ty))
    }

    fn keep_in_memory(&self, object: &Object) -> Result<()> {
        if let Some(own) = object.own().filter(|own| own.storage == Storage::Reference) {
            let unresolved = Finding::Unresolved { root: own.position, members: Vec::new() };
            return Err(self.retry_with(unresolved, &object.root.name));
        }
        self.findings.add(Finding::InMemory(object.root_id()));
        Ok(())
    }

    /// Fails unless addresses of such objects can be counted in.
    fn check_countable(&mut self, object: &Object) -> Result<()> {
        let element = object.ty.innermost();
        self.confirm_layout(element, None, None);
        let is_known = self.value_type(element).is_some() || matches!(element, CType::Void);
        if is_known { Ok(()) } else { Err(self.unknown_layout(object)) }
    }

    pub(super) fn store_address(&mut self, pointer: &Object, target: Option<Object>) -> Result<()> {
        let address = target.map(|target| self.address_of(&target)).transpose()?;
        let place = self.place(pointer)?;
        let null = Expr::null(self.builder.vars[place.var].ty);
        self.builder.assign(place, address.unwrap_or(null));
        Ok(())
    }

    /// The analysis takes numbers of different types for different memory, as C does. So this refuses to mix them.
    pub(super) fn retyped_address(&mut self, object: Object, to: &CType) -> Result<Object> {
        if let (CType::Scalar(from), CType::Scalar(to)) = (object.ty.innermost(), to.innermost())
            && !(from == to
                || from.size() == 1
                || to.size() == 1
                || (from.size() == to.size() && from.is_int() && to.is_int()))
        {
            let what = format!("a change of type through a pointer to `{}`", object.name());
            return Err(unsupported(self.builder.span, what).at(&object.root.name).help("convert the value instead"));
        }
        let address = self.address_of(&object)?.to(self.pointer_type(to));
        Ok(Object { ty: self.with_sizes_fixed(to.clone())?, ..object }.at_address(address))
    }

    /// For `p[i]`, the host's `p` itself. It need not lead to anything on the device.
    fn value_of_host_pointer(&mut self, object: &Object) -> Option<Expr> {
        let (Home::Behind { pointer, way, .. }, [_], false) =
            (&object.root.home, &object.path[..], self.is_in_memory(object))
        else {
            return None;
        };
        let (_, before) = way.split_last().filter(|(last, _)| *last == pointer)?;
        let value = guard(before).map_or(format!("({pointer})"), |all| format!("({all} ? {pointer} : 0)"));
        let ty = self.pointer_type(&object.ty);
        Some(self.builder.host_value(&object.root.name, value, ty))
    }

    fn compared_address(&mut self, object: &Object) -> Result<Expr> {
        let Some(start) = self.value_of_host_pointer(object) else { return self.address_of(object) };
        self.address_of(&Object { path: object.path.clone(), ..object.at_address(start) })
    }

    pub(super) fn related_addresses(&mut self, op: BinaryOp, a: &Object, b: &Object) -> Result<Expr> {
        let left = self.compared_address(a)?;
        let right = self.compared_address(b)?.to(left.ty);
        if op != BinaryOp::Sub {
            return Ok(Expr::binary(op, left, right));
        }
        self.check_countable(a)?;
        let (mut distance, mut ty) = (Expr::call(Function::Distance, vec![left, right], Type::LONG), &a.ty);
        while let CType::Array(element, extent) = ty {
            (distance, ty) = (distance / self.row_length(a, extent)?, element);
        }
        Ok(distance)
    }
}
