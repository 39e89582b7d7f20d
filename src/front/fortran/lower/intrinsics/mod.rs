//! Fortran's intrinsic procedures, and those of CUDA Fortran.

pub mod bits;
mod device;
mod elemental;
mod inquiries;
mod packing;
mod reductions;
mod transformations;

use super::Lowering;
use super::axes::Value;
use super::expressions::either;
use crate::diagnostic::{Diagnostic, Result, unsupported};
use crate::front::fortran::resolve::intrinsics::{Elemental, elemental_named};
use crate::front::fortran::syntax::terms::Term;
use crate::ir::Expr;
use crate::source::Span;

impl Lowering<'_> {
    pub(super) fn unsuited(&self, name: &str) -> Box<Diagnostic> {
        unsuited(self.builder.span, name)
    }

    pub(super) fn is_intrinsic_here(&self, name: &str) -> bool {
        !self.frames.top().is_associated(name) && self.library.resolve(self.scope(), name).is_none()
    }

    /// The arguments in the order of `names`.
    pub(super) fn ordered<'t>(
        &self,
        function: &str,
        names: &[&str],
        arguments: &'t [Term],
    ) -> Result<Vec<Option<&'t Term>>> {
        let mut ordered = vec![None; names.len()];
        for (at, argument) in arguments.iter().enumerate() {
            let (at, term) = if let Term::Keyword(keyword, term) = argument {
                (names.iter().position(|name| name == keyword), &**term)
            } else {
                (Some(at), argument)
            };
            *at.and_then(|at| ordered.get_mut(at)).ok_or_else(|| self.unsuited(function))? = Some(term);
        }
        Ok(ordered)
    }

    /// `None` if there is no intrinsic function of that name.
    pub(super) fn intrinsic(&mut self, name: &str, arguments: &[Term]) -> Result<Option<Value>> {
        if name == "int_ptr_kind" && arguments.is_empty() {
            return Ok(Some(Expr::int(8).into()));
        }
        if name == "transfer" {
            return self.transfer(arguments).map(Some);
        }
        let Some(Elemental { generic, arguments: names }) =
            elemental_named(if name == "atan" && arguments.len() == 2 { "atan2" } else { name })
        else {
            return self
                .inquiry(name, arguments)?
                .map_or_else(|| self.transformation(name, arguments), |value| Ok(Some(value)));
        };

        let mut terms = if names.is_empty() {
            arguments.iter().map(Some).collect()
        } else {
            self.ordered(name, &names, arguments)?
        };
        let kind = if names.last() == Some(&"kind") {
            terms.pop().flatten().map(|kind| self.constant(kind)).transpose()?
        } else {
            None
        };
        let terms: Vec<&Term> = terms.into_iter().flatten().collect();
        let mut operands = terms.iter().map(|term| self.value(term)).collect::<Result<Vec<_>>>()?;
        self.give_bits_their_type(generic, &terms, &mut operands, kind);
        let presences: Vec<Option<Expr>> = terms.iter().map(|term| self.presence(term)).collect();
        self.elementwise(operands, |lowering, mut operands| {
            for (at, presence) in presences.into_iter().enumerate() {
                let unless_given = match (generic, at) {
                    ("max" | "min", 2..) => operands[0].clone(),
                    ("cmplx" | "dcmplx", 1) => Expr::literal(0, operands[at].ty),
                    ("ishftc", 2) => Expr::int(8 * operands[0].ty.size()),
                    _ => continue,
                };
                operands[at] = either(presence.unwrap_or(Expr::bool(true)), operands[at].clone(), unless_given);
            }
            elemental::elemental(generic, &operands, kind, &lowering.options()).ok_or_else(|| lowering.unsuited(name))
        })
        .map(Some)
    }
}

fn unsuited(span: Span, name: &str) -> Box<Diagnostic> {
    unsupported(span, format!("`{name}` with these arguments")).at(name)
}
