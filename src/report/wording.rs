//! The phrases that warnings, the listing and `explain` share.

use crate::ir::print::Printer;
use crate::ir::{Expr, OverlapTest, ReductionOp, Spelling, VarId};
use crate::schedule::{
    Disjoint, Kernel, LaunchTests, LengthBound, Locality, LoopReport, Reason, RemarkKind, SizeCondition,
};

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
        Reason::Wavefronts => "iterations need only earlier neighbours, so those on a diagonal run at once".to_owned(),
        Reason::Compaction => {
            "iterations depend on each other only through counters that say where they store".to_owned()
        }
        Reason::ListsMeet => "a counter does not move past what an iteration has stored".to_owned(),
        Reason::RunningTotals => "iterations depend on each other only through running totals".to_owned(),
        Reason::FailedTests(tests) | Reason::Unasserted(tests) => failure(tests, printer),
        Reason::OrderOfExtremes => "a NaN or a zero's sign makes its minimum or maximum depend on the order".to_owned(),
        Reason::Sizes(conditions) => sizes(conditions, printer),
    }
}

/// For which lengths a launcher picks a version, as a clause of a sentence.
pub fn sizes(conditions: &[SizeCondition], printer: Printer) -> String {
    let names = |indices: &[VarId]| {
        indices.iter().map(|&index| printer.vars[index].name.as_str()).collect::<Vec<_>>().join(" by ")
    };
    let bound = |LengthBound { indices, per, is_below, trips }: &LengthBound| {
        let for_each = if per.is_empty() { String::new() } else { format!(" for each of {}", names(per)) };
        format!("{} has {} {trips} iterations{for_each}", names(indices), if *is_below { "under" } else { "at least" })
    };
    let each = conditions.iter().map(|condition| match condition {
        SizeCondition::Lengths(bounds) => bounds.iter().map(bound).collect::<Vec<_>>().join(" and "),
        SizeCondition::FewLongRows => "rows are few and long".to_owned(),
    });
    each.collect::<Vec<_>>().join(", or ")
}

fn failure(LaunchTests { disjoint, assumptions }: &LaunchTests, printer: Printer) -> String {
    let overlaps = disjoint.iter().map(|arrays| match *arrays {
        Disjoint::Pair(a, b) => Some(format!("{} overlaps {}", printer.name(a), printer.name(b))),
        Disjoint::Rows(array) => Some(format!("rows of {} overlap", printer.name(array))),
        Disjoint::Lists(_) => None,
    });
    let fails = |test: &Expr| match is_inspection(test, printer) {
        true => "its iterations may share data in this run".to_owned(),
        false => format!("{} is false", printer.expr(test)),
    };
    let each = overlaps.chain(assumptions.iter().map(fails).map(Some));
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
        Disjoint::Lists(OverlapTest { written, others }) => {
            let list = |arrays: &[VarId]| arrays.iter().map(name).collect::<Vec<_>>().join(", ");
            match (written.len(), others.len()) {
                (1, _) => format!("{} does not overlap {}", list(written), list(others)),
                (_, 0) => format!("{} do not overlap each other", list(written)),
                _ => format!("{} overlap neither each other nor {}", list(written), list(others)),
            }
        }
    });
    let holds = |test: &Expr| match is_inspection(test, printer) {
        true => "a kernel finds no data that iterations share".to_owned(),
        false => printer.expr(test),
    };
    disjoint.chain(report.verdict.assumptions.iter().map(holds)).collect()
}

/// Whether a test is the answer of a kernel that has looked at the loop's data.
fn is_inspection(test: &Expr, printer: Printer) -> bool {
    test.var().is_some_and(|var| printer.vars.unreported.contains(&var))
}

/// `None` for one that takes more than a line.
pub fn remark(remark: &RemarkKind, printer: Printer) -> Option<String> {
    Some(match remark {
        RemarkKind::Weighed(_) => return None,
        RemarkKind::Interchanged(order) => {
            let lines: Vec<String> = order.iter().map(|span| span.line.to_string()).collect();
            format!("Loop interchange produces reordered loop nest: {}", lines.join(","))
        }
        RemarkKind::Distributed { pieces } => format!("Loop distributed into {pieces} loops"),
        RemarkKind::Fused { into } => format!("Loop fused with the loop at line {}", into.line),
        RemarkKind::Skewed(inner) => {
            format!("Loop skewed with the loop at line {}: the host starts a kernel for each diagonal", inner.line)
        }
        RemarkKind::Wavefront(inner) => {
            let loops: Vec<String> = inner.iter().map(|span| format!("the loop at line {}", span.line)).collect();
            format!("Loop runs as a wavefront with {}", loops.join(" and "))
        }
        RemarkKind::Compacted { array, counter } => {
            format!(
                "Stores to '{}' are compacted in order, by a scan of '{}'",
                printer.name(*array),
                printer.name(*counter)
            )
        }
        RemarkKind::Cached(array) => format!("Cached references to '{}' in shared memory", printer.name(*array)),
        RemarkKind::RowByRow(conditions) => {
            format!("Loop runs on the host instead, around kernels, if {}", sizes(conditions, printer))
        }
        RemarkKind::InPhases(conditions) => {
            format!("Loop runs as a kernel for each inner loop instead, if {}", sizes(conditions, printer))
        }
        RemarkKind::SizesSetAside => {
            "Gang and vector sizes are set aside, since they could leave much of the card idle".to_owned()
        }
        RemarkKind::NonUnitStride(array) => format!("Non-stride-1 accesses for array '{}'", printer.name(*array)),
        RemarkKind::DataOverBudget(array) => {
            format!(
                "Analysis of '{}' stopped at its budget, so more of it may be copied than is needed",
                printer.name(*array)
            )
        }
        RemarkKind::AllocatedByThreads(array) => {
            format!("Each thread allocates '{}', since its size is not known at the launch", printer.name(*array))
        }
    })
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
