//! C's objects, each a root and a path of subscripts and members.

use std::rc::Rc;

use super::expressions::Value;
use super::findings::{Finding, RootId};
use super::types::{CType, Extent, Record, UNION};
use super::{Lowering, Position};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Builder;
use crate::front::c::resolve::scopes::Declared;
use crate::front::c::resolve::usage;
use crate::front::syntax::c::Kind;
use crate::ir::{Aliasing, Expr, StmtKind};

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
    Own(Own),
    Declared(Rc<Declared>),
    /// What a host pointer points at. The path starts with a subscript.
    Behind {
        pointer: String,
        aliasing: Aliasing,
        /// The pointers on the way to it, itself last. Any of them may be null where the region does not follow it.
        way: Vec<String>,
        /// The pointer may itself lie in device data.
        can_attach: bool,
    },
    /// What an address that is known only on the device points at. The path starts with a subscript.
    Pointee(Expr),
}

/// An object of the region, or of a function that it calls.
#[derive(Clone, Copy)]
pub struct Own {
    /// Tells it from the others of this attempt.
    pub number: usize,
    /// Of what declares it, or of the expression whose value it holds.
    pub position: Position,
    /// The number of frames at its declaration.
    pub depth: usize,
    pub storage: Storage,
    /// A pointer whose value is never copied or tested, so that nothing shows whether it is null.
    pub is_only_followed: bool,
    /// It lies behind a `restrict` parameter.
    pub is_restricted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Local,
    /// A parameter that holds a copy.
    Value,
    /// What a parameter refers to.
    Reference,
}

#[derive(Clone)]
pub enum Step {
    Index(Expr, Extent),
    Member {
        name: String,
        of: Record,
    },
    /// From a pointer of this type, which the region chooses, to its row. A subscript follows.
    Follow(CType),
}

impl Step {
    pub fn is_index(&self) -> bool {
        matches!(self, Step::Index(..))
    }

    pub fn member(&self) -> Option<&str> {
        if let Step::Member { name, .. } = self { Some(name) } else { None }
    }
}

impl Object {
    pub fn new(name: &str, home: Home, ty: CType) -> Object {
        Object { root: Rc::new(Root { name: name.to_owned(), home }), path: Vec::new(), ty }
    }

    /// The first of the objects of type `element` at a root.
    pub fn first(name: &str, home: Home, element: CType, extent: Extent) -> Object {
        Object::new(name, home, CType::Void).then(Step::Index(Expr::int(0), extent), element)
    }

    pub fn then(mut self, step: Step, ty: CType) -> Object {
        self.path.push(step);
        Object { ty, ..self }
    }

    /// Of an array. Anything else stays as it is.
    pub fn element(self, at: Expr) -> Object {
        let CType::Array(element, extent) = self.ty.clone() else { return self };
        self.then(Step::Index(at, extent), (*element).clone())
    }

    /// The first element of an array of any rank.
    pub fn innermost(self) -> Object {
        if matches!(self.ty, CType::Array(..)) { self.element(Expr::int(0)).innermost() } else { self }
    }

    /// What the first `steps` of the path lead to, which has the type `ty`.
    pub fn prefix(&self, steps: usize, ty: CType) -> Object {
        Object { root: self.root.clone(), path: self.path[..steps].to_vec(), ty }
    }

    pub fn subscripts(&self) -> Vec<Expr> {
        self.path
            .iter()
            .filter_map(|step| if let Step::Index(at, _) = step { Some(at.clone()) } else { None })
            .collect()
    }

