//! What the host is asked about its variables at the directive. runtime/fortran/acc2cu_objects.f90 answers what Fortran cannot.

use super::addresses;
use crate::diagnostic::Result;
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::references::{HostVariable, Inquiry, Reference};
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, Origin, Type};

/// Whoever writes a designator that holds it declares it.
pub const PRESENCE_COUNTER: &str = "acc2cu_once";
const HELPERS: &str = "acc2cu_objects";

impl Reference {
    /// What must follow `use` for the host to name it, or to find its address.
    pub(super) fn import(&self) -> Option<String> {
        self.import_with(self.address.is_some())
    }

    pub(super) fn import_with(&self, needs_helpers: bool) -> Option<String> {
        let own = self.host().and_then(|root| root.import.as_deref());
        Some(own.into_iter().chain(needs_helpers.then_some(HELPERS)).collect::<Vec<_>>().join("; use "))
            .filter(|text| !text.is_empty())
    }

    /// The host's expression for the answer, which is an `integer(8)` or for [`Inquiry::HasStorage`] a logical value.
    /// `None` if the host cannot find the variable.
    pub fn question(&self, inquiry: Inquiry) -> Option<String> {
        if let Some(address) = &self.address {
            return address.question(inquiry);
        }
        let (text, entity) = (self.text_in_row(), &self.last.entity);
        Some(match inquiry {
            Inquiry::Lower(at) => format!("lbound({text}, {}, 8)", at + 1),
            Inquiry::Extent(at) => format!("size({text}, {}, 8)", at + 1),
            Inquiry::HasStorage if entity.has(Attribute::Pointer) => format!("associated({text})"),
            Inquiry::HasStorage => format!("allocated({text})"),
            Inquiry::Address => format!("loc({text})"),
            Inquiry::ProcedureNumber => format!("acc2cu_procedure_number(loc({text}))"),
            Inquiry::TypeNumber if entity.shape.is_empty() => format!("acc2cu_type_number({text})"),
            Inquiry::TypeNumber => {
                let first: Vec<String> =
                    (1..=entity.shape.len()).map(|at| format!("lbound({text}, {at}, 8)")).collect();
                format!("acc2cu_type_number({text}({}))", first.join(", "))
            }
        })
    }
}

pub fn ask_host(lowering: &mut Lowering, about: &Reference, inquiry: Inquiry) -> Result<Expr> {
    let (name, question) = (
        inquiry.name(&about.name()),
        about.question(inquiry).ok_or_else(|| addresses::unknown_layout(lowering.builder.span, about))?,
    );
    let import =
        about.import_with(about.address.is_some() || matches!(inquiry, Inquiry::TypeNumber | Inquiry::ProcedureNumber));
    Ok(match (&about.row, inquiry) {
        (Some(row), Inquiry::HasStorage) => row
            .ask(&name, &format!("merge(1_8, 0_8, {question})"), about, import, &mut lowering.builder.vars)
            .to(Type::Bool),
        (Some(row), _) => row.ask(&name, &question, about, import, &mut lowering.builder.vars),
        (None, Inquiry::HasStorage) => {
            asked_with(lowering, &name, format!("logical({question}, 4)"), Type::INT, about, import).to(Type::Bool)
        }
        (None, Inquiry::TypeNumber) if !lowering.site.is_kernel => asked_with(
            lowering,
            &name,
            question,
            Type::LONG,
            &Reference { guard: about.tests_for_components(), ..about.clone() },
            import,
        ),
        (None, _) => asked_with(lowering, &name, question, Type::LONG, about, import),
    })
}

/// What the host answers to a `question` about a variable: a `long`, or an `int` for a logical value.
pub fn asked(lowering: &mut Lowering, name: &str, question: String, ty: Type, about: &Reference) -> Expr {
    asked_with(lowering, name, question, ty, about, about.import())
}

fn asked_with(
    lowering: &mut Lowering,
    name: &str,
    question: String,
    ty: Type,
    about: &Reference,
    import: Option<String>,
) -> Expr {
    let question = match about.host() {
        // `merge` may evaluate both its operands, so the question stands in a loop of one trip or none.
        Some(HostVariable { symbol, .. }) if symbol.entity.has(Attribute::Optional) && about.guard.is_empty() => {
            let (only, name) = (if ty == Type::LONG { "iany" } else { "parity" }, &symbol.entity.name);
            format!("{only}([({question}, {PRESENCE_COUNTER} = 1, merge(1, 0, present({name})))])")
        }
        _ => question,
    };
    let answer = lowering.builder.host_value(name, question, ty);
    if let Some(var) = answer.var()
        && let Origin::Host(host) = &mut lowering.builder.vars[var].origin
    {
        (host.import, host.guard) = (import, about.guard_text());
    }
    answer
}
