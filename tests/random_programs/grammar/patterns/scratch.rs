//! Scalars and arrays of which each iteration needs its own copy, unless a value passes from one to the next.

use super::super::types::Type;
use super::storage::Layout;
use super::{LENGTHS, LONG_LENGTHS, Nest, Size, constant, plus};

/// The head of the loop over `i`. A `private` clause may be forgotten.
fn head(nest: &mut Nest, count: &Size, is_independent: bool, private: &str) -> String {
    let clause = if nest.g.chance(75) { format!(" private({private})") } else { String::new() };
    if is_independent {
        format!("each i = {};{clause}", nest.all(count))
    } else {
        format!("for i = {}", nest.all(count))
    }
}

pub fn scalars(nest: &mut Nest) -> String {
    let count = nest.size("count", LONG_LENGTHS);
    nest.arrays(&["a", "b", "c"], &[&count]);
    let test = nest.g.pick(&["a[i] > 0", "a[i] > 2 && b[i] != 0", "rem(i) < 40", "a[i] < -7 || b[i] > 7"]);
    let (set, used) = ("t = a[i] * b[i] + 1", "c[i] = c[i] + t");
    let is_missed = nest.misses();
    let body = match (is_missed, nest.g.between(0, 3)) {
        (false, 0) => format!("if {test}\n{set}\nelse\nt = b[i]\nend\n{used}"),
        (false, 1) => format!("if {test}\n{set}\nend\nc[i] = 2 * c[i]\nif {test}\n{used}\nend"),
        (false, 2) => format!("if {test}\n{set}\nend\nif c[i] > 0 && ({test})\n{used}\nend"),
        (false, _) => format!("if a[i] > 0\n{set}\nend\nif a[i] <= 0\nt = 3\nend\n{used}"),
        (true, 0) => format!("if {test}\n{set}\nend\n{used}"),
        (true, 1) => format!("if a[i] > 0\n{set}\nend\na[i] = b[i]\nif a[i] > 0\n{used}\nend"),
        (true, 2) => format!("if a[i] > 0\n{set}\nend\nif a[i] >= 0\n{used}\nend"),
        (true, _) => format!("if {test}\n{set}\n{used}\nend"),
    };
    if is_missed {
        nest.result("t", nest.ty, 5)
    } else {
        nest.scalar("t", nest.ty)
    }
    format!("{}\n{body}\nend", head(nest, &count, !is_missed, "t"))
}

/// Scalars that hold something of the iteration before.
pub fn previous(nest: &mut Nest) -> String {
    let count = nest.size("count", LONG_LENGTHS);
    nest.arrays(&["a", "b", "c"], &[&count]);
    ["t", "u"].into_iter().for_each(|name| nest.result(name, nest.ty, 2));
    let (is_falling, is_missed) = (nest.g.chance(30), nest.misses());
    let updates: &[&str] = match is_missed {
        false => &[
            "t = a[i]",
            "u = t\nt = a[i] * b[i]",
            "t = -t",
            "u = a[i]\nif u > 0\nu = b[i]\nend\nt = u + 1",
            "t = 3 - t",
        ],
        true => &["t = a[i]\na[i] = b[i]", "if a[i] > 0\nt = b[i]\nend", "if a[i] > 0\nt = -t\nend", "t = a[i] - t"],
    };
    let (update, used) = (nest.g.pick(updates), "c[i] = c[i] + t - 2 * u");
    let body = if nest.g.chance(70) { format!("{used}\n{update}") } else { format!("c[i] = t\n{update}\n{used}") };
    format!("for i = {}\n{body}\nend", nest.directed(&count, 0, 0, is_falling))
}

/// A search that leaves its scalar, or a part of its array, as it was if it finds nothing.
pub fn search(nest: &mut Nest) -> String {
    let [count, length] = scratch_sizes(nest);
    let (first, all, least) = (nest.base, nest.all(&length), nest.g.pick(&[-10, -10, -8, 4]));
    nest.result("at", Type::INT, first);
    nest.scalar("t", nest.ty);
    nest.add_array("w", nest.ty, &[&constant(20)], Layout::Declared);
    let body = nest.g.pick(&[
        format!("t = {least}\nfor j = {all}\nif a[i, j] > t\nt = a[i, j]\nat = j\nend\nend\nc[i] = c[i] + a[i, at] + at"),
        format!("t = 0\nfor j = {all}\nif a[i, j] > {least}\nt = 1\nat = j\nend\nend\nif t > 0\na[i, at] = 0\nend"),
        format!("for j = {all}\nat = a[i, j] + 10\nif a[i, j] > {least}\nw[at] = j\nend\nend\nat = a[i, {first}] + 10\nc[i] = w[at]"),
    ]);
    format!("for i = {}\n{body}\nend", nest.all(&count))
}

/// One loop fills an array under a mask, and another reads it under the same, or nearly.
pub fn masked(nest: &mut Nest) -> String {
    let [count, length] = scratch_sizes(nest);
    nest.add_array("w", nest.ty, &[&length], nest.arrays[0].layout);
    let (all, set, used) = (nest.all(&length), "w[j] = a[i, j] + c[i]", nest.tamed("c[i] + w[j]"));
    let (between, test) = match nest.misses() {
        false => nest.g.pick(&[
            ("", "a[i, j] > 0"),
            ("", "a[i, j] > 0 && j > 2"),
            ("if a[i, j] <= 0\nw[j] = 1\nend", "j > 0"),
        ]),
        true => nest.g.pick(&[
            ("", "a[i, j] >= 0"),
            ("a[i, j] = -a[i, j]", "a[i, j] > 0"),
            ("if a[i, j] < 0\nw[j] = 1\nend", "j > 0"),
        ]),
    };
    let is_falling = nest.g.chance(30);
    let (count, again) = (nest.all(&count), nest.directed(&length, 0, 0, is_falling));
    format!(
        "for i = {count}\neach j = {all}\nif a[i, j] > 0\n{set}\nend\nend\neach j = {all}\n{between}\nend\n\
         for j = {again}\nif {test}\nc[i] = {used}\nend\nend\nend"
    )
}

