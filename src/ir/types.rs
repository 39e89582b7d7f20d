//! The types of scalars and array elements.

use super::{PointeeId, StructId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Int {
        bytes: u8,
        signed: bool,
    },
    Real {
        bytes: u8,
    },
    /// `bytes` is the size of one part.
    Complex {
        bytes: u8,
    },
    /// A sum that no order of its terms changes. Only in a plan's kernels; see runtime/kernels/exact_sums.h.
    ExactSum {
        is_complex: bool,
    },
    /// An address on the device. It converts to another pointer, to `Bool` and to an integer of 8 bytes.
    Pointer(PointeeId),
    /// No statement names a variable of this type, only its members.
    Struct {
        id: StructId,
        bytes: u32,
    },
}

impl Type {
    pub const INT: Type = Type::signed(4);
    pub const LONG: Type = Type::signed(8);
    pub const SIZE: Type = Type::Int { bytes: 8, signed: false };
    pub const FLOAT: Type = Type::Real { bytes: 4 };
    pub const DOUBLE: Type = Type::Real { bytes: 8 };

    pub const fn signed(bytes: u8) -> Type {
        Type::Int { bytes, signed: true }
    }

    pub fn is_int(self) -> bool {
        matches!(self, Type::Int { .. })
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Type::Int { signed: false, .. })
    }

    pub fn is_real(self) -> bool {
        matches!(self, Type::Real { .. })
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Type::Pointer(_))
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Type::Complex { .. })
    }

    /// Whether its sums depend on the order of their terms.
    pub fn rounds(self) -> bool {
        self.is_real() || self.is_complex()
    }

    pub fn size(self) -> i64 {
        match self {
            Type::Bool => 1,
            Type::Pointer(_) => 8,
            Type::Struct { bytes, .. } => bytes.into(),
            Type::Int { bytes, .. } | Type::Real { bytes } => bytes.into(),
            Type::Complex { bytes } => 2 * i64::from(bytes),
            Type::ExactSum { is_complex } => 40 << u8::from(is_complex),
        }
    }

    /// The least and greatest value of an integer type.
    pub fn limits(self) -> Option<(i128, i128)> {
        match self {
            Type::Int { bytes, signed: true } => Some((-(1 << (8 * bytes - 1)), (1 << (8 * bytes - 1)) - 1)),
            Type::Int { bytes, signed: false } => Some((0, (1 << (8 * bytes)) - 1)),
            Type::Bool => Some((0, 1)),
            _ => None,
        }
    }

    /// Whether each of its values is also one of `wider`.
    pub fn fits_in(self, wider: Type) -> bool {
        match (self.limits(), wider.limits()) {
            (Some(narrow), Some(wide)) => wide.0 <= narrow.0 && narrow.1 <= wide.1,
            _ => self == Type::FLOAT && wider == Type::DOUBLE,
        }
    }

    /// The integer promotion of C and C++.
    pub fn promoted(self) -> Type {
        if matches!(self, Type::Bool | Type::Int { bytes: 1 | 2, .. }) { Type::INT } else { self }
    }

    /// The usual arithmetic conversions of C and C++.
    pub fn common(self, other: Type) -> Type {
        use Type::{Complex, Int, Real};
        match (self.promoted(), other.promoted()) {
            (Complex { bytes: a }, Complex { bytes: b } | Real { bytes: b })
            | (Real { bytes: a }, Complex { bytes: b }) => Complex { bytes: a.max(b) },
            (Real { bytes: a }, Real { bytes: b }) => Real { bytes: a.max(b) },
            (wide @ (Complex { .. } | Real { .. }), _) | (_, wide @ (Complex { .. } | Real { .. })) => wide,
            (Int { bytes: a, signed: s }, Int { bytes: b, signed: t }) if a == b => Int { bytes: a, signed: s && t },
            (a, b) if a.size() > b.size() => a,
            (_, b) => b,
        }
    }
}
