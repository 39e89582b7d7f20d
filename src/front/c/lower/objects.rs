//! C's objects and pointers as the IR's variables.
//!
//! An object is a root and a path of subscripts and members. Each path to a scalar, with its subscripts
//! left out, is one variable: `p[i].x` is an array of its own, whose stride is the size of the structure.
//! A pointer is known by the object that it points at, so none exists at run time.

use std::rc::Rc;

use super::Lowering;
use super::types::{CType, Extent};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::{Builder, Lowering as _};
use crate::front::c::resolve::scopes::{Declared, Meaning};
use crate::front::c::resolve::usage;
use crate::front::syntax::c::Kind;
use crate::ir::{Aliasing, Dim, Expr, Function, Host, Origin, Place, Runtime, StmtKind, Type, Var, VarId};

#[derive(Clone)]
pub struct Object {
    pub root: Rc<Root>,
    pub path: Vec<Step>,
    pub ty: CType,
}

pub struct Root {
    pub name: String,
    pub home: Home,
}

pub enum Home {
    /// Tells it from the region's other objects.
    Local(usize),
    Declared(Rc<Declared>),
    /// What a host pointer points at. The path starts with a subscript.
    Behind {
        pointer: String,
        aliasing: Aliasing,
        /// The pointers on the way to it, itself last. Any of them may be null where the region does not follow it.
        way: Vec<String>,
    },
}

#[derive(Clone)]
pub enum Step {
    Index(Expr, Extent),
    Member(String),
    /// From a pointer that the region chooses to its row. A subscript follows.
    Follow,
}

impl Object {
    pub fn then(mut self, step: Step, ty: CType) -> Object {
        self.path.push(step);
        Object { ty, ..self }
    }

    pub fn subscripts(&self) -> Vec<Expr> {
        self.path
            .iter()
            .filter_map(|step| if let Step::Index(at, _) = step { Some(at.clone()) } else { None })
            .collect()
    }

    pub fn is_local(&self) -> bool {
        matches!(self.root.home, Home::Local(_))
    }

    /// The pointers that must not be null for the object to exist.
    pub fn way(&self) -> &[String] {
        if let Home::Behind { way, .. } = &self.root.home { way } else { &[] }
    }

    /// C for the object. A subscript is written as `subscript` says.
    fn spelled(&self, steps: usize, mut subscript: impl FnMut(&Expr) -> Result<String>) -> Result<String> {
        let root = match &self.root.home {
            Home::Local(number) => format!("{}#{number}", self.root.name),
            Home::Declared(declared) => declared.name.clone(),
            Home::Behind { pointer, .. } => pointer.clone(),
        };
        self.path[..steps].iter().try_fold(root, |text, step| match step {
            Step::Index(at, _) => Ok(format!("{text}[{}]", subscript(at)?)),
            Step::Follow => Ok(text),
            Step::Member(member) => Ok(text
                .strip_suffix("[0]")
                .map_or(format!("{text}.{member}"), |pointer| format!("{pointer}->{member}"))),
        })
    }

    /// The same for all the objects that differ from it only in their subscripts.
    pub fn key(&self) -> String {
        self.first_of(self.path.len())
    }

    pub fn first_of(&self, steps: usize) -> String {
        self.spelled(steps, |_| Ok("0".to_owned())).unwrap_or_default()
    }

    /// C for an object of the host's, which must then be the same one throughout the region.
    pub fn designator(&self, builder: &mut Builder) -> Result<String> {
        self.spelled(self.path.len(), |subscript| builder.invariant(subscript, &self.root.name))
    }

    pub fn name(&self) -> String {
        let members = self
            .path
            .iter()
            .filter_map(|step| if let Step::Member(member) = step { Some(member.as_str()) } else { None });
        [self.root.name.as_str()].into_iter().chain(members).collect::<Vec<_>>().join("_")
    }
}

