//! Defines the user's structs and procedures when they are first used, each once in a file.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use minijinja::context;

use super::File;
use super::cxx::{self, Declaration, Holes};
use super::names::{self, Names, UsersNames};
use super::scope::{Scope, Side};
use crate::gpu::procedure::{Parameter, Procedure};
use crate::gpu::storage::Storage;
use crate::gpu::structs::{self, Signature, Slot};
use crate::gpu::{self, Directive};
use crate::ir::{ObjectType, Origin, ProcedureId, StructId, Type, VarId, VarSet, Vars};

#[derive(Default)]
pub struct Definitions {
    structs: Vec<Struct>,
    known_structs: HashMap<Signature, usize>,
    /// Callees come first.
    cycles: Vec<Cycle>,
    /// By their text.
    known_cycles: HashMap<String, usize>,
}

#[derive(Default)]
struct Struct {
    name: String,
    bytes: u32,
    is_packed: bool,
    members: Vec<cxx::Stmt>,
    /// The structs that it has as members, and those that it only points at.
    holds: Vec<usize>,
    points_at: Vec<usize>,
}

/// Procedures that call each other, or a single one.
struct Cycle {
    functions: Vec<Function>,
    is_for_host: bool,
}

struct Function {
    comment: String,
    result: cxx::Type,
    name: String,
    parameters: Vec<Declaration>,
    body: Vec<cxx::Stmt>,
}

impl Definitions {
    /// Each after those that it holds.
    pub fn structs(&self) -> Vec<Vec<cxx::Stmt>> {
        fn add(structs: &[Struct], at: usize, order: &mut Vec<usize>) {
            if !order.contains(&at) {
                structs[at].holds.iter().for_each(|&held| add(structs, held, order));
                order.push(at);
            }
        }
        let (mut order, mut declared) = (Vec::new(), BTreeSet::new());
        (0..self.structs.len()).for_each(|at| add(&self.structs, at, &mut order));
        let define = |at: usize| {
            let (Struct { name, bytes, is_packed, members, points_at, .. }, holes) =
                (&self.structs[at], Holes::default());
            declared.insert(at);
            let later = points_at.iter().filter(|&&other| declared.insert(other));
            let later: Vec<String> = later.map(|&other| self.structs[other].name.clone()).collect();
            let context = context! { name, later, bytes => *bytes, is_packed => *is_packed, members => holes.put(members.clone()) };
            vec![holes.fill("struct.cu.j2", context)]
        };
        order.into_iter().map(define).collect()
    }

    pub fn procedures(&self) -> Vec<Vec<cxx::Stmt>> {
        let mut paragraphs = Vec::new();
        for Cycle { functions, is_for_host, .. } in &self.cycles {
            // One that calls only itself needs none.
            paragraphs.push(functions.iter().skip(1).map(|it| it.filled(*is_for_host, true)).collect());
            paragraphs.extend(functions.iter().map(|it| vec![it.filled(*is_for_host, false)]));
        }
        paragraphs
    }
}

impl Function {
    fn filled(&self, is_for_host: bool, is_prototype: bool) -> cxx::Stmt {
        let (holes, (before_name, after_parameters)) = (Holes::default(), self.result.around_name());
        let context = context! {
            is_for_host, is_prototype, before_name, after_parameters,
            name => &self.name,
            comment => holes.put(vec![cxx::Stmt::Comment(self.comment.clone())]),
            parameters => holes.put(self.parameters.clone()),
            body => holes.put(self.body.clone()),
        };
        holes.fill("procedure.cu.j2", context)
    }
}

/// The file's definitions, as one directive's variables name them.
pub struct Symbols<'a> {
    pub file: &'a File<'a>,
    pub directive: &'a Directive<'a>,
    vars: &'a Vars,
    pub users_names: UsersNames,
    pub constant_names: HashSet<String>,
    /// The results that have their function's own name, as Fortran's do.
    results: VarSet,
    structs: RefCell<BTreeMap<StructId, usize>>,
    field_names: RefCell<BTreeMap<StructId, Vec<String>>>,
    /// By whether a launcher calls them.
    procedures: RefCell<BTreeMap<(ProcedureId, bool), String>>,
}

