//! Allocates before a region what one of its assignments would.

use std::rc::Rc;

use super::HostCode;
use super::changes::pieces;
use crate::diagnostic::Result;
use crate::front::fortran::lower::outer::questions::PRESENCE_COUNTER;
use crate::front::fortran::lower::outer::reallocation::Allocation;
use crate::front::fortran::syntax::structure::Scope;
use crate::ir::Piece;
use crate::source::Span;

impl HostCode<'_> {
    /// A device copy goes to the new storage too, unless a data construct holds it. Then the region stops.
    pub fn before_region(&mut self, allocation: &Allocation, scope: &Rc<Scope>, span: Span) -> Result<Vec<Piece>> {
        let Allocation { designator: name, guard, bounds, is_mirrored } = allocation;
        let (take, give) = match is_mirrored {
            true => (vec![self.take_copy(name, "", scope, span)?], vec![self.give_copy("create", name, scope, span)?]),
            false => (
                pieces([format!("acc2cu_was_present = acc2cu_has({name})"), format!("call acc2cu_drop({name})")]),
                pieces([format!("if (acc2cu_was_present) call acc2cu_make({name})")]),
            ),
        };
        let differs: Vec<_> =
            (1..).zip(bounds).map(|(at, (_, extent))| format!("size({name}, {at}, 8) /= {extent}")).collect();
        let shape = bounds.iter().map(|(lower, extent)| match lower.as_str() {
            "1" => extent.clone(),
            _ => format!("{lower}:{lower} + {extent} - 1"),
        });
        let shape =
            if bounds.is_empty() { String::new() } else { format!("({})", shape.collect::<Vec<_>>().join(", ")) };
        let release = [
            pieces([format!("if (allocated({name})) then"), format!("if ({}) then", differs.join(" .or. "))]),
            take,
            pieces([format!("if (.not. acc2cu_has({name})) deallocate({name})"), "end if".into(), "end if".into()]),
        ];
        let opening = [
            "block",
            "use openacc, only: acc2cu_has => acc_is_present",
            "use openacc, only: acc2cu_drop => acc_delete_finalize, acc2cu_make => acc_create",
            "logical :: acc2cu_was_present",
            "acc2cu_was_present = .false.",
        ];
        let mut texts = guard.iter().chain(bounds.iter().flat_map(|(lower, extent)| [lower, extent]));
        let counts = texts.any(|text| text.contains(PRESENCE_COUNTER));
        Ok([
            if counts { pieces(["block".into(), format!("integer(8) :: {PRESENCE_COUNTER}")]) } else { Vec::new() },
            pieces(guard.iter().map(|guard| format!("if ({guard}) then")).chain(opening.map(str::to_owned))),
            if bounds.is_empty() { Vec::new() } else { release.concat() },
            pieces([format!("if (.not. allocated({name})) then"), format!("allocate({name}{shape})")]),
            give,
            pieces(["end if", "end block"].into_iter().chain(guard.iter().map(|_| "end if")).map(str::to_owned)),
            pieces(counts.then(|| "end block".to_owned())),
        ]
        .concat())
    }
}
