//! A second version of a region, for the runs in which a scalar does have another name.

use super::model::{InMemory, Plan};
use crate::ir::{Region, Site, SiteKind, VarSet};
use crate::passes::in_memory;

/// The site with the scalars that probably have another name left in memory. `None` if there are none.
pub fn site(site: &Site, region: &Region, plan: &Plan) -> Option<(Site, Vec<InMemory>)> {
    let likely = plan.hazards.iter().filter(|hazard| hazard.is_likely);
    let named: VarSet = likely.flat_map(|hazard| hazard.others.iter().chain([&hazard.scalar])).copied().collect();
    let (mut vars, mut region, mut in_memory) = (site.vars.clone(), region.clone(), Vec::new());
    for scalar in named {
        if !vars[scalar].is_array() && in_memory::can_leave_in_memory(&region.body, scalar) {
            in_memory.push(InMemory { scalar, array: in_memory::leave_in_memory(&mut region.body, scalar, &mut vars) });
        }
    }
    // No directive need have put the scalars on the device.
    region.default_present = false;
    let site = Site {
        span: site.span,
        procedure: site.procedure.clone(),
        vars,
        kind: SiteKind::Compute(region),
        condition: None,
        queue: site.queue.clone(),
        waits: None,
        clauses: site.clauses.clone(),
        anchor: site.anchor.clone(),
    };
    (!in_memory.is_empty()).then_some((site, in_memory))
}
