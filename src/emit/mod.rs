//! Writes a plan out as CUDA C, and splices the calls to it into the host file.

mod calls;
mod definitions;
mod expr;
mod kernel;
mod launcher;
mod launches;
mod layout;
mod miscompiles;
mod names;
mod premises;
mod requests;
mod splice;
mod statements;
mod templates;
mod tiled;
mod verifier;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use crate::ir::{Site, Spelling, Unit};
use crate::options::Language;
use crate::schedule::Plan;
use crate::source::{self, Sources, Span};
pub use splice::unchanged;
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
    taken_names: RefCell<BTreeSet<String>>,
    definitions: RefCell<definitions::Definitions>,
}

impl File<'_> {
    /// A name at file scope.
    fn claim(&self, wanted: &str) -> String {
        let name = names::unique(&names::sanitised(wanted), |name| self.taken_names.borrow().contains(name));
        self.taken_names.borrow_mut().insert(name.clone());
        name
    }

    /// `file:line: text of the line`, safe inside a `//` comment.
    fn quote(&self, span: Span) -> String {
        let text = self.lines.get(&Span::line(span.file, span.line)).copied().unwrap_or_default();
        let name = self.sources.path(span.file).file_name().unwrap_or_default().to_string_lossy();
        layout::comment_text(&format!("{name}:{}: {}", span.line, String::from_utf8_lossy(text).trim()))
    }
}

pub fn emit(unit: &Unit, plans: &[Plan], sources: &Sources, language: Language) -> Emitted {
    let path = sources.path(Sources::MAIN);
    let file = File {
        sources,
        lines: unit.host.places.iter().copied().zip(source::lines(&unit.host.bytes)).collect(),
        is_fortran: language != Language::C,
        spelling: unit.spelling,
        taken_names: RefCell::default(),
        definitions: RefCell::default(),
    };
    let tag = link_tag(unit, sources);
    let (mut parts, mut calls, mut kernel_names) = (Vec::new(), Vec::new(), Vec::new());
    for (site, plan) in unit.sites.iter().zip(plans) {
        // Fortran allows 63 characters, and wants the lower case.
        let procedure: String = site.procedure.to_ascii_lowercase().chars().take(30).collect();
        let name = file.claim(&format!("acc2cu_{procedure}_{}_{tag}", site.span.line));
        let kernels = kernels_of(&file, site, plan, &mut parts);
        let aliased = plan.aliased.as_ref().map(|version| {
            let kernels = kernels_of(&file, &version.site, &version.plan, &mut parts);
            let name = file.claim(&format!("{name}_aliased"));
            let (text, call) = launcher::write(&file, name, &version.site, &version.plan, &kernels, None);
            parts.push(format!(
                "// Runs instead if a scalar has another name, and leaves that scalar in memory.\n{text}"
            ));
            call
        });
        let (text, call) = launcher::write(&file, name, site, plan, &kernels, aliased.as_ref());
        parts.push(text);
        calls.push(call);
        kernel_names.push(kernels.into_iter().map(|kernel| kernel.main.name).collect());
    }
    let source = layout::comment_text(&path.file_name().unwrap_or_default().to_string_lossy());
    let cuda = layout::wrap_long_lines(&render(
        "unit.cu.j2",
        minijinja::context! {
            source_word => source.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "_"),
            source,
            parts,
            definitions => file.definitions.borrow().texts(),
            initialisers => &unit.initialisers,
            own_mark => &unit.own_mark,
            needed_marks => &unit.needed_marks,
        },
    ));
    Emitted { cuda: cuda + "\n", host: splice::splice(unit, plans, &calls, sources, language), kernel_names }
}

/// In the plan's order. Their texts go to `parts` in the order of the source.
fn kernels_of(file: &File, site: &Site, plan: &Plan, parts: &mut Vec<String>) -> Vec<kernel::Written> {
    let mut in_order: Vec<usize> = (0..plan.kernels.len()).collect();
    in_order.sort_by_key(|&at| plan.kernels[at].span);
    let symbols = definitions::Symbols::new(file, &plan.vars);
    let mut kernels: Vec<_> =
        in_order.into_iter().map(|at| (at, kernel::write(&symbols, site, plan, &plan.kernels[at]))).collect();
    parts.extend(kernels.iter().map(|(_, kernel)| kernel.text.clone()));
    kernels.sort_by_key(|(at, _)| *at);
    kernels.into_iter().map(|(_, kernel)| kernel).collect()
}

/// Keeps launchers apart at link time: two files may each have a static `init` with a region on one
/// line, and one file may be compiled twice with different types.
fn link_tag(unit: &Unit, sources: &Sources) -> String {
    let mut digest = Sha256::new();
    digest.update(sources.path(Sources::MAIN).as_os_str().as_encoded_bytes());
    for site in &unit.sites {
        site.vars
            .ids()
            .filter(|&var| site.vars[var].host().is_some())
            .for_each(|var| digest.update(expr::type_name(site.vars[var].ty)));
    }
    digest.finalize()[..3].iter().map(|byte| format!("{byte:02x}")).collect()
}
