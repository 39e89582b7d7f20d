//! The functions of C's library that the device has.

use crate::front::directive::is_gpu;
use crate::ir::{BinaryOp, Expr, Function, Type};

const UNARY: [&str; 37] = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "cbrt",
    "ceil",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp10",
    "exp2",
    "expm1",
    "fabs",
    "floor",
    "j0",
    "j1",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "logb",
    "nearbyint",
    "rint",
    "round",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "tgamma",
    "trunc",
    "y0",
];
const BINARY: [&str; 9] = ["atan2", "copysign", "fdim", "fmod", "hypot", "nextafter", "pow", "remainder", "fma"];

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
        "abs" => plain(Function::Runtime("abs"), [Type::INT], Type::INT),
        "labs" | "llabs" => plain(Function::Runtime("abs"), [Type::LONG], Type::LONG),
        "acc_on_device" => taking([Type::INT], |[ty]| is_gpu(ty).to(Type::INT)),
        "popcount" => plain(Function::Runtime("set_bits"), [Type::INT], Type::INT),
        "popcountl" | "popcountll" => plain(Function::Runtime("set_bits"), [Type::LONG], Type::INT),
        "expect" => taking([Type::LONG; 2], |[value, _]| value),
        "isinf_sign" => of_one_real(Box::new(move |value| {
            let sign = Expr::select(test("signbit", value.clone()), Expr::int(-1), Expr::int(1));
            Expr::select(test("isinf", value), sign, Expr::int(0))
        })),
        "__imaginary" => of_one_real(Box::new(|value| {
            let ty = Type::Complex { bytes: value.ty.size() as u8 };
            Expr::call(Function::Runtime("complex"), vec![Expr::real(0.0, value.ty), value], ty)
        })),
        _ => {
            let name = ["isnan", "isinf", "isfinite", "signbit"].into_iter().find(|known| *known == name)?;
            of_one_real(Box::new(move |value| test(name, value)))
        }
    }
}

fn of_reals(name: &str, real: Type) -> Option<Call> {
    let complex = Type::Complex { bytes: real.size() as u8 };
    let known = |names: &[&'static str]| names.iter().find(|known| **known == name).map(|name| Function::Math(name));
    match name {
        "fmax" => taking([real; 2], |[a, b]| Expr::binary(BinaryOp::Max, a, b)),
        "fmin" => taking([real; 2], |[a, b]| Expr::binary(BinaryOp::Min, a, b)),
        "fma" => plain(known(&BINARY)?, [real; 3], real),
        "inf" | "huge_val" => taking([], move |[]| Expr::real(f64::INFINITY, real)),
        "nan" => taking([], move |[]| Expr::real(f64::NAN, real)),
        "ldexp" | "scalbn" => plain(Function::Math("ldexp"), [real, Type::INT], real),
        "ilogb" => plain(Function::Math("ilogb"), [real], Type::INT),
        "lround" | "llround" => plain(Function::Math("lround"), [real], Type::LONG),
        "lrint" | "llrint" => plain(Function::Math("lrint"), [real], Type::LONG),
        "complex" => Some(Box::new(|parts| {
            let bytes = parts
                .first()
                .filter(|first| first.ty.is_real() && parts.len() == 2 && parts[1].ty == first.ty)?
                .ty
                .size() as u8;
            Some(Expr::call(Function::Runtime("complex"), parts, Type::Complex { bytes }))
        })),
        "creal" => plain(Function::Runtime("real"), [complex], real),
        "cimag" => plain(Function::Runtime("imag"), [complex], real),
        "cabs" => plain(Function::Runtime("modulus"), [complex], real),
        "conj" => plain(Function::Runtime("conj"), [complex], complex),
        "carg" => plain(Function::Runtime("argument"), [complex], real),
        "csqrt" => plain(Function::Runtime("complex_sqrt"), [complex], complex),
        "clog" => plain(Function::Runtime("complex_log"), [complex], complex),
        "csin" => plain(Function::Runtime("complex_sin"), [complex], complex),
        "ccos" => plain(Function::Runtime("complex_cos"), [complex], complex),
        "cpow" => plain(Function::Runtime("complex_pow"), [complex; 2], complex),
        "cexp" => plain(Function::Runtime("complex_exp"), [complex], complex),
        _ => known(&UNARY)
            .and_then(|function| plain(function, [real], real))
            .or_else(|| plain(known(&BINARY)?, [real; 2], real)),
    }
}