impl<'a> Symbols<'a> {
    pub fn new(file: &'a File<'a>, directive: &'a Directive<'a>) -> Self {
        let (vars, kernels) = (&directive.plan.vars, &directive.plan.kernels);
        let unnamed: VarSet = kernels.iter().flat_map(gpu::kernel::stand_ins).collect();
        let name = |var: VarId| names::sanitised(&vars[var].name);
        let results = vars.procedures.iter().filter_map(|it| it.result.filter(|&result| vars[result].name == it.name));
        Symbols {
            file,
            directive,
            vars,
            users_names: UsersNames(vars.ids().filter(|var| !unnamed.contains(var)).map(name).collect()),
            constant_names: vars
                .ids()
                .filter(|&var| matches!(vars[var].origin, Origin::Constant(_) | Origin::Table(_)))
                .map(name)
                .collect(),
            results: results.collect(),
            structs: RefCell::default(),
            field_names: RefCell::default(),
            procedures: RefCell::default(),
        }
    }

    pub fn storage(&self, side: Side) -> &'a Storage<'a> {
        match side {
            Side::Kernel | Side::Procedure { is_for_host: false } => &self.directive.on_device,
            _ => &self.directive.on_host,
        }
    }

    pub fn name_of(&self, var: VarId) -> &'a str {
        if self.results.contains(&var) { "result" } else { &self.vars[var].name }
    }

    /// `is_hidden` tells whether something else has a struct's name where the type is to stand.
    pub fn spell(&self, ty: Type, is_hidden: &dyn Fn(&str) -> bool) -> cxx::Type {
        match ty {
            Type::Pointer(pointee) => self.spell_object(&self.vars.types[pointee], is_hidden).pointer(),
            Type::Struct { id, bytes } => {
                let at = self.define_struct(id, bytes);
                let name = self.file.definitions.borrow().structs[at].name.clone();
                cxx::Type::named(if is_hidden(&name) { format!("struct {name}") } else { name })
            }
            _ => cxx::Type::named(number_type(ty)),
        }
    }

    fn spell_object(&self, object: &ObjectType, is_hidden: &dyn Fn(&str) -> bool) -> cxx::Type {
        self.spell(object.element, is_hidden).array(&object.extents)
    }

    pub fn field_name(&self, of: Type, field: usize) -> String {
        let Type::Struct { id, .. } = of else { unreachable!("only structs have fields") };
        let all = || {
            let mut names = Names::default();
            self.vars.types[id].fields.iter().map(|field| names.reserve(&field.name)).collect()
        };
        self.field_names.borrow_mut().entry(id).or_insert_with(all)[field].clone()
    }

    /// Returns its place among the file's structs.
    fn define_struct(&self, id: StructId, bytes: u32) -> usize {
        let (types, ty, definitions) = (&self.vars.types, Type::Struct { id, bytes }, &self.file.definitions);
        if let Some(&at) = self.structs.borrow().get(&id) {
            return at;
        }
        let next = definitions.borrow().structs.len();
        let at = *definitions.borrow_mut().known_structs.entry(Signature::of(ty, types)).or_insert(next);
        self.structs.borrow_mut().insert(id, at);
        if at != next {
            return at;
        }
        let name = self.file.claim(&types[id].name);
        definitions.borrow_mut().structs.push(Struct { name: name.clone(), ..Struct::default() });

        let (fields, layout, mut names) =
            (&types[id].fields, structs::layout(id, bytes.into(), types), Names::default());
        let field_names: Vec<String> = fields.iter().map(|field| names.reserve(&field.name)).collect();
        let is_hidden = |name: &str| field_names.iter().any(|field| field == name);
        let member = |slot: &Slot| match *slot {
            Slot::Field(at) => self.spell_object(&fields[at].ty, &is_hidden).declare(&field_names[at]).into(),
            Slot::Padding(bytes) => cxx::Type::named("char").array(&[bytes]).declare(names.reserve("padding")).into(),
        };
        let mut defined = Struct {
            name,
            bytes,
            is_packed: layout.is_packed,
            members: layout.slots.iter().map(member).collect(),
            ..Struct::default()
        };
        for field in fields {
            let pointees = std::iter::successors(Some(field.ty.element), |ty| match ty {
                Type::Pointer(pointee) => Some(types[*pointee].element),
                _ => None,
            });
            if let Some(Type::Struct { id, bytes }) = pointees.last() {
                let related = if field.ty.element.is_pointer() { &mut defined.points_at } else { &mut defined.holds };
                related.push(self.define_struct(id, bytes));
            }
        }
        definitions.borrow_mut().structs[at] = defined;
        at
    }

    /// Returns its name.
    pub fn procedure(&self, id: ProcedureId, is_for_host: bool) -> String {
        if !self.procedures.borrow().contains_key(&(id, is_for_host)) {
            self.define_cycle(&crate::ir::calls::cycle_of(id, self.vars), is_for_host);
        }
        self.procedures.borrow()[&(id, is_for_host)].clone()
    }

    /// Procedures are the same if they give the same text under the user's names.
    fn define_cycle(&self, ids: &[ProcedureId], is_for_host: bool) {
        let (definitions, side) = (&self.file.definitions, Side::Procedure { is_for_host });
        let call_them = |names: &[String]| {
            self.procedures.borrow_mut().extend(ids.iter().map(|&id| (id, is_for_host)).zip(names.iter().cloned()));
        };
        let lowered: Vec<Procedure> = ids.iter().map(|&id| Procedure::new(id, self.storage(side))).collect();
        let translated = |names: &[String]| -> Vec<Function> {
            call_them(names);
            ids.iter().zip(&lowered).zip(names).map(|((&id, code), name)| self.function(id, code, name, side)).collect()
        };
        let wanted: Vec<String> = ids.iter().map(|&id| names::sanitised(&self.vars[id].name)).collect();
        let mut functions = translated(&wanted);
        let text: String = functions.iter().map(|function| cxx::print(&function.filled(false, false))).collect();
        if !definitions.borrow().known_cycles.contains_key(&text) {
            let names: Vec<String> = ids.iter().map(|&id| self.file.claim(&self.vars[id].name)).collect();
            if names != wanted {
                functions = translated(&names);
            }
            let Definitions { cycles, known_cycles, .. } = &mut *definitions.borrow_mut();
            known_cycles.insert(text.clone(), cycles.len());
            cycles.push(Cycle { functions, is_for_host });
        }
        let Definitions { cycles, known_cycles, .. } = &mut *definitions.borrow_mut();
        let cycle = &mut cycles[known_cycles[&text]];
        cycle.is_for_host |= is_for_host;
        call_them(&cycle.functions.iter().map(|function| function.name.clone()).collect::<Vec<_>>());
    }

    fn function(&self, id: ProcedureId, code: &Procedure, name: &str, side: Side) -> Function {
        let (procedure, mut scope) = (&self.vars[id], Scope::new(self, side));
        let result = code.result.map_or(cxx::Type::named("void"), |result| scope.ty(result));
        let declare = |parameter: &Parameter| match parameter {
            Parameter::Value(var) => scope.declare(*var, false),
            Parameter::Reference { var, is_const } => {
                let Declaration { ty, name, .. } = scope.declare(*var, *is_const);
                ty.reference().declare(name)
            }
            Parameter::Array(array) => {
                scope.array_type(array.var, &array.indexing, array.is_const).declare(scope.name_array(array))
            }
        };
        let mut parameters: Vec<_> = code.parameters.iter().map(declare).collect();
        let recorder = cxx::Type::of_runtime("Recorder", &[]).declare(scope.own_name(names::Own::Transcript));
        parameters.extend(procedure.prints.then_some(recorder));
        let body = scope.block(&code.body);
        let body = [scope.constants(), body].concat();
        Function { comment: self.file.quote(procedure.span), result, name: name.to_owned(), parameters, body }
    }
}

/// For any type but a pointer or a struct.
pub fn number_type(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::Int { bytes: 1, signed: true } => "signed char",
        Type::Int { bytes: 1, signed: false } => "unsigned char",
        Type::Int { bytes: 2, signed: true } => "short",
        Type::Int { bytes: 2, signed: false } => "unsigned short",
        Type::Int { bytes: 4, signed: true } => "int",
        Type::Int { bytes: 4, signed: false } => "unsigned",
        Type::Int { signed: true, .. } => "long",
        Type::Int { signed: false, .. } => "unsigned long",
        Type::ExactSum { is_complex: false } => "acc2cu::ExactSum",
        Type::ExactSum { is_complex: true } => "acc2cu::ExactComplexSum",
        Type::Real { bytes: 4 } => "float",
        Type::Real { .. } => "double",
        Type::Complex { bytes: 4 } => "acc2cu::Complex<float>",
        Type::Complex { .. } => "acc2cu::Complex<double>",
        Type::Pointer(_) | Type::Struct { .. } => "void",
    }
}

/// Of a real, or of one part of a complex number.
pub fn part_type(ty: Type) -> &'static str {
    number_type(if let Type::Complex { bytes } = ty { Type::Real { bytes } } else { ty })
}
