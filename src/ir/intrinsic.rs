//! The functions that the device has without the user's defining them. Each converts to and from its name in CUDA C.

use strum::{Display, EnumString, IntoStaticStr};

/// From `<math.h>`, by its `double` name. The first argument's type picks the precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[rustfmt::skip]
pub enum Math {
    Acos, Acosh, Asin, Asinh, Atan, Atanh, Cos, Cosh, Cospi, Sin, Sinh, Sinpi, Tan, Tanh,
    Cbrt, Exp, Exp10, Exp2, Expm1, Log, Log10, Log1p, Log2, Rsqrt, Sqrt,
    Erf, Erfc, J0, J1, Lgamma, Tgamma, Y0, Y1,
    Ceil, Fabs, Floor, Ilogb, Logb, Lrint, Lround, Nearbyint, Rint, Round, Trunc,
    Atan2, Copysign, Fdim, Fmod, Hypot, Nextafter, Pow, Remainder,
    Fma, Ldexp,
    Isfinite, Isinf, Isnan, Signbit,
}

impl Math {
    /// Whether it takes two reals.
    pub fn is_binary(self) -> bool {
        use Math::*;
        matches!(self, Atan2 | Copysign | Fdim | Fmod | Hypot | Nextafter | Pow | Remainder)
    }

    /// Whether it gives a truth value, and has one name for all precisions.
    pub fn is_test(self) -> bool {
        matches!(self, Math::Isfinite | Math::Isinf | Math::Isnan | Math::Signbit)
    }

    /// Whether IEEE 754 fixes every bit of its result.
    pub fn is_exact(self) -> bool {
        use Math::*;
        let rounds = matches!(self, Ceil | Floor | Lrint | Lround | Nearbyint | Rint | Round | Trunc);
        let works_on_bits = matches!(self, Copysign | Fabs | Ilogb | Ldexp | Logb | Nextafter);
        rounds || works_on_bits || self.is_test() || matches!(self, Fdim | Fma | Fmod | Remainder | Sqrt)
    }
}

/// From the runtime's headers, in the namespace `acc2cu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[rustfmt::skip]
pub enum Runtime {
    // Counting
    FloorDiv, Trips, WholeElements, Wide,
    // Integers and bits
    Abs, Bits, Ibits, IntegerPower, Ishft, Ishftc, LeadingZeros, Modulo, SetBits, Sign, TrailingZeros, WithBytesOf,
    // Reals
    ModelExponent, ModelFraction, ModelSpacing, Opaque, PositiveDifference, Power, RealModulo, SignUnlessZero,
    SmallPower, WholePart, ZeroSign,
    // Complex numbers
    Argument, Complex, Conj, Divided, Imag, Modulus, PrincipalRoot, Quotient, Real, Scaled,
    ComplexCos, ComplexExp, ComplexLog, ComplexPow, ComplexSin, ComplexSqrt,
    // Exact sums
    ExactComplexSum, ExactSum, Plus, Rounded,
}