impl Lowering<'_> {
    /// What a variable's name stands for.
    pub fn named_object(&mut self, declared: &Rc<Declared>) -> Result<Object> {
        if let Some((_, object)) = self.frame().locals.iter().rfind(|(known, _)| Rc::ptr_eq(known, declared)) {
            return Ok(object.clone());
        }
        // The directive passes it, so the name must mean the same there.
        let is_linked = |declared: &Declared| declared.function.is_none() || declared.has("extern");
        let is_same = |here: &&Rc<Declared>| {
            let is_reachable = self.frame().program == 0
                || (self.program().scopes.is_external(declared) && self.programs.main.scopes.is_external(here));
            Rc::ptr_eq(here, declared)
                || (here.meaning == Meaning::Object && is_linked(here) && is_linked(declared) && is_reachable)
        };
        let Some(here) = self.programs.main.scopes.lookup(&declared.name, self.position).filter(is_same) else {
            if let Some(initialiser) = declared.initialiser.as_ref().filter(|_| declared.has("const")) {
                let ty = self.declared_type(declared)?;
                let object = self.declare(&declared.name, ty)?;
                self.initialise(&object, initialiser)?;
                return Ok(object);
            }
            if let Some(global) = self.hidden_global(declared)? {
                return Ok(global);
            }
            let message = format!(
                "a function that the region calls uses `{}`, which is not in scope at the directive",
                declared.name
            );
            return Err(error(self.builder.span, message)
                .at(&declared.name)
                .help("declare it at file scope above the region, or pass it as an argument"));
        };
        let ty = self.in_program(0, |lowering| lowering.declared_type(here))?;
        Ok(Object {
            root: Rc::new(Root { name: here.name.clone(), home: Home::Declared(here.clone()) }),
            path: Vec::new(),
            ty,
        })
    }

    /// A new object inside the region.
    pub fn declare(&mut self, name: &str, ty: CType) -> Result<Object> {
        self.local_count += 1;
        let (root, ty) =
            (Root { name: name.to_owned(), home: Home::Local(self.local_count) }, self.with_sizes_fixed(ty)?);
        let object = Object { root: Rc::new(root), path: Vec::new(), ty };
        for scalar in self.scalars(&object)? {
            let var = self.place(&scalar)?.var;
            self.builder.push(StmtKind::Declare(var));
        }
        Ok(object)
    }

    fn with_sizes_fixed(&mut self, ty: CType) -> Result<CType> {
        let CType::Array(element, extent) = ty else { return Ok(ty) };
        let extent = match extent {
            Extent::Variable(size) if size.kind != Kind::ArrayDeclarator => {
                let length = self.number(&size)?;
                let may_change = length.has_load() || usage::may_change_later(&size, self.program());
                Extent::Value(if may_change { self.builder.snapshot("length", length) } else { length })
            }
            Extent::Variable(_) | Extent::Unknown => {
                return Err(unsupported(self.builder.span, "an array whose length is not written out"));
            }
            known => known,
        };
        Ok(CType::Array(Rc::new(self.with_sizes_fixed((*element).clone())?), extent))
    }

    /// One object for each variable that `object` consists of.
    pub fn scalars(&mut self, object: &Object) -> Result<Vec<Object>> {
        let parts = match &object.ty {
            CType::Scalar(_) => return Ok(vec![object.clone()]),
            CType::Array(element, extent) => vec![(Step::Index(Expr::int(0), extent.clone()), (**element).clone())],
            CType::Struct(record) => {
                self.members(record)?.into_iter().map(|(name, ty)| (Step::Member(name), ty)).collect()
            }
            _ => Vec::new(),
        };
        parts
            .into_iter()
            .try_fold(Vec::new(), |all, (step, ty)| Ok([all, self.scalars(&object.clone().then(step, ty))?].concat()))
    }

    /// `object` has a scalar type.
    pub fn place(&mut self, object: &Object) -> Result<Place> {
        let ty = match &object.ty {
            CType::Scalar(ty) => *ty,
            CType::Other(what) => {
                return Err(unsupported(self.builder.span, format!("`{}`, which is {what},", object.name()))
                    .at(&object.root.name));
            }
            _ => {
                return Err(
                    unsupported(self.builder.span, format!("this use of `{}`", object.name())).at(&object.root.name)
                );
            }
        };
        if object.is_in_row() {
            let key = object.key() + " in rows";
            if !self.variables.contains_key(&key) {
                let var = self.rows_variable(object, ty)?;
                self.variables.insert(key.clone(), var);
            }
            let (var, mut subscripts) = (self.variables[&key], object.subscripts());
            let fixed = subscripts.len() - self.builder.vars[var].dims.len();
            if !subscripts.drain(..fixed).all(|subscript| subscript.is_literal(0)) {
                return Err(self.builder.varies(&object.root.name));
            }
            return Ok(Place { var, subscripts });
        }
        // `p->n` is a scalar like any other, which lets it bound loops and sections.
        let is_through_arrow = matches!(object.root.home, Home::Behind { .. })
            && matches!(&object.path[..], [Step::Index(at, _), Step::Member(_), ..] if at.is_literal(0));
        let skipped = usize::from(is_through_arrow);
        let key = format!("{}{}", object.key(), if is_through_arrow { "->" } else { "" });
        if !self.variables.contains_key(&key) {
            let var = self.variable(object, ty, skipped)?;
            self.variables.insert(key.clone(), var);
        }
        Ok(Place { var: self.variables[&key], subscripts: object.subscripts().split_off(skipped) })
    }

    /// The first `skipped` steps of the path are fixed.
    fn variable(&mut self, object: &Object, ty: Type, skipped: usize) -> Result<VarId> {
        let mut dims: Vec<Dim> = Vec::new();
        let mut stride = Some(Expr::long(1));
        for (at, step) in object.path.iter().enumerate().skip(skipped).rev() {
            let Step::Index(_, extent) = step else {
                stride = stride.filter(|_| object.is_local());
                continue;
            };
            let own = stride.unwrap_or_else(|| {
                let bytes = self.builder.host_value(
                    &format!("{}_bytes", object.root.name),
                    format!("sizeof {}", object.first_of(at + 1)),
                    Type::LONG,
                );
                Expr::call(Function::Runtime(Runtime::WholeElements), vec![bytes, Expr::long(ty.size())], Type::LONG)
            });
            let extent = self.extent(object, at, extent);
            stride = extent.clone().map(|extent| own.clone() * extent);
            dims.insert(0, Dim { lower: Expr::int(0), extent, stride: own });
        }

        let aliasing = match &object.root.home {
            Home::Local(_) => {
                return Ok(self.builder.vars.add(Var {
                    name: object.name(),
                    ty,
                    dims,
                    origin: Origin::Local,
                    member: None,
                }));
            }
            Home::Behind { aliasing, .. } => *aliasing,
            Home::Declared(declared) if declared.has("const") => Aliasing::Unique,
            Home::Declared(declared)
                if declared.function.is_none() || !dims.is_empty() || usage::is_address_taken(declared) =>
            {
                Aliasing::Target
            }
            Home::Declared(_) => Aliasing::Unique,
        };
        let declared = if let Home::Declared(declared) = &object.root.home { Some(declared) } else { None };
        let first_index =
            object.path.iter().skip(skipped).position(|step| matches!(step, Step::Index(..))).map(|at| at + skipped);
        let is_plain_array =
            first_index.is_none_or(|first| object.path[first..].iter().all(|step| matches!(step, Step::Index(..))));
        let member = object.path.iter().rev().find_map(|step| match step {
            Step::Member(member) => Some(member.clone()),
            _ => None,
        });
        let is_behind_pointer = matches!(object.root.home, Home::Behind { .. });
        // The pointer itself may be passed as it is, null or not.
        let way = &object.way()[..object.way().len().saturating_sub(usize::from(member.is_none()))];
        // A structure's last member may be declared with one element, and allocated with more.
        let is_nominal = dims.first().and_then(|dim| dim.extent.as_ref()).is_some_and(|extent| {
            is_behind_pointer && (skipped == 0 || extent.constant().is_some_and(|extent| extent <= 1))
        });
        let host = Host {
            designator: match first_index {
                Some(first) if is_plain_array => object.first_of(first),
                Some(_) => format!("&{}", object.key()),
                None => object.key(),
            },
            shown_as: first_index
                .filter(|_| !is_plain_array)
                .map(|_| object.key().replace("->", ".").replace("[0]", "")),
            structure: Some(object.first_of(0)),
            aliasing,
            // `p->x` and `p[i].x` are two variables.
            overlay: (is_behind_pointer && member.is_some()).then(|| object.key()),
            member,
            guard: guard(way),
            is_optional: dims.is_empty() && !way.is_empty(),
            nominal_dim: is_nominal.then_some(0),
            is_member: !object.path.is_empty(),
            is_row_major: true,
            live_after: !dims.is_empty()
                || declared.is_none_or(|declared| {
                    !object.path.is_empty() || usage::is_live_after(declared, self.position, self.programs.main)
                }),
            may_be_present: is_behind_pointer
                || aliasing != Aliasing::Unique
                || self
                    .programs
                    .main
                    .directives
                    .iter()
                    .any(|directive| directive.places_data() && directive.mentions(&object.root.name)),
            is_declared: declared.is_some_and(|declared| self.programs.main.is_declared(declared)),
            has_no_address: declared.is_some_and(|declared| declared.has("register")),
            ..Host::default()
        };
        Ok(self.builder.vars.add(Var { name: object.name(), ty, dims, origin: Origin::Host(host), member: None }))
    }

    /// Of the dimension that step `at` of the path subscripts.
    pub fn extent(&mut self, object: &Object, at: usize, extent: &Extent) -> Option<Expr> {
        match extent {
            Extent::Unknown => None,
            Extent::Constant(extent) => Some(Expr::int(*extent)),
            Extent::Value(extent) => Some(extent.clone()),
            Extent::Variable(size) => {
                let is_unchanged = usage::is_unchanged(size, self.position, self.programs.main);
                let declared = self.in_site(|lowering| lowering.apart(|lowering| lowering.number(size)));
                let declared = declared.ok().filter(|(stmts, extent)| {
                    is_unchanged && stmts.is_empty() && extent.ty.is_int() && !extent.has_load()
                });
                declared.map(|(_, extent)| extent).or_else(|| {
                    let designator = format!("sizeof {} / sizeof {}", object.first_of(at), object.first_of(at + 1));
                    let is_array = at > 0 || matches!(object.root.home, Home::Declared(_));
                    is_array
                        .then(|| self.builder.host_value(&format!("{}_extent", object.name()), designator, Type::LONG))
                })
            }
        }
    }

    /// What the pointer that `object` holds points at.
    pub fn pointee(&mut self, object: &Object) -> Result<Object> {
        let CType::Pointer { to, is_restrict, extent } = &object.ty else {
            return Err(unsupported(self.builder.span, "this use of a pointer"));
        };
        if object.is_local() {
            let unset = || {
                error(self.builder.span, format!("cannot tell which array `{}` points into here", object.name()))
                    .at(&object.root.name)
            };
            return self
                .pointers
                .get(&object.key())
                .cloned()
                .ok_or_else(|| unset().help("give the pointer its value where it is declared"));
        }
        if object.is_in_row() || (self.builder.jagged.contains(&object.root.name) && !object.subscripts().is_empty()) {
            return Ok(object.clone().row());
        }
        let pointer = object.designator(&mut self.builder)?;
        let (aliasing, way) =
            (self.aliasing_behind(object, *is_restrict), [object.way(), std::slice::from_ref(&pointer)].concat());
        let home = Home::Behind { pointer, aliasing, way };
        let extent = if self.stated_lengths.contains(&object.key()) { Extent::Unknown } else { extent.clone() };
        Ok(Object {
            root: Rc::new(Root { name: object.name(), home }),
            path: vec![Step::Index(Expr::int(0), extent)],
            ty: (**to).clone(),
        })
    }

    /// What is known of the memory that a host's pointer points at.
    fn aliasing_behind(&mut self, pointer: &Object, is_restrict: bool) -> Aliasing {
        let own = match &pointer.root.home {
            Home::Declared(declared) if pointer.path.is_empty() && !declared.is_static() => Some(declared),
            _ => None,
        };
        match own {
            _ if self.environment.options.safe_pointers => Aliasing::Unique,
            Some(_) if is_restrict => Aliasing::Restricted,
            // The caller too may have made a pointer from it.
            None if is_restrict => Aliasing::Target,
            Some(declared) if declared.is_parameter => *self
                .parameter_aliasing
                .entry(declared.name.clone())
                .or_insert_with(|| if usage::is_assigned(declared) { Aliasing::Pointer } else { Aliasing::Parameter }),
            _ => Aliasing::Pointer,
        }
    }

    /// The object `distance` elements further on.
    pub fn moved(&self, mut object: Object, distance: Expr) -> Result<Object> {
        match object.path.last_mut() {
            _ if !distance.ty.promoted().is_int() => {
                return Err(unsupported(self.builder.span, "a subscript that is no integer"));
            }
            Some(Step::Index(at, _)) if at.is_literal(0) => *at = distance.clone().to(distance.ty.promoted()),
            Some(Step::Index(at, _)) => *at = as_offset(at.clone()) + as_offset(distance),
            _ if distance.constant() == Some(0) => {}
            _ => {
                return Err(unsupported(
                    self.builder.span,
                    format!("arithmetic on the address of `{}`", object.name()),
                ));
            }
        }
        Ok(object)
    }

    /// Makes the local `pointer` point at `target`. Only the subscripts may change from one assignment to the next.
    pub fn point(&mut self, pointer: &Object, mut target: Object, is_final: bool) -> Result<()> {
        let refusal = |what: &str| {
            Err(unsupported(self.builder.span, format!("{what} `{}`", pointer.name())).at(&pointer.root.name))
        };
        if !pointer.is_local() {
            return refusal("a change to the host's pointer").map_err(|fault| {
                fault.help("assign to a pointer that is declared inside the region, or end the region first")
            });
        }
        if !pointer.subscripts().is_empty() {
            return refusal("an array of pointers such as");
        }
        if let CType::Pointer { to, .. } = &pointer.ty
            && !matches!(**to, CType::Void)
            && !to.has_layout_of(&target.ty)
        {
            return refusal("a change of type through the pointer");
        }
        if let Some(earlier) = self.pointers.get(&pointer.key()).cloned() {
            if earlier.key() != target.key() {
                return refusal("pointing into more than one array with");
            }
            for (held, at) in earlier.subscripts().iter().zip(target.subscripts()).filter(|(held, at)| *held != at) {
                held.var().into_iter().for_each(|var| self.builder.set(var, at.clone()));
            }
            return Ok(());
        }
        for step in &mut target.path {
            match step {
                Step::Index(at, _) if !is_final || at.constant().is_none() => {
                    let var = self
                        .builder
                        .vars
                        .local(&format!("{}_at", pointer.name()), if is_final { at.ty } else { Type::LONG });
                    self.builder.set(var, std::mem::replace(at, self.builder.vars.read(var)));
                }
                _ => {}
            }
        }
        self.pointers.insert(pointer.key(), target);
        Ok(())
    }
}

/// C for the test that none of the pointers is null.
pub fn guard(way: &[String]) -> Option<String> {
    (!way.is_empty()).then(|| way.join(" && "))
}

/// Addresses do not wrap where an `unsigned` would.
fn as_offset(value: Expr) -> Expr {
    if value.constant().is_some() && value.ty == Type::INT { value } else { value.to(Type::LONG) }
}
