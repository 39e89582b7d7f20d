//! Keeps the user's names, except where C++, CUDA or the emitted code has a use for them.

use std::collections::{BTreeMap, HashSet};

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::ir::{BinaryOp, Expr, ExprKind, Origin, Var, Vars};

#[rustfmt::skip]
const RESERVED: &[&str] = &[
    // C++
    "alignas", "alignof", "and", "and_eq", "asm", "auto", "bitand", "bitor", "bool", "break", "case", "catch", "char",
    "char8_t", "char16_t", "char32_t", "class", "compl", "concept", "const", "const_cast", "consteval", "constexpr",
    "constinit", "continue", "co_await", "co_return", "co_yield", "decltype", "default", "delete", "do", "double",
    "dynamic_cast", "else", "enum", "explicit", "export", "extern", "false", "float", "for", "friend", "goto", "if",
    "inline", "int", "long", "mutable", "namespace", "new", "noexcept", "not", "not_eq", "nullptr", "operator", "or",
    "or_eq", "private", "protected", "public", "register", "reinterpret_cast", "requires", "return", "short", "signed",
    "sizeof", "static", "static_assert", "static_cast", "struct", "switch", "template", "this", "thread_local", "throw",
    "true", "try", "typedef", "typeid", "typename", "typeof", "union", "unsigned", "using", "virtual", "void",
    "volatile", "wchar_t", "while", "xor", "xor_eq",
    // CUDA
    "threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize", "dim3", "clock64",
    // Macros of the system's headers
    "linux", "unix", "errno", "stdin", "stdout", "stderr", "math_errhandling", "NULL", "EOF", "NAN", "INFINITY", "HUGE",
    "HUGE_VAL", "HUGE_VALF", "MAXFLOAT", "BUFSIZ", "CHAR_BIT", "BYTE_ORDER", "BIG_ENDIAN", "LITTLE_ENDIAN", "SNAN",
    "NZERO", "PIPE_BUF", "NFDBITS", "WNOHANG", "EXIT_SUCCESS", "EXIT_FAILURE", "CLOCKS_PER_SEC",
    "assert", "offsetof", "alloca",
    "acc2cu", "std",
];

const MACRO_PREFIXES: &[&str] = &["M_", "FP_", "CUDA", "cuda", "CLOCK_", "ADJ_", "MOD_", "STA_"];
const MACRO_SUFFIXES: &[&str] = &["_MAX", "_MIN", "_WIDTH"];

pub fn sanitised(name: &str) -> String {
    let plain: String = name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();
    let is_system = plain.starts_with("__") || (plain.starts_with('_') && plain[1..].starts_with(char::is_uppercase));
    let is_taken = RESERVED.contains(&plain.as_str())
        || MACRO_PREFIXES.iter().any(|prefix| plain.starts_with(prefix))
        || MACRO_SUFFIXES.iter().any(|suffix| plain.ends_with(suffix));
    if is_system {
        format!("v{plain}")
    } else if is_taken {
        plain + "_"
    } else {
        plain
    }
}

pub fn unique(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    std::iter::once(name.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

/// A name for `var` that says how it differs from a `rival` that has taken its own. `None` if they are of one kind.
pub fn told_apart(var: &Var, rival: &Var) -> Option<String> {
    let (name, is_local) = (&var.name, |it: &Var| matches!(it.origin, Origin::Local));
    Some(match () {
        _ if var.ty.is_pointer() && !rival.ty.is_pointer() => format!("{name}_pointer"),
        _ if is_local(var) && !is_local(rival) => format!("local_{name}"),
        _ if is_local(rival) && !is_local(var) => format!("outer_{name}"),
        _ if var.is_array() && !rival.is_array() => format!("{name}_in_memory"),
        _ => return None,
    })
}

/// A simple subscript as part of a name: `j_minus_1`.
pub fn subscript_words(subscript: &Expr, vars: &Vars) -> Option<String> {
    let words = |part: &Expr| subscript_words(part, vars);
    match &subscript.unwidened().kind {
        ExprKind::Int(value @ 0..) => Some(value.to_string()),
        ExprKind::Var(var) | ExprKind::Named(var, _) => Some(vars[*var].name.clone()),
        ExprKind::Binary(BinaryOp::Add, left, right) => Some(format!("{}_plus_{}", words(left)?, words(right)?)),
        ExprKind::Binary(BinaryOp::Sub, left, right) => Some(format!("{}_minus_{}", words(left)?, words(right)?)),
        _ => None,
    }
}

/// What templates and launchers name for themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[rustfmt::skip]
pub enum Own {
    // Launchers
    Site, Region, Launch, Verifier, Transcript, Grid, Block, Partials, IsCompact, Workspace,
    // Both
    Lanes, Slices, IsBinned,
    // Kernels
    FirstBlock, Team, SharedMemory, ReductionBuffer, Merged, Other, ScanStatus, Initial, TermOf, Preceding,
    Tile, Part, HasWork, Checks,
    Wavefront, Progress,
    #[strum(serialize = "Offset")] Offset,
}

/// The names of one site's variables. What the emitted code makes up keeps clear of them.
pub struct UsersNames(pub HashSet<String>);

impl UsersNames {
    pub fn avoided(&self, wanted: &str) -> String {
        let mut name = sanitised(wanted);
        while self.0.contains(&name) {
            name.push('_');
        }
        name
    }

    pub fn own(&self, own: Own) -> String {
        self.avoided(own.into())
    }

    /// For templates.
    pub fn all_own(&self) -> BTreeMap<&'static str, String> {
        Own::iter().map(|own| (own.into(), self.own(own))).collect()
    }
}

/// The names in use at one point of a function.
#[derive(Default)]
pub struct Names {
    taken: HashSet<String>,
    /// Those that their scope's end sets free, innermost last.
    scoped: Vec<String>,
}

impl Names {
    /// A free name like `wanted`, which stays taken for the whole function.
    pub fn reserve(&mut self, wanted: &str) -> String {
        let name = unique(&sanitised(wanted), |name| self.taken.contains(name));
        self.taken.insert(name.clone());
        name
    }

    /// A name that is taken until its scope ends.
    pub fn declare(&mut self, wanted: &str) -> String {
        let name = self.reserve(wanted);
        self.scoped.push(name.clone());
        name
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    pub fn open(&self) -> usize {
        self.scoped.len()
    }

    pub fn close(&mut self, opened: usize) {
        self.scoped.drain(opened..).for_each(|name| _ = self.taken.remove(&name));
    }
}
