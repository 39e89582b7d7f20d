//! C's pointers. Wherever it can be, a pointer is resolved: it is known by the object that it points at, and only
//! that object's subscripts exist at run time. The others are [addresses](super::addresses).

use super::Lowering;
use super::findings::Finding;
use super::objects::{Home, Object, Step, Storage, guard};
use super::types::{CType, Extent};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::c::resolve::usage;
use crate::ir::{Aliasing, BinaryOp, Expr, Place, Type};

impl Object {
    fn unresolved(&self) -> Option<Finding> {
        Some(Finding::Unresolved { root: self.own()?.position, members: self.members() })
    }
}

impl Lowering<'_> {
    /// Whether the pointer is read from memory at run time.
    pub fn holds_address(&self, pointer: &Object) -> bool {
        match pointer.unresolved() {
            Some(finding) => {
                pointer.path.iter().any(Step::is_index)
                    || pointer.has_storage(Storage::Value)
                    || self.findings.has(&finding)
            }
            None => {
                let changes = Finding::ChangesPointers { member: pointer.last_member() };
                pointer.is_pointee()
                    || self.is_device_data(pointer)
                    || (!pointer.path.is_empty() && self.findings.has(&changes))
            }
        }
    }

    pub fn has_device_pointers(&self) -> bool {
        !self.device_pointers.is_empty()
    }

    /// Whether the object lies behind a pointer that the host cannot follow.
    pub fn is_device_data(&self, object: &Object) -> bool {
        matches!(&object.root.home, Home::Behind { pointer, .. } if self.device_pointers.contains(pointer))
    }

    /// What the pointer that `object` holds points at.
    pub fn pointee(&mut self, object: &Object) -> Result<Object> {
        if self.holds_address(object) {
            return self.loaded_address(object);
        }
        let Some(unresolved) = object.unresolved() else { return self.host_pointee(object) };
        if let Some(target) = self.pointers.get(&object.key()) {
            return Ok(target.clone());
        }
        // An outdated attempt may have given up the very statement that sets it.
        if !self.findings.is_attempt_outdated() {
            self.findings.add(unresolved);
        }
        Err(error(self.builder.span, format!("cannot tell what `{}` points at here", object.name()))
            .at(&object.root.name))
    }

    /// What the host finds behind one of its pointers.
    pub fn host_pointee(&mut self, object: &Object) -> Result<Object> {
        let CType::Pointer { to, is_restrict, extent } = &object.ty else {
            return Err(unsupported(self.builder.span, "this use of a pointer"));
        };
        if object.is_in_row() || (self.builder.jagged.contains(&object.root.name) && !object.subscripts().is_empty()) {
            return Ok(object.clone().row());
        }
        let pointer = object.designator(&mut self.builder)?;
        let way = [object.way(), std::slice::from_ref(&pointer)].concat();
        let is_declared =
            matches!(&object.root.home, Home::Declared(declared) if self.programs.main.is_declared(declared));
        let can_attach = !object.path.is_empty() || is_declared;
        let home = Home::Behind { pointer, aliasing: self.aliasing_behind(object, *is_restrict), way, can_attach };
        let extent = if self.stated_lengths.contains(&object.key()) { Extent::Unknown } else { extent.clone() };
        Ok(Object::first(&object.name(), home, (**to).clone(), extent))
    }

    /// What is known of the memory that a host's pointer points at.
    fn aliasing_behind(&self, pointer: &Object, is_restrict: bool) -> Aliasing {
        let own = match &pointer.root.home {
            Home::Declared(declared) if pointer.path.is_empty() && !declared.is_static() => Some(declared),
            _ => None,
        };
        match own {
            _ if self.environment.options.safe_pointers => Aliasing::Unique,
            Some(_) if is_restrict => Aliasing::Restricted,
            // The caller too may have made a pointer from it.
            None if is_restrict => Aliasing::Target,
            Some(declared) if declared.is_parameter && !usage::is_assigned(declared) => Aliasing::Parameter,
            _ => Aliasing::Pointer,
        }
    }

    /// The object `distance` elements further on.
    pub fn moved(&mut self, mut object: Object, distance: Expr) -> Result<Object> {
        match object.path.last_mut() {
            _ if !distance.ty.promoted().is_int() => {
                return Err(unsupported(self.builder.span, "a subscript that is no integer"));
            }
            Some(Step::Index(at, _)) if at.is_literal(0) => *at = distance.clone().to(distance.ty.promoted()),
            Some(Step::Index(at, _)) => *at = as_offset(at.clone()) + as_offset(distance),
            _ if distance.constant() == Some(0) => {}
            _ => {
                let address = self.address_of(&object)?;
                return self.moved(object.at_address(address), distance);
            }
        }
        Ok(object)
    }

    /// Makes `pointer` point at `target`, or else null. `is_final` if nothing is stored in it again.
    pub fn point(&mut self, pointer: &Object, target: Option<Object>, is_final: bool) -> Result<()> {
        let CType::Pointer { to, .. } = &pointer.ty else {
            return Err(unsupported(self.builder.span, "this use of a pointer"));
        };
        let target = target.map(|target| self.retyped(target, to, None)).transpose()?;
        target.iter().try_for_each(|target| self.check_stays_in_block(target, Some(pointer)))?;
        let Some(unresolved) = pointer.unresolved() else {
            self.note_change(pointer)?;
            return self.store_address(pointer, target);
        };
        if !self.holds_address(pointer) {
            let is_resolved = match &target {
                Some(target) => self.resolve(pointer, target.clone(), is_final)?,
                None => pointer.path.is_empty() && pointer.own().is_some_and(|own| own.is_only_followed),
            };
            if is_resolved {
                return Ok(());
            }
            self.findings.add(unresolved);
        }
        self.store_address(pointer, target)
    }

    /// For a pointer in the host's data, which the host can then no longer follow on the region's behalf.
    pub fn note_change(&mut self, pointer: &Object) -> Result<()> {
        match &pointer.root.home {
            Home::Declared(declared) if pointer.path.is_empty() => {
                self.findings.add_assigned(declared);
                let what = format!("a change to the host's pointer `{}` in a function", pointer.name());
                Err(unsupported(self.builder.span, what).at(&pointer.root.name).help("pass the pointer's address"))
            }
            _ => {
                self.findings.add(Finding::ChangesPointers { member: pointer.last_member() });
                Ok(())
            }
        }
    }

    /// Whether only subscripts change from one assignment of the pointer to the next. If so, it assigns them.
    fn resolve(&mut self, pointer: &Object, mut target: Object, is_final: bool) -> Result<bool> {
        let depth = pointer.own().map_or(0, |own| own.depth);
        if target.is_pointee() || target.own().is_some_and(|own| own.depth > depth) {
            return self.need_argument(&target).map(|()| false);
        }
        if let Some(earlier) = self.pointers.get(&pointer.key()) {
            if earlier.key() != target.key() {
                return Ok(false);
            }
            let pairs = earlier.subscripts().into_iter().zip(target.subscripts()).filter(|(held, at)| held != at);
            let parts = pairs.filter_map(|(held, at)| Some((Place::of(&held)?, at))).collect();
            self.builder.store_whole(parts);
            return Ok(true);
        }
        for at in target.subscripts_mut().filter(|at| !is_final || at.constant().is_none()) {
            let ty = if is_final { at.ty } else { Type::LONG };
            let var = self.local_of_frame(depth, &format!("{}_at", pointer.name()), ty);
            self.builder.set(var, std::mem::replace(at, self.builder.vars.read(var)));
        }
        self.pointers.insert(pointer.key(), target);
        Ok(true)
    }

    /// The object as one of type `to`. `spelled` is the pointer type of a cast, if the host can read it.
    pub fn retyped(&mut self, object: Object, to: &CType, spelled: Option<String>) -> Result<Object> {
        if matches!(to, CType::Void) || to.has_layout_of(&object.ty) {
            return Ok(object);
        }
        self.need_argument(&object)?;
        let spelled = spelled.or_else(|| self.spelled_type(&CType::pointer(to.clone())));
        let is_fixed = |at: &Expr| self.builder.is_known_to_host(at);
        let is_named = object.is_host()
            && !object.is_in_row()
            && (object.subscripts().iter().all(is_fixed) && !self.builder.jagged.contains(&object.root.name));
        let Some(spelled) = spelled.filter(|_| is_named) else { return self.retyped_address(object, to) };
        let pointer = match object.ty {
            CType::Void if object.path.len() == 1 && object.is_in_first_behind_pointer() => object.first_of(0),
            _ => format!("&{}", object.designator(&mut self.builder)?),
        };
        let (pointer, way) = (format!("(({spelled}){pointer})"), object.way().to_vec());
        let home = Home::Behind { pointer, aliasing: Aliasing::Punned, way, can_attach: false };
        Ok(Object::first(&object.name(), home, to.clone(), Extent::Unknown))
    }

    /// Fails for what a parameter refers to, so that the next attempt has the argument itself.
    pub fn need_argument(&self, object: &Object) -> Result<()> {
        match object.own().filter(|own| own.storage == Storage::Reference) {
            Some(own) => Err(self.retry_with(Finding::BoundToArgument(own.position), &object.root.name)),
            None => Ok(()),
        }
    }

    pub fn is_not_null(&mut self, target: &Object) -> Result<Expr> {
        self.need_argument(target)?;
        if target.is_pointee() || target.is_in_row() {
            let address = self.address_of(target)?;
            return Ok(Expr::binary(BinaryOp::Ne, address.clone(), Expr::null(address.ty)));
        }
        Ok(guard(target.way()).map_or(Expr::bool(true), |all| {
            self.builder.host_value(&format!("has_{}", target.root.name), format!("{all} != 0"), Type::Bool)
        }))
    }

    /// A comparison of two pointers, or their difference.
    pub fn related(&mut self, op: BinaryOp, a: &Object, b: &Object) -> Result<Expr> {
        let (mut own, mut other) = (a.subscripts(), b.subscripts());
        if a.key() == b.key() && !a.is_pointee() {
            let has_last = a.path.last().is_some_and(Step::is_index);
            let [left, right] = [&mut own, &mut other].map(|all| all.pop_if(|_| has_last).unwrap_or(Expr::long(0)));
            if own == other || (has_last && !matches!(op, BinaryOp::Eq | BinaryOp::Ne)) {
                let right = right.to(Type::LONG) + self.between_rows(a, &mut own, &mut other);
                for (own, other) in own.into_iter().zip(other).filter(|(own, other)| own != other) {
                    let message = format!("the region compares pointers into different rows of `{}`", a.name());
                    self.builder.require(Expr::binary(BinaryOp::Eq, own, other), message);
                }
                return Ok(Expr::binary(op, left.to(Type::LONG), right));
            }
        }
        self.need_argument(a).and(self.need_argument(b))?;
        let is_named = |object: &Object| !object.is_pointee() && !object.is_in_row();
        if is_named(a) && is_named(b) {
            if a.is_host() && b.is_host() {
                let [left, right] = [a, b].map(|object| self.host_address(object));
                return Ok(match op {
                    BinaryOp::Sub => (left - right) / self.size_on_host(a, a.path.len()),
                    _ => Expr::binary(op, left, right),
                });
            }
            if a.first_of(0) != b.first_of(0) && matches!(op, BinaryOp::Eq | BinaryOp::Ne) {
                return Ok(Expr::bool(op == BinaryOp::Ne));
            }
        }
        self.related_addresses(op, a, b)
    }

    /// How many elements lie from the start of one row of an array to that of another. Takes the subscripts that
    /// it can count off the end of both lists.
    fn between_rows(&mut self, element: &Object, from: &mut Vec<Expr>, to: &mut Vec<Expr>) -> Expr {
        let (mut distance, mut stride) = (Expr::long(0), Expr::long(1));
        for (at, pair) in element.path.windows(2).enumerate().rev() {
            let [Step::Index(..), Step::Index(_, extent)] = pair else { break };
            let Some(length) = (from != to).then(|| self.extent(element, at + 1, extent)).flatten() else { break };
            let Some((first, last)) = from.pop().zip(to.pop()) else { break };
            stride = stride * length.to(Type::LONG);
            if first != last {
                distance = distance + (last.to(Type::LONG) - first.to(Type::LONG)) * stride.clone();
            }
        }
        distance
    }

    /// As a number. The device need not have the object.
    pub fn host_address(&mut self, object: &Object) -> Expr {
        let start = match object.path[..] {
            [Step::Index(..)] => format!("(long){}", object.first_of(0)),
            _ => format!("(long)&{}", object.key()),
        };
        let start = guard(object.way()).map_or(format!("({start})"), |all| format!("({all} ? {start} : 0)"));
        let mut address = self.builder.host_value(&format!("{}_address", object.name()), start, Type::LONG);
        for (steps, step) in object.path.iter().enumerate() {
            if let Step::Index(at, _) = step
                && !at.is_literal(0)
            {
                address = address + at.clone().to(Type::LONG) * self.size_on_host(object, steps + 1);
            }
        }
        address
    }

    /// Of what the first `steps` of the path lead to.
    pub fn size_on_host(&mut self, object: &Object, steps: usize) -> Expr {
        let size = format!("sizeof {}", object.first_of(steps));
        self.builder.host_value(&format!("{}_bytes", object.root.name), size, Type::LONG)
    }
}

/// Addresses do not wrap where an `unsigned` would.
pub fn as_offset(value: Expr) -> Expr {
    if value.constant().is_some() && value.ty == Type::INT { value } else { value.to(Type::LONG) }
}
