//! The functions of C's library that the device has.

use crate::front::directive::is_gpu;
use crate::ir::{BinaryOp, Expr, Function, Math, Runtime, Type};

/// Makes a call of its arguments, or nothing if they do not suit.
type Call = Box<dyn Fn(Vec<Expr>) -> Option<Expr>>;

pub fn function(name: &str) -> Option<Call> {
    let name = name.strip_prefix("__builtin_").unwrap_or(name);
    generic(name).or_else(|| of_reals(name, Type::DOUBLE)).or_else(|| of_reals(name.strip_suffix('f')?, Type::FLOAT))
}

pub fn has(name: &str) -> bool {
    function(name).is_some() || with_outputs(name).is_some()
}

/// From its argument, what a function stores through its pointers, and then what it returns.
type Results = fn(Expr) -> Vec<Expr>;

/// With the type of its one argument that is no pointer.
pub fn with_outputs(name: &str) -> Option<(Type, Results)> {
    fn math(function: Math, arguments: &[&Expr], ty: Type) -> Expr {
        Expr::call(Function::Math(function), arguments.iter().copied().cloned().collect(), ty)
    }
    let results: Results = match name.strip_prefix("__builtin_").unwrap_or(name) {
        "sincos" | "sincosf" => |x| vec![math(Math::Sin, &[&x], x.ty), math(Math::Cos, &[&x], x.ty)],
        "modf" | "modff" => |x| {
            let whole = math(Math::Trunc, &[&x], x.ty);
            let rest = Expr::binary(BinaryOp::Sub, x.clone(), whole.clone());
            let rest = Expr::select(math(Math::Isinf, &[&x], Type::Bool), Expr::real(0.0, x.ty), rest);
            vec![whole, math(Math::Copysign, &[&rest, &x], x.ty)]
        },
        "frexp" | "frexpf" => |x| {
            let if_finite = |function, otherwise: Expr| {
                let part = Expr::call(Function::Runtime(function), vec![x.clone()], otherwise.ty);
                Expr::select(math(Math::Isfinite, &[&x], Type::Bool), part, otherwise)
            };
            vec![if_finite(Runtime::ModelExponent, Expr::int(0)), if_finite(Runtime::ModelFraction, x.clone())]
        },
        _ => return None,
    };
    let is_single = name.ends_with('f') && !name.ends_with("modf");
    Some((if is_single { Type::FLOAT } else { Type::DOUBLE }, results))
}

