//! C++ types, and the declarators that they wrap around a name.

use std::fmt::{self, Display};

use super::{Declaration, Initialiser};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Named(String),
    /// By `const`, `volatile` or `__restrict__`.
    Qualified(&'static str, Box<Type>),
    Pointer(Box<Type>),
    Reference(Box<Type>),
    Array(Box<Type>, i64),
}

/// The name of a template with its arguments.
pub fn instance(template: &str, arguments: &[&dyn Display]) -> String {
    format!("{template}<{}>", arguments.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}

impl Type {
    pub fn named(name: impl Into<String>) -> Type {
        Type::Named(name.into())
    }

    /// A class of the runtime's, or a template of its with these arguments.
    pub fn of_runtime(name: &str, arguments: &[&dyn Display]) -> Type {
        let name = if arguments.is_empty() { name.to_owned() } else { instance(name, arguments) };
        Type::Named(format!("acc2cu::{name}"))
    }

    pub fn qualified_if(self, holds: bool, qualifier: &'static str) -> Type {
        if holds { Type::Qualified(qualifier, Box::new(self)) } else { self }
    }

    pub fn constant(self) -> Type {
        self.qualified_if(true, "const")
    }

    pub fn pointer(self) -> Type {
        Type::Pointer(Box::new(self))
    }

    pub fn reference(self) -> Type {
        Type::Reference(Box::new(self))
    }

    /// The last extent varies fastest.
    pub fn array(self, extents: &[i64]) -> Type {
        extents.iter().rev().fold(self, |element, &extent| Type::Array(Box::new(element), extent))
    }

    pub fn declare(self, name: impl Into<String>) -> Declaration {
        Declaration { specifier: None, ty: self, name: name.into(), initialiser: Initialiser::None }
    }

    /// What stands before a declared name, and what stands after it.
    pub fn around_name(&self) -> (String, String) {
        let indirect = |to: &Type, sign: char| {
            let (before, after) = to.around_name();
            match to {
                Type::Array(..) => (format!("{before}({sign}"), format!("){after}")),
                _ => (format!("{before}{sign}"), after),
            }
        };
        match self {
            Type::Named(name) => (format!("{name} "), String::new()),
            Type::Qualified(qualifier, inner) => {
                let (before, after) = inner.around_name();
                (
                    if inner.is_pointer() { format!("{before}{qualifier} ") } else { format!("{qualifier} {before}") },
                    after,
                )
            }
            Type::Pointer(to) => indirect(to, '*'),
            Type::Reference(to) => indirect(to, '&'),
            Type::Array(element, extent) => {
                let (before, after) = element.around_name();
                (before, format!("[{extent}]{after}"))
            }
        }
    }

    fn is_pointer(&self) -> bool {
        match self {
            Type::Qualified(_, inner) => inner.is_pointer(),
            _ => matches!(self, Type::Pointer(_)),
        }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (before, after) = self.around_name();
        write!(out, "{}{after}", before.trim_end())
    }
}