    pub fn subscripts_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.path.iter_mut().filter_map(|step| if let Step::Index(at, _) = step { Some(at) } else { None })
    }

    pub fn members(&self) -> Vec<String> {
        self.path.iter().filter_map(Step::member).map(str::to_owned).collect()
    }

    pub fn last_member(&self) -> Option<String> {
        self.path.iter().rev().find_map(Step::member).map(str::to_owned)
    }

    pub fn own(&self) -> Option<Own> {
        if let Home::Own(own) = self.root.home { Some(own) } else { None }
    }

    pub fn has_storage(&self, storage: Storage) -> bool {
        self.own().is_some_and(|own| own.storage == storage)
    }

    pub fn is_pointee(&self) -> bool {
        matches!(self.root.home, Home::Pointee(_))
    }

    pub fn is_host(&self) -> bool {
        matches!(self.root.home, Home::Declared(_) | Home::Behind { .. })
    }

    /// Whether it is `p[0]` or a part of that, for a pointer of the host's.
    pub fn is_in_first_behind_pointer(&self) -> bool {
        matches!((&self.root.home, self.path.first()), (Home::Behind { .. }, Some(Step::Index(at, _))) if at.is_literal(0))
    }

    pub fn root_id(&self) -> RootId {
        match &self.root.home {
            Home::Own(own) => RootId::Own(own.position),
            Home::Declared(declared) => RootId::Declared(declared.name.clone()),
            _ => RootId::Behind(self.first_of(0)),
        }
    }

    /// The pointers that must not be null for the object to exist.
    pub fn way(&self) -> &[String] {
        if let Home::Behind { way, .. } = &self.root.home { way } else { &[] }
    }

    /// C for the object. A subscript is written as `subscript` says.
    fn spelled(&self, steps: usize, mut subscript: impl FnMut(&Expr) -> Result<String>) -> Result<String> {
        let root = match &self.root.home {
            Home::Own(own) => format!("{}#{}", self.root.name, own.number),
            Home::Declared(declared) => declared.name.clone(),
            Home::Behind { pointer, .. } => pointer.clone(),
            Home::Pointee(address) => format!("{:?}", address.ty),
        };
        self.path[..steps].iter().try_fold(root, |text, step| match step {
            Step::Index(at, _) => Ok(format!("{text}[{}]", subscript(at)?)),
            Step::Follow(_) => Ok(text),
            Step::Member { name, .. } => {
                Ok(text.strip_suffix("[0]").map_or(format!("{text}.{name}"), |pointer| format!("{pointer}->{name}")))
            }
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

    /// What messages call its variable.
    pub fn shown(&self) -> String {
        let key = if self.is_array_of_one() {
            self.key().replacen(&self.first_of(0), &self.root.name, 1)
        } else {
            self.key()
        };
        key.replace("->", ".").replace("[0]", "")
    }

    /// Whether it lies in a variable of the host's that is taken for the only element of an array.
    pub fn is_array_of_one(&self) -> bool {
        matches!(&self.root.home, Home::Behind { way, aliasing: Aliasing::Target, .. } if way.is_empty())
    }

    pub fn name(&self) -> String {
        [self.root.name.as_str()]
            .into_iter()
            .chain(self.path.iter().filter_map(Step::member))
            .collect::<Vec<_>>()
            .join("_")
    }
}

impl Lowering<'_> {
    pub fn new_root(&mut self, position: Position, storage: Storage) -> Own {
        self.root_count += 1;
        Own {
            number: self.root_count,
            position,
            depth: self.frames.len(),
            storage,
            is_only_followed: false,
            is_restricted: false,
        }
    }

    /// A new object for the value of the expression at `position`.
    pub fn temporary(&mut self, name: &str, ty: CType, position: Position) -> Result<Object> {
        let own = self.new_root(position, Storage::Local);
        let object = self.declare_root(name, ty, own)?;
        for scalar in self.scalars(&object)?.iter().filter(|scalar| scalar.subscripts().is_empty()) {
            let var = self.place(scalar)?.var;
            self.builder.vars.temporaries.insert(var);
        }
        Ok(object)
    }

    /// A new object for a variable of the current frame.
    pub fn declare(&mut self, declared: &Rc<Declared>, ty: CType) -> Result<Object> {
        let own = self.new_root(self.position_of(&declared.declarator), Storage::Local);
        let is_only_followed = usage::is_only_followed(declared);
        let object = self.declare_root(&declared.name, ty, Own { is_only_followed, ..own })?;
        self.bind(declared, Value::Object(object.clone()));
        Ok(object)
    }

    pub fn declare_root(&mut self, name: &str, ty: CType, own: Own) -> Result<Object> {
        let mut object = Object::new(name, Home::Own(own), ty);
        let is_in_memory = self.is_in_memory(&object);
        if is_in_memory && !matches!(object.ty, CType::Array(..)) {
            object = Object::first(name, Home::Own(own), object.ty, Extent::Constant(1));
        }
        if !matches!(object.ty, CType::Pointer { .. }) || self.holds_address(&object) {
            object.ty = self.with_sizes_fixed(object.ty)?;
        }
        let whole =
            Some(object.clone().innermost()).filter(|whole| is_in_memory && matches!(whole.ty, CType::Struct(_)));
        for part in whole.into_iter().chain(self.scalars(&object)?) {
            let var = self.place(&part)?.var;
            self.builder.push(StmtKind::Declare(var));
        }
        Ok(object)
    }

    pub fn is_in_memory(&self, object: &Object) -> bool {
        self.findings.has(&Finding::InMemory(object.root_id()))
    }

    /// The type with the lengths that its arrays have now.
    pub fn with_sizes_fixed(&mut self, ty: CType) -> Result<CType> {
        let (element, extent) = match ty {
            CType::Array(element, extent) => (element, extent),
            CType::Pointer { to, is_restrict, .. } if !matches!(*to, CType::Array(_, Extent::Unknown)) => {
                let to = Rc::new(self.with_sizes_fixed((*to).clone())?);
                return Ok(CType::Pointer { to, is_restrict, extent: Extent::Unknown });
            }
            other => return Ok(other),
        };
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

    pub fn member(&mut self, whole: Object, member: &str) -> Result<Object> {
        let found = match &whole.ty {
            CType::Struct(record) => {
                if let Some(object) = self.overlaid(&whole, record, member)? {
                    return Ok(object);
                }
                let members = self.members(record)?;
                members.iter().find(|found| found.name == member).map(|found| (record.clone(), found.ty.clone()))
            }
            CType::Other(what) => {
                let refusal = unsupported(self.builder.span, format!("`{}`, which is {what},", whole.name()));
                return Err(self.refused(refusal.at(member), Some(&whole.ty)));
            }
            _ => None,
        };
        let Some((of, ty)) = found else {
            let message = format!("`{}` has no member `{member}` that the device can use", whole.name());
            let in_union = CType::Other(UNION.into());
            let is_struct = matches!(&whole.ty, CType::Struct(record) if record.body.text().contains("union "));
            return Err(self.refused(error(self.builder.span, message).at(member), is_struct.then_some(&in_union)));
        };
        Ok(whole.then(Step::Member { name: member.to_owned(), of }, ty))
    }

    /// Those of a structure, in their order.
    pub fn member_objects(&mut self, whole: &Object) -> Result<Vec<Object>> {
        let CType::Struct(record) = &whole.ty else { return Ok(Vec::new()) };
        let step = |name: &str| Step::Member { name: name.to_owned(), of: record.clone() };
        Ok(self
            .members(record)?
            .iter()
            .map(|member| whole.clone().then(step(&member.name), member.ty.clone()))
            .collect())
    }

    /// One object for each variable that `object` consists of.
    pub fn scalars(&mut self, object: &Object) -> Result<Vec<Object>> {
        let (mut found, mut left) = (Vec::new(), vec![object.clone()]);
        while let Some(part) = left.pop().map(Object::innermost) {
            match part.ty {
                CType::Struct(_) => left.extend(self.member_objects(&part)?.into_iter().rev()),
                CType::Pointer { .. } if part.own().is_some() && !self.holds_address(&part) => {}
                CType::Scalar(_) | CType::Pointer { .. } | CType::FunctionPointer(_) => found.push(part),
                _ => {}
            }
        }
        Ok(found)
    }
}

/// C for the test that none of the pointers is null.
pub fn guard(way: &[String]) -> Option<String> {
    (!way.is_empty()).then(|| way.join(" && "))
}