/// What only a kernel knows, or only a card computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr)]
#[strum(ascii_case_insensitive)]
#[rustfmt::skip]
pub enum Cuda {
    #[strum(serialize = "threadIdx.x")] ThreadX,
    #[strum(serialize = "threadIdx.y")] ThreadY,
    #[strum(serialize = "threadIdx.z")] ThreadZ,
    #[strum(serialize = "blockIdx.x")] BlockX,
    #[strum(serialize = "blockIdx.y")] BlockY,
    #[strum(serialize = "blockIdx.z")] BlockZ,
    #[strum(serialize = "blockDim.x")] BlockSizeX,
    #[strum(serialize = "blockDim.y")] BlockSizeY,
    #[strum(serialize = "blockDim.z")] BlockSizeZ,
    #[strum(serialize = "gridDim.x")] GridSizeX,
    #[strum(serialize = "gridDim.y")] GridSizeY,
    #[strum(serialize = "gridDim.z")] GridSizeZ,
    #[strum(serialize = "acc2cu::all_lanes")] AllLanes,
    #[strum(serialize = "__sinf")] FastSin,
    #[strum(serialize = "__cosf")] FastCos,
    #[strum(serialize = "__tanf")] FastTan,
    #[strum(serialize = "__expf")] FastExp,
    #[strum(serialize = "__exp10f")] FastExp10,
    #[strum(serialize = "__logf")] FastLog,
    #[strum(serialize = "__log2f")] FastLog2,
    #[strum(serialize = "__log10f")] FastLog10,
    #[strum(serialize = "__powf")] FastPow,
    #[strum(serialize = "__fdividef")] FastDivide,
    #[strum(serialize = "__popc")] SetBits,
    #[strum(serialize = "__popcll")] SetBitsOfLong,
    #[strum(serialize = "__clz")] LeadingZeros,
    #[strum(serialize = "__clzll")] LeadingZerosOfLong,
    #[strum(serialize = "__ffs")] FirstSetBit,
    #[strum(serialize = "__ffsll")] FirstSetBitOfLong,
    #[strum(serialize = "acc2cu::default_stream")] DefaultStream,
    /// Converts to the type in which a kernel's template computes offsets.
    #[strum(serialize = "Offset")] Offset,
    #[strum(serialize = "slices.is_first")] IsFirstSlice,
    #[strum(serialize = "slices.first")] SliceFirst,
    #[strum(serialize = "slices.last")] SliceLast,
    #[strum(serialize = "slices.end")] SliceEnd,
}

impl Cuda {
    /// Whether it is written without a list of arguments.
    pub fn is_variable(self) -> bool {
        use Cuda::*;
        matches!(self, ThreadX | ThreadY | ThreadZ | BlockX | BlockY | BlockZ | AllLanes)
            || matches!(self, BlockSizeX | BlockSizeY | BlockSizeZ | GridSizeX | GridSizeY | GridSizeZ)
    }

    pub fn is_fast_maths(self) -> bool {
        use Cuda::*;
        matches!(self, FastSin | FastCos | FastTan | FastExp | FastExp10 | FastPow | FastDivide)
            || matches!(self, FastLog | FastLog2 | FastLog10)
    }
}

/// A call that depends on other threads, or on when it is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[rustfmt::skip]
pub enum Builtin {
    #[strum(serialize = "__syncthreads")] SyncThreads,
    #[strum(serialize = "__syncthreads_and")] SyncThreadsAnd,
    #[strum(serialize = "__syncthreads_or")] SyncThreadsOr,
    #[strum(serialize = "__syncthreads_count")] SyncThreadsCount,
    #[strum(serialize = "__syncwarp")] SyncWarp,
    #[strum(serialize = "__threadfence")] Fence,
    #[strum(serialize = "__threadfence_block")] FenceBlock,
    #[strum(serialize = "__threadfence_system")] FenceSystem,
    #[strum(serialize = "__ballot_sync")] Ballot,
    #[strum(serialize = "__all_sync")] All,
    #[strum(serialize = "__any_sync")] Any,
    #[strum(serialize = "acc2cu::shuffle_from")] ShuffleFrom,
    #[strum(serialize = "acc2cu::shuffle_up")] ShuffleUp,
    #[strum(serialize = "acc2cu::shuffle_down")] ShuffleDown,
    #[strum(serialize = "acc2cu::shuffle_xor")] ShuffleXor,
    #[strum(serialize = "clock64")] Clock,
    #[strum(serialize = "team.sync")] SyncTeam,
    /// The value that the team's first thread has.
    #[strum(serialize = "team.first")] FirstOfTeam,
    /// Hands in a slice's totals, and tells whether it was the last to do so.
    #[strum(serialize = "slices.post")] PostSlice,
}

impl Builtin {
    pub fn is_fence(self) -> bool {
        matches!(self, Builtin::Fence | Builtin::FenceBlock | Builtin::FenceSystem)
    }
}

/// From runtime/kernels/atomics.h, after `atomic_`. Each gives the element's old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[rustfmt::skip]
pub enum Atomic {
    Add, Subtract, Max, Min, And, Or, Xor, Increment, Decrement, Exchange, CompareAndSwap,
}

/// Those who share one iteration's inner loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Group {
    Team,
    Slices,
}
