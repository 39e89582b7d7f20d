//! Defines the user's structs and procedures where they are first used, each once in a file.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::File;
use super::expr::{Exprs, Side, type_name};
use super::kernel::Device;
use super::names::{self, Names, Storage};
use super::statements::{Writer, braced};
use crate::gpu::call_graph;
use crate::gpu::structs::{self, Signature, Slot};
use crate::ir::{ObjectType, ProcedureId, StructId, Type, Use, Vars, visit};

#[derive(Default)]
pub struct Definitions {
    struct_names: HashMap<Signature, String>,
    structs: Vec<String>,
    /// By the text of a cycle of procedures: its place in `cycles`.
    known: HashMap<String, usize>,
    cycles: Vec<Cycle>,
}

struct Cycle {
    names: Vec<String>,
    functions: Vec<Function>,
    is_recursive: bool,
    is_on_host: bool,
}

struct Function {
    comment: String,
    head: String,
    body: String,
}

impl Definitions {
    pub fn texts(&self) -> Vec<String> {
        let declared: BTreeSet<String> = self.struct_names.values().map(|name| format!("struct {name};\n")).collect();
        let structs =
            format!("namespace {{\n{}\n{}\n}}  // namespace", String::from_iter(declared), self.structs.join("\n\n"));
        let mut texts = Vec::from_iter((!self.structs.is_empty()).then_some(structs));
        for Cycle { functions, is_recursive, is_on_host, .. } in &self.cycles {
            let space = if *is_on_host { "static __host__ __device__" } else { "static __device__" };
            texts.extend(functions.iter().filter(|_| *is_recursive).map(|it| format!("{space} {};", it.head)));
            texts.extend(functions.iter().map(|it| format!("// {}\n{space} {} {}", it.comment, it.head, it.body)));
        }
        texts
    }
}

/// The file's definitions, as one site's variables name them.
pub struct Symbols<'a> {
    pub file: &'a File<'a>,
    pub vars: &'a Vars,
    procedures: RefCell<BTreeMap<ProcedureId, (String, Option<usize>)>>,
}

impl<'a> Symbols<'a> {
    pub fn new(file: &'a File<'a>, vars: &'a Vars) -> Self {
        Symbols { file, vars, procedures: RefCell::default() }
    }

