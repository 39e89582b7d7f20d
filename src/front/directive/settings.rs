//! The clauses about queues, and the directives about devices.

use super::{Directive, Kind, Subscript};
use crate::diagnostic::{Result, error};
use crate::front::builder::Lowering;
use crate::ir::{BinaryOp, Expr};

/// As in runtime/include/openacc.h.
const UNNAMED_QUEUE: i64 = -1;
const DEVICE_TYPES: [(&str, i64); 7] =
    [("*", 1), ("default", 1), ("host", 2), ("multicore", 2), ("not_host", 3), ("nvidia", 4), ("radeon", 5)];
const CURRENT_DEVICE: i64 = -1;

pub fn queue(lowering: &mut impl Lowering, directive: &Directive) -> Option<Expr> {
    let number = directive.clause("async")?.size();
    Some(number.map_or(Expr::int(UNNAMED_QUEUE), |text| lowering.clause_integer(text)))
}

/// Empty for all queues.
pub fn waits(lowering: &mut impl Lowering, directive: &Directive) -> Option<Vec<Expr>> {
    let listed = directive.clauses.iter().filter(|clause| clause.name == "wait").flat_map(|clause| &clause.arguments);
    // The number is what follows `devnum:…:` and `queues:`.
    let numbers = listed.filter_map(|argument| match argument {
        Subscript::One(text) => Some(text),
        Subscript::Range { end, stride, .. } => stride.as_ref().or(end.as_ref()),
    });
    (directive.kind == Kind::Wait || directive.has("wait"))
        .then(|| numbers.map(|text| lowering.clause_integer(text)).collect())
}

/// The runtime's functions that do what `init`, `set` or `shutdown` says.
pub fn calls(lowering: &mut impl Lowering, directive: &Directive) -> Result<Vec<(&'static str, Vec<Expr>)>> {
    let mut value =
        |name| directive.clause(name).and_then(|clause| clause.size()).map(|text| lowering.clause_integer(text));
    let (number, queue) = (value("device_num"), value("default_async"));
    let code = |word: &str| {
        let known = DEVICE_TYPES.iter().find(|known| known.0 == word.trim_start_matches("acc_device_"));
        known.map(|known| Expr::int(known.1)).ok_or_else(|| {
            error(directive.span, format!("`{word}` is not a type of device")).at(word).help("write `nvidia` or `host`")
        })
    };
    let types = directive.clause("device_type").into_iter().flat_map(|clause| clause.words());
    let mut types = types.map(code).collect::<Result<Vec<_>>>()?;
    if directive.name == "set" {
        let settings = [("set_device_type", types.pop()), ("set_device_number", number), ("set_default_queue", queue)];
        return Ok(settings.into_iter().filter_map(|(function, value)| Some((function, vec![value?]))).collect());
    }
    types.extend(types.is_empty().then(|| Expr::int(CURRENT_DEVICE)));
    let (function, number) =
        (if directive.name == "init" { "start_device" } else { "stop_device" }, number.unwrap_or(Expr::int(-1)));
    Ok(types.into_iter().map(|ty| (function, vec![ty, number.clone()])).collect())
}

/// What `acc_on_device` answers in a region.
pub fn is_gpu(device_type: Expr) -> Expr {
    let codes = DEVICE_TYPES.iter().filter(|known| matches!(known.0, "not_host" | "nvidia"));
    codes.fold(Expr::bool(false), |any, known| {
        any.or(Expr::binary(BinaryOp::Eq, device_type.clone(), Expr::int(known.1)))
    })
}
