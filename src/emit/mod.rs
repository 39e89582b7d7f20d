//! Writes a unit's kernels and launchers out as CUDA C, and splices the calls to them into the host file.
//!
//! What [`crate::gpu`] has settled becomes a C++ tree, inside the skeletons that the templates hold.

mod cxx;
mod definitions;
mod expr;
mod host;
mod kernel;
mod launch;
mod launcher;
mod link_names;
mod names;
mod places;
mod recurrences;
mod requests;
mod scope;
mod shapes;
mod staging;
mod statements;
mod steps;
mod tables;
mod templates;
mod text;
mod tiles;
mod workspaces;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};

use minijinja::context;

use crate::gpu::Directive;
use crate::ir::print::Printer;
use crate::ir::{Spelling, Unit, Vars};
use crate::options::Language;
use crate::schedule::Plan;
use crate::source::{self, Sources, Span};
use definitions::{Definitions, Symbols};
pub use host::unchanged;
use kernel::KernelNames;
use launcher::Call;
use names::Names;
pub use templates::render;

pub struct Emitted {
    pub cuda: String,
    pub host: Vec<u8>,
    /// For each plan, the names of its kernels.
    pub kernel_names: Vec<Vec<String>>,
}

/// What the parts of one `.cu` file share.
struct File<'a> {
    sources: &'a Sources,
    lines: BTreeMap<Span, &'a [u8]>,
    is_fortran: bool,
    spelling: Spelling,
    names: RefCell<Names>,
    /// Of all the procedures and structs that may come to be defined.
    users_definitions: HashSet<&'a str>,
    definitions: RefCell<Definitions>,
}

impl File<'_> {
    /// A name at file scope.
    fn claim(&self, wanted: &str) -> String {
        self.names.borrow_mut().reserve(wanted)
    }

    /// Whether one of the user's definitions may hide this name of the library's.
    fn defines(&self, name: &str) -> bool {
        self.users_definitions.contains(name)
    }

    fn printer<'v>(&self, vars: &'v Vars) -> Printer<'v> {
        Printer { vars, spelling: self.spelling }
    }

    /// `file:line: text of the line`, safe inside a `//` comment.
    fn quote(&self, span: Span) -> String {
        let line = self.lines.get(&Span::line(span.file, span.line)).copied().unwrap_or_default();
        let name = self.sources.path(span.file).file_name().unwrap_or_default().to_string_lossy();
        let quoted = format!("{name}:{}: {}", span.line, String::from_utf8_lossy(line).trim());
        text::comment_text(quoted.strip_suffix(": ").unwrap_or(&quoted))
    }
}

pub fn emit(unit: &Unit, plans: &[Plan], sources: &Sources, language: Language) -> Emitted {
    let file = File {
        sources,
        lines: unit.host.places.iter().copied().zip(source::lines(&unit.host.bytes)).collect(),
        is_fortran: language != Language::C,
        spelling: unit.spelling,
        names: RefCell::default(),
        users_definitions: plans.iter().flat_map(|plan| defined_names(&plan.vars)).collect(),
        definitions: RefCell::default(),
    };
    let (mut functions, mut calls, mut kernel_names) = (Vec::new(), Vec::new(), Vec::new());
    for (site, plan) in unit.sites.iter().zip(plans) {
        let name = file.claim(&link_names::launcher_name(unit, site, file.is_fortran));
        let (call, kernels) = translate(&file, &Directive::new(site, plan, file.is_fortran), name, &mut functions);
        calls.push(call);
        kernel_names.push(kernels.into_iter().map(|kernel| kernel.function).collect());
    }

    let (holes, definitions) = (cxx::Holes::default(), file.definitions.into_inner());
    let source = text::comment_text(&sources.path(Sources::MAIN).file_name().unwrap_or_default().to_string_lossy());
    let context = context! {
        source_word => source.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "_"),
        source,
        structs => holes.put(definitions.structs()),
        procedures => holes.put(definitions.procedures()),
        directives => holes.put(functions),
        initialisers => &unit.initialisers,
        own_mark => &unit.own_mark,
        needed_marks => &unit.needed_marks,
    };
    let cuda = cxx::print(&holes.fill("unit.cu.j2", context));
    Emitted { cuda, host: host::splice(unit, plans, &calls, sources, language), kernel_names }
}

fn defined_names(vars: &Vars) -> impl Iterator<Item = &str> {
    let structs = vars.types.struct_ids().map(|id| vars.types[id].name.as_str());
    vars.procedures.iter().map(|procedure| procedure.name.as_str()).chain(structs)
}

/// Adds the directive's kernels to `functions` in the order of the source, and then its launcher.
fn translate(
    file: &File,
    directive: &Directive,
    name: String,
    functions: &mut Vec<Vec<cxx::Stmt>>,
) -> (Call, Vec<KernelNames>) {
    let (symbols, kernels) = (Symbols::new(file, directive), &directive.kernels);
    let (mut in_order, mut names) = (Vec::from_iter(0..kernels.len()), vec![KernelNames::default(); kernels.len()]);
    in_order.sort_by_key(|&at| kernels[at].schedule.span);
    for at in in_order {
        let (function, named) = kernel::translate(&symbols, &kernels[at]);
        functions.push(vec![function]);
        names[at] = named;
    }
    let aliased = directive.aliased.as_ref().map(|version| {
        let (call, _) = translate(file, version, file.claim(&format!("{name}_aliased")), functions);
        let purpose = "Runs instead if a scalar has another name, and leaves that scalar in memory.";
        functions.last_mut().into_iter().for_each(|launcher| launcher.insert(0, cxx::Stmt::Prose(purpose.to_owned())));
        call
    });
    let (function, call) = launcher::translate(&symbols, name, &names, aliased.as_ref());
    functions.push(vec![function]);
    (call, names)
}
