//! Keeps the user's names, except where C++, CUDA or the emitted code has a use for them.

use crate::ir::VarId;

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
    "threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize", "dim3",
    // Macros of the system's headers
    "linux", "unix", "errno", "stdin", "stdout", "stderr", "math_errhandling", "NULL", "EOF", "NAN", "INFINITY", "HUGE",
    "HUGE_VAL", "HUGE_VALF", "MAXFLOAT", "BUFSIZ", "CHAR_BIT", "BYTE_ORDER", "BIG_ENDIAN", "LITTLE_ENDIAN", "SNAN",
    "NZERO", "PIPE_BUF", "NFDBITS", "WNOHANG", "EXIT_SUCCESS", "EXIT_FAILURE", "CLOCKS_PER_SEC",
    "acc2cu",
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

/// How a variable is read and written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Plain,
    /// A launcher's `acc2cu::Scalar`.
    Resident,
    /// A kernel's `acc2cu::Cell`.
    Cell,
    /// A launcher's `acc2cu::Scratch`.
    Scratch,
}

/// The names in use at one point of a function, innermost last.
#[derive(Default)]
pub struct Names {
    fixed: Vec<(Option<VarId>, String, Storage)>,
    scoped: Vec<(Option<VarId>, String, Storage)>,
}

impl Names {
    /// A free name like `wanted`, which stays taken for the whole function.
    pub fn reserve(&mut self, wanted: &str) -> String {
        let name = self.free(wanted);
        self.fixed.push((None, name.clone(), Storage::Plain));
        name
    }

    /// Says how `var` is spelled from here to the function's end.
    pub fn bind(&mut self, var: VarId, spelling: &str, storage: Storage) {
        self.fixed.push((Some(var), spelling.to_owned(), storage));
    }

    /// A name that is taken until the scope ends.
    pub fn declare(&mut self, var: Option<VarId>, wanted: &str, storage: Storage) -> String {
        let name = self.free(wanted);
        self.scoped.push((var, name.clone(), storage));
        name
    }

    pub fn lookup(&self, var: VarId) -> Option<(&str, Storage)> {
        let found = self.fixed.iter().chain(&self.scoped).rfind(|entry| entry.0 == Some(var))?;
        Some((&found.1, found.2))
    }

    pub fn open(&self) -> usize {
        self.scoped.len()
    }

    pub fn close(&mut self, opened: usize) {
        self.scoped.truncate(opened);
    }

    fn free(&self, wanted: &str) -> String {
        unique(&sanitised(wanted), |name| self.fixed.iter().chain(&self.scoped).any(|entry| entry.1 == name))
    }
}
