//! What is known at one point of a function while it is translated: how each variable is spelled there.

use std::collections::{BTreeMap, HashMap};

use super::cxx::{self, Declaration};
use super::definitions::Symbols;
use super::kernel::KernelNames;
use super::names::{self, Names, Own};
use crate::gpu::indexing::{Base, Indexing};
use crate::gpu::storage::Storage;
use crate::ir::{Label, Origin, Place, Type, VarId, VarSet, Vars};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Kernel,
    /// A launcher may call it too, if it `is_for_host`.
    Procedure {
        is_for_host: bool,
    },
    /// In a launcher, before any data has moved.
    Host,
    /// In a launcher, where this object fetches the elements of arrays from the device.
    Launcher(Own),
}

#[derive(Clone)]
pub enum Binding {
    Value(cxx::Expr),
    /// One that is declared `const`.
    ReadOnly(cxx::Expr),
    /// A launcher's `acc2cu::Scalar`.
    Resident(cxx::Expr),
    /// A kernel's `acc2cu::Cell`, which an assignment stores to.
    Cell(cxx::Expr),
    Array(ArrayBinding),
}

/// How a launcher reaches what the host has passed. A type is spelled only once that is used, which defines it.
pub enum HostBinding {
    Plain(Binding),
    Descriptor(cxx::Expr),
}

#[derive(Clone)]
pub struct ArrayBinding {
    /// What takes a subscript in brackets.
    pub elements: cxx::Expr,
    pub pointer: cxx::Expr,
    pub indexing: Indexing,
    pub is_const: bool,
    /// Once it is declared.
    pub view: Option<cxx::Expr>,
}

impl ArrayBinding {
    pub fn new(pointer: cxx::Expr, indexing: Indexing, is_const: bool) -> Self {
        ArrayBinding { elements: pointer.clone(), pointer, indexing, is_const, view: None }
    }
}

/// Something that goes with a variable, and has its name with this suffix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Companion {
    /// A launcher's parameter.
    Host,
    /// The same, where it may be null.
    Given,
    /// The address of the pointer that the variable lies behind.
    Pointer,
    /// In a launcher its `acc2cu::Array`, and on the device the memory under its view.
    Data,
    /// The `acc2cu::Array` of an `attach` or a `detach`.
    Attachment,
    Workspace,
    Sums,
    Mapped,
    Cell,
    Bins,
    PrivateBins,
    Panel,
    Part,
    Tile,
}

pub struct Scope<'a> {
    pub symbols: &'a Symbols<'a>,
    pub storage: &'a Storage<'a>,
    pub vars: &'a Vars,
    pub side: Side,
    pub names: Names,
    bindings: BTreeMap<VarId, Vec<Binding>>,
    /// The variables of `bindings` in the order that they were bound.
    bound: Vec<VarId>,
    pub from_host: BTreeMap<VarId, HostBinding>,
    /// Those of `from_host` that have been named.
    pub used: VarSet,
    pub companions: BTreeMap<(VarId, Companion), String>,
    /// Inside a staged loop: how the elements on its lines are spelled.
    pub staged: HashMap<Place, cxx::Expr>,
    /// The named constants that have been used.
    constants: Vec<(VarId, Declaration)>,
    labels: BTreeMap<Label, String>,
    /// For a launcher.
    pub kernel_names: &'a [KernelNames],
}

impl<'a> Scope<'a> {
    pub fn new(symbols: &'a Symbols<'a>, side: Side) -> Self {
        let storage = symbols.storage(side);
        let (names, bindings, bound, from_host, used, companions, constants, labels) = Default::default();
        let (vars, kernel_names) = (storage.vars, &[]);
        Scope {
            symbols,
            storage,
            vars,
            side,
            names,
            bindings,
            bound,
            from_host,
            used,
            companions,
            staged: HashMap::new(),
            constants,
            labels,
            kernel_names,
        }
    }

