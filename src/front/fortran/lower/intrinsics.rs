//! The intrinsic functions that work on one element at a time.

use super::expressions::{common, complex, either};
use super::inquiries::INQUIRIES;
use super::types::with_kind;
use super::{Lowering, Value};
use crate::diagnostic::{Diagnostic, Result, unsupported};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::BasicType;
use crate::ir::{BinaryOp, Expr, Function, Math, Runtime, Type, UnaryOp};

/// Each generic name with its name in `<math.h>`.
const MATHS: [(&str, Math); 26] = [
    ("sqrt", Math::Sqrt),
    ("exp", Math::Exp),
    ("log", Math::Log),
    ("log10", Math::Log10),
    ("sin", Math::Sin),
    ("cos", Math::Cos),
    ("tan", Math::Tan),
    ("asin", Math::Asin),
    ("acos", Math::Acos),
    ("atan", Math::Atan),
    ("sinh", Math::Sinh),
    ("cosh", Math::Cosh),
    ("tanh", Math::Tanh),
    ("asinh", Math::Asinh),
    ("acosh", Math::Acosh),
    ("atanh", Math::Atanh),
    ("erf", Math::Erf),
    ("erfc", Math::Erfc),
    ("gamma", Math::Tgamma),
    ("log_gamma", Math::Lgamma),
    ("bessel_j0", Math::J0),
    ("bessel_j1", Math::J1),
    ("bessel_y0", Math::Y0),
    ("bessel_y1", Math::Y1),
    ("atan2", Math::Atan2),
    ("hypot", Math::Hypot),
];

/// The specific names of those functions.
const SPECIFIC_MATHS: [(&str, &str); 21] = [
    ("sqrt", "dsqrt csqrt cdsqrt zsqrt"),
    ("exp", "dexp cexp cdexp zexp"),
    ("log", "alog dlog clog cdlog zlog"),
    ("log10", "alog10 dlog10"),
    ("sin", "dsin csin cdsin zsin"),
    ("cos", "dcos ccos cdcos zcos"),
    ("tan", "dtan"),
    ("asin", "dasin"),
    ("acos", "dacos"),
    ("atan", "datan"),
    ("atan2", "datan2"),
    ("sinh", "dsinh"),
    ("cosh", "dcosh"),
    ("tanh", "dtanh"),
    ("asinh", "dasinh"),
    ("acosh", "dacosh"),
    ("atanh", "datanh"),
    ("erf", "derf"),
    ("erfc", "derfc"),
    ("gamma", "dgamma"),
    ("log_gamma", "lgamma algama dlgama"),
];

/// Each generic name, its specific names, and its arguments. An argument `kind` is not passed on.
const ELEMENTAL: [(&str, &str, &str); 55] = [
    ("abs", "iabs dabs cabs cdabs zabs", "a"),
    ("mod", "amod dmod", "a p"),
    ("modulo", "", "a p"),
    ("sign", "isign dsign", "a b"),
    ("dim", "idim ddim", "x y"),
    ("max", "max0 amax1 dmax1", ""),
    ("min", "min0 amin1 dmin1", ""),
    ("int", "ifix idint", "a kind"),
    ("nint", "idnint", "a kind"),
    ("floor", "", "a kind"),
    ("ceiling", "", "a kind"),
    ("aint", "dint", "a kind"),
    ("anint", "dnint", "a kind"),
    ("real", "float sngl", "a kind"),
    ("dble", "dfloat dreal", "a"),
    ("dprod", "", "x y"),
    ("cmplx", "", "x y kind"),
    ("dcmplx", "", "x y"),
    ("aimag", "imag dimag", "z"),
    ("conjg", "dconjg", "z"),
    ("logical", "", "l kind"),
    ("merge", "", "tsource fsource mask"),
    ("iand", "and", "i j"),
    ("ior", "or", "i j"),
    ("ieor", "xor", "i j"),
    ("not", "", "i"),
    ("ishft", "", "i shift"),
    ("shiftl", "lshift", "i shift"),
    ("shiftr", "", "i shift"),
    ("shifta", "rshift", "i shift"),
    ("btest", "", "i pos"),
    ("ibset", "", "i pos"),
    ("ibclr", "", "i pos"),
    ("ibits", "", "i pos len"),
    ("leadz", "", "i"),
    ("trailz", "", "i"),
    ("popcnt", "", "i"),
    ("poppar", "", "i"),
    ("ishftc", "", "i shift size"),
    ("bge", "", "i j"),
    ("bgt", "", "i j"),
    ("ble", "", "i j"),
    ("blt", "", "i j"),
    ("dshiftl", "", "i j shift"),
    ("dshiftr", "", "i j shift"),
    ("maskl", "", "i kind"),
    ("maskr", "", "i kind"),
    ("merge_bits", "", "i j mask"),
    ("exponent", "", "x"),
    ("fraction", "", "x"),
    ("spacing", "", "x"),
    ("nearest", "", "x s"),
    ("scale", "", "x i"),
    ("isnan", "ieee_is_nan", "x"),
    ("ieee_is_finite", "", "x"),
];

