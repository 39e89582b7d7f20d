//! Values that are given by their bits: constants such as `z'ff'`, and the results of `transfer`.

use super::elemental::elemental;
use super::inquiries;
use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::axes::{Axes, Value, element_count};
use crate::front::fortran::lower::expressions::{complex, either};
use crate::front::fortran::lower::types::with_kind;
use crate::front::fortran::lower::{Lowering, intrinsics, temporaries};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::tokens::BITS;
use crate::front::fortran::syntax::words::BasicType;
use crate::ir::{BinaryOp, Expr, Function, Runtime, Type};

fn unsigned(like: Type) -> Type {
    Type::Int { bytes: like.size() as u8, signed: false }
}

/// The number of type `ty` that has the bytes of `value`.
fn reinterpreted(value: Expr, ty: Type) -> Expr {
    if value.ty == ty || (value.ty.is_int() && ty.is_int()) {
        return value.to(ty);
    }
    Expr::call(Function::Runtime(Runtime::WithBytesOf), vec![value, Expr::literal(0, ty)], ty)
}

/// If `term` is a binary, octal or hexadecimal constant: the integer or the real of type `ty` that has its bits.
pub fn from_bits(term: &Term, ty: Type) -> Option<Expr> {
    let Term::Literal(digits, Some(kind)) = term else { return None };
    let bits: u64 = digits.parse().ok().filter(|_| kind.root() == Some(BITS))?;
    let number = match ty {
        Type::FLOAT => f32::from_bits(bits as u32).into(),
        Type::DOUBLE => f64::from_bits(bits),
        _ => return ty.is_int().then(|| Expr::literal(bits.into(), ty)),
    };
    // No literal keeps the bits of a NaN.
    Some(if number.is_nan() {
        reinterpreted(Expr::literal(bits.into(), unsigned(ty)), ty)
    } else {
        Expr::real(number, ty)
    })
}

/// Such a constant has no type of its own. `kind` is the argument of that name.
pub fn give_bits_their_type(
    lowering: &Lowering,
    function: &str,
    terms: &[&Term],
    operands: &mut [Value],
    kind: Option<i64>,
) {
    let defaults = lowering.options().kinds;
    let real = |default: u8| with_kind(BasicType::Real, kind.unwrap_or(default.into())).value();
    let typed = terms.iter().zip(&*operands).find(|(term, _)| from_bits(term, Type::LONG).is_none());
    let ty = match function {
        "real" | "cmplx" => real(defaults.real),
        "dble" | "dcmplx" => real(defaults.double),
        "iand" | "ior" | "ieor" | "merge_bits" | "dshiftl" | "dshiftr" | "bge" | "bgt" | "ble" | "blt" => {
            typed.map(|(_, operand)| operand.element.ty)
        }
        _ => None,
    };
    for (term, operand) in terms.iter().zip(operands) {
        if let Some(number) = ty.and_then(|ty| from_bits(term, ty)) {
            *operand = number.into();
        }
    }
}

/// `mvbits`.
pub fn move_bits(lowering: &mut Lowering, arguments: &[Term]) -> Result<()> {
    let terms = intrinsics::in_order(lowering, "mvbits", &["from", "frompos", "len", "to", "topos"], arguments)?;
    let terms: Vec<&Term> = terms
        .into_iter()
        .collect::<Option<_>>()
        .ok_or_else(|| intrinsics::unsuited(lowering.builder.span, "mvbits"))?;
    let operands = terms.iter().map(|term| lowering.value(term)).collect::<Result<_>>()?;
    let moved = lowering.elementwise(operands, |lowering, operands| {
        let options = lowering.options();
        let call = |name: &str, operands: &[Expr]| elemental(name, operands, None, &options);
        let field = |bits: Expr, from: Expr| {
            call("ishft", &[call("ibits", &[bits, from, operands[2].clone()])?, operands[4].clone()])
        };
        let (bits, all) = (field(operands[0].clone(), operands[1].clone()), Expr::literal(-1, operands[3].ty));
        let merged = bits
            .zip(field(all, Expr::int(0)))
            .and_then(|(bits, mask)| call("merge_bits", &[bits, operands[3].clone(), mask]));
        merged.ok_or_else(|| intrinsics::unsuited(lowering.builder.span, "mvbits"))
    })?;
    lowering.variable(terms[3]).and_then(|to| lowering.assign(&to, moved, None))
}