    pub fn is_on_device(&self) -> bool {
        matches!(self.side, Side::Kernel | Side::Procedure { .. })
    }

    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let (names, bound) = (self.names.open(), self.bound.len());
        let result = inside(self);
        self.names.close(names);
        self.bound.drain(bound..).for_each(|var| _ = self.bindings.entry(var).or_default().pop());
        result
    }

    /// Says how `var` is spelled until the scope ends.
    pub fn bind(&mut self, var: VarId, binding: Binding) {
        self.bindings.entry(var).or_default().push(binding);
        self.bound.push(var);
    }

    pub fn fresh_name(&mut self, var: VarId) -> String {
        let name = self.symbols.name_of(var);
        let is_rival = |other: &&VarId| **other != var && self.symbols.name_of(**other) == name;
        let rival = self.names.is_taken(name).then(|| self.bound.iter().chain(self.from_host.keys()).find(is_rival));
        match rival.flatten().and_then(|&rival| names::told_apart(&self.vars[var], &self.vars[rival])) {
            Some(telling) => self.names.declare(&self.symbols.users_names.avoided(&telling)),
            None => self.names.declare(name),
        }
    }

    /// Names a scalar or a struct, and gives its declaration.
    pub fn declare(&mut self, var: VarId, is_const: bool) -> Declaration {
        let ty = self.ty(self.vars[var].ty).qualified_if(is_const, "const");
        let name = self.fresh_name(var);
        self.bind(var, if is_const { Binding::ReadOnly } else { Binding::Value }(cxx::name(&name)));
        ty.declare(name)
    }

    pub fn binding(&mut self, var: VarId) -> Binding {
        if let Some(binding) = self.bindings.get(&var).and_then(|nested| nested.last()) {
            return binding.clone();
        }
        if let Origin::Constant(value) = self.vars[var].origin {
            return Binding::Value(self.constant(var, value));
        }
        if let Origin::Table(elements) = &self.vars[var].origin {
            let known = self.constants.iter().position(|(other, _)| *other == var).unwrap_or_else(|| {
                let table = self.table(var, elements);
                self.constants.push((var, table));
                self.constants.len() - 1
            });
            let (name, indexing) = (&self.constants[known].1.name, Indexing::flat(&self.vars[var], Base::FirstElement));
            return Binding::Array(ArrayBinding::new(cxx::name(name), indexing, true));
        }
        self.host_binding(var)
    }

    pub fn host_binding(&mut self, var: VarId) -> Binding {
        self.used.insert(var);
        match self.from_host.get(&var).unwrap_or_else(|| panic!("`{}` is used undeclared", self.vars[var].name)) {
            HostBinding::Plain(binding) => binding.clone(),
            HostBinding::Descriptor(descriptor) => {
                let first = descriptor.clone().member("address").cast(self.ty(self.vars[var].ty).pointer());
                Binding::Array(ArrayBinding::new(first, Indexing::flat(&self.vars[var], Base::FirstElement), false))
            }
        }
    }

    /// The variable itself, or for an array its pointer.
    pub fn object(&mut self, var: VarId) -> cxx::Expr {
        self.binding(var).into_object()
    }

    pub fn host_address(&mut self, var: VarId) -> cxx::Expr {
        match self.host_binding(var) {
            Binding::Array(array) => array.pointer,
            scalar => scalar.into_object().address(),
        }
    }

    fn constant(&mut self, var: VarId, value: i64) -> cxx::Expr {
        let (vars, wanted) = (self.vars, &self.vars[var]);
        let is_same = |other: VarId| {
            (&vars[other].name, vars[other].ty) == (&wanted.name, wanted.ty)
                && vars.read(other).constant() == Some(value)
        };
        if let Some((_, declared)) = self.constants.iter().find(|(other, _)| is_same(*other)) {
            return cxx::name(&declared.name);
        }
        let (name, value) =
            (self.names.reserve(&wanted.name), self.converted(&crate::ir::Expr::literal(value.into(), wanted.ty)));
        self.constants.push((var, self.ty(wanted.ty).declare(&name).with("constexpr").equals(value)));
        cxx::name(name)
    }

    /// For the head of the function, once all of it is translated.
    pub fn constants(&mut self) -> Vec<cxx::Stmt> {
        std::mem::take(&mut self.constants).into_iter().map(|(_, declaration)| declaration.into()).collect()
    }

    pub fn own_name(&self, own: Own) -> String {
        self.symbols.users_names.own(own)
    }

    pub fn own(&self, own: Own) -> cxx::Expr {
        cxx::name(self.own_name(own))
    }

    pub fn name_companion(&mut self, var: VarId, role: Companion) -> String {
        let wanted = self.symbols.users_names.avoided(&format!("{}_{role}", self.symbols.name_of(var)));
        let name = self.names.declare(&wanted);
        self.companions.insert((var, role), name.clone());
        name
    }

    pub fn companion(&self, var: VarId, role: Companion) -> cxx::Expr {
        cxx::name(&self.companions[&(self.storage.holder(var), role)])
    }

    /// Whether the kernel tests each of its accesses to the array.
    pub fn is_checked(&self, array: VarId) -> bool {
        let array = self.storage.holder(array);
        self.companions.contains_key(&(array, Companion::Mapped))
            && self.symbols.directive.plan.arrays.iter().any(|it| it.var == array && it.is_checked)
    }

    pub fn label(&mut self, label: Label, wanted: &str) -> String {
        self.labels.entry(label).or_insert_with(|| self.names.reserve(wanted)).clone()
    }

    /// Whether a variable may hide this name of the file's.
    pub fn hides(&self, name: &str) -> bool {
        self.names.is_taken(name) || self.symbols.constant_names.contains(name)
    }

    pub fn ty(&self, ty: Type) -> cxx::Type {
        self.symbols.spell(ty, &|name| self.hides(name))
    }

    /// Of an array's elements.
    pub fn element_type(&self, array: VarId, is_const: bool) -> cxx::Type {
        let plain = self.ty(self.vars[array].ty);
        plain.qualified_if(self.vars.volatile.contains(&array), "volatile").qualified_if(is_const, "const")
    }

    /// What passes an array: a pointer to its elements or its rows, or the table of its rows.
    pub fn array_type(&self, array: VarId, indexing: &Indexing, is_const: bool) -> cxx::Type {
        match indexing {
            Indexing::Rows { outer_rank, inner_rank } => {
                cxx::Type::of_runtime("Rows", &[&self.ty(self.vars[array].ty), outer_rank, inner_rank])
            }
            _ => self.element_type(array, is_const).array(indexing.row_extents()).pointer(),
        }
    }

    /// Names an array's memory, and binds the array to it.
    pub fn name_array(&mut self, array: &crate::gpu::code::Array) -> String {
        let name =
            if array.has_view { self.name_companion(array.var, Companion::Data) } else { self.fresh_name(array.var) };
        self.bind(
            array.var,
            Binding::Array(ArrayBinding::new(cxx::name(&name), array.indexing.clone(), array.is_const)),
        );
        name
    }
}

impl Binding {
    pub fn into_object(self) -> cxx::Expr {
        match self {
            Binding::Value(object) | Binding::ReadOnly(object) | Binding::Resident(object) | Binding::Cell(object) => {
                object
            }
            Binding::Array(array) => array.pointer,
        }
    }
}
