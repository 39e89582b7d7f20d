//! The functions of C's library that the device has.

use crate::front::directive::is_gpu;
use crate::ir::{BinaryOp, Expr, Function, Math, Runtime, Type};

/// Makes a call of its arguments, or nothing if they do not suit.
type Call = Box<dyn Fn(Vec<Expr>) -> Option<Expr>>;

pub fn function(name: &str) -> Option<Call> {
    let name = name.strip_prefix("__builtin_").unwrap_or(name);
    generic(name).or_else(|| of_reals(name, Type::DOUBLE)).or_else(|| of_reals(name.strip_suffix('f')?, Type::FLOAT))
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
