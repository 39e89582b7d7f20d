//! Translates C and Fortran with accelerator directives to CUDA C. [`translate`] is the whole pipeline.
//!
//! Nothing here touches a file or starts a process. The caller does that, as [`Files`].

pub mod analysis;
pub mod diagnostic;
pub mod emit;
mod front;
pub mod gpu;
pub mod ir;
pub mod options;
pub mod passes;
pub mod report;
pub mod schedule;
pub mod source;
pub mod tuning;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use diagnostic::{Diagnostic, Severity, failure, has_error};
pub use front::{Files, Linking, MARK_PREFIX, SECTIONS_SYMBOL, Summary};
use options::{Language, Options};
use report::listing::{Resources, Topics};
use source::Sources;

pub struct Outcome {
    /// `None` if the file has no directives, or has errors.
    pub translation: Option<Translation>,
    pub summaries: Vec<Summary>,
    /// The Fortran modules that it uses, and those that its submodules extend.
    pub used_modules: BTreeSet<String>,
    pub diagnostics: Vec<Diagnostic>,
    pub sources: Sources,
    /// The files that it must be translated again for. Some, such as `<built-in>`, are only names.
    pub dependencies: BTreeSet<PathBuf>,
    pub linking: BTreeSet<Linking>,
}

impl Outcome {
    pub fn untouched(path: &Path) -> Outcome {
        let (summaries, used_modules, diagnostics, dependencies, linking) = Default::default();
        Outcome {
            translation: None,
            summaries,
            used_modules,
            diagnostics,
            sources: Sources::new(path),
            dependencies,
            linking,
        }
    }
}

pub struct Translation {
    pub unit: ir::Unit,
    /// One for each of the unit's sites.
    pub plans: Vec<schedule::Plan>,
    pub emitted: emit::Emitted,
}

impl Translation {
    /// What `-Minfo` prints. `assembled` is what the assembler has said of each kernel.
    pub fn listing(&self, topics: Topics, assembled: &BTreeMap<String, Vec<Resources>>) -> String {
        report::listing::listing(&self.unit, &self.plans, &self.emitted.kernel_names, topics, assembled)
    }

    /// False if only the host file has changed.
    pub fn needs_cuda_file(&self) -> bool {
        !self.unit.sites.is_empty() || self.unit.own_mark.is_some()
    }
}

pub fn translate(path: &Path, text: &[u8], language: Language, options: &Options, files: &dyn Files) -> Outcome {
    let text = source::without_byte_order_mark(text);
    let (sources, dependencies) = (RefCell::new(Sources::new(path)), RefCell::default());
    let environment = front::Environment { files, options, sources, dependencies, linking: RefCell::default() };
    let mut diagnostics = Vec::new();

    let front::Parsed { unit, summaries, used_modules } =
        front::parse(path, text, language, &environment, &mut diagnostics);
    let sources = environment.sources.into_inner();
    let translation = unit.filter(|_| !has_error(&diagnostics)).and_then(|mut unit| {
        let expansions = passes::expand_calls(&mut unit, options).map_err(|fault| diagnostics.push(*fault)).ok()?;
        let mut plans = tuned_plans(path, &unit, options, files, &mut diagnostics);
        plans.iter_mut().zip(&expansions).for_each(|(plan, expansions)| schedule::finish(plan, expansions));
        let emitted = (!has_error(&diagnostics)).then(|| emit::emit(&unit, &plans, &sources, language))?;
        Some(Translation { unit, plans, emitted })
    });
    let read = environment.dependencies.take().into_iter().map(|file| sources.path(file).to_owned());
    let dependencies = read.chain(translation.is_some().then(|| tuning::path_for(path))).collect();
    Outcome {
        translation,
        summaries,
        used_modules,
        diagnostics,
        sources,
        dependencies,
        linking: environment.linking.take(),
    }
}

fn tuned_plans(
    path: &Path,
    unit: &ir::Unit,
    options: &Options,
    files: &dyn Files,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<schedule::Plan> {
    let file = tuning::path_for(path);
    let ignored = |what: String| Diagnostic {
        severity: Severity::Warning,
        ..*failure(what).help("delete the file, and run `acc2cu tune` again")
    };
    let text = files.read(&file).filter(|_| !options.is_tuning && !options.is_plain);
    let entries = text.map_or(Ok(Vec::new()), |text| tuning::read(&text));
    let entries = entries.unwrap_or_else(|fault| {
        diagnostics.push(ignored(format!("{} is ignored: {fault}", file.display())));
        Vec::new()
    });
    let tuned = schedule::Tuned { entries: &entries, trial: options.trial };
    let plans = schedule::plan(unit, options, tuned);
    diagnostics.extend(report::problems::diagnostics(unit, &plans));
    diagnostics.extend(tuned.stale(unit, &plans).iter().map(|entry| {
        ignored(format!(
            "a loop of `{}` has changed since it was tuned, so its entry in {} is ignored",
            entry.procedure,
            file.display()
        ))
    }));
    plans
}

/// C++ is left to its own compiler, which would ignore directives in silence.
pub fn check_cxx(path: &Path, preprocessed: &[u8]) -> Outcome {
    let mut outcome = Outcome::untouched(path);
    outcome.diagnostics.extend(front::cxx_refusal(preprocessed, &mut outcome.sources));
    outcome
}
