//! The names that CUDA Fortran's device code has without declaring them.

use crate::diagnostic::{Result, error};
use crate::front::fortran::lower::{Lowering, intrinsics};
use crate::front::fortran::syntax::terms::Term;
use crate::ir::{Atomic, Builtin, Callee, Cuda, Effect, Expr, Function, Math, Type};

/// Each with its operation, and whether it takes reals.
const ATOMICS: [(&str, Atomic, bool); 11] = [
    ("atomicadd", Atomic::Add, true),
    ("atomicsub", Atomic::Subtract, true),
    ("atomicmax", Atomic::Max, true),
    ("atomicmin", Atomic::Min, true),
    ("atomicexch", Atomic::Exchange, true),
    ("atomiccas", Atomic::CompareAndSwap, true),
    ("atomicand", Atomic::And, false),
    ("atomicor", Atomic::Or, false),
    ("atomicxor", Atomic::Xor, false),
    ("atomicinc", Atomic::Increment, false),
    ("atomicdec", Atomic::Decrement, false),
];

fn is_undeclared(lowering: &Lowering, name: &str) -> bool {
    lowering.library.is_cuda && intrinsics::is_intrinsic_here(lowering, name)
}

/// `threadidx%x` and its kin, and `warpsize`.
pub fn device_name(lowering: &mut Lowering, term: &Term) -> Result<Option<Expr>> {
    let Some(name) = term.root().filter(|name| {
        matches!(*name, "threadidx" | "blockidx" | "blockdim" | "griddim" | "warpsize") && is_undeclared(lowering, name)
    }) else {
        return Ok(None);
    };
    let Term::Member(_, axis) = term else {
        return Ok((name == "warpsize").then(|| lowering.builder.named_constant(name, Type::INT, 32)));
    };
    let variable = format!("{name}.{axis}").parse().ok().filter(|_| lowering.site.is_kernel);
    let variable = variable.ok_or_else(|| {
        error(lowering.builder.span, format!("`{name}%{axis}` has no meaning here"))
            .at(name)
            .help("it exists only in an `attributes(global)` kernel and what that calls")
    })?;
    Ok(Some(Expr::call(Function::Cuda(variable), Vec::new(), Type::INT) + Expr::int(name.ends_with("idx").into())))
}

/// Whether there is such a subroutine.
pub fn device_subroutine(lowering: &mut Lowering, name: &str, arguments: &[Term]) -> Result<bool> {
    let function = match name {
        _ if !is_undeclared(lowering, name) => return Ok(false),
        "syncthreads" if lowering.site.is_kernel => Builtin::SyncThreads,
        "syncwarp" if lowering.site.is_kernel => Builtin::SyncWarp,
        "threadfence" => Builtin::Fence,
        "threadfence_block" => Builtin::FenceBlock,
        "threadfence_system" => Builtin::FenceSystem,
        "sincos" | "__sincosf" | "sincospi" => {
            let [angle, sine, cosine] = arguments else {
                return Err(intrinsics::unsuited(lowering.builder.span, name));
            };
            let angle = lowering.scalar(angle)?;
            let angle = lowering.builder.snapshot("angle", angle);
            for (result, function) in [sine, cosine].into_iter().zip(if name == "sincospi" {
                [Math::Sinpi, Math::Cospi]
            } else {
                [Math::Sin, Math::Cos]
            }) {
                let result = lowering.variable(result)?;
                lowering.assign(
                    &result,
                    Expr::call(Function::Math(function), vec![angle.clone()], angle.ty).into(),
                    None,
                )?;
            }
            return Ok(true);
        }
        _ => return Ok(false),
    };
    let arguments = arguments.iter().map(|argument| lowering.scalar(argument)).collect::<Result<_>>()?;
    lowering.builder.effect(Effect::new(Callee::Builtin(function), arguments), None);
    Ok(true)
}

