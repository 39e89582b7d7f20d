//! The passes that every region goes through before its loops are planned, in their order.

use super::{Plan, reproducible};
use crate::analysis::aliases;
use crate::ir::{Region, Stmt, Type, Unit, VarSet};
use crate::options::Options;
use crate::passes::{induction, scratch, share, speculation, wraps};

/// The statements to plan. `live` is what matters after them. Gives the plan what its launcher must test.
pub fn prepared(unit: &Unit, region: &Region, live: &VarSet, options: &Options, plan: &mut Plan) -> Vec<Stmt> {
    let (mut body, vars) = (region.body.clone(), &mut plan.vars);
    plan.hazards = aliases::hazards(&body, &region.firstprivate, vars);
    if options.is_reproducible {
        reproducible::mark_loops(&mut body);
    }
    share::share_atomic_scalars(&mut body, vars);
    // A counter that can wrap must be judged as a function of the index. Any other cannot overflow.
    let can_wrap = |ty: Type| ty.is_unsigned() || options.signed_overflow_wraps;
    induction::replace_counters(&mut body, can_wrap, vars);
    if options.signed_overflow_wraps {
        wraps::make_signed_wrap(&mut body);
    }
    if unit.has_c_semantics || options.signed_overflow_wraps {
        plan.premises = wraps::mark(&mut body, vars);
    }
    induction::replace_counters(&mut body, |ty| !can_wrap(ty), vars);
    speculation::guard(&mut body, unit.has_c_semantics, vars);
    scratch::privatise(&mut body, live, vars);
    body
}
