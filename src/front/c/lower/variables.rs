//! C's objects as the IR's variables.
//!
//! Each path to a scalar, with its subscripts left out, is one variable: `p[i].x` is an array of its own, whose
//! stride is the size of the structure.

use super::Lowering;
use super::findings::Finding;
use super::objects::{Home, Object, Step, Storage, guard};
use super::types::{CType, Extent};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::c::resolve::{origins, usage};
use crate::ir::{Aliasing, Dim, Expr, Host, Member, Origin, Place, Type, Var, VarId};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    /// An [`Object::key`].
    pub object: String,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// It has a dimension for each subscript of the path.
    Plain,
    /// `p->n` is a scalar like any other, which lets it bound loops and sections. It lacks the first dimension.
    ThroughArrow,
    Rows,
}

impl Lowering<'_> {
    /// `object` is no array.
    pub fn place(&mut self, object: &Object) -> Result<Place> {
        let Some(ty) = self.value_type(&object.ty) else {
            let what = match &object.ty {
                CType::Other(what) => format!("`{}`, which is {what},", object.name()),
                CType::Struct(_) => return Err(self.unknown_layout(object)),
                _ => format!("this use of `{}`", object.name()),
            };
            let refusal = unsupported(self.builder.span, what).at(&object.root.name);
            return Err(self.refused(refusal, Some(&object.ty)));
        };
        if object.is_in_row() {
            return match self.place_in_row(object, ty) {
                Some(place) => Ok(place),
                None => self.followed_on_device(object).and_then(|pointee| self.place(&pointee)),
            };
        }
        if let Home::Pointee(address) = &object.root.home {
            let object = self.flattened(object)?;
            let var = self.variable(&object, ty, Form::Plain)?;
            return Ok(Place { var, subscripts: [vec![address.clone()], object.subscripts()].concat() });
        }
        let is_through_arrow = object.is_in_first_behind_pointer()
            && object.path.get(1).is_some_and(|step| step.member().is_some())
            && !self.is_in_memory(object)
            && !self.is_device_data(object);
        let is_scalar = object.subscripts().len() == usize::from(is_through_arrow);
        if is_scalar && object.is_host() && self.is_read_on_device(object) {
            let element = if is_through_arrow { object.clone() } else { object.clone().into_array_of_one() };
            return Ok(Place { var: self.variable(&element, ty, Form::Plain)?, subscripts: element.subscripts() });
        }
        let var = self.variable(object, ty, if is_through_arrow { Form::ThroughArrow } else { Form::Plain })?;
        Ok(Place { var, subscripts: object.subscripts().split_off(is_through_arrow.into()) })
    }

    /// Whether the launcher cannot pass a scalar of the host's by value: only its device copy is sure to be right.
    fn is_read_on_device(&self, object: &Object) -> bool {
        let is_stored = |member| self.findings.has(&Finding::StoresMemberThroughAddress(member));
        matches!(object.ty, CType::Pointer { .. } | CType::FunctionPointer(_))
            || object.last_member().is_some_and(is_stored)
    }

    fn variable(&mut self, object: &Object, ty: Type, form: Form) -> Result<VarId> {
        let key = Key { object: object.key(), form };
        if let Some(&known) = self.variables.get(&key) {
            return Ok(known);
        }
        let skipped = usize::from(form == Form::ThroughArrow);
        let member = self.membership(object, form)?;
        let mut dims = self.dims(object, ty, skipped)?;
        let (name, origin) = match &object.root.home {
            Home::Own(own) if own.storage == Storage::Local => (object.name(), Origin::Local),
            Home::Own(_) => (object.name(), Origin::Parameter),
            Home::Pointee(address) => {
                dims.insert(0, Dim { lower: Expr::null(address.ty), extent: None, stride: Expr::long(0) });
                (object.last_member().unwrap_or_else(|| object.name()), Origin::Pointee)
            }
            _ => {
                let likely_bytes = self.likely_bytes(object);
                (object.name(), Origin::Host(Host { likely_bytes, ..self.host(object, &dims, skipped) }))
            }
        };
        let is_parameter = matches!(origin, Origin::Parameter);
        let var = self.builder.vars.add(Var { member, ..Var::new(name, ty, dims, origin) });
        let is_host_scalar = self.builder.vars[var].host().is_some() && object.path.is_empty() && ty.is_int();
        if is_host_scalar && self.programs.main.is_kept_on_device(&object.root.name) {
            self.builder.kept_on_device.insert(var);
        }
        if is_parameter && !matches!(object.ty, CType::Struct(_)) {
            self.instances.add_part(object, var);
            let is_aliased = object.own().is_some_and(|own| own.storage == Storage::Reference && !own.is_restricted);
            self.builder.vars.aliased_parameters.extend(is_aliased.then_some(var));
        } else if !is_parameter && self.is_in_memory(object) && self.builder.vars[var].is_array() {
            self.builder.vars.addressed.insert(var);
        }
        self.variables.insert(key, var);
        Ok(var)
    }

    /// Where the object lies in the structure around it, if that has a known layout.
    fn membership(&mut self, object: &Object, form: Form) -> Result<Option<Member>> {
        let last = object.path.iter().rposition(|step| step.member().is_some());
        let Some((at, Step::Member { name, of })) = last.map(|at| (at, &object.path[at])) else { return Ok(None) };
        let whole = object.prefix(at, CType::Struct(of.clone()));
        let Some(layout) = self.layout(of) else {
            return if object.is_pointee() { Err(self.unknown_layout(&whole)) } else { Ok(None) };
        };
        let Some(field) = layout.field(name) else { return Ok(None) };
        if object.own().is_none() {
            self.confirm_layout(&whole.ty, Some(&whole), Some(name));
        }
        Ok(Some(Member { of: self.variable(&whole, layout.ty, form)?, field }))
    }

    /// The first `skipped` steps of the path are fixed.
    fn dims(&mut self, object: &Object, ty: Type, skipped: usize) -> Result<Vec<Dim>> {
        // The members of a local are arrays apart, unless an address shows the structure.
        let is_packed = object.has_storage(Storage::Local) && !self.is_in_memory(object);
        let (mut dims, mut stride) = (Vec::new(), Some(Expr::long(1)));
        for (at, step) in object.path.iter().enumerate().skip(skipped).rev() {
            match step {
                Step::Member { of, .. } if !is_packed => {
                    stride = self.layout(of).map(|layout| Expr::whole_elements(Expr::long(layout.ty.size()), ty));
                }
                Step::Index(_, extent) => {
                    let own = stride.map_or_else(|| self.stride_from_host(object, at, ty), Ok)?;
                    let extent = self.extent(object, at, extent);
                    stride = extent.clone().map(|extent| own.clone() * extent);
                    dims.push(Dim { lower: Expr::int(0), extent, stride: own });
                }
                _ => {}
            }
        }
        dims.reverse();
        Ok(dims)
    }

    fn stride_from_host(&mut self, object: &Object, at: usize, ty: Type) -> Result<Expr> {
        self.need_argument(object)?;
        if !object.is_host() {
            return Err(self.unknown_layout(object));
        }
        Ok(Expr::whole_elements(self.size_on_host(object, at + 1), ty))
    }

    /// Of the dimension that step `at` of the path subscripts.
    pub fn extent(&mut self, object: &Object, at: usize, extent: &Extent) -> Option<Expr> {
        let Extent::Variable(size) = extent else { return extent.value() };
        if !object.is_host() {
            return None;
        }
        let is_unchanged = usage::is_unchanged(size, self.position, self.programs.main);
        let declared = self.in_site(|lowering| lowering.apart(|lowering| lowering.number(size)));
        let declared = declared
            .ok()
            .filter(|(stmts, extent)| is_unchanged && stmts.is_empty() && extent.ty.is_int() && !extent.has_load());
        declared.map(|(_, extent)| extent).or_else(|| {
            let designator = format!("sizeof {} / sizeof {}", object.first_of(at), object.first_of(at + 1));
            let is_array = at > 0 || matches!(object.root.home, Home::Declared(_));
            is_array.then(|| self.builder.host_value(&format!("{}_extent", object.name()), designator, Type::LONG))
        })
    }

    /// Of the largest declared array that the object's pointer is seen to get.
    fn likely_bytes(&mut self, object: &Object) -> Option<i64> {
        let Home::Behind { pointer, .. } = &object.root.home else { return None };
        let program = self.programs.main;
        let sources = origins::sources(program.scopes.lookup(pointer, self.position)?, program);
        let bytes = |declared| {
            let ty = self.in_site(|lowering| lowering.declared_type(declared)).ok()?;
            matches!(ty, CType::Array(..)).then(|| self.size_and_alignment(&ty))?.map(|size| size.bytes)
        };
        sources.into_iter().map(|declared| &**declared).filter_map(bytes).max()
    }

    fn host(&self, object: &Object, dims: &[Dim], skipped: usize) -> Host {
        let declared = if let Home::Declared(declared) = &object.root.home { Some(declared) } else { None };
        let aliasing = match (&object.root.home, declared) {
            (Home::Behind { aliasing, .. }, _) => *aliasing,
            (_, Some(declared))
                if !declared.is_constant()
                    && (declared.function.is_none() || !dims.is_empty() || usage::is_address_taken(declared)) =>
            {
                Aliasing::Target
            }
            _ => Aliasing::Unique,
        };
        let first_index = object.path.iter().skip(skipped).position(Step::is_index).map(|at| at + skipped);
        let is_plain_array = first_index.is_none_or(|first| object.path[first..].iter().all(Step::is_index));
        let (member, is_behind_pointer) = (object.last_member(), declared.is_none());
        // The pointer itself may be passed as it is, null or not.
        let way = &object.way()[..object.way().len().saturating_sub(usize::from(member.is_none()))];
        // A structure's last member may be declared with one element, and allocated with more.
        let is_nominal = dims.first().and_then(|dim| dim.extent.as_ref()).is_some_and(|extent| {
            !object.way().is_empty() && (skipped == 0 || extent.constant().is_some_and(|extent| extent <= 1))
        });
        let is_placed = || {
            let is_held_for_region = !object.path.is_empty() && self.findings.has(&Finding::FollowsAddress);
            is_held_for_region || self.programs.main.is_placed_on_device(&object.root.name)
        };
        Host {
            designator: match first_index {
                Some(first) if is_plain_array => object.first_of(first),
                Some(_) => format!("&{}", object.key()),
                None => object.key(),
            },
            shown_as: (!is_plain_array || object.is_array_of_one()).then(|| object.shown()),
            structure: Some(object.first_of(0)),
            aliasing,
            // `p->x` and `p[i].x` are two variables.
            overlay: (is_behind_pointer && member.is_some()).then(|| object.key()),
            member,
            guard: guard(way),
            base_pointer: object.base_pointer(),
            is_optional: dims.is_empty() && !way.is_empty(),
            nominal_dim: is_nominal.then_some(0),
            is_member: !object.path.is_empty(),
            is_row_major: true,
            live_after: declared.filter(|_| object.last_member().is_none()).is_none_or(|declared| match dims.len() {
                0 => usage::is_live_after(declared, self.position, self.programs.main),
                rank => usage::is_array_live_after(declared, rank, self.position, self.programs.main),
            }),
            may_be_present: is_behind_pointer || aliasing != Aliasing::Unique || is_placed(),
            is_declared: declared.is_some_and(|declared| self.programs.main.is_declared(declared)),
            has_no_address: declared.is_some_and(|declared| declared.has("register")),
            ..Host::default()
        }
    }
}

impl Object {
    /// The same object of the host's, with its variable as the only element of an array.
    pub fn into_array_of_one(self) -> Object {
        let pointer = format!("(&{})", self.first_of(0));
        let home = Home::Behind { pointer, aliasing: Aliasing::Target, way: Vec::new(), can_attach: false };
        let mut element = Object::first(&self.root.name, home, self.ty, Extent::Constant(1));
        element.path.extend(self.path);
        element
    }

    pub fn base_pointer(&self) -> Option<String> {
        if let Home::Behind { pointer, can_attach: true, .. } = &self.root.home { Some(pointer.clone()) } else { None }
    }
}
