//! `host_data`: inside its statement, names stand for device addresses.

use std::ops::Range;

use super::Walk;
use crate::diagnostic::Result;
use crate::front::c::lower::Lowering;
use crate::front::c::lower::types::CType;
use crate::front::directive::Directive;
use crate::ir::{Anchor, Piece, Rewrite};
use crate::source::string_literal;

impl Walk<'_> {
    pub(super) fn host_data(
        &mut self,
        lowering: &mut Lowering,
        directive: &Directive,
        procedure: &str,
        anchor: Anchor,
    ) -> Result<()> {
        let place = self.place_in_c(directive, procedure);
        let condition = directive.clause("if").and_then(|clause| clause.size());
        let mut outer = vec![
            "{ void *acc2cu_use_device(const volatile void *, const char *, const char *, const char *, int, int);"
                .to_owned(),
        ];
        let mut inner = vec!["{".to_owned()];
        for (number, variable) in directive.variables("use_device").enumerate() {
            let (designator, name) = (&variable.designator, format!("acc2cu_device_{}_{number}", directive.span.line));
            let is_pointer =
                matches!(lowering.type_of_designator(designator)?, CType::Pointer { .. } | CType::Array(..));
            let host = if is_pointer { format!("(1 ? {designator} : 0)") } else { format!("&{designator}") };
            let (shown, if_present) = (string_literal(designator.as_bytes()), u8::from(directive.has("if_present")));
            let device = format!("acc2cu_use_device({host}, {shown}, {place}, {if_present})");
            let value = condition.map_or(device.clone(), |condition| format!("({condition}) ? {device} : {host}"));
            outer.push(format!("__typeof__({host}) const {name} __attribute__((unused)) = {value};"));
            // A second declaration of the name reaches into macros too.
            if is_pointer && !designator.contains(['.', '-', '[']) {
                inner.push(format!("__typeof__({name}) {designator} __attribute__((unused)) = {name};"));
                continue;
            }
            let uses = self.original.occurrences(designator, anchor.directive.end..anchor.end);
            // An inner construct overrides an outer one.
            let is_apart =
                |earlier: &Range<usize>| uses.iter().all(|used| used.end <= earlier.start || earlier.end <= used.start);
            self.unit.replacements.retain(|(earlier, _)| is_apart(earlier));
            self.unit.replacements.extend(
                uses.into_iter().map(|range| (range, if is_pointer { name.clone() } else { format!("(*{name})") })),
            );
        }
        let rewrite =
            |range, text: String| Rewrite { range, span: directive.span, pieces: vec![Piece::Statement(text)] };
        self.unit.rewrites.extend([
            rewrite(anchor.directive, [outer, inner].concat().join(" ")),
            rewrite(anchor.end..anchor.end, "} }".to_owned()),
        ]);
        Ok(())
    }
}