    pub fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::Pointer(pointee) => match &self.vars.types[pointee] {
                ObjectType { element, extents } if extents.is_empty() => format!("{} *", self.type_name(*element)),
                array => format!("std::add_pointer_t<{}>", self.object(array, "")),
            },
            Type::Struct { id, bytes } => format!("struct {}", self.struct_name(id, bytes)),
            _ => type_name(ty).to_owned(),
        }
    }

    fn object(&self, object: &ObjectType, name: &str) -> String {
        let extents: String = object.extents.iter().map(|extent| format!("[{extent}]")).collect();
        format!("{} {name}{extents}", self.type_name(object.element))
    }

    pub fn field_names(&self, id: StructId) -> Vec<String> {
        let mut names = Names::default();
        self.vars.types[id].fields.iter().map(|field| names.reserve(&field.name)).collect()
    }

    fn struct_name(&self, id: StructId, bytes: u32) -> String {
        let (types, definitions) = (&self.vars.types, &self.file.definitions);
        let signature = Signature::of(Type::Struct { id, bytes }, types);
        if let Some(name) = definitions.borrow().struct_names.get(&signature) {
            return name.clone();
        }
        let is_inside = |ty: &Type| matches!(ty, Type::Struct { .. });
        types[id].fields.iter().map(|field| field.ty.element).filter(is_inside).for_each(|ty| _ = self.type_name(ty));
        if let Some(name) = definitions.borrow().struct_names.get(&signature) {
            return name.clone();
        }
        let name = self.file.claim(&types[id].name);
        definitions.borrow_mut().struct_names.insert(signature, name.clone());
        let place = definitions.borrow().structs.len();
        definitions.borrow_mut().structs.push(String::new());
        let (layout, names) = (structs::layout(id, bytes.into(), types), self.field_names(id));
        let slot = |(number, slot): (usize, &Slot)| match *slot {
            Slot::Field(at) => self.object(&types[id].fields[at].ty, &names[at]) + ";",
            Slot::Padding(bytes) => format!("char acc2cu_padding{number}[{bytes}];"),
        };
        let slots: Vec<String> = layout.slots.iter().enumerate().map(slot).collect();
        let packed = if layout.is_packed { "__attribute__((packed)) " } else { "" };
        definitions.borrow_mut().structs[place] = format!("struct {packed}{name} {};", braced(&slots.join("\n")));
        name
    }

    pub fn procedure(&self, id: ProcedureId, is_on_host: bool) -> String {
        if !self.procedures.borrow().contains_key(&id) {
            self.define(id);
        }
        if is_on_host {
            for called in call_graph::reached(&self.vars[id].body, self.vars).into_iter().chain([id]) {
                let Some(&(_, Some(cycle))) = self.procedures.borrow().get(&called) else { continue };
                self.file.definitions.borrow_mut().cycles[cycle].is_on_host = true;
            }
        }
        format!("user::{}", self.procedures.borrow()[&id].0)
    }

    fn define(&self, id: ProcedureId) {
        let (cycle, definitions) = (call_graph::cycle_of(id, self.vars), &self.file.definitions);
        let bind = |names: &[String], place: Option<usize>| {
            self.procedures.borrow_mut().extend(cycle.iter().zip(names).map(|(&id, name)| (id, (name.clone(), place))));
        };
        let functions = || cycle.iter().map(|&id| self.function(id)).collect::<Vec<_>>();
        bind(&cycle.iter().map(|&id| names::sanitised(&self.vars[id].name)).collect::<Vec<_>>(), None);
        let text: String = functions().into_iter().map(|it| it.comment + &it.head + &it.body).collect();
        if !definitions.borrow().known.contains_key(&text) {
            let names: Vec<String> = cycle.iter().map(|&id| self.file.claim(&self.vars[id].name)).collect();
            bind(&names, None);
            let found =
                Cycle { functions: functions(), names, is_recursive: self.vars[id].is_recursive, is_on_host: false };
            let Definitions { known, cycles, .. } = &mut *definitions.borrow_mut();
            known.insert(text.clone(), cycles.len());
            cycles.push(found);
        }
        let place = definitions.borrow().known[&text];
        bind(&definitions.borrow().cycles[place].names, Some(place));
    }

    fn function(&self, id: ProcedureId) -> Function {
        let (vars, procedure) = (self.vars, &self.vars[id]);
        let mut writer = Writer::new(Exprs::new(self, Side::Kernel, []), Device::default());
        let mut parameters = Vec::new();
        for parameter in procedure.parameters.iter().filter(|parameter| !vars[parameter.var].is_pointee()) {
            let (var, exprs) = (&vars[parameter.var], &mut writer.exprs);
            let (name, ty) = (exprs.names.reserve(&var.name), self.type_name(var.ty));
            exprs.names.bind(parameter.var, &name, Storage::Plain);
            parameters.push(match parameter.reference {
                how if var.is_array() => exprs.pointer(parameter.var, how == Some(Use::Read), "", &name),
                Some(Use::Read) => format!("{ty} const &{name}"),
                Some(_) => format!("{ty} &{name}"),
                None => format!("{ty} {name}"),
            });
        }
        let body = match (procedure.formula(), procedure.result) {
            (Some(formula), _) => format!("return {};", writer.exprs.converted(&formula)),
            (None, Some(result)) if writer.exprs.names.lookup(result).is_none() => {
                let name = writer.exprs.names.reserve(&vars[result].name);
                writer.exprs.names.bind(result, &name, Storage::Plain);
                format!(
                    "{} {name}{{}};\n{}\nreturn {name};",
                    self.type_name(vars[result].ty),
                    writer.body(&procedure.body)
                )
            }
            (None, Some(result)) => {
                format!("{}\nreturn {};", writer.body(&procedure.body), writer.exprs.name(result).0)
            }
            (None, None) => writer.body(&procedure.body),
        };
        debug_assert!(visit::escapes(&procedure.body).is_empty());
        let result = procedure.result.map_or("void".to_owned(), |result| self.type_name(vars[result].ty));
        Function {
            comment: self.file.quote(procedure.span),
            head: format!("{result} {}({})", self.procedures.borrow()[&id].0, parameters.join(", ")),
            body: braced(&[writer.exprs.constants, vec![body]].concat().join("\n")),
        }
    }
}
