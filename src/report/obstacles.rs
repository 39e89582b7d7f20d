//! Why a loop is not parallel, in words.

use crate::analysis::dependence::Kind;
use crate::analysis::verdict::{ArrayObstacle, Obstacle, Occurrence, Verdict};
use crate::diagnostic::Diagnostic;
use crate::ir::print::Printer;
use crate::ir::{Expr, Place, VarId};
use crate::source::Span;

/// An obstacle, with what the user can do about it.
pub struct Explanation {
    /// As a clause of a sentence.
    pub reason: String,
    pub evidence: Vec<Evidence>,
    pub advice: String,
}

/// A place that shows an obstacle.
#[derive(PartialEq)]
pub struct Evidence {
    pub span: Span,
    /// The name to underline.
    pub word: Option<String>,
    /// What happens there.
    pub label: String,
}

impl Explanation {
    /// `obstacle` is one of the verdict's.
    pub fn of(obstacle: &Obstacle, verdict: &Verdict, printer: Printer) -> Explanation {
        match over_budget(obstacle, verdict) {
            Some(array) => Explanation {
                reason: format!(
                    "the analysis of `{}` stopped at its budget, so iterations are taken to share its elements",
                    printer.name(array)
                ),
                evidence: Vec::new(),
                advice: "split the loop, or add `independent` if no two iterations touch the same element".to_owned(),
            },
            None => Explanation {
                reason: reason(obstacle, printer),
                evidence: evidence(obstacle, printer),
                advice: advice(obstacle, printer),
            },
        }
    }

    /// Adds the evidence and the advice.
    pub fn support(&self, diagnostic: Box<Diagnostic>) -> Box<Diagnostic> {
        let marked = self.evidence.iter().fold(diagnostic, |diagnostic, Evidence { span, word, label }| {
            word.iter().fold(diagnostic.also(*span, label), Diagnostic::at)
        });
        marked.help(&self.advice)
    }
}

/// The obstacle's array, if the analysis has only assumed the worst of it.
pub fn over_budget(obstacle: &Obstacle, verdict: &Verdict) -> Option<VarId> {
    let Obstacle::Array(found) = obstacle else { return None };
    Some(found.source.place.var).filter(|array| verdict.over_budget.contains(array))
}

fn reason(obstacle: &Obstacle, printer: Printer) -> String {
    match obstacle {
        Obstacle::Requested => "its directive asks for that".to_owned(),
        Obstacle::Uncounted => "its number of iterations is not known when it starts".to_owned(),
        Obstacle::Prints(_) => "it prints".to_owned(),
        Obstacle::Rounding(var, _) => format!("no parallel order gives `{}` reproducible bits", printer.name(*var)),
        Obstacle::Jump(_) => "it may end early".to_owned(),
        Obstacle::Scalar { var, .. } => {
            format!("an iteration may read the `{}` that an earlier one assigned", printer.name(*var))
        }
        Obstacle::Array(ArrayObstacle { kind: Kind::Output, source, sink, is_certain, .. }) if source == sink => {
            let verb = if *is_certain { "write" } else { "may write" };
            format!("several iterations {verb} the same element as `{}`", element(&source.place, printer))
        }
        Obstacle::Array(ArrayObstacle { kind, source, sink, distance, is_certain, .. }) => {
            let [source, sink] = [&source.place, &sink.place].map(|place| element(place, printer));
            let when = match distance {
                Some(1) => "in the iteration before".to_owned(),
                Some(distance) => format!("{distance} iterations earlier"),
                None => "in an earlier iteration".to_owned(),
            };
            let (does, did) = match (kind, is_certain) {
                (Kind::Flow, true) => ("reads", "wrote"),
                (Kind::Flow, false) => ("may read", "wrote"),
                (Kind::Anti, true) => ("overwrites", "read"),
                (Kind::Anti, false) => ("may overwrite", "read"),
                (Kind::Output, true) => ("overwrites", "wrote"),
                (Kind::Output, false) => ("may overwrite", "wrote"),
            };
            format!("`{sink}` {does} what `{source}` {did} {when}")
        }
    }
}

