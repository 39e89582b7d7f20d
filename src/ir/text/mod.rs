//! The IR as text, for tests and for looking at what a pass has done.
//!
//! ```text
//! host n: i32;                        // or local, param, shared, pointee; `const w: i32 = 8;`
//! host a: f64[n, 4] pointer;          // a dimension is `extent` or `lower:extent:stride`, and `?` is unknown
//! param x: f64[?];
//! local i: i32;
//! proc clear(update x) { x[0] = 0.0; }
//! L1: for i = 0 < n step 1 independent {
//!     if a[i, 0] > f64(n) { leave L1; }
//!     call clear(update a[i, #0]);    // `#0` is the parameter's first axis
//! }
//! ```
//!
//! The printer writes every conversion. The parser adds those that C would.

#[cfg(test)]
mod parser;
mod printer;
#[cfg(test)]
mod tokens;

#[cfg(test)]
pub use parser::parse;
pub use printer::print;

use super::{Aliasing, BinaryOp, Dim, Expr, Order, Type, Use};

const TYPES: [(&str, Type); 13] = [
    ("bool", Type::Bool),
    ("i8", Type::signed(1)),
    ("i16", Type::signed(2)),
    ("i32", Type::INT),
    ("i64", Type::LONG),
    ("u8", Type::Int { bytes: 1, signed: false }),
    ("u16", Type::Int { bytes: 2, signed: false }),
    ("u32", Type::Int { bytes: 4, signed: false }),
    ("u64", Type::SIZE),
    ("f32", Type::FLOAT),
    ("f64", Type::DOUBLE),
    ("c32", Type::Complex { bytes: 4 }),
    ("c64", Type::Complex { bytes: 8 }),
];
const USES: [(&str, Use); 3] = [("read", Use::Read), ("update", Use::Update), ("overwrite", Use::Overwrite)];
const ORDERS: [(&str, Order); 2] = [("independent", Order::Independent), ("sequential", Order::Sequential)];
const EXTREMES: [(&str, BinaryOp); 2] = [("min", BinaryOp::Min), ("max", BinaryOp::Max)];
const ALIASINGS: [(&str, Aliasing); 5] = [
    ("target", Aliasing::Target),
    ("restricted", Aliasing::Restricted),
    ("pointer", Aliasing::Pointer),
    ("parameter", Aliasing::Parameter),
    ("punned", Aliasing::Punned),
];

fn word_for<T: PartialEq>(table: &[(&'static str, T)], value: T) -> Option<&'static str> {
    table.iter().find(|entry| entry.1 == value).map(|entry| entry.0)
}

/// The dimensions that C gives an array with these extents.
fn row_major(extents: Vec<Option<Expr>>) -> Vec<Dim> {
    let mut stride = Expr::long(1);
    let pack = |extent: Option<Expr>| {
        let next = extent.clone().map_or(stride.clone(), |extent| stride.clone() * extent);
        Dim { lower: Expr::int(0), extent, stride: std::mem::replace(&mut stride, next) }
    };
    let backwards: Vec<_> = extents.into_iter().rev().map(pack).collect();
    backwards.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_is_printed_reads_back_the_same() {
        let source = r#"
            host n: i32; const w: i32 = 8; host a: f64[n, w] pointer; host b: f32[1:n:2L];
            param x: f64[?]; param k: i32; local r: f64; local i: i32; local t: f64; local p: *i32; pointee next: i32[?, ?];
            proc first(read x, k) -> r { r = x[k]; }
            L1: for i = n > 0 step -1 independent {
                declare t;
                t = sqrt(first(read a[i, #0(0L, 3L)], i % w)) + b[i];
                if !(t < 0.5) && i != 3 { leave L1; } else { atomic a[i, 0] = i > 2 ? min(t, 1.0) : -t; }
                L2: repeat { next[p, 1] = acc2cu::abs(i); leave L2; }
                print("t is", t);
            }"#;
        let (body, vars) = super::parse(source);
        let printed = super::print(&body, &vars);
        insta::assert_snapshot!(printed);
        let (body, vars) = super::parse(&printed);
        assert_eq!(super::print(&body, &vars), printed);
    }
}