/// Whether the real is neither zero nor subnormal.
fn reaches_normal(value: Expr) -> Expr {
    let least = if value.ty == Type::FLOAT { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let (least, ty) = (Expr::real(least, value.ty), value.ty);
    Expr::binary(BinaryOp::Ge, Expr::call(Function::Math(Math::Fabs), vec![value], ty), least)
}

fn comparison(op: BinaryOp) -> Option<Call> {
    Some(Box::new(move |arguments| <[Expr; 2]>::try_from(arguments).ok().map(|[a, b]| Expr::binary(op, a, b))))
}

fn taking<const N: usize>(types: [Type; N], make: impl Fn([Expr; N]) -> Expr + 'static) -> Option<Call> {
    Some(Box::new(move |arguments| {
        let mut arguments: [Expr; N] = arguments.try_into().ok()?;
        arguments.iter_mut().zip(types).for_each(|(argument, ty)| *argument = argument.clone().to(ty));
        Some(make(arguments))
    }))
}

fn plain<const N: usize>(function: Function, types: [Type; N], result: Type) -> Option<Call> {
    taking(types, move |arguments| Expr::call(function, arguments.into(), result))
}

fn generic(name: &str) -> Option<Call> {
    let of_one_real = |make: Box<dyn Fn(Expr) -> Expr>| -> Option<Call> {
        Some(Box::new(move |arguments| {
            <[Expr; 1]>::try_from(arguments).ok().filter(|[value]| value.ty.is_real()).map(|[value]| make(value))
        }))
    };
    let test = |name, value| Expr::call(Function::Math(name), vec![value], Type::Bool);
    match name {
        "abs" => plain(Function::Runtime(Runtime::Abs), [Type::INT], Type::INT),
        "labs" | "llabs" => plain(Function::Runtime(Runtime::Abs), [Type::LONG], Type::LONG),
        "acc_on_device" => taking([Type::INT], |[ty]| is_gpu(ty).to(Type::INT)),
        "popcount" => plain(Function::Runtime(Runtime::SetBits), [Type::INT], Type::INT),
        "popcountl" | "popcountll" => plain(Function::Runtime(Runtime::SetBits), [Type::LONG], Type::INT),
        "clz" => plain(Function::Runtime(Runtime::LeadingZeros), [Type::INT], Type::INT),
        "clzl" | "clzll" => plain(Function::Runtime(Runtime::LeadingZeros), [Type::LONG], Type::INT),
        "ctz" => plain(Function::Runtime(Runtime::TrailingZeros), [Type::INT], Type::INT),
        "ctzl" | "ctzll" => plain(Function::Runtime(Runtime::TrailingZeros), [Type::LONG], Type::INT),
        "isgreater" => comparison(BinaryOp::Gt),
        "isgreaterequal" => comparison(BinaryOp::Ge),
        "isless" => comparison(BinaryOp::Lt),
        "islessequal" => comparison(BinaryOp::Le),
        "isnormal" => {
            of_one_real(Box::new(move |value| test(Math::Isfinite, value.clone()).and(reaches_normal(value))))
        }
        "fpclassify" => Some(Box::new(move |arguments| {
            let [nan, infinite, normal, subnormal, zero, value] = arguments.try_into().ok()?;
            let tests =
                [test(Math::Isnan, value.clone()), test(Math::Isinf, value.clone()), reaches_normal(value.clone())];
            let least = Expr::select(value.to(Type::Bool), subnormal, zero);
            Some(
                tests
                    .into_iter()
                    .zip([nan, infinite, normal])
                    .rfold(least, |rest, (test, class)| Expr::select(test, class, rest)),
            )
        })),
        "expect" => taking([Type::LONG; 2], |[value, _]| value),
        "isinf_sign" => of_one_real(Box::new(move |value| {
            let sign = Expr::select(test(Math::Signbit, value.clone()), Expr::int(-1), Expr::int(1));
            Expr::select(test(Math::Isinf, value), sign, Expr::int(0))
        })),
        "__imaginary" => of_one_real(Box::new(|value| {
            let ty = Type::Complex { bytes: value.ty.size() as u8 };
            Expr::call(Function::Runtime(Runtime::Complex), vec![Expr::real(0.0, value.ty), value], ty)
        })),
        _ => {
            let name = name.parse().ok().filter(|function: &Math| function.is_test())?;
            of_one_real(Box::new(move |value| test(name, value)))
        }
    }
}

fn of_reals(name: &str, real: Type) -> Option<Call> {
    let complex = Type::Complex { bytes: real.size() as u8 };

    match name {
        "fmax" => taking([real; 2], |[a, b]| Expr::binary(BinaryOp::Max, a, b)),
        "fmin" => taking([real; 2], |[a, b]| Expr::binary(BinaryOp::Min, a, b)),
        "fma" => plain(Function::Math(Math::Fma), [real; 3], real),
        "inf" | "huge_val" => taking([], move |[]| Expr::real(f64::INFINITY, real)),
        "nan" => taking([], move |[]| Expr::real(f64::NAN, real)),
        "ldexp" | "scalbn" => plain(Function::Math(Math::Ldexp), [real, Type::INT], real),
        "ilogb" => plain(Function::Math(Math::Ilogb), [real], Type::INT),
        "lround" | "llround" => plain(Function::Math(Math::Lround), [real], Type::LONG),
        "lrint" | "llrint" => plain(Function::Math(Math::Lrint), [real], Type::LONG),
        "complex" => Some(Box::new(|parts| {
            let bytes = parts
                .first()
                .filter(|first| first.ty.is_real() && parts.len() == 2 && parts[1].ty == first.ty)?
                .ty
                .size() as u8;
            Some(Expr::call(Function::Runtime(Runtime::Complex), parts, Type::Complex { bytes }))
        })),
        "creal" => plain(Function::Runtime(Runtime::Real), [complex], real),
        "cimag" => plain(Function::Runtime(Runtime::Imag), [complex], real),
        "cabs" => plain(Function::Runtime(Runtime::Modulus), [complex], real),
        "conj" => plain(Function::Runtime(Runtime::Conj), [complex], complex),
        "carg" => plain(Function::Runtime(Runtime::Argument), [complex], real),
        "csqrt" => plain(Function::Runtime(Runtime::ComplexSqrt), [complex], complex),
        "clog" => plain(Function::Runtime(Runtime::ComplexLog), [complex], complex),
        "csin" => plain(Function::Runtime(Runtime::ComplexSin), [complex], complex),
        "ccos" => plain(Function::Runtime(Runtime::ComplexCos), [complex], complex),
        "cpow" => plain(Function::Runtime(Runtime::ComplexPow), [complex; 2], complex),
        "cexp" => plain(Function::Runtime(Runtime::ComplexExp), [complex], complex),
        _ => match name.parse().ok()? {
            Math::Rsqrt | Math::Sinpi | Math::Cospi => None,
            function if function.is_binary() => plain(Function::Math(function), [real; 2], real),
            function => plain(Function::Math(function), [real], real).filter(|_| !function.is_test()),
        },
    }
}