pub fn transfer(lowering: &mut Lowering, arguments: &[Term]) -> Result<Value> {
    let [Some(source), Some(mold), size] =
        intrinsics::in_order(lowering, "transfer", &["source", "mold", "size"], arguments)?[..]
    else {
        return Err(intrinsics::unsuited(lowering.builder.span, "transfer"));
    };
    let (from, to) = (inquiries::stored_type(lowering, source)?, inquiries::stored_type(lowering, mold)?);
    let (_, mold) = lowering.apart(|lowering| lowering.value(mold))?;
    let mut source = lowering.value(source).and_then(|source| temporaries::without_statements(lowering, source))?;
    let count = element_count(&source.extents);
    source.element = source.element.to(from);
    if source.extents.len() > 1 {
        source = lowering.axes.reshaped(source, vec![count.clone()]);
    }
    let needed = match (from.size(), to.size()) {
        (each, wanted) if each == wanted => count.clone(),
        (each, wanted) => (count.clone() * Expr::long(each) + Expr::long(wanted - 1)) / Expr::long(wanted),
    };
    let length = size.map(|size| lowering.integer(size)).transpose()?.or((!mold.extents.is_empty()).then_some(needed));
    let is_covered = size.is_none() && length.is_some() && from.size() % to.size() == 0;
    let bytes = Bytes { axes: lowering.axes, source: &source.element, count: (!is_covered).then_some(count) };
    let at = if length.is_some() { lowering.axes.at(0) - Expr::long(1) } else { Expr::long(0) };
    let element = bytes.number(at, to).to(mold.element.ty);
    Ok(Value { extents: length.into_iter().collect(), before: Vec::new(), element })
}

/// The memory of a scalar or of an array of rank one. Positions count from zero.
struct Bytes<'a> {
    axes: Axes,
    source: &'a Expr,
    /// How many elements the source has, if the result may reach past them.
    count: Option<Expr>,
}

impl Bytes<'_> {
    fn element(&self, at: Expr) -> Expr {
        let element = self.axes.placed(self.source, &[at.clone() + Expr::long(1)]);
        let is_inside = self.count.clone().map_or(Expr::bool(true), |count| Expr::binary(BinaryOp::Lt, at, count));
        either(is_inside, element, Expr::literal(0, self.source.ty))
    }

    /// The source's integer or real at `at`. A complex number counts as two.
    fn word(&self, at: Expr) -> Expr {
        let Type::Complex { bytes } = self.source.ty else { return self.element(at) };
        let (whole, part) = (self.element(at.clone() / Expr::long(2)), Type::Real { bytes });
        let is_first = Expr::binary(BinaryOp::Eq, Expr::folded(BinaryOp::Rem, at, Expr::long(2)), Expr::long(0));
        either(is_first, whole.clone().to(part), Expr::call(Function::Runtime(Runtime::Imag), vec![whole], part))
    }

    /// What stands at `at` when the memory is read as numbers of type `ty`.
    fn number(&self, at: Expr, ty: Type) -> Expr {
        if ty.size() == self.source.ty.size() {
            return reinterpreted(self.element(at), ty);
        }
        if let Type::Complex { bytes } = ty {
            let part = |which| self.number(at.clone() * Expr::long(2) + Expr::long(which), Type::Real { bytes });
            return complex(Type::Real { bytes }, part(0), part(1));
        }
        let word = if let Type::Complex { bytes } = self.source.ty { Type::Real { bytes } } else { self.source.ty };
        let bits_at = |at: Expr| reinterpreted(self.word(at), unsigned(word)).to(Type::SIZE);
        let bits = if word.size() >= ty.size() {
            let pieces = Expr::long(word.size() / ty.size());
            let skipped = Expr::folded(BinaryOp::Rem, at.clone(), pieces.clone()) * Expr::long(8 * ty.size());
            Expr::binary(BinaryOp::Shr, bits_at(at / pieces), skipped)
        } else {
            let pieces = ty.size() / word.size();
            let piece = |which| {
                let bits = bits_at(at.clone() * Expr::long(pieces) + Expr::long(which));
                Expr::binary(BinaryOp::Shl, bits, Expr::int(8 * word.size() * which))
            };
            (1..pieces).fold(piece(0), |lower, which| Expr::binary(BinaryOp::BitOr, lower, piece(which)))
        };
        reinterpreted(bits.to(unsigned(ty)), ty)
    }
}