/// The lengths of a scratch array, for registers, for shared memory and for neither.
fn scratch_sizes(nest: &mut Nest) -> [Size; 2] {
    let length = nest.size("length", &[3, 2, 2, 5, 8, 17, 40, 130, 700, 7000]);
    let count = nest.size("count", &[LENGTHS, &[2000]].concat());
    nest.arrays(&["a"], &[&count, &length]);
    nest.arrays(&["c"], &[&count]);
    [count, length]
}

pub fn array(nest: &mut Nest) -> String {
    let [count, length] = scratch_sizes(nest);
    let is_missed = nest.misses();
    let layout = if is_missed { nest.arrays[0].layout } else { Layout::Scratch };
    nest.add_array("w", nest.ty, &[&length], layout);
    let (first, last, all) = (nest.base, length.plus(nest.base - 1), nest.all(&length));
    // A near miss leaves some element as an earlier iteration set it.
    let rarely = |stmt: String| if is_missed { format!("if c[i] > 0\n{stmt}\nend") } else { stmt };
    let fill = match nest.g.between(0, 5) {
        0 => format!(
            "each j = {}\nw[j] = a[i, j] + 1\nend\n{}",
            nest.inside(&length, 0, 1),
            rarely(format!("w[{last}] = c[i]"))
        ),
        1 => {
            let (rest, next) = (nest.inside(&length, 1, 0), nest.tamed("w[j - 1] + a[i, j]"));
            format!("{}\nfor j = {rest}\nw[j] = {next}\nend", rarely(format!("w[{first}] = c[i]")))
        }
        2 => format!("each j = {all}\nif a[i, j] > 0\nw[j] = a[i, j]\nelse\n{}\nend\nend", rarely("w[j] = 1".into())),
        3 => {
            let half = format!("{length} / 2 + {first}");
            let upper = rarely(format!("each j = {half}, {last}\nw[j] = 2 * a[i, j]\nend"));
            format!("each j = {first}, {half} - 1\nw[j] = a[i, j]\nend\n{upper}")
        }
        _ => {
            let helper =
                nest.procedure(&format!("for l = {first}, {}\nw[l] = x + rem(l)\nend", plus("length", first - 1)));
            rarely(format!("call {helper}({length}, c[i], w)"))
        }
    };
    let mirrored = format!("w[{} - j]", length.plus(2 * first - 1));
    let read = nest.g.pick(&[mirrored, format!("w[j] - w[{first}]"), format!("w[j] + w[{last}]")]);
    format!("{}\n{fill}\neach j = {all}\na[i, j] = {read}\nend\nend", head(nest, &count, !is_missed, "w"))
}

/// A procedure has an array whose length may differ from call to call.
pub fn automatic(nest: &mut Nest) -> String {
    let [count, length] = scratch_sizes(nest);
    let (first, last) = (nest.base, plus("length", nest.base - 1));
    let mirrored = format!("own[{} - l]", plus("length", 2 * first - 1));
    let helper = nest.procedure(&format!(
        "for l = {first}, {last}\nown[l] = w[l] + x\nend\nfor l = {first}, {last}\nw[l] = {mirrored} + 2 * own[l]\nend"
    ));
    let given = if length.value > 101 && nest.g.chance(50) { format!("{length} - rem(i)") } else { length.to_string() };
    format!("each i = {}\ncall {helper}({given}, c[i], {}a[i, {first}])\nend", nest.all(&count), nest.g.either("&", ""))
}

/// Each small element is contracted with one matrix along each of its axes.
pub fn elements(nest: &mut Nest) -> String {
    let side = nest.size("side", &[2, 3, 4, 5, 8, 12]);
    nest.steps /= side.value * side.value;
    let count = nest.size("count", LENGTHS);
    nest.arrays(&["a", "b"], &[&count, &side, &side]);
    nest.arrays(&["d"], &[&side, &side]);
    let is_missed = nest.misses();
    nest.add_array("w", nest.ty, &[&side, &side], if is_missed { nest.arrays[0].layout } else { Layout::Scratch });
    nest.scalar("t", nest.ty);
    let all = nest.all(&side);
    let phase = |term: &str, store: &str| {
        format!(
            "each j = {all}; private(t)\neach k = {all}; private(t)\nt = 0\nfor l = {all}\nt = t + {term}\nend\n{store}\nend\nend"
        )
    };
    let kept = if is_missed { "if a[i, j, k] > -5\nw[j, k] = t\nend" } else { "w[j, k] = t" };
    let second = nest.g.pick(&["d[k, l] * w[j, l]", "w[l, j] * d[l, k]"]);
    let phases = [phase("d[j, l] * a[i, l, k]", kept), phase(second, "b[i, j, k] = b[i, j, k] + t")];
    format!("{}\n{}\nend", head(nest, &count, !is_missed, "w, t"), phases.join("\n"))
}
