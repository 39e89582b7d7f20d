//! The intrinsic functions that work on one element at a time, and those that ask about types and shapes.

use super::expressions::{common, complex};
use super::lowering::{Lowering, Value};
use super::references::at_least_zero;
use super::terms::Term;
use super::types::with_kind;
use crate::front::builder::Lowering as _;
use crate::ir::{BinaryOp, Expr, Function, Type, UnaryOp};
use crate::report::diagnostic::{Diagnostic, Result, unsupported};

/// Each generic name with its name in `<math.h>`.
const MATHS: [(&str, &str); 26] = [
    ("sqrt", "sqrt"),
    ("exp", "exp"),
    ("log", "log"),
    ("log10", "log10"),
    ("sin", "sin"),
    ("cos", "cos"),
    ("tan", "tan"),
    ("asin", "asin"),
    ("acos", "acos"),
    ("atan", "atan"),
    ("sinh", "sinh"),
    ("cosh", "cosh"),
    ("tanh", "tanh"),
    ("asinh", "asinh"),
    ("acosh", "acosh"),
    ("atanh", "atanh"),
    ("erf", "erf"),
    ("erfc", "erfc"),
    ("gamma", "tgamma"),
    ("log_gamma", "lgamma"),
    ("bessel_j0", "j0"),
    ("bessel_j1", "j1"),
    ("bessel_y0", "y0"),
    ("bessel_y1", "y1"),
    ("atan2", "atan2"),
    ("hypot", "hypot"),
];

/// Each generic name, its specific names, and its arguments. An argument `kind` is not passed on.
const ELEMENTAL: [(&str, &str, &str); 56] = [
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
    ("transfer", "", "source mold"),
    ("scale", "", "x i"),
    ("isnan", "ieee_is_nan", "x"),
    ("ieee_is_finite", "", "x"),
];

