//! Fortran's keywords, attributes, operators and intrinsic types. Each converts to and from its spelling without blanks.

use strum::{Display, EnumString, IntoStaticStr};

/// What a statement starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[rustfmt::skip]
pub enum Keyword {
    Program, Module, Submodule, BlockData, ModuleProcedure, Contains, Interface, AbstractInterface,
    End, EndProgram, EndModule, EndSubmodule, EndSubroutine, EndFunction, EndProcedure, EndInterface, EndType,
    EndDo, EndIf, EndSelect, EndWhere, EndForall, EndBlock, EndAssociate, EndCritical, EndEnum,
    Use, Import, Implicit, Parameter, Common, Equivalence, Namelist, Data, Format, Entry, Enumerator, Enum,
    Sequence, Generic, Final, Public, Private, Include,
    Integer, Real, DoublePrecision, DoubleComplex, Complex, Logical, Character, Byte, Type, Class,
    Dimension, Allocatable, Pointer, Target, Optional, Value, Intent, External, Intrinsic, Save, Volatile,
    Asynchronous, Contiguous, Protected, Bind, Attributes, Static, Automatic,
    Do, DoWhile, DoConcurrent, If, SelectCase, SelectType, SelectRank, Where, Forall, Block, Associate, Critical,
    ElseIf, ElseWhere, Else, Case, TypeIs, ClassIs, ClassDefault,
    Call, GoTo, ArithmeticIf, Continue, Cycle, Exit, Return, Stop, ErrorStop, Pause, Allocate, Deallocate, Nullify,
    Print, Write, Read, Open, Close, Inquire, Rewind, Backspace, EndFile, Flush,
    /// Also of the first line of a subroutine or a function.
    Procedure,
    #[strum(serialize = "ignore_tkr")]
    IgnoreTkr,
    #[strum(serialize = "=")]
    Assignment,
    #[strum(serialize = "=>")]
    PointerAssignment,
    #[strum(serialize = "")]
    Unknown,
}

impl Keyword {
    pub fn spelling(self) -> &'static str {
        self.into()
    }

    pub fn is_loop(self) -> bool {
        matches!(self, Keyword::Do | Keyword::DoWhile | Keyword::DoConcurrent)
    }
}

/// What the statements of a scope say about one of its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
#[rustfmt::skip]
pub enum Attribute {
    Allocatable, Pointer, Target, Contiguous, Optional, Value, Parameter, Automatic, Volatile, Asynchronous, Bind,
    External, Intrinsic, Public, Private, Dummy, Result, Common, Equivalence, Namelist,
    Device, Constant, Texture, Managed, Pinned, Shared,
    #[strum(to_string = "save", serialize = "static")]
    Save,
    #[strum(serialize = "intent(in)")]
    IntentIn,
    #[strum(serialize = "intent(out)")]
    IntentOut,
    /// A `data` statement may give it a value.
    Data,
    /// What a Cray pointer points at.
    Pointee,
    /// From `ignore_tkr`.
    IgnoreType,
    IgnoreDevice,
    /// A name that an `associate` or a `select type` of the host gives.
    Associate,
    /// Such a name, whose selector is no variable.
    Expression,
}

#[derive(Clone, Debug, PartialEq, Eq, Display, EnumString)]
pub enum Operator {
    #[strum(serialize = "**")]
    Power,
    #[strum(serialize = "*")]
    Times,
    #[strum(serialize = "/")]
    Divide,
    #[strum(serialize = "+")]
    Plus,
    #[strum(serialize = "-")]
    Minus,
    #[strum(serialize = "//")]
    Concatenate,
    #[strum(to_string = "==", serialize = ".eq.")]
    Equal,
    #[strum(to_string = "/=", serialize = ".ne.")]
    Unequal,
    #[strum(to_string = "<", serialize = ".lt.")]
    Less,
    #[strum(to_string = "<=", serialize = ".le.")]
    AtMost,
    #[strum(to_string = ">", serialize = ".gt.")]
    Greater,
    #[strum(to_string = ">=", serialize = ".ge.")]
    AtLeast,
    #[strum(serialize = ".not.")]
    Not,
    #[strum(serialize = ".and.")]
    And,
    #[strum(serialize = ".or.")]
    Or,
    #[strum(serialize = ".eqv.")]
    Equivalent,
    #[strum(to_string = ".neqv.", serialize = ".xor.")]
    Inequivalent,
    /// The user's own, with its dots.
    #[strum(default)]
    Defined(String),
}

impl Operator {
    /// How tightly it binds between two operands.
    pub fn precedence(&self) -> u8 {
        use Operator::*;
        match self {
            Power => 10,
            Times | Divide => 9,
            Plus | Minus => 8,
            Concatenate => 7,
            Equal | Unequal | Less | AtMost | Greater | AtLeast => 6,
            Not => 5,
            And => 4,
            Or => 3,
            Equivalent | Inequivalent => 2,
            Defined(_) => 1,
        }
    }

    /// The name of the generic that extends it.
    pub fn generic_name(&self) -> String {
        format!("operator({self})")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum BasicType {
    Integer,
    Real,
    DoublePrecision,
    Complex,
    DoubleComplex,
    Logical,
    Character,
}
