//! The intrinsic functions that work on one element at a time.

use crate::front::fortran::lower::expressions::{common, complex};
use crate::front::fortran::lower::types::with_kind;
use crate::front::fortran::resolve::intrinsics::MATHS;
use crate::front::fortran::syntax::words::BasicType;
use crate::ir::{BinaryOp, Expr, Function, Math, Runtime, Type, UnaryOp};
use crate::options::Options;

/// `name` is the generic one. `None` if the operands do not suit it.
pub(super) fn elemental(name: &str, operands: &[Expr], kind: Option<i64>, options: &Options) -> Option<Expr> {
    use BinaryOp::*;

    let (defaults, integer) = (options.kinds, Type::signed(options.kinds.integer));
    let typed = |keyword, default: u8| with_kind(keyword, kind.unwrap_or(default.into())).value();
    let (own, ty) = (operands.first()?.ty, operands.iter().map(|operand| operand.ty).reduce(common)?);
    let part = if let Type::Complex { bytes } = own { Type::Real { bytes } } else { own };
    let alike = || operands.iter().map(|operand| operand.clone().to(ty)).collect::<Vec<_>>();
    let math = |name, arguments: Vec<Expr>| Expr::call(Function::Math(name), arguments, ty);
    let runtime = |name, arguments: Vec<Expr>, ty| Expr::call(Function::Runtime(name), arguments, ty);
    let apply = |op, a: &Expr, b: &Expr| Expr::binary(op, a.clone(), b.clone());
    let bit = |position: &Expr| apply(Shl, &Expr::literal(1, own), position);
    let (is_int, is_real) = (ty.is_int(), ty.is_real());
    Some(match (name, operands) {
        ("merge", [a, b, mask]) if mask.ty == Type::Bool => Expr::select(mask.clone(), a.clone(), b.clone()),
        ("logical", [a]) if own == Type::Bool => a.clone(),
        _ if operands.iter().any(|operand| operand.ty == Type::Bool) => return None,
        ("abs", [_]) if is_real => math(Math::Fabs, alike()),
        ("abs", [_]) => runtime(if is_int { Runtime::Abs } else { Runtime::Modulus }, alike(), part),
        ("mod", [a, b]) if is_int => apply(Rem, a, b).to(ty),
        ("mod", [_, _]) if is_real => math(Math::Fmod, alike()),
        ("modulo", [_, _]) if is_int || is_real => {
            runtime(if is_int { Runtime::Modulo } else { Runtime::RealModulo }, alike(), ty)
        }
        ("sign", [_, _]) if is_int => runtime(Runtime::Sign, alike(), ty),
        ("sign", [_, _]) if is_real && options.ignores_sign_of_zero => runtime(Runtime::SignUnlessZero, alike(), ty),
        ("sign", [_, _]) if is_real => math(Math::Copysign, alike()),
        ("dim", [a, b]) if is_int => apply(Max, &apply(Sub, a, b), &Expr::int(0)).to(ty),
        ("dim", [_, _]) if is_real => runtime(Runtime::PositiveDifference, alike(), ty),
        ("max" | "min", [_, _, ..]) if is_int || is_real => {
            alike().into_iter().reduce(|a, b| Expr::binary(if name == "max" { Max } else { Min }, a, b))?.to(ty)
        }
        ("int", [a]) => a.clone().to(typed(BasicType::Integer, defaults.integer)?),
        ("nint" | "floor" | "ceiling", [_]) if is_real => math(
            if name == "nint" {
                Math::Round
            } else if name == "floor" {
                Math::Floor
            } else {
                Math::Ceil
            },
            alike(),
        )
        .to(typed(BasicType::Integer, defaults.integer)?),
        ("aint" | "anint", [_]) if is_real => math(if name == "aint" { Math::Trunc } else { Math::Round }, alike())
            .to(typed(BasicType::Real, own.size() as u8)?),
        ("real", [a]) => {
            a.clone().to(typed(BasicType::Real, if own.is_complex() { part.size() as u8 } else { defaults.real })?)
        }
        ("dble", [a]) => a.clone().to(typed(BasicType::Real, defaults.double)?),
        ("dprod", [a, b]) => apply(Mul, &a.clone().to(typed(BasicType::Real, defaults.double)?), b),
        ("cmplx" | "dcmplx", [a]) => {
            a.clone().to(typed(BasicType::Complex, if name == "cmplx" { defaults.real } else { defaults.double })?)
        }
        ("cmplx" | "dcmplx", [a, b]) => complex(
            typed(BasicType::Real, if name == "cmplx" { defaults.real } else { defaults.double })?,
            a.clone(),
            b.clone(),
        ),
        ("aimag", [_]) if own.is_complex() => runtime(Runtime::Imag, alike(), part),
        ("conjg", [_]) if own.is_complex() => runtime(Runtime::Conj, alike(), ty),
        ("iand" | "ior" | "ieor", [a, b]) if is_int => {
            let op = if name == "iand" {
                BitAnd
            } else if name == "ior" {
                BitOr
            } else {
                BitXor
            };
            apply(op, a, b).to(ty)
        }
        ("not", [a]) if is_int => Expr::unary(UnaryOp::Complement, a.clone()).to(ty),
        ("ishft" | "shiftl", [a, by]) if is_int => runtime(Runtime::Ishft, vec![a.clone(), by.clone()], own),
        ("shiftr", [a, by]) if is_int => runtime(Runtime::Ishft, vec![a.clone(), -by.clone()], own),
        ("shifta", [a, by]) if is_int => apply(Shr, a, &apply(Min, by, &Expr::int(8 * own.size() - 1))).to(own),
        ("btest", [a, position]) if is_int => apply(BitAnd, &apply(Shr, a, position), &Expr::int(1)).to(Type::Bool),
        ("ibset", [a, position]) if is_int => apply(BitOr, a, &bit(position)).to(own),
        ("ibclr", [a, position]) if is_int => {
            apply(BitAnd, a, &Expr::unary(UnaryOp::Complement, bit(position))).to(own)
        }
        ("ibits", [_, _, _]) if is_int => runtime(Runtime::Ibits, operands.to_vec(), own),
        ("leadz" | "trailz" | "popcnt" | "poppar", [_]) if is_int => {
            let count = runtime(
                if name == "leadz" {
                    Runtime::LeadingZeros
                } else if name == "trailz" {
                    Runtime::TrailingZeros
                } else {
                    Runtime::SetBits
                },
                alike(),
                Type::INT,
            );
            if name == "poppar" { apply(BitAnd, &count, &Expr::int(1)) } else { count }.to(integer)
        }
        ("ishftc", [_, _, ..]) if is_int => runtime(Runtime::Ishftc, operands.to_vec(), own),
        ("bge" | "bgt" | "ble" | "blt", [a, b]) if is_int => {
            let (_, op) =
                [("bge", Ge), ("bgt", Gt), ("ble", Le), ("blt", Lt)].into_iter().find(|&(known, _)| known == name)?;
            let [a, b] = [a, b]
                .map(|side| side.clone().to(Type::Int { bytes: side.ty.size() as u8, signed: false }).to(Type::SIZE));
            apply(op, &a, &b)
        }
        ("dshiftl" | "dshiftr", [a, b, by]) if is_int => {
            let (bits, shift) = (Expr::int(8 * own.size()), |value: &Expr, by| {
                runtime(Runtime::Ishft, vec![value.clone().to(own), by], own)
            });
            let left = if name == "dshiftl" { by.clone() } else { bits.clone() - by.clone() };
            apply(BitOr, &shift(a, left.clone()), &shift(b, left - bits)).to(own)
        }
        ("maskl" | "maskr", [count]) if is_int => {
            let result = typed(BasicType::Integer, defaults.integer)?;
            let spare = Expr::int(8 * result.size()) - count.clone();
            runtime(
                Runtime::Ishft,
                vec![Expr::literal(-1, result), if name == "maskl" { spare } else { -spare }],
                result,
            )
        }
        ("merge_bits", [a, b, mask]) if is_int => apply(BitXor, b, &apply(BitAnd, &apply(BitXor, a, b), mask)).to(own),
        ("exponent", [_]) if is_real => runtime(Runtime::ModelExponent, alike(), Type::INT).to(integer),
        ("fraction", [_]) if is_real => runtime(Runtime::ModelFraction, alike(), ty),
        ("spacing", [_]) if is_real => runtime(Runtime::ModelSpacing, alike(), ty),
        ("nearest", [a, way]) if own.is_real() => {
            let beyond = Expr::select(
                apply(Gt, way, &Expr::int(0)),
                Expr::real(f64::INFINITY, own),
                Expr::real(f64::NEG_INFINITY, own),
            );
            Expr::call(Function::Math(Math::Nextafter), vec![a.clone(), beyond], own)
        }
        ("sqrt", [_]) if ty.is_complex() => runtime(Runtime::PrincipalRoot, alike(), ty),
        ("log", [_]) if ty.is_complex() => runtime(Runtime::ComplexLog, alike(), ty),
        ("sin", [_]) if ty.is_complex() => runtime(Runtime::ComplexSin, alike(), ty),
        ("cos", [_]) if ty.is_complex() => runtime(Runtime::ComplexCos, alike(), ty),
        ("scale", [a, by]) if own.is_real() => math(Math::Ldexp, vec![a.clone(), by.clone().to(Type::INT)]),
        ("isnan" | "ieee_is_finite", [_]) if is_real => {
            Expr::call(Function::Math(if name == "isnan" { Math::Isnan } else { Math::Isfinite }), alike(), Type::Bool)
        }
        ("exp", [_]) if ty.is_complex() => runtime(Runtime::ComplexExp, alike(), ty),
        ("atan2", [_, _]) if is_real => math(Math::Atan2, alike()),
        _ if is_real && (operands.len() == 2) == (name == "hypot") && name != "atan2" => {
            let (_, function) = MATHS.into_iter().find(|&(known, _)| known == name)?;
            math(function, alike())
        }
        _ => return None,
    })
}