/// The generic name of an elemental function, and its arguments.
fn elemental_named(name: &str) -> Option<(&'static str, &'static str)> {
    let is_among = |names: &str| names.split(' ').any(|known| known == name);
    let listed = ELEMENTAL.iter().find(|(generic, specifics, _)| *generic == name || is_among(specifics));
    let specific = SPECIFIC_MATHS.iter().find(|(_, specifics)| is_among(specifics));
    let maths = MATHS.iter().map(|known| known.0).find(|&known| known == name).or(specific.map(|found| found.0));
    listed.map(|found| (found.0, found.2)).or(maths.map(|found| (found, if found == "atan2" { "y x" } else { "x y" })))
}

pub fn is_elemental_intrinsic(name: &str) -> bool {
    elemental_named(name).is_some()
}

/// Leaves out the functions of whole arrays.
pub fn is_intrinsic(name: &str) -> bool {
    is_elemental_intrinsic(name) || INQUIRIES.split(' ').any(|known| known == name)
}

impl Lowering<'_> {
    pub fn unsuited(&self, name: &str) -> Box<Diagnostic> {
        unsupported(self.builder.span, format!("`{name}` with these arguments")).at(name)
    }

    /// The arguments in the order of `names`.
    pub fn ordered<'t>(&self, function: &str, names: &[&str], arguments: &'t [Term]) -> Result<Vec<Option<&'t Term>>> {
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
    pub fn intrinsic(&mut self, name: &str, arguments: &[Term]) -> Result<Option<Value>> {
        if name == "int_ptr_kind" && arguments.is_empty() {
            return Ok(Some(Expr::int(8).into()));
        }
        if name == "transfer" {
            return self.transfer(arguments).map(Some);
        }
        let Some((generic, names)) =
            elemental_named(if name == "atan" && arguments.len() == 2 { "atan2" } else { name })
        else {
            return self
                .inquiry(name, arguments)?
                .map_or_else(|| self.transformation(name, arguments), |value| Ok(Some(value)));
        };
        let names: Vec<&str> = names.split_whitespace().collect();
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
            lowering.elemental(generic, &operands, kind).ok_or_else(|| lowering.unsuited(name))
        })
        .map(Some)
    }

    fn elemental(&self, name: &str, operands: &[Expr], kind: Option<i64>) -> Option<Expr> {
        use BinaryOp::*;
        let options = self.options();
        let (defaults, integer) = (options.kinds, self.default_integer());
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
            ("sign", [_, _]) if is_real && options.ignores_sign_of_zero => {
                runtime(Runtime::SignUnlessZero, alike(), ty)
            }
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
                let op =
                    [("bge", Ge), ("bgt", Gt), ("ble", Le), ("blt", Lt)].into_iter().find(|known| known.0 == name)?.1;
                let [a, b] = [a, b].map(|side| {
                    side.clone().to(Type::Int { bytes: side.ty.size() as u8, signed: false }).to(Type::SIZE)
                });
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
            ("merge_bits", [a, b, mask]) if is_int => {
                apply(BitXor, b, &apply(BitAnd, &apply(BitXor, a, b), mask)).to(own)
            }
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
            ("isnan" | "ieee_is_finite", [_]) if is_real => Expr::call(
                Function::Math(if name == "isnan" { Math::Isnan } else { Math::Isfinite }),
                alike(),
                Type::Bool,
            ),
            ("exp", [_]) if ty.is_complex() => runtime(Runtime::ComplexExp, alike(), ty),
            ("atan2", [_, _]) if is_real => math(Math::Atan2, alike()),
            _ => math(
                MATHS
                    .iter()
                    .find(|known| {
                        known.0 == name && is_real && (operands.len() == 2) == (name == "hypot") && name != "atan2"
                    })?
                    .1,
                alike(),
            ),
        })
    }
}
