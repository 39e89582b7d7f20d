//! The names and arguments of the intrinsic functions that a region can call.

use crate::ir::Math;

const INQUIRIES: &str = "size lbound ubound shape selected_int_kind selected_real_kind sizeof c_sizeof present \
                             allocated associated kind huge tiny epsilon digits precision range bit_size storage_size";

const OF_ARRAYS: &str = "sum product maxval minval iall iany iparity maxloc minloc findloc count any all parity \
                         dot_product matmul transpose norm2 spread cshift eoshift reshape pack unpack transfer \
                         is_contiguous rank loc c_loc same_type_as extends_type_of random_number";

/// Each generic name with its name in `<math.h>`.
pub const MATHS: [(&str, Math); 26] = [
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

pub struct Elemental {
    pub generic: &'static str,
    /// Empty if it takes any number.
    pub arguments: Vec<&'static str>,
}

pub fn elemental_named(name: &str) -> Option<Elemental> {
    let is_among = |names: &str| names.split(' ').any(|known| known == name);
    let listed = ELEMENTAL.into_iter().find(|&(generic, specifics, _)| generic == name || is_among(specifics));
    let specific = SPECIFIC_MATHS.into_iter().find_map(|(generic, specifics)| is_among(specifics).then_some(generic));
    let maths = MATHS.into_iter().find_map(|(generic, _)| (generic == name).then_some(generic)).or(specific);
    let maths = maths.map(|generic| (generic, "", if generic == "atan2" { "y x" } else { "x y" }));
    listed
        .or(maths)
        .map(|(generic, _, arguments)| Elemental { generic, arguments: arguments.split_whitespace().collect() })
}

pub fn is_elemental_intrinsic(name: &str) -> bool {
    elemental_named(name).is_some()
}

pub fn is_array_intrinsic(name: &str) -> bool {
    OF_ARRAYS.split(' ').any(|known| known == name)
}

/// Leaves out the functions of whole arrays.
pub fn is_intrinsic(name: &str) -> bool {
    is_elemental_intrinsic(name) || INQUIRIES.split(' ').any(|known| known == name)
}
