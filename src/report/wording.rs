//! The phrases that warnings, the listing and `explain` share.

use crate::analysis::dependence::Kind;
use crate::analysis::verdict::{ArrayObstacle, Obstacle};
use crate::diagnostic::Diagnostic;
use crate::ir::print::Printer;
use crate::ir::{Place, ReductionOp, Spelling};
use crate::source::Span;

/// Why a kernel has its pattern, or when it runs instead of the usual one, as a clause of a sentence.
pub fn kernel_reason(kernel: &crate::schedule::Kernel, _: Printer) -> String {
    kernel.reason.clone()
}

/// As a `reduction` clause writes it.
pub fn reduction_operator(op: ReductionOp, spelling: Spelling) -> &'static str {
    let (c, fortran) = match op {
        ReductionOp::Sum => ("+", "+"),
        ReductionOp::Product => ("*", "*"),
        ReductionOp::Min | ReductionOp::MinNumber => ("min", "min"),
        ReductionOp::Max | ReductionOp::MaxNumber => ("max", "max"),
        ReductionOp::BitAnd => ("&", "iand"),
        ReductionOp::BitOr => ("|", "ior"),
        ReductionOp::BitXor => ("^", "ieor"),
        ReductionOp::And => ("&&", ".and."),
        ReductionOp::Or => ("||", ".or."),
        ReductionOp::Differ => ("^", ".neqv."),
        ReductionOp::Agree => ("==", ".eqv."),
    };
    if spelling.c_sections.is_some() { c } else { fortran }
}

pub fn reduction_name(op: ReductionOp) -> &'static str {
    match op {
        ReductionOp::Sum => "Sum",
        ReductionOp::Product => "Product",
        ReductionOp::Min | ReductionOp::MinNumber => "Min",
        ReductionOp::Max | ReductionOp::MaxNumber => "Max",
        ReductionOp::BitAnd => "Bitwise and",
        ReductionOp::BitOr => "Bitwise or",
        ReductionOp::BitXor => "Bitwise xor",
        ReductionOp::And => "Logical and",
        ReductionOp::Or => "Logical or",
        ReductionOp::Differ => "Logical neqv",
        ReductionOp::Agree => "Logical eqv",
    }
}

/// Why a loop is not parallel, as a clause of a sentence.
pub fn obstacle(obstacle: &Obstacle, printer: Printer) -> String {
    match obstacle {
        Obstacle::Requested => "its directive asks for that".to_owned(),
        Obstacle::Uncounted => "its number of iterations is not known when it starts".to_owned(),
        Obstacle::Prints(_) => "it prints".to_owned(),
        Obstacle::Rounding(var, _) => format!("no parallel order gives `{}` reproducible bits", printer.name(*var)),
        Obstacle::Jump(_) => "it may end early".to_owned(),
        Obstacle::Scalar { var, .. } => {
            format!("an iteration may read the `{}` that an earlier one assigned", printer.name(*var))
        }
        Obstacle::Array(ArrayObstacle { kind, source, sink, distance, is_certain, .. }) => {
            let [source, sink] = [&source.0, &sink.0].map(|place| element(place, printer));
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

fn element(place: &Place, printer: Printer) -> String {
    printer.element(place.var, &place.subscripts)
}

/// The places that show an obstacle: each a span, a word in it, and what happens there.
pub fn evidence(obstacle: &Obstacle, printer: Printer) -> Vec<(Span, Option<String>, String)> {
    match obstacle {
        Obstacle::Requested | Obstacle::Uncounted => Vec::new(),
        Obstacle::Prints(span) => vec![(*span, None, "prints".to_owned())],
        Obstacle::Rounding(var, span) => {
            vec![(*span, Some(printer.vars[*var].name.clone()), "updated here".to_owned())]
        }
        Obstacle::Jump(span) => vec![(*span, None, "leaves the loop".to_owned())],
        Obstacle::Scalar { var, read, write } => {
            let name = Some(printer.vars[*var].name.clone());
            vec![(*write, name.clone(), "assigned here".to_owned()), (*read, name, "read here".to_owned())]
        }
        Obstacle::Array(ArrayObstacle { kind, source, sink, .. }) => {
            let mark = |(place, span): &(Place, Span), is_write: bool| {
                let verb = if is_write { "writes" } else { "reads" };
                (*span, Some(printer.vars[place.var].name.clone()), format!("{verb} {}", element(place, printer)))
            };
            vec![mark(source, *kind != Kind::Anti), mark(sink, *kind != Kind::Flow)]
        }
    }
}

pub fn with_evidence(diagnostic: Box<Diagnostic>, obstacle: &Obstacle, printer: Printer) -> Box<Diagnostic> {
    evidence(obstacle, printer).into_iter().fold(diagnostic, |diagnostic, (span, word, label)| {
        word.into_iter().fold(diagnostic.also(span, label), Diagnostic::at)
    })
}

/// What the user can change.
pub fn advice(obstacle: &Obstacle, printer: Printer) -> String {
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
                printer.name(found.source.0.var)
            ),
            Kind::Output => format!(
                "give each iteration its own element of `{0}`, or add `private({0})` if it is scratch space",
                printer.name(found.source.0.var)
            ),
        },
    }
}
