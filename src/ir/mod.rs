//! The one typed, structured representation of what directives govern.
//!
//! Semantics:
//! - Expressions have no side effects. The operands of an operator have one type, and every change
//!   of type is a [`ExprKind::Convert`]. `And`, `Or` and `Select` evaluate only what they need.
//! - Signed arithmetic never overflows, as both source languages demand. Unsigned arithmetic wraps, and so does a
//!   conversion to a type that lacks the value. [`Function::Wrapped`] marks where that matters to the analysis.
//! - An array element is one [`Place`], whatever the language: a variable and a subscript for each
//!   dimension. Its offset is the sum of (subscript − lower bound) × stride.
//! - Two of the host's variables may share memory unless [`Vars::overlap`] rules it out, scalars too.
//! - A member of a struct is a variable of its own, whose [`Var::member`] says where it lies. Statements name members.
//! - What pointers point at is one array for each type, whose first subscript is the pointer: see [`Origin::Pointee`].
//! - A call names everything that its [`Procedure`] reads and writes, global variables too, as its arguments.
//! - The only jump is [`StmtKind::Leave`], which ends an enclosing loop or block.
//! - The body of a counted loop changes neither its index nor what its bounds read.

mod alias;
pub mod calls;
pub mod check;
mod composite;
mod effect;
mod expr;
pub mod flow;
mod intrinsic;
mod linear;
pub mod print;
mod procedure;
pub mod requests;
mod sequence;
mod site;
mod stmt;
pub mod structure;
pub mod text;
mod types;
mod vars;
pub mod visit;

pub use alias::{Aliasing, Overlap};
pub use composite::*;
pub use effect::*;
pub use expr::{BinaryOp, Expr, ExprKind, Function, OverlapTest, UnaryOp, Wrap};
pub use intrinsic::*;
pub use procedure::*;
pub use sequence::SequenceOffset;
pub use site::*;
pub use stmt::*;
pub use types::Type;
pub use vars::*;
