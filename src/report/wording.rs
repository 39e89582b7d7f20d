//! The phrases that warnings, the listing and `explain` share.

use crate::analysis::dependence::Kind;
use crate::analysis::verdict::{ArrayObstacle, Obstacle};
use crate::diagnostic::Diagnostic;
use crate::ir::print::Printer;
use crate::ir::{Place, ReductionOp, Spelling, VarId};
use crate::schedule::{Disjoint, Kernel, LaunchTests, Locality, LoopReport, Reason, RemarkKind, SizeCondition};
use crate::source::Span;

const MOST_TESTS_TO_NAME: usize = 3;

/// Why a kernel has its pattern, or when it runs instead of the usual one, as a clause of a sentence.
pub fn kernel_reason(kernel: &Kernel, printer: Printer) -> String {
    match &kernel.reason {
        Reason::Written => "the user wrote it".to_owned(),
        Reason::NoParallelLoop => "no loop here is parallel".to_owned(),
        Reason::BetweenLoops => "statements between loops".to_owned(),
        Reason::Independent { is_asserted, accumulates, locality } => {
            let claim = match is_asserted {
                true => "the directive asserts that iterations are independent",
                false => "no iteration depends on another",
            };
            let locality = locality.map(|locality| match locality {
                Locality::UnitStride(index) => format!("; {} walks along memory", printer.vars[index].name),
                Locality::SharedReads => "; a block shares what its inner loops read".to_owned(),
                Locality::Transposed => "; reads across memory are turned in shared memory".to_owned(),
            });
            format!(
                "{claim}{}{}",
                if *accumulates { ", except to accumulate" } else { "" },
                locality.unwrap_or_default()
            )
        }
        Reason::RunningTotals => "iterations depend on each other only through running totals".to_owned(),
        Reason::FailedTests(tests) => failure(tests, printer),
        Reason::OrderOfExtremes => "a NaN or a zero's sign makes its minimum or maximum depend on the order".to_owned(),
        Reason::Sizes(conditions) => {
            let each = conditions.iter().map(|condition| match condition {
                SizeCondition::TooShortForTeams => "a loop is too short for teams",
                SizeCondition::TooShortForTiles => "a loop is too short for tiles",
                SizeCondition::FewLongRows => "rows are few and long",
            });
            each.collect::<Vec<_>>().join(" or ")
        }
    }
}

fn failure(LaunchTests { disjoint, assumptions }: &LaunchTests, printer: Printer) -> String {
    let overlaps = disjoint.iter().map(|arrays| match *arrays {
        Disjoint::Pair(a, b) => Some(format!("{} overlaps {}", printer.name(a), printer.name(b))),
        Disjoint::Rows(array) => Some(format!("rows of {} overlap", printer.name(array))),
    });
    let each = overlaps.chain(assumptions.iter().map(|test| Some(format!("{} is false", printer.expr(test)))));
    match each.collect::<Option<Vec<_>>>() {
        Some(each) if each.len() <= MOST_TESTS_TO_NAME => each.join(" or "),
        _ => "arrays that it uses overlap, or are laid out unexpectedly".to_owned(),
    }
}

/// What a launch tests for the loop, each as a clause of a sentence. Names stand between `quote`s.
pub fn launch_tests(report: &LoopReport, quote: char, printer: Printer) -> Vec<String> {
    let name = |array: &VarId| format!("{quote}{}{quote}", printer.name(*array));
    let disjoint = report.disjoint.iter().map(|arrays| match arrays {
        Disjoint::Pair(a, b) => format!("{} and {} do not overlap", name(a), name(b)),
        Disjoint::Rows(array) => format!("the rows of {} do not overlap", name(array)),
    });
    disjoint.chain(report.verdict.assumptions.iter().map(|test| printer.expr(test))).collect()
}

pub fn remark(remark: &RemarkKind, printer: Printer) -> String {
    match remark {
        RemarkKind::Interchanged(order) => {
            let lines: Vec<String> = order.iter().map(|span| span.line.to_string()).collect();
            format!("Loop interchange produces reordered loop nest: {}", lines.join(","))
        }
        RemarkKind::Distributed { pieces } => format!("Loop distributed into {pieces} loops"),
        RemarkKind::Fused { into } => format!("Loop fused with the loop at line {}", into.line),
        RemarkKind::RowByRow => "Loop runs on the host instead, around kernels, if rows are few and long".to_owned(),
        RemarkKind::NonUnitStride(array) => format!("Non-stride-1 accesses for array '{}'", printer.name(*array)),
        RemarkKind::AllocatedByThreads(array) => {
            format!("Each thread allocates '{}', since its size is not known at the launch", printer.name(*array))
        }
    }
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
