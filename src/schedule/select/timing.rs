//! About how long a whole step takes: its kernels, and the launcher's loops around them.
//!
//! Each kernel has a model of its own nest. Its loops get the lengths that they have in the nest that the step stands for.

use crate::ir::{Stmt, Vars, visit};
use crate::schedule::band::Band;
use crate::schedule::cost::{Card, Case, LoopName, Model, Time, Work};
use crate::schedule::model::Version;
use crate::schedule::patterns::work::Costing;
use crate::schedule::tree::Step;

/// The whole card makes an atomic update in this part of a cycle, where those of a warp often collide.
const CYCLES_OF_AN_UPDATE: f64 = 0.03;

/// The trips of a loop, where they are known.
pub type Lengths<'l> = &'l dyn Fn(LoopName) -> Option<f64>;

type Kernel<'s> = Box<dyn Fn(&Case) -> Work + 's>;

pub enum Timing<'s> {
    Sequence(Vec<Timing<'s>>),
    /// The launcher picks the fastest.
    Versions(Vec<Timing<'s>>),
    Loop(LoopName, Box<Timing<'s>>),
    /// With the outermost loops of its statements.
    OneThread(Vec<LoopName>),
    /// The fastest of some kernels for one nest.
    Kernels(Model, Vec<Kernel<'s>>),
}

impl<'s> Timing<'s> {
    /// For the runs in which its tests hold.
    pub fn of(step: &'s Step, card: &'static Card, vars: &Vars) -> Timing<'s> {
        let all = |steps: Vec<&'s Step>| steps.into_iter().map(|step| Timing::of(step, card, vars)).collect::<Vec<_>>();
        let model = |band: &Band| Model::of(band.root().stmt, &band.nest.accesses, card, vars);
        match step {
            Step::Tested { passed, .. } => Timing::Sequence(all(passed.iter().collect())),
            Step::Host(_) | Step::Transformed { .. } => Timing::Sequence(all(step.children())),
            Step::BySizes(_) => Timing::Versions(all(step.children())),
            Step::Control(control) => {
                let body = Timing::Sequence(all(step.children()));
                LoopName::of(control.stmt).into_iter().fold(body, |body, name| Timing::Loop(name, body.into()))
            }
            Step::InOrder(it) if it.version == Version::Fallback => Timing::Sequence(Vec::new()),
            Step::InOrder(it) => Timing::OneThread(it.stmts.iter().flat_map(|stmt| outermost_loops(stmt)).collect()),
            Step::Scan(it) => Timing::Kernels(model(&it.band), vec![Box::new(|case| it.pattern.work(&it.band, case))]),
            Step::Wavefront(it) => {
                Timing::Kernels(model(&it.band), vec![Box::new(|case| it.pattern.work(&it.band, case))])
            }
            Step::Parallel(it) => {
                let kernel = |candidate| -> Kernel<'s> {
                    let costing = Costing::new(&it.band, candidate, vars);
                    Box::new(move |case| {
                        let work = costing.work(case);
                        Work { tail_cycles: work.tail_cycles + CYCLES_OF_AN_UPDATE * updates(&it.band, case), ..work }
                    })
                };
                let kernels = Timing::Kernels(model(&it.band), it.candidates().map(kernel).collect());
                Timing::Versions([kernels].into_iter().chain(all(step.children())).collect())
            }
        }
    }

    /// `whole` is a case of the nest that the step stands for.
    pub fn time(&self, whole: &Case, lengths: Lengths) -> Time {
        match self {
            Timing::Sequence(parts) => parts.iter().fold(Time::NONE, |sum, part| sum + part.time(whole, lengths)),
            Timing::Versions(all) => Time::least(all.iter().map(|version| version.time(whole, lengths))),
            Timing::Loop(name, body) => body.time(whole, lengths) * lengths(*name).unwrap_or(1.0),
            Timing::OneThread(loops) => whole.in_one_thread(loops).time(whole.card),
            Timing::Kernels(model, kernels) => {
                let case = model.case_with(lengths);
                Time::least(kernels.iter().map(|work| work(&case).time(case.card)))
            }
        }
    }
}

fn outermost_loops(stmt: &Stmt) -> Vec<LoopName> {
    let inside = || stmt.bodies().into_iter().filter(|body| visit::has_loop(body)).flatten().flat_map(outermost_loops);
    LoopName::of(stmt).map_or_else(|| inside().collect(), |name| vec![name])
}

/// The atomic ones, at most.
fn updates(band: &Band, case: &Case) -> f64 {
    let (root, accesses) = (band.root().counted.label, &band.nest.accesses.all);
    let scatters = || band.loops.iter().flat_map(|member| &member.verdict.scatters);
    let stores = accesses.iter().filter(|access| access.is_write && scatters().any(|it| it.var == access.place.var));
    stores.count() as f64 * case.trips(root) * case.steps(root)
}
