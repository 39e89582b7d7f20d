//! Builds the kernel of a scan.

use super::kernel::{Launch, Outputs};
use super::partial::Accumulators;
use crate::analysis::idioms::Reduction;
use crate::ir::{ReductionOp, Stmt, VarSet, Vars};
use crate::schedule::model::{Kernel, Pattern, Reason};
use crate::schedule::patterns::scan::Scan;

pub fn build(scan: &Scan, vars: &mut Vars) -> Launch {
    let (span, trips) = (scan.stmt.span, &scan.trips);
    let compares = |running: &&Reduction| {
        matches!(running.op, ReductionOp::Min | ReductionOp::Max) && vars[running.var].ty.is_real()
    };
    let compared: VarSet = scan.running.iter().filter(compares).map(|running| running.var).collect();
    let mut accumulators = Accumulators::new(span, vars.read(trips.trip), vars);
    scan.running.iter().for_each(|running| accumulators.reduce(running, &mut Vec::new()));
    compared.into_iter().for_each(|var| accumulators.keep_nan(var));
    let (partial, _) = accumulators.finish(&mut Outputs::default());

    let (mut body, mut outputs) = (scan.stmt.bodies().concat(), Outputs::default());
    let stores: Vec<Stmt> = scan.results.iter().map(|&var| outputs.store(span, var, vars)).collect();
    body.extend((!stores.is_empty()).then(|| Stmt::when(span, trips.is_last(vars), stores)));
    let pattern = Pattern::Scan { partial, terms: trips.iteration(scan.terms.clone(), vars) };
    let kernel = Kernel {
        loops: vec![trips.mapped(scan.shape.clone())],
        outputs: outputs.by_cell,
        ..Kernel::new(span, pattern, Reason::RunningTotals, vec![trips.wrap(body, vars)], vars)
    };
    let after = scan.is_index_live.then(|| trips.set_final_index(span, vars)).into_iter().collect();
    Launch { before: trips.setup.clone(), guard: trips.any(), kernel, after }
}