/// `None` if there is no such function.
pub fn device_function(lowering: &mut Lowering, name: &str, terms: &[Term]) -> Result<Option<Expr>> {
    if !is_undeclared(lowering, name) {
        return Ok(None);
    }
    if let Some(&(_, function, takes_reals)) = ATOMICS.iter().find(|(known, ..)| *known == name) {
        let target =
            lowering.variable(terms.first().ok_or_else(|| intrinsics::unsuited(lowering.builder.span, name))?)?;
        let place = lowering.place(&target)?;
        let (ty, mut arguments) = (lowering.builder.vars[place.var].ty, vec![place.read(&lowering.builder.vars)]);
        let suits = ty.size() >= 4
            && (ty.is_int() || (takes_reals && (ty.is_real() || name == "atomicadd")))
            && terms.len() == 2 + usize::from(name == "atomiccas");
        if place.subscripts.is_empty() {
            lowering.instances.need_variable(&target);
        }
        if !suits || place.subscripts.is_empty() || !target.bounds.is_empty() {
            return Err(intrinsics::unsuited(lowering.builder.span, name)
                .help("its first argument must be an element of device or shared data, of 4 or 8 bytes"));
        }
        terms[1..].iter().try_for_each(|term| lowering.scalar(term).map(|value| arguments.push(value.to(ty))))?;
        return Ok(lowering.builder.effect(Effect::new(Callee::Atomic(function), arguments), Some(ty)));
    }

    let (int, logical) = (Some(Type::INT), Some(Type::Bool));
    // Its function, whether the mask of lanes must be added, and its type unless that is its argument's.
    let collective = match name {
        "syncthreads_and" => Some((Builtin::SyncThreadsAnd, false, int)),
        "syncthreads_or" => Some((Builtin::SyncThreadsOr, false, int)),
        "syncthreads_count" => Some((Builtin::SyncThreadsCount, false, int)),
        "ballot" | "ballot_sync" => Some((Builtin::Ballot, name == "ballot", int)),
        "all_sync" | "allthreads" => {
            Some((Builtin::All, name == "allthreads", if name == "all_sync" { int } else { logical }))
        }
        "any_sync" | "anythread" => {
            Some((Builtin::Any, name == "anythread", if name == "any_sync" { int } else { logical }))
        }
        "activemask" => Some((Builtin::Ballot, true, int)),
        "clock64" => Some((Builtin::Clock, false, Some(Type::LONG))),
        "__shfl" => Some((Builtin::ShuffleFrom, true, None)),
        "__shfl_up" => Some((Builtin::ShuffleUp, true, None)),
        "__shfl_down" => Some((Builtin::ShuffleDown, true, None)),
        "__shfl_xor" => Some((Builtin::ShuffleXor, true, None)),
        _ => None,
    };
    let (fast, exact) = (
        name.parse().ok().filter(|function: &Cuda| function.is_fast_maths()),
        name.trim_end_matches('f')
            .parse()
            .ok()
            .filter(|known| matches!(known, Math::Rsqrt | Math::Sinpi | Math::Cospi)),
    );
    if collective.is_none() && fast.is_none() && exact.is_none() && !matches!(name, "__popc" | "__clz" | "__ffs") {
        return Ok(None);
    }
    let mut arguments = terms.iter().map(|term| lowering.scalar(term)).collect::<Result<Vec<_>>>()?;
    let own = arguments.first().map(|first| first.ty);
    let value = match (collective, fast, exact, own) {
        (Some((function, needs_mask, ty)), ..) if lowering.site.is_kernel && ty.or(own).is_some() => {
            arguments.splice(0..0, needs_mask.then(Expr::all_lanes));
            arguments.extend((name == "activemask").then(|| Expr::int(1)));
            lowering.builder.effect(Effect::new(Callee::Builtin(function), arguments), ty.or(own))
        }
        (_, Some(fast), ..) => Some(Expr::call(
            Function::Cuda(fast),
            arguments.into_iter().map(|argument| argument.to(Type::FLOAT)).collect(),
            Type::FLOAT,
        )),
        (_, _, Some(exact), Some(ty @ Type::Real { .. })) => Some(Expr::call(Function::Math(exact), arguments, ty)),
        (None, _, None, Some(ty @ Type::Int { .. })) => {
            let name = if ty.size() == 8 { format!("{name}ll") } else { name.to_owned() };
            name.parse().ok().map(|function| Expr::call(Function::Cuda(function), arguments, Type::INT))
        }
        _ => None,
    };
    value.map(Some).ok_or_else(|| intrinsics::unsuited(lowering.builder.span, name))
}
