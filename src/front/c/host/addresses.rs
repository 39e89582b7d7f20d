//! What the host must do for a region whose pointers are addresses in the device's memory.

use super::Walk;
use crate::diagnostic::{Result, error};
use crate::front::builder::with_rows_found;
use crate::front::c::lower::Lowering;
use crate::front::c::lower::types::CType;
use crate::front::directive::sites::{self, Surroundings};
use crate::front::directive::{Directive, Variable};
use crate::front::hidden;
use crate::front::syntax::c::Node;
use crate::ir::Anchor;

impl Walk<'_> {
    /// Refuses a region that would surely use an address on the wrong side.
    pub(super) fn check_addresses(&self, lowering: &Lowering, directive: &Directive) -> Result<()> {
        if self.environment.options.managed {
            return Ok(());
        }
        let mut variables = directive.clauses.iter().flat_map(|clause| &clause.variables);
        let attaches =
            variables.any(|variable| variable.section.len() > 1 || variable.designator.contains(['.', '-', '[']));
        if let Some(pointer) = &lowering.addresses.loaded
            && lowering.follows_addresses()
            && !(attaches || self.unit.data_may_be_present)
        {
            let message = format!(
                "the region follows the pointers in `{}`, and nothing puts their targets on the device",
                pointer.name
            );
            return Err(error(pointer.span, message).at(&pointer.variable).help(
                "build with `-gpu=mem:managed`, or copy in the data that holds the pointers and then each target, which attaches it",
            ));
        }
        Ok(())
    }

    /// A region moves only the elements that it names. One that follows addresses may reach all that its clauses
    /// name, so those get a data construct around it.
    pub(super) fn hold_data(
        &mut self,
        node: &Node,
        directive: &Directive,
        governed: &Node,
        around: &Surroundings,
        anchor: &Anchor,
    ) -> Result<()> {
        let mut types = self.lowering(directive, node.position.start, around);
        let is_aggregate = |variable: &Variable| match types.type_of_designator(&variable.designator) {
            Ok(CType::Pointer { .. }) => !variable.section.is_empty(),
            other => matches!(other, Ok(CType::Array(..) | CType::Struct(_))),
        };
        let Some(data) = directive.data_construct(is_aggregate) else { return Ok(()) };
        let start = anchor.start.unwrap_or(anchor.directive.start);
        let end = self.original.end(self.programs.main, governed).ok_or_else(|| hidden(directive.span))?;
        let anchor = Anchor { directive: start..start, end, ..Anchor::default() };
        let lower = |lowering: &mut Lowering| sites::site(lowering, &data, around, anchor.clone());
        let (site, _) = with_rows_found(|| self.lowering(&data, node.position.start, around), lower)?;
        self.unit.data_may_be_present = true;
        self.add(site);
        Ok(())
    }
}