/// A subscript that runs over a whole-array statement or over what a call gets, or that reads a temporary, is not in
/// the source.
fn element(place: &Place, printer: Printer) -> String {
    let is_ours = |var: VarId| printer.vars.unreported.contains(&var) || printer.vars.temporaries.contains(&var);
    let is_made_up = |part: &Expr| part.is_axis() || part.var().is_some_and(is_ours);
    let shown = |subscript: &Expr| {
        if subscript.ty.is_int() && subscript.any(&is_made_up) { Expr::axis(0) } else { subscript.clone() }
    };
    printer.element(place.var, &place.subscripts.iter().map(shown).collect::<Vec<_>>())
}

fn evidence(obstacle: &Obstacle, printer: Printer) -> Vec<Evidence> {
    let at = |span: &Span, var: Option<VarId>, label: &str| Evidence {
        span: *span,
        word: var.map(|var| printer.vars[var].name.clone()),
        label: label.to_owned(),
    };
    let mut found = match obstacle {
        Obstacle::Requested | Obstacle::Uncounted => Vec::new(),
        Obstacle::Prints(span) => vec![at(span, None, "prints")],
        Obstacle::Rounding(var, span) => vec![at(span, Some(*var), "updated here")],
        Obstacle::Jump(span) => vec![at(span, None, "leaves the loop")],
        Obstacle::Scalar { var, read, write } => {
            vec![at(write, Some(*var), "assigned here"), at(read, Some(*var), "read here")]
        }
        Obstacle::Array(ArrayObstacle { kind, source, sink, .. }) => {
            let access = |Occurrence { place, span }: &Occurrence, is_write: bool| {
                let is_passed = place.subscripts.iter().any(|subscript| subscript.any(&Expr::is_axis));
                let verb = match (is_passed, is_write) {
                    (false, true) => "writes",
                    (false, false) => "reads",
                    (true, true) => "the call may write",
                    (true, false) => "the call may read",
                };
                at(span, Some(place.var), &format!("{verb} {}", element(place, printer)))
            };
            vec![access(source, *kind != Kind::Anti), access(sink, *kind != Kind::Flow)]
        }
    };
    found.dedup();
    found
}

fn advice(obstacle: &Obstacle, printer: Printer) -> String {
    match obstacle {
        Obstacle::Requested => "remove `seq` to let acc2cu decide".to_owned(),
        Obstacle::Uncounted => {
            "write it as a counted loop whose body changes neither the index nor the bound".to_owned()
        }
        Obstacle::Prints(_) => {
            "if the order of the lines does not matter, add `independent` to the loop's directive".to_owned()
        }
        Obstacle::Rounding(..) => "make it a plain sum, or build without --reproducible".to_owned(),
        Obstacle::Jump(_) => "let every iteration run, and record what was found with a reduction".to_owned(),
        Obstacle::Scalar { var, .. } => {
            let name = printer.name(*var);
            format!(
                "assign `{name}` in every iteration before it is read, or add `private({name})` if its old \
                 value is never used"
            )
        }
        Obstacle::Array(found) if !found.is_certain => {
            "if no two iterations touch the same element, add `independent` to the loop's directive".to_owned()
        }
        Obstacle::Array(found) => match found.kind {
            Kind::Flow => {
                "this is a recurrence; make an independent loop around or inside it the parallel one".to_owned()
            }
            Kind::Anti => format!(
                "write the results to a second array, and copy it to `{}` in a loop of its own",
                printer.name(found.source.place.var)
            ),
            Kind::Output => format!(
                "give each iteration its own element of `{0}`, or add `private({0})` if it is scratch space",
                printer.name(found.source.place.var)
            ),
        },
    }
}