pub fn is_elemental_intrinsic(name: &str) -> bool {
    MATHS.iter().any(|known| known.0 == name) || ELEMENTAL.iter().any(|known| known.0 == name)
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
        let maths = |name: &str| MATHS.iter().find(|known| known.0 == name);
        let specific = || {
            maths(
                ["d", "a", "cd", "c", "z"]
                    .iter()
                    .filter_map(|prefix| name.strip_prefix(prefix))
                    .find(|generic| maths(generic).is_some())?,
            )
        };
        let listed = ELEMENTAL
            .iter()
            .find(|(generic, specifics, _)| *generic == name || specifics.split(' ').any(|specific| specific == name));
        let Some((generic, names)) = listed
            .map(|found| (found.0, found.2))
            .or_else(|| Some((maths(name).or_else(specific)?.0, if name.ends_with('2') { "y x" } else { "x y" })))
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
        let operands = terms.into_iter().flatten().map(|term| self.value(term)).collect::<Result<_>>()?;
        self.elementwise(operands, |lowering, operands| {
            lowering.elemental(generic, &operands, kind).ok_or_else(|| lowering.unsuited(name))
        })
        .map(Some)
    }

    fn elemental(&self, name: &str, operands: &[Expr], kind: Option<i64>) -> Option<Expr> {
        use BinaryOp::*;
        let defaults = self.library.environment.options.kinds;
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
            ("abs", [_]) if is_real => math("fabs", alike()),
            ("abs", [_]) => runtime(if is_int { "abs" } else { "modulus" }, alike(), part),
            ("mod", [a, b]) if is_int => apply(Rem, a, b).to(ty),
            ("mod", [_, _]) if is_real => math("fmod", alike()),
            ("modulo", [_, _]) if is_int || is_real => {
                runtime(if is_int { "modulo" } else { "real_modulo" }, alike(), ty)
            }
            ("sign", [_, _]) if is_int => runtime("sign", alike(), ty),
            ("sign", [_, _]) if is_real => math("copysign", alike()),
            ("dim", [a, b]) if is_int || is_real => apply(Max, &apply(Sub, a, b), &Expr::int(0)).to(ty),
            ("max" | "min", [_, _, ..]) if is_int || is_real => {
                alike().into_iter().reduce(|a, b| Expr::binary(if name == "max" { Max } else { Min }, a, b))?.to(ty)
            }
            ("int", [a]) => a.clone().to(typed("integer", defaults.integer)?),
            ("nint" | "floor" | "ceiling", [_]) if is_real => math(
                if name == "nint" {
                    "round"
                } else if name == "floor" {
                    "floor"
                } else {
                    "ceil"
                },
                alike(),
            )
            .to(typed("integer", defaults.integer)?),
            ("aint" | "anint", [_]) if is_real => {
                math(if name == "aint" { "trunc" } else { "round" }, alike()).to(typed("real", own.size() as u8)?)
            }
            ("real", [a]) => {
                a.clone().to(typed("real", if own.is_complex() { part.size() as u8 } else { defaults.real })?)
            }
            ("dble", [a]) => a.clone().to(typed("real", defaults.double)?),
            ("dprod", [a, b]) => apply(Mul, &a.clone().to(Type::DOUBLE), b),
            ("cmplx" | "dcmplx", [a]) => {
                a.clone().to(typed("complex", if name == "cmplx" { defaults.real } else { 8 })?)
            }
            ("cmplx" | "dcmplx", [a, b]) => {
                complex(typed("real", if name == "cmplx" { defaults.real } else { 8 })?, a.clone(), b.clone())
            }
            ("aimag", [_]) if own.is_complex() => runtime("imag", alike(), part),
            ("conjg", [_]) if own.is_complex() => runtime("conj", alike(), ty),
            ("iand" | "ior" | "ieor", [a, b]) if is_int => {
                let op = if name == "iand" {
                    BitAnd
                } else if name == "ior" {
                    BitOr
                } else {
                    BitXor
                };
                // Operands of two kinds are a variable and a constant in bits, which takes the other's kind.
                apply(op, a, b).to(if a.constant().is_some() { b.ty } else { own })
            }
            ("not", [a]) if is_int => Expr::unary(UnaryOp::Complement, a.clone()).to(ty),
            ("ishft" | "shiftl", [a, by]) if is_int => runtime("ishft", vec![a.clone(), by.clone()], own),
            ("shiftr", [a, by]) if is_int => runtime("ishft", vec![a.clone(), -by.clone()], own),
            ("shifta", [a, by]) if is_int => apply(Shr, a, &apply(Min, by, &Expr::int(8 * own.size() - 1))).to(own),
            ("btest", [a, position]) if is_int => apply(BitAnd, &apply(Shr, a, position), &Expr::int(1)).to(Type::Bool),
            ("ibset", [a, position]) if is_int => apply(BitOr, a, &bit(position)).to(own),
            ("ibclr", [a, position]) if is_int => {
                apply(BitAnd, a, &Expr::unary(UnaryOp::Complement, bit(position))).to(own)
            }
            ("ibits", [_, _, _]) if is_int => runtime("ibits", operands.to_vec(), own),
            ("leadz" | "trailz" | "popcnt" | "poppar", [_]) if is_int => {
                let count = runtime(
                    if name == "leadz" {
                        "leading_zeros"
                    } else if name == "trailz" {
                        "trailing_zeros"
                    } else {
                        "set_bits"
                    },
                    alike(),
                    Type::INT,
                );
                if name == "poppar" { apply(BitAnd, &count, &Expr::int(1)) } else { count }
            }
            ("ishftc", [_, _, ..]) if is_int => runtime("ishftc", operands.to_vec(), own),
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
                    runtime("ishft", vec![value.clone().to(own), by], own)
                });
                let left = if name == "dshiftl" { by.clone() } else { bits.clone() - by.clone() };
                apply(BitOr, &shift(a, left.clone()), &shift(b, left - bits)).to(own)
            }
            ("maskl" | "maskr", [count]) if is_int => {
                let result = typed("integer", defaults.integer)?;
                let spare = Expr::int(8 * result.size()) - count.clone();
                runtime("ishft", vec![Expr::literal(-1, result), if name == "maskl" { spare } else { -spare }], result)
            }
            ("merge_bits", [a, b, mask]) if is_int => {
                apply(BitXor, b, &apply(BitAnd, &apply(BitXor, a, b), mask)).to(own)
            }
            ("exponent", [_]) if is_real => runtime("exponent", alike(), Type::INT),
            ("fraction", [_]) if is_real => runtime("fraction", alike(), ty),
            ("spacing", [_]) if is_real => runtime("spacing", alike(), ty),
            ("nearest", [a, way]) if own.is_real() => {
                let beyond = Expr::select(
                    apply(Gt, way, &Expr::int(0)),
                    Expr::real(f64::INFINITY, own),
                    Expr::real(f64::NEG_INFINITY, own),
                );
                Expr::call(Function::Math("nextafter"), vec![a.clone(), beyond], own)
            }
            ("transfer", [_, mold]) if own.size() == mold.ty.size() => {
                runtime("with_bytes_of", vec![operands[0].clone(), Expr::literal(0, mold.ty)], mold.ty)
            }
            ("sqrt", [_]) if ty.is_complex() => runtime("complex_sqrt", alike(), ty),
            ("log", [_]) if ty.is_complex() => runtime("complex_log", alike(), ty),
            ("sin", [_]) if ty.is_complex() => runtime("complex_sin", alike(), ty),
            ("cos", [_]) if ty.is_complex() => runtime("complex_cos", alike(), ty),
            ("scale", [a, by]) if own.is_real() => math("ldexp", vec![a.clone(), by.clone().to(Type::INT)]),
            ("isnan" | "ieee_is_finite", [_]) if is_real => {
                Expr::call(Function::Math(if name == "isnan" { "isnan" } else { "isfinite" }), alike(), Type::Bool)
            }
            ("exp", [_]) if ty.is_complex() => runtime("complex_exp", alike(), ty),
            ("atan" | "atan2", [_, _]) if is_real => math("atan2", alike()),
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

    fn inquiry(&mut self, name: &str, arguments: &[Term]) -> Result<Option<Value>> {
        let integer = self.default_integer();
        let whole = |value: i64| Ok(Some(Expr::literal(value.into(), integer).into()));
        match name {
            "size" | "lbound" | "ubound" | "shape" => self.bounds_inquiry(name, arguments).map(Some),
            "selected_int_kind" | "selected_real_kind" => {
                let terms =
                    self.ordered(name, if name == "selected_int_kind" { &["r"] } else { &["p", "r"] }, arguments)?;
                let needed = terms
                    .into_iter()
                    .map(|term| term.map_or(Ok(0), |term| self.constant(term)))
                    .collect::<Result<Vec<_>>>()?;
                let kinds: &[(i64, &[i64])] = if needed.len() == 1 {
                    &[(1, &[2]), (2, &[4]), (4, &[9]), (8, &[18])]
                } else {
                    &[(4, &[6, 37]), (8, &[15, 307])]
                };
                whole(
                    kinds
                        .iter()
                        .find(|(_, offered)| offered.iter().zip(&needed).all(|(offered, needed)| offered >= needed))
                        .map_or(16, |found| found.0),
                )
            }
            "sizeof" | "c_sizeof" => {
                let (_, value) =
                    self.apart(|lowering| lowering.value(arguments.first().ok_or_else(|| lowering.unsuited(name))?))?;
                let each = if value.element.ty == Type::Bool { integer } else { value.element.ty }.size();
                Ok(Some(
                    value
                        .extents
                        .into_iter()
                        .fold(Expr::long(each), |bytes, extent| bytes * at_least_zero(extent))
                        .into(),
                ))
            }
            "present" => {
                let symbol = arguments
                    .first()
                    .and_then(Term::root)
                    .map(|name| self.symbol(name))
                    .transpose()?
                    .flatten()
                    .ok_or_else(|| self.unsuited(name))?;
                let bound = self
                    .frames
                    .iter()
                    .rev()
                    .flat_map(|frame| &frame.locals)
                    .find(|(known, _)| known.is(&symbol))
                    .map(|(_, actual)| Expr::bool(actual.is_some()));
                Ok(Some(
                    bound.unwrap_or_else(|| self.host_value(&format!("present({})", symbol.entity.name), true)).into(),
                ))
            }
            "allocated" | "associated" => {
                let reference = arguments
                    .first()
                    .map(|term| self.variable(term))
                    .transpose()?
                    .filter(|found| !found.is_local() && arguments.len() == 1);
                let reference = reference.ok_or_else(|| self.unsuited(name))?;
                Ok(Some(
                    match &reference.row {
                        Some(row) => self.row_inquiry(row, name),
                        None => self.host_value(&format!("{name}({})", reference.key()), true),
                    }
                    .into(),
                ))
            }
            "kind" | "huge" | "tiny" | "epsilon" | "digits" | "precision" | "range" | "bit_size" | "storage_size" => {
                let term = self.ordered(name, &["x"], arguments)?[0].ok_or_else(|| self.unsuited(name))?;
                // Only its type matters, and a constant may ask about itself.
                let declared = if let (Term::Name(name), false) =
                    (term, term.root().is_some_and(|name| self.is_associated(name)))
                {
                    self.symbol(name)?
                } else {
                    None
                };
                let ty = match declared {
                    Some(symbol) => self.symbol_type(&symbol)?.storage().ok_or_else(|| self.unsuited(name))?,
                    None => self.apart(|lowering| lowering.value(term))?.1.element.ty,
                };
                let ty = match ty {
                    Type::Complex { bytes } if name != "storage_size" => Type::Real { bytes },
                    Type::Bool => integer,
                    ty => ty,
                };
                let real = |single: f32, double: f64| {
                    Ok(Some(Expr::real(if ty == Type::FLOAT { single.into() } else { double }, ty).into()))
                };
                match (name, ty.limits()) {
                    ("kind", _) => whole(ty.size()),
                    ("bit_size" | "storage_size", _) => whole(8 * ty.size()),
                    ("huge", Some((_, greatest))) => Ok(Some(Expr::literal(greatest, ty).into())),
                    ("digits", Some(_)) => whole(8 * ty.size() - 1),
                    ("range", Some((_, greatest))) => whole(greatest.ilog10().into()),
                    (_, Some(_)) => Err(self.unsuited(name)),
                    ("huge", _) => real(f32::MAX, f64::MAX),
                    ("tiny", _) => real(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
                    ("epsilon", _) => real(f32::EPSILON, f64::EPSILON),
                    ("digits", _) => whole(if ty == Type::FLOAT { 24 } else { 53 }),
                    ("precision", _) => whole(if ty == Type::FLOAT { 6 } else { 15 }),
                    _ => whole(if ty == Type::FLOAT { 37 } else { 307 }),
                }
            }
            _ => Ok(None),
        }
    }

    fn bounds_inquiry(&mut self, name: &str, arguments: &[Term]) -> Result<Value> {
        let terms = self.ordered(
            name,
            if name == "shape" { &["source", "kind"] } else { &["array", "dim", "kind"] },
            arguments,
        )?;
        let (array, dim) = (terms[0].ok_or_else(|| self.unsuited(name))?, terms[1].filter(|_| name != "shape"));
        let ty = self.integer_of_kind(terms[terms.len() - 1])?;
        let mut bounds = match self.reference(array)? {
            Some(reference) => reference.bounds,
            None => self
                .apart(|lowering| lowering.value(array))?
                .1
                .extents
                .into_iter()
                .map(|extent| (Expr::int(1), Some(extent)))
                .collect(),
        };
        if let Some(dim) = dim {
            let at = self.dimension(name, dim, bounds.len())?;
            bounds = vec![bounds.swap_remove(at)];
        }
        let is_never_negative = |extent: &Expr| {
            extent.var().is_some_and(|var| matches!(self.builder.vars[var].origin, crate::ir::Origin::Extent(..)))
        };
        let answer = |(lower, extent): (Expr, Option<Expr>)| {
            let size =
                extent.clone().map(|extent| if is_never_negative(&extent) { extent } else { at_least_zero(extent) });
            match name {
                "lbound" => Some(lower),
                "ubound" => Some(extent? + (lower - Expr::int(1))),
                _ => size,
            }
        };
        let answers: Vec<Expr> = bounds
            .into_iter()
            .map(|bounds| Some(answer(bounds)?.to(ty)))
            .collect::<Option<_>>()
            .ok_or_else(|| self.unsuited(name))?;
        Ok(if name == "size" || dim.is_some() {
            answers.into_iter().fold(Expr::literal(1, ty), |all, one| all * one).into()
        } else {
            self.list_of(answers)
        })
    }

    pub fn integer_of_kind(&mut self, kind: Option<&Term>) -> Result<Type> {
        let kind = kind.map(|kind| self.constant(kind)).transpose()?;
        kind.map_or(Some(self.default_integer()), |kind| with_kind("integer", kind).value())
            .ok_or_else(|| unsupported(self.builder.span, "this kind"))
    }

    /// A `dim` argument, counted from zero.
    pub fn dimension(&mut self, function: &str, dim: &Term, rank: usize) -> Result<usize> {
        usize::try_from(self.constant(dim)? - 1).ok().filter(|&at| at < rank).ok_or_else(|| self.unsuited(function))
    }
}
